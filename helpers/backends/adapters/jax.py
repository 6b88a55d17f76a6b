"""JAX: asynchronous on every device, the CPU included."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from ..interface import Adapter, Placement


@functools.cache
def _last_in_line() -> tuple[Any, list[Any]]:
    """A tiny jitted function, and an argument for it on each device."""
    import jax

    markers = [jax.device_put(np.float32(0), device) for device in jax.local_devices()]
    return jax.jit(lambda marker: marker + 1), markers


@functools.cache
def _events() -> Counter[str]:
    import jax

    seen: Counter[str] = Counter()
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: seen.update([name]))
    return seen


class Jax(Adapter):
    name, title = "jax", "JAX"

    def owns(self, x: Any) -> bool:
        return isinstance(x, sys.modules[self.name].Array)

    def placement(self, x: Any) -> Placement:
        if isinstance(x, sys.modules[self.name].core.Tracer):
            raise TypeError(
                "This array is a placeholder for tracing, so it is not on a device yet. Call "
                "placement() on the result of the jitted function."
            )
        devices = sorted(x.devices(), key=lambda device: device.id)
        return Placement(self.name, devices[0].platform, tuple(device.id for device in devices))

    def wait(self, x: Any) -> None:
        sys.modules[self.name].block_until_ready(x)

    def drain(self) -> None:
        # JAX has no call that waits for a device, but a device runs its queue in order.
        # Any public call would start the runtime, and after that devices cannot be configured.
        if sys.modules["jax._src.xla_bridge"].backends_are_initialized():
            tiny, markers = _last_in_line()
            for queued in [tiny(marker) for marker in markers]:
                queued.block_until_ready()

    def compilations(self) -> int:
        return _events()["/jax/core/compile/backend_compile_duration"]

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        kinds = ["cpu"]
        if any(re.fullmatch(r"jax-cuda\d+-plugin", wheel) for wheel in installed):
            kinds.append("gpu")
        if "libtpu" in installed:
            kinds.append("tpu")
        return tuple(kinds)

    def finds(self, kind: str) -> bool:
        import jax

        return jax.default_backend() == kind

    def probe(self) -> tuple[Any, Any]:
        import jax.numpy as jnp

        return (x := jnp.ones(1) + 1), x


ADAPTER = Jax()
