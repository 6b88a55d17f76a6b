"""Read a profiler's trace, in Chrome's format: what the host and the GPU did, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]
HOST = "host"
_ON_HOST = ("cuda_runtime", "cuda_driver")
_ON_GPU = ("kernel", "gpu_memcpy", "gpu_memset")
_MICROSECOND = 1e-6


@dataclass(frozen=True)
class Span:
    """One thing that happened. Times are seconds from the start of the GPU's first work."""

    lane: str
    kind: str
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Activity:
    """The spans of a trace. At `cut_at`, `cut` seconds of the profiler's start are left out."""

    spans: tuple[Span, ...] = ()
    cut_at: float = 0.0
    cut: float = 0.0

    @property
    def on_gpu(self) -> list[Span]:
        return [span for span in self.spans if span.lane != HOST]

    @property
    def seconds(self) -> float:
        return max((span.end for span in self.on_gpu), default=0.0)

    @property
    def idle(self) -> float:
        """The seconds in which no stream had work."""
        idle = busy_until = 0.0
        for span in self.on_gpu:
            idle += max(span.start - busy_until, 0)
            busy_until = max(busy_until, span.end)
        return idle


def cuda_events(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.get("cat") in (*_ON_HOST, *_ON_GPU)]


def _end(event: Event) -> float:
    return event["ts"] + event["dur"]


def _gpu_kind(event: Event) -> str:
    if event["cat"] == "kernel":
        return "kernel"
    if "HtoD" in event["name"]:
        return "upload"
    return "download" if "DtoH" in event["name"] else "memory operation"


def _host_kind(call: Event, work: list[Event]) -> str | None:
    """None for a call that neither gives the GPU work nor waits for it."""
    # A download into ordinary memory does not return until it has finished.
    if "Synchronize" in call["name"] or any("-> Pageable" in each["name"] for each in work):
        return "wait"
    return "launch" if work else None


def activity(events: Sequence[Event]) -> Activity:
    """What happened from the start of the GPU's first work to the end of its last."""
    ordered = sorted(events, key=lambda event: event["ts"])
    on_gpu = [event for event in ordered if event["cat"] in _ON_GPU]
    if not on_gpu:
        return Activity()
    work: dict[int, list[Event]] = {}
    for event in on_gpu:
        work.setdefault(event["args"]["correlation"], []).append(event)
    calls = [
        (call, work.get(call["args"]["correlation"], []))
        for call in ordered
        if call["cat"] in _ON_HOST
    ]

    # The profiler starts during the first launch, which can then outlast its work by milliseconds.
    begin, end = on_gpu[0]["ts"], max(map(_end, on_gpu))
    first, its_work = next(((call, found) for call, found in calls if found), (on_gpu[0], on_gpu))
    cut_at = max(map(_end, its_work))
    resumes = min((event["ts"] for event in on_gpu if event["ts"] >= cut_at), default=cut_at)
    cut = max(min(_end(first), resumes) - cut_at, 0)

    def seconds(time: float) -> float:
        time = min(max(time, begin), end)
        return (time - begin - min(max(time - cut_at, 0), cut)) * _MICROSECOND

    def span(lane: str, kind: str, event: Event) -> Span:
        return Span(lane, kind, event["name"], seconds(event["ts"]), seconds(_end(event)))

    spans = [
        span(HOST, kind, call)
        for call, found in calls
        if call is not first and call["ts"] < end and (kind := _host_kind(call, found))
    ]
    streams = list(dict.fromkeys(event["args"]["stream"] for event in on_gpu))
    for event in on_gpu:
        lane = f"GPU, stream {streams.index(event['args']['stream']) + 1}"
        spans.append(span(lane if len(streams) > 1 else "GPU", _gpu_kind(event), event))
    return Activity(tuple(spans), seconds(cut_at), cut * _MICROSECOND)
