"""The package outside the checkout, and the pins on other systems."""

import shutil
import sys
import zipfile

import nbformat
import pytest

from tests.lanes.support import TAG, UV, call, environment, index_has_libtpu
from tests.support import ROOT, copy_course, run_alone
from tools.bundle import PACKAGES
from tools.course.outputs import red_output, shown


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    course = copy_course(tmp_path_factory.mktemp("wheel") / "course")
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=course)
    (built,) = (course / "dist").iterdir()
    return built


def test_the_wheel_holds_our_packages_and_nothing_else(wheel):
    files = [
        path for name in (*PACKAGES, "practice_gpu_pytest") for path in (ROOT / name).rglob("*")
    ]
    files = [path for path in files if "__pycache__" not in path.parts]
    wanted = {path.relative_to(ROOT).as_posix() for path in files if path.is_file()}
    wanted.add("etc/ipython/startup/accelerated_arrays_startup.py")
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert {name.split(".data/data/")[-1] for name in names} == wanted


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_runs_its_check_and_a_lesson(source, wheel, published, tmp_path):
    requirement = wheel if source == "wheel" else f"git+{published.as_uri()}@{TAG}"
    call(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env/bin/python"
    pip = [python, "-m", "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"]
    call(*pip, requirement, cwd=tmp_path)
    assert "numpy        works on CPU" in call(python, "-m", "helpers", cwd=tmp_path)

    call(*pip, "ipykernel", cwd=tmp_path)
    notebook = nbformat.read(ROOT / "notebooks/solutions/04_kernels.ipynb", 4)  # needs the headers
    notebook.cells.append(nbformat.v4.new_code_cell("import helpers; print(helpers.__file__)"))
    run_alone(notebook, python, tmp_path / "empty", environment(ACCELERATED_ARRAYS_STRICT="1"))
    assert red_output(notebook.cells) == []
    assert shown(notebook.cells[-1]).startswith(str(tmp_path / "env"))
    shutil.rmtree(tmp_path / "env")


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    ("system", "extras", "wanted"),
    [
        ("aarch64-apple-darwin", "tensorflow-cpu", "tensorflow"),
        ("x86_64-pc-windows-msvc", "tensorflow-cpu", "tensorflow-cpu"),
        ("x86_64-pc-windows-msvc", "tensorflow-cpu cuda12", "tensorflow-cpu cupy-cuda12x"),
        ("x86_64-pc-windows-msvc", "tensorflow-cpu cuda13", "tensorflow-cpu cupy-cuda13x"),
        ("x86_64-manylinux_2_35", "tensorflow-gpu jax-gpu cuda12", "jax-cuda12-plugin"),
    ],
    ids=["macos", "windows", "windows-cuda12", "windows-cuda13", "linux-gpu"],
)
def test_the_pins_resolve_to_wheels(system, extras, wanted, python):
    extras += " tpu" * ("linux" not in system or index_has_libtpu())
    chosen = [f"--extra={name}" for name in ("course", "test", *extras.split())]
    target = [f"--python-platform={system}", f"--python-version={python}", "--only-binary=:all:"]
    command = [*UV, "pip", "compile", "pyproject.toml", "--constraint", "constraints.txt"]
    printed = call(*command, *chosen, *target, cwd=ROOT, MACOSX_DEPLOYMENT_TARGET="14.0")
    names = {line.split("==")[0] for line in printed.splitlines() if "==" in line}
    assert {*wanted.split(), "jaxlib", "onnxruntime", "numba", "jupyterlab"} <= names
    assert ("libtpu" in names) == ("linux" in system and index_has_libtpu())
