# %% [markdown]
# # 02 · CuPy basics
#
# **CuPy is NumPy on a GPU. Is changing `np` to `cp` really enough?**
#
# In this lesson you will:
#
# - compute with CuPy arrays, and make random data on the GPU;
# - move data to the GPU and back, and find copies that the code does not show;
# - write one function that works for both NumPy and CuPy;
# - test whether a GPU benchmark can be trusted.
#
# *75 minutes. After [lesson 01](01_timing.ipynb). Without a GPU, you see timings from our
# recordings.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    alt_text,
    check,
    compare,
    diagrams,
    explore,
    fails_with,
    placement,
    predict,
    recorded,
    rules,
    setup,
    show,
    sweep,
    terrain,
    timeline,
    transfers,
)

setup("cupy")

# %% [markdown]
#: # CuPy has NumPy's functions
#: Without a GPU, `import cupy` gives you the course's *practice device*, which computes on the CPU
#: but follows CuPy's rules.
# ## NumPy's functions on a GPU
#
# If you have no GPU, `import cupy` gives you the *practice device*, because of the setup cell. The
# practice device computes on the CPU but follows CuPy's rules, so code that works on it should work
# on a GPU too.

# %%
import cupy as cp
import matplotlib.pyplot as plt
import numpy as np

# %% [markdown]
# You create arrays and compute with them in the same way as in NumPy. The dtypes are NumPy's too.

# %% tags=["same"]
#: show code
#: show output
x = cp.arange(6, dtype=cp.float32).reshape(2, 3)
print(x * 2 + cp.ones(3, dtype=cp.float32))
print(cp.dot(x, x.T))
print(x.T.shape, x.dtype, cp.zeros(3).dtype)

# %% [markdown]
#: # A CuPy array is in the device's memory
#: Each operation on it launches a *kernel*: a small program that the GPU runs on many elements at
#: once.
# But `x` is not a NumPy array. Its numbers are in the device's memory, and each operation on it
# launches a *kernel*: a small program that the GPU runs on many elements at once. (The notebook's
# kernel is a different thing with the same name.)

# %%
#: show code
#: show output
assert not isinstance(x, np.ndarray)
type(x), x.device, placement(x)

# %% [markdown]
#: # CuPy does not warn about overflow
#: A *softmax* turns scores into shares that add up to 1. Adding a constant to every score should
#: not change the shares, but `exp(1001)` overflows.
# A *softmax* turns a list of numbers (the *scores*) into positive fractions that add up to 1 (the
# *shares*):


# %% tags=["same"]
#: show code
#: show output
def naive_softmax(scores):
    weights = cp.exp(scores)
    return weights / weights.sum()


print(naive_softmax(cp.array([1.0, 2.0, 3.0])).round(3))
print(naive_softmax(cp.array([1001.0, 1002.0, 1003.0])))

# %% [markdown]
# The second result should equal the first, because adding a constant to every score does not change
# the shares. But `exp(1001)` overflows to infinity, and infinity divided by infinity is `nan`.
# NumPy would have warned you. CuPy never warns about this, because the host does not look at the
# numbers.
#
#: # Exercise 1: a stable softmax
#: `scores` is a 2-D CuPy array. Return the softmax of **each row**, as a CuPy array of the same
#: dtype.
#:
#: - It must be right for very large and very negative scores, even if one row's scores are far
#:   larger than another row's.
#: - Use only CuPy's operations, with no downloads and no loop over the rows.
# ### Exercise 1: a stable softmax
#
# `scores` is a 2-D CuPy array. Return the softmax of **each row**, as a CuPy array of the same
# dtype. The result must be right for very large and for very negative scores, even when the scores
# in one row are far larger than the scores in another. Use only CuPy's operations, download nothing
# to the host, and use no loop over the rows.


# %% tags=["exercise"]
#: show code
def softmax(scores):
    # BEGIN SOLUTION
    weights = cp.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
    # END SOLUTION


# %% tags=["check"]
def _scores(rng):
    yield (cp.asarray(rng.normal(size=(4, 7))),)
    yield (cp.asarray(rng.normal(size=(3, 5)) + 2000),)
    yield (cp.asarray((rng.normal(size=(3, 6)) + np.c_[[-900, 0, 900]]).astype("float32")),)
    yield (cp.asarray(rng.normal(size=(2, 9)) * 5000),)


def _shares(s, axis=1):
    return np.exp(s) / np.exp(s).sum(axis=axis, keepdims=True)


check(
    softmax,
    lambda s: _shares(s - s.max(axis=1, keepdims=True)),
    _scores,
    library="cupy",
    same_dtype=True,
    rules=[rules.at_most(downloads=0, hint="Use only CuPy operations."), rules.no_loop_over_rows],
    mistakes={
        "`exp` overflows on large scores. You can subtract a constant from a row without "
        "changing its shares.": _shares,
        "your whole array adds up to 1. Each row should add up to 1.": lambda s: _shares(
            s, axis=None
        ),
        "you divide by the sum of all rows. Each row should add up to 1.": (
            lambda s: _shares(s - s.max(axis=1, keepdims=True), axis=None)
        ),
        "each column adds up to 1. Each row should add up to 1.": lambda s: _shares(s, axis=0),
        "you subtract one number from all rows, so `exp` gives only zeros in a row of low scores. "
        "Choose a number for each row.": (lambda s: _shares(s - s.max())),
        "after subtracting the mean, the largest score can still overflow.": (
            lambda s: _shares(s - s.mean(axis=1, keepdims=True))
        ),
    },
)

