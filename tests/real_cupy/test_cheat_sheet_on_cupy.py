"""The CuPy snippets of docs/cheat-sheet.md, on real CuPy."""

import pytest

from tests.docs.test_cheat_sheet import TASKS, check_task

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("task", TASKS)
def test_snippet_gives_numpys_result(task, cp):
    check_task(task, "cupy", cp=cp)
