"""Watch what an answer does while it runs: its calls, loops and memory. `rules` exports these."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from ..faults import RIGHT, Rejected, returned
from ..trials import Rule, Trial

CallLog = dict[str, list[Any]]


@contextlib.contextmanager
def _at_each_call(note: Callable[[FrameType, str, Any], None]) -> Iterator[None]:
    before = sys.getprofile()
    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(before)


@contextlib.contextmanager
def call_log() -> Iterator[CallLog]:
    """Each function's calls in this thread, however it was imported: "gradient", "ndarray.sort".

    A call is noted as a copy of its first argument if that is a NumPy array, and otherwise as None.
    """
    log: CallLog = defaultdict(list)

    def note(frame: FrameType, event: str, builtin: Any) -> None:
        code = frame.f_code
        if event == "c_call":
            name, first = builtin.__qualname__, getattr(builtin, "__self__", None)
        elif event == "call":
            name = code.co_qualname.rpartition("<locals>.")[2]
            first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        else:
            return
        log[name].append(np.array(first) if isinstance(first, np.ndarray) else None)

    with _at_each_call(note):
        yield log


@contextlib.contextmanager
def guard_left_on() -> Iterator[None]:
    """Fail the check if code inside this `with` statement weakens JAX's transfer guard.

    Example:
        with jax.transfer_guard("disallow"), rules.guard_left_on():
            result = answer(x)
    """
    import jax

    guards = [jax.transfer_guard_host_to_device, jax.transfer_guard_device_to_device]
    required = [(guard, guard.value) for guard in guards if guard.value]
    levels: set[str | None] = set()

    def note(*_: Any) -> None:
        levels.update(guard.value for guard, level in required if guard.value != level)

    with _at_each_call(note):
        yield
    if levels - {"disallow_explicit"}:  # the strictest level
        raise Rejected(
            "your code changes the level of JAX's transfer guard. The check needs that guard to "
            "see your copies, so leave it as it is."
        )


@dataclass(frozen=True)
class Side:
    """One function of a benchmark, with the result and the calls of its second run."""

    fn: Callable[[], Any]
    result: Any
    calls: CallLog


def sides(value: Any, *names: str) -> dict[str, Side]:
    """Run a dict of functions with these keys as `compare` would, or else fail the check."""
    wanted = f"a dict with the keys {' and '.join(map(repr, names))}"
    if set(returned(value, dict, wanted)) != set(names):
        raise Rejected(f"return {wanted}.")
    found = {}
    for name, fn in value.items():
        if not callable(fn):
            raise Rejected("each value must be a function: start it with `lambda:`.")
        first = fn()
        with call_log() as calls:
            found[name] = Side(fn, fn(), calls)
        if first is None:
            raise Rejected(f"the {name!r} function returns nothing. Return its result.")
        if found[name].result is first:
            raise Rejected(f"the {name!r} function returns a stored answer, so no work is timed.")
    return found


class ScriptedDevice:
    """For checking a timer: a device with a clock of its own, whose calls take given durations."""

    def __init__(self, durations: Iterable[float]) -> None:
        self.durations = list(durations)
        self.launches = self.readings = 0
        self._now = self._queued = 0.0

    def clock(self) -> float:
        self.readings += 1
        return self._now

    def launch(self) -> ScriptedDevice:
        """Queue the next call. The device also stands for the call's result, a JAX array."""
        self._queued += self.durations[min(self.launches, len(self.durations) - 1)]
        self.launches += 1
        return self

    def block_until_ready(self) -> ScriptedDevice:
        self._now, self._queued = self._now + self._queued, 0.0
        return self

    def _download(self, *_: Any, **__: Any) -> Any:
        raise Rejected(
            "reading the result waits for the device, but then the time includes a download. Wait "
            "for the result without reading it."
        )

    __array__ = __float__ = __str__ = __getitem__ = _download


@contextlib.contextmanager
def dask_computations() -> Iterator[list[int]]:
    """The bytes that each Dask computation hands back. Its tasks run in this thread."""
    import dask
    from dask.sizeof import sizeof

    sizes = []

    def scheduler(tasks: Any, keys: Any, **_: Any) -> Any:
        results = dask.get(tasks, keys)
        sizes.append(sizeof(results))
        return results

    with dask.config.set(scheduler=scheduler):
        yield sizes


def _lines_run(fn: Callable[..., Any], *args: Any) -> int:
    """How many lines of the notebook's own code a call runs. A library's lines are left out."""
    lines, notebook = 0, getattr(inspect.unwrap(fn), "__globals__", None)

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal lines
        lines += event == "line"
        return trace if frame.f_globals is notebook else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        fn(*args)
    finally:
        sys.settrace(before)
    return lines


def no_loop_over_cells(trial: Trial) -> str | None:
    """Python runs no more lines when the first argument, a NumPy array, is twice as long."""
    first, *others = trial.args
    longer = np.concatenate([first, first])
    if _lines_run(trial.fn, longer, *others) >= _lines_run(trial.fn, *trial.args) + len(first):
        return f"{RIGHT} your function still visits the elements or rows one by one. Use slices."
    return None


def few_arrays(limit: Callable[..., int], hint: str) -> Rule:
    """The answer makes at most `limit(*args)` arrays on CuPy's device."""

    def rule(trial: Trial) -> str | None:
        if (made := trial.transfers.arrays) > limit(*trial.args):
            return f"{RIGHT} you made {made:,} device arrays. Far fewer are enough. {hint}"
        return None

    return rule


def one_number(fn: Callable[..., Any], *args: Any) -> Any:
    """For `run=`: call `fn`, and say so in words if its result is more than one number."""
    if shape := getattr(result := fn(*args), "shape", ()):
        raise Rejected(f"the result is an array of shape {shape}. Reduce it to one number.")
    return result


def calls(name: str, namespace: dict[str, Any]) -> Rule:
    """The answer calls `name`, which it finds in `namespace`: in a lesson, `globals()`."""
    from unittest import mock  # slow to import

    def rule(trial: Trial) -> str | None:
        with mock.patch.dict(namespace, {name: (spy := mock.Mock(wraps=namespace[name]))}):
            trial.fn(*trial.args)
        return None if spy.called else f"{RIGHT} `{name}` was never called."

    return rule
