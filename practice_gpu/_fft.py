"""Fourier transforms."""

from typing import Any

import numpy as np

from ._arguments import NEVER, is_int, is_ints, is_real, listed, one_of, optional, refuse
from ._array import ndarray, on_device, wrap
from ._declaring import NUMBER, POSITIVE, Array, Worded, choices, declare
from ._names import namespace

_NORM = one_of("backward", "ortho", "forward")
_along_one_axis = listed(axis=is_int, norm=_NORM, n=lambda n: is_int(n) and n > 0)
_along_two_axes = listed(s=NEVER, axes=NEVER, norm=_NORM)


def _signal(a: Any, *axes: int) -> np.ndarray:
    if not isinstance(a, ndarray):
        raise TypeError("The input array a must be a cupy.ndarray")
    if a.size == 0 or not all(-a.ndim <= axis < a.ndim for axis in axes):
        refuse(f"transform an array of shape {a.shape} along these axes", "Check its shape")
    if a.dtype.kind in "biu":
        return a._data.astype(np.float64)
    return a._data.astype(np.promote_types(a.dtype, np.float32), copy=False)


def _laid_out(result: np.ndarray, axis: int) -> ndarray:
    """CuPy transforms with the axis last, so along another axis its result is not contiguous."""
    rows = wrap(result.swapaxes(axis, -1))
    return rows if axis in (-1, rows.ndim - 1) else rows.swapaxes(axis, -1)


@_along_one_axis
def fft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> ndarray:
    return _laid_out(np.fft.fft(_signal(a, axis), n, axis, norm), axis)


@_along_one_axis
def ifft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> ndarray:
    return _laid_out(np.fft.ifft(_signal(a, axis), n, axis, norm), axis)


@_along_one_axis
def rfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> ndarray:
    signal = _signal(a, axis)
    if signal.dtype.kind == "c":
        refuse("take complex numbers in rfft()", "Use fft")
    return _laid_out(np.fft.rfft(signal, n, axis, norm), axis)


@_along_one_axis
def irfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None) -> ndarray:
    on_device(a, "irfft")  # the type of CuPy's error depends on its version
    signal = _signal(a, axis)
    if a.dtype == np.float16:
        refuse("take float16 in irfft()", "Use float32")
    return _laid_out(np.fft.irfft(signal, n, axis, norm), axis)


def _transform_planes(transform: Any, a: Any, norm: Any) -> ndarray:
    """CuPy converts the input to complex numbers, and keeps a Fortran order that it then has."""
    data = on_device(a, transform.__name__)
    result = transform(_signal(a, -2), norm=norm)
    return wrap(result, "F" if data.astype(result.dtype, copy=False).flags.fnc else "C")


@_along_two_axes
def fft2(a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None) -> ndarray:
    return _transform_planes(np.fft.fft2, a, norm)


@_along_two_axes
def ifft2(a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None) -> ndarray:
    return _transform_planes(np.fft.ifft2, a, norm)


@listed(n=lambda n: is_int(n) and n > 0, d=lambda d: is_real(d) and d != 0)
def fftfreq(n: int, d: float = 1.0) -> ndarray:
    return wrap(np.fft.fftfreq(n, d))


@listed(axes=is_ints)
def fftshift(x: Any, axes: Any = None) -> ndarray:
    if on_device(x, "fftshift").ndim == 0:
        refuse("shift a 0-d array", "Use the array without shifting it")
    return wrap(np.fft.fftshift(x._data, axes), "K")


def _over_axes(transform: Any, kinds: str) -> Any:
    """A transform of a C-contiguous array. For other layouts, CuPy's result has other layouts."""

    def compute(a: Any, s: Any = None, **options: Any) -> Any:
        if s is not None:
            options |= {"s": s, "axes": range(-2 if "2" in transform.__name__ else -a.ndim, 0)}
        result = transform(a, **options)
        return np.asarray(result, order="C" if a.flags.c_contiguous and a.ndim <= 3 else "F")

    return declare(
        compute,
        "a | s axes norm",
        name=transform.__name__,
        a=Array(kinds, (2, 3)),
        s=Worded(optional(_is_shape), "a length for each axis"),
        axes=choices(None) if "n" in transform.__name__ else choices((-2, -1)),
        norm=choices(None, "backward", "ortho", "forward"),
    )


def _is_shape(value: Any) -> bool:
    return isinstance(value, tuple) and all(is_int(length) and length > 1 for length in value)


module = namespace(
    "cupy.fft",
    *(fft, ifft, rfft, irfft, fft2, ifft2, fftfreq, fftshift),
    *(_over_axes(transform, "fc") for transform in (np.fft.fftn, np.fft.ifftn)),
    *(_over_axes(transform, "f") for transform in (np.fft.rfft2, np.fft.rfftn)),
    *(_over_axes(transform, "c") for transform in (np.fft.irfft2, np.fft.irfftn)),
    declare(np.fft.ifftshift, "x | axes", x=Array("biufc"), axes=optional(is_ints)),
    declare(np.fft.rfftfreq, "n | d", n=POSITIVE, d=NUMBER),
)
