"""The built site and slides: their links, their pictures, and how they behave in Chromium."""

import functools
import http.server
import re
import threading
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from helpers.results.timings import VARIES
from tests.lanes.built_site import built_site, move_sliders, serious_findings
from tests.support import ROOT
from tools.course import lessons, outputs, quiet, source
from tools.site.__main__ import sphinx

every_lesson = pytest.mark.parametrize("lesson", lessons.sources(), ids=lambda path: path.stem)
OPEN_FOLDS = "document.querySelectorAll('details').forEach(d => d.open = true)"
PATIENCE = 60_000  # milliseconds, because the machine may be busy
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
    return built_site(tmp_path_factory)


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


def search_for(message, served, page, calls=2):
    """Paste a whole traceback into the search box. Returns the first known message found."""
    stack = '  File "my_model.py", line 12, in step\n    loss = total(weights)\n' * calls
    page.goto(served)
    if (menu := page.get_by_role("button", name="Lessons, docs")).is_visible():
        menu.click()
    page.get_by_placeholder("Search").fill(f"Traceback (most recent call last):\n{stack}{message}")
    page.keyboard.press("Enter")
    return page.locator("#known-messages a").first


def test_search_finds_every_error_that_a_lesson_raises(served, page):
    solved = [nbformat.read(lessons.solved_path(path), 4) for path in lessons.taught()]
    shown = [
        outputs.plain_text(output)
        for notebook in solved
        for cell in notebook.cells
        for output in cell.get("outputs", [])
    ]
    raised = {text.partition("\n")[2] for text in shown if text.startswith("Failed, as expected.")}
    assert len(raised) >= 15
    page.goto(f"{served}/search.html")
    for message in raised:
        best = page.evaluate("pasted => bestRows(pasted)[0]?.message", message)
        assert best, message
        parts = [re.escape(part.strip()) for part in best.split("...")]
        assert re.search(".*".join(parts), message, re.DOTALL), (best, message)


@pytest.mark.parametrize(
    ("width", "calls", "message", "meaning"),
    [
        (1280, 2, "TypeError: Unsupported type <class 'numpy.ndarray'>", "Upload it with"),
        (1280, 2, "AttributeError: EagerTensor object has no attribute 'ravel'.", "is off"),
        (
            360,
            1200,  # longer than the address that the server accepts
            "InvalidArgumentError: cannot compute Mul as input #1(zero-based) was expected to be a "
            "double tensor but is a int32 tensor [Op:Mul] name: ",
            "Two dtypes were mixed",
        ),
    ],
    ids=["our words", "another name", "a long traceback on a phone"],
)
def test_a_pasted_error_opens_at_its_explanation(width, calls, message, meaning, served, page):
    page.set_viewport_size({"width": width, "height": 700})
    search_for(message, served, page, calls).click()
    expect(page.locator("tr:target").get_by_text(meaning)).to_be_in_viewport(
        ratio=0.99, timeout=PATIENCE
    )


def test_a_few_words_find_a_message_and_an_unknown_error_finds_none(served, page):
    page.goto(f"{served}/search.html?q=implicit+conversion")
    expect(page.locator("#known-messages a").first).to_contain_text("Implicit conversion to a")
    unknown = search_for("ZeroDivisionError: division by zero", served, page)
    expect(page.locator(".search-summary")).to_contain_text("did not match", timeout=PATIENCE)
    expect(unknown).to_have_count(0)


def test_a_busy_build_publishes_none_of_its_timings(site, pages):
    """The tests shorten every measurement, so this build always counts as disturbed."""
    timed = [lesson for lesson in lessons.taught() if quiet.timed_cells(source.read(lesson))]
    assert len(timed) > 10
    for lesson in timed:
        assert "The timings shown are from" in pages[site / f"notebooks/{lesson.stem}.html"].text
        assert list((site.parent / "site-cache" / lesson.stem).glob("*.json")) == []
    shown = {path: soup.select(".output") for path, soup in pages.items()}
    assert [path for path, boxes in shown.items() if VARIES in str(boxes)] == []


def test_a_page_without_a_gpu_explains_its_gpu_results(site, pages):
    for lesson in lessons.sources():
        page = pages[site / f"notebooks/{lesson.stem}.html"]
        if any("H100" in str(shown) for shown in page.select(".output, .picture")):
            assert "were recorded elsewhere" in page.text, lesson.stem


@pytest.mark.parametrize("width", [360, 1280])
def test_the_contents_drawer_closes_after_a_choice_and_on_escape(width, served, page):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{served}/docs/troubleshooting.html")
    button, drawer = page.get_by_role("button", name="Contents"), page.locator(".toc-drawer")
    button.click()
    expect(drawer).to_be_in_viewport(timeout=PATIENCE)
    page.keyboard.press("Escape")
    expect(drawer).to_be_hidden(timeout=PATIENCE)
    button.click()
    drawer.get_by_role("link", name="The GPU").click()
    expect(drawer).to_be_hidden(timeout=PATIENCE)
    expect(page.get_by_role("heading", name="The GPU")).to_be_in_viewport(timeout=PATIENCE)


def test_on_a_phone_a_chart_can_be_read_and_opens_at_full_size(served, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{served}/notebooks/02_cupy_basics.html")
    page.evaluate(OPEN_FOLDS)
    scales = page.locator(".frame:visible img").evaluate_all(
        "images => images.map(image => image.clientWidth / image.getAttribute('width'))"
    )
    assert min(scales) * 13.9 > 10  # Matplotlib draws a label of 10 points 13.9 pixels high
    picture = page.locator(".picture:has(input)").first
    link = picture.locator(".frame:visible a")
    link.evaluate("link => link.scrollLeft = 100")
    picture.locator("input").first.press("End")
    assert link.evaluate("link => link.scrollLeft") == 100
    with page.expect_popup() as opened:
        link.click()
    opened.value.wait_for_load_state()
    assert opened.value.url == link.locator("img").evaluate("image => image.src")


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


def test_on_a_phone_code_scrolls_and_no_page_does(site, pages, served, page):
    page.set_viewport_size({"width": 360, "height": 700})
    too_wide = []
    for path in [path for path, soup in pages.items() if not soup.select(".reveal")]:
        page.goto(f"{served}/{path.relative_to(site)}")
        page.evaluate(OPEN_FOLDS)
        if page.evaluate("document.documentElement.scrollWidth") > 360:
            too_wide.append(path.name)
    assert too_wide == []
    page.goto(f"{served}/notebooks/07_device_placement.html")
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
            page.evaluate(OPEN_FOLDS)
            found += serious_findings(page)
    assert found == []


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
    # This build's timings are not published, so a slider that draws them is a stored picture.
    timed = quiet.timed_cells(about)
    untimed = [cell for cell in about.cells if cell.is_code and cell not in timed]
    assert len(pictures) == sum("explore(" in cell.source for cell in untimed)
    for picture in pictures:
        move_sliders(picture)


def test_slides_are_linked_both_ways(site, pages):
    def links(name):
        return {link["href"].rpartition("/")[2] for link in pages[site / name].select("a[href]")}

    for lesson in lessons.taught():
        deck = f"slides/{lesson.stem}.html"
        assert links(deck) >= {f"{lesson.stem}.html", "index.html"}
        assert pages[site / "docs/instructors.html"].select(f'a[href^="../slides/{lesson.stem}"]')
        for name in ("docs/teaching-notes", f"notebooks/{lesson.stem}"):
            assert pages[site / f"{name}.html"].select(f'article a[href="../{deck}"]'), (name, deck)
        assert pages[site / "slides/index.html"].select(f'article a[href="{lesson.stem}.html"]')
