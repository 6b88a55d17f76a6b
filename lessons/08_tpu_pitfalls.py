# %% [markdown]
# # 08 · TPU pitfalls: is my code running on it?
#
# **Someone hands three Python loops to a TPU. The answer is right, and the second call is instant.
# Did the TPU do anything?**
#
# In this lesson you will:
#
# - prove from a function's graph what the device computes, and what it does not;
# - stop a function from compiling again for every shape;
# - find the digits that an accelerator drops, and keep the ones that you need;
# - going further, split an array over eight devices.
#
# *45 minutes. After [lesson 01](01_timing.ipynb). No TPU needed: these pitfalls come from the way
# that code reaches a TPU, and JAX takes the same way to a CPU.*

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
# Colab's TPU runtime has JAX and no TensorFlow, so this lesson uses JAX. For later, we ask it to
# present the CPU as eight devices.

# %%
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

try:
    jax.config.update("jax_num_cpu_devices", 8)
except RuntimeError:
    raise RuntimeError(
        "JAX fixes its devices at its first operation, and that has already happened. "
        "Restart the kernel, then run this lesson from the top."
    ) from None

print("default:", jax.devices()[0].device_kind, "| CPU devices:", len(jax.devices("cpu")))

# %% [markdown]
# A TPU machine lists CPU devices too, because its host has a CPU. Seeing one is no sign of trouble,
# and seeing a TPU is no sign that your code uses it.
#
# ## Tracing
#
# A TPU cannot run Python. It runs a *graph*: a fixed list of array operations, like TensorFlow's in
# lesson 05. To get one, `jax.jit` calls your function once with *tracers*, stand-ins that have a
# shape and a dtype but no values, and writes down each operation that is applied to them. That is
# *tracing*. The graph is then compiled, and later calls run it without entering your function at
# all.
#
# TensorFlow's `tf.function` works like this, and both libraries use one compiler, XLA. If you took
# lesson 06, mind two differences: JAX makes tracers of Python numbers too, and it does not convert
# an `if` or a `while`.


# %% tags=["same"]
@jax.jit
def wave(x):
    print("Python is running")
    return jnp.sin(x) * x


for _ in range(3):
    wave(jnp.ones(4))
graphs.ops(wave, jnp.ones(4))

# %% [markdown]
# Three calls, one line printed. `graphs.ops` lists what was written down, and `print` is not in it.
# (JAX calls its graph a *jaxpr*; `jax.make_jaxpr(wave)(x)` prints it in full.)
#
# ## The trap
#
# A public question, "Is it possible to run regular python code on Google TPU?", wraps a 128 × 128
# matrix product in three loops and hands it to the TPU. In today's terms:

# %%
A, B = np.random.default_rng(0).random((2, 128, 128), dtype=np.float32)


def product_loops(a, b):
    c = np.zeros((len(a), len(a)), dtype=np.float32)
    for i in range(len(a)):
        for j in range(len(a)):
            for k in range(len(a)):
                c[i, j] += a[i, k] * b[k, j]
    return c


@jax.jit
def trap():
    return product_loops(A, B)


compare({"NumPy": lambda: A @ B, "trap": trap}, budget=0.5)

# %% [markdown]
# The result is right. It sits on JAX's device, which on a TPU runtime is the TPU. And after a slow
# first call, it takes microseconds. All three of lesson 00's questions seem to be answered.

# %% tags=["predict"] name="graph_size"
predict(
    "The product takes about four million multiplications and additions. How many are in the graph?",
    ["All four million", "One matrix product", "None"],
    answer="None",
    why="`A` and `B` are NumPy arrays, not tracers. So the loops ran in Python, on the host, "
    "during the trace. The graph holds only their answer.",
)

# %% tags=["same"]
assert graphs.ops(trap) == []

saved = A.copy()
A[:] = 0
print("A is all zeros, and trap() still returns", round(float(trap()[0, 0]), 1))
A[:] = saved

