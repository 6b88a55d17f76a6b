"""ONNX Runtime: a session has a place, and `run` returns finished NumPy arrays."""

import importlib.util
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from ..interface import Adapter, Placement

_GPU_PROVIDERS = ("CUDA", "Tensorrt", "NvTensorRT", "ROCM", "MIGraphX", "Dml", "WebGpu")
_DOUBLING = (
    '<ir_version: 10, opset_import: ["": 21]> g (float[1] a) => (float[1] b) {b = Add(a, a)}'
)


class OnnxRuntime(Adapter):
    name, title, wheels = "onnxruntime", "ONNX Runtime", "onnxruntime(-gpu)?"

    def owns(self, x: Any) -> bool:
        return isinstance(x, sys.modules[self.name].InferenceSession)

    def placement(self, x: Any) -> Placement:
        # These are the providers that the session got. A missing one is dropped with a warning.
        provider = x.get_providers()[0]
        if not provider.startswith(_GPU_PROVIDERS):
            return Placement(self.name, "cpu")
        index = int(x.get_provider_options()[provider].get("device_id", 0))
        return Placement(self.name, "gpu", (index,))

    def to_host(self, x: Any) -> Any:
        raise TypeError("An InferenceSession holds no array. Pass what session.run(...) returns.")

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        return ("cpu", "gpu") if "onnxruntime-gpu" in installed else ("cpu",)

    def probe(self) -> tuple[Any, Any] | None:
        if not importlib.util.find_spec("onnx"):  # which is needed to build a model
            return None
        import onnx.parser
        import onnxruntime as ort

        providers = [p for p in ort.get_available_providers() if p.startswith(("CUDA", "CPU"))]
        model = onnx.parser.parse_model(_DOUBLING).SerializeToString()
        session = ort.InferenceSession(model, providers=providers)
        return session.run(None, {"a": np.ones(1, "float32")})[0], session


ADAPTER = OnnxRuntime()
