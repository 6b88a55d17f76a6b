"""The course's one data set."""

import numbers

import numpy as np


def terrain(size: int | None = None) -> np.ndarray:
    """Heights in metres around the Jacksboro Fault, Tennessee, as float64.

    Args:
        size: The number of points along each side. The grid is cropped, or mirrored outward, to
            that size. By default, it is 344 x 403.

    Example:
        z = terrain(512)
    """
    if size is not None and not (isinstance(size, numbers.Integral) and size > 0):
        raise ValueError(f"size must be a whole number above 0, as in terrain(512). Got {size!r}.")
    from matplotlib.cbook import get_sample_data

    with np.load(str(get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as archive:
        heights = archive["elevation"]
    if size is not None:
        heights = heights[:size, :size]
        heights = np.pad(heights, [(0, size - n) for n in heights.shape], mode="symmetric")
    return heights.astype(np.float64)
