# %% [markdown]
# # 30 · The clinic
#
# **Ten people bring you a program and a complaint. What is wrong with each program?**
#
# The cases mix the topics of all the core lessons, and nobody tells you which topic a case belongs
# to. For each case, you will:
#
# - gather evidence with the course's tools;
# - name the cause;
# - repair the program.
#
# *100 minutes. After the core: lessons 00, 01, 02, 05, 07, 08 and 10. You can do the cases in any
# order, and you need no GPU.*

# %% tags=["setup"] runtime="gpu"
from helpers import check, recorded, rules, setup, terrain, timeline

setup("cupy", "tensorflow", "jax", "onnx", "onnxruntime")

import tensorflow as tf

# Devices can be chosen only before a library's first operation, so this cell does it.
cpu = tf.config.list_physical_devices("CPU")[0]
try:
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
except RuntimeError:
    raise RuntimeError(
        "TensorFlow has already run an operation, so its devices cannot be changed any more. "
        "Restart the notebook's kernel, then run this notebook from the top."
    ) from None

# %%
import functools
import time

import cupy as cp
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime as ort
import tensorflow as tf

from helpers import compare, graphs, placement, transfers  # noqa: F401

# %% [markdown]
# ## How to work on a case
#
# Run the user's program first. Then add a cell of your own, and look for evidence. You have
# `compare`, `transfers`, `placement` and `graphs.ops`, and you can print anything. Do not change
# the program until the evidence shows you the cause.
#
# Each case has two functions for you to write. The first is the repaired program. The second
# returns the name of the cause, as a string from this table. If two causes seem to fit, name the
# one that your repair removes. Some of these causes do not occur. In one case nothing is wrong. For
# that case, copy the user's program as your repair.
#
# | Name | Cause |
# |:--|:--|
# | `"downloads"` | The host reads values from the device again and again. |
# | `"dtype"` | The work is done in a wider dtype than the user intended. |
# | `"frozen"` | A value was fixed when the function was traced. |
# | `"launches"` | The device gets many operations that are too small. |
# | `"no wait"` | The clock stops before the work has finished. |
# | `"nothing"` | The program is right. |
# | `"numpy"` | NumPy computes a step, so TensorFlow or JAX does not see that step. |
# | `"overflow"` | An intermediate value is too large for its dtype. |
# | `"retracing"` | The function is traced or compiled again and again. |
# | `"unrolled"` | A Python loop has made the graph very large. |
# | `"uploads"` | The same data is copied to the device again and again. |
# | `"wrong device"` | An operation runs on a device that the user did not intend. |

# %% tags=["hidden"]
_CAUSES = [
    "downloads",
    "dtype",
    "frozen",
    "launches",
    "no wait",
    "nothing",
    "numpy",
    "overflow",
    "retracing",
    "unrolled",
    "uploads",
    "wrong device",
]


def _named(cause, right, inputs):
    """Asks for the cause only after the program has passed on the last of its test inputs."""
    passed = []

    def rule(trial):
        passed.append(trial)
        if len(passed) < inputs:
            return None
        try:
            name = cause()
        except NotImplementedError:
            return f"your program is right. Now name the cause, in `{cause.__name__}`."
        if name not in _CAUSES:
            return f"`{cause.__name__}` must return a name from the table of causes, as a string."
        if name != right:
            return f"your program is right, but the cause is not {name!r}. What did your repair change?"

    return rule


# %% [markdown]
# ## Case 1: the GPU is idle
#
# > I simulate how a load spreads along a ring of cables, and I need the highest load of any step.
# > My GPU is large, but its monitor shows that it is idle for most of the time.


# %%
def spread(load):
    return 0.6 * load + 0.45 * cp.roll(load, 1) * cp.cos(load)


def users_peak_load(load, steps):
    peak = load.max()
    for _ in range(steps):
        load = spread(load)
        peak = max(peak, load.max())
    return peak


cables = cp.linspace(0, 6, 10_000)
users_peak_load(cables, 200)

