"""Show a result as plain text and as HTML. Everything that comes in is text, and stays text."""

import abc
import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .switches import in_notebook

# Only the bar on the left is coloured, so that a card reads well in light and dark themes.
_TONES = {"plain": "#999999", "good": "#009E73", "warn": "#E69F00", "info": "#56B4E9"}


def _markup(text: str) -> str:
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text, quote=False))


@dataclass(frozen=True)
class Card:
    """A headline, then optional prose, verbatim lines, a table (header first) and notes.

    Backticks mark code in `prose`, and nowhere else.
    """

    headline: str
    prose: str = ""
    verbatim: str = ""
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    tone: str = "plain"
    link: tuple[str, str] | None = None  # its words, and its address

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows]
        lead = " ".join(filter(None, [self.headline, self.prose]))
        return "\n".join(filter(None, [lead, self.verbatim, *table, *self.notes]))

    def html(self) -> str:
        parts = [f"<div><b>{html.escape(self.headline)}</b> {_markup(self.prose)}</div>"]
        if self.link:
            words, address = map(html.escape, self.link)
            parts.append(f'<div><a href="{address}">{words}</a></div>')
        if self.verbatim:
            style = "white-space:pre-wrap;word-break:break-word;margin:0.3em 0"
            parts.append(f'<pre style="{style}">{html.escape(self.verbatim)}</pre>')
        if self.rows:
            body = "".join(_row(row, "td" if n else "th") for n, row in enumerate(self.rows))
            parts.append(f'<table style="margin:0.4em 0;table-layout:auto">{body}</table>')
        parts += [f"<div>{html.escape(note)}</div>" for note in self.notes]
        style = f"border-left:4px solid {_TONES[self.tone]};padding:0.3em 0.8em;line-height:1.5"
        # The classes keep MathJax from typesetting a name such as $a_1$.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def _row(cells: Sequence[str], tag: str) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{html.escape(c)}</{tag}>' for c in cells)
    return f"<tr>{inner}</tr>"


class Displayed(abc.ABC):
    """Gives a result both displays from its `card`."""

    @abc.abstractmethod
    def card(self) -> Card: ...

    def __repr__(self) -> str:
        return self.card().text()

    def _repr_html_(self) -> str:
        return self.card().html()


def emit(card: Card, metadata: dict[str, Any] | None = None) -> None:
    """Show a card now: as HTML in a notebook, as text anywhere else."""
    if in_notebook():
        from IPython.display import display

        display({"text/plain": card.text(), "text/html": card.html()}, raw=True, metadata=metadata)
    else:
        print(card.text())
