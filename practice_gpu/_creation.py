"""Arrays that are made on the device, with no transfer."""

import math
from typing import Any

import numpy as np

from ._arguments import (
    NEVER,
    as_shape,
    converted,
    describe,
    device_dtype,
    has_truth,
    is_int,
    is_real,
    is_scalar,
    listed,
    nbytes,
    one_of,
    optional,
    refuse,
)
from ._array import ANY_ORDER, ndarray, on_device, wrap
from ._indexing import fill_value as _fill_value
from ._memory import pool


def empty(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    return ndarray(shape, dtype, order=order)


def zeros(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    array = empty(shape, dtype, order)
    array._data.fill(0)
    return array


def ones(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    array = empty(shape, dtype, order)
    array._data.fill(1)
    return array


@listed()
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> ndarray:
    if dtype is None:
        dtype = np.asarray(_number(fill_value)).dtype
    return _filled(empty(shape, dtype, order), fill_value)


def _number(value: Any) -> Any:
    if isinstance(value, ndarray) and value.ndim == 0:
        return value._data
    if not is_scalar(value):
        refuse(f"fill an array with {describe(value)}", "Use a number")
    return value


def _filled(array: ndarray, value: Any) -> ndarray:
    array._data[...] = _fill_value(_number(value), array.dtype)
    return array


@listed(order=ANY_ORDER, shape=lambda shape: is_int(shape) or isinstance(shape, tuple | list))
def empty_like(
    prototype: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    if isinstance(prototype, np.ndarray):
        model = prototype
    else:
        model = on_device(prototype, "zeros_like, empty_like and similar functions")
    dtype = device_dtype(model.dtype if dtype is None else dtype)
    if not shape:
        return wrap(np.empty_like(model, dtype, order, subok=False), "K")
    shape = as_shape(shape)
    if order == "K" and len(shape) == model.ndim and not model.flags.forc:
        pool._make_room(nbytes(shape, dtype))
        return wrap(np.empty_like(model, dtype, subok=False, shape=shape), "K")
    if order == "K" and len(shape) != model.ndim:
        order = "C"
    return empty(shape, dtype, "F" if order == "F" or (order != "C" and model.flags.fnc) else "C")


def zeros_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    return _filled(empty_like(a, dtype, order, subok, shape), 0)


def ones_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    return _filled(empty_like(a, dtype, order, subok, shape), 1)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = None,
    shape: Any = None,
) -> ndarray:
    return _filled(empty_like(a, dtype, order, subok, shape), fill_value)


@listed(N=is_int, M=is_int, k=is_int)
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float, order: Any = "C") -> ndarray:
    result = empty((N, N if M is None else M), dtype, order)
    result._data[...] = np.eye(N, M, k, bool)
    return result


def identity(n: int, dtype: Any = float) -> ndarray:
    return eye(n, dtype=dtype)


@listed(start=is_real, stop=is_real, step=optional(is_real))
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> ndarray:
    if dtype is None:
        dtype = int if all(x is None or is_int(x) for x in (start, stop, step)) else float
    if stop is None:
        start, stop = 0, start
    step = 1 if step is None else step
    dtype = device_dtype(dtype)
    if dtype.kind == "b":
        refuse("make a range of booleans", "Use a numeric dtype")
    size = max(math.ceil((stop - start) / step), 0)
    pool._make_room(size * dtype.itemsize)
    # CuPy converts the start and the step before it multiplies, which NumPy does not.
    first, stride = _fill_value(start, dtype), _fill_value(step, dtype)
    return wrap(first + np.arange(size).astype(dtype) * stride)


@listed(start=is_real, stop=is_real, retstep=has_truth, axis=NEVER)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    if num < 0:
        raise ValueError("linspace with num<0 is not supported")
    pool._make_room(num * 8 if num > 2**24 else 0)
    values = np.linspace(start, stop, num, bool(endpoint), dtype=np.result_type(start, stop, 1.0))
    if dtype is not None:
        values = converted(np.floor(values) if np.dtype(dtype).kind in "iu" else values, dtype)
    if not retstep:
        return wrap(values)
    gaps = int(num) - bool(endpoint)
    return wrap(values), float(stop - start) / gaps if gaps > 0 else math.nan


@listed(indexing=one_of("ij"), sparse=has_truth, copy=NEVER)
def meshgrid(
    *xi: Any, indexing: Any = "xy", sparse: bool = False, copy: bool = True
) -> tuple[ndarray, ...]:
    axes = [on_device(x, "meshgrid") for x in xi]
    if any(axis.ndim != 1 for axis in axes):
        raise ValueError("input has to be 1d")
    if len(xi) <= 1:
        return xi
    return tuple(map(wrap, np.meshgrid(*axes, indexing=indexing, sparse=bool(sparse))))
