"""How the compiler lays an array out in a chip's memory."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """How one chip stores an input, or its share of one.

    `order` lists the axes from the outermost to the innermost, and `tile` covers the last of them.
    Both are None if the function does not fit, as the compiler then gives no layout.
    """

    name: str
    shape: tuple[int, ...]
    dtype: str
    bits: int
    order: tuple[int, ...] | None = None
    tile: tuple[int, ...] | None = None

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """The shape in the chip's order of axes, with at least as many axes as a tile."""
        shape = self.shape if self.order is None else tuple(self.shape[a] for a in self.order)
        return (1,) * (len(self.tile or ()) - len(shape)) + shape

    @property
    def padded_shape(self) -> tuple[int, ...] | None:
        """`stored_shape`, in whole tiles."""
        if self.tile is None:
            return None
        tile = (1,) * (len(self.stored_shape) - len(self.tile)) + self.tile
        return tuple(math.ceil(n / t) * t for n, t in zip(self.stored_shape, tile, strict=True))

    @property
    def logical_bytes(self) -> int:
        return math.ceil(math.prod(self.shape) * self.bits / 8)

    @property
    def padded_bytes(self) -> int | None:
        return None if self.padded_shape is None else math.prod(self.padded_shape) * self.bits // 8
