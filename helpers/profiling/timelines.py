"""`timeline`: trace a function on a GPU if one works here, and otherwise show a recorded trace."""

from __future__ import annotations

import dataclasses
import json
import os
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..backends.arrays import arrays_in, drain, wait
from ..base import documents, style
from ..base.cards import Card
from ..base.descriptions import describe
from ..base.words import count, seconds
from ..devices import usable
from ..devices.hardware import Accelerator
from ..results import recordings
from ..results.illustrated import Illustrated
from ..results.origin import Origin, here
from . import traces

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMAT = "accelerated-arrays-timeline"
VERSION = 1
_LOOKS = {
    "launch": ("host launches", style.COLOURS[4]),
    "wait": ("host waits", "0.75"),
    "kernel": ("kernel", style.COLOURS[0]),
    "upload": ("upload", style.COLOURS[2]),
    "download": ("download", style.COLOURS[3]),
    "memory operation": ("copy or fill", style.COLOURS[5]),
}


@dataclass(frozen=True, repr=False)
class Timeline(Illustrated):
    """A trace and where it came from: "live", "recording" or "none"."""

    source: str
    about: str
    origin: Origin | None = None
    _events: tuple[traces.Event, ...] = ()
    _library: str = ""

    @cached_property
    def _activity(self) -> traces.Activity:
        return traces.activity(self._events)

    @property
    def seconds(self) -> float:
        return self._activity.seconds

    @property
    def idle(self) -> float:
        return self._activity.idle

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        columns = [field.name for field in dataclasses.fields(traces.Span)]
        return pd.DataFrame(map(dataclasses.astuple, self._activity.spans), columns=columns)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the whole trace in Chrome's format, which Perfetto opens."""
        if not self.origin:
            raise ValueError(f"There is no trace to save. {self.about}")
        file = Path(path).expanduser()
        machine = dataclasses.asdict(self.origin)
        del machine["file"]
        about = {"format": FORMAT, "version": VERSION, "library": self._library, "origin": machine}
        documents.write(json.dumps({"traceEvents": self._events, "otherData": about}) + "\n", file)
        return file

    @property
    def _summary(self) -> str:
        kinds = Counter(span.kind for span in self._activity.on_gpu)
        *others, last = [count(n, kind) for kind, n in kinds.items()]
        work = f"{', '.join(others)} and {last}" if others else last
        idle = f"idle for {seconds(self.idle)} of that time" if self.idle else "never idle"
        return f"The GPU did {work} in {seconds(self.seconds)}, and was {idle}."

    def _draw(self, ax: Axes | None) -> Axes | None:
        found = self._activity
        if not (self.origin and found.seconds):
            return None
        lanes = list(dict.fromkeys([traces.HOST, *(span.lane for span in found.spans)]))
        ax = style.axes(ax, 1.4 + 0.42 * len(lanes), 8.5)
        for kind, (label, colour) in _LOOKS.items():
            if spans := [span for span in found.spans if span.kind == kind]:
                ax.barh(
                    [lanes.index(span.lane) for span in spans],
                    [1000 * (span.end - span.start) for span in spans],
                    0.6,
                    [1000 * span.start for span in spans],
                    label=label,
                    color=colour,
                    # An edge keeps a short span visible, and parts two long ones that touch.
                    edgecolor=[
                        "white" if span.end - span.start > found.seconds / 50 else colour
                        for span in spans
                    ],
                    linewidth=0.6,
                )
        if found.cut:
            label = "time left out:\nthe profiler starts"
            ax.axvline(1000 * found.cut_at, color="0.3", ls=":", lw=1, label=label)
        ax.set_yticks(range(len(lanes)), lanes)
        ax.use_sticky_edges = False
        ax.margins(x=0.01)
        ax.set_ylim(len(lanes) - 0.5, -0.5)
        where = self.origin.recorded_on if self.source == "recording" else "Measured just now"
        ax.set_xlabel(f"milliseconds\n{style.literal(where)}")
        ax.set_title(
            f"The GPU is idle for {self.idle / self.seconds:.0%} of {seconds(self.seconds)}"
        )
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        describe(ax, f"Timeline with a row for the host and for each GPU stream. {self._summary}")
        return ax

    def card(self) -> Card:
        headline = recordings.HEADLINES[self.source]
        if not self.seconds:
            return Card(headline, self.about or "The profiler saw no work on the GPU.")
        start = "The measuring tool (a profiler) starts slowly, so the first launch is not drawn."
        if cut := self._activity.cut:
            start += f" For the same reason, {seconds(cut)} is cut out at the dotted line."
        notes = [self._summary, start]
        if self.source == "live":
            # Stopping it fully (TEARDOWN_CUPTI=1) is reported to crash the next trace.
            notes.append("The profiler can slow down all later launches, until Python restarts.")
        return Card(headline, self.about, notes=notes, tone="info")


def _read(file: Path) -> Timeline:
    stored = json.loads(file.read_bytes())
    library, there = stored["otherData"]["library"], stored["otherData"]["origin"]
    accelerators = tuple(Accelerator(**each) for each in there["accelerators"])
    origin = Origin(**there | {"accelerators": accelerators})
    events = tuple(stored["traceEvents"])
    return Timeline("recording", origin.briefly([library]), origin, events, library)


def _trace(fn: Callable[[], Any]) -> Timeline:
    import torch

    torch.zeros(1, device="cuda")  # the profiler needs PyTorch's own CUDA state
    result = wait(fn())  # so that compiling and allocating stay out of the trace
    places = [owner.placement(x) for owner, x in arrays_in(result)]
    drain()
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.filterwarnings("ignore", module="torch")  # advice on options that we do not offer
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            wait(fn())
            drain()
        file = Path(folder, "trace.json")
        profile.export_chrome_trace(str(file))
        events = traces.cuda_events(json.loads(file.read_bytes())["traceEvents"])
    library = next((place.library for place in places if place.kind == "gpu"), "cupy")
    return Timeline("live", "", here(), tuple(events), library)


def timeline(name: str, fn: Callable[[], Any]) -> Timeline:
    """What the host and the GPU do during `fn()`: traced here if possible, else recorded.

    Args:
        name: The recording to show on a machine that has no GPU, or no PyTorch.
        fn: The work to trace. It takes no arguments, and is called twice.

    Example:
        timeline("smoothing", lambda: smooth(z))
    """
    example = 'timeline("smoothing", lambda: smooth(z))'
    recordings.require_name(name, example)
    if not callable(fn):
        raise TypeError(f"The second argument must be a function, as in {example}.")
    file = recordings.RECORDINGS / "timelines" / f"{name}.json"
    recording = _read(file) if file.exists() else None

    needed = [recording._library, "torch"] if recording else ["torch"]
    if all(usable.computes_on("gpu", library) for library in needed):
        live = _trace(fn)
        if live.seconds and (folder := os.environ.get(recordings.RECORD_TO)):
            live.save(Path(folder, "timelines", f"{name}.json"))
        # Some machines forbid profiling, and the profiler then sees nothing.
        if live.seconds or not recording:
            return live
    return recording or Timeline(
        "none",
        "There is no recording with this name. A live timeline needs a GPU and PyTorch's profiler. "
        "Colab's GPU runtime has both.",
    )