# %% [markdown]
# ### Repair 1: the GPU is idle
#
# Return the same peak, as a CuPy array of shape `()`. The host must never have to wait for the
# device.


# %% tags=["exercise"]
def peak_load(load, steps):
    # BEGIN SOLUTION
    peak = load.max()
    for _ in range(steps):
        load = spread(load)
        peak = cp.maximum(peak, load.max())
    return peak
    # END SOLUTION


def cause_1():
    # BEGIN SOLUTION
    return "downloads"
    # END SOLUTION


# %% tags=["check"]
def _peaks(load, steps):
    found = [load.max()]
    for _ in range(steps):
        load = 0.6 * load + 0.45 * np.roll(load, 1) * np.cos(load)
        found.append(load.max())
    return found


def _loads(rng):
    for load, steps in [([6.2, 6.3, 6.1], 8), ([6.2, 6.3, 6.1], 1), ([3.0, 1.0, 2.0], 4)]:
        yield cp.asarray(load + rng.uniform(0, 0.01, 3)), steps


def _never_waits(trial):
    if made := trial.transfers.downloads:
        return (
            f"the peak is right, but the host still waits for the device (number of waits: {made})."
        )


check(
    peak_load,
    lambda load, steps: max(_peaks(load, steps)),
    _loads,
    library="cupy",
    rules=[_never_waits, _named(cause_1, "downloads", inputs=3)],
    mistakes={
        "that is the peak of the last step only.": lambda *a: _peaks(*a)[-1],
        "the load before the first step counts too.": lambda *a: max(_peaks(*a)[1:]),
    },
)

# %% [markdown] tags=["hint"]
# Run the user's function inside `with transfers() as ledger:`, and then show `ledger`. Which line
# does it name?

# %% [markdown] tags=["hint"]
# Python's `max` must know which of its two arguments is larger. Which CuPy function chooses the
# larger value on the device?

# %% [markdown] tags=["answer"]
# Python's `max` compares two device values, and needs the result on the host. So every step ends
# with a download, and the host cannot launch the next step until that download is complete.
# `cp.maximum` makes the same choice on the device. Lesson 02 teaches this.

# %% [markdown]
# ## Case 2: the exported model gives NaN
#
# > My model turns the scores of two teams into the probability that the first team wins. The target
# > runtime has only a few operators, so I built the model from those. It passed my tests, but in
# > production some results are NaN.


# %%
def model(nodes):
    header = '<ir_version: 10, opset_import: ["": 21]> g (float[n] a, float[n] b) => (float[n] y)'
    return onnx.parser.parse_model(f"{header} {{ {nodes} }}")


def run(model, a, b):
    session = ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {"a": np.float32(a), "b": np.float32(b)})[0]


users_model = model(
    "first = Exp(a)  second = Exp(b)  both = Add(first, second)  y = Div(first, both)"
)
run(users_model, [1, 3, 95, 40], [1, 2, 94, 41])

# %% [markdown]
# ### Repair 2: the exported model gives NaN
#
# Return a model of the same function, made with `model(...)`. It must be within 0.00001 of the true
# probability for all scores from -1,000 to 1,000. The runtime has only `Add`, `Sub`, `Mul`, `Div`,
# `Exp`, `Neg`, `Max` and `Constant`. A number needs a node of its own, such as
# `half = Constant <value_float = 0.5> ()`.


# %% tags=["exercise"]
def win_model():
    # BEGIN SOLUTION
    return model("""
        one = Constant <value_float = 1.0> ()
        lead = Sub(b, a)
        odds = Exp(lead)
        below = Add(one, odds)
        y = Div(one, below)
    """)
    # END SOLUTION


def cause_2():
    # BEGIN SOLUTION
    return "overflow"
    # END SOLUTION


# %% tags=["check"]
def _scores(rng):
    yield np.float32([1, 3, 95, -200, 900, -900]), np.float32([1, 2, 94, -203, -900, 900])
    first = rng.uniform(-990, 990, 200).astype("float32")
    yield first, first + rng.uniform(-9, 9, 200).astype("float32")


