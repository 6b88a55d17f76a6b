"""Draw graphs side by side with matplotlib alone: Graphviz is a system package that many lack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.descriptions import describe
from ..base.style import DEVICE, HOST, NEUTRAL, literal
from .onnx_files import is_path
from .reading import Node, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NODES = 40
_ROW_INCHES, _COLUMN_INCHES, _LETTER_INCHES = 0.58, 0.95, 0.085
_STORED = ("constant", "variable")
_BOXES = {
    "input": {"boxstyle": "round,pad=0.35", "facecolor": HOST, "edgecolor": "#E69F00"},
    "constant": {"boxstyle": "square,pad=0.25", "facecolor": NEUTRAL, "edgecolor": "#999999"},
    "variable": {"boxstyle": "round,pad=0.3", "facecolor": "#F3DDE9", "edgecolor": "#CC79A7"},
    "op": {"boxstyle": "square,pad=0.35", "facecolor": DEVICE, "edgecolor": "#0072B2"},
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


def _column_inches(nodes: list[Node], places: dict[int, tuple[float, int]]) -> float:
    """Wide enough for every two labels that stand side by side."""
    letters = {places[n]: len(node.label.partition("\n")[0]) for n, node in enumerate(nodes)}
    pairs = (n + letters[x + 1, y] for (x, y), n in letters.items() if (x + 1, y) in letters)
    return max(_COLUMN_INCHES, _LETTER_INCHES * max(pairs, default=0) / 2 + 0.15)


def _draw_nodes(ax: Axes, nodes: list[Node], places: dict[int, tuple[float, int]]) -> None:
    boxes = {
        n: ax.text(
            *places[n],
            literal(node.label),
            ha="center",
            va="center",
            size=9,
            bbox=_BOXES[node.kind],
        )
        for n, node in enumerate(nodes)
    }
    for source, target in _edges(nodes):
        (x0, y0), (x1, y1) = places[source], places[target]
        # A long edge bows out to one side, around the nodes in between.
        bow = min(0.75, 1.9 / (y1 - y0)) * (-1 if x0 > 0 else 1) if y1 - y0 > 1 else 0
        bow /= 1 + abs(x1 - x0)  # a slanted edge is already clear of most of them
        arrow = {
            "arrowstyle": "-|>",
            "color": "0.35",
            "connectionstyle": f"arc3,rad={bow}",
            "patchA": boxes[source].get_bbox_patch(),
            "patchB": boxes[target].get_bbox_patch(),
        }
        ax.annotate("", (x1, y1), (x0, y0), arrowprops=arrow)


def _summary(nodes: list[Node]) -> list[Node]:
    counts = Counter(node.label for node in nodes if node.kind == "op")
    lines = [f"{n:,} x {label}" for label, n in counts.most_common(8)]
    return [Node("op", "\n".join([f"{counts.total():,} operations", "", *lines]))]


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
    return (
        Path(model).name if is_path(model) else getattr(getattr(model, "graph", model), "name", "")
    )


def draw(graph: Any, *args: Any) -> None:
    """Draw a graph, several ONNX models, or a dict from titles to graphs, side by side.

    Functions are traced for `args`. A graph too large to read is drawn as a count of operations.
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
    graphs = [read(one, args) for _, one in titled]
    large = [len(nodes) > _MOST_NODES for nodes in graphs]
    graphs = [_summary(nodes) if big else nodes for nodes, big in zip(graphs, large, strict=True)]
    layouts = [{0: (0.0, 1)} if big else _layout(g) for g, big in zip(graphs, large, strict=True)]
    widths = [max(x for x, _ in places.values()) + 2.2 for places in layouts]
    inches = [w * _column_inches(g, at) for w, g, at in zip(widths, graphs, layouts, strict=True)]
    height = max(3 * any(large), *(y + 1 for places in layouts for _, y in places.values()))
    _, axes = plt.subplots(
        1,
        len(graphs),
        figsize=(sum(inches), _ROW_INCHES * height + 0.5),
        width_ratios=inches,
        squeeze=False,
        layout="constrained",
    )
    for n, ax in enumerate(axes[0]):
        ax.set(xlim=(-1.1, widths[n] - 1.1), ylim=(height - 0.5, -0.6), title=literal(titled[n][0]))
        ax.set_axis_off()
        _draw_nodes(ax, graphs[n], layouts[n])
        describe(ax, _in_words(graphs[n]))
