"""`timeline`, on the shipped traces and on made-up events. No test here has a real profiler."""

import contextlib
import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from helpers import timeline
from helpers.devices import usable
from helpers.profiling import traces
from helpers.results import recordings

SHIPPED = recordings.RECORDINGS / "timelines"


def never():
    raise AssertionError("this needs a GPU")


def event(category, start, end, correlation, name="", stream=7):
    args = {"correlation": correlation, "stream": stream}
    return {"cat": category, "name": name, "ts": 500 + start, "dur": end - start, "args": args}


def test_work_that_overlaps_is_not_counted_twice():
    found = traces.activity(
        [
            event("kernel", 0, 10, 1),
            event("kernel", 2, 4, 2, stream=8),
            event("gpu_memcpy", 8, 12, 3, "Memcpy HtoD", stream=8),
            event("kernel", 15, 20, 4),
        ]
    )
    assert (found.seconds, found.idle, found.cut) == pytest.approx((20e-6, 3e-6, 0))
    assert [span.lane[-1] for span in found.spans] == list("1221")


@pytest.mark.parametrize(("returns", "cut"), [(1000, 988), (5, 0)])
def test_only_the_wait_for_a_slow_first_launch_is_cut(returns, cut):
    found = traces.activity(
        [
            event("cuda_driver", 0, returns, 1),
            event("kernel", 2, 12, 1),
            event("cuda_driver", 1100, 1105, 2),
            event("kernel", 1102, 1112, 2),
        ]
    )
    assert (found.cut, found.idle) == pytest.approx((cut * 1e-6, (1090 - cut) * 1e-6))
    assert [span.end - span.start for span in found.on_gpu] == pytest.approx([10e-6] * 2)


@pytest.mark.parametrize("file", sorted(SHIPPED.iterdir()), ids=lambda path: path.stem)
def test_a_recording_keeps_all_of_the_gpus_work_and_names_its_hardware(pretend, tmp_path, file):
    pretend.add_t4()  # which no library can use
    found, events = timeline(file.stem, never), json.loads(file.read_text())["traceEvents"]
    work = found.table.query("lane != 'host'")
    stored = sorted(e["dur"] * 1e-6 for e in events if not e["cat"].startswith("cuda"))
    assert sorted(work["end"] - work["start"]) == pytest.approx(stored, abs=1e-8)
    assert found.source == "recording"
    assert "2026-12-25 on NVIDIA H100" in repr(found)
    assert "first launch is not drawn" in repr(found)
    assert "H100" in found.plot().get_xlabel()
    assert json.loads(found.save(tmp_path / "t.json").read_text())["traceEvents"] == events


def test_each_stream_has_a_row_and_a_blocking_download_is_a_wait(pretend):
    rows = timeline("three_streams", never).plot().get_yticklabels()
    assert [row.get_text() for row in rows] == ["host", *(f"GPU, stream {n}" for n in (1, 2, 3))]
    table = timeline("host_runs_ahead", never).table.query("kind == 'wait'")
    assert (table["end"] - table["start"]).sum() > 0.007


@pytest.fixture
def profiler(pretend, monkeypatch):
    """A stand-in for PyTorch, whose profiler exports the file `profiler.trace`."""
    state = SimpleNamespace(trace=SHIPPED / "fused.json", running=False)

    @contextlib.contextmanager
    def profile(activities):
        state.running = True
        yield SimpleNamespace(export_chrome_trace=lambda path: shutil.copy(state.trace, path))
        state.running = False

    api = SimpleNamespace(profile=profile, ProfilerActivity=SimpleNamespace(CUDA=None))
    torch = SimpleNamespace(zeros=lambda *_, **__: None, profiler=api)
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr("helpers.backends.adapters.loaded", list)
    monkeypatch.setattr(usable, "computes_on", lambda *_: True)
    pretend.add_t4()
    return state


def test_live_the_second_call_is_traced_and_the_recorder_can_save_it(
    profiler, tmp_path, monkeypatch
):
    calls = []
    monkeypatch.setenv(recordings.RECORD_TO, str(tmp_path))
    live = timeline("case", lambda: calls.append(profiler.running))
    assert (live.source, calls) == ("live", [False, True])
    monkeypatch.setattr(recordings, "RECORDINGS", tmp_path)
    monkeypatch.setattr(usable, "computes_on", lambda *_: False)
    again = timeline("case", never)
    assert again.table.equals(live.table)
    assert "Tesla T4" in repr(again)


def test_a_profiler_that_sees_nothing_gives_way_to_the_recording(profiler, tmp_path):
    profiler.trace = tmp_path / "empty.json"
    profiler.trace.write_text('{"traceEvents": [{"ph": "M"}]}')
    assert timeline("fused", list).source == "recording"
    assert "saw no work" in repr(timeline("unheard_of", list))


def test_with_no_trace_it_says_what_is_needed(pretend, tmp_path):
    nothing = timeline("unheard_of", never)
    assert (nothing.source, nothing.plot(), len(nothing.table)) == ("none", None, 0)
    with pytest.raises(ValueError, match="PyTorch's profiler"):
        nothing.save(tmp_path / "t.json")
    for call in (lambda: timeline("../x", never), lambda: timeline("x", 3)):
        with pytest.raises((TypeError, ValueError), match=r"as in timeline\("):
            call()
