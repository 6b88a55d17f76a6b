"""Compile a kernel and link it with the runner.

Programs are kept in memory, so nothing on disk outlives a call, even if the notebook is killed.
"""

import contextlib
import functools
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from helpers.errors import NotInPractice

from . import declarations, diagnostics, process, toolchain
from .errors import CUDADriverError, NoCompiler
from .source import Line, Source, labelled
from .tokens import Token, tokenize
from .toolchain import Toolchain

NATIVE = Path(__file__).resolve().parent / "native"
SHARED_LIMIT = 48 * 1024
DYNAMIC_SHARED = "_practice_dynamic_shared"
COMPILE_SECONDS = 25

# Hardening that some distributions turn on takes a switch of fibers for a corrupted stack.
_COMMON_FLAGS = ("-U_FORTIFY_SOURCE", "-fcf-protection=none", "-fno-exceptions", "-fno-rtti")
_KERNEL_FLAGS = (
    *_COMMON_FLAGS,
    # No optimisation, so that every access in the source happens, on a line that can be named.
    *("-O0", "-g1", "-gdwarf-4", "-fno-builtin", "-fno-threadsafe-statics"),
    # As strict as NVRTC, and with a GPU's integers.
    *("-std=c++17", "-nostdinc", "-undef", "-Wpedantic", "-Wno-narrowing", "-Wno-write-strings"),
    *("-fno-dollars-in-identifiers", "-fwrapv", "-fsigned-char"),
    # An `extern __shared__` array has no constructor to call.
    "-fno-extern-tls-init",
    # native/hooks.h receives these checks.
    "-fsanitize=thread,bounds,return,integer-divide-by-zero,shift-exponent,float-cast-overflow",
    "-fstack-clash-protection",
    # A kernel named `read` must not replace the C library's, and the shared memory of other
    # kernels in the same source must not count.
    *("-fwhole-program", "-ffunction-sections", "-fdata-sections"),
    *("-fmax-errors=1", "-ftrack-macro-expansion=0", "-ftabstop=1"),
    *("-fdiagnostics-color=never", "-fno-diagnostics-show-caret"),
)
# A sum that is never set to zero should not come out right by luck. g++ 12 added this.
_POISON_LOCALS = "-ftrivial-auto-var-init=pattern"
_LINK_FLAGS = ("-no-pie", "-Wl,--gc-sections", "-nodefaultlibs", "-lm", "-lc", "-lgcc")

_LAUNCHER = """
void _practice::run_kernel() {{ _practice::call({path}); }}
void _practice::describe_kernel() {{ _practice::describe({path}); }}
"""


@dataclass(frozen=True)
class CType:
    """The type of a kernel's parameter. For a pointer, `kind` and `size` describe its target."""

    kind: str
    size: int
    pointer: bool
    writable: bool


@dataclass(frozen=True)
class SharedVariable:
    name: str
    position: int  # in bytes from the dynamic shared memory
    size: int
    is_guard: bool  # g++'s own flag, which says that a shared variable's constructor has run


@dataclass(frozen=True)
class Program:
    source: Source
    tools: Toolchain
    executable: bytes
    parameters: tuple[CType, ...]
    parameter_names: tuple[str, ...]
    shared: tuple[SharedVariable, ...]
    dynamic_shared: str | None  # the name of the `extern __shared__` array, if there is one

    @property
    def shared_size(self) -> int:
        return sum(variable.size for variable in self.shared if not variable.is_guard)

    def install(self, folder: Path) -> Path:
        path = folder / "kernel"
        path.write_bytes(self.executable)
        path.chmod(0o700)
        return path

    def line(self, address: int) -> Line | None:
        """The learner's line that made the call which returns to `address`."""
        if not address:
            return None
        with workspace() as folder:
            command = [self.tools.addr2line, "-e", str(self.install(folder)), hex(address - 1)]
            place = re.search(r"(\w+):(\d+)[^/]*$", process.run(command, seconds=5).stdout)
        return self.source.line(place[1], int(place[2])) if place else None


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="practice-kernel-") as folder:
        yield Path(folder).resolve()


