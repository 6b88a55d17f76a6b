"""Text and tables as Markdown, in which nothing that a user wrote becomes markup."""

import re
from collections.abc import Sequence

# What Markdown, MathJax or GitHub would act on.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|$&~]|[@#]\w|://|www\.")


class Markdown(str):
    """Markdown. A notebook renders it, and `print` gives the text to paste."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return str(self)


def _code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}" if "`" in word else f"`{word}`"


def literal(text: str) -> str:
    """`text` on one line, with any word that would be markup set as code."""
    return " ".join(_code(word) if _ACTIVE.search(word) else word for word in text.split())


def _table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[literal(cell).replace("|", r"\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def report(verdict: str, rows: Sequence[Sequence[str]], notes: Sequence[str], end: str) -> Markdown:
    """`verdict` is Markdown already. The rest is plain text, and the header is the first row."""
    bullets = "\n".join(f"- {literal(note)}" for note in notes if note)
    parts = [verdict, _table(rows) if rows[1:] else "", bullets, literal(end)]
    return Markdown("\n\n".join(filter(None, parts)))
