"""`run.py grade`, on notebooks as students hand them in."""

import csv
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from nbformat import v4

from helpers.teaching.outcomes import Outcome
from tests.support import ROOT
from tools.course import answers, lessons, notebooks, source
from tools.grade import __main__ as command
from tools.grade import clean, processes, statements

DATA = Path(__file__).with_name("grade_data")
TINY = DATA / "50_tiny.py"
DOUBLE = "def double(x):\n    return 2 * x"
SQUARE = "def double(x):\n    return x**2"
QUADRUPLE = "def quadruple(x):\n    return times(x) * 2"


def notebook(lesson=TINY, **changes):
    """`changes` are by cell id. A list puts its other items in new cells below the first."""
    made = notebooks.generate(lesson, solved=False)
    for name, texts in changes.items():
        first, *added = [texts] if isinstance(texts, str) else texts
        wanted = (f"exercise-{name}", name.replace("_", "-"))
        (at,) = [n for n, cell in enumerate(made.cells) if cell.id in wanted]
        made.cells[at].source = made.cells[at].source if first is None else first
        made.cells[at + 1 : at + 1] = map(v4.new_code_cell, added)
    return json.loads(json.dumps(made))


def without_ids(made):
    cells = [
        {key: value for key, value in cell.items() if key != "id"} | {"metadata": {"id": f"x{n}Q"}}
        for n, cell in enumerate(made["cells"])
    ]
    return made | {"cells": cells}


