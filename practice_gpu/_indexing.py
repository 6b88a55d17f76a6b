"""Indexing. An index array that is out of range wraps around, and a mask costs a download."""

from typing import Any

import numpy as np

from . import _transfer
from ._arguments import (
    NEVER,
    converted,
    describe,
    is_int,
    is_real,
    is_scalar,
    listed,
    one_of,
    refuse,
)
from ._array import ndarray, on_device, view_of, wrap
from ._names import Partial
from .observer import record_download

# CuPy counts a mask's true elements on the device, and fetches that int32 to size the result.
_COUNT_BYTES = 4
_BOUNDS = {int, type(None)}


def _part(index: Any) -> Any:
    """One entry of an index, with any array in it on the device."""
    if index is None or index is Ellipsis or is_int(index):
        return index
    if is_real(index):
        return int(index)  # NumPy would refuse a float
    if isinstance(index, slice):
        return slice(*map(_bound, (index.start, index.stop, index.step)))
    if isinstance(index, list | tuple | np.ndarray):
        is_list = not isinstance(index, np.ndarray)
        if isinstance(index, np.ndarray) and index.dtype.kind not in "biu":
            raise _not_an_index(index.dtype)
        index = _transfer.asarray(index)
        if is_list and index.size == 0:
            index = index.astype(int)
    if not isinstance(index, ndarray):
        refuse(f"take {describe(index)} as an index", "Use an int, a slice or an array")
    if index.dtype.kind not in "biu":
        raise _not_an_index(index.dtype)
    return index._data


def _not_an_index(dtype: np.dtype) -> IndexError:
    return IndexError(
        f"arrays used as indices must be of integer or boolean type. (actual: {dtype.type})"
    )


def _bound(value: Any) -> Any:
    if isinstance(value, ndarray) and value.ndim == 0 and value.dtype.kind in "iu":
        return int(value)
    if value is not None and not is_int(value):
        refuse(f"take {describe(value)} in a slice", "Use an int")
    return value


