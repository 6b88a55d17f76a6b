"""pyproject.toml, the pins, the two conda files and run.py say the same thing."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run
from tests.support import ROOT

yaml = pytest.importorskip("yaml")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PINS = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]
SYSTEMS = {
    "linux": ("linux", "Linux", "x86_64", "posix"),
    "macos": ("darwin", "Darwin", "arm64", "posix"),
    "windows": ("win32", "Windows", "AMD64", "nt"),
}


def conda_file(path):
    return yaml.safe_load((ROOT / path).read_text())


def extras_in(text):
    return set(re.search(r"\.\[(.*?)\]", text)[1].split(","))


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_requirement_has_one_pin_that_satisfies_it(system, python):
    keys = ("sys_platform", "platform_system", "platform_machine", "os_name")
    where = dict(zip(keys, SYSTEMS[system], strict=True))
    where |= {"python_version": python, "python_full_version": f"{python}.0"}

    def applying(requirements):
        return [r for r in requirements if not r.marker or r.marker.evaluate(where)]

    wanted = [*PROJECT["dependencies"], *(line for extra in EXTRAS.values() for line in extra)]
    pins = applying(PINS)
    for requirement in applying(map(Requirement, wanted)):
        matching = [pin for pin in pins if pin.name == canonicalize_name(requirement.name)]
        assert len(matching) == 1, f"{requirement}: update the pins, as docs/testing.md says"
        (exactly,) = matching[0].specifier
        assert exactly.operator == "=="
        assert exactly.version in requirement.specifier


def test_the_conda_files_take_only_python_from_conda_and_the_same_one():
    gpu, binder = conda_file("environment.yml"), conda_file("binder/environment.yml")
    assert gpu["channels"] == binder["channels"] == ["conda-forge", "nodefaults"]
    assert gpu["dependencies"][:-1] == binder["dependencies"]
    python, pip = binder["dependencies"]
    assert pip == "pip"
    version = re.fullmatch(r"python=(3\.\d+)", python)[1]  # repo2docker knows no other spelling
    assert version in Requirement("python" + PROJECT["requires-python"]).specifier


def test_conda_installs_what_run_py_does_with_a_gpu(monkeypatch):
    monkeypatch.delenv("ACCELERATED_ARRAYS_NO_TPU", raising=False)
    monkeypatch.setattr(run.sys, "platform", "linux")
    monkeypatch.setattr(run.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(run.subprocess, "check_output", lambda *_, **__: b"CUDA Version: 12.4")
    constraint, course = conda_file("environment.yml")["dependencies"][-1]["pip"]
    assert constraint == "--constraint constraints.txt"
    assert extras_in(course) == {*run.extras(), "tpu"} <= set(EXTRAS)


def test_binder_and_the_offline_recipe_install_what_run_py_does_without(monkeypatch):
    monkeypatch.delenv("ACCELERATED_ARRAYS_NO_TPU", raising=False)
    monkeypatch.setattr(run.subprocess, "check_output", lambda *_, **__: b"")
    post_build = (ROOT / "binder/postBuild").read_text()
    assert "constraints.txt" in post_build
    assert extras_in(post_build) | {"test"} == set(run.extras()) <= set(EXTRAS)
    assert extras_in((ROOT / "docs/instructors.md").read_text("utf-8")) == {*run.extras(), "tpu"}
