"""The rules for answers that are traced, that run in TensorFlow, or that are ONNX models.

Lessons reach them through `rules`. `explained`, `traced` and `onnx_model` are for `run=`.
"""

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import graphs
from ..faults import RIGHT, Function, Rejected, raised, returned
from ..trials import Rule, Trial

_CALLS_PYTHON = re.compile("PyFunc|(pure|io)_callback")
# A pattern in the name or the text of a library's error, and what it means for the learner.
_MEANINGS = {
    r"symbolic tf\.Tensor \(|has no attribute 'numpy'|TracerArrayConv|element with a sequence": (
        "your function asks NumPy to compute on the host, but there are no values during a trace. "
        "Use the functions of TensorFlow or JAX instead of `np.` and `.numpy()`."
    ),
    "TracerBoolConv|TracerIntegerConv|ConcretizationType|OperatorNotAllowedInGraph": (
        "your function needs a Python value for an `if`, a loop or a conversion, but there are "
        "no values during a trace. Use array operations, such as `where`."
    ),
    "must (be|have) static": (  # the wording depends on the version of JAX
        "a shape depends on a traced value. Keep the shape fixed, and select values with a mask."
    ),
    "started as non-Tensor": (
        "AutoGraph cannot convert this loop, because its condition is a Python value. Put the "
        "condition on the tensor in the `while` line."
    ),
    "Binding inputs": "an argument does not fit your `input_signature`. Compare their shapes.",
    "ParseError at": (
        "ONNX cannot read your text. Each node has the form `c = Add(a, b)`, and its inputs are "
        "names. Therefore a number needs its own `Constant` node, and nodes cannot be nested."
    ),
    r"bound to different|Mismatched attribute": (
        "ONNX does not mix dtypes, and a number without a decimal point is an integer. "
        "Write a float as in `Constant <value_float = 1.0> ()`."
    ),
    "is not a graph input": "a node reads a name that has no value. Check the spelling.",
    r"Graph output \(.*\) does not exist": (
        "no node gives the graph's output. Check the name of the output."
    ),
    "Duplicate definition": "in ONNX, a name gets a value only once. Give each result a new name.",
    "has input size": "a node has the wrong number of inputs for its operator.",
    "(?s)PassError.*unexpected keyword": (
        "the pattern, the condition and the replacement must use the same argument names."
    ),
}


@contextlib.contextmanager
def _errors_in_words(fn: Function) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # ONNX's parser reports in bytes, which would be shown as b'...\n'.
        error.args = tuple(a.decode() if isinstance(a, bytes) else a for a in error.args)
        detail = raised(fn, error).args[1]
        for pattern, meaning in _MEANINGS.items():
            if re.search(pattern, f"{detail}\n{error}"):
                raise Rejected(meaning, detail) from None
        raise


def explained(fn: Function, *args: Any) -> Any:
    """`fn(*args)`. A common error of tracing or of ONNX fails the check with what it means."""
    with _errors_in_words(fn):
        return fn(*args)


def traced(fn: Any, *args: Any, limit: int | None = None, hint: str = "") -> Any:
    """`fn`, if its graph for `args` does all the work, in no more than `limit` operations."""
    with _errors_in_words(fn):
        ops = graphs.ops(fn, *args)
    if callback := next(filter(_CALLS_PYTHON.search, ops), None):
        raise Rejected(
            f"the graph calls back to Python (`{callback}`), so the host does that work. "
            "Use array operations that the trace can record."
        )
    if limit is not None and len(ops) > limit:
        raise Rejected(
            (
                f"the graph has {len(ops):,} operations (allowed: {limit:,}). A Python loop is "
                f"being unrolled: each iteration adds operations to the graph. {hint}"
            ).strip()
        )
    return fn


