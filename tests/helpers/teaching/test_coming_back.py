"""Checks by name in a real kernel, and `progress` from saved notebooks."""

import json

import pytest
from nbformat import v4

from helpers import check, progress
from helpers.teaching import outcomes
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
    assert "Next: Exercise 2" in repr(found)
    assert "Copy%20of%20x.ipynb#Exercise-2:" in found._repr_html_()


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
