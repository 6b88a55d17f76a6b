"""Draw graphs side by side with matplotlib alone: Graphviz is a system package that many lack."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.descriptions import describe
from ..base.style import NEUTRAL, literal
from .onnx_files import is_path
from .reading import Node, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NODES, _MOST_KINDS_LISTED = 40, 8
# A narrow page shrinks a wide figure, so the letters are large and the margins are tight.
_POINTS, _LETTER_INCHES = 12, 0.11
_ROW_INCHES, _COLUMN_INCHES = 0.62, 0.8
_BOWS = [side * tenths / 10 for tenths in range(31) for side in (1, -1)]  # 1 is to the left
_STORED = ("constant", "variable")
_BOXES = {
    "input": {"boxstyle": "round,pad=0.35", "facecolor": "#CCECE3", "edgecolor": "#009E73"},
    "constant": {"boxstyle": "square,pad=0.25", "facecolor": NEUTRAL, "edgecolor": "#999999"},
    "variable": {"boxstyle": "round,pad=0.3", "facecolor": "#F3DDE9", "edgecolor": "#CC79A7"},
    "op": {"boxstyle": "square,pad=0.35", "facecolor": "white", "edgecolor": "#0072B2"},
    "output": {"boxstyle": "round,pad=0.35", "facecolor": "#CCECE3", "edgecolor": "#009E73"},
}


def _edges(nodes: list[Node]) -> list[tuple[int, int]]:
    makers = {value: n for n, node in enumerate(nodes) for value in node.gives}
    pairs = ((makers[v], n) for n, node in enumerate(nodes) for v in node.takes if v in makers)
    return list(dict.fromkeys(pairs))


def _layout(nodes: list[Node]) -> dict[int, tuple[float, int]]:
    """(column, row) for each node. Data flows down, and a constant sits beside its first use."""
    edges = _edges(nodes)
    rows = [0] * len(nodes)
    for source, target in edges:
        rows[target] = max(rows[target], rows[source] + 1)
    for n, node in enumerate(nodes):
        if node.kind in _STORED:
            rows[n] = min((rows[t] - 1 for s, t in edges if s == n), default=0)
    places = {}
    for row in set(rows):
        members = [n for n in range(len(nodes)) if rows[n] == row]
        members.sort(key=lambda n: nodes[n].kind in _STORED)
        places.update({n: (float(column), row) for column, n in enumerate(members)})
    return places


@dataclass(frozen=True)
class _Panel:
    """The drawing of one graph. `places` gives the column and the row of each node."""

    title: str
    nodes: list[Node]
    places: dict[int, tuple[float, int]]
    rows: int

    def column_inches(self) -> float:
        """Wide enough for every two labels that stand side by side."""
        letters = {self.places[n]: len(v.label.split("\n")[0]) for n, v in enumerate(self.nodes)}
        pairs = [n + letters[x + 1, y] for (x, y), n in letters.items() if (x + 1, y) in letters]
        return max(_COLUMN_INCHES, _LETTER_INCHES * max(pairs, default=0) / 2 + 0.15)

    @functools.cached_property
    def boxes(self) -> np.ndarray:
        """For each node, its middle and half its size. Each is (x, y) in inches, with y upwards."""
        column, found = self.column_inches(), []
        for n, node in enumerate(self.nodes):
            (x, y), lines = self.places[n], node.label.split("\n")
            half = _LETTER_INCHES * max(map(len, lines)) / 2 + 0.1, 0.1 * len(lines) + 0.1
            found.append([(x * column, -y * _ROW_INCHES), half])
        return np.array(found)

    def curve(self, source: int, target: int, bow: float) -> np.ndarray:
        """Points along an arrow, as matplotlib's style "arc3" draws it."""
        start, end = self.boxes[[source, target], 0]
        dx, dy = end - start
        control = (start + end) / 2 + bow * np.array([dy, -dx])
        t = np.linspace(0, 1, 100)[:, None]
        return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end

    @functools.cached_property
    def bows(self) -> dict[tuple[int, int], float]:
        """For each arrow, the least bow that misses the other boxes, or that hits them least."""

        def points_in_boxes(edge: tuple[int, int], bow: float) -> int:
            others = np.delete(self.boxes, edge, axis=0)
            distances = abs(self.curve(*edge, bow)[:, None] - others[:, 0])
            return int((distances < others[:, 1]).all(axis=2).sum())

        edges = _edges(self.nodes)
        return {edge: min(_BOWS, key=functools.partial(points_in_boxes, edge)) for edge in edges}

    def extent(self) -> tuple[float, float]:
        """How far the drawing reaches to the left and right, in inches from its first column."""
        middles, halves = self.boxes[:, :, 0].T
        reach = [*(middles - halves), *(middles + halves)]
        for edge, bow in self.bows.items():
            reach.extend(self.curve(*edge, bow)[:, 0])
        left, right = min(reach) - 0.1, max(reach) + 0.1
        spare = max(0, _LETTER_INCHES * len(self.title) - (right - left)) / 2
        return left - spare, right + spare