def _run_model(make, a, b):
    return run(rules.onnx_model(make(), only="Add Sub Mul Div Exp Neg Max Constant"), a, b)


check(
    win_model,
    lambda a, b: (1 + np.tanh((a.astype(float) - b) / 2)) / 2,
    _scores,
    run=_run_model,
    rules=[_named(cause_2, "overflow", inputs=2)],
    rtol=0,
    atol=1e-5,
)

# %% [markdown] tags=["hint"]
# Which pair of scores gives NaN? Compute each node's value for that pair, with NumPy in float32.

# %% [markdown] tags=["hint"]
# The probability depends only on the difference between the scores. Divide the top and the bottom
# of the fraction by `exp(a)`.

# %% [markdown] tags=["answer"]
# In float32, `Exp` gives infinity above about 88, and infinity divided by infinity is NaN. The
# repair has only one `Exp`. If that one overflows, the result is 1 divided by infinity, which is 0,
# and 0 is right. The user's tests had only small scores. Lesson 10 teaches this.

# %% [markdown]
# ## Case 3: a time that is hard to believe
#
# > I moved a matrix product to JAX, and measured the time of one call. My benchmark says that my
# > laptop now does the product about as fast as a large GPU. My colleague does not believe me.


# %%
def users_seconds_per_call(fn, calls, clock=time.perf_counter):
    fn()
    start = clock()
    for _ in range(calls):
        fn()
    return (clock() - start) / calls


matrix = jnp.ones((1000, 1000))
product = jax.jit(lambda m: m @ m)
print(f"{users_seconds_per_call(lambda: product(matrix), 3) * 1e6:,.0f} µs for one product")

# %% [markdown]
# ### Repair 3: a time that is hard to believe
#
# `fn` returns a JAX array. Call it once to warm up, and do not count any of the time of that call.
# Then call it `calls` more times, and return the true mean time of one call, in seconds. Read the
# time only from `clock`, and do not read the values of any result.


# %% tags=["exercise"]
def seconds_per_call(fn, calls, clock=time.perf_counter):
    # BEGIN SOLUTION
    fn().block_until_ready()
    start = clock()
    for _ in range(calls):
        result = fn()
    result.block_until_ready()
    return (clock() - start) / calls
    # END SOLUTION


def cause_3():
    # BEGIN SOLUTION
    return "no wait"
    # END SOLUTION


# %% tags=["check"]
def _timed(timer, first, later, calls):
    device = rules.ScriptedDevice([first, later])
    seconds = timer(device.launch, calls, device.clock)
    assert device.launches == calls + 1, (
        f"call `fn` once to warm up, and then {calls} more times when `calls` is {calls}."
    )
    return seconds


check(
    seconds_per_call,
    lambda first, later, calls: later,
    lambda rng: [(rng.uniform(1, 2), rng.uniform(0.01, 0.1), calls) for calls in (3, 10)],
    run=_timed,
    rules=[_named(cause_3, "no wait", inputs=2)],
    mistakes={
        "your time includes none of the device's work.": lambda first, later, calls: 0.0,
        "your time includes the work of the first call. When does that work finish?": (
            lambda first, later, calls: later + first / calls
        ),
    },
)

# %% [markdown] tags=["hint"]
# Time the same product with `compare({"product": lambda: product(matrix)})`. Why is its result so
# different?

# %% [markdown] tags=["hint"]
# A JAX call returns before its work is done. `block_until_ready()` waits for a result. The user's
# function needs it in two places.

# %% [markdown] tags=["answer"]
# The user timed only how long it takes to put three products in the device's queue. The repair
# waits for the last result before it stops the clock. It also waits for the first call before it
# starts the clock, or else that call's work would be counted. Lesson 01 teaches this.

# %% [markdown]
# ## Case 4: the fit finds a wrong rate
#
# > I fit a curve to measurements of a medicine in the blood, by gradient descent. The loss has the
# > right value, and there is no error. But the fit always stops at a rate that is clearly wrong.


