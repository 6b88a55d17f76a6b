"""`cupy.RawModule` on the practice device: several kernels, templates and constant memory."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import ndarray
from .._names import Partial
from ..errors import NotInPractice
from ..observer import record_upload
from .diagnostics import gpu_only
from .errors import CompileException, CUDADriverError, KernelError
from .parameters import check_type
from .raw import RawKernel, module_constants, module_kernel
from .source import labelled

_CONSTANT_LIMIT = 64 * 1024
_EMPTY = 'extern "C" __global__ void _practice_probe() {}'
# This does not compile unless the name is a variable that can be set.
_READER = """
extern "C" __global__ void _practice_probe(unsigned char* bytes, long long* size) {{
    void* variable = &::{name};
    *size = sizeof ::{name};
    if (*size <= {limit}) memcpy(bytes, variable, *size);
}}"""


class MemoryPointer(Partial):
    """The memory of one `__constant__` variable, as `RawModule.get_global` gives it."""

    _real = "cupy.cuda.MemoryPointer"

    def __init__(self, memory: np.ndarray) -> None:
        self._memory = memory

    def copy_from_host(self, mem: int | ctypes.c_void_p, size: int) -> None:
        """Copy `size` bytes from an address on the host, such as `weights.ctypes.data`."""
        if not isinstance(mem, int | ctypes.c_void_p):
            raise NotInPractice(
                f"copy_from_host needs an address, and not {type(mem).__name__}. "
                "For a NumPy array x, write x.ctypes.data."
            )
        self._require_room(size)
        ctypes.memmove(self._memory.ctypes.data, mem, size)
        record_upload(size)

    def _require_room(self, size: int) -> None:
        if not 0 <= size <= self._memory.nbytes:
            raise KernelError(
                f"The variable has {self._memory.nbytes:,} bytes, and not {size:,}. A GPU would "
                "use the memory that comes after the variable. Check the length and the dtype."
            )

    def _bytes(self, size: int) -> np.ndarray:
        """The memory under `cp.ndarray(shape, dtype, pointer)`."""
        self._require_room(size)
        return self._memory


class RawModule(Partial):
    """One source with any number of kernels. List each template's types in `name_expressions`."""

    _real = "cupy.RawModule"

    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | None = None,
        options: tuple[str, ...] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Sequence[str] | None = None,
        jitify: bool | None = None,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("Exactly one of `code` and `path` keyword arguments must be given.")
        if code is None:
            raise NotInPractice("RawModule(path=...) loads code for a real GPU. Give code=.")
        check_type("code", code, str)
        check_type("options", options, tuple)
        self.code, self.options, self.backend = code, options, backend
        self.name_expressions = tuple(name_expressions) if name_expressions else None
        self._constants = module_constants(code, options, self.name_expressions)
        self._settings = {
            "options": options,
            "backend": backend,
            "translate_cucomplex": translate_cucomplex,
            "enable_cooperative_groups": enable_cooperative_groups,
            "jitify": jitify,
        }

    def compile(self, log_stream: Any = None) -> None:
        """Compile now. As in CuPy, one bad name expression fails the whole module."""
        for expression in self.name_expressions or ():
            self._kernel(expression).compile()
        if not self.name_expressions:
            _probe(self.code, self._settings, _EMPTY).compile()

    def get_function(self, name: str) -> RawKernel:
        check_type("name", name, str)
        if self.name_expressions:
            self.compile()
        kernel = self._kernel(name)
        kernel.compile()
        return kernel

    def get_global(self, name: str) -> MemoryPointer:
        """The memory of a `__constant__` variable. Every later launch sees what it holds."""
        check_type("name", name, str)
        if name not in self._constants:
            self.compile()
            self._constants[name] = initial_bytes(self.code, self._settings, name)
        return MemoryPointer(self._constants[name])

    def _kernel(self, name: str) -> RawKernel:
        expression = name in (self.name_expressions or ())
        return module_kernel(self.code, name, self._settings, self._constants, expression)


def _probe(code: str, settings: dict[str, Any], kernel: str) -> RawKernel:
    code += labelled("generated", kernel)
    return module_kernel(code, "_practice_probe", settings, {}, expression=False)


def initial_bytes(code: str, settings: dict[str, Any], name: str) -> np.ndarray:
    """What the variable of that name holds before anything sets it."""
    if name.startswith("_Z"):
        raise gpu_only("a variable by its mangled C++ name", None)
    if not name.isidentifier():
        raise _not_found(name, "Give the plain name of a variable that is outside any namespace.")
    content, size = np.zeros(_CONSTANT_LIMIT, np.uint8), np.zeros(1, np.int64)
    # On a GPU this allocates nothing, so these arrays are not from the pool.
    arrays = tuple(ndarray(x.shape, x.dtype, MemoryPointer(x)) for x in (content, size))
    reader = _probe(code, settings, _READER.format(name=name, limit=_CONSTANT_LIMIT))
    try:
        reader((1,), (1,), arrays)
    except CompileException as error:
        if "const void*" in str(error):
            raise NotInPractice(
                f"{name} is const, so it cannot be set. Remove the word const."
            ) from None
        advice = f"Declare it outside the kernels, as in: __constant__ float {name}[16];"
        raise _not_found(name, advice) from None
    if size[0] > _CONSTANT_LIMIT:
        raise NotInPractice(f"{name} is over 64 KiB, the size of constant memory. Pass an array.")
    return content[: size[0]].copy()


def _not_found(name: str, advice: str) -> CUDADriverError:
    return CUDADriverError(
        f"CUDA_ERROR_NOT_FOUND: the code has no variable named {name!r}. {advice}"
    )
