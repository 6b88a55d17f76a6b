# %% [markdown]
# # 10 · ONNX operator decomposition
#
# **One array operation can be rewritten as several simpler ones. This is called a *decomposition*.
# Is it still the same function, and what does the rewrite cost?**
#
# In this lesson you will:
#
# - write a computation in the file format ONNX, and replace one operation in an existing model;
# - find inputs on which a decomposition is wrong, and write a test that tries such inputs;
# - write a decomposition that does not overflow, and measure its cost.
#
# *75 minutes. After [lesson 01](01_timing.ipynb). ONNX Runtime runs on the CPU here, so you need
# no GPU.*

# %% tags=["setup"]
from helpers import (
    alt_text,
    check,
    compare,
    explore,
    graphs,
    load_cupy,
    placement,
    predict,
    recorded,
    rules,
    setup,
    sweep,
)

setup("onnx", "onnxruntime")

# %% [markdown]
#: # ONNX saves a computation as a graph
#: An **exporter** saves a model as an ONNX file, so that it can run somewhere else.
#:
#: - The file holds a **graph**. Each *node* applies one *operator*, such as `Add`.
#: - The **opset** is the version number of the list of operators.
#: - A **runtime** executes the graph. Ours is ONNX Runtime.
#:
#: If a runtime lacks an operator, you must **decompose** it: rewrite it as several simpler
#: operators.
# ## A graph, an opset and a runtime
#
# ONNX is a file format for array computations. A saved computation, such as a neural network, is
# called a *model*. An *exporter* is a program that saves a model in this format, so that the model
# can run on a server, on a phone or in a browser.
#
# - The file holds a **graph**: a list of *nodes*. Each node applies one *operator*, such as `Add`,
#   to named arrays.
# - The **opset** is the version number of the list of operators that the graph uses.
# - A **runtime** is a program that executes the graph. Ours is ONNX Runtime. (Colab's runtime is a
#   different thing with the same name.)
#
# If your runtime or chip lacks an operator, you must *decompose* that operator: you rewrite it as
# several simpler operators. Exporters and runtimes often do this without telling you. A
# decomposition can change a model's results and its speed, so you need to know how to test one.
#
#: # Our example is one operator: LeakyRelu
#: `LeakyRelu` leaves a positive `x` unchanged, and multiplies a negative `x` by `alpha`. Our
#: function `model` turns text into a graph from `x` to `y`.
# Our example is `LeakyRelu`. It leaves a positive `x` unchanged, and multiplies a negative `x` by a
# number called `alpha`.
#
# ONNX has a text form, with one node on each line. Our function `model` turns such lines into a
# graph with the input `x` and the output `y`. `onnx.printer` turns a graph into text again.

# %% tags=["same"]
#: show code "def model" "print("
#: show output
import copy

import matplotlib.pyplot as plt
import numpy as np
import onnx
import onnx.inliner
import onnx.parser
import onnxruntime as ort


def model(nodes):
    header = '<ir_version: 10, opset_import: ["": 21]>'  # IR: the file format's version
    return onnx.parser.parse_model(f"{header} g (float[] x) => (float[] y) {{ {nodes} }}")


def one_operator(alpha):
    return model(f"y = LeakyRelu <alpha = {alpha:f}> (x)")


print(onnx.printer.to_text(one_operator(0.1).graph))

# %% [markdown]
# `float[]` is a float32 array of any shape. Settings in angle brackets are *attributes*, which are
# fixed when the graph is made. A float must be written with a decimal point, as in `1.0`. Python's
# `:f` format always writes one.
#
#: # A session runs the graph
#: Load the model into a session, and pass its inputs by name.
# To run a model, you load it into a *session*: the runtime's object for one model. You then pass the
# inputs to the session by name. Our function `runner` creates a session, and returns a function that
# runs it.


# %% tags=["same"]
#: show code
#: show output
def runner(model):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1  # extra threads stay busy after a call, and disturb timings
    options.log_severity_level = 4  # print no log, because errors also raise exceptions
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": np.asarray(x, dtype=np.float32)})[0]


runner(one_operator(0.1))([-20, -10, 0, 10])

# %% [markdown]
#: # One decomposition builds a step from Sign
#: The *step* is 1 for positive `x`, and 0 for negative `x`. The result is
#: `x * (step * (1 - alpha) + alpha)`.
# ## The same function, three ways
#
# Here are two ways to decompose `LeakyRelu`. Both build a *step*, which is 1 for positive `x` and 0
# for negative `x`. Then they compute `x * (step * (1 - alpha) + alpha)`. The first way gets its
# step from `(Sign(x) + 1) / 2`.
#
# The inputs of a node are always names. So you cannot write one node inside another, and each
# number needs its own `Constant` node.


# %%
#: show code
def with_sign(alpha):
    return model(f"""
        one = Constant <value_float = 1.0> ()
        two = Constant <value_float = 2.0> ()
        rest = Constant <value_float = {1 - alpha:f}> ()
        alpha = Constant <value_float = {alpha:f}> ()
        sign = Sign(x)
        shifted = Add(sign, one)
        step = Div(shifted, two)
        scaled = Mul(step, rest)
        slope = Add(scaled, alpha)
        y = Mul(x, slope)
    """)


# %% [markdown]
#: # Another builds the step from Greater
#: The inputs of a node are always names, so each number needs its own `Constant` node.
# The second way compares `x > 0`, and uses `Cast` to convert the booleans to floats.


# %%
#: show code
def with_greater(alpha):
    return model(f"""
        zero = Constant <value_float = 0.0> ()
        rest = Constant <value_float = {1 - alpha:f}> ()
        alpha = Constant <value_float = {alpha:f}> ()
        positive = Greater(x, zero)
        step = Cast <to = {onnx.TensorProto.FLOAT}> (positive)
        scaled = Mul(step, rest)
        slope = Add(scaled, alpha)
        y = Mul(x, slope)
    """)


# %% tags=["same"]
models = {"LeakyRelu": one_operator(0.1), "Sign": with_sign(0.1), "Greater": with_greater(0.1)}
for name, found in models.items():
    print(f"{name:<10}", graphs.ops(found))

