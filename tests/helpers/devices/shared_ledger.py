"""Tests of the ledger and the adapters, for the `cp` of the module that imports them."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest

from helpers import check, placement, rules, to_host, wait
from helpers.backends import adapters
from helpers.profiling.ledger import Transfers, transfers

# What a profiler saw on an NVIDIA H100, with CuPy 14.2.0.
_PROFILED = Path(__file__).with_name("profiled_copies.jsonl").read_text().splitlines()


@pytest.mark.parametrize("row", [*map(json.loads, _PROFILED)], ids=lambda row: row["call"])
def test_ledger_counts_what_a_profiler_saw(cp, row):
    h = np.random.default_rng(0).random((4, 4))
    names = {"cp": cp, "h": h, "x": cp.array(h), "m": cp.array(h + 4 * np.eye(4))}
    names |= {"v": cp.array(np.sort(h[0])), "i": cp.array([3, 0, 2, 2])}
    with transfers() as ledger:
        eval(row["call"], names)
    assert (ledger.uploads, ledger.downloads) == (row["uploads"], row["downloads"])


def test_ledger_names_the_lines_that_copied(cp):
    def positives(x):
        return x[x > 0]

    with transfers() as ledger:
        x = cp.asarray([1.0, 2.0])
        for _ in range(3):
            np.exp(positives(x))
        to_host(x)
    lines = ledger.lines
    assert lines[["source", "uploads", "downloads"]].to_numpy().tolist() == [
        ["return x[x > 0]", 0, 3],
        ["x = cp.asarray([1.0, 2.0])", 1, 0],
        ["to_host(x)", 0, 1],
    ]
    assert (lines["file"][0], lines["line"][0]) == (__file__, positives.__code__.co_firstlineno + 1)
    assert f"shared_ledger.py:{lines['line'][0]}  return x[x > 0]" in repr(ledger)
    assert "return x[x &gt; 0]" in ledger._repr_html_()


def test_lines_cover_no_copy_and_a_thread_without_code_of_the_users(cp):
    with transfers() as ledger:
        assert ledger.lines.empty
        assert list(ledger.lines) == ["file", "line", "source", "uploads", "downloads"]
        thread = threading.Thread(target=cp.ones(2).get)
        thread.start()
        thread.join()
    assert ledger.lines[["file", "downloads"]].to_numpy().tolist() == [[threading.__file__, 1]]


def test_a_check_names_the_line_that_copied(cp, monkeypatch):
    def total(x):
        kept = x[x > 0]
        return kept.sum()

    monkeypatch.delenv("ACCELERATED_ARRAYS_STRICT", raising=False)
    limit = rules.at_most(downloads=0)
    outcome = check(total, np.sum, lambda rng: [(cp.ones(3),)], rules=[limit])
    assert outcome.message.endswith("(allowed: 0). The line `kept = x[x > 0]` made 1 of them.")


def test_ledger_counts_copies_and_bytes(cp):
    with transfers() as ledger:
        float(cp.asarray(np.arange(4.0)).sum())
    assert str(ledger) == "1 upload (32 bytes), 1 download (8 bytes)"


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
