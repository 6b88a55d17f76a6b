"""`check`: run a learner's function on fresh inputs, and say what is wrong with it."""

import contextlib
import inspect
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import adapters, agreement, containers
from ..backends.arrays import arrays_in, to_host
from ..base.switches import switch
from ..base.words import count, one
from ..profiling.ledger import transfers
from . import cell_runs, faults, stored
from .faults import NOTHING_RETURNED, RIGHT, Function, Rejected
from .outcomes import Outcome, announce, in_this_kernel

_named: list[str] = []  # the exercise whose stored check is running
_OUTDATED = (
    "The exercise's cell stopped with an error, so `{}` is still its old version. Fix that cell, "
    "run it, and then run this cell."
)


@dataclass(frozen=True)
class Trial:
    """One call of the learner's function, as a rule sees it. `expected` is on the host."""

    fn: Function
    args: tuple[Any, ...]
    result: Any
    expected: Any
    transfers: Any


Rule = Callable[[Trial], str | None]


def _describe(args: tuple[Any, ...]) -> str:
    """The inputs that a learner would recognise. A check's own props are left out."""
    parts = []
    for arg in args:
        if isinstance(arg, np.ndarray):
            parts.append(f"{arg.dtype} array of shape {arg.shape}")
        elif isinstance(arg, int | float | str):
            parts.append(f"{arg:.4g}" if isinstance(arg, float) else repr(arg))
        elif isinstance(arg, list | tuple | dict):
            parts.append(reprlib.repr(arg))
    return "Input: " + "; ".join(parts) if parts else ""


def _require_unchanged(fn: Function, args: tuple[Any, ...], before: tuple[Any, ...]) -> None:
    for now, then in zip(args, before, strict=True):
        if now is then or (containers.is_record(now) and not arrays_in(now)):
            continue  # it could not be copied, or it is a check's own prop, which may keep notes
        if agreement.difference(to_host(now), then, 0, 0, exact_containers=True):
            if not arrays_in(now):
                raise Rejected(
                    f"your function changed its input. Make a new {type(now).__name__} instead.",
                    faults.matching_line(
                        fn, r"\] *[-+*/]?=[^=]|\bdel |\.(add|append|extend|pop|sort|update)\("
                    ),
                )
            raise Rejected(
                "your function changed its input. Look for `+=`, `out=` or an assignment to a "
                "slice, and make a new array instead.",
                faults.matching_line(fn, r"[-+*/@]=|\] *=[^=]|out=|\.(sort|fill|assign\w*)\("),
            )


def _require_library(result: Any, library: str) -> None:
    found = [owner.placement(x).library for owner, x in arrays_in(result)]
    if set(found) != {library}:
        other = next((f"{adapters.known()[n].title} array" for n in found if n != library), None)
        raise Rejected(
            f"{RIGHT} the result is {one(other or type(result).__name__)}, "
            f"and it should be {one(adapters.known()[library].title)} array."
        )


def _require_dtypes(got: Any, want: Any) -> None:
    for (_, ours), (_, theirs) in zip(arrays_in(got), arrays_in(want), strict=False):
        if ours.dtype != theirs.dtype:
            raise Rejected(
                f"{RIGHT} the result is {ours.dtype}, and it should be "
                f"{theirs.dtype}. Which step changes the dtype?"
            )