def _is_mask(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == bool


def _axes_taken(part: Any) -> int:
    return 0 if part is None or part is Ellipsis else part.ndim if _is_mask(part) else 1


def _wrapped(indices: np.ndarray, length: int) -> np.ndarray:
    if length == 0 and indices.size:
        refuse("take elements from an empty axis", "Check the array's shape")
    if indices.dtype == np.int64 and indices.size and indices.view(np.uint64).max() < length:
        return indices  # all are in range: seen as unsigned, a negative one is too large
    return np.asarray(indices.astype(np.int64) % max(length, 1))


def _resolve(shape: tuple[int, ...], key: Any) -> tuple[tuple[Any, ...], bool]:
    """The index that makes NumPy do what CuPy does, and whether it holds arrays."""
    parts = [_part(index) for index in (key if isinstance(key, tuple) else (key,))]
    if len(parts) > 1 and any(_is_mask(part) and part.ndim == 0 for part in parts):
        refuse("combine a 0-d mask with other indices", "Use the mask alone")
    if not any(part is Ellipsis for part in parts):
        parts.append(Ellipsis)  # keeps a single element a 0-d view
    taken = sum(map(_axes_taken, parts))
    if taken > len(shape):
        raise IndexError(
            f"too many indices for array: array is {len(shape)}-dimensional, "
            f"but {taken} were indexed"
        )
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    axis = 0
    for position, part in enumerate(parts):
        if _is_mask(part):
            _check_mask(part, shape, axis)
        elif isinstance(part, np.ndarray):
            parts[position] = _wrapped(part, shape[axis])
        elif is_int(part) and not -shape[axis] <= part < shape[axis]:
            raise IndexError(
                f"Index {part} is out of bounds for axis {axis} with size {shape[axis]}"
            )
        axis += len(shape) - taken if part is Ellipsis else _axes_taken(part)
    for mask in filter(_is_mask, parts):
        record_download(_COUNT_BYTES if mask.size else 0)
    return tuple(parts), any(isinstance(part, np.ndarray) for part in parts)


def _check_mask(mask: np.ndarray, shape: tuple[int, ...], first: int) -> None:
    for axis, length in enumerate(mask.shape, first):
        if length == 0 < shape[axis]:
            refuse("take an empty mask for an array that is not empty", "Give them the same shape")
        if length != shape[axis]:
            raise IndexError(
                f"boolean index did not match indexed array along dimension {axis}; dimension is "
                f"{shape[axis]} but corresponding boolean dimension is {length}"
            )


def _selected(array: ndarray, index: tuple[Any, ...]) -> np.ndarray:
    try:
        if len(index) == 2 and index[1] is Ellipsis:  # NumPy is faster without it
            return np.asarray(array._data[index[0]])
        return array._data[index]
    except IndexError:
        refuse("broadcast these index arrays together", "Give them the same shape")


def _is_simple(data: np.ndarray, key: Any) -> bool:
    """Whether `key` is one int in range, or one slice of ints: NumPy and CuPy agree on these."""
    if type(key) is int:
        return data.ndim > 0 and -len(data) <= key < len(data)
    if type(key) is slice:
        return data.ndim > 0 and {type(key.start), type(key.stop), type(key.step)} <= _BOUNDS
    return False


def getitem(array: ndarray, key: Any) -> ndarray:
    if _is_simple(array._data, key):
        return view_of(array, array._data[key, ...])
    index, has_arrays = _resolve(array.shape, key)
    if has_arrays:
        selected = _selected(array, index)
        return wrap(selected.copy() if np.may_share_memory(selected, array._data) else selected)
    return view_of(array, array._data[index])


def _writable(array: ndarray) -> np.ndarray:
    if not array._data.flags.writeable:
        refuse("write to a broadcast array", "Copy it first")
    return array._data


@listed()
def setitem(array: ndarray, key: Any, value: Any) -> None:
    index, has_arrays = _resolve(array.shape, key)
    data = _writable(array)
    if has_arrays:
        _scatter(array, index, value)
    elif isinstance(value, ndarray):
        _copy(_without_leading_ones(value._data), data[index])
    else:
        fill(view_of(array, data[index]), value)


@listed(casting=one_of("no", "equiv", "safe", "unsafe"), where=NEVER)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = None) -> None:
    data = on_device(dst, "copyto")
    if type(src) in (bool, int, float, complex):
        np.copyto(np.empty((), data.dtype), src, casting)  # raises where CuPy does
    elif not np.can_cast(on_device(src, "copyto").dtype, data.dtype, casting):
        raise TypeError(f"Cannot cast {src.dtype} to {data.dtype} in {casting} casting mode")
    setitem(dst, Ellipsis, src)


def _scatter(array: ndarray, index: tuple[Any, ...], value: Any) -> None:
    """A GPU's threads store in any order. Refuse a store whose result depends on that order."""
    data, values = array._data, _scattered(value, array, index)
    source = value._data if isinstance(value, ndarray) else np.empty(0)
    old_elements, old_source = data[index], source.tobytes()
    data[index] = values
    if not np.array_equal(data[index], values, equal_nan=True):
        data[index] = old_elements
        refuse(
            "store different values through a repeated index: on a GPU, any of them may be kept",
            "Give each index only once, or sum with cp.add.at. An index that is out of range wraps "
            "around, so it may repeat another index",
        )
    if source.tobytes() != old_source:
        data[index] = old_elements
        refuse(
            "overwrite the values that it is storing: on a GPU the result is undefined",
            "Use .copy() on the right-hand side",
        )


def _without_leading_ones(data: np.ndarray) -> np.ndarray:
    while data.shape[:1] == (1,):
        data = data[0, ...]
    return data


def _copy(source: np.ndarray, target: np.ndarray) -> None:
    alike = (source.shape, source.strides) == (target.shape, target.strides)
    if alike and source.ctypes.data == target.ctypes.data and source.dtype == target.dtype:
        return
    if alike and target.flags.c_contiguous and np.may_share_memory(source, target):
        refuse(
            "copy between overlapping parts of one array: on a GPU the result is undefined",
            "Use .copy() on the right-hand side",
        )
    if np.broadcast_shapes(source.shape, target.shape) != target.shape:
        raise ValueError("Out shape is mismatched")
    target[...] = source if source.dtype == target.dtype else converted(source, target.dtype)


