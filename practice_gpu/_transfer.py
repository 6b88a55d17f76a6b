"""Moving data to the device and back."""

from typing import Any

import numpy as np

from ._arguments import NEVER, converted, describe, device_dtype, listed, one_of, optional, refuse
from ._array import ANY_ORDER, ndarray, typed, wrap
from .observer import record_upload


def _stackable(value: Any) -> tuple[int, ...] | None:
    """The shape of a device array, or of nested lists of equally shaped device arrays."""
    if type(value) is ndarray:  # CuPy does not stack the arrays of a subclass
        return value.shape
    if not isinstance(value, list | tuple) or not value:
        return None
    first = _stackable(value[0])
    if first is None or any(_stackable(item) != first for item in value[1:]):
        return None
    return (len(value), *first)


def _storage(value: Any) -> Any:
    return value._data if isinstance(value, ndarray) else [_storage(item) for item in value]


def _leaves(value: Any) -> list[np.ndarray]:
    if isinstance(value, ndarray):
        return [value._data]
    return [leaf for item in value for leaf in _leaves(item)]


def uploads_to_join(arrays: list[np.ndarray], axis: int, dtype: Any = None) -> list[int]:
    """CuPy joins many short arrays with one kernel, and uploads tables that describe them."""
    count, first = len(arrays), arrays[0]
    if count <= 8 or sum(array.nbytes for array in arrays) >= count * 2**21:
        return []
    if any(array.dtype != (first.dtype if dtype is None else dtype) for array in arrays):
        return []
    if all(a.flags.c_contiguous and a.shape[axis] == first.shape[axis] for a in arrays):
        return [8 * count]
    return [8 * count, 8 * count, 8 * count * first.ndim]


def _check_not_wrapped(value: Any) -> None:
    """CuPy takes the memory of an object that wraps a GPU array, where NumPy sees no array."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
    kind = type(value)
    wraps = hasattr(kind, "__cuda_array_interface__") or hasattr(kind, "__cupy_get_ndarray__")
    if wraps and not hasattr(kind, "__array__"):
        refuse(f"take the device memory of {describe(value)}", "Give the array that it holds")


@listed(order=optional(ANY_ORDER))
def array(
    obj: Any,
    dtype: Any = None,
    copy: Any = True,
    order: Any = "K",
    subok: Any = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> ndarray:
    copy = None if copy is None else bool(copy)
    if isinstance(obj, ndarray):
        result = obj.astype(obj.dtype if dtype is None else dtype, order or "K", copy=bool(copy))
        if copy is False and result is not obj:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
    elif copy is False:
        refuse("upload without a copy", "Leave `copy` out")
    else:
        result = _new(obj, dtype, order or "K", ndmin)
    if result.ndim < ndmin:
        return result.reshape((1,) * (ndmin - result.ndim) + result.shape)
    return result


def _new(obj: Any, dtype: Any, order: str, ndmin: int) -> ndarray:
    if order in "KA":
        order = "F" if isinstance(obj, np.ndarray) and obj.flags.fnc else "C"
    if _stackable(obj) is not None:
        stacked = np.array(_storage(obj))
        for size in uploads_to_join([np.atleast_1d(leaf) for leaf in _leaves(obj)], 0):
            record_upload(size)
        return wrap(converted(stacked, stacked.dtype if dtype is None else dtype), order)
    _check_not_wrapped(obj)
    host = np.array(obj, dtype, order=order, ndmin=ndmin)  # type: ignore[call-overload]
    result = wrap(host.astype(device_dtype(host.dtype.newbyteorder("=")), copy=False), order)
    if host.ndim:  # a scalar travels as a kernel's argument
        record_upload(host.nbytes)
    return result


def asarray(
    a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, blocking: bool = False
) -> ndarray:
    return array(a, dtype, copy, order, blocking=blocking)


@listed(stream=lambda _: True, order=one_of("F", "A"))
def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> Any:
    if isinstance(a, ndarray):
        return a.get(stream, order, out, blocking)
    _check_not_wrapped(a)
    if out is None:
        return np.asarray(a, order=order)
    out[...] = np.asarray(a, order=order)
    return out


@listed()
def ascontiguousarray(a: Any, dtype: Any = None) -> ndarray:
    data = typed(a, "a")
    result = a.astype(data.dtype if dtype is None else dtype, "C", copy=False)
    return result if data.ndim else result.ravel()


@listed()
def asfortranarray(a: Any, dtype: Any = None) -> ndarray:
    data = typed(a, "a")
    result = a.astype(data.dtype if dtype is None else dtype, "F", copy=False)
    return result if data.ndim else result.ravel()


def save(file: Any, arr: Any, allow_pickle: Any = None) -> None:
    np.save(file, asnumpy(arr), allow_pickle is None or allow_pickle)


@listed(mmap_mode=NEVER, allow_pickle=one_of(False))
def load(file: Any, mmap_mode: Any = None, allow_pickle: Any = None) -> ndarray:
    loaded = np.load(file)
    if not isinstance(loaded, np.ndarray):
        loaded.close()
        refuse("load an .npz file", "Load it with NumPy, and upload each array with cp.asarray")
    return array(loaded)


def copy(a: Any, order: Any = "K") -> Any:
    return a.copy(order=order)


@listed(device=NEVER, copy=NEVER)
def from_dlpack(array: Any, *, device: Any = None, copy: Any = None) -> ndarray:
    if isinstance(array, np.ndarray):
        raise TypeError(
            "CPU arrays cannot be directly imported to CuPy. "
            "Use `cupy.array(numpy.from_dlpack(input))` instead."
        )
    if not isinstance(array, ndarray):
        refuse(f"share memory with {describe(array)} of another library", "Use cp.asarray")
    if any(stride < 0 for stride in array.strides):
        refuse("share a reversed view", "Copy it first")
    return array.view(type=ndarray)
