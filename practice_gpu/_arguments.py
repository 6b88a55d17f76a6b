"""The checks that every listed function shares.

CuPy's strictness varies from one function to the next. So an option is accepted in its ordinary
form alone, and CuPy's own error is raised only where it is known to be the one that CuPy raises.
"""

import dataclasses
import functools
import inspect
import math
import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from .errors import NotInPractice
from .observer import touch

Rule = Callable[[Any], bool]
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
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def is_ints(value: Any) -> bool:
    return is_int(value) or (isinstance(value, (tuple, list)) and all(map(is_int, value)))


def is_real(value: Any) -> bool:
    return is_int(value) or isinstance(value, float | np.float32)


def is_scalar(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.char in _DTYPES
    return type(value) in (bool, int, float, complex)


def describe(value: Any) -> str:
    if is_scalar(value) or isinstance(value, str | None):
        return repr(value)
    if isinstance(value, np.ndarray):
        return "a NumPy array"
    if hasattr(type(value), "_data"):
        return f"this {value.dtype} array of shape {value.shape}"
    if isinstance(value, tuple) and is_ints(value):
        return repr(value)
    return f"a {type_name(value)}"


def type_name(value: Any) -> str:
    kind = type(value)
    return f"{kind.__module__}.{kind.__name__}".removeprefix("builtins.")


_DTYPES = "?bBhHiIlLqQefdFD"


class _NoRecords(NotInPractice, TypeError):
    """Dask takes a TypeError to mean that a library has no structured arrays, and does without."""


def device_dtype(dtype: Any) -> np.dtype:
    dtype = np.dtype(dtype)
    if dtype.kind == "V":
        raise _NoRecords(
            f"The practice device cannot hold the dtype {dtype}. Use one array for each field."
        )
    if not dtype.isnative:
        refuse(f"hold the dtype {dtype}", "Use a plain numeric dtype")
    if dtype.char not in _DTYPES:
        raise ValueError(f"Unsupported dtype {dtype}")
    return dtype


def as_shape(shape: Any) -> tuple[int, ...]:
    if type(shape) is int and shape >= 0:
        return (shape,)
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
    if isinstance(value, list):  # the fields of a structured dtype, which `device_dtype` refuses
        return bool(value) and all(isinstance(field, tuple) for field in value)
    return value is None or isinstance(value, str | type | np.dtype)


@dataclasses.dataclass(frozen=True)
class Worded:
    """A rule, with words for what it accepts."""

    rule: Rule
    words: str

    def __call__(self, value: Any) -> bool:
        return self.rule(value)


_WORDS: dict[Rule, str] = {
    is_int: "an int",
    is_ints: "an int or a tuple of ints",
    is_real: "a real number",
    is_scalar: "a number",
    has_truth: "True or False",
    _is_flag: "True or False",
    _is_axis: "an int or a tuple of ints",
    _is_dtype: "a dtype",
}


def one_of(*choices: Any) -> Worded:
    def is_chosen(value: Any) -> bool:
        return any(type(value) is type(choice) and value == choice for choice in choices)

    return Worded(is_chosen, " or ".join(map(repr, choices)))


@dataclasses.dataclass(frozen=True)
class optional:
    """A rule that also accepts None."""

    rule: Rule

    def __call__(self, value: Any) -> bool:
        return value is None or self.rule(value)


NEVER = one_of()
USUAL: dict[str, Rule] = {
    "axis": _is_axis,
    "dtype": _is_dtype,
    "order": one_of("C", "F"),
    "casting": NEVER,
    "subok": NEVER,
    **dict.fromkeys(("axis1", "axis2", "decimals", "n", "ndmin", "num"), is_int),
    **dict.fromkeys(("blocking", "copy", "endpoint", "keepdims"), has_truth),
    "equal_nan": _is_flag,
    **dict.fromkeys(("atol", "ddof", "rtol"), is_real),
}


def listed(**rules: Rule) -> Callable[[F], F]:
    """Make a function an operation of the device, and check its arguments by their names.

    An argument that is not at its default must pass its rule: the one given here, or else the
    one in `USUAL`. As on a GPU, arithmetic gives no warnings.
    """

    def decorate(function: F) -> F:
        checks = []
        for position, parameter in enumerate(inspect.signature(function).parameters.values()):
            if rule := rules.get(parameter.name) or USUAL.get(parameter.name):
                if parameter.kind is parameter.KEYWORD_ONLY:
                    position = sys.maxsize
                checks.append((position, parameter.name, parameter.default, rule))
        quiet = np.errstate(all="ignore")(function)

        @functools.wraps(function)
        def operation(*args: Any, **options: Any) -> Any:
            touch()
            for position, name, default, rule in checks:
                value = args[position] if position < len(args) else options.get(name, default)
                if value is not default and not rule(value) and not one_of(default)(value):
                    what = f"take {describe(value)} as `{name}` in {function.__name__}()"
                    refuse(what, _advice(rule, value))
            return quiet(*args, **options)

        return cast(F, operation)

    return decorate


def _advice(rule: Any, value: Any) -> str:
    if isinstance(rule, optional):
        return _advice(rule.rule, value)
    if rule is NEVER:
        return "Leave this option out"
    if hasattr(rule, "advice"):
        return rule.advice(value)
    words = rule.words if isinstance(rule, Worded) else _WORDS.get(rule)
    return f"Give {words}" if words else "Use a simpler form of the call"


def no_other_options(function: str, options: dict[str, Any]) -> None:
    """For options that only CuPy, or only some of its versions, has."""
    for name in options:
        refuse(f"take `{name}` in {function}()", "Leave this option out")
