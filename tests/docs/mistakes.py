"""Make the mistakes that the lessons warn of but do not show, and print what each one raises."""

import multiprocessing
import socket
import tempfile
import traceback
from pathlib import Path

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
session("a = Neg(x)  a = Abs(x)  y = Neg(a)")
session("y = ReduceMean <axes = [0]> (x)")
session("y = Neg(x)", opset=99)
session("y = Neg(x)", ir_version=99)
session("y = plugin.Sharpen(x)")
session("a = Cast <to = 5> (x)  b = Max(a, a)  y = Cast <to = 1> (b)")
onnxruntime.InferenceSession(model("y = Neg(x)"))
onnxruntime.InferenceSession(b"<html>Not found</html>")
onnxruntime.InferenceSession(without_its_weights(folder))
onnx.load(without_its_weights(folder))
session("y = Neg(x)").run(None, {"x": np.ones(3, np.float32)})
session("y = Neg(x)").run(None, {"x": np.ones(2, np.float64)})
session("y = Neg(x)").run(None, {"x": np.ones((1, 2), np.float32)})
session("y = Neg(x)").run(None, {"x": x})
session("y = Neg(x)").run(None, {"input": x.numpy()})
session("y = Neg(x)").run(None, {"x": x.numpy(), "mask": x.numpy()})
session("y = Neg(x)").run(["output"], {"x": x.numpy()})
run_on_any_length("c = Constant <value_floats = [1.0, 2.0, 3.0]> ()  y = Add(x, c)")
run_on_any_length("c = Constant <value_ints = [3]> ()  y = Reshape(x, c)")
tf2onnx.convert.from_keras(net, opset=18)
net.save(path := f"{folder}/net.keras"); tf2onnx.tf_loader.from_saved_model(path, None, None)
keras.Sequential([keras.layers.Dense(2)]).export(f"{folder}/net.onnx", format="onnx")
keras.models.clone_model(net).export(f"{folder}/net.onnx", format="onnx")
net(np.ones((1, 4))); net.export(f"{folder}/net.onnx", format="onnx", opset_version=21)
rewrite(model("y = Neg(x)"), [RewriteRule(lambda op, x: op.Neg(x), lambda op, z: op.Abs(z))])
numba.njit(lambda: model(""))()
compare({"NumPy float64": lambda: 1.0, "port": lambda: 2.0})
da.ones(4).map_blocks(lambda chunk: chunk[3])
da.ones(4, chunks=2).map_overlap(abs, depth=5, boundary="none").compute()
Client(f"tcp://127.0.0.1:{deaf.getsockname()[1]}", timeout=0.2)
print(tpu.compile(lambda a: a @ a, jax.ShapeDtypeStruct((70_000, 70_000), "float32")).text)
"""


def model(nodes, length=2, opset=21, ir_version=10):
    import onnx.parser

    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}, "plugin": 1]>'
    signature = f"g (float[{length}] x) => (float[{length}] y)"
    return onnx.parser.parse_model(f"{header} {signature} {{ {nodes} }}")


def session(*args, **options):
    import onnxruntime

    return onnxruntime.InferenceSession(model(*args, **options).SerializeToString())


def run_on_any_length(nodes):
    return session(nodes, length="n").run(None, {"x": np.ones(2, np.float32)})


def without_its_weights(folder):
    """The path of a model whose file of weights has been deleted."""
    import onnx

    made, path = model("y = Add(x, w)", 2000), Path(folder, "model.onnx")
    made.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(2000, np.float32), "w"))
    onnx.save(made, path, save_as_external_data=True, location="weights")
    Path(folder, "weights").unlink()
    return path


NAMES = """
from unittest import mock
import dask.array as da, jax, keras, numba, onnx, onnxruntime, tensorflow as tf, tf2onnx
from distributed import Client
from onnxscript.rewriter import rewrite
from onnxscript.rewriter.pattern import RewriteRule
from helpers import compare
import practice_gpu as cp
from helpers import tpu

cpu, x = tf.config.list_physical_devices("CPU")[0], tf.ones(2)
net = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
double = tf.function(lambda x: 2 * x, autograph=False)
"""

# With no guard around it, as in a script that starts a cluster: the child fails on this very line.
child = multiprocessing.get_context("spawn").Process(target=print)
child.start()
child.join()

setup()
with socket.socket() as deaf, tempfile.TemporaryDirectory() as folder:
    deaf.bind(("127.0.0.1", 0))
    names = globals().copy()
    exec(NAMES, names)
    for mistake in MISTAKES.strip().splitlines():
        try:
            exec(mistake, names)
        except Exception:
            print(traceback.format_exc())
