"""Sorting, searching and counting.

Where the size of a result depends on the data, CuPy must fetch a number before it can allocate.
Each `record_download` here stands for one of those hidden fetches, with its size in bytes.
"""

from typing import Any

import numpy as np

from . import _reductions, _transfer
from ._arguments import NEVER, has_truth, is_int, is_real, listed, refuse
from ._array import ndarray, on_device, view_of, wrap
from .observer import record_download


def _not_on_host(a: Any, function: str) -> None:
    # CuPy 14.3 passes on a keyword that NumPy has only from 2.5, so there this may fail.
    if isinstance(a, np.ndarray | np.generic):
        on_device(a, function)


def sort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    _not_on_host(a, "sort")
    result = a.flatten() if axis is None else a.copy()
    result.sort(axis=-1 if axis is None else axis, kind=kind)
    return result


def sort_in_place(a: ndarray, axis: int) -> None:
    if not a._data.flags.c_contiguous or not a._data.flags.writeable:
        refuse("sort a strided view in place", "Use cp.sort")
    a._data.sort(axis)


def sorting_order(a: ndarray, axis: int | None) -> ndarray:
    order = a._data.argsort(axis, kind="stable")
    if order.ndim == 1 or axis is None:
        return wrap(order)
    # CuPy sorts with the axis last, so along another axis its result is not contiguous.
    rows = wrap(np.moveaxis(order, axis, -1))
    return view_of(rows, np.moveaxis(rows._data, -1, axis))


def argsort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    _not_on_host(a, "argsort")
    return a.argsort(axis=axis, kind=kind)


@listed()
def nonzero(a: Any) -> tuple[ndarray, ...]:
    _reductions.check_array(a)
    if on_device(a, "nonzero").ndim == 0:
        refuse("find the nonzero elements of a 0-d array", "Use ravel() first")
    record_download(4 if a.size else 0)
    positions = wrap(np.argwhere(a._data))
    return tuple(positions[:, axis] for axis in range(a.ndim))


@listed(minlength=is_int)
def bincount(x: Any, weights: Any = None, minlength: int | None = None) -> ndarray:
    data = on_device(x, "bincount")
    if data.ndim != 1:
        raise ValueError(
            f"object {'too deep' if data.ndim else 'of too small depth'} for desired array"
        )
    if data.dtype.kind == "f":
        raise TypeError("x must be int array")
    if data.dtype.kind not in "iu":
        refuse(f"count values of dtype {data.dtype}", "Convert them to integers first")
    if data.size == 0:
        refuse("call bincount on an empty array", "Test for that case first, with `x.size == 0`")
    record_download(1)
    if (data < 0).any():
        raise ValueError("The first argument of bincount must be non-negative")
    if weights is not None:
        weights = on_device(weights, "bincount")
        if weights.dtype.kind == "c":
            refuse("count with complex weights", "Use .real and .imag")
    record_download(data.itemsize)
    return wrap(np.bincount(data.astype(np.int64), weights, minlength or 0))


def _is_range(value: Any) -> bool:
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(type(edge) in (int, float) for edge in value)
    )


@listed(range=_is_range, weights=NEVER, density=has_truth)
def histogram(
    x: Any, bins: Any = 10, range: Any = None, density: Any = False, weights: Any = None
) -> tuple[ndarray, ndarray]:
    data = on_device(x, "histogram")
    if data.dtype.kind not in "iuf" or data.dtype == np.float16 or data.size == 0:
        refuse("make a histogram of this array", "Give integers, float32 or float64")
    edges = _even_edges(data, bins, range) if is_int(bins) else _given_edges(bins)
    return wrap(np.histogram(data, edges._data, density=bool(density))[0]), edges


def _even_edges(data: np.ndarray, bins: int, limits: Any) -> ndarray:
    edges = np.histogram_bin_edges(data, bins, limits)
    if limits is None:
        for _ in range(4):
            record_download(1)
    return wrap(edges)


def _given_edges(bins: Any) -> ndarray:
    is_list = isinstance(bins, list | tuple) and all(map(is_real, bins))
    if not (is_list or isinstance(bins, ndarray | np.ndarray)):
        refuse("take these bins", "Give the number of bins, or an array of their edges")
    edges = _transfer.asarray(bins)
    if edges.ndim != 1 or edges.size < 2 or edges.dtype.kind not in "iuf":
        refuse("take these bins", "Give the number of bins, or a 1-D array of their edges")
    if edges is bins:
        record_download(1)
    return edges
