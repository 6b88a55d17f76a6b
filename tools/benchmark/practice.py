"""What a call costs on the practice device: against array-api-strict if small, NumPy if large."""

from __future__ import annotations

import importlib.util
import statistics
import time
import timeit
from collections.abc import Iterator
from typing import Any

import numpy as np

import practice_gpu

from .common import Row, cores

# Each is valid in all three libraries. `x` and `y` are vectors, and `m` is a square matrix.
CALLS = [
    "x + y",
    "x * 2.0",
    "x > 0.5",
    "xp.exp(x)",
    "xp.where(mask, x, y)",
    "xp.sum(x)",
    "xp.max(x)",
    "xp.mean(m, axis=0)",
    "x[mask]",
    "xp.take(x, index)",
    "xp.concat([x, y])",
    "xp.sort(x)",
    "m @ m",
]
# These do no work for each element in NumPy, so only their small cost is compared.
SMALL_CALLS = [*CALLS, "x[1:]", "xp.reshape(m, (-1,))", "xp.zeros(9)", "xp.asarray(host)"]


def _timer(call: str, xp: Any, side: int) -> timeit.Timer:
    rng = np.random.default_rng(0)
    host = rng.random(side * side)
    arrays = {"x": host, "y": host[::-1].copy(), "m": host.reshape(side, side), "mask": host > 0.5}
    arrays["index"] = rng.permutation(side * side)
    names = {name: xp.asarray(array) for name, array in arrays.items()}
    if xp is practice_gpu:
        call = call.replace("concat", "concatenate")
    return timeit.Timer(call, timer=time.process_time, globals=names | {"xp": xp, "host": host})


def _ratio(call: str, other: Any, side: int, number: int) -> float:
    """The practice device's best time over the other library's. The two take turns."""
    timers = [_timer(call, xp, side) for xp in (practice_gpu, other)]
    rounds = [[timer.timeit(number) for timer in timers] for _ in range(7)]
    ours, theirs = np.min(rounds, axis=0)
    return float(ours / theirs)


def overhead() -> Iterator[Row]:
    what = "Practice device against array-api-strict, on 9 elements"
    with cores(1):
        if importlib.util.find_spec("array_api_strict"):
            strict = importlib.import_module("array_api_strict")
            small = [_ratio(call, strict, 3, 500) for call in SMALL_CALLS]
            mean = statistics.geometric_mean(small)
            measured = f"{mean:.2f} times ({min(small):.1f} to {max(small):.1f})"
            yield Row(f"{what}: geometric mean of {len(small)} calls", measured, "1", mean <= 1)
        else:
            yield Row(what, "not measured. Run: pip install array-api-strict")
        large = {call: _ratio(call, np, 1000, 3) for call in CALLS}
    worst = max(large, key=large.__getitem__)
    what = f"Practice device against NumPy, on a million elements: the worst call, `{worst}`"
    yield Row(what, f"{large[worst]:.2f} times", "1.3 times", large[worst] <= 1.3)
