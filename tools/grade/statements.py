"""Split a cell into its statements, and find the global names that each one sets and uses."""

from __future__ import annotations

import ast
import dis
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

_WRAPPER = re.compile(r"\A\s*%%(time|capture)\b")  # these magics run their cell as usual


@dataclass(frozen=True)
class Statement:
    """Number `index` in the Python text `cell`. Equal statements have the same `shape`."""

    cell: str
    index: int
    node: ast.stmt
    shape: str
    binds: frozenset[str]
    changes: frozenset[str]
    uses: frozenset[str]


def _uses(code: CodeType) -> Iterator[str]:
    loads = ("LOAD_NAME", "LOAD_GLOBAL")
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in loads)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _uses(inner)


def _binds(node: ast.stmt, code: CodeType) -> Iterator[str]:
    stores = ("STORE_NAME", "STORE_GLOBAL")
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in stores)
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        yield "*"


def _changes(node: ast.stmt) -> Iterator[str]:
    """As in `table[0] = 1` and `sizes.append(2)`."""
    for part in [] if isinstance(node, ast.FunctionDef | ast.ClassDef) else ast.walk(node):
        match part:
            case (
                ast.Subscript(value=owner, ctx=ast.Store())
                | ast.Attribute(value=owner, ctx=ast.Store())
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=owner)))
            ):
                while isinstance(owner, ast.Subscript | ast.Attribute):
                    owner = owner.value
                if isinstance(owner, ast.Name):
                    yield owner.id


def _statements(text: str) -> Iterator[Statement]:
    for index, node in enumerate(ast.parse(text).body):
        code = compile(ast.Module([node], []), "<cell>", "exec", dont_inherit=True)
        names = map(frozenset, (_binds(node, code), _changes(node), _uses(code)))
        if "get_ipython" not in code.co_names:
            yield Statement(text, index, node, ast.dump(node), *names)


def _python(source: str) -> str:
    try:
        ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager  # slow to import

        return TransformerManager().transform_cell(_WRAPPER.sub("#", source))
    return source


@functools.cache
def split(source: str) -> tuple[Statement, ...]:
    """Without magics and shell commands. Whatever stops Python reading it is a SyntaxError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return tuple(_statements(_python(source)))
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None
