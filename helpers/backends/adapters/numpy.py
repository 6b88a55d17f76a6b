"""NumPy: always on the host, and finished when the call returns."""

from typing import Any

import numpy as np

from ..interface import Adapter


class NumPy(Adapter):
    name, title = "numpy", "NumPy"

    def owns(self, x: Any) -> bool:
        return isinstance(x, np.ndarray | np.generic)

    def probe(self) -> tuple[Any, Any]:
        return (x := np.ones(1) + 1), x


ADAPTER = NumPy()