# %% [markdown]
# The device is handing back a constant. It is fast because it does nothing, so no clock could have
# told you. **The evidence is the graph.**
#
# The cure has two parts: pass the data as *arguments*, so that it is traced, and use *array
# operations*. To prove it, we ask the compiler how many arithmetic operations, or *flops*, it
# found. (`jax.device_put` uploads to the device that you name, and `dot_general` is JAX's name for
# a matrix product.)


# %% tags=["same"]
@jax.jit
def product(a, b):
    return a @ b


on_cpu = jax.device_put((A, B), jax.devices("cpu")[0])  # each compiler counts in its own way
flops = product.lower(*on_cpu).compile().cost_analysis()["flops"]
assert flops == 2 * 128**3 and not product(0 * A, B).any()
print(graphs.ops(product, A, B), f"{flops:,.0f} multiplications and additions")

# %% tags=["figure"]
ax = diagrams.canvas((8, 3), x=(0, 9.4), y=(-0.55, 1.95))
rows = [
    (
        1,
        "trap()",
        "three loops over\nNumPy arrays:\nall the arithmetic",
        "return a constant:\nno arithmetic",
    ),
    (0, "product(a, b)", "write down\none operation", "one matrix product:\nall the arithmetic"),
]
diagrams.panel(
    ax, (1.9, -0.5), (3.4, 2.4), diagrams.HOST, "Host: once, while tracing", weight="bold"
)
diagrams.panel(ax, (5.9, -0.5), (3.4, 2.4), diagrams.DEVICE, "Device: on every call", weight="bold")
for y, name, host, device in rows:
    ax.text(1.75, y, name, ha="right", va="center", family="monospace")
    diagrams.box(ax, (3.6, y), host)
    diagrams.box(ax, (7.6, y), device)
    diagrams.arrow(ax, (4.8, y), (6.4, y))
    ax.text(5.6, y + 0.08, "graph", ha="center")
alt_text(
    "Diagram of who does the arithmetic. For trap, the host does all of it while tracing, and "
    "the device returns a constant. For product, the host writes down one operation, and the "
    "device computes it on every call."
)

# %% [markdown]
# Arguments alone are not enough. `jax.jit(product_loops)(A, B)` fails, because a tracer cannot be
# stored in a NumPy array. Collect the results in lists instead, and the loops do reach the graph,
# but *unrolled*, as in any trace: every iteration is written out.


# %%
@jax.jit
def unrolled(a, b):
    n = range(len(a))
    return [[sum(a[i, k] * b[k, j] for k in n) for j in n] for i in n]


for n in (2, 4, 8):
    print(f"n = {n}: {len(graphs.ops(unrolled, A[:n, :n], B[:n, :n])):,} operations in the graph")

# %% [markdown]
# At n = 128 that would be millions of operations on single numbers, for a chip that is built to
# multiply 128 × 128 blocks.
#
# ### Exercise 1: give the device the work
#
# This function finds the squared distance between every point in `p` and every point in `q`.


# %%
def distances_loops(p, q):
    out = np.zeros((len(p), len(q)), dtype=np.float32)
    for i in range(len(p)):
        for j in range(len(q)):
            out[i, j] = np.sum((p[i] - q[j]) ** 2)
    return out


# %% [markdown]
# Rewrite it with array operations. `p` has shape `(n, d)` and `q` has shape `(m, d)`. The check
# applies `jax.jit`, and looks at the graph as well as the values.


# %% tags=["exercise"]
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
    run=lambda distances, p, q: jax.jit(distances)(p, q),
    rules=[rules.not_unrolled(jax.jit, lambda p, q: (np.tile(p, (2, 2)), np.tile(q, (2, 2))))],
    mistakes={"we want squared distances: no root.": lambda p, q: np.sqrt(distances_loops(p, q))},
)

