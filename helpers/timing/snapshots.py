"""Keep a function's result as it was, so that a later call cannot change it."""

import contextlib
import copy
import weakref
from typing import Any

import numpy as np

from ..backends import agreement, containers
from ..backends.arrays import arrays_in, to_host


class Snapshot:
    """`values` is a copy of a result on the host, and `coarse` lists its less exact parts."""

    def __init__(self, result: Any) -> None:
        self.coarse = agreement.coarse_parts(result)
        # Weak references, or the result would stay in memory during the other calls.
        self._arrays = weakref.WeakValueDictionary[int, Any]()
        for _, array in arrays_in(result):
            with contextlib.suppress(TypeError):  # a NumPy scalar, which cannot change
                self._arrays[id(array)] = array
        self._not_copied: dict[int, Any] = {}
        self.values = containers.map_leaves(self._copied, to_host(result))

    def _copied(self, leaf: Any) -> Any:
        if type(leaf) in containers.SCALARS:
            return leaf
        if isinstance(leaf, np.ndarray) and leaf.dtype != object:
            return leaf  # `to_host` has copied it
        with contextlib.suppress(Exception):  # each library has its own error for this
            return copy.deepcopy(leaf)
        if hasattr(leaf, "__array__") or isinstance(leaf, memoryview):
            with contextlib.suppress(TypeError, RuntimeError):  # it is on a device
                return np.asarray(leaf).copy()
        self._not_copied[id(leaf)] = leaf
        return leaf

    def shares_an_array(self, other: "Snapshot") -> bool:
        return any(key in other._arrays for key in self._arrays)

    def shared_and_not_copied(self, other: "Snapshot") -> list[Any]:
        return [leaf for key, leaf in self._not_copied.items() if key in other._not_copied]
