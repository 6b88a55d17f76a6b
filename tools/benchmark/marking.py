"""How long it takes to mark a class, and how that grows with its size."""

from __future__ import annotations

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jupytext
import nbformat

from helpers.base.words import bytesize, ratio, seconds

from ..course import lessons, notebooks, source
from .common import ChildMemory, Row, cores

_TARGET = 94  # seconds for 40 submissions, which is what they took before they were confined


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int

    def __str__(self) -> str:
        return f"{seconds(self.seconds)}, {bytesize(self.memory)}"


def write_class(lesson: Path, folder: Path, size: int) -> list[str]:
    """Notebooks with every exercise answered, and the statuses that they should get.

    The answers are the lesson's right and wrong ones in turn. One in 20 has an endless loop.
    """
    tried = jupytext.read(lessons.answers_path(lesson), fmt="py:percent").cells
    exercises, expected = source.read(lesson).exercises, []
    notebook = notebooks.generate(lesson, solved=False)
    cells = {cell.id: cell for cell in notebook.cells}
    for student in range(size):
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


def grade(folder: Path, *options: str | Path) -> Cost:
    command = [sys.executable, "-m", "tools.grade", folder, *options]
    with ChildMemory() as memory, cores(2):
        start = time.perf_counter()
        subprocess.check_output(command, cwd=lessons.ROOT)
        return Cost(time.perf_counter() - start, memory.peak)


def _class_of(size: int, folder: Path) -> tuple[Cost, Row]:
    """Mark a new class in `folder`. The row says how many marks are right."""
    (folder / "in").mkdir(parents=True)
    expected = write_class(lessons.sources("02")[0], folder / "in", size)
    cost = grade(folder / "in", "--out", folder / "out")
    with (folder / "out" / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        found = [row["status"] for row in csv.DictReader(file)]
    right = sum(ours == theirs for ours, theirs in zip(found, expected, strict=True))
    return cost, Row("Marks as expected", f"{right} of {len(found)}", "All", right == len(found))


def a_class(size: int = 40) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, what = Path(name, "small"), f"Marking {size} submissions of lesson 02"
        small, right = _class_of(size, folder)
        yield Row(what, str(small), f"{_TARGET} s", small.seconds <= _TARGET)
        yield right
        yield Row(f"{what} again", str(grade(folder / "in", "--out", folder / "out")))
        yield Row(f"{what} with --saved", str(grade(folder / "in", "--saved")))

        large, right = _class_of(10 * size, Path(name, "large"))
        yield Row(f"Marking {10 * size} submissions", str(large))
        yield right
    slower, larger = large.seconds / small.seconds, large.memory / small.memory
    yield Row("Growth of the time", ratio(slower), "10x", slower <= 10)
    yield Row("Growth of the memory", ratio(larger), "1.2x", larger <= 1.2)
