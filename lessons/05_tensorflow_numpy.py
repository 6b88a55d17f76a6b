# %% [markdown]
# # 05 · TensorFlow's NumPy API
#
# **A blog post changed one import, and NumPy code ran 19 times faster. What do you really get?**
#
# In this lesson you will:
#
# - run NumPy-style code on TensorFlow, and get past the places where the two differ;
# - take the gradient of array code, and notice when it is silently wrong;
# - repair the blog's benchmark, and see what a GPU adds to it;
# - recognise TF32, and choose between TensorFlow, CuPy and Numba.
#
# *50 minutes. After [lesson 02](02_cupy_basics.ipynb). TensorFlow uses a GPU if there is one.*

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
    show,
    sweep,
    terrain,
)

setup("tensorflow")

# %% [markdown]
# ## Arrays are tensors
#
# `tf.experimental.numpy`, or `tnp`, is a part of NumPy rebuilt on TensorFlow. It has no array type
# of its own: it makes ordinary *tensors*, which is TensorFlow's word for arrays. They go to the GPU
# if there is one, without your asking. TensorFlow takes several seconds to load.

# %% tags=["same"]
import time

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp

z = tnp.asarray(terrain(), dtype=tnp.float32)
print(isinstance(z, tf.Tensor), z.shape, z.ndim, z.dtype.name)

# %% [markdown]
# Out of the box, a tensor lacks NumPy's conveniences, and refuses to mix dtypes:

# %%
with fails_with(AttributeError):
    z.T

with fails_with(tf.errors.InvalidArgumentError):
    z + tnp.arange(403)

# %% [markdown]
# One call changes both. It changes **every tensor in the process**, and cannot be undone short of
# a restart. That is fine in your own notebook, and rude in a library that others import.

# %% tags=["same"]
tnp.experimental_enable_numpy_behavior()

print(z.T.shape, z.reshape(8, -1).shape, z.ravel().shape)
print((z - tnp.mean(z, axis=1, keepdims=True)).shape)  # broadcasting, as in NumPy

# %% tags=["predict"] name="promotion"
predict(
    "`z` is float32. What is the dtype of `z + tnp.ones(403)`?",
    ["float32", "float64", "It is an error"],
    answer="float64",
    why="`tnp.ones` makes float64, as `np.ones` does, and the wider type wins. "
    "This is called type promotion.",
)

# %% tags=["same"]
print("z + 2.0:   ", (z + 2.0).dtype.name)
print("z + ones:  ", (z + tnp.ones(403)).dtype.name)
print("z + arange:", (z + tnp.arange(403)).dtype.name)

# %% [markdown]
# Those are NumPy's rules: a Python number adapts to the array, and two arrays meet in a type
# that can hold both. On a GPU, one stray float64 array can slow down everything that follows it.
#
# ## No changes in place
#
# A tensor is *immutable*: once made, it never changes. `z += 1` runs, but it makes a new tensor and
# gives it the old name. Assigning to elements fails:

# %%
with fails_with(TypeError):
    z[0, 0] = 400

with fails_with(TypeError):
    z[z < 400] = 400  # the same fault, with a less helpful message

# %% [markdown]
# Instead, describe the new array. `tnp.where(mask, a, b)` takes `a` where the mask is true, and `b`
# elsewhere.

# %%
show({"z": z, "flooded to 500 m": tnp.where(z < 500, 500, z)}, cmap="cividis", unit="height (m)")

# %% [markdown]
# ### Exercise 1: port it
#
# This NumPy function fills the land up to a water level that rises from west to east.


# %%
def flood_numpy(z, west, east):
    z = z.copy()
    level = np.broadcast_to(np.linspace(west, east, z.shape[1]), z.shape)
    under = z < level
    z[under] = level[under]
    return z


# %% [markdown]
# Write it with `tnp`. It takes a tensor, and returns a tensor of **the same dtype**.


# %% tags=["exercise"]
def flood(z, west, east):
    # BEGIN SOLUTION
    level = tnp.linspace(west, east, z.shape[1]).astype(z.dtype)
    return tnp.where(z < level, level, z)
    # END SOLUTION


# %% tags=["check"]
def _lands(rng):
    for shape, dtype in [((6, 9), "float64"), ((11, 4), "float32")]:
        land = tnp.asarray(rng.uniform(200, 900, shape).astype(dtype))
        yield land, rng.uniform(300, 400), rng.uniform(600, 700)


