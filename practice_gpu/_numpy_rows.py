"""The table of functions that NumPy computes just as CuPy does, and the few steps that differ."""

import re
from typing import Any

import numpy as np

from ._arguments import (
    Worded,
    describe,
    is_int,
    is_ints,
    is_real,
    one_of,
    optional,
    refuse,
)
from ._array import ndarray
from ._declaring import FINITE, FLAG, POSITIVE, UNSET, Array, by_name, declare
from ._names import namespace
from ._shapes import as_strided
from ._transfer import asarray, uploads_to_join
from .observer import record_download

_COUNT = 4  # the bytes that CuPy fetches to size the result of a mask
_ANY = Array("biufc")
_ANY_OR_0D = Array("biufc", tuple(range(9)))
_NUMBERS, _FLOATS, _INTEGERS = Array("iuf"), Array("f"), Array("iu")
_VECTOR, _MATRIX, _STACK = Array("iuf", (1,)), Array("biufc", (2,)), Array("biufc", (2, 3, 4))
_NO_NAN = Array("iuf", also=FINITE)
_NO_INFINITY = Array("f", also=(lambda data: not np.isinf(data).any(), "with no infinity"))
_INCREASING = Array("iuf", (1,), (lambda data: (data[1:] >= data[:-1]).all(), "in rising order"))
_TRIPLES = Array("if", also=(lambda data: data.shape[-1] == 3, "with a last axis of length 3"))
_ONE_AXIS = optional(is_int)
_PLAIN = Worded(lambda value: type(value) in (int, float, np.float64), "a Python number")
_MODE = one_of("full", "same", "valid")
_PIECES = Worded(
    lambda arrays: isinstance(arrays, list | tuple) and all(map(Array("biufc", (1, 2)), arrays)),
    "a list of 1-D or 2-D device arrays",
)
_SECTIONS = Worded(
    lambda n: POSITIVE(n) or (isinstance(n, list) and is_ints(n) and [0, *n] == sorted([0, *n])),
    "an int, or a list of increasing positions",
)


def _number_or(rule: Array) -> Worded:
    words = "a Python number, or a device array of real numbers that is not empty or float16"
    return Worded(lambda value: type(value) in (int, float) or rule(value), words)


def _quantiles(compute: Any) -> Any:
    def with_dtype(a: Any, q: Any, **options: Any) -> Any:
        dtype = np.result_type(a, q / 1)
        if options.get("keepdims") and np.size(q) == np.ndim(q) == 1:
            raise ValueError("CuPy drops the first axis for a single q")
        return np.asarray(compute(a, q, **options), dtype)

    def is_q(q: Any) -> bool:
        # CuPy gives integers for an integer `q` in `quantile`.
        return Array("iuf" if compute is np.percentile else "f", (1,))(q) or (
            type(q) is float or (type(q) is int and compute is np.percentile)
        )

    core = declare(
        with_dtype,
        "a q | axis out overwrite_input method keepdims",
        name=compute.__name__,
        a=_NO_NAN,
        q=Worded(is_q, "a float, or a list or 1-D array of floats"),
        overwrite_input=one_of(False),
        method=one_of("linear"),
    )

    def function(a: Any, q: Any, *args: Any, **options: Any) -> Any:
        if isinstance(q, ndarray):  # CuPy asks twice whether it is in range
            record_download(8)
            record_download(8)
        elif isinstance(q, list | tuple | np.ndarray) and np.ndim(q) == 1 and all(map(is_real, q)):
            q = asarray(q)
        return core(a, q, *args, **options)

    function.__name__, function.__signature__ = core.__name__, core.__signature__  # type: ignore[attr-defined]
    return function


def _convolution(compute: Any) -> Any:
    """CuPy may use an FFT, which spreads a NaN everywhere, and keeps each input's precision."""

    def checked(a: Any, v: Any, **options: Any) -> Any:
        if a.dtype != v.dtype and min(a.itemsize, v.itemsize) < 8:
            raise TypeError("give both arrays the same dtype")
        return compute(a, v, **options)

    signal = Array("if", (1,), FINITE)
    return declare(checked, "a v | mode", name=compute.__name__, a=signal, v=signal, mode=_MODE)


