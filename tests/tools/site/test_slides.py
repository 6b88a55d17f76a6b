"""Slides follow the marks in a lesson's source, and a wrong mark is reported with its line."""

import re

import pytest

from tools import new
from tools.course import lessons, notebooks, source
from tools.site import frames, runs, slides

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


def deck(path):
    lesson = source.read(path)
    shown = {cell.line: ["<pre>printed</pre>", '<img alt="drawn">'] for cell in lesson.cells}
    return slides.deck(runs.Run(lesson, shown, "", path.parent))


def test_a_slide_holds_what_its_marks_ask_for_and_its_own_notes(lesson):
    _, first, second, third = re.split(r"^## ", deck(lesson), flags=re.MULTILINE)
    assert re.search(r"(?s)Shown on the first.*notes\}\nSpoken with the first.\n`", first)
    assert re.search(r"(?s)python\nb = 2\nc = 3\n`.*printed.*notes\}\nSpoken with the sec", second)
    assert ("drawn" in second, "drawn" in third, "printed" in third) == (False, True, False)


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


def test_a_slider_with_too_many_positions_is_thinned_around_its_start():
    kept = frames.thinned({"n": list(range(500)), "kind": ["a", "b"]}, {"n": 77, "kind": "b"})
    assert kept == {"n": list(range(13, 500, 16)), "kind": ["a", "b"]}
