# %% [markdown]
# # 14 · Port a real program
#
# **A colleague gives you a slow NumPy and SciPy program. Should it run on a GPU?**
#
# To *port* a program is to change it so that it runs on other hardware. In this lesson you will:
#
# - estimate what a GPU could gain, for a line of array code and for a library call;
# - find the lines that copy between host and device, and rewrite them;
# - port a whole program to CuPy, and verify its results.
#
# *90 minutes. After [lesson 03](03_when_the_gpu_loses.ipynb). You need no GPU.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    alt_text,
    check,
    compare,
    explore,
    fails_with,
    placement,
    predict,
    recorded,
    rules,
    setup,
    terrain,
    transfers,
)

setup("cupy", "scipy")

# %% [markdown]
#: # The program divides a terrain into kinds of land
#: `features` describes each point by its height and slope. `cluster` groups the points with
#: *k-means*: each point gets the *label* of the nearest *centre*, and each centre moves to the mean
#: of its points.
# ## The program
#
# The program divides our terrain into kinds of land, such as valley floors and steep hillsides.
#
# `features` smooths the heights with SciPy. It then describes each grid point by two numbers: its
# height and its slope. It rescales the heights and the slopes, so that both have a mean of 0 and a
# standard deviation of 1. The result `x` has one row for each point.
#
# `cluster` groups the points into `k` kinds with the *k-means* method. Each kind has a *centre*,
# which is a typical height and slope. Each iteration of the loop has two parts. First, every point
# gets a *label*: the index of the centre that is nearest in height and slope. Then each centre
# moves to the mean of the points that have its label. The loop stops when the centres no longer
# move, or after `steps` iterations.

# %% tags=["same"]
#: show code "def features" "return labels"
import matplotlib.pyplot as plt
import numpy as np
import scipy.ndimage


def features(z):
    smooth = scipy.ndimage.gaussian_filter(z, 2)
    north, east = np.gradient(smooth, 90)
    x = np.stack([smooth.ravel(), np.hypot(north, east).ravel()], axis=1)
    return (x - x.mean(axis=0)) / x.std(axis=0)


def cluster(x, k=6, steps=10):
    centres = x[:: len(x) // k][:k]
    for _ in range(steps):
        labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        moved = np.stack([x[labels == j].mean(axis=0) for j in range(k)])
        if np.abs(moved - centres).max() < 1e-9:
            break
        centres = moved
    return labels


z = terrain()
x = features(z)
expected = cluster(x)
print(f"z: {z.shape}, x: {x.shape}, labels: {expected.shape}")

# %% [markdown]
#: # Points of one kind have a similar height and slope
#: The slider sets the number of kinds.
# The map on the left shows each point's kind. The plot on the right uses the same colours, and
# shows the heights and slopes that belong to each kind. The slider sets the number of kinds.


# %% tags=["figure"]
#: show picture
def landforms(kinds=6):
    labels = cluster(x, kinds)
    colours = np.array(["#0072B2", "#56B4E9", "#009E73", "#F0E442", "#E69F00", "#CC79A7"])
    by_height = np.argsort(np.argsort([x[labels == j, 0].mean() for j in range(kinds)]))[labels]
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.6))
    palette = plt.matplotlib.colors.ListedColormap(colours[:kinds])
    left.imshow(by_height.reshape(z.shape), cmap=palette, interpolation="nearest")
    left.set(title=f"{kinds} kinds of land", xticks=[], yticks=[])
    right.scatter(*x[::23].T, c=colours[by_height[::23]], s=4)
    right.set(xlabel="height (0 is the mean)", ylabel="slope (0 is the mean)")
    right.set_title("A sample of the grid points")
    alt_text(
        f"A map of the terrain in {kinds} colours, one for each kind of land. Beside it, a plot "
        f"of slope against height, in which the colours form {kinds} separate areas."
    )


explore(landforms, kinds=[2, 3, 4, 6])

# %% [markdown]
#: # Step 1: find the slow part
#: If a part takes little time, you gain little by porting it. So measure before you change
#: anything.
#:
#: ```python
#: smooth = scipy.ndimage.gaussian_filter(z, 2)  # smooth the heights
#: for _ in range(steps):
#:     labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)  # nearest centres
#:     moved = np.stack([x[labels == j].mean(axis=0) for j in range(k)])  # move the centres
#: ```
# ## Step 1: find the slow part
#
# If a part of the program takes little time, you gain little by porting it. So measure before you
# change anything.

# %% tags=["predict"] name="slowest_part"
#: show question
predict(
    "Which part of the program takes the most time?",
    ["Smoothing the heights", "Finding the nearest centres", "Moving the centres"],
    answer="Finding the nearest centres",
    why="To find the nearest centres, the program compares every point with every centre, in each "
    "of the ten iterations. The smoothing happens only once.",
)

