# %% [markdown]
# # 06 · Tracing and XLA
#
# **One decorator makes a function several times faster, or far slower, or wrong.
# What does `tf.function` really do?**
#
# In this lesson you will:
#
# - read the graph that TensorFlow records, and say what is missing from it;
# - keep a function from being traced again and again;
# - see XLA fuse operations, and work out when compiling pays.
#
# *40 minutes. After [lesson 05](05_tensorflow_numpy.ipynb), but in a fresh kernel. No GPU needed.*

# %% tags=["setup"] runtime="gpu"
from helpers import alt_text, check, compare, explore, fails_with, graphs, predict, rules, setup

setup("tensorflow")

# %% [markdown]
# ## What gets recorded
#
# At its first call, a `tf.function` runs your Python code once with *symbolic* tensors, which have
# a shape and a dtype but no values. Each TensorFlow operation on them is added to a graph. That run
# is a *trace*. From then on, calls execute the graph.
#
# This lesson uses TensorFlow's own names in place of `tnp`: `tf.constant` makes a tensor, `tf.cast`
# is `astype`, and `tf.reduce_mean` is `mean`.

# %% tags=["same"]
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

tf.get_logger().setLevel("ERROR")  # or it would warn about the mistakes that we make on purpose


@tf.function
def wave(x):
    print("tracing with", x.shape, x.dtype.name)
    return tf.sin(x) * x + np.sqrt(2)


x = tf.constant([1.0, 2.0, 3.0])
for _ in range(3):
    wave(x)

# %%
graphs.draw(wave, x)

# %% [markdown]
# Three calls printed one line, and the graph shows why: `print` is not in it. Nor is `np.sqrt`, only
# its result, 1.414. **Whatever is not a TensorFlow operation happens once, during the trace.**

# %% tags=["predict"] name="random_call"
predict(
    "A `tf.function` adds `np.random.rand()` to its input. You call it twice with the same tensor. "
    "Are the results the same?",
    ["The same", "Different"],
    answer="The same",
    why="NumPy drew one number during the trace, and it became a constant. "
    "`tf.random.uniform` is an operation, and draws on every call.",
)


# %% tags=["same"]
@tf.function
def noisy(x):
    return x + np.random.rand()


assert np.array_equal(noisy(x), noisy(x))
graphs.ops(noisy, x)  # the operations that compute something

# %% [markdown]
# ### Exercise 1: the sea that will not rise
#
# This function gives the share of cells that are under water. Change the level, and nothing happens:

# %% tags=["same"]
sea_level = 1.5


@tf.function
def flooded_broken(z):
    return tf.reduce_mean(tf.cast(z < sea_level, tf.float32))


print(f"{flooded_broken(x):.2f}")
sea_level = 2.5
print(f"{flooded_broken(x):.2f}")

# %% [markdown]
# Draw its graph to see why. Then write a version that takes the level as a second argument, a
# float32 tensor. Leave the decorator off: the check applies it, and looks at the graph.


# %% tags=["exercise"]
def flooded(z, level):
    # BEGIN SOLUTION
    return tf.reduce_mean(tf.cast(z < level, tf.float32))
    # END SOLUTION


# %% tags=["check"]
def _traced_flooded(flooded, z, level):
    traced = tf.function(flooded)
    if (result := traced(z, level)) is not None:
        assert "level" not in graphs.unused_inputs(traced, z, level), (
            "`level` is not connected to the result. A constant stands where it should be."
        )
    return result


check(
    flooded,
    lambda z, level: np.mean(z < level),
    lambda rng: [
        (tf.constant(np.r_[rng.integers(0, 10, 70), 3, 7], "float32"), tf.constant(v))
        for v in (3.0, 7.0)
    ],
    run=_traced_flooded,
    mistakes={
        "the mean of integers is an integer. Cast to float32.": lambda z, level: 0,
        "a cell exactly at the level is dry.": lambda z, level: np.mean(z <= level),
        "that is the share above the water.": lambda z, level: np.mean(z >= level),
    },
)

# %% [markdown] tags=["hint"]
# `graphs.draw(flooded_broken, x)` shows a box with 1.5 in it.

# %% [markdown] tags=["hint"]
# The body stays as it is, except that it must read the argument and not the global.

# %% [markdown] tags=["answer"]
# A Python global is read once, during the trace, and frozen. Whatever changes between calls must
# come in as a tensor argument, or live in a `tf.Variable`, which lesson 07 explains.

# %% [markdown]
# ## Tracing again
#
# A graph is valid only for the kind of input that it was traced with. TensorFlow keeps one for each
# kind, and one trace takes as long as many calls.

# %% tags=["predict"] name="floats"
predict(
    "You call a `tf.function` with the Python floats 1.0, 2.0, 3.0 and 4.0. How many traces?",
    ["One", "Four"],
    answer="Four",
    why="For a tensor, the kind is its shape and dtype. For a Python number, it is the value "
    "itself, which is baked into the graph.",
)


