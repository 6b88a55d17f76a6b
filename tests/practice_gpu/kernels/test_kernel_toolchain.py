"""Finding a compiler, and what a learner is told when there is none."""

import shutil
import sys

import pytest

import practice_gpu as cp
from practice_gpu.errors import NotInPractice
from practice_gpu.kernels import NoCompiler, missing, toolchain
from tests.practice_gpu.kernels.kernel_examples import small


@pytest.fixture
def bare_linux(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)


@pytest.mark.parametrize(
    ("platform", "advice"), [("linux", "apt install g++"), ("darwin", "macOS"), ("win32", "WSL")]
)
def test_only_a_launch_needs_the_compiler(bare_linux, monkeypatch, platform, advice):
    x = cp.ones(4, cp.float32)
    monkeypatch.setattr(sys, "platform", platform)
    raw = cp.RawKernel(small(""), "k")
    copy = cp.ElementwiseKernel("T x", "T y", "y = x")
    total = cp.ReductionKernel("T x", "T y", "x", "a + b", "y = a", 0)
    assert advice in missing()
    for launch in (lambda: raw((1,), (1,), (x,)), lambda: copy(x), lambda: total(x)):
        with pytest.raises(NoCompiler) as caught:
            launch()
        assert str(caught.value) == missing()
        assert isinstance(caught.value, NotInPractice)


@pytest.mark.parametrize("value", ["no-such-compiler", "false", "'unclosed"])
def test_a_bad_cxx_is_named(compiler, monkeypatch, value):
    monkeypatch.setenv("CXX", value)
    assert f"CXX is set to {value!r}" in missing()


def test_cxx_may_have_options(compiler, monkeypatch):
    path = toolchain.find().compiler[0]
    monkeypatch.setenv("CXX", f"'{path}' -DFROM_CXX=7")
    y = cp.zeros(1, cp.float32)
    cp.RawKernel(small("y[0] = FROM_CXX;"), "k")((1,), (1,), (y,))
    assert y.get()[0] == 7


def test_condas_compiler_is_found_without_activation(compiler, request, tmp_path):
    tools = {name: shutil.which(name) for name in ("g++", "nm", "addr2line", "objdump")}
    if not all(tools.values()):
        pytest.skip("needs g++ and binutils on PATH to stand in for conda's")
    request.getfixturevalue("bare_linux")
    assert missing()
    (tmp_path / "bin").mkdir()
    for name, path in tools.items():
        (tmp_path / "bin" / f"x86_64-conda-linux-gnu-{name}").symlink_to(path)
    assert missing() is None
    assert toolchain.find().nm.endswith("conda-linux-gnu-nm")
