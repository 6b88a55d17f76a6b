"""Describe an error in a learner's code briefly, and point at their own line."""

import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

import practice_gpu
from practice_gpu.errors import NotInPractice

from ..base.switches import shell
from ..base.words import describe_error
from . import open_notebook

T = TypeVar("T")
Function = Callable[..., Any]
NOTHING_RETURNED = "your function returned nothing. Add a `return`."
RIGHT = "the values are right, but"
_ERROR_LINES = 8
_LONGEST_TEXT = 3000  # characters


class Rejected(Exception):
    """Carries a message and a verbatim detail from where a fault is found up to `check`."""


class NotChecked(Exception):
    """Raise this where a check cannot judge the answer. Its text says why, and what to do."""


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} ..."


def _described(error: BaseException) -> str:
    try:
        return describe_error(error)
    except Exception:  # its `__str__` may be the learner's code too
        return type(error).__name__


def summary(error: BaseException) -> str:
    lines = [line for line in _described(error).splitlines() if line.strip()]
    if len(lines) > _ERROR_LINES:
        lines = [*lines[:_ERROR_LINES], "..."]
    root, seen = error, {id(error)}
    while root.__cause__ is not None and id(root.__cause__) not in seen:
        root = root.__cause__
        seen.add(id(root))
    cause = _described(root).splitlines()[0]
    if root is not error and cause.split(": ")[-1] not in _described(error):
        lines.append(f"Caused by {cause}")
    return shortened("\n".join(lines))


def returned(value: Any, kind: type[T], what: str) -> T:
    """`value`, if it is a `kind`. If not, the check fails, and asks for `what`."""
    if value is None:
        raise Rejected(NOTHING_RETURNED)
    if not isinstance(value, kind):
        raise Rejected(f"return {what}.")
    return value


def raised(fn: Function, error: BaseException) -> Rejected | NotChecked:
    """Point at the last line of the learner's own code that the error passed through."""
    from practice_gpu.kernels import KernelError, NoCompiler  # slow to import

    code = getattr(inspect.unwrap(fn), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if code and frame.filename == code.co_filename]
    where = f"line {own[-1].lineno}: {own[-1].line}\n" if own else ""
    if isinstance(error, KernelError):
        return Rejected("your kernel has a bug that a GPU would not report.", summary(error))
    if type(error) is NameError and error.name:
        if why := open_notebook.missing(error.name):
            return NotChecked(f"{why} {open_notebook.advice()}")
        advice = "Check its spelling. If a cell above defines it, run that cell first."
        return Rejected(
            f"your function raised NameError: `{error.name}` is not defined. {advice}", where
        )
    if isinstance(error, SystemExit):
        return Rejected(
            "your function tried to stop Python. Use `return`, and not `exit()`.", where
        )
    if isinstance(error, NoCompiler):
        return NotChecked("This machine cannot run a kernel.", str(error))
    if isinstance(error, NotInPractice):
        return NotChecked(
            "Your answer may work on a GPU, but the practice device cannot run it.",
            where + str(error),
        )
    if isinstance(error, ValueError) and "truth value of an array" in str(error):
        return Rejected(
            "your function raised ValueError, because Python needed one True or False and got an "
            "array. Python's `if`, `and`, `or`, `max` and `min` do not work on each element. The "
            "array versions are `where`, `&`, `|`, `maximum` and `minimum`.",
            where,
        )
    return Rejected(f"your function raised {type(error).__name__}.", where + summary(error))


def matching_line(fn: Function, pattern: str) -> str:
    """The learner's last line that matches `pattern`, or nothing if the source is not at hand."""
    try:
        lines, start = inspect.getsourcelines(fn)
    except (OSError, TypeError):
        return ""
    found = [f"line {start + n}: {s.strip()}" for n, s in enumerate(lines) if re.search(pattern, s)]
    return found[-1] if found else ""


def exit_raises() -> contextlib.AbstractContextManager[Any]:
    """In IPython, `exit()` returns, and then stops the notebook's kernel. Make it raise instead."""
    if not shell():
        return contextlib.nullcontext()
    from unittest import mock  # slow to import, but IPython has imported most of it

    return mock.patch.object(shell(), "ask_exit", sys.exit, create=True)


def last_frame(error: BaseException) -> FrameType:
    return list(traceback.walk_tb(error.__traceback__))[-1][0]


def is_stub(error: NotImplementedError) -> bool:
    """Whether a learner's `raise` line made this error, and not a library that lacks a feature."""
    # TensorFlow raises a traced function's error anew, with the traceback as its message.
    if re.fullmatch(r"(?s).*NotImplementedError:?", _described(error)):
        return True
    raised_at = traceback.extract_tb(error.__traceback__)[-1]
    ours = Path(practice_gpu.__file__).parent in Path(raised_at.filename).parents
    installed = re.search("site-packages|dist-packages", raised_at.filename)
    return "raise NotImplementedError" in (raised_at.line or "") and not (ours or installed)
