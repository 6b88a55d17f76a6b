"""The process in which IPython runs one student's notebook, and the course checks the answers.

It reads a job from stdin. It writes a line to stdout before each step, and one for each mark. What
the student's code prints goes nowhere, so it cannot be taken for a result.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import threading
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from helpers import check, load_cupy
from helpers.teaching.faults import summary

_MISSING = "Your code needs a library or a file that the marking does not have."
_UNDEFINED = re.compile(r"[`'](\w+)[`'] is not defined")
Verdict = tuple[str, str, str]  # a status, a message and a detail


class _Shell(InteractiveShell):
    """A shell without a screen."""

    system = InteractiveShell.system_raw

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def ignore(self, *args: Any, **options: Any) -> None:
        pass

    ask_exit = showtraceback = showsyntaxerror = ignore


def _interrupt_after(seconds: float) -> None:
    """As a student would stop a cell, and keep what it has defined. 0 turns the timer off."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)


class Replay:
    """Runs the cells from the top, and checks an exercise whenever a cell defines it anew."""

    def __init__(self, job: dict[str, Any], events: int) -> None:
        self.cells, self.exercises, self.skip = job["cells"], job["exercises"], job["skip"]
        self.events, self.process = os.fdopen(events, "w"), os.getpid()
        self.shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
        self.shell.ast_node_interactivity = "none"
        self.shell.register_magic_function(self.shell.ignore, magic_name="autosave")
        self.shell.events.register("post_run_cell", self.note_error)  # also inside %%capture
        self.names, self.at = self.shell.user_ns, 0
        self.errors: dict[int, BaseException] = {}  # by cell
        self.versions: dict[tuple[str, int], dict[str, Any]] = {}  # by exercise and cell

    def report(self, *event: Any) -> None:
        if os.getpid() != self.process:  # the student's code has forked
            os._exit(0)
        print(json.dumps(event), file=self.events, flush=True)

    def begin(self, at: int, exercise: str = "") -> bool:
        """False for a step that ended an earlier process."""
        if [at, exercise] in self.skip:
            return False
        self.report("step", at, exercise)
        return True

    def note_error(self, result: Any) -> None:
        if result and not result.success:
            self.errors.setdefault(self.at, result.error_before_exec or result.error_in_exec)

    def answer(self, exercise: str) -> dict[str, Any]:
        return {name: self.names[name] for name in self.exercises[exercise] if name in self.names}

    def explained(self, status: str, message: str, detail: str) -> Verdict:
        """A name may be undefined because its cell failed, and the cause may be this machine."""
        missing = "ModuleNotFoundError" in detail
        if undefined := _UNDEFINED.search(f"{message} {detail}"):
            for at, error in self.errors.items():
                if re.search(rf"\b{undefined[1]}\b", self.cells[at]["source"]):
                    detail = f"{detail.strip()}\nAnother cell raised {summary(error)}"
                    missing = isinstance(error, ImportError | OSError)
                    break
        return ("not checked", _MISSING, detail) if missing else (status, message, detail)

    def verdict(self, exercise: str) -> Verdict:
        try:
            # `check` takes the answer from its caller's globals.
            outcome = eval("check(name)", self.names, {"check": check, "name": exercise})
        except KeyboardInterrupt:
            return "failed", "your function raised KeyboardInterrupt.", ""
        except Exception as error:
            return "not checked", "The check stopped with an error.", summary(error)
        return self.explained(outcome.status, outcome.message, outcome.detail)

    def why_undefined(self, at: int, function: str) -> Verdict:
        error = self.errors.get(at)
        if error is None:
            return "failed", f"your cell does not define `{function}`. Keep that name.", ""
        if isinstance(error, KeyboardInterrupt):
            return "timed out", "your cell did not finish. Look for a loop that never ends.", ""
        if isinstance(error, SyntaxError):
            line = f"line {error.lineno}: {(error.text or '').strip()}"
            return "failed", "your cell is not valid Python.", f"{line}\nSyntaxError: {error.msg}"
        if isinstance(error, ImportError | OSError):
            return "not checked", _MISSING, summary(error)
        problem = f"your cell stopped before it had defined `{function}`."
        return "failed", problem, summary(error)

    def mark(self, exercise: str, at: int, verdict: Verdict) -> None:
        self.report("mark", at, exercise, *verdict)
        if verdict[0] == "passed":
            del self.exercises[exercise]

    def run_cell(self, at: int) -> None:
        if not self.begin(at):
            return
        cell, self.at = self.cells[at], at
        before = {exercise: self.answer(exercise) for exercise in self.exercises}
        self.errors.pop(at, None)
        _interrupt_after(cell["seconds"])
        self.shell.run_cell(cell["source"], store_history=True)
        _interrupt_after(0)
        if cell["unchanged"]:
            return
        for exercise, old in before.items():
            new, function = self.answer(exercise), exercise.partition("/")[2]
            changed = any(value is not old.get(name) for name, value in new.items())
            if changed and callable(new.get(function)):
                if self.begin(at, exercise):
                    self.versions[exercise, at] = new
                    self.mark(exercise, at, self.verdict(exercise))
            elif exercise in cell["answers"]:
                self.mark(exercise, at, self.why_undefined(at, function))

    def run(self) -> None:
        self.run_cell(0)
        if error := self.errors.get(0):
            self.report("broken", 0, "", summary(error))
            return
        if any("cupy" in cell["source"] for cell in self.cells):
            load_cupy()  # which lets `import cupy` work, as it did on the student's GPU
        # Cells can be run in any order. So those that lacked a name get further turns.
        waiting = list(range(1, len(self.cells)))
        while waiting and self.exercises:
            for at in waiting:
                self.run_cell(at)
            early = [at for at in waiting if isinstance(self.errors.get(at), NameError)]
            waiting = early if early != waiting else []
        # And an answer may need what a later cell has defined or changed.
        for (exercise, at), version in reversed(self.versions.items()):
            if exercise in self.exercises and self.begin(at, exercise):
                self.names.update(version)
                self.mark(exercise, at, self.verdict(exercise))
        self.report("end", 0, "")


def _end_with_the_marker(pipe: int) -> None:
    """The marker keeps our stdin open for as long as it lives."""
    os.read(pipe, 1)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_marker, args=[os.dup(0)], daemon=True).start()
    events, nowhere = os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    Replay(job, events).run()


if __name__ == "__main__":
    main()
