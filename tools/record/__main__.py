"""Run the lessons that can run on this GPU machine, and save their recordings and timelines.

Needs CuPy, NumPy, pandas, matplotlib and tqdm. It needs no Jupyter and no display.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from helpers.devices import cuda, hardware
from helpers.results import recordings

from ..course import lessons
from . import recorded_code


def run_lesson(lesson: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run a lesson source as a plain script, in which a failed check is an error."""
    path = os.pathsep.join(filter(None, [str(lessons.ROOT), os.environ.get("PYTHONPATH")]))
    settings = {"PYTHONPATH": path, "MPLBACKEND": "Agg", "ACCELERATED_ARRAYS_STRICT": "1"}
    command = [sys.executable, str(lesson)]
    environment = os.environ | settings | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def missing(lesson: Path) -> list[str]:
    return [need for need in lessons.needs(lesson) if not importlib.util.find_spec(need)]


def record(lesson: Path, out: Path) -> tuple[bool, str]:
    """Run one lesson. Its recordings are kept only if it runs to its end."""
    if absent := missing(lesson):
        return True, f"skipped: {' and '.join(absent)} not installed"
    with tempfile.TemporaryDirectory() as scratch:
        done = run_lesson(lesson, **{recordings.RECORD_TO: scratch})
        if done.returncode:
            return False, f"FAILED, so nothing was saved:\n{done.stderr[-3000:]}"
        made = sorted(Path(scratch).rglob("*.json"))
        code = recorded_code.extract(lesson.read_text(encoding="utf-8-sig"))
        for file in made:
            contents = {
                out / file.relative_to(scratch): file.read_bytes(),
                out / "code" / f"{file.stem}.txt": code[file.stem].encode(),
            }
            for target, content in contents.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
    return True, f"ran, and saved {', '.join(file.name for file in made) or 'no recording'}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.record", description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers such as 02; default: all")
    parser.add_argument(
        "--out",
        type=Path,
        default=recordings.RECORDINGS,
        help="default: inside the package",
    )
    options = parser.parse_args()
    chosen = lessons.sources(*options.lessons)
    cupy, problem = cuda.working_cupy()
    if not (cupy and hardware.has("gpu")):
        sys.exit(f"Nothing was recorded. {problem or 'Run this on a machine with an NVIDIA GPU.'}")
    all_ran = True
    for lesson in chosen:
        ran, outcome = record(lesson, options.out)
        all_ran &= ran
        print(f"{lesson.stem}: {outcome}", flush=True)
    return 0 if all_ran else 1


if __name__ == "__main__":
    raise SystemExit(main())
