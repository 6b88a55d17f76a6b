"""Take exercises and answers out of a learner's notebook, and mend its links.

Standard library only. Cells keep their ids and exercises their numbers, so that grading and the
teaching notes fit every handout.
"""

import re
import symtable
from collections.abc import Collection
from typing import Any

from helpers.teaching.stored import CALLS

from ..course import address, sealed

Cell = dict[str, Any]
Checks = dict[str, Any]  # the contents of a lesson's checks file

_HEADING = re.compile(r"^(#+) (.*)", re.MULTILINE)
_LESSON_LINK = re.compile(r"\[([^\]]*)\]\((?:\./)?(\d\d_[^/)#]*\.ipynb)(?:#[^)]*)?\)")
_NEXT = re.compile(r"\s*^\*\*Next:\*\*(?:.+\n?)*(?<!\n)", re.MULTILINE)
_ABOUT_BINDER = re.compile(r"(?:If you are on|On) Binder.*", re.DOTALL)
_GAP = "*This handout leaves out an exercise here. The text below may mention it.*"
_KEPT = "#@title Given: run this cell, since later cells use it"


def _names(code: str) -> tuple[set[str], set[str]]:
    """The global names that some code defines, and those that it reads."""
    top = symtable.symtable(code, "<cell>", "exec")
    defined = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    read, scopes = set[str](), [top]
    for scope in scopes:
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return defined, read


def _called(call: str, stored: dict[str, Any], cells: list[Cell]) -> dict[str, Any]:
    code = "\n".join(cell["source"] for cell in cells)
    return {name: each for name, each in stored.items() if f'{call}("{name}")' in code}


def checks_in(cells: list[Cell], checks: Checks) -> Checks:
    """A checks file with only the exercises, predictions and results that these cells call."""
    return checks | {kind: _called(call, checks[kind], cells) for kind, call in CALLS.items()}


def stored_code(checks: Checks) -> list[str]:
    return [each["code"] for kind in CALLS for each in checks[kind].values()]


def _still_needed(leaving: list[Cell], later: list[Cell], checks: Checks) -> list[Cell]:
    """The code of a leaving exercise that later cells depend on, folded."""
    wanted = set[str]()
    for cell in later:
        if cell["cell_type"] == "code":
            wanted |= _names(cell["source"])[1]
    for code in stored_code(checks_in(later, checks)):
        wanted.update(re.findall(r"\w+", code.partition("\n")[0])[2:])  # its parameters
    kept: list[Cell] = []
    for cell in reversed([cell for cell in leaving if cell["cell_type"] == "code"]):
        defined, read = _names(cell["source"])
        if defined & wanted:
            wanted |= read
            source = _KEPT + "\n" + re.sub(r"\A#@title .*\n", "", cell["source"])
            metadata = sealed.fold(source) | {"tags": ["given"]}
            name = cell["id"].replace("exercise-", "given-")
            kept.insert(0, cell | {"id": name, "source": source, "metadata": metadata})
    return kept


def _text_start(cells: list[Cell], heading: str) -> tuple[int, int] | None:
    """The cell and the offset of an exercise's own heading, among the cells above the exercise."""
    for at, cell in reversed(list(enumerate(cells))):
        headings = _HEADING.finditer(cell["source"]) if cell["cell_type"] == "markdown" else ()
        for found in reversed(list(headings)):
            its_own = len(found[1]) > 2 or found[2].startswith("Exercise")  # not a whole section's
            return (at, found.start()) if its_own and found[2].replace("`", "") == heading else None
    return None


def _without_empty_section(text: str, later: list[Cell]) -> str:
    """`text` loses its last line, if that is a heading under which nothing is left."""
    above, _, last = text.rpartition("\n")
    follows = next((cell["source"] for cell in later if cell["id"] != "tally"), "# ")
    heading, following = _HEADING.match(last), _HEADING.match(follows)
    empty = heading and following and len(following[1]) <= len(heading[1])
    return above.rstrip() if empty else text


def _without(cells: list[Cell], name: str, checks: Checks) -> list[Cell]:
    function = name.partition("/")[2]
    its_id = re.compile(rf"(exercise|check|hint|answer)-{function}(-\d+)?")
    own = [at for at, cell in enumerate(cells) if its_id.fullmatch(cell["id"])]
    if not own:
        raise ValueError(f"the notebook has no exercise {name}. Run: python3 run.py build")
    later = cells[own[-1] + 1 :]
    if not (start := _text_start(cells[: own[0]], checks["exercises"][name]["heading"])):
        return cells[: own[0]] + later
    at, offset = start
    needed = _still_needed(cells[at + 1 : own[0] + 1], later, checks)
    text = _without_empty_section(cells[at]["source"][:offset].rstrip(), needed + later)
    if later and later[0]["id"] != "tally" and not later[0]["source"].startswith(("#", _GAP)):
        text = f"{text}\n\n{_GAP}".lstrip()
    rest = [cells[at] | {"source": text}] if text else []
    return cells[:at] + rest + needed + later


def keep_exercises(cells: list[Cell], kept: Collection[str], checks: Checks) -> list[Cell]:
    """Every other exercise leaves, with its heading, text, check, hints and answer."""
    for name in reversed(checks["exercises"]):
        if name not in kept:
            cells = _without(cells, name, checks)
    return cells


def without_answers(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if not cell["id"].startswith("answer-")]


def mend_links(cells: list[Cell], own_file: str, titles: dict[str, str]) -> None:
    """Link only within the handout. `titles` has its notebooks by file name, in their order."""
    following = list(titles)[list(titles).index(own_file) + 1 :]
    prose = [cell for cell in cells if cell["cell_type"] == "markdown"]
    advice = ""
    for cell in prose:
        text = cell["source"].split(address.MARK)[0]  # those links lead to the whole course
        if (old := _NEXT.search(text)) and (binder := _ABOUT_BINDER.search(old[0])):
            advice = f" {binder[0]}"
        text = _NEXT.sub("", text)
        cell["source"] = _LESSON_LINK.sub(lambda m: m[0] if m[2] in titles else m[1], text)
    ending = "This is the last lesson of this handout."
    if following:
        ending = f"**Next:** [{titles[following[0]]}]({following[0]}).{advice}"
    if cells[-1]["cell_type"] == "markdown" and not cells[-1]["source"].startswith("<details>"):
        cells[-1]["source"] = f"{cells[-1]['source']}\n\n{ending}".lstrip()
    else:
        cells.append({"cell_type": "markdown", "id": "next", "metadata": {}, "source": ending})
