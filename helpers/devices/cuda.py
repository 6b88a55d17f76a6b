"""Choose between real CuPy and the practice device, and say why a GPU cannot be used."""

import importlib
import re
import sys
import warnings
from types import ModuleType

import practice_gpu
from practice_gpu import alias

from ..base.cards import Card, emit
from ..base.words import describe_error
from . import hardware, libraries

_NO_DRIVER = (
    "CuPy is installed, but no NVIDIA driver was found. If this machine has an NVIDIA GPU, install "
    "its driver. In Colab, choose Runtime > Change runtime type > T4 GPU."
)
_OLD_DRIVER = (
    "The NVIDIA driver is too old for this CuPy package: the driver supports CUDA only up to "
    "version {}. Update the driver."
)
_NO_NVRTC = (
    "CuPy sees the GPU but cannot find NVRTC (the compiler for its kernels) or the CUDA header "
    "files."
)
_NO_IMPORT = (
    "CuPy cannot be imported ({}). It may be damaged, or built for another version of NumPy."
)
_REFUSED = (
    "NVRTC, the compiler for CuPy's kernels, does not support this GPU. CUDA 12.9 supports Maxwell "
    "GPUs (2014) and newer ones. CUDA 13 supports only Turing GPUs (2018) and newer ones."
)
_NEWER_NVRTC = "For a GPU from 2014 or later, run: pip install --upgrade nvidia-cuda-nvrtc-cu12"
_NEW_RUNTIME = (
    "Start a new runtime with a T4 GPU. It comes with the right libraries for that GPU. In Colab, "
    "first choose Runtime > Disconnect and delete runtime."
)

# Once the practice device has CuPy's name, real CuPy cannot be asked again what is wrong.
_passed_over_because: str | None = None
_announced = False


def _not_cuda_12(among: dict[str, str]) -> list[str]:
    return [wheel for wheel in among if re.match(r"(cupy|jax)-cuda(?!12)", wheel)]


def repair(name: str, among: dict[str, str]) -> str:
    """How to get a library's GPU build, and end with one CuPy wheel and one version of CUDA."""
    old = sorted({*_not_cuda_12(among), *([] if name == "jax" else libraries.wheels(name, among))})
    if old and hardware.host() in libraries.HOSTED:
        return _NEW_RUNTIME
    names = {name, *(wheel.partition("-")[0] for wheel in _not_cuda_12(among))}
    new = " ".join(f'"{libraries.GPU_BUILDS[one]}"' for one in sorted(names))
    uninstall = f"pip uninstall -y {' '.join(old)} && " if old else ""
    return f"Run this command, and then restart the notebook's kernel: {uninstall}pip install {new}"


def install_problem(among: dict[str, str]) -> str | None:
    """What stands between CuPy and a GPU, as far as can be told without importing it."""
    wheels = libraries.wheels("cupy", among)
    driver = hardware.driver_cuda()
    step = repair("cupy", among)
    if len(wheels) > 1:
        return (
            f"More than one CuPy package is installed ({', '.join(wheels)}), and they overwrite "
            f"each other's files. {step}"
        )
    if not any(found.kind == "gpu" for found in hardware.accelerators()):
        return _NO_DRIVER if wheels and driver is None else None
    if hardware.gpus_hidden():
        return (
            "CUDA_VISIBLE_DEVICES hides this machine's GPU. Unset that variable, and restart the "
            "notebook's kernel."
        )
    if driver is None:
        return "This machine has an NVIDIA GPU, but no NVIDIA driver was found. Install the driver."
    if not wheels:
        return f"This machine has a GPU, but CuPy is not installed. {step}"
    # TensorFlow and JAX bring cuDNN with their CUDA 12, and CuPy does not.
    uses_12 = {"cupy-cuda12x", "nvidia-cudnn-cu12"} & among.keys()
    if uses_12 and _not_cuda_12(among) and hardware.host() not in libraries.HOSTED:
        return f"Two versions of CUDA are installed, and one notebook cannot load both. {step}"
    built = re.search(r"cuda(\d\d)", wheels[0])
    return _OLD_DRIVER.format(driver) if built and int(built[1]) > driver else None


