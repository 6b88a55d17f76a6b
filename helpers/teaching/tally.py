"""`progress`: which exercises are passed, by the saved notebooks and by this kernel."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..base.cards import Card, Displayed
from ..base.words import count
from ..devices import leaving
from . import journal, outcomes, stored
from .outcomes import Outcome

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class _Exercise:
    name: str
    lesson: str
    heading: str
    status: str
    at_par: bool | None
    time: float  # of its last check, or 0
    file: Path

    @property
    def result(self) -> str:
        if self.at_par is None:
            return self.status
        return "passed, at par" if self.at_par else "passed, above par"


@dataclass(frozen=True, repr=False)
class Progress(Displayed):
    _exercises: tuple[_Exercise, ...]
    _one_lesson: bool
    _unreadable: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        rows = [(each.name, each.status, each.lesson, each.at_par) for each in self._exercises]
        return pd.DataFrame(rows, columns=["exercise", "status", "lesson", "at_par"])

    def _next(self) -> _Exercise | None:
        """Go on from the exercise last tried, through the rest of its lesson, and then onward."""
        left = [each for each in self._exercises if each.status != "passed"]
        latest_first = sorted(self._exercises, key=lambda each: each.time)[::-1]
        if not left or not latest_first[0].time:
            return next(iter(left), None)
        lesson = latest_first[0].lesson
        own = [each for each in latest_first if each.lesson == lesson]
        tried = [each for each in own if each.status in ("passed", "failed")]
        stopped_at = self._exercises.index(tried[0]) if tried else 0
        ahead = [each for each in self._exercises[stopped_at:] if each in left]
        in_lesson = [each for each in ahead + left if each.lesson == lesson]
        return (in_lesson + ahead + left)[0]

    def _rows(self) -> list[list[str]]:
        if self._one_lesson:
            return [["exercise", "status"], *([e.heading, e.result] for e in self._exercises)]
        rows = [["lesson", "exercises passed"]]
        for lesson in dict.fromkeys(each.lesson for each in self._exercises):
            own = [each for each in self._exercises if each.lesson == lesson]
            passed = f"{sum(each.status == 'passed' for each in own)} of {len(own)}"
            if any(each.at_par is not None for each in own):
                passed += f", {sum(each.at_par is True for each in own)} at par"
            rows.append([lesson, passed])
        return rows

    def card(self) -> Card:
        passed = sum(each.status == "passed" for each in self._exercises)
        headline = f"You have passed {passed} of {count(len(self._exercises), 'exercise')}"
        notes = [
            f"{name} is not a readable notebook, so it is left out." for name in self._unreadable
        ]
        link, prose = None, ""
        if not self._one_lesson and (upcoming := self._next()):
            number, _, title = upcoming.lesson.partition(" ")
            prose = f"Next: {upcoming.heading}, in lesson {number} ({title.lstrip('· ')})."
            if upcoming.file.exists():
                address = quote(Path(os.path.relpath(upcoming.file)).as_posix())
                anchor = quote(upcoming.heading.replace(" ", "-"), safe=":,")
                link = (f"Go to this exercise in {upcoming.file.name}", f"{address}#{anchor}")
            notes.append("The results of other lessons come from their saved notebooks.")
        tone = "good" if passed == len(self._exercises) else "plain"
        headline += " in this lesson." if self._one_lesson else "."
        if unjudged := [each.name for each in self._exercises if each.status == "not checked"]:
            notes.append(f"Not checked: {', '.join(unjudged)}. Run a check again to see why.")
        notes += leaving.advice()
        return Card(headline, prose, link=link, rows=self._rows(), notes=notes, tone=tone)


def _saved(folder: Path, unreadable: list[str]) -> Iterator[tuple[str, Outcome, Path]]:
    for file in sorted(folder.glob("[!.]*.ipynb")):
        try:
            found = journal.read(file)
        except journal.UNREADABLE:
            unreadable.append(file.name)
        else:
            yield from ((name, outcome, file) for name, outcome in found.items())


def progress(folder: str | os.PathLike[str] | None = None, *, lesson: str | int = "") -> Progress:
    """Show which exercises you have passed, and which puzzles are at par.

    Args:
        folder: The folder that holds your saved notebooks. By default, it is the current one.
        lesson: A lesson's number, such as "02", to list only its exercises.

    Example:
        progress(lesson="02")
    """
    where = Path(folder or "").expanduser()
    if not where.is_dir():
        raise NotADirectoryError(
            f"{where} is not a folder. Give the folder that holds your notebooks. For one lesson, "
            'write its number as in progress(lesson="02").'
        )
    lesson = str(lesson) and f"{lesson:0>2}"
    if not any(where.glob("*.ipynb")) and (where / "notebooks").is_dir():
        where /= "notebooks"
    hidden, unreadable = dict(sorted(stored.files(where).items())), list[str]()
    if lesson and lesson not in hidden:
        raise ValueError(f"There is no lesson {lesson!r}. The lessons are {', '.join(hidden)}.")
    lessons = {n: stored.read(file) for n, file in hidden.items() if lesson in ("", n)}
    best_last = sorted(_saved(where, unreadable), key=lambda found: found[1].rank)
    files = {name.partition("/")[0]: file for name, _, file in best_last}
    found = defaultdict(
        lambda: Outcome("not attempted", "", time=0), {n: o for n, o, _ in best_last}
    )
    for name, outcome in outcomes.in_this_kernel.items():
        if outcome.status != "not checked" or not found[name]:  # it says nothing against a pass
            found[name] = outcome
    exercises = [
        _Exercise(
            name,
            about["title"],
            exercise["heading"],
            found[name].status,
            found[name].at_par,
            found[name].time,
            files.get(number, where / about["notebook"]),
        )
        for number, about in lessons.items()
        for name, exercise in about["exercises"].items()
    ]
    return Progress(tuple(exercises), bool(lesson), () if lesson else tuple(unreadable))
