"""Where a value lives, how to wait for it and how to bring it to the host."""

import warnings
from typing import Any, TypeVar

from ..base.words import one
from . import adapters
from .containers import SCALARS, contents, is_sparse, labelled_by, map_leaves
from .interface import Adapter, Placement

T = TypeVar("T")
_HOST_MEMORY = (1, 3, 11)  # DLPack's codes for the CPU, and for memory pinned by CUDA and ROCm


def _owner(x: Any, among: list[Adapter]) -> Adapter | None:
    return None if type(x) in SCALARS else next((a for a in among if a.owns(x)), None)


def arrays_in(x: Any) -> list[tuple[Adapter, Any]]:
    """The arrays inside `x`, each with its adapter."""
    loaded = adapters.loaded()
    return [(owner, array) for array in contents(x) if (owner := _owner(array, loaded))]


def _on_a_device(x: Any) -> bool:
    try:
        if hasattr(x, "__dlpack_device__"):
            return x.__dlpack_device__()[0] not in _HOST_MEMORY
        return hasattr(x, "__cuda_array_interface__")
    except Exception:  # each library has its own error for a device that DLPack has no code for
        return True


def out_of_reach(x: Any) -> str | None:
    """The type of an array in `x` that is on a device, and that no adapter can wait for."""
    loaded = adapters.loaded()
    for array in contents(x):
        known = isinstance(array, (*SCALARS, type)) or _owner(array, loaded)
        if not known and _on_a_device(array):
            return f"{type(array).__module__.partition('.')[0]}.{type(array).__name__}"
    return None


def placement(x: Any) -> Placement:
    """Say where an array is. The answer comes from the array, and not from what was asked for.

    Args:
        x: An array, a variable or a Keras weight; or ONNX Runtime's session or OrtValue.

    Returns:
        Its `.library`, its `.kind` ("cpu", "gpu", "tpu" or "practice") and the devices' `.indices`.

    Example:
        assert placement(np.ones(3)).kind == "cpu"
    """
    if owner := _owner(x, adapters.loaded()):
        return owner.placement(x)
    raise TypeError(
        "placement() takes one array, such as NumPy's or CuPy's, or an ONNX Runtime "
        f"InferenceSession. It got {one(type(x).__name__)}. If that holds arrays, pass one of "
        "its arrays."
    )


def wait(x: T) -> T:
    """Synchronise: wait until every array in `x` is computed, and return `x`.

    Args:
        x: An array, or a tuple, list, dict or dataclass that holds arrays.

    Example:
        product = wait(a @ b)
    """
    for owner, leaf in arrays_in(x):
        owner.wait(leaf)
    if name := out_of_reach(x):
        warnings.warn(
            f"wait() cannot wait for a {name}. Use the function that its library has for "
            "synchronising.",
            stacklevel=2,
        )
    return x


def drain() -> None:
    """Block until all the queued work of every library is done."""
    for adapter in adapters.loaded():
        adapter.drain()


def to_host(x: Any) -> Any:
    """Copy every array in `x` into a NumPy array, and return the copies in the same containers.

    Args:
        x: An array from any library, or a tuple, list, dict or dataclass that holds arrays.

    Example:
        low, high = to_host((z.min(), z.max()))
    """
    loaded = adapters.loaded()

    def copied(leaf: Any) -> Any:
        if owner := _owner(leaf, loaded):
            return owner.to_host(leaf)
        if is_sparse(leaf):
            return leaf.copy()
        if type(leaf) in SCALARS or not (library := labelled_by(leaf)):
            return leaf
        return leaf.copy(data=copied(leaf.data)) if library == "xarray" else leaf.copy()

    return map_leaves(copied, x)
