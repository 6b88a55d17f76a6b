"""Trace a function in the caller's process, and lower it to what the compiler is sent."""

import dataclasses
import inspect
import numbers
import operator
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..base.words import count
from . import limits, reading
from .errors import CompileError

CHIPS = ("v5e", "v6e")
SHARDS = 4


@dataclass(frozen=True)
class Input:
    """One array that the function takes. `split` is the axis that is dealt out to the chips."""

    name: str
    shape: tuple[int, ...]
    dtype: Any
    weak_type: bool
    split: int | None
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class Program:
    """`request` is the pickled question for the compiler's process."""

    name: str
    chip: str
    chips: int
    inputs: tuple[Input, ...]
    jaxpr: Any
    request: bytes
    cautions: tuple[str, ...]


def _names(fn: Callable[..., Any], n: int) -> list[str]:
    try:
        parameters = list(inspect.signature(fn).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [named[i] if i < len(named) else f"argument {i + 1}" for i in range(n)]


def _axes(shard: Any, n: int) -> Sequence[Any]:
    if shard is None:
        return [None] * n
    listed = isinstance(shard, tuple | list) and len(shard) == n
    if listed and all(axis is None or isinstance(axis, numbers.Integral) for axis in shard):
        return shard
    raise ValueError(
        f"shard needs one axis or None for each argument. Got {shard!r} for "
        f"{count(n, 'argument')}. For example, shard=(0, None) splits the rows of the first "
        "argument, and gives each chip a copy of the second."
    )


def _split(name: str, shape: tuple[int, ...], axis: int | None) -> int | None:
    if axis is None:
        return None
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"{name} has shape {shape}, so it has no axis {axis} to split.")
    if shape[axis] % SHARDS:
        raise ValueError(
            f"Axis {axis} of {name} has length {shape[axis]:,}, which {SHARDS} chips cannot share "
            f"evenly. Pad it to a multiple of {SHARDS}."
        )
    return int(axis) % len(shape)


def _input(name: str, array: Any, axis: int | None) -> Input:
    import jax

    try:
        shape = tuple(map(operator.index, array.shape))
        dtype = jax.dtypes.canonicalize_dtype(array.dtype, allow_extended_dtype=True)
    except (AttributeError, TypeError, ValueError):
        raise TypeError(
            f"{name} is of type {type(array).__name__}, and has no fixed shape and dtype that JAX "
            "can read. Pass an array, or a placeholder such as jax.ShapeDtypeStruct((128, 128), "
            '"float32"). For any other argument, such as a static one, write its value in a '
            "lambda: tpu.compile(lambda x: f(x, 3), x)."
        ) from None
    cautions = tuple(limits.argument_cautions(name, array, dtype))
    weak_type = getattr(array, "weak_type", False)
    return Input(name, shape, dtype, weak_type, _split(name, shape, axis), cautions)


def _inputs(fn: Callable[..., Any], args: tuple[Any, ...], shard: Any) -> tuple[Input, ...]:
    import jax

    return tuple(
        _input(name + jax.tree_util.keystr(path), leaf, axis)
        for name, arg, axis in zip(
            _names(fn, len(args)), args, _axes(shard, len(args)), strict=True
        )
        for path, leaf in jax.tree.leaves_with_path(arg)
    )


def _jaxpr(jitted: Any, specs: list[Any], fn: Any, args: tuple[Any, ...]) -> Any:
    import jax

    try:
        return jitted.trace(*specs).jaxpr
    except (TypeError, ValueError) as error:
        # NumPy wraps JAX's error in its own when a tracer is stored in an array.
        stored = type(error) is ValueError and isinstance(error.__cause__, jax.errors.JAXTypeError)
        if stored or isinstance(error, jax.errors.TracerArrayConversionError):
            raise CompileError(
                "The function passes its argument to NumPy or TensorFlow. Those libraries need "
                "values, but JAX has no values while it traces. Use jax.numpy instead, for example "
                "jnp.sin instead of np.sin."
            ) from None
        if isinstance(error, ValueError) and isinstance(fn, jax.stages.Wrapped):
            fn.trace(*args)  # if it fails by itself too, then that is the error to show
            raise CompileError(
                "tpu.compile does not support the static arguments or compiler_options of a "
                "jax.jit. Write the value of a static argument in a lambda, as in "
                "tpu.compile(lambda x: f(x, 3), x), and leave compiler_options out. JAX said: "
                f"{reading.complaint(str(error))}"
            ) from None
        raise


def _export(jitted: Any, specs: list[Any]) -> Any:
    from jax import export

    try:
        exported = export.export(jitted, platforms=["tpu"])(*specs)
    except (NotImplementedError, ValueError) as error:
        raise CompileError(
            "JAX cannot translate this function for the TPU compiler. Often the function uses an "
            "operation that has no TPU version, calls back into Python as jax.debug.print does, or "
            f"uses a jax.Ref that is defined outside it. JAX said: {reading.complaint(str(error))}"
        ) from None
    # Exported.serialize needs flatbuffers, which Colab's TPU runtime lacks. Both processes run the
    # same JAX, so a pickle will do, once the closure that makes gradients is left out.
    closures = [f.name for f in dataclasses.fields(exported) if callable(getattr(exported, f.name))]
    return dataclasses.replace(exported, **dict.fromkeys(closures))


def trace(fn: Callable[..., Any], args: tuple[Any, ...], chip: str, shard: Any) -> Program:
    """The values in `args` are never read."""
    if chip not in CHIPS:
        raise ValueError(
            f"tpu.compile does not know the chip {chip!r}. Choose {' or '.join(map(repr, CHIPS))}."
        )
    if not callable(fn):
        raise TypeError("Give the function, then its arguments: tpu.compile(f, x), not f(x).")
    import jax

    inputs, structure = _inputs(fn, args, shard), jax.tree.structure(args)

    def flat(*arrays: Any) -> list[Any]:  # the compiler's process knows none of the user's classes
        return jax.tree.leaves(fn(*jax.tree.unflatten(structure, arrays)))

    jitted = jax.jit(flat, keep_unused=True)
    specs = [jax.ShapeDtypeStruct(i.shape, i.dtype, weak_type=i.weak_type) for i in inputs]
    jaxpr = _jaxpr(jitted, specs, fn, args)
    if not jaxpr.out_avals:
        raise CompileError("The function returns no array, so there is nothing to compile.")
    chips = SHARDS if any(i.split is not None for i in inputs) else 1
    limits.refuse_placement(jaxpr)
    exported = _export(jitted, specs)
    limits.refuse_other_meshes(jaxpr, exported.nr_devices, chips)
    request = pickle.dumps((exported, chip, chips, [i.split for i in inputs]))
    name = getattr(fn, "__name__", "<lambda>").replace("<lambda>", "The function")
    cautions = [caution for i in inputs for caution in i.cautions]
    cautions += limits.function_cautions(jaxpr, [i.name for i in inputs])
    return Program(name, chip, chips, inputs, jaxpr, request, tuple(cautions))
