"""`graphs` on ONNX models, tf.functions and jitted JAX functions."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.path import Path

from helpers import graphs

X = np.ones(3, dtype=np.float32)


def model(nodes, stored=""):
    parser = pytest.importorskip("onnx.parser")
    header = '<ir_version: 10, opset_import: ["": 21]> g (float[] x) => (float[] y)'
    return parser.parse_model(f"{header} {stored} {{ {nodes} }}")


def labels(ax):
    return [text.get_text() for text in ax.texts if text.get_text()]


@pytest.fixture(params=["tensorflow", "jax"])
def traced(request):
    """A library's way to trace, and its sine."""
    if request.param == "jax":
        jax = request.getfixturevalue("jax")
        return jax.jit, jax.numpy.sin
    tf = request.getfixturevalue("tf")
    return lambda fn: tf.function(fn, autograph=False), tf.sin


def test_ops_of_a_function_leave_out_inputs_constants_and_outputs(traced):
    trace, sin = traced
    assert [op.lower() for op in graphs.ops(trace(lambda x: sin(x) * 2), X)] == ["sin", "mul"]
    assert graphs.ops(trace(lambda: np.sin(X))) == []


def test_nested_jax_calls_are_written_out(jax):
    inner = jax.jit(lambda x: x * x)
    assert graphs.ops(jax.jit(lambda x: inner(inner(x))), X) == ["mul", "mul"]


def test_traces_are_counted_by_shape_and_dtype_however_often_asked(traced):
    trace, _ = traced
    fn = trace(lambda x, y: x + y)
    calls = [(X, X), (2 * X, X), (X[:2], X[:2]), (X.astype("int32"), X.astype("int32"))]
    assert [graphs.count_traces(fn, calls) for _ in range(2)] == [3, 3]


def test_python_numbers_retrace_in_tensorflow_only(tf, jax):
    assert graphs.count_traces(tf.function(lambda x: x + 1, autograph=False), [1.0, 2.0]) == 2
    assert graphs.count_traces(jax.jit(lambda x: x + 1), [1.0, 2.0]) == 1


def test_a_function_is_drawn(traced):
    trace, sin = traced
    graphs.draw(trace(lambda x: sin(x) * 2), X)
    assert sorted(label.lower() for label in labels(plt.gca())) == [
        "2",
        "mul",
        "result",
        "sin",
        "x",
    ]


def test_onnx_models_are_drawn_side_by_side():
    first = model("c = Constant <value_float = 0.5> ()  y = Mul(x, c)")
    second = model("a = Abs(x)  y = Add(a, w)", "<float[2] w = {1, 2}>")
    assert (graphs.ops(first), graphs.ops(second)) == (["Mul"], ["Abs", "Add"])
    graphs.draw({r"$\bad$": first, "second": second})
    plt.gcf().canvas.draw()
    left, right = plt.gcf().axes
    assert labels(left) == ["x", "0.5", "Mul", "y"]
    assert labels(right) == ["x", "constant\n2", "Abs", "Add", "y"]
    assert len(right.texts) - len(labels(right)) == 4  # the arrows


def test_long_labels_side_by_side_do_not_overlap():
    graphs.draw(model("a = GlobalAveragePool(x)  b = MeanVarianceNormalization(x)  y = Add(a, b)"))
    plt.gcf().canvas.draw()
    left, right = (text.get_bbox_patch().get_window_extent() for text in plt.gca().texts[1:3])
    assert left.x1 < right.x0


@pytest.mark.parametrize(
    "nodes",
    [
        "mean = ReduceMean(x, w)  y = Sub(x, mean)",
        "a = MeanVarianceNormalization(x)  y = Add(x, a)",
        "a = Abs(x)  b = Neg(x)  c = Softplus(b)  d = Mul(c, w)  e = Add(b, d)  y = Sum(x, a, e)",
    ],
)
def test_no_arrow_crosses_a_box(nodes):
    graphs.draw(model(nodes, "<int64[1] w = {-1}>"))
    plt.gcf().canvas.draw()
    texts = plt.gca().texts
    boxes = [text.get_bbox_patch() for text in texts if text.get_text()]
    for arrow in [text.arrow_patch for text in texts if not text.get_text()]:
        for box in set(boxes) - {arrow.patchA, arrow.patchB}:
            line = Path(arrow.get_path().to_polygons(closed_only=False)[0])
            assert not line.intersects_bbox(box.get_window_extent(), filled=False)


