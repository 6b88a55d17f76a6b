"""Make the named frameworks load their CUDA libraries, in that order, and print the files loaded.

Each uses its own loader, as it would with a GPU. None of this needs one.
"""

import ctypes
import json
import sys
from pathlib import Path

from helpers.devices.startup import set_defaults


def cupy():
    from cupy.cuda import compiler, cublas, cufft, curand, cusolver, cusparse  # noqa: F401

    for card in ("50", "75", "120"):  # Maxwell, a T4 and Blackwell
        program = compiler._NVRTCProgram('extern "C" __global__ void nothing() {}')
        assert program.compile((f"-arch=sm_{card}",))[0]


def tensorflow():
    import tensorflow as tf

    # Python reaches TensorFlow's loader only after a GPU has been found.
    framework = ctypes.CDLL(f"{tf.sysconfig.get_lib()}/libtensorflow_framework.so.2")
    status, ok = ctypes.c_size_t(), 1  # an absl::Status
    framework._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
    assert status.value == ok, "TensorFlow would skip the GPU"


def jax():
    import jax

    jax.devices()  # loads the plugin
    from jax_cuda12_plugin import _versions

    for name in ("cuda_runtime", "cublas", "cusolver", "cusparse", "cufft", "cudnn", "cupti"):
        found = getattr(_versions, f"{name}_get_version")()
        built = getattr(_versions, f"{name}_build_version")()
        assert found >= built, f"JAX was built for {name} {built}, and found {found}"


set_defaults()
for framework in sys.argv[1:]:
    globals()[framework]()
mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
print(json.dumps(sorted(mapped)))
