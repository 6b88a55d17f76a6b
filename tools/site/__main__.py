"""Build the site into build/site/. It runs the lessons that changed. Any warning is an error."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..course import lessons, sealed
from . import pages, runs, slides

OUT = lessons.ROOT / "build" / "site"


def sphinx(builder: str, source: Path, out: Path) -> None:
    strict = ["--quiet", "--nitpicky", "--fail-on-warning", f"--builder={builder}"]
    folders = [f"--conf-dir={Path(__file__).parent}", f"--doctree-dir={source}-cache", source, out]
    if subprocess.call([sys.executable, "-m", "sphinx", *strict, *map(str, folders)]):
        sys.exit(
            "The site was not built. Fix the problems that Sphinx lists above, and run this again."
        )


def main() -> None:
    argparse.ArgumentParser(prog="run.py site", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        try:
            paths = lessons.sources()
            solved = [lessons.solved_path(path) for path in paths]
            sealed.originals(map(lessons.learner_path, paths), solved)  # fail before the slow part
            lessons_run = [runs.run(path) for path in paths]
            pages.write(work / "pages", lessons_run)
            taught = [run for run in lessons_run if not lessons.is_practice(run.lesson.path)]
            slides.write(work / "slides", taught)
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