# %% [markdown] tags=["hint"]
# Subtract a number from each row, so that the row's largest score becomes 0. Then `exp` gives at
# most 1.

# %% [markdown] tags=["hint"]
# `scores.max(axis=1, keepdims=True)` has shape `(rows, 1)`, so it broadcasts along each row. The
# sum needs the same two arguments.

# %% [markdown] tags=["answer"]
# The largest weight in each row is now exactly 1, so the row's sum cannot be infinite or zero. If
# you write `np` in place of `cp`, the same code works in NumPy.

# %% [markdown]
#: # `transfers()` counts the copies
#: `cp.asarray` uploads an array, and `.get()` downloads one.
# ## Uploads and downloads
#
# Your data usually starts on the host, so you must copy it. `cp.asarray` uploads an array.
# `cp.asnumpy(x)` and `x.get()` both download one. The course's `transfers()` counts the copies that
# are made inside a `with` statement. It notes them in an object that we call the *ledger*.

# %% tags=["same"]
#: show code "z = terrain" "slope_device.get"
#: show output
z = terrain()
with transfers() as ledger:
    z_device = cp.asarray(z)
    slope_device = cp.abs(z_device[:, 1:] - z_device[:, :-1])
    slope = slope_device.get()

assert (ledger.uploads, ledger.downloads) == (1, 1)
show(slope, unit="difference in height (m)")
ledger

# %% [markdown]
#: # Upload once, compute, download once
#: Keep all the intermediate results on the device.
# Try to follow this pattern: upload once, do all the work on the device, and download once.

# %% tags=["figure"]
#: show picture
#: # Predict: arrays in two places
#: show picture
#: note: Let the class vote before you show the answer. Point at the two memories in the picture.
#: note: One operation needs both of its arrays in the same memory.
ax = diagrams.canvas((8, 2.6), x=(0, 9.5), y=(-0.3, 1.3))
diagrams.lane(ax, 1, "host", diagrams.HOST)
diagrams.lane(ax, 0, "device", diagrams.DEVICE)
for at, name in [((2, 1), "z"), ((2, 0), "z_device"), ((7, 0), "slope_device"), ((7, 1), "slope")]:
    diagrams.box(ax, at, name, family="monospace")
for start, end, at, label in [
    ((2, 0.86), (2, 0.14), (2.15, 0.47), "upload: cp.asarray(z)"),
    ((2.6, 0), (6.2, 0), (3.5, 0.07), "kernels: subtract, abs"),
    ((7, 0.14), (7, 0.86), (7.15, 0.47), "download: .get()"),
]:
    diagrams.arrow(ax, start, end)
    ax.text(*at, label)
alt_text(
    "Diagram with a lane for the host and one for the device. z is uploaded once, kernels "
    "turn z_device into slope_device, and that is downloaded once."
)

# %% tags=["predict"] name="two_places"
#: show question
predict(
    "`z` is on the host and `z_device` on the device. What does `z_device - z` do?",
    ["Raises an error", "Uploads z", "Downloads z_device"],
    answer="Raises an error",
    why="An upload and a download are both slow, so CuPy does neither for you. "
    "You must write the copy in your code.",
)

# %% tags=["given"]
#: # Device operations refuse NumPy arrays
#: `Unsupported type` means that a device operation got a NumPy array. Upload that array first, with
#: `cp.asarray`.
#: show output
#: note: CuPy could upload `z` for you, but an upload is slow, and you would not see it in the code.
#: note: So CuPy raises an error. A plain number, as in `z_device - 236`, needs no upload.
print("z_device - z")
with fails_with(TypeError):
    z_device - z

# %% [markdown]
#: # Host code refuses CuPy arrays
#: `Implicit conversion` means that NumPy, matplotlib or pandas got a device array. Download that
#: array first, with `.get()`.
# ### Two messages to recognise
#
# If you mix NumPy arrays and CuPy arrays, you get one of two common errors:
#
# - `Unsupported type` means that a device operation was given a NumPy array. Upload that array
#   first. (Plain numbers, as in `z_device - 236`, need no upload.)
# - `Implicit conversion` means that host code such as NumPy, matplotlib or pandas was given a
#   device array. Download that array with `.get()` first.

# %%
#: show code
#: show output
with fails_with(TypeError):
    np.asarray(z_device)

# %% [markdown]
#: # Exercise 2: finish the move to the GPU
#: This function has two errors and a slow loop. Rewrite it so that it does all its arithmetic on
#: the device, with **two uploads, one download and no loop**. Both arguments and the result are
#: NumPy arrays, and `weights` has one number for each column.
# ### Exercise 2: finish the move to the GPU
#
# This function takes a NumPy grid `z`, and one weight for each column. For each point, it should
# find how far the point is above the lowest point of its row. It should then multiply that
# difference by the weight of the point's column. Someone began to *port* the function, which means
# to move it to the GPU.


# %%
#: show code "def weighted" "return"
def weighted_rise_broken(z, weights):
    rows = []
    for row in z:
        row = cp.asarray(row)
        rows.append((row - float(row.min())) * weights)
    return np.array(rows)


with fails_with(TypeError):
    weighted_rise_broken(z, np.linspace(0, 1, 403))

