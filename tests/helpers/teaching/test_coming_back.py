"""Checks by name in a real kernel, and `progress` from saved notebooks."""

import json
import os
import re
import uuid
from types import SimpleNamespace

import pytest
from nbformat import v4

from helpers import check, progress, rules
from helpers.teaching import cell_runs, journal, open_notebook, outcomes
from tools.course import lessons, notebooks, source
from tools.course.outputs import red_output, shown
from tools.course.running import execute

(FIRST,) = lessons.sources("00")


@pytest.fixture(autouse=True)
def _a_new_kernel(monkeypatch):
    monkeypatch.setattr(outcomes, "in_this_kernel", {})


def test_a_check_is_calm_at_every_stage_and_never_judges_an_old_version(tmp_path):
    cells = {cell.id: cell.source for cell in notebooks.generate(FIRST, solved=False).cells}
    right = source.read(FIRST).exercises["00/peaks"].solution
    stages = [
        ([], "Run the cells above first."),
        ([cells["setup"]], "is not defined. Run the cells above first"),
        (
            [code for code in cells.values() if "def peaks_" in code or "import numpy" in code],
            "Not checked.",
        ),
        ([right], "Passed."),
        ([right + "("], "`peaks` is still its old version"),
        ([right + "\n1 / 0"], "Passed."),  # the function is new, though a later line failed
        (["1 / 0\n" + right], "`peaks` is still its old version"),
        ([right], "Passed."),
    ]
    notebook, verdicts = v4.new_notebook(), []
    for before, _ in stages:
        verdicts.append(v4.new_code_cell(cells["check-peaks"]))
        allowed = {"tags": ["raises-exception"]}
        runnable = [code for code in before if not code.startswith(("<", "# "))]
        notebook.cells += [
            *(v4.new_code_cell(code, metadata=allowed) for code in runnable),
            verdicts[-1],
        ]
    execute(notebook, tmp_path)
    assert red_output(verdicts) == []
    for (_, words), verdict in zip(stages, verdicts, strict=True):
        assert words in shown(verdict)


def test_an_unknown_name_says_what_to_do():
    with pytest.raises(LookupError, match=r"02/softmax.*update the course"):
        check("02/no_such_exercise")


def save(file, *checks, title="# 02 · CuPy"):
    cells = [v4.new_markdown_cell(title)]
    for code, text in checks:
        output = v4.new_output("display_data", {"text/plain": text})
        cells.append(v4.new_code_cell(code, outputs=[output]))
    file.write_text(json.dumps(v4.new_notebook(cells=cells)), encoding="utf-8-sig")


def statuses(found):
    return {
        n: s for n, s in found.table.set_index("exercise")["status"].items() if s != "not attempted"
    }


def test_progress_reads_notebooks_of_any_name_and_of_the_first_release(tmp_path):
    save(tmp_path / "Copy of x.ipynb", ('check("02/softmax")', "Passed. Right on 4 inputs."))
    save(tmp_path / "later.ipynb", ('check("02/softmax")', "Not yet: no."))
    save(tmp_path / "old.ipynb", ("def _x(): ...\n\ncheck(\n    tilt,\n)", "Not yet: no."))
    (tmp_path / "broken.ipynb").write_text("<<<<<<<")
    found = progress(tmp_path)
    assert statuses(found) == {"02/softmax": "passed", "02/tilt": "failed"}
    assert "broken.ipynb is not a readable notebook" in repr(found)
    assert "Next: Exercise 4" in repr(found), "the one that failed"
    assert "Copy%20of%20x.ipynb#Exercise-4:" in found._repr_html_()


@pytest.mark.parametrize("number", ["00", "0", 0])
def test_a_lessons_number_needs_no_leading_zero(tmp_path, number):
    assert "0 of 3 exercises in this lesson" in repr(progress(tmp_path, lesson=number))


def test_this_kernel_counts_before_what_was_saved(tmp_path):
    save(tmp_path / "a.ipynb", ('check("02/softmax")', "Passed."))
    outcomes.announce(outcomes.Outcome("failed", "no."), "02/softmax")
    outcomes.announce(outcomes.Outcome("passed", ""), "00/peaks")
    assert statuses(progress(tmp_path)) == {"00/peaks": "passed", "02/softmax": "failed"}
    assert statuses(progress(tmp_path, lesson="00")) == {"00/peaks": "passed"}


