# %% [markdown]
# # 05 · TensorFlow's NumPy API
#
# **A blog post says that its NumPy code ran 19 times faster after one import was changed. What does
# that import really give you?**
#
# In this lesson you will:
#
# - move (*port*) NumPy code to TensorFlow, whose arrays cannot be changed;
# - choose inputs for the blog's benchmark on which a wrong result would be noticed;
# - compute how a result changes with its inputs (its *gradient*), test it, and repair it;
# - use gradients to find the direction of the sun from a picture.
#
# *75 minutes. After [lesson 02](02_cupy_basics.ipynb). TensorFlow uses a GPU if there is one.*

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
import math
import time

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp

z = tnp.asarray(terrain(), dtype=tnp.float32)
print(isinstance(z, tf.Tensor), z.shape, z.ndim, z.dtype.name)

# %% [markdown]
#: # By default, a tensor is not like a NumPy array
#: A tensor has no `.T`, and you cannot add two tensors that have different dtypes. `EagerTensor`
#: is TensorFlow's name for the class of an ordinary tensor.
# By default, a tensor lacks some of NumPy's attributes, such as `.T`. You also cannot add two
# tensors that have different dtypes. The next cell shows both errors. The first message uses the
# name `EagerTensor`, which is TensorFlow's name for the class of an ordinary tensor.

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
#: note: Read the three results aloud. `2.0` is a Python number, so the result stays float32.
#: note: `tnp.ones` makes a float64 array, and `tnp.arange` makes an integer array. To keep float32,
#: note: pass `dtype=z.dtype` when you make an array.
print("z + 2.0:   ", (z + 2.0).dtype.name)
print("z + ones:  ", (z + tnp.ones(403)).dtype.name)
print("z + arange:", (z + tnp.arange(403)).dtype.name)

# %% tags=["claim"]
assert (z + tnp.ones(403)).dtype == tf.float64

# %% [markdown]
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
    rtol=1e-6,  # `tf.linspace` makes the level in float32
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
#: # To update by index, scatter
#: `tf.tensor_scatter_nd_update` returns a copy with new values at some positions. Each row of
#: `positions` is the whole index of one element.
# ### Updates by index
#
# `where` needs a mask. If you have a list of positions instead, use a *scatter* operation.
# `tf.tensor_scatter_nd_update` returns a copy of a tensor, with new values at those positions. Each
# row of `positions` is the whole index of one element. The new values must have the tensor's dtype.
# Three similar functions have `_add`, `_min` or `_max` in place of `_update` in their names. They
# combine the new value with the old one.

# %% tags=["same"]
#: show code
#: show output
positions = [[0, 2], [1, 0]]  # row 0, column 2; and row 1, column 0
tf.tensor_scatter_nd_update(tnp.ones((2, 3)), positions, [7.0, 9.0]).numpy()

# %% [markdown]
#: # Exercise 2: a map of the rain
#: Shower `i` drops `amounts[i]` on the grid point `(rows[i], columns[i])`. Return a tensor of this
#: `shape`, with the total rain at each point and the dtype of `amounts`. Use no NumPy and no loop.
# ### Exercise 2: a map of the rain
#
# `amounts`, `rows` and `columns` are 1-D tensors. They describe rain showers: in shower `i`,
# `amounts[i]` of rain falls on the grid point `(rows[i], columns[i])`. Return a tensor of the given
# `shape`, with the total rain at each point and the dtype of `amounts`. Do not compute with NumPy,
# and do not use a Python loop.


# %% tags=["exercise"]
#: show code
def rain_map(amounts, rows, columns, shape):
    # BEGIN SOLUTION
    positions = tnp.stack([rows, columns], axis=1)
    return tf.tensor_scatter_nd_add(tnp.zeros(shape, amounts.dtype), positions, amounts)
    # END SOLUTION


# %% tags=["check"]
def _showers(rng):
    for shape, dtype in [((4, 7), "float64"), ((9, 5), "float32")]:
        rows, columns = (tf.constant(rng.integers(0, n, 60)) for n in shape)
        yield tf.constant(rng.uniform(1, 9, 60).astype(dtype)), rows, columns, shape


def _totals(amounts, rows, columns, shape):
    totals = np.zeros(shape, amounts.dtype)
    np.add.at(totals, (rows, columns), amounts)
    return totals


