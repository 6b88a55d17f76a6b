"""`cupyx.scipy.ndimage`, computed by SciPy, with the copies that CuPy makes along the way.

CuPy prepares the weights of many filters on the host and uploads them, on every call. It also
fetches facts about a footprint or a structure, because it writes a kernel to suit each one.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._arguments import (
    NEVER,
    Rule,
    Worded,
    is_int,
    is_real,
    listed,
    one_of,
    optional,
    refuse,
)
from ._array import ndarray
from ._declaring import FINITE, FLAG, POSITIVE, Array, declare, from_scipy
from ._names import namespace
from ._transfer import uploads_to_join
from .errors import NotInPractice
from .observer import record_download

_AXES = (1, 2, 3)
_FEW_LABELS = 30  # up to this many, CuPy finds each region's extreme with a mask of its own
# With integers, CuPy and SciPy round at different steps.
_SMOOTH = Array("f", _AXES, FINITE)
_GREY, _BINARY, _MASK = Array("iuf", _AXES, FINITE), Array("biuf", _AXES), Array("b", _AXES)
_LABELS = Array("i", _AXES, (lambda labels: labels.min() >= 0, "with no negative label"))
_WHOLE_LABELS = Array(
    "if", _AXES, (lambda x: x.min() >= 0 and not (x % 1).any(), "of whole numbers, 0 or above")
)
_MODE = one_of("reflect", "constant", "nearest", "mirror", "wrap")


def _for_each_axis(rule: Rule, words: str) -> Worded:
    return Worded(
        lambda x: all(map(rule, x)) if isinstance(x, list | tuple) else rule(x),
        f"{words}, or one for each axis",
    )


_SIZE = _for_each_axis(POSITIVE, "an int above 0")
_SIGMA = _for_each_axis(
    lambda s: is_real(s) and (s == 0 or s >= 0.25), "0, or a number of at least 0.25"
)
_ORDER = _for_each_axis(one_of(0, 1, 2), "0, 1 or 2")
_TRUNCATE = Worded(lambda value: is_real(value) and value >= 2, "a number of at least 2")
_WIDTH = Worded(lambda value: is_real(value) and value >= 0.25, "a number of at least 0.25")
# CuPy and SciPy filter the axes in different orders, which another edge value would show.
_ZERO = one_of(0, 0.0)
_STRUCTURE = Worded(
    optional(Array("biuf", _AXES, (np.any, ""))), "a device array: upload it with cp.asarray"
)


def _scipy(name: str) -> Callable[..., Any]:
    return from_scipy(f"ndimage.{name}")


def _filter(name: str, parameters: str, **row: Any) -> Callable[..., Any]:
    usual: dict[str, Any] = {"input": _SMOOTH, "mode": _MODE, "cval": is_real}
    return declare(_scipy(name), parameters, **usual | row)


def _bells(image: Any, sigma: Any, order: Any, truncate: Any) -> Iterator[int]:
    """The bytes of each Gaussian that CuPy uploads. Only a derivative has the image's dtype."""
    for width, derivative in np.broadcast(sigma, order or 0):
        if width:
            yield (2 * int((truncate or 4) * width + 0.5) + 1) * (
                image.itemsize if derivative else 8
            )


def _gaussian(given: Any) -> Iterator[int]:
    sigma = np.broadcast_to(given.sigma, given.input.ndim)
    return _bells(given.input, sigma, given.order, given.truncate)


def _gaussian_derivatives(given: Any) -> Iterator[int]:
    for order in np.eye(given.input.ndim).tolist():
        yield from _bells(given.input, given.sigma, order, None)


def _three_weights(count: int) -> Callable[[Any], list[int]]:
    return lambda given: [3 * given.input.itemsize] * count


def _extreme_downloads(given: Any) -> list[int]:
    return [] if given.footprint is None else [1, 1] if given.footprint.all() else [1, 1, 1]


def _has_middle(size: Any) -> bool:
    """With fewer elements, CuPy calls another filter, which makes other copies."""
    return _SIZE(size) and bool(np.prod(size) > 2)


def _ranked(name: str, **row: Any) -> Callable[..., Any]:
    row = {"input": _GREY, "size": optional(_SIZE), "footprint": _STRUCTURE} | row
    return _filter(name, "input | size footprint output mode", **row)


