"""Print the waiting times in docs/performance.md. Not a test: run it as a script."""

import resource
import time

import numpy as np

import practice_gpu as cp
from tests.practice_gpu.kernels import kernel_examples as examples


def seconds(kernel, arguments):
    start = time.perf_counter()
    kernel(*arguments)
    return time.perf_counter() - start


def main():
    z = cp.asarray(np.random.default_rng(0).uniform(0, 1000, (344, 403)).astype(np.float32))
    out, counts, total = cp.zeros_like(z), cp.zeros(21, cp.int32), cp.zeros(1, cp.float32)
    line, factor = ((542,), (256,)), np.float32(50)
    launches = [
        (cp.RawKernel(examples.SAXPY, "saxpy"), (*line, (factor, z, out, z.size))),
        (cp.RawKernel(examples.STENCIL, "smooth"), ((26, 22), (16, 16), (z, out, *z.shape))),
        (cp.RawKernel(examples.HISTOGRAM, "histogram"), (*line, (z, counts, factor, z.size))),
        (cp.RawKernel(examples.TOTAL, "total"), (*line, (z, total, z.size))),
        (cp.ElementwiseKernel("T x", "T y", "y = sqrt(x)", "elementwise"), (z,)),
        (cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = a", 0, "reduction"), (z,)),
    ]
    for kernel, arguments in launches:
        first, again = seconds(kernel, arguments), seconds(kernel, arguments)
        print(f"{kernel.name:12} first {first:.2f} s, again {again:.2f} s")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"largest child process: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
