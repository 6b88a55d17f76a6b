# %% [markdown]
# # 13 · Beyond one device
#
# **The grid no longer fits in memory. Can the same function still smooth it?**
#
# In this lesson you will:
#
# - compute on an array without ever holding all of it in memory;
# - smooth the array in pieces, and verify that the result is right where the pieces meet;
# - choose the size of the pieces;
# - send the same code to several machines or a GPU, and give names to the result's axes.
#
# *65 minutes. After [lesson 12](12_capstone.ipynb). You need no GPU. One section shows timings that
# we recorded on a GPU.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    alt_text,
    check,
    compare,
    explore,
    predict,
    recorded,
    rules,
    setup,
    sweep,
    terrain,
    transfers,
)

setup("dask", "distributed", "xarray", "cupy")

# %% [markdown]
#: # One smoothing function for the whole lesson
#: `smooth` is a *stencil*: the new height of each point depends on the points around it. We will
#: run it in pieces, on a cluster and on a GPU, and never change it.
# Here is the smoothing from lesson 12 again. It is a *stencil*: the new height of each point
# depends on the points around it. We will not change this function in this lesson.

# %%
#: show code "import dask.array" "return z"
import tracemalloc

import dask
import dask.array as da
import matplotlib.pyplot as plt
import numpy as np


def smooth(z, steps):
    for _ in range(steps):
        p = np.pad(z, 1, mode="edge")
        gaps = [p[:-2, 1:-1] - z, p[2:, 1:-1] - z, p[1:-1, :-2] - z, p[1:-1, 2:] - z]
        z = z + sum(0.2 * d / (1 + (d / 30) ** 2) for d in gaps)
    return z


# %% [markdown]
#: # A Dask array is made of chunks
#: Each *chunk* is an ordinary array, which holds one piece of the large array.
#:
#: The module `da` has most of NumPy's functions, such as `da.sqrt`, `da.where` and `da.stack`.
# ## An array in chunks
#
# If an array is too large for memory, you can work on one piece at a time. Dask does that for you.
# A Dask array is made of ordinary arrays, called *chunks* (Dask also says *blocks*). A Dask array
# has most of the methods of a NumPy array, and the module `da` has most of NumPy's functions, such
# as `da.sqrt`, `da.where` and `da.stack`. Here `from_array` cuts the terrain into chunks of at most
# 200 × 200 points:

# %% tags=["same"]
#: show code
#: show output
pieces = da.from_array(terrain(), chunks=200)
print("shape:", pieces.shape)
print("heights and widths of the chunks:", pieces.chunks)

# %% [markdown]
#: # Dask can make each chunk with a function
#: The function usually reads one part of a file.
#:
#: Our `grid(n, side)` gives an n × n terrain, in chunks of `side` × `side` points.
# `from_array` needs the whole array in memory first, which is impossible for a very large array. So
# Dask can also make each chunk with a function, which usually reads one part of a file. The next
# cell defines `grid(n, side)`: an n × n terrain in chunks of `side` × `side` points. It makes each
# chunk from mirrored copies of our terrain. You do not need to read the cell's code yet.


# %% tags=["given"]
def read(tile, rows, columns):
    return tile[np.ix_(np.arange(*rows) % tile.shape[0], np.arange(*columns) % tile.shape[1])]


def read_chunk(tile, block_info):
    rows, columns = block_info[None]["array-location"]  # from Dask: (start, stop) on each axis
    return read(tile, rows, columns)


def grid(n, side, recipe=read_chunk, **options):
    """An n x n terrain, in chunks of side x side."""
    land = terrain().astype(np.float32)
    tile = np.pad(land, [(0, length) for length in land.shape], mode="symmetric")
    chunks = da.core.normalize_chunks(side, (n, n))
    shared = dask.delayed(tile)  # stored once, and not in every chunk's recipe
    return da.map_blocks(recipe, shared, chunks=chunks, meta=tile, **options)


# %% tags=["predict"] name="chunks_built"
#: show question
predict(
    "`huge = grid(20_000, 1000)` is 1.6 GB in 400 chunks. "
    "How many of those chunks does the call `huge.max()` make in memory?",
    ["All 400 at once", "All 400, a few at a time", "None"],
    answer="None",
    why="The call only records what must be done. No chunk is made until you ask for the result.",
)

