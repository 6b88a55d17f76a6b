# %% [markdown]
# # 12 · Capstone: one problem, every library
#
# **Here is a slow function and six ways to speed it up. Which should you use?**
#
# In this lesson you will:
#
# - find the slow part of a real computation, and estimate how fast it could be;
# - *port* it (rewrite it) to Numba, JAX, TensorFlow and a CUDA kernel;
# - verify every version, time them all, and decide.
#
# *85 minutes. After lessons [04](04_kernels.ipynb), [06](06_tracing_and_xla.ipynb),
# [08](08_tpu_pitfalls.ipynb) and [10](10_onnx_decomposition.ipynb). You can do the four exercises
# in any order. Each version that passes its check is added to the final comparison.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    alt_text,
    check,
    compare,
    explore,
    machine,
    measure,
    predict,
    progress,
    recorded,
    rules,
    setup,
    sweep,
    terrain,
    to_host,
)

setup("cupy", optional=["numba", "jax", "tensorflow", "onnx", "onnxruntime"])

# %%
import functools
import importlib.util

import cupy as cp
import matplotlib.pyplot as plt
import numpy as np


def if_installed(name):
    if importlib.util.find_spec(name.partition(".")[0]):
        return importlib.import_module(name)
    print(f"{name} is not installed, so it is left out.")


numba, jax, tf, parser, ort = map(
    if_installed, ["numba", "jax", "tensorflow", "onnx.parser", "onnxruntime"]
)
if tf:  # the checks trace your function many times, and TensorFlow would warn
    tf.get_logger().setLevel("ERROR")

# %% [markdown]
#: # The job: smooth the bumps, keep the cliffs
#: In each step, a point's four neighbours *pull* it towards their heights.
# ## The problem
#
# We want to smooth the small bumps in the terrain, but keep its cliffs sharp. In each step, every
# point moves towards the height of each of its four neighbours. We call that movement a *pull*. For
# a small difference in height `d`, the pull is almost proportional to `d`. For a difference above
# 30 m, the pull gets weaker again, so a cliff changes very little. The grid is *padded*: we add a
# copy of its edge on every side, so that every point has four neighbours. The next cell prints the
# pulls for differences of 1, 30 and 300 m.


# %% tags=["same"]
#: show code "def pull(d)" "return z"
def pull(d):
    return 0.2 * d / (1 + (d / 30) ** 2)


def pulls(p):
    """The change in height of each inner point of a padded grid."""
    z = p[1:-1, 1:-1]
    return (
        pull(p[:-2, 1:-1] - z)
        + pull(p[2:, 1:-1] - z)
        + pull(p[1:-1, :-2] - z)
        + pull(p[1:-1, 2:] - z)
    )


def smooth(z, steps=20, xp=np):
    for _ in range(steps):
        z = z + pulls(xp.pad(z, 1, mode="edge"))
    return z


print(pull(np.array([1.0, 30.0, 300.0])).round(2))


# %% [markdown]
#: # The bumps disappear, and the walls stay steep
#: We dug a pit that is 200 m deep. The chart shows the heights along the dashed line.
# After the smoothing, we shade the land as in lesson 00. The real terrain has no high cliff, so for
# this picture we dug a pit that is 200 m deep. The chart shows the heights along the dashed line.
# Look at the walls of the pit, and at the bumps beside it.


# %%
def shade(z):
    north, east = np.gradient(z, 90)
    return (0.7 + 0.5 * east + 0.5 * north) / np.sqrt(1 + east**2 + north**2)


# %% tags=["figure"]
#: show picture
def smoothed(steps=20):
    before = terrain(120)
    before[35:85, 40:80] -= 200
    middle = len(before) // 2
    lands = {"before": before, f"after {steps} steps": smooth(before, steps)}
    _, (*maps, chart) = plt.subplots(1, 3, figsize=(9.5, 3), width_ratios=[1, 1, 1.7])
    for ax, (name, land), colour in zip(maps, lands.items(), ["C1", "C0"], strict=True):
        ax.imshow(shade(land), cmap="gray", vmin=0.2, vmax=1)
        ax.axhline(middle, color=colour, linestyle="--")
        ax.set(title=name, xticks=[], yticks=[])
        chart.plot(land[middle], color=colour, label=name)
    chart.set(xlabel="column", ylabel="height (m)")
    chart.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    alt_text(
        f"Shaded land with a rectangular pit, before and after {steps} steps, and the heights along "
        "a line through the pit. Smoothing removes the bumps, and the pit's walls stay steep."
    )


explore(smoothed, steps=(0, 60, 5))

