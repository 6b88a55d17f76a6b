"""`run.py update`, on small courses in git repositories that the tests make."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from helpers.teaching import journal, outcomes, stored
from tests.support import ROOT, python
from tools import update
from tools.course import answers, sealed
from tools.update import copies
from tools.update.repository import Refused, Repository

nbformat = pytest.importorskip("nbformat")
pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

NOTEBOOK = "notebooks/01_small.ipynb"
STUB = "def {}(x):\n    raise NotImplementedError"
MINE = "def {}(x):\n    return x + 1  # réponse"
TEXT = "one\ntwo\nthree\nfour\nfive\n"
PASSED = {"output_type": "display_data", "data": {"text/plain": "Passed."}, "metadata": {}}


def git(folder, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    done = subprocess.run(["git", *author, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def cell(source, kind="code", name=None, tag=None):
    name = name or hashlib.sha256(source.encode()).hexdigest()[:10]
    run = {"outputs": [], "execution_count": None} if kind == "code" else {}
    metadata = sealed.fold(source) | ({"tags": [tag]} if tag else {})
    return {"cell_type": kind, "id": name, "metadata": metadata, "source": source} | run


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_lesson(folder, above=("x = 1",), checks=None, stub=STUB, numbered=False, as_json=False):
    """As the build writes it. `numbered` is as in release c0ce01f, and `as_json` as in 7594b56."""
    checks = checks or {"first": "check(first, 1)", "second": "check(second, 2)"}
    cells = [cell("# 01 · Small", "markdown"), cell("import helpers", name="setup", tag="setup")]
    cells += map(cell, above)
    for name, code in checks.items():
        called = code if numbered else f'check("01/{name}")'
        cells += [
            cell(f"### Exercise: {name}", "markdown"),
            cell(stub.format(name), name=f"exercise-{name}", tag="exercise"),
            cell(f"#@title Check: run this\n{called}", name=f"check-{name}", tag="check"),
        ]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    if numbered:
        notebook["cells"] = [each | {"id": f"cell-{at}"} for at, each in enumerate(cells)]
        return write(folder / NOTEBOOK, json.dumps(notebook))
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    (folder / NOTEBOOK).unlink(missing_ok=True)
    sealed.write(notebook, folder / NOTEBOOK)
    lesson = {"version": 2, "exercises": {}, "predictions": {}, "results": {}}
    for name, code in checks.items():
        code = code if as_json else f"def check_{name}({name}):\n    return {code}"
        lesson["exercises"][f"01/{name}"] = {"defines": [name], "code": code}
    if as_json:
        return write(folder / "helpers/checks/01.json", json.dumps(lesson | {"version": 1}))
    write(folder / "helpers/content/lesson_01.py", stored.to_text(lesson))


def commit(folder, tag=None):
    if tag:
        write(folder / "published.json", json.dumps({"tag": tag}))
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", "A version")
    if tag:
        git(folder, "tag", tag)


def make_course(folder, **lesson):
    write_lesson(folder, **lesson)
    for name in ("README.md", "docs/a.md", "docs/b.md", "docs/gone.md"):
        write(folder / name, TEXT)
    shutil.copy(ROOT / ".gitignore", folder)
    git(folder, "init", "--initial-branch=main")
    commit(folder, "v1")
    return folder


def clone(course, *options):
    git(course.parent, "clone", *options, course.as_uri(), "learner")
    return course.parent / "learner"


def work(folder, edit=lambda cells: None):
    """Answer and pass both exercises, and add a cell under the first code and one at the end."""
    notebook = answers.read(folder / NOTEBOOK)
    for each in notebook["cells"]:
        if name := re.match(r"def (\w+)", each["source"]):
            each["source"] = MINE.format(name[1])
        if "check(" in each["source"]:
            each.update(outputs=[PASSED], execution_count=3)
    notebook["cells"].insert(3, cell("print(x)", name="6f1c2b9e-mine"))
    notebook["cells"].append(cell("My notes", "markdown", name="0a7d4c11-mine"))
    edit(notebook["cells"])
    write(folder / NOTEBOOK, json.dumps(notebook))


def sources(folder):
    nbformat.validate(json.loads((folder / NOTEBOOK).read_bytes()))
    cells = answers.read(folder / NOTEBOOK)["cells"]
    assert len({each["id"] for each in cells}) == len(cells)
    return [each["source"] for each in cells]


def passed(folder):
    return [name for name, _ in outcomes.saved(answers.read(folder / NOTEBOOK))]


def state(folder):
    paths = [path for path in folder.rglob("*") if ".git" not in path.parts]
    contents = {path: path.is_file() and path.read_bytes() for path in paths}
    if not (folder / ".git").exists():
        return contents
    return contents, git(folder, "rev-parse", "HEAD"), git(folder, "status", "--porcelain")


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


@pytest.fixture
def learner(course):
    work(folder := clone(course))
    return folder


@pytest.fixture
def changed(course, learner):
    """The learner's folder, after the course has changed a lesson and added and removed files."""
    write_lesson(course, above=("import math", "x = 1"))
    write(course / "tools/new/file.py", "new")
    write(course / "README.md", "new")
    (course / "docs/gone.md").unlink()
    commit(course, "v2")
    return learner


