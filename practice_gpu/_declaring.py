"""Make a CuPy function from NumPy's or SciPy's, given the forms in which the two agree."""

import dataclasses
import inspect
import warnings
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _transfer
from ._arguments import describe, is_int, is_ints, is_real, one_of, optional, refuse
from ._array import ndarray, view_of, wrap
from .observer import record_download, record_upload, touch

Rule = Callable[[Any], bool]
Sizes = Iterable[int] | Callable[[Any], Iterable[int]]
_KINDS = {"b": "booleans", "i": "integers", "f": "float32 or float64", "c": "complex numbers"}


@dataclasses.dataclass(frozen=True)
class Array:
    """The rule for a device array that is not empty. `also` is a NumPy test, and its words."""

    kinds: str = "biuf"
    ndim: tuple[int, ...] = tuple(range(1, 9))
    also: tuple[Rule, str] | None = None

    def __call__(self, value: Any) -> bool:
        return (
            isinstance(value, ndarray)
            and value.dtype.kind in self.kinds
            and value.dtype != np.float16
            and value.ndim in self.ndim
            and value.size > 0
            and (not self.also or bool(self.also[0](value._data)))
        )

    def __str__(self) -> str:
        axes = " or ".join(f"{n}-D" for n in self.ndim) if len(self.ndim) < 4 else "non-empty"
        kinds = " or ".join(words for kind, words in _KINDS.items() if kind in self.kinds)
        return f"a {axes} device array of {kinds}{f', {self.also[1]}' if self.also else ''}"


@dataclasses.dataclass(frozen=True)
class Worded:
    """A rule, with words for what it accepts."""

    rule: Rule
    words: str

    def __call__(self, value: Any) -> bool:
        return self.rule(value)

    def __str__(self) -> str:
        return self.words


def choices(*values: Any) -> Worded:
    return Worded(one_of(*values), " or ".join(map(repr, values)))


FINITE = (lambda data: np.isfinite(data).all(), "with no NaN or infinity")
FLAG, INT, NUMBER = choices(True, False), Worded(is_int, "an int"), Worded(is_real, "a number")
POSITIVE = Worded(lambda value: is_int(value) and value > 0, "an int above 0")
UNSET = Worded(one_of(None), "None")
_AXES = Worded(optional(lambda axis: is_ints(axis) and not isinstance(axis, list)), "an int")
_BY_NAME: dict[str, Rule] = {
    "axis": _AXES,
    "keepdims": FLAG,
    **dict.fromkeys(("axis1", "axis2", "ddof", "k", "offset"), INT),
    **dict.fromkeys(("dtype", "out", "output"), UNSET),
}


def declare(
    compute: Callable[..., Any],
    parameters: str,
    *,
    name: str = "",
    uploaded: str = "",
    uploads: Sizes = (),
    downloads: Sizes = (),
    layout: str = "K",
    **rules: Rule,
) -> Callable[..., Any]:
    """One row of a table: a function of the device that `compute` carries out on NumPy data.

    `parameters` are CuPy's, in its order, as in "a v | side": those after the bar are optional.
    Each must pass its entry in `rules`, or else the usual rule for its name, or else `Array()`.
    CuPy calls `asarray` on those in `uploaded`. `uploads` and `downloads` are the sizes in bytes
    of its other copies, or a function of the arguments that gives them. `layout` is "F" where
    CuPy's result is not C-contiguous.
    """
    name = name or compute.__name__
    required, _, rest = (part.split() for part in parameters.partition("|"))
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature(
        [inspect.Parameter(n, kind) for n in required]
        + [inspect.Parameter(n, kind, default=...) for n in rest]
    )

    def function(*args: Any, **options: Any) -> Any:
        touch()
        try:
            given = signature.bind(*args, **options).arguments
        except TypeError as error:
            refuse(f"call {name}() like this ({error})", f"Use only {', '.join(required + rest)}")
        for key, value in given.items():
            if key in uploaded.split() and _is_host_data(value):
                value = given[key] = _transfer.asarray(value)
            _require(rules.get(key) or _BY_NAME.get(key) or Array(), value, key, name)
        data = {key: _storage(value) for key, value in given.items() if value is not None}
        inputs = [data.pop(key) for key in required]
        nones = {k: None for k in rest if given.get(k, ...) is None and k in ("axis", "axes")}
        result = _computed(name, compute, inputs, data | nones)
        seen = SimpleNamespace(**dict.fromkeys(rest) | {k: _storage(v) for k, v in given.items()})
        for record, sizes in [(record_upload, uploads), (record_download, downloads)]:
            for size in sizes(seen) if callable(sizes) else sizes:
                record(size)
        return _on_device(result, given[required[0]], layout)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"CuPy's `{name}`, in its ordinary forms."
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _is_host_data(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) or is_real(value)


def _require(rule: Rule, value: Any, parameter: str, function: str) -> None:
    if rule(value):
        return
    what = describe(value)
    if isinstance(value, ndarray):
        what = f"this {value.dtype} array of shape {value.shape}"
    advice = (
        f"Give {rule}" if isinstance(rule, Array | Worded) else "Use a simpler form of the call"
    )
    if isinstance(rule, Array) and isinstance(value, list | np.ndarray):
        advice = "Upload it first with cp.asarray"
    refuse(f"take {what} as `{parameter}` in {function}()", advice)


def _storage(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_storage, value))
    return value._data if isinstance(value, ndarray) else value


def _computed(name: str, compute: Any, inputs: list[Any], options: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return compute(*inputs, **options)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        # CuPy may raise another type of error here, or none.
        refuse(f"run {name}() on these arguments ({str(error).rstrip('.')})", "Check the arguments")


def _on_device(result: Any, source: Any, layout: str) -> Any:
    if isinstance(result, tuple | list):
        parts = [_on_device(part, source, layout) for part in result]
        return parts if isinstance(result, list) else tuple(parts)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    if isinstance(source, ndarray) and np.may_share_memory(result, source._data):
        return view_of(source, np.asarray(result))
    return wrap(result, layout)


def by_name(*functions: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {function.__name__: function for function in functions}
