"""What `measure`, `compare` and `sweep` return, and how each explains itself."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from .. import plots
from ..backends import Placement
from ..display import Card, Displayed, count, ratio, seconds
from . import stats
from .origin import Origin, here

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .report import Report

NOT_TIMED = "not timed"
INTERRUPTED = "it was interrupted, and only the finished rounds were kept."
_NOISY = 0.25  # an interval this wide, relative to its median, is worth a warning
_PRACTICE = "ran on the practice device, so it is not timed."
SWEEP_COLUMNS = ["size", "name", "seconds", "speedup", "speedup_low", "speedup_high", "note"]


def _frame(rows: list[dict[str, Any]], columns: list[str] | None = None) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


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
            yield _too_few(len(self.samples), "sample", self.median, self.spent)
        elif self.high - self.low > _NOISY * self.median:
            yield "the samples are noisy. Close other programs, or raise the budget."

    def _spread(self) -> str:
        if not self.samples:
            return NOT_TIMED
        interval = f"{seconds(self.low)} to {seconds(self.high)}" if self.low else "no interval"
        return f"{seconds(self.median)} ({interval})"

    def _result(self) -> str:
        return ", ".join(str(part) for part in (self.placement, self.dtype) if part) or "no array"

    def _card(self) -> Card:
        if not self.samples:
            return Card(f"This function {_PRACTICE}")
        rows = [
            ["first call", "launch (until it returns)", "samples", "result"],
            [seconds(self.first), seconds(self.launch), f"{len(self.samples):,}", self._result()],
        ]
        tone = "warn" if self.warnings else "plain"
        until = "the work is finished" if self.finished else "it returns"
        lead = f"a call, until {until}: the median and its 95% interval."
        return Card(self._spread(), lead, rows=rows, notes=self.warnings, tone=tone)


def _too_few(n: int, noun: str, one_round: float, spent: float) -> str:
    one_round = max(one_round, spent / n)  # a round also pays for batches and for waiting
    enough = math.ceil((stats.MIN_SAMPLES + 2) * one_round)  # two to spare, for slow rounds
    return (
        f"too few {noun}s for an interval ({n} of {stats.MIN_SAMPLES}). "
        f"Raise the budget: budget={enough} should give one."
    )


class _Kept(Displayed):
    """Saving and reporting. Both of those modules import this one, hence the late imports."""

    origin: Origin | None

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .json file for `load`, with the machine and the date of the measurement."""
        from . import storage

        file = Path(path).expanduser()
        storage.write(cast("Comparison | Sweep", self), file)
        return file

    def report(self) -> Report:
        """A few lines of Markdown for a pull request. Print them to copy them."""
        from .report import report

        return report(cast("Comparison | Sweep", self), self.origin or here())

    def _credited(self, ax: Axes) -> Axes:
        if self.origin and self.origin.file:
            plots.caption(ax, f"{self.origin._where} ({self.origin.file})")
        return ax

    @property
    def _credit(self) -> list[str]:
        return [str(self.origin)] if self.origin and self.origin.file else []


@dataclass(frozen=True, repr=False)
class Comparison(_Kept):
    """Timings from the same rounds. The first is the baseline."""

    timings: Mapping[str, Timing]
    checked: bool
    criterion: str = ""
    interrupted: bool = False
    origin: Origin | None = field(default=None, compare=False)
    loosened: str = ""

    def __getitem__(self, name: str) -> Timing:
        if name not in self.timings:
            raise KeyError(f"No function is named {name!r}. The names are {list(self.timings)}.")
        return self.timings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.timings)

    @property
    def baseline(self) -> str:
        return next(iter(self.timings))

    def speedup(self, name: str) -> stats.Speedup:
        """The baseline's time divided by this one's: above 1 is faster."""
        return stats.speedup(self[self.baseline].samples, self[name].samples)

    @property
    def _rounds(self) -> int:
        return max(len(timing.samples) for timing in self.timings.values())

    @property
    def warnings(self) -> tuple[str, ...]:
        found = [f"{name}: {c}" for name, t in self.timings.items() for c in t.cautions]
        first_with = {t.dtype: name for name, t in reversed(list(self.timings.items())) if t.dtype}
        if len(first_with) > 1:
            listed = ", ".join(f"{name} gives {d}" for d, name in reversed(first_with.items()))
            found.append(f"the dtypes differ ({listed}), so the work is not the same.")
        if self.interrupted:
            found.append(INTERRUPTED)
        if 0 < self._rounds < stats.MIN_SAMPLES:
            one_round = sum(t.median for t in self.timings.values() if t.samples)
            verdicts = {self.speedup(n).verdict for n in list(self)[1:] if self[n].samples}
            if "unclear" in verdicts or not verdicts:
                spent = max(t.spent for t in self.timings.values())
                found.append(_too_few(self._rounds, "round", one_round, spent))
        elif any(s.high - s.low > _NOISY * s.value for s in map(self.speedup, self)):
            found.append("the rounds are noisy. Close other programs, or raise the budget.")
        return tuple(f"Warning: {doubt}" for doubt in found)

    def _records(self) -> Iterator[dict[str, Any]]:
        for name, timing in self.timings.items():
            gain = self.speedup(name)
            yield {
                "name": name,
                "seconds": timing.median,
                "low": timing.low,
                "high": timing.high,
                "first": timing.first,
                "speedup": gain.value,
                "speedup_low": gain.low,
                "speedup_high": gain.high,
                "verdict": "baseline" if name == self.baseline else gain.verdict,
                "placement": str(timing.placement or ""),
                "dtype": timing.dtype or "",
                "note": "" if timing.samples else f"{NOT_TIMED} (practice device)",
            }

    @property
    def table(self) -> pd.DataFrame:
        return _frame(list(self._records()))

    def plot(self, ax: Axes | None = None) -> Axes:
        return self._credited(plots.times(self.table, ax))

    def _card(self) -> Card:
        rows = [["", "time (95% interval)", "speed-up (95% interval)", "first call", "result"]]
        for name, timing in self.timings.items():
            gain = "baseline" if name == self.baseline else repr(self.speedup(name))
            first = seconds(timing.first) if timing.samples else ""
            rows.append([name, timing._spread(), gain, first, timing._result()])
        untimed = [f"{name} {_PRACTICE}" for name, t in self.timings.items() if not t.samples]
        return Card(
            "The results agree." if self.checked else "The results were not compared.",
            f"Timed in {count(self._rounds, 'shuffled round')}." if self._rounds else "",
            rows=rows,
            notes=[*untimed, *filter(None, [self.loosened]), *self.warnings, *self._credit],
            tone="warn" if self.warnings else "plain",
        )


