"""Decide whether two results are the same, within the rounding of their dtypes and devices."""

import contextlib
import math
import numbers
import reprlib
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..base.words import one
from . import containers, rounding
from .arrays import arrays_in
from .interface import Placement
from .rounding import RTOL

_NUMBERS = (numbers.Number, np.bool_)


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
        shorter, longer = sorted([self.path, path], key=len)
        return f"{longer}.".startswith((f"{shorter}.", f"{shorter}["))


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


class _Unlike(Exception):
    """The results differ in a way that no tolerance could allow."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"in part {path}, {problem}" if path else problem)


class _Numbers(NamedTuple):
    """The numbers at one place in both results."""

    path: str
    got: np.ndarray
    want: np.ndarray

    def default_rtol(self, coarse: Sequence[Coarse]) -> float:
        formats = [self.got.dtype.name, self.want.dtype.name]
        if "float32" in formats:
            formats += [part.precision for part in coarse if part.covers(self.path)]
        return max(RTOL.get(name, 0.0) for name in formats)

    def judge(self, rtol: float, atol: float | None) -> tuple[np.ndarray, np.ndarray]:
        """Which values agree, and which of the others differ only as cancellation could."""
        agree = rounding.close(self.got, self.want, rtol, atol)
        if agree.all() or atol is not None or not rtol:
            return agree, np.zeros_like(agree)
        return agree, rounding.cancelled(self.got, self.want, agree, rtol)

    def require(self, same: np.ndarray) -> None:
        if same.all():
            return
        index = tuple(map(int, np.unravel_index(same.argmin(), same.shape)))
        problem = f"{self.got[index]!s:.80}, but {self.want[index]!s:.80} was expected"
        wrong = f"{(~same).sum():,} of {same.size:,} values differ. The first, at {list(index)}, is"
        raise _Unlike(self.path, f"{wrong if index else 'the value is'} {problem}")


def _kind(x: Any) -> str:
    """What a value must be in both results, if they are to be compared any further."""
    if containers.is_mapping(x):
        return "a dict"
    if isinstance(x, Set):
        return "a set"
    if isinstance(x, containers.COLLECTIONS):
        return "a sequence"
    if containers.is_record(x):
        return "a record"
    if isinstance(x, str | bytes | np.datetime64):
        return "an object"
    if isinstance(x, _NUMBERS) or hasattr(type(x), "__array__") or containers.is_sparse(x):
        return "numbers"
    return "an object"


def _name(x: Any) -> str:
    if isinstance(x, _NUMBERS) or (isinstance(x, np.ndarray) and not x.ndim):
        return "one number"
    return "an array" if type(x) is np.ndarray else one(type(x).__name__)


def _equal(got: Any, want: Any) -> bool:
    with contextlib.suppress(TypeError, ValueError):  # `==` need not give a truth value
        return got is want or bool(got == want) or bool(got != got and want != want)
    return False


def _require_members(path: str, noun: str, got: Set[Any], want: Set[Any]) -> None:
    if missing := [item for item in want if item not in got]:
        raise _Unlike(path, f"the {noun} {reprlib.repr(missing[0])} is missing")
    if extra := [item for item in got if item not in want]:
        raise _Unlike(path, f"the {noun} {reprlib.repr(extra[0])} was not expected")


def _require_identical(path: str, got: Any, want: Any) -> None:
    """For labels and masks, which no tolerance that the caller gives applies to."""
    for pair in _arrays(path, np.asarray(got), np.asarray(want)):
        pair.require(rounding.close(pair.got, pair.want, pair.default_rtol(()), None))


def _labelled(path: str, got: Any, want: Any) -> Iterator[_Numbers]:
    if containers.labelled_by(want) == "xarray":
        _require_identical(f"{path}.dims", got.dims, want.dims)
        _require_members(path, "coordinate", got.coords.keys(), want.coords.keys())
        for name in want.coords:
            _require_identical(f"{path}.{name}", got.coords[name], want.coords[name])
    else:
        _require_identical(f"{path}.index", got.index, want.index)
    if containers.labelled_by(want) == "pandas" and want.ndim == 2:
        _require_identical(f"{path}.columns", got.columns, want.columns)
        for n in range(want.shape[1]):
            yield from _arrays(f"{path}.iloc[:, {n}]", got.iloc[:, n], want.iloc[:, n])
    else:
        yield from _arrays(path, got, want)


def _stored(got: Any, want: Any) -> list[np.ndarray]:
    """The values of two sparse arrays wherever either stores one. Dense copies might not fit."""
    both = [x.tocoo() for x in (got, want)]
    places = [np.ravel_multi_index(x.coords, x.shape) for x in both]
    union = np.union1d(*places)
    values = [np.zeros(len(union), x.dtype) for x in both]
    for x, stored_at, dense in zip(both, places, values, strict=True):
        np.add.at(dense, np.searchsorted(union, stored_at), x.data)
    return values


def _objects(path: str, got: np.ndarray, want: np.ndarray) -> Iterator[_Numbers]:
    import pandas as pd

    both_missing = np.asarray(pd.isna(got) & pd.isna(want))
    for index, a, b in zip(np.ndindex(want.shape), got.flat, want.flat, strict=True):
        if not (both_missing[index] or (_kind(a) == _kind(b) == "an object" and _equal(a, b))):
            yield from _pairs(f"{path}{list(index) or ''}", a, b, exact_containers=False)


def _arrays(path: str, got: Any, want: Any) -> Iterator[_Numbers]:
    if not (containers.is_sparse(got) and containers.is_sparse(want)):
        got, want = (
            x.toarray() if containers.is_sparse(x) else np.asanyarray(x) for x in (got, want)
        )
    if got.shape != want.shape:
        raise _Unlike(path, f"the shape is {got.shape}, but {want.shape} was expected")
    if containers.is_sparse(want):
        path, (got, want) = f"{path}.data", _stored(got, want)
    if got.dtype.names or want.dtype.names:
        _require_identical(f"{path}.dtype.names", got.dtype.names or (), want.dtype.names or ())
        for name in want.dtype.names:
            yield from _arrays(f"{path}[{name!r}]", got[name], want[name])
        return
    if np.ma.isMaskedArray(got) or np.ma.isMaskedArray(want):
        mask = np.ma.getmaskarray(want)
        _require_identical(f"{path}.mask", np.ma.getmaskarray(got), mask)
        got, want = (np.where(mask, np.zeros((), x.dtype), x) for x in (got, want))
    pair = _Numbers(path, np.asarray(got), np.asarray(want))
    if all(x.dtype.kind in "biufc" or x.dtype.name in RTOL for x in (got, want)):
        yield pair
    elif "O" in (got.dtype.kind, want.dtype.kind):
        if not want.ndim and _kind(got[()]) == _kind(want[()]) == "numbers":
            pair.require(np.asarray(got == want))  # integers too large for NumPy
        else:
            yield from _objects(path, pair.got, pair.want)
    else:
        pair.require(rounding.identical(pair.got, pair.want))


def _repacked(x: Any, other: Any) -> Any:
    """`x` as an array, if it is a sequence that stands for the array `other`."""
    if _kind(other) == "numbers" and isinstance(x, list | tuple | range):
        if len(x) == 1 and getattr(x[0], "shape", ()) == np.shape(other):
            return x[0]  # ONNX Runtime returns even one array in a list
        with contextlib.suppress(ValueError):  # ragged
            return np.asarray(x)
    return x


def _pairs(path: str, got: Any, want: Any, exact_containers: bool) -> Iterator[_Numbers]:
    """Line up the numbers in two results, and raise `_Unlike` if anything else differs."""
    got, want = (
        x[()] if type(x) is np.ndarray and x.dtype.kind in "MSU" else x for x in (got, want)
    )
    if not exact_containers:
        got, want = _repacked(got, want), _repacked(want, got)
    kind, labels = _kind(want), [containers.labelled_by(x) for x in (got, want)]
    if _kind(got) != kind or (exact_containers and labels[0] != labels[1]):
        raise _Unlike(path, f"the result is {_name(got)}, but {_name(want)} was expected")
    if kind == "numbers":
        alike = labels[0] and labels[0] == labels[1] and got.ndim == want.ndim
        yield from (_labelled if alike else _arrays)(path, got, want)
    elif kind == "a set":
        _require_members(path, "member", got, want)
    elif kind == "an object":
        if not _equal(got, want):
            raise _Unlike(path, f"{reprlib.repr(got)} differs from {reprlib.repr(want)}")
    elif kind == "a sequence":
        if len(got) != len(want):
            raise _Unlike(path, f"the length is {len(got):,}, but {len(want):,} was expected")
        if hasattr(got, "_fields") and hasattr(want, "_fields"):
            _require_identical(f"{path}._fields", got._fields, want._fields)
        if isinstance(want, list) and {*map(type, got), *map(type, want)} in ({int}, {float}):
            yield from _arrays(path, list(got), want)  # much quicker than one by one
            return
        for index, (a, b) in enumerate(zip(got, want, strict=True)):
            yield from _pairs(f"{path}[{index}]", a, b, exact_containers)
    else:
        noun, step = ("key", "{}[{!r}]") if kind == "a dict" else ("field", "{}.{}")
        ours, theirs = (x if kind == "a dict" else containers.fields(x) for x in (got, want))
        _require_members(path, noun, ours.keys(), theirs.keys())
        for key, item in theirs.items():
            yield from _pairs(step.format(path, key), ours[key], item, exact_containers)


def difference(
    got: Any,
    want: Any,
    rtol: float | None = None,
    atol: float | None = None,
    coarse: Sequence[Coarse] = (),
    *,
    exact_containers: bool = False,
) -> str | None:
    """How two host results differ, in words, or None if they agree.

    This gives a plain yes or no, so it accepts cancellation only where 0 is expected, and in a few
    other values: two, plus a tenth of the array. With `exact_containers`, a list or a labelled
    array does not stand for a plain array.
    """
    try:
        for pair in _pairs("", got, want, exact_containers):
            agree, cancelled = pair.judge(pair.default_rtol(coarse) if rtol is None else rtol, atol)
            rare = np.sum(cancelled & (pair.want != 0)) <= 2 + cancelled.size // 10
            pair.require(agree | cancelled if rare else agree)
    except _Unlike as unlike:
        return str(unlike)
    return None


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
    got: Any, want: Any, rtol: float | None, atol: float | None, coarse: Sequence[Coarse]
) -> Findings:
    """Like `difference`, but it counts the doubtful values, and does not decide about them."""
    found = Findings()
    try:
        for pair in _pairs("", got, want, exact_containers=False):
            agree, cancelled = pair.judge(pair.default_rtol(coarse) if rtol is None else rtol, atol)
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
    except _Unlike as unlike:
        found.problem = str(unlike)
    return found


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
        for pair in _pairs("", got, want, exact_containers=False):
            usual = pair.default_rtol(coarse)
            wrong = ~rounding.close(pair.got, pair.want, usual if rtol is None else rtol, 0)
            if not wrong.any():
                continue
            errors = rounding.errors(pair.got[wrong], pair.want[wrong])
            if not usual or not np.isfinite(errors).all():
                return []
            relative = errors / np.abs(pair.want[wrong])
            largest = np.abs(pair.want[np.isfinite(pair.want)]).max()
            found.append(Gap(float(errors.max()), float(relative.max()), usual * float(largest)))
    except _Unlike:
        return []
    return found
