"""The folder of results: what earlier runs found, and which files are still as we wrote them."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from helpers.base import documents

from .marks import Mark

_FORMAT, _VERSION = "accelerated-arrays-marking", 1


@dataclass
class Marked:
    """One notebook. `checksum` covers its code and the course. `seconds` was the time limit."""

    lesson: str
    given: list[str]
    checksum: str
    seconds: float
    marks: dict[str, Mark]


@dataclass
class Record:
    """All that has arrived under one name. `notebooks` and `unread` are by the names of files."""

    name: str
    id: str = ""
    moodle: bool = False
    notebooks: dict[str, Marked] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # each with the reason
    may_hide_answers: list[str] = field(default_factory=list)  # some of the unread files


def _record(document: dict[str, Any]) -> Record:
    record = Record(**document["content"])
    for name, each in document["content"]["notebooks"].items():
        marks = {exercise: Mark(**mark) for exercise, mark in each["marks"].items()}
        record.notebooks[name] = Marked(**each | {"marks": marks})
    return record


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_name(student: str) -> str:
    """A name that any system accepts for a file, and that no other student gets."""
    safe = re.sub(r'^\.|[\0-\x1f"%*/:<>?\\|\ud800-\udfff]', lambda m: f"%{ord(m[0]):02X}", student)
    return safe if len(safe.encode()) < 200 else f"{safe[:40]} {checksum(safe.encode())[:8]}"


class Store:
    """`settings` are the options that a later run takes over, and the checksums of our files."""

    def __init__(self, out: Path, from_saved: bool) -> None:
        self.out, self._settings = out, out / "records" / "settings.json"
        self._students = out / "records" / ("saved" if from_saved else "students")
        if from_saved and (out / "records" / "students").exists():
            raise ValueError(f"{out} holds real marks. With --saved, choose another folder.")
        self.settings: dict[str, Any] = {"choice": [None, [], []], "roster": [], "written": {}}
        if self._settings.exists():
            self.settings |= self._read(self._settings, lambda document: document["content"])

    def _read(self, path: Path, build: Any) -> Any:
        return documents.read(path, _FORMAT, _VERSION, "marks", build)

    def _write(self, content: dict[str, Any], path: Path) -> None:
        document = {"format": _FORMAT, "version": _VERSION, "content": content}
        documents.write(json.dumps(document, indent=1), path)

    def _path(self, name: str, number: str) -> Path:
        return self._students / f"{file_name(name.casefold())}{f'#{number}' if number else ''}.json"

    def save_settings(self) -> None:
        self._write(self.settings, self._settings)

    def record(self, name: str, number: str) -> Record:
        path = self._path(name, number)
        return self._read(path, _record) if path.exists() else Record(name, number)

    def records(self) -> list[Record]:
        return [self._read(path, _record) for path in sorted(self._students.glob("*.json"))]

    def save(self, record: Record) -> None:
        self._write(asdict(record), self._path(record.name, record.id))

    def _is_edited(self, name: str) -> bool:
        path = self.out / name
        return path.exists() and checksum(path.read_bytes()) != self.settings["written"].get(name)

    def _put(self, name: str, content: bytes) -> list[str]:
        """Returns the names of the files that stand for `name`. All but the last are edited."""
        path, written = self.out / name, self.settings["written"]
        if not path.exists() or path.read_bytes() != content:
            if self._is_edited(name):
                if written.get(name) == checksum(content):  # so there is nothing new to add
                    return [name]
                return [
                    name,
                    *self._put(f"{name.removesuffix(path.suffix)}.new{path.suffix}", content),
                ]
            path.parent.mkdir(exist_ok=True)
            partial = path.with_name(".partial")
            partial.write_bytes(content)
            partial.replace(path)
        written[name] = checksum(content)
        return [name]

    def publish(self, files: Mapping[str, bytes], folder: str) -> dict[str, str]:
        """Write the files of one folder, and remove the others that we wrote there earlier.

        An edited file stays. Returns each such file, with the name of any newer version of it.
        """
        try:
            placed = {name: self._put(name, content) for name, content in files.items()}
            current = {name for names in placed.values() for name in names}
            for name in self.settings["written"].keys() - current:
                if Path(name).parent == Path(folder) and not self._is_edited(name):
                    (self.out / name).unlink(missing_ok=True)
                    del self.settings["written"][name]
        finally:
            self.save_settings()
        return {name: names[-1] for name, names in placed.items() if self._is_edited(name)}
