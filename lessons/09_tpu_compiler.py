# %% [markdown]
# # 09 · TPU pitfalls: ask the compiler
#
# **How much memory will your arrays take on a TPU, and will your function fit?
# How can you find out without a TPU?**
#
# In this lesson you will:
#
# - run the real TPU compiler on a CPU, and read its report about a function;
# - see how a TPU pads your arrays, and reduce the wasted memory;
# - find out how much time it costs to keep more digits;
# - change a computation that is too large for the chip, so that it fits.
#
# *65 minutes. After [lesson 08](08_tpu_pitfalls.ipynb). No TPU needed. The compiler, `libtpu`, runs
# on x86-64 Linux, which includes Colab, Kaggle and Binder. If it is not installed, you see answers
# that we recorded from it, and your own code is judged by an estimate.*

# %% tags=["setup"] runtime="cpu"
from helpers import alt_text, check, diagrams, explore, fails_with, predict, rules, setup, tpu
from helpers.graphs.jaxprs import equations

setup("jax", "libtpu")

# %% [markdown]
#: # A TPU stores and moves arrays in tiles
#: This is a TPU v5e. Its main memory is called *HBM*. A *tile* is usually 8 × 128 numbers.
# ## The chip
#
# The figure shows a TPU v5e, the chip that Colab offers. Your arrays are in its main memory, called
# *HBM* (high-bandwidth memory). The chip stores and moves them in *tiles*: rectangles of numbers,
# usually 8 × 128. Tiles pass through a small, fast memory to the parts of the chip that compute.
# The *matrix units* compute matrix products, and the *vector unit* does the other arithmetic.

# %% tags=["figure"]
#: show picture
ax = diagrams.canvas((7.2, 3.1), x=(-0.1, 10.7), y=(-0.1, 4.1))
diagrams.panel(ax, (0, 0), (3, 4), diagrams.DEVICE, "HBM: about 17 GB\nholds every array")
for column in range(2):
    for row in range(6):
        colour = "C0" if (column, row) == (1, 3) else "white"
        diagrams.panel(ax, (0.3 + 1.2 * column, 0.8 + 0.3 * row), (1.2, 0.3), colour)
ax.text(1.5, 0.35, "an array, in tiles", ha="center")
diagrams.panel(
    ax, (3.8, 0), (2.2, 4), diagrams.DEVICE, "Fast memory:\nsmall, holds the\ntiles in use"
)
diagrams.panel(ax, (4.3, 1.7), (1.2, 0.3), "C0")
ax.text(4.9, 1.5, "one tile:\n8 × 128", ha="center", va="top")
diagrams.panel(
    ax, (6.8, 1.7), (3.8, 2.3), diagrams.DEVICE, "Matrix units: a @ b\n128 × 128 multipliers each"
)
for unit in range(4):
    diagrams.panel(ax, (7.1 + 0.85 * unit, 2), (0.65, 0.75), "white")
diagrams.panel(
    ax,
    (6.8, 0),
    (3.8, 1.3),
    diagrams.DEVICE,
    "Vector unit: +, *, sin, sum\n8 × 128 numbers at a time",
)
for start, y in [(3, 1.85), (6, 2.85), (6, 0.65)]:
    diagrams.arrow(ax, (start, y), (start + 0.8, y), both=True)
alt_text(
    "Diagram of a TPU. About 17 GB of HBM holds every array, in tiles of 8 by 128. Tiles pass "
    "through a small, fast memory to the matrix units and the vector unit, and back."
)

# %% [markdown]
#: # The compiler needs only shapes and dtypes
#: A *stand-in* has a shape and a dtype, but no data. The report gives time in *cycles*, which are
#: steps of the chip's clock. That number is only an estimate.
# The compiler turns a graph into a program for this chip, and decides in advance where every array
# is stored. For this work, the compiler does not need a chip or any data. A `jax.ShapeDtypeStruct`
# holds only a shape and a dtype, so you can give it to the compiler instead of a real array, even a
# very large one. We call it a *stand-in*, and our function `stand_in` makes one.
#
# `tpu.compile` is the course's helper. It traces a function, gives the graph to the compiler, and
# reports the compiler's answer. The first call takes a few seconds.

# %%
#: show code "def stand_in" "tpu.compile"
#: show output
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np


