"""Find a kernel's loops in its machine code, for native/paths.h.

The kernel is compiled without optimisation, so its code is in the order of the source, and only
a loop jumps backwards.
"""

import itertools
import re

# Two loops that start at the same instruction would look like one. These put a test that does
# nothing between the start of a loop and the start of a loop that is its first statement.
_MARKS = """
#define _PRACTICE_MARK if (bool _practice_never = false) {} else
#define for _PRACTICE_MARK for
#define do _PRACTICE_MARK do _PRACTICE_MARK
constexpr bool _practice_step() { return true; }
"""
_WHILE = re.compile(r"\bwhile *\(([^;{}]*)\)(?=\s*\{)")
_FOR_WITHOUT_STEP = re.compile(r"(\bfor *\([^;()]*;[^;()]*;) *\)")
_BLOCK_HOOK = "<__sanitizer_cov_trace_pc>"
# As in `4011a2: jle 401180 <k+0x20>`. A call has no offset after the name.
_JUMP = re.compile(r"^ *([0-9a-f]+):[^#\n]*\s([0-9a-f]+) <\S+\+0x[0-9a-f]+>", re.MULTILINE)


def _as_for(loop: re.Match[str]) -> str:
    depths = itertools.accumulate((letter == "(") - (letter == ")") for letter in loop[1])
    if any(depth < 0 for depth in depths):  # as in `while (a) if (b) {`
        return loop[0]
    return f"for (; {loop[1]}; _practice_step())"


def marked(text: str) -> str:
    """The same program, with the same line numbers, in which each loop has its own start and end.

    A step at the end of each pass keeps g++ from jumping back from the middle of the loop.
    """
    with_steps = _FOR_WITHOUT_STEP.sub(r"\1 _practice_step())", text)
    return _MARKS + _WHILE.sub(_as_for, with_steps)


def find(disassembly: str) -> tuple[tuple[int, int], ...]:
    """The address at which each loop starts, and that of its last jump back, in order."""
    ends = {}
    for function in disassembly.split("\n\n"):
        if _BLOCK_HOOK not in function:  # a part of the runner
            continue
        for jump in _JUMP.finditer(function):
            address, target = int(jump[1], 16), int(jump[2], 16)
            if target < address:
                ends[target] = address
    return tuple(sorted(ends.items()))
