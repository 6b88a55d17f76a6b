"""run.py, with the programs that it starts replaced by a record of the calls."""

import os
import shutil
import subprocess
import sys
import time

import pytest

import run
from tests.support import ROOT
from tools.course import lessons


class Calls(list):
    failing = interrupted = None

    def __call__(self, command, **_):
        module = command[2]
        self.append(command[2:])
        if module == self.interrupted:
            raise KeyboardInterrupt
        if module == "venv":
            run.PYTHON.parent.mkdir(parents=True, exist_ok=True)
            run.PYTHON.touch()
        return int(self.failing in (module, command[-1]))

    def take(self):
        modules = [call[0] for call in self]
        self.clear()
        return modules


def driver(monkeypatch, version):
    def nvidia_smi(*_, **__):
        if version is None:
            raise FileNotFoundError
        return f"| NVIDIA-SMI 1.0  Driver Version: 1.0  CUDA Version: {version} |".encode()

    monkeypatch.setattr(subprocess, "check_output", nvidia_smi)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    above = run.VENV.parent
    for name in ("VENV", "PYTHON", "STAMP", "OURS", "KEPT", "TRASH"):
        monkeypatch.setattr(run, name, tmp_path / getattr(run, name).relative_to(above))
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setenv("ACCELERATED_ARRAYS_NO_TPU", "1")
    monkeypatch.setattr(subprocess, "call", Calls())
    monkeypatch.setattr(run.signal, "signal", lambda *_: None)
    driver(monkeypatch, None)
    return subprocess.call


def test_a_second_install_waits_for_the_first(calls, monkeypatch, capsys):
    with run.VENV.with_name(".install-lock").open("a") as first:
        run.wait_for_other_installs(first)

        def the_first_finishes(_):
            assert calls == []
            first.close()

        monkeypatch.setattr(run.time, "sleep", the_first_finishes)
        assert run.main(["lab"]) == 0
    assert "This one waits" in capsys.readouterr().out


def test_a_second_start_reinstalls_nothing(calls):
    assert run.main(["lab"]) == 0
    assert calls.take() == ["venv", "pip", "jupyterlab"]
    assert run.main(["test"]) == 0
    assert calls.take() == ["pytest"]


def test_lab_opens_the_notebook_that_was_last_worked_in(calls, monkeypatch, tmp_path):
    copies = shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    monkeypatch.setattr(lessons, "ROOT", tmp_path)
    for age, name in enumerate(["03_when_the_gpu_loses", "05_tensorflow_numpy"], 1):
        file = copies / f"{name}.ipynb"
        file.write_text(file.read_text("utf-8").replace("raise NotImpl", "pass #"), "utf-8")
        os.utime(file, (0, time.time() + 100 / age))
    os.utime(copies / "07_device_placement.ipynb", (0, time.time() + 200))  # as an update does
    run.main(["lab"])
    assert calls[-1][-1].endswith("/lab/tree/notebooks/03_when_the_gpu_loses.ipynb")


def test_lab_opens_the_first_lesson_and_passes_arguments_on(calls, monkeypatch, tmp_path):
    monkeypatch.setattr(lessons, "ROOT", tmp_path)  # where nobody has worked yet
    run.main(["lab", "--port=9000"])
    assert calls[-1][-1] == "--port=9000"
    (url,) = [flag for flag in calls[-1] if "default_url" in flag]
    assert (ROOT / url.split("/lab/tree/")[1]).name == "00_start_here.ipynb"
    assert (ROOT / url.split("/lab/tree/")[1]).exists()


@pytest.mark.parametrize("step", ["venv", "pip"])
@pytest.mark.parametrize("how", ["failing", "interrupted"])
def test_an_unfinished_install_starts_afresh(calls, step, how):
    setattr(calls, how, step)
    with pytest.raises(SystemExit, match=r"again|python3-venv"):
        run.main(["lab"])
    assert "jupyterlab" not in calls.take()
    setattr(calls, how, None)
    run.main(["lab"])
    assert calls.take() == ["venv", "pip", "jupyterlab"]


def everything():
    return {path: path.is_file() and path.read_bytes() for path in run.ROOT.glob(".venv*/**/*")}


def change(what, monkeypatch):
    if what == "pins":
        (run.ROOT / "constraints.txt").write_text("numpy==2.4.0\n")
    else:
        driver(monkeypatch, "13.0")


@pytest.mark.parametrize(("what", "step"), [("pins", "pip"), ("gpu", "pip"), ("gpu", "venv")])
@pytest.mark.parametrize("how", ["failing", "interrupted"])
def test_an_unfinished_reinstall_leaves_the_old_one(calls, monkeypatch, capsys, what, step, how):
    run.main(["lab"])
    (run.VENV / "package").write_text("old")
    before = everything()
    change(what, monkeypatch)
    setattr(calls, how, step)
    with pytest.raises(SystemExit):
        run.main(["lab"])
    assert everything() == before
    assert f"{run.PYTHON} -m jupyterlab" in capsys.readouterr().out


def test_after_a_power_cut_the_next_start_brings_the_old_one_back(calls):
    run.main(["lab"])
    before = everything()
    run.VENV.rename(run.KEPT)
    run.create()
    calls.clear()
    run.main(["lab"])
    assert calls.take() == ["jupyterlab"]
    assert everything() == before


