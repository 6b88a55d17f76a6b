# %% [markdown]
# # 05 · TensorFlow's NumPy API
#
# **A blog post says that its NumPy code ran 19 times faster after one import was changed. What does
# that import really give you?**
#
# In this lesson you will:
#
# - run NumPy-style code on TensorFlow, and handle the differences between the two;
# - compute how a result changes with its inputs (its *gradient*), and notice when that is wrong;
# - repair the blog's benchmark, and see what a GPU adds to it;
# - recognise when a GPU computes with fewer digits, and choose between TensorFlow, CuPy and Numba.
#
# *60 minutes. After [lesson 02](02_cupy_basics.ipynb). TensorFlow uses a GPU if there is one.*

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
#: # `tnp` has NumPy's functions, and makes tensors
#: A *tensor* is TensorFlow's array. If there is a GPU, TensorFlow puts tensors on it automatically.
# ## Arrays are tensors
#
# TensorFlow is a library for machine learning. It calls its arrays *tensors*. Its module
# `tf.experimental.numpy`, or `tnp`, has many of NumPy's functions, and they work on tensors. If
# there is a GPU, TensorFlow puts tensors on it automatically. The next cell can take over ten
# seconds, because it loads TensorFlow.

# %% tags=["same"]
#: show code "import tensorflow as tf" "print("
#: show output
import time

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp

z = tnp.asarray(terrain(), dtype=tnp.float32)
print(isinstance(z, tf.Tensor), z.shape, z.ndim, z.dtype.name)

# %% [markdown]
#: # By default, a tensor is not like a NumPy array
#: A tensor has no `.T`, and you cannot add two tensors that have different dtypes.
# By default, a tensor does not have NumPy's attributes, such as `.T`. You also cannot add two
# tensors that have different dtypes:

# %%
#: show code
#: show output
with fails_with(AttributeError):
    z.T

with fails_with(tf.errors.InvalidArgumentError):
    z + tnp.arange(403)

# %% [markdown]
#: # One call turns on NumPy behaviour
#: The call affects **every tensor in the process**. Use it in your notebook, but not in a library.
# One call turns on *NumPy behaviour*, which removes both limits. The call affects **every tensor in
# the process**, until you restart the notebook's kernel. So use it in your own notebook, but not in
# a library that other people import.

# %% tags=["same"]
#: show code
#: show output
tnp.experimental_enable_numpy_behavior()

print(z.T.shape, z.reshape(8, -1).shape, z.ravel().shape)
print((z - tnp.mean(z, axis=1, keepdims=True)).shape)  # broadcasting, as in NumPy

# %% [markdown]
#: # Adding two arrays
#: NumPy behaviour is on. The choice of a result's dtype is called *type promotion*.
# Now dtypes can be mixed, so TensorFlow must choose the dtype of the result. That choice is called
# *type promotion*. It matters on a GPU, where the dtype can change the speed of every later step.

# %% tags=["predict"] name="promotion"
#: show question
predict(
    "`z` is float32. What is the dtype of `z + tnp.ones(403)`?",
    ["float32", "float64", "It is an error"],
    answer="float64",
    why="`tnp` follows NumPy's rules. `tnp.ones` makes float64, and two arrays give a dtype that "
    "can hold the values of both. So one float64 array can slow down everything that is computed "
    "from it. A Python number is different: it takes the dtype of the array.",
)

# %% tags=["same"]
#: # One array can turn the result into float64
#: A Python number takes the array's dtype. Two arrays give a dtype that can hold the values of
#: both.
#: show code
#: show output
print("z + 2.0:   ", (z + 2.0).dtype.name)
print("z + ones:  ", (z + tnp.ones(403)).dtype.name)
print("z + arange:", (z + tnp.arange(403)).dtype.name)

# %% tags=["claim"]
assert (z + tnp.ones(403)).dtype == tf.float64

