"""Which global names a piece of a lesson's code reads, and which it sets."""

import ast
import symtable
from collections.abc import Iterator


def _scopes(scope: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield scope
    for inner in scope.get_children():
        yield from _scopes(inner)


def read(code: str) -> set[str]:
    """The global names that the code reads, in its functions too."""
    return {
        symbol.get_name()
        for scope in _scopes(symtable.symtable(code, "cell", "exec"))
        for symbol in scope.get_symbols()
        if symbol.is_global() and symbol.is_referenced()
    }


def assigned(code: str) -> set[str]:
    """The global names that the code gives a new value. Imports are not counted."""
    symbols = symtable.symtable(code, "cell", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() and symbol.is_global()}


def filled(code: str) -> set[str]:
    """The global lists and dictionaries that the code adds to, as in `times[name] = t`."""
    containers = []
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Subscript(value=container, ctx=ast.Store()):
                containers.append(container)
            case ast.Attribute(value=container, attr="append" | "extend" | "update"):
                containers.append(container)
    return {name for each in containers for name in read(ast.unparse(each))} & read(code)
