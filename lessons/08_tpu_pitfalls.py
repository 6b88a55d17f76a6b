# %% [markdown]
# # 08 · TPU pitfalls: is my code running on it?
#
# **Someone asks a TPU to run three nested Python loops. The answer is right, and the second call is
# instant. Did the TPU do anything?**
#
# In this lesson you will:
#
# - prove which part of a function runs on the device, and which part runs on the host;
# - count how often a function is compiled, and reduce that number;
# - see where an accelerator loses digits, and keep the digits that you need;
# - split an array over eight devices, under "Going further".
#
# *55 minutes. After [lesson 01](01_timing.ipynb). No TPU needed: these pitfalls (common mistakes)
# also appear on a CPU, because the library JAX prepares code for both in the same way.*

# %% tags=["setup"] runtime="tpu"
from helpers import (
    alt_text,
    check,
    compare,
    diagrams,
    explore,
    fails_with,
    graphs,
    placement,
    predict,
    rules,
    setup,
    show,
    terrain,
)

setup("jax", "numba", optional=["tensorflow"])

# %% [markdown]
#: # A TPU runs a graph, and not your Python code
#: A *TPU* is Google's accelerator for matrix products. We use it through JAX, whose `jnp` works
#: like NumPy.
#:
#: `jax.jit` *traces* a function: it calls the function once with *tracers*, which have a shape but
#: no values. It records the operations in a *graph*. The function is then called *jitted*.
# A *TPU* is Google's accelerator for large matrix products. This lesson uses *JAX*, an array
# library whose module `jax.numpy`, or `jnp`, works like NumPy. (Colab's TPU runtime has JAX and no
# TensorFlow.) We ask JAX to treat the CPU as eight separate devices, because a section near the end
# needs them.

# %%
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

try:
    jax.config.update("jax_num_cpu_devices", 8)
except RuntimeError:
    raise RuntimeError(
        "JAX has already run an operation, so its devices cannot be changed any more. "
        "Restart the notebook's kernel, then run this lesson from the top."
    ) from None

print("default:", jax.devices()[0].device_kind, "| CPU devices:", len(jax.devices("cpu")))

# %% [markdown]
# On a machine with a TPU, JAX also finds CPU devices, because the host has a CPU. That is normal.
# But finding a TPU does not prove that your code uses it.
#
# ## Tracing
#
# A TPU cannot run Python. It runs a *graph*: a fixed list of array operations. To get a graph,
# `jax.jit` calls your function once with *tracers*, which are placeholders that have a shape and a
# dtype but no values. JAX records each operation on the tracers. This is called *tracing*. A
# compiler called *XLA* then turns the graph into a program for the device. Later calls run that
# program, and not your Python code. A function with `jax.jit` applied to it is called *jitted*.
#
# TensorFlow's `tf.function` traces in the same way. On a TPU, it always uses XLA. On other devices,
# it uses XLA only with `jit_compile=True`. If you took lesson 06, note two more differences. In
# JAX, an argument that is a Python number also becomes a tracer. And JAX does not turn an `if` or a
# `while` into an operation of the graph.


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def wave(x):
    print("Python is running")
    return jnp.sin(x) * x


for _ in range(3):
    wave(jnp.ones(4))
graphs.ops(wave, jnp.ones(4))

# %% [markdown]
# We called `wave` three times, but it printed only one line. The course's `graphs.ops` lists the
# recorded operations, and `print` is not one of them. (JAX calls its graph a *jaxpr*;
# `jax.make_jaxpr(wave)(x)` prints it in full.)
#
#: # Someone gives three Python loops to a TPU
#: The loops compute a 128 × 128 matrix product.
# ## Python loops on a TPU
#
# Someone asked in public: "Is it possible to run regular python code on Google TPU?" They wrote a
# 128 × 128 matrix product as three loops, and asked the TPU to run it. Here is the same idea in
# JAX. Look at the result's device, and at the times of the first and the later calls.

# %%
#: show code "A, B =" "return product_loops"
#: # The result is right, on JAX's device, and fast
#: Compare the first call of the loops with their later calls.
#: show code "compare(" "compare("
#: show output
#: # What is in the graph?
#: show code "@jax.jit" "return product_loops"
A, B = np.random.default_rng(0).random((2, 128, 128), dtype=np.float32)


