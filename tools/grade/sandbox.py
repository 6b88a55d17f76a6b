"""Start Python for a student's code. bubblewrap confines it, unless the lecturer says otherwise."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import psutil

from ..course import lessons

COURSE = [lessons.ROOT / name for name in ("helpers", "practice_gpu", "tools")]
_SYSTEM = [
    *("/usr", "/bin", "/lib", "/lib64", "/sys/devices/system/cpu"),
    *("/etc/alternatives", "/etc/fonts", "/etc/hosts", "/etc/ld.so.cache"),
]
_SHARED_MEMORY = 100 * 10**6  # bytes
_SETTINGS = {
    "ACCELERATED_ARRAYS_BRIEF": "1",
    "ACCELERATED_ARRAYS_STATIC": "1",
    "ACCELERATED_ARRAYS_STRICT": "0",
    "HF_HUB_OFFLINE": "1",
    "MPLBACKEND": "agg",
    "OPENBLAS_NUM_THREADS": "1",  # there is already a process for each core
    "ORT_DISABLE_TELEMETRY": "1",
    "PIP_NO_INDEX": "1",  # so that `%pip install` gives up at once
    "PYTHONIOENCODING": "utf-8:replace",
    "PYTHONPATH": str(lessons.ROOT),
    "PYTHONUTF8": "1",
    "TPU_SKIP_MDS_QUERY": "1",
}
_CONFINED_SETTINGS = {
    "HOME": "/tmp",
    "MPLCONFIGDIR": "/tmp/matplotlib",
    "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
    "USER": "student",
}
_REFUSAL = """\
Nothing was marked, because this computer cannot confine the students' code: {why}
Marking needs Linux or WSL 2, with bubblewrap 0.8 or later (sudo apt install bubblewrap).
If you trust all the students, or this is a virtual machine that holds nothing of value, add
--unconfined. Their code can then read and change your files, and use your network.
docs/marking.md has more."""


@dataclass(frozen=True)
class Sandbox:
    """`private` are the paths of the submissions and the results. `disk` is in bytes."""

    confined: bool
    private: Sequence[Path] = ()
    disk: int = 500 * 10**6

    def _bubblewrap(self, given: Path) -> list[str]:
        """An empty system, with no network, in which only /tmp and /dev/shm can be written."""
        options = ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
        options += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
        options += ["--size", str(_SHARED_MEMORY), "--tmpfs", "/dev/shm"]
        options += ["--size", str(self.disk), "--tmpfs", "/tmp"]
        options += ["--dir", "/tmp/notebooks", "--chdir", "/tmp/notebooks"]
        python = [sys.base_prefix, sys.prefix, *site.getsitepackages()]
        readable = [*map(Path, _SYSTEM + python), *COURSE]
        for path in readable:
            options += ["--ro-bind-try", str(path), str(path)]
        for path in given.iterdir():
            options += ["--ro-bind", str(path), f"/tmp/notebooks/{path.name}"]
        for fonts in Path(matplotlib.get_cachedir()).glob("fontlist-*.json"):  # slow to make anew
            options += ["--ro-bind", str(fonts), f"/tmp/matplotlib/{fonts.name}"]
        for path in filter(Path.exists, self.private):
            for above in readable:
                if path.is_relative_to(above.resolve()):
                    seen = str(above / path.relative_to(above.resolve()))
                    as_folder = ["--tmpfs", seen, "--remount-ro", seen]
                    options += as_folder if path.is_dir() else ["--ro-bind", os.devnull, seen]
        options += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
        return [shutil.which("bwrap") or "bwrap", *options]

    def require_working(self) -> None:
        """Refuse to go on, if the code should be confined and cannot be."""
        if not self.confined:
            return
        if not shutil.which("bwrap"):
            raise SystemExit(_REFUSAL.format(why="bubblewrap (bwrap) was not found."))
        with tempfile.TemporaryDirectory() as empty:
            command = [*self._bubblewrap(Path(empty)), sys.executable, "-c", "import psutil"]
            done = subprocess.run(command, env=_CONFINED_SETTINGS, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(_REFUSAL.format(why=done.stderr.strip()[-500:]))

    def _not_data(self, folder: str, names: list[str]) -> set[str]:
        work = shutil.ignore_patterns("*.ipynb*", "*.zip", ".*")(folder, names)
        return work | {name for name in names if Path(folder, name).resolve() in self.private}

    @contextlib.contextmanager
    def start(self, module: str, lesson: Path) -> Iterator[psutil.Popen]:
        """Run a module, in a folder with the lesson's data. Afterwards, end all that it started."""
        with tempfile.TemporaryDirectory(prefix="marking-", ignore_cleanup_errors=True) as home:
            given = Path(home, "notebooks")
            if lessons.is_ours(lesson):
                given.mkdir()
            else:  # an instructor's checks and data files
                shutil.copytree(lessons.learner_path(lesson).parent, given, ignore=self._not_data)
            command = [sys.executable, "-m", module]
            process = psutil.Popen(
                [*self._bubblewrap(given), *command] if self.confined else command,
                cwd=given,
                env=_SETTINGS | _CONFINED_SETTINGS if self.confined else os.environ | _SETTINGS,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            try:
                yield process
            finally:
                for member in family(process):
                    with contextlib.suppress(psutil.Error):
                        member.kill()
                with contextlib.suppress(OSError):
                    if sys.platform != "win32":  # after a crash, only its group names its children
                        os.killpg(process.pid, signal.SIGKILL)
                with contextlib.suppress(OSError):
                    process.stdin.close()
                process.wait()


def family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []
