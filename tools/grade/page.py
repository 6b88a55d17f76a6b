"""One page about the class: where it is stuck, and each student's marks. It loads nothing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from html import escape
from pathlib import Path
from urllib.parse import quote

from helpers.base.words import count

from .marks import STATUSES, WRONG, Mark, Results, Student, tally

_SIGNS = dict(zip(STATUSES, "✓?✗T·", strict=True))


def _style(status: str) -> str:
    return status.replace(" ", "-")


def _message(mark: Mark) -> str:
    words = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(mark.sentence()))
    return f"{words}<pre>{escape(mark.detail)}</pre>" if mark.detail else words


def _mistake(results: Results, exercise: str) -> str:
    if found := results.common_mistake(exercise):
        mark, students = found
        who = f"{count(len(students), 'student')}: {escape(', '.join(students))}"
        return f"{_message(mark)}<small>{who}</small>"
    return "<small>No mistake is common.</small>"


def _exercise_row(results: Results, exercise: str) -> str:
    marks = results.marks(exercise)
    counts = Counter(mark.status for mark in marks)
    bar = "".join(
        f'<span class="{_style(status)}" style="flex:{counts[status]}"></span>'
        for status in STATUSES
        if counts[status]
    )
    heading = escape(results.headings[exercise])
    return (
        f'<tr><th scope="row">{escape(exercise)}<small>{heading}</small></th>'
        f'<td><div class="bar">{bar}</div><small>{tally(marks)}</small></td>'
        f"<td>{_mistake(results, exercise)}</td></tr>"
    )


def _square(mark: Mark | None) -> str:
    if mark is None:
        return "<td></td>"
    return (
        f'<td class="{_style(mark.status)}" aria-label="{mark.status}" '
        f'title="{escape(f"{mark.status}: {mark.sentence()}")}">{_SIGNS[mark.status]}</td>'
    )


def _student_row(results: Results, student: Student, feedback: str) -> str:
    squares = "".join(_square(student.marks.get(exercise)) for exercise in results.headings)
    return (
        f'<tr><th scope="row"><a href="{quote(feedback)}">{escape(student.name)}</a></th>{squares}'
        f'<td class="total">{student.score()}</td></tr>'
    )


def _answers(results: Results, exercise: str) -> str:
    """Those that a lecturer may want to read: each student's code, beside its message."""
    rows = [
        f'<tr><th scope="row">{escape(student.name)}<small>{escape(mark.file)}</small></th>'
        f"<td><small>{mark.status}</small>{_message(mark)}</td>"
        f'<td><pre class="code">{escape(mark.code)}</pre></td></tr>'
        for student in results.students
        if (mark := student.marks.get(exercise)) and mark.status in (*WRONG, "not checked")
    ]
    if not rows:
        return ""
    return (
        f"<details><summary>{escape(exercise)}: {count(len(rows), 'answer')}</summary>"
        f'<div class="scroll"><table class="answers">{"".join(rows)}</table></div></details>'
    )


def render(results: Results, feedback: Callable[[Student], str]) -> str:
    """`feedback` gives the path of a student's file, from the page's folder."""
    students, exercises = results.students, results.headings
    how = "Each answer was run against the course's check."
    if results.from_saved:
        how = "These results were saved in the notebooks. Nothing was run, so they are not marks."
    legend = " ".join(
        f'<span><span class="key {_style(status)}">{sign}</span> {status}</span>'
        for status, sign in _SIGNS.items()
    )
    names = "".join(
        f'<th scope="col" class="name"><span>{escape(e)}</span></th>' for e in exercises
    )
    answers = "".join(_answers(results, exercise) for exercise in exercises)
    notes = "".join(f"<li>{escape(note)}</li>" for note in results.all_notes())
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Results of the class</title>
<style>{Path(__file__).with_suffix(".css").read_text(encoding="utf-8")}</style>
<h1>Results of the class</h1>
<p>{count(len(students), "student")} and {count(len(exercises), "exercise")}. {how}</p>
<p class="legend">{legend}</p>
<h2>By exercise</h2>
<div class="scroll"><table class="exercises">
<thead><tr><th>Exercise</th><th>Students</th><th>Most common mistake</th></tr></thead>
{"".join(_exercise_row(results, exercise) for exercise in exercises)}
</table></div>
<h2>By student</h2>
<p>Point at a square to see its message. Click a name to open that student's feedback.</p>
<div class="scroll"><table class="class">
<thead><tr><th>Student</th>{names}<th class="total">Passed</th></tr></thead>
{"".join(_student_row(results, student, feedback(student)) for student in students)}
</table></div>
{f"<h2>Answers that did not pass</h2>{answers}" if answers else ""}
{f"<h2>Notes on the files</h2><ul>{notes}</ul>" if notes else ""}
</html>
"""
