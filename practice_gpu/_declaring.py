"""Make a CuPy function from NumPy's or SciPy's, given the forms in which the two agree."""

import dataclasses
import importlib
import inspect
import warnings
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _transfer
from ._arguments import USUAL, Rule, Worded, is_int, is_real, listed, one_of, refuse
from ._array import ndarray, view_of, wrap
from .observer import record_download, record_upload

Sizes = Iterable[int] | Callable[[Any], Iterable[int]]
_KINDS = {
    "b": "booleans",
    "i": "signed integers",
    "u": "unsigned integers",
    "f": "float32 or float64",
    "c": "complex numbers",
}


@dataclasses.dataclass(frozen=True)
class Array:
    """The rule for a device array that is not empty. `also` is a NumPy test, and its words."""

    kinds: str = "biuf"
    ndim: tuple[int, ...] = tuple(range(1, 9))
    also: tuple[Rule, str] | None = None

    def __call__(self, value: Any) -> bool:
        return self.advice(value) is None

    def advice(self, value: Any) -> str | None:
        """What to do about the first condition that `value` does not meet."""
        if isinstance(value, list | np.ndarray):
            return "Upload it first with cp.asarray"
        if not isinstance(value, ndarray):
            return "Give a device array"
        if type(value) is not ndarray:
            return "Convert it to a plain array with .view(type=cp.ndarray)"
        if value.dtype.kind not in self.kinds or value.dtype == np.float16:
            return f"Give an array of {' or '.join(_KINDS[kind] for kind in self.kinds)}"
        if value.ndim not in self.ndim:
            if len(self.ndim) < 4:
                return f"Give a {' or '.join(f'{n}-D' for n in self.ndim)} array"
            return f"Give an array with {self.ndim[0]} to {self.ndim[-1]} axes"
        if value.size == 0:
            return "Give an array that is not empty"
        if self.also and not self.also[0](value._data):
            return f"Give an array {self.also[1]}"
        return None


FINITE = (lambda data: np.isfinite(data).all(), "with no NaN or infinity")
FLAG = one_of(True, False)
POSITIVE = Worded(lambda value: is_int(value) and value > 0, "an int above 0")
UNSET = one_of(None)
_BY_NAME: dict[str, Rule] = {
    "axis": USUAL["axis"],
    "keepdims": FLAG,
    **dict.fromkeys(("axis1", "axis2", "ddof", "k", "offset"), is_int),
    **dict.fromkeys(("dtype", "out", "output"), UNSET),
}


def from_scipy(path: str) -> Callable[..., Any]:
    """SciPy's function at a path such as "ndimage.label". SciPy is imported at the first call."""
    module, _, name = path.rpartition(".")

    def compute(*args: Any, **options: Any) -> Any:
        return getattr(importlib.import_module(f"scipy.{module}"), name)(*args, **options)

    compute.__name__ = name
    return compute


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

    def run(**given: Any) -> Any:
        stored = {key: _storage(value) for key, value in given.items()}
        inputs = [stored[key] for key in required]
        options = {key: stored[key] for key in rest if _is_passed_on(key, stored)}
        result = _computed(name, compute, inputs, options)
        seen = SimpleNamespace(**dict.fromkeys(rest) | stored)
        for record, sizes in [(record_upload, uploads), (record_download, downloads)]:
            for size in sizes(seen) if callable(sizes) else sizes:
                record(size)
        return _on_device(result, given[required[0]], layout)

    def function(*args: Any, **options: Any) -> Any:
        try:
            given = signature.bind(*args, **options).arguments
        except TypeError as error:
            refuse(f"call {name}() like this ({error})", f"Use only {', '.join(required + rest)}")
        for key in uploaded.split():
            if _is_host_data(given.get(key)):
                given[key] = _transfer.asarray(given[key])
        return checked(**given)

    for part in (run, function):
        part.__name__ = part.__qualname__ = name
        part.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = f"CuPy's `{name}`, in its ordinary forms."
    rules = {key: rules.get(key) or _BY_NAME.get(key) or Array() for key in required + rest}
    checked = listed(**rules)(run)
    return function


def _is_passed_on(option: str, given: dict[str, Any]) -> bool:
    """None stands for an option's default, except that `axis=None` may differ from it."""
    return option in given and (given[option] is not None or option in ("axis", "axes"))


def _is_host_data(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) or is_real(value)


def _storage(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_storage, value))
    return value._data if isinstance(value, ndarray) else value


def _computed(name: str, compute: Any, inputs: list[Any], options: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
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
