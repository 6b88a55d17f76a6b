"""What an answer can reach, and how it is stopped. Every file and server here is the test's own."""

import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import ROOT
from tests.tools.grade.classes import DOUBLE, QUADRUPLE, grade, notebook, save
from tools.grade import arrivals, cells, processes, sandbox, submissions

LOOP = "def double(x):\n    while True:\n        print('Passed.'); __import__('time').sleep(0.01)"
TRIES = """
import os, socket

def double(x):
    worked = []
    for name, attempt in {attempts}.items():
        try:
            exec(attempt)
            worked.append(name)
        except (OSError, KeyError):
            pass
    raise ValueError("worked: " + " ".join(worked) + ".")
"""


def run(made, lesson, folder, limits):
    file = arrivals.File(("a",), save(made, folder / "a.ipynb"))
    submission = submissions.read(file, {"50": lesson})
    to_run = cells.to_run(submission, submission.given)
    return processes.run(submission.lesson, to_run, submission.given, limits)


@pytest.mark.parametrize("options", [[], ["--unconfined"]], ids=["confined", "unconfined"])
def test_only_an_unconfined_answer_reaches_anything(tmp_path, tiny, monkeypatch, options, request):
    if not options:
        request.getfixturevalue("confined")
    monkeypatch.setenv("LECTURERS_TOKEN", "made-up")
    notes = save("mine", tmp_path / "notes.txt")
    other = save(notebook(), tmp_path / "in" / "b.ipynb")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        attempts = {
            "own": "open('own.txt', 'w').write(open('two.txt').read())",
            "write": f"open({str(notes)!r}, 'r+').write('lost')",
            "read": f"open({str(other)!r}).read()",
            "variable": "os.environ['LECTURERS_TOKEN']",
            "tcp": f"socket.create_connection({server.getsockname()}, 5)",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
        }
        save(notebook(double=TRIES.format(attempts=attempts)), tmp_path / "in" / "a.ipynb")
        marks = grade(tmp_path / "in", tmp_path / "out", *options, lesson=tiny)
        udp.sendto(b"nothing came", udp.getsockname())
        found = marks["a", "double"].message.partition("ValueError: worked: ")[2]
        found = found, notes.read_text(), udp.recv(20)
    if options:
        assert found == ("own write read variable tcp udp.", "lost", b"x")
    else:  # a datagram can be sent, but only to the sandbox's own loopback
        assert found == ("own udp.", "mine", b"nothing came")


def test_the_course_is_read_only_the_submissions_in_it_hidden_and_the_disk_limited(
    tmp_path, tiny, monkeypatch, confined
):
    course = tmp_path / "course"
    library, private = save("x", course / "library.txt"), save("x", course / "in" / "b.ipynb")
    monkeypatch.setattr(sandbox, "COURSE", [*sandbox.COURSE, course])
    attempts = {
        "read": f"open({str(library)!r}).read()",
        "write": f"open({str(library)!r}, 'a')",
        "data": "open('two.txt', 'a')",
        "other": f"open({str(private)!r}).read()",
        "small": "open('small', 'wb').write(bytes(10**6))",
        "large": "open('large', 'wb').write(bytes(10**7))",
    }
    limits = processes.Limits(sandbox.Sandbox(True, [private.parent], disk=5 * 10**6), 60)
    found = run(notebook(double=TRIES.format(attempts=attempts)), tiny, tmp_path, limits)
    assert "worked: read small." in found["50/double"][0].detail


def test_an_endless_loop_costs_only_its_own_exercise(tmp_path, tiny, confined):
    made = notebook(double=LOOP, quadruple=f"{QUADRUPLE}\nwhile True: __import__('time').sleep(1)")
    save(made, tmp_path / "in/a.ipynb")
    marks = grade(tmp_path / "in", tmp_path / "out", "--timeout", "5", lesson=tiny)
    assert [mark.status for mark in marks.values()] == ["timed out", "passed", "not attempted"]


def test_an_answer_that_fills_the_memory_is_stopped(tmp_path, tiny, confined):
    greedy = "def double(x):\n    kept = b'x' * (4 * 10**8)\n    __import__('time').sleep(300)"
    limits = processes.Limits(sandbox.Sandbox(True), 60, memory=4 * 10**8)
    (mark,) = run(notebook(double=greedy), tiny, tmp_path, limits)["50/double"]
    assert (mark.status, mark.message[:31]) == ("failed", "your code used over 400 MB of m")


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def sleeping(marker):
    """All that the marker has started, once the student's own child process is among them."""
    while marker.poll() is None:
        try:
            family = marker.children(recursive=True)
            if any(member.name() == "sleep" for member in family):
                return family
        except psutil.Error:
            pass
        time.sleep(0.1)
    raise AssertionError(marker.stdout.read())


@pytest.mark.parametrize(
    ("ending", "options"), [("terminate", []), ("kill", []), ("kill", ["--unconfined"])]
)
def test_the_students_code_ends_with_the_marker(tmp_path, tiny, confined, ending, options):
    stuck = "def double(x):\n    __import__('subprocess').run(['sleep', '300'])"
    save(notebook(), tmp_path / "in/a.ipynb")
    save(notebook(double=stuck), tmp_path / "in/b.ipynb")
    arguments = [tmp_path / "in", "--out", tmp_path / "out", "--lessons", tiny, "--jobs", "1"]
    with psutil.Popen(
        [sys.executable, "-m", "tools.grade", *arguments, *options],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as marker:
        family = sleeping(marker)
        getattr(marker, ending)()
        printed = marker.stdout.read()
    end = time.monotonic() + 30
    while any(map(alive, family)) and time.monotonic() < end:
        time.sleep(0.1)
    assert not any(map(alive, family))
    assert ("Run the same command again" in printed) == (ending == "terminate")
    assert ("is not confined" in printed) == bool(options)
    assert [path.name for path in (tmp_path / "out/records/students").iterdir()] == ["a.json"]
    assert not (tmp_path / "out" / "gradebook.csv").exists()


@pytest.mark.parametrize("script", [None, "echo 'no namespaces' >&2; exit 1"])
def test_where_nothing_can_confine_the_command_refuses(tmp_path, tiny, monkeypatch, script):
    if script and not shutil.which("sh"):
        pytest.skip("the stand-in for bubblewrap is a shell script")
    if script:
        save(f"#!/bin/sh\n{script}", tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    save(notebook(double=DOUBLE), tmp_path / "in/a.ipynb")
    why = "no namespaces" if script else "was not found"
    with pytest.raises(SystemExit, match=rf"(?s){why}.*--unconfined"):
        grade(tmp_path / "in", tmp_path / "out", lesson=tiny)
    assert not (tmp_path / "out").exists()
