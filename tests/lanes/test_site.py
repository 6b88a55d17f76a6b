"""The built site and slides: their links, their pictures, and how they behave in Chromium."""

import functools
import http.server
import sys
import threading
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tests.lanes.support import call
from tests.support import ROOT, copy_course
from tools.course import lessons, notebooks

every_lesson = pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
OVERFLOWING = """() => Reveal.getSlides().filter(slide => {
    Reveal.slide(Reveal.getIndices(slide).h, Reveal.getIndices(slide).v);
    const cut = [slide, ...slide.querySelectorAll("pre code")].some(box => box.scrollWidth > 1280);
    return cut || slide.scrollHeight > 720;
}).map(slide => slide.innerText.slice(0, 200))"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    course = copy_course(tmp_path_factory.mktemp("site") / "course")
    call(sys.executable, "-m", "tools.site", cwd=course)
    return course / "build/site"


@pytest.fixture(scope="module")
def pages(site):
    found = [path for path in site.rglob("*.html") if "_static" not in path.parts]
    return {path: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser") for path in found}


@pytest.fixture(scope="module")
def served(site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_every_lesson_and_doc_has_a_page_in_the_sidebar(site, pages):
    listed = {link["href"] for link in pages[site / "index.html"].select(".sidebar-tree a")}
    docs = {f"docs/{path.stem}.html" for path in (ROOT / "docs").glob("*.md")}
    assert listed == docs | {f"notebooks/{lesson.stem}.html" for lesson in lessons.sources()}


def test_every_internal_link_leads_somewhere(pages):
    broken, followed = [], 0
    for path, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            url = urlsplit(tag.get("href") or tag.get("src") or "")
            if url.scheme:
                continue
            followed += 1
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not target.is_file() or (url.fragment and not pages[target].find(id=url.fragment)):
                broken.append((path.name, url.geturl()))
    assert followed > 1000
    assert broken == []


def test_every_picture_has_alternative_text(pages):
    pictures = [img for soup in pages.values() for img in soup.select("img[src$='.png']")]
    assert len(pictures) > 60
    assert [img for img in pictures if len(img.get("alt", "").split()) < 8] == []


def test_a_warning_stops_the_build(tmp_path):
    course = copy_course(tmp_path / "course")
    with (course / "docs/glossary.md").open("a") as file:
        file.write("\n[gone](instructors.md#no-such-heading)\n")
    with pytest.raises(AssertionError, match=r"(?s)no-such-heading.*The site was not built"):
        call(sys.executable, "-m", "tools.site", cwd=course)
    assert not (course / "build/site").exists()


def test_search_finds_a_lesson_and_a_doc(served, page):
    page.goto(served)
    page.get_by_placeholder("Search").first.fill("roofline")
    page.keyboard.press("Enter")
    for title in ("03 · When the GPU loses", "Glossary"):
        expect(page.locator("#search-results a", has_text=title).first).to_be_visible()
    assert [url for url in page.outside if "badge" not in url] == []


@pytest.mark.parametrize("width", [400, 1000, 1350])
def test_a_lesson_page_needs_no_sideways_scrolling(served, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(f"{served}/notebooks/12_capstone.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@every_lesson
def test_a_deck_fits_the_screen_offline_and_keeps_its_answers_back(lesson, site, page):
    page.goto((site / f"slides/{lesson.stem}.html").as_uri())
    page.wait_for_function("Reveal.isReady()")
    assert page.evaluate(OVERFLOWING) == []
    assert page.outside == []

    slides = page.locator(".slides").text_content()
    cells = notebooks.generate(lesson, solved=False).cells
    exercises = sum("exercise" in notebooks.tags(cell) for cell in cells)
    assert slides.count("raise NotImplementedError") >= exercises
    assert "Hint 1" not in slides
    assert page.locator("aside.notes").count() >= 4
    predictions = sum("predict" in notebooks.tags(cell) for cell in cells)
    assert page.locator(".slides .fragment").count() == predictions
