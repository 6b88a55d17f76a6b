"""Ask the real TPU compiler about a JAX function, with no TPU. See docs/tpu.md."""

from collections.abc import Callable, Sequence
from typing import Any

from . import process, program, recordings
from .errors import CompileError, NoCompiler
from .layouts import Layout
from .process import available
from .report import Report, from_answer

__all__ = ["CompileError", "Layout", "NoCompiler", "Report", "available", "compile"]


def compile(
    fn: Callable[..., Any],
    *args: Any,
    chip: str = "v5e",
    shard: Sequence[int | None] | None = None,
) -> Report:
    """Compile `fn` for a TPU without running it. `args` are arrays or `jax.ShapeDtypeStruct`s.

    `shard` compiles for four chips. For each argument, it names the axis to split, or has None
    to give every chip a copy.
    """
    traced = program.trace(fn, args, chip, shard)
    live = available()
    answer = process.ask(traced) if live else recordings.look_up(traced)
    return from_answer(traced, answer, "live" if live else "recorded")
