"""`tpu.watch`: the programs that JAX compiles, and the host's waits."""

import numpy as np
import pytest

from helpers import tpu

READS = {
    "float": lambda jax, x: float(x),
    "if": lambda jax, x: bool(x),
    "item": lambda jax, x: x.item(),
    "text": lambda jax, x: f"{x} {x:.2f} {x!r}",
    "asarray": lambda jax, x: np.asarray(x),
    "array of a list": lambda jax, x: np.array([x, x]),
    "device_get": lambda jax, x: jax.device_get({"x": x}),
    "method": lambda jax, x: x.block_until_ready(),
    "function": lambda jax, x: jax.block_until_ready((x, x)),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_reading_each_step_waits_each_time_and_reading_at_the_end_waits_once(jax, read):
    step = jax.jit(lambda x: x + 1)
    with tpu.watch() as each:
        for n in range(5):
            read(jax, step(n))
    with tpu.watch() as at_the_end:
        for result in [step(n) for n in range(5)]:
            read(jax, result)
    assert (each.waits, at_the_end.waits) == (5, 1)


def test_each_compilation_is_listed_with_its_operations_and_constants(jax):
    table = np.arange(600, dtype="float32").reshape(3, 200)

    @jax.jit
    def layer(x):
        return jax.numpy.tanh(x @ table)

    layer(np.ones((1, 3), "float32"))  # an earlier run hides nothing
    with tpu.watch() as seen:
        for n in (1, 2, 2):
            layer(np.ones((n, 3), "float32"))
    found = [(p.name, p.operations, p.constants) for p in seen.programs]
    assert found == [("layer", ("dot_general", "tanh"), 600)] * 2
    assert "compiled 2 programs" in repr(seen) and "600" in repr(seen)


def test_an_error_leaves_nothing_changed(jax):
    def state():
        return np.asarray, type(jax.numpy.ones(1)).__float__, jax.config.values["jax_dump_ir_to"]

    before = state()
    with pytest.raises(ZeroDivisionError), tpu.watch():
        raise ZeroDivisionError
    assert state() == before
