"""A lesson as a page to read: all of its outputs, and no answer in view until it is asked for."""

import re
from pathlib import Path

from ..course import address, lessons, notebooks, source
from . import blocks
from .runs import Run

_FOLDED_CODE = {"figure": "Show the code of this picture", "given": "Show the given code"}


def ways_to_run(lesson: Path, root: str) -> list[str]:
    """Links that open a lesson's notebook, the quickest first. `root` leads to the site's top."""
    published = address.saved()
    hosts = (
        {"Colab": published.colab(lesson), "Binder": published.binder(lesson)} if published else {}
    )
    links = [f"[Open in {host}]({link})" for host, link in hosts.items() if link]
    return [*links, f"{{download}}`Download the notebook <{root}dist/{lesson.stem}.ipynb>`"]


def _opening(run: Run) -> list[str]:
    links = ways_to_run(run.lesson.path, "../")
    if not lessons.is_practice(run.lesson.path):
        links.append(f'<a href="../slides/{run.lesson.path.stem}.html">Slides</a>')
    return [
        "```{container} buttons",
        " ".join(links),
        "```",
        "On this page you can move the sliders, make the predictions, and think about each "
        "exercise before you open its answer. To run the code and have your answers checked, "
        "download the notebook and open it in [Colab](https://colab.research.google.com/) "
        "(**File > Upload notebook**).",
        f"*{run.about}*",
    ]


def _code(lesson: source.Lesson, cell: source.Cell) -> list[str]:
    """The code of a result is left out, as it often holds the answer to an exercise."""
    shown = blocks.code(blocks.unsolved(lesson, cell))
    if "setup" in cell.tags:
        return [notebooks.details("Show the set-up", shown)]
    for tag in set(cell.tags) & set(_FOLDED_CODE):
        return [notebooks.details(_FOLDED_CODE[tag], shown)]
    return [] if "result" in cell.tags else [shown]


def _outputs(run: Run, cell: source.Cell, prediction: str) -> list[str]:
    shown = [blocks.output(each) for each in run.shown[cell.line]]
    if {"setup", "exercise"} & set(cell.tags) or not shown:
        return []
    if not prediction:
        return shown
    summary = "<summary>Show the output (make your prediction first)</summary>"
    return [f'<details data-after="{prediction}">{summary}', *shown, "</details>"]


def page(run: Run) -> str:
    """The outputs between a prediction and the next heading are folded, as they may answer it."""
    first, *cells = run.lesson.cells
    parts, prediction, hints = [first.source, *_opening(run)], "", 0
    for cell in cells:
        hints = hints + 1 if "hint" in cell.tags else 0
        if not cell.is_code:
            parts.append(notebooks.cell_text(run.lesson, cell, solved=False, hint=hints))
            prediction = "" if re.search(r"^#+ ", cell.source, re.MULTILINE) else prediction
        elif "predict" in cell.tags:
            parts.append(blocks.prediction(cell, on_a_slide=False))
            prediction = cell.name
        elif not {"check", "claim", "hidden"} & set(cell.tags):
            parts += [*_code(run.lesson, cell), *_outputs(run, cell, prediction)]
    return "\n\n".join(parts)