def stand_in(*shape, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, dtype)


def product(a, b):
    return a @ b


tpu.compile(product, stand_in(128, 128), stand_in(128, 128))

# %% [markdown]
# The report shows the four million operations that lesson 08 counted. It gives time in *cycles*. A
# cycle is one step of the chip's clock. The number of cycles is the compiler's estimate: use it to
# compare two versions of a function, but do not report it as a measured time. The numbers of bytes
# are not estimates. They come from the compiler's plan for the chip's memory.
#
#: # The report shows when the chip computes nothing
#: Here `A` is a NumPy array, so the product ran on the host, during the trace.
# In lesson 08, NumPy did a function's arithmetic during the trace. The compiler's report reveals
# that mistake too. `.steps` lists what the chip would do:

# %% tags=["same"]
#: show code
#: show output
A = np.tri(128, dtype=np.float32)
constant = tpu.compile(lambda: A @ A)

assert constant.flops == 0
print(constant.steps, "with", constant.flops, "arithmetic operations")

# %% [markdown]
#: # One more row and one more column
#: An array always takes a whole number of tiles. The compiler fills the last tiles with padding.
# ## Whole tiles only
#
# An array always takes a whole number of tiles. If its last tiles are only partly full, the
# compiler fills them with padding. In lesson 08 you added the padding yourself. The compiler's
# padding is different: it never appears in a shape or a result. But it uses memory.

# %% tags=["predict"] name="one_larger"
#: show question
predict(
    "A float32 array of shape (128, 128) takes 65,536 bytes. "
    "How much memory does one of shape (129, 129) take?",
    ["About 2% more", "About twice as much", "Four times as much"],
    answer="About twice as much",
    why="A tile has 8 rows and 128 columns. So the 129 rows are padded to 136, and the 129 "
    "columns are padded to 256.",
)


# %% tags=["same"]
#: # A slightly larger array can take twice the memory
#: The 129 rows are padded to 136, and the 129 columns to 256.
#: show code
#: show output
#: note: A TPU stores an array in whole tiles, here of 8 rows and 128 columns. One extra column
#: note: needs a second column of tiles, which is almost empty. Compare the bytes of data with the
#: note: bytes that each array takes.
def stored(*shape):
    report = tpu.compile(lambda x: 2 * x, stand_in(*shape))
    print(f"{shape}: {report.logical_bytes:,} bytes of data take {report.argument_bytes:,}")
    return report


even, odd = stored(128, 128), stored(129, 129)

# %% tags=["claim"]
assert odd.argument_bytes > 2 * even.argument_bytes

# %% [markdown]
#: # Padding fills the last tiles
#: Which sizes on the slider need no padding?
# A report's `.plot()` draws the tiles. Which sizes on the slider need no padding?


# %% tags=["figure"]
#: show picture
def square(n=129):
    tpu.compile(lambda x: 2 * x, stand_in(n, n)).plot()


explore(square, n=[8, 64, 100, 128, 129, 200, 256, 257, 384])

# %% [markdown]
#: # A short last axis
#: Many guides give this simple rule: the last axis is padded to a multiple of 128.
# Many guides give this simple rule: the last axis is padded to a multiple of 128. We test the rule
# on an array with a short last axis.

# %% tags=["predict"] name="points"
#: show question
predict(
    "An array of shape (1000, 3) holds 12,000 bytes of data. How much memory does it take?",
    ["12,000 bytes", "About 16,000", "About 512,000"],
    answer="About 16,000",
    why="The simple rule says 512,000. But the compiler may store the axes in any order. Here it "
    "swaps them, so that the long axis is padded to a multiple of 128. "
    "It also uses a tile with fewer rows.",
)

# %%
#: # The compiler chooses the layout
#: The *layout* is the order of the axes and the shape of the tile. In your code, the shape is still
#: `(1000, 3)`.
#: show picture
points = stored(1000, 3)
points.plot()

# %% tags=["claim"]
assert points.inputs[0].order == (1, 0) and points.argument_bytes == 16_384

# %% [markdown]
# In the figure, look at which axis is horizontal, and at how many rows a tile has. The order of the
# axes and the shape of the tile are together called the *layout*. The compiler chooses the layout.
# In your code, the shape is always `(1000, 3)`.
#
#: # An array with no long axis wastes the most memory
#: The compiler can swap the axes of an input, but it never merges them.
# An array with no long axis wastes the most memory, because the compiler never merges two axes of
# an input into one longer axis:

