"""Find the line of the user's own code that is running now, below any library that it called."""

import dataclasses
import linecache
import re
import sys
import sysconfig
from types import FrameType

NOTEBOOK = "notebook"
_OURS = ("helpers", "practice_gpu", "cupy", "cupyx", "numpy")
_STANDARD = re.escape(sysconfig.get_path("stdlib"))
_LIBRARY = re.compile(rf"<frozen |{_STANDARD}|.*[/\\](site|dist)-packages[/\\]")
_CELL = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|ipython-input-")


@dataclasses.dataclass(frozen=True)
class Line:
    file: str  # a cell's own file has a name that means nothing to its reader
    number: int
    source: str


def users_line() -> Line:
    """In a thread that runs no code of the user's, such as Dask's, it is the library's line."""
    frame: FrameType | None = sys._getframe()
    outside: list[FrameType] = []
    while frame:
        # Under `python -m`, a module's name is "__main__". Its package says whose it is.
        module = frame.f_globals.get("__package__") or frame.f_globals.get("__name__")
        if str(module).partition(".")[0] not in _OURS:
            if not _LIBRARY.match(frame.f_code.co_filename):
                return _line(frame)
            outside.append(frame)
        frame = frame.f_back
    return _line(outside[0] if outside else sys._getframe(2))


def _line(frame: FrameType) -> Line:
    file, number = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(file, number).strip()
    return Line(NOTEBOOK if _CELL.search(file) else file, number, source)
