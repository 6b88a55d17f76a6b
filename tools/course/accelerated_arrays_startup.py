# IPython runs this file whenever it starts. Installing Accelerated Arrays puts it there.
# An update does not replace that copy, so the logic belongs in helpers/teaching/returning.py.
# It acts only in the course's notebooks. It has no docstring, as that would become the notebook's.


def _prepare_for_a_lesson() -> None:
    import importlib.util
    import os
    from pathlib import Path

    notebook = os.environ.get("JPY_SESSION_NAME")
    spec = importlib.util.find_spec("helpers")
    if not (notebook and spec and spec.origin):
        return
    package = Path(spec.origin)
    if package.read_bytes().startswith(b'"""Accelerated Arrays'):  # and not a user's helpers.py
        from helpers.teaching import returning

        returning.prepare(Path(notebook))


_prepare_for_a_lesson()
del _prepare_for_a_lesson
