# %% [markdown]
# # 06 · Tracing and XLA
#
# **One decorator can make a function several times faster, much slower, or wrong.
# What does `tf.function` really do?**
#
# In this lesson you will:
#
# - read the graph that TensorFlow records, and say which parts of your code are not in it;
# - prevent TensorFlow from recording the same function again and again;
# - see the XLA compiler merge operations, and work out when compiling saves time.
#
# *50 minutes. After [lesson 05](05_tensorflow_numpy.ipynb), but do not reuse that notebook's
# kernel. No GPU needed.*

# %% tags=["setup"] runtime="gpu"
from helpers import alt_text, check, compare, explore, fails_with, graphs, predict, rules, setup

setup("tensorflow")

# %% [markdown]
# ## What gets recorded
#
# At its first call, a `tf.function` runs your Python code once with *symbolic* tensors, which have
# a shape and a dtype but no values. Each TensorFlow operation on them is added to a graph. This run
# is called a *trace*. Later calls run the graph, and not your Python code.
#
# This lesson uses TensorFlow's own names in place of `tnp`. `tf.constant` makes a tensor,
# `tf.cast(x, dtype)` is `x.astype(dtype)`, and `tf.reduce_mean` and `tf.reduce_max` are `mean` and
# `max`. The course's `graphs.draw` draws a function's graph, and `graphs.ops` lists its operations.
# The next cell can take over ten seconds, because it loads TensorFlow.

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
# Three calls printed one line, because `print` is not in the graph. `np.sqrt` is not in the graph
# either: only its result, 1.414, is there. **Code that is not a TensorFlow operation runs once,
# during the trace.**

# %% tags=["predict"] name="random_call"
predict(
    "A `tf.function` adds `np.random.rand()` to its input. You call it twice with the same tensor. "
    "Are the results the same?",
    ["The same", "Different", "The second call is an error"],
    answer="The same",
    why="NumPy drew one number during the trace, and it became a constant. "
    "`tf.random.uniform` is an operation, and draws on every call.",
)


# %% tags=["same"]
@tf.function
def noisy(x):
    return x + np.random.rand()


print("equal results:", np.array_equal(noisy(x), noisy(x)))
graphs.ops(noisy, x)  # the operations that compute something

# %% tags=["claim"]
assert np.array_equal(noisy(x), noisy(x))

# %% [markdown]
# ### Exercise 1: a sea level that changes
#
# This function gives the height of the highest point above the sea. We raise the sea level, and the
# result should fall:

# %% tags=["same"]
sea_level = 1.5


@tf.function
def summit_broken(z):
    return tf.reduce_max(z) - sea_level


print(f"{summit_broken(x):.2f}")
sea_level = 2.5
print(f"{summit_broken(x):.2f}")

# %% [markdown]
# Draw the graph of `summit_broken` to see what went wrong. Then write a new function, `flooded`,
# that does not have this fault.
#
# `z` is a float32 tensor of heights, of any shape. `level` is a float32 tensor with one number, the
# water level. Return the share of the points that are under water, as a fraction from 0 to 1. A
# point exactly at the level is dry. Use only TensorFlow operations. Do not add the decorator: the
# check applies `tf.function` itself, and looks at the graph.


# %% tags=["exercise"]
def flooded(z, level):
    # BEGIN SOLUTION
    return tf.reduce_mean(tf.cast(z < level, tf.float32))
    # END SOLUTION


# %% tags=["check"]
def _traced_flooded(flooded, z, level):
    traced = rules.traced(tf.function(flooded), z, level)
    result = traced(z, level)
    assert result is None or not graphs.unused_inputs(traced, z, level), (
        "an argument is not connected to the result. A constant stands where it should be."
    )
    return result


check(
    flooded,
    lambda z, level: np.mean(z < level),
    lambda rng: [
        (tf.constant(rng.permutation(72).reshape(shape) % 10, "float32"), tf.constant(level))
        for shape, level in [(72, 3.0), ((8, 9), 7.0)]
    ],
    run=_traced_flooded,
    mistakes={
        "the mean of integers is an integer. Cast to float32.": lambda z, level: 0,
        "a point exactly at the level is dry.": lambda z, level: np.mean(z <= level),
        "that is the share above the water.": lambda z, level: np.mean(z >= level),
        "that is a count. Return a share from 0 to 1.": lambda z, level: np.sum(z < level),
    },
)

# %% [markdown] tags=["hint"]
# `graphs.draw(summit_broken, x)` shows a box with 1.5 in it. Where did that number come from?

# %% [markdown] tags=["hint"]
# Compare `z` with the argument `level`. The share is the mean of those booleans, but TensorFlow
# needs you to cast them to `tf.float32` first.

# %% [markdown] tags=["answer"]
# A Python global is read once, during the trace, and becomes a constant in the graph. A value that
# changes between calls must be a tensor argument, or a `tf.Variable`, which lesson 07 explains.

