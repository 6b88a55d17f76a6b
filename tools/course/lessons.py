"""Find the lesson sources. Standard library only, so that it works on a bare GPU server."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "lessons"


def in_folder(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9][0-9]_*.py"))


def is_ours(lesson: Path) -> bool:
    return lesson.resolve().parent == FOLDER.resolve()


def is_practice(lesson: Path) -> bool:
    """Whether this is a ladder of puzzles, the clinic or a project. These have no slides."""
    return is_ours(lesson) and lesson.stem >= "20"


def taught() -> list[Path]:
    """The lessons themselves, without the notebooks for practice."""
    return [lesson for lesson in in_folder(FOLDER) if not is_practice(lesson)]


def _at(path: Path) -> list[Path]:
    """The lessons in this file or folder, if it is one. An instructor's own can be anywhere."""
    found = in_folder(path) if path.is_dir() else [f for f in in_folder(path.parent) if f == path]
    return [file.resolve() for file in found]


def sources(*chosen: str) -> list[Path]:
    """Every lesson in order, or the `chosen` ones: "02", "2", "02,05" and a file's name all do.

    So does the path of a lesson, or of a folder of lessons, outside the course.
    """
    found = in_folder(FOLDER)
    by_path = {word: _at(Path(word).expanduser()) for word in chosen}
    words = " ".join(word for word in chosen if not by_path[word]).replace(",", " ").split()
    numbers = [Path(word).name.partition("_")[0].zfill(2) for word in words]
    for word, number in zip(words, numbers, strict=True):
        if not any(path.stem[:2] == number for path in found):
            names = ", ".join(path.stem for path in found)
            raise SystemExit(
                f"No lesson has the number {word!r}. The lessons are {names}. "
                "The file of a lesson of your own must be named like 50_my_lesson.py."
            )
    picked = [path for path in found if not chosen or path.stem[:2] in numbers]
    return list(dict.fromkeys([*picked, *(path for paths in by_path.values() for path in paths)]))


def needs(lesson: Path) -> list[str]:
    """The libraries that a lesson passes to `setup`."""
    for node in ast.walk(ast.parse(lesson.read_text(encoding="utf-8-sig"))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setup":
            return [ast.literal_eval(argument) for argument in node.args]
    raise ValueError(f"{lesson.name} never calls setup(). Add a cell tagged 'setup' that does.")


def answers_path(lesson: Path) -> Path:
    """The wrong answers and the other right ones that the lesson's checks are tried on."""
    return lesson.parent / "answers" / lesson.name


def learner_path(lesson: Path) -> Path:
    return (ROOT if is_ours(lesson) else lesson.parent) / "notebooks" / f"{lesson.stem}.ipynb"


def solved_path(lesson: Path) -> Path:
    return learner_path(lesson).parent / "solutions" / f"{lesson.stem}.ipynb"


def checks_path(lesson: Path) -> Path:
    """Ours travel in the package, and an instructor's own beside the notebook."""
    folder = ROOT / "helpers/content" if is_ours(lesson) else learner_path(lesson).parent / "checks"
    return folder / f"lesson_{lesson.stem[:2]}.py"