# %% [markdown]
# This function has three problems. Two cause errors. The third is the loop over rows, which makes
# it slower than NumPy. Rewrite it so that it does all its arithmetic on the device, with **two
# uploads, one download and no loop**. Both arguments and the result are NumPy arrays.


# %% tags=["exercise"]
#: show code
def weighted_rise(z, weights):
    # BEGIN SOLUTION
    z, weights = cp.asarray(z), cp.asarray(weights)
    rise = z - z.min(axis=1, keepdims=True)
    return (rise * weights).get()
    # END SOLUTION


# %% tags=["check"]
check(
    weighted_rise,
    lambda z, w: (z - z.min(axis=1, keepdims=True)) * w,
    lambda rng: [(rng.uniform(0, 900, (r, c)), rng.random(c)) for r, c in [(6, 11), (13, 5)]],
    library="numpy",
    rules=[
        rules.computed_on_device,
        rules.at_most(uploads=2, downloads=1, hint="Is a copy inside a loop?"),
        rules.no_loop_over_rows,
    ],
    mistakes={
        "you subtract the lowest point of the whole grid, and not of each row.": (
            lambda z, w: (z - z.min()) * w
        ),
        "you subtract each column's lowest point, and not each row's.": (
            lambda z, w: (z - z.min(axis=0)) * w
        ),
    },
)

# %% [markdown] tags=["hint"]
# `weights` is never uploaded, and `np.array(rows)` gives device arrays to NumPy. If you repair only
# those two errors, each of the 344 rows is still copied separately.

# %% [markdown] tags=["hint"]
# Upload both arguments first. Replace the loop with `z.min(axis=1, keepdims=True)`, and call
# `.get()` on the final result.

# %% [markdown] tags=["answer"]
# Make copies at the start and the end of a function. Each copy takes a fixed time in addition to
# the time for its bytes, and each download makes the host wait. So hundreds of small copies are far
# slower than one large copy. A loop over rows is slow even without copies, because it launches
# kernels for every row.

# %% [markdown]
#: # Many small copies are slower than one large copy
#: On the H100, a loop that copies each of 1,024 rows takes 103 ms. A repaired function, which
#: copies the whole grid at once, takes 2.04 ms.
# How much faster is the repaired function? The practice device gives no times. So the next cell
# measures your GPU if you have one, and otherwise shows our recording from an H100. The numbers in
# this lesson's text are always those of the H100. Compare the two CuPy columns.


# %% tags=["result"]
#: show picture
def rows_or_whole():
    def rise(z, weights):
        return (z - z.min(axis=-1, keepdims=True)) * weights

    def versions(n):
        z, weights = terrain(n), np.linspace(0, 1, n)
        on_device = cp.asarray(weights)
        return {
            "NumPy": lambda: rise(z, weights),
            "CuPy, row by row": lambda: np.array(
                [rise(cp.asarray(row), on_device).get() for row in z]
            ),
            "CuPy, all at once": lambda: rise(cp.asarray(z), cp.asarray(weights)).get(),
        }

    return sweep(versions, [64, 256, 1024, 4096], budget=1.5)


recorded("cupy_row_by_row", rows_or_whole, size_label="rows (and columns)")

# %% [markdown]
# On the H100, with 1,024 rows, the repair reduces the time from 103 ms to 2.04 ms. Even the repaired
# function is at most 2.4 times faster than NumPy, because the copies take most of its time.
#
#: # Make data on the device
#: An array that is made on the device needs no upload. `cp.random` makes random numbers there.
# ## Making data on the device
#
# An array that is made on the device needs no upload. `cp.zeros`, `cp.arange` and `cp.linspace`
# make arrays there, and so does `cp.random`. Compare the two ledgers:

# %% tags=["same"]
#: show code
#: show output
with transfers() as ledger:
    noise = cp.asarray(np.random.default_rng(7).random((1000, 1000)))
print("made on the host:  ", ledger)

generator = cp.random.default_rng(7)
with transfers() as ledger:
    noise = generator.random((1000, 1000))
print("made on the device:", ledger)

# %% [markdown]
# The number 7 is the *seed*. The same seed gives the same numbers again, but CuPy's numbers differ
# from NumPy's. CuPy's generator has fewer methods than NumPy's: it has `random`, `uniform`,
# `integers` and `standard_normal`, but no `normal`.
#
#: # Exercise 3: the chance of a flood
#: Each height in the 2-D CuPy array `z` has a normally distributed error, with mean 0 and standard
#: deviation `error`. Simulate `trials` possible terrains.
#:
#: - For each point, return the fraction of terrains in which it is below `level`, as a CuPy array.
#: - Make the random numbers from `seed`. Upload and download no array, and use no loop.
# ### Exercise 3: the chance of a flood
#
# Each height in the 2-D CuPy array `z` has a normally distributed error, with mean 0 and standard
# deviation `error`. Simulate `trials` possible terrains, by adding random errors to `z`. For each
# point, return the fraction of those terrains in which the point is below `level`, as a CuPy array.
# Make the random numbers from `seed`, so that the same seed gives the same result. Do not upload or
# download any array, and use no loop.


# %% tags=["exercise"]
#: show code
def flood_chance(z, level, error, trials, seed):
    # BEGIN SOLUTION
    generator = cp.random.default_rng(seed)
    terrains = z + error * generator.standard_normal((trials, *z.shape))
    return (terrains < level).mean(axis=0)
    # END SOLUTION


