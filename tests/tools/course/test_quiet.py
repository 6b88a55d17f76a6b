"""Which cells show live timings, and which runs count as disturbed. No test reads a real clock."""

import collections
import os
import re
import types
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat import v4

from helpers.results.timings import Timing
from tools.course import lessons, outputs, quiet, source

Machine = collections.namedtuple("Machine", "user idle steal guest")


def lesson_of(*codes):
    cells = [source.Cell(True, code, [], line, {}, []) for line, code in enumerate(codes)]
    return source.Lesson(Path("50_own.py"), cells)


def test_a_timing_is_followed_through_names_functions_and_containers():
    cells = {
        "n = 5\nkept = []\nfound = measure(f)": True,
        "print(n, kept)": False,
        "def draw(k):\n    return k * found.median": True,
        "explore(draw, k=[1, 2])": True,
        "def other(found):\n    return found": False,
        "kept.append(time.perf_counter())": True,
        "print(kept)": True,
        "found = 3": False,
        "print(found)": False,
        "from helpers import compare": False,
        "if n:\n    from cupyx.profiler import benchmark\n    print(benchmark(f))": True,
    }
    timed = [cell.source for cell in quiet.timed_cells(lesson_of(*cells))]
    assert timed == [code for code, is_timed in cells.items() if is_timed]


@pytest.mark.parametrize("path", lessons.sources(), ids=lambda path: path.stem)
def test_every_report_of_a_timer_is_in_a_timed_cell(path):
    stored = [c for c in nbformat.read(lessons.solved_path(path), 4).cells if "outputs" in c]
    lesson = source.read(path)
    timed = quiet.timed_cells(lesson)
    report = re.compile(r"Timed in \d|for one call, until|function calls in \d")
    for cell, ran in zip((c for c in lesson.cells if c.is_code), stored, strict=True):
        if report.search(outputs.shown(ran)) and "recorded(" not in cell.source:
            assert cell in timed


@pytest.fixture
def judged(monkeypatch):
    """Judge a run in which the machine offered 100 seconds, and the lesson's kernel used 40."""

    def judge(code="measure(f)", *, others=0, stolen=0, printed=""):
        def clocks(machine, kernel):
            ours = types.SimpleNamespace(user=0, system=0, children_user=kernel, children_system=0)
            patch.setattr(psutil, "cpu_times", lambda: machine)
            patch.setattr(os, "times", lambda: ours)

        with monkeypatch.context() as patch:
            patch.setattr("sys.platform", "linux")
            clocks(Machine(500, 500, 0, 0), 7)
            watch = quiet.Watch()
            clocks(Machine(540 + others, 560 - others - stolen, stolen, others), 47)
            cell = v4.new_code_cell(code, outputs=[v4.new_output("stream", text=printed)])
            return watch.disturbance(lesson_of(code), v4.new_notebook(cells=[cell]))

    monkeypatch.delenv("ACCELERATED_ARRAYS_BRIEF", raising=False)
    return judge


def test_the_lessons_own_work_and_a_little_more_disturb_nothing(judged):
    assert judged(others=5) == ""


def test_other_programs_and_a_hypervisor_disturb_a_run(judged):
    assert judged(others=45) == "other programs used 45% of this machine's CPU time"
    assert "30%" in judged(stolen=30)


def test_the_timers_own_warning_counts(judged):
    uneven = Timing(1.0, 1.0, (1.0, 9.0) * 5, None, None)
    assert "the timer warned" in judged(printed=repr(uneven))


def test_shortened_measurements_are_never_published(judged, monkeypatch):
    monkeypatch.setenv("ACCELERATED_ARRAYS_BRIEF", "1")
    assert "shortened" in judged()


def test_a_lesson_without_timings_cannot_be_disturbed(judged):
    assert judged("print(1)", others=60) == ""
