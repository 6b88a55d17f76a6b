"""Write the learner's notebooks with `helpers` inside each, for Colab. Standard library only."""

import argparse
import base64
import io
import zipfile
from pathlib import Path

from . import lessons, sealed
from .lessons import ROOT

_EMPTY = '_find_helpers(embedded=""'


def packed_helpers() -> str:
    """The package as a base64 zip, the same bytes for the same files."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in sorted((ROOT / "helpers").rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                entry = zipfile.ZipInfo(file.relative_to(ROOT).as_posix())
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return base64.b64encode(buffer.getvalue()).decode()


def bundle(folder: Path) -> list[Path]:
    found = sealed.originals(map(lessons.learner_path, lessons.sources()))
    folder.mkdir(parents=True, exist_ok=True)
    filled = f'_find_helpers(embedded="{packed_helpers()}"'
    for path, notebook in found.items():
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