# %% [markdown]
#: # Dask is lazy: the result is not a number yet
#: An operation only makes a list of *tasks*, which are function calls to be made later.
# The next cell calls `huge.max()`. Notice how long the cell takes, and look at the type of the
# result before you read further.

# %% tags=["same"]
#: show code
#: show output
huge = grid(20_000, 1000)
print(f"{huge.nbytes / 1e9} GB in {huge.npartitions} chunks")
top = huge.max()
print("the result is of type", type(top).__name__)

# %% tags=["claim"]
with rules.dask_computations() as computations:
    assert isinstance(huge.max(), da.Array)
assert not computations

# %% [markdown]
#: # `.compute()` runs the tasks in little memory
#: The *scheduler* runs the tasks on several threads. It frees each chunk when no task needs it any
#: more. `with_peak_memory` also returns the most memory that was in use.
# ## Tasks and the scheduler
#
# Dask divides a computation into *tasks*. A task is one function call, which usually works on one
# chunk. `.compute()` gives the tasks to a *scheduler*, which runs them and returns the result. By
# default, the scheduler uses one thread for each core of the CPU. It frees a chunk's memory when no
# task needs that chunk any more.
#
# How much memory does that save? `tracemalloc`, from Python's standard library, measures the most
# memory that was in use at one time. We use two threads here. The next cell can take ten seconds.


