"""`explore`: sliders for a drawing, or one fixed picture where widgets cannot show."""

from __future__ import annotations

import contextlib
import html
import inspect
import io
import numbers
from collections.abc import Callable
from typing import Any

from ..backends.arrays import to_host
from ..base.cards import Card
from ..base.descriptions import description, img, png
from ..base.words import describe_error
from . import widgets as toolkit


def positions(name: str, values: Any) -> list[Any]:
    """The positions of one slider: a list as it is, or (low, high) or (low, high, step)."""
    values = to_host(values)
    if isinstance(values, tuple):
        if len(values) in (2, 3) and all(isinstance(v, numbers.Real) for v in values):
            low, high = values[:2]
            whole = all(isinstance(v, numbers.Integral) for v in values)
            usual_step = 1 if whole else (high - low) / 20
            step = values[2] if len(values) == 3 else usual_step
            if low < high and step > 0:
                steps = [low + n * step for n in range(int((high - low) / step + 1e-9) + 1)]
                return steps if whole else [float(f"{p:.12g}") for p in steps]
    elif isinstance(values, list | range) and len(values):
        return list(values)
    elif getattr(values, "ndim", 0) == 1 and len(values):
        return values.tolist()
    raise ValueError(
        f"{name}={values!r} is not a range. Give (low, high), (low, high, step) or a list, "
        f"as in explore(draw, {name}=(0, 360, 15))."
    )


def start(fn: Callable[..., Any], name: str, choices: list[Any]) -> int:
    """Where a slider starts: at the function's own default if that is a position, else midway."""
    parameter = inspect.signature(fn).parameters.get(name)
    if parameter and parameter.default in choices:
        return choices.index(parameter.default)
    return len(choices) // 2


def render(fn: Callable[..., Any], values: dict[str, Any]) -> str:
    """What `fn` draws and prints, as HTML. Unlike an Output widget, it never flickers."""
    from unittest import mock

    import matplotlib.pyplot as plt

    before, printed = set(plt.get_fignums()), io.StringIO()
    untitled = "Figure for " + ", ".join(f"{k} = {v}" for k, v in values.items())
    parts = []
    try:
        with contextlib.redirect_stdout(printed), mock.patch.object(plt, "show"):
            fn(**values)
        for number in sorted(set(plt.get_fignums()) - before):
            figure = plt.figure(number)
            parts.append(img(png(figure), description(figure) or untitled))
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)
    if printed.getvalue():
        parts.append(f'<pre style="line-height:1.4">{html.escape(printed.getvalue())}</pre>')
    return "".join(parts)


def explore(fn: Callable[..., Any], /, **ranges: Any) -> None:
    """Show a picture with sliders.

    Args:
        fn: A function that draws with Matplotlib.
        **ranges: One slider for each argument of `fn`: (low, high), (low, high, step) or a list.

    Example:
        explore(lambda n: show(terrain(n)), n=(50, 300, 50))
    """
    if not callable(fn) or not ranges:
        raise TypeError("Give a function and its ranges, as in explore(draw, angle=(0, 360)).")
    choices = {name: positions(name, values) for name, values in ranges.items()}
    starts = {name: start(fn, name, choices[name]) for name in choices}
    start_values = {name: choices[name][starts[name]] for name in choices}
    widgets = toolkit.library()
    if widgets is None:
        fn(**start_values)
        shown = ", ".join(f"{name}={value!r}" for name, value in start_values.items())
        print(f"Drawn for {shown}. A running notebook with ipywidgets has sliders here.")
        return

    sliders = {
        name: widgets.SelectionSlider(
            options=[(str(value), n) for n, value in enumerate(choices[name])],
            value=starts[name],
            description=name,
            continuous_update=False,
            style={"description_width": "8em"},
            layout={"width": "32em", "max_width": "100%"},
        )
        for name in choices
    }

    def redraw(_change: Any) -> None:
        try:
            replace(render(fn, {k: choices[k][s.value] for k, s in sliders.items()}))
        except Exception as error:  # raised in a callback, it would vanish into the log
            replace(Card("Drawing failed.", "", describe_error(error), tone="warn").html())

    for slider in sliders.values():
        slider.observe(redraw, "value")
    revive = "To get the sliders back, run the cells above, and then this one."
    controls = widgets.VBox(list(sliders.values()))
    replace = toolkit.show(controls, render(fn, start_values), revive, controls_first=True)