# %% tags=["check"]
def _shores(rng):
    for shape, level, error in [((2, 5), 300.0, 4.0), ((3, 2), 520.0, 0.25)]:
        distances = np.linspace(-1.6, 2.4, np.prod(shape)).reshape(shape)
        yield cp.asarray(level + error * distances), level, error, 4000, int(rng.integers(1, 999))


def _chance(z, level, error, *_):
    from statistics import NormalDist

    return np.vectorize(NormalDist(0, error).cdf)(level - z)


def _simulated_on_device(trial):
    z, level, error, _, seed = trial.args
    if trial.transfers.bytes_up + trial.transfers.bytes_down >= z.nbytes:
        return f"the values are right, but you made {trial.transfers}. Use `cp.random`."
    if not (trial.fn(*trial.args) == trial.result).all():
        return "two calls with the same seed gave different results. Use `seed` in every call."
    if (trial.fn(*trial.args[:-1], seed + 1) == trial.result).all():
        return "another seed gave the same result. Make the random numbers from `seed`."
    if not np.isin(trial.fn(z, level, error, 2, seed).get(), [0, 0.5, 1]).all():
        return "with two trials, a fraction can only be 0, 0.5 or 1. Simulate `trials` terrains."
    return None


check(
    flood_chance,
    _chance,
    _shores,
    library="cupy",
    atol=0.06,  # over seven standard deviations of a fraction of 4,000 trials
    rules=[
        rules.few_arrays(lambda *_: 100, "Make the errors of all trials at once, with no loop."),
        _simulated_on_device,
    ],
    mistakes={
        "that is the chance of being above `level`.": lambda *a: 1 - _chance(*a),
        "your errors have a standard deviation of 1. It should be `error`.": (
            lambda z, level, *_: _chance(z, level, 1)
        ),
        "`random` gives numbers between 0 and 1. The errors must be normally distributed.": (
            lambda z, level, error, *_: ((level - z) / error).clip(0, 1)
        ),
        "that is one number for the whole grid. Take the mean over the trials only.": (
            lambda *a: _chance(*a).mean()
        ),
    },
)

# %% [markdown] tags=["hint"]
# Make all the errors at once, in an array of shape `(trials, *z.shape)`. `z` broadcasts against
# that shape.

# %% [markdown] tags=["hint"]
# `standard_normal` has a standard deviation of 1, so multiply its numbers by `error`. The mean of a
# boolean mask along an axis is the fraction of true values.

# %% [markdown] tags=["answer"]
# A simulation suits a GPU: a small input goes in, a small result comes out, and the large array
# exists only on the device. To compare a simulation with its NumPy version number by number, make
# the random numbers once and give them to both versions.

# %% [markdown]
#: # One function can work for NumPy and CuPy
#: `cp.get_array_module(x)` returns `cp` for a device array, and `np` for a host array.
# ## One function for both
#
# One function can work for both libraries. `cp.get_array_module(x)` returns `cp` for a device array,
# and `np` for a host array. Programmers usually call the result `xp`.


# %%
#: show code
#: show output
def hill(x):
    xp = cp.get_array_module(x)
    return xp.exp(-(x**2))


placement(hill(np.zeros(3))), placement(hill(cp.zeros(3)))

# %% [markdown]
#: # Exercise 4: tilt the land
#: Add 0 to the first column of `z`, and `rise` to the last column. From each column to the next,
#: the added amount grows by the same step.
#:
#: - `z` is a NumPy or a CuPy grid of floats.
#: - Return a new array from the same library, with the same dtype.
#: - Make no uploads or downloads, and use no loop.
# ### Exercise 4: tilt the land
#
# Raise the land towards the east. Add 0 to the first column of `z`, and add `rise` to the last
# column. From each column to the next, the added amount grows by the same step. `z` is a NumPy or a
# CuPy grid of floats. Return a new array from the same library, with the same dtype. Make no
# uploads or downloads, and use no loop.


# %% tags=["exercise"]
#: show code
def tilt(z, rise):
    # BEGIN SOLUTION
    xp = cp.get_array_module(z)
    return z + xp.linspace(0, rise, z.shape[1], dtype=z.dtype)
    # END SOLUTION


# %% tags=["check"]
def _either_kind(rng):
    for xp, dtype in [(np, "float64"), (cp, "float64"), (cp, "float32"), (np, "float32")]:
        shape = rng.integers(5, 15), rng.integers(20, 60)
        yield xp.asarray(rng.uniform(0, 900, shape).astype(dtype)), rng.uniform(50, 500)


check(
    tilt,
    lambda z, rise: z + np.linspace(0, rise, z.shape[1], dtype=z.dtype),
    _either_kind,
    same_dtype=True,
    rules=[
        rules.same_place,
        rules.few_arrays(lambda z, rise: 12, "Add all the amounts at once, with no loop."),
        rules.at_most(uploads=0, downloads=0, hint="Make the amounts with the library of `z`."),
    ],
    mistakes={
        "the last column does not rise enough. It should rise by exactly `rise`.": (
            lambda z, rise: z + np.linspace(0, rise, z.shape[1], endpoint=False)
        ),
        "the land rises from row to row, but it should rise from column to column.": (
            lambda z, rise: z + np.linspace(0, rise, len(z))[:, None]
        ),
    },
)

