"""What hardware this process has. Reads files and asks the driver; starts no framework."""

import ctypes
import math
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..base.switches import shell

ROOT = Path("/")
_GOOGLE_PCI_VENDOR = "0x1ae0"
_TPU_PCI_IDS = {
    "0x0027": "v3",
    "0x005e": "v4",
    "0x0062": "v5p",
    "0x0063": "v5e",
    "0x006f": "v6e",
    "0x0076": "7x",
}


@dataclass(frozen=True)
class Accelerator:
    """A GPU or TPU that is attached, whether or not any library can use it."""

    kind: str
    name: str
    memory: int | None = None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _number(text: str, pattern: str = r"^(\d+)") -> int | None:
    found = re.search(pattern, text, re.MULTILINE)
    return int(found[1]) if found else None


def host() -> str:
    if type(shell()).__module__.startswith("google.colab"):
        return "colab"
    # Kaggle is built on Colab's image and sets Colab's variable too.
    signs = {
        "KAGGLE_KERNEL_RUN_TYPE": "kaggle",
        "COLAB_RELEASE_TAG": "colab",
        "BINDER_REPO_URL": "binder",
    }
    return next((name for variable, name in signs.items() if os.environ.get(variable)), "local")


def _cgroups(controller: str) -> Iterator[Path]:
    """Every folder that may hold a limit on this process, for both cgroup versions."""
    for line in _read(ROOT / "proc/self/cgroup").splitlines() or ["0::/", f"1:{controller}:/"]:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            base = ROOT / "sys/fs/cgroup" / (controller if controllers else "")
            own = Path(path.lstrip("/"))
            yield from (base / folder for folder in (own, *own.parents))


def cpus() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [allowed or 1]
    for folder in _cgroups("cpu"):
        version_1 = f"{_read(folder / 'cpu.cfs_quota_us')} {_read(folder / 'cpu.cfs_period_us')}"
        if quota := re.fullmatch(r"(\d+) (\d+)", _read(folder / "cpu.max") or version_1):
            limits.append(math.ceil(int(quota[1]) / int(quota[2])))
    return min(limits)


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.+)", _read(ROOT / "proc/cpuinfo"), re.MULTILINE)
    return found[1] if found else platform.processor() or platform.machine()


def _physical_memory() -> tuple[int, int]:
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX starts with its own size
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[1], status[2]
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    free = _number(_read(ROOT / "proc/meminfo"), r"^MemAvailable:\s*(\d+)")
    return total, total // 2 if free is None else free * 1024  # macOS does not say: assume half


def memory() -> tuple[int, int]:
    """Bytes in all and bytes still free, within any container's limit."""
    total, free = _physical_memory()
    for folder in _cgroups("memory"):
        limit = _number(_read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes"))
        if limit is None:
            continue
        used = _number(_read(folder / "memory.current") or _read(folder / "memory.usage_in_bytes"))
        # Cached files count as used, but the kernel gives them up on demand.
        stat = _read(folder / "memory.stat")
        cached = sum(_number(stat, rf"^{k}active_file (\d+)") or 0 for k in ("", "in"))
        total, free = min(total, limit), min(free, limit - max((used or 0) - cached, 0))
    return total, max(free, 0)


def _nvidia_smi(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["nvidia-smi", *arguments], capture_output=True, text=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout if done.returncode == 0 else ""


def driver_cuda() -> int | None:
    """The newest major version of CUDA that the NVIDIA driver runs, or None with no driver."""
    return _number(_nvidia_smi(), r"CUDA (?:UMD )?Version\s*: (\d+)")


def _pci_devices(vendor: str) -> list[Path]:
    folders = sorted(ROOT.glob("sys/bus/pci/devices/*"))
    return [folder for folder in folders if _read(folder / "vendor") == vendor]


def _gpus() -> list[Accelerator]:
    listing = _nvidia_smi("--query-gpu=name,memory.total", "--format=csv,noheader,nounits")
    found = []
    for line in listing.strip().splitlines():
        name, _, mebibytes = line.rpartition(", ")
        found.append(
            Accelerator("gpu", name, int(mebibytes) << 20 if mebibytes.isdigit() else None)
        )
    if not found:  # a card with no working driver still shows on the bus, as a display controller
        cards = [d for d in _pci_devices("0x10de") if _read(d / "class").startswith("0x03")]
        found = [Accelerator("gpu", "NVIDIA GPU") for _ in cards]
    return found


def gpus_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")


def accelerators() -> tuple[Accelerator, ...]:
    ids = [_read(folder / "device") for folder in _pci_devices(_GOOGLE_PCI_VENDOR)]
    tpus = [Accelerator("tpu", f"TPU {_TPU_PCI_IDS[id_]}") for id_ in ids if id_ in _TPU_PCI_IDS]
    return (*_gpus(), *tpus)


def has(kind: str) -> bool:
    """Whether this process may use a "gpu" or a "tpu"."""
    return any(a.kind == kind for a in accelerators()) and not (kind == "gpu" and gpus_hidden())
