"""Correct kernels give NumPy's answers and are not flagged. Every test also holds on real CuPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.practice_gpu.kernels import kernel_examples as examples
from tests.practice_gpu.kernels.kernel_examples import small

ROWS, COLS = 344, 403


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).uniform(1, 100, shape).astype(dtype)


def run_small(cp, code, threads=32, **keywords):
    y = cp.zeros(threads, cp.float32)
    cp.RawKernel(code, "k", **keywords)((1,), (threads,), (y,))
    return y.get()


def test_saxpy_takes_a_python_int_and_leaves_its_input(cp):
    x, y = numbers(1000), numbers(1000)[::-1].copy()
    dx, dy = cp.asarray(x), cp.asarray(y)
    assert (
        cp.RawKernel(examples.SAXPY, "saxpy")((4,), (256,), (np.float32(2), dx, dy, 1000)) is None
    )
    assert_allclose(dy.get(), 2 * x + y, rtol=1e-6)
    assert_array_equal(dx.get(), x)


def test_contiguous_views_write_through_and_may_be_the_same_array(cp):
    host = numbers(3, 10)
    array = cp.asarray(host)
    saxpy = cp.RawKernel(examples.SAXPY, "saxpy")
    saxpy((1,), (32,), (np.float32(2), array[0], array[1], 10))
    saxpy((1,), (32,), (np.float32(2), array[2], array[2], 10))
    assert_allclose(array.get(), [host[0], 2 * host[0] + host[1], 3 * host[2]], rtol=1e-6)


def test_empty_arrays_and_unused_null_pointers(cp):
    y = cp.zeros(0, cp.float32)
    cp.RawKernel(examples.SAXPY, "saxpy")((1,), (32,), (np.float32(2), None, y, 0))
    assert y.get().shape == (0,)


def test_stencil_on_a_two_dimensional_grid(cp):
    z, out = numbers(ROWS, COLS), cp.zeros((ROWS, COLS), cp.float32)
    cp.RawKernel(examples.STENCIL, "smooth")((26, 22), (16, 16), (cp.asarray(z), out, ROWS, COLS))
    p = np.pad(z, 1, mode="edge")
    expected = (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]) / 4
    assert_allclose(out.get(), expected, rtol=1e-6)


def test_three_dimensional_grid(cp):
    code = """extern "C" __global__ void where(int* out) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        int z = blockIdx.z * blockDim.z + threadIdx.z;
        int rows = gridDim.y * blockDim.y, cols = gridDim.x * blockDim.x;
        out[(z * rows + y) * cols + x] = z * 10000 + y * 100 + x;
    }"""
    out = cp.zeros((8, 9, 10), cp.int32)
    cp.RawKernel(code, "where")((2, 3, 4), (5, 3, 2), (out,))
    z, y, x = np.indices(out.shape)
    assert_array_equal(out.get(), z * 10000 + y * 100 + x)


def test_histogram_with_atomics(cp):
    z, counts = numbers(ROWS * COLS), cp.zeros(13, cp.int32)
    arguments = (cp.asarray(z), counts, np.float32(8), z.size)
    cp.RawKernel(examples.HISTOGRAM, "histogram")((542,), (256,), arguments)
    assert_array_equal(counts.get(), np.bincount((z // 8).astype(int)))


def test_shared_histogram_counts_into_int64(cp):
    bins, counts = numbers(5000, dtype=np.int32) % 16, cp.zeros(16, cp.int64)
    kernel = cp.RawKernel(examples.SHARED_HISTOGRAM, "histogram")
    kernel((3,), (64,), (cp.asarray(bins), counts, bins.size))
    assert_array_equal(counts.get(), np.bincount(bins))


@pytest.mark.parametrize(("name", "shared_mem"), [("TOTAL", 0), ("DYNAMIC_TOTAL", 1024)])
def test_shared_memory_reduction(cp, name, shared_mem):
    x, result = numbers(5000), cp.zeros((), cp.float32)
    kernel = cp.RawKernel(getattr(examples, name), "total")
    kernel((20,), (256,), (cp.asarray(x), result, x.size), shared_mem=shared_mem)
    assert_allclose(result.get(), x.sum(dtype=float), rtol=1e-5)


def test_tiled_matmul(cp):
    (a, b), c = numbers(2, 24, 24), cp.zeros((24, 24), cp.float32)
    cp.RawKernel(examples.MATMUL, "matmul")((3, 3), (8, 8), (cp.asarray(a), cp.asarray(b), c, 24))
    assert_allclose(c.get(), a @ b, rtol=1e-5)


def test_device_functions_constants_and_macros(cp):
    before = """
    __constant__ float weights[2] = {0.5, 2};
    struct Pair { float a, b; };
    template <class T> __device__ __forceinline__ T twice(T x) { return 2 * x; }
    __device__ Pair split(float x) { return {x * weights[0], x * weights[1]}; }
    // asm and __shfl_sync in a comment mean nothing
    """
    code = small("Pair p = split(twice(t)); float v[2] = {p.a, p.b}; y[t] = v[t % 2] + N;", before)
    result = run_small(cp, code, options=("-DN=3", "--std=c++14"))
    assert_array_equal(result, np.arange(32) * np.tile([1, 4], 16) + 3)


def test_cuda_maths(cp):
    x = 0.75
    expected = {
        "rsqrtf(x)": x**-0.5,
        "expf(x) + __expf(x) + exp(x)": 3 * np.exp(x),
        "fminf(x, 0) + fmax(x, 2)": 2,
        'min(x, nanf("")) + max(nanf(""), x)': 2 * x,
        "min(-1, 1u)": 1,
        "pow(x, 2) + powf(x, 0.5f)": x**2 + x**0.5,
        "abs(-x) + abs(-3)": x + 3,
        "atan2f(x, 2) + hypotf(x, 1)": np.arctan2(x, 2) + 1.25,
        "sizeof(sqrt(x)) + sizeof(sqrt(1.0))": 12,
        "__saturatef(2 * x) + __fdividef(x, 3)": 1.25,
        "__float2int_rn(2.5f) + __popc(7) + isnan(x)": 5,
        "__int_as_float(__float_as_int(x))": x,
    }
    body = f"float x = {x};" + "".join(f"y[{n}] = {call};" for n, call in enumerate(expected))
    result = run_small(cp, small(f"if (t == 0) {{ {body} }}"), threads=len(expected))
    assert_allclose(result, list(expected.values()), rtol=1e-5)


def test_every_atomic(cp):
    code = """extern "C" __global__ void k(int* v, unsigned* u) {
        int t = threadIdx.x;
        atomicSub(&v[0], t); atomicMin(&v[1], -t); atomicMax(&v[2], t); atomicExch(&v[3], 7);
        atomicOr(&v[4], 1 << t); atomicXor(&v[5], t + 1); atomicAnd(&v[6], ~(1 << t));
        atomicInc(&u[0], 4); atomicDec(&u[1], 4);
    }"""
    v, u = cp.asarray(np.int32([0, 0, 0, 0, 0, 0, 511])), cp.zeros(2, cp.uint32)
    cp.RawKernel(code, "k")((1,), (8,), (v, u))
    assert v.get().tolist() == [-28, -7, 7, 7, 255, 8, 256]
    assert u.get().tolist() == [3, 2]


def test_a_compare_and_swap_loop_is_not_a_race(cp):
    body = """int* bits = (int*)y; int old = *bits, seen;
    do { seen = old; old = atomicCAS(bits, seen, __float_as_int(__int_as_float(seen) + t)); }
    while (old != seen);"""
    assert run_small(cp, small(body))[0] == sum(range(32))


def test_storing_the_same_flag_is_not_a_race(cp):
    assert run_small(cp, small("if (t % 2) y[0] = 1;"))[0] == 1


def test_neighbouring_bytes_are_not_a_race(cp):
    body = """__shared__ __align__(4) char bytes[32];
    if (t < 8) ((int*)bytes)[t] = 0;
    __syncthreads();
    bytes[t] += t;
    __syncthreads();
    y[t] = bytes[31 - t];"""
    assert_array_equal(run_small(cp, small(body)), np.arange(32)[::-1])


def test_a_barrier_orders_global_memory_within_a_block(cp):
    body = "y[t] = t; __syncthreads(); float v = y[31 - t]; __syncthreads(); y[t] = v;"
    assert_array_equal(run_small(cp, small(body)), np.arange(32)[::-1])


def test_other_kernels_in_the_source_do_not_use_up_shared_memory(cp):
    body = "__shared__ float s[10000]; s[t] = t; __syncthreads(); y[t] = s[31 - t];"
    code = small(body).replace("void k", "void other") + small(body)
    assert_array_equal(run_small(cp, code), np.arange(32)[::-1])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint16", "int64"])
def test_elementwise_placeholder_broadcasts_and_casts_scalars(cp, dtype):
    x, y = numbers(3, 1, dtype=dtype) // 4, numbers(50, dtype=dtype) // 4
    kernel = cp.ElementwiseKernel("T a, T x, T y", "T z", "z = a * x + y", "axpy")
    z = kernel(2, cp.asarray(x), cp.asarray(y))
    assert isinstance(z, cp.ndarray)
    assert_allclose(z.get(), 2 * x + y, rtol=1e-6, strict=True)


def test_elementwise_on_views_and_in_place(cp):
    host = numbers(6, 8)
    array = cp.asarray(host)
    kernel = cp.ElementwiseKernel("T a, T x, T y", "T z", "z = a * x + y", "axpy")
    assert_array_equal(kernel(1, array.T, array.T[::-1]).get(), host.T + host.T[::-1])
    evens = array[:, ::2]
    assert kernel(1, evens, array[:, 1::2], evens) is evens
    host[:, ::2] += host[:, 1::2]
    assert_array_equal(array.get(), host)
    assert kernel(1, array[:0], 1).shape == (0, 8)
    assert_array_equal(kernel(1, array[0, 0], 1).get(), host[0, 0] + 1, strict=True)


def test_elementwise_with_preamble_and_several_outputs(cp):
    kernel = cp.ElementwiseKernel(
        "T x",
        "T angle, bool big",
        "angle = radians(x); big = x > limit; if (big) continue; angle = 0",
        preamble="__device__ T radians(T x) { return x * M_PI / 180; }",
        loop_prep="const T limit = 50",
    )
    x = numbers(300)
    angle, big = kernel(cp.asarray(x))
    assert_allclose(angle.get(), np.where(x > 50, np.radians(x), 0), rtol=1e-6)
    assert_array_equal(big.get(), x > 50, strict=True)


def test_elementwise_raw_arguments_are_indexed_as_if_flat(cp):
    x = numbers(4, 5)
    flip = cp.ElementwiseKernel("raw T x", "raw T y", "y[i] = x[_ind.size() - 1 - i] + x.size()")
    assert_array_equal(flip(cp.asarray(x).T, size=20).get(), x.T.ravel()[::-1] + 20)


def test_elementwise_return_options_and_atomics(cp):
    bins, counts = numbers(400, dtype=np.int32) % 5, cp.zeros(5, cp.int64)
    parts = ("int32 bin", "raw int64 counts", "atomicAdd(&counts[bin], 1)")
    assert cp.ElementwiseKernel(*parts, no_return=True)(cp.asarray(bins), counts) is None
    (same,) = cp.ElementwiseKernel(*parts, return_tuple=True)(cp.asarray(bins), counts)
    assert same is counts
    assert_array_equal(counts.get(), 2 * np.bincount(bins))


def norm_kernel(cp):
    return cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "length")


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_reduction_axes(cp, axis, keepdims):
    x = numbers(3, 70, 5)
    result = norm_kernel(cp)(cp.asarray(x), axis=axis, keepdims=keepdims)
    assert isinstance(result, cp.ndarray)
    expected = np.sqrt((x * x).sum(axis, keepdims=keepdims))
    assert_allclose(result.get(), expected, rtol=1e-5, strict=True)


def test_reduction_of_many_float32_keeps_its_precision(cp):
    x = np.full(ROWS * COLS, 0.1, np.float32)
    assert_allclose(norm_kernel(cp)(cp.asarray(x)).get(), 0.1 * x.size**0.5, rtol=1e-5)


def test_reduction_of_nothing_is_the_identity_and_fills_out(cp):
    out = cp.ones(3, cp.float32)
    assert norm_kernel(cp)(cp.zeros((0, 3), cp.float32), axis=0, out=out) is out
    assert out.get().tolist() == [0, 0, 0]


def test_reduction_with_broadcast_scalar_and_wider_type(cp):
    x, w = numbers(4, 30, dtype=np.int16), numbers(30, dtype=np.int16)
    post = "mean = c + a / (_in_ind.size() / _out_ind.size())"
    kernel = cp.ReductionKernel(
        "T a, T b, float32 c", "float32 mean", "a * b", "a + b", post, 0, reduce_type="double"
    )
    result = kernel(cp.asarray(x), cp.asarray(w), 0.5, axis=1)
    assert_allclose(result.get(), (x * w.astype(float)).mean(1) + 0.5, rtol=1e-6)


def test_reduction_over_a_struct(cp):
    preamble = """struct Range {
        float low, high;
        __device__ Range() : low(1e30f), high(-1e30f) {}
        __device__ Range(float low, float high) : low(low), high(high) {}
    };"""
    expressions = (
        "Range(x, x)",
        "Range(min(a.low, b.low), max(a.high, b.high))",
        "y = a.high - a.low",
    )
    kernel = cp.ReductionKernel(
        "float32 x", "float32 y", *expressions, None, reduce_type="Range", preamble=preamble
    )
    x = numbers(2000)
    assert kernel(cp.asarray(x)).get() == np.ptp(x)