# %% [markdown] tags=["hint"]
# You need a new array for the amounts, and the library that holds `z` must make it.

# %% [markdown] tags=["hint"]
# `xp.linspace(0, rise, n)` is float64 unless you pass `dtype=z.dtype`.

# %% [markdown] tags=["answer"]
# Operators such as `+`, and methods such as `.sum()`, automatically use the library of their array.
# To *create* an array, you need `xp`, and you must give the dtype.

# %% [markdown]
#: # Using a result as a Python number downloads it
#: A reduction, such as `max`, gives a *0-d array* that stays on the device. `float`, `print` and
#: `if` download it, and the host must wait.
# ## Hidden copies
#
# Not every download is written as `.get()`. In CuPy, a reduction such as `max` gives a *0-d array*
# (an array of shape `()`), which is still on the device. If Python needs its value, CuPy downloads
# it, and the host must wait for the GPU. The ledger shows which line made each copy:

# %% tags=["same"]
#: show code
#: show output
with transfers() as ledger:
    top = z_device.max()
    half = top / 2
    if half > 500:
        print("The highest point is above 1,000 m.")
ledger

# %% [markdown]
#: # Exercise 5: find the hidden copies
#: Use `transfers()` to find the lines that copy. Write `relief`, which gives the same CuPy array
#: with no upload and no download.
# ### Exercise 5: find the hidden copies
#
# CuPy also copies when it is given a Python list, and when the number of selected elements depends
# on the data. This function takes a 2-D CuPy array and returns a new array. It contains no
# `asarray` and no `get`.


# %%
#: show code
def relief_broken(z):
    smooth = (z[:-1] + z[1:]) / 2
    edge_height = smooth[:, [0, -1]].mean()
    above = smooth - edge_height
    above[above < 0] = 0
    highest = above.max()
    return above / max(highest, 1.0)


# %% [markdown]
# In a new cell, call `relief_broken(z_device)` inside `with transfers() as ledger:`, and find the
# lines that copy. Then write `relief`, which gives the same CuPy array with no upload and no
# download.


# %% tags=["exercise"]
#: show code
def relief(z):
    # BEGIN SOLUTION
    smooth = (z[:-1] + z[1:]) / 2
    edge_height = (smooth[:, 0].mean() + smooth[:, -1].mean()) / 2
    above = cp.maximum(smooth - edge_height, 0)
    return above / cp.maximum(above.max(), 1.0)
    # END SOLUTION


# %% tags=["check"]
def _relief(z, lowest=0, least_divisor=1, columns=(0, -1)):
    smooth = (z[:-1] + z[1:]) / 2
    above = np.maximum(smooth - smooth[:, columns].mean(), lowest)
    return above / max(above.max(), least_divisor)


def _no_copies(trial):
    if trial.transfers.uploads or trial.transfers.downloads:
        return (
            f"the values are right, but you still make {trial.transfers}. To find the lines, call "
            "your function inside `with transfers() as ledger:`, and look at `ledger`."
        )
    return None


check(
    relief,
    _relief,
    lambda rng: [
        (cp.asarray(rng.uniform(200, 900, (7, 12))),),
        (cp.asarray(rng.uniform(200, 200.5, (13, 5))),),
    ],
    library="cupy",
    rules=[_no_copies],
    mistakes={
        "points that are lower than the edges must give 0.": lambda z: _relief(z, lowest=-np.inf),
        "this land is almost flat. Divide by 1 if `highest` is less than 1.": (
            lambda z: _relief(z, least_divisor=0)
        ),
        "`[0, -1]` selects the first and the last column. The slice `0:-1` selects other columns.": (
            lambda z: _relief(z, columns=slice(0, -1))
        ),
    },
)

# %% [markdown] tags=["hint"]
# Run these lines in a new cell. Three lines of the function appear in the table.
#
# ```python
# with transfers() as ledger:
#     relief_broken(z_device)
# ledger
# ```

# %% [markdown] tags=["hint"]
# An integer index or a slice needs no upload. `cp.maximum` compares on the device, and can replace
# both the mask and Python's `max`.

# %% [markdown] tags=["answer"]
# CuPy uploaded the list `[0, -1]`. For the mask, it downloaded the number of selected points.
# Python's `max` contains an `if`, which downloaded the result of a comparison. Each copy is tiny,
# but each download makes the host wait. That matters most inside a loop.

# %% [markdown]
#: # Time a GPU with and without the copies
#: Here are three versions of a product of two n × n matrices, in float64.
# ## Is it faster?
#
# We time three versions of the product of two n × n matrices: NumPy, CuPy on data that is already
# on the device, and CuPy with the copies. We use float64, as the public tutorial "Basics of CuPy"
# does. Colab's T4 is slow in float64, so expect a far smaller speed-up there.


# %%
#: show code "def products" "    }"
def products(n):
    a, b = np.random.default_rng(0).random((2, n, n))
    a_device, b_device = cp.asarray(a), cp.asarray(b)
    return {
        "NumPy": lambda: a @ b,
        "CuPy": lambda: a_device @ b_device,
        "CuPy with copies": lambda: (cp.asarray(a) @ cp.asarray(b)).get(),
    }


compare(products(100), budget=0.3)

# %% [markdown]
#: # The copies can take most of the time
#: At n = 3000, the H100 is **105 times** faster than NumPy on 16 CPU cores. With the copies, it is
#: only **1.64 times** faster.
# The practice device can confirm that the results agree, but it gives no times. Here is the same
# comparison on a real GPU, at n = 3000. In the picture, a dot is a typical call and a cross is the
# first call.

