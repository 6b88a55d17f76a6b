"""Run the course. Needs only Python; the first start installs everything else into .venv.

python3 run.py lab         open JupyterLab on the lesson where you left off
python3 run.py update      take a new version of the course, and keep your answers
python3 run.py preflight   check that the lessons run on this machine
python3 run.py test        run the tests, every notebook included
python3 run.py bundle      write notebooks for Colab to dist/ (installs nothing)
python3 run.py grade       mark a folder of students' notebooks
python3 run.py publish     write a public address into the badges and links (installs nothing)
python3 run.py site        build the site and the slides into build/site/
python3 run.py new         start a lesson of your own (installs nothing)
python3 run.py build       generate the notebooks from lessons/
python3 run.py mutate      list the small changes to model answers that the checks miss
python3 run.py lint        run ruff and mypy
python3 run.py lanes       test the other ways in: Colab's versions, Binder, conda, a browser
python3 run.py benchmark   measure the course against its targets

Further arguments go to the program that is started, as in: python3 run.py lab --no-browser
"""

# Old Pythons must get as far as the version check, so this file keeps to Python 3.6's syntax.

import hashlib
import importlib
import itertools
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent
VENV = (ROOT / ".venv").resolve()  # it may be a link to a larger disk
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "course-installed"
OURS = VENV / "made-by-run.py"
KEPT = VENV.with_name(".venv-kept-by-run.py")  # the earlier install, until the new one is complete
TRASH = VENV.with_name(".venv-discarded-by-run.py")

