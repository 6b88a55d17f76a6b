"""The law of the practice device: whatever it accepts, real CuPy accepts, with the same result."""

import collections
import contextlib
import functools
import os
import re

import pytest

from tests.practice_gpu.examples import CALLS, DECLARED, RARE
from tests.practice_gpu.variants import few_variants, variants
from tests.real_cupy import mock
from tests.real_cupy.differential import AGREED, CRASHED, REFUSED, WRONG, CupyProcess, judge

pytestmark = pytest.mark.gpu
# Nearly every variant needs a kernel compiled twice, so all of them take too long for each change.
EVERY_VARIANT = bool(os.environ.get("EVERY_VARIANT"))
BEYOND_THE_MOCK = re.compile(r"\.(ndtri?|i0|i1|gamma|erfinv|sinc|lfilter|sosfilt|sosfiltfilt)\(")


@pytest.fixture(scope="module")
def cupy_process(cp):
    with contextlib.closing(CupyProcess()) as process:
        yield process


@functools.cache
def verdicts(cupy_process, example):
    calls = variants(example)
    if not EVERY_VARIANT:
        calls = [*few_variants(example), *calls[1::8]]
    return {call: judge(cupy_process, call, try_refused=EVERY_VARIANT) for call in calls}


def test_the_judge_notices_a_difference(cupy_process):
    is_real = "cp.__name__ == 'cupy'"
    for call in [
        f"x + ({is_real})",
        f"x.astype('f' if {is_real} else 'd')",
        f"x.copy() if {is_real} else x[:]",
        f"x.get() if {is_real} else x",
        f"x[9 if {is_real} else 0]",
        f"x[0 if {is_real} else 9]",
        f"x[0] = {is_real}",
    ]:
        assert judge(cupy_process, call)[0] == WRONG, call


WILD_STORE = """
code = 'extern "C" __global__ void wild(int* p) { *p = 1; }'
cp.RawKernel(code, 'wild')((1,), (1,), (None,))
"""


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        # On the mock this ends the process. On a GPU, the process lives and loses its device.
        (WILD_STORE, CRASHED),
        ("import ctypes; cp.__name__ == 'cupy' and ctypes.string_at(0)", WRONG),
    ],
    ids=["in a kernel", "on the host"],
)
def test_a_crash_costs_only_its_own_call(cupy_process, call, verdict):
    assert judge(cupy_process, call)[0] == verdict
    assert judge(cupy_process, "x + y")[0] == AGREED


@pytest.mark.parametrize("example", CALLS)
def test_no_call_is_wrongly_accepted(cupy_process, example):
    wrong = {
        call: why for call, (kind, why) in verdicts(cupy_process, example).items() if kind == WRONG
    }
    assert not wrong, "\n".join(f"{call}\n    {why}" for call, why in wrong.items())


@pytest.mark.parametrize("example", DECLARED + (RARE if EVERY_VARIANT else []))
def test_no_call_of_a_declared_function_is_wrongly_accepted(cupy_process, example):
    if mock.in_lane() and BEYOND_THE_MOCK.search(example):
        pytest.skip("the mock cannot build this function's kernel")
    calls = variants(example) if EVERY_VARIANT and example in DECLARED else few_variants(example)
    found = {call: judge(cupy_process, call, try_refused=False) for call in calls}
    wrong = {call: why for call, (kind, why) in found.items() if kind == WRONG}
    assert not wrong, "\n".join(f"{call}\n    {why}" for call, why in wrong.items())
    assert found[example] == (AGREED, "")


@pytest.mark.skipif(not EVERY_VARIANT, reason="it counts all the variants: set EVERY_VARIANT=1")
def test_at_most_a_tenth_of_valid_calls_are_refused(cupy_process, record_property):
    counts = collections.Counter(
        kind for example in CALLS for kind, _ in verdicts(cupy_process, example).values()
    )
    record_property("differential", dict(counts))
    assert counts[REFUSED] <= 0.1 * (counts[AGREED] + counts[REFUSED]), counts
