"""Random numbers. For one seed they differ from real CuPy's, as CuPy's differ from NumPy's."""

import functools
from typing import Any

import numpy as np

from ._arguments import (
    NEVER,
    Worded,
    describe,
    is_int,
    is_ints,
    is_real,
    listed,
    one_of,
    optional,
    refuse,
)
from ._array import ndarray, on_device, wrap
from ._declaring import FLAG, Array, declare
from ._names import Partial, namespace
from .errors import NotInPractice
from .observer import record_download


def _is_seed(value: Any) -> bool:
    return is_int(value) and 0 <= value < 2**63


def _is_seed_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "u" and value.ndim == 1


_NOT_NEGATIVE = Worded(lambda value: is_real(value) and value >= 0, "a number, 0 or above")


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
        if not isinstance(bit_generator, XORWOW):
            refuse("build a Generator from this", "Use cp.random.default_rng(seed)")
        self._numpy = np.random.Generator(bit_generator._stream)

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


class XORWOW:
    """Stands for CuPy's default bit generator."""

    @listed(seed=lambda seed: _is_seed(seed) or isinstance(seed, np.random.SeedSequence))
    def __init__(self, seed: Any = None) -> None:
        # Not NumPy's default stream, so that no one comes to expect NumPy's numbers for a seed.
        self._stream = np.random.PCG64DXSM(seed)
        self._seed_seq = self._stream.seed_seq


def default_rng(seed: Any = None) -> Generator:
    if isinstance(seed, Generator):
        return seed
    return Generator(seed if isinstance(seed, XORWOW) else XORWOW(seed))


_ITEMS = Array("biufc")


def _is_count(value: Any) -> bool:
    return type(value) is int and value > 0


class RandomState(Partial):
    """The older interface. The functions of `cp.random` are the methods of a shared one."""

    _real = "cupy.random"  # which has a function for each method

    def __init__(self, seed: int | None = None) -> None:
        self.seed(seed)

    @listed(seed=lambda seed: _is_seed(seed) or _is_seed_array(seed))
    def seed(self, seed: Any = None) -> None:
        self._generator = default_rng(np.random.SeedSequence(seed))

    def random_sample(self, size: Any = None, dtype: Any = float) -> ndarray:
        return self._generator.random(size, dtype)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> ndarray:
        return self._generator.standard_normal(size, dtype)

    def rand(self, *size: Any, dtype: Any = float) -> ndarray:
        return self.random_sample(size, dtype)

    def randn(self, *size: Any, dtype: Any = float) -> ndarray:
        return self.standard_normal(size, dtype)

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> ndarray:
        return self._generator.uniform(low, high, size, dtype)

    @listed(loc=is_real, scale=lambda scale: is_real(scale) and scale >= 0)
    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> ndarray:
        return _stretched(self.standard_normal(size, dtype), loc, scale)

    @listed(mean=is_real, sigma=_NOT_NEGATIVE)
    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> ndarray:
        sample = self.normal(mean, sigma, size, dtype)
        np.exp(sample._data, out=sample._data)
        return sample

    @listed(scale=_NOT_NEGATIVE, size=is_ints, dtype=_is_float)
    def exponential(self, scale: Any, size: Any = None, dtype: Any = float) -> ndarray:
        sample = _sample(size, dtype)
        sample._data[...] = self._generator._numpy.exponential(scale, sample.shape)
        record_download(1)  # CuPy checks on the device that `scale` is not negative
        return sample

    @listed(lam=_NOT_NEGATIVE, size=is_ints, dtype=one_of(int))
    def poisson(self, lam: Any = 1.0, size: Any = None, dtype: Any = "l") -> ndarray:
        sample = _sample(size, dtype)
        sample._data[...] = self._generator._numpy.poisson(lam, sample.shape)
        return sample

    def randint(
        self, low: int, high: int | None = None, size: Any = None, dtype: Any = "l"
    ) -> ndarray:
        return self._generator.integers(low, high, size, dtype)

    @listed()
    def permutation(self, a: Any) -> ndarray:
        if not (_is_count(a) or _ITEMS(a)):
            refuse(f"permute {describe(a)}", "Give an int above 0 or a device array")
        return wrap(self._generator._numpy.permutation(a if _is_count(a) else a._data))

    def shuffle(self, a: Any) -> None:
        on_device(a, "shuffle")
        a[:] = self.permutation(a)

    @listed(size=is_ints, replace=one_of(False))
    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> ndarray:
        if size is None or (p is not None and not replace):
            raise NotInPractice(
                "CuPy and the practice device cannot choose without `size`, or with both `p` and "
                "replace=False. Give size=1 for one sample, or choose with NumPy."
            )
        draw = declare(
            self._generator._numpy.choice,
            "a size replace | p",
            name="choice",
            uploaded="p",
            a=Worded(
                lambda a: _is_count(a) or Array("biufc", (1,))(a), "an int or a 1-D device array"
            ),
            size=is_ints,
            replace=FLAG,
            p=optional(Array("f", (1,))),
            downloads=lambda given: [] if given.p is None else [1, given.p.itemsize],
        )
        return draw(a, size, replace, p)


class _SharedState(RandomState):
    """Seeded at its first use, because `numpy.random` is slow to import."""

    def __init__(self) -> None:
        pass

    @functools.cached_property
    def _generator(self) -> Generator:  # type: ignore[override]  # `seed` can still set it
        return default_rng()


_shared = _SharedState()
_METHODS = """
    choice exponential lognormal normal permutation poisson rand randint randn random_sample seed
    shuffle standard_normal uniform
"""
module = namespace(
    "cupy.random",
    Generator,
    RandomState,
    XORWOW,
    default_rng,
    *(getattr(_shared, name) for name in _METHODS.split()),
    random=_shared.random_sample,
)
