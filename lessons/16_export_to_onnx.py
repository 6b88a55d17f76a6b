# %% [markdown]
# # 16 · Export your model to ONNX
#
# **You have trained a model, and it must now run without the library that trained it. How do you
# export it, and how do you know that it still gives the same answers?**
#
# In this lesson you will:
#
# - export a Keras model, and read the graph that you get;
# - repair an exported model that does not load;
# - verify the model against Keras, and find the first node at which two models differ;
# - store the model's numbers in 8 bits each, and measure how much accuracy you lose;
# - export a scikit-learn pipeline so that its predictions do not change.
#
# *110 minutes. After [lesson 10](10_onnx_decomposition.ipynb). Everything runs on the CPU, and you
# need no experience of training models.*

# %% tags=["setup"]
from helpers import (
    alt_text,
    check,
    compare,
    explore,
    fails_with,
    graphs,
    predict,
    rules,
    setup,
    show,
    terrain,
)

setup("tensorflow", "onnx", "onnxruntime", "onnxscript", "tf2onnx", "skl2onnx")

import tensorflow as tf

# TensorFlow accepts these settings only before its first operation, so this cell makes them.
tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(1)

# %% [markdown]
# ## A model to export
#
# We use *Keras*, a library for neural networks that comes with TensorFlow. We give TensorFlow and
# ONNX Runtime one CPU thread each, so that the timings are fair. The next cell can take 20 seconds.

# %%
import copy
import logging
import math
import sys
import tempfile
import warnings
from collections import Counter

import keras
import matplotlib.pyplot as plt
import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
import pandas as pd
import tensorflow as tf

logging.basicConfig(stream=sys.stdout, format="Log: %(message)s", force=True)  # print warnings
warnings.filterwarnings("ignore", "In the future `np.object`")  # Keras 3.13 causes it in an export

# %% [markdown]
#: # A small Keras model fills holes in a map
#: It gets the 128 known heights of a 12 × 12 *patch*, and estimates the 16 missing ones. It is a
#: chain of six *layers*. `Dense` computes `x @ weights + bias`, and training adjusts the weights.
# Real height maps have holes where a measurement failed. Our model will fill them. It gets a
# *patch* of 12 × 12 grid points whose middle 4 × 4 points are missing. From the 128 known heights,
# it estimates the 16 missing ones. We *train* the model, which means that it learns from examples.
# The examples come from the western part of the terrain, and we test the model on the eastern part.

# %% tags=["same"]
HOLE = np.pad(np.ones((4, 4), dtype=bool), 4)
west, east = terrain()[:, :300], terrain()[:, 300:]
rng = np.random.default_rng(0)


def patches(region, n):
    """The known and the missing heights of n patches, in metres above the known heights' mean."""
    windows = np.lib.stride_tricks.sliding_window_view(region, HOLE.shape)
    chosen = windows[rng.integers(windows.shape[0], size=n), rng.integers(windows.shape[1], size=n)]
    chosen = (chosen - chosen[:, ~HOLE].mean(axis=1)[:, None, None]).astype(np.float32)
    return np.ascontiguousarray(chosen[:, ~HOLE]), chosen[:, HOLE]


known, missing = patches(east, 1000)
known.shape, missing.shape

# %% [markdown]
# The model is a chain of six *layers*. Each layer is a function of the result before it.
#
# - `Rescaling` multiplies by a constant.
# - `Dense` computes `x @ weights + bias`. The *weights* are a matrix, and the *bias* is a vector.
#   Training adjusts both, so that the model's results come close to the true heights.
# - `Activation("gelu")` applies GELU, a smooth version of `max(x, 0)`.
# - `LayerNormalization` shifts and scales each row, as in lesson 10.
#
# The next cell trains the model, which takes about ten seconds. The picture after it shows how the
# model fills one hole.

# %%
#: show code "keras.Input" "Rescaling(10)"
#: show output
keras.utils.set_random_seed(0)
net = keras.Sequential(
    [
        keras.Input((128,), name="x"),
        keras.layers.Rescaling(1 / 100),
        keras.layers.Dense(512),
        keras.layers.Activation("gelu"),
        keras.layers.LayerNormalization(),
        keras.layers.Dense(16),
        keras.layers.Rescaling(10),
    ]
)
net.compile(optimizer="adam", loss="mean_squared_error")
net.fit(*patches(west, 20_000), epochs=5, batch_size=128, verbose=0)

estimate = net(known).numpy()
print(f"Mean error of the model: {np.abs(estimate - missing).mean():.1f} m")
print(f"Mean error of filling the hole with the mean height: {np.abs(missing).mean():.1f} m")
assert np.abs(estimate - missing).mean() < np.abs(missing).mean() / 2


# %% tags=["figure"]
#: # The model estimates the missing heights
#: This model must now run without Keras. Heights are in metres above the mean of the known heights.
#: show picture
#: note: Compare the model's estimate with the true heights. The class does not need to know how the
#: note: model was trained. The rest of the lesson exports this model, and tests that it still gives
#: note: these results.
def _patch(middle):
    patch = np.empty(HOLE.shape)
    patch[~HOLE], patch[HOLE] = known[0], middle
    return patch


show(
    {
        "a patch with a hole": _patch(np.nan),
        "filled by the model": _patch(estimate[0]),
        "the true heights": _patch(missing[0]),
    },
    cmap="viridis",
    unit="m",
)

# %% [markdown]
#: # How large is the exported graph?
#: An *exporter* translates a model into an ONNX graph. Our layers are `Rescaling`, `Dense`, GELU,
#: `LayerNormalization`, `Dense` and `Rescaling`.
# ## Export it, and read the graph
#
# An *exporter* translates a model into an ONNX graph. `net.export` calls the exporter tf2onnx,
# which writes the graph and the weights into one file.

# %% tags=["predict"] name="nodes"
#: show question
predict(
    "The model has six layers. How many nodes will its ONNX graph have, not counting constants?",
    ["Exactly 6", "Between 7 and 15", "More than 15"],
    answer="More than 15",
    why="The exporter does not translate whole layers. It translates the small TensorFlow "
    "operations that each layer calls. `LayerNormalization` alone becomes more than ten nodes.",
)


# %%
#: # Six layers become many small nodes
#: The lines that start with `Log:` are warnings from the exporter, tf2onnx.
#: show code "def export" "exported = "
#: show output
#: note: The exporter does not translate whole layers. It translates the small TensorFlow operations
#: note: that each layer calls. Point at the warnings, which are easy to miss, because the export
#: note: still finishes.
#: # Choose the opset and the input signature
#: show code "any_batch = " "exported = "
#: - The **opset** is the version number of ONNX's list of operators. Both the exporter and your
#:   runtime must support it.
#: - The **input signature** gives the shape, dtype and name of each input.
#: - An axis whose length is `None` is **dynamic**: it accepts any length. So one call can get any
#:   number of patches. Such a set of inputs is called a *batch*.
def export(net, **options):
    with tempfile.TemporaryDirectory() as folder:
        net.export(f"{folder}/model.onnx", format="onnx", verbose=False, **options)
        return onnx.load(f"{folder}/model.onnx")


