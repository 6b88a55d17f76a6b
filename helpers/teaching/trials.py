"""Call a learner's function on test inputs, and judge each call."""

import contextlib
import functools
import inspect
import reprlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np

from ..backends import adapters, agreement, containers
from ..backends.arrays import arrays_in, to_host
from ..base.words import count, one
from ..profiling.ledger import transfers
from . import faults
from .faults import NOTHING_RETURNED, RIGHT, Function, NotChecked, Rejected
from .outcomes import Outcome

_MOST_VALUES_SHOWN = 24
_left_out: list[list[NotChecked]] = []  # for each check that is running


def leave_out(why: NotChecked) -> None:
    """Note that a part of the check cannot run. The rest goes on, and may still find a fault.

    If it finds none, the outcome is "not checked".
    """
    if not _left_out:
        raise why
    _left_out[-1].append(why)


@dataclass(frozen=True)
class Trial:
    """One call of the learner's function, as a rule sees it. `expected` is on the host."""

    fn: Function
    args: tuple[Any, ...]
    result: Any
    expected: Any
    transfers: Any
    findings: agreement.Findings = field(default_factory=agreement.Findings)


Rule = Callable[[Trial], str | None]


@dataclass(frozen=True)
class Par:
    """A count to aim for. A right answer passes whatever its count is.

    Args:
        noun: What is counted, in the singular.
        target: The count of a good answer.
        count: Gives the count for one `Trial`. The largest over the test inputs is reported.

    Example:
        Par("download", 1, lambda trial: trial.transfers.downloads)
    """

    noun: str
    target: int
    count: Callable[[Trial], int]

    def beside(self, made: int) -> str:
        """The sentences that tell a learner their count."""
        yours = f"Your answer needs {count(made, self.noun)}"
        if made > self.target:
            return f"{yours}, and par is {self.target:,}. Can you reach par?"
        if made < self.target:
            return f"{yours}, which is better than the par of {self.target:,}."
        return f"{yours}, which is par."


def _in_words(value: Any) -> str | None:
    """An input as a learner would recognise it, or None for a check's own prop."""
    if isinstance(value, np.ndarray):
        words = f"{value.dtype} array of shape {value.shape}"
        if value.size > _MOST_VALUES_SHOWN:
            return words
        values = np.array2string(value, precision=4, separator=", ", threshold=value.size)
        return f"{words}: {' '.join(values.split())}"
    if isinstance(value, float):
        return f"{value:.4g}"
    return reprlib.repr(value) if isinstance(value, int | str | list | tuple | dict) else None


