"""The start of every notebook's setup cell: all that follows this docstring is copied into it."""


def _find_helpers(embedded: str, published: str) -> None:
    """Make the course's `helpers` importable: installed, above, carried here, or fetched."""
    import base64
    import importlib.util
    import io
    import subprocess
    import sys
    import tempfile
    import zipfile
    from pathlib import Path

    def is_ours(file: Path) -> bool:
        return file.is_file() and file.read_bytes().startswith(b'"""Accelerated Arrays')

    spec = importlib.util.find_spec("helpers")
    if spec and spec.origin:
        if is_ours(Path(spec.origin)):
            return
        raise ImportError(
            f"{spec.origin} is not this course's `helpers`, and hides it. Rename or uninstall it, "
            "restart the notebook's kernel, and run this cell again."
        )
    sys.modules.pop("helpers", None)  # a bare folder of that name, imported by an earlier cell
    for folder in (Path.cwd(), *Path.cwd().parents):
        if is_ours(folder / "helpers" / "__init__.py"):
            sys.path.insert(0, str(folder))
            return
    if not (embedded or published):
        raise ImportError(
            "This copy of the notebook needs the rest of the course around it. To use it alone, "
            "as in Colab, run `python3 run.py bundle` in the course's folder and open the copy "
            "in dist/."
        )
    unpacked = tempfile.mkdtemp(prefix="accelerated-arrays-")
    if embedded:
        zipfile.ZipFile(io.BytesIO(base64.b64decode(embedded))).extractall(unpacked)
    else:  # into a folder of its own, so that nothing that is installed changes
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", unpacked, published]
        done = subprocess.run(pip, capture_output=True, text=True)
        if done.returncode:
            raise ImportError(
                f"pip said:\n{done.stderr[-600:]}\nThe course could not be fetched from "
                f"{published}. Check that this runtime has internet access, and run this cell "
                "again."
            )
    sys.path.insert(0, unpacked)


_find_helpers(embedded="", published="")
