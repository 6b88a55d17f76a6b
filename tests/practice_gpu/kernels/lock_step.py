"""Random kernels, and a model that runs them as a warp does: in lock step, with a mask of lanes.

The model shares nothing with the runner. It walks the kernel's statements once for a whole warp,
where the runner executes machine code for one thread at a time.

Each thread has a random number `r`, which changes at every test, so the lanes keep diverging.
"""

import collections
import random
from dataclasses import dataclass, field

import numpy as np

LENGTH = 256
HELPERS = f"""\
__device__ unsigned roll(unsigned& r, unsigned n) {{
    r = r * 1664525u + 1013904223u;
    return (r >> 16) % n;
}}
#define PARAMETERS const int* a, unsigned& r
#define LOAD r += 0 * ((volatile const int*)a)[roll(r, {LENGTH})]"""

# The C text of each kind of loop. `k` is its counter, and `n` the thread's number of passes.
LOOPS = {
    "for": ("for (int k = 0; k < n; k++) {", "}"),
    "while": ("while (n-- > 0) {", "}"),
    "while with or": ("while (n-- > 1 || n == 0) {", "}"),
    "do": ("do {", "} while (--n > 0);"),
    "forever": ("while (true) { if (n-- <= 0) break;", "}"),
}
# These have no counter, so that nothing stands between the starts of two nested loops.
BARE_LOOPS = {
    "bare while": ("while (roll(r, 2)) {", "}"),
    "bare do": ("do {", "} while (roll(r, 2));"),
    "endless for": ("for (;;) {", "if (!roll(r, 2)) break; }"),
    "endless while": ("while (1) {", "if (!roll(r, 2)) break; }"),
}
ALL_LOOPS = [*LOOPS, *BARE_LOOPS]


@dataclass
class Statement:
    kind: str
    body: list["Statement"] = field(default_factory=list)
    otherwise: list["Statement"] = field(default_factory=list)
    line: int = 0  # of a load


def _statements(rng, depth, functions, in_loop):
    return [_statement(rng, depth, functions, in_loop) for _ in range(rng.randint(1, 3))]


def _statement(rng, depth, functions, in_loop):
    kinds = ["load", "load"]
    if functions:
        kinds.append("call")
    if depth:
        kinds += ["if", "if else", "switch", "return", *rng.sample(ALL_LOOPS, 3)]
    if depth and in_loop:
        kinds += ["continue", "continue", "break"]
    kind = rng.choice(kinds)
    if kind == "load":
        return Statement(kind)
    if kind == "call":
        return Statement(kind, rng.choice(functions))
    # In a `switch`, `break` has another meaning.
    in_loop = kind in ALL_LOOPS or (in_loop and kind != "switch")
    body = _statements(rng, depth - 1, functions, in_loop)
    if kind in ("if else", "switch"):
        return Statement(kind, body, _statements(rng, depth - 1, functions, in_loop))
    if kind in ("continue", "break", "return") and rng.random() < 0.5:
        return Statement(kind)
    return Statement(kind, body)