def _scattered(value: Any, array: ndarray, index: tuple[Any, ...]) -> np.ndarray:
    shape = _selected(array, index).shape
    if isinstance(value, ndarray):
        data = _without_leading_ones(converted(value._data, array.dtype))
    else:
        data = _transfer.asarray(value, array.dtype)._data
    return np.broadcast_to(data, shape)


@listed()
def fill(array: ndarray, value: Any) -> None:
    if isinstance(value, ndarray):
        if value.ndim:
            raise ValueError("non-scalar cupy.ndarray cannot be used for fill")
        record_download(1)  # CuPy asks whether the value is zero
        value = value._data
    elif isinstance(value, np.ndarray | list | tuple) and np.ndim(value):
        raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
    elif not is_scalar(value) and not isinstance(value, np.ndarray):
        refuse(f"fill an array with {describe(value)}", "Use a number")
    _writable(array)[...] = fill_value(value, array.dtype)


def fill_value(value: Any, dtype: np.dtype) -> np.ndarray:
    """A scalar in `dtype`, where CuPy's versions agree on how to convert it."""
    is_int_array = dtype.kind in "iu"
    if is_int(value) and is_int_array and not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
        refuse(f"store {value} as {dtype}", "Use a wider dtype")
    if np.asarray(value).dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        refuse(f"store {describe(value)} as {dtype}", "Use a real number")
    return converted(value, dtype)


@listed()
def add_at(a: Any, indices: Any, b: Any) -> None:
    data = on_device(a, "add.at")
    index, has_arrays = _resolve(data.shape, indices)
    if not has_arrays or b is None or data.dtype.name not in _ATOMIC:
        refuse("run this add.at", f"Give an index array, a value, and one of {', '.join(_ATOMIC)}")
    if isinstance(b, ndarray) and b.ndim > _selected(a, index).ndim:
        refuse("add values with more dimensions than the index gives", "Reshape them")
    np.add.at(_writable(a), index, _scattered(b, a, index))


_ATOMIC = ("int32", "uint32", "uint64", "float32", "float64")


@listed(axis=is_int, out=NEVER)
def take_from(array: ndarray, indices: Any, axis: Any = None, out: Any = None) -> ndarray:
    positions = None if indices is None else _transfer.asarray(indices)._data
    if positions is None or positions.dtype.kind not in "iu" or positions.dtype == np.uint64:
        refuse(f"take {describe(indices)} as indices", "Use integers")
    data = array._data.ravel() if axis is None else np.atleast_1d(array._data)
    axis = np.lib.array_utils.normalize_axis_index(axis or 0, data.ndim)
    try:
        return wrap(data.take(positions, axis))
    except IndexError:  # CuPy wraps around. Testing the indices first would cost a pass over them.
        return wrap(data.take(_wrapped(positions, data.shape[axis]), axis))


def take(a: Any, indices: Any, axis: Any = None, out: Any = None) -> Any:
    return a.take(indices, axis, out)


class flatiter(Partial):
    """What `x.flat` gives. It reads one element at a time."""

    _real = "cupy.flatiter"

    def __init__(self, array: ndarray) -> None:
        self._array, self._position = array, 0

    @property
    def base(self) -> ndarray:
        return self._array

    def copy(self) -> ndarray:
        return self._array.flatten()

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> "flatiter":
        return self

    def __next__(self) -> ndarray:
        if self._position == len(self):
            raise StopIteration
        self._position += 1
        return self[self._position - 1]

    def __getitem__(self, index: Any) -> ndarray:
        size = self._array.size
        if type(index) is not int or not -size <= index < size:
            refuse(f"index `flat` with {describe(index)} here", "Use ravel()")
        return self._array.take(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        refuse("assign through `flat`", "Index the array itself")
