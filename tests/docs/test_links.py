"""The README lists every page of the docs, and every pointer to a page leads somewhere."""

import re

import pytest

from tests.support import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def outside_code(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", outside_code(page), re.MULTILINE)
    return {anchor_of(heading) for heading in headings}


def test_the_readme_lists_every_page_once():
    listed = re.findall(r"^\| \[.+?\]\((docs/.+?)\) \|", README.read_text("utf-8"), re.MULTILINE)
    assert sorted(ROOT / name for name in listed) == PAGES


@pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda path: path.name
)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", outside_code(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def sources():
    """The files whose messages, docstrings and comments may send a reader to the docs."""
    yield from (ROOT / name for name in ("run.py", "pyproject.toml", ".ci/run"))
    for folder in ("helpers", "practice_gpu", "tools", "lessons", "binder", ".github"):
        files = (ROOT / folder).rglob("*")
        yield from (file for file in files if file.suffix in (".py", ".h", ".in", ".txt", ".yml"))


def broken_pointers(text):
    """A pointer is `docs/page.md`, with an anchor or with a quoted heading after "under"."""
    pointer = r'(docs/[\w-]+\.md)(?:#([\w-]+)|[^."]*under\s+"([^"]+)")?'
    for found in re.finditer(pointer, text):
        page, section = ROOT / found[1], found[2] or found[3]
        if not page.exists() or (section and anchor_of(section) not in anchors(page)):
            yield found[0]


def test_pointers_from_the_code_lead_to_a_page_and_a_heading():
    broken = {file: list(broken_pointers(file.read_text("utf-8"))) for file in sources()}
    assert {file: pointers for file, pointers in broken.items() if pointers} == {}


@pytest.mark.parametrize(
    "pointer", ["docs/publishing.md", "docs/tpu.md#gone", 'docs/tpu.md says so, under "Gone"']
)
def test_a_broken_pointer_is_noticed(pointer):
    assert list(broken_pointers(f"See {pointer}. See docs/tpu.md#limits.")) == [pointer]
