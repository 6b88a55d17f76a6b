# %% [markdown]
# # 21 · TensorFlow NumPy puzzles
#
# **Can you write array code that keeps its dtype, has the right gradient, and compiles?**
#
# Each puzzle adds one idea, and you can do them in any order. Unless a puzzle says otherwise, its
# arguments and its result are tensors, and you may not compute with NumPy. Use `tnp` or `tf`, as
# you prefer.
#
# Most checks run your answer through `tf.function`, which *traces* it: the Python code runs once,
# and its operations are recorded as a graph. During a trace, a tensor has a shape but no values, so
# `.numpy()` and NumPy's functions fail. `graphs.ops(tf.function(f), x)` lists the operations of a
# graph.
#
# Some puzzles have a *par*: a count to aim for. A right answer passes even if it is above par.
#
# *150 minutes. After [lesson 05](05_tensorflow_numpy.ipynb). [Lesson 06](06_tracing_and_xla.ipynb)
# helps with the last five puzzles. No GPU needed.*

# %% tags=["setup"]
from helpers import alt_text, check, graphs, rules, setup

setup("tensorflow")

# %%
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp

tnp.experimental_enable_numpy_behavior()
tf.get_logger().setLevel("ERROR")  # the checks trace many functions, and TensorFlow would warn


