"""Watch the process that runs a notebook, and replace it if it hangs, crashes or eats memory."""

from __future__ import annotations

import concurrent.futures
import contextlib
import json
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import psutil

from helpers.base.words import bytesize

from ..course.source import Lesson
from .cells import Cell
from .marks import STATUSES, Mark
from .sandbox import Sandbox, family

_SETUP_SECONDS = 600
_COURSE_SECONDS = 60  # the least for a cell of the course, which may load a library
_GRACE = 2  # seconds for a cell to stop when it is interrupted
_TIMEOUTS_FOR_A_NOTEBOOK = 20
_LONGEST_EVENT = 200_000  # bytes


@dataclass(frozen=True)
class Limits:
    """`seconds` is for one cell or check. `stop` is set to give up all marking."""

    sandbox: Sandbox
    seconds: float
    memory: int = 3 * 10**9
    stop: threading.Event = field(default_factory=threading.Event)


def _memory(process: psutil.Process) -> int:
    total = 0
    for member in family(process):
        with contextlib.suppress(psutil.Error):
            total += member.memory_info().rss
    return total


class _Run:
    """The marking of one notebook. `marks` are by exercise, and then by the cell of the answer."""

    def __init__(
        self, lesson: Lesson, cells: Sequence[Cell], exercises: Sequence[str], limits: Limits
    ) -> None:
        self.lesson, self.cells, self.limits = lesson, cells, limits
        self.marks: dict[str, dict[int, Mark]] = {name: {} for name in exercises}
        self.skip: list[tuple[int, str]] = []
        self.end = time.monotonic() + _SETUP_SECONDS + _TIMEOUTS_FOR_A_NOTEBOOK * limits.seconds

    def seconds(self, at: int) -> float:
        if at == 0:
            return _SETUP_SECONDS
        return max(self.limits.seconds, _COURSE_SECONDS if self.cells[at].unchanged else 0)

    def job(self) -> dict[str, Any]:
        cells = [asdict(cell) | {"seconds": self.seconds(at)} for at, cell in enumerate(self.cells)]
        exercises = {
            name: self.lesson.exercises[name].defines
            for name, versions in self.marks.items()
            if not any(mark.status == "passed" for mark in versions.values())
        }
        return {"cells": cells, "exercises": exercises, "skip": self.skip}

    def note(
        self, exercises: Sequence[str], at: int, status: str, text: str, detail: str = ""
    ) -> None:
        for name in exercises:
            self.marks[name][at] = Mark(status, text, detail, self.cells[at].source if at else "")

    def wait(
        self, process: psutil.Process, line: concurrent.futures.Future[bytes], seconds: float
    ) -> tuple[str, str] | None:
        """Until the line has been read. If a limit is reached first, a status and a message."""
        end = time.monotonic() + seconds
        while not concurrent.futures.wait([line], timeout=0.1).done:
            if self.limits.stop.is_set():
                raise KeyboardInterrupt
            if time.monotonic() > end:
                slow = f"your code did not finish in {self.limits.seconds:g} s."
                return "timed out", f"{slow} Look for a loop that never ends."
            if _memory(process) > self.limits.memory:
                large = f"your code used over {bytesize(self.limits.memory)} of memory."
                return (
                    "failed",
                    f"{large} Look for a huge array, or a list that never stops growing.",
                )
        return None

    def in_one_process(self) -> bool:
        """Whether the marking is finished. If not, the step that ended the process is noted."""
        at, exercise = 0, ""
        with (
            concurrent.futures.ThreadPoolExecutor(1) as reader,
            self.limits.sandbox.start(f"{__package__}.worker", self.lesson.path) as process,
        ):
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(f"{json.dumps(self.job())}\n".encode())
                process.stdin.flush()
            while time.monotonic() < self.end:
                line = reader.submit(process.stdout.readline, _LONGEST_EVENT)
                seconds = self.limits.seconds if exercise else self.seconds(at) + _GRACE
                if cut_short := self.wait(process, line, seconds):
                    break
                match self.event(line.result()):
                    case ["step", at, exercise]:
                        pass
                    case ["mark", cell, name, str(status), str(text), str(detail)] if (
                        name and status in STATUSES
                    ):
                        self.note([name], cell, status, text, detail)
                    case ["end", *_]:
                        return True
                    case ["broken", _, _, str(detail)] if at == 0:
                        return self.give_up("The lesson's set-up failed on this computer.", detail)
                    case _:
                        cut_short = "failed", "your code stopped or crashed Python."
                        break
            else:
                return self.give_up("The notebook as a whole took too long.")
        if at == 0:
            return self.give_up("The lesson's set-up did not finish on this computer.")
        self.note([exercise] if exercise else self.cells[at].answers, at, *cut_short)
        self.skip.append((at, exercise))
        return False

    def event(self, line: bytes) -> list[Any]:
        """Its kind, a cell, an exercise, and more. The student's code may have written anything."""
        with contextlib.suppress(ValueError, RecursionError):
            match event := json.loads(line):
                case [_, int(at), str(name), *_] if 0 <= at < len(self.cells):
                    return event if name in ("", *self.marks) else []
        return []

    def give_up(self, why: str, detail: str = "") -> bool:
        self.note(
            [name for name in self.marks if not self.marks[name]], 0, "not checked", why, detail
        )
        return True


def run(
    lesson: Lesson, cells: Sequence[Cell], exercises: Sequence[str], limits: Limits
) -> dict[str, list[Mark]]:
    """For each exercise, a mark for each version of its answer, from the bottom upwards."""
    running = _Run(lesson, cells, exercises, limits)
    while not running.in_one_process():
        pass
    return {
        name: [versions[at] for at in sorted(versions, reverse=True)]
        for name, versions in running.marks.items()
    }
