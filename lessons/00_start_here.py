# %% [markdown]
# # 00 · Start here
#
# **You have slow NumPy code and, perhaps, a GPU. How will you know that the GPU helped?**
#
# In this lesson you will:
#
# - find out which hardware this machine has, and which libraries can use it;
# - make one computation much faster, and show that the result is still right;
# - see when a real GPU is faster than NumPy, and when it is slower;
# - learn how the course's exercises, hints and answers work.
#
# *55 minutes. You need to know NumPy: slicing, broadcasting, dtypes. You do not need a GPU.*
#
# Run each cell in turn with **Shift+Enter**. Some cells show only one line, because they hold code
# that you do not need to read. Run those too.

# %% tags=["setup"]
from helpers import (
    alt_text,
    check,
    compare,
    diagrams,
    explore,
    load_cupy,
    machine,
    placement,
    predict,
    recorded,
    rules,
    setup,
    show,
    sweep,
    terrain,
)

setup()

# %% [markdown]
# The Python process that runs the cells is called the notebook's *kernel*. If the notebook stops
# working properly, restart its kernel from the **Kernel** menu. Then run the cells again from the
# top. (If you use Colab, Google's website for notebooks, the menu is called **Runtime**.)
#
# When you come back to a lesson later, the old outputs are still there. But the kernel may be new,
# and a new kernel has run nothing. Select the cell where you stopped, and choose
# **Run > Run All Above Selected Cell** (in Colab, **Runtime > Run before**). The exercises that you
# have passed stay passed.
#
#: # The data is a grid of heights
#: The lessons use one data set: the height of the land in a part of Tennessee, about 30 km
#: wide. The grid has one number for each point.
# ## A first result
#
# The lessons use one data set: the height of the land, in metres, in a part of Tennessee
# (USA) that is about 30 km wide. The heights form a *grid*, with one number for each *point*. The
# function `terrain` loads this grid. `terrain` comes from `helpers`, the course's own small
# package. The functions `show` and `compare`, which we use below, come from `helpers` too.

# %% tags=["same"]
#: show code "z = terrain" "print"
#: show output
import math

import numpy as np

z = terrain()
print(z.shape, z.dtype, "from", z.min(), "to", z.max(), "m")

# %% [markdown]
#: # Shading with loops: one point at a time
#: A point is bright if its slope faces the sun. Look at the two loops and the indices.
# Map makers make hills visible by *shading* them: a point is bright if its slope faces the sun. To
# find the slope, we compare the point's height with the heights of its neighbours to the east and
# to the north. The last column and the top row have no such neighbours, so we leave them out. This
# first version shades one point at a time. Look at its two loops and its indices. You do not need
# to follow the trigonometry.

# %%
#: show code
CELL = 90.0  # metres from one point to the next, roughly
SUN = (-0.5, 0.5, 0.7071)  # the direction of the sun: east, north, up


def shade_loops(z, sun=SUN):
    light = np.empty((z.shape[0] - 1, z.shape[1] - 1))
    for i in range(1, z.shape[0]):
        for j in range(z.shape[1] - 1):
            east = (z[i, j + 1] - z[i, j]) / CELL
            north = (z[i - 1, j] - z[i, j]) / CELL
            facing = sun[2] - east * sun[0] - north * sun[1]
            light[i - 1, j] = facing / math.sqrt(1 + east**2 + north**2)
    return light


# %% [markdown]
#: # Slices take the place of the indices
#: A slice holds one element for every `i` and `j` of the loops. The three slices have the same
#: shape, so you can subtract one from another.
# The second version shades all points at once. An element such as `z[i, j + 1]` becomes a slice,
# which holds that element for all values of `i` and `j`. The picture shows the three slices on a
# small grid. They have the same shape, so you can subtract one from another.

