"""Take a new version of the course, and keep your answers and the cells that you added."""

# This runs before anything is installed, so it and its imports use only the standard library.

import argparse
import contextlib
import io
import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from helpers.base.words import count
from helpers.teaching import journal, stored

from ..course import answers, sealed
from ..course.lessons import ROOT
from . import carrying, files
from .repository import Refused, Repository, Version

Reader = Callable[[str], bytes | None]  # a file of one version of the course, by its path

_LESSON = re.compile(r"notebooks/\d\d_[^/]*\.ipynb")
_NO_GIT = """\
{cause}, so this copy cannot fetch a new version by itself.
Download the new version of the course into another folder. In that folder, run:
  python3 run.py update --from "{folder}\""""


@dataclass
class _Changes:
    """What will be written in place of the course's own files, and what to tell the learner."""

    contents: dict[str, bytes] = field(default_factory=dict)
    report: list[str] = field(default_factory=list)

    def add(self, name: str, content: bytes, news: str) -> None:
        self.contents[name] = content
        self.report.append(f"{name}: {news}")

    def add_notebook(self, name: str, carried: carrying.Carried) -> None:
        text = sealed.to_json(carried.notebook)
        counts = {"answer": carried.answers, "added or edited cell": carried.cells}
        kept = [count(n, noun) for noun, n in counts.items() if n]
        news = f"kept {' and '.join(kept)}." if kept else "it had no answers to keep."
        if carried.check_again:
            news += (
                f" These checks have changed, so run them again: {', '.join(carried.check_again)}."
            )
        for line in carried.quoted:
            news += f'\n  Your edit could not be applied, so a "Your edit" note holds it: {line}'
        self.add(name, text.encode(errors="backslashreplace"), news)


def _checks_files(notebook: str) -> tuple[str, str]:
    """Where a lesson's hidden code is, and where releases up to 7594b56 kept it."""
    number = Path(notebook).name[:2]
    return f"helpers/content/lesson_{number}.py", f"helpers/checks/{number}.json"


def _on_disk(folder: Path) -> Reader:
    return lambda name: (folder / name).read_bytes() if (folder / name).is_file() else None


def _edition(name: str, notebooks: Reader, checks: Reader) -> carrying.Edition:
    parts = {}
    try:
        if content := notebooks(name):
            parts["notebook"] = answers.load(io.BytesIO(content), Path(name))
    except answers.Unreadable:
        raise Refused(
            f"The course's own copy of {name} is damaged. Tell your instructor."
        ) from None
    # A later version may store its checks in a new way. Then they all count as changed.
    with contextlib.suppress(ValueError):
        as_python, as_json = map(checks, _checks_files(name))
        if as_python:
            parts["checks"] = stored.parse(answers.text_of(as_python.decode()))
        elif as_json:
            parts["checks"] = json.loads(as_json)
    return carrying.Edition(**parts)


def _learners_notebook(path: Path) -> answers.Notebook:
    try:
        return answers.read(path)
    except answers.Unreadable as error:
        raise Refused(
            f"{error}\nTo update without this notebook, move it to another folder, and run this "
            "command again."
        ) from None


def _require_room(root: Path, names: list[str], removed: set[str]) -> None:
    """git would delete a folder to make room for a file, or a file to make room for a folder."""
    for name in names:
        above = [each for each in Path(name).parents if (root / each).is_file()]
        in_the_way = [each.as_posix() for each in above if each.as_posix() not in removed]
        if (root / name).is_dir():
            in_the_way = [name]
        if obstacle := next(iter(in_the_way), None):
            raise Refused(
                f"The new version needs the name {obstacle}. Rename your {obstacle}, and run this "
                "command again."
            )


def _work_out(repository: Repository, version: Version, changed: list[str]) -> _Changes:
    """What becomes of each file that both the learner and the new version have changed."""
    root, changes = repository.folder, _Changes()

    def old(name: str) -> bytes | None:
        return repository.content("HEAD", name)

    def new(name: str) -> bytes | None:
        return repository.content(version.commit, name)

    edited = {
        *repository.changed("HEAD"),
        *repository.changed("--diff-filter=A", "HEAD", version.commit),
    }
    for name in sorted(edited):
        is_lesson = _LESSON.fullmatch(name)
        affected = name in changed or (is_lesson and set(_checks_files(name)) & set(changed))
        if not affected or (mine := _on_disk(root)(name)) is None or mine == (theirs := new(name)):
            continue
        if theirs is None:
            if name in changed:
                changes.add(name, mine, "the course no longer has this file. Your copy is kept.")
        elif is_lesson:
            editions = _edition(name, old, old), _edition(name, new, new)
            changes.add_notebook(name, carrying.carry(_learners_notebook(root / name), *editions))
        # Lines from two notebooks, each of them valid, need not make a valid one.
        elif not name.endswith(".ipynb") and (
            both := repository.merged(mine, old(name) or b"", theirs)
        ):
            changes.add(name, both, "now has both your changes and the changes of the new version.")
        else:
            changes.add(name, theirs, "replaced by the new version. Yours is in the backup.")
    return changes


