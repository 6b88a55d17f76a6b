"""Make the mistakes that the lessons warn of but do not show, and print what each one raises."""

import multiprocessing
import socket
import traceback

import numpy as np

from helpers import setup

MISTAKES = """
no_such_name
with mock.patch("sys.path", []): import cupyx
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
tf.function(lambda x: x.numpy(), autograph=False)(x)
tf.function(lambda x: np.sin(x), autograph=False)(x)
tf.function(lambda x: x * tf.Variable(2.0), autograph=False)(x)
[double(float(n)) for n in range(6)]
tf.experimental.numpy.experimental_enable_numpy_behavior(); x.sum()
jax.jit(lambda x: np.sin(x))(1.0)
jax.jit(lambda x: np.zeros(1).__setitem__(0, x))(1.0)
jax.jit(lambda x: 1 if x else 0)(1.0)
bool(cp.ones(2))
session("y = Neg(Abs(x))")
session("y = Neg(misspelt)")
session("one = Constant <value_int = 1> ()  y = Add(x, one)")
session("one = Constant <value_float = 1> ()  y = Add(x, one)")
session("y = LeakyRelu <alpha = 1> (x)")
session("y = Neg(x)").run(None, {"x": np.ones(3, np.float32)})
rewrite(model("y = Neg(x)"), [RewriteRule(lambda op, x: op.Neg(x), lambda op, z: op.Abs(z))])
numba.njit(lambda: model(""))()
compare({"NumPy float64": lambda: 1.0, "port": lambda: 2.0})
da.ones(4).map_blocks(lambda chunk: chunk[3])
da.ones(4, chunks=2).map_overlap(abs, depth=5, boundary="none").compute()
Client(f"tcp://127.0.0.1:{deaf.getsockname()[1]}", timeout=0.2)
print(tpu.compile(lambda a: a @ a, jax.ShapeDtypeStruct((70_000, 70_000), "float32")).text)
"""


def model(nodes):
    import onnx.parser

    header = '<ir_version: 10, opset_import: ["": 21]> g (float[2] x) => (float[2] y)'
    return onnx.parser.parse_model(f"{header} {{ {nodes} }}")


def session(nodes):
    import onnxruntime

    return onnxruntime.InferenceSession(model(nodes).SerializeToString())


NAMES = """
from unittest import mock
import dask.array as da, jax, numba, tensorflow as tf
from distributed import Client
from onnxscript.rewriter import rewrite
from onnxscript.rewriter.pattern import RewriteRule
from helpers import compare
import practice_gpu as cp
from helpers import tpu

cpu, x = tf.config.list_physical_devices("CPU")[0], tf.ones(2)
double = tf.function(lambda x: 2 * x, autograph=False)
"""

# With no guard around it, as in a script that starts a cluster: the child fails on this very line.
child = multiprocessing.get_context("spawn").Process(target=print)
child.start()
child.join()

setup()
with socket.socket() as deaf:
    deaf.bind(("127.0.0.1", 0))
    names = {"np": np, "model": model, "session": session, "deaf": deaf}
    exec(NAMES, names)
    for mistake in MISTAKES.strip().splitlines():
        try:
            exec(mistake, names)
        except Exception:
            print(traceback.format_exc())
