"""What compiling or launching a kernel can raise."""

from ..errors import NotInPractice


class KernelError(NotInPractice):
    """A mistake in a kernel or its launch that a GPU would not have reported."""


class NoCompiler(NotInPractice):
    """This machine cannot compile kernels. The message says what to install."""


class CompileException(Exception):
    """The kernel is not valid CUDA C. Stands in for `cupy.cuda.compiler.CompileException`."""


class CUDADriverError(RuntimeError):
    """A GPU would refuse this launch. Stands in for `cupy.cuda.driver.CUDADriverError`."""
