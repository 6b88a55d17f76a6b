"""Which decks the site has, and the page that lists them.

Each lesson has a main deck, which follows the choice that the site was built with. A plan that
takes other exercises has a deck of its own, so one published site serves every plan.
"""

import functools
import html
from dataclasses import dataclass
from pathlib import Path

from ..bundle import Choice
from ..course import lessons, plans, source

_INDEX = """\
# Slides

Move through a deck with the arrow keys, the space bar or a clicker. Press **F** for the full
screen, and **S** for the speaker's notes. To move a slider, drag it, or select it with **Tab** and
press **Shift** with an arrow key. [Running a workshop](../docs/instructors.md) has timetables and
advice.

{}
"""
_SAME_NUMBERS = "The exercises have the same numbers as in the handout"
_read = functools.cache(source.read)


@dataclass(frozen=True)
class Deck:
    """`name` is the file's name without its suffix. `exercises` are those that have slides."""

    name: str
    lesson: Path
    exercises: tuple[str, ...]

    def numbers(self) -> str:
        """Such as "1, 3", "all" or "none". A handout does not renumber its exercises either."""
        known = list(_read(self.lesson).exercises)
        if len(self.exercises) == len(known):
            return "all"
        return ", ".join(str(known.index(name) + 1) for name in self.exercises) or "none"


def _kept(lesson: Path, choice: Choice) -> tuple[str, ...]:
    chosen = choice.get(lesson)
    return tuple(name for name in _read(lesson).exercises if chosen is None or name in chosen)


def main_deck(lesson: Path, choice: Choice) -> Deck:
    return Deck(lesson.stem, lesson, _kept(lesson, choice))


def of_plan(plan: str, choice: Choice) -> list[Deck]:
    """A plan's decks in its order. It uses a lesson's main deck if that has the right exercises."""
    planned = plans.choice(plan)
    found = []
    for lesson in planned:
        if lessons.is_practice(lesson):
            continue
        main, kept = main_deck(lesson, choice), _kept(lesson, planned)
        found.append(main if kept == main.exercises else Deck(f"{main.name}-{plan}", lesson, kept))
    return found


def every_deck(choice: Choice) -> set[Deck]:
    found = {main_deck(lesson, choice) for lesson in lessons.taught()}
    return found.union(*(of_plan(plan, choice) for plan in plans.PLANS))


def _table(decks: list[Deck]) -> str:
    rows = ["| Deck | Exercises |", "|---|---|"]
    for deck in decks:
        title = html.escape(_read(deck.lesson).title)
        rows.append(f'| <a href="{deck.name}.html">{title}</a> | {deck.numbers()} |')
    return "\n".join(rows)


def index(choice: Choice, whole_course: str) -> str:
    """The chosen decks. With no choice, `whole_course` and then the decks of each plan."""
    if choice:
        decks = [main_deck(lesson, choice) for lesson in choice if not lessons.is_practice(lesson)]
        return _INDEX.format(
            f"These are your workshop's decks. {_SAME_NUMBERS}.\n\n{_table(decks)}"
        )
    parts = [
        "If you teach one of the timetables, use [the decks of your plan](#decks-for-each-plan). "
        "The decks in the first tables have all the exercises.",
        whole_course,
        "## Decks for each plan",
        f"A plan's decks have no slides for the exercises that the plan leaves out. {_SAME_NUMBERS}"
        " that `run.py bundle --plan` writes. A list also has the lessons that learners do "
        "beforehand.",
    ]
    for name, plan in plans.PLANS.items():
        parts += [f"### {plan.title}", _table(of_plan(name, choice))]
    return _INDEX.format("\n\n".join(parts))