# %% [markdown]
# ## Retracing
#
# A graph is valid only for the kind of input that it was traced with. For a new kind of input,
# TensorFlow traces the function again, and keeps that graph too. This is called *retracing*.
# Tracing takes much longer than running the graph, so frequent retracing makes a function slow. The
# course's `graphs.count_traces` counts the traces for a list of inputs.

# %% tags=["predict"] name="floats"
predict(
    "You call a `tf.function` four times, with the Python floats 1.0, 2.0, 3.0 and 4.0. "
    "How many times is it traced?",
    ["One", "Two", "Four"],
    answer="Four",
    why="Tensors with the same shape and dtype share one graph. But a Python number becomes a "
    "constant in the graph, so each new value needs a new trace.",
)


# %% tags=["same"]
@tf.function
def double(x):
    return 2 * x


numbers = [1.0, 2.0, 3.0, 4.0]
print("Python floats:", graphs.count_traces(double, numbers))
print("as tensors:   ", graphs.count_traces(double, [tf.constant(n) for n in numbers]))
print("four lengths: ", graphs.count_traces(double, [tf.ones(n) for n in (1, 2, 3, 4)]))

# %% tags=["claim"]
assert graphs.count_traces(double, numbers) == 4

# %% [markdown]
# To prevent retracing, state the kind of input in advance. An `input_signature` has one
# `TensorSpec` for each argument. In its shape, `None` means any length, and `[]` is the shape of a
# single number. An argument that fits is converted to a tensor. Any other argument is refused.

# %% tags=["same"]
any_vector = tf.function(double, input_signature=[tf.TensorSpec([None], tf.float32)])
graphs.count_traces(any_vector, [tf.ones(n) for n in (1, 2, 3, 4)])

# %%
with fails_with(TypeError):
    any_vector(tf.ones((2, 2)))

# %% [markdown]
# ### Exercise 2: only one trace for all calls
#
# Return a `tf.function` of `(z, level)` that computes `tf.maximum(z, level)`. The check calls it
# with 2-D float32 tensors of many shapes for `z`, and with Python floats for `level`. All these
# calls together must cause only one trace.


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
    flood = rules.returned(make_flood(), tf.types.experimental.PolymorphicFunction, wanted)
    return rules.explained(rules.traced(flood, z, level), z, level)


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
# Define a function inside `make_flood`. Pass it to `tf.function` with an `input_signature` of two
# `TensorSpec`s, and return the result.

# %% [markdown] tags=["hint"]
# A 2-D tensor of any shape is `tf.TensorSpec([None, None], tf.float32)`. A number has the shape
# `[]`.

# %% [markdown] tags=["answer"]
# With a signature, a Python float is converted to a tensor first, so all floats share one graph.
# There is one disadvantage: `z.shape` contains `None` during the trace. Use `tf.shape(z)` for the
# real lengths.

# %% [markdown]
# ## Loops and branches
#
# Before it traces, TensorFlow rewrites each `if`, `for` and `while` with a tool called *AutoGraph*.
# If the statement's condition or range is a **tensor**, the statement becomes one operation in the
# graph. If it is a **Python** value, the statement runs during the trace. A loop of this second
# kind is *unrolled*: each of its steps is written into the graph. Compare the two graphs of this
# loop:


# %% tags=["same"]
@tf.function
def repeated_sine(x, times):
    for _ in range(times):
        x = tf.sin(x)
    return x


print("Python 4:", graphs.ops(repeated_sine, x, 4))
print("tensor 4:", [op for op in graphs.ops(repeated_sine, x, tf.constant(4)) if "While" in op])

# %% [markdown]
# ### Exercise 3: the data decides when to stop
#
# This NumPy function halves an array as often as needed to bring its largest element down to 1 or
# less. It cannot be traced, because it needs the values of `x` to count the steps.


# %%
def shrink_numpy(x):
    steps = max(np.ceil(np.log2(x.max())), 0)
    return x / 2**steps


# %% [markdown]
# Write `shrink`, which gives the same result with TensorFlow operations. `x` is a float32 tensor of
# positive numbers, which may be as large as 10³⁰. Use a loop that is not unrolled. The check
# applies `tf.function`, and allows at most 30 operations in the graph.


# %% tags=["exercise"]
def shrink(x):
    # BEGIN SOLUTION
    while tf.reduce_max(x) > 1:
        x = x / 2
    return x
    # END SOLUTION


# %% tags=["check"]
def _traced_shrink(shrink, x):
    hint = "A fixed number of steps may also be too few, for a value such as 1e20."
    result = rules.traced(tf.function(shrink), x, limit=30, hint=hint)(x)
    assert result is None or np.max(result) <= 1, (
        "the largest element is still above 1. Keep halving until the data says to stop."
    )
    return result


check(
    shrink,
    shrink_numpy,
    lambda rng: [
        (tf.constant(rng.permutation(np.r_[rng.uniform(0.1, 0.5, 6), 1]) * top, "float32"),)
        for top in (50, 0.9, 1e30, 8)
    ],
    run=_traced_shrink,
    mistakes={
        "a largest element of exactly 1 needs no more halving.": lambda x: x / 16,
        "that divides by the largest element. Halve, as often as needed.": lambda x: x / x.max(),
        "that halves an array that is small enough. Test before you halve.": lambda x: x / 2,
    },
)

