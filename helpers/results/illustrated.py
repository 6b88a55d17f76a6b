"""Results that show their picture without being asked."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Any

from ..base.cards import Displayed, emit
from ..base.descriptions import show_figure
from ..base.switches import in_notebook

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Illustrated(Displayed):
    """A result that a notebook shows under its picture, unless `plot` has drawn that already."""

    _plotted = False

    @abc.abstractmethod
    def _draw(self, ax: Axes | None) -> Axes | None: ...

    def plot(self, ax: Axes | None = None) -> Axes | None:
        """Draw the result, and say on the picture where it came from. None if there is nothing."""
        object.__setattr__(self, "_plotted", True)  # results are frozen
        return self._draw(ax)

    def _ipython_display_(self) -> None:
        if in_notebook() and not self._plotted and (ax := self._draw(None)):
            import matplotlib.pyplot as plt

            figure: Any = ax.figure
            show_figure(figure)
            plt.close(figure)
        emit(self.card())
