"""When two results differ, name the likely cause, or the tolerance that would pass."""

import contextlib
import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..backends import agreement, containers

_MOST_PARTS = 100  # sorting each of a long list's numbers would take long, and show nothing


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
    ours, theirs = (containers.map_leaves(_sorted, result) for result in (got, want))
    if agreement.difference(ours, theirs, coarse=coarse):
        return None
    return (
        "The two results hold the same values in another shape or order. Make both functions "
        "return the same shape and order, or pass check= with a function that accepts this "
        "difference."
    )


def for_objects(result: Any) -> str | None:
    """Advice for a result such as a fitted model, which equals nothing but itself."""
    for _, leaf in containers.leaves(result):
        if type(leaf).__eq__ is object.__eq__ and leaf is not None:
            return (
                f"A result of type {type(leaf).__name__} cannot be compared. Return its arrays "
                "instead, or pass check=lambda base, other: ... to compare them."
            )
    return None


def for_rounding(
    got: Any, want: Any, rtol: float | None, coarse: Sequence[agreement.Coarse]
) -> str | None:
    """The tolerance that would accept the results, if their difference may be rounding."""
    if not (gaps := agreement.gaps(got, want, rtol, coarse)):
        return None
    for looser in (1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3) if rtol is None else ():
        if not agreement.difference(got, want, looser):
            return (
                "The difference may be a rounding error. If it is small enough for you, pass "
                f"rtol={looser:g}."
            )
    if all(0 < gap < 10 * of_largest for gap, of_largest in gaps):
        gap = max(gaps)[0]
        return (
            f"The largest difference is {gap:.2g}, which may be a rounding error from larger "
            f"values. You can pass atol={10.0 ** math.ceil(math.log10(gap)):.0e}, but only if an "
            "error of that size is harmless in every value."
        )
    return None


def for_randomness(name: str) -> str:
    return (
        f"Two calls of {name!r} also give different results: it is random, or it keeps state "
        "between calls. Draw the random numbers once, outside the functions. Or return a summary "
        "such as the mean, and pass a tolerance that is larger than its random variation."
    )
