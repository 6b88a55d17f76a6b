"""Turn each library's graph into one plain list of nodes."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import jaxprs, onnx_files


@dataclass(frozen=True)
class Node:
    """Nodes are joined by the values that they name.

    `kind` is "input", "constant", "variable", "op" or "output". An operation with an `effect`
    runs even if no output needs it.
    """

    kind: str
    label: str
    takes: tuple[Any, ...] = ()
    gives: tuple[Any, ...] = ()
    effect: bool = False


def library_of(graph: Any) -> str:
    onnx = sys.modules.get("onnx")
    if onnx_files.is_path(graph) or (onnx and isinstance(graph, onnx.ModelProto)):
        return "onnx"
    if hasattr(graph, "get_concrete_function"):
        return "tensorflow"
    if hasattr(graph, "trace") and hasattr(graph, "lower"):
        return "jax"
    raise TypeError(
        f"A value of type {type(graph).__name__} has no graph. Pass an ONNX model or its path, "
        "or a traced function and its arguments: graphs.ops(jax.jit(f), x) or "
        "graphs.ops(tf.function(f), x)."
    )


def needed(nodes: list[Node]) -> set[Any]:
    """The values that some output or side effect depends on."""
    sources = {value: node.takes for node in nodes for value in node.gives}
    waiting = [v for node in nodes if node.kind == "output" or node.effect for v in node.takes]
    values = set()
    while waiting:
        value = waiting.pop()
        values.add(value)
        waiting += sources.pop(value, ())
    return values


def _constant(key: Any, shape: Sequence[int], fetch: Callable[[], Any] | None = None) -> Node:
    """A single number is shown. Nothing larger is fetched, since weights can be huge."""
    label = f"constant\n{' x '.join(map(str, shape))}".strip()
    if fetch and math.prod(shape) == 1:
        array = np.asarray(fetch())
        if array.dtype.kind in "biuf":  # a boolean, an integer or a float
            label = f"{array.item():.4g}"
    return Node("constant", label, (), (key,))


def _onnx_constant(name: str, value: Any) -> Node:
    import onnx

    if isinstance(value, onnx.SparseTensorProto):
        return _constant(name, value.dims)
    if not isinstance(value, onnx.TensorProto):
        return _constant(name, np.shape(value), lambda: value)
    readable = math.prod(value.dims) == 1 and onnx_files.has_values(value)
    fetch = partial(onnx.numpy_helper.to_array, value) if readable else None
    return _constant(name, value.dims, fetch)


def _outer_values(node: Any) -> Iterator[str]:
    """What the bodies of an If, a Loop or a Scan read by name from the graphs around them."""
    for attribute in node.attribute:
        for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            nodes = list(_onnx_nodes(body))
            yield from sorted(needed(nodes).difference(*(inner.gives for inner in nodes)))


def _onnx_nodes(graph: Any, *, defaults: bool = False) -> Iterator[Node]:
    """With `defaults`, a stored tensor that is listed as an input is that input's default."""
    from onnx import helper

    stored = {tensor.name: tensor for tensor in graph.initializer}
    stored |= {tensor.values.name: tensor for tensor in graph.sparse_initializer}
    for value in graph.input:
        if defaults or value.name not in stored:
            stored.pop(value.name, None)
            yield Node("input", value.name, (), (value.name,))
    for name, tensor in stored.items():
        yield _onnx_constant(name, tensor)
    for node in graph.node:
        if node.op_type == "Constant":
            yield _onnx_constant(node.output[0], helper.get_attribute_value(node.attribute[0]))
        else:  # an empty name stands for an optional input that was left out
            takes = (*filter(None, node.input), *_outer_values(node))
            yield Node("op", node.op_type, takes, tuple(node.output))
    yield from (Node("output", value.name, (value.name,)) for value in graph.output)


def _tensorflow_sources(concrete: Any) -> Iterator[Node]:
    """The arguments and whatever the function captured. The graph has placeholders for both."""
    import tensorflow as tf

    placeholders = (tensor.op.name for tensor in concrete.inputs)
    seen = set()
    for spec in tf.nest.flatten(concrete.structured_input_signature):
        alias = getattr(spec, "alias_id", None)  # a variable that is passed twice is one input
        if isinstance(spec, tf.TypeSpec) and (alias is None or alias not in seen):
            seen.add(alias)
            # A sparse or ragged tensor is several placeholders.
            parts = [next(placeholders) for _ in tf.nest.flatten(spec, expand_composites=True)]
            if parts:
                yield Node("input", parts[0], (), tuple(parts))
    names = {id(v.handle): v.name.removesuffix(":0") for v in concrete.variables}
    for outside, inside in concrete.graph.captures:
        if inside.dtype == tf.resource:
            yield Node("variable", names.get(id(outside), "resource"), (), (inside.op.name,))
        elif inside.op.type == "Placeholder":
            yield _constant(inside.op.name, inside.shape, partial(np.asarray, outside))


