"""Generate the learner's notebooks and the executed solutions from lessons/."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from helpers.base import documents

from ..course import lessons, notebooks, quiet, sealed, source
from ..course.solving import provenance, run_solved
from . import hidden_code, messages, timetables


def _write(notebook: NotebookNode, path: Path) -> None:
    sealed.write(json.loads(nbformat.writes(notebook)), path)


def build(lesson: Path) -> None:
    documents.write(hidden_code.text(lesson), lessons.checks_path(lesson))
    watch = quiet.Watch()
    solved = run_solved(lesson)
    if reason := watch.disturbance(source.read(lesson), solved):
        print(f"Build {lesson.stem} again on a quiet machine before you publish it: {reason}.")
    about = f"*This is the solved lesson. Its {provenance(lesson)}*"
    solved.cells.insert(1, nbformat.v4.new_markdown_cell(about, id=notebooks.PROVENANCE))
    _write(solved, lessons.solved_path(lesson))
    _write(notebooks.generate(lesson, solved=False), lessons.learner_path(lesson))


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
