"""Mark a folder or a zip of students' notebooks. docs/marking.md is the guide."""

from __future__ import annotations

import argparse
import compileall
import concurrent.futures
import io
import math
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from helpers.base.words import count
from helpers.devices import hardware

from ..bundle import Choice, choose
from ..course import lessons, plans
from . import arrivals, marking, reports, results, roster, sandbox
from .marks import Results, tally
from .processes import Limits
from .store import Record, Store

_MEMORY_FOR_A_JOB = 1_500_000_000  # the most that a lesson may use
_WARNING = "The students' code is not confined. It can read and change your files. Ctrl-C stops it."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="run.py grade", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a folder or a zip, with a subfolder or a file for each student")
    add("--out", type=Path, metavar="DIR", help="for the results; a later run adds to them")
    add("--roster", type=Path, metavar="FILE", help="a CSV file that lists the class")
    add("--plan", choices=plans.PLANS, help="the plan that you gave to `run.py bundle`")
    add("--lessons", nargs="+", default=[], help="numbers such as 02, or the paths of your own")
    add("--exercises", nargs="+", action="extend", default=[], help="such as 02/softmax")
    add("--saved", action="store_true", help="run nothing, and read the checks' saved outputs")
    add("--timeout", type=float, default=60, help="seconds for each cell or check; default: 60")
    add("--jobs", type=int, help="how many students to mark at once; default: one for each core")
    add("--unconfined", action="store_true", help="run the students' code with your permissions")
    return parser


def _problem(options: argparse.Namespace) -> str | None:
    folder = options.folder
    if not (folder.is_dir() or (folder.is_file() and folder.suffix.lower() == ".zip")):
        return f"{folder} is not a folder or a zip. Put the notebooks in one, and name that."
    if not (options.out or options.saved):
        return "name a folder for the results, as in: --out marks"
    if options.out and options.out.resolve() == folder.resolve():
        return "the results need a folder of their own. Choose another one for --out."
    if not 0 < options.timeout < math.inf or (options.jobs is not None and options.jobs < 1):
        return "--timeout and --jobs must be numbers above 0."
    return None


def _choice(options: argparse.Namespace, store: Store) -> Choice:
    """The lessons and exercises of this run's options, or else of an earlier run's."""
    if options.plan or options.lessons or options.exercises:
        named = [str(path) for path in lessons.sources(*options.lessons) if options.lessons]
        store.settings["choice"] = [options.plan, named, options.exercises]
    choice = choose(*store.settings["choice"])
    for lesson in choice:
        built = lessons.checks_path(lesson).parent.glob(f"*{lesson.stem[:2]}.*")
        if not (options.saved or any(built)):
            raise ValueError(f'The checks of this lesson are missing. Run: run.py build "{lesson}"')
    return choice


def _mark(
    found: list[arrivals.Arrival], store: Store, choice: Choice, limits: Limits | None, jobs: int
) -> None:
    def one(arrival: arrivals.Arrival) -> Record:
        record = store.record(arrival.name, arrival.id)
        marking.update(record, arrival, choice, limits)
        store.save(record)
        return record

    pool = concurrent.futures.ThreadPoolExecutor(jobs)
    try:
        waiting = [pool.submit(one, arrival) for arrival in found]
        for done, future in enumerate(concurrent.futures.as_completed(waiting), 1):
            record = future.result()
            marks = [mark for each in record.notebooks.values() for mark in each.marks.values()]
            if limits:
                print(
                    f"[{done}/{len(found)}] {record.name}: {tally(marks) or 'no marks'}", flush=True
                )
    finally:
        if limits:
            limits.stop.set()
        pool.shutdown(cancel_futures=True)


def _summarise(found: Results) -> None:
    for exercise in found.headings:
        print(f"{exercise}: {tally(found.marks(exercise))}")
        if common := found.common_mistake(exercise):
            who = count(len(common[1]), "student")
            print(f"    Most common mistake ({who}): {common[0].sentence()}")
    for note in found.all_notes():
        print(note)


def _grade(options: argparse.Namespace, out: Path) -> None:
    store = Store(out, options.saved)
    choice = _choice(options, store)
    if options.roster:
        store.settings["roster"] = roster.read(options.roster)
    known, _ = roster.people(store.settings["roster"], store.records())
    private = [path.resolve() for path in (options.folder, out, options.roster) if path]
    found, notes = arrivals.find(options.folder, private, lambda n: bool(roster.matches(n, known)))

    limits, jobs = None, 1
    if not options.saved:
        limits = Limits(sandbox.Sandbox(not options.unconfined, private), options.timeout)
        limits.sandbox.require_working()
        fit = max(1, hardware.memory()[1] // _MEMORY_FOR_A_JOB)
        jobs = options.jobs or min(hardware.cpus(), fit)
    marking.require_work(options.folder, found, choice)
    store.save_settings()
    if limits:
        for folder in sandbox.COURSE:  # a confined Python cannot keep what it has compiled
            compileall.compile_dir(folder, quiet=2)
        if options.unconfined:
            print(_WARNING)
        print(f"Marking {count(len(found), 'student')}, {jobs} at a time.", flush=True)
    _mark(found, store, choice, limits, jobs)

    everyone = results.collect(store, choice, options.saved)
    everyone.notes += notes
    faults = results.add_by_hand(everyone, out / results.BY_HAND)
    _summarise(everyone)
    if options.out:
        for note in reports.write(everyone, store):
            print(note)
        print(f"Wrote the marks and the feedback to {out}. Open {out / reports.PAGE}")
    if faults:
        raise SystemExit("\n".join(faults))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if problem := _problem(options):
        parser.error(problem)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="replace")
    for name in ("SIGTERM", "SIGHUP"):  # like Ctrl-C, so that no temporary folder is left
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    again = "Run the same command again, and it goes on from here."
    try:
        with tempfile.TemporaryDirectory() as spare:
            _grade(options, options.out or Path(spare))
    except ValueError as error:
        raise SystemExit(str(error)) from None
    except OSError as error:
        advice = "Check the path and its permissions, and close any program that has the file open."
        raise SystemExit(f"The marking stopped: {error}. {advice} {again}") from None
    except KeyboardInterrupt:
        raise SystemExit(f"\nInterrupted. The students' code has been stopped. {again}") from None


if __name__ == "__main__":
    main()
