"""`recorded`: measure on an accelerator if one works here, and otherwise show a recording."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base import style
from ..base.cards import Card, Displayed
from ..base.words import ratio
from ..devices import hardware, usable
from . import charts, decoding
from .comparisons import Comparison
from .illustrated import Illustrated
from .series import SWEEP_COLUMNS, Sweep

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from .markdown import Markdown

RECORDINGS = Path(__file__).parents[1] / "content" / "recordings"
RECORD_TO = "ACCELERATED_ARRAYS_RECORD_TO"
HEADLINES = {
    "live": "Measured just now, on this machine.",
    "recording": "A recording from another machine.",
    "quoted": "Quoted numbers, not measured here.",
    "none": "Not measured.",
}
_HOW = {
    "gpu": "in Colab, Runtime > Change runtime type > T4 GPU",
    "tpu": "in Colab, Runtime > Change runtime type > TPU",
}


@dataclass(frozen=True, repr=False)
class Recorded(Illustrated):
    """Figures and where they came from: "live", "recording", "quoted" or "none"."""

    source: str
    about: str
    result: Any = None
    _quoted: dict[str, Any] | None = None
    _size_label: str = "size"

    @property
    def table(self) -> pd.DataFrame:
        return self._published if self.result is None else self.result.table

    @property
    def _published(self) -> pd.DataFrame:
        import pandas as pd

        rows = []
        if self._quoted:
            for name, speedups in self._quoted["speedups"].items():
                for size, speedup in zip(self._quoted["sizes"], speedups, strict=True):
                    rows.append([size, name, math.nan, speedup, math.nan, math.nan, "quoted"])
        return pd.DataFrame(rows, columns=SWEEP_COLUMNS)

    def _draw(self, ax: Axes | None) -> Axes | None:
        import pandas as pd

        if isinstance(self.result, Comparison):
            ax = charts.times(self.table, ax)
        elif isinstance(self.result, Sweep):
            published = self._published.assign(name=lambda t: t["name"].map(_as_published))
            table = pd.concat([self.table, published]) if self._quoted else self.table
            ax = charts.speedups(table, ax, along=self._size_label)
        elif self._quoted:
            ax = charts.speedups(self.table, ax, self._quoted["baseline"], self._size_label)
        else:
            return None
        is_recording = self.source == "recording"
        title = (
            self.result.origin.recorded_on if is_recording else HEADLINES[self.source].rstrip(".")
        )
        # A comparison's legend is just above its axes.
        ax.set_title(style.literal(title), pad=26 if isinstance(self.result, Comparison) else None)
        return ax

    def _timings(self) -> Sweep | Comparison:
        if not isinstance(self.result, Sweep | Comparison):
            raise ValueError(
                f"There is no comparison or sweep here. {HEADLINES[self.source]} {self.about}"
            )
        return self.result

    def save(self, path: str | os.PathLike[str]) -> Path:
        return self._timings().save(path)

    def report(self) -> Markdown:
        return self._timings().report()

    def card(self) -> Card:
        headline = HEADLINES[self.source]
        if not isinstance(self.result, Displayed):
            rows = []
            if quoted := self._quoted:
                rows = [[self._size_label, *(f"{size:,}" for size in quoted["sizes"])]]
                rows += [[name, *map(ratio, gains)] for name, gains in quoted["speedups"].items()]
            return Card(headline, self.about, rows=rows, tone="info")
        card = self.result.card()
        if self.source == "recording":  # its warnings are advice for whoever ran it
            card = Card(headline, self.about, rows=card.rows, tone="info")
        else:
            prose = " ".join(filter(None, [self.about, card.headline, card.prose]))
            card = dataclasses.replace(card, headline=headline, prose=prose)
        return self._by_size(card) if isinstance(self.result, Sweep) and card.rows else card

    def _by_size(self, card: Card) -> Card:
        """A sweep's card with its sizes labelled, and any published figures in further columns."""
        (_, *names), *rows = card.rows
        table, notes = [[self._size_label, *names], *map(list, rows)], list(card.notes)
        if quoted := self._quoted:
            notes.append(quoted["source"])
            for name, gains in quoted["speedups"].items():
                at = {f"{n:,}": ratio(gain) for n, gain in zip(quoted["sizes"], gains, strict=True)}
                table[0].append(_as_published(name))
                for row in table[1:]:
                    row.append(at.get(row[0], ""))
        return dataclasses.replace(card, rows=table, notes=notes)


def _as_published(name: str) -> str:
    return f"{name}, as published"


def _libraries_on(kind: str, result: Sweep | Comparison) -> set[str]:
    """The libraries whose results were on that kind of device."""
    found = [s.comparison for s in result.steps] if isinstance(result, Sweep) else [result]
    places = [t.placement for c in found if c for t in c.timings.values() if t.samples]
    return {place.library for place in places if place and place.kind == kind}


def _live(name: str, run: Callable[[], Any], needs: str) -> tuple[str, Any]:
    """A doubt about the result, if there is one, and the result."""
    result = run()
    if isinstance(result, Sweep | Comparison):
        if not _libraries_on(needs, result):
            return (
                f"But no result came from the {needs.upper()}: run `machine()` to see why.",
                result,
            )
        if folder := os.environ.get(RECORD_TO):
            result.save(Path(folder, f"{name}.json"))
    return "", result


def require_name(name: Any, example: str) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
        raise ValueError(
            f"The name may contain only letters, digits, '_', '.' and '-', as in {example}."
        )


def how_to_measure(needs: str) -> str:
    return (
        f"With a {needs.upper()}, this cell makes the measurement on your own hardware "
        f"({_HOW[needs]})."
    )


def recorded(
    name: str,
    run: Callable[[], Any] | None = None,
    *,
    needs: str = "gpu",
    size_label: str = "size",
) -> Recorded:
    """Measure on this machine's accelerator. If it has none, show a stored result.

    Args:
        name: The name of the recording, or of the quoted speed-ups.
        run: A function that calls `compare` or `sweep`. Without it, the recording is always shown.
        needs: The hardware that `run` needs: "gpu" or "tpu".
        size_label: What the sizes of a sweep mean, for its table and its chart.

    Returns:
        A result whose `.source` is "live", "recording", "quoted" or "none".

    Example:
        recorded("cupy_add", lambda: sweep(versions, [1_000, 1_000_000]))
    """
    example = 'recorded("matmul", lambda: sweep(make, sizes))'
    require_name(name, example)
    file, quotation = RECORDINGS / f"{name}.json", RECORDINGS / "quoted" / f"{name}.json"
    if not (callable(run) or (run is None and file.exists())):
        raise TypeError(f"The second argument must be a function, as in {example}.")
    if needs not in _HOW:
        raise ValueError(f'needs must be "gpu" or "tpu", not {needs!r}.')
    recording = decoding.read(file) if file.exists() else None
    quoted = json.loads(quotation.read_bytes()) if run and quotation.exists() else None

    # The recording says which libraries the experiment runs on the device.
    used = sorted(_libraries_on(needs, recording)) if recording else []
    if run and hardware.has(needs) and all(usable.computes_on(needs, each) for each in used):
        return Recorded("live", *_live(name, run, needs), quoted, size_label)
    if recording:
        assert recording.origin
        return Recorded("recording", recording.origin.briefly(used), recording, quoted, size_label)
    if quoted:
        about = f"{quoted['source']} {how_to_measure(needs)}"
        return Recorded("quoted", about, None, quoted, size_label)
    absent = f"There is no {needs.upper()} here, and no recording."
    return Recorded("none", f"{absent} {how_to_measure(needs)}")