@dataclass(frozen=True)
class _Exercise:
    fn: Function
    expected: Function
    run: Function | None
    library: str | None
    same_dtype: bool
    mistakes: Mapping[str, Function]
    rules: Sequence[Rule]
    rtol: float | None
    atol: float | None

    @contextlib.contextmanager
    def _learners_code(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(), faults.exit_raises():
                warnings.simplefilter("ignore")  # red text would drown the check's own message
                yield
        except (Rejected, KeyboardInterrupt):
            raise
        except NotImplementedError as error:
            if faults.is_stub(error):
                raise
            raise faults.raised(self.fn, error) from None
        except BaseException as error:
            ours = [getattr(part, "__code__", None) for part in (self.run, *self.rules)]
            if isinstance(error, AssertionError) and faults.last_frame(error).f_code in ours:
                raise Rejected(str(error)) from None
            raise faults.raised(self.fn, error) from None

    def _difference(self, result: Any, want: Any) -> str | None:
        if self.run and type(result) is list and len(result) == 1 and isinstance(want, np.ndarray):
            result = result[0]  # ONNX Runtime returns even one array in a list
        with self._learners_code():  # a lazy result runs the learner's code only now
            got, coarse = to_host(result), agreement.coarse_parts(result)
            return agreement.difference(
                got, want, self.rtol, self.atol, coarse, exact_containers=True
            )

    def _require_values(self, result: Any, want: Any, before: tuple[Any, ...]) -> None:
        if problem := self._difference(result, want):
            for hint, mistake in self.mistakes.items():
                with np.errstate(all="ignore"):
                    wrong = mistake(*to_host(before))
                if not self._difference(result, wrong):
                    raise Rejected(hint, _describe(before))
            raise Rejected(f"{problem}.", _describe(before))
        if self.library:
            _require_library(result, self.library)
        if self.same_dtype:
            _require_dtypes(to_host(result), want)

    def attempt(self, args: tuple[Any, ...]) -> None:
        before = to_host(args)
        with self._learners_code(), transfers() as ledger:
            result = self.run(self.fn, *args) if self.run else self.fn(*args)
        if result is None:
            raise Rejected(NOTHING_RETURNED, faults.matching_line(self.fn, r"\S"))
        if inspect.isroutine(result):
            raise Rejected("you returned a function, and did not call it. Is a `()` missing?")
        if inspect.iscoroutine(result):
            result.close()  # or Python warns, in red, that it was never awaited
        with self._learners_code():
            _require_unchanged(self.fn, args, before)
        want = self.expected(*to_host(before))
        self._require_values(result, want, before)
        for rule in self.rules:
            with self._learners_code():
                broken = rule(Trial(self.fn, args, result, want, ledger))
            if broken:
                raise Rejected(broken)


def _finish(outcome: Outcome) -> Outcome:
    announce(outcome, _named[-1] if _named else None)
    if not outcome and switch("STRICT"):
        raise AssertionError(repr(outcome))
    return outcome


def _not_checked(reason: str) -> Outcome:
    return _finish(Outcome("not checked", reason))


def _check_by_name(name: str, namespace: dict[str, Any]) -> Outcome:
    exercise = stored.find("exercises", name)
    in_this_kernel.pop(name, None)
    _named.append(name)
    try:
        for old in filter(cell_runs.outdated, exercise["defines"]):
            return _not_checked(_OUTDATED.format(old))
        stored.run_by_name("exercises", name, namespace, too_early=_not_checked)
    finally:
        _named.pop()
    return in_this_kernel.get(name, Outcome("not checked", "The lesson skipped this check."))


def check(
    fn: Function | str,
    expected: Function | None = None,
    inputs: Callable[["np.random.Generator"], Iterable[tuple[Any, ...]]] | None = None,
    *,
    run: Function | None = None,
    library: str | None = None,
    same_dtype: bool = False,
    mistakes: Mapping[str, Function] | None = None,
    rules: Sequence[Rule] = (),
    rtol: float | None = None,
    atol: float | None = None,
) -> Outcome:
    """Run `fn` on each argument tuple of `inputs(rng)`, against `expected` on host copies.

    Given only a name, such as "02/softmax", it runs that exercise's check. docs/helpers.md
    describes the options.
    """
    if isinstance(fn, str) and expected is None:
        return _check_by_name(fn, sys._getframe(1).f_globals)
    example = "check(double, lambda x: 2 * x, lambda rng: [(rng.random(5),)])"
    if not (callable(expected) and callable(inputs)):
        raise TypeError(f"expected and inputs must be functions, as in {example}.")
    if library not in (None, *adapters.known()):
        raise ValueError(f"library must be one of {', '.join(adapters.known())}, not {library!r}.")
    agreement.require_tolerances(rtol=rtol, atol=atol)
    cases = list(inputs(np.random.default_rng()))
    if not cases or not all(isinstance(args, tuple) for args in cases):
        raise ValueError(f"inputs must give one or more tuples of arguments, as in {example}.")

    if cell_runs.outdated(name := getattr(fn, "__name__", "")):
        return _not_checked(_OUTDATED.format(name))
    try:
        if not callable(fn):
            raise Rejected(
                f"the exercise asks for a function, and this is {one(type(fn).__name__)}."
            )
        exercise = _Exercise(
            fn, expected, run, library, same_dtype, mistakes or {}, rules, rtol, atol
        )
        for args in cases:
            exercise.attempt(args)
        outcome = Outcome("passed", f"Right on {count(len(cases), 'test input')}." * any(cases))
    except NotImplementedError:
        outcome = Outcome(
            "not attempted",
            "Replace `raise NotImplementedError` with your code. Run that cell, and then run this "
            "cell.",
        )
    except Rejected as wrong:
        outcome = Outcome("failed", *map(faults.shortened, wrong.args))
    return _finish(outcome)
