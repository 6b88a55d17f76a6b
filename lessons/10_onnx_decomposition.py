# %% [markdown]
# # 10 · ONNX operator decomposition
#
# **One operator can be rewritten as several simpler ones. Is it still the same function, and what
# does the rewrite cost?**
#
# In this lesson you will:
#
# - write, draw and run an ONNX graph;
# - decompose an operator, and test the result on the inputs that break things;
# - measure the cost, and explain it.
#
# *45 minutes. After [lesson 01](01_timing.ipynb). ONNX Runtime runs on the CPU here, so you need no GPU.*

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
# ## A graph, an opset and a runtime
#
# ONNX is a file format for array computations. You export a model from the library that trained it,
# and run it somewhere else: on a server, a phone, a browser.
#
# - The file holds a **graph**: *nodes* that each apply one *operator*, such as `Add`, to named values.
# - The **opset** is the numbered edition of the list of operators that the graph relies on.
# - A **runtime** is a program that executes the graph. Ours is ONNX Runtime. (Colab uses the word
#   for something else, a machine.)
#
# When a runtime or a chip lacks an operator, the exporter *decomposes* it into ones that exist. Our
# subject is `LeakyRelu`, which keeps a positive `x` and multiplies a negative one by `alpha`.
#
# ONNX has a text form, with one node to a line. `model` wraps such lines in a graph from `x` to
# `y`, and the course's `graphs.ops` lists a graph's operators.

# %% tags=["same"]
import matplotlib.pyplot as plt
import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort


def model(nodes):
    header = '<ir_version: 10, opset_import: ["": 21]>'  # IR: the file format
    return onnx.parser.parse_model(f"{header} g (float[] x) => (float[] y) {{ {nodes} }}")


def one_operator(alpha):
    return model(f"y = LeakyRelu <alpha = {alpha:f}> (x)")


graphs.ops(one_operator(0.1))

# %% [markdown]
# `float[]` is a float32 array of any shape. Settings in angle brackets are *attributes*, fixed when
# the graph is made. A float needs its decimal point, which the `:f` ensures. To run a model, you load it into a *session*, and feed its inputs by name.


# %% tags=["same"]
def runner(model):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1  # idle threads would spin, and disturb the next timing
    options.log_severity_level = 4  # errors are raised anyway
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": np.asarray(x, dtype=np.float32)})[0]


runner(one_operator(0.1))([-20, -10, 0, 10])

# %% [markdown]
# ## The same function, three ways
#
# Here are two ways to decompose it. Both build a *step* that is 1 for positive `x` and 0 for
# negative, and then compute `x * (step * (1 - alpha) + alpha)`. One gets its step from
# `(Sign(x) + 1) / 2`. The other compares `x > 0`, and casts the booleans to floats. Nodes cannot be
# nested, and even a number needs a node.


# %%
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

# %%
graphs.draw(models)

# %% [markdown]
# ### Exercise 1: your first decomposition
#
# The operator `Softsign` computes `x / (1 + |x|)`. Return a model that computes it with only `Abs`,
# `Add`, `Div` and constants.


# %% tags=["exercise"]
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
    run=lambda softsign, x: runner(rules.onnx_model(softsign(), only="Abs Add Div"))(x),
    mistakes={
        "the fraction is upside down: `Div(a, b)` is a / b.": lambda x: (1 + np.abs(x)) / x,
    },
)

# %% [markdown] tags=["hint"]
# Work from the inside out, one operation to a line, and give each result a new name.

# %% [markdown] tags=["hint"]
# You need four lines: a `Constant` for the 1 (copy it from `with_sign`), `Abs`, `Add`, and a `Div`
# whose result is called `y`.

# %% [markdown] tags=["answer"]
# Every name is given a value once, and `y` is the output. An exporter does just this with each
# expression in your code.

# %% [markdown]
# ## Is it the same function?
#
# Start with random inputs of several shapes. Then try the values that random numbers never give.

# %% tags=["same"]
runners = {name: runner(found) for name, found in models.items()}
rng = np.random.default_rng(0)
for shape in [(1,), (10,), (5, 5), (7, 2, 4)]:
    x = rng.normal(size=shape)
    for run in runners.values():
        np.testing.assert_allclose(run(x), np.where(x > 0, x, 0.1 * x), rtol=1e-5)

awkward = [np.nan, -np.inf, np.inf, -0.0, 0.0]
for name, run in runners.items():
    print(f"{name:<10}", run(awkward))

# %% [markdown]
# All three agree. Now here is a shorter decomposition, which you will find in many places:
# `Max(x, alpha * x)`.

# %% tags=["predict"] name="max"
predict(
    "`Max(x, alpha * x)` passes every test above. Is it LeakyRelu?",
    ["Yes", "Only for some values of alpha", "Only for small x"],
    answer="Only for some values of alpha",
    why="Above 1, `alpha * x` is the larger on the positive side and the smaller on the negative "
    "side, so the two slopes change places. Attributes are inputs too: vary them in your tests.",
)


