"""Universal functions: NumPy's arithmetic, on device arrays and scalars alone."""

import functools
import math
from typing import Any

import numpy as np

from . import _fusion, _indexing, _reductions
from ._arguments import converted, describe, is_int, is_scalar, listed, one_of, refuse
from ._array import ndarray, on_device, subclassed, wrap
from ._memory import pool
from ._names import Partial
from .observer import touch

_NAMES = """
    add subtract multiply divide floor_divide remainder power negative absolute sign square sqrt
    exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2 hypot sinh cosh tanh
    exp2 cbrt logaddexp trunc logical_xor arcsinh arccosh arctanh signbit copysign fmax fmin
    deg2rad rad2deg floor ceil rint maximum minimum conjugate isnan isinf isfinite
    equal not_equal less less_equal greater greater_equal logical_and logical_or logical_not
    bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
"""
_ALIASES = {
    "abs": "absolute",
    "conj": "conjugate",
    "degrees": "rad2deg",
    "mod": "remainder",
    "radians": "deg2rad",
    "true_divide": "divide",
}
_SCATTERS = ("subtract", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor")


def operand(value: Any) -> Any:
    """What NumPy computes with, for a value that a CuPy kernel would take."""
    if isinstance(value, ndarray):
        return value._data
    if not is_scalar(value):
        raise TypeError(f"Unsupported type {type(value)}")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        refuse("take an int that needs more than 64 bits", "Use a float")
    return value


def common_shape(*operands: Any) -> tuple[int, ...]:
    shapes = [x.shape for x in operands if isinstance(x, np.ndarray)]
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"operands could not be broadcast together with shapes {' '.join(map(str, shapes))}"
        ) from None
    # A column against a row is the usual way to ask for far more memory than was meant.
    size = math.prod(shape)
    if size > 2**24 and size > max(map(np.size, operands)):
        pool._make_room(size * np.result_type(*operands).itemsize)
    return shape


def deliver(result: Any, out: Any, casting: Any = "same_kind", inputs: Any = ()) -> ndarray:
    """The result of an elementwise operation, as a new array or in `out`."""
    if out is None:
        return wrap(result, like=subclassed(*inputs))
    target = operand(out)
    if not isinstance(out, ndarray):
        raise TypeError("Output arguments type must be cupy.ndarray")
    if common_shape(np.asarray(result), target) != target.shape:
        raise ValueError("Out shape is mismatched")
    if not one_of("no", "equiv", "safe", "same_kind", "unsafe")(casting):
        refuse(f"take {describe(casting)} as `casting`", "Name one of NumPy's rules")
    if not np.can_cast(result.dtype, target.dtype, casting):
        raise TypeError(
            f"Cannot cast output operand from {result.dtype!r} to {target.dtype!r} "
            f"according to the rule {casting!r}"
        )
    if not target.flags.writeable:
        refuse("write to a broadcast array", "Copy it first")
    target[...] = result if result.dtype == target.dtype else converted(result, target.dtype)
    return out


def _power(base: Any, exponent: Any, **options: Any) -> Any:
    if options or np.result_type(base, exponent).kind != "i" or not np.any(np.less(exponent, 0)):
        return np.power(base, exponent, **options)
    # NumPy raises here. A kernel cannot, so CuPy gives the integer part of the true value.
    powers = np.power(base, np.abs(exponent) if np.ndim(exponent) else abs(exponent))
    return np.where(np.less(exponent, 0) & (np.abs(base) != 1), powers.dtype.type(0), powers)


