"""Folders and zips as they really arrive. With --saved, nothing needs to run."""

import io
import json
import os
import zipfile

import pytest

from tests.tools.grade.classes import (
    SQUARE,
    TINY,
    grade,
    notebook,
    rows,
    run,
    save,
    with_result,
)
from tools.course import answers
from tools.grade import arrivals

RIGHT = json.dumps(with_result())
WRONG = json.dumps(with_result("failed", "no.", code=SQUARE))


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def hand_in(folder, files, as_zip=False):
    if as_zip:
        (folder / "in.zip").write_bytes(zipped(files))
        return folder / "in.zip"
    for name, text in files.items():
        save("", folder / "in" / name).write_bytes(text.encode() if type(text) is str else text)
    return folder / "in"


def statuses(handed_in, *options):
    marks = grade(handed_in, handed_in.parent / "out", "--saved", *options)
    return {student: mark.status for (student, name), mark in marks.items() if name == "double"}


MOODLE = {
    "Ada Okafor_101_assignsubmission_file/50_tiny.ipynb": RIGHT,
    "Li Wei_102_assignsubmission_file_/Copy of 50.ipynb": WRONG,
    "Li Wei_102_assignsubmission_onlinetext_/onlinetext.html": "<p>Sorry, late</p>",
}
LAYOUTS = {
    "files": {"Ada Okafor.ipynb": RIGHT, "Li Wei.ipynb": WRONG, ".DS_Store": ""},
    "folders": {"Ada Okafor/a.json": RIGHT, "Ada Okafor/b.ipynb": WRONG, "Li Wei/x/b.ipynb": WRONG},
    "Moodle": MOODLE,
    "Moodle's groups": {f"Group {name[0]}/{name}": text for name, text in MOODLE.items()},
    "Moodle without folders": {name.replace("/", "_"): text for name, text in MOODLE.items()},
    "Canvas": {
        "okaforada_11_901_50_tiny.ipynb": WRONG,
        "okaforada_11_902_50_tiny-1.ipynb": RIGHT,
        "liwei_LATE_12_903_work.ipynb": WRONG,
    },
    "students' zips": {
        "Ada Okafor.zip": zipped({"x/50.ipynb": RIGHT, "__MACOSX/x/._50.ipynb": ""}),
        "Li Wei/work.zip": zipped({"..\\..\\50.ipynb": WRONG}),
    },
}


@pytest.mark.parametrize("as_zip", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("around", ["", "downloads/week 1/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_marks(tmp_path, layout, around, as_zip):
    files = {around + name: text for name, text in LAYOUTS[layout].items()}
    roster = ["--roster", save("name\nAda Okafor\nLi Wei", tmp_path / "class.csv")]
    found = statuses(hand_in(tmp_path, files, as_zip), *(roster if layout == "Canvas" else []))
    assert found == {"Ada Okafor": "passed", "Li Wei": "failed"}


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["Ada/50_tiny.ipynb", "Ada/50_tiny (1).ipynb"], ["Ada"]),
        (["Ada/notebooks/mine.ipynb"], ["Ada"]),
        (["late/Ada/50.ipynb"], ["Ada"]),
        (["hw_1_2_ada.ipynb", "hw_1_2_bo.ipynb"], ["hw_1_2_ada", "hw_1_2_bo"]),
        (["hw_1_2026_ada.ipynb", "hw_1_2026_bo.ipynb"], ["hw_1_2026_ada", "hw_1_2026_bo"]),
        (["Zoe.ipynb", "Zoe\u0308.ipynb"], ["Zoe", "Zoë"]),
        ([f"Li_{n}_assignsubmission_file/a.ipynb" for n in (1, 2)], ["Li (1)", "Li (2)"]),
    ],
)
def test_who_the_students_are(tmp_path, names, students):
    assert list(statuses(hand_in(tmp_path, dict.fromkeys(names, RIGHT)))) == students


def test_an_ambiguous_folder_is_refused_until_a_roster_decides(tmp_path):
    handed_in = hand_in(tmp_path, {"Ada/Bo.ipynb": RIGHT})
    with pytest.raises(SystemExit, match="Ada, which may be one student or the whole class"):
        statuses(handed_in)
    roster = save("student\nAda", tmp_path / "class.csv")
    assert statuses(handed_in, "--roster", roster) == {"Ada": "passed"}


