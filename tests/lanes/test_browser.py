"""A learner's first two sittings, with mouse and keyboard, in JupyterLab in Chromium."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

from playwright.sync_api import expect

from tests.support import copy_course

expect.set_options(timeout=60_000)
RED = ", ".join(f'[data-mime-type="application/vnd.jupyter.{k}"]' for k in ("stderr", "error"))
STEEPEST = (
    "east, north = np.array(np.gradient(z, CELL))[:, 1:-1, 1:-1]; return np.hypot(east, north)"
)


# This Python has the install already, so the copy of the course need not make its own.
RUN = """
import pathlib, sys, run
run.prepare, run.PYTHON = len, pathlib.Path(sys.executable)
run.main(sys.argv[1:])
"""


@contextlib.contextmanager
def lab(course, tmp_path):
    """The address that the README's command prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--no-browser", "--ip=127.0.0.1", f"--port={port}"]
    own = ("JUPYTER_CONFIG_DIR", "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    variables |= {name: str(tmp_path / name) for name in own}
    shutil.rmtree(variables[own[-1]], ignore_errors=True)  # only the notebooks say where we were
    log = tmp_path / "log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-c", RUN, "lab", *flags],
            cwd=course,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 180
        while not (found := re.search(r"http://127\.0\.0\.1\S+token=\w+\s", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield found[0].strip()
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def answer(page, cell, code):
    """Replace an exercise's last line, then run it and its check, as lesson 00 says to."""
    cell.locator(".cm-content").click()
    for key in ("ControlOrMeta+End", "Shift+Home"):
        page.keyboard.press(key)
    page.keyboard.insert_text(code)
    for _ in range(2):
        page.keyboard.press("Shift+Enter")


def menu(page, name, item):
    page.get_by_role("menuitem", name=name, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def opened(page, title):
    notebook = page.locator(".jp-Notebook:visible")
    expect(notebook.locator("h1")).to_contain_text(title)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
    return notebook


def exercise_and_verdict(notebook, name):
    exercise = notebook.locator(".jp-CodeCell", has_text=f"def {name}(")
    return exercise, exercise.locator("xpath=following-sibling::*[1]").locator(".jp-OutputArea")


def first_sitting(page):
    notebook = opened(page, "00 · Start here")
    assert "def _find_helpers" not in notebook.inner_text(), "the setup cell is not folded"
    menu(page, "Run", "Run All Cells")
    expect(notebook.get_by_text("You have passed 0 of 3 exercises")).to_have_count(1)

    picture = notebook.locator("img[alt*='Sun at']")
    expect(picture).to_have_attribute("alt", re.compile("Sun at 315°"))
    before = picture.get_attribute("src")
    handle = notebook.locator(".noUi-handle").first
    handle.scroll_into_view_if_needed()
    handle.drag_to(notebook.locator(".widget-label", has_text="bearing"))
    expect(picture).to_have_attribute("alt", re.compile("Sun at 0°"))
    assert picture.get_attribute("src") != before

    explanation = notebook.locator(".jp-OutputArea", has_text="The answer is: On the CPU.")
    expect(explanation).to_have_count(0)
    notebook.get_by_role("button", name="On the GPU", exact=True).click()
    expect(explanation).to_have_count(1)
    question = notebook.get_by_text("Predict.", exact=True)
    question.click()
    question.evaluate("element => element.id = 'before'")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#before")).to_have_count(0)
    expect(explanation).to_have_count(1)
    expect(notebook.locator(".aa-revive:visible")).to_have_count(0)

    hint = notebook.locator("details", has_text="Hint 1").first.locator("p").first
    expect(hint).to_be_hidden()
    notebook.locator("summary", has_text="Hint 1").first.click()
    expect(hint).to_be_visible()

    exercise, verdict = exercise_and_verdict(notebook, "steepest")
    answer(page, exercise, STEEPEST)
    expect(verdict).to_contain_text(re.compile("Not yet.*Which one is the largest"))
    answer(page, exercise, STEEPEST + ".max()")
    expect(verdict).to_contain_text("Passed.")

    figures = notebook.locator(".jp-OutputArea img").all()
    assert min(len(figure.get_attribute("alt") or "") for figure in figures) > 40
    expect(notebook.locator(RED)).to_have_count(0)
    menu(page, "File", "Save Notebook")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)


def second_sitting(page):
    notebook = opened(page, "00 · Start here")
    for words in (
        "To get the buttons back",
        "To get the sliders back",
        "The answer is: On the CPU",
    ):
        scroll_to(page, words)
        expect(notebook.get_by_text(words).first).to_be_visible()
        page.wait_for_timeout(3000)  # JupyterLab waits two seconds for a widget, and then gives up
        expect(notebook.locator("text=Error displaying widget >> visible=true")).to_have_count(0)
    expect(notebook.locator("img[alt*='Sun at 0°']")).to_have_count(1)

    scroll_to(page, "def roughness(")
    exercise, verdict = exercise_and_verdict(notebook, "roughness")
    exercise.locator(".cm-content").click()
    for _ in range(2):
        page.keyboard.press("Shift+Enter")
    expect(verdict).to_contain_text("Run the cells above first.")
    menu(page, "Run", "Run All Above Selected Cell")
    expect(verdict).to_contain_text("Not attempted.")

    menu(page, "Run", "Run All Cells")
    expect(notebook.get_by_text("You have passed 1 of 3 exercises")).to_have_count(1)
    for key in ("Escape", "b", "Enter"):
        page.keyboard.press(key)
    page.keyboard.insert_text("progress()")
    page.keyboard.press("Shift+Enter")
    expect(notebook.get_by_text(re.compile(r"passed 1 of \d\d+ exercises\."))).to_be_visible()
    notebook.get_by_role("link", name="Go to this exercise").click()
    expect(notebook.locator("h3", has_text="Exercise 2")).to_be_in_viewport()

    expect(notebook.locator(RED)).to_have_count(0)
    expect(notebook.locator("details pre:visible")).to_have_count(0)


def scroll_to(page, words):
    """JupyterLab draws only the cells that are near the window."""
    page.get_by_text(words).first.evaluate("e => e.closest('.jp-Cell').scrollIntoView()")


def test_solve_an_exercise_shut_everything_down_come_back_and_go_on(page, tmp_path):
    course = copy_course(tmp_path / "course")
    for sitting in (first_sitting, second_sitting):
        with lab(course, tmp_path) as address:
            page.goto(address)
            page.set_default_timeout(60_000)
            try:
                sitting(page)
            finally:
                page.screenshot(path=tmp_path / f"{sitting.__name__}.png")
            page.goto("about:blank")
    assert [url for url in page.outside if "badge" not in url] == []
