"""The built site and slides: their links, their pictures, and how they behave in Chromium."""

import functools
import http.server
import sys
import threading
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tests.lanes.support import call
from tests.support import BRIEF, ROOT, copy_course
from tools.course import lessons, source
from tools.site.__main__ import sphinx

every_lesson = pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
SLIDE_FAULTS = Path(__file__).with_name("slide_fit.js").read_text("utf-8").partition("\n")[2]
GO_TO_ITS_SLIDE = "e => Reveal.slide(...Object.values(Reveal.getIndices(e.closest('section'))))"
FOCUS = """() => {
    const e = document.activeElement, box = e.getBoundingClientRect();
    return {
        name: e.ariaLabel || e.innerText,
        on_screen: box.right > 0 && box.left < innerWidth,
        marked: getComputedStyle(e).outlineStyle !== "none",
    };
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    course = copy_course(tmp_path_factory.mktemp("site") / "course")
    call(sys.executable, "-m", "tools.site", cwd=course, **BRIEF)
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
    course = {f"notebooks/{lesson.stem}.html" for lesson in lessons.sources()}
    assert listed == docs | course | {"README.html", "CHANGELOG.html", "slides/index.html"}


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
    pictures = [img for soup in pages.values() for img in soup.select("img:not([src^=http])")]
    assert len(pictures) > 60
    assert [img for img in pictures if len(img.get("alt", "").split()) < 8] == []


def test_a_warning_stops_the_build(tmp_path, capfd):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/index.md").write_text("# Title\n\n[gone](index.md#no-such-heading)\n")
    with pytest.raises(SystemExit, match="The site was not built"):
        sphinx("html", tmp_path / "in", tmp_path / "out")
    assert "no-such-heading" in capfd.readouterr().err


def test_search_finds_a_lesson_and_the_glossary(served, page):
    page.goto(served)
    page.get_by_placeholder("Search").first.fill("retracing")
    page.keyboard.press("Enter")
    for title in ("06 · Tracing and XLA", "Glossary"):
        expect(page.locator("#search-results a", has_text=title).first).to_be_visible()
    assert [url for url in page.outside if "badge" not in url] == []


def test_a_phones_first_screen_shows_a_gpu_result_and_starts_lesson_00(served, page):
    page.set_viewport_size({"width": 360, "height": 600})
    page.goto(served)
    start = page.get_by_role("link", name="Start lesson 00")
    for part in (page.get_by_text("for people who know NumPy"), page.locator("img.result"), start):
        expect(part).to_be_in_viewport(ratio=1)
    assert "304 times faster" in page.locator("img.result").get_attribute("alt")
    expect(page.get_by_text("H100")).to_be_in_viewport()
    start.click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the notebook").click()
    assert download.value.suggested_filename == "00_start_here.ipynb"


def test_on_a_phone_code_scrolls_and_the_page_does_not(served, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{served}/notebooks/07_device_placement.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator(".highlight pre[tabindex]").first).to_have_css("white-space", "pre")


def test_the_cheat_sheet_shows_every_library_without_scrolling(served, page):
    page.goto(f"{served}/docs/cheat-sheet.html")
    hidden = page.locator("article table").evaluate_all(
        "tables => tables.map(t => t.parentElement.scrollWidth - t.parentElement.clientWidth)"
    )
    assert set(hidden) == {0}


@pytest.mark.parametrize(
    ("width", "drawers"), [(1280, ["Contents"]), (960, ["Lessons", "Contents"])]
)
def test_the_keyboard_reaches_everything_and_is_always_seen(served, page, width, drawers):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{served}/notebooks/02_cupy_basics.html")
    stops = []
    while not stops or stops[-1]["name"] != "Hint 1":
        page.keyboard.press("Tab")
        stops.append(page.evaluate(FOCUS))
        assert len(stops) < 80
    assert [stop for stop in stops if not (stop["on_screen"] and stop["marked"])] == []
    for name in drawers:
        assert any(stop["name"].startswith(name) for stop in stops)
        button = page.get_by_role("button", name=name)
        button.press("Enter")
        expect(page.locator("aside :focus")).to_be_in_viewport()
        if name == "Lessons":
            page.keyboard.press("Tab")
            expect(page.get_by_placeholder("Search")).to_be_focused()
        page.keyboard.press("Escape")
        expect(button).to_be_focused()


def serious_findings(page):
    found = Axe().run(page).response["violations"]
    return [
        (page.url, each["id"], [node["html"][:120] for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


def test_axe_finds_nothing_serious_on_any_page(site, pages, served, page):
    """With every fold open. A few pages are also tried in dark colours, at a phone's width."""
    names = [path.relative_to(site) for path, soup in pages.items() if not soup.select(".reveal")]
    again = ["index.html", "notebooks/02_cupy_basics.html", "docs/cheat-sheet.html"]
    found = []
    for colours, width, chosen in [("light", 1280, names), ("dark", 360, again)]:
        page.emulate_media(color_scheme=colours)
        page.set_viewport_size({"width": width, "height": 800})
        for name in chosen:
            page.goto(f"{served}/{name}")
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            found += serious_findings(page)
    assert found == []


