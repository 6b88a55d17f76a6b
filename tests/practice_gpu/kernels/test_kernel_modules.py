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


VARIABLES = """
__constant__ float weights[3] = {1, 2, 3};
__constant__ double offset;
__constant__ int table[2][2] = {{4, 5}, {6}};
namespace inner { __constant__ int hidden; }
extern "C" __global__ void weigh(float* y) { y[threadIdx.x] *= weights[threadIdx.x]; }
extern "C" __global__ void shift(float* y) { y[threadIdx.x] = weights[0] + offset + table[1][1]; }
"""


@pytest.fixture
def code(request):
    """Equal sources share their variables, so each test has its own."""
    return f"{VARIABLES}// {request.node.name}"


def test_constant_memory_starts_with_its_initial_values(cp):
    pointer = cp.RawModule(code=VARIABLES).get_global
    weights = cp.ndarray((3,), cp.float32, pointer("weights"))
    assert weights.tolist() == [1, 2, 3]
    assert weights.base is None and weights[1:].base is weights
    assert cp.ndarray((), cp.float64, pointer("offset")).item() == 0
    assert cp.ndarray((2, 2), cp.int32, pointer("table")).tolist() == [[4, 5], [6, 0]]


def test_kernels_fetched_before_and_after_share_the_variables(cp, code):
    ours = cp.RawModule(code=code)
    before, weights = ours.get_function("weigh"), np.array([5, 6], np.float32)
    assert launched(cp, before) == [1, 2, 3]
    ours.get_global("weights").copy_from_host(weights.ctypes.data, weights.nbytes)
    assert launched(cp, before) == [5, 6, 3]
    assert launched(cp, ours.get_function("shift")) == [5] * 3


def test_constant_memory_as_an_array(cp, code):
    ours = cp.RawModule(code=code)
    used = cp.get_default_memory_pool().used_bytes
    before = used()
    weights = cp.ndarray((3,), cp.float32, ours.get_global("weights"))
    assert used() <= before
    weights[...] = weights * 2
    cp.ndarray((), cp.float64, ours.get_global("offset")).fill(0.5)
    cp.ndarray((4,), cp.int32, ours.get_global("table")).set(np.arange(4, dtype=np.int32))
    assert launched(cp, ours.get_function("weigh")) == [2, 4, 6]
    assert launched(cp, ours.get_function("shift")) == [5.5] * 3
    assert cp.ndarray((2,), cp.float32, ours.get_global("weights")).tolist() == [2, 4]


def test_equal_sources_are_one_module(cp, code):
    cp.ndarray((3,), cp.float32, cp.RawModule(code=code).get_global("weights")).fill(9)
    assert launched(cp, cp.RawModule(code=code).get_function("weigh")) == [9] * 3
    assert launched(cp, cp.RawKernel(code, "weigh")) == [9] * 3
    for other in ({"options": ("--std=c++17",)}, {"name_expressions": ["weigh"]}):
        assert launched(cp, cp.RawModule(code=code, **other).get_function("weigh")) == [1, 2, 3]


@pytest.mark.parametrize("name", ["absent", "weigh", "weights[1]", "hidden", "inner::hidden", ""])
def test_a_name_that_is_no_variable(cp, name):
    with pytest.raises(cp.cuda.driver.CUDADriverError, match="CUDA_ERROR_NOT_FOUND"):
        cp.RawModule(code=VARIABLES).get_global(name)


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
    with pytest.raises(NotInPractice, match=r"write x\.ctypes\.data"):
        ours.get_global("weights").copy_from_host(np.ones(3, "f"), 12)
    with pytest.raises(NotInPractice, match=r"Real CuPy has cupy\.cuda\.MemoryPointer\.memset"):
        ours.get_global("weights").memset(0, 12)
    with pytest.raises(NotInPractice, match="mangled"):
        ours.get_global("_ZN5inner6hiddenE")
    with pytest.raises(NotInPractice, match="path"):
        practice.RawModule(path="kernels.cubin")
