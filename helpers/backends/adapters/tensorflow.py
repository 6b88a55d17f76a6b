"""TensorFlow: asynchronous on an accelerator, and on the CPU too when asked to be."""

import platform
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from ..interface import Adapter, Placement, sample_places


class TensorFlow(Adapter):
    name, title, wheels = "tensorflow", "TensorFlow", "tensorflow(-cpu)?|tf-nightly"

    def owns(self, x: Any) -> bool:
        tf = sys.modules[self.name]
        return isinstance(x, tf.Tensor | tf.Variable | tf.IndexedSlices)

    def placement(self, x: Any) -> Placement:
        tf = sys.modules[self.name]
        if isinstance(x, tf.IndexedSlices):  # the gradient of a lookup
            x = x.values
        if tf.is_symbolic_tensor(x):
            raise TypeError(
                "This tensor is a placeholder for tracing, so it is not on a device yet. Call "
                "placement() on the result of the tf.function."
            )
        # For a tf.function's result, `.device` names the caller's device, and not the data's.
        copies = getattr(x, "values", [x])  # a mirrored variable has one for each replica
        specs = [tf.DeviceSpec.from_string(getattr(c, "backing_device", c.device)) for c in copies]
        indices = tuple(sorted(spec.device_index for spec in specs))
        return Placement(self.name, specs[0].device_type.lower(), indices)

    def wait(self, x: Any) -> None:
        self.drain()  # TensorFlow cannot wait for one tensor

    def to_host(self, x: Any) -> np.ndarray:
        tf = sys.modules[self.name]
        if isinstance(x, tf.IndexedSlices):
            x = tf.convert_to_tensor(x)
        return np.asarray(x.numpy())

    def sample(self, x: Any) -> np.ndarray | None:
        tf = sys.modules[self.name]
        if not (isinstance(x, tf.Variable) and x.dtype.is_numeric):
            return None
        with tf.device(x.device):
            # After a gather from the variable itself, TensorFlow would copy it for every read.
            flat = tf.reshape(x, [-1])
            return tf.gather(flat, sample_places(flat.shape[0])).numpy()

    def drain(self) -> None:
        import tensorflow as tf
        from tensorflow.python.eager import context

        # Any public call would start the runtime, and after that devices cannot be configured.
        current = context.context_safe()
        if current is None or not current._initialized or not tf.executing_eagerly():
            return
        only_cpus = all(device.device_type == "CPU" for device in tf.config.list_logical_devices())
        if not (only_cpus and tf.config.experimental.get_synchronous_execution()):
            tf.test.experimental.sync_devices()

    def compilations(self) -> int:
        from tensorflow.python.eager.polymorphic_function import tracing_compilation

        # The public count belongs to one tf.function, so it misses those made anew in each call.
        return tracing_compilation._graph_building_time_counter.get_cell().value()

    def built_for(self, installed: Collection[str]) -> tuple[str, ...]:
        x86_linux = sys.platform == "linux" and platform.machine() == "x86_64"
        return ("cpu", "gpu") if x86_linux and "tensorflow-cpu" not in installed else ("cpu",)

    def finds(self, kind: str) -> bool:
        import tensorflow as tf

        return bool(tf.config.list_physical_devices(kind.upper()))

    def probe(self) -> tuple[Any, Any]:
        import tensorflow as tf

        return (x := tf.ones(1) + 1), x


ADAPTER = TensorFlow()
