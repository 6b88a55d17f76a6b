"""What a graph computes, which inputs it needs, and how often it is traced."""

from collections.abc import Iterable
from typing import Any

from . import jaxprs
from .optimised import onnx_model, xla_ops
from .reading import jax_inputs, library_of, needed, read


def ops(graph: Any, *args: Any, optimised: bool = False) -> list[str]:
    """The operations that compute something, in order: no inputs, constants or outputs.

    A function is traced for `args`; an ONNX model takes none. A loop or a branch is one operation.
    With `optimised`, they are the operations that XLA or ONNX Runtime leaves after fusing.
    """
    if optimised and (library := library_of(graph)) != "onnx":
        return xla_ops(graph, args, library)
    nodes = read(onnx_model(graph) if optimised else graph, args)
    return [node.label for node in nodes if node.kind == "op"]


def unused_inputs(graph: Any, *args: Any) -> list[str]:
    """The inputs that no output or side effect depends on. Often a constant has replaced one."""
    if library_of(graph) == "jax":  # it hands every operand to a branch, used there or not
        closed = graph.trace(*args).jaxpr
        pairs = zip(jax_inputs(closed), jaxprs.used_inputs(closed), strict=True)
        return [name for name, used in pairs if not used]
    nodes = read(graph, args)
    values = needed(nodes)
    return [node.label for node in nodes if node.kind == "input" and values.isdisjoint(node.gives)]


def count_traces(fn: Any, calls: Iterable[Any]) -> int:
    """How many different traces `fn` needs for `calls`: each an argument, or a tuple of them."""
    library = library_of(fn)
    if library == "onnx":
        return 1  # a model is its one graph, whatever it is fed
    # Both libraries keep their traces, so calls that share a trace get the same object back.
    trace = fn.get_concrete_function if library == "tensorflow" else lambda *a: fn.trace(*a).jaxpr
    traces = [trace(*(call if isinstance(call, tuple) else (call,))) for call in calls]
    return len({id(found) for found in traces})
