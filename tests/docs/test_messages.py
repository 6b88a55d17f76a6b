"""Every message on the troubleshooting page is one that a learner can really meet."""

import ast
import re

import pytest

from tests.support import ROOT, python
from tools.build import messages
from tools.course import lessons
from tools.course.outputs import shown

nbformat = pytest.importorskip("nbformat")

NEEDS_A_GPU = "cudaErrorIllegalAddress"
NEEDS_COLAB = "Too many sessions"
ONE_FOR_EACH_JAX = {
    "Slice entries must be static integers",
    "Array slice indices must have static start/stop/step",
}


def listed():
    rows = re.findall(r"^\| (`.*?) \| ", messages.PAGE.read_text("utf-8"), re.MULTILINE)
    return [found[1].strip() for row in rows for found in re.findall(r"(`+)(.+?)\1", row)]


def pattern(message):
    return "[^\0]*".join(re.escape(part.strip()) for part in message.split("..."))


def our_strings():
    """Our own strings, one f-string to a line, without docstrings or the lessons' prose."""
    files = [
        ROOT / "run.py",
        ROOT / "tools/course/find_helpers.py",
        *(ROOT / "helpers").rglob("*.py"),
        *(ROOT / "practice_gpu").rglob("*.py"),
    ]
    for file in [*files, *lessons.sources()]:
        nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in set(nodes) - docstrings:
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "?" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
            elif isinstance(node, ast.ClassDef):
                yield node.name


def test_the_page_is_up_to_date():
    assert messages.PAGE.read_text("utf-8") == messages.page(), "Run: python3 run.py build"


def test_every_listed_message_is_ours_or_was_really_raised():
    real = list(our_strings())
    for lesson in lessons.sources():
        real += map(shown, nbformat.read(lessons.solved_path(lesson), 4).cells)
    done = python("tests/docs/mistakes.py")
    assert done.returncode == 0, done.stderr
    real += [done.stdout, done.stderr]
    text = "\0".join(" ".join(one.split()) for one in real)
    assert len(listed()) > 60
    missing = {message for message in listed() if not re.search(pattern(message), text)}
    assert missing - ONE_FOR_EACH_JAX == {NEEDS_A_GPU, NEEDS_COLAB}
    assert ONE_FOR_EACH_JAX - missing