# %% [markdown] tags=["hint"]
# Broadcasting can form all the pairs at once, in an array of shape `(n, m, d)`.

# %% [markdown] tags=["hint"]
# `p[:, None, :]` has shape `(n, 1, d)`. Subtract `q`, square, and sum over the last axis.

# %% [markdown] tags=["answer"]
# The graph has the same handful of operations for ten points as for ten thousand. Each loop became
# an axis.

# %% [markdown]
# ## A new shape is a new program
#
# A graph is compiled for exact shapes. Compiling for a TPU can take seconds.

# %% tags=["predict"] name="lengths"
predict(
    "You call a jitted function on arrays of length 5, 6, 7 and so on to 12. How often is it traced?",
    ["Once", "Twice", "Eight times"],
    answer="Eight times",
    why="Once for each new combination of shapes and dtypes, with a compilation each time.",
)

# %% tags=["same"]
batches = [np.ones(n, dtype=np.float32) for n in range(5, 13)]
padded = [np.pad(batch, (0, 16 - len(batch))) for batch in batches]  # zeros at the end

total = jax.jit(jnp.sum)
print("as they come:", graphs.count_traces(total, batches), "traces")
print("padded to 16:", graphs.count_traces(total, padded), "trace")

# %% [markdown]
# *Padding* to a few fixed sizes trades wasted arithmetic for fewer compilations. Below are 60
# inputs, or *batches*, of random lengths, each padded up to a multiple of `step`. Find a step that
# you like.


