"""Runs inside a lesson's kernel, and makes `explore` draw a frame for each slider position."""

import html
import itertools
import math
from collections.abc import Callable
from typing import Any

import helpers
from helpers.teaching import sliders

SHARPNESS = 2  # pixels in a picture for each pixel that it takes on a page
MOST_FRAMES = 100


def thinned(choices: dict[str, list[Any]], starts: dict[str, Any]) -> dict[str, list[Any]]:
    """Drop every second position of the longest slider, until there are few enough frames."""
    kept = dict(choices)
    while math.prod(map(len, kept.values())) > MOST_FRAMES:
        name = max(kept, key=lambda name: len(kept[name]))
        kept[name] = kept[name][kept[name].index(starts[name]) % 2 :: 2]
    return kept


def _control(name: str, values: list[Any], start: Any) -> str:
    labels = "".join(f'<option label="{html.escape(str(value))}"></option>' for value in values)
    return (
        f'<label><span>{html.escape(name)}</span> <input type="range" min="0" autocomplete="off" '
        f'max="{len(values) - 1}" value="{values.index(start)}"> '
        f'<b aria-hidden="true">{html.escape(str(start))}</b><datalist>{labels}</datalist></label>'
    )


def as_html(fn: Callable[..., Any], /, **ranges: Any) -> str:
    """The sliders, and then the frames, with the last slider changing fastest."""
    choices = {name: sliders.positions(name, values) for name, values in ranges.items()}
    starts = {name: values[sliders.start(fn, name, values)] for name, values in choices.items()}
    choices = thinned(choices, starts)
    parts = [_control(name, values, starts[name]) for name, values in choices.items()]
    parts = [f'<div class="sliders" data-prevent-swipe>{"".join(parts)}</div>']
    for combination in itertools.product(*choices.values()):
        values = dict(zip(choices, combination, strict=True))
        hidden = "" if values == starts else " hidden"
        parts.append(f'<div class="frame"{hidden}>{sliders.render(fn, values)}</div>')
    return "".join(parts)


def install() -> None:
    import matplotlib as mpl
    from IPython.display import HTML, display

    def explore(fn: Callable[..., Any], /, **ranges: Any) -> None:
        display(HTML(as_html(fn, **ranges)))

    mpl.rcParams["savefig.dpi"] = SHARPNESS * mpl.rcParams["figure.dpi"]
    helpers.explore = explore
