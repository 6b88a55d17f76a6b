"""Measure the course against its targets, and print a Markdown table. Linux only."""

import argparse
import datetime
import os
import platform
import sys

from helpers import machine
from helpers.devices import hardware
from helpers.devices.startup import set_defaults

from . import capstone, chunks, course, kernels, marking, practice, timer

# Those that load a framework into this process come last.
PARTS = {
    "import": course.importing,
    "lessons": course.running,
    "marking": marking.a_class,
    "dask": chunks.scaling,
    "traffic": kernels.counting,
    "practice": practice.overhead,
    "neighbour": timer.neighbour,
    "accuracy": timer.accuracy,
    "capstone": capstone.ports,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="run.py benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()!r}. Choose from {', '.join(PARTS)}.")
    if sys.platform != "linux":
        parser.error("the benchmarks pin processes to cores, which needs Linux.")
    set_defaults()
    os.environ["ACCELERATED_ARRAYS_STATIC"] = "1"  # no progress lines inside the table
    found = machine()
    versions = ", ".join(f"{name} {library.version}" for name, library in found.libraries.items())
    print(f"{datetime.date.today()}, {found.cpus} x {hardware.cpu_name()}")
    print(f"Python {platform.python_version()}, {versions}\n")
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    all_met = True
    for part in [part for part in PARTS if part in chosen]:
        for row in PARTS[part]():
            verdict = "" if row.met is None else "yes" if row.met else "NO"
            all_met &= verdict != "NO"
            print(f"| {row.what} | {row.measured} | {row.target} | {verdict} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
