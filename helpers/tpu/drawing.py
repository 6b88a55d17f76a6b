"""Draw arrays in the tiles that the compiler chose for them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..base.descriptions import describe
from ..base.style import COLOURS, literal
from .layouts import Layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DATA, _PADDING = COLOURS[0], COLOURS[3]
_MOST_PANELS = 4
_MOST_LINES = 64  # any more, and the lines would hide the colours


def _last_two(sizes: Sequence[int] | None) -> tuple[int, int]:
    rows, columns = (1, 1, *(sizes or ()))[-2:]
    return rows, columns


def _edges(length: int, step: int) -> range:
    return range(step, length, step) if length // step <= _MOST_LINES else range(0)


def _ticks(data: int, padded: int) -> list[int]:
    return [0, data, padded] if 0.1 < data / padded < 0.9 else [0, padded]


def _title(layout: Layout) -> str:
    sheets = math.prod(layout.stored_shape[:-2])
    tile = " x ".join(map(str, layout.tile or ()))
    lines = [
        f"{literal(layout.name)}: {layout.dtype} {layout.shape}, in tiles of {tile}",
        f"{layout.padded_bytes:,} bytes for {layout.logical_bytes:,} bytes of data",
    ]
    if sheets > 1:
        lines.append(f"(one of {sheets:,} layers like this)")
    return "\n".join(lines)


def _panel(ax: Axes, layout: Layout) -> None:
    from matplotlib.patches import Rectangle

    rows, columns = _last_two(layout.stored_shape)
    height, width = _last_two(layout.padded_shape)
    tile_height, tile_width = _last_two(layout.tile)
    ax.add_patch(Rectangle((0, 0), width, height, facecolor=_PADDING, label="padding"))
    ax.add_patch(Rectangle((0, 0), columns, rows, facecolor=_DATA, label="data"))
    ax.hlines(_edges(height, tile_height), 0, width, "white", linewidth=0.8)
    ax.vlines(_edges(width, tile_width), 0, height, "white", linewidth=0.8)
    ax.set(xlim=(0, width), ylim=(height, 0), title=_title(layout))
    ax.set(xticks=_ticks(columns, width), yticks=_ticks(rows, height))
    labels = [f"axis {axis} (length {layout.shape[axis]:,})" for axis in layout.order or ()]
    ylabel, xlabel = ["", "", *labels][-2:]
    ax.set(xlabel=xlabel, ylabel=ylabel)
    describe(ax, f"Diagram of tiles: {rows} by {columns} numbers, padded to {height} by {width}.")


def tiles(layouts: Sequence[Layout]) -> None:
    """One panel for each array, showing the two axes that are tiled."""
    import matplotlib.pyplot as plt

    shown = list(layouts)
    if len(layouts) > _MOST_PANELS:
        shown = sorted(layouts, key=lambda layout: -(layout.padded_bytes or 0))[:_MOST_PANELS]
    columns = min(len(shown), 2)
    rows = math.ceil(len(shown) / columns)
    size = (1.5 + 4.2 * columns, 3.2 * rows)
    figure, axes = plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")
    for ax, layout in zip(axes.flat, shown, strict=False):
        _panel(ax, layout)
    for ax in axes.flat[len(shown) :]:
        ax.set_axis_off()
    if len(shown) < len(layouts):
        figure.suptitle(f"The {len(shown)} largest of {len(layouts)} inputs")
    figure.legend(handles=axes[0, 0].patches[::-1], loc="outside right center", frameon=False)
