"""Slides follow the marks in a lesson's source, and a wrong mark is reported with its line."""

import functools
import re

import pytest

from helpers.teaching import stored
from tools import new
from tools.bundle import tailoring
from tools.course import lessons, notebooks, plans, source
from tools.site import decks, frames, runs, slides
from tools.site.__main__ import chosen

MARKED = """
# %% [markdown]
#: # First idea
#: Shown on the first.
# Spoken with the first.
#
#: # Second idea
# Spoken with the second.

# %%
#: show code "b =" "c ="
#: show output
#: # Third idea
#: show picture
#: note: Spoken with the third.
a = 1
b = 2
c = 3
d = 4
"""


@pytest.fixture
def lesson(tmp_path):
    path = new.write("marks", tmp_path)
    path.write_text(path.read_text("utf-8") + MARKED, "utf-8")
    return path


read_once = functools.cache(source.read)


def deck(path, exercises=None):
    lesson = read_once(path) if lessons.is_ours(path) else source.read(path)
    outputs = ["<pre>printed</pre>", *['<img alt="drawn">'] * (3 if lessons.is_ours(path) else 1)]
    run = runs.Run(lesson, {cell.line: outputs for cell in lesson.cells}, "", path.parent)
    return slides.deck(run, lesson.exercises if exercises is None else exercises)


def test_a_slide_holds_what_its_marks_ask_for_and_its_own_notes(lesson):
    _, first, second, third = re.split(r"^## ", deck(lesson), flags=re.MULTILINE)
    assert re.search(r"(?s)Shown on the first.*notes.>\s+Spoken with the first.\s+</", first)
    assert re.search(r"(?s)python\nb = 2\nc = 3\n`.*printed.*notes.>\s+Spoken with the s", second)
    assert ("drawn" in second, "drawn" in third, "printed" in third) == (False, True, False)
    assert re.search(r"notes.>\s+Spoken with the third.\s+</", third)


@pytest.mark.parametrize(
    ("first", "last", "shown"),
    [
        ("b =", "2,", "b = [\n    2,\n]"),
        ("2,", "]", "b = [\n    2,\n]"),
        ("for c", "d =", "for c in b:\n    d = 4\n    e = 5"),
        ("d =", "d =", "d = 4"),
    ],
)
def test_an_excerpt_never_cuts_a_statement_short(lesson, first, last, shown):
    text = lesson.read_text("utf-8").replace('"b =" "c ="', f'"{first}" "{last}"')
    code = "b = [\n    2,\n]\nfor c in b:\n    d = 4\n    e = 5\nf = 6"
    lesson.write_text(text.replace("b = 2\nc = 3\nd = 4", code), "utf-8")
    assert f"python\n{shown}\n`" in deck(lesson)


def test_marks_change_no_notebook(lesson):
    marked = notebooks.generate(lesson, solved=False)
    lesson.write_text(re.sub(r"(?m)^#:.*\n", "", lesson.read_text("utf-8")), "utf-8")
    assert notebooks.generate(lesson, solved=False) == marked


@pytest.mark.parametrize(
    ("old", "changed", "words"),
    [
        ("#: # First idea", "#: No title yet", "start a slide"),
        ("#: Shown on the first.", "#: show code", "only a code cell"),
        ("#: show output", '#: show code "c =" "b ="', "no lines from"),
        ("#: show output", '#: show code "c =', "quotation"),
        ("#: show output", "#: show output twice", "write show code"),
        ("#: show output", "#: show picture 2", "no picture 2"),
        ("#: show output", "#: show question", "no question"),
        ("d = 4", "d = = 4", "not valid Python"),
    ],
)
def test_a_wrong_mark_is_reported_with_its_line(lesson, old, changed, words):
    text = lesson.read_text("utf-8").replace(old, changed)
    lesson.write_text(text, "utf-8")
    with pytest.raises(source.Malformed, match=words) as caught:
        deck(lesson)
    assert str(caught.value).startswith(f"{lesson}:{text.splitlines().index(changed) + 1}: ")


