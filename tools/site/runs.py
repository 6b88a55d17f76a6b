"""Run a lesson for the site, and keep what its cells show as HTML and picture files.

A run is kept until the code that made it changes. A stored solution has coarse pictures, and holds
one position of each slider. So it only stands in: for a lesson that this machine cannot run, and
for the timings of a run that was disturbed.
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
from typing import NamedTuple

from markdown_it import MarkdownIt
from nbformat import NotebookNode, v4
from PIL import Image

from helpers.base import documents
from helpers.base.descriptions import img

from ..course import lessons, notebooks, quiet, sealed, solving, source
from ..course.outputs import plain_text
from .frames import SHARPNESS

CACHE = lessons.ROOT / "build" / "site-cache"
_FIRST = f"""\
__import__("sys").path.insert(0, {str(lessons.ROOT)!r})
__import__("tools.site.frames").site.frames.install()
"""
_EMBEDDED = re.compile(r'style="[^"]*" src="data:image/png;base64,([^"]*)"')
_RECORDING = re.compile(r"\b(recorded|timeline|tpu\.compile)\(")
_MADE_BY = ("helpers/**/*.py", "helpers/content/recordings/**/*.json", "practice_gpu/**/*.py")
_MADE_BY_TOO = ("constraints.txt", "tools/site/frames.py", "tools/site/runs.py")


@dataclass
class Run:
    """`shown` has the outputs of each code cell, by its line in the lesson's source."""

    lesson: source.Lesson
    shown: dict[int, list[str]]
    about: str
    pictures: Path


class _Shown(NamedTuple):
    """An executed cell, from a new run or from the solved notebook."""

    cell: NotebookNode
    is_live: bool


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


def _outputs(cell: NotebookNode) -> list[str]:
    return [_as_html(output) for output in cell.outputs]


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _drawing_cells(notebook: NotebookNode) -> int:
    return sum(any(map(is_picture, _outputs(cell))) for cell in _code_cells(notebook))


def _stored(path: Path) -> NotebookNode | None:
    """The solved notebook, unless the lesson's code has changed since it was built."""
    (original,) = sealed.originals(solved=[lessons.solved_path(path)]).values()
    stored, wanted = v4.to_notebook(original), notebooks.generate(path, solved=True)
    same = [c.source for c in _code_cells(stored)] == [c.source for c in _code_cells(wanted)]
    return stored if same else None


def _provenance(stored: NotebookNode) -> str:
    about = next(cell.source for cell in stored.cells if cell.id == notebooks.PROVENANCE)
    return about[about.index("outputs") :].rstrip("*")


def _live(path: Path, stored: NotebookNode | None) -> NotebookNode | None:
    """A new run. It is None if this machine cannot run the lesson, and `stored` can stand in."""
    print(f"Running {path.stem}", flush=True)
    try:
        live = solving.run_solved(path, _FIRST)
        if not stored or _drawing_cells(live) >= _drawing_cells(stored):
            return live
        reason = "It did not draw all of its pictures."
    except source.Malformed as error:
        if not stored:
            raise
        reason = str(error)
    print(
        f"{reason}\nSo the site shows this lesson's stored outputs, and its sliders do not move. "
        f"To see what this machine lacks, run: python3 run.py preflight {path.stem[:2]}"
    )
    return None


def _chosen(lesson: source.Lesson) -> tuple[list[_Shown], str]:
    """What to show for each code cell, and a sentence on where those cells ran."""
    path, stored = lesson.path, _stored(lesson.path)
    code = [cell for cell in lesson.cells if cell.is_code]
    has_sliders = any("explore(" in cell.source for cell in code)
    needs_no_run = stored and lessons.is_practice(path) and not has_sliders
    watch = quiet.Watch()
    live = None if needs_no_run else _live(path, stored)
    if not live:
        assert stored
        chosen = [_Shown(cell, is_live=False) for cell in _code_cells(stored)]
        return chosen, f"The {_provenance(stored)}"
    chosen = [_Shown(cell, is_live=True) for cell in _code_cells(live)]
    about = f"The {solving.provenance(path)}"
    if not (reason := watch.disturbance(lesson, live)):
        return chosen, about
    problem = f"The timings of {path.stem} are not published, because {reason}."
    if not stored:
        raise ValueError(
            f"{problem} Its solved notebook cannot stand in, because the lesson has changed. "
            f"Close other programs, run python3 run.py build {lesson.number}, and try again."
        )
    print(
        f"{problem} The site shows the timings of the solved notebook instead. "
        "To publish your own, close other programs, and run this again."
    )
    for at in map(code.index, quiet.timed_cells(lesson)):
        chosen[at] = _Shown(_code_cells(stored)[at], is_live=False)
    where = _provenance(stored).removeprefix("outputs were ").rpartition(" with ")[0]
    return chosen, f"{about} The timings shown are from another run, {where}."


def run(path: Path) -> Run:
    lesson = source.read(path)
    code = [cell for cell in lesson.cells if cell.is_code]
    record, pictures = CACHE / path.stem / f"{_key(code)}.json", CACHE / path.stem / "pictures"
    if record.exists():
        shown, about = json.loads(record.read_bytes())
    else:
        chosen, about = _chosen(lesson)
        shutil.rmtree(record.parent, ignore_errors=True)
        pictures.mkdir(parents=True)
        shown = [
            [_with_files(text, pictures, SHARPNESS if is_live else 1) for text in _outputs(cell)]
            for cell, is_live in chosen
        ]
        if all(each.is_live for each in chosen):  # or else the next build tries again
            documents.write(json.dumps([shown, about]), record)
    if any(_RECORDING.search(cell.source) for cell in code):
        about += " Results from a GPU or a TPU were recorded elsewhere, and name their hardware."
    return Run(lesson, dict(zip((cell.line for cell in code), shown, strict=True)), about, pictures)