# %% [markdown]
#: # A profiler gives the time of each function
#: `cumtime` is the seconds spent in a function, including the functions that it calls.
# A *profiler* reports where a program spends its time. Python includes one, `cProfile`. In its
# table, read the column `cumtime`: the seconds spent in a function, including the functions that it
# calls.

# %%
#: show code "with cProfile" "pstats.Stats"
#: show output
import cProfile
import pstats

with cProfile.Profile() as profile:
    cluster(features(z))
_ = pstats.Stats(profile).strip_dirs().sort_stats("cumtime").print_stats("cluster|features")

# %% [markdown]
#: # A line profiler gives the time of each line
#: This lesson defines `profile_lines`. For your own work, install the package `line_profiler`.
# `cProfile` gives the time of each function. A *line profiler* gives the time of each line. The
# folded cell below defines a very small line profiler, `profile_lines`. Give it a function,
# followed by that function's arguments. For your own work, install the package `line_profiler`.

# %% tags=["given"]
import collections
import linecache
import sys
import time


def profile_lines(function, /, *args, **kwargs):
    """Call `function`, and print each of its lines that takes 1% of the time or more."""
    seconds, running = collections.Counter(), [None, 0.0]

    def note(frame, event, _):
        if frame.f_code is function.__code__:
            line, started = running
            if line:
                seconds[line] += time.perf_counter() - started
            running[:] = frame.f_lineno, time.perf_counter()
            return note

    previous = sys.gettrace()
    sys.settrace(note)
    try:
        function(*args, **kwargs)
    finally:
        sys.settrace(previous)
    for line, spent in sorted(seconds.items()):
        if (share := spent / seconds.total()) >= 0.01:
            source = linecache.getline(function.__code__.co_filename, line).strip()
            print(f"{1000 * spent:7.0f} ms {share:4.0%}  {source}")


# %%
#: show code
#: show output
print("features:")
profile_lines(features, z)
print("cluster:")
profile_lines(cluster, x, k=6)

# %% [markdown]
#: # Step 2: estimate the gain with the roofline
#: An estimate takes minutes, and a port can take days. The *roofline* gives two lower limits:
#:
#: | Limit | Time |
#: |:--|:--|
#: | Memory | The bytes that are read and written, divided by the memory bandwidth |
#: | Arithmetic | The number of operations, divided by the arithmetic rate |
#:
#: A computation takes at least the **longer** of these two times.
# ## Step 2: estimate the gain
#
# An estimate takes minutes, and a port can take days. So estimate first, with the roofline from
# lesson 03. The roofline gives two lower limits for the time. One is the number of bytes that are
# read and written, divided by the memory bandwidth. The other is the number of operations, divided
# by the arithmetic rate. A computation takes at least the **longer** of these two times.
#
#: # Exercise 1: the shortest possible time on a GPU
#: Return the estimated seconds for `steps` runs of this line, with `n` points and `k` centres.
#:
#: ```python
#: labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
#: ```
#:
#: - `x` has the shape `(n, 2)`, and `centres` has the shape `(k, 2)`. Every number takes 8 bytes.
#: - Count only the bytes of the temporary arrays that are made before `argmin`. Each is written
#:   and read.
#: - One run does `6 * n * k` operations.
#: - The whole program uploads `n` heights and downloads `n` labels. Include those copies.
# ### Exercise 1: the shortest possible time on a GPU
#
# Return the estimated time, in seconds, that a GPU needs to run this line `steps` times, with `n`
# points and `k` centres:
#
# ```python
# labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
# ```
#
# `x` has the shape `(n, 2)`, `centres` has the shape `(k, 2)`, and every number takes 8 bytes. Work
# out which temporary arrays the line makes before `argmin`. Count only the bytes that are written
# to those arrays and read from them, including the bytes that `argmin` reads. One run of the line
# does `6 * n * k` operations. The whole program also uploads `n` heights and downloads `n` labels,
# so include those copies.
#
# `bandwidth` is the speed of the GPU's memory, and `link` is the speed of an upload or a download.
# Both are in bytes per second. `rate` is in operations per second.


# %% tags=["exercise"]
#: show code
def best_seconds(n, k, steps, bandwidth, rate, link):
    # BEGIN SOLUTION
    numbers = n * k * 2 + n * k * 2 + n * k
    one_step = max(2 * 8 * numbers / bandwidth, 6 * n * k / rate)
    return steps * one_step + 2 * 8 * n / link
    # END SOLUTION


# %% tags=["check"]
def _seconds(n, k, steps, bandwidth, rate, link, size=80, copies=2, combine=max):
    return steps * combine([size * n * k / bandwidth, 6 * n * k / rate]) + copies * 8 * n / link


