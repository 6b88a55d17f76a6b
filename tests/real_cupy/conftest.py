import importlib.util

import pytest

from helpers import transfers
from practice_gpu import alias
from tests.real_cupy import mock

pytest.register_assert_rewrite("tests.practice_gpu.shared_behaviour")
pytest.register_assert_rewrite("tests.helpers.devices.shared_ledger")

_HOW = "`python -m tools.real_cupy` runs it on a mocked CUDA runtime"


def pytest_ignore_collect(config):
    """Without real CuPy, every test here would be skipped. `-m gpu` still lists them."""
    has_cupy = not alias.installed() and importlib.util.find_spec("cupy")
    return None if has_cupy or config.option.markexpr == "gpu" else True


@pytest.fixture(scope="session")
def cp():
    """Real CuPy: on the mock in the lane, and on a GPU anywhere else."""
    if alias.installed() or not importlib.util.find_spec("cupy"):
        pytest.skip(f"needs real CuPy and a GPU; {_HOW}")
    import cupy

    try:
        cupy.zeros(1).get()
    except Exception as error:
        if mock.in_lane():
            raise
        pytest.skip(f"CuPy has no usable GPU ({type(error).__name__}); {_HOW}")
    return cupy


@pytest.fixture
def copies():
    return transfers


@pytest.fixture(scope="session")
def runtime():
    """The mocked runtime, for a test that runs in the lane alone."""
    if not mock.in_lane():
        pytest.skip(f"needs the mock; {_HOW}")
    return mock.install()
