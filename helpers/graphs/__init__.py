"""Read and draw the graphs of ONNX models, `tf.function`s and jitted JAX functions."""

from .drawing import draw
from .queries import count_traces, ops, unused_inputs

__all__ = ["count_traces", "draw", "ops", "unused_inputs"]
