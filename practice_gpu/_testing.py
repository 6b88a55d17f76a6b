"""`cp.testing`: assertions that take device arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._names import namespace
from ._transfer import asnumpy


def _assertion(name: str) -> Callable[..., None]:
    def compare(first: Any, second: Any, /, *args: Any, **options: Any) -> None:
        getattr(np.testing, name)(asnumpy(first), asnumpy(second), *args, **options)

    compare.__name__ = name
    compare.__doc__ = f"Download both arrays, and call NumPy's `{name}`."
    return compare


_ASSERTIONS = "assert_allclose assert_array_almost_equal assert_array_equal assert_array_less"
testing = namespace("cupy.testing", *map(_assertion, _ASSERTIONS.split()))
