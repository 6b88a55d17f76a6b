"""Pick figures out of what the compiler writes: a program in HLO text, or a refusal."""

import re
from typing import Any

from ..graphs.optimised import opcodes

_COLLECTIVE = re.compile(
    r"(all-reduce|all-gather|all-to-all|reduce-scatter|collective-permute|collective-broadcast)"
    r"(?:-start)?"
)
_SIZE = r"([\d.]+[BKMGTP]?)"
_SHORTAGES = (
    rf"\({_SIZE}\) exceeds available HBM \({_SIZE}\)",
    rf"Used {_SIZE} of {_SIZE} hbm",
    r"Allocation \(size=(\d+)\) would exceed memory \(size=(\d+)\).*space=hbm",
)


def collectives(text: str) -> list[str]:
    """Each kind of exchange between chips, once."""
    found = map(_COLLECTIVE.fullmatch, opcodes(text))
    return list(dict.fromkeys(match[1] for match in found if match))


def branches(text: str) -> bool:
    """Whether some part of the program may run more than once, or not at all."""
    return not {"while", "conditional"}.isdisjoint(opcodes(text))


def kernels(text: str) -> list[bool]:
    """For each Pallas kernel, whether its author stated its cost. The compiler counts none."""
    calls = re.findall(r'custom_call_target="tpu_custom_call".*', text)
    return ['"cost_estimate"' in call for call in calls]


def cycles(text: str) -> int | None:
    estimates = re.findall(r'"estimated_cycles":"(\d+)"', text)
    return sum(map(int, estimates)) if estimates else None


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def layouts(text: str) -> list[dict[str, Any]]:
    """One chip's inputs, each written like `f32[1000,3]{0,1:T(4,128)}`: innermost axis first."""
    signature = text.partition("entry_computation_layout={")[2].partition("->")[0]
    pattern = r"([a-z]\w*)\[([\d,]*)\](?:\{([\d,]*)(?::T\(([\d,]+)\))?)?"
    return [
        {
            "shape": _numbers(shape),
            "bits": 8 if element == "pred" else _numbers(element)[0],
            "order": _numbers(order)[::-1],
            "tile": _numbers(tile),
        }
        for element, shape, order, tile in re.findall(pattern, signature)
    ]


def _bytes(size: str) -> int:
    if size[-1].isdigit():
        return int(size)
    return round(float(size[:-1]) * 1024 ** "BKMGTP".index(size[-1]))


def shortage(message: str) -> tuple[int, int] | None:
    """Bytes wanted and bytes there, if `message` says that the chip's main memory is too small."""
    for pattern in _SHORTAGES:
        if found := re.search(pattern, message):
            return _bytes(found[1]), _bytes(found[2])
    return None


def complaint(message: str) -> str:
    """An error's first paragraph, without its status code, its pass and its source locations."""
    paragraph = re.split(r"\n\s*\n", message.strip())[0]
    noise = r"^([A-Z_]+: )?(during context \[.*?\]: )?|, metadata=\{.*?\}| at loc\(.*"
    return " ".join(re.sub(noise, "", paragraph).split())


def without_source_tables(text: str) -> str:
    """Drop the lists of Python files and frames that come before the program."""
    tables = r"^(FileNames|FunctionNames|FileLocations|StackFrames)\n(\d.*\n)*\n*"
    return re.sub(tables, "", text, flags=re.MULTILINE)
