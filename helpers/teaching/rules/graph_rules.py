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
from ..faults import RIGHT, Function, NotChecked, Rejected, raised, returned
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
        "no values during a trace. Use array operations, such as `where`. Python's own `max` and "
        "`min` also need values."
    ),
    "must (be|have) static": (  # the wording depends on the version of JAX
        "a shape depends on a traced value. Keep the shape fixed, and select values with a mask."
    ),
    "NonConcreteBooleanIndex": (
        "an index that selects with a mask gives a shape that depends on the values, and there are "
        "no values during a trace. Keep every element, and replace the unwanted ones with "
        "`jnp.where`."
    ),
    "JAX arrays are immutable": (
        "a JAX array cannot be changed. `x.at[i].set(v)` returns a changed copy."
    ),
    "vmap was requested to map": (
        "`vmap` needs a first axis in every argument, with one entry for each item. A single "
        "random key has no such axis, so split it first."
    ),
    r"dimensions of indices and update must match|of indices\[.* must match dimensions": (
        "the positions of a scatter need one row for each value. Each row is the whole index of "
        "one element, such as `[row, column]`."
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
        detail = "".join(raised(fn, error).args[1:])
        for pattern, meaning in _MEANINGS.items():
            if re.search(pattern, f"{detail}\n{error}"):
                raise Rejected(meaning, detail) from None
        raise


def explained(fn: Function, *args: Any) -> Any:
    """Return `fn(*args)`. A common error of tracing or of ONNX fails the check with its meaning.

    Args:
        fn: The answer, or a library function that is given the answer.
        *args: Its arguments.

    Example:
        rules.explained(jax.jit(answer), x)
    """
    with _errors_in_words(fn):
        return fn(*args)


def traced(fn: Any, *args: Any, limit: int | None = None, hint: str = "") -> Any:
    """Return `fn`, if its graph does all the work and does not call back to Python.

    Args:
        fn: A `tf.function` or a jitted function.
        *args: The arguments to trace it for.
        limit: The most operations that the graph may have.
        hint: Added to the message about the limit.

    Example:
        rules.traced(jax.jit(answer), x, limit=20)(x)
    """
    with _errors_in_words(fn):
        ops = graphs.ops(fn, *args)
    callbacks = [op for op in ops if _CALLS_PYTHON.search(op)]
    if callbacks:
        raise Rejected(
            f"the graph calls back to Python (`{callbacks[0]}`), so the host does that work. "
            "Use array operations that the trace can record."
        )
    if limit is not None and len(ops) > limit:
        problem = (
            f"the graph has {len(ops):,} operations (allowed: {limit:,}). A Python loop is "
            "being unrolled: each iteration adds operations to the graph."
        )
        raise Rejected(f"{problem} {hint}" if hint else problem)
    return fn


def not_unrolled(trace: Callable[[Any], Any], larger: Callable[..., tuple[Any, ...]]) -> Rule:
    """A rule: the answer's graph does not grow when there is more work.

    Args:
        trace: `tf.function` or `jax.jit`.
        larger: Takes a trial's arguments, and returns arguments that mean more work.

    Example:
        rules.not_unrolled(tf.function, lambda x, steps: (x, 2 * steps))
    """

    def rule(trial: Trial) -> str | None:
        small = len(graphs.ops(trace(trial.fn), *trial.args))
        large = len(graphs.ops(trace(trial.fn), *larger(*trial.args)))
        if large > small:
            return (
                f"{RIGHT} the graph grows from {small} to {large} operations when there is more "
                "work. A Python loop is being unrolled: each iteration adds operations to the "
                "graph."
            )
        return None

    return rule


def traced_once(changes: dict[str, Callable[..., tuple[Any, ...]]]) -> Rule:
    """A rule: the function that the answer returns needs no new trace for other arguments.

    Args:
        changes: For each message, a function that takes a trial's arguments and returns others.
            The message is shown if those need a new trace.

    Example:
        rules.traced_once({"a shorter input needs a new trace.": lambda x: (x[1:],)})
    """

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

    Args:
        trial: A call of an answer that is differentiable, and keeps float64.

    Example:
        check(answer, expected, inputs, rules=[rules.stays_in_tensorflow])
    """
    import tensorflow as tf

    first, *others = trial.args
    x = tf.cast(first, tf.float64)
    # One nudge in a random direction, and a random sum of the results, test all elements at once.
    rng = np.random.default_rng(0)
    direction = rng.normal(size=x.shape)
    weights = rng.normal(size=np.shape(trial.expected))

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
    step = 1e-6
    nudged = (score(x + step * direction) - score(x - step * direction)) / (2 * step)
    taped = np.sum(tf.convert_to_tensor(gradient) * direction)
    if not np.isclose(taped, nudged, rtol=1e-4, atol=1e-4):
        return (
            f"{RIGHT} NumPy or Python computed a step on the host, so part of the gradient is "
            "missing. Which of your calls is not a TensorFlow function?"
        )
    return None


@dataclass(frozen=True)
class Operation:
    """One operation that TensorFlow ran. `device` is written as in "/CPU:1"."""

    type: str
    device: str
    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...]

    @property
    def copied(self) -> list[Any]:
        """The inputs that were on another device."""
        return [x for x in self.inputs if _device(x) != self.device]

    @property
    def copies(self) -> bool:
        return bool(self.copied)


def _short(device: str) -> str:
    """Both "/job:localhost/replica:0/task:0/device:CPU:1" and "/CPU:1" give "/CPU:1"."""
    return "/" + device.split("/")[-1].removeprefix("device:")


def _device(tensor: Any) -> str:
    return _short(tensor.device)


def _operation_callbacks() -> tuple[Function, Function]:
    """The functions that add and remove a callback. They are private: the public log is text."""
    try:
        from tensorflow.python.framework.op_callbacks import add_op_callback, remove_op_callback
    except ImportError:
        raise NotChecked(
            "This version of TensorFlow cannot list the operations that it runs. Update the "
            "course, or install the version in its constraints.txt."
        ) from None
    return add_op_callback, remove_op_callback


def operations(fn: Function, *args: Any) -> list[Operation]:
    """The TensorFlow operations that the result of `fn(*args)` depends on, in order.

    Raises `NotChecked` if this version of TensorFlow cannot report its operations.

    Args:
        fn: Returns a tensor, or a list, tuple or dict of tensors. A `tf.function` runs eagerly.
        *args: Its arguments.

    Example:
        [(op.type, op.device) for op in rules.operations(tf.sin, x)]
    """
    import tensorflow as tf

    add_callback, remove_callback = _operation_callbacks()
    ran = []

    def note(kind: Any, inputs: Any, _settings: Any, outputs: Any, *_: Any, **__: Any) -> None:
        ran.append((tf.compat.as_str(kind), tuple(inputs), tuple(outputs or ())))

    was_eager = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)  # a `tf.function` would count as one operation
    add_callback(note)
    try:
        result = _quietly(fn, *args)
    finally:
        remove_callback(note)
        tf.config.run_functions_eagerly(was_eager)

    needed = {id(tensor) for tensor in tf.nest.flatten(result)}
    found = []
    for kind, inputs, outputs in reversed(ran):
        if any(id(tensor) in needed for tensor in outputs):
            needed.update(id(tensor) for tensor in inputs)
            found.append(Operation(kind, _device(outputs[0]), inputs, outputs))
    return found[::-1]


def runs_on(device_of: Callable[..., str]) -> Rule:
    """A rule: every TensorFlow operation that the result depends on runs on one device.

    Args:
        device_of: Takes a trial's arguments, and returns a name such as "/CPU:1".

    Example:
        rules.runs_on(lambda x, device: device)
    """

    def rule(trial: Trial) -> str | None:
        device = _short(device_of(*trial.args))
        if (held := _short(trial.result.backing_device)) != device:
            return f"{RIGHT} the result is on {held}, and it should be on {device}."
        for op in operations(trial.fn, *trial.args):
            if op.device != device:
                return f"the result is on {device}, but a `{op.type}` ran on {op.device}."
        return None

    return rule


def no_loop_over_tensor(trial: Trial) -> str | None:
    """TensorFlow runs no more operations when the first argument, a tensor, is larger.

    Args:
        trial: A call whose other arguments also fit a larger first argument.

    Example:
        check(answer, expected, inputs, rules=[rules.no_loop_over_tensor])
    """
    import tensorflow as tf

    first, *others = trial.args
    larger = tf.tile(first, [3] * first.ndim)
    small = len(operations(trial.fn, first, *others))
    large = len(operations(trial.fn, larger, *others))
    if large > small:
        return (
            f"{RIGHT} a larger input takes {large:,} operations instead of {small:,}. Replace the "
            "Python loop with operations on the whole tensor."
        )
    return None


def onnx_model(value: Any, only: str = "") -> Any:
    """Return `value`, if it is an ONNX model that ONNX Runtime loads. Otherwise the check fails.

    Args:
        value: What the answer returned.
        only: The allowed operators, separated by spaces. By default, all are allowed.

    Example:
        rules.onnx_model(answer(), only="Abs Add")
    """
    import onnx
    import onnxruntime as ort

    returned(value, onnx.ModelProto, "a model: pass your text to `model(...)`")
    if only:
        allowed = only.split()
        for op in sorted(graphs.ops(value)):
            if op not in allowed:
                raise Rejected(f"`{op}` is not one of the allowed operators: {', '.join(allowed)}.")
    options = ort.SessionOptions()
    options.log_severity_level = 4
    explained(ort.InferenceSession, value.SerializeToString(), options, ["CPUExecutionProvider"])
    return value
