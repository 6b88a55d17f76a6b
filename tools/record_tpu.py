"""Record the TPU compiler's answers to lesson 09's questions, for machines without libtpu."""

from __future__ import annotations

import argparse
import contextlib
import io
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import jupytext

import helpers
from helpers import tpu
from helpers.base.words import count
from helpers.tpu import fingerprint, process, recordings
from helpers.tpu.program import Program

from .course import lessons, notebooks
from .course.source import defined

(LESSON,) = lessons.sources("09")
# Exercise 3 has only nine answers, so its check can judge them all without the compiler.
_SPLITS = [
    f"def split():\n    return {shard}" for shard in itertools.product((None, 0, 1), repeat=2)
]
# Shapes that a learner may well try in exercise 1.
_PACKINGS = [(3, 3, 576), (3, 576, 3), (1728, 3), (3, 1728), (24, 24, 9), (9, 24, 24)]
_PACKINGS += [(24, 216), (216, 24), (72, 72), (24, 72, 3)]


def _code_cells(path: Path) -> list[Any]:
    cells = jupytext.read(path, fmt="py:percent").cells
    return [cell for cell in cells if cell.cell_type == "code"]


def _sources() -> Iterator[str]:
    """The lesson's code, with each check run again on the answers that the tests try."""
    tried = [cell.source for cell in _code_cells(lessons.answers_path(LESSON))] + _SPLITS
    cells = _code_cells(LESSON)
    for before, cell in itertools.pairwise([cells[0], *cells]):
        yield cell.source
        if "check" in notebooks.tags(cell):
            for answer in tried:
                if defined(answer)[-1] == defined(before.source)[-1]:
                    yield from (answer, cell.source)
            yield before.source
    yield from (f"stored{shape}" for shape in _PACKINGS)


def _every_position(fn: Callable[..., Any], /, **ranges: list[Any]) -> None:
    import matplotlib.pyplot as plt

    for values in itertools.product(*ranges.values()):
        fn(**dict(zip(ranges, values, strict=True)))
        plt.close("all")


def collect() -> recordings.Answers:
    """Run the lesson, and keep every answer that the live compiler gives."""
    answers: recordings.Answers = {}
    live = process.ask

    def ask(program: Program) -> dict[str, Any]:
        key = fingerprint.key(program)
        if key not in answers:
            answers[key] = recordings.entry(program, live(program))
        return answers[key]

    namespace: dict[str, Any] = {"__name__": "lesson"}
    with (
        mock.patch.object(process, "ask", ask),
        mock.patch.object(helpers, "explore", _every_position),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for source in _sources():
            exec(source, namespace)
    return answers


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.record_tpu", description=__doc__)
    parser.add_argument("--out", type=Path, default=recordings.PATH, help="default: the package's")
    path = parser.parse_args().out
    if not tpu.available():
        parser.error("recording needs libtpu, which runs on x86-64 Linux. See docs/tpu.md.")
    answers = collect()
    recordings.write(answers, path)
    print(f"Wrote {count(len(answers), 'answer')} to {path}.")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