def _all_in_tensorflow(trial):
    land, *levels = trial.args
    with tf.GradientTape() as tape:
        tape.watch(land)
        result = trial.fn(land, *levels)
    if tape.gradient(result, land) is None:
        return "the values are right, but NumPy computed them. Use `tnp` from start to end."


check(flood, flood_numpy, _lands, library="tensorflow", same_dtype=True, rules=[_all_in_tensorflow])

# %% [markdown] tags=["hint"]
# The masked assignment becomes one `tnp.where`, which broadcasts a 1-D `level` by itself.

# %% [markdown] tags=["hint"]
# `tnp.linspace` makes float64, and would promote the result. Convert it with `.astype(z.dtype)`.
# (Its own `dtype=` argument does not always work in TensorFlow 2.21.)

# %% [markdown] tags=["answer"]
# `tnp.maximum(z, level)` does the same. The NumPy version kept its dtype only because it assigned
# into an existing array. Without assignment, the dtype is up to you.

# %% [markdown]
# ## Gradients
#
# Here is what you get in return. Inside a `GradientTape` block, TensorFlow records each operation
# on a *watched* tensor. It can then work backwards through the record, and tell you how fast the
# result changes with that input: the *gradient*.

# %% tags=["same"]
angle = tnp.asarray(1.0)
with tf.GradientTape() as tape:
    tape.watch(angle)
    result = tnp.sin(angle)

print(f"gradient {tape.gradient(result, angle):.4f}, cos(1) = {np.cos(1):.4f}")

# %% [markdown]
# It works for any chain of `tnp` calls. Suppose that you have a shaded map, and want to know where
# the sun stood. `mismatch` shades the terrain for a guess, and scores it against the map.
# (`tf.constant` makes a float32 tensor of a number.)

# %%
east, north = (z[1:-1, 2:] - z[1:-1, :-2]) / 180, (z[:-2, 1:-1] - z[2:, 1:-1]) / 180


def lit(bearing):
    radians = bearing * (np.pi / 180)
    facing = 1 - east * tnp.sin(radians) - north * tnp.cos(radians)
    return facing / tnp.sqrt(1 + east**2 + north**2)


the_map = lit(tf.constant(200.0))


def mismatch(bearing):
    return tnp.mean((lit(bearing) - the_map) ** 2)


# %% tags=["figure"]
bearings = np.arange(0, 361, 10, dtype=np.float32)
scores = [float(mismatch(tf.constant(b))) for b in bearings]


def tangent(guess=120):
    bearing = tf.constant(float(guess))
    with tf.GradientTape() as tape:
        tape.watch(bearing)
        score = mismatch(bearing)
    score, slope = float(score), float(tape.gradient(score, bearing))
    _, ax = plt.subplots(figsize=(7, 3))
    ax.plot(bearings, scores, label="mismatch, from 37 guesses")
    ax.plot(
        [guess - 35, guess + 35],
        [score - 35 * slope, score + 35 * slope],
        lw=2.5,
        label="gradient, from one",
    )
    ax.plot(guess, score, "o", color="C1")
    ax.set(xlabel="bearing of the sun (degrees)", ylabel="mismatch", xlim=(0, 360))
    ax.set_ylim(-0.15 * max(scores), 1.35 * max(scores))
    ax.legend(loc="upper center")
    alt_text(
        "Curve of the mismatch against the bearing of the sun, lowest at 200 degrees. A "
        f"straight line touches it at {guess} degrees, with a slope of {slope:.2g}."
    )


explore(tangent, guess=(0, 360, 20))

# %% [markdown]
# Move the guess. From a single evaluation, the gradient says which way is downhill, and it would do
# so just as well for a million inputs. Model fitting is built on that.
#
# CuPy refuses to turn into a NumPy array by itself. TensorFlow does not: give a tensor to a NumPy
# function, and it is downloaded without a word.

# %% tags=["predict"] name="gradient"
predict(
    "Inside the tape you mistype `np.sin(angle)` for `tnp.sin(angle)`. What is the gradient?",
    ["The same", "An error", "None"],
    answer="None",
    why="NumPy gets the number, and returns a new one that the tape knows nothing about. "
    "The value is right, and the record is cut.",
)

# %% tags=["same"]
with tf.GradientTape() as tape:
    tape.watch(angle)
    result = tnp.asarray(np.sin(angle))

print(tape.gradient(result, angle))

# %% [markdown]
# ### Exercise 2: right value, wrong gradient
#
# `None` is the lucky case. This function scores a road by its length plus a penalty for steepness,
# given its heights at equal steps. Its values are right. Now compare its gradient with what happens
# when we nudge the middle height:


