"""Write the learner's notebooks with our packages inside, for Colab. Standard library only."""

import argparse
import base64
import io
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from helpers.teaching import stored

from ..course import lessons, plans, sealed
from ..course.lessons import ROOT
from . import tailoring
from .tailoring import Checks

Choice = Mapping[Path, Sequence[str] | None]  # lessons in order, with their exercises, or all

PACKAGES = ("helpers", "practice_gpu")
HANDOUT = "accelerated_arrays_handout"  # a key of a tailored notebook's metadata
_CONTENT = ROOT / "helpers" / "content"
_RECORDINGS = _CONTENT / "recordings"
_EMPTY = '_find_helpers(embedded=""'
_STILL_THERE = """\
The answers are left out, and the hints stay. A determined student can still find solutions:
- Each notebook carries its checks, encoded but not encrypted. Most checks hold a reference
  solution. The answers to the predictions are there too.
- Any copy of the course has every solution, in lessons/ and notebooks/.
So use these notebooks for practice, and do not use them for an exam."""


def _needed(file: Path, code: str) -> bool:
    """Whether a notebook with this code needs the file. A recording is needed if it is named."""
    if _RECORDINGS not in file.parents:
        return file.is_file() and "__pycache__" not in file.parts and file.parent != _CONTENT
    word = "tpu.compile" if file.parent.name == "tpu" else f'"{file.stem}"'
    return file.suffix == ".json" and word in code


def _packed(code: str, lesson: Path, checks: Checks) -> str:
    """Both packages as a base64 zip, the same bytes for the same files."""
    code = "\n".join([code, *tailoring.stored_code(checks)])
    files = (file for name in PACKAGES for file in (ROOT / name).rglob("*"))
    contents = {file: file.read_bytes() for file in files if _needed(file, code)}
    contents[_CONTENT / lessons.checks_path(lesson).name] = stored.to_text(checks).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in sorted(contents):
            entry = zipfile.ZipInfo(file.relative_to(ROOT).as_posix())
            archive.writestr(entry, contents[file], zipfile.ZIP_DEFLATED)
    return base64.b64encode(buffer.getvalue()).decode()


def _checks(lesson: Path) -> Checks:
    path = lessons.checks_path(lesson)
    try:
        return stored.read(path)
    except (OSError, ValueError):
        advice = f'Run: python3 run.py build "{lesson}"'
        raise ValueError(f"{path} is missing or damaged. {advice}") from None


def _tailor(
    notebooks: dict[Path, sealed.Notebook], choice: Choice, answers: bool
) -> dict[Path, Checks]:
    """Change the notebooks to hold only what is chosen. Returns the checks that are left."""
    checks = {lesson: _checks(lesson) for lesson in choice}
    titles = {about["notebook"]: about["title"] for about in checks.values()}
    for lesson, notebook in notebooks.items():
        about, chosen = checks[lesson], choice[lesson]
        kept = about["exercises"] if chosen is None else chosen
        cells = tailoring.keep_exercises(notebook["cells"], kept, about)
        notebook["cells"] = cells if answers else tailoring.without_answers(cells)
        tailoring.mend_links(notebook["cells"], about["notebook"], titles)
        checks[lesson] = tailoring.checks_in(notebook["cells"], about)
        notebook["metadata"][HANDOUT] = {"exercises": list(checks[lesson]["exercises"])}
    return checks


def _clear(folder: Path, written: list[Path], answers: bool) -> None:
    """Move someone's work, and all that may hold an answer, out of a folder that is handed out."""
    kept = folder.resolve().with_name(f"{folder.resolve().name}-kept")
    for path in written:
        sealed.keep_work(path, kept)
    if answers:
        return
    others = [*folder.glob("*.ipynb*"), *folder.glob(".ipynb_checkpoints/*")]
    for path in sorted(set(others) - set(written)):
        if path.is_file() and b"_find_helpers(" in path.read_bytes():  # one of the course's
            sealed.set_aside(path, kept, "may hold answers")


