"""Which array libraries are installed, and what each was built for. Imports none of them."""

import re
from dataclasses import dataclass

from ..backends import adapters
from ..backends.interface import Adapter

TAUGHT = ("numpy", "cupy", "tensorflow", "jax", "onnx", "onnxruntime", "numba")
HOSTED = ("colab", "kaggle")  # they bring their own libraries, which we never change
# Two versions of CUDA cannot share a process, and TensorFlow has only 12. Newer drivers run it too.
GPU_BUILDS = {
    "cupy": "cupy-cuda12x[ctk]",
    "tensorflow": "tensorflow[and-cuda]",
    "jax": "jax[cuda12]",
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


def names() -> list[str]:
    """The libraries that the course teaches, and then any other that has an adapter."""
    others = [name for name, adapter in adapters.known().items() if adapter.wheels is not None]
    return list(dict.fromkeys([*TAUGHT, *others]))


def _adapter(name: str) -> Adapter:
    return adapters.known().get(name) or Adapter()


def wheels(name: str, among: dict[str, str]) -> list[str]:
    """The distributions that provide the module `name`."""
    return sorted(wheel for wheel in among if re.fullmatch(_adapter(name).wheels or name, wheel))


def installed(among: dict[str, str]) -> dict[str, Library]:
    return {
        name: Library(among[found[0]], _adapter(name).built_for(among))
        for name in names()
        if (found := wheels(name, among))
    }
