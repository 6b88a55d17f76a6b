"""Prepare a new kernel for a learner who starts in the middle of a lesson.

IPython calls `prepare` before the first cell: see tools/course/accelerated_arrays_startup.py.
"""

from pathlib import Path
from types import TracebackType
from typing import Any

from ..base.cards import Card, emit
from ..base.switches import shell
from ..base.words import describe_error
from . import cell_runs, journal, open_notebook
from .tally import progress

_COURSE = Path(__file__).resolve().parents[2]


def _cause(error: Exception) -> str:
    """How the cells that have not run may explain an error, or "" if they do not."""
    if isinstance(error, NameError) and (why := open_notebook.missing(error.name)):
        return why
    from_setup = isinstance(error, ModuleNotFoundError) and error.name in ("cupy", "cupyx")
    running = cell_runs.running() or ""
    is_given = not (open_notebook.is_added(running) or running.startswith("exercise-"))
    if (
        open_notebook.came_back()
        or (is_given and open_notebook.skipped())
        or (from_setup and open_notebook.missing("setup"))
    ):
        return f"{open_notebook.SKIPPED} This cell may need them."
    return ""


def _explain(shell: Any, kind: type, error: Exception, trace: TracebackType, **_: Any) -> None:
    """The cell still counts as failed, so Run All stops at it."""
    if not isinstance(error, SyntaxError) and (cause := _cause(error)):
        advice = f"{cause} {open_notebook.advice()}"
        emit(Card("Run the cells above first.", advice, describe_error(error), tone="info"))
        if open_notebook.is_added(cell_runs.running()):  # it may stand above the cells it needs
            cell_runs.mark_as_broken()
    else:
        cell_runs.mark_as_broken()
        shell.showtraceback((kind, error, trace))


def prepare(notebook: Path) -> None:
    """Leave alone a notebook or a console that is neither a lesson nor in the course's folder."""
    is_lesson = notebook.is_file() and b"_find_helpers(" in notebook.read_bytes()
    if is_lesson or _COURSE in notebook.resolve().parents:
        shell().push({"progress": progress}, interactive=False)
    if is_lesson:
        from ..devices.startup import set_defaults  # slow to import

        set_defaults()  # a cell may import a library before the set-up cell has run
        journal.note({})
        shell().set_custom_exc((Exception,), _explain)