def test_answers_added_cells_and_results_survive_with_a_backup(course, changed):
    before = (changed / NOTEBOOK).read_bytes()
    report = "\n".join(update.update(changed))
    text = sources(changed)
    assert text[2:5] == ["import math", "x = 1", "print(x)"]
    assert (text[6], text[9], text[-1]) == (MINE.format("first"), MINE.format("second"), "My notes")
    assert passed(changed) == ["01/first", "01/second"]
    (backup,) = changed.glob("*.bak")
    assert (backup / NOTEBOOK).read_bytes() == before
    assert "kept 2 answers and 2 added" in report and str(backup) in report
    assert git(changed, "rev-parse", "main") == git(course, "rev-parse", "HEAD")
    assert git(changed, "status", "--porcelain") == f"M {NOTEBOOK}"
    with pytest.raises(ValueError, match="may hold someone's answers"):
        sealed.originals([changed / NOTEBOOK])

    before = state(changed)
    assert "already have" in update.update(changed)[0]
    assert state(changed) == before


def test_work_survives_a_second_update_and_the_notebook_keeps_its_place_in_time(course, changed):
    os.utime(changed / NOTEBOOK, (1000, 1000))
    update.update(changed)
    first = sources(changed)
    write_lesson(course, above=("import math", "x = 1", "y = 2"))
    commit(course)
    update.update(changed)
    assert sources(changed) == [*first[:5], "y = 2", *first[5:]]
    assert len(list(changed.glob("*.bak"))) == 2
    assert 1000 < (changed / NOTEBOOK).stat().st_mtime < 1010


def test_only_a_changed_check_loses_its_result_though_the_notebook_is_the_same(course, learner):
    write_lesson(course, checks={"first": "check(first, 1)  # why", "second": "check(second, 3)"})
    commit(course)
    assert "run them again: 01/second." in update.update(learner)[1]
    assert passed(learner) == ["01/first"]


def test_the_journal_does_not_bring_back_the_pass_of_a_changed_check(course, learner, monkeypatch):
    monkeypatch.setattr(journal.open_notebook, "path", lambda: learner / NOTEBOOK)
    journal.note({})
    assert journal.path(learner / NOTEBOOK).exists()
    write_lesson(course, checks={"first": "check(first, 1)", "second": "check(second, 3)"})
    commit(course)
    update.update(learner)
    assert list(journal.read(learner / NOTEBOOK)) == ["01/first"]


def test_a_changed_exercise_shows_its_new_start_and_an_unanswered_one_takes_it(course):
    learner = clone(course)
    work(learner, lambda cells: cells[8].update(source=STUB.format("second")))
    new = STUB.replace("(x)", "(x, y)")
    write_lesson(course, stub=new)
    commit(course)
    update.update(learner)
    text = sources(learner)
    assert "has changed" in text[5] and new.format("first") in text[5]
    assert (text[6], text[9]) == (MINE.format("first"), new.format("second"))
    assert passed(learner) == []


def test_the_answer_to_a_removed_exercise_stays(course, learner):
    write_lesson(course, checks={"second": "check(second, 2)"})
    commit(course)
    update.update(learner)
    assert MINE.format("first") in sources(learner)
    assert passed(learner) == ["01/second"]


def test_an_added_cell_stays_below_the_code_that_it_used_even_if_that_changed(course, learner):
    write_lesson(course, above=("x = 2",))
    commit(course)
    update.update(learner)
    assert sources(learner)[2:4] == ["x = 2", "print(x)"]


@pytest.mark.parametrize("new", ["x = 1", "x = 2"])
def test_an_edited_cell_stays_or_is_quoted_beside_its_new_version(course, new):
    learner = clone(course)
    work(learner, lambda cells: cells[2].update(source="x = 99"))
    write_lesson(course, above=("import math", new))
    commit(course)
    update.update(learner)
    text = sources(learner)
    if new == "x = 1":
        assert text[2:5] == ["import math", "x = 99", "print(x)"]
    else:
        assert text[3] == new and text[4].startswith("**Your edit.**") and "x = 99" in text[4]


