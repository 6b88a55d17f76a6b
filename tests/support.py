"""What several test modules share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BRIEF = {"ACCELERATED_ARRAYS_BRIEF": "1"}  # for a lesson whose results matter, and not its times


def learners_environment(**extra):
    """The environment without what the tests have set, so that `setup` has to do its own work.

    With PYTEST_CURRENT_TEST set, ipykernel would not capture the native logs that learners see.
    """
    ours = ("PYTEST_", "TF_", "JAX_", "XLA_", "ACCELERATED_ARRAYS_", "MPLBACKEND")
    return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | extra


def python(*arguments, cwd=ROOT, **extra):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=learners_environment(**extra),
        capture_output=True,
        text=True,
        timeout=300,
    )


def run_alone(notebook, interpreter, folder, env, through=()):
    """Run a notebook on a given Python, started `through` a command. Errors stay in its outputs."""
    from nbclient import NotebookClient

    folder.mkdir(exist_ok=True)
    resources = {"metadata": {"path": str(folder)}}
    client = NotebookClient(notebook, timeout=600, allow_errors=True, resources=resources)
    client.km = client.create_kernel_manager()
    command = [*through, interpreter, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    client.km.kernel_spec.argv = list(map(str, command))
    client.execute(env=env, cleanup_kc=True)


def copy_course(folder):
    """What a clone would hold, with any changes that are not committed yet."""
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().split()]
    return shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", *ignored))