# %% tags=["same"]
def cost_broken(heights):
    climbs = heights[1:] - heights[:-1]
    length = tnp.sum(np.sqrt(1 + climbs**2))
    return length + tnp.sum(tnp.square(climbs))


road = tnp.asarray([0.0, 1.0, 0.5])
with tf.GradientTape() as tape:
    tape.watch(road)
    before = cost_broken(road)
after = cost_broken(road + tnp.asarray([0, 1e-6, 0]))
print(f"tape: {tape.gradient(before, road)[1]:.3f}, nudge: {(after - before) / 1e-6:.3f}")

# %% [markdown]
# Find the cause, and write the function so that its gradient is right too.


# %% tags=["exercise"]
def cost(heights):
    # BEGIN SOLUTION
    climbs = heights[1:] - heights[:-1]
    length = tnp.sum(tnp.sqrt(1 + climbs**2))
    return length + tnp.sum(tnp.square(climbs))
    # END SOLUTION


# %% tags=["check"]
def _true_gradient(trial):
    (heights,) = trial.args
    with tf.GradientTape() as tape:
        tape.watch(heights)
        result = trial.fn(heights)
    gradient = tape.gradient(result, heights)
    if gradient is None:
        return "the value is right, but the gradient is `None`: the record is cut on every path."
    climbs = np.diff(heights)
    per_climb = climbs / np.sqrt(1 + climbs**2) + 2 * climbs
    if not np.allclose(tf.convert_to_tensor(gradient), -np.diff(per_climb, prepend=0, append=0)):
        return (
            "the value is right, but part of the gradient is missing. Which call leaves TensorFlow?"
        )


check(
    cost,
    lambda h: np.sum(np.sqrt(1 + np.diff(h) ** 2) + np.diff(h) ** 2),
    lambda rng: [(tnp.asarray(rng.normal(size=n)),) for n in (4, 15)],
    library="tensorflow",
    rules=[_true_gradient],
)

# %% [markdown] tags=["hint"]
# The cost has two terms. The tape's 3.000 is the gradient of only one of them.

# %% [markdown] tags=["hint"]
# Read the name in front of each function, letter by letter.

# %% [markdown] tags=["answer"]
# `np.sqrt` took the length off the record, so the tape treated it as a constant. The penalty still
# gave a gradient, so nothing looked wrong. Nudging an input is a cheap way to test any gradient.

# %% [markdown]
# ## The blog's benchmark
#
# The post "Speedup NumPy through the new TF NumPy API" times one layer of a neural network: a matrix
# product, then the *sigmoid*, which squeezes each number into the range from 0 to 1. It reports
# 4.8208 s with NumPy and 0.2473 s with `tnp` on a K80 GPU, or 19.5x. This is its method:


# %%
def layer(xp, x, w):
    return 1 / (1 + xp.exp(-(x @ w)))


for xp in (np, tnp):
    w = xp.random.uniform(0, 1 / 3, (1024, 1024))
    start = time.perf_counter()
    for _ in range(100):
        out = layer(xp, xp.random.uniform(0, 1, (256, 1024)), w)
    print(f"{time.perf_counter() - start:.2f} s with {placement(out)}")

# %% [markdown]
# With lesson 01 behind you, you can see three faults. Nothing waits for the GPU, the random numbers
# are timed too, and the first call is mixed in. That makes 19.5x unproven, which is not the same as
# false. A fourth fault is in the output:

# %% tags=["same"]
assert np.all(np.asarray(out) == 1)
np.unique(out)

# %% [markdown]
# Each product is a sum of 1,024 positive terms, about 85, and the sigmoid of anything above 37 is
# exactly 1. A function that only returned ones would pass any check on these inputs.
#
# ### Exercise 3: inputs that can fail
#
# Return NumPy arrays `x` of shape `(256, 1024)` and `w` of shape `(1024, 1024)`, random and float32,
# such that the layer's outputs are spread out: at least nine in ten between 0.01 and 0.99, with a
# standard deviation of 0.1 or more. `rng` is a NumPy random generator.


# %% tags=["exercise"]
def layer_inputs(rng):
    # BEGIN SOLUTION
    x = rng.standard_normal((256, 1024), dtype=np.float32)
    w = rng.standard_normal((1024, 1024), dtype=np.float32) / 32
    return x, w
    # END SOLUTION


