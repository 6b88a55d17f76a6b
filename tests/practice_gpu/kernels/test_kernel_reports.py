"""Each planted bug is reported, with the facts that a learner needs to find it."""

import numpy as np
import pytest

import practice_gpu as cp
from practice_gpu.errors import NotInPractice
from practice_gpu.kernels import CompileException, KernelError, toolchain
from tests.practice_gpu.kernels import kernel_examples as examples
from tests.practice_gpu.kernels.kernel_examples import planted, small

pytestmark = pytest.mark.usefixtures("compiler")
TWO = np.float32(2)


def ones(*shape):
    return cp.ones(shape, cp.float32)


def expect(error, phrases, kernel, *args, **keywords):
    with pytest.raises(error) as caught:
        kernel(*args, **keywords)
    assert type(caught.value) is error
    for phrase in phrases:
        assert phrase in str(caught.value)


def test_missing_guard_leaves_the_arrays_alone():
    kernel, y = cp.RawKernel(planted(examples.SAXPY, "if (i < n) ", ""), "saxpy"), ones(1000)
    phrases = ["block 3, thread 232 read x[1000]", "1,000 elements", "line 4: y[i] = a * x[i]"]
    expect(KernelError, phrases, kernel, (4,), (256,), (TWO, ones(1000), y, 1000))
    assert (y.get() == 1).all()


def test_overrun_of_a_view_into_the_rest_of_its_array():
    kernel, y = cp.RawKernel(examples.SAXPY, "saxpy"), ones(10)
    expect(KernelError, ["y[5]"], kernel, (1,), (8,), (TWO, ones(8), y[:5], 8))


def test_stencil_reads_above_the_first_row():
    kernel = cp.RawKernel(planted(examples.STENCIL, "max(r - 1, 0)", "(r - 1)"), "smooth")
    phrases = ["block (x=0, y=0), thread (x=0, y=0) read z[-7]", "shape (5, 7)", "line 6"]
    expect(KernelError, phrases, kernel, (2, 2), (4, 4), (ones(5, 7), ones(5, 7), 5, 7))


def test_stencil_in_place():
    z = ones(5, 7)
    phrases = ["Race", "(x=0, y=0) wrote out[0] (which is also z[0])", "(x=1, y=0) read it"]
    phrases += ["line 8", "line 7", "same memory"]
    expect(
        KernelError, phrases, cp.RawKernel(examples.STENCIL, "smooth"), (1,), (8, 8), (z, z, 5, 7)
    )


def test_overlapping_views():
    x, kernel = ones(9), cp.RawKernel(examples.SAXPY, "saxpy")
    expect(KernelError, ["Race", "x[1]", "y[0]"], kernel, (1,), (8,), (TWO, x[:-1], x[1:], 8))


def test_histogram_without_an_atomic():
    code = planted(examples.HISTOGRAM, "atomicAdd(&counts[(int)(z[i] / width)], 1)", "counts[3]++")
    arguments = (ones(9), cp.zeros(4, cp.int32), TWO, 9)
    phrases = ["block 0, thread 0 wrote counts[3], and block 0, thread 1 read it", "atomicAdd"]
    expect(KernelError, phrases, cp.RawKernel(code, "histogram"), (1,), (32,), arguments)


def test_histogram_with_too_few_bins():
    arguments = (ones(9), cp.zeros(4, cp.int32), np.float32(0.25), 9)
    phrases = ["atomically updated counts[4]", "line 4"]
    expect(
        KernelError, phrases, cp.RawKernel(examples.HISTOGRAM, "histogram"), (1,), (9,), arguments
    )


def test_shared_histogram_that_is_not_zeroed():
    code = planted(examples.SHARED_HISTOGRAM, "local[threadIdx.x] = 0", "")
    arguments = (cp.ones(9, cp.int32), cp.zeros(16, cp.uint64), 9)
    phrases = ["Uninitialised", "atomically updated shared local[1]", "line 7"]
    expect(KernelError, phrases, cp.RawKernel(code, "histogram"), (1,), (32,), arguments)


@pytest.mark.parametrize(
    ("right", "wrong", "phrases"),
    [
        ("__syncthreads();  // loaded", "", ["thread 0 read shared partial[128]", "128 wrote"]),
        ("__syncthreads();  // halved", "", ["Race", "shared partial[", "__syncthreads()"]),
        ("atomicAdd(result, partial[0])", "*result += partial[0]", ["block 0,", "block 1,"]),
        ("partial[256]", "partial[128]", ["thread 128 used index 128 of partial, which has 128"]),
        ("i < n ? x[i] : 0.0f;", "1; if (i >= n) return;", ["thread 244 ended without", "line 6"]),
        # Only the last block is affected, so each block must start afresh.
        ("partial[t] = i < n ? x[i] : 0.0f", "if (i < n) partial[t] = x[i]", ["block 1", "[244]"]),
    ],
)
def test_reduction(right, wrong, phrases):
    kernel = cp.RawKernel(planted(examples.TOTAL, right, wrong), "total")
    expect(KernelError, phrases, kernel, (2,), (256,), (ones(500), ones(1), 500))


