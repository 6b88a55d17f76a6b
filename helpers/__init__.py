"""Accelerated Arrays: the helpers that the course's lessons call. See docs/helpers.md."""

# The lessons' setup cell tells this package from other modules named `helpers` by the line above.

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import graphs, tpu
    from .backends import placement, to_host, wait
    from .cuda import load_cupy
    from .data import terrain
    from .errors import NotInPractice
    from .exercises import check, fails_with
    from .figures import alt_text
    from .inventory import machine
    from .ledger import transfers
    from .plots import show
    from .startup import setup
    from .timing.recordings import recorded
    from .timing.room import load
    from .timing.rounds import compare, measure
    from .timing.sweeps import sweep
    from .timing.timelines import timeline
    from .widgets import explore, predict

__all__ = [
    "NotInPractice",
    "alt_text",
    "check",
    "compare",
    "explore",
    "fails_with",
    "graphs",
    "load",
    "load_cupy",
    "machine",
    "measure",
    "placement",
    "predict",
    "recorded",
    "setup",
    "show",
    "sweep",
    "terrain",
    "timeline",
    "to_host",
    "tpu",
    "transfers",
    "wait",
]

# Each name is loaded when it is first used, so a program pays only for the parts that it calls.
_HOMES = {
    "backends": ("placement", "to_host", "wait"),
    "cuda": ("load_cupy",),
    "data": ("terrain",),
    "errors": ("NotInPractice",),
    "exercises": ("check", "fails_with"),
    "figures": ("alt_text",),
    "inventory": ("machine",),
    "ledger": ("transfers",),
    "plots": ("show",),
    "startup": ("setup",),
    "timing.recordings": ("recorded",),
    "timing.room": ("load",),
    "timing.rounds": ("compare", "measure"),
    "timing.sweeps": ("sweep",),
    "timing.timelines": ("timeline",),
    "widgets": ("explore", "predict"),
}


def __getattr__(name: str) -> Any:
    if name in ("graphs", "tpu"):
        return importlib.import_module(f".{name}", __name__)
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f".{home}", __name__), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
