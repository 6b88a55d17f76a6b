"""Carry a learner's work from their notebook into a new version of its lesson."""

import ast
import contextlib
import hashlib
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ..course import answers
from ..course.answers import Cell, Notebook
from . import copies

Checks = dict[str, Any]  # the contents of a lesson's checks file

_VALID_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_OWN_METADATA = ("kernelspec", "language_info", "widgets")
_EDITED = "**Your edit.** The update replaced a cell that you had edited. This was your version:"
_NEW_START = "**This exercise has changed.** Your answer is below. The exercise now starts from:"


@dataclass(frozen=True)
class Edition:
    """A lesson as it was handed out. An old one may lack either part."""

    notebook: Notebook = field(default_factory=lambda: {"cells": []})
    checks: Checks = field(default_factory=lambda: {"exercises": {}, "predictions": {}})


@dataclass
class Carried:
    notebook: Notebook
    answers: int = 0
    cells: int = 0  # that the learner added or edited
    check_again: list[str] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)  # a line from each edit that is now in a note

    @property
    def has_work(self) -> bool:
        ran = any(cell.get("outputs") for cell in self.notebook["cells"])
        return bool(self.answers or self.cells or self.check_again or self.quoted or ran)


def _exercise_id(name: str) -> str:
    return f"exercise-{name.partition('/')[2]}"


def _same_code(one: str, other: str) -> bool:
    """Comments and layout aside."""
    with contextlib.suppress(SyntaxError, ValueError):
        return ast.dump(ast.parse(one)) == ast.dump(ast.parse(other))
    return one == other


def _note(heading: str, cell: Cell) -> Cell:
    """Code is quoted, so that "Run all" does not run an old version after the new one."""
    text = f"````python\n{cell['source']}\n````" if cell["cell_type"] == "code" else cell["source"]
    return {"cell_type": "markdown", "metadata": {}, "source": f"{heading}\n\n{text}"}


def _results(cell: Cell) -> Cell:
    return {"outputs": cell.get("outputs", []), "execution_count": cell.get("execution_count")}


def _give_unique_ids(cells: list[Cell], taken: set[str]) -> None:
    for cell in cells:
        name = str(cell.get("id", ""))
        while name in taken or not _VALID_ID.fullmatch(name):
            name = "own-" + hashlib.sha256(f"{name}{cell['source']!a}".encode()).hexdigest()[:8]
        taken.add(name)
        cell["id"] = name


