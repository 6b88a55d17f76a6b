"""Accelerated Arrays: the helpers that the course's lessons call. See docs/helpers.md."""

# The lessons' setup cell tells this package from other modules named `helpers` by the line above.

import ast
import importlib.util
import pkgutil
from pathlib import Path
from typing import Any

# Each name is loaded when it is first used, so a program pays only for the parts that it calls.
# The list of names is __init__.pyi, which type checkers read too.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_IMPORTS = {line.names[0].name: line for line in _STUB.body if isinstance(line, ast.ImportFrom)}
__all__ = sorted(_IMPORTS)


def __getattr__(name: str) -> Any:
    if not (line := _IMPORTS.get(name)):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.util.resolve_name("." * line.level + (line.module or ""), __name__)
    globals()[name] = pkgutil.resolve_name(f"{module}.{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
