"""What only real hardware can show. `pytest -m gpu` needs CuPy, and no Jupyter or TensorFlow."""

import functools

import numpy as np
import pytest

from helpers import load, load_cupy, machine, measure, placement, timeline
from helpers.devices import cuda, hardware
from tools.course import lessons
from tools.record import __main__ as record

pytestmark = pytest.mark.gpu
working_cupy = functools.cache(cuda.working_cupy)


@pytest.fixture(autouse=True)
def cp():
    if not hardware.has("gpu"):
        pytest.skip("this machine has no NVIDIA GPU")
    cupy, problem = working_cupy()
    assert cupy, problem
    return cupy


def test_the_gpu_is_found_and_used(cp, capsys):
    assert machine().accelerators[0].memory > 10**9
    assert load_cupy() is cp
    assert "Real CuPy" in capsys.readouterr().out
    assert placement(cp.ones(2)).kind == "gpu"


@pytest.mark.parametrize("returns", [True, False])
def test_measure_leaves_no_work_running(cp, returns):
    a = cp.ones((4000, 4000), dtype=np.float32)
    timing = measure(lambda: (a @ a, None)[not returns], budget=0.2)
    assert cp.cuda.get_current_stream().done
    assert ("returns nothing" in repr(timing)) != returns


def test_a_timeline_is_traced_live(cp):
    pytest.importorskip("torch", reason="the profiler is PyTorch's")
    x = cp.ones(1000)
    found = timeline("two_kernels", lambda: cp.sqrt(x + 1).get())
    assert found.source == "live"
    assert list(found.table.query("lane == 'GPU'")["kind"]) == ["kernel", "kernel", "download"]


@pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
def test_lesson_runs_and_its_recordings_open(lesson, tmp_path):
    if absent := record.missing(lesson):
        pytest.skip(f"{' and '.join(absent)} not installed")
    ran, outcome = record.record(lesson, tmp_path)
    assert ran, outcome
    made = list(tmp_path.glob("*.json"))
    assert made or "cupy" not in lessons.needs(lesson)
    assert all(machine().accelerators[0].name in str(load(file).origin) for file in made)
