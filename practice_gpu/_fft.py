"""Fourier transforms: `cupy.fft` and `cupyx.scipy.fft`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _transfer
from ._arguments import (
    NEVER,
    Worded,
    is_int,
    is_ints,
    is_real,
    listed,
    one_of,
    optional,
    refuse,
)
from ._array import byte_offset, ndarray, on_device, wrap
from ._declaring import FLAG, POSITIVE, Array, declare
from ._names import namespace

_NORM = one_of("backward", "ortho", "forward")
_AXES = Worded(
    lambda axes: isinstance(axes, tuple | list) and bool(axes) and is_ints(axes),
    "a tuple of one or more ints",
)
_LENGTHS = Worded(lambda s: _AXES(s) and min(s) > 0, "a tuple of ints above 0")


def _signal(name: str, a: Any, axes: Any) -> np.ndarray:
    """The input, in the dtype to which CuPy converts it."""
    if not isinstance(a, ndarray):
        if name in ("fft", "ifft", "rfft"):
            raise TypeError("The input array a must be a cupy.ndarray")
        on_device(a, name)  # the type of CuPy's error depends on its version
    if a.size == 0 or not axes or not all(-a.ndim <= axis < a.ndim for axis in axes):
        refuse(f"transform an array of shape {a.shape} along these axes", "Check its shape")
    if len({axis % a.ndim for axis in axes}) < len(axes):
        refuse("transform an axis twice", "Name each axis once")
    if name.startswith("rfft") and a.dtype.kind == "c":
        refuse(f"take complex numbers in {name}()", f"Use {name[1:]}")
    if name.startswith("irfft") and a.dtype == np.float16:
        refuse(f"take float16 in {name}()", "Use float32")
    if a.dtype.kind in "biu":
        return a._data.astype(np.float64)
    return a._data.astype(np.promote_types(a.dtype, np.float32), copy=False)


def _laid_out(result: np.ndarray, axis: int) -> ndarray:
    """CuPy transforms with the axis last, so along another axis its result is not contiguous."""
    rows = wrap(result.swapaxes(axis, -1))
    return rows if axis in (-1, rows.ndim - 1) else rows.swapaxes(axis, -1)


def _along_one_axis(name: str) -> Callable[..., ndarray]:
    def transform(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> ndarray:
        return _laid_out(getattr(np.fft, name)(_signal(name, a, [axis]), n, axis, norm), axis)

    transform.__name__ = transform.__qualname__ = name
    return listed(axis=is_int, norm=_NORM, n=POSITIVE)(transform)


def _has_one_plan(axes: list[int], data: np.ndarray, is_real_valued: bool) -> bool:
    """Whether CuPy gives all the axes to cuFFT at once. Otherwise it takes one at a time."""
    if is_real_valued and (data.flags.f_contiguous or axes[-1] != max(axes)):
        return False
    are_adjacent = max(axes) - min(axes) == len(axes) - 1
    return len(axes) in (2, 3) and are_adjacent and (0 in axes or data.ndim - 1 in axes)


def _over_axes(name: str, a: Any, s: Any, axes: Any, norm: Any) -> ndarray:
    if axes is None:
        axes = range(-len(s) if s else -on_device(a, name).ndim, 0)
    data = _signal(name, a, axes)
    axes, kind = [axis % data.ndim for axis in axes], name[:-1]
    if s is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    if kind == "irfft" and s is None and data.shape[axes[-1]] == 1:
        refuse(f"run {name}() on a last axis of length 1", "Give the result's lengths as `s`")
    result = getattr(np.fft, f"{kind}n")(data, s, axes, norm)
    if not _has_one_plan(axes, a._data, "rfft" in kind):
        return _laid_out(result, axes[-2] if kind == "rfft" and len(axes) > 1 else axes[-1])
    is_used_in_place = data is a._data and data.flags.c_contiguous
    if kind == "rfft" and is_used_in_place and byte_offset(a) % (2 * a.itemsize):
        refuse(
            f"run {name}() on a view that starts at an odd element: cuFFT fails on it",
            "Copy the view first",
        )
    is_fortran = data.astype(np.result_type(data, 1j), copy=False).flags.f_contiguous
    return wrap(result, "F" if is_fortran else "C")


def _along_axes(name: str) -> Callable[..., ndarray]:
    usual_axes = (-2, -1) if name.endswith("2") else None

    def transform(a: Any, s: Any = None, axes: Any = usual_axes, norm: Any = None) -> ndarray:
        return _over_axes(name, a, s, axes, norm)

    transform.__name__ = transform.__qualname__ = name
    return listed(s=_LENGTHS, axes=optional(_AXES), norm=_NORM)(transform)


@listed(n=POSITIVE, d=Worded(lambda d: is_real(d) and d != 0, "a real number other than 0"))
def fftfreq(n: int, d: float = 1.0) -> ndarray:
    return wrap(np.fft.fftfreq(n, d))


@listed(axes=is_ints)
def fftshift(x: Any, axes: Any = None) -> ndarray:
    if on_device(x, "fftshift").ndim == 0:
        refuse("shift a 0-d array", "Use the array without shifting it")
    return wrap(np.fft.fftshift(x._data, axes), "K")


_KINDS = ("fft", "ifft", "rfft", "irfft")
_TRANSFORMS = [_along_one_axis(kind) for kind in _KINDS]
_TRANSFORMS += [_along_axes(kind + count) for kind in _KINDS for count in "2n"]
_FREQUENCIES = [
    fftfreq,
    fftshift,
    declare(np.fft.ifftshift, "x | axes", x=Array("biufc"), axes=optional(is_ints)),
    declare(np.fft.rfftfreq, "n | d", n=POSITIVE, d=is_real),
]
module = namespace("cupy.fft", *_TRANSFORMS, *_FREQUENCIES)


# `cupyx.scipy.fft` has the same transforms, with SciPy's parameters.


def _as_in_scipy(transform: Callable[..., ndarray]) -> Callable[..., ndarray]:
    def function(
        x: Any, *args: Any, overwrite_x: bool = False, plan: Any = None, **options: Any
    ) -> ndarray:
        if len(args) > 3:
            refuse("take `overwrite_x` by position", "Give it by name")
        return transform(x, *args, **options)

    function.__name__ = function.__qualname__ = transform.__name__
    return listed(overwrite_x=FLAG, plan=NEVER)(function)


@listed(target=POSITIVE, real=FLAG)
def next_fast_len(target: int, real: bool = False) -> int:
    """The first length from `target` on with no prime factor above 7. SciPy's also allows 11."""
    return min(_products(int(target), (7, 5, 3, 2)))


def _products(target: int, primes: tuple[int, ...], product: int = 1) -> list[int]:
    """Each product of `primes` that has just reached `target`."""
    if product >= target:
        return [product]
    return [
        found
        for position, prime in enumerate(primes)
        for found in _products(target, primes[position:], product * prime)
    ]


def _converted(arguments: Any, coerce: bool) -> Any:
    """For `scipy.fft.set_backend`: the arguments as this backend takes them."""
    values = []
    for argument in arguments:
        value = argument.value
        if argument.type is np.ndarray and not isinstance(value, ndarray):
            if not (coerce and argument.coercible):
                return NotImplemented
            value = _transfer.asarray(value)
        values.append(value)
    return values


def _dispatched(method: Any, args: Any, options: Any) -> Any:
    return getattr(scipy_module, method.__name__)(*args, **options)


scipy_module = namespace(
    "cupyx.scipy.fft",
    *map(_as_in_scipy, _TRANSFORMS),
    *_FREQUENCIES,
    next_fast_len,
    __ua_domain__="numpy.scipy.fft",
    __ua_convert__=_converted,
    __ua_function__=_dispatched,
)
