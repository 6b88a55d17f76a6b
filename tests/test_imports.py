"""The directions of imports, which pyproject.toml states and docs/architecture.md explains."""

from importlinter.cli import lint_imports

from tests.support import ROOT


def test_imports_go_downward_and_form_no_cycle():
    assert lint_imports(config_filename=str(ROOT / "pyproject.toml"), no_cache=True) == 0
