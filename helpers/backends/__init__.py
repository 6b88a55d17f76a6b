"""Where a value lives, how to wait for it and how to bring it to the host.

Each module here adapts the library it is named after, and is loaded only once the user has
imported that library, so asking about a value never imports a framework. An adapter defines:

    owns(x)        whether x is one of the library's values
    placement(x)   where x lives
    wait(x)        block until x is computed
    to_host(x)     x as a NumPy array
    drain()        block until all the library's queued work is done, without starting its runtime

A library that compiles the user's functions also defines:

    compilations() a number that grows whenever it traces or compiles one
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import importlib
import pkgutil
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, ValuesView
from types import ModuleType, SimpleNamespace
from typing import Any, TypeVar

T = TypeVar("T")
_SCALARS = (int, float, complex, str, bytes, type(None))
COLLECTIONS = (tuple, list, set, frozenset, deque, ValuesView)
_HOST_MEMORY = (1, 3, 11)  # DLPack's codes for the CPU, and for memory pinned by CUDA and ROCm


@dataclasses.dataclass(frozen=True, repr=False)
class Placement:
    """The library that holds a value, the kind of device, and which of those devices."""

    library: str
    kind: str
    indices: tuple[int, ...] = (0,)

    def __repr__(self) -> str:
        if self.kind == "practice":
            return f"{self.library} on the practice device"
        return f"{self.library} on {self.kind}:{','.join(map(str, self.indices))}"


@functools.cache
def _names() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(__path__))


def adapters() -> list[ModuleType]:
    """The adapters of the libraries imported so far."""
    return [
        importlib.import_module(f"{__name__}.{name}")
        for name in _names()
        if sys.modules.get(name) or sys.modules.get(f"helpers.{name}")
    ]


def _owner(x: Any, among: list[ModuleType]) -> ModuleType | None:
    return None if type(x) in _SCALARS else next((a for a in among if a.owns(x)), None)


def is_sparse(x: Any) -> bool:
    return bool((sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(x))


def is_mapping(x: Any) -> bool:
    return isinstance(x, Mapping) and not is_sparse(x)  # SciPy's DOK format is a dict


def is_record(x: Any) -> bool:
    return isinstance(x, SimpleNamespace) or (
        dataclasses.is_dataclass(x) and not isinstance(x, type)
    )


def fields(record: Any) -> dict[str, Any]:
    if isinstance(record, SimpleNamespace):
        return vars(record)
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def leaves(x: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Everything inside nested containers, each with the way to it, such as `['a'][0]`."""
    if is_mapping(x):
        for key, item in x.items():
            yield from leaves(item, f"{path}[{key!r}]")
    elif isinstance(x, COLLECTIONS):
        for index, item in enumerate(x):
            yield from leaves(item, f"{path}[{index}]")
    elif is_record(x):
        for name, item in fields(x).items():
            yield from leaves(item, f"{path}.{name}")
    else:
        yield path, x


def labelled_by(x: Any) -> str | None:
    """The library's name if `x` is a pandas Series or DataFrame, or an xarray DataArray."""
    for library, kind in [("pandas", "Series"), ("pandas", "DataFrame"), ("xarray", "DataArray")]:
        if isinstance(x, getattr(sys.modules.get(library), kind, ())):
            return library
    return None


def _unlabelled(x: Any) -> list[Any]:
    if type(x) in _SCALARS or not (library := labelled_by(x)):
        return [x]
    if library == "xarray":
        return [x.data]
    return [x.values] if x.ndim == 1 else [column.values for _, column in x.items()]


def _contents(x: Any) -> Iterator[Any]:
    return (array for _, leaf in leaves(x) for array in _unlabelled(leaf))


def arrays(x: Any) -> list[tuple[ModuleType, Any]]:
    """The arrays inside `x`, each with its adapter."""
    loaded = adapters()
    return [(owner, array) for array in _contents(x) if (owner := _owner(array, loaded))]


def _on_a_device(x: Any) -> bool:
    try:
        if hasattr(x, "__dlpack_device__"):
            return x.__dlpack_device__()[0] not in _HOST_MEMORY
        return hasattr(x, "__cuda_array_interface__")
    except Exception:  # each library has its own error for a device that DLPack has no code for
        return True


def out_of_reach(x: Any) -> str | None:
    """The type of an array in `x` that is on a device, and that no adapter can wait for."""
    loaded = adapters()
    for array in _contents(x):
        if not (isinstance(array, (*_SCALARS, type)) or _owner(array, loaded)) and _on_a_device(
            array
        ):
            return f"{type(array).__module__.partition('.')[0]}.{type(array).__name__}"
    return None


def lazy(x: Any) -> bool:
    """Whether `x` holds a Dask collection, bare or inside xarray: a plan, and not yet values."""
    return any(
        hasattr(type(leaf), "__dask_graph__") and leaf.__dask_graph__() is not None
        for _, leaf in leaves(x)
    )


def map_leaves(change: Callable[[Any], Any], x: Any) -> Any:
    """New containers like those of `x`, with `change` applied to everything inside them."""
    if is_mapping(x):
        return {key: map_leaves(change, item) for key, item in x.items()}
    if isinstance(x, COLLECTIONS):
        items = [map_leaves(change, item) for item in x]
        if isinstance(x, tuple):
            return x._make(items) if hasattr(x, "_make") else tuple(items)
        if isinstance(x, set | frozenset):
            return copy.copy(x) if all(a is b for a, b in zip(x, items, strict=True)) else items
        return deque(items) if isinstance(x, deque) else items
    if is_record(x):
        record = copy.copy(x)
        for name, item in fields(x).items():
            object.__setattr__(record, name, map_leaves(change, item))  # frozen dataclasses too
        return record
    return change(x)


def placement(x: Any) -> Placement:
    """Where `x` lives, read from the value and never from what was asked for."""
    if owner := _owner(x, adapters()):
        return owner.placement(x)
    raise TypeError(
        "placement() takes one NumPy, CuPy, TensorFlow, JAX or PyTorch array, or an ONNX Runtime "
        f"InferenceSession, and got a {type(x).__name__}. For a container, pass one of its arrays."
    )


def wait(x: T) -> T:
    """Block until every array in `x` is computed, and return `x`."""
    for owner, leaf in arrays(x):
        owner.wait(leaf)
    if name := out_of_reach(x):
        warnings.warn(
            f"wait() cannot wait for a {name}. Use its own library's call to synchronise.",
            stacklevel=2,
        )
    return x


def to_host(x: Any) -> Any:
    """`x` with every array in it copied into a NumPy array."""
    loaded = adapters()

    def copied(leaf: Any) -> Any:
        if owner := _owner(leaf, loaded):
            return owner.to_host(leaf)
        if is_sparse(leaf):
            return leaf.copy()
        if type(leaf) in _SCALARS or not (library := labelled_by(leaf)):
            return leaf
        return leaf.copy(data=copied(leaf.data)) if library == "xarray" else leaf.copy()

    return map_leaves(copied, x)
