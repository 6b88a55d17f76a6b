# %% [markdown]
# # 09 · TPU pitfalls: ask the compiler
#
# **You add one row and one column to a 128 × 128 array, and on a TPU it takes twice the memory.
# How could you have known, without a TPU?**
#
# In this lesson you will:
#
# - ask the real TPU compiler about a function, on a CPU;
# - see how a TPU pads your arrays, and cut the waste;
# - put a price on precision;
# - make a computation fit that is too large for the chip.
#
# *45 minutes. After [lesson 08](08_tpu_pitfalls.ipynb). No TPU needed. The compiler, `libtpu`, runs
# on x86-64 Linux, which includes Colab, Kaggle and Binder. Without it you see its recorded answers,
# and a check will tell you when it cannot judge a function of your own.*

# %% tags=["setup"] runtime="cpu"
from helpers import alt_text, check, explore, fails_with, graphs, predict, setup, tpu

setup("jax", "libtpu")

# %% [markdown]
# ## The chip
#
# This is a TPU v5e, the chip that Colab lends. Your arrays live in its main memory, called *HBM*
# (high-bandwidth memory). They are stored and moved in *tiles*: blocks of, usually, 8 × 128
# numbers. Tiles pass through a small, fast memory to the *matrix units*, which do matrix products,
# and to the *vector unit*, which does the other arithmetic.

# %% tags=["figure"]
import matplotlib.pyplot as plt

fig, ax = plt.subplots(figsize=(8.5, 3.2))


def block(x, y, width, height, colour, text=""):
    ax.add_patch(plt.Rectangle((x, y), width, height, facecolor=colour, edgecolor="0.4"))
    ax.text(x + width / 2, y + height - 0.15, text, ha="center", va="top")


block(0, 0, 3, 4, "#FBE3B5", "HBM: about 17 GB\nholds every array")
for column in range(2):
    for row in range(6):
        block(0.3 + 1.2 * column, 0.8 + 0.3 * row, 1.2, 0.3, "white")
block(1.5, 1.7, 1.2, 0.3, "#0072B2")
ax.text(1.5, 0.35, "an array, in tiles", ha="center")
block(4.4, 0, 1.9, 4, "#EEEEEE", "Fast memory\nsmall: holds the\ntiles in use")
block(4.75, 1.7, 1.2, 0.3, "#0072B2")
ax.text(5.35, 1.5, "one tile:\n8 × 128", ha="center", va="top")
block(7.2, 1.7, 3.4, 2.3, "#D3E9F7", "Matrix units: a @ b\n128 × 128 multipliers each")
for unit in range(4):
    block(7.4 + 0.78 * unit, 2.0, 0.66, 0.75, "white")
block(7.2, 0, 3.4, 1.3, "#D3E9F7", "Vector unit: +, *, sin, sum\n8 × 128 numbers at a time")
for start, end, y in [(3, 4.4, 1.85), (6.3, 7.2, 2.85), (6.3, 7.2, 0.65)]:
    ax.annotate("", (end, y), (start, y), arrowprops={"arrowstyle": "<|-|>", "color": "black"})
ax.set(xlim=(-0.1, 10.7), ylim=(-0.1, 4.1))
ax.set_axis_off()
alt_text(
    "Diagram of a TPU. About 17 GB of HBM holds every array, in tiles of 8 by 128. Tiles pass "
    "through a small, fast memory to the matrix units and the vector unit, and back."
)

# %% [markdown]
# The compiler turns a graph into a program for this chip, and decides in advance where every
# array goes. It needs no chip for that, and no data: a `jax.ShapeDtypeStruct`, which is only a
# shape and a dtype, can stand in for an array of any size.
#
# `tpu.compile` is the course's helper. It traces a function, hands the graph to the compiler, and
# reports what comes back. The first call takes a few seconds.

# %%
import jax
import jax.numpy as jnp
import numpy as np


def stand_in(*shape, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, dtype)


def product(a, b):
    return a @ b


tpu.compile(product, stand_in(128, 128), stand_in(128, 128))

# %% [markdown]
# There are lesson 08's four million operations. A *cycle* is one tick of the chip's clock, and
# the count is the compiler's estimate: use it to compare two versions of a function, never as a
# timing. The bytes are not an estimate. They are the plan that the chip would follow.
#
# Lesson 08's trap, whose arithmetic ran in NumPy during the trace, does not fool the compiler.
# `.steps` lists what the chip would do:

