"""Run the tests that need real CuPy, on a mocked CUDA runtime and in an environment of their own.

python -m tools.real_cupy [pytest arguments]
"""

import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = Path(__file__).with_name("real_cupy_requirements.txt")
ENVIRONMENT = ROOT / ".venv-real-cupy"
PYTHON = ENVIRONMENT / "bin" / "python"
# The kernel tests that take real CuPy run here too.
TESTS = ["tests/real_cupy", "tests/practice_gpu/kernels"]


def problem() -> str | None:
    if sys.platform != "linux" or platform.machine() != "x86_64":
        return "The mocked CUDA runtime needs Linux on x86-64."
    if not shutil.which("g++"):
        return "The mocked CUDA runtime needs g++ 12 or later. Install it, and run this again."
    return None


def prepare() -> None:
    """Create the environment, unless it was finished before with these pins and this Python."""
    stamp = ENVIRONMENT / "installed.txt"
    wanted = f"{platform.python_version()}\n{PINS.read_text()}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing real CuPy in {ENVIRONMENT.name} ...", flush=True)
    venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
    install = ["install", "--quiet", "--disable-pip-version-check", "--no-compile", "--no-deps"]
    if subprocess.call([PYTHON, "-m", "pip", *install, "--requirement", PINS]):
        sys.exit("The install failed: see pip's message above. Run this again to retry.")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if reason := problem():
        sys.exit(reason)
    prepare()
    options = ["-p", "tests.real_cupy.plugin", "-o", f"testpaths={' '.join(TESTS)}"]
    options += ["-n", str(min(len(os.sched_getaffinity(0)), 4)), "--dist", "worksteal"]
    options += ["-k", "cupy"]
    environment = os.environ | {"ACCELERATED_ARRAYS_MOCKED_CUDA": "1", "MPLBACKEND": "Agg"}
    environment.setdefault("OPENBLAS_NUM_THREADS", "1")  # there is already a process for each core
    return subprocess.call(
        [PYTHON, "-m", "pytest", *options, *arguments], cwd=ROOT, env=environment
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