# %% tags=["check"]
def _spread_out(layer_inputs, rng):
    x, w = rules.returned(layer_inputs(rng), tuple | list, "two arrays: `x, w`")
    for name, array, shape in [("x", x, (256, 1024)), ("w", w, (1024, 1024))]:
        assert isinstance(array, np.ndarray), f"`{name}` should be a NumPy array."
        assert array.shape == shape, f"`{name}` has shape {array.shape}, and should have {shape}."
        assert array.dtype == np.float32, f"`{name}` is {array.dtype}, and should be float32."
    out = layer(np, x, w)
    inside = np.mean((out > 0.01) & (out < 0.99))
    assert inside >= 0.9, f"only {inside:.0%} of the outputs are in range. How large is `x @ w`?"
    assert out.std() >= 0.1, f"the outputs are all near {out.mean():.2f}: a constant would pass."
    return True


check(layer_inputs, lambda rng: True, lambda rng: [(rng,), (rng,)], run=_spread_out)

# %% [markdown] tags=["hint"]
# The products should be of both signs, and about 1 in size.

# %% [markdown] tags=["hint"]
# A sum of 1,024 products of standard normal numbers is about √1024 = 32 in size. Scale `w` down.

# %% [markdown] tags=["answer"]
# Terms of both signs mostly cancel, and dividing by 32 brings the sum into the range where the
# sigmoid responds. Now a wrong product gives a wrong output.

# %% [markdown]
# Here is the repaired benchmark, with two more entries. So far TensorFlow has run each operation
# as Python reached it, which is called *eager* mode. `tf.function` records the operations once, as a
# *graph*, and runs that without Python. With `jit_compile=True`, the XLA compiler also merges
# neighbouring operations.

# %%
rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, (256, 1024)).astype(np.float32)
w = rng.uniform(-0.1, 0.1, (1024, 1024)).astype(np.float32)
x_tensor, w_tensor = tnp.asarray(x), tnp.asarray(w)
as_graph, compiled = tf.function(layer), tf.function(layer, jit_compile=True)

versions = {
    "NumPy": lambda: layer(np, x, w),
    "eager": lambda: layer(tnp, x_tensor, w_tensor),
    "tf.function": lambda: as_graph(tnp, x_tensor, w_tensor),
    "XLA": lambda: compiled(tnp, x_tensor, w_tensor),
}
race = compare(versions, budget=2)
race.plot()
race

# %% [markdown]
# Read the last column first. If it says `cpu`, expect TensorFlow to tie with NumPy or lose: nearly
# all the time goes into one matrix product, which NumPy already hands to a tuned library. If it
# says `gpu`, any gain comes from the hardware. Here, the import alone speeds up nothing. (If NumPy
# loses badly on a CPU, close other programs and run it again: its threads share cores poorly.)
#
# ## What a GPU adds
#
# If you have a GPU, the table above has TensorFlow's own result on it. **We have no recording of
# TensorFlow on a GPU.** The nearest experiment that we have uses CuPy: lesson 02's matrix product, at
# n = 3000 in float64. It is a larger product than this layer's, and it has no sigmoid.

# %%
recorded("cupy_first_call")

# %% [markdown]
# This recording shows how much a benchmark's method matters. The same product on the same GPU is
# 105 times faster than NumPy, or 1.64 times if you count the copies, or 9 times if you time only the
# first call. So the blog's 19.5x is possible, but it tells you little about your own program.
#
# The blog never waits for the GPU. Does that change its timing?
# We ran the blog's loop in CuPy on the H100. It took 12.4 ms without a
# final wait and 12.5 ms with one, because that GPU finishes each kernel before the next is launched.
# A slower GPU falls behind the host, and then the wait matters. Only a measurement can tell you.
#
# ### TF32: float32 with fewer digits
#
# Recent NVIDIA GPUs, such as the A100 and the H100, have *tensor cores*: special units for matrix
# products. To use them for float32, a library first rounds the inputs to a format called *TF32*.
# A float32 has 23 bits for its fraction, and TF32 keeps 10 of them. **TensorFlow and JAX do this by
# default**, and the result's dtype still says float32. We can do that rounding on the CPU:


# %% tags=["same"]
def to_tf32(a):
    fraction, exponent = np.frexp(a)  # the fraction is between 0.5 and 1, so its first bit is 1
    return np.ldexp(np.round(fraction * 2**11) / 2**11, exponent)


exact = x.astype(np.float64) @ w
for name, product in {"float32": x @ w, "TF32": to_tf32(x) @ to_tf32(w)}.items():
    error = np.linalg.norm(product - exact) / np.linalg.norm(exact)
    print(f"{name:<8} at least {int(-np.log10(error))} correct digits")

