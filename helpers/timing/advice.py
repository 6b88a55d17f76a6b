"""What to say when two results differ. A cause is named only after a test has shown it."""

import contextlib
import copy
import math
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..backends import agreement, containers

_MOST_PARTS = 100  # rearranging each of a long list's numbers would take long, and show nothing


def _on_arrays(change: Callable[[np.ndarray], np.ndarray], result: Any) -> Any:
    return containers.map_leaves(lambda x: change(x) if isinstance(x, np.ndarray) else x, result)


def _sorted(leaf: Any) -> Any:
    with contextlib.suppress(TypeError):  # not everything has an order
        if containers.labelled_by(leaf) == "pandas":
            return leaf.sort_index()
        if isinstance(leaf, np.ndarray):
            return np.sort(leaf, axis=None)
    return leaf


def for_arrangement(got: Any, want: Any, coarse: Sequence[agreement.Coarse]) -> str | None:
    """Advice for results that hold the same values in another shape or order."""
    if len(list(islice(containers.leaves(want), _MOST_PARTS + 1))) > _MOST_PARTS:
        return None
    flat_got, flat_want = _on_arrays(np.ravel, [got, want])
    sorted_got, sorted_want = containers.map_leaves(_sorted, [got, want])
    if not agreement.difference(flat_got, flat_want, coarse=coarse):
        how = "in another shape"
    elif not agreement.difference(_on_arrays(np.transpose, got), want, coarse=coarse):
        how = "transposed"
    # Once they are sorted, any two large samples are close. So these must be equal.
    elif not agreement.difference(sorted_got, sorted_want, rtol=0):
        how = "in another order"
    else:
        return None
    return (
        f"The two results hold the same values, {how}. Make both functions return the same shape "
        "and order."
    )


def _comparable(leaf: Any) -> bool:
    try:
        return not agreement.difference(copy.deepcopy(leaf), leaf)
    except Exception:  # each library has its own error for what it cannot copy
        return type(leaf).__eq__ is not object.__eq__


def for_objects(result: Any) -> str | None:
    """Advice for a result such as a fitted model, which does not even equal a copy of itself."""
    for _, leaf in containers.leaves(result):
        plain = isinstance(leaf, (np.ndarray, np.generic, *containers.SCALARS))
        if not plain and not _comparable(leaf):
            return (
                f"A result of type {type(leaf).__name__} cannot be compared. Return its arrays "
                "instead, or pass check=lambda base, other: ... to compare them."
            )
    return None


def _power_of_ten_above(value: float) -> str:
    return f"{10.0 ** math.ceil(math.log10(value)):g}"


def for_tolerance(
    got: Any, want: Any, rtol: float | None, coarse: Sequence[agreement.Coarse]
) -> str | None:
    """The size of a small difference, and the tolerance that would accept it."""
    if not (gaps := agreement.gaps(got, want, rtol, coarse)):
        return None
    relative, absolute = max(gap.relative for gap in gaps), max(gap.absolute for gap in gaps)
    if rtol is None and relative <= 1e-3:
        size = f"The largest relative difference is {relative:.2g}."
        option = f"rtol={_power_of_ten_above(relative)}"
    elif all(gap.absolute < 10 * gap.allowed_for_largest for gap in gaps):
        size = f"The largest difference is {absolute:.2g}."
        option = f"atol={_power_of_ten_above(absolute)}"
    else:
        return None
    return f"{size} Only if an error of that size is harmless in every value, pass {option}."


def for_randomness(name: str) -> str:
    return (
        f"Two calls of {name!r} also give different results: it is random, or it keeps state "
        "between calls. Draw the random numbers once, outside the functions. Or return a summary "
        "such as the mean, and pass a tolerance that is larger than its random variation."
    )
