"""The folder of results over several runs: nothing is lost, and nothing is marked twice."""

import zipfile

import pytest

from tests.tools.grade.classes import (
    DOUBLE,
    SQUARE,
    TINY,
    grade,
    notebook,
    rows,
    run,
    save,
    with_result,
)
from tools.course import lessons, plans, source
from tools.grade import processes
from tools.grade.marks import Mark


@pytest.fixture
def ran(monkeypatch):
    """Stands in for the running of notebooks. It lists the answers to `double` that it gets."""
    statuses = {DOUBLE: "passed", SQUARE: "failed", "loop": "timed out", "lib": "not checked"}
    seen = []

    def pretend(lesson, cells, exercises, limits):
        found = [cell.source for cell in cells if "50/double" in cell.answers]
        seen.extend(found)
        return {"50/double": [Mark(statuses[code], "so it is.", code=code) for code in found]}

    monkeypatch.setattr(processes, "run", pretend)
    return seen


def append(text, path):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def test_only_new_changed_or_undecided_work_is_run_again(tmp_path, tiny, ran):
    def again(folder, *options):
        ran.clear()
        return grade(tmp_path / folder, tmp_path / "out", "--unconfined", *options, lesson=tiny)

    for name, code in {"a": DOUBLE, "b": SQUARE, "c": "loop", "d": "lib"}.items():
        save(notebook(double=code), tmp_path / "in" / f"{name}.ipynb")
    again("in")
    again("in")
    assert ran == ["lib"]
    save(notebook(double=DOUBLE), tmp_path / "in" / "b.ipynb")
    again("in", "--timeout", "100")
    assert sorted(ran) == [DOUBLE, "lib", "loop"]
    save(notebook(double=SQUARE), tmp_path / "late" / "e.ipynb")
    marks = again("late")
    assert ran == [SQUARE]
    found = [marks[name, "double"].status for name in "abcde"]
    assert found == ["passed", "passed", "timed out", "not checked", "failed"]


def test_saved_results_and_real_marks_never_mix(tmp_path, tiny, ran):
    save(with_result(), tmp_path / "early" / "a.ipynb")
    save(notebook(double=SQUARE), tmp_path / "in" / "b.ipynb")
    grade(tmp_path / "early", out := tmp_path / "out", "--saved")
    marks = grade(tmp_path / "in", out, "--unconfined", lesson=tiny)
    assert {student for student, _ in marks} == {"b"}
    assert [file.name for file in (out / "feedback").iterdir()] == ["b.txt"]
    with pytest.raises(SystemExit, match="holds real marks"):
        grade(tmp_path / "in", out, "--saved")


def test_marks_and_comments_by_hand_reach_every_file_in_every_run(tmp_path):
    wrong = with_result("failed", "no.", code=SQUARE)
    save(wrong, tmp_path / "in/Ada_7_assignsubmission_file/50.ipynb")
    grade(tmp_path / "in", out := tmp_path / "out", "--saved")
    append('Ada,50/double,Passed,"Close, so it counts"\n\nAda,,,Well done\n', out / "by-hand.csv")
    append("See me.", out / "feedback/Ada.txt")
    save(wrong, tmp_path / "late/Bo.ipynb")
    for _ in range(2):
        marks = grade(tmp_path / "late", out, "--saved", lesson=None)
        assert marks["Ada", "double"].status == "passed"
        assert marks["Ada", "double"].message.startswith("Close, so it counts")
    assert [row["passed"] for row in rows(out / "gradebook.csv")] == ["1", "0"]
    assert "Your instructor writes: Well done" in (out / "feedback/Ada.new.txt").read_text("utf-8")
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        assert archive.read("Ada_7_assignsubmission_file_/feedback.txt").endswith(b"See me.")


@pytest.mark.parametrize(
    ("row", "words"),
    [("Ida,,,Hello", "no student"), ("a,,passed,", "exercise must"), ("a,50/same,1,", "status")],
)
def test_a_faulty_row_by_hand_is_named(tmp_path, row, words):
    save(with_result(), tmp_path / "in/a.ipynb")
    save(f"student,exercise,status,comment\n{row}", tmp_path / "out/by-hand.csv")
    with pytest.raises(SystemExit, match=f"Row 2 of .* was not used: .*{words}"):
        grade(tmp_path / "in", tmp_path / "out", "--saved")