# %% tags=["same"]
A = np.tri(128, dtype=np.float32)
trap = tpu.compile(lambda: A @ A)

assert trap.flops == 0
print(trap.steps, "with", trap.flops, "arithmetic operations")

# %% [markdown]
# ## Whole tiles only
#
# An array that does not fill its last tiles is padded until it does. Unlike lesson 08's padding,
# this is the compiler's doing. You never see it in a shape or a result, but it takes up memory.

# %% tags=["predict"] name="one_larger"
predict(
    "A float32 array of shape (128, 128) takes 65,536 bytes. What does (129, 129) take?",
    ["About 2% more", "About twice as much", "Four times as much"],
    answer="About twice as much",
    why="In tiles of 8 × 128, 129 rows become 136, and 129 columns become 256.",
)


# %% tags=["same"]
def stored(*shape):
    report = tpu.compile(lambda x: 2 * x, stand_in(*shape))
    print(f"{shape}: {report.logical_bytes:,} bytes of data take {report.argument_bytes:,}")
    return report


even, odd = stored(128, 128), stored(129, 129)
assert odd.argument_bytes > 2 * even.argument_bytes

# %% [markdown]
# A report's `.plot()` draws the tiles. Move the slider, and find the sizes that waste nothing.


# %% tags=["figure"]
def square(n=129):
    tpu.compile(lambda x: 2 * x, stand_in(n, n)).plot()


explore(square, n=[8, 64, 100, 128, 129, 200, 256, 257, 384])

# %% [markdown]
# Hence a rule of thumb that you will often read: the last axis is padded to a multiple of 128.

# %% tags=["predict"] name="points"
predict(
    "A thousand points in space, of shape (1000, 3), are 12,000 bytes. What do they take?",
    ["12,000 bytes", "About 16,000", "About 512,000"],
    answer="About 16,000",
    why="The rule of thumb says 512,000. But the compiler may store the axes in any order, and "
    "it lays the long one along the 128.",
)

# %%
points = stored(1000, 3)
assert points.inputs[0].order == (1, 0)
points.plot()

# %% [markdown]
# The compiler swapped the axes, and chose a flatter tile as well. The order of the axes and the
# tile are together called the *layout*. Your code still sees `(1000, 3)`.
#
# So the rule of thumb is incomplete. The real trouble is an array with no long axis at all,
# because the compiler reorders an input's axes but does not merge them:

# %% tags=["same"]
small_axes = stored(8, 8, 3, 3)
assert small_axes.argument_bytes == 16 * small_axes.logical_bytes

# %% [markdown]
# ### Exercise 1: cut the padding
#
# A simulation keeps a 3 × 3 matrix of stresses for each cell of a 24 × 24 grid. The pressure in
# a cell is minus the mean of its matrix's diagonal.


# %% tags=["same"]
def pressure_padded(stress):
    return -(stress[:, :, 0, 0] + stress[:, :, 1, 1] + stress[:, :, 2, 2]) / 3


report = tpu.compile(pressure_padded, stand_in(24, 24, 3, 3))
print(f"{report.logical_bytes:,} bytes of data take {report.argument_bytes:,}")

# %% [markdown]
# Store the same numbers in a better shape. `pack` runs on the host: it takes the `(24, 24, 3, 3)`
# NumPy array and rearranges it, dropping nothing. `pressure` runs on the chip: it takes the packed
# array and returns the same `(24, 24)` result as before. With its padding, the packed array may
# take at most twice the bytes of its data. Try shapes with `stored(...)` first.


# %% tags=["exercise"]
def pack(stress):
    # BEGIN SOLUTION
    return stress.reshape(576, 3, 3)
    # END SOLUTION


def pressure(packed):
    # BEGIN SOLUTION
    diagonal_sum = packed[:, 0, 0] + packed[:, 1, 1] + packed[:, 2, 2]
    return -diagonal_sum.reshape(24, 24) / 3
    # END SOLUTION


# %% tags=["check"]
def _packed_first(pressure, stress):
    packed = pack(stress)
    assert hasattr(packed, "shape"), "`pack` should return one array."
    assert np.array_equal(np.sort(packed, axis=None), np.sort(stress, axis=None)), (
        "`pack` should keep every number as it is, and only rearrange them."
    )
    return jax.jit(pressure)(packed)


