"""`run.py publish`, on a copy of the course. No address here is ever opened."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from tests.support import copy_course, python
from tools.course import address, lessons
from tools.course.address import Address

GITHUB = "https://github.com/OWNER/REPOSITORY"
COLAB = "https://colab.research.google.com/github/OWNER/REPOSITORY/blob"
LESSON = lessons.sources("02")[0]


@pytest.fixture
def course(tmp_path):
    return copy_course(tmp_path / "course")


def publish(course, *arguments):
    return python("-S", "run.py", "publish", *arguments, cwd=course)  # -S: no installed package


def files(course):
    written = [*course.glob("*.md"), *course.glob("*.json"), *course.glob("notebooks/**/*.ipynb")]
    return {path.relative_to(course).as_posix(): path.read_text("utf-8") for path in written}


def test_badges_links_and_the_install_line_are_written(course):
    assert "git tag v1.0" in publish(course, f"{GITHUB}.git/", "v1.0").stdout
    written = files(course)
    binder = "https://mybinder.org/v2/gh/OWNER/REPOSITORY/v1.0?labpath=notebooks%2F"
    assert f"({binder}00_start_here.ipynb)" in written["README.md"]
    assert "no public address" not in written["README.md"]
    for lesson in lessons.sources():
        link = f"({COLAB}/v1.0/notebooks/{lesson.stem}.ipynb)"
        assert link in written["README.md"]
        for folder in ("notebooks", "notebooks/solutions"):
            cells = json.loads(written[f"{folder}/{lesson.stem}.ipynb"])["cells"]
            first, *middle, last = ("".join(cell["source"]) for cell in cells)
            assert link in first
            assert f"({binder}{lesson.stem}.ipynb)" in first
            assert last.count(COLAB) == len(lessons.sources())
            assert sum(f'published="git+{GITHUB}.git@v1.0"' in text for text in middle) == 1


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_printed_commands_publish_every_edit_and_a_tag_serves_once(course, tmp_path):
    def git(*arguments, cwd=course):
        author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        return subprocess.check_output(["git", *author, *arguments], cwd=cwd, text=True)

    remote = tmp_path / "remote.git"
    for step in (["init", "--bare", remote], ["init"], ["add", "."], ["commit", "-m", "start"]):
        git(*step)
    git("checkout", "--detach")  # as in a clone of a tag
    (course / "docs/glossary.md").write_text("edited")
    printed = publish(course, remote.as_uri(), "v1").stdout
    for command in re.findall(r"^  git (.*)", printed, re.MULTILINE):
        git(*shlex.split(command))
    assert git("show", "v1:docs/glossary.md", cwd=remote) == "edited"
    assert json.loads(git("show", "main:published.json", cwd=remote))["tag"] == "v1"
    assert "v1 is already a tag" in publish(course, remote.as_uri(), "v1").stderr


def test_a_new_address_leaves_nothing_of_the_old(course, tmp_path):
    publish(course, GITHUB, "v1.0")
    other = copy_course(tmp_path / "other")
    for copy in (course, other):
        assert "no Colab links" in publish(copy, "https://git.example/a/b", "v2").stdout
    assert files(course) == files(other)
    assert "v2/git/https%3A%2F%2Fgit.example%2Fa%2Fb/v2?" in files(course)["README.md"]


def test_published_notebooks_are_up_to_date_and_keep_their_outputs(course):
    pytest.importorskip("jupytext")

    def outputs():
        texts = [text for name, text in sorted(files(course).items()) if name.endswith(".ipynb")]
        return [cell.get("outputs") for text in texts for cell in json.loads(text)["cells"]]

    before = outputs()
    publish(course, GITHUB, "v1.0")
    assert outputs() == before
    checks = "up_to_date or course_shape"
    done = python(
        "-m", "pytest", "-q", "tests/tools/course/test_notebooks.py", "-k", checks, cwd=course
    )
    assert done.returncode == 0, done.stdout
    python("run.py", "bundle", cwd=course)
    assert re.search(
        r'embedded=\\"[\w+/]{100}', (course / "dist" / f"{LESSON.stem}.ipynb").read_text()
    )


@pytest.mark.parametrize(
    ("url", "tag", "advice"),
    [
        ("git@github.com:OWNER/REPOSITORY.git", "v1", "public address"),
        ("github.com/OWNER/REPOSITORY", "v1", "public address"),
        ("https://secret@github.com/OWNER/REPOSITORY", "v1", "no user name"),
        (f'{GITHUB}");print("', "v1", "public address"),
        (f"{GITHUB}/tree/main", "v1", "front page"),
        ("https://github.com/OWNER", "v1", "front page"),
        ("https://OWNER.github.io/REPOSITORY", "v1", "front page"),
        ("https://git.example/a/b/-/tree/main", "v1", "front page"),
        *[(GITHUB, tag, "as in v1.0") for tag in ("", "v 1", 'v1"', "v1..2", "v1\n", "\\1")],
        *[(GITHUB, tag, "a new name") for tag in ("main", "HEAD", "v1.lock")],
    ],
)
def test_a_bad_address_or_tag_is_explained(url, tag, advice):
    with pytest.raises(ValueError, match=advice) as refusal:
        Address(url, tag)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("damaged", ["README.md", "notebooks/13_beyond_one_device.ipynb"])
def test_a_failure_changes_no_file(course, damaged):
    (course / damaged).write_text("{")
    before = files(course)
    done = publish(course, GITHUB, "v1.0")
    assert done.returncode == 2
    assert damaged.split("/")[-1] in done.stderr
    assert files(course) == before


def test_the_stored_address_opens_and_a_damaged_one_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(address, "FILE", tmp_path / "published.json")
    assert address.saved() is None
    address.FILE.write_text(f'{{"version": 1, "url": "{GITHUB}", "tag": "v1"}}')
    assert address.saved().colab(LESSON) == f"{COLAB}/v1/notebooks/02_cupy_basics.ipynb"
    for text in ("", "[]", '{"version": 1}', f'{{"version": 2, "url": "{GITHUB}", "tag": "v1"}}'):
        address.FILE.write_text(text)
        with pytest.raises(ValueError, match=r"published\.json cannot be read.*run\.py publish"):
            address.saved()
