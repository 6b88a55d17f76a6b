"""Pictures of a kernel's accesses: one warp's sectors and banks, or each thread's elements."""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.descriptions import describe
from ..base.style import DEVICE, NEUTRAL
from ..base.words import count

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from practice_gpu.kernels.counting import Access

VERBS = {"load": "reads", "store": "writes", "atomic": "atomically updates"}
_PANELS, _ROWS, _WIDEST, _TALLEST, _STRIPES = 4, 8, 32, 16, 4
_BLOCK_COLOURS = (DEVICE, "#BFE5D3", "#EBD0E2", "#F7F1B5", "#C9C9F0", "#D9CFC1")
_CONFLICT = "#F3C3A3"


def _panels(heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    import matplotlib.pyplot as plt

    if not heights:
        raise ValueError("The kernel touched none of its arrays, so there is nothing to draw.")
    figure = plt.figure(figsize=(8.5, sum(heights) + 0.8 * len(heights)), layout="constrained")
    return figure, list(figure.subplots(len(heights), squeeze=False, height_ratios=heights).flat)


class _Box(NamedTuple):
    x: int
    y: float
    colour: str
    text: str = ""
    height: float = 1


def _draw(ax: Axes, boxes: list[_Box]) -> None:
    from matplotlib.collections import PolyCollection

    corners = [
        [(x - 0.5, y), (x + 0.5, y), (x + 0.5, y + height), (x - 0.5, y + height)]
        for x, y, _, _, height in boxes
    ]
    colours = [box.colour for box in boxes]
    ax.add_collection(PolyCollection(corners, facecolors=colours, edgecolors="white"))
    for x, y, _, text, height in boxes:
        if text:
            ax.text(x, y + height / 2, text, ha="center", va="center", size=8, in_layout=False)


def _words(access: Access) -> dict[tuple[str, int], str]:
    """The lanes at each 4-byte word of the worst request, such as "3", or "3+" for several."""
    lanes = collections.defaultdict(list)
    for touch in access.worst:
        for word in range(touch.byte // 4, (touch.byte + access.size + 3) // 4):
            lanes[touch.array, word].append(touch.thread)
    return {word: f"{found[0]}{'+' * (len(found) > 1)}" for word, found in lanes.items()}


def _sectors(ax: Axes, access: Access) -> str:
    words = _words(access)
    sectors = sorted({(array, word // _ROWS) for array, word in words})
    boxes = []
    for x, (array, sector) in enumerate(sectors):
        for y in range(_ROWS):
            lanes = words.get((array, sector * _ROWS + y), "")
            boxes.append(_Box(x, y, DEVICE if lanes else NEUTRAL, lanes))
    _draw(ax, boxes)
    ax.set_xticks([])
    ax.set_xlabel("Each column is a sector. Grey: moved, but not used.", loc="left")
    return f"{count(len(sectors), 'sector')}, {len(words) / _ROWS / len(sectors):.0%} used"


def _banks(ax: Axes, access: Access) -> str:
    banks = collections.defaultdict(list)
    for (_, word), lanes in _words(access).items():
        banks[word % 32].append(lanes)
    free = max(access.size // 4, 1)  # wide values go in several turns, even with no conflict
    boxes = []
    for bank in range(32):
        stack = banks[bank]
        shown = stack if len(stack) <= _ROWS else [*stack[: _ROWS - 2], "...", stack[-1]]
        for y, lanes in enumerate(shown or [""]):
            boxes.append(
                _Box(bank, y, _CONFLICT if y >= free else DEVICE if lanes else NEUTRAL, lanes)
            )
    _draw(ax, boxes)
    ax.set_xticks([0, 8, 16, 24, 31])
    ax.set_xlabel("Each column is a bank of shared memory. Orange: must wait.", loc="left")
    return f"at most {count(max(map(len, banks.values())), 'word')} in one bank"


def warps(accesses: Sequence[Access]) -> Figure:
    def waste(access: Access) -> float:
        return (access.sectors - access.fewest_sectors + access.bank_conflicts) / access.requests

    chosen = sorted(accesses, key=waste, reverse=True)[:_PANELS]
    chosen.sort(key=lambda access: (access.line.number, access.action))
    rows = [
        1 if a.shared and a.size <= 4 and not a.bank_conflicts and a.action != "atomic" else _ROWS
        for a in chosen
    ]
    figure, axes = _panels([0.05 + 0.16 * n for n in rows])
    titles = []
    for ax, access, height in zip(axes, chosen, rows, strict=True):
        found = (_banks if access.shared else _sectors)(ax, access)
        what = f"Line {access.line.number} {VERBS[access.action]} {access.worst[0].array}"
        titles.append(f"{what}: {found}")
        ax.set_title(titles[-1], loc="left")
        ax.set(xlim=(-0.5, 31.5), ylim=(height, 0), yticks=[], frame_on=False)
        ax.tick_params(length=0)
    figure.suptitle("One warp's request. Each box is 4 bytes, with the lane that uses it.", size=10)
    describe(figure, f"The memory that one warp touches in a request. {'. '.join(titles)}.")
    return figure


def _index(flat: int, sizes: tuple[int, ...]) -> str:
    return ",".join(map(str, np.unravel_index(flat, sizes, order="F")))


def threads(accesses: Sequence[Access], grid: tuple[int, ...], block: tuple[int, ...]) -> Figure:
    from matplotlib.patches import Patch

    # For each array and action, the threads at each element.
    found: dict[tuple[str, str, int, int], dict[int, set[int]]] = {}
    for access in sorted(accesses, key=lambda access: access.action):
        for touch in access.touches:
            *others, cols = touch.shape or (1,)
            key = (touch.array, VERBS[access.action], math.prod(others), cols)
            found.setdefault(key, {}).setdefault(touch.index, set()).add(touch.thread)
    if any(rows > _TALLEST or cols > _WIDEST for _, _, rows, cols in found):
        raise ValueError(
            f"plot_threads() draws arrays of up to {_TALLEST} x {_WIDEST} elements. "
            "Launch the kernel on smaller ones, or use plot()."
        )
    stripes = [min(max(map(len, elements.values())), _STRIPES) for elements in found.values()]
    figure, axes = _panels(
        [key[2] * (0.1 + 0.16 * n) for key, n in zip(found, stripes, strict=True)]
    )
    width, legend, parts = max(12, *(key[3] for key in found)), {}, []
    for ax, ((array, verb, rows, cols), elements) in zip(axes, found.items(), strict=True):
        boxes = []
        for index in range(rows * cols):
            boxes.append(_Box(index % cols, index // cols, NEUTRAL))
            shown = sorted(elements.get(index, ()))[:_STRIPES]
            for n, thread in enumerate(shown):
                number, place = divmod(thread, math.prod(block))
                legend[number] = colour = _BLOCK_COLOURS[number % len(_BLOCK_COLOURS)]
                top = index // cols + n / len(shown)
                boxes.append(_Box(index % cols, top, colour, _index(place, block), 1 / len(shown)))
        _draw(ax, boxes)
        ax.set_title(f"Which thread {verb} each element of {array}", loc="left")
        ax.set(xlim=(-0.5, width - 0.5), ylim=(rows, 0), xticks=range(cols), frame_on=False)
        ax.set_yticks(np.arange(rows) + 0.5, [f"row {r}" * (rows > 1) for r in range(rows)])
        ax.tick_params(length=0, labelsize=8)
        parts.append(f"{verb} {len(elements)} of the {rows * cols} elements of {array}")
    keys = [Patch(color=c, label=f"blockIdx {_index(n, grid)}") for n, c in sorted(legend.items())]
    title = f"Each box shows threadIdx ({','.join('xyz'[: len(block)])}). Grey: no thread."
    figure.legend(
        handles=keys[:6],
        loc="outside lower left",
        ncols=6,
        title=title,
        alignment="left",
        fontsize=9,
    )
    figure.set_figheight(figure.get_figheight() + 0.3)
    describe(
        figure, f"Each element, with the threads that touch it. The kernel {', and '.join(parts)}."
    )
    return figure