def build(source: Source) -> Program:
    return _build(source, toolchain.find())


@functools.lru_cache(maxsize=256)
def _build(source: Source, tools: Toolchain) -> Program:
    if source.cupy_headers and {"-std=c++11", "-std=c++14"} & set(source.options):
        raise diagnostics.compile_error(source, "CuPy's headers need --std=c++17", None)
    with workspace() as folder:
        compiler = _Compiler(source, tools, folder)
        tokens, warnings = compiler.preprocess()
        declarations.refuse_unsupported(source, tokens)
        signature, text = _compile_with_launcher(compiler, tokens, warnings)
        dynamic_shared = _bind_dynamic_shared(compiler, text)
        (folder / "runner.o").write_bytes(_runner(tools))
        linked = _gxx(tools, folder, "kernel.o", "runner.o", "-o", "kernel", *_LINK_FLAGS)
        if linked.returncode:
            raise diagnostics.explain_link(source, linked.stderr)
        symbols = _symbols(tools, folder / "kernel.o", "--defined-only")
        if not any(symbol.name == source.name for symbol in symbols):
            raise _not_found(source, 'Write extern "C" before __global__, or C++ changes the name.')
        program = Program(
            source,
            tools,
            (folder / "kernel").read_bytes(),
            _parameters(folder / "kernel"),
            signature.parameters,
            _shared_variables(_symbols(tools, folder / "kernel", "--defined-only", "--demangle")),
            dynamic_shared,
        )
    if program.shared_size > SHARED_LIMIT:
        problem = f"it has {program.shared_size:,} bytes of shared memory (limit: {SHARED_LIMIT:,})"
        line = declarations.first_line_with("__shared__", source, tokens)
        raise diagnostics.compile_error(source, problem, line)
    return program


@dataclass(frozen=True)
class _Compiler:
    """g++ with one source's options and headers, working in `folder`."""

    source: Source
    tools: Toolchain
    folder: Path

    def preprocess(self) -> tuple[list[Token], str]:
        """The source's tokens, and the preprocessor's warnings."""
        result = self._run(self.source.text, "-imacros", "-E", "-D_PRACTICE_KEEP_QUALIFIERS")
        if result.returncode:
            raise diagnostics.explain(self.source, result.stderr)
        return list(tokenize(result.stdout)), result.stderr

    def compile(self, text: str) -> subprocess.CompletedProcess[str]:
        poison = [_POISON_LOCALS] * toolchain.works((*self.tools.compiler, _POISON_LOCALS))
        return self._run(text, "-include", *poison, "-c", "-o", "kernel.o")

    def check(self, text: str) -> subprocess.CompletedProcess[str]:
        """This writes no file, so a failure is the code's."""
        return self._run(text, "-include", "-fsyntax-only")

    def _run(self, text: str, include: str, *flags: str) -> subprocess.CompletedProcess[str]:
        headers = ["cuda.h", "cupy.h"] if self.source.cupy_headers else ["cuda.h"]
        includes = [word for header in headers for word in (include, str(NATIVE / header))]
        arguments = [*_KERNEL_FLAGS, *self.source.options, *includes, *flags, "-xc++", "-"]
        return _gxx(self.tools, self.folder, *arguments, stdin=text)


