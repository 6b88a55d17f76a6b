"""CuPy's kernel classes for the practice device. docs/kernels.md is the manual.

The learner's CUDA C is compiled with g++ and run in a child process that checks every access.
"""

from .elementwise import ElementwiseKernel
from .errors import CompileException, CUDADriverError, KernelError, NoCompiler
from .module import RawModule
from .raw import RawKernel
from .reduction import ReductionKernel
from .toolchain import missing

__all__ = [
    "CUDADriverError",
    "CompileException",
    "ElementwiseKernel",
    "KernelError",
    "NoCompiler",
    "RawKernel",
    "RawModule",
    "ReductionKernel",
    "missing",
]