def _unique_downloads(given: Any) -> list[int]:
    return [_COUNT for is_wanted in (True, given.return_index, given.return_counts) if is_wanted]


def _histogram2d_downloads(given: Any) -> list[int]:
    return [1] * (0 if given.range else 8) + [_COUNT] * 4 + [1, 8]


def _is_ranges(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and all(map(is_real, pair))
        for pair in value
    )


def _copied(compute: Any) -> Any:
    """For a function that gives a view in NumPy, and a new array in CuPy."""
    return lambda *args, **options: np.array(compute(*args, **options), order="C")


def _writable_diagonal(a: Any, **options: Any) -> Any:
    view = np.diagonal(a, **options)
    view.flags.writeable = a.flags.writeable
    return view


def _summed(subscripts: str, operands: Any, **options: Any) -> Any:
    common = np.result_type(*operands)
    operands = [operand.astype(common, copy=False) for operand in operands]
    result = np.einsum(subscripts, *operands, **options)
    if result.dtype == bool:
        raise TypeError("all the arrays hold booleans")
    if np.may_share_memory(result, operands[0]):
        raise ValueError("it only rearranges an array, which transpose or diagonal can do")
    return result


_einsum = declare(
    _summed,
    "subscripts operands | optimize",
    name="einsum",
    layout="F",
    subscripts=Worded(
        lambda text: isinstance(text, str) and bool(re.fullmatch(r"[a-zA-Z,.\s>-]+", text)),
        "a string such as 'ij,jk->ik'",
    ),
    operands=Worded(
        lambda arrays: all(map(_ANY, arrays)), "device arrays that are not empty, 0-d or float16"
    ),
    optimize=FLAG,
)


def einsum(*operands: Any, dtype: Any = None, **options: Any) -> Any:
    if len(operands) < 2:
        refuse("run einsum() without subscripts and an array", "Give both")
    result = _einsum(operands[0], operands[1:], **options)
    if dtype is not None and result.dtype != dtype:
        refuse("change the dtype in einsum()", "Use astype on the inputs")
    return result


def _described(value: Any) -> Any:
    """What NumPy needs to say something about a value, without its numbers."""
    return value._data if isinstance(value, ndarray) else value


def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    return np.result_type(*map(_described, arrays_and_dtypes))


def ndim(a: Any) -> int:
    return np.ndim(_described(a))


def shape(a: Any) -> tuple[int, ...]:
    return np.shape(_described(a))


def size(a: Any, axis: Any = None) -> int:
    if not isinstance(a, ndarray) or not (axis is None or (is_int(axis) and 0 <= axis < a.ndim)):
        refuse("take this size", "Use the array's `size` or `shape`")
    return np.size(a._data, axis)


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(from_.dtype if isinstance(from_, ndarray) else from_, to, casting)


def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


def iscomplexobj(x: Any) -> bool:
    return np.iscomplexobj(_described(x))


class _Grid:
    """`mgrid` and `ogrid`, for two or more slices of ints."""

    def __init__(self, grid: Any) -> None:
        self._make = declare(grid.__getitem__, "key", name="grid", key=lambda _: True)

    def __getitem__(self, key: Any) -> Any:
        if not (isinstance(key, tuple) and len(key) > 1 and all(map(_is_int_slice, key))):
            refuse(f"make a grid from {describe(key)}", "Give slices of ints, or use meshgrid")
        grid = self._make(key)
        return list(grid) if isinstance(grid, tuple) else grid


def _is_int_slice(part: Any) -> bool:
    return (
        isinstance(part, slice)
        and is_int(part.stop)
        and all(map(optional(is_int), (part.start, part.step)))
        and (part.start or 0) < part.stop
        and (part.step is None or part.step > 0)
    )


GRIDS = {"mgrid": _Grid(np.mgrid), "ogrid": _Grid(np.ogrid)}