def _every_shower_counts(rain_map, amounts, rows, columns, shape):
    result = rules.explained(rain_map, amounts, rows, columns, shape)
    if np.shape(result) == shape:
        wet = np.asarray(result)[np.asarray(result) != 0]
        assert not (wet.size and np.isin(wet, amounts).all()), (
            "where several showers fall on the same point, only one of them is counted."
        )
    return result


def _no_loop_over_showers(trial):
    assert len(rules.operations(trial.fn, *trial.args)) < 60, (
        "there is an operation for each shower. Replace the Python loop with one scatter."
    )


check(
    rain_map,
    _totals,
    _showers,
    run=_every_shower_counts,
    library="tensorflow",
    same_dtype=True,
    rules=[rules.stays_in_tensorflow, _no_loop_over_showers],
)

# %% [markdown] tags=["hint"]
# Two showers can fall on the same point. Which scatter operation counts both?

# %% [markdown] tags=["hint"]
# Start from zeros of the right dtype. The positions need the shape `(number of showers, 2)`, which
# `tnp.stack` can make.

# %% [markdown] tags=["answer"]
# If a position is repeated, `..._add` adds every value, as `np.add.at` does. `..._update` keeps
# only one of the values, and so does NumPy's `totals[rows, columns] += amounts`.

# %% [markdown]
#: # A blog reports a speed-up of 19.5x on a K80 GPU
#: `layer` is a matrix product and then the *sigmoid*, which gives numbers between 0 and 1. The
#: benchmark has three faults. It does not wait for the GPU, it times the random numbers, and it
#: includes the slow first call.
# ## The blog's benchmark
#
# The blog post "Speedup NumPy through the new TF NumPy API" times one layer of a neural network.
# The layer computes a matrix product, and then the *sigmoid*: a function that turns any number into
# a number between 0 and 1. The post reports 4.8208 s with NumPy and 0.2473 s with `tnp` on a K80
# GPU, which is a speed-up of 19.5x. The next cell uses the post's method, and can take over ten
# seconds. `xp` is either `np` or `tnp`.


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
# Our inputs give outputs that are spread out, so we would notice a wrong result.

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
comparison = compare(versions, budget=5)
comparison.plot()
comparison

# %% tags=["claim"]
out = layer(np, x, w)
assert np.mean((out > 0.01) & (out < 0.99)) > 0.9 and out.std() > 0.1

# %% [markdown]
# First read the table's last column, which shows the device. If it says `cpu`, expect a small gain
# or even a loss. Nearly all the time goes into one matrix product, and NumPy already uses a
# well-tuned library for that. If it says `gpu`, any gain comes from the hardware. So the import
# alone does not explain the blog's speed-up.
#
#: # A tape records operations, and gives the gradient
#: A *gradient* says how fast a result changes with an input. `tape.watch` chooses the input.
# ## Gradients
#
# The main reason to use `tnp` is that it can compute a *gradient*: how fast a result changes with
# an input. Inside the `with` statement below, a *tape* records each operation that depends on the
# tensor given to `tape.watch`. `tape.gradient` then goes backwards through these operations. If the
# input is an array, the gradient has one number for each element. The gradient of the sine should
# be the cosine:

# %% tags=["same"]
#: show code
#: show output
angle = tnp.asarray(1.0)
with tf.GradientTape() as tape:
    tape.watch(angle)
    result = tnp.sin(angle)

print(f"gradient {tape.gradient(result, angle):.4f}, cos(1) = {np.cos(1):.4f}")

# %% [markdown]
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
#: note: `np.sin` downloaded the number and computed on the host. `tnp.asarray` then made a new
#: note: tensor, which the tape cannot connect to `angle`. There is no error and no warning. The
#: note: only sign of the problem is that the gradient is `None`.
with tf.GradientTape() as tape:
    tape.watch(angle)
    result = tnp.asarray(np.sin(angle))

gradient = tape.gradient(result, angle)
print(gradient)

# %% tags=["claim"]
assert gradient is None

# %% [markdown]
#: # Test a gradient with a nudge
#: If only some steps are missing from the tape, the gradient is a wrong number, and not `None`.
#:
#: - *Nudge* one input: change it by a tiny amount.
#: - Divide the change in the result by that amount.
#: - This number should equal the tape's gradient.
# The tape does not record NumPy's functions. If only a part of the result comes from NumPy, you get
# a wrong number instead of `None`. To notice a wrong gradient, *nudge* one element of the input:
# add a tiny amount to it, such as `1e-6`. Divide the change in the result by that amount. This
# *finite difference* should equal the tape's gradient for that element.
#
#: # Exercise 4: test a gradient
#: `fn` takes a 1-D float64 tensor, and returns one number as a tensor. Return `True` if the tape's
#: gradient at `x` is within 0.001 of the finite difference for every element. Otherwise return
#: `False`. A gradient that is `None` or contains NaN must give `False` too.
# ### Exercise 4: test a gradient
#
# `fn` takes a 1-D float64 tensor, and returns one number as a tensor. Return `True` if the tape's
# gradient of `fn` at `x` is within 0.001 of the finite difference, for every element. Otherwise
# return `False`. A gradient that is `None` or contains NaN must give `False` too. You may use NumPy
# and loops. The check tries your test on right and wrong functions.


