"""Put the records, the roster and the lecturer's own marks together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..bundle import Choice
from ..course import lessons
from . import roster
from .arrivals import natural
from .marks import STATUSES, Mark, Results, Student, best
from .store import Marked, Store
from .submissions import read_lesson

BY_HAND = "by-hand.csv"
_CHOSEN_LATER = Mark("not checked", "This exercise was chosen later. Mark the notebook again.")


def _notebooks(person: roster.Person, lesson: str) -> list[tuple[str, Marked]]:
    """The latest first, as far as names can tell: a download adds a number to a name in use."""
    found = [each for record in person.records for each in record.notebooks.items()]
    found.sort(key=lambda each: natural(each[0].rpartition(".")[0]), reverse=True)
    return [(name, marked) for name, marked in found if marked.lesson == lesson]


def _mark(person: roster.Person, exercise: str) -> Mark:
    lesson, tried = exercise[:2], []
    for file, marked in _notebooks(person, lesson):
        if exercise in marked.marks or exercise in marked.given:
            tried.append(replace(marked.marks.get(exercise, _CHOSEN_LATER), file=file))
    if tried:
        return best(tried)
    if _notebooks(person, lesson):
        return Mark("not attempted", "The notebook has no cell that answers this exercise.")
    unread = [f"{file} {r.unread[file]}" for r in person.records for file in r.may_hide_answers]
    if unread:
        return Mark("not checked", "A file could not be read.", "\n".join(unread[:3]))
    return Mark("not attempted", f"No notebook of lesson {lesson} was handed in.")


def _exercises(person: roster.Person, choice: Choice) -> Iterator[str]:
    """Those that were chosen, or else those of this student's own notebooks."""
    for path in choice or lessons.sources():
        given = {name for _, marked in _notebooks(person, path.stem[:2]) for name in marked.given}
        if (chosen := choice.get(path)) is not None:
            yield from chosen
        elif given or choice:
            yield from (name for name in read_lesson(path).exercises if name in given or not given)


def _student(person: roster.Person, choice: Choice) -> Student:
    marks = {name: _mark(person, name) for name in _exercises(person, choice)}
    student = Student(person.name, marks, columns=person.columns, total=len(marks) or None)
    numbers = set[str]()
    for record in person.records:
        student.notes += [f"{file} {why}" for file, why in record.unread.items()]
        numbers.update(marked.lesson for marked in record.notebooks.values())
        if record.moodle:
            student.moodle_folder = f"{record.name}_{record.id}_assignsubmission_file_"
    for number in sorted(numbers):
        files = [file for file, _ in _notebooks(person, number)]
        if not any(name[:2] == number for name in marks):
            student.notes += [f"{file} has none of the chosen exercises." for file in files]
        elif len(files) > 1:
            student.notes.append(
                f"These files are read as one student's versions of lesson {number}, and the best "
                f"answer to each exercise counts: {', '.join(files)}."
            )
    return student


def collect(store: Store, choice: Choice, from_saved: bool) -> Results:
    people, notes = roster.people(store.settings["roster"], store.records())
    students = [_student(person, choice) for person in people]
    names = {name for student in students for name in student.marks}
    used = [p for p in choice or lessons.sources() if any(n[:2] == p.stem[:2] for n in names)]
    exercises = [exercise for path in used for exercise in read_lesson(path).exercises.values()]
    headings = {exercise.name: exercise.heading for exercise in exercises if exercise.name in names}
    for student, person in zip(students, people, strict=True):
        student.marks = student.marks or {name: _mark(person, name) for name in headings}
    if len({student.total for student in students} - {None}) > 1:
        notes.append(
            "The students' notebooks hold different numbers of exercises. To give everyone the "
            "same total, say what you handed out, with --plan, --lessons or --exercises."
        )
    return Results(headings, students, from_saved, notes)


def add_by_hand(results: Results, path: Path) -> list[str]:
    """Apply the lecturer's marks and comments. Returns a sentence for each row that has a fault."""
    students, faults = {student.name.casefold(): student for student in results.students}, []
    for line, row in enumerate(roster.table(path) if path.exists() else [], 2):
        name, exercise, status, comment = (
            row.get(column, "") for column in ("student", "exercise", "status", "comment")
        )
        student, status = students.get(name.removeprefix("'").casefold()), status.lower()
        fault = ""
        if not any(row.values()):
            continue
        if not student:
            fault = f"no student is named {name!r}. Copy the name from gradebook.csv."
        elif (exercise or status) and exercise not in student.marks:
            fault = f"the exercise must be one of {', '.join(student.marks)}."
        elif status and status not in STATUSES:
            fault = f"the status must be empty, or one of {', '.join(STATUSES)}."
        else:
            student.comments[exercise] = f"{student.comments.get(exercise, '')} {comment}".strip()
            if status:
                by_hand = {"status": status, "message": "Your instructor gave this mark."}
                student.marks[exercise] = replace(student.marks[exercise], **by_hand, detail="")
        if fault:
            faults.append(f"Row {line} of {path} was not used: {fault}")
    return faults