# %% [markdown]
# When one point gains height, its neighbour loses the same amount. So the peaks get lower, but the
# mean height must stay the same. You can test a property like this even when you have no second
# version to compare with.

# %% tags=["same"]
for land in (terrain(200), smooth(terrain(200))):
    print(f"highest {land.max():.0f} m, mean {land.mean():.3f} m")
assert np.isclose(land.mean(), terrain(200).mean())

# %% [markdown]
#: # Profile before you port
#: The whole job is 20 steps of smoothing, and then the shading from lesson 00. The smoothing takes
#: most of the time, so we port only that part.
# ## Profile, then estimate
#
# The whole job is 20 steps of smoothing, and then the shading. Before you port anything, *profile*
# the job: measure which part takes the time. We use a 512 × 512 grid so that the lesson stays
# quick. You can make `N` larger later.

# %%
#: show code
#: show output
N = 512
z = terrain(N)
for name, fn in {"smooth": smooth, "shade": shade}.items():
    print(f"{name:<7}{measure(lambda fn=fn: fn(z), budget=0.3).median * 1000:7.1f} ms")

# %% [markdown]
#: # Estimate the best-case time
#: A fully *fused* step makes one pass over the grid. For each point, it moves 8 bytes and does
#: about 28 operations. We measure this machine's `bandwidth` (bytes per second) and `arithmetic`
#: (operations per second).
# The smoothing takes most of the time, so we leave `shade` as it is. How fast could the smoothing
# be? The best possible step is fully *fused*: it does all its operations in one pass over the grid.
# For each float32 point, such a step reads 4 bytes, writes 4 bytes, and does about 28 operations.
# As lesson 03 showed, a machine has two limits: its *bandwidth* (bytes per second), and its
# arithmetic operations per second. From these numbers we can estimate the shortest possible time.
# We call it the *best-case time*.
#
# The next cell measures the bandwidth with a copy, and the arithmetic with a matrix product. The
# estimate is optimistic on purpose, in two ways. First, it measures the bandwidth of one core, and
# multiplies that by the number of cores. Second, it uses the fastest of the measured times, and not
# their median.

# %%
#: show code "best_case = " "best_case = "
#: show output
grid, copy = np.ones((2, N, N), dtype=np.float32)
one_core = 2 * grid.nbytes / min(measure(lambda: np.positive(grid, out=copy), budget=0.3).samples)
bandwidth = one_core * machine().cpus
arithmetic = 2 * N**3 / min(measure(lambda: grid @ copy, budget=0.3).samples)

best_case = 20 * z.size * max(8 / bandwidth, 28 / arithmetic)
print(f"{bandwidth / 1e9:.0f} GB/s and {arithmetic / 1e9:.0f} billion operations/s")
print(f"estimate: no CPU version will take much less than {best_case * 1000:.1f} ms")

# %% [markdown]
#: # Choose the tolerance before you port
#: The easiest first step is float32, which changes the results a little. A version is right if
#: every height is within one millimetre of NumPy's result in float64.
# NumPy takes far longer than this best-case time, so there is a lot to gain. The easiest first step
# is to use float32. That changes the results a little, so we choose a *tolerance* now. A version is
# right if every height is within one millimetre of NumPy's result in float64.

# %% tags=["same"]
#: show code
#: show output
reference = smooth(z)
narrow = smooth(z.astype(np.float32))
print(narrow.dtype, np.abs(narrow - reference).max() < 0.001)

# %% [markdown]
#: # Four versions are given, and you write four more
#: | Version | What it runs |
#: |:--|:--|
#: | NumPy float64 | `smooth(z)`, the baseline |
#: | NumPy float32 | `smooth(z)`, on a float32 grid |
#: | CuPy arrays | `smooth(z, xp=cp)`, on a float32 grid on the device |
#: | JAX, step by step | One step, fused by `jax.jit`. A Python loop calls it 20 times |
#:
#: You write the versions for Numba, JAX, TensorFlow and CUDA. Each one that passes its check is
#: added to the comparison.
# A *port* is a version of the function for another library or device. We will collect all the
# versions in a dict called `ports`. Later, we add one version for each exercise that you pass. The
# next two cells add these four versions for you:
#
# | Version | What it runs |
# |:--|:--|
# | NumPy float64 | `smooth(z)`, the baseline |
# | NumPy float32 | `smooth(z)`, on a float32 grid |
# | CuPy arrays | `smooth(z, xp=cp)`, on a float32 grid on the device |
# | JAX, step by step | One step, fused by `jax.jit`. A Python loop calls it 20 times |

