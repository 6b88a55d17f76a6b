"""RawModule. A test that takes `cp` holds on real CuPy too."""

import numpy as np
import pytest

import practice_gpu as practice
from practice_gpu.errors import NotInPractice
from practice_gpu.kernels import CUDADriverError, KernelError

CODE = """
__constant__ float weights[3] = {1, 2, 3};
__constant__ const int fixed = 1;
extern "C" {
__global__ void weigh(float* y) { y[threadIdx.x] *= weights[threadIdx.x]; }
__global__ void shift(float* y) { y[threadIdx.x] += SHIFT; }
}
namespace fills {
template <class T, int n> __global__ void fill(T* y, T start) { y[threadIdx.x] = start + n; }
}
template <class T> __global__ void odd(T* y) { y[0] %= 2; }
__global__ void plain(float* y) { y[threadIdx.x] = 7; }
"""


def module(cp, *expressions):
    return cp.RawModule(code=CODE, options=("-DSHIFT=10",), name_expressions=expressions or None)


def launched(cp, kernel, *others, dtype="float32"):
    y = cp.ones(3, dtype)
    kernel((1,), (3,), (y, *others))
    return y.tolist()


def test_several_kernels(cp):
    both = module(cp)
    assert launched(cp, both.get_function("weigh")) == [1, 2, 3]
    assert launched(cp, both.get_function("shift")) == [11] * 3


def test_name_expressions(cp):
    names = ["fills::fill<double, 2>", "fills::fill<int, -1>", "plain"]
    wide, whole, plain = map(module(cp, *names).get_function, names)
    assert launched(cp, wide, 0.5, dtype="float64") == [2.5] * 3
    assert launched(cp, whole, np.int32(5), dtype="int32") == [4] * 3
    assert launched(cp, plain) == [7] * 3


@pytest.mark.parametrize("bad", ["odd<float>", "absent<int>", "fill<int, 1>", "odd"])
def test_one_bad_expression_fails_the_module(cp, bad):
    with pytest.raises(cp.cuda.compiler.CompileException):
        module(cp, "plain", bad).get_function("plain")


def test_code_or_path_is_needed(cp):
    with pytest.raises(TypeError, match="Exactly one"):
        cp.RawModule()


def test_constant_memory_is_set_for_kernels_fetched_before_and_after(compiler):
    ours, other = module(practice), module(practice)
    before, weights = ours.get_function("weigh"), np.array([5, 6], np.float32)
    ours.get_global("weights").copy_from_host(weights.ctypes.data, weights.nbytes)
    assert launched(practice, before) == launched(practice, ours.get_function("weigh")) == [5, 6, 3]
    assert launched(practice, other.get_function("weigh")) == [1, 2, 3]


def test_constant_memory_as_an_array(compiler):
    ours = module(practice)
    weights = practice.ndarray((3,), practice.float32, ours.get_global("weights"))
    weights[1:] = weights[1:] * 2
    assert launched(practice, ours.get_function("weigh")) == [1, 4, 6]


def test_what_the_practice_device_refuses(compiler):
    ours = module(practice, "odd<int>")
    with pytest.raises(KernelError, match=r"Argument y of odd<int> .* is declared int\*"):
        launched(practice, ours.get_function("odd<int>"))
    with pytest.raises(CUDADriverError, match="no kernel named 'odd<long>'"):
        ours.get_function("odd<long>")
    with pytest.raises(CUDADriverError, match="no variable named 'weigh'"):
        ours.get_global("weigh")
    with pytest.raises(NotInPractice, match="is const"):
        ours.get_global("fixed")
    with pytest.raises(KernelError, match="has 12 bytes, and not 24"):
        ours.get_global("weights").copy_from_host(np.ones(3).ctypes.data, 24)
    with pytest.raises(NotInPractice, match="path"):
        practice.RawModule(path="kernels.cubin")