check(
    best_seconds,
    _seconds,
    lambda rng: [
        (138_632, 6, 10, 320e9, 0.25e12, 10e9),
        (int(rng.integers(10**6, 10**7)), 9, 25, 3030e9, 64e12, 7e9),
        (int(rng.integers(10**4, 10**5)), 4, 30, 300e9, 1e10, 10e9),
    ],
    mistakes={
        "each temporary array is written and then read, so its bytes count twice.": (
            lambda *a: _seconds(*a, size=40)
        ),
        "the three arrays do not all have the same shape. What does `sum(axis=2)` remove?": (
            lambda *a: _seconds(*a, size=96)
        ),
        "the differences have the shape `(n, k, 2)`, and so do their squares.": (
            lambda *a: _seconds(*a, size=48)
        ),
        "`argmin` reads the last temporary array. Count those bytes too.": (
            lambda *a: _seconds(*a, size=72)
        ),
        "the program uploads `n` heights, and not the `2 * n` numbers of `x`.": (
            lambda *a: _seconds(*a, copies=3)
        ),
        "take the longer of the two times. Do not add them.": lambda *a: _seconds(*a, combine=sum),
        "the GPU in this test is limited by its arithmetic rate. Take the longer of the two times.": (
            lambda *a: _seconds(*a, combine=lambda times: times[0])
        ),
        "add the time of the upload and the download.": lambda *a: _seconds(*a, copies=0),
        "there are two copies: one upload and one download.": lambda *a: _seconds(*a, copies=1),
        "the copies happen once, and not in every step of the loop.": lambda *a: _seconds(
            *a, copies=2 * a[2]
        ),
    },
)

# %% [markdown] tags=["hint"]
# The subtraction, the square and the sum each make an array, which is written once and read once.
# Write down their shapes. `x[:, None]` is only a view, of shape `(n, 1, 2)`.

# %% [markdown] tags=["hint"]
# Use `max` to find the time for one run of the line. Multiply it by `steps`, and then add the two
# copies.

# %% [markdown] tags=["answer"]
# The three arrays hold `5 * n * k` numbers, so one run of the line moves `80 * n * k` bytes. The
# same run does `6 * n * k` operations, which is only 0.075 operations for each byte. On a T4 and on
# an H100, memory bandwidth is therefore the limit.

# %% [markdown]
#: # The possible gain is large enough to try a port
#: | For Colab's T4 | Value | Source |
#: |:--|:--|:--|
#: | `bandwidth` | `320e9` bytes per second | The maker |
#: | `rate` in float64 | `0.25e12` operations per second | The maker |
#: | `link` | `10e9` bytes per second | Our assumption |
#:
#: The **estimate** for our terrain is 2.3 ms. Compare it with the time that `profile_lines`
#: printed. A real GPU will be slower than the estimate.
# The T4 is a GPU that Colab offers. NVIDIA, which makes it, states a `bandwidth` of `320e9` and a
# float64 `rate` of `0.25e12`. If we assume a `link` of `10e9`, the **estimate** for our terrain,
# with 6 centres and 10 steps, is 2.3 ms. Compare this estimate with the time that `profile_lines`
# printed for the same line. A real GPU will be slower than the estimate, but the possible gain is
# large enough to try a port.
#
#: # For a library call, use a published count
#: You cannot see the arrays inside a library call. But the call must read its input and write its
#: output, and textbooks give its number of operations.
#:
#: | Call | Operations | Numbers read and written |
#: |:--|--:|--:|
#: | Product of two n × n matrices | 2n³ | 3n² |
#: | FFT of m complex numbers | 5m log₂ m | 2m |
# ### Estimating a library call
#
# In many programs, the slow line is one library call, and you cannot see the arrays inside it. You
# can still find a lower limit for its time. The call must read its input and write its output, and
# textbooks give its approximate number of operations. Here are two examples. (An *FFT*, or fast
# Fourier transform, finds the frequencies in a signal.)
#
# | Call | Operations | Numbers read and written |
# |:--|--:|--:|
# | Product of two n × n matrices | 2n³ | 3n² |
# | FFT of m complex numbers | 5m log₂ m | 2m |
#
#: # Exercise 2: the shortest time for an FFT
#: `fft2` makes two passes: an FFT of every row, and then an FFT of every column. Return the
#: estimated seconds for a complex128 array of shape `(rows, columns)` that is already on the device.
#: Apply the roofline to each pass separately.
# ### Exercise 2: the shortest time for an FFT
#
# `fft2` makes two passes over an array: an FFT of every row, and then an FFT of every column. Return
# the estimated seconds for a complex128 array of shape `(rows, columns)` that is already on the
# device. Use the table, and apply the roofline to each pass separately.


