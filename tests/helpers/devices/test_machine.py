"""Detection, `setup` and the diagnoses of `load_cupy`, on described machines."""

import importlib.util
import itertools
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import helpers
from helpers import load_cupy, machine, setup
from helpers.devices import cuda, hardware
from tests.support import python


@pytest.mark.parametrize(
    ("variables", "host"),
    [
        ([], "local"),
        (["COLAB_RELEASE_TAG"], "colab"),
        (["COLAB_RELEASE_TAG", "KAGGLE_KERNEL_RUN_TYPE"], "kaggle"),
        (["BINDER_REPO_URL"], "binder"),
    ],
)
def test_host(pretend, variables, host):
    os.environ.update(dict.fromkeys(variables, "secret"))
    assert machine().host == host
    assert machine().accelerators == ()
    assert "secret" not in repr(machine())


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/", "memory.max": 2 * 10**9, "cpu.max": "100000 100000"},
        {
            "proc/self/cgroup": "0::/pod/box",
            "pod/memory.max": 2 * 10**9,
            "pod/box/memory.max": "max",
            "pod/box/cpu.max": "50000 100000",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1",
            "memory/memory.limit_in_bytes": 2 * 10**9,
            "cpu/cpu.cfs_quota_us": 100000,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ],
    ids=["version 2", "limit on a parent", "version 1"],
)
def test_container_limits_are_obeyed(pretend, files):
    for name, text in files.items():
        pretend.write(name if name.startswith("proc") else f"sys/fs/cgroup/{name}", text)
    assert (machine().cpus, machine().memory) == (1, 2 * 10**9)


def test_cached_files_count_as_free(pretend):
    pretend.write("sys/fs/cgroup/memory.max", 2000)
    pretend.write("sys/fs/cgroup/memory.current", 1900)
    pretend.write("sys/fs/cgroup/memory.stat", "anon 500\ninactive_file 1000\nactive_file 400")
    assert hardware.memory() == (2000, 1500)


def test_hardware_and_what_each_library_can_use_are_told_apart(pretend):
    pretend.add_t4()
    pretend.wheels |= {"cupy-cuda13x": "14.0.1", "tensorflow-cpu": "2.22.0", "jax": "0.11.1"}
    found = machine()
    assert [(a.kind, a.name, a.memory) for a in found.accelerators] == [
        ("gpu", "Tesla T4", 15360 << 20)
    ]
    assert found.libraries["cupy"].built_for == ("gpu",)
    assert found.libraries["tensorflow"].built_for == ("cpu",)
    assert len(found.problems) == 2
    assert all("pip install" in problem for problem in found.problems)


def test_a_tpu_is_found_on_the_bus(pretend):
    pretend.plug_in("0x1ae0", "0x0042")  # Google's network card
    pretend.plug_in("0x1ae0", "0x0063")
    pretend.wheels |= {"jax": "0.11.2", "libtpu": "0.0.50"}
    assert [a.name for a in machine().accelerators] == ["TPU v5e"]
    assert "CPU, TPU" in repr(machine())
    assert machine().problems == ()


def test_setup_sets_defaults_and_keeps_the_users(pretend, capsys):
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"
    del os.environ["ORT_DISABLE_TELEMETRY"]
    setup()
    assert os.environ["TF_CPP_MIN_LOG_LEVEL"] == "0"
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert os.environ["JAX_PLATFORMS"] == "cpu"
    assert len(capsys.readouterr().out.splitlines()) == 1


def test_setup_turns_off_no_optimisation(pretend):
    os.environ.pop("OMP_WAIT_POLICY", None)
    setup()
    assert not {"TF_ENABLE_ONEDNN_OPTS", "OMP_WAIT_POLICY"} & set(os.environ)


@pytest.mark.parametrize(
    ("sign", "step"), [("BINDER_REPO_URL", "Download"), ("COLAB_RELEASE_TAG", "Save a copy")]
)
def test_setup_says_how_to_keep_work_where_it_would_be_lost(pretend, capsys, sign, step):
    os.environ[sign] = "set"
    setup()
    assert step in capsys.readouterr().out


def test_setup_leaves_jax_its_accelerator(pretend):
    pretend.add_t4()
    setup()
    assert "JAX_PLATFORMS" not in os.environ
    assert Path(os.environ["TPU_LIBRARY_PATH"]).is_file()


def test_setup_keeps_the_users_plot_style(pretend):
    import matplotlib as mpl

    with mpl.rc_context({"axes.titlesize": 30}):
        setup()
        assert mpl.rcParams["axes.titlesize"] == 30


