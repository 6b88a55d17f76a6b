"""Each lesson in one live kernel: solved, with wrong answers tried, and then again as shipped.

The Binder lane imports these tests, and runs them with its own `execute`.
"""

import re
import sys
from types import SimpleNamespace

import jupytext
import pytest
from nbformat import v4

from tests.support import BRIEF, ROOT, learners_environment, run_alone
from tools.course import (
    lessons,
    notebooks,
    source,
)
from tools.course.outputs import red_output, shown

KEEP_WIDGETS = """
import helpers.teaching.widgets as _w
_widgets, _show = [], _w.show
def _keep(controls, content, *args, **options):
    _show(controls, content, *args, **options)
    _widgets.append((controls, pages := [content]))
    return pages.append
_w.show = _keep
"""
MOVE_SLIDERS = """
for _box, _pages in _widgets:
    for _slider in [s for s in _box.children if hasattr(s, "options")]:
        _seen = set()
        for _index in (0, len(_slider.options) - 1):
            _slider.index = _index
            assert _pages[-1].startswith("<img alt="), _pages[-1]
            assert len(_pages[-1].split('"')[1].split()) >= 8, "it needs an alt_text"
            _seen.add(_pages[-1].split("base64,")[1])
        print("changed" if len(_seen) == 2 else "stuck")
"""


def strict(on):
    return v4.new_code_cell(f"__import__('os').environ['ACCELERATED_ARRAYS_STRICT'] = '{on:d}'")


def exercise_of(answer, exercises):
    (name,) = [e.name for e in exercises if e.name[3:] in source.defined(answer.source)]
    return name


@pytest.fixture(scope="module")
def execute():
    env = learners_environment(PYTHONPATH=str(ROOT), **BRIEF)
    return lambda notebook: run_alone(notebook, sys.executable, ROOT / "notebooks", env)


@pytest.fixture(scope="module", params=lessons.sources(), ids=lambda path: path.stem)
def run(request, execute):
    lesson = request.param
    answers = jupytext.read(lessons.answers_path(lesson), fmt="py:percent").cells
    answers = [cell for cell in answers if cell.cell_type == "code"]
    found = SimpleNamespace(lesson=lesson, solved={}, tried=[], answers=answers)
    cells = [v4.new_code_cell(KEEP_WIDGETS), strict(True)]
    exercises = source.read(lesson).exercises.values()
    by_check = {f"check-{exercise.name[3:]}": exercise for exercise in exercises}
    for answer in answers:
        answer.metadata.exercise = exercise_of(answer, exercises)
    found.first = notebooks.generate(lesson, solved=True)
    for cell in found.first.cells:
        cells.append(cell)
        if exercise := by_check.get(cell.id):
            found.solved[exercise.name] = cell
            cells.append(strict(False))
            for answer in [a for a in answers if a.metadata.exercise == exercise.name]:
                verdict = v4.new_code_cell(cell.source)
                found.tried.append((answer, verdict))
                cells += [v4.new_code_cell(answer.source), verdict]
            cells += [v4.new_code_cell(exercise.solution), strict(True)]
    found.sliders = v4.new_code_cell(MOVE_SLIDERS)
    found.shipped = notebooks.generate(lesson, solved=False).cells
    for cell in found.shipped:
        cell.id = f"again-{cell.id}"
    found.cells = [*cells, found.sliders, strict(False), *found.shipped]

    notebook = v4.new_notebook()
    notebook.cells = found.cells
    execute(notebook)
    return found


def test_runs_twice_in_one_kernel_with_nothing_red(run):
    assert all(cell.execution_count for cell in run.cells if cell.cell_type == "code")
    assert red_output(run.cells) == []


def test_every_solution_passes(run):
    assert len(run.solved) >= 3
    for name, cell in run.solved.items():
        assert shown(cell).startswith("Passed."), name


def test_as_shipped_every_exercise_is_not_attempted(run):
    checks = [shown(cell) for cell in run.shipped if "check" in notebooks.tags(cell)]
    assert len(checks) == len(run.solved)
    assert all(text.startswith("Not attempted.") for text in checks), checks
    (tally,) = [shown(cell) for cell in run.shipped if "tally" in notebooks.tags(cell)]
    assert tally.startswith(f"You have passed 0 of {len(checks)} exercises in this lesson.")


def test_as_shipped_every_gpu_result_shows(run):
    results = [shown(cell) for cell in run.shipped if "result" in notebooks.tags(cell)]
    assert [text for text in results if not text or text.startswith("Not yet shown")] == []


def test_wrong_answers_get_the_intended_message(run):
    wrong = [(answer, verdict) for answer, verdict in run.tried if "says" in answer.metadata]
    for name in run.solved:
        own = [answer.metadata for answer, _ in wrong if answer.metadata.exercise == name]
        assert len(own) >= 2, f"{name} needs two wrong answers"
        assert any(each.get("shortcut") for each in own), f"{name} needs a lazy shortcut"
    missed = [
        (answer.source, shown(verdict))
        for answer, verdict in wrong
        if not (shown(verdict).startswith("Not yet") and answer.metadata.says in shown(verdict))
    ]
    assert missed == []


def test_right_answers_in_another_style_pass(run):
    right = [(a.source, shown(verdict)) for a, verdict in run.tried if "says" not in a.metadata]
    others = [a.metadata.exercise for a in run.answers if "says" not in a.metadata]
    assert [name for name in run.solved if others.count(name) < 2] == []
    assert [pair for pair in right if not pair[1].startswith("Passed.")] == []


def test_every_slider_changes_its_figure(run):
    assert set(shown(run.sliders).split()) == {"changed"}


def test_every_figure_has_alternative_text(run):
    drawn = [output.get("data", {}) for cell in run.cells for output in cell.get("outputs", [])]
    for figure in [data for data in drawn if "image/png" in data]:
        assert re.match(r'<img alt="[^"]{40}', figure.get("text/html", "")), figure["text/plain"]
