"""Find what a learner has written in a notebook. Standard library only.

Ids and tags are only clues: Colab moves or drops them, and a copied cell keeps its tags.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

Cell = dict[str, Any]
Notebook = dict[str, Any]

LARGEST_FILE = 200 * 10**6  # bytes
_PLUMBING = ("setup", "check", "predict", "result", "tally")
_PLUMBING_TEXT = re.compile(
    r"\A#\s*@title (Set-up|Check|Predict|GPU result|Result|Your results): run |^_find_helpers\(",
    re.MULTILINE,
)
# Release c0ce01f numbered its cells. Now an id is a name, or ten digits of a checksum.
_COURSE_ID = re.compile(r"cell-\d+|(setup|tally|[0-9a-f]{10})(-\d+)?|(hint|answer)-[\w-]+")
_COURSE_TEXT = re.compile(
    r"#\s*@title (Picture|GPU result|Result|Given): run |<details>\s*<summary>(Hint \d|Answer)<"
)


class Unreadable(ValueError):
    """A file that cannot be used as a notebook. The message starts with its path."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}")
        self.problem = problem


@dataclass(frozen=True)
class Work:
    """Positions in the notebook's `cells`. An exercise that has no cell is not in `answers`."""

    answers: dict[str, int]
    added: list[int]


def text_of(stored: str | list[str]) -> str:
    """Editors store a text either whole or as a list of lines, with either line ending."""
    return "".join(stored).replace("\r\n", "\n")


def _why_not_json(content: bytes, error: Exception) -> str:
    again = "Download or save the notebook again, as an .ipynb file."
    if not content.strip():
        return f"is empty. {again}"
    if content.startswith(b"PK"):
        return "is a zip archive or an office document. If it holds a notebook, unpack it."
    if re.search(rb"^<{7} ", content, re.MULTILINE):
        return "has a merge conflict. Resolve it, or take an earlier copy of the file."
    if b'"cells"' in content.replace(b"\0", b""):
        return f"is damaged or incomplete ({error}). {again}"
    return f"is not a notebook. {again}"


def read(path: Path) -> Notebook:
    """A notebook in which every cell has `metadata`, and a `source` that is one string."""
    try:
        with path.open("rb") as stream:
            return load(stream, path)
    except OSError as error:
        raise Unreadable(path, f"cannot be opened: {error.strerror}.") from None


def load(stream: IO[bytes], path: Path) -> Notebook:
    """As `read`, from an open file, such as a member of a zip. `path` is for the messages."""
    content = stream.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        limit = f"{LARGEST_FILE // 10**6} MB"
        raise Unreadable(path, f"is over {limit}. Clear its outputs, and save it again.")
    try:
        notebook = json.loads(content)  # given bytes, it recognises a byte order mark and UTF-16
    except (ValueError, RecursionError) as error:
        raise Unreadable(path, _why_not_json(content, error)) from None
    try:
        notebook["metadata"] = dict(notebook.get("metadata") or {})
        for cell in notebook["cells"]:
            cell["source"] = text_of(cell.get("source") or "").replace("\r", "\n")
            cell["metadata"] = dict(cell.get("metadata") or {})
            cell["cell_type"] = str(cell["cell_type"])
    except (ValueError, LookupError, TypeError, AttributeError):
        problem = "has no readable cells. Open it in JupyterLab, and save it again."
        raise Unreadable(path, problem) from None
    return notebook


def _ids(cell: Cell) -> list[str]:
    """Colab keeps an id in the cell's metadata."""
    return [each for each in (cell.get("id"), cell["metadata"].get("id")) if isinstance(each, str)]


def _tags(cell: Cell) -> list[str]:
    tags = cell["metadata"].get("tags")
    return tags if isinstance(tags, list) else []


def _text(cell: Cell) -> str:
    return text_of(cell["source"]).strip()


def is_plumbing(cell: Cell) -> bool:
    """Whether this is a set-up, check, prediction, result or tally cell, edited or not."""
    kinds = [*_tags(cell), *(each.partition("-")[0] for each in _ids(cell))]
    return any(kind in _PLUMBING for kind in kinds) or bool(_PLUMBING_TEXT.search(_text(cell)))


def defines(cell: Cell, name: str) -> bool:
    """Whether a code cell defines `name`. It need not be valid Python."""
    pattern = rf"^(?: *(?:def|class) +{name}\b|{name} *(?::[^=\n]+)?=(?!=))"
    # A function inside another one is not a definition, but a first line may be indented.
    found = re.finditer(pattern, _text(cell), re.MULTILINE)
    return cell["cell_type"] == "code" and any(not each[0].startswith(" ") for each in found)


def _own_cell(cells: dict[int, Cell], function: str, names: Sequence[str]) -> int | None:
    """The cell that the course made for an exercise, or else the first that stands in for it."""
    named = [at for at, cell in cells.items() if f"exercise-{function}" in _ids(cell)]
    defining = [at for at, cell in cells.items() if any(defines(cell, name) for name in names)]
    tagged = [at for at in defining if "exercise" in _tags(cells[at])]
    others = [at for at in defining if not any(map(_COURSE_ID.fullmatch, _ids(cells[at])))]
    numbered = [at for at in defining if any(i.startswith("cell-") for i in _ids(cells[at]))]
    return next(iter(named or tagged or sorted(others + numbered)), None)


def find(
    notebook: Notebook, exercises: Mapping[str, Sequence[str]], originals: Iterable[Notebook] = ()
) -> Work:
    """Each exercise's cell, answered or not, and the cells that the learner has added.

    `exercises` gives the names that each defines, as in {"02/softmax": ["softmax"]}. `originals`
    are versions of the lesson as it was handed out. Without them, a cell of the course that has
    lost its id counts as added. An edited cell of the course that still has its id is not added.
    """
    handed_out = [cell for original in originals for cell in original["cells"]]
    given = {_text(c) for c in handed_out if "exercise" not in _tags(c)}
    cells = {
        at: cell
        for at, cell in enumerate(notebook["cells"])
        if not is_plumbing(cell) and _text(cell) not in given
    }
    answers = {}
    for exercise, names in exercises.items():
        if (at := _own_cell(cells, exercise.rpartition("/")[2], names)) is not None:
            answers[exercise] = at
    added = [
        at
        for at, cell in cells.items()
        if at not in answers.values()
        and _text(cell)
        and not _COURSE_TEXT.match(_text(cell))
        and not any(map(_COURSE_ID.fullmatch, _ids(cell)))
    ]
    return Work(answers, added)
