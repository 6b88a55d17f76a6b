"""Settings for the whole test run, the notebooks included."""

import os

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TPU_SKIP_MDS_QUERY"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # the other cores are busy, and OpenBLAS spins as it waits
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """nbval starts a notebook's kernel here. A solved one is strict, and static as when built."""
    with pytest.MonkeyPatch.context() as patch:
        if item.path.suffix == ".ipynb":
            patch.setenv("ACCELERATED_ARRAYS_BRIEF", "1")
            if item.path.parent.name == "solutions":
                patch.setenv("ACCELERATED_ARRAYS_STRICT", "1")
                patch.setenv("ACCELERATED_ARRAYS_STATIC", "1")
        return (yield)
