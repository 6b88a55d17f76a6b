import sys

import pytest


def _cupy_modules():
    return {name: module for name, module in sys.modules.items() if name.startswith("cupy")}


@pytest.fixture(autouse=True)
def _import_cupy_is_left_as_it_was():
    """On a described machine, `load_cupy` gives CuPy's names to the practice device."""
    before = _cupy_modules()
    if getattr(before.get("cupy"), "__name__", None) == "practice_gpu":  # from an earlier test
        for name in before:
            del sys.modules[name]
        before = {}
    yield
    if getattr(sys.modules.get("cupy"), "__name__", None) == "practice_gpu":
        for name in _cupy_modules():
            del sys.modules[name]
    sys.modules.update(before)