# %% tags=["same"]
#: show code
#: show output
small_axes = stored(8, 8, 3, 3)
assert small_axes.argument_bytes == 16 * small_axes.logical_bytes

# %% [markdown]
#: # You can estimate the padding from the shape
#: Pad one axis to a multiple of 128, and another to a multiple of 8. Choose the pair of axes that
#: needs the fewest bytes.
# These examples suggest a better rule. One axis is padded to a multiple of 128, and a second axis
# to a multiple of 8. If the second axis has at most 4 elements, its padded length is only 1, 2 or
# 4. The compiler chooses the pair of axes that needs the fewest bytes. `estimated_bytes` applies
# this rule to a float32 array. It gives an estimate: we made the rule from the compiler's answers
# for 27 shapes, and other shapes may differ.


# %% tags=["same"]
#: show code
#: show output
def estimated_bytes(*shape):
    if len(shape) == 1:
        return 4 * math.ceil(shape[0] / 1024) * 1024  # one tile holds 8 * 128 numbers
    choices = []
    for rows, columns in itertools.permutations(shape, 2):
        height = next((n for n in (1, 2, 4) if rows <= n), 8)
        tiles = math.ceil(rows / height) * math.ceil(columns / 128)
        layers = math.prod(shape) // (rows * columns)
        choices.append(4 * layers * tiles * height * 128)
    return min(choices)


for shape in [(129, 129), (1000, 3), (8, 8, 3, 3)]:
    print(f"{shape}: estimated at {estimated_bytes(*shape):,} bytes")

# %% tags=["claim"]
shapes = [(n, n) for n in (8, 64, 72, 100, 128, 129, 200, 256, 257, 384)]
shapes += [(5184,), (1000, 3), (576, 9), (9, 576), (1728, 3), (3, 1728), (24, 216), (216, 24)]
shapes += [(576, 3, 3), (3, 576, 3), (3, 3, 576), (24, 24, 9), (9, 24, 24), (24, 72, 3)]
shapes += [(8, 8, 3, 3), (24, 24, 3, 3), (3, 3, 24, 24)]
assert len(set(shapes)) == 27
for shape in shapes:
    assert estimated_bytes(*shape) == tpu.compile(lambda x: 2 * x, stand_in(*shape)).argument_bytes

# %% [markdown]
#: # A 3 × 3 matrix at each grid point wastes memory
#: A simulation stores a matrix of stresses for each point of a 24 × 24 grid, and computes the
#: pressure from its diagonal.
# ### Exercise 1: reduce the padding
#
# A simulation has a grid of 24 × 24 points. For each point, it stores a 3 × 3 matrix of *stresses*
# (forces inside a material). To get the pressure at a point, take the mean of the three numbers on
# the matrix's diagonal, and change its sign.


# %% tags=["same"]
#: show code
#: show output
#: # Exercise 1: reduce the padding
#: show code "def pressure_padded" "return"
def pressure_padded(stress):
    return -(stress[:, :, 0, 0] + stress[:, :, 1, 1] + stress[:, :, 2, 2]) / 3


report = tpu.compile(pressure_padded, stand_in(24, 24, 3, 3))
print(f"{report.logical_bytes:,} bytes of data take {report.argument_bytes:,}")

# %% [markdown]
#: - `pack` runs on the host. It rearranges the `(24, 24, 3, 3)` NumPy array into one array that
#:   takes at most twice the bytes of its data. Try shapes with `estimated_bytes`.
#: - `pressure` runs under `jax.jit`. It returns the same `(24, 24)` result from the packed array.
# Store the same numbers in a better shape. Write two functions:
#
# - `pack` runs on the host. It takes the `(24, 24, 3, 3)` NumPy array, and returns one float32
#   array with the same numbers, rearranged. Do not add or remove any numbers.
# - `pressure` runs on the chip, under `jax.jit`. It takes the packed array, and returns the same
#   `(24, 24)` result as `pressure_padded`.
#
# With its padding, the packed array must take at most twice the bytes of its data. To try a shape
# such as `(24, 24, 9)`, call `estimated_bytes(24, 24, 9)`. If the compiler is installed, you can
# also call `stored(24, 24, 9)`. The check uses the compiler's answer if there is one, and the
# estimate otherwise.


