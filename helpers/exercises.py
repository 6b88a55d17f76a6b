"""`check` runs a learner's function; `fails_with` shows an error that a lesson expects."""

from __future__ import annotations

import contextlib
import inspect
import re
import reprlib
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from . import agreement, backends
from .display import Card, count, describe_error, emit, switch
from .errors import NotInPractice
from .ledger import transfers

Function = Callable[..., Any]
_HEADLINES = {
    "passed": ("Passed.", "good"),
    "failed": ("Not yet:", "warn"),
    "not attempted": ("Not attempted.", "plain"),
}
_LIBRARIES = {
    "numpy": "NumPy",
    "cupy": "CuPy",
    "tensorflow": "TensorFlow",
    "jax": "JAX",
    "torch": "PyTorch",
}
_ERROR_LINES = 8
_LONGEST_TEXT = 3000  # characters


@dataclass(frozen=True, repr=False)
class Outcome:
    """What `check` found. `status` is "passed", "failed" or "not attempted"."""

    status: str
    message: str
    detail: str = ""

    def _card(self) -> Card:
        headline, tone = _HEADLINES[self.status]
        return Card(headline, self.message, self.detail, tone=tone)

    def __repr__(self) -> str:
        return self._card().text()

    def __bool__(self) -> bool:
        return self.status == "passed"

    def _ipython_display_(self) -> None:
        """Show nothing as a cell's value: `check` has shown it already."""


@dataclass(frozen=True)
class Trial:
    """One call of the learner's function, as a rule sees it. `expected` is on the host."""

    fn: Function
    args: tuple[Any, ...]
    result: Any
    expected: Any
    transfers: Any


class _Wrong(Exception):
    """Carries a message and a verbatim detail from where a fault is found up to `check`."""


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} ..."


def _described(error: BaseException) -> str:
    try:
        return describe_error(error)
    except Exception:  # its `__str__` may be the learner's code too
        return type(error).__name__


def _summary(error: BaseException) -> str:
    lines = [line for line in _described(error).splitlines() if line.strip()]
    lines = lines[:_ERROR_LINES] + ["..."] * (len(lines) > _ERROR_LINES)
    root, seen = error, {id(error)}
    while root.__cause__ is not None and id(root.__cause__) not in seen:
        root = root.__cause__
        seen.add(id(root))
    if (cause := _described(root).splitlines()[0]).split(": ")[-1] not in _described(error):
        lines += [f"Caused by {cause}"] * (root is not error)
    return _shortened("\n".join(lines))


def _raised(fn: Function, error: BaseException) -> _Wrong:
    """Point at the last line of the learner's own code that the error passed through."""
    code = getattr(inspect.unwrap(fn), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if code and frame.filename == code.co_filename]
    where = f"line {own[-1].lineno}: {own[-1].line}\n" if own else ""
    if type(error).__name__ == "KernelError":
        return _Wrong("your kernel has a fault that a GPU would hide.", _summary(error))
    if isinstance(error, SystemExit):
        return _Wrong("your function tried to stop Python. Use `return`, and not `exit()`.", where)
    if isinstance(error, NotInPractice):
        limit = "this may work on a GPU, but the practice device cannot run it, or check it."
        return _Wrong(limit, where + str(error))
    return _Wrong(f"your function raised {type(error).__name__}.", where + _summary(error))


def _lines(fn: Function, pattern: str) -> str:
    """The learner's last line that matches `pattern`, or nothing if the source is not at hand."""
    try:
        lines, start = inspect.getsourcelines(fn)
    except (OSError, TypeError):
        return ""
    found = [f"line {start + n}: {s.strip()}" for n, s in enumerate(lines) if re.search(pattern, s)]
    return found[-1] if found else ""


