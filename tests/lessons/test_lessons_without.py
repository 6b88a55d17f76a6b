"""Lessons on a machine that lacks something: each says so, and runs to its end."""

import os

import pytest

from helpers.devices import hardware
from tests.support import BRIEF, ROOT
from tools.course import lessons
from tools.record import __main__ as record


def run(number, tmp_path, absent=(), **variables):
    (lesson,) = lessons.sources(number)
    if missing := set(record.missing(lesson)) - {"cupy"}:
        pytest.skip(f"{missing} not installed")
    blocker = f"import sys; sys.modules.update(dict.fromkeys({list(absent)}))"
    (tmp_path / "sitecustomize.py").write_text(blocker)
    path = f"{tmp_path}{os.pathsep}{ROOT}"
    variables |= BRIEF
    done = record.run_lesson(lesson, PYTHONPATH=path, ACCELERATED_ARRAYS_STRICT="0", **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.skipif(hardware.has("gpu"), reason="on a GPU, kernels need no g++")
def test_kernels_without_a_compiler(tmp_path):
    printed = run("04", tmp_path, CXX="no-such-compiler")
    assert "g++" in printed
    assert "Passed." not in printed


def test_the_real_model_offline(tmp_path):
    printed = run("11", tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path))
    assert "Are you offline?" in printed
    assert printed.count("Passed.") == 3


def test_the_capstone_names_and_leaves_out_missing_libraries(tmp_path):
    absent = ["tensorflow", "jax", "numba", "onnxruntime"]
    printed = run("12", tmp_path, absent)
    assert all(f"{name} is not installed, so it is left out" in printed for name in absent)
    assert printed.count("Left out: this needs") == 3
    assert "estimate: no CPU version" in printed
