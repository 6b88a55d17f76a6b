"""What a graph computes, which inputs it needs, and how often it is traced."""

from collections.abc import Iterable
from typing import Any

from . import jaxprs
from .optimised import onnx_model, xla_ops
from .reading import jax_inputs, library_of, needed, read


def ops(graph: Any, *args: Any, optimised: bool = False) -> list[str]:
    """List the operations of a graph in order, without its inputs, constants and outputs.

    A loop or a branch is one operation.

    Args:
        graph: An ONNX model or its path, a `tf.function`, or a jitted JAX function.
        *args: The arguments for which a function is traced. An ONNX model takes none.
        optimised: List what is left after XLA or ONNX Runtime has fused what it can.

    Example:
        graphs.ops(jax.jit(lambda x: jnp.sin(x) + 1), jnp.ones(3))  # ['sin', 'add']
    """
    if optimised:
        library = library_of(graph)
        if library != "onnx":
            return xla_ops(graph, args, library)
        graph = onnx_model(graph)
    nodes = read(graph, args)
    return [node.label for node in nodes if node.kind == "op"]


def unused_inputs(graph: Any, *args: Any) -> list[str]:
    """List the inputs that no output or side effect depends on. Often a constant has replaced one.

    Args:
        graph: An ONNX model or its path, a `tf.function`, or a jitted JAX function.
        *args: The arguments for which a function is traced. An ONNX model takes none.

    Example:
        graphs.unused_inputs(jax.jit(lambda x, y: 2 * x), 1.0, 2.0)  # ['y']
    """
    if library_of(graph) == "jax":  # it hands every operand to a branch, used there or not
        closed = graph.trace(*args).jaxpr
        pairs = zip(jax_inputs(closed), jaxprs.used_inputs(closed), strict=True)
        return [name for name, used in pairs if not used]
    nodes = read(graph, args)
    values = needed(nodes)
    return [node.label for node in nodes if node.kind == "input" and values.isdisjoint(node.gives)]


def count_traces(fn: Any, calls: Iterable[Any]) -> int:
    """Count the different traces that a function needs for some calls.

    Args:
        fn: A `tf.function` or a jitted JAX function. An ONNX model always needs one trace.
        calls: For each call, its one argument or a tuple of its arguments.

    Example:
        graphs.count_traces(jax.jit(jnp.sin), [jnp.ones(2), jnp.zeros(2), jnp.ones(3)])  # 2
    """
    library = library_of(fn)
    if library == "onnx":
        return 1
    traces = []
    for call in calls:
        args = call if isinstance(call, tuple) else (call,)
        if library == "tensorflow":
            traces.append(fn.get_concrete_function(*args))
        else:
            traces.append(fn.trace(*args).jaxpr)
    # Both libraries keep their traces, so calls that share a trace get the same object back.
    return len({id(trace) for trace in traces})
