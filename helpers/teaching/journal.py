"""A second copy of a notebook's verdicts, in Jupyter's folder `.ipynb_checkpoints`.

JupyterLab clears a cell's output before the cell runs, and Run All clears them all. Without this
copy, a pass would be lost whenever its check then could not run.
"""

import contextlib
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base import documents
from . import open_notebook, outcomes
from .outcomes import Outcome

FORMAT = "accelerated-arrays-verdicts"
VERSION = 1
UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)


def path(notebook: Path) -> Path:
    return notebook.parent / ".ipynb_checkpoints" / f"{notebook.stem}-verdicts.json"


def _verdicts(document: dict[str, Any]) -> dict[str, Outcome]:
    return {
        name: Outcome(each["status"], "", at_par=each["at_par"], time=float(each["time"]))
        for name, each in dict(document["verdicts"]).items()
        if each["status"] in outcomes.BEST_LAST
    }


def _noted(notebook: Path) -> dict[str, Outcome]:
    try:
        return documents.read(path(notebook), FORMAT, VERSION, "verdicts", _verdicts)
    except (OSError, ValueError):  # the notebook itself still has its verdicts
        return {}


def read(notebook: Path) -> dict[str, Outcome]:
    """The latest verdict on each exercise, from the saved notebook and from its journal."""
    content, saved_at = json.loads(notebook.read_bytes()), notebook.stat().st_mtime
    best_last = sorted(outcomes.saved(content), key=lambda pair: pair[1].rank)
    found = {name: replace(outcome, time=saved_at) for name, outcome in best_last}
    unanswered = [
        cell.get("id")
        for cell in content["cells"]
        if re.search(r"(?m)^\s*raise NotImplementedError", "".join(cell["source"]))
    ]
    for name, noted in _noted(notebook).items():
        shown = found[name].status if name in found else "not checked"
        has_answer = f"exercise-{name.partition('/')[2]}" not in unanswered  # not a fresh copy
        lost = shown == "not checked" and has_answer
        if noted.time > saved_at or noted.status == shown or lost:
            found[name] = noted
    return found


def note(new: dict[str, Outcome]) -> None:
    """Add verdicts to the open notebook's journal, with those that the notebook holds."""
    if not (notebook := open_notebook.path()):
        return
    with contextlib.suppress(*UNREADABLE):  # such as a folder that cannot be written to
        verdicts = {
            name: {"status": outcome.status, "at_par": outcome.at_par, "time": outcome.time}
            for name, outcome in (read(notebook) | new).items()
            if outcome.status != "not checked"
        }
        if verdicts:
            document = {"format": FORMAT, "version": VERSION, "verdicts": verdicts}
            documents.write(json.dumps(document, indent=1), path(notebook))


def earlier_pass(exercise: str) -> Outcome | None:
    """The verdict of the last check that could judge this exercise, if it was a pass."""
    last = outcomes.in_this_kernel.get(exercise)
    if last is None or last.status == "not checked":
        with contextlib.suppress(*UNREADABLE):
            if notebook := open_notebook.path():
                last = read(notebook).get(exercise)
    return last or None
