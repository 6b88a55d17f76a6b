# %% [markdown]
# # 04 · Your own kernels
#
# **Array code spends most of its time on reading and writing memory. Can your own kernel avoid that?**
#
# In this lesson you will:
#
# - merge a chain of operations into one kernel, in three ways;
# - write small kernels in CUDA C, which is NVIDIA's version of the C language for GPUs, and see
#   which elements they read and write;
# - find and repair two bugs that a GPU does not report.
#
# *110 minutes. After [lesson 03](03_when_the_gpu_loses.ipynb). You need no C beyond what is shown.
# The checks compile your kernels with the compiler g++ and run them on the CPU. So they need Linux
# and g++, even if you have a GPU. Colab has both.*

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
    timeline,
    traffic,
)

setup("cupy")

# %% [markdown]
# The practice device checks every memory *access* (a read or a write) that a kernel makes, and
# reports mistakes that a GPU does not notice. `with reported():` prints such a report, or the
# compiler's message, and lets the notebook continue. The line numbers in a report count from the
# start of the C code. If you have no g++, the report says what to install.

# %%
import contextlib
import functools

import cupy as cp
import matplotlib.pyplot as plt
import numpy as np

z = cp.asarray(terrain(), dtype=cp.float32)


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


# %% [markdown]
# The terrain `z` is now on the device. The next cell shows its shape, its dtype and its size.

# %% tags=["same"]
print(z.shape, z.dtype, z.size, "elements")

# %% [markdown]
#: # What does array code do with memory?
#: `z` holds the terrain's heights, on the device. `snow` gives the fraction of the ground that is
#: under snow.
# ## What array code does with memory
#
# `z` holds the heights of the terrain. For each height, this function gives the fraction of the
# ground that is under snow. The fraction is 0 far below the height `line`, and 1 far above that
# height. In between, it rises smoothly.


# %%
#: show code
def snow(z, line):
    return 1 / (1 + cp.exp((line - z) / 40))


# %% tags=["predict"] name="arrays_written"
#: show question
predict(
    "You call `snow` once. How many arrays as large as `z` does it write to memory?",
    ["One", "Two", "Five"],
    answer="Five",
    why="Each operation writes one array: subtract, divide, exp, add, divide. Four of the arrays are "
    "temporary. They are written to memory only so that the next kernel can read them.",
)

# %% tags=["result"] name="trips"
#: # Each operation reads and writes a whole array
#: A *trip* is one read or one write of a whole array. The time of elementwise code depends on the
#: number of trips.
#: show picture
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
# In the picture, a *trip* is one read or one write of a whole array. Lesson 03 showed that
# elementwise code is limited by memory bandwidth, so its time depends on the number of trips.
#
#: # `cp.fuse` merges the steps into one kernel
#: Merging steps into one kernel is called *fusion*. It removes the temporary arrays.
#:
#: The function must be defined with `def`, and use only elementwise operations.
# Merging the steps into one kernel is called *fusion*. The easiest way to fuse them is `cp.fuse`.
# Give it a function that uses only elementwise operations. Define that function with `def`, not
# with `lambda`.

# %% tags=["same"]
#: show code
#: show output
snow_fused = cp.fuse(snow)
print(cp.allclose(snow_fused(z, 800), snow(z, 800), atol=1e-6))

# %% [markdown]
#: # `ElementwiseKernel` needs one line of C
#: You write the work for **one element**. CuPy supplies the loop, the broadcasting and the launch.
#:
#: The four strings are the inputs, the outputs, the C code and a name. The type `T` means the dtype
#: of the array that you pass in.
# ## One line of C
#
# For more control, write the work for **one element** in C, and let `ElementwiseKernel` supply the
# loop, the broadcasting and the launch. You give it four strings: the inputs, the outputs, the C
# code and a name for the kernel. Each input and output has a type before its name. The type `T`
# means the dtype of the array that you pass in. In C, a statement ends with a semicolon.

# %% tags=["same"]
#: show code
#: show output
#: `with reported():` prints a kernel's mistake, and lets the notebook continue.
snow_kernel = cp.ElementwiseKernel(
    "T z, T line", "T cover", "cover = 1 / (1 + exp((line - z) / 40));", "snow"
)
with reported():
    print(cp.allclose(snow_kernel(z, 800), snow(z, 800), atol=1e-6))

# %% [markdown]
#: # `ReductionKernel` fuses a step with a reduction
#: A *reduction* makes one number from many. This kernel gives the vector length of each row.
# A *reduction* makes one number from many, as a sum does. `ReductionKernel` fuses an elementwise
# step with a reduction, so the elementwise result is never stored.
#
# The next kernel treats each row as a vector, and computes its length in three steps: it squares
# each element, adds the squares, and takes the square root. In the string `"a + b"`, `a` and `b`
# are two *partial sums*, which are sums of some of the squares. In `"y = sqrt(a)"`, `a` is the
# complete sum. CuPy requires exactly these two names, `a` and `b`.

# %% tags=["same"]
#: show code
#: show output
length = cp.ReductionKernel(
    "T x",
    "T y",
    "x * x",  # for each element
    "a + b",  # to combine two partial sums
    "y = sqrt(a)",  # at the end
    "0",  # the value that a sum starts from
    "length_of",
)
with reported():
    print(length(cp.array([[3.0, 4.0], [5.0, 12.0]]), axis=1))

