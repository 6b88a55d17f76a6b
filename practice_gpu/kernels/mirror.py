"""Bring real CuPy's kernels and arrays to the practice device, so that the runner can try them."""

import re
import sys
from typing import Any

import numpy as np

from .._array import ndarray, view_of, wrap
from ..errors import NotInPractice
from .module import initial_bytes
from .raw import Constants, RawKernel, module_kernel


def _is_cupys(value: Any, name: str) -> bool:
    classes = type(value).__mro__
    return any(c.__name__ == name and c.__module__.partition(".")[0] == "cupy" for c in classes)


def twin(kernel: Any) -> RawKernel:
    """The practice device's version of a RawKernel."""
    if isinstance(kernel, RawKernel):
        return kernel
    if not _is_cupys(kernel, "RawKernel") or kernel.code is None:
        raise TypeError(
            f"This needs a RawKernel that was made from source text, not {type(kernel).__name__}. "
            'Make one with cp.RawKernel(source, "name").'
        )
    name, settings, constants = kernel.name, {"options": kernel.options}, {}
    if name.startswith("_Z"):  # from a RawModule's name expression
        expressions = kernel.kernel.module.mapping or {}
        name = next((text for text in expressions if expressions[text] == name), name)
    if "__constant__" in kernel.code:
        constants = _constants(kernel, settings)
    return module_kernel(kernel.code, name, settings, constants, expression=name != kernel.name)


def _constants(kernel: Any, settings: dict[str, Any]) -> Constants:
    """What a real kernel's variables hold now. The driver says which words name one."""
    cuda, module = sys.modules["cupy"].cuda, kernel.kernel.module
    constants = {}
    for word in dict.fromkeys(re.findall(r"\b[A-Za-z_]\w*", kernel.code)):
        try:
            address = module.get_global_var(word)
            host = constants[word] = initial_bytes(kernel.code, settings, word)
        except (cuda.driver.CUDADriverError, NotInPractice):  # no variable, or a const one
            continue
        cuda.Device().synchronize()
        memory = cuda.UnownedMemory(address, host.nbytes, module)
        cuda.MemoryPointer(memory, 0).copy_to_host(host.ctypes.data, host.nbytes)
    return constants


def mirrored(args: Any) -> Any:
    """`args`, with a copy on the practice device in the place of each real CuPy array.

    Whole allocations are copied, so that strides, alignment and overlaps stay as they are.
    These copies are not the learner's, so they go round the functions that count transfers.
    """
    allocations: dict[int, ndarray] = {}

    def copy(array: Any) -> Any:
        if isinstance(array, tuple | list):
            return type(array)(map(copy, array))
        if isinstance(array, ndarray) or not _is_cupys(array, "ndarray"):
            return array
        if not array.size:
            return wrap(np.empty(array.shape, array.dtype))
        memory = array.data.mem
        if memory.ptr not in allocations:
            host = np.empty(memory.size, np.uint8)
            array.device.synchronize()
            type(array.data)(memory, 0).copy_to_host(host.ctypes.data, memory.size)
            allocations[memory.ptr] = wrap(host)
        whole, offset = allocations[memory.ptr], array.data.ptr - memory.ptr
        data: np.ndarray = np.ndarray(array.shape, array.dtype, whole._data, offset, array.strides)
        return view_of(whole, data)

    return copy(args)
