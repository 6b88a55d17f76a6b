"""The instructor's pages and the glossary keep up with the lessons."""

import itertools
import re

import pytest

from tests.support import ROOT
from tools.build import timetables
from tools.course import lessons, plans


def doc(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def prose(lesson):
    return re.sub(r"\s*\n#\s*", " ", lesson.read_text("utf-8"))


@pytest.mark.parametrize("lesson", lessons.taught(), ids=lambda path: path.stem)
def test_the_notes_cover_a_lesson_and_skip_only_what_it_has(lesson):
    notes = " ".join(doc("teaching-notes.md").split(f"## {lesson.stem[:2]} ")[1].split())
    notes = notes.split("## ")[0]
    assert f"About {plans.minutes(lesson)} minutes." in notes
    parts = ["Misconceptions", "When numbers differ", "Time"]
    assert re.findall(r"\*\*(.+?)\.\*\*", notes) == parts
    for heading in re.findall(r'"(.+?)"', notes.split("You can skip")[1].split(". ")[0]):
        assert f"## {heading}" in prose(lesson)
    for number in re.findall(r"[Ee]xercises? (\d)", notes):
        assert f"### Exercise {number}:" in prose(lesson)


def test_the_timetables_are_up_to_date():
    assert doc("instructors.md") == timetables.page(), "Run: python -m tools.build.timetables"


@pytest.mark.parametrize("longer", [0, 15, 40])
def test_the_timetables_add_up_even_if_the_lessons_grow(monkeypatch, longer):
    stated = plans.minutes
    monkeypatch.setattr(plans, "minutes", lambda lesson: stated(lesson) + longer)
    lengths = []
    for table in timetables.page().split("| From | Minutes |")[1:]:
        rows = re.findall(r"^\| (\d+):(\d\d) \| (\d+) \|", table, re.MULTILINE)
        slots = [(60 * int(hour) + int(minute), int(length)) for hour, minute, length in rows]
        assert all(sum(slot) == later[0] for slot, later in itertools.pairwise(slots))
        assert min(length for _, length in slots) >= 5
        lengths.append(sum(length for _, length in slots))
    assert lengths == [day.length for plan in plans.PLANS.values() for day in plan.days]


def test_the_released_plans_keep_their_names_and_lengths():
    lengths = {name: [day.length for day in plan.days] for name, plan in plans.PLANS.items()}
    released = {"90-minutes": [90], "half-day": [240], "two-days": [480, 480]}
    assert released.items() <= lengths.items()


def test_every_lesson_is_taught_in_some_plan_and_none_needs_much_homework():
    days = [plans.fit(day) for plan in plans.PLANS.values() for day in plan.days]
    assert {part.lesson for _, parts in days for part in parts} == set(lessons.taught())
    assert max(len(beforehand) for beforehand, _ in days) <= 2


def test_the_readme_lists_each_lesson_once_in_a_part_with_its_minutes():
    section = (ROOT / "README.md").read_text("utf-8").split("\n## Lessons\n")[1].split("\n## ")[0]
    listed = [
        row
        for part in section.split("\n### ")[1:]
        for row in re.findall(r"\(notebooks/(\w+)\.ipynb\) \|.*\| (\d+) \|", part)
    ]
    assert sorted(listed) == [(path.stem, str(plans.minutes(path))) for path in lessons.sources()]


def test_the_readme_counts_the_notebooks_and_the_exercises():
    def exercises(paths):
        return sum(path.read_text("utf-8").count('# %% tags=["check"') for path in paths)

    readme = (ROOT / "README.md").read_text("utf-8")
    everything = lessons.sources()
    assert f"{len(everything)} notebooks with {exercises(everything)} checked exercises" in readme
    core = readme.split("### The core")[1].split("\n### ")[0]
    numbers = re.findall(r"\(notebooks/(\d\d)_", core)
    assert f"lessons with {exercises(lessons.sources(*numbers))} exercises" in readme


def test_a_whole_lesson_gets_the_minutes_that_it_states():
    whole = re.findall(r"\| (\d+) \| Lesson (\d\d) \|", doc("instructors.md"))
    assert whole
    for minutes, number in whole:
        assert f"{minutes} minutes" in prose(lessons.sources(number)[0])


def test_the_glossary_is_in_order_and_each_term_is_in_its_lesson():
    rows = re.findall(r"^\| (.+?) \| .* \| \[(\d\d)\]", doc("glossary.md"), re.MULTILINE)
    terms = [term.lower() for term, _ in rows]
    assert len(terms) > 50
    assert terms == sorted(terms)
    texts = {lesson.stem[:2]: prose(lesson).lower() for lesson in lessons.sources()}
    stems = [(term.lower().removesuffix(" device"), number) for term, number in rows]
    assert [stem for stem, number in stems if stem not in texts[number]] == []