def test_every_file_is_marked_or_named(tmp_path, capsys, monkeypatch):
    files = {f"Ada/50_tiny ({n}).ipynb": RIGHT if n == 10 else WRONG for n in range(1, 11)}
    unread = {"Ada/a.pdf": "%PDF", "Ada/b.zip": "no", "Bo/c.zip": zipped({"x": "0" * 10**6})}
    monkeypatch.setattr(arrivals, "LARGEST_ZIP", 10**5)
    handed_in = hand_in(tmp_path, files | unread)
    (handed_in / "Cy").mkdir()
    os.symlink(tmp_path, handed_in / "Ada" / "circle")
    assert statuses(handed_in) == {"Ada": "passed", "Bo": "not checked", "Cy": "not checked"}
    printed = capsys.readouterr().out
    assert all(name in printed for name in [*files, *unread, "Ada/circle", "Cy is an empty"])
    assert "over 100 kB when unpacked" in printed
    feedback = (tmp_path / "out/feedback/Ada.txt").read_text("utf-8")
    assert "Your code, in Ada/50_tiny (10).ipynb" in feedback


def test_a_zip_over_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "MOST_FILES", 2)
    monkeypatch.delattr(answers, "load")
    with pytest.raises(SystemExit, match=r"in\.zip holds over 2 files"):
        statuses(hand_in(tmp_path, MOODLE, as_zip=True))


@pytest.mark.parametrize(
    "text",
    [
        "First name;Last name;Email address;Quiz\nAda;Okafor;a@example.org;3\nCy;Do;;4",
        'Student,ID,Email address\n  Points Possible,,\n"Okafor, Ada",11,a@example.org\nCy Do,13,',
    ],
)
def test_a_roster_adds_the_absent_and_its_own_columns(tmp_path, capsys, text):
    handed_in = hand_in(tmp_path, {"Ada Okafor.ipynb": RIGHT, "Guest.ipynb": RIGHT})
    found = statuses(handed_in, "--roster", save(text, handed_in / "class.csv"))
    assert sorted(found.values()) == ["not attempted", "passed", "passed"]
    book = {row["Email address"]: row for row in rows(tmp_path / "out/gradebook.csv")}
    assert book["a@example.org"]["passed"] == "1"
    assert "Quiz" not in book["a@example.org"]
    assert "Guest has handed in work, but" in capsys.readouterr().out


def test_namesakes_are_told_apart_only_by_their_numbers(tmp_path, capsys):
    text = "Identifier,Full name\nParticipant 1,Li Wei\nParticipant 2,Li Wei"
    files = {"Li Wei_2_assignsubmission_file/a.ipynb": RIGHT, "Li Wei.ipynb": WRONG}
    found = statuses(hand_in(tmp_path, files), "--roster", save(text, tmp_path / "class.csv"))
    assert found == {"Li Wei": "failed", "Li Wei (1)": "not attempted", "Li Wei (2)": "passed"}
    assert "Li Wei fits several students" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere --out o", "nowhere is not a folder or a zip"),
        ("in", "--out marks"),
        ("in --out in", "a folder of their own"),
        ("in --out o --jobs 0", "above 0"),
        ("in --out o --saved", "give the path of that lesson's source to --lessons"),
        ("in --out o --lessons 77", "No lesson has the number"),
        ("in --out o --exercises 02/soft", "there is no exercise 02/soft"),
        ("in --out o --lessons TINY", "The checks of this lesson are missing"),
        ("in --out o --roster in/a.ipynb", "lists no students"),
        ("in --out in/a.ipynb/o --saved --lessons TINY", "The marking stopped"),
    ],
)
def test_bad_arguments_get_a_reason(tmp_path, monkeypatch, capsys, arguments, words):
    save(notebook(), tmp_path / "in" / "a.ipynb")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        run(*(TINY if word == "TINY" else word for word in arguments.split()))
    assert words in "".join([*capsys.readouterr(), str(stopped.value)])
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("PK\3\4", "unpack it"),
        ('{"cells": [\n<<<<<<< HEAD\n', "merge conflict"),
        ("<!doctype html>", "is not a notebook"),
        ("[1]", "has no readable cells"),
        ('{"cells": [{"cell_type": "code", "source": 3}]}', "has no readable cells"),
    ],
)
def test_a_file_that_is_no_notebook_is_named(tmp_path, text, words):
    with pytest.raises(answers.Unreadable, match=rf"a\.ipynb .*{words}"):
        answers.read(save(text, tmp_path / "a.ipynb"))


def test_a_copy_of_an_exercises_cell_counts_as_added():
    made = notebook(double=[SQUARE, "import math", ""])
    own = next(cell for cell in made["cells"] if cell["id"] == "exercise-double")
    made["cells"].insert(2, own | {"id": "a-copy"})
    found = answers.find(made, {"50/double": ["double"], "50/quadruple": ["quadruple"]})
    assert made["cells"][found.answers["50/double"]] is own
    assert [made["cells"][at]["source"] for at in found.added[:2]] == [SQUARE, "import math"]
