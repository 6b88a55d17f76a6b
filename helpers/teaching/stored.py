"""A lesson's hidden code: the checks, predictions and results that its notebook calls by name.

The build writes one Python file for each lesson. It starts with `LESSON`, a table of contents, and
then has one function for each name. Standard library only, as `bundle` and `update` read it too.
"""

import ast
import inspect
import json
import linecache
import os
from pathlib import Path
from typing import Any

from ..base import documents

FORMAT = "accelerated-arrays-checks"
VERSION = 2
SHIPPED = Path(__file__).parents[1] / "content"
CALLS = {"exercises": "check", "predictions": "predict", "results": "show"}
ALL_NAMES = "notebook_globals"  # the parameter of a function whose cell says `globals()`
Lesson = dict[str, Any]

_HEAD = '''"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = '''


class TooEarly(Exception):
    """The notebook does not have a name that the hidden code takes from it."""

    def __init__(self, name: str | None) -> None:
        super().__init__(f"`{name}` is not defined. Run the cells above first, and then this one.")
        self.name = name


def function_name(kind: str, name: str) -> str:
    """Such as `check_softmax`, for the exercise "02/softmax"."""
    return f"{CALLS[kind]}_{name.partition('/')[2]}"


def to_text(lesson: Lesson, *, code: bool = True) -> str:
    """The file for a lesson. The "code" of each entry is a whole function, and may be left out."""
    contents, functions = dict(lesson), []
    for kind in CALLS:
        contents[kind] = {name: dict(entry) for name, entry in lesson[kind].items()}
        for entry in contents[kind].values():
            function = entry.pop("code")
            if code:
                functions.append(function)
    head = _HEAD + json.dumps(contents, indent=4, ensure_ascii=False)
    return "\n\n\n".join([head, *functions]) + "\n"


def parse(text: str) -> Lesson:
    """The reverse of `to_text`. It runs nothing."""
    try:
        _, contents, *functions = ast.parse(text).body
        lesson = ast.literal_eval(contents.value)  # type: ignore[attr-defined]
        if lesson["version"] > VERSION:
            raise ValueError("a newer version of the course wrote it")
        lines = text.split("\n")
        code = {
            node.name: "\n".join(lines[node.lineno - 1 : node.end_lineno])
            for node in functions
            if isinstance(node, ast.FunctionDef)
        }
        for kind in CALLS:
            for name, entry in lesson[kind].items():
                entry["code"] = code.get(function_name(kind, name), "")
    except (SyntaxError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"it is damaged: {error}") from None
    return lesson


def read(file: Path) -> Lesson:
    """A lesson's hidden code. Version 1 was JSON, with the text of a cell for each name."""
    if file.suffix == ".json":
        return documents.read(file, FORMAT, 1, "checks", dict)
    try:
        return parse(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(
            f"{file} cannot be read, because {error}. Update the course, or copy the file again."
        ) from None


def files(beside: Path) -> dict[str, Path]:
    """By lesson number. A file in the folder `checks` takes the place of the course's own."""
    found = [
        *SHIPPED.glob("lesson_[0-9][0-9].py"),
        *beside.glob("checks/[0-9][0-9].json"),
        *beside.glob("checks/lesson_[0-9][0-9].py"),
    ]
    return {file.stem[-2:]: file for file in found}


class Piece:
    """One of a lesson's "exercises", "predictions" or "results"."""

    def __init__(self, kind: str, name: str) -> None:
        file = files(Path()).get(name.partition("/")[0])
        if file is None:
            raise LookupError(
                f"{name!r} is not one of the {kind} of this copy of the course. Check the name, "
                'which looks like "02/softmax", or update the course. If your instructor wrote '
                "this lesson, put the lesson's folder `checks` in the same folder as the notebook."
            )
        known = read(file).get(kind, {})
        if not (entry := known.get(name)):
            raise LookupError(
                f"{name!r} is not one of the {kind} of that lesson, which has "
                f"{', '.join(known) or 'none'}. Check the spelling. If the notebook is newer than "
                "this copy of the course, update the course."
            )
        if not entry["code"]:  # a handout lists its exercises, and the course has their code
            file = SHIPPED / file.name
        self.kind, self.name, self.file = kind, name, file
        self.code: str = entry["code"]
        self.defines: list[str] = entry.get("defines", [])

    def run(self, notebook: dict[str, Any]) -> Any:
        """Run the code, and return its value. `notebook` holds the learner's global names."""
        if self.file.suffix == ".json":
            return self._run_as_cell(notebook)
        namespace: dict[str, Any] = {"__name__": "__main__"}  # so that Dask sends its functions
        text = self.file.read_text(encoding="utf-8-sig")
        exec(compile(text, os.path.abspath(self.file), "exec"), namespace)
        function = namespace[function_name(self.kind, self.name)]
        offered = notebook | {ALL_NAMES: notebook}
        wanted = inspect.signature(function).parameters
        for name in wanted:
            if name not in offered:
                raise TooEarly(name)
        return function(*(offered[name] for name in wanted))

    def _run_as_cell(self, notebook: dict[str, Any]) -> Any:
        """Version 1 does not say which names a cell takes or gives, so it shares all of them."""
        statements, file = ast.parse(self.code).body, f"<{self.name}>"
        # TensorFlow reads the source of a function that it traces.
        linecache.cache[file] = (len(self.code), None, self.code.splitlines(keepends=True), file)
        try:
            exec(compile(ast.Module(statements[:-1], []), file, "exec"), notebook)
            if isinstance(last := statements[-1], ast.Expr):
                return eval(compile(ast.Expression(last.value), file, "eval"), notebook)
            return exec(compile(ast.Module([last], []), file, "exec"), notebook)
        except NameError as error:
            raise TooEarly(error.name) from None
