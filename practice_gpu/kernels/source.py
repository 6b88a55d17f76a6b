"""A kernel's source, with the learner's parts labelled so that errors can quote them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    # (label, text) for each piece of the learner's, such as ("operation", "y = 2 * x").
    parts: tuple[tuple[str, str], ...]
    options: tuple[str, ...] = ()
    cupy_headers: bool = False  # CuPy includes its own in the kernels that it generates
    name_expression: bool = False  # the name is C++, such as `fill<float>`, and not a symbol
    constants: tuple[str, ...] = ()  # the variables whose bytes each launch supplies
    counting: bool = False  # built to count its accesses, and not to check them

    def line(self, label: str, number: int) -> "Line | None":
        """The learner's line at a place that the compiler named, if it is one of theirs."""
        text = dict(self.parts).get(label)
        if text is None:
            return None
        lines = text.rstrip().split("\n")
        # An unfinished statement is noticed only after the last line.
        number = max(1, min(number, len(lines)))
        return Line(label, number, lines[number - 1].rstrip())


@dataclass(frozen=True)
class Line:
    label: str
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"line {self.number}" + ("" if self.label == "code" else f" of {self.label}")

    def __str__(self) -> str:
        return f"    {self.place}: {self.text.strip()}"


def labelled(label: str, text: str) -> str:
    """`text` on lines of its own, which the compiler counts from 1 and reports under `label`."""
    return f'\n#line 1 "{label}"\n{text}\n'
