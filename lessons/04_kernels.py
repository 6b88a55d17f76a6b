# %% [markdown]
# # 04 · Your own kernels
#
# **One line of array code can make ten trips to memory. How do you get that down to two?**
#
# In this lesson you will:
#
# - merge a chain of operations into one kernel, in three ways;
# - write a kernel in CUDA C, NVIDIA's C for GPUs, and map its threads onto your data;
# - diagnose the two bugs that a GPU will not tell you about.
#
# *45 minutes. After [lesson 03](03_when_the_gpu_loses.ipynb). You need no C beyond what is shown.
# Without a GPU, your kernels are compiled with g++ and really run, on the CPU.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    NotInPractice,
    alt_text,
    check,
    diagrams,
    explore,
    load_cupy,
    predict,
    recorded,
    rules,
    setup,
    show,
    sweep,
    terrain,
    timeline,
)

setup("cupy")

# %% [markdown]
# The practice device checks every memory access of a kernel, and reports mistakes that a GPU lets
# through. `with reported():` prints such a report and lets the notebook go on. If you have no g++, it
# prints what to install. On a GPU it does nothing.

# %%
import contextlib
import functools

import matplotlib.pyplot as plt
import numpy as np

cp = load_cupy()
z = cp.asarray(terrain(), dtype=cp.float32)


@contextlib.contextmanager
def reported():
    try:
        yield
    except NotInPractice as report:
        print(report)


# %% [markdown]
# ## Count the temporaries
#
# This function gives the share of each cell that is under snow, rising smoothly around a snow line.


# %%
def snow(z, line):
    return 1 / (1 + cp.exp((line - z) / 40))


# %% tags=["predict"] name="arrays_written"
predict(
    "How many arrays the size of `z` does one call of `snow` write?",
    ["One", "Two", "Five"],
    answer="Five",
    why="One for each operation: subtract, divide, exp, add, divide. Four are temporaries, "
    "written to memory only to be read back by the next kernel.",
)

# %% tags=["figure"]
fig, axes = plt.subplots(1, 2, figsize=(9, 2.3), width_ratios=[5, 2])
plans = {
    "Array code: 10 trips to memory": ["line - z", "/ 40", "exp", "1 +", "1 /"],
    "Fused: 2 trips": ["all five steps"],
}
for ax, (title, steps) in zip(axes, plans.items(), strict=True):
    ax.axhspan(-0.25, 0.25, color=diagrams.DEVICE)
    for n, step in enumerate(steps):
        diagrams.box(ax, (n + 0.5, 1.15), step, family="monospace")
        diagrams.arrow(ax, (n + 0.05, 0.2), (n + 0.4, 0.95))
        diagrams.arrow(ax, (n + 0.6, 0.95), (n + 0.95, 0.2))
    for n, name in enumerate(["z", *["temporary"] * (len(steps) - 1), "result"]):
        ax.text(n, 0, name, ha="center", va="center")
    ax.set(xlim=(-0.4, len(steps) + 0.4), ylim=(-0.25, 1.4), title=title)
    ax.set_axis_off()
alt_text(
    "Two diagrams. In array code, each of five steps reads an array from memory and writes "
    "one: ten trips and four temporaries. Fused, one step reads z and writes the result: two "
    "trips."
)

# %% [markdown]
# Lesson 03 showed that such code is limited by bandwidth, so the trips are the cost. Merging the
# steps into one kernel is called *fusion*. The easiest way is `cp.fuse`, for a named function (not a
# `lambda`) made of elementwise operations.

# %% tags=["same"]
snow_fused = cp.fuse(snow)
print(cp.allclose(snow_fused(z, 800), snow(z, 800), atol=1e-6))

# %% [markdown]
# ## One line of C
#
# For more control, write the work for **one element** in C, and let `ElementwiseKernel` supply the
# loop, the broadcasting and the launch. You give it the inputs, the outputs, the code and a name. `T`
# stands for whichever dtype comes in.

# %% tags=["same"]
snow_kernel = cp.ElementwiseKernel(
    "T z, T line", "T cover", "cover = 1 / (1 + exp((line - z) / 40));", "snow"
)
with reported():
    print(cp.allclose(snow_kernel(z, 800), snow(z, 800), atol=1e-6))

