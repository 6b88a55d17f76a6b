"""Keep the compiler in a child process, where its settings, logs and crashes stay."""

import atexit
import contextlib
import hashlib
import importlib.util
import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from .errors import CompileError
from .program import Program

_SETTINGS = {
    "TPU_SKIP_MDS_QUERY": "1",  # or libtpu asks a cloud metadata server what hardware this is
    "TPU_WORKER_HOSTNAMES": "localhost",  # these two stand in for that server's answers
    "TPU_ACCELERATOR_TYPE": "v5litepod-4",
    "JAX_PLATFORMS": "cpu",  # start no TPU or GPU runtime: an attached one is the notebook's
    "JAX_ENABLE_X64": "1",  # the caller's JAX has already settled every dtype
    "ALLOW_MULTIPLE_LIBTPU_LOAD": "1",  # or a second notebook fails on libtpu's lock file
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",  # JAX turns it on where a TPU is attached
    "TPU_LOG_DIR": "disabled",
    "LIBTPU_INIT_ARGS": "--logtostderr",  # or each start still leaves three log files in /tmp
}
_NOT_INHERITED = ("TPU_", "LIBTPU_", "JAX_", "XLA_", "MEGASCALE_", "PJRT_")


def available() -> bool:
    """Whether the compiler is installed. Without it, `compile` has only recorded answers."""
    return importlib.util.find_spec("libtpu") is not None


def environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    folders = [*filter(None, sys.path), str(Path(__file__).parents[2])]
    return kept | _SETTINGS | {"PYTHONPATH": os.pathsep.join(folders)}


class _Child:
    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=environment(),
            start_new_session=True,  # interrupting another cell must not stop the compiler
        )

    def exchange(self, request: bytes) -> dict[str, Any]:
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
        reply = self.process.stdout.readline()
        if not reply.endswith(b"\n"):
            raise CompileError(self._cause_of_death())
        return json.loads(reply)

    def _cause_of_death(self) -> str:
        status = self.process.wait()
        self.log.seek(0)
        last = "\n".join(self.log.read().decode(errors="replace").strip().splitlines()[-3:])
        cause = (
            "It may have run out of memory." if status == -9 else f"Its last messages were:\n{last}"
        )
        return f"The compiler stopped (status {status}). The next call starts it again. {cause}"

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for file in (self.process.stdin, self.process.stdout, self.log):
            with contextlib.suppress(BrokenPipeError):
                file.close()


_child: _Child | None = None
_turn = threading.Lock()
_answers: dict[bytes, dict[str, Any]] = {}


@atexit.register
def stop() -> None:
    global _child
    child, _child = _child, None
    if child:
        child.stop()


def _exchange(request: bytes) -> dict[str, Any]:
    global _child
    if _child is None or _child.process.poll() is not None:
        stop()
        _child = _Child()
    try:
        return _child.exchange(request)
    except BaseException:  # after an interrupt, a late reply would answer the next question
        stop()
        raise


def ask(program: Program) -> dict[str, Any]:
    """The live compiler's answer. The first call loads the compiler."""
    digest = hashlib.sha256(program.request).digest()
    with _turn:
        if digest not in _answers:
            _answers[digest] = _exchange(program.request)
        return _answers[digest]