# %%
#: show picture
recorded("cupy_first_call", lambda: compare(products(3000), budget=8))

# %% [markdown]
# On the H100, the product is **105 times faster** than NumPy on 16 CPU cores. With the copies it is
# only **1.64 times faster**: the GPU computes for 1 ms, and copying takes the other 62 ms.
#
# The tutorial does not time the copies. Its speed-up is **1.14x for the first call and 50.38x for
# the second**. The first call is slow because it loads the GPU's matrix library. In our recording
# the difference is smaller: CuPy's first call takes 12 times as long as a later call. The reason is
# that an earlier `cp.dot`, at the start of this lesson, had already done most of that loading.
#
#: # The speed-up grows with the size
#: With the copies, the H100 is slower than NumPy up to n = 500. The dotted line shows the speed-ups
#: that a public tutorial published, without copies.
# The speed-up also depends on the size. `sweep` runs `compare` at several sizes. The dotted line
# shows the tutorial's speed-ups, without copies, on a GPU that it does not name. With a GPU, the
# next cell takes up to 40 seconds.


# %%
#: show picture
#: # Predict: what does the dotted line show?
#: show picture
#: note: Let the class vote before you show the answer. Point at the left end of the dotted line,
#: note: where it goes down and then up again. Remind the class of the control in lesson 01, where
#: note: one sample showed a speed-up that did not exist.
def all_sizes():
    sizes = [100, 200, 500, 1000, 2000, 5000, 10_000]
    return sweep(products, sizes, limit=40, nbytes=lambda n: 5 * 8 * n * n)  # five float64 matrices


recorded("cupy_matmul_float64", all_sizes, size_label="n")

# %% tags=["predict"] name="tutorial"
#: show question
predict(
    "The tutorial published speed-ups of 6.45x at n = 100, 1.28x at 200 and 9.83x at 500. "
    "Each comes from one sample. Which conclusion is the safest?",
    [
        "GPUs are bad at n = 200",
        "These results are mostly noise",
        "The true speed-up at n = 100 is 6.45x",
    ],
    answer="These results are mostly noise",
    why="A GPU has no reason to be slow at n = 200, and one sample of a short task can give any "
    "result. The results for large sizes are believable.",
)

# %% [markdown]
#: # A timeline shows what takes the time
#: This is `cp.sqrt(cp.asarray(z)).get()` on 2048 × 2048 points. On the H100, the kernel (the thin
#: blue line) takes 25 µs, and the two copies take 12 ms.
# ## Why a GPU can lose
#
# When we include the copies, even the H100's matrix product is slower than NumPy's up to n = 500.
# At n = 100 it is 4 times slower.
#
# A *timeline* shows what the host and the GPU do at each moment. This one is for
# `cp.sqrt(cp.asarray(z)).get()`, on 2048 × 2048 points. Try to find the kernel.


# %% tags=["result"]
#: show picture
heights = terrain(2048)
timeline("copies_dominate", lambda: cp.sqrt(cp.asarray(heights)).get())

# %% [markdown]
# In the recording, the kernel is the thin blue line between the upload and the download. It takes
# 25 µs, and the two copies take 12 ms.
#
# The upload looks shorter than it really is. An upload has two steps: CuPy first prepares the data
# on the host, and then sends it over the link. The GPU's row shows only the second step.
#
#: # Three things decide whether a GPU wins
#: - **Size.** A launch takes several microseconds. NumPy finishes a small array in less time.
#: - **Copies.** Sending data over the link takes longer than reading it from the host's memory.
#: - **Arithmetic intensity:** the number of operations for each byte moved.
#:
#: | Two n × n matrices | Numbers moved | Operations |
#: |:--|--:|--:|
#: | Sum | 3n² | n² |
#: | Product | 3n² | 2n³ |
# Three things decide whether a GPU wins.
#
# - **Size.** A launch costs several microseconds, even if the kernel does almost nothing. NumPy
#   finishes a small array in less time.
# - **Copies.** Sending data over the link takes longer than reading it from the host's memory.
# - **Arithmetic intensity.** This is the number of operations for each byte moved. A GPU gains more
#   when the intensity is high. Adding two n × n matrices takes n² operations. Their matrix product
#   moves the same bytes, but takes 2n³ operations.
#
#: # At which size does the GPU start to win?
#: This is an **estimate** for a GPU like the T4. Try the product first, and then the sum.
# The next picture is an **estimate** for a GPU like the T4. Use the slider `n` to find the size at
# which the GPU starts to win. Then set `operation` to `sum`, which adds the two matrices, and try
# again.


