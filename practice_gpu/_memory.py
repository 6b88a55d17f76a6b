"""The accounts of CuPy's memory pool. NumPy holds the real memory."""

from __future__ import annotations

import dataclasses
import gc
import threading
from typing import Any

from ._arguments import NEVER, is_int, listed, optional
from ._names import Partial
from .errors import NotInPractice
from .observer import record_allocation

# The practice device lives in the host's memory, where running out kills the notebook.
CAPACITY = 2 * 2**30
_UNIT = 512


class OutOfMemoryError(MemoryError):
    """An allocation would pass the pool's limit."""


class _BeyondPractice(NotInPractice, OutOfMemoryError):
    """An allocation that a large enough GPU would grant."""


@dataclasses.dataclass(eq=False)
class _Chunk:
    """Part of a block that the pool took from the device, linked to the parts beside it."""

    size: int
    before: _Chunk | None = None
    after: _Chunk | None = None


class Allocation:
    """Holds a chunk for as long as an array, or a view of it, is alive."""

    __slots__ = ("_chunk", "_released")

    def __init__(self, chunk: _Chunk, released: list[_Chunk]) -> None:
        self._chunk, self._released = chunk, released

    def __del__(self) -> None:
        # The garbage collector may run this in the middle of an allocation, so only leave a note.
        self._released.append(self._chunk)


class MemoryPool(Partial):
    """Keeps freed memory for the next array: `del` lowers the bytes used, and not the total."""

    _real = "cupy.cuda.MemoryPool"

    def __init__(self) -> None:
        self._total = self._limit = 0
        self._free: dict[_Chunk, None] = {}
        self._released: list[_Chunk] = []
        self._lock = threading.RLock()

    def used_bytes(self) -> int:
        return self._total - self.free_bytes()

    def free_bytes(self) -> int:
        with self._lock:
            self._take_back()
            return sum(chunk.size for chunk in self._free)

    def total_bytes(self) -> int:
        return self._total

    @listed(stream=NEVER)
    def free_all_blocks(self, stream: Any = None) -> None:
        with self._lock:
            self._take_back()
            for chunk in [c for c in self._free if not c.before and not c.after]:
                del self._free[chunk]
                self._total -= chunk.size

    @listed(size=optional(is_int), fraction=NEVER)
    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        if size is not None and size < 0:
            raise ValueError(f"memory limit size out of range: {size}")
        self._limit = int(size or 0)

    def get_limit(self) -> int:
        return self._limit

    def _make_room(self, nbytes: int) -> None:
        """Raise now if `nbytes` cannot be had, before NumPy is asked for them."""
        size = _rounded(nbytes)
        with self._lock:
            if not size or self._fits(size) or self._best_fit(size):
                return
            self.free_all_blocks()
            if not self._fits(size):
                gc.collect()
                self.free_all_blocks()
            if not self._fits(size):
                raise self._out_of_memory(size)

    def _allocate(self, nbytes: int) -> Allocation | None:
        size = _rounded(nbytes)
        if not size:
            return None
        with self._lock:
            if chunk := self._best_fit(size):
                del self._free[chunk]
                self._split(chunk, size)
            else:
                self._make_room(size)
                chunk = _Chunk(size)
                self._total += size
        record_allocation(nbytes)
        return Allocation(chunk, self._released)

    def _fits(self, size: int) -> bool:
        return self._total + size <= min(self._limit or CAPACITY, CAPACITY)

    def _out_of_memory(self, size: int) -> OutOfMemoryError:
        text = f"Out of memory allocating {size:,} bytes (allocated so far: {self._total:,} bytes"
        if self._limit and self._total + size > self._limit:
            return OutOfMemoryError(f"{text}, limit set to: {self._limit:,} bytes).")
        return _BeyondPractice(
            f"{text}). The practice device holds {CAPACITY // 2**30} GiB. Use smaller arrays."
        )

    def _best_fit(self, size: int) -> _Chunk | None:
        self._take_back()
        best = None
        for chunk in self._free:
            if chunk.size == size:
                return chunk
            if chunk.size > size and (best is None or chunk.size < best.size):
                best = chunk
        return best

    def _split(self, chunk: _Chunk, size: int) -> None:
        if chunk.size > size:
            rest = _Chunk(chunk.size - size, chunk, chunk.after)
            if chunk.after:
                chunk.after.before = rest
            chunk.size, chunk.after = size, rest
            self._free[rest] = None

    def _take_back(self) -> None:
        while self._released:
            chunk = self._released.pop()
            self._free[chunk] = None
            if chunk.after in self._free:
                self._merge(chunk, chunk.after)
            if chunk.before in self._free:
                self._merge(chunk.before, chunk)

    def _merge(self, first: _Chunk, second: _Chunk) -> None:
        del self._free[second]
        first.size, first.after = first.size + second.size, second.after
        if second.after:
            second.after.before = first


def _rounded(nbytes: int) -> int:
    return -(-nbytes // _UNIT) * _UNIT


pool = MemoryPool()


def get_default_memory_pool() -> MemoryPool:
    return pool
