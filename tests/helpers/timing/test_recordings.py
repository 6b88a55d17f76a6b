"""`recorded`, its stored format and the recorder. Every time in these tests is made up."""

import json
import os
import shutil

import numpy as np
import pytest

from helpers import load, recorded
from helpers.backends.interface import Placement
from helpers.devices import cuda, hardware
from helpers.results import illustrated, recordings
from helpers.results.comparisons import Comparison
from helpers.results.series import Step, Sweep
from helpers.results.timings import Timing
from tests.support import ROOT, python
from tools.course import lessons
from tools.record import __main__ as record

VERSION_1 = ROOT / "tests/data/made_up_timings_v1.json"


def made_up(kind="gpu"):
    def timing(seconds, library, kind):
        return Timing(1.0, seconds, (seconds,) * 6, Placement(library, kind), "float64")

    found = Comparison(
        {"host": timing(0.5, "numpy", "cpu"), "<b>": timing(0.25, "cupy", kind)}, True
    )
    return Sweep((Step(10, found), Step(20, None, "skipped: made up.")))


def never():
    raise AssertionError("this needs a GPU")


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "RECORDINGS", tmp_path)
    return tmp_path


@pytest.mark.parametrize("result", [made_up(), made_up().steps[0].comparison])
def test_with_a_gpu_it_is_live_and_the_recorder_can_save_it(pretend, shipped, monkeypatch, result):
    pretend.add_t4()
    assert recorded("case", lambda: result).source == "live"
    assert not (shipped / "case.json").exists()
    monkeypatch.setenv(recordings.RECORD_TO, str(shipped))
    recorded("case", lambda: result)
    loaded = load(shipped / "case.json")
    origin = str(loaded.origin)
    assert loaded == result
    assert "Tesla T4" in origin
    assert f"numpy {np.__version__}" in origin


def test_a_run_that_missed_the_gpu_is_flagged_and_never_saved(pretend, shipped, monkeypatch):
    pretend.add_t4()
    monkeypatch.setenv(recordings.RECORD_TO, str(shipped))
    assert "no result came from the GPU" in repr(recorded("case", lambda: made_up("cpu")))
    assert not (shipped / "case.json").exists()


def test_without_a_gpu_a_version_1_recording_is_shown_with_its_origin(pretend, shipped):
    shutil.copy(VERSION_1, shipped / "case.json")
    found = recorded("case", never)
    assert (found.source, found.result) == ("recording", made_up())
    assert "Measured on 2026-01-01 on Made-up GPU" in repr(found)
    assert found.plot().get_title() == "Recorded on Made-up GPU, 2026-01-01"
    assert found.table["speedup"][1] == 2


@pytest.mark.parametrize("works", [False, True])
def test_a_card_is_used_only_if_the_recorded_library_works_on_it(pretend, monkeypatch, works):
    pretend.add_t4()
    monkeypatch.setattr(cuda, "working_cupy", lambda: (np, None) if works else (None, "no driver"))
    pretend.wheels["jax"] = "0.11.1"  # with no CUDA plugin
    assert recorded("cupy_add", made_up).source == ("live" if works else "recording")
    assert recorded("leaky_relu_on_gpu", never).source == "recording"
    assert recorded("cupy_add").source == "recording"


def test_published_figures_stand_beside_a_measurement(pretend):
    found = recorded("cupy_matmul_float64", never, size_label="n")
    header, first, *_ = repr(found).splitlines()[1:]
    assert header.startswith("n ") and header.endswith("CuPy, as published")
    assert first.endswith("6.45x")
    assert "Basics of CuPy" in repr(found)
    assert "CuPy, as published" in [text.get_text() for text in found.plot().get_legend().texts]
    assert set(found.table["name"]) == {"NumPy", "CuPy", "CuPy with copies"}
    assert "published" not in repr(recorded("cupy_matmul_float64"))


@pytest.mark.parametrize("plotted", [False, True])
def test_a_notebook_shows_the_picture_once(pretend, monkeypatch, capsys, plotted):
    pictures = []
    monkeypatch.setattr(illustrated, "in_notebook", lambda: True)
    monkeypatch.setattr(illustrated, "show_figure", pictures.append)
    found = recorded("cupy_add")
    if plotted:
        pictures.append(found.plot().figure)
    found._ipython_display_()
    assert len(pictures) == 1
    assert "H100" in capsys.readouterr().out


def test_failing_that_quoted_figures_or_a_line(pretend):
    nothing = recorded("unheard_of", never, needs="tpu")
    assert (nothing.source, nothing.plot(), len(nothing.table)) == ("none", None, 0)
    assert "With a TPU" in repr(nothing)


def test_quoted_figures_name_their_source(pretend, shipped):
    shutil.copytree(ROOT / "helpers/content/recordings/quoted", shipped / "quoted")
    quoted = recorded("cupy_matmul_float64", never)
    assert quoted.source == "quoted"
    assert "Basics of CuPy" in quoted._repr_html_()
    assert quoted.table["seconds"].isna().all()
    assert quoted.plot().get_title() == "Quoted numbers, not measured here"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: "[]", "not a file of timings"),
        (lambda text: text.replace('"samples"', '"sample"'), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "Update the course"),
    ],
)
def test_a_damaged_or_newer_file_is_explained(tmp_path, damage, words):
    (tmp_path / "case.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=words):
        load(tmp_path / "case.json")


@pytest.mark.parametrize(
    "call",
    [
        lambda: recorded("../x", never),
        lambda: recorded("x", 3),
        lambda: recorded("x"),
        lambda: recorded("x", never, needs=""),
    ],
)
def test_wrong_calls(call):
    with pytest.raises((TypeError, ValueError), match=r"as in recorded\(|\"gpu\" or \"tpu\""):
        call()


@pytest.mark.skipif(hardware.has("gpu"), reason="this machine has a GPU")
def test_the_recorder_refuses_without_a_gpu(tmp_path):
    done = python("-m", "tools.record", "--out", tmp_path)
    assert done.returncode == 1
    assert "Nothing was recorded" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("ending", ["", "assert False"])
def test_the_recorder_keeps_only_what_a_whole_lesson_made(tmp_path, ending):
    (tmp_path / "99_made_up.py").write_text(
        "from helpers import recorded, setup\n"
        "from helpers.devices import hardware\n"
        "from tests.helpers.timing.test_recordings import made_up\n"
        "setup('numpy')\n"
        "hardware.has = lambda kind: True\n"
        f"recorded('case', made_up)\n{ending}\n"
    )
    ran, _ = record.record(tmp_path / "99_made_up.py", tmp_path / "out")
    assert ran == (tmp_path / "out/case.json").exists() == (not ending)
    assert ran == (tmp_path / "out/code/case.txt").exists()


@pytest.mark.parametrize("number", ["02", "08"])
def test_a_lesson_is_a_plain_script_that_needs_no_jupyter_or_tensorflow(tmp_path, number):
    """As on a bare GPU server, and on Colab's TPU runtime."""
    absent = ["tensorflow", "IPython", "ipywidgets", "ipykernel", "nbformat", "jupytext"]
    blocker = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    (tmp_path / "sitecustomize.py").write_text(blocker)
    (lesson,) = lessons.sources(number)
    if absent := set(record.missing(lesson)) - {"cupy"}:
        pytest.skip(f"{absent} not installed")
    done = record.run_lesson(lesson, PYTHONPATH=f"{tmp_path}{os.pathsep}{ROOT}")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Passed.") >= 3
