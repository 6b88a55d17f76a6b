"""ipywidgets, where it can show."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ..base.switches import in_notebook, switch


def library() -> ModuleType | None:
    if switch("STATIC") or not in_notebook():
        return None
    try:
        import ipywidgets
    except ImportError:
        return None
    return ipywidgets


def show(widget: Any) -> None:
    from IPython.display import display

    display(widget)
