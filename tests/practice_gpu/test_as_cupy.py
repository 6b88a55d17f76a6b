"""Unchanged programs, test suites and libraries, with the practice device imported as `cupy`."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from practice_gpu import alias

ROOT = Path(__file__).parents[2]


@pytest.fixture
def python(tmp_path):
    """Write files in an empty folder, and run Python there."""

    def run(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        environment |= {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )

    return run


PROGRAM = """\
    import subprocess, sys
    import cupy as cp
    from cupyx.scipy import ndimage

    x = cp.asarray([1.0, 2.0])
    for _ in range(3):
        total = float(x.sum())
    child = "import cupyx.scipy.fft, cupy; print(cupy.__name__)"
    print(total, sys.argv[1:], __name__, flush=True)
    subprocess.run([sys.executable, "-c", child], check=True)
    sys.exit(7)
"""


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]])
def test_a_program_runs_unchanged_and_so_does_its_child(python, program):
    done = python("-m", "practice_gpu", "--transfers", *program, "-m", "--help", program=PROGRAM)
    assert done.stdout == "3.0 ['-m', '--help'] __main__\npractice_gpu\n", done.stderr
    assert done.returncode == 7
    notice, _, most, fewest = done.stderr.splitlines()
    assert "No GPU is used" in notice
    assert most.split()[:3] == ["0", "3", "program.py:7"]
    assert fewest.split()[:3] == ["1", "0", "program.py:5"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "name a script"),
        (["absent.py"], "no file named"),
        (["-m", "absent"], "no module named"),
    ],
)
def test_the_command_explains_a_mistake(python, arguments, said):
    done = python("-m", "practice_gpu", *arguments)
    assert done.returncode == 2
    assert said in done.stderr


SUITE = """
    import cupy, pytest

    def test_passes():
        assert cupy.is_available() and cupy.ones(2).sum() == 2

    def test_fails():
        assert cupy.ones(2).sum() == 3

    def test_stops():
        cupy.packbits

    def test_is_skipped_for_a_gap():
        pytest.importorskip("cupyx.scipy.interpolate")

    def test_is_skipped_anyway():
        pytest.skip("not today")
"""


def test_pytest_counts_apart_what_the_device_lacks(python):
    files = {"conftest": "import cupy", "test_it": SUITE, "test_jit": "from cupyx import jit"}
    options = ["-p", "practice_gpu_pytest", "--practice-gpu", "--continue-on-collection-errors"]
    done = python("-m", "pytest", *options, **files)
    assert "2 failed, 1 passed, 2 skipped, 1 error" in done.stdout, done.stdout + done.stderr
    summary = done.stdout.partition("A pass here is no run on a GPU.\n")[2].splitlines()[:5]
    assert [line.partition(": Real CuPy has")[0].partition(": could")[0] for line in summary] == [
        "Stopped because the practice device lacks something: 2",
        "  test_it.py::test_stops",
        "  test_jit.py",
        "Skipped because the practice device lacks something: 1",
        "  test_it.py::test_is_skipped_for_a_gap",
    ]


def test_without_its_option_the_plugin_does_nothing(python):
    test = "import sys\ndef test(): assert not {'cupy', 'practice_gpu'} & set(sys.modules)"
    done = python("-m", "pytest", "-p", "practice_gpu_pytest", test_it=test)
    assert done.returncode == 0, done.stdout
    assert "practice device" not in done.stdout


CLUSTER = """
    import dask.array as da
    from distributed import Client

    def upload(chunk):
        import cupy
        return cupy.asarray(chunk)

    if __name__ == "__main__":
        from practice_gpu import alias
        alias.install()
        with Client(n_workers=1, threads_per_worker=1, dashboard_address=None):
            means = da.ones((20, 2), chunks=5).map_blocks(upload).mean(axis=0).compute()
        print(type(means), means)
"""


def test_dasks_workers_have_it_too(python):
    pytest.importorskip("distributed", reason="needs distributed")
    done = python("cluster.py", cluster=CLUSTER)
    assert done.stdout == "<class 'cupy.ndarray'> [1. 1.]\n", done.stderr


ARRAY_API = """
    import os
    os.environ["SCIPY_ARRAY_API"] = "1"
    import cupy, numpy as np, sklearn
    from scipy import fft, signal, special
    from sklearn.decomposition import PCA

    sklearn.set_config(array_api_dispatch=True)
    host = np.random.default_rng(0).normal(size=(20, 4))
    pca = lambda x: abs(PCA(2, svd_solver="full").fit_transform(x))
    for step in [pca, special.softmax, special.erf, fft.fft2, lambda x: signal.fftconvolve(x, x)]:
        result = step(cupy.asarray(host))
        assert isinstance(result, cupy.ndarray)
        np.testing.assert_allclose(result.get(), step(host), atol=1e-9)
"""


def test_scipy_and_scikit_learn_compute_on_it(python):
    pytest.importorskip("scipy", "1.16", reason="needs SciPy's support for the Array API")
    pytest.importorskip("sklearn", "1.7", reason="needs scikit-learn with array-api-compat")
    done = python("-m", "practice_gpu", "program.py", program=ARRAY_API)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def cupy():
    """The alias, installed after Dask and xarray have looked for CuPy and found none."""
    pytest.importorskip("dask.array", reason="needs Dask")
    pytest.importorskip("xarray", reason="needs xarray").DataArray(np.ones(2)).to_numpy()
    if "cupy" in sys.modules and not alias.installed():
        pytest.skip("real CuPy is imported, and cannot be imported twice")
    was_installed = alias.installed()
    alias.install()
    yield sys.modules["cupy"]
    if not was_installed:
        alias.uninstall()


@pytest.mark.parametrize(
    "call",
    [
        *["d.mean(axis=0)", "d.var()", "d.max(axis=1)", "d.argmax(axis=0)", "d + x"],
        *["da.einsum('ij,ij->i', d, d)", "a.fillna(0)", "a.rolling(t=3).mean()", "a.median('t')"],
        *["a.cumsum('t')", "a.weighted(abs(a)).mean('t')"],
    ],
)
def test_dask_and_xarray_compute_on_it(cupy, call):
    import dask.array as da
    import xarray as xr

    def computed(xp):
        x = xp.asarray(host := np.random.default_rng(0).normal(size=(10, 4)))
        names = {"da": da, "x": x, "a": xr.DataArray(x, dims=("t", "s"))}
        result = eval(call, names | {"d": da.from_array(host, (5, 2)).map_blocks(xp.asarray)})
        return result.data if isinstance(result, xr.DataArray) else result.compute(scheduler="sync")

    np.testing.assert_allclose(computed(cupy).get(), computed(np))
