# %% [markdown]
# # 03 · When the GPU loses
#
# **You ported your code to CuPy. The results are right, but the code is now slower. Why?**
#
# In this lesson you will:
#
# - find hidden copies, and keep a loop on the device;
# - read a timeline of what the host and the GPU were doing;
# - fit a large computation into limited memory;
# - estimate how much a GPU can help, and how large the arrays must be.
#
# *75 minutes. After [lesson 02](02_cupy_basics.ipynb). Without a GPU, you see timings from our
# recordings.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    alt_text,
    check,
    explore,
    fails_with,
    machine,
    measure,
    placement,
    predict,
    recorded,
    rules,
    setup,
    sweep,
    terrain,
    timeline,
    transfers,
)

setup("cupy")

# %%
import functools
import gc
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import matplotlib.pyplot as plt
import numpy as np

z = cp.asarray(terrain())

# %% [markdown]
#: # Predict: which statement waits?
#: With a download, the host waits for the GPU, and then the GPU waits for the next launch. `z` is a
#: CuPy array of heights.
# ## Hidden copies
#
# A GPU is fast when its queue always holds more work. A download empties the queue: the host waits
# until the GPU has finished everything, and then the GPU waits for the next launch. So even a
# download of eight bytes can make a loop slow, if it happens in every step. In this lesson, `z` is
# the terrain as a CuPy array.

# %% tags=["predict"] name="waiting"
#: show question
predict(
    "Which of these makes the host wait for the device?",
    ["z.max()", "cp.where(z > 900, z, 0)", "z[z > 900]"],
    answer="z[z > 900]",
    why="The host allocates the result, so it must know the result's shape. Here that shape "
    "depends on the data: the host must download the number of heights above 900.",
)

# %% [markdown]
#: # Hidden copies have three causes
#: - Python needs a value, for `float`, `if` or `print`.
#: - The host needs the shape of a result, and that shape depends on the data.
#: - The device needs data from the host, such as a list of indices.
# The next cell runs those three statements and four others. For each statement, it counts the
# uploads ("up") and the downloads ("down").

# %% tags=["same"]
#: show output
statements = {
    "z.max()": lambda: z.max(),
    "cp.where(z > 900, z, 0)": lambda: cp.where(z > 900, z, 0),
    "float(z.max())": lambda: float(z.max()),
    "if z.max() > 900": lambda: bool(z.max() > 900),
    "print(z.max())": lambda: str(z.max()),
    "z[z > 900]": lambda: z[z > 900],
    "z[[3, 1, 4]]": lambda: z[[3, 1, 4]],
}
for text, statement in statements.items():
    with transfers() as ledger:
        statement()
    print(f"{text:<25}{ledger.uploads} up, {ledger.downloads} down")

# %% [markdown]
# ### Why these copies happen
#
# Hidden copies have three causes:
#
# - Python needs a value, for `float`, `if` or `print`.
# - The host needs the shape of a result, and that shape depends on the data.
# - The device needs data from the host, such as a list of indices.
#
#: # You can often avoid the copy
#: To add up the heights above 900 m, set all the other heights to zero. The shape of the result
#: then does not depend on the data.
# You can often avoid such a copy. For example, to add up the heights above 900 m, set all the other
# heights to zero:

# %% tags=["same"]
#: show code
#: show output
with transfers() as ledger:
    high = cp.where(z > 900, z, 0).sum()

assert high == z[z > 900].sum()
ledger

# %% [markdown]
#: # A GPU that is used well has no gaps
#: The code is `float((a @ a @ a @ a).sum())`, on a 4096 × 4096 matrix. The host launches everything
#: early, and waits only once.
# ### Reading a timeline
#
# A timeline shows when the host waits for the GPU, and when the GPU waits for the host. The
# function `timeline` uses a *profiler*, a tool that notes when each launch, kernel and copy starts
# and ends. The profiler comes from PyTorch, another array library. If you have no GPU or no
# PyTorch, `timeline` shows our recording.
#
# On your own GPU, the profiler can make all later launches slower, until you restart the notebook's
# kernel. So in your own work, measure times first, and draw timelines last.
#
# First, here is a GPU that is used well. The code is `float((a @ a @ a @ a).sum())`, on a
# 4096 × 4096 matrix. Look for gaps in the GPU's row.


# %% tags=["result"]
#: show picture
@functools.cache
def matrix():
    return cp.random.default_rng(0).random((4096, 4096), dtype=cp.float32)


def three_products():
    a = matrix()
    return float((a @ a @ a @ a).sum())


timeline("host_runs_ahead", three_products)

# %% [markdown]
# There are almost no gaps. The three long kernels are the products, and the sum at the end is too
# short to see. In the H100 recording, the host has launched everything within 0.5 ms. The GPU then
# always has its next kernel ready, and the host waits only once, for the final number.

# %% [markdown]
#: # This loop downloads in every step
#: It makes the heights larger, and scales them down if the highest point is above `cap`.
# ### Exercise 1: the loop that keeps stopping
#
# In each step, this function makes all the heights larger. If the highest point is then above the
# limit `cap`, the function scales all the heights down.


