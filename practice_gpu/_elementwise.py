"""Elementwise functions and comparisons that are not ufuncs."""

from typing import Any

import numpy as np

from . import _fusion, _searching, _transfer, _ufuncs
from ._arguments import describe, has_truth, is_real, listed, refuse
from ._array import ndarray, on_device, subclassed, wrap


@listed()
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("Must provide both 'x' and 'y' or neither.")
    if x is None:
        return _searching.nonzero(condition)
    if _fusion.is_traced(condition, x, y):
        return _fusion.elementwise(where, condition, x, y)
    inputs = (condition.astype("?", copy=False), x, y)
    operands = [_ufuncs.operand(value) for value in inputs]
    _ufuncs.common_shape(*operands)
    return wrap(np.where(operands[0], *_promoted(*operands[1:])), like=subclassed(*inputs))


def _promoted(*operands: Any) -> list[np.ndarray]:
    """The operands in their common dtype. A Python int that does not fit it is an error."""
    dtype = np.result_type(*operands)
    return [np.asarray(x, dtype) for x in operands]


def clip(a: Any, a_min: Any, a_max: Any, out: Any = None) -> Any:
    if _fusion.is_traced(a, a_min, a_max):
        return _fusion.elementwise(clip, a, a_min, a_max, out=out)
    return a.clip(a_min, a_max, out=out)


@listed()
def clipped(a: ndarray, low: Any, high: Any, out: Any) -> ndarray:
    bounds = [_ufuncs.operand(bound) for bound in (low, high) if bound is not None]
    _ufuncs.common_shape(a._data, *bounds)
    if not bounds or a.dtype.kind == "b" or np.result_type(a._data, *bounds).kind == "c":
        refuse("clip booleans or complex numbers, or clip with no bound", "Give real numbers")
    if any(np.isnan(bound).any() for bound in bounds):
        refuse("clip at NaN", "Use None for no bound")
    result, *bounds = _promoted(a._data, *bounds)
    if low is not None:
        result = np.maximum(result, bounds[0])
    if high is not None:
        result = np.minimum(result, bounds[-1])
    return _ufuncs.deliver(result, out, inputs=(a, low, high))


@listed()
def around(a: Any, decimals: int = 0, out: Any = None) -> ndarray:
    data = on_device(a, "round")
    if data.dtype.kind == "b" or (data.dtype.kind in "iu" and decimals < 0):
        refuse(f"round {data.dtype} to {decimals} decimals", "Use astype(float) first")
    wide = data.astype(np.float32) if data.dtype == np.float16 else data
    return _ufuncs.deliver(np.round(wide, decimals).astype(data.dtype), out, inputs=[a])


@listed(nan=is_real, posinf=is_real, neginf=is_real)
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> ndarray:
    data = on_device(x, "nan_to_num")
    result = np.nan_to_num(data, nan=nan, posinf=posinf, neginf=neginf)
    return wrap(result, "K") if copy else _ufuncs.deliver(result, x)


@listed()
def isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> ndarray:
    operands = [_transfer.asarray(value)._data for value in (a, b)]
    _ufuncs.common_shape(*operands)
    return wrap(np.isclose(operands[0], operands[1], rtol, atol, equal_nan), like=subclassed(a, b))


def allclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> ndarray:
    return isclose(a, b, rtol, atol, equal_nan).all()


@listed(equal_nan=has_truth)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    if a1.shape != a2.shape:
        return wrap(False)
    if not equal_nan:
        return (a1 == a2).all()
    isnan = _ufuncs.UFUNCS["isnan"]
    gaps1, gaps2 = isnan(a1), isnan(a2)
    if not (gaps1 == gaps2).all():
        return wrap(False)
    return (a1[~gaps1] == a2[~gaps1]).all()


def real(val: Any) -> ndarray:
    return _device_only(val, "real").real


def imag(val: Any) -> ndarray:
    return _device_only(val, "imag").imag


def _device_only(value: Any, function: str) -> ndarray:
    if not isinstance(value, ndarray):
        refuse(f"take {describe(value)} in {function}()", "Upload it first with cp.asarray")
    return value
