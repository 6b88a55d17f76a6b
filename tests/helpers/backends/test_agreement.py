"""When two results count as the same."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers import to_host
from helpers.backends import agreement
from helpers.backends.interface import Placement

X = np.random.default_rng(0).normal(size=(40, 40))
AWKWARD = np.array([np.nan, np.inf, -np.inf, 0.0])
DAYS = np.array(["2026-01-01", "NaT"], "datetime64[D]")
WIDE = sparse.coo_array(([1.0, 2.0], ([0, 5], [7, 10**8])), shape=(10**3, 10**9))
TABLE = np.array([(1e9, 0.5)], [("large", "f4"), ("small", "f4")])


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (AWKWARD, AWKWARD.astype("float32")),
        (X.astype("float32") @ X.astype("float32"), X @ X),
        ([X], X),
        (X.tolist(), X),
        ((1.0, 2), [np.array(1.0), np.array(2)]),
        ({"a": X, "b": "text"}, {"b": "text", "a": X}),
        (X + 1j, (X + 1j).astype("complex64")),
        (np.fft.ifft(np.fft.fft(np.eye(9))), np.eye(9, dtype=int)),
        (np.empty((0, 3)), np.empty((0, 3))),
        (X.T, np.ascontiguousarray(X.T)),
        ({1, 9, 17}, frozenset([17, 9, 1])),
        ({np.int64(1): X, np.str_("a"): np.str_("b")}, {1: X, "a": "b"}),
        (np.ma.array([1.0, 5.0], mask=[0, 1]), np.ma.array([1.0, 7.0], mask=[0, 1])),
        (np.ma.array(X), X),
        (DAYS, DAYS.astype("datetime64[ns]")),
        (DAYS[1], DAYS[1]),
        (pd.Series(DAYS).dt.as_unit("s"), pd.Series(DAYS).dt.as_unit("ns")),
        (pd.Series(["a", pd.NA, 0.1 + 0.2]), pd.Series(["a", None, 0.3])),
        (WIDE, WIDE.tocsr()),
        (sparse.dok_array(np.eye(3)), np.eye(3)),
        (TABLE, TABLE),
        ([10**30, None], [10**30, None]),
    ],
)
def test_results_that_agree(got, want):
    assert agreement.difference(to_host(got), to_host(want)) is None


@pytest.mark.parametrize(
    ("got", "want", "words"),
    [
        (X * (1 + 1e-6), X, "values differ"),
        (np.zeros(3), np.full(3, 1e-30), "3 of 3"),
        (np.array([1e12, 0, 0]), np.array([1e12, 1, 1], "float32"), "2 of 3"),
        (np.array([2**60]), np.array([2**60 + 1]), "1 of 1"),
        (AWKWARD, AWKWARD[[0, 2, 1, 3]], "The first of them, at [1]"),
        (np.ones((3, 1)), np.ones(3), "shape is (3, 1)"),
        ({"a": 1, "b": 2}, {"a": 1, "b": 3}, "in part ['b']"),
        ((X, X), X, "shape is (2, 40, 40)"),
        (X + 1j, X - 1j, "values differ"),
        ("yes", "no", "differ"),
        (np.eye(1, 600_000, 599_999), np.zeros((1, 600_000)), "[0, 599999]"),
        ((10**6, 1e-5), (10**6, 4e-4), "in part [1]"),
        ([0.5, 10**15], [0.5, 10**15 + 1], "in part [1]"),
        (10**30, 10**30 + 1, "the value is"),
        ({"a": X}, X, "a dict, but an array was expected"),
        ({"a": X}, {"b": X}, "the key 'b' is missing"),
        ({"a": 1, "b": []}, {"a": 1}, "the key 'b' was not expected"),
        ([[], [1]], [[1], []], "the length is 0"),
        ({1, 2}, {1, 3}, "the member 3 is missing"),
        ({1, 2}, [1, 2], "a set, but a list"),
        (SimpleNamespace(a=1), SimpleNamespace(b=1), "the field 'b' is missing"),
        (namedtuple("P", "x y")(1, 2), namedtuple("P", "y x")(1, 2), "._fields"),
        (np.ma.array(X, mask=X > 0), X, "in part .mask"),
        (DAYS, DAYS[::-1], "2 of 2"),
        (pd.Series([1], dtype=object), pd.Series(["1"]), "in part [0]"),
        (pd.Series(["nan"]), pd.Series([None], dtype=object), "in part [0]"),
        (WIDE * 2, WIDE, "in part .data, 2 of 2"),
        (sparse.eye_array(3), sparse.eye_array(3, k=1), "5 of 5"),
        (np.array([(1e9, 0)], TABLE.dtype), TABLE, "in part ['small']"),
    ],
)
def test_results_that_differ(got, want, words):
    assert words in agreement.difference(got, want)


def test_a_given_tolerance_does_not_apply_to_labels():
    ours, theirs = pd.Series([1.0], index=[100]), pd.Series([1.0], index=[101])
    assert "in part .index" in agreement.difference(ours, theirs, rtol=0.5, atol=5)


@pytest.mark.parametrize(
    ("library", "kind", "passes"),
    [("cupy", "gpu", 5e-5), ("torch", "gpu", 5e-5), ("jax", "gpu", 5e-3), ("jax", "tpu", 3e-2)],
)
def test_a_device_loosens_the_tolerance_of_its_own_float32_part_alone(library, kind, passes):
    coarse = [agreement.Coarse(".a", Placement(library, kind), "float32")]

    def differs(a=0.0, ab=0.0, dtype="float32"):
        got = SimpleNamespace(a=np.array(1 + a, dtype), ab=np.array(1 + ab, dtype))
        return agreement.difference(got, SimpleNamespace(a=1.0, ab=1.0), coarse=coarse)

    assert not differs(a=passes)
    assert differs(a=3 * passes)
    assert differs(ab=1e-3)
    assert differs(a=passes, dtype="float64")