def test_with_no_notebook_it_lists_the_whole_course(tmp_path):
    names = [name for lesson in lessons.sources() for name in source.read(lesson).exercises]
    assert list(progress(tmp_path).table["exercise"]) == names
    with pytest.raises(NotADirectoryError, match="holds your notebooks"):
        progress(tmp_path / "absent")


def judged(*verdicts):
    for second, (name, status) in enumerate(verdicts, 1):
        outcomes.announce(outcomes.Outcome(status, "", time=second), name)


@pytest.mark.parametrize(
    ("verdicts", "heading", "lesson"),
    [
        ([], "Exercise 1", "00"),
        ([("02/softmax", "passed"), ("00/steepest", "passed")], "Exercise 2", "00"),
        ([("00/steepest", "failed"), ("02/softmax", "not attempted")], "Exercise 1", "02"),
        ([("00/roughness", "passed")], "Exercise 3", "00"),
        ([("00/peaks", "failed"), ("00/roughness", "failed")], "Exercise 2", "00"),
        ([("00/steepest", "passed"), ("00/peaks", "passed")], "Exercise 2", "00"),
        (
            [("02/softmax", "failed")]
            + [(f"00/{name}", "passed") for name in ("steepest", "roughness", "peaks")],
            "Exercise 1",
            "01",
        ),
    ],
)
def test_next_goes_on_from_where_the_learner_stopped(tmp_path, verdicts, heading, lesson):
    judged(*verdicts)
    assert re.search(f"Next: {heading}: .* in lesson {lesson} ", repr(progress(tmp_path)))


def test_without_a_journal_next_is_in_the_notebook_saved_last(tmp_path):
    for second, name in enumerate(["02/softmax", "00/steepest"], 1):
        save(file := tmp_path / f"{name[:2]}.ipynb", (f'check("{name}")', "Passed."))
        os.utime(file, (second, second))
    assert re.search("Next: Exercise 2: .* in lesson 00 ", repr(progress(tmp_path)))


def test_in_one_kernel_a_check_that_cannot_run_keeps_the_pass(tmp_path, capsys):
    judged(("00/peaks", "passed"))
    assert check("00/peaks").status == "not checked"  # this module has no `peaks`
    assert "Your earlier pass still counts." in capsys.readouterr().out
    assert statuses(progress(tmp_path)) == {"00/peaks": "passed"}


@pytest.fixture
def passed(tmp_path, monkeypatch):
    """An open notebook, which was saved with a pass before this kernel started."""
    save(file := tmp_path / "a.ipynb", ('check("00/peaks")', "Passed."))
    monkeypatch.setattr(open_notebook, "path", lambda: file)
    journal.note({})
    return file


@pytest.mark.parametrize(
    ("output", "left"),
    [
        ("", "passed"),
        ("Run the cells above first.", "passed"),
        ("Not checked. `peaks` is not defined.", "passed"),
        ("Not yet: no.", "failed"),
    ],
)
def test_only_a_verdict_replaces_a_pass(passed, output, left):
    save(passed, ('check("00/peaks")', output))
    assert statuses(progress(passed.parent)) == {"00/peaks": left}


def test_a_failure_that_was_never_saved_replaces_a_pass_too(passed):
    os.utime(passed, (1, 1))
    journal.note({"00/peaks": outcomes.Outcome("failed", "no.")})
    assert "earlier pass" not in check("00/peaks").message
    save(passed)
    assert journal.read(passed)["00/peaks"].status == "failed"


def test_a_fresh_copy_of_the_notebook_starts_at_zero(passed):
    passed.write_text(json.dumps(notebooks.generate(FIRST, solved=False)))
    assert statuses(progress(passed.parent)) == {}


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 99}', '{"format": "FORMAT"}'])
def test_a_damaged_journal_loses_nothing_that_the_notebook_holds(passed, damage):
    journal.path(passed).write_text(damage.replace("FORMAT", journal.FORMAT))
    assert statuses(progress(passed.parent)) == {"00/peaks": "passed"}


def test_a_comment_does_not_make_an_answer_a_fresh_copy(passed):
    code = "def peaks(z):\n    # raise NotImplementedError\n    return 1"
    cell = v4.new_code_cell(code, id="exercise-peaks")
    passed.write_text(json.dumps(v4.new_notebook(cells=[cell])))
    assert statuses(progress(passed.parent)) == {"00/peaks": "passed"}


