"""`cupyx.profiler`. It runs your code, and measures nothing: a CPU's time says nothing of a GPU."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import Worded, is_int, is_real, listed, one_of
from ._declaring import POSITIVE
from ._names import namespace


class NotTimed:
    """What `benchmark` gives. It has CuPy's attributes, and each time in them is NaN."""

    def __init__(self, name: str, repeats: int) -> None:
        self.name = name
        self.cpu_times = np.full(repeats, math.nan)
        self.gpu_times = np.full((1, repeats), math.nan)

    def to_str(self, show_gpu: bool = False) -> str:
        return f"{self.name:<20s}:    not timed (it ran once, on the practice device)"

    def __repr__(self) -> str:
        return self.to_str()


@listed(
    func=Worded(callable, "a function"),
    args=Worded(lambda args: isinstance(args, tuple), "a tuple"),
    kwargs=Worded(lambda kwargs: isinstance(kwargs, dict), "a dict"),
    n_repeat=POSITIVE,
    name=Worded(lambda name: isinstance(name, str), "a string"),
    n_warmup=is_int,
    max_duration=is_real,
    devices=one_of((0,)),
)
def benchmark(
    func: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] = {},  # noqa: B006  # CuPy's default, which is only read
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: tuple[int, ...] | None = None,
) -> NotTimed:
    """Call `func(*args, **kwargs)` once, so that its errors show, and give NaN for every time."""
    result = NotTimed(func.__name__ if name is None else name, n_repeat)
    func(*args, **kwargs)
    return result


class time_range(contextlib.ContextDecorator):
    """Names a range for NVIDIA's profilers, which have nothing to see here."""

    def __init__(
        self, message: Any = None, color_id: Any = None, argb_color: Any = None, sync: bool = False
    ) -> None:
        if color_id is not None and argb_color is not None:
            raise ValueError("Only either color_id or argb_color can be specified")
        self.message = message

    def __call__(self, func: Any) -> Any:
        self.message = self.message or func.__name__
        return super().__call__(func)

    def __enter__(self) -> "time_range":
        if self.message is None:
            raise ValueError("when used as a context manager, the message argument cannot be None")
        return self

    def __exit__(self, *error: object) -> None:
        pass


module = namespace("cupyx.profiler", benchmark, time_range)
