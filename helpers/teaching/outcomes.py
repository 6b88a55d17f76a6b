"""What a check found: shown in the notebook, saved with it, and read back from there."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..base.cards import Card, emit

KEY = "accelerated_arrays"  # in the metadata of a check's output
VERSION = 1
_HEADLINES = {
    "passed": ("Passed.", "good"),
    "failed": ("Not yet:", "warn"),
    "not attempted": ("Not attempted.", "plain"),
    "not checked": ("Not checked.", "info"),
}
BEST_LAST = ["not attempted", "not checked", "failed", "passed"]
in_this_kernel: dict[str, Outcome] = {}


@dataclass(frozen=True, repr=False)
class Outcome:
    """`status` is "passed", "failed", "not attempted" or "not checked".

    `at_par` is None unless the answer has passed an exercise that has a par.
    """

    status: str
    message: str
    detail: str = ""
    at_par: bool | None = None
    time: float = field(default_factory=time.time, compare=False)

    @property
    def rank(self) -> tuple[int, bool]:
        return BEST_LAST.index(self.status), self.at_par is True

    def card(self) -> Card:
        headline, tone = _HEADLINES[self.status]
        return Card(headline, self.message, self.detail, tone=tone)

    def __repr__(self) -> str:
        return self.card().text()

    def __bool__(self) -> bool:
        return self.status == "passed"

    def _ipython_display_(self) -> None:
        """Show nothing as a cell's value: `check` has shown it already."""


def announce(outcome: Outcome, exercise: str | None) -> None:
    keeps_a_pass = outcome.status == "not checked" and in_this_kernel.get(exercise or "")
    if exercise and not keeps_a_pass:
        in_this_kernel[exercise] = outcome
    about = {"version": VERSION, "exercise": exercise, "status": outcome.status}
    if outcome.at_par is not None:
        about["at_par"] = outcome.at_par
    emit(outcome.card(), {KEY: about} if exercise else {})


def _text(value: str | list[str]) -> str:
    return "".join(value).replace("\r\n", "\n")


def lesson_number(notebook: dict[str, Any]) -> str | None:
    """From the notebook's title, so that the name of its file does not matter."""
    prose = (_text(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "markdown")
    return next((found[1] for text in prose if (found := re.match(r"# (\d\d) ", text))), None)


def saved(notebook: dict[str, Any]) -> Iterator[tuple[str, Outcome]]:
    """Each exercise whose check has an output in this notebook, with what that output says."""
    number = lesson_number(notebook)
    for cell in notebook["cells"]:
        # Notebooks of release c0ce01f have no metadata on outputs, and name the function alone.
        called = re.search(r'\bcheck\(\s*(?:"(\d\d)/)?(\w+)', _text(cell["source"]))
        by_source = called and f"{called[1] or number}/{called[2]}"
        for output in cell.get("outputs", []):
            about = output.get("metadata", {}).get(KEY, {})
            name = about.get("exercise", by_source)
            first, _, detail = _text(output.get("data", {}).get("text/plain", "")).partition("\n")
            for status, (headline, _) in _HEADLINES.items():
                if name and first.startswith(headline):
                    message = first.removeprefix(headline).strip()
                    yield name, Outcome(status, message, detail, about.get("at_par"))