# %%
def users_loss(rate, hours, measured):
    absorbed = 1 - np.exp(-3 * rate * hours)
    remaining = tf.exp(-rate * hours)
    return tf.reduce_mean((absorbed * remaining - measured) ** 2)


hours = tf.constant(np.linspace(0, 10, 50))
measured = (1 - tf.exp(-1.5 * hours)) * tf.exp(-0.5 * hours) * 0.5
rate = tf.Variable(0.2, dtype=tf.float64)
for _ in range(100):
    with tf.GradientTape() as tape:
        error = users_loss(rate, hours, measured)
    rate.assign_sub(2 * tape.gradient(error, rate))
print(f"fitted rate: {rate.numpy():.2f}, but the best rate is near 0.9")

# %% [markdown]
# ### Repair 4: the fit finds a wrong rate
#
# Return the same loss, as a float64 tensor. Gradient descent on your loss must move towards the
# best rate.


# %% tags=["exercise"]
def loss(rate, hours, measured):
    # BEGIN SOLUTION
    absorbed = 1 - tf.exp(-3 * rate * hours)
    remaining = tf.exp(-rate * hours)
    return tf.reduce_mean((absorbed * remaining - measured) ** 2)
    # END SOLUTION


def cause_4():
    # BEGIN SOLUTION
    return "numpy"
    # END SOLUTION


# %% tags=["check"]
def _loss(rate, hours, measured):
    return np.mean(((1 - np.exp(-3 * rate * hours)) * np.exp(-rate * hours) - measured) ** 2)


def _true_slope(trial):
    rate, *data = (x.numpy() for x in trial.args)
    slope = (_loss(rate + 1e-6, *data) - _loss(rate - 1e-6, *data)) / 2e-6
    with tf.GradientTape() as tape:
        tape.watch(trial.args[0])
        value = trial.fn(*trial.args)
    gradient = tape.gradient(value, trial.args[0])
    if gradient is None or not np.isclose(gradient, slope, rtol=1e-4, atol=1e-8):
        got = "None" if gradient is None else f"{float(gradient):.4f}"
        return f"the loss is right, but the tape's gradient is {got}, and the true slope is {slope:.4f}."


check(
    loss,
    _loss,
    lambda rng: [
        tuple(tf.constant(x, tf.float64) for x in (r, rng.uniform(1, 9, 6), rng.random(6)))
        for r in (0.2, 0.7)
    ],
    library="tensorflow",
    same_dtype=True,
    rules=[_true_slope, _named(cause_4, "numpy", inputs=2)],
)

# %% [markdown] tags=["hint"]
# Compare the tape's gradient with the change in the loss when you raise `rate` by 0.000001. Then
# call `placement` on `absorbed` and on `remaining`.

# %% [markdown] tags=["hint"]
# The tape records only TensorFlow's operations. It treats any other value as a constant.

# %% [markdown] tags=["answer"]
# `np.exp` copies the tensor to the host and returns a NumPy array, which the tape treats as a
# constant. The gradient is not `None`, because `remaining` still depends on `rate`. It is wrong,
# and nothing reports that. Lesson 05 teaches this.

# %% [markdown]
# ## Case 5: the new GPU is no faster
#
# > I simulate how land grows on many small maps, each of 64 by 64 points. I bought a much faster
# > GPU, but the program takes the same time as before. I have attached a timeline of one map.


# %%
def small_steps(z):
    for _ in range(50):
        z = z + cp.sqrt(z)
    return z


def users_grow_maps(maps):
    return [small_steps(z) for z in maps]


len(users_grow_maps([cp.full((64, 64), height) for height in (1.0, 2.0, 3.0)]))


# %% tags=["result"]
@functools.cache
def land(n, dtype):
    return cp.asarray(terrain(n), dtype=dtype)


timeline("small_launches", lambda: small_steps(land(64, cp.float32)))

# %% [markdown]
# ### Repair 5: the new GPU is no faster
#
# `maps` is a list of CuPy arrays with the same shape. Return a list of the grown maps. On a GPU, 20
# small maps should take about as long as one. The check counts what your function asks the device
# to do, so it needs no GPU. The data must stay on the device.