any_batch = [tf.TensorSpec((None, 128), tf.float32, name="x")]
exported = export(net, opset_version=18, input_signature=any_batch)

axes = exported.graph.input[0].type.tensor_type.shape.dim
print("Shape of the input:", [axis.dim_param or axis.dim_value for axis in axes])
print("Opset:", next(one.version for one in exported.opset_import if one.domain == ""))
print(f"{len(graphs.ops(exported))} nodes:", *graphs.ops(exported))

# %% tags=["claim"]
assert len(graphs.ops(exported)) > 15 or "Erfc" not in graphs.ops(exported)

# %% [markdown]
# Each `Dense` layer is now a `MatMul` and an `Add`. Lines that start with `Log:` are the exporter's
# warnings, which we explain after exercise 1. In every export, you need to choose two options:
#
# - **The opset.** Choose one that both the exporter and your runtime support. tf2onnx 1.17 supports
#   opsets up to 18.
# - **The input signature**, which gives the shape, dtype and name of each input. An axis whose
#   length is `None` is *dynamic*: it accepts any length, and the graph shows a name such as
#   `unk__8` (for "unknown") in place of the length. A *batch* is a set of inputs that the model
#   gets in one call. Our first axis is dynamic, so a batch can have any number of patches.
#
#: # Exercise 1: a model that accepts only one shape
#: A model's input has four axes: batch, height, width and *channels* (the values at each grid
#: point). With this signature, the exported model fails on a larger batch.
# ### Exercise 1: a model that accepts only one shape
#
# A colleague exports a model that smooths whole maps. Its input has four axes: the batch, the
# height, the width and the *channels*. Channels are the values at each grid point, such as
# temperature and rainfall. The exported model works on the colleague's example, and fails on a
# larger batch.
#
# As in lesson 10, `runner` loads a model into ONNX Runtime, and returns a function that runs it.


