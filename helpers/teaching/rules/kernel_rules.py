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
from ..faults import RIGHT, Function, NotChecked, Rejected
from ..trials import Rule, Trial, leave_out

Plan = Callable[..., tuple[Any, Any, Any, Any]]
_ONLY_VALUES = "The values from the GPU are right, but a faulty kernel can give right values too."


@contextlib.contextmanager
def _in_the_runner(what: str) -> Iterator[None]:
    """A fault that the runner finds is the answer's. Any other error means that it cannot judge."""
    from practice_gpu import kernels

    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except kernels.KernelError:
        raise
    except Exception as error:
        raise NotChecked(f"This check could not {what}. {error}") from None


def _checking(real: Any) -> Any:
    """A subclass of one of CuPy's kernel classes, which tries each launch in the runner first."""
    from practice_gpu import kernels
    from practice_gpu.kernels import mirror

    def __init__(self: Any, *args: Any, **options: Any) -> None:
        real.__init__(self, *args, **options)
        self.twin = functools.partial(getattr(kernels, real.__name__), *args, **options)

    def __call__(self: Any, *args: Any, **options: Any) -> Any:
        try:
            with _in_the_runner("run your kernel on the CPU, to look for races and bad indices"):
                self.twin()(*mirror.mirrored(args), **options)
        except NotChecked as why:
            leave_out(NotChecked(f"{_ONLY_VALUES} {why}"))
        return real.__call__(self, *args, **options)

    return type(real.__name__, (real,), {"__init__": __init__, "__call__": __call__})


@contextlib.contextmanager
def _runner_beside_gpu(cupy: Any, namespace: dict[str, Any]) -> Iterator[None]:
    from unittest import mock

    names = ("RawKernel", "ElementwiseKernel", "ReductionKernel")
    classes = {name: _checking(getattr(cupy, name)) for name in names}
    with contextlib.ExitStack() as stack:
        for name, old in list(namespace.items()):
            if isinstance(old, cupy.RawKernel) and old.code:
                stack.callback(namespace.__setitem__, name, old)
                namespace[name] = classes["RawKernel"](old.code, old.name, old.options)
        stack.enter_context(mock.patch.multiple(cupy, **classes))
        yield


def checked_kernels(
    run: Function | None = None, namespace: dict[str, Any] | None = None
) -> Function:
    """For `run=`. Each kernel that the answer launches goes through the runner, also on a GPU.

    If the runner cannot run a kernel, the outcome is "not checked". On a GPU, wrong values still
    fail.

    Args:
        run: Calls the answer, as `run(fn, *args)`. By default, the answer is called directly.
        namespace: Where RawKernels that were made earlier are found: in a lesson, `globals()`.

    Example:
        check(scale, reference, inputs, run=rules.checked_kernels(namespace=globals()))
    """
    inner = run or (lambda fn, *args: fn(*args))

    def outer(fn: Function, *args: Any) -> Any:
        cupy = sys.modules.get("cupy")
        if cupy and cupy.__name__ == "cupy":  # and not the practice device under that name
            with _runner_beside_gpu(cupy, namespace or {}):
                return inner(fn, *args)
        return inner(fn, *args)

    return outer


def launch(plan: Plan, *, draw: str | None = None) -> Function:
    """For `run=`: make the plan's launch, and give its result. A NaN there counts as never set.

    Args:
        plan: Turns the answer and one input into a launch.
        draw: "plot" or "plot_threads": the picture that `traffic` draws for the first input.

    Example:
        check(reverse_body, lambda x: x[::-1], inputs, run=rules.launch(plan, draw="plot_threads"))
    """

    def run(fn: Function, *args: Any) -> Any:
        nonlocal draw
        kernel, *arguments = plan(fn, *args)
        picture, draw = draw, None
        if picture:
            with contextlib.suppress(NotChecked), _in_the_runner("draw the launch"):
                getattr(traffic(kernel, *arguments), picture)()
        kernel(*arguments)
        result = arguments[2][1]
        if (unset := np.argwhere(np.isnan(to_host(result)))).size:
            place = ", ".join(map(str, unset[0]))
            raise Rejected(f"the result at [{place}] was never set. Which thread should write it?")
        return result

    return checked_kernels(run)


def one_element_each(plan: Plan) -> Rule:
    """No thread writes more than one element, among the launch's first 4,096 accesses.

    Args:
        plan: Turns the answer and one input into a launch.

    Example:
        rules=[rules.one_element_each(plan)]
    """
    from practice_gpu.kernels import counting

    def rule(trial: Trial) -> str | None:
        with _in_the_runner("see how many elements each thread writes"):
            accesses = counting.count(*plan(trial.fn, *trial.args))
        written = collections.defaultdict(set)
        for access in accesses:
            if access.action != "load" and not access.shared:
                for touch in access.touches:
                    written[touch.thread].add((touch.array, touch.index))
        if (most := max(map(len, written.values()), default=0)) > 1:
            return (
                f"{RIGHT} one thread writes {most} elements. Each thread should write only one. "
                "Use the thread's index to choose that element."
            )
        return None

    return rule


def traffic_at_most(plan: Plan, limits: Callable[..., dict[str, int]], hint: str = "") -> Rule:
    """The counts of `traffic` stay within limits.

    Args:
        plan: Turns the answer and one input into a launch.
        limits: Takes the same input, and gives the largest allowed value of some of the counts.
        hint: Ends the message.

    Example:
        rules=[rules.traffic_at_most(plan, lambda z: {"bank_conflicts": 0})]
    """

    def rule(trial: Trial) -> str | None:
        with _in_the_runner("count your kernel's memory accesses"):
            found = traffic(*plan(trial.fn, *trial.args))
        for name, allowed in limits(*trial.args).items():
            if (made := getattr(found, name)) > allowed:
                what = f"the launch has {made:,} {name.replace('_', ' ')} (allowed: {allowed:,})."
                message = " ".join([RIGHT, what, *found.findings, hint]).strip()
                raise Rejected(message, found.wasteful_lines)
        return None

    return rule
