# %% [markdown]
# # 10 · ONNX operator decomposition
#
# **One operator can be rewritten as several simpler ones. Is it still the same function, and what
# does the rewrite cost?**
#
# In this lesson you will:
#
# - write, draw and run an ONNX graph;
# - rewrite an operator as simpler ones, and test the result with difficult inputs;
# - measure the cost, and explain it.
#
# *55 minutes. After [lesson 01](01_timing.ipynb). ONNX Runtime runs on the CPU here, so you need
# no GPU.*

# %% tags=["setup"]
from helpers import (
    alt_text,
    check,
    compare,
    explore,
    fails_with,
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
# ONNX is a file format for array computations. A tool called an *exporter* saves a model from the
# library that trained it. You can then run the model somewhere else, such as a server, a phone or a
# browser.
#
# - The file holds a **graph**: a list of *nodes*. Each node applies one *operator*, such as `Add`,
#   to named arrays.
# - The **opset** is the version number of the list of operators that the graph uses.
# - A **runtime** is a program that executes the graph. Ours is ONNX Runtime. (This is not Colab's
#   "runtime", which is the machine that runs your notebook.)
#
# Not every runtime or chip has every operator. If your runtime lacks an operator, it cannot load
# your model. You must first *decompose* that operator, which means that you rewrite it as several
# simpler operators. Exporters often do this without telling you. A decomposition can change your
# model's results and make it slower, so you need to know how to test one.
#
#: # Our example is one operator: LeakyRelu
#: `LeakyRelu` leaves a positive `x` unchanged, and multiplies a negative `x` by `alpha`. Our
#: function `model` turns text into a graph from `x` to `y`.
# Our example is `LeakyRelu`. It leaves a positive `x` unchanged, and multiplies a negative `x` by a
# number called `alpha`. Many neural networks apply it after each step of their calculation, so its
# speed matters. It is also simple enough to check by hand.
#
# ONNX has a text form, with one node on each line. Our function `model` turns such lines into a
# graph with the input `x` and the output `y`. The header of the text states the opset and the *IR
# version*, which is the version of the file format. The course's `graphs.ops` lists a graph's
# operators.

# %% tags=["same"]
#: show code "def model" "graphs.ops"
#: show output
import matplotlib.pyplot as plt
import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort


def model(nodes):
    header = '<ir_version: 10, opset_import: ["": 21]>'  # IR: the file format's version
    return onnx.parser.parse_model(f"{header} g (float[] x) => (float[] y) {{ {nodes} }}")


def one_operator(alpha):
    return model(f"y = LeakyRelu <alpha = {alpha:f}> (x)")


graphs.ops(one_operator(0.1))

# %% [markdown]
# `float[]` is a float32 array of any shape. Settings in angle brackets are *attributes*, which are
# fixed when the graph is made. A float must be written with a decimal point, as in `1.0`. Python's
# `:f` format always writes the decimal point.
#
#: # A session runs the graph
#: Load the model into a session, and pass its inputs by name.
# To run a model, you load it into a *session*, which is ONNX Runtime's object for one model. Then
# you pass the inputs by name. Our function `runner` creates a session, and returns a function that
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
# step from `(Sign(x) + 1) / 2`. The second way compares `x > 0`, and uses `Cast` to convert the
# booleans to floats.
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


# %%
#: # Another builds the step from Greater
#: The inputs of a node are always names, so each number needs its own `Constant` node.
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
#: The grey boxes are constants. Each other box between `x` and `y` is an operation on a whole
#: array.
# In the drawings, data flows down from `x` to `y`. The grey boxes are constants. Count the other
# boxes between `x` and `y`: each is an operation on a whole array.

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
# All three agree. Now here is a shorter decomposition, which you will find in many places:
# `Max(x, alpha * x)`.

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


# %% tags=["figure"]
#: # The Max form fails when alpha is above 1
#: Move the slider. In your tests, vary the attributes as well as the inputs.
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
#: # Exercise 2: a test that missed a mistake
#: `Relu` is `max(x, 0)`. This decomposition passed a test with an `alpha` of 0.5.
# ### Exercise 2: a test that missed a mistake
#
# A colleague decomposed `LeakyRelu` with the operator `Relu`, which is `max(x, 0)`. The
# decomposition passed their test, which used an `alpha` of 0.5.


# %% tags=["same"]
#: show code "def with_relu_broken" "y = Add"
def with_relu_broken(alpha):
    return model(f"""
        alpha = Constant <value_float = {alpha:f}> ()
        rest = Constant <value_float = {1 - alpha:f}> ()
        positive = Relu(x)
        everywhere = Mul(x, rest)
        extra = Mul(positive, alpha)
        y = Add(everywhere, extra)
    """)


runner(with_relu_broken(0.5))([-10, 10]), runner(one_operator(0.5))([-10, 10])

# %% [markdown]
#: Find what the test missed. Then return a model that equals
#: `LeakyRelu` for any `alpha`. Ignore infinite or extremely large `x`. Use only `Relu`, `Neg`,
#: `Mul`, `Add`, `Sub`, `Min`, `Max` and constants.
# Find what the test missed. Then return a model that equals `LeakyRelu` for any `alpha`. It does
# not have to handle infinite or extremely large `x`. Use only `Relu`, `Neg`, `Mul`, `Add`, `Sub`,
# `Min`, `Max` and constants.


# %% tags=["exercise"]
#: show code
def with_relu(alpha):
    # BEGIN SOLUTION
    return model(f"""
        alpha = Constant <value_float = {alpha:f}> ()
        rest = Constant <value_float = {1 - alpha:f}> ()
        positive = Relu(x)
        everywhere = Mul(x, alpha)
        extra = Mul(positive, rest)
        y = Add(everywhere, extra)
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
        "for negative `x`, the slope is `1 - alpha` and should be `alpha`. What does `Relu` give there?": (
            lambda x, alpha: np.where(x > 0, x, (1 - alpha) * x)
        ),
        "that is `Max(x, alpha * x)`, which fails when alpha is above 1.": (
            lambda x, alpha: np.maximum(x, alpha * x)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Run `runner(with_relu_broken(0.1))([-10, 10])`, and then the same with `one_operator`. Why did an
# `alpha` of 0.5 hide the difference?

# %% [markdown] tags=["hint"]
# For negative `x`, `Relu` gives 0, so `y` equals `everywhere`. By which number should that node
# multiply `x`?

# %% [markdown] tags=["answer"]
# `alpha` and `1 - alpha` were swapped, and at 0.5 they are the same number. So avoid test values
# that can hide a mistake, such as 0, 0.5 and 1. Also avoid square arrays, because they can hide two
# swapped axes. Even after the repair, this form gives NaN for an infinite `x` when alpha is
# above 1. The form `Relu(x) - alpha * Relu(-x)` does not have that problem.

# %% [markdown]
#: # Exercise 3: find an input that fails
#: `Softplus` is `log(1 + exp(x))`, so this decomposition is mathematically exact.
# ### Exercise 3: find an input that fails
#
# The operator `Softplus` is `log(1 + exp(x))`, so this decomposition is mathematically exact.

# %% tags=["same"]
#: show code
softplus = runner(model("y = Softplus(x)"))
decomposed = runner(
    model("""
        one = Constant <value_float = 1.0> ()
        grown = Exp(x)
        shifted = Add(one, grown)
        y = Log(shifted)
    """)
)
np.allclose(softplus([-3, 0, 3]), decomposed([-3, 0, 3]))

# %% [markdown]
#: Return one finite float32 number for which `softplus` and
#: `decomposed` differ by more than 1.
# Return one number for which the results of `softplus` and `decomposed` differ by more than 1. Your
# number must be finite when it is converted to float32.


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
    gap = np.abs(softplus(x) - decomposed(x)).max()
    assert gap > 1, (
        "the two agree for that number. An intermediate value can overflow. Which is the largest?"
    )
    return True


check(breaking_input, lambda: True, lambda rng: [()], run=_try_input)

# %% [markdown] tags=["hint"]
# The correct result is never much larger than `x`. Look at the intermediate values.

# %% [markdown] tags=["hint"]
# The largest float32 is about 3.4 × 10³⁸. For which `x` is `Exp(x)` larger than that?

# %% [markdown] tags=["answer"]
# Above 88.7, `Exp` overflows: its result is too large for a float32.  The decomposition then
# returns infinity, but the correct result is about `x`. The single operator arranges its arithmetic
# to avoid the overflow. A decomposition must store every intermediate value as a float32.

# %% [markdown]
#: # Does the shape matter?
#: We time `LeakyRelu` and its `Sign` and `Greater` decompositions, for d from 10 to 2,000.
# ## What does it cost?
#
# We now time the three graphs on arrays of several sizes, and of two shapes. `sweep` runs `compare`
# at each size, and gives the speed-up of each decomposition, compared with the single operator. A
# speed-up below 1x means that the decomposition is slower.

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


# %%
#: # The loss of speed is similar for both shapes
#: Below the dashed line, a decomposition is slower than the single operator.
#: show picture
def timed_graphs(shape):
    x = rng.standard_normal(shape, dtype=np.float32)
    return {name: lambda run=run: run(x) for name, run in runners.items()}


sizes = [10, 128, 256, 512, 1000, 2000]
wide = sweep(lambda d: timed_graphs((100, d)), sizes, budget=0.4)
tall = sweep(lambda d: timed_graphs((d, 100)), sizes, budget=0.4)

fig, (top, bottom) = plt.subplots(2, 1, figsize=(6.5, 6.4), sharex=True, sharey=True)
wide.plot(top).set(title="Long rows: shape (100, d)", xlabel="")
tall.plot(bottom).set(title="Long columns: shape (d, 100)", xlabel="d")
plt.show()

# %% [markdown]
#: # Each node is another pass over the data
#: On a small array, most of the time is the fixed cost of a call. On a large array, each node reads
#: a whole array and writes a new one. The column "size" is d.
# Below the dashed line, a decomposition is slower than the single operator. Expect this loss of
# speed to be greater on larger arrays. On a small array, most of the time is the fixed cost of a
# call, which is the same for all three graphs. On a large array, **each node is another pass over
# the data**: the node reads a whole array and writes a whole new one. `LeakyRelu` makes only one
# pass.
#
# Here are the numbers for the upper panel. The column "size" is d.

# %%
#: show output
print("Arrays of shape (100, d):")
wide

# %% [markdown]
# A published benchmark, called "Benchmark operator LeakyRelu", reports the speed-ups below. They
# come from another machine and an older runtime, so your numbers will differ. Do you see the same
# pattern?
#
# | d | 10 | 128 | 256 | 512 | 1000 | 2000 |
# |:--|--:|--:|--:|--:|--:|--:|
# | Sign (quoted) | 0.72 | 0.39 | 0.31 | 0.24 | 0.34 | 0.33 |
# | Greater (quoted) | 0.81 | 0.66 | 0.55 | 0.41 | 0.46 | 0.52 |
#
#: # Counting nodes gives only a guess
#: The `Max` graph has two nodes, `Where` has three, `Greater` has five and `Sign` has six. The
#: runtime has faster code for some operators than for others, so measure.
# Can you predict the time by counting nodes? We add two short graphs to the comparison. Without
# their constants, the `Max` graph has two nodes and the `Where` graph has three. (The operator
# `Where` works like `np.where`.)

# %%
#: show picture
with_where = model("""
    zero = Constant <value_float = 0.0> ()
    alpha = Constant <value_float = 0.1> ()
    positive = Greater(x, zero)
    scaled = Mul(x, alpha)
    y = Where(positive, x, scaled)
""")
short = {**runners, "Max": runner(with_max(0.1)), "Where": runner(with_where)}
x = rng.standard_normal((100, 2000), dtype=np.float32)
compare({name: lambda run=run: run(x) for name, run in short.items()}).plot()
plt.show()

# %% [markdown]
# Compare the time of the `Where` graph with the time of the `Sign` graph, which has twice as many
# nodes. The runtime has faster code for some operators than for others. `Where` must choose between
# two values for each element. Such a choice is slow when positive and negative elements are mixed
# at random. So count nodes to make a guess, and then measure.
#
#: # On a GPU, each node needs a kernel launch
#: Recorded on an H100, with CuPy and JAX: a decomposition is 4 to 10 times slower than one kernel.
#: A compiler can *fuse* the nodes into one kernel, which removes the loss on large arrays.
# ## The cost on a GPU
#
# On a GPU, each node is normally one *kernel*, which is a small GPU program. The CPU must *launch*
# (start) each kernel, and each kernel makes its own pass over the data. A compiler can *fuse* the
# nodes, which means that it merges them into one kernel.
#
# We have no recording of ONNX Runtime on a GPU. So the next cell does the same arithmetic in two
# other libraries, on arrays of shape (100, d). CuPy runs LeakyRelu as one kernel, and runs each
# decomposition with one kernel for each node. JAX runs the `Sign` decomposition after its compiler,
# XLA, has fused the nodes.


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
# On the H100, which is a large NVIDIA GPU, a decomposition is **4 to 10 times slower** than one
# kernel. Unlike on the CPU, the loss is largest on small arrays, because every node needs its own
# kernel launch. On large arrays, the loss comes from each node's pass over the data. Any GPU has
# both costs.
#
# Fusion removes the loss on large arrays. At the largest size, XLA's kernel is even twice as fast
# as our simple LeakyRelu kernel. On small arrays the fused version is still slower than that
# kernel, because a call into JAX has a fixed cost of about 50 µs on that machine. So find out
# whether your runtime fuses a decomposition. Lesson 11 shows how.
#
# ## Going further
#
# ### Building a graph from Python objects
#
# Exporters build graphs with `onnx.helper`, and not from text. Always state the opset and the IR
# version, as this example does. The default is the newest opset that `onnx` knows, and your runtime
# may not support it yet.

# %% tags=["same"]
from onnx import TensorProto, helper

node = helper.make_node("LeakyRelu", ["x"], ["y"], alpha=0.25)
x_info, y_info = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"]) for name in "xy")
graph = helper.make_graph([node], "leaky", [x_info], [y_info])
built = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)

onnx.checker.check_model(built)
print(runner(built)([-4, 4]))

# %% [markdown]
# ONNX's checker does not notice an opset that is too new. It even accepts one that does not exist
# yet, and then the runtime refuses the model:

# %%
too_new = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 99)], ir_version=10)
onnx.checker.check_model(too_new)
with fails_with(ort.capi.onnxruntime_pybind11_state.Fail):
    runner(too_new)

# %% [markdown]
# ### Where did it run?
#
# A session runs on an *execution provider*: the part of the runtime for one kind of hardware. If
# you ask for a provider that is not installed, you get only a warning, and the session runs on the
# CPU. The next cell catches that warning and prints it. `get_providers()` tells you which providers
# you got, and `placement` uses it.

# %%
import warnings

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    wanted = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    session = ort.InferenceSession(built.SerializeToString(), providers=wanted)

print(*(warning.message for warning in caught))
session.get_providers(), placement(session)

# %% [markdown]
#: # What to remember
#: - An ONNX model is a graph of operators from one opset.
#: - Formulas that are mathematically equal can differ in float32. Test several shapes and
#:   attributes, large values, infinities and NaN.
#: - Each node is a pass over the data. On a GPU, each node also needs a kernel launch.
#: - So a decomposition costs time, unless a compiler fuses it. Measure how much.
# ## What to remember
#
# - An ONNX model is a graph of operators from one opset. State the opset and the IR version.
# - Formulas that are mathematically equal can differ in float32. Test several shapes and attributes,
#   large values, infinities and NaN.
# - Each node is a pass over the data. On a GPU, each node also needs a kernel launch. So a
#   decomposition costs time, unless a compiler fuses it. Measure how much.
#
# | Message | What it means |
# |:--|:--|
# | `ParseError` | The text is malformed. Nodes cannot be nested, and numbers need a `Constant`. |
# | `... is not a graph input, initializer, or output of a previous node` | A name is misspelt, or never given a value. |
# | `bound to different types`, or `Mismatched attribute type` | A float needs its decimal point: `1.0`, not `1`. |
# | `... official support for domain ai.onnx is till opset ...` | The opset is newer than the runtime. |
#
# **Further reading:** the [list of ONNX operators](https://onnx.ai/onnx/operators/).
#
# **Next:** this is the last lesson of the core. [11 · ONNX fusion](11_onnx_fusion.ipynb) merges a
# decomposition into one operator again. On Binder, first shut down this notebook's kernel.
