"""ACCELERATED_ARRAYS_BRIEF shortens the timing, and still compares the results."""

import itertools

import pytest

from helpers import compare
from helpers.results import stats
from helpers.timing import stopwatch


@pytest.mark.parametrize("brief", ["0", "1"])
def test_it_stops_at_the_fewest_rounds_that_give_an_interval(monkeypatch, brief):
    ticks = itertools.count()
    monkeypatch.setattr(stopwatch, "now", lambda: next(ticks) / 1000)
    monkeypatch.setenv("ACCELERATED_ARRAYS_BRIEF", brief)
    found = compare({"a": lambda: 1.0, "b": lambda: 1.0}, budget=0.5)
    assert (len(found["b"].samples) == stats.MIN_SAMPLES) == (brief == "1")
    assert "too few" not in repr(found)
    with pytest.raises(ValueError, match="does not agree"):
        compare({"a": lambda: 1.0, "b": lambda: 2.0})
