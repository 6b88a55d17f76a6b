"""`load`: open one saved result, or all those in a folder or a list."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from .comparisons import Comparison
from .decoding import read
from .many_machines import Room
from .series import Sweep

File = str | os.PathLike[str]


def _files(source: File | Iterable[File]) -> list[Path]:
    many = isinstance(source, Iterable) and not isinstance(source, str)
    files: list[Path] = []
    for item in source if many else [source]:  # type: ignore[union-attr]
        if not isinstance(item, str | os.PathLike):
            raise TypeError('load takes a file, a folder or a list, as in load("t4.json").')
        path = Path(item).expanduser()
        # macOS leaves a hidden twin of each file on a shared drive.
        files += sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]
    return list(dict.fromkeys(files))


def load(source: File | Iterable[File]) -> Comparison | Sweep | Room:
    """Open the timings that `.save` wrote.

    Args:
        source: One .json file, a folder of them, or a list of files and folders.

    Returns:
        For one file, its comparison or sweep. Otherwise, all the readable results, by file name.

    Example:
        load("room/ada.json").plot()
        load("room").table
    """
    if isinstance(source, str | os.PathLike) and not Path(source).expanduser().is_dir():
        return read(Path(source).expanduser())
    files = _files(source)
    if not files:
        raise FileNotFoundError(f"There is no .json file in {source}.")
    stems = Counter(file.stem for file in files)
    results, problems = {}, []
    for file in files:
        try:
            results[file.stem if stems[file.stem] == 1 else str(file)] = read(file)
        except (OSError, ValueError) as error:
            problems.append(str(error))
    if not results:
        raise ValueError("\n".join(["None of the files could be loaded.", *problems]))
    return Room(results, tuple(problems))
