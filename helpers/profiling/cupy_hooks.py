"""Watch the copies that real CuPy makes. It offers no hook for them, so this patches it."""

import contextlib
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from practice_gpu.observer import Event, Listener

_undo = contextlib.ExitStack()


class _WatchedNumPy(ModuleType):
    """NumPy as CuPy's core sees it while we watch.

    CuPy prepares each upload with one of the two calls below. Watching its pinned allocator
    instead would miss pinned sources, count every pinned buffer as an upload, and lose the user's
    own allocator, which CuPy offers no way to read back.
    """

    def __init__(self, listener: Listener) -> None:
        super().__init__("numpy")
        self._listener = listener

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def array(self, *args: Any, **options: Any) -> np.ndarray:
        host = np.array(*args, **options)
        # A 0-d array reaches the device as a kernel's argument, with no copy.
        if "ndmin" in options and host.ndim and host.dtype.kind in "biufc":
            self._listener("upload", host.nbytes)
        return host

    def concatenate(self, *args: Any, **options: Any) -> np.ndarray:
        host = np.concatenate(*args, **options)
        if "out" in options:
            self._listener("upload", host.nbytes)
        return host


def _reporting(method: Callable[..., Any], event: Event, listener: Listener) -> Any:
    @functools.wraps(method)
    def reported(array: Any, *args: Any, **options: Any) -> Any:
        result = method(array, *args, **options)
        listener(event, array.nbytes)
        return result

    return reported


def _with_download(solve: Callable[..., Any], listener: Listener) -> Any:
    """A profiler sees one download inside cuSOLVER's `eigh`. We take it for an int32."""

    def reported(*args: Any, **options: Any) -> Any:
        listener("download", 4)
        return solve(*args, **options)

    return reported


def _replace(owner: Any, name: str, value: Any) -> None:
    from unittest import mock  # slow to import, and only real CuPy needs it

    _undo.enter_context(mock.patch.object(owner, name, value))


def watch(listener: Listener) -> None:
    """Report copies until `stop`. This makes no CUDA call, so it needs no GPU."""
    core = sys.modules.get("cupy._core.core")
    if core is None or isinstance(core.numpy, _WatchedNumPy):
        return
    _replace(core, "numpy", _WatchedNumPy(listener))
    # `float`, `bool`, `repr`, boolean masks and every other download go through `get`.
    _replace(core.ndarray, "get", _reporting(core.ndarray.get, "download", listener))
    _replace(core.ndarray, "set", _reporting(core.ndarray.set, "upload", listener))
    eigenvalues = sys.modules["cupy.linalg._eigenvalue"]
    if solve := getattr(eigenvalues, "_syevd", None):
        _replace(eigenvalues, "_syevd", _with_download(solve, listener))


def allocations(listener: Listener) -> contextlib.AbstractContextManager[Any]:
    """Report each request to CuPy's memory pool. CuPy keeps such hooks apart for each thread."""
    hooks = sys.modules.get("cupy.cuda.memory_hook")
    if hooks is None or __name__ in hooks.get_memory_hooks():
        return contextlib.nullcontext()
    hook = hooks.MemoryHook()
    hook.name = __name__
    hook.malloc_postprocess = lambda size, **_: listener("allocation", size)
    return hook


def stop() -> None:
    _undo.close()