# %% tags=["same"]
#: show code
#: show output
def grow_broken(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
        if z.max() > cap:
            z = z * (cap / z.max())
    return z


with transfers() as ledger:
    grow_broken(z, 1500, 50)
ledger

# %% [markdown]
#: # Each download leaves the GPU without work
#: Here are five steps of the loop. The H100 is *idle* (it has no work) for 89% of the time.
# Here are five steps of `grow_broken` on a GPU, for a grid of 1024 × 1024 points.


# %% tags=["given"]
@functools.cache
def land(n, dtype):
    """The terrain on a grid of n x n points, on the device."""
    return cp.asarray(terrain(n), dtype=dtype)


# %% tags=["result"]
#: show picture
timeline("with_downloads", lambda: grow_broken(land(1024, cp.float64), 1500, 5))

# %% [markdown]
# Each step ends with a download. The grey bars show the host waiting for these downloads. The host
# launches the next step only after the wait, so the GPU has nothing to do. The H100 is *idle* (it
# has no work) for 89% of the time. The downloads cause only some of the gaps in the GPU's row. You
# will see the other cause after this exercise. A slower GPU has longer kernels and fewer gaps.
#
#: # Exercise 1: the loop that keeps stopping
#: Write `grow`, which returns the same values as `grow_broken`, in a CuPy array. Make no downloads
#: at all. Keep the loop over the steps, and do not change the input array.
#:
#: ```python
#: def grow_broken(z, cap, steps):
#:     for _ in range(steps):
#:         z = z + cp.sqrt(z)
#:         if z.max() > cap:
#:             z = z * (cap / z.max())
#:     return z
#: ```
# Write `grow`, which returns the same values as `grow_broken`, in a CuPy array. Make no downloads
# at all. Keep the loop over the steps, and do not change the input array.


# %% tags=["exercise"]
#: show code
def grow(z, cap, steps):
    # BEGIN SOLUTION
    for _ in range(steps):
        z = z + cp.sqrt(z)
        z = z * cp.minimum(cap / z.max(), 1)
    return z
    # END SOLUTION


# %% tags=["check"]
def _grown(z, cap, steps, limit=lambda z, cap: z * min(cap / z.max(), 1)):
    for _ in range(steps):
        z = limit(z + np.sqrt(z), cap)
    return z


check(
    grow,
    _grown,
    lambda rng: [
        (cp.asarray(rng.uniform(10, 900, (5, 7))), cap, steps)
        for cap, steps in [(1000, 12), (5000, 7)]
    ],
    library="cupy",
    rules=[rules.at_most(downloads=0, hint="`if` and Python's `min` both download.")],
    mistakes={
        "you also scale the heights up when the highest point is below `cap`.": (
            lambda *a: _grown(*a, lambda z, cap: z * cap / z.max())
        ),
        "you lower only the points above `cap`. The original scales every point.": (
            lambda *a: _grown(*a, np.minimum)
        ),
        "you scale only once, at the end. The original tests `cap` and scales inside the loop.": (
            lambda z, cap, steps: (z := _grown(z, np.inf, steps)) * min(cap / z.max(), 1)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Replace the `if` with arithmetic. Multiply in every step, by a factor that is 1 when no scaling is
# needed.

# %% [markdown] tags=["hint"]
# `cap / z.max()` is a 0-d device array. `cp.minimum` can limit it to 1 without a download.

# %% [markdown] tags=["answer"]
# The device now does a multiplication that is sometimes useless, but the host never waits for it.
# Some loops really need a value on the host, for example to test whether the result has stopped
# changing. In such a loop, download the value only sometimes, for example once every 20 steps.

# %% [markdown]
#: # Without downloads, the loop is a little faster
#: On the H100, 50 steps are 1.1 to 1.5 times faster than with a download in every step. Why is
#: the gain so small?
# How much faster is the repaired loop? The next cell times 50 steps, with and without the
# downloads.


# %% tags=["result"]
#: show picture
def repaired(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
        z = z * cp.minimum(cap / z.max(), 1)
    return z


def with_and_without():
    def both(n):
        z = cp.asarray(terrain(n))
        return {
            "with downloads": lambda: grow_broken(z, 1500, 50),
            "without": lambda: repaired(z, 1500, 50),
        }

    return sweep(both, [64, 256, 1024, 4096], budget=0.8)


recorded("cupy_downloads", with_and_without, size_label="points along each side")

# %% [markdown]
# On the H100 the repaired loop is 1.1 to 1.5 times faster. Why is the gain so small? On that GPU,
# the repaired loop takes 4.6 ms for every size up to 1,024 × 1,024. When a time does not grow with
# the size, something other than the GPU limits the speed. The timeline of the repaired loop shows
# the cause.

# %% tags=["result"]
#: # Now the launches limit the speed
#: The host no longer waits. But the H100 finishes each kernel before the host can launch the next
#: one.
#: show picture
timeline("without_downloads", lambda: repaired(land(1024, cp.float64), 1500, 5))

# %% [markdown]
# The host no longer waits, but the GPU's row still has gaps. The H100 finishes each kernel before
# the host can launch the next one. We return to the cost of a launch in the section "The break-even
# size".
#
# Now look again at the times for 50 steps. On the largest grid, 4,096 × 4,096, the kernels
# themselves take most of the time, so the downloads matter less. On a slower GPU, the kernels take
# most of the time on smaller grids too, and this timeline may have no gaps at all.

# %% [markdown]
#: # Predict: deleting an array
#: A GPU has less memory than many hosts, and other programs may need some of it too.
# ## Memory
#
# A GPU has less memory than many hosts, and other programs may need some of that memory too. So you
# need to know when your program gives GPU memory back.

# %% tags=["predict"] name="memory_pool"
#: show question
predict(
    "You make a 40 MB array and `del` it. Can another program now use those 40 MB of the GPU?",
    ["Yes, at once", "No, CuPy still holds them", "Yes, after Python's garbage collector has run"],
    answer="No, CuPy still holds them",
    why="Your next CuPy array can use them, but other programs cannot.",
)

# %% tags=["given"]
# Give back the memory of the timelines above, so that it does not appear in this section.
land.cache_clear()
gc.collect()
pool = cp.get_default_memory_pool()
pool.free_all_blocks()


def report(when):
    used, held = pool.used_bytes() / 1e6, pool.total_bytes() / 1e6
    print(f"{when:<22} in arrays {used:5.1f} MB, taken from the GPU {held:5.1f} MB")


# %% [markdown]
#: # CuPy keeps freed memory in a pool
#: Asking the GPU's driver for memory is slow, so CuPy uses freed memory again. `report` prints two
#: amounts, and `pool.free_all_blocks()` gives the unused memory back.
# The next cell makes a 40 MB array and then deletes it. After each step, `report` prints two
# amounts: the memory that is in arrays, and the memory that CuPy has taken from the GPU. Both
# include 1.1 MB for `z`. Compare the two lines before you read further.

# %%
#: show code
#: show output
big = cp.zeros(5_000_000)
report("made")
del big
report("deleted")

# %% [markdown]
# ### What the two amounts mean
#
# CuPy gets memory from the *driver*, the system software that runs the GPU. Asking the driver is
# slow, so CuPy collects freed memory in a *pool* and uses it again. The pool has a method that
# gives its unused memory back to the driver:

# %%
#: show code
#: show output
pool = cp.get_default_memory_pool()
pool.free_all_blocks()
report("after free_all_blocks")

# %% [markdown]
#: # One line can need more memory than the GPU has
#: One number for every pair of the terrain's 138,632 points takes 154 GB. A T4 has 16 GB.
#: To see the error safely, we give the pool a limit.
# ### Running out of memory
#
# A T4 has 16 GB of memory, and one line that uses broadcasting can need more than that. An array
# with one number for every pair of the terrain's 138,632 points takes 154 GB. To see the error
# without filling this machine's memory, we give the pool a limit.

# %%
#: show code
#: show output
pool.set_limit(pool.total_bytes() + 20_000_000)
with fails_with(cp.cuda.memory.OutOfMemoryError):
    z.ravel()[:, None] - z.ravel()
pool.set_limit(0)  # no limit

# %% [markdown]
#: # Exercise 2: in chunks
#: `x` and `y` are 1-D CuPy arrays. For each number in `x`, this line finds the distance to the
#: nearest number in `y`:
#:
#: `cp.abs(x[:, None] - y).min(axis=1)`
#:
#: - Compute those distances in pieces, called *chunks*, of `rows` numbers from `x`. The last chunk
#:   may be shorter.
#: - Return the whole result as one CuPy array, and make no downloads.
# ### Exercise 2: in chunks
#
# If a computation needs too much memory, you can cut its input into pieces, called *chunks*, and
# process one chunk at a time. In this exercise, `x` and `y` are 1-D CuPy arrays. For each number in
# `x`, the distance to the nearest number in `y` is `cp.abs(x[:, None] - y).min(axis=1)`. Compute
# those distances in chunks. **Each chunk has `rows` numbers from `x`.** (The last chunk may be
# shorter.) Larger chunks need too much memory, and much smaller chunks need too many launches.
# Return the whole result as one CuPy array, and make no downloads.


# %% tags=["exercise"]
#: show code
def nearest(x, y, rows):
    # BEGIN SOLUTION
    parts = []
    for start in range(0, len(x), rows):
        chunk = x[start : start + rows]
        parts.append(cp.abs(chunk[:, None] - y).min(axis=1))
    return cp.concatenate(parts)
    # END SOLUTION


# %% tags=["check"]
check(
    nearest,
    lambda x, y, rows: np.abs(x[:, None] - y).min(axis=1),
    lambda rng: [
        (cp.asarray(rng.random(n)), cp.asarray(rng.random(500)), rows)
        for n, rows in [(333, 100), (1500, 15)]
    ],
    library="cupy",
    rules=[
        rules.at_most(downloads=0, hint="Join the chunks on the device."),
        rules.few_arrays(
            lambda x, y, rows: 12 * (len(x) // rows + 1),
            "Your chunks are too small, and each one costs launches. Put `rows` numbers in each.",
        ),
        rules.within_memory(
            cp,
            lambda x, y, rows: 6 * rows * y.nbytes,
            "Compare only `rows` numbers of `x` with `y` at a time.",
        ),
    ],
    mistakes={
        "the last chunk, which is shorter than the others, is missing.": (
            lambda x, y, rows: np.abs(x[: len(x) // rows * rows, None] - y).min(axis=1)
        )
    },
)

# %% [markdown] tags=["hint"]
# Loop over `range(0, len(x), rows)`. A slice that goes past the end of `x` is not an error. It is
# only shorter.

# %% [markdown] tags=["hint"]
# Reduce each chunk with `.min(axis=1)` inside the loop, keep the small results in a list, and join
# them with `cp.concatenate`.

# %% [markdown] tags=["answer"]
# The memory needed now depends on `rows`, and not on `len(x)`. The pool uses the same memory again
# for each chunk. Use the largest chunks that fit in memory, because each chunk needs its own
# launches.

# %% [markdown]
# > **This is a good place for a break.** You have finished the first half, on copies and memory.
# > The second half estimates how much a GPU can gain.
# > When you come back, run all the cells above this one again before you continue.

# %% [markdown]
#: # Every processor has two ceilings
#: Its *bandwidth* is how many bytes it can move in a second. Its *arithmetic ceiling* is how many
#: operations it can do in a second. For this machine's CPU, we measure:
# ## Two ceilings
#
# Suppose that there are no hidden copies and no other waiting, and that there is enough memory.
# Then two things limit any processor: how many bytes it can move in a second (its *bandwidth*), and
# how many operations it can do in a second (its *arithmetic ceiling*). We call these limits its two
# *ceilings*.
#
# The next cell measures both ceilings for this machine's CPU. It measures the bandwidth with a
# copy, which only moves bytes. It measures the arithmetic ceiling with a matrix product, which is
# nearly all arithmetic. NumPy uses all your cores for a product but only one core for a copy, so we
# give each core its own part to copy.

# %%
#: show output
#: The *arithmetic intensity* of your code decides which ceiling limits it.
#:
#: | In float32 | Operations | Bytes moved | Intensity |
#: |:--|--:|--:|--:|
#: | Sum of two n × n matrices | n² | 12n² | 1/12 |
#: | Product of two n × n matrices | 2n³ | 12n² | n/6 |
cores = machine().cpus
source, target = np.ones((2, cores, 25_000_000 // cores), dtype=np.float32)  # 100 MB each
with ThreadPoolExecutor(cores) as threads:
    copying = measure(lambda: list(threads.map(np.copyto, target, source))).median
bandwidth = 2 * source.nbytes / copying  # each byte is read, and written

m = np.ones((1500, 1500), dtype=np.float32)
arithmetic = 2 * 1500**3 / measure(lambda: m @ m).median

print(f"{bandwidth / 1e9:.0f} GB/s, {arithmetic / 1e9:.0f} billion operations/s")

# %% [markdown]
# The *arithmetic intensity* of your code is its number of operations for each byte moved. The
# intensity decides which ceiling limits the code. One float32 addition reads two numbers and writes
# one, so it moves 12 bytes, and its intensity is 1/12. A float32 product of n × n matrices does 2n³
# operations and moves 12n² bytes, so its intensity is n/6.
#
#: # The roofline shows the highest possible speed
#: The speed cannot be above `intensity * bandwidth`, or above the arithmetic ceiling.
# We measure speed in operations per second. The speed cannot be above `intensity * bandwidth`, and
# it cannot be above the arithmetic ceiling. In a chart, these two limits make a shape like a roof,
# which is called the *roofline*.
#
# The next chart has one roofline for the CPU and one for a GPU. The sliders choose the GPU and an
# intensity, and a dot on each roofline marks that intensity. The estimated speed-up is the speed at
# the GPU's dot divided by the speed at the CPU's dot. Both axes are logarithmic, so the vertical
# distance between the dots shows this ratio.


# %% tags=["result"] name="roofline" takes="bandwidth arithmetic"
#: show picture
def roofline(gpu="T4, float32", intensity=1 / 16):
    *ceilings, origin = {  # bytes a second, operations a second
        "T4, float32": (320e9, 8.1e12, "data sheet"),
        "T4, float64": (320e9, 0.25e12, "data sheet"),
        "H100, float32": (3030e9, 52e12, "recorded 2026-12-25"),
        "H100, float64": (3030e9, 64e12, "recorded 2026-12-25"),
    }[gpu]
    machines = {
        "this machine's CPU, float32 (measured)": (bandwidth, arithmetic),
        f"{gpu} ({origin})": ceilings,
    }
    _, ax = plt.subplots(figsize=(7, 3.6))
    xs, tops = np.geomspace(1 / 32, 1024, 200), []
    for (label, (moves, computes)), colour in zip(machines.items(), ["C4", "C0"], strict=True):
        ax.loglog(xs, np.minimum(xs * moves, computes) / 1e9, color=colour, label=label)
        tops.append(min(intensity * moves, computes))
        ax.plot(intensity, tops[-1] / 1e9, "o", color=colour)
    for x, label in [(1 / 12, "x + y"), (1000 / 6, "product, n = 1000")]:
        ax.axvline(x, color="0.8", zorder=0)
        ax.text(x, 1.2e5, label, ha="center", backgroundcolor="white")
    ax.set(xlabel="arithmetic intensity (operations for each byte)", ylabel="billion operations/s")
    ax.set(
        ylim=(0.03, 4e5),
        title=f"Estimated speed-up at the dots: {tops[1] / tops[0]:.3g}x, without copies",
    )
    ax.legend(loc="lower right", frameon=True)
    alt_text(
        f"Rooflines of this CPU and of the {gpu}: each rises with arithmetic intensity, then "
        f"goes flat. At {intensity:g} operations a byte, the estimated speed-up is "
        f"{tops[1] / tops[0]:.3g}x."
    )


explore(
    roofline,
    gpu=["T4, float32", "T4, float64", "H100, float32", "H100, float64"],
    intensity=[4.0**k for k in range(-2, 6)],
)

# %% [markdown]
# Most array code has a low intensity, so it is on the sloping part at the left. There, a GPU's
# speed-up is the ratio of the two bandwidths, and most of its arithmetic units have nothing to do.
#
#: # Exercise 3: how much could a GPU gain?
#: - `operations` is the number of operations in a computation, which moves `nbytes` bytes.
#: - `cpu` and `gpu` are pairs of ceilings: `(bytes per second, operations per second)`.
#:
#: Return the GPU's speed-up over the CPU, if each runs as fast as its roofline allows. Ignore
#: copies and launches.
# ### Exercise 3: how much could a GPU gain?
#
# `operations` is the number of operations in a computation, and `nbytes` is the number of bytes
# that it moves. `cpu` and `gpu` are pairs of ceilings: `(bytes per second, operations per second)`.
# Return the GPU's speed-up over the CPU, if each of them runs as fast as its roofline allows.
# Ignore copies and launches.


# %% tags=["exercise"]
#: show code
def best_speedup(operations, nbytes, cpu, gpu):
    # BEGIN SOLUTION
    def speed(bandwidth, arithmetic):
        return min(operations / nbytes * bandwidth, arithmetic)

    return speed(*gpu) / speed(*cpu)
    # END SOLUTION


# %% tags=["check"]
def _machines(rng):
    for intensity in (12, 0.2, 900):  # at 12, the two processors meet different ceilings
        cpu, gpu = rng.uniform(0.8, 1.2, (2, 2)) * [[3e10, 1e11], [3e11, 8e12]]
        yield intensity * 4e8, 4e8, tuple(cpu.tolist()), tuple(gpu.tolist())


def _gain(operations, nbytes, cpu, gpu, combine=max):
    return np.divide(*(combine([nbytes / moves, operations / does]) for moves, does in (cpu, gpu)))


check(
    best_speedup,
    _gain,
    _machines,
    mistakes={
        "that is the ratio of the bandwidths. Which ceiling limits each processor here?": (
            lambda operations, nbytes, cpu, gpu: gpu[0] / cpu[0]
        ),
        "that is the ratio of the arithmetic ceilings. Which ceiling limits each processor here?": (
            lambda operations, nbytes, cpu, gpu: gpu[1] / cpu[1]
        ),
        "divide the other way: a faster GPU has a speed-up above 1.": lambda *a: 1 / _gain(*a),
        "you use the higher of the two limits. The lower one decides.": lambda *a: _gain(*a, min),
        "do not add the two times. A processor moves bytes and computes at the same time.": (
            lambda *a: _gain(*a, sum)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Find the speed of each processor separately. They may be limited by different ceilings.

# %% [markdown] tags=["hint"]
# The intensity is `operations / nbytes`. A processor's speed is the smaller of its two limits.

# %% [markdown] tags=["answer"]
# At a low intensity, the result is the ratio of the bandwidths. At a high intensity, it is the
# ratio of the arithmetic ceilings. Between those, one processor can be limited by its arithmetic
# while the other is still limited by its bandwidth.

# %% [markdown]
#: # The fastest dtype depends on the GPU
#: A T4 is 32 times slower in float64, according to its maker. But the H100's large matrix products
#: are **faster** in float64, because its *tensor cores* compute them.
# The flat part of the roofline is the arithmetic ceiling. Its height depends on the dtype, and the
# effect of the dtype differs from one GPU to another. The next cell times a matrix product in
# float64 and in float32.


# %%
#: show picture
def dtypes(n):
    wide = cp.asarray(np.random.default_rng(0).random((n, n)))
    narrow = wide.astype(cp.float32)
    return {"float64": lambda: wide @ wide, "float32": lambda: narrow @ narrow}


recorded("cupy_dtypes", lambda: sweep(dtypes, [64, 256, 1024, 4096]), size_label="n")

# %% [markdown]
# According to its maker, a T4 is 32 times slower in float64 than in float32. If you measure on a
# T4, expect float32 to be much faster at large sizes. But on the H100, **float64 is faster**: 2.31
# ms against 2.83 ms at n = 4,096.
#
# The reason is the H100's *tensor cores*, which are special units for matrix products. CuPy uses
# them for float64 products. For float32 products, CuPy does not use them by default. The tensor
# cores accept float32 numbers only after they are rounded to *TF32*, a format that keeps about
# three of float32's seven digits. CuPy rounds to TF32 only if you set the environment variable
# `CUPY_TF32=1`. TensorFlow and JAX round to TF32 by default, as lesson 05 shows. Because the effect
# of the dtype differs between GPUs, measure on the GPU that you will really use.

# %% [markdown]
#: # Small kernels are shorter than their launches
#: These are 100 kernels on 64 × 64 points. On the H100, a kernel takes about 1 µs. A launch takes
#: about 12 µs, or nearly 20 µs with the profiler. This time is the *launch overhead*.
# ## The break-even size
#
# The roofline ignores the fixed time that each launch takes. This time is called *launch overhead*.
# To see it, we launch 100 small kernels, with no downloads, on a grid of only 64 × 64 points.


# %%
#: show picture
def small_steps(z):
    for _ in range(50):
        z = z + cp.sqrt(z)
    return z


timeline("small_launches", lambda: small_steps(land(64, cp.float32)))  # 64 x 64 heights

# %% [markdown]
# On the H100 each kernel takes about 1 µs. The host needs about 12 µs for a launch, and nearly 20
# µs while the profiler is running. So the GPU finishes each kernel long before the next one
# arrives, and it is idle for 94% of the time. A faster GPU would not help.
#
#: # Exercise 4: above what size?
#: - The host needs `slow` seconds for each element.
#: - The device needs `launch` seconds once, and then `fast` seconds for each element.
#:
#: Return the *break-even size*: the number of elements for which both take the same time. Do not
#: round it. If the device is slower at every size, return `np.inf`.
# We can now make a simple model of the time that a computation takes on the host and on the device:
#
# - The host needs `slow` seconds for each element.
# - The device needs `launch` seconds once, to start. Then it needs `fast` seconds for each element.
#
# The *break-even size* is the number of elements for which the host and the device take the same
# time.
#
# ### Exercise 4: above what size?
#
# Return the break-even size, without rounding it. If the device is slower than the host at every
# size, return `np.inf`.


# %% tags=["exercise"]
#: show code
def break_even(launch, fast, slow):
    # BEGIN SOLUTION
    return launch / (slow - fast) if fast < slow else np.inf
    # END SOLUTION


# %% tags=["check"]
check(
    break_even,
    lambda launch, fast, slow: launch / (slow - fast) if fast < slow else np.inf,
    lambda rng: [
        (rng.uniform(5e-6, 5e-5), share * slow, slow)
        for share, slow in zip([0.3, 0.9, 3, 1], rng.uniform(2e-9, 9e-9, 4).tolist(), strict=True)
    ],
    mistakes={
        "a size cannot be negative. What should happen if `fast` is larger than `slow`?": (
            lambda launch, fast, slow: launch / np.subtract(slow, fast)
        ),
        "the device needs time for each element too. How much does it save on one element?": (
            lambda launch, fast, slow: launch / slow
        ),
        "do not round the size.": lambda launch, fast, slow: np.round(
            launch / np.subtract(slow, fast)
        ),
    },
)

# %% [markdown] tags=["hint"]
# The device saves `slow - fast` seconds on each element. How many elements are needed to save the
# time of the launch?

# %% [markdown] tags=["hint"]
# If the device saves no time on an element, no size is large enough. Test for that before you
# divide.

# %% [markdown] tags=["answer"]
# With a launch of 20 µs and a saving of 1 ns for each element, the break-even size is 20,000
# elements. If `fast` includes the time for copies, it is often larger than `slow`, and then no size
# is large enough.

# %% [markdown]
#: # NumPy also has a break-even size
#: Like a GPU, NumPy has a high cost per call and a low cost per element. Here it is compared with
#: Python's `sum`.
# You can test this model without a GPU. NumPy has a higher cost per call than a Python loop, and a
# lower cost per element. A GPU differs from NumPy in the same way. So here Python's `sum` is the
# "host" of the model, and NumPy is the "device". We first estimate the break-even size from three
# measurements, and then measure at several sizes.


# %%
#: show output
def summing(n):
    numbers = [1.0] * n
    array = np.array(numbers)
    return {"Python": lambda: sum(numbers), "NumPy": lambda: array.sum()}


launch = measure(summing(1)["NumPy"], budget=0.2).median
slow, fast = (measure(fn, budget=0.2).median / 100_000 for fn in summing(100_000).values())
sizes = np.arange(1, 100_000)
numpy_wins = launch + sizes * fast < sizes * slow
print("the model says that NumPy wins from", sizes[numpy_wins.argmax()], "elements")

# %%
#: show picture
sums = sweep(summing, [10, 30, 100, 300, 1000, 3000, 10_000], budget=0.15)
sums.plot()
if size := sums.crossover("NumPy"):
    print("first size tried at which NumPy clearly wins:", size)
else:
    print("NumPy did not clearly win at the largest size. Is another program busy? Try again.")

# %% [markdown]
# Where the line crosses 1x, Python and NumPy are equally fast. That size should be near the
# estimate. The printed size can be much larger, because it counts only a clear win. Such a simple
# model can be wrong by a factor of two, or by more on a busy machine, but it is usually good enough
# for a decision.
#
#: # Below the break-even size, compute on the host
#: For `x + y`, the H100 needs about 11 µs at every size up to a million elements. It loses at
#: 10,000 elements, and wins at 100,000.
# The next cell does the same experiment on a GPU, with `x + y`. Read the CuPy column from top to
# bottom, and find the size at which its time starts to grow. If you have drawn timelines on your
# own GPU, the profiler may have made the launches slower. For exact times, restart the notebook's
# kernel, and run only the first two code cells and the cell below.


# %%
#: show picture
def adding(n):
    x = np.ones(n, dtype=np.float32)
    y = 2 * x
    x_device, y_device = cp.asarray(x), cp.asarray(y)
    return {"NumPy": lambda: x + y, "CuPy": lambda: x_device + y_device}


recorded(
    "cupy_add",
    lambda: sweep(adding, [10**k for k in range(2, 9)], nbytes=lambda n: 20 * n),
    size_label="elements",
)

# %% [markdown]
# The H100 needs about 11 µs for every size up to a million elements. That time is the launch
# overhead. In 11 µs, NumPy can add tens of thousands of elements. So the H100 loses at 10,000
# elements, and wins at 100,000.
#
# The largest size shows the GPU's bandwidth: 100 million additions move 1.2 GB in 477 µs, which is
# 2,500 GB/s. If you measured your own GPU, find its launch overhead and its bandwidth from your
# table.

# %% [markdown]
# ## Going further
#
# ### Streams and events
#
# The device's queue is called a *stream*. Work in one stream runs in order. Work in two streams
# may run at the same time.
# An *event* is a marker in a stream, which the host or another stream can wait for.

# %% tags=["same"]
ready = cp.cuda.Event()
doubled = z * 2
ready.record()  # reached when `doubled` is finished

with cp.cuda.Stream(non_blocking=True) as second:
    second.wait_event(ready)  # without this, the sum could read an unfinished `doubled`
    total = doubled.sum()
second.synchronize()
print(total)

# %% [markdown]
# ### Sharing an array
#
# *DLPack* is a standard that lets one library use another library's device memory with no copy.
# `cp.from_dlpack(x)` takes an array from JAX or PyTorch. Those libraries also have a `from_dlpack`,
# which takes a CuPy array. In this example, CuPy is both the sender and the receiver.

# %% tags=["same"]
mine = cp.zeros(3)
with transfers() as ledger:
    yours = cp.from_dlpack(mine)
yours[0] = 7
print(mine, ledger)

# %% [markdown]
# ### Pinned memory
#
# A GPU can fetch data only from host memory that the operating system has promised not to move.
# Such memory is called *pinned*. In an ordinary upload, the data is first copied into pinned
# memory. If you upload from the same array many times, keep that array in pinned memory to avoid
# the extra copy. Pinned memory also lets an upload run at the same time as a kernel.


# %%
def uploading(n):
    import cupyx

    ordinary, pinned = np.zeros(n, dtype=np.float32), cupyx.zeros_pinned(n, dtype=np.float32)
    on_device = cp.empty(n, dtype=cp.float32)

    def upload(host):
        on_device.set(host)
        return on_device

    return {"ordinary": lambda: upload(ordinary), "pinned": lambda: upload(pinned)}


recorded("cupy_pinned", lambda: sweep(uploading, [10**4, 10**6, 10**7]), size_label="elements")

# %% [markdown]
# On the H100's machine, pinning makes a large upload about 4 times faster. The gain depends on the
# host's memory and on its link to the GPU, so your gain may be smaller.
#
# ### Copying while computing
#
# A GPU can upload, compute and download at the same time, if the work is in different streams and
# the host's memory is pinned. The function `pipelines` below cuts an array into eight parts. One
# version puts all the parts in one stream, and the other version shares them among three streams.

# %%
busy = cp.ElementwiseKernel(
    "float32 x", "float32 y", "y = x; for (int k = 0; k < 100; k++) y = sinf(y) + x;", "busy"
)


def pipelines(n, parts=8):
    import cupyx

    source, target = cupyx.empty_pinned((2, parts, n // parts), dtype=np.float32)
    source[:] = np.random.default_rng(0).random(source.shape)
    x, y = cp.empty((2, *source.shape), dtype=cp.float32)
    streams = [cp.cuda.Stream(non_blocking=True) for _ in range(3)]

    def run(streams):
        for k in range(parts):
            with streams[k % len(streams)] as stream:
                x[k].set(source[k], stream=stream)
                busy(x[k], y[k])  # a kernel with much arithmetic; lesson 04 explains how it is made
                y[k].get(stream=stream, out=target[k], blocking=False)
        for stream in streams:
            stream.synchronize()
        return y

    return {"one stream": lambda: run(streams[:1]), "three streams": lambda: run(streams)}


# %% tags=["result"]
prepared = functools.cache(pipelines)
one = timeline("one_stream", lambda: prepared(2**24)["one stream"]())
three = timeline("three_streams", lambda: prepared(2**24)["three streams"]())

_, (top, bottom) = plt.subplots(2, figsize=(8.5, 4.6), sharex=True, height_ratios=[1, 2])
one.plot(top).set(ylabel="one stream", xlabel="")
three.plot(bottom).set_ylabel("three streams")
plt.show()

# %% [markdown]
# With one stream, the uploads, kernels and downloads take turns. With three streams, one part is
# uploaded while a second is computed and a third is downloaded. Here is the gain at several sizes:

# %%
recorded(
    "cupy_overlap",
    lambda: sweep(pipelines, [2**16, 2**20, 2**24, 2**26], budget=0.6),
    size_label="elements",
)

# %% [markdown]
# On the H100, three streams are almost twice as fast on large arrays. On the smallest array they
# gain nothing, because the launches take most of the time. Streams help most when the copies and
# the kernel take similar times.
#
# ### Many kernels in one launch
#
# A *CUDA graph* is a stored list of launches. You *capture* the list once, and then the host starts
# all of it with one call. Each such start is called a *replay*. Every replay uses the same
# addresses in memory, so the arrays must stay where they are. Here we capture the 100 launches of
# `small_steps`.


# %%
def captured(z):
    stream, pool = cp.cuda.Stream(non_blocking=True), cp.cuda.MemoryPool()
    cp.cuda.Device().synchronize()
    with stream, cp.cuda.using_allocator(pool.malloc):  # a pool that no other code uses
        small_steps(z)  # compiles the kernels, and fills the pool
        stream.synchronize()
        stream.begin_capture()
        result = small_steps(z)
        graph = stream.end_capture()

    def replay(keep=pool):  # the pool must live as long as the graph
        graph.launch(stream)
        return result

    return replay


# %% tags=["result"]
def launches_or_graph(n):
    z = cp.asarray(terrain(n), dtype=cp.float32)
    return {"100 launches": lambda: small_steps(z), "one graph": captured(z)}


recorded(
    "cupy_graph",
    lambda: sweep(launches_or_graph, [64, 256, 1024, 4096], budget=0.4),
    size_label="points along each side",
)

# %% [markdown]
# On the H100, the graph is 10 times faster on the smallest grid. It gains almost nothing on the
# largest, where the kernels take longer than their launches. Here is the graph's timeline on the
# smallest grid. Compare it with the timeline of the 100 separate launches, above.


# %% tags=["result"]
@functools.cache
def small_graph():
    return captured(land(64, cp.float32))


timeline("one_graph", lambda: small_graph()())

# %% [markdown]
# The kernels are the same, but one launch starts them all, so only very short gaps remain between
# them. On the H100 they take 140 µs from start to end, against 1.93 ms with separate launches. The
# host's row shows no launch, because a timeline always leaves out the first launch, and here there
# is only one.
#
# ### CuPy's own timer
#
# Two events can time the work between them on the GPU's own clock, and `cupyx.profiler.benchmark`
# uses events in this way. We tested three timers on the H100, with a kernel that runs for a known
# time:
#
# | Known time (recorded 2026-12-25) | `measure` | `benchmark`, column `GPU` | Python's `timeit` |
# |--:|--:|--:|--:|
# | 102 µs | 103 µs | 109 µs | 7 µs |
# | 10,005 µs | 10,014 µs | 10,015 µs | 7 µs |
#
# `timeit` does not wait for the GPU, so it times only the launch. `benchmark` prints two times, in
# the columns `CPU` and `GPU`. The column `CPU` has the same fault as `timeit`, so read the column
# `GPU`. If you have a GPU, the next cell prints both.

# %%
if placement(z).kind == "gpu":
    from cupyx.profiler import benchmark

    print(benchmark(cp.matmul, (z, z.T), n_repeat=20))

# %% [markdown]
#: # What to remember
#: - `if`, `float`, `print` and indexing with a mask make the host wait. Keep them out of loops.
#: - In a timeline, gaps in the GPU's row show that the GPU is waiting for the host.
#: - The pool keeps freed memory. When an intermediate array is too large, work in chunks.
#: - Most array code is limited by bandwidth. Estimate the speed-up before you port.
#: - Every launch has a fixed cost. Below the break-even size, compute on the host.
# ## What to remember
#
# - `if`, `float`, `print` and indexing with a mask make the host wait. Keep them out of loops.
# - The pool keeps freed memory. When an intermediate array is too large, work in chunks.
# - Most array code is limited by bandwidth. Before you port code, estimate the speed-up from the
#   two ceilings.
# - Every launch has a fixed cost. Below the break-even size, compute on the host.
# - In a timeline, gaps in the GPU's row show that the GPU is waiting for the host.
#
# | Message | What it means |
# |:--|:--|
# | `OutOfMemoryError: Out of memory allocating ...` | One array did not fit. The size tells you which array it was. Look for broadcasting. |
# | `The truth value of an array with more than one element is ambiguous` | You used a whole array as the condition of an `if`. Use `cp.where`. |
#
# **Further reading:** CuPy's pages on
# [performance](https://docs.cupy.dev/en/stable/user_guide/performance.html) and
# [memory](https://docs.cupy.dev/en/stable/user_guide/memory.html).
#
# **Practise:** the [CuPy puzzles](20_cupy_puzzles.ipynb) use the ideas of lessons 02 and 03.
#
# **Next:** [04 · Your own kernels](04_kernels.ipynb). On Binder, first shut down this notebook's
# kernel.
