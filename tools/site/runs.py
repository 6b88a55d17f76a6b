"""Run a lesson for the site, and keep what its cells show as HTML and picture files.

The stored solutions will not do: their pictures are too coarse for a projector, and they hold one
position of each slider. A run is kept until the code that made it changes.
"""

import base64
import hashlib
import html
import io
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from nbformat import NotebookNode
from PIL import Image

from helpers.base.descriptions import img

from ..course import build, lessons, source
from ..course.outputs import plain_text
from .frames import SHARPNESS

CACHE = lessons.ROOT / "build" / "site-cache"
_FIRST = f"""\
__import__("sys").path.insert(0, {str(lessons.ROOT)!r})
__import__("tools.site.frames").site.frames.install()
"""
_EMBEDDED = re.compile(r'style="[^"]*" src="data:image/png;base64,([^"]*)"')
_MADE_BY = ("helpers/**/*.py", "helpers/recordings/**/*.json", "practice_gpu/**/*.py")
_MADE_BY_TOO = ("constraints.txt", "tools/site/frames.py", "tools/site/runs.py")


@dataclass
class Run:
    """`shown` has the outputs of each code cell, by its line in the lesson's source."""

    lesson: source.Lesson
    shown: dict[int, list[str]]
    about: str
    pictures: Path


def is_picture(output: str) -> bool:
    return "<img " in output


def _as_html(output: NotebookNode) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        picture = img(data["image/png"], output.metadata["image/png"]["alt"])
        return f'<div class="frame">{picture}</div>'
    if "text/markdown" in data:
        return MarkdownIt().enable("table").render(data["text/markdown"])
    return data.get("text/html") or f"<pre>{html.escape(plain_text(output).rstrip())}</pre>"


def _with_files(text: str, folder: Path) -> str:
    """Move the pictures out of some HTML into files. As WebP they take a fifth of the space."""

    def save(found: re.Match[str]) -> str:
        name = f"{hashlib.sha256(found[1].encode()).hexdigest()[:16]}.webp"
        picture = Image.open(io.BytesIO(base64.b64decode(found[1]))).convert("RGB")
        picture.save(folder / name, quality=88, method=2)
        size = f'width="{picture.width // SHARPNESS}" height="{picture.height // SHARPNESS}"'
        return f'{size} loading="lazy" src="../pictures/{name}"'

    return _EMBEDDED.sub(save, text)


def _key(code: list[source.Cell]) -> str:
    files = [f for kind in (*_MADE_BY, *_MADE_BY_TOO) for f in sorted(lessons.ROOT.glob(kind))]
    texts = [*(cell.source.encode() for cell in code), *map(Path.read_bytes, files)]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def _record(path: Path, record: Path, pictures: Path) -> None:
    print(f"Running {path.stem}", flush=True)
    cells = [cell for cell in build.run_solved(path, _FIRST).cells if cell.cell_type == "code"]
    shutil.rmtree(record.parent, ignore_errors=True)
    pictures.mkdir(parents=True)
    shown = [[_with_files(_as_html(each), pictures) for each in cell.outputs] for cell in cells]
    unfinished = record.with_suffix(".part")
    unfinished.write_text(json.dumps([shown, f"The {build.provenance(path)}"]), encoding="utf-8")
    unfinished.rename(record)


def run(path: Path) -> Run:
    lesson = source.read(path)
    code = [cell for cell in lesson.cells if cell.is_code]
    record, pictures = CACHE / path.stem / f"{_key(code)}.json", CACHE / path.stem / "pictures"
    if not record.exists():
        _record(path, record, pictures)
    shown, about = json.loads(record.read_bytes())
    return Run(lesson, dict(zip((cell.line for cell in code), shown, strict=True)), about, pictures)
