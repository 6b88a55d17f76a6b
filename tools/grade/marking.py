"""Bring one student's record up to date, by running their notebooks or from saved outputs."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..bundle import Choice
from ..course import answers, lessons
from . import cells, processes, sandbox, submissions
from .arrivals import Arrival
from .marks import Mark, best
from .store import Marked, Record, checksum
from .submissions import Submission

_LONGEST_CODE = 5000  # characters
_NOT_ATTEMPTED = Mark("not attempted", "The exercise has no answer yet.")
_NOT_SAVED = Mark("not checked", "There is an answer, but no saved result of its check.")


@functools.cache
def _course_checksum(lesson: Path) -> str:
    code = [file for folder in sandbox.COURSE[:2] for file in sorted(folder.rglob("*.py"))]
    own_checks = sorted(lessons.learner_path(lesson).parent.glob("checks/*.*"))
    return checksum(b"".join(file.read_bytes() for file in [lesson, *code, *own_checks]))


def _from_saved(submission: Submission, exercises: Sequence[str]) -> dict[str, list[Mark]]:
    code, found = cells.in_notebook(submission, exercises), {}
    for name in exercises:
        written = [cell.source for cell in code if name in cell.answers]
        written = [text for text in written if "raise NotImplementedError" not in text]
        mark = submission.saved.get(name, _NOT_ATTEMPTED)
        if written and mark.status == "not attempted":
            mark = _NOT_SAVED
        found[name] = [replace(mark, code=written[-1] if written else "")]
    return found


def _best_version(submission: Submission, exercise: str, versions: list[Mark]) -> Mark:
    if tried := [mark for mark in versions if mark.status != "not attempted"]:
        mark = best(tried)
        return replace(mark, code=mark.code[:_LONGEST_CODE])
    if exercise not in submission.work.answers:
        return Mark("not attempted", "The notebook has no cell that answers this exercise.")
    own = submission.cells[submission.work.answers[exercise]]
    if own["cell_type"] != "code" and "NotImplementedError" not in own["source"]:
        problem = "your answer is in a text cell. Change it to a code cell."
        return Mark("failed", problem, code=own["source"][:_LONGEST_CODE])
    return _NOT_ATTEMPTED


def _marked(
    submission: Submission, choice: Choice, earlier: Marked | None, limits: processes.Limits | None
) -> Marked:
    lesson = submission.lesson
    code = json.dumps([(cell["cell_type"], cell["source"]) for cell in submission.cells])
    key = checksum(f"{code}{_course_checksum(lesson.path)}".encode())
    marked = Marked(lesson.number, submission.given, key, limits.seconds if limits else 0, {})
    if limits and earlier and earlier.checksum == key:
        again = ["not checked", *(["timed out"] if limits.seconds > earlier.seconds else [])]
        marked.marks = {name: m for name, m in earlier.marks.items() if m.status not in again}
        marked.seconds = max(limits.seconds, earlier.seconds)
    chosen = choice.get(lesson.path, []) if choice else None
    wanted = [n for n in (submission.given if chosen is None else chosen) if n not in marked.marks]
    if not limits:
        found = _from_saved(submission, wanted)
    elif wanted and (to_run := cells.to_run(submission, wanted)):
        found = processes.run(lesson, to_run, wanted, limits)
    else:
        found = {}
    for name in wanted:
        marked.marks[name] = _best_version(submission, name, found.get(name, []))
    return marked


def _known(choice: Choice) -> dict[str, Path]:
    return {path.stem[:2]: path for path in [*lessons.sources(), *choice]}


def require_work(folder: Path, arrivals: Sequence[Arrival], choice: Choice) -> None:
    """Stop if no file can be marked, so that a wrong folder adds no students to the results."""
    reasons = []
    for file in (file for arrival in arrivals for file in arrival.files):
        try:
            lesson = submissions.read(file, _known(choice)).lesson
        except answers.Unreadable as error:
            reasons.append(f"{file.shown} {error.problem}")
            continue
        if lesson.path in choice or not choice:
            return
        reasons.append(f"{file.shown} is lesson {lesson.number}, which was not chosen.")
    ending = f"{folder} holds no notebook to mark. Nothing was written."
    raise SystemExit("\n".join([*reasons[:20], ending]))


def update(
    record: Record, arrival: Arrival, choice: Choice, limits: processes.Limits | None
) -> None:
    """Files of new names join the record. Without `limits`, nothing is run."""
    record.moodle, record.unread, record.may_hide_answers = arrival.moodle, {}, []
    for file in arrival.files:
        try:
            submission = submissions.read(file, _known(choice))
        except answers.Unreadable as error:
            record.unread[file.shown] = error.problem
            suspect = file.looks_like_work or len(arrival.files) == 1
            if suspect and error.problem != submissions.SOLVED:
                record.may_hide_answers.append(file.shown)
        else:
            earlier = record.notebooks.get(file.shown)
            record.notebooks[file.shown] = _marked(submission, choice, earlier, limits)
