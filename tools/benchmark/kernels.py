"""What `traffic` costs beside a checked launch, in time and in memory."""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import practice_gpu as cp
from helpers import traffic
from helpers.base.words import bytesize, seconds
from practice_gpu import kernels

from ..course import lessons
from .common import Row, cores

_HEAD = 'extern "C" __global__ void k(const float* z, float* out, int n) {'
_INDEX = "int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;"
BODIES = {
    "a copy": "out[i] = z[i];",
    "scattered reads": """float s = 0;
        for (int k = 0; k < 8; k++) s += z[(i * 7919u + k) % n];
        out[i] = s;""",
    "a sum in shared memory": """__shared__ float s[256]; s[t] = z[i];
        for (int h = 128; h > 0; h /= 2) { __syncthreads(); if (t < h) s[t] += s[t + h]; }
        if (t == 0) out[blockIdx.x] = s[0];""",
    "atomics on one element": "atomicAdd(out, z[i]);",
}
SIZE = 2**19


def _launch(body: str, threads: int, elements: int) -> tuple[Any, ...]:
    kernel = kernels.RawKernel(f"{_HEAD} {_INDEX} {body} }}", "k")
    args = (cp.ones(elements, cp.float32), cp.zeros(elements, cp.float32), np.int32(elements))
    return kernel, (threads // 256,), (256,), args


def _cpu_seconds(fn: Callable[..., Any], *args: Any) -> float:
    """This process's time and its children's, so that a busy machine does not count."""

    def spent() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = spent()
    fn(*args)
    return spent() - start


def _peak_memory(threads: int) -> int:
    """The largest of Python and the runner, for the same arrays whatever the grid."""
    traffic(*_launch("atomicAdd(&out[i % n], z[i % n]);", threads, 1024))
    who = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return 1024 * max(resource.getrusage(one).ru_maxrss for one in who)


def counting() -> Iterator[Row]:
    if reason := kernels.missing():
        yield Row("`traffic`", f"not measured. {reason}")
        return
    for name, body in BODIES.items():
        kernel, *launch = _launch(body, SIZE, SIZE)
        with cores(1):
            traffic(kernel, *launch)  # compiles both builds
            rounds = [
                (_cpu_seconds(kernel, *launch), _cpu_seconds(traffic, kernel, *launch))
                for _ in range(3)
            ]
        checked, counted = np.median(rounds, axis=0)
        what = f"`traffic` against a checked launch ({seconds(checked)}): {name}"
        yield Row(what, f"{counted / checked:.1f} times", "3 times", counted <= 3 * checked)
    small, large = (
        int(subprocess.check_output([sys.executable, "-m", __name__, str(n)], cwd=lessons.ROOT))
        for n in (2**16, 2**23)
    )
    what = f"`traffic`: peak memory ({bytesize(small)}) with 128 times as many threads"
    yield Row(what, f"{large / small:.2f} times", "1.1 times", large <= 1.1 * small)


if __name__ == "__main__":
    print(_peak_memory(int(sys.argv[1])))
