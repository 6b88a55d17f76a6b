"""The JAX lessons on Python 3.12 with Kaggle's JAX and TensorFlow, which are older than Colab's."""

from pathlib import Path

import pytest

from tests.lanes import colab
from tests.lanes.support import index_has_libtpu, versions
from tests.support import BRIEF

KAGGLE = {"KAGGLE_KERNEL_RUN_TYPE": "Interactive"} | BRIEF


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    older = ["--override", Path(__file__).with_name("kaggle.txt")]
    with colab.image("cpu", tmp_path_factory.mktemp("kaggle"), *older, version="3.12") as python:
        assert {"jax": "0.7.2", "tensorflow": "2.20.0"}.items() <= versions(python).items()
        yield python


@pytest.mark.parametrize("number", ["01", "08", "09"])
def test_a_notebook_runs_alone_and_changes_no_version(number, handed_out, image, tmp_path):
    if number == "09" and not index_has_libtpu():
        pytest.skip("this package index does not give libtpu, so no lane runs the live compiler")
    first_cell, added = colab.run_lesson("bundle", number, handed_out, image, tmp_path, **KAGGLE)
    assert "Kaggle: " in first_cell
    assert added == ({"libtpu"} if number == "09" else set())


def test_with_the_internet_off_lesson_09_finds_the_recorded_answers(handed_out, image, tmp_path):
    offline = KAGGLE | {"PIP_NO_INDEX": "1"}
    first_cell, added = colab.run_lesson("bundle", "09", handed_out, image, tmp_path, **offline)
    assert "You can still do the lesson" in first_cell
    assert not added
