"""`cupyx.scipy.sparse`: matrices whose parts are device arrays, and whose products SciPy computes.

Only the copies to and from SciPy's matrices are counted, and not those that cuSPARSE makes.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ._arguments import (
    NEVER,
    Worded,
    describe,
    is_int,
    is_ints,
    is_real,
    is_scalar,
    listed,
    one_of,
    optional,
    refuse,
)
from ._array import ndarray, on_device, wrap
from ._declaring import FLAG, POSITIVE, Array, from_scipy
from ._names import Partial, namespace
from ._transfer import asarray
from .observer import record_download, record_upload

_FORMAT = one_of("csr", "csc", "coo", "dia")
_SHAPE = Worded(
    lambda shape: isinstance(shape, tuple) and len(shape) == 2 and all(map(POSITIVE, shape)),
    "a tuple of two ints above 0",
)


def _scipy(name: str, *args: Any, **options: Any) -> Any:
    try:
        return from_scipy(f"sparse.{name}")(*args, **options)
    except (TypeError, ValueError) as error:  # CuPy may raise another type of error, or none
        refuse(f"run {name}() on these arguments ({str(error).rstrip('.')})", "Check them")


def _storage(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_storage, value))
    return on_device(value, "a sparse matrix's constructor")


def _check_dtype(dtype: np.dtype) -> None:
    if dtype.char not in "fdFD":
        refuse(f"hold {dtype} in a sparse matrix", "Use float32, float64 or a complex dtype")


class spmatrix(Partial):
    """What the formats share. `_PARTS` names the device arrays that a format consists of."""

    __array_priority__ = 101
    __array_ufunc__ = None  # so that `dense @ sparse` comes to `__rmatmul__`
    _PARTS: ClassVar[tuple[str, ...]]
    format: ClassVar[str]
    ndim = 2
    data: Any

    @listed(shape=_SHAPE, copy=FLAG)
    def __init__(self, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        is_from_host = not isinstance(arg1, tuple | ndarray | spmatrix)
        if is_from_host and not from_scipy("sparse.issparse")(arg1):
            refuse(f"make a sparse matrix from {describe(arg1)}", "Upload it with cp.asarray")
        if isinstance(arg1, spmatrix):
            source = arg1._host()
        elif is_from_host or _SHAPE(arg1):
            source = arg1
        else:
            source = _storage(arg1)
        if self.format == "dia" and not isinstance(arg1, tuple):
            refuse("convert a matrix to the DIA format", "Use sparse.diags")
        if not isinstance(arg1, tuple) and (arg1.ndim != 2 or shape not in (None, arg1.shape)):
            refuse("make a sparse matrix of this shape", "Give a 2-D input, and leave `shape` out")
        matrix = _scipy(f"{self.format}_matrix", source, shape=shape, dtype=dtype, copy=True)
        self._take(matrix)
        if is_from_host:
            for part in self._PARTS:
                record_upload(getattr(self, part).nbytes)
        elif not copy:
            self._share(arg1)

    def _take(self, matrix: Any) -> None:
        _check_dtype(matrix.dtype)
        self._shape = matrix.shape
        for part in self._PARTS:
            setattr(self, part, wrap(np.array(getattr(matrix, part))))

    def _share(self, source: Any) -> None:
        """As in CuPy, a matrix that needed no conversion keeps the values that it was given."""
        if type(source) is type(self):
            values = source.data
        elif isinstance(source, tuple) and (len(source) == 3 or self.format in ("coo", "dia")):
            values = source[0]
        else:
            return
        if isinstance(values, ndarray) and (values.dtype, values.shape) == (
            self.dtype,
            self.data.shape,
        ):
            self.data = values

    def _host(self) -> Any:
        """SciPy's matrix with the same parts."""
        data, *positions = (getattr(self, part)._data for part in self._PARTS)
        parts = (data, tuple(positions)) if self.format == "coo" else (data, *positions)
        return _scipy(f"{self.format}_matrix", parts, shape=self.shape, copy=True)

    shape = property(lambda self: self._shape)
    dtype = property(lambda self: self.data.dtype)
    nnz = size = property(lambda self: int(self._host().nnz))

    def __repr__(self) -> str:
        return (
            f"<Practice {self.format} matrix of dtype '{self.dtype}' with {self.nnz} stored "
            f"elements and shape {self.shape}>"
        )

    def __str__(self) -> str:
        return str(self.get())

    def __len__(self) -> int:
        raise TypeError("sparse array length is ambiguous; use shape[0] or .nnz")

    # Conversions.

    @listed(stream=NEVER)
    def get(self, stream: Any = None) -> Any:
        for part in self._PARTS:
            record_download(getattr(self, part).nbytes)
        return self._host()

    @listed(order=one_of("C", "F"), out=NEVER)
    def toarray(self, order: Any = None, out: Any = None) -> Any:
        return wrap(self._host().toarray(), order or "C")

    todense = toarray

    @listed(format=optional(_FORMAT))
    def asformat(self, format: Any) -> Any:
        if format in (None, self.format):
            return self
        if format == "dia":
            refuse("convert a matrix to the DIA format", "Use sparse.diags")
        return _on_device(self._host().asformat(format))

    def _converted(self, format: str, copy: bool) -> Any:
        return self.copy() if copy and format == self.format else self.asformat(format)

    def tocsr(self, copy: bool = False) -> Any:
        return self._converted("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        return self._converted("csc", copy)

    def tocoo(self, copy: bool = False) -> Any:
        return self._converted("coo", copy)

    def _with_values(self, values: ndarray) -> Any:
        result = _on_device(self._host())
        _check_dtype(values.dtype)
        result.data = values
        return result

    def copy(self) -> Any:
        return self._with_values(self.data.copy())

    def astype(self, dtype: Any) -> Any:
        return self._with_values(self.data.astype(dtype))

    @listed(axes=NEVER, copy=FLAG)
    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        if self.format == "dia":
            refuse("transpose a DIA matrix", "Use .tocsr() first")
        result = _on_device(self._host().T)
        if not copy:
            result.data = self.data
        return result

    T = property(transpose)

    # Computation.

    @listed(k=is_int)
    def diagonal(self, k: int = 0) -> ndarray:
        return wrap(np.array(self._host().diagonal(k)))

    @listed(axis=one_of(0, 1, -1, -2), dtype=NEVER, out=NEVER)
    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
        return wrap(np.asarray(self._host().sum(axis)))

    def __neg__(self) -> Any:
        return self._with_values(-self.data)

    def __abs__(self) -> Any:
        return self._with_values(abs(self.data))

    def _scaled(self, factor: Any) -> Any:
        matrix = self if self.format in ("csr", "csc") else self.tocsr()
        host = matrix._host()
        host.sum_duplicates()
        return _on_device(host * factor)

    def __mul__(self, other: Any) -> Any:
        return self._scaled(other) if is_scalar(other) else self @ other

    def __rmul__(self, other: Any) -> Any:
        return self._scaled(other) if is_scalar(other) else self.__rmatmul__(other)

    dot = __mul__

    def __truediv__(self, other: Any) -> Any:
        if self.format == "csc" or self.dtype != np.float64 or not is_real(other) or other == 0:
            refuse("divide this sparse matrix", "Multiply it by the reciprocal")
        return self._scaled(1 / float(other))

    @listed()
    def __matmul__(self, other: Any) -> Any:
        if is_scalar(other):
            raise ValueError("Scalar operands are not allowed, use '*' instead")
        if not isinstance(other, spmatrix):
            return wrap(self._host() @ _dense_factor(other, self.shape[1], 0), "F")
        if self.shape[1] != other.shape[0]:
            raise ValueError("mismatched shape")
        left, right = self._host().tocsr(), other._host().tocsr()
        return _on_device(_stored_at(_pattern(left) @ _pattern(right), left @ right))

    @listed()
    def __rmatmul__(self, other: Any) -> Any:
        if is_scalar(other):
            raise ValueError("Scalar operands are not allowed, use '*' instead")
        return wrap(_dense_factor(other, self.shape[0], -1) @ self._host())

    @listed()
    def __add__(self, other: Any) -> Any:
        if isinstance(other, ndarray):
            return self.toarray() + other
        if not isinstance(other, spmatrix):
            refuse(f"add {describe(other)} to a sparse matrix", "Give a matrix on the device")
        if self.shape != other.shape:
            raise ValueError("inconsistent shapes")
        left, right = self._host().tocsr(), other._host().tocsr()
        total = _stored_at(_pattern(left) + _pattern(right), left + right)
        return _on_device(total.tocsc() if self.format == "csc" else total)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if not isinstance(other, ndarray | spmatrix):
            refuse(
                f"subtract {describe(other)} from a sparse matrix", "Give a matrix on the device"
            )
        return self + operator.neg(other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def _unlisted(self, *args: Any) -> Any:
        refuse("index, compare or take a power of a sparse matrix", "Use .toarray() first")

    __getitem__ = __setitem__ = __iter__ = __bool__ = __pow__ = _unlisted
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _unlisted


def _dense_factor(value: Any, length: int, axis: int) -> np.ndarray:
    rule = Array("fc", (1, 2))
    if advice := rule.advice(value):
        refuse(f"multiply a sparse matrix and {describe(value)}", advice)
    if value.shape[axis] != length:
        raise ValueError("dimension mismatch")
    return value._data


def _pattern(matrix: Any) -> Any:
    return type(matrix)((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)


def _stored_at(pattern: Any, values: Any) -> Any:
    """`values`, with every position of `pattern`. SciPy drops a zero result, and CuPy keeps it."""
    pattern, values = pattern.tocoo(), values.tocoo()
    data = np.concatenate([np.zeros(pattern.nnz, values.dtype), values.data])
    positions = np.concatenate([pattern.row, values.row]), np.concatenate([pattern.col, values.col])
    return _scipy("coo_matrix", (data, positions), shape=pattern.shape).tocsr()


class csr_matrix(spmatrix):
    _real, format, _PARTS = "cupyx.scipy.sparse.csr_matrix", "csr", ("data", "indices", "indptr")


class csc_matrix(spmatrix):
    _real, format, _PARTS = "cupyx.scipy.sparse.csc_matrix", "csc", ("data", "indices", "indptr")


class coo_matrix(spmatrix):
    _real, format, _PARTS = "cupyx.scipy.sparse.coo_matrix", "coo", ("data", "row", "col")


class dia_matrix(spmatrix):
    _real, format, _PARTS = "cupyx.scipy.sparse.dia_matrix", "dia", ("data", "offsets")


_CLASSES = {kind.format: kind for kind in (csr_matrix, csc_matrix, coo_matrix, dia_matrix)}


def _on_device(matrix: Any) -> Any:
    result = object.__new__(_CLASSES[matrix.format])
    result._take(matrix)
    return result


def issparse(x: Any) -> bool:
    return isinstance(x, spmatrix)


@listed(m=POSITIVE, n=POSITIVE, k=is_int, format=_FORMAT)
def eye(m: int, n: int | None = None, k: int = 0, dtype: Any = "d", format: Any = None) -> Any:
    return _on_device(_scipy("eye", m, n, k, dtype)).asformat(format)


def identity(n: int, dtype: Any = "d", format: Any = None) -> Any:
    return eye(n, n, 0, dtype, format)


@listed(offsets=is_ints, shape=_SHAPE, format=_FORMAT)
def diags(
    diagonals: Any, offsets: Any = 0, shape: Any = None, format: Any = None, dtype: Any = None
) -> Any:
    rows = [diagonals] if is_int(offsets) else diagonals
    if not isinstance(rows, list | tuple):
        refuse(
            f"take {describe(diagonals)} as `diagonals`", "Give a list, with one for each offset"
        )
    rows = [np.atleast_1d(asarray(row)._data) for row in rows]
    if any(row.ndim > 1 or row.dtype.kind == "b" for row in rows):
        refuse("take these diagonals", "Give a number or a 1-D array for each offset")
    dtype = np.common_type(*rows) if dtype is None else dtype
    offsets = np.atleast_1d(offsets)
    return _on_device(_scipy("diags", rows, offsets, shape, dtype=dtype)).asformat(format)


_MATRIX = Worded(issparse, "a sparse matrix on the device")


@listed(A=_MATRIX, B=_MATRIX, format=_FORMAT)
def kron(A: Any, B: Any, format: Any = None) -> Any:
    product = _scipy("kron", A._host().tocoo(), B._host().tocoo(), "coo")
    return _on_device(product.tocoo()).asformat(format)


_OPERATOR = Worded(
    lambda matrix: issparse(matrix) or Array("fc", (2,))(matrix),
    "a sparse matrix, or a 2-D device array of floats",
)
_VECTOR = Array("fc", (1,))


@listed(A=_OPERATOR, b=_VECTOR, x0=_VECTOR, M=_OPERATOR, maxiter=POSITIVE)
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[ndarray], Any] | None = None,
) -> tuple[ndarray, int]:
    """Conjugate gradients. Unlike SciPy, CuPy tests the residual after each step, not before."""
    size = len(b)
    if any(matrix is not None and matrix.shape != (size, size) for matrix in (A, M)):
        raise ValueError("the matrices must be square, and as long as b")
    b = b.astype(A.dtype)
    x = b * 0 if x0 is None else x0.astype(A.dtype)
    if not (length := _length(b)):
        return b, 0
    limit, maxiter = max(atol, rtol * length), maxiter or 10 * size
    residual, direction, previous = b - A @ x, b * 0, 1.0
    for _ in range(maxiter):
        search = residual if M is None else M @ residual
        current = residual.conj() @ search
        direction = search + current / previous * direction
        image = A @ direction
        step = current / (direction.conj() @ image)
        x, residual, previous = x + step * direction, residual - step * image, current
        if callback is not None:
            callback(x)
        if _length(residual) <= limit:
            return x, 0
    return x, maxiter


def _length(vector: ndarray) -> float:
    record_download(1)  # CuPy compares it on the device, and fetches the answer
    return float(np.linalg.norm(vector._data))


module = namespace(
    "cupyx.scipy.sparse",
    namespace("cupyx.scipy.sparse.linalg", cg),
    *(spmatrix, *_CLASSES.values()),
    *(issparse, eye, identity, diags, kron),
    isspmatrix=issparse,
)
