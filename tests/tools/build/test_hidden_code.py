"""Hidden code takes only what it declares, leaves nothing behind, and can say "not checked"."""

import json

import pytest

import helpers
from helpers.teaching import outcomes, stored
from tools import mutate
from tools.build import hidden_code
from tools.course import lessons, notebooks, source

LESSON = '''# %% [markdown]
# # 50 · Tiny

# %% tags=["setup"]
import numpy as np

from helpers import check, rules

# %%
print("a slow part of the lesson")
FACTOR = 1
FACTOR += 1
sizes = [3]
sizes.append(5)
TEXT = """a
b"""


def slow_double(x):
    return FACTOR * x + OFFSET


OFFSET = 0


# %% tags=["hidden"]
def _inputs(rng):
    assert TEXT == "a\\nb"
    return [(rng.random(n),) for n in sizes]


# %% tags=["exercise"]
def double(x):
    # BEGIN SOLUTION
    return np.array(2 * x)
    # END SOLUTION


# %% tags=["check"]
check(double, slow_double, _inputs)

# %% tags=["result"] name="total" takes="mine"
sizes = "overwritten"
mine + 1
'''


@pytest.fixture
def build(tmp_path, monkeypatch):
    def built(text=LESSON):
        (path := tmp_path / "50_tiny.py").write_text(text, "utf-8")
        lessons.checks_path(path).parent.mkdir(parents=True, exist_ok=True)
        lessons.checks_path(path).write_text(hidden_code.text(path), "utf-8")
        monkeypatch.chdir(lessons.learner_path(path).parent)
        return path

    yield built
    outcomes.in_this_kernel.clear()


def in_notebook(code, **names):
    """The value of `code` among these names, which it must leave as they are."""
    notebook = {"check": helpers.check, "show": helpers.show, "__builtins__": {}, **names}
    before = dict(notebook)
    value = eval(code, notebook)
    assert notebook == before
    return value


def test_a_check_has_its_own_reference_and_runs_nothing_else(build, capsys):
    build()
    fooling = {"slow_double": lambda x: 0 * x, "FACTOR": 0, "sizes": []}
    assert in_notebook('check("50/double")', double=lambda x: 0 * x, **fooling).status == "failed"
    right = in_notebook('check("50/double")', double=lambda x: x + x, **fooling)
    assert repr(right) == "Passed. Right on 2 test inputs."
    assert "slow part" not in capsys.readouterr().out


def test_a_result_takes_what_it_declares_and_leaves_nothing(build, capsys):
    build()
    assert in_notebook('show("50/total")', mine=4, sizes="the learner's") == 5
    in_notebook('show("50/total")')
    assert "`mine` is not defined. Run the cells above" in capsys.readouterr().out


def test_a_missing_answer_is_not_checked_and_progress_says_so(build):
    build()
    assert in_notebook('check("50/double")').status == "not checked"
    assert "Not checked: 50/double" in repr(helpers.progress(lesson="50"))


def test_a_visible_cell_cannot_use_a_hidden_name(build):
    with pytest.raises(source.Malformed, match=r"50_tiny.py:\d+: this cell uses `_inputs`"):
        build(LESSON + "\n# %%\n_inputs(None)\n")


def test_a_wrapped_number_that_would_start_a_list_is_refused(build):
    build(LESSON + "\n# %% [markdown]\n# Steps:\n# 1. Begin.\n")
    with pytest.raises(source.Malformed, match="would start a list"):
        build(LESSON + "\n# %% [markdown]\n# It is at least\n# 1. Then go on.\n")


def test_the_learners_notebook_has_no_hidden_cell(build):
    cells = notebooks.generate(build(), solved=False).cells
    assert not any("_inputs" in cell.source for cell in cells)


def test_a_file_is_written_as_it_was_read_and_a_newer_one_is_refused(build):
    file = lessons.checks_path(build())
    assert stored.to_text(stored.read(file)) == file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace('"version": 2', '"version": 3'), "utf-8")
    with pytest.raises(ValueError, match=r"newer version.*Update the course"):
        helpers.check("50/double")


def test_an_instructors_file_of_version_1_still_runs(tmp_path, monkeypatch):
    code = "limit = 2\ncheck(double, lambda x: factor * x, lambda rng: [(rng.random(3),)])"
    exercises = {"51/double": {"heading": "Exercise 1", "defines": ["double"], "code": code}}
    document = {"format": stored.FORMAT, "version": 1, "title": "51", "notebook": "51_a.ipynb"}
    (tmp_path / "checks").mkdir()
    (tmp_path / "checks/51.json").write_text(json.dumps(document | {"exercises": exercises}))
    monkeypatch.chdir(tmp_path)
    notebook = {"check": helpers.check, "double": lambda x: x + x, "factor": 2}
    assert eval('check("51/double")', notebook).status == "passed"
    assert notebook["limit"] == 2, "that lesson's later cells may use the name"
    assert "passed 1 of 1" in repr(helpers.progress(lesson="51"))
    outcomes.in_this_kernel.clear()


def test_the_mutation_command_lists_only_the_changes_that_pass(build):
    path = build()
    tried = mutate.mutants(source.read(path).exercises["50/double"]).values()
    assert set(tried) == {"return np.array(2 / x)", "return np.array(3 * x)", "return (2 * x)"}
    assert mutate.survivors(path, []) == (3, [("double", "return (2 * x)")])