def product_loops(a, b):
    c = np.zeros((len(a), len(a)), dtype=np.float32)
    for i in range(len(a)):
        for j in range(len(a)):
            for k in range(len(a)):
                c[i, j] += a[i, k] * b[k, j]
    return c


@jax.jit
def jitted_loops():
    return product_loops(A, B)


compare({"NumPy": lambda: A @ B, "jitted loops": jitted_loops}, budget=0.5)

# %% [markdown]
# The result is right, and it is on JAX's default device. On a machine with a TPU, that device is
# the TPU. The first call is slow, and the later calls take microseconds. This seems to answer
# lesson 00's three questions: where did it run, is it right, and is it faster?

# %% tags=["predict"] name="graph_size"
#: show question
predict(
    "The product needs about four million multiplications and additions. "
    "How many of them are in the graph of `jitted_loops`?",
    ["All four million", "One matrix product", "None of them"],
    answer="None of them",
    why="`A` and `B` are NumPy arrays, not tracers. So the loops ran in Python, on the host, "
    "during the trace. The graph holds only their answer.",
)

# %% tags=["same"]
#: # The graph holds only a constant
#: The loops ran on the host, during the trace. Even when `A` changes, the result stays the same.
#: show code
#: show output
print("operations in the graph:", graphs.ops(jitted_loops))

saved = A.copy()
A[:] = 0
print("with A set to zero, the first element is", round(float(jitted_loops()[0, 0]), 1))
A[:] = saved

# %% tags=["claim"]
assert graphs.ops(jitted_loops) == [] and jitted_loops().all()

# %% [markdown]
# A right result and a short time do not show where the arithmetic ran. **To find out, look at the
# graph.** The cell above also makes a second test: it sets `A` to zero, and calls `jitted_loops`
# again. If that call computes the product again, the first element must be zero. Compare this with
# the output.
#
#: # Pass the data as arguments, and use array operations
#: Now the graph has a matrix product, `dot_general`, and the compiler counts its arithmetic.
# Two rules make sure that the device does the arithmetic. First, pass the data as *arguments*, so
# that JAX replaces it with tracers. Second, use *array operations* instead of loops. The next cell
# follows both rules. It also asks the compiler how many floating-point operations, or *flops*, the
# program has. (`jax.device_put` uploads to the device that you name, and `dot_general` is JAX's
# name for a matrix product.)


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def product(a, b):
    return a @ b


# We ask the CPU's compiler for the count, so that every machine prints the same number.
on_cpu = jax.device_put((A, B), jax.devices("cpu")[0])
flops = product.lower(*on_cpu).compile().cost_analysis()["flops"]
assert flops == 2 * 128**3 and not product(0 * A, B).any()
print(graphs.ops(product, A, B), f"{flops:,.0f} multiplications and additions")

# %% tags=["result"] name="host_and_device"
#: # Only the graph runs on the device
#: Both functions return the right result on the device. Only `product` computes it there.
#: show picture
ax = diagrams.canvas((7, 2.9), x=(0, 9.4), y=(-0.55, 1.95))
rows = [
    (
        1,
        "jitted_loops",
        "three loops over\nNumPy arrays:\nall the arithmetic",
        "return a constant:\nno arithmetic",
    ),
    (0, "product", "record\none operation", "one matrix product:\nall the arithmetic"),
]
diagrams.panel(
    ax, (1.9, -0.5), (3.2, 2.4), diagrams.HOST, "Host: once, while tracing", weight="bold"
)
diagrams.panel(ax, (6.1, -0.5), (3.2, 2.4), diagrams.DEVICE, "Device: on every call", weight="bold")
for y, name, host, device in rows:
    ax.text(1.8, y, name, ha="right", va="center", family="monospace")
    diagrams.box(ax, (3.5, y), host)
    diagrams.box(ax, (7.7, y), device)
    diagrams.arrow(ax, (4.8, y), (6.4, y))
    ax.text(5.6, y + 0.08, "graph", ha="center")