def test_three_graphs_stay_legible_in_a_narrow_page():
    graph = model("c = Constant <value_float = 0.5> ()  a = Greater(x, c)  y = Mul(x, a)")
    graphs.draw({"first": graph, "second": graph, "third": graph})
    figure, page = plt.gcf(), 470  # the pixels that JupyterLab leaves in a window of 900
    inches = min(text.get_size() for text in plt.gca().texts if text.get_text()) / 72
    assert inches / figure.get_figwidth() * page >= 10


def test_a_large_graph_is_summarised():
    chain = " ".join(f"v{n + 1} = Abs(v{n})" for n in range(100))
    graphs.draw(model(f"v0 = Neg(x) {chain} y = Neg(v100)"))
    assert labels(plt.gca()) == ["102 operations\n\n100 x Abs\n2 x Neg"]


def test_a_summary_accounts_for_every_operation():
    kinds = ["Abs", "Neg", "Sin", "Cos", "Exp", "Log", "Tanh", "Relu"] * 5 + ["Erf", "Sign"]
    nodes = [f"v{n + 1} = {kind}(v{n})" for n, kind in enumerate(kinds)]
    graphs.draw(model(f"v0 = Sqrt(x)  {' '.join(nodes)}  y = Sqrt(v{len(kinds)})"))
    (lines,) = [label.splitlines() for label in labels(plt.gca())]
    assert (lines[0], lines[2], lines[-1]) == ("44 operations", "5 x Abs", "and 4 more")
    assert len(lines) == 11


def test_a_model_that_the_runtime_cannot_load_is_explained():
    plugged = model("y = my.plugins.Sharpen(x)")
    plugged.opset_import.add(domain="my.plugins", version=1)
    assert graphs.ops(plugged) == ["Sharpen"]
    with pytest.raises(ValueError, match=r"leave out optimised=True.*Sharpen.* not a registered"):
        graphs.ops(plugged, optimised=True)


def test_an_input_that_a_constant_has_replaced_is_found(traced):
    trace, sin = traced
    frozen = trace(lambda x, level: (sin(level), x + 1.5)[1])
    assert graphs.unused_inputs(frozen, X, X) == ["level"]
    assert graphs.unused_inputs(trace(lambda x, level: x + level), X, X) == []
    assert graphs.unused_inputs(model("y = Constant <value_float = 1.0> ()")) == ["x"]
    assert graphs.unused_inputs(model("y = Abs(x)")) == []


def test_one_fused_node_is_seen_in_all_three(tf, jax):
    def chain(x):
        return (x * x + x) * 3

    assert graphs.ops(jax.jit(chain), X, optimised=True) == ["fusion"]
    compiled = tf.function(chain, jit_compile=True, autograph=False)
    assert graphs.ops(compiled, tf.constant(X), optimised=True) == ["fusion"]
    with pytest.raises(ValueError, match="jit_compile=True"):
        graphs.ops(tf.function(chain, autograph=False), tf.constant(X), optimised=True)
    swish = model("s = Sigmoid(x)  y = Mul(x, s)")
    assert (len(graphs.ops(swish)), len(graphs.ops(swish, optimised=True))) == (2, 1)


def test_a_plain_function_is_explained():
    with pytest.raises(TypeError, match=r"jax\.jit\(f\)"):
        graphs.ops(np.sin, X)


def arrows(graph, *args):
    """What is drawn, as pairs of labels."""
    graphs.draw(graph, *args)
    texts = plt.gca().texts
    at = {text.get_position(): text.get_text() for text in texts if text.get_text()}
    return {(at[text.xyann], at[text.xy]) for text in texts if not text.get_text()}


# Subgraphs


