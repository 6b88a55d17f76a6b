# %% [markdown]
# # 15 · Make a kernel fast
#
# **Your kernel gives the right answer. Why is it slow?**
#
# In this lesson you will:
#
# - count how much data a kernel really reads and writes, and find the line that moves more than it
#   needs;
# - repair five slow kernels, by changing which thread uses which element and how threads share
#   data;
# - see what each repair gains on a real GPU, and decide when to stop.
#
# *105 minutes. After [lesson 04](04_kernels.ipynb). The checks count memory accesses, and never
# measure time. The counting runs on the CPU, and needs Linux and g++ even if you have a GPU. Colab
# has both.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    NotInPractice,
    alt_text,
    check,
    diagrams,
    explore,
    predict,
    recorded,
    rules,
    setup,
    sweep,
    terrain,
    traffic,
)

setup("cupy")

# %% [markdown]
# As in lesson 04, `with reported():` prints a kernel's mistake and lets the notebook continue.
# `land(n)` gives the terrain's heights as an `n` × `n` array. The next cell defines both
# functions. The folded cell below it holds code for the timings and their charts. On a GPU, each
# chart is measured when you run its cell, which can take more than ten seconds.

# %%
import contextlib

import cupy as cp
import matplotlib.pyplot as plt
import numpy as np


@contextlib.contextmanager
def reported():
    try:
        yield
    except (
        NotInPractice,
        cp.cuda.compiler.CompileException,
        cp.cuda.driver.CUDADriverError,
    ) as report:
        print(report)


def land(n):
    return cp.asarray(terrain(n), dtype=cp.float32)


