"""Write the spreadsheet, each student's feedback and the page."""

from __future__ import annotations

import csv
import io
import re
import textwrap
from pathlib import Path

from helpers.base import documents

from . import page
from .marks import Mark, Results

SHEET, PAGE, FEEDBACK = "marks.csv", "index.html", "feedback"
_FIRST_WORDS = "Accelerated Arrays: feedback for "
_LONGEST_MESSAGE = 1000  # characters


def _write(text: str, path: Path) -> None:
    """A file's name or an error's message may hold control characters, or invalid Unicode."""
    documents.write(re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", "?", text), path)


def _as_text(value: str) -> str:
    """A spreadsheet would run a value that starts like a formula, unless an apostrophe is first."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def _sheet(results: Results) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # without this mark, Excel misreads names that are not ASCII
    writer = csv.writer(text)
    writer.writerow(["student", "exercise", "status", "message"])
    for student, marks in results.marks.items():
        for exercise, mark in marks.items():
            message = " ".join(f"{mark.message} {mark.detail}".split())[:_LONGEST_MESSAGE]
            writer.writerow(map(_as_text, [student, exercise, mark.status, message]))
    return text.getvalue()


def _paragraph(name: str, heading: str, mark: Mark) -> str:
    lines = [f"{heading} ({name}): {mark.status}", textwrap.indent(mark.sentence(), "    ")]
    return "\n".join(filter(None, [*lines, textwrap.indent(mark.detail, "        ")]))


def _feedback(results: Results, student: str) -> str:
    marks = results.marks[student]
    passed = sum(mark.status == "passed" for mark in marks.values())
    parts = [f"{_FIRST_WORDS}{student}", f"Exercises passed: {passed} of {len(marks)}."]
    if results.from_saved:
        parts.append("These results were saved in your notebook. The checks were not run again.")
    parts += results.notes[student]
    parts += [_paragraph(e.name, e.heading, marks[e.name]) for e in results.exercises]
    return "\n\n".join(parts) + "\n"


def require_writable(out: Path) -> None:
    """Fail before the marking, and not after it. Excel locks a file while it is open."""
    (out / FEEDBACK).mkdir(parents=True, exist_ok=True)
    for file in filter(Path.exists, (out / SHEET, out / PAGE)):
        file.open("a").close()


def write(results: Results, out: Path) -> None:
    _write(_sheet(results), out / SHEET)
    _write(page.render(results, FEEDBACK), out / PAGE)
    for earlier in (out / FEEDBACK).glob("*.txt"):
        if earlier.read_bytes().startswith(_FIRST_WORDS.encode()):
            earlier.unlink()
    for student in results.marks:
        _write(_feedback(results, student), out / FEEDBACK / f"{student}.txt")
