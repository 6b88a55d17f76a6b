"""Run a compiled kernel in a child process, on a copy of its arrays."""

import filecmp
import itertools
import json
import math
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import NotInPractice
from . import layout, process
from .build import CompiledKernel
from .compiler import workspace
from .errors import KernelError
from .layout import ArrayArgument, GlobalRegion, Region, SharedRegion
from .reports import Reporter

RUN_SECONDS = 20
# The race checker keeps 36 bytes for each element that can be written: at most 360 MB.
MAX_WRITABLE_ELEMENTS = 10_000_000
MAX_BYTES = 256_000_000
MAX_THREADS = 2**28

_PAGE = 65536  # the largest in use, since the runner maps each region from the file
_REPORTED = 3  # the runner's exit status when it found a problem
# The bytes of an undefined shuffle's value. In every type, one of them gives a very small number
# and one a very large number, so that neither `min` nor `max` hides them all.
_UNDEFINED_BYTES = (0xFE, 0x7E, 0x00)

Argument = ArrayArgument | np.generic
Dimensions = tuple[int, int, int]


@dataclass(frozen=True)
class Finished:
    regions: list[Region]  # in the runner's order
    counts: str  # what native/counters.h printed, if the kernel was built to count


def launch(
    program: CompiledKernel,
    grid: Dimensions,
    block: Dimensions,
    arguments: Sequence[Argument],
    dynamic_shared: int = 0,
    constants: Sequence[bytes] = (),
    *,
    keep: bool = True,
) -> Finished:
    """Run the kernel. The arrays change only if `keep` is set and there is nothing to report."""
    arrays = [argument for argument in arguments if isinstance(argument, ArrayArgument)]
    regions = layout.global_regions(arrays)
    shared = layout.shared_regions(program, dynamic_shared)
    _check_size(math.prod(grid) * math.prod(block), regions)
    plan = [
        *grid,
        *block,
        *_plan_regions(regions, shared),
        *_plan_arrays(arrays, regions),
        *_plan_arguments(arguments, arrays),
        *_plan_constants(constants),
        len(program.loops),
        *itertools.chain(*program.loops),
    ]
    reporter = Reporter(program, grid, block, arrays, [*regions, *shared], RUN_SECONDS)
    with workspace() as folder:
        memory = folder / "memory"
        result = _run(program, regions, memory, plan, _UNDEFINED_BYTES[0])
        if keep:
            print(result.stdout, end="")
        if result.returncode == _REPORTED:
            raise reporter.error(json.loads(result.stderr))
        if result.returncode:
            reason = result.stderr.strip() or f"signal {-result.returncode}"
            raise KernelError(
                f"{program.source.name} was stopped ({reason}). This machine may have too little "
                "free memory."
            )
        shuffled_undefined_value = result.stderr and not program.source.counting
        if shuffled_undefined_value and _depends_on_it(program, regions, memory, plan):
            raise reporter.error(json.loads(result.stderr))
        if keep:
            _copy_out(regions, memory)
    return Finished([*regions, *shared], result.stderr)


def _check_size(threads: int, regions: list[GlobalRegion]) -> None:
    elements = sum(
        region.size // min(array.data.itemsize for array in region.arrays)
        for region in regions
        if region.writable
    )
    for amount, limit, what in [
        (threads, MAX_THREADS, "threads"),
        (elements, MAX_WRITABLE_ELEMENTS, "elements in arrays that are not const"),
        (sum(region.size for region in regions), MAX_BYTES, "bytes of arrays"),
    ]:
        if amount > limit:
            raise NotInPractice(
                f"This launch has {amount:,} {what}, and the practice device checks at most "
                f"{limit:,}. Try the kernel on a smaller problem."
            )


def _depends_on_it(
    program: CompiledKernel, regions: list[GlobalRegion], memory: Path, plan: list[int]
) -> bool:
    """Whether another value for undefined shuffles gives other arrays than those in `memory`."""
    for byte in _UNDEFINED_BYTES[1:]:
        other = memory.with_name(f"memory_{byte}")
        failed = _run(program, regions, other, plan, byte).returncode
        if failed or not filecmp.cmp(memory, other, shallow=False):
            return True
    return False


def _run(
    program: CompiledKernel, regions: list[GlobalRegion], memory: Path, plan: list[int], byte: int
) -> subprocess.CompletedProcess[str]:
    _copy_in(regions, memory)
    command = [str(program.install(memory.parent)), str(memory), str(RUN_SECONDS), str(byte)]
    try:
        # The runner stops itself and says where it was. This limit is for when it cannot.
        return process.run(command, seconds=RUN_SECONDS + 3, stdin=" ".join(map(str, plan)))
    except subprocess.TimeoutExpired:
        raise KernelError(f"{program.source.name} was stopped after {RUN_SECONDS} s.") from None


def _in_file(regions: list[GlobalRegion]) -> Iterator[tuple[int, GlobalRegion]]:
    position = 0
    for region in regions:
        yield position + region.skew, region
        position += math.ceil((region.skew + region.size) / _PAGE) * _PAGE


def _copy_in(regions: list[GlobalRegion], memory: Path) -> None:
    with memory.open("wb") as file:
        for position, region in _in_file(regions):
            file.seek(position)
            file.write(region.memory)


def _copy_out(regions: list[GlobalRegion], memory: Path) -> None:
    with memory.open("rb") as file:
        for position, region in _in_file(regions):
            if region.writable:
                file.seek(position)
                file.readinto(region.memory)


# native/plan.h reads these numbers in the same order.


def _plan_regions(regions: list[GlobalRegion], shared: list[SharedRegion]) -> Iterator[int]:
    yield len(regions) + len(shared)
    for position, region in _in_file(regions):
        yield from (position, region.size, 0, int(region.writable), int(region.unwritten))
    for variable in shared:
        yield from (variable.position, variable.size, 1, int(not variable.is_guard), 1)


def _plan_arrays(arrays: list[ArrayArgument], regions: list[GlobalRegion]) -> Iterator[int]:
    yield len(arrays)
    for array in arrays:
        number = next(n for n, region in enumerate(regions) if array in region.arrays)
        yield from (number, array.address - regions[number].start, array.data.size, array.data.ndim)
        for axis in zip(array.data.shape, array.data.strides, strict=True):
            yield from axis


def _plan_arguments(arguments: Sequence[Argument], arrays: list[ArrayArgument]) -> Iterator[int]:
    yield len(arguments)
    for argument in arguments:
        if isinstance(argument, ArrayArgument):
            yield from (int(argument.pointer), arrays.index(argument))
        else:
            yield from (0, int.from_bytes(argument.tobytes(), "little", signed=True))


def _plan_constants(constants: Sequence[bytes]) -> Iterator[int]:
    yield len(constants)
    for content in constants:
        yield from (len(content), *content)
