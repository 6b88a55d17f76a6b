"""`show`: draw a map, or show a lesson's result by its name."""

import re
import sys
from typing import Any

from ..base.cards import Card, emit
from . import maps, stored


def by_name(kind: str, name: str, notebook: dict[str, Any]) -> Any:
    """Run one of a lesson's "results" or "predictions", or say what to run first."""
    try:
        return stored.Piece(kind, name).run(notebook)
    except stored.TooEarly as advice:
        return emit(Card("Not yet shown.", str(advice), tone="info"))


def show(images: Any, *, cmap: str = "gray", unit: str | None = None) -> Any:
    """Draw a 2-D array from any library, or show a result of a lesson.

    Args:
        images: A 2-D array, or a dict of them to draw side by side on one colour scale. A name
            such as "15/kernel_sum" shows that result of a lesson.
        cmap: The name of a Matplotlib colour map.
        unit: The label of a colour bar. Without it, there is no colour bar.

    Example:
        show({"before": z, "after": z + 100}, cmap="terrain", unit="metres")
    """
    if isinstance(images, str) and re.match(r"\d\d/", images):
        return by_name("results", images, sys._getframe(1).f_globals)
    return maps.draw(images, cmap, unit)