def _grey(name: str) -> Callable[..., Any]:
    return _filter(
        name,
        "input | size footprint structure output mode",
        input=_GREY,
        size=_SIZE,
        footprint=one_of(None),
        structure=one_of(None),
    )


def _repeated(step: str, image: Any, structure: Any, iterations: int) -> np.ndarray:
    is_full = image.ndim == 1 if structure is None else structure.all()
    for size in [8] if is_full else [8, 1]:
        record_download(size)
    for done in range(1, iterations + 1):
        before, image = image, _scipy(f"binary_{step}")(image, structure)
        if iterations > 1:
            record_download(1)  # CuPy asks whether anything has changed
        if done % 2 == 0 and np.array_equal(before, image):
            break
    return image


def _binary(name: str, *steps: str) -> Callable[..., Any]:
    def compute(
        image: Any, structure: Any = None, iterations: int = 1, brute_force: bool = False
    ) -> np.ndarray:
        if iterations > 1 and not brute_force:
            raise NotInPractice(
                "With more than one iteration, CuPy and the practice device need brute_force=True."
            )
        order: Any = "C" if iterations == 1 or image.flags.c_contiguous else "F"
        for step in steps:
            image = _repeated(step, image, structure, iterations)
        return np.asarray(image, order=order)

    unused = "output origin mask border_value" if steps[1:] else "mask output border_value origin"
    return declare(
        compute,
        f"input | structure iterations {unused} brute_force",
        name=name,
        input=_BINARY,
        structure=_STRUCTURE,
        iterations=POSITIVE,
        brute_force=FLAG,
        uploads=lambda given: [3**given.input.ndim] if given.structure is None else [],
        **dict.fromkeys(unused.split(), NEVER),  # type: ignore[arg-type]
    )


def _label_uploads(given: Any) -> list[int]:
    axes = given.input.ndim
    directions = axes if given.structure is None else np.count_nonzero(given.structure) // 2
    return [4 * axes * directions, 8 * axes]


def _is_neighbourhood(structure: Any) -> bool:
    """Unlike the other functions, `label` reads its structure on the host."""
    if isinstance(structure, ndarray):
        record_download(structure.nbytes)
        structure = structure._data
    return structure is None or (
        isinstance(structure, np.ndarray | list) and int(np.count_nonzero(structure)) > 1
    )


def _label(image: Any, **options: Any) -> tuple[np.ndarray, int]:
    labels, count = _scipy("label")(image, **options)
    return labels, int(count)


def _mask_download(given: Any) -> list[int]:
    return [] if given.labels is None or np.ndim(given.index) else [4]


def _measurement(name: str, finish: Any = None, **row: Any) -> Any:
    """CuPy selects one region with a mask, and measures an array of regions with no copy."""

    def compute(image: Any, labels: Any = None, index: Any = None) -> Any:
        if labels is not None and not np.isin(1 if index is None else index, labels).all():
            raise ValueError("a label in `index` is not in `labels`")
        if labels is None and index is not None:
            raise ValueError("`index` needs `labels`")
        if np.size(index) > np.unique(np.asarray(index, float)).size:
            raise ValueError("`index` repeats a label")
        result = _scipy(name)(image, labels, index)
        return finish(result, image, index) if finish else np.asarray(result, np.float64)

    usual: dict[str, Any] = {
        "input": Array("biuf", _AXES, FINITE),
        "labels": optional(_WHOLE_LABELS),
        "index": Worded(
            optional(lambda index: type(index) is int or Array("i", (1,))(index)),
            "an int, or a device array such as cp.arange(1, count + 1)",
        ),
        "downloads": _mask_download,
    }
    return declare(compute, "input | labels index", name=name, **usual | row)


def _as_sum(total: Any, image: Any, index: Any) -> np.ndarray:
    return np.asarray(total, np.float64 if np.ndim(index) else image[:0].sum().dtype)


def _as_points(centres: Any, image: Any, index: Any) -> Any:
    points = np.array(centres, np.float64)
    return list(points) if np.ndim(index) else tuple(points)


def _as_extremes(result: Any, image: Any, index: Any) -> np.ndarray:
    if np.size(index) > _FEW_LABELS and (0 in index or index.max() > image.size):
        raise ValueError(f"with over {_FEW_LABELS} labels, CuPy gives 0 for the lowest label")
    return np.asarray(result, image.dtype)


