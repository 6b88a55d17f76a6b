"""The process in which a student's answers run: `python -m tools.grade.worker FOLDER`.

It reads tasks.json in FOLDER, and adds a line to events.jsonl before and after each task. What the
student's code prints goes nowhere, so it cannot be taken for a result.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import json
import linecache
import os
import sys
import types
from pathlib import Path
from typing import Any

import psutil

import helpers
from helpers.teaching import faults, stored
from helpers.teaching.outcomes import Outcome

Piece = tuple[str, int]  # the text of a cell, and the position of a statement in it
Namespace = dict[str, Any]
_outcomes: list[Outcome] = []
_files: dict[str, str] = {}


class _Beginning(io.StringIO):
    """Keeps only the start of what is printed, as a loop may print without end."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, 500 - self.tell())])
        return len(text)


def _record_checks() -> None:
    check = helpers.check

    def recorded(*args: Any, **options: Any) -> Outcome:
        _outcomes.append(outcome := check(*args, **options))
        return outcome

    helpers.check = recorded


def _execute(piece: Piece, namespace: Namespace) -> None:
    cell, index = piece
    file = _files.setdefault(cell, f"<cell {len(_files)}>")
    # Messages quote a line of the answer, and TensorFlow reads the source that it traces.
    linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)
    module = ast.Module([ast.parse(cell).body[index]], [])
    exec(compile(module, file, "exec", dont_inherit=True), namespace)


def _define(pieces: list[Piece], namespace: Namespace) -> list[str]:
    """Run a student's statements, and describe their errors. Some may be in the wrong order."""
    errors, too_early = [], []
    for piece in pieces:
        try:
            _execute(piece, namespace)
        except NameError as error:
            too_early.append((piece, faults.summary(error)))
        except BaseException as error:
            errors.append(faults.summary(error))
    if 0 < len(too_early) < len(pieces):
        return errors + _define([piece for piece, _ in too_early], namespace)
    return errors + [error for _, error in too_early]


def _verdict(task: dict[str, Any], namespace: Namespace) -> Outcome:
    _outcomes.clear()
    try:
        with contextlib.redirect_stdout(_Beginning()) as printed:
            stored.run(task["exercise"], task["check"], namespace)
    except KeyboardInterrupt:
        return Outcome("failed", "your function raised KeyboardInterrupt.")
    except Exception as error:
        if isinstance(error, NameError) and error.name in task["defines"]:
            return Outcome("failed", f"your code did not define `{error.name}`.")
        if all(_outcomes):
            return Outcome("not checked", "The check stopped with an error.", faults.summary(error))
    if not _outcomes:
        return Outcome(
            "not checked", printed.getvalue().strip() or "The lesson skipped this check."
        )
    return next((outcome for outcome in _outcomes if not outcome), _outcomes[-1])


def _judge(task: dict[str, Any], namespace: Namespace) -> tuple[str, str, str]:
    """Some checks replace a global to watch its use, so the answer shares the lesson's names."""
    clean = dict(namespace)
    try:
        errors = _define(task["answer"], namespace)
        for name in task["protected"]:
            if name in clean:
                namespace[name] = clean[name]
            elif hasattr(builtins, name):
                namespace.pop(name, None)
        outcome = _verdict(task, namespace)
    finally:
        namespace.clear()
        namespace.update(clean)
    earlier = [f"Before the check, your code raised {error}" for error in errors[:1] if not outcome]
    return outcome.status, outcome.message, "\n".join([outcome.detail.strip(), *earlier]).strip()


def main(folder: Path) -> None:
    tasks = json.loads((folder / "tasks.json").read_bytes())
    _record_checks()
    lesson = sys.modules["__main__"] = types.ModuleType("__main__")  # as in a notebook
    vars(lesson).update(check=helpers.check, display=print)
    events, process = (folder / "events.jsonl").open("a", encoding="utf-8"), os.getpid()

    def report(*event: str) -> None:
        if os.getpid() != process:  # the answer has forked
            os._exit(0)
        print(json.dumps(event), file=events, flush=True)

    for task in tasks:
        try:
            for piece in task["lesson"]:
                _execute(piece, vars(lesson))
        except Exception as error:
            report("broken", faults.summary(error))
            return
        report("started", str(psutil.Process().memory_info().rss))
        report("marked", *_judge(task, vars(lesson)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
