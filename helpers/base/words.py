"""Amounts and errors, written for people."""

import math
from collections.abc import Sequence
from typing import Any


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".removesuffix(": ")


def _scaled(value: float, units: Sequence[tuple[float, str]]) -> str:
    if not math.isfinite(value):
        return "?"
    rounded = float(f"{value:.3g}")
    scale, unit = next(((s, u) for s, u in units if rounded >= s), units[-1])
    number = rounded / scale
    return f"{number:,.0f}{unit}" if number >= 100 else f"{number:.3g}{unit}"


def seconds(value: float) -> str:
    return _scaled(value, [(1, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")])


def bytesize(value: float) -> str:
    return _scaled(value, [(1e9, " GB"), (1e6, " MB"), (1e3, " kB"), (1, " bytes")])


def ratio(value: float) -> str:
    return _scaled(value, [(1, "x")])


def count(n: Any, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def one(noun: str) -> str:
    """The name of a type or a library, after "a" or "an"."""
    return f"{'an' if noun.lower().startswith((*'aeio', 'nd')) else 'a'} {noun}"
