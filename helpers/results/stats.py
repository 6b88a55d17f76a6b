"""Medians with intervals. No clock is read here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.words import ratio

# With five samples or fewer, even the extremes bracket the median less than 95% of the time.
MIN_SAMPLES = 6
# Two copies of one function can always differ by this much, through where they sit in memory.
NEGLIGIBLE = 1.02
# Student's t for a 99% range, by the number of samples.
_T = {2: 63.66, 3: 9.925, 4: 5.841, 5: 4.604}


def _rank(n: int) -> int:
    """The largest k for which the k-th values from each end bracket the median 95% of the time."""
    tail, k = 0.0, 0
    while True:
        log_ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        tail += math.exp(log_ways - n * math.log(2))
        if tail > 0.025:
            return k
        k += 1


def median_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """(median, low, high) of positive values. It assumes nothing about their distribution."""
    ordered = np.sort(values)
    middle, k = float(np.median(ordered)), _rank(len(ordered))
    return (middle, float(ordered[k - 1]), float(ordered[-k])) if k else (middle, 0.0, math.inf)


@dataclass(frozen=True, repr=False)
class Speedup:
    """The baseline's time divided by another's, with a 95% interval."""

    value: float
    low: float
    high: float
    verdict: str = "unclear"

    def __repr__(self) -> str:
        if math.isnan(self.value):
            return "not timed"
        interval = f"{ratio(self.low)} to {ratio(self.high)}" if self.low else "no interval"
        return f"{ratio(self.value)} ({interval}), {self.verdict}"


def _wide_range(ratios: Sequence[float]) -> tuple[float, float]:
    """Bounds from too few ratios for an interval: only a gap far beyond their spread clears them.

    They assume log-normal noise, which is why they are at 99% and are never shown.
    """
    logs = np.log(ratios)
    margin = _T[len(logs)] * logs.std(ddof=1) / math.sqrt(len(logs))
    with np.errstate(over="ignore"):
        return float(np.exp(logs.mean() - margin)), float(np.exp(logs.mean() + margin))


def speedup(baseline: Sequence[float], other: Sequence[float]) -> Speedup:
    """The median of the ratios within each round: a slow period affects both sides alike."""
    if not (baseline and other):
        return Speedup(math.nan, math.nan, math.nan)
    ratios = [a / b for a, b in zip(baseline, other, strict=True)]
    value, low, high = median_interval(ratios)
    least, most = _wide_range(ratios) if len(ratios) in _T else (low, high)
    if least > NEGLIGIBLE:
        return Speedup(value, low, high, "faster")
    return Speedup(value, low, high, "slower" if most < 1 / NEGLIGIBLE else "unclear")