@pytest.mark.parametrize("name", ["5d0c7a1e-copy", "check-first", None])
def test_code_in_a_copy_of_a_course_cell_is_kept_as_an_ordinary_cell(course, name):
    def copy_two(cells):
        title = "#@title Picture: run this cell to draw it\n"
        cells.insert(6, cell(f"{title}draw(mine)", name="77aa0c1e-copy", tag="figure"))
        cells.insert(6, cells[7] | {"id": name, "source": "mine = 1"})

    work(learner := clone(course), copy_two)
    for above in ("import math", "import cmath"):
        write_lesson(course, above=(above, "x = 1"))
        commit(course)
        assert "4 added or edited cells" in update.update(learner)[1]
        kept = answers.read(learner / NOTEBOOK)["cells"][7:9]
        assert [(c["source"], c["metadata"]) for c in kept] == [
            ("mine = 1", {}),
            ("draw(mine)", {}),
        ]
        assert passed(learner) == ["01/first", "01/second"]


@pytest.mark.parametrize("at", [1, 2, 6], ids=["set-up", "changed cell", "check"])
@pytest.mark.parametrize("colab", [False, True])
def test_an_edit_that_cannot_be_applied_is_quoted_and_named(course, at, colab):
    def edit(cells):
        cells[at]["source"] += "\nmine = 1"
        for each in cells if colab else ():
            each["metadata"]["id"] = each.pop("id")

    work(learner := clone(course), edit)
    write_lesson(course, above=("x = 2",))
    commit(course)
    assert update.update(learner)[1].endswith("note holds it: mine = 1")
    (note,) = [text for text in sources(learner) if "mine = 1" in text]
    assert note.startswith("**Your edit.**")


def test_an_edit_to_code_is_found_without_git(tmp_path, course):
    work(learner := clone(course), lambda cells: cells[2].update(source="x = 99"))
    (learner / ".git").rename(tmp_path / "elsewhere")
    write_lesson(course, above=("x = 2",))
    assert "x = 99" in update.bring_over(course, learner)[0]
    assert any("x = 99" in text for text in sources(course))


def test_no_cell_of_the_real_course_looks_edited_or_copied():
    for path in ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"):
        cells = sealed.originals([path])[path]["cells"]
        assert not any(map(copies.fails_its_checksum, cells)), path
        assert not copies.find(cells, (), complete=True), path


@pytest.mark.parametrize("later", ["python", "unknown"])
def test_answers_survive_a_change_in_how_checks_are_stored(tmp_path, later):
    course = make_course(tmp_path / "course", as_json=True)
    work(learner := clone(course))
    shutil.rmtree(course / "helpers")
    write_lesson(course)
    if later == "unknown":
        write(course / "helpers/content/lesson_01.py", '""\nLESSON = {"version": 99}')
    commit(course)
    assert "run them again: 01/first, 01/second" in update.update(learner)[1]
    assert {MINE.format("first"), MINE.format("second")} <= set(sources(learner))


def test_a_notebook_whose_ids_were_lost_gets_no_cell_twice(course, changed):
    notebook = answers.read(changed / NOTEBOOK)
    for each in notebook["cells"]:
        del each["id"]
    write(changed / NOTEBOOK, json.dumps(notebook))
    update.update(changed)
    text = sources(changed)
    assert len(text) == len(set(text)) == len(notebook["cells"]) + 1
    assert passed(changed) == ["01/first", "01/second"]


@pytest.mark.parametrize("way", ["in place", "from a clone", "from a download"])
def test_a_notebook_of_release_c0ce01f_is_carried_over(tmp_path, way):
    course = make_course(tmp_path / "course", numbered=True)
    work(learner := clone(course))
    checks = {"first": "check(first, 1)", "second": "check(second, 3)"}
    write_lesson(course, above=("import math", "x = 1"), checks=checks)
    commit(course)
    if way == "in place":
        update.update(updated := learner)
    else:
        if way == "from a download":
            (learner / ".git").rename(tmp_path / "elsewhere")
        before = state(learner)
        update.bring_over(updated := course, learner)
        assert state(learner) == before
    text = sources(updated)
    assert text[2:5] == ["import math", "x = 1", "print(x)"]
    assert text[6:8] == [MINE.format("first"), '#@title Check: run this\ncheck("01/first")']
    assert text[9:] == [MINE.format("second"), text[10], "My notes"]
    assert passed(updated) == []


def test_committed_work_is_brought_over_but_never_onto_other_work(course, changed):
    commit(changed)
    update.bring_over(course, changed)
    assert {MINE.format("first"), "print(x)", "My notes"} <= set(sources(course))
    before = state(course)
    for earlier, words in [
        (changed, "holds work"),
        (course, "old folder"),
        (ROOT / "docs", "no les"),
    ]:
        with pytest.raises(Refused, match=words):
            update.bring_over(course, earlier)
    assert state(course) == before


