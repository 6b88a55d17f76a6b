"""Run a program so that it cannot outlive the call."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path


def run(
    command: Sequence[str | Path], *, seconds: float, folder: Path | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Run `command` in `folder`. Raises `subprocess.TimeoutExpired` after `seconds`."""
    # The compiler's messages are parsed, so they must be in English.
    environment = {**os.environ, "LC_ALL": "C"}
    if folder:
        environment["TMPDIR"] = str(folder)
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        process_group=0,
    ) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout=seconds)
        except BaseException:
            # The whole group, because g++ does its work in children of its own.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            raise
    return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)