# %% tags=["given"]
# Each value prepares one version, and returns two functions. The first moves a NumPy grid to that
# library and dtype. The second smooths it there.
ports = {
    "NumPy float64": lambda: (np.float64, smooth),
    "NumPy float32": lambda: (np.float32, smooth),
    "CuPy arrays": lambda: (
        lambda z: cp.asarray(z, cp.float32),
        lambda z: smooth(z, xp=cp),
    ),
}


def contenders(z, names):
    """For `compare`: each of these versions, with `z` already in its own memory."""
    fns = {}
    for name in names:
        move, run = ports[name]()
        fns[name] = functools.partial(run, move(z))
    return fns


# %% tags=["given"]
def _step_by_step():
    one_step = jax.jit(lambda z: smooth(z, 1, xp=jax.numpy))

    def run(z):
        for _ in range(20):
            z = one_step(z)
        return z

    return jax.numpy.float32, run


if jax:
    ports["JAX, step by step"] = _step_by_step
print("Versions so far:", *ports, sep="\n  ")

# %% [markdown]
#: # Exercise 1: Numba
#: Numba compiles loops into one pass. This step on the padded grid `p` has a fault. Find it.
# ## Port and verify
#
# ### Exercise 1: Numba
#
# Numba compiles Python loops to machine code. So we now write loops, which make one pass over the
# grid. Here is a first attempt at one step. It uses no second array. Its result looks reasonable,
# but the error is far above our limit of one millimetre:


