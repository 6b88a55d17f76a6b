"""What a bundle holds, whole or tailored. test_setup_cell.py runs a whole one."""

import base64
import builtins
import io
import json
import re
import symtable
import zipfile

import pytest

from helpers.teaching import stored
from tests.support import ROOT, python
from tools import bundle, new
from tools.build import hidden_code
from tools.bundle import tailoring
from tools.course import address, answers, lessons, plans, sealed

nbformat = pytest.importorskip("nbformat")

(CUPY,) = lessons.sources("02")


def checks_of(lesson):
    return stored.read(lessons.checks_path(lesson))


def cells_of(lesson):
    return answers.read(lessons.learner_path(lesson))["cells"]


class Bundled:
    def __init__(self, folder, lesson):
        path = folder / f"{lesson.stem}.ipynb"
        nbformat.validate(json.loads(path.read_bytes()))
        self.notebook = answers.read(path)
        self.cells = {cell["id"]: cell["source"] for cell in self.notebook["cells"]}
        encoded = re.search(r'embedded="(.+?)"', self.cells["setup"])[1]
        self.zip = zipfile.ZipFile(io.BytesIO(base64.b64decode(encoded)))
        self.text = "\n".join(self.cells.values()).replace(encoded, "")
        self.checks = stored.parse(
            self.zip.read(f"helpers/content/lesson_{lesson.stem[:2]}.py").decode()
        )

    def ids(self, kind):
        return [name.partition("-")[2] for name in self.cells if name.startswith(f"{kind}-")]


def run(folder, *arguments):
    bundle.main([*map(str, arguments), "--out", str(folder)])


@pytest.mark.parametrize("number", ["02", "09"])
def test_a_notebook_carries_both_packages_and_only_its_own_recordings_and_checks(tmp_path, number):
    (lesson,) = lessons.sources(number)
    run(tmp_path, number)
    carried = Bundled(tmp_path, lesson).zip.namelist()
    for package in ("helpers", "practice_gpu"):
        modules = {path.relative_to(ROOT).as_posix() for path in (ROOT / package).rglob("*.py")}
        assert modules and {m for m in modules if "/lesson_" not in m} <= set(carried)
    assert [name for name in carried if "/lesson_" in name] == [
        f"helpers/content/lesson_{number}.py"
    ]
    used = re.findall(r'\b(?:recorded|timeline)\(\s*"(\w+)"', lesson.read_text("utf-8"))
    recordings = {
        name.split("/")[-1] for name in carried if name.startswith("helpers/content/recordings/")
    }
    assert recordings == {f"{name}.json" for name in used + ["answers"] * (number == "09")}
    assert not any(name.endswith(".pyc") for name in carried)


def test_a_chosen_exercise_is_all_that_is_shown_stored_and_counted(tmp_path):
    done = python("-S", "run.py", "bundle", "--exercises", "02/softmax", "--out", tmp_path)
    assert "Wrote 1 notebook " in done.stdout, done.stderr
    found = Bundled(tmp_path, CUPY)
    assert found.ids("exercise") == found.ids("check") == found.ids("answer") == ["softmax"]
    for name, about in checks_of(CUPY)["exercises"].items():
        assert (about["heading"] in found.text.replace("`", "")) == (name == "02/softmax")
    assert list(found.checks["exercises"]) == ["02/softmax"]
    assert found.notebook["metadata"][bundle.HANDOUT] == {"exercises": ["02/softmax"]}

    every = {name: about["defines"] for name, about in checks_of(CUPY)["exercises"].items()}
    work = answers.find(found.notebook, every)
    assert (list(work.answers), work.added) == (["02/softmax"], [])

    # Alone, as in Colab, and then beside its folder `checks`, with the whole course installed.
    found.zip.extractall(tmp_path / "alone")
    for folder, path, call in [(tmp_path / "alone", "", ""), (tmp_path, ROOT, 'lesson="02"')]:
        code = f"from helpers import progress; print(progress({call}))"
        done = python("-c", code, cwd=folder, PYTHONPATH=str(path))
        assert "passed 0 of 1 exercise" in done.stdout, done.stderr


def unknown_names(cells, checks):
    """The global names that the cells and their checks read, and that none of them defines."""
    codes = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    scopes = [symtable.symtable("\n".join(codes + tailoring.stored_code(checks)), "all", "exec")]
    known = {s.get_name() for s in scopes[0].get_symbols() if s.is_assigned() or s.is_imported()}
    read = set()
    for scope in scopes:
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_global()}
    return read - known - set(dir(builtins))


@pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
def test_any_exercise_can_leave_and_takes_nothing_that_the_rest_needs(lesson):
    whole, checks = cells_of(lesson), checks_of(lesson)
    names, before = set(checks["exercises"]), unknown_names(whole, checks)
    for kept in [set(), *(names - {name} for name in names)]:
        cells = tailoring.keep_exercises(whole, kept, checks)
        left = tailoring.checks_in(cells, checks)
        assert set(left["exercises"]) == kept
        assert unknown_names(cells, left) <= before
        text = "\n".join(cell["source"] for cell in cells).replace("`", "")
        for name, about in checks["exercises"].items():
            assert (f"# {about['heading']}" in text) == (name in kept)