# %% tags=["same"]
#: show code "def signature_broken" "return [tf"
def runner(model):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    names = [one.name for one in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


def signature_broken(example):
    return [tf.TensorSpec(example.shape, tf.float32, name="x")]


smoother = keras.Sequential([keras.layers.AveragePooling2D(3, strides=1)])
example = np.ones((1, 20, 30, 2), dtype=np.float32)
smoother(example)  # Keras exports only a model that has been called
smooth = runner(export(smoother, input_signature=signature_broken(example)))
print(smooth(example).shape)
with fails_with(ort.capi.onnxruntime_pybind11_state.InvalidArgument):
    smooth(np.ones((5, 20, 30, 2), dtype=np.float32))

# %% [markdown]
#: Write `signature(example)`, which returns a list with one `tf.TensorSpec`. The model must accept
#: any number of float32 maps, of any height and width. It must still refuse maps whose number of
#: channels differs from the example's.
# `signature_broken` causes this error. Write `signature`, which returns a better input signature: a
# list with one `tf.TensorSpec`. The exported model must accept any number of float32 maps, of any
# height and width. It must still refuse maps whose number of channels differs from the example's.


# %% tags=["exercise"]
#: show code
def signature(example):
    # BEGIN SOLUTION
    return [tf.TensorSpec((None, None, None, example.shape[-1]), tf.float32, name="x")]
    # END SOLUTION


# %% tags=["check"]
def _export_and_run(signature, example, maps):
    specs = rules.returned(signature(example), list | tuple, "a list with one `tf.TensorSpec`")
    assert len(specs) == 1, "the model has one input, so the list needs one `tf.TensorSpec`."
    kinds = tf.TensorSpec | keras.InputSpec | keras.KerasTensor
    spec = rules.returned(specs[0], kinds, "a list with one `tf.TensorSpec`")
    assert tf.TensorShape(spec.shape).rank == 4, "the shape needs four axes."
    assert spec.dtype == "float32", "the dtype must be `tf.float32`."
    *free, channels = spec.shape
    for axis, length in zip(["batch", "height", "width"], free, strict=True):
        assert length is None, f"the {axis} axis accepts only the length {length}. Make it dynamic."
    assert channels is not None, (
        "the model would accept any number of channels. Keep that axis fixed."
    )
    assert channels == maps.shape[-1], "take the number of channels from the example's last axis."
    pool = keras.Sequential([keras.layers.AveragePooling2D(3, strides=1)])
    pool(example)
    return runner(export(pool, input_signature=list(specs)))(maps)


check(
    signature,
    lambda _, maps: np.lib.stride_tricks.sliding_window_view(maps, (3, 3), (1, 2)).mean((4, 5)),
    lambda rng: [
        (np.ones((1, 8, 9, n), np.float32), rng.random((4, 6, 11, n), np.float32)) for n in (2, 3)
    ],
    run=_export_and_run,
)

# %% [markdown] tags=["hint"]
# The error names the axis with index 0. Which other axes would cause the same error on other maps?

# %% [markdown] tags=["hint"]
# Three axes need `None`. Take the length of the fourth axis from `example.shape`.

# %% [markdown] tags=["answer"]
# A signature that is copied from an example fixes the length of every axis. Make an axis dynamic if
# its length changes in real use. Keep the other axes fixed, so that a wrong input causes an error
# and not a wrong result.

# %% [markdown]
#: # An export can write a model that does not load
#: TensorFlow computes GELU with `erfc`, and ONNX has no such operator. tf2onnx 1.17 only warns. So
#: load the model after every export. `runner` loads a model into ONNX Runtime.
# ## An operator that the runtime lacks
#
# The model that fills holes was exported without an error. Now we load it into ONNX Runtime.

# %%
#: show code "with fails_with" "runner(exported)"
#: show output
InvalidGraph = ort.capi.onnxruntime_pybind11_state.InvalidGraph

if "Erfc" in graphs.ops(exported):
    with fails_with(InvalidGraph):
        runner(exported)
else:
    print("Your exporter is newer than tf2onnx 1.17, and has avoided the problem. Read on.")

# %% [markdown]
# TensorFlow computes GELU with a mathematical function called `erfc`, and ONNX has no operator for
# `erfc`. tf2onnx 1.17 only prints the `Log:` warnings that you saw, and writes an `Erfc` node that
# no runtime knows. **So after every export, check that the runtime can load the model.**
#
# To study such a problem, make the smallest model that gives the same error. We write that model in
# ONNX's text form, as in lesson 10.


# %% tags=["same"]
def small_model(nodes, inputs="float[n] x"):
    header = '<ir_version: 8, opset_import: ["": 18]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[n] result) {{ {nodes} }}")


only_erfc = small_model("result = Erfc(x)")
with fails_with(InvalidGraph):
    runner(only_erfc)

# %% [markdown]
#: # A rewrite rule decomposes the operator
#: By definition, `erfc(x) = 1 − erf(x)`, and ONNX has `Erf`. The first function describes the nodes
#: to find, and the second builds their replacement. A number needs `op.Constant`.
# ONNX does have `Erf`, an S-shaped curve that rises from −1 to 1. By definition,
# `erfc(x) = 1 − erf(x)`, so we can *decompose* `Erfc`: we replace it with operators that ONNX has.
#
# In lesson 10 you replaced nodes with your own loop. The library `onnxscript` does that for you.
# You give it a *rewrite rule*, made from two functions with the same argument names. The first
# describes the nodes to find, and the second builds their replacement. Write each node as a call,
# such as `op.Sub(a, b)`, and not as `a - b`. A number needs a node too:
# `op.Constant(value_float=1.0)`.

# %%
#: show code "from onnxscript" "decomposed = "
#: # Test the rule on the smallest model
#: `only_erfc` is a model with one node. After the rewrite, it has only operators that ONNX knows.
#: show picture
#: note: A model with one node is quick to run, and its drawing is easy to read. Follow the second
#: note: drawing from the top: it computes `1 - Erf(x)`. The drawing does not show whether that
#: note: formula is accurate in float32.
from onnxscript.rewriter import pattern, rewrite


def find_erfc(op, x):
    return op.Erfc(x)


def one_minus_erf(op, x):
    return op.Sub(op.Constant(value_float=1.0), op.Erf(x))


erfc_rule = pattern.RewriteRule(find_erfc, one_minus_erf)
decomposed = rewrite(only_erfc, [erfc_rule])
graphs.draw({"before": only_erfc, "after": decomposed})

# %% [markdown]
#: # Is the decomposition accurate?
#: `Erf` is an S-shaped curve that rises from −1 to 1. The *absolute error* is `abs(result - true)`.
#: The *relative error* is the absolute error divided by the true value.
# We compare the decomposition with Python's `math.erfc`. The *absolute error* is
# `abs(result - true)`. The *relative error* is the absolute error divided by the true value.

# %% tags=["predict"] name="digits"
#: show question
predict(
    "For which x does `1 - Erf(x)` have the largest relative error in float32?",
    ["Near x = 5", "Near x = 0", "Near x = -5", "It is the same everywhere"],
    answer="Near x = 5",
    why="Near x = 5, `Erf(x)` is almost 1. float32 keeps only about seven digits, so it rounds "
    "`Erf(x)` to exactly 1. The result is then 0, but the true value is tiny and positive. This "
    "loss of digits in a subtraction is called cancellation.",
)

# %%
x = np.linspace(-5, 5, 201, dtype=np.float32)
true = np.array([math.erfc(value) for value in x])
absolute = np.abs(runner(decomposed)(x) - true)
relative = absolute / true

# %% tags=["figure"]
#: # For large x, every digit is wrong
#: Our model adds these results together, so only the absolute error matters. A model that took
#: their logarithm would get minus infinity.
#: show picture
_, ax = plt.subplots(figsize=(6.5, 3))
ax.semilogy(x, relative, ".", label="relative error")
ax.semilogy(x, absolute, "x", markersize=3, label="absolute error")
ax.set(xlabel="x", ylabel="error of 1 - Erf(x)", ylim=(1e-12, 10))
ax.legend()
alt_text("The absolute error stays below 1e-6. The relative error rises to 1 between x = 1 and 4.")

# %% tags=["claim"]
assert absolute.max() < 1e-6 and relative[x < 1].max() < 1e-5 and relative[x > 4.2].min() > 0.99

# %% [markdown]
# A relative error of 1 means that every digit of the result is wrong. Our model adds many of these
# results together, so only the absolute error matters, and it is always below 10⁻⁶. In a model that
# takes their logarithm, a result that is rounded to 0 gives minus infinity.
#
# After we apply the rule, the model that fills holes loads.

# %% tags=["same"]
repaired = rewrite(exported, [erfc_rule])
onnx.checker.check_model(repaired)
run = runner(repaired)
run(known).shape

# %% [markdown]
#: # Exercise 2: another missing operator
#: `Xlogy(x, y)` is `x * log(y)`, with one exception: where `x` is 0, the result is 0 for every `y`.
#:
#: Return a `pattern.RewriteRule` that decomposes `Xlogy`, for any `x` and any `y >= 0`. Where `y`
#: is 0 and `x` is not 0, the result is infinite.
#:
#: You may use any ONNX operators, such as `Log(a)`, `Mul(a, b)`, `Equal(a, b)` and
#: `Where(condition, a, b)`.
# ### Exercise 2: another missing operator
#
# TensorFlow's operation `Xlogy(x, y)` is missing from ONNX too. Its result is `x * log(y)`, with
# one exception: where `x` is 0, the result is 0 for every `y`, even for `y = 0`.
#
# Return a `pattern.RewriteRule` that decomposes `Xlogy`, for any `x` (positive, negative or 0), and
# for any `y >= 0`. Where `y` is 0 and `x` is not 0, the result is infinite, as in NumPy.
#
# You may use any ONNX operators. `Log(a)`, `Mul(a, b)`, `Equal(a, b)` and `Where(condition, a, b)`
# work like NumPy's `log`, `multiply`, `equal` and `where`. To try your rule, use
# `small_model("result = Xlogy(x, y)", "float[n] x, float[n] y")`.


# %% tags=["exercise"]
#: show code
def xlogy_rule():
    # BEGIN SOLUTION
    def find(op, x, y):
        return op.Xlogy(x, y)

    def replace(op, x, y):
        zero = op.Constant(value_float=0.0)
        return op.Where(op.Equal(x, zero), zero, op.Mul(x, op.Log(y)))

    return pattern.RewriteRule(find, replace)
    # END SOLUTION


# %% tags=["check"]
def _rewrite_and_run(xlogy_rule, x, y):
    rule = rules.returned(xlogy_rule(), pattern.RewriteRule, "a `pattern.RewriteRule`")
    only_xlogy = small_model("result = Xlogy(x, y)", "float[n] x, float[n] y")
    try:
        made = rules.explained(rewrite, only_xlogy, [rule])
    except Exception as error:
        cause = error
        while cause.__cause__:
            cause = cause.__cause__
        # An AttributeError's `obj` is the object that lacked the attribute.
        assert "magic handler" not in str(cause) and type(getattr(cause, "obj", 0)) is not bool, (
            "Python's operators, such as `*` and `==`, do not make nodes in a replacement. "
            "Write calls, such as `op.Mul(a, b)` and `op.Equal(a, b)`."
        )
        assert not isinstance(getattr(cause, "obj", None), int | float | np.number), (
            "an operator cannot take a plain Python number. Make the number with `op.Constant`."
        )
        raise
    assert "Xlogy" not in graphs.ops(made), (
        "the `Xlogy` node is still there. The first function must return `op.Xlogy(x, y)`."
    )
    result = runner(made)(x, y)
    assert np.isinf(result[(x != 0) & (y == 0)]).all(), (
        "where only `y` is 0, the result must be infinite, as `x * log(0)` is. Do not change `y`."
    )
    return result


def _pairs(rng):
    x, y = rng.uniform(0.5, 3, (2, 6)).astype(np.float32)
    yield x, y
    yield -x, y
    yield np.float32([0, 0, x[0]]), np.float32([0, y[0], y[1]])
    yield x[:3], np.float32([1e-30, 0, 1e30])


@np.errstate(all="ignore")
def _xlogy(x, y):
    return np.where(x == 0, 0, x * np.log(y))


check(
    xlogy_rule,
    _xlogy,
    _pairs,
    run=_rewrite_and_run,
    mistakes={
        "`x` and `y` have changed places. Take the logarithm of `y`.": lambda x, y: _xlogy(y, x),
        "where `x` and `y` are both 0, you compute 0 times minus infinity, which is NaN.": (
            lambda x, y: x * np.log(y)
        ),
        "your rule gives 0 for negative `x` too. Only `x = 0` is the exception.": (
            lambda x, y: _xlogy(np.maximum(x, 0), y)
        ),
    },
)

# %% [markdown] tags=["hint"]
# What does `0 * np.log(0)` give? First write `Xlogy` in NumPy, and use `np.where` to avoid that
# result.

# %% [markdown] tags=["hint"]
# Both of your functions take `(op, x, y)`. Make a 0 with `op.Constant(value_float=0.0)`. Use it
# twice: to compare with `x`, and as the result where `x` equals 0.

# %% [markdown] tags=["answer"]
# The graph still computes the NaN, but `Where` does not select it. Adding a small number to `y`
# would also avoid the NaN, but it would change the result for small `y`. When a library has a
# special operation for a simple formula, the reason is often an exception like this one.

# %% [markdown]
#: # A model that loads can still be wrong
#: We repaired the model with the rule for `Erfc`, and `run` calls it. Compare it with Keras on new
#: inputs, and at several batch sizes. Expect tiny differences from rounding.
# ## Is it still the same model?
#
# A model that loads can still be wrong. Compare it with Keras on new inputs, and at several batch
# sizes. Expect tiny differences, because the two libraries round differently.

# %%
#: show code
#: show output
for size in [1, 7, 500]:
    fresh, _ = patches(east, size)
    difference = np.abs(run(fresh) - net(fresh).numpy()).max()
    print(f"A batch of {size}: the largest difference is {difference:.6f} m")
    assert difference < 0.01

# %% [markdown]
#: # Exercise 3: a test that accepts wrong models
#: This test accepts a model that gives the 16 heights in reverse order.
# ### Exercise 3: a test that accepts wrong models
#
# The test `agrees_broken` should tell whether the function `candidate` gives the same results as
# the function `reference`. But it accepts a model that gives the 16 heights in reverse order.


# %% tags=["same"]
#: show code "def agrees_broken" "return abs"
def agrees_broken(candidate, reference, batch):
    return abs((candidate(batch[:1]) - reference(batch[:1])).mean()) < 0.01


print(agrees_broken(lambda batch: run(batch)[:, ::-1], run, known))

# %% [markdown]
#: Write `agrees(candidate, reference, batch)`, which returns `True` or `False`.
#:
#: - Compare the two functions on the whole batch, and on a batch of only the first row.
#: - Both times, the shapes must be the same, and every value must differ by less than 0.01.
#: - If a result contains a NaN, return `False`.
# Write a better test, `agrees`. `candidate` and `reference` each take a batch, and return a NumPy
# array. Compare their results twice: on the whole batch, and on a batch that has only the first
# row. In each comparison, the two results must have the same shape, and every value must differ by
# less than 0.01. A NaN fails the comparison. Return `True` if both comparisons pass, and `False`
# otherwise.


# %% tags=["exercise"]
#: show code
def agrees(candidate, reference, batch):
    # BEGIN SOLUTION
    for rows in (batch, batch[:1]):
        got, want = candidate(rows), reference(rows)
        if got.shape != want.shape or not (np.abs(got - want) < 0.01).all():
            return False
    return True
    # END SOLUTION


# %% tags=["check"]
def _judge(agrees, batch):
    def last_value_plus(amount):
        return lambda b: b + np.where(b == batch[-1, -1], amount, 0)

    def verdict(candidate):
        found = agrees(lambda b: candidate(b) + 100, lambda b: b + 100, batch)
        return rules.returned(found, bool | np.bool_, "True or False")

    assert verdict(lambda b: b + 0.004), "your test refuses a model that is only 0.004 too high."
    wrong_models = {
        "is 1 too low everywhere": lambda b: b - 1,
        "gives each row's values in reverse order": lambda b: b[:, ::-1],
        "has one wrong value in the last row, 0.03 too high": last_value_plus(0.03),
        "has one NaN in the last row": last_value_plus(np.nan),
        "is wrong only for a batch of one row": lambda b: b + (len(b) == 1),
        "drops the batch axis when the batch has one row": np.squeeze,
    }
    for fault, candidate in wrong_models.items():
        assert not verdict(candidate), f"your test accepts a model that {fault}."
    return True


check(agrees, lambda batch: True, lambda rng: [(rng.normal(0, 50, (20, 16)),)], run=_judge)

# %% [markdown] tags=["hint"]
# In a mean, positive and negative differences cancel each other, and one bad value has little
# effect. Look at every value. Also remember that NumPy can subtract arrays of different shapes.

# %% [markdown] tags=["hint"]
# Loop over `batch` and `batch[:1]`. Compare the shapes first. Any comparison with NaN is false, so
# test that all differences are small. A test for large differences does not find a NaN.

# %% [markdown] tags=["answer"]
# Each condition of the test finds a kind of fault that real models have. For example, a model that
# calls `squeeze` loses its batch axis when the batch has one row, and broadcasting hides the
# missing axis when you subtract. Before you trust a test, give it a wrong model, and check that the
# test rejects that model.

# %% [markdown]
#: # Where do two models start to differ?
#: A session returns only the graph's outputs. To see another value, add its name to the outputs of
#: a copy of the model.
# ## Find the first node that differs
#
# If a changed model fails your test, its output does not tell you which node is wrong. Here,
# someone has replaced `Erf` with a rough approximation. To look inside a model, add a value's name
# to the outputs of a copy. Our function `value_of` does that.


# %%
#: show code "def value_of" "return runner"
#: show output
def value_of(model, name, x):
    shown = copy.deepcopy(model)
    shown.graph.output.insert(0, onnx.ValueInfoProto(name=name))  # runner gives the first output
    return runner(shown)(x)


def rough_erf(op, x):
    return op.Tanh(op.Mul(x, op.Constant(value_float=1.2)))


rough = rewrite(repaired, [pattern.RewriteRule(lambda op, x: op.Erf(x), rough_erf)])
print(f"The outputs differ by up to {np.abs(runner(rough)(known) - run(known)).max():.2f} m.")
name = repaired.graph.node[0].output[0]
gap = np.abs(value_of(rough, name, known) - value_of(repaired, name, known)).max()
print(f"The results of the first node differ by up to {gap}.")

# %% [markdown]
#: # Exercise 4: the first value that differs
#: Return the name of the first value in `original` that differs in `changed` by more than 0.0001,
#: or is NaN there. Return `"none"` if there is no such value.
#:
#: A node may have several outputs. Skip a name that `changed` lacks. Do not change the models.
# ### Exercise 4: the first value that differs
#
# Run both models on `x`. Go through the nodes of `original` in order, and return the name of the
# first output value that differs in `changed`. A value differs if any element changes by more than
# 0.0001, or becomes NaN. Return `"none"` if no value differs.
#
# A node may have several outputs. A rewrite can remove values, so skip a name that `changed` lacks.
# Do not change the models. Afterwards, try your function on `repaired` and `rough`.


# %% tags=["exercise"]
#: show code
def first_difference(original, changed, x):
    # BEGIN SOLUTION
    in_changed = {name for node in changed.graph.node for name in node.output}
    for node in original.graph.node:
        for name in node.output:
            if name in in_changed:
                gap = np.abs(value_of(original, name, x) - value_of(changed, name, x))
                if not (gap <= 0.0001).all():
                    return name
    return "none"
    # END SOLUTION


# %% tags=["check"]
def _search(first_difference, x):
    def plus(amount):
        return f"k = Constant <value_float = {amount:f}> ()  t = Tanh(w)  b = Add(t, k)"

    def constant(*values):
        return f"b = Constant <value_floats = {list(values)}> ()  result = Add(x, b)"

    chain = "w = Abs(x)  b = Tanh(w)  c = Neg(b)  result = Exp(c)"
    halves = "a, b = Split <num_outputs = 2> (x)  result = Add(a, b)"
    cases = [
        (chain, chain.replace("Tanh", "Sigmoid"), "b", "every value from `b` on differs"),
        (chain, chain.replace("Abs", "Neg"), "w", "the first node already differs"),
        (chain, chain.replace("Exp", "Cos"), "result", "only the last node differs"),
        (chain, chain, "none", "the two models are the same"),
        (chain, "w = Abs(x)  t = Cos(w)  c = Neg(t)  result = Exp(c)", "c", "`changed` has no `b`"),
        (
            chain,
            chain.replace("b = Tanh(w)", plus(0.00005)),
            "none",
            "`b` is only 0.00005 too high",
        ),
        (chain, chain.replace("b = Tanh(w)", plus(0.0005)), "b", "`b` is 0.0005 too high"),
        (chain, chain.replace("w = Abs(x)", "s = Sqrt(x)  w = Mul(s, s)"), "w", "`w` has a NaN"),
        (chain, chain.replace("w = Abs(x)", "w = Relu(x)"), "w", "one element of `w` differs"),
        (
            constant(0.0, 0.0, 0.0, 0.0),
            constant(0.0, 0.0003, 0.0, 0.0),
            "b",
            "one element differs by 0.0003 and the mean difference is smaller",
        ),
        (
            constant(100.0),
            constant(100.0005),
            "b",
            "100 becomes 100.0005 (which `np.allclose` notices only with `rtol=0`)",
        ),
        (halves, "r = Relu(x)  " + halves.replace("(x)", "(r)"), "b", "a second output differs"),
    ]
    for first, second, right, situation in cases:
        models = small_model(first), small_model(second)
        try:
            found = first_difference(*models, x)
        except Exception as error:
            assert "does not exist in the graph" not in str(error), (
                "you asked a model for a value that it lacks. Skip names that are not in both models."
            )
            raise
        assert models == (small_model(first), small_model(second)), (
            "your function changed a model. Add outputs to a copy."
        )
        rules.returned(found, str, 'the name of a value, or "none"')
        assert found == right, f'when {situation}, you return "{found}", and "{right}" is right.'
    return True


check(
    first_difference,
    lambda x: True,
    lambda rng: [(np.float32([0.5, 1, 1.5, -2]),)],
    run=_search,
)

# %% [markdown] tags=["hint"]
# `node.output` is a list of names. Which names can you ask both models for? Collect the names of
# `changed` in a set first.

# %% [markdown] tags=["hint"]
# Loop over `original.graph.node`, and over each node's `output`. If the name is in your set, call
# `value_of` for both models. As in exercise 3, test that all differences are small, so that a NaN
# counts as a difference.

# %% [markdown] tags=["answer"]
# For `rough`, the answer is the output of the `Erf` node. Later values differ too, but only because
# their inputs differ. Keep the tolerance small: with a large one, you find a later node that has
# only made the error larger. For a big model, add all names to the outputs at once, and run each
# model once. Added outputs stop the runtime from fusing nodes, so a fault that comes from fusion
# disappears when you look for it in this way.

# %% [markdown]
#: # What does the runtime fuse?
#: When ONNX Runtime loads a graph, it *fuses* the groups of nodes that it recognises: it replaces
#: each group with one operator.
# ## Is it faster?
#
# When ONNX Runtime loads a graph, it *fuses* the groups of nodes that it recognises: it replaces
# each group with one operator. `graphs.ops(..., optimised=True)` lists the operators that are left.

# %% tags=["predict"] name="fusion"
#: show question
predict(
    "ONNX Runtime has one fast operator for GELU, and one for layer normalisation. "
    "Which of them will it use for our model?",
    ["Both", "Neither", "Only the one for GELU"],
    answer="Neither",
    why="The runtime recognises only certain arrangements of nodes. Keras 3 and tf2onnx 1.17 "
    "write the same mathematics in other arrangements.",
)

# %%
#: # GELU and the normalisation were not fused
#: `Erf` and `ReduceMean` are still there. `Gemm` is a fused `MatMul` and `Add`.
#: show output
counts = {
    "in the file": Counter(graphs.ops(repaired)),
    "after loading": Counter(graphs.ops(repaired, optimised=True)),
}
pd.DataFrame(counts).fillna(0).astype(int)

# %% tags=["claim"]
if "Erfc" in graphs.ops(exported):
    assert {"Erf", "ReduceMean", "Gemm"} <= set(counts["after loading"])

# %% [markdown]
# `Gemm` is a fused matrix product and addition. If GELU was fused, no `Erf` is left after loading.
# If the normalisation was fused, no `ReduceMean` is left. [Lesson 11](11_onnx_fusion.ipynb) shows
# how to help the runtime to recognise a group of nodes.
#
#: # For one patch, the cost of a call matters most
#: *Eager* Keras runs each operation from Python. *Compiled* Keras runs one program, made by XLA.
# Now we time three versions. *Eager* Keras runs each operation from Python, one at a time.
# *Compiled* Keras runs one program, made by TensorFlow's compiler XLA. Compare ONNX Runtime's
# speed-up for one patch (first table) and for 1,000 patches (second table). Each version rounds a
# little differently, so we accept differences of up to 1 mm, with `atol`.

# %%
#: show output
compiled = tf.function(lambda batch: net(batch), jit_compile=True, autograph=False)


def versions(batch):
    return {
        "Keras, eager": lambda: net(batch).numpy(),
        "Keras, compiled": lambda: compiled(batch).numpy(),
        "ONNX Runtime": lambda: run(batch),
    }


compare(versions(known[:1]), atol=0.001)

# %%
#: # For 1,000 patches, the times are closer
#: The arithmetic now takes more of the time. Measure at the batch size that you will really use.
#: show output
compare(versions(known), atol=0.001)

# %% [markdown]
# With one patch, you measure mostly the fixed cost of a call, which is far lower in ONNX Runtime.
# With 1,000 patches, expect the three times to be much closer. Measure at the batch size that you
# will really use. Compiled Keras may be fast enough without any export.
#
#: # Quantisation stores each weight in one byte
#: A weight becomes an integer from −127 to 127, times a shared *scale*. A large scale loses the
#: small weights. With a scale that is too small, the large weights do not fit.
# ## Make it smaller
#
# The weights take almost all the space in the file, and each weight takes 4 bytes. *Quantisation*
# stores each weight as an int8, which is a one-byte integer. To restore a weight, you multiply its
# integer by the *scale*, which is one float that all weights of a matrix share. We use the integers
# from −127 to 127. The next cell tries three scales on four weights. Compare the restored weights
# with the original ones.

# %% tags=["result"] name="three_scales"
#: show output
weights = np.float32([0.5, -1.27, 0.123, 0.004])
print("original weights", weights)
for scale in [0.3, 0.03, 0.003]:
    integers = np.round(weights / scale).clip(-127, 127).astype(np.int8)
    print(f"scale {scale:<6} stored {integers!s:<22} restored {(integers * scale).round(3)}")

# %% [markdown]
# Rounding changes a weight by up to half the scale, so a large scale loses the small weights. But
# with a scale that is too small, the large weights do not fit, and are stored as −127 or 127.
#
#: # More bits give smaller rounding errors
#: These are 30 weights of our model. The grey lines are the values that can be stored.
# The picture shows 30 weights of our model. Its grey lines are the values that can be stored. Move
# the slider to see how the error depends on the number of bits in each integer.


# %% tags=["figure"]
#: show picture
def rounded_weights(bits=3):
    original = net.get_weights()[0][0, :30]
    levels = np.histogram_bin_edges([original, -original], bins=2**bits - 2)
    restored = levels[np.abs(original[:, None] - levels).argmin(axis=1)]
    _, ax = plt.subplots(figsize=(7, 3.2))
    ax.hlines(levels, -1, 30, color="0.85", lw=0.6, zorder=0)
    ax.plot(original, "o", fillstyle="none", label="original")
    ax.plot(restored, "x", label="restored")
    title = f"{bits} bits: the largest error is {np.abs(restored - original).max():.4f}"
    ax.set(xlabel="index of the weight", ylabel="value", title=title)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    alt_text(f"30 weights, each moved to the nearest of {len(levels)} grey lines. {title}.")


explore(rounded_weights, bits=(2, 8, 1))

# %% [markdown]
#: # The file shrinks, and the error hardly changes
#: ONNX Runtime's `quantize_dynamic` quantises the weights of each matrix product. The *change* is
#: the difference from Keras. The *error* is the difference from the true heights.
# ONNX Runtime's `quantize_dynamic` quantises the weights of each matrix product. It also adds nodes
# that quantise the product's input during each call.
#
# We ask for `QUInt8`, which stores the integers as unsigned bytes. With the default, `QInt8`, sums
# can overflow on processors that lack VNNI (instructions for 8-bit arithmetic). Many of Colab's
# processors lack it.
#
# In the table, the *change* is the difference from Keras's results, and the *error* is the
# difference from the true heights. Compare the 8-bit model's change with the float32 model's error.

# %%
#: show code "    quantize_dynamic(" "    quantize_dynamic("
#: show output
from onnxruntime.quantization import QuantType, quant_pre_process, quantize_dynamic

with tempfile.TemporaryDirectory() as folder:
    onnx.save(repaired, f"{folder}/float.onnx")
    quant_pre_process(f"{folder}/float.onnx", f"{folder}/ready.onnx", skip_symbolic_shape=True)
    quantize_dynamic(f"{folder}/ready.onnx", f"{folder}/int8.onnx", weight_type=QuantType.QUInt8)
    quantised = onnx.load(f"{folder}/int8.onnx")

run_int8 = runner(quantised)
table = pd.DataFrame(
    {
        "size (kB)": [model.ByteSize() / 1000 for model in (repaired, quantised)],
        "mean change from Keras (m)": [np.abs(f(known) - estimate).mean() for f in (run, run_int8)],
        "mean error (m)": [np.abs(f(known) - missing).mean() for f in (run, run_int8)],
    },
    index=["float32", "8 bits"],
)
assert quantised.ByteSize() < repaired.ByteSize() / 3
assert table["mean error (m)"]["8 bits"] < 1.2 * table["mean error (m)"]["float32"]
table.round(2)

# %% [markdown]
#: # 8 bits are not always faster
#: The gain depends on your processor. Look at the size, the error and the time before you decide.
# The file is less than a third of its old size, and the mean error is almost the same. Next we time
# both models. Quantisation changes the results, so we pass `atol=10`, which accepts a change of up
# to 10 m in each height.

# %%
#: show code
#: show output
compare({"float32": lambda: run(known), "8 bits": lambda: run_int8(known)}, atol=10)

# %% [markdown]
# The quantised model is not always faster. The gain depends on your processor, and the added nodes
# take time.
#
#: # Exercise 5: one scale for each column
#: Return `(integers, scales)` for a 2-D array of weights. No column is all zeros.
#:
#: - `scales` has one positive number for each column: the smallest one with which
#:   `weights / scales` stays between −127 and 127.
#: - `integers` is an int8 array with the shape of `weights`, and `integers * scales` restores the
#:   weights. Round to the nearest integer.
# ### Exercise 5: one scale for each column
#
# If one column of a matrix has very large weights, the scale must be large, and the other columns
# are rounded to 0. *Per-channel* quantisation gives each column its own scale.
#
# Return `(integers, scales)` for a 2-D array of weights, in which no column is all zeros. `scales`
# has one positive number for each column. Make each scale as small as possible, but keep
# `weights / scales` between −127 and 127. `integers` is an int8 array of the same shape as
# `weights`, and `integers * scales` restores the weights as closely as possible.


# %% tags=["exercise"]
#: show code
def quantise_columns(weights):
    # BEGIN SOLUTION
    scales = np.abs(weights).max(axis=0) / 127
    return np.round(weights / scales).astype(np.int8), scales
    # END SOLUTION


# %% tags=["check"]
def _restore(quantise_columns, weights):
    pair = rules.returned(quantise_columns(weights), tuple | list, "a pair: `integers, scales`")
    assert len(pair) == 2, "return a pair: `integers, scales`."
    integers, scales = map(np.asarray, pair)
    assert integers.dtype == np.int8, f"the first array is {integers.dtype}, and it must be int8."
    assert integers.shape == weights.shape, "`integers` must have the shape of `weights`."
    assert scales.shape in [weights.shape[1:], weights[:1].shape], (
        f"there are {weights.shape[1]} columns, and `scales` has the shape {scales.shape}."
    )
    best = np.abs(weights).max(axis=0) / 127
    assert (scales > best * 0.9999).all(), (
        "a scale is too small. Each scale must be positive, and `weights / scales` must stay "
        "between -127 and 127. Remember that a weight may be negative."
    )
    assert (scales < best * 1.0001).all(), (
        "a scale is larger than it needs to be, so its column uses only some of the integers from "
        "-127 to 127. Which weight in a column decides how small the scale can be?"
    )
    assert (np.abs(integers - weights / best) < 0.501).all(), (
        "divide by the scales, and round to the nearest integer. `astype` alone rounds toward 0."
    )
    return True


def _matrices(rng):
    for shape in [(40, 3), (9, 12)]:
        weights = rng.uniform(-1, 1, shape)
        weights[0, 0] = -3
        yield ((weights * np.geomspace(0.01, 100, shape[1])).astype(np.float32),)


check(quantise_columns, lambda weights: True, _matrices, run=_restore)

# %% [markdown] tags=["hint"]
# Look at the four weights with which this section began. As the scale gets smaller, which weight is
# the first that does not fit? At which scale does that weight just fit?

# %% [markdown] tags=["hint"]
# In each column, the weight with the largest absolute value must become 127 or −127. A maximum over
# `axis=0` gives one number for each column.

# %% [markdown] tags=["answer"]
# The weight that is furthest from 0 decides the scale, whether it is positive or negative. Each
# column now has the smallest scale that fits, and the file needs only one more float for each
# column. `quantize_dynamic` uses one scale for each column when you pass `per_channel=True`. Try
# it, and see how the table changes. Keep `QUInt8`: with one scale for each column, more integers
# are large, so `QInt8` overflows more often on a processor without VNNI.

# %% [markdown]
#: # scikit-learn, trap 1: trees need float32
#: `to_onnx` takes the input's dtype from an example. With a float64 example, it writes a forest that
#: does not load.
# ## Three traps in scikit-learn
#
# The exporter for scikit-learn is skl2onnx. Our example estimates a height from the heights to its
# west and east. The model is a *random forest*: a set of decision trees, each of which compares its
# inputs with *thresholds*. `to_onnx` takes the dtype and the number of columns from an example.
#
# **Trap 1: trees need float32.** With a float64 example, the export succeeds, but the model does
# not load. A float32 example repairs this.

# %%
#: show code "forest = " "runner(to_onnx"
#: show output
from skl2onnx import to_onnx
from skl2onnx.sklapi import CastTransformer
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

z = terrain()[::8].astype(np.float64)
neighbours = np.stack([z[:, :-2].ravel(), z[:, 2:].ravel()], axis=1)
train, heights, new = neighbours[::50], z[:, 1:-1].ravel()[::50], neighbours[1::10]

forest = RandomForestRegressor(n_estimators=10, random_state=0).fit(train, heights)
with fails_with(ort.capi.onnxruntime_pybind11_state.Fail):
    runner(to_onnx(forest, train[:1], target_opset=18))

# %% [markdown]
#: # Trap 2: a scaler before a forest changes predictions
#: A scaled value can lie exactly on a threshold. Scale in float64, and then convert to float32 with
#: `CastTransformer`.
# **Trap 2: a scaler before a forest changes predictions.** A *pipeline* is a model together with
# the steps that prepare its input. `StandardScaler` is such a step, which shifts and scales each
# column. In float32, the two libraries round its results differently. Measured data has few digits,
# so a value often equals a threshold. Rounding then decides the result of the tree's comparison.
#
# To repair this, remove the scaler, which trees do not need. Or scale in float64, and then convert
# to float32 with the step `CastTransformer`.


# %%
#: show code
#: show output
def changed_predictions(steps, dtype):
    pipeline = make_pipeline(*steps, RandomForestRegressor(n_estimators=10, random_state=0))
    pipeline.fit(train.astype(dtype), heights)
    model = to_onnx(pipeline, train[:1].astype(dtype), target_opset=18)
    gaps = runner(model)(new.astype(dtype)).ravel() - pipeline.predict(new.astype(dtype))
    return int((np.abs(gaps) > 0.01).sum())


changes = {
    "no scaler": changed_predictions([], np.float32),
    "scaler in float32": changed_predictions([StandardScaler()], np.float32),
    "scaler in float64": changed_predictions([StandardScaler(), CastTransformer()], np.float64),
}
print(f"Changed predictions, out of {len(new):,}:", changes)

# %% tags=["claim"]
assert changes["no scaler"] == changes["scaler in float64"] == 0 < changes["scaler in float32"]

# %% [markdown]
#: # Trap 3: each column of a DataFrame becomes an input
#: A column transformer joins the columns. The exporter changes names that contain a space.
# **Trap 3: each column of a DataFrame becomes an input.** A model without a pipeline expects one
# input, so its export fails. Start the pipeline with a *column transformer*, which applies a step
# to the columns that you name, and joins the results. To run the exported model, pass each column
# as an array of shape (rows, 1). The exporter may change the names: `west m` becomes `west_m`.

# %% tags=["same"]
#: show code
#: show output
frame = pd.DataFrame(train, columns=["west m", "east m"])
with fails_with(RuntimeError):
    to_onnx(LinearRegression().fit(frame, heights), frame[:1], target_opset=18)

columns = make_column_transformer(("passthrough", ["west m", "east m"]))  # a step that does nothing
linear = make_pipeline(columns, LinearRegression()).fit(frame, heights)
by_column = to_onnx(linear, frame[:1], target_opset=18)
print([one.name for one in by_column.graph.input])
results = runner(by_column)(*[frame[[column]].to_numpy() for column in frame])
print(np.allclose(results.ravel(), linear.predict(frame)))

# %% [markdown]
#: # Exercise 6: avoid all three traps
#: `frame` is a DataFrame with any number of float64 columns. Fit a pipeline that has a
#: `StandardScaler` for all columns, and ends with a `RandomForestRegressor` of ten trees.
#:
#: Return `(pipeline, model)`. The ONNX model has one float64 input for each column, and its
#: predictions agree with the pipeline's on new rows.
# ### Exercise 6: avoid all three traps
#
# `frame` is a DataFrame with any number of float64 columns, and `target` has the value to predict
# for each row. Fit a pipeline that has a `StandardScaler` for all columns, and ends with a
# `RandomForestRegressor` of ten trees. Return `(pipeline, model)`, where `model` is its ONNX
# export. The model must have one float64 input for each column, and give the pipeline's predictions
# on new rows.


# %% tags=["exercise"]
#: show code
def export_forest(frame, target):
    # BEGIN SOLUTION
    scaled = make_column_transformer((StandardScaler(), list(frame.columns)))
    pipeline = make_pipeline(scaled, CastTransformer(), RandomForestRegressor(n_estimators=10))
    pipeline.fit(frame, target)
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)
    # END SOLUTION


