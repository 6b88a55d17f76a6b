"""One file for each array library. Each defines ADAPTER, and is found without being listed."""

import functools
import importlib
import pkgutil
import sys

from ..interface import Adapter


@functools.cache
def known() -> dict[str, Adapter]:
    files = (f"{__name__}.{file.name}" for file in pkgutil.iter_modules(__path__))
    found = (importlib.import_module(file).ADAPTER for file in files)
    return {adapter.name: adapter for adapter in found}


def loaded() -> list[Adapter]:
    """The adapters of the libraries imported so far."""
    return [adapter for name, adapter in known().items() if sys.modules.get(name)]
