"""What `load_cupyx()` gives without a GPU: `cupyx`, with `scipy.ndimage` alone."""

from . import _ndimage
from ._names import namespace

module = namespace("cupyx", namespace("cupyx.scipy", _ndimage.module))
