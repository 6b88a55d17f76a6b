"""Decide whether two results are the same, within the rounding of their dtypes and devices."""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import containers, rounding
from .arrays import arrays_in
from .interface import Placement
from .pairing import Pair, Unlike, pairs
from .rounding import RTOL


def dtype_name(array: Any) -> str:
    return str(getattr(array.dtype, "name", array.dtype)).removeprefix("torch.")


class Coarse(NamedTuple):
    """A part of a result that may have fewer correct digits than its copy on the host suggests."""

    path: str
    place: Placement
    dtype: str

    @property
    def precision(self) -> str:
        return rounding.precision(self.dtype, self.place)

    def covers(self, path: str) -> bool:
        """Whether `path` names this part, something inside it, or something that holds it."""
        shorter, longer = sorted([self.path, path], key=len)
        return longer == shorter or longer.startswith((f"{shorter}.", f"{shorter}["))


def coarse_parts(result: Any) -> list[Coarse]:
    """Ask this of a result before it is copied to the host."""
    parts = [
        Coarse(path, owner.placement(array), dtype_name(array))
        for path, leaf in containers.leaves(result)
        if not isinstance(leaf, int | float | str)  # quick, for a long list
        for owner, array in arrays_in(leaf)
        if hasattr(array, "dtype")
    ]
    return [part for part in parts if part.precision in ("TF32", "bfloat16")]


def loosened(parts: Iterable[Coarse]) -> str:
    """Sentences on the devices whose precision loosens the default tolerance, or nothing."""
    sentences = [
        f"The tolerance for float32 was loosened from rtol={RTOL['float32']:g} to "
        f"rtol={RTOL[part.precision]:g}, because {part.place} may multiply in {part.precision}."
        for part in parts
        if part.precision != part.dtype
    ]
    return " ".join(dict.fromkeys(sentences))


def require_tolerances(**tolerances: Any) -> None:
    for name, value in tolerances.items():
        if value is not None and not (
            isinstance(value, numbers.Real) and 0 <= float(value) < math.inf
        ):
            raise ValueError(
                f"{name} must be a number that is 0 or more, as in {name}=1e-5. Got {value!r}."
            )


def _default_rtol(pair: Pair, coarse: Sequence[Coarse]) -> float:
    if "float32" not in (pair.got.dtype.name, pair.want.dtype.name):
        return pair.dtype_rtol
    return max([pair.dtype_rtol, *(RTOL[p.precision] for p in coarse if p.covers(pair.path))])


def _judge(
    pair: Pair, rtol: float | None, atol: float | None, coarse: Sequence[Coarse]
) -> tuple[np.ndarray, np.ndarray]:
    """Which values agree, and which of the others differ only as cancellation could."""
    rtol = _default_rtol(pair, coarse) if rtol is None else rtol
    agree = rounding.close(pair.got, pair.want, rtol, atol)
    if agree.all() or atol is not None or not rtol:
        return agree, np.zeros_like(agree)
    return agree, rounding.cancelled(pair.got, pair.want, agree, rtol)


@dataclass
class Findings:
    """All that comparing two results shows. The counts are complete only if there is no problem."""

    problem: str | None = None
    values: int = 0
    nans: int = 0
    only_nan: list[str] = field(default_factory=list)  # the paths of such arrays
    cancelled: int = 0  # values whose difference only cancellation could explain
    largest: float = 0.0  # of those differences


def examine(
    got: Any,
    want: Any,
    rtol: float | None,
    atol: float | None,
    coarse: Sequence[Coarse],
    *,
    exact_containers: bool = False,
    few_doubts: bool = False,
) -> Findings:
    """Compare two host results, and count the differences that only cancellation could explain.

    With `few_doubts`, such differences are accepted only where 0 is expected, and in a few other
    values: two, plus a tenth of the array. With `exact_containers`, a list or a labelled array does
    not stand for a plain array.
    """
    found = Findings()
    try:
        for pair in pairs("", got, want, exact_containers):
            agree, cancelled = _judge(pair, rtol, atol, coarse)
            if few_doubts and np.count_nonzero(pair.want[cancelled]) > 2 + cancelled.size // 10:
                pair.require(agree)
            pair.require(agree | cancelled)
            nans = int(np.sum(pair.want != pair.want))
            found.values += pair.want.size
            found.nans += nans
            if nans == pair.want.size > 1:
                found.only_nan.append(pair.path)
            if cancelled.any():
                errors = rounding.errors(pair.got[cancelled], pair.want[cancelled])
                found.cancelled += errors.size
                found.largest = max(found.largest, float(errors.max()))
    except Unlike as unlike:
        found.problem = str(unlike)
    return found


def difference(
    got: Any,
    want: Any,
    rtol: float | None = None,
    atol: float | None = None,
    coarse: Sequence[Coarse] = (),
    *,
    exact_containers: bool = False,
) -> str | None:
    """How two host results differ, in words, or None if they agree with few doubts."""
    found = examine(
        got, want, rtol, atol, coarse, exact_containers=exact_containers, few_doubts=True
    )
    return found.problem


class Gap(NamedTuple):
    """The largest differences in one array, and the default tolerance of its largest value."""

    absolute: float
    relative: float
    allowed_for_largest: float


@np.errstate(all="ignore")
def gaps(got: Any, want: Any, rtol: float | None, coarse: Sequence[Coarse]) -> list[Gap]:
    """One for each array that differs. None at all if anything but floating-point values differ."""
    found = []
    try:
        for pair in pairs("", got, want, exact_containers=False):
            usual = _default_rtol(pair, coarse)
            wrong = ~rounding.close(pair.got, pair.want, usual if rtol is None else rtol, 0)
            if not wrong.any():
                continue
            errors = rounding.errors(pair.got[wrong], pair.want[wrong])
            if not usual or not np.isfinite(errors).all():
                return []
            relative = errors / np.abs(pair.want[wrong])
            largest = np.abs(pair.want[np.isfinite(pair.want)]).max()
            found.append(Gap(float(errors.max()), float(relative.max()), usual * float(largest)))
    except Unlike:
        return []
    return found