# %% tags=["same"]
@tf.function
def double(x):
    return 2 * x


numbers = [1.0, 2.0, 3.0, 4.0]
print("Python floats:", graphs.count_traces(double, numbers))
print("as tensors:   ", graphs.count_traces(double, [tf.constant(n) for n in numbers]))
print("four lengths: ", graphs.count_traces(double, [tf.ones(n) for n in (1, 2, 3, 4)]))

# %% [markdown]
# An `input_signature` settles the kind in advance, with one `TensorSpec` for each argument. `None`
# stands for any length, and `[]` is the shape of a single number. Whatever fits is converted, and
# the rest is refused.

# %% tags=["same"]
any_vector = tf.function(double, input_signature=[tf.TensorSpec([None], tf.float32)])
graphs.count_traces(any_vector, [tf.ones(n) for n in (1, 2, 3, 4)])

# %%
with fails_with(TypeError):
    any_vector(tf.ones((2, 2)))

# %% [markdown]
# ### Exercise 2: one trace for all
#
# Return a `tf.function` of `(z, level)` that computes `tf.maximum(z, level)`. It will be called with
# float32 grids of many shapes and with Python floats, and may be traced only once.


# %% tags=["exercise"]
def make_flood():
    # BEGIN SOLUTION
    @tf.function(input_signature=[tf.TensorSpec([None, None]), tf.TensorSpec([])])
    def flood(z, level):
        return tf.maximum(z, level)

    return flood
    # END SOLUTION


# %% tags=["check"]
def _flooding(make_flood, z, level):
    wanted = "a `tf.function`, not a plain function"
    return rules.returned(make_flood(), tf.types.experimental.PolymorphicFunction, wanted)(z, level)


_changes = {
    "each new Python float causes a new trace. Describe both arguments.": lambda z, v: (z, v + 1),
    "each new shape causes a new trace.": lambda z, v: (z[1:, 1:], v),
}
check(
    make_flood,
    np.maximum,
    lambda rng: [(tf.constant(rng.random(s), "float32"), rng.random()) for s in [(4, 6), (9, 3)]],
    run=_flooding,
    rules=[rules.traced_once(_changes)],
)

# %% [markdown] tags=["hint"]
# Define a function inside `make_flood`, and return `tf.function(that, input_signature=[..., ...])`.

# %% [markdown] tags=["hint"]
# A grid of any shape is `tf.TensorSpec([None, None], tf.float32)`. A number has the shape `[]`.

# %% [markdown] tags=["answer"]
# With a signature, Python floats are converted to tensors before the lookup, so they share the graph.
# The price is that `z.shape` holds `None` during the trace: use `tf.shape(z)` for the real lengths.

# %% [markdown]
# ## Loops and branches
#
# TensorFlow rewrites your `if`, `for` and `while` before it traces, with a tool called AutoGraph.
# Those that depend on a **tensor** become one operation in the graph. Those that depend on a
# **Python** value run during the trace, so a loop is *unrolled*: written out step by step.


# %% tags=["same"]
@tf.function
def halve(x, times):
    for _ in range(times):
        x = x / 2
    return x


print("Python 4:", graphs.ops(halve, x, 4))
print("tensor 4:", [op for op in graphs.ops(halve, x, tf.constant(4)) if "While" in op])

# %% [markdown]
# ### Exercise 3: a loop that the data ends
#
# `x` is a float32 tensor. Halve it until its largest element is at most 1, and return it. The check
# applies `tf.function`, so the number of steps is not known during the trace. A tensor's maximum is
# `tf.reduce_max(x)`. Put the test in the `while` itself: AutoGraph cannot convert `while True`.


# %% tags=["exercise"]
def shrink(x):
    # BEGIN SOLUTION
    while tf.reduce_max(x) > 1:
        x = x / 2
    return x
    # END SOLUTION


# %% tags=["check"]
check(
    shrink,
    lambda x: x / 2 ** max(np.ceil(np.log2(x.max())), 0),
    lambda rng: [
        (tf.constant(np.r_[rng.uniform(0.5, 1, 6), 1] * top, "float32"),)
        for top in (50, 0.9, 1e9, 8)
    ],
    run=lambda shrink, x: tf.function(shrink)(x),
    mistakes={
        "that halves only once. Keep going.": lambda x: x / 2,
        "a largest element of exactly 1 needs no more halving.": lambda x: x / 16,
        "that divides by the largest element. Halve, as often as needed.": lambda x: x / x.max(),
    },
)

# %% [markdown] tags=["hint"]
# Write the ordinary Python `while`. AutoGraph will turn it into an operation.

# %% [markdown] tags=["hint"]
# The condition must be a tensor, so use `tf.reduce_max`. `np.max` and `.numpy()` need values.