def _runtime_problem(cupy: ModuleType, among: dict[str, str]) -> str | None:
    """Why a tiny computation fails, or None if it works."""
    driver = 0
    try:
        driver = cupy.cuda.runtime.driverGetVersion()
        if driver == 0:  # CuPy itself would call the missing driver "insufficient"
            return _NO_DRIVER
        cupy.cuda.runtime.getDeviceCount()
        (cupy.arange(3) + 1).get()
    except Exception as error:
        text = describe_error(error)
        if re.search("InsufficientDriver|UNSUPPORTED_PTX", text):
            return _OLD_DRIVER.format(f"{driver // 1000}.{driver % 1000 // 10}")
        if "invalid value for --gpu-architecture" in text:
            step = _NEWER_NVRTC if "cupy-cuda12x" in among else repair("cupy", among)
            return f"{_REFUSED} {step}"
        if re.search("nvrtc|CUDA headers", text, re.IGNORECASE):
            return f"{_NO_NVRTC} {repair('cupy', among)}"
        return f"CuPy failed on a tiny computation ({text}). Check the GPU with nvidia-smi."
    return None


def working_cupy() -> tuple[ModuleType | None, str | None]:
    """Real CuPy if it can compute; otherwise the reason, if there is more to it than no GPU."""
    if alias.installed():
        return None, _passed_over_because
    among = libraries.distributions()
    if len(libraries.wheels("cupy", among)) > 1:
        return None, install_problem(among)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # we give the diagnosis ourselves
            cupy = importlib.import_module("cupy")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return None, install_problem(among)
        text = describe_error(error)
        cause = _NO_NVRTC if "nvrtc" in text.lower() else _NO_IMPORT.format(text)
        return None, f"{cause} {repair('cupy', among)}"
    if not hasattr(cupy, "cuda"):
        del sys.modules["cupy"]  # or it would hide a CuPy that is installed later
        if file := getattr(cupy, "__file__", None):
            return None, f"{file} is not CuPy, but has its name. Rename that file."
        return None, install_problem(among)  # a mere folder, which Python imports as a last resort
    if problem := _runtime_problem(cupy, among):
        hidden = hardware.gpus_hidden() and install_problem(among)
        return None, hidden or problem
    return cupy, None


def _choose() -> tuple[ModuleType, str | None]:
    """What `import cupy` gives from now on, and the reason if a GPU cannot be used."""
    global _passed_over_because
    cupy, problem = working_cupy()
    if cupy:
        return cupy, None
    _passed_over_because = problem
    alias.install()
    return practice_gpu, problem


def announce_cupy() -> ModuleType:
    """Choose what `import cupy` gives, and show a banner that says which it is."""
    global _announced
    cupy, problem = _choose()
    _announced = True
    if cupy is not practice_gpu:
        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        emit(Card(f"Real CuPy {cupy.__version__} on {name or 'a GPU'}.", tone="good"))
        return cupy
    emit(
        Card(
            "No usable GPU, so this is the practice device.",
            "Here, `import cupy` gives you a subset of CuPy that follows CuPy's rules, but "
            "computes with NumPy on the CPU. Every exercise works on it. Code that runs on it is "
            "not timed.",
            notes=[problem] if problem else [],
            tone="warn" if problem else "info",
        )
    )
    return cupy


def load_cupy() -> ModuleType:
    """Real `cupy` where a GPU works, otherwise the practice device.

    Afterwards, `import cupy` and `import cupyx` give the same choice. A banner says which it is,
    unless this function or `setup("cupy")` has shown that banner already.

    >>> cp = load_cupy()
    >>> cp.arange(3).sum()
    array(3)
    """
    return _choose()[0] if _announced else announce_cupy()


def load_cupyx() -> ModuleType:
    """The `cupyx` that goes with `load_cupy()`, with `cupyx.scipy.ndimage` imported.

    >>> ndimage = load_cupyx().scipy.ndimage
    """
    _choose()
    importlib.import_module("cupyx.scipy.ndimage")
    return sys.modules["cupyx"]