# %% [markdown]
# The H100 agrees: a large float32 product in JAX had a relative error of 0.0003 by default, and
# 0.000001 with TF32 switched off. How much speed do you gain by losing those digits?
# The next cell times that product
# **in JAX**, again because we have no TensorFlow recording. "Highest" is true float32, and "default"
# allows TF32. *bfloat16* is a 16-bit float, with even fewer digits.


# %% tags=["result"]
def precisions():
    import jax
    import jax.numpy as jnp

    def versions(n):
        a, b = jnp.asarray(np.random.default_rng(0).random((2, n, n), dtype=np.float32))
        a16, b16 = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
        exact = jax.jit(lambda a, b: jnp.matmul(a, b, precision="highest"))
        default = jax.jit(jnp.matmul)
        return {
            "float32, highest": lambda: exact(a, b),
            "float32, default": lambda: default(a, b),
            "bfloat16": lambda: default(a16, b16),
        }

    return sweep(versions, [256, 1024, 4096, 8192], budget=0.6, rtol=0.02, limit=60)


recorded("jax_precision", precisions, size_label="n")

# %% [markdown]
# On the H100 at n = 8,192, TF32 is 8 times faster than true float32, and bfloat16 is 16 times faster.
# A T4 has neither format in its hardware, so expect no gain there.
#
# Three digits are usually enough for a neural network, and often too few for a simulation. If a
# float32 result changes in its fourth digit when you move to a newer GPU, suspect TF32. To switch it
# off in TensorFlow, call `tf.config.experimental.enable_tensor_float_32_execution(False)`.
#
# ## Which library?
#
# | Choose | When |
# |:--|:--|
# | `tnp` | You need gradients, or your code must live inside a TensorFlow model. |
# | CuPy | You have NumPy or SciPy code and an NVIDIA GPU, and want the fewest changes. |
# | Numba | The work is loops that will not turn into array operations. |
#
# ## Going further
#
# ### When crossing over copies
#
# NumPy to tensor copies, since you could still change the original. `.numpy()` copies too.
# `np.asarray` shares a CPU tensor's memory, read-only; from a GPU, it has to download.

# %% tags=["same"]
original = np.zeros(1000)
with tf.device("/CPU:0"):  # lesson 07 explains this line
    tensor = tnp.asarray(original)
original[0] = 7

print("tensor sees the change:", bool(tensor[0] == 7))
print(".numpy() shares:       ", np.shares_memory(tensor.numpy(), tensor.numpy()))
print("np.asarray shares:     ", np.shares_memory(np.asarray(tensor), np.asarray(tensor)))

# %% [markdown]
# ### What is missing, and what differs
#
# `tnp` covers much less of NumPy than CuPy does. Look in TensorFlow itself for the rest:
# `tf.linalg`, `tf.signal`. And `take` clips a bad index where NumPy would raise an error.

# %% tags=["same"]
print("missing:", [name for name in ("sort", "linalg", "fft", "median") if not hasattr(tnp, name)])
print("z.sum exists:", hasattr(z, "sum"))
print("item 7 of three:", int(tnp.take(tnp.asarray([10.0, 20.0, 30.0]), 7)))

# %% [markdown]
# ## What to remember
#
# - `tnp` arrays are tensors: immutable, placed for you, and open to gradients.
# - Turn NumPy behaviour on once, at the top, and watch for float64 creeping in.
# - An `np.` call on a tensor works, silently downloads it, and cuts the gradient.
# - On a recent GPU, a float32 matrix product uses TF32 by default: faster, with about three digits.
# - Test on inputs for which a wrong answer would look wrong.
#
# | Message | What it means |
# |:--|:--|
# | `EagerTensor object has no attribute 'T'` | NumPy behaviour is off. Call `tnp.experimental_enable_numpy_behavior()`. |
# | `cannot compute AddV2 as input #1 ... was expected to be a float tensor` | Two dtypes met before NumPy behaviour was on. |
# | `does not support item assignment`, or `only integer scalar arrays can be converted` | Tensors cannot change. Use `tnp.where`. |
# | `has no attribute 'sum'` | Not every method exists. Use `tnp.sum(x)`. |
#
# **Further reading:** TensorFlow's [NumPy API guide](https://www.tensorflow.org/guide/tf_numpy).
#
# **Next:** [06 · Tracing and XLA](06_tracing_and_xla.ipynb), or on the core path
# [07 · Device placement](07_device_placement.ipynb). On Binder, shut this kernel down
# first: TensorFlow alone takes 800 MB.