def full_model(text, version=10):
    parser = pytest.importorskip("onnx.parser")
    return parser.parse_model(f'<ir_version: {version}, opset_import: ["": 21]> {text}')


BRANCH = """If(c) <
    then_branch = yes () => (float[2] t) { dead = Neg(spare)  t = Neg(x) },
    else_branch = no () => (float[2] x) {}>"""
CONTROL_FLOW = {
    "If": BRANCH,
    "Loop": f"""Loop("", c, start) <
        body = body (int64 i, bool go, float[2] spare) => (bool go, float[2] next) {{
            step = {BRANCH}  next = Add(spare, step) }}>""",
    "Scan": f"""Scan(start) <num_scan_inputs = 1,
        body = body (float row) => (float[2] out) {{ step = {BRANCH}  out = Mul(row, step) }}>""",
}


@pytest.mark.parametrize("op", CONTROL_FLOW)
def test_an_onnx_body_uses_what_it_reads_from_the_graphs_around_it(op):
    inputs = "bool c, float[2] x, float[2] start, float[2] spare"
    graph = full_model(f"g ({inputs}) => (float[] y) {{ y = {CONTROL_FLOW[op]} }}")
    used = ["c", "x"] if op == "If" else ["c", "x", "start"]
    assert graphs.ops(graph) == [op]
    assert graphs.unused_inputs(graph) == [name for name in ("start", "spare") if name not in used]
    assert arrows(graph) == {(op, "y"), *((name, op) for name in used)}


def test_jax_control_flow_uses_only_what_its_bodies_use(jax):
    lax = jax.lax
    for fn in [
        lambda x, level: lax.cond(x[0] > 0, lambda a, b: a, lambda a, b: -a, x, level),
        lambda x, level: lax.scan(lambda total, row: (total + x, row), x, level)[0],
        lambda x, level: lax.while_loop(lambda a: a[0] < 9, lambda a: a + x, x),
        jax.checkpoint(lambda x, level: x * x),
    ]:
        assert graphs.unused_inputs(jax.jit(fn), X, X) == ["level"]
    in_the_test = jax.jit(lambda x, level: lax.while_loop(lambda a: a[0] < level[0], abs, x))
    printed = jax.jit(lambda x, level: (jax.debug.print("{}", level), x)[1])
    assert graphs.unused_inputs(in_the_test, X, X) == graphs.unused_inputs(printed, X, X) == []
    assert arrows(in_the_test, X, X) == {("x", "while"), ("level", "while"), ("while", "result")}


def test_tensorflow_control_flow_uses_what_its_bodies_capture(tf):
    @tf.function(autograph=False)
    def fn(x, in_branch, in_loop, spare):
        y = tf.cond(x[0] > 0, lambda: x, lambda: in_branch)
        return tf.while_loop(lambda a: a[0] < 9, lambda a: [a + in_loop], [y])

    assert graphs.unused_inputs(fn, X, X, X, X) == ["spare"]
    assert {("in_branch", "StatelessIf"), ("in_loop", "StatelessWhile")} < arrows(fn, X, X, X, X)


def test_a_nested_call_hides_neither_its_operations_nor_an_unused_input(traced):
    trace, sin = traced
    inner = trace(lambda a, b: (b * b, sin(a)))
    outer = trace(lambda x, level: trace(lambda a, b: inner(a, b)[1])(x, level))
    assert [op.lower() for op in graphs.ops(outer, X, X)] == ["mul", "sin"]
    assert graphs.unused_inputs(outer, X, X) == ["level"]


# Optional and sparse inputs


def test_an_input_that_is_left_out_is_not_joined_to_an_output_that_is_left_out():
    graph = full_model("""g (float[2] x, float[2] spare) => (float[2] y) {
        dead, mask = Dropout(spare)  y = Clip(x, "", "") }""")
    graph.graph.node[0].output[1] = ""
    assert graphs.unused_inputs(graph) == ["spare"]
    assert arrows(graph) == {("spare", "Dropout"), ("x", "Clip"), ("Clip", "y")}


