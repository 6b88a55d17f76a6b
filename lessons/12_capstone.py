# %% [markdown]
# # 12 · Capstone: one problem, every library
#
# **Here is a slow function and six ways to speed it up. Which should you ship?**
#
# In this lesson you will:
#
# - profile a real computation, and estimate how fast it could be;
# - port it to Numba, JAX, TensorFlow and a CUDA kernel;
# - verify every version, time them all, and decide.
#
# *60 minutes. After lessons [04](04_kernels.ipynb), [06](06_tracing_and_xla.ipynb),
# [08](08_tpu_pitfalls.ipynb) and [10](10_onnx_decomposition.ipynb). Do the ports in any order:
# each one that passes its check joins the race.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    check,
    compare,
    explore,
    load_cupy,
    machine,
    measure,
    predict,
    recorded,
    rules,
    setup,
    show,
    sweep,
    terrain,
    to_host,
)

setup("cupy", optional=["numba", "jax", "tensorflow", "onnx", "onnxruntime"])

# %%
import functools
import importlib.util

import matplotlib.pyplot as plt
import numpy as np


def if_installed(name):
    if importlib.util.find_spec(name.partition(".")[0]):
        return importlib.import_module(name)
    print(f"{name} is not installed, so it is left out.")


cp = load_cupy()
numba, jax, tf, parser, ort = map(
    if_installed, ["numba", "jax", "tensorflow", "onnx.parser", "onnxruntime"]
)

# %% [markdown]
# ## The problem
#
# We want to smooth the bumps out of the terrain, but spare its steepest drops. At each step, every cell
# moves towards each of its four neighbours. A small difference in height `d` pulls in proportion, and
# beyond 30 m the pull fades again. The grid is padded with a copy of its edge, so that every cell has four
# neighbours.


# %% tags=["same"]
def pull(d):
    return 0.2 * d / (1 + (d / 30) ** 2)


def pulls(p):
    """The change in each inner cell of a padded grid."""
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


# %%
def shade(z):
    north, east = np.gradient(z, 90)
    return (0.7 + 0.5 * east + 0.5 * north) / np.sqrt(1 + east**2 + north**2)


def smoothed(steps=20):
    corner = terrain(200)
    show({"as measured": shade(corner), f"after {steps} steps": shade(smooth(corner, steps))})


explore(smoothed, steps=(0, 60, 5))

# %% [markdown]
# What one cell gains, its neighbour loses. So the peaks come down, and the mean must not move. A
# property like that is a test which needs no second implementation.

# %% tags=["same"]
for land in (terrain(200), smooth(terrain(200))):
    print(f"highest {land.max():.0f} m, mean {land.mean():.3f} m")
assert np.isclose(land.mean(), terrain(200).mean())

# %% [markdown]
# ## Profile, then estimate
#
# The job is 20 steps, then the shading. Before you port anything, find out which part matters. We
# use a 512 × 512 grid so that the lesson stays quick. Raise `N` later if you like.

# %%
N = 512
z = terrain(N)
for name, fn in {"smooth": smooth, "shade": shade}.items():
    print(f"{name:<7}{measure(lambda fn=fn: fn(z), budget=0.3).median * 1000:7.1f} ms")

# %% [markdown]
# So `shade` stays as it is, until smoothing is about as cheap. How cheap could that be? A perfectly
# fused step reads and writes each float32 cell once, which is 8 bytes, and does about 28 operations
# on it. Hold that against lesson 03's two ceilings. One core does the copying here, so we
# generously multiply by the number of cores. We want the most that this machine can do, so for once
# we take the fastest samples. The result is the ceiling as a time: the best that we can hope for.

# %%
grid, copy = np.ones((2, N, N), dtype=np.float32)
one_core = 2 * grid.nbytes / min(measure(lambda: np.positive(grid, out=copy), budget=0.3).samples)
bandwidth = one_core * machine().cpus
arithmetic = 2 * N**3 / min(measure(lambda: grid @ copy, budget=0.3).samples)

ceiling = 20 * z.size * max(8 / bandwidth, 28 / arithmetic)
print(f"{bandwidth / 1e9:.0f} GB/s and {arithmetic / 1e9:.0f} billion operations/s")
print(f"estimate: no CPU version will get far below {ceiling * 1000:.1f} ms")

# %% [markdown]
# The gap between that and NumPy's time is the prize. The cheapest slice of it is float32. We decide
# now what "right" means: within a millimetre of NumPy in float64.

# %% tags=["same"]
reference = smooth(z)
narrow = smooth(z.astype(np.float32))
print(narrow.dtype, np.abs(narrow - reference).max() < 0.001)

