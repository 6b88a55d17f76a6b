"""Make the first calls of a comparison, and refuse to go on if the results differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..backends import agreement, containers
from ..backends.arrays import out_of_reach, to_host
from ..base.words import count, describe_error, one
from . import advice
from .snapshots import Snapshot
from .status_line import StatusLine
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

    def apply(self, got: Any, want: Any, coarse: Sequence[agreement.Coarse]) -> agreement.Findings:
        if callable(self.check):
            try:
                verdict = self.check(want, got)
            except AssertionError as error:
                return agreement.Findings(describe_error(error))
            rejected = "your check function rejected the result"
            return agreement.Findings(None if _passed(verdict) else rejected)
        if (got is None) != (want is None):
            return agreement.Findings("only one of the two functions returns a result")
        try:
            return agreement.examine(got, want, self.rtol, self.atol, coarse)
        except (TypeError, RuntimeError) as error:
            if name := out_of_reach([got, want]):
                raise TypeError(
                    f"A {name} cannot be copied from its device to be compared. Return a NumPy "
                    "array, or pass check= with a function that compares the results."
                ) from error
            raise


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
    if found := advice.for_objects([want, got]) or advice.for_arrangement(got, want, coarse):
        return found
    sentences = []
    for name, result in results.items():
        if criterion.apply(to_host(watches[name].fn()), result, coarse).problem:
            sentences.append(advice.for_randomness(name))
            break
    if criterion.atol is None and (hint := advice.for_tolerance(got, want, criterion.rtol, coarse)):
        sentences.append(hint)
    return " ".join(sentences) or _USUAL_ADVICE


def _doubts(name: str, found: agreement.Findings) -> Iterator[str]:
    if found.cancelled:
        yield (
            f"{name}: the tolerance is exceeded in {found.cancelled:,} of "
            f"{count(found.values, 'value')}, with differences of up to {found.largest:.2g}. "
            "Larger values have rounding errors of a similar size, so cancellation may explain "
            "this. To refuse such differences, pass atol=0."
        )
    if found.nans == found.values > 0:
        yield "Every number in the results is NaN, so they cannot show that the functions agree."
    elif found.only_nan:
        yield f"Part {found.only_nan[0]} of the results holds only NaN, so it shows nothing."


def _require_separate(names: str, first: Snapshot, second: Snapshot) -> None:
    if shared := first.shared_and_not_copied(second):
        raise TypeError(
            f"{names} return the same {type(shared[0]).__name__}, which cannot be copied. So it "
            "would be compared with itself. Return its values as a NumPy array."
        )


class Verdict(NamedTuple):
    """These become the fields of a `Comparison`."""

    checked: bool = False
    loosened: str = ""
    doubts: tuple[str, ...] = ()


def first_calls(watches: dict[str, Stopwatch], criterion: Criterion, line: StatusLine) -> Verdict:
    """Make every first call, and compare each result with the first one."""

    def call(name: str) -> Any:
        line.say(f"{list(watches).index(name)} of {len(watches)} first calls made.")
        return watches[name].first_call()

    baseline, *others = watches
    if criterion.check is False or not others:
        for name in watches:
            call(name)
        return Verdict()

    want = Snapshot(call(baseline))
    checked = want.values is not None
    doubts: list[str] = []
    all_coarse: list[agreement.Coarse] = []
    for name in others:
        got, names = Snapshot(call(name)), f"{baseline!r} and {name!r}"
        _require_separate(names, want, got)
        coarse = want.coarse + got.coarse
        found = criterion.apply(got.values, want.values, coarse)
        if found.problem:
            step = _advice(watches, {baseline: want.values, name: got.values}, criterion, coarse)
            raise ResultsDiffer(
                f"{name!r} does not agree with {baseline!r}: {found.problem}. {step}"
            )
        if found.nans == found.values > 0:
            checked = False
        doubts += _doubts(name, found)
        if want.shares_an_array(got):
            doubts.append(
                f"{names} return the same array, so a value that {name!r} fails to write still "
                "looks right. Give each function its own array for its output."
            )
        all_coarse += coarse
        del got  # or it would stay in memory during the next call
    by_default = criterion.check is True and criterion.rtol is None
    loosened = agreement.loosened(all_coarse) if by_default else ""
    return Verdict(checked, loosened, tuple(dict.fromkeys(doubts)))
