"""Numba: it compiles functions, and its results on the CPU are NumPy's."""

import functools
from collections.abc import Collection
from typing import Any

import numpy as np

from ..interface import Adapter


@functools.cache
def _counter() -> Any:
    from numba.core import event

    class Counter(event.Listener):
        count = 0

        def on_start(self, _: Any) -> None:
            self.count += 1

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", counter := Counter())
    return counter


class Numba(Adapter):
    name, title = "numba", "Numba"

    def compilations(self) -> int:
        return _counter().count

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        return ("cpu", "gpu") if "numba-cuda" in installed else ("cpu",)

    def probe(self) -> tuple[Any, Any]:
        import numba

        return (x := numba.njit(lambda a: a + 1)(np.ones(1))), x


ADAPTER = Numba()
