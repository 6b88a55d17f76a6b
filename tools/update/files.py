"""Change several files so that all change or none does, and keep a backup of some."""

import contextlib
import datetime
import itertools
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

# Ctrl-C, `kill`, and a closed terminal, which Windows does not report.
_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def _ignore_stops() -> None:
    for stop in _STOPS:
        signal.signal(stop, signal.SIG_IGN)


def _interrupt(*_: object) -> None:
    _ignore_stops()  # a closed terminal can send its signal twice
    raise KeyboardInterrupt


@contextlib.contextmanager
def _stops_raise() -> Iterator[None]:
    """Left alone, two of these signals end Python at once, with no chance to undo anything."""
    handlers = {stop: signal.getsignal(stop) for stop in _STOPS}
    try:
        for stop, handler in handlers.items():
            if handler != signal.SIG_IGN:  # as under `nohup`
                signal.signal(stop, _interrupt)
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


@contextlib.contextmanager
def all_or_nothing(
    root: Path, paths: Iterable[Path], also_undo: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """If the `with` statement fails or is stopped, these files become what they were."""
    # On the same disk, so that putting a file back needs no free space.
    with _stops_raise(), tempfile.TemporaryDirectory(".bak", "undo-", root) as folder:
        copies = {path: Path(folder, str(number)) for number, path in enumerate(set(paths))}
        new_folders = {above for path in copies for above in path.parents if not above.is_dir()}
        for path in filter(os.path.lexists, copies):
            shutil.copy2(path, copies[path], follow_symlinks=False)
        try:
            yield
        except BaseException:
            _ignore_stops()
            _put_back(copies, new_folders)
            also_undo()
            raise
        _ignore_stops()  # it is too late to undo


def _put_back(copies: dict[Path, Path], new_folders: set[Path]) -> None:
    for path, copy in copies.items():
        if path.is_file() and not os.path.lexists(copy):
            path.unlink()
    for above in sorted(new_folders, reverse=True):
        with contextlib.suppress(OSError):
            above.rmdir()
    for path, copy in copies.items():
        # A file that could not be written, as when it is locked, needs no undoing.
        if os.path.lexists(copy) and not _same(path, copy):
            shutil.move(copy, path)


def _same(path: Path, copy: Path) -> bool:
    return path.is_file() and copy.is_file() and path.read_bytes() == copy.read_bytes()


def backup_folder(root: Path) -> Path:
    """A name that is free. git ignores it for its ending."""
    today = datetime.date.today()
    names = (root / f"before-update-{today}-{number}.bak" for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def copy(path: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(path, to)


def write(path: Path, content: bytes, saved_at: float) -> None:
    """`run.py lab` opens the notebook that was saved last, so the files keep their order in time.

    The extra second lets an open JupyterLab notice that the file has changed.
    """
    path.write_bytes(content)
    os.utime(path, (saved_at + 1, saved_at + 1))
