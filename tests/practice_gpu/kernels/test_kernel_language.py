"""What counts as CUDA C. tests/real_cupy/test_nvrtc.py puts the same pieces to NVRTC."""

import subprocess
import sys

import numpy as np
import pytest

import practice_gpu as cp
from practice_gpu.kernels import CompileException, KernelError
from tests.practice_gpu.kernels.kernel_examples import small
from tests.practice_gpu.kernels.kernel_variations import (
    HEADS,
    INVALID,
    NEEDS_A_GPU,
    VALID,
    doubles,
    source,
    verdict,
)

pytestmark = pytest.mark.usefixtures("compiler")


@pytest.mark.parametrize(("before", "body"), VALID)
def test_valid_code_runs(before, body):
    assert doubles(cp, source(before, body))


@pytest.mark.parametrize(("before", "body"), INVALID)
def test_invalid_code_is_refused_with_its_line(before, body):
    with pytest.raises(CompileException, match=r"\n    line \d+: "):
        cp.RawKernel(source(before, body), "k").compile()


@pytest.mark.parametrize(("before", "body"), NEEDS_A_GPU)
def test_only_live_code_needs_a_gpu(before, body):
    assert verdict(cp, source(before, body)) == "NotInPractice"
    assert verdict(cp, source(f"#if 0\n{before}\n#endif", f"/* {body} */")) is None


@pytest.mark.parametrize("head", HEADS)
def test_parameters_keep_their_names(head):
    with pytest.raises(KernelError, match=r"takes 2 arguments \(y, n\)"):
        cp.RawKernel(source("", "", head), "k")((1,), (1,), ())


def test_a_mistake_inside_a_macro_is_shown_where_the_macro_is_used():
    code = small('auto s = R"(\n)";\nZEROED(tile);', "#define ZEROED(x) \\\n__shared__ int x = 0")
    with pytest.raises(CompileException, match=r"initial value.*\n    line 6: ZEROED\(tile\);"):
        cp.RawKernel(code, "k").compile()


def test_a_missing_semicolon_is_not_taken_for_an_initial_value():
    with pytest.raises(CompileException, match="expected"):
        cp.RawKernel(small("__shared__ float s[4]\ns[t] = 1;"), "k").compile()


@pytest.mark.parametrize("cell", ["float x; char c;", "float x; __device__ Cell() { x = 1; }"])
def test_a_shared_struct_starts_unset_even_with_a_constructor(cell):
    code = small("__shared__ Cell s[4]; Cell c = s[t]; y[t] = c.x;", f"struct Cell {{ {cell} }};")
    with pytest.raises(KernelError, match=r"read shared s\[0\] before anything set it"):
        cp.RawKernel(code, "k")((1,), (4,), (cp.zeros(4, np.float32),))


FULL_DISK = """
import resource, sys
import practice_gpu as cp
from practice_gpu.kernels import NoCompiler
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
try:
    cp.RawKernel(sys.argv[1], "k").compile()
except NoCompiler as error:
    print(error)
"""


def test_a_file_that_cannot_be_written_is_not_blamed_on_the_code():
    command = [sys.executable, "-B", "-c", FULL_DISK, small("y[t] = 1;")]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "found no mistake in the code" in said
    assert "free space" in said