@contextlib.contextmanager
def _exit_raises() -> Iterator[None]:
    """In IPython, `exit()` returns, and then stops the notebook's kernel. Make it raise instead."""
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():
        before, shell.ask_exit = getattr(shell, "ask_exit", None), sys.exit
    try:
        yield
    finally:
        if shell:
            shell.ask_exit = before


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
        if now is then or (backends.is_record(now) and not backends.arrays(now)):
            continue  # it could not be copied, or it is a check's own prop, which may keep notes
        if agreement.difference(backends.to_host(now), then, 0, 0, exact_containers=True):
            if not backends.arrays(now):
                raise _Wrong(
                    f"your function changed its input. Make a new {type(now).__name__} instead.",
                    _lines(fn, r"\] *[-+*/]?=[^=]|\bdel |\.(add|append|extend|pop|sort|update)\("),
                )
            raise _Wrong(
                "your function changed its input. Look for `+=`, `out=` or an assignment to a "
                "slice, and make a new array instead.",
                _lines(fn, r"[-+*/@]=|\] *=[^=]|out=|\.(sort|fill|assign\w*)\("),
            )


def _require_library(result: Any, library: str) -> None:
    found = [owner.placement(x).library for owner, x in backends.arrays(result)]
    if set(found) != {library}:
        other = next((_LIBRARIES.get(n, n) + " array" for n in found if n != library), None)
        raise _Wrong(
            f"the values are right, but the result is a {other or type(result).__name__}, "
            f"and it should be a {_LIBRARIES[library]} array."
        )