# %% [markdown]
#: # One node has become five or six
# In the drawings, data flows down from `x` to `y`. The grey boxes are constants. Each white box is
# an operation on a whole array.

# %%
#: show picture
graphs.draw(models)

# %% [markdown]
#: # Exercise 1: your first decomposition
#: The operator `Softsign` computes `x / (1 + |x|)`. Use `model` to build and return a model that
#: computes it. Use only `Abs`, `Add`, `Div` and constants.
#:
#: A node looks like `c = Add(a, b)`. A constant looks like `two = Constant <value_float = 2.0> ()`.
# ### Exercise 1: your first decomposition
#
# The operator `Softsign` computes `x / (1 + |x|)`. Use `model` to build and return a model that
# computes it. Use only `Abs`, `Add`, `Div` and constants.


# %% tags=["exercise"]
#: show code
def softsign():
    # BEGIN SOLUTION
    return model("""
        one = Constant <value_float = 1.0> ()
        size = Abs(x)
        bottom = Add(one, size)
        y = Div(x, bottom)
    """)
    # END SOLUTION


# %% tags=["check"]
check(
    softsign,
    lambda x: x / (1 + np.abs(x)),
    lambda rng: [(rng.normal(0, 3, shape).astype(np.float32),) for shape in [(20,), (3, 4, 2)]],
    run=lambda fn, x: runner(rules.onnx_model(rules.explained(fn), only="Abs Add Div"))(x),
    mistakes={
        "the inputs of `Div` have changed places: `Div(a, b)` is a / b.": lambda x: (
            (1 + np.abs(x)) / x
        ),
        "that is right only for positive `x`. Where is the `Abs`?": lambda x: x / (1 + x),
    },
)

# %% [markdown] tags=["hint"]
# Start with the innermost operation. Write one operation on each line, and give each result a new
# name.

# %% [markdown] tags=["hint"]
# You need four lines: a `Constant` for the 1 (copy it from `with_sign`), `Abs`, `Add`, and a `Div`
# whose result is called `y`.

# %% [markdown] tags=["answer"]
# Every name gets a value only once, and `y` is the output. An exporter splits each expression in
# your code into nodes in the same way.

# %% [markdown]
#: # Test several shapes and special values
#: Random numbers never include NaN, infinity or `-0.0`. All three graphs agree on these too.
# ## Is it the same function?
#
# To test a decomposition, start with random inputs of several shapes. Then try special values that
# random numbers never give: NaN, plus and minus infinity, `0.0` and `-0.0`.

# %% tags=["same"]
#: show code "for shape in" "run(special)"
#: show output
runners = {name: runner(found) for name, found in models.items()}
rng = np.random.default_rng(0)
for shape in [(1,), (10,), (5, 5), (7, 2, 4)]:
    x = rng.normal(size=shape)
    for run in runners.values():
        np.testing.assert_allclose(run(x), np.where(x > 0, x, 0.1 * x), rtol=1e-5)

special = [np.nan, -np.inf, np.inf, -0.0, 0.0]
for name, run in runners.items():
    print(f"{name:<10}", run(special))

# %% [markdown]
#: # A shorter decomposition
#: You will find this form in many places. It needs only two nodes: a `Mul` and a `Max`.
# All three agree. Here is a shorter decomposition, which many programs use: `Max(x, alpha * x)`.

# %% tags=["predict"] name="max"
#: show question
predict(
    "`Max(x, alpha * x)` passes the same tests. Is it the same function as LeakyRelu?",
    ["Yes", "Only for some values of alpha", "Only for small x"],
    answer="Only for some values of alpha",
    why="If alpha is above 1, `alpha * x` is larger than `x` for positive `x`, and smaller for "
    "negative `x`. So the two slopes change places. Vary the attributes in your tests too.",
)


# %%
def with_max(alpha):
    return model(f"""
        alpha = Constant <value_float = {alpha:f}> ()
        scaled = Mul(x, alpha)
        y = Max(x, scaled)
    """)


# %% tags=["claim"]
assert runner(with_max(2))([1]) != runner(one_operator(2))([1])
assert np.allclose(runner(with_max(0.1))(special), runners["LeakyRelu"](special), equal_nan=True)


# %% [markdown]
#: # The Max form fails when alpha is above 1
# Move the slider, and find the values of `alpha` for which the two lines are the same. In your own
# tests, vary the attributes as well as the inputs.


# %% tags=["figure"]
#: show picture
def curves(alpha=1.5):
    x = np.linspace(-2, 2, 41)
    _, ax = plt.subplots(figsize=(6, 3))
    single, shorter = runner(one_operator(alpha))(x), runner(with_max(alpha))(x)
    ax.plot(x, single, lw=3, label="LeakyRelu")
    ax.plot(x, shorter, "--", lw=2, label="Max(x, alpha * x)")
    ax.set(xlabel="x", ylabel="y", ylim=(-4, 4), title=f"alpha = {alpha}")
    ax.grid(color="0.9")
    ax.legend(loc="upper left")
    verdict = "They are the same" if np.allclose(single, shorter) else "Their slopes differ"
    alt_text(f"LeakyRelu and its Max form for alpha = {alpha}, both bent at 0. {verdict}.")


explore(curves, alpha=(-0.5, 2.0, 0.25))

# %% [markdown]
#: # Exercise 2: LeakyRelu without a comparison
#: Return a model that equals `LeakyRelu` for any `alpha`, also above 1 and below 0. Ignore infinite
#: or extremely large `x`.
#:
#: Use only `Relu` (which is `max(x, 0)`), `Neg`, `Mul`, `Add`, `Sub`, `Min`, `Max` and constants.
# ### Exercise 2: LeakyRelu without a comparison
#
# A small chip has only `Relu` (which is `max(x, 0)`), `Neg`, `Mul`, `Add`, `Sub`, `Min`, `Max` and
# constants. Return a model for this chip that equals `LeakyRelu` for any `alpha`, even above 1 or
# below 0. Ignore infinite or extremely large `x`.


