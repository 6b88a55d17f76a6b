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
# *50 minutes. After [lesson 05](05_tensorflow_numpy.ipynb). Run this lesson in a new notebook
# kernel. No GPU needed.*

# %% tags=["setup"] runtime="gpu"
from helpers import alt_text, check, compare, explore, fails_with, graphs, predict, rules, setup

setup("tensorflow")

# %% [markdown]
#: # `tf.function` runs your Python code only once
#: The first call is a *trace*: it records the TensorFlow operations in a *graph*. Later calls run
#: only the graph. So three calls print one line.
# ## What gets recorded
#
# The decorator `@tf.function` turns a function into a *graph*: a fixed list of operations. At the
# first call, TensorFlow runs your Python code once with *symbolic* tensors, which have a shape and
# a dtype but no values. Each TensorFlow operation on these tensors is added to the graph. This run
# is called a *trace*. Later calls run the graph, and not your Python code.
#
# This lesson uses TensorFlow's own functions instead of `tnp`. `tf.constant` makes a tensor, and
# `tf.cast(x, dtype)` works like `x.astype(dtype)`. `tf.reduce_mean` works like `np.mean`, and
# `tf.reduce_max` like `np.max`.
#
# The course's `graphs.draw` draws a function's graph, and `graphs.ops` lists its operations. The
# next cell can take over ten seconds, because it loads TensorFlow.

# %% tags=["same"]
#: show code "@tf.function" "    wave(x)"
#: show output
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

tf.get_logger().setLevel("ERROR")  # hide the warnings about mistakes that we make on purpose


@tf.function
def wave(x):
    print("tracing with", x.shape, x.dtype.name)
    return tf.sin(x) * x + np.sqrt(2)


x = tf.constant([1.0, 2.0, 3.0])
for _ in range(3):
    wave(x)

# %%
#: # The graph holds only TensorFlow operations
#: This is the graph of `tf.sin(x) * x + np.sqrt(2)`. The calls of `print` and `np.sqrt` ran during
#: the trace. Only the result of `np.sqrt` is in the graph.
#: show picture
graphs.draw(wave, x)

# %% [markdown]
# We called `wave` three times, but it printed only one line, because `print` is not in the graph.
# `np.sqrt` is not in the graph either: only its result, 1.414, is there. **Code that is not a
# TensorFlow operation runs once, during the trace.**

# %% tags=["predict"] name="random_call"
#: # A random number in a `tf.function`
#: show question
#: note: Let the class vote before you show the answer. If they are unsure, ask when
#: note: `np.random.rand()` runs: during the trace, or during every call?
predict(
    "A `tf.function` adds `np.random.rand()` to its input. You call it twice with the same tensor. "
    "Are the results the same?",
    ["The same", "Different", "The second call is an error"],
    answer="The same",
    why="NumPy made one random number during the trace, and that number became a constant in the "
    "graph. To get a new number at every call, use the TensorFlow operation `tf.random.uniform`.",
)


# %% tags=["same"]
#: # The random number became a constant
#: `graphs.ops` lists the graph's operations. None of them makes a random number.
#: show code
#: show output
#: note: NumPy made one random number during the trace. The graph adds that same number in every
#: note: call. To get a new number in every call, use the TensorFlow operation `tf.random.uniform`.
@tf.function
def noisy(x):
    return x + np.random.rand()


print("equal results:", np.array_equal(noisy(x), noisy(x)))
graphs.ops(noisy, x)  # the operations that compute something

# %% tags=["claim"]
assert np.array_equal(noisy(x), noisy(x))

# %% [markdown]
#: # The sea level rises, but the result does not change
#: The function should give the height of the highest point above the sea. `tf.reduce_max` works
#: like `np.max`. TensorFlow also has `tf.reduce_mean`, and `tf.cast(x, dtype)` for
#: `x.astype(dtype)`.
# ### Exercise 1: a sea level that changes
#
# This function gives the height of the highest point above the sea. We raise the sea level between
# two calls, so the second result should be smaller:

# %% tags=["same"]
#: show code
#: show output
#: # Exercise 1: a sea level that changes
#: show code "@tf.function" "return"
sea_level = 1.5


