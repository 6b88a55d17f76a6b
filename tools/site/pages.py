"""The site's sources: the README, the docs and the solved lessons, laid out as in the checkout."""

import re
import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

from ..course import lessons, notebooks
from ..release import bundle

_FOLDS = {
    "setup": "the set-up",
    "check": "the check",
    "figure": "the code of this picture",
    "given": "the given code",
}


def _contents(caption: str, entries: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])


def _front_page() -> str:
    """The README. Its tables of docs, in their order, become the sidebar."""
    readme = (lessons.ROOT / "README.md").read_text(encoding="utf-8")
    names = [f"notebooks/{lesson.stem}" for lesson in lessons.sources()]
    text = readme.replace("](notebooks/solutions)", f"]({names[0]}.ipynb)")
    text += _contents("Lessons", names)
    for caption, rows in re.findall(r"^\| (.+) \| What it holds \|\n((?:\|.*\n)+)", readme, re.M):
        text += _contents(caption, re.findall(r"^\| \[.*?\]\((docs/.*?)\.md\)", rows, re.M))
    return text


def _adapt(cell: NotebookNode) -> None:
    tags = notebooks.tags(cell)
    cell.source = re.sub(r"\A#@title .*\n", "", cell.source)
    cell.metadata = {"mystnb": {}}
    if "setup" in tags:
        cell.source = cell.source[cell.source.index("from helpers import") :]
    if "claim" in tags:
        cell.metadata["tags"] = ["remove-cell"]
    if "predict" in tags:
        cell.metadata["tags"] = ["remove-input"]
        answer = cell.outputs[-1].data
        answer["text/html"] = f"<details><summary>Answer</summary>{answer['text/html']}</details>"
    for tag in set(tags) & set(_FOLDS):
        cell.metadata["tags"] = ["hide-input"]
        cell.metadata["mystnb"]["code_prompt_show"] = f"Show {_FOLDS[tag]}"
        cell.metadata["mystnb"]["code_prompt_hide"] = f"Hide {_FOLDS[tag]}"
    for output in cell.outputs:
        if "image/png" in output.get("data", {}):
            cell.metadata["mystnb"]["image"] = {"alt": output.metadata["image/png"]["alt"]}


def _lesson_page(lesson: Path) -> NotebookNode:
    notebook = notebooks.stored_solution(lesson)
    notebook.metadata.language_info["pygments_lexer"] = "python"
    for cell in notebook.cells:
        if cell.cell_type == "code":
            _adapt(cell)
    extras = (
        f"To do it yourself, download {{download}}`the unsolved notebook <../dist/{lesson.stem}"
        ".ipynb>`, and upload that to Colab. To teach it, there are "
        f'<a href="../slides/{lesson.stem}.html">slides</a>.'
    )
    notebook.cells.insert(2, v4.new_markdown_cell(extras))
    return notebook


def write(folder: Path) -> None:
    shutil.copytree(lessons.ROOT / "docs", folder / "docs")
    shutil.copy(lessons.ROOT / "LICENSE", folder)
    (folder / "index.md").write_text(_front_page(), encoding="utf-8")
    bundle.bundle(folder / "dist")
    (folder / "notebooks").mkdir()
    for lesson in lessons.sources():
        nbformat.write(_lesson_page(lesson), folder / "notebooks" / f"{lesson.stem}.ipynb")
