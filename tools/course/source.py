"""Read a lesson's source, and report a malformed one with its file and line."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import jupytext

CODE_TAGS = {
    "setup",
    "predict",
    "check",
    "figure",
    "result",
    "given",
    "exercise",
    "same",
    "claim",
    "hidden",
}
PROSE_TAGS = {"hint", "answer"}
_MARK = "#:"  # starts a line that is for the slides, and is in no notebook
RUNTIMES = ("cpu", "gpu", "tpu")
_WRAPPED_NUMBER = re.compile(r"^[^#\n]*[^.:\n#]\n(1[.)](?: .*)?)$", re.MULTILINE)
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION$", re.DOTALL | re.MULTILINE)


class Malformed(ValueError):
    """A lesson that cannot be built. The message starts with the file and the line."""


@dataclass
class Mark:
    """A line for the slides. It stands on `line` of the file, after `after` lines of its cell."""

    text: str
    line: int
    after: int


@dataclass
class Cell:
    """`name` is that of the exercise, prediction or result to which the cell belongs."""

    is_code: bool
    source: str
    tags: list[str]
    line: int
    settings: dict[str, str]
    marks: list[Mark]
    name: str = ""


@dataclass
class Exercise:
    """`name` is the lesson's number and the function that is checked, as in "02/softmax"."""

    name: str
    heading: str
    defines: list[str]
    stub: str
    solution: str
    check: str


@dataclass
class Lesson:
    path: Path
    cells: list[Cell]
    title: str = ""
    runtime: str = ""
    exercises: dict[str, Exercise] = field(default_factory=dict)
    predictions: dict[str, str] = field(default_factory=dict)
    results: dict[str, str] = field(default_factory=dict)

    @property
    def number(self) -> str:
        return self.path.stem[:2]

    def fail(self, line: int, problem: str) -> NoReturn:
        raise Malformed(f"{self.path}:{line}: {problem}")


def defined(code: str) -> list[str]:
    """The names that a cell's own functions, classes and assignments define, in order."""
    names = []
    for node in ast.parse(code).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign):
            names += [target.id for target in node.targets if isinstance(target, ast.Name)]
    return names


def _without_marks(part: str, first_line: int) -> tuple[str, list[Mark]]:
    kept: list[str] = []
    marks = []
    for line, text in enumerate(part.splitlines(keepends=True), first_line):
        if text.startswith(_MARK):
            marks.append(
                Mark(text.removeprefix(_MARK).removeprefix(" ").rstrip(), line, len(kept) - 1)
            )
        else:
            kept.append(text)
    return "".join(kept), marks


def _cells(lesson: Lesson) -> list[Cell]:
    text = lesson.path.read_text(encoding="utf-8-sig")
    parts = [part for part in re.split(r"^(?=# %%)", text, flags=re.MULTILINE) if part]
    cells, line = [], 1
    for part in parts:
        plain, marks = _without_marks(part, line)
        for found in jupytext.reads(plain, fmt="py:percent").cells if plain.strip() else []:
            settings = dict(found.metadata)
            tags = settings.pop("tags", [])
            if not isinstance(tags, list) or ("tags" in part.splitlines()[0] and not tags):
                lesson.fail(line, 'the tags cannot be read. Write them as: # %% tags=["exercise"]')
            cells.append(Cell(found.cell_type == "code", found.source, tags, line, settings, marks))
        line += part.count("\n")
    return [cell for cell in cells if cell.source]  # an empty cell is taken to be a learner's


def _require_valid(lesson: Lesson, cell: Cell) -> None:
    kind, allowed = ("code", CODE_TAGS) if cell.is_code else ("Markdown", PROSE_TAGS)
    for tag in set(cell.tags) - allowed:
        lesson.fail(cell.line, f"a {kind} cell has no tag {tag!r}. Its tags are {sorted(allowed)}.")
    if not cell.is_code and (wrapped := _WRAPPED_NUMBER.search(cell.source)):
        lesson.fail(
            cell.line,
            f"Markdown would start a list at {wrapped[1]!r}, in the middle of a sentence. Move the "
            "number to the line above, or put an empty line before a real list.",
        )
    try:
        ast.parse(cell.source if cell.is_code else "")
    except SyntaxError as error:
        at = error.lineno or 0
        marks_above = sum(mark.after < at for mark in cell.marks)
        lesson.fail(cell.line + at + marks_above, f"this is not valid Python: {error.msg}.")


