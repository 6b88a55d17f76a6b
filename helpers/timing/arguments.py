"""Refuse a wrong argument to `measure`, `compare` or `sweep`, with an example of a right one."""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

Functions = Mapping[str, Callable[[], Any]]


class NotFunctions(TypeError, ValueError):
    """What was given to be timed is not a function without arguments, or a dict of them."""


def is_positive(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and 0 < float(value) < math.inf


def require_seconds(name: str, value: Any) -> None:
    if not is_positive(value):
        raise ValueError(
            f"{name} must be a number of seconds above 0, as in {name}=2.0. Got {value!r}."
        )


def require_function(fn: Any, who: str, example: str) -> None:
    if not callable(fn):
        raise NotFunctions(
            f"{who} is a result ({type(fn).__name__}), not a function. The work was done before "
            f"the timer started. Put `lambda:` in front of the call, as in {example}."
        )
    try:
        signature = inspect.signature(fn, follow_wrapped=False)
    except (TypeError, ValueError):
        return  # some built-in functions do not say what they take
    try:
        signature.bind()
    except TypeError:
        raise NotFunctions(
            f"{who} must take no arguments. Put the call in a lambda, as in {example}."
        ) from None


def require_functions(fns: Any, example: str) -> None:
    if not isinstance(fns, Mapping) or not all(isinstance(name, str) for name in fns):
        raise NotFunctions(f"Expected a dict from names to functions, as in {example}.")
    if not fns:
        raise NotFunctions(f"The dict of functions is empty. Give at least one, as in {example}.")
    for name, fn in fns.items():
        require_function(fn, repr(name), example)
