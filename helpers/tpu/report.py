"""The compiler's answer as an object, and in words."""

from dataclasses import dataclass
from typing import Any

from ..base.cards import Card, Displayed
from ..base.words import bytesize, count, ratio
from . import drawing
from .errors import CompileError
from .layouts import Layout
from .program import Input, Program

_VMEM_ADVICE = (
    "\nVMEM is the chip's small, fast memory. A Pallas kernel keeps its blocks there, so give it "
    "smaller blocks."
)


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """What the compiler said about one function. Every figure is for one chip."""

    name: str
    chip: str
    chips: int
    source: str
    compiler: str
    fits: bool
    inputs: tuple[Layout, ...]
    argument_bytes: int | None
    peak_bytes: int
    chip_bytes: int | None
    flops: int | None
    cycles: int | None
    steps: tuple[str, ...]
    collectives: tuple[str, ...]
    text: str
    cautions: tuple[str, ...]

    @property
    def logical_bytes(self) -> int:
        return sum(layout.logical_bytes for layout in self.inputs)

    def plot(self) -> None:
        """Draw each input in its tiles."""
        if not self.fits:
            raise ValueError("There are no tiles to draw: the compiler refused this function.")
        if not any(layout.logical_bytes for layout in self.inputs):
            raise ValueError("There are no tiles to draw: this function takes no data.")
        drawing.tiles([layout for layout in self.inputs if layout.logical_bytes])

    def card(self) -> Card:
        where = f"one {self.chip} chip" if self.chips == 1 else f"{self.chips} {self.chip} chips"
        has = f", and the chip has {bytesize(self.chip_bytes)}" if self.chip_bytes else ""
        each = "" if self.chips == 1 else " on each chip"
        amount = bytesize(self.peak_bytes) if self.fits else f"at least {bytesize(self.peak_bytes)}"
        origin = "A recorded answer from" if self.source == "recorded" else "From"
        return Card(
            f"{self.name} {'fits' if self.fits else 'does not fit'} on {where}.",
            f"It needs {amount} of memory{each}{has}.",
            rows=self._rows() if self.fits and self.inputs else (),
            notes=[
                *(self._work() if self.fits else ()),
                *self.cautions,
                f"{origin} the TPU compiler ({self.compiler}). Nothing ran on a TPU.",
            ],
            tone="good" if self.fits else "warn",
        )

    def _rows(self) -> list[tuple[str, ...]]:
        shape = "shape" if self.chips == 1 else "one chip's share"
        header = ("input", shape, "stored as", "tile", "bytes of data", "with padding")
        return [header, *map(_row, self.inputs)]

    def _work(self) -> list[str]:
        flops = "not counted" if self.flops is None else count(self.flops, "operation")
        cycles = "none given" if self.cycles is None else count(self.cycles, "cycle")
        lines = [f"Arithmetic: {flops}. The compiler's estimate of the time: {cycles}."]
        if self.chips > 1:
            exchanges = ", ".join(self.collectives) or "none"
            lines.append(f"These numbers are for one chip. Collectives between chips: {exchanges}.")
        return lines


def _row(layout: Layout) -> tuple[str, ...]:
    stored, padded = str(layout.padded_shape), layout.padded_bytes or 0
    if layout.order and list(layout.order) != sorted(layout.order):
        stored += f", axes in the order {', '.join(map(str, layout.order))}"
    growth = f" ({ratio(padded / layout.logical_bytes)})" if padded > layout.logical_bytes else ""
    return (
        layout.name,
        f"{layout.dtype} {layout.shape}",
        stored,
        " x ".join(map(str, layout.tile or ())),
        f"{layout.logical_bytes:,}",
        f"{padded:,}{growth}",
    )


def _layout(array: Input, chips: int, stored: dict[str, Any] | None) -> Layout:
    if stored is None:
        share = (n // chips if axis == array.split else n for axis, n in enumerate(array.shape))
        return Layout(array.name, tuple(share), str(array.dtype), 8 * array.dtype.itemsize)
    shape, order, tile = (tuple(stored[field]) for field in ("shape", "order", "tile"))
    return Layout(array.name, shape, str(array.dtype), stored["bits"], order, tile)


def _cautions(program: Program, answer: dict[str, Any]) -> tuple[str, ...]:
    found = list(program.cautions)
    if answer.get("kernels"):
        found.append(
            "The compiler does not look inside a Pallas kernel. It does not estimate the cycles, "
            "and it takes the number of operations from the kernel's cost_estimate, if there is "
            "one."
        )
    if answer.get("branches"):
        found.append(
            "The function has a loop or a branch. The numbers of operations and cycles include its "
            "body only once."
        )
    if answer.get("collectives"):
        found.append("The estimate leaves out the time that collectives take.")
    return tuple(found)


def from_answer(program: Program, answer: dict[str, Any], source: str) -> Report:
    if "error" in answer:
        advice = _VMEM_ADVICE if "vmem" in answer["error"] else ""
        raise CompileError(
            f"The compiler for {program.chip} cannot compile this function. It said: "
            f"{answer['error']}\n({answer['compiler']}, {source}){advice}"
        )
    layouts = answer.get("layouts") or [None] * len(program.inputs)
    return Report(
        name=program.name,
        chip=program.chip,
        chips=program.chips,
        source=source,
        compiler=answer["compiler"],
        fits=answer["fits"],
        inputs=tuple(
            _layout(array, program.chips, stored)
            for array, stored in zip(program.inputs, layouts, strict=True)
        ),
        argument_bytes=answer.get("argument_bytes"),
        peak_bytes=answer["peak_bytes"],
        chip_bytes=answer["chip_bytes"],
        flops=answer.get("flops"),
        cycles=answer.get("cycles"),
        steps=tuple(answer.get("steps", ())),
        collectives=tuple(answer.get("collectives", ())),
        text=answer["text"],
        cautions=_cautions(program, answer),
    )
