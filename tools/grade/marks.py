"""A mark, and what a class's marks add up to."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

# From the best to the worst. An answer that was not checked may be right.
STATUSES = ("passed", "not checked", "failed", "timed out", "not attempted")
WRONG = ("failed", "timed out")


@dataclass(frozen=True)
class Mark:
    """`detail` is verbatim text, such as an error. `code` is the student's cell, in `file`."""

    status: str
    message: str
    detail: str = ""
    code: str = ""
    file: str = ""

    def sentence(self) -> str:
        """A check's message is written to follow "Not yet:", so it starts with a small letter."""
        return self.message[:1].upper() + self.message[1:]


@dataclass
class Student:
    """`columns` are from the roster. `comments` are the lecturer's, by exercise, or under ""."""

    name: str
    marks: dict[str, Mark] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    moodle_folder: str = ""
    total: int | None = None  # unknown, if there is neither a notebook nor a choice of exercises

    def count(self, status: str) -> int:
        return sum(mark.status == status for mark in self.marks.values())

    def score(self) -> str:
        passed = self.count("passed")
        return str(passed) if self.total is None else f"{passed} of {self.total}"


@dataclass
class Results:
    """`headings` are by exercise."""

    headings: dict[str, str]
    students: list[Student]
    from_saved: bool
    notes: list[str]

    def marks(self, exercise: str) -> list[Mark]:
        return [student.marks[exercise] for student in self.students if exercise in student.marks]

    def all_notes(self) -> list[str]:
        return [*(note for student in self.students for note in student.notes), *self.notes]

    def common_mistake(self, exercise: str) -> tuple[Mark, list[str]] | None:
        """One example, and who made it: two students at least, and a quarter of the wrong ones."""
        groups = defaultdict(list)
        for student in self.students:
            if (mark := student.marks.get(exercise)) and mark.status in WRONG:
                groups[_kind(mark)].append(student)
        most = max(groups.values(), key=len, default=[])
        if len(most) < 2 or len(most) < sum(map(len, groups.values())) / 4:
            return None
        return most[0].marks[exercise], [student.name for student in most]


def _kind(mark: Mark) -> str:
    """Numbers depend on the random inputs. An exception's own words tell its causes apart."""
    error = re.findall(r"^\w+(?:Error|Exception): .*", mark.detail, re.MULTILINE)[:1]
    return re.sub(r"-?\b\d+([.,]\d+)*(e[-+]?\d+)?", "#", " ".join([mark.message, *error]))


def best(marks: Iterable[Mark]) -> Mark:
    """Of several versions of one answer, the first that has the best status."""
    return min(marks, key=lambda mark: STATUSES.index(mark.status))


def tally(marks: Iterable[Mark]) -> str:
    """As in "2 passed, 1 failed"."""
    counts = Counter(mark.status for mark in marks)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
