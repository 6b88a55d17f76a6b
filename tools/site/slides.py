"""A lesson's deck, from the marks in its source. docs/writing-lessons.md describes them."""

import ast
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ..bundle import Choice
from ..course import source
from . import blocks, decks
from .runs import Run, is_picture

_USAGE = 'show code, show code "first" "last", show output, show picture or show question'
_NOTE = "note: "
_FIRST_NOTES = """\
Ask the class the question on this slide, and then say what they will do in this lesson.

A slider that you move in this window also moves on the projector. To use the keyboard, select the
slider, and press Shift with an arrow key.
"""


@dataclass
class Slide:
    """A slide belongs to an `exercise` if it shows a cell that a handout drops with it."""

    title: str
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exercise: str = ""

    def markdown(self) -> str:
        return "\n\n".join([f"## {self.title}", "\n".join(self.lines), _notes(self.notes)])


def _notes(lines: list[str]) -> str:
    """Written as HTML, because the directive revealjs-notes drops paragraphs, lists and tables."""
    spoken = re.sub(r"^#+ (.*)", r"**\1**", "\n".join(lines).strip(), flags=re.MULTILINE)
    return f'<aside class="notes">\n\n{spoken}\n\n</aside>' if spoken else ""


def _excerpt(text: str, first: str, last: str) -> str:
    """The lines from `first` to `last`, and more if a statement would otherwise be cut short."""
    lines = text.splitlines()
    starts = [n for n, line in enumerate(lines) if first in line]
    ends = [n for n, line in enumerate(lines) if starts and n >= starts[0] and last in line]
    if not ends:
        raise ValueError(f"this cell has no lines from {first!r} to {last!r}")
    start, end = starts[0] + 1, ends[0] + 1
    for node in ast.walk(ast.parse(text)):
        if not isinstance(node, ast.stmt) or not node.end_lineno:
            continue
        if node.lineno < start <= node.end_lineno and not hasattr(node, "body"):
            start = node.lineno
        if start <= node.lineno <= end:
            end = max(end, node.end_lineno)
    return "\n".join(lines[start - 1 : end])


def _exercise_of(lesson: source.Lesson, cell: source.Cell) -> str:
    """The next exercise, unless a heading comes between this cell and that exercise."""
    for later in lesson.cells[lesson.cells.index(cell) :]:
        if "exercise" in later.tags:
            return later.name
        if not later.is_code and re.search(r"^#+ ", later.source, re.MULTILINE):
            break
    return ""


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
        slides[-1].exercise = slides[-1].exercise or _exercise_of(run.lesson, cell)
    elif mark.startswith(_NOTE):
        slides[-1].notes.append(mark.removeprefix(_NOTE))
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


def deck(run: Run, exercises: Collection[str]) -> str:
    """The slides as MyST, with only these exercises.

    The title slide is the lesson's first cell, as far as its minutes.
    """
    back = (
        f'<nav class="back" aria-label="Course"><a href="../notebooks/{run.lesson.path.stem}.html">'
        'Lesson page</a> · <a href="index.html">All slides</a></nav>'
    )
    first = re.sub(r"(?s)(\n\*\d+ minutes.*?\*)\n\n.*", r"\1", run.lesson.cells[0].source)
    about, whole = run.about, len(run.lesson.exercises)
    if len(exercises) < whole:
        kept = len(exercises) or "none"
        about = f"This shorter version has {kept} of the lesson's {whole} exercises. {about}"
    opening = [first, f"<p><small>{about}</small></p>", blocks.raw(back), _notes([_FIRST_NOTES])]
    slides = [slide for slide in _slides(run) if not slide.exercise or slide.exercise in exercises]
    text = "\n\n".join([*opening, *(slide.markdown() for slide in slides)])
    return re.sub(r"\[([^\]]+)\]\((?!https:)[\w./#-]+\)", r"\1", text)


def write(folder: Path, lessons_run: list[Run], choice: Choice) -> None:
    folder.mkdir()
    runs = {run.lesson.path: run for run in lessons_run}
    for each in decks.every_deck(choice):
        text = deck(runs[each.lesson], each.exercises)
        (folder / f"{each.name}.md").write_text(text, encoding="utf-8")
    (folder / "index.md").write_text("# Slides\n\n```{toctree}\n:glob:\n\n*\n```\n")
