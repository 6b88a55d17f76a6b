"""Take samples of one function. This is the only module that reads the clock."""

import gc
import inspect
import math
import time
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..backends import adapters, agreement, containers
from ..backends.adapters import practice
from ..backends.arrays import arrays_in, drain, out_of_reach
from ..base.words import one
from ..results.timings import Timing
from .inputs import Inputs

# Long enough to dwarf the clock's own cost, short enough to fit between a neighbour's time slices.
SHORTEST_SAMPLE = 0.0005
_TICK = 1e-9
_RECOMPILES = (
    "it traces or compiles again on every call, and the time includes that. Make the compiled "
    "function once, outside the function that you time, and keep its shapes and Python arguments "
    "the same."
)


def now() -> float:
    return time.perf_counter()


def _wait(result: Any) -> None:
    for owner, array in arrays_in(result):
        owner.wait(array)


def _compilations() -> int:
    return sum(a.compilations() for a in adapters.loaded())


def _cost(action: Callable[[], Any]) -> float:
    """What a wait costs when there is nothing to wait for."""
    costs = []
    for _ in range(3):
        start = now()
        action()
        costs.append(now() - start)
    return min(costs)


class _Sample(NamedTuple):
    """Seconds for one batch of calls: until they return, then for the result, then for the rest."""

    launch: float
    result: float
    rest: float
    compiled: bool


class Stopwatch:
    """Times one function: `first_call`, then `calibrate`, then `take` as often as wanted."""

    def __init__(self, fn: Callable[[], Any]) -> None:
        self.fn = fn
        self.calls = 1
        self.samples: list[_Sample] = []
        self.spent = 0.0
        self.in_practice = False
        self.warnings: list[str] = []
        self._inputs: Inputs | None = None
        self._waits = True  # whether the result has arrays that may be unfinished

    def _run(self) -> tuple[_Sample, Any]:
        fn, earlier_calls = self.fn, repeat(None, self.calls - 1)
        touches, compilations, collecting = practice.ADAPTER.uses, _compilations(), gc.isenabled()
        gc.disable()  # a collection would charge `fn` for other code's garbage
        try:
            start = now()
            for _ in earlier_calls:
                fn()
            result = fn()
            returned = now()
            if self._waits:
                _wait(result)  # a device works in order, so the last result is enough
            finished = now()
            drain()
            drained = now()
        finally:
            if collecting:
                gc.enable()
        self.in_practice |= practice.ADAPTER.uses != touches
        compiled = _compilations() != compilations
        return _Sample(returned - start, finished - returned, drained - finished, compiled), result

    def first_call(self) -> Any:
        """Make the first call, learn from its result how to wait, and return that result."""
        self._inputs = Inputs(self.fn)
        drain()  # work queued earlier is not this function's
        self._first, result = self._run()
        if containers.lazy(result):
            raise TypeError(
                "A function returns a lazy Dask result, so only building its task graph would be "
                "timed. Compute it inside the function, as in lambda: f(x).compute(). If it is too "
                "large for memory, compute a summary, as in lambda: f(x).mean().compute()."
            )
        self._inputs.after_first_call(result)
        arrays = [(owner.placement(x), x) for owner, x in arrays_in(result)]
        self.in_practice |= any(place.kind == "practice" for place, _ in arrays)
        self._wait_cost = _cost(lambda: _wait(result))
        self._drain_cost = _cost(drain)
        self._waits = any(place.library != "numpy" for place, _ in arrays)
        self._no_result = result is None

        on_device = [found for found in arrays if found[0].kind != "cpu"]
        place, array = next(iter(on_device or arrays), (None, None))
        self._placement = place
        self._dtype = agreement.dtype_name(array) if hasattr(array, "dtype") else None
        deferred = isinstance(result, Iterator) or inspect.isawaitable(result)
        foreign = out_of_reach(result)
        self._finished = not (deferred or foreign)
        if result is None:
            self.warnings.append(
                "it returns nothing. Without a result, the timer cannot always wait for the work "
                "to finish. Return the result."
            )
        elif deferred:
            self.warnings.append(
                f"it returns {one(type(result).__name__)}. That object has not done its work yet, "
                "and the timer cannot wait for it. Return the finished values."
            )
        elif foreign:
            self.warnings.append(
                f"it returns a {foreign} on a device that the timer cannot wait for, so the work "
                "may take far longer than the time shown. At the end of your function, call that "
                "library's function for synchronising."
            )
        return result

    def _seconds(self, samples: list[_Sample]) -> list[float]:
        """Each sample's time until its work was done, without what waiting itself costs."""
        # Draining an idle device takes a little time, and more when the caches are cold. Charge it
        # only to a function that evidently leaves work behind, or that gives no result to wait for.
        rest = float(np.median([sample.rest for sample in samples]))
        leaves_work = self._no_result or rest > 5 * self._drain_cost + 0.0002
        times = []
        for sample in samples:
            seconds = max(sample.launch, _TICK)
            if self._waits:
                seconds += max(sample.result - self._wait_cost, 0)
            if leaves_work:
                seconds += max(sample.rest - self._drain_cost, 0)
            times.append(seconds)
        return times

    def calibrate(self, length: float = SHORTEST_SAMPLE) -> float:
        """Choose how many calls make a sample of `length` seconds. Returns one call's time."""
        wait_costs = self._wait_cost if self._waits else 0.0
        if self._no_result:  # a drain behind real work costs several times an idle one
            wait_costs += 10 * self._drain_cost
        length = max(length, min(20 * wait_costs, 0.01))
        while True:
            self.samples = [self._run()[0]]
            (took,) = self._seconds(self.samples)
            if took < 0.02:  # cheap to repeat, and one interruption would make it look long enough
                took = min(took, *self._seconds([self._run()[0]]))
            if took >= 0.7 * length:
                return took / self.calls
            self.calls = min(math.ceil(self.calls * length / took), self.calls * 100)

    def take(self) -> None:
        self.samples.append(self._run()[0])

    def changed_input(self) -> str | None:
        return self._inputs.caution() if self._inputs else None

    def timing(self) -> Timing:
        if self.in_practice:
            return Timing(math.nan, math.nan, (), self._placement, self._dtype)
        recompiles = _RECOMPILES if all(sample.compiled for sample in self.samples) else None
        return Timing(
            first=self._seconds([self._first])[0],
            launch=float(np.median([max(s.launch, _TICK) for s in self.samples])) / self.calls,
            samples=tuple(seconds / self.calls for seconds in self._seconds(self.samples)),
            placement=self._placement,
            dtype=self._dtype,
            cautions=tuple(filter(None, [*self.warnings, recompiles, self.changed_input()])),
            finished=self._finished,
            spent=self.spent,
        )
