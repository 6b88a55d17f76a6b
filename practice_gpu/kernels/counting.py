"""Count a launch's requests to memory, for each access in the code (see native/counters.h)."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .layout import Region, SharedRegion
from .mirror import mirrored, twin
from .raw import rehearse
from .source import Line

_ACTIONS = ("load", "store", "atomic", "atomic")


@dataclass(frozen=True)
class Touch:
    """Where one thread made an access."""

    thread: int
    array: str
    shape: tuple[int, ...]  # of a shared array, only its length is known
    index: int  # as if the array were flat
    byte: int  # counted from the start of a sector, or of bank 0


@dataclass(frozen=True)
class Access:
    """One access in the code, with its totals over the whole launch."""

    line: Line
    action: str  # "load", "store" or "atomic"
    shared: bool
    size: int  # bytes for each thread
    executions: int  # by single threads
    requests: int  # by warps
    sectors: int
    fewest_sectors: int  # that could hold as many bytes
    bank_conflicts: int
    worst: tuple[Touch, ...]  # the request that wastes most; `thread` is the lane
    _decode_touches: Callable[[], tuple[Touch, ...]]  # slow, and only some callers need it

    @functools.cached_property
    def touches(self) -> tuple[Touch, ...]:
        """Those among the launch's first 4,096. Here `thread` counts across the grid."""
        return self._decode_touches()


def count(kernel: Any, grid: Any, block: Any, args: Any, shared_mem: int = 0) -> list[Access]:
    """The accesses of a RawKernel, real or practice, in the order in which they were reached."""
    program, finished = rehearse(twin(kernel), grid, block, mirrored(args), shared_mem)
    sites = [json.loads(text) for text in reversed(finished.counts.splitlines())]
    lines = program.lines([site["code"] for site in sites])
    return [_access(site, line, finished.regions) for site, line in zip(sites, lines, strict=True)]


def _access(site: dict[str, Any], line: Line | None, regions: list[Region]) -> Access:
    def touches(places: list[list[int]]) -> tuple[Touch, ...]:
        return tuple(_touch(who, regions[n], offset, site["size"]) for who, n, offset in places)

    shared = bool(site["shared"])
    return Access(
        line or Line("code", 0, "(inside one of CUDA's own functions)"),
        _ACTIONS[site["action"]],
        shared,
        site["size"],
        site["accesses"],
        site["requests"],
        sectors=0 if shared else site["cost"],
        fewest_sectors=site["least"],
        bank_conflicts=site["cost"] if shared else 0,
        worst=touches(site["worst"]),
        _decode_touches=lambda: touches(site["touches"]),
    )


def _touch(thread: int, region: Region, offset: int, size: int) -> Touch:
    if isinstance(region, SharedRegion):
        return Touch(thread, region.name, (region.size // size,), offset // size, offset)
    address = region.start + offset
    array = next(a for a in region.arrays if 0 <= address - a.address < a.data.nbytes)
    index = (address - array.address) // array.data.itemsize
    return Touch(thread, array.name, array.data.shape, index, region.skew + offset)
