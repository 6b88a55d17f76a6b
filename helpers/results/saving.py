"""Write timings, given as plain dicts. docs/recordings.md describes the format."""

import json
import math
import re
from pathlib import Path
from typing import Any

from ..base import documents
from ..base.words import bytesize

FORMAT = "accelerated-arrays-timings"
VERSION = 1
Fields = dict[str, Any]
_OPTIONAL = {"finished": True, "spent": 0.0, "loosened": "", "doubts": (), "differs": False}


def _rounded(seconds: float) -> float | None:
    return None if math.isnan(seconds) else float(f"{seconds:.5g}")


def _stored(fields: Fields) -> Fields:
    """Without the origin, which is stored once, and optional fields that have their default."""
    kept = {name: value for name, value in fields.items() if name != "origin"}
    return {n: value for n, value in kept.items() if not (n in _OPTIONAL and value == _OPTIONAL[n])}


def _timing(name: str, fields: Fields) -> Fields:
    times = {key: _rounded(fields[key]) for key in ("first", "launch")}
    return {
        "name": name,
        **_stored(fields),
        **times,
        "samples": [*map(_rounded, fields["samples"])],
    }


def _comparison(fields: Fields) -> Fields:
    return _stored(fields) | {"timings": [_timing(*item) for item in fields["timings"].items()]}


def _step(fields: Fields) -> Fields:
    step = _stored(fields)
    if step["comparison"]:
        step["comparison"] = _comparison(step["comparison"])
    if failure := re.match(r"failed: \w+", step["note"]):
        step["note"] = failure[0]  # the error's type alone, as its text may quote names or data
    return step


def write(result: Fields, origin: Fields, path: Path) -> None:
    """Save the fields of a comparison or a sweep, with those of its origin."""
    if path.suffix.lower() != ".json" or path.is_dir():
        raise ValueError(
            f'The file\'s name must end in .json, as in save("t4.json"). Got "{path}".'
        )
    machine = {name: value for name, value in origin.items() if name not in ("date", "file")}
    document = {"format": FORMAT, "version": VERSION, "date": origin["date"], "machine": machine}
    if "steps" in result:
        document["sweep"] = [_step(step) for step in result["steps"]]
    else:
        document["comparison"] = _comparison(result)
    text = json.dumps(document, allow_nan=False, default=float) + "\n"
    if len(text) > documents.LARGEST_FILE:
        raise ValueError(
            f"Nothing was saved: {path} would be over {bytesize(documents.LARGEST_FILE)}, so "
            "`load` would refuse it. Keep .table or .report(), or measure with a smaller budget."
        )
    documents.write(text, path)
