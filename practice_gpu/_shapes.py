"""Reshaping, joining, padding and differencing."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import _transfer
from ._arguments import (
    NEVER,
    describe,
    device_dtype,
    is_int,
    is_ints,
    is_real,
    is_scalar,
    listed,
    no_other_options,
    one_of,
    optional,
    refuse,
    type_name,
)
from ._array import ndarray, on_device, subclassed, typed, view_of, wrap
from ._indexing import fill_value
from .observer import record_upload


# CuPy 14.0 calls the second parameter `newshape`, and later versions call it `shape`.
def reshape(a: Any, shape: Any = None, /, order: Any = "C", **others: Any) -> Any:
    no_other_options("reshape", others)
    return a.reshape(shape, order=order)


def ravel(a: Any, order: Any = "C") -> Any:
    return a.ravel(order)


def transpose(a: Any, axes: Any = None) -> Any:
    return a.transpose(axes)


def swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    return a.swapaxes(axis1, axis2)


def squeeze(a: Any, axis: Any = None) -> Any:
    return a.squeeze(axis)


def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    return a.repeat(repeats, axis)


@listed(axis=lambda axis: is_ints(axis) and not isinstance(axis, list))
def expand_dims(a: Any, axis: Any) -> ndarray:
    return view_of(a, np.expand_dims(typed(a, "a"), axis))


@listed(shape=lambda shape: is_ints(shape) and bool(np.all(np.greater_equal(shape, 0))))
def broadcast_to(array: Any, shape: Any) -> ndarray:
    return view_of(array, np.broadcast_to(on_device(array, "broadcast_to"), shape))


def broadcast_arrays(*args: Any) -> tuple[ndarray, ...]:
    shape = np.broadcast_shapes(*(on_device(array, "broadcast_arrays").shape for array in args))
    return tuple(array if array.shape == shape else broadcast_to(array, shape) for array in args)


@listed(shape=optional(is_ints), strides=optional(is_ints))
def as_strided(x: Any, shape: Any = None, strides: Any = None) -> ndarray:
    data = on_device(x, "as_strided")
    view = np.lib.stride_tricks.as_strided(data, shape, strides)
    low, high = byte_bounds(view)
    first, last = byte_bounds((x if x.base is None else x.base)._data)
    if low < first or high > last or any(stride % data.itemsize for stride in view.strides):
        refuse(
            "make a view that reaches outside its array, or between its elements",
            "Check `shape` and `strides`, which are in bytes",
        )
    return view_of(x.view(type=ndarray), view)


@listed()
def flip(a: Any, axis: Any = None) -> ndarray:
    if on_device(a, "flip").ndim == 0:
        refuse("flip a 0-d array", "Use the array without flipping it")
    return view_of(a, np.flip(a._data, axis))


@listed(shift=is_ints, axis=is_ints)
def roll(a: Any, shift: Any, axis: Any = None) -> ndarray:
    return wrap(np.roll(on_device(a, "roll"), shift, axis), "K")


@listed(reps=is_ints)
def tile(A: Any, reps: Any) -> ndarray:
    return wrap(np.tile(on_device(A, "tile"), reps))


@listed(indices_or_sections=lambda n: is_int(n) and n > 0, axis=is_int)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[ndarray]:
    data = on_device(ary, "array_split")
    if not -data.ndim <= axis < data.ndim:
        raise IndexError("Axis exceeds ndim")
    return [view_of(ary, part) for part in np.array_split(data, indices_or_sections, axis)]


def _sequence(arrays: Any, function: str) -> list[Any]:
    if not isinstance(arrays, list | tuple):
        refuse(f"take {describe(arrays)} in {function}()", "Give a list of device arrays")
    return list(arrays)


def _joined(arrays: list[np.ndarray], axis: int, dtype: Any) -> ndarray:
    data = np.concatenate(arrays, axis)
    if dtype is not None:
        if not np.can_cast(data.dtype, device_dtype(dtype), "same_kind"):
            refuse(f"join {data.dtype} arrays as {np.dtype(dtype)}", "Use astype afterwards")
        data = data.astype(dtype)
    for size in _transfer.uploads_to_join(arrays, axis, data.dtype):
        record_upload(size)
    return wrap(data)


@listed(axis=lambda axis: axis is None or is_int(axis), out=NEVER)
def concatenate(
    tup: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> ndarray:
    arrays = _sequence(tup, "concatenate")
    if axis is None:
        arrays, axis = [array.ravel() for array in arrays], 0
    for array in arrays:
        if not isinstance(array, ndarray):
            raise TypeError(f"Only cupy arrays can be concatenated, got {type_name(array)}")
        if array.ndim == 0:
            raise TypeError("zero-dimensional arrays cannot be concatenated")
    return _joined([array._data for array in arrays], axis, dtype)


@listed(axis=is_int)
def stack(
    tup: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> ndarray:
    layers = [expand_dims(array, axis) for array in _sequence(tup, "stack")]
    return concatenate(layers, axis, out, dtype=dtype, casting=casting)


@listed()
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> ndarray:
    arrays = [np.atleast_1d(on_device(array, "hstack")) for array in _sequence(tup, "hstack")]
    return _joined(arrays, 1 if arrays and arrays[0].ndim > 1 else 0, dtype)


@listed()
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> ndarray:
    arrays = [np.atleast_2d(on_device(array, "vstack")) for array in _sequence(tup, "vstack")]
    return _joined(arrays, 0, dtype)


def _is_widths(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return bool(value) and all(map(_is_widths, value))
    return is_int(value) and value >= 0


@listed(pad_width=_is_widths, mode=one_of("edge", "reflect", "symmetric", "wrap"))
def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> ndarray:
    data = on_device(array, "pad")
    if data.ndim == 0 or data.size == 0:
        refuse("pad a 0-d or empty array", "Check the array's shape")
    if mode != "constant" and mode != "edge" and np.max(pad_width) >= min(data.shape):
        refuse(f"pad by the array's whole length in mode {mode!r}", "Use a smaller padding")
    if kwargs:
        value = kwargs.get("constant_values")
        if mode != "constant" or len(kwargs) > 1 or not is_scalar(value):
            refuse("take these options in pad()", "Give one number as `constant_values`")
        kwargs = {"constant_values": fill_value(value, data.dtype)}
    return wrap(np.pad(data, pad_width, mode, **kwargs), "K")


@listed(axis=is_int, prepend=is_scalar, append=is_scalar)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n == 0:
        return a
    data = _transfer.asarray(a)._data
    np.lib.array_utils.normalize_axis_index(axis, data.ndim)
    ends = {name: x for name, x in [("prepend", prepend), ("append", append)] if x is not None}
    return wrap(np.diff(data, n, axis, **ends), like=None if ends else subclassed(a))


@listed(edge_order=one_of(2))
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    data = _transfer.asarray(f)._data
    if data.ndim == 0 or data.dtype.kind == "b" or not all(map(is_real, varargs)):
        refuse("take this gradient", "Give an array of numbers, and each spacing as a number")
    slopes = np.gradient(data, *varargs, axis=axis, edge_order=edge_order)
    if isinstance(slopes, np.ndarray):
        return wrap(slopes, "K")
    return [wrap(slope, "K") for slope in slopes]  # NumPy gives a tuple
