"""With real CuPy, `traffic` and the kernel checks see what they see on the practice device."""

import numpy as np
import pytest

import practice_gpu
from helpers import check, rules, traffic, transfers
from practice_gpu import kernels
from tests.practice_gpu.kernels.kernel_examples import SAXPY, small

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(bool(kernels.missing()), reason="needs g++")]


@pytest.fixture(autouse=True)
def not_strict(monkeypatch):
    monkeypatch.delenv("ACCELERATED_ARRAYS_STRICT", raising=False)


def test_traffic_is_the_same_and_changes_nothing(cp):
    tables = []
    for xp in (cp, practice_gpu):
        x, y = xp.ones(100, "f")[3:], xp.zeros(97, "f")
        with transfers() as ledger:
            found = traffic(xp.RawKernel(SAXPY, "saxpy"), (2,), (64,), (np.float32(2), x, y, 97))
        assert (ledger.uploads, ledger.downloads, y.sum().item()) == (0, 0, 0)
        tables.append(found.lines)
    assert tables[0].equals(tables[1])


def test_traffic_sees_a_modules_templates_and_constants(cp):
    code = """
    __constant__ int stride = 1;
    __constant__ const int one = 1;
    template <class T> __global__ void spread(T* y) { y[threadIdx.x * stride] = one; }
    """
    for xp in (cp, practice_gpu):
        module = xp.RawModule(code=code, name_expressions=["spread<float>"])
        launch = module.get_function("spread<float>"), (1,), (32,), (xp.zeros(256, "f"),)
        assert traffic(*launch).store_sectors == 4
        xp.ndarray((), "i", module.get_global("stride")).fill(8)
        with transfers() as ledger:
            assert traffic(*launch).store_sectors == 32
        assert (ledger.uploads, ledger.downloads) == (0, 0)


def verdict(cp, fn, namespace=None):
    run = rules.checked_kernels(namespace=namespace)
    return repr(check(fn, np.zeros_like, lambda rng: [(cp.ones(4, "f"),)], run=run))


@pytest.mark.parametrize(
    ("body", "threads", "words"),
    [
        ("y[t] = 0;", 4, "Passed."),
        ("y[t] = 0;", 5, "Out of bounds"),
        ("y[t] = y[3 - t] * 0;", 4, "Race"),
        ("y[t] = 0; __threadfence();", 4, "Not checked."),  # the runner cannot run it
        ("y[t] = 2; __threadfence();", 4, "Not yet"),
    ],
)
def test_a_fault_that_gives_the_right_numbers_is_found(cp, body, threads, words):
    def clear(x):
        y = x.copy()
        cp.RawKernel(small(body), "k")((1,), (threads,), (y,))
        return y

    before = cp.RawKernel
    assert words in verdict(cp, clear)
    assert cp.RawKernel is before


def test_an_elementwise_kernel_and_a_kernel_made_earlier(cp):
    def spill(x):
        return cp.ElementwiseKernel("T x, raw T r", "T y", "y = r[i + 1] > 9e38")(x, x)

    def strided(x):
        names["kernel"]((1,), (4,), (cp.zeros(8, "f")[::2],))
        return 0 * x

    names = {"kernel": (kernel := cp.RawKernel(small("y[t] = 0;"), "k"))}
    assert "Out of bounds" in verdict(cp, spill)
    assert "strided view" in verdict(cp, strided, names)
    assert names["kernel"] is kernel
