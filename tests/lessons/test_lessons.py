"""Each learner's notebook in one live kernel, with right and wrong answers tried on its checks.

The Binder lane imports these tests, and runs them with its own `execute` and `twice`.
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
    trying,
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


def exercise_of(answer, exercises):
    (name,) = [e.name for e in exercises if e.name[3:] in source.defined(answer.source)]
    return name


@pytest.fixture(scope="module")
def execute():
    env = learners_environment(PYTHONPATH=str(ROOT), **BRIEF)
    return lambda notebook: run_alone(notebook, sys.executable, ROOT / "notebooks", env)


@pytest.fixture(scope="module")
def twice():
    """Whether the notebook then runs again in the same kernel, as it is shipped."""
    return False


@pytest.fixture(scope="module", params=lessons.sources(), ids=lambda path: path.stem)
def run(request, execute, twice):
    lesson = request.param
    exercises = source.read(lesson).exercises
    cells = jupytext.read(lessons.answers_path(lesson), fmt="py:percent").cells
    answers = {name: [] for name in exercises}
    for cell in cells:
        if cell.cell_type == "code" and source.defined(cell.source):
            cell.metadata.exercise = exercise_of(cell, exercises.values())
            answers[cell.metadata.exercise].append(cell)
    code = {name: [cell.source for cell in own] for name, own in answers.items()}
    notebook, verdicts = trying.with_answers(lesson, code)
    found = SimpleNamespace(
        lesson=lesson,
        first=v4.new_notebook(),
        answers=[cell for own in answers.values() for cell in own],
        shipped={name: own[0] for name, own in verdicts.items()},
        solved={name: own[-1] for name, own in verdicts.items()},
        tried=[p for n in exercises for p in zip(answers[n], verdicts[n][1:-1], strict=True)],
        sliders=v4.new_code_cell(MOVE_SLIDERS),
    )
    found.first.cells = notebook.cells
    again = notebooks.generate(lesson, solved=False).cells if twice else []
    for cell in again:
        cell.id = f"again-{cell.id}"
    found.cells = [v4.new_code_cell(KEEP_WIDGETS), *notebook.cells, found.sliders, *again]
    notebook.cells = found.cells
    execute(notebook)
    return found


def test_runs_with_nothing_red(run):
    assert all(cell.execution_count for cell in run.cells if cell.cell_type == "code")
    assert red_output(run.cells) == []


def test_every_solution_passes_at_par(run):
    assert len(run.solved) >= (1 if lessons.is_practice(run.lesson) else 3)
    for name, cell in run.solved.items():
        assert shown(cell).startswith("Passed."), (name, shown(cell))
        assert not re.search("reach par|not counted", shown(cell)), (name, shown(cell))
    (tally,) = [shown(cell) for cell in run.first.cells if "tally" in notebooks.tags(cell)]
    assert tally.startswith(f"You have passed {len(run.solved)} of {len(run.solved)} exercise")


def test_as_shipped_every_exercise_is_not_attempted(run):
    checks = {name: shown(cell) for name, cell in run.shipped.items()}
    assert {n: text for n, text in checks.items() if not text.startswith("Not attempted.")} == {}


def test_every_gpu_result_shows(run):
    results = [shown(cell) for cell in run.cells if "result" in notebooks.tags(cell)]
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
    moved = shown(run.sliders).split()
    assert set(moved) <= {"changed"}
    assert moved or lessons.is_practice(run.lesson)


def test_every_figure_has_alternative_text(run):
    drawn = [output.get("data", {}) for cell in run.cells for output in cell.get("outputs", [])]
    for figure in [data for data in drawn if "image/png" in data]:
        assert re.match(r'<img alt="[^"]{40}', figure.get("text/html", "")), figure["text/plain"]