def _compile_with_launcher(
    compiler: _Compiler, tokens: list[Token], warnings: str
) -> tuple[declarations.Signature, str]:
    """Make kernel.o, and give the kernel's signature and the text that was compiled."""
    source = compiler.source
    signature = declarations.find_kernel(source.name, tokens)
    launcher = labelled("launcher", _LAUNCHER.format(path=signature.path)) if signature else ""
    text = source.text + launcher
    compiled = compiler.compile(text)
    # Without the launcher, an unclosed brace is blamed on the learner's last line.
    checked = compiler.check(source.text) if compiled.returncode else compiled
    if checked.returncode:
        raise diagnostics.explain(source, checked.stderr)
    diagnostics.refuse_extensions(source, checked.stderr, warnings)
    declarations.check_qualifiers(source, tokens)
    if source.name.startswith("_Z"):
        raise diagnostics.gpu_only("a kernel by its mangled C++ name", None)
    if not signature or (compiled.returncode and compiler.check(text).returncode):
        raise _not_found(source, f'It should start: extern "C" __global__ void {source.name}(')
    if compiled.returncode:
        raise diagnostics.machine_fault(source, compiled.stderr)
    return signature, text


def _bind_dynamic_shared(compiler: _Compiler, text: str) -> str | None:
    """Make every `extern __shared__` array another name for the runner's buffer, and name one.

    These arrays are the thread-local symbols that kernel.o uses and does not define.
    """
    tools, file = compiler.tools, compiler.folder / "kernel.o"
    arrays = [s.name for s in _symbols(tools, file, "--undefined-only") if s.thread_local]
    if not arrays:
        return None
    readable = _symbols(tools, file, "--undefined-only", "--demangle")
    aliases = "".join(f'asm(".set {name}, {DYNAMIC_SHARED}");' for name in arrays)
    compiled = compiler.compile(text + aliases)
    if compiled.returncode:
        raise diagnostics.machine_fault(compiler.source, compiled.stderr)
    return next(symbol.short_name for symbol in readable if symbol.thread_local)


def _not_found(source: Source, advice: str) -> CUDADriverError:
    return CUDADriverError(
        f"CUDA_ERROR_NOT_FOUND: the code has no kernel named {source.name!r}. {advice}"
    )


@functools.cache
def _runner(tools: Toolchain) -> bytes:
    with workspace() as folder:
        flags = (*_COMMON_FLAGS, "-std=c++17", "-O1", "-c")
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


def _parameters(executable: Path) -> tuple[CType, ...]:
    try:
        result = process.run([executable], seconds=5)
    except PermissionError:
        raise NoCompiler(
            f"Programs may not run from {tempfile.gettempdir()}. Set TMPDIR to a folder where "
            "they may, and restart Python."
        ) from None
    except subprocess.TimeoutExpired:
        result = None
    if result is None or result.returncode:
        raise diagnostics.gpu_only("the code that sets this kernel's global variables", None)
    return tuple(
        CType(kind, int(size), pointer == "1", writable == "1")
        for kind, size, pointer, writable in map(str.split, result.stdout.splitlines())
    )


@dataclass(frozen=True)
class _Symbol:
    name: str
    value: int
    size: int
    thread_local: bool

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]


def _symbols(tools: Toolchain, file: Path, *options: str) -> list[_Symbol]:
    command = [tools.nm, *options, "--format=sysv", str(file)]
    table = process.run(command, seconds=COMPILE_SECONDS).stdout
    rows = [[cell.strip() for cell in row.rsplit("|", 6)] for row in table.splitlines()]
    return [
        _Symbol(name, int(value or "0", 16), int(size or "0", 16), kind == "TLS")
        for name, value, _, kind, size, _, _ in (row for row in rows if len(row) == 7)
    ]


def _shared_variables(symbols: list[_Symbol]) -> tuple[SharedVariable, ...]:
    shared = [symbol for symbol in symbols if symbol.thread_local and symbol.size]
    (origin,) = (symbol for symbol in shared if symbol.name == DYNAMIC_SHARED)
    return tuple(
        SharedVariable(
            symbol.short_name,
            symbol.value - origin.value,
            symbol.size,
            is_guard=symbol.name.startswith(("guard variable", "__tls_guard")),
        )
        for symbol in shared
        if symbol is not origin
    )
