"""Random numbers. For one seed they differ from real CuPy's, as CuPy's differ from NumPy's."""

from typing import Any

import numpy as np

from ._array import ndarray
from ._names import Partial, namespace
from ._rules import NEVER, is_int, is_ints, is_real, listed, optional, refuse


def _is_seed(value: Any) -> bool:
    return is_int(value) and 0 <= value < 2**63


def _sample(size: Any, dtype: Any) -> ndarray:
    if size is not None and np.any(np.less(size, 0)):
        refuse("draw a negative number of samples", "Check `size`")
    return ndarray(() if size is None else size, dtype)


def _stretched(sample: ndarray, offset: Any, scale: Any) -> ndarray:
    sample._data *= scale
    sample._data += offset
    return sample


def _is_float(dtype: Any) -> bool:
    return isinstance(dtype, str | type | np.dtype | None) and np.dtype(dtype).char in "fd"


class Generator(Partial):
    """What `default_rng` gives. As in CuPy, it has no `normal`, `choice` or `shuffle`."""

    _real = "cupy.random.Generator"

    def __init__(self, bit_generator: Any) -> None:
        if not isinstance(bit_generator, _Bits):
            refuse("build a Generator from this", "Use cp.random.default_rng(seed)")
        self._numpy = np.random.Generator(bit_generator)

    @listed(size=is_ints, dtype=_is_float, out=NEVER)
    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> ndarray:
        sample = _sample(size, dtype)
        self._numpy.random(dtype=sample.dtype, out=sample._data)
        return sample

    @listed(size=is_ints, dtype=_is_float, out=NEVER)
    def standard_normal(
        self, size: Any = None, dtype: Any = np.float64, out: Any = None
    ) -> ndarray:
        sample = _sample(size, dtype)
        self._numpy.standard_normal(dtype=sample.dtype, out=sample._data)
        return sample

    @listed(low=is_real, high=is_real)
    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = np.float64
    ) -> ndarray:
        return _stretched(self.random(size, dtype), low, high - low)

    @listed(low=is_int, high=is_int, size=is_ints)
    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> ndarray:
        sample = _sample(size, dtype)
        low, high = (0, low) if high is None else (low, high)
        if sample.dtype.kind not in "iu" or not 0 < high - low < 2**31:
            refuse("draw these integers", "Use an integer dtype and 0 < high - low < 2**31")
        sample._data[...] = self._numpy.integers(low, high, sample.shape, sample.dtype, endpoint)
        return sample


class _Bits(np.random.PCG64DXSM):
    """Not NumPy's default stream, so that no one comes to expect NumPy's numbers for a seed."""


@listed(seed=_is_seed)
def default_rng(seed: int | None = None) -> Generator:
    return Generator(_Bits(seed))


_shared = Generator(_Bits())


@listed(seed=optional(_is_seed))
def seed(seed: int | None = None) -> None:
    global _shared
    _shared = default_rng(seed)


def random_sample(size: Any = None, dtype: Any = float) -> ndarray:
    return _shared.random(size, dtype)


def standard_normal(size: Any = None, dtype: Any = float) -> ndarray:
    return _shared.standard_normal(size, dtype)


def rand(*size: Any, dtype: Any = float) -> ndarray:
    return random_sample(size, dtype)


def randn(*size: Any, dtype: Any = float) -> ndarray:
    return standard_normal(size, dtype)


def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float) -> ndarray:
    return _shared.uniform(low, high, size, dtype)


@listed(loc=is_real, scale=lambda scale: is_real(scale) and scale >= 0)
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> ndarray:
    return _stretched(standard_normal(size, dtype), loc, scale)


def randint(low: int, high: int | None = None, size: Any = None, dtype: Any = "l") -> ndarray:
    return _shared.integers(low, high, size, dtype)


module = namespace(
    "cupy.random",
    Generator,
    default_rng,
    normal,
    rand,
    randint,
    randn,
    random_sample,
    seed,
    standard_normal,
    uniform,
    random=random_sample,
)
