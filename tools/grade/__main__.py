"""Mark a folder of students' notebooks. This runs their code with your rights, unless --saved."""

from __future__ import annotations

import argparse
import contextlib
import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from helpers.base.words import count
from helpers.devices import hardware

from ..course import lessons, source
from . import files, marking, submissions
from .marks import Mark, Results, tally

_MEMORY_FOR_A_JOB = 1_500_000_000  # the most that a lesson may use
_WARNING = (
    "This runs the students' code on this computer, with your permissions. That code can read and "
    "change your files. Press Ctrl-C to stop. docs/marking.md says how to limit the risk."
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="run.py grade", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a folder with one subfolder or one file for each student")
    add("--out", type=Path, metavar="DIR", help="for marks.csv, index.html and feedback/")
    add("--saved", action="store_true", help="run nothing, and read the checks' saved outputs")
    add(
        "--lessons",
        nargs="+",
        default=[],
        metavar="LESSON",
        help="numbers such as 02, or the paths of your own; default: all that were handed in",
    )
    add(
        "--timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="the time limit for each answer; default: 60",
    )
    add(
        "--jobs",
        type=int,
        metavar="N",
        help=("how many students to mark at the same time; default: one for each core"),
    )
    return parser


def _problem(options: argparse.Namespace) -> str | None:
    if not options.folder.is_dir():
        return f"{options.folder} is not a folder. Put the notebooks in one, and name that folder."
    if not (options.out or options.saved):
        return "name a folder for the results, as in: --out marks"
    if options.out and options.out.resolve() == options.folder.resolve():
        return "the results need a folder of their own. Choose another one for --out."
    if not options.timeout > 0 or (options.jobs is not None and options.jobs < 1):
        return "--timeout and --jobs must be above 0."
    return None


def _run(
    students: Sequence[submissions.Student], results: Results, options: argparse.Namespace
) -> dict[str, dict[str, Mark]]:
    fit = max(1, hardware.memory()[1] // _MEMORY_FOR_A_JOB)
    jobs = options.jobs or min(hardware.cpus(), fit)
    print(f"{_WARNING}\nMarking {count(len(students), 'student')}, {jobs} at a time.", flush=True)
    for name in ("SIGTERM", "SIGHUP"):  # like Ctrl-C, so that no student's code is left running
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    found = {}
    running = marking.by_running(students, results.exercises, jobs, options.timeout)
    with contextlib.closing(running):
        for student, marks in running:
            found[student.name] = marks
            done = f"[{len(found)}/{len(students)}]"
            print(f"{done} {student.name}: {tally(marks.values())}", flush=True)
    print()
    return {student.name: found[student.name] for student in students}


def _summarise(results: Results) -> None:
    for exercise in results.exercises:
        marks = [marks[exercise.name] for marks in results.marks.values()]
        print(f"{exercise.name}: {tally(marks)}")
        if found := results.commonest_mistake(exercise.name):
            who = count(len(found[1]), "student")
            print(f"    Most common mistake ({who}): {found[0].sentence()}")
    for notes in results.notes.values():
        for note in notes:
            print(note)


def _grade(options: argparse.Namespace) -> None:
    chosen = {path.stem[:2]: path for path in lessons.sources(*options.lessons)}
    known = {path.stem[:2]: path for path in lessons.sources()} | chosen
    students = submissions.students(options.folder, known, options.out)
    results = Results(marking.handed_in(students, sorted(chosen.values())), options.saved)
    results.notes = {student.name: student.problems + student.left_out for student in students}
    if not results.exercises:
        _summarise(results)
        which = f"lesson {' or '.join(chosen)}" if options.lessons else "the course"
        raise SystemExit(f"{options.folder} holds no notebook of {which}. Nothing was written.")
    if options.out:
        files.require_writable(options.out)
    if options.saved:
        results.marks = {
            each.name: marking.from_saved(each, results.exercises) for each in students
        }
    else:
        results.marks = _run(students, results, options)
    _summarise(results)
    if options.out:
        files.write(results, options.out)
        print(f"Wrote the marks and the feedback to {options.out}. Open {options.out / files.PAGE}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if problem := _problem(options):
        parser.error(problem)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="replace")
    try:
        _grade(options)
    except source.Malformed as error:
        raise SystemExit(str(error)) from None
    except OSError as error:
        advice = "Check the path and its permissions, and close any program that has the file open."
        raise SystemExit(f"The marking stopped: {error}. {advice}") from None
    except KeyboardInterrupt:
        raise SystemExit("\nInterrupted. The students' code has been stopped.") from None


if __name__ == "__main__":
    main()
