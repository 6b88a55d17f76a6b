"""What `compare` returns: the times of several functions from the same rounds."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..base.cards import Card, Displayed
from ..base.words import count, seconds
from . import charts, markdown, saving, stats
from .origin import Origin, here
from .timings import INTERRUPTED, NOISY, NOT_TIMED, PRACTICE, VARIES, Timing, too_few

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


REPORT_COLUMNS = ["version", "result", "time (95% interval)", "speed-up (95% interval)"]
REPORT_COLUMNS += ["first call", "first call repaid"]


class Kept(Displayed):
    """A result that can be saved, and that says where it came from once it has been loaded."""

    origin: Origin | None

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a file for `load`, with the machine and the date, as in `save("t4.json")`."""
        file = Path(path).expanduser()
        saving.write(asdict(cast(Any, self)), asdict(self.origin or here()), file)
        return file

    def _credited(self, ax: Axes) -> Axes:
        if self.origin and self.origin.file:
            charts.caption(ax, f"{self.origin.where} ({self.origin.file})")
        return ax

    @property
    def _credit(self) -> list[str]:
        return [str(self.origin)] if self.origin and self.origin.file else []


@dataclass(frozen=True, repr=False)
class Comparison(Kept):
    """Timings from the same rounds. The first is the baseline."""

    timings: Mapping[str, Timing]
    checked: bool
    criterion: str = ""
    interrupted: bool = False
    origin: Origin | None = field(default=None, compare=False)
    loosened: str = ""
    doubts: tuple[str, ...] = ()  # what keeps the results from simply agreeing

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
        """The baseline's time divided by that of `name`, as in `speedup("CuPy").value`."""
        return stats.speedup(self[self.baseline].samples, self[name].samples)

    @property
    def _rounds(self) -> int:
        return max(len(timing.samples) for timing in self.timings.values())

    @property
    def notes(self) -> list[str]:
        """What both the display and the report say about how the results were compared."""
        untimed = [f"{name} {PRACTICE}" for name, t in self.timings.items() if not t.samples]
        return [note for note in (*self.doubts, self.loosened, *untimed) if note]

    @property
    def warnings(self) -> tuple[str, ...]:
        found = [f"{name}: {c}" for name, t in self.timings.items() for c in t.cautions]
        first_with: dict[str, str] = {}
        for name, timing in self.timings.items():
            if timing.dtype:
                first_with.setdefault(timing.dtype, name)
        if len(first_with) > 1:
            listed = ", ".join(f"{name} gives {d}" for d, name in first_with.items())
            found.append(f"the dtypes differ ({listed}), so the functions do different work.")
        if self.interrupted:
            found.append(INTERRUPTED)
        if 0 < self._rounds < stats.MIN_SAMPLES:
            one_round = sum(t.median for t in self.timings.values() if t.samples)
            verdicts = {self.speedup(n).verdict for n in list(self)[1:] if self[n].samples}
            if "unclear" in verdicts or not verdicts:
                spent = max(t.spent for t in self.timings.values())
                found.append(too_few(self._rounds, "round", one_round, spent))
        elif any(s.high - s.low > NOISY * s.value for s in map(self.speedup, self)):
            found.append(
                f"{VARIES} between rounds. Close other programs, or pass a larger budget=."
            )
        return tuple(f"Warning: {doubt}" for doubt in found)

    def records(self) -> Iterator[dict[str, Any]]:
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
        import pandas as pd

        return pd.DataFrame(self.records())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each function's time, on `ax` or else in a new figure."""
        return self._credited(charts.times(self.table, ax))

    def report(self) -> markdown.Markdown:
        """A few lines of Markdown for a pull request. Print them to copy them."""
        rows, notes = [REPORT_COLUMNS, *report_rows(self)], [*self.notes, *self.warnings]
        return markdown.report(agreement_of([self]), rows, notes, str(self.origin or here()))

    def card(self) -> Card:
        rows = [["", "time (95% interval)", "speed-up (95% interval)", "first call", "result"]]
        for name, held_by, time, gain, first, _ in report_rows(self):
            rows.append([name, time, gain, first, held_by])
        rounds = f"Timed in {count(self._rounds, 'round')}, each in a random order."
        return Card(
            f"{verdict_of([self])}.",
            rounds if self._rounds else "",
            rows=rows,
            notes=[*self.notes, *self.warnings, *self._credit],
            tone="warn" if self.warnings else "plain",
        )


def _repaid(found: Comparison, name: str) -> str:
    """When `name` has used no more time than the baseline, the first calls of both included."""
    base, gain = found[found.baseline], found.speedup(name)
    if name == found.baseline or math.isnan(gain.value):
        return ""
    if gain.verdict != "faster":
        return "never" if gain.verdict == "slower" else "unclear"
    extra, saving = found[name].first - base.first, base.median * (1 - 1 / gain.value)
    return f"after {1 + math.ceil(extra / saving):,} calls" if extra > 0 else "at once"


def report_rows(found: Comparison) -> Iterator[list[str]]:
    for name, timing in found.timings.items():
        gain = "baseline" if name == found.baseline else repr(found.speedup(name))
        first = seconds(timing.first) if timing.samples else ""
        yield [name, timing.held_by(), timing.spread(), gain, first, _repaid(found, name)]


def verdict_of(comparisons: list[Comparison], where: str = "") -> str:
    """The headline of a display or a report, without its full stop."""
    if not comparisons:
        return "No size was measured"
    if not all(found.checked for found in comparisons):
        return "The results were not compared"
    if any(found.doubts for found in comparisons):
        return f"The results may agree{where}, but read the note below"
    return f"The results agree{where}"


def agreement_of(comparisons: list[Comparison]) -> str:
    """The verdict in Markdown, with the way in which the results were compared."""
    verdict = verdict_of(comparisons)
    if not comparisons or not all(found.checked for found in comparisons):
        return f"**{verdict}.**"
    criterion = comparisons[0].criterion or "the default tolerance for their dtypes and devices"
    return f"**{verdict}.** They were tested with {markdown.literal(criterion)}."
