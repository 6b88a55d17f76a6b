"""Make small changes to each model answer, and list the changed answers that still pass.

A survivor shows that the check lacks an input. If it is a right answer too, say why on one line of
the lesson's file in lessons/answers/, with the changed line as this command prints it:

    # Equivalent in softmax: `return w / w.sum(axis=-1, keepdims=True)` The array has two axes.
"""

import argparse
import ast
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from nbclient.exceptions import CellTimeoutError, DeadKernelError

from .course import lessons, source, trying
from .course.outputs import shown
from .course.running import execute

SECONDS = 60  # for one cell. A change can make a loop endless.
_PAIRS = [
    (" + ", " - "),
    (" * ", " / "),
    (" += ", " -= "),
    (" < ", " <= "),
    (" > ", " >= "),
    (" == ", " != "),
    (" & ", " | "),
    (" && ", " || "),
    (" and ", " or "),
    ("True", "False"),
    (".min(", ".max("),
    ("minimum(", "maximum("),
    ("sum(", "mean("),
    ("Add(", "Sub("),
    ("Mul(", "Div("),
    ("Min(", "Max("),
    ("Less(", "Greater("),
]
_SWAPS = dict(_PAIRS) | {new: old for old, new in _PAIRS} | {"__syncthreads();": ";"}
_SWAPPED = re.compile("|".join(map(re.escape, _SWAPS)))
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w.])")
_EQUIVALENT = re.compile(r"^# Equivalent in (\w+): `(.*?)` \w", re.MULTILINE)


def _changed_words(line: str) -> Iterator[str]:
    """Another operator, axis or constant. It works on text, and so on CUDA and ONNX too."""
    code = line.partition("  # ")[0]
    if code.lstrip().startswith("#"):
        return
    for found in _SWAPPED.finditer(code):
        yield code[: found.start()] + _SWAPS[found[0]] + code[found.end() :]
    for found in _NUMBER.finditer(code):
        number = float(found[0]) if "." in found[0] else int(found[0])
        is_axis = code[: found.start()].endswith("axis=") and number == 1
        yield f"{code[: found.start()]}{0 if is_axis else number + 1}{code[found.end() :]}"


def _dropped_calls(code: str) -> Iterator[tuple[int, str]]:
    """`f(x, ...)` and `x.f()` become `x`. Gives the index of the line, and its new text."""
    lines = code.split("\n")
    for call in ast.walk(ast.parse(code)):
        if isinstance(call, ast.Call) and call.lineno == call.end_lineno:
            owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
            for kept in [*call.args, *owner][:1]:
                line = lines[call.lineno - 1].encode()  # the offsets count bytes
                inner = line[kept.col_offset : kept.end_col_offset]
                if not isinstance(kept, ast.Name | ast.Call | ast.Attribute | ast.Subscript):
                    inner = b"(" + inner + b")"
                changed = line[: call.col_offset] + inner + line[call.end_col_offset :]
                yield call.lineno - 1, changed.decode()


def mutants(exercise: source.Exercise) -> dict[str, str]:
    """Each changed answer, with its changed line. Lines that the learner is given stay."""
    lines, given = exercise.solution.split("\n"), exercise.stub.split("\n")
    changes = [(at, new) for at, line in enumerate(lines) for new in _changed_words(line)]
    found = {}
    for at, new in [*changes, *_dropped_calls(exercise.solution)]:
        if lines[at] not in given:
            found["\n".join([*lines[:at], new, *lines[at + 1 :]])] = new.strip()
    return found


def _try(lesson: Path, waiting: dict[str, dict[str, str]]) -> list[tuple[str, str]]:
    """Try changed answers until one hangs or crashes the kernel. Those tried leave `waiting`."""
    answers = {name: list(changed) for name, changed in waiting.items() if changed}
    notebook, verdicts = trying.with_answers(lesson, answers)
    last = verdicts[[*answers][-1]][-1]
    notebook.cells = notebook.cells[: notebook.cells.index(last) + 1]
    for cell in notebook.cells:
        cell.metadata.tags = ["raises-exception"]
    with contextlib.suppress(CellTimeoutError, DeadKernelError):
        folder = lessons.learner_path(lesson).parent
        execute(notebook, folder, record_timing=True, timeout=SECONDS, BRIEF="1", STATIC="1")
    passed = []
    for name, codes in answers.items():
        _, *cells, model = verdicts[name]
        if model.outputs and not shown(model).startswith("Passed."):
            raise SystemExit(f"The model answer of {name} fails: {shown(model)}")
        for code, cell in zip(codes, cells, strict=True):
            if "execution" in cell.metadata:  # it was started
                line = waiting[name].pop(code)
                if shown(cell).startswith("Passed."):
                    passed.append((name.partition("/")[2], line))
    if all(len(waiting[name]) == len(codes) for name, codes in answers.items()):
        raise SystemExit(f"{lesson.name} stops before its exercises. Build it, and try again.")
    return passed


def survivors(lesson: Path, only: list[str]) -> tuple[int, list[tuple[str, str]]]:
    """How many changed answers were tried, and the function and line of each one that passed."""
    waiting = {
        name: mutants(exercise)
        for name, exercise in source.read(lesson).exercises.items()
        if not only or name.partition("/")[2] in only
    }
    total, passed = sum(map(len, waiting.values())), []
    while any(waiting.values()):
        passed += _try(lesson, waiting)
    return total, passed


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="run.py mutate", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("lessons", nargs="*", help="built lessons, such as 02; default: all")
    parser.add_argument("--only", nargs="+", default=[], help="exercises, such as softmax")
    options, failed = parser.parse_args(), False
    for lesson in lessons.sources(*options.lessons):
        answers = lessons.answers_path(lesson)
        known = _EQUIVALENT.findall(answers.read_text("utf-8-sig")) if answers.exists() else []
        tried, passed = survivors(lesson, options.only)
        new = [each for each in passed if each not in known]
        equivalent = len(passed) - len(new)
        print(
            f"{lesson.stem}: {tried} tried, {equivalent} equivalent, {len(new)} unexplained",
            flush=True,
        )
        for function, line in new:
            print(f"  {function}: `{line}`", flush=True)
        failed = failed or bool(new)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
