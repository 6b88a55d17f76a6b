"""The code behind each `recorded` or `timeline` call of a lesson. Standard library only.

A recording is valid only for the code that made it. That code is kept beside the recording, and
`meaning` tells whether a lesson still holds the same code, apart from names, comments and layout.
"""

from __future__ import annotations

import ast
import copy
import symtable
from collections.abc import Iterator

_CALLS = ("recorded", "timeline")
_Function = ast.FunctionDef | ast.Lambda


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements that a script runs itself, also those inside an `if`, a `with` or a loop."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            for alias in child.names:
                single = copy.copy(child)
                single.names = [alias]
                yield single
        elif isinstance(child, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AugAssign):
            yield child
        elif isinstance(child, ast.stmt):
            yield from _statements(child)


def _sets(statement: ast.stmt, name: str, strings: set[str]) -> bool:
    """Whether it gives `name` a value. `name["key"] = ...` counts if the key is among `strings`."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return (statement.names[0].asname or statement.names[0].name.partition(".")[0]) == name
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return statement.name == name
    assert isinstance(statement, ast.Assign | ast.AugAssign)
    for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
        keys = _strings(target)
        named = any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(target))
        if named and keys <= strings:
            return True
    return False


def _strings(tree: ast.AST) -> set[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def _globals_used(tree: ast.AST) -> list[str]:
    tables, found = [symtable.symtable(ast.unparse(tree), "lesson", "exec")], set[str]()
    for table in tables:
        tables += table.get_children()
        found |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in found]


def _slices(source: str) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Each call's name, and the call followed by all that it depends on, in the order of use."""
    script = ast.parse(source)
    for call in ast.walk(script):
        is_ours = isinstance(call, ast.Call) and getattr(call.func, "id", "") in _CALLS
        if not (is_ours and isinstance(call, ast.Call) and len(call.args) == 2):
            continue
        earlier = [s for s in _statements(script) if (s.end_lineno or 0) < call.lineno]
        found: list[ast.stmt] = [ast.Expr(ast.Call(call.func, call.args, []), lineno=call.lineno)]
        for statement in found:
            strings = {text for each in found for text in _strings(each)}
            for name in _globals_used(statement):
                found += [s for s in earlier if s not in found and _sets(s, name, strings)]
        yield ast.literal_eval(call.args[0]), found


def extract(source: str) -> dict[str, str]:
    """For each recording that a lesson can make, a script of the code that it needs."""
    return {
        name: "".join(f"{ast.unparse(s)}\n" for s in sorted(found, key=lambda s: s.lineno))
        for name, found in _slices(source)
    }


class _Anonymous(ast.NodeTransformer):
    """Numbers the names that the code itself defines, and drops docstrings and spacing."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self._count = 0
        self._scopes: list[dict[str, str]] = []
        self._enter(statements)

    def _enter(self, nodes: list[ast.AST] | list[ast.stmt]) -> None:
        scope: dict[str, str] = {}
        queue: list[ast.AST] = [*nodes]
        for node in queue:
            stored = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            if stored or isinstance(node, ast.arg | ast.FunctionDef):
                name = next(vars(node)[key] for key in ("id", "arg", "name") if key in vars(node))
                self._count += 1
                scope.setdefault(name, f"name{self._count}")
            if not isinstance(node, _Function):
                queue += ast.iter_child_nodes(node)
        self._scopes.append(scope)

    def _number(self, name: str) -> str:
        return next((scope[name] for scope in reversed(self._scopes) if name in scope), name)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._number(node.id))

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(self._number(node.arg))

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(" ".join(node.value.split())) if isinstance(node.value, str) else node

    def visit_Lambda(self, node: _Function) -> ast.AST:
        defaults = [self.visit(default) for default in node.args.defaults]  # of the outer scope
        node.args.defaults = []
        self._enter(list(ast.iter_child_nodes(node)))
        self.generic_visit(node)
        self._scopes.pop()
        node.args.defaults = defaults
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.name = self._number(node.name)
        node.body = node.body[ast.get_docstring(node) is not None :]
        return self.visit_Lambda(node)


def meaning(script: str) -> list[str]:
    """What is left of one script from `extract`, once names, comments and layout are set aside."""
    ((_, statements),) = _slices(script)
    anonymous = _Anonymous(statements)
    return [ast.unparse(anonymous.visit(statement)) for statement in statements]
