"""Programs, environments and copies of the course, for the lanes."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, copy_course, learners_environment
from tools import preflight
from tools.course import lessons

TAG = "v0-trial"
UV = [sys.executable, "-m", "uv"]
VERSIONS = """
import importlib.metadata, json
found = reversed(list(importlib.metadata.distributions()))  # the first on the path counts
print(json.dumps({d.name.lower().replace("_", "-"): d.version for d in found}))
"""


def environment(**extra):
    """A learner's environment, in which nothing leads back to this checkout or its .venv."""
    ours = str(ROOT / ".venv")
    path = [folder for folder in os.get_exec_path() if not folder.startswith(ours)]
    # Most installed modules are never imported, so each is compiled at its first import.
    extra = {"UV_PYTHON_DOWNLOADS": "never", "PIP_COMPILE": "0"} | extra
    found = learners_environment(PATH=os.pathsep.join(path), **extra)
    # Without its bytecode, TensorFlow takes half a minute to import.
    unwanted = ("PYTHONPATH", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in found.items() if name not in unwanted}


def call(*command, cwd, **variables):
    """Run a program that must succeed, and return what it printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1500,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def program(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    pytest.fail(f"This lane needs {names[0]} on the PATH. See docs/testing.md.", pytrace=False)


@contextlib.contextmanager
def conda_environment(prefix, *what, cwd=ROOT, compiled=False):
    """A new environment from conda-forge. It can take 10 GB, so it is removed afterwards."""
    try:
        options = ["--yes", "--prefix", prefix, "--channel", "conda-forge"]
        options += ["--pyc" if compiled else "--no-pyc"]
        call(program("micromamba"), "create", *options, *what, cwd=cwd, PIP_COMPILE=f"{compiled:d}")
        yield prefix
    finally:
        shutil.rmtree(prefix, ignore_errors=True)


@functools.cache
def index_has_libtpu():
    """Some package indexes refuse it. The lanes then test what a learner on that index gets."""
    asked = [sys.executable, "-m", "pip", "index", "versions", "libtpu"]
    return subprocess.run(asked, capture_output=True).returncode == 0


def activated(prefix):
    return [program("micromamba"), "run", "--prefix", prefix]


def versions(python):
    return json.loads(call(python, "-I", "-c", VERSIONS, cwd=ROOT))


def publish_locally(folder):
    """Publish a copy of the course, as docs/instructors.md says, at its own file:// address."""
    copy_course(folder)
    call(sys.executable, "run.py", "publish", folder.as_uri(), TAG, cwd=folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", TAG], ["tag", TAG]):
        call(*git, *step, cwd=folder)
    return folder


def assert_ready(printed, *numbers):
    """The pre-flight check found these lessons, or else all, ready and with no gap."""
    said = dict(line.split(maxsplit=1) for line in printed.splitlines() if line[:2].isdigit())
    wanted = {lesson.stem: preflight.READY for lesson in lessons.sources(*numbers)}
    if "09_tpu_compiler" in wanted and not index_has_libtpu():
        wanted["09_tpu_compiler"] = f"runs, but with a limitation. {preflight.NO_COMPILER}"
    assert said == wanted
