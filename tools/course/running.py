"""Run a notebook in a new kernel."""

import os
from pathlib import Path

from nbclient import NotebookClient
from nbformat import NotebookNode


def execute(
    notebook: NotebookNode,
    folder: Path,
    *,
    record_timing: bool = False,
    timeout: int = 600,
    **switches: str,
) -> None:
    """Run a notebook in place, with ACCELERATED_ARRAYS_<switch> variables set."""
    variables = {f"ACCELERATED_ARRAYS_{name}": value for name, value in switches.items()}
    client = NotebookClient(
        notebook,
        timeout=timeout,
        record_timing=record_timing,
        extra_arguments=["--log-level=ERROR"],
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(folder)}},
    )
    client.execute(env=os.environ | variables)