# %% tags=["exercise"]
#: show code
def fft_seconds(rows, columns, bandwidth, rate):
    # BEGIN SOLUTION
    seconds = 0
    for count, length in [(rows, columns), (columns, rows)]:
        nbytes = count * 2 * length * 16
        operations = count * 5 * length * np.log2(length)
        seconds += max(nbytes / bandwidth, operations / rate)
    return seconds
    # END SOLUTION


# %% tags=["check"]
def _passes(rows, columns, bandwidth, rate, size=32, log=np.log2):
    """A row for each pass, with its time for memory and its time for arithmetic."""
    n = rows * columns
    return np.array([[size * n / bandwidth, 5 * n * log(m) / rate] for m in (columns, rows)])


check(
    fft_seconds,
    lambda *a: _passes(*a).max(axis=1).sum(),
    lambda rng: [
        (2048, 4096, 3030e9, 64e12),
        (1024, 8192, 320e9, 0.25e12),
        (4, 2**20, 320e9, 0.25e12),
    ],
    mistakes={
        "either you count 8 bytes for a complex128, which has 16, or you count each number once. "
        "Each of the two passes reads and writes every number.": (
            lambda *a: _passes(*a, size=16).max(axis=1).sum()
        ),
        "the logarithm in the table has base 2.": (
            lambda *a: _passes(*a, log=np.log).max(axis=1).sum()
        ),
        "for each pass, take the longer of the two times. Do not add them.": (
            lambda *a: _passes(*a).sum()
        ),
        "here one pass is limited by memory and the other by arithmetic. Apply the roofline to "
        "each pass separately.": lambda *a: _passes(*a).sum(axis=0).max(),
        "the GPU in this test is limited by its arithmetic rate.": (
            lambda *a: _passes(*a)[:, 0].sum()
        ),
    },
)

# %% [markdown] tags=["hint"]
# The first pass is `rows` FFTs, each of `columns` numbers. What is the second pass?

# %% [markdown] tags=["hint"]
# A complex128 is two float64 numbers, so it takes 16 bytes. For each pass, find the bytes and the
# operations, and take the longer time. Then add the two passes.

# %% [markdown] tags=["answer"]
# For 4096 × 4096 numbers on a T4, the estimate is 8 ms, and float64 arithmetic is the limit. An
# upload and a download of that array would take 54 ms. So a single FFT is not worth its copies. Port
# the steps before and after it too.

# %% [markdown]
#: # Step 3: SciPy's `ndimage` cannot take a device array
#: CuPy's version of SciPy is `cupyx.scipy`. Write `from cupyx.scipy import ndimage`.
# ## Step 3: try it on the device, and verify it
#
# SciPy's `ndimage` computes on the host, so it refuses a device array. CuPy's version of SciPy is
# `cupyx.scipy`, and its functions have the same names.

# %%
#: show code
#: show output
import cupy as cp
import cupyx.scipy.ndimage
from cupyx.scipy import ndimage

z_device = cp.asarray(z)
with fails_with(TypeError):
    scipy.ndimage.uniform_filter(z_device, 5)

placement(cupyx.scipy.ndimage.uniform_filter(z_device, 5))

# %% [markdown]
#: # Verify each stage against the original
#: A GPU rounds numbers differently, so compare floats with a tolerance. Labels are integers, so
#: count how many of them differ.
# Change as little as you can at first, so that a mistake is easy to find. `cluster` needs no change
# at all, because NumPy functions such as `np.stack` pass device arrays to CuPy.
#
# Verify each stage: compare its result with the result of the original program. A GPU rounds numbers
# differently, so compare floats with a tolerance. Labels are integers, so count how many of them
# differ.

# %% tags=["same"]
#: show code
#: show output
cp.testing.assert_allclose(
    ndimage.uniform_filter(z_device, 5), scipy.ndimage.uniform_filter(z, 5), rtol=1e-9
)

x_device = cp.asarray(x)
different = np.count_nonzero(cluster(x_device).get() != expected)
assert different == 0
print("The filters agree. Labels that differ:", different)

# %% [markdown]
#: # Step 4: find the copies
#:
#: ```python
#: for _ in range(steps):
#:     labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
#:     moved = np.stack([x[labels == j].mean(axis=0) for j in range(k)])
#:     if np.abs(moved - centres).max() < 1e-9:
#:         break
#:     centres = moved
#: ```
# ## Step 4: find the copies
#
# The results are right. But each download makes the host wait for the GPU, so the next
# step is to count the copies between the host and the device.

