"""`check`: run a learner's function on fresh inputs, and say what is wrong with it."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..backends import adapters, agreement
from ..base.switches import switch
from ..base.words import one
from . import cell_runs, faults, journal, open_notebook, stored
from .faults import Function, NotChecked, Rejected
from .outcomes import Outcome, announce
from .trials import Exercise, Par, Rule

_named: list[str] = []  # the exercise whose hidden check is running
_verdicts: dict[str, Outcome] = {}  # what that check has found
_EXAMPLE = "check(double, lambda x: 2 * x, lambda rng: [(rng.random(5),)])"
_NOT_ATTEMPTED = (
    "Replace `raise NotImplementedError` with your code. Run that cell, and then run this cell."
)


class _Stopped(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines. The real traceback would show the check's own answer."""
        return [f"{self} If it was taking a long time, look for an endless loop in your answer."]


def _with_skipped_cells(failure: Outcome, had_passed: bool) -> Outcome:
    """A right answer can fail because a skipped cell has not changed a library's settings."""
    advice = f"{open_notebook.SKIPPED} Your answer may need them. {open_notebook.advice()}"
    if had_passed or open_notebook.came_back():
        found = f"So far: {failure.message}\n{failure.detail}"
        return Outcome("not checked", advice, found.strip())
    return replace(failure, message=f"{failure.message} {advice}")


def _recorded(name: str, outcome: Outcome) -> Outcome:
    earlier = journal.earlier_pass(name)
    if outcome.status == "failed" and open_notebook.skipped():
        outcome = _with_skipped_cells(outcome, had_passed=bool(earlier))
    if outcome and earlier:  # so that Run All does not change where "Next" leads
        outcome = replace(outcome, time=earlier.time)
    if outcome.status != "not checked":
        journal.note({name: outcome})
    elif earlier:
        outcome = replace(outcome, message=f"{outcome.message} Your earlier pass still counts.")
    return outcome


def _finish(outcome: Outcome) -> Outcome:
    if name := _named[-1] if _named else None:
        outcome = _verdicts[name] = _recorded(name, outcome)
    announce(outcome, name)
    if not outcome and switch("STRICT"):
        raise AssertionError(repr(outcome))
    return outcome


def _from_error(status: str, error: Exception) -> Outcome:
    """The error carries a message, and may carry a detail too."""
    message, *detail = [faults.shortened(str(text)) for text in error.args] or [""]
    return Outcome(status, message, "".join(detail))


def _require_current(name: str) -> None:
    if cell_runs.outdated(name):
        raise NotChecked(
            f"The exercise's cell stopped with an error, so `{name}` is still its old version. Fix "
            "that cell, run it, and then run this cell."
        )


def _check_by_name(name: str, notebook: dict[str, Any]) -> Outcome:
    hidden = stored.Piece("exercises", name)
    _verdicts.pop(name, None)
    _named.append(name)
    try:
        for defined in hidden.defines:
            _require_current(defined)
        hidden.run(notebook)
        if name not in _verdicts:
            raise NotChecked("This check cannot run on this machine.")
        return _verdicts[name]
    except NotChecked as why:
        return _finish(_from_error("not checked", why))
    except stored.TooEarly as why:
        cause = open_notebook.missing(why.name)
        message = f"{cause} {open_notebook.advice()}" if cause else str(why)
        return _finish(Outcome("not checked", message))
    except KeyboardInterrupt:
        raise _Stopped("You stopped the check.") from None
    finally:
        _named.pop()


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
    par: Par | None = None,
) -> Outcome:
    """Try a function on test inputs, and show whether it is right.

    Args:
        fn: The answer. Given alone, a name such as "02/softmax" runs that exercise's check.
        expected: Gives the right result, from host copies of the arguments.
        inputs: Takes a NumPy random generator, and gives tuples of arguments.
        run: Calls the answer in a special way, as `run(fn, *args)`.
        library: The library that must hold the result, such as "cupy".
        same_dtype: Whether the result must have the dtype of the expected one.
        mistakes: For each message, a function that makes that mistake. An answer with the same
            result gets the message.
        rules: Further conditions. docs/writing-lessons.md lists those in `rules`.
        rtol: The relative tolerance. By default, it follows from the dtypes.
        atol: The absolute tolerance.
        par: A `rules.Par`, which is a count to aim for.

    Returns:
        An outcome, whose `status` is "passed", "failed", "not attempted" or "not checked".

    Example:
        check(double, lambda x: 2 * x, lambda rng: [(rng.random(5),)])
    """
    if isinstance(fn, str) and expected is None:
        return _check_by_name(fn, sys._getframe(1).f_globals)
    if not (callable(expected) and callable(inputs)):
        raise TypeError(f"expected and inputs must be functions, as in {_EXAMPLE}.")
    if library not in (None, *adapters.known()):
        raise ValueError(f"library must be one of {', '.join(adapters.known())}, not {library!r}.")
    agreement.require_tolerances(rtol=rtol, atol=atol)
    try:
        cases = list(inputs(np.random.default_rng()))
        if not cases or not all(isinstance(args, tuple) for args in cases):
            raise ValueError(f"inputs must give one or more tuples of arguments, as in {_EXAMPLE}.")
        _require_current(getattr(fn, "__name__", ""))
        if not callable(fn):
            kind = one(type(fn).__name__)
            raise Rejected(f"the exercise asks for a function, and this is {kind}.")
        caller = sys._getframe(1).f_code.co_filename
        exercise = Exercise(
            fn, expected, run, library, same_dtype, mistakes or {}, rules, rtol, atol, par, caller
        )
        outcome = exercise.judge(cases)
    except NotImplementedError:
        outcome = Outcome("not attempted", _NOT_ATTEMPTED)
    except Rejected as wrong:
        outcome = _from_error("failed", wrong)
    except NotChecked as why:
        outcome = _from_error("not checked", why)
    return _finish(outcome)