@pytest.mark.parametrize(("version", "unused"), [(3, []), (10, ["gain"])])
def test_an_onnx_input_with_a_default_is_an_input(version, unused):
    text = "g (float[2] x, float gain) => (float[2] y) <float gain = {2}> { y = Abs(x) }"
    assert graphs.unused_inputs(full_model(text, version)) == unused


def test_sparse_and_text_constants_are_drawn_with_their_shapes():
    onnx = pytest.importorskip("onnx")
    values = onnx.numpy_helper.from_array(X, "w")
    sparse = onnx.helper.make_sparse_tensor(values, onnx.numpy_helper.from_array(np.arange(3)), [9])
    graph = model('t = Constant <value_string = "a"> ()  y = Sum(x, w, c, t)')
    graph.graph.sparse_initializer.append(sparse)
    sparse.dims[0] = 7
    graph.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["c"], sparse_value=sparse))
    sources = {source for source, target in arrows(graph) if target == "Sum"}
    assert sources == {"x", "constant\n9", "constant\n7", "constant"}


def test_a_sparse_or_ragged_tensor_is_one_input(tf):
    sparse, ragged = tf.sparse.from_dense(X), tf.ragged.constant([[1.0], [2.0, 3.0]])
    fn = tf.function(lambda s, r, none, n, spare: (s.values, r.values), autograph=False)
    assert graphs.unused_inputs(fn, sparse, ragged, None, 3, sparse) == ["spare"]
    inside = tf.function(lambda d, x: d["z"].values + x, autograph=False)
    assert len(graphs.unused_inputs(inside, {"z": sparse, "a": X}, X)) == 1


# Variables and captured values


def test_a_tensorflow_variable_is_not_an_input_and_updating_it_is_a_use(tf):
    total, table = tf.Variable(X, name="total"), tf.ones(1000)

    @tf.function(autograph=False)
    def update(first, second, spare):
        total.assign(first)
        total.assign_add(second)
        return -table

    nested = tf.function(lambda first, second, spare: update(first, second, spare), autograph=False)
    for fn in (update, nested):
        assert graphs.unused_inputs(fn, X, X, X) == ["spare"]
        assert {("total", "AssignVariableOp"), ("constant\n1000", "Neg")} < arrows(fn, X, X, X)
    passed = tf.function(lambda a, b, spare: a + b, autograph=False)
    assert graphs.unused_inputs(passed, total, total, X) == ["spare"]


def test_a_jax_function_may_close_over_a_key_or_a_ref(jax):
    key, total = jax.random.key(1), jax.new_ref(jax.numpy.zeros(3))

    @jax.jit
    def update(x, spare):
        total[...] = x
        return jax.random.bits(key)

    assert graphs.unused_inputs(update, X, X) == ["spare"]
    assert {("ref", "swap"), ("x", "swap"), ("constant", "random_bits")} < arrows(update, X, X)


# Files


def test_a_model_is_read_from_its_path_or_without_its_weights(tmp_path):
    onnx = pytest.importorskip("onnx")
    graph, path = model("s = Mul(w, one)  y = Add(x, s)"), tmp_path / "model.onnx"
    for name, array in {"one": np.ones((), "f"), "w": np.arange(500, dtype="f")}.items():
        graph.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(graph, path, save_as_external_data=True, location="weights", size_threshold=0)
    bare = onnx.load(path, load_external_data=False)
    assert graphs.ops(path, optimised=True) == ["Add"]
    with pytest.raises(ValueError, match="does not contain its weights"):
        graphs.ops(bare, optimised=True)

    (tmp_path / "weights").unlink()
    for given in (bare, str(path), path):
        assert (graphs.ops(given), graphs.unused_inputs(given)) == (["Mul", "Add"], [])
        assert {("constant", "Mul"), ("constant\n500", "Mul")} < arrows(given)
    assert plt.gca().get_title() == "model.onnx"


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    pytest.importorskip("onnx")
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(ValueError, match=r"bad\.onnx is not an ONNX model"):
        graphs.ops(tmp_path / "bad.onnx")
