"""Where the course is published, and the links that follow from that. Standard library only."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from . import lessons

FILE = lessons.ROOT / "published.json"
VERSION = 1
MARK = "\n\n<!-- published -->\n"  # in a markdown cell, all that follows this is ours to rewrite
_PATH = r"(/[\w.~%+-]+)+"
_URL = re.compile(rf"(https://[a-zA-Z0-9.-]+(:\d+)?|file://){_PATH}", re.ASCII)
_GITHUB = re.compile(r"https://(?:www\.)?github\.com/(.*?)(?:\.git)?", re.IGNORECASE)
_PAGE = re.compile(r"\.git(hub|lab)\.io/|/-/")
_TAG = re.compile(r"(?!(HEAD|main|master|.*\.lock)$)\w[\w-]*(\.[\w-]+)*", re.ASCII)
_INSTALL_LINE = re.compile(r'^(_find_helpers\(embedded="", published=)".*"\)$', re.MULTILINE)


@dataclass(frozen=True)
class Address:
    """A git repository and a tag. Both end up in code and links, so both are held to plain text."""

    url: str
    tag: str

    def __post_init__(self) -> None:
        if not _URL.fullmatch(self.url):
            raise ValueError(
                "Give the repository's public address, as in https://github.com/OWNER/REPOSITORY, "
                "with no user name, token or query. For a test, you can give file:///PATH."
            )
        inner_page = self.github.count("/") != 1 if self.github else _PAGE.search(self.url)
        if inner_page:
            raise ValueError(
                f"{self.url} is not a repository's front page. "
                "Give it as https://github.com/OWNER/REPOSITORY."
            )
        if not _TAG.fullmatch(self.tag):
            raise ValueError(
                f"{self.tag!r} is not a valid tag. Choose a new name of letters, digits, dots and "
                "dashes, as in v1.0."
            )

    @property
    def github(self) -> str | None:
        found = _GITHUB.fullmatch(self.url)
        return found[1] if found else None

    @property
    def requirement(self) -> str:
        return f"git+{self.url}@{self.tag}"

    def colab(self, lesson: Path) -> str | None:
        """Colab opens notebooks from GitHub, and from no other git host."""
        if not self.github:
            return None
        folder = f"https://colab.research.google.com/github/{self.github}/blob/{self.tag}"
        return f"{folder}/notebooks/{lesson.stem}.ipynb"

    def binder(self, lesson: Path) -> str | None:
        if self.url.startswith("file:"):
            return None
        source = f"gh/{self.github}" if self.github else f"git/{quote(self.url, safe='')}"
        start = quote(f"notebooks/{lesson.stem}.ipynb", safe="")
        return f"https://mybinder.org/v2/{source}/{self.tag}?labpath={start}"

    def badges(self, lesson: Path) -> str:
        kinds = [
            ("Colab", "colab.research.google.com/assets/colab-badge.svg", self.colab(lesson)),
            ("Binder", "mybinder.org/badge_logo.svg", self.binder(lesson)),
        ]
        return " ".join(
            f"[![Open in {name}](https://{image})]({link})" for name, image, link in kinds if link
        )

    def colab_links(self) -> str:
        """Colab loads one notebook alone, so the links between lessons do not work there."""
        if not self.github:
            return ""
        links = [f"[{lesson.stem[:2]}]({self.colab(lesson)})" for lesson in lessons.sources()]
        return f"Open a lesson in Colab: {' · '.join(links)}"

    def stamp(self, cells: list[Any], lesson: Path) -> None:
        """Write this address into a notebook's cells, in place of any earlier one."""
        for cell, text in [(cells[0], self.badges(lesson)), (cells[-1], self.colab_links())]:
            if cell["cell_type"] == "markdown":
                cell["source"] = cell["source"].split(MARK)[0] + (MARK + text if text else "")
        setups = [cell for cell in cells if _INSTALL_LINE.search(cell["source"])]
        if not setups:
            raise ValueError(f"{lesson.stem} has lost its setup cell. Run: python3 run.py build")
        setups[0]["source"] = _INSTALL_LINE.sub(rf'\1"{self.requirement}")', setups[0]["source"])

    def as_json(self) -> str:
        return json.dumps({"version": VERSION, "url": self.url, "tag": self.tag}, indent=1) + "\n"


def saved() -> Address | None:
    """The address that `run.py publish` last wrote, if any."""
    if not FILE.exists():
        return None
    try:
        stored = json.loads(FILE.read_text(encoding="utf-8-sig"))
        if stored["version"] != VERSION:
            raise ValueError(f"its version is {stored['version']}, and this course reads {VERSION}")
        return Address(stored["url"], stored["tag"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{FILE.name} cannot be read ({error}). To write it again: "
            "python3 run.py publish ADDRESS TAG"
        ) from None
