"""ONNX Runtime: a session and an OrtValue have a place, and `run` returns finished NumPy arrays."""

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
        ort = sys.modules[self.name]
        return isinstance(x, ort.InferenceSession) or (
            isinstance(x, ort.OrtValue) and x.is_tensor()
        )

    def placement(self, x: Any) -> Placement:
        if isinstance(x, sys.modules[self.name].OrtValue):
            if x.device_name() == "cpu":
                return Placement(self.name, "cpu")
            index = x.__dlpack_device__()[1] if hasattr(x, "__dlpack_device__") else 0
            return Placement(self.name, "gpu", (index,))
        # These are the providers that the session got. A missing one is dropped with a warning.
        provider = x.get_providers()[0]
        if not provider.startswith(_GPU_PROVIDERS):
            return Placement(self.name, "cpu")
        index = int(x.get_provider_options()[provider].get("device_id", 0))
        return Placement(self.name, "gpu", (index,))

    def to_host(self, x: Any) -> Any:
        if isinstance(x, sys.modules[self.name].OrtValue):
            return x.numpy().copy()  # on the CPU, `numpy` gives a view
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
