"""CuPy's rules for parameter lists such as `"raw T x, float32 a"`, and for their arguments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import ndarray, wrap
from ..errors import NotInPractice
from .errors import KernelError
from .launch import Argument
from .layout import ArrayArgument

C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned int",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float32": "float",
    "float64": "double",
}

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # a dtype's name, or a one-letter placeholder
    raw: bool
    output: bool


@dataclass(frozen=True)
class Bound:
    """A parameter with its argument, which is None for an output that is not allocated yet."""

    parameter: Parameter
    value: Any
    dtype: np.dtype

    @property
    def is_array(self) -> bool:
        return self.parameter.output or isinstance(self.value, ndarray)

    @property
    def c_type(self) -> str:
        if self.dtype.name not in C_TYPES:
            raise NotInPractice(f"Kernels on {self.dtype} need a real GPU.")
        return C_TYPES[self.dtype.name]


def check_type(name: str, value: Any, expected: type) -> None:
    if not isinstance(value, expected):
        raise TypeError(
            f"Argument {name!r} has incorrect type "
            f"(expected {expected.__name__}, got {type(value).__name__})"
        )


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z_0-9]*", name):
        raise ValueError(f'Invalid kernel name: "{name}"')


def check_stream(stream: Any) -> None:
    if stream is not None:
        raise NotInPractice("Launching a kernel with stream= needs a real GPU.")


def parse(declarations: str, *, output: bool) -> tuple[Parameter, ...]:
    check_type("params", declarations, str)
    if not declarations:
        return ()
    return tuple(_parse_one(text, output) for text in declarations.strip().split(","))


def _parse_one(declaration: str, output: bool) -> Parameter:
    # CuPy raises a bare Exception for both mistakes.
    if len(declaration.split()) < 2:
        raise Exception(f"Syntax error: {declaration}")
    *keywords, type_name, name = declaration.split()
    if len(type_name) > 1:
        dtype = np.dtype(type_name)
        if dtype.char not in "?bhilqBHILQefdFD":
            raise ValueError(f"Unsupported dtype {dtype}")
        type_name = dtype.name
    for keyword in keywords:
        if keyword != "raw":
            raise Exception(f'Unknown keyword "{keyword}"')
    return Parameter(name, type_name, bool(keywords), output)


def check_values(values: Sequence[Any]) -> None:
    for value in values:
        if value is None:
            raise NotInPractice("The practice device does not take None for a kernel's argument.")
        if isinstance(value, int) and not -(2**63) <= value < 2**64:
            raise OverflowError("Python int too large to convert to C long")
        if not isinstance(value, ndarray | np.number | np.bool_ | int | float | complex):
            raise TypeError(f"Unsupported type {type(value)}")


def loop_shape(parameters: Sequence[Parameter], values: Sequence[Any], size: int = -1) -> Shape:
    shapes = [
        value.shape
        for parameter, value in zip(parameters, values, strict=False)
        if isinstance(value, ndarray) and not parameter.raw
    ]
    if size == -1:
        if not shapes:
            raise ValueError("Loop size is undecided.")
        return np.broadcast_shapes(*shapes)
    if shapes:
        raise ValueError("Specified 'size' can be used only if all of the ndarray are 'raw'.")
    return (size,)


def bind(parameters: Sequence[Parameter], values: Sequence[Any]) -> list[Bound]:
    """Decide each parameter's dtype. Only arrays have a say: a scalar takes what they decide."""
    padded = [*values, *[None] * (len(parameters) - len(values))]
    pairs = list(zip(parameters, padded, strict=True))
    dtypes = {p.type: np.dtype(p.type) for p in parameters if len(p.type) > 1}
    for parameter, value in pairs:
        if isinstance(value, ndarray):
            expected = dtypes.setdefault(parameter.type, value.dtype)
            if value.dtype != expected:
                raise TypeError(
                    f"Type is mismatched. {parameter.name} is {value.dtype}, but it is declared "
                    + parameter.type
                    + (f", which another argument made {expected}" * (len(parameter.type) == 1))
                )
        elif parameter.output and value is not None:
            raise TypeError("Output arguments type must be cupy.ndarray")
    # As in CuPy, a placeholder that no array decides is a KeyError.
    return [Bound(parameter, value, dtypes[parameter.type]) for parameter, value in pairs]


def output(bound: Bound, shape: Shape) -> ndarray:
    """The array that was passed for an output, or a new one."""
    if bound.value is None:
        # A GPU's new arrays hold leftovers. Zeros would hide an element that is never assigned.
        leftover = {"f": np.nan, "c": np.nan, "b": True}.get(bound.dtype.kind, 99)
        return wrap(np.full(shape, leftover, bound.dtype))
    if not bound.parameter.raw and bound.value.shape != shape:
        raise ValueError("Out shape is mismatched")
    return bound.value


def input_argument(bound: Bound, shape: Shape, axes: Sequence[int] = ()) -> Argument:
    """An input broadcast to `shape`, with its axes in the order that the kernel walks them."""
    if not bound.is_array:
        return _scalar(bound)
    data = bound.value._data
    if not bound.parameter.raw:
        data = np.broadcast_to(data, shape).transpose(axes or range(len(shape)))
    return ArrayArgument(bound.parameter.name, data, writable=False, pointer=False)


def output_argument(bound: Bound, array: ndarray) -> Argument:
    name, new = bound.parameter.name, bound.value is None
    return ArrayArgument(name, array._data, writable=True, pointer=False, unwritten=new)


def _scalar(bound: Bound) -> np.generic:
    number = bound.value.item() if isinstance(bound.value, np.generic) else bound.value
    if isinstance(number, complex):
        raise TypeError(f"{bound.parameter.name} is {bound.dtype}, so it cannot be complex")
    if bound.dtype.kind in "iu" and isinstance(number, float) and not number.is_integer():
        raise KernelError(
            f"Argument {bound.parameter.name} is {bound.dtype}, so a GPU would change {number} to "
            "a whole number, with no warning. Use floating-point arrays, or give this argument its "
            "own type."
        )
    with np.errstate(over="ignore"):
        return bound.dtype.type(number)