# %% tags=["exercise"]
def grow_maps(maps):
    # BEGIN SOLUTION
    return list(small_steps(cp.stack(maps)))
    # END SOLUTION


def cause_5():
    # BEGIN SOLUTION
    return "launches"
    # END SOLUTION


# %% tags=["check"]
from unittest import mock


def _grown(maps):
    for _ in range(50):
        maps = [z + np.sqrt(z) for z in maps]
    return maps


def _little_work_for_the_host(trial):
    if trial.transfers.downloads:
        return "the maps are right, but the data left the device."
    if trial.transfers.arrays > 400:
        return (
            f"the maps are right, but the host asks the device for {trial.transfers.arrays:,} new "
            f"arrays for {len(trial.args[0])} maps. The user's program asks for 100 for each map."
        )
    with mock.patch.object(cp, "sqrt", wraps=cp.sqrt) as sqrt:  # `out=` makes no new array
        trial.fn(*trial.args)
    if sqrt.call_count > 200:
        return (
            f"the maps are right, but the host calls `cp.sqrt` {sqrt.call_count:,} times for "
            f"{len(trial.args[0])} maps. The user's program calls it 50 times for each map."
        )


check(
    grow_maps,
    _grown,
    lambda rng: [([cp.asarray(z) for z in rng.uniform(1, 9, (n, 3, 4))],) for n in (1, 20)],
    library="cupy",
    rules=[_little_work_for_the_host, _named(cause_5, "launches", inputs=2)],
)

# %% [markdown] tags=["hint"]
# In the timeline, compare the time that the GPU works with the time between its pieces of work.
# Would a faster GPU shorten the gaps?

# %% [markdown] tags=["hint"]
# `small_steps` works on an array of any shape. Can one call of it do all the maps?

# %% [markdown] tags=["answer"]
# The GPU finishes each operation before the host has launched the next one, so the host sets the
# speed. The repair stacks the maps into one array. It makes about as many launches for all the maps
# as the user made for one. Lesson 02 teaches this.

# %% [markdown]
# ## Case 6: the volume control does nothing
#
# > My audio program has a volume control, which changes `settings["gain"]`. The control worked
# > until I made the program faster. Now the sound keeps its first volume.


# %%
@jax.jit
def soften(sound):
    return jnp.tanh(sound)


def users_amplifier(settings):
    return jax.jit(lambda sound: soften(settings["gain"] * sound))


settings = {"gain": 0.5}
amplify = users_amplifier(settings)
print(amplify(jnp.array([0.2, 0.4])))
settings["gain"] = 2.0
print(amplify(jnp.array([0.2, 0.4])))

# %% [markdown]
# ### Repair 6: the volume control does nothing
#
# Return a function of `sound` that always uses the current gain, and returns a JAX array. A new
# gain must not cause any new compilation, because that would interrupt the sound.


# %% tags=["exercise"]
def amplifier(settings):
    # BEGIN SOLUTION
    compiled = jax.jit(lambda sound, gain: soften(gain * sound))
    return lambda sound: compiled(sound, settings["gain"])
    # END SOLUTION


def cause_6():
    # BEGIN SOLUTION
    return "frozen"
    # END SOLUTION


# %% tags=["check"]
from collections.abc import Callable


