"""Keras: a weight holds an array of TensorFlow, JAX or PyTorch, whose adapter does the work."""

import sys
from typing import Any

import numpy as np

from .. import adapters
from ..interface import Adapter, Placement


def _backend(weight: Any) -> Adapter:
    return next(adapter for adapter in adapters.loaded() if adapter.owns(weight.value))


class Keras(Adapter):
    name, title, wheels = "keras", "Keras", None

    def owns(self, x: Any) -> bool:
        return isinstance(x, getattr(sys.modules[self.name], "Variable", ()))  # new in Keras 3

    def placement(self, x: Any) -> Placement:
        return _backend(x).placement(x.value)

    def wait(self, x: Any) -> None:
        _backend(x).wait(x.value)

    def to_host(self, x: Any) -> np.ndarray:
        return _backend(x).to_host(x.value)

    def sample(self, x: Any) -> np.ndarray | None:
        return _backend(x).sample(x.value)


ADAPTER = Keras()
