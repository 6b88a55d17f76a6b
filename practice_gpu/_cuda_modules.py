"""`cp.cuda` and the modules inside it."""

from types import ModuleType
from typing import Any

from ._cuda import (
    CUDARuntimeError,
    Device,
    Event,
    Stream,
    deviceSynchronize,
    get_current_stream,
    get_device_id,
    get_elapsed_time,
    getDevice,
    getDeviceCount,
    is_available,
    setDevice,
)
from ._memory import OutOfMemoryError
from ._names import missing, namespace


def _with_kernel_error(owner: str, error: str) -> ModuleType:
    """A module that holds one of the kernel runner's errors, and loads the runner when asked."""

    def __getattr__(name: str) -> Any:
        if name != error:
            raise missing(owner, name)
        from .kernels import errors

        return getattr(errors, name)

    module = namespace(owner)
    module.__getattr__ = __getattr__
    return module


cuda = namespace(
    "cupy.cuda",
    _with_kernel_error("cupy.cuda.compiler", "CompileException"),
    _with_kernel_error("cupy.cuda.driver", "CUDADriverError"),
    namespace(
        "cupy.cuda.runtime",
        CUDARuntimeError,
        deviceSynchronize,
        getDevice,
        getDeviceCount,
        setDevice,
    ),
    namespace("cupy.cuda.memory", OutOfMemoryError),
    namespace("cupy.cuda.device", Device, get_device_id),
    namespace("cupy.cuda.stream", Event, Stream, get_current_stream, get_elapsed_time),
    Device,
    Event,
    Stream,
    get_current_stream,
    get_device_id,
    get_elapsed_time,
    is_available,
)
