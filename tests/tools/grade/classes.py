"""Make students' notebooks, and mark them."""

import csv
import json
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from nbformat import v4

from helpers.teaching.outcomes import Outcome
from tools.course import notebooks
from tools.grade import __main__ as command

DATA = Path(__file__).with_name("grade_data")
TINY = DATA / "50_tiny.py"
DOUBLE = "def double(x):\n    return 2 * x"
SQUARE = "def double(x):\n    return x**2"
QUADRUPLE = "def quadruple(x):\n    return times(x) * 2"


def notebook(lesson=TINY, **changes):
    """`changes` are by cell id. A list puts its other items in new cells below the first."""
    made = notebooks.generate(lesson, solved=False)
    for name, texts in changes.items():
        first, *added = [texts] if isinstance(texts, str) else texts
        wanted = (f"exercise-{name}", name.replace("_", "-"))
        (at,) = [n for n, cell in enumerate(made.cells) if cell.id in wanted]
        made.cells[at].source = made.cells[at].source if first is None else first
        made.cells[at + 1 : at + 1] = map(v4.new_code_cell, added)
    return json.loads(json.dumps(made))


def without_ids(made):
    cells = [
        {key: value for key, value in cell.items() if key != "id"} | {"metadata": {"id": f"x{n}Q"}}
        for n, cell in enumerate(made["cells"])
    ]
    return made | {"cells": cells}


def with_result(status="passed", message="", detail="", code=DOUBLE):
    """A notebook that has saved this outcome of its first check."""
    made, text = notebook(double=code), repr(Outcome(status, message, detail))
    (cell,) = [cell for cell in made["cells"] if cell["id"] == "check-double"]
    cell["outputs"] = [{"output_type": "display_data", "data": {"text/plain": text}}]
    return made


def save(made, path, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(made if isinstance(made, str) else json.dumps(made), encoding=encoding)
    return path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def run(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(signal, "signal", lambda *_: None)
        command.main([str(each) for each in arguments])


def grade(folder, out, *options, lesson=TINY):
    """The rows of marks.csv, by student and function."""
    run(folder, "--out", out, *(["--lessons", lesson] if lesson else []), *options)
    found = rows(out / "marks.csv")
    return {(row["student"], row["exercise"][3:]): SimpleNamespace(**row) for row in found}
