"""Make `import cupy` and `import cupyx` give the practice device. Nothing does so unasked."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from ._names import is_in_cupy, not_importable

_PACKAGES = ("cupy", "cupyx", "cupy_backends")
_PRACTICE = sys.modules[__package__]


def installed() -> bool:
    """Whether `import cupy` gives the practice device in this process."""
    return sys.modules.get("cupy") is _PRACTICE


def install() -> None:
    """From now on, `cupy` and `cupyx` are the practice device, even if real CuPy is installed.

    >>> from practice_gpu import alias
    >>> alias.install()
    >>> import cupy
    >>> cupy.__name__
    'practice_gpu'
    """
    if installed():
        return
    for name in list(sys.modules):
        if name.partition(".")[0] in _PACKAGES:
            del sys.modules[name]
    sys.modules["cupy"] = _PRACTICE
    if _Importer not in sys.meta_path:
        sys.meta_path.insert(0, _Importer)


def _module(name: str) -> ModuleType | None:
    if name == "cupyx":
        return importlib.import_module(f"{__package__}.cupyx").module
    parent, _, child = name.rpartition(".")
    found = getattr(sys.modules.get(parent), child, None)
    # `practice_gpu.errors` is a module too, but `cupy.errors` is not.
    return found if isinstance(found, ModuleType) and found.__name__ == name else None


class _Importer:
    """Hands out the modules that the practice device already has, under CuPy's names."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not installed():
            return None
        parent, _, child = name.rpartition(".")
        # For `from cupy import x`, Python's last resort is to import `practice_gpu.x`.
        if parent == __package__ and is_in_cupy("cupy", child) and not hasattr(_PRACTICE, child):
            raise not_importable("cupy", child)
        if name.partition(".")[0] not in _PACKAGES:
            return None
        if module := _module(name):
            return ModuleSpec(name, cls, loader_state=module, is_package=True)  # type: ignore[arg-type]
        raise not_importable(parent, child)

    @staticmethod
    def create_module(spec: ModuleSpec) -> ModuleType:
        return spec.loader_state

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        pass