# %% tags=["exercise"]
#: show code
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
_evidence = []


def _packed_first(pressure, stress):
    packed = pack(stress)
    assert hasattr(packed, "shape"), "`pack` should return one array."
    assert packed.dtype == np.float32, "`pack` should keep every number in float32."
    assert np.array_equal(np.sort(packed, axis=None), np.sort(stress, axis=None)), (
        "`pack` should keep every number as it is, and only rearrange them."
    )
    return rules.traced(jax.jit(pressure), packed)(packed)


def _little_padding(trial):
    packed = pack(*trial.args)
    taken = estimated_bytes(*packed.shape)
    evidence = f"By our estimate, shape {packed.shape} takes {taken:,} bytes."
    try:
        # An input's layout depends on its shape alone, so any function gets the same answer.
        report = tpu.compile(lambda x: 2 * x, packed)
    except tpu.NoCompiler:
        pass
    else:
        taken = report.argument_bytes
        evidence += f" The compiler's {report.source} answer is {taken:,} bytes."
    _evidence.append(evidence)
    assert taken <= 2 * packed.nbytes, (
        f"the values are right, but only {2 * packed.nbytes:,} bytes are allowed. {evidence} "
        "Which axis is long enough to fill a tile's 128 columns?"
    )


_outcome = check(
    pressure,
    lambda stress: -np.trace(stress, axis1=2, axis2=3) / 3,
    lambda rng: [(rng.random((24, 24, 3, 3), dtype=np.float32),) for _ in range(2)],
    run=_packed_first,
    rules=[_little_padding],
    mistakes={
        "the sign is wrong: the pressure is the negative of the mean.": (
            lambda stress: np.trace(stress, axis1=2, axis2=3) / 3
        )
    },
)
if _outcome:
    print(_evidence[-1])

# %% [markdown] tags=["hint"]
# Transposing does not help, because the compiler already does that. Merge two short axes into one
# long axis.

# %% [markdown] tags=["hint"]
# The grid has 576 points, so pack to `(576, 3, 3)`. In `pressure`, compute 576 values, and reshape
# them at the end.

# %% [markdown] tags=["answer"]
# The long axis is now the horizontal axis of the tiles, and 576 is padded only to 640. The array
# takes 30,720 bytes instead of 110,592. You must reshape before the array reaches the chip. Inside
# `pressure` it would be too late, because the input is already stored.

# %% [markdown]
#: # Float32 and bfloat16
#: The compiler estimates the cycles of `a @ b` for each dtype.
# ## What does precision cost?
#
# Lesson 08 showed that a float32 product loses digits on a TPU, and that `precision="highest"`
# keeps them. The compiler's estimates show how many cycles each choice needs.

# %% tags=["predict"] name="dtypes"
#: show question
predict(
    "For a 2048 × 2048 product with default settings, how many cycles does float32 need, "
    "compared with bfloat16?",
    ["The same number", "Twice as many", "Six times as many"],
    answer="The same number",
    why="The matrix units multiply bfloat16 numbers. By default, float32 inputs are rounded to "
    "bfloat16 first, so it is the same multiplication.",
)


# %% tags=["same"]
#: # Only `precision="highest"` costs more cycles
#: By default, float32 inputs are rounded to bfloat16. `"highest"` computes six products of bfloat16
#: parts.
#: show code
#: show output
def exact_product(a, b):
    return jnp.matmul(a, b, precision="highest")


cycles = []
for fn, dtype in [(product, "bfloat16"), (product, "float32"), (exact_product, "float32")]:
    x = stand_in(2048, 2048, dtype=dtype)
    cycles.append(tpu.compile(fn, x, x).cycles)
    print(f"{fn.__name__:<13} {dtype:<8} estimated at {cycles[-1]:,} cycles")

# %% tags=["claim"]
assert cycles[0] == cycles[1] < cycles[2] / 4

