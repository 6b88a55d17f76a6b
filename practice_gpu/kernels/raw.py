"""`cupy.RawKernel` on the practice device."""

import dataclasses
import math
import operator
from typing import Any

import numpy as np

from ..errors import NotInPractice
from ..observer import touch
from . import arguments, loops
from .build import SHARED_LIMIT, CompiledKernel, build
from .errors import CUDADriverError, KernelError
from .launch import Argument, Dimensions, Finished, launch
from .options import translate
from .parameters import check_stream, check_type
from .source import Source, labelled

_MAX_GRID = (2**31 - 1, 65535, 65535)
_MAX_BLOCK = (1024, 1024, 64)
_MAX_THREADS_PER_BLOCK = 1024
_GPU_ATTRIBUTES = {
    *("attributes", "kernel", "num_regs", "max_threads_per_block", "ptx_version", "binary_version"),
    *("shared_size_bytes", "const_size_bytes", "local_size_bytes", "cache_mode_ca"),
    *("max_dynamic_shared_size_bytes", "preferred_shared_memory_carveout"),
}

Constants = dict[str, np.ndarray]  # the bytes of each variable that `get_global` has given out
_constants: dict[str, Constants] = {}


def module_constants(code: str, options: tuple[str, ...], expressions: Any = None) -> Constants:
    """CuPy loads equal sources as one module, so all their kernels share its variables."""
    return _constants.setdefault(repr((code, options, expressions)), {})


class RawKernel:
    """A kernel written in CUDA C. It is compiled at the first launch."""

    def __init__(
        self,
        code: str,
        name: str,
        options: tuple[str, ...] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        *,
        enable_cooperative_groups: bool = False,
        jitify: bool | None = None,
    ) -> None:
        check_type("code", code, str)
        check_type("name", name, str)
        check_type("options", options, tuple)
        check_type("backend", backend, str)
        self.code = code
        self.name = self.__name__ = name
        self.options = options
        self.backend = backend
        self._constants = module_constants(code, options)
        self._is_expression = False
        self._gpu_only = {
            "backend='nvcc'": backend == "nvcc",
            "translate_cucomplex": translate_cucomplex,
            "enable_cooperative_groups": enable_cooperative_groups,
            "jitify": jitify,
        }

    def __call__(
        self,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        args: tuple[Any, ...],
        *,
        shared_mem: int = 0,
        stream: None = None,
    ) -> None:
        """Run `grid` blocks of `block` threads each, with `shared_mem` bytes of dynamic memory."""
        touch()
        program = self._program()
        check_stream(stream)
        launch(program, *_prepare(program, grid, block, args, shared_mem), self._contents())

    def compile(self, log_stream: Any = None) -> None:
        """Compile now instead of at the first launch."""
        self._program()

    def __getattr__(self, name: str) -> Any:
        if name in _GPU_ATTRIBUTES:
            raise NotInPractice(f"RawKernel.{name} describes code for a real GPU.")
        raise AttributeError(f"'RawKernel' object has no attribute {name!r}")

    def _program(self) -> CompiledKernel:
        if self.backend not in ("nvrtc", "nvcc"):
            raise ValueError(f"Invalid backend {self.backend}")
        for feature, wanted in self._gpu_only.items():
            if wanted:
                raise NotInPractice(f"{feature} needs a real GPU.")
        parts = (("code", self.code),)
        source = Source(
            self.name,
            labelled(*parts[0]),
            parts,
            translate(self.options),
            name_expression=self._is_expression,
            constants=tuple(self._constants),
        )
        return build(source)

    def _contents(self) -> list[bytes]:
        return [memory.tobytes() for memory in self._constants.values()]


def module_kernel(
    code: str, name: str, settings: dict[str, Any], constants: Constants, expression: bool
) -> RawKernel:
    """A RawModule's kernel. Each launch copies `constants` into the variables of those names."""
    kernel = RawKernel(code, name, **settings)
    kernel._constants, kernel._is_expression = constants, expression
    return kernel


def rehearse(
    kernel: RawKernel, grid: Any, block: Any, args: Any, shared_mem: int
) -> tuple[CompiledKernel, Finished]:
    """Check a launch, and then run it again to count its accesses. No array changes."""
    checking = kernel._program()
    prepared = _prepare(checking, grid, block, args, shared_mem)
    launch(checking, *prepared, kernel._contents(), keep=False)
    text = loops.marked(checking.source.text)
    counting = build(dataclasses.replace(checking.source, text=text, counting=True))
    return counting, launch(counting, *prepared, kernel._contents(), keep=False)


def _prepare(
    program: CompiledKernel, grid: Any, block: Any, args: Any, shared_mem: int
) -> tuple[Dimensions, Dimensions, list[Argument], int]:
    blocks, threads = _dimensions("grid", grid), _dimensions("block", block)
    shared_mem = _shared_size(shared_mem)
    _check_limits(blocks, threads, program.shared_size + shared_mem)
    if not isinstance(args, tuple | list):
        raise _not_a_tuple(args)
    return blocks, threads, arguments.bind(program, args), shared_mem


def _dimensions(name: str, sizes: tuple[int, ...]) -> Dimensions:
    check_type(name, sizes, tuple)
    if not 1 <= len(sizes) <= 3:
        raise KernelError(f"The {name} needs one, two or three sizes, but is {sizes}.")
    if any(isinstance(size, float | np.floating) for size in sizes):
        raise KernelError(
            f"The {name} {sizes} has a float in it, which CuPy would round down. "
            "To divide and round up, write (n + size - 1) // size."
        )
    x, y, z = (*map(operator.index, sizes), 1, 1)[:3]
    if min(x, y, z) < 1:
        raise KernelError(f"The {name} is {sizes}, but each size must be at least 1.")
    return x, y, z


def _shared_size(size: int) -> int:
    if isinstance(size, float | np.floating):
        raise KernelError(f"shared_mem is a number of bytes, so {size} should be an int.")
    if operator.index(size) < 0:
        raise OverflowError("can't convert negative value to size_t")
    return operator.index(size)


def _check_limits(grid: Dimensions, block: Dimensions, shared: int) -> None:
    if math.prod(block) > _MAX_THREADS_PER_BLOCK:
        problem = f"a block has at most 1,024 threads, and {block} makes {math.prod(block):,}"
    elif any(map(operator.gt, block, _MAX_BLOCK)):
        problem = f"the block {block} exceeds {_MAX_BLOCK}"
    elif any(map(operator.gt, grid, _MAX_GRID)):
        problem = f"the grid {grid} exceeds {_MAX_GRID}"
    elif shared > SHARED_LIMIT:
        problem = f"a block has at most {SHARED_LIMIT:,} bytes of shared memory, not {shared:,}"
    else:
        return
    raise CUDADriverError(f"CUDA_ERROR_INVALID_VALUE: {problem}.")


def _not_a_tuple(args: Any) -> Exception:
    message = (
        "A kernel's arguments go in a tuple. For a single argument, write (x,) with the comma."
    )
    # CuPy iterates over anything with a length, so an array would be passed row by row.
    return KernelError(message) if hasattr(args, "__len__") else TypeError(message)
