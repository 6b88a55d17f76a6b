"""Reductions. Each gives a device array, even for a single number.

CuPy's `sum(a)` and its kin only call `a.sum()`. So they run on the CPU for a NumPy array, in
silence, and raise AttributeError for a list. Here they do the same.
"""

import math
import warnings
from typing import Any

import numpy as np

from . import _fusion
from ._arguments import NEVER, USUAL, Worded, describe, device_dtype, is_int, listed, refuse
from ._array import ndarray, on_device, typed, wrap
from .observer import record_download

_WITHOUT_IDENTITY = ("max", "min", "argmax", "argmin", "nanmax", "nanmin", "nanmean")
_AVERAGES = ("mean", "nanmean", "std", "var")
_SUMS = ("sum", "nansum", "prod", *_AVERAGES)
_LONG = 2**14  # a float32 total of more terms than this drifts visibly


def _is_axis(value: Any) -> bool:
    """CuPy rejects floats too. They usually come from `max(x, 1.0)`, in place of `maximum`."""
    if isinstance(value, float) or (isinstance(value, ndarray) and value.dtype.kind == "f"):
        raise TypeError(
            f"The axis must be an integer, and not {describe(value)}. To compare two values, use "
            "`maximum` or `minimum`."
        )
    return USUAL["axis"](value)


@listed(axis=Worded(_is_axis, "an int or a tuple of ints"))
def reduce(
    function: Any,
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: Any = False,
    dtype: Any = None,
    ddof: float = 0,
) -> ndarray:
    name = function.__name__
    data = on_device(a, name)
    if axis is not None and not (type(axis) is int and -data.ndim <= axis < data.ndim):
        if name in ("std", "var") and not set(np.ravel(axis)) <= set(range(-data.ndim, data.ndim)):
            raise IndexError("tuple index out of range")
        np.lib.array_utils.normalize_axis_tuple(axis, data.ndim)
    if data.size == 0 and name in _WITHOUT_IDENTITY:
        _check_empty(name, data, axis)
    options: dict[str, Any] = {"ddof": ddof} if ddof else {}
    if dtype is not None:
        options["dtype"] = _accumulator(name, data, dtype)
    options |= {"axis": axis, "keepdims": bool(keepdims)}
    if name in _SUMS and (wide := _wider(data, axis, options.get("dtype", data.dtype))):
        return store(_widely(function, data, wide, options), out)
    if data.size and not ddof and not name.startswith("nan"):
        return store(np.asarray(function(data, **options)), out)
    with warnings.catch_warnings(action="ignore"):  # slow, so only where NumPy may warn
        return store(np.asarray(function(data, **options)), out)


def _check_empty(name: str, data: np.ndarray, axis: Any) -> None:
    axes = range(data.ndim) if axis is None else np.ravel(axis) % data.ndim
    reduces_nothing = 0 in [data.shape[one] for one in axes]
    gives_nothing = 0 in [data.shape[one] for one in range(data.ndim) if one not in axes]
    if name == "nanmean" or (reduces_nothing and gives_nothing):
        refuse(f"take this {name} of an empty array", "Check the array's shape")
    if reduces_nothing:
        raise ValueError(
            f"zero-size array to reduction operation cupy_{name} which has no identity"
        )


def _wider(data: np.ndarray, axis: Any, dtype: np.dtype) -> Any:
    """The dtype in which to add, if NumPy's running total would lose what a GPU's tree keeps.

    Along most axes NumPy adds one element at a time, so a float16 sum of ones stops at 2048.
    """
    if dtype == np.float16:
        return np.float32
    if dtype.char not in "fF" or data.size <= _LONG or axis is None or data.ndim == 1:
        return None
    length = math.prod(data.shape[one] for one in np.ravel(axis))
    return np.promote_types(dtype, np.float64) if length > _LONG else None


