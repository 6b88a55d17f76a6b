import sys

import pytest

from helpers.devices import cuda
from practice_gpu import alias


@pytest.fixture(autouse=True)
def _import_cupy_is_left_as_it_was(monkeypatch):
    """On a described machine, `load_cupy` gives CuPy's names to the practice device."""
    monkeypatch.setattr(cuda, "_announced", False)
    was_installed = alias.installed()
    alias.uninstall()
    real = {name: module for name, module in sys.modules.items() if name.startswith("cupy")}
    yield
    alias.uninstall()
    sys.modules.update(real)
    if was_installed:
        alias.install()
