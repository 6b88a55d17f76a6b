"""Which array libraries are installed, and what each was built for. Imports none of them."""

from __future__ import annotations

import platform
import re
import sys
from dataclasses import dataclass

NAMES = ("numpy", "cupy", "tensorflow", "jax", "onnx", "onnxruntime", "numba")
HOSTED = ("colab", "kaggle")  # they bring their own libraries, which we never change
# Two versions of CUDA cannot share a process, and TensorFlow has only 12. Newer drivers run it too.
GPU_BUILDS = {
    "cupy": "cupy-cuda12x[ctk]",
    "tensorflow": "tensorflow[and-cuda]",
    "jax": "jax[cuda12]",
}
_WHEELS = {
    "cupy": r"cupy(-cuda\d+x?|-rocm.*)?",
    "tensorflow": r"tensorflow(-cpu)?|tf-nightly",
    "onnxruntime": r"onnxruntime(-gpu)?",
}


@dataclass(frozen=True)
class Library:
    """An installed library, and the kinds of device that its wheels can drive."""

    version: str
    built_for: tuple[str, ...]


def distributions() -> dict[str, str]:
    """The version of every installed distribution, by its normalised name."""
    from importlib import metadata  # slow to import

    found: dict[str, str] = {}
    for distribution in metadata.distributions():
        about = distribution.metadata
        if about and "Name" in about:
            found.setdefault(re.sub(r"[-_.]+", "-", about["Name"]).lower(), about["Version"])
    return found


def wheels(name: str, among: dict[str, str]) -> list[str]:
    """The distributions that provide the module `name`."""
    return sorted(wheel for wheel in among if re.fullmatch(_WHEELS.get(name, name), wheel))


def _built_for(name: str, among: dict[str, str]) -> tuple[str, ...]:
    if name == "cupy":
        return ("gpu",)
    x86_linux = sys.platform == "linux" and platform.machine() == "x86_64"
    gpu = {
        "tensorflow": x86_linux and "tensorflow-cpu" not in among,
        "jax": any(re.fullmatch(r"jax-cuda\d+-plugin", wheel) for wheel in among),
        "onnxruntime": "onnxruntime-gpu" in among,
        "numba": "numba-cuda" in among,
    }.get(name, False)
    return ("cpu", *["gpu"] * gpu, *["tpu"] * (name == "jax" and "libtpu" in among))


def installed(among: dict[str, str]) -> dict[str, Library]:
    return {
        name: Library(among[found[0]], _built_for(name, among))
        for name in NAMES
        if (found := wheels(name, among))
    }
