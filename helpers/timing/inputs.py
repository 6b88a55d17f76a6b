"""Notice when a function changes its input, from a sample of each array that it names."""

import functools
import inspect
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ..backends import adapters, agreement, containers
from ..backends.arrays import arrays_in
from ..backends.interface import SAMPLE

_REACH = 500  # objects looked at
_FEW = 16  # a list this short holds arguments or a counter; a longer one of numbers is data


def _sample(x: Any) -> np.ndarray | None:
    """A copy of some of the numbers in `x`, or None if it is not data that can change."""
    if isinstance(x, list) and len(x) > _FEW:
        picked = x[:: math.ceil(len(x) / SAMPLE)]
        if all(isinstance(item, int | float | np.number) for item in picked):
            x = np.array(picked)
    elif containers.labelled_by(x) == "pandas":
        rows = x.iloc[:: len(x) // SAMPLE + 1]
        x = (rows.to_frame() if x.ndim == 1 else rows).select_dtypes("number").to_numpy()
    for adapter in adapters.loaded():
        if adapter.owns(x):
            # Each library has its own error for what it cannot index, such as a sparse tensor.
            with suppress(Exception):
                return adapter.sample(x)
    return None


def _whole(x: Any) -> Any:
    """The array of which `x` is a view, or else `x`. PyTorch calls it `_base`."""
    base = getattr(x, "base", getattr(x, "_base", None))
    return x if base is None else base


def _may_overlap(x: Any, other: Any) -> bool:
    if isinstance(x, np.ndarray) and isinstance(other, np.ndarray):
        return np.may_share_memory(x, other)
    return _whole(x) is _whole(other)


def _words(code: CodeType) -> Iterator[str]:
    """The globals and attributes that `code` names, and "out=" if it passes that keyword."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _words(constant)
        elif isinstance(constant, tuple) and any(type(c) is str and c == "out" for c in constant):
            yield "out="


def _variables(fn: FunctionType) -> Iterator[tuple[str, Any]]:
    code = fn.__code__
    for name, cell in zip(code.co_freevars, fn.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            yield name, cell.cell_contents
    for parameter in inspect.signature(fn, follow_wrapped=False).parameters.values():
        if parameter.default is not parameter.empty:
            yield parameter.name, parameter.default
    yield from ((name, fn.__globals__[name]) for name in _words(code) if name in fn.__globals__)


def _inside(name: str, x: Any, words: set[str]) -> list[tuple[str, Any]]:
    """What `x` leads to. `words` collects what the functions met so far have named."""
    if isinstance(x, FunctionType):
        if "-packages" in x.__code__.co_filename:  # a library's own arrays are not inputs
            return []
        words.update(_words(x.__code__))
        return list(_variables(x))
    if isinstance(x, functools.partial):
        words.update(f"{keyword}=" for keyword in x.keywords)
        return [(name, x.func), *(("an argument", a) for a in x.args), *x.keywords.items()]
    if inspect.ismethod(x) or inspect.isbuiltin(x):
        return [(name, getattr(x, "__func__", None)), ("self", x.__self__)]
    if isinstance(x, dict | list | tuple):
        items = x.items() if isinstance(x, dict) else enumerate(x)
        return [(f"{name}[{key!r}]", item) for key, item in islice(items, _FEW)]
    if isinstance(x, ModuleType | type) or containers.labelled_by(x):
        return []
    held = getattr(x, "__dict__", {})
    named = [(f"{name}.{word}", held[word]) for word in sorted(words) if word in held]
    return [(name, held.get("__wrapped__")), *named]  # the function inside a tf.function


class Inputs:
    """Create it just before the first call, and tell it the result just after."""

    def __init__(self, fn: Callable[[], Any]) -> None:
        self._found: list[tuple[str, Any, np.ndarray]] = []
        self._changed: list[tuple[str, Any, np.ndarray, bool]] = []
        self._words: set[str] = set()
        queue: deque[tuple[str, Any]] = deque([("self", fn)])
        seen: dict[int, Any] = {}
        while queue and len(seen) < _REACH:
            name, x = queue.popleft()
            if id(x) not in seen:
                seen[id(x)] = x
                if (sample := _sample(x)) is None:
                    queue += _inside(name, x, self._words)
                else:
                    self._found.append((name, x, sample))

    def after_first_call(self, result: Any) -> None:
        returned = [x for _, x in arrays_in(result)]
        for name, x, before in self._found:
            after = _sample(x)
            if after is None or (isinstance(x, list) and len(after) != len(before)):
                continue  # a list that grows is a log
            if after.tobytes() != before.tobytes():
                shared = any(_may_overlap(x, r) for r in returned)
                self._changed.append((name, x, after, shared or x is result))

    def caution(self) -> str | None:
        """Which inputs were changed. Asked after more calls, it also sees one that drifts."""
        names = []
        runs_a_cuda_graph = bool({"launch", "replay"} & self._words)  # which hides what it reads
        reads_another = runs_a_cuda_graph or len(self._found) > len(self._changed)
        for name, x, after, returned in self._changed:
            settled = not agreement.difference(_sample(x), after, rtol=0.01)
            computed_from_another = settled and reads_another
            passes_out = "out=" in self._words
            # A buffer for output shows at least two of these signs. Sorting in place shows one.
            signs_of_a_buffer = [returned, passes_out, computed_from_another]
            if signs_of_a_buffer.count(True) < 2:
                names.append(name)
        if not names:
            return None
        return (
            f"it changes its input ({', '.join(names)}), so later calls get different data. Give "
            "each call a copy, as in lambda: f(x.copy()). If the array is only temporary storage, "
            "ignore this warning."
        )