def test_setup_warns_when_memory_is_short(pretend, capsys):
    pretend.write("sys/fs/cgroup/memory.max", 2 * 10**9)
    pretend.write("sys/fs/cgroup/memory.current", 18 * 10**8)
    setup()
    assert "Only 200 MB of memory is free" in capsys.readouterr().out


@pytest.fixture
def pip(pretend, monkeypatch):
    """Libraries in `pip.absent` are missing until pip is asked for them."""
    pip = SimpleNamespace(absent=set(), calls=[], status=0)

    def run(command, **_):
        pins = Path(command[command.index("--constraint") + 1]).read_text()
        pip.calls.append((command[command.index("--constraint") + 2 :], pins))
        pip.absent.clear()
        return SimpleNamespace(returncode=pip.status, stderr="no route")

    for name in ("onnx", "tensorflow"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name not in pip.absent)
    monkeypatch.setattr(subprocess, "run", run)
    return pip


def test_on_colab_only_what_is_missing_is_installed_and_only_once(pip):
    os.environ["COLAB_RELEASE_TAG"] = "1"
    pip.absent = {"onnx", "cupy"}
    for _ in range(2):
        setup("numpy", "onnx", "cupy")
    assert pip.calls == [(["onnx"], "numpy==2.4.0\n")]


@pytest.mark.parametrize(
    ("shipped", "added"), [([], ["cupy-cuda12x[ctk]"]), (["cupy-cuda13x"], [])]
)
def test_colab_never_gets_a_second_cupy(pip, pretend, monkeypatch, shipped, added):
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    os.environ["COLAB_RELEASE_TAG"] = "1"
    pretend.add_t4()
    pretend.wheels |= dict.fromkeys(shipped, "14.0.1")
    pip.absent = {"cupy"}
    setup("cupy")
    assert [wheel for wheels, _ in pip.calls for wheel in wheels] == added


def test_an_optional_library_is_installed_on_colab_and_done_without_elsewhere(pip):
    pip.absent = {"onnx"}
    setup(optional=["onnx"])
    assert pip.calls == []
    os.environ["COLAB_RELEASE_TAG"] = "1"
    setup(optional=["onnx"])
    assert pip.calls[0][0] == ["onnx"]


@pytest.mark.parametrize(
    ("variable", "gpu", "advice"),
    [
        ("ANY_OTHER", True, []),
        ("BINDER_REPO_URL", False, ["File > Download"]),
        ("COLAB_RELEASE_TAG", False, ["Save a copy in Drive"]),
        ("COLAB_RELEASE_TAG", True, ["Save a copy in Drive", "Disconnect and delete runtime"]),
    ],
)
def test_a_lesson_starts_and_ends_with_how_to_leave(pip, pretend, capsys, variable, gpu, advice):
    os.environ[variable] = "1"
    if gpu:
        pretend.add_t4()
    setup()
    for text in (capsys.readouterr().out, repr(helpers.progress(lesson="00"))):
        assert (
            re.findall("File > Download|Save a copy in Drive|Disconnect .* runtime", text) == advice
        )


def test_a_failed_install_is_explained(pip):
    os.environ["KAGGLE_KERNEL_RUN_TYPE"] = "1"
    pip.absent, pip.status = {"onnx"}, 1
    with pytest.raises(RuntimeError, match=r"(?s)internet.*no route"):
        setup("onnx")


def test_a_failed_install_of_the_tpu_compiler_does_not_stop_the_lesson(pip, monkeypatch, capsys):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.delitem(sys.modules, "libtpu", raising=False)
    os.environ["COLAB_RELEASE_TAG"] = "1"
    pip.absent, pip.status = {"libtpu"}, 1
    setup("libtpu")
    assert pip.calls[0][0] == ["jax[tpu]"]
    assert "can still do the lesson" in capsys.readouterr().out


def test_elsewhere_the_command_is_named_and_not_run(pip):
    pip.absent = {"onnx"}
    with pytest.raises(ModuleNotFoundError, match="pip install onnx"):
        setup("onnx")
    assert pip.calls == []


def test_a_tpu_runtime_is_not_given_tensorflow(pip, pretend):
    os.environ["COLAB_RELEASE_TAG"] = "1"
    pretend.plug_in("0x1ae0", "0x0063")
    pip.absent = {"tensorflow"}
    with pytest.raises(ModuleNotFoundError, match="Change runtime type"):
        setup("tensorflow")
    assert pip.calls == []