def _turning_the_control(amplifier, sound, gains):
    settings = {"gain": gains[0]}
    amplify = rules.returned(amplifier(settings), Callable, "a function of `sound`")
    results, compiles = [amplify(sound)], []

    def listen(event, seconds, **_):
        compiles.append("backend_compile" in event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        for settings["gain"] in gains[1:]:
            results.append(amplify(sound))
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not any(compiles), "each new gain makes JAX compile your function again."
    return results


check(
    amplifier,
    lambda sound, gains: [np.tanh(gain * sound) for gain in gains],
    lambda rng: [(jnp.asarray(rng.normal(size=4), "float32"), rng.uniform(0.2, 3, 3).tolist())],
    run=_turning_the_control,
    library="jax",
    rules=[_named(cause_6, "frozen", inputs=1)],
    mistakes={
        "the sound still keeps its first volume.": (
            lambda sound, gains: [np.tanh(gains[0] * sound)] * len(gains)
        )
    },
    rtol=1e-4,
)

# %% [markdown] tags=["hint"]
# Print `jax.make_jaxpr(amplify)(jnp.ones(2))`. Where is the gain in that graph?

# %% [markdown] tags=["hint"]
# A compiled function sees new values only through its arguments. The function that you return does
# not have to be the compiled one.

# %% [markdown] tags=["answer"]
# JAX ran the user's Python code once, to trace it. The gain became a constant in the graph. In the
# repair, plain Python reads the setting at every call, and passes it as an argument. A new
# `jax.jit` for each call would also give the right sound, but JAX would compile every time. Lesson
# 08 teaches this.

# %% [markdown]
# ## Case 7: the totals do not match
#
# > I moved my sales report from NumPy to JAX. The data is float32 in both versions. My test
# > compares the totals with `==`, and it fails. I am afraid that the accelerator loses some of the
# > sales.


# %%
def users_revenue(prices, amounts):
    return jnp.sum(prices * amounts, axis=1)


prices, amounts = np.random.default_rng(7).uniform(1, 90, (2, 6, 20_000)).astype(np.float32)
old_totals = np.sum(prices * amounts, axis=1)
new_totals = users_revenue(jnp.asarray(prices), jnp.asarray(amounts))
for old, new in zip(old_totals, new_totals, strict=True):
    print(f"NumPy: {old:,.0f}   JAX: {new:,.0f}   equal: {old == new}")

# %% [markdown]
# ### Repair 7: the totals do not match
#
# `prices` and `amounts` are float32 JAX arrays, with one row for each shop. Return each shop's
# total as a float32 JAX array. JAX must compute the totals, and each must differ from the exact
# total by less than 1 part in 100,000.


# %% tags=["exercise"]
def revenue(prices, amounts):
    # BEGIN SOLUTION
    return jnp.sum(prices * amounts, axis=1)
    # END SOLUTION


def cause_7():
    # BEGIN SOLUTION
    return "nothing"
    # END SOLUTION


# %% tags=["check"]
def _jax_computes(trial):
    try:
        jax.eval_shape(trial.fn, *trial.args)
    except jax.errors.JAXTypeError:
        return "the totals are right, but they were computed outside JAX. Is that change needed?"


check(
    revenue,
    lambda prices, amounts: (prices.astype(float) * amounts).sum(axis=1).astype("float32"),
    lambda rng: [tuple(jnp.asarray(rng.uniform(1, 90, (2, 3, n)), "float32")) for n in (4, 2000)],
    library="jax",
    same_dtype=True,
    rules=[_jax_computes, _named(cause_7, "nothing", inputs=2)],
    rtol=1e-5,
)

# %% [markdown] tags=["hint"]
# Compute the exact totals with NumPy in float64. How far is each of the two versions from them?

# %% [markdown] tags=["hint"]
# A float32 number has about seven significant digits. In which digit do the totals differ?

# %% [markdown] tags=["answer"]
# Both versions are as close to the exact totals as float32 allows. They add the numbers in
# different orders, so they round differently. The program is right, and the test is wrong: it
# should use a tolerance, as `np.allclose` and `compare` do. Lesson 01 teaches this.

# %% [markdown]
# ## Case 8: a hundred times faster, but not for me
#
# > I multiply a stream of batches by one fixed matrix of 1,000 by 1,000 numbers. I read that a GPU
# > does such a product about 100 times faster than NumPy, but I gain almost nothing. I have
# > attached the table that I read.


# %%
def users_project(batches, weights):
    return [(cp.asarray(batch) @ cp.asarray(weights)).get() for batch in batches]


len(users_project([np.ones((8, 1000))] * 5, np.eye(1000)))

# %% tags=["result"]
recorded("cupy_matmul_float64")

# %% [markdown]
# ### Repair 8: a hundred times faster, but not for me
#
# `batches` is a list of NumPy arrays, which can have different numbers of rows. `weights` is a
# NumPy array. Return the products as a list of NumPy arrays. The device must compute them, in
# float64. Copy as few bytes as possible between the host and the device.


# %% tags=["exercise"]
def project(batches, weights):
    # BEGIN SOLUTION
    on_device = cp.asarray(weights)
    return [(cp.asarray(batch) @ on_device).get() for batch in batches]
    # END SOLUTION


def cause_8():
    # BEGIN SOLUTION
    return "uploads"
    # END SOLUTION


# %% tags=["check"]
def _only_what_is_needed(trial):
    batches, weights = trial.args
    needed = weights.nbytes + sum(batch.nbytes for batch in batches)
    needed += sum(product.nbytes for product in trial.expected)
    crossed = trial.transfers.bytes_up + trial.transfers.bytes_down
    if crossed < needed:
        return "the products are right, but the device did not compute all of them in float64."
    if crossed > needed:
        return (
            f"the products are right, but you copied {crossed:,} bytes, and {needed:,} are enough."
        )


check(
    project,
    lambda batches, weights: [batch @ weights for batch in batches],
    lambda rng: [([rng.random((n, 30)) for n in (2, 5, 3, 2)], rng.random((30, 20)))],
    library="numpy",
    rules=[_only_what_is_needed, _named(cause_8, "uploads", inputs=1)],
)

# %% [markdown] tags=["hint"]
# Find the row for 1,000 in the table. Which column describes the user's program? Then use
# `transfers` to see which line copies the most bytes.

# %% [markdown] tags=["hint"]
# One of the two arrays in each product is the same every time.

# %% [markdown] tags=["answer"]
# The column with copies shows almost no gain at this size. Each of the user's batches is small, but
# the whole matrix is uploaded with every batch. The repair uploads the matrix once. The batches and
# the results must still be copied, so the user will gain less than the table's best column. Lesson
# 02 teaches this.

# %% [markdown]
# ## Case 9: compiled, and slower
#
# > My program cools a metal bar in steps, at a different rate in each step. I put `tf.function` on
# > the step to make it faster. Now the program is many times slower than before.
#
# `tf.function` is similar to `jax.jit`. It traces a Python function to make a graph, and later
# calls can use that graph again.


# %%
def cool_once(heat, rate):
    return heat - rate * (heat - 20)


def users_cool(step, heat, rates):
    for rate in rates:
        heat = step(heat, rate)
    return heat


step = tf.function(cool_once)
users_cool(step, tf.constant([900.0, 500.0]), [0.3, 0.25, 0.2, 0.1])

# %% [markdown]
# ### Repair 9: compiled, and slower
#
# `step` is a new `tf.function` of `cool_once`, `heat` is a float32 tensor, and `rates` is a list of
# Python floats. Call `step` once for each rate, and return the last result. Only the first call may
# be slow.


# %% tags=["exercise"]
def cool(step, heat, rates):
    # BEGIN SOLUTION
    for rate in rates:
        heat = step(heat, tf.constant(rate))
    return heat
    # END SOLUTION


def cause_9():
    # BEGIN SOLUTION
    return "retracing"
    # END SOLUTION


# %% tags=["check"]


def _with_a_new_step(cool, heat, rates):
    calls = tf.Variable(0.0)  # a Python counter would count only the traces

    @tf.function
    def step(heat, rate):
        calls.assign_add(1.0)
        return cool_once(heat, rate)

    with mock.patch.object(tf.get_logger(), "disabled", True):  # its warning names the cause
        result = cool(step, heat, rates)
    slow = step.experimental_get_tracing_count()
    assert int(calls) == len(rates), "your function must call `step` once for each rate."
    assert slow == 1, f"{slow} of the {len(rates)} calls of `step` are still slow."
    return result


check(
    cool,
    lambda heat, rates: 20 + (heat - 20) * np.prod(1 - np.array(rates)),
    lambda rng: [
        (tf.constant(rng.uniform(99, 900, 3), "float32"), rng.uniform(0, 0.4, 4).tolist())
    ],
    run=_with_a_new_step,
    library="tensorflow",
    rules=[_named(cause_9, "retracing", inputs=1)],
)

# %% [markdown] tags=["hint"]
# Put a `print` in `cool_once`, and run the user's cell again. Python code in a `tf.function` runs
# only while it is traced. How often does it run?

# %% [markdown] tags=["hint"]
# A `tf.function` needs a new graph for each new Python number that it gets. One graph serves all
# tensors of the same shape and dtype.

# %% [markdown] tags=["answer"]
# Each rate was a new Python number, so TensorFlow traced a new graph for every step. Tracing takes
# far longer than this small computation. When the rates are tensors, one graph serves all of them.
# Lesson 06 explains TensorFlow's rules.

# %% [markdown]
# ## Case 10: the second device is never used
#
# > I have two devices, and I want the second one to score my documents, so that the first stays
# > free. I put the code inside `tf.device`. But the first device still does the work.


# %%
def users_scorer(weights, device):
    with tf.device(device):

        def score(counts):
            return tf.sigmoid(tf.linalg.matvec(counts, weights))

    return score


with tf.device("/CPU:0"):
    counts, weights = tf.ones((3, 4)), tf.constant([0.5, -1.0, 0.25, 0.0])
users_scorer(weights, "/CPU:1")(counts)

# %% [markdown]
# ### Repair 10: the second device is never used
#
# Return a function of `counts` that gives the same scores. Every operation of that function must
# run on `device`.


# %% tags=["exercise"]
def scorer(weights, device):
    # BEGIN SOLUTION
    def score(counts):
        with tf.device(device):
            return tf.sigmoid(tf.linalg.matvec(counts, weights))

    return score
    # END SOLUTION


def cause_10():
    # BEGIN SOLUTION
    return "wrong device"
    # END SOLUTION


# %% tags=["check"]
def _documents(rng):
    for home, device in [("/CPU:0", "/CPU:1"), ("/CPU:1", "/CPU:0")]:
        with tf.device(home):
            counts, weights = tf.constant(rng.random((3, 4))), tf.constant(rng.normal(size=4))
        yield counts, weights, device


def _scores(scorer, counts, weights, device):
    return rules.returned(scorer(weights, device), Callable, "a function of `counts`")(counts)


def _on_the_device(trial):
    counts, weights, device = trial.args
    operations = rules.operations(trial.fn(weights, device), counts)
    if not any(
        "MatMul" in op.type or op.type in ("Einsum", "Mul") or "Call" in op.type
        for op in operations
    ):
        return "the scores are right, but TensorFlow did not compute them."
    for op in operations:
        if op.device != device:
            return (
                f"the scores are right, but the operation `{op.type}` ran on {op.device}, "
                f"and not on {device}."
            )


check(
    scorer,
    lambda counts, weights, device: 1 / (1 + np.exp(-counts @ weights)),
    _documents,
    run=_scores,
    library="tensorflow",
    rules=[_on_the_device, _named(cause_10, "wrong device", inputs=2)],
)

# %% [markdown] tags=["hint"]
# Call `placement` on the result. Is the `with` statement active at the time when `tf.sigmoid` runs?

# %% [markdown] tags=["hint"]
# A `def` statement runs none of the function's lines. They run later, when somebody calls the
# function.

# %% [markdown] tags=["answer"]
# `tf.device` affects the operations that run while the `with` statement is active. In the user's
# program, only the `def` ran there. The repair enters the `with` statement at every call. Lesson 07
# teaches this.

# %% [markdown]
# ## After the clinic
#
# Most of these programs gave no error, and several gave the right result. In each case, one piece
# of evidence showed the cause: a count of copies, a placement, a graph, a timeline, or a reference
# in float64. Look for that evidence before you change a program of your own.
#
# If a case was hard, its answer names the lesson to read again. The next step is a project:
# notebook 31, 32 or 33.