def not_unrolled(trace: Callable[[Any], Any], larger: Callable[..., tuple[Any, ...]]) -> Rule:
    """The graph of `trace(fn)` has no more operations for the arguments `larger(*args)`."""

    def rule(trial: Trial) -> str | None:
        small, large = (
            len(graphs.ops(trace(trial.fn), *args)) for args in (trial.args, larger(*trial.args))
        )
        if large > small:
            return (
                f"{RIGHT} the graph grows from {small} to {large} operations when there is more "
                "work. A Python loop is being unrolled: each iteration adds operations to the "
                "graph."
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


def _quietly(fn: Function, *args: Any) -> Any:
    """Call an answer again, without repeating what it prints."""
    with contextlib.redirect_stdout(io.StringIO()):
        return fn(*args)


def stays_in_tensorflow(trial: Trial) -> str | None:
    """NumPy computes no step from the first argument, a tensor, to the result.

    Such a step is missing from the tape's gradient, which then disagrees with a small nudge.
    A value that is only printed changes neither.
    """
    import tensorflow as tf

    first, *others = trial.args
    x, rng, step = tf.cast(first, tf.float64), np.random.default_rng(0), 1e-6
    direction, weights = rng.normal(size=x.shape), rng.normal(size=np.shape(trial.expected))

    def score(x: Any) -> Any:
        return tf.reduce_sum(_quietly(trial.fn, x, *others) * weights)

    with tf.GradientTape() as tape:
        tape.watch(x)
        result = score(x)
    if (gradient := tape.gradient(result, x)) is None:
        return (
            f"{RIGHT} NumPy computed them on the host, so TensorFlow did not record them. Use "
            "TensorFlow's functions for every step."
        )
    nudged = (score(x + step * direction) - score(x - step * direction)) / (2 * step)
    if not np.isclose(np.sum(tf.convert_to_tensor(gradient) * direction), nudged, 1e-4, 1e-4):
        return (
            f"{RIGHT} NumPy computed a step on the host, so part of the gradient is missing. Which "
            "of your calls is not a TensorFlow function?"
        )
    return None


@dataclass(frozen=True)
class Operation:
    """One operation that TensorFlow ran. `device` is written as in "/CPU:1"."""

    type: str
    device: str
    inputs: tuple[Any, ...]

    @property
    def copies(self) -> bool:
        return any(_short(x.device) != self.device for x in self.inputs)


def _short(device: str) -> str:
    return f"/{device.rpartition('device:')[2]}"


def operations(fn: Function, *args: Any) -> list[Operation]:
    """The TensorFlow operations in `fn(*args)` that its result depends on, in order."""
    import tensorflow as tf
    from tensorflow.python.framework import op_callbacks  # the public log is text from C++

    ran = []

    def note(kind: Any, inputs: Any, _settings: Any, outputs: Any, *_: Any, **__: Any) -> None:
        ran.append((tf.compat.as_str(kind), tuple(inputs), tuple(outputs or ())))

    was_eager = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)  # a `tf.function` would count as one operation
    op_callbacks.add_op_callback(note)
    try:
        result = _quietly(fn, *args)
    finally:
        op_callbacks.remove_op_callback(note)
        tf.config.run_functions_eagerly(was_eager)

    needed, found = {id(result)}, []
    for kind, inputs, outputs in reversed(ran):
        if not needed.isdisjoint(map(id, outputs)):
            needed.update(map(id, inputs))
            found.append(Operation(kind, _short(outputs[0].device), inputs))
    return found[::-1]


def runs_on(device_of: Callable[..., str]) -> Rule:
    """Every TensorFlow operation behind the result runs on `device_of(*args)`, as in "/CPU:1"."""

    def rule(trial: Trial) -> str | None:
        device = device_of(*trial.args)
        if (held := _short(trial.result.backing_device)) != device:
            return f"{RIGHT} the result is on {held}, and it should be on {device}."
        for op in operations(trial.fn, *trial.args):
            if op.device != device:
                return f"the result is on {device}, but a `{op.type}` ran on {op.device}."
        return None

    return rule


def no_loop_over_tensor(trial: Trial) -> str | None:
    """TensorFlow runs no more operations when the first argument, a tensor, is larger."""
    import tensorflow as tf

    first, *others = trial.args
    larger = tf.tile(first, [3] * first.ndim)
    small, large = (len(operations(trial.fn, x, *others)) for x in (first, larger))
    if large > small:
        return (
            f"{RIGHT} a larger input takes {large:,} operations instead of {small:,}. Replace the "
            "Python loop with operations on the whole tensor."
        )
    return None


def onnx_model(value: Any, only: str = "") -> Any:
    """`value`, if it is an ONNX model that loads, with `only` these operators: only="Abs Add"."""
    import onnx
    import onnxruntime as ort

    returned(value, onnx.ModelProto, "a model: pass your text to `model(...)`")
    if only and (others := sorted(set(graphs.ops(value)) - set(only.split()))):
        allowed = ", ".join(only.split())
        raise Rejected(f"`{others[0]}` is not one of the allowed operators: {allowed}.")
    options = ort.SessionOptions()
    options.log_severity_level = 4
    explained(ort.InferenceSession, value.SerializeToString(), options, ["CPUExecutionProvider"])
    return value
