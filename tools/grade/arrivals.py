"""List the files in a folder or a zip, and say whose each one is."""

from __future__ import annotations

import contextlib
import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from helpers.base.words import bytesize

from ..course import answers

LARGEST_ZIP = 2 * 10**9  # bytes, when unpacked
MOST_FILES = 10_000  # in one zip
_LITTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_")
_CANVAS = re.compile(
    r"(?P<name>[^\W_][\w-]*?)_(?:LATE_|late_)?(?P<id>[1-9]\d*)_(?P<file>[1-9]\d{2,})_"
)
_LIKE_A_LESSON = re.compile(r"(?i)(copy of |lesson.?)?[0-5]\d(\D|$)|notebooks$")


@dataclass(frozen=True)
class File:
    """The file at `path`, or a member of that zip, or a member of that member."""

    parts: tuple[str, ...]  # of its name, in which a zip counts as a folder
    path: Path
    members: tuple[str, ...] = ()
    problem: str = ""

    @property
    def shown(self) -> str:
        return "/".join(self.parts)

    @property
    def looks_like_work(self) -> bool:
        return bool(re.search(r"(?i)\.ipynb|\.zip$", self.parts[-1]))

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.problem:
            raise answers.Unreadable(self.path, self.problem)
        try:
            with contextlib.ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                for member in self.members:
                    stream = stack.enter_context(zipfile.ZipFile(stream).open(member))
                yield stream
        except answers.Unreadable:
            raise
        except Exception as error:  # each method of compression has errors of its own
            raise answers.Unreadable(self.path, f"cannot be opened ({error}).") from None


@dataclass
class Arrival:
    """One student's files. `id` is the number that Moodle or Canvas has put in their names."""

    name: str
    id: str = ""
    moodle: bool = False
    files: list[File] = field(default_factory=list)


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _LITTER


def _in_zip(file: File) -> Iterator[File]:
    with file.open() as stream:
        members = zipfile.ZipFile(stream).infolist()
    if len(members) > MOST_FILES or sum(each.file_size for each in members) > LARGEST_ZIP:
        limits = f"{MOST_FILES:,} files, or over {bytesize(LARGEST_ZIP)} when unpacked"
        raise answers.Unreadable(file.path, f"holds over {limits}. Unpack the notebooks yourself.")
    for member in members:
        parts = [p for p in re.split(r"[/\\]", member.filename) if p not in ("", ".", "..")]
        if parts and not member.is_dir() and not any(map(_hidden, parts)):
            inner = File((*file.parts, *parts), file.path, (*file.members, member.filename))
            yield from _unpacked(inner)


def _unpacked(file: File) -> list[File]:
    """Nothing is written to disk. A zip inside a zip is opened, but a third level is not."""
    if not file.shown.lower().endswith(".zip") or len(file.members) > 1:
        return [file]
    try:
        return list(_in_zip(file)) or [replace(file, problem="is an empty zip.")]
    except answers.Unreadable as error:
        return [replace(file, problem=error.problem)]


def _in_folder(folder: Path, above: tuple[str, ...], ours: Collection[Path]) -> Iterator[File]:
    for entry in folder.iterdir():
        file = File((*above, entry.name), entry)
        if _hidden(entry.name) or Path(os.path.realpath(entry)) in ours:
            continue
        if entry.is_file():
            yield from _unpacked(file)
        elif entry.is_symlink() or not entry.is_dir():
            yield replace(file, problem="is a link or a special file. Put a copy in its place.")
        elif not os.access(entry, os.R_OK | os.X_OK):
            yield replace(file, problem="is a folder that you have no permission to read.")
        elif not (entry / "marks.csv").exists() or not (entry / "feedback").is_dir():  # results
            inside = list(_in_folder(entry, file.parts, ours))
            yield from inside or [replace(file, problem="is an empty folder.")]


def _platform(part: str) -> re.Match[str] | None:
    return _MOODLE.match(part) or _CANVAS.match(part)


def _plain_name(part: str) -> str:
    return re.sub(r"(?i)\.zip$", "", part)


def _student_name(file: File) -> str:
    if len(file.parts) > 1 or file.path.is_dir():
        return _plain_name(file.parts[0])
    return re.sub(r"(?i)\.ipynb$", "", Path(file.parts[0]).stem)


def _around_the_class(files: list[File], is_student: Callable[[str], bool]) -> str | None:
    """The name of the folder that holds everyone's work, if there is such an extra folder."""
    work = [file for file in files if file.looks_like_work]
    if len({file.parts[0] for file in work}) != 1 or len(work[0].parts) == 1:
        return None
    top = work[0].parts[0]
    if _platform(top) or is_student(_plain_name(top)):
        return None
    inside = [replace(file, parts=file.parts[1:]) for file in work]
    if any(_platform(file.parts[0]) or is_student(_student_name(file)) for file in inside):
        return top
    entries = {file.parts[0] for file in inside}
    lessons = {name for name in entries if _LIKE_A_LESSON.match(name)}
    if lessons == entries:
        return None
    if not lessons and (len(entries) > 1 or len(inside[0].parts) > 1):
        return top
    raise SystemExit(
        f"All the work is in {top}, which may be one student or the whole class. If it is the "
        f"class, give the command the path of {top} itself. If it is one student, list that name "
        "in a --roster, or start the name of each notebook with its lesson's number."
    )


def natural(name: str) -> str:
    """A key for sorting, so that student2 comes before student10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def find(
    handed_in: Path, ours: Collection[Path], is_student: Callable[[str], bool]
) -> tuple[list[Arrival], list[str]]:
    """The students' files, and notes on the layout. `ours` are paths that are not students'."""
    try:
        is_folder = handed_in.is_dir()
        files = list(_in_folder(handed_in, (), ours) if is_folder else _in_zip(File((), handed_in)))
    except answers.Unreadable as error:
        raise SystemExit(str(error)) from None
    notes = []
    while top := _around_the_class(files, is_student):
        notes.append(f"{top} is read as a folder around the whole class, and not as a student.")
        notes += [
            f"{f.shown} is outside it, and is not marked." for f in files if f.parts[0] != top
        ]
        files = [replace(file, parts=file.parts[1:]) for file in files if file.parts[0] == top]
    # Canvas gives each file a number of its own, unlike a class that writes hw_1_2_ada.
    canvas = {file.parts[0]: _CANVAS.match(file.parts[0]) for file in files}
    uses = Counter(match["file"] for match in canvas.values() if match)
    canvas = {name: match for name, match in canvas.items() if match and uses[match["file"]] == 1}
    found: dict[tuple[str, str], Arrival] = {}
    for file in sorted(files, key=lambda file: natural(file.shown)):
        # Moodle may put a folder for each group around its students.
        moodle = next(filter(None, map(_MOODLE.match, file.parts)), None)
        named = moodle or canvas.get(file.parts[0])
        name, number = named.group("name", "id") if named else (_student_name(file), "")
        name = unicodedata.normalize("NFC", name)  # macOS stores a letter and its accent apart
        new = Arrival(name, number, bool(moodle))
        found.setdefault((name.casefold(), number), new).files.append(file)
    return list(found.values()), notes