@tf.function
def summit_broken(z):
    return tf.reduce_max(z) - sea_level


print(f"{summit_broken(x):.2f}")
sea_level = 2.5
print(f"{summit_broken(x):.2f}")

# %% [markdown]
#: Write `flooded` without this fault. Return the fraction of the points in `z` that are below
#: `level`. Both are float32 tensors, and a point exactly at the level is dry.
#:
#: Use only TensorFlow operations. Do not add the decorator: the check applies it.
# Call `graphs.draw(summit_broken, x)` to see why the result did not change. Then write a new
# function, `flooded`, that does not have this fault.
#
# `z` is a float32 tensor of heights, of any shape. `level` is a float32 tensor with one number, the
# water level. Return the fraction of the points that are under water, from 0 to 1. A point exactly
# at the level is dry. Use only TensorFlow operations. Do not add the decorator: the check applies
# `tf.function` itself, and looks at the graph.


# %% tags=["exercise"]
#: show code
def flooded(z, level):
    # BEGIN SOLUTION
    return tf.reduce_mean(tf.cast(z < level, tf.float32))
    # END SOLUTION


# %% tags=["check"]
def _traced_flooded(flooded, z, level):
    traced = rules.traced(tf.function(flooded), z, level)
    result = traced(z, level)
    assert result is None or not graphs.unused_inputs(traced, z, level), (
        "the graph does not use one of the arguments. Did you use a global variable instead?"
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
        "TensorFlow's mean of integers is an integer. Cast to float32.": lambda z, level: 0,
        "a point exactly at the level is dry.": lambda z, level: np.mean(z <= level),
        "that is the fraction above the water.": lambda z, level: np.mean(z >= level),
        "that is the fraction strictly above the water. Count the points below `level`.": (
            lambda z, level: np.mean(z > level)
        ),
        "that is a count. Return a fraction from 0 to 1.": lambda z, level: np.sum(z < level),
    },
)

# %% [markdown] tags=["hint"]
# `graphs.draw(summit_broken, x)` shows a box with 1.5 in it. Where did that number come from?

# %% [markdown] tags=["hint"]
# Compare `z` with the argument `level`. The fraction is the mean of those booleans. In TensorFlow,
# you must first convert them to `tf.float32` with `tf.cast`.

# %% [markdown] tags=["answer"]
# A global Python variable is read once, during the trace, and becomes a constant in the graph. A
# value that changes between calls must be a tensor argument, or a `tf.Variable`, which lesson 07
# explains.

# %% [markdown]
#: # How many traces?
#: For a new kind of input, TensorFlow traces the function again. This is called *retracing*, and it
#: is slow.
# ## Retracing
#
# A graph is valid only for the kind of input that it was traced with. For a new kind of input,
# TensorFlow traces the function again, and keeps that graph too. This is called *retracing*.
# Tracing takes much longer than running the graph, so frequent retracing makes a function slow. The
# course's `graphs.count_traces` counts the traces for a list of inputs.

# %% tags=["predict"] name="floats"
#: show question
predict(
    "You call a `tf.function` four times, with the Python floats 1.0, 2.0, 3.0 and 4.0. "
    "How many times is it traced?",
    ["One", "Two", "Four"],
    answer="Four",
    why="Tensors with the same shape and dtype share one graph. But a Python number becomes a "
    "constant in the graph, so each new value needs a new trace.",
)


# %% tags=["same"]
#: # A new Python value or a new shape causes retracing
#: Tensors with the same shape and dtype share one graph.
#: show code
#: show output
#: note: Compare the three counts. Each Python number becomes a constant in a graph of its own. The
#: note: same numbers as tensors share one graph. Tensors of four different lengths need four
#: note: graphs.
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
#: # An `input_signature` prevents retracing
#: Give one `TensorSpec` for each argument. `None` means any length, and `[]` is the shape of a
#: single number. Four lengths now need one trace:
# To prevent retracing, describe the inputs in advance with an `input_signature`. This is a list
# with one `TensorSpec` for each argument. A `TensorSpec` gives a shape and a dtype. In the shape,
# `None` means that the axis can have any length. A single number has the shape `[]`. An argument
# that matches its `TensorSpec` is converted to a tensor. An argument that does not match causes an
# error.

