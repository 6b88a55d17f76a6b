"""PyTorch: asynchronous on a CUDA or Apple GPU, and finished when the call returns on the CPU."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from ..interface import Adapter, Placement, sample_places

# Waiting for a device that has not been used would start it, which takes memory and seconds.
_waited_for: set[Any] = set()


def _synchronize(device: Any) -> None:
    import torch

    if device.type == "cuda":
        torch.cuda.synchronize(device)
    else:
        torch.mps.synchronize()


class PyTorch(Adapter):
    name, title = "torch", "PyTorch"

    def owns(self, x: Any) -> bool:
        is_tensor = isinstance(x, sys.modules[self.name].Tensor)
        return is_tensor and x.device.type in ("cpu", "cuda", "mps")

    def placement(self, x: Any) -> Placement:
        kind = "cpu" if x.device.type == "cpu" else "gpu"
        return Placement(self.name, kind, (x.device.index or 0,))

    def wait(self, x: Any) -> None:
        # A tensor does not know which stream is writing it, so wait for its whole device.
        if x.device.type != "cpu":
            _synchronize(x.device)
            _waited_for.add(x.device)

    def to_host(self, x: Any) -> np.ndarray:
        import torch

        self.wait(x)  # a copy waits for the current stream alone
        x = x.detach().cpu().to_dense()
        if x.is_floating_point() and x.dtype not in (torch.float16, torch.float64):
            x = x.float()  # NumPy has no bfloat16 or float8, and float32 holds their values exactly
        return x.numpy(force=True).copy()

    def sample(self, x: Any) -> np.ndarray:
        import torch

        self.wait(x)
        x = torch.atleast_1d(x.detach())
        places = np.unravel_index(sample_places(x.numel()), x.shape)
        return self.to_host(x[tuple(axis.copy() for axis in places)])

    def drain(self) -> None:
        import torch

        devices = set(_waited_for)
        if torch.cuda.is_initialized():
            devices.add(torch.device("cuda", torch.cuda.current_device()))
        for device in devices:
            _synchronize(device)

    def compilations(self) -> int:
        dynamo = sys.modules.get("torch._dynamo.utils")  # slow to import, and only compile needs it
        return dynamo.counters["stats"]["unique_graphs"] if dynamo else 0

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        return ("cpu", "gpu")  # the name of its wheel does not say, so `finds` has to

    def finds(self, kind: str) -> bool:
        import torch

        return kind == "gpu" and torch.cuda.is_available()

    def probe(self) -> tuple[Any, Any]:
        import torch

        return (x := torch.ones(1, device="cuda" if self.finds("gpu") else "cpu") + 1), x


ADAPTER = PyTorch()
