"""A lesson that cannot run on this machine still gets its page and its deck."""

import re

import nbformat
import pytest

from tools.course import lessons, notebooks, quiet, solving, source
from tools.site import lesson_page, runs, slides


def fails(path, first):
    raise source.Malformed("no g++ here")


def draws_nothing(path, first):
    return notebooks.generate(path, solved=True)


@pytest.mark.parametrize(("number", "attempt"), [("04", fails), ("11", draws_nothing)])
def test_the_stored_solution_stands_in(number, attempt, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(runs, "CACHE", tmp_path)
    monkeypatch.setattr(solving, "run_solved", attempt)
    run = runs.run(lessons.sources(number)[0])
    assert "stored outputs" in capsys.readouterr().out
    assert run.about.startswith("The outputs were recorded on")
    assert list(tmp_path.rglob("*.json")) == []
    for text in (lesson_page.page(run), slides.deck(run, list(run.lesson.exercises))):
        names = set(re.findall(r"pictures/(\w+\.webp)", text))
        assert len(names) >= 4
        assert names <= {picture.name for picture in run.pictures.iterdir()}


def test_a_changed_lesson_that_fails_is_reported(tmp_path, monkeypatch):
    (original,) = lessons.sources("04")
    changed = tmp_path / original.name
    changed.write_text(original.read_text("utf-8") + "\n# %%\n1 / 0\n", "utf-8")
    stored = lessons.solved_path(original)
    monkeypatch.setattr(lessons, "solved_path", lambda path: stored)
    monkeypatch.setattr(runs, "CACHE", tmp_path)
    monkeypatch.setattr(solving, "run_solved", fails)
    with pytest.raises(source.Malformed, match="no g"):
        runs.run(changed)


def with_invented_outputs(path, first):
    """Stands for a new run: each cell shows what is stored, and then a line of its own."""
    notebook = nbformat.read(lessons.solved_path(path), 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs.append(nbformat.v4.new_output("stream", text="from the new run"))
    return notebook


@pytest.fixture
def disturbed_by(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(solving, "run_solved", with_invented_outputs)
    return lambda reason: monkeypatch.setattr(quiet.Watch, "disturbance", lambda *_: reason)


def test_a_quiet_run_is_published_and_cached(disturbed_by, tmp_path):
    disturbed_by("")
    run = runs.run(lessons.sources("00")[0])
    assert all("from the new run" in shown[-1] for shown in run.shown.values())
    assert len(list(tmp_path.rglob("*.json"))) == 1
    assert "Results from a GPU or a TPU were recorded elsewhere" in run.about


def test_a_disturbed_runs_timings_are_neither_published_nor_cached(disturbed_by, tmp_path, capsys):
    disturbed_by("a backup ran")
    run = runs.run(lessons.sources("00")[0])
    assert "not published, because a backup ran" in capsys.readouterr().out
    assert list(tmp_path.rglob("*.json")) == []
    assert re.search(r"timings shown are from another run, recorded on \d{4}-.* core", run.about)
    is_new = {line: "from the new run" in "".join(shown) for line, shown in run.shown.items()}
    timings = [line for line, shown in run.shown.items() if "Timed in" in "".join(shown)]
    sliders = [cell.line for cell in run.lesson.cells if "explore(" in cell.source]
    assert {is_new[line] for line in timings} == {False}
    assert {is_new[line] for line in sliders} == {True}


def test_a_disturbed_run_of_a_changed_lesson_stops_the_build(disturbed_by, monkeypatch):
    disturbed_by("a backup ran")
    monkeypatch.setattr(runs, "_stored", lambda path: None)
    with pytest.raises(ValueError, match=r"a backup ran.*run\.py build 00"):
        runs.run(lessons.sources("00")[0])