# fmt: off
FUNCTIONS = by_name(
    # Statistics.
    _quantiles(np.percentile),
    _quantiles(np.quantile),
    declare(np.ptp, "a | axis out keepdims", a=_NUMBERS),
    declare(np.average, "a | axis weights", uploaded="a weights", axis=_ONE_AXIS,
            weights=optional(_NUMBERS),
            downloads=lambda given: [] if given.weights is None else [1]),
    declare(np.cov, "a | y rowvar bias ddof", a=Array("iuf", (1, 2)), y=optional(_VECTOR),
            rowvar=FLAG, bias=FLAG, ddof=one_of(None, 0, 1)),
    declare(np.corrcoef, "a | y rowvar", a=Array("iuf", (1, 2)), y=optional(_VECTOR), rowvar=FLAG),
    declare(np.nanvar, "a | axis dtype out ddof keepdims", a=_FLOATS, ddof=one_of(0, 1)),
    declare(np.nanstd, "a | axis dtype out ddof keepdims", a=_FLOATS, ddof=one_of(0, 1)),
    declare(np.nanargmax, "a | axis", a=_FLOATS, axis=_ONE_AXIS),
    declare(np.nanargmin, "a | axis", a=_FLOATS, axis=_ONE_AXIS),
    declare(np.nanmedian, "a | axis out overwrite_input keepdims", a=_NO_INFINITY, layout="C",
            axis=Worded(lambda axis: axis is None or is_ints(axis), "an int or a tuple of ints"),
            overwrite_input=one_of(False)),
    *(declare(compute, "a | axis dtype out", a=Array("f"), axis=_ONE_AXIS)
      for compute in (np.nancumsum, np.nancumprod)),
    declare(np.nanprod, "a | axis dtype out keepdims", a=_FLOATS),
    declare(np.cumprod, "a | axis dtype out", a=_NUMBERS, axis=_ONE_AXIS),
    declare(np.histogram2d, "x y | bins range", layout="F",
            x=Array("f", (1,), FINITE), y=Array("f", (1,), FINITE), bins=POSITIVE,
            range=Worded(optional(_is_ranges), "two pairs of numbers"),
            downloads=_histogram2d_downloads),
    # Sets.
    declare(np.unique, "ar | return_index return_inverse return_counts",
            ar=Array(also=FINITE), return_index=FLAG, return_inverse=FLAG, return_counts=FLAG,
            downloads=_unique_downloads),
    declare(np.isin, "element test_elements | assume_unique invert", element=_NO_NAN,
            test_elements=_NO_NAN, assume_unique=one_of(False), invert=FLAG),
    declare(np.union1d, "arr1 arr2", arr1=_NO_NAN, arr2=_NO_NAN, downloads=[_COUNT]),
    declare(np.intersect1d, "arr1 arr2", arr1=_NO_NAN, arr2=_NO_NAN, downloads=[_COUNT] * 3),
    declare(np.setdiff1d, "ar1 ar2", ar1=_NO_NAN, ar2=_NO_NAN, downloads=[_COUNT] * 3),
    # Searching and interpolation.
    declare(np.searchsorted, "a v | side", a=_INCREASING, side=one_of("left", "right"),
            v=_number_or(Array("iuf", tuple(range(9))))),
    declare(np.digitize, "x bins | right", x=_NUMBERS, bins=_INCREASING, right=FLAG),
    declare(np.interp, "x xp fp | left right", xp=_INCREASING, fp=Array("f", (1,), FINITE),
            x=Array("iuf", also=(lambda data: data.flags.c_contiguous, "that is C-contiguous")),
            left=optional(is_real), right=optional(is_real)),
    declare(np.argwhere, "a", layout="C", downloads=[_COUNT]),
    declare(np.flatnonzero, "a", downloads=[_COUNT]),
    declare(np.argpartition, "a kth | axis", a=_NO_NAN, kth=is_int, axis=is_int, layout="F",
            downloads=[1, 1]),
    declare(np.compress, "condition a | axis out", condition=Array("b", (1,)), a=_ANY,
            axis=_ONE_AXIS, layout="C", downloads=[_COUNT]),
    declare(np.take_along_axis, "a indices axis", a=_ANY, indices=Array("i"), axis=is_int),
    declare(np.unravel_index, "indices dims",
            indices=Array("i", (0, 1), (lambda data: data.itemsize == 8, "of int64")),
            dims=Worded(lambda dims: isinstance(dims, tuple) and is_ints(dims), "a tuple of ints"),
            downloads=[1, 1]),
    # Signals and polynomials.
    _convolution(np.convolve),
    _convolution(np.correlate),
    declare(np.trapezoid, "y | x dx axis", y=_FLOATS, x=optional(Array("f", (1,))), dx=is_real,
            axis=is_int),
    declare(np.hanning, "M", M=POSITIVE),
    declare(np.hamming, "M", M=POSITIVE),
    declare(np.blackman, "M", M=POSITIVE),
    declare(np.sinc, "x", x=Array("f", also=FINITE)),
    declare(np.unwrap, "p | discont axis", p=Array("f", also=FINITE), discont=UNSET, axis=is_int),
    declare(np.logspace, "start stop | num", start=_PLAIN, stop=_PLAIN, num=POSITIVE),
    declare(np.angle, "z", z=Array("fc")),
    declare(np.polyval, "p x", p=Array("f", (1,)), x=_FLOATS),
    # Matrices and products.
    einsum,
    declare(_copied(np.diag), "v | k", name="diag", v=Array("biufc", (1, 2))),
    declare(_writable_diagonal, "a | offset axis1 axis2", name="diagonal", a=_STACK),
    declare(np.trace, "a | offset axis1 axis2 dtype out", a=_STACK),
    declare(np.triu, "m | k", m=_STACK, uploaded="m"),
    declare(np.tril, "m | k", m=_STACK, uploaded="m"),
    *(declare(indices, "n | k", n=POSITIVE, downloads=[_COUNT] * 2)
      for indices in (np.triu_indices, np.tril_indices)),
    declare(np.fill_diagonal, "a val", a=Array("f", (2,)), val=is_real),
    declare(np.kron, "a b", a=Array("iufc", (1, 2)), b=Array("iufc", (1, 2))),
    declare(np.inner, "a b", a=Array("iufc", (1, 2)), b=Array("iufc", (1, 2))),
    declare(np.vdot, "a b", a=Array("fc"), b=Array("fc")),
    declare(np.cross, "a b", uploaded="a b", a=_TRIPLES, b=_TRIPLES),
    # Axes, splitting and joining.
    declare(np.moveaxis, "a source destination", a=_ANY, source=is_ints, destination=is_ints),
    declare(np.rot90, "a | k", a=_STACK),
    declare(np.fliplr, "a", a=_STACK),
    declare(np.flipud, "a", a=_ANY),
    declare(np.split, "ary indices_or_sections | axis", ary=_ANY, indices_or_sections=_SECTIONS,
            axis=is_int),
    declare(np.hsplit, "ary indices_or_sections", ary=_ANY, indices_or_sections=_SECTIONS),
    declare(np.vsplit, "ary indices_or_sections", ary=_ANY, indices_or_sections=_SECTIONS),
    declare(np.atleast_1d, "ary", ary=_ANY_OR_0D),
    declare(np.atleast_2d, "ary", ary=_ANY_OR_0D),
    declare(np.atleast_3d, "ary", ary=_ANY_OR_0D),
    declare(np.append, "arr values | axis", uploaded="arr values", arr=_ANY, values=_ANY_OR_0D,
            axis=_ONE_AXIS),
    declare(np.column_stack, "tup", tup=_PIECES, layout="C",
            uploads=lambda given: uploads_to_join([np.atleast_2d(a.T).T for a in given.tup], 1)),
    declare(np.dstack, "tup", tup=_PIECES, layout="C",
            uploads=lambda given: uploads_to_join(list(map(np.atleast_3d, given.tup)), 2)),
    declare(np.indices, "dimensions", dimensions=Worded(
        lambda lengths: isinstance(lengths, tuple) and all(map(POSITIVE, lengths)), "a shape")),
    # Questions that the host can answer.
    result_type, can_cast, ndim, shape, size, iscomplexobj, isrealobj,
)
# fmt: on

sliding_window_view = declare(
    np.lib.stride_tricks.sliding_window_view,
    "x window_shape | axis",
    x=_ANY,
    window_shape=Worded(lambda n: is_ints(n) and bool(np.all(np.greater(n, 0))), "ints above 0"),
    uploads=lambda given: [8 * np.size(given.window_shape)],
    downloads=lambda given: [1] * np.size(given.window_shape),
)
lib = namespace("cupy.lib", namespace("cupy.lib.stride_tricks", as_strided, sliding_window_view))