# %% tags=["check"]
def _fit_and_compare(export_forest, names):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(0, 30, (1200, len(names))).round(1), columns=names)
    truth = rows.sum(axis=1).to_numpy()
    try:
        pair = export_forest(rows[:200].copy(), truth[:200])
    except RuntimeError as error:
        assert "input(s) is(are) supported" not in str(error), (
            "each column became an input, and your first step accepts only one. That is trap 3."
        )
        raise
    assert len(rules.returned(pair, tuple | list, "a pair: `pipeline, model`")) == 2, (
        "return a pair: `pipeline, model`."
    )
    pipeline = rules.returned(pair[0], type(make_pipeline(None)), "a pair: `pipeline, model`")
    model = rules.returned(pair[1], onnx.ModelProto, "a pair: `pipeline, model`")
    assert isinstance(pipeline[-1], RandomForestRegressor), "end the pipeline with the forest."
    assert pipeline[-1].n_estimators == 10, "the forest must have ten trees: `n_estimators=10`."
    assert len(model.graph.input) == len(names), (
        "the model needs one input for each column. Give `to_onnx` a DataFrame as its example."
    )
    for one in model.graph.input:
        assert one.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE, (
            "the model's inputs must be float64. A scaler in float32 leads to trap 2."
        )
    scaled = np.asarray(pipeline[:-1].transform(rows[:200]))
    assert scaled.shape[1] == len(names) and np.allclose(scaled.std(axis=0), 1, atol=0.001), (
        "the pipeline must scale all columns with a `StandardScaler`."
    )
    assert scaled.dtype == np.float32, (
        "the forest gets float64 values, so the model does not load. That is trap 1."
    )
    predicted = pipeline.predict(rows)
    assert np.abs(predicted - truth).mean() < truth.std() / 2, "fit the pipeline to `target`."
    results = runner(model)(*[rows[[name]].to_numpy() for name in names])
    changed = (np.abs(results.ravel() - predicted) > 0.01).sum()
    advice = "Convert to float32 only after scaling."
    if "FeatureVectorizer" in graphs.ops(model):
        advice = "The exporter joined the columns in float32. Start with a column transformer."
    assert changed == 0, f"{changed} of {len(rows):,} predictions changed, as in trap 2. {advice}"
    return True


