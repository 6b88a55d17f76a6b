"""A stand-in for a Colab runtime: its Python, its versions and its environment variable."""

import contextlib
import shutil
from pathlib import Path

import nbformat

from tests.lanes.support import UV, call, conda_environment, environment, index_has_libtpu, versions
from tests.support import BRIEF, run_alone
from tools.course import lessons, notebooks
from tools.course.outputs import red_output, shown

# Colab has ipywidgets 7, which keeps every widget in this dict.
USE_WIDGETS = """
import helpers, ipywidgets
widgets = list(ipywidgets.Widget.widgets.values())
pages = [w for w in widgets if isinstance(w, ipywidgets.HTML)]
before, seen = {page.value for page in pages}, set()
for w in widgets:
    if isinstance(w, ipywidgets.SelectionSlider):
        w.index = 0 if w.index else len(w.options) - 1
    if isinstance(w, ipywidgets.Button):
        w.click()
    seen |= {page.value for page in pages}
changed = " ".join(seen - before)
assert "<img" in changed and "Yes:" in changed and "Drawing failed" not in changed
print(helpers.__file__)
"""


@contextlib.contextmanager
def image(kind, folder, *options, version="3.13"):
    lines = Path(__file__).with_name(f"colab_{kind}.txt").read_text().splitlines(keepends=True)
    pins = folder / "pins.txt"
    pins.write_text("".join(n for n in lines if not n.startswith("libtpu") or index_has_libtpu()))
    with conda_environment(folder / "image", f"python={version}", "pip") as prefix:
        python = prefix / "bin/python"
        install = ["pip", "install", "--python", python, "--no-deps", "-r", pins, *options]
        call(*UV, *install, cwd=folder)
        yield python


def show_a_tpu(notebook, root):
    """Have `helpers` find a v5e on the PCI bus. JAX does not, and computes on the CPU."""
    slot = root / "sys/bus/pci/devices/0"
    slot.mkdir(parents=True)
    (slot / "vendor").write_text("0x1ae0")
    (slot / "device").write_text("0x0063")
    start = "\nfrom helpers import "
    redirect = f"\nimport helpers.devices.hardware as h; h.ROOT = h.Path({str(root)!r})"
    notebook.cells[1].source = notebook.cells[1].source.replace(start, redirect + start, 1)


def open_notebook(folder, number, *, solve):
    """A learner's notebook, as shipped or with the answers typed in."""
    (lesson,) = lessons.sources(number)
    notebook = nbformat.read(folder / f"{lesson.stem}.ipynb", 4)
    solved = {cell.id: cell for cell in notebooks.generate(lesson, solved=True).cells}
    for cell in notebook.cells:
        if solve and "exercise" in notebooks.tags(cell):
            cell.source = solved[cell.id].source
    return notebook


def run(notebook, image_python, folder, *, tpu=False, **variables):
    """Run on a fresh runtime, which starts from the image and keeps what pip adds to itself."""
    runtime = folder / "runtime"
    call(image_python, "-m", "venv", "--system-site-packages", "--without-pip", runtime, cwd=folder)
    python = runtime / "bin/python"
    variables["COLAB_RELEASE_TAG"] = "stand-in"
    if tpu:
        show_a_tpu(notebook, folder / "machine")
        variables |= {"JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1"} | BRIEF
    before = versions(python)
    assert "accelerated-arrays" not in before
    run_alone(notebook, python, folder / "content", environment(**variables))
    after = versions(python)
    shutil.rmtree(runtime)
    assert {name: after.get(name) for name in before} == before
    assert list((folder / "content").iterdir()) == []
    return set(after) - set(before)


def run_lesson(way, number, handed_out, image_python, folder, **options):
    """The bundle runs with the answers typed in, and the published notebook as shipped."""
    notebook = open_notebook(handed_out[way], number, solve=way == "bundle")
    has_widgets = not lessons.is_practice(lessons.sources(number)[0])
    last = USE_WIDGETS if has_widgets else "import helpers; print(helpers.__file__)"
    notebook.cells.append(nbformat.v4.new_code_cell(last))
    added = run(notebook, image_python, folder, **options)
    assert red_output(notebook.cells) == []
    assert "accelerated-arrays-" in shown(notebook.cells[-1]), "helpers came from elsewhere"
    checks = [shown(cell) for cell in notebook.cells if "check" in notebooks.tags(cell)]
    verdict = "Passed." if way == "bundle" else "Not attempted."
    assert [text for text in checks if not text.startswith(verdict)] == []
    (tally,) = [shown(cell) for cell in notebook.cells if cell.id == "tally"]
    assert f"passed {len(checks) * (way == 'bundle')} of {len(checks)} exercise" in tally
    return shown(notebook.cells[1]), added
