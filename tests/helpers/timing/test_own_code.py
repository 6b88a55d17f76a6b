"""The timer on code from outside the course: other shapes, randomness, changed inputs, Dask."""

import functools
import re
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import helpers
import practice_gpu
from helpers import compare, measure, sweep, to_host, transfers
from helpers.timing.inputs import Inputs
from tests.support import ROOT

RNG = np.random.default_rng(0)
CENTRES = RNG.normal(size=(3, 2))
ROWS = pd.Series([1.0, 2.0, 3.0], index=list("abc"))
GRID = RNG.normal(size=(4, 5))
HOLES = np.where(GRID > 1, np.nan, GRID)
QUICK = {"budget": 0.001}


def pair(base, other):
    return {"base": lambda: base, "other": lambda: other}


def refusal(fns, **options):
    with pytest.raises(ValueError, match="does not agree") as caught:
        compare(fns, **QUICK, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("base", "same", "wrong"),
    [
        (GRID, GRID.astype("float32")[None], GRID[None] + 0.01),
        (HOLES, HOLES.ravel(), -HOLES.ravel()),
        (GRID, GRID.T, GRID.T * 2),
        ({"c": CENTRES, "n": 4}, {"c": CENTRES[::-1], "n": 4}, {"c": CENTRES[::-1], "n": 5}),
        (ROWS, ROWS[::-1], ROWS.set_axis(ROWS.index[::-1])),
    ],
    ids=["batch axis", "flat", "transposed", "dict", "labelled rows"],
)
def test_another_arrangement_is_named_and_no_code_is_suggested(base, same, wrong):
    assert "hold the same values" in refusal(pair(base, same))
    assert "lambda" not in refusal(pair(base, same))
    assert "Fix the difference" in refusal(pair(base, wrong))


@pytest.mark.parametrize("change", ["one value", "every value"])
def test_wrong_values_are_not_blamed_on_their_order(change):
    right, another = np.random.default_rng(0).uniform(288, 290, (2, 100_000)).astype("float32")
    wrong = right + (np.arange(len(right)) == 500) if change == "one value" else another
    assert "same values" not in refusal(pair(right, wrong))


def test_a_random_result_is_recognised_on_either_side():
    rng = np.random.default_rng(0)

    def price():
        return np.maximum(rng.normal(size=100_000), 0).mean()

    assert "Two calls of 'a' also give different" in refusal({"a": price, "b": price})
    fns = {"exact": lambda: (2 * np.pi) ** -0.5, "simulated": price}
    assert "Two calls of 'simulated' also give different" in refusal(fns)
    assert compare(fns, rtol=0.05, **QUICK).checked


def test_rounding_gets_a_tolerance_unless_one_was_chosen():
    assert refusal(pair(GRID, GRID * (1 + 5e-7))).endswith("pass rtol=1e-06.")
    assert "Fix the difference" in refusal(pair(GRID, GRID * (1 + 5e-7)), rtol=1e-8)


def test_rounding_around_zero_gets_an_absolute_tolerance_that_passes():
    exact = np.array([0.0, 1.0, 0.0, -1.0])
    fns = pair(exact, np.sin(np.arange(4) * np.pi / 2))
    assert refusal(fns).count("pass atol=1e-15.") == 1
    assert compare(fns, atol=1e-15, **QUICK).checked


@pytest.mark.parametrize(
    ("base", "other"), [(10**7, 10**7 + 1), ((1.0, 10**7), (1.0, 10**7 + 1)), (GRID, HOLES)]
)
def test_a_wrong_count_or_a_nan_is_not_called_rounding(base, other):
    assert "Fix the difference" in refusal(pair(base, other))


@pytest.mark.parametrize("verdict", [iter([False]), "no", 0.25, 1, [], GRID, np.allclose])
def test_a_check_must_return_a_verdict(verdict):
    with pytest.raises(TypeError, match="must return True, False"):
        compare(pair(1, 2), check=lambda base, other: verdict)


def test_an_object_that_cannot_be_compared_is_not_called_random():
    class Model:
        pass

    assert "type Model cannot be compared" in refusal({"a": Model, "b": Model})


def test_an_object_with_no_truth_in_its_equality_is_not_called_random(tf):
    def ragged():
        return tf.ragged.constant([[1, 2], [3]])

    assert "type RaggedTensor cannot be compared" in refusal({"a": ragged, "b": ragged})


def test_constants_that_differ_can_be_compared():
    assert "Fix the difference" in refusal(pair(np.add, np.subtract))


def test_the_gradient_of_a_lookup_is_compared_as_a_dense_array(tf):
    table = tf.Variable(np.ones((4, 2), "float32"))

    def gradient():
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(tf.gather(table, [0, 3, 3]))
        return tape.gradient(total, table)

    by_hand = np.float32([[1, 1], [0, 0], [0, 0], [2, 2]])
    assert compare({"by hand": by_hand.copy, "tape": gradient}, **QUICK).checked
    assert "Fix the difference" in refusal({"ones": lambda: np.sign(by_hand), "tape": gradient})


def test_a_check_may_return_an_array():
    assert compare(pair(GRID, GRID), check=np.isclose, **QUICK).checked
    refusal(pair(GRID, abs(GRID)), check=np.isclose)


def sort(x):
    x.sort()
    return x


def by_global(x):
    return eval("lambda: f()", {"f": eval("lambda: data.sort()", {"data": x})})


class Solver:
    def __init__(self, x):
        self.state = x

    def step(self):
        self.state *= -1
        return 0


def drifting(x):
    def axpy(y, step=np.ones(len(x))):  # noqa: B008
        y += step
        return y

    return lambda: axpy(x)


