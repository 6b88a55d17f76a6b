"""Every snippet of docs/cheat-sheet.md gives NumPy's result."""

import re

import numpy as np
import pytest

import practice_gpu as practice
from helpers import placement, to_host
from helpers.backends import agreement
from tests.support import ROOT

PAGE = (ROOT / "docs/cheat-sheet.md").read_text("utf-8")
LIBRARIES = {
    "NumPy": "numpy",
    "CuPy": "cupy",
    "TensorFlow": "tensorflow",
    "JAX": "jax",
    "PyTorch": "torch",
}


def snippets_in(table):
    """Libraries whose code is the same share a row."""
    rows = re.findall(r"\| ([\w, ]+) \| `(.+)` \|", table)
    return {LIBRARIES[name]: code for names, code in rows for name in names.split(", ")}


TASKS = {
    task: snippets_in(table)
    for task, table in re.findall(r"^### (.+)\n\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
}
HOST = (np.random.default_rng(0).normal(size=(4, 4)) + 4 * np.eye(4)).astype(np.float32)


def run(task, library, modules):
    def evaluate(snippet, **names):
        names |= {"np": np, **modules}
        *statements, value = snippet.split("; ")
        exec("\n".join(statements), names)
        return eval(value, names)

    upload = TASKS["1. Copy to the device"][library]
    x, i = (evaluate(upload, host=a) for a in (HOST.copy(), np.array([2, 0, 2, 1], np.int32)))
    return evaluate(TASKS[task][library], host=HOST.copy(), x=x, i=i)


def check_task(task, library, **modules):
    result, want = run(task, library, modules), run(task, "numpy", {})
    got = to_host(result)
    assert placement(result).library == ("numpy" if "to the host" in task else library)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if "random" in task:
        assert (got.mean(), got.std()) == pytest.approx((0, 1), abs=0.15)
        assert np.array_equal(got, to_host(run(task, library, modules)))
    else:
        assert agreement.difference(got, want, coarse=agreement.coarse_parts(result)) is None


def test_all_twenty_tasks_are_found_in_every_library():
    assert [int(task.partition(".")[0]) for task in TASKS] == list(range(1, 21))
    assert all(set(snippets) == set(LIBRARIES.values()) for snippets in TASKS.values())


@pytest.mark.parametrize("task", TASKS)
def test_on_the_practice_device(task):
    check_task(task, "cupy", cp=practice)


@pytest.mark.parametrize("task", TASKS)
def test_in_tensorflow(task, tf):
    check_task(task, "tensorflow", tf=tf)


@pytest.mark.parametrize("task", TASKS)
def test_in_jax(task, jax):
    check_task(task, "jax", jax=jax, jnp=jax.numpy)


@pytest.mark.parametrize("task", TASKS)
def test_in_pytorch(task):
    torch = pytest.importorskip("torch", reason="PyTorch is installed only in the pytorch lane")
    check_task(task, "torch", torch=torch, device="cuda" if torch.cuda.is_available() else "cpu")
