"""The practice device: it has CuPy's rules, and is finished when the call returns."""

from typing import Any

import numpy as np

import practice_gpu
from practice_gpu import observer
from practice_gpu.errors import NotInPractice as NotInPractice  # for the timer

from ..interface import Adapter, Placement, sample_places


class Practice(Adapter):
    name, title, wheels = practice_gpu.__name__, "the practice device", None
    uses = 0  # the timer refuses to time a function that makes this grow

    def owns(self, x: Any) -> bool:
        return isinstance(x, practice_gpu.ndarray)

    def placement(self, x: Any) -> Placement:
        return Placement("cupy", "practice")

    def to_host(self, x: Any) -> np.ndarray:
        return x.get()

    def sample(self, x: Any) -> np.ndarray:
        return x._data.flat[sample_places(x.size)]  # `get` would count as a download

    def count_use(self, event: observer.Event, nbytes: int) -> None:
        self.uses += event == "use"


ADAPTER = Practice()
observer.subscribe(ADAPTER.count_use)
