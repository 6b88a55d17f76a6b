"""Write the plans' timetables into docs/instructors.md. `run.py build` does this too."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..course import lessons, plans

PAGE = lessons.ROOT / "docs" / "instructors.md"
_LONGEST_CLOSING = 25  # minutes
_START = "<!-- The build writes the timetables, from tools/course/plans.py. -->"
_END = "<!-- The timetables end here. -->"


def _listed(noun: str, items: Sequence[str]) -> str:
    if len(items) == 1:
        return f"{noun} {items[0]}"
    return f"{noun}s {', '.join(items[:-1])} and {items[-1]}"


def _lessons(paths: Sequence[Path]) -> str:
    return _listed("lesson", [path.stem[:2] for path in paths])


def _what(part: plans.Part) -> str:
    lesson = f"Lesson {part.lesson.stem[:2]}"
    if part.chosen == part.exercises:
        return lesson
    if not part.chosen:
        return f"{lesson}, without its exercises"
    numbers = [str(part.exercises.index(name) + 1) for name in part.chosen]
    return f"{lesson}, with {_listed('exercise', numbers)}"


def _slots(day: plans.Day, parts: list[plans.Part]) -> list[tuple[int, str]]:
    """Each pause goes between the two lessons that are nearest to its usual time."""
    slots = [(part.minutes, _what(part)) for part in parts]
    for usual, length, name in day.pauses:
        starts = {at: sum(minutes for minutes, _ in slots[:at]) for at in range(1, len(slots) + 1)}
        _, nearest = min((abs(start - usual), at) for at, start in starts.items())
        slots.insert(nearest, (length, name))
    left = day.length - sum(minutes for minutes, _ in slots)
    if left > _LONGEST_CLOSING:
        slots.append(
            (left - _LONGEST_CLOSING, 'Time for unfinished exercises, or for "Going further"')
        )
    return [*slots, (min(left, _LONGEST_CLOSING), day.closing)]


def _day(day: plans.Day) -> list[str]:
    beforehand, parts = plans.fit(day)
    rows, now = ["| From | Minutes | What |", "|---|--:|---|"], day.starts
    for minutes, what in _slots(day, parts):
        rows.append(f"| {now // 60}:{now % 60:02} | {minutes} | {what} |")
        now += minutes
    homework = beforehand and f"Ask learners to do {_lessons(beforehand)} beforehand."
    return [text for text in (day.about, homework, "\n".join(rows)) if text]


def _weeks(weeks: Sequence[str]) -> list[str]:
    rows = ["| Week | Notebooks | Minutes |", "|--:|---|--:|"]
    for number, week in enumerate(weeks, 1):
        minutes = sum(map(plans.minutes, lessons.sources(*week.split())))
        rows.append(f"| {number} | {' and '.join(week.split())} | {minutes} |")
    about = (
        "Each week has a lesson with its puzzles or its project. The clinic in week 7 can be a "
        "test. For a shorter term, stop there, or let each student choose one project."
    )
    return [about, "\n".join(rows)]


def page() -> str:
    """The page as it should be."""
    paragraphs, planned = [_START], set[Path]()
    for name, plan in plans.PLANS.items():
        paragraphs += [f"### {plan.title}", f"`python3 run.py bundle --plan {name}`"]
        paragraphs += [text for day in plan.days for text in _day(day)]
        if plan.weeks:
            paragraphs += _weeks(plan.weeks)
        planned |= set(plans.choice(name))
    if others := [lesson for lesson in lessons.sources() if lesson not in planned]:
        paragraphs.append(f"No plan includes {_lessons(others)}, which learners can do later.")
    text, found = re.subn(
        f"{re.escape(_START)}.*{re.escape(_END)}",
        "\n\n".join([*paragraphs, _END]),
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    if not found:
        raise ValueError(f"{PAGE} needs the lines {_START} and {_END}. Put them back.")
    return text


def write() -> None:
    PAGE.write_text(page(), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write()
