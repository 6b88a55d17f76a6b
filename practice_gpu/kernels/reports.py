"""Put the problem that the runner found (see native/report.h) into a learner's words."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import NotInPractice
from .build import CompiledKernel
from .errors import KernelError
from .layout import ArrayArgument, GlobalRegion, Region, SharedRegion
from .source import Line

_VERBS = ("read", "wrote", "atomically updated", "atomically updated")
_UNDEFINED = "A GPU would continue with a meaningless value."
_OVERRUN = "A GPU would usually report no error, and use the memory at that address."
_WRAPPED = "The index is huge because an unsigned number, such as threadIdx.x, went below zero."

# Problems that need only the thread: what it did, and what to make of that.
_SIMPLE = {
    "division": ("divided an integer by zero", _UNDEFINED),
    "overflow": (
        "computed a signed integer that is too large or too small for its type",
        "An int holds at most 2,147,483,647, and the result on a GPU is undefined. Compute in "
        "`long long`, as in `(long long)a * b`. If the number should wrap round, as in a hash, "
        "use `unsigned`.",
    ),
    "shift": ("shifted a number by more bits than it has, or by a negative count", _UNDEFINED),
    "conversion": (
        "converted a floating-point value to an integer type that cannot hold it",
        "Is it NaN, infinite or too large? A GPU would continue with some other number.",
    ),
    "return": ("reached the end of a function without returning a value", _UNDEFINED),
    "assertion": ("failed an assert", "On a GPU, every later call would fail until a restart."),
    "alignment": (
        "used an address that is not a multiple of its type's alignment",
        "A float4, for example, must start at a multiple of 16 bytes. Is the array a slice? "
        "A GPU would stop with `misaligned address`.",
    ),
    "width": (
        "shuffled with a width that is not 1, 2, 4, 8, 16 or 32",
        _UNDEFINED,
    ),
    "mask": (
        "is not in the mask that it gave to a warp operation",
        "Bit k of the mask names lane k of the warp. Only the threads in the mask may call the "
        "operation.",
    ),
    "stray": (
        "used an address that is in none of its arrays",
        "Is a pointer null or never set, or is an index far out of range?",
    ),
    "crash": ("crashed", "Look for endless recursion, a huge local array or a bad pointer."),
}


@dataclass(frozen=True)
class _Event:
    thread: int  # counted across the whole grid
    who: str
    verb: str
    line: Line | None


@dataclass(frozen=True)
class Reporter:
    program: CompiledKernel
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    arrays: list[ArrayArgument]
    regions: list[Region]
    seconds: int

    def error(self, problem: dict[str, Any]) -> NotInPractice:
        event, other = self._event(problem["event"]), self._event(problem["other"])
        subject, offset, size = problem["subject"], problem["offset"], problem["size"]
        match problem["kind"]:
            case "race":
                return self._race(other, event, self.regions[subject], offset, size)
            case "bounds":
                return self._bounds(event, self.regions[subject], offset, size)
            case "element":
                return self._outside_array(event, "used", self.arrays[subject], offset)
            case "subscript":
                return self._subscript(event, offset, problem["type"], column=size)
            case "unwritten":
                return self._unwritten(event, self.regions[subject], offset, size)
            case "barrier":
                return self._barrier(event, other)
            case "absent":
                return self._absent(event, other, mask=offset)
            case "shuffle":
                return self._shuffle(event, lane=offset)
            case "uncountable":
                return NotInPractice(
                    f"One warp of {self.program.source.name} made over {size:,} requests between "
                    "two barriers, which is too many to count. Try a smaller problem."
                )
            case "timeout":
                return self._timeout(event)
            case "constant":
                element = _element(self.regions[subject], offset, size)
                what = f"{event.who} {event.verb} {element}, which is declared const"
                return self._error(
                    "Error", what, [event], "Remove the word const, or do not write to this array."
                )
            case "variable":
                return NotInPractice(
                    "The practice device cannot write to a global or static variable, which "
                    "keeps its value between launches on a GPU. Pass an array instead."
                    + (f"\n{event.line}" if event.line else "")
                )
        what, advice = _SIMPLE[problem["kind"]]
        return self._error("Error", f"{event.who} {what}", [event], advice)

    def _error(self, title: str, what: str, events: list[_Event], advice: str) -> KernelError:
        lines = dict.fromkeys(str(event.line) for event in events if event.line)
        heading = f"{title} in {self.program.source.name}: {what}."
        return KernelError("\n".join([heading, *lines, advice]))

    def _event(self, fields: dict[str, int]) -> _Event:
        block, thread = divmod(max(fields["thread"], 0), math.prod(self.block))
        who = f"block {_index(block, self.grid)}, thread {_index(thread, self.block)}"
        line = self.program.line(fields["code"])
        return _Event(fields["thread"], who, _VERBS[fields["action"]], line)

    def _warp(self, event: _Event) -> tuple[int, int]:
        block, thread = divmod(event.thread, math.prod(self.block))
        return block, thread // 32

    def _race(
        self, first: _Event, second: _Event, region: Region, offset: int, size: int
    ) -> KernelError:
        what = (
            f"{first.who} {first.verb} {_element(region, offset, size)}, "
            f"and {second.who} {second.verb} it"
        )
        one_warp = self._warp(first) == self._warp(second)
        if isinstance(region, SharedRegion):
            advice = "Put __syncthreads() between the two, or use an atomic such as atomicAdd."
            if one_warp:
                advice += (
                    " The threads of one warp need a barrier too. In code that only one warp "
                    "runs, write __syncwarp() in place of __syncthreads()."
                )
        elif len(_covering(region, offset)) > 1:
            advice = "These arguments are the same memory. Write the result to a separate array."
        else:
            advice = (
                "Let each thread write only its own element, or use an atomic such as atomicAdd."
            )
            if one_warp and first.verb != second.verb:
                advice += (
                    " If you meant to pass a value within a warp (a group of 32 threads), put "
                    "__syncwarp() between the two."
                )
        advice = f"On a GPU, either thread can run first, so the result can change. {advice}"
        return self._error("Race", what, [first, second], advice)

    def _bounds(self, event: _Event, region: Region, offset: int, size: int) -> KernelError:
        if isinstance(region, GlobalRegion):
            address = region.start + offset
            if offset < 0:
                array = min(region.arrays, key=lambda array: array.address)
            else:
                array = max(region.arrays, key=lambda array: array.address + array.data.nbytes)
            index = (address - array.address) // array.data.itemsize
            if index >= 0:  # a wide access can start inside the array
                index = max(index, array.data.size)
            return self._outside_array(event, event.verb, array, index)
        what = (
            f"{event.who} {event.verb} {_element(region, offset, size)}, "
            f"but {region.name} has room for {region.size // size:,}"
        )
        advice = _advice(offset // size, _OVERRUN)
        if region.dynamic:
            advice += f" Its size is set at the launch, in bytes: shared_mem={region.size}."
        return self._error("Out of bounds", what, [event], advice)

    def _outside_array(
        self, event: _Event, verb: str, array: ArrayArgument, index: int
    ) -> KernelError:
        data = array.data
        shape = f" (shape {data.shape})" if data.ndim > 1 else ""
        elements = "element" if data.size == 1 else "elements"
        what = (
            f"{event.who} {verb} {array.name}[{index}], "
            f"but {array.name} has {data.size:,} {elements}{shape}"
        )
        advice = f"{_OVERRUN} Is the index wrong, or should some threads skip this line?"
        return self._error("Out of bounds", what, [event], _advice(index, advice))

    def _subscript(self, event: _Event, index: int, c_type: str, column: int) -> KernelError:
        name = _subscripted(event.line.text, column) if event.line else None
        length = re.search(r"\[(\d+)\]", c_type)
        what = f"{event.who} used index {index} of {name or 'an array'}"
        if length:
            what += f", which has {int(length[1]):,} elements"
        return self._error("Out of bounds", what, [event], _advice(index, _OVERRUN))

    def _unwritten(self, event: _Event, region: Region, offset: int, size: int) -> KernelError:
        what = f"{event.who} {event.verb} {_element(region, offset, size)} before anything set it"
        if isinstance(region, SharedRegion):
            advice = (
                "On a GPU, the shared memory of every block starts with arbitrary values, and not "
                "with zeros."
            )
        else:
            advice = (
                "On a GPU, a new output array starts with arbitrary values. Assign to it first, or "
                "pass your own output array."
            )
        return self._error("Uninitialised memory", what, [event], advice)

    def _barrier(self, first: _Event, second: _Event) -> KernelError:
        waiting, absent = (first, second) if first.line else (second, first)
        instead = (
            "waits at a different __syncthreads()" if absent.line else "ended without reaching it"
        )
        what = f"{waiting.who} waits at a __syncthreads(), but {absent.who} {instead}"
        advice = (
            "Every thread of a block must reach the same __syncthreads(), or a GPU may hang. "
            "Keep it outside any `if`, and do not return before it."
        )
        return self._error("Divergent barrier", what, [waiting, absent], advice)

    def _absent(self, waiting: _Event, absent: _Event, mask: int) -> KernelError:
        instead = "waits for something else" if absent.line else "ended without arriving"
        what = (
            f"{waiting.who} waits for the threads in the mask {mask:#010x}, "
            f"but {absent.who} {instead}"
        )
        advice = (
            "Every thread that a mask names must make the same call with the same mask, or a GPU "
            "may hang or give a meaningless value. Keep the call outside any `if`, and do not "
            "return before it."
        )
        return self._error("Divergent warp", what, [waiting, absent], advice)

    def _shuffle(self, event: _Event, lane: int) -> KernelError:
        what = (
            f"the result depends on a value from a lane that takes no part in a shuffle. The "
            f"first such value is the one that {event.who} read from lane {lane}"
        )
        advice = (
            "That lane is outside the mask, or the block does not have it, so a GPU gives a "
            "meaningless value. Use the value only if its lane takes part. Or launch whole warps, "
            "and give the spare threads a value that changes nothing, such as 0 for a sum."
        )
        return self._error("Undefined shuffle", what, [event], advice)

    def _timeout(self, event: _Event) -> KernelError:
        done = max(event.thread, 0) // math.prod(self.block)
        what = (
            f"{event.who} was running after {self.seconds} s, "
            f"with {done:,} of {math.prod(self.grid):,} blocks finished"
        )
        advice = (
            "Does every loop end? If so, try a smaller problem. The practice device runs only one "
            "thread at a time."
        )
        return self._error("Timeout", what, [], advice)


def _index(flat: int, extent: tuple[int, int, int]) -> str:
    """`3`, or `(x=3, y=1)`: only as many dimensions as the launch has."""
    x, y, z = flat % extent[0], flat // extent[0] % extent[1], flat // extent[0] // extent[1]
    if extent[2] > 1:
        return f"(x={x}, y={y}, z={z})"
    return f"(x={x}, y={y})" if extent[1] > 1 else str(x)


def _advice(index: int, otherwise: str) -> str:
    return _WRAPPED if 2**32 - 2**24 < index < 2**32 else otherwise


def _element(region: Region, offset: int, size: int) -> str:
    if isinstance(region, SharedRegion):
        single = region.size == size and offset == 0 and not region.dynamic
        return f"shared {region.name}" + ("" if single else f"[{offset // size}]")
    first, *others = _covering(region, offset) or [region.arrays[0].name]
    return first + (f" (which is also {' and '.join(others)})" if others else "")


def _covering(region: GlobalRegion, offset: int) -> list[str]:
    """Each argument's name for the byte at `offset`, such as `x[3]`."""
    names = []
    # A race involves a write, so the name that can be written through comes first.
    for array in sorted(region.arrays, key=lambda array: not array.writable):
        data = array.data
        distance = np.array(region.start + offset - array.address)
        for length, stride in zip(data.shape, data.strides, strict=True):
            distance = np.subtract.outer(distance, np.arange(length) * stride)
        hits = np.flatnonzero((distance >= 0) & (distance < data.itemsize))
        if hits.size:
            names.append(f"{array.name}[{hits[0]}]")
    return names


def _subscripted(line: str, column: int) -> str | None:
    """What is indexed by the subscript that ends at `column`: `tile[y]` in `tile[y][x]`."""
    if line[column - 1 : column] != "]":
        return None
    opened: list[int] = []
    starts: dict[int, int] = {}  # for each "]", where the expression that it indexes starts
    for position, character in enumerate(line[:column]):
        if character == "[":
            opened.append(position)
        elif character == "]" and opened:
            bracket = opened.pop()
            name = re.search(r"\w*$", line[:bracket])
            starts[position] = starts.get(bracket - 1, name.start() if name else bracket)
            if position == column - 1:
                return line[starts[position] : bracket]
    return None
