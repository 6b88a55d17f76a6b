"""Turn a saved file back into a comparison or a sweep, and check every field on the way."""

import math
from pathlib import Path
from typing import Any

from ..backends import agreement
from ..backends.interface import Placement
from ..base import documents
from ..devices.hardware import Accelerator
from .comparisons import Comparison
from .origin import Origin
from .saving import FORMAT, VERSION
from .series import Step, Sweep
from .timings import Timing


def _typed(value: Any, *kinds: type | None) -> Any:
    if (None if value is None else type(value)) not in kinds:
        raise ValueError(f"it has {value!r:.40} in a place that needs another type of value")
    return value


def _positive(value: Any) -> Any:
    if not 1e-100 < _typed(value, int, float) < 1e100:
        raise ValueError(f"it has {value!r:.40} in a place that needs a number above 0")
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
        placement=_load_placement(place) if place else None,
        dtype=_typed(stored["dtype"], str, None),
        cautions=tuple(_typed(stored["cautions"], list)),
        finished=_typed(stored.get("finished", True), bool),
        spent=_positive(stored["spent"]) if "spent" in stored else 0.0,
    )


def _load_comparison(stored: dict[str, Any], origin: Origin) -> Comparison:
    timings = {_typed(t["name"], str): _load_timing(t) for t in stored["timings"]}
    if not timings or len(timings) != len(stored["timings"]):
        raise ValueError("a comparison has no function, or two functions with the same name")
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
        doubts=tuple(_typed(doubt, str) for doubt in _typed(stored.get("doubts", []), list)),
        interrupted=_typed(stored["interrupted"], bool),
        origin=origin,
    )


def _load_step(stored: dict[str, Any], origin: Origin) -> Step:
    found = None if stored["comparison"] is None else _load_comparison(stored["comparison"], origin)
    note = _typed(stored["note"], str)
    # The first files of version 1 lack this field, so it is read from their notes.
    differs = stored.get("differs", " does not agree with " in note)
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


def read(path: Path) -> Sweep | Comparison:
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder at {path.absolute()}.")
    return documents.read(path, FORMAT, VERSION, "timings", lambda found: _load(found, path.name))
