"""The rules about where an answer computes, and what it copies between host and device."""

from typing import Any

import numpy as np

from ...backends.arrays import placement
from ...base.words import count
from ...profiling.ledger import transfers
from ..faults import RIGHT
from ..trials import Rule, Trial


def at_most(*, uploads: int | None = None, downloads: int | None = None, hint: str = "") -> Rule:
    """No more than so many copies between the host and CuPy's device."""

    def rule(trial: Trial) -> str | None:
        limits = [
            ("upload", trial.transfers.uploads, uploads),
            ("download", trial.transfers.downloads, downloads),
        ]
        for noun, made, allowed in limits:
            if allowed is not None and made > allowed:
                problem = f"{RIGHT} you made {count(made, noun)} (allowed: {allowed})."
                return " ".join(filter(None, [problem, hint, *_sources(trial, noun)]))
        return None

    return rule


def _sources(trial: Trial, noun: str) -> list[str]:
    """A sentence for each of the two lines that made the most such copies."""
    lines = trial.transfers.lines.query(f"{noun}s > 0 and source != ''").nlargest(2, f"{noun}s")
    return [
        f"The line `{source}` made {made} of them."
        for source, made in zip(lines["source"], lines[f"{noun}s"], strict=True)
    ]


def same_place(trial: Trial) -> str | None:
    """The result is held by the same library and device as the first argument."""
    got, want = placement(trial.result), placement(trial.args[0])
    if got != want:
        return (
            f"{RIGHT} the result is held by {got}, and the input is held by {want}. Use the same "
            "library and device for both."
        )
    return None


def computed_on_device(trial: Trial) -> str | None:
    """Every argument, a NumPy array, is uploaded before any arithmetic is done on it."""

    class Watched(np.ndarray):
        used = False

        def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
            Watched.used = True
            return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

    trial.fn(*(argument.view(Watched) for argument in trial.args))
    if Watched.used:
        return f"{RIGHT} NumPy computed some of them. Upload every argument first."
    if (made := trial.transfers.uploads) < len(trial.args):
        return (
            f"{RIGHT} you made {count(made, 'upload')} for {count(len(trial.args), 'argument')}, "
            "so the host did some work, such as joining them. Upload each argument by itself."
        )
    return None


def no_loop_over_rows(trial: Trial) -> str | None:
    """The number of arrays made on CuPy's device does not grow with the first argument's rows."""
    first, *others = trial.args
    taller = np.concatenate([first] * max(2, 1 + 64 // len(first)))
    with transfers() as ledger:
        trial.fn(taller, *others)
    # For a larger array, real CuPy may choose a method that needs a few more workspaces.
    if ledger.arrays > trial.transfers.arrays + 8:
        return (
            f"{RIGHT} your function makes {trial.transfers.arrays} device arrays for "
            f"{count(len(first), 'row')}, and {ledger.arrays} for {len(taller)} rows. "
            "Replace the loop over rows with operations on the whole array."
        )
    return None
