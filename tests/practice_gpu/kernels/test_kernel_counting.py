"""Which lanes make a request together."""

import collections

import numpy as np
import pytest

import practice_gpu as cp
from practice_gpu.kernels import counting

from . import lock_step

pytestmark = pytest.mark.usefixtures("compiler")


def by_line(accesses):
    requests, sectors = collections.Counter(), collections.Counter()
    for access in accesses:
        requests[access.line.number] += access.requests
        sectors[access.line.number] += access.sectors
    return requests, sectors


def test_generated_kernels_count_as_in_a_lock_step_model():
    programs = [lock_step.Program(seed) for seed in range(30)]
    kernel = cp.RawKernel(lock_step.source(programs), "k")
    requests, sectors = collections.Counter(), collections.Counter()
    # Two blocks, each of a whole warp and a part of one.
    for start, stop in [(0, 32), (32, 40), (40, 72), (72, 80)]:
        warp = lock_step.Warp(range(start, stop))
        warp.run(programs)
        requests += warp.requests
        sectors += warp.sectors
    assert len(requests) > 200
    found = counting.count(kernel, (2,), (40,), (cp.zeros(lock_step.LENGTH, "i"),))
    assert by_line(found) == (requests, sectors)


def stores(body, blocks, threads, before=""):
    x = cp.asarray(np.random.default_rng(0).normal(size=8192), "f")
    head = 'extern "C" __global__ void k(const float* x, float* y) { int t = threadIdx.x;'
    kernel = cp.RawKernel(f"{before} {head} {body} }}", "k")
    found = counting.count(kernel, (blocks,), (threads,), (x, cp.zeros(8192, "f")))
    (store,) = (access for access in found if access.action == "store")
    return store.requests, store.sectors


def test_a_guarded_store_costs_the_same_in_a_stride_loop():
    store = "if (x[i] > 0) y[i] = 1;"
    assert stores(f"int i = blockIdx.x * 256 + t; {store}", 32, 256) == (256, 1021)
    assert stores(f"for (int i = t; i < 8192; i += 256) {store}", 1, 256) == (256, 1021)


def test_each_depth_of_a_recursion_is_a_request():
    before = """__device__ void down(float* y, int depth) {
        if (depth) down(y + 32, depth - 1);
        if (depth % 2 == threadIdx.x % 2) *y = 1;
    }"""
    assert stores("down(y + t, 99);", 1, 32, before) == (100, 400)


def test_a_loop_made_with_goto():
    body = "int i = t; again: if (x[i] > 0) y[i] = 1; i += 256; if (i < 8192) goto again;"
    assert stores(body, 1, 256) == (256, 1021)


def test_a_long_loop_without_accesses_has_no_limit():
    body = "float s = 0; for (int k = 0; k < 300000; k++) if (k % 2) s += t; y[t] = s;"
    assert stores(body, 1, 32) == (1, 4)


def test_marking_the_loops_leaves_unusual_ones_as_they_work():
    before = """
    #define ONCE(step) do { step; } while (0)
    constexpr int four() { int n = 0; while (n < 4) { n++; } for (;;) { return n; } }
    """
    body = """int n = 0, left[four()] = {3};  // count while (there is more
        while (n < 2) if (++n) { ONCE(n += 0); }
        while (int rest = left[0]--) { n += rest; }
        if (t < 0) for (int k : {1, 2}) n = k; else y[n * t] = 1;"""
    assert stores(body, 1, 32, before) == (1, 32)