# %% [markdown]
# For `"highest"`, the chip writes each float32 input as a sum of three bfloat16 parts. It then
# computes six matrix products of these parts, and adds them. The last line of the output shows that
# this takes several times as many cycles. So ask for `"highest"` only in the products that need it.
#
#: # The compiler refuses a program that does not fit
#: The input needs 19.6 GB, and the result needs another 19.6 GB. On a TPU, you get a
#: `RESOURCE_EXHAUSTED` error.
# ## Too large for the chip
#
# The compiler plans all of a program's memory. If the plan needs more than the HBM, the compiler
# refuses the program before anything runs. On a TPU, you get a `RESOURCE_EXHAUSTED` error. Here you
# get a report whose `.fits` is false.

# %%
#: show code
#: show output
huge = tpu.compile(lambda a: a @ a, stand_in(70_000, 70_000))
assert not huge.fits
huge

# %% [markdown]
#: # The nearest of 100,000 points
#: For each point in `p`, this function finds the squared distance to the nearest point in `q`. We
#: compile it with `cloud` for both arguments.
# Here the input needs 19.6 GB, and the result needs another 19.6 GB.
#
# It is harder to see how much memory the next function needs. `p` and `q` each hold 100,000 points,
# with three coordinates for each point. For each point in `p`, the function finds the squared
# distance to the nearest point in `q`.


# %%
#: show code
def nearest_broken(p, q):
    differences = p[:, None, :] - q[None, :, :]
    distances = jnp.sum(differences**2, axis=-1)
    return distances.min(axis=1)


cloud = stand_in(100_000, 3)

# %% tags=["predict"] name="memory"
#: show question
predict(
    "Each input is 1.2 MB, and the result is 0.4 MB. How much memory does the compiler ask for?",
    ["About 3 MB", "120 GB or more", "40 GB"],
    answer="40 GB",
    why="The compiler merges the subtraction, the square and the sum into one step. So it never "
    "stores `differences`, which would be 120 GB. But the minimum is a separate step, so the "
    "compiler stores `distances`: 100,000 × 100,000 numbers of 4 bytes.",
)

# %% tags=["same"]
#: # Small inputs can need a very large array
#: The compiler *fuses* the first three operations into one step, so it never stores `differences`.
#: But it stores `distances`.
#: show code
#: show output
report = tpu.compile(nearest_broken, cloud, cloud)
print(f"needed: {report.peak_bytes / 1e9:.3g} GB | the chip has: {report.chip_bytes / 1e9:.1f} GB")

# %% tags=["claim"]
assert not report.fits and round(report.peak_bytes / 1e9) == 40

# %% [markdown]
# The compiler can *fuse* operations: it merges them into one step. That step works on one tile
# after another, so it does not store the whole arrays between the operations. The Python code does
# not show which operations are fused, so only the compiler's answer is certain.
#
# Without the compiler, `largest_array` gives an estimate from the graph. It assumes that two kinds
# of operation are fused with the next operation: matrix products, and operations that work on each
# element separately. It returns the bytes of the largest array that must still be stored.

# %% tags=["given"]
FUSED = """abs add and broadcast_in_dim clamp convert_element_type div eq exp ge gt integer_pow
iota le log lt max min mul ne neg not or pow reshape select_n slice sqrt square squeeze sub
transpose jit closed_call custom_jvp_call"""


def largest_array(fn, *args):
    kept = []
    for step in equations(jax.make_jaxpr(fn)(*args)):
        name = step.primitive.name
        if name == "dot_general":
            kept += step.invars
        elif name.startswith(("reduce_", "argm")):
            kept += step.outvars
        elif name not in FUSED.split():
            kept += [*step.invars, *step.outvars]
    arrays = [*jax.tree.leaves((args, jax.eval_shape(fn, *args))), *(x.aval for x in kept)]
    return max(array.size * array.dtype.itemsize for array in arrays if hasattr(array, "dtype"))


# %% tags=["same"]
print(f"estimated: {largest_array(nearest_broken, cloud, cloud) / 1e9:.3g} GB")

# %% [markdown]
#: # `jax.lax.map` works on a few rows at a time
#: You write the function for one row. JAX applies it to `batch_size` rows at a time, in a loop that
#: is not unrolled.
# To need less memory, work on one chunk of rows at a time. JAX calls such a chunk a
# *batch*. A Python loop over the batches would be unrolled, as in lesson 08. Use `jax.lax.map`
# instead, which stays one loop in the graph. It applies a function to each row of an array,
# `batch_size` rows at a time, and joins the results into one array. You write the function for one
# row:

