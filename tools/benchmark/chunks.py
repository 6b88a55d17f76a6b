"""How lesson 13's chunked smoothing grows with the grid, on the lesson's own cluster."""

from __future__ import annotations

import ast
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from types import SimpleNamespace

from helpers.base.words import bytesize, seconds

from ..course import lessons
from .common import ChildMemory, Row, cores

SMALL = 4000
LARGE = round(SMALL * math.sqrt(10))
SIDE = 1000  # as in the lesson's large grid
STEPS = 20
# The lesson's two ways to get a halo. With map_overlap, rows of chunks wait for their neighbours,
# so its memory grows with the grid's width: it is shown beside the way that has the target.
WAYS = {
    "reading the halo": lambda lesson, n: lesson.grid(n, SIDE, lesson.read_and_smooth, steps=STEPS),
    "map_overlap": lambda lesson, n: lesson.smooth_chunks(lesson.grid(n, SIDE), STEPS),
}


def lesson_functions() -> SimpleNamespace:
    """The lesson's imports and functions, without running its cells."""
    (lesson,) = lessons.sources("13")
    module = ast.parse(lesson.read_text(encoding="utf-8-sig"))
    module.body = [
        node
        for node in module.body
        if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)
        and not ast.unparse(node).startswith("import cupy")  # which needs the lesson's `setup`
    ]
    # As in a notebook: functions of `__main__` go to the workers by value.
    namespace = {"__name__": "__main__"}
    exec(compile(module, lesson, "exec"), namespace)
    return SimpleNamespace(**namespace)


def _smoothing_time(way: str, n: int) -> float:
    lesson = lesson_functions()
    with lesson.cluster(None):
        WAYS[way](lesson, SIDE + 100).mean().compute()  # first-call costs
        start = time.perf_counter()
        WAYS[way](lesson, n).mean().compute()
        return time.perf_counter() - start


def _cost(way: str, n: int) -> tuple[float, int]:
    """Seconds and peak bytes, in a process of its own so that no size inherits another's heap."""
    command = [sys.executable, "-m", __name__, way, str(n)]
    with ChildMemory() as memory, cores(2):
        took = subprocess.check_output(command, cwd=lessons.ROOT)
    return float(took), memory.peak


def scaling() -> Iterator[Row]:
    for way in WAYS:
        costs = []
        for n in (SMALL, LARGE):
            took, peak = _cost(way, n)
            costs.append((took, peak))
            what = f"Dask, {way}: {n:,} x {n:,} cells ({bytesize(4 * n * n)}), {STEPS} steps"
            yield Row(what, f"{seconds(took)}, {bytesize(peak)}")
        longer, larger = (large / small for small, large in zip(*costs, strict=True))
        what = f"Dask, {way}: ten times the grid"
        yield Row(f"{what}, time", f"{longer:.1f} times", "8 to 12 times", 8 <= longer <= 12)
        if way == "map_overlap":
            yield Row(f"{what}, memory", f"{larger:.2f} times")
        else:
            yield Row(f"{what}, memory", f"{larger:.2f} times", "1.5 times", larger <= 1.5)


if __name__ == "__main__":
    print(_smoothing_time(sys.argv[1], int(sys.argv[2])))
