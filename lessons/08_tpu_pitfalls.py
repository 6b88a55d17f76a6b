# %% [markdown]
# # 08 · TPU pitfalls: is my code running on it?
#
# **Someone asks a TPU to run three nested Python loops. The answer is right, and the second call is
# instant. Did the TPU do anything?**
#
# In this lesson you will:
#
# - replace Python's loops, branches and assignments with operations that a TPU can run;
# - draw random numbers with keys;
# - avoid repeated compiling, lost digits, and waits for the device;
# - write a test that proves whether the device does the work.
#
# *75 minutes. After [lesson 01](01_timing.ipynb). No TPU needed: these pitfalls (common mistakes)
# also appear on a CPU, because the library JAX prepares code for both in the same way.*

# %% tags=["setup"] runtime="tpu"
from helpers import (
    alt_text,
    check,
    compare,
    diagrams,
    explore,
    fails_with,
    graphs,
    placement,
    predict,
    rules,
    setup,
    show,
    terrain,
    tpu,
)

setup("jax")

import jax

# Devices can be chosen only before a library's first operation, so this cell does it.
try:
    jax.config.update("jax_num_cpu_devices", 8)
except RuntimeError:
    raise RuntimeError(
        "JAX has already run an operation, so its devices cannot be changed any more. "
        "Restart the notebook's kernel, then run this lesson from the top."
    ) from None

# %% [markdown]
#: # A TPU runs a graph, and not your Python code
#: A *TPU* is Google's accelerator for matrix products. We use it through JAX, whose `jnp` works
#: like NumPy.
#:
#: `jax.jit` *traces* a function: it calls the function once with *tracers*, which have a shape but
#: no values. It records the operations in a *graph*. The function is then called *jitted*.
# A *TPU* is Google's accelerator for large matrix products. This lesson uses *JAX*, an array
# library whose module `jax.numpy`, or `jnp`, works like NumPy. We ask JAX to treat the CPU as
# eight devices, for a section near the end.

# %%
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

jax.config.update("jax_num_cpu_devices", 8)  # as in the setup cell
print("default:", jax.devices()[0].device_kind, "| CPU devices:", len(jax.devices("cpu")))

# %% [markdown]
# Even if JAX finds a TPU, that does not prove that your code uses it.
#
# ## Tracing
#
# A TPU cannot run Python. It runs a *graph*: a fixed list of array operations. To get a graph,
# `jax.jit` calls your function once with *tracers*, which are placeholders that have a shape and a
# dtype but no values. JAX records each operation on the tracers. This is called *tracing*. A
# compiler called *XLA* then turns the graph into a program for the device. Later calls run that
# program, and not your Python code. A function with `jax.jit` applied to it is called *jitted*.


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def wave(x):
    print("Python is running")
    return jnp.sin(x) * x


for _ in range(3):
    wave(jnp.ones(4))
graphs.ops(wave, jnp.ones(4))

# %% [markdown]
# We called `wave` three times, but it printed only one line. The course's `graphs.ops` lists the
# recorded operations, and `print` is not one of them. (JAX calls its graph a *jaxpr*.)
#
#: # Someone gives three Python loops to a TPU
#: The loops compute a 128 × 128 matrix product.
# ## Python loops on a TPU
#
# Someone asked in public: "Is it possible to run regular python code on Google TPU?" They wrote a
# 128 × 128 matrix product as three loops, and asked the TPU to run it. Here is the same idea in
# JAX. Look at the result's device, and at the times of the first and the later calls.

# %%
#: show code "A, B =" "return product_loops"
#: # The result is right, on JAX's device, and fast
#: Compare the first call of the loops with their later calls.
#: note: The result is right, because `compare` has tested it. It is on JAX's default device, which is
#: note: the TPU if you have one. The first call is slow, and the later calls take microseconds. Ask
#: note: the class whether this proves that the device computed the product.
#: show code "compare(" "compare("
#: show output
#: # What is in the graph?
#: show code "@jax.jit" "return product_loops"
A, B = np.random.default_rng(0).random((2, 128, 128), dtype=np.float32)


def product_loops(a, b):
    c = np.zeros((len(a), len(a)), dtype=np.float32)
    for i in range(len(a)):
        for j in range(len(a)):
            for k in range(len(a)):
                c[i, j] += a[i, k] * b[k, j]
    return c


@jax.jit
def jitted_loops():
    return product_loops(A, B)


compare({"NumPy": lambda: A @ B, "jitted loops": jitted_loops}, budget=0.5)

# %% [markdown]
# The result is right, and it is on JAX's default device, which is the TPU if you have one. The
# first call is slow, and the later calls take microseconds.

# %% tags=["predict"] name="graph_size"
#: show question
predict(
    "The product needs about four million multiplications and additions. "
    "How many of them are in the graph of `jitted_loops`?",
    ["All four million", "One matrix product", "None of them"],
    answer="None of them",
    why="`A` and `B` are NumPy arrays, not tracers. So the loops ran in Python, on the host, "
    "during the trace. The graph holds only their answer.",
)

# %% tags=["same"]
#: # The graph holds only a constant
#: The loops ran on the host, during the trace. Even when `A` changes, the result stays the same.
#: show code
#: show output
print("operations in the graph:", graphs.ops(jitted_loops))

saved = A.copy()
A[:] = 0
print("with A set to zero, the first element is", round(float(jitted_loops()[0, 0]), 1))
A[:] = saved

# %% tags=["claim"]
assert graphs.ops(jitted_loops) == [] and jitted_loops().all()

