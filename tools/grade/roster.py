"""Read the lecturer's tables, and match the names of what has arrived to those of the class."""

from __future__ import annotations

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .arrivals import natural
from .store import Record

Row = dict[str, str]
_NAMES = (
    ["student"],
    ["name"],
    ["full name"],
    ["first name", "last name"],
    ["first name", "surname"],
)
# A learning platform recognises a student by one of these, when it imports a gradebook.
_IDENTITIES = (
    *("id", "identifier", "id number", "student id", "username", "email", "email address"),
    *("sis user id", "sis login id", "section"),
)


@dataclass
class Person:
    name: str
    columns: Row = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)

    @property
    def number(self) -> str:
        """That of Moodle or Canvas. Moodle's worksheet writes it as "Participant 102"."""
        listed = [v for k, v in self.columns.items() if k.casefold() in ("id", "identifier")]
        return next(iter(self.arrived_as() or listed), "").rpartition(" ")[2]

    def arrived_as(self) -> list[str]:
        return [record.id for record in self.records if record.id]


def table(path: Path) -> list[Row]:
    """A CSV file with a header. Spreadsheets in many countries separate values by semicolons."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter = max(",;", key=text.partition("\n")[0].count)
        header, *rows = list(csv.reader(io.StringIO(text), delimiter=delimiter)) or [[]]
    except (UnicodeError, csv.Error):
        raise ValueError(f'{path} cannot be read. Save it as "CSV UTF-8".') from None
    return [{k.strip(): v.strip() for k, v in zip(header, row, strict=False)} for row in rows]


def read(path: Path) -> list[tuple[str, Row]]:
    """Each student's name, and the columns that identify them."""
    found = []
    for row in table(path):
        lower = {key.casefold(): value for key, value in row.items()}
        columns = next((names for names in _NAMES if set(names) <= set(lower)), [])
        name = unicodedata.normalize("NFC", " ".join(lower[each] for each in columns).strip())
        if name and name != "Points Possible":  # a row of Canvas's own
            found.append((name, {k: v for k, v in row.items() if k.casefold() in _IDENTITIES}))
    if not found:
        raise ValueError(
            f"{path} lists no students. Its first row must name a column student, name or full "
            "name, or the two columns first name and last name."
        )
    return found


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


def matches(name: str, listed: Sequence[Person]) -> list[Person]:
    """By the same letters, or else with the family name moved: Canvas writes okaforada."""
    letters = _letters(name)
    if same := [person for person in listed if _letters(person.name) == letters]:
        return same
    found = []
    for person in listed:
        words = person.name.split()
        if any(_letters("".join(words[n:] + words[:n])) == letters for n in range(1, len(words))):
            found.append(person)
    return found


def people(
    roster: Sequence[tuple[str, Row]], records: list[Record]
) -> tuple[list[Person], list[str]]:
    """Everyone who is listed or has handed in, under distinct names. And notes on any doubts."""
    listed, others, notes = [Person(*entry) for entry in roster], list[Person](), []
    for record in sorted(records, key=lambda record: not record.id):
        fitting = matches(record.name, listed)
        fitting = fitting or [p for p in others if p.name.casefold() == record.name.casefold()]
        if record.id:
            numbered = [person for person in fitting if person.number == record.id]
            namesakes = [each for each in records if each.id and each.name == record.name]
            fitting = numbered or (fitting if len(namesakes) == 1 else [])
        if len(fitting) == 1:
            fitting[0].records.append(record)
            continue
        others.append(Person(record.name, records=[record]))
        if fitting:
            notes.append(f"{record.name} fits several students, so that work has a row of its own.")
        elif roster:
            notes.append(f"{record.name} has handed in work, but fits no one row of the roster.")
    everyone = listed + others
    times, taken = Counter(person.name.casefold() for person in everyone), set()
    for person in everyone:
        if times[person.name.casefold()] > 1 and person.number:
            person.name += f" ({person.number})"
        while person.name.casefold() in taken:
            person.name += " (another)"
        taken.add(person.name.casefold())
    return sorted(everyone, key=lambda person: natural(person.name)), notes
