"""Tests that must hold on the practice device and on real CuPy alike.

A test module imports them, and its folder's `cp` fixture says which of the two they run on.
"""

import gc

import numpy as np
import pytest

from helpers import check, placement, rules, to_host, wait
from helpers.backends import adapters
from helpers.devices.ledger import Transfers, transfers
from tests.practice_gpu.calls import ROWS, replay


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["call"])
def test_recorded_call(cp, row):
    if "Device(2)" in row["call"] and cp.cuda.runtime.getDeviceCount() > 2:
        pytest.skip("this machine really has a third GPU")
    if row["call"] == "cp.sort(h)":
        pytest.skip("real CuPy 14.3 accepts this only with NumPy 2.5, so practice refuses it")
    gc.collect(0)
    cp.get_default_memory_pool().free_all_blocks()
    assert replay(cp, row["call"]) == row


def test_ledger_counts_copies_and_bytes(cp):
    with transfers() as ledger:
        float(cp.asarray(np.arange(4.0)).sum())
    assert repr(ledger) == "1 upload (32 bytes), 1 download (8 bytes)"


def test_ledger_counts_the_bytes_that_travel(cp):
    host = np.ones((4, 6))
    with transfers() as ledger:
        x = cp.asarray(host[:, ::2], dtype="float32")
        cp.array([host[0], host[1]])
        x[0].get()
    assert ledger == Transfers(uploads=2, downloads=1, bytes_up=48 + 96, bytes_down=12)


def test_ledger_ignores_empty_and_refused_copies(cp):
    x = cp.ones(2)
    with transfers() as ledger:
        cp.asarray(np.empty(0)).get()
        with pytest.raises(ValueError):
            cp.asarray(["a"])
        with pytest.raises(ValueError):
            x.set(np.ones(3))
    assert ledger == Transfers()


def test_ledgers_nest_and_stop_counting(cp):
    x = cp.ones(2)
    with transfers() as outer:
        with transfers() as inner:
            x.get()
        cp.asarray([1])
    x.get()
    assert (inner.uploads, inner.downloads) == (0, 1)
    assert (outer.uploads, outer.downloads) == (1, 1)


def test_ledger_is_closed_by_an_exception(cp):
    get = cp.ndarray.get
    with pytest.raises(KeyError), transfers() as ledger:
        raise KeyError
    cp.asarray([1]).get()
    assert ledger == Transfers()
    assert cp.ndarray.get is get


def test_ledger_counts_new_arrays_and_not_views(cp):
    x = cp.ones(4)
    with transfers() as outer:
        x[1:].reshape(3, 1)
        x += 1
        with transfers() as inner:
            x * 2 + 1
        cp.empty(3)
    x.copy()
    assert (inner.arrays, outer.arrays) == (2, 3)


@pytest.mark.parametrize("rows", [1, 5, 100])
def test_a_loop_over_rows_is_rejected(cp, rows, monkeypatch):
    def whole(z, w):
        return (z - z.min(axis=1, keepdims=True)) * w

    def by_row(z, w):
        return cp.stack([(r - r.min()) * w for r in z])

    def outcome(fn):
        return check(
            lambda z, w: fn(cp.asarray(z), cp.asarray(w)).get(),
            whole,
            lambda rng: [(rng.random((rows, 3)), rng.random(3))],
            rules=[rules.no_loop_over_rows],
        )

    monkeypatch.delenv("ACCELERATED_ARRAYS_STRICT", raising=False)
    assert outcome(whole)
    assert "Replace the loop over rows" in outcome(by_row).message


def test_to_host_is_one_download_of_a_copy(cp):
    x = cp.arange(3.0)
    with transfers() as ledger:
        host = to_host({"x": x})["x"]
    x += 1
    assert type(host) is np.ndarray
    assert host.tolist() == [0, 1, 2]
    assert ledger == Transfers(downloads=1, bytes_down=24)


def test_placement_wait_and_drain_copy_nothing(cp):
    x = cp.arange(3.0)
    with transfers() as ledger:
        assert placement(x).library == "cupy"
        assert wait(x) is x
        for adapter in adapters.loaded():
            adapter.drain()
    assert ledger == Transfers()


def test_pool_reuses_splits_and_merges_blocks(cp):
    pool = cp.get_default_memory_pool()
    gc.collect()
    pool.free_all_blocks()
    used, total, big = pool.used_bytes(), pool.total_bytes(), 2**24

    def growth():
        return pool.used_bytes() - used, pool.total_bytes() - total

    a = cp.empty(big, "uint8")
    view = a[:1]
    del a
    assert growth() == (big, big)
    del view
    halves = [cp.empty(big // 2, "uint8") for _ in range(2)]
    assert growth() == (big, big)
    halves.pop()
    pool.free_all_blocks()
    assert growth() == (big // 2, big)
    halves.pop()
    pool.free_all_blocks()
    assert growth() == (0, 0)


def test_pool_gives_up_its_cache_before_it_runs_out(cp):
    pool = cp.get_default_memory_pool()
    gc.collect()
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + 2**25)
    try:
        cp.empty(2**24, "uint8")
        kept = cp.empty(2**25, "uint8")
        with pytest.raises(cp.cuda.memory.OutOfMemoryError, match="allocating 33,554,432 bytes"):
            kept.copy()
    finally:
        pool.set_limit(size=0)


def test_fuse_cannot_take_a_lambda(cp):
    with pytest.raises(cp.cuda.compiler.CompileException, match="expected an identifier"):
        cp.fuse(lambda x: x + 1)(cp.ones(2))


def test_fuse_traces_once_and_freezes_outer_values(cp):
    scales = [2.0]

    @cp.fuse
    def scaled(x):
        return x * scales.pop()

    assert scaled(cp.ones(2)).tolist() == scaled(cp.ones(2)).tolist() == [2, 2]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("x[[0, 0, 2]] = 5", [5, 0, 5]),
        ("x[[0, 2, 0]] = cp.array([1, 2, 1])", [1, 0, 2]),
        ("x[[1, 1]] = cp.full(2, cp.nan)", [0, np.nan, 0]),
        ("x[[0, 0, 2]] += 1", [1, 0, 1]),
        ("x[1] = 7; x[[0, 0, 1]] = x[1]", [7, 7, 0]),
    ],
)
def test_a_repeated_index_may_store_one_value(cp, statement, expected):
    x = cp.zeros(3)
    exec(statement, {"cp": cp, "x": x})
    np.testing.assert_array_equal(x.get(), expected)


def test_xarray_downloads_where_it_would_with_cupy(cp):
    xr = pytest.importorskip("xarray", reason="needs xarray")
    labelled = xr.DataArray(cp.arange(3.0))
    with transfers() as ledger:
        assert labelled.as_numpy().values.tolist() == [0, 1, 2]
    assert ledger.downloads == 1
    with pytest.raises(TypeError, match="Implicit conversion"):
        labelled.values  # noqa: B018