@pytest.mark.parametrize(("what", "stays"), [("pins", True), ("gpu", False)])
def test_a_finished_reinstall_leaves_one_environment(calls, monkeypatch, what, stays):
    run.main(["lab"])
    (run.VENV / "package").touch()
    change(what, monkeypatch)
    run.main(["lab"])
    assert (run.VENV / "package").exists() == stays
    assert list(run.ROOT.glob(".venv*")) == [run.VENV]


def test_new_pins_need_no_new_start(calls):
    run.main(["lab"])
    calls.clear()
    (run.ROOT / "constraints.txt").write_text("numpy==2.4.0\n")
    run.main(["lab"])
    assert calls.take() == ["pip", "jupyterlab"]


def test_the_sites_tools_are_added_once_and_again_for_new_pins(calls):
    run.main(["site"])
    assert calls[-2][-1] == ".[site]"
    assert calls.take() == ["venv", "pip", "pip", "tools.site"]
    run.main(["site"])
    assert calls.take() == ["tools.site"]
    (run.ROOT / "constraints.txt").write_text("numpy==2.4.0\n")
    run.main(["site"])
    assert calls.take() == ["pip", "pip", "tools.site"]


def test_an_unpinned_install_starts_afresh_and_so_does_the_way_back(calls, monkeypatch):
    for unpinned in ("0", "1", "0"):
        monkeypatch.setenv("ACCELERATED_ARRAYS_UNPINNED", unpinned)
        run.main(["test"])
        assert ("constraints.txt" in calls[1]) == (unpinned == "0")
        assert calls.take()[0].startswith("venv")


def theirs(*files):
    for file in files:
        (run.VENV / file).parent.mkdir(parents=True, exist_ok=True)
        (run.VENV / file).write_text("mine")
    return everything()


@pytest.mark.parametrize(
    "files",
    [["bin/activate", "pyvenv.cfg"], ["conda-meta/history"], ["conda-meta/history", run.OURS.name]],
)
def test_a_venv_that_is_not_ours_is_never_cleared(calls, monkeypatch, files):
    before = theirs(run.PYTHON, *files)
    calls.failing = "pip"
    with pytest.raises(SystemExit):
        run.main(["lab"])
    calls.failing = None
    run.main(["lab"])
    driver(monkeypatch, "12.4")
    run.main(["lab"])
    assert calls.take() == ["pip", "pip", "jupyterlab", "pip", "jupyterlab"]
    assert before.items() <= everything().items()


@pytest.mark.parametrize("file", ["notes.txt", "python.exe", "pyvenv.cfg"])
def test_a_folder_that_is_not_ours_and_has_no_python_is_left_alone(calls, file):
    before = theirs(file)
    with pytest.raises(SystemExit, match=r"did not make \.venv"):
        run.main(["lab"])
    assert (everything(), calls) == (before, [])


def test_their_cupy_gets_no_second_wheel(calls, monkeypatch):
    theirs(run.PYTHON, "lib/python3.13/site-packages/cupy_cuda13x-14.2.0.dist-info/RECORD")
    driver(monkeypatch, "13.0")
    with pytest.raises(SystemExit, match="pip uninstall cupy_cuda13x"):
        run.main(["lab"])
    assert calls == []


@pytest.mark.parametrize(
    ("version", "system", "processor", "chosen"),
    [
        (None, "linux", "x86_64", "tensorflow-cpu"),
        ("11.8", "linux", "x86_64", "tensorflow-cpu"),
        ("12.4", "linux", "x86_64", "tensorflow-gpu jax-gpu cuda12"),
        ("13.1", "linux", "x86_64", "tensorflow-gpu jax-gpu cuda12"),
        ("13.1", "linux", "aarch64", "tensorflow-cpu jax-gpu cuda12"),
        ("13.1", "win32", "AMD64", "tensorflow-cpu cuda12"),
    ],
)
def test_every_usable_driver_gets_cuda_12(monkeypatch, version, system, processor, chosen):
    driver(monkeypatch, version)
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(run.platform, "machine", lambda: processor)
    assert set(run.extras()) - {"course", "test", "tpu"} == set(chosen.split())


@pytest.mark.parametrize("refused", [False, True])
def test_the_course_starts_whether_or_not_the_index_gives_the_tpu_compiler(
    calls, monkeypatch, capsys, refused
):
    monkeypatch.delenv("ACCELERATED_ARRAYS_NO_TPU")
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(run.platform, "machine", lambda: "x86_64")
    calls.failing = ".[tpu]" if refused else None
    assert run.main(["lab"]) == 0
    assert calls[-2][-1] == ".[tpu]"
    assert ("recorded answers" in capsys.readouterr().out) == refused
    assert run.main(["lab"]) == 0
    assert calls.take() == ["venv", "pip", "pip", "jupyterlab", "jupyterlab"]


def test_the_tpu_compiler_can_be_left_out(calls):
    run.main(["lab"])
    assert ".[tpu]" not in [call[-1] for call in calls]


@pytest.mark.parametrize("version", [(3, 10, 9), (3, 15, 0)])
def test_another_python_gets_a_clear_message(calls, monkeypatch, version):
    monkeypatch.setattr(sys, "version_info", version)
    with pytest.raises(SystemExit, match=rf"3\.11 to 3\.14, and this is 3\.{version[1]}\."):
        run.main(["lab"])
    assert calls == []


def test_a_failing_program_fails_the_command(calls):
    calls.failing = "ruff"
    assert run.main(["lint"]) == 1


def test_an_unknown_command_shows_the_usage(calls, capsys):
    assert run.main(["labb"]) == 2
    assert "python3 run.py lab" in capsys.readouterr().out
    assert calls == []
