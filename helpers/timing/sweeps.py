"""`sweep`: a comparison at each size, within this machine's memory and a time limit."""

import math
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..backends.arrays import to_host
from ..base.switches import switch
from ..base.words import bytesize, describe_error, seconds
from ..devices import hardware
from ..results import origin
from ..results.series import Step, Sweep
from . import arguments, measuring, stopwatch
from .first_calls import Check, Criterion, ResultsDiffer
from .status_line import StatusLine

_EXAMPLE = 'sweep(lambda n: {"old": lambda: f(n), "new": lambda: g(n)}, [100, 1000])'
_USABLE_MEMORY = 0.8


def _sorted_sizes(sizes: Any) -> list[Any]:
    try:
        given = [np.asarray(to_host(size)).item() for size in sizes]
    except (TypeError, ValueError):  # it is one number, or it holds whole arrays
        given = []
    if not given or not all(arguments.is_positive(size) for size in given):
        raise ValueError(f"sizes must list one or more numbers above 0, as in {_EXAMPLE}.")
    return sorted(set(given))


def _extrapolate(costs: list[tuple[float, float]], size: float) -> float:
    """The cost of `size`, from how it grew between the last two: linearly to cubically."""
    if not costs:
        return 0.0
    last_size, last_cost = costs[-1]
    power = 1.0
    if len(costs) > 1:
        power = math.log(last_cost / costs[-2][1]) / math.log(last_size / costs[-2][0])
    return last_cost * (size / last_size) ** min(max(power, 1), 3)


def _reason_to_skip(needed: float, expected: float, left: float, limit: float) -> str | None:
    free = hardware.memory()[1]
    if needed > _USABLE_MEMORY * free:
        return f"skipped: it needs {bytesize(needed)} of memory, and {bytesize(free)} is free."
    if expected > left:
        return (
            f"skipped: it would take about {seconds(expected)}, and exceed the time limit "
            f"(limit={limit:g}). To run it, pass a larger limit."
        )
    return None


def sweep(
    make: Callable[[Any], arguments.Functions],
    sizes: Iterable[float],
    *,
    budget: float = 1.0,
    limit: float = 30.0,
    nbytes: Callable[[Any], float] | None = None,
    check: Check = True,
    rtol: float | None = None,
    atol: float | None = None,
) -> Sweep:
    """Compare several functions at each of several sizes, starting with the smallest.

    Args:
        make: A function of the size. It makes the inputs, and returns a dict as for `compare`.
        sizes: The sizes, which are numbers above 0.
        budget: The seconds to spend on timing each size.
        limit: The seconds for the whole sweep. A size that would exceed it is skipped.
        nbytes: Gives the bytes of memory that a size needs. A size that cannot fit is skipped.
        check, rtol, atol: When results agree, as for `compare`.

    Returns:
        A sweep with `.table`, `.plot()`, `.crossover(name)`, `.report()` and `.save(path)`.

    Example:
        def versions(n):
            x = np.ones(n)
            return {"Python": lambda: sum(x), "NumPy": lambda: x.sum()}

        sweep(versions, [10, 1_000, 100_000]).crossover("NumPy")
    """
    if not callable(make):
        raise TypeError(f"The first argument must be a function of the size, as in {_EXAMPLE}.")
    if nbytes is not None and not callable(nbytes):
        raise TypeError("nbytes must be a function of the size, as in nbytes=lambda n: 8 * n * n.")
    ordered = _sorted_sizes(sizes)
    arguments.require_seconds("budget", budget)
    criterion = Criterion(check, rtol, atol)
    if limit != math.inf:
        arguments.require_seconds("limit", limit)

    deadline = stopwatch.now() + limit
    steps: list[Step] = []
    costs: list[tuple[float, float]] = []

    def run(size: float) -> Step:
        left = deadline - stopwatch.now()
        # A size costs at least a first call and one round. Making the inputs and comparing the
        # results take time too: allow as much again as one round.
        expected = max(3 * _extrapolate(costs, size), budget) if costs else 0.0
        if reason := _reason_to_skip(nbytes(size) if nbytes else 0, expected, left, limit):
            return Step(size, None, reason)
        fns = make(size)
        arguments.require_functions(fns, _EXAMPLE)
        found = measuring.run_comparison(fns, budget, left / 2, criterion, StatusLine(shown=False))
        if one_round := sum(found[name].median for name in found if found[name].samples):
            costs.append((size, one_round))
        return Step(size, found)

    from tqdm import tqdm  # slow to import

    # On stdout, because a notebook shows stderr in red.
    bar = tqdm(
        ordered, unit="size", file=sys.stdout, leave=False, ncols=70, disable=switch("STATIC")
    )
    try:
        for size in bar:
            try:
                steps.append(run(size))
            except Exception as error:
                # With no row to lose, a mistake is more use with its traceback.
                if switch("STRICT") or (isinstance(error, arguments.NotFunctions) and not costs):
                    raise
                note = f"failed: {describe_error(error)}"
                steps.append(Step(size, None, note, isinstance(error, ResultsDiffer)))
            if (found := steps[-1].comparison) and found.interrupted:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        steps += [Step(size, None, "not run: interrupted.") for size in ordered[len(steps) :]]
    finally:
        bar.close()
    return Sweep(tuple(steps), origin.here())
