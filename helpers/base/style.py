"""The look that all of the course's plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# The backgrounds of diagrams. Each keeps its meaning in every lesson.
HOST, DEVICE, NEUTRAL = "#FBE3B5", "#D3E9F7", "#F0F0F0"


def use_style() -> None:
    """Apply the course's plot style, except to settings that the user has changed."""
    import matplotlib as mpl
    from cycler import cycler

    style: dict[Any, Any] = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 11,
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
    }
    for key, value in style.items():
        if mpl.rcParams[key] == mpl.rcParamsDefault[key]:
            mpl.rcParams[key] = value


def literal(text: object) -> str:
    """`text` as matplotlib must be given it, so that dollar signs do not start a formula."""
    return str(text).replace("$", r"\$")


def axes(ax: Axes | None, height: float, width: float = 7) -> Axes:
    import matplotlib.pyplot as plt

    return ax or plt.subplots(figsize=(width, height), layout="constrained")[1]