# %% tags=["figure"]
#: show picture
def estimate(n=64, operation="product"):
    flops, nbytes = 2 * n**3 if operation == "product" else n**2, 3 * 4 * n**2
    parts = {
        "computing": [max(flops / 1e11, nbytes / 2e10), *[max(flops / 4e12, nbytes / 3e11)] * 2],
        "launch": [0, 2e-5, 2e-5],
        "copies": [0, 0, nbytes / 1e10],
    }
    _, ax = plt.subplots(figsize=(7.5, 2.9))
    total = np.zeros(3)
    for (label, times), colour in zip(parts.items(), ["C0", "C4", "C2"], strict=True):
        milliseconds = 1000 * np.array(times)
        bars = ax.barh(
            ["CPU", "GPU", "GPU with copies"], milliseconds, left=total, color=colour, label=label
        )
        total += milliseconds
    ax.bar_label(bars, ["", *(f"speed-up {total[0] / t:.3g}x" for t in total[1:])], padding=4)
    ax.set(xlim=(0, 1.55 * total.max()), xlabel=f"estimated ms for a float32 {operation}, n = {n}")
    ax.set_title(
        "Assumed: CPU 100 billion operations/s and 20 GB/s;\n"
        "GPU 4,000 billion operations/s and 300 GB/s; link 10 GB/s; launch 20 µs",
        size=9,
    )
    ax.invert_yaxis()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    alt_text(
        f"Bar chart of the estimated time for a {operation} at n = {n}. CPU: {total[0]:.3g} "
        f"ms. GPU: {total[1]:.3g} ms. GPU with copies: {total[2]:.3g} ms."
    )


explore(estimate, n=[2**k for k in range(4, 14)], operation=["product", "sum"])

# %% [markdown]
# In this estimate, the sum with copies loses at every size, because the CPU can add the numbers
# faster than the link can carry them.
#
#: # `cp.` does not prove that the GPU ran
#: `np.exp` of a device array passes the work to CuPy. `cp.sum` of a NumPy array computes on the
#: CPU. Call `placement` on the result.
# ## Judging a benchmark
#
# Writing `cp.` or `np.` does not tell you where a function ran. `np.exp` of a device array passes
# the work to CuPy. A few CuPy functions, such as `cp.sum`, accept a NumPy array and compute on the
# CPU without telling you. So call `placement` on the result. `placement(result).library` is
# `"cupy"` for an array on the device.

# %% tags=["same"]
#: show code
#: show output
print("np.exp:", placement(np.exp(x)).library)
print("cp.sum:", placement(cp.sum(z, axis=0)).library)

# %% tags=["claim"]
assert [placement(y).library for y in (np.exp(x), cp.sum(z, axis=0))] == ["cupy", "numpy"]

# %% [markdown]
#: # Three benchmarks: can you trust them?
#: Each claims to time NumPy against CuPy, with the data already on the device.
# ### Exercise 6: test a benchmark
#
# Three colleagues say that they have timed NumPy against CuPy, with the data already on the device.
# Each benchmark is a pair of functions, `cpu` and `gpu`, which take no arguments and return arrays
# of the same shape.

# %%
#: show code
z_small = z_device.astype(cp.float32)
BENCHMARKS = {
    "columns": (lambda: z.mean(axis=0), lambda: cp.mean(z, axis=0)),
    "roots": (lambda: np.sqrt(z), lambda: np.sqrt(z_device)),
    "scaling": (lambda: z / z.max(), lambda: z_small / float(z_small.max())),
}

# %% [markdown]
#: # Exercise 6: test a benchmark
#: Return the set of the faults that the pair of functions has.
#:
#: | Fault | Meaning |
#: |:--|:--|
#: | `"copies"` | `gpu()` makes an upload or a download |
#: | `"no GPU"` | The result of `gpu()` is on the host, although `gpu()` downloaded nothing |
#: | `"dtypes"` | The two results have different dtypes |
#: | `"values"` | The two results differ, by `np.allclose` with `rtol=1e-3` |
# Write `faults`, which returns the set of the faults that such a pair has. A good benchmark gives
# the empty set. If `faults` itself copies a result to compare it, do not count that copy.
#
# | Fault | Meaning |
# |:--|:--|
# | `"copies"` | `gpu()` makes an upload or a download. (A ledger counts them in `.uploads` and `.downloads`.) |
# | `"no GPU"` | The result of `gpu()` is on the host, although `gpu()` downloaded nothing. |
# | `"dtypes"` | The two results have different dtypes. |
# | `"values"` | The two results differ, by `np.allclose` with `rtol=1e-3`. |
#
# When your answer passes, try it on each benchmark above, as in `faults(*BENCHMARKS["roots"])`.


# %% tags=["exercise"]
#: show code
def faults(cpu, gpu):
    # BEGIN SOLUTION
    expected = cpu()
    with transfers() as ledger:
        result = gpu()
    found = set()
    if ledger.uploads or ledger.downloads:
        found.add("copies")
    if placement(result).library != "cupy" and not ledger.downloads:
        found.add("no GPU")
    if result.dtype != expected.dtype:
        found.add("dtypes")
    if not np.allclose(cp.asnumpy(result), expected, rtol=1e-3):
        found.add("values")
    return found
    # END SOLUTION


# %% tags=["check"]
def _benchmarks(rng):
    h = rng.uniform(1, 2, (4, 6))
    d, d32 = cp.asarray(h), cp.asarray(h.astype("float32"))
    one_wrong = cp.asarray(np.where(h == h.max(), 1.004 * h, h))
    for code, gpu, wanted in [
        ("d * 2", lambda: d * 2, []),
        ("cp.asarray(h) * 2", lambda: cp.asarray(h) * 2, ["copies"]),
        ("(d * 2).get()", lambda: (d * 2).get(), ["copies"]),
        ("d * 2 if d.min() > 0 else d", lambda: d * 2 if d.min() > 0 else d, ["copies"]),
        ("h + h", lambda: h + h, ["no GPU"]),
        ("d_as_float32 * 2", lambda: d32 * 2, ["dtypes"]),
        ("d * 2.001", lambda: d * 2.001, []),
        ("d_with_one_wrong_value * 2", lambda: one_wrong * 2, ["values"]),
        ("(d_as_float32 * 3).get()", lambda: (d32 * 3).get(), ["copies", "dtypes", "values"]),
    ]:
        yield ({"cpu": lambda: h * 2, "gpu": gpu, "code": code, "faults": wanted},)