def test_an_edited_or_foreign_file_is_never_replaced(tmp_path, capsys):
    save(with_result(), tmp_path / "a.ipynb")
    page = save("Mine", tmp_path / "out/index.html")
    grade(tmp_path, out := tmp_path / "out", "--saved")
    append("a,extra,passed,\n", out / "marks.csv")
    append("See me.", out / "feedback/a.txt")
    (tmp_path / "a.ipynb").rename(tmp_path / "b.ipynb")
    grade(tmp_path, out, "--saved")
    assert page.read_text() == "Mine"
    assert rows(out / "marks.csv")[-1]["exercise"] == "extra"
    assert {row["student"] for row in rows(out / "marks.new.csv")} == {"a", "b"}
    assert (out / "feedback/a.txt").read_text("utf-8").endswith("See me.")
    assert sorted(file.name for file in (out / "feedback").iterdir()) == ["a.txt", "b.txt"]
    assert "Put it in by-hand.csv" in capsys.readouterr().out
    (out / "marks.csv").unlink()
    assert ("b", "double") in grade(tmp_path, out, "--saved")
    assert not (out / "marks.new.csv").exists()


def totals(out):
    return {row["student"]: row["out of"] for row in rows(out / "gradebook.csv")}


def test_a_total_depends_only_on_the_students_own_work_or_on_the_choice(tmp_path, tiny, capsys):
    handout = with_result()
    handout["cells"] = [cell for cell in handout["cells"] if not cell["id"].endswith("-same")]
    save(handout, tmp_path / "in/a.ipynb")
    save(notebook(), tmp_path / "in/b.ipynb")
    grade(tmp_path / "in", out := tmp_path / "out", "--saved")
    assert totals(out) == {"a": "2", "b": "3"}
    assert "different numbers of exercises" in capsys.readouterr().out
    grade(tmp_path / "in", out, "--saved", "--exercises", "50/double", lesson=tiny)
    assert totals(out) == {"a": "1", "b": "1"}


def test_a_lesson_handed_out_without_exercises_is_not_taken_for_damage(tmp_path, capsys):
    made = notebook(lessons.sources("01")[0])
    made["cells"] = made["cells"][:2]
    save(made, tmp_path / "a/01.ipynb")
    run(tmp_path, "--saved", "--lessons", "01", "--exercises", "02/softmax")
    assert "02/softmax: 1 not attempted" in capsys.readouterr().out


def test_a_plan_sets_everyones_total(tmp_path):
    save(notebook(lessons.sources("02")[0]), tmp_path / "in/a.ipynb")
    marks = grade(tmp_path / "in", tmp_path / "out", "--saved", "--plan", "half-day", lesson=None)
    planned = [
        name
        for path, chosen in plans.choice("half-day").items()
        for name in (source.read(path).exercises if chosen is None else chosen)
    ]
    assert [mark.exercise for mark in marks.values()] == planned


def test_saved_runs_nothing_and_says_where_the_room_is_stuck(tmp_path, monkeypatch, capsys):
    monkeypatch.delattr(processes, "run")
    printed = notebook(double=SQUARE)
    for cell in printed["cells"]:
        cell["outputs"] = [{"output_type": "stream", "text": "Passed."}]
    for name, made in {
        "a": with_result("failed", "no."),
        "b": with_result("failed", "it is off by 0.25."),
        "c": with_result("failed", "it is off by 1e-03."),
        "d": with_result(),
        "e": printed,
        "f": notebook(),
    }.items():
        save(made, tmp_path / f"{name}.ipynb")
    run(tmp_path, "--saved", "--lessons", TINY)
    assert capsys.readouterr().out.startswith(
        "50/double: 1 passed, 1 not checked, 3 failed, 1 not attempted\n"
        "    Most common mistake (2 students): It is off by 0.25.\n"
    )


def test_a_mistake_of_a_few_among_many_is_not_called_common(tmp_path, capsys):
    for name, message in enumerate("aabcdefgh"):
        save(with_result("failed", message), tmp_path / f"s{name}.ipynb")
    run(tmp_path, "--saved", "--lessons", TINY)
    assert "common" not in capsys.readouterr().out


def test_markup_is_escaped_and_any_name_gets_a_file(tmp_path):
    save(with_result("failed", '<b>"x', "<script>"), tmp_path / "in" / "a&b#.ipynb")
    roster = save("name\na&b#\n../c:d", tmp_path / "class.csv")
    grade(tmp_path / "in", tmp_path / "out", "--saved", "--roster", roster)
    page = (tmp_path / "out" / "index.html").read_text("utf-8")
    assert "<pre>&lt;script&gt;</pre>" in page
    assert "<b>" not in page
    assert 'href="feedback/a%26b%23.txt">a&amp;b#<' in page
    assert (tmp_path / "out/feedback/%2E.%2Fc%3Ad.txt").exists()
