"""The ways to watch an answer while it runs. The lessons' own answers test them further."""

import sys

import numpy as np
import pytest

import practice_gpu as cp
from helpers import check, rules


@pytest.fixture(autouse=True)
def lenient(monkeypatch):
    monkeypatch.setenv("ACCELERATED_ARRAYS_STRICT", "0")


def test_the_log_sees_a_function_under_any_name_and_its_array_before_the_call():
    slopes, x = np.gradient, np.array([3.0, 1, 2])
    with rules.call_log() as calls:
        slopes(x)
        x.sort()
    assert [a.tolist() for a in calls["gradient"] + calls["ndarray.sort"]] == [[3, 1, 2]] * 2
    assert calls["ndarray.partition"] == []


def test_watching_ends_after_an_error():
    before = sys.getprofile()
    with pytest.raises(ZeroDivisionError), rules.call_log():
        raise ZeroDivisionError
    assert sys.getprofile() is before


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (None, "returned nothing"),
        ([], "a dict with the keys 'A'"),
        ({"B": list}, "a dict with the keys 'A'"),
        ({"A": 1}, "must be a function"),
        ({"A": lambda: None}, "'A' function returns nothing"),
        ({"A": lambda: np.pi}, "stored answer"),
    ],
)
def test_a_faulty_benchmark_is_explained(value, says):
    outcome = check(lambda: value, list, lambda rng: [()], run=lambda fn: rules.sides(fn(), "A"))
    assert says in outcome.message


@pytest.mark.parametrize(
    ("total", "passes"),
    [
        (lambda z: z.sum(), True),
        (lambda z: sum(half.sum() for half in np.array_split(z, 2)), True),
        (lambda z: sum(row.sum() for row in z), False),
        (lambda z: np.sum([x for row in z.tolist() for x in row]), False),
        (lambda z: np.vectorize(lambda x: x)(z).sum(), False),
    ],
)
def test_only_a_loop_that_grows_with_the_array_is_rejected(total, passes):
    outcome = check(
        total, np.sum, lambda rng: [(rng.random((4, 3)),)], rules=[rules.no_loop_over_cells]
    )
    assert (bool(outcome), "one by one" in outcome.message) == (passes, not passes)


def test_a_memory_limit_is_explained_and_the_learners_own_limit_comes_back():
    pool = cp.get_default_memory_pool()
    rule = rules.within_memory(cp, lambda x: 10 * x.nbytes, "Use chunks.")
    pool.set_limit(2**30)
    try:
        outcome = check(
            lambda x: (x[:, None] - x).max(),
            np.ptp,
            lambda rng: [(cp.asarray(rng.random(2000)),)],
            rules=[rule],
        )
        assert outcome.message.endswith("160,000 bytes allowed. Use chunks.")
        assert pool.get_limit() == 2**30
    finally:
        pool.set_limit(0)
