"""How a notebook finds `helpers`, in a Python where it is not installed."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import ROOT, learners_environment, run_alone
from tools import bundle
from tools.course.outputs import red_output, shown

nbformat = pytest.importorskip("nbformat")


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """A Python with our dependencies. Their folder's .pth files, and so `helpers`, are left out."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    done = subprocess.run([python, "-c", "import helpers"], cwd=folder, capture_output=True)
    if done.returncode == 0:
        pytest.skip("helpers is installed beside its dependencies, and cannot be hidden")
    return python


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-S", ROOT / "run.py", "bundle", "--out", folder], check=True)
    return folder


def setup_cell(folder):
    cells = json.loads((folder / "00_start_here.ipynb").read_text(encoding="utf-8"))["cells"]
    return "".join(cells[1]["source"]) + "\n"


def run(python, code, folder):
    """Run `code` as a kernel would: with the notebook's folder first on the path."""
    options = {"capture_output": True, "text": True, "env": learners_environment()}
    return subprocess.run([python, "-"], input=code, cwd=folder, **options)


@pytest.mark.parametrize("name", ["00_start_here", "02_cupy_basics"])
def test_a_bundled_notebook_runs_alone_in_an_empty_folder(bare_python, bundled, tmp_path, name):
    pytest.importorskip("nbclient")
    notebook = nbformat.read(bundled / f"{name}.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("import helpers; print(helpers.__file__)"))
    run_alone(notebook, bare_python, tmp_path, learners_environment())
    assert red_output(notebook.cells) == []
    assert "accelerated-arrays-" in shown(notebook.cells[-1])
    assert list(tmp_path.iterdir()) == []


def test_the_bundle_has_every_lesson_and_repeats_exactly(bundled, tmp_path):
    again = bundle.bundle(tmp_path)
    assert len(again) == len(list((ROOT / "lessons").glob("*.py")))
    assert all(file.read_bytes() == (bundled / file.name).read_bytes() for file in again)


def test_a_checkout_above_the_notebook_is_found(bare_python):
    code = setup_cell(ROOT / "notebooks") + "import helpers; print(helpers.__file__)"
    done = run(bare_python, code, ROOT / "notebooks/solutions")
    assert done.stdout.splitlines()[-1] == str(ROOT / "helpers/__init__.py")


def published_at(requirement):
    return re.sub('published=".*"', f'published="{requirement}"', setup_cell(ROOT / "notebooks"))


def test_an_unbundled_notebook_alone_gives_one_instruction(bare_python, tmp_path):
    done = run(bare_python, published_at(""), tmp_path)
    assert "python3 run.py bundle" in done.stderr.splitlines()[-1]


def test_an_address_that_does_not_answer_is_named(bare_python, tmp_path):
    nowhere = f"git+{(tmp_path / 'nowhere').as_uri()}@v1"
    done = run(bare_python, published_at(nowhere), tmp_path)
    assert f"could not be fetched from {nowhere}. Check" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("file", ["helpers.py", "helpers/__init__.py"])
@pytest.mark.parametrize("imported", [False, True])
def test_someone_elses_helpers_is_named(bare_python, bundled, tmp_path, file, imported):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("def imshow(): pass\n")
    done = run(bare_python, "import helpers\n" * imported + setup_cell(bundled), tmp_path)
    assert str(tmp_path / file) in done.stderr.splitlines()[-1]
    assert "Rename" in done.stderr.splitlines()[-1]


def test_a_bare_folder_named_helpers_is_no_obstacle(bare_python, bundled, tmp_path):
    (tmp_path / "helpers").mkdir()
    assert run(bare_python, "import helpers\n" + setup_cell(bundled), tmp_path).returncode == 0


def test_running_the_cell_twice_changes_nothing(bare_python, bundled, tmp_path):
    cell = setup_cell(bundled)
    state = "(list(sys.path), sys.modules['helpers'], dict(os.environ))"
    code = f"import os, sys\n{cell}before = {state}\n{cell}assert before == {state}"
    done = run(bare_python, code, tmp_path)
    assert done.returncode == 0, done.stderr
