"""Record the TPU compiler's answers to lesson 09's questions, for machines without libtpu."""

import argparse
import contextlib
import io
import itertools
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import helpers
from helpers import tpu
from helpers.base.words import count
from helpers.tpu import fingerprint, process, recordings
from helpers.tpu.program import Program

from .course import lessons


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
        answer = live(program)
        answers.setdefault(fingerprint.key(program), recordings.entry(program, answer))
        return answer

    with (
        mock.patch.object(process, "ask", ask),
        mock.patch.object(helpers, "explore", _every_position),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        runpy.run_path(str(lessons.sources("09")[0]))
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
