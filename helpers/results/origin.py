"""Where and when a result was measured."""

import datetime
import platform
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..devices import hardware, libraries

_LIBRARIES = (*libraries.names(), "scipy", "pandas", "xarray", "dask")


@dataclass(frozen=True)
class Origin:
    """`file` names the file that the result was loaded from, and is empty for a live one."""

    date: str
    cpu: str
    cpus: int
    memory: int
    accelerators: tuple[hardware.Accelerator, ...]
    versions: Mapping[str, str]
    file: str = ""

    @property
    def where(self) -> str:
        parts = [*(a.name for a in self.accelerators), f"{self.cpus} x {self.cpu}"]
        return f"Measured on {self.date} on {' and '.join(parts)}"

    @property
    def recorded_on(self) -> str:
        """Short enough for a chart."""
        device = next((a.name for a in self.accelerators), self.cpu)
        return f"Recorded on {device}, {self.date}"

    def briefly(self, names: Iterable[str]) -> str:
        """One line, with the versions of these libraries alone."""
        versions = [f"{name} {self.versions[name]}" for name in names if name in self.versions]
        return f"{self.where}, with {' and '.join(versions)}." if versions else f"{self.where}."

    def __str__(self) -> str:
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        loaded = f" Loaded from {self.file}." if self.file else ""
        return f"{self.where}, with {versions}.{loaded}"


def here() -> Origin:
    """This machine, today, and the versions that are imported: an upgrade on disk is not in use."""
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    return Origin(
        date=datetime.date.today().isoformat(),
        cpu=hardware.cpu_name(),
        cpus=hardware.cpus(),
        memory=hardware.memory()[0],
        accelerators=hardware.accelerators(),
        versions={"python": platform.python_version()}
        | {name: str(version) for name, version in versions.items() if version},
    )