# %% tags=["same"]
#: show code
#: show output
any_vector = tf.function(double, input_signature=[tf.TensorSpec([None], tf.float32)])
graphs.count_traces(any_vector, [tf.ones(n) for n in (1, 2, 3, 4)])

# %%
#: # An argument that does not match is an error
#: The signature allows one axis, and this tensor has two.
#: show code
#: show output
#: note: With an `input_signature`, TensorFlow never traces the function again. So it must refuse an
#: note: argument that does not match. This error is useful, because retracing would only make the
#: note: program slow, with no error.
with fails_with(TypeError):
    any_vector(tf.ones((2, 2)))

# %% [markdown]
#: # Exercise 2: only one trace for all calls
#: Return a `tf.function` of `(z, level)` that computes `tf.maximum(z, level)`.
#:
#: The check calls it with 2-D float32 tensors of many shapes for `z`, and with Python floats for
#: `level`. All these calls together must cause only one trace.
# ### Exercise 2: only one trace for all calls
#
# `make_flood` takes no arguments, and returns a `tf.function`. That function takes `(z, level)`,
# and computes `tf.maximum(z, level)`. The check calls it with 2-D float32 tensors of many shapes
# for `z`, and with Python floats for `level`. All these calls together must cause only one trace.


# %% tags=["exercise"]
#: show code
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
    "each new Python float causes a new trace. Give a `TensorSpec` for both arguments.": (
        lambda z, v: (z, v + 1)
    ),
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
#: # A loop on a Python value is unrolled
#: *Unrolled* means that the graph gets a copy of the operations for each step. If the range or the
#: condition is a **tensor**, the whole loop becomes one operation.
# ## Loops and branches
#
# How does a loop become part of a graph? Before the trace, a tool called *AutoGraph* rewrites each
# `if`, `for` and `while` statement. The result depends on the condition of the `if` or `while`, or
# on the range of the `for`:
#
# - If the condition or range is a **tensor**, the whole statement becomes one operation in the
#   graph.
# - If it is a **Python** value, the statement runs during the trace. A loop is then *unrolled*: the
#   graph gets a separate copy of the operations for each step.
#
# The next cell traces one loop in both ways. For the tensor, it prints only the loop's operation:


# %% tags=["same"]
#: show code
#: show output
@tf.function
def repeated_sine(x, times):
    for _ in range(times):
        x = tf.sin(x)
    return x


print("Python 4:", graphs.ops(repeated_sine, x, 4))
print("tensor 4:", [op for op in graphs.ops(repeated_sine, x, tf.constant(4)) if "While" in op])

# %% [markdown]
#: # Exercise 3: the data decides when to stop
#: This function divides `x` by 2 until its largest element is 1 or less.
# ### Exercise 3: the data decides when to stop
#
# We want to divide an array by 2 again and again, until its largest element is 1 or less. This
# NumPy function computes the number of steps, and then divides once. The function cannot be traced,
# because NumPy needs the values of `x`.


# %%
#: show code
def shrink_numpy(x):
    steps = max(np.ceil(np.log2(x.max())), 0)
    return x / 2**steps


# %% [markdown]
#: Write it with TensorFlow operations, and a loop that is not unrolled. `x` is a float32 tensor of
#: positive numbers, up to 10³⁰. The check applies `tf.function`, and allows at most 30 operations
#: in the graph.
# Write `shrink`, which gives the same result with TensorFlow operations. `x` is a float32 tensor of
# positive numbers, which may be as large as 10³⁰. Use a loop that is not unrolled. The check
# applies `tf.function`, and allows at most 30 operations in the graph.


# %% tags=["exercise"]
#: show code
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
        "the largest element is still above 1. Keep dividing by 2 until it is 1 or less."
    )
    return result


