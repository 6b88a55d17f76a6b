"""What `measure` returns: the times of one function."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..backends.interface import Placement
from ..base.cards import Card, Displayed
from ..base.words import seconds
from . import stats

NOT_TIMED = "not timed"
INTERRUPTED = "the timing was interrupted, and only the finished rounds were kept."
NOISY = 0.25  # an interval this wide, relative to its median, is worth a warning
VARIES = "the times vary a lot"
PRACTICE = "ran on the practice device, so it is not timed."


@dataclass(frozen=True, repr=False)
class Timing(Displayed):
    """Seconds for one call. A function that ran on the practice device has no samples.

    `finished` is whether its work could be waited for. `spent` is the budget that its rounds used.
    """

    first: float
    launch: float
    samples: tuple[float, ...]
    placement: Placement | None
    dtype: str | None
    cautions: tuple[str, ...] = ()
    finished: bool = True
    spent: float = 0.0

    @cached_property
    def _interval(self) -> tuple[float, float, float]:
        return stats.median_interval(self.samples) if self.samples else (math.nan,) * 3

    @property
    def median(self) -> float:
        return self._interval[0]

    @property
    def low(self) -> float:
        return self._interval[1]

    @property
    def high(self) -> float:
        return self._interval[2]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(f"Warning: {doubt}" for doubt in (*self.cautions, *self._doubts()))

    def _doubts(self) -> Iterator[str]:
        if 0 < len(self.samples) < stats.MIN_SAMPLES:
            yield too_few(len(self.samples), "sample", self.median, self.spent)
        elif self.high - self.low > NOISY * self.median:
            yield f"{VARIES} between samples. Close other programs, or pass a larger budget=."

    def spread(self) -> str:
        if not self.samples:
            return NOT_TIMED
        interval = f"{seconds(self.low)} to {seconds(self.high)}" if self.low else "no interval"
        return f"{seconds(self.median)} ({interval})"

    def held_by(self) -> str:
        return ", ".join(str(part) for part in (self.placement, self.dtype) if part) or "no array"

    def card(self) -> Card:
        if not self.samples:
            return Card(f"This function {PRACTICE}")
        rows = [
            ["first call", "launch (until it returns)", "samples", "result"],
            [seconds(self.first), seconds(self.launch), f"{len(self.samples):,}", self.held_by()],
        ]
        tone = "warn" if self.warnings else "plain"
        until = "the work is finished" if self.finished else "it returns"
        lead = f"for one call, until {until}. This is the median, with its 95% interval."
        return Card(self.spread(), lead, rows=rows, notes=self.warnings, tone=tone)


def too_few(n: int, noun: str, one_round: float, spent: float) -> str:
    one_round = max(one_round, spent / n)  # a round also pays for batches and for waiting
    enough = math.ceil((stats.MIN_SAMPLES + 2) * one_round)  # two to spare, for slow rounds
    return (
        f"too few {noun}s for a 95% interval ({n}, and it needs {stats.MIN_SAMPLES}). Allow more "
        f"time: budget={enough} should be enough."
    )