@pytest.mark.parametrize(("level", "imported"), [("3", True), ("0", False)])
def test_a_noisy_tensorflow_is_imported_quietly(
    pretend, tmp_path, monkeypatch, capfd, level, imported
):
    (tmp_path / "tensorflow.py").write_text("import os; os.write(2, b'no CUDA drivers')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    pretend.wheels["tensorflow"] = "2.21.0"
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = level
    real = sys.modules.pop("tensorflow", None)
    try:
        setup("tensorflow")
    finally:
        found = sys.modules.pop("tensorflow", None)
        sys.modules.update({"tensorflow": real} if real else {})
    os.write(2, b"later")
    assert (found is not None, capfd.readouterr().err) == (imported, "later")


def test_setup_installs_no_name_that_it_does_not_know(pip):
    with pytest.raises(ValueError, match="does not know 'helpers'"):
        setup("helpers")


def failing_cupy(driver, count_error=None, kernel_error=None):
    def fail(error):
        if error:
            raise error

    runtime = SimpleNamespace(
        driverGetVersion=lambda: driver, getDeviceCount=lambda: fail(count_error)
    )
    return SimpleNamespace(
        cuda=SimpleNamespace(runtime=runtime), arange=lambda n: fail(kernel_error)
    )


INSUFFICIENT = RuntimeError("cudaErrorInsufficientDriver: CUDA driver version is insufficient")
NO_NVRTC = RuntimeError("CuPy failed to load libnvrtc.so.13: cannot open shared object file")


@pytest.mark.parametrize(
    ("cupy", "wheels", "cause", "step"),
    [
        (failing_cupy(0, INSUFFICIENT), [], "no NVIDIA driver", "install its driver"),
        (failing_cupy(12020, INSUFFICIENT), [], "only up to version 12.2", "Update the driver"),
        (failing_cupy(13000, None, NO_NVRTC), [], "NVRTC", 'pip install "cupy-cuda12x[ctk]"'),
        (failing_cupy(13000), ["cupy-cuda12x"], "More than one", "pip uninstall -y cupy-cuda12x"),
        (failing_cupy(13000, None, MemoryError("full")), [], "MemoryError: full", "nvidia-smi"),
        (None, [], "CuPy is not installed", 'pip install "cupy-cuda12x[ctk]"'),
    ],
)
def test_an_unusable_gpu_is_diagnosed(pretend, monkeypatch, capsys, cupy, wheels, cause, step):
    pretend.add_t4()
    pretend.wheels |= dict.fromkeys(["cupy-cuda13x", *wheels] if cupy else [], "14.0.1")
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    assert load_cupy().__name__ == "practice_gpu"
    banner, diagnosis = capsys.readouterr().out.splitlines()
    assert "practice device" in banner
    assert cause in diagnosis
    assert step in diagnosis


REFUSED = RuntimeError("nvrtc: error: invalid value for --gpu-architecture (-arch)")


@pytest.mark.parametrize(
    ("wheel", "host", "step"),
    [
        ("cupy-cuda13x", "", 'pip uninstall -y cupy-cuda13x && pip install "cupy-cuda12x[ctk]"'),
        ("cupy-cuda12x", "", "pip install --upgrade nvidia-cuda-nvrtc-cu12"),
        ("cupy-cuda13x", "kaggle", "Start a new runtime with a T4 GPU"),
    ],
)
def test_a_card_that_nvrtc_refuses(pretend, monkeypatch, wheel, host, step):
    pretend.add_t4()
    pretend.wheels[wheel] = "14.0.1"
    os.environ["KAGGLE_KERNEL_RUN_TYPE"] = host
    monkeypatch.setitem(sys.modules, "cupy", failing_cupy(13000, None, REFUSED))
    _, problem = cuda.working_cupy()
    assert "does not support this GPU" in problem
    assert step in problem


BRINGS = {
    "cupy-cuda12x[ctk]": ["cupy-cuda12x"],
    "tensorflow[and-cuda]": ["tensorflow", "nvidia-cudnn-cu12"],
    "jax[cuda12]": ["jax-cuda12-plugin", "nvidia-cudnn-cu12"],
}
INSTALLS = [
    dict.fromkeys(" ".join(["jax", *choice]).split(), "1")
    for choice in itertools.product(
        ["", "cupy-cuda12x", "cupy-cuda13x", "cupy-cuda12x cupy-cuda13x"],
        ["tensorflow-cpu", "tensorflow nvidia-cudnn-cu12"],
        ["", "jax-cuda12-plugin nvidia-cudnn-cu12", "jax-cuda13-plugin jax-cuda13-pjrt"],
    )
]


@pytest.fixture
def linux_with_a_gpu(pretend, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    pretend.add_t4()
    return pretend


def test_following_the_advice_ends_in_one_cuda_for_all_three(linux_with_a_gpu):
    for start in INSTALLS:
        wheels = linux_with_a_gpu.wheels = dict(start)
        for _ in range(3):
            advice = "".join(machine().problems[-1:])
            for wheel in "".join(re.findall(r"uninstall -y (.*) &&", advice)).split():
                del wheels[wheel]
            for requirement in re.findall(r'"(.+?)"', advice):
                wheels |= dict.fromkeys(BRINGS[requirement], "1")
            assert not advice or not any("cuda13" in wheel for wheel in wheels), start
        assert set(wheels) == {"jax"}.union(*BRINGS.values()), start
        assert machine().problems == ()


def test_no_advice_changes_a_cupy_that_colab_has(linux_with_a_gpu):
    os.environ["COLAB_RELEASE_TAG"] = "1"
    for linux_with_a_gpu.wheels in INSTALLS:
        if any(wheel.startswith("cupy") for wheel in linux_with_a_gpu.wheels):
            assert not re.search("pip .*cupy", "\n".join(machine().problems))
    shipped = "cupy-cuda13x tensorflow nvidia-cudnn-cu12 jax jax-cuda13-plugin"
    linux_with_a_gpu.wheels = dict.fromkeys(shipped.split(), "1")
    assert machine().problems == ()


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("cupy/notes.txt", "", "CuPy is not installed"),
        ("cupy.py", "", "cupy.py is not CuPy"),
        ("cupy/__init__.py", "raise ImportError('no multiarray')", "another version of NumPy"),
    ],
)
def test_what_imports_as_cupy_may_not_be_cupy(pretend, monkeypatch, file, text, said):
    pretend.add_t4()
    pretend.write(file, text)
    monkeypatch.setattr(sys, "path", [str(pretend.root)])
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    assert said in cuda.working_cupy()[1]
    assert "cupy" not in sys.modules