def _has_loop(trial):
    graph = tf.function(trial.fn).get_concrete_function(tf.ones(7)).graph.as_graph_def()
    if "While" not in str(graph):  # the text includes the graphs of nested functions
        return "the values are right, but the graph has no loop. Divide by 2 in a loop."


check(
    shrink,
    shrink_numpy,
    lambda rng: [
        (tf.constant(rng.permutation(np.r_[rng.uniform(0.1, 0.5, 6), 1]) * top, "float32"),)
        for top in (50, 0.9, 1e30, 8)
    ],
    run=_traced_shrink,
    rules=[_has_loop],
    mistakes={
        "stop dividing when the largest element is exactly 1.": lambda x: x / 16,
        "that divides by the largest element. Divide by 2 in each step.": lambda x: x / x.max(),
        "that divides an array that is already small enough. Test it first.": lambda x: x / 2,
    },
)

# %% [markdown] tags=["hint"]
# You do not need to count the steps. Which kind of Python loop repeats for as long as a condition
# is true?

# %% [markdown] tags=["hint"]
# Use `tf.reduce_max` in the condition of a `while`, so that the condition is a tensor. AutoGraph
# cannot convert `while True`, and `np.max` needs values.

# %% [markdown] tags=["answer"]
# The whole loop is one `While` operation, so Python does not run between the steps. A fixed number
# of steps, such as a `for` over `range(50)`, has two problems. That loop would be unrolled, and 50
# steps are too few to reduce a large input, such as 10²⁰, to 1 or less.

# %% [markdown]
#: # XLA fuses nine operations into one
#: Each operation makes its own *pass* over memory. With `jit_compile=True`, the XLA compiler
#: *fuses* neighbouring operations: it merges them into one pass.
# ## XLA
#
# A graph runs without Python, but it still runs one operation after another. Each operation makes
# its own *pass* over memory: it reads whole arrays, and writes a new one. `jit_compile=True` gives
# the graph to *XLA*, a compiler for array code. XLA *fuses* neighbouring operations, which means
# that it merges them into one pass. (`cp.fuse` does this for CuPy, in lesson 04.) Our example is
# GELU, a smooth function that language models apply to each element of an array.


# %% tags=["same"]
#: show code
#: show output
def gelu(x):
    tanh = np.tanh if isinstance(x, np.ndarray) else tf.tanh
    return 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x)))


as_graph, compiled = tf.function(gelu), tf.function(gelu, jit_compile=True)
data = np.random.default_rng(0).standard_normal(4_000_000, dtype=np.float32)
tensor = tf.constant(data)

print("graph:   ", len(graphs.ops(as_graph, tensor)), "operations")
print("compiled:", graphs.ops(compiled, tensor, optimised=True))

# %% [markdown]
#: # The compiled program has one `fusion` instruction
#: XLA writes its programs in a language called *HLO*. This is the main part.
# The second printed line comes from the compiled program, which XLA writes in a language called
# *HLO*. The next cell prints the main part, which starts with `ENTRY`. Look for the single `fusion`
# instruction. That instruction calls one function, which does all the arithmetic. You do not need
# to understand the rest.

# %%
#: show code
#: show output
hlo = compiled.experimental_get_compiler_ir(tensor)(stage="optimized_hlo")
for line in hlo[hlo.index("ENTRY") :].strip().splitlines():
    print(line.split(", metadata")[0][:120])

# %% [markdown]
#: # One pass is faster than nine
#: Compare the last row with the others.
# Does fusion save time? Compare the last row of this table with the others. Each library
# rounds a little differently, so we pass `atol=1e-5`. Then `compare` accepts differences up to that
# size, even in values that are close to 0.

# %%
#: show code
#: show output
versions = {
    "NumPy": lambda: gelu(data),
    "eager": lambda: gelu(tensor),
    "graph": lambda: as_graph(tensor),
    "XLA": lambda: compiled(tensor),
}
compare(versions, budget=6, atol=1e-5)

