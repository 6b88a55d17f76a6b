"""A JupyterHub's update: nbgitpuller's own merge, of a lesson that a learner has worked in."""

import json
import sys
from collections import Counter

import nbformat
import pytest
from nbformat import v4

from tests.lanes.support import call
from tools.course import lessons, notebooks, sealed

MINE = "def softmax(scores):\n    return scores  # my answer"
NEW_SECTION = "# %% [markdown]\n# A new paragraph.\n\n# %%\nnew_code = 1\n\n"


def publish(lesson, text):
    """Commit a version of the lesson, as the build would generate it."""
    lesson.write_text(text, encoding="utf-8")
    made = nbformat.writes(notebooks.generate(lesson, solved=False))
    sealed.write(json.loads(made), lessons.learner_path(lesson))
    call("git", "add", "--all", cwd=lesson.parent)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    call("git", *author, "commit", "-m", "A version", cwd=lesson.parent)


def work_in(path):
    """Run every cell, answer an exercise and add a cell. Save as a Jupyter server does."""
    notebook = nbformat.read(path, 4)
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
        cell.update(execution_count=count, outputs=[v4.new_output("stream", text=f"ran {cell.id}")])
    at = [cell.id for cell in notebook.cells].index("exercise-softmax")
    notebook.cells[at].source = MINE
    notebook.cells.insert(at + 1, v4.new_code_cell("print('mine')", id="mine"))
    notebook.metadata.language_info.version = "3.13.0"
    nbformat.write(notebook, path)
    return notebook


def test_an_update_merges_with_the_learners_work_and_without_duplicate_ids(tmp_path):
    (ours,) = lessons.sources("02")
    course, home = tmp_path / "course", tmp_path / "home"
    (course / "notebooks").mkdir(parents=True)
    call("git", "init", "--initial-branch=main", cwd=course)
    lesson, text = course / ours.name, ours.read_text("utf-8")
    path = home / "notebooks" / f"{ours.stem}.ipynb"

    def pull():
        call(sys.executable, "-m", "nbgitpuller.pull", course.as_uri(), "main", home, cwd=tmp_path)

    publish(lesson, text)
    pull()
    before = work_in(path)
    # Two cells go in near the top, which would renumber all the others, and the ending is reworded.
    at = text.rindex("# %% [markdown]", 0, text.index("\n# ## "))
    publish(lesson, text[:at] + NEW_SECTION + text[at:].replace("**Next:**", "**After this:**"))
    pull()

    merged = json.loads(path.read_bytes())
    assert max(Counter(cell["id"] for cell in merged["cells"]).values()) == 1
    nbformat.validate(merged)
    cells = {cell.id: cell for cell in nbformat.read(path, 4).cells}
    new = nbformat.read(lessons.learner_path(lesson), 4)
    assert [name for name in cells if name != "mine"] == [cell.id for cell in new.cells]
    assert {"A new paragraph.", "new_code = 1"} <= {cell.source for cell in cells.values()}
    assert "**After this:**" in list(cells.values())[-1].source
    assert all(cells[cell.id] == cell for cell in before.cells if cell.cell_type == "code")

    # The seal is the new version's, so it does not fit, and the answer is never handed out.
    assert merged["metadata"][sealed.SEAL] == new.metadata[sealed.SEAL]
    with pytest.raises(ValueError, match="may hold someone's answers"):
        sealed.originals([path])