def _little_padding(trial):
    packed = pack(*trial.args)
    try:
        # An input's layout depends on its shape alone, so any function gets the same answer.
        report = tpu.compile(lambda x: 2 * x, packed)
    except tpu.NoCompiler as missing:
        return f"the values are right, but the padding cannot be judged here. {missing}"
    if report.argument_bytes > 2 * report.logical_bytes:
        return (
            f"the values are right, but shape {packed.shape} takes {report.argument_bytes:,} "
            f"bytes (allowed: {2 * report.logical_bytes:,}). Which axis is long enough to fill "
            "rows of 128?"
        )


check(
    pressure,
    lambda stress: -np.trace(stress, axis1=2, axis2=3) / 3,
    lambda rng: [(rng.random((24, 24, 3, 3), dtype=np.float32),) for _ in range(2)],
    run=_packed_first,
    rules=[_little_padding],
    mistakes={
        "the sign is wrong: pressure is minus the mean.": (
            lambda stress: np.trace(stress, axis1=2, axis2=3) / 3
        )
    },
)

# %% [markdown] tags=["hint"]
# Transposing will not help, as the compiler does that already. Make one long axis out of two
# short ones.

# %% [markdown] tags=["hint"]
# The grid has 576 cells, so pack to `(576, 3, 3)`. In `pressure`, compute 576 values, and reshape
# them at the end.

# %% [markdown] tags=["answer"]
# The cells now lie along the rows of 128, and 576 is padded only to 640: 30,720 bytes in place of
# 110,592. The reshape has to come before the array reaches the chip. Inside `pressure` it would be
# too late, with the input already stored.

# %% [markdown]
# ## The price of precision
#
# The matrix units multiply bfloat16 numbers. Lesson 08 showed what that does to the digits of a
# float32 product, and that `precision="highest"` buys them back.

# %% tags=["predict"] name="dtypes"
predict(
    "For a 2048 × 2048 product, how does the estimate for float32 compare with bfloat16?",
    ["The same", "Twice the cycles", "Six times the cycles"],
    answer="The same",
    why="By default it is the same multiplication: float32 inputs are rounded to bfloat16 first.",
)


# %% tags=["same"]
def exact_product(a, b):
    return jnp.matmul(a, b, precision="highest")


cycles = []
for fn, dtype in [(product, "bfloat16"), (product, "float32"), (exact_product, "float32")]:
    x = stand_in(2048, 2048, dtype=dtype)
    cycles.append(tpu.compile(fn, x, x).cycles)
    print(f"{fn.__name__:<13} {dtype:<8} estimated at {cycles[-1]:,} cycles")
assert cycles[0] == cycles[1] < cycles[2] / 4

# %% [markdown]
# For `"highest"`, each float32 is split into three bfloat16 pieces, and six products of pieces are
# added up. That is nearly six times the cycles, so ask for it in the products that need it, and
# leave the others alone.
#
# ## Too large for the chip
#
# The compiler plans all of a program's memory. If the plan exceeds HBM, it refuses before anything
# has run. On a TPU that is a `RESOURCE_EXHAUSTED` error. Here it is a report with `.fits` false.

# %%
huge = tpu.compile(lambda a: a @ a, stand_in(70_000, 70_000))
assert not huge.fits
huge

# %% [markdown]
# That is 19.6 GB for the input, and as much again for the result. The next case is harder to see.
# For each of 100,000 points in `p`, it finds the squared distance to the nearest point in `q`.


# %%
def nearest_broken(p, q):
    differences = p[:, None, :] - q[None, :, :]
    distances = jnp.sum(differences**2, axis=-1)
    return distances.min(axis=1)


cloud = stand_in(100_000, 3)

# %% tags=["predict"] name="memory"
predict(
    "Each input is 1.2 MB, and the result is 0.4 MB. How much memory does the compiler ask for?",
    ["About 3 MB", "40 GB", "120 GB or more"],
    answer="40 GB",
    why="It never stores `differences`, which would be 120 GB. But it does store `distances`: "
    "100,000 × 100,000 numbers of 4 bytes.",
)

# %% tags=["same"]
report = tpu.compile(nearest_broken, cloud, cloud)
assert not report.fits
print(f"wanted: {report.peak_bytes / 1e9:.0f} GB | there: {report.chip_bytes / 1e9:.1f} GB")

