"""The timer, on a scripted clock and device, so that no test depends on this machine's speed."""

import itertools
import math
import random
import re

import numpy as np
import pytest

import practice_gpu as practice
from helpers import NotInPractice, compare, measure, sweep
from helpers.backends import adapters
from helpers.backends.interface import Adapter, Placement
from helpers.results import stats
from helpers.timing import stopwatch

MS = 1e-3


class Script(Adapter):
    """A clock, and an asynchronous device with its adapter. Waiting costs 50 µs."""

    def __init__(self):
        self.time = self.busy_until = 0.0

    def work(self, seconds, result=1.0):
        self.time += seconds
        return result

    def launch(self, seconds):
        self.time += 1e-5
        self.busy_until = max(self.busy_until, self.time) + seconds
        return self

    def owns(self, x):
        return x is self

    def placement(self, x):
        return Placement("scripted", "gpu")

    def wait(self, x=None):
        self.time = max(self.time, self.busy_until) + 5e-5

    drain = wait


@pytest.fixture
def script(monkeypatch):
    script = Script()
    loaded = [adapters.known()["numpy"]]
    monkeypatch.setattr(stopwatch, "now", lambda: script.time)
    monkeypatch.setattr(adapters, "loaded", lambda: [*loaded, script])
    return script


@pytest.mark.parametrize("seconds", [1e-6, 1e-4, 1e-2, 1.0])
@pytest.mark.parametrize("result", [None, 1.0, np.ones(1)])
def test_only_the_functions_own_time_counts(script, seconds, result):
    script.launch(5.0)  # someone else's work, still queued
    timing = measure(lambda: script.work(seconds, result), budget=0.05)
    assert timing.median == pytest.approx(seconds, rel=1e-3)
    assert timing.first == pytest.approx(seconds, rel=1e-3)


@pytest.mark.parametrize(
    "pack",
    [lambda x: x, lambda x: (1, x), lambda x: {"a": [x]}, lambda x: None, lambda x: "done"],
    ids=["bare", "tuple", "dict", "nothing", "text"],
)
def test_asynchronous_work_is_timed_until_it_is_finished(script, pack):
    timing = measure(lambda: pack(script.launch(20 * MS)))
    assert timing.median == pytest.approx(20 * MS, rel=0.01)
    assert timing.launch == pytest.approx(1e-5)
    assert ("returns nothing" in repr(timing)) == (pack(1) is None)


def test_the_first_call_is_kept_apart(script):
    costs = iter([100 * MS])
    timing = measure(lambda: script.work(next(costs, MS)))
    assert (timing.first, timing.low, timing.median, timing.high) == pytest.approx(
        [0.1, MS, MS, MS]
    )


@pytest.mark.parametrize("seconds", [1e-5, 30 * MS])
def test_the_budget_is_kept(script, seconds):
    compare({name: lambda: script.work(seconds) for name in "ab"}, budget=0.5)
    assert script.time - 2 * seconds == pytest.approx(0.5, rel=0.15)


def test_a_lazy_result_gets_a_warning(script):
    assert "generator" in repr(measure(lambda: script.work(MS, (n for n in range(3))), budget=0.01))


def test_a_slow_spell_does_not_move_the_ratio(script):
    def costing(seconds):
        return lambda: script.work(seconds * (3 if script.time % 0.25 > 0.1 else 1))

    found = compare({"old": costing(1.25 * MS), "new": costing(MS)}, budget=0.5)
    assert found.speedup("new").value == pytest.approx(1.25)
    assert found.speedup("new").verdict == "faster"


def test_rounds_are_interleaved_and_shuffled_without_touching_the_users_seed(script):
    order = []
    random.seed(1)
    state = random.getstate()
    compare({n: lambda n=n: order.append(n) or script.work(30 * MS) for n in "ab"}, budget=4)
    assert set(zip(order[::2], order[1::2], strict=True)) == {("a", "b"), ("b", "a")}
    assert random.getstate() == state


