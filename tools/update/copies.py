"""Tell the course's own cells from the cells that a learner made by copying them.

A copy keeps the tags and the title of its original, so only its id and its text can tell.
"""

import hashlib
import re
from collections.abc import Collection

from ..course import address
from ..course.answers import Cell

CONTENT_ID = re.compile(r"[0-9a-f]{10}(-\d+)?")  # the start of the checksum of the cell's text
_NAMED_ID = re.compile(
    r"cell-\d+|(setup|tally)(-\d+)?|(exercise|hint|answer|check|predict|result)-[\w-]+"
)
_TITLE = re.compile(r"\A#\s*@title [\w -]+: run .*\n?")
_COURSE_METADATA = ("id", "tags", "cellView", "jupyter")


def text(cell: Cell) -> str:
    """Without the links that each publication rewrites."""
    return cell["source"].split(address.MARK)[0].strip()


def course_id(cell: Cell) -> str | None:
    """The id that the course gave this cell, or its original. Colab moves it to the metadata."""
    for name in (cell.get("id"), cell["metadata"].get("id")):
        if isinstance(name, str) and (CONTENT_ID.fullmatch(name) or _NAMED_ID.fullmatch(name)):
            return name
    return None


def fails_its_checksum(cell: Cell) -> bool:
    """This shows an edit to a code cell, even if the version that was handed out is unknown."""
    name = course_id(cell) or ""
    if cell["cell_type"] != "code" or not CONTENT_ID.fullmatch(name):
        return False
    return hashlib.sha256(_TITLE.sub("", text(cell)).encode()).hexdigest()[:10] != name[:10]


def find(cells: list[Cell], handed_out: Collection[str], complete: bool) -> set[int]:
    """The positions of the cells that did not come from the course.

    `handed_out` holds the texts of the course's cells. It is `complete` if it has those of the
    version that the learner received.
    """
    owners: dict[str, int] = {}  # for each id, the cell that the course gave it to
    unedited_first = sorted(range(len(cells)), key=lambda at: text(cells[at]) not in handed_out)
    for at in unedited_first:
        if name := course_id(cells[at]):
            owners.setdefault(name, at)
    if not owners and not complete:
        return set()

    found, present = set(), {text(cells[at]) for at in owners.values()}
    for at, cell in enumerate(cells):
        if at in owners.values() or not text(cell):
            continue
        if text(cell) in handed_out and text(cell) not in present:
            present.add(text(cell))  # a cell of the course that has lost its id
        else:
            found.add(at)
    return found


def as_own(cell: Cell) -> Cell:
    """The cell without the marks that would fold it away, or pass it off as the course's."""
    metadata = cell["metadata"]
    if not (course_id(cell) or metadata.get("cellView") or _TITLE.match(cell["source"])):
        return dict(cell)
    kept = {key: value for key, value in metadata.items() if key not in _COURSE_METADATA}
    return cell | {"id": "", "metadata": kept, "source": _TITLE.sub("", cell["source"])}
