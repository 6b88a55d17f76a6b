"""`progress`: which exercises are passed, by the saved notebooks and by this kernel."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..base.cards import Card, Displayed
from ..base.words import count
from . import outcomes, stored

if TYPE_CHECKING:
    import pandas as pd

_BEST_LAST = ["not attempted", "not checked", "failed", "passed"]


@dataclass(frozen=True)
class _Exercise:
    name: str
    lesson: str
    heading: str
    status: str
    file: Path


@dataclass(frozen=True, repr=False)
class Progress(Displayed):
    _exercises: tuple[_Exercise, ...]
    _one_lesson: bool
    _unreadable: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        rows = [(each.name, each.status, each.lesson) for each in self._exercises]
        return pd.DataFrame(rows, columns=["exercise", "status", "lesson"])

    def _next(self) -> _Exercise | None:
        """The first that is not passed, from the latest lesson in which the learner has worked."""
        tried = [each.lesson for each in self._exercises if each.status in ("passed", "failed")]
        left = [each for each in self._exercises if each.status != "passed"]
        return next(
            iter([each for each in left if each.lesson >= max(tried, default="")] or left), None
        )

    def _rows(self) -> list[list[str]]:
        if self._one_lesson:
            return [["exercise", "status"], *([e.heading, e.status] for e in self._exercises)]
        passed: dict[str, list[bool]] = {}
        for each in self._exercises:
            passed.setdefault(each.lesson, []).append(each.status == "passed")
        rows = [[lesson, f"{sum(each)} of {len(each)}"] for lesson, each in passed.items()]
        return [["lesson", "exercises passed"], *rows]

    def card(self) -> Card:
        passed = sum(each.status == "passed" for each in self._exercises)
        headline = f"You have passed {passed} of {count(len(self._exercises), 'exercise')}"
        notes = [
            f"{name} is not a readable notebook, so it is left out." for name in self._unreadable
        ]
        link, prose = None, ""
        if not self._one_lesson and (upcoming := self._next()):
            prose = f"Next: {upcoming.heading}, in lesson {upcoming.lesson}."
            if upcoming.file.exists():
                address = quote(Path(os.path.relpath(upcoming.file)).as_posix())
                anchor = quote(upcoming.heading.replace(" ", "-"), safe=":,")
                link = (f"Go to this exercise in {upcoming.file.name}", f"{address}#{anchor}")
            notes.append("The results of other lessons come from their saved notebooks.")
        tone = "good" if passed == len(self._exercises) else "plain"
        headline += " in this lesson." if self._one_lesson else "."
        return Card(headline, prose, link=link, rows=self._rows(), notes=notes, tone=tone)


def _saved(folder: Path, unreadable: list[str]) -> Iterator[tuple[str, str, Path]]:
    for file in sorted(folder.glob("[!.]*.ipynb")):
        try:
            found = list(outcomes.saved(json.loads(file.read_bytes())))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            unreadable.append(file.name)
        else:
            yield from ((name, outcome.status, file) for name, outcome in found)


def progress(folder: str | os.PathLike[str] | None = None, *, lesson: str = "") -> Progress:
    """The exercises passed in the whole course, or in one `lesson`, such as "02"."""
    where = Path(folder or "").expanduser()
    if not where.is_dir():
        raise NotADirectoryError(
            f"{where} is not a folder. Give the folder that holds your notebooks."
        )
    if not any(where.glob("*.ipynb")) and (where / "notebooks").is_dir():
        where /= "notebooks"
    lessons, unreadable = stored.lessons(where), list[str]()
    if lesson and lesson not in lessons:
        raise ValueError(f"There is no lesson {lesson!r}. The lessons are {', '.join(lessons)}.")
    best_last = sorted(_saved(where, unreadable), key=lambda found: _BEST_LAST.index(found[1]))
    statuses = {name: status for name, status, _ in best_last}
    files = {name.partition("/")[0]: file for name, _, file in best_last}
    statuses |= {name: outcome.status for name, outcome in outcomes.in_this_kernel.items()}
    exercises = [
        _Exercise(
            name,
            about["title"],
            exercise["heading"],
            statuses.get(name, "not attempted"),
            files.get(number, where / about["notebook"]),
        )
        for number, about in lessons.items()
        for name, exercise in about["exercises"].items()
        if lesson in ("", number)
    ]
    return Progress(tuple(exercises), bool(lesson), () if lesson else tuple(unreadable))
