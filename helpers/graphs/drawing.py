"""Draw graphs side by side with matplotlib alone: Graphviz is a system package that many lack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.descriptions import describe
from ..base.style import NEUTRAL, literal
from .onnx_files import is_path
from .reading import Node, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NODES = 40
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


def _column_inches(nodes: list[Node], places: dict[int, tuple[float, int]]) -> float:
    """Wide enough for every two labels that stand side by side."""
    letters = {places[n]: len(node.label.partition("\n")[0]) for n, node in enumerate(nodes)}
    pairs = (n + letters[x + 1, y] for (x, y), n in letters.items() if (x + 1, y) in letters)
    return max(_COLUMN_INCHES, _LETTER_INCHES * max(pairs, default=0) / 2 + 0.15)


def _extent(
    nodes: list[Node], places: dict[int, tuple[float, int]], title: str
) -> tuple[float, float]:
    """How far the drawing reaches to the left and the right, in inches from its first column."""
    column = _column_inches(nodes, places)
    reach = []
    for n, node in enumerate(nodes):
        half = _LETTER_INCHES * max(map(len, node.label.split("\n"))) / 2 + 0.2
        reach += [places[n][0] * column - half, places[n][0] * column + half]
    for source, target in _edges(nodes):
        (x, top), (_, bottom) = places[source], places[target]
        if bottom - top > 1:
            reach.append(x * column + (_BOW_INCHES if x > 0 else -_BOW_INCHES))
    spare = max(0, _LETTER_INCHES * len(title) - (max(reach) - min(reach))) / 2
    return min(reach) - spare, max(reach) + spare


def _draw_nodes(ax: Axes, nodes: list[Node], places: dict[int, tuple[float, int]]) -> None:
    boxes = {
        n: ax.text(
            *places[n],
            literal(node.label),
            ha="center",
            va="center",
            size=_POINTS,
            bbox=_BOXES[node.kind],
        )
        for n, node in enumerate(nodes)
    }
    for source, target in _edges(nodes):
        (x0, y0), (x1, y1) = places[source], places[target]
        # A long edge bows out to one side, around the nodes in between.
        bow = min(0.75, 2.6 / (y1 - y0)) * (-1 if x0 > 0 else 1) if y1 - y0 > 1 else 0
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
    extents = [
        _extent(nodes, places, str(title))
        for nodes, places, (title, _) in zip(graphs, layouts, titled, strict=True)
    ]
    inches = [right - left for left, right in extents]
    height = max(4 * any(large), *(y + 1 for places in layouts for _, y in places.values()))
    _, axes = plt.subplots(
        1,
        len(graphs),
        figsize=(sum(inches) + 0.15 * len(graphs), _ROW_INCHES * height + 0.5),
        width_ratios=inches,
        squeeze=False,
        layout="constrained",
    )
    for n, ax in enumerate(axes[0]):
        columns = [end / _column_inches(graphs[n], layouts[n]) for end in extents[n]]
        ax.set(xlim=columns, ylim=(height - 0.5, -1 if any(large) else -0.6))
        ax.set_title(literal(titled[n][0]), size=_POINTS, weight="bold")
        ax.set_axis_off()
        _draw_nodes(ax, graphs[n], layouts[n])
        describe(ax, _in_words(graphs[n]))
