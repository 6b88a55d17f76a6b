"""The default tolerance on seeded random results: errors are found, and rounding is allowed."""

import numpy as np
import pytest

from helpers.backends.agreement import Coarse, difference
from helpers.backends.interface import Placement

SEEDS = range(40)
SHAPES = [(3,), (500,), (200, 4), (3, 100), (40, 30), (6, 5, 20)]
SCALES = {
    "one": lambda rng, shape: 10 ** rng.uniform(-9, 9),
    "columns": lambda rng, shape: 10 ** rng.uniform(-9, 9, shape[-1]),
    "rows": lambda rng, shape: 10 ** rng.uniform(-9, 9, (*shape[:-1], 1)),
    "every value": lambda rng, shape: 10 ** rng.uniform(-9, 9, shape),
    "mostly large": lambda rng, shape: np.where(rng.random(shape) < 0.9, 1e7, 1),
    "a large block": lambda rng, shape: np.where(np.indices(shape).min(axis=0) > 1, 1e7, 1),
}


def mixed(rng, shape, scales):
    return rng.uniform(1, 2, shape) * rng.choice([-1, 1], shape) * SCALES[scales](rng, shape)


def victims(rng, x):
    """The smallest value, which is the easiest to overlook, and one at random."""
    return [np.abs(x).argmin(), rng.integers(x.size)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scales", SCALES)
def test_a_slight_error_in_one_value_is_found(scales, dtype):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        want = mixed(rng, SHAPES[seed % len(SHAPES)], scales)
        for place in victims(rng, want):
            got = want.astype(dtype)
            got.flat[place] *= 1.0003 if dtype == "float32" else 1 + 3e-9
            assert difference(got, want), seed


@pytest.mark.parametrize("scales", SCALES)
def test_an_error_is_found_among_values_that_are_all_rounded(scales):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        want = mixed(rng, SHAPES[seed % len(SHAPES)], scales).astype("float32")
        rounded = (want * rng.normal(1, 3e-7, want.shape)).astype("float32")
        assert difference(rounded, want) is None, seed
        for place in victims(rng, want):
            got = rounded.copy()
            got.flat[place] *= 1.1
            assert difference(got, want), seed


@pytest.mark.parametrize("sentinel", [-9999, 1e30, np.inf, np.nan])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.99])
def test_sentinels_hide_nothing(sentinel, share):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        want = rng.normal(size=SHAPES[seed % len(SHAPES)])
        got = (want + rng.normal(0, 1e-7, want.shape)).astype("float32")
        missing = rng.random(want.shape) < share
        missing.flat[0] = False
        got[missing] = want[missing] = sentinel
        got.flat[0] += 1e-3
        assert difference(got, want), seed


@pytest.mark.parametrize("small", [2, 50, 900])
def test_small_values_that_are_all_lost_are_found(small):
    rng = np.random.default_rng(small)
    want = np.r_[rng.uniform(1, 2, small) * 1e-3, rng.normal(0, 1e6, 1000)].astype("float32")
    got = (want * rng.normal(1, 3e-7, want.shape)).astype("float32")
    got[:small] = 0
    assert difference(got, want).startswith(f"{small} of")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("outputs", [(10,), (300,), (20, 20)])
def test_a_reordered_sum_agrees(outputs, dtype):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        terms = (rng.normal(size=(300, *outputs)) * 10 ** rng.uniform(-9, 9)).astype(dtype)
        assert difference(rng.permutation(terms).sum(axis=0), terms.sum(axis=0)) is None, seed


@pytest.mark.parametrize(
    ("rows", "columns", "row_decades", "column_decades"),
    [(8, 8, 0, 0), (1000, 2, 0, 0), (500, 4, 0, 6), (60, 60, 6, 6)],
)
def test_a_float32_product_with_cancellation_agrees(rows, columns, row_decades, column_decades):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        a = rng.normal(size=(rows, 128)) * 10 ** rng.uniform(0, row_decades, (rows, 1))
        b = rng.normal(size=(128, columns)) * 10 ** rng.uniform(0, column_decades, columns)
        narrow_a, narrow_b, order = a.astype("float32"), b.astype("float32"), rng.permutation(128)
        product = narrow_a @ narrow_b
        assert difference(product, a @ b) is None, seed
        assert difference(narrow_a[:, order] @ narrow_b[order], product) is None, seed


@pytest.mark.parametrize("rtol", [None, 1e-2])
def test_gelus_whose_tanh_differs_in_the_last_bit_agree(rtol):
    for seed in range(3):
        x = np.random.default_rng(seed).standard_normal(10**6, "float32")
        inner = 0.7978846 * (x + 0.044715 * x * x * x)
        exact = np.tanh(inner, dtype="float64").astype("float32")
        assert difference(x / 2 * (1 + exact), x / 2 * (1 + np.tanh(inner)), rtol) is None, seed


@pytest.mark.parametrize(("kind", "lost_bits"), [("gpu", 13), ("tpu", 16)])
def test_a_product_of_shortened_inputs_agrees_only_on_such_a_device(kind, lost_bits):
    device = [Coarse("", Placement("jax", kind), "float32")]
    for seed in SEEDS:
        both = np.random.default_rng(seed).standard_normal((2, 50, 50), "float32")
        bits = (both.view("uint32") + (1 << lost_bits - 1)) >> lost_bits << lost_bits
        got, want = np.matmul(*bits.view("float32")), np.matmul(*both)
        assert difference(got, want, coarse=device) is None, seed
        assert difference(got, want), seed
