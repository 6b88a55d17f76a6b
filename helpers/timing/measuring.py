"""`measure` and `compare`: check the arguments, check the results, then time in rounds."""

import contextlib
import random
from collections.abc import Callable
from typing import Any

from practice_gpu.errors import NotInPractice

from ..base.switches import switch
from ..base.words import count
from ..results import origin, stats
from ..results.comparisons import Comparison
from ..results.timings import INTERRUPTED, Timing
from . import stopwatch
from .arguments import Functions, require_function, require_functions, require_seconds
from .first_calls import Check, Criterion, first_calls
from .status_line import Progress

_COMPARE_EXAMPLE = 'compare({"old": lambda: f(x), "new": lambda: g(x)})'
_LONGEST_BATCH = 0.02


def _calibrate(watches: list[stopwatch.Stopwatch], budget: float, progress: Progress) -> float:
    """Size each function's sample, which also takes the first round. Returns a round's time."""
    one_call = []
    for watch in watches:
        progress.say("timing the first round.")
        one_call.append(watch.calibrate())
    # A lone short call after a long one would run with cold caches every time.
    length = min(max(one_call) / 4, _LONGEST_BATCH, budget / 50)
    for watch, took in zip(watches, one_call, strict=True):
        if length > 2 * took * watch.calls:
            watch.calibrate(length)
    return sum(took * watch.calls for watch, took in zip(watches, one_call, strict=True))


def _take_rounds(
    watches: list[stopwatch.Stopwatch], budget: float, overtime: float, progress: Progress
) -> bool:
    """Sample every function once a round, in a new order each time, for `budget` seconds.

    Returns whether an interrupt cut that short.
    """
    if not watches:
        return False
    start = stopwatch.now()
    last_round = _calibrate(watches, budget, progress)
    shuffle = random.Random().shuffle  # leaves the user's seeded generator alone
    try:
        while True:
            began, done = stopwatch.now(), len(watches[0].samples)
            for watch in watches:
                watch.spent = began - start
            if done >= stats.MIN_SAMPLES and switch("BRIEF"):
                return False
            if began + last_round / 2 > start + max(budget, overtime * (done < stats.MIN_SAMPLES)):
                return False
            progress.say(
                f"{count(done, 'round')} done. If you interrupt now, the finished rounds are kept."
            )
            shuffle(watches)
            for watch in watches:
                watch.take()
            last_round = stopwatch.now() - began
    except KeyboardInterrupt:
        done = min(len(watch.samples) for watch in watches)
        for watch in watches:
            del watch.samples[done:]  # a ratio needs both sides from one round
        return True


def measure(fn: Callable[[], Any], *, budget: float = 1.0) -> Timing:
    """Time `fn()` for about `budget` seconds, until its work is finished, the first call apart."""
    require_function(fn, "The first argument", "measure(lambda: f(x))")
    require_seconds("budget", budget)
    watch = stopwatch.Stopwatch(fn)
    with contextlib.closing(Progress()) as progress:
        watch.first_call()
        if not watch.in_practice and _take_rounds([watch], budget, 0, progress):
            watch.warnings.append(INTERRUPTED)
    if watch.in_practice:
        raise NotInPractice(
            "This function uses the practice device, which computes with NumPy on the CPU. Its "
            "time would say nothing about a GPU. Time it on a GPU, or use compare() to check its "
            "result here."
        )
    return watch.timing()


def run_comparison(
    fns: Functions, budget: float, overtime: float, criterion: Criterion, progress: Progress
) -> Comparison:
    """`compare`, which may go on for up to `overtime` seconds to get enough rounds."""
    watches = {name: stopwatch.Stopwatch(fn) for name, fn in fns.items()}
    checked, loosened = first_calls(watches, criterion, progress)
    timed = [watch for watch in watches.values() if not watch.in_practice]
    interrupted = _take_rounds(timed, budget, overtime, progress)
    timings = {name: watch.timing() for name, watch in watches.items()}
    return Comparison(timings, checked, str(criterion), interrupted, origin.here(), loosened)


def compare(
    fns: Functions,
    *,
    budget: float = 1.0,
    check: Check = True,
    rtol: float | None = None,
    atol: float | None = None,
) -> Comparison:
    """Check that the functions agree, then time them in shuffled rounds against the first."""
    require_functions(fns, _COMPARE_EXAMPLE)
    require_seconds("budget", budget)
    with contextlib.closing(Progress()) as progress:
        return run_comparison(fns, budget, 0, Criterion(check, rtol, atol), progress)
