"""The compiler's process: a pickled question in, one line of JSON out. process.py starts it."""

import functools
import json
import os
import pickle
import sys
import threading
import time
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import numpy as np

from ..graphs.optimised import steps
from . import reading


@functools.cache
def _mesh(chip: str, chips: int) -> Any:
    """Devices that describe a chip to the compiler. Nothing can run on them."""
    from jax.experimental import topologies
    from jax.sharding import Mesh

    devices = topologies.get_topology_desc(f"{chip}:2x2", platform="tpu").devices
    return Mesh(np.array(devices[:chips]), ("chips",))


def _compile(fn: Any, arrays: Sequence[Any], mesh: Any, splits: Sequence[int | None]) -> Any:
    import jax
    from jax.sharding import NamedSharding, PartitionSpec

    def placed(axis: int | None) -> Any:
        names = [] if axis is None else [None] * axis + ["chips"]
        return NamedSharding(mesh, PartitionSpec(*names))

    specs = [
        jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=placed(axis))
        for array, axis in zip(arrays, splits, strict=True)
    ]
    # With no inputs, only the outputs can say which chip is meant.
    outputs = {} if specs else {"out_shardings": placed(None)}
    return jax.jit(fn, keep_unused=True, **outputs).lower(*specs).compile()


@functools.cache
def _capacity(chip: str) -> int | None:
    """The compiler names a chip's memory only when it refuses a program, so send it one."""
    import jax

    too_large = jax.ShapeDtypeStruct((70_000, 70_000), "float32")
    try:
        _compile(jax.numpy.negative, [too_large], _mesh(chip, 1), [None])
    except jax.errors.JaxRuntimeError as error:
        if amounts := reading.shortage(str(error)):
            return amounts[1]
    return None


def _figures(compiled: Any) -> dict[str, Any]:
    memory, text = compiled.memory_analysis(), compiled.as_text()
    flops = (compiled.cost_analysis() or {}).get("flops", 0)
    kernels = reading.kernels(text)
    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    return {
        "fits": True,
        "argument_bytes": memory.argument_size_in_bytes,
        # XLA's own peak also counts copies in on-chip memory, which take no room in HBM.
        "peak_bytes": held + memory.temp_size_in_bytes,
        "flops": int(flops) if flops >= 0 and all(kernels) else None,  # negative means unknown
        "cycles": None if kernels else reading.cycles(text),
        "layouts": reading.layouts(text),
        "steps": steps(text),
        "collectives": reading.collectives(text),
        "branches": reading.branches(text),
        "kernels": len(kernels),
        "text": reading.without_source_tables(text),
    }


def _answer(exported: Any, chip: str, chips: int, splits: list[int | None]) -> dict[str, Any]:
    mesh = _mesh(chip, chips)
    try:
        figures = _figures(_compile(exported.call, exported.in_avals, mesh, splits))
    except Exception as error:
        amounts = reading.shortage(str(error))
        if amounts is None:
            return {"error": reading.complaint(str(error))}
        figures = {"fits": False, "peak_bytes": amounts[0], "text": str(error)}
    room = _capacity(chip)
    if figures["fits"] and room and figures["peak_bytes"] > room:
        # libtpu 0.0.23, which Kaggle gets, accepts some programs that its own plan cannot hold.
        figures = {"fits": False, "peak_bytes": figures["peak_bytes"], "text": figures["text"]}
    return figures | {"chip_bytes": room}


def _exit_with(parent: int) -> None:
    """A closed pipe is not enough: it goes unnoticed during a long compilation."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def main() -> None:
    threading.Thread(target=_exit_with, args=(int(sys.argv[1]),), daemon=True).start()
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever native code prints must not land among the replies
    compiler = f"libtpu {metadata.version('libtpu')}"
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        answer = _answer(*pickle.loads(pickle.load(sys.stdin.buffer)))
        print(json.dumps(answer | {"compiler": compiler}), file=replies, flush=True)


if __name__ == "__main__":
    main()
