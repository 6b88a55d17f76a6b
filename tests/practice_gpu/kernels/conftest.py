import importlib.util

import pytest

import practice_gpu as practice
from practice_gpu import kernels

REAL_CUPY = [pytest.mark.gpu]
if not importlib.util.find_spec("cupy"):
    REAL_CUPY.append(pytest.mark.skip(reason="real CuPy is not installed"))


@pytest.fixture
def compiler():
    if reason := kernels.missing():
        pytest.skip(reason)


@pytest.fixture(params=["practice", pytest.param("cupy", marks=REAL_CUPY)])
def cp(request):
    """The practice device, then real CuPy: a test that takes this holds for both."""
    if request.param == "practice":
        request.getfixturevalue("compiler")
        return practice
    import cupy

    if cupy is practice or not cupy.is_available():
        pytest.skip("real CuPy has no GPU")
    return cupy
