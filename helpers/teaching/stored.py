"""The code of checks, predictions and GPU results, which a notebook calls by name."""

import ast
import linecache
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..base import documents
from ..base.cards import Card, emit

FORMAT = "accelerated-arrays-checks"
VERSION = 1
SHIPPED = Path(__file__).parent.parent / "checks"
Lesson = dict[str, Any]


def _files(beside: Path) -> dict[str, Path]:
    return {f.stem: f for f in [*SHIPPED.glob("*.json"), *beside.glob("checks/[0-9][0-9].json")]}


def _read(file: Path) -> Lesson:
    return documents.read(file, FORMAT, VERSION, "checks", dict)


def lessons(beside: Path = Path()) -> dict[str, Lesson]:
    """By number: the course's lessons, and any that an instructor has put `beside` a notebook."""
    return {number: _read(file) for number, file in sorted(_files(beside).items())}


def find(kind: str, name: str) -> dict[str, Any]:
    """One of a lesson's "exercises", "predictions" or "results"."""
    file = _files(Path()).get(name.partition("/")[0])
    found = _read(file).get(kind, {}).get(name) if file else None
    if found is None:
        raise LookupError(
            f"{name!r} is not one of the {kind} of this copy of the course. Update the course. If "
            "your instructor wrote this lesson, put the lesson's folder `checks` in the same "
            "folder as the notebook."
        )
    return found


def run(name: str, code: str, namespace: dict[str, Any]) -> Any:
    """Run stored code like a cell, and return its value. No traceback can show its text."""
    tree = ast.parse(code)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    file = f"<{name}>"
    # TensorFlow reads the source of a function that it traces.
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    try:
        exec(compile(tree, file, "exec"), namespace)
        if isinstance(last, ast.Expr):
            return eval(compile(ast.Expression(last.value), file, "eval"), namespace)
        return None
    finally:
        del linecache.cache[file]


def _not_shown(advice: str) -> None:
    emit(Card("Not yet shown.", advice, tone="info"))


def run_by_name(
    kind: str, name: str, namespace: dict[str, Any], too_early: Callable[[str], Any] = _not_shown
) -> Any:
    """If the cells above have not been run, `too_early` is given a sentence that says so."""
    try:
        return run(name, find(kind, name)["code"], namespace)
    except NameError as error:
        advice = f"`{error.name}` is not defined. Run the cells above first, and then this one."
        return too_early(advice)