LAB = [
    "jupyterlab",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.news_url=",
    *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
NO_NEWS = '{"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}'
# Without a timeout, nbval takes half an hour to notice a dead kernel.
NBVAL = ["--nbval-lax", "--nbval-current-env", "--nbval-cell-timeout=180"]
TWO_AT_ONCE = ["--numprocesses=auto", "--maxprocesses=2", "--dist=loadscope"]
# The slow tests of the tools run with the lanes. tests/conftest.py keeps them from the quick tests.
TOOL_TESTS = [
    "tests/tools/grade",
    "tests/tools/update",
    "tests/tools/bundle",
    "tests/tools/course/test_writing.py",
    "tests/tools/test_preflight.py",
    "tests/tools/test_publish.py",
]
LANES = ["-o", "testpaths=" + " ".join(["tests/lanes", *TOOL_TESTS])]
COMMANDS = {
    "lab": [LAB],
    "preflight": [["tools.preflight"]],
    "test": [["pytest", *NBVAL, *TWO_AT_ONCE]],
    "site": [["tools.site"]],
    "build": [["tools.build"]],
    "mutate": [["tools.mutate"]],
    "grade": [["tools.grade"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]],
    "lanes": [["pytest", *LANES, *TWO_AT_ONCE, "--no-loadscope-reorder"]],
    "benchmark": [["tools.benchmark"]],
}
# These need only the standard library, and run in this process.
BUILT_IN = {
    "bundle": "tools.bundle",
    "new": "tools.new",
    "update": "tools.update",
}
TAKE_PATHS = ("build", "grade", "mutate", "preflight")  # so they start from the user's folder
ADD_ONS = {"site": "site", "lanes": "site,lanes"}  # extras that a learner never needs


def extras() -> "list[str]":
    """The optional dependencies that suit this machine's NVIDIA driver, if it has one."""
    try:
        report = subprocess.check_output(["nvidia-smi"], stderr=subprocess.DEVNULL, timeout=30)
    except (OSError, subprocess.SubprocessError):
        report = b""
    found = re.search(rb"CUDA (?:UMD )?Version\s*: (\d+)", report)
    cuda = int(found.group(1)) if found else 0
    if 0 < cuda < 12:
        print(
            "The NVIDIA driver is too old for CuPy, which needs CUDA 12. Update it to use the GPU."
        )
    always = ["course", "test"]
    if cuda < 12:
        return [*always, "tensorflow-cpu"]
    # One CUDA for all three libraries, and TensorFlow's is 12. It runs on newer drivers too.
    linux = sys.platform == "linux"
    tensorflow = "tensorflow-gpu" if linux and platform.machine() == "x86_64" else "tensorflow-cpu"
    return [*always, tensorflow, *(["jax-gpu"] if linux else []), "cuda12"]


def pinning() -> "list[str]":
    unpinned = os.environ.get("ACCELERATED_ARRAYS_UNPINNED", "0") not in ("", "0")
    return [] if unpinned else ["--constraint", "constraints.txt"]


def pip_install(target: str) -> None:
    pip = [str(PYTHON), "-m", "pip", "install", *pinning(), "-e", target]
    if subprocess.call(pip, cwd=str(ROOT)):
        sys.exit(
            "The install failed. pip's message above gives the reason. Fix the problem, and then "
            "run this command again."
        )


def wants_tpu() -> bool:
    has_wheel = sys.platform == "linux" and platform.machine() == "x86_64"
    return has_wheel and not os.environ.get("ACCELERATED_ARRAYS_NO_TPU")


def add_tpu_compiler() -> None:
    """A step of its own, since some package indexes refuse libtpu, and no lesson depends on it."""
    try:
        if wants_tpu():
            pip_install(".[tpu]")
    except SystemExit:
        print(
            "The TPU compiler (libtpu) could not be installed. pip's message above gives the "
            "reason. Everything else is ready, and lesson 09 will show the compiler's recorded "
            f"answers. To try again, run this in the course's folder: {PYTHON} -m pip install -c "
            'constraints.txt -e ".[tpu]"'
        )


def is_ours() -> bool:
    """Whether .venv has our mark. Conda's folder means that someone has since made it theirs."""
    return OURS.exists() and not (VENV / "conda-meta").exists()


def vacant() -> bool:
    return not VENV.exists() or (VENV.is_dir() and not any(VENV.iterdir()))


def roll_back() -> None:
    """Undo an unfinished reinstall. Only a rename decides anything, so this too may be cut off."""
    shutil.rmtree(str(TRASH), ignore_errors=True)
    if KEPT.exists() and (is_ours() or vacant()):
        if VENV.exists():
            VENV.rename(TRASH)
        KEPT.rename(VENV)
        shutil.rmtree(str(TRASH), ignore_errors=True)


def create() -> None:
    VENV.mkdir(exist_ok=True)
    OURS.touch()
    # In an activated .venv, sys.executable is the Python that has just been moved away.
    python = getattr(sys, "_base_executable", sys.executable)
    if subprocess.call([python, "-m", "venv", str(VENV)]):
        VENV.rename(TRASH)  # or our mark would stay in a .venv that the user now makes by hand
        sys.exit("Could not create .venv. On Debian or Ubuntu, install python3-venv first.")


def fill(target: str, stamp: str) -> None:
    """Install into .venv. The stamp is written last, so an unfinished install shows."""
    STAMP.write_text("")
    pip_install(target)
    add_tpu_compiler()
    overrides = VENV / "share/jupyter/lab/settings/overrides.json"
    if not overrides.exists():  # or a question about Jupyter's news covers the first lesson
        overrides.parent.mkdir(parents=True, exist_ok=True)
        overrides.write_text(NO_NEWS)
    STAMP.write_text(stamp, encoding="utf-8")


def replace_ours(target: str, stamp: str, afresh: bool) -> None:
    """Build the new .venv where it will be used, since one cannot be moved, and keep the old."""
    try:
        if is_ours():
            VENV.rename(KEPT)
        if afresh:
            create()
        else:  # from a copy, which keeps any packages that the user has added
            VENV.mkdir()
            OURS.touch()
            shutil.copytree(str(KEPT), str(VENV), symlinks=True, dirs_exist_ok=True)
        fill(target, stamp)
        if KEPT.exists():
            KEPT.rename(TRASH)
    finally:
        roll_back()
        if PYTHON.exists() and read_stamp() not in (stamp, ""):
            print(f"The earlier install is unchanged. To use it: {PYTHON} -m jupyterlab notebooks")


def add_to_theirs(target: str, stamp: str) -> None:
    if not PYTHON.exists():
        sys.exit(
            f"run.py did not make .venv, and finds no Python at {PYTHON}. Nothing was changed. "
            "Rename .venv, then run this command again."
        )
    found = [*VENV.glob("lib/*/site-packages/cupy*-info"), *VENV.glob("Lib/*/cupy*-info")]
    wheels = {path.name.split("-")[0] for path in found}
    others = [name for name in wheels if re.fullmatch(r"cupy(_cuda(?!12x).*|_rocm.*)?", name)]
    if others and "cuda12" in target:
        sys.exit(
            "Your .venv has a different CuPy package from the one that the course needs, and the "
            f"two would overwrite each other. Rename .venv, or run: {PYTHON} -m pip uninstall "
            f"{' '.join(others)}"
        )
    fill(target, stamp)


def read_stamp() -> str:
    return STAMP.read_text(encoding="utf-8") if STAMP.exists() else ""


def install() -> None:
    """Bring .venv up to date. One that we did not make is only ever added to."""
    roll_back()
    target = f".[{','.join(extras())}]"
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    choices = f"{target} {wants_tpu()} {pinning()} {ROOT}\n"
    wanted = choices + hashlib.sha256(pins).hexdigest()
    if read_stamp() == wanted and PYTHON.exists():
        return
    size = "up to 11 GB with the GPU's libraries" if "cuda12" in target else "about 4 GB"
    print(
        f"Installing the course into .venv: {size}. This takes a few minutes, and happens only "
        "once.",
        flush=True,
    )
    if is_ours() or vacant():
        # Other extras need a new start, as their wheels overwrite each other's files.
        afresh = not (read_stamp().startswith(choices) and PYTHON.exists())
        replace_ours(target, wanted, afresh)
    else:
        add_to_theirs(target, wanted)


def wait_for_other_installs(lock: "IO[str]") -> None:
    """Lock an open file. The system frees it when it is closed, or when this process ends."""
    for attempt in itertools.count():
        try:
            if sys.platform == "win32":
                import msvcrt

                return msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
            import fcntl

            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            if not attempt:
                print("Another run.py is installing. This one waits for it.", flush=True)
            time.sleep(1)


def prepare(command: str) -> None:
    """Install what a command needs. A closed terminal counts as Ctrl-C, so that we roll back."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # not under nohup
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        # An installed course may be in a folder where this user cannot write.
        path = (
            VENV.with_name(".install-lock") if os.access(VENV.parent, os.W_OK) else Path(os.devnull)
        )
        with path.open("a") as lock:
            wait_for_other_installs(lock)
            install()
            if command in ADD_ONS:
                add_on(ADD_ONS[command])
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. Run the same command again to finish the install.")
    except OSError as error:
        sys.exit(
            f"Could not change .venv ({str(error)[:300]}). Close the programs that use it, check "
            "that the disk has room, and run this command again."
        )
    for stop in stops:
        signal.signal(stop, signal.SIG_DFL)


def add_on(names: str) -> None:
    stamp = VENV / f"added-{names}"
    if not stamp.exists() or stamp.read_bytes() != STAMP.read_bytes():
        pip_install(f".[{names}]")
        stamp.write_bytes(STAMP.read_bytes())


def first_page() -> str:
    from tools.course import lessons, sealed

    paths = [lessons.learner_path(lesson) for lesson in lessons.sources()]
    name = (sealed.last_worked_in(paths) or paths[0]).name
    return f"--LabApp.default_url=/lab/tree/notebooks/{name}"


def main(arguments: "list[str]") -> int:
    if not (3, 11) <= sys.version_info[:2] <= (3, 14):
        sys.exit(
            (
                "This course needs Python 3.11 to 3.14, and this is {}.{}. Install one of those "
                "versions, and start again with it, as in: python3.13 run.py lab"
            ).format(*sys.version_info)
        )
    command, rest = (arguments[0], arguments[1:]) if arguments else ("", [])
    if command in BUILT_IN:
        return importlib.import_module(BUILT_IN[command]).main(rest) or 0
    if command == "publish":
        return subprocess.call([sys.executable, "-m", "tools.publish", *rest], cwd=str(ROOT))
    if command not in COMMANDS:
        print(__doc__)
        return 0 if command in ("-h", "--help") else 2
    prepare(command)
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")])
    environment = dict(os.environ, PATH=path)
    folder = str(ROOT)
    if command in TAKE_PATHS:
        folder = os.getcwd()
        environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
        )
    rest = [first_page(), *rest] if command == "lab" else rest
    steps = [[str(PYTHON), "-m", *module, *rest] for module in COMMANDS[command]]
    if command == "grade" and os.name == "posix":  # so that `kill` ends the marking itself
        sys.stdout.flush()
        os.execve(steps[0][0], steps[0], environment)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the program that we start
    return max(abs(subprocess.call(step, cwd=folder, env=environment)) for step in steps)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
