import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.tools.grade.classes import TINY, save


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An instructor's own lesson, built, with a data file."""
    lesson = tmp_path_factory.mktemp("own") / TINY.name
    shutil.copy(TINY, lesson)
    for folder in ("notebooks", "notebooks/solutions"):
        save("2", lesson.parent / folder / "two.txt")
    subprocess.run([sys.executable, "-m", "tools.build", lesson], cwd=ROOT, check=True)
    return lesson


@pytest.fixture(scope="session")
def confined():
    if not shutil.which("bwrap"):
        pytest.skip("confined marking needs Linux with bubblewrap")