# %% tags=["exercise"]
#: show code
def gradient_is_right(fn, x):
    # BEGIN SOLUTION
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = fn(x)
    gradient = tape.gradient(result, x)
    if gradient is None:
        return False
    nudged = [(fn(x + nudge) - result) / 1e-6 for nudge in 1e-6 * np.eye(len(x))]
    return np.allclose(gradient, nudged, rtol=0, atol=0.001)
    # END SOLUTION


# %% tags=["check"]
def _suspects():
    """For each description: the function, and whether its gradient is right."""

    def _unrecorded(x):
        return tf.constant(np.asarray(x))

    return {
        "a sum of sines": (lambda x: tf.reduce_sum(tf.sin(x)), True),
        "a function that ignores some elements": (lambda x: 3 * x[1] * x[1] - x[2], True),
        "a function that NumPy computes": (lambda x: tf.reduce_sum(_unrecorded(x)), False),
        "a function whose last element is missing from the tape": (
            lambda x: tf.reduce_sum(x * x) + _unrecorded(x)[-1],
            False,
        ),
        "a function with two errors of opposite sign": (
            lambda x: tf.reduce_sum(x * x) + _unrecorded(x)[1] - _unrecorded(x)[2],
            False,
        ),
        "a function whose gradient is too large by 0.003": (
            lambda x: tf.reduce_sum(5 * x + 0.003 * (x - _unrecorded(x))),
            False,
        ),
        "a function whose gradient is NaN": (
            lambda x: tf.reduce_sum(x + tf.sqrt(x - x)),
            False,
        ),
    }


def _verdict(gradient_is_right, name, x):
    fn, right = _suspects()[name]
    said = gradient_is_right(fn, x)
    assert said is not None and np.shape(said) == (), "return one value: `True` or `False`."
    assert bool(said) or not right, (
        f"your test rejects {name}, whose gradient is right. Does the tape watch `x`? Do you nudge "
        "one element at a time, by a tiny amount?"
    )
    assert right or not bool(said), f"your test accepts {name}."
    return right


check(
    gradient_is_right,
    lambda name, x: _suspects()[name][1],
    lambda rng: [(name, tf.constant(rng.uniform(0.5, 2, 4))) for name in _suspects()],
    run=_verdict,
)

# %% [markdown] tags=["hint"]
# One tape gives the gradient for all elements. But you need a separate nudge for each element.

# %% [markdown] tags=["hint"]
# Each row of `1e-6 * np.eye(len(x))` nudges one element when you add it to `x`. Every comparison
# with NaN is false, so ask whether all differences are small.

# %% [markdown] tags=["answer"]
# If you nudge all elements together, two errors of opposite sign can cancel. The finite difference
# needs one call of `fn` for each element, and the tape needs only one call in total. So use
# nudges for testing, and the tape for real work.

# %% [markdown]
#: # Exercise 5: the cost of a road
#: The value is right, but the gradient is wrong for two reasons. Write `cost`, which returns the
#: same value as a tensor, and has the right gradient. Do not use a Python loop.
# ### Exercise 5: the cost of a road
#
# This function takes the heights of equally spaced points along a road. It returns the road's
# length, plus an extra cost for steep parts. Its value is right, but its gradient is wrong for two
# reasons. Write `cost`, which returns the same value as a tensor, and has the right gradient. Do
# not use a Python loop.


# %%
#: show code
def cost_broken(heights):
    climbs = heights[1:] - heights[:-1]
    length = sum(math.hypot(1, climb) for climb in climbs)  # hypot(a, b) is √(a² + b²)
    prices = abs(climbs.numpy())  # a steep metre costs more
    return length + tnp.sum(prices * abs(climbs))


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
# The tape records only operations on tensors. Which values in `cost_broken` are not tensors?

# %% [markdown] tags=["hint"]
# `math.hypot` returns a Python float, and `.numpy()` returns a NumPy array. Compute both with
# `tnp`, on all the climbs at once.

