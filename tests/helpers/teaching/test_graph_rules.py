"""What the lessons' own answers do not show about the rules for graphs."""

import sys

import numpy as np
import pytest

from helpers import check, rules
from helpers.teaching.faults import Rejected


@pytest.fixture(autouse=True)
def _not_strict(monkeypatch):
    monkeypatch.setenv("ACCELERATED_ARRAYS_STRICT", "0")


def test_operations_lists_only_what_the_result_depends_on(tf):
    def double(x):
        tf.reduce_max(x)
        with tf.device("/CPU:1"):
            return tf.negative(x + x)

    with tf.device("/CPU:0"):
        x = tf.ones(3)
    found = [(op.type, op.device, op.copies) for op in rules.operations(double, x)]
    assert found == [("AddV2", "/CPU:1", True), ("Neg", "/CPU:1", False)]


def test_operations_leaves_tensorflow_as_it_was_after_an_error(tf):
    from tensorflow.python.eager import context

    with pytest.raises(ZeroDivisionError):
        rules.operations(lambda: 1 / 0)
    assert not tf.config.functions_run_eagerly()
    assert not context.context().op_callbacks


def test_operations_follows_every_tensor_of_a_nested_result(tf):
    found = rules.operations(lambda x: {"a": tf.sin(x), "b": [tf.cos(x)]}, tf.ones(3))
    assert [op.type for op in found] == ["Sin", "Cos"]


def test_without_tensorflows_private_callbacks_an_answer_is_not_checked(tf, monkeypatch):
    monkeypatch.delattr(sys.modules["tensorflow.python.framework.op_callbacks"], "add_op_callback")
    outcome = check(
        lambda x: -x, np.negative, lambda rng: [(tf.ones(3),)], rules=[rules.no_loop_over_tensor]
    )
    assert outcome.status == "not checked"
    assert "cannot list the operations" in outcome.message


def test_one_numpy_step_among_tensorflows_is_found(tf):
    def outcome(mean):
        return check(
            lambda x: x + mean(x),
            lambda x: x + x.mean(),
            lambda rng: [(tf.constant(rng.random(5)),)],
            rules=[rules.stays_in_tensorflow],
        )

    assert outcome(tf.reduce_mean)
    assert "computed a step" in outcome(np.mean).message


def test_an_unknown_error_is_not_explained_away():
    with pytest.raises(KeyError):
        rules.explained({}.__getitem__, "x")


def test_the_parsers_bytes_are_shown_as_text():
    parser = pytest.importorskip("onnx.parser")
    with pytest.raises(Rejected) as caught:
        rules.explained(parser.parse_graph, "g (float x) => (float y) { y = Add(x, 1.0) }")
    meaning, detail = caught.value.args
    assert "its own `Constant` node" in meaning
    assert "y = Add(x, 1.0)" in detail
    assert "\\n" not in detail


def test_the_limit_on_a_graph_is_inclusive(jax):
    fn = jax.jit(lambda x: x * x + x)
    assert rules.traced(fn, 1.0, limit=2) is fn
    with pytest.raises(Rejected, match=r"2 operations \(allowed: 1\).* Think\.$"):
        rules.traced(fn, 1.0, limit=1, hint="Think.")
