"""Count the copies between host and device, in the same way on real CuPy and in practice."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Iterator

from practice_gpu import observer

from ..base.words import count
from . import cupy_hooks


@dataclasses.dataclass(repr=False)
class Transfers:
    """The copies and the device arrays made inside one `with transfers()` statement."""

    uploads: int = 0
    downloads: int = 0
    bytes_up: int = 0
    bytes_down: int = 0
    arrays: int = dataclasses.field(default=0, compare=False)  # allocations on the device

    def __repr__(self) -> str:
        up = f"{count(self.uploads, 'upload')} ({count(self.bytes_up, 'byte')})"
        down = f"{count(self.downloads, 'download')} ({count(self.bytes_down, 'byte')})"
        return f"{up}, {down}"


_open: dict[int, Transfers] = {}
_lock = threading.RLock()


def _record(event: observer.Event, nbytes: int) -> None:
    if not nbytes:
        return
    with _lock:
        for ledger in _open.values():
            if event == "upload":
                ledger.uploads += 1
                ledger.bytes_up += nbytes
            elif event == "download":
                ledger.downloads += 1
                ledger.bytes_down += nbytes
            elif event == "allocation":
                ledger.arrays += 1


observer.subscribe(_record)


@contextlib.contextmanager
def transfers() -> Iterator[Transfers]:
    """Count CuPy's uploads and downloads inside a `with` block, hidden ones included."""
    ledger = Transfers()
    with _lock:
        cupy_hooks.watch(_record)
        _open[id(ledger)] = ledger
    try:
        with cupy_hooks.allocations(_record):
            yield ledger
    finally:
        with _lock:
            del _open[id(ledger)]
            if not _open:
                cupy_hooks.stop()
