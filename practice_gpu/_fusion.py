"""`fuse`, unfused.

Real `fuse` calls the function once with placeholders, and compiles what they went through. So
Python side effects happen once, the values of outer variables are frozen, and `if` cannot look at
the data. Here too the function is traced once; its steps are then replayed one by one.
"""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ._arguments import is_scalar, refuse
from ._array import ndarray, wrap
from .observer import touch


@dataclasses.dataclass
class _Step:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    options: dict[str, Any]
    result: Traced


def _unfusable(what: str) -> NoReturn:
    refuse(f"fuse {what}", "Use only elementwise operations and one final reduction")


def _ufunc(name: str, *args: Any) -> Any:
    return getattr(sys.modules[__package__], name)(*args)


def _operators(name: str) -> tuple[Any, Any, Any]:
    return (
        lambda self, other: _ufunc(name, self, other),
        lambda self, other: _ufunc(name, other, self),
        lambda self, other: _ufunc(name, self, other, *([self] if self.ndim >= 0 else [])),
    )


def _reduction(name: str) -> Callable[..., Traced]:
    def reduce(self: Traced, axis: Any = None, *others: Any, **options: Any) -> Traced:
        if any(x is not None and x is not False for x in (*others, *options.values())):
            _unfusable(f"{name}() with options other than `axis`")
        if self.ndim <= 0 or any(step.result._reduced for step in self._steps):
            _unfusable("a second reduction, or the reduction of a single number")
        result = _record(getattr(ndarray, name), (self, axis), {})
        result._reduced = True
        return result

    return reduce


class Traced:
    """Stands for a value while its function is traced, with a tiny sample to give its dtype."""

    __array_ufunc__ = None

    def __init__(self, sample: Any, steps: list[_Step], reduced: bool = False) -> None:
        self._sample, self._steps, self._reduced = sample, steps, reduced
        is_array = isinstance(sample, ndarray)
        self.dtype = sample.dtype if is_array else np.asarray(sample).dtype
        self.ndim = sample.ndim if is_array else -1

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    # CuPy's placeholders have neither `2 ** x` nor the built-in `abs(x)`.
    __pow__, __ipow__ = _operators("power")[::2]
    __lt__, __le__ = _operators("less")[0], _operators("less_equal")[0]
    __gt__, __ge__ = _operators("greater")[0], _operators("greater_equal")[0]
    __eq__, __ne__ = _operators("equal")[0], _operators("not_equal")[0]
    sum, prod, max, min = map(_reduction, ("sum", "prod", "max", "min"))
    all, any = map(_reduction, ("all", "any"))

    def __neg__(self) -> Traced:
        return _ufunc("negative", self)

    def __invert__(self) -> Traced:
        return _ufunc("invert", self)

    def astype(self, dtype: Any) -> Traced:
        if self.ndim < 0:
            _unfusable("astype on a scalar")
        return elementwise(ndarray.astype, self, dtype=np.dtype(dtype))

    def __bool__(self) -> NoReturn:
        raise TypeError("Cannot convert to Python scalar in cupy.fuse")

    __int__ = __float__ = __complex__ = __bool__

    @property
    def shape(self) -> NoReturn:
        raise NotImplementedError("`shape` is not supported, currently.")

    def __getitem__(self, *args: Any) -> NoReturn:
        _unfusable("indexing")

    __setitem__ = __getitem__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _unfusable(f"`{name}`")


def is_traced(*values: Any) -> bool:
    return Traced in map(type, values)


def elementwise(function: Callable[..., Any], *args: Any, **options: Any) -> Traced:
    options = {name: value for name, value in options.items() if value is not None}
    values = [*args, *([options["out"]] if "out" in options else [])]
    if not all(is_traced(value) or is_scalar(value) for value in values):
        _unfusable("a value that is neither a number nor one of the function's arguments")
    if len({value._reduced for value in values if is_traced(value)}) > 1:
        _unfusable("an operation on both a reduction's result and its input")
    if any(is_traced(value) and value.dtype.kind == "c" for value in values):
        _unfusable("complex numbers")
    try:
        result = _record(function, args, options)
    except (TypeError, AttributeError, OverflowError) as error:
        _unfusable(f"this {function.__name__}() ({error})")
    _check_promotion(args)
    return result


def _check_promotion(args: tuple[Any, ...]) -> None:
    """Refuse a step whose dtype depends on CuPy's version.

    From 14.3, `fuse` promotes as NumPy does: uint8 + 1.5 is float64. Before that, a number that
    needs another kind of dtype got the narrowest one, here float16, and a NumPy scalar on the left
    of an operator lost its dtype.
    """
    samples = [arg._sample if is_traced(arg) else arg for arg in args]
    operands = [x.dtype if isinstance(x, ndarray) else x for x in samples]
    current = np.result_type(*operands)
    if isinstance(args[0], np.generic):
        operands[0] = args[0].item()
    earlier = np.result_type(bool, *(x for x in operands if type(x) not in (int, float)))
    if (needed := np.result_type(*operands)) != earlier:
        earlier = np.result_type(earlier, np.float16 if needed.kind == "f" else np.int8)
    if earlier != current:
        refuse(
            f"fuse a step that is {current} in CuPy 14.3 and {earlier} in earlier versions",
            "Convert the array with astype first, or do arithmetic on plain numbers outside the "
            "fused function",
        )


