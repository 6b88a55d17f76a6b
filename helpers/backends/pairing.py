"""Line up the numbers in two results. Their containers, shapes and labels must match exactly."""

import contextlib
import numbers
import reprlib
from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np

from ..base.words import one
from . import containers, rounding
from .rounding import RTOL

_NUMBERS = (numbers.Number, np.bool_)


class Unlike(Exception):
    """The results differ in a way that no tolerance could allow."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"in part {path}, {problem}" if path else problem)


class Pair(NamedTuple):
    """The numbers at one place in both results."""

    path: str
    got: np.ndarray
    want: np.ndarray

    @property
    def dtype_rtol(self) -> float:
        return max(RTOL.get(x.dtype.name, 0.0) for x in (self.got, self.want))

    def require(self, same: np.ndarray) -> None:
        if same.all():
            return
        index = tuple(map(int, np.unravel_index(same.argmin(), same.shape)))
        problem = f"{self.got[index]!s:.80}, but {self.want[index]!s:.80} was expected"
        differ = f"{(~same).sum():,} of {same.size:,} values differ."
        wrong = f"{differ} The first of them, at {list(index)}, is"
        raise Unlike(self.path, f"{wrong if index else 'the value is'} {problem}")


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
        raise Unlike(path, f"the {noun} {reprlib.repr(missing[0])} is missing")
    if extra := [item for item in got if item not in want]:
        raise Unlike(path, f"the {noun} {reprlib.repr(extra[0])} was not expected")


def _require_identical(path: str, got: Any, want: Any) -> None:
    """For labels and masks, which no tolerance that the caller gives applies to."""
    for pair in _arrays(path, np.asarray(got), np.asarray(want)):
        pair.require(rounding.close(pair.got, pair.want, pair.dtype_rtol, None))


def _labelled(path: str, got: Any, want: Any) -> Iterator[Pair]:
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


def _objects(path: str, got: np.ndarray, want: np.ndarray) -> Iterator[Pair]:
    import pandas as pd

    both_missing = np.asarray(pd.isna(got) & pd.isna(want))
    for index, a, b in zip(np.ndindex(want.shape), got.flat, want.flat, strict=True):
        if not (both_missing[index] or (_kind(a) == _kind(b) == "an object" and _equal(a, b))):
            yield from pairs(f"{path}{list(index) or ''}", a, b, exact_containers=False)


def _arrays(path: str, got: Any, want: Any) -> Iterator[Pair]:
    if not (containers.is_sparse(got) and containers.is_sparse(want)):
        got, want = (
            x.toarray() if containers.is_sparse(x) else np.asanyarray(x) for x in (got, want)
        )
    if got.shape != want.shape:
        raise Unlike(path, f"the shape is {got.shape}, but {want.shape} was expected")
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
    pair = Pair(path, np.asarray(got), np.asarray(want))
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


def pairs(path: str, got: Any, want: Any, exact_containers: bool) -> Iterator[Pair]:
    """Line up the numbers in two results, and raise `Unlike` if anything else differs."""
    got, want = (
        x[()] if type(x) is np.ndarray and x.dtype.kind in "MSU" else x for x in (got, want)
    )
    if not exact_containers:
        got, want = _repacked(got, want), _repacked(want, got)
    kind, labels = _kind(want), [containers.labelled_by(x) for x in (got, want)]
    if _kind(got) != kind or (exact_containers and labels[0] != labels[1]):
        raise Unlike(path, f"the result is {_name(got)}, but {_name(want)} was expected")
    if kind == "numbers":
        if labels[0] and labels[0] == labels[1] and got.ndim == want.ndim:
            yield from _labelled(path, got, want)
        else:
            yield from _arrays(path, got, want)
    elif kind == "a set":
        _require_members(path, "member", got, want)
    elif kind == "an object":
        if not _equal(got, want):
            raise Unlike(path, f"{reprlib.repr(got)} differs from {reprlib.repr(want)}")
    elif kind == "a sequence":
        if len(got) != len(want):
            raise Unlike(path, f"the length is {len(got):,}, but {len(want):,} was expected")
        if hasattr(got, "_fields") and hasattr(want, "_fields"):
            _require_identical(f"{path}._fields", got._fields, want._fields)
        if isinstance(want, list) and {*map(type, got), *map(type, want)} in ({int}, {float}):
            yield from _arrays(path, list(got), want)  # much quicker than one by one
            return
        for index, (a, b) in enumerate(zip(got, want, strict=True)):
            yield from pairs(f"{path}[{index}]", a, b, exact_containers)
    elif kind == "a dict":
        _require_members(path, "key", got.keys(), want.keys())
        for key, item in want.items():
            yield from pairs(f"{path}[{key!r}]", got[key], item, exact_containers)
    else:
        ours, theirs = containers.fields(got), containers.fields(want)
        _require_members(path, "field", ours.keys(), theirs.keys())
        for name, item in theirs.items():
            yield from pairs(f"{path}.{name}", ours[name], item, exact_containers)
