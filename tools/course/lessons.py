"""Find the lesson sources. Standard library only, so that it works on a bare GPU server."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def sources(*chosen: str) -> list[Path]:
    """Every lesson in order, or the `chosen` ones: "02", "2", "02,05" and a file's name all do."""
    found = sorted((ROOT / "lessons").glob("[0-9][0-9]_*.py"))
    words = " ".join(chosen).replace(",", " ").split()
    numbers = [Path(word).name.partition("_")[0].zfill(2) for word in words]
    for word, number in zip(words, numbers, strict=True):
        if not any(path.stem[:2] == number for path in found):
            names = ", ".join(path.stem for path in found)
            raise SystemExit(f"No lesson has the number {word!r}. The lessons are {names}.")
    return [path for path in found if not numbers or path.stem[:2] in numbers]


def needs(lesson: Path) -> list[str]:
    """The libraries that a lesson passes to `setup`."""
    for node in ast.walk(ast.parse(lesson.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setup":
            return [ast.literal_eval(argument) for argument in node.args]
    raise ValueError(f"{lesson.name} never calls setup(). Add a cell tagged 'setup' that does.")


def answers_path(lesson: Path) -> Path:
    """The wrong answers and the other right ones that the lesson's checks are tried on."""
    return lesson.parent / "answers" / lesson.name


def learner_path(lesson: Path) -> Path:
    return ROOT / "notebooks" / f"{lesson.stem}.ipynb"


def solved_path(lesson: Path) -> Path:
    return ROOT / "notebooks" / "solutions" / f"{lesson.stem}.ipynb"
