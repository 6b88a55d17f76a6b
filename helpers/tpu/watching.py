"""`watch`: what JAX compiles while some code runs, and how often the host waits for the device."""

import contextlib
import math
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..base.cards import Card, Displayed
from ..base.words import count

# The methods of a JAX array that cannot return until the device has computed it.
_WAITING_METHODS = (
    "__array__ __bool__ __complex__ __float__ __format__ __index__ __int__ __repr__ __str__ "
    "block_until_ready item tolist"
)


@dataclass(frozen=True)
class Compiled:
    """One program that JAX gave to the compiler. `constants` counts its arrays' elements."""

    name: str
    operations: tuple[str, ...]
    constants: int


@dataclass(repr=False)
class Activity(Displayed):
    """What `watch` saw. `programs` is filled when the `with` statement ends."""

    programs: list[Compiled] = field(default_factory=list)
    waits: int = 0

    def card(self) -> Card:
        rows = [("function", "compilations", "most operations", "most constant numbers")]
        for name in dict.fromkeys(program.name for program in self.programs):
            own = [program for program in self.programs if program.name == name]
            operations = max(len(program.operations) for program in own)
            constants = max(program.constants for program in own)
            rows.append((name, str(len(own)), f"{operations:,}", f"{constants:,}"))
        return Card(
            f"JAX compiled {count(len(self.programs), 'program')}.",
            f"The host waited for the device {count(self.waits, 'time')}.",
            rows=rows if self.programs else (),
        )


def _compiled(text: str) -> Compiled:
    """Read a program in StableHLO, the language in which JAX talks to the compiler."""
    name = re.findall(r'module @"?(?:jit_)?([^\s"]+)', text)[0]
    operations = re.findall(r'= "?(?:stablehlo|chlo)\.(?!constant)(\w+)', text)
    shapes = re.findall(r'stablehlo\.constant dense<["\[][^>]*> : tensor<((?:\d+x)+)', text)
    # Newer versions of JAX pass a large constant to the program as a marked argument.
    shapes += re.findall(r"tensor<((?:\d+x)+)[^>]*> \{jax\.const = true", text)
    constants = sum(math.prod(map(int, re.findall(r"\d+", shape))) for shape in shapes)
    return Compiled(name, tuple(operations), constants)


@contextlib.contextmanager
def _counting_waits(activity: Activity) -> Iterator[None]:
    from unittest import mock  # slow to import

    import jax

    array_type = type(jax.device_put(np.float32(0)))
    earlier: dict[int, Any] = {}  # the arrays that existed at the last wait

    def counted(read: Callable[..., Any]) -> Callable[..., Any]:
        def reading(*args: Any, **options: Any) -> Any:
            values = args[0] if args and isinstance(args[0], list | tuple) else args[:1]
            if any(type(x) is array_type and id(x) not in earlier for x in values):
                activity.waits += 1
                earlier.clear()
                earlier.update((id(x), x) for x in [*jax.live_arrays(), *values])
            return read(*args, **options)

        return reading

    readers: list[tuple[Any, str]] = [(array_type, name) for name in _WAITING_METHODS.split()]
    # On a CPU, NumPy reads an array's memory without calling any of its methods.
    readers += [(np, "array"), (np, "asarray"), (jax, "block_until_ready")]
    with contextlib.ExitStack() as patches:
        for owner, name in readers:
            patches.enter_context(mock.patch.object(owner, name, counted(getattr(owner, name))))
        yield


@contextlib.contextmanager
def watch() -> Iterator[Activity]:
    """List what JAX compiles inside a `with` statement, and count the host's waits for the device.

    It works on any device. It first empties JAX's caches, so you see what a first run compiles.
    The host waits when it needs an array's values, as in `float(x)`, `if x:` or `np.asarray(x)`.
    Reading several arrays that all existed at the previous wait is not a new wait.

    Example:
        with tpu.watch() as seen:
            for n in (3, 4):
                print(jax.jit(jnp.sum)(np.ones(n)))
        len(seen.programs), seen.waits  # (2, 2)
    """
    import jax

    activity, previous = Activity(), jax.config.values["jax_dump_ir_to"]
    jax.clear_caches()
    with tempfile.TemporaryDirectory() as folder:
        jax.config.update("jax_dump_ir_to", folder)
        try:
            with _counting_waits(activity):
                yield activity
        finally:
            jax.config.update("jax_dump_ir_to", previous)
        files = sorted(Path(folder).glob("*_compile.mlir"))
        activity.programs = [_compiled(file.read_text("utf-8")) for file in files]