# %% [markdown] tags=["answer"]
# The tape treated `length` and `prices` as constants. So the gradient of the length was missing,
# and the gradient of the extra cost was half its true size. `float(x)` and `x.tolist()` lose the
# gradient in the same way.

# %% [markdown]
#: # A finite result can have a NaN gradient
#: `where` computes both branches. The unused branch's gradient is multiplied by 0, and 0 times
#: infinity is NaN.
# ### Gradients that are NaN
#
# The logarithm of 0 is minus infinity. The next cell uses `where` to leave that value out. The
# result is finite, but look at the gradient.

# %% tags=["same"]
#: show code
#: show output
values = tnp.asarray([0.0, 0.5])
with tf.GradientTape() as tape:
    tape.watch(values)
    total = tnp.sum(tnp.where(values > 0, tnp.log(values), 0.0))

print(f"result {total:.3f}, gradient {tape.gradient(total, values)}")

# %% tags=["claim"]
with tf.GradientTape() as tape:
    tape.watch(values)
    total = tnp.sum(tnp.where(values > 0, tnp.log(values), 0.0))
assert np.isfinite(total) and np.isnan(tape.gradient(total, values)[0])

# %% [markdown]
# `where` chooses between two arrays that are already computed, so `log` still received the 0. The
# gradient of `log` at 0 is infinite. The tape multiplies the gradient of an unused element by 0,
# and 0 times infinity is NaN.
#
#: # Exercise 6: a finite gradient
#: Return the sum of `-p * log(p)` over the elements `p` of `shares`. A share of 0 adds nothing. The
#: gradient must be finite there, and exact for every other share. Use no NumPy and no loop.
# ### Exercise 6: a finite gradient
#
# The 1-D tensor `shares` says how much of the land is forest, water, and so on. Its *entropy*, a
# measure of variety, is the sum of `-p * log(p)` over its elements `p`. A share of 0 adds nothing.
# Return the entropy as a tensor. The gradient must be finite at a share of 0, and exact for every
# other share, even a tiny one. Do not use NumPy or a Python loop.


# %% tags=["exercise"]
#: show code
def entropy(shares):
    # BEGIN SOLUTION
    safe = tnp.where(shares > 0, shares, 1.0)
    return -tnp.sum(shares * tnp.log(safe))
    # END SOLUTION


# %% tags=["check"]
def _shares(rng):
    for rare in ([], [0.0, 0.0], [0.0, 1e-100]):
        yield (tf.constant(rng.permutation([*rng.dirichlet([5, 5, 5]), *rare])),)


def _exact_gradient(trial):
    (shares,) = trial.args
    with tf.GradientTape() as tape:
        tape.watch(shares)
        result = trial.fn(shares)
    gradient = tape.gradient(result, shares)
    assert gradient is not None, (
        "the gradient is `None`. Use TensorFlow's functions for every step."
    )
    gradient, shares = tf.convert_to_tensor(gradient).numpy(), shares.numpy()
    assert np.isfinite(gradient).all(), (
        f"for the shares {shares.round(2)}, the gradient is {gradient.round(2)}. Does `log` still "
        "receive a 0?"
    )
    for share, found in zip(shares[shares > 0], gradient[shares > 0], strict=True):
        assert np.isclose(found, -np.log(share) - 1, atol=1e-4), (
            f"at a share of {share:.2g}, the gradient is {found:.3g}, and it should be "
            f"{-np.log(share) - 1:.3g}. Leave the shares above 0 unchanged, and use no NumPy."
        )


check(
    entropy,
    lambda shares: -np.sum(shares[shares > 0] * np.log(shares[shares > 0])),
    _shares,
    library="tensorflow",
    rules=[_exact_gradient, rules.no_loop_over_tensor],
    mistakes={
        "the result is NaN if a share is 0, because 0 times `log(0)` is NaN.": (
            lambda shares: -np.sum(shares * np.log(shares))
        )
    },
)

# %% [markdown] tags=["hint"]
# It is too late to remove the bad value after `log`. Make sure that `log` never receives a 0.

# %% [markdown] tags=["hint"]
# Use `where` on the input of `log`. Replace each 0 with a number whose logarithm is finite.

# %% [markdown] tags=["answer"]
# Replace a bad value before it reaches `log`, and not only afterwards. The same method works for a
# division and for a square root. Adding a small number, as in `log(shares + 1e-9)`, also avoids
# the NaN, but it changes the gradient of tiny shares.

