"""Write the two spreadsheets, each student's feedback and the page."""

from __future__ import annotations

import csv
import io
import re
import textwrap
import zipfile
from collections.abc import Iterable, Iterator, Sequence

from . import page
from .marks import Results, Student
from .results import BY_HAND
from .store import Store, file_name

PAGE = "index.html"
_LONGEST_MESSAGE = 1000  # characters
_POINTS = {"passed": "1", "not checked": ""}


def _encoded(text: str) -> bytes:
    """A file's name or an error's message may hold control characters, or invalid Unicode."""
    return re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", "?", text).encode()


def _as_text(value: str) -> str:
    """A spreadsheet would run a value that starts like a formula, unless an apostrophe is first."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def _sheet(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    text.write("\ufeff")  # without this mark, Excel misreads names that are not ASCII
    csv.writer(text).writerows([_as_text(str(value)) for value in row] for row in rows)
    return _encoded(text.getvalue())


def _marks(results: Results) -> Iterator[list[str]]:
    yield ["student", "exercise", "status", "message"]
    for student in results.students:
        for exercise, mark in student.marks.items():
            words = f"{student.comments.get(exercise, '')} {mark.message} {mark.detail}".split()
            yield [student.name, exercise, mark.status, " ".join(words)[:_LONGEST_MESSAGE]]


def _gradebook(results: Results) -> Iterator[list[object]]:
    columns = list(dict.fromkeys(name for each in results.students for name in each.columns))
    yield ["student", *columns, "passed", "out of", "not checked", *results.headings]
    for student in results.students:
        points = {name: _POINTS.get(mark.status, "0") for name, mark in student.marks.items()}
        yield [
            student.name,
            *(student.columns.get(name, "") for name in columns),
            student.count("passed"),
            student.total or "",
            student.count("not checked"),
            *(points.get(name, "") for name in results.headings),
        ]


def _feedback(results: Results, student: Student) -> Iterator[str]:
    yield f"Accelerated Arrays: feedback for {student.name}"
    yield f"Exercises passed: {student.score()}."
    if results.from_saved:
        yield "These results were saved in your notebook. The checks were not run again."
    if comment := student.comments.get(""):
        yield f"Your instructor writes: {comment}"
    yield from student.notes
    for exercise, mark in student.marks.items():
        lines = [mark.sentence(), textwrap.indent(mark.detail.strip(), "    ")]
        if comment := student.comments.get(exercise):
            lines.append(f"Your instructor writes: {comment}")
        if mark.code:
            lines += [f"Your code, in {mark.file}:", textwrap.indent(mark.code.rstrip(), "    ")]
        elif mark.file:
            lines.append(f"The file that was marked is {mark.file}.")
        body = textwrap.indent("\n".join(filter(None, lines)), "    ")
        yield f"{results.headings[exercise]} ({exercise}): {mark.status}\n{body}"


def _feedback_file(student: Student) -> str:
    return f"feedback/{file_name(student.name)}.txt"


def _for_moodle(results: Results, store: Store) -> bytes:
    """The feedback as it is on disk, with any edits, in the folders that Moodle gave."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for student in results.students:
            if student.moodle_folder:
                entry = zipfile.ZipInfo(f"{file_name(student.moodle_folder)}/feedback.txt")
                archive.writestr(entry, (store.out / _feedback_file(student)).read_bytes())
    return content.getvalue()


def write(results: Results, store: Store) -> list[str]:
    """Returns a sentence for each file that was left as it is, and so lacks something."""
    if not (store.out / BY_HAND).exists():
        (store.out / BY_HAND).write_bytes(_sheet([["student", "exercise", "status", "comment"]]))
    feedback = {
        _feedback_file(student): _encoded("\n\n".join(_feedback(results, student)) + "\n")
        for student in results.students
    }
    edited = store.publish(feedback, "feedback")
    files = {
        "marks.csv": _sheet(_marks(results)),
        "gradebook.csv": _sheet(_gradebook(results)),
        PAGE: _encoded(page.render(results, _feedback_file)),
    }
    if any(student.moodle_folder for student in results.students):
        files["feedback.zip"] = _for_moodle(results, store)
    edited |= store.publish(files, ".")
    notes = [
        f"{name} is not as this command wrote it, so it was kept. The new version is {newer}."
        for name, newer in edited.items()
        if newer != name
    ]
    if edited.keys() & {"marks.csv", "gradebook.csv"}:
        notes.append(
            f"A change in marks.csv or gradebook.csv reaches no other file. Put it in {BY_HAND}, "
            "delete the file that you changed, and run the command again."
        )
    return notes
