"""Turn a lesson source into the learner's notebook or the solved one, without running it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import jupytext
from nbformat import NotebookNode, v4

from . import address, lessons, sealed

PROVENANCE = "provenance"  # the id of the cell that says where a solved notebook was run
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION$", re.DOTALL | re.MULTILINE)
_FOLDED = {
    "setup": "Set-up: run this cell first",
    "predict": "Predict: run this cell, then choose",
    "check": "Check: run this cell to test your answer",
    "figure": "Picture: run this cell to draw it",
    "result": "GPU result: run this cell to show it",
    "given": "Given: run this cell, and open it if you are curious",
}
_TAGS = {*_FOLDED, "exercise", "hint", "answer", "same", "claim"}
_RUNTIMES = {
    "cpu": {},
    "gpu": {"accelerator": "GPU", "colab": {"gpuType": "T4"}},
    "tpu": {"accelerator": "TPU", "colab": {"gpuType": "V5E1"}},
}
_KAGGLE_ACCELERATORS = {"cpu": "none", "gpu": "nvidiaTeslaT4", "tpu": "tpuV5e8"}


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _bootstrap() -> str:
    text = Path(__file__).with_name("find_helpers.py").read_text(encoding="utf-8")
    return text.split('"""', 2)[2].strip()


def _details(summary: str, body: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>"


def _code_cell(cell: NotebookNode, solved: bool) -> NotebookNode:
    source = cell.source
    if "exercise" in tags(cell):
        source = _SOLUTION.sub(r"\2" if solved else r"\1raise NotImplementedError", source)
    if "setup" in tags(cell):
        source = f"{_bootstrap()}\n\n{source}"
    for tag in set(tags(cell)) & set(_FOLDED):
        source = f"#@title {_FOLDED[tag]}\n{source}"
    kept = [tag for tag in tags(cell) if tag != "same"]
    if solved and "same" in tags(cell):
        kept.append("nbval-check-output")
    return v4.new_code_cell(source, metadata=sealed.fold(source) | ({"tags": kept} if kept else {}))


def generate(lesson: Path, *, solved: bool) -> NotebookNode:
    cells: list[NotebookNode] = []
    hints: list[str] = []
    runtime = solution = ""
    for cell in jupytext.read(lesson, fmt="py:percent").cells:
        if unknown := set(tags(cell)) - _TAGS:
            raise ValueError(f"{lesson.name}: no tag {unknown}. The tags are {sorted(_TAGS)}.")
        if "setup" in tags(cell):
            runtime = cell.metadata.get("runtime", "cpu")
        if "exercise" in tags(cell):
            solution, found = _SOLUTION.subn(r"\2", cell.source)
            if not found:
                raise ValueError(f"{lesson.name}: an exercise lacks # BEGIN and # END SOLUTION.")
        if "claim" in tags(cell) and not solved:
            continue
        if cell.cell_type == "code":
            cells.append(_code_cell(cell, solved))
        elif "hint" in tags(cell):
            hints.append(_details(f"Hint {len(hints) + 1}", cell.source))
        elif "answer" in tags(cell):
            answer = cell.source if solved else f"```python\n{solution}\n```\n\n{cell.source}"
            cells.append(v4.new_markdown_cell("\n".join([*hints, _details("Answer", answer)])))
            hints = []
        else:
            cells.append(v4.new_markdown_cell(cell.source))
    if runtime not in _RUNTIMES:
        raise ValueError(f"{lesson.name} needs a setup cell whose runtime is cpu, gpu or tpu.")
    cells = [cell for cell in cells if cell.source]  # an empty cell is taken to be a learner's
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    if published := address.saved():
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


def stored_solution(lesson: Path) -> NotebookNode:
    """A lesson's stored solution, with the outputs that the build recorded."""
    (original,) = sealed.originals(solved=[lessons.solved_path(lesson)]).values()
    return v4.to_notebook(original)


def essence(notebook: NotebookNode) -> Any:
    """All that `generate` decides, without what running or opening a notebook adds."""
    metadata, added = notebook.metadata, ("kernelspec", "language_info", sealed.SEAL)
    return {
        "kernel": metadata.get("kernelspec", {}).get("name"),
        "metadata": {k: v for k, v in metadata.items() if k not in added},
        "cells": [
            (
                cell.cell_type,
                cell.source,
                {k: v for k, v in cell.metadata.items() if k != "trusted"},
            )
            for cell in notebook.cells
            if cell.get("id") != PROVENANCE
        ],
    }
