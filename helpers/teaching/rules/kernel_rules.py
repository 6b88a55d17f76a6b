"""What exercises ask of a CUDA kernel. Lessons reach these through `rules`.

A `plan(fn, *args)` turns the learner's function and one input into a launch, which is a tuple
`(kernel, grid, block, arguments)`. The second of the arguments receives the result.

The kernel runner is slow to import and most lessons do not use it, so functions import it.
"""

import collections
import contextlib
import functools
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...backends.arrays import to_host
from ...profiling.traffic import traffic
from ..faults import RIGHT, Function, Rejected
from ..trials import Rule, Trial

Plan = Callable[..., tuple[Any, Any, Any, Any]]


@contextlib.contextmanager
def _only_kernel_errors() -> Iterator[None]:
    """The runner adds the faults that a GPU hides. All else is for the GPU to accept or refuse."""
    from practice_gpu import kernels

    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except kernels.KernelError:
        raise
    except Exception:
        pass


def _checking(real: Any) -> Any:
    """A subclass of one of CuPy's kernel classes, which tries each launch in the runner first."""
    from practice_gpu import kernels
    from practice_gpu.kernels import mirror

    def __init__(self: Any, *args: Any, **options: Any) -> None:
        real.__init__(self, *args, **options)
        self.twin = functools.partial(getattr(kernels, real.__name__), *args, **options)

    def __call__(self: Any, *args: Any, **options: Any) -> Any:
        with _only_kernel_errors():
            self.twin()(*mirror.mirrored(args), **options)
        return real.__call__(self, *args, **options)

    return type(real.__name__, (real,), {"__init__": __init__, "__call__": __call__})


def checked_kernels(
    run: Function | None = None, namespace: dict[str, Any] | None = None
) -> Function:
    """For `run=`. On a GPU with g++, each kernel that `run` makes also goes through the runner.

    So do the RawKernels that are already in `namespace`, which in a lesson is `globals()`.
    """
    from unittest import mock

    from practice_gpu import kernels

    inner = run or (lambda fn, *args: fn(*args))

    def outer(fn: Function, *args: Any) -> Any:
        cupy = sys.modules.get("cupy")
        if getattr(cupy, "__name__", None) != "cupy" or kernels.missing():
            return inner(fn, *args)
        names = ("RawKernel", "ElementwiseKernel", "ReductionKernel")
        classes = {name: _checking(getattr(cupy, name)) for name in names}
        with contextlib.ExitStack() as stack:
            for name, old in list((namespace or {}).items()):
                if isinstance(old, getattr(cupy, names[0])) and old.code and namespace:
                    stack.callback(namespace.__setitem__, name, old)
                    namespace[name] = classes["RawKernel"](old.code, old.name, old.options)
            stack.enter_context(mock.patch.multiple(cupy, **classes))
            return inner(fn, *args)

    return outer


def launch(plan: Plan, *, draw: str | None = None) -> Function:
    """For `run=`: make the plan's launch, and give its result. A NaN there counts as never set.

    `draw` is "plot" or "plot_threads": the picture that `traffic` draws for the first input.
    """

    def run(fn: Function, *args: Any) -> Any:
        nonlocal draw
        kernel, *arguments = plan(fn, *args)
        picture, draw = draw, None
        if picture:
            with _only_kernel_errors():
                getattr(traffic(kernel, *arguments), picture)()
        kernel(*arguments)
        result = arguments[2][1]
        if (unset := np.argwhere(np.isnan(to_host(result)))).size:
            place = ", ".join(map(str, unset[0]))
            raise Rejected(f"the result at [{place}] was never set. Which thread should write it?")
        return result

    return checked_kernels(run)


def one_element_each(plan: Plan) -> Rule:
    """No thread writes more than one element. Without g++, this cannot be seen, and passes."""
    from practice_gpu.kernels import counting

    def rule(trial: Trial) -> str | None:
        written = collections.defaultdict(set)
        with _only_kernel_errors():
            for access in counting.count(*plan(trial.fn, *trial.args)):
                if access.action != "load" and not access.shared:
                    for touch in access.touches:
                        written[touch.thread].add((touch.array, touch.index))
        if (most := max(map(len, written.values()), default=0)) > 1:
            return (
                f"{RIGHT} one thread writes {most} elements. Give each thread one element, and "
                "remove the loop. The threads replace it."
            )
        return None

    return rule


def traffic_at_most(plan: Plan, limits: Callable[..., dict[str, int]], hint: str = "") -> Rule:
    """The launch stays within `limits(*args)`, such as `{"bank_conflicts": 0}`."""

    def rule(trial: Trial) -> str | None:
        found = traffic(*plan(trial.fn, *trial.args))
        for name, allowed in limits(*trial.args).items():
            if (made := getattr(found, name)) > allowed:
                what = f"the launch has {made:,} {name.replace('_', ' ')} (allowed: {allowed:,})."
                return " ".join([RIGHT, what, *found.findings, hint]).strip()
        return None

    return rule
