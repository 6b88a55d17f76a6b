"""Ask git about the course's folder, and find its next version."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_PATIENCE = 300  # seconds, for a download on a slow line


class Refused(Exception):
    """The update cannot go on. The message gives the cause and the next step."""


@dataclass(frozen=True)
class Version:
    commit: str
    name: str


@dataclass(frozen=True)
class Repository:
    folder: Path

    def git(self, *arguments: str, paths: Iterable[str] = ()) -> bytes:
        """`paths` go to git's input, since a command line has a limit."""
        try:
            done = subprocess.run(
                ["git", "--literal-pathspecs", *arguments],
                cwd=self.folder,
                input=b"\0".join(map(os.fsencode, paths)),
                capture_output=True,
                timeout=_PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise Refused(f"`git {arguments[0]}` gave no answer in {_PATIENCE} seconds.") from None
        if done.returncode:
            raise Refused(f"git said:\n{done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def line(self, *arguments: str) -> str:
        """What git prints, or nothing if git fails."""
        with contextlib.suppress(Refused):
            return os.fsdecode(self.git(*arguments)).strip()
        return ""

    def changed(self, *arguments: str) -> list[str]:
        names = self.git("diff", "--name-only", "--no-renames", "-z", *arguments, "--")
        return [os.fsdecode(name) for name in names.split(b"\0") if name]

    def content(self, commit: str, path: str) -> bytes | None:
        """A file as git would write it here, with this system's line endings."""
        with contextlib.suppress(Refused):
            return self.git("cat-file", "--filters", f"{commit}:{path}")
        return None

    def merged(self, mine: bytes, old: bytes, new: bytes) -> bytes | None:
        """A text with both sets of changes, unless they conflict."""
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Refused):
            files = [Path(folder, name) for name in ("mine", "old", "new")]
            for file, content in zip(files, (mine, old, new), strict=True):
                file.write_bytes(content)
            return self.git("merge-file", "--stdout", *map(str, files))
        return None

    def require_no_unfinished_work(self) -> None:
        self.git("rev-parse", "--verify", "HEAD")
        marks = ("MERGE_HEAD", "rebase-merge", "rebase-apply")
        if self.line("ls-files", "--unmerged") or any(self.inner(m).exists() for m in marks):
            raise Refused(
                "git is in the middle of a merge in this folder. Run `git status`, which says how "
                "to finish or undo the merge. Then run this command again."
            )

    def inner(self, name: str) -> Path:
        """One of git's own files."""
        return self.folder / os.fsdecode(self.git("rev-parse", "--git-path", name)).strip()

    def _fetch(self, remote: str, *wanted: str) -> None:
        try:
            self.git("fetch", "--quiet", "--", remote, *wanted)
        except Refused as error:
            raise Refused(
                f"{error}\nThe new version could not be downloaded. Check your internet "
                "connection, and the version's name if you gave one. Then run this command again."
            ) from None

    def _version(self, reference: str, name: str = "") -> Version:
        commit = self.git("rev-parse", "--verify", f"{reference}^{{commit}}").decode().strip()
        return Version(commit, name or commit[:7])

    def _published_as(self, commit: str) -> str | None:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            return json.loads(self.content(commit, "published.json") or b"")["tag"]
        return None

    def _newest_tag(self) -> str | None:
        """This version's own tag or a later one. A published course takes only published tags."""
        tags = self.line("tag", "--contains", "HEAD").split()
        if self._published_as("HEAD"):
            tags = [tag for tag in tags if self._published_as(f"refs/tags/{tag}") == tag]

        def age(tag: str) -> int:
            return int(self.git("rev-list", "--count", f"refs/tags/{tag}"))

        return max(tags, key=age, default=None)

    def download(self, wanted: str | None) -> Version:
        """The `wanted` version, or else the newest of this clone's branch, or the newest tag."""
        branch = self.line("symbolic-ref", "--quiet", "--short", "HEAD")
        follows = self.line("config", f"branch.{branch}.remote") if branch else ""
        remotes = self.line("remote").split()
        if not remotes:
            raise Refused(
                "This clone does not know the course's address. Run `git remote add origin "
                "ADDRESS`, and then run this command again."
            )
        remote = follows or ("origin" if "origin" in remotes else remotes[0])
        if follows and not wanted:
            self._fetch(remote)
            return self._version("@{upstream}")
        self._fetch(remote, "+refs/tags/*:refs/tags/*")
        if not wanted and (tag := self._newest_tag()):
            return self._version(f"refs/tags/{tag}", tag)
        self._fetch(remote, wanted or "HEAD")
        return self._version("FETCH_HEAD", wanted or "")

    def is_newer(self, version: Version) -> bool:
        shared = self.line("merge-base", "HEAD", version.commit)
        if shared == version.commit:
            return False
        if shared == self.line("rev-parse", "HEAD"):
            return True
        if not shared:
            raise Refused(
                f"{version.name} is not based on the git history of this clone. Get a fresh copy "
                "of the course, and in its folder run: python3 run.py update --from "
                f'"{self.folder}"'
            )
        raise Refused(
            f"This clone has commits that {version.name} lacks. If they are yours, run the two "
            "commands below, and then this command again. They keep your commits on a branch, and "
            f"leave your files as they are.\n  git branch my-work-{shared[:7]}\n"
            f"  git reset {shared[:12]}"
        )

    def check_out(self, version: Version, changed: list[str], unedited: list[str]) -> None:
        """Move to `version`, and write the `unedited` files. Moving HEAD is the last step."""
        if changed:
            listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git("reset", "--quiet", *listed, version.commit, paths=changed)
        self.git("checkout-index", "--force", "--index", "-z", "--stdin", paths=unedited)
        self.move_to(version.commit)

    def move_to(self, commit: str) -> None:
        """Make `commit` the current one, and change no file."""
        if self.line("rev-parse", "HEAD") != commit:
            self.git("update-ref", "-m", "run.py update", "HEAD", commit)
