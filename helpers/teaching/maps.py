"""Draw grids of numbers as images."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..backends.arrays import to_host
from ..base.descriptions import describe
from ..base.style import literal


def _image_in_words(grid: np.ndarray, unit: str | None) -> str:
    values = grid[np.isfinite(grid)]
    span = (
        f"from {values.min():.4g} to {values.max():.4g}" if values.size else "with no finite value"
    )
    return f"Map of {len(grid)} by {grid.shape[1]} grid points, showing {unit or 'values'}, {span}."


def draw(images: Any, cmap: str, unit: str | None) -> None:
    """A 2-D array from any library, or a dict of them side by side on one colour scale."""
    import matplotlib.pyplot as plt

    named = to_host(images if isinstance(images, Mapping) else {"": images})
    grids = {name: np.asarray(image, dtype=float) for name, image in named.items()}
    if not grids or any(grid.ndim != 2 for grid in grids.values()):
        raise ValueError(
            f"show() draws 2-D arrays, but it got the shapes {[g.shape for g in grids.values()]}. "
            'Call it as show(z) or show({"before": a, "after": b}).'
        )
    finite = np.concatenate([grid[np.isfinite(grid)] for grid in grids.values()])
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    colour_bar = 1 if unit else 0
    size = (min(4.2 * len(grids), 9) + colour_bar, 3.6 if len(grids) < 3 else 2.9)
    figure, row = plt.subplots(1, len(grids), figsize=size, squeeze=False, layout="constrained")
    for ax, (name, grid) in zip(row[0], grids.items(), strict=True):
        drawn = ax.imshow(grid, cmap=cmap, vmin=low, vmax=high)
        ax.set_title(literal(name))
        ax.set_axis_off()
        describe(ax, _image_in_words(grid, unit))
    if unit:
        figure.colorbar(drawn, ax=row[0], label=literal(unit), shrink=0.85)
