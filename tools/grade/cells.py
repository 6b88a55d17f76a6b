"""Choose the cells of a notebook that the marking runs. Most pictures and timings can stay out."""

from __future__ import annotations

import re
import symtable
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from ..course import answers
from .submissions import Submission, original

_SHOWS = re.compile(
    r"\b(check|compare|explore|measure|predict|progress|recorded|show|sweep|timeline)\(|\bplt\."
)
warnings.filterwarnings("ignore", module="<cell>")  # about the style of students' code


@dataclass
class Cell:
    """`answers` are the exercises whose own cell this is, or whose names it seems to define."""

    source: str
    unchanged: bool  # the course's own text
    answers: list[str]
    needed: bool


def _names(code: str) -> tuple[set[str], set[str]]:
    """The global names that a cell sets, and those that it reads."""
    try:
        top = symtable.symtable(code, "<cell>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        words = set(re.findall(r"\w+", code))  # with magics, any word may be either
        return words, words
    sets = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    reads, scopes = set[str](), [top]
    for scope in scopes:
        scopes += scope.get_children()
        reads |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return sets, reads


def _course_code(submission: Submission) -> list[answers.Cell]:
    return [c for c in original(submission.lesson.path)["cells"] if c["cell_type"] == "code"]


def in_notebook(submission: Submission, exercises: Sequence[str]) -> list[Cell]:
    """The code cells. Those of the course are not needed if they only show something."""
    course = {cell["source"].strip() for cell in _course_code(submission)}
    found = []
    for at, cell in enumerate(submission.cells):
        if cell["cell_type"] != "code":
            continue
        unchanged = cell["source"].strip() in course
        answered = [
            name
            for name in exercises
            if submission.work.answers.get(name) == at
            or answers.defines(cell, name.partition("/")[2])
        ]
        shows = _SHOWS.search(cell["source"]) and at not in submission.work.added
        needed = bool(answered) or not shows
        found.append(Cell(cell["source"], unchanged, [] if unchanged else answered, needed))
    return found


def to_run(submission: Submission, exercises: Sequence[str]) -> list[Cell]:
    """The course's set-up, and then the notebook's cells. Empty if the student has changed none."""
    theirs = in_notebook(submission, exercises)
    last = max((at for at, c in enumerate(theirs) if c.needed and not c.unchanged), default=None)
    if last is None:
        return []
    for cell in theirs[last + 1 :]:
        cell.needed = False

    # A student may have run a cell of the course, and then deleted it.
    setup, *course = (Cell(c["source"], True, [], False) for c in _course_code(submission))
    theirs = [cell for cell in theirs if cell.source != setup.source]
    names = {cell.source: _names(cell.source) for cell in [setup, *course, *theirs]}
    kept = set[str]().union(*(names[cell.source][0] for cell in [setup, *theirs]))
    offers = [(cell, names[cell.source][0] - kept) for cell in course]
    offers += [(cell, names[cell.source][0]) for cell in theirs]

    wanted = {name for each in exercises for name in submission.lesson.exercises[each].defines}
    while True:
        wanted.update(*(names[cell.source][1] for cell, _ in offers if cell.needed))
        if not (more := [cell for cell, sets in offers if sets & wanted and not cell.needed]):
            return [setup, *(cell for cell, _ in offers if cell.needed)]
        for cell in more:
            cell.needed = True
