"""Read and write generated notebooks, so that nobody's work is lost or handed out.

Each notebook that we write carries a seal: a checksum of its cells. While the seal fits, the file
holds nothing but what we generated, however the lesson has changed since. Standard library only.
"""

import contextlib
import hashlib
import itertools
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from . import answers
from .answers import text_of

Notebook = dict[str, Any]

SEAL = "accelerated_arrays_seal"  # a key of the notebook's metadata
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def fold(source: str) -> dict[str, Any]:
    """The metadata that folds a code cell with a title, in Colab and in JupyterLab."""
    titled = source.startswith("#@title")
    return {"cellView": "form", "jupyter": {"source_hidden": True}} if titled else {}


def to_json(notebook: Notebook) -> str:
    """The text of a notebook's file, in nbformat's layout."""
    cells = [
        cell | {"source": text_of(cell["source"]).splitlines(keepends=True)}
        for cell in notebook["cells"]
    ]
    stored = notebook | {"cells": cells}
    return json.dumps(stored, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def _joined(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _joined(inner) for key, inner in value.items()}
    if isinstance(value, list) and not all(isinstance(line, str) for line in value):
        return [_joined(inner) for inner in value]
    return text_of(value) if isinstance(value, list | str) else value


def _checksum(notebook: Notebook) -> str:
    """Of all that the cells hold. Their ids are left out, as Colab moves them."""
    cells = [{key: cell[key] for key in cell if key != "id"} for cell in notebook["cells"]]
    return hashlib.sha256(json.dumps(_joined(cells), sort_keys=True).encode()).hexdigest()


def _intact(notebook: Notebook) -> bool:
    return notebook["metadata"].get(SEAL) == _checksum(notebook)


def _read(path: Path) -> Notebook:
    """A notebook without the empty cells that Shift+Enter leaves. Each source is one string."""
    if not path.exists():
        raise ValueError("is missing")
    try:
        notebook = answers.read(path)
    except answers.Unreadable:
        raise ValueError("is damaged, or has a merge conflict") from None
    notebook["cells"] = [c for c in notebook["cells"] if c["source"] or c.get("outputs")]
    return notebook


def _undo_use(notebook: Notebook, keep_outputs: bool) -> None:
    """Take out what opening, unfolding and running add. What someone has typed stays."""
    notebook["metadata"].pop("widgets", None)
    notebook["metadata"]["kernelspec"] = KERNEL
    for cell in notebook["cells"]:
        tags = cell["metadata"].get("tags")
        cell["metadata"] = {"tags": tags} if tags else {}
        if cell.get("cell_type") == "code":
            cell["metadata"] |= fold(str(cell["source"]))
            if not keep_outputs:
                cell.update(outputs=[], execution_count=None)
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["source"]]


def originals(learners: Iterable[Path] = (), solved: Sequence[Path] = ()) -> dict[Path, Notebook]:
    """The notebooks as we generated them, fit to hand out. One error names all that are not."""
    found, faults = {}, []
    for path in (*learners, *solved):
        try:
            found[path] = _read(path)
        except ValueError as fault:
            faults.append(f"{path} {fault}.")
            continue
        _undo_use(found[path], keep_outputs=path in solved)
        if not _intact(found[path]):
            faults.append(
                f"{path} has changed since the build wrote it, and may hold someone's answers."
            )
    if faults:
        advice = (
            "Nothing was written. Run `python3 run.py build`, which keeps a copy of each changed "
            "notebook and generates it again. Or use a fresh clone."
        )
        raise ValueError("\n".join([*faults, advice]))
    return found


def last_worked_in(paths: Iterable[Path]) -> Path | None:
    """The notebook that someone saved most recently, of those that they have run or edited."""
    for path in sorted(filter(Path.exists, paths), key=lambda p: p.stat().st_mtime, reverse=True):
        with contextlib.suppress(ValueError):
            notebook = _read(path)
            if any(cell.get("execution_count") for cell in notebook["cells"]):
                return path
            _undo_use(notebook, keep_outputs=False)
            if not _intact(notebook):
                return path
    return None


def set_aside(path: Path, folder: Path, reason: str) -> None:
    """Move a notebook to a new .bak file in `folder`, and say why."""
    folder.mkdir(exist_ok=True)
    stem = path.name.partition(".")[0]
    names = (folder / f"{stem}.{number}.ipynb.bak" for number in itertools.count(1))
    copy = shutil.move(path, next(name for name in names if not name.exists()))
    print(f"{path} {reason}. It is kept as {copy}.")


def keep_work(path: Path, folder: Path) -> None:
    """Move a notebook to a new .bak file in `folder`, unless it is just as we wrote it."""
    if not path.exists():
        return
    try:
        if _intact(_read(path)):
            return
        reason = "has changed since the build wrote it"
    except ValueError as fault:
        reason = str(fault)
    set_aside(path, folder, reason)


def write(notebook: Notebook, path: Path) -> None:
    """Seal a notebook and write it in nbformat's layout, after keeping any work that is there."""
    text = to_json(notebook | {"metadata": notebook["metadata"] | {SEAL: _checksum(notebook)}})
    keep_work(path, path.parent)
    path.write_text(text, encoding="utf-8", newline="\n")