# %% tags=["predict"] name="count_of_downloads"
#: show question
predict(
    "In `cluster(x_device).get()`, the loop runs 10 times with 6 centres. "
    "How many downloads are there in total?",
    ["1", "11", "61", "71"],
    answer="71",
    why="Each iteration makes one download for each of its 6 boolean masks, `x[labels == j]`, and "
    "one for its `if`. Ten iterations make 70 downloads, and `.get()` makes one more.",
)

# %% [markdown]
#: # `transfers()` shows which lines copy
# `transfers()` records which line of your code made each copy. Its result, `ledger`, shows these
# lines in a table. `ledger.lines` gives the same table as a pandas DataFrame.

# %% tags=["same"]
#: show code
#: show output
with transfers() as ledger:
    cluster(x_device).get()
ledger

# %% tags=["claim"]
assert (ledger.uploads, ledger.downloads) == (0, 71)

# %% [markdown]
#: # Step 5: rewrite the lines that copy
#:
#: | Code | Why it copies | What to do |
#: |:--|:--|:--|
#: | `x[labels == j]` | The host needs the size of the result. | Compute on whole arrays, with no mask as an index. |
#: | The `if` in the loop | Python needs the value of the condition. | Always run all iterations. |
# ## Step 5: rewrite the lines that copy
#
# Go through the table, and find out why each line copies. Lines inside a loop matter most.
#
# - **The boolean mask, `x[labels == j]`.** The host needs the size of the result to allocate memory
#   for it. So the host downloads the number of selected points.
# - **The convergence test**, which is the `if` that stops the loop early. Python runs on the host,
#   so the value of the condition must be downloaded.
#
# The convergence test is easy to remove. After the centres have stopped moving, more iterations
# change nothing, so we can always run all ten. (In a long loop, keep the test, but run it only in
# every 20th iteration.) The masks are harder to remove, and that is your next exercise.
#
#: # Exercise 3: move the centres without a download
#:
#: ```python
#: moved = np.stack([x[labels == j].mean(axis=0) for j in range(k)])  # makes k downloads
#: ```
#:
#: Return a CuPy array of shape `(k, 2)`, whose row `j` is the mean of the rows of `x` with the
#: label `j`.
#:
#: - `x` is a CuPy array of shape `(n, 2)`. `labels` is a CuPy array of `n` integers, and each
#:   number from 0 to `k - 1` occurs in it.
#: - Make no download. Some CuPy functions, such as `cp.bincount`, make downloads of their own.
# ### Exercise 3: move the centres without a download
#
# `x` is a CuPy array of shape `(n, 2)`. `labels` is a CuPy array of `n` integers, and each number
# from 0 to `k - 1` occurs in it. Return a CuPy array of shape `(k, 2)`. Its row `j` is the mean of
# the rows of `x` that have the label `j`. Make no download. Some CuPy functions, such as
# `cp.bincount`, make downloads of their own. The check tells you which line made a download.


# %% tags=["exercise"]
#: show code
def new_centres(x, labels, k):
    # BEGIN SOLUTION
    members = (labels == cp.arange(k)[:, None]).astype(x.dtype)
    return members @ x / members.sum(axis=1, keepdims=True)
    # END SOLUTION


# %% tags=["check"]
def _points(rng):
    for n, k in [(40, 3), (61, 7)]:
        labels = rng.permutation(np.r_[np.arange(k), rng.integers(0, k, n - k)])
        yield cp.asarray(rng.normal(size=(n, 2))), cp.asarray(labels), k


def _sums(x, labels, k):
    return np.stack([x[labels == j].sum(axis=0) for j in range(k)])


check(
    new_centres,
    lambda x, labels, k: _sums(x, labels, k) / np.bincount(labels)[:, None],
    _points,
    library="cupy",
    rules=[rules.at_most(downloads=0)],
    mistakes={
        "these are the sums. Divide each by the number of points with that label.": _sums,
        "you divide by the number of all points. Count only the points with each label.": (
            lambda x, labels, k: _sums(x, labels, k) / len(x)
        ),
    },
)

# %% [markdown] tags=["hint"]
# A mean is a sum divided by a count. You can leave a point out of a sum by multiplying it by 0.

# %% [markdown] tags=["hint"]
# `labels == cp.arange(k)[:, None]` has the shape `(k, n)`. Convert it to floats. What is its matrix
# product with `x`?

# %% [markdown] tags=["answer"]
# Row `j` of `members` is 1 for the points with the label `j`, and 0 for the others. No shape depends
# on the data, so the host has nothing to download.

# %% [markdown]
#: # Exercise 4: a second program
#: `lakes_broken` adds up the depth of the water for each level. It makes many copies.
# ### Exercise 4: a second program
#
# `lakes_broken` smooths the terrain, and fills it with water up to each height in `levels`. For
# each level, it adds up the depth of the water at all the grid points. Its results are right, but
# it makes many copies.


