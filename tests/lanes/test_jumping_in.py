"""Every cell of every notebook, as the first that a returning learner runs."""

import contextlib

import nbformat
import pytest
from jupyter_client import KernelManager

from tests.support import BRIEF, ROOT, learners_environment
from tools.course import lessons, notebooks

REMEMBER = "get_ipython().before = set(globals()) | {'_name'}"
FORGET = """
from helpers.teaching import cell_runs
cell_runs.results = {"setup": True} if "setup" in cell_runs.results else {}
for _name in globals().keys() - get_ipython().before:
    del globals()[_name]
"""


def run(client, code, cell_id=None):
    """What is red in a cell's output. Like JupyterLab, this tells the kernel the cell's id."""
    content = {"code": code, "silent": False, "stop_on_error": False}
    request = client.session.msg("execute_request", content, metadata={"cellId": cell_id})
    client.shell_channel.send(request)
    red = []
    while True:
        message = client.get_iopub_msg(timeout=300)
        found = message["content"]
        if message["msg_type"] == "error" or found.get("name") == "stderr":
            red.append(found.get("text") or f"{found['ename']}: {found['evalue']}")
        ours = message["parent_header"].get("msg_id") == request["msg_id"]
        if ours and found.get("execution_state") == "idle":
            return red


@contextlib.contextmanager
def opened(lesson, folder):
    """A new kernel for the lesson's saved notebook, and the notebook's code cells."""
    notebook, path = notebooks.generate(lesson, solved=False), folder / "lesson.ipynb"
    nbformat.write(notebook, path)
    variables = learners_environment(JPY_SESSION_NAME=str(path), PYTHONPATH=str(ROOT), **BRIEF)
    kernel = KernelManager()
    kernel.start_kernel(cwd=folder, env=variables)
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        yield client, [cell for cell in notebook.cells if cell.cell_type == "code"]
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


@pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
def test_a_cell_works_or_is_calm_before_and_after_the_set_up(lesson, tmp_path):
    red = {}
    with opened(lesson, tmp_path) as (client, (setup, *cells)):
        for stage in ("before the set-up", "after the set-up"):
            assert run(client, REMEMBER) == []
            for cell in reversed(cells):  # so that no cell above it has just run
                if found := run(client, cell.source, cell.id):
                    red[stage, cell.source[:80]] = found
                assert run(client, FORGET) == []
            assert run(client, setup.source, setup.id) == []
    assert red == {}


def has_settings(lesson):
    cells = notebooks.generate(lesson, solved=False).cells
    return any(".config." in cell.source for cell in cells if cell.cell_type == "code")


@pytest.mark.parametrize("lesson", [*filter(has_settings, lessons.sources())], ids=lambda p: p.stem)
def test_running_the_cells_above_works_after_an_early_check(lesson, tmp_path):
    """A check starts its library, and some settings are refused from then on."""
    with opened(lesson, tmp_path) as (client, cells):
        checks = [cell for cell in cells if "check" in notebooks.tags(cell)]
        exercises = [cell for cell in cells if "exercise" in notebooks.tags(cell)]
        settings = max(at for at, cell in enumerate(cells) if ".config." in cell.source)
        for cell in [cells[0], *exercises, *checks, *cells[: settings + 1]]:
            assert run(client, cell.source, cell.id) == [], cell.source
