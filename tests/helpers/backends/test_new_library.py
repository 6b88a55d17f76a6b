"""Supporting another array library takes one new file."""

import shutil

from tests.support import ROOT, python

LIBRARY = """
__version__ = "1.0"
class Array:
    def __init__(self, values):
        self.values, self.finished = values, False
"""
ADAPTER = """
import sys
import numpy as np
from ..interface import Adapter, Placement

class Toy(Adapter):
    name, title = "toy", "Toy"
    def owns(self, x):
        return isinstance(x, sys.modules["toy"].Array)
    def placement(self, x):
        return Placement("toy", "gpu")
    def wait(self, x):
        x.finished = True
    def to_host(self, x):
        return np.array(x.values)
    def probe(self):
        import toy
        return (x := toy.Array(1 + 1)), x

ADAPTER = Toy()
"""
USE = """
import numpy as np, toy
from helpers import *
from helpers.__main__ import probe
setup("toy")
x = toy.Array([1.0])
found = compare({"numpy": lambda: np.ones(1), "toy": lambda: x}, budget=0.01)
print(found["toy"].placement, x.finished, found.origin.versions["toy"], machine().libraries["toy"])
check(lambda: np.ones(1), lambda: np.ones(1), lambda rng: [()], library="toy")
print(probe("toy"))
"""


def test_one_file_teaches_every_part_a_new_library(tmp_path):
    shutil.copytree(ROOT / "helpers", tmp_path / "helpers")
    (tmp_path / "helpers/backends/adapters/toy.py").write_text(ADAPTER)
    (tmp_path / "toy.py").write_text(LIBRARY)
    (tmp_path / "toy-1.0.dist-info").mkdir()
    (tmp_path / "toy-1.0.dist-info/METADATA").write_text("Name: toy\nVersion: 1.0\n")
    done = python("-c", USE, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "toy on gpu:0 True 1.0 Library(version='1.0'" in done.stdout
    assert "should be a Toy array" in done.stdout
    assert "works on GPU" in done.stdout