# %% tags=["same"]
#: show code
#: show output
rows = jnp.arange(10.0).reshape(5, 2)
print(jax.lax.map(lambda row: row.sum(), rows, batch_size=2))

# %% [markdown]
#: # Exercise 2: make it fit
#: ```python
#: def nearest_broken(p, q):
#:     differences = p[:, None, :] - q[None, :, :]
#:     distances = jnp.sum(differences**2, axis=-1)
#:     return distances.min(axis=1)
#: ```
#:
#: Return the same values, for `p` of shape `(n, 3)` and `q` of shape `(m, 3)`. With 100,000 points
#: in each, the function must fit on one chip. The check applies `jax.jit`, and allows at most 300
#: operations in the graph.
#:
#: To estimate the memory that you need, run `largest_array(nearest, cloud, cloud)`.
# ### Exercise 2: make it fit
#
# Return the same values as `nearest_broken`. `p` has shape `(n, 3)` and `q` has shape `(m, 3)`, for
# any `n` and `m`. For two arrays of 100,000 points, the function must fit on one chip. The check
# applies `jax.jit`, and allows at most 300 operations in the graph, so do not use a Python loop.
#
# To see how much memory your version needs, run `largest_array(nearest, cloud, cloud)`, or
# `tpu.compile(nearest, cloud, cloud)` if you have the compiler. The chip has 16.9 GB. As before,
# the check uses the compiler's answer if there is one, and the estimate otherwise.


# %% tags=["exercise"]
#: show code
def nearest(p, q):
    # BEGIN SOLUTION
    def for_one(point):
        return jnp.sum((point - q) ** 2, axis=-1).min()

    return jax.lax.map(for_one, p, batch_size=1000)
    # END SOLUTION


# %% tags=["check"]
_evidence = []


def _clouds(rng):
    for n, m in [(20, 100_000), (150, 150), (2345, 40)]:
        yield rng.random((n, 3), dtype=np.float32), rng.random((m, 3), dtype=np.float32)


def _distances(p, q):
    return ((p[:, None] - q) ** 2).sum(axis=-1)


def _not_unrolled(nearest, p, q):
    for n in (50, 2_000, 100_000):  # small first: tracing 100,000 passes would take minutes
        rules.traced(jax.jit(nearest), stand_in(n, 3), stand_in(n, 3), limit=300)
    return jax.jit(nearest)(p, q)


def _size(n):
    return f"{n / 1e9:.1f} GB" if n >= 1e9 else f"{n / 1e6:.1f} MB"


def _fits(trial):
    points = stand_in(100_000, 3)
    largest = largest_array(trial.fn, points, points)
    fits = largest < 16.9e9
    evidence = f"By our estimate, its largest array takes {_size(largest)}."
    try:
        report = tpu.compile(trial.fn, points, points)
    except tpu.NoCompiler:
        pass
    else:
        fits = report.fits
        evidence += f" The compiler's {report.source} answer is {_size(report.peak_bytes)}."
    _evidence.append(evidence)
    assert fits, (
        f"the values are right, but the function does not fit in the chip's 16.9 GB. {evidence} "
        "How many distances exist at one time?"
    )


_outcome = check(
    nearest,
    lambda p, q: _distances(p, q).min(axis=1),
    _clouds,
    run=_not_unrolled,
    rules=[_fits],
    rtol=1e-4,
    atol=1e-5,
    mistakes={
        "return squared distances. Do not take the square root.": (
            lambda p, q: np.sqrt(_distances(p, q).min(axis=1))
        ),
        "that is one value for each point in `q`. We want one for each point in `p`.": (
            lambda p, q: _distances(p, q).min(axis=0)
        ),
        "that looks at only some of the points in `q`. The nearest may be any of them.": (
            lambda p, q: _distances(p, q[:1000]).min(axis=1)
        ),
    },
)
if _outcome:
    print(_evidence[-1])

# %% [markdown] tags=["hint"]
# Inside `nearest`, write a function that takes one point of `p`, of shape `(3,)`, and returns one
# number. Take the minimum inside that function.

# %% [markdown] tags=["hint"]
# For one `point`, the result is `jnp.sum((point - q) ** 2, axis=-1).min()`. Map your function over
# `p`, with `batch_size=1000`.

