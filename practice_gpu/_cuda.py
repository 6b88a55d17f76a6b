"""One device, and streams and events that keep their order and tell no time."""

from __future__ import annotations

import threading
from typing import Any, ClassVar

from ._arguments import NEVER, is_int, listed, one_of, optional, refuse
from ._names import Partial

_FLAG = one_of(True, False)


class CUDARuntimeError(RuntimeError):
    def __init__(self, status: int) -> None:
        super().__init__("cudaErrorInvalidDevice: invalid device ordinal")
        self.status = status


def getDeviceCount() -> int:
    return 1


def is_available() -> bool:
    """True, so that a program which asks before it uses CuPy goes on to use it."""
    return True


def get_device_id() -> int:
    return 0


def getDevice() -> int:
    return 0


@listed(device=is_int)
def setDevice(device: int) -> None:
    if device != 0:
        raise CUDARuntimeError(101)


@listed()
def deviceSynchronize() -> None:
    pass


class Device(Partial):
    """A device id. As in CuPy, a wrong one fails when it is used, not when it is made."""

    _real = "cupy.cuda.Device"

    @listed(device=lambda value: is_int(value) or isinstance(value, Device))
    def __init__(self, device: int | Device | None = None) -> None:
        self.id = int(device or 0)

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.id == self.id

    def __repr__(self) -> str:
        return f"<Practice Device {self.id} (on the CPU)>"

    def __enter__(self) -> Device:
        return self.use()

    def __exit__(self, *error: object) -> None:
        pass

    def use(self) -> Device:
        setDevice(self.id)
        return self

    def synchronize(self) -> None:
        setDevice(self.id)


def is_stream(value: Any) -> bool:
    return isinstance(value, Stream)


class Event(Partial):
    _real = "cupy.cuda.Event"
    _can_time, _tells_time = True, False
    done = True

    @listed(block=_FLAG, disable_timing=_FLAG, interprocess=NEVER)
    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        self._can_time = not disable_timing

    @listed(stream=is_stream)
    def record(self, stream: Stream | None = None) -> None:
        self._tells_time = self._can_time

    @listed()
    def synchronize(self) -> None:
        pass


def _is_event(value: Any) -> bool:
    return isinstance(value, Event)


class Stream(Partial):
    _real = "cupy.cuda.Stream"
    null: ClassVar[Stream]
    done = True

    @listed(null=NEVER, non_blocking=_FLAG, ptds=NEVER, priority=optional(is_int))
    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        pass

    def __repr__(self) -> str:
        return f"<Practice Stream{' (null)' if self is Stream.null else ''}>"

    def __enter__(self) -> Stream:
        _current.entered.append(self)
        return self.use()

    def __exit__(self, *error: object) -> None:
        _current.entered.pop()
        _current.entered[-1].use()

    def use(self) -> Stream:
        _current.stream = self
        return self

    @listed()
    def synchronize(self) -> None:
        pass

    @listed(event=_is_event)
    def record(self, event: Event | None = None) -> Event:
        event = event or Event(disable_timing=True)
        event._tells_time = event._can_time
        return event

    @listed(event=_is_event)
    def wait_event(self, event: Event) -> None:
        pass


Stream.null = Stream()


class _Current(threading.local):
    def __init__(self) -> None:
        self.stream = Stream.null
        self.entered = [Stream.null]


_current = _Current()


def get_current_stream() -> Stream:
    return _current.stream


class _NotTimed(float):
    """NaN, which says why when it is printed."""

    def __repr__(self) -> str:
        return "nan (not timed)"

    def __format__(self, spec: str) -> str:
        return repr(self)


@listed(start_event=_is_event, end_event=_is_event)
def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """NaN. The practice device runs on the CPU, so its time would say nothing about a GPU."""
    if not (start_event._tells_time and end_event._tells_time):
        refuse("take these events: CuPy has no time for them", "Record both, with timing enabled")
    return _NotTimed("nan")
