"""The pieces of MyST that pages and slides are both made of."""

import ast
import html
import re
import textwrap

from helpers.base.cards import Card

from ..course import source
from .runs import is_picture


def raw(text: str) -> str:
    return f"``````{{raw}} html\n{text}\n``````"


def code(text: str) -> str:
    lines = textwrap.dedent(text).strip("\n")
    return f"`````python\n{lines}\n`````"


def unsolved(lesson: source.Lesson, cell: source.Cell) -> str:
    """A cell's code, without the solution if it is an exercise."""
    return lesson.exercises[cell.name].stub if "exercise" in cell.tags else cell.source


def output(shown: str) -> str:
    return raw(f'<div class="{"picture" if is_picture(shown) else "output"}">{shown}</div>')


def with_page_links(text: str) -> str:
    """Turn each link to a notebook into a link to that lesson's page."""
    return re.sub(r"(\]\([\w./]*?)(?:solutions/)?(\d\d_\w+)\.ipynb", r"\1\2.md", text)


def prediction(cell: source.Cell, *, on_a_slide: bool) -> str:
    """The question and its options. The answer is in a fold, or waits for the next key press."""
    calls = [node for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Call)]
    question, options = map(ast.literal_eval, calls[0].args)
    reply = {keyword.arg: ast.literal_eval(keyword.value) for keyword in calls[0].keywords}
    asked = Card("Predict.", question, tone="info").html()
    answer = Card(f"Answer: {reply['answer']}.", reply["why"], tone="good").html()
    if on_a_slide:
        listed = "".join(f"<li>{html.escape(option)}</li>" for option in options)
        rest = f'<ol>{listed}</ol><div class="fragment">{answer}</div>'
    else:
        buttons = " ".join(
            f'<button type="button" aria-pressed="false" value="{option == reply["answer"]:d}">'
            f"{html.escape(option)}</button>"
            for option in options
        )
        rest = (
            f'<div class="options">{buttons} <b role="status"></b></div>'
            f'<details data-after="{cell.name}"><summary>Show the answer</summary>'
            f"{answer}</details>"
        )
    return raw(f'<div class="prediction" data-name="{cell.name}">{asked}{rest}</div>')
