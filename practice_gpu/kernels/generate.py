"""The C that ElementwiseKernel and ReductionKernel both put around the learner's expressions."""

import math
from collections.abc import Sequence

from .launch import Dimensions
from .parameters import Bound
from .source import labelled

THREAD = "(ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x"


def opening(name: str, bounds: Sequence[Bound], preamble: str, last_parameters: str) -> str:
    """Everything up to and including the kernel's opening brace."""
    placeholders = {b.parameter.type: b.c_type for b in bounds if len(b.parameter.type) == 1}
    typedefs = "".join(f"typedef {c_type} {letter};\n" for letter, c_type in placeholders.items())
    parameters = ", ".join([*map(_declaration, bounds), last_parameters])
    return (
        typedefs
        + labelled("preamble", preamble)
        + labelled("generated", f'extern "C" __global__ void {name}({parameters}) {{')
    )


def elements(bounds: Sequence[Bound], index: str) -> str:
    """Give each array's own name to its element at `index`, unless it is raw."""
    return " ".join(
        f"{_element_type(bound)}& {bound.parameter.name} = _raw_{bound.parameter.name}[{index}];"
        for bound in bounds
        if bound.is_array and not bound.parameter.raw
    )


def one_thread_each(count: int, block_size: int = 128) -> tuple[Dimensions, Dimensions]:
    return (math.ceil(count / block_size), 1, 1), (min(count, block_size), 1, 1)


def _declaration(bound: Bound) -> str:
    name = bound.parameter.name
    if not bound.is_array:
        return f"const {bound.c_type} {name}"
    return (
        f"_practice::Array<{_element_type(bound)}> {'' if bound.parameter.raw else '_raw_'}{name}"
    )


def _element_type(bound: Bound) -> str:
    return bound.c_type if bound.parameter.output else f"const {bound.c_type}"