# %% tags=["figure"]
#: show picture
ax = diagrams.canvas((8, 2.7), x=(-0.2, 19.2), y=(-1.1, 5.4))
for left, (x, y), role, index, whole in [
    (0, (0, 0), "each point", "z[i, j]", "z[1:, :-1]"),
    (7, (1, 0), "its neighbour to the east", "z[i, j + 1]", "z[1:, 1:]"),
    (14, (0, 1), "its neighbour to the north", "z[i - 1, j]", "z[:-1, :-1]"),
]:
    ax.fill_between([left + x, left + x + 4], y, y + 3, color=diagrams.HOST)
    ax.plot(*np.meshgrid(left + np.arange(0.5, 5), np.arange(0.5, 4)), "o", color="0.3", ms=5)
    ax.text(left + 2.5, 4.9, role, ha="center")
    ax.text(left + 2.5, 4.2, index, ha="center", family="monospace")
    ax.text(left + 2.5, -0.8, whole, ha="center", family="monospace", weight="bold", size=13)
alt_text(
    "Three copies of a grid of 4 by 5 points, each with a slice of 3 by 4 points coloured. "
    "z[1:, :-1] is at the lower left. z[1:, 1:] is one column to the east of it, and z[:-1, :-1] "
    "is one row to the north of it."
)


# %%
#: # Shading with arrays: all points at once
#: show code "def shade" "return"
#: show picture
#: note: The formula is the same as in the loops. Only the indices have become slices, and
#: note: `math.sqrt` has become `np.sqrt`. Ask the class whether two pictures that look the same
#: note: prove that the results agree.
def shade(z, sun=SUN):
    east = (z[1:, 1:] - z[1:, :-1]) / CELL
    north = (z[:-1, :-1] - z[1:, :-1]) / CELL
    facing = sun[2] - east * sun[0] - north * sun[1]
    return facing / np.sqrt(1 + east**2 + north**2)


show({"Python loops": shade_loops(z), "Array operations": shade(z)})

# %% [markdown]
#: # Compare the results, then the times
#: `compare` first tests that the results agree. Then it times both functions in several *rounds*.
#: The *speed-up* says how many times faster the second function is than the first.
# The two pictures look the same, but a picture can hide small errors. So compare the numbers too:

# %% tags=["same"]
print(shade(z).shape, np.allclose(shade(z), shade_loops(z)))

# %% [markdown]
# The function `compare` also tests that the results agree. Then it times the two functions, for
# about `budget` seconds in total. Here the budget is three seconds. `compare` works in *rounds*: in
# each round, it times both functions. It needs functions that take no arguments, so we write
# `lambda:` before each call.

# %%
#: show code
#: show output
compare({"loops": lambda: shade_loops(z), "arrays": lambda: shade(z)}, budget=3)

# %% [markdown]
# Look at the *speed-up*: how many times faster the second function is than the first. For example,
# if the first takes 6 seconds and the second takes 2 seconds, the speed-up is 3, which is written
# as 3x. Each round gives a slightly different speed-up, and `compare` shows the typical one. The
# range in brackets is called an *interval*. The true speed-up is very probably inside this range.
#
# You may see "no interval", which means that there were too few rounds to compute one. You may also
# see a warning that the times vary a lot. Neither message matters for a difference as large as this
# one.
#
# Both versions do the same arithmetic. But the loops need the Python interpreter for each of
# 137,886 points, and the array version needs the interpreter for only 14 arithmetic operations.
#
#: # Array code is fast enough for a slider
#: Replace loops with array operations first. A GPU is only fast on whole arrays.
# The rest of the course depends on replacing loops with array operations, because a GPU is only
# fast on whole arrays. The shading is now so fast that we can draw a new map whenever you move the
# sun. The slider `bearing` sets the sun's direction, and `height` sets its angle above the horizon.


# %%
#: show picture
def sunlit(bearing=315, height=45):
    b, h = np.radians([bearing, height])
    sun = (np.sin(b) * np.cos(h), np.cos(b) * np.cos(h), np.sin(h))
    show({f"Sun at {bearing}° from north, {height}° high": shade(z, sun)})


explore(sunlit, bearing=(0, 315, 45), height=(15, 75, 30))