# %%
#: show code "highest, peak =" "the array has"
#: show output
#: When you time Dask, include the `.compute()`. Compute only results that are small.
def with_peak_memory(fn):
    tracemalloc.start()
    try:
        return fn(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


highest, peak = with_peak_memory(lambda: top.compute(num_workers=2))
print(f"highest point: {highest} m")
print(f"the array has {huge.nbytes / 1e6:,.0f} MB, and the computation needed {peak / 1e6:.0f} MB")
assert peak < huge.nbytes / 10

# %% [markdown]
# Dask is *lazy*: it runs a task only when you ask for a result. So when you time Dask, include the
# `.compute()`. Otherwise you measure only the time to make the list of tasks. Also, compute only
# results that are small: `huge.compute()` would need all 1.6 GB at once.
#
#: # Exercise 1: make each chunk only once
#: Dask keeps nothing between two calls of `.compute()`. So this code makes every chunk twice:
#:
#: ```python
#: z.min().compute(), z.max().compute()
#: ```
#:
#: Return the same two numbers, already computed and in the same order.
#:
#: - Make each chunk only once, and never hold the whole grid in memory.
#: - Ask Dask to compute only once. Do not loop over the chunks.
# ### Exercise 1: make each chunk only once
#
# Within one call of `.compute()`, all the tasks that need a chunk share it. But Dask keeps nothing
# between two calls. So for a Dask array `z`, the code `z.min().compute(), z.max().compute()` makes
# every chunk twice. Return the same two numbers, already computed and in the same order, but **make
# each chunk only once**.
#
# Never hold the whole grid in memory. Ask Dask to **compute only once**, for all the chunks
# together. Do not loop over the chunks, because then the scheduler cannot use several cores.


# %% tags=["exercise"]
#: show code
def extremes(z):
    # BEGIN SOLUTION
    lowest, highest = da.stack([z.min(), z.max()]).compute()
    return lowest, highest
    # END SOLUTION


# %% tags=["check"]
def _in_one_pass(extremes, z):
    def make(chunk):
        return chunk

    with rules.dask_computations() as sizes, rules.call_log() as calls:
        result = extremes(da.from_array(z, chunks=40).map_blocks(make, meta=z))
    if result is None:
        return None
    pair, made = tuple(result) if np.iterable(result) else (result,), len(calls["make"])
    assert not any(map(dask.is_dask_collection, pair)), "your result is still lazy. Compute it."
    assert max(sizes, default=0) < z.nbytes, (
        "your function holds the whole grid in memory. Compute only the two numbers."
    )
    reduced = calls["chunk_min"] + calls["chunk_max"]  # the chunks that Dask's min and max got
    assert all(np.size(chunk) < z.size for chunk in reduced), (
        "your function joins the chunks into one, which holds the whole grid. Keep them separate."
    )
    assert made <= 6, f"your function made {made} chunks, and the grid has only 6."
    assert len(sizes) == 1, "one chunk at a time uses only one core. Compute once, for all chunks."
    return pair


check(
    extremes,
    lambda z: (z.min(), z.max()),
    lambda rng: [(rng.uniform(0, 900, (80, 120)),) for _ in range(2)],
    run=_in_one_pass,
    mistakes={"the minimum comes first.": lambda z: (z.max(), z.min())},
)

# %% [markdown] tags=["hint"]
# The scheduler can share a chunk between two results only if it gets both at the same time.

# %% [markdown] tags=["hint"]
# `z.min()` and `z.max()` are lazy arrays. Join them into one lazy array with `da.stack`, and
# compute that.

# %% [markdown] tags=["answer"]
# Each chunk is made, used for both reductions, and freed. When chunks are slow to make, for example
# because they come from a file, this halves the time. `dask.compute(z.min(), z.max())` does the
# same, and also works for results of different shapes.

# %% [markdown]
#: # A stencil needs a halo around each chunk
#: Without its neighbours, a chunk gets wrong values along its borders, called *seams*.
#: `map_overlap` adds a *halo* of copied points, calls your function, and removes the halo.
# ## Seams
#
# To find the maximum of a chunk, you need only that chunk. A stencil needs neighbours, and at the
# border of a chunk some neighbours are in another chunk. Without them, the result has *seams*:
# lines of wrong values where the chunks meet.
#
# So each chunk gets a copy of the points around it, which is called its *halo*. `map_overlap` adds
# the halo, calls your function on each chunk, and removes the halo again. The argument `depth` sets
# the width of the halo. At the outer edge of the grid, there are no neighbours to copy. `boundary`
# says what halo Dask should add there. `"none"` adds no halo, so your function handles the edge
# just as it does on the whole grid. `"nearest"` fills the halo with copies of the nearest point on
# the edge.
#
# The argument `meta` is an example of your function's result. Dask uses it only to learn the
# result's array type and dtype. `smooth` changes neither, so we can use its input `z` as the
# example. Dask passes extra keyword arguments, such as `steps`, to your function.

# %% tags=["figure"]
#: show picture
fig, axes = plt.subplots(1, 3, figsize=(8, 3))
titles = ["1. One chunk of nine", "2. Add a halo of depth 2", "3. Smooth, then remove the halo"]
for ax, title, halo, colour in zip(axes, titles, [0, 2, 0], ["C0", "C0", "C2"], strict=True):
    ax.add_patch(plt.Rectangle((6 - halo, 6 - halo), 6 + 2 * halo, 6 + 2 * halo, color="C1"))
    ax.add_patch(plt.Rectangle((6, 6), 6, 6, color=colour))
    for every, ink, width in [(1, "0.85", 0.5), (6, "0.2", 1.5)]:
        ax.hlines(range(0, 19, every), 0, 18, ink, linewidth=width)
        ax.vlines(range(0, 19, every), 0, 18, ink, linewidth=width)
    ax.set(title=title, aspect="equal")
    ax.axis("off")
alt_text(
    "Three grids of nine chunks. First the middle chunk is marked. Then it has a halo two "
    "points deep, copied from its neighbours. Last, it is smoothed and the halo is gone."
)

# %% tags=["predict"] name="halo"
#: # How wide is a seam?
#: `depth` is the width of the halo. Dask passes `steps` on to `smooth`.
#:
#: ```python
#: z.map_overlap(smooth, depth=1, boundary="none", meta=z, steps=4)
#: ```
#:
#: show question
#: note: Let the class vote before you show the answer. Draw one row of points with the border
#: note: between two chunks. Each step of smoothing carries a wrong value one point further.
#: note: Remember that a seam has two sides.
predict(
    "We smooth for 4 steps, with a halo of depth 1. How many points wide is each seam?",
    ["2", "6", "8"],
    answer="6",
    why="Each point of the halo lacks one neighbour, so it is wrong after the first step. Each of "
    "the other three steps carries that error one point further into the chunk. So 3 points are "
    "wrong on each side of the border.",
)


# %%
#: # The halo must be as deep as the number of steps
#: Increase `depth` until the seams disappear.
#: show picture
def seams(depth=1):
    z = grid(120, 40)
    chunked = z.map_overlap(smooth, depth=depth, boundary="none", meta=z, steps=4).compute()
    error = np.abs(chunked - smooth(z.compute(), 4))
    _, ax = plt.subplots(figsize=(5, 3.6))
    picture = ax.imshow(np.ma.masked_equal(error, 0), norm="log", vmin=1e-4, vmax=10)
    plt.colorbar(picture, label="error in metres (white: none)")
    ax.set(title=f"4 steps, depth {depth}: {np.count_nonzero(error)} points differ")
    ax.grid(False)
    alt_text(f"Map of the error, which lies along the chunks' borders. {ax.get_title()}.")


explore(seams, depth=(0, 5))

# %% tags=["claim"]
z = grid(80, 40)
chunked = z.map_overlap(smooth, depth=1, boundary="none", meta=z, steps=4).compute()
differs = (chunked != smooth(z.compute(), 4))[:30].any(axis=0)
assert np.flatnonzero(differs).tolist() == [37, 38, 39, 40, 41, 42]

# %% [markdown]
# Increase `depth` with the slider. The seams disappear when the depth of the halo equals the number
# of steps. The *depth of a stencil* is the distance to the furthest point that it uses. One step of
# `smooth` has a depth of 1, so four steps need a halo of depth 4.
#
#: # Verify the chunks against the whole grid
#: Small seams are invisible in a picture. So compare the numbers, on a grid that fits in memory.
#:
#: `boundary="none"` adds no halo at the outer edge of the grid. `meta` tells Dask the array type
#: and the dtype of the result.
# When the halo is almost deep enough, the errors are very small, and you cannot see them in a
# picture of the smoothed land. So test your code on a grid that fits in memory: compare the result
# from chunks with the result from the whole grid. Choose a grid whose size is not a multiple of the
# chunk size.


# %% tags=["same"]
#: show code
#: show output
def smooth_chunks(z, steps):
    return z.map_overlap(smooth, depth=steps, boundary="none", meta=z, steps=steps)


whole = smooth(terrain(450).astype(np.float32), 20)
chunked = smooth_chunks(grid(450, 200), 20).compute()
assert np.array_equal(chunked, whole)
print(f"{np.count_nonzero(chunked != whole)} of {whole.size:,} points differ")

# %% [markdown]
#: # Exercise 2: two faults
# ### Exercise 2: two faults
#
# `slope` smooths the land and then measures its steepness. `slope_chunks_broken` does the same in
# chunks. It raises no error, but it has two faults, which make different rows of its result wrong.


# %% tags=["same"]
#: show code
#: show output
def slope(z, steps):
    return np.hypot(*np.gradient(smooth(z, steps)))


def slope_chunks_broken(z, steps):
    return z.map_overlap(slope, depth=steps, boundary="nearest", meta=z, steps=steps)


small = grid(80, 40)
wrong = np.abs(slope_chunks_broken(small, 2).compute() - slope(small.compute(), 2)) > 0.001
print("rows that are mostly wrong:", np.flatnonzero(wrong.mean(axis=1) > 0.5))

# %% [markdown]
#: Write `slope_chunks(z, steps)` for a Dask array `z`. Its result must equal the result of `slope`
#: on the whole grid. Use the smallest halo depth that is enough. Keep the grid in chunks, and
#: return a lazy Dask array.
# Write `slope_chunks`, where `z` is a Dask array. At every point, its result must equal the result
# of `slope` on the whole grid. Use the smallest halo depth that is enough. Keep the grid in chunks,
# and return a lazy Dask array: do not compute anything.


# %% tags=["exercise"]
#: show code
def slope_chunks(z, steps):
    # BEGIN SOLUTION
    return z.map_overlap(slope, depth=steps + 1, boundary="none", meta=z, steps=steps)
    # END SOLUTION


# %% tags=["check"]
def _without_seams(slope_chunks, z, steps):
    with rules.dask_computations() as sizes:
        lazy = slope_chunks(da.from_array(z, chunks=20), steps)
    assert not sizes, "your function computes. Return the lazy array, and let the caller compute."
    with rules.call_log() as calls:
        result = rules.returned(lazy, da.Array, "a Dask array").compute(scheduler="synchronous")
    widest = max((max(chunk.shape) for chunk in calls["smooth"] + calls["gradient"]), default=0)
    assert widest < max(z.shape), "your function joins the chunks into one. Keep them separate."
    assert result.shape == z.shape, f"the result has shape {result.shape}. Was the halo removed?"
    wrong = np.abs(result - slope(z, steps)) > 1e-9
    if wrong.mean() < 0.9:  # beyond that the fault is not at the borders
        assert not wrong[8:-8, 8:-8].any(), (
            "there are seams between the chunks. How far away are the points that `slope` uses?"
        )
        assert not wrong.any(), (
            "the seams are gone, but the grid's outer edge is wrong. Look at `boundary`."
        )
        assert widest <= 20 + 2 * (steps + 1), (
            f"the values are right, but the halo widens a chunk from 20 to {widest} points. "
            f"For {steps} step(s), a smaller depth is enough."
        )
    return result


check(
    slope_chunks,
    slope,
    lambda rng: [(rng.uniform(400, 440, (60, 70)), steps) for steps in (2, 1, 4)],
    run=_without_seams,
)

# %% [markdown] tags=["hint"]
# Rows 39 and 40 are where two chunks meet. `np.gradient` is a stencil too: how far away are the
# points that it uses?

# %% [markdown] tags=["hint"]
# Rows 0 and 79 are the outer edge. `"nearest"` adds copies of the last row, and `slope` treats
# those copies as real land. On the whole grid, `slope` gets no such rows.

# %% [markdown] tags=["answer"]
# When one stencil follows another, their depths add up: `steps` for the smoothing, and one for the
# gradient. If a function already handles the edges itself, use `boundary="none"`.

# %% [markdown]
#: # Small chunks have two costs
#: The scheduler needs some time for every task. And Dask smooths every halo, although it then
#: removes the halo from the result.
# ## How large a chunk?
#
# Small chunks have two costs. The scheduler needs some time for every task, just as a GPU does for
# every launch. And Dask smooths every halo, although it then removes the halo from the result.

# %% tags=["predict"] name="halo_cost"
#: show question
predict(
    "We smooth for 20 steps, in chunks of 40 x 40 points. For a chunk in the middle of the grid, "
    "how many points are smoothed for each point that is kept?",
    ["4", "2", "1.5"],
    answer="4",
    why="The halo is 20 points deep on all four sides, so the chunk grows to 80 x 80.",
)

# %% [markdown]
#: # With large chunks, the halos cost little
#: These numbers are for a grid of 20,000 × 20,000 points, with halos that are 20 points deep.
# The next cell divides a grid of 20,000 × 20,000 points into chunks of four sizes, with halos that
# are 20 points deep. For each size, it prints the memory of one chunk with its halo, and how much
# the halos increase the arithmetic.

# %% tags=["result", "same"] name="chunk_sizes"
#: show output
for side in (40, 200, 1000, 5000):
    wide = side + 2 * 20
    print(
        f"side {side:>4}: {(20_000 // side) ** 2:>7,} chunks of {4 * wide**2 / 1e6:6.2f} MB, "
        f"{wide**2 / side**2:.2f} times the arithmetic"
    )

# %% [markdown]
#: # Smaller chunks need less memory
#: We smooth 1,500 × 1,500 points with two threads, and measure the most memory in use. `smooth`
#: makes its temporary arrays for only two chunks at a time.
# Now we measure, on a grid of 1,500 × 1,500 points and with 5 steps. First look at the memory that
# is needed to find the highest smoothed point, with two threads.

# %%
#: show code "land =" "lazy.max()"
#: show output
land = terrain(1500).astype(np.float32)
versions = {"whole": lambda: smooth(land, 5).max()}
for side in (750, 375, 125):
    lazy = smooth_chunks(da.from_array(land, chunks=side), 5)
    versions[f"{lazy.npartitions} chunks"] = lazy.max().compute

with dask.config.set(num_workers=2):
    peaks = {name: with_peak_memory(fn)[1] for name, fn in versions.items()}
for name, peak in peaks.items():
    print(f"{name:<12}{peak / 1e6:4.0f} MB")
assert peaks["16 chunks"] < peaks["whole"] / 2

# %% [markdown]
#: # Very small chunks waste time on scheduling
#: A chunk's work should take much longer than its scheduling. But each thread should still get
#: several chunks.
# Smaller chunks need less memory, because `smooth` makes its temporary arrays for only two chunks
# at a time. Now look at the times, with one thread for each of your cores. The next cell takes
# about twenty seconds.

# %%
#: show code
#: show output
compare(versions, budget=16)

# %% [markdown]
# With several free cores, expect the large chunks to be faster than the whole grid. Even on one
# core they can be faster, because a chunk fits better into the processor's *caches*, which are its
# small, fast memories. With the smallest chunks, the scheduling can take longer than the smoothing.
#
# So a chunk should be large enough that its work takes much longer than its scheduling. It should
# also be small enough that each thread gets several chunks, and that the threads do not run out of
# memory.
#
#: # Exercise 3: the largest chunk
#: Return the largest possible side of a chunk, as a whole number and without the halo.
#:
#: - Each of `threads` threads smooths one square float32 chunk, at the same time.
#: - Each chunk has a halo that is `depth` points deep.
#: - Each call of `smooth` holds 10 arrays, each as large as the chunk with its halo.
#: - The arrays of all the threads together must fit in `memory` bytes.
# ### Exercise 3: the largest chunk
#
# The argument `threads` is the number of threads. Each thread smooths one square float32 chunk,
# **with a halo** that is `depth` points deep. All the threads work at the same time. Assume that
# each call of `smooth` holds 10 arrays, each as large as the chunk with its halo. The arrays of all
# the threads together must fit in `memory` bytes. Return the largest possible side of a chunk, as a
# whole number and without the halo.


# %% tags=["exercise"]
#: show code
def largest_side(memory, threads, depth):
    # BEGIN SOLUTION
    points = memory / (threads * 10 * 4)
    return int(points**0.5) - 2 * depth
    # END SOLUTION


# %% tags=["check"]
def _side(memory, threads, depth, size=4, rims=2, up=0):
    return int((memory / (threads * 10 * size)) ** 0.5) - rims * depth + up


check(
    largest_side,
    _side,
    lambda rng: [
        (threads * 40 * (wide * wide + wide + wide // 2), threads, depth)
        for threads, depth in [(3, 20), (8, 5)]
        for wide in [int(rng.integers(500, 3000))]
    ],
    rtol=0,
    atol=0,
    mistakes={
        "the halo takes memory too.": lambda *a: _side(*a, rims=0),
        "the halo is on both sides of the chunk.": lambda *a: _side(*a, rims=1),
        "a float32 takes 4 bytes.": lambda *a: _side(*a, size=1),
        "your side is 1 too large, so the arrays do not fit. Round down.": lambda *a: _side(
            *a, up=1
        ),
        "all the threads share that memory.": lambda memory, _, depth: _side(memory, 1, depth),
    },
)

# %% [markdown] tags=["hint"]
# The memory in use is `threads * 10 * 4 * (side + 2 * depth) ** 2` bytes.

# %% [markdown] tags=["hint"]
# Solve that for `side`, and round down with `int`.

# %% [markdown] tags=["answer"]
# With 1 GB, 4 threads and 20 steps, the side is 2,460. Choose a side well below this limit, because
# a chunk also stays in memory until its neighbours have copied their halos from it.

# %% [markdown]
#: # The same code runs on a cluster
#: In a *cluster*, the scheduler gives tasks to *workers*, which may be on other machines. Our
#: `cluster(ADDRESS)` connects a Dask `Client` to it. With `None`, it starts a cluster on this
#: machine.
# ## A cluster
#
# When one machine is too slow, use several. In a *cluster*, the scheduler is a server that gives
# tasks to *workers*, which may be on other machines. You connect to it with a `Client`. While a
# client is open, every `.compute()` runs on its cluster. A `LocalCluster` is a cluster on this
# machine.
#
# The next cell defines the function `cluster`, which we will use in a `with` statement. When the
# `with` statement ends, it always closes the local cluster, even after an error or when you stop
# the cell.

# %%
import logging
from contextlib import contextmanager, nullcontext

from dask.distributed import Client, LocalCluster


def local_cluster():
    # Hide a harmless message that can appear at closing. An error in a task is still raised.
    logging.getLogger("distributed").setLevel("CRITICAL")
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,  # the workers are threads of this process, and end with it
        memory_limit=None,  # otherwise each worker counts the memory of the whole process
        host="127.0.0.1",  # other machines cannot connect
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status page: any free port
    )


@contextmanager
def cluster(address):
    with nullcontext(address) if address else local_cluster() as where, Client(where) as client:
        yield client


# %% [markdown]
# To use a cluster of other machines, put the address of its scheduler in the next cell. When the
# `with` statement ends, the client disconnects, and that cluster keeps running.

# %%
#: show code
ADDRESS = None  # or the address of your scheduler, such as "tcp://host:8786"

# %% tags=["same"]
#: show code
#: show output
#: A scheduler runs any code that it receives, so keep it on a network that you trust.
z = grid(2000, 500)
with cluster(ADDRESS):
    moved = abs(smooth_chunks(z, 20) - z).max().compute()
print(f"no point moved more than {moved:.1f} m")

# %% [markdown]
# The client sends your functions to the workers, but it does not send the libraries. So the workers
# need the same versions of Python, Dask and NumPy. A scheduler runs any code that it receives, so
# keep the scheduler on a network that you trust.
#
# Our workers are threads. Several threads can run NumPy functions at the same time, but only one
# thread at a time can run a plain Python loop. For such loops, give `LocalCluster` the option
# `processes=True`. In a script, you must then start the cluster under `if __name__ == "__main__":`,
# because each new process imports the script again.
#
#: # With xarray, you select an area in metres
#: xarray gives each axis a name and *coordinates*. Here the points are 90 m apart.
# ## Labels
#
# On a large grid, a position in metres is more useful than a row number. The library xarray adds
# labels to an array: a name for each axis, and *coordinates*, which give the position of each row
# and column. It works with lazy arrays too. Here we say that the points are 90 m apart, and select
# an area by its position.

# %% tags=["same"]
#: show code
#: show output
import xarray as xr

metres = 90 * np.arange(20_000)
heights = xr.DataArray(
    smooth_chunks(huge, 20),
    dims=("south", "east"),
    coords={name: (name, metres, {"units": "m"}) for name in ("south", "east")},
    name="height",
    attrs={"units": "m"},
)
valley = heights.sel(south=slice(5_000, 30_000), east=slice(945_000, 978_000))
print(dict(valley.sizes), f"from {valley.data.npartitions} of {huge.npartitions} chunks")

# %%
#: # Dask computes only the area that you select
#: show code "with cluster" "valley.plot"
#: show picture
with cluster(ADDRESS):
    valley = valley.compute()
valley.plot.imshow(cmap="cividis", yincrease=False, figsize=(7, 3.6))
alt_text("Map of the area's smoothed heights, with axes labelled south and east, in metres.")

# %% [markdown]
# `heights` has 400 million points, but Dask ran only the tasks that this area needs. It smoothed
# one chunk, and read that chunk's neighbours for the halo. The names and units on the plot's axes
# come from the array's labels.
#
#: # A GPU can process one chunk at a time
#: So the grid can be larger than the GPU's memory. Upload one chunk, do all the steps, and download
#: the result.
# ## Chunks on a GPU
#
# With chunks, a GPU can also process a grid that is too large for its memory. Upload one chunk, do
# all the steps, and download the result. `smooth` needs no change: when `np.pad` gets a CuPy array,
# it calls CuPy's own `pad`.

# %%
import cupy as cp


# %% tags=["same"]
#: show code
#: show output
def smooth_on_device(chunk, steps):
    return cp.asnumpy(smooth(cp.asarray(chunk), steps))


z = grid(450, 150)
lazy = z.map_overlap(smooth_on_device, depth=20, boundary="none", meta=z, steps=20)
with transfers() as ledger:
    result = lazy.compute(scheduler="synchronous")  # one thread, because there is one device
assert np.allclose(result, whole, rtol=0, atol=0.01)
print(f"{z.npartitions} chunks: {ledger.uploads} uploads, {ledger.downloads} downloads")

# %% [markdown]
# Each chunk needs only one upload and one download for all 20 steps. If more work follows on the
# GPU, leave the chunks there. The method `map_blocks` calls a function once for each chunk, without
# a halo. So `z.map_blocks(cp.asarray)` makes a Dask array of CuPy chunks, and `smooth_chunks`
# accepts that array.
#
#: # A GPU needs large chunks
#: Every chunk needs about 600 kernel launches, whatever its size. In the H100 recording, the GPU is
#: faster only with the largest chunks.
# How large must a chunk be before the GPU is faster than the CPU? The next cell compares three
# sizes, each on a grid of four chunks.


# %%
#: show picture
def four_chunks(side):
    on_host = grid(2 * side, side)
    on_device = on_host.map_blocks(cp.asarray, meta=cp.empty((0, 0), dtype=cp.float32))
    host, device = smooth_chunks(on_host, 20).max(), smooth_chunks(on_device, 20).max()
    return {
        "NumPy chunks": host.compute,
        "CuPy chunks": lambda: device.compute(scheduler="synchronous"),
    }


recorded("dask_cupy", lambda: sweep(four_chunks, [64, 256, 1024]), size_label="side of a chunk")

# %% [markdown]
# In the H100 recording, the GPU is slower than the CPU when a chunk's side is 64 or 256 points. It
# is 6 times faster when the side is 1,024. The GPU's time grows only from 58 ms to 80 ms, because
# the launches take most of that time: a chunk of any size needs about 600 kernel launches. So on
# any GPU, make the chunks as large as its memory allows.
#
# ## Going further
#
# ### Reading the halo
#
# With `map_overlap`, a chunk stays in memory until each neighbour has copied the points that it
# needs for its own halo. So a few whole rows of chunks are in memory at the same time. That is much
# less than the whole grid, but a wider grid needs more memory. `map_overlap` also makes about ten
# tasks for each chunk.
#
# If the data is quick to read, for example from a file, let the function that reads a chunk also
# read the chunk's halo. Then no chunk waits for another, and each chunk needs only one task.
#
# To understand the next cell, first open the folded cell that defines `grid`. `grid` uses
# `map_blocks` to call a function once for each chunk. Dask tells that function where the chunk
# lies, in the argument `block_info`.


# %% tags=["same"]
def read_and_smooth(tile, block_info, steps):
    (top, bottom), (left, right) = block_info[None]["array-location"]
    height, width = block_info[None]["shape"]
    rows = max(top - steps, 0), min(bottom + steps, height)  # no halo beyond the grid's edge
    columns = max(left - steps, 0), min(right + steps, width)
    wide = smooth(read(tile, rows, columns), steps)
    return wide[top - rows[0] : bottom - rows[0], left - columns[0] : right - columns[0]]


independent = grid(450, 200, read_and_smooth, steps=20)
print("equal to the whole:", np.array_equal(independent.compute(), whole))

# %% [markdown]
#: # What to remember
#: - A Dask array is lazy. Compute only small results, and time the `.compute()`.
#: - `dask.compute(a, b)` computes two lazy results together, so each chunk is made only once.
#: - The depth of the halo is the sum of the depths of your stencils. Compare with the result for
#:   the whole grid.
#: - Small chunks waste time on scheduling and halos. Large chunks need more memory.
#: - Open a cluster in a `with` statement. For a real cluster, change only the address.
# ## What to remember
#
# - A Dask array is lazy. Compute only small results, such as a maximum or a small area. When you
#   time Dask, include the `.compute()`.
# - `dask.compute(a, b)` computes two lazy results together, so each chunk is made only once.
# - The depth of the halo is the sum of the depths of your stencils. Compare with the result for the
#   whole grid.
# - Small chunks waste time on scheduling and halos. Large chunks need more memory.
# - Open a cluster in a `with` statement. For a real cluster, change only the address.
#
# | Message | What it means |
# |:--|:--|
# | `` `dtype` inference failed in `map_blocks` `` | Dask tried your function on a tiny array to see what it returns. Pass `meta`. |
# | `The overlapping depth ... is larger than your array` | The halo is wider than the grid. Take fewer steps at a time. |
# | `Timed out trying to connect to tcp://...` | No scheduler answers at `ADDRESS`. |
# | `An attempt has been made to start a new process before ...` | A script starts worker processes outside `if __name__ == "__main__":`. |
#
# **Further reading:** Dask's [best practices](https://docs.dask.org/en/stable/best-practices.html),
# and xarray's page on [working with Dask](https://docs.xarray.dev/en/stable/dask.html).
#
# **Next:** put a slow function of your own into the template in [lesson 12](12_capstone.ipynb), and
# ask the three questions: where did it run, is it right, and is it faster? For more practice, take
# [14 · Port a real program](14_port_a_program.ipynb),
# [15 · Make a kernel fast](15_fast_kernels.ipynb) or
# [16 · Export your model to ONNX](16_export_to_onnx.ipynb).