@pytest.mark.parametrize(("size", "phrase"), [(0, "partial[0]"), (256, "room for 64")])
def test_too_little_dynamic_shared_memory(size, phrase):
    kernel, arguments = cp.RawKernel(examples.DYNAMIC_TOTAL, "total"), (ones(9), ones(1), 9)
    phrases = [phrase, f"shared_mem={size}", "line 5"]
    expect(KernelError, phrases, kernel, (1,), (256,), arguments, shared_mem=size)


def test_tile_overwritten_while_in_use():
    kernel = cp.RawKernel(planted(examples.MATMUL, "__syncthreads();  // used", ""), "matmul")
    arguments = (ones(16, 16), ones(16, 16), ones(16, 16), 16)
    expect(KernelError, ["Race", "shared a[0]"], kernel, (2, 2), (8, 8), arguments)


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        ("y[0] = t;", ["thread 0 wrote y[0], and block 0, thread 1 wrote it"]),
        ("if (t == 7) y[0] = y[0] + 1; else t = y[0];", ["thread 0 read y[0]", "7 wrote"]),
        ("if (t == 0) y[0] = 0; atomicAdd(y, 1);", ["thread 1 atomically updated it"]),
        ("y[t + 1] = atomicAdd(y, 1) + y[0];", ["Race", "y[0]"]),
        ("__shared__ int n; n = t;", ["wrote shared n,"]),
        ("y[t] = y[threadIdx.x - 1];", ["y[4294967295]", "unsigned"]),
        ("memset(y, 0, 1000);", ["wrote y[16]"]),
        ("__shared__ int a[4], b[4]; int* p = a; b[0] = 0; p[t] = 1;", ["shared a[4]"]),
        ("__shared__ int s[4][4]; s[t / 4][t] = 1;", ["index 4 of s[t / 4]"]),
        ("float v[3]; v[t - 1] = 1;", ["index -1 of v"]),
        ("if (t < 4) __syncthreads();\nelse __syncthreads();", ["different", "line 3", "line 4"]),
        ("y[t] = 8 / (t - 2);", ["thread 2 divided an integer by zero"]),
        ("y[t] = 1 << (t * 8);", ["thread 4 shifted"]),
        ("y[t] = (int)(y[t] / t);", ["thread 0 converted"]),
        ("y[t] = [&]() -> int { if (t < 3) return 1; }();", ["thread 3", "without returning"]),
        ("assert(t != 5);", ["thread 5 failed an assert", "line 3"]),
        ("float* p = 0; *p = 1;", ["none of its arrays", "line 3"]),
    ],
)
def test_small_mistake(body, phrases):
    expect(KernelError, phrases, cp.RawKernel(small(body), "k"), (1,), (8,), (ones(16),))


def test_write_through_a_const_pointer():
    kernel = cp.RawKernel(planted(examples.SAXPY, "y[i] =", "((float*)x)[i] ="), "saxpy")
    expect(KernelError, ["x[0]", "const"], kernel, (1,), (1,), (TWO, ones(1), ones(1), 1))


@pytest.mark.parametrize(
    ("position", "make", "phrases"),
    [
        (0, lambda: 2.0, ["Argument a of saxpy (args[0])", "Python float", "np.float32(2.0)"]),
        (0, lambda: 2, ["Python int"]),
        (0, lambda: ones(), ["device array", ".item()"]),
        (1, lambda: cp.ones(4), ["Argument x", "float*", "float64", "astype(cp.float32)"]),
        (1, lambda: cp.ones(4, cp.int32), ["int32"]),
        (1, lambda: TWO, ["needs a device array"]),
        (2, lambda: ones(8)[::2], ["Argument y", "strided view", "ascontiguousarray"]),
        (2, lambda: ones(2, 2).T, ["strided view"]),
        (3, lambda: None, ["None"]),
        (3, lambda: 4.0, ["Argument n", "declared int"]),
        (3, lambda: np.int16(4), ["int16"]),
        (3, lambda: 2**31, ["cannot hold"]),
    ],
)
def test_misread_argument(position, make, phrases):
    arguments = [TWO, ones(4), ones(4), 4]
    arguments[position] = make()
    expect(KernelError, phrases, cp.RawKernel(examples.SAXPY, "saxpy"), (1,), (4,), arguments)


def test_negative_numbers_read_as_unsigned():
    kernel = cp.RawKernel(examples.SHARED_HISTOGRAM, "histogram")
    arguments = (cp.ones(9, cp.int32), -cp.ones(16, cp.int64), 9)
    expect(KernelError, ["uint64", "int64"], kernel, (1,), (32,), arguments)


