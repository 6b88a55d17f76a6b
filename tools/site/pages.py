"""The site's sources, laid out as in the checkout. The README's tables decide the sidebar."""

import re
import shutil
from pathlib import Path

from .. import bundle
from ..course import lessons, plans
from . import blocks, decks, home, lesson_page
from .runs import Run


def _contents(caption: str, entries: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])


def _parts(readme: str) -> str:
    """The parts of the course, each with its heading and its table of lessons."""
    if not (
        found := re.search(r"^## Lessons\n.*?^(### .*?)^## ", readme, re.MULTILINE | re.DOTALL)
    ):
        raise ValueError(
            'README.md needs a section "## Lessons", with a "### " heading for each part.'
        )
    return found[1]


def _sidebar(readme: str) -> str:
    text = ""
    for part in _parts(readme).split("### ")[1:]:
        text += _contents(part.partition("\n")[0], re.findall(r"\]\((notebooks/\w+)\.ipynb", part))
    extras = {
        "For learners": ["Install the course <README>", "CHANGELOG"],
        "For instructors": ["slides/index"],
    }
    for caption, rows in re.findall(r"^\| (.+) \| What it holds \|\n((?:\|.*\n)+)", readme, re.M):
        docs = re.findall(r"^\| \[.*?\]\((docs/.*?)\.md\)", rows, re.M)
        text += _contents(caption, [*extras.get(caption, []), *docs])
    return text


def _list_of_decks(readme: str) -> str:
    parts = re.sub(r"^###", "##", _parts(readme).split("### Practice")[0], flags=re.MULTILINE)
    link = r"\[([^\]]+)\]\(notebooks/(\w+)\.ipynb\)"
    return re.sub(link, r'<a href="\2.html">\1</a>', parts)


def _with_deck_links(section: str, choice: bundle.Choice) -> str:
    """Link each lesson's row of a timetable, and its heading in the notes, to its page and deck."""
    linked = [decks.main_deck(lesson, choice) for lesson in lessons.taught()]
    for name, plan in plans.PLANS.items():
        if section.startswith(f"### {plan.title}\n"):
            linked = decks.of_plan(name, choice)
    for deck in linked:
        number, page = deck.lesson.stem[:2], f"../notebooks/{deck.lesson.stem}.md"
        slides = f'<a href="../slides/{deck.name}.html">slides</a>'
        row, heading = rf"\| (Lesson {number})\b([^|\n]*) \|$", rf"^#+ {number} .*"
        section = re.sub(row, rf"| [\1]({page})\2 ({slides}) |", section, flags=re.M)
        opening = rf"\g<0>\n\nOpen the [lesson]({page}) or its {slides}."
        section = re.sub(heading, opening, section, flags=re.M)
    return section


def write(folder: Path, lessons_run: list[Run], choice: bundle.Choice) -> None:
    shutil.copytree(lessons.ROOT / "docs", folder / "docs")
    shutil.copy(lessons.ROOT / "LICENSE", folder)
    bundle.bundle(folder / "dist")
    readme = (lessons.ROOT / "README.md").read_text(encoding="utf-8")
    pages = {
        "index": home.page(folder, _parts(readme)) + _sidebar(readme),
        "README": re.sub(r"\[([^\]]+)\]\(notebooks/solutions/?\)", r"`\1`", readme),
        "CHANGELOG": (lessons.ROOT / "CHANGELOG.md").read_text(encoding="utf-8"),
        "slides/index": decks.index(choice, _list_of_decks(readme)),
    }
    for doc in (folder / "docs").glob("*.md"):
        sections = re.split(r"^(?=##+ )", doc.read_text(encoding="utf-8"), flags=re.MULTILINE)
        pages[f"docs/{doc.stem}"] = "".join(_with_deck_links(each, choice) for each in sections)
    for run in lessons_run:
        pages[f"notebooks/{run.lesson.path.stem}"] = lesson_page.page(run)
    for name, text in pages.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / f"{name}.md").write_text(blocks.with_page_links(text), encoding="utf-8")
