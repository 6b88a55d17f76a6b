"""A lesson as a page to read: all of its outputs, and no answer in view until it is asked for."""

import re
from pathlib import Path

from ..course import address, lessons, notebooks, source, statements
from . import blocks
from .runs import Run

_FOLDED_CODE = {"figure": "Show the code of this picture", "given": "Show the given code"}
_RESULT = "Show the code of this result (it can give away an answer)"
_PICTURE = re.compile(r'<img [^>]*width="(?P<width>\d+)"[^>]* src="(?P<file>[^"]+)">')
_PRINTED = re.compile(r"<pre(?: [^>]*)?>(?P<text>[^<]*)</pre>")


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
        "On this page, think about each exercise before you open its hints and its answer. "
        "To run the code and have your answers checked, "
        "download the notebook and open it in [Colab](https://colab.research.google.com/) "
        "(**File > Upload notebook**).",
        f"*{run.about}*",
    ]


def _with_hidden_code(lesson: source.Lesson, result: source.Cell) -> str:
    """A result's code, after that of the hidden cells whose names it needs."""
    code = result.source
    for cell in reversed(lesson.cells[: lesson.cells.index(result)]):
        if "hidden" in cell.tags and statements.assigned(cell.source) & statements.read(code):
            code = f"{cell.source}\n\n\n{code}"
    return code


def _code(lesson: source.Lesson, cell: source.Cell) -> str:
    if "result" in cell.tags:
        return notebooks.details(_RESULT, blocks.code(_with_hidden_code(lesson, cell)))
    shown = blocks.code(blocks.unsolved(lesson, cell))
    if "setup" in cell.tags:
        return notebooks.details("Show the set-up", shown)
    for tag in set(cell.tags) & set(_FOLDED_CODE):
        return notebooks.details(_FOLDED_CODE[tag], shown)
    return shown


def _linked(picture: re.Match[str]) -> str:
    return (
        f'<a class="full-size" href="{picture["file"]}" target="_blank" '
        f'style="--width: {picture["width"]}px">{picture[0]}</a>'
    )


def _wrapped(printed: re.Match[str]) -> str:
    """Sentences may wrap. Text with columns or indentation has runs of spaces, and must not."""
    if "  " in printed["text"]:
        return printed[0]
    return printed[0].replace("<pre", '<pre class="sentences"', 1)


def _output(shown: str) -> str:
    return blocks.output(_PRINTED.sub(_wrapped, _PICTURE.sub(_linked, shown)))


def _outputs(run: Run, cell: source.Cell, prediction: str) -> list[str]:
    shown = [_output(each) for each in run.shown[cell.line]]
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
            parts += [_code(run.lesson, cell), *_outputs(run, cell, prediction)]
    return "\n\n".join(parts)
