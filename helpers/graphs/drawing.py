"""Draw graphs side by side with matplotlib alone: Graphviz is a system package that many lack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.descriptions import describe
from ..base.style import NEUTRAL, literal
from .onnx_files import is_path
from .reading import Node, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NODES, _MOST_KINDS_LISTED = 40, 8
# A narrow page shrinks a wide figure, so the letters are large and the margins are tight.
_POINTS, _LETTER_INCHES = 12, 0.11
_ROW_INCHES, _COLUMN_INCHES, _BOW_INCHES = 0.62, 0.8, 0.9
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

    def extent(self) -> tuple[float, float]:
        """How far the drawing reaches to the left and right, in inches from its first column."""
        column = self.column_inches()
        reach = []
        for n, node in enumerate(self.nodes):
            middle = self.places[n][0] * column
            half = _LETTER_INCHES * max(map(len, node.label.split("\n"))) / 2 + 0.2
            reach += [middle - half, middle + half]
        for source, target in _edges(self.nodes):
            (x, top), (_, bottom) = self.places[source], self.places[target]
            if bottom - top > 1:
                reach.append(x * column + (_BOW_INCHES if x > 0 else -_BOW_INCHES))
        spare = max(0, _LETTER_INCHES * len(self.title) - (max(reach) - min(reach))) / 2
        return min(reach) - spare, max(reach) + spare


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
    for source, target in _edges(panel.nodes):
        (x0, y0), (x1, y1) = panel.places[source], panel.places[target]
        bow = 0.0
        if y1 - y0 > 1:
            # A long edge bows out around the nodes in between. A slanted edge needs less of that.
            side = -1 if x0 > 0 else 1
            bow = side * min(0.75, 2.6 / (y1 - y0)) / (1 + abs(x1 - x0))
        arrow = {
            "arrowstyle": "-|>",
            "color": "0.35",
            "connectionstyle": f"arc3,rad={bow}",
            "patchA": boxes[source].get_bbox_patch(),
            "patchB": boxes[target].get_bbox_patch(),
        }
        ax.annotate("", (x1, y1), (x0, y0), arrowprops=arrow)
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