def _add_exercise(lesson: Lesson, at: int, heading: str) -> int:
    """Read the exercise that starts at cell `at`. Returns the position after its last cell."""
    cell, *rest = lesson.cells[at:]
    solution, marked = _SOLUTION.subn(r"\2", cell.source)
    if not marked:
        lesson.fail(cell.line, "an exercise needs the lines # BEGIN SOLUTION and # END SOLUTION.")
    if not (rest and "check" in rest[0].tags):
        lesson.fail(cell.line, 'the cell after an exercise must be its check, with tags=["check"].')
    called = re.search(r"\bcheck\(\s*(\w+)", rest[0].source)
    if not called or called[1] not in defined(solution):
        lesson.fail(
            rest[0].line, "this cell must call check(f, ...), where the exercise defines f."
        )
    if (name := f"{lesson.number}/{called[1]}") in lesson.exercises:
        lesson.fail(cell.line, f"an earlier exercise is also named {called[1]}. Rename one.")
    end = 1
    while end < len(rest) and "hint" in rest[end].tags:
        end += 1
    if end < len(rest) and "answer" in rest[end].tags:
        end += 1
    elif end > 1:
        lesson.fail(
            rest[end - 1].line, 'after the hints there must be a cell with tags=["answer"].'
        )
    for member in (cell, *rest[:end]):
        member.name = name
    stub = _SOLUTION.sub(r"\1raise NotImplementedError", cell.source)
    about = Exercise(name, heading or called[1], defined(solution), stub, solution, rest[0].source)
    lesson.exercises[name] = about
    return at + 1 + end


def _add_named(lesson: Lesson, cell: Cell, tag: str, among: dict[str, str]) -> None:
    """A result is named after its first recording, unless it has a name beside its tag."""
    recordings = re.findall(r'\b(?:recorded|timeline)\(\s*"(\w+)"', cell.source)
    cell.name = f"{lesson.number}/{cell.settings.get('name') or ''.join(recordings[:1])}"
    if not re.fullmatch(r"\d\d/[a-z0-9_]+", cell.name) or cell.name in among:
        example = f'# %% tags=["{tag}"] name="first_call"'
        lesson.fail(cell.line, f"this cell needs a name of its own, as in: {example}")
    among[cell.name] = cell.source


def read(path: Path) -> Lesson:
    lesson = Lesson(path, [])
    lesson.cells = _cells(lesson)
    for cell in lesson.cells:
        _require_valid(lesson, cell)
    at, heading = 0, ""
    while at < len(lesson.cells):
        cell = lesson.cells[at]
        if "exercise" in cell.tags:
            at, heading = _add_exercise(lesson, at, heading), ""
            continue
        for tag in {"check", *PROSE_TAGS} & set(cell.tags):
            lesson.fail(
                cell.line,
                f"this {tag} is out of place. The order is: exercise, check, hints, answer.",
            )
        if "predict" in cell.tags:
            _add_named(lesson, cell, "predict", lesson.predictions)
        if "result" in cell.tags:
            _add_named(lesson, cell, "result", lesson.results)
        if not cell.is_code:
            heading = [heading, *re.findall(r"^#+ (.*)", cell.source, re.MULTILINE)][-1].replace(
                "`", ""
            )
        at += 1
    first = next((cell for cell in lesson.cells if cell.is_code), None)
    if not first or "setup" not in first.tags:
        lesson.fail(
            first.line if first else 1, 'the first code must be a setup cell, with tags=["setup"].'
        )
    lesson.runtime = first.settings.get("runtime", "cpu")
    if lesson.runtime not in RUNTIMES:
        lesson.fail(first.line, f"the runtime must be one of {', '.join(RUNTIMES)}.")
    if not (title := re.match(rf"# ({lesson.number} .*)", lesson.cells[0].source)):
        lesson.fail(1, f"a lesson starts with a Markdown title, as in: # # {lesson.number} · Title")
    lesson.title = title[1]
    return lesson
