"""Make `import cupy` and `import cupyx` give the practice device. Nothing does so unasked."""

import os
import sys
from pathlib import Path
from types import ModuleType

from . import cupyx
from ._array import ndarray
from ._names import MODULES, is_in_cupy, not_importable

_PACKAGES = ("cupy", "cupyx", "cupy_backends")
_PRACTICE = sys.modules[__package__]
_FOR_CHILDREN = str(Path(__file__).with_name("_for_children"))
# Dask sends CuPy's arrays through their device pointers. Without this module, it pickles them.
_DASK_SERIALISER = "distributed.protocol.cupy"


def installed() -> bool:
    """Whether `import cupy` gives the practice device in this process."""
    return sys.modules.get("cupy") is _PRACTICE


def install(*, subprocesses: bool = False) -> None:
    """From now on, `cupy` and `cupyx` are the practice device, even if real CuPy is installed.

    This also holds in the workers of `multiprocessing` and Dask. With `subprocesses`, it holds
    in every Python program that this one starts.

    >>> from practice_gpu import alias
    >>> alias.install()
    >>> import cupy
    >>> cupy.__name__
    'practice_gpu'
    """
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if subprocesses and _FOR_CHILDREN not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_FOR_CHILDREN, *paths]))
    if not installed():
        _forget_modules()
    sys.modules.update(MODULES, cupy=_PRACTICE)
    sys.modules[_DASK_SERIALISER] = ModuleType(_DASK_SERIALISER)
    if _FOR_CHILDREN not in sys.path:  # `multiprocessing` gives its workers this path
        sys.path.insert(0, _FOR_CHILDREN)
    if _Explainer not in sys.meta_path:
        sys.meta_path.insert(0, _Explainer)
    ndarray.__module__ = "cupy"  # Dask knows CuPy's arrays by this
    _tell_imported_libraries()


def uninstall() -> None:
    """Undo `install` in this process. A library that has imported `cupy` keeps what it got."""
    if installed():
        _forget_modules()
    if _FOR_CHILDREN in sys.path:
        sys.path.remove(_FOR_CHILDREN)
    ndarray.__module__ = __package__


def is_inherited() -> bool:
    """Whether the process that started this one has installed the alias."""
    return _FOR_CHILDREN in sys.path


def _forget_modules() -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] in _PACKAGES or name == _DASK_SERIALISER:
            del sys.modules[name]


def _tell_imported_libraries() -> None:
    """Dask and xarray look for CuPy once, and may have done so already."""
    chunk_types = sys.modules.get("dask.array.chunk_types")
    if hasattr(chunk_types, "is_valid_chunk_type"):
        for kind in (ndarray, cupyx.module.scipy.sparse.spmatrix):
            chunk_types.register_chunk_type(kind)  # type: ignore[union-attr]
    found_by_xarray = sys.modules.get("xarray.namedarray.pycompat")
    getattr(found_by_xarray, "_cached_duck_array_modules", {}).pop("cupy", None)


class _Explainer:
    """Every module that the practice device has is imported already. This speaks of the others."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if not installed():
            return
        parent, _, child = name.rpartition(".")
        if name.partition(".")[0] in _PACKAGES:
            raise not_importable(parent, child)
        # For `from cupy import x`, Python's last resort is to import `practice_gpu.x`.
        if parent == __package__ and is_in_cupy("cupy", child):
            raise not_importable("cupy", child)
