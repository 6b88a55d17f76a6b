"""Accelerated Arrays: the helpers that the course's lessons call. See docs/helpers.md."""

# The lessons' setup cell tells this package from other modules named `helpers` by the line above.

import ast
import importlib
from pathlib import Path
from typing import Any

# Each name is loaded when it is first used, so a program pays only for the parts that it calls.
_IMPORTS = {
    line.names[0].name: line
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
}
__all__ = sorted(_IMPORTS)


def __getattr__(name: str) -> Any:
    if not (line := _IMPORTS.get(name)):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if line.module is None:  # `from . import graphs`
        return importlib.import_module(f".{name}", __name__)
    globals()[name] = getattr(__import__(line.module, globals(), {}, [name], line.level), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