# %% [markdown]
#: # Exercise 1: an elementwise kernel
#: Return an `ElementwiseKernel` that takes the heights `z` and a water level `level`, in that
#: order.
#:
#: - Its one output is the depth of the water: `level - z` where that is positive, and 0 elsewhere.
#: - It must work for float32 and float64, and its output must have the dtype of `z`.
#: - In C, Python's `a if test else b` is written `test ? a : b`.
# ### Exercise 1: an elementwise kernel
#
# Return an `ElementwiseKernel` that takes the heights `z` and a water level `level`, in that order.
# Its one output is the depth of the water: `level - z` where that is positive, and 0 elsewhere. The
# kernel must work for float32 and float64, and its output must have the dtype of `z`. In C,
# Python's `a if test else b` is written `test ? a : b`.


# %% tags=["exercise"]
#: show code
def depth_kernel():
    # BEGIN SOLUTION
    return cp.ElementwiseKernel(
        "T z, T level", "T depth", "depth = z < level ? level - z : 0;", "water"
    )
    # END SOLUTION


# %% tags=["check"]
def _launch_depth(depth_kernel, z, level):
    kernel = rules.returned(depth_kernel(), cp.ElementwiseKernel, "the kernel itself")
    depth = kernel(z, level)
    assert not cp.isnan(kernel(z, level, cp.full_like(depth, cp.nan))).any(), (
        "for some elements, the output was never set. A new output does not start at 0. "
        "Set it in both cases: below the water level and above it."
    )
    return depth


