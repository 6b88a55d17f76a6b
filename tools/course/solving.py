"""Run a solved lesson, and say where it was run."""

import datetime
from pathlib import Path

from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from helpers import machine
from helpers.base.words import count
from helpers.devices import hardware

from . import lessons, notebooks, source
from .running import execute


def provenance(lesson: Path) -> str:
    """When, on what and with what a lesson is being run."""
    found = machine()
    used = [name for name in ("numpy", *lessons.needs(lesson)) if name in found.libraries]
    versions = ", ".join(f"{name} {found.libraries[name].version}" for name in used)
    accelerators = ", ".join(a.name for a in found.accelerators) or "no GPU or TPU"
    return (
        f"outputs were recorded on {datetime.date.today()} on {hardware.cpu_name()} "
        f"({count(found.cpus, 'core')}, {accelerators}) with {versions}. Your timings will differ."
    )


def run_solved(lesson: Path, first: str = "") -> NotebookNode:
    """The solved notebook with its outputs. `first` is code to run before it, in its first cell."""
    solved, folder = notebooks.generate(lesson, solved=True), lessons.solved_path(lesson).parent
    folder.mkdir(parents=True, exist_ok=True)
    setup = next(cell for cell in solved.cells if cell.id == "setup")
    setup.source = first + setup.source
    try:
        execute(solved, folder, STRICT="1", STATIC="1")
    except CellExecutionError as error:
        failed = next(
            n for n, c in enumerate(solved.cells) if any("ename" in o for o in c.get("outputs", []))
        )
        found = source.read(lesson)
        found.fail(found.cells[failed].line, f"this cell raised {error.ename}: {error.evalue}")
    return solved
