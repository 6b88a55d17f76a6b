"""What CuPy refuses is refused with the same type of exception. Every test holds on real CuPy.

The refusals in the `test_driver_` tests come from NVIDIA's driver, so a mocked one lacks them.
"""

import numpy as np
import pytest

from tests.practice_gpu.kernels import kernel_examples as examples
from tests.practice_gpu.kernels.kernel_examples import small

HOST = np.ones(4, np.float32)
TWO = np.float32(2)

CALLS = {
    "saxpy((1,), (4,), (TWO, HOST, x, 4))": "TypeError",
    "saxpy((1,), (4,), (TWO, [1.0], x, 4))": "TypeError",
    "saxpy((1,), (4,), (TWO, x, x, 2**64))": "OverflowError",
    "saxpy(1, (4,), (TWO, x, x, 4))": "TypeError",
    "saxpy((1,), [4], (TWO, x, x, 4))": "TypeError",
    "saxpy((1,), (4,), 4)": "TypeError",
    "saxpy((1,), (4,), (TWO, x, x, 4), shared_mem=-1)": "OverflowError",
    "cp.RawKernel('', 'k', options=['-DN'])": "TypeError",
    "cp.RawKernel('', 'k', backend='gcc').compile()": "ValueError",
    "add(x, HOST)": "TypeError",
    "add(x, [1, 2, 3, 4])": "TypeError",
    "add(x, x, HOST)": "TypeError",
    "add(x, x.astype('float64'))": "TypeError",
    "add(x, x, x.astype('float64'))": "TypeError",
    "add(x, 1j)": "TypeError",
    "add(x)": "TypeError",
    "add(x, x, out=x)": "TypeError",
    "add(x, x[:3])": "ValueError",
    "add(x, x, x[:1])": "ValueError",
    "add(x, x, size=4)": "ValueError",
    "add(x, x, block_size=0)": "ValueError",
    "add(1, 2)": "ValueError",
    "add(x.astype('int8'), 300)": "OverflowError",
    "Elementwise('T i', 'T y', 'y = i')": "ValueError",
    "Elementwise('T x', 'T y', 'y = x', 'my kernel')": "ValueError",
    "Elementwise('x', 'T y', 'y = x')": "Exception",
    "Elementwise('const T x', 'T y', 'y = x')": "Exception",
    "Elementwise('real x', 'T y', 'y = x')": "TypeError",
    "Elementwise('float x', 'float y', 'y = x')(x)": "TypeError",
    "Elementwise('T x', 'U y', 'y = x')(x)": "KeyError",
    "Elementwise('T x', 'raw T y', 'y[i] = x')(x)": "ValueError",
    "Elementwise('T x', 'T y', 'y = x', colour=1)(x)": "TypeError",
    "Elementwise('T x', 'T y', 'x = 1; y = x')(x)": "CompileException",
    "Elementwise('raw T x', 'T y', 'x[i] = 1')(x, x)": "CompileException",
    "Elementwise('T x', 'T y', 'y = max(x, 0)')(x)": "CompileException",
    "Elementwise('T x', 'T y', 'y = x // 2')(x)": "CompileException",
    "Elementwise('T x', 'T y', 'y = x', 'norm')(x)": "CompileException",
    "Elementwise('T x', 'T y', 'y = x', options=('--std=c++11',))(x)": "CompileException",
    "total(HOST)": "TypeError",
    "total(x, x, x)": "TypeError",
    "total(x, dtype='float64')": "TypeError",
    "total(x, axis=1)": "AxisError",
    "total(x, axis=(0, 0))": "ValueError",
    "total(x, out=x)": "ValueError",
    "total(x, x[0], out=x[0])": "ValueError",
    "Reduction('T x', 'T y', 'x', 'a + b', 'y = a', 0, '2nd')": "ValueError",
    "Reduction('T x', 'T y', 'x', 'a + b', 'y = a', None)(x[:0])": "ValueError",
    "Reduction('T x', 'T y', 'x', 'a + b', 'y = a;', 0)(x)": "CompileException",
    "Reduction('T x', 'T y', 'x', 'a + x', 'y = a', 0)(x)": "CompileException",
    "Reduction('T x', 'T y', 'x', 'a +\\nb', 'y = a', 0)(x)": "CompileException",
}


def raised(action):
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return None


@pytest.mark.parametrize(("call", "expected"), CALLS.items())
def test_call(cp, call, expected):
    names = {
        "cp": cp,
        "HOST": HOST,
        "TWO": TWO,
        "x": cp.asarray(HOST),
        "Elementwise": cp.ElementwiseKernel,
        "Reduction": cp.ReductionKernel,
        "saxpy": cp.RawKernel(examples.SAXPY, "saxpy"),
        "add": cp.ElementwiseKernel("T x, T y", "T z", "z = x + y"),
        "total": cp.ReductionKernel("T x", "T y", "x", "a + b", "y = a", 0),
    }
    assert raised(lambda: eval(call, names)) == expected


@pytest.mark.parametrize(
    "code",
    [
        small("", before="#include <math.h>"),
        small("", before='#include "cupy.h"'),
        small("return 1;").replace("void", "int"),
        small('puts("host only");'),
        small("y[0] = std::sqrt(y[0]);"),
        small("y[0] = M_PI;"),
        small("y[0] = sqrt(t);"),
        small("y[0] = pow(y[0], 0.5);"),
        small("atomicMax(y, 1.0f);"),
        small("threadIdx.x = 1;"),
        small("float local[t];"),
        small("__shared__ float s[blockDim.x];"),
        small("__shared__ float s[4] = {0};"),
        small("__shared__ float s[12289]; s[t] = t; __syncthreads(); y[t] = s[t + 1];"),
        small("y[0] = f(1);", before="__device__ float f(float x);"),
    ],
)
def test_code(cp, code):
    assert raised(cp.RawKernel(code, "k").compile) == "CompileException"


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (small(""), "other"),
        (small(""), "k()"),
        (small("").replace('extern "C"', ""), "k"),
        (small("").replace("__global__", "__device__"), "k"),
    ],
)
def test_driver_finds_no_such_kernel(cp, code, name):
    assert raised(cp.RawKernel(code, name).compile) == "CUDADriverError"


@pytest.mark.parametrize(
    ("grid", "block", "shared_mem"),
    [((1,), (64, 32), 0), ((1,), (1, 1, 65), 0), ((1, 65536), (1,), 0), ((1,), (1,), 49153)],
)
def test_driver_limits(cp, grid, block, shared_mem):
    saxpy, x = cp.RawKernel(examples.SAXPY, "saxpy"), cp.asarray(HOST)
    launch = lambda: saxpy(grid, block, (TWO, x, x, 0), shared_mem=shared_mem)  # noqa: E731
    assert raised(launch) == "CUDADriverError"
