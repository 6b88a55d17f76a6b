"""A learner's first sitting, and each way of coming back, in JupyterLab in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.lanes import lab
from tests.support import copy_course

TITLE = "00 · Start here"
STEEPEST = (
    "east, north = np.array(np.gradient(z, CELL))[:, 1:-1, 1:-1]; return np.hypot(east, north)"
)
EXPLANATION = "The answer is: On the CPU."


@pytest.fixture
def server(page, tmp_path):
    server = lab.Server(copy_course(tmp_path / "course"), tmp_path)
    page.set_default_timeout(60_000)
    page.on("dialog", lambda dialog: dialog.accept())  # "Leave the page?"
    try:
        page.goto(server.start())
        yield server
        page.screenshot(path=tmp_path / "end.png")
        page.goto("about:blank")
    finally:
        server.stop()
    assert [url for url in page.outside if "badge" not in url] == []


def run_all(page):
    notebook = lab.opened(page, TITLE)
    lab.menu(page, "Run", "Run All Cells")
    expect(notebook.get_by_text(re.compile(r"passed \d of 3 exercises"))).to_have_count(1)
    return notebook


def sunlit(notebook):
    return lab.cell(notebook, "def sunlit(")


def move_the_sun_north(notebook):
    picture = sunlit(notebook).locator("img:visible")
    expect(picture).to_have_attribute("alt", re.compile("Sun at 315°"))
    before = picture.get_attribute("src")
    handle = sunlit(notebook).locator(".noUi-handle").first
    handle.drag_to(notebook.locator(".widget-label", has_text="bearing"))
    expect(picture).to_have_attribute("alt", re.compile("Sun at 0°"))
    assert picture.get_attribute("src") != before


def predict_wrongly(notebook):
    question = lab.cell(notebook, "Predict.")
    expect(question).not_to_contain_text(EXPLANATION)
    question.get_by_role("button", name="On the GPU", exact=True).click()
    expect(question.get_by_text(EXPLANATION).locator("visible=true")).to_have_count(1)
    return question


def pass_the_first_exercise(notebook):
    exercise, verdict = lab.exercise_and_verdict(notebook, "steepest")
    lab.answer(exercise, STEEPEST + ".max()")
    expect(verdict).to_contain_text("Passed.")


def test_a_first_sitting(page, server):
    notebook = lab.opened(page, TITLE)
    assert "def _find_helpers" not in notebook.inner_text(), "the setup cell is not folded"
    run_all(page)
    expect(notebook.get_by_text("You have passed 0 of 3 exercises")).to_have_count(1)
    move_the_sun_north(notebook)

    question = predict_wrongly(notebook)
    headline = question.get_by_text("Predict.", exact=True).first
    headline.click()
    headline.evaluate("element => element.id = 'before'")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#before")).to_have_count(0)
    expect(question.get_by_text(EXPLANATION).locator("visible=true")).to_have_count(1)
    expect(notebook.locator(".aa-copy:visible")).to_have_count(0)

    hint = notebook.locator("details", has_text="Hint 1").first.locator("p").first
    expect(hint).to_be_hidden()
    notebook.locator("summary", has_text="Hint 1").first.click()
    expect(hint).to_be_visible()

    exercise, verdict = lab.exercise_and_verdict(notebook, "steepest")
    lab.answer(exercise, STEEPEST)
    expect(verdict).to_contain_text(re.compile("Not yet.*Which one is the largest"))
    pass_the_first_exercise(notebook)

    figures = notebook.locator(".jp-OutputArea img").all()
    assert min(len(figure.get_attribute("alt") or "") for figure in figures) > 40
    expect(notebook.locator(lab.RED)).to_have_count(0)
    expect(notebook.locator("details pre:visible")).to_have_count(0)
    mistyped = lab.run_in_a_new_cell(notebook, "shaed(z)")
    expect(mistyped.locator(lab.RED)).to_contain_text("NameError")
    broken = lab.run_in_a_new_cell(notebook, "shade(z")
    expect(broken.locator(lab.RED)).to_contain_text("SyntaxError")


def reload(page, server):
    page.reload()


def reopen_the_tab(page, server):
    lab.menu(page, "File", "Close Tab")
    expect(page.locator(".jp-Notebook")).to_have_count(0)
    page.locator(".jp-DirListing-item", has_text="00_start_here").dblclick()


@pytest.mark.parametrize("come_back", [reload, reopen_the_tab])
def test_while_the_kernel_lives_every_control_works(page, server, come_back):
    run_all(page)
    lab.save(page)
    come_back(page, server)
    notebook = lab.opened(page, TITLE)
    move_the_sun_north(notebook)
    predict_wrongly(notebook)
    pass_the_first_exercise(notebook)
    expect(notebook.locator(f"{lab.RED}, .aa-copy:visible")).to_have_count(0)


def restart_the_kernel(page, server):
    """Nothing has been saved."""
    lab.menu(page, "Kernel", "Restart Kernel…")
    page.locator(".jp-Dialog .jp-mod-accept").click()


def crash_the_kernel(page, server):
    lab.run_in_a_new_cell(page.locator(".jp-Notebook:visible"), "import os; os._exit(1)")
    page.locator(".jp-Dialog").get_by_role("button", name="Ok").click()
    for key in ("Escape", "d", "d"):
        page.keyboard.press(key)


def shut_down_the_kernel(page, server):
    page.set_viewport_size({"width": 760, "height": 900})  # the toolbar hides the kernel's status
    expect(page.locator(".jp-Notebook-ExecutionIndicator:visible")).to_have_count(0)
    lab.menu(page, "Kernel", "Shut Down Kernel")
    assert_calm_advice_in_place_of_controls(page.locator(".jp-Notebook:visible"))
    page.set_viewport_size({"width": 1280, "height": 900})
    page.locator(".jp-Toolbar-kernelName").click()
    page.locator(".jp-Dialog select").select_option(index=0)
    page.locator(".jp-Dialog").get_by_role("button", name="Select").click()


def restart_the_server(page, server):
    lab.save(page)
    server.stop()
    assert_calm_advice_in_place_of_controls(page.locator(".jp-Notebook:visible"))
    page.goto("about:blank")
    page.goto(server.start())


def upload_to_a_new_machine(page, server):
    """As on Binder: only the notebook's file comes along, and JupyterLab does not trust it."""
    lab.save(page)
    page.goto("about:blank")
    server.stop()
    shutil.rmtree(server.scratch / "JUPYTER_DATA_DIR")
    shutil.rmtree(server.course / "notebooks/.ipynb_checkpoints")
    page.goto(server.start())


