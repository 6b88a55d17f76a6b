"""Run the solved lessons on this machine, and say which are ready. No notebook is changed."""

import argparse
import platform
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError, DeadKernelError

from helpers import machine, tpu

from .course import lessons
from .course.outputs import red_output, shown
from .course.running import execute

READY = "ready"
_NO_MODEL = "The model could not be downloaded"
NO_COMPILER = (
    "There is no TPU compiler, so tpu.compile has only the recorded answers for the lesson's own "
    "functions."
)


def _line(text: str) -> str:
    return " ".join(text.split())[:400]


def gaps(lesson: Path, notebook: nbformat.NotebookNode) -> list[str]:
    """What a lesson that ran to its end had to do without."""
    checks = [shown(c) for c in notebook.cells if "check" in c.metadata.get("tags", [])]
    found = []
    if unchecked := [text for text in checks if not text.startswith("Passed.")]:
        found.append(f"{len(unchecked)} of {len(checks)} checks cannot run. {_line(unchecked[0])}")
    if any(_NO_MODEL in shown(cell) for cell in notebook.cells):
        found.append(f"{_NO_MODEL}. Run this again when you are online.")
    if "libtpu" in lessons.needs(lesson) and not tpu.available():
        found.append(NO_COMPILER)
    return found + [f"A warning: {_line(text)}" for _, text in red_output(notebook.cells)[:1]]


def verdict(lesson: Path) -> tuple[bool, str]:
    """Whether a lesson runs to its end, and that in words."""
    try:
        notebook = nbformat.read(lessons.solved_path(lesson), 4)
        execute(notebook, lessons.solved_path(lesson).parent, STRICT="0", STATIC="0")
    except CellExecutionError as error:
        return False, f"FAILED. {error.ename}: {_line(error.evalue)}"
    except DeadKernelError:
        return False, (
            "FAILED. The notebook's kernel died. Close other programs to free some memory."
        )
    except Exception as error:  # a kernel that never starts, or a damaged file: try the others
        return False, f"FAILED. {type(error).__name__}: {_line(str(error))}"
    found = gaps(lesson, notebook)
    return True, f"runs, but with a limitation. {' '.join(found)}" if found else READY


def main() -> int:
    parser = argparse.ArgumentParser(prog="run.py preflight", description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers such as 02; default: all")
    chosen = lessons.sources(*parser.parse_args().lessons)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}.")
    print(machine(), end="\n\n")
    verdicts = []
    for lesson in chosen:
        print(f"{lesson.stem:<24}", end="", flush=True)
        verdicts.append(verdict(lesson))
        print(verdicts[-1][1], flush=True)
    failed = sum(not ran for ran, _ in verdicts)
    partial = sum(ran and words != READY for ran, words in verdicts)
    if failed:
        print(f"\nNOT READY: {failed} of {len(chosen)} failed. See docs/troubleshooting.md.")
    else:
        print(
            f"\nReady: {len(chosen)} of {len(chosen)} ran, {partial or 'none'} with a limitation."
        )
    return int(failed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
