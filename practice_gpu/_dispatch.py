"""Operators, and NumPy functions that are given a device array: both end up on the device."""

import functools
import sys
from typing import Any

import numpy as np

from ._arguments import is_scalar
from ._array import ndarray, wrap
from ._fusion import is_traced
from .errors import NotInPractice

_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def operator(name: str, array: ndarray, other: Any, reflected: bool) -> Any:
    if getattr(other, "__array_ufunc__", True) is None:
        return NotImplemented
    kind = type(other)
    is_plain_object = kind.__eq__ is object.__eq__ and kind.__ne__ is object.__ne__
    if name in ("equal", "not_equal") and (other is None or is_plain_object):
        return wrap(np.full(array.shape, name == "not_equal"))
    # CuPy goes through NumPy's ufunc too, which is why its error for a list names NumPy's.
    return getattr(np, name)(*((other, array) if reflected else (array, other)))


def _counterpart(path: list[str]) -> Any:
    try:
        return functools.reduce(getattr, path, sys.modules[__package__])
    except NotInPractice:
        raise
    except AttributeError:
        return None


def numpy_ufunc(ufunc: Any, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    function = _counterpart([ufunc.__name__] + ([] if method == "__call__" else [method]))
    operands = inputs + options.get("out", ())
    if not function or not all(
        is_scalar(x) or isinstance(x, ndarray | np.ndarray) for x in operands
    ):
        return NotImplemented
    if "out" in options:
        options["out"] = options["out"][0]
    if ufunc.__name__ in _COMPARISONS:
        inputs = tuple(x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in inputs)
    return function(*inputs, **options)


def numpy_function(function: Any, types: Any, args: Any, options: Any) -> Any:
    counterpart = _counterpart([*function.__module__.split(".")[1:], function.__name__])
    if counterpart in (None, function) or not all(
        issubclass(kind, ndarray | np.ndarray) for kind in types
    ):
        return NotImplemented
    return counterpart(*args, **options)


def get_array_module(*args: Any) -> Any:
    uses_device = is_traced(*args) or any(isinstance(arg, ndarray) for arg in args)
    return sys.modules[__package__] if uses_device else np