@pytest.mark.parametrize(
    ("options", "wanted", "reached"),
    [((), None, "v10"), (("--depth=1",), None, "v10"), ((), "v2", "v2")],
)
def test_a_clone_at_a_tag_moves_only_to_a_published_tag(course, options, wanted, reached):
    work(learner := clone(course, "--branch=v1", *options))
    write_lesson(course, above=("import math", "x = 1"))
    for tag in ("v2", "v10", None):
        commit(course, tag)
    git(course, "tag", "an-experiment")
    assert update.update(learner, wanted)[0] == f"Updated the course to {reached}."
    assert git(learner, "rev-parse", "HEAD") == git(course, "rev-parse", reached)
    assert {"import math", MINE.format("first")} <= set(sources(learner))
    assert "already have" in update.update(learner, wanted)[0]


def test_the_learners_other_files_are_kept_merged_or_backed_up(course, learner):
    mine = {
        "README.md": "only I changed this",
        "docs/a.md": TEXT.replace("one", "mine"),
        "docs/b.md": "a conflict",
        "docs/gone.md": "removed there",
        "docs/new.md": "added on both sides",
        "notebooks/01_small-Copy1.ipynb": "my copy",
    }
    for name, text in mine.items():
        write(learner / name, text)
    theirs = {"docs/a.md": TEXT.replace("five", "5"), "docs/b.md": "new", "docs/new.md": "new"}
    for name, text in theirs.items():
        write(course / name, text)
    (course / "docs/gone.md").unlink()
    commit(course)
    untouched = (learner / NOTEBOOK).read_bytes()
    update.update(learner)
    merged = {"docs/a.md": "mine\ntwo\nthree\nfour\n5\n"}
    assert {name: (learner / name).read_text() for name in mine} == mine | theirs | merged
    (backup,) = learner.glob("*.bak")
    assert all((backup / name).read_text() == mine[name] for name in theirs)
    assert (learner / NOTEBOOK).read_bytes() == untouched


def test_a_learner_who_committed_is_given_commands_that_work(changed):
    commit(changed)
    before = state(changed)
    with pytest.raises(Refused, match="has commits") as refusal:
        update.update(changed)
    assert state(changed) == before
    for command in re.findall(r"^  git (.*)", str(refusal.value), re.MULTILINE):
        git(changed, *command.split())
    update.update(changed)
    assert {"import math", MINE.format("first")} <= set(sources(changed))


FAULTS = {
    "could not be downloaded": lambda at: (at.parent / "course").rename(at.parent / "away"),
    "move it to another folder": lambda at: write(at / NOTEBOOK, '{"cells": ['),
    "Rename your tools": lambda at: write(at / "tools", "a file of mine"),
    "middle of a merge": lambda at: write(at / ".git/MERGE_HEAD", git(at, "rev-parse", "HEAD")),
    "git remote add": lambda at: git(at, "remote", "remove", "origin"),
    "index.lock": lambda at: write(at / ".git/index.lock", ""),
    "main.lock": lambda at: write(at / ".git/refs/heads/main.lock", ""),  # fails at the last step
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_failure_changes_nothing(changed, words):
    FAULTS[words](changed)
    before = state(changed)
    with pytest.raises(Refused, match=words):
        update.update(changed)
    assert state(changed) == before


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interruption_at_the_very_end_changes_nothing(changed, monkeypatch, request, stop):
    if not (number := getattr(signal, stop, None)):
        pytest.skip(f"this system has no {stop}")
    handler = signal.signal(number, lambda *_: pytest.fail("nothing would have been undone"))
    request.addfinalizer(lambda: signal.signal(number, handler))
    real = Repository.git

    def interrupted(self, *arguments, **options):
        printed = real(self, *arguments, **options)
        if "run.py update" in arguments:
            signal.raise_signal(number)  # and once more while the update is undone
        return printed

    monkeypatch.setattr(Repository, "git", interrupted)
    before = state(changed)
    with pytest.raises(KeyboardInterrupt):
        update.update(changed)
    assert state(changed) == before


def test_the_command_needs_no_package_and_gives_a_copy_without_git_its_next_step(tmp_path, changed):
    new = shutil.copytree(tmp_path / "course", tmp_path / "new", ignore=lambda *_: [".git"])
    shutil.copytree(ROOT / "tools", new / "tools", dirs_exist_ok=True)
    shutil.copytree(
        ROOT / "helpers", new / "helpers", ignore=lambda *_: ["content"], dirs_exist_ok=True
    )
    shutil.copy(ROOT / "run.py", new)
    done = python("-S", "run.py", "update", cwd=new, PYTHONPATH="")
    assert done.returncode == 1
    assert "not a git clone" in done.stderr and "run.py update --from" in done.stderr
    done = python("-S", "run.py", "update", "--from", changed, cwd=new, PYTHONPATH="", PATH="")
    assert "kept 2 answers" in done.stdout, done.stderr
    assert MINE.format("first") in sources(new)