def _journals(root: Path, changes: _Changes) -> list[Path]:
    """These spare copies of verdicts must go, or they would bring back those of changed checks."""
    return [journal.path(root / name) for name in changes.contents if _LESSON.fullmatch(name)]


def update(root: Path, wanted: str | None = None) -> list[str]:
    """Bring a clone to a newer version. Returns the lines of a report."""
    if not (root / ".git").exists():
        raise Refused(_NO_GIT.format(cause="This folder is not a git clone", folder=root))
    if not shutil.which("git"):
        raise Refused(_NO_GIT.format(cause="git is not installed", folder=root))
    repository = Repository(root)
    repository.require_no_unfinished_work()
    version = repository.download(wanted)
    if not repository.is_newer(version):
        return [f"You already have {version.name}, or a later version. Nothing was changed."]
    changed = repository.changed("HEAD", version.commit)
    removed = set(repository.changed("--diff-filter=D", "HEAD", version.commit))
    _require_room(root, changed, removed)
    changes, backup = _work_out(repository, version, changed), files.backup_folder(root)

    touched = [root / name for name in (*changed, *changes.contents)]
    backups = [backup / name for name in changes.contents]
    before = repository.line("rev-parse", "HEAD")
    journals = _journals(root, changes)
    paths = [*touched, *backups, *journals, repository.inner("index")]
    with files.all_or_nothing(root, paths, also_undo=lambda: repository.move_to(before)):
        for name in changes.contents:
            files.copy(root / name, backup / name)
        for name, content in changes.contents.items():
            files.write(root / name, content, (root / name).stat().st_mtime)
        for path in journals:
            path.unlink(missing_ok=True)
        for name in removed - set(changes.contents):
            (root / name).unlink(missing_ok=True)
        unedited = [name for name in changed if name not in removed | set(changes.contents)]
        repository.check_out(version, changed, unedited)
    kept = [f"Your files as they were before the update are in {backup}."] if backups else []
    return [f"Updated the course to {version.name}.", *changes.report, *kept]


def bring_over(root: Path, earlier: Path) -> list[str]:
    """Copy the work from another folder of the course into this one. That folder is only read."""
    if earlier.resolve() == root.resolve():
        raise Refused("After --from, give your old folder. Run the command in the new folder.")
    names = [path.relative_to(root).as_posix() for path in sorted(root.glob("notebooks/*.ipynb"))]
    names = [name for name in names if _LESSON.fullmatch(name) and (earlier / name).is_file()]
    if not names:
        raise Refused(
            f"{earlier} has no lessons in a folder `notebooks`. Give the folder that holds run.py."
        )
    has_git = (earlier / ".git").exists() and shutil.which("git")

    def handed_out(name: str) -> bytes | None:
        return Repository(earlier).content("HEAD", name) if has_git else None

    changes = _Changes()
    for name in names:
        old = _edition(name, handed_out, _on_disk(earlier))
        new = _edition(name, _on_disk(root), _on_disk(root))
        carried = carrying.carry(_learners_notebook(earlier / name), old, new)
        if carried.has_work:
            changes.add_notebook(name, carried)
    if worked_in := sealed.last_worked_in(root / name for name in changes.contents):
        raise Refused(
            f"{worked_in} already holds work, which would be replaced. Use a fresh copy of the "
            "course, and run this command there."
        )
    journals = _journals(root, changes)
    with files.all_or_nothing(root, [*journals, *(root / name for name in changes.contents)]):
        for path in journals:
            path.unlink(missing_ok=True)
        for name, content in changes.contents.items():
            files.write(root / name, content, (earlier / name).stat().st_mtime)
    if not changes.report:
        return [f"The lessons in {earlier} hold no work. Nothing was changed."]
    if not has_git:
        changes.report.append(
            "Without git, an edit to the course's own text, set-up or checks cannot always be "
            "found. If you made such an edit, copy it by hand."
        )
    return [
        *changes.report,
        f"{earlier} is unchanged, and is your backup. Copy any files of your own from there.",
    ]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="run.py update", description=f"{__doc__} First save your notebooks, and close them."
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("version", nargs="?", help="a tag, such as v1.1; default: the newest")
    either.add_argument(
        "--from",
        dest="earlier",
        type=Path,
        metavar="FOLDER",
        help="download nothing, and bring your work here from an older copy of the course",
    )
    given = parser.parse_args(arguments)
    try:
        if given.earlier:
            report = bring_over(ROOT, given.earlier.expanduser())
        else:
            report = update(ROOT, given.version)
    except Refused as error:
        raise SystemExit(f"{error}\nNothing was changed.") from None
    except OSError as error:
        raise SystemExit(
            f"{error}\nClose the programs that use the course's files, check that the disk has "
            "room, and run this command again.\nNothing was changed."
        ) from None
    except KeyboardInterrupt:
        raise SystemExit("\nInterrupted. Run this command again to update.") from None
    print(*report, sep="\n")
