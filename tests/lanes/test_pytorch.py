"""PyTorch's real CPU build. Waiting for a GPU is tested only with a stand-in."""

from tests.lanes.support import activated, call, conda_environment
from tests.support import ROOT

TESTS = ["tests/helpers/backends/test_torch.py", "tests/docs/test_cheat_sheet.py::test_in_pytorch"]


def test_the_adapter_and_the_docs_on_the_cpu_build(tmp_path):
    packages = ["python=3.13", "pytorch-cpu", "pandas", "matplotlib-base", "tqdm", "pytest"]
    with conda_environment(tmp_path / "env", *packages) as prefix:
        command = ["python", "-m", "pytest", "-p", "no:cacheprovider", "-m", "not gpu"]
        printed = call(*activated(prefix), *command, *TESTS, cwd=ROOT)
    assert "passed" in printed
    assert "skipped" not in printed