# %% [markdown]
# Compare the first line, which adds a Python number, with the other two lines, which add an array.
# In your own code, check `.dtype` after each step that mixes dtypes.
#
#: # A tensor never changes
#: Tensors are *immutable*, so assigning to elements fails.
# ## No changes in place
#
# A tensor is *immutable*: its values never change after it is made. `z += 1` runs, but it makes a
# new tensor and gives it the old name. Assigning to elements fails:

# %%
#: show code
#: show output
with fails_with(TypeError):
    z[0, 0] = 400

with fails_with(TypeError):
    z[z < 400] = 400  # the same fault, with a less helpful message

# %% [markdown]
#: # Compute a new array with `tnp.where`
#: `tnp.where(z < 500, 500, z)` takes 500 where the mask is true, and `z` elsewhere.
# Instead, compute a new array. `tnp.where(mask, a, b)` takes `a` where the mask is true, and `b`
# elsewhere.

# %%
#: show picture
show({"z": z, "flooded to 500 m": tnp.where(z < 500, 500, z)}, cmap="cividis", unit="height (m)")

# %% [markdown]
#: # Exercise 1: from NumPy to `tnp`
#: Write this function with `tnp`. Your `flood` takes a 2-D tensor, and returns a tensor of **the
#: same dtype**. Do not let NumPy compute on `z`, and do not use a Python loop.
# ### Exercise 1: from NumPy to `tnp`
#
# This NumPy function floods the land: each height below the water level is replaced by that level.
# The level is `west` in the first column, and rises steadily to `east` in the last column.


# %%
#: show code
def flood_numpy(z, west, east):
    z = z.copy()
    level = np.broadcast_to(np.linspace(west, east, z.shape[1]), z.shape)
    under = z < level
    z[under] = level[under]
    return z


# %% [markdown]
# Write the same function with `tnp`. Your `flood` takes a 2-D tensor `z`, and returns a tensor of
# **the same dtype**. Do not let NumPy compute on `z`, and do not use a Python loop.


# %% tags=["exercise"]
#: show code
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


