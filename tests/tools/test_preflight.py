"""The pre-flight check tells a ready lesson from one with a gap, and from one that fails."""

import re

import pytest

from helpers.devices import hardware
from tests.support import copy_course, python
from tools.course import lessons

nbformat = pytest.importorskip("nbformat")
preflight = pytest.importorskip("tools.preflight")


@pytest.mark.parametrize(
    "typed", ["1 12", "12,01", "01, 12", "notebooks/01_timing.ipynb 12_capstone"]
)
def test_lessons_are_chosen_as_people_type_them(typed):
    assert [path.stem for path in lessons.sources(*typed.split())] == ["01_timing", "12_capstone"]
    with pytest.raises(SystemExit, match=r"No lesson has the number '99'.*00_start_here"):
        lessons.sources(typed, "99")


def test_each_kind_of_failure_is_named_and_the_other_lessons_still_run(tmp_path):
    course = copy_course(tmp_path / "course")
    scripts = {
        "00": "print('fine')",
        "01": "import no_such_library",
        "02": "import os; os._exit(1)",
        "03": "import sys; print('mind this', file=sys.stderr)",
        "04": None,
    }
    for number, code in scripts.items():
        (path,) = course.glob(f"notebooks/solutions/{number}_*")
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code or "")])
        path.write_text(nbformat.writes(notebook) if code else "{")
    done = python("-m", "tools.preflight", *scripts, cwd=course)
    said = {line[:2]: line[24:] for line in done.stdout.splitlines()}
    assert said["00"] == "ready"
    assert said["01"] == "FAILED. ModuleNotFoundError: No module named 'no_such_library'"
    assert said["02"].startswith("FAILED. The notebook's kernel died.")
    assert said["03"] == "runs, but with a limitation. A warning: mind this"
    assert said["04"].startswith("FAILED. NotJSONError")
    assert "NOT READY: 3 of 5" in done.stdout
    assert done.returncode == 1


@pytest.mark.skipif(hardware.has("gpu"), reason="on a GPU, kernels need no g++")
def test_a_missing_compiler_is_a_gap_and_no_notebook_changes():
    path = lessons.solved_path(lessons.sources("04")[0])
    before = path.read_bytes()
    done = python("-m", "tools.preflight", "04", CXX="no-such-compiler")
    assert re.search(r"runs, but with a limitation. (\d+) of \1 checks cannot run", done.stdout)
    assert "g++" in done.stdout
    assert (done.returncode, path.read_bytes()) == (0, before)


def test_a_missing_model_or_tpu_compiler_is_a_gap(monkeypatch):
    monkeypatch.setattr(preflight.tpu, "available", lambda: False)
    tpu, fusion = lessons.sources("09", "11")
    (message,) = [line for line in fusion.read_text("utf-8").splitlines() if "offline?" in line]
    offline = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("stream", text=message)])
    (gap,) = preflight.gaps(fusion, nbformat.v4.new_notebook(cells=[offline]))
    assert "when you are online" in gap
    (gap,) = preflight.gaps(tpu, nbformat.v4.new_notebook())
    assert "no TPU compiler" in gap