def test_text_above_a_leaving_exercise_stays_and_an_emptied_section_goes():
    texts = {
        "above": "Stays.\n\n## Section\n\n### Exercise 1: f\n\nLeaves.",
        "code": "unused = 1",
        "more": "Leaves too.",
        "exercise-f": "def f(): ...",
        "check-f": 'check("01/f")',
        "hint-f-2": "Leaves.",
        "below": "## Later",
    }
    code = ("code", "exercise-f", "check-f")
    cells = [
        {"id": name, "cell_type": "code" if name in code else "markdown", "source": text}
        for name, text in texts.items()
    ]
    checks = {"exercises": {"01/f": {"heading": "Exercise 1: f"}}, "predictions": {}, "results": {}}
    left = tailoring.keep_exercises(cells, [], checks)
    assert [cell["source"] for cell in left] == ["Stays.", "## Later"]


def test_links_stay_inside_the_bundle_and_next_follows_the_order_given(tmp_path):
    run(tmp_path, "00,8", "02")
    order = [lessons.sources(number)[0] for number in ("00", "08", "02")]
    names = [f"{lesson.stem}.ipynb" for lesson in order]
    for at, lesson in enumerate(order):
        text = Bundled(tmp_path, lesson).text
        assert set(re.findall(r"\]\((\w+\.ipynb)", text)) <= set(names)
        assert re.findall(r"\*\*Next:\*\* \[.*?\]\((.*?)\)", text) == names[at + 1 : at + 2]
    assert text.endswith("This is the last lesson of this handout.")


def test_a_published_courses_links_to_the_whole_course_are_removed():
    cells = cells_of(CUPY)
    address.Address("https://github.com/OWNER/REPOSITORY", "v1").stamp(cells, CUPY)
    tailoring.mend_links(cells, "a.ipynb", {"a.ipynb": "A"})
    assert not any("OWNER" in cell["source"] for cell in cells if cell["cell_type"] == "markdown")


def test_no_answers_keeps_the_hints_and_says_what_can_still_be_found(tmp_path, capsys):
    (tmp_path / "01_earlier.ipynb").write_text("{}")
    run(tmp_path, "02", "--no-answers")
    found, printed = Bundled(tmp_path, CUPY), capsys.readouterr().out
    assert "<summary>Answer" not in found.text and "<summary>Hint" in found.text
    assert len(found.ids("check")) == len(checks_of(CUPY)["exercises"])
    assert "Most checks hold a reference" in printed and "01_earlier.ipynb" in printed


def test_no_answers_leaves_no_answer_in_the_folder_and_loses_no_work(tmp_path):
    out = tmp_path / "out"
    run(out, "01", "02")
    tried = out / f"{CUPY.stem}.ipynb"
    tried.write_text(tried.read_text("utf-8").replace("raise NotImpl", "MINE = "), "utf-8")
    (out / ".ipynb_checkpoints").mkdir()
    for copy in ("02.1.ipynb.bak", ".ipynb_checkpoints/02-checkpoint.ipynb"):
        (out / copy).write_bytes(tried.read_bytes())
    run(out, "02", "--no-answers")
    left = {path.name: path.read_text("utf-8") for path in out.rglob("*") if path.is_file()}
    assert set(left) == {tried.name, "lesson_01.py", "lesson_02.py"}
    assert not re.search("MINE|<summary>Answer|def check_", " ".join(left.values()))
    assert sum("MINE" in path.read_text("utf-8") for path in tmp_path.glob("out-kept/*")) == 3
    code = "from helpers import *; setup('cupy'); softmax = abs; check('02/softmax')"
    assert "Not yet" in python("-c", code, cwd=out, PYTHONPATH=str(ROOT)).stdout


def test_a_plan_hands_out_what_its_timetable_says(tmp_path):
    run(tmp_path, "--plan", "90-minutes")
    beforehand, parts = plans.fit(plans.PLANS["90-minutes"].days[0])
    assert len(list(tmp_path.glob("*.ipynb"))) == len(beforehand) + len(parts)
    for part in parts:
        assert list(Bundled(tmp_path, part.lesson).checks["exercises"]) == part.chosen


def test_a_whole_bundle_leaves_no_tailored_checks_behind(tmp_path, monkeypatch):
    run(tmp_path, "--exercises", "02/softmax")
    monkeypatch.setattr(lessons, "sources", lambda: [CUPY])
    run(tmp_path)
    assert list((tmp_path / "checks").iterdir()) == []
    assert bundle.HANDOUT not in Bundled(tmp_path, CUPY).notebook["metadata"]


def own_lesson(folder, name):
    pytest.importorskip("jupytext")
    from tools.course import notebooks

    lesson = new.write(name, folder)
    lessons.checks_path(lesson).parent.mkdir(parents=True)
    lessons.checks_path(lesson).write_text(hidden_code.text(lesson), encoding="utf-8")
    sealed.write(notebooks.generate(lesson, solved=False), lessons.learner_path(lesson))
    return lesson


def test_an_instructors_own_lesson_carries_its_checks(tmp_path):
    lesson = own_lesson(tmp_path / "my lessons", "sparse")
    run(tmp_path / "out", lesson, "02", "--exercises", "50/relief")
    found = Bundled(tmp_path / "out", lesson)
    assert found.checks == checks_of(lesson)
    assert found.text.endswith(f"({CUPY.stem}.ipynb).")
    with pytest.raises(SystemExit):
        run(lessons.learner_path(lesson).parent, lesson)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--exercises", "02/softmin"], "That lesson has: 02/softmax"),
        (["--exercises", "softmax"], "as in 02/softmax"),
        (["--plan", "a-week"], "half-day"),
        (["02", "02_mine.py"], "Renumber your own"),
        (["50_unbuilt.py"], "run.py build"),
    ],
)
def test_a_wrong_choice_is_explained(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(tmp_path)
    for name in ("02_mine", "50_unbuilt"):
        new.write(name, tmp_path)
    with pytest.raises(SystemExit):
        run(tmp_path / "out", *arguments)
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