def test_a_wide_gap_needs_no_six_rounds(script):
    found = compare({"slow": lambda: script.work(0.4), "fast": lambda: script.work(MS)})
    assert len(found["fast"].samples) < stats.MIN_SAMPLES
    assert found.speedup("fast").value == pytest.approx(400)
    assert (found.speedup("fast").verdict, found.warnings) == ("faster", ())


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ([80, 90, 100], "faster"),
        ([0.010, 0.011], "slower"),
        ([1.1, 1.3, 1.2], "unclear"),
        ([1, 1, 100], "unclear"),
        ([1e-9, 1e9], "unclear"),
        ([400], "unclear"),
    ],
)
def test_with_few_rounds_the_gap_is_held_against_the_spread(ratios, verdict):
    assert stats.speedup(ratios, [1] * len(ratios)).verdict == verdict


@pytest.mark.parametrize("rounds", [2, 3, 4, 5])
def test_with_few_rounds_a_function_rarely_beats_itself(rounds):
    rng = np.random.default_rng(rounds)
    times = rng.lognormal(0, 0.2, (1000, 2, rounds)) * rng.choice([1, 5], (1000, 2, rounds))
    verdicts = [stats.speedup(list(a), list(b)).verdict for a, b in times]
    assert verdicts.count("unclear") >= 970


def test_the_budget_that_is_advised_gives_a_verdict(script):
    fns = {"slow": lambda: script.work(20), "fast": lambda: script.work(3)}
    (advised,) = re.findall(r"budget=(\d+)", repr(compare(fns)))
    assert compare(fns, budget=int(advised)).speedup("fast").verdict == "faster"
    assert int(advised) < 10 * 23


@pytest.mark.parametrize("timer", [measure, lambda fn, **how: compare({"a": fn}, **how)])
def test_the_budget_that_is_advised_is_above_the_one_that_was_given(script, timer):
    def uneven():
        costs = itertools.cycle([0.1, 0.1, 0.1, 0.9])
        return lambda: script.work(next(costs))

    (advised,) = re.findall(r"budget=(\d+)", repr(timer(uneven(), budget=1)))
    assert int(advised) > 1
    assert "too few" not in repr(timer(uneven(), budget=int(advised)))


@pytest.mark.parametrize(
    ("seconds", "static", "shown"), [(5, "0", True), (5, "1", False), (MS, "0", False)]
)
def test_only_a_long_run_shows_progress(script, capsys, monkeypatch, seconds, static, shown):
    monkeypatch.setenv("ACCELERATED_ARRAYS_STATIC", static)
    monkeypatch.setattr("tqdm.std.time", lambda: script.time)
    compare({name: lambda: script.work(seconds) for name in "ab"}, budget=40 * seconds)
    out, err = capsys.readouterr()
    assert ("2 rounds done" in out, bool(out), err) == (shown, shown, "")


def interrupted_at(script, call):
    """Two slow functions. Each call, the first ones too, counts toward the interrupt."""
    calls = itertools.count(1)

    def work(seconds):
        if next(calls) == call:
            raise KeyboardInterrupt
        return script.work(seconds)

    return {"old": lambda: work(2), "new": lambda: work(1)}


def test_an_interrupt_keeps_the_finished_rounds(script):
    found = compare(interrupted_at(script, 2 + 2 * 7 + 2), budget=1000)
    assert [len(found[name].samples) for name in found] == [7, 7]
    assert found.speedup("new").verdict == "faster"
    assert "interrupted" in repr(found)
    timing = measure(interrupted_at(script, 5)["old"], budget=1000)
    assert (len(timing.samples), "interrupted" in repr(timing)) == (3, True)


def test_an_interrupt_with_no_round_to_keep_is_raised(script):
    with pytest.raises(KeyboardInterrupt):
        compare(interrupted_at(script, 4))


def test_an_interrupt_within_a_size_keeps_its_rounds_and_stops_the_sweep(script):
    found = sweep(lambda n: interrupted_at(script, 8), [1, 2], budget=100, limit=1000)
    assert list(found.table["note"]) == ["", ""] + ["not run: interrupted."] * 2
    assert found.table["speedup"][1] == pytest.approx(2)


