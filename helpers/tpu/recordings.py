"""The compiler's recorded answers, for machines that it does not run on. See docs/tpu.md."""

import json
import platform
import re
import sys
from pathlib import Path
from typing import Any

from ..base import documents
from . import fingerprint
from .errors import NoCompiler
from .program import Program

FORMAT = "accelerated-arrays-tpu-answers"
VERSION = 1
PATH = Path(__file__).parents[1] / "content" / "recordings" / "tpu" / "answers.json"

Answers = dict[str, dict[str, Any]]


def entry(program: Program, answer: dict[str, Any]) -> dict[str, Any]:
    """An answer as it is stored: titled, and without the annotations that are most of its text."""
    inputs = ", ".join(f"{i.dtype}{list(i.shape)}" for i in program.inputs)
    stored = {"about": f"{program.name}({inputs}) on {program.chips} x {program.chip}", **answer}
    if "text" in stored:
        notes = r", (metadata|backend_config|frontend_attributes)=.*"
        stored["text"] = re.sub(notes, "", stored["text"])
    return stored


def write(answers: Answers, path: Path) -> None:
    """One answer to a line, so that a change in one shows as such."""
    lines = ",\n".join(f'"{key}": {json.dumps(answer)}' for key, answer in answers.items())
    head = f'"format": "{FORMAT}", "version": {VERSION}'
    path.write_text(f'{{{head}, "answers": {{\n{lines}\n}}}}\n', encoding="utf-8")


def read(path: Path) -> Answers:
    what = "the compiler's answers"
    return documents.read(path, FORMAT, VERSION, what, lambda found: dict(found["answers"]))


def _advice() -> str:
    from importlib import metadata  # slow to import

    here = f"{platform.system()} {platform.machine()}"
    install = f'-m pip install "jax[tpu]=={metadata.version("jax")}"'
    if here == "Linux x86_64":
        return (
            f"The compiler can run on this platform ({here}). Install it with: {sys.executable} "
            f"{install}"
        )
    return (
        f"The compiler runs only on Linux x86_64, and this machine is {here}. Use Colab or Binder. "
        f"Or, on a Linux x86_64 machine, run: python {install}"
    )


def look_up(program: Program) -> dict[str, Any]:
    answer = read(PATH).get(fingerprint.key(program))
    if answer is None:
        raise NoCompiler(
            "The TPU compiler (libtpu) is not installed, and the course has no recording of its "
            f"answer for this function and these shapes. {_advice()}"
        )
    return answer
