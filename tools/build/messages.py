"""Gather the lessons' tables of error messages into the troubleshooting page."""

import re

from ..course import lessons

PAGE = lessons.ROOT / "docs" / "troubleshooting.md"
_MARK = (
    "<!-- The build writes the rest of this page, from the tables at the end of the lessons. -->"
)


def page() -> str:
    """The page as it should be."""
    lines = [_MARK, "", "| Message | What it means | Lesson |", "|---|---|---|"]
    for lesson in lessons.sources():
        table = lesson.read_text(encoding="utf-8-sig").partition("# | Message | What it means |")[2]
        link = f"[{lesson.stem[:2]}](../notebooks/{lesson.stem}.ipynb)"
        lines += [f"{row} {link} |" for row in re.findall(r"^# (\| .*)", table, re.MULTILINE)]
    return PAGE.read_text(encoding="utf-8").split(_MARK)[0] + "\n".join(lines) + "\n"
