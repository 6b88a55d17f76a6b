"""Give each student a mark for each exercise, by running their answers or from saved outputs."""

from __future__ import annotations

import concurrent.futures
import itertools
from collections.abc import Generator, Sequence
from pathlib import Path

from ..course.source import Exercise
from . import processes
from .marks import Mark, best
from .submissions import Student, Submission, read_lesson
from .versions import NOT_ATTEMPTED, Code, versions

MOST_VERSIONS = 3
_NOT_SAVED = Mark("not checked", "There is an answer, but no saved result of its check.")


def handed_in(students: Sequence[Student], lessons: Sequence[Path]) -> list[Exercise]:
    """The exercises of these lessons that are in anyone's notebook."""
    held = [submission for student in students for submission in student.submissions]
    present = {name for submission in held for name in submission.present}
    used = [path for path in lessons if any(each.lesson.path == path for each in held)]
    return [e for path in used for e in read_lesson(path).exercises.values() if e.name in present]


def _holding(student: Student, exercise: Exercise) -> list[Submission]:
    return [each for each in student.submissions if exercise.name in each.lesson.exercises]


def _without_answer(student: Student, exercise: Exercise) -> Mark:
    holding = _holding(student, exercise)
    if any(exercise.name in each.own_cells for each in holding):
        return NOT_ATTEMPTED
    if holding:
        return Mark("not attempted", "The notebook has no cell that answers this exercise.")
    if student.problems:
        return Mark("not checked", " ".join(student.problems[:3]))
    return Mark("not attempted", f"No notebook of lesson {exercise.name[:2]} was handed in.")


def _attempts(student: Student, exercise: Exercise) -> list[Mark | Code]:
    found = (v for each in _holding(student, exercise) for v in versions(each, exercise))
    distinct = dict.fromkeys(version for version in found if version != NOT_ATTEMPTED)
    return list(distinct)[:MOST_VERSIONS]


def from_saved(student: Student, exercises: Sequence[Exercise]) -> dict[str, Mark]:
    marks = {}
    for exercise in exercises:
        name = exercise.name
        saved = [each.saved[name] for each in _holding(student, exercise) if name in each.saved]
        if tried := [mark for mark in saved if mark.status != "not attempted"]:
            marks[name] = best(tried)
        elif _attempts(student, exercise):
            marks[name] = _NOT_SAVED
        else:
            marks[name] = _without_answer(student, exercise)
    return marks


def _run(
    student: Student, attempts: list[tuple[Exercise, list[Mark | Code]]], limits: processes.Limits
) -> dict[str, Mark]:
    marks = {}
    for _, group in itertools.groupby(attempts, lambda pair: pair[0].name[:2]):
        of_lesson = list(group)
        tasks = [(e, each) for e, tried in of_lesson for each in tried if isinstance(each, tuple)]
        holding = _holding(student, of_lesson[0][0])
        ran = iter(processes.run(holding[0].lesson.path, tasks, limits) if tasks else [])
        for exercise, tried in of_lesson:
            found = [each if isinstance(each, Mark) else next(ran) for each in tried]
            mark = best(found) if found else _without_answer(student, exercise)
            unfinished = found and mark.status == "not attempted"
            marks[exercise.name] = NOT_ATTEMPTED if unfinished else mark
    return marks


def by_running(
    students: Sequence[Student], exercises: Sequence[Exercise], jobs: int, seconds: float
) -> Generator[tuple[Student, dict[str, Mark]], None, None]:
    """Each student with their marks, as soon as those are ready."""
    limits = processes.Limits(seconds)
    attempts = [[(e, _attempts(student, e)) for e in exercises] for student in students]
    pool = concurrent.futures.ThreadPoolExecutor(jobs)
    try:
        waiting = {
            pool.submit(_run, student, theirs, limits): student
            for student, theirs in zip(students, attempts, strict=True)
        }
        for future in concurrent.futures.as_completed(waiting):
            yield waiting[future], future.result()
    finally:
        limits.stop.set()
        pool.shutdown(cancel_futures=True)