def _parameter_names(fn: Function, args: tuple[Any, ...]) -> list[str]:
    """One for each argument, or none at all if `fn` does not name them."""
    try:
        names = list(inspect.signature(fn).bind(*args).arguments.items())
    except (TypeError, ValueError):
        return []
    one_each = len(names) == len(args) and all(
        a is b for (_, a), b in zip(names, args, strict=True)
    )
    return [name for name, _ in names] if one_each else []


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
            line = faults.matching_line(fn, r"[-+*/@]=|\] *=[^=]|out=|\.(sort|fill|assign\w*)\(")
            of_three = faults.matching_line(fn, r"\.(m..imum|add|multiply|logical_\w+)\(.*,.*,")
            if of_three and not line:
                raise Rejected(
                    "your function changed its input. A function such as `maximum` combines only "
                    "two arrays. If you give it a third, it writes its result there.",
                    of_three,
                )
            raise Rejected(
                "your function changed its input. Look for `+=`, `out=` or an assignment to a "
                "slice, and make a new array instead.",
                line,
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


def _doubt(trials: list[Trial]) -> str:
    """A tiny wrong value can look exactly like cancellation, so a pass says what it accepted."""
    cancelled = sum(trial.findings.cancelled for trial in trials)
    if not cancelled:
        return ""
    largest = max(trial.findings.largest for trial in trials)
    return (
        f"The check accepted a difference of up to {largest:.2g} in "
        f"{count(cancelled, 'small value')}, because the larger values have rounding errors of a "
        "similar size."
    )


@dataclass(frozen=True)
class Exercise:
    """An answer, and what it must do. `check` describes the fields."""

    fn: Function
    expected: Function
    run: Function | None
    library: str | None
    same_dtype: bool
    mistakes: Mapping[str, Function]
    rules: Sequence[Rule]
    rtol: float | None
    atol: float | None
    par: Par | None
    written_in: str  # the file or the cell that holds the check

    def _is_ours(self, code: CodeType) -> bool:
        """Whether this code is a part of the check, and not of the answer or a library."""
        if code in [getattr(part, "__code__", None) for part in (self.run, *self.rules)]:
            return True
        answer = getattr(inspect.unwrap(self.fn), "__code__", None)
        return code.co_filename == self.written_in != getattr(answer, "co_filename", None)

    @contextlib.contextmanager
    def _learners_code(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(), faults.exit_raises():
                warnings.simplefilter("ignore")  # red text would drown the check's own message
                yield
        except (Rejected, NotChecked, KeyboardInterrupt):
            raise
        except NotImplementedError as error:
            if faults.is_stub(error):
                raise
            raise faults.raised(self.fn, error) from None
        except BaseException as error:
            if isinstance(error, AssertionError) and self._is_ours(faults.last_frame(error).f_code):
                raise Rejected(str(error)) from None
            raise faults.raised(self.fn, error) from None

    def _describe(self, args: tuple[Any, ...]) -> str:
        caller = functools.partial(self.run, self.fn) if self.run else self.fn
        names = _parameter_names(caller, args) or _parameter_names(self.fn, args)
        labels = [f"{name} = " for name in names] or [""] * len(args)
        described = zip(labels, map(_in_words, args), strict=True)
        parts = [label + words for label, words in described if words]
        return "Input: " + "; ".join(parts) if parts else ""

    def _examine(self, result: Any, want: Any) -> agreement.Findings:
        if self.run and type(result) is list and len(result) == 1 and isinstance(want, np.ndarray):
            result = result[0]  # ONNX Runtime returns even one array in a list
        with self._learners_code():  # a lazy result runs the learner's code only now
            got, coarse = to_host(result), agreement.coarse_parts(result)
            return agreement.examine(
                got, want, self.rtol, self.atol, coarse, exact_containers=True, few_doubts=True
            )

    def _require_values(
        self, result: Any, want: Any, before: tuple[Any, ...]
    ) -> agreement.Findings:
        findings = self._examine(result, want)
        if findings.problem:
            for hint, mistake in self.mistakes.items():
                with np.errstate(all="ignore"):
                    wrong = mistake(*to_host(before))
                if not self._examine(result, wrong).problem:
                    raise Rejected(hint, self._describe(before))
            raise Rejected(f"{findings.problem}.", self._describe(before))
        if self.library:
            _require_library(result, self.library)
        if self.same_dtype:
            _require_dtypes(to_host(result), want)
        return findings

    def _attempt(self, args: tuple[Any, ...]) -> Trial:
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
        findings = self._require_values(result, want, before)
        return Trial(self.fn, args, result, want, ledger, findings)

    def _apply(self, rule: Rule, trial: Trial) -> None:
        try:
            with self._learners_code():
                if broken := rule(trial):
                    raise Rejected(broken)
        except NotChecked as why:
            leave_out(why)

    def _passed(self, trials: list[Trial]) -> Outcome:
        has_inputs = any(trial.args for trial in trials)
        right = f"Right on {count(len(trials), 'test input')}." if has_inputs else ""
        right = f"{right} {_doubt(trials)}".strip()
        if not self.par:
            return Outcome("passed", right)
        try:
            with self._learners_code():
                made = max(map(self.par.count, trials))
        except NotChecked as why:
            return Outcome("passed", f"{right} Par was not counted. {why.args[0]}".strip())
        message = f"{right} {self.par.beside(made)}".strip()
        return Outcome("passed", message, at_par=bool(made <= self.par.target))

    def judge(self, cases: list[tuple[Any, ...]]) -> Outcome:
        """Raises `Rejected` or `NotChecked` if the answer does not pass."""
        trials = []
        _left_out.append([])
        try:
            for args in cases:
                trials.append(self._attempt(args))
                for rule in self.rules:
                    self._apply(rule, trials[-1])
            if _left_out[-1]:
                raise _left_out[-1][0]
            return self._passed(trials)
        finally:
            _left_out.pop()
