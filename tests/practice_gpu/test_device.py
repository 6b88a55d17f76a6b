import copy
import re
import subprocess
import sys

import numpy as np
import pytest

import practice_gpu
from practice_gpu import cupyx
from practice_gpu._names import MODULES, real_names
from practice_gpu.errors import NotInPractice
from tests.practice_gpu import variants
from tests.practice_gpu.calls import evaluate
from tests.practice_gpu.examples import CALLS, DECLARED, FUSED, RARE
from tests.practice_gpu.shared_behaviour import *  # noqa: F403

sparse = cupyx.module.scipy.sparse
_FORMATS = ("csr", "csc", "coo", "dia")
_LAZY_MODULES = ("cupy.cuda.compiler", "cupy.cuda.driver")


@pytest.mark.parametrize(
    "name",
    [
        "roots",
        "linalg.eig",
        "testing.shaped_random",
        "cuda.alloc_pinned_memory",
        "cuda.cufft",
        "isdtype",
    ],
)
def test_an_unlisted_name_says_that_cupy_has_it(cp, name):
    with pytest.raises(NotInPractice, match=f"Real CuPy has cupy.{name}") as caught:
        eval(f"cp.{name}")
    assert isinstance(caught.value, AttributeError)


def test_a_name_that_cupy_lacks_is_a_plain_attribute_error(cp):
    for owner, name in [
        (cp, "insert"),
        (cp.random.default_rng(), "normal"),
        (cp.ones(1), "resize"),
    ]:
        with pytest.raises(AttributeError) as caught:
            getattr(owner, name)
        assert not isinstance(caught.value, NotInPractice)


@pytest.mark.parametrize(
    ("owner", "source"),
    [
        *[(name, name.replace("cupy", "cp")) for name in real_names() if "flat" not in name][:8],
        *[(name, f"MODULES[{name!r}]") for name in MODULES if name not in _LAZY_MODULES],
        *[(f"cupyx.scipy.sparse.{name}_matrix", f"sparse.{name}_matrix") for name in _FORMATS],
        ("cupy.ufunc", "type(cp.add)"),
        ("cupy.random.Generator", "cp.random.Generator"),
        ("cupy.cuda.Device", "cp.cuda.Device()"),
        ("cupy.cuda.Stream", "cp.cuda.Stream()"),
        ("cupy.cuda.Event", "cp.cuda.Event()"),
        ("cupy.cuda.MemoryPool", "cp.get_default_memory_pool()"),
    ],
)
def test_every_public_name_is_in_cupy_14_0_1(cp, owner, source):
    # pytest adds names that start with @ to the packages of a plugin.
    public = {name for name in dir(eval(source)) if not name.startswith(("_", "@"))}
    assert public and public <= set(real_names()[owner])


def test_every_listed_function_is_in_the_differential_test(cp):
    text, rng = " ".join(CALLS + DECLARED + RARE) + FUSED, cp.random.default_rng()
    owners = {"cp": cp, "cp.fft": cp.fft, "cp.linalg": cp.linalg, "cp.random": cp.random}
    owners |= {"rng": rng, r"[xmts\]]": cp.ones((1, 1)), "cp.testing": cp.testing}
    owners |= {name: MODULES[f"cupyx.scipy.{name}"] for name in variants.OF_SCIPY}
    untried = {
        name
        for prefix, owner in owners.items()
        for name in dir(owner)
        if name[0].islower()
        and callable(member := getattr(owner, name))
        and member.__module__.startswith("practice_gpu")
        and not re.search(rf"{prefix}\.{name}\(", text)
    }
    # shared_behaviour.py covers these.
    assert untried == {"get_default_memory_pool", "is_available", "load", "save"}


