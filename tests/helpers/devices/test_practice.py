"""How the helpers see the practice device."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import practice_gpu
from helpers import placement, wait
from helpers.backends.adapters.practice import ADAPTER as PRACTICE
from helpers.backends.interface import Placement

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


AFTER_SETUP = """
import sys
import numpy as np
import pytest
import practice_gpu
from helpers import compare, load_cupy, load_cupyx, machine, placement, setup, transfers
from helpers.devices import cuda, usable

assert "cupy" not in sys.modules
setup("cupy")
import cupy as cp
import cupy.cuda.runtime
from cupy.fft import rfft
from cupyx.scipy import ndimage

assert cp is practice_gpu is load_cupy()
assert ndimage is load_cupyx().scipy.ndimage
with transfers() as ledger:
    labels, count = ndimage.label(cp.array([1, 0, 1, 1]))
assert (labels.tolist(), count) == ([1, 0, 2, 2], 2) and ledger.uploads >= 1
assert placement(labels).kind == "practice"
assert cuda.working_cupy()[0] is None and not usable.computes_on("gpu", "cupy")
assert "no NVIDIA driver" in cuda.working_cupy()[1]
assert "practice device" in str(machine())
print(compare({"NumPy": lambda: np.ones(3), "CuPy": lambda: cp.ones(3)}))
for line in ["from cupy import packbits", "from cupyx import jit", "import cupyx.scipy.stats"]:
    with pytest.raises(ImportError, match="Real CuPy has cupy"):
        exec(line)
for line in ["from cupy import nonsense", "import cupy.errors", "import cupy._core"]:
    with pytest.raises(ImportError, match="cannot import name|No module named"):
        exec(line)
names = {}
exec("from cupy import *", names)
assert "RawKernel" in names and "observer" not in names
"""
CUPY_WITHOUT_A_DRIVER = """
import types
from . import _core
cuda = types.SimpleNamespace(runtime=types.SimpleNamespace(driverGetVersion=lambda: 0))
"""


def test_without_a_gpu_import_cupy_gives_the_practice_device_and_it_passes_for_no_gpu(tmp_path):
    (tmp_path / "cupy").mkdir()
    (tmp_path / "cupy/__init__.py").write_text(CUPY_WITHOUT_A_DRIVER)
    (tmp_path / "cupy/_core.py").touch()
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n{AFTER_SETUP}"
    environment = os.environ | {"ACCELERATED_ARRAYS_BRIEF": "1", "CUDA_VISIBLE_DEVICES": "0"}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("this is the practice device") == 1
    assert not re.search("NumPy.*ran on the practice device|gpu:0", done.stdout)
