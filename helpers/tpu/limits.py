"""What `tpu.compile` cannot honour in a function or an argument: it is refused, or named."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..base.words import bytesize, count
from ..graphs import jaxprs
from .errors import CompileError


def _jit_option(jaxpr: Any, *names: str) -> list[Any]:
    """The values that any `jax.jit` in the function has for these options, one for each array."""
    calls = (eq for eq in jaxprs.equations(jaxpr) if eq.primitive.name == "jit")
    return [value for call in calls for name in names for value in call.params[name]]


def refuse_placement(jaxpr: Any) -> None:
    """The function is compiled inside a `jax.jit` of ours, whose options replace its own."""
    import jax

    # JAX turns a device or a backend into a sharding.
    shardings = _jit_option(jaxpr, "in_shardings", "out_shardings")
    layouts = _jit_option(jaxpr, "in_layouts", "out_layouts")
    if any(layouts) or any(isinstance(s, jax.sharding.Sharding) for s in shardings):
        raise CompileError(
            "tpu.compile does not support the in_shardings, out_shardings, layouts, device or "
            "backend of a jax.jit. Leave those options out, and use shard= to split the arguments."
        )


def refuse_other_meshes(jaxpr: Any, devices: int, chips: int) -> None:
    """`devices` is what JAX lowered the function for. One device means any number."""
    maps = (eq for eq in jaxprs.equations(jaxpr) if eq.primitive.name == "shard_map")
    sizes = {eq.params["mesh"].size for eq in maps} | ({devices} - {1})
    if others := sizes - {chips}:
        raise CompileError(
            f"The function uses a mesh of {count(max(others), 'device')}, but it is being compiled "
            f"for {count(chips, 'chip')}. Use a mesh of 4 devices, and name the axis of each "
            "argument that is split, as in shard=(0, None)."
        )


def argument_cautions(name: str, array: Any, dtype: Any) -> Iterator[str]:
    import jax

    if dtype != array.dtype:
        yield (
            f"{name} is {array.dtype}, and JAX made it {dtype}, because 64-bit types are turned "
            "off."
        )
    if type(array) is np.ndarray or isinstance(array, np.generic):
        return
    if isinstance(array, jax.Ref) or not isinstance(array, jax.Array | jax.ShapeDtypeStruct):
        yield f"{name} is of type {type(array).__name__}, but was compiled as a plain, dense array."
    elif sharding := getattr(array, "sharding", None):
        if sharding.num_devices > 1:
            yield f"The sharding of {name} was not used. Only shard= splits an argument."
        if sharding.memory_kind not in (None, "device"):
            yield (
                f"{name} is in {sharding.memory_kind} memory, but the report counts it in the "
                "chip's memory."
            )
        # A real array always has a layout. Unless one was chosen, its axes are in order.
        default = tuple(range(array.ndim)) if isinstance(array, jax.Array) else None
        layout = array.format.layout if hasattr(array, "format") else None  # a random key has none
        if layout and layout.major_to_minor != default:
            yield f"The layout of {name} was not used. The report shows the compiler's default."


def function_cautions(jaxpr: Any, names: Sequence[str]) -> Iterator[str]:
    if any(_jit_option(jaxpr, "donated_invars")):
        yield "Donation (donate_argnums) was not applied. With it, less memory may be enough."
    used = jaxprs.used_inputs(jaxpr)
    if unused := [name for name, is_used in zip(names, used, strict=True) if not is_used]:
        yield (
            "The function does not use these arguments, but their memory is counted: "
            f"{', '.join(unused)}."
        )

    sizes = {}

    def constant(value: Any, aval: Any) -> None:
        if aval.shape:
            sizes[id(value)] = aval.size * aval.dtype.itemsize

    jaxprs.evaluate(jaxpr, names, constant, lambda equation, _: equation.outvars)
    if sizes:
        yield (
            f"The function holds {bytesize(sum(sizes.values()))} of constant arrays, which are not "
            "counted in its memory. To count them, pass them as arguments."
        )
