"""What the course needs to know about an array library."""

import dataclasses
from collections.abc import Collection
from typing import Any

import numpy as np

SAMPLE = 4096  # elements of each array


def sample_places(size: int, most: int = SAMPLE) -> np.ndarray:
    """Flat indices, the same in every call. They are random, as a stride can stay in one column."""
    if size <= most:
        return np.arange(size)
    return np.random.default_rng(0).integers(size, size=most)


@dataclasses.dataclass(frozen=True, repr=False)
class Placement:
    """The library that holds a value, the kind of device, and which of those devices."""

    library: str
    kind: str
    indices: tuple[int, ...] = (0,)

    def __repr__(self) -> str:
        if self.kind == "practice":
            return f"{self.library} on the practice device"
        return f"{self.library} on {self.kind}:{','.join(map(str, self.indices))}"


class Adapter:
    """The defaults suit a library that computes on the CPU, and has finished when a call returns.

    Import the library inside the methods. Those from `owns` to `compilations` are called only
    once the user has imported it, so asking about a value never starts a framework.
    """

    name: str  # the module that users import
    title: str
    # A regular expression for its distributions, if they have other names. None if it has none.
    wheels: str | None = ""

    def owns(self, x: Any) -> bool:
        return False

    def placement(self, x: Any) -> Placement:
        return Placement(self.name, "cpu")

    def wait(self, x: Any) -> None:
        """Block until `x` is computed."""

    def to_host(self, x: Any) -> np.ndarray:
        return np.array(x, subok=True)

    def sample(self, x: Any) -> np.ndarray | None:
        """A host copy of the values at `sample_places`, from which the timer sees a change to `x`.

        None if `x` cannot change. It must leave no trace: no copy that `transfers` counts, and
        nothing that makes a later call faster or slower.
        """
        return None

    def drain(self) -> None:
        """Block until all the library's queued work is done, without starting its runtime."""

    def compilations(self) -> int:
        """A number that grows whenever the library traces or compiles a function."""
        return 0

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        """The kinds of device that it can drive, from the names of the installed distributions."""
        return ("cpu",)

    def finds(self, kind: str) -> bool:
        """Start the library, and say whether it sees a "gpu" or a "tpu"."""
        return False

    def probe(self) -> tuple[Any, Any] | None:
        """Compute 1 + 1. Returns the result, and the value whose placement says where it ran."""
        return None
