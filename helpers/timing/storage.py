"""Timings as versioned JSON. docs/recordings.md describes the format."""

from __future__ import annotations

import dataclasses
import json
import math
import uuid
from pathlib import Path
from typing import Any

from .. import agreement
from ..backends import Placement
from ..display import bytesize, describe_error
from ..hardware import Accelerator
from .origin import Origin, here
from .results import Comparison, Step, Sweep, Timing

FORMAT = "accelerated-arrays-timings"
VERSION = 1
LARGEST_FILE = 50 * 10**6  # bytes; a sweep with the default limit makes under 1 MB


def _rounded(seconds: float) -> float | None:
    return None if math.isnan(seconds) else float(f"{seconds:.5g}")


def _optional(source: Any, *names: str) -> dict[str, Any]:
    """Those of these fields that do not have their default value."""
    return {n: getattr(source, n) for n in names if getattr(source, n) != getattr(type(source), n)}


def _dump_comparison(comparison: Comparison) -> dict[str, Any]:
    timings = [
        {
            "name": name,
            "first": _rounded(timing.first),
            "launch": _rounded(timing.launch),
            "samples": [_rounded(sample) for sample in timing.samples],
            "placement": timing.placement and dataclasses.asdict(timing.placement),
            "dtype": timing.dtype,
            "cautions": timing.cautions,
            **_optional(timing, "finished", "spent"),
        }
        for name, timing in comparison.timings.items()
    ]
    return {
        "checked": comparison.checked,
        "criterion": comparison.criterion,
        "interrupted": comparison.interrupted,
        "timings": timings,
        **_optional(comparison, "loosened"),
    }


def _dump(result: Sweep | Comparison) -> dict[str, Any]:
    machine = dataclasses.asdict(result.origin or here())
    del machine["file"]
    head = {"format": FORMAT, "version": VERSION, "date": machine.pop("date"), "machine": machine}
    if isinstance(result, Comparison):
        return head | {"comparison": _dump_comparison(result)}
    steps = [
        {
            "size": step.size,
            "note": step.note,
            "comparison": step.comparison and _dump_comparison(step.comparison),
            **_optional(step, "differs"),
        }
        for step in result.steps
    ]
    return head | {"sweep": steps}


def write(result: Sweep | Comparison, path: Path) -> None:
    """Save `result` with the machine and the date of its measurement."""
    if path.suffix.lower() != ".json" or path.is_dir():
        raise ValueError(f'Name a file that ends in .json, as in save("t4.json"), not "{path}".')
    text = json.dumps(_dump(result), allow_nan=False, default=float) + "\n"
    if len(text) > LARGEST_FILE:
        raise ValueError(
            f"Nothing was saved: {path} would be over {bytesize(LARGEST_FILE)}, so `load` would "
            "refuse it. Keep .table or .report(), or measure with a smaller budget."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    # A failure must not cost the old file, and each save needs a name of its own.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Nothing was saved: {error.strerror}", str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def _typed(value: Any, *kinds: type | None) -> Any:
    if (None if value is None else type(value)) not in kinds:
        raise ValueError(f"it has {value!r:.40} where another type of value belongs")
    return value


def _positive(value: Any) -> Any:
    if not 1e-100 < _typed(value, int, float) < 1e100:
        raise ValueError(f"it has {value!r:.40} where a number above 0 belongs")
    return value


def _load_placement(place: dict[str, Any]) -> Placement:
    indices = tuple(map(int, place["indices"]))
    return Placement(_typed(place["library"], str), _typed(place["kind"], str), indices)


def _load_timing(stored: dict[str, Any]) -> Timing:
    samples = tuple(map(_positive, _typed(stored["samples"], list)))
    place = _typed(stored["placement"], dict, None)
    return Timing(
        first=_positive(stored["first"]) if samples else math.nan,
        launch=_positive(stored["launch"]) if samples else math.nan,
        samples=samples,
        placement=place and _load_placement(place),
        dtype=_typed(stored["dtype"], str, None),
        cautions=tuple(_typed(stored["cautions"], list)),
        finished=_typed(stored.get("finished", True), bool),
        spent=_positive(stored["spent"]) if "spent" in stored else 0.0,
    )


def _load_comparison(stored: dict[str, Any], origin: Origin) -> Comparison:
    timings = {_typed(t["name"], str): _load_timing(t) for t in stored["timings"]}
    if not timings or len(timings) != len(stored["timings"]):
        raise ValueError("a comparison has no function, or two of one name")
    if len({len(timing.samples) for timing in timings.values()} - {0}) > 1:
        raise ValueError("the functions of a comparison have unequal numbers of samples")
    checked, criterion = _typed(stored["checked"], bool), _typed(stored["criterion"], str)
    # A file without the note still says where each result was, and which tolerance was given.
    by_default = checked and criterion.partition("=")[0] in ("", "atol")
    parts = [
        agreement.Coarse("", t.placement, t.dtype)
        for t in timings.values()
        if by_default and t.placement and t.dtype
    ]
    return Comparison(
        timings,
        checked=checked,
        criterion=criterion,
        loosened=_typed(stored.get("loosened", agreement.loosened(parts)), str),
        interrupted=_typed(stored["interrupted"], bool),
        origin=origin,
    )


def _load_step(stored: dict[str, Any], origin: Origin) -> Step:
    found = None if stored["comparison"] is None else _load_comparison(stored["comparison"], origin)
    note = _typed(stored["note"], str)
    differs = stored.get("differs", " does not agree with " in note)  # the field is optional
    return Step(_positive(stored["size"]), found, note, _typed(differs, bool))


def _load(document: dict[str, Any], file: str) -> Sweep | Comparison:
    there = document["machine"]
    origin = Origin(
        date=_typed(document["date"], str),
        cpu=_typed(there["cpu"], str),
        cpus=int(_positive(there["cpus"])),
        memory=int(_positive(there["memory"])),
        accelerators=tuple(
            Accelerator(a["kind"], _typed(a["name"], str), a["memory"])
            for a in there["accelerators"]
        ),
        versions=_typed(there["versions"], dict),
        file=file,
    )
    if "comparison" in document:
        return _load_comparison(document["comparison"], origin)
    steps = sorted((_load_step(s, origin) for s in document["sweep"]), key=lambda step: step.size)
    if not steps:
        raise ValueError("the sweep has no sizes")
    return Sweep(tuple(steps), origin)


def read(path: Path) -> tuple[Sweep | Comparison, str]:
    """The saved result, and a sentence on where and when it was measured."""
    with path.open("rb") as file:  # given bytes, `json` recognises a byte order mark and UTF-16
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise ValueError(
            f"{path} is over {bytesize(LARGEST_FILE)}, which is too large for a file of timings. "
            "Check that it is the file that .save() wrote."
        )
    try:
        document = json.loads(content)
        ours = isinstance(document, dict) and document.get("format") == FORMAT
        if ours and _positive(document["version"]) <= VERSION:
            result = _load(document, path.name)
            return result, str(result.origin)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else describe_error(error)
        raise ValueError(
            f"{path} is damaged, or is not a file of timings ({why}). Copy it or save it again."
        ) from error
    if not ours:
        raise ValueError(f"{path} is not a file of timings: it was not written by .save().")
    raise ValueError(
        f"{path} has format version {document['version']}, and this copy of the course reads up "
        f"to version {VERSION}. Update the course."
    )