def _judged(faults, case):
    found = faults(case["cpu"], case["gpu"])
    found = set(rules.returned(found, set | frozenset | list | tuple, "a set of strings"))
    about = (
        f"`cpu` is `h * 2`, and `gpu` is `{case['code']}`, where `h` is a float64 NumPy array and "
        "`d` is its copy on the device."
    )
    missed, extra = sorted(set(case["faults"]) - found), sorted(found - set(case["faults"]))
    assert not missed, f"you did not report {missed[0]!r}. In this test, {about}"
    assert not extra, f"you reported {extra[0]!r}, which is not a fault here. In this test, {about}"
    return sorted(found)


check(faults, lambda case: case["faults"], _benchmarks, run=_judged)

# %% [markdown] tags=["hint"]
# Call `gpu()` inside `with transfers() as ledger:`, and keep its result. Do everything else after
# the `with` statement, so that the ledger does not count your own download.

# %% [markdown] tags=["hint"]
# Write one `if` for each row of the table. The result may be on the host or on the device, and
# `cp.asnumpy` accepts both.

# %% [markdown] tags=["answer"]
# Only "roots" can be trusted, although it never writes `cp.`. "columns" runs NumPy on both sides.
# "scaling" gives the GPU half as many bytes as the CPU, and waits for a download. A benchmark that
# passes your test still needs a timer that waits for the GPU, such as `compare`.

# %% [markdown]
# ## Going further
#
# ### What CuPy has
#
# CuPy has most of NumPy's functions, including `linalg` and `fft`.

# %% tags=["same"]
eye = cp.identity(2)
print(cp.matmul(eye, eye).tolist(), cp.tensordot(eye, eye, axes=2))
print(cp.nan_to_num(cp.array([1.0, cp.nan])), cp.abs(cp.fft.fft(cp.ones(4))))
print("missing:", [name for name in ("sort", "pad", "insert", "errstate") if not hasattr(cp, name)])

# %% [markdown]
# CuPy has no arrays of strings, dates or Python objects, and no `np.ma`. A few functions are
# missing too, and so are some keywords such as `where=`. Much of SciPy is in `cupyx.scipy`. The
# practice device has only a part of CuPy. If you call a function that it lacks, the error says
# whether real CuPy has that function.
#
# ### Sizes and devices
#
# For an array's size, use `.nbytes`. `sys.getsizeof` sees only the small Python object on the host.

# %% tags=["same"]
import sys

assert sys.getsizeof(z_device) < 1000
z_device.nbytes

# %% [markdown]
# GPUs are numbered from 0, and Colab gives you one GPU. New arrays go to the *current* device,
# which you can change in a `with` statement. Compute on an array only while its own device is the
# current one.

# %%
count = cp.cuda.runtime.getDeviceCount()
with cp.cuda.Device(count - 1):
    on_last = cp.zeros(3)
print(count, "device(s); the last has id", on_last.device.id)

with fails_with(cp.cuda.runtime.CUDARuntimeError), cp.cuda.Device(count):
    cp.zeros(3)

# %% [markdown]
#: # What to remember
#: - CuPy has NumPy's functions, but its arrays are on the device. You cannot mix the two kinds.
#: - Upload once, compute, download once.
#: - Make data on the device if you can, and find hidden copies with `transfers()`.
#: - `xp = cp.get_array_module(x)` lets one function work for NumPy and CuPy arrays.
#: - A GPU wins on large arrays, with a lot of arithmetic for each byte copied.
# ## What to remember
#
# - CuPy has NumPy's functions, but its arrays are on the device. You cannot mix the two kinds.
# - Upload once, compute, download once. Make data on the device if you can.
# - Find hidden copies with `transfers()`. Before you trust a benchmark, test where it ran.
# - `xp = cp.get_array_module(x)` lets one function work for NumPy and CuPy arrays.
# - A GPU wins when the arrays are large, and there is a lot of arithmetic for each byte copied.
#
# | Message | What it means |
# |:--|:--|
# | `Unsupported type <class 'numpy.ndarray'>` | A device operation got a host array. Upload it with `cp.asarray`. |
# | `Implicit conversion to a NumPy array is not allowed` | Host code got a device array. Pass `x.get()`. |
# | `cudaErrorInvalidDevice` | There is no GPU with that number. The first GPU has the number 0. |
# | `NotInPractice`, `Unlisted` | The practice device cannot do this. CuPy on a real GPU may be able to. |
#
# **Further reading:** CuPy's own list of
# [differences from NumPy](https://docs.cupy.dev/en/stable/user_guide/difference.html).
#
# **Next:** practise with [20 · CuPy puzzles](20_cupy_puzzles.ipynb). Then take
# [03 · When the GPU loses](03_when_the_gpu_loses.ipynb), or continue the core with
# [05 · TensorFlow's NumPy API](05_tensorflow_numpy.ipynb). On Binder, first shut down this
# notebook's kernel.