def assert_calm_advice_in_place_of_controls(notebook):
    for words, advice in [("def sunlit(", "the sliders back"), ("Predict.", "the buttons back")]:
        output = lab.cell(notebook, words).locator(".jp-OutputArea")
        expect(output.get_by_text(advice)).to_be_visible()
        expect(output.locator(".noUi-handle:visible, .jupyter-button:visible")).to_have_count(0)
        expect(output.locator(":text-matches('widget|Box'):visible")).to_have_count(0)
    expect(sunlit(notebook).locator("img:visible")).to_have_attribute("alt", re.compile("at 0°"))
    expect(notebook.locator(lab.RED)).to_have_count(0)


@pytest.mark.parametrize(
    "come_back",
    [
        restart_the_kernel,
        crash_the_kernel,
        shut_down_the_kernel,
        restart_the_server,
        upload_to_a_new_machine,
    ],
)
def test_with_a_new_kernel_nothing_is_red_and_the_pass_stays(page, server, come_back):
    notebook = run_all(page)
    move_the_sun_north(notebook)
    pass_the_first_exercise(notebook)
    come_back(page, server)
    lab.opened(page, TITLE)
    assert_calm_advice_in_place_of_controls(notebook)

    exercise, verdict = lab.exercise_and_verdict(notebook, "steepest")
    lab.run(exercise, times=2)
    expect(verdict).to_contain_text("Run the cells above first.")
    lab.save(page)
    table = lab.run_in_a_new_cell(notebook, "progress()")
    expect(table).to_contain_text(re.compile(r"passed 1 of \d\d+ exercises\."))

    table.get_by_role("link", name="Go to this exercise").click()
    expect(notebook.locator("h3", has_text="Exercise 2")).to_be_in_viewport()
    first_there = lab.cell(notebook, "def roughness_broken(")
    lab.run(first_there)
    expect(first_there).to_contain_text("choose Run > Run All Above Selected Cell")
    expect(notebook.locator(lab.RED)).to_have_count(0)

    first_there.locator(".cm-content").click()
    lab.menu(page, "Run", "Run All Above Selected Cell")
    lab.run(first_there)
    expect(first_there.locator(".jp-OutputArea")).to_contain_text("float64:")
    expect(verdict).to_contain_text("Passed.")
    move_the_sun_north(notebook)
    expect(notebook.locator(lab.RED)).to_have_count(0)


@pytest.mark.parametrize("code", ["my_sum = 1 / 0", "steepest(1)"])
def test_the_advice_names_a_broken_cell_that_stops_run_all_above(page, server, code):
    notebook = lab.opened(page, TITLE)
    expect(lab.run_in_a_new_cell(notebook, code)).to_contain_text("Error: ")
    later = lab.cell(notebook, "def roughness_broken(")
    later.locator(".cm-content").click()
    lab.menu(page, "Run", "Run All Above Selected Cell")
    lab.run(later)
    expect(later).to_contain_text(f"The cell that starts with {code} raised an error")


def test_next_leads_to_the_lesson_last_worked_in(page, server):
    pass_the_first_exercise(run_all(page))
    lab.save(page)
    page.locator(".jp-DirListing-item", has_text="20_cupy_puzzles").dblclick()
    puzzles = lab.opened(page, "20 · CuPy puzzles")
    lab.menu(page, "Run", "Run All Cells")
    expect(puzzles.get_by_text(re.compile(r"passed 0 of \d+ exercises"))).to_have_count(1)
    expect(lab.run_in_a_new_cell(puzzles, "progress()")).to_contain_text("in lesson 20 (CuPy")

    page.locator(".lm-TabBar-tab", has_text="00_start_here").click()
    exercise, verdict = lab.exercise_and_verdict(lab.opened(page, TITLE), "peaks")
    lab.answer(exercise, "return 0")
    expect(verdict).to_contain_text("Not yet")
    page.locator(".lm-TabBar-tab", has_text="20_cupy_puzzles").click()
    table = lab.run_in_a_new_cell(puzzles, "progress( )")
    expect(table).to_contain_text(re.compile("Next: Exercise 3.* in lesson 00 "))
    table.get_by_role("link", name="Go to this exercise").click()
    expect(page.locator("h3:visible", has_text="Exercise 3")).to_be_in_viewport()