# %% tags=["figure"]
def buckets(step=32):
    lengths = np.sort(np.random.default_rng(0).integers(1, 257, 60))
    sizes = -(-lengths // step) * step
    traces = graphs.count_traces(total, [np.zeros(size, dtype=np.float32) for size in sizes])
    _, ax = plt.subplots(figsize=(7, 2.8))
    ax.bar(range(60), lengths, label="data")
    ax.bar(range(60), sizes - lengths, bottom=lengths, color="C4", label="padding")
    ax.set(xlabel="batch, shortest first", ylabel="length")
    ax.set_title(f"Traces: {traces}. Padding: {1 - lengths.sum() / sizes.sum():.0%} of the work.")
    ax.legend(loc="upper left", frameon=True)
    alt_text(f"Bar chart of 60 batches, each padded up to a multiple of {step}. {ax.get_title()}")


explore(buckets, step=[1, 2, 4, 8, 16, 32, 64, 128, 256])

# %% [markdown]
# ### Exercise 2: the padding leaks
#
# Zeros do not change a sum. This function, for the highest of the first `n` values, passed its tests
# on heights. Then someone gave it depths below sea level:


# %% tags=["same"]
@jax.jit
def highest_broken(padded, n):
    return padded.max()


print(highest_broken(jnp.array([310.0, 420.0, 0.0, 0.0]), 2))
print(highest_broken(jnp.array([-30.0, -12.0, 0.0, 0.0]), 2))

# %% [markdown]
# The obvious repair fails, because the length of a slice is a shape, and `n` is a tracer with no value:

# %%
with fails_with(IndexError):
    jax.jit(lambda padded, n: padded[:n].max())(jnp.zeros(4), 2)

# %% [markdown]
# Make it right for any values, whatever is in the padding, without changing any shape. `jnp.arange`
# and `jnp.where` work as in NumPy. The check applies `jax.jit`.


# %% tags=["exercise"]
def highest(padded, n):
    # BEGIN SOLUTION
    is_data = jnp.arange(len(padded)) < n
    return jnp.where(is_data, padded, -jnp.inf).max()
    # END SOLUTION


# %% tags=["check"]
def _padded(rng):
    for n, low, high, filler in [(9, 1, 90, 500), (5, -90, -1, 0), (3, -9e30, -1e30, 0)]:
        values = np.sort(rng.uniform(low, high, n)).astype(np.float32)
        yield np.append(values, np.arange(16 - n, dtype=np.float32) * (filler > 0) + filler), n


def _jitted(highest, padded, n):
    result = jax.jit(highest)(padded, n)
    too_high = np.ndim(result) == 0 and result is not None and padded[0] < -1e29 < result < 0
    assert not too_high, "the data can be lower than your filler. Which value never is?"
    return result


check(
    highest,
    lambda padded, n: padded[:n].max(),
    _padded,
    run=_jitted,
    mistakes={
        "a zero wins over negative data. Which value can never win a maximum?": (
            lambda padded, n: np.float32(0)
        ),
        "the padding still counts. It is not always zero, so go by position.": (
            lambda padded, n: padded.max()
        ),
        "one value of the padding still counts. Positions start at 0.": (
            lambda padded, n: padded[: n + 1].max()
        ),
    },
)

# %% [markdown] tags=["hint"]
# Build a mask that is true for the first `n` positions. Comparing with a tracer is allowed.

# %% [markdown] tags=["hint"]
# `jnp.arange(len(padded)) < n` is the mask. Put `-jnp.inf` everywhere else.

# %% [markdown] tags=["answer"]
# `n` now affects only values, never a shape, so one trace serves every length. Fill with whatever
# the reduction ignores: 0 for a sum, minus infinity for a maximum. For a mean, divide by `n`.

# %% [markdown]
# ## Fewer digits than you think
#
# By default, a TPU rounds the inputs of a float32 matrix product to *bfloat16*, which has float32's
# range but only two or three digits. We can do that rounding by hand, and see it in the terrain.

# %%
z = terrain()
rounded = z.astype(jnp.bfloat16).astype(np.float64)
show({"bfloat16 height minus true height": rounded - z}, cmap="PuOr", unit="error (m)")

# %% [markdown]
# The error grows with the value, up to 4 m on the highest ridges. Here is what it does to a product:

# %% tags=["same"]
a, b = np.random.default_rng(1).standard_normal((2, 128, 128))
for dtype in (jnp.float32, jnp.bfloat16):
    result = a.astype(dtype).astype(np.float32) @ b.astype(dtype).astype(np.float32)
    error = np.linalg.norm(result - a @ b) / np.linalg.norm(a @ b)
    print(f"inputs in {dtype.dtype.name:<8}: about {-np.log10(error):.0f} correct digits")

# %% [markdown]
# A neural network shrugs that off, and a simulation may not.
# `jnp.matmul(a, b, precision="highest")` buys the digits back, at several
# times the cost. A recent NVIDIA GPU also rounds these inputs by default, to TF32, which keeps about
# three digits. The same argument switches that off. [Lesson 05](05_tensorflow_numpy.ipynb) shows what
# it costs on an H100.
#
# The other loss happens on every device, and you met it in lesson 01. JAX turns float64 into
# float32, with its seven digits, and does not tell you. Here are three clock readings, in seconds
# since 1970:

# %% tags=["same"]
stamps = np.array([1_800_000_000.0, 1_800_000_001.5, 1_800_000_020.0])
on_device = jnp.asarray(stamps)
print(on_device.dtype, on_device - on_device[0])

# %% [markdown]
# ### Exercise 3: keep the digits
#
# `stamps` is a float64 NumPy array like that one. Return the seconds since its first reading, as a
# float32 JAX array, right to a millisecond. (JAX has a float64 switch, `jax_enable_x64`. Leave it
# off: a TPU has no float64 hardware.)


# %% tags=["exercise"]
def elapsed(stamps):
    # BEGIN SOLUTION
    return jnp.asarray(stamps - stamps[0])
    # END SOLUTION


# %% tags=["check"]
check(
    elapsed,
    lambda stamps: (stamps - stamps[0]).astype(np.float32),
    lambda rng: [(1.8e9 + np.sort(rng.uniform(0, 600, n)),) for n in (4, 30)],
    library="jax",
    same_dtype=True,
    rtol=0,
    atol=1e-3,
    mistakes={
        "the digits were gone before you subtracted. Where are they still in float64?": (
            lambda stamps: stamps.astype(np.float32) - np.float32(stamps[0])
        )
    },
)

# %% [markdown] tags=["hint"]
# The differences fit in float32 with ease. The readings do not.

# %% [markdown] tags=["hint"]
# Subtract with NumPy, and convert afterwards.

# %% [markdown] tags=["answer"]
# Near 1.8 billion, float32 values are 128 apart. Take out a large offset on the host, and send the
# device only the part that varies. Map coordinates need the same care.

# %% [markdown]
# ## Going further
#
# ### Eight devices
#
# Large TPU machines have several chips, and JAX uses only the first until you split, or *shard*, an
# array over them. Colab's TPU is one chip, so we use our eight CPU devices: real placement, but no
# extra speed. A *mesh* names the devices, and `PartitionSpec("rows")` deals the first axis out to them.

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
# When each step needs the one before, there may be no array form. Numba's `njit` compiles such a
# function for the CPU, loops and all, and that is often all you need. Here water fills a hollow and
# spills over, cell by cell.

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
# ### The same trap in TensorFlow
#
# `tf.function` traces too. Where TensorFlow is installed, this cell prints the graphs of the trap
# and of its cure.

# %%
import importlib.util

if importlib.util.find_spec("tensorflow"):
    import tensorflow as tf

    tf_trap = tf.function(lambda: product_loops(A, B), autograph=False)
    tf_product = tf.function(lambda a, b: a @ b, autograph=False)
    for fn, arguments in [(tf_trap, ()), (tf_product, (A, B))]:
        print([op.type for op in fn.get_concrete_function(*arguments).graph.get_operations()])
    assert graphs.ops(tf_trap) == []
else:
    print("TensorFlow is not installed here. Its graph for the trap is ['Const', 'Identity'].")

# %% [markdown]
# ### Recipes that no longer work
#
# | If you read | Today |
# |:--|:--|
# | `tf.contrib.tpu.rewrite(fn)` | `tf.contrib` is gone. Use `jax.jit(fn)`, or `tf.function` under a `TPUStrategy`. |
# | `tf.contrib.tpu.batch_parallel` | Shard the array, as above. |
# | `os.environ["COLAB_TPU_ADDR"]` | The TPU is attached to the machine itself, and `jax.devices()` finds it. |
# | `TPUEstimator` | Removed. Use Keras, on JAX or under a `TPUStrategy`. |
# | `TPUClusterResolver`, then `tf.distribute.TPUStrategy` | Still TensorFlow's way on a Cloud TPU machine with a TPU build of TensorFlow. Colab's TPU runtime has none. |
#
# ## What to remember
#
# - A device runs only what the trace wrote down. Everything else ran once, on the host.
# - A right answer, in the right place, in no time, can still be a constant. Read the graph.
# - Pass data as arguments, and turn loops into axes.
# - Each new shape compiles again. Pad, and mask the padding.
# - float64 becomes float32, and on a TPU products round to bfloat16.
#
# | Message | What it means |
# |:--|:--|
# | `Slice entries must be static integers` | A shape depends on a traced value. Use a mask. |
# | `TracerArrayConversionError`, or `setting an array element with a sequence` | A NumPy function or array was handed a tracer. Use `jnp`, and no loop. |
# | `TracerBoolConversionError` | An `if` needs a value that a tracer does not have. Use `jnp.where`. |
#
# **Further reading:** JAX's
# [Sharp Bits](https://docs.jax.dev/en/latest/notebooks/Common_Gotchas_in_JAX.html).
#
# **Next:** [09 · Ask the compiler](09_tpu_compiler.ipynb), or on the core path
# [10 · ONNX operator decomposition](10_onnx_decomposition.ipynb). On Binder, shut this
# kernel down first.