def _widely(function: Any, data: np.ndarray, wide: Any, options: dict[str, Any]) -> np.ndarray:
    narrow = options.get("dtype", data.dtype)
    with warnings.catch_warnings(action="ignore"):
        result = np.asarray(function(data.astype(narrow, copy=False), **options | {"dtype": wide}))
    if function not in (np.var, np.std):
        return result.astype(narrow)
    variance = result.real if function is np.var else result.real**2
    if result.size and narrow == np.float16:
        check_float16_total(variance * (data.size // result.size))
    return result.real.astype(np.finfo(narrow).dtype)


def check_float16_total(total: np.ndarray) -> None:
    if np.any(np.isfinite(total) & (total > np.finfo(np.float16).max)):
        refuse("add these squares: in float16, CuPy's total overflows", "Use float32")


def _accumulator(name: str, data: np.ndarray, dtype: Any) -> np.dtype:
    dtype = np.dtype(dtype)
    kinds = "f" if name in _AVERAGES else "iufc"
    if dtype.kind not in kinds or not np.can_cast(data.dtype, dtype, "same_kind"):
        refuse(f"take the {name} of {data.dtype} as {dtype}", "Use astype first")
    return device_dtype(dtype)


def store(result: np.ndarray, out: Any) -> ndarray:
    if out is None:
        return wrap(result)
    if not isinstance(out, ndarray) or (out.shape, out.dtype) != (result.shape, result.dtype):
        refuse("use this `out`", f"Give a {result.dtype} device array of shape {result.shape}")
    out[...] = wrap(result)
    return out


def sum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return a.sum(axis, dtype, out, keepdims)


def prod(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    return a.prod(axis, dtype, out, keepdims)


def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    return a.mean(axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    return a.var(axis=axis, dtype=dtype, out=out, ddof=ddof, keepdims=keepdims)


def std(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    return a.std(axis=axis, dtype=dtype, out=out, ddof=ddof, keepdims=keepdims)


def amax(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return a.max(axis=axis, out=out, keepdims=keepdims)


def amin(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return a.min(axis=axis, out=out, keepdims=keepdims)


def argmax(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    return a.argmax(axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def argmin(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    return a.argmin(axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def check_array(a: Any) -> None:
    if not isinstance(a, ndarray) and not _fusion.is_traced(a):
        raise TypeError(f"'a' must be a cupy.ndarray object, not {type(a)}.")


def all(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    check_array(a)
    return a.all(axis=axis, out=out, keepdims=keepdims)


def any(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    check_array(a)
    return a.any(axis=axis, out=out, keepdims=keepdims)


def count_nonzero(a: Any, axis: Any = None) -> ndarray:
    return reduce(np.count_nonzero, a, axis)


def nansum(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> ndarray:
    return reduce(np.nansum, a, axis, out, keepdims, dtype)


def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> ndarray:
    return reduce(np.nanmean, a, axis, out, keepdims, dtype)


def nanmax(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> ndarray:
    return _warn_if_nan(reduce(np.nanmax, a, axis, out, keepdims))


def nanmin(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> ndarray:
    return _warn_if_nan(reduce(np.nanmin, a, axis, out, keepdims))


def _warn_if_nan(result: ndarray) -> ndarray:
    record_download(1)  # CuPy fetches this one boolean
    if np.isnan(result._data).any():
        warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=3)
    return result


@listed(out=NEVER, overwrite_input=NEVER)
def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: Any = False, keepdims: Any = False
) -> ndarray:
    data = on_device(a, "median")
    if data.dtype.kind not in "iuf" or not data.size or not data.ndim:
        refuse("take the median of this array", "Give it one or more real numbers along an axis")
    return reduce(np.median, a, axis, None, keepdims)


@listed(axis=is_int)
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    data = typed(a, "a")
    if axis is not None:
        np.lib.array_utils.normalize_axis_index(axis, data.ndim)
    dtype = None if dtype is None else _accumulator("cumsum", data, dtype)
    narrow = data.dtype if dtype is None else dtype
    length = data.size if axis is None else data.shape[axis]
    if narrow == np.float16 or (narrow.char in "fF" and length > _LONG):
        wide = np.promote_types(narrow, np.float64)
        return store(np.cumsum(data.astype(narrow, copy=False), axis, wide).astype(narrow), out)
    return store(np.cumsum(data, axis, dtype), out)