# %% [markdown]
# The compiler fused, or merged, the subtraction, the square and the sum into one step, which works
# through the tiles and stores nothing in between. It did not fuse the minimum too. You cannot tell
# from the Python where fusion will stop, which is the reason to ask.
#
# The cure is to work in chunks, as lesson 03 did on a GPU. JAX calls them batches. A Python loop
# would be unrolled, but `jax.lax.map` stays a loop in the graph. It applies a function to each row
# of an array, `batch_size` rows at once, and stacks the results. The function itself still sees one
# row:

# %% tags=["same"]
rows = jnp.arange(10.0).reshape(5, 2)
print(jax.lax.map(lambda row: row.sum(), rows, batch_size=2))

# %% [markdown]
# ### Exercise 2: make it fit
#
# Return the same values as `nearest_broken`, for any number of points. For two clouds of 100,000,
# the function must fit on one chip. `tpu.compile(nearest, cloud, cloud)` shows how you are doing.


# %% tags=["exercise"]
def nearest(p, q):
    # BEGIN SOLUTION
    def for_one(point):
        return jnp.sum((point - q) ** 2, axis=-1).min()

    return jax.lax.map(for_one, p, batch_size=1000)
    # END SOLUTION


# %% tags=["check"]
def _clouds(rng):
    for n, m in [(150, 150), (2345, 40)]:
        yield rng.random((n, 3), dtype=np.float32), rng.random((m, 3), dtype=np.float32)


def _distances(p, q):
    return ((p[:, None] - q) ** 2).sum(axis=-1)


def _not_unrolled(nearest, p, q):
    for n in (50, 2_000, 100_000):  # small first: tracing 100,000 passes would take minutes
        points = jax.ShapeDtypeStruct((n, 3), "float32")
        size = len(graphs.ops(jax.jit(nearest), points, points))
        assert size < 300, (
            f"for {n:,} points the graph has {size:,} operations. A Python loop is being unrolled."
        )
    return jax.jit(nearest)(p, q)


def _fits(trial):
    points = jax.ShapeDtypeStruct((100_000, 3), "float32")
    try:
        report = tpu.compile(trial.fn, points, points)
    except tpu.NoCompiler as missing:
        return f"the values are right, but whether it fits cannot be judged here. {missing}"
    if not report.fits:
        return (
            f"the values are right, but the compiler wants {report.peak_bytes / 1e9:.1f} GB, and "
            f"the chip has {report.chip_bytes / 1e9:.1f}. How many distances exist at one time?"
        )


