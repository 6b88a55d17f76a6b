"""Tests that must hold on the practice device and on real CuPy alike.

A test module imports them, and its folder's `cp` fixture says which of the two they run on.
Its `copies` fixture counts uploads and downloads.
"""

import gc

import numpy as np
import pytest

from tests.practice_gpu.calls import ROWS, replay


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["call"])
def test_recorded_call(cp, copies, row):
    if "Device(2)" in row["call"] and cp.cuda.runtime.getDeviceCount() > 2:
        pytest.skip("this machine really has a third GPU")
    if row["call"] == "cp.sort(h)":
        pytest.skip("real CuPy 14.3 accepts this only with NumPy 2.5, so practice refuses it")
    gc.collect(0)
    cp.get_default_memory_pool().free_all_blocks()
    assert replay(cp, copies, row["call"]) == row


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


def test_xarray_downloads_where_it_would_with_cupy(cp, copies):
    xr = pytest.importorskip("xarray", reason="needs xarray")
    labelled = xr.DataArray(cp.arange(3.0))
    with copies() as ledger:
        assert labelled.as_numpy().values.tolist() == [0, 1, 2]
    assert ledger.downloads == 1
    with pytest.raises(TypeError, match="Implicit conversion"):
        labelled.values  # noqa: B018


def test_a_float16_sum_does_not_stop_at_2048(cp):
    assert cp.ones((5000, 2), "float16").sum(axis=0).tolist() == [5000, 5000]


def test_joining_many_short_arrays_uploads_their_addresses(cp, copies):
    alike, unlike = [cp.ones(2)] * 12, [cp.ones(2), cp.ones(3)] * 6
    for arrays, uploads in [(alike[:8], 0), (alike, 1), (unlike, 3)]:
        with copies() as ledger:
            cp.concatenate(arrays)
        assert ledger.uploads == uploads


def test_layouts_and_small_protocols(cp, tmp_path):
    assert cp.is_available()
    assert cp.empty_like(cp.ones((2, 3, 4)).swapaxes(0, 1), shape=(4, 2, 3)).strides == (24, 96, 8)
    assert cp.array(np.ones((1, 3, 1)), order="F").strides == (8, 8, 24)
    flat = cp.arange(4.0).reshape(2, 2).flat
    assert (iter(flat) is flat, len(flat), float(next(flat)), float(next(flat))) == (True, 4, 0, 1)
    z = cp.asarray(np.full(2, 1 + 2j))
    z.real = 0
    cp.save(tmp_path / "z.npy", z)
    assert cp.load(tmp_path / "z.npy").tolist() == [2j, 2j]


def test_a_subclass_survives_views_and_ufuncs(cp):
    class Field(cp.ndarray):
        def __new__(cls, shape, unit):
            field = cp.ndarray.__new__(cls, shape=shape, dtype=float)
            field.unit = unit
            return field

        def __array_finalize__(self, source):
            self.unit = getattr(source, "unit", None)

    field = Field((3,), "m")
    field[:] = 2
    for result in (field[1:], field.clip(0, 1), field + 1, cp.ones(3) + field, field.reshape(1, 3)):
        assert (type(result), result.unit) == (Field, "m")
    assert (
        type(field.copy()) is type(field.sum()) is type(field.view(type=cp.ndarray)) is cp.ndarray
    )
    assert cp.ones(2).view(type=Field).unit is None
