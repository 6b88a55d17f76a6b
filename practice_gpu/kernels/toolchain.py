"""Find g++ and the three programs from binutils that read its output."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import process
from .errors import NoCompiler

_ELSEWHERE = "Or open this lesson on Binder, or on Colab with a GPU."
_INSTALL = (
    "Install g++ with `sudo apt install g++` (Debian, Ubuntu), `sudo dnf install gcc-c++` (Fedora) "
    "or `conda install -c conda-forge gxx`, then run this cell again."
)
_GET_LINUX = {
    "win32": "On Windows, run `wsl --install`, then install g++ (`sudo apt install g++`) and the "
    "course inside WSL.",
    "darwin": "On macOS, install Docker Desktop or Lima, then install g++ (`sudo apt install g++`) "
    "and the course in a Linux container.",
}
_PROBE = """
#if defined(__clang__) || __GNUC__ < 9 || !defined(__LP64__) || !defined(__SANITIZE_THREAD__)
#error
#endif
#include <stdio.h>
"""


@dataclass(frozen=True)
class Toolchain:
    compiler: tuple[str, ...]
    nm: str
    addr2line: str
    objdump: str


def missing() -> str | None:
    """Why kernels cannot run on this machine and what to install, or None if they can."""
    try:
        find()
    except NoCompiler as error:
        return str(error)
    return None


def find() -> Toolchain:
    if sys.platform != "linux":
        advice = _GET_LINUX.get(sys.platform, "Install the course on a Linux machine with g++.")
        raise NoCompiler(f"Without a GPU, kernels need Linux and g++. {advice} {_ELSEWHERE}")
    for command in _candidates():
        nm, addr2line, objdump = (
            _binutil(name, command[0]) for name in ("nm", "addr2line", "objdump")
        )
        if nm and addr2line and objdump and works(command):
            return Toolchain(command, nm, addr2line, objdump)
    if chosen := os.environ.get("CXX", "").strip():
        problem = (
            f"CXX is set to {chosen!r}, which is not such a compiler. Change or unset CXX. You may "
            "also need to install g++."
        )
    else:
        problem = "none was found."
    raise NoCompiler(
        f"Without a GPU, kernels need g++ 9 or later with binutils, and {problem} "
        f"{_INSTALL} {_ELSEWHERE}"
    )


def _candidates() -> list[tuple[str, ...]]:
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError:
        return []
    # Jupyter may run a conda environment's Python without activating the environment.
    folder = Path(sys.prefix, "bin")
    conda = [folder / "g++", *sorted(folder.glob("*-conda-linux-gnu-g++"))]
    commands = [chosen] if chosen else [[str(name)] for name in ("g++", *conda, "c++")]
    return [
        (os.path.abspath(path), *options)
        for name, *options in commands
        if (path := shutil.which(name))
    ]


def _binutil(name: str, compiler: str) -> str | None:
    """conda puts binutils beside the compiler, under the same prefix."""
    beside, replaced = re.subn(r"[gc]\+\+(-\d+)?$", name, compiler)
    return (shutil.which(beside) if replaced else None) or shutil.which(name)


@functools.cache
def works(command: tuple[str, ...]) -> bool:
    """Whether `command`, a compiler with any options, is a g++ that can build kernels."""
    probe = [*command, "-fsanitize=thread", "-fsyntax-only", "-xc++", "-"]
    try:
        return process.run(probe, seconds=20, stdin=_PROBE).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
