"""`save`, `load` and `report`. Every time that these tests assert on is made up."""

import dataclasses
import errno
import json
import math
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

from helpers import compare, load, recorded, sweep
from helpers.base import documents
from helpers.devices import hardware
from helpers.results import origin, recordings
from helpers.results.comparisons import Comparison
from helpers.results.series import Step, Sweep
from helpers.results.timings import Timing
from tests.support import ROOT

VERSION_1 = ROOT / "tests/data/made_up_timings_v1.json"
AWKWARD = "<b>a|b</b> *c* `d` $e$ [f](g) \\\n# h"


def comparison(old=1.0, new=0.5, first=0.5, names=("old", "new")):
    timings = [Timing(old, old, (old,) * 6, None, None), Timing(first, new, (new,) * 6, None, None)]
    return Comparison(dict(zip(names, timings, strict=True)), True)


def on(cpu, result):
    return dataclasses.replace(result, origin=origin.Origin("2026-01-02", cpu, 1, 1, (), {}))


def swept(**options):
    return Sweep(tuple(Step(size, comparison(**options)) for size in (10, 100)))


@pytest.mark.parametrize("run", [compare, lambda fns, **how: sweep(lambda n: fns, [1], **how)])
def test_a_result_keeps_the_machine_that_measured_it(run, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_name", lambda: "There")
    result = run({"a": lambda: np.ones(2), "b": lambda: np.ones(2)}, budget=0.001, rtol=0.5)
    monkeypatch.setattr(hardware, "cpu_name", lambda: "Here")
    loaded = load(result.save(tmp_path / "new folder" / "run.json"))
    assert list(loaded.table["seconds"]) == pytest.approx(list(result.table["seconds"]), rel=1e-4)
    assert "There" not in repr(result)
    for shown in (repr(loaded), loaded._repr_html_(), loaded.report(), loaded.plot().get_xlabel()):
        assert "There" in shown
        assert "run.json" in shown
    assert "rtol=0.5" in loaded.report()


def test_saving_again_changes_nothing(tmp_path, pretend, monkeypatch):
    monkeypatch.setattr(recordings, "RECORDINGS", VERSION_1.parent)
    recording = recorded(VERSION_1.stem, list)
    for result in (load(VERSION_1), recording):
        saved = result.save(tmp_path / "again.json")
        assert json.loads(saved.read_text()) == json.loads(VERSION_1.read_text())
    assert repr(recording).count("Made-up GPU") == recording.report().count("Made-up GPU") == 1
    part = load(VERSION_1).steps[0].comparison.save(tmp_path / "part.json")
    assert load(part).origin.date == "2026-01-01"


def test_quoted_figures_cannot_be_saved_as_timings(pretend, tmp_path, monkeypatch):
    shutil.copytree(recordings.RECORDINGS / "quoted", tmp_path / "quoted")
    monkeypatch.setattr(recordings, "RECORDINGS", tmp_path)
    with pytest.raises(ValueError, match="Quoted numbers"):
        recorded("cupy_matmul_float64", list).save(tmp_path / "quoted.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_went_through_a_windows_editor(tmp_path, encoding):
    text = json.dumps(json.loads(VERSION_1.read_text(), parse_int=float), indent=2, sort_keys=True)
    (tmp_path / "run.json").write_text(text, encoding=encoding, newline="\r\n")
    assert load(tmp_path / "run.json") == load(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[0.25, ", "[", "unequal numbers"),
        ("[0.25,", "[0,", "0 in a place that needs a number"),
        ("[0.25,", "[NaN,", "nan in a place that needs a number"),
        ('"first": 1.0', '"first": null', "None in a place"),
        ('"size": 10', '"size": "10"', "'10' in a place"),
        ('"<b>"', '"host"', "two functions with the same name"),
        ('"checked": true', '"checked": "false"', "'false' in a place"),
        ('"machine"', '"engine"', "'machine' is missing"),
        ("-timings", "-quoted", "did not write it"),
        ('"version": 1, "date"', '"version": 2, "day"', "Update the course"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, old, new, words):
    (tmp_path / "run.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"run.json .*{words}"):
        load(tmp_path / "run.json")


def test_nothing_to_load(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"no \.json file"):
        load(tmp_path)
    with pytest.raises(ValueError, match=r"None of the files.*\n.*absent"):
        load([tmp_path / "absent"])
    with pytest.raises(TypeError, match="as in load"):
        load(3)


def test_a_failed_save_loses_no_old_file(tmp_path, monkeypatch):
    def full_disk(path, text, **_):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "No space left")

    old = Path(shutil.copy(VERSION_1, tmp_path))
    with pytest.raises(ValueError, match=r"must end in \.json"):
        comparison().save(tmp_path / "lesson.ipynb")
    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="Nothing was saved: No space"):
        comparison().save(old)
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_bytes() == VERSION_1.read_bytes()


def test_saves_that_overlap_keep_their_own_results(tmp_path, monkeypatch):
    rename, second = Path.replace, comparison(names=("second", "new"))

    def after_another_save(partial, target):
        if target.stem == "first":
            thread = threading.Thread(target=second.save, args=[tmp_path / "second.json"])
            thread.start()
            thread.join()
        return rename(partial, target)

    monkeypatch.setattr(Path, "replace", after_another_save)
    comparison(names=("first", "new")).save(tmp_path / "first.json")
    assert [found.baseline for found in load(tmp_path).values()] == ["first", "second"]


def test_a_huge_file_is_refused_by_name_and_never_written(tmp_path, monkeypatch):
    good = comparison().save(tmp_path / "good.json")
    with (tmp_path / "video.json").open("wb") as file:
        file.truncate(documents.LARGEST_FILE + 1)
    room = load(tmp_path)
    assert list(room) == ["good"]
    assert "video.json is over 50 MB" in room.problems[0]
    monkeypatch.setattr(documents, "LARGEST_FILE", good.stat().st_size)
    with pytest.raises(ValueError, match="Nothing was saved"):
        swept().save(good)
    assert load(good).baseline == "old"


def test_a_room_has_a_line_for_each_machine_against_its_own_baseline(tmp_path):
    on("Slow", swept(old=8, new=4)).save(tmp_path / "_ada.json")
    on("$Quick^$", swept(old=0.3, new=0.1)).save(tmp_path / "bo.JSON")
    on("Other", swept(names=("else", "new"))).save(tmp_path / "another.json")
    (tmp_path / "cut.json").write_text("{")
    (tmp_path / "._bo.json").write_text("")
    room = load(tmp_path)
    ax = room.plot()
    ax.figure.canvas.draw()
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[:-1]], [[2, 2], [3, 3]])
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["_ada (Slow)", r"bo (\$Quick^\$)", "as fast as old"]
    assert ax.get_title() == "new: 2 of 4 files"
    assert "cut.json is damaged" in repr(room)
    assert "Not plotted: another holds a sweep against else" in repr(room)
    assert room["another"].origin.cpu == "Other"
    assert list(room.table["machine"].unique()) == ["Slow", "Other", "$Quick^$"]


def test_a_room_of_comparisons_with_one_file_name_and_one_untimed(tmp_path):
    untimed = Timing(math.nan, math.nan, (), None, None)
    practice = Comparison({"old": comparison()["old"], "new": untimed}, True)
    files = [comparison().save(tmp_path / "a/run.json"), practice.save(tmp_path / "b/run.json")]
    room = load(iter(files))
    ax = room.plot(name="new")
    assert list(room) == list(map(str, files))
    np.testing.assert_equal(ax.lines[0].get_xdata(), [2, np.nan])
    assert [text.get_text() for text in ax.texts] == ["not timed"]
    with pytest.raises(KeyError, match=r"\['new'\]"):
        room.plot(name="gpu")


@pytest.mark.parametrize(
    ("new", "first", "words"),
    [
        (0.5, 5.75, "after 11 calls"),  # 5.75 + 10 * 0.5 < 11, and 5.75 + 9 * 0.5 > 10
        (0.5, 0.9, "at once"),
        (2.0, 2.0, "never"),
        (0.999, 5.0, "unclear"),
    ],
)
def test_the_report_says_when_the_first_call_is_repaid(new, first, words):
    row = comparison(new=new, first=first).report().splitlines()[5]
    assert row.split("|")[-2].strip() == words


def test_the_report_of_a_sweep():
    report = load(VERSION_1).report()
    for words in [
        "results agree",
        "cupy on gpu:0",
        "2x (2x to 2x), faster",
        "At size 10 and above,",
    ]:
        assert words in report
    assert "Size 20: skipped" in report
    assert "2026-01-01 on Made-up GPU and 2 x Made-up CPU, with python 3.13.0" in report
    assert repr(report) == report._repr_markdown_() == str(report)


def test_the_report_keeps_the_doubts():
    found = dataclasses.replace(comparison(), checked=False, interrupted=True)
    assert "were not compared" in found.report()
    assert "- Warning: the timing was interrupted" in found.report()


def test_names_stay_text_in_the_report():
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    tokens = parser.parse(on(AWKWARD, swept(names=("old", AWKWARD))).report())
    lines = [token.children for token in tokens if token.type == "inline"][1:]
    assert {part.type for line in lines for part in line} == {"text", "code_inline"}
    texts = ["".join(part.content for part in line) for line in lines]
    assert sum(" ".join(AWKWARD.split()) in text for text in texts) == 4  # 2 rows, note, machine
