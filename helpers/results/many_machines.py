"""The saved results of a whole room of machines, in one table and one chart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..base import style
from ..base.cards import Card, Displayed
from ..base.words import count
from . import charts
from .comparisons import Comparison
from .series import Sweep

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def _experiment(result: Comparison | Sweep) -> tuple[str, str | None]:
    """The kind of result and its baseline: speed-ups share an axis only if both are the same."""
    if isinstance(result, Comparison):
        return "comparison", result.baseline
    return "sweep", next(iter(result.names), None)


def _device(result: Comparison | Sweep) -> str:
    assert result.origin
    name = next((a.name for a in result.origin.accelerators), result.origin.cpu)
    return re.sub(r"\((R|TM)\)| CPU(?= )| Processor| ?@.*", "", name)  # short enough for a legend


@dataclass(frozen=True, repr=False)
class Room(Displayed, Mapping[str, Comparison | Sweep]):
    """Results by file name. Each speed-up is against the baseline on the same machine."""

    _results: dict[str, Comparison | Sweep]
    problems: tuple[str, ...]

    def __getitem__(self, label: str) -> Comparison | Sweep:
        if label not in self._results:
            raise KeyError(f"No result is named {label!r}. The names are {list(self)}.")
        return self._results[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @property
    def table(self) -> pd.DataFrame:
        """Every result's table, with the columns `file` and `machine` in front."""
        import pandas as pd

        tables = {(label, _device(result)): result.table for label, result in self.items()}
        joined = pd.concat(tables, names=["file", "machine", None])
        return joined.reset_index(["file", "machine"]).reset_index(drop=True)

    def _plotted(self) -> list[str]:
        """The files that hold the commonest experiment."""
        experiments = {label: _experiment(result) for label, result in self.items()}
        usual = Counter(found for found in experiments.values() if found[1]).most_common(1)
        return [label for label, found in experiments.items() if usual and found == usual[0][0]]

    def plot(self, ax: Axes | None = None, *, name: str | None = None) -> Axes:
        """Each machine's speed-ups, for every function or for the one called `name`."""
        labels = self._plotted()
        if not labels:
            return charts.speedups(self.table, ax)
        kind, baseline = _experiment(self[labels[0]])
        table = self.table
        table = table[table["file"].isin(labels) & (table["name"] != baseline)]
        names = list(dict.fromkeys(table["name"]))
        if not names:
            raise ValueError(f"Only {baseline!r} was timed, so there is no speed-up. See .table.")
        if name is not None:
            if name not in names:
                raise KeyError(f"No speed-up is named {name!r}. The names are {names}.")
            table, names = table[table["name"] == name], [name]
        lines = table["file"] + " (" + table["machine"] + ")"
        table = table.assign(name=lines + ": " + table["name"] if len(names) > 1 else lines)
        draw = charts.speedups if kind == "sweep" else charts.gains
        ax = draw(table, ax, baseline=baseline)
        drawn = table.dropna(subset="speedup")["file"].nunique()
        title = f"{', '.join(names)}: {drawn} of {count(len(self) + len(self.problems), 'file')}"
        ax.set_title(style.literal(title))
        return ax

    def card(self) -> Card:
        rows, plotted = [["file", "machine", "date", "holds"]], self._plotted()
        notes = [f"Not loaded: {problem}" for problem in self.problems]
        for label, result in self.items():
            assert result.origin
            kind, baseline = _experiment(result)
            holds = f"a {kind} against {baseline}" if baseline else "no timings"
            rows.append([label, _device(result), result.origin.date, holds])
            if isinstance(result, Sweep) and result.mismatch:
                notes.append(f"{label}: {result.mismatch}")
            if label not in plotted:
                notes.append(f"Not plotted: {label} holds {holds}.")
            elif result.warnings:
                notes.append(f"{label} has {count(len(result.warnings), 'warning')}.")
        lead = "Each speed-up is relative to the baseline on the same machine."
        tone = "warn" if notes else "plain"
        return Card(f"{count(len(self), 'saved result')}.", lead, rows=rows, notes=notes, tone=tone)
