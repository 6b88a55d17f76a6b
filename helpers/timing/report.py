"""A comparison or a sweep as a few lines of Markdown, for a pull request."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from ..display import seconds
from .origin import Origin
from .results import Comparison, Sweep

_COLUMNS = ["version", "result", "time (95% interval)", "speed-up (95% interval)", "first call"]
# What Markdown, MathJax or GitHub would act on.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|$&~]|[@#]\w|://|www\.")


class Report(str):
    """Markdown. A notebook renders it, and `print` gives the text to paste."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return str(self)


def _code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}" if "`" in word else f"`{word}`"


def _literal(text: str) -> str:
    """`text` on one line, with any word that would be markup set as code."""
    return " ".join(_code(word) if _ACTIVE.search(word) else word for word in text.split())


def _table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[_literal(cell).replace("|", r"\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _repaid(found: Comparison, name: str) -> str:
    """When `name` has used no more time than the baseline, the first calls of both included."""
    base, gain = found[found.baseline], found.speedup(name)
    if name == found.baseline or math.isnan(gain.value):
        return ""
    if gain.verdict != "faster":
        return "never" if gain.verdict == "slower" else "unclear"
    extra, saving = found[name].first - base.first, base.median * (1 - 1 / gain.value)
    return f"after {1 + math.ceil(extra / saving):,} calls" if extra > 0 else "at once"


def _rows(found: Comparison) -> Iterator[list[str]]:
    for name, timing in found.timings.items():
        gain = "baseline" if name == found.baseline else repr(found.speedup(name))
        first = seconds(timing.first) if timing.samples else ""
        yield [name, timing._result(), timing._spread(), gain, first, _repaid(found, name)]


def _agreement(comparisons: list[Comparison]) -> str:
    if not comparisons:
        return "**No size was measured.**"
    if not all(found.checked for found in comparisons):
        return "**The results were not compared.**"
    criterion = comparisons[0].criterion or "the default tolerance for their dtypes and devices"
    return f"**The results agree**, by {_literal(criterion)}."


def report(result: Comparison | Sweep, origin: Origin) -> Report:
    header, notes = [*_COLUMNS, "first call repaid"], []
    if isinstance(result, Comparison):
        comparisons, rows = [result], list(_rows(result))
    else:
        comparisons = [found for _, found in result._measured]
        header.insert(0, "size")
        rows = [[f"{size:,}", *row] for size, found in result._measured for row in _rows(found)]
        starts = {name: result.crossover(name) for name in result._names[1:]}
        notes = [f"From size {n:,}, {name} is faster." for name, n in starts.items() if n]
        notes += result._skipped
    notes += filter(None, [result.loosened])
    bullets = "\n".join(f"- {_literal(note)}" for note in [*notes, *result.warnings])
    table = _table([header, *rows]) if rows else ""
    mismatch = isinstance(result, Sweep) and result.mismatch
    verdict = f"**{mismatch}**" if mismatch else _agreement(comparisons)
    parts = [verdict, table, bullets, _literal(str(origin))]
    return Report("\n\n".join(filter(None, parts)))
