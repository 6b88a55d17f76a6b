"""The device array. It holds a NumPy array, and is not one. `_methods` adds what computes."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import numpy as np

from ._arguments import (
    IMPLICIT_CONVERSION,
    NEVER,
    as_shape,
    converted,
    describe,
    device_dtype,
    is_int,
    is_ints,
    is_scalar,
    listed,
    nbytes,
    no_other_options,
    one_of,
    optional,
    refuse,
    type_name,
)
from ._cuda import Device, is_stream
from ._memory import Allocation, pool
from ._names import Partial
from .observer import record_download, record_upload, touch

ANY_ORDER = one_of("C", "F", "K", "A")
_FLAGS = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA")
_XARRAY_BRIDGE = "xarray.namedarray.pycompat"


def wrap(data: Any, order: Any = "C", like: ndarray | None = None) -> ndarray:
    """A device array that takes over fresh NumPy data. No transfer is counted.

    It has the class of `like`, which may be a subclass of `ndarray`.
    """
    touch()
    data = np.asarray(data, order=order)
    return _made(data, pool._allocate(data.nbytes), None, like)


def view_of(source: ndarray, data: np.ndarray) -> ndarray:
    """A device array for `data`, which NumPy made from `source`: a view, unless it had to copy."""
    if data.size and not np.may_share_memory(data, source._data):
        return wrap(data, "K")
    touch()
    return _made(data.view(), None, source if source._base is None else source._base, source)


def _made(data: np.ndarray, allocation: Any, base: Any, like: Any, kind: Any = None) -> ndarray:
    kind = kind or (ndarray if like is None else type(like))
    array = object.__new__(kind)
    array._data, array._allocation, array._base = data, allocation, base
    if kind is not ndarray:
        array.__array_finalize__(like)
    return array


def subclassed(*inputs: Any) -> ndarray | None:
    """The first input of a subclass, if any. An elementwise result takes its class."""
    return next((x for x in inputs if isinstance(x, ndarray) and type(x) is not ndarray), None)


def byte_offset(array: ndarray) -> int:
    """How far into its allocation an array starts."""
    return 0 if array._base is None else array._data.ctypes.data - array._base._data.ctypes.data


def on_device(value: Any, function: str) -> np.ndarray:
    """The storage of an argument that the practice device takes as a device array alone."""
    if not isinstance(value, ndarray):
        refuse(f"take {describe(value)} in {function}()", "Upload it first with cp.asarray")
    return value._data


def typed(value: Any, name: str) -> np.ndarray:
    """The storage of an argument that CuPy's compiled code declares as a device array."""
    if value is None:
        refuse(f"take None as `{name}`: it can crash real CuPy", "Give a device array")
    if not isinstance(value, ndarray):
        raise TypeError(
            f"Argument {name!r} has incorrect type "
            f"(expected cupy._core.core._ndarray_base, got {type_name(value)})"
        )
    return value._data


class Flags(Partial):
    _real = "cupy.ndarray.flags"

    def __init__(self, array: ndarray) -> None:
        self._array = array

    c_contiguous = property(lambda self: self._array._data.flags.c_contiguous)
    f_contiguous = property(lambda self: self._array._data.flags.f_contiguous)
    owndata = property(lambda self: self._array._base is None)

    def __getitem__(self, name: str) -> bool:
        if name not in _FLAGS:
            raise KeyError(f"{name} is not defined for cupy.ndarray.flags")
        return getattr(self, name.lower())

    def __repr__(self) -> str:
        return "\n".join(f"  {name} : {self[name]}" for name in _FLAGS)