alt_text(
    "Diagram of where the arithmetic runs. For jitted_loops, the host does all of it while "
    "tracing, and the device returns a constant. For product, the host records one operation, "
    "and the device computes it on every call."
)

# %% [markdown]
#: # Python loops over tracers are unrolled
#: The graph gets a copy of the operations for each step. At n = 128, it would have millions.
# It is not enough to pass the data as arguments. `jax.jit(product_loops)(A, B)` fails, because a
# tracer cannot be stored in a NumPy array. If you collect the results in lists, the arithmetic is
# recorded in the graph. But the loops are *unrolled*: the graph gets a separate copy of the
# operations for each step of a loop. See how fast the graph grows:


# %%
#: show code
#: show output
@jax.jit
def unrolled(a, b):
    n = range(len(a))
    return [[sum(a[i, k] * b[k, j] for k in n) for j in n] for i in n]


for n in (2, 4, 8):
    print(f"n = {n}: {len(graphs.ops(unrolled, A[:n, :n], B[:n, :n])):,} operations in the graph")

# %% [markdown]
# At n = 128, the graph would have millions of operations on single numbers. That would waste a TPU,
# which is built to multiply whole 128 × 128 matrices.
#
#: # Exercise 1: give the device the work
#: Rewrite this with JAX's array operations. `p` is `(n, d)`, `q` is `(m, d)`, and the result is
#: `(n, m)`. The check applies `jax.jit`. The graph must do all the arithmetic, and must not grow
#: with the arrays.
# ### Exercise 1: give the device the work
#
# This function finds the squared distance between every point in `p` and every point in `q`.


# %%
#: show code
def distances_loops(p, q):
    out = np.zeros((len(p), len(q)), dtype=np.float32)
    for i in range(len(p)):
        for j in range(len(q)):
            out[i, j] = np.sum((p[i] - q[j]) ** 2)
    return out


# %% [markdown]
# Rewrite it with JAX's array operations. `p` has shape `(n, d)` and `q` has shape `(m, d)`. The
# result has shape `(n, m)`. The check applies `jax.jit`. The graph must do all the arithmetic, and
# must not have more operations when the arrays are larger.


# %% tags=["exercise"]
#: show code
def distances(p, q):
    # BEGIN SOLUTION
    differences = p[:, None, :] - q[None, :, :]
    return jnp.sum(differences**2, axis=-1)
    # END SOLUTION


# %% tags=["check"]
def _points(rng):
    for n, m, d in [(4, 6, 3), (7, 2, 5)]:
        yield rng.random((n, d), dtype=np.float32), rng.random((m, d), dtype=np.float32)


check(
    distances,
    distances_loops,
    _points,
    run=lambda distances, p, q: rules.traced(jax.jit(distances), p, q)(p, q),
    rules=[rules.not_unrolled(jax.jit, lambda p, q: (np.tile(p, (2, 2)), np.tile(q, (2, 2))))],
    mistakes={
        "return squared distances. Do not take the square root.": (
            lambda p, q: np.sqrt(distances_loops(p, q))
        )
    },
)

# %% [markdown] tags=["hint"]
# Broadcasting can form all the pairs at once, in an array of shape `(n, m, d)`.

# %% [markdown] tags=["hint"]
# `None` in an index adds an axis of length 1. Where does `p` need such an axis, so that it
# broadcasts with `q`? After the subtraction, which axis must you sum over?

# %% [markdown] tags=["answer"]
# The graph has the same few operations for ten points as for ten thousand. Each loop became an axis
# of the array `differences`.

# %% [markdown]
#: # Inputs of different lengths
#: Each trace is followed by a compilation, which can take seconds for a TPU.
# ## Inputs of different shapes
#
# Real inputs often differ in length. Compiling for a TPU can take seconds, so it matters how often
# JAX traces and compiles a function. Any trace after the first is called *retracing*. The course's
# `graphs.count_traces` counts the traces for a list of inputs.

