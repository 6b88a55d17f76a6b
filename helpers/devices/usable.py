"""Whether a library really computes on this machine's accelerator. Asking starts that library."""

from ..backends import adapters
from . import cuda, hardware, libraries


def computes_on(kind: str, library: str) -> bool:
    if not hardware.has(kind):
        return False
    if library == "cupy":
        return cuda.working_cupy()[0] is not None
    # Started without its plugin, JAX would warn in red about the GPU that it cannot use.
    build = libraries.installed(libraries.distributions()).get(library)
    if library not in adapters.known() or (build and kind not in build.built_for):
        return False
    try:
        return adapters.known()[library].finds(kind)
    except Exception:  # a missing or broken install fails in many ways, and all mean "no"
        return False
