"""The generated notebooks: up to date, in the lessons' shape, and really compared by nbval."""

import ast
import copy
import difflib
import os
import re
import shutil
from collections import Counter

import nbformat
import pytest

from helpers.results.timings import VARIES
from tests.support import ROOT, python
from tools.build import hidden_code
from tools.course import (
    lessons,
    notebooks,
    source,
)
from tools.course.outputs import red_output, shown

every_lesson = pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
REBUILD = "differs from its source in lessons/. Run: python3 run.py build"


def stored(lesson, solved):
    return nbformat.read((lessons.solved_path if solved else lessons.learner_path)(lesson), 4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in notebooks.tags(cell)]


@every_lesson
@pytest.mark.parametrize("solved", [False, True], ids=["learner", "solved"])
def test_notebook_is_up_to_date(lesson, solved):
    fresh = notebooks.generate(lesson, solved=solved)
    assert notebooks.essence(stored(lesson, solved)) == notebooks.essence(fresh), REBUILD


@every_lesson
def test_the_stored_checks_are_up_to_date(lesson):
    assert lessons.checks_path(lesson).read_text("utf-8") == hidden_code.text(lesson), REBUILD


def test_the_right_button_has_no_usual_place():
    places = Counter()
    for lesson in lessons.sources():
        for code in source.read(lesson).predictions.values():
            (call,) = [n for n in ast.walk(ast.parse(code)) if getattr(n, "keywords", None)]
            options = ast.literal_eval(call.args[1])
            (answer,) = [ast.literal_eval(k.value) for k in call.keywords if k.arg == "answer"]
            places[{options[0]: "first", options[-1]: "last"}.get(answer, "between")] += 1
    assert max(places.values()) <= places.total() / 2, places


@pytest.mark.parametrize(
    "change",
    [
        lambda notebook: notebook.cells[0].update(source="# Another title"),
        lambda notebook: notebook.cells[1].metadata.pop("cellView"),
        lambda notebook: notebook.metadata.update(accelerator="TPU"),
        lambda notebook: notebook.metadata.kernelspec.update(name="other"),
        lambda notebook: notebook.cells.pop(),
    ],
)
def test_a_changed_source_or_metadata_counts_as_out_of_date(change):
    fresh = notebooks.generate(lessons.sources("00")[0], solved=False)
    changed = copy.deepcopy(fresh)
    change(changed)
    assert notebooks.essence(changed) != notebooks.essence(fresh)


@pytest.mark.parametrize("folder", ["notebooks", "notebooks/solutions"])
def test_every_notebook_has_a_source(folder):
    names = {path.stem for path in (ROOT / folder).glob("[0-9][0-9]_*.ipynb")}
    assert names == {lesson.stem for lesson in lessons.sources()}


@every_lesson
def test_lesson_has_the_course_shape(lesson):
    notebook = notebooks.generate(lesson, solved=False)
    cells = notebook.cells
    assert tagged(notebook, "setup") == [cells[1]]
    if not lessons.is_practice(lesson):
        assert tagged(notebook, "predict")
        assert any("explore(" in cell.source for cell in source.read(lesson).cells)
        assert any(re.search(r"def \w+_broken\(|\btraffic\(", cell.source) for cell in cells)
        assert "## What to remember" in cells[-1].source
    assert ("Too many sessions" in cells[0].source) == ("accelerator" in notebook.metadata)
    ids = [cell.id for cell in cells]
    for exercise in source.read(lesson).exercises.values():
        name = exercise.name[3:]
        at = ids.index(f"exercise-{name}")
        assert "raise NotImplementedError" in cells[at].source
        folds = [re.findall("<summary>(.*?)<", cell.source) for cell in cells[at + 2 : at + 5]]
        assert folds == [["Hint 1"], ["Hint 2"], ["Answer"]]
    for cell in [cell for tag in ("check", "predict", "result") for cell in tagged(notebook, tag)]:
        assert len(cell.source.splitlines()) == 2, "its title, and one line"
    assert not tagged(notebook, "claim")
    for cell in [*tagged(notebook, "check"), *tagged(notebook, "predict"), cells[1]]:
        assert cell.source.startswith("#@title")
        assert cell.metadata.jupyter.source_hidden
    links = re.findall(r"\]\((\w+)\.ipynb\)", "".join(cell.source for cell in cells))
    assert set(links) <= {path.stem for path in lessons.sources()}


