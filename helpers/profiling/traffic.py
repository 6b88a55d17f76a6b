"""`traffic`: count what a kernel asks of a GPU's memory, and say what is wasteful."""

from __future__ import annotations

import collections
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..base.cards import Card, Displayed, emit
from ..base.words import count
from . import traffic_pictures

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from practice_gpu.kernels.counting import Access

_COUNTS = [
    *("load_requests", "load_sectors", "store_requests", "store_sectors"),
    *("atomic_requests", "atomic_sectors", "atomic_updates", "shared_requests", "bank_conflicts"),
]
_WASTEFUL = 1.5  # a row that starts inside a sector needs 5 in place of 4, which is no fault


def _counts(access: Access) -> dict[str, int]:
    if access.shared:
        return {"shared_requests": access.requests, "bank_conflicts": access.bank_conflicts}
    return {
        f"{access.action}_requests": access.requests,
        f"{access.action}_sectors": access.sectors,
        "atomic_updates": access.executions if access.action == "atomic" else 0,
    }


def _finding(access: Access) -> str | None:
    line, verb = f"Line {access.line.number}", traffic_pictures.VERBS[access.action]
    if access.bank_conflicts:
        each = access.bank_conflicts / access.requests
        conflicts = "conflict" if each == 1 else "conflicts"
        return f"{line} {verb} shared memory with {each:.3g} bank {conflicts} in each request."
    if access.shared:
        return None
    if access.action == "atomic" and len({t.byte for t in access.worst}) < len(access.worst):
        return (
            f"{line} {verb} global memory {count(access.executions, 'time')}. "
            "Threads that update the same element must take turns."
        )
    if access.sectors >= _WASTEFUL * access.fewest_sectors:
        used, needed = access.sectors / access.requests, access.fewest_sectors / access.requests
        sectors = "sector" if needed == 1 else "sectors"
        return (
            f"{line} {verb} {used:.3g} sectors in each request, "
            f"but its data fits in {needed:.3g} {sectors}."
        )
    return None


@dataclass(frozen=True, repr=False)
class Traffic(Displayed):
    """The counts of one launch. docs/kernels.md defines them."""

    _name: str
    _grid: tuple[int, ...]
    _block: tuple[int, ...]
    _accesses: list[Access]
    load_requests: int = 0
    load_sectors: int = 0
    store_requests: int = 0
    store_sectors: int = 0
    atomic_requests: int = 0
    atomic_sectors: int = 0
    atomic_updates: int = 0
    shared_requests: int = 0
    bank_conflicts: int = 0

    @property
    def lines(self) -> pd.DataFrame:
        """The counts for each line that uses memory. `line` counts from the top of the C source."""
        import pandas as pd

        rows = [
            {"line": a.line.number, "source": a.line.text.strip()}
            | dict.fromkeys(_COUNTS, 0)
            | _counts(a)
            for a in self._accesses
        ]
        table = pd.DataFrame(rows, columns=["line", "source", *_COUNTS])
        return table.groupby(["line", "source"], as_index=False).sum()

    @property
    def findings(self) -> list[str]:
        """One sentence for each wasteful access."""
        return list(dict.fromkeys(filter(None, map(_finding, self._accesses))))

    @property
    def wasteful_lines(self) -> str:
        """The source of the lines that `findings` speaks of."""
        lines = (str(access.line) for access in self._accesses if _finding(access))
        return "\n".join(dict.fromkeys(lines))

    def card(self) -> Card:
        table = self.lines
        used = [name for name in _COUNTS if getattr(self, name)]
        if self.shared_requests and not self.bank_conflicts:
            used.append("bank_conflicts")
        rows = [
            ["line", *(name.replace("_", " ") for name in used)],
            *([f"{n:,}" for n in row] for row in table[["line", *used]].to_numpy()),
            ["all", *(f"{getattr(self, name):,}" for name in used)],
        ]
        return Card(
            f"Memory traffic of {self._name}.",
            " ".join(self.findings) or "No access is wasteful.",
            "\n".join(f"line {row.line}: {row.source}" for row in table.itertuples()),
            rows if used else (),
            tone="warn" if self.findings else "good",
        )

    def show(self) -> None:
        """Display the report now. A notebook displays a result only at the end of a cell."""
        emit(self.card())

    def plot(self) -> Figure:
        """Draw one warp's request for each access: its sectors, or its banks."""
        return traffic_pictures.warps(self._accesses)

    def plot_threads(self) -> Figure:
        """Draw which thread touched which element, for a launch on small arrays."""
        return traffic_pictures.threads(self._accesses, self._grid, self._block)


def traffic(kernel: Any, grid: Any, block: Any, args: Any, *, shared_mem: int = 0) -> Traffic:
    """Count the memory accesses of `kernel(grid, block, args)`, on the CPU. No array changes.

    Args:
        kernel: A `RawKernel`, from real CuPy or from the practice device.
        grid: The number of blocks, as a tuple of one to three sizes.
        block: The number of threads in a block, in the same form.
        args: The kernel's arguments, as a tuple.
        shared_mem: The bytes of dynamic shared memory for each block.

    Example:
        found = traffic(kernel, (4,), (256,), (x, y, cp.int32(x.size)))
        found.load_sectors, found.findings
    """
    from practice_gpu import kernels  # slow to import
    from practice_gpu.kernels import counting

    if reason := kernels.missing():
        raise kernels.NoCompiler(f"traffic() always runs the kernel on the CPU. {reason}")
    accesses = counting.count(kernel, grid, block, args, shared_mem)
    totals: collections.Counter[str] = collections.Counter()
    for access in accesses:
        totals.update(_counts(access))
    return Traffic(kernel.name, grid, block, accesses, **totals)