# %% tags=["exercise"]
#: show code
def with_relu(alpha):
    # BEGIN SOLUTION
    return model(f"""
        alpha = Constant <value_float = {alpha:f}> ()
        positive = Relu(x)
        negative = Sub(x, positive)
        scaled = Mul(negative, alpha)
        y = Add(positive, scaled)
    """)
    # END SOLUTION


# %% tags=["check"]
def _slopes(rng):
    for low, high in [(0.05, 0.4), (1.5, 3), (-1, -0.2)]:
        yield rng.normal(0, 3, (6, 5)).astype(np.float32), round(rng.uniform(low, high), 3)
    yield rng.normal(0, 3, 7).astype(np.float32), 2


def _run_with_relu(with_relu, x, alpha):
    made = rules.explained(with_relu, alpha)
    return runner(rules.onnx_model(made, only="Relu Neg Mul Add Sub Min Max"))(x)


check(
    with_relu,
    lambda x, alpha: np.where(x > 0, x, alpha * x),
    _slopes,
    run=_run_with_relu,
    mistakes={
        "for negative `x`, the slope is `1 - alpha` and should be `alpha`.": (
            lambda x, alpha: np.where(x > 0, x, (1 - alpha) * x)
        ),
        "for negative `x`, your result has the wrong sign. `Relu(-x)` is positive there.": (
            lambda x, alpha: np.where(x > 0, x, -alpha * x)
        ),
        "for positive `x`, the slope is `1 + alpha`. Multiply only the negative part by `alpha`.": (
            lambda x, alpha: np.maximum(x, 0) + alpha * x
        ),
        "that is `Max(x, alpha * x)`, which fails when alpha is above 1.": (
            lambda x, alpha: np.maximum(x, alpha * x)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Write `x` as the sum of two arrays. One has the positive elements of `x`, and zeros elsewhere. The
# other has the negative elements.

# %% [markdown] tags=["hint"]
# `Relu(x)` is the first array. What is left when you subtract it from `x`? Only that part must be
# multiplied by `alpha`.

# %% [markdown] tags=["answer"]
# For each element, one of the two parts is 0, so their sum needs no comparison. This form gives NaN
# for an infinite `x`, because infinity minus infinity is NaN. `Min(x, 0)` gives the negative part
# without that problem. When you test such a model, avoid an `alpha` of 0.5. It equals `1 - alpha`,
# so it hides a mistake in which the two have changed places.

# %% [markdown]
#: # ONNX has its own decompositions
#: Many operators have a **function body**: an official decomposition. A runtime that lacks the
#: operator may run the body in its place.
# ## ONNX's own decompositions
#
# The ONNX standard gives many operators a *function body*, which is an official decomposition. A
# runtime that lacks the operator may run the body in its place, with no warning. Our function
# `expand` replaces an operator with its body. The official `LeakyRelu` uses `Where`, which works
# like `np.where`. `CastLike` converts a constant to the dtype of `x`.


# %%
#: show code "def expand" "print("
#: show output
def expand(model, operator):
    wanted = [("", operator)]  # "" stands for ONNX's standard set of operators
    return onnx.inliner.inline_selected_functions(model, wanted, inline_schema_functions=True)


with_where = expand(one_operator(0.1), "LeakyRelu")
print(onnx.printer.to_text(with_where.graph))

# %% [markdown]
#: # Is an official decomposition safe?
#: `LayerNormalization` subtracts each row's mean, and divides by the row's standard deviation.
# Now try `LayerNormalization`, which most language models use. It subtracts each row's mean, and
# divides by the row's standard deviation. So the row `[0, 1, 2, 3]` becomes
# `[-1.34, -0.45, 0.45, 1.34]`.

# %% tags=["predict"] name="offset"
#: show question
predict(
    "We add 10,000 to each number of that row. What is the largest result of the official body?",
    ["1.34, as before", "Between 1.3 and 1.4, with a small rounding error", "Several hundred"],
    answer="Several hundred",
    why="The true result is still 1.34. But the body subtracts two numbers near 100,000,000 to "
    "get a variance of 1.25, and float32 keeps only about seven digits.",
)

# %% [markdown]
#: # The official body gives 474 where 1.34 is right
# We add 10,000 to that row, and run the single operator and its body. The picture then shows the
# error of each, as the added number grows.

# %%
#: show code
#: show output
layer_norm = model("""
    scale = Constant <value_floats = [1.0, 1.0, 1.0, 1.0]> ()
    y = LayerNormalization(x, scale)
""")
official = runner(expand(layer_norm, "LayerNormalization"))
row = np.float32([[0, 1, 2, 3]])
print("one operator: ", runner(layer_norm)(row + 10_000).round(2))
print("function body:", official(row + 10_000).round(2))

# %% tags=["claim"]
assert np.allclose(official(row), (row - row.mean()) / row.std(), atol=1e-4)
assert round(official(row + 10_000).max()) == 474

# %% tags=["figure"]
#: # The error grows with the mean of the row
#: The body computes the variance as `mean(x²) − mean(x)²`. Subtracting two almost equal numbers
#: loses digits. This is called **cancellation**.
#: show picture
offsets = np.geomspace(1, 10_000, 81)
rows = (np.float32([0.1, 1.3, 1.9, 3.2]) + offsets[:, None]).astype(np.float32)
exact = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
exact /= np.sqrt(exact.var(axis=1, keepdims=True) + 1e-5)
_, ax = plt.subplots(figsize=(6, 3))
errors = np.abs(official(rows) - exact).max(axis=1)
ax.loglog(offsets, errors, "x", label="function body")
ax.loglog(offsets, np.abs(runner(layer_norm)(rows) - exact).max(axis=1), ".", label="one operator")
ax.plot(offsets, np.where(np.isnan(errors), 1e4, np.nan), "^", color="C0", label="body gives NaN")
ax.set(xlabel="number added to a row of four small numbers", ylabel="largest error")
ax.grid(color="0.9")
ax.legend()
alt_text("The body's error grows with the added number, and passes 1 before that reaches 10,000.")

# %% [markdown]
# The body computes the variance as `mean(x²) − mean(x)²`. Both terms are near 100,000,000, and
# float32 keeps about seven digits. So their difference is 0, although it should be 1.25. This loss
# of digits is called *cancellation*. The body then divides by almost zero. **Formulas that are
# equal in mathematics can differ in float32**, because a graph stores each intermediate value as a
# float32.
#
#: # Exercise 3: find an input that fails
#: The official body of `Softplus` has a different fault. Print the body, and read it.
#:
#: Return one finite float32 number for which the operator and its body differ by more than 1.
# ### Exercise 3: find an input that fails
#
# The official body of the operator `Softplus` has a different fault. Print the body of
# `model("y = Softplus(x)")`, and read it. Then return one finite float32 number for which the
# operator and its body differ by more than 1.


# %% tags=["exercise"]
#: show code
def breaking_input():
    # BEGIN SOLUTION
    return 100.0
    # END SOLUTION


# %% tags=["check"]
def _try_input(breaking_input):
    x = np.float32(rules.returned(breaking_input(), object, "a number")).reshape(-1)
    assert x.size == 1, "return exactly one number."
    assert np.isfinite(x).all(), "that is not a finite float32. A much smaller number is enough."
    single = model("y = Softplus(x)")
    gap = np.abs(runner(single)(x) - runner(expand(single, "Softplus"))(x)).max()
    assert gap > 1, (
        "the operator and its body agree for that number. Which intermediate value of the body is "
        "the largest?"
    )
    return True


check(breaking_input, lambda: True, lambda rng: [()], run=_try_input)

# %% [markdown] tags=["hint"]
# Call `expand` with the name `"Softplus"`, and print the graph as we did for `LeakyRelu`. The correct
# result is never much larger than `x`. Is that true of every intermediate value?

# %% [markdown] tags=["hint"]
# The largest float32 is about 3.4 × 10³⁸. For which `x` is `Exp(x)` larger than that?

# %% [markdown] tags=["answer"]
# The body is `Log(1 + Exp(x))`. Above 88.7, `Exp` overflows: its result is too large for a float32.
# The body then returns infinity, but the correct result is about `x`. The single operator arranges
# its arithmetic to avoid the overflow.

# %% [markdown]
#: # Replace a node in an existing model
#: The new nodes read the old node's inputs, and the last one writes the old node's output.
# ## Replace a node in an existing model
#
# In practice, the missing operator is somewhere inside a model that someone else made. The model's
# nodes are in the list `graph.node`, and `make_node(operator, inputs, outputs, **attributes)` makes a
# new one. The new nodes must read the old node's inputs, and the last one must write the old node's
# output.
#
# Our function `replace` finds each node that uses a given operator. It passes that node to your
# function `new_nodes`, which returns the nodes that take its place. This example replaces each
# `Sub(a, b)` with `Add(a, Neg(b))`.

# %% tags=["same"]
#: show code "def replace" "    ]"
from onnx.helper import get_attribute_value, make_node


def replace(original, operator, new_nodes):
    changed = copy.deepcopy(original)
    del changed.graph.node[:]
    for node in original.graph.node:
        changed.graph.node.extend(new_nodes(node) if node.op_type == operator else [node])
    return changed


def sub_nodes(node):
    (a, b), (out,) = node.input, node.output
    return [
        make_node("Neg", [b], [f"{out}_minus"]),
        make_node("Add", [a, f"{out}_minus"], [out]),
    ]


existing = model("""
    first = ThresholdedRelu <alpha = 2.5> (x)
    second = ThresholdedRelu(x)
    y = Sub(second, first)
""")
print(graphs.ops(replace(existing, "Sub", sub_nodes)))
for node in existing.graph.node:
    print(node.op_type, {one.name: get_attribute_value(one) for one in node.attribute})

# %% [markdown]
#: # Exercise 4: replace every ThresholdedRelu
#: `ThresholdedRelu` gives `x` where `x > alpha`, and 0 elsewhere. The default `alpha` is 1.0.
#:
#: Return a list of nodes for `replace`. Use only `Greater`, `Less`, `Where`, `Cast`, `Mul` and
#: constants, such as `make_node("Constant", [], ["two"], value_float=2.0)`. A model may have several
#: such nodes. Ignore NaN and infinity.
# ### Exercise 4: replace every ThresholdedRelu
#
# `ThresholdedRelu` gives `x` where `x > alpha`, and 0 elsewhere. The default `alpha` is 1.0. Return
# a list of nodes, so that `replace(any_model, "ThresholdedRelu", thresholded_nodes)` gives the same
# results as `any_model`. Ignore NaN and infinity. Use only `Greater`, `Less`, `Where`, `Cast`, `Mul`
# and constants, such as `make_node("Constant", [], ["two"], value_float=2.0)`.


# %% tags=["exercise"]
#: show code
def thresholded_nodes(node):
    # BEGIN SOLUTION
    (x,), (out,) = node.input, node.output
    attributes = {one.name: get_attribute_value(one) for one in node.attribute}
    return [
        make_node("Constant", [], [f"{out}_alpha"], value_float=attributes.get("alpha", 1.0)),
        make_node("Constant", [], [f"{out}_zero"], value_float=0.0),
        make_node("Greater", [x, f"{out}_alpha"], [f"{out}_keep"]),
        make_node("Where", [f"{out}_keep", x, f"{out}_zero"], [out]),
    ]
    # END SOLUTION


# %% tags=["check"]
def _replace_and_run(thresholded_nodes, x, nodes):
    def new_nodes(node):
        try:
            made = thresholded_nodes(node)
        except (IndexError, KeyError, ValueError, StopIteration):
            if not node.attribute:
                return None
            raise
        for one in rules.returned(made, list | tuple, "a list of nodes"):
            rules.returned(one, onnx.NodeProto, "a list of nodes, each made by `make_node`")
        return made

    original = model(nodes)
    for node in original.graph.node:
        if node.op_type == "ThresholdedRelu":
            assert new_nodes(node) is not None, (
                "your function fails on a node that has no attributes. Use the default `alpha` there."
            )
    changed = replace(original, "ThresholdedRelu", new_nodes)
    allowed = "Greater Less Where Cast Mul"
    return runner(rules.onnx_model(changed, only=allowed))(x)


def _existing_models(rng):
    x = np.float32([[-3, -0.5, -0.25, 0, 0.5, 1], [1.01, 1.5, 2, 2.5, 2.75, 6]])
    yield x, "y = ThresholdedRelu <alpha = 2.5> (x)"
    yield x, "y = ThresholdedRelu(x)"
    yield x, "square = Mul(x, x)  y = ThresholdedRelu <alpha = 0.0> (square)"
    yield x, "y = ThresholdedRelu <alpha = 0.0> (x)"
    yield x, "a = ThresholdedRelu <alpha = -0.5> (x)  b = ThresholdedRelu(x)  y = Mul(a, b)"


def _with(nodes, old, new):
    return runner(model(nodes.replace(old, new)))


check(
    thresholded_nodes,
    lambda x, nodes: runner(model(nodes))(x),
    _existing_models,
    run=_replace_and_run,
    mistakes={
        "you used the default `alpha`, but this node has its own. Read it from `node.attribute`.": (
            lambda x, nodes: _with(nodes, "2.5", "1.0")(x)
        ),
        "where `x` equals `alpha`, the result must be 0.": (
            lambda x, nodes: _with(nodes, "2.5", "2.4")(x)
        ),
        "this node's `alpha` is 0. Use the default only if the attribute is missing.": (
            lambda x, nodes: _with(nodes, "0.0", "1.0")(x)
        ),
        "you read the model's input `x`. Read the node's own input, `node.input[0]`.": (
            lambda x, nodes: _with(nodes, "(square)", "(x)")(x)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Look at the output of the cell above. What does `node.attribute` hold for the second node? And what
# happens if the replacements of two nodes use the same name for a constant?

# %% [markdown] tags=["hint"]
# Make a dict of the attributes, and call its `get` with the default. Then return two constants, a
# `Greater` and a `Where`. Start each new name with `node.output[0]`, which no other node has.

# %% [markdown] tags=["answer"]
# A node may leave out an attribute that has its default value, so your code must know the default.
# The [list of operators](https://onnx.ai/onnx/operators/) gives each one. A name may get a value
# only once in a whole graph, so new names are built from the old node's output. In lesson 16, a
# library chooses these names for you.

# %% [markdown]
#: # Does the shape matter?
#: We time `LeakyRelu` and its `Sign` and `Greater` decompositions, for d from 10 to 2,000.
# ## What does it cost?
#
# We time the three `LeakyRelu` graphs on arrays of several sizes, and of two shapes. `sweep` runs
# `compare` at each size. A speed-up below 1x means that a decomposition is slower than the single
# operator.

# %% tags=["predict"] name="shapes"
#: show question
predict(
    "The arrays have shape (100, d) or (d, 100). For which shape does a decomposition lose more "
    "speed, compared with the single operator?",
    ["Long rows: (100, d)", "Long columns: (d, 100)", "It loses the same for both"],
    answer="It loses the same for both",
    why="These operators treat each element separately. They read the array as one flat "
    "sequence of 100 * d numbers, whatever its shape.",
)


# %% [markdown]
#: # The loss of speed is similar for both shapes
# Compare the two panels. Below the dashed line, a decomposition is slower than the single operator.


# %%
#: show picture
def timed_graphs(shape):
    x = rng.standard_normal(shape, dtype=np.float32)
    return {name: lambda run=run: run(x) for name, run in runners.items()}


sizes = [10, 128, 256, 512, 1000, 2000]
wide = sweep(lambda d: timed_graphs((100, d)), sizes, budget=0.4)
tall = sweep(lambda d: timed_graphs((d, 100)), sizes, budget=0.4)

_, (top, bottom) = plt.subplots(2, 1, figsize=(6.5, 5), sharex=True, sharey=True)
wide.plot(top).set(title="Long rows: shape (100, d)", xlabel="", ylabel="speed-up")
tall.plot(bottom).set(title="Long columns: shape (d, 100)", xlabel="d", ylabel="speed-up")
plt.show()

# %% [markdown]
#: # Each node is another pass over the data
#: On a small array, most of the time is the fixed cost of a call. On a large array, each node reads
#: a whole array and writes a new one. The column "size" is d.
# Expect the loss of speed to be greater on larger arrays. On a small array, most of the time is the
# fixed cost of a call. On a large array, **each node is another pass over the data**: the node reads
# a whole array and writes a new one. Here are the numbers for the upper panel.

# %%
#: show output
print("Arrays of shape (100, size):")
wide

# %% [markdown]
#: # Counting nodes gives only a guess
#: The `Max` graph has two nodes, `Where` has three, `Greater` has five and `Sign` has six. The
#: runtime has faster code for some operators than for others, so measure.
# Can you predict the time by counting nodes? We add the `Max` graph, which has two nodes that work
# on whole arrays, and the official `Where` graph, which has three.

# %%
#: show picture
short = {**runners, "Max": runner(with_max(0.1)), "Where": runner(with_where)}
x = rng.standard_normal((100, 2000), dtype=np.float32)
compare({name: lambda run=run: run(x) for name, run in short.items()}).plot()
plt.show()

# %% [markdown]
# The `Where` graph can be slower than the `Sign` graph, which has six nodes. The operator `Where`
# must choose between two values for each element. That choice is slow when positive and negative
# elements are mixed at random. So count nodes to make a guess, and then measure.
#
#: # On a GPU, each node needs a kernel launch
#: Recorded on an H100, with CuPy and JAX: a decomposition is 4 to 10 times slower than one kernel.
#: A compiler can *fuse* the nodes into one kernel, which removes the loss on large arrays.
# ### The cost on a GPU
#
# On a GPU, each node is normally one *kernel*: a small GPU program, which the CPU must *launch*
# (start). A compiler can *fuse* the nodes, which means that it merges them into one kernel.
#
# We have no recording of ONNX Runtime on a GPU. So the next cell does the same arithmetic in CuPy,
# with one kernel for each node, and in JAX, whose compiler XLA fuses the nodes. The arrays have the
# shape (100, d).


# %% tags=["result"]
#: show picture
def leaky_relu_by_size():
    import jax
    import jax.numpy as jnp

    cp = load_cupy()
    one = cp.ElementwiseKernel("T x", "T y", "y = x > 0 ? x : x * T(0.25);", "leaky")

    def leaky(xp):
        return {
            "Where": lambda x: xp.where(x > 0, x, 0.25 * x),
            "Sign": lambda x: x * ((xp.sign(x) + 1) / 2 * 0.75 + 0.25),
            "Greater": lambda x: x * ((x > 0).astype(x.dtype) * 0.75 + 0.25),
        }

    def versions(d):
        host = np.random.default_rng(0).standard_normal((100, d), dtype=np.float32)
        x, j, fused = cp.asarray(host), jnp.asarray(host), jax.jit(leaky(jnp)["Sign"])
        return {
            "one kernel": lambda: one(x),
            "Sign": lambda: leaky(cp)["Sign"](x),
            "Greater": lambda: leaky(cp)["Greater"](x),
            "Sign, fused by XLA": lambda: fused(j),
        }

    return sweep(versions, [10, 1000, 100_000, 1_000_000], budget=0.5)


recorded("leaky_relu_on_gpu", leaky_relu_by_size, size_label="d")

# %% [markdown]
# On the H100, a large NVIDIA GPU, a decomposition is **4 to 10 times slower** than one kernel. The
# loss is largest on small arrays, because every node needs its own kernel launch. On large arrays,
# fusion removes the loss. At the largest size, XLA's kernel is even twice as fast as our simple
# one. On small arrays the fused version is still slow, because a call into JAX has a high fixed
# cost.
#
#: # Now do the whole job: test, decompose, time
#: This test accepts the official body of `Softplus`, although that body is wrong for some inputs.
# ## Do the whole job: test, decompose, time
#
# Suppose that your chip lacks `Softplus`, which is `log(1 + exp(x))`. Start with a test. The test
# below accepts the official body, although that body is wrong for some inputs.


# %% tags=["same"]
#: show code
#: show output
def same_function_broken(candidate, reference):
    x = np.random.default_rng(0).normal(size=1000)
    return np.allclose(candidate(x), reference(x), rtol=1e-4, atol=1e-5)


softplus = model("y = Softplus(x)")
print(same_function_broken(runner(expand(softplus, "Softplus")), runner(softplus)))

# %% [markdown]
#: # Exercise 5: a test that catches wrong decompositions
#: Return `True` if the two functions agree for every kind of float32 input, and `False` otherwise.
#:
#: They agree if their results have the same shape, and are close with `rtol=1e-4` and `atol=1e-5`.
#: NaN agrees with NaN.
# ### Exercise 5: a test that catches wrong decompositions
#
# `candidate` and `reference` come from `runner`, and should compute the same elementwise operator.
# Return `True` if they agree for every kind of float32 input, and `False` otherwise. They agree if
# their results have the same shape, and are close with `rtol=1e-4` and `atol=1e-5`. NaN agrees with
# NaN. The check tries your test on right and wrong decompositions of several operators, so think
# about which values and shapes can reveal a fault.


# %% tags=["exercise"]
#: show code
def same_function(candidate, reference):
    # BEGIN SOLUTION
    sizes = np.geomspace(1e-30, 1e38, 500)
    values = np.concatenate([sizes, -sizes, [0.0, np.inf, -np.inf, np.nan]])
    for x in [values, values.reshape(4, -1)]:
        got, want = candidate(x), reference(x)
        if got.shape != want.shape:
            return False
        if not np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True):
            return False
    return True
    # END SOLUTION


# %% tags=["check"]
def _try_test(same_function):
    def verdict(operator, nodes):
        constants = "zero = Constant <value_float = 0.0> ()  one = Constant <value_float = 1.0> ()"
        pair = runner(model(f"{constants} {nodes}")), runner(model(f"y = {operator}(x)"))
        return rules.returned(same_function(*pair), bool | np.bool_, "True or False")

    assert verdict("Neg", "y = Sub(zero, x)"), (
        "your test refuses `0 - x` for `Neg`, which is right. Does NaN agree with NaN in your test?"
    )
    assert verdict("Sigmoid", "m = Neg(x)  e = Exp(m)  s = Add(one, e)  y = Div(one, s)"), (
        "your test refuses `1 / (1 + Exp(-x))` for `Sigmoid`, which differs only by rounding."
    )
    for nodes in [
        "k = Constant <value_float = 0.99995> ()  r = Relu(x)  y = Mul(r, k)",
        "k = Constant <value_float = 0.000005> ()  r = Relu(x)  y = Add(r, k)",
    ]:
        assert verdict("Relu", nodes), (
            "your test refuses a result that is close enough. Use `rtol=1e-4` and `atol=1e-5`."
        )
    wrong = [
        ("Abs", "y = Relu(x)", "is wrong for negative numbers"),
        ("Relu", "y = Clip(x, zero, one)", "is wrong for numbers above 1"),
        ("Softplus", "e = Exp(x)  s = Add(e, one)  y = Log(s)", "overflows for large numbers"),
        (
            "Abs",
            "s = Mul(x, x)  r = Sqrt(s)  p = Greater(x, zero)  a = Abs(x)  y = Where(p, r, a)",
            "squares `x`, and so overflows for finite numbers above 2e19",
        ),
        (
            "Relu",
            "s = Mul(x, x)  r = Sqrt(s)  n = Less(x, zero)  i = IsInf(x)  f = Not(i)  "
            "b = And(n, f)  z = Mul(r, zero)  a = Relu(x)  y = Where(b, z, a)",
            "gives NaN for finite numbers below -2e19",
        ),
        (
            "Abs",
            "a = Abs(x)  s = Div(x, a)  r = Mul(x, s)  i = IsInf(x)  y = Where(i, a, r)",
            "divides 0 by 0 when `x` is exactly 0",
        ),
        ("Relu", "p = Greater(x, zero)  y = Where(p, x, zero)", "turns NaN into 0"),
        (
            "Relu",
            "p = Greater(x, zero)  s = Cast <to = 1> (p)  y = Mul(x, s)",
            "multiplies by 0, and so gives NaN for minus infinity",
        ),
        (
            "Relu",
            "r = Relu(x)  z = Sub(r, r)  y = Add(r, z)",
            "subtracts infinity from infinity when `x` is plus infinity",
        ),
        (
            "Relu",
            "r = Relu(x)  flat = Constant <value_ints = [-1]> ()  y = Reshape(r, flat)",
            "returns a flat array for an input with two or more axes",
        ),
        (
            "Relu",
            "r = Relu(x)  first = Constant <value_ints = [0]> ()  y = Unsqueeze(r, first)",
            "adds an axis of length 1. Broadcasting hides that axis from `np.allclose`",
        ),
    ]
    for operator, nodes, fault in wrong:
        try:
            accepted = verdict(operator, nodes)
        except ValueError as error:
            assert "broadcast" not in str(error), (
                "your test raises an error when the results have different shapes. Return `False`."
            )
            raise
        assert not accepted, f"your test accepts a decomposition of `{operator}` that {fault}."
    return True


check(same_function, lambda: True, lambda rng: [()], run=_try_test)

# %% [markdown] tags=["hint"]
# Random normal numbers lie between about −4 and 4. List the inputs that they never give. Look again
# at "Is it the same function?", and at your answer to exercise 3.

# %% [markdown] tags=["hint"]
# `np.geomspace(1e-30, 1e38, 500)` gives numbers of every size. Add their negatives, 0, both
# infinities and NaN. Try a 2-D array too. Compare the shapes first, and then call `np.allclose` with
# `equal_nan=True`.

# %% [markdown] tags=["answer"]
# Each group of inputs shows one kind of fault. Large numbers show overflow, and 0 shows a division by
# zero. Infinity shows a multiplication by zero, because 0 times infinity is NaN. NaN shows a faulty
# use of `Greater` or `Less`, because every comparison with NaN is false. For an operator that works
# on rows, also try rows with a large mean, to find cancellation. If an operator has attributes, vary
# them too.

# %% [markdown]
#: # Exercise 6: a Softplus that does not overflow
#: Return a model that equals `Softplus`, which is `log(1 + exp(x))`, for every float32 input.
#:
#: Use only `Exp`, `Log`, `Abs`, `Neg`, `Relu`, `Min`, `Max`, `Add`, `Sub`, `Mul`, `Greater`, `Less`,
#: `Where` and constants. Try it with your own test first.
# ### Exercise 6: a Softplus that does not overflow
#
# Return a model that agrees with `Softplus` for every float32 input, as exercise 5 defines it. Use
# only `Exp`, `Log`, `Abs`, `Neg`, `Relu`, `Min`, `Max`, `Add`, `Sub`, `Mul`, `Greater`, `Less`,
# `Where` and constants. Try the model with your own test before you run the check.


# %% tags=["exercise"]
#: show code
def stable_softplus():
    # BEGIN SOLUTION
    return model("""
        one = Constant <value_float = 1.0> ()
        size = Abs(x)
        minus = Neg(size)
        small = Exp(minus)
        shifted = Add(one, small)
        rest = Log(shifted)
        positive = Relu(x)
        y = Add(positive, rest)
    """)
    # END SOLUTION


# %% tags=["check"]
@np.errstate(all="ignore")
def _softplus(x):
    return np.logaddexp(0, x.astype(np.float64))


def _run_softplus(stable_softplus, x):
    allowed = "Exp Log Abs Neg Relu Min Max Add Sub Mul Greater Less Where"
    got = runner(rules.onnx_model(rules.explained(stable_softplus), only=allowed))(x)
    assert got.shape == x.shape, f"the result has the shape {got.shape}, and `x` has {x.shape}."
    for value, ours, right in zip(x.flat, got.flat, _softplus(x).flat, strict=True):
        if not np.isclose(ours, right, rtol=1e-4, atol=1e-5, equal_nan=True):
            advice = ""
            if np.isfinite(value) and not np.isfinite(ours):
                advice = " An intermediate value overflows."
            raise AssertionError(
                f"for x = {value:g}, your model gives {ours:.6g}, and Softplus is {right:.6g}.{advice}"
            )
    return True


check(
    stable_softplus,
    lambda x: True,
    lambda rng: [
        (np.arange(-30, 30, 0.25, dtype=np.float32).reshape(8, 30),),
        (np.float32([100, -100, 89, 1000, -1000, 3e38, -3e38]),),
        (np.float32([np.inf, -np.inf, np.nan]),),
    ],
    run=_run_softplus,
)

# %% [markdown] tags=["hint"]
# What is `log(1 + exp(x))` close to when `x` is large? The result must not depend on `Exp` of a large
# positive number.

# %% [markdown] tags=["hint"]
# `1 + exp(x)` equals `exp(x) * (exp(-x) + 1)`. So Softplus is also `x + log(1 + exp(-x))`. That form is
# safe for positive `x`, and the original form is safe for negative `x`. `Abs` and `Relu` can join the
# two forms into one.

# %% [markdown] tags=["answer"]
# This is `Relu(x) + Log(1 + Exp(-|x|))`. The input of `Exp` is never positive, so nothing overflows.
# Another right answer uses `Where` to return `x` itself above 20. In both answers, `1 + Exp(...)`
# rounds to 1 below x = −17, so the result is 0 in place of a tiny number. That difference is smaller
# than `atol`, so the test accepts it. It would matter if a later node took the logarithm of the
# result.

# %% [markdown]
#: # Exercise 7: what does your decomposition cost?
#: `cost_broken` times two other kinds of work besides the graphs. `x` is a float64 array.
#:
#: Return the result of a `compare` that times only the running of each graph on `x`. Keep the two
#: names in the same order.
# ### Exercise 7: what does your decomposition cost?
#
# `cost_broken` compares the speed of two models on a float64 array `x`. But its timings include two
# kinds of work that a real program does only once. Read `runner` to find them.


# %%
#: show code "def cost_broken" "    )"
def cost_broken(single, decomposed, x):
    return compare(
        {"single": lambda: runner(single)(x), "decomposed": lambda: runner(decomposed)(x)}
    )


cost_broken(models["LeakyRelu"], models["Sign"], rng.normal(size=1000))

# %% [markdown]
# Return the result of a `compare` that times only the running of each graph on `x`. Keep the names
# `"single"` and `"decomposed"`, in that order. Then, in a new cell, call `cost` with `softplus`,
# your `stable_softplus()` and a million numbers. Is the result what the number of nodes suggests?


# %% tags=["exercise"]
#: show code
def cost(single, decomposed, x):
    # BEGIN SOLUTION
    x = x.astype(np.float32)
    run_single, run_decomposed = runner(single), runner(decomposed)
    versions = {"single": lambda: run_single(x), "decomposed": lambda: run_decomposed(x)}
    return compare(versions)
    # END SOLUTION


# %% tags=["check"]
def _watch_cost(cost, x):
    from collections import Counter
    from unittest import mock

    single, decomposed = one_operator(0.1), with_greater(0.1)
    single.graph.name, decomposed.graph.name = "single", "decomposed"
    # These hold on to their objects, so that no id is used twice. A few are enough.
    sessions, arrays, runs = {}, {}, Counter()
    real_run = ort.InferenceSession.run

    def run(session, output_names, input_feed, run_options=None):
        runs[session.get_modelmeta().graph_name] += 1
        for seen, value in [(sessions, session), (arrays, input_feed["x"])]:
            if len(seen) < 8:
                seen[id(value)] = value
        return real_run(session, output_names, input_feed, run_options)

    with mock.patch.object(ort.InferenceSession, "run", run):
        result = cost(single, decomposed, x)
    rules.returned(result, object, "the result of `compare`")
    assert hasattr(result, "table"), "return the result of `compare`."
    assert list(result.table["name"]) == ["single", "decomposed"], (
        'name the two versions "single" and "decomposed", in that order.'
    )
    for name in ["single", "decomposed"]:
        assert runs[name] >= 5, (
            f"the model `{name}` is not timed. Run each model in its own version."
        )
    assert len(sessions) < 8, (
        "each timed call creates a new session. Call `runner` before you call `compare`."
    )
    assert len(arrays) < 8, (
        "each timed call converts `x` to float32. Convert it once, before you call `compare`."
    )
    for array in arrays.values():
        assert np.array_equal(array, x.astype(np.float32)), "time both models on the whole of `x`."
    return True


check(cost, lambda x: True, lambda rng: [(rng.normal(size=(30, 100)),)], run=_watch_cost)

# %% [markdown] tags=["hint"]
# `compare` times everything that happens inside each `lambda`. What does `runner(single)` do? And
# what does the function that it returns do before `session.run`?

# %% [markdown] tags=["hint"]
# Call `runner` once for each model, and convert `x` to float32 once. Do both before `compare`.
# `np.asarray` does not copy an array that already has the right dtype.

# %% [markdown] tags=["answer"]
# Creating a session reads and optimises the graph, which takes far longer than one run on a small
# array. The conversion adds the same time to both versions, so it moves the speed-up towards 1.
#
# You may find that your Softplus is *faster* than the single operator, although it has more nodes.
# A runtime has carefully tuned code for common operators such as `Exp`, and simpler code for rare
# ones. Only a measurement tells you which case you have.

# %% [markdown]
# ## Going further: where did it run?
#
# A session runs on an *execution provider*: the part of the runtime for one kind of hardware. If
# you ask for a provider that is not installed, you get only a warning, and the session runs on the
# CPU. `get_providers()` and `placement` tell you what you got.

# %%
import warnings

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    wanted = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    session = ort.InferenceSession(softplus.SerializeToString(), providers=wanted)

print(*(warning.message for warning in caught))
session.get_providers(), placement(session)

# %% [markdown]
#: # What to remember
#: - Formulas that are equal in mathematics can differ in float32, even ONNX's official ones.
#: - Test several shapes and attributes, numbers of every size, 0, infinities and NaN.
#: - To replace a node, keep its inputs, its output and its attributes' defaults.
#: - Each node is a pass over the data, and on a GPU also a kernel launch. Measure the cost.
# ## What to remember
#
# - Formulas that are equal in mathematics can differ in float32, even ONNX's official ones. Look for
#   overflow and cancellation.
# - Test several shapes and attributes, numbers of every size, 0, infinities and NaN.
# - To replace a node, keep its inputs and its output. A missing attribute has its default value.
# - Each node is a pass over the data, and on a GPU also a kernel launch. Measure the cost.
#
# | Message | What it means |
# |:--|:--|
# | `ParseError` | The text is malformed. Nodes cannot be nested, and numbers need a `Constant`. |
# | `... is not a graph input, initializer, or output of a previous node` | A name is misspelt, or never given a value. |
# | `Duplicate definition of name` | Two nodes write the same name. Build new names from the old node's output. |
# | `bound to different types`, or `Mismatched attribute type` | A float needs its decimal point: `1.0`, not `1`. |
# | `Unrecognized attribute: ... for operator` | The operator has no such attribute in this opset. For example, the `axes` of `ReduceMean` became an input in opset 18. |
# | `... official support for domain ai.onnx is till opset ...`, or `Unsupported model IR version` | The model is newer than the runtime. State a lower opset and IR version, or update ONNX Runtime. |
#
# **Further reading:** the [list of ONNX operators](https://onnx.ai/onnx/operators/).
#
# **Practise:** the [ONNX puzzles](24_onnx_puzzles.ipynb) start with `Relu`, and end with `Attention`.
#
# **Next:** this is the last lesson of the core. [11 · ONNX fusion](11_onnx_fusion.ipynb) merges a
# decomposition into one operator again. On Binder, first shut down this notebook's kernel.
