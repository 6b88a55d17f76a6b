"""A line that says how far a long run has got. A short run shows nothing."""

import sys

from ..base.switches import switch


class StatusLine:
    def __init__(self, shown: bool = True) -> None:
        from tqdm import tqdm  # slow to import

        self._line = tqdm(
            bar_format="After {elapsed_s:.0f} s: {desc}",
            delay=4,
            mininterval=2,  # printing wakes a notebook's threads, which disturbs the samples
            miniters=0,
            file=sys.stdout,  # a notebook would show stderr in red
            leave=False,
            disable=not shown or switch("STATIC"),
        )

    def say(self, text: str) -> None:
        self._line.set_description_str(text, refresh=False)
        self._line.update(0)

    def close(self) -> None:
        self._line.close()