@pytest.mark.parametrize("path", lessons.taught(), ids=lambda path: path.stem)
def test_every_exercise_prediction_and_slider_of_the_main_path_has_a_slide(path):
    missing = []
    for cell in source.read(path).cells:
        if "## Going further" in cell.source:
            break
        wanted = {
            "show code": "exercise" in cell.tags,
            "show question": "predict" in cell.tags,
            "show picture": cell.is_code and "explore(" in cell.source,
        }
        marks = " ".join(mark.text for mark in cell.marks)
        missing += [(cell.line, mark) for mark in wanted if wanted[mark] and mark not in marks]
    assert missing == []


@pytest.mark.parametrize("path", lessons.taught(), ids=lambda path: path.stem)
def test_every_slide_has_notes_of_a_sentence_or_more(path):
    silent = []
    for slide in re.split(r"^## ", deck(path), flags=re.MULTILINE):
        notes = slide.partition('<aside class="notes">')[2]
        if len(re.sub(r"(?m)^\*\*.*\*\*$", "", notes).split()) < 12:  # a heading does not count
            silent.append(slide.partition("\n")[0])
    assert silent == []


def exercise_numbers(text):
    return re.findall(r"^#+ Exercise (\d+)", text, re.MULTILINE)


@pytest.mark.parametrize("plan", plans.PLANS)
def test_a_plans_decks_have_the_exercises_of_its_handout(plan):
    choice = plans.choice(plan)
    for each in decks.of_plan(plan, {}):
        if choice[each.lesson] is None:
            assert (each.name, each.numbers()) == (each.lesson.stem, "all")
            continue
        checks = stored.read(lessons.checks_path(each.lesson))
        cells = notebooks.generate(each.lesson, solved=False).cells
        cells = tailoring.keep_exercises(cells, choice[each.lesson], checks)
        handout = "\n".join(cell["source"] for cell in cells)
        shown = deck(each.lesson, each.exercises)
        assert exercise_numbers(shown) == exercise_numbers(handout)
        for code in re.findall(r"(?s)`````python\n(.*?)\n`````", shown):
            assert code.splitlines()[0] in handout


def test_a_dropped_exercise_takes_the_slides_that_introduce_it_and_no_others():
    def titles(exercises):
        return set(re.findall(r"^## (.*)", deck(path, exercises), re.MULTILINE))

    (path,) = lessons.sources("01")
    assert titles(None) - titles(["01/time_it", "01/products", "01/decide"]) == {
        "A benchmark that hides the difference",
        "Exercise 2: repair the benchmark",
    }


def test_the_index_lists_only_the_chosen_decks():
    choice = chosen(["--plan", "90-minutes", "--exercises", "02/tilt", "02/softmax"])
    rows = re.findall(r'href="(.*?)".* \| (.*) \|', decks.index(choice, "the whole course"))
    assert rows == [
        ("00_start_here.html", "all"),
        ("01_timing.html", "none"),
        ("02_cupy_basics.html", "1, 4"),
    ]
    built = {each.name: each.numbers() for each in decks.every_deck(choice)}
    assert (built["02_cupy_basics"], built["02_cupy_basics-term"]) == ("1, 4", "all")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--plan half", "choose from .*half-day"),
        ("--exercises 02/sofmax", "That lesson has: 02/softmax"),
        ("20", "have no slides"),
    ],
)
def test_a_wrong_choice_says_what_to_choose(arguments, words, capsys):
    with pytest.raises(SystemExit):
        chosen(arguments.split())
    assert re.search(words, capsys.readouterr().err)


def test_a_slider_with_too_many_positions_is_thinned_around_its_start():
    kept = frames.thinned({"n": list(range(500)), "kind": ["a", "b"]}, {"n": 77, "kind": "b"})
    assert kept == {"n": list(range(13, 500, 16)), "kind": ["a", "b"]}