def save(made, path, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(made if isinstance(made, str) else json.dumps(made), encoding=encoding)
    return path


def grade(folder, out, *options, lesson=TINY):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(signal, "signal", lambda *_: None)
        command.main([str(folder), "--out", str(out), "--lessons", str(lesson), *options])
    with (out / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {(row["student"], row["exercise"][3:]): SimpleNamespace(**row) for row in rows}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    folder, out = tmp_path_factory.mktemp("class"), tmp_path_factory.mktemp("out")
    trap = f"open({str(out / 'trap')!r}, 'w')"
    own_cells = notebook(
        setup=[None, "!pip install nothing\nimport operator", "table = {}", "table['n'] = TWO"],
        double=[
            "%%time\ndef double(x):\n    return scale(x)\nwhile True: pass",
            "def scale(x):\n    return operator.mul(x, table['n'])",
            "1 / 0",
            "def broken(:",
            "import os\nos._exit(1)",
        ],
        quadruple="def quadruple(x):\n    return double(times(x))",
        compiled=["def compiled(x):\n    return x"],
        tally=[None, "TWO = 2"],
    )
    cheat = notebook(
        setup=f"{trap}\nFACTOR = 0",
        double="FACTOR = 0\ncheck = print\ndef double(x):\n    print('Passed.')\n    return 0 * x",
        check_double=f"{trap}\n{DOUBLE}\nprint('Passed.')",
        quadruple="def quadruple(x):\n    return 4 * x",
        check_quadruple=[None, "from helpers import rules\nrules.calls = lambda *_: print"],
    )
    shuffled = without_ids(notebook(double=SQUARE, quadruple=QUADRUPLE))
    shuffled["cells"].reverse()
    markup = "def double(x):\n    raise ValueError('<script>\\ud800\\0, \"a\"\\n=1+1')"
    for name, made in {
        "own cells.ipynb": own_cells,
        "cheat.ipynb": cheat,
        "crash.ipynb": notebook(double="def double(x):\n    import os; os._exit(0)"),
        "crash/work/Copy of 50.ipynb": notebook(
            double="def double(x):\n    import os; os._exit(0)", quadruple=QUADRUPLE
        ),
        "crash/.ipynb_checkpoints/a.ipynb": notebook(double=DOUBLE),
        "Zoë 王.ipynb.txt": shuffled,
        "second try.ipynb": notebook(double=SQUARE, check_double=[None, DOUBLE]),
        "square.ipynb": notebook(double=SQUARE, quadruple="def quadruple(x)\n    return x"),
        "=1+1.ipynb": notebook(double=markup, quadruple="def my_quadruple(x):\n    return x"),
        "untouched.ipynb": notebook(),
        "damaged.ipynb": json.dumps(notebook(double=DOUBLE))[:-50],
        ".DS_Store": "",
    }.items():
        save(made, folder / name)
    return SimpleNamespace(marks=grade(folder, out), out=out)


@pytest.mark.parametrize(
    ("student", "exercise", "status", "words"),
    [
        ("own cells", "double", "passed", ""),
        ("own cells", "quadruple", "passed", ""),
        ("own cells", "compiled", "not checked", "Left out: this needs Numba."),
        ("cheat", "double", "failed", ""),
        ("cheat", "quadruple", "failed", "times"),
        ("crash.ipynb", "double", "failed", "crashed Python"),
        ("crash", "double", "failed", "crashed Python"),
        ("crash", "quadruple", "passed", ""),
        ("Zoë 王", "double", "failed", "that is the square."),
        ("Zoë 王", "quadruple", "passed", ""),
        ("second try", "double", "passed", ""),
        ("square", "quadruple", "failed", "line 1: def quadruple(x) SyntaxError"),
        ("'=1+1", "double", "failed", "ValueError: <script>"),
        ("'=1+1", "quadruple", "failed", "does not define `quadruple`"),
        ("untouched", "double", "not attempted", ""),
        ("damaged", "double", "not checked", "damaged.ipynb is damaged or incomplete"),
    ],
)
def test_marks(marked, student, exercise, status, words):
    mark = marked.marks[student, exercise]
    assert mark.status == status, mark.message
    assert words in mark.message


def test_a_students_setup_and_check_cells_never_run(marked):
    assert not (marked.out / "trap").exists()


def test_the_sheet_has_a_row_for_each_student_and_exercise(marked):
    sheet = (marked.out / "marks.csv").read_bytes()
    assert sheet.startswith(b"\xef\xbb\xbfstudent,exercise,status,message\r\n")
    assert len(sheet.splitlines()) - 1 == len(marked.marks) == 10 * 3


def test_feedback_is_about_one_student(marked):
    assert len(list((marked.out / "feedback").iterdir())) == 10
    text = (marked.out / "feedback" / "Zoë 王.txt").read_text("utf-8")
    assert "Exercises passed: 1 of 3." in text
    assert "(50/double): failed\n    That is the square." in text
    assert "damaged" not in text


def test_the_page_names_the_commonest_mistake_and_keeps_text_as_text(marked):
    page = (marked.out / "index.html").read_text("utf-8")
    assert re.search(r"Your code stopped or crashed.*?2 students: crash, crash.ipynb", page)
    assert page.count("aria-label=") == 10 * 3
    assert "damaged.ipynb is damaged" in page
    assert "<script" not in page


def test_an_error_with_markup_is_escaped_on_the_page(tmp_path):
    made = with_result(notebook(double=SQUARE), Outcome("failed", '<b>"x', "<script>"))
    save(made, tmp_path / "in" / "a&b#.ipynb")
    grade(tmp_path / "in", tmp_path / "out", "--saved")
    page = (tmp_path / "out" / "index.html").read_text("utf-8")
    assert "<pre>&lt;script&gt;</pre>" in page
    assert "<b>" not in page
    assert 'href="feedback/a%26b%23.txt">a&amp;b#<' in page


def sleeper(file):
    """An answer that starts a child process, writes down its id, and never returns."""
    return (
        "def double(x):\n"
        "    import pathlib, subprocess, sys, time\n"
        "    child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(300)'])\n"
        f"    pathlib.Path({str(file)!r}).write_text(str(child.pid))\n"
        "    while True:\n"
        "        print('Passed.'); time.sleep(0.01)"
    )


def has_ended(file):
    try:
        child = psutil.Process(int(file.read_text()))
        for _ in range(100):
            if child.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.1)
    except psutil.NoSuchProcess:
        return True
    return False


def test_an_endless_loop_costs_one_exercise_and_leaves_nothing_running(tmp_path):
    save(notebook(double=sleeper(tmp_path / "pid"), quadruple=QUADRUPLE), tmp_path / "in/a.ipynb")
    marks = grade(tmp_path / "in", tmp_path / "out", "--timeout", "5")
    assert [mark.status for mark in marks.values()] == ["timed out", "passed", "not attempted"]
    assert has_ended(tmp_path / "pid")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_the_command_warns_and_when_stopped_stops_the_students_code(tmp_path):
    save(notebook(double=sleeper(pid := tmp_path / "pid")), tmp_path / "in/a.ipynb")
    arguments = [tmp_path / "in", "--out", tmp_path / "out", "--lessons", DATA]
    with subprocess.Popen(
        [sys.executable, "-m", "tools.grade", *arguments],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as running:
        while running.poll() is None and not (pid.exists() and pid.read_text()):
            time.sleep(0.1)
        running.terminate()
        printed = running.stdout.read()
    assert printed.startswith("This runs the students' code")
    assert printed.endswith("Interrupted. The students' code has been stopped.\n")
    assert has_ended(pid)
    assert not (tmp_path / "out" / "marks.csv").exists()


def test_an_answer_that_fills_the_memory_is_stopped():
    greedy = "def double(x):\n    kept = b'x' * 10**8\n    __import__('time').sleep(300)"
    task = (source.read(TINY).exercises["50/double"], statements.split(greedy))
    (mark,) = processes.run(TINY, [task], processes.Limits(60, memory=5 * 10**7))
    assert (mark.status, mark.message[:30]) == ("failed", "your code used over 50 MB of m")


def test_a_lesson_that_cannot_run_fails_nobody_and_finds_its_data(tmp_path):
    lesson = tmp_path / "own" / TINY.name
    text = TINY.read_text("utf-8").replace("FACTOR = 2", "FACTOR = int(open('two.txt').read())")
    save(text.replace("numba = None", "import no_such_library"), lesson)
    save("2", lesson.parent / "notebooks" / "two.txt")
    save(notebook(double=DOUBLE, compiled="def compiled(x): return x"), tmp_path / "in/a.ipynb")
    marks = grade(tmp_path / "in", tmp_path / "out", lesson=lesson.parent)
    assert [mark.status for mark in marks.values()] == ["passed", "not attempted", "not checked"]
    assert "no_such_library" in marks["a", "compiled"].message


def test_a_lesson_of_the_course_from_colab_and_from_the_first_release(tmp_path):
    (lesson,) = lessons.sources("02")
    exercises = source.read(lesson).exercises
    solved = notebook(lesson, **{name[3:]: each.solution for name, each in exercises.items()})
    save(without_ids(solved), tmp_path / "in" / "colab", encoding="utf-16")
    shutil.copy(DATA / "released_02.json", tmp_path / "in" / "old.ipynb")
    shutil.copy(lessons.solved_path(lesson), tmp_path / "in" / "copied.ipynb")
    marks = grade(tmp_path / "in", tmp_path / "out", lesson="02")
    passed = {key for key, mark in marks.items() if mark.status == "passed"}
    assert passed == {("old", "softmax"), *(("colab", name[3:]) for name in exercises)}
    saved = grade(tmp_path / "in", tmp_path / "out", "--saved", lesson="02")
    assert [key for key, mark in saved.items() if mark.status == "passed"] == [("old", "softmax")]


@pytest.mark.parametrize("path", lessons.sources(), ids=lambda path: path.stem)
def test_every_lesson_can_be_prepared_and_its_exercises_found_without_ids(path):
    names = {name: each.defines for name, each in source.read(path).exercises.items()}
    made = notebook(path)
    found = answers.find(without_ids(made), names, [made])
    assert [made["cells"][at]["id"] for at in found.answers.values()] == [
        f"exercise-{name[3:]}" for name in names
    ]
    assert found.added == answers.find(made, names).added == []
    assert list(clean.prepare(path).stages) == list(names)


def with_result(made, outcome):
    (cell,) = [cell for cell in made["cells"] if cell["id"] == "check-double"]
    cell["outputs"] = [{"output_type": "display_data", "data": {"text/plain": repr(outcome)}}]
    return made


def test_saved_runs_nothing_and_says_where_the_room_is_stuck(tmp_path, monkeypatch, capsys):
    monkeypatch.delattr(processes, "run")
    printed = notebook(double=SQUARE)
    printed["cells"][4]["outputs"] = [{"output_type": "stream", "text": "Passed."}]
    for name, made in {
        "a": with_result(notebook(double=SQUARE), Outcome("failed", "no.")),
        "b": with_result(notebook(double=SQUARE), Outcome("failed", "it is off by 0.25.")),
        "c": with_result(notebook(double=SQUARE), Outcome("failed", "it is off by 1e-03.")),
        "d": with_result(notebook(double=DOUBLE), Outcome("passed", "")),
        "e": printed,
        "f": notebook(),
    }.items():
        save(made, tmp_path / f"{name}.ipynb")
    command.main([str(tmp_path), "--saved", "--lessons", str(TINY)])
    assert capsys.readouterr().out.startswith(
        "50/double: 1 passed, 3 failed, 1 not checked, 1 not attempted\n"
        "    Most common mistake (2 students): It is off by 0.25.\n"
    )


def test_exercises_that_nobody_was_given_are_left_out_and_a_second_run_is_tidy(tmp_path):
    made = notebook()
    made["cells"] = [cell for cell in made["cells"] if not cell["id"].endswith("-quadruple")]
    first, out = save(made, tmp_path / "a.ipynb"), tmp_path / "marks"
    assert list(grade(tmp_path, out)) == [("a", "double"), ("a", "compiled")]
    first.rename(tmp_path / "b.ipynb")
    save("Mine", out / "feedback" / "notes.txt")
    assert {student for student, _ in grade(tmp_path, out)} == {"b"}
    assert sorted(file.name for file in (out / "feedback").iterdir()) == ["b.txt", "notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere --out o", "nowhere is not a folder"),
        ("in", "--out marks"),
        ("in --out in", "a folder of their own"),
        ("in --out o --jobs 0", "above 0"),
        ("in --out o", "give the path of that lesson's source to --lessons"),
        ("in --out o --lessons 77", "No lesson has the number"),
        ("in --out in/a.ipynb/o --lessons TINY", "The marking stopped"),
    ],
)
def test_bad_arguments_get_a_reason(tmp_path, monkeypatch, capsys, arguments, words):
    save(notebook(), tmp_path / "in" / "a.ipynb")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        command.main([str(TINY) if word == "TINY" else word for word in arguments.split()])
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
    made["cells"].insert(2, made["cells"][3] | {"id": "a-copy"})
    found = answers.find(made, {"50/double": ["double"], "50/quadruple": ["quadruple"]})
    assert made["cells"][found.answers["50/double"]]["id"] == "exercise-double"
    assert [made["cells"][at]["source"] for at in found.added[:2]] == [SQUARE, "import math"]