# %% [markdown] tags=["hint"]
# You do not need to count the steps. Which kind of Python loop repeats for as long as a condition
# holds?

# %% [markdown] tags=["hint"]
# Use `tf.reduce_max` in the condition of a `while`, so that the condition is a tensor. AutoGraph
# cannot convert `while True`, and `np.max` needs values.

# %% [markdown] tags=["answer"]
# The whole loop is one `While` operation, so Python does not run between the steps. A `for` over
# `range(50)` would be unrolled, and 50 steps are too few for 10²⁰.

# %% [markdown]
# ## XLA
#
# A graph runs without Python, but it still runs one operation after another. Each operation makes
# its own *pass* over memory: it reads whole arrays, and writes a new one. `jit_compile=True` gives
# the graph to the XLA compiler. XLA *fuses* neighbouring operations, which means that it merges
# them into one pass. (`cp.fuse` does this for CuPy, in lesson 04.) Our example is GELU, a smooth
# curve that language models use.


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
# The second line comes from the compiled program, which XLA writes in a language called *HLO*. The
# next cell prints the main part, which starts with `ENTRY`. Look for the single `fusion`
# instruction. It calls one function, which does all the arithmetic.

# %%
hlo = compiled.experimental_get_compiler_ir(tensor)(stage="optimized_hlo")
for line in hlo[hlo.index("ENTRY") :].strip().splitlines():
    print(line.split(", metadata")[0][:120])

# %% [markdown]
# Does fusion save time? Compare the last row of this table with the others.

# %%
versions = {
    "NumPy": lambda: gelu(data),
    "eager": lambda: gelu(tensor),
    "graph": lambda: as_graph(tensor),
    "XLA": lambda: compiled(tensor),
}
compare(versions, budget=2)

# %% [markdown]
# XLA turned nine passes into one, so expect a large gain in the last row. The middle rows may also
# be faster than NumPy. TensorFlow divides each pass among your cores, or runs it on your GPU, and a
# graph can reuse its temporary arrays. Lesson 05's layer gained little from XLA, because nearly all
# its time is in one matrix product, which fusion does not speed up.
#
# Compiling takes time, and XLA compiles again for **each new shape**, even with an
# `input_signature`. The next cell uses a smaller input, which has a new shape. Each later call can
# save a little time. After how many calls do these savings equal the time of the compilation?

# %%
small = tensor[:200_000]
compiled = tf.function(gelu, jit_compile=True)  # a new one, in case you run this cell again
costs = compare({"eager": lambda: gelu(small), "XLA": lambda: compiled(small)})
saving = costs["eager"].median - costs["XLA"].median
print(f"first call {costs['XLA'].first * 1000:.0f} ms, saving {saving * 1000:.2f} ms a call")
if saving > 0:
    print(f"compiling pays after about {costs['XLA'].first / saving:.0f} calls")
else:
    print("compiling never pays")


# %% tags=["figure"]
def total_time(calls_a_shape=8):
    calls = np.arange(1, 4 * calls_a_shape + 1)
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
        "a straight line, and XLA jumps at each compilation. After four shapes, eager is at "
        f"{totals[0][-1]:.2g} s and XLA at {totals[1][-1]:.2g} s."
    )


explore(total_time, calls_a_shape=[2**k for k in range(15)])

# %% [markdown]
# In the figure, the function is called with four input shapes, one after another. Each jump in
# XLA's line is a compilation. The slider sets the number of calls with each shape. XLA saves time
# only when that number is large enough for its line to end below the eager line.

# %% [markdown]
# ## What to remember
#
# - A trace records TensorFlow operations. Other code, such as `print`, a NumPy call or reading a
#   global variable, runs only during the trace.
# - New Python values, shapes and dtypes cause retracing. Pass tensors, or give a signature.
# - A loop that depends on a tensor stays a loop in the graph. A loop on Python values is unrolled.
# - XLA gains most on chains of elementwise operations, called many times with the same shapes.
#
# | Message | What it means |
# |:--|:--|
# | `'SymbolicTensor' object has no attribute 'numpy'` | There are no values during a trace. Use `tf.print` to look at one. |
# | `Cannot convert a symbolic tf.Tensor ... to a numpy array` | A NumPy function was given a traced tensor. |
# | `Binding inputs to tf.function failed` | An argument does not fit the `input_signature`. |
# | `... triggered tf.function retracing` | A shape or a Python value changes on every call. Pass tensors, or give an `input_signature`. This lesson silences the warning. |
#
# **Further reading:** TensorFlow's guide to [tf.function](https://www.tensorflow.org/guide/function).
#
# **Next:** [07 · Device placement](07_device_placement.ipynb). On Binder, first shut down this
# notebook's kernel.
