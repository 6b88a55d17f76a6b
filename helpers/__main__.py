"""`python -m helpers`: describe the machine, then try a tiny computation in each library."""

import subprocess
import sys

from .backends import adapters
from .backends.arrays import placement, to_host
from .devices.cuda import working_cupy
from .devices.inventory import machine
from .devices.startup import set_defaults


def _compute(name: str) -> str:
    if name == "cupy" and not (found := working_cupy())[0]:
        sys.exit(found[1] or "there is no GPU")
    if not (computed := adapters.known()[name].probe()):
        return "not tested: the test needs another library (onnxruntime needs onnx, for example)"
    if to_host(computed[0]) != 2:
        sys.exit("1 + 1 was not 2")
    return f"works on {placement(computed[1]).kind.upper()}"


def probe(name: str) -> tuple[bool, str]:
    """Try one library, in a process of its own so that a crash is reported like any error."""
    command = [sys.executable, "-m", __package__, name]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=180)
    except subprocess.TimeoutExpired:
        return False, "FAILED: no answer in three minutes"
    if done.returncode == 0:
        return True, done.stdout.strip().splitlines()[-1]
    reason = done.stderr.strip().splitlines() or [f"it crashed with status {done.returncode}"]
    return False, f"FAILED: {reason[-1]}"


def main() -> int:
    set_defaults()
    if sys.argv[1:] and sys.argv[1] in adapters.known():
        print(_compute(sys.argv[1]))
        return 0
    found = machine()
    print(found, "\n\nA tiny computation in each library:", sep="")
    all_work = True
    for name in filter(adapters.known().get, found.libraries):
        works, outcome = probe(name)
        all_work &= works
        print(f"{name:<12} {outcome}", flush=True)
    return 0 if all_work else 1


if __name__ == "__main__":
    sys.exit(main())
