"""The ledger, the adapter and the recorded calls, on real CuPy."""

import inspect
import subprocess
import sys

import numpy as np
import pytest

import practice_gpu as practice
from helpers import load_cupyx, measure, placement, to_host, wait
from helpers.backends.adapters.cupy import ADAPTER as adapter
from helpers.backends.interface import Placement
from helpers.profiling.ledger import Transfers, transfers
from helpers.timing.inputs import Inputs
from practice_gpu._names import real_names
from practice_gpu.errors import NotInPractice
from tests.helpers.devices.shared_ledger import *  # noqa: F403
from tests.practice_gpu.shared_behaviour import *  # noqa: F403
from tests.real_cupy import mock

pytestmark = pytest.mark.gpu

SLOW = """
extern "C" __global__ void slow(double* x, int steps) {
    double total = 0;
    for (int i = 0; i < steps; i++) total = total * 0.5 + 1;
    x[0] = total;
}
"""


def start_slow_work(cp):
    x, stream = cp.zeros(1), cp.cuda.Stream(non_blocking=True)
    cp.cuda.Device().synchronize()
    with stream:
        cp.RawKernel(SLOW, "slow")((1,), (1,), (x, np.int32(5_000_000)))
    return x, stream


@pytest.fixture
def second_gpu(cp):
    if cp.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    return cp.cuda.Device(1)


@pytest.mark.parametrize("finish", [wait, to_host, lambda x: adapter.drain()])
def test_work_on_another_stream_is_waited_for(cp, finish):
    x, stream = start_slow_work(cp)
    finish(x)
    assert stream.done
    assert float(x[0]) == 2


def test_placement_names_the_arrays_own_gpu(cp, second_gpu):
    with second_gpu:
        y = cp.ones(2)
    assert placement(cp.ones(2)) == Placement("cupy", "gpu", (0,))
    assert placement(y) == Placement("cupy", "gpu", (1,))


def test_wait_covers_the_arrays_own_gpu(cp, second_gpu):
    with second_gpu:
        y, stream = start_slow_work(cp)
    wait(y)
    assert cp.cuda.Device().id == 0
    with second_gpu:
        assert stream.done


def test_drain_creates_no_context(cp):
    script = (
        ("from tests.real_cupy import mock; mock.install()\n" if mock.in_lane() else "")
        + "import cupy; from helpers.backends.adapters.cupy import ADAPTER as adapter\n"
        + "cupy.cuda.runtime.getDeviceCount(); adapter.drain()\n"
        + "assert not cupy.cuda.driver.ctxGetCurrent()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_ledger_counts_a_pinned_source_and_not_its_allocation(cp):
    import cupyx

    with transfers() as ledger:
        cp.asarray(cupyx.zeros_pinned(4))
    assert ledger == Transfers(uploads=1, bytes_up=32)


def test_load_cupyx_gives_the_real_one(cp):
    assert load_cupyx().scipy.ndimage.__file__.endswith("cupyx/scipy/ndimage/__init__.py")


def test_ledger_keeps_the_users_pinned_allocator(cp):
    pool, sizes = cp.get_default_pinned_memory_pool(), []
    cp.cuda.set_pinned_memory_allocator(lambda size: sizes.append(size) or pool.malloc(size))
    try:
        with transfers() as ledger:
            cp.asarray(np.ones(2))
        cp.asarray(np.ones(3))
    finally:
        cp.cuda.set_pinned_memory_allocator(pool.malloc)
    assert (sizes, ledger.uploads) == ([16, 24], 1)


@pytest.mark.parametrize(
    "owner", ["cupy", "cupy.random", "cupy.linalg", "cupy.fft", "cupy.ndarray"]
)
def test_the_names_that_practice_credits_to_cupy_exist(cp, owner):
    theirs = eval(owner, {"cupy": cp})  # `dir` leaves out a lazy name until it has been used
    assert [n for n in real_names()[owner] if n not in dir(theirs) and not hasattr(theirs, n)] == []


@pytest.mark.parametrize(
    "owner", ["cp", "cp.random", "cp.linalg", "cp.fft", "cp.cuda", "cp.ones((1, 1))"]
)
def test_practice_denies_no_name_that_this_cupy_has(cp, owner):
    theirs, ours = eval(owner, {"cp": cp}), eval(owner, {"cp": practice})
    for name in dir(theirs):
        is_an_import = name == "annotations" or inspect.ismodule(
            inspect.getattr_static(theirs, name)
        )
        if not name.startswith("_") and not is_an_import and not hasattr(ours, name):
            with pytest.raises(NotInPractice):
                getattr(ours, name)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[::-2, 1::3], np.s_[2, 3, ...], np.s_[:0]])
def test_the_timer_samples_an_input_without_a_counted_copy(cp, part):
    host = np.arange(200.0).reshape(10, 20)
    x = cp.asarray(host)[part]
    with transfers() as ledger:
        np.testing.assert_array_equal(adapter.sample(x), host[part].ravel())
        Inputs(lambda: x).after_first_call(None)
    assert (ledger.uploads, ledger.downloads, ledger.arrays) == (0, 0, 0)


def test_a_changed_input_is_named_and_an_output_buffer_is_not(cp):
    x, out = cp.ones(300, "f"), cp.zeros(300, "f")
    assert "changes its input (x)" in repr(measure(lambda: cp.add(x, 1, x), budget=0.001))
    assert measure(lambda: cp.add(x, 1, out)[1:], budget=0.001).cautions == ()
