"""`fails_with`: show an error that a lesson expects."""

import contextlib
from collections.abc import Iterator

from ..base.cards import Card, emit
from ..base.switches import switch
from .faults import summary


@contextlib.contextmanager
def fails_with(error: type[BaseException] | tuple[type[BaseException], ...]) -> Iterator[None]:
    """Show an expected error calmly, and carry on. Any other error is raised as usual.

    Args:
        error: The class of the expected error, or a tuple of classes.

    Example:
        with fails_with(ZeroDivisionError):
            1 / 0
    """
    kinds = error if isinstance(error, tuple) else (error,)
    if not kinds or not all(isinstance(k, type) and issubclass(k, BaseException) for k in kinds):
        raise TypeError("Name a class of error, as in `with fails_with(TypeError):`.")
    try:
        yield
    except kinds as caught:
        emit(Card("Failed, as expected.", verbatim=summary(caught), tone="info"))
    else:
        card = Card(
            f"Expected {' or '.join(kind.__name__ for kind in kinds)}, but nothing failed.",
            "A later cell may have changed the library's settings. You can go on. To see the "
            "error, restart the notebook's kernel, and run the cells from the top.",
            tone="warn",
        )
        if switch("STRICT"):
            raise AssertionError(card.text())
        emit(card)