def _extreme(name: str) -> Any:
    def downloads(given: Any) -> list[int]:
        if given.labels is None:
            return []
        if not np.ndim(given.index):
            return [4]
        if len(given.index) <= _FEW_LABELS:
            return [1, 1, 4] + [4] * len(given.index)
        return [1, 1, 4, 8, given.labels.itemsize]

    def uploads(given: Any) -> list[int]:
        count = np.size(given.index)
        return uploads_to_join([np.empty(1)] * count, 0) if count <= _FEW_LABELS else []

    row = {"input": _GREY, "labels": optional(_LABELS), "downloads": downloads, "uploads": uploads}
    return _measurement(name, finish=_as_extremes, **row)


_new_labels = declare(
    _label,
    "input | structure",
    name="label",
    input=_BINARY,
    layout="C",
    structure=Worded(_is_neighbourhood, "an array of shape (3, 3)"),
    uploads=_label_uploads,
    downloads=[4],
)


@listed(output=Array("if", _AXES))
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    labels, count = _new_labels(input, structure)
    if output is None:
        return labels, count
    if output.shape != labels.shape or output.itemsize < 4:
        refuse("write labels to this `output`", "Give it the input's shape, and 32 or 64 bits")
    output[...] = labels
    return count


# fmt: off
module = namespace(
    "cupyx.scipy.ndimage",
    _filter("gaussian_filter", "input sigma | order output mode cval truncate", sigma=_SIGMA,
            order=_ORDER, truncate=_TRUNCATE, uploads=_gaussian),
    _filter("gaussian_filter1d", "input sigma | axis order output mode cval truncate",
            sigma=_WIDTH, axis=is_int, order=one_of(0, 1, 2), truncate=_TRUNCATE,
            uploads=lambda given: _bells(given.input, given.sigma, given.order, given.truncate)),
    *(_filter(name, "input sigma | output mode cval", sigma=_WIDTH, uploads=_gaussian_derivatives)
      for name in ("gaussian_laplace", "gaussian_gradient_magnitude")),
    _filter("uniform_filter", "input | size output mode cval", size=_SIZE),
    _filter("uniform_filter1d", "input size | axis output mode cval", size=POSITIVE, axis=is_int),
    _filter("sobel", "input | axis output mode cval", axis=is_int, cval=_ZERO,
            uploads=_three_weights(2)),
    _filter("prewitt", "input | axis output mode cval", axis=is_int, cval=_ZERO,
            uploads=_three_weights(1)),
    _filter("laplace", "input | output mode cval", uploads=_three_weights(1)),
    *(_filter(name, "input weights | output mode cval", weights=_GREY)
      for name in ("convolve", "correlate")),
    *(_filter(name, "input weights | axis output mode cval", weights=_GREY, axis=is_int)
      for name in ("convolve1d", "correlate1d")),
    _ranked("minimum_filter", downloads=_extreme_downloads),
    _ranked("maximum_filter", downloads=_extreme_downloads),
    _ranked("median_filter", downloads=lambda given: [] if given.footprint is None else [1, 8],
            size=Worded(optional(_has_middle), "a size that covers three or more elements")),
    *map(_grey, ("grey_erosion", "grey_dilation", "grey_opening", "grey_closing")),
    _binary("binary_erosion", "erosion"),
    _binary("binary_dilation", "dilation"),
    _binary("binary_opening", "erosion", "dilation"),
    _binary("binary_closing", "dilation", "erosion"),
    declare(_scipy("binary_fill_holes"), "input | structure", input=_MASK, structure=one_of(None),
            uploads=_label_uploads, downloads=[4, 4]),
    declare(_scipy("generate_binary_structure"), "rank connectivity", rank=one_of(*_AXES),
            connectivity=POSITIVE, uploads=lambda given: [3**given.rank]),
    label,
    declare(_scipy("find_objects"), "input", input=_LABELS, downloads=lambda given: [
        given.input.itemsize, 8 * given.input.ndim * int(given.input.max())]),
    _measurement("sum_labels", finish=_as_sum),
    _measurement("sum", finish=_as_sum),
    *map(_measurement, ("mean", "variance", "standard_deviation")),
    _measurement("center_of_mass", finish=_as_points,
                 downloads=lambda given: _mask_download(given) * (given.input.ndim + 1)),
    _extreme("minimum"),
    _extreme("maximum"),
)
# fmt: on
