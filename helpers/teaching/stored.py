"""The code of each lesson's checks and predictions, which its notebook calls by name."""

from __future__ import annotations

import linecache
from pathlib import Path
from typing import Any

from ..base import documents

FORMAT = "accelerated-arrays-checks"
VERSION = 1
SHIPPED = Path(__file__).parent.parent / "checks"
Lesson = dict[str, Any]


def lessons(beside: Path = Path()) -> dict[str, Lesson]:
    """By number: the course's lessons, and any that an instructor has put `beside` a notebook."""
    files = [*SHIPPED.glob("*.json"), *beside.glob("checks/[0-9][0-9].json")]
    latest = {file.stem: file for file in files}
    return {n: documents.read(latest[n], FORMAT, VERSION, "checks", dict) for n in sorted(latest)}


def find(kind: str, name: str) -> dict[str, Any]:
    """One of a lesson's "exercises" or "predictions"."""
    found = lessons().get(name.partition("/")[0], {}).get(kind, {}).get(name)
    if found is None:
        raise LookupError(
            f"{name!r} is not one of the {kind} of this copy of the course. Update the course. If "
            "your instructor wrote this lesson, keep its folder `checks` beside the notebook."
        )
    return found


def run(name: str, code: str, namespace: dict[str, Any]) -> None:
    """Run stored code among the notebook's variables. No traceback can show its text."""
    file = f"<{name}>"
    # TensorFlow reads the source of a function that it traces.
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    try:
        exec(compile(code, file, "exec"), namespace)
    finally:
        del linecache.cache[file]
