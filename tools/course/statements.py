"""Split a cell into its statements, and find the global names that each one sets and uses."""

import ast
import dis
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

_ALWAYS_BIND = (
    ast.Assign,
    ast.AnnAssign,
    ast.FunctionDef,
    ast.ClassDef,
    ast.Import,
    ast.ImportFrom,
)
_CHANGING_METHODS = {"add", "append", "assign", "extend", "fill", "insert", "sort", "update"}


@dataclass(frozen=True)
class Statement:
    """`uses` are read when the statement runs, and `later` when its functions are called."""

    text: str
    node: ast.stmt
    binds: frozenset[str]
    changes: frozenset[str]
    uses: frozenset[str]
    later: frozenset[str]

    @property
    def reads(self) -> frozenset[str]:
        return self.uses | self.later

    @property
    def always_binds(self) -> bool:
        """A loop or an `if` may leave a name as it was."""
        return isinstance(self.node, _ALWAYS_BIND)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)


def _stores_and_loads(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The global names that the code sets, and those that it reads before it sets them."""
    stores, loads = set[str](), set[str]()
    for step in dis.get_instructions(code):
        if step.opname in ("STORE_NAME", "STORE_GLOBAL"):
            stores.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in stores:
            loads.add(step.argval)
    return frozenset(stores), frozenset(loads)


def _inner_loads(code: CodeType) -> Iterator[str]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _stores_and_loads(inner)[1]
            yield from _inner_loads(inner)


def _changes(node: ast.stmt) -> Iterator[str]:
    """The names whose values change in place, as in `table[0] = 1` and `sizes.append(2)`."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return
    for part in ast.walk(node):
        match part:
            case ast.Subscript(owner, ctx=ast.Store()) | ast.Attribute(owner, ctx=ast.Store()):
                pass
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method in _CHANGING_METHODS:
                pass
            case _:
                continue
        while isinstance(owner, ast.Subscript | ast.Attribute):
            owner = owner.value
        if isinstance(owner, ast.Name):
            yield owner.id


def _statement(text: str, node: ast.stmt) -> Statement:
    code = compile(ast.Module([node], []), "<cell>", "exec", dont_inherit=True)
    binds, uses = _stores_and_loads(code)
    return Statement(
        text, node, binds, frozenset(_changes(node)), uses, frozenset(_inner_loads(code))
    )


def split(source: str) -> list[Statement]:
    """An import of several names becomes one statement for each."""
    found, lines = [], source.split("\n")
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in list(node.names):
                node.names = [alias]
                found.append(_statement(ast.unparse(node), node))
        else:
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            above = reversed(lines[: first - 1])
            first -= len(list(itertools.takewhile(lambda line: line.startswith("#"), above)))
            found.append(_statement("\n".join(lines[first - 1 : node.end_lineno]), node))
    return found


def read(source: str) -> set[str]:
    """The global names that the code reads, in its functions too."""
    return {name for statement in split(source) for name in statement.reads}


def assigned(source: str) -> set[str]:
    """The global names that the code gives a new value. Imports are not counted."""
    return {name for each in split(source) if not each.is_import for name in each.binds}
