"""Alternative text: the words that a screen reader speaks in place of a figure."""

import base64
import functools
import html
import io
from typing import Any

from .switches import switch


def describe(artist: Any, text: str) -> None:
    """Attach `text` to a figure, or to one of its axes. A notebook then shows it with the image."""
    artist._alt_text = text
    figure = artist
    while figure.figure is not figure:
        figure = figure.figure
    figure._ipython_display_ = functools.partial(show_figure, figure)


def alt_text(text: str) -> None:
    """Describe the current matplotlib figure, for those who cannot see it.

    Args:
        text: What the figure shows. A screen reader speaks this text.

    Example:
        plt.plot(sizes, times)
        alt_text("A line chart. The time doubles when the size doubles.")
    """
    import matplotlib.pyplot as plt

    if not isinstance(text, str) or not text.strip():
        raise ValueError('alt_text() needs a description, as in alt_text("A line that rises.").')
    if not plt.get_fignums():
        raise ValueError(
            "There is no open figure. Call alt_text() after you draw the figure, and before you "
            "show it."
        )
    describe(plt.gcf(), text)


def description(figure: Any) -> str:
    """The figure's own text, or else that of its axes, each after its title."""
    if hasattr(figure, "_alt_text"):
        return figure._alt_text
    parts = []
    for ax in figure.axes:
        title = ax.get_title().replace(r"\$", "$").replace("\n", ", ").rstrip(".")
        parts += [f"{title}." if title else "", getattr(ax, "_alt_text", "")]
    return " ".join(filter(None, parts))


def png(figure: Any) -> str:
    """The figure as base64."""
    file = io.BytesIO()
    figure.savefig(file, format="png", bbox_inches="tight")
    return base64.b64encode(file.getvalue()).decode()


def img(image: str, text: str) -> str:
    source = f"data:image/png;base64,{image}"
    return f'<img alt="{html.escape(text)}" style="max-width:100%" src="{source}">'


def show_figure(figure: Any) -> None:
    from IPython.display import display

    image, text = png(figure), description(figure)
    data = {"image/png": image, "text/plain": text}
    # nbconvert reads the metadata, but JupyterLab does not. Stored solutions go without the HTML,
    # which would double their size.
    if not switch("STATIC"):
        data["text/html"] = img(image, text)
    display(data, metadata={"image/png": {"alt": text}}, raw=True)
