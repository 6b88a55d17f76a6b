"""Find the students in a folder, and the lesson to which each of their notebooks belongs."""

from __future__ import annotations

import functools
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from helpers.teaching import outcomes

from ..course import answers, source
from .marks import Mark

_LITTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_CHECK_CALL = re.compile(r"""^check\(\s*["'](\d\d)/(\w+)""", re.MULTILINE)
read_lesson = functools.cache(source.read)


@dataclass
class Submission:
    """One notebook. `present` are the exercises that it holds: a bundle may leave some out."""

    lesson: source.Lesson
    cells: list[answers.Cell]
    own_cells: dict[str, int]
    present: set[str]
    saved: dict[str, Mark]


@dataclass
class Student:
    name: str
    submissions: list[Submission] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # files that may hide answers
    left_out: list[str] = field(default_factory=list)  # files that need no marking


def _visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name not in _LITTER


def _files(entry: Path) -> list[Path]:
    """A folder's notebooks. If no file is named like one, any of its files may be one."""
    if not entry.is_dir():
        return [entry]
    found = []
    for folder, inner, names in os.walk(entry):
        inner[:] = filter(_visible, inner)
        found += [Path(folder, name) for name in names if _visible(name)]
    found = sorted(filter(Path.is_file, found))
    return [file for file in found if ".ipynb" in file.name.lower()] or found


def _own_cells(notebook: answers.Notebook, lesson: source.Lesson) -> dict[str, int]:
    original = {"cells": [{"source": c.source, "metadata": {"tags": c.tags}} for c in lesson.cells]}
    names = {name: exercise.defines for name, exercise in lesson.exercises.items()}
    return answers.find(notebook, names, [original]).answers


def _checks(notebook: answers.Notebook) -> list[tuple[str, str]]:
    code = (cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code")
    return [found for text in code for found in _CHECK_CALL.findall(text)]


def _number(notebook: answers.Notebook, known: Mapping[str, Path]) -> str | None:
    """By the checks, or the title, or the functions: a student may have deleted any of them."""
    if named := Counter(number for number, _ in _checks(notebook)).most_common(1):
        return named[0][0]
    title = outcomes.lesson_number(notebook)
    if title and (title not in known or _own_cells(notebook, read_lesson(known[title]))):
        return title
    found = Counter({n: len(_own_cells(notebook, read_lesson(path))) for n, path in known.items()})
    (number, most), (_, second) = found.most_common(2)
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


def _add(student: Student, file: Path, shown: str, known: Mapping[str, Path]) -> None:
    try:
        notebook = answers.read(file)
    except answers.Unreadable as error:
        student.problems.append(f"{shown} {error.problem}")
        return
    cells = notebook["cells"]
    if any(cell["source"].startswith("*This is the solved lesson.") for cell in cells):
        student.left_out.append(f"{shown} is the course's solved notebook, so it is not marked.")
    elif (number := _number(notebook, known)) is None:
        student.problems.append(f"{shown} is a notebook, but its lesson cannot be recognised.")
    elif number not in known:
        student.problems.append(
            f"{shown} is lesson {number}, which this copy of the course does not have. "
            "To mark it, give the path of that lesson's source to --lessons."
        )
    else:
        lesson = read_lesson(known[number])
        own, saved = _own_cells(notebook, lesson), dict(_saved(notebook, number))
        present = {*own, *saved, *map("/".join, _checks(notebook))}
        for cell in cells:
            cell.pop("outputs", None)  # a class's pictures would fill the memory
        student.submissions.append(Submission(lesson, cells, own, present, saved))


def _name(entry: Path) -> str:
    return entry.name if entry.is_dir() else re.sub(r"(?i)\.ipynb$", "", entry.stem)


def students(folder: Path, known: Mapping[str, Path], out: Path | None) -> list[Student]:
    """Each subfolder and each file is a student. `known` gives the lessons' sources by number."""
    entries = [
        entry
        for entry in folder.iterdir()
        if _visible(entry.name)
        and not (out and entry.resolve() == out.resolve())
        and not os.path.exists(entry / "marks.csv")  # the results of an earlier run
    ]
    names = Counter(_name(entry).casefold() for entry in entries)
    found = []
    for entry in entries:
        student = Student(_name(entry) if names[_name(entry).casefold()] == 1 else entry.name)
        for file in _files(entry):
            _add(student, file, file.relative_to(folder).as_posix(), known)
        if not (student.submissions or student.problems or student.left_out):
            student.left_out.append(f"The folder {entry.name} holds no files.")
        found.append(student)
    return sorted(found, key=lambda student: _natural(student.name))


def _natural(name: str) -> str:
    """So that student2 comes before student10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
