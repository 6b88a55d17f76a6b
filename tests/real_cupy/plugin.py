"""The pytest plugin of the lane: the mock must be in place before any test imports CuPy."""

from tests.real_cupy import mock
from tests.real_cupy.precompiled import use_precompiled_headers

mock.install()
use_precompiled_headers()


def pytest_report_header():
    return "real CuPy on a mocked CUDA runtime: no GPU is used, and no time here means anything"


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            if counts := dict(report.user_properties).get("differential"):
                terminalreporter.line(f"generated calls, practice against real CuPy: {counts}")
