"""`predict`: a question with buttons, or in a static form where widgets cannot show."""

import sys
from collections.abc import Sequence
from typing import Any

from ..base.cards import Card, emit
from ..base.switches import in_notebook, switch
from . import showing, widgets

_chosen: dict[str, str] = {}  # by question, so that running the cell again keeps the answer


def _without_buttons(question: str, options: Sequence[str], explained: Card) -> None:
    asked = Card("Predict.", question, notes=[f"• {o}" for o in options], tone="info")
    if in_notebook() and not switch("STATIC"):
        from IPython.display import HTML, display

        folded = f"<details><summary>Show the answer</summary>{explained.html()}</details>"
        display(HTML(asked.html() + folded))
    else:
        emit(asked)
        emit(explained)


def predict(question: str, options: Sequence[str] = (), *, answer: str = "", why: str = "") -> None:
    """Ask for a prediction with one button for each option, then explain.

    Args:
        question: The question. Given alone, a name such as "02/two_places" asks that question of
            a lesson.
        options: The text of each button.
        answer: The text of the right option.
        why: The explanation, which is shown after the learner has chosen.

    Example:
        predict("Is 0.1 + 0.2 == 0.3?", ["Yes", "No"], answer="No", why="Floats are rounded.")
    """
    if not (options or answer or why):
        return showing.by_name("predictions", question, sys._getframe(1).f_globals)
    if isinstance(options, str) or len(set(options)) < 2 or answer not in options:
        raise ValueError(
            "predict() needs two or more options. The answer must be the text of one option, as in "
            'predict("Which?", ["A", "B"], answer="B", why="...").'
        )
    if (ipywidgets := widgets.library()) is None:
        return _without_buttons(question, options, Card(f"Answer: {answer}.", why, tone="good"))
    buttons = [ipywidgets.Button(description=o, layout={"width": "auto"}) for o in options]

    def page() -> str:
        asked, chosen = Card("Predict.", question, tone="info").html(), _chosen.get(question)
        for button in buttons:
            button.button_style = "info" if button.description == chosen else ""
        if chosen not in options:
            return asked
        verdict = f"{'Yes' if chosen == answer else 'No. The answer is'}: {answer}."
        return asked + Card(verdict, why, tone="good" if chosen == answer else "warn").html()

    def choose(pressed: Any) -> None:
        _chosen[question] = pressed.description
        replace(page())

    for button in buttons:
        button.on_click(choose)
    row = ipywidgets.HBox(buttons, layout={"flex_flow": "row wrap"})
    revive = "To get the buttons back, run the cells above, and then this one."
    replace = widgets.show(row, page(), revive, controls_first=False)
