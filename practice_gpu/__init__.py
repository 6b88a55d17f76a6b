"""The practice device: CuPy's names and CuPy's refusals, computed by NumPy on the CPU.

Its one law: whatever it accepts, real CuPy accepts, with the same type, dtype, shape and values.
Outside its list, or where it is stricter than CuPy, it raises `NotInPractice`.
"""

# ruff: noqa: F401, I001
# Each public name here is `cp.name` to a learner, so anything that CuPy lacks starts with `_`.

import importlib as _importlib
import typing as _typing

import numpy as _numpy
from numpy import (
    bool_, complex64, complex128, dtype, e, finfo, float16, float32, float64, floating, iinfo, inf,
    int8, int16, int32, int64, integer, issubdtype, nan, newaxis, pi, uint8, uint16, uint32, uint64,
    broadcast_shapes, complexfloating, double, generic, inexact, int_, intc, intp, isscalar, number,
    promote_types, signedinteger, single, unsignedinteger,
)  # fmt: skip

from . import _array, _numpy_rows, _methods, _names, _ufuncs, alias
from ._array import ndarray
from ._creation import (
    arange, empty, empty_like, eye, full, full_like, identity, linspace, meshgrid, ones, ones_like,
    zeros, zeros_like,
)  # fmt: skip
from ._cuda import is_available
from ._cuda_modules import cuda
from ._dispatch import get_array_module
from ._elementwise import (
    allclose, around, array_equal, clip, imag, isclose, nan_to_num, real, where,
)  # fmt: skip
from ._fft import module as fft
from ._fusion import fuse
from ._indexing import copyto, take
from ._linalg import dot, linalg, matmul, outer, polyfit, tensordot
from ._memory import get_default_memory_pool
from ._testing import testing
from ._numpy_rows import lib
from ._random import module as random
from ._reductions import (
    all, amax, amin, any, argmax, argmin, count_nonzero, cumsum, mean, median, nanmax, nanmean,
    nanmin, nansum, prod, std, sum, var,
)  # fmt: skip
from ._searching import argsort, bincount, histogram, nonzero, sort
from ._shapes import (
    array_split, broadcast_arrays, broadcast_to, concatenate, diff, expand_dims, flip, gradient,
    hstack, pad, ravel, repeat, reshape, roll, squeeze, stack, swapaxes, tile, transpose, vstack,
)  # fmt: skip
from ._transfer import (
    array, asarray, ascontiguousarray, asfortranarray, asnumpy, copy, from_dlpack, load, save,
)  # fmt: skip

__version__ = "14.2.0+practice"  # libraries read it to choose which of CuPy's functions to call

_methods.attach()
max, min, round = amax, amin, around
exceptions = _names.namespace(
    "cupy.exceptions",
    _numpy.exceptions.AxisError,
    _numpy.exceptions.ComplexWarning,
    _numpy.exceptions.RankWarning,
)
asanyarray = asarray
globals().update(_ufuncs.UFUNCS | _numpy_rows.FUNCTIONS | _numpy_rows.GRIDS)
_OUR_OWN = {"alias", "callers", "cupyx", "errors", "kernels", "observer"}
_KERNELS = ("ElementwiseKernel", "RawKernel", "RawModule", "ReductionKernel")


def __getattr__(name: str) -> _typing.Any:
    if name == "kernels" or name in _KERNELS:  # the runner is slow to import
        kernels = _importlib.import_module(f"{__name__}.kernels")
        return kernels if name == "kernels" else getattr(kernels, name)
    raise _names.missing("cupy", name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_KERNELS} - _OUR_OWN)


__all__ = [name for name in __dir__() if not name.startswith("_")]

if alias.is_inherited():
    alias.install()
