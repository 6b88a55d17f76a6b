"""What a comparison claims is true: in its display, in its report, and after it is saved."""

import json
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import practice_gpu
from helpers import compare, load, measure, placement, sweep, wait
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
    saved, document = load(file), json.loads(file.read_text())
    for stored, step in zip(document["sweep"], found.steps, strict=True):
        stored["note"] = step.note  # as in the first files, which had no field `differs`
    file.write_text(json.dumps(document))
    for result in (found, saved, without("differs", file)):
        assert repr(result).startswith("The results do not agree at size 2.")
        assert result.report().startswith("**The results do not agree at size 2.**")
    assert "run: The results do not agree" in repr(load(tmp_path))


def test_a_sweep_claims_nothing_for_a_size_that_failed():
    found = sweep(lambda n: {"a": lambda: 1, "b": lambda: (n - 2) / (n - 2)}, [1, 2], **QUICK)
    assert repr(found).startswith("The results agree at the sizes that were measured.")


def test_a_saved_sweep_holds_no_text_of_an_error(tmp_path):
    found = sweep(lambda n: {"a": lambda: {}["patient 17"]}, [1], **QUICK)
    file = found.save(tmp_path / "run.json")
    assert "patient 17" in repr(found)
    assert "patient" not in file.read_text()
    assert "Size 1: failed: KeyError" in repr(load(file))


def all_views(fns, folder):
    """The displays and the reports of a comparison and of a sweep, live and loaded."""
    for found in (compare(fns, **QUICK), sweep(lambda n: fns, [1], **QUICK)):
        for result in (found, load(found.save(folder / "run.json"))):
            yield from (repr(result), result.report())


def test_every_view_names_the_practice_device(tmp_path):
    fns = {"host": lambda: np.ones(2), "device": lambda: practice_gpu.ones(2).get()}
    for view in all_views(fns, tmp_path):
        assert "device ran on the practice device" in view


def test_possible_cancellation_is_timed_and_counted(tmp_path):
    x = np.linspace(0, 2 * np.pi, 101)
    fns = {"sin": lambda: np.sin(x), "cos": lambda: np.cos(x - np.pi / 2)}
    for view in all_views(fns, tmp_path):
        assert "The results agree" not in view
        assert "cos: the tolerance is exceeded in 3 of 101 values, with differences of up" in view
    assert compare(fns, **QUICK)["cos"].samples
    assert repr(compare(fns, atol=1e-15, **QUICK)).startswith("The results agree.")
    with pytest.raises(ValueError, match="3 of 101 values differ"):
        compare(fns, atol=0)


@pytest.mark.parametrize(
    ("make", "checked"),
    [
        (lambda: np.full(50, np.nan), False),
        (lambda: float("nan"), False),
        (lambda: (np.full(50, np.nan), 7), True),
    ],
)
def test_nan_throughout_is_no_agreement(make, checked, tmp_path):
    for view in all_views({"a": make, "b": make}, tmp_path):
        assert "NaN" in view and "The results agree" not in view
    assert compare({"a": make, "b": make}, **QUICK).checked == checked


class Buffer:
    """A mutable result from a library that has no adapter."""

    def __init__(self, locked=False):
        self.values, self.lock = np.zeros(2), threading.Lock() if locked else None

    def __array__(self, dtype=None, copy=None):
        return self.values

    def assign(self, values):
        self.values[:] = values


@pytest.mark.parametrize("kind", ["unknown", "locked", "bytes", "OrtValue", "tf", "keras"])
def test_a_buffer_is_never_compared_with_itself(kind, request):
    zeros = np.zeros(2, "float32")
    if kind == "OrtValue":
        buffer = pytest.importorskip("onnxruntime").OrtValue.ortvalue_from_numpy(zeros)
        write = buffer.update_inplace
    elif kind == "bytes":
        buffer = bytearray(8)
        write = np.frombuffer(buffer, "float32").__iadd__
    elif kind in ("tf", "keras"):
        tf = request.getfixturevalue("tf")
        buffer = (tf if kind == "tf" else tf.keras).Variable(zeros)
        write = buffer.assign
    else:
        buffer = Buffer(locked=kind == "locked")
        write = buffer.assign

    def writing(value):
        return lambda: (write(np.full(2, value, "float32")), buffer)[1]

    for check in (True, np.array_equal):
        with pytest.raises(ValueError, match="'b' does not agree"):
            compare({"a": writing(1), "b": writing(2)}, check=check)
    if kind in ("OrtValue", "tf", "keras"):
        assert placement(buffer).kind in ("cpu", "gpu")


def test_a_shared_result_that_cannot_be_copied_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="compared with itself"):
        compare({"a": lambda: lock, "b": lambda: lock})


def test_a_function_that_writes_nothing_to_a_shared_array_does_not_simply_agree():
    out = np.zeros(3)
    shown = repr(compare({"a": lambda: np.add(1, 1, out=out), "b": lambda: out}, **QUICK))
    assert "return the same array" in shown and "The results agree" not in shown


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