# %% tags=["same"]
#: show code "def step_broken" "return p"
def step_broken(p):
    for i in range(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            here = p[i, j]
            p[i, j] += pull(p[i - 1, j] - here) + pull(p[i + 1, j] - here)
            p[i, j] += pull(p[i, j - 1] - here) + pull(p[i, j + 1] - here)
    return p[1:-1, 1:-1]


patch = terrain(12)
print(
    f"wrong by {np.abs(step_broken(np.pad(patch, 1, mode='edge')) - smooth(patch, 1)).max():.1f} m"
)

# %% [markdown]
# The next cell has the code that will call your step. `with_numba` pads the grid once, and makes a
# second array for the output. After each step, it swaps the two arrays. `with_numba` gives your
# step to `numba.njit`, which compiles a function at its first call. `fastmath` lets the compiler
# change the order of the arithmetic.
#
# `pull32` is `pull` with only one division, and with float32 constants. In Numba, a plain `0.2` is
# a float64, and would turn the whole calculation into float64.

# %%
if numba:

    @numba.njit(fastmath=True, error_model="numpy")  # "numpy": no test for division by 0
    def pull32(d):
        return np.float32(180) * d / (np.float32(900) + d * d)


def with_numba(step):
    compiled = numba.njit(step, parallel=True, fastmath=True)

    def run(z, steps=20):
        p = np.pad(z, 1, mode="edge")
        out = np.zeros_like(p)
        for _ in range(steps):
            compiled(p, out)
            out[0], out[-1] = out[1], out[-2]
            out[:, 0], out[:, -1] = out[:, 1], out[:, -2]
            p, out = out, p
        return p[1:-1, 1:-1]

    return run


# %% [markdown]
#: Write `step_loops(p, out)`. Set each inner point of `out` (same shape as `p`) to its new height.
#: Do not change `p`, or rely on the old values in `out`. Call `pull32`, a compiled `pull`, and add
#: no decorator. In the outer loop, use `numba.prange` in place of `range`.
# Find the fault in `step_broken`. Then write a step that reads the padded grid `p`, and sets each
# inner point of `out` to its new height. `out` has the same shape as `p`, and you must not rely on
# its old values. Do not change `p`. Call `pull32` and not `pull`, and add no decorator. In the
# outer loop, write `numba.prange` in place of `range`. `prange` divides the rows among your cores.


# %% tags=["exercise"]
#: show code
def step_loops(p, out):
    # BEGIN SOLUTION
    for i in numba.prange(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            here = p[i, j]
            north_south = pull32(p[i - 1, j] - here) + pull32(p[i + 1, j] - here)
            west_east = pull32(p[i, j - 1] - here) + pull32(p[i, j + 1] - here)
            out[i, j] = here + (north_south + west_east)
    # END SOLUTION


# %% tags=["check"]
def _run_loops(step, z):
    assert not hasattr(step, "py_func"), "remove the decorator: `with_numba` compiles your step."
    p = np.pad(z, 1, mode="edge")
    from_zeros, from_ones = np.zeros_like(p), np.ones_like(p)
    with rules.call_log() as calls:
        step(p, from_zeros)  # as plain Python first, where errors are easy to read
    assert np.array_equal(p[1:-1, 1:-1], z), (
        "your step writes into `p`, so later points read neighbours that have already moved."
    )
    assert not calls["pull"], (
        "Numba cannot call `pull` or `pulls`, which are plain Python. Use `pull32`."
    )
    assert calls["prange.__new__"], "use `numba.prange` for the outer loop."
    step(p, from_ones)
    inner = np.s_[1:-1, 1:-1]
    assert np.allclose(from_zeros[inner], from_ones[inner], rtol=0, atol=1e-3, equal_nan=True), (
        "some old values of `out` affect the result. Do your loops reach every inner point, "
        "and set each point with `=` before any `+=`?"
    )
    return with_numba(step)(z, 3)


if not numba:
    print("Left out: this needs Numba.")
else:
    check(
        step_loops,
        lambda z: smooth(z.astype(float), 3),
        lambda rng: [(rng.uniform(300, 400, (9, 14)).astype(np.float32),)],
        run=_run_loops,
        mistakes={
            "that is only the change. The new height is the old one plus the pulls.": (
                lambda z: [z := pulls(np.pad(z, 1, "edge")) for _ in range(3)][-1]
            )
        },
        rtol=0,
        atol=1e-3,
    )

# %% [markdown] tags=["hint"]
# When `step_broken` reaches `p[i, j]`, what has already happened to the neighbour `p[i - 1, j]`?

# %% [markdown] tags=["hint"]
# Read only from `p`, and assign `here` plus the four pulls to `out[i, j]`. Return nothing.

# %% [markdown] tags=["answer"]
# Array code reads all the old values before it writes any new ones. With loops, you need a second
# array to get the same effect. With `prange`, a version that writes into `p` would also have a data
# race, as in lesson 04: one core could change a point while another core reads it. Because of the
# padding, the inner loop needs no `if`, so the compiler can work on eight or more points at once.

# %% [markdown]
#: # fori_loop keeps a loop in JAX's graph
#: `jax.jit` *unrolls* a Python loop: it writes every step into the graph.
#:
#: `fori_loop(start, stop, fn, value)` runs `value = fn(i, value)` for each `i` in
#: `range(start, stop)`. This example adds 3, 4 and 5 to 100.
# ### Exercise 2: JAX
#
# The version "JAX, step by step" returns to Python after every step. If you compile all of `smooth`
# instead, `jax.jit` *unrolls* the loop: it writes all 20 steps into the graph, as in lesson 08.
# With `jax.lax.fori_loop`, the graph holds a loop and only one step.
# `fori_loop(start, stop, fn, value)` runs `value = fn(i, value)` for each `i` in
# `range(start, stop)`, and returns the last value. This example adds 3, 4 and 5 to 100:


# %%
#: show code
#: show output
def add_index(i, total):
    return total + i


if jax:
    print(jax.lax.fori_loop(3, 6, add_index, 100))

# %% [markdown]
#: # Exercise 2: JAX
#: Write the smoothing for a JAX array. Return the grid after `steps` steps, with the same results
#: as `smooth`, also at the edges.
#:
#: The graph must not grow with `steps`. You can use any function from this lesson. The check
#: applies `jax.jit` for you.
# Write the smoothing for a JAX array. Return the grid after `steps` steps, with the same results as
# `smooth`, also at the edges. The graph must not grow with `steps`. You can use any function from
# above. The check applies `jax.jit` for you.


# %% tags=["exercise"]
#: show code
def smooth_jax(z, steps=20):
    # BEGIN SOLUTION
    def body(i, z):
        return z + pulls(jax.numpy.pad(z, 1, mode="edge"))

    return jax.lax.fori_loop(0, steps, body, z)
    # END SOLUTION


# %% tags=["check"]
def _run_jitted(fn, z, steps):
    return rules.traced(jax.jit(lambda z: fn(z, steps)), z)(z)


if not jax:
    print("Left out: this needs JAX.")
else:
    check(
        smooth_jax,
        lambda z, steps: smooth(z.astype(float), steps),
        lambda rng: [(rng.uniform(300, 400, (n, 14)).astype(np.float32), n // 2) for n in (6, 9)],
        run=_run_jitted,
        rules=[
            rules.not_unrolled(lambda fn: jax.jit(fn, static_argnums=1), lambda z, n: (z, 2 * n))
        ],
        rtol=0,
        atol=1e-3,
        mistakes={
            "the edges are pulled towards 0. Which padding does `smooth` use?": (
                lambda z, steps: [z := z + pulls(np.pad(z, 1)) for _ in range(steps)][-1]
            )
        },
    )

# %% [markdown] tags=["hint"]
# `fori_loop` passes the result of each call to the next call. Here, the value that is passed on is
# the grid.

# %% [markdown] tags=["hint"]
# Write a function of `i` and `z` that returns the grid after one step, and ignores `i`.
# `jax.numpy.pad` takes the same arguments as `np.pad`.

# %% [markdown] tags=["answer"]
# `pulls` uses only slices and arithmetic, so it works on any library's arrays. `smooth_jax` would
# also run on a GPU or a TPU. Python makes one call in place of 20, but on a CPU `smooth_jax` may be
# no faster than the step-by-step version.

# %% [markdown]
#: # tf.pad has three modes, but no "edge"
#: For each axis, `[before, after]` says how many numbers to add on each side.
# ### Exercise 3: TensorFlow with XLA
#
# `tf.pad` has no mode called `"edge"`. It has three other modes. For each axis, it needs a pair
# `[before, after]` that says how many numbers to add on each side. Here each mode adds three
# numbers before a row, and two after it:

# %% tags=["same"]
#: show code
#: show output
if tf:
    for mode in ("CONSTANT", "REFLECT", "SYMMETRIC"):
        print(f"{mode:<10}", tf.pad([1, 2, 3, 4], [[3, 2]], mode=mode).numpy())

# %% [markdown]
#: # Exercise 3: TensorFlow with XLA
#: Write the smoothing for a tensor. Return the grid after `steps` steps, with the same results as
#: `smooth`, also at the edges.
#:
#: The graph must not grow with `steps`, which is a Python integer. `tf.range` is like `np.arange`,
#: but returns a tensor. You can use `pulls`. The check applies `tf.function(jit_compile=True)` for
#: you.
# Write the smoothing for a tensor. Return the grid after `steps` steps, with the same results as
# `smooth`, also at the edges. The graph must not grow with `steps`, which is a Python integer.
# As lesson 06 showed, a loop over a tensor is not unrolled. `tf.range` is like `np.arange`, but
# returns a tensor. You can use `pulls`. The check applies `tf.function(jit_compile=True)` for you.


# %% tags=["exercise"]
#: show code
def smooth_tf(z, steps=20):
    # BEGIN SOLUTION
    for _ in tf.range(steps):
        z = z + pulls(tf.pad(z, [[1, 1], [1, 1]], mode="SYMMETRIC"))
    return z
    # END SOLUTION


# %% tags=["check"]
def _compiled(fn):
    return tf.function(getattr(fn, "python_function", fn), jit_compile=True)


if not tf:
    print("Left out: this needs TensorFlow.")
else:
    check(
        smooth_tf,
        lambda z, steps: smooth(z.astype(float), steps),
        lambda rng: [(rng.uniform(300, 400, (n, 14)).astype(np.float32), n // 2) for n in (6, 9)],
        run=lambda fn, z, steps: _compiled(fn)(tf.constant(z), steps),
        rules=[rules.not_unrolled(_compiled, lambda z, steps: (z, 2 * steps))],
        rtol=0,
        atol=1e-3,
        mistakes={
            "the edges are pulled towards 0. Which mode gives a copy of the edge?": (
                lambda z, steps: [z := z + pulls(np.pad(z, 1)) for _ in range(steps)][-1]
            ),
            '"REFLECT" skips the edge point, and we want a copy of it.': (
                lambda z, steps: [z := z + pulls(np.pad(z, 1, "reflect")) for _ in range(steps)][-1]
            ),
        },
    )

# %% [markdown] tags=["hint"]
# Look only at the numbers next to the original row. Which mode gives a copy of the edge there?

# %% [markdown] tags=["hint"]
# Loop over `tf.range(steps)`. To add one point on each side of both axes, pass `[[1, 1], [1, 1]]`
# to `tf.pad`.

# %% [markdown] tags=["answer"]
# The mode `"SYMMETRIC"` pads with a mirror image of the grid, and that image starts with the edge
# itself. So a padding of one point is a copy of the edge. JAX and TensorFlow both compile this
# function with XLA, so expect similar times.

# %% [markdown]
#: # Exercise 4: one CUDA kernel
#: CuPy's array version launches about 30 kernels in each step. This one needs one launch.
# ### Exercise 4: one CUDA kernel
#
# CuPy's array version launches about 30 kernels in each step. The next cell has the outline of a
# kernel that does a whole step in one launch. It needs no padding: at an edge, a point uses its own
# height in place of the missing neighbour. In the code, `z` and `out` hold the grid row after row,
# and `__device__` marks a function that a kernel can call.

# %%
#: show code "__device__" "BODY"
FRAME = r"""
__device__ float pull(float d) { return 180 * d / (900 + d * d); }

extern "C" __global__ void one_step(const float* z, float* out, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int i = row * cols + col;
    BODY
}"""


def with_kernel(body):
    kernel = cp.RawKernel(FRAME.replace("BODY", body), "one_step")

    def run(z, steps=20):
        (rows, cols), z = z.shape, cp.ascontiguousarray(z, dtype=cp.float32)
        grid = ((cols + 31) // 32, (rows + 7) // 8)
        for _ in range(steps):
            z, before = cp.empty_like(z), z
            kernel(grid, (32, 8), (before, z, cp.int32(rows), cp.int32(cols)))
        return z

    return run


# %% [markdown]
#: Return the lines of C for `BODY` as a string. Set `out[i]` to the
#: new height of point `i`. At an edge, a point uses its own height in place of the missing
#: neighbour. Do not read or write outside the arrays.
# Return a string with the lines of C that take the place of `BODY`. Those lines must set `out[i]`
# to the new height of point `i`, also at the edges. They must not read or write outside the arrays.


# %% tags=["exercise"]
#: show code
def kernel_body():
    # BEGIN SOLUTION
    return """
        float here = z[i];
        float north = z[row > 0 ? i - cols : i], south = z[row < rows - 1 ? i + cols : i];
        float west = z[col > 0 ? i - 1 : i], east = z[col < cols - 1 ? i + 1 : i];
        out[i] = here + (pull(north - here) + pull(south - here) + pull(west - here) + pull(east - here));
    """
    # END SOLUTION


# %% tags=["check"]
def _run_kernel(body, z):
    result = with_kernel(rules.returned(body(), str, "the lines of C as a string"))(z, 1)
    right = np.abs(result.get() - smooth(z.get(), 1)) < 1e-3
    assert right[1:-1, 1:-1].all(), (
        "some inner points are wrong. Set `out[i]`, with `=`, to the old height plus the pulls of "
        "four neighbours. The neighbours above and below are `cols` elements away from `i`."
    )
    assert right.all(), (
        "the inner points are right, but points at the edge are not. Each edge point must "
        "be set, and must use its own height in place of a missing neighbour."
    )
    return result


check(
    kernel_body,
    lambda z: smooth(z.astype(float), 1),
    lambda rng: [(cp.asarray(rng.uniform(300, 400, s), "f"),) for s in [(9, 14), (11, 40)]],
    run=rules.checked_kernels(_run_kernel),
    rtol=0,
    atol=1e-3,
)

# %% [markdown] tags=["hint"]
# The neighbour in the row above is `z[row > 0 ? i - cols : i]`. Write the other three neighbours in
# the same way.

# %% [markdown] tags=["hint"]
# Then `out[i]` is `z[i]` plus four pulls. Each pull is `pull(neighbour - z[i])`.

# %% [markdown] tags=["answer"]
# A point that is its own neighbour has `d = 0`, so that pull is 0, just as with the padding. Each
# step needs its own launch, because all points must finish one step before any point starts the
# next step.

# %% [markdown]
#: # What matters most?
#: We compare NumPy in float64 and float32, Numba, JAX, TensorFlow, CuPy and a given port for ONNX
#: Runtime.
# ### ONNX Runtime
#
# The last port is written for you. It builds one step as an ONNX graph, and runs that graph 20
# times.


# %% tags=["given"]
def with_onnx():
    nodes = """edges = Constant <value_ints = [1, 1, 1, 1]> ()  p = Pad <mode = "edge"> (z, edges)
        a = Constant <value_float = 180.0> ()  b = Constant <value_float = 900.0> ()"""
    end = 2**31
    windows = [([0, 1], [-2, -1]), ([2, 1], [end, -1]), ([1, 0], [-1, -2]), ([1, 2], [-1, end])]
    for k, (start, stop) in enumerate(windows):
        nodes += f"""
        from{k} = Constant <value_ints = {start}> ()  to{k} = Constant <value_ints = {stop}> ()
        next{k} = Slice(p, from{k}, to{k})  d{k} = Sub(next{k}, z)  square{k} = Mul(d{k}, d{k})
        below{k} = Add(square{k}, b)  part{k} = Div(d{k}, below{k})"""
    nodes += " parts = Sum(part0, part1, part2, part3)  change = Mul(parts, a)  y = Add(z, change)"
    header = '<ir_version: 10, opset_import: ["": 21]> step (float[r, c] z) => (float[r, c] y)'
    options = ort.SessionOptions()
    options.intra_op_num_threads = machine().cpus
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = parser.parse_model(f"{header} {{ {nodes} }}")
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def run(z, steps=20):
        for _ in range(steps):
            (z,) = session.run(None, {"z": z})
        return z

    return run


if parser and ort:
    ports["ONNX Runtime"] = lambda: (np.float32, with_onnx())

# %% [markdown]
# ## Measure
#
# `compare` first checks every result against the baseline, NumPy in float64, and then it times the
# versions. Our function `contenders` prepares the versions for `compare`. It first copies `z` into
# the memory of each version's library, so no copies are timed. The comparison can take more than
# ten seconds, because several versions must be compiled.
#
# The next cell runs your four checks again, and adds each version that passes to `ports`.


# %% tags=["given"]
def passes(exercise):
    in_this_copy = progress(lesson="12").table["exercise"]  # a handout may leave some out
    return exercise in set(in_this_copy) and check(exercise)


for name in ("Numba", "JAX", "TensorFlow XLA", "CuPy kernel"):
    ports.pop(name, None)
if numba and passes("12/step_loops"):
    ports["Numba"] = lambda step=step_loops: (np.float32, with_numba(step))
if jax and passes("12/smooth_jax"):
    ports["JAX"] = lambda fn=smooth_jax: (
        lambda z: jax.numpy.float32(z),
        jax.jit(lambda z: fn(z, 20)),
    )
if tf and passes("12/smooth_tf"):
    ports["TensorFlow XLA"] = lambda fn=smooth_tf: (
        lambda z: tf.constant(z, tf.float32),
        functools.partial(tf.function(fn, jit_compile=True), steps=20),
    )
if passes("12/kernel_body"):
    ports["CuPy kernel"] = lambda body=kernel_body: (
        lambda z: cp.asarray(z, "f"),
        with_kernel(body()),
    )

# %% tags=["predict"] name="difference"
#: show question
predict(
    "On a CPU, what will make the most difference to the speed of a version?",
    ["Whether the operations are fused", "Whether it is a deep-learning library", "The dtype"],
    answer="Whether the operations are fused",
    why="float32 halves the bytes, which makes the code a few times faster at most. Fusion removes "
    "about 30 passes over memory from every step. Numba, XLA and your own kernel all fuse, but "
    "they do not all gain the same amount.",
)


# %%
#: # Verify every version, and then time it
#: show code "comparison = " "comparison = "
#: show output
comparison = compare(contenders(z, ports), budget=10, rtol=0, atol=0.001)
comparison

# %% [markdown]
# `compare` warns that the versions have different dtypes. Here we chose float32 on purpose, so you
# can ignore that warning. ONNX Runtime may be no faster than NumPy in float32, and lesson 11
# explains why.
#
# NumPy can take twice as long here as it did in your profile, although the code is the same. NumPy
# makes many temporary arrays, and the time to make them varies. In some runs, the operating system
# must supply new memory for each array, and those runs are slower.
#
#: # Fused versions come closest to the best case
#: note: The crosses are the first calls, which include any compiling.
# If your data starts and ends in NumPy, each version also needs time to copy the data to its
# library and back. The next chart adds that time, and shows the best-case time as a dashed line.
# (`to_host` downloads from any library.)

# %%
#: show picture
timed = comparison.table.dropna(subset="seconds")
moves = [ports[name]()[0] for name in timed["name"]]
copies = [measure(lambda move=move: to_host(move(z)), budget=0.05).median for move in moves]

ax = comparison.plot()
ax.plot(timed["seconds"] + copies, timed.index, "|", color="C2", ms=10, mew=2, label="with copies")
ax.axvline(best_case, color="0.4", linestyle="--", label="best case on this CPU (estimate)")
ax.set_xlim(left=min(best_case, timed["seconds"].min()) / 2)
ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
plt.show()

# %% [markdown]
#: # The gain from a GPU depends on the size
#: Recorded on an H100 and 16 CPU cores, without copies. NumPy uses float64, and the others use
#: float32.
# Whether a GPU is faster also depends on the size of the grid. The next cell compares the GPU
# versions with NumPy and Numba, without copies. Our recording uses the course's answers to
# exercises 1 and 4. If you have a GPU, the cell times your own answers, and takes up to 40 seconds.


# %%
#: show picture
#: # Compare a GPU with the best CPU version
#: In the H100 recording, at 1,024 points along each side:
#:
#: - The kernel is **3,660 times faster than NumPy**. But NumPy uses one core and float64, and does
#:   not fuse.
#: - The kernel is **21 times faster than Numba** on 16 cores. That is the fair comparison.
#: - CuPy's array code is **slower than Numba**, because it launches about 600 kernels.
#: show output
def over_sizes():
    names = [
        name for name in ("NumPy float64", "Numba", "CuPy arrays", "CuPy kernel") if name in ports
    ]
    return sweep(
        lambda n: contenders(terrain(n), names), [64, 256, 1024, 2048], limit=40, rtol=0, atol=0.001
    )


recorded("capstone", over_sizes, size_label="points along each side")

# %% [markdown]
# Here is what the H100 recording shows at 1,024 points along each side. NumPy uses float64, and the
# others use float32.
#
# - The kernel of exercise 4 is **3,660 times faster than NumPy**. That is true, but it is not a
#   fair comparison: NumPy uses one core, and does not fuse.
# - The fair baseline is the best CPU version. The kernel is **21 times faster than Numba** on that
#   machine's 16 cores.
# - CuPy's array code is **slower than Numba** at this size, though it runs on an H100. It takes
#   about 12 ms at every size up to 1,024, because it launches about 600 kernels. The version from
#   exercise 4 launches only 20.
#
# Colab has only two CPU cores, so Numba is much slower there. Colab's GPU, the T4, is slower than
# an H100. So your speed-ups will be different. The method stays the same: find the best CPU version
# before you judge the GPU.
#
#: # Decide with four questions
#: 1. How close is the fastest CPU version to the best-case time?
#: 2. How often will the function be called? The first call includes compiling.
#: 3. How long does the rest of the job take?
#: 4. Who must maintain the code?
#:
#: "Stay on the CPU" is a good decision when the evidence supports it.
# ## Decide
#
# Go back to the chart of your own machine, which has the dashed line, and ask four questions.
#
# 1. **How close is the fastest CPU version to the best-case time?** If it takes only a few times as
#    long, stop improving it. You cannot expect to reach the best-case time, because divisions are
#    slower than the estimate assumes. The estimate is for the CPU, so a GPU can be faster. If a CPU
#    version is faster than the estimate, the machine was busy while we measured its limits.
# 2. **How often will the function be called?** The crosses in the chart show the first calls, which
#    include any compiling. For a single run on a small grid, plain NumPy may finish before a
#    compiler has finished compiling.
# 3. **How long does the rest of the job take?** Suppose that the smoothing now takes as long as
#    `shade`. If you make the smoothing another 10 times faster, the whole job is still less than
#    twice as fast.
# 4. **Who must maintain it?** Six lines of Numba need no GPU, no GPU driver and no second
#    programming language.
#
# "Stay on the CPU" is a good decision when the evidence supports it.
#
#: # Use the same method on your own function
#: Replace `original`, `candidate` and `x`. The report is Markdown, so you can paste it into a
#: message.
# ## Your own function
#
# Use the next cell as a template for your own code. Replace `original`, `candidate` and `x`, and
# run it. `print(mine.report())` gives the report as Markdown, which you can paste into a GitHub
# issue or a message.


# %%
#: show code
def original(x):
    return np.sqrt(x**2 + 1).sum(axis=1)


def candidate(x):
    return np.hypot(x, 1).sum(axis=1)


x = terrain()  # data like yours, at the size that you really use

mine = compare({"original": lambda: original(x), "candidate": lambda: candidate(x)}, budget=0.5)
mine.report()

# %% [markdown]
# A faster version may have a slow first call. The column "first call repaid" says how many calls it
# needs to recover that lost time. For a version that is slower than the baseline, it says "never".
# If the timings do not show which version is faster, it says "unclear".
#
# `mine.save("mine.json")` saves the result with a description of the machine. `load`, from
# `helpers`, opens that file again. In this way you can look at a result from Colab on your own
# computer.

# %% [markdown]
#: # What to remember
#: - Profile, estimate, port, verify, measure, decide. Choose the tolerance before you port.
#: - For chains of elementwise work, fusion gives the largest gain. Fused versions still differ in
#:   speed, so compare them.
#: - Include the time of the first call, of the copies, and of the part that you did not speed up.
# ## What to remember
#
# - Profile, estimate, port, verify, measure, decide. Choose the tolerance before you port.
# - For chains of elementwise work, fusion gives the largest gain. One fused version can still be a
#   few times faster than another, so compare them.
# - Include the time of the first call, of the copies, and of the part that you did not speed up.
#
# | Message | What it means |
# |:--|:--|
# | `TypingError` from Numba | Numba found something that it cannot compile, such as the plain Python `pull`. |
# | `... does not agree with 'NumPy float64'` | A port is wrong by more than a millimetre. The index in the message tells you whether the wrong point is at an edge. |
#
# **Further reading:** Numba's
# [performance tips](https://numba.readthedocs.io/en/stable/user/performance-tips.html).
#
# **Next:** [13 · Beyond one device](13_beyond_one_device.ipynb). On Binder, first shut down this
# notebook's kernel.
