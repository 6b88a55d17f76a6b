"""`traffic`, against an H100's hardware counters and against counts worked out with NumPy.

Each line of h100_counters.jsonl is a launch on an NVIDIA H100, with the counters that Nsight
Compute 2025.3 read, and the SHA-256 of the second argument's bytes afterwards.
"""

import hashlib
import json

import matplotlib.pyplot as plt
import numpy as np
import pytest

import practice_gpu as cp
from helpers import NotInPractice, traffic, transfers
from helpers.base.descriptions import description
from practice_gpu import kernels
from tests.support import ROOT

pytestmark = pytest.mark.skipif(bool(kernels.missing()), reason="needs Linux and g++")
MEASURED = list(map(json.loads, (ROOT / "tests/data/h100_counters.jsonl").read_text().splitlines()))


def argument(description):
    if isinstance(description, int):
        return np.int32(description)
    dtype, length, fill = description
    i = np.arange(length)
    return cp.asarray({"zeros": 0 * i, "ramp": i * 7 % 23, "scatter": i * 37 % length}[fill], dtype)


def kernel(body, before=""):
    head = 'extern "C" __global__ void k(const int* a, int* b) { int t = threadIdx.x;'
    return cp.RawKernel(f"{before}{head}\n{body}\n}}", "k")


def one_warp(body, before="", size=1024):
    return traffic(kernel(body, before), (1,), (32,), (cp.ones(size, "i"), cp.zeros(size, "i")))


@pytest.mark.parametrize("case", MEASURED, ids=lambda case: case["name"])
def test_the_counts_and_the_result_are_the_hardwares(case):
    compiled, args = cp.RawKernel(case["source"], case["name"]), tuple(map(argument, case["args"]))
    launch = (tuple(case["grid"]), tuple(case["block"]), args)
    found = traffic(compiled, *launch)
    assert {name: getattr(found, name) for name in case["counters"]} == case["counters"]
    assert found.lines[list(case["counters"])].sum().to_dict() == case["counters"]
    assert not args[1].any()
    compiled(*launch)
    assert hashlib.sha256(args[1].get().tobytes()).hexdigest() == case["result_sha256"]


def test_random_addresses_follow_the_rule():
    scattered = kernel(
        """__shared__ int s[256];
        for (int k = t; k < 256; k += blockDim.x) s[k] = k;
        __syncthreads();
        if (a[t] % 3) b[t] = s[a[t]];"""
    )
    rng = np.random.default_rng(0)
    for threads in (1, 32, 45, 96):
        a = rng.integers(0, 256, threads, dtype=np.int32)
        found = traffic(scattered, (1,), (threads,), (cp.asarray(a), cp.zeros(threads, "i")))
        warps = np.split(np.arange(threads), range(32, threads, 32))
        active = [t[a[t] % 3 > 0] for t in warps if (a[t] % 3).any()]
        assert found.store_requests == len(active)
        assert found.store_sectors == sum(len(set(t // 8)) for t in active)
        deepest = [np.bincount(np.unique(a[t]) % 32).max() for t in active]
        assert found.bank_conflicts == sum(deepest) - len(active)


@pytest.mark.parametrize(
    ("body", "requests", "sectors"),
    [
        ("b[t] = __ldg(a + t) + __ldg(&a[2 * t]);", 2, 12),
        ("b[t] = 7 / a[t] << a[t];", 2, 8),  # the checks would read each of these twice
        ("int3 v = ((const int3*)a)[t]; b[t] = v.x;", 3, 36),
        ("for (int k = 0; k < t % 4; k++) b[t] = a[32 * k + t];", 3, 12),
        ("int own[2] = {1, 2}; b[t] = own[t % 2] + table[t % 2];", 0, 0),
    ],
)
def test_other_ways_to_read(body, requests, sectors):
    found = one_warp(body, before="__constant__ int table[2] = {1, 2}; ")
    assert (found.load_requests, found.load_sectors) == (requests, sectors)


def test_a_view_keeps_its_place_in_a_sector():
    a, b = cp.ones(64, "i"), cp.zeros(64, "i")
    found = traffic(kernel("b[t] = a[t];"), (1,), (32,), (a[1:], b[8:]))
    assert (found.load_sectors, found.store_sectors, found.findings) == (5, 4, [])


def test_waste_is_put_into_words_by_line():
    found = one_warp(
        "__shared__ int s[64];\ns[2 * t] = a[t];\nb[8 * t + 1] = s[2 * t];\natomicAdd(b, 1);"
    )
    assert found.findings == [
        "Line 3 writes shared memory with 1 bank conflict in each request.",
        "Line 4 reads shared memory with 1 bank conflict in each request.",
        "Line 4 writes 32 sectors in each request, but its data fits in 4 sectors.",
        "Line 5 atomically updates global memory 32 times. "
        "Threads that update the same element must take turns.",
    ]
    assert found.lines.line.tolist() == [3, 4, 5]
    assert found.lines.source[1] == "b[8 * t + 1] = s[2 * t];"
    assert "fits in 4" in repr(found) and "store sectors" in found._repr_html_()


def test_the_pictures_show_the_launch():
    found = one_warp("if (t < 8) b[t] = a[4 * t];", size=32)
    assert "Line 2 reads a: 4 sectors, 25% used" in description(found.plot())
    assert "reads 8 of the 32 elements of a" in description(found.plot_threads())
    with pytest.raises(ValueError, match="smaller ones"):
        one_warp("b[t] = a[t];").plot_threads()
    plt.close("all")


def test_a_kernel_that_touches_nothing(capsys):
    found = one_warp("")
    found.show()
    assert capsys.readouterr().out == f"{found}\n"
    assert found.lines.empty and "No access is wasteful" in repr(found)
    with pytest.raises(ValueError, match="nothing to draw"):
        found.plot()


def test_nothing_is_printed_or_counted_as_a_copy(capsys):
    args = cp.ones(4, "i"), cp.zeros(4, "i")
    with transfers() as ledger:
        traffic(kernel('printf("x"); b[t] = a[t];'), (1,), (4,), args)
    assert (ledger.uploads, ledger.downloads, capsys.readouterr().out) == (0, 0, "")


def test_refusals(monkeypatch):
    with pytest.raises(kernels.KernelError, match="Race"):
        one_warp("b[0] = t;")
    with pytest.raises(NotInPractice, match="too many to count"):
        one_warp("if (t == 0) for (int k = 0; k < 300000; k++) b[0] = k;")
    with pytest.raises(TypeError, match="needs a RawKernel"):
        traffic(cp.ElementwiseKernel("T x", "T y", "y = x"), (1,), (1,), ())
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(kernels.NoCompiler, match="always runs the kernel on the CPU"):
        one_warp("")