def test_every_rare_example_is_accepted(cp):
    pytest.importorskip("scipy", reason="needs SciPy")
    for example in RARE:
        result = evaluate(example, variants.namespace(cp, example))
        assert not isinstance(result, np.ndarray), example


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("cp.cov(np.ones((2, 3)))", "Upload it first"),
        ("cp.cov(x, fweights=x)", "Use only a, y, rowvar, bias, ddof"),
        ("cp.percentile(x * cp.nan, 50)", "with no NaN"),
        ("cp.searchsorted(x[::-1], x)", "in rising order"),
        ("cp.linalg.cholesky(-cp.eye(2))", "not positive definite"),
        ("cp.random.choice(5)", "Give size=1"),
        ("ndimage.gaussian_filter(cp.arange(9), 1)", "float32 or float64"),
        ("ndimage.binary_opening(x > 1, iterations=2)", "need brute_force=True"),
        ("ndimage.mean(x, cp.arange(4), [1, 2])", r"cp.arange\(1, count"),
        ("ndimage.sobel(cp.eye(3), mode='constant', cval=2.0)", "Give 0"),
        ("ndimage.minimum(cp.arange(40.0), cp.arange(40), cp.arange(35))", "lowest label"),
        ("cp.fft.rfft2(cp.ones(10)[1:].reshape(3, 3))", "Copy the view first"),
        ("cp.ones(4).reshape(4, copy=True)", "Leave this option out"),
        ("cp.lib.stride_tricks.as_strided(x, (5,), (8,))", "outside its array"),
        ("cp.ones(5000, 'float16').cumsum().var()", "overflows"),
        # The advice names the condition that is not met, and no other.
        ("cp.linalg.svd(cp.eye(3, dtype=bool))", "Give an array of signed integers or unsigned"),
        ("cp.linalg.svd(cp.ones((0, 3)))", r"Give an array that is not empty\."),
        ("cp.linalg.svd(x)", r"Give a 2-D array\."),
        ("cp.take_along_axis(x, cp.zeros(1, 'uint8'), 0)", r"of signed integers\."),
        ("x.argmax(axis=(0,))", r"take \(0,\) as `axis` in argmax\(\). Give an int\."),
        ("ndimage.zoom", "Real CuPy has cupyx.scipy.ndimage.zoom"),
        ("cupyx.module.scipy.stats", "use NumPy or SciPy for this one step"),
    ],
)
def test_a_declared_function_says_what_to_do_instead(cp, call, advice):
    names = {"cp": cp, "np": np, "cupyx": cupyx, "ndimage": cupyx.module.scipy.ndimage}
    with pytest.raises(NotInPractice, match=advice):
        eval(call, names | {"x": cp.arange(4.0)})


def test_sampling_keeps_to_the_items_and_their_weights(cp):
    state, items = cp.random.RandomState(3), cp.arange(10, 60)
    for drawn in (state.permutation(items), state.choice(items, 50, replace=False)):
        assert sorted(drawn.tolist()) == items.tolist() != drawn.tolist()
    assert float(state.choice(2, 5000, p=[0.1, 0.9]).mean()) == pytest.approx(0.9, abs=0.03)
    state.shuffle(items)
    assert sorted(items.tolist()) == list(range(10, 60)) != items.tolist()


def test_events_tell_no_time(cp):
    start, stop = cp.cuda.Event(), cp.cuda.Event()
    start.record()
    with pytest.raises(NotInPractice, match="Record both"):
        cp.cuda.get_elapsed_time(start, stop)
    stop.record()
    elapsed = cp.cuda.get_elapsed_time(start, stop)
    assert np.isnan(elapsed)
    assert f"{elapsed:.2f}" == str(elapsed) == "nan (not timed)"


def test_benchmark_runs_the_function_once_and_tells_no_time():
    calls = []
    result = cupyx.module.profiler.benchmark(calls.append, (1,), n_repeat=3)
    assert calls == [1]
    assert (result.cpu_times.shape, result.gpu_times.shape) == ((3,), (1, 3))
    assert np.isnan([result.cpu_times, *result.gpu_times]).all()
    assert "not timed" in str(result)