class Program:
    """A kernel with two device functions, of which the second may call the first."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.functions = []
        for depth in (2, 2, 4):
            self.functions.append(_statements(rng, depth, list(self.functions), in_loop=False))

    def write(self, lines, name):
        """Add the C text to `lines`. The last of the functions gets `name`."""
        self.names = [f"{name}_first", f"{name}_second", name]
        for function, body in zip(self.names, self.functions, strict=True):
            lines.append(f"__device__ void {function}(PARAMETERS) {{")
            self._write(lines, body)
            lines.append("}")

    def _write(self, lines, statements):
        for statement in statements:
            if statement.kind == "load":
                lines.append("LOAD;")
                statement.line = len(lines)
            elif statement.kind == "call":
                called = [body is statement.body for body in self.functions].index(True)
                lines.append(f"{self.names[called]}(a, r);")
            else:
                start, middle, end = _punctuation(statement.kind)
                lines.append(start)
                self._write(lines, statement.body)
                lines.append(middle)
                self._write(lines, statement.otherwise)
                lines.append(end)


def _punctuation(kind):
    if kind in BARE_LOOPS:
        start, end = BARE_LOOPS[kind]
        return start, "", end
    if kind in LOOPS:
        start, end = LOOPS[kind]
        return "{ int n = roll(r, 4); " + start, "", end + " }"
    return {
        "if": ("if (roll(r, 2)) {", "", "}"),
        "if else": ("if (roll(r, 2)) {", "} else {", "}"),
        "switch": ("switch (roll(r, 3)) { case 0: {", "} break; case 1: {", "} }"),
    }.get(kind, ("if (roll(r, 4) == 0) {", "", kind + "; }"))


def source(programs):
    """One kernel that runs each of the programs. Compiling is the slow part."""
    lines = HELPERS.splitlines()
    for number, program in enumerate(programs):
        program.write(lines, f"program{number}")
    calls = "".join(f"program{number}(a, r); " for number in range(len(programs)))
    lines.append('extern "C" __global__ void k(const int* a) {')
    lines.append(f"unsigned r = (blockIdx.x * blockDim.x + threadIdx.x) * 2654435761u; {calls}}}")
    return "\n".join(lines)


class Warp:
    """Counts the requests and the sectors of each line, for the threads with these numbers."""

    def __init__(self, threads):
        self.r = np.array(threads, np.uint32) * np.uint32(2654435761)
        self.requests, self.sectors = collections.Counter(), collections.Counter()

    def run(self, programs):
        for program in programs:
            self._execute(program.functions[-1], np.ones(len(self.r), bool), {})

    def _roll(self, active, n):
        self.r[active] = self.r[active] * np.uint32(1664525) + np.uint32(1013904223)
        return (self.r >> 16).astype(int) % n

    def _execute(self, statements, active, waiting):
        """Give the lanes that reach the end. Those that jump are added to `waiting`."""
        for statement in statements:
            if active.any():
                active = self._step(statement, active, waiting)
        return active

    def _step(self, statement, active, waiting):
        kind = statement.kind
        if kind == "load":
            self.requests[statement.line] += 1
            self.sectors[statement.line] += len(set(self._roll(active, LENGTH)[active] // 8))
            return active
        if kind == "call":
            self._execute(statement.body, active, {})
            return active
        if kind in ALL_LOOPS:
            return self._loop(statement, active)
        if kind in ("continue", "break", "return"):
            taken = active & (self._roll(active, 4) == 0)
            jumping = self._execute(statement.body, taken, waiting)
            waiting[kind] = waiting.get(kind, False) | jumping
            return active & ~taken
        if kind == "switch":
            value = self._roll(active, 3)
            first, second = active & (value == 0), active & (value == 1)
        else:
            first = active & (self._roll(active, 2) == 1)
            second = active & ~first
        return (
            self._execute(statement.body, first, waiting)
            | self._execute(statement.otherwise, second, waiting)
            | (active & ~first & ~second)
        )

    def _loop(self, statement, active):
        kind = statement.kind
        passes = self._roll(active, 4) if kind in LOOPS else None
        finished, done = np.zeros_like(active), 0
        while active.any():
            if kind.startswith("endless") or (kind in ("do", "bare do") and done == 0):
                goes_on = active
            elif kind in LOOPS:
                goes_on = active & (passes > done)
            else:
                goes_on = active & (self._roll(active, 2) == 1)
            finished |= active & ~goes_on
            inside = {}
            active = self._execute(statement.body, goes_on, inside)
            if kind.startswith("endless"):
                leaves = active & (self._roll(active, 2) == 0)
                finished, active = finished | leaves, active & ~leaves
            active = active | inside.get("continue", False)
            finished |= inside.get("break", False)
            done += 1
        return finished
