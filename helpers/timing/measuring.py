"""`measure` and `compare`: check the arguments, check the results, then time in rounds."""

import contextlib
import random
from collections.abc import Callable
from typing import Any

from ..backends.adapters.practice import NotInPractice
from ..base.switches import switch
from ..base.words import count
from ..results import origin, stats
from ..results.comparisons import Comparison
from ..results.timings import INTERRUPTED, Timing
from . import stopwatch
from .arguments import Functions, require_function, require_functions, require_seconds
from .first_calls import Check, Criterion, first_calls
from .status_line import StatusLine

_COMPARE_EXAMPLE = 'compare({"old": lambda: f(x), "new": lambda: g(x)})'
_LONGEST_BATCH = 0.02


def _calibrate(watches: list[stopwatch.Stopwatch], budget: float, line: StatusLine) -> float:
    """Size each function's sample, which also takes the first round. Returns a round's time."""
    one_call = []
    for watch in watches:
        line.say("timing the first round.")
        one_call.append(watch.calibrate())
    # A lone short call after a long one would run with cold caches every time.
    length = min(max(one_call) / 4, _LONGEST_BATCH, budget / 50)
    for watch, took in zip(watches, one_call, strict=True):
        if length > 2 * took * watch.calls:
            watch.calibrate(length)
    return sum(took * watch.calls for watch, took in zip(watches, one_call, strict=True))


def _take_rounds(
    watches: list[stopwatch.Stopwatch], budget: float, overtime: float, line: StatusLine
) -> bool:
    """Sample every function once a round, in a new order each time, for `budget` seconds.

    Returns whether an interrupt cut that short.
    """
    if not watches:
        return False
    start = stopwatch.now()
    last_round = _calibrate(watches, budget, line)
    shuffle = random.Random().shuffle  # leaves the user's seeded generator alone
    try:
        while True:
            began, done = stopwatch.now(), len(watches[0].samples)
            for watch in watches:
                watch.spent = began - start
            if done >= stats.MIN_SAMPLES and switch("BRIEF"):
                return False
            allowed = max(budget, overtime) if done < stats.MIN_SAMPLES else budget
            if began + last_round / 2 > start + allowed:
                return False
            line.say(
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
    """Time a function until its work is finished, on whichever device it uses.

    Args:
        fn: A function without arguments. It should return its result.
        budget: The seconds to spend on timing. The first call is extra, and is timed separately.

    Returns:
        A timing with `.median`, `.low`, `.high`, `.first` and `.launch`, all in seconds.

    Example:
        timing = measure(lambda: np.sort(x))
        print(timing.median)
    """
    require_function(fn, "The first argument", "measure(lambda: f(x))")
    require_seconds("budget", budget)
    watch = stopwatch.Stopwatch(fn)
    with contextlib.closing(StatusLine()) as line:
        watch.first_call()
        if not watch.in_practice and _take_rounds([watch], budget, 0, line):
            watch.warnings.append(INTERRUPTED)
    if watch.in_practice:
        raise NotInPractice(
            "This function uses the practice device, which computes with NumPy on the CPU. Its "
            "time would say nothing about a GPU. Time it on a GPU, or use compare() to check its "
            "result here."
        )
    return watch.timing()


def run_comparison(
    fns: Functions, budget: float, overtime: float, criterion: Criterion, line: StatusLine
) -> Comparison:
    """`compare`, which may go on for up to `overtime` seconds to get enough rounds."""
    watches = {name: stopwatch.Stopwatch(fn) for name, fn in fns.items()}
    checked, loosened, doubts = first_calls(watches, criterion, line)
    timed = [watch for watch in watches.values() if not watch.in_practice]
    interrupted = _take_rounds(timed, budget, overtime, line)
    timings = {name: watch.timing() for name, watch in watches.items()}
    here = origin.here()
    return Comparison(timings, checked, str(criterion), interrupted, here, loosened, doubts)


def compare(
    fns: Functions,
    *,
    budget: float = 1.0,
    check: Check = True,
    rtol: float | None = None,
    atol: float | None = None,
) -> Comparison:
    """Check that several functions give the same result, and then time them.

    Args:
        fns: A dict from names to functions without arguments. The first is the baseline.
        budget: The seconds to spend on timing, for all the functions together.
        check: False skips the check. A function `check(base, other)` replaces it: it receives two
            results on the host, and returns whether they agree.
        rtol: The difference allowed in a value, as a fraction of that value. The default depends
            on the dtype: 1e-9 for float64, and 1e-4 for float32.
        atol: A further difference allowed in every value. It matters for values near zero.

    Returns:
        A comparison with `.speedup(name)`, `.table`, `.plot()`, `.report()` and `.save(path)`.

    Raises:
        ValueError: If a result differs from the baseline's.

    Example:
        found = compare({"Python": lambda: sum(x), "NumPy": lambda: x.sum()})
        print(found.speedup("NumPy"))
    """
    require_functions(fns, _COMPARE_EXAMPLE)
    require_seconds("budget", budget)
    with contextlib.closing(StatusLine()) as line:
        return run_comparison(fns, budget, 0, Criterion(check, rtol, atol), line)
