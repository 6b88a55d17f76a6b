"""Run a lesson for the site, and keep what its cells show as HTML and picture files.

A run is kept until the code that made it changes. A stored solution is used only for a lesson that
this machine cannot run, since its pictures are coarse and it holds one position of each slider.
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
from nbformat import NotebookNode, v4
from PIL import Image

from helpers.base import documents
from helpers.base.descriptions import img

from ..course import lessons, notebooks, sealed, solving, source
from ..course.outputs import plain_text
from .frames import SHARPNESS

CACHE = lessons.ROOT / "build" / "site-cache"
_FIRST = f"""\
__import__("sys").path.insert(0, {str(lessons.ROOT)!r})
__import__("tools.site.frames").site.frames.install()
"""
_EMBEDDED = re.compile(r'style="[^"]*" src="data:image/png;base64,([^"]*)"')
_MADE_BY = ("helpers/**/*.py", "helpers/content/recordings/**/*.json", "practice_gpu/**/*.py")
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


def _with_files(text: str, folder: Path, sharpness: int) -> str:
    """Move the pictures out of some HTML into files. As WebP they take a fifth of the space."""

    def save(found: re.Match[str]) -> str:
        name = f"{hashlib.sha256(found[1].encode()).hexdigest()[:16]}.webp"
        picture = Image.open(io.BytesIO(base64.b64decode(found[1]))).convert("RGB")
        picture.save(folder / name, quality=88, method=2)
        size = f'width="{picture.width // sharpness}" height="{picture.height // sharpness}"'
        return f'{size} loading="lazy" src="../pictures/{name}"'

    return _EMBEDDED.sub(save, text)


def _key(code: list[source.Cell]) -> str:
    files = [f for kind in (*_MADE_BY, *_MADE_BY_TOO) for f in sorted(lessons.ROOT.glob(kind))]
    texts = [*(cell.source.encode() for cell in code), *map(Path.read_bytes, files)]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def _outputs(notebook: NotebookNode) -> list[list[str]]:
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [[_as_html(output) for output in cell.outputs] for cell in code]


def _drawing_cells(shown: list[list[str]]) -> int:
    return sum(any(map(is_picture, outputs)) for outputs in shown)


def _live_or_stored(path: Path) -> tuple[list[list[str]], str, bool]:
    """The outputs, where they were made, and whether they are live."""
    (original,) = sealed.originals(solved=[lessons.solved_path(path)]).values()
    stored = v4.to_notebook(original)
    same_code = [cell.source for cell in stored.cells if cell.cell_type == "code"] == [
        cell.source for cell in notebooks.generate(path, solved=True).cells if "outputs" in cell
    ]
    about = next(cell.source for cell in stored.cells if cell.id == notebooks.PROVENANCE)
    as_stored = _outputs(stored), f"The {about[about.index('outputs') :].rstrip('*')}", False
    has_sliders = any("explore(" in cell.source for cell in stored.cells)
    if same_code and lessons.is_practice(path) and not has_sliders:
        return as_stored
    print(f"Running {path.stem}", flush=True)
    try:
        shown = _outputs(solving.run_solved(path, _FIRST))
        if not same_code or _drawing_cells(shown) >= _drawing_cells(_outputs(stored)):
            return shown, f"The {solving.provenance(path)}", True
        reason = "It did not draw all of its pictures."
    except source.Malformed as error:
        if not same_code:
            raise
        reason = str(error)
    print(
        f"{reason}\nSo the site shows this lesson's stored outputs, and its sliders do not move. "
        f"To see what this machine lacks, run: python3 run.py preflight {path.stem[:2]}"
    )
    return as_stored


def run(path: Path) -> Run:
    lesson = source.read(path)
    code = [cell for cell in lesson.cells if cell.is_code]
    record, pictures = CACHE / path.stem / f"{_key(code)}.json", CACHE / path.stem / "pictures"
    if record.exists():
        shown, about = json.loads(record.read_bytes())
    else:
        shown, about, live = _live_or_stored(path)
        shutil.rmtree(record.parent, ignore_errors=True)
        pictures.mkdir(parents=True)
        sharpness = SHARPNESS if live else 1
        shown = [[_with_files(each, pictures, sharpness) for each in cell] for cell in shown]
        if live:  # or else the next build tries again
            documents.write(json.dumps([shown, about]), record)
    return Run(lesson, dict(zip((cell.line for cell in code), shown, strict=True)), about, pictures)
