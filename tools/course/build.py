"""Generate the learner's notebooks and the executed solutions from lessons/."""

from __future__ import annotations

import argparse
import datetime
import json
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from helpers import machine
from helpers.base import documents
from helpers.base.words import count
from helpers.devices import hardware

from . import lessons, messages, notebooks, sealed, source, timetables
from .running import execute


def provenance(lesson: Path) -> str:
    """When, on what and with what a lesson is being run."""
    found = machine()
    used = [name for name in ("numpy", *lessons.needs(lesson)) if name in found.libraries]
    versions = ", ".join(f"{name} {found.libraries[name].version}" for name in used)
    accelerators = ", ".join(a.name for a in found.accelerators) or "no GPU or TPU"
    return (
        f"outputs were recorded on {datetime.date.today()} on {hardware.cpu_name()} "
        f"({count(found.cpus, 'core')}, {accelerators}) with {versions}. Your timings will differ."
    )


def _write(notebook: NotebookNode, path: Path) -> None:
    sealed.write(json.loads(nbformat.writes(notebook)), path)


def run_solved(lesson: Path, first: str = "") -> NotebookNode:
    """The solved notebook with its outputs. `first` is code to run before it, in its first cell."""
    solved, folder = notebooks.generate(lesson, solved=True), lessons.solved_path(lesson).parent
    folder.mkdir(parents=True, exist_ok=True)
    setup = next(cell for cell in solved.cells if cell.id == "setup")
    setup.source = first + setup.source
    try:
        execute(solved, folder, STRICT="1", STATIC="1")
    except CellExecutionError as error:
        failed = next(
            n for n, c in enumerate(solved.cells) if any("ename" in o for o in c.get("outputs", []))
        )
        found = source.read(lesson)
        found.fail(found.cells[failed].line, f"this cell raised {error.ename}: {error.evalue}")
    return solved


def build(lesson: Path) -> None:
    solved = run_solved(lesson)
    about = f"*This is the solved lesson. Its {provenance(lesson)}*"
    solved.cells.insert(1, nbformat.v4.new_markdown_cell(about, id=notebooks.PROVENANCE))
    _write(solved, lessons.solved_path(lesson))
    _write(notebooks.generate(lesson, solved=False), lessons.learner_path(lesson))
    documents.write(notebooks.checks(lesson), lessons.checks_path(lesson))


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py build", description=__doc__)
    parser.add_argument(
        "lessons", nargs="*", help="numbers such as 02, or the paths of your own; default: all"
    )
    chosen = lessons.sources(*parser.parse_args().lessons)
    try:
        for lesson in chosen:
            print(f"{lesson.stem} -> {lessons.learner_path(lesson)}", flush=True)
            build(lesson)
    except source.Malformed as error:
        raise SystemExit(str(error)) from None
    if any(map(lessons.is_ours, chosen)):
        messages.PAGE.write_text(messages.page(), encoding="utf-8", newline="\n")
        timetables.write()


if __name__ == "__main__":
    main()
