"""`cupyx.scipy.signal`, computed by SciPy.

The convolutions make no hidden copies. Those of the filters and spectra are not counted.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import Worded, is_int, is_ints, is_real, one_of, optional
from ._declaring import FINITE, FLAG, POSITIVE, UNSET, Array, declare, from_scipy
from ._names import namespace

_AXES = (1, 2, 3)
_SAMPLES = Array("f", _AXES, FINITE)
_MODE = one_of("full", "same", "valid")
_RATE = Worded(lambda rate: is_real(rate) and rate > 0, "a number above 0")
_COEFFICIENTS = Array("f", (1,), (lambda data: len(data) > 1, "with two or more coefficients"))
_SECTIONS = Array("f", (2,), (lambda data: data.itemsize == 8, "of float64"))


def _row(name: str, parameters: str, **row: Any) -> Callable[..., Any]:
    row.setdefault("axis", is_int)
    return declare(from_scipy(f"signal.{name}"), parameters, **row)


def _convolution(name: str, options: str, signal: Array, **row: Any) -> Callable[..., Any]:
    def compute(in1: Any, in2: Any, **given: Any) -> Any:
        dtype = np.result_type(in1, in2)
        if dtype.kind in "iu" and dtype.name not in ("int32", "int64"):
            raise TypeError(f"{dtype} overflows in another way on a GPU")
        if "method" in options and in1.ndim > 1 and given.get("method", "auto") == "auto":
            raise ValueError("CuPy can choose a method only in 1-D: give method='direct' or 'fft'")
        if in1.dtype != in2.dtype and "2d" not in name:
            raise TypeError("give both arrays the same dtype")
        return np.asarray(from_scipy(f"signal.{name}")(in1, in2, **given), dtype)

    rules = {"in1": signal, "in2": signal, "mode": _MODE, "layout": "C"} | row
    return declare(compute, f"in1 in2 | mode {options}", name=name, **rules)  # type: ignore[arg-type]


def _hilbert(x: Any, axis: int = -1, **options: Any) -> Any:
    """As in its FFTs, CuPy works with the axis last."""
    rows = from_scipy("signal.hilbert")(x.swapaxes(axis, -1), **options)
    return np.ascontiguousarray(rows).swapaxes(axis, -1)


def _is_cutoff(value: Any) -> bool:
    return is_real(value) or (isinstance(value, list | tuple) and all(map(is_real, value)))


_SPECTRUM: dict[str, Any] = {
    "x": _SAMPLES,
    "fs": _RATE,
    "window": one_of("hann", "hamming", "blackman", "boxcar"),
    "nperseg": optional(Worded(lambda n: is_int(n) and n > 1, "an int above 1")),
    "noverlap": optional(Worded(lambda n: is_int(n) and n >= 0, "an int, 0 or above")),
    "nfft": optional(POSITIVE),
    "detrend": one_of("constant", "linear", False),
    "return_onesided": FLAG,
    "scaling": one_of("density", "spectrum"),
    "layout": "F",
}
_SEGMENTS = "x | fs window nperseg noverlap nfft detrend return_onesided scaling axis"

# fmt: off
module = namespace(
    "cupyx.scipy.signal",
    *(_convolution(name, "method", Array("ifc", _AXES, FINITE),
                   method=one_of("auto", "direct", "fft")) for name in ("convolve", "correlate")),
    *(_convolution(name, "axes", Array("fc", _AXES, FINITE), axes=optional(is_ints))
      for name in ("fftconvolve", "oaconvolve")),
    *(_convolution(name, "boundary fillvalue", Array("iufc", (2,), FINITE),
                   boundary=one_of("fill", "wrap", "symm"), fillvalue=one_of(0, 0.0))
      for name in ("convolve2d", "correlate2d")),
    _row("medfilt", "volume | kernel_size", volume=_SAMPLES, kernel_size=optional(is_ints)),
    _row("detrend", "data | axis type", data=_SAMPLES, type=one_of("linear", "constant"),
         layout="F"),
    declare(_hilbert, "x | N axis", name="hilbert", x=_SAMPLES, N=optional(POSITIVE), axis=is_int),
    _row("butter", "N Wn | btype analog output fs", N=POSITIVE, analog=one_of(False),
         Wn=Worded(_is_cutoff, "a number, or a list of two numbers"), fs=optional(_RATE),
         btype=one_of("low", "lowpass", "high", "highpass", "band", "bandpass", "bandstop"),
         output=one_of("ba", "sos")),
    _row("lfilter", "b a x | axis zi", b=_COEFFICIENTS, a=_COEFFICIENTS, x=_SAMPLES, zi=UNSET,
         layout="F"),
    _row("sosfilt", "sos x | axis zi", sos=_SECTIONS, x=_SAMPLES, zi=UNSET, layout="F"),
    _row("sosfiltfilt", "sos x | axis", sos=_SECTIONS, x=_SAMPLES, layout="F"),
    _row("welch", _SEGMENTS, **_SPECTRUM),
    _row("spectrogram", _SEGMENTS, **_SPECTRUM),
)
# fmt: on
