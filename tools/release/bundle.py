"""Write the learner's notebooks with our packages inside, for Colab. Standard library only."""

import argparse
import base64
import io
import zipfile
from pathlib import Path

from ..course import lessons, sealed
from ..course.lessons import ROOT

PACKAGES = ("helpers", "practice_gpu")
_RECORDINGS = ROOT / "helpers" / "recordings"
_EMPTY = '_find_helpers(embedded=""'


def _needed(file: Path, code: str) -> bool:
    """Whether a notebook with this code needs the file. A recording is needed if it is named."""
    if file.parent == ROOT / "helpers" / "checks":
        return f'("{file.stem}/' in code
    if _RECORDINGS not in file.parents:
        return file.is_file() and "__pycache__" not in file.parts
    word = "tpu.compile" if file.parent.name == "tpu" else f'"{file.stem}"'
    return file.suffix == ".json" and word in code


def packed(code: str) -> str:
    """Both packages as a base64 zip, the same bytes for the same files."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in sorted(file for name in PACKAGES for file in (ROOT / name).rglob("*")):
            if _needed(file, code):
                entry = zipfile.ZipInfo(file.relative_to(ROOT).as_posix())
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return base64.b64encode(buffer.getvalue()).decode()


def bundle(folder: Path) -> list[Path]:
    found = sealed.originals(map(lessons.learner_path, lessons.sources()))
    folder.mkdir(parents=True, exist_ok=True)
    for path, notebook in found.items():
        code = "\n".join(cell["source"] for cell in notebook["cells"])
        filled = f'_find_helpers(embedded="{packed(code)}"'
        for cell in notebook["cells"]:
            cell["source"] = cell["source"].replace(_EMPTY, filled)
        sealed.write(notebook, folder / path.name)
    return [folder / path.name for path in found]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="run.py bundle", description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist/")
    folder = parser.parse_args(arguments).out
    first = lessons.sources()[0]
    if folder.resolve() in (lessons.learner_path(first).parent, lessons.solved_path(first).parent):
        parser.error("that would overwrite the notebooks themselves. Choose another folder.")
    try:
        written = bundle(folder)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    print(f"Wrote {len(written)} notebooks to {folder}. In Colab: File > Upload notebook.")
