"""JSON files that name their format and its version."""

import json
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .words import bytesize, describe_error

T = TypeVar("T")
LARGEST_FILE = 50 * 10**6  # bytes; a sweep with the default limit makes under 1 MB


def write(text: str, path: Path) -> None:
    """Replace the file in one step, so that a failure or another save cannot damage it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_text(text, encoding="utf-8", newline="\n")
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Nothing was saved: {error.strerror}", str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path, format: str, version: int, what: str, build: Callable[[Any], T]) -> T:
    """`build(document)`. Any fault in the file is a ValueError that calls it a file of `what`."""
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise ValueError(
            f"{path} is over {bytesize(LARGEST_FILE)}, which is too large for a file of {what}. "
            "Check that it is the right file."
        )
    try:
        document = json.loads(content)
        ours = isinstance(document, dict) and document.get("format") == format
        if ours and not document["version"] > 0:
            raise ValueError("its version is not above 0")
        if ours and document["version"] <= version:
            return build(document)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else describe_error(error)
        raise ValueError(
            f"{path} is damaged, or is not a file of {what} ({why}). Copy it or save it again."
        ) from error
    if not ours:
        raise ValueError(f"{path} is not a file of {what}: the course did not write it.")
    raise ValueError(
        f"{path} has format version {document['version']}, but this copy of the course can only "
        f"read up to version {version}. Update the course."
    )