# %% [markdown]
#: # Find the direction of the sun
#: `lit` computes a sunlit picture for a *bearing*, the sun's compass direction. The best guess of
#: the bearing has the smallest `mismatch`.
# ## Finding the sun
#
# You have a picture of the terrain in sunlight. You want to know the sun's *bearing*: its compass
# direction, in degrees. `lit` computes such a picture for any bearing, from the slopes of the land.
# `mismatch` measures how much the picture for a guess differs from yours. The best guess has the
# smallest mismatch.

# %%
#: show code "def lit" "mismatch = "
land = terrain().astype(np.float32)  # a point's two neighbours are 180 metres apart
east = tf.constant((land[1:-1:3, 2::3] - land[1:-1:3, :-2:3]) / 180)
north = tf.constant((land[:-2:3, 1:-1:3] - land[2::3, 1:-1:3]) / 180)


def lit(bearing):
    radians = tf.cast(bearing, tf.float32) * (np.pi / 180)
    facing = 1 - east * tnp.sin(radians) - north * tnp.cos(radians)
    return facing / tnp.sqrt(1 + east**2 + north**2)


def mismatch_with(picture):
    return lambda bearing: tnp.mean((lit(bearing) - picture) ** 2)


mismatch = mismatch_with(lit(200.0))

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
        label=f"gradient at this guess: {slope:.5f}",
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
# Move the slider to change the guess. The slope of the straight line is the gradient. Its sign says
# in which direction the mismatch grows. Near the best guess, the gradient is close to 0.
#
# *Gradient descent* moves the guess in the opposite direction, in which the mismatch falls. It does
# this again and again. The size of each step is the gradient times a number called the *learning
# rate*. If the rate is too small, the guess moves very little. If the rate is too large, the guess
# jumps over the best value. Neural networks are trained in this way, with millions of inputs.
#
#: # Exercise 7: find the sun
#: *Gradient descent* moves the guess in the direction in which the mismatch falls. The size of each
#: step is the gradient times a *learning rate*.
#:
#: Start at `guess`, and return the bearing with the smallest mismatch, to within 0.1°. Call
#: `mismatch` at most 60 times. You must choose the rate.
# ### Exercise 7: find the sun
#
# Start at `guess`, a Python float, and use gradient descent. Return the bearing with the smallest
# `mismatch`, to within 0.1°. Call `mismatch` at most 60 times. You must choose the learning rate.
# `find_sun(mismatch, 120.0)` should give 200. The check uses the same terrain with other suns.


# %% tags=["exercise"]
#: show code
def find_sun(mismatch, guess):
    # BEGIN SOLUTION
    bearing = tf.constant(guess)
    for _ in range(30):
        with tf.GradientTape() as tape:
            tape.watch(bearing)
            score = mismatch(bearing)
        bearing = bearing - 30_000 * tape.gradient(score, bearing)
    return float(bearing)
    # END SOLUTION


# %% tags=["check"]
def _search(find_sun, sun, guess):
    score, calls, gradients = mismatch_with(lit(sun)), [], []

    @tf.custom_gradient
    def _noted(bearing):
        def _backwards(gradient):
            gradients.append(gradient)
            return gradient

        return tf.identity(bearing), _backwards

    def _counted(bearing):
        bearing = tf.convert_to_tensor(bearing)
        calls.append(bearing)
        if len(calls) > 60:
            raise TimeoutError
        return score(_noted(bearing))

    try:
        found = find_sun(_counted, guess)
    except TimeoutError:
        raise AssertionError(
            "you called `mismatch` more than 60 times. With a good learning rate, 30 steps are "
            "enough."
        ) from None
    except (TypeError, ValueError) as error:
        assert "None" not in str(error) or len(gradients) == len(calls), (
            "a gradient is `None`. Each step makes a new tensor, so each step needs a new tape "
            "that watches this tensor and records `mismatch`."
        )
        raise
    assert found is not None and np.shape(found) == (), "return the bearing, as one number."
    assert gradients, "you never asked a tape for the gradient of `mismatch`."
    found = float(found)
    if abs((found - sun + 180) % 360 - 180) <= 0.1:
        return sun
    path = [float(x) for x in calls if not tf.is_symbolic_tensor(x)] + [found]
    moves = [x - guess for x in path if abs(x - guess) > 10]
    story = f"the sun is at {sun:.1f}°. You started at {guess:.1f}°, and ended at {found:.1f}°."
    assert moves, f"{story} The guess hardly moved. How large is the gradient?"
    assert moves[0] * (sun - guess) > 0, f"{story} You went uphill. Move against the gradient."
    raise AssertionError(f"{story} Print each guess. Does it move too slowly, or jump too far?")


