"""binder/, taken through repo2docker's steps without Docker."""

import os
import sys
from types import SimpleNamespace

import pytest

from tests.lanes.support import (
    activated,
    assert_ready,
    call,
    conda_environment,
    environment,
    index_has_libtpu,
    versions,
)
from tests.lessons.test_lessons import *  # noqa: F403  (they run here, with `execute` below)
from tests.support import BRIEF, ROOT, copy_course, run_alone
from tools import preflight
from tools.course.outputs import shown

# What repo2docker 2026.4 installs before it reads binder/environment.yml.
BINDERS_OWN = ["jupyterlab=4.4", "notebook=7", "jupyterhub-singleuser=5", "ipywidgets=8"]
SERVER = ["jupyterlab", "notebook", "jupyter-server", "jupyterhub", "ipywidgets"]


def test_repo2docker_accepts_the_configuration():
    dockerfile = call(sys.executable, "-m", "repo2docker", "--no-build", ".", cwd=ROOT)
    steps = [
        "py-2d3-2e13",  # repo2docker's spelling of the base environment for Python 3.13
        "--no-install-recommends g++",
        '--file "binder/environment.yml"',
        "RUN ./binder/postBuild",
        "/binder/start",
    ]
    assert [step for step in steps if step not in dockerfile] == []


@pytest.fixture(scope="module")
def binder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binder")
    home = copy_course(folder / "home")
    what = ["--file", "binder/environment.yml", *BINDERS_OWN]
    with conda_environment(folder / "notebook", *what, cwd=home) as prefix:
        before = versions(prefix / "bin/python")
        call(*activated(prefix), "./binder/postBuild", cwd=home)
        yield home, prefix, before


def test_postbuild_leaves_binders_own_jupyter_alone_and_pins_the_rest(binder):
    home, prefix, before = binder
    after = versions(prefix / "bin/python")
    assert [after[name] for name in SERVER] == [before[name] for name in SERVER]
    pins = {line.split(" ;")[0] for line in (home / "constraints.txt").read_text().splitlines()}
    for name in ("numpy", "tensorflow-cpu", "jax", "onnxruntime", "numba", "dask"):
        assert f"{name}=={after[name]}" in pins
    assert (f"libtpu=={after.get('libtpu')}" in pins) == index_has_libtpu()
    assert not [name for name in after if name.startswith("cupy")]
    call(prefix / "bin/python", "-m", "pip", "check", cwd=home)


def as_binder_starts_it(home, prefix):
    one_core = ["taskset", "--cpu-list", max(os.sched_getaffinity(0))]
    return [*one_core, *activated(prefix), home / "binder/start"]


def test_the_preflight_check_finds_one_core_and_the_tpu_compiler(binder):
    home, prefix, _ = binder
    command = [*as_binder_starts_it(home, prefix), "python", "-m", "tools.preflight", "00", "09"]
    printed = call(*command, cwd=home, BINDER_REPO_URL=home.as_uri(), **BRIEF)
    assert "Binder: 1 CPU" in printed
    assert_ready(printed, "00", "09")


@pytest.fixture(scope="module")
def execute(binder):
    home, prefix, _ = binder
    env = environment(BINDER_REPO_URL=home.as_uri(), **BRIEF)
    through = as_binder_starts_it(home, prefix)
    return lambda notebook: run_alone(notebook, "python", home / "notebooks", env, through)


@pytest.fixture(scope="module")
def twice():
    return True


def test_every_lesson_runs_on_one_core_with_no_gap(run):
    assert "Binder: 1 CPU" in shown(run.first.cells[1])
    solved = SimpleNamespace(cells=[c for c in run.first.cells if c not in run.shipped.values()])
    # `gaps` looks for the TPU compiler in this process. The test above looks for Binder's.
    assert set(preflight.gaps(run.lesson, solved)) <= {preflight.NO_COMPILER}
