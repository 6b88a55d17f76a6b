"""Turn a lesson source into the learner's notebook or the solved one, without running it."""

from __future__ import annotations

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4

from . import address, lessons, sealed, source

PROVENANCE = "provenance"  # the id of the cell that says where a solved notebook was run
_FOLDED = {
    "setup": "Set-up: run this cell first",
    "predict": "Predict: run this cell, then choose",
    "check": "Check: run this cell to test your answer",
    "figure": "Picture: run this cell to draw it",
    "result": "Result: run this cell to show it",
    "given": "Given: run this cell, and open it if you are curious",
    "hidden": "For the checks: run this cell",
    "tally": "Your results: run this cell to count the exercises that you have passed",
}
# In the learner's notebook these cells are one call each, as their code gives answers away.
_CALLS = {"check": "check", "predict": "predict", "result": "show"}
_RUNTIMES = {
    "cpu": {},
    "gpu": {"accelerator": "GPU", "colab": {"gpuType": "T4"}},
    "tpu": {"accelerator": "TPU", "colab": {"gpuType": "V5E1"}},
}
_TOO_MANY_SESSIONS = (
    "Another notebook still has your GPU or TPU. Choose **Runtime > Manage sessions**, and end "
    "that notebook's session. Then run the first cell again."
)
_KAGGLE_ACCELERATORS = {"cpu": "none", "gpu": "nvidiaTeslaT4", "tpu": "tpuV5e8"}


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _bootstrap() -> str:
    text = Path(__file__).with_name("find_helpers.py").read_text(encoding="utf-8")
    return text.split('"""', 2)[2].strip()


def details(summary: str, body: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>"


def _one_line(call: str) -> str:
    """After a restart nothing is defined, and the cell must still not end in a traceback."""
    name = call.partition("(")[0]
    return f'{call} if "{name}" in globals() else print("Run the cells above first.")'


def _code_cell(text: str, kinds: list[str], solved: bool) -> NotebookNode:
    for tag in set(kinds) & set(_FOLDED):
        text = f"#@title {_FOLDED[tag]}\n{text}"
    kept = [tag for tag in kinds if tag != "same"]
    if solved and "same" in kinds:
        kept.append("nbval-check-output")
    return v4.new_code_cell(text, metadata=sealed.fold(text) | ({"tags": kept} if kept else {}))


def cell_text(lesson: source.Lesson, cell: source.Cell, solved: bool, hint: int) -> str:
    exercise = lesson.exercises.get(cell.name)
    if "setup" in cell.tags:
        named = "" if solved else "\n\nfrom helpers import check, predict, progress, show"
        return f"{_bootstrap()}{named}\n\n{cell.source}"
    if exercise and "exercise" in cell.tags:
        return exercise.solution if solved else exercise.stub
    if "hint" in cell.tags:
        return details(f"Hint {hint}", cell.source)
    if exercise and "answer" in cell.tags:
        code = "" if solved else f"```python\n{exercise.solution}\n```\n\n"
        return details("Answer", code + cell.source)
    for tag in set(_CALLS) & set(cell.tags) if not solved else ():
        return _one_line(f'{_CALLS[tag]}("{cell.name}")')
    return cell.source


def _identity(cell: source.Cell) -> str:
    """From a name or the content, so that a cell keeps its id when others are added above it."""
    for tag in {"exercise", "hint", "answer", *_CALLS} & set(cell.tags):
        return f"{tag}-{cell.name.partition('/')[2]}"
    return (
        "setup" if "setup" in cell.tags else hashlib.sha256(cell.source.encode()).hexdigest()[:10]
    )


def generate(lesson: Path, *, solved: bool) -> NotebookNode:
    found, seen = source.read(lesson), Counter[str]()
    cells: list[NotebookNode] = []
    for cell in found.cells:
        seen[name := _identity(cell)] += 1
        if solved or not {"claim", "hidden"} & set(cell.tags):
            text = cell_text(found, cell, solved, hint=seen[name])
            made = (
                _code_cell(text, cell.tags, solved) if cell.is_code else v4.new_markdown_cell(text)
            )
            made.id = name if seen[name] == 1 else f"{name}-{seen[name]}"
            cells.append(made)
    if found.exercises and not solved:
        tally = _code_cell(_one_line(f'progress(lesson="{found.number}")'), ["tally"], solved)
        tally.id = "tally"
        cells.insert(len(cells) - cells[-1].source.startswith("## "), tally)
    runtime = found.runtime
    if runtime != "cpu":  # Colab says this before any cell can run, so the advice must be text
        advice = details('If Colab says "Too many sessions"', _TOO_MANY_SESSIONS)
        cells[0].source += f"\n\n{advice}"
    if lessons.is_ours(lesson) and (published := address.saved()):
        published.stamp(cells, lesson)
    metadata = {
        "kernelspec": sealed.KERNEL,
        "language_info": {"name": "python"},
        **_RUNTIMES[runtime],
        # Kaggle ignores Colab's keys. The set-up cell needs the internet to install libraries.
        "kaggle": {
            "accelerator": _KAGGLE_ACCELERATORS[runtime],
            "isGpuEnabled": runtime == "gpu",
            "isInternetEnabled": True,
        },
    }
    return v4.new_notebook(cells=cells, metadata=metadata)


def essence(notebook: NotebookNode) -> Any:
    """All that `generate` decides, without what running or opening a notebook adds."""
    metadata, added = notebook.metadata, ("kernelspec", "language_info", sealed.SEAL)
    return {
        "kernel": metadata.get("kernelspec", {}).get("name"),
        "metadata": {k: v for k, v in metadata.items() if k not in added},
        "cells": [
            (
                cell.get("id"),
                cell.cell_type,
                cell.source,
                {k: v for k, v in cell.metadata.items() if k != "trusted"},
            )
            for cell in notebook.cells
            if cell.get("id") != PROVENANCE
        ],
    }
