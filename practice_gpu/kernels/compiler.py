"""Run g++ and binutils, with the flags that make g++ behave like NVRTC and check each access."""

import contextlib
import functools
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import NotInPractice
from . import diagnostics, process, toolchain
from .errors import NoCompiler
from .source import Source
from .tokens import Token, tokenize
from .toolchain import Toolchain

NATIVE = Path(__file__).resolve().parent / "native"
COMPILE_SECONDS = 25

# Hardening that some distributions turn on takes a switch of fibers for a corrupted stack.
_COMMON_FLAGS = ("-U_FORTIFY_SOURCE", "-fcf-protection=none", "-fno-exceptions", "-fno-rtti")
_KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    # No optimisation, so that every access in the source happens, on a line that can be named.
    *("-O0", "-g1", "-gdwarf-4", "-fno-builtin", "-fno-threadsafe-statics"),
    # As strict as NVRTC, and with a GPU's integers.
    *("-std=c++17", "-nostdinc", "-undef", "-Wpedantic", "-Wno-narrowing", "-Wno-write-strings"),
    *("-fno-dollars-in-identifiers", "-fsigned-char"),
    # An `extern __shared__` array has no constructor to call.
    "-fno-extern-tls-init",
    "-fsanitize=thread",  # native/hooks.h receives a call before each access
    "-fstack-clash-protection",
    # A kernel named `read` must not replace the C library's, and the shared memory of other
    # kernels in the same source must not count.
    *("-fwhole-program", "-ffunction-sections", "-fdata-sections"),
    *("-fmax-errors=1", "-ftrack-macro-expansion=0", "-ftabstop=1"),
    *("-fdiagnostics-color=never", "-fno-diagnostics-show-caret"),
)
# A build that counts goes without these, because they read `a[i]` twice in `s[a[i]]`.
_CHECKS = (
    "-fsanitize=alignment,bounds,return,shift-exponent,float-cast-overflow",
    "-fsanitize=integer-divide-by-zero,signed-integer-overflow",
)
_COUNTING = ("-fwrapv", "-fsanitize-coverage=trace-pc")  # for native/paths.h
# A sum that is never set to zero should not come out right by luck. g++ 12 added this.
_POISON_LOCALS = "-ftrivial-auto-var-init=pattern"
# The kernel's header and the runner have these parts only if the source has their names.
_VECTORS, _WARPS = "-D_PRACTICE_WITH_VECTORS", "-D_PRACTICE_WITH_WARPS"
_OPTIONAL = {
    _VECTORS: r"(char|short|int|long|float|double)[1-4]\b",
    _WARPS: r"_sync\b|__syncwarp",
}
_RUNNER_FLAGS = ("-std=c++17", "-O1", "-fno-asynchronous-unwind-tables", "-c")
_LINK_FLAGS = ("-no-pie", "-Wl,--gc-sections", "-nodefaultlibs", "-lm", "-lc", "-lgcc")


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="practice-kernel-") as folder:
        yield Path(folder).resolve()


@dataclass(frozen=True)
class Symbol:
    name: str
    value: int
    size: int
    thread_local: bool

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]


@dataclass(frozen=True)
class Compiler:
    """g++ with one source's options and headers, working in `folder`."""

    source: Source
    tools: Toolchain
    folder: Path
    words: str = ""  # the source's tokens, once they are known

    def preprocess(self) -> tuple[list[Token], str]:
        """The source's tokens, and the preprocessor's warnings."""
        result = self._run(self.source.text, "-imacros", "-E", "-D_PRACTICE_KEEP_QUALIFIERS")
        if result.returncode:
            raise diagnostics.explain(self.source, result.stderr)
        return list(tokenize(result.stdout)), result.stderr

    def compile(self, text: str) -> subprocess.CompletedProcess[str]:
        poison = [_POISON_LOCALS] if toolchain.works((*self.tools.compiler, _POISON_LOCALS)) else []
        return self._run(text, "-include", *poison, "-c", "-o", "kernel.o")

    def check(self, text: str) -> subprocess.CompletedProcess[str]:
        """This writes no file, so a failure is the code's."""
        return self._run(text, "-include", "-fsyntax-only")

    def link(self) -> None:
        """Make the program `kernel` from kernel.o and the runner."""
        if self.source.counting:  # counting goes warp by warp
            parts: tuple[str, ...] = (_WARPS, "-D_PRACTICE_COUNTING")
        else:
            parts = (_WARPS,) if _WARPS in self._optional() else ()
        (self.folder / "runner.o").write_bytes(_runner(self.tools, parts))
        objects = ("kernel.o", "runner.o")
        linked = _gxx(self.tools, self.folder, *objects, "-o", "kernel", *_LINK_FLAGS)
        if linked.returncode:
            raise diagnostics.explain_link(self.source, linked.stderr)

    def symbols(self, file: str, *options: str) -> list[Symbol]:
        # Unless it is told the format, nm loads every linker plugin, and LLVM's is slow to load.
        target = f"--target=elf64-{sys.byteorder}"
        command = [self.tools.nm, *options, target, "--format=sysv", str(self.folder / file)]
        table = process.run(command, seconds=COMPILE_SECONDS).stdout
        rows = [[cell.strip() for cell in row.rsplit("|", 6)] for row in table.splitlines()]
        return [
            Symbol(name, int(value or "0", 16), int(size or "0", 16), kind == "TLS")
            for name, value, _, kind, size, _, _ in (row for row in rows if len(row) == 7)
        ]

    def disassembly(self) -> str:
        command = [self.tools.objdump, "-d", "--no-show-raw-insn", str(self.folder / "kernel")]
        return process.run(command, seconds=COMPILE_SECONDS).stdout

    def _optional(self) -> list[str]:
        return [flag for flag, names in _OPTIONAL.items() if re.search(names, self.words)]

    def _run(self, text: str, include: str, *flags: str) -> subprocess.CompletedProcess[str]:
        headers = ["cuda.h", "cupy.h"] if self.source.cupy_headers else ["cuda.h"]
        includes = [word for header in headers for word in (include, str(NATIVE / header))]
        options = [*self.source.options, *(_COUNTING if self.source.counting else _CHECKS)]
        arguments = [*_KERNEL_FLAGS, *options, *self._optional(), *includes, *flags, "-xc++", "-"]
        return _gxx(self.tools, self.folder, *arguments, stdin=text)


@functools.cache
def _runner(tools: Toolchain, parts: tuple[str, ...]) -> bytes:
    with workspace() as folder:
        flags = (*_COMMON_FLAGS, *_RUNNER_FLAGS, *parts)
        result = _gxx(tools, folder, *flags, str(NATIVE / "runner.cpp"))
        if result.returncode:
            raise NoCompiler(
                f"{tools.compiler[0]} cannot build the kernel runner. Set CXX to another g++.\n"
                + result.stderr.strip()
            )
        return (folder / "runner.o").read_bytes()


def _gxx(
    tools: Toolchain, folder: Path, *arguments: str, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    command = [*tools.compiler, *arguments]
    try:
        return process.run(command, seconds=COMPILE_SECONDS, folder=folder, stdin=stdin)
    except subprocess.TimeoutExpired:
        raise NotInPractice(f"g++ was stopped after {COMPILE_SECONDS} s on this kernel.") from None