# %%
def with_max(alpha):
    return model(f"""
        alpha = Constant <value_float = {alpha:f}> ()
        scaled = Mul(x, alpha)
        y = Max(x, scaled)
    """)


assert runner(with_max(2))([1]) != runner(one_operator(2))([1])


# %% tags=["figure"]
def curves(alpha=1.5):
    x = np.linspace(-2, 2, 41)
    _, ax = plt.subplots(figsize=(6, 3))
    ax.plot(x, runner(one_operator(alpha))(x), lw=3, label="LeakyRelu")
    ax.plot(x, runner(with_max(alpha))(x), "--", lw=2, label="Max(x, alpha * x)")
    ax.set(xlabel="x", ylabel="y", ylim=(-4, 4), title=f"alpha = {alpha}")
    ax.grid(color="0.9")
    ax.legend(loc="upper left")
    verdict = "They coincide" if alpha <= 1 else "They differ: the two slopes have changed places"
    alt_text(f"LeakyRelu and its Max form for alpha = {alpha}, both bent at 0. {verdict}.")


explore(curves, alpha=(-0.5, 2.0, 0.25))

# %% [markdown]
# ### Exercise 2: the test that could not fail
#
# A colleague's decomposition uses `Relu`, which is `max(x, 0)`. It passed their test, which used an
# `alpha` of 0.5.


# %% tags=["same"]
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
# Find what the test missed. Write a version that is right for any `alpha` and everyday `x`, from
# `Relu`, `Neg`, `Mul`, `Add`, `Sub`, `Min` and `Max` only.


# %% tags=["exercise"]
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


