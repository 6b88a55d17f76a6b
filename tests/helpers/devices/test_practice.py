"""How the helpers see the practice device."""

import subprocess
import sys

import numpy as np
import pytest

import practice_gpu
from helpers import load_cupy, load_cupyx, placement, wait
from helpers.backends.adapters.practice import ADAPTER as PRACTICE
from helpers.backends.interface import Placement
from helpers.devices import cuda

pytest.register_assert_rewrite("tests.helpers.devices.shared_ledger")
from tests.helpers.devices.shared_ledger import *  # noqa: E402, F403


@pytest.fixture
def cp():
    return practice_gpu


def test_placement_and_device_say_practice(cp):
    x = cp.ones(2)
    assert placement(x) == Placement("cupy", "practice", (0,))
    assert repr(x.device) == "<Practice Device 0 (on the CPU)>"


@pytest.mark.parametrize(
    "statement",
    [
        *["cp.zeros(2)", "cp.asarray([1])", "cp.asarray(x)", "x + 1", "x += 1", "x[0]", "x[0] = 1"],
        *["x.get()", "x.set(np.ones(2))", "x.sum()", "x.reshape(1, 2)", "x.fill(2)", "x.sort()"],
        *["x @ x", "cp.random.rand(2)", "np.exp(x)", "float(x[0])", "cp.fft.fft(x)"],
    ],
)
def test_every_operation_touches_the_device(cp, statement):
    x = cp.ones(2)
    before = PRACTICE.uses
    exec(statement, {"cp": cp, "np": np, "x": x})
    assert PRACTICE.uses > before


def test_asking_about_an_array_does_not_touch_the_device(cp):
    x = cp.ones(2)
    before = PRACTICE.uses
    placement(wait(x))
    assert PRACTICE.uses == before


def test_it_loads_no_framework_and_is_not_cupy():
    script = (
        "import sys; from helpers.profiling.ledger import transfers\n"
        "with transfers() as idle: pass\n"
        "assert (idle.uploads, idle.downloads) == (0, 0)\n"
        "import practice_gpu as cp; cp.ones(2).sum()\n"
        "assert not {'cupy', 'jax', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_without_a_gpu_cupyx_is_the_practice_version(monkeypatch):
    monkeypatch.setattr(cuda, "working_cupy", lambda: (None, None))
    monkeypatch.setattr(sys, "meta_path", [])  # so that an installed CuPy is not found either
    monkeypatch.delitem(sys.modules, "cupyx", raising=False)
    cp = load_cupy()
    with pytest.raises(ModuleNotFoundError, match=r"cupyx = load_cupyx\(\)"):
        import cupyx.scipy.ndimage  # noqa: F401
    monkeypatch.undo()
    monkeypatch.setattr(cuda, "working_cupy", lambda: (None, None))
    labels, count = load_cupyx().scipy.ndimage.label(cp.array([1, 0, 1, 1]))
    assert (labels.tolist(), count) == ([1, 0, 2, 2], 2)
