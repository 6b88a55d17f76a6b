"""Draw tables of timings. Nothing is computed here."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.descriptions import describe
from ..base.style import COLOURS, axes, literal
from ..base.words import ratio, seconds

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_MARKERS = "osD^vPX"


def _log_ticks(axis: Axis, label: Any) -> None:
    """Label a log axis in plain units, at 1, 2 and 5 if it spans few powers of ten."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    subs = (1.0,) if high / low > (100 if axis is axis.axes.xaxis else 300) else (1.0, 2.0, 5.0)
    axis.set_major_locator(ticker.LogLocator(subs=subs))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_formatter(ticker.NullFormatter())
    axis.grid(color="0.9")


def _size_in_words(size: float) -> str:
    """Narrow enough to stand beside its neighbours on an axis."""
    for scale, word in [(1e9, "billion"), (1e6, "million")]:
        if size >= scale:
            return f"{size / scale:.3g}\n{word}"
    return f"{size:,.0f}" if size >= 10 else f"{size:g}"


def caption(ax: Axes, text: str) -> None:
    """Add `text` under the x label, where it meets neither a title nor a legend."""
    ax.set_xlabel(f"{ax.get_xlabel()}\n{literal(textwrap.fill(text, 70))}".strip())


def _dots(ax: Axes, table: pd.DataFrame, value: str, low: str, high: str, label: str = "") -> Any:
    """A named row for each line of the table, with a dot and its interval. Returns the rows."""
    rows, bounded = np.arange(len(table)), table[high] < math.inf
    ax.hlines(rows[bounded], table[low][bounded], table[high][bounded], COLOURS[0], lw=2)
    ax.plot(table[value], rows, "o", color=COLOURS[0], label=label)
    ax.set_yticks(rows, [literal(name) for name in table["name"]])
    return rows


def _note(ax: Axes, row: int, text: str) -> None:
    ax.text(0.02, row, text, transform=ax.get_yaxis_transform(), va="center", backgroundcolor="w")


def times(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One row for each function: its median time with the interval, and its first call."""
    ax = axes(ax, 1.2 + 0.45 * len(table))
    rows = _dots(ax, table, "seconds", "low", "high", "median, 95% interval")
    ax.plot(table["first"], rows, "x", color=COLOURS[1], label="first call")
    for row, (time, note) in enumerate(zip(table["seconds"], table["note"], strict=True)):
        if note:
            _note(ax, row, note)
        else:
            above = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
            ax.annotate(seconds(time), (time, row), **above)  # type: ignore[arg-type]
    ax.set(ylim=(len(table) - 0.5, -0.7), xlabel="time for one call (log scale; left is faster)")
    timed = table[["seconds", "first"]].stack().dropna()
    if len(timed):
        ax.set(xscale="log", xlim=(timed.min() / 2, timed.max() * 2))
        _log_ticks(ax.xaxis, seconds)
    else:
        ax.set_xticks([])
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    said = [
        f"{row.name}: {row.note or f'{seconds(row.seconds)}, first call {seconds(row.first)}'}."
        for row in table.itertuples()
    ]
    describe(ax, " ".join(["Dot chart of the time for one call.", *said]))
    return ax


def gains(table: pd.DataFrame, ax: Axes | None = None, baseline: str | None = None) -> Axes:
    """One row for each name: its speed-up with the interval."""
    ax = axes(ax, 1.4 + 0.3 * len(table))
    rows = _dots(ax, table, "speedup", "speedup_low", "speedup_high")
    ax.axvline(1, color="0.4", linestyle="--", linewidth=1)
    for row in rows[table["speedup"].isna()]:
        _note(ax, row, "not timed")
    ax.set(xscale="log", ylim=(len(table) - 0.5, -0.6))
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, 0.45), max(high, 2.2))
    ax.set_xlabel(f"speed-up over {literal(baseline)}\n(right is faster; bars: 95% interval)")
    _log_ticks(ax.xaxis, ratio)
    said = [
        f"{row.name}: {'not timed' if math.isnan(row.speedup) else ratio(row.speedup)}."
        for row in table.itertuples()
    ]
    describe(ax, " ".join([f"Dot chart of the speed-up over {baseline}.", *said]))
    return ax


def speedups(
    table: pd.DataFrame, ax: Axes | None = None, baseline: str | None = None, along: str = "size"
) -> Axes:
    """Speed-up against size, with intervals. With nothing to compare, time against size."""
    names = table["name"].nunique()
    crowded = names > len(COLOURS)
    ax = axes(ax, max(3.6, 0.8 + 0.22 * names), 10 if crowded else 7)
    baseline = baseline or table["name"].iloc[0]
    others = table[table["name"] != baseline].dropna(subset="speedup")
    column = "speedup" if len(others) else "seconds"
    shown = others if len(others) else table.dropna(subset="seconds")
    if shown.empty:
        ax.text(0.5, 0.5, "Nothing was timed.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        describe(ax, "An empty chart: nothing was timed.")
        return ax

    named = f'"{baseline}"' if " " in baseline else baseline
    unit, what = (ratio, f"speed-up over {named}") if len(others) else (seconds, "time")
    lines, labels, said = [], [], [f"Line chart of the {what} against {along}."]
    for n, (name, rows) in enumerate(shown.groupby("name", sort=False)):
        colour = COLOURS[n % len(COLOURS)]
        # Each time that the colours repeat, they get other markers.
        marker = _MARKERS[(n + n // len(COLOURS)) % len(_MARKERS)]
        style = ":" if (rows["note"] == "quoted").all() else "-"
        lines += ax.plot(rows["size"], rows[column], style, color=colour, marker=marker, ms=5)
        labels.append(literal(name))
        points = zip(rows[column], rows["size"], strict=True)
        said.append(f"{name}: {', '.join(f'{unit(y)} at {size:,}' for y, size in points)}.")
        if column == "speedup":
            bounded = rows[rows["speedup_high"] < math.inf]
            ax.vlines(
                bounded["size"], bounded["speedup_low"], bounded["speedup_high"], colour, lw=2
            )
    ax.set(xscale="log", yscale="log", xlabel=literal(along), ylabel="time for one call")
    if column == "speedup":
        lines.append(ax.axhline(1, color="0.4", linestyle="--", linewidth=1))
        labels.append(f"as fast as {literal(named)}")
        low, high = ax.get_ylim()
        intervals = "; bars: 95% interval" if (others["speedup_high"] < math.inf).any() else ""
        ax.set_ylabel(f"speed-up over {literal(named)}\n(higher is faster{intervals})")
        ax.set_ylim(min(low, 0.45), max(high, 2.2))
    _log_ticks(ax.xaxis, _size_in_words)
    sizes = np.unique(shown["size"]).astype(float)
    if len(sizes) > 1 and np.diff(np.log(sizes)).min() > np.ptp(np.log(sizes)) / 8:
        ax.set_xticks(sizes)  # there is room for the sizes that the table lists
        ax.set_xticks([], minor=True)
    _log_ticks(ax.yaxis, unit)
    describe(ax, " ".join(said))
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if crowded else {}
    # The labels are given outright, or a name like "_x" would be dropped.
    ax.legend(lines, labels, frameon=False, **beside)
    return ax