check(
    with_relu,
    lambda x, alpha: np.where(x > 0, x, alpha * x),
    _slopes,
    run=lambda fn, x, a: runner(rules.onnx_model(fn(a), only="Relu Neg Mul Add Sub Min Max"))(x),
    mistakes={
        "the slope on the negative side is `1 - alpha`. Which term is left there?": (
            lambda x, alpha: np.where(x > 0, x, (1 - alpha) * x)
        ),
        "that is `Max(x, alpha * x)`, which fails when alpha is above 1.": (
            lambda x, alpha: np.maximum(x, alpha * x)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Run both models with `alpha = 0.1`. What is special about 0.5?

# %% [markdown] tags=["hint"]
# For negative `x`, `Relu` gives 0, and only `everywhere` is left. What should its factor be?

# %% [markdown] tags=["answer"]
# `alpha` and `1 - alpha` were swapped, and at 0.5 they are the same number. Test with lopsided
# values: not 0, 0.5 or 1, and not square shapes. Even repaired, this form gives NaN for an infinite
# `x` when alpha is above 1. `Relu(x) - alpha * Relu(-x)` does not.

# %% [markdown]
# ### Exercise 3: break it
#
# The operator `Softplus` is `log(1 + exp(x))`, so this decomposition is exact on paper.

# %% tags=["same"]
softplus = runner(model("y = Softplus(x)"))
by_the_book = runner(
    model("""
        one = Constant <value_float = 1.0> ()
        grown = Exp(x)
        shifted = Add(one, grown)
        y = Log(shifted)
    """)
)
np.allclose(softplus([-3, 0, 3]), by_the_book([-3, 0, 3]))

# %% [markdown]
# Return one finite number for which the two differ by more than 1.


# %% tags=["exercise"]
def breaking_input():
    # BEGIN SOLUTION
    return 100.0
    # END SOLUTION


# %% tags=["check"]
def _try_input(breaking_input):
    x = np.float32(rules.returned(breaking_input(), object, "a number")).reshape(-1)
    assert np.isfinite(x).all(), "that is not a finite float32. An ordinary number will do."
    gap = np.abs(softplus(x) - by_the_book(x)).max()
    assert gap > 1, "the two agree there. Which value on the way is the largest?"
    return True


check(breaking_input, lambda: True, lambda rng: [()], run=_try_input)

# %% [markdown] tags=["hint"]
# The final result is modest for any input. Look at the values in between.

# %% [markdown] tags=["hint"]
# The largest float32 is about 3.4 × 10³⁸. When does `Exp` pass it?

# %% [markdown] tags=["answer"]
# Above 88.7, `Exp` overflows, and the result is infinite where it should be about `x`. The single
# operator arranges its arithmetic to avoid that. A decomposition must store each value on the way.

# %% [markdown]
# ## What does it cost?

# %% tags=["predict"] name="shapes"
predict(
    "We time arrays of shape (100, d), and then of shape (d, 100). Which will be faster?",
    ["Long rows", "Long columns", "Neither"],
    answer="Neither",
    why="These operators treat each element alone. They walk the array as one flat run of "
    "100 * d numbers, whatever its shape.",
)


# %%
x = rng.standard_normal(200_000, dtype=np.float32)
rows, columns, run = x.reshape(100, 2000), x.reshape(2000, 100), runners["Sign"]
compare({"long rows": lambda: run(rows).ravel(), "long columns": lambda: run(columns).ravel()})

# %% [markdown]
# Now all three graphs, over a range of sizes. `sweep` runs `compare` at each size. The two sweeps do
# not take turns, so compare their speed-ups and not their times.


# %%
def contenders(shape):
    x = rng.standard_normal(shape, dtype=np.float32)
    return {name: lambda run=run: run(x) for name, run in runners.items()}


sizes = [10, 128, 256, 512, 1000, 2000]
wide = sweep(lambda d: contenders((100, d)), sizes, budget=0.4)
tall = sweep(lambda d: contenders((d, 100)), sizes, budget=0.4)
wide

# %%
tall

# %%
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True)
wide.plot(left).set(title="shape (100, d)", xlabel="d")
tall.plot(right).set(title="shape (d, 100)", xlabel="d", ylabel="")
plt.show()

# %% [markdown]
# Below the dashed line is slower than the single operator. Expect the two panels to look alike, and
# the gap to widen with size. On a small array, most of the time is the fixed cost of a call, which
# all three pay. On a large one, **each node is another pass over the data**: it reads a whole array
# and writes a whole new one, where `LeakyRelu` makes one pass in all.
#
# A public example, "Benchmark operator LeakyRelu", gives these speed-ups, from another machine and
# an older runtime. Your numbers will differ. Does the pattern?
#
# | d | 10 | 128 | 256 | 512 | 1000 | 2000 |
# |:--|--:|--:|--:|--:|--:|--:|
# | Sign (quoted) | 0.72 | 0.39 | 0.31 | 0.24 | 0.34 | 0.33 |
# | Greater (quoted) | 0.81 | 0.66 | 0.55 | 0.41 | 0.46 | 0.52 |
#
# So should you just count nodes? Here are two short graphs, with two nodes and three, constants
# aside.

# %%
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
# See where `Where` lands, with half as many nodes as `Sign`. Operators are not equally well tuned,
# and one that takes a decision for each element suffers on random signs. Count nodes to make a
# guess, then measure.
#
# ## The cost on a GPU
#
# On a GPU, each node is normally one *kernel*: a small program that the host must launch, and that
# makes its own pass over the data. A compiler can *fuse* the nodes, which means that it merges them
# into one kernel again.
#
# We have no recording of ONNX Runtime on a GPU. So the next cell does the same arithmetic in two
# other libraries, on arrays of shape (100, d). CuPy runs LeakyRelu as one kernel, and runs each
# decomposition with one kernel for each node. JAX runs `Sign` after its compiler, XLA, has fused it.


# %% tags=["result"]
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
# On the H100, a decomposition is **4 to 10 times slower** than one kernel. Unlike on the CPU, the loss
# is largest on small arrays, because every node pays for its own launch. On large arrays, every node
# pays for its own pass over the data. Any GPU has both costs.
#
# Fusion removes the loss on large arrays. At the largest size, XLA's kernel is even twice as fast as
# our simple one. On small arrays the fused version still loses, because a call into JAX has a fixed
# cost of about 50 µs on that machine. So ask whether your runtime fuses a decomposition. Lesson 11
# shows how to find out.
#
# ## Going further
#
# ### Building a graph from Python objects
#
# Exporters use `onnx.helper` in place of text. Always state both versions, as here. The default is
# the newest opset that `onnx` knows, which your runtime may not have caught up with.

# %% tags=["same"]
from onnx import TensorProto, helper

node = helper.make_node("LeakyRelu", ["x"], ["y"], alpha=0.25)
x_info, y_info = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"]) for name in "xy")
graph = helper.make_graph([node], "leaky", [x_info], [y_info])
built = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)

onnx.checker.check_model(built)
print(runner(built)([-4, 4]))

# %% [markdown]
# The checker will not save you. It accepts a model from the future, and the runtime refuses it:

# %%
too_new = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 99)], ir_version=10)
onnx.checker.check_model(too_new)
with fails_with(ort.capi.onnxruntime_pybind11_state.Fail):
    runner(too_new)

# %% [markdown]
# ### Where did it run?
#
# A session runs on an *execution provider*. Ask for one that is not installed, and you get only a
# warning (caught here) and the CPU. `get_providers()` tells you what you got, and `placement` reads it.

# %%
import warnings

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    wanted = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    session = ort.InferenceSession(built.SerializeToString(), providers=wanted)

print(*(warning.message for warning in caught))
session.get_providers(), placement(session)

# %% [markdown]
# ## What to remember
#
# - An ONNX model is a graph of operators from one opset. State the opset and the IR version.
# - Equal on paper is not equal in float32. Test shapes, attributes, large values, infinities and NaN.
# - Each node is a pass over the data, and on a GPU also a launch. So a decomposition costs time,
#   unless a compiler fuses it. Measure how much.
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
# **Next:** that completes the core course. [11 · ONNX fusion](11_onnx_fusion.ipynb) puts the
# operator together again. On Binder, shut this kernel down first.
