"""No command loses a notebook that someone has worked in, or hands their work out."""

import json
import sys

import nbformat
import pytest

from tests.support import copy_course, python
from tools.build import __main__ as build
from tools.course import lessons, notebooks, sealed, solving
from tools.site import __main__ as site

LESSON = lessons.sources("02")[0]
NAME = f"{LESSON.stem}.ipynb"
MINE = "my_own_answer"
EMPTY = {"cell_type": "code", "source": [], "metadata": {}, "outputs": [], "execution_count": None}
PRINTED = {"output_type": "stream", "name": "stdout", "text": [MINE]}


def edit(path, change):
    notebook = json.loads(path.read_bytes())
    change(notebook)
    path.write_text(json.dumps(notebook))


def exercise(notebook):
    return next(c for c in notebook["cells"] if "exercise" in c["metadata"].get("tags", []))


def open_in_jupyterlab(notebook):
    notebook["metadata"]["kernelspec"] = {"name": "mine", "display_name": "Mine"}
    notebook["metadata"]["language_info"]["version"] = "3.13.1"
    notebook["cells"].append(EMPTY)


def save_on_windows(notebook):
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace("\n", "\r\n")


def run_in_colab(notebook):
    notebook.update(nbformat_minor=0)
    notebook["metadata"]["widgets"] = {"state": MINE}
    for cell in notebook["cells"]:
        cell["metadata"] |= {"id": cell.pop("id"), "executionInfo": {"user": MINE}}
    exercise(notebook).update(execution_count=1, outputs=[PRINTED])


def unfold(notebook):
    for cell in notebook["cells"]:
        cell["metadata"].pop("jupyter", None)


def answer(notebook):
    exercise(notebook)["source"] = MINE


USED = [
    run_in_colab,
    unfold,
    lambda notebook: notebook["cells"].append(EMPTY | {"outputs": [PRINTED]}),
]
EDITED = [
    answer,
    lambda notebook: notebook["cells"].append(EMPTY | {"source": [MINE]}),
    lambda notebook: notebook["cells"][0].update(attachments={"sketch.png": {"image/png": "AA=="}}),
    lambda notebook: notebook["cells"].reverse(),
    lambda notebook: notebook["cells"].pop(),
    lambda notebook: notebook["metadata"].pop(sealed.SEAL),
]
DAMAGED = [
    b"",
    b"[]",
    b"\xff\x00\xfe",
    b'<<<<<<< HEAD\n{"cells": [], "metadata": {}}',
    b'{"cells": [1], "metadata": {}}',
    b'{"cells": [{"source": 1}], "metadata": {}}',
    b'{"cells": null, "metadata": {}}',
]


@pytest.fixture(scope="module")
def generated():
    return nbformat.writes(notebooks.generate(LESSON, solved=False))


@pytest.fixture
def path(tmp_path, generated):
    sealed.write(json.loads(generated), tmp_path / NAME)
    return tmp_path / NAME


def copies_after_overwriting(path):
    sealed.write({"cells": [EMPTY | {"source": "a newer lesson"}], "metadata": {}}, path)
    return [copy.read_bytes() for copy in sorted(path.parent.glob("*.bak"))]


def handed_out(path):
    notebook = sealed.originals([path])[path]
    return notebook["metadata"]["kernelspec"], [cell | {"id": ""} for cell in notebook["cells"]]


def test_the_layout_is_nbformats_own(path):
    assert path.read_text("utf-8") == nbformat.writes(nbformat.read(path, 4)) + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("change", [open_in_jupyterlab, save_on_windows])
def test_a_notebook_that_was_only_saved_is_handed_out_and_needs_no_copy(path, change, encoding):
    original = handed_out(path)
    edit(path, change)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding, newline="\r\n")
    assert handed_out(path) == original
    assert copies_after_overwriting(path) == []


@pytest.mark.parametrize("change", USED)
def test_a_used_notebook_is_handed_out_as_new_and_is_kept(path, change):
    original = handed_out(path)
    edit(path, change)
    work = path.read_bytes()
    assert handed_out(path) == original
    assert MINE not in str(sealed.originals([path]))
    assert copies_after_overwriting(path) == [work]


