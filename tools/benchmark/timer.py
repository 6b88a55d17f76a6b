"""How well `compare` and `measure` do where the truth is known."""

from __future__ import annotations

import contextlib
import functools
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from helpers import compare, measure
from helpers.base.words import seconds

from .common import Row, cores

TRIALS = 60
_NEIGHBOUR = """
import random, time
while True:
    time.sleep(random.uniform(0.02, 0.2))
    until = time.perf_counter() + random.uniform(0.02, 0.2)
    while time.perf_counter() < until:
        pass
"""


@contextlib.contextmanager
def _bursty_neighbour() -> Iterator[None]:
    with cores(1), subprocess.Popen([sys.executable, "-c", _NEIGHBOUR]) as process:
        try:
            yield
        finally:
            process.kill()


def _work(units: int) -> Callable[[], bool]:
    """A function whose time is proportional to `units`."""

    def work() -> bool:
        for _ in range(units):
            sum(range(3000))
        return True

    return work


def _timeit_ratio(slow: Callable[[], Any], fast: Callable[[], Any], budget: float) -> float:
    """The mean of seven repeats of each in turn, as %timeit reports it, in the same budget."""
    one_call = min(timeit.repeat(slow, number=1, repeat=5))
    number = max(1, round(budget / 14 / one_call))
    means = [statistics.mean(timeit.repeat(fn, number=number, repeat=7)) for fn in (slow, fast)]
    return means[0] / means[1]


def neighbour() -> Iterator[Row]:
    slow, fast = _work(5), _work(4)
    ours, theirs, controls = [], [], []
    with _bursty_neighbour():
        for _ in range(TRIALS):
            ours.append(compare({"slow": slow, "fast": fast}, budget=0.5).speedup("fast"))
            theirs.append(_timeit_ratio(slow, fast, 0.5))
            controls.append(compare({"a": fast, "b": fast}, budget=0.5).speedup("b").verdict)
    errors = np.abs(np.array([[found.value for found in ours], theirs]) / 1.25 - 1)
    close, unclear = int((errors[0] <= 0.03).sum()), controls.count("unclear")
    wrong = sum(found.value < 1 for found in ours)
    yield Row(
        "compare: within 3% of 1.25x", f"{close} of {TRIALS}", "9 in 10", close >= 0.9 * TRIALS
    )
    for name, quantile in [("median", 0.5), ("90th percentile", 0.9)]:
        our_error, their_error = np.quantile(errors, quantile, axis=1)
        measured = f"{our_error:.2%} against timeit's {their_error:.2%}"
        yield Row(f"compare: {name} error", measured, "a tenth", our_error <= their_error / 10)
    wrong_winners = f"{wrong} of {TRIALS} (timeit: {sum(ratio < 1 for ratio in theirs)})"
    yield Row("compare: wrong winner", wrong_winners, "never", wrong == 0)
    yield Row(
        "compare: a function against itself is unclear",
        f"{unclear} of {TRIALS}",
        "9 in 10",
        unclear >= 0.9 * TRIALS,
    )


def _spin(duration: float) -> bool:
    until = time.perf_counter() + duration
    while time.perf_counter() < until:
        pass
    return True


def _against_truth(name: str, fn: Callable[[], Any], finished: Callable[[], Any]) -> Row:
    """The truth is the mean of a plain loop over `finished`, which waits by hand.

    The machine's speed drifts, so the two take turns, and the middle one of five pairs counts.
    """
    finished()
    loops, _ = timeit.Timer(finished).autorange()
    pairs = [
        (measure(fn, budget=0.3).median, timeit.timeit(finished, number=loops) / loops)
        for _ in range(5)
    ]
    found, truth = sorted(pairs, key=lambda pair: pair[0] / pair[1])[2]
    error = found / truth - 1
    measured = f"{seconds(found)} for {seconds(truth)} ({error:+.0%})"
    return Row(f"measure: {name}", measured, "within 25%", abs(error) <= 0.25)


def _jax_cases(n: int) -> Iterator[Row]:
    import jax.numpy as jnp

    a = jnp.ones((n, n))

    def discards() -> None:
        jnp.matmul(a, a)

    def finished() -> None:
        jnp.matmul(a, a).block_until_ready()

    yield _against_truth(f"JAX {n}², in a dict", lambda: {"c": jnp.matmul(a, a)}, finished)
    yield _against_truth(f"JAX {n}², not returned", discards, finished)


def accuracy() -> Iterator[Row]:
    for duration in (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0):
        spin = functools.partial(_spin, duration)
        yield _against_truth(f"a busy wait of {seconds(duration)}", spin, spin)
    for n in (300, 1200, 4000):
        yield from _jax_cases(n)

    import tensorflow as tf

    b = tf.ones((1000, 1000))
    tf.config.experimental.set_synchronous_execution(False)
    yield _against_truth("asynchronous TensorFlow", lambda: b @ b, lambda: (b @ b)[0, 0].numpy())
    tf.config.experimental.set_synchronous_execution(True)
