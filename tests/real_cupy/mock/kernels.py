"""Run on the CPU the CUDA C that CuPy has just had NVRTC compile."""

import ctypes
import fcntl
import functools
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

_HERE = Path(__file__).parent
_FLAGS = ["-std=c++17", "-O0", "-w", "-fpermissive", "-fPIC", "-fwrapv", "-fno-threadsafe-statics"]
_HEADER_FOLDERS = ["", "cupy/_cccl/libcudacxx", "cupy/_cccl/thrust", "cupy/_cccl/cub"]
_DYNAMIC_SHARED = re.compile(r"extern\s+__shared__\s+([^;\[]+?)\s*(\w+)\s*\[\s*\]\s*;")


def _compile(*arguments, source=""):
    done = subprocess.run(
        ["g++", *_FLAGS, *map(str, arguments)], input=source, text=True, capture_output=True
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise RuntimeError("g++ cannot build this for the mock:\n" + "\n".join(errors[:5]))


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _entry(number):
    return f"mock_entry{number or ''}"


class Kernels:
    def __init__(self, cache):
        inputs = [(_HERE / name).read_text() for name in ("device.h", "grid.cpp")]
        version = importlib.metadata.version("cupy-cuda12x")
        self._folder = cache / _digest("".join([*inputs, *_FLAGS, version]))
        include = Path(importlib.util.find_spec("cupy").origin).parent / "_core/include"
        self._includes = [f"-I{include / folder}" for folder in _HEADER_FOLDERS]
        self._sources, self._contents, self._libraries = {}, {}, {}  # by module
        self._functions = {}
        self._lock = threading.Lock()

    def watch_compiler(self):
        """Note each module's source, since the driver is only given machine code."""
        from cupy.cuda import compiler

        compile_module = compiler._compile_module_with_cache

        def compile_and_note(source, options=(), *others, **named):
            module = compile_module(source, options, *others, **named)
            defines = [x for x in options if x.startswith("-D")]
            expressions = {mangled: text for text, mangled in (module.mapping or {}).items()}
            self._sources[module.ptr] = source, defines, expressions
            return module

        compiler._compile_module_with_cache = compile_and_note

    def add_module(self, module, contents):
        self._contents[module] = contents

    def add_function(self, function, module, name):
        self._functions[function] = module, name

    def launch(self, function, sizes, arguments):
        module, name = self._functions[function]
        with self._lock:
            entry = self._library(module)[_entry(self._contents[module].kernels.index(name))]
            self._grid.mock_run_grid(entry, (ctypes.c_int * 6)(*sizes), ctypes.c_void_p(arguments))

    def address(self, module, variable):
        with self._lock:
            library = self._library(module)
        return ctypes.c_void_p.in_dll(library, f"mock_address_{variable}").value

    def _library(self, module):
        if module not in self._libraries and self._grid:  # each library needs the grid's names
            self._libraries[module] = self._build(module)
        return self._libraries[module]

    @functools.cached_property
    def _grid(self):
        """Build what all kernels share. Parallel test processes take turns."""
        self._folder.mkdir(parents=True, exist_ok=True)
        library = self._folder / "grid.so"
        with open(self._folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not library.exists():
                header = shutil.copy(_HERE / "device.h", self._folder)
                _compile(*self._includes, "-xc++-header", header, "-o", f"{header}.gch")
                self._link(library, "-O2", _HERE / "grid.cpp")
        return ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)

    def _build(self, module):
        """One library for the whole module, so that its kernels share its variables."""
        source, defines, expressions = self._sources[module]
        kernels, variables = self._contents[module]
        # The others are NVRTC's own, or have a mangled name.
        variables = [name for name in variables if re.search(rf"\b{re.escape(name)}\b", source)]
        source = _DYNAMIC_SHARED.sub(r"\1* \2 = (\1*)mock_shared;", source)
        for number, kernel in enumerate(kernels):
            if not (name := expressions.get(kernel, kernel)).startswith("_Z"):
                call = f"mock_call(::{name}, args);"
                source += f'\nextern "C" void {_entry(number)}(void** args) {{ {call} }}\n'
        for name in variables:
            source += f"void* mock_address_{name} = (void*)&::{name};\n"
        library = self._folder / f"{_digest(source + str(defines))}.so"
        if not library.exists():
            header = ["-include", self._folder / "device.h", *self._includes]
            # Python has loaded the C libraries already, and linking them doubles the time.
            self._link(library, *header, *defines, "-nostdlib", "-xc++", "-", source=source)
        if not variables:
            return ctypes.CDLL(str(library))
        # A file is loaded only once, but two modules of one source have separate variables.
        with tempfile.TemporaryDirectory() as folder:
            return ctypes.CDLL(shutil.copy(library, folder))

    def _link(self, library, *arguments, source=""):
        unfinished = library.with_suffix(f".{os.getpid()}")
        # Without -Bsymbolic, a kernel named `step` would call the C library's function instead.
        _compile(
            "-shared",
            "-Wl,-Bsymbolic",
            *arguments,
            "-lgcc",
            "-o",
            unfinished,
            source=source,
        )
        unfinished.replace(library)