class _Merge:
    """Positions are those of the learner's cells. The new version's cells go by their ids."""

    def __init__(self, mine: Notebook, old: Edition, new: Edition) -> None:
        self.mine, self.old, self.new = mine["cells"], old, new
        self.cells = {cell["id"]: dict(cell) for cell in new.notebook["cells"]}
        exercises = old.checks["exercises"] | new.checks["exercises"]
        names = {name: each["defines"] for name, each in exercises.items()}

        # A learner who commits their work has it in the old version too.
        then = answers.find(old.notebook, names)
        self.new_texts = {copies.text(cell) for cell in self.cells.values()}
        committed = copies.find(old.notebook["cells"], self.new_texts, complete=False)
        given = [c for at, c in enumerate(old.notebook["cells"]) if at not in committed]
        stubs = {name: old.notebook["cells"][at]["source"] for name, at in then.answers.items()}
        self.stubs = {name: stub for name, stub in stubs.items() if "NotImplementedError" in stub}
        self.restarted = {  # the exercises whose starting code has changed
            name
            for name, stub in self.stubs.items()
            if not _same_code(stub, self.cells.get(_exercise_id(name), {}).get("source", ""))
        }
        self.given = {i: cell for i, cell in self.cells.items() if copies.CONTENT_ID.fullmatch(i)}
        self.given |= {cell["id"]: cell for cell in given if "id" in cell}

        work = answers.find(mine, names, [new.notebook, {"cells": given}])
        self.answers = {at: name for name, at in work.answers.items()}
        handed_out = self.new_texts | {copies.text(cell) for cell in given}
        own = copies.find(self.mine, handed_out, complete=bool(given))
        self.added = own.union(work.added) - set(self.answers)
        self.partners = self._partners()
        self.carried = Carried(new.notebook)

    def _original(self, cell: Cell) -> Cell:
        """A cell of the course as it was handed out, or the cell itself if that is unknown."""
        return self.given.get(copies.course_id(cell) or "", cell)

    def _edited(self, cell: Cell) -> bool:
        text = copies.text(cell)
        if text in self.new_texts:
            return False
        return text != copies.text(self._original(cell)) or copies.fails_its_checksum(cell)

    def _quote(self, cell: Cell) -> Cell:
        """A note that holds an edit which cannot be put into the new version's cell."""
        given = self._original(cell)["source"].splitlines()
        lines = [line for line in cell["source"].splitlines() if line.strip()]
        first_new = next((line for line in lines if line not in given), lines[0])
        self.carried.quoted.append(textwrap.shorten(first_new, 50, placeholder=" ..."))
        return _note(_EDITED, cell)

    def _partners(self) -> dict[int, str]:
        """For each of the learner's cells that the new version still has, its id there."""
        partners: dict[int, str] = {}
        function = ""
        for at, cell in enumerate(self.mine):
            if at in self.added:
                continue
            text = copies.text(self._original(cell))
            same_text = [i for i, new in self.cells.items() if copies.text(new) == text]
            likely = [copies.course_id(cell) or "", *same_text]
            if at in self.answers:
                function = self.answers[at].partition("/")[2]
                likely = [_exercise_id(self.answers[at])]
            elif answers.is_plumbing(cell) and re.search(rf"\bcheck\(\s*{function}\b", text):
                likely.append(f"check-{function}")  # release c0ce01f had the check's code here
            free = [i for i in likely if i in self.cells and i not in partners.values()]
            if free:
                partners[at] = free[0]
        return partners

    def _answer(self, name: str, cell: Cell, new: Cell | None) -> Cell | None:
        if cell["source"] == self.stubs.get(name) or (new and cell["source"] == new["source"]):
            return None
        self.carried.answers += 1
        if not new:  # the exercise has left the course
            return cell | {"id": "", "metadata": {}}
        note = _note(_NEW_START, new)
        new.update(source=cell["source"], **_results(cell))
        # An update that lost its power half way may have written the note already.
        noted = any(each["source"] == note["source"] for each in self.mine)
        return note if name in self.restarted and not noted else None

    def _unchanged(self, kind: str, name: str) -> bool:
        """Whether a check or a prediction is the same in both versions."""
        old, new = self.old.checks[kind].get(name), self.new.checks[kind].get(name)
        if not (old and new) or (kind == "exercises" and name in self.restarted):
            return False
        return _same_code(old["code"], new["code"])

    def _saved_result(self, cell: Cell, new: Cell) -> None:
        called = re.search(r'^(check|predict)\("(.+?)"\)', new["source"], re.MULTILINE)
        if not (called and cell.get("outputs")):
            return
        if self._unchanged("exercises" if called[1] == "check" else "predictions", called[2]):
            new.update(_results(cell))
        elif called[1] == "check":
            self.carried.check_again.append(called[2])

    def _course_cell(self, cell: Cell, new: Cell | None) -> Cell | None:
        edited, given = self._edited(cell), copies.text(self._original(cell))
        if not new or copies.text(new) != given or new["cell_type"] != cell["cell_type"]:
            return self._quote(cell) if edited else None
        if edited:
            self.carried.cells += 1
            new["source"] = cell["source"]
            if "attachments" in cell:
                new["attachments"] = cell["attachments"]
        if new["cell_type"] == "code":
            new.update(_results(cell))
        return None

    def _carry(self, at: int) -> Cell | None:
        """Put one cell's work into its partner. Returns a cell to insert, if one is needed."""
        cell, new = self.mine[at], self.cells.get(self.partners.get(at, ""))
        if at in self.added:
            self.carried.cells += 1
            return copies.as_own(cell)
        if at in self.answers:
            return self._answer(self.answers[at], cell, new)
        if not copies.text(cell):
            return None
        if not answers.is_plumbing(cell):
            return self._course_cell(cell, new)
        if self._edited(cell):  # the lesson needs the course's own version of such a cell
            return self._quote(cell)
        if new:
            self._saved_result(cell, new)
        return None

    def _place(self, at: int) -> tuple[str, str]:
        """After the course's cell that was above. If that is gone, before the next that stays."""
        if at in self.answers and at in self.partners:
            return "before", self.partners[at]
        above = max((each for each in range(at + 1) if each not in self.added), default=-1)
        if above in self.partners:
            return "after", self.partners[above]
        below = min((each for each in self.partners if each > at), default=None)
        if below is None:
            return "after", list(self.cells)[-1]
        return "before", self.partners[below]

    def merged(self) -> list[Cell]:
        inserted = defaultdict(list)
        for at in range(len(self.mine)):
            if cell := self._carry(at):
                inserted[self._place(at)].append(cell)
        _give_unique_ids([cell for cells in inserted.values() for cell in cells], set(self.cells))
        return [
            each
            for name, cell in self.cells.items()
            for each in (*inserted["before", name], cell, *inserted["after", name])
        ]


def carry(mine: Notebook, old: Edition, new: Edition) -> Carried:
    """The new notebook with the learner's work in it.

    It keeps the new version's seal, which then does not fit, so no command hands the work out.
    """
    merge = _Merge(mine, old, new)
    own = {key: mine["metadata"][key] for key in _OWN_METADATA if key in mine["metadata"]}
    metadata = new.notebook["metadata"] | own
    merge.carried.notebook = new.notebook | {"cells": merge.merged(), "metadata": metadata}
    return merge.carried