check(
    flood,
    flood_numpy,
    _lands,
    library="tensorflow",
    same_dtype=True,
    rules=[rules.stays_in_tensorflow, rules.no_loop_over_tensor],
    mistakes={
        "that lowers the land to the water level. Raise the land that is below the level.": (
            lambda z, west, east: np.minimum(z, np.linspace(west, east, z.shape[1]))
        ),
        "that level is the same everywhere. It should rise from `west` to `east`.": (
            lambda z, west, east: np.maximum(z, west)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Replace the assignment with one `tnp.where`. It broadcasts a 1-D `level` over the rows.

# %% [markdown] tags=["hint"]
# `tnp.linspace` makes float64, so the result would become float64. Convert the level with
# `.astype(z.dtype)`. (The `dtype=` argument of `tnp.linspace` does not always work in TensorFlow
# 2.21.)

# %% [markdown] tags=["answer"]
# `tnp.maximum(z, level)` gives the same result as this `tnp.where`. The NumPy version kept its
# dtype only because it assigned into an existing array. Without assignment, you must keep the dtype
# yourself.

# %% [markdown]
#: # A tape records operations, and gives the gradient
#: A *gradient* says how fast a result changes with an input. `tape.watch` chooses the input.
# ## Gradients
#
# The main reason to use `tnp` is that it can compute a *gradient*: how fast a result changes with
# an input. To compute a gradient, TensorFlow records your operations on a *tape*. `tape.watch`
# tells the tape which input you are interested in. Inside the `with` statement, the tape records
# each operation that depends on this input. `tape.gradient` then goes through these operations,
# from the last to the first, to find the gradient. For example, the gradient of the sine should be
# the cosine:

# %% tags=["same"]
#: show code
#: show output
angle = tnp.asarray(1.0)
with tf.GradientTape() as tape:
    tape.watch(angle)
    result = tnp.sin(angle)

print(f"gradient {tape.gradient(result, angle):.4f}, cos(1) = {np.cos(1):.4f}")

# %% [markdown]
#: # Example: find the direction of the sun
#: `lit` computes a sunlit map for a *bearing*, the sun's compass direction. The best guess of the
#: bearing has the smallest `mismatch`.
# A tape also works for a longer computation. Suppose that you have a map that shows the terrain in
# sunlight, and you want to find the *bearing* of the sun: its compass direction, in degrees. `lit`
# computes such a map for any bearing. You give `mismatch` a guess of the bearing, and it measures
# how much the map for this guess differs from your map. The best guess has the smallest mismatch.
# (In the code, `east` and `north` are the slopes of the terrain in those two directions. The
# two neighbours of a point are 180 metres apart, so we divide their difference by 180.
# `tf.constant` turns a Python float into a float32 tensor.)

# %%
#: show code
east, north = (z[1:-1, 2:] - z[1:-1, :-2]) / 180, (z[:-2, 1:-1] - z[2:, 1:-1]) / 180


def lit(bearing):
    radians = bearing * (np.pi / 180)
    facing = 1 - east * tnp.sin(radians) - north * tnp.cos(radians)
    return facing / tnp.sqrt(1 + east**2 + north**2)


the_map = lit(tf.constant(200.0))


def mismatch(bearing):
    return tnp.mean((lit(bearing) - the_map) ** 2)


# %% tags=["figure"]
#: # The gradient shows how to improve a guess
#: The slope of the straight line is the gradient of `mismatch` at one guess.
#: show picture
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
        label="gradient, from one guess",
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
# Move the slider to change the guess. The slope of the straight line is the gradient at that guess.
# So one gradient tells you whether a larger or a smaller bearing would reduce the mismatch. This
# also works for a function with a million inputs, and machine-learning models are trained in this
# way.
#
#: # A NumPy function on a tensor
#: A NumPy function accepts a tensor, and downloads it with no warning.
#:
#: ```python
#: with tf.GradientTape() as tape:
#:     tape.watch(angle)
#:     result = tnp.asarray(np.sin(angle))  # with tnp.sin, the gradient was 0.5403
#: ```
# ### NumPy functions on tensors
#
# CuPy never converts its arrays to NumPy automatically, but TensorFlow does. If you give a tensor
# to a NumPy function, the tensor is downloaded to the host with no warning.

# %% tags=["predict"] name="gradient"
#: show question
predict(
    "In the example with the sine, you replace `tnp.sin` with `np.sin`. What is the gradient?",
    ["None", "The same as before", "It is an error"],
    answer="None",
    why="NumPy gets the number, and returns a new number. The value is right, but the tape did "
    "not record that step. So the tape does not know that the result depends on `angle`.",
)

# %% tags=["same"]
#: # The tape does not record a NumPy function
#: The value is right, but the tape does not know that it depends on `angle`.
#: show code
#: show output
with tf.GradientTape() as tape:
    tape.watch(angle)
    result = tnp.asarray(np.sin(angle))

gradient = tape.gradient(result, angle)
print(gradient)

# %% tags=["claim"]
assert gradient is None

# %% [markdown]
#: # Test a gradient with a nudge
#: *Nudge* one input: change it by a tiny amount, and divide the change in the result by that
#: amount. This number should equal the tape's gradient.
# ### Exercise 2: the cost of a road
#
# This function takes the heights of equally spaced points along a road. It returns the road's
# length plus a penalty (an extra cost) for steep parts. The value that it returns is right. To test
# its gradient, we *nudge* the middle height: we change it by a tiny amount, and see how much the
# result changes. The change in the result, divided by the change in the height, should equal the
# tape's gradient.


# %% tags=["same"]
#: show code
#: show output
#: # Exercise 2: the cost of a road
#: The tape gives 3.000, and the nudge gives 4.154. Find out why. Then write `cost`, which returns
#: the same value as a tensor, and has the right gradient. Do not use a Python loop.
#: show code "def cost_broken" "return length"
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
# Find out why the two numbers differ. Then write `cost`, which returns the same value as a tensor,
# and also has the right gradient. Do not use a Python loop.


# %% tags=["exercise"]
#: show code
def cost(heights):
    # BEGIN SOLUTION
    climbs = heights[1:] - heights[:-1]
    length = tnp.sum(tnp.sqrt(1 + climbs**2))
    return length + tnp.sum(tnp.square(climbs))
    # END SOLUTION


# %% tags=["check"]
check(
    cost,
    lambda h: np.sum(np.sqrt(1 + np.diff(h) ** 2) + np.diff(h) ** 2),
    lambda rng: [(tnp.asarray(rng.normal(size=n)),) for n in (4, 15)],
    library="tensorflow",
    rules=[rules.stays_in_tensorflow, rules.no_loop_over_tensor],
)

# %% [markdown] tags=["hint"]
# The cost has two terms. The tape's result, 3.000, is the gradient of only one of them.

# %% [markdown] tags=["hint"]
# Which library does each function in `cost_broken` come from?

# %% [markdown] tags=["answer"]
# The tape did not record `np.sqrt`, so it treated the length as a constant. The penalty still gave
# a gradient, so nothing looked wrong. A wrong gradient is harder to notice than a gradient of
# `None`. A nudge is an easy way to test any gradient.

# %% [markdown]
#: # A blog reports a speed-up of 19.5x on a K80 GPU
#: `layer` is a matrix product and then the *sigmoid*, which gives numbers between 0 and 1. The
#: benchmark has three faults. It does not wait for the GPU, it times the random numbers, and it
#: includes the slow first call.
# ## The blog's benchmark
#
# The post "Speedup NumPy through the new TF NumPy API" times one layer of a neural network. The
# layer computes a matrix product, and then the *sigmoid*: a function that turns any number into a
# number between 0 and 1. The post reports 4.8208 s with NumPy and 0.2473 s with `tnp` on a K80 GPU,
# which is a speed-up of 19.5x. The next cell uses the post's method, and can take over ten seconds.
# `xp` is either `np` or `tnp`.


# %%
#: show code
def layer(xp, x, w):
    return 1 / (1 + xp.exp(-(x @ w)))


for xp in (np, tnp):
    w = xp.random.uniform(0, 1 / 3, (1024, 1024))
    start = time.perf_counter()
    for _ in range(100):
        out = layer(xp, xp.random.uniform(0, 1, (256, 1024)), w)
    print(f"{time.perf_counter() - start:.2f} s with {placement(out)}")

# %% [markdown]
# Lesson 01 explained three faults in this method. It does not wait for the GPU, it also times the
# random numbers, and it includes the slow first call. So the 19.5x is not proven, although it may
# be true.
#
#: # A fourth fault: every output is exactly 1
#: Each element of `x @ w` is about 85, and the sigmoid of any number above 37 rounds to 1. A wrong
#: function that always returns 1 would give the same output.
# To see a fourth fault, look at how many different values the output has:

# %% tags=["same"]
#: show code
#: show output
assert np.all(np.asarray(out) == 1)
np.unique(out)

# %% [markdown]
# Each element of `x @ w` is a sum of 1,024 positive terms, and is about 85. The sigmoid of any
# number above 37 rounds to exactly 1. So these inputs cannot test the layer: a wrong function that
# always returns 1 would give the same output.
#
#: # Exercise 3: inputs that reveal a wrong result
#: Return two float32 NumPy arrays: `x` of shape `(256, 1024)` and `w` of shape `(1024, 1024)`. All
#: their elements must be random numbers from `rng`, a NumPy random generator.
#:
#: At least 90% of the outputs of `1 / (1 + np.exp(-(x @ w)))` must be between 0.01 and 0.99. Their
#: standard deviation must be 0.1 or more.
# ### Exercise 3: inputs that reveal a wrong result
#
# Return two float32 NumPy arrays: `x` of shape `(256, 1024)` and `w` of shape `(1024, 1024)`. All
# their elements must be random numbers from `rng`, a NumPy random generator. The outputs of
# `layer(np, x, w)` must be spread out. At least 90% of them must be between 0.01 and 0.99, and
# their standard deviation must be 0.1 or more.


# %% tags=["exercise"]
#: show code
def layer_inputs(rng):
    # BEGIN SOLUTION
    x = rng.standard_normal((256, 1024), dtype=np.float32)
    w = rng.standard_normal((1024, 1024), dtype=np.float32) / 32
    return x, w
    # END SOLUTION


# %% tags=["check"]
def _spread_out(layer_inputs, rng):
    x, w = rules.returned(layer_inputs(rng), tuple | list, "two arrays: `x, w`")
    shapes = [(256, 1024), (1024, 1024)]
    for name, array, again, shape in zip("xw", (x, w), layer_inputs(rng), shapes, strict=True):
        assert isinstance(array, np.ndarray), f"`{name}` should be a NumPy array."
        assert array.shape == shape, f"`{name}` has shape {array.shape}, and should have {shape}."
        assert array.dtype == np.float32, f"`{name}` is {array.dtype}, and should be float32."
        changes = [array - again, np.diff(array, axis=0), np.diff(array, axis=1)]
        is_random = all(np.abs(change).mean() > array.std() / 5 for change in changes)
        assert is_random, f"`{name}` is not random. Take each of its elements from `rng`."
    out = layer(np, x, w)
    inside = np.mean((out > 0.01) & (out < 0.99))
    assert inside >= 0.9, (
        f"only {inside:.0%} of the outputs are between 0.01 and 0.99. How large is `x @ w`?"
    )
    assert out.std() >= 0.1, (
        f"the outputs are all near {out.mean():.2f}. Their standard deviation must be 0.1 or more."
    )
    return True


check(layer_inputs, lambda rng: True, lambda rng: [(rng,), (rng,)], run=_spread_out)

# %% [markdown] tags=["hint"]
# The elements of `x @ w` should be mostly between -2 and 2. So some terms of each sum must be
# negative.

# %% [markdown] tags=["hint"]
# If `x` and `w` come from `rng.standard_normal`, the elements of `x @ w` have a standard deviation
# of √1024 = 32. Divide `w` by a number that makes them small enough.

# %% [markdown] tags=["answer"]
# Positive and negative terms mostly cancel. Dividing by 32 then brings the sum into the range where
# the sigmoid changes. Now a wrong product gives a wrong output.

# %% [markdown]
#: # There are three ways to run TensorFlow
#: - In *eager* mode, each operation runs when Python reaches it.
#: - `tf.function` records the operations once, as a *graph*, and then runs the graph.
#: - `jit_compile=True` gives the graph to the *XLA* compiler, which merges operations.
# ### The repaired benchmark
#
# Now we time the layer with `compare`, which avoids the first three faults. We try three ways to
# run TensorFlow:
#
# - In *eager* mode, which you have used so far, each operation runs when Python reaches it.
# - `tf.function` records the operations once, as a *graph*: a fixed list of operations. Later calls
#   run the graph, and not your Python code.
# - `jit_compile=True` passes that graph to *XLA*, a compiler for array code. XLA merges
#   neighbouring operations.
#
# Our `x` is a part of the terrain, and our `w` is filled with sine values. The layer's outputs for
# them are spread out, so we would notice a wrong result.

# %%
#: show code "as_graph, compiled" "comparison = compare"
#: # On a CPU, the import alone gains little
#: Nearly all the time goes into one matrix product, and NumPy is already good at that.
#: show picture
heights, k = terrain(1024)[:256], np.arange(1024)
x = ((heights - heights.mean()) / heights.std()).astype(np.float32)
w = np.sin(np.outer(k**2, k + 1)).astype(np.float32) / 20
x_tensor, w_tensor = tnp.asarray(x), tnp.asarray(w)
as_graph, compiled = tf.function(layer), tf.function(layer, jit_compile=True)

versions = {
    "NumPy": lambda: layer(np, x, w),
    "eager": lambda: layer(tnp, x_tensor, w_tensor),
    "tf.function": lambda: as_graph(tnp, x_tensor, w_tensor),
    "XLA": lambda: compiled(tnp, x_tensor, w_tensor),
}
comparison = compare(versions, budget=2)
comparison.plot()
comparison

# %% tags=["claim"]
out = layer(np, x, w)
assert np.mean((out > 0.01) & (out < 0.99)) > 0.9 and out.std() > 0.1

# %% [markdown]
# First read the table's last column, which shows the device. If it says `cpu`, expect little or no
# gain over NumPy. Nearly all the time goes into one matrix product, and NumPy already uses a
# well-tuned library for that. If it says `gpu`, any gain comes from the hardware. So the import
# alone does not explain the blog's speed-up.
#
# (If NumPy is much slower on a CPU, close other programs and run the cell again. NumPy's threads
# are slow when they must share cores.)
#
#: # On a GPU, the method decides the speed-up
#: We have no TensorFlow recording. In **CuPy** on an H100, a product is 105 times faster than
#: NumPy. It is only 1.64 times faster if we include the copies, and only 9 times faster if we time
#: the first call.
# ## What a GPU adds
#
# If you have a GPU, the table above already shows TensorFlow's times on it. **We have no recording
# of TensorFlow on a GPU.** The most similar experiment that we have uses CuPy: lesson 02's matrix
# product, at n = 3000 in float64. That product is larger than the one in our layer, and no sigmoid
# follows it.

# %%
#: show picture
recorded("cupy_first_call")

# %% [markdown]
# This recording shows how much a benchmark's method matters. The product on the GPU is 105 times
# faster than NumPy. If you include the time of the copies, it is only 1.64 times faster. If you
# time only the first call, it is 9 times faster. So the blog's 19.5x is possible, but it tells you
# little about your own program.
#
# The blog's code never waits for the GPU to finish. Does that change the time that it measures? We
# ran the blog's loop in CuPy on the H100. It took 12.4 ms without a final wait and 12.5 ms with
# one, because that GPU finishes each kernel before the host launches the next. A slower GPU can
# still be busy when the host has finished, and then the wait matters. Only a measurement can tell
# you.
#
#: # On a recent GPU, float32 products use TF32
#: *TF32* keeps 10 of the 23 bits that hold the digits. TensorFlow and JAX use it **by default**,
#: and the dtype still says float32. We do the same rounding on the CPU:
# ### TF32: float32 with fewer digits
#
# Recent NVIDIA GPUs, such as the A100 and the H100, have *tensor cores*: special units for matrix
# products. To use them for float32, a library first rounds the inputs to a format called *TF32*. A
# float32 has 23 bits for its *fraction*, the part that holds the digits. TF32 keeps only 10 of
# these bits.
#
# **TensorFlow uses TF32 by default**, and so does JAX, the array library of lesson 08. The result's
# dtype still says float32. To see how many digits are lost, we do the same rounding on the CPU:


# %% tags=["same"]
#: show code
#: show output
def to_tf32(a):
    fraction, exponent = np.frexp(a)  # the fraction is between 0.5 and 1, so its first bit is 1
    return np.ldexp(np.round(fraction * 2**11) / 2**11, exponent)


exact = x.astype(np.float64) @ w
for name, product in {"float32": x @ w, "TF32": to_tf32(x) @ to_tf32(w)}.items():
    error = np.linalg.norm(product - exact) / np.linalg.norm(exact)
    print(f"{name:<8} at least {int(-np.log10(error))} correct digits")

# %% [markdown]
# On the H100, a large float32 product in JAX lost a similar number of digits. Its relative error
# was 0.0003 with TF32, and 0.000001 with TF32 switched off.
#
#: # With fewer digits, a large product is faster
#: In JAX on an H100, TF32 ("default") is up to 8 times faster than true float32 ("highest"). The
#: 16-bit *bfloat16* is up to 16 times faster.
# How much speed do you gain by losing those digits? The next cell shows timings of a matrix product
# **in JAX**, because we have no TensorFlow recording. In the labels, "highest" means true float32,
# and "default" allows TF32. *bfloat16* is a 16-bit float, with even fewer digits.


# %% tags=["result"]
#: show picture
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
# On the H100 at n = 8,192, TF32 is 8 times faster than true float32, and bfloat16 is 16 times
# faster. The T4, Colab's free GPU, has no hardware for TF32 or bfloat16, so expect no gain there.
#
# Three digits are usually enough for a neural network, and often too few for a simulation. If a
# float32 result changes in its fourth digit when you move to a newer GPU, TF32 is a likely cause.
# To switch it off in TensorFlow, call
# `tf.config.experimental.enable_tensor_float_32_execution(False)`.
#
#: # Choose the library by what you need
#: | Choose | When |
#: |:--|:--|
#: | `tnp` | You need gradients, or your code must run inside a TensorFlow model. |
#: | CuPy | You have NumPy or SciPy code and an NVIDIA GPU, and want few changes. |
#: | Numba | Your code has loops that you cannot write as array operations. |
# ## Which library?
#
# | Choose | When |
# |:--|:--|
# | `tnp` | You need gradients, or your code must run inside a TensorFlow model. |
# | CuPy | You have NumPy or SciPy code and an NVIDIA GPU, and want the fewest changes. |
# | Numba | Your code has loops that you cannot write as array operations. |
#
# ## Going further
#
# ### When does converting between NumPy and TensorFlow copy the data?
#
# Making a tensor from a NumPy array copies the data, because you could still change the original.
# `.numpy()` also copies. `np.asarray` shares the memory of a CPU tensor, as a read-only array. For
# a GPU tensor, it has to download the data.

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
# `tnp` has far fewer of NumPy's functions than CuPy has. Look for the missing functions in
# TensorFlow itself, for example in `tf.linalg` and `tf.signal`. Some functions also behave
# differently. If an index is too large, NumPy's `take` raises an error, but `tnp.take` returns the
# last element.

# %% tags=["same"]
print("missing:", [name for name in ("sort", "linalg", "fft", "median") if not hasattr(tnp, name)])
print("z.sum exists:", hasattr(z, "sum"))
print("item 7 of three:", int(tnp.take(tnp.asarray([10.0, 20.0, 30.0]), 7)))

# %% [markdown]
#: # What to remember
#: - Tensors are immutable, go to a GPU automatically, and support gradients.
#: - Turn NumPy behaviour on once, and check whether results become float64.
#: - An `np.` call downloads a tensor, and the tape does not record it.
#: - On a recent GPU, a float32 product uses TF32: faster, with about three digits.
#: - Choose test inputs on which a wrong function gives a different result.
# ## What to remember
#
# - `tnp` arrays are tensors: they are immutable, go to a GPU automatically, and support gradients.
# - Turn NumPy behaviour on once, at the top, and check whether results become float64.
# - An `np.` call on a tensor works, but it downloads the tensor, and the tape does not record it.
# - On a recent GPU, a float32 matrix product uses TF32 by default: faster, with about three digits.
# - Choose test inputs on which a wrong function gives a different result from the right one.
#
# | Message | What it means |
# |:--|:--|
# | `EagerTensor object has no attribute 'T'` | NumPy behaviour is off. Call `tnp.experimental_enable_numpy_behavior()`. |
# | `cannot compute AddV2 as input #1 ... was expected to be a float tensor` | Two dtypes were mixed while NumPy behaviour was off. |
# | `does not support item assignment`, or `only integer scalar arrays can be converted` | Tensors cannot change. Use `tnp.where`. |
# | `has no attribute 'sum'` | Not every method exists. Use `tnp.sum(x)`. |
#
# **Further reading:** TensorFlow's [NumPy API guide](https://www.tensorflow.org/guide/tf_numpy).
#
# **Next:** [06 · Tracing and XLA](06_tracing_and_xla.ipynb), or
# [07 · Device placement](07_device_placement.ipynb) if you take only the core lessons. On Binder,
# first shut down this notebook's kernel: TensorFlow alone takes 800 MB.
