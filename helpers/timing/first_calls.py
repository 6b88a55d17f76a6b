"""Make the first calls of a comparison, and refuse to go on if the results differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import agreement, containers
from ..backends.arrays import out_of_reach, to_host
from ..base.words import describe_error, one
from . import advice
from .status_line import Progress
from .stopwatch import Stopwatch

Check = bool | Callable[[Any, Any], Any]
_USUAL_ADVICE = (
    "Fix the difference before you time the functions. If the difference is expected, pass rtol=, "
    "atol= or check=."
)


class ResultsDiffer(ValueError):
    """A function's result does not agree with the baseline's."""


def _passed(verdict: Any) -> bool:
    if verdict is None:  # a check that asserts
        return True
    parts = [np.asarray(part) for _, part in containers.leaves(to_host(verdict))]
    if not parts or any(part.dtype != bool for part in parts):
        raise TypeError(
            f"Your check function returned {one(type(verdict).__name__)}. It must return True, "
            "False or an array of booleans, as in check=lambda base, other: "
            "np.allclose(base, other)."
        )
    return all(part.all() for part in parts)


@dataclass(frozen=True)
class Criterion:
    """What the caller said about when results agree."""

    check: Check
    rtol: float | None
    atol: float | None

    def __post_init__(self) -> None:
        agreement.require_tolerances(rtol=self.rtol, atol=self.atol)
        if not (isinstance(self.check, bool) or callable(self.check)):
            raise TypeError(
                "check must be True, False or a function, as in check=lambda base, other: ..."
            )

    def __str__(self) -> str:
        """Empty for the default tolerances."""
        if callable(self.check):
            return "a custom check"
        given = {"rtol": self.rtol, "atol": self.atol}
        return ", ".join(f"{k}={float(v):g}" for k, v in given.items() if v is not None)

    def problem(self, got: Any, want: Any, coarse: Sequence[agreement.Coarse]) -> str | None:
        if not callable(self.check):
            if (got is None) != (want is None):
                return "only one of the two functions returns a result"
            try:
                return agreement.difference(got, want, self.rtol, self.atol, coarse)
            except (TypeError, RuntimeError) as error:
                if name := out_of_reach([got, want]):
                    raise TypeError(
                        f"A {name} cannot be copied from its device to be compared. Return a "
                        "NumPy array, or pass check= with a function that compares the results."
                    ) from error
                raise
        try:
            verdict = self.check(want, got)
        except AssertionError as error:
            return describe_error(error)
        return None if _passed(verdict) else "your check function rejected the result"


def _advice(
    watches: dict[str, Stopwatch],
    results: dict[str, Any],
    criterion: Criterion,
    coarse: Sequence[agreement.Coarse],
) -> str:
    """What to do about `results`, the baseline's and one that differs. It may call both again."""
    for name, watch in watches.items():
        if caution := watch.changed_input():
            return f"Look at {name!r} first: {caution}"
    want, got = results.values()
    if callable(criterion.check):
        return _USUAL_ADVICE
    if found := advice.for_objects(want) or advice.for_arrangement(got, want, coarse):
        return found
    hint = None
    if criterion.atol is None:
        hint = advice.for_rounding(got, want, criterion.rtol, coarse)
    for name, result in results.items():
        if criterion.problem(to_host(watches[name].fn()), result, coarse):
            return " ".join(filter(None, [advice.for_randomness(name), hint]))
    return hint or _USUAL_ADVICE


def first_calls(
    watches: dict[str, Stopwatch], criterion: Criterion, progress: Progress
) -> tuple[bool, str]:
    """Make every first call. Returns whether results were compared, and any note on precision."""
    baseline, want = next(iter(watches)), None
    coarse: dict[str, list[agreement.Coarse]] = {}
    for done, (name, watch) in enumerate(watches.items()):
        progress.say(f"{done} of {len(watches)} first calls made.")
        result = watch.first_call()
        if criterion.check is not False and len(watches) > 1:
            coarse[name] = agreement.coarse_parts(result)
            result, both = to_host(result), coarse[baseline] + coarse[name]
            if name == baseline:
                want = result
            elif problem := criterion.problem(result, want, both):
                next_step = _advice(watches, {baseline: want, name: result}, criterion, both)
                raise ResultsDiffer(
                    f"{name!r} does not agree with {baseline!r}: {problem}. {next_step}"
                )
        del result  # or it would sit in memory during the next call
    by_default = criterion.check is True and criterion.rtol is None
    parts = [part for found in coarse.values() for part in found if by_default]
    return want is not None, agreement.loosened(parts)