# %% tags=["predict"] name="lengths"
#: show question
predict(
    "You call a jitted function on eight arrays, of lengths 5 to 12. How often is it traced?",
    ["Eight times", "Twice", "Once"],
    answer="Eight times",
    why="A graph is compiled for exact shapes. So JAX traces and compiles again for each new "
    "combination of shapes and dtypes. This is called retracing.",
)

# %% tags=["same"]
#: # Each new shape causes retracing
#: *Padding* adds extra values to each input, so that the inputs have the same length.
#: show code
#: show output
inputs = [np.ones(n, dtype=np.float32) for n in range(5, 13)]
padded = [np.pad(x, (0, 16 - len(x))) for x in inputs]  # zeros at the end

total = jax.jit(jnp.sum)
print("traces for lengths 5 to 12:  ", graphs.count_traces(total, inputs))
print("traces after padding to 16:  ", graphs.count_traces(total, padded))

# %% tags=["claim"]
assert (graphs.count_traces(total, inputs), graphs.count_traces(total, padded)) == (8, 1)

# %% [markdown]
# Compare the two counts. The second count uses *padding*: extra values at the end of each input, so
# that the inputs have only a few different lengths. The disadvantage is that the device also
# computes on the padding, and that work is wasted.
#
#: # More padding means fewer traces, but wasted work
#: Each input is padded to a multiple of `step`. Which `step` would you choose?
# The next figure has 60 inputs of random lengths. Each input is padded until its length is a
# multiple of `step`. Move the slider, and read the figure's title. Which `step` would you choose?


