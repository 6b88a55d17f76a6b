"""Work out which memory a launch covers. Arrays that overlap here overlap in the runner too."""

import ctypes
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .build import CompiledKernel


@dataclass(frozen=True, eq=False)
class ArrayArgument:
    name: str
    data: np.ndarray
    writable: bool
    pointer: bool  # passed as an address, rather than as one of cupy.h's arrays
    unwritten: bool = False  # a new output, which holds nothing yet
    offset: int = 0  # bytes from the start of its allocation, if it is a view

    @property
    def address(self) -> int:
        return self.data.ctypes.data


@dataclass
class GlobalRegion:
    """The host's addresses from `start` to `end`, and the arguments that lie in them."""

    start: int
    end: int
    arrays: list[ArrayArgument] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def skew(self) -> int:
        """How far `start` would lie past a 256-byte boundary on a GPU, where allocations begin."""
        first = self.arrays[0]
        return (first.offset + self.start - first.address) % 256

    @property
    def writable(self) -> bool:
        return any(array.writable for array in self.arrays)

    @property
    def unwritten(self) -> bool:
        return all(array.unwritten for array in self.arrays)

    @property
    def memory(self) -> memoryview:
        # Views can have gaps, negative strides and different dtypes, so no one array covers it.
        return memoryview((ctypes.c_char * self.size).from_address(self.start))


@dataclass(frozen=True)
class SharedRegion:
    name: str
    position: int
    size: int
    dynamic: bool = False
    is_guard: bool = False


Region = GlobalRegion | SharedRegion


def global_regions(arrays: list[ArrayArgument]) -> list[GlobalRegion]:
    regions: list[GlobalRegion] = []
    for array in sorted(arrays, key=_bounds):
        start, end = _bounds(array)
        if not regions or start >= regions[-1].end:
            regions.append(GlobalRegion(start, end))
        regions[-1].end = max(regions[-1].end, end)
        regions[-1].arrays.append(array)
    return regions


def shared_regions(program: CompiledKernel, dynamic_size: int) -> list[SharedRegion]:
    regions = [
        SharedRegion(item.name, item.position, item.size, is_guard=item.is_guard)
        for item in program.shared
    ]
    if program.dynamic_shared:
        regions.append(SharedRegion(program.dynamic_shared, 0, dynamic_size, dynamic=True))
    return regions


def _bounds(array: ArrayArgument) -> tuple[int, int]:
    return byte_bounds(array.data) if array.data.size else (array.address, array.address)
