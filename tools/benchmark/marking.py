"""How long it takes to mark a class."""

from __future__ import annotations

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import jupytext
import nbformat

from helpers.base.words import bytesize, seconds

from ..course import lessons, notebooks, source
from .common import ChildMemory, Row, cores


def write_class(lesson: Path, folder: Path, size: int) -> list[str]:
    """Notebooks with every exercise answered, and the statuses that they should get.

    The answers are the lesson's right and wrong ones in turn. One in 20 has an endless loop.
    """
    tried = jupytext.read(lessons.answers_path(lesson), fmt="py:percent").cells
    exercises, expected = source.read(lesson).exercises, []
    for student in range(size):
        notebook = notebooks.generate(lesson, solved=False)
        cells = {cell.id: cell for cell in notebook.cells}
        for position, (name, exercise) in enumerate(exercises.items()):
            function = name.partition("/")[2]
            choices = [(exercise.solution, "passed")] + [
                (cell.source, "failed" if "says" in cell.metadata else "passed")
                for cell in tried
                if cell.cell_type == "code" and function in source.defined(cell.source)
            ]
            code, status = choices[student % len(choices)]
            if student % 20 == 10 and position == 0:
                code, status = f"def {function}(*args):\n    while True:\n        pass", "timed out"
            cells[f"exercise-{function}"].source = code
            expected.append(status)
        nbformat.write(notebook, folder / f"student{student + 1}.ipynb")
    return expected


def a_class(size: int = 40) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
        expected = write_class(lessons.sources("02")[0], Path(folder), size)
        command = [sys.executable, "-m", "tools.grade", folder, "--out", out]
        for options in (["--saved"], []):
            with ChildMemory() as memory, cores(2):
                start, before = time.perf_counter(), _cpu_time()
                subprocess.check_output([*command, *options], cwd=lessons.ROOT)
                took, cpu = time.perf_counter() - start, _cpu_time() - before
            what = " ".join([f"Marking {size} submissions of lesson 02", *options])
            measured = f"{seconds(took)} ({seconds(cpu)} of CPU time), {bytesize(memory.peak)}"
            yield Row(what, measured) if options else Row(what, measured, "300 s", took <= 300)
        with Path(out, "marks.csv").open(encoding="utf-8-sig", newline="") as file:
            found = [row["status"] for row in csv.DictReader(file)]
    right = sum(ours == theirs for ours, theirs in zip(found, expected, strict=True))
    yield Row("Marks as expected", f"{right} of {len(expected)}", "All", right == len(expected))


def _cpu_time() -> float:
    used = os.times()
    return used.children_user + used.children_system