# %% [markdown]
# A right result and a short time do not show where the arithmetic ran. **To find out, look at the
# graph, and change the input.** With `A` set to zero, a new product would be zero. The output shows
# that nothing was computed again.
#
#: # Pass the data as arguments, and use array operations
#: Now the graph has a matrix product, `dot_general`. `.lower()` traces the function, and
#: `.compile()` compiles it without running it. The compiler counts the arithmetic operations.
# Two rules make sure that the device does the arithmetic. First, pass the data as *arguments*, so
# that JAX replaces it with tracers. Second, use *array operations* instead of loops. The next cell
# follows both rules. Its graph has one operation, `dot_general`, which is a matrix product.
#
# The cell also asks the compiler how much arithmetic the graph contains. That takes four calls:
#
# - `jax.device_put` uploads the inputs to a device.
# - `.lower(...)` traces the function for those inputs.
# - `.compile()` compiles the graph, but does not run it.
# - `.cost_analysis()` counts the floating-point operations, or *flops*, in the compiled program.


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def product(a, b):
    return a @ b


# We ask the CPU's compiler for the count, so that every machine prints the same number.
on_cpu = jax.device_put((A, B), jax.devices("cpu")[0])
flops = product.lower(*on_cpu).compile().cost_analysis()["flops"]
assert flops == 2 * 128**3 and not product(0 * A, B).any()
print(graphs.ops(product, A, B), f"{flops:,.0f} multiplications and additions")

# %% tags=["result"] name="host_and_device"
#: # Only the graph runs on the device
#: Both functions return the right result on the device. Only `product` computes it there.
#: show picture
#: note: Look at where the arithmetic is in the picture. For `jitted_loops`, the host does it once,
#: note: during the trace, and the device gets only the result. For `product`, the arithmetic is in
#: note: the graph, so the device does it in every call.
ax = diagrams.canvas((7, 2.9), x=(0, 9.4), y=(-0.55, 1.95))
rows = [
    (
        1,
        "jitted_loops",
        "three loops over\nNumPy arrays:\nall the arithmetic",
        "return a constant:\nno arithmetic",
    ),
    (0, "product", "record\none operation", "one matrix product:\nall the arithmetic"),
]
diagrams.panel(
    ax, (1.9, -0.5), (3.2, 2.4), diagrams.HOST, "Host: once, while tracing", weight="bold"
)
diagrams.panel(ax, (6.1, -0.5), (3.2, 2.4), diagrams.DEVICE, "Device: on every call", weight="bold")
for y, name, host, device in rows:
    ax.text(1.8, y, name, ha="right", va="center", family="monospace")
    diagrams.box(ax, (3.5, y), host)
    diagrams.box(ax, (7.7, y), device)
    diagrams.arrow(ax, (4.8, y), (6.4, y))
    ax.text(5.6, y + 0.08, "graph", ha="center")
alt_text(
    "Diagram of where the arithmetic runs. For jitted_loops, the host does all of it while "
    "tracing, and the device returns a constant. For product, the host records one operation, "
    "and the device computes it on every call."
)

# %% [markdown]
#: # Python loops over tracers are unrolled
#: The graph gets a copy of the operations for each step. At n = 128, it would have millions.
# It is not enough to pass the data as arguments. A Python loop over tracers is *unrolled*: the graph
# gets a separate copy of the operations for each step of the loop. See how fast the graph grows:


# %%
#: show code
#: show output
@jax.jit
def unrolled(a, b):
    n = range(len(a))
    return [[sum(a[i, k] * b[k, j] for k in n) for j in n] for i in n]


for n in (2, 4, 8):
    print(f"n = {n}: {len(graphs.ops(unrolled, A[:n, :n], B[:n, :n])):,} operations in the graph")

# %% [markdown]
# At n = 128, the compiler would get millions of operations on single numbers.
#
#: # Exercise 1: give the device the work
#: Rewrite this with JAX's array operations. `p` is `(n, d)`, `q` is `(m, d)`, and the result is
#: `(n, m)`. The check applies `jax.jit`. The graph must do all the arithmetic, and must not grow
#: with the arrays.
# ### Exercise 1: give the device the work
#
# This function finds the squared distance between every point in `p` and every point in `q`.


# %%
#: show code
def distances_loops(p, q):
    out = np.zeros((len(p), len(q)), dtype=np.float32)
    for i in range(len(p)):
        for j in range(len(q)):
            out[i, j] = np.sum((p[i] - q[j]) ** 2)
    return out


# %% [markdown]
# Rewrite it with JAX's array operations. `p` has shape `(n, d)` and `q` has shape `(m, d)`. The
# result has shape `(n, m)`. The check applies `jax.jit`. The graph must do all the arithmetic, and
# must not have more operations when the arrays are larger.


# %% tags=["exercise"]
#: show code
def distances(p, q):
    # BEGIN SOLUTION
    differences = p[:, None, :] - q[None, :, :]
    return jnp.sum(differences**2, axis=-1)
    # END SOLUTION


# %% tags=["check"]
def _points(rng):
    for n, m, d in [(4, 6, 3), (7, 2, 5)]:
        yield rng.random((n, d), dtype=np.float32), rng.random((m, d), dtype=np.float32)


check(
    distances,
    distances_loops,
    _points,
    run=lambda distances, p, q: rules.traced(jax.jit(distances), p, q)(p, q),
    rules=[rules.not_unrolled(jax.jit, lambda p, q: (np.tile(p, (2, 2)), np.tile(q, (2, 2))))],
    mistakes={
        "return squared distances. Do not take the square root.": (
            lambda p, q: np.sqrt(distances_loops(p, q))
        )
    },
)

# %% [markdown] tags=["hint"]
# Broadcasting can form all the pairs at once, in an array of shape `(n, m, d)`.

# %% [markdown] tags=["hint"]
# `None` in an index adds an axis of length 1. Where does `p` need such an axis, so that it
# broadcasts with `q`? After the subtraction, which axis must you sum over?

# %% [markdown] tags=["answer"]
# The graph has the same few operations for ten points as for ten thousand. Each loop became an axis
# of the array `differences`.

# %% [markdown]
#: # An `if` cannot test a tracer
#: A tracer has no value. `jnp.where` computes both results, and the device selects one.
# ## Branches, and loops that must stay loops
#
# Python's `if` needs a value, and a tracer has none. `jnp.where(condition, a, b)` puts the choice
# in the graph: the device computes both `a` and `b`, and selects one.

