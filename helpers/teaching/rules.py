"""What exercises ask of an answer beyond its values, for `check(..., rules=[...])`.

A rule takes a `Trial`, and returns what is wrong, or None. `returned` and `onnx_model` are for
`run=`, where they look at an answer before it is used.
"""

from __future__ import annotations

import cProfile
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import graphs
from ..backends.arrays import placement
from ..base.words import count
from .checks import Rule, Trial
from .faults import NOTHING_RETURNED, Rejected
from .kernel_rules import checked_kernels, launch, one_element_each, traffic_at_most

__all__ = [
    "at_most",
    "calls",
    "computed_on_device",
    "no_loop_over_cells",
    "not_unrolled",
    "onnx_model",
    "returned",
    "same_place",
    "traced_once",
]
__all__ += ["checked_kernels", "launch", "one_element_each", "traffic_at_most"]
T = TypeVar("T")
_RIGHT = "the values are right, but"


def at_most(*, uploads: int | None = None, downloads: int | None = None, hint: str = "") -> Rule:
    """No more than so many copies between the host and CuPy's device."""

    def rule(trial: Trial) -> str | None:
        limits = [
            ("upload", trial.transfers.uploads, uploads),
            ("download", trial.transfers.downloads, downloads),
        ]
        for noun, made, allowed in limits:
            if allowed is not None and made > allowed:
                return f"{_RIGHT} you made {count(made, noun)} (allowed: {allowed}). {hint}".strip()
        return None

    return rule


def same_place(trial: Trial) -> str | None:
    """The result is held by the same library and device as the first argument."""
    got, want = placement(trial.result), placement(trial.args[0])
    if got != want:
        return f"{_RIGHT} the result is held by {got}, and its input by {want}. Keep them together."
    return None


def computed_on_device(trial: Trial) -> str | None:
    """Every argument, a NumPy array, is uploaded before any arithmetic is done on it."""

    class Watched(np.ndarray):
        used = False

        def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
            Watched.used = True
            return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

    trial.fn(*(argument.view(Watched) for argument in trial.args))
    if Watched.used or trial.transfers.uploads < len(trial.args):
        return f"{_RIGHT} NumPy computed some of them. Upload every argument first."
    return None


def no_loop_over_cells(trial: Trial) -> str | None:
    """Python does not visit the elements of the first argument, a NumPy array, one by one."""

    class Counted(np.ndarray):
        reads = 0

        def __getitem__(self, index: Any) -> Any:
            Counted.reads += 1
            return super().__getitem__(index)

    first, *others = trial.args
    with cProfile.Profile() as profile:
        trial.fn(np.concatenate([first] * 8).view(Counted), *others)
    if Counted.reads > 50 or sum(entry.callcount for entry in profile.getstats()) > 1000:
        return f"{_RIGHT} your function still visits the cells one by one. Use slices."
    return None


def calls(name: str, namespace: dict[str, Any]) -> Rule:
    """The answer calls `name`, which it finds in `namespace`: in a lesson, `globals()`."""

    def rule(trial: Trial) -> str | None:
        from unittest import mock

        with mock.patch.dict(namespace, {name: (spy := mock.Mock(wraps=namespace[name]))}):
            trial.fn(*trial.args)
        return None if spy.called else f"{_RIGHT} `{name}` was never called."

    return rule


def not_unrolled(trace: Callable[[Any], Any], larger: Callable[..., tuple[Any, ...]]) -> Rule:
    """The graph of `trace(fn)` has no more operations for the arguments `larger(*args)`."""

    def rule(trial: Trial) -> str | None:
        small, large = (
            len(graphs.ops(trace(trial.fn), *args)) for args in (trial.args, larger(*trial.args))
        )
        if large > small:
            return (
                f"{_RIGHT} the graph grows from {small} to {large} operations when the work "
                "grows. A Python loop is being unrolled."
            )
        return None

    return rule


def traced_once(changes: dict[str, Callable[..., tuple[Any, ...]]]) -> Rule:
    """What the answer returns needs no new trace for `change(*args)`. The keys are the messages."""

    def rule(trial: Trial) -> str | None:
        for message, change in changes.items():
            if graphs.count_traces(trial.fn(), [trial.args, change(*trial.args)]) > 1:
                return message
        return None

    return rule


def returned(value: Any, kind: type[T], what: str) -> T:
    """`value`, if it is a `kind`. If not, the check fails, and asks for `what`."""
    if value is None:
        raise Rejected(NOTHING_RETURNED)
    if not isinstance(value, kind):
        raise Rejected(f"return {what}.")
    return value


def onnx_model(value: Any, only: str = "") -> Any:
    """`value`, if it is an ONNX model with `only` these operators, as in only="Abs Add"."""
    import onnx

    returned(value, onnx.ModelProto, "a model: pass your text to `model(...)`")
    if only and (others := sorted(set(graphs.ops(value)) - set(only.split()))):
        raise Rejected(f"`{others[0]}` is not one of the allowed operators.")
    return value