# %% [markdown]
# XLA turned nine passes into one, so expect a large gain in the last row. The rows "eager" and
# "graph" may also be faster than NumPy, because TensorFlow divides each pass among your cores, or
# runs it on your GPU. A graph can also reuse its temporary arrays. Lesson 05's layer gained little
# from XLA, because nearly all its time is in one matrix product, which fusion does not speed up.
#
#: # XLA compiles again for each new shape
#: The first call with a shape is slow, even with an `input_signature`. Each later call can save a
#: little time.
# ### When does compiling save time?
#
# Compiling takes time, and XLA compiles again for **each new shape**, even with an
# `input_signature`. So the first call with a shape is slow, and each later call can save a little
# time. How many calls are needed to save as much time as the compilation took? The next cell
# measures this for a smaller input.

# %%
#: show code
#: show output
small = tensor[:200_000]
compiled = tf.function(gelu, jit_compile=True)  # a new one, in case you run this cell again
costs = compare({"eager": lambda: gelu(small), "XLA": lambda: compiled(small)})
saving = costs["eager"].median - costs["XLA"].median
print(f"first call: {costs['XLA'].first * 1000:.0f} ms, later calls save {saving * 1000:.2f} ms")
if saving > 0:
    print(f"compiling saves time after about {costs['XLA'].first / saving:.0f} calls")
else:
    print("compiling does not save time here")


# %% tags=["figure"]
#: # XLA needs many calls with each shape
#: Each jump is a compilation for a new shape. XLA saves time if its line ends below the eager line.
#: show picture
def total_time(calls_per_shape=8):
    calls = np.arange(1, 4 * calls_per_shape + 1)
    _, ax = plt.subplots(figsize=(7, 3))
    eager, xla = costs["eager"], costs["XLA"]
    compilations = np.ceil(calls / calls_per_shape)
    totals = calls * eager.median, compilations * xla.first + (calls - compilations) * xla.median
    ax.plot(calls, totals[0], label="eager")
    ax.plot(calls, totals[1], label="XLA")
    ax.set(xlabel="calls", ylabel="total time (s)", title="Estimated from the measured times")
    ax.legend(loc="upper left")
    alt_text(
        f"Estimated total time against calls, with a new shape every {calls_per_shape}. Eager is "
        "a straight line, and XLA jumps at each compilation. After four shapes, eager is at "
        f"{totals[0][-1]:.2g} s and XLA at {totals[1][-1]:.2g} s."
    )


explore(total_time, calls_per_shape=[2**k for k in range(15)])

# %% [markdown]
# In the figure, the function is called with four input shapes, one after another. Each jump in
# XLA's line is a compilation. The slider sets the number of calls with each shape. XLA saves time
# if its line ends below the eager line. How many calls with each shape does XLA need for that?

# %% [markdown]
#: # What to remember
#: - A trace records TensorFlow operations. Other code runs only during the trace.
#: - New Python values, shapes and dtypes cause retracing. Pass tensors, or give a signature.
#: - A loop that depends on a tensor stays a loop. A loop on Python values is unrolled.
#: - XLA helps most with many elementwise operations, and many calls with the same shapes.
# ## What to remember
#
# - A trace records TensorFlow operations. Other code, such as `print`, a NumPy call or reading a
#   global variable, runs only during the trace.
# - New Python values, shapes and dtypes cause retracing. Pass tensors, or give a signature.
# - A loop that depends on a tensor stays a loop in the graph. A loop on Python values is unrolled.
# - XLA helps most when a function has many elementwise operations, and you call it many times with
#   the same shapes.
#
# | Message | What it means |
# |:--|:--|
# | `'SymbolicTensor' object has no attribute 'numpy'` | There are no values during a trace. Use `tf.print` to look at one. |
# | `Cannot convert a symbolic tf.Tensor ... to a numpy array` | A NumPy function was given a traced tensor. |
# | `Binding inputs to tf.function failed` | An argument does not fit the `input_signature`. |
# | `... triggered tf.function retracing` | A shape or a Python value changes on every call. Pass tensors, or give an `input_signature`. This lesson hides the warning. |
#
# **Further reading:** TensorFlow's guide to [tf.function](https://www.tensorflow.org/guide/function).
#
# **Next:** [07 · Device placement](07_device_placement.ipynb). On Binder, first shut down this
# notebook's kernel.
