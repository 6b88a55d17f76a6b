"""PyTorch's adapter. PyTorch is not in the default install: the `pytorch` lane runs this file."""

import functools
import re
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import check, compare, load, measure, placement, to_host, wait
from helpers.backends.adapters import torch as adapter
from helpers.backends.interface import Placement
from tests.support import ROOT

torch = pytest.importorskip("torch", reason="PyTorch is installed only in the pytorch lane")
QUICK = {"budget": 0.001}
HOST = np.array([[0, 1.5], [-2, 0]], "float32")


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    ("convert", "dtype"),
    [
        (lambda x: x, "float32"),
        (lambda x: torch.nn.Parameter(x.double()) * 1, "float64"),
        (lambda x: x.bfloat16(), "bfloat16"),
        (lambda x: x.to(torch.float8_e5m2), "float8_e5m2"),
        (lambda x: x.to_sparse(), "float32"),
        (lambda x: x.to_sparse_csr(), "float32"),
        (lambda x: x.to(torch.complex64).conj(), "complex64"),
    ],
    ids=["plain", "gradient", "bfloat16", "float8", "COO", "CSR", "conjugate"],
)
def test_every_kind_of_tensor_is_placed_copied_and_compared(convert, dtype):
    x = convert(torch.tensor(HOST))
    assert placement(wait(x)) == Placement("torch", "cpu")
    to_host(x)[0, 0] = 7
    np.testing.assert_array_equal(to_host({"x": x})["x"], HOST)
    timing = compare({"NumPy": lambda: HOST, "PyTorch": lambda: x}, **QUICK)["PyTorch"]
    assert (timing.placement, timing.dtype, timing.cautions) == (placement(x), dtype, ())
    with pytest.raises(ValueError, match="2 of 4 values differ"):
        compare({"NumPy": lambda: -HOST, "PyTorch": lambda: x})


def test_bfloat16_has_its_own_tolerance_and_lends_it_to_no_other_part():
    x = torch.linspace(1, 2, 50)
    assert compare({"a": lambda: (x, x), "b": lambda: (x.bfloat16(), x)}, **QUICK).checked
    with pytest.raises(ValueError, match=r"in part \[1\]"):
        compare({"a": lambda: (x, x), "b": lambda: (x.bfloat16(), x * 1.01)})


def test_an_exercise_may_ask_for_a_tensor():
    doubling = functools.partial(check, expected=lambda x: 2 * x, library="torch")
    assert doubling(lambda x: x + x, inputs=lambda rng: [(torch.ones(2),)])
    assert not doubling(lambda x: x.mul_(2), inputs=lambda rng: [(torch.ones(2),)])


@pytest.mark.parametrize("shape", [(), (100, 200)])
def test_a_changed_tensor_is_named_and_an_output_buffer_is_not(shape):
    x, out = torch.ones(shape), torch.zeros(shape)
    assert "changes its input (x)" in repr(measure(lambda: x.add_(1), **QUICK))
    assert measure(lambda: out.copy_(x).view(-1), **QUICK).cautions == ()


def test_the_version_is_saved(tmp_path):
    saved = compare({"a": lambda: torch.ones(2)}, **QUICK).save(tmp_path / "run.json")
    assert load(saved).origin.versions["torch"] == torch.__version__


def test_compiling_on_every_call_gets_a_warning():
    def anew():
        torch.compiler.reset()
        return compiled(x)

    x, compiled = torch.ones(2), torch.compile(lambda v: v + 1, backend="eager")
    assert measure(lambda: compiled(x), **QUICK).cautions == ()
    assert "compiles again" in measure(anew, **QUICK).cautions[0]


def test_the_example_in_choosing_a_library_compiles_once_and_agrees_with_numpy(capsys):
    page = (ROOT / "docs/cheat-sheet.md").read_text("utf-8").split("## Choosing a library")[1]
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    before, names = adapter.ADAPTER.compilations(), {"__name__": "__main__"}
    exec(example, names)
    assert adapter.ADAPTER.compilations() == before + 1
    assert names["result"].checked
    assert names["result"]["torch.compile"].placement == placement(names["x"])
    assert "torch.compile" in capsys.readouterr().out


def test_a_device_without_an_adapter_is_not_called_finished():
    assert "cannot wait for" in repr(measure(lambda: torch.ones(2, device="meta"), **QUICK))


@pytest.fixture
def waits(monkeypatch):
    """A stand-in for the GPUs. It shows which waits are asked for, and not that they work."""
    asked = []
    monkeypatch.setattr(adapter, "_waited_for", set())
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device: asked.append(str(device)))
    monkeypatch.setattr(torch.mps, "synchronize", lambda: asked.append("mps:0"))
    return SimpleNamespace(asked=asked, drain=adapter.ADAPTER.drain)


def test_timing_on_the_cpu_starts_no_gpu(waits):
    measure(lambda: torch.ones(2), **QUICK)
    assert waits.asked == []


@pytest.mark.parametrize("name", ["cuda:1", "mps:0"])
def test_a_stand_in_gpu_is_waited_for_and_then_drained(waits, name):
    class Elsewhere(torch.Tensor):
        device = torch.device(name)

    x = torch.ones(2).as_subclass(Elsewhere)
    assert placement(wait(x)) == Placement("torch", "gpu", (int(name[-1]),))
    waits.drain()
    assert waits.asked == [name, name]


def test_a_started_stand_in_gpu_is_drained_though_nothing_was_returned(waits, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    measure(lambda: None, **QUICK)
    assert set(waits.asked) == {"cuda:0"}


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no CUDA device")
@pytest.mark.parametrize("returns", [True, False])
def test_on_a_real_gpu_measure_leaves_no_work_running(returns):
    a = torch.ones((4000, 4000), device="cuda")
    measure(lambda: (a @ a, None)[not returns], budget=0.2)
    assert torch.cuda.current_stream().query()
    found = compare({"host": lambda: np.full(4000, 4000.0), "device": lambda: a @ a[0]}, **QUICK)
    assert found["device"].placement.kind == "gpu"
