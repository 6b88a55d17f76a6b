"""`machine()`: the hardware and the libraries side by side, and what to do about any gap."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..base.cards import Card, Displayed
from ..base.words import bytesize, count
from . import cuda, hardware, libraries
from .hardware import Accelerator
from .libraries import TAUGHT, Library

_HOSTS = {"colab": "Colab", "kaggle": "Kaggle", "binder": "Binder", "local": "This machine"}


@dataclass(frozen=True, repr=False)
class Machine(Displayed):
    """What `machine()` found. `memory` is in bytes."""

    host: str
    cpus: int
    memory: int
    accelerators: tuple[Accelerator, ...]
    libraries: Mapping[str, Library]
    problems: tuple[str, ...]

    def card(self) -> Card:
        present = {"cpu", *(accelerator.kind for accelerator in self.accelerators)}
        rows = [["library", "version", "can use here"]]
        for name in dict.fromkeys([*TAUGHT, *self.libraries]):
            library = self.libraries.get(name)
            usable = [k.upper() for k in library.built_for if k in present] if library else []
            instead = "the course's practice device" if name == "cupy" else ""
            version = library.version if library else "not installed"
            rows.append([name, version, ", ".join(usable) or instead])
        tone = "warn" if self.problems else "plain"
        return Card(summary(self), rows=rows, notes=self.problems, tone=tone)


def summary(found: Machine) -> str:
    names = [a.name + (f" ({bytesize(a.memory)})" if a.memory else "") for a in found.accelerators]
    return (
        f"{_HOSTS[found.host]}: {count(found.cpus, 'CPU')}, {bytesize(found.memory)} of memory, "
        f"{', '.join(names) or 'no GPU or TPU'}."
    )


def _gaps(kinds: set[str], among: dict[str, str]) -> Iterator[str]:
    installed = libraries.installed(among)
    for name, kind in [("tensorflow", "gpu"), ("jax", "gpu"), ("jax", "tpu")]:
        if kind in kinds and name in installed and kind not in installed[name].built_for:
            step = cuda.repair(name, among) if kind == "gpu" else 'Run: pip install "jax[tpu]"'
            where = "x86-64 Linux" if name == "tensorflow" else "Linux"
            gap = f"This build of {name} cannot use the {kind.upper()}."
            yield f"{gap} A build with that support exists for {where}. {step}"


def machine() -> Machine:
    """Describe this machine. It starts no framework, takes no GPU memory and opens no connection.

    Returns:
        The `.host`, `.cpus`, `.memory`, `.accelerators`, `.libraries` and `.problems`.

    Example:
        has_gpu = any(device.kind == "gpu" for device in machine().accelerators)
    """
    among = libraries.distributions()
    accelerators = hardware.accelerators()
    problems = [cuda.install_problem(among), *_gaps({a.kind for a in accelerators}, among)]
    return Machine(
        host=hardware.host(),
        cpus=hardware.cpus(),
        memory=hardware.memory()[0],
        accelerators=accelerators,
        libraries=libraries.installed(among),
        problems=tuple(filter(None, problems)),
    )
