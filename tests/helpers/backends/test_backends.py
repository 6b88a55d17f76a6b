"""`placement`, `wait` and `to_host` on the real libraries."""

import dataclasses
from collections import deque, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

import practice_gpu as practice
from helpers import measure, placement, terrain, to_host, wait
from tests.support import python

Pair = namedtuple("Pair", "label array")


@dataclasses.dataclass(frozen=True)
class Record:
    array: object


CONTAINERS = {
    "tuple": (lambda x: (1, x), lambda c: c[1]),
    "nested": (lambda x: {"a": [{"b": x}]}, lambda c: c["a"][0]["b"]),
    "namedtuple": (lambda x: Pair("p", x), lambda c: c.array),
    "dataclass": (Record, lambda c: c.array),
    "namespace": (lambda x: SimpleNamespace(array=x), lambda c: c.array),
    "deque": (lambda x: deque([x]), lambda c: c[0]),
}


def where(x):
    return dataclasses.astuple(placement(x))


@pytest.mark.parametrize(("pack", "unpack"), CONTAINERS.values(), ids=CONTAINERS)
def test_wait_and_to_host_go_through_containers(jax, pack, unpack):
    a = jax.numpy.ones((700, 700))
    packed = pack(a @ a)
    assert wait(packed) is packed
    assert unpack(packed).is_ready()
    host = to_host(packed)
    assert type(host) is type(packed)
    assert type(unpack(host)) is np.ndarray
    assert unpack(host)[0, 0] == 700
    assert isinstance(unpack(packed), jax.Array)


def test_to_host_gives_a_copy_that_can_be_written(jax, tf):
    for array in (np.ones(3), jax.numpy.ones(3), tf.ones(3), tf.Variable([1.0]), practice.ones(3)):
        to_host(array)[0] = 5
        assert to_host(array)[0] == 1


def test_numpy_and_practice():
    assert where(np.ones(2)) == where(np.float32(1)) == ("numpy", "cpu", (0,))
    assert where(practice.ones(2)) == ("cupy", "practice", (0,))


def test_a_result_under_a_missing_gpu_is_labelled_by_where_it_is(tf):
    with tf.device("/GPU:7"):
        x = tf.ones(2) + 1
    assert placement(x).kind == ("gpu" if tf.config.list_logical_devices("GPU") else "cpu")
    assert placement(x).indices != (7,)


def test_tensorflow_variables_and_function_results(tf):
    @tf.function(autograph=False)
    def doubled(x):
        with tf.device("/CPU:1"):
            return x * 2

    with tf.device("/CPU:1"):
        variable = tf.Variable([1.0])
    assert where(variable) == where(doubled(tf.ones(2))) == ("tensorflow", "cpu", (1,))


def test_a_sharded_jax_array_has_several_indices(jax):
    mesh = jax.sharding.Mesh(np.array(jax.devices("cpu")), ("i",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("i"))
    assert where(jax.device_put(np.ones(4), sharding)) == ("jax", "cpu", (0, 1))


def test_a_tracer_has_no_place(jax, tf):
    with pytest.raises(TypeError, match="tracing"):
        jax.jit(placement)(1.0)
    with pytest.raises(TypeError, match="tracing"):
        tf.function(placement, autograph=False)(tf.ones(1))


def test_a_session_that_asked_for_cuda_on_the_cpu_wheel_is_on_the_cpu():
    parser, ort = pytest.importorskip("onnx.parser"), pytest.importorskip("onnxruntime")
    if "CUDAExecutionProvider" in ort.get_available_providers():
        pytest.skip("this is the GPU wheel")
    text = '<ir_version: 10, opset_import: ["": 21]> g (float[1] x) => (float[1] y) { y = Abs(x) }'
    with pytest.warns(UserWarning, match="CUDA"):
        session = ort.InferenceSession(
            parser.parse_model(text).SerializeToString(), providers=["CUDAExecutionProvider"]
        )
    assert where(session) == ("onnxruntime", "cpu", (0,))
    timing = measure(lambda: session.run(None, {"x": np.ones(1, "float32")}), budget=0.01)
    assert (timing.placement.kind, timing.dtype) == ("cpu", "float32")


@pytest.mark.parametrize("thing", [[np.ones(2)], 3.0, None])
def test_placement_of_something_else_is_explained(thing):
    with pytest.raises(TypeError, match="takes one array"):
        placement(thing)


def test_jax_work_that_is_not_returned_is_finished_before_the_next_call(jax):
    a, kept, ready = jax.numpy.ones((700, 700)), [], []

    def forgetful():
        ready.append(not kept or kept.pop().is_ready())
        kept.append(a @ a)

    timing = measure(forgetful, budget=1e-6)
    assert ready[1], "the first call's work was still running"
    assert kept[0].is_ready()
    assert "returns nothing" in repr(timing)


def test_asynchronous_tensorflow_is_waited_for(tf, monkeypatch):
    waits, real = [], tf.test.experimental.sync_devices
    monkeypatch.setattr(tf.test.experimental, "sync_devices", lambda: waits.append(real()))
    tf.config.experimental.set_synchronous_execution(False)
    try:
        wait({"x": tf.ones(2) + 1})
    finally:
        tf.config.experimental.set_synchronous_execution(True)
    assert len(waits) == 1


def test_timing_numpy_does_not_start_a_framework_that_is_only_imported():
    pytest.importorskip("tensorflow")
    done = python(
        "-c",
        "import helpers; helpers.setup()\n"
        "import jax, tensorflow as tf\n"
        "helpers.measure(lambda: None, budget=0.01)\n"
        "jax.config.update('jax_num_cpu_devices', 3)\n"
        "cpu = tf.config.list_physical_devices('CPU')[0]\n"
        "three = [tf.config.LogicalDeviceConfiguration()] * 3\n"
        "tf.config.set_logical_device_configuration(cpu, three)",
    )
    assert done.returncode == 0, done.stderr


def test_terrain_is_cropped_or_mirrored():
    z = terrain()
    assert (z.shape, z.dtype, z.min(), z.max()) == ((344, 403), np.float64, 236, 1076)
    assert np.array_equal(terrain(50), z[:50, :50])
    large = terrain(1000)
    assert large.shape == (1000, 1000)
    assert np.array_equal(large[344:688, :403], z[::-1])


@pytest.mark.parametrize("size", [0, -3, 2.5, "big"])
def test_terrain_explains_a_bad_size(size):
    with pytest.raises(ValueError, match=r"terrain\(512\)"):
        terrain(size)