def _panel(title: str, nodes: list[Node]) -> _Panel:
    if len(nodes) > _MOST_NODES:
        return _Panel(title, [_summary(nodes)], {0: (0.0, 2)}, rows=5)
    places = _layout(nodes)
    return _Panel(title, nodes, places, rows=1 + max(row for _, row in places.values()))


def _summary(nodes: list[Node]) -> Node:
    """One box that counts every operation, with the most common kinds by name."""
    counts = Counter(node.label for node in nodes if node.kind == "op")
    listed = counts.most_common(_MOST_KINDS_LISTED)
    lines = [f"{counts.total():,} operations", "", *(f"{n:,} x {label}" for label, n in listed)]
    if rest := counts.total() - sum(n for _, n in listed):
        lines.append(f"and {rest:,} more")
    return Node("op", "\n".join(lines))


def _draw_panel(ax: Axes, panel: _Panel, rows: int) -> None:
    left, right = (inches / panel.column_inches() for inches in panel.extent())
    ax.set(xlim=(left, right), ylim=(rows - 0.5, -0.6))
    ax.set_title(literal(panel.title), size=_POINTS, weight="bold")
    ax.set_axis_off()
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": _POINTS}
    boxes = [
        ax.text(*panel.places[n], literal(node.label), bbox=_BOXES[node.kind], **style)
        for n, node in enumerate(panel.nodes)
    ]
    for (source, target), bow in panel.bows.items():
        arrow = {
            "arrowstyle": "-|>",
            "color": "0.35",
            "connectionstyle": f"arc3,rad={bow}",
            "patchA": boxes[source].get_bbox_patch(),
            "patchB": boxes[target].get_bbox_patch(),
        }
        ax.annotate("", panel.places[target], panel.places[source], arrowprops=arrow)
    describe(ax, _in_words(panel.nodes))


def _in_words(nodes: list[Node]) -> str:
    said = ["Diagram of a graph."]
    words = {
        "input": "Inputs",
        "constant": "Constants",
        "variable": "Variables",
        "op": "Operations",
    }
    for kind, word in words.items():
        lines = [line for node in nodes if node.kind == kind for line in node.label.splitlines()]
        if lines:
            said.append(f"{word}: {', '.join(filter(None, lines))}.")
    return " ".join(said)


def _title(model: Any) -> str:
    if is_path(model):
        return Path(model).name
    return model.graph.name if hasattr(model, "graph") else ""


def draw(graph: Any, *args: Any) -> None:
    """Draw one graph, or several side by side. One that is too large to read is summarised.

    Args:
        graph: An ONNX model or its path, a `tf.function`, a jitted JAX function, or a dict from
            titles to any of these.
        *args: The arguments for which functions are traced. After an ONNX model, more models.

    Example:
        graphs.draw({"sine": jax.jit(jnp.sin), "sinc": jax.jit(jnp.sinc)}, jnp.ones(3))
    """
    import matplotlib.pyplot as plt

    if isinstance(graph, Mapping):
        titled = list(graph.items())
    elif callable(graph):
        titled = [(getattr(graph, "__name__", ""), graph)]
    else:
        titled = [(_title(model), model) for model in (graph, *args)]
    if not titled:
        raise ValueError('There is nothing to draw. Call it as graphs.draw({"title": model}).')
    panels = [_panel(str(title), read(one, args)) for title, one in titled]
    inches = [right - left for left, right in map(_Panel.extent, panels)]
    rows = max(panel.rows for panel in panels)
    _, axes = plt.subplots(
        1,
        len(panels),
        figsize=(sum(inches) + 0.15 * len(panels), _ROW_INCHES * rows + 0.5),
        width_ratios=inches,
        squeeze=False,
        layout="constrained",
    )
    for ax, panel in zip(axes[0], panels, strict=True):
        _draw_panel(ax, panel, rows)