def test_misshapen_launch():
    kernel, x = cp.RawKernel(examples.SAXPY, "saxpy"), ones(4)
    expect(KernelError, ["(a, x, y, n), but got 3"], kernel, (1,), (4,), (TWO, x, x))
    expect(KernelError, ["comma"], kernel, (1,), (4,), x)
    expect(KernelError, ["round up"], kernel, (4 / 3,), (4,), (TWO, x, x, 4))
    expect(KernelError, ["at least 1"], kernel, (4 // 256,), (256,), (TWO, x, x, 4))


def test_elementwise_mistakes():
    shift, x = cp.ElementwiseKernel("raw T x", "T y", "y = x[i + 1]"), ones(200)
    phrases = ["block 1, thread 71 used x[200]", "line 1 of operation: y = x[i + 1]"]
    expect(KernelError, phrases, shift, x, ones(200))
    expect(KernelError, ["Race", "x[1]", "y[1]"], shift, x, x)

    accumulate = cp.ElementwiseKernel("T a, T x", "T y", "y += a * x")
    expect(KernelError, ["read y[0] before anything set it"], accumulate, 1, x)
    expect(KernelError, ["Race"], accumulate, 1, x[::-1], x)
    expect(KernelError, ["0.5", "int32"], accumulate, 0.5, x.astype(cp.int32))


def test_an_output_that_is_never_assigned_is_not_zero():
    assert np.isnan(cp.ElementwiseKernel("T x", "T y", "if (x < 0) y = x")(ones(3)).get()).all()


def test_a_local_that_is_never_set_is_not_zero():
    if not toolchain.works((*toolchain.find().compiler, "-ftrivial-auto-var-init=pattern")):
        pytest.skip("needs g++ 12 or later")
    y = ones(1)
    cp.RawKernel(small("float sum; sum += y[t]; y[t] = sum;"), "k")((1,), (1,), (y,))
    assert abs(y.get()[0]) > 1e30


def test_compile_error_points_at_the_learners_line():
    kernel = cp.RawKernel(planted(examples.SAXPY, "a * x[i]", "b * x[i]"), "saxpy")
    quoted = "    line 4: if (i < n) y[i] = b * x[i] + y[i];"
    expect(CompileException, ["'b'", f"{quoted}\n{' ' * quoted.index('b')}^"], kernel.compile)


def test_compile_error_names_the_part():
    kernel = cp.ElementwiseKernel("T x", "T y", "y = x;\nx = 0")
    expect(CompileException, ["line 2 of operation: x = 0", "Inputs"], kernel, ones(1))
    kernel = cp.ReductionKernel("T x", "T y", "x", "a + c", "y = a", 0)
    expect(CompileException, ["line 1 of reduce_expr: a + c"], kernel, ones(1))


def test_unclosed_brace_is_a_compile_error():
    expect(CompileException, ["'}'", "line 4"], cp.RawKernel(small("if (t) {"), "k").compile)


@pytest.mark.parametrize(
    ("code", "phrase"),
    [
        (small("y[t] = __activemask();"), "__activemask"),
        (small("y[t] = __match_any_sync(1, t);"), "__match_any_sync"),
        (small('asm("exit;");'), "assembly"),
        (small("y[t] = clock();"), "clock"),
        (small("", before="#include <cuda_fp16.h>"), "cuda_fp16.h"),
        (small("count++;", before="__device__ int count;"), "between launches"),
    ],
)
def test_valid_cuda_that_needs_a_gpu(code, phrase):
    expect(NotInPractice, [phrase], cp.RawKernel(code, "k"), (1,), (1,), (ones(1),))


def test_other_things_that_need_a_gpu():
    copy = cp.ElementwiseKernel("T x", "T y", "y = x")
    expect(NotInPractice, ["float16"], copy, cp.ones(1, cp.float16))
    expect(NotInPractice, ["-fplugin"], cp.RawKernel("", "k", ("-fplugin=x",)).compile)
    expect(NotInPractice, ["nvcc"], cp.RawKernel("", "k", backend="nvcc").compile)
    expect(NotInPractice, ["num_regs"], getattr, cp.RawKernel("", "k"), "num_regs")


@pytest.mark.parametrize(
    "expression",
    [
        "most + 1",
        "-most - 2",
        "most * 2",
        "-(-most - 1)",
        "(-most - 1) / (t - 1)",
        "1L * most * most * 4",
    ],
)
def test_signed_overflow(expression):
    body = f"int most = 2147483647 - t; y[t] = {expression};"
    phrases = ["too large or too small for its type", "long long", expression]
    expect(KernelError, phrases, cp.RawKernel(small(body), "k"), (1,), (1,), (ones(1),))


def test_unsigned_numbers_and_atomics_may_wrap_round():
    body = """__shared__ int s; s = 2147483647; atomicAdd(&s, 1);
        y[0] = s; y[1] = (4294967295u - t) + 3u;"""
    y = ones(2)
    cp.RawKernel(small(body), "k")((1,), (1,), (y,))
    assert y.tolist() == [-(2**31), 2]


def test_an_array_of_indices_is_not_called_invalid():
    kernel = cp.ElementwiseKernel("raw T x", "T y", "ptrdiff_t at[] = {0, i}; y = x[at];")
    expect(NotInPractice, ["an array of indices"], kernel, ones(2, 2), ones(2))
