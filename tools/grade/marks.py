"""A mark, and what a class's marks add up to."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..course.source import Exercise

STATUSES = ("passed", "failed", "timed out", "not checked", "not attempted")


@dataclass(frozen=True)
class Mark:
    """`detail` is verbatim text, such as the line that raised an error."""

    status: str
    message: str
    detail: str = ""

    def sentence(self) -> str:
        """A check's message is written to follow "Not yet:", so it starts with a small letter."""
        rejected = self.status in ("failed", "timed out")
        return self.message[:1].upper() + self.message[1:] if rejected else self.message


@dataclass
class Results:
    """`marks` is by student and then by exercise. `notes` say which files could not be used."""

    exercises: list[Exercise]
    from_saved: bool
    marks: dict[str, dict[str, Mark]] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)

    def counts(self, exercise: str) -> Counter[str]:
        return Counter(marks[exercise].status for marks in self.marks.values())

    def commonest_mistake(self, exercise: str) -> tuple[Mark, list[str]] | None:
        """One example of it, and the students who made it."""
        groups = defaultdict(list)
        for student, marks in self.marks.items():
            if marks[exercise].status in ("failed", "timed out"):
                groups[_kind(marks[exercise])].append(student)
        students = max(groups.values(), key=len, default=None)
        return (self.marks[students[0]][exercise], students) if students else None


def _kind(mark: Mark) -> str:
    """Numbers depend on the random inputs. An exception's own words tell its causes apart."""
    error = re.findall(r"^\w+(?:Error|Exception): .*", mark.detail, re.MULTILINE)[:1]
    return re.sub(r"-?\b\d+([.,]\d+)*(e[-+]?\d+)?", "#", " ".join([mark.message, *error]))


def best(marks: Iterable[Mark]) -> Mark:
    """Of several versions of one answer: one that passed, or else the first that says most."""
    return min(marks, key=lambda mark: STATUSES.index(mark.status))


def tally(marks: Iterable[Mark]) -> str:
    """As in "2 passed, 1 failed"."""
    counts = Counter(mark.status for mark in marks)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
