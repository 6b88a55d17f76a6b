"""Every lesson on Python 3.13 with the versions of Colab's CPU runtime."""

import pytest

from tests.lanes import colab
from tests.lanes.support import index_has_libtpu
from tools.course import lessons


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with colab.image("cpu", tmp_path_factory.mktemp("colab")) as python:
        yield python


# The git address only changes how the set-up cell finds our packages. Lesson 04 needs the most
# kinds of file from them.
WAYS = [*((lesson.stem[:2], "bundle") for lesson in lessons.sources()), ("04", "git")]


@pytest.mark.parametrize(("number", "way"), WAYS)
def test_a_notebook_runs_alone_and_changes_no_version(number, way, handed_out, image, tmp_path):
    (lesson,) = lessons.sources(number)
    first_cell, added = colab.run_lesson(way, number, handed_out, image, tmp_path)
    assert "Colab: " in first_cell
    assert ("Change runtime type > T4 GPU" in first_cell) == ("cupy" in lessons.needs(lesson))
    needed = dict.fromkeys(["10", "12", "24", "30"], "onnxruntime")
    needed |= {"11": "onnxscript", "33": "onnxscript", "16": "tf2onnx"}
    needed |= {"09": "libtpu"} if index_has_libtpu() else {}
    assert needed[number] in added if number in needed else not added