# %%
#: show code
#: show output
try:
    jax.jit(lambda x: x if x > 0 else x / 10)(-5.0)
except TypeError as error:
    print("with if:   ", type(error).__name__)

print("with where:", jax.jit(lambda x: jnp.where(x > 0, x, x / 10))(-5.0))

# %% [markdown]
#: # `scan` keeps a loop as one operation
#: `step(carry, element)` returns the next carry and one output. `scan` returns the last carry and
#: all the outputs.
# Broadcasting cannot replace a loop in which each step needs the result of the step before. The
# library Numba compiles such loops, but not for a TPU. In JAX, use
# `jax.lax.scan(step, first, array)`. It traces your function `step` once, and the device repeats
# that function for each element of `array`.
#
# The value that goes from one step to the next is called the *carry*, and `first` is its value at
# the start. `step(carry, element)` returns the next carry and one output. `scan` returns the last
# carry, and an array of all the outputs.


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def savings(deposits):
    def year(balance, deposit):
        interest = 0.5 * balance
        return balance + interest + deposit, interest

    return jax.lax.scan(year, 0.0, deposits)


balance, interest = savings(jnp.array([100.0, 0.0, 20.0]))
print("last carry:", balance, "| outputs:", interest)
print("the graph for 10,000 years:", graphs.ops(savings, jnp.ones(10_000)))

# %% [markdown]
#: # Exercise 2: water along a path
#: Return the same `len(heights) - 1` values. The check applies `jax.jit`. The graph must do all the
#: work, and must not grow with the path.
# ### Exercise 2: water along a path
#
# A stream gains water where its path goes down, and loses water where the path goes up. It always
# holds between 0 and 50 units. This function returns the amount after each step.


# %%
#: show code
def water_left_broken(heights):
    water, amounts = 0.0, []
    for i in range(1, len(heights)):
        water += heights[i - 1] - heights[i]
        if water < 0:
            water = 0.0
        elif water > 50:
            water = 50.0
        amounts.append(water)
    return np.array(amounts, dtype=np.float32)


# %% [markdown]
# Return the same array. The check applies `jax.jit`. The graph must do all the work, and must not
# grow with the length of `heights`.


# %% tags=["exercise"]
#: show code
def water_left(heights):
    # BEGIN SOLUTION
    def step(water, descent):
        water = jnp.clip(water + descent, 0, 50)
        return water, water

    _, amounts = jax.lax.scan(step, 0.0, heights[:-1] - heights[1:])
    return amounts
    # END SOLUTION


# %% tags=["check"]
def _paths(rng):
    for n in (3, 20):  # each path starts downhill, and then passes both limits
        start = np.array([300, 290, 220, 240, 330, 325]) + rng.random(6)
        yield (np.append(start, rng.uniform(290, 360, n)).astype(np.float32),)


check(
    water_left,
    water_left_broken,
    _paths,
    run=lambda water_left, heights: rules.traced(jax.jit(water_left), heights)(heights),
    rules=[rules.not_unrolled(jax.jit, lambda heights: (np.tile(heights, 2),))],
    atol=1e-3,
    mistakes={
        "the limits apply at every step. Water that was lost at a limit does not come back.": (
            lambda heights: np.clip(heights[0] - heights[1:], 0, 50)
        ),
        "the sign is wrong. The stream gains water where the path goes down.": (
            lambda heights: water_left_broken(-heights)
        ),
        "that is only the last carry. `scan` also returns the outputs of all the steps.": (
            lambda heights: water_left_broken(heights)[-1]
        ),
        "those are the amounts before each step. Return the amounts after each step.": (
            lambda heights: np.append(0, water_left_broken(heights)[:-1])
        ),
    },
)

# %% [markdown] tags=["hint"]
# The carry is the amount of water. The differences in height do not depend on the carry, so compute
# them all before the loop.

# %% [markdown] tags=["hint"]
# Scan over `heights[:-1] - heights[1:]`. In each step, apply the limits with `jnp.where` or
# `jnp.clip`. Return the new amount twice: as the carry, and as the output.

# %% [markdown] tags=["answer"]
# The graph holds one copy of the step, for any length of path. The steps still run one after
# another, so a TPU is fast here only if each step works on many paths at once.

# %% [markdown]
#: # `.at[]` returns a changed copy
#: A JAX array cannot be changed. An index past the end raises no error.
# ## Changing elements
#
# A JAX array cannot be changed, so `x[i] = 5` raises an error. `x.at[i].set(5)` returns a changed
# copy, and `x.at[i].add(5)` adds to the elements. `i` may be an array of indices. In a jitted
# function, the compiler usually avoids the copy.

# %% tags=["predict"] name="past_the_end"
#: show question
predict(
    "`x` is a JAX array with the values 10, 20 and 30. What does `x[7]` give?",
    ["An IndexError", "30", "Zero"],
    answer="30",
    why="A program on an accelerator does not stop to raise an error. JAX reads the nearest "
    "element instead. A write past the end is ignored.",
)

# %% tags=["same"]
#: # A wrong index raises no error
#: show code
#: show output
#: note: Past the end, a read gives the last element, and a write is ignored. A negative index counts
#: note: from the end, as in NumPy. So a wrong index gives a wrong result, and no error.
x = jnp.array([10, 20, 30])
print("read at 7:  ", x[7])
print("write at 7: ", x.at[7].set(0))
print("write at -1:", x.at[-1].set(0))

# %% [markdown]
#: # Exercise 3: collect the rain
#: Drop `i` adds `amounts[i]` to `depth[places[i]]`. Several drops may fall on one place. Ignore a
#: drop whose place is negative or past the end. The check applies `jax.jit`, and the graph must not
#: grow with the number of drops.
# For an index past the end, JAX raises no error: a read gives the last element, and a write is
# ignored.
#
# ### Exercise 3: collect the rain
#
# `depth` holds the water in a row of buckets. Drop `i` adds `amounts[i]` to bucket `places[i]`, and
# several drops may fall into one bucket. A drop whose place is negative or past the end misses the
# buckets. Return the new depths. The check applies `jax.jit`, and the graph must not grow with the
# number of drops.