@pytest.mark.parametrize("change", [*EDITED, *DAMAGED])
def test_an_edited_or_damaged_notebook_is_refused_by_name_and_is_kept(path, change):
    edit(path, change) if callable(change) else path.write_bytes(change)
    work = path.read_bytes()
    with pytest.raises(
        ValueError, match=f"{NAME} {'has changed' if callable(change) else 'is damaged'}"
    ):
        sealed.originals([path])
    assert copies_after_overwriting(path) == [work]


def test_a_copy_never_replaces_an_earlier_one(path):
    for work in (b"first", b"second"):
        path.write_bytes(work)
        copies = copies_after_overwriting(path)
    assert copies == [b"first", b"second"]


def test_the_build_keeps_work_in_both_notebooks_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "ROOT", tmp_path)
    monkeypatch.setattr(solving, "execute", lambda *_, **__: None)
    monkeypatch.setattr(notebooks.address, "saved", lambda: None)
    lesson = tmp_path / LESSON.name
    for ending in ("", "\n# %%\n1 + 1\n\n# %%\n", "\n# %%\n#@title An author's own form\n2 + 2\n"):
        lesson.write_text(LESSON.read_text("utf-8") + ending, "utf-8")
        build.build(lesson)
        assert sealed.originals([lessons.learner_path(lesson)], [lessons.solved_path(lesson)])
    assert list(tmp_path.rglob("*.bak")) == []
    for written in (lessons.learner_path(lesson), lessons.solved_path(lesson)):
        edit(written, answer)
    build.build(lesson)
    holding = [file for file in tmp_path.rglob("*.ipynb*") if MINE in file.read_text("utf-8")]
    assert [file.suffix for file in holding] == [".bak", ".bak"]


def test_the_site_keeps_a_download_that_was_worked_in(tmp_path, path, monkeypatch):
    monkeypatch.setattr(site, "OUT", tmp_path / "build/site")
    monkeypatch.setattr(sys, "argv", ["site"])
    monkeypatch.setattr(
        site, "sphinx", lambda builder, source, out: out.mkdir(parents=True, exist_ok=True)
    )
    monkeypatch.setattr(site.lessons, "sources", list)
    for part in (site.pages, site.slides):
        monkeypatch.setattr(part, "write", lambda folder, lessons_run, choice: None)
    edit(path, answer)
    site.OUT.mkdir(parents=True)
    path.rename(site.OUT / NAME)
    site.main()
    (copy,) = tmp_path.rglob("*.bak")
    assert MINE in copy.read_text()


@pytest.fixture
def course(tmp_path):
    return copy_course(tmp_path / "course")


def files(course):
    return {path: path.read_bytes() for path in course.rglob("*.ipynb*") if path.is_file()}


BUNDLE = ["-S", "run.py", "bundle"]  # -S: with no installed package
PUBLISH = ["-S", "run.py", "publish", "https://git.example/a/b", "v1"]
SITE = ["-m", "tools.site"]


@pytest.mark.parametrize(
    ("command", "folder"),
    [(BUNDLE, ""), (PUBLISH, ""), (PUBLISH, "solutions"), (SITE, ""), (SITE, "solutions")],
)
def test_no_command_hands_out_an_answer(course, command, folder):
    edit(course / "notebooks" / folder / NAME, answer)
    before = files(course)
    done = python(*command, cwd=course)
    assert done.returncode
    assert done.stderr.count(" has changed since the build wrote it") == 1
    assert NAME in done.stderr
    assert "Traceback" not in done.stderr
    assert files(course) == before


def test_bundle_and_publish_keep_what_they_replace_and_pass_none_of_it_on(course):
    own_copy = course / "notebooks" / f"{LESSON.stem}-Copy1.ipynb"
    own_copy.write_text(MINE)
    python(*BUNDLE, cwd=course)
    edit(course / "dist" / NAME, answer)
    edit(course / "notebooks" / NAME, run_in_colab)
    for command in (BUNDLE, PUBLISH, BUNDLE):
        assert python(*command, cwd=course).returncode == 0
    kept = {course / folder / f"{LESSON.stem}.1.ipynb.bak" for folder in ("dist-kept", "notebooks")}
    assert set(course.rglob("*.bak")) == kept
    assert {p for p, text in files(course).items() if MINE.encode() in text} == {own_copy, *kept}


@pytest.mark.parametrize("out", ["notebooks", "notebooks/solutions", "README.md"])
def test_bundle_refuses_a_wrong_folder(course, out):
    before = files(course)
    assert python(*BUNDLE, "--out", out, cwd=course).returncode == 2
    assert files(course) == before