@pytest.fixture
def in_a_lesson(tmp_path, monkeypatch):
    """Returns a function that saves a notebook. Its last cell is the one that is running."""
    file = tmp_path / "lesson.ipynb"
    monkeypatch.setenv("JPY_SESSION_NAME", str(file))
    monkeypatch.setattr(open_notebook, "shell", lambda: SimpleNamespace(transform_cell=str))
    monkeypatch.setattr(cell_runs, "running", lambda: "running")
    monkeypatch.setattr(cell_runs, "results", {"ran": True, "broke": False})

    def save_with(*cells):
        last = v4.new_code_cell("check()", id="running")
        file.write_text(json.dumps(v4.new_notebook(cells=[*cells, last])))
        return file

    return save_with


def test_an_answer_that_needs_a_skipped_cell_is_not_judged_even_after_a_rename(in_a_lesson):
    file = in_a_lesson(v4.new_code_cell("CELL = 1"), v4.new_code_cell("GONE = 1", id="ran"))
    for _ in range(2):
        for name, status in [("CELL", "not checked"), ("CEL", "failed"), ("GONE", "failed")]:
            assert check(eval(f"lambda: {name}"), lambda: 1, lambda rng: [()]).status == status
        file = file.rename(file.with_name("renamed.ipynb"))


@pytest.mark.parametrize(
    ("above", "had_passed", "status"),
    [
        (v4.new_code_cell("configure()", execution_count=1), False, "not checked"),
        (v4.new_code_cell("configure()"), True, "not checked"),
        (v4.new_code_cell("configure()"), False, "failed"),
        (v4.new_code_cell("configure()", execution_count=1, id="ran"), True, "failed"),
        (v4.new_code_cell("configure()", execution_count=1, id="broke"), True, "failed"),
        (v4.new_code_cell("f()", execution_count=1, metadata={"tags": ["figure"]}), True, "failed"),
        (v4.new_code_cell(""), True, "failed"),
        (v4.new_code_cell("mine()", execution_count=1, id=str(uuid.UUID(int=1))), True, "failed"),
    ],
)
def test_a_failure_is_in_doubt_if_a_cell_above_was_skipped(in_a_lesson, above, had_passed, status):
    in_a_lesson(above)
    judged(("00/peaks", "passed" if had_passed else "not attempted"))
    outcome = eval('check("00/peaks")', {"check": check, "peaks": lambda z: z.no_such_method()})
    assert outcome.status == status
    assert "AttributeError" in repr(outcome)


def test_a_first_failure_below_a_skipped_cell_says_what_to_run(in_a_lesson):
    in_a_lesson(v4.new_code_cell("configure()"))
    outcome = eval('check("00/peaks")', {"check": check, "peaks": lambda z: z.no_such_method()})
    assert outcome.status == "failed"
    assert "Run All Above" in outcome.message


def test_a_traced_answer_that_needs_a_skipped_cell_is_not_judged(in_a_lesson):
    in_a_lesson(v4.new_code_cell("CELL = 1"))
    outcome = check(eval("lambda: CELL"), lambda: 1, lambda rng: [()], run=rules.explained)
    assert outcome.status == "not checked"
    assert "A cell above defines `CELL`" in outcome.message


def test_passing_an_exercise_again_does_not_move_next(tmp_path):
    judged(("00/peaks", "passed"), ("00/roughness", "failed"))
    names = {"check": check}
    exec("import numpy as np\n" + source.read(FIRST).exercises["00/peaks"].solution, names)
    assert eval('check("00/peaks")', names).status == "passed"
    assert "Next: Exercise 2" in repr(progress(tmp_path))


def test_an_interrupted_check_stops_the_run_and_shows_none_of_its_code(tmp_path):
    notebook = v4.new_notebook()
    code = "from helpers import check\ndef peaks(z): raise KeyboardInterrupt\ncheck('00/peaks')"
    notebook.cells = [v4.new_code_cell(code, metadata={"tags": ["raises-exception"]})]
    execute(notebook, tmp_path)
    (error,) = notebook.cells[0].outputs
    (line,) = error.traceback
    assert line.startswith("You stopped the check.")


def test_an_unsaved_cell_is_not_told_that_a_definition_is_above_it(in_a_lesson, monkeypatch):
    in_a_lesson(v4.new_code_cell("CELL = 1"))
    monkeypatch.setattr(cell_runs, "running", lambda: "unsaved")
    assert open_notebook.missing("CELL").startswith("Another cell defines `CELL`")


def test_after_a_failed_set_up_the_advice_points_there(in_a_lesson):
    in_a_lesson(v4.new_code_cell("def peaks(z): ..."))
    assert "Run All Above" in check("00/peaks").message
    cell_runs.results["setup"] = False
    assert "The set-up cell at the top raised an error." in check("00/peaks").message
