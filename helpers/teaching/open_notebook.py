"""This kernel's notebook as it was last saved, and the cells of it that the learner has skipped."""

import contextlib
import functools
import json
import os
import re
import symtable
from pathlib import Path
from typing import Any

from ..base.switches import shell
from . import cell_runs

Cell = dict[str, Any]
_RUN_ABOVE = (
    "Select this cell, and choose Run > Run All Above Selected Cell. Then run this cell again."
)
SKIPPED = "Some cells above have not run since the notebook's kernel started."
_NEEDED_BY_NONE = {"exercise", "check", "predict", "result", "figure", "tally"}


@functools.cache
def _at_the_start(file: Path) -> os.stat_result:
    return file.stat()


def path() -> Path | None:
    """Only a Jupyter server tells a kernel its notebook, and it does not say if that is renamed."""
    file = Path(os.environ.get("JPY_SESSION_NAME", ""))
    with contextlib.suppress(OSError):
        if shell() and file.suffix == ".ipynb":
            first = _at_the_start(file)
            if file.exists():
                return file
            for other in file.parent.glob("*.ipynb"):
                if os.path.samestat(first, other.stat()):
                    return other
    return None


def _cells_above() -> tuple[list[Cell], bool]:
    """The code cells above the running one, and True. If it is not saved yet, all, and False."""
    cells: list[Cell] = []
    if (running := cell_runs.running()) and (file := path()):
        with contextlib.suppress(OSError, ValueError):  # it is being saved
            for cell in json.loads(file.read_bytes())["cells"]:
                if cell.get("id") == running:
                    return cells, True
                if cell["cell_type"] == "code" and "".join(cell["source"]).strip():
                    cells.append(cell)
    return cells, False


def is_added(cell_id: str | None) -> bool:
    """Whether the learner added this cell. JupyterLab's ids are UUIDs, and the lessons' are not."""
    return bool(re.fullmatch(r"[0-9a-f-]{36}", cell_id or ""))


def skipped() -> list[Cell]:
    """The lesson's cells above that the running cell may need, and that this kernel has not run."""
    cells, is_saved = _cells_above()
    return [
        cell
        for cell in cells
        if is_saved
        and cell.get("id") not in cell_runs.results
        and not is_added(cell.get("id"))
        and not _NEEDED_BY_NONE.intersection(cell["metadata"].get("tags", []))
    ]


def came_back() -> bool:
    """Whether a skipped cell looks as if it had run, because an earlier kernel ran it."""
    return any(cell.get("execution_count") for cell in skipped())


def _names_set_by(cell: Cell) -> list[str]:
    try:
        table = symtable.symtable(shell().transform_cell("".join(cell["source"])), "cell", "exec")
    except SyntaxError:
        return []
    return [s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()]


def missing(name: str | None) -> str:
    """Why `name` is not defined, if a cell above would define it. Otherwise ""."""
    cells, is_saved = _cells_above()
    for cell in cells:
        succeeded = cell_runs.results.get(cell.get("id"))
        if not succeeded and name in _names_set_by(cell):
            which = "A cell above" if is_saved else "Another cell"
            why = "has not run yet" if succeeded is None else "did not run to its end"
            return f"{which} defines `{name}`, but that cell {why}."
    return ""


def advice() -> str:
    """How to run the cells above. That fails again and again while one of them has an error."""
    if cell_runs.results.get("setup") is False:
        return "The set-up cell at the top raised an error. First do what its message says."
    if line := cell_runs.broken():
        return (
            f"{_RUN_ABOVE} The cell that starts with `{line}` raised an error. If Run All stops "
            "there, repair that cell first, or delete it if you added it."
        )
    return _RUN_ABOVE
