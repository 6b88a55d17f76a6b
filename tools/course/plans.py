"""The workshop plans, fitted to the lessons' own minutes. Standard library only.

`run.py bundle --plan` and the timetables in docs/instructors.md both come from here.
"""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from helpers.teaching import stored

from . import lessons

SHORTEST_CLOSING = 5  # minutes
# The exercises that the teaching notes say to skip.
_TAKEN_LAST = """
    00/peaks 00/roughness 01/middles 01/products 02/flood_chance 02/tilt 05/entropy
    05/layer_inputs 05/rain_map 07/add_across 07/contestant 08/add_rain 08/elapsed 08/leaves
    10/cost 10/thresholded_nodes 10/with_relu 11/layer_norm 14/fft_seconds 14/lakes
    16/quantise_columns
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Day:
    """All times are in minutes. A pause is its usual start, its length and its name.

    The lessons in `may_only_show` are taught without any exercise if time is short.
    """

    length: int
    lessons: str
    closing: str
    pauses: tuple[tuple[int, int, str], ...] = ()
    starts: int = 0
    about: str = ""
    may_only_show: str = ""


@dataclass(frozen=True)
class Plan:
    title: str
    days: tuple[Day, ...] = ()
    weeks: tuple[str, ...] = ()  # of homework: the whole notebooks of each week


_HALF_DAY = ((80, 10, "Break"), (160, 10, "Break"))
_WHOLE_DAY = ((90, 15, "Break"), (210, 60, "Lunch"), (375, 15, "Break"))
PLANS = {
    "90-minutes": Plan(
        "90 minutes: does a GPU help?",
        (
            Day(
                90,
                "00 01 02",
                "Discuss a benchmark that someone has seen, with lesson 00's three questions",
                may_only_show="01",
            ),
        ),
    ),
    "half-day": Plan(
        "Half a day: the core",
        (
            Day(
                240,
                "00 01 02 05 07 08 10",
                "Questions, and the cheat sheet",
                _HALF_DAY,
                may_only_show="01 07",
            ),
        ),
    ),
    "two-days": Plan(
        "Two days: from NumPy to a decision",
        (
            Day(
                480,
                "00 01 02 03 04",
                "Questions, and the cheat sheet",
                _WHOLE_DAY,
                starts=9 * 60,
                about="Day one is about GPUs.",
            ),
            Day(
                480,
                "05 06 07 08 10 12",
                "Each learner tries the capstone's template on a slow function of their own",
                _WHOLE_DAY,
                starts=9 * 60,
                about="Day two is about other libraries, their compilers, and how to choose one.",
            ),
        ),
    ),
    "third-day": Plan(
        "A third day: the rest of the course",
        (
            Day(
                480,
                "15 14 13 09 11 16",
                "Questions",
                _WHOLE_DAY,
                starts=9 * 60,
                about="This day follows the two days above.",
            ),
        ),
    ),
    "gpu-day": Plan(
        "One day: GPUs in depth",
        (
            Day(
                480,
                "03 04 15 14",
                "Each learner profiles a program of their own, and estimates the gain from a GPU",
                _WHOLE_DAY,
                starts=9 * 60,
                about="This day is for learners who have done lessons 00, 01 and 02.",
            ),
        ),
    ),
    "onnx-half-day": Plan(
        "Half a day: ONNX",
        (
            Day(
                240,
                "10 11 16",
                "Questions about the models that learners want to export",
                _HALF_DAY,
                about="This half day is for learners who have done lessons 00 and 01.",
            ),
        ),
    ),
    "term": Plan(
        "Twelve weeks of homework",
        weeks=(
            "00 01",
            "02 20",
            "05 21",
            "07 22",
            "08 23",
            "10 24",
            "30",
            "03 04",
            "15 25",
            "14 31",
            "09 32",
            "16 33",
        ),
    ),
}


def minutes(lesson: Path) -> int:
    """The time that a lesson states in its first cell."""
    first = re.split(r"\n# %%", lesson.read_text(encoding="utf-8-sig"))[0]
    if not (stated := re.search(r"^# \*\D*(\d+) minutes", first, re.MULTILINE)):
        raise ValueError(f"{lesson.name} must state its time in its first cell, as in *45 minutes*")
    return int(stated[1])


@dataclass
class Part:
    """A lesson in a plan, with the first `taken` of its exercises, in order of preference."""

    lesson: Path
    whole_minutes: int
    exercises: list[str]
    taken: int

    @property
    def chosen(self) -> list[str]:
        preferred = sorted(self.exercises, key=lambda name: name in _TAKEN_LAST)
        return [name for name in self.exercises if name in preferred[: self.taken]]

    @property
    def minutes(self) -> int:
        """An estimate: the exercises take half of a lesson's time, in equal shares."""
        if self.taken >= len(self.exercises):
            return self.whole_minutes
        share = (1 + self.taken / len(self.exercises)) / 2
        return 5 * round(self.whole_minutes * share / 5)


def _part(lesson: Path, day: Day) -> Part:
    exercises = stored.read(lessons.checks_path(lesson))["exercises"]
    fewest = 0 if lesson.stem[:2] in day.may_only_show.split() else 1
    return Part(lesson, minutes(lesson), list(exercises), fewest)


def fit(day: Day) -> tuple[list[Path], list[Part]]:
    """The lessons to do beforehand, and those to teach.

    Each lesson starts with the fewest exercises that it may have. While that takes too long, the
    first lesson moves to beforehand. Then the lessons take further exercises in turn, the last
    lesson first.
    """
    parts = [_part(lesson, day) for n in day.lessons.split() for lesson in lessons.sources(n)]
    available = day.length - SHORTEST_CLOSING - sum(length for _, length, _ in day.pauses)

    def too_long() -> bool:
        return sum(part.minutes for part in parts) > available

    beforehand = []
    while too_long():
        beforehand.append(parts.pop(0).lesson)
    for _, part in itertools.product(range(sum(len(p.exercises) for p in parts)), parts[::-1]):
        part.taken += 1
        if too_long():
            part.taken -= 1
    return beforehand, parts


def choice(name: str) -> dict[Path, list[str] | None]:
    """A plan's lessons in order, each with its exercises. None stands for all of them."""
    chosen: dict[Path, list[str] | None] = {}
    for beforehand, parts in map(fit, PLANS[name].days):
        chosen |= dict.fromkeys(beforehand) | {part.lesson: part.chosen for part in parts}
    for week in PLANS[name].weeks:
        chosen |= dict.fromkeys(lessons.sources(*week.split()))
    return chosen