# %% tags=["hidden"]
def as_graph(fn, *args):
    """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
    return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)


def graph_of(fn, *args):
    return graphs.ops(tf.function(fn), *args)


def graph_size(trial):
    """NumPy behaviour adds casts that change nothing, so casts are not counted."""
    ops = graph_of(trial.fn, *trial.args)
    graph = tf.function(trial.fn).get_concrete_function(*trial.args).graph.as_graph_def()
    for function in graph.library.function:
        if function.signature.name.startswith("cond"):  # a branch of an `if`
            ops += [node.op for node in function.node_def if node.op not in ("Const", "Identity")]
    return len([op for op in ops if op != "Cast"])


def no_loop(trial):
    first, *others = trial.args
    larger = [tf.concat([x] * 2, 0) if np.shape(x)[:1] == first.shape[:1] else x for x in others]
    ops = graph_of(trial.fn, tf.concat([first] * 2, 0), *larger)
    grows = len(ops) > len(graph_of(trial.fn, *trial.args))
    assert not grows and not any("While" in op for op in ops), (
        "the values are right, but your function has a loop. Work on whole tensors."
    )


def gradient_of(fn, x):
    """The gradient of the sum of `fn(x)`, as a NumPy array, or None."""
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = fn(x)
    gradient = tape.gradient(result, x)
    return None if gradient is None else tf.convert_to_tensor(gradient).numpy()


def gradient_problem(found, expected, x):
    """A message about the first wrong element of a gradient, or None."""
    if found is None:
        return "the values are right, but the gradient is `None`."
    wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-4, atol=1e-6))
    if len(wrong) == 0:
        return None
    at = tuple(wrong[0])
    return (
        f"the values are right, but where the input is {np.asarray(x)[at]:.4g}, the gradient is "
        f"{found[at]:.4g}. It should be {expected[at]:.4g}."
    )


# %% [markdown]
# ## Dtypes and updates

# %% [markdown]
# ### Puzzle 1: fade in
#
# `sound` is a 1-D float32 tensor. Multiply it by a volume that rises steadily from 0 at the first
# sample to 1 at the last. No operation may use float64, because many GPUs are slow at it. Use no
# loop.


# %% tags=["exercise"]
def fade_in(sound):
    # BEGIN SOLUTION
    volume = tf.range(len(sound), dtype=tf.float32) / (len(sound) - 1)
    return sound * volume
    # END SOLUTION


# %% tags=["check"]
def _only_float32(trial):
    for op in rules.operations(trial.fn, *trial.args):
        assert all(x.dtype != tf.float64 for x in op.inputs + op.outputs), (
            f"the result is float32, but the operation `{op.type}` uses float64 on the way. Some "
            "functions, such as `tnp.linspace`, compute in float64 even if you ask for float32."
        )


def _sounds(rng):
    return [(tf.constant(rng.uniform(-1, 1, n).astype("float32")),) for n in (5, 200)]


check(
    fade_in,
    lambda sound: sound * np.linspace(0, 1, len(sound), dtype="float32"),
    _sounds,
    run=as_graph,
    same_dtype=True,
    rules=[_only_float32, no_loop],
    mistakes={
        "the volume does not reach 1 at the last sample.": (
            lambda sound: sound * np.arange(len(sound), dtype="float32") / len(sound)
        )
    },
)

# %% [markdown] tags=["hint"]
# Print the dtype of your volume. A cast at the end hides float64, but does not avoid it.

# %% [markdown] tags=["hint"]
# Count the samples in float32 from the start: `tf.range` takes a `dtype`. Dividing by a Python
# number keeps the dtype.

# %% [markdown] tags=["answer"]
# `tnp.linspace` computes in float64, and an integer tensor times a float32 tensor gives float64
# too. Make each new array in the dtype that you want.

# %% [markdown]
# ### Puzzle 2: blend two images
#
# `a` and `b` are uint8 images of the same shape. Return their mean, rounded down, as uint8.


# %% tags=["exercise"]
def blend(a, b):
    # BEGIN SOLUTION
    return ((a.astype(tnp.int32) + b) // 2).astype(tnp.uint8)
    # END SOLUTION


# %% tags=["check"]
def _images(rng):
    yield tf.constant([[255, 200, 1, 0]], tf.uint8), tf.constant([[255, 101, 1, 3]], tf.uint8)
    yield tuple(tf.constant(rng.integers(0, 256, (6, 4, 3), "uint8")) for _ in range(2))


check(
    blend,
    lambda a, b: ((a.astype(int) + b) // 2).astype("uint8"),
    _images,
    run=as_graph,
    same_dtype=True,
    mistakes={
        "the sum overflows. A uint8 holds at most 255.": lambda a, b: (a + b) // 2,
        "you round down twice, so the mean of 1 and 1 is 0.": lambda a, b: a // 2 + b // 2,
    },
)

# %% [markdown] tags=["hint"]
# What is 200 + 101 in uint8?

# %% [markdown] tags=["hint"]
# Convert one image to a wider dtype before you add. Type promotion converts the other.

# %% [markdown] tags=["answer"]
# Type promotion looks only at dtypes, and never at values. So the sum of two uint8 tensors is
# uint8, even when it does not fit.

# %% [markdown]
# ### Puzzle 3: mute a passage
#
# Return `sound` with zeros from index `start` up to, but not including, `stop`. `sound` is a 1-D
# float32 tensor, and may have NaN in that part. `start` and `stop` are int32 tensors, between 0 and
# `len(sound)`. If `stop <= start`, nothing changes. Par is 5 operations in the graph, not counting
# casts.


# %% tags=["exercise"]
def mute(sound, start, stop):
    # BEGIN SOLUTION
    index = tf.range(len(sound))
    return tf.where((index >= start) & (index < stop), 0.0, sound)
    # END SOLUTION


# %% tags=["check"]
def _passages(rng):
    for start, stop in [(2, 5), (0, 8), (6, 3), (4, 4)]:
        sound = rng.uniform(0.1, 1, 8).astype("float32")
        sound[start:stop][1:2] = np.nan
        yield tf.constant(sound), tf.constant(start), tf.constant(stop)


def _muted(sound, start, stop):
    sound = sound.copy()
    sound[start:stop] = 0
    return sound


check(
    mute,
    _muted,
    _passages,
    run=as_graph,
    same_dtype=True,
    mistakes={
        "NaN times 0 is still NaN. Select values, and do not multiply them.": (
            lambda sound, start, stop: _muted(sound, start, stop) + 0 * sound
        ),
        "the sample at `stop` must stay.": lambda sound, start, stop: _muted(
            sound, start, stop + 1
        ),
    },
    par=rules.Par("operation", 5, graph_size),
)

# %% [markdown] tags=["hint"]
# You cannot assign to a slice. Can you describe the slice with a mask?

# %% [markdown] tags=["hint"]
# Compare `tf.range(len(sound))` with `start` and with `stop`, and give the mask to `tf.where`.

# %% [markdown] tags=["answer"]
# A mask has the same shape whatever `start` and `stop` are. So the same graph works for every
# passage, and a compiler knows all its shapes.

# %% [markdown]
# ### Puzzle 4: correct some prices
#
# Do what NumPy's `prices[days] = values` does, but return a new tensor. All three tensors are 1-D,
# and no day appears twice. As in NumPy, a negative day counts from the end. Par is 3 operations in
# the graph, not counting casts.


# %% tags=["exercise"]
def corrected(prices, days, values):
    # BEGIN SOLUTION
    positions = tf.expand_dims(days % len(prices), 1)
    return tf.tensor_scatter_nd_update(prices, positions, values)
    # END SOLUTION


# %% tags=["check"]
def _corrections(rng):
    for n, days in [(6, [4, 0]), (7, [-1, 2, -7])]:
        prices, values = rng.uniform(10, 20, n), rng.uniform(30, 40, len(days))
        yield tf.constant(prices), tf.constant(days), tf.constant(values)


def _assigned(prices, days, values):
    prices = prices.copy()
    prices[days] = values
    return prices


def _any_day(corrected, prices, days, values):
    try:
        result = as_graph(corrected, prices, days, values)
    except tf.errors.InvalidArgumentError as error:
        assert "does not index into" not in error.message, (
            f"a scatter accepts no index below 0 or past the end. The days are {days.numpy()}."
        )
        raise
    return result


check(
    corrected,
    _assigned,
    _corrections,
    run=_any_day,
    mistakes={
        "the new values are added to the old ones. They should replace them.": (
            lambda prices, days, values: _assigned(prices, days, values + prices[days])
        )
    },
    par=rules.Par("operation", 3, graph_size),
)

# %% [markdown] tags=["hint"]
# A scatter needs one row for each position, and it does not understand negative indices.

# %% [markdown] tags=["hint"]
# What is `-1 % 7`?

# %% [markdown] tags=["answer"]
# On a CPU, a negative index makes the scatter raise an error. On a GPU, TensorFlow's documentation
# says that the index is ignored. So convert such indices yourself.

# %% [markdown]
# ### Puzzle 5: the warmest reading
#
# The weather station with the number `stations[i]` measured `temperatures[i]`. Return the highest
# temperature at each of the `n` stations, where `n` is a Python integer. A station with no readings
# gets minus infinity. Use no loop.


# %% tags=["exercise"]
def warmest(temperatures, stations, n):
    # BEGIN SOLUTION
    start = tnp.full(n, -np.inf, temperatures.dtype)
    return tf.tensor_scatter_nd_max(start, stations[:, None], temperatures)
    # END SOLUTION


# %% tags=["check"]
def _readings(rng):
    yield tf.constant([3.0, -8.0, 7.0, -2.0, 5.0]), tf.constant([0, 2, 0, 2, 0]), 4
    yield (
        tf.constant(rng.normal(0, 9, 40).astype("float32")),
        tf.constant(rng.integers(0, 6, 40)),
        6,
    )


def _highest(temperatures, stations, n, start=-np.inf):
    highest = np.full(n, start, "float32")
    np.maximum.at(highest, stations, temperatures)
    return highest


check(
    warmest,
    _highest,
    _readings,
    run=as_graph,
    rules=[no_loop],
    mistakes={
        "no station is below 0 in your result. Which value do you start from?": (
            lambda *args: _highest(*args, start=0)
        ),
        "a station with no readings gets the lowest float32, and not minus infinity.": (
            lambda *args: _highest(*args, start=np.finfo("float32").min)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Lesson 05 names a scatter that keeps the larger of the old and the new value.

# %% [markdown] tags=["hint"]
# Start from a tensor whose values are below every possible reading. `tnp.full` can make it.

# %% [markdown] tags=["answer"]
# Each way to combine values has a starting value that changes nothing: 0 for a sum, 1 for a
# product, and minus infinity for a maximum.

# %% [markdown]
# ### Puzzle 6: a missing function
#
# `tnp` has no `median`. Return the median of each row of the 2-D tensor `x`. If a row has an even
# length, its median is the mean of its two middle values. Use no loop.


# %% tags=["exercise"]
def row_medians(x):
    # BEGIN SOLUTION
    ordered, n = tnp.sort(x, axis=1), x.shape[1]
    return (ordered[:, (n - 1) // 2] + ordered[:, n // 2]) / 2
    # END SOLUTION


# %% tags=["check"]
check(
    row_medians,
    lambda x: np.median(x, axis=1),
    lambda rng: [(tf.constant(rng.normal(size=shape)),) for shape in [(3, 5), (2, 6), (4, 1)]],
    run=as_graph,
    rules=[no_loop],
    mistakes={
        "this row length is even, so there are two middle values.": (
            lambda x: np.sort(x)[:, x.shape[1] // 2]
        )
    },
)

# %% [markdown] tags=["hint"]
# `tnp` does have `sort`.

# %% [markdown] tags=["hint"]
# For a length of `n`, look at the indices `(n - 1) // 2` and `n // 2`. What are they when `n` is
# odd?

# %% [markdown] tags=["answer"]
# `np.median` accepts an eager tensor, but it downloads the data, loses the gradient, and fails in a
# graph. A missing function is often a few lines of the functions that exist.

# %% [markdown]
# ## Gradients

# %% [markdown]
# ### Puzzle 7: acceleration
#
# `t` is a time, as a tensor with one number. The function `position(t)` gives a particle's position
# at that time. Its gradient is the speed, and the gradient of the speed is the acceleration. Return
# the acceleration at `t`. Use gradient tapes, and do not estimate it by nudging `t`. If the speed
# is constant, return 0.


# %% tags=["exercise"]
def acceleration(position, t):
    # BEGIN SOLUTION
    with tf.GradientTape() as outer:
        outer.watch(t)
        with tf.GradientTape() as inner:
            inner.watch(t)
            place = position(t)
        speed = inner.gradient(place, t)
    return outer.gradient(speed, t, unconnected_gradients="zero")
    # END SOLUTION


# %% tags=["check"]
def _motions():
    """The position and the acceleration. The spring is too fast for a nudge in float32."""
    return {
        "a falling stone": (lambda t: 20 - 4.9 * t * t, lambda t: np.float32(-9.8)),
        "a fast spring": (lambda t: tf.sin(512 * t), lambda t: -(512**2) * np.sin(512 * t)),
        "constant speed": (lambda t: 3 * t + 1, lambda t: np.float32(0)),
    }


def _accelerating(acceleration, motion, t):
    result = acceleration(_motions()[motion][0], t)
    assert result is not None or motion != "constant speed", (
        "at a constant speed, your result is `None`. The speed does not depend on `t` there."
    )
    assert result is not None, (
        "your result is `None`. Does a tape record the first `gradient` call?"
    )
    expected = _motions()[motion][1](t.numpy())
    assert np.allclose(result, expected, rtol=1e-3), (
        f"for {motion}, you get {np.asarray(result):.5g}, but the acceleration is {expected:.5g}. "
        "Use two tapes, and not nudges."
    )
    return result


check(
    acceleration,
    lambda motion, t: _motions()[motion][1](t),
    lambda rng: [(motion, tf.constant(float(rng.integers(1, 9)))) for motion in _motions()],
    run=_accelerating,
    rtol=1e-3,
)

# %% [markdown] tags=["hint"]
# `tape.gradient` runs ordinary operations, so a second tape can record them.

# %% [markdown] tags=["hint"]
# Call `inner.gradient` inside the `with` statement of the outer tape. A gradient of `None` means
# that the result does not depend on the input.

# %% [markdown] tags=["answer"]
# TensorFlow gives `None`, and not 0, when no recorded operation connects two tensors.
# `unconnected_gradients="zero"` changes that. Use it with care, because it also hides a step that
# NumPy computed.

# %% [markdown]
# ### Puzzle 8: extreme scores
#
# Return `log(1 + exp(x))` for each element of a float32 tensor. The values and the gradient must be
# right from -200 to 200, and also at exactly 0. The picture shows where the direct formula fails.

# %% tags=["figure"]
scores = tf.range(-120.0, 121.0)
_, ax = plt.subplots(figsize=(6, 2.4))
ax.plot(scores, np.logaddexp(scores, 0), lw=5, color="0.8", label="the true value")
ax.plot(scores, tnp.log(1 + tnp.exp(scores)), label="the direct formula, in float32")
ax.set(xlabel="x", ylabel="log(1 + exp(x))")
ax.legend()
alt_text(
    "The true curve is flat below 0, and then rises as a straight line. The direct formula "
    "follows it, but stops at x = 88, because its later values are infinite."
)


# %% tags=["exercise"]
def softplus(x):
    # BEGIN SOLUTION
    positive = x > 0
    small = tnp.exp(tnp.where(positive, -x, x))
    return tnp.where(positive, x, 0.0) + tnp.log1p(small)
    # END SOLUTION


# %% tags=["check"]
def _smooth(trial):
    (x,) = trial.args
    return gradient_problem(gradient_of(trial.fn, x), 1 / (1 + np.exp(-np.float64(x))), x)


def _scores(rng):
    yield (tf.constant([-200.0, -3.0, 0.0, 0.5, 95.0, 200.0]),)
    yield (tf.constant(rng.normal(0, 8, (4, 5)).astype("float32")),)


check(
    softplus,
    lambda x: np.logaddexp(x, np.float32(0)),
    _scores,
    run=as_graph,
    rules=[_smooth],
    rtol=1e-4,
    atol=1e-6,
    mistakes={"`exp` overflows to infinity above 88.": lambda x: np.log(1 + np.exp(x))},
)

# %% [markdown] tags=["hint"]
# For a positive `x`, the same value is `x + log(1 + exp(-x))`. Never give `exp` a large positive
# number, even in a branch that is not used.

# %% [markdown] tags=["hint"]
# At 0, the gradients of `abs` and `maximum` are only conventions. Make both choices with `where`
# and the same mask, so that 0 uses one whole formula.

# %% [markdown] tags=["answer"]
# Each formula is smooth, so its gradient is right wherever you use it. `tf.nn.softplus` also
# passes. Look for such a ready-made function first, because it has its own gradient formula.

# %% [markdown]
# ### Puzzle 9: particles that touch
#
# `points` has one row of coordinates for each particle. Return the sum of the distances between all
# pairs, and count each pair once. Two particles may be in the same place, and then that pair adds
# nothing to the gradient. The gradient must also be right for particles that almost touch. Use no
# loop.


# %% tags=["exercise"]
def total_distance(points):
    # BEGIN SOLUTION
    squares = tnp.sum((points[:, None] - points) ** 2, axis=2)
    apart = squares > 0
    distances = tnp.sqrt(tnp.where(apart, squares, 1.0))
    return tnp.sum(tnp.where(apart, distances, 0.0)) / 2
    # END SOLUTION


# %% tags=["check"]
def _particles(rng):
    yield (tf.constant(rng.normal(size=(4, 2))),)
    points = rng.normal(size=(5, 3))
    points[3], points[4] = points[0], points[1] + 1e-7  # one pair touches, and one almost does
    yield (tf.constant(points),)


def _distances(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def _finite_forces(trial):
    points = trial.args[0].numpy()
    lengths = np.where(_distances(points) > 0, _distances(points), 1)
    expected = ((points[:, None] - points) / lengths[..., None]).sum(axis=1)
    found = gradient_of(trial.fn, *trial.args)
    problem = gradient_problem(found, expected, points)
    if problem and found is not None and np.isfinite(found).all() and lengths.min() < 1e-6:
        return f"{problem} In this test, two particles touch, and two others almost touch."
    return problem


check(
    total_distance,
    lambda points: _distances(points).sum() / 2,
    _particles,
    run=as_graph,
    rules=[_finite_forces, no_loop],
    rtol=1e-5,
    mistakes={"each pair is counted twice.": lambda points: _distances(points).sum()},
)

# %% [markdown] tags=["hint"]
# The distance from a particle to itself is 0. What is the gradient of a square root at 0?

# %% [markdown] tags=["hint"]
# Use `where` twice: once to give `sqrt` a safe input, and once to set those distances back to 0.

# %% [markdown] tags=["answer"]
# The first `where` keeps the gradient finite, and the second restores the value. Adding a small
# number under the root would weaken the gradient for particles that almost touch. In TensorFlow
# 2.22, `tf.norm` protects its square root in a similar way, so it passes too.

# %% [markdown]
# ### Puzzle 10: a gradient through rounding
#
# Return `x` rounded to the nearest whole number. Rounding has no useful gradient, so make the tape
# report 1 for every element. The gradient of `3 * rounded(x)` must then be 3. `tf.stop_gradient(y)`
# has the value of `y`, but the tape treats it as a constant.


# %% tags=["exercise"]
def rounded(x):
    # BEGIN SOLUTION
    return x + tf.stop_gradient(tf.round(x) - x)
    # END SOLUTION


# %% tags=["check"]
def _passes_through(trial):
    (x,) = trial.args
    if problem := gradient_problem(gradient_of(trial.fn, x), np.ones(x.shape), x):
        return problem
    if not np.allclose(gradient_of(lambda x: 3 * trial.fn(x), x), 3):
        return (
            "the gradient of `rounded(x)` is 1, but the gradient of `3 * rounded(x)` is not 3. "
            "Pass on the gradient that comes from the later operations."
        )


check(
    rounded,
    np.round,
    lambda rng: [(tf.constant([-1.7, -0.2, 0.6, 2.0]),), (tf.constant(rng.normal(0, 9, (3, 4))),)],
    run=as_graph,
    rules=[_passes_through],
    mistakes={"the values are not rounded.": lambda x: x},
)

# %% [markdown] tags=["hint"]
# Which simple expression has a gradient of 1? Add a constant to it.

# %% [markdown] tags=["hint"]
# The constant is the distance from `x` to its rounded value.

# %% [markdown] tags=["answer"]
# This is called the *straight-through estimator*. People use it to train networks whose weights
# will be stored as small integers.

# %% [markdown]
# ## Graphs
#
# In the last five puzzles, right values are not enough. What matters is which operations the graph
# records, and how often your function is traced.

# %% [markdown]
# ### Puzzle 11: score every candidate
#
# `score` takes one row of `candidates`, and returns one number. It does not work on a whole table.
# Return the scores of all rows, with no loop in the graph. `tf.map_fn` and `tf.vectorized_map` both
# take a function and a tensor: find out which one you need.


# %% tags=["exercise"]
def score_all(candidates, score):
    # BEGIN SOLUTION
    return tf.vectorized_map(score, candidates)
    # END SOLUTION


# %% tags=["check"]
def _score(row):
    return tf.reduce_sum(tf.square(row - tf.reduce_max(row))) + row[0]


def _scored(score_all, candidates):
    result = as_graph(lambda table: score_all(table, _score), candidates)
    assert result.shape == candidates.shape[:1], "there should be one score for each row."
    small, large = (
        graph_of(lambda table: score_all(table, _score), table)
        for table in (candidates, tf.concat([candidates] * 2, 0))
    )
    assert not any("While" in op for op in small), (
        "the graph has a `While` operation, so it still scores one row at a time."
    )
    assert len(large) <= len(small), "the graph has a copy of `score` for each row."
    return result


check(
    score_all,
    lambda table: ((table - table.max(axis=1, keepdims=True)) ** 2).sum(axis=1) + table[:, 0],
    lambda rng: [(tf.constant(rng.normal(size=(5, 3))),)],
    run=_scored,
)

# %% [markdown] tags=["hint"]
# Try both functions, and list the operations of each graph.

# %% [markdown] tags=["hint"]
# A `While` in the list is a loop.

# %% [markdown] tags=["answer"]
# `tf.vectorized_map` rewrites each operation of `score` so that it works on all rows at once. If it
# has no rule for an operation, it uses a loop for that operation, so look at the graph.

# %% [markdown]
# ### Puzzle 12: one trace for all gains
#
# `amplify(sound, gain)` is a `tf.function` that changes the volume. `sound` is float32, and `gains`
# is a list of Python numbers. Call `amplify` once for each gain, and return a list of the results.
# A `tf.function` traces again for each new Python number, shape or dtype. Par is 1 trace.


# %% tags=["exercise"]
def amplify_all(amplify, sound, gains):
    # BEGIN SOLUTION
    return [amplify(sound, tf.constant(gain, tf.float32)) for gain in gains]
    # END SOLUTION


# %% tags=["check"]
def _amplifier():
    return tf.function(
        lambda sound, gain: tf.tanh(sound * tf.cast(gain, sound.dtype)), autograph=False
    )


def _amplified(amplify_all, sound, gains):
    amplify = _amplifier()
    results = amplify_all(amplify, sound, gains)
    assert amplify.experimental_get_tracing_count(), "you never called `amplify` itself."
    return rules.returned(results, list | tuple, "a list of tensors")


def _traces(trial):
    amplify = _amplifier()
    trial.fn(amplify, *trial.args)
    return amplify.experimental_get_tracing_count()


check(
    amplify_all,
    lambda sound, gains: [np.tanh(sound * np.float32(gain)) for gain in gains],
    lambda rng: [(tf.constant(rng.uniform(-1, 1, 6).astype("float32")), [0.5, 1, 2, 2.5])],
    run=_amplified,
    mistakes={
        "a gain lost its fraction.": lambda sound, gains: [np.tanh(sound * int(g)) for g in gains]
    },
    par=rules.Par("trace", 1, _traces),
)

# %% [markdown] tags=["hint"]
# A tensor's value is not part of the trace. Only its shape and its dtype are.

# %% [markdown] tags=["hint"]
# Some gains are integers, and some are floats. Give them all the same dtype.

# %% [markdown] tags=["answer"]
# `tf.constant(1)` is int32 and `tf.constant(0.5)` is float32, so without a dtype you get two
# traces. With Python numbers, you get one trace for each different gain.

# %% [markdown]
# ### Puzzle 13: repeatable noise
#
# `seed` is a Python integer. Return a function with no arguments, which gives 100 new standard
# normal numbers at each call. Two functions from the same seed must give the same sequence, even if
# their calls alternate. The check compiles the returned function with XLA. Look in `tf.random` for
# something that keeps its own state.


# %% tags=["exercise"]
def make_noise(seed):
    # BEGIN SOLUTION
    generator = tf.random.Generator.from_seed(seed)
    return lambda: generator.normal([100])
    # END SOLUTION


# %% tags=["check"]
def _repeats(make_noise, seed):
    made = [make_noise(number) for number in (seed, seed, seed + 1)]
    assert all(map(callable, made)), "return a function, and not the numbers."
    compiled = [tf.function(fn, jit_compile=True, autograph=False) for fn in made]
    first, twin, other, second, second_twin = (np.asarray(compiled[n]()) for n in (0, 1, 2, 0, 1))
    assert first.shape == (100,), f"the noise has shape {first.shape}, and should have (100,)."
    assert not np.array_equal(first, second), (
        "every call gives the same numbers. What changes between two runs of the graph?"
    )
    assert np.array_equal([first, second], [twin, second_twin]), (
        "two functions from the same seed give different numbers. Each needs a state of its own."
    )
    assert not np.array_equal(first, other), "two different seeds give the same numbers."
    both = np.concatenate([first, second, other])
    assert abs(both.mean()) < 0.3 and 0.75 < both.std() < 1.25, (
        "standard normal numbers have a mean of 0 and a standard deviation of 1."
    )
    return True


check(make_noise, lambda seed: True, lambda rng: [(7,)], run=_repeats)

# %% [markdown] tags=["hint"]
# NumPy runs only during the trace, so its numbers become constants. `tf.random.set_seed` is shared
# by the whole process. You need an object that holds its own state.

# %% [markdown] tags=["hint"]
# Make a `tf.random.Generator.from_seed(seed)` outside the inner function. It has a method `normal`,
# which takes a shape.

# %% [markdown] tags=["answer"]
# A generator keeps its state in a variable, and the graph updates that variable at each call. JAX,
# in lesson 08, makes you pass such a state yourself.

# %% [markdown]
# ### Puzzle 14: a compiled loop with a gradient
#
# `x` is a float32 tensor with one number, below a million. While `x` is above 1, replace it with
# `x / 2 - 0.1`. Return the final `x`. The check compiles your function and its gradient with XLA.
# For the gradient, XLA must know the largest number of iterations that a loop can make.
# `tf.while_loop(condition, body, [x])` has an option for that.


# %% tags=["exercise"]
def settle(x):
    # BEGIN SOLUTION
    return tf.while_loop(lambda x: x > 1, lambda x: [x / 2 - 0.1], [x], maximum_iterations=20)[0]
    # END SOLUTION


# %% tags=["check"]
def _settled(x):
    """The result, and its gradient."""
    gradient = np.float32(1)
    while x > 1:
        x, gradient = x / 2 - np.float32(0.1), gradient / 2
    return x, gradient


def _compiled(settle, starts):
    @tf.function(jit_compile=True)
    def _with_gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            result = tf.reshape(settle(x), ())
        return result, tape.gradient(result, x, unconnected_gradients="zero")

    try:
        found = [rules.explained(_with_gradient, tf.constant(x)) for x in starts]
    except tf.errors.InvalidArgumentError as error:
        assert "maximum_iteration" not in error.message, (
            "XLA cannot compile the gradient, because the loop has no limit on its iterations."
        )
        raise
    for x, (result, _) in zip(starts, found, strict=True):
        assert result <= 1, f"from {x:,}, your loop stops too early, at {result:.4g}."
    return found


check(
    settle,
    lambda starts: [_settled(np.float32(x)) for x in starts],
    lambda rng: [([0.5, 1.0, 3.0, 100.0, 999_999.0],)],
    run=_compiled,
)

# %% [markdown] tags=["hint"]
# The gradient needs a value from every iteration, and XLA must reserve that memory before the loop
# starts. Read `help(tf.while_loop)`.

# %% [markdown] tags=["hint"]
# The body returns a list, like `[x]`, and so does the loop. How often must you halve a million to
# get below 1? Pass that as `maximum_iterations`.

# %% [markdown] tags=["answer"]
# A million is less than 2 to the power of 20, so 20 iterations are enough. If the limit is too low,
# the loop stops early with no error.

# %% [markdown]
# ### Puzzle 15: a whole fit in one graph
#
# Fit the curve `a * exp(-k * t)` to the measurements `y` at the times `t`. Both are 1-D float32
# tensors. Return the tensor `[a, k]`. Start from `[1, 1]`, and make `steps` steps of gradient
# descent on the mean squared error, with a learning rate of 0.5. `steps` is a Python integer, and a
# larger `steps` must not give a larger graph. In a trace, a `for` loop over a tensor behaves
# differently from a loop over a Python `range`.


# %% tags=["exercise"]
def fit_decay(t, y, steps):
    # BEGIN SOLUTION
    guess = tf.ones(2)
    for _ in tf.range(steps):
        with tf.GradientTape() as tape:
            tape.watch(guess)
            error = tnp.mean((guess[0] * tnp.exp(-guess[1] * t) - y) ** 2)
        guess = guess - 0.5 * tape.gradient(error, guess)
    return guess
    # END SOLUTION


# %% tags=["check"]
def _decays(rng):
    t = np.linspace(0, 2, 12, dtype="float32")
    y = (2 * np.exp(-1.7 * t) + rng.normal(0, 0.02, 12)).astype("float32")
    yield tf.constant(t), tf.constant(y), 6


def _descended(t, y, steps, reduce=np.mean):
    guess = np.ones(2, "float32")
    for _ in range(steps):
        curve = np.exp(-guess[1] * t)
        slopes = np.stack([curve, -guess[0] * t * curve])
        guess = guess - reduce((guess[0] * curve - y) * slopes, axis=1)
    return guess


check(
    fit_decay,
    _descended,
    _decays,
    run=as_graph,
    rtol=1e-4,
    rules=[rules.not_unrolled(tf.function, lambda t, y, steps: (t, y, steps + 1))],
    mistakes={
        "you make one step too few.": lambda t, y, steps: _descended(t, y, steps - 1),
    },
)

# %% [markdown] tags=["hint"]
# A loop over `range` runs during the trace, and adds its operations to the graph at each iteration.
# A loop over a tensor becomes one `While` operation.

# %% [markdown] tags=["hint"]
# Loop over `tf.range(steps)`. Keep both numbers in one float32 tensor, because a graph cannot make
# a new variable at each call. Open the tape inside the loop.

# %% [markdown] tags=["answer"]
# The tape runs once, during the trace, and leaves the operations of the gradient in the loop's
# body. After that, the whole fit is a single call from Python, however many steps it makes.

# %% [markdown]
# ## What to remember
#
# - Make each new array in the dtype that you want. A cast at the end is too late.
# - Replace an assignment with a mask or a scatter.
# - A right value can have a wrong gradient. Test the gradient at zero and at extreme inputs.
# - Python code runs only during the trace. Loops, random numbers and changing values need tensors.
#
# **Next:** [07 · Device placement](07_device_placement.ipynb).
