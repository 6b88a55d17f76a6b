"""Tell a name that CuPy lacks from one that only the practice device lacks."""

import functools
import json
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import NotInPractice


class Unlisted(NotInPractice, AttributeError):
    """Real CuPy has this name. Being an AttributeError too keeps `hasattr` working."""


class UnlistedImport(NotInPractice, ModuleNotFoundError):
    """Real CuPy has this name. Code that can do without it catches an ImportError."""


MODULES: dict[str, ModuleType] = {}  # all that `namespace` has made, by CuPy's names for them
# What `dir` does not show as public, what CuPy 14.2 and 14.3 added, and two classes as in 14.3.
_OTHER_NAMES = {
    "cupy": "cumulative_prod cumulative_sum isdtype make_aligned_dtype matrix_transpose",
    "cupy.RawModule": "enable_cooperative_groups file_path module",
    "cupy.cuda": "cublas cufft curand cusolver cusparse jitify nvtx_enabled",
    "cupy.cuda.Device": "cutensor_handle",
    "cupy.cuda.MemoryPointer": "copy_from copy_from_async copy_from_device copy_from_device_async "
    "copy_from_host_async copy_to_host copy_to_host_async device device_id mem memset "
    "memset_async ptr",
    "cupy.linalg": "matmul matrix_transpose tensordot",
    "cupy.random": "tomaxint",  # of RandomState
    "cupy.ndarray": "__cuda_array_interface__ byteswap",
}


@functools.cache
def real_names() -> dict[str, list[str]]:
    """The public names of CuPy 14.0.1, by the module or class that holds them."""
    table = json.loads(Path(__file__).with_name("_cupy_names.json").read_text())
    return {owner: names.split() for owner, names in table.items()}


def is_in_cupy(owner: str, name: str) -> bool:
    return name in real_names().get(owner, ()) or name in _OTHER_NAMES.get(owner, "").split()


def _advice(owner: str, name: str) -> str:
    return (
        f"Real CuPy has {owner}.{name}, but the practice device does not. You can write this "
        "step with other functions: dir() lists the ones that exist here. Or download the "
        "array with .get(), and use NumPy or SciPy for this one step. Or run your code on a GPU."
    )


def missing(owner: str, name: str, subject: str | None = None) -> AttributeError:
    if is_in_cupy(owner, name):
        return Unlisted(_advice(owner, name))
    return AttributeError(f"{subject or f'module {owner!r}'} has no attribute {name!r}")


def not_importable(owner: str, name: str) -> ModuleNotFoundError:
    if is_in_cupy(owner, name):
        # Given this module's name, `from owner import name` would hide the error behind its own.
        return UnlistedImport(_advice(owner, name))
    module = f"{owner}.{name}" if owner else name
    return ModuleNotFoundError(f"No module named {module!r} on the practice device", name=module)


class Partial:
    """A class that has only some of the attributes of its namesake in CuPy."""

    __slots__ = ()
    _real: str

    def __getattr__(self, name: str) -> Any:
        raise missing(self._real, name, f"{type(self).__name__!r} object")


def namespace(owner: str, *members: Any, **aliases: Any) -> Any:
    """A module with these members alone. A file would also show everything that it imports."""

    def __getattr__(name: str) -> Any:
        raise missing(owner, name)

    module = MODULES[owner] = ModuleType(owner)
    module.__spec__, module.__path__ = ModuleSpec(owner, None, is_package=True), []
    named = {member.__name__.rpartition(".")[2]: member for member in members}
    vars(module).update(named, **aliases, __getattr__=__getattr__)
    return module