check(
    export_forest,
    lambda names: True,
    lambda rng: [(["west m", "east m"],), (["rain mm", "wind", "air °C"],)],
    run=_fit_and_compare,
)

# %% [markdown] tags=["hint"]
# Each trap tells you something about one step of the pipeline. Which step must come first? Which
# dtype must the scaler get, and which must the forest get?

# %% [markdown] tags=["hint"]
# You need three steps. The first is a column transformer with `StandardScaler()` in place of
# `"passthrough"`, for `list(frame.columns)`. The second converts to float32. The third is the
# forest.

# %% [markdown] tags=["answer"]
# Both libraries now scale in float64, and round to float32 at the same step. So each tree compares
# the same numbers with its thresholds. Test such a model on real data. Random numbers with many
# digits almost never lie on a threshold, so they hide trap 2.

# %% [markdown]
# ## Going further
#
# A scikit-learn classifier has two outputs: the labels, and a list with a dict of probabilities for
# each row. To get an array of probabilities, pass `options={"zipmap": False}` to `to_onnx`.
#
# PyTorch has [its own exporter](https://pytorch.org/docs/stable/onnx.html), `torch.onnx.export`.
# You make the same two choices there, with its arguments `opset_version` and `dynamic_shapes`.

# %% [markdown]
#: # What to remember
#: - Choose the opset and the dynamic axes when you export. Read the exporter's warnings.
#: - An export can finish without an error, and still write a model that does not load.
#: - Decompose a missing operator with a rewrite rule, and test its accuracy.
#: - Verify against the original model. If it differs, find the first node that differs.
#: - Time the model at your real batch size. Judge quantisation by size, error and time.
# ## What to remember
#
# - Choose the opset and the dynamic axes when you export. Read the exporter's warnings.
# - An export can finish without an error, and still write a model that does not load.
# - Decompose a missing operator with a rewrite rule, and find the inputs for which the
#   decomposition is less accurate.
# - Verify against the original model, on real inputs and at several batch sizes. If the results
#   differ, find the first node that differs.
# - In scikit-learn, give trees float32, scale in float64, and join a DataFrame's columns.
# - Time the model at your real batch size. Judge quantisation by size, error and time together.
#
# | Message | What it means |
# |:--|:--|
# | `KeyError: 'keras_tensor...'` | `tf2onnx.convert.from_keras` does not work with Keras 3. Older versions say that the model has no attribute `output_names`. Call `net.export(path, format="onnx")`. |
# | `SavedModel file does not exist at` | tf2onnx was given a file that is not a SavedModel, such as a `.keras` file. Load it with `keras.saving.load_model`, and call `export`. |
# | `The model provided has never called`, or `The model provided has not yet been built` | Call the Keras model on an example before you export it. |
# | `Opset ... is not supported yet` | The opset is newer than tf2onnx. Pass `opset_version=18`. |
# | `Tensorflow op ... is not supported`, or `No Op registered for` | The graph has an operator that ONNX lacks in this opset. Decompose it, or try a higher opset. |
# | `is not a registered function/op` | The operator belongs to a plug-in. Load its library with the `register_custom_ops_library` method of `ort.SessionOptions`, or decompose the operator. |
# | `Could not find an implementation for` | The runtime has the operator, but not for this dtype. `Cast` its inputs to float32. |
# | `Unable to load from type` | A session needs a path or bytes. Pass `model.SerializeToString()`. |
# | `INVALID_PROTOBUF` | The file is not an ONNX model, or is incomplete. Export or download it again. |
# | `External data path does not exist`, or `should be stored in ... but it is not regular file` | The weights are in a second file. Keep that file beside the model, under its original name, and load the model by its path. |
# | `Unexpected input data type` | Convert the input with `astype`. In the message, `float` means float32, and `double` means float64. |
# | `Invalid rank for input` | The input has the wrong number of axes. One example still needs a batch axis: `x[None]`. |
# | `Got invalid dimensions for input: ... for the following indices` | An axis has the wrong length. If its length should be free, export again with `None` for that axis. |
# | `Required inputs ... are missing from input feed`, `Invalid input name`, or `Invalid output name` | Take the names from `session.get_inputs()` and `session.get_outputs()`. |
# | `Input must be a list of dictionaries or a single numpy array` | You passed a DataFrame or a tensor. Convert it to a NumPy array. |
# | `Attempting to broadcast an axis by a dimension other than 1`, or `cannot be reshaped to the requested shape` | The input was accepted, but a node needs another shape. Often the export stored a length from its example. |
# | `Type (tensor(double)) of output arg ... does not match expected type (tensor(float))` | A scikit-learn tree was exported for float64. Give it float32. |
# | `at most 1 input(s) is(are) supported` | Each column of a DataFrame became an input. Start the pipeline with a column transformer. |
#
# **Further reading:** ONNX Runtime's page on
# [quantisation](https://onnxruntime.ai/docs/performance/model-optimizations/quantization.html).
#
# **Next:** [11 · ONNX fusion](11_onnx_fusion.ipynb), if you have not taken it yet, or the
# [ONNX project](33_project_onnx.ipynb). On Binder, first shut down this notebook's kernel.
