"""Read what the cells of an executed notebook show."""

from collections.abc import Iterable
from typing import Any


def plain_text(output: Any) -> str:
    return output.get("text") or output.get("data", {}).get("text/plain", "")


def shown(cell: Any) -> str:
    """The plain text that a cell shows."""
    return "".join(map(plain_text, cell.get("outputs", [])))


def red_output(cells: Iterable[Any]) -> list[tuple[str, str]]:
    """Each error or warning, after the end of the code that caused it."""
    return [
        (cell.source[-200:], output.get("text") or output.get("evalue"))
        for cell in cells
        for output in cell.get("outputs", [])
        if output.output_type == "error" or output.get("name") == "stderr"
    ]
