"""The practice device's compiler against NVRTC, the one that CuPy uses."""

import re
import subprocess

import pytest

import practice_gpu as practice
from practice_gpu.kernels import compiler, toolchain
from tests.practice_gpu.kernels.kernel_variations import doubles, variations, verdict

pytestmark = pytest.mark.gpu

VARIATIONS = list(dict.fromkeys(variations(each=6)))
_GPU_ONLY = re.compile("membar|__launch_bounds__")


@pytest.mark.parametrize("code", VARIATIONS, ids=range(len(VARIATIONS)))
def test_the_verdict_is_nvrtcs(cp, code):
    ours, theirs = verdict(practice, code), verdict(cp, code)
    if ours == "NotInPractice":
        assert theirs is None and _GPU_ONLY.search(code), code
    else:
        assert ours == theirs, code
    if ours is None:
        assert doubles(practice, code), code


def macro_names(*arguments):
    command = [*toolchain.find().compiler, "-dM", "-E", "-xc++", "-", *arguments]
    listing = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"#define (\w+) ", listing))


@pytest.mark.parametrize(
    "options", [(), ("--std=c++11",), ("--std=c++14",), ("--use_fast_math",)], ids=str
)
def test_the_macros_are_nvrtcs(cp, runtime, capsys, options):
    """Print each of g++'s macros and of ours in a kernel, and have NVRTC confirm the values."""
    ours = macro_names("-undef", "-nostdinc", "-include", compiler.NATIVE / "macros.h")
    program = "".join(
        f'#ifdef {name}\nprintf("static_assert({name} == %ld, \\"\\");\\n", (long){name});\n'
        f'#else\nprintf("#ifdef {name}\\n#error {name}\\n#endif\\n");\n#endif\n'
        # NVRTC's value for this one depends on the standards that it compiled earlier.
        for name in sorted((ours | macro_names()) - {"__cpp_static_assert"})
    )
    kernel = 'extern "C" __global__ void k() {\n%s}'
    practice.RawKernel(kernel % program, "k", options)((1,), (1,), ())
    claims = capsys.readouterr().out
    assert "__CUDA_ARCH__ == 750" in claims and "#error __GNUC__" in claims
    cp.RawKernel(kernel % claims, "k", options).compile()