# %% tags=["same"]
#: show code "def lakes_broken" "return cp.array"
def lakes_broken(z, levels):
    totals = []
    for level in levels:
        ground = ndimage.gaussian_filter(z, 1)
        depth = level - ground
        depth[depth < 0] = 0
        totals.append(float(depth.sum()))
    return cp.array(totals)


print(lakes_broken(z_device, np.array([300.0, 400.0, 500.0])).round())

# %% [markdown]
#: Write `lakes`, which gives the same results, as a CuPy array. `z` is a 2-D CuPy array, and
#: `levels` is a 1-D NumPy array. Make no download, and at most three uploads for any number of
#: levels.
# Find the copies, and write `lakes`, which gives the same results. `z` is a 2-D CuPy array, and
# `levels` is a 1-D NumPy array. Return a CuPy array. Make no download, and at most three uploads in
# total, for any number of levels.


# %% tags=["exercise"]
#: show code
def lakes(z, levels):
    # BEGIN SOLUTION
    ground = ndimage.gaussian_filter(z, 1)
    return cp.stack([cp.maximum(level - ground, 0).sum() for level in levels])
    # END SOLUTION


# %% tags=["check"]
def _flooded(ground, levels, lowest=0):
    return np.maximum(levels[:, None, None] - ground, lowest).sum(axis=(1, 2))


