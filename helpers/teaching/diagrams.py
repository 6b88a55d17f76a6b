"""The parts that the lessons' diagrams are made of. A colour has one meaning in all of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..base.style import DEVICE, HOST, NEUTRAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["DEVICE", "HOST", "NEUTRAL", "arrow", "box", "canvas", "lane", "panel"]
Point = tuple[float, float]


def canvas(size: Point, x: Point, y: Point) -> Axes:
    """A new figure of `size` inches, with no axis lines, that shows these ranges of x and y."""
    import matplotlib.pyplot as plt

    ax = plt.subplots(figsize=size)[1]
    ax.set(xlim=x, ylim=y)
    ax.set_axis_off()
    return ax


def box(ax: Axes, at: Point, text: str, **style: Any) -> None:
    """Text in a white box with round corners, centred on `at`."""
    frame = {"boxstyle": "round,pad=0.45", "facecolor": "white", "edgecolor": "0.5"}
    ax.text(*at, text, ha="center", va="center", bbox=frame, **style)


def arrow(ax: Axes, start: Point, end: Point, *, both: bool = False, **style: Any) -> None:
    heads = {"arrowstyle": "<|-|>" if both else "-|>", "color": "black"}
    ax.annotate("", end, start, arrowprops=heads | style)


def lane(ax: Axes, y: float, name: str, colour: str, height: float = 0.6) -> None:
    """A coloured band across the whole diagram, with its name at the left."""
    ax.axhspan(y - height / 2, y + height / 2, color=colour)
    ax.text(0.01, y, name, va="center", weight="bold", transform=ax.get_yaxis_transform())


def panel(
    ax: Axes, corner: Point, sides: Point, colour: str, title: str = "", **style: Any
) -> None:
    """A rectangle whose lower left is at `corner`, with a title just inside its top."""
    from matplotlib.patches import Rectangle

    ax.add_patch(Rectangle(corner, *sides, facecolor=colour, edgecolor="0.4"))
    top = (corner[0] + sides[0] / 2, corner[1] + sides[1])
    ax.annotate(title, top, (0, -7), textcoords="offset points", ha="center", va="top", **style)