def test_noise_is_put_into_words(script):
    noise = random.Random(0)
    assert "vary a lot" in repr(measure(lambda: script.work(noise.uniform(0.03, 0.3)), budget=2))


@pytest.mark.parametrize("n", [6, 7, 20, 200])
def test_the_interval_holds_the_true_median_95_times_in_100(n):
    trials = np.random.default_rng(n).lognormal(0, 1, (1000, n))
    held = [low <= 1 <= high for _, low, high in map(stats.median_interval, trials)]
    assert 0.935 < np.mean(held) < 0.995


def test_five_samples_give_no_interval():
    assert stats.median_interval([1, 2, 3, 4, 5]) == (3, 0, math.inf)


def test_a_result_that_differs_is_named():
    fns = {"right": lambda: np.ones(4), "fine": lambda: np.ones(4), "off": lambda: np.arange(4.0)}
    with pytest.raises(ValueError, match=r"'off' does not agree with 'right': 3 of 4 values"):
        compare(fns)


def test_a_shared_output_buffer_hides_no_difference():
    out = np.zeros(3)
    with pytest.raises(ValueError, match="does not agree"):
        compare({"a": lambda: np.add(1, 1, out=out), "b": lambda: np.add(1, 2, out=out)})


def test_tolerances_and_check_functions():
    fns = {"a": lambda: np.ones(2), "b": lambda: np.full(2, 1.01)}
    for allowed in [{"rtol": 0.02}, {"atol": 0.02}, {"check": lambda a, b: (a < b).all()}]:
        assert compare(fns, budget=0.001, **allowed).checked
    assert "not compared" in repr(compare(fns, budget=0.001, check=False))
    for check in (lambda a, b: False, np.testing.assert_allclose):
        with pytest.raises(ValueError, match="'b' does not agree"):
            compare(fns, check=check)


def test_float32_against_float64_is_allowed_and_said():
    x = np.random.default_rng(0).normal(size=(60, 60))
    y = x.astype(np.float32)
    found = compare({"wide": lambda: x @ x, "narrow": lambda: y @ y}, budget=0.001)
    assert "wide gives float64, narrow gives float32" in repr(found)


def test_the_practice_device_is_checked_and_never_timed():
    x = practice.ones(3)
    for fn in (lambda: x + 1, lambda: float(x.sum()), lambda: x):
        with pytest.raises(NotInPractice):
            measure(fn)
    found = compare({"host": lambda: np.ones(3) + 1, "device": lambda: (x + 1).get()}, budget=0.01)
    assert found["device"].samples == ()
    assert np.isnan(
        [found["device"].first, found["device"].median, found.speedup("device").value]
    ).all()
    assert "not timed" in found.table["note"][1]
    found.plot()
    with pytest.raises(ValueError, match="'device' does not agree"):
        compare({"host": lambda: np.ones(3), "device": lambda: x + 1})


@pytest.mark.parametrize(
    ("call", "shows"),
    [
        (lambda: measure(np.ones(2)), "measure(lambda: f(x))"),
        (lambda: measure(lambda x: x), "measure(lambda: f(x))"),
        (lambda: measure(list, budget=0), "budget=2.0"),
        (lambda: measure(list, budget=math.nan), "budget=2.0"),
        (lambda: measure(list, budget="1"), "budget=2.0"),
        (lambda: compare({}), 'compare({"old"'),
        (lambda: compare([list, dict]), 'compare({"old"'),
        (lambda: compare({"a": 3}), "lambda:"),
        (lambda: compare({"a": list}, rtol=-1), "rtol=1e-5"),
        (lambda: compare({"a": list}, check="yes"), "check=lambda"),
        (lambda: sweep(lambda n: {"a": list}, []), "[100, 1000]"),
        (lambda: sweep(lambda n: {"a": list}, 5), "[100, 1000]"),
        (lambda: sweep(lambda n: {"a": list}, [0]), "[100, 1000]"),
        (lambda: sweep({"a": list}, [1]), "sweep(lambda n"),
        (lambda: sweep(lambda n: {"a": n}, [1]), "sweep(lambda n"),
        (lambda: sweep(lambda n: {"a": list}, [1], limit=math.nan), "limit=2.0"),
        (lambda: sweep(lambda n: {"a": list}, [1], nbytes=8), "nbytes=lambda"),
    ],
)
def test_a_wrong_call_is_shown_the_right_one(call, shows):
    with pytest.raises((TypeError, ValueError)) as caught:
        call()
    assert shows in str(caught.value)