# %% [markdown]
# `ReductionKernel` adds a reduction, so that not even the elementwise result is stored. Here is the
# root of a sum of squares. In the second expression, `a` and `b` are any two partial results.

# %% tags=["same"]
length = cp.ReductionKernel(
    "T x",
    "T y",
    "x * x",  # for each element
    "a + b",  # to combine two
    "y = sqrt(a)",  # at the end
    "0",  # to start from
    "length_of",
)
with reported():
    print(length(cp.array([[3.0, 4.0], [5.0, 12.0]]), axis=1))

# %% [markdown]
# ### Exercise 1: an elementwise kernel
#
# Return an `ElementwiseKernel` that takes `z` and `level`, and gives the depth of water over each
# cell: `level - z` where that is positive, and 0 elsewhere. It must work for float32 and float64. In
# C, Python's `a if test else b` is written `test ? a : b`.


# %% tags=["exercise"]
def depth_kernel():
    # BEGIN SOLUTION
    return cp.ElementwiseKernel(
        "T z, T level", "T depth", "depth = z < level ? level - z : 0;", "water"
    )
    # END SOLUTION


# %% tags=["check"]
def _launch_depth(depth_kernel, z, level):
    return rules.returned(depth_kernel(), cp.ElementwiseKernel, "the kernel itself")(z, level)


check(
    depth_kernel,
    lambda z, level: np.maximum(level - z, 0),
    lambda rng: [(cp.asarray(rng.uniform(0, 9, (6, 7)), t), rng.uniform(4, 5)) for t in "fd"],
    run=_launch_depth,
    same_dtype=True,
    mistakes={
        "dry land gets a negative depth.": lambda z, level: level - z,
        "that is the height above the water.": lambda z, level: np.maximum(z - level, 0),
    },
)

# %% [markdown] tags=["hint"]
# Start from `snow_kernel`: the inputs have the same form, and only the line of C changes.

# %% [markdown] tags=["hint"]
# The test is `z < level`. Keep `T` for all three types, and end the line with a semicolon.

# %% [markdown] tags=["answer"]
# CuPy compiles one version for each dtype that it meets, at the first call, and keeps it.

# %% [markdown]
# ## Threads, blocks and the grid
#
# When an element needs its neighbours, write the whole kernel, with `RawKernel`. A GPU runs your
# function once in each of many *threads*. Threads come in *blocks* of equal size, and the blocks
# make up the launch's *grid*, which need not have your array's shape.
# All threads run the same code, and differ only in two numbers: `blockIdx.x`,
# their block, and `threadIdx.x`, their place in it. From those, each works out its own element.

# %%
scale_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void scale(const float* x, float factor, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;  // blockDim.x is the size of a block
    if (i < n) {
        y[i] = factor * x[i];
    }
}""",
    "scale",
)

# %% [markdown]
# `extern "C" __global__ void` starts every kernel. `float*` is an array of float32, and only its
# address: the kernel is told neither its length nor its shape. To launch, give the number of
# blocks, the threads in a block, and the arguments.

# %% tags=["same"]
x = cp.arange(10, dtype=cp.float32)
y = cp.empty_like(x)
blocks = (len(x) + 3) // 4  # rounded up
with reported():
    scale_kernel((blocks,), (4,), (x, cp.float32(3), y, cp.int32(len(x))))
    print(y)


# %% tags=["figure"]
def threads(n=10, block=4):
    count = -(-n // block) * block
    _, ax = plt.subplots(figsize=(9, 2.2))
    for i in range(count):
        colour = "0.85" if i >= n else [diagrams.DEVICE, "C5"][i // block % 2]
        for row, label in enumerate([i // block, i % block, i]):
            ax.add_patch(plt.Rectangle((i, row), 1, 0.9, facecolor=colour, edgecolor="white"))
            ax.text(
                i + 0.5,
                row + 0.45,
                label,
                ha="center",
                va="center",
                color="C1" if i >= n else "black",
            )
    ax.set_yticks([0.45, 1.45, 2.45], ["blockIdx.x", "threadIdx.x", "element i"])
    ax.set(xlim=(0, 24), ylim=(3, 0), xticks=[], frame_on=False)
    ax.set_title(
        f"{count // block} x {block} threads for n = {n}. Spare (grey): {count - n}",
        loc="left",
    )
    alt_text(
        f"A row of {count} threads in blocks of {block}, each with its block, its place in the "
        f"block and its element. The first {n} have an element, and {count - n} are spare."
    )


explore(threads, n=(1, 24), block=[1, 2, 3, 4, 6, 8, 12])

# %% [markdown]
# Blocks are whole, so there are usually spare threads. The `if (i < n)` is the *bounds guard*: without
# it they would write past the end of `y`, into some other array. In real code, 256 threads a block is
# a good default.
#
# Grids can have two dimensions as well. The array is still flat, so cell `(row, col)` is at
# `row * cols + col`. (`z[row, col]` compiles, but in C it means `z[col]`.) This kernel is a *stencil*: each cell is computed from its neighbours.

# %%
slope_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void slope(const float* z, float* out, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < 1 || row >= rows - 1 || col < 1 || col >= cols - 1) return;  // || is "or"
    int i = row * cols + col;
    float east = (z[i + 1] - z[i - 1]) / 180, north = (z[i - cols] - z[i + cols]) / 180;
    out[i] = sqrtf(east * east + north * north);
}""",
    "slope",
)

