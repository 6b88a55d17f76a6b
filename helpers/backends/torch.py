"""PyTorch: asynchronous on a CUDA or Apple GPU, and finished when the call returns on the CPU."""

import sys
from typing import Any

import numpy as np
import torch

from . import Placement

# Waiting for a device that has not been used would start it, which takes memory and seconds.
_waited_for: set[Any] = set()


def owns(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.device.type in ("cpu", "cuda", "mps")


def placement(x: Any) -> Placement:
    return Placement("torch", "cpu" if x.device.type == "cpu" else "gpu", (x.device.index or 0,))


def _synchronize(device: Any) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    else:
        torch.mps.synchronize()


def wait(x: Any) -> None:
    # A tensor does not know which stream is writing it, so wait for its whole device.
    if x.device.type != "cpu":
        _synchronize(x.device)
        _waited_for.add(x.device)


def to_host(x: Any) -> np.ndarray:
    wait(x)  # a copy waits for the current stream alone
    x = x.detach().cpu().to_dense()
    if x.is_floating_point() and x.dtype not in (torch.float16, torch.float64):
        x = x.float()  # NumPy has no bfloat16 or float8, and float32 holds their values exactly
    return x.numpy(force=True).copy()


def drain() -> None:
    devices = set(_waited_for)
    if torch.cuda.is_initialized():
        devices.add(torch.device("cuda", torch.cuda.current_device()))
    for device in devices:
        _synchronize(device)


def compilations() -> int:
    dynamo = sys.modules.get("torch._dynamo.utils")  # `torch.compile` imports it, which is slow
    return dynamo.counters["stats"]["unique_graphs"] if dynamo else 0
