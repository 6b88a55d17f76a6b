"""The array's operators and computing methods. They call functions that need the class first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numpy as np

from . import (
    _dispatch,
    _elementwise,
    _indexing,
    _linalg,
    _numpy_rows,
    _reductions,
    _searching,
    _transfer,
    _ufuncs,
)
from ._arguments import NEVER, is_int, listed, one_of, optional, refuse
from ._array import ndarray


def _operator(name: str, *, reflected: bool = False) -> Callable[[ndarray, Any], Any]:
    ufunc = _ufuncs.UFUNCS.get(name, _linalg.matmul)

    def operate(self: ndarray, other: Any) -> Any:
        if type(other) is ndarray or (type(other) in (int, float) and name != "matmul"):
            return ufunc(other, self) if reflected else ufunc(self, other)
        return _dispatch.operator(name, self, other, reflected)

    return operate


def _in_place(name: str) -> Callable[[ndarray, Any], Any]:
    return lambda self, other: _ufuncs.UFUNCS[name]._in_place(self, other)


def _operators(name: str) -> tuple[Any, Any, Any]:
    return _operator(name), _operator(name, reflected=True), _in_place(name)


def _unary(name: str) -> Callable[[ndarray], Any]:
    return lambda self: _ufuncs.UFUNCS[name](self)


class _Methods(ndarray):
    """Never made: `attach` gives its members to `ndarray` itself."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _transfer.array, (self.get(order="A"),)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return _dispatch.numpy_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _dispatch.numpy_function(function, types, args, options)

    # Operators.

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", reflected=True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __neg__, __abs__, __invert__ = _unary("negative"), _unary("absolute"), _unary("invert")

    def __eq__(self, other: Any) -> Any:
        return _dispatch.operator("equal", self, other, False)

    def __ne__(self, other: Any) -> Any:
        return _dispatch.operator("not_equal", self, other, False)

    def __pos__(self) -> ndarray:
        return self.copy()

    def __divmod__(self, other: Any) -> Any:
        refuse("run divmod", "Use // and %")

    __rdivmod__ = __divmod__

    # Indexing.

    def __getitem__(self, key: Any) -> ndarray:
        return _indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _indexing.setitem(self, key, value)

    def __iter__(self) -> Iterator[ndarray]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        return (self[index] for index in range(len(self)))

    @property
    def flat(self) -> Any:
        return _indexing.flatiter(self)

    def fill(self, value: Any) -> None:
        _indexing.fill(self, value)

    def take(self, indices: Any, axis: Any = None, out: Any = None) -> ndarray:
        return _indexing.take_from(self, indices, axis, out)

    def nonzero(self) -> tuple[ndarray, ...]:
        return _searching.nonzero(self)

    # Computation.

    def conj(self) -> ndarray:
        return _ufuncs.UFUNCS["conjugate"](self) if self.dtype.kind == "c" else self

    conjugate = conj

    def compress(self, condition: Any, axis: Any = None, out: Any = None) -> ndarray:
        return _numpy_rows.FUNCTIONS["compress"](condition, self, axis, out)

    def sum(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        return _reductions.reduce(np.sum, self, axis, out, keepdims, dtype=dtype)

    def prod(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        return _reductions.reduce(np.prod, self, axis, out, keepdims, dtype=dtype)

    def mean(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        return _reductions.reduce(np.mean, self, axis, out, keepdims, dtype=dtype)

    def var(
        self,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
    ) -> Any:
        return _reductions.reduce(np.var, self, axis, out, keepdims, dtype=dtype, ddof=ddof)

    def std(
        self,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
    ) -> Any:
        return _reductions.reduce(np.std, self, axis, out, keepdims, dtype=dtype, ddof=ddof)

    def max(self, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return _reductions.reduce(np.max, self, axis, out, keepdims)

    def min(self, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return _reductions.reduce(np.min, self, axis, out, keepdims)

    def all(self, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return _reductions.reduce(np.all, self, axis, out, keepdims)

    def any(self, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return _reductions.reduce(np.any, self, axis, out, keepdims)

    @listed(axis=is_int, dtype=NEVER)
    def argmax(
        self, axis: Any = None, out: Any = None, dtype: Any = None, keepdims: Any = False
    ) -> Any:
        return _reductions.reduce(np.argmax, self, axis, out, keepdims)

    @listed(axis=is_int, dtype=NEVER)
    def argmin(
        self, axis: Any = None, out: Any = None, dtype: Any = None, keepdims: Any = False
    ) -> Any:
        return _reductions.reduce(np.argmin, self, axis, out, keepdims)

    def cumsum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
        return _reductions.cumsum(self, axis, dtype, out)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> ndarray:
        return _elementwise.clipped(self, min, max, out)

    def round(self, decimals: Any = 0, out: Any = None) -> ndarray:
        return _elementwise.around(self, decimals, out)

    cumprod, diagonal, ptp, searchsorted, trace = (
        _numpy_rows.FUNCTIONS[name]
        for name in ("cumprod", "diagonal", "ptp", "searchsorted", "trace")
    )

    def dot(self, b: Any, out: Any = None) -> ndarray:
        return _linalg.product(self, b, out)

    @listed(axis=is_int, kind=one_of("stable"))
    def sort(self, axis: Any = -1, kind: Any = None) -> None:
        _searching.sort_in_place(self, axis)

    @listed(axis=optional(is_int), kind=one_of("stable"))
    def argsort(self, axis: Any = -1, kind: Any = None) -> ndarray:
        return _searching.sorting_order(self, axis)


def attach() -> None:
    for name, member in vars(_Methods).items():
        if callable(member) or isinstance(member, property) or name == "__hash__":
            if isinstance(member, FunctionType) and name not in _numpy_rows.FUNCTIONS:
                member.__qualname__ = f"ndarray.{name}"  # as Python's own errors name it
            setattr(ndarray, name, member)
