"""What a comparison claims is true: in its display, in its report, and after it is saved."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import compare, load, measure, sweep, wait
from helpers.backends.arrays import arrays_in
from helpers.backends.interface import Placement

QUICK = {"budget": 0.001}


def without(field, file):
    """The result in a file that lacks an optional field."""
    stored = json.loads(file.read_text(), object_hook=lambda d: (d.pop(field, None), d)[1])
    file.write_text(json.dumps(stored))
    return load(file)


@pytest.mark.parametrize("sizes", [[1, 2, 3], [2]])
def test_a_sweep_says_at_which_size_the_results_differ(sizes, tmp_path):
    found = sweep(lambda n: {"a": lambda: n, "b": lambda: n + (n == 2)}, sizes, **QUICK)
    file = found.save(tmp_path / "run.json")
    for result in (found, load(file), without("differs", file)):
        assert repr(result).startswith("The results do not agree at size 2.")
        assert result.report().startswith("**The results do not agree at size 2.**")
    assert "run: The results do not agree" in repr(load(tmp_path))


def test_a_sweep_claims_nothing_for_a_size_that_failed():
    found = sweep(lambda n: {"a": lambda: 1, "b": lambda: (n - 2) / (n - 2)}, [1, 2], **QUICK)
    assert repr(found).startswith("The results agree at the sizes that were measured.")


@pytest.mark.parametrize(("kind", "words"), [("gpu", "in TF32"), ("tpu", "in bfloat16")])
def test_a_tolerance_that_a_device_loosened_is_shown(jax, monkeypatch, tmp_path, kind, words):
    x = jax.numpy.ones(2)
    fns = {"host": lambda: np.ones(2, "float32"), "device": lambda: x}
    assert "loosened" not in repr(compare(fns, **QUICK))
    ((adapter, _),) = arrays_in(x)
    monkeypatch.setattr(adapter, "placement", lambda x: Placement("jax", kind))
    for found in (compare(fns, **QUICK), sweep(lambda n: fns, [1], **QUICK)):
        file = found.save(tmp_path / "run.json")
        for result in (found, load(file), without("loosened", file)):
            assert words in repr(result)
            assert words in result.report()
    for chosen in ({"rtol": 1e-6}, {"check": False}, {"check": np.allclose}):
        found = compare(fns, **QUICK, **chosen)
        assert "loosened" not in repr(found) + repr(load(found.save(tmp_path / "run.json")))


class Foreign:
    def __init__(self, device):
        self.device = device

    def __dlpack_device__(self):
        return self.device, 0

    def __array__(self, dtype=None, copy=None):
        raise TypeError("no")


class OnCuda:
    @property
    def __cuda_array_interface__(self):
        return {"version": 3}


@pytest.mark.parametrize("result", [Foreign(2), OnCuda(), SimpleNamespace(x=[1, Foreign(8)])])
def test_an_array_that_cannot_be_waited_for_is_never_called_finished(result, tmp_path):
    saved = compare({"a": lambda: result}, **QUICK).save(tmp_path / "run.json")
    for timing in (measure(lambda: result, **QUICK), load(saved)["a"]):
        assert "cannot wait for" in timing.warnings[0]
        assert "until the work is finished" not in repr(timing) + timing._repr_html_()
    with pytest.warns(UserWarning, match="cannot wait for"):
        wait(result)


def test_a_foreign_array_on_the_host_is_finished():
    assert "until the work is finished" in repr(measure(lambda: Foreign(1), **QUICK))


def test_a_foreign_array_that_cannot_be_copied_is_explained():
    with pytest.raises(TypeError, match="Foreign cannot be copied from its device"):
        compare({"a": lambda: np.ones(2), "b": lambda: Foreign(2)})


@pytest.mark.parametrize("library", ["jax", "tf", "numba"])
def test_compiling_on_every_call_gets_a_warning(library, request):
    if library == "numba":
        compiler = pytest.importorskip("numba").njit
    else:
        compiler = getattr(
            request.getfixturevalue(library), "jit" if library == "jax" else "function"
        )
    x, once = np.ones(3, "float32"), compiler(lambda v: v + 1)
    found = compare(
        {"once": lambda: once(x), "anew": lambda: compiler(lambda v: v + 1)(x)}, **QUICK
    )
    assert found["once"].cautions == ()
    assert "compiles again on every call" in found["anew"].cautions[0]
