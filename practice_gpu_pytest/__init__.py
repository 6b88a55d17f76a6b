"""`pytest --practice-gpu`: run an unchanged CuPy test suite on the practice device.

pytest imports this plugin in every run. It is outside `practice_gpu` so that, without the option,
it imports nothing more: importing NumPy early would defeat the settings in a suite's conftest.py.
"""

from collections.abc import Generator
from typing import Any

import pytest

_NOT_A_GPU = "`import cupy` gives the practice device. A pass here is no run on a GPU."


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--practice-gpu",
        action="store_true",
        help="make `import cupy` give the practice device, which computes with NumPy on the CPU",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import CuPy, so this comes before any is loaded."""
    if early_config.known_args_namespace.practice_gpu:
        from practice_gpu import alias

        alias.install(subprocesses=True)
        early_config.pluginmanager.register(Gaps())


def _gap(call: pytest.CallInfo[Any]) -> str | None:
    """What the practice device lacked, if that is what stopped or skipped this step."""
    from practice_gpu.errors import NotInPractice

    error = call.excinfo.value if call.excinfo else None
    if isinstance(error, pytest.skip.Exception) and "practice device" in str(error):
        return str(error)  # `importorskip` keeps only the text of the error
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        # A KernelError is a fault in the user's own kernel.
        if isinstance(error, NotInPractice) and type(error).__name__ != "KernelError":
            return str(error)
        if isinstance(error, ModuleNotFoundError) and "practice device" in str(error):
            return str(error)
        error = error.__cause__ or error.__context__
    return None


class Gaps:
    """Counts apart the tests that say nothing about the code, because the device lacks something.

    The reason is kept on the report, which pytest-xdist sends from its workers.
    """

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        report.practice_gap = _gap(call)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        report = yield
        if call := getattr(report, "call", None):
            report.practice_gap = _gap(call)
        return report

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("practice device")
        terminalreporter.line(_NOT_A_GPU)
        for verb, outcomes in [("Stopped", ["failed", "error"]), ("Skipped", ["skipped"])]:
            gaps = {
                report.nodeid: report.practice_gap
                for outcome in outcomes
                for report in terminalreporter.getreports(outcome)
                if getattr(report, "practice_gap", None)
            }
            terminalreporter.line(
                f"{verb} because the practice device lacks something: {len(gaps)}"
            )
            for test, reason in gaps.items():
                terminalreporter.line(f"  {test}: {reason.split('. ')[0]}")