# %% [markdown]
# Each entry of `ports` will be a function that prepares one version. It returns two things: how to
# move a NumPy grid to that library, and how to smooth it there. (Called on an array, `np.float32`
# converts it.) Three versions need no new code.

# %% tags=["same"]
ports = {
    "NumPy float64": lambda: (np.float64, smooth),
    "NumPy float32": lambda: (np.float32, smooth),
    "CuPy arrays": lambda: (lambda z: cp.asarray(z, cp.float32), lambda z: smooth(z, xp=cp)),
}
list(ports)

# %% [markdown]
# ## Port and verify
#
# ### Exercise 1: Numba
#
# For Numba we go back to loops, which it compiles into one pass. This first attempt at a step saves
# memory by working in the padded grid itself. It is close, but not within a millimetre:


# %% tags=["same"]
def step_broken(p):
    for i in range(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            here = p[i, j]
            p[i, j] += pull(p[i - 1, j] - here) + pull(p[i + 1, j] - here)
            p[i, j] += pull(p[i, j - 1] - here) + pull(p[i, j + 1] - here)
    return p[1:-1, 1:-1]


patch = terrain(12)
print(f"off by {np.abs(step_broken(np.pad(patch, 1, mode='edge')) - smooth(patch, 1)).max():.1f} m")

# %% [markdown]
# The next cell has the plumbing. It pads once, swaps between two buffers, and hands your step to
# `numba.njit`, which compiles a function at its first call. `pull32` is `pull` with one division
# and float32 constants: in Numba, a plain `0.2` is a float64, and would widen everything.
# `fastmath` lets the compiler reorder arithmetic.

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
# Find the fault in `step_broken`, and write a step that sets each inner cell of `out` (which holds
# old values) to its new height, from `p`. Use `pull32`. Make the outer loop a `numba.prange`, which
# shares the rows among your cores.


# %% tags=["exercise"]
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
    assert not hasattr(step, "py_func"), "leave the decorator off: `with_numba` compiles your step."
    p = np.pad(z, 1, mode="edge")
    with rules.call_log() as calls:
        step(p, np.zeros_like(p))  # as plain Python first, where errors are easy to read
    assert np.array_equal(p[1:-1, 1:-1], z), (
        "your step writes into `p`, so later cells see neighbours that have already moved."
    )
    assert not calls["pull"], (
        "Numba cannot call `pull` or `pulls`, which are plain Python. Use `pull32`."
    )
    assert calls["prange.__new__"], "use `numba.prange` for the outer loop."
    return with_numba(step)(z, 3)


ports.pop("Numba", None)
if not numba:
    print("Left out: this needs Numba.")
elif check(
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
):
    ports["Numba"] = lambda step=step_loops: (np.float32, with_numba(step))

# %% [markdown] tags=["hint"]
# By the time that `step_broken` reaches a cell, what has happened to its northern neighbour?

# %% [markdown] tags=["hint"]
# Read only from `p`, and assign `here` plus the four pulls to `out[i, j]`. Return nothing.

# %% [markdown] tags=["answer"]
# Array code reads all the old values before it writes any, and loops must be told to. With `prange`,
# the in-place version would be lesson 04's race as well. The padding keeps `if` out of the inner
# loop, which lets the compiler work on eight or more cells at once.

# %% [markdown]
# ### Exercise 2: JAX
#
# `smooth(z, xp=jax.numpy)` would work, but `jax.jit` would unroll its loop into 20 copies. Keep the loop in
# the graph with `jax.lax.fori_loop(0, steps, body, z)`, which calls `body(i, z)` for each step and
# passes the result on. You can reuse `pulls`. The check applies `jax.jit`.


# %% tags=["exercise"]
def smooth_jax(z, steps=20):
    # BEGIN SOLUTION
    def body(i, z):
        return z + pulls(jax.numpy.pad(z, 1, mode="edge"))

    return jax.lax.fori_loop(0, steps, body, z)
    # END SOLUTION


# %% tags=["check"]
ports.pop("JAX", None)
if not jax:
    print("Left out: this needs JAX.")
elif check(
    smooth_jax,
    lambda z, steps: smooth(z.astype(float), steps),
    lambda rng: [(rng.uniform(300, 400, (n, 14)).astype(np.float32), n // 2) for n in (6, 9)],
    run=lambda fn, z, steps: jax.jit(fn, static_argnums=1)(z, steps),
    rules=[rules.not_unrolled(lambda fn: jax.jit(fn, static_argnums=1), lambda z, n: (z, 2 * n))],
    rtol=0,
    atol=1e-3,
    mistakes={
        "the edges are pulled towards 0. Which padding does `smooth` use?": (
            lambda z, steps: [z := z + pulls(np.pad(z, 1)) for _ in range(steps)][-1]
        )
    },
):
    ports["JAX"] = lambda fn=smooth_jax: (
        lambda z: jax.numpy.float32(z),
        jax.jit(lambda z: fn(z, 20)),
    )

# %% [markdown] tags=["hint"]
# `body` is the inside of `smooth`'s loop, as a function that returns the new `z`.

# %% [markdown] tags=["hint"]
# `jax.numpy.pad` takes the same arguments as `np.pad`. `body` must accept `i`, though it ignores it.

# %% [markdown] tags=["answer"]
# `pulls` uses only slices and arithmetic, so it works on any library's arrays. The same function
# would run on a GPU or a TPU.

# %% [markdown]
# ### Exercise 3: TensorFlow with XLA
#
# The same again. A loop over `tf.range(steps)` stays in the graph, and the padding is
# `tf.pad(z, [[1, 1], [1, 1]], mode="SYMMETRIC")`. The check applies `tf.function(jit_compile=True)`.


# %% tags=["exercise"]
def smooth_tf(z, steps=20):
    # BEGIN SOLUTION
    for _ in tf.range(steps):
        z = z + pulls(tf.pad(z, [[1, 1], [1, 1]], mode="SYMMETRIC"))
    return z
    # END SOLUTION


# %% tags=["check"]
def _compiled(fn):
    return tf.function(getattr(fn, "python_function", fn), jit_compile=True)


ports.pop("TensorFlow XLA", None)
if not tf:
    print("Left out: this needs TensorFlow.")
elif check(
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
        '"REFLECT" skips the edge cell, and we want a copy of it.': (
            lambda z, steps: [z := z + pulls(np.pad(z, 1, "reflect")) for _ in range(steps)][-1]
        ),
    },
):
    ports["TensorFlow XLA"] = lambda fn=smooth_tf: (
        lambda z: tf.constant(z, tf.float32),
        functools.partial(tf.function(fn, jit_compile=True), steps=20),
    )

# %% [markdown] tags=["hint"]
# Copy `smooth`, and change two things.

# %% [markdown] tags=["hint"]
# `range` becomes `tf.range`, and `xp.pad` becomes the `tf.pad` call above.

# %% [markdown] tags=["answer"]
# For a padding of one cell, a mirror image that includes the edge is a copy of the edge. JAX and
# TensorFlow both hand this to XLA, so expect similar times.

# %% [markdown]
# ### Exercise 4: one CUDA kernel
#
# CuPy's array version launches some 30 kernels a step. Here is a frame for doing it in one. It needs no
# padding: at an edge, a cell takes itself as its missing neighbour.

# %%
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
# Return the lines of C that take the place of `BODY`, and set `out[i]`. (`__device__` marks a function
# that a kernel can call.)


# %% tags=["exercise"]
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
        "set `out[i]` to the old height plus the pulls of four neighbours."
    )
    assert right.all(), (
        "the inner cells are right, but cells at the edge are not. Each must be set, and must "
        "use its own height in place of a missing neighbour."
    )
    return result


ports.pop("CuPy kernel", None)
if check(
    kernel_body,
    lambda z: smooth(z.astype(float), 1),
    lambda rng: [(cp.asarray(rng.uniform(300, 400, s), "f"),) for s in [(9, 14), (11, 40)]],
    run=_run_kernel,
    rtol=0,
    atol=1e-3,
):
    ports["CuPy kernel"] = lambda body=kernel_body: (
        lambda z: cp.asarray(z, "f"),
        with_kernel(body()),
    )

# %% [markdown] tags=["hint"]
# The northern neighbour is `z[row > 0 ? i - cols : i]`. Write the other three like it.

# %% [markdown] tags=["hint"]
# Then `out[i]` is `z[i]` plus four calls of `pull`, each on a neighbour minus `z[i]`.

# %% [markdown] tags=["answer"]
# A cell that is its own neighbour has `d = 0`, and feels no pull, just as with the padding. The steps
# stay separate launches, because every cell must finish one before any starts the next.

# %% [markdown]
# ### ONNX Runtime
#
# The last port is given: one step as a graph, written by a loop over the four neighbours.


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
# `compare` holds every result against the first, NumPy in float64, before it times anything. Each
# version gets its input ready in its own memory.

# %% tags=["predict"] name="difference"
predict(
    "On a CPU, what will make the most difference?",
    ["Whether the operations are fused", "Whether it is a deep-learning library", "The dtype"],
    answer="Whether the operations are fused",
    why="float32 halves the bytes, which is worth a few times at most. Fusion removes some 30 passes over memory from every step. "
    "How much that gains depends on who does it: Numba, XLA or you.",
)


# %%
def contenders(z, names):
    fns = {}
    for name in names:
        move, run = ports[name]()
        fns[name] = functools.partial(run, move(z))
    return fns


race = compare(contenders(z, ports), budget=4, rtol=0, atol=0.001)
race

# %% [markdown]
# The warning about dtypes is right, and here we mean it: float32 is part of the bargain. If ONNX
# Runtime lands near NumPy float32, that is because it fuses only the patterns that it knows, as
# lesson 11 shows. NumPy's own time can be twice what you profiled: its temporaries cost more when
# the operating system has to supply fresh memory for each.
#
# If your data starts and ends in NumPy, each version also pays for getting it there and back.
# `to_host` downloads from any library.

# %%
timed = race.table.dropna(subset="seconds")
moves = [ports[name]()[0] for name in timed["name"]]
copies = [measure(lambda move=move: to_host(move(z)), budget=0.05).median for move in moves]

ax = race.plot()
ax.plot(timed["seconds"] + copies, timed.index, "|", color="C2", ms=10, mew=2, label="with copies")
ax.axvline(ceiling, color="0.4", linestyle="--", label="CPU ceiling (estimate)")
ax.set_xlim(left=min(ceiling, timed["seconds"].min()) / 2)
ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
plt.show()

# %% [markdown]
# On a GPU, the answer depends on the size too. The next cell compares the GPU versions with NumPy and
# Numba, without copies. Our recording uses the course's answers to exercises 1 and 4. If you have a
# GPU, the cell times your own answers, and takes up to 40 seconds.


# %%
def over_sizes():
    names = [
        name for name in ("NumPy float64", "Numba", "CuPy arrays", "CuPy kernel") if name in ports
    ]
    return sweep(
        lambda n: contenders(terrain(n), names), [64, 256, 1024, 2048], limit=40, rtol=0, atol=0.001
    )


recorded("capstone", over_sizes, size_label="cells along each side")

# %% [markdown]
# Here is what the H100 recording shows at 1,024 cells along each side. NumPy uses float64, and the
# others use float32.
#
# - The kernel of exercise 4 is **3,660 times faster than NumPy**. That is true, but it is not a fair
#   comparison: NumPy uses one core, and does not fuse.
# - The fair baseline is the best CPU version. The kernel is **21 times faster than Numba** on that
#   machine's 16 cores.
# - CuPy's array code is **slower than Numba** at this size, though it runs on an H100. It takes about 12 ms at
#   every size up to 1,024, because it launches some 600 kernels. The kernel version launches 20.
#
# With the two CPU cores of Colab, Numba is much slower, and a T4 gives other ratios too.
# The method stays the same: give the CPU
# its best version before you judge the GPU.
#
# ## Decide
#
# Go back to the chart of your own machine, with the dashed ceiling, and ask four questions.
#
# 1. **How close is the best CPU version to the ceiling?** Within a few times, stop tuning. Divisions
#    are slower than the estimate assumes. A GPU can be faster than this ceiling. If a CPU version is
#    faster than the ceiling, the machine was busy during the estimate.
# 2. **How often will it be called?** The crosses are first calls. For a single run on a small grid,
#    plain NumPy may finish before a compiler has.
# 3. **What is left?** Once smoothing costs about as much as `shade`, a further 10x in it cannot even
#    halve the job.
# 4. **Who must maintain it?** Six lines of Numba need no GPU, no driver and no second language.
#
# "Stay on the CPU" is a good verdict when the evidence supports it.
#
# ## Your own function
#
# Replace the first three definitions, and run the cell. `print(mine.report())` gives the report
# as Markdown, to paste wherever the decision is made.


# %%
def original(x):
    return np.sqrt(x**2 + 1).sum(axis=1)


def candidate(x):
    return np.hypot(x, 1).sum(axis=1)


x = terrain()  # data like yours, at the size that you really use

mine = compare({"original": lambda: original(x), "candidate": lambda: candidate(x)}, budget=0.5)
mine.report()

# %% [markdown]
# `mine.save("mine.json")` keeps the result with its machine, and `load`, from `helpers`, opens it
# again: a way to bring a Colab run home.
#
# ## What to remember
#
# - Profile, estimate, port, verify, measure, decide. Fix the tolerance before you port.
# - For chains of elementwise work, fusion is the first big gain. Fused versions can still differ by
#   a few times, so race them.
# - Count the first call, the copies, and the part that you did not speed up.
#
# | Message | What it means |
# |:--|:--|
# | `TypingError` from Numba | It met something that it cannot compile, such as the plain Python `pull`. |
# | `... does not agree with 'NumPy float64'` | A port is off by more than a millimetre. The index tells you if it is at an edge. |
#
# **Further reading:** Numba's
# [performance tips](https://numba.readthedocs.io/en/stable/user/performance-tips.html).
#
# **Next:** [13 · Beyond one device](13_beyond_one_device.ipynb). On Binder, shut this kernel down first.