# %% tags=["given"]
def square_launch(source, name, block, *inputs, tile=32):
    kernel, n = cp.RawKernel(source, name), len(inputs[0])

    def run():
        out = cp.empty_like(inputs[0])
        kernel(((n + tile - 1) // tile,) * 2, block, (*inputs, out, cp.int32(n)))
        return out

    return run


def flat_launch(source, name, z, size, dtype, most_blocks=2**30):
    kernel, blocks = cp.RawKernel(source, name), min((z.size + 255) // 256, most_blocks)

    def run():
        out = cp.zeros(size, dtype=dtype)
        kernel((blocks,), (256,), (z, out, cp.int32(z.size)))
        return out

    return run


def bars(timings, names, shown_as=None):
    """Draw some of the timings at the largest size, and compare each with the first."""
    table = timings.table.dropna(subset="seconds")
    size = table["size"].max()
    ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
    names = shown_as or names
    labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
    _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
    ax.bar_label(ax.barh(names, ms), labels)
    where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
    ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
    ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
    alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))


# %% [markdown]
#: # A GPU moves memory in sectors of 32 bytes
#: - A *warp* is a group of 32 threads that run together. A thread's place in it is its *lane*.
#: - For an access such as `x[i]`, a warp sends one *request* to *global memory*, the GPU's main
#:   memory.
#: - A *sector* has 32 bytes, and holds eight float32 numbers. If a request needs any byte of a
#:   sector, the whole sector is moved.
# ## How a GPU reads memory
#
# Most kernels spend their time waiting for *global memory*, which is the GPU's main memory. All
# your CuPy arrays are there. An *access* is one read or write. Its cost depends on three facts.
#
# - A GPU runs the threads of a block in groups of 32. Such a group is a *warp*, and a thread's
#   place in its warp, from 0 to 31, is its *lane*.
# - When a warp runs an access such as `x[i]`, it sends one *request* to the memory for all of its
#   32 threads together.
# - The memory sends and receives data in pieces of 32 bytes, called *sectors*. One sector holds
#   eight float32 numbers. If a request needs any byte of a sector, the memory *moves* (sends or
#   receives) the whole sector.
#
#:
#: The *stride* is the distance between the elements that neighbouring threads use.
# The *stride* is the distance between the elements that neighbouring threads use. In this kernel,
# with a stride of 3, threads 0, 1 and 2 read `x[0]`, `x[3]` and `x[6]`.

# %%
#: show code
#: # How many sectors does one request move?
#: show code
#: note: Let the class vote before you show the answer. If they are unsure, ask how many of a
#: note: sector's eight numbers the warp needs when the stride is 4.
STRIDED = r"""
extern "C" __global__ void pick(const float* x, float* y, int n, int stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i * stride];
}"""

# %% tags=["predict"] name="stride_four"
#: show question
predict(
    "With a stride of 1, one request for `x` moves 4 sectors. How many does it move with a stride of 4?",
    ["4", "8", "16", "32"],
    answer="16",
    why="Each sector now holds only two of the 32 numbers that the warp needs. The other six numbers "
    "in each sector are moved and never used.",
)

# %% [markdown]
#: # `traffic` counts the requests and the sectors
#: A *load* is a read, and a *store* is a write. This launch has eight warps, and a stride of 4.
# As in lesson 04, `traffic` takes a kernel, the number of blocks, the size of a block, and the
# arguments. It runs the kernel on the CPU, and counts the requests and sectors of each line. In its
# table, a *load* is a read, and a *store* is a write. The table adds up all the warps, and this
# launch has eight of them. Above the table, a message compares the number of sectors per request
# with the number that would be enough.


# %%
#: show code "def picking" "return traffic"
#: show output
def picking(stride):
    x, y = cp.zeros(256 * stride, cp.float32), cp.zeros(256, cp.float32)
    kernel = cp.RawKernel(STRIDED, "pick")
    return traffic(kernel, (1,), (256,), (x, y, cp.int32(256), cp.int32(stride)))


with reported():
    picking(4).show()

# %% tags=["claim"]
with reported():
    assert picking(4).load_sectors == 16 * picking(4).load_requests

# %% [markdown]
#: # A larger stride wastes more of each sector
# `.plot()` draws one warp's request for each access in the code. Each column is a sector, and each
# box is one float32. The number in a box is the lane that uses it. Grey boxes were moved but not
# used, so they are wasted. Increase the stride with the slider, and find the stride at which the
# number of sectors stops growing.


# %%
#: show picture
def sectors(stride=2):
    with reported():
        picking(stride).plot()


explore(sectors, stride=[1, 2, 3, 4, 8, 16, 32])

# %% [markdown]
#: # Coalesced accesses are the fastest
#: An access is *coalesced* when the threads of a warp use neighbouring elements. On an H100, a
#: stride of 8 is 3.4 times slower than a stride of 1.
# An access is *coalesced* when the threads of a warp use neighbouring elements, so that no sector
# is wasted. The next chart shows how fast the kernel is with each stride, compared with a
# stride of 1, which has the label "neighbours". A lower point means a slower
# kernel. With every stride, the kernel reads and writes 16 million numbers.


# %% tags=["result"]
#: show picture
def kernel_stride():
    """The size is the stride. Both versions read and write 2**24 numbers."""
    n, kernel = 2**24, cp.RawKernel(STRIDED, "pick")
    x, y = cp.random.default_rng(0).random(32 * n, dtype=cp.float32), cp.empty(n, cp.float32)

    def pick(stride):
        kernel((n // 256,), (256,), (x, y, cp.int32(n), cp.int32(stride)))
        return y

    def both(stride):
        return {"neighbours": lambda: pick(1), "strided": lambda: pick(stride)}

    return sweep(both, [1, 2, 4, 8, 16, 32], budget=0.4, check=False)


recorded("kernel_stride", kernel_stride, size_label="stride")

# %% [markdown]
# On the H100, a stride of 8 is 3.4 times slower than a stride of 1. Larger strides are even slower,
# although the count of sectors no longer grows. So the counts show you where the waste is, but they
# do not predict the time exactly.
#
#: # Exercise 1: a slow kernel that looks right
#: In a block of `(16, 16)`, the first warp has the threads whose `threadIdx.y` is 0 or 1. This
#: kernel gives the right result, but each request moves 16 sectors, where 4 are enough.
# ### Exercise 1: a slow kernel that looks right
#
# Which threads of a 2-D block form a warp? The GPU takes the threads row by row. First come the
# threads whose `threadIdx.y` is 0, in the order of their `threadIdx.x`. Then come the threads whose
# `threadIdx.y` is 1, and so on. Each group of 32 threads in this sequence is one warp. So in a
# block of `(16, 16)`, the first warp has the threads whose `threadIdx.y` is 0 or 1.
#
# The next kernel multiplies each element of a square array by 2. Its result is right, but the
# report shows that it moves more sectors than it needs.

# %% tags=["same"]
#: show code "TWICE_BROKEN =" '}"""'
TWICE_BROKEN = r"""
extern "C" __global__ void twice(const float* z, float* out, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < n) out[row * n + col] = 2 * z[row * n + col];
}"""


def square(source, name, z, side):
    """The kernel and its launch on the square array z, with blocks of side x side threads."""
    grid = ((len(z) + side - 1) // side,) * 2
    arguments = (z, cp.full_like(z, cp.nan), cp.int32(len(z)))
    return cp.RawKernel(source, name), grid, (side, side), arguments


with reported():
    traffic(*square(TWICE_BROKEN, "twice", land(64), 16)).show()

# %% [markdown]
#: Return the source of a kernel `twice` with the same parameters and result, which wastes no
#: sector. The blocks have 16 × 16 threads, and `n` is not always a multiple of 16.
# Return the source text of a kernel `twice` that has the same parameters, gives the same result and
# wastes no sector. The check launches it with the function `square` above, in blocks of 16 × 16
# threads, and draws your accesses. `n` is not always a multiple of 16.


# %% tags=["exercise"]
#: show code
def twice_source():
    # BEGIN SOLUTION
    return r"""
extern "C" __global__ void twice(const float* z, float* out, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < n) out[row * n + col] = 2 * z[row * n + col];
}"""
    # END SOLUTION


# %% tags=["check"]
def _doubling(source, z):
    return square(rules.returned(source(), str, "the source text"), "twice", z, 16)


check(
    twice_source,
    lambda z: 2 * z,
    lambda rng: [(cp.asarray(rng.normal(size=(n, n)), "f"),) for n in (32, 56)],
    run=rules.launch(_doubling, draw="plot"),
    mistakes={"the result is transposed. Read and write the same element.": lambda z: 2 * z.T},
    rules=[
        rules.traffic_at_most(
            _doubling,
            lambda z: {"load_sectors": z.size // 8, "store_sectors": z.size // 8},
            "Neighbouring threads should use neighbouring elements.",
        )
    ],
)

# %% [markdown] tags=["hint"]
# Take two threads whose `threadIdx.x` differs by 1. How far apart in memory are their elements?

# %% [markdown] tags=["hint"]
# They are a whole row apart. Which of `row` and `col` should come from `threadIdx.x`?

# %% [markdown] tags=["answer"]
# Compute the index of the array's last axis from `threadIdx.x`, because the elements along that
# axis are neighbours in memory.

# %% tags=["result"]
#: # Compute the column from `threadIdx.x`
#: The slow kernel asks for four times as many sectors, but on an H100 the repair gains only a
#: factor of 1.4. The GPU's *cache* keeps recently used sectors, which reduces their cost.
#: show picture
DOUBLING = r"""
extern "C" __global__ void twice(const float* z, float* out, int n) {
    int row = blockIdx.ROW * blockDim.ROW + threadIdx.ROW;
    int col = blockIdx.COL * blockDim.COL + threadIdx.COL;
    if (row < n && col < n) out[row * n + col] = 2 * z[row * n + col];
}"""


def kernel_axes():
    def both(n):
        z = land(n)
        return {
            name: square_launch(
                DOUBLING.replace("ROW", row).replace("COL", col), "twice", (16, 16), z, tile=16
            )
            for name, row, col in [("x down a column", "x", "y"), ("x along a row", "y", "x")]
        }

    return sweep(both, [256, 1024, 4096, 8192], budget=0.4)


doublings = recorded("kernel_axes", kernel_axes)
bars(doublings, ["x down a column", "x along a row"], shown_as=["slow", "repaired"])

# %% [markdown]
# The slow kernel asks for four times as many sectors, but on the H100 the repaired kernel is only
# 1.4 times faster. A GPU keeps recently used sectors in a small, fast memory, called a *cache*.
# When another warp needs the same sector, it can get the sector from the cache. So the cache
# reduces the cost of accesses that are not coalesced.
#
#: # A naive transpose cannot coalesce both accesses
#: A warp that reads a row of `z` must write a column of `out`.
# ## Shared memory
#
# The repair from exercise 1 does not work for a transpose, `out = z.T`. If a warp reads a row of
# `z`, it writes a column of `out`, so its writes are not coalesced. If it writes a row of `out`, it
# reads a column of `z`, so its reads are not coalesced.
#
# Here is the simplest, or *naive*, transpose. Compare its load sectors with its store sectors.

# %% tags=["same"]
#: show code "NAIVE =" '}"""'
#: show output
NAIVE = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    if (row < n && col < n) out[col * n + row] = z[row * n + col];
}"""
with reported():
    traffic(*square(NAIVE, "transpose", land(64), 32)).show()

# %% [markdown]
#: # The threads of one block can share memory
#: *Shared memory* is small and fast, and has no sectors. `__syncthreads()` is a *barrier*: each
#: thread waits there until all the threads of its block have arrived.
# The solution is *shared memory*: a small, fast memory that all the threads of one block can use.
# It does not move data in sectors, so its accesses do not need to be coalesced. One thread can put
# a number there, and another thread can take it out.
#
# The next kernel uses shared memory to reverse each group of 32 numbers. `__shared__` declares the
# array `held` in shared memory. Each thread reads `x[i]` and writes `y[i]`, so both accesses to
# global memory are coalesced. The numbers change places only in `held`.
#
# `__syncthreads()` is a *barrier*: each thread waits there until all the threads of its block have
# arrived. Without the barrier, a thread could read an element of `held` before another thread has
# written it. Every thread must reach the barrier, so do not put it inside an `if` or after a
# `return`.

# %% tags=["same"]
#: show code 'r"""' '}"""'
#: This kernel reverses each group of 32 numbers, and both accesses to global memory are coalesced.
#: Never put a barrier inside an `if` or after a `return`.
reverse_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void reverse(const int* x, int* y) {
    __shared__ int held[32];  // each block has its own; the size must be a constant
    int t = threadIdx.x, i = blockIdx.x * 32 + t;
    held[t] = x[i];
    __syncthreads();
    y[i] = held[31 - t];
}""",
    "reverse",
)
numbers, answer = cp.arange(64, dtype=cp.int32), cp.zeros(64, cp.int32)
with reported():
    reverse_kernel((2,), (32,), (numbers, answer))
    print(answer)

# %% [markdown]
#: # Transpose one tile at a time in shared memory
#: Each block handles one square *tile* (blue). The orange boxes are the elements of one warp. The
#: tile has a different position in `out` than in `z`.
# For a transpose, each block copies one square piece of `z`, called a *tile*, into shared memory.
# Then the block writes the transposed tile into `out`. In the picture, the tile is blue, and the
# orange boxes are the elements that one warp handles in each step. The picture's tile has 4 × 4
# elements, and a real tile has 32 × 32. Notice that the tile has a different position in `out` than
# in `z`.

# %% tags=["figure"]
#: show picture
_, axes = plt.subplots(1, 4, figsize=(9, 2.7))
steps = [
    ("1. Read a row of z", 12, np.s_[0:4, 8:12], np.s_[1, 8:12]),
    ("2. Store it in the tile", 4, np.s_[:, :], np.s_[1, :]),
    ("3. After the barrier,\nread a column of the tile", 4, np.s_[:, :], np.s_[:, 1]),
    ("4. Write it as a row of out", 12, np.s_[8:12, 0:4], np.s_[9, 0:4]),
]
shades = plt.matplotlib.colors.ListedColormap([diagrams.NEUTRAL, diagrams.DEVICE, "C1"])
for ax, (title, side, tile, warp) in zip(axes, steps, strict=True):
    marks = np.zeros((side, side))
    marks[tile], marks[warp] = 1, 2
    ax.pcolormesh(marks[::-1], cmap=shades, vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
    ax.set(title=title, aspect="equal", xticks=[], yticks=[], frame_on=False)
    ax.set_xlabel("global memory" if side == 12 else "shared memory")
alt_text(
    "Four steps. A warp reads a row of a tile at the top right of z, and stores it in shared memory. "
    "It then reads a column of the shared tile, and writes it as a row at the bottom left of out."
)

# %% [markdown]
#: # Exercise 2: a tiled transpose
#: Return the source of a kernel `transpose` that gives the same result as this one, but wastes no
#: sector.
#:
#: ```c
#: extern "C" __global__ void transpose(const float* z, float* out, int n) {
#:     int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
#:     if (row < n && col < n) out[col * n + row] = z[row * n + col];
#: }
#: ```
#:
#: - The blocks have 32 × 32 threads. `n` is not always a multiple of 32, so the read and the write
#:   each need their own bounds guard.
#: - Declare the tile as `__shared__ float tile[32][32];`, and index it as `tile[row][column]`.
# ### Exercise 2: a tiled transpose
#
# Return the source of a kernel `transpose` that has the same parameters and result as `NAIVE`. It
# must waste no sector when it reads or when it writes. The check launches it with `square`, in
# blocks of 32 × 32 threads. `n` is not always a multiple of 32, so the read of `z` and the write to
# `out` each need their own bounds guard.
#
# Declare the tile as `__shared__ float tile[32][32];`, and index it as `tile[row][column]`. The
# check's picture also shows your accesses to shared memory. You can ignore that part until the next
# section.


# %% tags=["exercise"]
#: show code
def tiled_source():
    # BEGIN SOLUTION
    return r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    __syncthreads();
    if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
}"""
    # END SOLUTION


# %% tags=["check"]
def _tiling(source, z):
    return square(rules.returned(source(), str, "the source text"), "transpose", z, 32)


_launch_tiles = rules.launch(_tiling, draw="plot")


def _transposed(source, z):
    try:
        out = _launch_tiles(source, z)
    except NotInPractice as report:
        assert len(z) % 32 == 0, (
            f"your kernel works when `n` is 64. It fails when `n` is {len(z)}, where the last tiles "
            "are not full. The read of `z` and the write to `out` each need a bounds guard that "
            "tests their own row and their own column. Keep the barrier outside both guards, and "
            f"do not return before it. The fault was: {str(report).splitlines()[0]}"
        )
        raise
    assert "__shared__" in source() or np.isin(out.get(), z.get()).all(), (
        "`out` has numbers that are not in `z`. Declare the tile with `__shared__`. Without that "
        "word, each thread has a separate tile."
    )
    return out


check(
    tiled_source,
    lambda z: z.T,
    lambda rng: [(cp.asarray(rng.normal(size=(n, n)), "f"),) for n in (64, 72)],
    run=_transposed,
    mistakes={
        "`out` is a plain copy of `z`.": lambda z: z,
        "each tile is transposed, but it is still in its old place in the array.": lambda z: (
            z[:64, :64].reshape(2, 32, 2, 32).swapaxes(1, 3).reshape(64, 64)
        ),
        "each tile is in the right place, but it is transposed twice or not at all. Follow one "
        "element from `z`, through the tile, to `out`.": lambda z: (
            z[:64, :64].reshape(2, 32, 2, 32).swapaxes(0, 2).reshape(64, 64)
        ),
    },
    rules=[
        rules.traffic_at_most(
            _tiling,
            lambda z: {"load_sectors": z.size // 8, "store_sectors": z.size // 8},
            "In both `z` and `out`, compute the column from `threadIdx.x`.",
        )
    ],
)

# %% [markdown] tags=["hint"]
# The block's tile starts in row `top = blockIdx.y * 32` and column `left = blockIdx.x * 32` of `z`.
# In `out`, it starts in row `left` and column `top`.

# %% [markdown] tags=["hint"]
# Let `x` be `threadIdx.x`, and let `y` be `threadIdx.y`. The thread copies row `top + y`, column
# `left + x` of `z` into `tile[y][x]`. After the barrier, it writes `tile[x][y]` to row `left + y`,
# column `top + x` of `out`.

# %% [markdown] tags=["answer"]
# A thread writes a different number from the one that it read. That is why the barrier is needed, and
# why the two guards are different.

# %% tags=["result"]
#: # On an H100, tiles make the transpose twice as fast
#: Both accesses to global memory are now coalesced. But there is a new problem, in shared memory.
#: show picture
GUARDED = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    __syncthreads();
    if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
}"""
PADDED = GUARDED.replace("tile[32][32]", "tile[32][33]")
FOUR_EACH = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    }
    __syncthreads();
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
    }
}"""


def kernel_transpose():
    """The plain copy is the ceiling. The grid is symmetric so that it can be compared too."""

    def versions(n):
        z = land(n)
        for source, block in [(NAIVE, 32), (GUARDED, 32), (PADDED, 32), (FOUR_EACH, 8)]:
            assert (square_launch(source, "transpose", (32, block), z)() == z.T).all()
        z = z + z.T
        return {
            "naive": square_launch(NAIVE, "transpose", (32, 32), z),
            "tiled": square_launch(GUARDED, "transpose", (32, 32), z),
            "padded": square_launch(PADDED, "transpose", (32, 32), z),
            "four cells a thread": square_launch(FOUR_EACH, "transpose", (32, 8), z),
            "z.T.copy()": lambda: z.T.copy(),
            "plain copy": lambda: z.copy(),
        }

    return sweep(versions, [256, 1024, 4096, 8192], budget=0.8)


transposes = recorded("kernel_transpose", kernel_transpose)
bars(transposes, ["naive", "tiled"])

# %% [markdown]
# On the H100, the tiled kernel is 2.1 times faster than the naive one. But it has a new problem, in
# shared memory.
#
#: # Shared memory has 32 banks
#: Neighbouring float32 numbers are in neighbouring *banks*. After bank 31 comes bank 0 again. A
#: bank delivers one number at a time, and each extra wait is a *bank conflict*.
#:
#: Thread `t` of one warp uses `held[t * stride]`, where `held` is in shared memory.
# ## Bank conflicts
#
# Shared memory is divided into 32 parts, called *banks*. It stores data in *words* of 4 bytes, so
# one word holds one float32. The first word is in bank 0, the next is in bank 1, and so on. After
# bank 31 comes bank 0 again.
#
# Each bank can deliver one number at a time. If a request needs several different numbers from one
# bank, the warp must wait for them one by one. Each extra wait is a *bank conflict*. All the banks
# work at the same time, so the number of conflicts depends only on the busiest bank. For example,
# if the busiest bank must deliver four numbers, the request has three conflicts.
# Writes have conflicts in the same way as reads.
#
# In the next kernel, thread `t` of one warp uses `held[t * stride]`, where `held` is an array of
# float32 in shared memory. Make your prediction, and then try several strides with the slider.

# %% tags=["predict"] name="bank_strides"
#: show question
predict(
    "Which stride causes the fewest bank conflicts?",
    ["2", "3", "8", "32"],
    answer="3",
    why="With any odd stride, the 32 threads reach 32 different banks. With a stride of 2 they use only "
    "the even banks, and with a stride of 32 they all use bank 0.",
)

# %%
#: # Threads that use the same bank must wait
#: show picture
#: note: Move the slider to 1, 2, 3 and 32. With an odd stride, the 32 threads use 32 different
#: note: banks. With a stride of 32, they all use the same bank. Finish at 33, which has no
#: note: conflicts.
BANKED = r"""
extern "C" __global__ void banked(int stride) {
    __shared__ float held[2048];
    int t = threadIdx.x;
    held[t * stride] = t;
}"""


def banking(stride):
    return traffic(cp.RawKernel(BANKED, "banked"), (1,), (32,), (cp.int32(stride),))


def banks(stride=4):
    with reported():
        banking(stride).plot()


explore(banks, stride=(1, 36))

# %% tags=["claim"]
with reported():
    assert [banking(stride).bank_conflicts for stride in (2, 3, 8, 32)] == [1, 0, 7, 31]

# %% [markdown]
#: # Exercise 3: remove the conflicts
#: `TILED` is a tiled transpose for sizes that are multiples of 32. Its read of the tile has 31 bank
#: conflicts in each request.
# ### Exercise 3: remove the conflicts
#
# `TILED` is a short version of the tiled transpose, which works only if `n` is a multiple of 32. It
# wastes no sector, but it has bank conflicts:

# %% tags=["same"]
#: show code "TILED =" '}"""'
TILED = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    tile[y][x] = z[(top + y) * n + left + x];
    __syncthreads();
    out[(left + y) * n + top + x] = tile[x][y];
}"""
with reported():
    traffic(*square(TILED, "transpose", land(64), 32)).show()

# %% [markdown]
#: Return the source of a tiled kernel `transpose` that has no bank conflicts, and still wastes no
#: sector. A very small change is enough.
# A 2-D array in shared memory is stored one row after another, like an array in global memory.
#
# Return the source of a tiled kernel `transpose` that has no bank conflicts, and still wastes no
# sector. Start from `TILED` or from your own kernel. The blocks have 32 × 32 threads, and `n` is a
# multiple of 32. A very small change is enough.


# %% tags=["exercise"]
#: show code
def conflict_free_source():
    # BEGIN SOLUTION
    return TILED.replace("tile[32][32]", "tile[32][33]")
    # END SOLUTION


# %% tags=["check"]
def _transposing(source, z):
    return square(rules.returned(source(), str, "the source text"), "transpose", z, 32)


check(
    conflict_free_source,
    lambda z: z.T,
    lambda rng: [(cp.asarray(rng.normal(size=(n, n)), "f"),) for n in (64, 96)],
    run=rules.launch(_transposing, draw="plot"),
    rules=[
        rules.traffic_at_most(
            _transposing,
            lambda z: {
                "bank_conflicts": 0,
                "load_sectors": z.size // 8,
                "store_sectors": z.size // 8,
            },
        )
    ],
)

# %% [markdown] tags=["hint"]
# The warp reads one column of the tile. What is the stride between two elements of a column? Which
# slightly larger stride has no conflicts? Try the slider.

# %% [markdown] tags=["hint"]
# The stride is the length of the tile's rows. A row may be longer than the part of it that you use.

# %% [markdown] tags=["answer"]
# With rows of 33 numbers, each row starts one bank later than the row before. So a column is spread
# over all 32 banks. The extra column is never used, and is called *padding*.

# %% tags=["result"] name="padded_transpose"
#: # One unused column removes the conflicts
#: With rows of 33 numbers, a column of the tile is spread over all 32 banks. The extra column is
#: called *padding*.
#: show picture
bars(transposes, ["naive", "tiled", "padded"], shown_as=["naive", "tiled", "no conflicts"])

# %% [markdown]
# On the H100, the repaired transpose, which the chart calls "no conflicts", is 3.5 times faster than
# the naive one.

# %% [markdown]
# > **This is a good place for a break.** You have repaired the reads and writes of three kernels.
# > The second half is about threads that combine their results.
# > When you come back, run all the cells above this one again before you continue.

# %% [markdown]
#: # Atomic updates of one element wait for each other
#: This waiting is called *contention*. Here, all the threads update the same eleven bins.
# ## Atomic updates that wait for each other
#
# In lesson 04, `atomicAdd` repaired a histogram. But atomic updates of the same element happen one
# after another, so the threads must wait for each other. This waiting is called *contention*. In
# the histogram, all the threads of the grid update the same eleven bins. Look at the number of
# atomic updates in the report.
#
# The column "atomic sectors" counts the sectors that these updates use. Eleven bins fit in very few
# sectors, but the count is large. The reason is that when several threads of a warp update the same
# element, its sector is counted once for each of these threads.

# %% tags=["same"]
#: show code "HISTOGRAM_GLOBAL =" '}"""'
#: show output
HISTOGRAM_GLOBAL = r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int bin = z[i] / 100;
    atomicAdd(&counts[bin], 1);
}"""


def flat(source, name, z, out, blocks):
    """The kernel and its launch on all of z, with blocks of 256 threads."""
    return cp.RawKernel(source, name), (blocks,), (256,), (z, out, cp.int32(z.size))


with reported():
    traffic(*flat(HISTOGRAM_GLOBAL, "histogram", land(64), cp.zeros(11, cp.int32), 16)).show()

# %% [markdown]
#: # Exercise 4: private bins
#: Atomic functions are much faster in shared memory. Return the source of a kernel `histogram` in
#: which each block first counts in its own *private* bins, in shared memory.
#:
#: ```c
#: extern "C" __global__ void histogram(const float* z, int* counts, int n) {
#:     int i = blockIdx.x * blockDim.x + threadIdx.x;
#:     if (i >= n) return;
#:     int bin = z[i] / 100;
#:     atomicAdd(&counts[bin], 1);
#: }
#: ```
#:
#: - Each block may make at most 11 atomic updates in global memory. Keep the reads coalesced.
#: - The blocks have 256 threads, and there can be spare threads.
#: - `counts` starts at zero, but shared memory does not.
# ### Exercise 4: private bins
#
# Atomic functions also work on shared memory. They are much faster there, and a thread waits only
# for the threads of its own block. Return the source of a kernel `histogram`, with the same
# parameters and result as `HISTOGRAM_GLOBAL`. Each block must first count in its own *private*
# bins, in shared memory.
#
# Each block may make at most 11 atomic updates in global memory, and the reads of `z` must stay
# coalesced. The check launches the kernel with the function `flat` above, in enough blocks of 256
# threads to cover `z`, so there can be spare threads. `counts` starts at zero, but shared memory
# does not: it holds whatever was there before.


# %% tags=["exercise"]
#: show code
def private_bins_source():
    # BEGIN SOLUTION
    return r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    __shared__ int own[11];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (t < 11) own[t] = 0;
    __syncthreads();
    if (i < n) atomicAdd(&own[(int)(z[i] / 100)], 1);
    __syncthreads();
    if (t < 11 && own[t]) atomicAdd(&counts[t], own[t]);
}"""
    # END SOLUTION


