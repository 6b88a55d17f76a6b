"""The default tolerance on seeded random results: errors are found, and rounding is allowed."""

import numpy as np
import pytest
from scipy import ndimage, signal, special

from helpers import check
from helpers.backends.agreement import Coarse, difference, examine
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
def test_an_error_among_values_that_are_all_rounded_is_refused_or_counted(scales):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        want = mixed(rng, SHAPES[seed % len(SHAPES)], scales).astype("float32")
        rounded = (want * rng.normal(1, 3e-7, want.shape)).astype("float32")
        assert difference(rounded, want) is None, seed
        for place in victims(rng, want):
            got = rounded.copy()
            got.flat[place] *= 1.1
            found = examine(got, want, None, None, ())
            assert found.problem or found.cancelled == 1, seed
            assert difference(got, want, atol=0), seed


@pytest.mark.parametrize(
    ("scales", "shape"),
    [("one", (500,)), ("columns", (200, 4)), ("rows", (3, 100)), ("rows", (6, 5, 20))],
)
def test_rounding_in_other_rows_or_columns_hides_nothing(scales, shape):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        want = mixed(rng, shape, scales).astype("float32")
        for place in victims(rng, want):
            got = (want * rng.normal(1, 3e-7, shape)).astype("float32")
            got.flat[place] *= 1.001
            assert examine(got, want, None, None, ()).problem, seed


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
def test_small_values_that_are_all_lost_are_counted(small):
    rng = np.random.default_rng(small)
    want = np.r_[rng.uniform(1, 2, small) * 1e-3, rng.normal(0, 1e6, 1000)].astype("float32")
    got = np.where(np.arange(len(want)) < small, 0, want)
    assert difference(got, want).startswith(f"{small} of")
    got[small:] *= rng.normal(1, 3e-7, 1000)
    assert examine(got, want, None, None, ()).cancelled == small


def test_a_check_refuses_an_offset_that_only_the_largest_values_hide():
    want = np.random.default_rng(0).normal(0, 10, 1000).astype("float32")
    assert difference(want + np.float32(1e-3), want)


def test_a_result_that_has_underflowed_as_a_whole_is_refused():
    want = np.array([1e-50, 1e-60])
    assert difference(want.astype("float32"), want)
    assert difference(np.r_[1, want].astype("float32"), np.r_[1, want]) is None
    assert difference(np.r_[1, want].astype("float32"), np.r_[1, want], atol=0)


def blur(rng, dtype):
    image, weights = np.zeros((64, 64), dtype), np.full((5, 5), 1 / 25, dtype)
    image[20:40, 20 : rng.integers(22, 60)] = 10 ** rng.uniform(-6, 6)
    return signal.fftconvolve(image, weights, "same"), signal.convolve2d(image, weights, "same")


def round_trip(rng, dtype):
    x = (rng.normal(size=1000) * (rng.random(1000) < 0.1)).astype(dtype)
    return np.fft.irfft(np.fft.rfft(x)).astype(dtype), x


def tones(rng, dtype):
    t = np.arange(256) / 256
    x = sum(rng.normal() * np.sin(2 * np.pi * k * t) for k in rng.integers(1, 100, 3))
    matrix = np.exp(-2j * np.pi * np.outer(np.arange(256), t))
    return np.fft.fft(x.astype(dtype)), matrix @ x


def pure_tone(rng, dtype):
    x = np.sin(2 * np.pi * rng.integers(1, 50) * np.arange(1024) / 1024)
    return np.fft.fft(x.astype(dtype)), np.fft.fft(3 * x) / 3


def stencil(rng, dtype):
    y, x = np.mgrid[-8:8:48j, -8:8:48j]
    hill = np.exp(-(x * x + y * y) / rng.uniform(1, 3))
    z = hill.astype(dtype)
    ours = z[2:, 1:-1] + z[:-2, 1:-1] + z[1:-1, 2:] + z[1:-1, :-2] - 4 * z[1:-1, 1:-1]
    return ours, ndimage.laplace(hill)[1:-1, 1:-1]


def wave(rng, dtype):
    x = np.linspace(0, 2 * np.pi * rng.integers(1, 5), 1001)
    return np.cos(x.astype(dtype) - np.pi / 2), np.sin(x)


def polynomial(rng, dtype):
    roots, x = rng.integers(-2, 3, 4) / 3, np.linspace(-1, 1, 301)
    return np.polyval(np.poly(roots).astype(dtype), x.astype(dtype)), (x[:, None] - roots).prod(1)


def softmax(rng, dtype):
    scores = (20 * rng.normal(size=(32, 256))).astype(dtype)
    return special.softmax(scores, 1), special.softmax(scores.astype(float), 1)


def anomalies(rng, dtype):
    x = rng.normal(288, 5, (100, 30))
    return x.astype(dtype) - x.astype(dtype).mean(0), x - x.mean(0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "family", [blur, round_trip, tones, pure_tone, stencil, wave, polynomial, softmax, anomalies]
)
def test_correct_code_is_not_refused_but_one_wrong_value_is(family, dtype):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        got, want = family(rng, dtype)
        assert examine(got, want, None, None, ()).problem is None, seed
        assert examine(want, got, None, None, ()).problem is None, seed
        got.flat[rng.integers(got.size)] += 1e-3 * np.abs(want).max()
        assert examine(got, want, None, None, ()).problem, seed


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


def test_a_pass_says_which_differences_it_took_for_cancellation():
    want = np.r_[1e-3, np.random.default_rng(0).normal(0, 1e6, 100)].astype("float32")
    rounded = want * np.float32(1 + 3e-7)

    def verdict(got, **options):
        return repr(check(lambda: got, lambda: want, lambda rng: [()], **options))

    assert verdict(rounded) == "Passed."
    rounded[0] = 0
    assert "accepted a difference of up to 0.001 in 1 small value" in verdict(rounded)
    assert verdict(rounded, atol=0).startswith("Not yet")
