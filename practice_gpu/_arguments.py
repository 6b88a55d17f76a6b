"""The checks that every listed function shares.

CuPy's strictness varies from one function to the next. So an option is accepted in its ordinary
form alone, and CuPy's own error is raised only where it is known to be the one that CuPy raises.
"""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from .errors import NotInPractice
from .observer import touch

F = TypeVar("F", bound=Callable[..., Any])
IMPLICIT_CONVERSION = (
    "Implicit conversion to a NumPy array is not allowed. "
    "Please use `.get()` to construct a NumPy array explicitly."
)


def refuse(what: str, instead: str = "Use a simpler form of the call") -> NoReturn:
    raise NotInPractice(
        f"The practice device cannot {what}. {instead}. You can also try your code on a GPU."
    )


def is_int(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_ints(value: Any) -> bool:
    return is_int(value) or (isinstance(value, tuple | list) and all(map(is_int, value)))


def is_real(value: Any) -> bool:
    return is_int(value) or isinstance(value, float | np.float32)


def is_scalar(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.char in _DTYPES
    return type(value) in (bool, int, float, complex)


def describe(value: Any) -> str:
    if hasattr(value, "shape") and not is_scalar(value):
        return "a NumPy array" if isinstance(value, np.ndarray) else "an array"
    return repr(value) if is_scalar(value) or isinstance(value, str) else f"a {type_name(value)}"


def type_name(value: Any) -> str:
    kind = type(value)
    return f"{kind.__module__}.{kind.__name__}".removeprefix("builtins.")


_DTYPES = "?bBhHiIlLqQefdFD"


def device_dtype(dtype: Any) -> np.dtype:
    dtype = np.dtype(dtype)
    if dtype.kind == "V" or not dtype.isnative:
        refuse(f"hold the dtype {dtype}", "Use a plain numeric dtype")
    if dtype.char not in _DTYPES:
        raise ValueError(f"Unsupported dtype {dtype}")
    return dtype


def as_shape(shape: Any) -> tuple[int, ...]:
    if hasattr(shape, "get") and getattr(shape, "ndim", None) == 0:
        raise TypeError("'ndarray' object cannot be interpreted as an integer")
    if isinstance(shape, float):
        raise TypeError("'float' object cannot be interpreted as an integer")
    if not is_ints(shape):
        refuse(f"take {describe(shape)} as a shape", "Give an int or a tuple of ints")
    lengths = (int(shape),) if is_int(shape) else tuple(map(int, shape))
    if any(length < 0 for length in lengths):
        raise ValueError("Negative dimensions are not allowed")
    return lengths


def nbytes(shape: tuple[int, ...], dtype: Any) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize


def converted(data: Any, dtype: Any, order: Any = "K") -> np.ndarray:
    """A copy of `data` in another dtype, unless a GPU and a CPU would convert it differently."""
    data, dtype = np.asarray(data), device_dtype(dtype)
    if data.dtype.kind in "fc" and dtype.kind in "iu" and data.size:
        limits = np.iinfo(dtype)
        if not limits.min - 1 < float(data.real.min()) <= float(data.real.max()) < limits.max + 1:
            refuse(
                f"convert NaN or a float outside the range of {dtype}: a GPU gives other numbers",
                "Clip the values first",
            )
    return data.astype(dtype, order=order)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def has_truth(value: Any) -> bool:
    """Where CuPy only asks whether an option is true, any host value with an answer will do."""
    if isinstance(value, np.ndarray):
        return value.size == 1
    return value is None or is_scalar(value) or isinstance(value, list)


def _is_axis(value: Any) -> bool:
    return value is None or (is_ints(value) and not isinstance(value, list))


def _is_dtype(value: Any) -> bool:
    return value is None or isinstance(value, str | type | np.dtype)


def one_of(*choices: Any) -> Callable[[Any], bool]:
    return lambda value: any(type(value) is type(c) and value == c for c in choices)


def optional(rule: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or rule(value)


_OPTIONS: dict[str, Callable[[Any], bool]] = {
    "axis": _is_axis,
    "dtype": _is_dtype,
    "order": one_of("C", "F"),
    "casting": one_of(),
    "subok": one_of(),
    **dict.fromkeys(("axis1", "axis2", "decimals", "n", "ndmin", "num"), is_int),
    **dict.fromkeys(("blocking", "copy", "endpoint", "keepdims"), has_truth),
    "equal_nan": _is_flag,
    **dict.fromkeys(("atol", "ddof", "rtol"), is_real),
}
NEVER = one_of()


def listed(**rules: Callable[[Any], bool]) -> Callable[[F], F]:
    """Make a function an operation of the device, and check its options by their names.

    An option that is not at its default must pass its rule: the one given here, or else the
    one in `_OPTIONS`. As on a GPU, arithmetic gives no warnings.
    """

    def decorate(function: F) -> F:
        parameters = inspect.signature(function).parameters
        positional = [p.name for p in parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
        checks = {name: rule for name, rule in (_OPTIONS | rules).items() if name in parameters}

        @functools.wraps(function)
        def operation(*args: Any, **options: Any) -> Any:
            touch()
            for name, value in (*zip(positional, args, strict=False), *options.items()):
                if name in checks and value is not parameters[name].default:
                    _check(function, parameters[name], checks[name], value)
            with np.errstate(all="ignore"):
                return function(*args, **options)

        return cast(F, operation)

    return decorate


def _check(function: Any, option: inspect.Parameter, rule: Any, value: Any) -> None:
    if not rule(value) and not one_of(option.default)(value):
        refuse(
            f"take {describe(value)} as `{option.name}` in {function.__name__}()",
            "Give a plain Python value of the usual type, or leave the option out",
        )
