"""environment.yml, really created. Its GPU builds are installed, and compute on the CPU."""

import json
import re
from pathlib import Path

import pytest

from tests.lanes.support import (
    activated,
    assert_ready,
    call,
    conda_environment,
    index_has_libtpu,
    versions,
)
from tests.support import BRIEF, copy_course


@pytest.fixture(scope="module")
def conda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conda")
    course = copy_course(folder / "course")
    if not index_has_libtpu():  # do as the file's own comment says
        file = course / "environment.yml"
        file.write_text(file.read_text().replace(",tpu]", "]"))
    # The size that the README states includes the bytecode.
    what = ["--file", "environment.yml"]
    with conda_environment(folder / "env", *what, cwd=course, compiled=True) as prefix:
        yield course, prefix


def test_it_has_one_cupy_and_the_gpu_builds_with_no_conflict(conda):
    course, prefix = conda
    found = versions(prefix / "bin/python")
    assert [name for name in found if name.startswith("cupy")] == ["cupy-cuda12x"]
    assert {"tensorflow", "jax-cuda12-plugin"} <= set(found)
    pins = set(re.findall(r"^(.+?)==", (course / "constraints.txt").read_text(), re.MULTILINE))
    assert {name for name in found if name.startswith(("nvidia", "jax"))} <= pins
    assert "tensorflow-cpu" not in found
    call(prefix / "bin/python", "-m", "pip", "check", cwd=course)


def test_it_is_as_large_as_the_readme_says(conda):
    course, prefix = conda
    size = int(call("du", "--summarize", "--block-size=1", prefix, cwd=course).split()[0])
    stated = re.search(r"takes (\d+) GB", (course / "README.md").read_text("utf-8"))[1]
    size += 0 if index_has_libtpu() else 470e6  # the size that pyproject.toml gives for it
    assert size / 1e9 == pytest.approx(int(stated), abs=1)


@pytest.mark.parametrize(
    "order", ["tensorflow cupy jax", "cupy jax tensorflow", "jax tensorflow cupy"]
)
def test_all_three_load_the_same_cuda_libraries_in_one_process(conda, order):
    """Whichever comes first decides which files the others get."""
    course, prefix = conda
    command = [*activated(prefix), "python", "tests/lanes/load_cuda.py", *order.split()]
    loaded = [Path(file) for file in json.loads(call(*command, cwd=course))]
    for name in ("libcublas", "libcusolver", "libcufft", "libnvrtc", "libcudnn", "xla_cuda_plugin"):
        (file,) = [file for file in loaded if file.name.startswith(f"{name}.so")]
        assert file.is_relative_to(prefix)


def test_a_lesson_for_each_library_runs(conda):
    course, prefix = conda
    numbers = ["00", "02", "07", "08", "10"]
    command = [*activated(prefix), "python", "-m", "tools.preflight", *numbers]
    printed = call(*command, cwd=course, **BRIEF)
    assert_ready(printed, *numbers)
