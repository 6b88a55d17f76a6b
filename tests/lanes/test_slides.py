"""The built decks in Chromium: how they look, the plans' decks, and presenting."""

from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tests.lanes.built_site import built_site, move_sliders, serious_findings
from tools.course import lessons, plans, source

SLIDE_FAULTS = Path(__file__).with_name("slide_fit.js").read_text("utf-8").partition("\n")[2]
GO_TO_ITS_SLIDE = "e => Reveal.slide(...Object.values(Reveal.getIndices(e.closest('section'))))"
SLIDE_NUMBER = "Reveal.getSlidePastCount()"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return built_site(tmp_path_factory)


def open_deck(page, site, name):
    """From a file, as an instructor with no network does."""
    page.set_default_timeout(20_000)
    page.goto((site / f"slides/{name}.html").as_uri())
    page.wait_for_function("Reveal.isReady()")


@pytest.mark.parametrize("lesson", lessons.taught(), ids=lambda path: path.stem)
def test_a_deck_fits_the_screen_offline_and_keeps_its_answers_back(lesson, site, page):
    open_deck(page, site, lesson.stem)
    assert serious_findings(page) == []
    assert page.evaluate(SLIDE_FAULTS) == []

    slides = page.locator(".slides").text_content()
    assert [e.name for e in source.read(lesson).exercises.values() if e.solution in slides] == []
    assert page.locator(".prediction .fragment").count() == page.locator(".prediction").count()
    for picture in page.locator(".picture:has(input)").all():
        picture.evaluate(GO_TO_ITS_SLIDE)
        move_sliders(picture)
        expect(picture).to_be_in_viewport()
    assert page.outside == []


def test_the_index_and_the_timetables_lead_to_each_plans_decks(site):
    def read(path):
        return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")

    def links(soup, title):
        heading = next(h for h in soup.select("h3") if h.text.startswith(title))
        found = [link["href"] for link in heading.parent.select("td a")]
        return [href.rpartition("/")[2] for href in found if "notebooks/" not in href]

    index, timetables = read(site / "slides/index.html"), read(site / "docs/instructors.html")
    for name, plan in plans.PLANS.items():
        listed = links(index, plan.title)
        taught = [lesson for lesson in plans.choice(name) if not lessons.is_practice(lesson)]
        assert [deck[:2] for deck in listed] == [lesson.stem[:2] for lesson in taught]
        assert set(links(timetables, plan.title)) <= set(listed)
    deck = links(timetables, plans.PLANS["90-minutes"].title)[-1]
    titles = [title.text for title in read(site / "slides" / deck).select("h2")]
    assert [title for title in titles if "Exercise" in title] == ["Exercise 1: a stable softmax"]


def speaker_view(page):
    """Press S, and return the copy of the deck in which the speaker sees the current slide."""
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    return opened.value.frame_locator("#current-slide iframe")


def test_the_speaker_view_and_the_projector_show_the_same(site, page):
    open_deck(page, site, "00_start_here")
    projected = page.locator(".picture:has(input)")
    projected.evaluate(GO_TO_ITS_SLIDE)
    projected.get_by_role("slider").first.press("Home")  # before the speaker view is open
    view = speaker_view(page)
    seen = view.locator(".picture:has(input)")

    def both_show(title):
        for picture in (projected, seen):
            expect(picture.get_by_alt_text(title)).to_be_visible(timeout=20_000)

    both_show("Sun at 0° from north, 45° high")
    seen.get_by_role("slider").first.press("Shift+ArrowRight")
    both_show("Sun at 45° from north, 45° high")
    projected.get_by_role("slider").last.click(position={"x": 3, "y": 5})
    both_show("Sun at 45° from north, 15° high")

    page.locator(".prediction").evaluate(GO_TO_ITS_SLIDE)
    expect(view.locator(".prediction")).to_be_visible()
    expect(page.locator(".prediction .fragment")).to_be_hidden()
    view.locator("body").press("PageDown")
    expect(page.locator(".prediction .fragment")).to_be_visible()


def test_a_clicker_moves_the_deck_while_a_slider_has_the_focus(site, page):
    open_deck(page, site, "00_start_here")
    slider = page.locator(".sliders input").last
    forwards = dict.fromkeys(["PageDown", "ArrowRight", "ArrowDown", "Space"], 1)
    backwards = dict.fromkeys(["PageUp", "ArrowLeft", "ArrowUp"], -1)
    for key, step in (forwards | backwards).items():
        slider.evaluate(GO_TO_ITS_SLIDE)
        start = page.evaluate(SLIDE_NUMBER)
        slider.press(key)
        assert (page.evaluate(SLIDE_NUMBER) - start, slider.input_value()) == (step, "1"), key

    slider.evaluate(GO_TO_ITS_SLIDE)
    page.locator(".sliders input").first.press("Tab")
    for key, value in [("Shift+ArrowRight", "2"), ("Shift+ArrowLeft", "1"), ("Home", "0")]:
        page.keyboard.press(key)
        assert (page.evaluate(SLIDE_NUMBER), slider.input_value()) == (start, value), key
