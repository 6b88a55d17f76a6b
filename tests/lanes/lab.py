"""Start JupyterLab as the README says, and use it with mouse and keyboard."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

from playwright.sync_api import expect

from tests.support import BRIEF

expect.set_options(timeout=60_000)
RED = ", ".join(
    [
        *(f'[data-mime-type="application/vnd.jupyter.{k}"]' for k in ("stderr", "error")),
        ".jupyter-widgets-disconnected:visible",
        ":text('Error displaying widget'):visible",
    ]
)
# This Python has the install already, so the copy of the course need not make its own.
RUN = """
import pathlib, sys, run
run.prepare, run.PYTHON = len, pathlib.Path(sys.executable)
run.main(sys.argv[1:])
"""


class Server:
    """`run.py lab` in a copy of the course. It has the same address each time that it starts."""

    def __init__(self, course, scratch):
        self.course, self.scratch, self.process = course, scratch, None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self):
        """Returns the address that the command prints."""
        flags = ["--no-browser", "--ip=127.0.0.1", f"--port={self.port}"]
        own = ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_SETTINGS_DIR")
        workspaces = self.scratch / "workspaces"
        shutil.rmtree(workspaces, ignore_errors=True)  # only the notebooks say where we were
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")} | BRIEF
        variables |= {name: str(self.scratch / name) for name in own}
        variables |= {"JUPYTERLAB_WORKSPACES_DIR": str(workspaces), "PYTHONPATH": str(self.course)}
        log = self.scratch / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-c", RUN, "lab", *flags],
                cwd=self.course,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        deadline = time.monotonic() + 180
        while not (found := re.search(r"http://127\.0\.0\.1\S+token=\w+\s", log.read_text())):
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        return found[0].strip()

    def stop(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGTERM)
            self.process.wait()
            while self._listens():  # JupyterLab outlives run.py by a moment
                time.sleep(0.2)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def menu(page, name, item):
    page.get_by_role("menuitem", name=name, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def opened(page, title):
    notebook = page.locator(".jp-Notebook:visible")
    expect(notebook.locator("h1")).to_contain_text(title)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
    return notebook


def save(page):
    menu(page, "File", "Save Notebook")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)


def scroll_to(element):
    """JupyterLab draws only the cells that are near the window."""
    element.first.evaluate("e => (e.closest('.jp-Cell') ?? e).scrollIntoView()")


def cell(notebook, words):
    found = notebook.locator(".jp-CodeCell", has_text=words).first
    scroll_to(found)
    return found


def exercise_and_verdict(notebook, name):
    exercise = cell(notebook, f"def {name}(")
    return exercise, exercise.locator("xpath=following-sibling::*[1]").locator(".jp-OutputArea")


def run(cell, times=1):
    """Run a cell, and perhaps some cells below it."""
    cell.locator(".cm-content").click()
    for _ in range(times):
        cell.page.keyboard.press("Shift+Enter")


def answer(cell, code):
    """Replace an exercise's last line, then run it and its check, as lesson 00 says to."""
    cell.locator(".cm-content").click()
    for key in ("ControlOrMeta+End", "Shift+Home"):
        cell.page.keyboard.press(key)
    cell.page.keyboard.insert_text(code)
    for _ in range(2):
        cell.page.keyboard.press("Shift+Enter")


def run_in_a_new_cell(notebook, code):
    """Returns the output of a new cell, below the selected one."""
    page = notebook.page
    notebook.locator(".jp-Cell.jp-mod-active").focus()
    for key in ("Escape", "b", "Enter"):
        page.keyboard.press(key)
    page.keyboard.insert_text(code)
    notebook.locator(".jp-Cell.jp-mod-active").evaluate("(e, code) => e.dataset.typed = code", code)
    page.keyboard.press("ControlOrMeta+Enter")
    return notebook.locator(f"[data-typed='{code}'] .jp-OutputArea")
