"""How far two arrays of numbers may differ through rounding alone.

Each value is judged against its own size. Only a sum that cancels to nearly zero needs more,
because it keeps the rounding error of its terms. The terms are not at hand, so that allowance has
to be earned by evidence in the two arrays. Large values alone earn none.
"""

import math
import warnings

import numpy as np

from .interface import Placement

RTOL = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "TF32": 1e-2, "bfloat16": 4e-2}
RTOL |= {"complex128": RTOL["float64"], "complex64": RTOL["float32"]}
_PIECE = 1 << 20  # values judged together, so that comparing needs little memory of its own
_LINE = 16  # a shorter row or column says too little about its own scale
_SMALLEST = 0.02  # the share of the values whose rounding is looked at
_WITNESSES = 32  # and how many more are looked at for each value in doubt
_MARGIN = 16  # how many times larger than the rounding seen another rounding error may be


def precision(dtype: str, place: Placement) -> str:
    """The format in which a device multiplies matrices of this dtype by default."""
    if dtype == "float32" and place.kind == "tpu":
        return "bfloat16"
    if dtype == "float32" and place.kind == "gpu" and place.library in ("tensorflow", "jax"):
        return "TF32"
    return dtype


def _scales(size: np.ndarray) -> np.ndarray:
    """The usual size at each position, given the usual sizes of its row and its column."""
    scales = np.ones_like(size)
    for axis in np.argsort(size.shape)[::-1]:
        if size.shape[axis] >= _LINE:
            with warnings.catch_warnings(action="ignore"):  # a line of zeros has no scale: NaN
                scales *= np.nanmedian(size / scales, axis=axis, keepdims=True)
    return scales


def _terms(sizes: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """How large the terms of a sum can have been, if it cancelled to one of these sizes.

    Cancellation is rare: of n sums with terms of size s, the k-th smallest is near s * k / n.
    Values that are smaller than that, or more numerous, are small in their own right.
    """
    k = np.arange(1, len(ordered) + 1)
    luck = 100 ** (1 / k)  # the very smallest are sometimes far below their expected size
    implied = np.minimum(ordered * len(ordered) / k * luck, np.median(ordered))
    lowest_from_here = np.minimum.accumulate(implied[::-1])[::-1]
    return lowest_from_here[np.searchsorted(ordered, sizes)]


def _cancelled(
    size: np.ndarray, error: np.ndarray, seen: np.ndarray, close: np.ndarray, rtol: float
) -> np.ndarray:
    """For each value that is not `close`, whether cancellation explains its `error`."""
    size = np.where(np.isfinite(size) & (size > 0), size, np.nan)  # zero says nothing of a scale
    scales = _scales(size)
    size /= scales
    witnesses = close & np.isfinite(size)
    doubtful = np.nan_to_num(size[~close])
    if not witnesses.any():
        return np.zeros(len(doubtful), bool)
    # If cancellation is at work, the smallest values that do agree show the same rounding.
    count = int(_SMALLEST * witnesses.sum()) + _WITNESSES * (1 + len(doubtful))
    smallest = np.argsort(size[witnesses])[:count]
    noise = (seen / scales)[witnesses][smallest].max()
    ordered = np.sort(size[np.isfinite(size)])
    relative = min(rtol, _MARGIN * noise / np.median(ordered))
    allowed = relative * _terms(doubtful, ordered) * scales[~close]
    # A row that is mostly sentinels has a huge scale, but adds nothing to the rounding seen.
    return error[~close] <= np.minimum(allowed, _MARGIN * seen[witnesses].max())


def _close(got: np.ndarray, want: np.ndarray, rtol: float, atol: float | None) -> np.ndarray:
    if not (rtol or atol):
        return (got == want) | ((got != got) & (want != want))
    wide = np.complex128 if "c" in (got.dtype.kind, want.dtype.kind) else np.float64
    a, b = got.astype(wide, copy=False), want.astype(wide, copy=False)
    close = np.isclose(a, b, rtol, atol or 0.0, equal_nan=True)
    if atol is None and not close.all():
        error = np.abs(a - b)
        # A constant such as 1e30 differs between float32 and float64, though nothing was computed.
        narrow = min(got.dtype, want.dtype, key=lambda dtype: dtype.itemsize)
        with warnings.catch_warnings(action="ignore"):
            seen = np.where(got.astype(narrow) == want.astype(narrow), 0, error)
        close[~close] = _cancelled(np.abs(b), error, seen, close, rtol)
    return close


def close(got: np.ndarray, want: np.ndarray, rtol: float, atol: float | None) -> np.ndarray:
    """Which values agree. With no `atol`, cancellation is allowed for. NaN equals NaN."""
    shape = want.shape
    got, want = np.atleast_1d(got, want)
    axis, count = int(np.argmax(want.shape)), math.ceil(want.size / _PIECE) or 1
    pieces = zip(np.array_split(got, count, axis), np.array_split(want, count, axis), strict=True)
    with np.errstate(all="ignore"):
        return np.concatenate([_close(a, b, rtol, atol) for a, b in pieces], axis).reshape(shape)
