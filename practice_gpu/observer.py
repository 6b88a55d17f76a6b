"""Lets other code watch what the practice device does."""

from collections.abc import Callable
from typing import Literal

Event = Literal["upload", "download", "allocation", "use"]
Listener = Callable[[Event, int], None]
_listeners: list[Listener] = []


def subscribe(listener: Listener) -> None:
    """From now on, call `listener(event, nbytes)`. A "use" is any work, and has no bytes."""
    _listeners.append(listener)


def record_upload(nbytes: int) -> None:
    for listener in _listeners:
        listener("upload", nbytes)


def record_download(nbytes: int) -> None:
    for listener in _listeners:
        listener("download", nbytes)


def record_allocation(nbytes: int) -> None:
    for listener in _listeners:
        listener("allocation", nbytes)


def touch() -> None:
    for listener in _listeners:
        listener("use", 0)