def test_a_long_float32_total_does_not_drift_as_numpys_running_total_does(cp):
    tenths = cp.full((2**20, 2), 0.1, "float32")
    for total in (tenths.sum(axis=0)[0], tenths.mean(axis=0)[0] * 2**20, tenths[:, 0].cumsum()[-1]):
        assert (total.dtype, float(total)) == ("float32", pytest.approx(0.1 * 2**20, rel=1e-6))


@pytest.mark.parametrize(
    "call", ["cp.ones(10**12)", "cp.arange(10**12)", "cp.ones((10**6, 1)) + cp.ones(10**6)"]
)
def test_a_huge_array_is_refused_before_the_host_is_asked_for_it(cp, call):
    with pytest.raises(cp.cuda.memory.OutOfMemoryError, match="Use smaller arrays") as caught:
        eval(call)
    assert isinstance(caught.value, NotInPractice)


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("cp.array([-1.0]).astype('uint8')", "Clip"),
        ("cp.array([cp.nan]).astype(int)", "Clip"),
        ("x = cp.arange(4); x[1:] = x[:-1]", "copy"),
        ("cp.sort(cp.ones(2).get())", "Upload"),
        ("cp.linalg.inv(cp.zeros((2, 2)))", "singular"),
        ("cp.zeros(3)[[1, 0, 1]] = cp.arange(3)", "repeated index"),
        ("cp.zeros(3)[[0, 3]] = cp.arange(2)", "wraps around"),
        ("cp.zeros((2, 2))[:, [1, -1]] = cp.eye(2)", "repeated index"),
        ("cp.zeros((2, 2))[[0, 0], [1, 1]] += cp.arange(2)", "add.at"),
        ("cp.fft.fft2([[1.0]])", "Upload"),
        ("cp.fft.irfft(2.0)", "Upload"),
        ("cp.fuse(kernel_name='f')(lambda x: x + 1.5)(cp.ones(2, 'uint8'))", "float16 in earlier"),
        ("cp.fuse(kernel_name='f')(lambda x, a: a * a * x)(cp.ones(2), 0.1)", "outside the fused"),
        ("cp.fuse(kernel_name='f')(lambda x: cp.float64(2) * x)(cp.ones(2, 'f'))", "float32 in"),
    ],
)
def test_what_real_cupy_may_do_differently_is_refused(cp, statement, advice):
    with pytest.raises(NotInPractice, match=advice):
        exec(statement, {"cp": cp})


@pytest.mark.parametrize("statement", ["x[[1, 2, 0]] = x", "x[[2, 0, 2]] = -x"])
def test_an_undefined_store_changes_nothing(cp, statement):
    x = cp.arange(3)
    with pytest.raises(NotInPractice, match="on a GPU"):
        exec(statement, {"x": x})
    assert x.tolist() == [0, 1, 2]


def test_a_copy_of_an_unseeded_generator_draws_the_same_numbers():
    for original in (practice_gpu.random.default_rng(), practice_gpu.random.RandomState()):
        twin = copy.deepcopy(original)
        assert twin.standard_normal(3).tolist() == original.standard_normal(3).tolist()


def test_a_seed_repeats_and_the_distributions_are_right(cp):
    def draw():
        cp.random.seed(1)
        return cp.random.normal(5, 2, 20_000).get()

    assert (draw() == draw()).all()
    assert (draw().mean(), draw().std()) == pytest.approx((5, 2), abs=0.1)
    sample = cp.random.default_rng(0).uniform(-3, 1, 20_000, dtype="float32").get()
    assert (sample.min(), sample.max()) == pytest.approx((-3, 1), abs=0.01)


def test_it_needs_only_numpy_and_is_not_cupy():
    script = (
        "import pickle, sys, practice_gpu as cp; pickle.loads(pickle.dumps(cp.ones(2))).sum()\n"
        "assert not {'cupy', 'helpers', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
