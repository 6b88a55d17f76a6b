"""Lessons on the versions of Colab's TPU runtime, which has no TensorFlow. No chip is used."""

import pytest

from tests.lanes import colab
from tools.course.outputs import red_output


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with colab.image("tpu", tmp_path_factory.mktemp("colab")) as python:
        yield python


@pytest.mark.parametrize(
    ("number", "way"), [("00", "git"), ("01", "bundle"), ("08", "bundle"), ("09", "bundle")]
)
def test_a_notebook_runs_alone_and_installs_nothing(number, way, handed_out, image, tmp_path):
    first_cell, added = colab.run_lesson(way, number, handed_out, image, tmp_path, tpu=True)
    assert "TPU v5e" in first_cell
    assert not added


@pytest.mark.parametrize("number", ["05", "06", "07"])
def test_a_tensorflow_lesson_says_which_runtime_to_choose(number, handed_out, image, tmp_path):
    notebook = colab.open_notebook(handed_out["bundle"], number, solve=False)
    del notebook.cells[2:]
    assert not colab.run(notebook, image, tmp_path, tpu=True)
    ((_, error),) = red_output(notebook.cells)
    assert "Runtime > Change runtime type > T4 GPU or CPU" in error
