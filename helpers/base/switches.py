"""Where the code is running, as far as that changes what it shows."""

import os
import sys
from typing import Any


def switch(name: str) -> bool:
    """Whether the environment variable ACCELERATED_ARRAYS_<name> is on."""
    return os.environ.get(f"ACCELERATED_ARRAYS_{name}", "0") not in ("", "0")


def shell() -> Any:
    """IPython's shell, or None outside one. Asking does not import IPython."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def in_notebook() -> bool:
    return hasattr(shell(), "kernel")
