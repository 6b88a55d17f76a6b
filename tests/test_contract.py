"""What has been released keeps working. Add to tests/data/released.json, and never take from it."""

import importlib
import inspect
import json
import re
import tomllib

import numpy as np
import pytest

import helpers
import practice_gpu as practice
import run
from tests.released import accepts_all_calls, find
from tests.support import ROOT, python

RELEASED = json.loads((ROOT / "tests/data/released.json").read_text())
VERSION_1 = ROOT / "tests/data/made_up_timings_v1.json"


@pytest.mark.parametrize(("path", "parameters"), RELEASED["names"].items())
def test_a_name_is_there_and_takes_its_arguments(path, parameters):
    found = find(path)
    assert parameters is None or accepts_all_calls(found, parameters)


def test_every_name_in_the_docs_is_there_as_a_user_would_type_it():
    """In a new process, where no other import can have loaded a module on the way."""
    docs = " ".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    typed = re.findall(r"`((?:helpers|practice_gpu)(?:\.\w+)+)[(`]", docs)
    names = {name for name in [*typed, *RELEASED["names"]] if not name.endswith(".md")}
    done = python("-c", "\n".join(["import helpers, practice_gpu", *sorted(names)]))
    assert done.returncode == 0, done.stderr


PUBLIC = [
    *(f"helpers.{name}" for name in helpers.__all__),
    *(f"helpers.graphs.{name}" for name in helpers.graphs.__all__),
    "helpers.tpu.compile",
]


@pytest.mark.parametrize("path", [path for path in PUBLIC if inspect.isfunction(find(path))])
def test_a_public_function_documents_its_arguments_and_has_an_example(path):
    text = inspect.getdoc(find(path))
    assert re.search("Example|>>>", text)
    assert [name for name in inspect.signature(find(path)).parameters if name not in text] == []


@pytest.mark.parametrize(
    ("function", "fits"),
    [
        (lambda a, b=1, c=2, *, d=3, e=4: 0, True),
        (lambda b=1, a=0, *, d=3: 0, False),
        (lambda a, b=2, *, d=3: 0, False),
        (lambda a, b=1: 0, False),
        (lambda a, b=1, *, d=3, e: 0, False),
    ],
)
def test_a_break_in_the_arguments_is_noticed(function, fits):
    assert accepts_all_calls(function, "a, b=1, *, d=3") == fits


def test_the_practice_device_keeps_its_names_and_its_error():
    assert set(RELEASED["practice"].split()) <= set(dir(practice))
    assert set(RELEASED["practice_array"].split()) <= set(dir(practice.ndarray))
    assert practice.get_array_module(practice.ones(1)) is practice
    with pytest.raises(helpers.NotInPractice):
        practice.ones(1).astype("f4", subok=True)


def ledger():
    with helpers.transfers() as found:
        return found


def comparison():
    return helpers.load(VERSION_1).steps[0].comparison


def trial():
    seen = []
    helpers.check(abs, abs, lambda rng: [(1,)], rules=[seen.append])
    return seen[0]


@pytest.mark.parametrize(
    ("make", "attributes"),
    [
        (helpers.machine, "host cpus memory accelerators libraries problems"),
        (lambda: helpers.machine().libraries["numpy"], "version built_for"),
        (lambda: helpers.placement(np.ones(1)), "library kind indices"),
        (ledger, "uploads downloads bytes_up bytes_down"),
        (lambda: comparison()["host"], "first launch median low high samples placement dtype"),
        (lambda: comparison().speedup("host"), "value low high verdict"),
        (comparison, "table plot save report origin warnings baseline checked"),
        (lambda: helpers.load(VERSION_1), "table plot crossover save report origin warnings"),
        (lambda: helpers.load([VERSION_1]), "table plot problems"),
        (lambda: helpers.recorded("x", list), "source result table plot save report"),
        (lambda: helpers.check(abs, abs, lambda rng: [(1,)]), "status message"),
        (trial, "fn args result expected transfers"),
    ],
)
def test_a_result_keeps_its_attributes(pretend, make, attributes):
    assert set(attributes.split()) <= set(dir(make()))


def test_a_version_1_file_opens_whole_and_is_saved_as_it_was(tmp_path):
    saved = helpers.load(VERSION_1).save(tmp_path / "again.json")
    assert json.loads(saved.read_text()) == json.loads(VERSION_1.read_text())


def test_exercises_keep_their_names(tmp_path):
    assert set(RELEASED["exercises"].split()) <= set(helpers.progress(tmp_path).table["exercise"])


def test_notebooks_extras_and_commands_keep_their_names():
    for folder in ("notebooks", "notebooks/solutions"):
        assert set(RELEASED["notebooks"]) <= {path.name for path in (ROOT / folder).iterdir()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(RELEASED["extras"]) <= set(project["optional-dependencies"])
    assert set(RELEASED["run.py"]) <= {*run.COMMANDS, *run.BUILT_IN, "publish"}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("-m tools.record", "--out"),
        ("-m tools.preflight", "lessons"),
        ("-m tools.site", "usage"),
        ("run.py bundle", "--out"),
        ("run.py publish", "address"),
    ],
)
def test_a_documented_command_starts(command, words):
    done = python(*command.split(), "--help")
    assert (done.returncode, words in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("module", ["helpers.__main__", "tools.record_tpu", "tools.real_cupy"])
def test_a_documented_command_with_no_help_is_there(module):
    assert callable(importlib.import_module(module).main)
