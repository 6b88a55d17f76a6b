"""Have NVRTC parse CuPy's headers once in each process. That is half the time of a small kernel."""

import functools
import os
import tempfile

_PARENT = "ACCELERATED_ARRAYS_NVRTC_HEADERS"


@functools.cache
def use_precompiled_headers():
    """CUPY_NVRTC_USE_PCH does this too, but also changes how a RawKernel is compiled."""
    from cupy.cuda import compiler

    # Some children crash on purpose. Their folders are inside the first process's, and go with it.
    folder = tempfile.TemporaryDirectory(prefix="nvrtc-headers-", dir=os.environ.get(_PARENT))
    os.environ.setdefault(_PARENT, folder.name)
    compile_program = compiler._NVRTCProgram.compile

    def compile_with_headers(program, options=(), *others, **named):
        if program.src.lstrip().startswith("#include <cupy/complex.cuh>"):
            options = (*options, "--pch", f"--pch-dir={folder.name}", "--pch-messages=false")
        return compile_program(program, options, *others, **named)

    compiler._NVRTCProgram.compile = compile_with_headers
