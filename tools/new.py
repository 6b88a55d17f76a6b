"""Write a minimal lesson that builds, as a start for your own."""

import argparse
import re
from pathlib import Path

from .course import lessons

_FIRST_OWN = 50  # well clear of the numbers that the course may use one day


def write(name: str, folder: Path) -> Path:
    words = re.findall(r"[^\W_]+", name.removesuffix(".py"))
    taken = {path.stem[:2] for path in lessons.in_folder(folder)}
    lowest = 0 if folder.resolve() == lessons.FOLDER else _FIRST_OWN
    if words and re.fullmatch(r"\d\d", words[0]):
        number = words.pop(0)
    else:
        number = f"{max([lowest, *(int(n) + 1 for n in taken)]):02}"
    if not words or len(number) > 2:
        raise ValueError("give the lesson a name, as in: run.py new 50_sparse_arrays")
    if number in taken:
        raise ValueError(f"{folder} already has a lesson {number}. Choose another number.")
    path = folder / f"{number}_{'_'.join(words).lower()}.py"
    title = f"{number} · {' '.join(words).capitalize()}"
    template = Path(__file__).with_name("new_lesson.txt").read_text(encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(template.replace("TITLE", title), encoding="utf-8", newline="\n")
    return path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="run.py new", description=__doc__)
    parser.add_argument("name", help="such as sparse_arrays, or my-lessons/50_sparse_arrays")
    given = Path(parser.parse_args(arguments).name).expanduser()
    try:
        path = write(given.name, given.parent if len(given.parts) > 1 else lessons.FOLDER)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    print(f'Wrote {path}. Edit it, and then run: python3 run.py build "{path}"')
