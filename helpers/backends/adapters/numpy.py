"""NumPy: always on the host, and finished when the call returns."""

from typing import Any

import numpy as np

from ..interface import Adapter, sample_places


class NumPy(Adapter):
    name, title = "numpy", "NumPy"

    def owns(self, x: Any) -> bool:
        return isinstance(x, np.ndarray | np.generic)

    def sample(self, x: Any) -> np.ndarray | None:
        if not isinstance(x, np.ndarray) or x.dtype.kind not in "biufc":
            return None
        return np.asarray(x).flat[sample_places(x.size)]

    def probe(self) -> tuple[Any, Any]:
        return (x := np.ones(1) + 1), x


ADAPTER = NumPy()
