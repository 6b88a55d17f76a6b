"""TensorFlow: asynchronous on an accelerator, and on the CPU too when asked to be."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import tracing_compilation

from . import Placement


def owns(x: Any) -> bool:
    return isinstance(x, tf.Tensor | tf.Variable)


def placement(x: Any) -> Placement:
    if tf.is_symbolic_tensor(x):
        raise TypeError(
            "This tensor is a stand-in used while tracing, so it is on no device yet. "
            "Ask for the placement of what the tf.function returns."
        )
    # For a tf.function's result, `.device` names the caller's device, not the one holding the data.
    copies = getattr(x, "values", [x])  # a mirrored variable has one for each replica
    specs = [tf.DeviceSpec.from_string(getattr(c, "backing_device", c.device)) for c in copies]
    indices = tuple(sorted(spec.device_index for spec in specs))
    return Placement("tensorflow", specs[0].device_type.lower(), indices)


def wait(x: Any) -> None:
    drain()  # TensorFlow cannot wait for one tensor


def to_host(x: Any) -> np.ndarray:
    return np.asarray(x.numpy())


def drain() -> None:
    # Any public call would start the runtime, and after that devices cannot be configured.
    current = context.context_safe()
    if current is None or not current._initialized or not tf.executing_eagerly():
        return
    only_cpus = all(device.device_type == "CPU" for device in tf.config.list_logical_devices())
    if not (only_cpus and tf.config.experimental.get_synchronous_execution()):
        tf.test.experimental.sync_devices()


def compilations() -> int:
    # The public count belongs to one tf.function, so it misses those made anew in each call.
    return tracing_compilation._graph_building_time_counter.get_cell().value()
