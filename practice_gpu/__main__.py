"""Run an unchanged CuPy program on the practice device, which computes with NumPy on the CPU."""

import argparse
import collections
import runpy
import sys
from pathlib import Path

from . import alias, observer
from .callers import Line, users_line

NOTICE = (
    "practice_gpu: `import cupy` gives the practice device. No GPU is used, and any time that "
    "this program measures means nothing."
)


class Copies:
    """The uploads and downloads of this process, by the line of the program that caused them."""

    def __init__(self) -> None:
        self.lines: dict[Line, collections.Counter[str]] = {}

    def count(self, event: observer.Event, nbytes: int) -> None:
        if event in ("upload", "download") and nbytes:
            self.lines.setdefault(users_line(), collections.Counter())[event] += 1

    def __str__(self) -> str:
        if not self.lines:
            return "practice_gpu: the program made no uploads and no downloads."
        rows = ["uploads  downloads  line"]
        for line, counts in sorted(self.lines.items(), key=lambda item: -item[1].total()):
            place = f"{Path(line.file).name}:{line.number}"
            rows.append(f"{counts['upload']:>7}  {counts['download']:>9}  {place}  {line.source}")
        return "\n".join(rows)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m practice_gpu",
        usage="%(prog)s [--transfers] (SCRIPT | -m MODULE) [arguments]",
        description=__doc__,
    )
    parser.add_argument(
        "--transfers", action="store_true", help="at the end, print the lines that copied data"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, help="a script or a module, and its own arguments"
    )
    return parser


def _run_module(parser: argparse.ArgumentParser, name: str) -> None:
    try:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    except ImportError as error:
        if error.name is None and str(error) == f"No module named {name}":
            parser.error(f"there is no module named {name}. To run a file, leave -m out.")
        raise


def main() -> None:
    parser = _parser()
    given = parser.parse_args()
    if not given.program:
        parser.error("name a script, or a module after -m.")
    name, sys.argv = given.program[0], given.program
    if not given.is_module:
        if not Path(name).exists():
            parser.error(f"there is no file named {name}. To run a module, write -m before it.")
        sys.path.insert(0, str(Path(name).resolve().parent))  # as `python SCRIPT` does
    alias.install(subprocesses=True)
    print(NOTICE, file=sys.stderr)
    copies = Copies()
    if given.transfers:
        observer.subscribe(copies.count)
    try:
        if given.is_module:
            _run_module(parser, name)
        else:
            runpy.run_path(name, run_name="__main__")
    finally:
        if given.transfers:
            print(copies, file=sys.stderr)


if __name__ == "__main__":
    main()
