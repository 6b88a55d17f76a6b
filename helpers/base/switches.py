"""Where the code is running, as far as that changes what it shows."""

import os
import sys


def switch(name: str) -> bool:
    """Whether the environment variable ACCELERATED_ARRAYS_<name> is on."""
    return os.environ.get(f"ACCELERATED_ARRAYS_{name}", "0") not in ("", "0")


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")
