"""`cupyx`: the parts of SciPy that the practice device has, the profiler, and pinned arrays."""

from typing import Any

import numpy as np

from . import _fft, _ndimage, _profiler, _signal, _sparse, _special
from ._arguments import as_shape, listed
from ._array import ndarray
from ._names import namespace


def get_array_module(*args: Any) -> Any:
    if any(isinstance(arg, ndarray | _sparse.spmatrix) for arg in args):
        return _scipy
    import scipy

    return scipy


# In CuPy too these give NumPy arrays. Pinning changes only the speed of a copy.


@listed()
def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray:
    return np.empty(as_shape(shape), dtype, order)


@listed()
def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray:
    return np.zeros(as_shape(shape), dtype, order)


_scipy = namespace(
    "cupyx.scipy",
    *(_fft.scipy_module, _ndimage.module, _signal.module, _sparse.module, _special.module),
    get_array_module,
)
module = namespace("cupyx", _scipy, _profiler.module, empty_pinned, zeros_pinned)
