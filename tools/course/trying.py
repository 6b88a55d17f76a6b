"""A learner's notebook in which other answers are tried on each check, before the model answer."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from nbformat import NotebookNode, v4

from . import notebooks, source


def with_answers(
    lesson: Path, answers: Mapping[str, Sequence[str]]
) -> tuple[NotebookNode, dict[str, list[NotebookNode]]]:
    """The notebook, and for each exercise the cells that will hold the check's verdicts.

    The verdicts are in this order: the exercise as it is shipped, each of its `answers`, and the
    model answer. The rest of the lesson runs with the model answer.
    """
    exercises = source.read(lesson).exercises
    notebook = notebooks.generate(lesson, solved=False)
    cells, verdicts = [], {}
    for cell in notebook.cells:
        cells.append(cell)
        name = f"{lesson.stem[:2]}/{cell.id.removeprefix('check-')}"
        if name in exercises:
            verdicts[name] = [cell]
            for answer in [*answers.get(name, ()), exercises[name].solution]:
                verdicts[name].append(v4.new_code_cell(cell.source))
                cells += [v4.new_code_cell(answer), verdicts[name][-1]]
    notebook.cells = cells
    return notebook, verdicts
