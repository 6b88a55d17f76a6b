import contextlib
import importlib.util
import os
import sys
from unittest import mock

import pytest

from helpers.devices import hardware, libraries, startup
from practice_gpu import alias
from run import TOOL_TESTS

collect_ignore = ["lanes"]  # slow: `python3 run.py lanes` runs them


def pytest_ignore_collect(collection_path, config):
    """These slow tests run here only if they are chosen, with a path or with -k."""
    chosen = config.option.keyword or config.args_source == config.ArgsSource.ARGS
    if not chosen and collection_path in [config.rootpath / path for path in TOOL_TESTS]:
        return True
    return None


def pytest_collection_modifyitems(config, items):
    """Tests marked gpu are kept only where real CuPy is installed, or if `-m gpu` chooses them."""
    has_cupy = not alias.installed() and importlib.util.find_spec("cupy")
    if not has_cupy and config.option.markexpr != "gpu":
        items[:] = [item for item in items if not item.get_closest_marker("gpu")]


@pytest.fixture(scope="session", autouse=True)
def _no_windows():
    with contextlib.suppress(ImportError):
        import matplotlib

        matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if plt := sys.modules.get("matplotlib.pyplot"):
        plt.close("all")


@pytest.fixture(scope="session")
def tf():
    """TensorFlow with two logical CPUs."""
    startup.set_defaults()
    tf = pytest.importorskip("tensorflow")
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    return tf


@pytest.fixture(scope="session")
def jax():
    """JAX with two CPU devices."""
    startup.set_defaults()
    jax = pytest.importorskip("jax")
    jax.config.update("jax_num_cpu_devices", 2)
    return jax


class PretendMachine:
    """A machine described by files under a temporary root, an nvidia-smi and a list of wheels."""

    def __init__(self, root):
        self.root, self.gpus, self.cuda, self.wheels = root, [], None, {"numpy": "2.4.0"}

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def plug_in(self, vendor, device="0x0", kind="0x0"):
        slot = f"sys/bus/pci/devices/{vendor}-{device}"
        for name, value in {"vendor": vendor, "device": device, "class": kind}.items():
            self.write(f"{slot}/{name}", value)

    def add_t4(self, cuda="13.0"):
        self.gpus, self.cuda = ["Tesla T4, 15360"], cuda

    def nvidia_smi(self, *arguments):
        if not self.cuda:
            return ""
        return (
            "\n".join(self.gpus) if arguments else f"Driver Version: 1  CUDA Version: {self.cuda}"
        )


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    """Detection sees a bare machine, which the test then furnishes."""
    machine = PretendMachine(tmp_path / "root")
    monkeypatch.setattr(hardware, "ROOT", machine.root)
    monkeypatch.setattr(hardware, "_nvidia_smi", machine.nvidia_smi)
    monkeypatch.setattr(hardware, "_physical_memory", lambda: (64 * 10**9, 60 * 10**9))
    monkeypatch.setattr(libraries, "distributions", lambda: machine.wheels)
    signs = ("COLAB_", "KAGGLE_", "BINDER_", "CUDA_VISIBLE", "TF_", "JAX_", "XLA_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(signs)}
    with mock.patch.dict(os.environ, kept, clear=True):
        yield machine