def _tensorflow_nodes(concrete: Any) -> list[Node]:
    import tensorflow as tf

    definition = concrete.graph.as_graph_def()
    functions = {f.signature.name: f for f in definition.library.function}
    nodes = list(_tensorflow_sources(concrete))

    def add(ops: Any, known: dict[str, list[Any]], results: list[str], effects: set[str]) -> Any:
        """Add one function's nodes, with nested calls written out. Returns its results' keys."""

        def key(reference: str) -> Any:  # "op", "op:1" or "op:field:1"
            name, *place = reference.split(":")
            keys = known[name]
            return keys[int(place[-1])] if len(keys) > 1 and place else keys[0]

        returned = {reference.split(":")[0] for reference in results}
        # "^op" makes an operation wait for another that gives it no value.
        effects |= {name[1:] for op in ops for name in op.input if name.startswith("^")}
        for op in ops:
            takes = [key(name) for name in op.input if not name.startswith("^")]
            known[op.name] = [op.name if op.op == "Placeholder" else object()]
            if op.op in ("PartitionedCall", "StatefulPartitionedCall"):
                f = functions[op.attr["f"].func.name]
                given = {a.name: [k] for a, k in zip(f.signature.input_arg, takes, strict=True)}
                returns = [f.ret[arg.name] for arg in f.signature.output_arg]
                known[op.name] = add(f.node_def, given, returns, set(f.control_ret.values()))
            elif op.op == "Identity" and op.name in returned:
                known[op.name] = takes
            elif op.op == "Const":
                tensor = op.attr["value"].tensor
                shape = [axis.size for axis in tensor.tensor_shape.dim]
                nodes.append(_constant(known[op.name][0], shape, partial(tf.make_ndarray, tensor)))
            elif op.op not in ("Placeholder", "NoOp"):
                gives = tuple(known[op.name])
                nodes.append(Node("op", op.op, tuple(takes), gives, op.name in effects))
        return [key(reference) for reference in results]

    results = [tensor.name for tensor in concrete.outputs]
    keys = add(definition.node, {}, results, {op.name for op in concrete.graph.control_outputs})
    return nodes + [Node("output", "result", (key,)) for key in keys]


def jax_inputs(closed: Any) -> list[str]:
    names, count = closed.jaxpr.debug_info.arg_names or (), len(closed.jaxpr.invars)
    return list(names) if len(names) == count else [f"input {n}" for n in range(count)]


def _jax_nodes(closed: Any) -> list[Node]:
    import jax

    nodes = [Node("input", name, (), (n,)) for n, name in enumerate(jax_inputs(closed))]

    def constant(value: Any, aval: Any) -> object:
        key = object()
        if isinstance(value, jax.Ref):
            nodes.append(Node("variable", "ref", (), (key,)))
        else:
            is_key = jax.dtypes.issubdtype(aval.dtype, jax.dtypes.prng_key)
            nodes.append(_constant(key, aval.shape, None if is_key else lambda: value))
        return key

    def step(equation: Any, takes: list[Any]) -> tuple[object, ...]:
        gives = tuple(object() for _ in equation.outvars)
        nodes.append(Node("op", equation.primitive.name, tuple(takes), gives))
        return gives

    outputs = jaxprs.evaluate(closed, range(len(nodes)), constant, step)
    return nodes + [Node("output", "result", (key,)) for key in outputs]


def read(graph: Any, args: tuple[Any, ...]) -> list[Node]:
    """The nodes of a graph, each after the nodes that it takes values from."""
    library = library_of(graph)
    if library == "jax":
        return _jax_nodes(graph.trace(*args).jaxpr)
    if library == "tensorflow":
        return _tensorflow_nodes(graph.get_concrete_function(*args))
    model = onnx_files.load(graph)
    # Before version 4 of the format, every stored tensor had to be listed as an input.
    return list(_onnx_nodes(model.graph, defaults=model.ir_version >= 4))