# %% tags=["check"]
def _binning(source, z):
    source = rules.returned(source(), str, "the source text")
    return flat(source, "histogram", z, cp.zeros(11, cp.int32), -(-z.size // 256))


check(
    private_bins_source,
    lambda z: np.bincount((z // 100).astype(int), minlength=11),
    lambda rng: [(cp.asarray(rng.integers(0, 1100, n) + 0.5, "f"),) for n in (1000, 520)],
    run=rules.launch(_binning),
    rules=[
        rules.traffic_at_most(
            _binning,
            lambda z: {"atomic_updates": 11 * -(-z.size // 256), "load_sectors": z.size // 8},
            "Let each thread count one height in its block's own bins.",
        )
    ],
)

# %% [markdown] tags=["hint"]
# There are three steps: set the block's bins to zero, count, and add the block's bins to `counts`.
# Put a barrier after the first step, and another after the second.

# %% [markdown] tags=["hint"]
# Threads 0 to 10 do the first and the last step, one bin each. The spare threads must reach both
# barriers, so replace the `return` with an `if` around the counting.

# %% [markdown] tags=["answer"]
# The block still makes 256 atomic updates, but they are in shared memory. Only its totals go to global
# memory. This method is called *privatisation*.

# %% tags=["result"]
#: # On an H100, private bins are 77 times faster
#: Each block still makes 256 atomic updates, but in shared memory. Only its totals go to global
#: memory.
#: show picture
HISTOGRAM_PRIVATE = r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    __shared__ int own[11];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (t < 11) own[t] = 0;
    __syncthreads();
    if (i < n) atomicAdd(&own[(int)(z[i] / 100)], 1);
    __syncthreads();
    if (t < 11 && own[t]) atomicAdd(&counts[t], own[t]);
}"""


def kernel_histogram():
    def versions(n):
        z = land(n)
        return {
            "global atomics": flat_launch(HISTOGRAM_GLOBAL, "histogram", z, 11, cp.int32),
            "private bins": flat_launch(HISTOGRAM_PRIVATE, "histogram", z, 11, cp.int32),
            "cp.bincount": lambda: cp.bincount((z.ravel() / 100).astype(cp.int32), minlength=11),
        }

    return sweep(versions, [256, 1024, 4096, 8192], budget=1)


bars(recorded("kernel_histogram", kernel_histogram), ["global atomics", "private bins"])

# %% [markdown]
# On the H100, the kernel with private bins is 77 times faster.
#
#: # With a shuffle, a warp's threads exchange values
#: With `__shfl_down_sync(0xffffffff, v, d)`, lane `k` gets the `v` of lane `k + d`. It needs no
#: memory and no barrier, but all 32 lanes must make the call.
#:
#: Here, lane `k` starts with `v` equal to `k`.
# ## Warp shuffles
#
# The threads of one warp can exchange values directly, with no memory and no barrier. This is a
# *shuffle*. `__shfl_down_sync(0xffffffff, v, d)` lets each thread read the variable `v` of another
# thread. The thread in lane `k` gets the `v` of the thread in lane `k + d`. If `k + d` is above 31,
# the thread gets its own `v`. The first argument has one bit for each lane. `0xffffffff` says that
# all 32 lanes take part, so all of them must make the call.
#
# In the next kernel, lane `k` starts with `v` equal to `k`. First, each lane `k` adds the `v` of
# lane `k + 16` to its own `v`. Then it adds the new `v` of lane `k + 8`. Look at which numbers are
# in the sum of lane 0.

# %% tags=["same"]
#: show code 'r"""' '}"""'
#: show output
shuffle_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void shuffle(const int* x, int* y) {
    int v = x[threadIdx.x];
    v += __shfl_down_sync(0xffffffff, v, 16);
    v += __shfl_down_sync(0xffffffff, v, 8);
    y[threadIdx.x] = v;
}""",
    "shuffle",
)
with reported():
    shuffle_kernel((1,), (32,), (numbers, answer))
    print("lane 0 has", answer[0], "which is 0 + 8 + 16 + 24")

# %% [markdown]
#: # Each shuffle doubles the numbers in a sum
#: Each box is the `v` of one lane. The arrows show the additions that reach lane 0.
# The picture shows the `v` of every lane, before and after each of the two shuffles. The arrows
# show the additions that reach lane 0. The other lanes do the same at the same time. The sum in a
# grey lane is of no use, because it contains a value twice. This happens because a lane gets its
# own `v` when `k + d` is above 31.

# %% tags=["figure"]
#: show picture
ax = diagrams.canvas((10, 3), (-4.2, 32), (-0.5, 5.6))
values = np.arange(32)
for height, label, distance in [
    (4, "at the start", 32),
    (2, "after d = 16", 16),
    (0, "after d = 8", 8),
]:
    if distance < 32:
        values = values + np.concatenate([values[distance:], values[-distance:]])
        for lane in range(0, distance, 8):
            for source in (lane, lane + distance):
                diagrams.arrow(ax, (source, height + 1.6), (lane, height + 0.4), color="C1")
    ax.text(-0.8, height, label, ha="right", va="center")
    for lane, value in enumerate(values):
        colour = diagrams.DEVICE if lane < distance else "0.88"
        ax.add_patch(plt.Rectangle((lane - 0.5, height - 0.4), 1, 0.8, fc=colour, ec="white"))
        ax.text(lane, height, value, ha="center", va="center", size=8)
for lane in (0, 8, 16, 24, 31):
    ax.text(lane, 4.8, f"lane {lane}", ha="center")
alt_text(
    "Three rows of 32 lanes. At the start, lane k holds k. After a shuffle by 16, lane 0 holds "
    "0 + 16, and lane 8 holds 8 + 24. After a shuffle by 8, lane 0 holds the sum of those two, 48."
)

# %% [markdown]
#: # Exercise 5: a sum
#: Each thread adds up several elements in a loop, and then makes one atomic update.
# ### Exercise 5: a sum
#
# The kernel below adds up an array, in a `double` (a float64). It is launched with fewer threads
# than elements, so each thread first adds up several elements in a loop. C's
# `for (int i = a; i < n; i += s)` is like Python's `for i in range(a, n, s)`. `gridDim.x` is the
# number of blocks, so the loop's step is the number of threads in the grid. After the loop, every
# thread adds its own sum, `mine`, to the total with an atomic update.

# %%
#: show code
SUM_BROKEN = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    double mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += z[i];
    atomicAdd(sum, mine);  // sum is already an address, so it needs no &
}"""

# %% [markdown]
#: Return the source of a kernel `total` with the same parameters and result, which makes only one
#: atomic update for each warp. Use no shared memory, and keep the reads coalesced. The launch has
#: two blocks of 256 threads, so keep the loop. A thread's lane is `threadIdx.x % 32`.
# Return the source of a kernel `total` that has the same parameters and result, but makes only one
# atomic update for each warp. Use no shared memory. The check launches the kernel with `flat`, in
# two blocks of 256 threads. Keep the loop, so that all 32 lanes of a warp read neighbouring elements
# together. A thread's lane is `threadIdx.x % 32`.


# %% tags=["exercise"]
#: show code
def sum_source():
    # BEGIN SOLUTION
    return r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    double mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += z[i];
    for (int half = 16; half > 0; half /= 2) mine += __shfl_down_sync(0xffffffff, mine, half);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, mine);
}"""
    # END SOLUTION


# %% tags=["check"]
def _summing(source, z):
    return flat(rules.returned(source(), str, "the source text"), "total", z, cp.zeros(1), 2)


def _sum_of_lanes(z, lanes):
    return z[np.isin(np.arange(z.size) % 32, lanes)].sum(dtype=float, keepdims=True)


def _in_double(trial):
    assert np.isclose(trial.result.item(), trial.expected.item(), rtol=1e-12, atol=0), (
        "only the first digits of the sum are right. Add the values in a `double`, not a `float`."
    )


check(
    sum_source,
    lambda z: z.sum(dtype=float, keepdims=True),
    lambda rng: [(cp.asarray(rng.uniform(1, 9, n), "f"),) for n in (2000, 328)],
    run=rules.launch(_summing),
    rtol=1e-5,
    mistakes={
        f"lane 0 has collected only {32 // step} of its warp's 32 values. It needs more shuffles.": (
            lambda z, step=step: _sum_of_lanes(z, range(0, 32, step))
        )
        for step in (2, 4, 8, 16, 32)
    }
    | {
        "only the first warp of each block adds its sum. Every warp has a lane 0.": (
            lambda z: z[np.arange(z.size) % 256 < 32].sum(dtype=float, keepdims=True)
        )
    },
    rules=[
        _in_double,
        rules.traffic_at_most(
            _summing,
            lambda z: {
                "atomic_updates": 16,
                "shared_requests": 0,
                "load_sectors": z.size // 8,
                "load_requests": (z.size + 31) // 32,
            },
            "Let all 32 lanes of each warp read, and add up their values with shuffles.",
        ),
    ],
)

# %% [markdown] tags=["hint"]
# After the two shuffles in the example, lanes 0 to 7 each hold the sum of four values. How do you get
# those eight sums into lane 0?

# %% [markdown] tags=["hint"]
# Add more shuffles, each with half the distance `d` of the one before, until `d` is 1. Then only
# lane 0 has the whole sum, so only lane 0 should call `atomicAdd`.

# %% [markdown] tags=["answer"]
# Five shuffles add up 32 values. The other lanes end with partial sums, which nobody uses.

# %% [markdown]
#: # Fewer atomic updates make the sum much faster
#: The loop and the shuffles both reduce the number of atomic updates. The other two kernels have
#: one thread for each element.
# The chart compares the repaired kernel, "warp shuffles", with two simpler kernels that have one
# thread for each element. In the first, every thread makes an atomic update. In the second, each
# block adds up its elements in shared memory.

# %% tags=["result"]
#: show picture
SUM_ATOMIC = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) atomicAdd(sum, (double)z[i]);
}"""
SUM_SHARED = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    __shared__ double partial[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    partial[t] = i < n ? z[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) atomicAdd(sum, partial[0]);
}"""
SUM_WARP = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    double mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += z[i];
    for (int half = 16; half > 0; half /= 2) mine += __shfl_down_sync(0xffffffff, mine, half);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, mine);
}"""


def kernel_sum():
    def versions(n):
        z = land(n)
        return {
            "an atomic for each cell": flat_launch(SUM_ATOMIC, "total", z, (), float),
            "shared memory": flat_launch(SUM_SHARED, "total", z, (), float),
            "warp shuffles": flat_launch(SUM_WARP, "total", z, (), float, most_blocks=1024),
            "z.sum()": lambda: z.sum(),
        }

    return sweep(versions, [256, 1024, 4096, 8192], budget=1.5, rtol=1e-4)


sums = recorded("kernel_sum", kernel_sum)
bars(
    sums,
    ["an atomic for each cell", "shared memory", "warp shuffles"],
    shown_as=["an atomic for each element", "shared memory", "warp shuffles"],
)

# %% [markdown]
# On the H100, the kernel with shuffles is 915 times faster than the kernel with an atomic update
# for each element. That gain has two causes: the loop and the shuffles both reduce the number of
# atomic updates.
#
#: # Before you tune further, compare with a copy
#: "No conflicts" is as fast as `z.copy()`, but that copy is not the true limit. "Four elements a
#: thread" has the same counts, and is faster. So always finish by measuring the time.
# ## Know when to stop
#
# Before you tune a kernel further, make two comparisons. First, compare its time with the time
# needed to copy the same array. A transpose must read and write every element, so it cannot be much
# faster than an efficient copy operation.
#
# In the chart, "plain copy" is `z.copy()`, and "no conflicts" is our answer to exercise 3.
# `z.T.copy()` is CuPy's own transpose. The chart also has a new version of the transpose, called
# "four elements a thread", with blocks of 32 × 8 threads. Each of its threads moves four elements.

# %% tags=["result"] name="last_transpose"
#: show picture
bars(
    transposes,
    ["naive", "padded", "four cells a thread", "z.T.copy()", "plain copy"],
    shown_as=["naive", "no conflicts", "four elements a thread", "z.T.copy()", "plain copy"],
)

# %% tags=["claim"]
with reported():
    padded = square(PADDED, "transpose", land(64), 32)
    four = traffic(cp.RawKernel(FOUR_EACH, "transpose"), padded[1], (32, 8), padded[3])
    assert four.lines.iloc[:, 2:].sum().equals(traffic(*padded).lines.iloc[:, 2:].sum())

# %% [markdown]
# On the H100, the transpose without conflicts is as fast as `z.copy()`. The new version has exactly
# the same counts in `traffic`, but it is 1.7 times faster. The likely reason is that each thread
# starts four reads and waits for them together. The counts cannot show this effect, so always
# finish by measuring the time.
#
# The new version is even faster than `z.copy()`, so CuPy's copy is not the true limit. The new
# version has 90% of the speed of the fastest copy that we measured on this GPU. (That copy is not
# in the chart.) So there is little left to gain.
#
#: # Compare with the library's function too
#: On an H100, CuPy's `a @ b` is 5.6 times faster than our tiled matrix product. Write your own
#: kernel when the library has no function for the job, or when one kernel can replace several.
# Second, compare your kernel with CuPy's own function. The first chart compares our sum with
# `z.sum()`. The second chart compares CuPy's matrix product, `a @ b`, with two of our own kernels:
# a naive one, and one with tiles in shared memory.

# %% tags=["result"]
#: show picture 2
PRODUCT_NAIVE = r"""
extern "C" __global__ void product(const float* a, const float* b, float* out, int n) {
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    out[row * n + col] = sum;
}"""
PRODUCT_TILED = r"""
extern "C" __global__ void product(const float* a, const float* b, float* out, int n) {
    __shared__ float p[32][32], q[32][32];
    int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * 32 + x, row = blockIdx.y * 32 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        p[y][x] = a[row * n + start + x];
        q[y][x] = b[(start + y) * n + col];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += p[y][k] * q[k][x];
        __syncthreads();
    }
    out[row * n + col] = sum;
}"""


def kernel_product():
    def versions(n):
        a, b = cp.random.default_rng(0).random((2, n, n), dtype=cp.float32)
        return {
            "naive": square_launch(PRODUCT_NAIVE, "product", (32, 32), a, b),
            "tiled": square_launch(PRODUCT_TILED, "product", (32, 32), a, b),
            "a @ b": lambda: a @ b,
        }

    return sweep(versions, [256, 1024, 4096], budget=1, rtol=1e-3)


bars(sums, ["warp shuffles", "z.sum()"])
bars(recorded("kernel_product", kernel_product), ["naive", "tiled", "a @ b"])

# %% [markdown]
# On the H100, `z.sum()` is 1.4 times faster than our best sum. The two do not do exactly the same
# work: `z.sum()` adds in float32, and ours adds in float64. The library's `a @ b` is 5.6 times
# faster than the tiled product. Write your own kernel when the library has no function for the job,
# or when one kernel can replace several.
#
# All these charts show large arrays. With 256 × 256 elements, all four of our transposes take 12 µs
# on the H100. That is the cost of the launch, and no change to the kernel can reduce it.
#
# ## Going further
#
# **Nsight Compute** is NVIDIA's profiler for single kernels. It reads the counts of requests,
# sectors and bank conflicts from the GPU itself. To read them, you need a permission that many
# cloud machines do not give you. `traffic` counts the accesses as they are written in your source.
# A compiler may merge or remove accesses, and then the GPU's counts are lower. The table gives the
# name of each count in Nsight Compute.
#
# | In `traffic` | In Nsight Compute |
# |:--|:--|
# | Load requests | `l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum` |
# | Load sectors | `l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum` |
# | The same for stores | The same, with `st` in place of `ld` |
# | The same for atomics | The same, with `atom` if the kernel uses the atomic function's result, and `red` if it does not |
# | Bank conflicts | `l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum`, plus the same with `st` |
#
# **Kernels in Python.** With the library numba-cuda, you write the same threads, blocks and shared
# memory in Python, so all of this lesson applies. With the library Triton, or with Pallas in JAX,
# you write the code for a whole tile instead of one thread. You still choose the tiles, but the
# compiler decides how to use the threads and the shared memory.

# %% [markdown]
#: # What to remember
#: - Let neighbouring threads use neighbouring elements. Compute the column from `threadIdx.x`.
#: - When you cannot coalesce both the reads and the writes, use a tile in shared memory.
#: - Pad the tile, so that a column is spread over all the banks.
#: - Combine values within a warp or a block first, and make few atomic updates in global memory.
#: - The counts show where the waste is, but only a timing shows how much a repair gains.
# ## What to remember
#
# - Let neighbouring threads use neighbouring elements. In a 2-D array, compute the column from
#   `threadIdx.x`.
# - When you cannot coalesce both the reads and the writes, rearrange the data in a tile in shared
#   memory.
# - *Pad* the tile (add unused elements to its rows), so that a column is spread over all the banks.
# - Combine values within a warp or a block first, and make few atomic updates in global memory.
# - The counts show where the waste is, but only a timing shows how much a repair gains. Compare
#   your kernel with a plain copy and with the library's function.
#
# | Message | What it means |
# |:--|:--|
# | `sectors in each request, but its data fits in` | The access is not coalesced. Compute the column from `threadIdx.x`. |
# | `shared memory with ... bank conflict` | Several threads of a warp use one bank. Pad the rows of the tile. |
#
# **Further reading:** CuPy's guide to
# [user-defined kernels](https://docs.cupy.dev/en/stable/user_guide/kernel.html), which also covers
# `RawModule` (several kernels in one source text) and C++ templates (one kernel for several types).
#
# **Practise:** the [kernel puzzles](25_kernel_puzzles.ipynb) go from pooling to a tiled matrix
# product.
#
# **Next:** [05 · TensorFlow's NumPy API](05_tensorflow_numpy.ipynb), if you came here from lesson 04.
# On Binder, shut this notebook's kernel down first.