def in_a_list(x):
    return lambda numbers=x.tolist(): sort(numbers)  # noqa: B008


def in_a_frame(x):
    frame = pd.DataFrame({"x": x, "word": "a"})

    def negate():
        frame["x"] = -frame["x"]

    return negate


@pytest.mark.parametrize("size", [20, 20_000])
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda x: lambda: sort(x), "x"),
        (lambda x: lambda y=x: np.median(y, overwrite_input=True), "y"),
        (lambda x: lambda held={"k": x}: sort(held["k"]), "held['k']"),
        (lambda x: functools.partial(sort, x), "an argument"),
        (lambda x: x.sort, "self"),
        (lambda x: Solver(x).step, "self.state"),
        (by_global, "data"),
        (drifting, "x"),
        (in_a_list, "numbers"),
        (in_a_frame, "frame"),
    ],
)
def test_a_changed_input_is_named(make, name, size):
    fn = make(np.random.default_rng(0).normal(size=size))
    assert f"changes its input ({name})" in repr(measure(fn, **QUICK))


def test_buffers_copies_and_logs_are_not_changed_inputs():
    x, log, rng = RNG.normal(size=30), list(range(20)), np.random.default_rng(0)
    a, b, c, d, e = np.zeros((5, 30))
    graph = SimpleNamespace(launch=functools.partial(e.fill, 1))

    def kernel(source, target):
        target[:] = source
        return target

    for fn in [
        lambda: np.add(x, 1, out=a),
        lambda: rng.random(out=b),
        lambda: kernel(x, c)[1:],
        lambda: np.square(x, out=d).sum(),
        lambda: graph.launch() or e,
        lambda: sort(x.copy()),
        lambda: log.append(1) or HOLES,
    ]:
        assert measure(fn, **QUICK).cautions == ()


def test_a_changed_input_is_offered_as_the_cause_of_a_difference():
    x = RNG.normal(size=30)
    fns = {"first": lambda: x[0] + sort(x)[0], "second": lambda: x[0] + x.min()}
    assert "Look at 'first' first: it changes its input (x)" in refusal(fns)


def test_a_changed_array_on_the_practice_device_is_named_without_a_copy():
    x = practice_gpu.asarray(RNG.normal(size=30))
    with transfers() as ledger:
        Inputs(lambda: x).after_first_call(None)
    assert (ledger.uploads, ledger.downloads, ledger.arrays) == (0, 0, 0)
    fns = {"first": lambda: x[0].copy() + sort(x)[0], "second": lambda: x[0] + x.min()}
    assert "Look at 'first' first: it changes its input (x)" in refusal(fns)


@pytest.mark.parametrize("shape", [(), (100, 200)])
def test_a_changed_tensorflow_variable_is_named(shape):
    tf = pytest.importorskip("tensorflow")
    weights, words, empty = tf.Variable(tf.ones(shape)), tf.Variable("a"), tf.Variable([])

    def step():
        return weights.assign_add(tf.ones(shape))

    for fn in (step, tf.function(step)):
        assert "changes its input (weights)" in repr(measure(fn, **QUICK))
    assert measure(lambda: (weights + 1, words, empty), **QUICK).cautions == ()


def test_watching_a_huge_input_copies_little_of_it():
    huge = np.broadcast_to(np.ones(10_000), (10_000, 10_000))
    tracemalloc.start()
    Inputs(lambda: huge).after_first_call(None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_a_lazy_dask_result_is_refused_and_a_computed_one_is_timed():
    da, xr = pytest.importorskip("dask.array"), pytest.importorskip("xarray")
    lazy = da.from_array(GRID, chunks=2) + 1
    labelled = xr.DataArray(lazy)
    for result in (lazy, {"a": [lazy]}, labelled, labelled.to_dataset(name="z")):
        with pytest.raises(TypeError, match=r"f\(x\)\.compute\(\)"):
            compare(pair(GRID + 1, result))
    found = compare({"a": lambda: GRID + 1, "b": lazy.compute, "c": labelled.compute}, **QUICK)
    assert [found[name].dtype for name in found] == ["float64"] * 3


def test_pandas_results_agree_by_label_and_column():
    frame = pd.DataFrame({"word": ["a", None], "x": [1 / 3, np.nan], "day": [pd.NaT] * 2})
    assert compare(pair(frame, frame.assign(x=frame.x + 1e-15)), **QUICK).checked
    assert compare(pair(frame.x, frame.x.to_numpy()), **QUICK).checked
    assert "part .iloc[:, 0]" in refusal(pair(frame, frame.assign(word="a")))
    assert "part .columns" in refusal(pair(frame, frame.rename(columns={"x": "y"})))
    assert "part .index" in refusal(pair(frame.x, frame.x.set_axis([1, 0])))


def test_xarray_results_are_seen_through(jax):
    xr = pytest.importorskip("xarray")
    host = xr.DataArray(np.ones((2, 2)), dims=["y", "x"], coords={"x": [1, 2]})
    device = host.copy(data=jax.numpy.ones((2, 2)))
    assert compare(pair(host, device), **QUICK)["other"].placement.library == "jax"
    assert type(to_host(device).data) is np.ndarray
    assert "part .dims" in refusal(pair(host, host.T))
    assert "part .x" in refusal(pair(host, host.assign_coords(x=[2, 3])))


def test_the_examples_in_the_guide_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/your-own-code.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for timer in (compare, sweep):
        monkeypatch.setattr(helpers, timer.__name__, functools.partial(timer, **QUICK))
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["room"]["ada"].table["speedup"].notna().all()
