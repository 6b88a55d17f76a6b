"""Find out how a JAX function would do on a TPU, with no TPU. See docs/tpu.md."""

from collections.abc import Callable, Sequence
from typing import Any

from . import process, program, recordings
from .errors import CompileError, NoCompiler
from .layouts import Layout
from .process import available
from .report import Report, from_answer
from .watching import watch

__all__ = ["CompileError", "Layout", "NoCompiler", "Report", "available", "compile", "watch"]


def compile(
    fn: Callable[..., Any],
    *args: Any,
    chip: str = "v5e",
    shard: Sequence[int | None] | None = None,
) -> Report:
    """Compile a function for a TPU without running it, and report the compiler's plan.

    Args:
        fn: A function that `jax.jit` can trace. It may already be jitted.
        *args: Its arguments: arrays or `jax.ShapeDtypeStruct`s, or tuples, lists and dicts of
            them. Only their shapes and dtypes are read.
        chip: "v5e" or "v6e".
        shard: Compiles for four chips. For each argument, it has the axis to split, or None to
            give every chip a whole copy.

    Raises:
        CompileError: A TPU cannot run the function. If it only needs too much memory, you get a
            report whose `fits` is false.
        NoCompiler: libtpu is not installed, and the course has no recording of its answer.

    Example:
        points = jax.ShapeDtypeStruct((1000, 3), "float32")
        report = tpu.compile(lambda x: 2 * x, points)
        report.logical_bytes, report.argument_bytes  # (12000, 16384): without and with padding
    """
    traced = program.trace(fn, args, chip, shard)
    if available():
        return from_answer(traced, process.ask(traced), "live")
    return from_answer(traced, recordings.look_up(traced), "recorded")
