"""Whether a library really computes on this machine's accelerator. Asking starts that library."""

from __future__ import annotations

import importlib

from . import cuda, hardware, libraries

_FINDS_DEVICE = {
    "jax": lambda jax, kind: jax.default_backend() == kind,
    "tensorflow": lambda tf, kind: tf.config.list_physical_devices(kind.upper()),
    "torch": lambda torch, kind: kind == "gpu" and torch.cuda.is_available(),
}


def computes_on(kind: str, library: str) -> bool:
    if not hardware.has(kind):
        return False
    if library == "cupy":
        return cuda.working_cupy()[0] is not None
    # Started without its plugin, JAX would warn in red about the GPU that it cannot use.
    build = libraries.installed(libraries.distributions()).get(library)
    if library not in _FINDS_DEVICE or (build and kind not in build.built_for):
        return False
    try:
        return bool(_FINDS_DEVICE[library](importlib.import_module(library), kind))
    except Exception:  # a missing or broken install fails in many ways, and all mean "no"
        return False
