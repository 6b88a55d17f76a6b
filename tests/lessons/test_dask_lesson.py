"""Lesson 13's own functions: chunks equal the whole, and the cluster is local and gets closed."""

import _thread
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
pytest.importorskip("xarray")

from helpers import terrain  # noqa: E402
from tests.support import python  # noqa: E402
from tools.benchmark.chunks import lesson_functions  # noqa: E402

# Stops the process at the first socket call that names another host, before the call is made.
LOOPBACK_ONLY = """
import os, sys

def watch(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        print(event, args[1][0], flush=True)
        if args[1][0] != "127.0.0.1":
            os._exit(1)

sys.addaudithook(watch)
from tools.benchmark.chunks import lesson_functions

lesson = lesson_functions()
for _ in range(2):
    with lesson.cluster(None):
        lesson.smooth_chunks(lesson.grid(40, 20), 2).compute()

# On a busy machine, these two can come after the cluster has closed.
import logging
logging.getLogger("distributed.batched").info("Batched Comm Closed")
logging.getLogger("distributed.worker").error("Failed to communicate with scheduler")
"""
# Another process, which has neither the lesson nor `helpers`.
SOMEONES_CLUSTER = """
import sys
sys.modules["helpers"] = sys.modules["tools"] = None
from distributed import LocalCluster

with LocalCluster(
    n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None,
    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def lesson():
    return lesson_functions()


def listening():
    sockets = psutil.Process().net_connections()
    return {tuple(s.laddr) for s in sockets if s.status == psutil.CONN_LISTEN}


def test_smooth_is_the_capstones_step(lesson):
    gain = 0.2 * 60 / (1 + (60 / 30) ** 2)
    expected = [[60 - 2 * gain, gain], [gain, 0]]
    np.testing.assert_allclose(lesson.smooth(np.array([[60.0, 0], [0, 0]]), 1), expected)


def test_the_grid_is_the_mirrored_terrain(lesson):
    np.testing.assert_array_equal(lesson.grid(1700, 450).compute(), terrain(1700))


@pytest.mark.parametrize(
    ("n", "side", "steps"),
    [(90, 30, 1), (100, 30, 20), (61, 30, 5), (50, 8, 12), (25, 40, 20)],
    ids=["even", "ragged", "sliver", "halo wider than a chunk", "one chunk"],
)
def test_chunks_equal_the_whole_to_the_last_bit(lesson, n, side, steps):
    borrowing = lesson.smooth_chunks(lesson.grid(n, side), steps)
    reading = lesson.grid(n, side, lesson.read_and_smooth, steps=steps)
    whole = lesson.smooth(terrain(n).astype(np.float32), steps)
    np.testing.assert_array_equal(borrowing.compute(), whole, strict=True)
    np.testing.assert_array_equal(reading.compute(), whole, strict=True)


def test_a_window_smooths_one_chunk_and_reads_its_neighbours(lesson):
    made = []

    def note(chunk):
        made.append(chunk.shape)
        return chunk

    z = lesson.grid(200, 20)
    lesson.smooth_chunks(z.map_blocks(note, meta=z), 3)[45:55, 85:95].compute()
    assert len(made) == 9


def test_the_cluster_touches_only_loopback_and_is_quiet():
    done = python("-c", LOOPBACK_ONLY)
    assert (done.returncode, done.stderr) == (0, "")
    assert set(done.stdout.splitlines()) == {"socket.bind 127.0.0.1", "socket.connect 127.0.0.1"}


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_the_cluster_is_closed_when_a_computation_is_cut_short(lesson, error):
    def task():
        if error is ZeroDivisionError:
            raise error
        _thread.interrupt_main()
        time.sleep(0.3)  # so that the interrupt finds a task running

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread can be interrupted")
    before = listening()
    with pytest.raises(error), lesson.cluster(None):
        opened = listening() - before
        dask.delayed(task)().compute()
    assert {host for host, _ in opened} == {"127.0.0.1"}
    assert not opened & listening()
    assert dask.base.get_scheduler() is None, "a later .compute() would go to the closed cluster"


def test_a_given_scheduler_does_the_work_and_is_left_running(lesson, tmp_path):
    command = [sys.executable, "-c", SOMEONES_CLUSTER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as other:
        address, before = other.stdout.readline().strip(), listening()
        assert address.startswith("tcp://127.0.0.1:")
        with lesson.cluster(address):
            assert listening() == before
            chunked = lesson.smooth_chunks(lesson.grid(70, 30), 4).compute()
        with lesson.cluster(address):
            assert dask.delayed(os.getpid)().compute() != os.getpid()
    np.testing.assert_array_equal(chunked, lesson.smooth(terrain(70).astype(np.float32), 4))
