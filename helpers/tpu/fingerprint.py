"""Name a traced program in a way that holds across versions of JAX and Python.

The name covers the operations, their wiring, settings, shapes and constants. It leaves out what
changes between versions and not the program: variable names, nested `jit`s, unused settings.
"""

import enum
import hashlib
import numbers
from typing import Any

import numpy as np

from ..graphs import jaxprs
from .program import Program

# Bookkeeping that JAX spells differently from one version to the next.
_IGNORED = {"sharding", "out_sharding", "weak_type", "linear", "name"}
_IGNORED |= {"num_consts", "num_carry", "ft_in", "ft_out"}


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _type(aval: Any) -> str:
    return f"{aval.dtype}{[int(n) for n in aval.shape]}" if hasattr(aval, "dtype") else ""


def _constant(value: Any, aval: Any) -> str:
    import jax

    if jax.dtypes.issubdtype(aval.dtype, jax.dtypes.prng_key):
        return _digest(_type(aval), np.asarray(jax.random.key_data(value)).tobytes())
    data = np.asarray(value).astype(aval.dtype).tobytes()
    return _digest(_type(aval), hashlib.sha256(data).digest())


def _setting(value: Any) -> Any:
    if jaxprs.is_jaxpr(value):
        return _outputs(value)
    if isinstance(value, tuple | list):
        return [_setting(item) for item in value]
    if isinstance(value, enum.Enum):
        return value.name
    return int(value) if isinstance(value, numbers.Integral) else str(value)


def _settings(equation: Any) -> list[tuple[str, Any]]:
    return [
        (name, _setting(value))
        for name, value in sorted(equation.params.items())
        if name not in _IGNORED and value is not None and value is not False
    ]


def _step(equation: Any, takes: list[str]) -> list[str]:
    step = _digest(equation.primitive.name, _settings(equation), takes)
    return [_digest(step, n, _type(var.aval)) for n, var in enumerate(equation.outvars)]


def _outputs(graph: Any) -> list[str]:
    """A digest for each output of a jaxpr, made from everything that the output depends on."""
    variables = getattr(graph, "jaxpr", graph).invars
    inputs = [_digest(n, _type(var.aval)) for n, var in enumerate(variables)]
    return jaxprs.evaluate(graph, inputs, _constant, _step)


def key(program: Program) -> str:
    inputs = [(i.shape, str(i.dtype), i.split) for i in program.inputs]
    return _digest(program.chip, inputs, _outputs(program.jaxpr))