@dataclass(frozen=True)
class Step:
    """One size of a sweep: its comparison, or a note on why there is none.

    `differs` is whether the reason is that the results did not agree.
    """

    size: float
    comparison: Comparison | None
    note: str = ""
    differs: bool = False


@dataclass(frozen=True, repr=False)
class Sweep(_Kept):
    """One comparison for each size, smallest first."""

    steps: tuple[Step, ...]
    origin: Origin | None = field(default=None, compare=False)

    @property
    def _measured(self) -> list[tuple[float, Comparison]]:
        return [(step.size, step.comparison) for step in self.steps if step.comparison]

    @property
    def _skipped(self) -> list[str]:
        return [f"Size {step.size:,}: {step.note}" for step in self.steps if step.note]

    @property
    def loosened(self) -> str:
        return " ".join(dict.fromkeys(c.loosened for _, c in self._measured if c.loosened))

    @property
    def mismatch(self) -> str:
        """A sentence that names the sizes at which the results differ, or nothing."""
        sizes = "; ".join(f"{step.size:,}" for step in self.steps if step.differs)
        return sizes and f"The results do not agree at size {sizes}."

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for _, found in self._measured for name in found))

    @property
    def table(self) -> pd.DataFrame:
        rows: list[dict[str, Any]] = []
        for step in self.steps:
            skipped = [{"name": name, "note": step.note} for name in self._names or [""]]
            records = step.comparison._records() if step.comparison else skipped
            rows += [{"size": step.size, **record} for record in records]
        return _frame(rows, SWEEP_COLUMNS)

    def crossover(self, name: str) -> float | None:
        """The smallest size from which `name` is faster at every size measured, or None."""
        if self._names and name not in self._names:
            raise KeyError(f"No function is named {name!r}. The names are {self._names}.")
        smallest = None
        for size, found in reversed(self._measured):
            if name not in found.timings or found.speedup(name).verdict != "faster":
                break
            smallest = size
        return smallest

    def plot(self, ax: Axes | None = None) -> Axes:
        return self._credited(plots.speedups(self.table, ax))

    @property
    def warnings(self) -> tuple[str, ...]:
        sizes: dict[str, list[str]] = {}
        for size, found in self._measured:
            for warning in found.warnings:
                sizes.setdefault(warning, []).append(f"{size:,}")
        return tuple(f"{text} (Size {'; '.join(where)}.)" for text, where in sizes.items())

    def _card(self) -> Card:
        rows = [["size", *self._names]]
        for size, found in self._measured:
            rows.append([f"{size:,}", *(_sweep_cell(found, name) for name in self._names)])
        notes = [*self._skipped, *filter(None, [self.loosened]), *self.warnings, *self._credit]
        if not self._measured:
            return Card(self.mismatch or "No size was measured.", notes=notes, tone="warn")
        last = self._measured[-1][1]
        places = "; ".join(f"{name}: {last[name]._result()}" for name in last)
        checked = all(found.checked for _, found in self._measured)
        where = "the sizes that were measured" if self._skipped else "every size"
        verdict = f"The results agree at {where}." if checked else "The results were not compared."
        return Card(
            self.mismatch or verdict,
            "Time for one call, and speed-up over the first column.",
            rows=rows,
            notes=[f"Results: {places}.", *notes],
            tone="warn" if self.warnings or self.mismatch else "plain",
        )


def _sweep_cell(found: Comparison, name: str) -> str:
    if name not in found.timings or not found[name].samples:
        return NOT_TIMED
    time, gain = seconds(found[name].median), found.speedup(name)
    if name == found.baseline or math.isnan(gain.value):
        return time
    return f"{time} ({ratio(gain.value)}, {gain.verdict})"
