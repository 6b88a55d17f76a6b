"""How far two arrays of numbers may differ through rounding alone.

docs/your-own-code.md states the rule, under "The default tolerance".
"""

import numpy as np

from .interface import Placement

RTOL = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "TF32": 1e-2, "bfloat16": 4e-2}
RTOL |= {"complex128": RTOL["float64"], "complex64": RTOL["float32"]}
# A smaller number may become 0 in this format.
_UNDERFLOW = {"float64": 2.3e-308, "float32": 1.2e-38, "float16": 6e-8, "bfloat16": 1.2e-38}
_UNDERFLOW |= {"complex128": _UNDERFLOW["float64"], "complex64": _UNDERFLOW["float32"]}
_MARGIN = 16  # one rounding error may be this many times larger than the others
_ENOUGH = 16  # fewer values than this say too little about the rounding in their row or column


def precision(dtype: str, place: Placement) -> str:
    """The format in which a device multiplies matrices of this dtype by default."""
    if dtype == "float32" and place.kind == "tpu":
        return "bfloat16"
    if dtype == "float32" and place.kind == "gpu" and place.library in ("tensorflow", "jax"):
        return "TF32"
    return dtype


def _floats(x: np.ndarray) -> np.ndarray:
    """`x` in a dtype in which differences neither wrap round nor lose digits."""
    if x.dtype.kind in "biu":
        return x.astype(np.float64)
    return x.astype(np.float32) if x.dtype.itemsize < 4 else x


def _less_exact(*dtypes: np.dtype) -> np.dtype:
    """A floating-point dtype that can hold the values of all, with the digits of the poorest."""
    floats = [np.dtype(float) if dtype.kind in "biu" else dtype for dtype in dtypes]
    poorest = max(floats, key=lambda dtype: RTOL.get(dtype.name, 0.0))
    if any(dtype.kind == "c" for dtype in floats):
        return np.result_type(poorest, np.complex64)
    return poorest


@np.errstate(all="ignore")
def errors(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(_floats(got) - _floats(want)))


def identical(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Which values are equal. NaN equals NaN."""
    return np.asarray((got == want) | ((got != got) & (want != want)))


@np.errstate(all="ignore")
def close(got: np.ndarray, want: np.ndarray, rtol: float, atol: float | None) -> np.ndarray:
    """Which values are within the tolerance. With no `atol`, a value may also underflow."""
    if not rtol and not atol:
        return identical(got, want)
    error, allowed = errors(got, want), np.abs(_floats(want))
    if atol is None:
        smallest = max(_UNDERFLOW.get(x.dtype.name, 0.0) for x in (got, want))
        # A result in which every value has underflowed is lost, and not rounded.
        atol = smallest if (allowed > smallest).any() else 0.0
    allowed *= float(rtol)
    allowed += float(atol)
    return np.asarray(identical(got, want) | ((error <= allowed) & np.isfinite(error)))


@np.errstate(all="ignore")
def cancelled(got: np.ndarray, want: np.ndarray, agree: np.ndarray, rtol: float) -> np.ndarray:
    """Which differences are no larger than the rounding errors of the values that `agree`.

    A sum that cancels to nearly zero keeps the rounding error of its terms. The terms are not at
    hand, so the other values must show that error. Large values that are exact excuse nothing.
    """
    error = errors(got, want)
    witnesses = agree & (want != 0) & np.isfinite(error)
    # A constant such as 1e30 differs between float32 and float64, though nothing was computed.
    narrow = _less_exact(got.dtype, want.dtype)
    rounded = witnesses & (got.astype(narrow, copy=False) != want.astype(narrow, copy=False))

    largest = float(np.abs(want).max(where=rounded, initial=0))
    # A few values can be right to their last digit by luck, as the peaks of a spectrum often are.
    last_digit = largest * float(np.finfo(np.result_type(narrow, np.float32)).eps)
    seen = max(error.max(where=rounded, initial=0), last_digit)
    explained = error <= min(_MARGIN * seen, rtol * largest)
    for axis in range(want.ndim):  # each row and each column may have its own scale
        seen = error.max(axis, where=rounded, initial=0, keepdims=True)
        too_few = witnesses.sum(axis, keepdims=True) < _ENOUGH
        explained &= too_few | (error <= _MARGIN * seen)
    return explained & ~agree