def _require_dtypes(got: Any, want: Any) -> None:
    for (_, ours), (_, theirs) in zip(backends.arrays(got), backends.arrays(want), strict=False):
        if ours.dtype != theirs.dtype:
            raise _Wrong(
                f"the values are right, but the result is {ours.dtype}, and it should be "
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
    rules: Sequence[Callable[[Trial], str | None]]
    rtol: float | None
    atol: float | None

    @contextlib.contextmanager
    def _learners_code(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(), _exit_raises():
                warnings.simplefilter("ignore")  # red text would drown the check's own message
                yield
        except (_Wrong, KeyboardInterrupt):
            raise
        except NotImplementedError as error:
            if _is_stub(error):
                raise
            raise _raised(self.fn, error) from None
        except BaseException as error:
            in_run = _last_frame(error).f_code is getattr(self.run, "__code__", None)
            if in_run and isinstance(error, AssertionError):
                raise _Wrong(str(error)) from None
            raise _raised(self.fn, error) from None

    def _difference(self, result: Any, want: Any) -> str | None:
        if self.run and type(result) is list and len(result) == 1 and isinstance(want, np.ndarray):
            result = result[0]  # ONNX Runtime returns even one array in a list
        with self._learners_code():  # a lazy result runs the learner's code only now
            got, coarse = backends.to_host(result), agreement.coarse_parts(result)
            return agreement.difference(
                got, want, self.rtol, self.atol, coarse, exact_containers=True
            )

    def _require_values(self, result: Any, want: Any, before: tuple[Any, ...]) -> None:
        if problem := self._difference(result, want):
            for hint, mistake in self.mistakes.items():
                with np.errstate(all="ignore"):
                    wrong = mistake(*backends.to_host(before))
                if not self._difference(result, wrong):
                    raise _Wrong(hint, _describe(before))
            raise _Wrong(f"{problem}.", _describe(before))
        if self.library:
            _require_library(result, self.library)
        if self.same_dtype:
            _require_dtypes(backends.to_host(result), want)

    def attempt(self, args: tuple[Any, ...]) -> None:
        before = backends.to_host(args)
        with self._learners_code(), transfers() as ledger:
            result = self.run(self.fn, *args) if self.run else self.fn(*args)
        if result is None:
            raise _Wrong("your function returned nothing. Add a `return`.", _lines(self.fn, r"\S"))
        if inspect.isroutine(result):
            raise _Wrong("you returned a function, and did not call it. Is a `()` missing?")
        if inspect.iscoroutine(result):
            result.close()  # or Python warns, in red, that it was never awaited
        with self._learners_code():
            _require_unchanged(self.fn, args, before)
        want = self.expected(*backends.to_host(before))
        self._require_values(result, want, before)
        for rule in self.rules:
            with self._learners_code():
                broken = rule(Trial(self.fn, args, result, want, ledger))
            if broken:
                raise _Wrong(broken)


def _last_frame(error: BaseException) -> FrameType:
    return list(traceback.walk_tb(error.__traceback__))[-1][0]


def _is_stub(error: NotImplementedError) -> bool:
    """Whether a learner's `raise` line made this error, and not a library that lacks a feature."""
    # TensorFlow raises a traced function's error anew, with the traceback as its message.
    if re.fullmatch(r"(?s).*NotImplementedError:?", _described(error)):
        return True
    raised_at = traceback.extract_tb(error.__traceback__)[-1]
    ours = _last_frame(error).f_globals.get("__name__", "").startswith("helpers.")
    installed = re.search("site-packages|dist-packages", raised_at.filename)
    return "raise NotImplementedError" in (raised_at.line or "") and not (ours or installed)


def check(
    fn: Function,
    expected: Function,
    inputs: Callable[[np.random.Generator], Iterable[tuple[Any, ...]]],
    *,
    run: Function | None = None,
    library: str | None = None,
    same_dtype: bool = False,
    mistakes: Mapping[str, Function] | None = None,
    rules: Sequence[Callable[[Trial], str | None]] = (),
    rtol: float | None = None,
    atol: float | None = None,
) -> Outcome:
    """Run `fn` on each argument tuple of `inputs(rng)`, against `expected` on host copies.

    docs/helpers.md describes the options.
    """
    example = "check(double, lambda x: 2 * x, lambda rng: [(rng.random(5),)])"
    if not (callable(expected) and callable(inputs)):
        raise TypeError(f"expected and inputs must be functions, as in {example}.")
    if library not in (None, *_LIBRARIES):
        raise ValueError(f"library is one of {', '.join(_LIBRARIES)}, not {library!r}.")
    agreement.require_tolerances(rtol=rtol, atol=atol)
    cases = list(inputs(np.random.default_rng()))
    if not cases or not all(isinstance(args, tuple) for args in cases):
        raise ValueError(f"inputs must give one or more tuples of arguments, as in {example}.")

    exercise = _Exercise(fn, expected, run, library, same_dtype, mistakes or {}, rules, rtol, atol)
    try:
        if not callable(fn):
            raise _Wrong(f"the exercise asks for a function, and this is a {type(fn).__name__}.")
        for args in cases:
            exercise.attempt(args)
        outcome = Outcome("passed", f"Right on {count(len(cases), 'fresh input')}." * any(cases))
    except NotImplementedError:
        outcome = Outcome(
            "not attempted",
            "Replace `raise NotImplementedError` with your code, run that cell, then run this one.",
        )
    except _Wrong as wrong:
        outcome = Outcome("failed", *map(_shortened, wrong.args))
    emit(outcome._card())
    if not outcome and switch("STRICT"):
        raise AssertionError(repr(outcome))
    return outcome


@contextlib.contextmanager
def fails_with(error: type[BaseException] | tuple[type[BaseException], ...]) -> Iterator[None]:
    """Show the expected `error` calmly, and carry on. Any other error is raised as usual."""
    kinds = error if isinstance(error, tuple) else (error,)
    if not kinds or not all(isinstance(k, type) and issubclass(k, BaseException) for k in kinds):
        raise TypeError("Name a class of error, as in `with fails_with(TypeError):`.")
    try:
        yield
    except kinds as caught:
        emit(Card("Failed, as expected.", verbatim=_summary(caught), tone="info"))
    else:
        card = Card(
            f"Expected {' or '.join(kind.__name__ for kind in kinds)}, but nothing failed.",
            "If a later cell has changed the library's settings, restart the kernel to see this.",
            tone="warn",
        )
        if switch("STRICT"):
            raise AssertionError(card.text())
        emit(card)
