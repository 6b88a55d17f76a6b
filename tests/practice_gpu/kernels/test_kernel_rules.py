"""Rules that need the kernel runner or the memory pool."""

import numpy as np
import pytest

import practice_gpu
from helpers import check, rules
from tests.practice_gpu.kernels.kernel_examples import small


@pytest.fixture(autouse=True)
def not_strict(monkeypatch):
    monkeypatch.delenv("ACCELERATED_ARRAYS_STRICT", raising=False)


def plan(answer, x):
    kernel = practice_gpu.RawKernel(small(answer()).replace("k(", "k(int unused, "), "k")
    return kernel, (1,), (32,), (0, practice_gpu.zeros(x.size, "f"))


def outcome(body, **options):
    return check(lambda: body, np.zeros_like, lambda rng: [(np.ones(256, "f"),)], **options)


def on_a_gpu(answer, x):
    """Stands for a launch that does not need the runner."""
    return np.zeros_like(x)


WAYS = {
    "launch": lambda: {"run": rules.launch(plan, draw="plot")},
    "see how many elements": lambda: {"run": on_a_gpu, "rules": [rules.one_element_each(plan)]},
    "count your kernel's memory accesses": lambda: {
        "run": on_a_gpu,
        "rules": [rules.traffic_at_most(plan, lambda x: {"store_sectors": 4})],
    },
}


@pytest.mark.parametrize("what", WAYS)
def test_without_a_compiler_nothing_is_judged(what, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    found = outcome("y[t] = 0;", **WAYS[what]())
    assert found.status == "not checked"
    assert "g++" in repr(found)


@pytest.mark.parametrize("what", WAYS)
def test_a_kernel_that_the_runner_refuses_is_not_judged_but_a_fault_is(what, compiler):
    refused = outcome("y[t] = 0; __threadfence();", **WAYS[what]())
    assert refused.status == "not checked"
    assert "__threadfence" in repr(refused)
    assert outcome("y[t - 1] = 0;", **WAYS[what]()).status == "failed"


def test_a_wasteful_line_is_quoted(compiler):
    found = outcome("y[8 * t] = 0;", **WAYS["count your kernel's memory accesses"]())
    assert found.status == "failed" and "y[8 * t] = 0;" in repr(found)


def test_free_memory_in_the_pool_does_not_excuse_an_answer(cp):
    cp.get_default_memory_pool().free_all_blocks()
    cp.empty(20_000_000, "u1")
    keeps_the_block_split = cp.empty(10_000_000, "u1")

    def verdict(fn):
        rule = rules.within_memory(cp, lambda x: 10 * x.nbytes, "Use chunks.")
        return check(fn, np.ptp, lambda rng: [(cp.asarray(rng.random(500)),)], rules=[rule])

    assert "40,000 bytes allowed" in verdict(lambda x: (x[:, None] - x).max()).message
    assert verdict(lambda x: max((x[:, None] - x[k : k + 5]).max() for k in range(0, 500, 5)))
    del keeps_the_block_split
