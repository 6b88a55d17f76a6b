"""`setup()`: the first call of every lesson."""

import importlib
import importlib.util
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..base import style
from ..base.words import bytesize
from . import cuda, hardware, leaving, libraries
from .inventory import machine, summary

# None of these may make a library slower than it is in the learner's own programs.
_DEFAULTS = {
    # Left alone, the first framework to start takes most of the GPU's memory.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "ORT_DISABLE_TELEMETRY": "1",
    # Below level 3 TensorFlow reports the lack of a GPU as an error.
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
_NEEDS = (
    *libraries.names(),
    "libtpu",
    "onnxscript",
    "tf2onnx",
    "skl2onnx",
    "huggingface_hub",
    "dask",
    "distributed",
    "xarray",
    "scipy",
)
_STOOD_IN_FOR = ("cupy", "libtpu")  # by the practice device, and by recorded answers
_MEMORY_NEEDED = 600_000_000
_MEMORY_NEEDED_BY_TENSORFLOW = 1_300_000_000


def set_defaults() -> None:
    for variable, value in _DEFAULTS.items():
        os.environ.setdefault(variable, value)
    if not hardware.has("tpu"):  # or an installed libtpu asks a cloud metadata server for one
        os.environ.setdefault("TPU_SKIP_MDS_QUERY", "1")
    if not hardware.accelerators():  # or JAX's plugins report, loudly, that they found nothing
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
    elif not hardware.has("tpu"):
        # JAX must stay free to find the GPU, and would load libtpu too, which prints errors.
        # Pointed at a file that is no library, it gives that up in silence.
        os.environ.setdefault("TPU_LIBRARY_PATH", str(Path(__file__).parents[1] / "py.typed"))


def _missing(names: Iterable[str]) -> list[str]:
    return [name for name in names if not (sys.modules.get(name) or importlib.util.find_spec(name))]


def _of_use(name: str) -> bool:
    """Whether a hosted runtime would gain from a library that the lesson can do without."""
    if name == "tensorflow":
        return not hardware.has("tpu")
    if name == "libtpu":
        return platform.machine() == "x86_64"
    if name == "cupy":  # a second wheel would overwrite the runtime's own
        return hardware.has("gpu") and not libraries.wheels(name, libraries.distributions())
    return True


def _requirement(need: str) -> str:
    if need == "cupy":
        return libraries.GPU_BUILDS["cupy"]
    return "jax[tpu]" if need == "libtpu" else need  # JAX knows which libtpu suits it


def _install(missing: list[str]) -> None:
    wheels = [_requirement(need) for need in missing]
    if hardware.host() not in libraries.HOSTED:
        raise ModuleNotFoundError(
            f"This lesson needs {' and '.join(missing)}. Start the course with "
            f"`python3 run.py lab`, or run: {sys.executable} -m pip install {' '.join(wheels)}"
        )
    if "tensorflow" in missing and hardware.has("tpu"):
        raise ModuleNotFoundError(
            "This lesson needs TensorFlow, which the TPU runtime does not have. "
            "Choose Runtime > Change runtime type > T4 GPU or CPU, and run this cell again."
        )
    print(
        f"Installing {' and '.join(wheels)}. The packages that are already installed will not "
        "change."
    )
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("".join(f"{n}=={v}\n" for n, v in libraries.distributions().items()))
        command = [sys.executable, "-m", "pip", "install", "--constraint", str(pins), *wheels]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(
            f"pip could not add {' and '.join(wheels)}. Check that this runtime has internet "
            f"access, and run this cell again. pip said:\n{done.stderr[-1000:]}"
        )
    importlib.invalidate_caches()


def _import_quietly(name: str) -> None:
    """Import a module with the process's own stderr shut. A failure still raises."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        importlib.import_module(name)
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def setup(*needs: str, optional: Sequence[str] = ()) -> None:
    """Prepare a notebook: set safe defaults, look for libraries, and describe the machine.

    Call it before you import TensorFlow, JAX or CuPy.

    Args:
        needs: The libraries that must be there. Colab and Kaggle install a missing one. Elsewhere,
            an error gives the command. With "cupy" and no usable GPU, `import cupy` then gives
            the practice device.
        optional: Libraries that are installed in the same way, but may also be missing.

    Example:
        setup("jax", optional=["tensorflow"])
    """
    if unknown := [need for need in (*needs, *optional) if need not in _NEEDS]:
        raise ValueError(
            f"setup() does not know {unknown[0]!r}. It takes any of {', '.join(_NEEDS)}, "
            'as in setup("onnx", "onnxruntime").'
        )
    set_defaults()
    if missing := _missing(need for need in needs if need not in _STOOD_IN_FOR):
        _install(missing)
    spare = [*optional, *(need for need in needs if need in _STOOD_IN_FOR)]
    if hardware.host() in libraries.HOSTED and (missing := _missing(filter(_of_use, spare))):
        try:
            _install(missing)
        except RuntimeError:
            print(f"pip could not add {' and '.join(missing)}. You can still do the lesson.")
    style.use_style()
    found = machine()
    print(summary(found))
    for line in leaving.advice():
        print(line)
    if "cupy" in needs:
        cuda.announce_cupy()
    if found.host == "colab" and "cupy" in needs and not hardware.has("gpu"):
        print(
            "Every exercise works here, but this lesson's live timings need a GPU. To get one, "
            "choose Runtime > Change runtime type > T4 GPU."
        )

    loads_tensorflow = "tensorflow" in (*needs, *optional) and "tensorflow" not in sys.modules
    free = hardware.memory()[1]
    if free < (_MEMORY_NEEDED_BY_TENSORFLOW if loads_tensorflow else _MEMORY_NEEDED):
        print(
            f"Only {bytesize(free)} of memory is free, and this lesson may need more. First shut "
            "down the other notebooks (Kernel > Shut Down All Kernels), and try again."
        )

    # As it loads, TensorFlow writes notices that obey no log level.
    quiet = os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3"
    if loads_tensorflow and quiet and not _missing(["tensorflow"]):
        _import_quietly("tensorflow")
