"""A deck for each lesson: code, pictures, predictions and exercises, with the prose as notes."""

import ast
import base64
import re
from pathlib import Path

from nbformat import NotebookNode

from ..course import address, lessons, notebooks
from ..course.outputs import plain_text
from .deck import ROOM, Block, Deck, card, code, prose

_LIST_OR_TABLE = re.compile(r"- |\d\. |\|")
_MOST_CONTEXT = 8  # lines of code that are repeated above a prediction


def _paragraphs(cell: NotebookNode) -> list[str]:
    text = re.sub(r"\[([^\]]+)\]\(\w+\.ipynb\)", r"\1", cell.source.split(address.MARK)[0])
    return text.split("\n\n")


def _main_path(cells: list[NotebookNode]) -> list[NotebookNode | str]:
    """Code cells and paragraphs, without checks, hints, "Going further" and the closing matter."""
    items: list[NotebookNode | str] = []
    for cell in cells:
        if cell.cell_type == "markdown":
            items += [] if cell.source.startswith("<details>") else _paragraphs(cell)
        elif not {"setup", "check", "given", "tally"} & set(notebooks.tags(cell)):
            items.append(cell)
    summary = items.index("## What to remember") if "## What to remember" in items else len(items)
    end = items.index("## Going further") if "## Going further" in items else summary
    return items[:end] + items[summary : summary + 2]


def _prediction(cell: NotebookNode, before: NotebookNode | str) -> list[Block]:
    call = next(node for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Call))
    question, options = (ast.literal_eval(argument) for argument in call.args)
    reply = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    answer, height = prose(f"**{reply['answer']}.** {reply['why']}")
    blocks = [
        prose(f"**Predict.** {question}"),
        prose("\n".join(f"{n}. {option}" for n, option in enumerate(options, 1))),
        (f"```{{container}} fragment\n{answer}\n```", height),
    ]
    if isinstance(before, str) or before.source.count("\n") >= _MOST_CONTEXT:
        return blocks
    return [*code(before.source, "python"), *blocks]


def _output(output: NotebookNode) -> list[Block]:
    data, text = output.get("data", {}), plain_text(output)
    return [card(data["text/html"], text)] if "text/html" in data else code(text, "text")


def _cell(deck: Deck, cell: NotebookNode, outputs: list[NotebookNode], picture: Path) -> None:
    images = [output for output in outputs if "image/png" in output.get("data", {})]
    texts = [output for output in outputs if output not in images and "explore(" not in cell.source]
    results = [block for output in texts for block in _output(output)]
    is_result = "result" in notebooks.tags(cell)
    only_draws = "figure" in notebooks.tags(cell) or (images and not texts and not deck.waiting)
    if not (only_draws or is_result):
        deck.show([*code(cell.source, "python"), *results], lead=True)
    for output in images:
        picture.write_bytes(base64.b64decode(output.data["image/png"]))
        alt = output.metadata["image/png"]["alt"].replace("\n", " ")
        deck.show([(f"```{{image}} {picture.name}\n:alt: |\n:  {alt}\n```", ROOM)])
    if is_result and results:
        deck.show(results)


def deck_for(lesson: Path, folder: Path) -> str:
    """The slides as MyST. Their pictures go into `folder`."""
    first, *cells = notebooks.generate(lesson, solved=False).cells
    ran = {cell.id: cell for cell in notebooks.stored_solution(lesson).cells}
    title, question, _, goals, about, *_ = *_paragraphs(first), *[""] * 4
    deck = Deck("In this lesson you will")
    deck.show([prose(goals)])
    deck.heading(section := "Where we start")
    items = _main_path(cells)
    for before, item in zip(["", *items], items, strict=False):
        if not isinstance(item, str):
            if "predict" in notebooks.tags(item):
                deck.show(_prediction(ran[item.id], before))
            elif "exercise" in notebooks.tags(item):
                deck.show(code(item.source, "python"), lead=True)
                deck.heading(section)
            else:
                _cell(deck, item, ran[item.id].outputs, folder / f"{lesson.stem}-{item.id}.png")
        elif item.startswith("#"):
            deck.heading(item.lstrip("# "))
            section = deck.title if item.startswith("## ") else section
        elif _LIST_OR_TABLE.match(item):
            deck.show([prose(item)], lead=True)
        else:
            deck.waiting.append(item)
    recorded = ran[notebooks.PROVENANCE].source.replace("This is the solved lesson. Its", "The")
    return "\n\n".join([title, question, about, recorded, *(s.markdown() for s in deck.slides)])


def write(folder: Path) -> None:
    folder.mkdir()
    for lesson in lessons.sources():
        (folder / f"{lesson.stem}.md").write_text(deck_for(lesson, folder), encoding="utf-8")
    names = "\n".join(lesson.stem for lesson in lessons.sources())
    index = f"# Accelerated Arrays\n\n```{{toctree}}\n:titlesonly:\n\n{names}\n```\n"
    (folder / "index.md").write_text(index, encoding="utf-8")