check(
    nearest,
    lambda p, q: _distances(p, q).min(axis=1),
    _clouds,
    run=_not_unrolled,
    rules=[_fits],
    rtol=1e-4,
    atol=1e-5,
    mistakes={
        "we want squared distances: no root.": lambda p, q: np.sqrt(_distances(p, q).min(axis=1)),
        "that is one value for each point in `q`. We want one for each point in `p`.": (
            lambda p, q: _distances(p, q).min(axis=0)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Write a function for one point of `p`, of shape `(3,)`, that returns one number. The minimum
# belongs inside it.

# %% [markdown] tags=["hint"]
# For one point it is `jnp.sum((point - q) ** 2, axis=-1).min()`. Map that over `p`, with
# `batch_size=1000`.

# %% [markdown] tags=["answer"]
# Only 1,000 × 100,000 distances exist at a time: 0.4 GB in place of 40. The arithmetic is the same.
# Expanding the square into `p² + q² - 2 p @ q.T` fits too, because the compiler then fuses the
# minimum with the product. But that product would round your coordinates to bfloat16.

# %% [markdown]
# ## Four chips
#
# When the inputs themselves are too large, no loop helps: you *shard* them, giving each chip a
# part. `shard=` compiles for four chips. For each argument it names the axis to split, or has `None`
# to give every chip a whole copy.
#
# If a chip needs numbers that another one holds, the compiler inserts a *collective*: a step in
# which the chips exchange data, over links much slower than HBM.

# %% tags=["predict"] name="split"
predict(
    "In a @ b, which split makes the chips exchange data?",
    ["The rows of a", "The columns of a, with the rows of b", "Both"],
    answer="The columns of a, with the rows of b",
    why="That is the axis that the product sums over, so each chip has a quarter of every sum. "
    "With some rows of `a` and all of `b`, a chip can finish its rows alone.",
)

# %% tags=["same"]
x = stand_in(512, 512)
for shard in [(0, None), (1, 0)]:
    print(f"shard={shard}: collectives", tpu.compile(product, x, x, shard=shard).collectives)

# %% [markdown]
# An *all-reduce* adds up the chips' partial results, and gives each chip the total. You may also
# meet an *all-gather*, which gives each chip a whole copy of a split array.
#
# ### Exercise 3: choose the split
#
# For `product(a, b)`, `a` has shape `(8192, 65536)` and `b` has shape `(65536, 65536)`, both in
# float32. Return a value for `shard` with which it fits on four chips and needs no collective.


# %% tags=["exercise"]
def split():
    # BEGIN SOLUTION
    return (None, 1)
    # END SOLUTION


# %% tags=["check"]
def _judged(split):
    shard = split()
    is_pair = isinstance(shard, tuple | list) and len(shard) == 2
    assert is_pair and all(axis in (None, 0, 1, -1, -2) for axis in shard), (
        "return a pair such as `(0, None)`: an axis or `None` for `a`, then for `b`."
    )
    a, b = (jax.ShapeDtypeStruct((rows, 65536), "float32") for rows in (8192, 65536))
    report = tpu.compile(lambda a, b: a @ b, a, b, shard=shard)
    assert report.fits, (
        f"a chip would need {report.peak_bytes / 1e9:.1f} GB, and has "
        f"{report.chip_bytes / 1e9:.1f}. Which argument is too large to copy to every chip?"
    )
    assert not report.collectives, (
        f"it fits, but the compiler inserts an {report.collectives[0]}. What does a chip need to "
        "finish a part of the result alone?"
    )
    return True


check(split, lambda: True, lambda rng: [()], run=_judged)

# %% [markdown] tags=["hint"]
# Work out the bytes of each argument. One of them has to be split.

# %% [markdown] tags=["hint"]
# A column of the result needs all of `a`, and one column of `b`.

# %% [markdown] tags=["answer"]
# `b` is 17.2 GB, so it must be split, and along its columns, which the product does not sum over.
# Each chip holds all of `a` and a quarter of `b`, and makes a quarter of the result: 7 GB a chip.

# %% [markdown]
# ## Going further
#
# ### float64
#
# A TPU has no float64 hardware. With JAX's 64-bit switch on, the compiler builds a float64 product
# out of narrower operations, in loops. It counts a loop's body once, however often the loop runs,
# so the real gap is wider than this:

# %% tags=["same"]
jax.config.update("jax_enable_x64", True)
single, double = (stand_in(128, 128, dtype=dtype) for dtype in ("float32", "float64"))
growth = tpu.compile(product, double, double).flops / tpu.compile(product, single, single).flops
jax.config.update("jax_enable_x64", False)

assert growth > 3
print(f"float64 takes at least {growth:.0f} times the operations")

# %% [markdown]
# Some operations have no such substitute. It is better to learn that before you rent the chip.

# %%
jax.config.update("jax_enable_x64", True)
with fails_with(tpu.CompileError):
    tpu.compile(jnp.fft.fft, stand_in(256, dtype="complex128"))
jax.config.update("jax_enable_x64", False)

# %% [markdown]
# ### A newer chip
#
# `chip="v6e"` asks about the next generation, which has twice the memory. That would not have
# saved `nearest_broken`.

# %%
newer = tpu.compile(nearest_broken, cloud, cloud, chip="v6e")
assert not newer.fits
newer

# %% [markdown]
# ## What to remember
#
# - The compiler needs only shapes and dtypes. Ask it before you rent a chip.
# - Arrays are stored in whole tiles. Give each large array one long axis, best a multiple of 128.
# - A float32 product is a bfloat16 one, unless you pay for `precision="highest"`.
# - An array in the middle of a function can be what does not fit. Work in batches.
# - Splitting an axis that is summed over makes the chips exchange data.
# - Cycles are an estimate. Only a TPU can give you a time.
#
# | Message | What it means |
# |:--|:--|
# | `RESOURCE_EXHAUSTED`, `Ran out of memory on HBM` | The program does not fit. Batch it, or shard it. The compiler's `G` is 2³⁰ bytes, so its `15.75G` is 16.9 GB. |
# | `Unexpected operand type for FFT: c128` | The chip has no complex128 FFT. Use complex64, or do that step on the host. |
# | `NoCompiler` | `libtpu` is not installed, and this question has no recorded answer. The message says how to get it. |
#
# **Further reading:** [How to Scale Your Model](https://jax-ml.github.io/scaling-book/), for its
# chapters on TPUs and on sharded products.
#
# **Next:** [10 · ONNX operator decomposition](10_onnx_decomposition.ipynb). On Binder, shut this
# kernel down first.