class ufunc(Partial):
    """An elementwise function, like the one of the same name in NumPy."""

    _real = "cupy.ufunc"

    def __init__(self, name: str) -> None:
        self._numpy = getattr(np, name)
        self._compute = _power if name == "power" else self._numpy
        self.__name__ = "true_divide" if name == "divide" else name
        self.name = f"cupy_{self.__name__}"
        self.nin, self.nout = self._numpy.nin, 1
        has_complex_loop = any(loop.startswith("D") for loop in self._numpy.types)
        self._takes_complex = has_complex_loop and not name.startswith(("logical", "fm"))
        self._is_plain = any(loop.startswith("d") for loop in self._numpy.types)
        self._quiet = np.errstate(all="ignore")(functools.partial(self._numpy))

    def __repr__(self) -> str:
        return f"<ufunc {self.name!r}>"

    def __call__(self, *args: Any, **options: Any) -> Any:
        if self._is_plain and not options and len(args) == self.nin:
            result = self._on_floats(args)
            if result is not None:
                return wrap(result)
        return self._checked(*args, **options)

    def _on_floats(self, args: tuple[Any, ...], out: Any = None) -> Any:
        """NumPy's result for Python floats and real float arrays of one shape. Otherwise None.

        Most calls are of this kind, and need none of the checks below.
        """
        operands, shape = [], None
        for arg in args:
            kind = type(arg)
            if kind is ndarray:
                arg = arg._data
                if arg.dtype.kind != "f" or (shape is not None and arg.shape != shape):
                    return None
                shape = arg.shape
            elif kind is not float and not (kind is int and abs(arg) < 2**63):
                return None
            operands.append(arg)
        return None if shape is None else self._quiet(*operands, out=out)

    def _in_place(self, array: ndarray, other: Any) -> Any:
        """`array += other`, and its kin."""
        data = array._data
        is_alike = type(other) is not ndarray or other._data.dtype == data.dtype
        if self._is_plain and is_alike and data.flags.writeable:
            touch()
            if self._on_floats((array, other), data) is not None:
                return array
        return self._checked(array, other, out=array)

    @listed(casting=lambda _: True)  # like CuPy, look at it only when there is an `out`
    def _checked(
        self,
        *args: Any,
        out: Any = None,
        dtype: Any = None,
        casting: Any = "same_kind",
        **unknown: Any,
    ) -> Any:
        if unknown:
            raise TypeError(f"Wrong arguments {unknown}")
        if len(args) == self.nin + 1 and out is None:
            args, out = args[:-1], args[-1]
        if len(args) != self.nin:
            refuse(f"call {self.__name__}() with {len(args)} inputs", f"Give it {self.nin}")
        if _fusion.is_traced(*args, out):
            return _fusion.elementwise(self, *args, out=out, dtype=dtype)
        if isinstance(out, tuple):
            refuse("take a tuple as `out`", "Give the array itself")
        operands = [operand(arg) for arg in args]
        common_shape(*operands)
        return deliver(self._result(operands, dtype), out, casting, args)

    def _result(self, operands: list[Any], dtype: Any) -> Any:
        if self.__name__ in ("left_shift", "right_shift"):
            _check_shift(*operands)
        common = np.result_type(*operands)
        if common.kind == "c" and not self._takes_complex:
            refuse(f"take complex numbers in {self.__name__}()", "Use .real and .imag")
        if common.kind == "b" and self.__name__ == "sign":
            refuse("take the sign of booleans", "Use astype first")
        try:
            result = self._compute(*operands)
        except OverflowError:  # a Python int does not fit the array's dtype, but may fit `dtype`
            if dtype is None:
                raise
            result = None
        except TypeError:
            if self.__name__ in ("subtract", "negative"):
                raise
            types = tuple(np.asarray(x).dtype for x in operands)
            raise TypeError(f"Wrong type ({types}) of arguments for {self.name}") from None
        if dtype is None or (result is not None and np.dtype(dtype) == result.dtype == common):
            return result
        # CuPy converts the inputs to `dtype` whatever that loses, where NumPy may not convert them.
        has_float_loop = "f" * self.nin + "->f" in self._numpy.types
        if np.dtype(dtype).char not in "efd" or common.kind == "c" or not has_float_loop:
            refuse(f"run {self.__name__}() as {np.dtype(dtype)}", "Use astype on the inputs")
        return self._compute(*operands, dtype=dtype)

    def _unsupported(self, method: str) -> NotImplementedError:
        return NotImplementedError(f"`{self.name}.{method}` is not supported yet")

    def at(self, a: Any, indices: Any, b: Any = None) -> None:
        if self.__name__ in _SCATTERS:
            refuse(f"run {self.__name__}.at", "Use add.at")
        if self.__name__ != "add":
            raise self._unsupported("at")
        _indexing.add_at(a, indices, b)

    def reduce(
        self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> ndarray:
        if self.__name__ not in ("add", "multiply"):
            raise self._unsupported("reduce")
        function = np.sum if self.__name__ == "add" else np.prod
        return _reductions.reduce(function, array, axis, out, keepdims, dtype=dtype)

    @listed(axis=is_int)
    def accumulate(self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> ndarray:
        if self.__name__ not in ("add", "multiply"):
            raise self._unsupported("accumulate")
        if self.__name__ == "multiply":
            refuse("run multiply.accumulate", "Take the cumsum of logarithms")
        on_device(array, "add.accumulate")
        return _reductions.cumsum(array, axis, dtype, out)


def _check_shift(value: Any, count: Any) -> None:
    dtype = np.result_type(value, count)
    if dtype.kind in "iu" and np.any(
        np.less(count, 0) | np.greater_equal(count, 8 * dtype.itemsize)
    ):
        refuse(
            "shift by a negative count or by more bits than the dtype has", "Use a smaller count"
        )


UFUNCS = {name: ufunc(name) for name in _NAMES.split()}
UFUNCS |= {alias: UFUNCS[name] for alias, name in _ALIASES.items()}
