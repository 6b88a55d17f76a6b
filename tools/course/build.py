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


def _provenance(lesson: Path) -> NotebookNode:
    found = machine()
    used = [name for name in ("numpy", *lessons.needs(lesson)) if name in found.libraries]
    versions = ", ".join(f"{name} {found.libraries[name].version}" for name in used)
    accelerators = ", ".join(a.name for a in found.accelerators) or "no GPU or TPU"
    text = (
        f"*This is the solved lesson. Its outputs were recorded on {datetime.date.today()} on "
        f"{hardware.cpu_name()} ({count(found.cpus, 'core')}, {accelerators}) with {versions}. "
        "Your timings will differ.*"
    )
    return nbformat.v4.new_markdown_cell(text, id=notebooks.PROVENANCE)


def _write(notebook: NotebookNode, path: Path) -> None:
    sealed.write(json.loads(nbformat.writes(notebook)), path)


def build(lesson: Path) -> None:
    solved, solved_path = notebooks.generate(lesson, solved=True), lessons.solved_path(lesson)
    solved_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        execute(solved, solved_path.parent, STRICT="1", STATIC="1")
    except CellExecutionError as error:
        failed = next(
            n for n, c in enumerate(solved.cells) if any("ename" in o for o in c.get("outputs", []))
        )
        found = source.read(lesson)
        found.fail(found.cells[failed].line, f"this cell raised {error.ename}: {error.evalue}")
    solved.cells.insert(1, _provenance(lesson))
    _write(solved, solved_path)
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
