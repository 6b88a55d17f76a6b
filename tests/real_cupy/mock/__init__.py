"""Real CuPy with no GPU, for tests alone. See docs/testing.md.

runtime.py       replaces the CUDA runtime and driver under CuPy
machine_code.py  lists the kernels and variables that NVRTC has compiled for a T4
kernels.py       runs those kernels on the CPU
stand_ins.py     replaces the libraries that CuPy calls: cuBLAS, cuRAND, cuFFT, cuSOLVER, Thrust
"""

import os
import sys
from pathlib import Path

LANE_VARIABLE = "ACCELERATED_ARRAYS_MOCKED_CUDA"
CACHE = Path(sys.prefix, "kernel-cache")
_runtime = None


def in_lane():
    return os.environ.get(LANE_VARIABLE) == "1"


def install():
    """Import CuPy on the mock, and give the mocked runtime. It lasts as long as the process."""
    global _runtime
    if _runtime is not None:
        return _runtime
    if "cupy" in sys.modules:
        raise RuntimeError("The mock must be installed before anything imports CuPy.")
    # CUB and its kin are linked into the wheel with a CUDA runtime of their own.
    os.environ["CUPY_ACCELERATORS"] = ""
    os.environ["CUPY_CACHE_DIR"] = str(CACHE / "nvrtc")

    from . import kernels, runtime

    _runtime = runtime.install(kernels.Kernels(CACHE / "host"))

    from . import stand_ins

    _runtime.kernels.watch_compiler()
    stand_ins.install()
    return _runtime