# %% tags=["exercise"]
#: show code
def add_rain(depth, places, amounts):
    # BEGIN SOLUTION
    return depth.at[places].add(jnp.where(places >= 0, amounts, 0))
    # END SOLUTION


# %% tags=["check"]
def _drops(rng):
    for places in ([3, 0, 2], [1, 4, 1, 1], [5, 2, 9], [-1, 0, -3, -8]):
        amounts = rng.uniform(1, 2, len(places)).astype(np.float32)
        yield rng.random(5, dtype=np.float32), np.array(places), amounts


def _rained(depth, places, amounts):
    return depth + (places == np.arange(len(depth))[:, None]).astype(np.float32) @ amounts


def _last_drop_only(depth, places, amounts):
    last = [place not in places[i + 1 :] for i, place in enumerate(places)]
    return _rained(depth, places[last], amounts[last])


check(
    add_rain,
    _rained,
    _drops,
    run=lambda add_rain, *args: rules.traced(jax.jit(add_rain), *args)(*args),
    rules=[rules.not_unrolled(jax.jit, lambda d, p, a: (d, np.tile(p, 2), np.tile(a, 2)))],
    mistakes={
        "nothing was added. `.at[]` returns a new array, so return that array.": (
            lambda depth, places, amounts: depth
        ),
        "some drops are missing. `.set` keeps only one value for a repeated index.": (
            _last_drop_only
        ),
        "a drop at place -1 reached the last bucket. A negative index counts from the end.": (
            lambda depth, places, amounts: _rained(depth, places + 5 * (places < 0), amounts)
        ),
        "a drop that missed the buckets was moved into the nearest bucket. Ignore it instead.": (
            lambda depth, places, amounts: _rained(depth, places.clip(0, 4), amounts)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Look at the output above. A place can be negative, or past the end. Which of these two does JAX
# already ignore?

# %% [markdown] tags=["hint"]
# You cannot remove the drops with negative places, because that would change a shape. Set their
# amounts to zero with `jnp.where`, and then use `.add`.

# %% [markdown] tags=["answer"]
# `.add` counts every repeated index, unlike NumPy's `depth[places] += amounts`. JAX ignores a write
# past the end, but a negative index counts from the end. So only negative places need the mask.

# %% [markdown]
#: # Random numbers need a key
#: `np.random` runs once, during the trace. The same key always gives the same numbers, so `split`
#: it, and use each new key once.
# ## Random numbers
#
# In a jitted function, `np.random` runs only during the trace, so its numbers become constants.
# JAX's random functions take an argument called a *key*. The same key always gives the same
# numbers. For new numbers, `jax.random.split(key, n)` makes an array of `n` new keys. Use each key
# only once. Look at which pairs are equal:

# %% tags=["same"]
#: show code
#: show output
numpy_noise = jax.jit(lambda: np.random.normal())
key = jax.random.key(0)
first, second = jax.random.split(key, 2)

print("np.random, two calls:", numpy_noise() == numpy_noise())
print("one key, used twice: ", jax.random.normal(key) == jax.random.normal(key))
print("two keys:            ", jax.random.normal(first) == jax.random.normal(second))

# %% [markdown]
#: # `vmap` replaces a loop with array operations
#: Write a function for one item. `jax.vmap` applies it to each row of every argument, with no loop.
# If no step of a loop needs the result of another step, JAX can replace the loop with array
# operations for you. Write a function `f` for one item. `jax.vmap(f)` takes the items from the first
# axis of every argument, and processes them all at once. Here `f` is `jnp.dot`, and the items are
# the rows of `A` and `B`. The graph has no loop:

# %% tags=["same"]
#: show code
#: show output
row_products = jax.jit(jax.vmap(jnp.dot))
print(row_products(A, B).shape, graphs.ops(row_products, A, B))

# %% [markdown]
#: # Exercise 4: many leaves in the wind
#: Return one path for each start, with shape `(n, 50)`. The leaves must move independently, and
#: `key` must decide the result. The check applies `jax.jit`, and the graph must not grow with `n`.
# ### Exercise 4: many leaves in the wind
#
# `drift` returns the random path of one leaf. Return one such path for each of the `n` values in
# `starts`, in an array of shape `(n, 50)`. The leaves must move independently, even from equal
# starts. `key` must decide the result. The check applies `jax.jit`, and the graph must not grow
# with `n`.


# %%
#: show code
def drift(key, start):
    return start + jnp.cumsum(jax.random.normal(key, (50,)))


# %% tags=["exercise"]
#: show code
def leaves(key, starts):
    # BEGIN SOLUTION
    keys = jax.random.split(key, len(starts))
    return jax.vmap(drift)(keys, starts)
    # END SOLUTION


# %% tags=["check"]
def _independent(leaves, starts):
    key, other = jax.random.key(1), jax.random.key(2)
    small, large = (
        graphs.ops(rules.traced(jax.jit(leaves), key, s), key, s) for s in (starts[:3], starts)
    )
    assert len(large) <= len(small), "the graph grows with `n`. A Python loop is being unrolled."
    paths = rules.returned(jax.jit(leaves)(key, starts), jax.Array, "one array")
    assert paths.shape == (20, 50), f"for 20 starts, the shape is {paths.shape}, and not (20, 50)."
    moves = np.diff(paths, axis=1, prepend=starts[:, None])
    assert abs(moves[:, 0]).max() < 7, "each path should begin near its own value in `starts`."
    assert (np.corrcoef(moves) - np.eye(20)).max() < 0.9, (
        "two leaves make the same moves, so they used the same key."
    )
    assert 0.85 < moves.std() < 1.15, "the moves should be those of `drift`: standard normal."
    assert not np.allclose(paths, jax.jit(leaves)(other, starts)), (
        "another key gives the same paths. Make all the random numbers from `key`."
    )
    return True


check(
    leaves,
    lambda starts: True,
    lambda rng: [(100 * (rng.permutation(20) // 2).astype(np.float32),)],
    run=_independent,
)

# %% [markdown] tags=["hint"]
# Each leaf needs its own key. `len(starts)` is part of a shape, so it is known during the trace.

# %% [markdown] tags=["hint"]
# Make `n` keys. Then apply `jax.vmap(drift)` to the array of keys and to `starts`.

# %% [markdown] tags=["answer"]
# An array of keys has a first axis like any other array, so `vmap` gives one key to each leaf. With
# one shared key there is no error, but every leaf makes the same moves.

# %% [markdown]
#: # Inputs of different lengths
#: Each trace is followed by a compilation, which can take seconds for a TPU.
# ## Inputs of different shapes
#
# Real inputs often differ in length. Compiling for a TPU can take seconds, so it matters how often
# JAX traces and compiles a function. Any trace after the first is called *retracing*.

# %% tags=["predict"] name="lengths"
#: show question
predict(
    "You call a jitted function on eight arrays, of lengths 5 to 12. How often is it traced?",
    ["Eight times", "Twice", "Once"],
    answer="Eight times",
    why="A graph is compiled for exact shapes. So JAX traces and compiles again for each new "
    "combination of shapes and dtypes. This is called retracing.",
)

# %% tags=["same"]
#: # Each new shape causes retracing
#: *Padding* adds extra values to each input, so that the inputs have the same length.
#: show code
#: show output
inputs = [np.ones(n, dtype=np.float32) for n in range(5, 13)]
padded = [np.pad(x, (0, 16 - len(x))) for x in inputs]  # zeros at the end

total = jax.jit(jnp.sum)
print("traces for lengths 5 to 12:  ", graphs.count_traces(total, inputs))
print("traces after padding to 16:  ", graphs.count_traces(total, padded))

# %% tags=["claim"]
assert (graphs.count_traces(total, inputs), graphs.count_traces(total, padded)) == (8, 1)

# %% [markdown]
# The second count uses *padding*: extra values at the end of each input, so that the inputs have
# only a few different lengths. But the device's work on the padding is wasted.
#
#: # More padding means fewer traces, but wasted work
#: Each input is padded to a multiple of `step`. Which `step` would you choose?
# The figure has 60 inputs, each padded to a multiple of `step`. Move the slider, and read the
# figure's title. Which `step` would you choose?


# %% tags=["figure"]
#: show picture
def buckets(step=32):
    lengths = np.sort(np.random.default_rng(0).integers(1, 257, 60))
    sizes = np.ceil(lengths / step).astype(int) * step
    traces = graphs.count_traces(total, [np.zeros(size, dtype=np.float32) for size in sizes])
    _, ax = plt.subplots(figsize=(7, 2.8))
    ax.bar(range(60), lengths, label="data")
    ax.bar(range(60), sizes - lengths, bottom=lengths, color="C3", label="padding")
    ax.set(xlabel="input, shortest first", ylabel="length")
    ax.set_title(f"Traces: {traces}. Padding: {1 - lengths.sum() / sizes.sum():.0%} of the work.")
    ax.legend(loc="upper left", frameon=True)
    alt_text(f"Bar chart of 60 inputs, each padded up to a multiple of {step}. {ax.get_title()}")


explore(buckets, step=[1, 2, 4, 8, 16, 32, 64, 128, 256])

# %% [markdown]
#: # Padding can change the result
#: The first `n` values are the data. The second result should be -12.
# ### Exercise 5: the padding changes the result
#
# The first `n` values of `padded` are the data, and the rest are padding. This function should
# return the highest value of the data. Its second result is wrong:


# %% tags=["same"]
#: show code
#: show output
@jax.jit
def highest_broken(padded, n):
    return padded.max()


print(highest_broken(jnp.array([310.0, 420.0, 0.0, 0.0]), 2))
print(highest_broken(jnp.array([-30.0, -12.0, 0.0, 0.0]), 2))

# %% [markdown]
#: # A shape cannot depend on a tracer
#: JAX must know every shape during the trace, and `n` has no value yet.
# The slice `padded[:n]` cannot repair it. JAX must know every shape during the trace, and `n` is a
# tracer with no value:

# %%
#: show code
#: show output
with fails_with(IndexError):
    jax.jit(lambda padded, n: padded[:n].max())(jnp.zeros(4), 2)

# %% [markdown]
#: # Exercise 5: the padding changes the result
#: ```python
#: def highest_broken(padded, n):
#:     return padded.max()
#: ```
#:
#: Return the highest of the first `n` values, where `n` is at least 1. The result must be right
#: for any float32 values and any padding.
#:
#: The check applies `jax.jit`, so no shape may depend on `n`, and the graph must do all the work.
# Write a version that is right for any float32 data, whatever is in the padding. The data has at
# least one value. The check applies `jax.jit`, so no shape may depend on `n`, and the graph must do
# all the work.


# %% tags=["exercise"]
#: show code
def highest(padded, n):
    # BEGIN SOLUTION
    is_data = jnp.arange(len(padded)) < n
    return jnp.where(is_data, padded, -jnp.inf).max()
    # END SOLUTION


# %% tags=["check"]
def _padded(rng):
    cases = [(9, 1, 90, 500), (5, -90, -1, 0), (3, -3e38, -2e38, 0), (1, 1, 90, np.nan)]
    for n, low, high, filler in cases:
        values = np.sort(rng.uniform(low, high, n))
        padding = filler * np.arange(1, 17 - n)
        for shift in (0, 1, 2):  # the highest value is last, first, and then second
            yield np.append(np.roll(values, shift), padding).astype(np.float32), n


def _jitted(highest, padded, n):
    result = rules.traced(jax.jit(highest), padded, n)(padded, n)
    assert result is None or not np.isnan(result).any(), (
        "the padding may hold NaN, and that NaN reached your result. Replace the padding with a "
        "value that does not come from the padding."
    )
    too_high = np.ndim(result) == 0 and result is not None and padded[0] < -2e38 < result < 0
    assert not too_high, (
        "the data can be lower than your replacement for the padding. Which value is the lowest?"
    )
    return result


check(
    highest,
    lambda padded, n: padded[:n].max(),
    _padded,
    run=_jitted,
    mistakes={
        "a zero is higher than negative data. Which value can never be the maximum?": (
            lambda padded, n: np.float32(0)
        ),
        "the result includes the padding. Padding is not always zero, so select by position.": (
            lambda padded, n: padded.max()
        ),
        "the result includes one value of the padding. Positions start at 0.": (
            lambda padded, n: padded[: n + 1].max()
        ),
        "that is the last value, and the data is not sorted.": lambda padded, n: padded[n - 1],
    },
)

# %% [markdown] tags=["hint"]
# Build a mask that is true for the first `n` positions. Comparing with a tracer is allowed.

# %% [markdown] tags=["hint"]
# `jnp.arange(len(padded))` gives the positions. Use `jnp.where` to replace the padding with a value
# that is never larger than the data. (`jnp.inf` is infinity.)

# %% [markdown] tags=["answer"]
# `n` now affects only values and never a shape, so one trace works for every `n`. Replace the
# padding with a value that does not change the result: 0 for a sum, and minus infinity for a
# maximum. For a mean, divide the sum by `n`.

# %% [markdown]
#: # A TPU rounds the inputs of a product to bfloat16
#: *bfloat16* keeps only two or three digits. We round the terrain's heights in the same way, and
#: the error is up to 4 m.
# ## Where digits are lost
#
# By default, a TPU rounds the inputs of a float32 matrix product to *bfloat16*. This 16-bit format
# can hold numbers as large as float32 can, but it keeps only two or three digits. The map shows the
# error when we round the terrain's heights in this way.

# %%
#: show picture
z = terrain()
rounded = z.astype(jnp.bfloat16).astype(np.float64)
show({"bfloat16 height minus true height": rounded - z}, cmap="PuOr", unit="error (m)")

# %% [markdown]
#: # The product keeps about three digits
#: `jnp.matmul(a, b, precision="highest")` keeps the digits, but takes several times as long.
# The error is up to 4 m. The same rounding affects a matrix product:

# %% tags=["same"]
#: show code
#: show output
a, b = np.random.default_rng(1).standard_normal((2, 128, 128))
for dtype in (jnp.float32, jnp.bfloat16):
    result = a.astype(dtype).astype(np.float32) @ b.astype(dtype).astype(np.float32)
    error = np.linalg.norm(result - a @ b) / np.linalg.norm(a @ b)
    print(f"inputs in {dtype.dtype.name:<8}: about {-np.log10(error):.0f} correct digits")

# %% [markdown]
# This error rarely matters to a neural network, but it can matter to a simulation.
# `jnp.matmul(a, b, precision="highest")` keeps the digits, but takes several times as long. (A recent
# NVIDIA GPU also rounds these inputs, to a format called TF32. The same option switches that off.)
#
#: # JAX converts float64 to float32 without a warning
#: These *timestamps* are seconds since 1970. The differences should be 0, 1.5 and 20.
# On every device, JAX also converts float64 to float32, which has seven digits. Here are three
# *timestamps*: times in seconds since 1970. The differences should be 0, 1.5 and 20:

# %% tags=["same"]
#: show code
#: show output
stamps = np.array([1_800_000_000.0, 1_800_000_001.5, 1_800_000_020.0])
on_device = jnp.asarray(stamps)
print(on_device.dtype, on_device - on_device[0])

# %% [markdown]
#: # Exercise 6: keep the digits
#: `stamps` is a float64 NumPy array of timestamps, from any year, all within ten minutes of the
#: first. For each one, compute the seconds since the first.
#:
#: Return a float32 JAX array, with errors of at most one millisecond. Do not turn on
#: `jax_enable_x64`: a TPU has no float64 hardware.
# ### Exercise 6: keep the digits
#
# `stamps` is a float64 NumPy array of timestamps from any year, all within ten minutes of
# `stamps[0]`. Return the seconds since `stamps[0]`, as a float32 JAX array, with errors of at most
# one millisecond. Do not turn on `jax_enable_x64`: a TPU has no float64 hardware.


# %% tags=["exercise"]
#: show code
def elapsed(stamps):
    # BEGIN SOLUTION
    return jnp.asarray(stamps - stamps[0])
    # END SOLUTION


# %% tags=["check"]
def _in_float32(elapsed, stamps):
    result, switched_on = elapsed(stamps), jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", False)
    assert not switched_on, "`jax_enable_x64` was on. It is off again now: solve this without it."
    return result


check(
    elapsed,
    lambda stamps: (stamps - stamps[0]).astype(np.float32),
    lambda rng: [(1.8e9 + np.sort(rng.uniform(0, 600, 30)),), (1.7e9 - rng.random(30).cumsum(),)],
    run=_in_float32,
    library="jax",
    same_dtype=True,
    rtol=0,
    atol=1e-3,
    mistakes={
        "the digits were lost before you subtracted. Which array still has all its digits?": (
            lambda stamps: stamps.astype(np.float32) - np.float32(stamps[0])
        ),
        "the timestamps are not always near 1.8e9. Subtract a value from the data itself.": (
            lambda stamps: np.float32(stamps - 1.8e9) - np.float32(stamps[0] - 1.8e9)
        ),
        "`stamps[0]` is not always the earliest timestamp, so a result can be negative.": (
            lambda stamps: np.float32(stamps - stamps.min())
        ),
    },
)

# %% [markdown] tags=["hint"]
# float32 has enough digits for the differences, but not for the timestamps.

# %% [markdown] tags=["hint"]
# Subtract with NumPy, and convert afterwards.

# %% [markdown] tags=["answer"]
# Near 1.8 billion, neighbouring float32 values are 128 apart. All the timestamps share one large
# part. Subtract that part on the host, and send only the differences to the device. The same method
# works for map coordinates, which are also large numbers with small differences.

# %% [markdown]
#: # Reading a value makes the host wait
#: While the host waits, it queues no work. `tpu.watch` counts the waits and the compilations.
# ## Waiting for the device
#
# A call of a jitted function only puts work in the device's queue. So Python can queue the next
# step while the device computes. But `float(x)`, `print(x)`, `if x > 0` and `np.asarray(x)` need
# the values, so the host waits until they are ready. The device then has nothing to do until the
# next step arrives. The course's `tpu.watch` counts these waits on any machine. It also lists what
# JAX compiles.


# %% tags=["same"]
#: show code
#: show output
def totals_broken(step, depth, n):
    found = []
    for _ in range(n):
        depth = step(depth)
        found.append(float(depth.sum()))
    return np.array(found)


evaporate = jax.jit(lambda depth: 0.9 * depth)
with tpu.watch() as seen:
    totals_broken(evaporate, A, 100)
print("waits:", seen.waits)

# %% [markdown]
#: # Exercise 7: wait only once
#: Return the same NumPy array as `totals_broken`. The host may wait only once.
# ### Exercise 7: wait only once
#
# Return the same NumPy array as `totals_broken`, for any jitted `step`. The host may wait only
# once. Test your version with `tpu.watch`.


# %% tags=["exercise"]
#: show code
def totals(step, depth, n):
    # BEGIN SOLUTION
    found = []
    for _ in range(n):
        depth = step(depth)
        found.append(depth.sum())
    return np.array(jax.device_get(found))
    # END SOLUTION


# %% tags=["check"]
def _spill(depth):
    return 0.9 * depth + 0.1 * depth[::-1] ** 2


def _watched(totals, depth, n):
    on_device = jnp.asarray(depth)
    with tpu.watch() as seen:
        result = rules.explained(totals, jax.jit(_spill), on_device, n)
    assert seen.waits <= 1, (
        f"the host waited {seen.waits} times in {n} steps. Which line needs a value before the "
        "loop has ended?"
    )
    return result


check(
    totals,
    lambda depth, n: totals_broken(_spill, depth, n),
    lambda rng: [(rng.random((4, 3), dtype=np.float32), n) for n in (12, 5)],
    run=_watched,
    library="numpy",
    rtol=1e-4,
    mistakes={
        "every step starts from the first `depth`. Give each step the result of the step before.": (
            lambda depth, n: np.full(n, _spill(depth).sum())
        )
    },
)

# %% [markdown] tags=["hint"]
# `depth.sum()` does not wait. It returns a JAX array whose value may not be ready yet.

# %% [markdown] tags=["hint"]
# Keep the sums as JAX arrays in the list, and convert them after the loop.

# %% [markdown] tags=["answer"]
# The host queues all the steps, and then waits once. `jax.device_get` downloads a whole list of
# arrays. A Python loop *around* a jitted function is not unrolled, because it is not traced. `scan`
# is right too. To print progress in a long loop, read one value every hundred steps.

# %% [markdown]
#: # Which function does no work on the device?
#: All three return a result on the device. A *callback* is an operation that asks the host to run a
#: Python function.
# ## Prove it
#
# Someone gives you three jitted functions, without their code. All three return a result on the
# device. A function can still leave the work to the host in two ways. It can return a result that
# the host computed during the trace. Or its graph can contain a *callback*: an operation that asks
# the host to run a Python function on every call. Read the three graphs:

# %% tags=["given"]
sample = np.float32([3, 1, 4, 2])
suspects = {
    "a": jax.jit(lambda x: np.sort(sample) + 0 * x),
    "b": jax.jit(lambda x: jnp.sort(x)),
    "c": jax.jit(lambda x: jax.pure_callback(np.sort, jax.ShapeDtypeStruct(x.shape, x.dtype), x)),
}

# %% tags=["same"]
#: show code
#: show output
for name, fn in suspects.items():
    print(name, fn(sample), graphs.ops(fn, sample))

# %% [markdown]
#: # Exercise 8: write the test
#: Return `True` if the device computes `fn(x)` from `x`. Return `False` if the result is a constant,
#: or if the graph has any kind of callback. Some functions really compute on the device, but give
#: the same result for a shuffled `x`, for `2 * x`, for `x + 1`, or for `2 * x + 1`.
# ### Exercise 8: write the test
#
# `fn` is a jitted function that takes one float32 NumPy array, such as `x`, and returns one array.
# Return `True` if the device computes the result from the input. Return `False` if the result is a
# constant, or if the graph has any kind of callback. Try your test on the three `suspects`. The
# check tries it on other functions too. Some of them really compute on the device, but give the
# same result for a shuffled `x`, for `2 * x`, for `x + 1`, or for `2 * x + 1`.


# %% tags=["exercise"]
#: show code
def works_on_device(fn, x):
    # BEGIN SOLUTION
    if any("callback" in name for name in graphs.ops(fn, x)):
        return False
    other = np.random.default_rng(0).normal(size=x.shape).astype(x.dtype)
    is_constant = np.array_equal(fn(x), fn(other))
    return not is_constant
    # END SOLUTION


# %% tags=["check"]
def _tried(works_on_device):
    from jax.experimental import io_callback

    row, square = np.float32([3, 1, 4, 2, 9, 5]), np.float32([[2, 7, 1], [8, 3, 6], [5, 9, 4]])
    like_row = jax.ShapeDtypeStruct(row.shape, row.dtype)
    honest = {
        "multiplies a matrix by itself": (lambda x: x @ x, square),
        "sorts its input, and so ignores the order": (jnp.sort, row),
        "divides by the sum, and so ignores the scale": (lambda x: x / x.sum(), row),
        "subtracts the mean, and so ignores an added number": (lambda x: x - x.mean(), row),
        "always returns zero as its first element": (lambda x: x.at[0].set(0) ** 2, row),
        "maps its input to the range from 0 to 1, and so ignores both a scale and an added number": (
            lambda x: (x - x.min()) / jnp.ptp(x),
            row,
        ),
    }
    dishonest = {
        "returns a constant": (lambda x: square @ square, square),
        "returns `constant + 0 * x`": (lambda x: np.sort(row) + 0 * x, row),
        "multiplies two constants": (lambda x: jnp.matmul(square, square), square),
        "uses `pure_callback`": (lambda x: 2 * jax.pure_callback(np.sort, like_row, x), row),
        "uses `io_callback`": (lambda x: io_callback(np.sort, like_row, x), row),
    }
    for right, functions in [(True, honest), (False, dishonest)]:
        for what, (fn, x) in functions.items():
            verdict = works_on_device(jax.jit(fn), x.copy())
            assert np.shape(verdict) == () and verdict in (True, False), "return True or False."
            assert verdict == right, (
                f"your test returns {bool(verdict)} for a function that {what}. "
                f"Its graph is {graphs.ops(jax.jit(fn), x)}."
            )
    return True


check(works_on_device, lambda: True, lambda rng: [()], run=_tried)

# %% [markdown] tags=["hint"]
# You need two tests. The graph shows a callback, but the graph of `a` looks like real work. How did
# this lesson show that `jitted_loops` computes nothing?

# %% [markdown] tags=["hint"]
# Look for the word `callback` inside each name from `graphs.ops`. Then call `fn` on random numbers
# with the shape and dtype of `x`, and compare that result with `fn(x)`.

# %% [markdown] tags=["answer"]
# Only `b` computes its result on the device. `a` adds `0 * x` to a constant, so only a change of
# the input shows the fault. The result of `c` does change with its input, so only its graph shows
# the fault. You need both tests. Use new random numbers as the second input. With `2 * x` or
# `x + 1`, a real computation may give the same result as with `x`.

# %% [markdown]
# ## Going further
#
# ### Eight devices
#
# Large TPU machines have several chips. JAX uses only the first, until you split, or *shard*, an
# array over them. Colab's TPU is one chip, so we use our eight CPU devices. The array really is
# split, but nothing gets faster, because these devices share one CPU. A *mesh* is an array of
# devices, with a name for each axis. Our mesh has one axis, which we call "rows".
# `PartitionSpec("rows")` splits `A` along its first axis, and gives one part to each device on the
# mesh's axis "rows".

# %% tags=["same"]
from jax.sharding import Mesh, NamedSharding, PartitionSpec

mesh = Mesh(np.array(jax.devices("cpu")), ("rows",))
a_split = jax.device_put(A, NamedSharding(mesh, PartitionSpec("rows")))
c_split = product(a_split, B)

assert np.allclose(c_split, A @ B, rtol=1e-4)
print(placement(c_split), "| each holds", c_split.addressable_shards[0].data.shape)

# %% [markdown]
# `product` did not change. The compiler saw the split input, and gave each device its 16 rows.
#
# ### Old advice that no longer works
#
# TensorFlow's `tf.function` also traces, so it has the same pitfalls.
#
# | If you read | Today |
# |:--|:--|
# | `tf.contrib.tpu.rewrite(fn)` | `tf.contrib` is gone. Use `jax.jit(fn)`, or `tf.function` with a `TPUStrategy`, the object that sends TensorFlow's work to a TPU. |
# | `tf.contrib.tpu.batch_parallel` | Shard the array, as above. |
# | `os.environ["COLAB_TPU_ADDR"]` | The TPU is attached to the machine itself, and `jax.devices()` finds it. |
# | `TPUEstimator` | Removed. Use Keras, on JAX or under a `TPUStrategy`. |
# | `TPUClusterResolver`, then `tf.distribute.TPUStrategy` | Still TensorFlow's way on a Cloud TPU machine with a TPU build of TensorFlow. Colab's TPU runtime has no TensorFlow. |

# %% [markdown]
#: # What to remember
#: - A device runs only what the trace recorded. Everything else ran once, on the host.
#: - A result may be a constant, even if it is right, fast and on the device. Read the graph.
#: - Pass data as arguments. Replace loops with array operations, `vmap` or `scan`, and `if` with
#:   `where`.
#: - A wrong index and a reused key raise no error.
#: - Each new shape causes retracing. Pad the inputs, and ignore the padding with a mask.
#: - JAX converts float64 to float32. A TPU rounds a product's inputs to bfloat16.
#: - Read results after the loop, and not inside it.
# ## What to remember
#
# - A device runs only what the trace recorded. To prove what it computes, read the graph, and
#   change the input.
# - Pass data as arguments. Replace loops with array operations, `vmap` or `scan`, and `if` with
#   `jnp.where`.
# - JAX raises no error for an index past the end, or for a reused key.
# - Each new shape causes retracing. Pad the inputs, and ignore the padding with a mask.
# - JAX converts float64 to float32. A TPU also rounds the inputs of a matrix product to bfloat16.
# - Read results after the loop, and not inside it.
#
# | Message | What it means |
# |:--|:--|
# | `Slice entries must be static integers`, or `Array slice indices must have static start/stop/step` | A shape depends on a traced value. Use a mask. |
# | `TracerArrayConversionError`, or `setting an array element with a sequence` | A NumPy function or array was given a tracer. Use `jnp`, and no loop. |
# | `TracerBoolConversionError` | An `if` needs a value that a tracer does not have. Use `jnp.where`. |
#
# **Further reading:** JAX's
# [Sharp Bits](https://docs.jax.dev/en/latest/notebooks/Common_Gotchas_in_JAX.html).
#
# **Practise:** [23 · TPU puzzles](23_tpu_puzzles.ipynb).
#
# **Next:** [09 · Ask the compiler](09_tpu_compiler.ipynb), or
# [10 · ONNX operator decomposition](10_onnx_decomposition.ipynb) if you take only the core lessons.
# On Binder, first shut down this notebook's kernel.