def race(script, host, device):
    return lambda n: {
        "host": lambda: script.work(host(n)),
        "device": lambda: script.work(device(n)),
    }


def test_crossover_is_the_size_from_which_all_are_faster(script):
    gains = {1: 2, 2: 0.5, 3: 1, 4: 2, 5: 3}
    found = sweep(race(script, lambda n: gains[n] * MS, lambda n: MS), [5, 4, 3, 2, 1], budget=0.1)
    assert found.crossover("device") == 4
    columns = ["size", "name", "seconds", "speedup", "speedup_low", "speedup_high", "note"]
    assert list(found.table.columns) == columns
    assert list(found.table.query("name == 'device'")["speedup"]) == pytest.approx(
        [2, 0.5, 1, 2, 3]
    )
    with pytest.raises(KeyError, match="'host', 'device'"):
        found.crossover("gpu")


def test_losing_at_every_size_is_no_failure(script):
    found = sweep(race(script, lambda n: n * MS, lambda n: 2 * n * MS), [1, 2, 4], budget=0.1)
    assert found.crossover("device") is None
    assert repr(found).count("slower") == 3
    assert found.plot().get_yscale() == "log"


def test_a_slow_size_gets_enough_rounds_for_a_verdict(script):
    assert sweep(race(script, lambda n: 1.0, lambda n: MS), [1]).crossover("device") == 1


def test_a_size_too_large_for_the_container_is_skipped_before_allocating(script, pretend):
    pretend.write("sys/fs/cgroup/memory.max", 2 * 10**9)
    made = []
    make = race(script, lambda n: MS, lambda n: MS)
    found = sweep(lambda n: made.append(n) or make(n), [100, 10_000], nbytes=lambda n: 24 * n * n)
    assert made == [100]
    assert set(found.table.query("size == 10000")["note"]) == {
        "skipped: it needs 2.4 GB of memory, and 2 GB is free."
    }


def test_a_size_that_would_pass_the_limit_is_skipped(script):
    found = sweep(
        race(script, lambda n: n**3 * 1e-9, lambda n: MS), [100, 200, 400, 5000], limit=10
    )
    assert list(found.table.dropna()["size"].unique()) == [100, 200, 400]
    assert "time limit" in found.table["note"].iloc[-1]
    assert script.time < 10


@pytest.mark.parametrize(
    ("error", "notes"),
    [
        (MemoryError("full"), ["", "failed: MemoryError: full", ""]),
        (KeyboardInterrupt(), ["", "not run: interrupted.", "not run: interrupted."]),
    ],
)
def test_a_failure_or_an_interrupt_loses_no_finished_row(script, error, notes):
    def make(n):
        if n == 2:
            raise error
        return {"only": lambda: script.work(MS)}

    found = sweep(make, [1, 2, 3], budget=0.02)
    assert list(found.table["note"]) == notes
    assert found.table["seconds"][0] == pytest.approx(MS)
    assert found.plot().get_ylabel() == "time for one call"


def test_progress_is_shown_but_not_in_red(script, capsys):
    sweep(race(script, lambda n: MS, lambda n: MS), [1, 2], budget=0.02)
    out, err = capsys.readouterr()
    assert "0/2" in out
    assert err == ""


def test_sizes_may_be_a_device_array():
    found = sweep(lambda n: {"a": lambda: np.ones(n)}, practice.array([2, 4]), budget=0.001)
    assert list(found.plot().lines[0].get_xdata()) == [2, 4]
