"""Walk the graphs that JAX traces, which it calls jaxprs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call")


def is_jaxpr(value: Any) -> bool:
    return hasattr(value, "eqns")


def evaluate(
    closed: Any,
    inputs: Sequence[Any],
    constant: Callable[[Any, Any], Any],
    step: Callable[[Any, list[Any]], Sequence[Any]],
) -> list[Any]:
    """The outputs of a jaxpr for `inputs`, with nested calls written out.

    The caller says what a value is: `constant(array, aval)` makes one, and `step(equation,
    operands)` makes one for each result of an operation.
    """
    jaxpr = getattr(closed, "jaxpr", closed)
    known = dict(zip(jaxpr.invars, inputs, strict=True))
    for var, value in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=False):
        known[var] = constant(value, var.aval)

    def read(var: Any) -> Any:
        return constant(var.val, var.aval) if hasattr(var, "val") else known[var]

    for equation in jaxpr.eqns:
        takes = [read(var) for var in equation.invars]
        if equation.primitive.name in _CALLS:
            inner = equation.params.get("jaxpr") or equation.params["call_jaxpr"]
            gives: Sequence[Any] = evaluate(inner, takes, constant, step)
        else:
            gives = step(equation, takes)
        known.update(zip(equation.outvars, gives, strict=True))
    return [read(var) for var in jaxpr.outvars]


def equations(jaxpr: Any) -> Iterator[Any]:
    """Every operation, with those inside calls, loops and branches."""
    for equation in jaxpr.eqns:
        yield equation
        for value in equation.params.values():
            for inner in filter(is_jaxpr, value if isinstance(value, tuple) else [value]):
                yield from equations(inner)


def used_inputs(closed: Any) -> list[bool]:
    """For each input, whether an output or a side effect depends on it."""
    from jax.interpreters.partial_eval import dce_jaxpr

    return dce_jaxpr(closed.jaxpr, [True] * len(closed.out_avals))[1]