def words(code):
    return re.findall(r"\w+|[^\w\s]", re.sub("#.*", "", code))


@every_lesson
def test_no_later_cell_repeats_a_solution(lesson):
    """Or a handout without answers would hold one."""
    cells, repeated = notebooks.generate(lesson, solved=False).cells, []
    ids = [cell.id for cell in cells]
    for name, exercise in source.read(lesson).exercises.items():
        given = exercise.stub.split("\n")
        own = words("\n".join(n for n in exercise.solution.split("\n") if n not in given))
        for cell in cells[ids.index(f"exercise-{name[3:]}") + 1 :]:
            if cell.cell_type == "code" and not {"exercise", "check"} & set(notebooks.tags(cell)):
                same = difflib.SequenceMatcher(None, own, words(cell.source), autojunk=False)
                runs = [block.size for block in same.get_matching_blocks() if block.size >= 4]
                if sum(runs) > 0.85 * len(own):
                    repeated.append((name, cell.source[:80]))
    assert repeated == []


@every_lesson
def test_solved_notebook_is_static_and_has_five_compared_cells(lesson):
    notebook = stored(lesson, solved=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert "image/png" in kinds or lessons.is_practice(lesson)
    assert not any("widget" in kind for kind in kinds)
    assert red_output(notebook.cells) == []
    ran = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not re.findall(f"Not measured|WARNING|may agree|{VARIES}", " ".join(map(shown, ran)))
    compared = tagged(notebook, "nbval-check-output")
    assert len(compared) >= 5 or lessons.is_practice(lesson)
    assert all(cell.outputs for cell in compared)
    assert not re.search(r"/(home|root|work|tmp|Users)/", " ".join(map(shown, ran))), (
        "a path was stored"
    )


@every_lesson
def test_every_stored_figure_has_alternative_text(lesson):
    outputs = [output for cell in stored(lesson, True).cells for output in cell.get("outputs", [])]
    for figure in [output for output in outputs if "image/png" in output.get("data", {})]:
        assert len(figure.metadata.get("image/png", {}).get("alt", "").split()) >= 8


@every_lesson
@pytest.mark.skipif(not os.environ.get("CI"), reason="outside CI, a learner may have run them")
def test_learners_notebook_has_no_outputs(lesson):
    assert not any(cell.get("outputs") for cell in stored(lesson, solved=False).cells)


def nbval(tmp_path, notebook):
    """Run a notebook as the test command runs a solved one."""
    shutil.copy(ROOT / "conftest.py", tmp_path)
    (tmp_path / "solutions").mkdir()
    nbformat.write(notebook, tmp_path / "solutions/lesson.ipynb")
    return python("-m", "pytest", "--nbval-lax", "--nbval-current-env", "-q", cwd=tmp_path)


@pytest.mark.parametrize("fault", [None, "output", "answer"])
def test_nbval_fails_on_a_changed_output_and_on_a_failed_check(tmp_path, fault):
    notebook = stored(lessons.sources("00")[0], solved=True)
    exercise = tagged(notebook, "exercise")[1]
    compared = tagged(notebook, "nbval-check-output")[0]
    notebook.cells = [*tagged(notebook, "setup"), compared, exercise, tagged(notebook, "check")[1]]
    if fault == "output":
        compared.outputs[0].text = compared.outputs[0].text.replace("344", "345")
    if fault == "answer":
        exercise.source = exercise.source.replace("np.float64", "np.int16")
    done = nbval(tmp_path, notebook)
    assert ("1 failed, 3 passed" if fault else "4 passed") in done.stdout, done.stdout


@pytest.mark.parametrize(("number", "start"), [("07", "tf.ones(1) + 1"), ("08", "jnp.ones(1) + 1")])
def test_configuring_devices_too_late_says_to_restart_and_why(number, start):
    cells = notebooks.generate(lessons.sources(number)[0], solved=False).cells
    (cell,) = [cell for cell in cells if "except RuntimeError" in cell.source]
    imports = "import tensorflow as tf" if number == "07" else "import jax.numpy as jnp"
    done = python("-c", f"import helpers; helpers.setup()\n{imports}\n{start}\n{cell.source}")
    assert "its devices cannot be changed any more" in done.stderr
    assert "Restart the notebook's kernel" in done.stderr.splitlines()[-1]
