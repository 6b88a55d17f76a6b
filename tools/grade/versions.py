"""Take a student's answer out of their notebook, with the other statements that it needs."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator

from ..course import answers
from ..course.source import Exercise
from . import clean
from .marks import Mark
from .statements import Statement, split
from .submissions import Submission

Code = tuple[Statement, ...]
NOT_ATTEMPTED = Mark("not attempted", "The exercise has no answer yet.")


def _pool(submission: Submission) -> list[tuple[int, Statement]]:
    """Each statement that may be run, after the position of its cell."""
    found = []
    for at, cell in enumerate(submission.cells):
        if cell["cell_type"] == "code" and not answers.is_plumbing(cell):
            with contextlib.suppress(SyntaxError):
                found += [(at, statement) for statement in split(cell["source"])]
    return found


def _with_needs(submission: Submission, exercise: Exercise, at: int, last: int) -> Code:
    """Cell `at` as far as its statement `last`, and whatever defines the names that this uses."""
    lesson = clean.prepare(submission.lesson.path)
    given = lesson.stages[exercise.name].binds.difference(exercise.defines)
    cells, pool = submission.cells, _pool(submission)
    check = next((n for n in range(at, len(cells)) if answers.is_plumbing(cells[n])), len(cells))
    chosen = {(n, s) for n, s in pool if n == at and s.index <= last}
    answered = {name for _, s in chosen for name in s.binds}.intersection(exercise.defines)

    def providers(name: str) -> list[tuple[int, Statement]]:
        binding = [(n, s) for n, s in pool if name in s.binds]
        limit = at if name in answered else check
        own = [(n, s) for n, s in binding if n < limit and s.shape not in lesson.shapes]
        if name in given or name in answered:
            return own
        found = own or binding  # cells can be run in any order, so look below the check too
        if all(isinstance(s.node, ast.Import | ast.ImportFrom) for _, s in found):
            return found
        return found + [(n, s) for n, s in pool if name in s.changes and (n < check or not own)]

    seen, wanted = set[str](), {"*", *exercise.defines} - answered
    while names := wanted.union(*(s.uses for _, s in chosen)) - seen:
        seen |= names
        chosen.update(*map(providers, names))
    return tuple(s for n, s in pool if (n, s) in chosen)


def _version(submission: Submission, exercise: Exercise, at: int) -> Mark | Code:
    cell, function = submission.cells[at], exercise.name.partition("/")[2]
    try:
        parts = split(cell["source"])
    except SyntaxError as error:
        line = f"line {error.lineno}: {(error.text or '').strip()}\n" if error.lineno else ""
        return Mark("failed", "your cell is not valid Python.", f"{line}SyntaxError: {error.msg}")
    stub = {statement.shape for statement in split(exercise.stub)}
    defining = [s for s in parts if s.binds.intersection(exercise.defines)]
    if not defining and parts:
        return Mark("failed", f"your cell does not define `{function}`. Keep that name.")
    if {s.shape for s in defining} <= stub | clean.prepare(submission.lesson.path).shapes:
        return NOT_ATTEMPTED
    if cell["cell_type"] != "code":
        return Mark("failed", "your answer is in a text cell. Change it to a code cell.")
    return _with_needs(submission, exercise, at, defining[-1].index)


def versions(submission: Submission, exercise: Exercise) -> Iterator[Mark | Code]:
    """The exercise's own cell, then any others that define its function, from the last upwards.

    Each is the code to run, or a mark if that is clear without running anything.
    """
    own = submission.own_cells.get(exercise.name)
    unsolved = [s for s in split(exercise.stub) if "NotImplementedError" in s.uses]
    others = [
        at
        for at, cell in enumerate(submission.cells)
        if at != own
        and not answers.is_plumbing(cell)
        and any(answers.defines(cell, name) for s in unsolved for name in s.binds)
    ]
    for at in others[::-1] if own is None else [own, *others[::-1]]:
        yield _version(submission, exercise, at)
