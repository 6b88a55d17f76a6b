"""`predict`: a question with buttons, or in a static form where widgets cannot show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..base.cards import Card, emit
from ..base.switches import in_notebook, switch
from . import widgets as toolkit


def predict(question: str, options: Sequence[str], *, answer: str, why: str) -> None:
    """Ask for a prediction with one button for each option, then explain."""
    if isinstance(options, str) or len(set(options)) < 2 or answer not in options:
        raise ValueError(
            "predict() needs two or more options, and the text of one of them as the answer, "
            'as in predict("Which?", ["A", "B"], answer="B", why="...").'
        )
    asked = Card("Predict.", question, tone="info")
    explained = Card(f"Answer: {answer}.", why, tone="good")
    widgets = toolkit.library()
    if widgets is None:
        asked = Card("Predict.", question, notes=[f"• {o}" for o in options], tone="info")
        if in_notebook() and not switch("STATIC"):
            from IPython.display import HTML

            folded = f"<details><summary>Show the answer</summary>{explained.html()}</details>"
            toolkit.show(HTML(asked.html() + folded))
        else:
            emit(asked)
            emit(explained)
        return

    buttons = [widgets.Button(description=o, layout={"width": "auto"}) for o in options]
    reply = widgets.HTML()

    def reveal(pressed: Any) -> None:
        right = pressed.description == answer
        verdict = f"{'Yes' if right else 'No. The answer is'}: {answer}."
        reply.value = Card(verdict, why, tone="good" if right else "warn").html()
        for button in buttons:
            button.button_style = "info" if button is pressed else ""

    for button in buttons:
        button.on_click(reveal)
    row = widgets.HBox(buttons, layout={"flex_flow": "row wrap"})
    toolkit.show(widgets.VBox([widgets.HTML(asked.html()), row, reply]))
