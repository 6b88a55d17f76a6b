"""The preprocessor's output as tokens: macros are expanded, and comments and dead code are gone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

_PIECE = re.compile(
    r"""
      ^\#[ ](?P<number>\d+)[ ]"(?P<label>.*)".*\n   # says where the next line came from
    | ^\#.* | \n
    | (?P<token>
          (?:u8|[uUL])?R"(?P<fence>[^\s(]*)\((?s:.*?)\)(?P=fence)"
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
        | \d[\w.']* | \w+ | [=!<>]= | -> | \S
      )
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    text: str
    depth: int  # how many pairs of brackets enclose it; a bracket is outside its own pair
    label: str
    line_number: int


def tokenize(preprocessed: str) -> Iterator[Token]:
    label, number, depth = "", 1, 0
    for piece in _PIECE.finditer(preprocessed):
        if piece["number"]:
            label, number = piece["label"], int(piece["number"])
            continue
        if text := piece["token"]:
            depth -= text in (")", "]", "}")
            yield Token(text, depth, label, number)
            depth += text in ("(", "[", "{")
        number += piece[0].count("\n")


def before(tokens: Sequence[Token], position: int) -> list[str]:
    """The words of a declaration that come before `position`, without what brackets enclose."""
    words = _to_boundary(reversed(tokens[:position]), tokens[position].depth)
    return [word for word in reversed(words) if word not in (";", "}")]


def after(tokens: Sequence[Token], position: int) -> list[str]:
    """The words that follow, likewise, up to and including the `;` or `{` that ends them."""
    return _to_boundary(tokens[position + 1 :], tokens[position].depth)


def _to_boundary(tokens: Iterable[Token], depth: int) -> list[str]:
    words = []
    for token in tokens:
        if token.depth < depth:
            break
        if token.depth == depth:
            words.append(token.text)
            if token.text in (";", "{", "}"):
                break
    return words