# %% [markdown] tags=["answer"]
# Only 1,000 × 100,000 distances exist at a time: 0.4 GB instead of 40 GB. The arithmetic is the
# same. You could also write the squared distance as `p² + q² - 2 p @ q.T`, where `p²` and `q²` mean
# the sum of each point's squared coordinates. That version fits too, because the compiler fuses the
# minimum with the matrix product. But that product would round your coordinates to bfloat16.

# %% [markdown]
#: # A product on four chips
#: To *shard* an array, give each chip a part. A *collective* is a slow step in which the chips
#: exchange data.
# ## Four chips
#
# When the inputs themselves are too large, a loop does not help. You must *shard* them: give each
# chip a part. With the option `shard=`, `tpu.compile` compiles for four chips. The option has one
# entry for each argument of the function. An entry is the number of the axis to split, or `None` to
# give every chip a whole copy. For example, `shard=(0, None)` splits the first argument by rows, so
# that each chip gets a quarter of the rows. Every chip gets a whole copy of the second argument.
#
# If a chip needs numbers that another chip holds, the compiler inserts a *collective*: a step in
# which the chips exchange data. The connections between the chips are much slower than HBM, so a
# collective costs time.

# %% tags=["predict"] name="split"
#: show question
predict(
    "For the product `a @ b`, which way of splitting makes the chips exchange data?",
    ["Any split", "The rows of a", "The columns of a, with the rows of b"],
    answer="The columns of a, with the rows of b",
    why="The product sums over the columns of `a` and the rows of `b`. If you split those, each "
    "chip has only a quarter of every sum. But a chip that has some rows of `a` and all of `b` "
    "can compute those rows of the result alone.",
)

# %% tags=["same"]
#: # Splitting the summed axis needs a collective
#: `shard` gives the axis to split for each argument, or `None` for a whole copy on every chip. An
#: *all-reduce* adds up the chips' partial results.
#: show code
#: show output
x = stand_in(512, 512)
for shard in [(0, None), (1, 0)]:
    print(f"shard={shard}: collectives", tpu.compile(product, x, x, shard=shard).collectives)

# %% tags=["claim"]
assert not tpu.compile(product, x, x, shard=(0, None)).collectives
assert tpu.compile(product, x, x, shard=(1, 0)).collectives == ("all-reduce",)

# %% [markdown]
# The output `()` means that no collective is needed. There are several kinds of collective. An
# *all-reduce* adds up the chips' partial results, and gives each chip the total. You may also see
# an *all-gather*, which gives each chip a whole copy of a split array.
#
#: # Exercise 3: choose the split
#: The product is `a @ b`. The array `a` has shape `(8192, 65536)` and `b` has shape
#: `(65536, 65536)`, both in float32. One chip has 16.9 GB.
#:
#: Return a pair to use as `shard`. The product must fit on four chips, and must need no collective.
# ### Exercise 3: choose the split
#
# For `product(a, b)`, `a` has shape `(8192, 65536)` and `b` has shape `(65536, 65536)`, both in
# float32. Return a pair to use as `shard`. With your pair, the product must fit on four chips, and
# must need no collective.


# %% tags=["exercise"]
#: show code
def split():
    # BEGIN SOLUTION
    return (None, 1)
    # END SOLUTION


# %% tags=["check"]
_evidence = []


def _judged(split):
    shard = split()
    is_pair = isinstance(shard, tuple | list) and len(shard) == 2
    assert is_pair and all(axis in (None, 0, 1, -1, -2) for axis in shard), (
        "return a pair such as `(0, None)`: an axis or `None` for `a`, then for `b`."
    )
    a, b = stand_in(8192, 65536), stand_in(65536, 65536)
    report = tpu.compile(lambda a, b: a @ b, a, b, shard=shard)
    assert report.fits, (
        f"by the compiler's {report.source} answer, a chip would need "
        f"{report.peak_bytes / 1e9:.1f} GB, and has {report.chip_bytes / 1e9:.1f}. Which argument "
        "is too large to copy to every chip?"
    )
    assert not report.collectives, (
        f"it fits, but the compiler inserts an {report.collectives[0]}. What does a chip need to "
        "finish a part of the result alone?"
    )
    _evidence.append(
        f"By the compiler's {report.source} answer, each chip needs "
        f"{report.peak_bytes / 1e9:.1f} GB of its {report.chip_bytes / 1e9:.1f} GB."
    )
    return True


