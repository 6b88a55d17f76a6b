"""The landing page: what the course is, one result from a real GPU, and the way to lesson 00."""

from pathlib import Path

from matplotlib.figure import Figure

from helpers import recorded
from helpers.base import style, words

from ..course import lessons
from .lesson_page import ways_to_run

_SIZE = 4096
_BARS = {
    "NumPy": ("NumPy on the CPU", style.COLOURS[0]),
    "CuPy with copies": ("The GPU, with the copies to it and back", style.COLOURS[2]),
    "CuPy": ("The GPU, with the data already there", style.COLOURS[1]),
}
_PAGE = """\
---
hide-toc: true
---

# Accelerated Arrays

A course on array computing with GPUs and TPUs, for people who know NumPy. **You need no GPU.**

```{{image}} result.svg
:alt: {alt}
:class: result
```

<p class="caption-of-result">The time to shade a map of {size:,} &times; {size:,} points.
{about}</p>

```{{container}} buttons start
[Start lesson 00](notebooks/{first}.md) {ways}
```

Why are the two GPU times so different? Each lesson asks three questions about fast code: where did
it run, is it right, and is it faster? You work in a notebook, which checks every exercise. The
lessons cover CuPy, TensorFlow's NumPy API, device placement, TPU pitfalls and ONNX.

You can read every lesson on this site. Each lesson's page also has a notebook to download, which
needs no other file: upload it to Colab or Kaggle. Or [install the course](README.md) on your own
computer. To teach it, see the [slides](slides/index.md) and
[Running a workshop](docs/instructors.md).

## Lessons

{parts}
"""


def _draw(path: Path) -> tuple[str, str]:
    """Draw lesson 00's recording, with letters for a phone. Returns its words, and its origin."""
    recording = recorded("cupy_shade")
    rows = recording.table.query(f"size == {_SIZE}").set_index("name")
    figure = Figure(figsize=(4.4, 2.1))
    ax = figure.add_axes((0.03, 0.02, 0.94, 0.96))
    said = []
    for n, (name, (label, colour)) in enumerate(_BARS.items()):
        seconds, speedup = rows.loc[name, ["seconds", "speedup"]]
        time = words.seconds(seconds) + (f", {speedup:.0f} times faster" if n else "")
        ax.barh(n, seconds, height=0.4, color=colour)
        ax.text(0, n - 0.28, label, size=12)
        ax.annotate(time, (seconds, n), (6, -4), textcoords="offset points", size=12, weight="bold")
        said.append(f"{label} takes {time}.")
    ax.set(xlim=(0, 1.25 * rows["seconds"].max()), ylim=(2.35, -0.65))
    ax.set_axis_off()
    figure.savefig(path)
    return f"Bar chart. {' '.join(said)}", recording.about


def page(folder: Path, parts: str) -> str:
    """`parts` is the list of lessons. The picture goes into `folder`."""
    alt, about = _draw(folder / "result.svg")
    first = lessons.sources()[0]
    ways = ways_to_run(first, "")[0]
    return _PAGE.format(alt=alt, size=_SIZE, about=about, first=first.stem, ways=ways, parts=parts)
