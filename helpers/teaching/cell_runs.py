"""Which cells have run in this kernel, and whether a name still holds an old version."""

import re
from typing import Any

from ..base.switches import shell

_DEFINITION = re.compile(r"^\s*(?:def|class) +(\w+)|^(\w+) *=(?!=)", re.MULTILINE)
_before: dict[str, int] = {}
_defined_by: dict[str, set[str]] = {}  # by the id of the cell
_outdated: dict[str, int] = {}
_running: str | None = None
_first_lines: dict[str | None, str] = {}
_broken: str | None = None  # the latest cell whose error may also stop Run All
results: dict[str | None, bool] = {}  # for the id of each cell that has run: did it succeed?
_shell = shell()


def _starting(info: Any) -> None:
    global _running, _broken
    _running = _cell_id(info)
    _first_lines[_running] = info.raw_cell.strip().partition("\n")[0][:60]
    if _running in (_broken, "setup"):  # a run from the top reaches that cell again, if it exists
        _broken = None
    _before.clear()
    _before.update((name, id(value)) for name, value in _shell.user_ns.items())


def _cell_id(info: Any) -> str | None:
    """JupyterLab's id reaches IPython. Colab sends its own in the metadata of the request."""
    request = getattr(_shell, "parent_header", None) or {}
    colab = request.get("metadata", {}).get("colab", {})
    return getattr(info, "cell_id", None) or colab.get("cell_id")


def _finished(result: Any) -> None:
    if result is None or result.info is None:  # it was interrupted before it began
        return
    results[_cell_id(result.info)] = result.success
    names = {"".join(found) for found in _DEFINITION.findall(result.info.raw_cell)}
    if cell := _cell_id(result.info):  # its `def` line may be what is broken
        names = _defined_by[cell] = names | _defined_by.get(cell, set())
    for name in names & _shell.user_ns.keys():
        _outdated.pop(name, None)
        if not result.success and _before.get(name) == id(_shell.user_ns[name]):
            _outdated[name] = _before[name]


def outdated(name: str) -> bool:
    return name in _outdated and _outdated[name] == id(_shell.user_ns.get(name))


def running() -> str | None:
    """The id of the cell that is running."""
    return _running


def mark_as_broken() -> None:
    global _broken
    _broken = _running


def broken() -> str:
    """The first line of the cell that was last marked as broken, or ""."""
    return _first_lines[_broken] if _broken else ""


if _shell:
    _shell.events.register("pre_run_cell", _starting)
    _shell.events.register("post_run_cell", _finished)
