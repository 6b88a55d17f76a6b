"""Walk through nested containers, to the values inside them."""

import copy
import dataclasses
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, ValuesView
from types import SimpleNamespace
from typing import Any

SCALARS = (int, float, complex, str, bytes, type(None))
COLLECTIONS = (tuple, list, set, frozenset, deque, ValuesView)


def is_sparse(x: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(x)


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
    if type(x) in SCALARS or not (library := labelled_by(x)):
        return [x]
    if library == "xarray":
        return [x.data]
    return [x.values] if x.ndim == 1 else [column.values for _, column in x.items()]


def contents(x: Any) -> Iterator[Any]:
    """The leaves of `x`, with labelled ones replaced by the arrays that they hold."""
    return (array for _, leaf in leaves(x) for array in _unlabelled(leaf))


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
