"""Read a student's notebook: its lesson, its exercises, and the results that it has saved."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from helpers.teaching import outcomes

from ..bundle import HANDOUT
from ..course import answers, notebooks, source
from .arrivals import File
from .marks import Mark

SOLVED = "is the course's solved notebook, so it is not marked."
_CHECK_CALL = re.compile(r"""^check\(\s*["'](\d\d)/(\w+)""", re.MULTILINE)
read_lesson = functools.cache(source.read)


@dataclass
class Submission:
    """One notebook. `given` are the exercises that it came with: a handout may leave some out."""

    lesson: source.Lesson
    cells: list[answers.Cell]
    work: answers.Work
    given: list[str]
    saved: dict[str, Mark]


@functools.cache
def original(lesson: Path) -> answers.Notebook:
    """The notebook as today's course hands it out."""
    return notebooks.generate(lesson, solved=False)


def _work(notebook: answers.Notebook, lesson: Path) -> answers.Work:
    names = {name: exercise.defines for name, exercise in read_lesson(lesson).exercises.items()}
    return answers.find(notebook, names, [original(lesson)])


def _checks(notebook: answers.Notebook) -> list[tuple[str, str]]:
    code = (cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
    return [found for text in code for found in _CHECK_CALL.findall(text)]


def _number(notebook: answers.Notebook, known: Mapping[str, Path]) -> str | None:
    """By the checks, or the title, or the functions: a student may have deleted any of them."""
    if named := Counter(number for number, _ in _checks(notebook)).most_common(1):
        return named[0][0]
    title = outcomes.lesson_number(notebook)
    if title and (title not in known or _work(notebook, known[title]).answers):
        return title
    found = Counter({n: len(_work(notebook, path).answers) for n, path in known.items()})
    (number, most), (_, second) = found.most_common(2)
    if not most:
        return title  # a handout may leave out all of a lesson's exercises
    return number if most > second else None


def _saved(notebook: answers.Notebook, number: str) -> Iterator[tuple[str, Mark]]:
    """Only the course's check cells count. One at a time, so that damage costs only that one."""
    title = {"cell_type": "markdown", "source": f"# {number} "}
    for cell in notebook["cells"]:
        if answers.is_plumbing(cell) or re.search(r"^check\(", cell["source"], re.MULTILINE):
            try:
                for name, outcome in outcomes.saved({"cells": [title, cell]}):
                    yield str(name), Mark(outcome.status, outcome.message, outcome.detail)
            except (TypeError, AttributeError):
                continue


def read(file: File, known: Mapping[str, Path]) -> Submission:
    """`known` gives the lessons' sources by number. Raises `answers.Unreadable`."""
    with file.open() as stream:
        notebook = answers.load(stream, file.path)
    if any(cell["source"].startswith("*This is the solved lesson.") for cell in notebook["cells"]):
        raise answers.Unreadable(file.path, SOLVED)
    if (number := _number(notebook, known)) is None:
        raise answers.Unreadable(file.path, "is a notebook, but its lesson cannot be recognised.")
    if number not in known:
        raise answers.Unreadable(
            file.path,
            f"is lesson {number}, which this copy of the course does not have. "
            "To mark it, give the path of that lesson's source to --lessons.",
        )
    lesson, work = read_lesson(known[number]), _work(notebook, known[number])
    saved = dict(_saved(notebook, number))
    present = [*work.answers, *saved, *map("/".join, _checks(notebook))]
    match notebook["metadata"].get(HANDOUT):
        case {"exercises": list(handed_out)}:
            present += handed_out
    given = [name for name in lesson.exercises if name in present]
    return Submission(lesson, notebook["cells"], work, given, saved)
