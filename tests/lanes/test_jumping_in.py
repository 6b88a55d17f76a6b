"""Every cell of every notebook, as the first that a returning learner runs."""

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


@pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
def test_a_cell_works_or_is_calm_before_and_after_the_set_up(lesson, tmp_path):
    notebook, path = notebooks.generate(lesson, solved=False), tmp_path / "lesson.ipynb"
    nbformat.write(notebook, path)
    setup, *cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    variables = learners_environment(JPY_SESSION_NAME=str(path), PYTHONPATH=str(ROOT), **BRIEF)
    kernel, red = KernelManager(), {}
    kernel.start_kernel(cwd=tmp_path, env=variables)
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        for stage in ("before the set-up", "after the set-up"):
            assert run(client, REMEMBER) == []
            for cell in reversed(cells):  # so that no cell above it has just run
                if found := run(client, cell.source, cell.id):
                    red[stage, cell.source[:80]] = found
                assert run(client, FORGET) == []
            assert run(client, setup.source, setup.id) == []
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert red == {}