def move_sliders(picture):
    """Move each slider from end to end with the keyboard, and see another picture."""
    for slider in picture.locator("input").all():
        seen = set()
        for key in ("Home", "End"):
            slider.press(key)
            image = picture.locator(".frame:visible img")
            assert image.evaluate("async i => (await i.decode(), i.naturalWidth)") > 500
            seen.add((image.get_attribute("src"), slider.get_attribute("aria-valuetext")))
        assert [len(set(kind)) for kind in zip(*seen, strict=True)] == [2, 2]


@every_lesson
def test_a_page_keeps_its_answers_back_and_its_sliders_work(lesson, served, page):
    about = source.read(lesson)
    page.goto(f"{served}/notebooks/{lesson.stem}.html")
    article = page.locator("article")
    visible, whole = article.inner_text(), article.text_content()
    assert "Answer:" not in visible
    for exercise in about.exercises.values():
        assert exercise.stub in visible
        assert exercise.solution in whole
        assert exercise.solution not in visible
    assert page.locator(".prediction").count() == len(about.predictions)
    for prediction in page.locator(".prediction").all():
        folds = f'details[data-after="{prediction.get_attribute("data-name")}"]'
        assert page.locator(f"{folds}[open]").count() == 0
        prediction.locator("button[value='0']").first.click()
        expect(prediction.get_by_role("status")).to_contain_text("No.")
        assert page.locator(f"{folds}:not([open])").count() == 0
        right = prediction.locator("button[value='1']")
        right.click()
        expect(prediction.get_by_role("status")).to_contain_text("Yes")
        expect(prediction.get_by_text(f"Answer: {right.inner_text()}.")).to_be_visible()
    pictures = page.locator(".picture:has(input)").all()
    assert len(pictures) == sum("explore(" in cell.source for cell in about.cells if cell.is_code)
    for picture in pictures:
        move_sliders(picture)


@pytest.mark.parametrize("lesson", lessons.taught(), ids=lambda path: path.stem)
def test_a_deck_fits_the_screen_offline_and_keeps_its_answers_back(lesson, site, page):
    page.set_default_timeout(20_000)
    page.goto((site / f"slides/{lesson.stem}.html").as_uri())
    page.wait_for_function("Reveal.isReady()")
    assert serious_findings(page) == []
    assert page.evaluate(SLIDE_FAULTS) == []

    slides = page.locator(".slides").text_content()
    assert [e.name for e in source.read(lesson).exercises.values() if e.solution in slides] == []
    assert page.locator(".prediction .fragment").count() == page.locator(".prediction").count()
    assert page.locator("aside.notes").count() >= 4
    for picture in page.locator(".picture:has(input)").all():
        picture.evaluate(GO_TO_ITS_SLIDE)
        move_sliders(picture)
        expect(picture).to_be_in_viewport()
    assert page.outside == []


def test_slides_are_linked_both_ways(site, pages):
    def links(name):
        return {link["href"].rpartition("/")[2] for link in pages[site / name].select("a[href]")}

    for lesson in lessons.taught():
        deck = f"slides/{lesson.stem}.html"
        assert links(deck) >= {f"{lesson.stem}.html", "index.html"}
        for name in ("docs/instructors", "docs/teaching-notes", f"notebooks/{lesson.stem}"):
            assert pages[site / f"{name}.html"].select(f'article a[href="../{deck}"]'), (name, deck)
        assert pages[site / "slides/index.html"].select(f'article a[href="{lesson.stem}.html"]')