def _suns(rng):
    for low, offset in [(20, 70), (140, -110), (260, 40)]:
        sun = rng.uniform(low, low + 30)
        yield sun, sun + offset


check(find_sun, lambda sun, guess: sun, _suns, run=_search)

# %% [markdown] tags=["hint"]
# Make the guess a tensor. In a loop, open a new tape, watch the guess, compute the mismatch, and
# then update the guess.

# %% [markdown] tags=["hint"]
# The figure shows a gradient of about 0.001 when the guess is 80° from the sun. Which learning
# rate turns that gradient into a step of about 30°?

# %% [markdown] tags=["answer"]
# A usual learning rate, such as 0.1, would need millions of steps here. The right rate depends on
# the units: one degree changes the mismatch very little. So look at the size of a gradient before
# you choose a rate.

# %% [markdown]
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
# | Numba | Your code has loops that you cannot write as array operations. Numba compiles them. |
#
# ## Going further
#
# ### TF32: float32 with fewer digits
#
# Recent NVIDIA GPUs, such as the A100 and the H100, have *tensor cores*: special units for matrix
# products. To use them for float32, a library rounds the inputs to *TF32*, which keeps about three
# correct digits. **TensorFlow and JAX do this by default**, and the dtype still says float32.
#
# We have no recording of TensorFlow on a GPU, so we use **JAX**, the library of lesson 08, to time
# the product of two n × n matrices. In the table, "highest" means true float32, and "default"
# allows TF32. *bfloat16* is a 16-bit float.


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
# On the H100 at n = 8,192, TF32 is 8 times faster than true float32, and bfloat16 is 16 times
# faster. Colab's T4 supports neither format. If you need more digits, call
# `tf.config.experimental.enable_tensor_float_32_execution(False)`.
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
# `tnp` has only some of NumPy's functions. Look for the others in `tf.linalg` and `tf.signal`. Some
# functions also behave differently: `tnp.take` accepts an index that is too large.

# %% tags=["same"]
print("missing:", [name for name in ("sort", "linalg", "fft", "median") if not hasattr(tnp, name)])
print("z.sum exists:", hasattr(z, "sum"))
print("item 7 of three:", int(tnp.take(tnp.asarray([10.0, 20.0, 30.0]), 7)))

# %% [markdown]
#: # What to remember
#: - Tensors are immutable, go to a GPU automatically, and support gradients.
#: - Turn NumPy behaviour on once, and check whether results become float64.
#: - An `np.` call downloads a tensor, and the tape does not record it.
#: - Test a gradient with a nudge. To avoid NaN, replace a 0 before `log` receives it.
#: - Choose test inputs on which a wrong function gives a different result.
# ## What to remember
#
# - `tnp` arrays are tensors: they are immutable, go to a GPU automatically, and support gradients.
# - Turn NumPy behaviour on once, at the top, and check whether results become float64.
# - An `np.` call on a tensor works, but it downloads the tensor, and the tape does not record it.
# - Test a gradient with a nudge. To avoid NaN, replace a 0 before `log` or `sqrt` receives it.
# - Choose test inputs on which a wrong function gives a different result from the right one.
#
# | Message | What it means |
# |:--|:--|
# | `EagerTensor object has no attribute 'T'` | NumPy behaviour is off. Call `tnp.experimental_enable_numpy_behavior()`. |
# | `cannot compute AddV2 as input #1 ... was expected to be a float tensor` | Two dtypes were mixed while NumPy behaviour was off. |
# | `does not support item assignment`, or `only integer scalar arrays can be converted` | Tensors cannot change. Use `tnp.where`, or a scatter operation. |
# | `has no attribute 'sum'` | Not every method exists. Use `tnp.sum(x)`. |
#
# **Further reading:** TensorFlow's [NumPy API guide](https://www.tensorflow.org/guide/tf_numpy).
#
# **Practise:** [21 · TensorFlow NumPy puzzles](21_tensorflow_numpy_puzzles.ipynb).
#
# **Next:** [06 · Tracing and XLA](06_tracing_and_xla.ipynb), or
# [07 · Device placement](07_device_placement.ipynb) if you take only the core lessons. On Binder,
# first shut down this notebook's kernel: TensorFlow alone takes 800 MB.
