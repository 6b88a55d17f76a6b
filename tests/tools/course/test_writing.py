"""Writing a lesson: `run.py new`, a lesson outside the course, and what a malformed one is told."""

import nbformat
import pytest

from tests.support import ROOT, python
from tools import new
from tools.course import lessons, notebooks, source
from tools.course.outputs import red_output, shown
from tools.course.running import execute


@pytest.fixture
def lesson(tmp_path):
    return new.write("sparse arrays", tmp_path / "my lessons")


def test_a_new_lesson_outside_the_course_builds_and_checks_by_name(tmp_path):
    assert python(ROOT / "run.py", "new", "mine/sparse_arrays", cwd=tmp_path).returncode == 0
    done = python("-m", "tools.build.__main__", "mine", cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert done.returncode == 0, done.stderr
    folder = tmp_path / "mine/notebooks"
    notebook = nbformat.read(folder / "50_sparse_arrays.ipynb", 4)
    cells = {cell.id: cell for cell in notebook.cells}
    assert "np.ptp" not in str(notebook)
    cells["exercise-relief"].source = "def relief(z):\n    return z.max() - z.min()"
    execute(notebook, folder)
    assert red_output(notebook.cells) == []
    assert shown(cells["check-relief"]).startswith("Passed.")
    about = {"version": 1, "exercise": "50/relief", "status": "passed"}
    assert cells["check-relief"].outputs[0].metadata == {"accelerated_arrays": about}
    assert "passed 1 of 1 exercise in this lesson" in shown(cells["tally"])


def test_new_takes_the_next_number_and_overwrites_nothing(lesson):
    assert new.write("More", lesson.parent).name == "51_more.py"
    with pytest.raises(ValueError, match="already has a lesson 50"):
        new.write("50_sparse_arrays", lesson.parent)
    assert len(lessons.sources(str(lesson.parent), "02")) == 3


@pytest.mark.parametrize(
    ("old", "changed", "line_holds", "words"),
    [
        ('["check"]', '["chek"]', "chek", "no tag 'chek'"),
        ('tags=["same"]', "tags=[same]", "[same]", "cannot be read"),
        (' tags=["answer"]', "", '["hint"]', "after the hints"),
        (' tags=["hint"]', "", '["answer"]', "out of place"),
        (' tags=["check"]', "", '["exercise"]', "must be its check"),
        ("    # END SOLUTION\n", "", '["exercise"]', "END SOLUTION"),
        ("    relief,\n", "    relif,\n", '["check"]', "exercise defines"),
        (' name="highest"', "", '["predict"]', "needs a name"),
        ("print(z.shape)", "print(z.shape))", "shape))", "not valid Python"),
        ('["setup"]', '["setup"] runtime="fpga"', "fpga", "cpu, gpu, tpu"),
        ("# # 50 ·", "# # Fifty", "[markdown]", "title"),
    ],
)
def test_a_malformed_lesson_is_reported_with_its_file_and_line(
    lesson, old, changed, line_holds, words
):
    text = lesson.read_text("utf-8").replace(old, changed)
    lesson.write_text(text, "utf-8")
    line = next(n for n, each in enumerate(text.splitlines(), 1) if line_holds in each)
    with pytest.raises(source.Malformed, match=words) as caught:
        source.read(lesson)
    assert str(caught.value).startswith(f"{lesson}:{line}: ")


def test_a_cell_that_fails_is_reported_with_its_line(lesson):
    text = lesson.read_text("utf-8").replace("print(z.shape)", "1 / 0")
    lesson.write_text(text, "utf-8")
    line = text.splitlines().index('# %% tags=["same"]') + 1
    done = python("-m", "tools.build.__main__", lesson)
    assert f"{lesson}:{line}: this cell raised ZeroDivisionError" in done.stderr
    assert not lessons.learner_path(lesson).exists()


def test_a_source_saved_on_windows_gives_the_same_notebook(lesson):
    clean = notebooks.generate(lesson, solved=False)
    lesson.write_text(lesson.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert notebooks.generate(lesson, solved=False) == clean


def test_cells_keep_their_ids_when_one_is_added_above(lesson):
    before = {cell.id: cell.source for cell in notebooks.generate(lesson, solved=False).cells}
    added = lesson.read_text("utf-8").replace('# %% tags=["same"]', "# %%\npass\n\n# %%")
    lesson.write_text(added, "utf-8")
    after = {cell.id: cell.source for cell in notebooks.generate(lesson, solved=False).cells}
    assert before.items() < after.items()