check(
    depth_kernel,
    lambda z, level: np.maximum(level - z, 0),
    lambda rng: [(cp.asarray(rng.uniform(0, 9, (6, 7)), t), rng.uniform(4, 5)) for t in "fd"],
    run=rules.checked_kernels(_launch_depth),
    same_dtype=True,
    mistakes={
        "dry land gets a negative depth.": lambda z, level: level - z,
        "the result is the height above the water, not the depth. Is `z` your first input?": (
            lambda z, level: np.maximum(z - level, 0)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Start from `snow_kernel`: the inputs have the same form, and only the line of C changes.

# %% [markdown] tags=["hint"]
# The test is `z < level`. Keep `T` for all three types, and end the line with a semicolon.

# %% [markdown] tags=["answer"]
# At the first call with each dtype, CuPy compiles a version of the kernel for that dtype. Later
# calls use that version again.

# %% [markdown]
#: # In a raw kernel, each thread handles one element
#: A GPU runs the C function many times at once. Each run is a *thread*, with its own number,
#: `threadIdx.x`. A `float*` is the address of an array of float32.
# ## One thread for each element
#
# Sometimes one element of the result depends on input elements at other positions. Then you write a
# whole C function, and give its source text and its name to `RawKernel`. This is a *raw kernel*. A
# GPU runs your function many times at once, and each of these runs is a *thread*. All threads run
# the same code.
#
# Each thread has its own number, `threadIdx.x`, which counts from 0. So the kernel needs no loop
# over the elements: each thread uses its number to choose one element.

# %% tags=["same"]
#: show code
#: show output
double_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void twice(const float* x, float* y) {
    int i = threadIdx.x;  // a variable needs a type, and a statement ends with a semicolon
    y[i] = 2 * x[i];
}""",
    "twice",
)
x = cp.arange(8, dtype=cp.float32)
y = cp.empty_like(x)
with reported():
    double_kernel((1,), (8,), (x, y))
    print(y)

# %% [markdown]
# Every raw kernel starts with `extern "C" __global__ void`. A `float*` is the address of an array
# of float32, and `const` means that the kernel only reads that array. The kernel is not told the
# array's length or shape. Unlike in Python, a negative index does not count from the end. A comment
# starts with `//`.
#
#: # Threads are launched in groups, called blocks
#: A launch has three parts: the number of blocks, the number of threads in a block, and the
#: arguments. `traffic` records which thread uses which element.
# Threads are launched in groups, which are called *blocks*. The launch above has three parts:
# `(1,)` is the number of blocks, `(8,)` is the number of threads in a block, and `(x, y)` holds the
# kernel's arguments.
#
# The course's function `traffic` takes a kernel and the same three parts, and records which thread
# reads or writes which element. In its picture, each box is an element. The number below the box is
# the element's index, and the number inside is the thread's `threadIdx.x`. The colour shows the
# block.

# %%
#: show code "traffic" "traffic"
#: show picture
with reported():
    traffic(double_kernel, (1,), (8,), (x, y)).plot_threads()

# %% [markdown]
#: # In the exercises, you write the body of a kernel
#: Return a string with lines of C, such as `"int i = threadIdx.x; y[i] = x[i];"`. The check puts
#: them in the place of `BODY`.
# In exercises 2 to 7, you write small kernels. Each exercise adds one new idea. In exercises 2 to
# 5, your Python function returns a string with lines of C, such as
# `"int i = threadIdx.x; y[i] = x[i];"`. The check puts your lines in the place of `BODY` below,
# launches the kernel, and draws what your threads read and wrote. Each thread may write at most one
# element, so use no loop. The checks call `vector_launch`, so you do not need to.

# %%
#: show code "VECTOR =" '}"""'
VECTOR = r"""extern "C" __global__ void your_kernel(const float* x, float* y, int n) {
BODY
}"""


def vector_launch(body, x, n, blocks, threads):
    """The kernel and the three parts of its launch. y has n elements, which start as NaN."""
    kernel = cp.RawKernel(VECTOR.replace("BODY", body), "your_kernel")
    return kernel, (blocks,), (threads,), (x, cp.full(n, cp.nan, cp.float32), cp.int32(n))


# %% [markdown]
#: # Exercise 2: reverse an array
#: Make `y` equal to `x[::-1]`. Both arrays have `n` elements. The launch has one block of `n`
#: threads. Each thread may write at most one element, so use no loop.
# ### Exercise 2: reverse an array
#
# Make `y` equal to `x[::-1]`. Both arrays have `n` elements. The launch has one block of `n` threads.


# %% tags=["exercise"]
#: show code
def reverse_body():
    # BEGIN SOLUTION
    return """
        int i = threadIdx.x;
        y[i] = x[n - 1 - i];
    """
    # END SOLUTION


# %% tags=["check"]
def _reversing(body, x):
    return vector_launch(
        rules.returned(body(), str, "the lines of C as a string"), x, len(x), 1, len(x)
    )


check(
    reverse_body,
    lambda x: x[::-1],
    lambda rng: [(cp.asarray(rng.normal(size=n), "f"),) for n in (8, 21)],
    run=rules.launch(_reversing, draw="plot_threads"),
    mistakes={"`y` is a plain copy. The two indices must be different.": lambda x: x},
    rules=[rules.one_element_each(_reversing)],
)

# %% [markdown] tags=["hint"]
# Thread 0 writes `y[0]`. Which element of `x` must it read? Which must thread 1 read?

# %% [markdown] tags=["hint"]
# The last element is `x[n - 1]`. Put several lines in one string with `""" ... """`.

# %% [markdown] tags=["answer"]
# You write the code for one element, and the launch runs that code for every element. It is equally
# right to read `x[i]` and to write `y[n - 1 - i]`.

# %% [markdown]
#: # Exercise 3: more threads than elements
#: A *spare* thread has no element, and must do nothing. The test that stops it is the *bounds
#: guard*. In C, a test is written `if (a < b) { ... }`.
#:
#: Make `y` equal to `x[::2]`.
#:
#: - `y` has `n` elements, and `x` has twice as many.
#: - The launch has one block of 16 threads, and `n` is at most 16.
#: - Each thread may write at most one element.
# ### Exercise 3: more threads than elements
#
# A launch often has more threads than there are elements. The *spare* threads, which have no
# element, must do nothing. Otherwise they use memory that belongs to some other array. The test
# that stops them is the *bounds guard*. In C, a test is written `if (a < b) { ... }`.
#
# Make `y` equal to `x[::2]`. `y` has `n` elements, and `x` has twice as many. The launch has one
# block of 16 threads, and `n` is at most 16.


# %% tags=["exercise"]
#: show code
def every_second_body():
    # BEGIN SOLUTION
    return """
        int i = threadIdx.x;
        if (i < n) {
            y[i] = x[2 * i];
        }
    """
    # END SOLUTION


# %% tags=["check"]
def _thinning(body, x):
    return vector_launch(
        rules.returned(body(), str, "the lines of C as a string"), x, len(x) // 2, 1, 16
    )


check(
    every_second_body,
    lambda x: x[::2],
    lambda rng: [(cp.asarray(rng.normal(size=2 * n), "f"),) for n in (6, 13, 16)],
    run=rules.launch(_thinning, draw="plot_threads"),
    mistakes={
        "`y` is the first half of `x`. Take every second element.": lambda x: x[: len(x) // 2]
    },
    rules=[rules.one_element_each(_thinning)],
)

# %% [markdown] tags=["hint"]
# Suppose that `n` is 6. Which threads have an element of `y` to write?

# %% [markdown] tags=["hint"]
# Only threads 0 to `n - 1` have an element. Put the assignment inside an `if`.

# %% [markdown] tags=["answer"]
# Without the guard, a GPU usually gives the right `y` and reports nothing. It also overwrites
# whatever lies after `y` in memory. So the exercises also run your kernel on the CPU, even if you
# have a GPU. On the CPU, every access is checked.

# %% [markdown]
#: # A large array needs a grid of many blocks
#: A block has at most 1,024 threads. `blockIdx.x` is the number of a thread's block, and
#: `blockDim.x` is the number of threads in a block. Which formula gives `i`?
#:
#: To *cover* `n` elements with blocks of `size` threads, launch `(n + size - 1) // size` blocks.
# ## Blocks and the grid
#
# A block has at most 1,024 threads, so a large array needs many blocks. They all have the same size,
# and together they are called the *grid*. `threadIdx.x` starts again at 0 in each block, so a thread
# needs two more numbers to find its position in the whole grid:
#
# - `blockIdx.x` is the number of its block, starting at 0;
# - `blockDim.x` is the number of threads in a block.
#
# In the picture, each column is one thread. The sliders set the number of elements, `n`, and the
# number of threads in a block. The bottom row is the thread's position `i` in the grid. Find a
# formula that gives `i` from the two upper rows and the size of a block. You will need it in
# exercise 4.


# %% tags=["result"] name="thread_numbers"
#: show picture
def threads(n=10, block=4):
    count = -(-n // block) * block
    _, ax = plt.subplots(figsize=(8, 2.2))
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
    ax.set_yticks([0.45, 1.45, 2.45], ["blockIdx.x", "threadIdx.x", "position i"])
    ax.set(xlim=(0, 18), ylim=(3, 0), xticks=[], frame_on=False)
    ax.set_title(
        f"{n} elements, in blocks of {block} threads. Spare threads (grey): {count - n}",
        loc="left",
    )
    alt_text(
        f"A row of {count} threads in blocks of {block}, each with its block, its place in the "
        f"block and its element. The first {n} have an element, and {count - n} are spare."
    )


explore(threads, n=(7, 16), block=[2, 3, 4, 8])

# %% [markdown]
# The grid *covers* an array when it has a thread for every element. Suppose that the array has `n`
# elements, and a block has `size` threads. To find the number of blocks, divide `n` by `size` and
# round up. In Python, that is `(n + size - 1) // size`. In real code, 256 threads in a block is a
# good default.
#
#: # Exercise 4: several blocks
#: Make `y` equal to `np.repeat(x, 2)`. For example, `[5, 7]` becomes `[5, 5, 7, 7]`.
#:
#: - `y` has `n` elements, and each thread may write at most one of them.
#: - The check tries several block sizes, and there can be spare threads.
#: - In C, `/` between two integers drops the remainder, so `7 / 2` is 3.
# ### Exercise 4: several blocks
#
# Make `y` equal to `np.repeat(x, 2)`. For example, `[5, 7]` becomes `[5, 5, 7, 7]`. `y` has `n`
# elements, and each thread may write at most one of them. The check tries several block sizes, with
# enough blocks to cover `y`, so there can be spare threads. In C, `/` between two integers drops
# the remainder, so `7 / 2` is 3. Do not write `//`, because it starts a comment.


# %% tags=["exercise"]
#: show code
def repeat_body():
    # BEGIN SOLUTION
    return """
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = x[i / 2];
    """
    # END SOLUTION


# %% tags=["check"]
def _repeating(body, x, size):
    body, n = rules.returned(body(), str, "the lines of C as a string"), 2 * len(x)
    return vector_launch(body, x, n, -(-n // size), size)


check(
    repeat_body,
    lambda x, size: np.repeat(x, 2),
    lambda rng: [
        (cp.asarray(rng.normal(size=n), "f"), size) for n, size in [(7, 4), (20, 3), (50, 32)]
    ],
    run=rules.launch(_repeating, draw="plot_threads"),
    mistakes={"`y` holds all of `x`, and then all of `x` again.": lambda x, size: np.tile(x, 2)},
    rules=[rules.one_element_each(_repeating)],
)

# %% [markdown] tags=["hint"]
# With blocks of 4, thread 1 of block 2 has position 9. How many threads are in the blocks before its
# block?

# %% [markdown] tags=["hint"]
# `blockIdx.x * blockDim.x` threads are in earlier blocks. The last block still needs a bounds guard.

# %% [markdown] tags=["answer"]
# Almost every CUDA kernel starts with `int i = blockIdx.x * blockDim.x + threadIdx.x;`. The check's
# picture shows two threads that read the same element, which is safe.

# %% [markdown]
#: # Exercise 5: a neighbour
#: Set each `y[i]` to the next element of `x` minus `x[i]`. Set the last element of `y` to 0.
#:
#: - Both arrays have `n` elements, and each thread may write at most one element.
#: - The launch has several blocks, and there can be spare threads.
#: - In C, a choice is written `if (a < b) { ... } else if (a == b) { ... } else { ... }`.
# ### Exercise 5: a neighbour
#
# Set each `y[i]` to the next element of `x` minus `x[i]`. The last element of `x` has no next one,
# so set the last element of `y` to 0. Both arrays have `n` elements. The launch has several blocks,
# and there can be spare threads. In C, a choice is written `if (a < b) { ... } else { ... }`.
# Python's `elif` is written `else if`, and `==` is the same as in Python.


# %% tags=["exercise"]
#: show code
def rise_body():
    # BEGIN SOLUTION
    return """
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = i < n - 1 ? x[i + 1] - x[i] : 0;
    """
    # END SOLUTION


# %% tags=["check"]
def _rising(body, x, size):
    body = rules.returned(body(), str, "the lines of C as a string")
    return vector_launch(body, x, len(x), -(-len(x) // size), size)


check(
    rise_body,
    lambda x, size: np.diff(x, append=x[-1]),
    lambda rng: [(cp.asarray(rng.normal(size=n), "f"), size) for n, size in [(10, 4), (64, 32)]],
    run=rules.launch(_rising, draw="plot_threads"),
    mistakes={"the sign is reversed.": lambda x, size: -np.diff(x, append=x[-1])},
    rules=[rules.one_element_each(_rising)],
)

# %% [markdown] tags=["hint"]
# There are three kinds of thread: those with a next element, the one at the last element, and the
# spare ones.

# %% [markdown] tags=["hint"]
# Only the first kind may read `x[i + 1]`. The spare threads must write nothing, not even 0.

# %% [markdown] tags=["answer"]
# In the check's picture, `x[4]` is read by threads of two different blocks. A block is a group of
# threads, not a part of an array. Any thread can read any element.

# %% [markdown]
# > **This is a good place for a break.** You can now write a kernel for a 1-D array.
# > The second half is about 2-D arrays, and about two bugs that a GPU does not report.
# > When you come back, run all the cells above this one again before you continue.

# %% [markdown]
#: # In two dimensions, `.x` gives the column
#: Your formula for `i` gives the column with `.x`, and the row with `.y`.
#:
#: In memory, one row follows another. An element's *flat index* is `row * cols + col`.
# ## Two dimensions
#
# For a 2-D array, the blocks and the grid can have two dimensions as well. Then `threadIdx`,
# `blockIdx` and `blockDim` each have a `.y` as well as an `.x`. Your formula for `i` gives the
# column when you use `.x`, and the row when you use `.y`. In the launch, the number of columns
# comes first, unlike in a NumPy shape. So a block of `(4, 2)` is 4 columns wide and 2 rows high.
#
# In memory, a 2-D array is one long sequence of elements, with one row after another. If the array
# has `cols` columns, the element in row `row` and column `col` is `z[row * cols + col]`. The number
# in the brackets is the *flat index*. Do not write `z[row, col]`: it compiles, but in C it means
# `z[col]`.
#
# In the picture, each colour is one block. The left side shows each thread's `threadIdx`, and the
# right side shows the flat index of that thread's element.

# %% tags=["figure"]
#: show picture
_, (left, right) = plt.subplots(1, 2, figsize=(9, 2.7))
for row, col in np.ndindex(4, 8):
    inside = row < 3 and col < 7
    colour = [diagrams.DEVICE, "#BFE5D3", "#EBD0E2", "#F7F1B5"][row // 2 * 2 + col // 4]
    for ax, label in [(left, f"{col % 4},{row % 2}"), (right, row * 7 + col if inside else "")]:
        shade = colour if inside or ax is left else "0.85"
        ax.add_patch(plt.Rectangle((col - 0.5, row - 0.5), 1, 1, fc=shade, ec="white"))
        ax.text(col, row, label, ha="center", va="center")
for ax in (left, right):
    ax.set(xlim=(-0.5, 7.5), ylim=(3.5, -0.5), xticks=range(8), yticks=range(4), frame_on=False)
    ax.set(xlabel="col, from x", ylabel="row, from y")
left.set_title("threadIdx (x,y) in four blocks of (4, 2)")
right.set_title("Flat index in a 3 x 7 array. Grey: spare threads")
alt_text(
    "Four coloured blocks, each 4 threads wide and 2 high, cover an array of 3 rows and 7 columns. "
    "The flat index runs from 0 to 20 along the rows. The last row and column of threads are spare."
)

# %% [markdown]
#: # Exercise 6: mirror a map
#: Make `out` equal to `z[:, ::-1]`. Both arrays have the shape `(rows, cols)`. Return the lines
#: that take the place of `BODY`.
#:
#: - The launch has enough 2-D blocks to cover `z`. Each thread may write at most one element.
#: - In C, "and" is written `&&`, and "or" is written `||`.
# ### Exercise 6: mirror a map
#
# Make `out` equal to `z[:, ::-1]`. Both arrays have the shape `(rows, cols)`. Return the lines that
# take the place of `BODY` in the kernel below. The launch has enough 2-D blocks to cover `z`, and
# each thread may write at most one element. In C, "and" is written `&&`, and "or" is written `||`.

# %%
#: show code
MAP = r"""extern "C" __global__ void your_kernel(const float* z, float* out, int rows, int cols) {
BODY
}"""


# %% tags=["exercise"]
#: show code
def mirror_body():
    # BEGIN SOLUTION
    return """
        int col = blockIdx.x * blockDim.x + threadIdx.x;
        int row = blockIdx.y * blockDim.y + threadIdx.y;
        if (row < rows && col < cols) out[row * cols + col] = z[row * cols + cols - 1 - col];
    """
    # END SOLUTION


# %% tags=["check"]
def _mirroring(body, z):
    source = MAP.replace("BODY", rules.returned(body(), str, "the lines of C as a string"))
    (rows, cols), out = z.shape, cp.full_like(z, cp.nan)
    grid = (-(-cols // 4), -(-rows // 2))
    return (
        cp.RawKernel(source, "your_kernel"),
        grid,
        (4, 2),
        (z, out, cp.int32(rows), cp.int32(cols)),
    )


check(
    mirror_body,
    lambda z: z[:, ::-1],
    lambda rng: [(cp.asarray(rng.normal(size=shape), "f"),) for shape in [(3, 7), (13, 6)]],
    run=rules.launch(_mirroring, draw="plot_threads"),
    mistakes={
        "the rows are reversed. Reverse the columns.": lambda z: z[::-1],
        "both the rows and the columns are reversed.": lambda z: z[::-1, ::-1],
    },
    rules=[rules.one_element_each(_mirroring)],
)

# %% [markdown] tags=["hint"]
# Compute `col` from the three `.x` numbers, and `row` from the three `.y` numbers. The bounds guard
# must test both `row` and `col`.

# %% [markdown] tags=["hint"]
# The thread writes `out[row * cols + col]`. It reads from the same row, in column `cols - 1 - col`.

# %% [markdown] tags=["answer"]
# A guard on the flat index alone is not enough. A spare thread to the right of one row has the same
# flat index as an element of the next row.

# %% [markdown]
#: # Exercise 7: a stencil
#: From each element of `z`, subtract the mean of its four neighbours: left, right, above and below.
#: Write the result at the same position in `out`.
#:
#: - Do not write the first or last row, or the first or last column.
#: - The launch has enough 2-D blocks to cover `z`. Each thread may write at most one element.
#: - Replace the `raise` line with `body = "..."`. A thread can stop early with `return;`.
# ### Exercise 7: a stencil
#
# A *stencil* computes each element from its neighbours. For each element of `z`, take the mean of
# its four neighbours: left, right, above and below. Subtract that mean from the element, and write
# the result at the same position in `out`. The elements on the edges do not have four neighbours,
# so do not write the first or last row, or the first or last column.
#
# Replace the `raise` line with `body = "..."`, where the string holds your lines of C. The kernel
# has the same parameters as in exercise 6. The launch has enough 2-D blocks to cover `z`, and each
# thread may write at most one element. A thread can stop early with `return;`. Do not write
# `a < b < c`, which has another meaning in C. Write `a < b && b < c`.


# %% tags=["exercise"]
#: show code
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
def _bumping(bump_source, z):
    source = rules.returned(bump_source(), str, "the source text")
    (rows, cols), kernel = z.shape, cp.RawKernel(source, "bump")
    grid = ((cols + 7) // 8, (rows + 7) // 8)
    return kernel, grid, (8, 8), (z, cp.zeros_like(z), cp.int32(rows), cp.int32(cols))


_launch = rules.launch(_bumping, draw="plot_threads")


def _launch_bump(bump_source, z):
    out = _launch(bump_source, z)
    assert not (out[:, 0].any() or out[:, -1].any()), (
        "the first or last column was written. Skip both: each lacks a left or right neighbour."
    )
    return out


def _around(z):
    return z[1:-1, :-2] + z[1:-1, 2:] + z[:-2, 1:-1] + z[2:, 1:-1]


check(
    bump_source,
    lambda z: np.pad(z[1:-1, 1:-1] - _around(z) / 4, 1),
    lambda rng: [
        (cp.asarray(rng.normal(size=shape), "f"),) for shape in [(4, 7), (11, 21), (18, 5)]
    ],
    run=_launch_bump,
    mistakes={
        "the neighbours have no effect. In C, `1 / 4` divides integers and gives 0. Use `0.25`.": (
            lambda z: np.pad(z[1:-1, 1:-1], 1)
        ),
        "the sign is reversed.": lambda z: np.pad(_around(z) / 4 - z[1:-1, 1:-1], 1),
    },
    rules=[rules.one_element_each(_bumping)],
)

# %% [markdown] tags=["hint"]
# Find `row` and `col` as in exercise 6. The guard must now stop the threads on the edges as well.

# %% [markdown] tags=["hint"]
# If an element is at the flat index `i`, its neighbours are at `i - 1`, `i + 1`, `i - cols` and
# `i + cols`.

# %% [markdown] tags=["answer"]
# The guard does two jobs: it stops the spare threads, and keeps `i - cols` inside the array. The
# kernel writes to a second array. Writing into `z` would change elements that other threads still
# need to read.

# %% [markdown]
#: # A kernel that counts heights
#: Each thread adds 1 to the count of one *bin*. There are eleven bins, of 100 m each.
# ## A histogram
#
# This kernel counts the terrain's heights in eleven *bins*, which are ranges of 100 m each. Each
# thread finds the bin of one height, and adds 1 to that bin's count. When C stores a float in an
# `int`, it drops the fraction, so a height of 250 m goes into bin 2.

# %%
#: show code "HISTOGRAM =" '}"""'
HISTOGRAM = r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int bin = z[i] / 100;
    counts[bin] += 1;
}"""


def histogram_broken(z):
    counts = cp.zeros(11, dtype=cp.int32)
    cp.RawKernel(HISTOGRAM, "histogram")(
        ((z.size + 255) // 256,), (256,), (z, counts, cp.int32(z.size))
    )
    return counts


# %% tags=["predict"] name="histogram"
#: show question
predict(
    "There are 138,632 heights. On a large GPU, what is the sum of the eleven counts?",
    ["Less than 100", "About 70,000", "About 138,000", "Exactly 138,632"],
    answer="Less than 100",
    why="On an H100 the sum was 9, in each of eight runs, and there was no error. Thousands of "
    "threads read the same count before any of them had written a new one. Another GPU may give "
    "another total.",
)

# %%
#: # Two threads that update one element have a race
#: In a *race*, the result depends on which thread comes first. A GPU does not report it.
with reported():
    print("counted", histogram_broken(z).sum(), "of", z.size)

# %% tags=["result"] name="two_threads"
#: show picture
ax = diagrams.canvas((8, 2.4), (0, 8), (-0.5, 2.5))
for height, name in [(2, "thread A"), (1, "counts[bin]"), (0, "thread B")]:
    diagrams.lane(ax, height, name, diagrams.DEVICE if height == 1 else diagrams.NEUTRAL, 0.7)
for height, start in [(2, 2), (0, 2.8)]:
    for step, text in enumerate(["reads 0", "adds 1", "writes 1"]):
        diagrams.box(ax, (start + 1.9 * step, height), text)
    near, far = 1 + 0.15 * (height - 1), 1 + 0.75 * (height - 1)
    diagrams.arrow(ax, (start, near), (start, far))
    diagrams.arrow(ax, (start + 3.8, far), (start + 3.8, near))
for position, value in [(2, 0), (2.8, 0), (5.8, 1), (6.6, 1)]:
    ax.text(position, 1, value, ha="center", va="center")
ax.set_title("Two threads add 1, but the count rises by only 1. An H100 counted 9 of 138,632.")
alt_text(
    "Time runs from left to right. Threads A and B both read the count 0, both add 1, and both "
    "write 1. One of the two additions is lost."
)

# %% [markdown]
# ### Two threads, one element
#
# When two threads use the same element, and at least one of them writes it, the result can depend
# on which thread comes first. This bug is called a *race*, and a GPU does not report it. Some races
# give a wrong result only rarely, so one right result does not prove that a kernel has no race.
#
#: # An atomic function cannot be interrupted
#: An *atomic* function reads an element and changes it in one step.
#:
#: Its first argument is the element's address. To get an address, write `&` in front of the
#: element, as in `&y[i]`.
#:
#: | Function | What it does to the element |
#: |:--|:--|
#: | `atomicExch(address, v)` | Replaces it with `v` |
#: | `atomicAdd(address, v)` | Increases it by `v` |
#: | `atomicMax(address, v)` | Replaces it with `v`, if `v` is larger |
# An *atomic* function reads an element and changes it in one step, which no other thread can
# interrupt. Its first argument is the element's address. To get an address, write `&` in front of
# the element, as in `&y[i]`.
#
# | Function | What it does to the element |
# |:--|:--|
# | `atomicExch(address, v)` | Replaces it with `v` |
# | `atomicAdd(address, v)` | Increases it by `v` |
# | `atomicMax(address, v)` | Replaces it with `v`, if `v` is larger |
#
#: # Exercise 8: repair the histogram
#: Repair the race in `HISTOGRAM`, and return the source text of the whole kernel. Keep its name and
#: parameters. Each thread must still handle only one height.
#:
#: ```c
#: extern "C" __global__ void histogram(const float* z, int* counts, int n) {
#:     int i = blockIdx.x * blockDim.x + threadIdx.x;
#:     if (i >= n) return;
#:     int bin = z[i] / 100;
#:     counts[bin] += 1;
#: }
#: ```
#:
#: You can use `HISTOGRAM.replace(old, new)`.
# ### Exercise 8: repair the histogram
#
# Repair the race in `HISTOGRAM`, and return the source text of the whole kernel. Keep the kernel's
# name and parameters. Each thread must still handle only one height. To change one part of the
# text, you can use `HISTOGRAM.replace(old, new)`.


# %% tags=["exercise"]
#: show code
def histogram_source():
    # BEGIN SOLUTION
    return HISTOGRAM.replace("counts[bin] += 1;", "atomicAdd(&counts[bin], 1);")
    # END SOLUTION


# %% tags=["check"]
def _counting(source, z):
    kernel = cp.RawKernel(rules.returned(source(), str, "the source text"), "histogram")
    return kernel, (-(-z.size // 256),), (256,), (z, cp.zeros(11, cp.int32), cp.int32(z.size))


check(
    histogram_source,
    lambda z: np.bincount((z // 100).astype(int), minlength=11),
    lambda rng: [(cp.asarray(rng.integers(0, 1100, n) + 0.5, "f"),) for n in (700, 3000)],
    run=rules.launch(_counting),
    rules=[rules.one_element_each(_counting)],
)

# %% [markdown] tags=["hint"]
# Which line writes an element that other threads also write?

# %% [markdown] tags=["hint"]
# The address of that element is `&counts[bin]`. An atomic function does the writing itself, so do not
# assign its result to anything.

# %% [markdown] tags=["answer"]
# Threads that update the same bin now take turns, which costs time. Lesson 15 shows how to avoid most
# of that waiting.

# %% [markdown]
#: # CuPy does not check a raw kernel's arguments
#: The kernel gets only bytes. A Python float has eight bytes, but a `float` in C has four.
# ## The arguments of a kernel
#
# CuPy gives a raw kernel its arguments as bytes, and does not check them. Here is a correct kernel,
# with a Python function that launches it wrongly.

# %%
#: show code
scale_kernel = cp.RawKernel(
    r"""
extern "C" __global__ void scale(const float* x, float factor, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = factor * x[i];
}""",
    "scale",
)


# %%
#: show code
#: show output
def scale_broken(x, factor):
    y = cp.empty_like(x)
    scale_kernel(((x.size + 255) // 256,), (256,), (x, factor, y, cp.int32(x.size)))
    return y


with reported():
    print(scale_broken(cp.arange(4, dtype=cp.float32), 3.0))

# %% [markdown]
# The practice device reports the mistake. On a GPU, there is no report, and the cell prints zeros.
# A Python float has eight bytes, but a `float` in C has four. So the kernel reads only half of the
# bytes of `factor`. A number such as `cp.float32(3)` has the four bytes that the kernel expects.
#
#: # Exercise 9: a correct launch
#: A kernel assumes that an array is *contiguous*: its elements follow each other with no gaps.
#: `cp.ascontiguousarray` makes a contiguous copy.
#:
#: ```python
#: def scale_broken(x, factor):
#:     y = cp.empty_like(x)
#:     scale_kernel(((x.size + 255) // 256,), (256,), (x, factor, y, cp.int32(x.size)))
#:     return y
#: ```
#:
#: Write `scale`. It must launch `scale_kernel`, and return `factor * x` as a float32 CuPy array.
#: `x` is a 1-D CuPy array of any dtype, and may be a view. `factor` is a Python number.
# The kernel can also read an array wrongly, because the kernel gets only the address of the array's
# first element. The kernel assumes that the array is *contiguous*, which means that the elements
# follow each other in memory with no gaps. A view such as `x[::3]` is not contiguous.
# `cp.ascontiguousarray` makes a contiguous copy of it.
#
# ### Exercise 9: a correct launch
#
# Write `scale(x, factor)`. `x` is a 1-D CuPy array of any dtype, and it may be a view. `factor` is
# a Python number. Your function must launch `scale_kernel`, and return `factor * x` as a float32
# CuPy array.


# %% tags=["exercise"]
#: show code
def scale(x, factor):
    # BEGIN SOLUTION
    x = cp.ascontiguousarray(x, dtype=cp.float32)
    y = cp.empty_like(x)
    scale_kernel(((x.size + 255) // 256,), (256,), (x, cp.float32(factor), y, cp.int32(x.size)))
    return y
    # END SOLUTION


# %% tags=["check"]
def _vectors(rng):
    yield cp.asarray(rng.normal(size=257), "f"), rng.uniform(2, 3)
    yield cp.asarray(rng.normal(size=40)), rng.uniform(2, 3)
    yield cp.asarray(rng.normal(size=90), "f")[::3], 4


check(
    scale,
    lambda x, factor: (x * factor).astype(np.float32),
    _vectors,
    run=rules.checked_kernels(namespace=globals()),
    library="cupy",
    same_dtype=True,
    rules=[rules.calls("scale_kernel", globals())],
)

# %% [markdown] tags=["hint"]
# What does the kernel see if `x` is float64? And if it is a view such as `x[::3]`?

# %% [markdown] tags=["hint"]
# `cp.ascontiguousarray(x, dtype=cp.float32)` solves both problems, and copies only when that is
# necessary.

# %% [markdown] tags=["answer"]
# A kernel gets only an array's address, and not its dtype or the distance between its elements. For
# every raw kernel, write one Python function that converts the arguments. Always launch the kernel
# through that function.

# %% [markdown]
#: # One fused kernel takes as long as one step
#: On an H100, each of the five kernels of `snow` takes 81 µs, and so does the fused kernel. Compare
#: only the blue kernels, because the profiler may cause the gap between them.
# ## How much faster is the fused kernel?
#
# Go back to `snow`, from the start of the lesson. Fusion reduces its trips to memory from 10 to 2.
# So we estimate that it becomes at most five times faster on large arrays. On small arrays, the
# time depends on the number of launches. Fusion reduces the launches from five to one, so we expect
# small arrays to be about five times faster too.
#
# Here are the timelines of both versions on an array of 4096 × 4096 elements. Compare the lengths
# of the blue kernels.


# %% tags=["result"]
#: show picture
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
# kernel does all five steps, and also takes 81 µs. So the time is spent on reading and writing
# memory, and the arithmetic costs almost nothing.
#
#: # On an H100, fusion makes `snow` 5 to 6 times faster
#: Large arrays need 2 trips to memory instead of 10. Small arrays need 1 launch instead of 5.
# The profiler, which is the tool that records the timelines, is slow to start, and this delays the
# first launch. So the host's row leaves out that launch, although the GPU's row shows its kernel.
# On the H100, the upper timeline also has a gap after the first kernel, and the slow start may be
# the cause of that gap. So do not compare the total lengths of the two timelines. The next timings
# were taken without a profiler, so you can compare them.


# %%
#: show picture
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
    size_label="elements along each side",
)

# %% [markdown]
# The estimate was good. On the H100, the fused code is 5.0 times faster on the two large arrays. It
# is about 6 times faster on the small arrays, where it saves launches. `cp.fuse` is almost as fast
# as `ElementwiseKernel`. The estimate used no fact about the H100, so expect a similar gain on
# another GPU.

# %% [markdown]
#: # What to remember
#: - Fusion removes the reads and writes of the temporary arrays.
#: - Try `cp.fuse` first, then `ElementwiseKernel` or `ReductionKernel`, and `RawKernel` last.
#: - In a raw kernel, each thread computes its position from `blockIdx`, `blockDim` and `threadIdx`.
#: - A raw kernel needs a bounds guard, exact dtypes, contiguous arrays, and an atomic function
#:   wherever two threads write the same element.
#: - A GPU reports almost none of these mistakes. Always compare your kernel's result with the
#:   result of array code.
# ## What to remember
#
# - Each array operation reads its inputs from memory, and writes its result to memory. Fusion
#   removes the reads and writes of the temporary arrays.
# - Try `cp.fuse` first, then `ElementwiseKernel` or `ReductionKernel`, and `RawKernel` last.
# - In a raw kernel, each thread computes its position from `blockIdx`, `blockDim` and `threadIdx`.
# - A raw kernel needs a bounds guard, exact dtypes, contiguous arrays, and an atomic function
#   wherever two threads write the same element.
# - A GPU reports almost none of these mistakes. Always compare your kernel's result with the result
#   of array code.
#
# | Message | What it means |
# |:--|:--|
# | `CompileException` | The C code has a mistake. A missing semicolon is reported on the line after it. |
# | `Out of bounds ...` | The bounds guard did not stop a spare thread, or the index is wrong. |
# | `Race ...` | Two threads use the same element, and at least one writes it. |
# | `Argument ... is declared ...` | The argument does not have the type that the kernel expects. Convert it. |
# | `cudaErrorIllegalAddress` | On a GPU, a thread used memory far outside its array. Restart the notebook's kernel. |
#
# **Further reading:** CuPy's guide to
# [user-defined kernels](https://docs.cupy.dev/en/stable/user_guide/kernel.html).
#
# **Practise:** the first four of the [kernel puzzles](25_kernel_puzzles.ipynb) need only this
# lesson.
#
# **Next:** [05 · TensorFlow's NumPy API](05_tensorflow_numpy.ipynb). To learn more about GPU
# kernels, take [15 · Make a kernel fast](15_fast_kernels.ipynb). On Binder, shut this notebook's
# kernel down first.
