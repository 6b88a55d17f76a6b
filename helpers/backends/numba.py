"""Numba: it compiles functions, and its results on the CPU are NumPy's."""

from typing import Any

from numba.core import event


class _Counter(event.Listener):
    count = 0

    def on_start(self, _: Any) -> None:
        self.count += 1

    def on_end(self, _: Any) -> None:
        pass


_counter = _Counter()
event.register("numba:compile", _counter)


def owns(x: Any) -> bool:
    return False


def drain() -> None:
    pass


def compilations() -> int:
    return _counter.count
