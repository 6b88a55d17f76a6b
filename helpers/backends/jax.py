"""JAX: asynchronous on every device, the CPU included."""

import functools
from typing import Any

import jax
import numpy as np
from jax._src import xla_bridge

from . import Placement

_compilations = 0


def owns(x: Any) -> bool:
    return isinstance(x, jax.Array)


def placement(x: Any) -> Placement:
    if isinstance(x, jax.core.Tracer):
        raise TypeError(
            "This array is a stand-in used while tracing, so it is on no device yet. "
            "Ask for the placement of what the jitted function returns."
        )
    devices = sorted(x.devices(), key=lambda device: device.id)
    return Placement("jax", devices[0].platform, tuple(device.id for device in devices))


def wait(x: Any) -> None:
    jax.block_until_ready(x)


def to_host(x: Any) -> np.ndarray:
    return np.array(x)


@functools.cache
def _markers() -> list[Any]:
    return [jax.device_put(np.float32(0), device) for device in jax.local_devices()]


@jax.jit
def _last_in_line(marker: Any) -> Any:
    return marker + 1


def drain() -> None:
    # JAX has no call that waits for a device, but a device runs its queue in order.
    # Any public call would start the runtime, and after that devices cannot be configured.
    if xla_bridge.backends_are_initialized():
        for queued in [_last_in_line(marker) for marker in _markers()]:
            queued.block_until_ready()


def _count(event: str, duration_secs: float, **_: Any) -> None:
    global _compilations
    _compilations += event == "/jax/core/compile/backend_compile_duration"


jax.monitoring.register_event_duration_secs_listener(_count)


def compilations() -> int:
    return _compilations
