"""Compile a kernel and link it with the runner.

Programs are kept in memory, so nothing on disk outlives a call, even if the notebook is killed.
"""

import functools
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import declarations, diagnostics, loops, process, toolchain
from .compiler import Compiler, Symbol, workspace
from .errors import CUDADriverError, NoCompiler
from .source import Line, Source, labelled
from .tokens import Token
from .toolchain import Toolchain

SHARED_LIMIT = 48 * 1024
DYNAMIC_SHARED = "_practice_dynamic_shared"

_LAUNCHER = """
void _practice::run_kernel() {{ _practice::call({path}); }}
void _practice::describe_kernel() {{ _practice::describe({path}); }}
void* _practice::constant(int number) {{ void* all[] = {{{constants}0}}; return all[number]; }}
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
class CompiledKernel:
    source: Source
    tools: Toolchain
    executable: bytes
    parameters: tuple[CType, ...]
    parameter_names: tuple[str, ...]
    shared: tuple[SharedVariable, ...]
    dynamic_shared: str | None  # the name of the `extern __shared__` array, if there is one
    loops: tuple[tuple[int, int], ...]  # only if it was built to count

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
        return self.lines([address])[0] if address else None

    @functools.cached_property
    def _known_lines(self) -> dict[int, Line | None]:
        return {}

    def lines(self, addresses: Sequence[int]) -> list[Line | None]:
        """Each address is looked up once, as addr2line takes as long as a small launch."""
        if new := sorted(set(addresses) - set(self._known_lines)):
            with workspace() as folder:
                command = [self.tools.addr2line, "-e", str(self.install(folder))]
                asked = "".join(f"{address - 1:#x}\n" for address in new)
                answers = process.run(command, seconds=5, stdin=asked).stdout.splitlines()
            for address, answer in zip(new, answers, strict=True):
                place = re.search(r"(\w+):(\d+)[^/]*$", answer)
                self._known_lines[address] = (
                    self.source.line(place[1], int(place[2])) if place else None
                )
        return [self._known_lines[address] for address in addresses]


def build(source: Source) -> CompiledKernel:
    return _build(source, toolchain.find())


@functools.lru_cache(maxsize=256)
def _build(source: Source, tools: Toolchain) -> CompiledKernel:
    if source.cupy_headers and {"-std=c++11", "-std=c++14"} & set(source.options):
        raise diagnostics.compile_error(source, "CuPy's headers need --std=c++17", None)
    with workspace() as folder:
        tokens, warnings = Compiler(source, tools, folder).preprocess()
        declarations.refuse_unsupported(source, tokens)
        words = " ".join([source.name, *(token.text for token in tokens)])
        compiler = Compiler(source, tools, folder, words)
        signature, text = _compile_with_launcher(compiler, tokens, warnings)
        dynamic_shared = _bind_dynamic_shared(compiler, text)
        compiler.link()
        symbols = compiler.symbols("kernel.o", "--defined-only")
        if not source.name_expression and not any(symbol.name == source.name for symbol in symbols):
            raise _not_found(
                source,
                'Write extern "C" before __global__, because otherwise C++ changes the kernel\'s '
                "name.",
            )
        program = CompiledKernel(
            source,
            tools,
            (folder / "kernel").read_bytes(),
            _parameters(folder / "kernel"),
            signature.parameters,
            _shared_variables(compiler.symbols("kernel", "--defined-only", "--demangle")),
            dynamic_shared,
            loops.find(compiler.disassembly()) if source.counting else (),
        )
    if program.shared_size > SHARED_LIMIT:
        problem = f"it has {program.shared_size:,} bytes of shared memory (limit: {SHARED_LIMIT:,})"
        line = declarations.first_line_with("__shared__", source, tokens)
        raise diagnostics.compile_error(source, problem, line)
    return program


def _compile_with_launcher(
    compiler: Compiler, tokens: list[Token], warnings: str
) -> tuple[declarations.Signature, str]:
    """Make kernel.o, and give the kernel's signature and the text that was compiled."""
    source = compiler.source
    find = declarations.find_instance if source.name_expression else declarations.find_kernel
    signature = find(source.name, tokens)
    constants = "".join(f"&::{name}, " for name in source.constants)
    text = source.text
    if signature:
        text += labelled("launcher", _LAUNCHER.format(path=signature.path, constants=constants))
    compiled = compiler.compile(text)
    # Without the launcher, an unclosed brace is blamed on the learner's last line.
    checked = compiler.check(source.text) if compiled.returncode else compiled
    if checked.returncode:
        raise diagnostics.explain(source, checked.stderr)
    diagnostics.refuse_extensions(source, checked.stderr, warnings)
    declarations.check_qualifiers(source, tokens)
    if source.name.startswith("_Z"):
        raise diagnostics.gpu_only("a kernel by its mangled C++ name", None)
    if source.name_expression and (not signature or compiled.returncode):
        if signature:  # a template's mistakes show only now that it has its types
            raise diagnostics.explain(source, compiled.stderr)
        raise diagnostics.compile_error(source, "the code has no kernel of that name", None)
    if not signature or (compiled.returncode and compiler.check(text).returncode):
        raise _not_found(source, f'It should start: extern "C" __global__ void {source.name}(')
    if compiled.returncode:
        raise diagnostics.machine_fault(source, compiled.stderr)
    return signature, text


def _bind_dynamic_shared(compiler: Compiler, text: str) -> str | None:
    """Make every `extern __shared__` array another name for the runner's buffer, and name one.

    These arrays are the thread-local symbols that kernel.o uses and does not define.
    """
    undefined = compiler.symbols("kernel.o", "--undefined-only")
    arrays = [symbol.name for symbol in undefined if symbol.thread_local]
    if not arrays:
        return None
    readable = compiler.symbols("kernel.o", "--undefined-only", "--demangle")
    aliases = "".join(f'asm(".set {name}, {DYNAMIC_SHARED}");' for name in arrays)
    compiled = compiler.compile(text + aliases)
    if compiled.returncode:
        raise diagnostics.machine_fault(compiler.source, compiled.stderr)
    return next(symbol.short_name for symbol in readable if symbol.thread_local)


def _not_found(source: Source, advice: str) -> CUDADriverError:
    return CUDADriverError(
        f"CUDA_ERROR_NOT_FOUND: the code has no kernel named {source.name!r}. {advice}"
    )


def _parameters(executable: Path) -> tuple[CType, ...]:
    try:
        result = process.run([executable], seconds=5)
    except PermissionError:
        raise NoCompiler(
            f"This machine does not allow programs to run from {tempfile.gettempdir()}. Set TMPDIR "
            "to a folder where that is allowed, and restart Python."
        ) from None
    except subprocess.TimeoutExpired:
        result = None
    if result is None or result.returncode:
        raise diagnostics.gpu_only("the code that sets this kernel's global variables", None)
    return tuple(
        CType(kind, int(size), pointer == "1", writable == "1")
        for kind, size, pointer, writable in map(str.split, result.stdout.splitlines())
    )


def _shared_variables(symbols: list[Symbol]) -> tuple[SharedVariable, ...]:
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
