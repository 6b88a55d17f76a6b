"""A lesson's deck, from the marks in its source. docs/writing-lessons.md describes them."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from ..course import source
from . import blocks
from .runs import Run, is_picture

_USAGE = 'show code, show code "first" "last", show output, show picture or show question'


@dataclass
class Slide:
    title: str
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        spoken = re.sub(r"^#+ (.*)", r"**\1**", "\n".join(self.notes).strip(), flags=re.MULTILINE)
        notes = f"``````{{revealjs-notes}}\n{spoken}\n``````" if spoken else ""
        return "\n\n".join([f"## {self.title}", "\n".join(self.lines), notes])


def _excerpt(text: str, first: str, last: str) -> str:
    lines = text.splitlines()
    starts = [n for n, line in enumerate(lines) if first in line]
    ends = [n for n, line in enumerate(lines) if starts and n >= starts[0] and last in line]
    if not ends:
        raise ValueError(f"this cell has no lines from {first!r} to {last!r}")
    return "\n".join(lines[starts[0] : ends[0] + 1])


def _exhibit(run: Run, cell: source.Cell, words: list[str]) -> list[str]:
    if not cell.is_code:
        raise ValueError("only a code cell has something to show. Move this mark into one")
    text = blocks.unsolved(run.lesson, cell).replace("\n\n\n", "\n\n")
    pictures = [shown for shown in run.shown[cell.line] if is_picture(shown)]
    match words:
        case ["code"]:
            return [blocks.code(text)]
        case ["code", first, last]:
            return [blocks.code(_excerpt(text, first, last))]
        case ["output"]:
            return [blocks.output(shown) for shown in run.shown[cell.line] if shown not in pictures]
        case ["picture"]:
            return [blocks.output(shown) for shown in pictures[:1]]
        case ["picture", number] if number.isdigit():
            return [blocks.output(shown) for shown in pictures[int(number) - 1 : int(number)]]
        case ["question"]:
            return [blocks.prediction(cell, on_a_slide=True)] if "predict" in cell.tags else []
    raise ValueError(f"write {_USAGE}")


def _follow(run: Run, cell: source.Cell, mark: str, slides: list[Slide]) -> None:
    if mark.startswith("# "):
        slides.append(Slide(mark.removeprefix("# ")))
    elif not slides:
        raise ValueError("start a slide above this mark, as in: #: # A title")
    elif re.match(r"show (code|output|picture|question)\b", mark):
        if not (shown := _exhibit(run, cell, shlex.split(mark)[1:])):
            raise ValueError(f"this cell has no {mark.removeprefix('show ')} to show")
        slides[-1].lines += [f"\n{block}\n" for block in shown]
    else:
        slides[-1].lines.append(mark)


def _slides(run: Run) -> list[Slide]:
    slides: list[Slide] = []
    further = False  # "Going further" has no slides, so its prose is in no notes
    for n, cell in enumerate(run.lesson.cells):
        prose = [] if cell.is_code or cell.tags or not n else [*cell.source.splitlines(), ""]
        for at in range(max([len(prose), *(mark.after + 1 for mark in cell.marks)])):
            for mark in (mark for mark in cell.marks if mark.after == at):
                further = False
                try:
                    _follow(run, cell, mark.text, slides)
                except ValueError as error:
                    run.lesson.fail(mark.line, f"{error}.")
            further = further or prose[at : at + 1] == ["## Going further"]
            if slides and not further:
                slides[-1].notes += prose[at : at + 1]
    return slides


def deck(run: Run) -> str:
    """The slides as MyST. The title slide is the lesson's first cell, as far as its minutes."""
    back = (
        f'<nav class="back" aria-label="Course"><a href="../notebooks/{run.lesson.path.stem}.html">'
        'Lesson page</a> · <a href="index.html">All slides</a></nav>'
    )
    first = re.sub(r"(?s)(\n\*\d+ minutes.*?\*)\n\n.*", r"\1", run.lesson.cells[0].source)
    opening = [first, f"<p><small>{run.about}</small></p>", blocks.raw(back)]
    text = "\n\n".join([*opening, *(slide.markdown() for slide in _slides(run))])
    return re.sub(r"\[([^\]]+)\]\((?!https:)[\w./#-]+\)", r"\1", text)


def write(folder: Path, lessons_run: list[Run]) -> None:
    folder.mkdir()
    for run in lessons_run:
        (folder / f"{run.lesson.path.stem}.md").write_text(deck(run), encoding="utf-8")
    (folder / "index.md").write_text("# Slides\n\n```{toctree}\n:glob:\n\n*\n```\n")