# %%
rows, cols = z.shape
steepness = cp.zeros_like(z)
grid = ((cols + 15) // 16, (rows + 15) // 16)  # x first, and x runs along a row
with reported():
    slope_kernel(grid, (16, 16), (z, steepness, cp.int32(rows), cp.int32(cols)))
    assert cp.allclose(steepness[1:-1, 1:-1], cp.hypot(*cp.gradient(z, 90))[1:-1, 1:-1], atol=1e-5)
    show(steepness, cmap="magma", unit="steepness (m per m)")

# %% [markdown]
# ### Exercise 2: a stencil of your own
#
# Finish this kernel by setting `body` to its lines of C. For each inner cell, `out` gets how far the
# cell stands above the mean of its four neighbours. Leave the edge cells alone. The check launches
# it like `slope`.


# %% tags=["exercise"]
def bump_source():
    # BEGIN SOLUTION
    body = """
        int col = blockIdx.x * blockDim.x + threadIdx.x;
        int row = blockIdx.y * blockDim.y + threadIdx.y;
        if (row < 1 || row >= rows - 1 || col < 1 || col >= cols - 1) return;
        int i = row * cols + col;
        out[i] = z[i] - (z[i - 1] + z[i + 1] + z[i - cols] + z[i + cols]) / 4;
    """
    # END SOLUTION
    head = 'extern "C" __global__ void bump(const float* z, float* out, int rows, int cols)'
    return head + " {" + body + "\n}"


# %% tags=["check"]
def _launch_bump(bump_source, z):
    (rows, cols), out = z.shape, cp.zeros_like(z)
    grid = ((cols + 7) // 8, (rows + 7) // 8)
    cp.RawKernel(bump_source(), "bump")(grid, (8, 8), (z, out, cp.int32(rows), cp.int32(cols)))
    assert not (out[:, 0].any() or out[:, -1].any()), (
        "the first or last column was written. Its neighbour in memory is in another row."
    )
    return out


def _around(z):
    return z[1:-1, :-2] + z[1:-1, 2:] + z[:-2, 1:-1] + z[2:, 1:-1]


check(
    bump_source,
    lambda z: np.pad(z[1:-1, 1:-1] - _around(z) / 4, 1),
    lambda rng: [(cp.asarray(rng.normal(size=shape), "f"),) for shape in [(11, 21), (18, 5)]],
    run=_launch_bump,
    mistakes={
        "the neighbours count for nothing. In C, `1 / 4` divides whole numbers, and is 0.": (
            lambda z: np.pad(z[1:-1, 1:-1], 1)
        ),
        "the sign is reversed.": lambda z: np.pad(_around(z) / 4 - z[1:-1, 1:-1], 1),
    },
)

# %% [markdown] tags=["hint"]
# The first four lines of `slope` stay as they are. Write `body = """ ... """` around them.

# %% [markdown] tags=["hint"]
# The neighbours are at `i - 1`, `i + 1`, `i - cols` and `i + cols`.

# %% [markdown] tags=["answer"]
# The guard does two jobs: it stops the spare threads, and keeps `i - cols` inside the array. Note that
# we write to a second array. Writing into `z` would change cells that other threads have yet to read.

# %% [markdown]
# ## Two silent bugs
#
# ### Exercise 3: the histogram that loses count
#
# Each thread here adds its cell to one of eleven bins, 100 m wide.

# %%
HISTOGRAM = r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int bin = z[i] / 100;
    counts[bin] += 1;
}"""


def histogram_broken(z, source=HISTOGRAM):
    counts = cp.zeros(11, dtype=cp.int32)
    cp.RawKernel(source, "histogram")(
        ((z.size + 255) // 256,), (256,), (z, counts, cp.int32(z.size))
    )
    return counts


# %% tags=["predict"] name="histogram"
predict(
    "There are 138,632 cells. On a GPU, what do the counts add up to?",
    ["138,632", "Far fewer", "It raises an error"],
    answer="Far fewer",
    why="`+= 1` is three steps: read, add, write. A thousand threads read the same 0, and all "
    "write 1. This is a race, and a GPU does not notice it.",
)

# %%
with reported():
    print("counted", histogram_broken(z).sum(), "of", z.size)

# %% [markdown]
# On an H100, this kernel counted **9 of the 138,632 cells**, in each of eight runs, and reported no
# error. Thousands of threads read the same count before any of them had written a new one. Such a bug
# is called a *race*. Another GPU may give another total, and a total that repeats is no proof that it
# is right.
#
# `atomicAdd(&a[k], v)` adds `v` to `a[k]` in one step that no other thread can interrupt. (`&` means
# "the address of".) Return the source text with the race repaired. `HISTOGRAM.replace` will do.


# %% tags=["exercise"]
def histogram_source():
    # BEGIN SOLUTION
    return HISTOGRAM.replace("counts[bin] += 1;", "atomicAdd(&counts[bin], 1);")
    # END SOLUTION


# %% tags=["check"]
check(
    histogram_source,
    lambda z: np.bincount((z // 100).astype(int), minlength=11),
    lambda rng: [(cp.asarray(rng.integers(0, 1100, n) + 0.5, "f"),) for n in (700, 3000)],
    run=lambda source, z: histogram_broken(z, rules.returned(source(), str, "the source text")),
)

# %% [markdown] tags=["hint"]
# Only one line is shared between threads.

# %% [markdown] tags=["hint"]
# `atomicAdd` does the writing itself. Do not assign its result to anything.

# %% [markdown] tags=["answer"]
# Threads that hit the same bin now take turns, which costs time. `__syncthreads()`, below, would not
# have helped: it holds threads back, and then lets them all go at once.

# %% [markdown]
# ### Exercise 4: the wrong bytes
#
# CuPy hands a raw kernel its arguments as bytes, and checks nothing. This wrapper looks harmless:


# %%
def scale_broken(x, factor):
    y = cp.empty_like(x)
    scale_kernel(((x.size + 255) // 256,), (256,), (x, factor, y, cp.int32(x.size)))
    return y


with reported():
    print(scale_broken(cp.arange(4, dtype=cp.float32), 3.0))

# %% [markdown]
# On a GPU, that cell prints zeros. A Python float has eight bytes, and the kernel reads four of
# them as its `float`. Two more faults of the same kind are waiting in `x`. Write a wrapper that
# takes any 1-D CuPy array and a Python number, launches `scale_kernel`, and returns the right
# float32 result.


# %% tags=["exercise"]
def scale(x, factor):
    # BEGIN SOLUTION
    x = cp.ascontiguousarray(x, dtype=cp.float32)
    y = cp.empty_like(x)
    scale_kernel(((x.size + 255) // 256,), (256,), (x, cp.float32(factor), y, cp.int32(x.size)))
    return y
    # END SOLUTION


# %% tags=["check"]
def _vectors(rng):
    yield cp.asarray(rng.normal(size=300), "f"), rng.uniform(2, 3)
    yield cp.asarray(rng.normal(size=40)), rng.uniform(2, 3)
    yield cp.asarray(rng.normal(size=90), "f")[::3], 4


check(
    scale,
    lambda x, factor: (x * factor).astype(np.float32),
    _vectors,
    library="cupy",
    same_dtype=True,
    rules=[rules.calls("scale_kernel", globals())],
)

# %% [markdown] tags=["hint"]
# What does the kernel see if `x` is float64? And if it is a view such as `x[::3]`?

# %% [markdown] tags=["hint"]
# `cp.ascontiguousarray(x, dtype=cp.float32)` mends both, and copies only if it has to.

# %% [markdown] tags=["answer"]
# A kernel sees an address: no dtype, no strides. Give every raw kernel one Python wrapper that
# converts its arguments, and call it through nothing else.

# %% [markdown]
# ## Was it worth it?
#
# The count of trips gives an estimate for `snow`: at most 10 / 2, or five times faster, on large
# arrays. On small ones the launches decide, and their ratio is five to one as well. Here are the
# timelines of both versions on a grid of 4096 × 4096 cells. Compare the lengths of the blue kernels.


# %% tags=["result"]
@functools.cache
def large():
    return cp.asarray(terrain(4096), dtype=cp.float32)


separate = timeline("array_code", lambda: snow(large(), 800))
together = timeline("fused", lambda: snow_kernel(large(), 800))

_, (top, bottom) = plt.subplots(2, figsize=(8.5, 3.8), sharex=True)
separate.plot(top).set(ylabel="array code", xlabel="")
together.plot(bottom).set_ylabel("one kernel")
plt.show()

# %% [markdown]
# On the H100, each of the five kernels takes 81 µs, whether it adds or computes `exp`. The fused
# kernel does all five steps, and also takes 81 µs. So the time goes into reading and writing memory,
# and the arithmetic costs almost nothing.
#
# The profiler starts slowly, so the first launch of each version is not drawn. In the recording, the
# idle time after the first kernel comes just after that slow start. Here are the timings without a
# profiler:


# %%
def snowing(n):
    land = cp.asarray(terrain(n), dtype=cp.float32)
    return {
        "array code": lambda: snow(land, 800),
        "fuse": lambda: snow_fused(land, 800),
        "ElementwiseKernel": lambda: snow_kernel(land, 800),
    }


recorded(
    "cupy_fusion",
    lambda: sweep(snowing, [32, 128, 512, 2048, 4096]),
    size_label="cells along each side",
)

# %% [markdown]
# The estimate was good. On the H100, fusion is 5.0 times faster on the two large grids, and about 6
# times faster on the small ones, where it saves launches. `cp.fuse` gains almost as much as the line
# of C. The estimate used no fact about the H100, so expect a similar gain on another GPU.
#
# ## Going further
#
# ### Shared memory
#
# The threads of one block can share a small, fast scratch array, declared `__shared__`. Here each
# block sums its 256 cells in eight halving steps, and only one thread in 256 needs an atomic.
# `__syncthreads()` makes the block's threads wait for each other, so that no one reads a value before
# it is written. Every thread must reach it, which is why the spare ones add 0 and do not return.

# %% tags=["same"]
total_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    __shared__ double partial[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    partial[t] = i < n ? z[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) atomicAdd(sum, partial[0]);
}""",
    "total",
)
result = cp.zeros(1)
with reported():
    total_kernel(((z.size + 255) // 256,), (256,), (z, result, cp.int32(z.size)))
    print(result[0], terrain().sum())

# %% [markdown]
# Delete the `__syncthreads()` and run it again. The practice device names the two threads that
# collide. A GPU reports nothing: on an H100, the sum without this line was wrong in all of 200 runs.
# Other races go wrong only rarely, so one right answer does not prove that a kernel has no race.
#
# ## What to remember
#
# - Each array operation reads memory and writes it. Fusion removes the trips in between.
# - Reach for `cp.fuse` first, then `ElementwiseKernel` or `ReductionKernel`, and `RawKernel` last.
# - A raw kernel needs a bounds guard, exact dtypes, contiguous arrays, and an atomic wherever two
#   threads write to one place.
# - A GPU reports almost none of these mistakes. Always compare with array code.
#
# | Message | What it means |
# |:--|:--|
# | `CompileException` | The C is wrong. A missing semicolon is reported on the line after it. |
# | `Out of bounds ...` | A spare thread got past the guard, or the index is wrong. |
# | `Race ...` | Two threads use one place, and at least one writes. |
# | `Argument ... is declared ...` | The kernel would misread those bytes. Convert them. |
# | `cudaErrorIllegalAddress` | On a GPU, an access far out of bounds. Restart the notebook's kernel. |
#
# **Further reading:** CuPy's guide to
# [user-defined kernels](https://docs.cupy.dev/en/stable/user_guide/kernel.html).
#
# **Next:** [05 · TensorFlow's NumPy API](05_tensorflow_numpy.ipynb). On Binder, shut this notebook's
# kernel down first.