# %% [markdown]
#: # A GPU loses on small grids and wins on large ones
#: CuPy runs NumPy's functions on a GPU. Above the dashed line, the GPU is faster than NumPy. "With
#: copies" includes copying the data to the GPU and back.
# ## A GPU wins, and loses
#
# A *GPU* is a second processor, with thousands of simple cores and a memory of its own. The next
# cell shades square pieces of the terrain, from small to large, in three ways:
#
# - **NumPy** is the *baseline*: the version that we compare the other two with.
# - **CuPy**, a library with NumPy's functions, computes on the GPU. The heights are already in the
#   GPU's memory, and the result stays there.
# - **CuPy with copies** also copies the heights to the GPU, and copies the result back.
#
# If you have no GPU, you see a *recording*: a real measurement that we made on an H100, a large GPU
# for data centres. If you have a GPU and CuPy, the cell measures yours, in up to 30 seconds.
#
# In the chart, look for the size at which each line crosses the dashed line. Above the dashed line
# the GPU is faster than NumPy, and below it the GPU is slower. (Each dot also has a bar for its
# uncertainty, which is usually too short to see.)


# %% tags=["result"]
#: show picture
#: # The copies remove most of the gain
#: At 4,096 × 4,096 points, the H100 is **304 times** faster than NumPy. With the copies, it is only
#: **7 times** faster.
#: show output
def shading_by_size():
    cp = load_cupy()

    def shade(z, xp):
        north, east = xp.gradient(z, 90)
        return (0.7 + 0.5 * east + 0.5 * north) / xp.sqrt(1 + east**2 + north**2)

    def versions(n):
        z = terrain(n)
        on_device = cp.asarray(z)
        return {
            "NumPy": lambda: shade(z, np),
            "CuPy": lambda: shade(on_device, cp),
            "CuPy with copies": lambda: shade(cp.asarray(z), cp).get(),
        }

    return sweep(versions, [16, 64, 256, 1024, 4096], budget=1.5)


recorded("cupy_shade", shading_by_size, size_label="points along each side")

# %% [markdown]
# The table gives the time for one call, with the speed-up over NumPy in brackets. (One ms is a
# thousandth of a second, and one µs is a millionth.) The H100 recording shows three things:
#
# - **On a small grid, the GPU loses.** At 16 × 16 points it is 14 times slower than NumPy. It needs
#   about 0.5 ms for any size up to 1,024 × 1,024, because each of its many operations takes a fixed
#   time to start.
# - **On a large grid, the GPU wins.** At 4,096 × 4,096 points it is 304 times faster.
# - **The copies remove most of that gain.** With them, the GPU is at most 7 times faster.
#
# Another GPU gives other numbers, but expect the same three effects. So "how much faster is a GPU?"
# has no single answer. This course teaches you to find the answer for your own code.
#
#: # Exercise 1: the steepest slope
#: An *inner point* is not on the edge of the grid. Its two slopes are:
#:
#: - `east = (z[i, j + 1] - z[i, j - 1]) / (2 * CELL)`
#: - `north = (z[i - 1, j] - z[i + 1, j]) / (2 * CELL)`
#:
#: Its *steepness* is the square root of `east**2 + north**2`. Return the largest steepness, as one
#: number. Use no loops, and do not change `z`.
# The first step is to write array code. Most array code has two kinds of step. An *elementwise*
# operation, such as `np.sqrt`, gives one result for each element. A *reduction*, such as a sum,
# turns many numbers into one.

# %% [markdown]
# ### Exercise 1: the steepest slope
#
# An *inner point* is a point that is not on the edge of the grid. `shade` uses only two neighbours
# of each point, to the east and to the north. For an inner point, we get more accurate slopes
# from the neighbours on **both** sides:
#
# - `east = (z[i, j + 1] - z[i, j - 1]) / (2 * CELL)`
# - `north = (z[i - 1, j] - z[i + 1, j]) / (2 * CELL)`
#
# The point's *steepness* is the square root of `east**2 + north**2`. Return the steepness of the
# steepest inner point, as one number. Use no loops.
#
# Every exercise works like this. Replace `raise NotImplementedError` with your code. Then press
# **Shift+Enter** twice: once for your cell, and once for the check under it. The check tries your
# function on random inputs, and says what is wrong. Your function must not change its inputs. If
# you need help, open a hint. You can also skip an exercise, because no later cell depends on it.
#
# Each lesson ends with a count of the exercises that you have passed. To see your progress in the
# whole course, run `progress()` in a new cell.


