"""The part of a lesson's own code that its checks and answers can depend on."""

from __future__ import annotations

import ast
import functools
import re
from dataclasses import dataclass
from pathlib import Path

from ..course import source
from .statements import Statement, split

_NEVER_NEEDED = {"exercise", "check", "predict", "claim"}
_PICTURES = {"figure", "result"}
_ONLY_SHOW = {"compare", "explore", "measure", "recorded", "show", "sweep", "timeline"}


@dataclass(frozen=True)
class Stage:
    """What runs `above` an exercise, the names that it `binds`, and those the check relies on."""

    above: tuple[Statement, ...]
    binds: frozenset[str]
    protected: frozenset[str]


@dataclass(frozen=True)
class CleanLesson:
    stages: dict[str, Stage]
    shapes: frozenset[str]  # of every statement in the lesson that is not part of an exercise


def _only_shows(statement: Statement) -> bool:
    match statement.node:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
            return name in _ONLY_SHOW
    return False


def _to_run(lesson: source.Lesson) -> list[list[Statement]]:
    """For each cell. A picture is drawn only if a later cell uses a name that it defines."""
    found, needed = [], set[str]()
    for cell in reversed(lesson.cells):
        parts = [s for s in split(cell.source) if not _only_shows(s)] if cell.is_code else []
        unused = _PICTURES & set(cell.tags) and not any(s.binds & needed for s in parts)
        skipped = unused or _NEVER_NEEDED & set(cell.tags)
        if not skipped or {"exercise", "check"} & set(cell.tags):
            needed.update(*(s.uses for s in parts))
        found.append([] if skipped else parts)
    return found[::-1]


def _protected(exercise: source.Exercise, above: list[Statement]) -> frozenset[str]:
    # A check may also name a function in a string, to watch the calls to it.
    names = set(re.findall(r'"(\w+)"', exercise.check)).intersection(
        name for statement in above for name in statement.binds
    )
    names.update(*(statement.uses for statement in split(exercise.check)))
    while more := {n for s in above if s.binds & names for n in s.uses} - names:
        names |= more
    return frozenset(names.difference(exercise.defines))


@functools.cache
def prepare(path: Path) -> CleanLesson:
    lesson, stages, above = source.read(path), {}, list[Statement]()
    for cell, parts in zip(lesson.cells, _to_run(lesson), strict=True):
        above += parts
        if "check" in cell.tags:
            binds = frozenset(name for statement in above for name in statement.binds)
            protected = _protected(lesson.exercises[cell.name], above)
            stages[cell.name] = Stage(tuple(above), binds, protected)
    code = [cell.source for cell in lesson.cells if cell.is_code and "exercise" not in cell.tags]
    return CleanLesson(stages, frozenset(s.shape for text in code for s in split(text)))