# %% tags=["figure"]
#: show picture
def buckets(step=32):
    lengths = np.sort(np.random.default_rng(0).integers(1, 257, 60))
    sizes = -(-lengths // step) * step
    traces = graphs.count_traces(total, [np.zeros(size, dtype=np.float32) for size in sizes])
    _, ax = plt.subplots(figsize=(7, 2.8))
    ax.bar(range(60), lengths, label="data")
    ax.bar(range(60), sizes - lengths, bottom=lengths, color="C3", label="padding")
    ax.set(xlabel="input, shortest first", ylabel="length")
    ax.set_title(f"Traces: {traces}. Padding: {1 - lengths.sum() / sizes.sum():.0%} of the work.")
    ax.legend(loc="upper left", frameon=True)
    alt_text(f"Bar chart of 60 inputs, each padded up to a multiple of {step}. {ax.get_title()}")


explore(buckets, step=[1, 2, 4, 8, 16, 32, 64, 128, 256])

# %% [markdown]
#: # Padding can change the result
#: The first `n` values are the data. The second result should be -12.
# ### Exercise 2: the padding changes the result
#
# Padding with zeros does not change a sum, but it can change other results. In the next function,
# the first `n` values of `padded` are the data, and the rest are padding. The function should
# return the highest value of the data. Its result is right for positive heights, but wrong for
# negative heights, which are below sea level:


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def highest_broken(padded, n):
    return padded.max()


print(highest_broken(jnp.array([310.0, 420.0, 0.0, 0.0]), 2))
print(highest_broken(jnp.array([-30.0, -12.0, 0.0, 0.0]), 2))

# %% [markdown]
#: # A shape cannot depend on a tracer
#: JAX must know every shape during the trace, and `n` has no value yet.
# You might try to repair the function with the slice `padded[:n]`. That fails, because `n` would
# decide the shape of the slice. JAX must know every shape during the trace, and `n` is a tracer
# with no value:

# %%
#: show code
#: show output
with fails_with(IndexError):
    jax.jit(lambda padded, n: padded[:n].max())(jnp.zeros(4), 2)

# %% [markdown]
#: # Exercise 2: the padding changes the result
#: ```python
#: def highest_broken(padded, n):
#:     return padded.max()
#: ```
#:
#: Return the highest of the first `n` values, where `n` is at least 1. The result must be right
#: for any float32 values and any padding.
#:
#: The check applies `jax.jit`, so no shape may depend on `n`, and the graph must do all the work.
#: `jnp.arange` and `jnp.where` work as in NumPy.
# Write a version that is right for any float32 values, whatever is in the padding. `n` is at least
# 1. The check applies `jax.jit`, so no shape may depend on `n`, and the graph must do all the work.
# `jnp.arange` and `jnp.where` work as in NumPy.


# %% tags=["exercise"]
#: show code
def highest(padded, n):
    # BEGIN SOLUTION
    is_data = jnp.arange(len(padded)) < n
    return jnp.where(is_data, padded, -jnp.inf).max()
    # END SOLUTION


# %% tags=["check"]
def _padded(rng):
    for n, low, high, filler in [(9, 1, 90, 500), (5, -90, -1, 0), (3, -3e38, -2e38, 0)]:
        values = np.sort(rng.uniform(low, high, n))
        padding = filler * np.arange(1, 17 - n)
        for shift in (0, 1, 2):  # the highest value is last, first, and then second
            yield np.append(np.roll(values, shift), padding).astype(np.float32), n


def _jitted(highest, padded, n):
    result = rules.traced(jax.jit(highest), padded, n)(padded, n)
    too_high = np.ndim(result) == 0 and result is not None and padded[0] < -2e38 < result < 0
    assert not too_high, (
        "the data can be lower than your replacement for the padding. Which value is the lowest?"
    )
    return result


check(
    highest,
    lambda padded, n: padded[:n].max(),
    _padded,
    run=_jitted,
    mistakes={
        "a zero is higher than negative data. Which value can never be the maximum?": (
            lambda padded, n: np.float32(0)
        ),
        "the result includes the padding. Padding is not always zero, so select by position.": (
            lambda padded, n: padded.max()
        ),
        "the result includes one value of the padding. Positions start at 0.": (
            lambda padded, n: padded[: n + 1].max()
        ),
        "that is the last value, and the data is not sorted.": lambda padded, n: padded[n - 1],
    },
)

# %% [markdown] tags=["hint"]
# Build a mask that is true for the first `n` positions. Comparing with a tracer is allowed.

# %% [markdown] tags=["hint"]
# `jnp.arange(len(padded))` gives the positions. Use `jnp.where` to replace the padding with a value
# that is never larger than the data. (`jnp.inf` is infinity.)

# %% [markdown] tags=["answer"]
# `n` now affects only values and never a shape, so one trace works for every `n`. Replace the
# padding with a value that does not change the result: 0 for a sum, and minus infinity for a
# maximum. For a mean, divide the sum by `n`.

# %% [markdown]
#: # A TPU rounds the inputs of a product to bfloat16
#: *bfloat16* keeps only two or three digits. We round the terrain's heights in the same way, and
#: the error is up to 4 m.
# ## Where digits are lost
#
# By default, a TPU rounds the inputs of a float32 matrix product to *bfloat16*. This 16-bit format
# can hold numbers as large as float32 can, but it keeps only two or three digits. We can do that
# rounding ourselves. The map shows the error that it causes in the terrain's heights.

# %%
#: show picture
z = terrain()
rounded = z.astype(jnp.bfloat16).astype(np.float64)
show({"bfloat16 height minus true height": rounded - z}, cmap="PuOr", unit="error (m)")

# %% [markdown]
#: # The product keeps about three digits
#: `jnp.matmul(a, b, precision="highest")` keeps the digits, but takes several times as long.
# The error grows with the value, up to 4 m at the highest points. The next cell shows how the same
# rounding affects a matrix product:

# %% tags=["same"]
#: show code
#: show output
a, b = np.random.default_rng(1).standard_normal((2, 128, 128))
for dtype in (jnp.float32, jnp.bfloat16):
    result = a.astype(dtype).astype(np.float32) @ b.astype(dtype).astype(np.float32)
    error = np.linalg.norm(result - a @ b) / np.linalg.norm(a @ b)
    print(f"inputs in {dtype.dtype.name:<8}: about {-np.log10(error):.0f} correct digits")

# %% [markdown]
# This error rarely matters to a neural network, but it can matter to a simulation.
# `jnp.matmul(a, b, precision="highest")` keeps the digits, but takes several times as long.
#
# A recent NVIDIA GPU also rounds these inputs by default, to a format called TF32, which keeps
# about three digits. `precision="highest"` switches that rounding off too.
# [Lesson 05](05_tensorflow_numpy.ipynb) shows how much time that costs on an H100.
#
#: # JAX converts float64 to float32 without a warning
#: These *timestamps* are seconds since 1970. The differences should be 0, 1.5 and 20.
# Digits are also lost in a second way, on every device. You saw it in lesson 01: JAX converts
# float64 to float32, which has seven digits, and does not tell you. Here are three *timestamps*:
# times, given in seconds since 1970. When we subtract the first timestamp, the results should be 0,
# 1.5 and 20:

# %% tags=["same"]
#: show code
#: show output
stamps = np.array([1_800_000_000.0, 1_800_000_001.5, 1_800_000_020.0])
on_device = jnp.asarray(stamps)
print(on_device.dtype, on_device - on_device[0])

# %% [markdown]
#: # Exercise 3: keep the digits
#: `stamps` is a float64 NumPy array of timestamps, from any year, all within ten minutes of the
#: first. For each one, compute the seconds since the first.
#:
#: Return a float32 JAX array, with errors of at most one millisecond. Do not turn on
#: `jax_enable_x64`: a TPU has no float64 hardware.
# ### Exercise 3: keep the digits
#
# `stamps` is a float64 NumPy array of timestamps. The first timestamp may come from any year, and
# all the others are within ten minutes of it. For each timestamp, compute the seconds since the
# first timestamp. Return a float32 JAX array, with errors of at most one millisecond. Do not turn
# on JAX's float64 setting, `jax_enable_x64`: a TPU has no float64 hardware.


# %% tags=["exercise"]
#: show code
def elapsed(stamps):
    # BEGIN SOLUTION
    return jnp.asarray(stamps - stamps[0])
    # END SOLUTION


# %% tags=["check"]
def _in_float32(elapsed, stamps):
    result, switched_on = elapsed(stamps), jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", False)
    assert not switched_on, "`jax_enable_x64` was on. It is off again now: solve this without it."
    return result


check(
    elapsed,
    lambda stamps: (stamps - stamps[0]).astype(np.float32),
    lambda rng: [(start + np.sort(rng.uniform(0, 600, 30)),) for start in (1.8e9, 1.7e9)],
    run=_in_float32,
    library="jax",
    same_dtype=True,
    rtol=0,
    atol=1e-3,
    mistakes={
        "the digits were lost before you subtracted. Which array still has all its digits?": (
            lambda stamps: stamps.astype(np.float32) - np.float32(stamps[0])
        ),
        "the timestamps are not always near 1.8e9. Subtract a value from the data itself.": (
            lambda stamps: np.float32(stamps - 1.8e9) - np.float32(stamps[0] - 1.8e9)
        ),
    },
)

# %% [markdown] tags=["hint"]
# float32 has enough digits for the differences, but not for the timestamps.

# %% [markdown] tags=["hint"]
# Subtract with NumPy, and convert afterwards.

# %% [markdown] tags=["answer"]
# Near 1.8 billion, neighbouring float32 values are 128 apart. So subtract the large part that all
# values share on the host, and send only the differences to the device. The same method works for
# map coordinates, which are also large numbers with small differences.

# %% [markdown]
# ## Going further
#
# ### Eight devices
#
# Large TPU machines have several chips. JAX uses only the first, until you split, or *shard*, an
# array over them. Colab's TPU is one chip, so we use our eight CPU devices. The array really is
# split, but nothing gets faster, because these devices share one CPU. A *mesh* is an array of
# devices, with a name for each axis. Our mesh has one axis, which we call "rows".
# `PartitionSpec("rows")` splits `A` along its first axis, and gives one part to each device on the
# mesh's axis "rows".

# %% tags=["same"]
from jax.sharding import Mesh, NamedSharding, PartitionSpec

mesh = Mesh(np.array(jax.devices("cpu")), ("rows",))
a_split = jax.device_put(A, NamedSharding(mesh, PartitionSpec("rows")))
c_split = product(a_split, B)

assert np.allclose(c_split, A @ B, rtol=1e-4)
print(placement(c_split), "| each holds", c_split.addressable_shards[0].data.shape)

# %% [markdown]
# `product` did not change. The compiler saw the split input, and gave each device its 16 rows.
#
# ### Loops that must stay loops
#
# When each step needs the result of the step before, there may be no way to use array operations.
# Numba's `njit` compiles such a function for the CPU, including its loops, and that is often
# enough. In this example, water moves along a path, fills each low place, and then flows on.

# %%
import numba


def water_left(heights):
    water = 0.0
    for i in range(1, len(heights)):
        water = min(max(water + heights[i - 1] - heights[i], 0.0), 50.0)
    return water


compiled, path = numba.njit(water_left), z.ravel()[:20_000]
compare({"Python": lambda: water_left(path), "Numba": lambda: compiled(path)}, budget=0.5)

# %% [markdown]
# ### The same mistake in TensorFlow
#
# `tf.function` also traces. If TensorFlow is installed, this cell prints the graphs of the loops
# and of the matrix product. Loading TensorFlow can take over ten seconds.

# %%
import importlib.util

if importlib.util.find_spec("tensorflow"):
    import tensorflow as tf

    tf_loops = tf.function(lambda: product_loops(A, B), autograph=False)
    tf_product = tf.function(lambda a, b: a @ b, autograph=False)
    for fn, arguments in [(tf_loops, ()), (tf_product, (A, B))]:
        print([op.type for op in fn.get_concrete_function(*arguments).graph.get_operations()])
    assert graphs.ops(tf_loops) == []
else:
    print("TensorFlow is not installed here. Its graph for the loops is ['Const', 'Identity'].")

# %% [markdown]
# ### Old advice that no longer works
#
# | If you read | Today |
# |:--|:--|
# | `tf.contrib.tpu.rewrite(fn)` | `tf.contrib` is gone. Use `jax.jit(fn)`, or `tf.function` with a `TPUStrategy`, the object that sends TensorFlow's work to a TPU. |
# | `tf.contrib.tpu.batch_parallel` | Shard the array, as above. |
# | `os.environ["COLAB_TPU_ADDR"]` | The TPU is attached to the machine itself, and `jax.devices()` finds it. |
# | `TPUEstimator` | Removed. Use Keras, on JAX or under a `TPUStrategy`. |
# | `TPUClusterResolver`, then `tf.distribute.TPUStrategy` | Still TensorFlow's way on a Cloud TPU machine with a TPU build of TensorFlow. Colab's TPU runtime has no TensorFlow. |

# %% [markdown]
#: # What to remember
#: - A device runs only what the trace recorded. Everything else ran once, on the host.
#: - A fast, right result on the device may be a constant. Read the graph.
#: - Pass data as arguments, and replace each loop with an axis of an array.
#: - Each new shape causes retracing. Pad the inputs, and ignore the padding with a mask.
#: - JAX converts float64 to float32. A TPU rounds a product's inputs to bfloat16.
# ## What to remember
#
# - A device runs only what the trace recorded. Everything else ran once, on the host.
# - A fast, right result on the device may be a constant that the host computed. Read the graph.
# - Pass data as arguments, and replace each loop with an axis of an array.
# - Each new shape causes retracing and compiling. Pad the inputs, and use a mask to ignore the
#   padding.
# - JAX converts float64 to float32. A TPU also rounds the inputs of a matrix product to bfloat16.
#
# | Message | What it means |
# |:--|:--|
# | `Slice entries must be static integers`, or `Array slice indices must have static start/stop/step` | A shape depends on a traced value. Use a mask. |
# | `TracerArrayConversionError`, or `setting an array element with a sequence` | A NumPy function or array was given a tracer. Use `jnp`, and no loop. |
# | `TracerBoolConversionError` | An `if` needs a value that a tracer does not have. Use `jnp.where`. |
#
# **Further reading:** JAX's
# [Sharp Bits](https://docs.jax.dev/en/latest/notebooks/Common_Gotchas_in_JAX.html).
#
# **Next:** [09 · Ask the compiler](09_tpu_compiler.ipynb), or
# [10 · ONNX operator decomposition](10_onnx_decomposition.ipynb) if you take only the core lessons.
# On Binder, first shut down this notebook's kernel.
