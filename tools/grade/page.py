"""One page about the class: where it is stuck, and each student's marks. It loads nothing."""

from __future__ import annotations

import datetime
import re
from html import escape
from pathlib import Path
from urllib.parse import quote

from helpers.base.words import count

from ..course.source import Exercise
from .marks import STATUSES, Results, tally

_SIGNS = dict(zip(STATUSES, "✓✗T?·", strict=True))


def _style(status: str) -> str:
    return status.replace(" ", "-")


def _mistake(results: Results, exercise: str) -> str:
    if not (found := results.commonest_mistake(exercise)):
        return "No mistakes."
    mark, students = found
    words = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(mark.sentence()))
    detail = f"<pre>{escape(mark.detail)}</pre>" if mark.detail else ""
    who = f"{count(len(students), 'student')}: {escape(', '.join(students))}"
    return f"{words}{detail}<small>{who}</small>"


def _exercise_row(results: Results, exercise: Exercise) -> str:
    counts = results.counts(exercise.name)
    bar = "".join(
        f'<span class="{_style(status)}" style="flex:{counts[status]}"></span>'
        for status in STATUSES
        if counts[status]
    )
    words = tally(marks[exercise.name] for marks in results.marks.values())
    return (
        f'<tr><th scope="row">{escape(exercise.name)}<small>{escape(exercise.heading)}</small></th>'
        f'<td><div class="bar">{bar}</div><small>{words}</small></td>'
        f"<td>{_mistake(results, exercise.name)}</td></tr>"
    )


def _student_row(results: Results, student: str, feedback: str) -> str:
    marks = results.marks[student].values()
    squares = "".join(
        f'<td class="{_style(mark.status)}" aria-label="{mark.status}" '
        f'title="{escape(f"{mark.status}: {mark.sentence()}")}">{_SIGNS[mark.status]}</td>'
        for mark in marks
    )
    address = quote(f"{feedback}/{student}.txt", errors="surrogateescape")
    passed = sum(mark.status == "passed" for mark in marks)
    return (
        f'<tr><th scope="row"><a href="{address}">{escape(student)}</a></th>{squares}'
        f'<td class="total">{passed} of {len(marks)}</td></tr>'
    )


def render(results: Results, feedback: str) -> str:
    """`feedback` is the name of the folder, beside the page, that holds the students' files."""
    how = (
        (
            "These results were read from the saved notebooks. Nothing was run, so do not use them "
            "as marks."
        )
        if results.from_saved
        else "Each answer was run in a clean copy of its lesson."
    )
    size = f"{count(len(results.marks), 'student')} and {count(len(results.exercises), 'exercise')}"
    legend = " ".join(
        f'<span><span class="key {_style(status)}">{sign}</span> {status}</span>'
        for status, sign in _SIGNS.items()
    )
    names = "".join(
        f'<th scope="col" class="name"><span>{escape(e.name)}</span></th>'
        for e in results.exercises
    )
    notes = "".join(f"<li>{escape(note)}</li>" for each in results.notes.values() for note in each)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Results of the class</title>
<style>{Path(__file__).with_suffix(".css").read_text(encoding="utf-8")}</style>
<h1>Results of the class</h1>
<p>{size}, on {datetime.datetime.now():%Y-%m-%d at %H:%M}. {how}</p>
<p class="legend">{legend}</p>
<h2>By exercise</h2>
<div class="scroll"><table class="exercises">
<thead><tr><th>Exercise</th><th>Students</th><th>Most common mistake</th></tr></thead>
{"".join(_exercise_row(results, exercise) for exercise in results.exercises)}
</table></div>
<h2>By student</h2>
<p>Point at a square to see its message. Click a name to open that student's feedback.</p>
<div class="scroll"><table class="class">
<thead><tr><th>Student</th>{names}<th class="total">Passed</th></tr></thead>
{"".join(_student_row(results, student, feedback) for student in results.marks)}
</table></div>
{f"<h2>Files that were not marked</h2><ul>{notes}</ul>" if notes else ""}
</html>
"""
