"""How much device memory an answer needs. `rules` exports this."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from types import ModuleType

from practice_gpu import observer

from ..faults import RIGHT
from ..trials import Rule, Trial

_watchers: list[Callable[[], None]] = []


def _on_practice_event(event: observer.Event, nbytes: int) -> None:
    if event == "allocation":
        for watcher in _watchers:
            watcher()


observer.subscribe(_on_practice_event)


@contextlib.contextmanager
def _after_each_allocation(cp: ModuleType, watcher: Callable[[], None]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if cp.__name__ == "cupy":
            hook = cp.cuda.MemoryHook()
            hook.name = __name__
            hook.malloc_postprocess = lambda **_: watcher()
            stack.enter_context(hook)
        else:
            _watchers.append(watcher)
            stack.callback(_watchers.remove, watcher)
        yield


def within_memory(cp: ModuleType, limit: Callable[..., int], hint: str) -> Rule:
    """The arrays that the answer makes never hold more than a given number of bytes at one time.

    The free memory in the pool makes no difference.

    Args:
        cp: CuPy, or the practice device.
        limit: Takes the answer's arguments, and gives the number of bytes.
        hint: Ends the message.

    Example:
        rules=[rules.within_memory(cp, lambda x: 10 * x.nbytes, "Use chunks.")]
    """

    def rule(trial: Trial) -> str | None:
        pool, allowed = cp.get_default_memory_pool(), limit(*trial.args)
        gc.collect()  # or older arrays could be freed during the call, and hide the answer's
        used = [pool.used_bytes()]
        with _after_each_allocation(cp, lambda: used.append(pool.used_bytes())):
            trial.fn(*trial.args)
        if max(used) - used[0] > allowed:
            return (
                f"{RIGHT} your function needs more device memory than the {allowed:,} bytes "
                f"allowed. {hint}"
            )
        return None

    return rule
