"""The capstone's own ports at full size, and at ten times the cells."""

from __future__ import annotations

import contextlib
import io
import re
import runpy
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from helpers import compare, terrain, to_host, wait
from helpers.base.words import bytesize, seconds

from ..course import lessons
from .common import Row

SIZE, LARGE = 1024, 3238


def _status(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def _time_and_memory(fn: Callable[[], Any]) -> str:
    """The second call's time, and how far the two calls raised this process's peak memory."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status("VmRSS")
    wait(fn())
    start = time.perf_counter()
    wait(fn())
    return f"{seconds(time.perf_counter() - start)}, {bytesize(_status('VmHWM') - before)}"


def ports() -> Iterator[Row]:
    import matplotlib

    matplotlib.use("Agg")
    with contextlib.redirect_stdout(io.StringIO()):
        lesson = runpy.run_path(str(lessons.sources("12")[0]))
        names = [name for name in lesson["ports"] if not name.startswith("CuPy")]
        fns = lesson["contenders"](terrain(SIZE), names)
        race = compare(fns, budget=25, rtol=0, atol=0.001)
    reference = fns[names[0]]()
    yield Row(f"{names[0]}, {SIZE}²", seconds(race[names[0]].median))
    for name in names[1:]:
        error = np.abs(to_host(fns[name]()) - reference).max()
        measured = (
            f"{seconds(race[name].median)}, {race.speedup(name)}, within {error * 1e3:.2f} mm"
        )
        yield Row(f"{name}, {SIZE}²", measured)
    large = terrain(LARGE)
    for name in names:
        yield Row(f"{name}, {LARGE}²", _time_and_memory(lesson["contenders"](large, [name])[name]))
