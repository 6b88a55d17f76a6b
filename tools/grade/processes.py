"""Run answers in a process of their own, and replace it if one hangs, crashes or eats memory."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from helpers.base.words import bytesize

from ..course import lessons
from ..course.source import Exercise
from . import clean
from .marks import Mark
from .versions import Code

Task = tuple[Exercise, Code]
_LESSON_SECONDS = 600
_SETTINGS = {
    "ACCELERATED_ARRAYS_STRICT": "0",
    "ACCELERATED_ARRAYS_STATIC": "1",
    "MPLBACKEND": "agg",
    "OPENBLAS_NUM_THREADS": "1",  # there is already a process for each core
    "PYTHONUTF8": "1",
}


@dataclass(frozen=True)
class Limits:
    """For one answer. `stop` is set to give up all marking."""

    seconds: float
    memory: int = 2 * 10**9
    stop: threading.Event = field(default_factory=threading.Event)


def _described(lesson: Path, tasks: Sequence[Task]) -> Iterator[dict[str, Any]]:
    done = 0
    for exercise, answer in tasks:
        stage = clean.prepare(lesson).stages[exercise.name]
        yield {
            "lesson": [(s.cell, s.index) for s in stage.above[done:]],
            "answer": [(s.cell, s.index) for s in answer],
            "exercise": exercise.name,
            "defines": exercise.defines,
            "check": exercise.check,
            "protected": sorted(stage.protected),
        }
        done = len(stage.above)


@contextlib.contextmanager
def _worker(lesson: Path, folder: Path) -> Iterator[psutil.Popen]:
    here, beside = folder / "notebooks", lessons.learner_path(lesson).parent
    if not lessons.is_ours(lesson) and beside.is_dir():  # an instructor's data files
        shutil.copytree(beside, here, ignore=shutil.ignore_patterns("*.ipynb*", ".*"))
    here.mkdir(exist_ok=True)
    path = os.pathsep.join(filter(None, [str(lessons.ROOT), os.environ.get("PYTHONPATH")]))
    process = psutil.Popen(
        [sys.executable, "-m", f"{__package__}.worker", str(folder)],
        cwd=here,
        env=os.environ | _SETTINGS | {"PYTHONPATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        for member in _family(process):
            with contextlib.suppress(psutil.Error):
                member.kill()
        if sys.platform != "win32":  # after a crash, only its group still names its children
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _memory(process: psutil.Process) -> int:
    total = 0
    for member in _family(process):
        with contextlib.suppress(psutil.Error):
            total += member.memory_info().rss
    return total


class _Watch:
    """Reads a worker's events as they are written."""

    def __init__(self, process: psutil.Popen, events: Path, stop: threading.Event) -> None:
        self._process, self._events, self._stop, self._read = process, events, stop, 0

    def next(self, seconds: float, most: float) -> list[str]:
        """The worker's next event, or ["ended"], ["slow"] or ["large"]."""
        deadline = time.monotonic() + seconds
        while not self._stop.is_set():
            ended = self._process.poll() is not None
            if lines := self._events.read_bytes().split(b"\n")[self._read : -1]:
                self._read += 1
                try:
                    return json.loads(lines[0])
                except ValueError:
                    return ["ended"]
            if ended:
                return ["ended"]
            if time.monotonic() > deadline:
                return ["slow"]
            if _memory(self._process) > most:
                return ["large"]
            time.sleep(0.1)
        raise KeyboardInterrupt


def _cut_short(why: str, limits: Limits) -> Mark:
    if why == "slow":
        advice = "Look for a loop that never ends."
        return Mark("timed out", f"your code did not finish in {limits.seconds:g} s. {advice}")
    if why == "large":
        advice = "Look for a very large array, or a list that grows without end."
        return Mark("failed", f"your code used over {bytesize(limits.memory)} of memory. {advice}")
    return Mark("failed", "your code stopped or crashed Python before the check had finished.")


def _in_one_process(lesson: Path, tasks: Sequence[Task], limits: Limits) -> Iterator[Mark]:
    """The marks of the first tasks, as far as the process lasts. There is at least one."""
    with tempfile.TemporaryDirectory(prefix="marking-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "tasks.json").write_text(json.dumps(list(_described(lesson, tasks))))
        (folder / "events.jsonl").touch()
        with _worker(lesson, folder) as process:
            watch = _Watch(process, folder / "events.jsonl", limits.stop)
            for done in range(len(tasks)):
                kind, *words = watch.next(_LESSON_SECONDS, float("inf"))
                if kind != "started":
                    if not done:  # otherwise an earlier answer may be the cause, so start afresh
                        problem = "The lesson's own code did not run on the marking machine."
                        yield from [Mark("not checked", problem, *words)] * len(tasks)
                    return
                # The worker says what it held at the start, as the answer may be running by now.
                kind, *words = watch.next(limits.seconds, int(words[0]) + limits.memory)
                if kind != "marked":
                    yield _cut_short(kind, limits)
                    return
                yield Mark(*words)


def run(lesson: Path, tasks: Sequence[Task], limits: Limits) -> list[Mark]:
    """A mark for each of one student's tasks, which must be in the order of the lesson."""
    marks: list[Mark] = []
    while len(marks) < len(tasks):
        marks += _in_one_process(lesson, tasks[len(marks) :], limits)
    return marks
