"""Real CuPy: every call returns before the GPU has finished it."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from ..interface import Adapter, Placement, sample_places

_SAMPLE = 256  # fewer elements than in other libraries, because each is copied by itself
# CuPy cannot say which GPUs it has used, and asking another GPU would create a context on it.
_waited_for: dict[int, Any] = {}


def _real_cupy() -> Any:
    """The imported CuPy, or None. The practice device can be imported under its name."""
    cupy = sys.modules.get("cupy")
    return None if getattr(cupy, "__name__", None) == "practice_gpu" else cupy


def _has_context() -> bool:
    try:
        return bool(_real_cupy().cuda.driver.ctxGetCurrent())
    except Exception:  # the type depends on the version, and on why no driver has started
        return False


class CuPy(Adapter):
    name, title, wheels = "cupy", "CuPy", r"cupy(-cuda\d+x?|-rocm.*)?"

    def owns(self, x: Any) -> bool:
        return isinstance(x, getattr(_real_cupy(), "ndarray", ()))

    def placement(self, x: Any) -> Placement:
        return Placement(self.name, "gpu", (x.device.id,))

    def wait(self, x: Any) -> None:
        # An array does not know which stream is writing it, so wait for its whole device.
        device = x.device
        device.synchronize()
        _waited_for[device.id] = device

    def to_host(self, x: Any) -> np.ndarray:
        self.wait(x)  # `get` waits for the current stream alone
        return x.get()

    def sample(self, x: Any) -> np.ndarray:
        # Indexing would allocate and compile a kernel, and `get` would count as a download.
        places = sample_places(x.size, _SAMPLE)
        values = np.empty(len(places), x.dtype)
        x.device.synchronize()
        for n, place in enumerate(places):
            offset = int(np.dot(np.unravel_index(place, x.shape), x.strides))
            (x.data + offset).copy_to_host(values[n:].ctypes.data, x.itemsize)
        return values

    def drain(self) -> None:
        devices = dict(_waited_for)
        if _has_context():
            current = sys.modules[self.name].cuda.Device()
            devices[current.id] = current
        for device in devices.values():
            device.synchronize()

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        return ("gpu",)

    def probe(self) -> tuple[Any, Any]:
        import cupy

        return (x := cupy.ones(1) + 1), x


ADAPTER = CuPy()