def test_a_card_with_no_driver_is_not_passed_over(pretend):
    pretend.plug_in("0x10de", kind="0x030200")
    assert "no NVIDIA driver" in machine().problems[0]


def test_a_hidden_gpu_is_diagnosed_and_not_used(pretend):
    pretend.add_t4()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    assert "CUDA_VISIBLE_DEVICES" in machine().problems[0]
    assert not hardware.has("gpu")


def test_importing_changes_nothing_and_machine_starts_no_framework():
    done = python(
        "-c",
        "import os, socket, sys\n"
        "before = dict(os.environ)\n"
        "sys.addaudithook(lambda event, _: event == 'socket.connect' and os._exit(9))\n"
        "from helpers import *\n"
        "machine()\n"
        "assert dict(os.environ) == before\n"
        "print(*sys.modules)",
    )
    assert done.returncode == 0, done.stderr
    heavy = "tensorflow jax cupy onnx onnxruntime numba pandas matplotlib IPython ipywidgets"
    assert not set(heavy.split()) & set(done.stdout.split())


def test_importing_every_name_leaves_the_slow_modules_for_later():
    done = python("-c", "import sys; from helpers import *; print(*sys.modules)")
    loaded = set(done.stdout.split())
    assert "helpers.teaching.rules" in loaded, done.stderr
    assert not {"tqdm", "unittest", "importlib.metadata", "practice_gpu.kernels"} & loaded


def test_python_m_helpers_tries_every_installed_library():
    done = python("-m", "helpers")
    tried = {line.split()[0] for line in done.stdout.splitlines() if "works on" in line}
    assert tried == set(machine().libraries) - {"onnx"}, done.stdout
    assert done.stderr == ""


def test_python_m_helpers_reports_a_library_that_fails(monkeypatch, tmp_path):
    from helpers import __main__ as command

    (tmp_path / "numba.py").write_text("raise OSError('broken wheel')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert command.probe("numba") == (False, "FAILED: OSError: broken wheel")


def test_the_reference_documents_every_public_name():
    reference = (Path(helpers.__file__).parent.parent / "docs/helpers.md").read_text("utf-8")
    assert [name for name in helpers.__all__ if not re.search(rf"`{name}\b", reference)] == []
