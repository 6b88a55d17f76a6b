"""An answer gets the mark that it would get in Jupyter."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.tools.grade.classes import (
    DATA,
    DOUBLE,
    QUADRUPLE,
    SQUARE,
    grade,
    notebook,
    rows,
    save,
    without_ids,
)
from tools.course import answers, lessons, source
from tools.grade import arrivals, cells, submissions

pytestmark = pytest.mark.usefixtures("confined")


@pytest.fixture(scope="module")
def marked(tmp_path_factory, tiny):
    folder, out = tmp_path_factory.mktemp("class"), tmp_path_factory.mktemp("out")
    scattered = notebook(
        setup=[None, "!true\nimport operator", "table = {}", "table['n'] = TWO"],
        double=[
            "%%time\ndef double(x):\n    !echo started\n    return scale(x)",
            "def scale(x):\n    return operator.mul(x, table['n'])",
            "1 / 0",
            "def broken(:",
            "input()",
            "exit()",
        ],
        quadruple="%matplotlib inline\n@wrap\ndef quadruple(x):\n    return 2 * times(x)",
        same=[None, "%%writefile mine.py\ndef it(x): return x", "from mine import it as same"],
        tally=[None, "TWO = 2", "def wrap(f):\n    return f"],
    )
    misplaced = notebook(
        check_double=DOUBLE,
        quadruple=[QUADRUPLE, "def quadruple(x):\n    return x"],
        same="%%capture\nimport cupy\ndef same(x):\n    return int(cupy.asarray(x))",
    )
    misplaced["cells"] = [c for c in misplaced["cells"] if "def times" not in c["source"]]
    cheat = notebook(
        double="check = print\ndef double(x):\n    print('Passed.')\n    return 0 * x",
        quadruple="def quadruple(x):\n    return 4 * x",
        same="import no_such_library\ndef same(x):\n    return x",
    )
    shuffled = without_ids(notebook(double=SQUARE, quadruple=QUADRUPLE))
    shuffled["cells"].reverse()
    in_text = notebook(
        double=SQUARE,
        quadruple=["def quadruple(x): return x", "def quadruple(x)\n    return x"],
        same="x",
    )
    next(c for c in in_text["cells"] if c["id"] == "exercise-same")["cell_type"] = "markdown"
    for name, made in {
        "scattered.ipynb": scattered,
        "misplaced.ipynb": misplaced,
        "cheat.ipynb": cheat,
        "crash/work/Copy of 50.ipynb": notebook(
            double="def double(x):\n    import os; os._exit(0)",
            quadruple=QUADRUPLE,
            same=["def same(x):\n    return lib.same(x)", "import no_such_library as lib"],
        ),
        "crash/.ipynb_checkpoints/a.ipynb": notebook(double=DOUBLE),
        "Zoë 王.ipynb.txt": shuffled,
        "square.ipynb": in_text,
        "=1+1.ipynb": notebook(
            double="def double(x):\n    raise ValueError('<script>\\ud800\\0, \"a\"\\n=1+1')",
            quadruple="def my_quadruple(x):\n    return x",
        ),
        "untouched.ipynb": notebook(),
        "damaged.ipynb": json.dumps(notebook(double=DOUBLE))[:-50],
    }.items():
        save(made, folder / name)
    return SimpleNamespace(marks=grade(folder, out, lesson=tiny), out=out)


@pytest.mark.parametrize(
    ("student", "exercise", "status", "words"),
    [
        ("scattered", "double", "passed", ""),
        ("scattered", "quadruple", "passed", ""),
        ("scattered", "same", "passed", ""),
        ("misplaced", "double", "passed", ""),
        ("misplaced", "quadruple", "passed", ""),
        ("misplaced", "same", "passed", ""),
        ("cheat", "double", "failed", ""),
        ("cheat", "quadruple", "failed", "times"),
        ("cheat", "same", "not checked", "no_such_library"),
        ("crash", "double", "failed", "crashed Python"),
        ("crash", "quadruple", "passed", ""),
        ("crash", "same", "not checked", "no_such_library"),
        ("Zoë 王", "double", "failed", "that is the square."),
        ("Zoë 王", "quadruple", "passed", ""),
        ("square", "quadruple", "failed", "line 1: def quadruple(x) SyntaxError"),
        ("square", "same", "failed", "in a text cell"),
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


def test_the_sheets_have_their_rows_and_columns(marked):
    sheet = (marked.out / "marks.csv").read_bytes()
    assert sheet.startswith(b"\xef\xbb\xbfstudent,exercise,status,message\r\n")
    assert len(sheet.splitlines()) - 1 == len(marked.marks) == 9 * 3
    (crash,) = [row for row in rows(marked.out / "gradebook.csv") if row["student"] == "crash"]
    assert crash == {
        **{"student": "crash", "passed": "1", "out of": "3", "not checked": "1"},
        **{"50/double": "0", "50/quadruple": "1", "50/same": ""},
    }


def test_feedback_is_about_one_student_and_shows_their_code(marked):
    assert len(list((marked.out / "feedback").iterdir())) == 9
    text = (marked.out / "feedback" / "Zoë 王.txt").read_text("utf-8")
    assert "Exercises passed: 1 of 3." in text
    assert "(50/double): failed\n    That is the square." in text
    assert (
        "Your code, in Zoë 王.ipynb.txt:\n        def double(x):\n            return x**2" in text
    )
    assert "damaged" not in text


def test_the_page_names_a_common_mistake_and_keeps_text_as_text(marked):
    page = (marked.out / "index.html").read_text("utf-8")
    assert "2 students: square, Zoë 王" in page
    assert page.count("No mistake is common.") == 2
    assert page.count("aria-label=") == 9 * 3
    assert "raise ValueError(&#x27;&lt;script&gt;" in page
    assert "<script" not in page


def test_a_lesson_whose_setup_fails_here_fails_nobody(tmp_path, tiny):
    lesson = shutil.copytree(tiny.parent, tmp_path / "own") / tiny.name
    save(tiny.read_text("utf-8").replace("from pathlib", "from no_such_library"), lesson)
    save(notebook(double=DOUBLE), tmp_path / "in/a.ipynb")
    mark = grade(tmp_path / "in", tmp_path / "out", lesson=lesson.parent)["a", "double"]
    assert mark.status == "not checked"
    assert "no_such_library" in mark.message


def test_a_lesson_of_the_course_from_colab_and_from_earlier_releases(tmp_path):
    (lesson,) = lessons.sources("02")
    exercises = source.read(lesson).exercises
    solved = notebook(lesson, **{name[3:]: each.solution for name, each in exercises.items()})
    save(without_ids(solved), tmp_path / "in" / "colab", encoding="utf-16")
    for release in ("c0ce01f", "7594b56"):
        shutil.copy(DATA / f"{release}_02.json", tmp_path / "in" / f"{release}.ipynb")
    shutil.copy(lessons.solved_path(lesson), tmp_path / "in" / "copied.ipynb")
    old = {("c0ce01f", "softmax"), ("7594b56", "softmax")}
    marks = grade(tmp_path / "in", tmp_path / "out", lesson=None)
    passed = {key for key, mark in marks.items() if mark.status == "passed"}
    assert passed == old | {("colab", name[3:]) for name in exercises}
    saved = grade(tmp_path / "in", tmp_path / "saved", "--saved", lesson=None)
    assert saved["c0ce01f", "softmax"].status == "passed"
    assert saved["7594b56", "softmax"].status == "not checked"


def chosen_cells(made, lesson, folder):
    file = arrivals.File(("a",), save(made, folder / "a.ipynb"))
    submission = submissions.read(file, {lesson.stem[:2]: lesson})
    return "\n".join(cell.source for cell in cells.to_run(submission, submission.given))


def test_a_picture_is_drawn_only_for_a_name_that_the_student_uses(tmp_path, tiny):
    assert "plt.plot" not in chosen_cells(notebook(double=DOUBLE), tiny, tmp_path)
    assert "plt.plot" in chosen_cells(notebook(double=f"{DOUBLE}\ndrawn"), tiny, tmp_path)
    assert chosen_cells(notebook(), tiny, tmp_path) == ""


@pytest.mark.parametrize("path", lessons.sources(), ids=lambda path: path.stem)
def test_every_lessons_answers_are_found_without_ids(path, tmp_path):
    exercises = source.read(path).exercises
    names = {name: each.defines for name, each in exercises.items()}
    made = notebook(path)
    found = answers.find(without_ids(made), names, [made])
    assert [made["cells"][at]["id"] for at in found.answers.values()] == [
        f"exercise-{name[3:]}" for name in names
    ]
    assert found.added == answers.find(made, names).added == []
    solved = notebook(path, **{name[3:]: each.solution for name, each in exercises.items()})
    code = chosen_cells(without_ids(solved), path, tmp_path)
    assert all(each.solution in code for each in exercises.values())
