"""Shuffles, votes, __syncwarp and vector types. A test that takes `cp` holds on real CuPy too."""

import numpy as np
import pytest

import practice_gpu as practice
from practice_gpu.kernels import CompileException, KernelError
from tests.practice_gpu.kernels.kernel_examples import small

T = np.arange(64)
LANE = T % 32
ALL = "#define ALL 0xffffffff"
THROUGH_S = "__shared__ float s[64]; s[t] = t;"


def run(cp, body, threads=64, start=0):
    y = cp.arange(64 + start, dtype=cp.float32)[start:]
    cp.RawKernel(small(body, ALL), "k")((1,), (threads,), (y,))
    return y.get()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y[t] = __shfl_sync(ALL, y[t], 35, 8);", T // 8 * 8 + 3),
        ("y[t] = __shfl_up_sync(ALL, (double)t, 3, 16);", np.where(T % 16 >= 3, T - 3, T)),
        ("y[t] = __shfl_down_sync(ALL, (long long)t, 5);", np.where(LANE < 27, T + 5, T)),
        ("y[t] = __shfl_xor_sync(ALL, t, 6);", T ^ 6),
        ("y[t] = __any_sync(ALL, t == 40) + 2 * __all_sync(ALL, t < 63);", np.where(T < 32, 2, 1)),
        ("if (t % 32 < 4) y[t] = __ballot_sync(15, t % 2);", np.where(LANE < 4, 10, T)),
        ("y[t] = t % 32 < 16 ? __shfl_sync(0xffff, t, 0) : __shfl_sync(~0xffff, t, 16);", T & 48),
        (f"{THROUGH_S} __syncwarp(); y[t] = s[t ^ 31];", T ^ 31),
        (f"{THROUGH_S} __syncwarp(3u << (t & 30)); y[t] = s[t ^ 1];", T ^ 1),
        (
            "if (t < 32) { float2 v = ((float2*)y)[t]; ((float2*)y)[t] = make_float2(v.y, v.x); }",
            T ^ 1,
        ),
    ],
)
def test_results(cp, body, expected):
    np.testing.assert_array_equal(run(cp, body), expected)


def test_a_pointer_to_vectors_takes_an_array_of_their_parts(cp):
    code = """extern "C" __global__ void k(const uchar4* pixels, double2* out) {
        uchar4 p = pixels[threadIdx.x];
        out[threadIdx.x] = make_double2(p.x + p.y, p.z - p.w);
    }"""
    out = cp.zeros((2, 2))
    cp.RawKernel(code, "k")((1,), (2,), (cp.arange(8, dtype=cp.uint8), out))
    assert out.tolist() == [[1, -1], [9, -1]]


def test_a_warp_is_made_along_x_first(cp):
    code = small("t += 8 * threadIdx.y; y[t] = __shfl_sync(0xffffffff, t, 9);")
    y = cp.zeros(64, cp.float32)
    cp.RawKernel(code, "k")((1,), (8, 8), (y,))
    assert y.tolist() == [9] * 32 + [41] * 32


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if (t != 37) __syncwarp();", "mask 0xffffffff, but block 0, thread 37 ended without"),
        ("if (t < 9) __any_sync(ALL, 1); __syncthreads();", "thread 9 waits for something else"),
        ("__syncwarp(t == 1 ? 3 : ALL);", "thread 1 waits for something else"),
        ("t % 2 ? __any_sync(ALL, 1) : __all_sync(ALL, 1);", "Divergent warp"),
        ("__syncwarp(1);", "thread 1 is not in the mask"),
        ("__shfl_sync(ALL, t, 0, 12);", "width"),
        (f"{THROUGH_S} __syncwarp(); y[t] = s[t ^ 32];", "Race"),
        (f"{THROUGH_S} __syncwarp(3u << (t & 30)); y[t] = s[t ^ 2];", "Race"),
        (f"{THROUGH_S} __shfl_sync(ALL, t, 0); y[t] = s[t ^ 1];", "Race"),
        (f"{THROUGH_S} __syncwarp(); s[t] = s[t ^ 1];", "Race"),
        ("if (t < 17) ((float4*)y)[t] = float4();", r"wrote y\[64\]"),
    ],
)
def test_reports(compiler, body, words):
    with pytest.raises(KernelError, match=rf"(?s){words}.*\n    line 3: "):
        run(practice, body)


def test_one_syncwarp_passes_on_the_order_of_another(compiler):
    body = f"{THROUGH_S} if (t < 2) __syncwarp(3); if (t == 1 || t == 2) __syncwarp(6);"
    assert run(practice, f"{body} if (t == 2) y[t] = s[0];")[2] == 0


def test_a_lane_that_the_block_lacks_is_not_waited_for_and_its_value_may_be_discarded(compiler):
    body = """int v = __shfl_down_sync(ALL, t, 1), unused = v * v * v;
        if (t < 3) y[t] = v;"""
    assert run(practice, body, threads=4)[:4].tolist() == [1, 2, 3, 3]


@pytest.mark.parametrize(
    ("kind", "combine"),
    [("float", "max"), ("float", "min"), ("int", "max"), ("unsigned", "min"), ("double", "fmod")],
)
def test_a_result_may_not_depend_on_a_lane_that_takes_no_part(compiler, kind, combine):
    body = f"{kind} v = t + 1; y[t] = {combine}(v, __shfl_down_sync(ALL, v, 1));"
    with pytest.raises(KernelError, match=r"Undefined shuffle.* thread 3 read from lane 4"):
        run(practice, body, threads=4)


@pytest.mark.parametrize(("partner", "named"), [("t ^ 1", True), ("t ^ 32", False)])
def test_a_race_within_a_warp_names_syncwarp(compiler, partner, named):
    with pytest.raises(KernelError, match="Race") as caught:
        run(practice, f"__shared__ float s[64]; s[t] = t; y[t] = s[{partner}];", threads=64)
    assert ("__syncwarp()" in str(caught.value)) == named


@pytest.mark.parametrize(
    ("body", "cure"),
    [
        ("y[t] = __shfl_down(y[t], 1);", "Use __shfl_down_sync"),
        ("y[t] = __any(t);", "Use __any_sync"),
        ("__shared__ float s[warpSize];", "warpSize is not a constant"),
        ("float own[warpSize];", "warpSize is not a constant"),
        ("constexpr int half = warpSize / 2;", "warpSize is not a constant"),
    ],
)
def test_what_nvrtc_rejects_is_rejected_with_its_cure(compiler, body, cure):
    with pytest.raises(CompileException, match=cure):
        run(practice, body)


def test_a_vector_must_be_aligned(compiler):
    body = "((float4*)y)[t] = make_float4(1, 2, 3, 4);"
    assert run(practice, body, threads=1, start=4)[:5].tolist() == [1, 2, 3, 4, 8]
    with pytest.raises(KernelError, match="misaligned address"):
        run(practice, body, threads=1, start=2)