# %% [markdown] tags=["answer"]
# The whole loop is one `While` operation, and Python is not asked between the steps.

# %% [markdown]
# ## XLA
#
# A graph removes Python, but still runs one operation after another, each with its own *pass* over
# memory: it reads whole arrays, and writes one. `jit_compile=True` hands the graph to the XLA
# compiler, which *fuses* neighbouring operations into one pass, as `cp.fuse` did for CuPy in lesson
# 04. Our example is GELU, a smooth curve that is used in language models.


# %% tags=["same"]
def gelu(x):
    tanh = np.tanh if isinstance(x, np.ndarray) else tf.tanh
    return 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x)))


as_graph, compiled = tf.function(gelu), tf.function(gelu, jit_compile=True)
data = np.random.default_rng(0).standard_normal(4_000_000, dtype=np.float32)
tensor = tf.constant(data)

print("graph:   ", len(graphs.ops(as_graph, tensor)), "operations")
print("compiled:", graphs.ops(compiled, tensor, optimised=True))

# %% [markdown]
# That answer is read from XLA's own language, *HLO*. You can read it too. The part that starts with
# `ENTRY` is the program; the arithmetic has moved into the computation that its `fusion` calls.

# %%
hlo = compiled.experimental_get_compiler_ir(tensor)(stage="optimized_hlo")
for line in hlo[hlo.index("ENTRY") :].strip().splitlines():
    print(line.split(", metadata")[0][:120])

# %%
versions = {
    "NumPy": lambda: gelu(data),
    "eager": lambda: gelu(tensor),
    "graph": lambda: as_graph(tensor),
    "XLA": lambda: compiled(tensor),
}
race = compare(versions, budget=2)
race

# %% [markdown]
# Nine passes became one, so look for a large gain in the last row. The middle rows may beat NumPy
# too: TensorFlow shares each pass among your cores, or runs it on your GPU, and a graph can reuse
# its temporary arrays. Lesson 05's layer gained little from XLA, because one matrix product has
# nothing to fuse.
#
# Compiling is not free, and XLA compiles again for **each new shape**, signature or not. Here is a
# smaller input, and so a new shape. How many calls does it take to earn the first one back?

# %%
small = tensor[:200_000]
compiled = tf.function(gelu, jit_compile=True)  # a new one, in case you run this cell again
costs = compare({"eager": lambda: gelu(small), "XLA": lambda: compiled(small)})
saving = costs["eager"].median - costs["XLA"].median
print(f"first call {costs['XLA'].first * 1000:.0f} ms, saving {saving * 1000:.2f} ms a call")
if saving > 0:
    print(f"repaid after about {costs['XLA'].first / saving:.0f} calls")
else:
    print("never repaid")


# %% tags=["figure"]
def repaid(calls_a_shape=8):
    calls = np.arange(1, 257)
    _, ax = plt.subplots(figsize=(7, 3))
    eager, xla = costs["eager"], costs["XLA"]
    compilations = np.ceil(calls / calls_a_shape)
    totals = calls * eager.median, compilations * xla.first + (calls - compilations) * xla.median
    ax.plot(calls, totals[0], label="eager")
    ax.plot(calls, totals[1], label="XLA")
    ax.set(xlabel="calls", ylabel="total time (s)", title="Estimated from the times above")
    ax.legend(loc="upper left")
    alt_text(
        f"Estimated total time against calls, with a new shape every {calls_a_shape}. Eager is "
        "a straight line, and XLA jumps at each compilation. After 256 calls, eager is at "
        f"{totals[0][-1]:.2g} s and XLA at {totals[1][-1]:.2g} s."
    )


explore(repaid, calls_a_shape=[2**k for k in range(9)])

# %% [markdown]
# Each step in XLA's line is a compilation. Move the slider to the right until XLA ends up below eager:
# that is how long your shapes must last.
#
# ## What to remember
#
# - A trace records TensorFlow operations. Prints, NumPy calls and globals happen once.
# - New Python values, shapes and dtypes cause new traces. Pass tensors, or give a signature.
# - Control flow on tensors goes into the graph. On Python values, it is unrolled.
# - XLA gains most on chains of elementwise operations, called many times with the same shapes.
#
# | Message | What it means |
# |:--|:--|
# | `'SymbolicTensor' object has no attribute 'numpy'` | There are no values during a trace. Use `tf.print` to look at one. |
# | `Cannot convert a symbolic tf.Tensor ... to a numpy array` | A NumPy function was given a traced tensor. |
# | `Binding inputs to tf.function failed` | An argument does not fit the `input_signature`. |
# | `... triggered tf.function retracing` | A shape or a Python value changes on every call. This lesson silences the warning. |
#
# **Further reading:** TensorFlow's guide to [tf.function](https://www.tensorflow.org/guide/function).
#
# **Next:** [07 · Device placement](07_device_placement.ipynb). On Binder, shut this kernel down first.
