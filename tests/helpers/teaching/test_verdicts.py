"""Par, the outcome "not checked", and what a failed check says about its input."""

import numpy as np
import pytest

import practice_gpu
from helpers import check, rules
from helpers.teaching.trials import leave_out


def inputs(rng):
    return [(rng.random(n),) for n in (2, 5)]


def cannot_run(trial):
    raise rules.NotChecked("This needs a compiler.")


@pytest.mark.parametrize(
    ("answer", "others", "status"),
    [
        (np.negative, [], "not checked"),
        (np.positive, [], "failed"),
        (np.negative, [lambda trial: "too slow." if len(trial.result) == 5 else None], "failed"),
    ],
)
def test_a_rule_that_cannot_run_passes_nothing_and_hides_no_fault(answer, others, status):
    assert check(answer, np.negative, inputs, rules=[cannot_run, *others]).status == status


def test_what_the_practice_device_lacks_is_not_held_against_the_answer():
    def answer(x):
        return practice_gpu.asarray(x).astype("f8", subok=True)

    assert check(answer, np.positive, inputs).status == "not checked"


@pytest.mark.parametrize(
    ("target", "at_par", "words"),
    [(4, False, "5 nodes, and par is 4"), (5, True, "which is par"), (6, True, "better than")],
)
def test_a_right_answer_passes_and_is_told_its_largest_count(target, at_par, words):
    par = rules.Par("node", target, lambda trial: len(trial.result))
    outcome = check(np.negative, np.negative, inputs, par=par)
    assert (outcome.status, outcome.at_par, words in outcome.message) == ("passed", at_par, True)


def test_a_count_that_cannot_be_made_costs_no_pass():
    outcome = check(np.negative, np.negative, inputs, par=rules.Par("node", 1, cannot_run))
    assert (outcome.status, outcome.at_par) == ("passed", None)
    assert "needs a compiler" in outcome.message


def test_a_failure_names_the_inputs_and_shows_small_arrays():
    def wrong(prices, share):
        return prices

    outcome = check(wrong, np.multiply, lambda rng: [(np.array([1, 2], "int16"), 0.5)])
    assert outcome.detail == "Input: prices = int16 array of shape (2,): [1, 2]; share = 0.5"


def with_pythons_max(x):
    return max(x, -x)


def with_three_arrays(x):
    return np.maximum(x + 1, -x, x)


@pytest.mark.parametrize(
    ("answer", "words"), [(with_pythons_max, "`maximum`"), (with_three_arrays, "only two arrays")]
)
def test_advice_fits_the_mistake(answer, words):
    assert words in check(answer, np.abs, inputs).message


def test_arguments_joined_on_the_host_get_the_true_reason():
    def joined(a, b):
        return practice_gpu.asarray(np.stack([a, b])).sum(axis=0).get()

    outcome = check(
        joined, np.add, lambda rng: [tuple(rng.random((2, 3)))], rules=[rules.computed_on_device]
    )
    assert "1 upload for 2 arguments" in outcome.message


def test_an_assert_in_a_helper_of_the_check_is_its_message():
    def advise(x):
        assert x.sum() < 0, "use another sign."

    outcome = check(np.negative, np.negative, inputs, run=lambda fn, x: advise(x))
    assert outcome.message.startswith("use another sign.")


@pytest.mark.parametrize(
    ("answer", "status"), [(np.negative, "not checked"), (np.positive, "failed")]
)
def test_a_run_that_leaves_a_part_out_is_still_judged_on_its_values(answer, status):
    def run(fn, x):
        leave_out(rules.NotChecked("This needs a compiler."))
        return fn(x)

    assert check(answer, np.negative, inputs, run=run).status == status
    assert check(np.negative, np.negative, inputs)