check(
    lakes,
    lambda z, levels: _flooded(scipy.ndimage.gaussian_filter(z, 1), levels),
    lambda rng: [
        (cp.asarray(rng.uniform(200, 900, shape)), rng.uniform(500, 600, count))
        for shape, count in [((9, 14), 5), ((12, 7), 8)]
    ],
    library="cupy",
    rules=[rules.at_most(uploads=3, downloads=0)],
    mistakes={
        "the ground must still be smoothed, as in `lakes_broken`.": _flooded,
        "where the ground is above the water, the depth must be 0.": (
            lambda z, levels: _flooded(scipy.ndimage.gaussian_filter(z, 1), levels, -np.inf)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Call `lakes_broken` inside `with transfers() as ledger:`, and look at `ledger.lines`.

# %% [markdown] tags=["hint"]
# One line does the same work for every level, so it can move out of the loop. `cp.maximum` can
# replace the boolean mask. `cp.stack` joins 0-d arrays without a download.

# %% [markdown] tags=["answer"]
# `gaussian_filter` computes its weights on the host, and uploads them once for each axis. So we move
# it out of the loop. The mask and `float` each made a download for every level. The last line
# copied the totals from the host back to the device.

# %% [markdown]
#: # Step 6: a fair baseline gets the same rewrites
#: The squared distance from `p` to a centre `c` is `p·p - 2 p·c + c·c`. The first term is the same
#: for all centres, so we leave it out. One matrix product gives the second term.
#:
#: - This rewrite helps NumPy too.
#: - If you rewrite only the CuPy version, the GPU's speed-up looks larger than it really is.
# ## Step 6: make the baseline fair
#
# The slow line from step 1 can be improved too. The squared distance from a point `p` to a centre
# `c` is `p·p - 2 p·c + c·c`, where `·` is the dot product. The first term does not change which
# centre is nearest, so we can leave it out. One matrix product gives the second term for all points
# and centres, and needs fewer temporary arrays.
#
# Such a change may help NumPy too. If you make it only in the CuPy version, the GPU's speed-up
# looks larger than it really is. A **fair baseline** is a NumPy version with the same rewrites as
# the port. The next cell times the slow line in NumPy, before and after the rewrite.


# %%
#: # The rewritten line, in NumPy
#: show code
#: show output
#: note: Both versions in this comparison run in NumPy, on the CPU. So the gain comes only from the
#: note: new formula. If only the CuPy version had this formula, the gain would look like a gain
#: note: from the GPU.
def nearest_centres(x, centres):
    return ((centres**2).sum(axis=1) - 2 * x @ centres.T).argmin(axis=1)


six = x[:: len(x) // 6][:6]
baselines = compare(
    {
        "NumPy": lambda: ((x[:, None] - six) ** 2).sum(axis=2).argmin(axis=1),
        "NumPy, rewritten": lambda: nearest_centres(x, six),
    }
)
baselines

# %% [markdown]
#: # Exercise 5: port the whole program
#: `z` is a NumPy grid of float64 heights. Return the same NumPy array of labels as
#: `cluster(features(z), k, steps)`.
#:
#: - Upload `z` itself, and do all the arithmetic on the device.
#: - Make at most three uploads and one download, for any `k` and `steps`.
#: - Every kind of land keeps at least one point.
# ### Exercise 5: port the whole program
#
# `z` is a NumPy grid of float64 heights. Return the same NumPy array of labels as
# `cluster(features(z), k, steps)`. Upload `z` itself, and do all the arithmetic on the device. Make
# at most three uploads and one download, for any `k` and `steps`. You may assume that every kind of
# land keeps at least one point.
#
# You may copy or call any function above. If the labels differ, verify one stage at a time.


# %% tags=["exercise"]
#: show code
def port(z, k, steps):
    # BEGIN SOLUTION
    smooth = ndimage.gaussian_filter(cp.asarray(z), 2)
    north, east = cp.gradient(smooth, 90)
    x = cp.stack([smooth.ravel(), cp.hypot(north, east).ravel()], axis=1)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    centres = x[:: len(x) // k][:k]
    for _ in range(steps):
        labels = nearest_centres(x, centres)
        members = (labels == cp.arange(k)[:, None]).astype(x.dtype)
        centres = members @ x / members.sum(axis=1, keepdims=True)
    return labels.get()
    # END SOLUTION


# %% tags=["check"]
def _terrains(rng):
    # These are fixed, so that no kind loses all its points, and no point is between two centres.
    for seed, shape, k, steps in [(1, (14, 19), 4, 2), (2, (17, 11), 3, 1), (3, (12, 16), 5, 6)]:
        yield np.random.default_rng(seed).uniform(200, 900, shape), k, steps


def _uploads_the_heights(trial):
    uploaded, size = trial.transfers.bytes_up, trial.args[0].nbytes
    if size // 2 <= uploaded < size:
        return (
            f"the labels are right, but you uploaded only {uploaded:,} bytes, and "
            f"`z` has {size:,}. Upload `z` itself, and keep its dtype, float64."
        )
    if not size <= uploaded < 2 * size:
        return (
            f"the labels are right, but you made {trial.transfers}, and `z` has "
            f"{size:,} bytes. Upload `z`, and compute the features on the device."
        )
    return None


def _smooths_on_the_device(trial):
    from unittest import mock

    smooth = mock.Mock(wraps=scipy.ndimage.gaussian_filter)
    with mock.patch.object(scipy.ndimage, "gaussian_filter", smooth):
        trial.fn(*trial.args)
    # The practice device calls SciPy too, but with its own copy of the heights.
    if any(given is trial.args[0] for call in smooth.call_args_list for given in call.args):
        return (
            "the labels are right, but SciPy smoothed the heights on the host. Upload `z` first, "
            "and use the filter of `cupyx.scipy`."
        )
    return None


check(
    port,
    lambda z, k, steps: cluster(features(z), k, steps),
    _terrains,
    library="numpy",
    rules=[_uploads_the_heights, _smooths_on_the_device, rules.at_most(uploads=3, downloads=1)],
    mistakes={
        "you compute the labels once too often. Return the labels of the last iteration.": (
            lambda z, k, steps: cluster(features(z), k, steps + 1)
        ),
        "the loop must run `steps` times.": lambda z, k, steps: cluster(features(z), k),
        "return the labels as a 1-D array, as `cluster` does.": (
            lambda z, k, steps: cluster(features(z), k, steps).reshape(z.shape)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Start with `features`. Upload `z`, and replace SciPy's filter with CuPy's. Compare your `x` with
# the original, with `cp.testing.assert_allclose`.

# %% [markdown] tags=["hint"]
# In the loop, remove the convergence test, and move the centres as in exercise 3. The filter makes
# two of the three uploads. Call `.get()` once, after the loop.

# %% [markdown] tags=["answer"]
# The heights go up once and the labels come down once. Between those copies, the host only launches
# kernels, and never waits for a result.

# %% [markdown]
#: # Step 7: decide from measurements
#: With a GPU, time your port, and include the copies. Without one, use your estimate and recordings
#: of similar code.
#:
#: In this recording of lesson 03's loop on an H100, 50 downloads cost between 1.5 and 2.6 ms.
# ## Step 7: decide, and write it down
#
# With a GPU, time your port in a new cell. For a fair baseline, first change `cluster` so that it
# calls `nearest_centres`.
#
# ```python
# compare({"NumPy": lambda: cluster(features(z)), "CuPy": lambda: port(z, 6, 10)}, budget=5)
# ```
#
# Without a GPU, that line verifies your port, but it gives no time for it. In that case, use your
# estimate and recordings of similar code. This recording, from lesson 03, times one loop with 50
# small downloads and without them. Look at the difference between the two columns.

# %%
#: show output
print(recorded("cupy_downloads", size_label="grid side"))

# %% [markdown]
# On this H100, 50 downloads cost between 1.5 and 2.6 ms. So the 71 downloads of step 4 would take
# about as long as the program's slowest line, which we estimated at 2.3 ms on a T4.
#
#: # Write the decision down, with its evidence
#: `.report()` gives the evidence as Markdown: whether the results agree, the times, and the
#: hardware. Add your decision, and say which numbers are estimates.
#:
#: > Use the rewritten line in NumPy now. It gives the same labels, it is faster (see the report),
#: and it needs no GPU. The CuPy port also gives the same labels, with one download. For the slowest
#: line, we estimate a few milliseconds on a T4, but we have not measured that. One map does not
#: need a GPU. For thousands of maps, measure the port on a GPU first.
# Now write the decision down, so that a colleague can check it. A comparison's `.report()` gives the
# evidence as Markdown: whether the results agree, the times, and the hardware.

# %%
baselines.report()

# %% [markdown]
# Add your decision, and say which numbers are estimates. For example:
#
# > Use the rewritten line in NumPy now. It gives the same labels, it is faster (see the report),
# > and it needs no GPU. The CuPy port also gives the same labels, with one download. For the
# > slowest line, we estimate a few milliseconds on a T4, but we have not measured that. One map
# > does not need a GPU. For thousands of maps, measure the port on a GPU first.

# %% [markdown]
# ## Going further
#
# ### One function for four libraries
#
# `cp.get_array_module` knows only NumPy and CuPy, but there is a way that works for more libraries.
# The *Array API* is a standard list of array functions that many libraries share. An array that
# follows the standard has the method `__array_namespace__`, which returns the array's library, such
# as `numpy`. NumPy's and JAX's arrays have this method. The arrays of CuPy 14.3 do not, so the
# function below uses `cp` when the method is missing.


# %% tags=["same"]
def standardise(x):
    xp = x.__array_namespace__() if hasattr(x, "__array_namespace__") else cp
    return (x - xp.mean(x, axis=0)) / xp.std(x, axis=0)


cp.testing.assert_allclose(standardise(cp.asarray(z)), standardise(z), atol=1e-9)
print("NumPy and CuPy agree.")

# %% [markdown]
# With the extra package `array_api_compat`, you can write `xp = array_api_compat.array_namespace(x)`
# for arrays from NumPy, CuPy, JAX and PyTorch.
#
# ### SciPy on a CuPy array
#
# Parts of SciPy follow the standard too, if you set the environment variable `SCIPY_ARRAY_API=1`
# before SciPy is first imported. This notebook has already imported SciPy, so the next cell runs the
# example in a new Python process. Look at the library that holds each result.

# %% tags=["same"]
import os
import subprocess

program = """
import os
os.environ["SCIPY_ARRAY_API"] = "1"

from helpers import placement, setup
setup("cupy")

import cupy as cp
import numpy as np
import scipy.fft

for xp in (np, cp):
    spectrum = scipy.fft.rfft(xp.arange(4.0))
    print(placement(spectrum).library, abs(spectrum).round(3))
"""
paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # so that it finds `helpers`
done = subprocess.run([sys.executable, "-c", program], env=paths, capture_output=True, text=True)
assert done.returncode == 0, done.stderr
print(*done.stdout.splitlines()[-2:], sep="\n")

# %% tags=["claim"]
assert [line.split()[0] for line in done.stdout.splitlines()[-2:]] == ["numpy", "cupy"]

# %% [markdown]
#: # What to remember
#: - Profile first, and then estimate. Port only if the possible gain is large.
#: - Port with as few changes as you can, and verify each stage against the original.
#: - Find the hidden copies with `transfers()`. Remove the copies that are inside a loop.
#: - Give NumPy the same rewrites. The rewritten NumPy version may be fast enough.
#: - In your report, say what you measured and what you estimated.
# ## What to remember
#
# - Profile first, and then estimate. Port only if the possible gain is large.
# - Port with as few changes as you can, and verify each stage against the original.
# - Run the port inside `with transfers() as ledger:`, and find the hidden copies in `ledger.lines`.
#   Remove the copies that are inside a loop.
# - Give NumPy the same rewrites. The rewritten NumPy version may be fast enough.
# - In your report, say what you measured and what you estimated.
#
# | Message | What it means |
# |:--|:--|
# | `Implicit conversion to a NumPy array is not allowed` | SciPy got a device array. Use the function of the same name in `cupyx.scipy`. |
#
# **Further reading:** the course's page `docs/your-own-code.md` lists these steps. It also says
# what to do when a function is missing from CuPy or from the practice device.
#
# **Next:** port a program by yourself, in [project 31](31_project_port.ipynb). Or take
# [04 · Your own kernels](04_kernels.ipynb), if your slow line needs more than array functions.