# %% tags=["exercise"]
#: show code
def steepest(z):
    # BEGIN SOLUTION
    east = (z[1:-1, 2:] - z[1:-1, :-2]) / (2 * CELL)
    north = (z[:-2, 1:-1] - z[2:, 1:-1]) / (2 * CELL)
    return np.sqrt(east**2 + north**2).max()
    # END SOLUTION


# %% tags=["check"]
def _slopes(z):
    return np.array(np.gradient(z, CELL))[:, 1:-1, 1:-1]


def _grids(rng):
    for shape in [(9, 14), (31, 7), (20, 20)]:
        z = rng.uniform(200, 1000, shape)
        z[0, 0] = 5000  # a cliff that no inner point touches
        yield (z,)


def _steepest_with_wrapped_edges(z):
    rises = [np.roll(z, 1, axis) - np.roll(z, -1, axis) for axis in (0, 1)]
    return np.hypot(*rises).max() / (2 * CELL)


check(
    steepest,
    lambda z: np.hypot(*_slopes(z)).max(),
    _grids,
    rules=[rules.no_loop_over_cells],
    mistakes={
        "that is every point's steepness. Which one is the largest?": (
            lambda z: np.hypot(*_slopes(z))
        ),
        "those are the slopes of `shade`. Use the neighbours on both sides of each point.": (
            lambda z: np.hypot(np.diff(z[1:], axis=1), np.diff(z[:, :-1], axis=0)).max() / CELL
        ),
        "that is twice the steepness. The two neighbours are `2 * CELL` apart.": (
            lambda z: 2 * np.hypot(*_slopes(z)).max()
        ),
        "`/ 2 * CELL` divides by 2 and then multiplies by `CELL`. Write `/ (2 * CELL)`.": (
            lambda z: CELL**2 * np.hypot(*_slopes(z)).max()
        ),
        "you include the points on the edge of the grid. Use only the inner points.": (
            lambda z: np.hypot(*np.gradient(z, CELL)).max()
        ),
        "you include the points on the edge, with neighbours from the opposite edge. "
        "Use only the inner points.": _steepest_with_wrapped_edges,
        "that is the square of the steepness.": lambda z: np.hypot(*_slopes(z)).max() ** 2,
        "the steepest eastward and northward slopes are at different points. "
        "Find the steepness of each point first.": (
            lambda z: np.hypot(*np.abs(_slopes(z)).max(axis=(1, 2)))
        ),
        "the largest `east` and the largest `north` are at different points. "
        "Find the steepness of each point first.": (
            lambda z: np.hypot(_slopes(z)[0].min(), _slopes(z)[1].max())
        ),
    },
)

# %% [markdown] tags=["hint"]
# `z[1:-1, 1:-1]` holds `z[i, j]` for every inner point. Move that slice one column to the right to
# get `z[i, j + 1]`. All four slices that you need have the same shape.

# %% [markdown] tags=["hint"]
# `z[i, j + 1]` becomes `z[1:-1, 2:]`, and `z[i, j - 1]` becomes `z[1:-1, :-2]`. Find the two slices
# for `north` in the same way. Then compute the steepness of every point. Which reduction finds the
# largest?

# %% [markdown] tags=["answer"]
# The function does elementwise operations first, and then a reduction. Most of the work that a GPU
# does well is made of these two kinds of step.

# %% [markdown]
#: # Each library can use different hardware
#: An *accelerator* is a second processor for array work: a GPU or a TPU. It is called the *device*.
#: The computer that runs Python is the *host*.
# ## What this machine has
#
# An *accelerator* is a second processor built for array work. A **GPU** is one kind. A **TPU**,
# Google's chip for matrix products, is another. The accelerator is called the *device*, and the
# ordinary computer that runs Python is called the *host*.

# %%
#: show code
#: show output
machine()

# %% [markdown]
# The first line describes the hardware. The table shows which parts of that hardware each library
# can use. If you have no GPU, the row for CuPy names the *practice device*: a part of this course
# that imitates CuPy on the CPU.
#
#: # Predict: the same code on a GPU machine
#: Colab lends you a machine, called a *runtime*. You can choose one with a GPU. `shade` is our
#: NumPy function.
# If you have no accelerator, you can still do every exercise, and you see recordings in place of
# your own GPU timings. Google's Colab lends you a machine, which is called a *runtime*. Colab's
# free GPU is the *T4*, which is much smaller than the H100 of our recordings. To get an accelerator
# there, choose **Runtime > Change runtime type**, and then **T4 GPU** or a **TPU**.