class ndarray(Partial):
    """An array on the practice device, with the methods and refusals of `cupy.ndarray`."""

    __slots__ = ("__weakref__", "_allocation", "_base", "_data")
    __module__ = "practice_gpu"
    __array_priority__ = 100
    _real = "cupy.ndarray"
    _data: np.ndarray
    _base: ndarray | None
    _allocation: Allocation | None
    __getitem__: Any
    __setitem__: Any

    @listed(strides=NEVER, order=optional(one_of("F")))
    def __new__(
        cls,
        shape: Any,
        dtype: Any = float,
        memptr: Any = None,
        strides: Any = None,
        order: Any = "C",
    ) -> ndarray:
        shape, dtype = as_shape(shape), device_dtype(dtype)
        size = nbytes(shape, dtype)
        if memptr is None:
            allocation = pool._allocate(size)  # first, because it refuses what is too large
            return _made(np.empty(shape, dtype, order), allocation, None, None, cls)
        if not hasattr(memptr, "_bytes"):
            refuse("take this memptr", "Give one from RawModule.get_global")
        data: np.ndarray = np.ndarray(shape, dtype, memptr._bytes(size), order=order)
        return _made(data, None, None, None, cls)

    # As in CuPy and NumPy, a subclass sets itself up in `__new__` and `__array_finalize__`.

    def __init__(self, *args: Any, **options: Any) -> None:
        pass

    def __array_finalize__(self, obj: Any) -> None:
        pass

    # Known on the host, so reading these costs nothing.

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        refuse("assign to `shape`", "Use reshape")

    dtype = property(lambda self: self._data.dtype)
    ndim = property(lambda self: self._data.ndim)
    size = property(lambda self: self._data.size)
    itemsize = property(lambda self: self._data.itemsize)
    nbytes = property(lambda self: self._data.nbytes)
    strides = property(lambda self: self._data.strides)
    base = property(lambda self: self._base)
    flags = property(Flags)
    device = property(lambda self: Device())

    def __len__(self) -> int:
        return len(self._data)

    # Copies between host and device.

    @listed(stream=is_stream, order=one_of("F", "A"))
    def get(
        self, stream: Any = None, order: Any = "C", out: Any = None, blocking: bool = True
    ) -> np.ndarray:
        if out is None:
            out = self._data.copy(order)
        else:
            self._check_destination(out)
            out[...] = self._data
        record_download(self.nbytes)
        return out

    def _check_destination(self, out: Any) -> None:
        if not isinstance(out, np.ndarray):
            raise TypeError("Only numpy.ndarray can be obtained from cupy.ndarray")
        if out.dtype != self.dtype:
            raise TypeError(f"{out.dtype} array cannot be obtained from {self.dtype} array")
        if out.shape != self.shape:
            raise ValueError(
                f"Shape mismatch. Expected shape: {self.shape}, actual shape: {out.shape}"
            )
        if not out.flags.forc:
            raise RuntimeError("`out` cannot be specified when copying to non-contiguous ndarray")

    @listed(stream=is_stream)
    def set(self, arr: Any, stream: Any = None) -> None:
        if not isinstance(arr, np.ndarray):
            raise TypeError("Only numpy.ndarray can be set to cupy.ndarray")
        if arr.dtype != self.dtype:
            raise TypeError(f"{arr.dtype} array cannot be set to {self.dtype} array")
        if arr.shape != self.shape:
            raise ValueError(f"Shape mismatch. Old shape: {self.shape}, new shape: {arr.shape}")
        if not self._data.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        self._data[...] = arr
        record_upload(self.nbytes)

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        return self.get().item()

    def tolist(self) -> Any:
        return self.get().tolist()

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError(
                "The truth value of an array with more than one element is ambiguous. "
                "Use a.any() or a.all()"
            )
        if self.size == 0:
            refuse("say whether an empty array is true", "Test `x.size > 0`")
        return bool(self.get())

    def __int__(self) -> int:
        return int(self.get())

    def __float__(self) -> float:
        return float(self.get())

    def __complex__(self) -> complex:
        return complex(self.get())

    def __bytes__(self) -> bytes:
        return bytes(self.get())

    def __repr__(self) -> str:
        return repr(self.get())

    def __str__(self) -> str:
        return str(self.get())

    def __format__(self, spec: str) -> str:
        return format(self.get(), spec)

    # What other libraries see.

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        # xarray's `as_numpy` and `plot` call `get` on a real CuPy array, which they know by its
        # class. A practice array is not of that class, and arrives here instead.
        # xarray would also call a `to_numpy` method. CuPy has none, so neither may we.
        caller = sys._getframe(1)
        if (
            caller.f_code.co_name == "to_numpy"
            and caller.f_globals.get("__name__") == _XARRAY_BRIDGE
        ):
            return self.get()
        raise TypeError(IMPLICIT_CONVERSION)

    def __dlpack__(self, **options: Any) -> Any:
        refuse("share its memory with another library", "Copy it with .get()")

    __dlpack_device__ = __dlpack__

    # Views and copies.

    @listed(order=ANY_ORDER, casting=lambda _: True)
    def astype(
        self, dtype: Any, order: Any = "K", casting: Any = None, subok: Any = None, copy: Any = True
    ) -> ndarray:
        if casting is not None:
            raise TypeError("casting is not supported yet")
        dtype = device_dtype(dtype)
        if not copy and self._data.dtype == dtype and self._has_order(order):
            return self
        return wrap(converted(self._data, dtype, order), "K")

    def _has_order(self, order: str) -> bool:
        return order == "K" or self._data.flags[{"A": "FORC"}.get(order, order)]  # type: ignore[index]

    @listed(order=ANY_ORDER)
    def copy(self, order: Any = "C") -> ndarray:
        return self.astype(self.dtype, order)

    @listed(dtype=lambda _: True)
    def view(self, dtype: Any = None, type: Any = None) -> ndarray:
        if inspect.isclass(dtype) and issubclass(dtype, ndarray) and type is None:
            dtype, type = None, dtype
        if type is not None and not (inspect.isclass(type) and issubclass(type, ndarray)):
            refuse("make a view of this type", "Give a subclass of cp.ndarray")
        data = self._data.view()
        if dtype is not None:
            if not isinstance(dtype, str | np.dtype) and not inspect.isclass(dtype):
                refuse(f"take {describe(dtype)} as `dtype` in view()", "Give a dtype")
            dtype = device_dtype(dtype)
            is_resized = dtype.itemsize != self.itemsize
            if is_resized and (not data.flags.c_contiguous or byte_offset(self) % dtype.itemsize):
                refuse("change the item size of this view", "Copy it first")
            data = data.view(dtype)
        return _made(data, None, self if self._base is None else self._base, self, type)

    def __copy__(self) -> ndarray:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> ndarray:
        return self.copy()

    @listed(order=one_of("F", "A"))
    def reshape(self, *shape: Any, order: Any = "C", **others: Any) -> ndarray:
        no_other_options("reshape", others)  # CuPy 14.0 lacks `copy`
        return view_of(self, self._data.reshape(_lengths(shape, "reshape"), order=order))

    @listed()
    def transpose(self, *axes: Any) -> ndarray:
        if not axes or (len(axes) == 1 and axes[0] is None):
            return view_of(self, self._data.T)
        return view_of(self, self._data.transpose(_lengths(axes, "transpose")))

    @property
    def T(self) -> ndarray:
        return self if self.ndim < 2 else self.transpose()

    @property
    def mT(self) -> ndarray:
        if self.ndim < 2:
            raise ValueError("matrix transpose with ndim < 2 is undefined")
        return self.swapaxes(-1, -2)

    @listed()
    def swapaxes(self, axis1: int, axis2: int) -> ndarray:
        if not (-self.ndim <= min(axis1, axis2) and max(axis1, axis2) < self.ndim):
            raise ValueError("Axis out of range")
        return view_of(self, self._data.swapaxes(axis1, axis2))

    @listed(order=one_of("F", "A"))
    def ravel(self, order: Any = "C") -> ndarray:
        return view_of(self, self._data.ravel(order))

    @listed(order=one_of("F", "A"))
    def flatten(self, order: Any = "C") -> ndarray:
        return wrap(self._data.flatten(order))

    @listed()
    def squeeze(self, axis: Any = None) -> ndarray:
        return view_of(self, self._data.squeeze(axis))

    @listed(repeats=is_int, axis=optional(is_int))
    def repeat(self, repeats: int, axis: int | None = None) -> ndarray:
        return wrap(self._data.repeat(repeats, axis))

    @property
    def real(self) -> ndarray:
        return view_of(self, self._data.real) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = _part_value(value)

    @property
    def imag(self) -> ndarray:
        if self.dtype.kind == "c":
            return view_of(self, self._data.imag)
        return wrap(np.zeros(self.shape, self.dtype), like=self)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("cupy.ndarray does not have imaginary part to set")
        self.imag[...] = _part_value(value)


def _part_value(value: Any) -> Any:
    if not (is_scalar(value) or isinstance(value, ndarray)):
        refuse(f"assign {describe(value)} to `real` or `imag`", "Give a number or a device array")
    return value


def _lengths(given: tuple[Any, ...], function: str) -> Any:
    """The ints of `f(2, 3)` or of `f((2, 3))`."""
    lengths = given[0] if len(given) == 1 else given
    if not given or not is_ints(lengths):
        refuse(f"take {describe(lengths)} in {function}()", "Give Python ints")
    return lengths
