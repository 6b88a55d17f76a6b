"""Turn a lesson's checks, predictions and results into functions that stand alone.

Each function holds one cell, below copies of the lesson's statements that the cell needs.
"""

import ast
import io
import re
import tokenize
from pathlib import Path

from helpers.teaching import stored

from ..course import lessons, source
from ..course.statements import Statement, split

_KINDS = {"check": "exercises", "predict": "predictions", "result": "results"}
_NOT_VISIBLE = {*_KINDS, "claim", "hidden"}


def _sources_of(name: str, statements: list[Statement], before: int) -> list[int]:
    """The positions of the statements that give `name` the value that it has at `before`."""
    found = []
    for at in reversed(range(before)):
        statement = statements[at]
        if name in statement.binds and statement.is_import:
            return [at]  # a change to a module, such as a setting, has been made by the notebook
        if name in statement.binds | statement.changes:
            found.append(at)
        if name in statement.binds and statement.always_binds:
            break
    return found


def _needs(
    statements: list[Statement], start: int, offered: list[str]
) -> tuple[set[int], set[str]]:
    """What the statements from `start` need: other statements, and some of the `offered` names."""
    needed, taken = set(range(start, len(statements))), set[str]()
    waiting = list(needed)
    while waiting:
        at = waiting.pop()
        statement = statements[at]
        reads = [(name, at) for name in statement.uses | statement.later]
        reads += [(name, len(statements)) for name in statement.later]
        for name, before in reads:
            if name in offered:
                taken.add(name)
            else:
                new = set(_sources_of(name, statements, before)) - needed
                needed |= new
                waiting += new
    return needed, taken


def _indented(code: str) -> str:
    """Lines inside a long string stay as they are, or the string would change."""
    inside: set[int] = set()
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        inside.update(range(token.start[0] + 1, token.end[0] + 1))
    lines = enumerate(code.split("\n"), 1)
    return "\n".join(line if n in inside or not line else f"    {line}" for n, line in lines)


def _body(statements: list[Statement]) -> str:
    """The statements as a function's body, which returns the value that a cell would show."""
    *above, last = statements
    text = ""
    for statement, following in zip(above, statements[1:], strict=True):
        both_short = "\n" not in statement.text + following.text
        together = both_short and statement.is_import == following.is_import
        text += statement.text + ("\n" if together else "\n\n")
    if isinstance(last.node, ast.Expr):
        return text + re.sub(r"\A(#.*\n)*", r"\g<0>return ", last.text)
    return text + last.text


def _function(lesson: source.Lesson, cell: source.Cell, kind: str, above: list[Statement]) -> str:
    offered = cell.settings.get("takes", "").split()
    if kind == "exercises":
        offered += lesson.exercises[cell.name].defines
    statements = above + split(cell.source)
    needed, taken = _needs(statements, len(above), offered)
    chosen = [statements[at] for at in sorted(needed)]
    for name in taken:
        if any(name in statements[at].binds for at in needed if at < len(above)):
            lesson.fail(cell.line, f"this cell needs two meanings of `{name}`. Rename one of them.")
    parameters = [name for name in dict.fromkeys(offered) if name in taken]
    body = _body(chosen)
    if "globals()" in body:
        body = body.replace("globals()", stored.ALL_NAMES)
        parameters.append(stored.ALL_NAMES)
    header = f"def {stored.function_name(kind, cell.name)}({', '.join(parameters)}):"
    return f"{header}\n{_indented(body)}"


def _require_visible_names(lesson: source.Lesson) -> None:
    """The learner's notebook lacks the hidden cells, and so the names that they define."""
    hidden, imports = set[str](), set[str]()
    for cell in lesson.cells:
        for statement in split(cell.source) if cell.is_code else []:
            if _NOT_VISIBLE & set(cell.tags):
                if statement.text not in imports:
                    hidden |= statement.binds
                continue
            for name in sorted(hidden & (statement.uses | (statement.later - statement.binds))):
                lesson.fail(
                    cell.line,
                    f"this cell uses `{name}`, which a hidden cell above sets. The learner's "
                    "notebook does not get that value. Set it in a visible cell.",
                )
            hidden -= statement.binds
            if statement.is_import:
                imports.add(statement.text)


def text(path: Path) -> str:
    """The file that holds the code which the learner's notebook calls by name."""
    lesson = source.read(path)
    _require_visible_names(lesson)
    document: stored.Lesson = {
        "format": stored.FORMAT,
        "version": stored.VERSION,
        "title": lesson.title,
        "notebook": lessons.learner_path(path).name,
        **{kind: {} for kind in _KINDS.values()},
    }
    above: list[Statement] = []
    for cell in lesson.cells:
        for tag in _KINDS.keys() & cell.tags:
            entry = document[_KINDS[tag]].setdefault(cell.name, {})
            if tag == "check":
                exercise = lesson.exercises[cell.name]
                entry.update(heading=exercise.heading, defines=exercise.defines)
            entry["code"] = _function(lesson, cell, _KINDS[tag], above)
        if cell.is_code and "claim" not in cell.tags:
            solved = lesson.exercises[cell.name].solution if "exercise" in cell.tags else None
            above += split(solved or cell.source)
    return stored.to_text(document)