def _write_checks(folder: Path, lesson: Path, checks: Checks, tailored: bool) -> None:
    """Where the course is installed, a notebook uses that copy, and the checks beside it.

    That copy has the code of our own lessons, so their files only list the handout's exercises.
    """
    beside = folder / "checks" / lessons.checks_path(lesson).name
    beside.with_name(f"{lesson.stem[:2]}.json").unlink(missing_ok=True)  # of format version 1
    if tailored:
        beside.parent.mkdir(exist_ok=True)
        beside.write_bytes(stored.to_text(checks, code=not lessons.is_ours(lesson)).encode())
    else:
        beside.unlink(missing_ok=True)


def bundle(folder: Path, choice: Choice | None = None, *, answers: bool = True) -> list[Path]:
    """Nothing is written until every notebook has been worked out."""
    tailored = bool(choice) or not answers
    choice = choice or dict.fromkeys(lessons.sources())
    found = sealed.originals(map(lessons.learner_path, choice))
    notebooks = dict(zip(choice, found.values(), strict=True))
    checks = _tailor(notebooks, choice, answers) if tailored else {n: _checks(n) for n in choice}
    for lesson, notebook in notebooks.items():
        code = "\n".join(cell["source"] for cell in notebook["cells"])
        filled = f'_find_helpers(embedded="{_packed(code, lesson, checks[lesson])}"'
        for cell in notebook["cells"]:
            cell["source"] = cell["source"].replace(_EMPTY, filled)
    written = [folder / path.name for path in found]
    folder.mkdir(parents=True, exist_ok=True)
    _clear(folder, written, answers)
    for path, (lesson, notebook) in zip(written, notebooks.items(), strict=True):
        sealed.write(notebook, path)
        _write_checks(folder, lesson, checks[lesson], tailored)
    return written


def choose(plan: str | None, named: Sequence[str], exercises: Sequence[str]) -> Choice:
    """The plan's lessons, then the named ones in the order given, then those of the exercises."""
    choice = plans.choice(plan) if plan else {}
    for word in named:
        for each in [word] if Path(word).expanduser().exists() else word.replace(",", " ").split():
            choice |= dict.fromkeys(lessons.sources(each))
    for number, times in Counter(lesson.stem[:2] for lesson in choice).items():
        if times > 1:
            raise ValueError(f"two of these lessons have the number {number}. Renumber your own.")
    picked: dict[Path, list[str] | None] = {}
    for name in " ".join(exercises).replace(",", " ").split():
        number, slash, function = name.partition("/")
        if not (slash and number.isdigit()):
            raise ValueError(f"give an exercise with its lesson, as in 02/softmax, not as {name}.")
        number = number.zfill(2)
        lesson = next((each for each in choice if each.stem[:2] == number), None)
        lesson = lesson or lessons.sources(number)[0]
        known = _checks(lesson)["exercises"]
        if (name := f"{number}/{function}") not in known:
            raise ValueError(f"there is no exercise {name}. That lesson has: {', '.join(known)}.")
        picked[lesson] = [*(picked.get(lesson) or []), name]
    return choice | picked


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="run.py bundle", description=__doc__)
    parser.add_argument(
        "lessons", nargs="*", help="numbers such as 02, or the paths of your own; default: all"
    )
    parser.add_argument(
        "--exercises",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="such as 02/softmax; the other exercises of that lesson are left out",
    )
    parser.add_argument("--plan", choices=plans.PLANS, help="a timetable of docs/instructors.md")
    parser.add_argument("--no-answers", action="store_true", help="leave out the solutions")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist/")
    return parser


def main(arguments: list[str]) -> None:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    folder = given.out
    try:
        choice = choose(given.plan, given.lessons, given.exercises)
        for lesson in (lessons.sources()[0], *choice):
            built = (lessons.learner_path(lesson), lessons.solved_path(lesson))
            if folder.resolve() in (path.parent for path in built):
                parser.error(
                    "that would overwrite the notebooks themselves. Choose another folder."
                )
        written = bundle(folder, choice, answers=not given.no_answers)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    noun = "notebook" if len(written) == 1 else "notebooks"
    print(f"Wrote {len(written)} {noun} to {folder}. In Colab: File > Upload notebook.")
    if given.no_answers:
        print(_STILL_THERE)
    others = sorted(path.name for path in set(folder.glob("*.ipynb")) - set(written))
    if others and (choice or given.no_answers):
        print(
            f"{folder} also holds notebooks that are not part of this bundle, and may have answers "
            f"in them: {', '.join(others)}. Remove them before you hand out the folder."
        )
