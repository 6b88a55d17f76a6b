"""A lesson's page has the code that it needs, and its outputs can be read on a narrow screen."""

import collections
import re
from pathlib import Path

import nbformat
import pytest

from tools.course import lessons, outputs, source, statements
from tools.site import lesson_page, runs


def page_of(lesson, *shown):
    return lesson_page.page(runs.Run(lesson, collections.defaultdict(lambda: shown), "", Path()))


@pytest.mark.parametrize("path", lessons.sources(), ids=lambda path: path.stem)
def test_a_page_defines_what_its_code_and_its_text_speak_of(path):
    lesson = source.read(path)
    on_page = "\n".join(re.findall(r"^`````python\n(.*?)\n`````$", page_of(lesson), re.M | re.S))
    in_lesson = "\n".join(cell.source for cell in lesson.cells if cell.is_code)
    left_out = statements.assigned(in_lesson) - statements.assigned(on_page)
    assert statements.read(on_page) & left_out == set()

    prose = "\n".join(cell.source for cell in lesson.cells if not cell.is_code)
    quoted = set(re.findall(r"`(\w+)[`(]", prose))
    assert quoted & left_out <= set(re.findall(r"\w+", on_page))  # which has the arguments' names


def test_a_results_code_is_folded_with_the_hidden_code_that_it_calls():
    page = page_of(source.read(lessons.sources("07")[0]))
    folds = re.findall(r"<details>\n<summary>Show the code of this result.*?</details>", page, re.S)
    (control,) = (fold for fold in folds if "control = benchmark(" in fold)
    assert "def benchmark(" in control


def test_printed_sentences_wrap_and_printed_columns_do_not():
    lesson = source.read(lessons.sources("04")[0])
    page = page_of(lesson, "<pre>Out of bounds in line 4.</pre>", "<pre>n   time\n10  3</pre>")
    assert '<pre class="sentences">Out of bounds' in page
    assert "<pre>n   time" in page


def test_no_chart_of_lesson_15_names_the_repair_that_an_exercise_asks_for():
    cells = nbformat.read(lessons.solved_path(lessons.sources("15")[0]), 4).cells
    charts = [outputs.shown(cell) for cell in cells if re.search(r"^bars\(", cell.source, re.M)]
    assert len(charts) >= 5
    assert re.findall(r"padd\w+|along a row", " ".join(charts)) == []
