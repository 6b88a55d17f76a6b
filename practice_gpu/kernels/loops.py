"""Find a kernel's loops in its machine code, for native/paths.h.

The kernel is compiled without optimisation, so its code is in the order of the source, and only
a loop jumps backwards.
"""

import re

# Two loops that start at the same instruction would look like one. These put a test that does
# nothing between the start of a loop and the start of a loop that is its first statement.
_MARKS = """
#define _PRACTICE_MARK if (bool _practice_never = false) {} else
#define for _PRACTICE_MARK for
#define do _PRACTICE_MARK do _PRACTICE_MARK
constexpr bool _practice_always() { return true; }
"""
_ENDLESS = re.compile(r"(\bwhile *\( *)(?:true|1)( *\))|(\bfor *\( *;)( *;)")
_BLOCK_HOOK = "<__sanitizer_cov_trace_pc>"
# As in `4011a2: jle 401180 <k+0x20>`. A call has no offset after the name.
_JUMP = re.compile(r"^ *([0-9a-f]+):[^#\n]*\s([0-9a-f]+) <\S+\+0x[0-9a-f]+>", re.MULTILINE)


def marked(text: str) -> str:
    """The same program, with the same line numbers, in which each loop has its own start."""
    return _MARKS + _ENDLESS.sub(r"\1\3_practice_always()\2\4", text)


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
