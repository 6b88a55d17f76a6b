"""Count the copies between host and device, in the same way on real CuPy and in practice."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from practice_gpu import observer
from practice_gpu.callers import NOTEBOOK, Line, users_line

from ..base.cards import Card, Displayed
from ..base.words import count
from . import cupy_hooks

if TYPE_CHECKING:
    import pandas as pd

_LINES_SHOWN = 10


@dataclasses.dataclass(repr=False)
class Transfers(Displayed):
    """The copies and the device arrays made inside one `with transfers()` statement."""

    uploads: int = 0
    downloads: int = 0
    bytes_up: int = 0
    bytes_down: int = 0
    arrays: int = dataclasses.field(default=0, compare=False)  # allocations on the device

    def __post_init__(self) -> None:
        self._copies: dict[Line, collections.Counter[str]] = {}

    def _add(self, event: observer.Event, nbytes: int, line: Line | None) -> None:
        if line is None:
            self.arrays += 1
            return
        self._copies.setdefault(line, collections.Counter())[event] += 1
        if event == "upload":
            self.uploads += 1
            self.bytes_up += nbytes
        else:
            self.downloads += 1
            self.bytes_down += nbytes

    def _rows(self) -> list[tuple[str, int, str, int, int]]:
        with _lock:
            ranked = sorted(self._copies.items(), key=lambda item: -item[1].total())
            return [(at.file, at.number, at.source, n["upload"], n["download"]) for at, n in ranked]

    @property
    def lines(self) -> pd.DataFrame:
        """A row for each line of your code that copied, with the most copies first."""
        import pandas as pd

        columns = {"file": str, "line": int, "source": str, "uploads": int, "downloads": int}
        return pd.DataFrame(self._rows(), columns=list(columns)).astype(columns)

    def __str__(self) -> str:
        up = f"{count(self.uploads, 'upload')} ({count(self.bytes_up, 'byte')})"
        down = f"{count(self.downloads, 'download')} ({count(self.bytes_down, 'byte')})"
        return f"{up}, {down}"

    def card(self) -> Card:
        rows = [
            [
                str(up),
                str(down),
                f"{line}" if file == NOTEBOOK else f"{Path(file).name}:{line}",
                text,
            ]
            for file, line, text, up, down in self._rows()
        ]
        header = [["uploads", "downloads", "line", "source"]] if rows else []
        more = len(rows) - _LINES_SHOWN
        notes = [f"See .lines for {count(more, 'more line')}."] if more > 0 else []
        return Card(str(self), rows=header + rows[:_LINES_SHOWN], notes=notes)


_open: dict[int, Transfers] = {}
_lock = threading.RLock()


def _record(event: observer.Event, nbytes: int) -> None:
    if not nbytes or not _open:
        return
    line = None if event == "allocation" else users_line()
    with _lock:
        for ledger in _open.values():
            ledger._add(event, nbytes, line)


observer.subscribe(_record)


@contextlib.contextmanager
def transfers() -> Iterator[Transfers]:
    """Count CuPy's uploads and downloads inside a `with` statement, hidden ones included.

    >>> with transfers() as ledger:
    ...     total = float(cp.asarray(np.arange(4.0)).sum())
    >>> print(ledger)
    1 upload (32 bytes), 1 download (8 bytes)
    """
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