_outcome = check(split, lambda: True, lambda rng: [()], run=_judged)
if _outcome:
    print(_evidence[-1])

# %% [markdown] tags=["hint"]
# Calculate how many bytes each argument takes. One of them has to be split.

# %% [markdown] tags=["hint"]
# A column of the result needs all of `a`, and one column of `b`.

# %% [markdown] tags=["answer"]
# `b` is 17.2 GB, so it must be split. Split its columns, because the product does not sum over
# them. Each chip then holds all of `a` and a quarter of `b`, and computes a quarter of the result.
# That is 7 GB on each chip.

# %% tags=["claim"]
# Only one of the nine splits works. All nine are recorded, so the check needs no compiler.
a, b = stand_in(8192, 65536), stand_in(65536, 65536)
splits = itertools.product((None, 0, 1), repeat=2)
reports = [tpu.compile(product, a, b, shard=shard) for shard in splits]
assert sum(report.fits and not report.collectives for report in reports) == 1

# %% [markdown]
# ## Going further
#
# ### float64
#
# A TPU has no float64 hardware. If JAX's 64-bit setting is on, the compiler builds a float64
# product from operations on numbers with fewer bits, in loops. Its report counts the body of a loop
# only once. So the real difference between float64 and float32 is larger than the next cell shows:

# %% tags=["same"]
jax.config.update("jax_enable_x64", True)
single, double = (stand_in(128, 128, dtype=dtype) for dtype in ("float32", "float64"))
growth = tpu.compile(product, double, double).flops / tpu.compile(product, single, single).flops
jax.config.update("jax_enable_x64", False)

assert growth > 3
print(f"float64 takes at least {growth:.0f} times the operations")

# %% [markdown]
# The compiler cannot build every 64-bit operation in this way. With `tpu.compile`, you can find
# such a problem before you pay for a TPU:

# %%
jax.config.update("jax_enable_x64", True)
with fails_with(tpu.CompileError):
    tpu.compile(jnp.fft.fft, stand_in(256, dtype="complex128"))
jax.config.update("jax_enable_x64", False)

# %% [markdown]
# ### A newer chip
#
# `chip="v6e"` asks about the next generation, which has twice the memory. Does `nearest_broken` fit
# there?

# %%
newer = tpu.compile(nearest_broken, cloud, cloud, chip="v6e")
newer

# %% tags=["claim"]
assert not newer.fits

# %% [markdown]
#: # What to remember
#: - The compiler needs only shapes and dtypes. Ask it before you pay for a TPU.
#: - Arrays are stored in whole tiles. Give each large array one long axis.
#: - A float32 product uses bfloat16, unless you ask for `precision="highest"`.
#: - Small inputs can need a very large intermediate array. Work in batches.
#: - If you split the axis that a product sums over, the chips must exchange data.
#: - Cycles are an estimate. To measure a time, you need a real TPU.
# ## What to remember
#
# - The compiler needs only shapes and dtypes. Ask it before you pay for a TPU.
# - Arrays are stored in whole tiles. Give each large array one long axis, ideally a multiple of 128.
# - A float32 product uses bfloat16, unless you ask for the slower `precision="highest"`.
# - An intermediate array can be too large even when the inputs are small. Work in batches.
# - If you split the axis that a product sums over, the chips must exchange data.
# - Cycles are an estimate. To measure a time, you need a real TPU.
#
# | Message | What it means |
# |:--|:--|
# | `RESOURCE_EXHAUSTED`, `Ran out of memory on HBM` | The program does not fit. Work in batches, or shard the inputs. The compiler's `G` is 2³⁰ bytes, so its `15.75G` is 16.9 GB. |
# | `Unexpected operand type for FFT: c128` | The chip has no complex128 FFT. Use complex64, or do that step on the host. |
# | `NoCompiler` | `libtpu` is not installed, and this question has no recorded answer. The message says how to get it. Until then, use this lesson's estimates. |
#
# **Further reading:** [How to Scale Your Model](https://jax-ml.github.io/scaling-book/), for its
# chapters on TPUs and on sharded products.
#
# **Next:** [10 · ONNX operator decomposition](10_onnx_decomposition.ipynb). On Binder, first shut
# down this notebook's kernel.