# %% tags=["predict"] name="unchanged_code"
#: show question
predict(
    "You switch to a GPU runtime and run `shade(z)` again, unchanged. Where does it run?",
    ["On the GPU", "On the CPU", "On the GPU if the array is large"],
    answer="On the CPU",
    why="NumPy always computes on the host. A GPU runtime only makes a GPU available. "
    "Your code has to call a library that uses it.",
)

# %% [markdown]
#: # `placement` tells you where an array is
#: It names the library that holds the array, and the hardware. NumPy always uses the CPU.
# `placement` tells you which library holds an array, and on which hardware. `cpu:0` means the
# host's CPU.

# %% tags=["same"]
#: show code
#: show output
placement(shade(z))

# %% tags=["claim"]
assert placement(shade(z)).kind == "cpu"

# %% tags=["figure"]
#: # The host and the device have separate memories
#: The device computes only on data in its own memory. Uploads and downloads use the *link* between
#: the two, which is slow.
#: show picture
ax = diagrams.canvas((8, 3), x=(-0.1, 9.7), y=(-0.1, 3.5))
diagrams.panel(ax, (0, 0), (3.6, 3.4), diagrams.HOST, "Host", size=13, weight="bold")
diagrams.panel(ax, (6, 0), (3.6, 3.4), diagrams.DEVICE, "Device", size=13, weight="bold")
for x, processor, memory in [
    (1.8, "CPU\na few fast cores\nruns Python and NumPy", "main memory"),
    (7.8, "GPU or TPU\nmany operations at once\nruns no Python", "its own memory"),
]:
    diagrams.box(ax, (x, 2.1), processor)
    diagrams.box(ax, (x, 0.55), memory)
    diagrams.arrow(ax, (x, 0.8), (x, 1.55), both=True, lw=3)
    ax.text(x + 0.2, 1.1, "fast")
for y, start, end, label in [
    (2.1, 3.6, 6, "commands"),
    (0.9, 3.6, 6, "upload: slow"),
    (0.3, 6, 3.6, "download: slow"),
]:
    diagrams.arrow(ax, (start, y), (end, y))
    ax.text(4.8, y + 0.12, label, ha="center")
alt_text(
    "Diagram of a host and a device. Each has a processor with a fast path to its own memory. "
    "The host sends commands to the device, and between the two memories run a slow upload and "
    "a slow download."
)

# %% [markdown]
# The device has its own memory, and can compute only on data in that memory. An *upload*, or
# host-to-device copy, takes data to the device. A *download*, or device-to-host copy, brings data
# back. Both kinds of copy use the *link*, the connection between the host and the device. Moving
# data over the link is much slower than reading it from either memory. Python stays on the host and
# sends commands. Most of the unexpected results in this course come from these facts.
#
#: # Ask three questions about every speed-up
#: "I moved it to the GPU and it is 50 times faster."
#:
#: 1. **Where did it run?** Some libraries use the CPU and do not tell you. Call `placement`.
#: 2. **Is it right?** Rewritten code can have new bugs. `compare` tests the results first.
#: 3. **Is it faster?** It is easy to measure the wrong thing, as lesson 01 shows.
# ## Three questions
#
# Whenever someone says "I moved it to the GPU and it is 50 times faster", ask:
#
# 1. **Where did it run?** Some libraries use the CPU instead of the GPU, and do not tell you. Call
#    `placement` on the result.
# 2. **Is it right?** Rewritten code can have new bugs. `compare` refuses to time functions whose
#    results differ.
# 3. **Is it faster?** It is easy to measure the wrong thing, as lesson 01 shows.
#
#: # Exercise 2: fast but wrong
#: This function is wrong for `int16` heights. Find the cause. Write `roughness`, which returns one
#: number that is right for `int16` heights and for float heights such as 2.5.
# ### Exercise 2: fast but wrong
#
# The heights are whole numbers of metres, and the original data set stores them as `int16`. A
# colleague's function computes *roughness*: the mean squared difference in height between points
# that are ten columns apart. For `int16` heights, it gives a wrong result:


# %% tags=["same"]
#: show code
#: show output
def roughness_broken(z):
    difference = z[:, 10:] - z[:, :-10]
    return (difference**2).mean()


print("float64:", round(roughness_broken(z)))
print("int16:  ", round(roughness_broken(z.astype(np.int16))))

# %% [markdown]
# There is no error and no warning. Find the cause, and write a version that returns the roughness
# as one number. It must be right for `int16` heights, and also for float heights such as 2.5.


# %% tags=["exercise"]
#: show code
def roughness(z):
    # BEGIN SOLUTION
    z = z.astype(np.float64)
    difference = z[:, 10:] - z[:, :-10]
    return (difference**2).mean()
    # END SOLUTION


# %% tags=["check"]
def _squares(z):
    return (z[:, 10:] - z[:, :-10]) ** 2


check(
    roughness,
    lambda z: _squares(z.astype(float)).mean(),
    lambda rng: [(rng.integers(0, 1000, (12, 40), dtype="int16"),), (rng.uniform(0, 3, (9, 30)),)],
    run=rules.one_number,
    rtol=1e-5,
    mistakes={
        "the numbers still overflow. Which step first gives a result too large for int16?": (
            lambda z: _squares(z).mean()
        ),
        "an absolute value hides the negative squares, but they were already wrong.": (
            lambda z: np.abs(_squares(z)).mean()
        ),
        "that works for int16, but converting to integers turns a height of 2.5 into 2.": (
            lambda z: _squares(z.astype(int)).mean()
        ),
    },
)

# %% [markdown] tags=["hint"]
# Run these two lines in a new cell. Can a square have the value that you see?
#
# ```python
# h = z.astype(np.int16)
# print(((h[:, 10:] - h[:, :-10]) ** 2).min())
# ```

# %% [markdown] tags=["hint"]
# An `int16` holds at most 32,767. If a difference in height is 182 or more, its square is above
# that limit. Convert with `.astype` before you square.

# %% [markdown] tags=["answer"]
# A square above 32,767 *overflows*: it does not fit in an `int16`, and becomes a wrong number that
# may be negative. So you must convert before you square. Accelerators are faster with small dtypes,
# so you will meet this risk again. To notice such errors, keep a plain float64 version of your
# function, and compare your results with its results.

# %% [markdown]
#: # Exercise 3: remove the loops
#: A peak is an inner point that is higher than all four of its neighbours. Write `peaks`, which
#: returns the same count with no loops. A comparison such as `z > 900` gives a *mask*, an array of
#: booleans, which can replace an `if`.
# ### Exercise 3: remove the loops
#
# This function counts the peaks: inner points higher than all four of their neighbours.


# %% tags=["same"]
#: show code "def peaks_loops" "return"
def peaks_loops(z):
    found = 0
    for i in range(1, z.shape[0] - 1):
        for j in range(1, z.shape[1] - 1):
            if z[i, j] > max(z[i - 1, j], z[i + 1, j], z[i, j - 1], z[i, j + 1]):
                found += 1
    return found


peaks_loops(z)

# %% [markdown]
# Write `peaks`, which returns the same count as one number. Use array operations and no loops. In
# array code, a comparison such as `z > 900` takes the place of an `if`. It gives an array of
# booleans, which is called a *mask*.


# %% tags=["exercise"]
#: show code
def peaks(z):
    # BEGIN SOLUTION
    inner = z[1:-1, 1:-1]
    above_north_south = (inner > z[:-2, 1:-1]) & (inner > z[2:, 1:-1])
    above_west_east = (inner > z[1:-1, :-2]) & (inner > z[1:-1, 2:])
    return (above_north_south & above_west_east).sum()
    # END SOLUTION


# %% tags=["check"]
def _peaks_or_level(z):
    around = [z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2], z[1:-1, 2:]]
    return (z[1:-1, 1:-1] >= np.max(around, axis=0)).sum()


check(
    peaks,
    peaks_loops,
    lambda rng: [(rng.integers(0, 6, shape).astype(float),) for shape in [(30, 41), (52, 19)]],
    run=rules.one_number,
    mistakes={"you also count points that are only as high as a neighbour.": _peaks_or_level},
    rules=[rules.no_loop_over_cells],
)