def _record(function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Traced:
    first = next(value for value in (*args, *options.values()) if is_traced(value))
    sample = _apply(function, args, options, lambda value: value._sample)
    result = Traced(sample, first._steps, first._reduced)
    first._steps.append(_Step(function, args, options, result))
    return result


def _apply(function: Any, args: Any, options: Any, lookup: Callable[[Traced], Any]) -> Any:
    def resolve(value: Any) -> Any:
        return lookup(value) if is_traced(value) else value

    return function(*map(resolve, args), **{name: resolve(x) for name, x in options.items()})


class _Trace:
    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.steps: list[_Step] = []
        self.inputs = [None if arg is None else Traced(_sample(arg), self.steps) for arg in args]
        self.returned = function(*self.inputs)
        self.outputs = self.returned if isinstance(self.returned, tuple) else (self.returned,)
        computed = {id(step.result) for step in self.steps}
        if self.returned is not None and not all(id(x) in computed for x in self.outputs):
            _unfusable("a function that returns something it did not compute")
        if any(step.result._reduced for step in self.steps) and not (
            is_traced(self.returned) and self.returned._reduced
        ):
            _unfusable("a reduction that is not the only result")

    def run(self, args: tuple[Any, ...]) -> Any:
        # One kernel has one shape, to which every argument is broadcast.
        shapes = [arg.shape for arg in args if isinstance(arg, ndarray)]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            raise ValueError(f"operands could not be broadcast together: {shapes}") from None
        values = {id(name): arg for name, arg in zip(self.inputs, args, strict=True)}
        for step in self.steps:
            if step.result._reduced and not step.args[0]._reduced:
                _check_shape(values[id(step.args[0])], shape)
            values[id(step.result)] = _apply(
                step.function, step.args, step.options, lambda name: values[id(name)]
            )
        if self.returned is None:
            return None
        results = tuple(values[id(name)] for name in self.outputs)
        for name, result in zip(self.outputs, results, strict=True):
            if not name._reduced:
                _check_shape(result, shape)
        # The kernel writes each result to a new array, even one that it also changed in place.
        results = tuple(x.copy() if any(x is arg for arg in args) else x for x in results)
        return results if isinstance(self.returned, tuple) else results[0]


def _check_shape(value: ndarray, shape: tuple[int, ...]) -> None:
    if value.shape != shape:
        _unfusable("a result that is smaller than the arguments")


def _sample(arg: Any) -> Any:
    return wrap(np.ones((1,) * arg.ndim, arg.dtype)) if isinstance(arg, ndarray) else arg


class Fusion:
    def __init__(self, function: Callable[..., Any], kernel_name: str | None) -> None:
        functools.update_wrapper(self, function)
        self.func, self.name = function, kernel_name or function.__name__
        self._traces: dict[tuple[Any, ...], _Trace] = {}

    def __repr__(self) -> str:
        return f"<Fusion {self.name!r}>"

    def __call__(self, *args: Any) -> Any:
        if is_traced(*args) or not any(isinstance(arg, ndarray) for arg in args):
            return self.func(*args)
        touch()
        if not all(isinstance(arg, ndarray | None) or is_scalar(arg) for arg in args):
            if any(isinstance(arg, np.ndarray) for arg in args):
                refuse(
                    "fuse a call that mixes a NumPy array and a device array",
                    "Upload the NumPy array with cp.asarray",
                )
            types = ", ".join(repr(type(arg)) for arg in args)
            raise TypeError(f"Invalid argument type for {self.name!r}: ({types})")
        if not (self.name.isidentifier() and self.name.isascii()):
            from .kernels.errors import CompileException

            raise CompileException(
                f'error: expected an identifier\n  extern "C" __global__ void {self.name}(...)'
            )
        key = tuple((x.dtype, x.ndim) if isinstance(x, ndarray) else type(x) for x in args)
        if key not in self._traces:
            self._traces[key] = _Trace(self.func, args)
        return self._traces[key].run(args)


def fuse(*args: Any, **options: Any) -> Any:
    """Use as `@fuse`, `@fuse()` or `@fuse(kernel_name=...)`."""
    if len(args) == 1 and not options and callable(args[0]):
        return Fusion(args[0], None)

    def decorate(function: Callable[..., Any], kernel_name: str | None = None) -> Fusion:
        return Fusion(function, kernel_name)

    return lambda function: decorate(function, *args, **options)
