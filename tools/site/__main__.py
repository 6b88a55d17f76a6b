"""Build the site into build/site/. It runs the lessons that changed. Any warning is an error."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import bundle
from ..course import lessons, plans, sealed
from . import pages, runs, slides

OUT = lessons.ROOT / "build" / "site"


def sphinx(builder: str, source: Path, out: Path) -> None:
    strict = ["--quiet", "--nitpicky", "--fail-on-warning", f"--builder={builder}"]
    folders = [f"--conf-dir={Path(__file__).parent}", f"--doctree-dir={source}-cache", source, out]
    if subprocess.call([sys.executable, "-m", "sphinx", *strict, *map(str, folders)]):
        sys.exit(
            "The site was not built. Fix the problems that Sphinx lists above, and run this again."
        )


def chosen(arguments: list[str]) -> bundle.Choice:
    """The lessons and exercises that the decks follow, chosen as for `run.py bundle`."""
    parser = argparse.ArgumentParser(prog="run.py site", description=__doc__)
    add = parser.add_argument
    add("lessons", nargs="*", help="the decks to list, as numbers such as 02; default: all")
    add(
        "--exercises",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="such as 02/softmax; the other exercises of that lesson get no slides",
    )
    add("--plan", choices=plans.PLANS, help="list only the decks of this timetable")
    given = parser.parse_intermixed_args(arguments)
    try:
        choice = bundle.choose(given.plan, given.lessons, given.exercises)
    except ValueError as error:
        parser.error(str(error))
    for lesson in choice:
        if not lessons.is_ours(lesson):
            parser.error(f"the site has only the lessons in {lessons.FOLDER}, and not {lesson}.")
    if choice and all(map(lessons.is_practice, choice)):
        parser.error("the notebooks for practice have no slides. Choose a lesson too.")
    return choice


def main() -> None:
    choice = chosen(sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        try:
            paths = lessons.sources()
            solved = [lessons.solved_path(path) for path in paths]
            sealed.originals(map(lessons.learner_path, paths), solved)  # fail before the slow part
            lessons_run = [runs.run(path) for path in paths]
            pages.write(work / "pages", lessons_run, choice)
            slides.write(work / "slides", lessons_run, choice)
        except ValueError as error:
            sys.exit(str(error))
        sphinx("revealjs", work / "slides", work / "site" / "slides")
        sphinx("html", work / "pages", work / "site")  # which replaces the decks' empty index
        for run in lessons_run:
            shutil.copytree(run.pictures, work / "site" / "pictures", dirs_exist_ok=True)
        for download in list(OUT.rglob("*.ipynb")):
            sealed.keep_work(download, OUT.parent)
        shutil.rmtree(OUT, ignore_errors=True)
        shutil.copytree(work / "site", OUT)
    print(f"Open {OUT / 'index.html'}. The slides start at {OUT / 'slides' / 'index.html'}.")


if __name__ == "__main__":
    main()
