"""What the package and the notebooks cost to run."""

from __future__ import annotations

import datetime
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from nbformat import NotebookNode

from helpers.base.words import bytesize, seconds

from ..course import lessons, trying
from ..course.running import execute
from .common import ChildMemory, Row, cores


def _import_time(statement: str, bytecode: str) -> float:
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    # Compiled bytecode is kept, as on a learner's machine, whatever this shell's settings are.
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    command = [sys.executable, "-c", code]
    return float(subprocess.check_output(command, cwd=lessons.ROOT, env=settings))


def importing() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as bytecode:
        rounds = [
            (_import_time("import numpy", bytecode), _import_time("import helpers", bytecode))
            for _ in range(15)
        ]
    numpys, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    measured = f"{seconds(ours)}, {ours / numpys:.2f} times NumPy's {seconds(numpys)}"
    yield Row("`import helpers`", measured, "2 times", ours <= 2 * numpys)


def _cell_time(cell: NotebookNode) -> float:
    stamps = cell.metadata.execution
    start, end = (stamps[key] for key in ("iopub.status.busy", "iopub.status.idle"))
    elapsed = datetime.datetime.fromisoformat(end) - datetime.datetime.fromisoformat(start)
    return elapsed.total_seconds()


def running() -> Iterator[Row]:
    """Each learner's notebook on one core, with the model answers typed in."""
    verdicts: dict[str, float] = {}
    for lesson in lessons.sources():
        notebook, checks = trying.with_answers(lesson, {})
        shipped = [cells[0].id for cells in checks.values()]
        notebook.cells = [cell for cell in notebook.cells if cell.id not in shipped]
        with ChildMemory() as memory, cores(1):
            start = time.perf_counter()
            execute(notebook, lessons.ROOT / "notebooks", record_timing=True, STATIC="0")
            took = time.perf_counter() - start
        measured = f"{seconds(took)}, {bytesize(memory.peak)}"
        yield Row(lesson.stem, measured, "60 s, 1.5 GB", took <= 60 and memory.peak <= 1.5e9)
        verdicts |= {name: _cell_time(cells[-1]) for name, cells in checks.items()}
        if lesson.stem.startswith("10"):
            table = sum(_cell_time(c) for c in notebook.cells if "= sweep(" in c.source)
            yield Row("lesson 10's benchmark table", seconds(table), "10 s", 0 < table <= 10)
    yield Row(f"median of {len(verdicts)} verdicts", seconds(statistics.median(verdicts.values())))
    took, slowest = max((took, name) for name, took in verdicts.items())
    yield Row(f"slowest verdict, {slowest}", seconds(took), "3 s", took <= 3)
