"""What `sweep` returns: a series of comparisons, one for each size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..base.cards import Card
from ..base.words import ratio, seconds
from . import charts, markdown
from .comparisons import REPORT_COLUMNS, Comparison, Kept, agreement_of, report_rows, verdict_of
from .origin import Origin, here
from .timings import NOT_TIMED

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


SWEEP_COLUMNS = ["size", "name", "seconds", "speedup", "speedup_low", "speedup_high", "note"]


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
class Sweep(Kept):
    """One comparison for each size, smallest first."""

    steps: tuple[Step, ...]
    origin: Origin | None = field(default=None, compare=False)

    @property
    def measured(self) -> list[tuple[float, Comparison]]:
        return [(step.size, step.comparison) for step in self.steps if step.comparison]

    @property
    def skipped(self) -> list[str]:
        return [f"Size {step.size:,}: {step.note}" for step in self.steps if step.note]

    @property
    def mismatch(self) -> str:
        """A sentence that names the sizes at which the results differ, or nothing."""
        sizes = "; ".join(f"{step.size:,}" for step in self.steps if step.differs)
        return f"The results do not agree at size {sizes}." if sizes else ""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for _, found in self.measured for name in found))

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        rows: list[dict[str, Any]] = []
        for step in self.steps:
            skipped = [{"name": name, "note": step.note} for name in self.names or [""]]
            records = step.comparison.records() if step.comparison else skipped
            rows += [{"size": step.size, **record} for record in records]
        return pd.DataFrame(rows, columns=SWEEP_COLUMNS)

    def crossover(self, name: str) -> float | None:
        """The smallest size from which `name` is faster at every size measured, or None."""
        if self.names and name not in self.names:
            raise KeyError(f"No function is named {name!r}. The names are {self.names}.")
        smallest = None
        for size, found in reversed(self.measured):
            if name not in found.timings or found.speedup(name).verdict != "faster":
                break
            smallest = size
        return smallest

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the speed-up against the size, on `ax` or else in a new figure."""
        return self._credited(charts.speedups(self.table, ax))

    def _with_sizes(self, sentences: Callable[[Comparison], Iterable[str]]) -> list[str]:
        """Each sentence once, followed by the sizes to which it applies."""
        sizes: dict[str, list[str]] = {}
        for size, found in self.measured:
            for sentence in sentences(found):
                sizes.setdefault(sentence, []).append(f"{size:,}")
        return [f"{text} (Size {'; '.join(where)}.)" for text, where in sizes.items()]

    @property
    def notes(self) -> list[str]:
        return [*self.skipped, *self._with_sizes(lambda found: found.notes)]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._with_sizes(lambda found: found.warnings))

    def report(self) -> markdown.Markdown:
        """A few lines of Markdown for a pull request. Print them to copy them."""
        rows = [[f"{size:,}", *row] for size, found in self.measured for row in report_rows(found)]
        starts = {name: self.crossover(name) for name in self.names[1:]}
        notes = [f"At size {n:,} and above, {name} is faster." for name, n in starts.items() if n]
        notes += [*self.notes, *self.warnings]
        agreed = agreement_of([found for _, found in self.measured])
        verdict = f"**{self.mismatch}**" if self.mismatch else agreed
        table = [["size", *REPORT_COLUMNS], *rows]
        return markdown.report(verdict, table, notes, str(self.origin or here()))

    def card(self) -> Card:
        rows = [["size", *self.names]]
        for size, found in self.measured:
            rows.append([f"{size:,}", *(_sweep_cell(found, name) for name in self.names)])
        notes = [*self.notes, *self.warnings, *self._credit]
        if not self.measured:
            return Card(self.mismatch or "No size was measured.", notes=notes, tone="warn")
        last = self.measured[-1][1]
        places = "; ".join(f"{name}: {last[name].held_by()}" for name in last)
        where = " at the sizes that were measured" if self.skipped else " at every size"
        verdict = verdict_of([found for _, found in self.measured], where)
        return Card(
            self.mismatch or f"{verdict}.",
            "The table gives the time for one call, and the speed-up over the first function.",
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
