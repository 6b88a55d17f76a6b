"""Find the cells of a lesson that show live timings, and notice a run that was disturbed."""

import os
import sys

import psutil
from nbformat import NotebookNode

from helpers.base.switches import switch
from helpers.results.timings import VARIES

from . import outputs, source, statements

BUSY = 0.2  # other programs may use this share of the machine's cores
_TIMERS = {
    *("measure", "compare", "sweep", "timeline"),
    *("time", "timeit", "perf_counter", "benchmark", "cProfile"),
}


def timed_cells(lesson: source.Lesson) -> list[source.Cell]:
    """The cells that use a timer, or a value that came from one. Checks show no timings."""
    timed_names, found = set(_TIMERS), []
    for cell in lesson.cells:
        if not cell.is_code or "check" in cell.tags:
            continue
        is_timed = False
        for statement in statements.split(cell.source):
            if statement.is_import:
                continue
            imported_inside = statement.binds & _TIMERS  # as in an `if` that needs a GPU
            if statement.reads & timed_names or imported_inside:
                is_timed = True
                timed_names |= statement.binds | statement.changes
            else:
                timed_names -= statement.binds
        if is_timed:
            found.append(cell)
    return found


def _cpu_seconds() -> tuple[float, float]:
    """The seconds so far that other programs have used, and that all the cores have offered."""
    machine, ours = psutil.cpu_times()._asdict(), os.times()
    # Linux counts a guest's time twice. Time that a hypervisor took away is counted as used.
    offered = sum(seconds for kind, seconds in machine.items() if not kind.startswith("guest"))
    used = offered - machine["idle"] - machine.get("iowait", 0)
    return used - ours.user - ours.system - ours.children_user - ours.children_system, offered


class Watch:
    """Make one just before a lesson runs. Ask it when the lesson's kernel has ended."""

    def __init__(self) -> None:
        self._others, self._offered = _cpu_seconds()

    def disturbance(self, lesson: source.Lesson, executed: NotebookNode) -> str:
        """Why this run's timings should not be published, as a clause. It is "" if they may be."""
        if not timed_cells(lesson):
            return ""
        if switch("BRIEF"):
            return "ACCELERATED_ARRAYS_BRIEF shortened the measurements"
        others, offered = _cpu_seconds()
        others, offered = others - self._others, offered - self._offered
        # Windows does not report a child's time, so the lesson would count as another program.
        if sys.platform != "win32" and others > BUSY * offered:
            return f"other programs used {others / offered:.0%} of this machine's CPU time"
        if any(VARIES in outputs.shown(cell) for cell in executed.cells):
            return "the timer warned that its results varied too much"
        return ""
