"""ONNX models whose weights may be in another file, or nowhere."""

import os
from typing import Any


def is_path(graph: Any) -> bool:
    return isinstance(graph, str | os.PathLike)


def load(graph: Any) -> Any:
    """A model as it is, or the one in a file, without any weights that are stored beside it."""
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    if not is_path(graph):
        return graph
    try:
        model = onnx.load(os.fspath(graph), load_external_data=False)
        if model.HasField("graph"):
            return model
    except DecodeError:
        pass
    raise ValueError(
        f"{graph} is not an ONNX model, or is damaged. Export or download the model again."
    )


def has_values(tensor: Any) -> bool:
    fields = {field.name for field, _ in tensor.ListFields()} - {"external_data"}
    return 0 in tensor.dims or any(name.endswith("_data") for name in fields)
