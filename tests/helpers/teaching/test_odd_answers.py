"""`check` fails calmly on any answer."""

import asyncio
import sys

import numpy as np
import pandas as pd
import pytest

from helpers import check
from tests.support import ROOT, learners_environment, run_alone
from tools.course.outputs import shown


def doubling(fn):
    return check(fn, lambda x: 2 * x, lambda rng: [(rng.random(5),)])


def raising(error):
    def answer(x):
        raise error

    return answer


def causing_each_other():
    first, second = ValueError("first"), KeyError("second")
    first.__cause__, second.__cause__ = second, first
    return first


class Unprintable(NotImplementedError):
    def __str__(self):
        raise RuntimeError


class Unconvertible:
    def __array__(self, dtype=None, copy=None):
        raise OSError("gone")


def endless(x):
    nest = []
    nest.append(nest)
    return nest


async def awaitable(x):
    return 2 * x


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda x: sys.exit(3), "tried to stop Python"),
        (raising(asyncio.CancelledError()), "raised CancelledError"),
        (raising(causing_each_other()), "Caused by KeyError"),
        (raising(Unprintable()), "raised Unprintable"),
        (raising(ValueError("long " * 10**6)), "long long"),
        (lambda x: "long " * 10**6, "a str, but an array"),
        (lambda x: Unconvertible(), "gone"),
        (endless, "RecursionError"),
        (awaitable, "coroutine"),
        (lambda x: iter(2 * x), "iterator"),
        (lambda x: range(10**15), "a range, but an array"),
        (lambda x: [2 * x], "a list, but an array"),
        (lambda x: list(2 * x), "a list, but an array"),
        (lambda x: {"doubled": 2 * x}, "a dict, but an array"),
        (lambda x: pd.Series(2 * x), "a Series, but an array"),
    ],
)
def test_an_odd_answer_fails_with_a_short_message(answer, words):
    outcome = doubling(answer)
    assert outcome.status == "failed"
    assert words in repr(outcome)
    assert len(repr(outcome)) < 4000


def test_a_check_may_run_the_answer_through_something_that_lists_its_one_output():
    assert check(abs, abs, lambda rng: [(rng.random(5),)], run=lambda fn, x: [fn(x)])


def test_an_error_in_a_lazy_result_fails_the_check():
    da = pytest.importorskip("dask.array")
    outcome = doubling(lambda x: da.from_array(x).map_blocks(lambda b: b[99], meta=x))
    assert "raised IndexError" in outcome.message


def test_the_stop_button_still_works():
    with pytest.raises(KeyboardInterrupt):
        doubling(raising(KeyboardInterrupt()))


@pytest.mark.parametrize(
    ("given", "change"),
    [
        ([2, 1], list.sort),
        ({"a": 1.0}, lambda d: d.update(a=0.5)),
        ({"a": 1.0}, dict.clear),
        ({"a": []}, lambda d: d["a"].append([])),
        (({1},), lambda t: t[0].add(2)),
        ([np.ones(2)], list.clear),
    ],
)
def test_a_changed_container_is_a_changed_input(given, change):
    assert check(lambda x: 1, lambda x: 1, lambda rng: [(given,)])
    outcome = check(lambda x: change(x) or 1, lambda x: 1, lambda rng: [(given,)])
    assert "changed its input" in outcome.message


def test_exit_in_an_answer_leaves_the_notebooks_kernel_running(tmp_path):
    v4 = pytest.importorskip("nbformat").v4
    cells = [
        "from helpers import check\ncheck(lambda x: exit(), abs, lambda rng: [(1,)])",
        "shell = get_ipython()\nprint(shell.exit_now, shell.ask_exit.__self__ is shell)",
    ]
    notebook = v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells])
    run_alone(notebook, sys.executable, tmp_path, learners_environment(PYTHONPATH=str(ROOT)))
    assert "tried to stop Python" in shown(notebook.cells[0])
    assert shown(notebook.cells[1]).strip() == "False True"