# %% [markdown] tags=["hint"]
# `z[1:-1, 1:-1]` is every `z[i, j]` at once. The slices for the four neighbours are the same as in
# exercise 1.

# %% [markdown] tags=["hint"]
# A comparison gives an array of booleans. Put each comparison in round brackets, and join the four
# with `&`. Then `.sum()` counts the true values.

# %% [markdown] tags=["answer"]
# The `if` became a mask, and the counter became a sum. This is the usual way to make a decision for
# each element on an accelerator.

# %% [markdown]
#: # One path through the course
#: 1. **A lesson** teaches a topic. The core lessons are 00, 01, 02, 05, 07, 08 and 10.
#: 2. **Its puzzles** give you practice in that topic.
#: 3. **The clinic** gives you programs to repair, and does not tell you the topic.
#: 4. **A project** gives you a whole program and a goal, with no steps.
# ## Your path through the course
#
# The *core* is this lesson, [01 · Timing](01_timing.ipynb), and five topics. For each topic, take
# the lesson and then its puzzles. The last puzzles of a topic are hard, and you can return to them
# later.
#
# | Topic | First the lesson | Then its puzzles |
# |:--|:--|:--|
# | CuPy: NumPy's functions on a GPU | [02](02_cupy_basics.ipynb) | [20](20_cupy_puzzles.ipynb) |
# | TensorFlow's NumPy functions, and derivatives | [05](05_tensorflow_numpy.ipynb) | [21](21_tensorflow_numpy_puzzles.ipynb) |
# | Choosing the device that runs an operation | [07](07_device_placement.ipynb) | [22](22_placement_puzzles.ipynb) |
# | JAX: code that runs well on a TPU | [08](08_tpu_pitfalls.ipynb) | [23](23_tpu_puzzles.ipynb) |
# | ONNX: a computation that is saved in a file | [10](10_onnx_decomposition.ipynb) | [24](24_onnx_puzzles.ipynb) |
#
# After the core, go to the *clinic*, notebook [30](30_clinic.ipynb). There you repair ten short
# programs, and nobody tells you which topic each one needs. Then choose a *project*, which has a
# goal and no steps: move a program to a GPU ([31](31_project_port.ipynb)), prepare a training loop
# for a TPU ([32](32_project_tpu.ipynb)), or adapt an ONNX model ([33](33_project_onnx.ipynb)).
#
# The other lessons go deeper, and the course's README lists them. The top of each notebook says
# which lessons you need first.
#
#: # What to remember
#: - Turn loops into array operations first.
#: - A GPU loses on small arrays and wins on large ones. Copies can remove most of its gain.
#: - NumPy never uses a GPU, even if the machine has one.
#: - The host and the device each have their own memory, and the link between them is slow.
#: - Ask where it ran, whether it is right, and whether it is faster.
# ## What to remember
#
# - Turn loops into array operations first. This often gives the largest gain, and needs no GPU.
# - A GPU loses on small arrays and wins on large ones. Copies can remove most of its gain.
# - Having a GPU and using it are different things. NumPy never uses one.
# - Host and device each have their own memory, and the link between them is slow.
# - Ask where it ran, whether it is right, and whether it is faster, in that order.
#
# | Message | What it means |
# |:--|:--|
# | `Not attempted.` | The exercise still has its `raise NotImplementedError`, or you have changed its cell and not run it again. |
# | `Not yet: ...` | Your function ran, and the rest of the line says what is wrong. |
# | `Run the cells above first.`, or `NameError: name ... is not defined` | A cell above has not been run. Choose **Run > Run All Above Selected Cell** (in Colab, **Runtime > Run before**). |
#
# **Further reading:** NumPy's guide to
# [broadcasting](https://numpy.org/doc/stable/user/basics.broadcasting.html).
#
# **Next:** [01 · Timing without fooling yourself](01_timing.ipynb). If you are on Binder, a free
# site that hosts notebooks, first shut down this notebook's kernel (**Kernel > Shut Down Kernel**),
# because all your notebooks share 2 GB of memory.
