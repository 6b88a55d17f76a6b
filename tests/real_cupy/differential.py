"""Make one call on the practice device and on real CuPy, and judge the difference."""

import dataclasses
import importlib
import multiprocessing
import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import numpy as np

import practice_gpu as practice
from helpers.profiling.ledger import transfers
from practice_gpu.errors import NotInPractice
from tests.practice_gpu.calls import evaluate
from tests.practice_gpu.variants import ARRAYS, namespace
from tests.real_cupy import mock
from tests.real_cupy.precompiled import use_precompiled_headers

AGREED, BOTH_REJECT, REFUSED, WRONG = "agreed", "both reject", "refused", "wrong"
CRASHED = "crashed CuPy"
_UNSPECIFIED_VALUES = re.compile(r"empty|ndarray\(|random\.|rng\.|argpartition")
_UNSPECIFIED_SIGNS = re.compile(r"svd|eigh|qr")
_ROUNDED_AS_FLOAT32 = re.compile("hanning|hamming|blackman")  # CuPy keeps their constant in float32
_RANDOM_COPIES = re.compile(
    "randint|integers|choice(?!.*p=x)"
)  # they draw again until enough samples fit

_UNCOUNTED_COPIES = re.compile(r"signal\.(?!\w*(convolve|correlate))")


@dataclasses.dataclass
class Array:
    side: str
    is_contiguous: bool  # a raw kernel misreads any other layout
    is_a_view_of: list[str]
    values: np.ndarray


@dataclasses.dataclass
class Raised:
    """An exception as text, since not all of CuPy's can be sent between processes."""

    kind: str
    message: str
    is_a_refusal: bool = dataclasses.field(repr=False)


def _snapshot(cp, value, inputs):
    if isinstance(value, cp.ndarray):
        viewed = [name for name, array in inputs.items() if _overlap(cp, value, array)]
        side = "device" if type(value) is cp.ndarray else "a subclass"
        return Array(side, value.flags.c_contiguous, viewed, value.get())
    if isinstance(value, np.ndarray | np.generic):
        return Array(type(value).__name__, True, [], np.array(value))
    if isinstance(value, tuple | list):
        return type(value)(_snapshot(cp, item, inputs) for item in value)
    return value


def _overlap(cp, a, b):
    if not isinstance(b, cp.ndarray) or not a.size or not b.size:
        return False
    if cp is practice:
        return np.may_share_memory(a._data, b._data)
    return cp.may_share_memory(a, b)


def outcome(cp, call):
    """The error; or else the result, the inputs afterwards, and the copies made."""
    names = namespace(cp, call)
    try:
        with warnings.catch_warnings(action="ignore"), transfers() as ledger:
            result = evaluate(call, names)
        inputs = {name: names[name] for name in [*ARRAYS, "argument"] if name in names}
        facts = {"result": _snapshot(cp, result, inputs)}
    except Exception as error:
        if "MockFailure" in str(error):
            raise
        return Raised(type(error).__name__, str(error), isinstance(error, NotInPractice))
    if _ROUNDED_AS_FLOAT32.search(call):
        facts["result"].values = facts["result"].values.round(5)
    if _UNSPECIFIED_SIGNS.search(call):
        for part in facts["result"] if isinstance(result, tuple) else [facts["result"]]:
            part.values = abs(part.values)
    facts |= {name: _snapshot(cp, value, {}) for name, value in inputs.items()}
    # A GPU uses CUB for some functions, and may copy more or less.
    if mock.in_lane() and not (_RANDOM_COPIES.search(call) or _UNCOUNTED_COPIES.search(call)):
        facts["copies"] = str(ledger)
    return facts


class _DeviceLost(Exception):
    """After a kernel uses a bad address, CUDA refuses every later call of that process."""


def _start_cupy():
    if mock.in_lane():
        mock.install()
        use_precompiled_headers()
    importlib.import_module("cupy").cuda.runtime.deviceSynchronize()


def _outcome_on_cupy(call):
    cp = importlib.import_module("cupy")
    facts = outcome(cp, call)
    try:
        cp.cuda.runtime.deviceSynchronize()
    except cp.cuda.runtime.CUDARuntimeError:
        raise _DeviceLost from None
    return facts


class CupyProcess:
    """Real CuPy in a process of its own, which is replaced when a call ruins it."""

    def __init__(self):
        self._start()

    def _start(self):
        # CUDA does not work in a fork of a process that has used it.
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pool.submit(_start_cupy).result()

    def outcome(self, call):
        """What `call` does, or None if it crashes."""
        # An earlier call may have damaged the memory, so only a crash of a new process counts.
        for _ in range(2):
            try:
                return self._pool.submit(_outcome_on_cupy, call).result()
            except (BrokenProcessPool, _DeviceLost):
                self.close()
                self._start()
        return None

    def close(self):
        self._pool.shutdown()


def _difference(ours, theirs, compare_values):
    if type(ours) is not type(theirs):
        return f"{ours!r} is not {theirs!r}"
    if isinstance(ours, Array):
        return _array_difference(ours, theirs, compare_values)
    if isinstance(ours, tuple | list) and len(ours) == len(theirs):
        pairs = zip(ours, theirs, strict=True)
        return next(filter(None, (_difference(*pair, compare_values) for pair in pairs)), None)
    return None if ours == theirs else f"{ours!r} is not {theirs!r}"


def _array_difference(ours, theirs, compare_values):
    a, b = ours.values, theirs.values
    facts = [(x.side, x.values.dtype.name, x.values.shape, x.is_a_view_of) for x in (ours, theirs)]
    if facts[0] != facts[1]:
        return f"{facts[0]} is not {facts[1]}"
    if ours.is_contiguous and not theirs.is_contiguous:
        return "C-contiguous in practice alone"
    if not compare_values:
        return None
    if a.dtype.kind in "fc":
        tolerance = {2: 2e-2, 4: 1e-4}.get(a.real.itemsize, 1e-9)
        is_close = np.allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True)
    else:
        is_close = np.array_equal(a, b)
    return None if is_close else f"{a.ravel()[:8]} is not {b.ravel()[:8]}"


def judge(cupy_process, call, try_refused=True):
    """One of the five verdicts, with the reason for a refusal or a wrong one.

    A refusal is never wrong. Without `try_refused`, CuPy need not compile a kernel for one.
    """
    ours = outcome(practice, call)
    if isinstance(ours, Raised) and ours.is_a_refusal and not try_refused:
        return REFUSED, ours.message
    theirs = cupy_process.outcome(call)
    is_valid = isinstance(theirs, dict)
    if isinstance(ours, Raised) and ours.is_a_refusal:
        return (REFUSED if is_valid else BOTH_REJECT if theirs else CRASHED), ours.message
    if theirs is None:
        return WRONG, "CuPy crashes, and practice does not refuse"
    if isinstance(ours, Raised):
        # Any other error claims that CuPy raises it too.
        if not is_valid and ours.kind == theirs.kind:
            return BOTH_REJECT, ""
        return WRONG, f"practice: {ours}; CuPy: {'accepts' if is_valid else theirs}"
    if not is_valid:
        return WRONG, f"practice accepts; CuPy: {theirs}"
    for name in ours:
        if reason := _difference(ours[name], theirs[name], not _UNSPECIFIED_VALUES.search(call)):
            return WRONG, f"{name}: {reason}"
    return AGREED, ""
