"""Products and linear algebra."""

from typing import Any

import numpy as np

from ._arguments import (
    NEVER,
    is_int,
    is_ints,
    listed,
    no_other_options,
    one_of,
    refuse,
)
from ._array import ndarray, on_device, typed, wrap
from ._declaring import FINITE, FLAG, POSITIVE, Array, declare
from ._names import namespace
from ._reductions import check_float16_total, store


def dot(a: Any, b: Any, out: Any = None) -> Any:
    return a.dot(b, out)


@listed()
def product(a: ndarray, b: Any, out: Any = None) -> ndarray:
    left, right = a._data, typed(b, "b")
    if left.ndim and right.ndim and left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise ValueError("Axis dimension mismatch")
    return _into(np.dot(left, right), out)


@listed()
def matmul(x1: Any, x2: Any, /, out: Any = None, **others: Any) -> ndarray:
    no_other_options("matmul", others)
    left, right = typed(x1, "a"), typed(x2, "b")
    if not left.ndim or not right.ndim:
        raise ValueError("Scalar operands are not allowed, use '*' instead")
    if max(left.ndim, right.ndim) <= 2:
        return product(x1, x2, out)
    return _into(np.matmul(left, right), out)


def _into(result: Any, out: Any) -> ndarray:
    if isinstance(out, ndarray) and not out._data.flags.c_contiguous:
        refuse(
            "write a product into a strided view", "Compute the product first, and then assign it"
        )
    return store(np.asarray(result), out)


def _is_axes(axes: Any) -> bool:
    if isinstance(axes, tuple | list):
        return len(axes) == 2 and all(map(is_ints, axes))
    return is_int(axes) and axes >= 0


@listed(axes=_is_axes)
def tensordot(a: Any, b: Any, axes: Any = 2) -> ndarray:
    left, right = on_device(a, "tensordot"), on_device(b, "tensordot")
    if not left.ndim or not right.ndim:
        refuse("take a 0-d array in tensordot()", "Use *")
    try:
        return wrap(np.tensordot(left, right, axes))
    except IndexError:
        refuse("sum over axes that the arrays do not have", "Check `axes`")


@listed(out=NEVER)
def outer(a: Any, b: Any, out: Any = None) -> ndarray:
    on_device(a, "outer"), on_device(b, "outer")
    return a.ravel()[:, None] * b.ravel()[None, :]


@listed(ord=one_of(1, 2, np.inf, "fro"))
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> ndarray:
    data = on_device(x, "norm")
    if isinstance(axis, tuple) and len(axis) > data.ndim:
        refuse("take a norm over axes that the array does not have", "Check `axis`")
    is_matrix_norm = np.size(range(data.ndim) if axis is None else axis) == 2
    if (ord == 2 and is_matrix_norm) or data.size == 0:
        refuse("take the 2-norm of a matrix, or the norm of an empty array", "Leave `ord` out")
    if data.dtype != np.float16:
        return wrap(np.linalg.norm(data, ord, axis, bool(keepdims)))
    wide = np.linalg.norm(data.astype(np.float32), ord, axis, bool(keepdims))
    if ord not in (1, np.inf):
        check_float16_total(wide**2)
    return wrap(wide.astype(np.float16))


def _matrix(a: Any) -> np.ndarray:
    if not isinstance(a, ndarray):
        raise np.linalg.LinAlgError("cupy.linalg only supports cupy.ndarray")
    if a.dtype == np.float16:
        refuse("solve in float16", "Use float32")
    return a._data


def _square(a: np.ndarray) -> np.ndarray:
    if a.ndim > 2:
        refuse("invert a stack of matrices", "Loop over them")
    if a.ndim < 2 or a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _solved(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.solve(a, b)
    except np.linalg.LinAlgError:
        refuse("solve a singular matrix: CuPy gives inf or NaN with no error", "Check the matrix")


@listed()
def solve(a: Any, b: Any) -> ndarray:
    left, right = _matrix(a), _matrix(b)
    if left.ndim < 2 or left.shape[-1] != left.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    if left.ndim > 2 and right.ndim != left.ndim:
        refuse("solve a stack of matrices with this `b`", "Give `b` as many axes as `a`")
    rows = right.shape if right.ndim == 1 else right.shape[:-1]
    if rows != left.shape[:-1]:
        raise ValueError("a must have (..., M, M) shape and b must have (M,) or (..., M, K)")
    return wrap(_solved(left, right), "F")


@listed()
def inv(a: Any) -> ndarray:
    data = _square(_matrix(a))
    return wrap(_solved(data, np.eye(len(data), dtype=data.dtype)), "F" if data.flags.fnc else "C")


def _lstsq(a: Any, b: Any) -> Any:
    if a.dtype != b.dtype:
        raise TypeError("give `a` and `b` the same dtype")
    solution, residuals, rank, singular = np.linalg.lstsq(a, b)
    return solution, residuals, np.int32(rank), singular


def _lstsq_downloads(given: Any) -> list[int]:
    return [4, 1] if len(given.a) > given.a.shape[1] else [4]


def _polyfit(x: Any, y: Any, deg: int) -> Any:
    if len(np.unique(x)) <= deg:
        raise ValueError("there are too few points for this degree")
    coefficients, _, rank, _, _ = np.polyfit(x, y, deg, full=True)
    if rank <= deg:
        raise ValueError("the fit is poorly conditioned, so a GPU may give other coefficients")
    return coefficients


_REAL = Array("iuf", (2,), FINITE)
_FLOATS = Array("f", (2,), FINITE)
_DOUBLES = Array("if", (1,), (lambda data: data.itemsize == 8, "of int64 or float64"))
_TRIANGLE = one_of("L", "U")
# A profiler sees cuSOLVER fetch one value while it finds eigenvalues. We take it for an int32.
_EIGEN: dict[str, Any] = {"a": _REAL, "UPLO": _TRIANGLE, "layout": "F", "downloads": [4]}

# fmt: off
polyfit = declare(_polyfit, "x y deg", name="polyfit", x=_DOUBLES, y=_DOUBLES, deg=POSITIVE,
                  downloads=lambda given: [4, 1, 1] if len(given.x) > given.deg + 1 else [4, 1])
linalg = namespace(
    "cupy.linalg", inv, norm, solve,
    declare(np.linalg.cholesky, "a", a=_REAL),
    declare(np.linalg.qr, "a | mode", a=_REAL, mode=one_of("reduced", "r"), layout="F"),
    declare(np.linalg.svd, "a | full_matrices compute_uv", a=_REAL, full_matrices=FLAG,
            compute_uv=FLAG, layout="F"),
    declare(np.linalg.eigh, "a | UPLO", **_EIGEN),
    declare(np.linalg.eigvalsh, "a | UPLO", **_EIGEN),
    declare(np.linalg.det, "a", a=_REAL),
    declare(np.linalg.slogdet, "a", a=_REAL),
    declare(np.linalg.pinv, "a", a=_REAL, downloads=[4]),
    declare(np.linalg.matrix_power, "M n", M=_FLOATS, n=POSITIVE),
    declare(np.linalg.matrix_rank, "M", M=_REAL),
    declare(_lstsq, "a b | rcond", name="lstsq", a=_FLOATS, b=Array("f", (1, 2), FINITE),
            rcond=one_of(None), downloads=_lstsq_downloads),
    LinAlgError=np.linalg.LinAlgError,
)
# fmt: on
