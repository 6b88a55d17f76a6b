"""A lesson that cannot run on this machine still gets its page and its deck."""

import re

import pytest

from tools.course import lessons, notebooks, solving, source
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
    for text in (lesson_page.page(run), slides.deck(run)):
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
