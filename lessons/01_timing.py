# %% [markdown]
# # 01 · Timing without fooling yourself
#
# **A benchmark says "500 times faster". What did its clock really measure?**
#
# In this lesson you will:
#
# - write a timer that is right for an accelerator;
# - tell a real difference from noise, with a control;
# - repair benchmarks that time the wrong work.
#
# *40 minutes. After [lesson 00](00_start_here.ipynb). No GPU needed: every trap here works on a CPU.*

# %% tags=["setup"]
from helpers import (
    alt_text,
    check,
    compare,
    diagrams,
    explore,
    fails_with,
    measure,
    placement,
    predict,
    rules,
    setup,
    terrain,
)

setup("jax")

# %% [markdown]
# ## The clock that stops too early
#
# We need a library that behaves like an accelerator on any machine, and JAX does. For now, three
# facts will do: `jax.numpy` has NumPy's functions; `jnp.asarray` puts an array on JAX's device (a
# GPU or TPU if there is one, otherwise the CPU); and its floats are float32.

# %% tags=["same"]
import time

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

a = jnp.ones((1024, 1024))
print(a.dtype, (a @ a)[0, 0])

# %% [markdown]
# For the first experiment, the product `a @ a` must take long enough to watch. A large GPU finishes
# this one almost at once. So the next cell doubles the size of `a` until one product takes 20 ms on
# your device, or until `a` fills 1 GB.

# %% tags=["given"]
while len(a) < 16_384 and measure(lambda a=a: a @ a, budget=0.1).median < 0.020:
    a = jnp.ones((2 * len(a), 2 * len(a)))
float((a @ a)[0, 0])  # so that the next cell's call is not the first at this size
print(
    f"a is {len(a):,} x {len(a):,}. One product is {2 * len(a) ** 3 / 1e9:,.0f} billion operations."
)

# %% tags=["predict"] name="launch"
predict(
    "`a @ a` is billions of operations. When the line `b = a @ a` returns, how many are done?",
    ["Possibly none", "About half of them", "All of them"],
    answer="Possibly none",
    why="The call adds the product to the device's list of work, and returns at once. "
    "`b` stands for a result that will be ready later.",
)

# %%
start = time.perf_counter()
b = a @ a
returned = time.perf_counter()
corner = float(b[0, 0])
read = time.perf_counter()

print(f"the product's line returned after {(returned - start) * 1000:7.2f} ms")
print(f"one number had been read after    {(read - start) * 1000:7.2f} ms")

# %% tags=["figure"]
fig, ax = plt.subplots(figsize=(8, 2.5))
for row, left, width, label, colour in [
    (1, 0, 1.3, "b = a @ a", diagrams.HOST),
    (1, 1.4, 7.6, "b.block_until_ready() waits", diagrams.NEUTRAL),
    (0, 1.1, 7.9, "the product is computed", diagrams.DEVICE),
]:
    ax.barh(row, width, 0.6, left, color=colour, edgecolor="0.5")
    ax.text(left + width / 2, row, label, ha="center", va="center")
for x, label, colour in [(1.35, "a naive clock stops", "C1"), (9, "the work is done", "C2")]:
    ax.vlines(x, -0.5, 1.55, colour, linestyle="--")
    ax.text(x, 1.6, label, color=colour, ha="center")
ax.set(xlim=(0, 10), ylim=(-0.5, 1.9), xticks=[], xlabel="time (a sketch, not to scale)")
ax.set_yticks([1, 0], ["host", "device"])
alt_text(
    "Timeline. The host launches the product in a moment, and a naive clock stops there. The "
    "device computes for much longer, while the host waits in block_until_ready."
)

# %% [markdown]
# The work is *asynchronous*: the host only *launches* it, and is then free to prepare the next
# order. That keeps a device busy, and makes a plain stopwatch time the launch alone. Anything that
# needs the numbers, such as `print`, waits for them, so your results are never wrong. Only your
# timings are. Each library has its own way to wait:
#
# | Library | How to wait |
# |:--|:--|
# | JAX | `result.block_until_ready()` |
# | CuPy | `cp.cuda.Device().synchronize()` |
# | TensorFlow | `tf.test.experimental.sync_devices()` |
# | NumPy | no need |
#
# ## The first call
#
# `jax.jit` *compiles* a function: it translates it into the device's own instructions, the first
# time that it is called. Here are five calls, each properly waited for.


# %%
@jax.jit
def ripple(x):
    return jnp.sin(x) * jnp.exp(-x * x)


x = jnp.linspace(0, 3, 10_000)
for call in range(1, 6):
    start = time.perf_counter()
    ripple(x).block_until_ready()
    print(f"call {call}: {(time.perf_counter() - start) * 1000:8.3f} ms")

# %% [markdown]
# Expect the first to stand far above the rest. First calls compile code, load libraries and
# allocate memory, in every library of this course. That cost is real, but you pay it once, so
# report it separately. An untimed first call is known as a *warm-up*.
#
# The other calls differ too, because the machine has other things to do. An interruption can make
# one sample a hundred times too long, and none can make it too short. See what one such sample
# does to two summaries of some made-up times:

# %% tags=["same"]
example = [2.0, 2.1, 1.9, 2.0, 92.0]
print(f"mean {np.mean(example):.1f}, median {np.median(example):.1f}")

# %% [markdown]
# ### Exercise 1: a timer that you can trust
#
# `fn()` returns a JAX array. Make one warm-up call, then time `repeats` more calls one by one, and
# return the typical time of a call in seconds. Read the time with `clock()`: the check passes in a
# clock of its own, so it does not matter how fast or busy your machine is.


# %% tags=["exercise"]
def time_it(fn, repeats, clock=time.perf_counter):
    # BEGIN SOLUTION
    fn().block_until_ready()
    samples = []
    for _ in range(repeats):
        start = clock()
        fn().block_until_ready()
        samples.append(clock() - start)
    return np.median(samples)
    # END SOLUTION


# %% tags=["check"]
def _devices(rng):
    for repeats in (5, 9):
        shortest, *others = np.sort(rng.uniform(1, 2, repeats - 1))
        # A slow first call, then `repeats` calls of which one is interrupted.
        yield (rules.ScriptedDevice([300.0, shortest, 50.0, *reversed(others)]),)


def _on_script(time_it, device):
    repeats = len(device.durations) - 1
    result = time_it(device.launch, repeats, device.clock)
    if result is not None:
        assert device.readings, "read the time with `clock()`, the argument."
        assert device.launches >= repeats, "you made too few calls. Time `repeats` of them."
    return result


check(
    time_it,
    lambda d: np.median(d.durations[1:]),
    _devices,
    run=_on_script,
    mistakes={
        "your clock stops before the work is done. What does `fn()` return?": lambda d: 0.0,
        "one interrupted call has made your result too large. Which summary ignores it?": (
            lambda d: np.mean(d.durations[1:])
        ),
        "that is the best call. We want the typical one.": lambda d: min(d.durations[1:]),
        "that is the total. We want one typical call.": lambda d: sum(d.durations[1:]),
        "that is milliseconds. Return seconds.": lambda d: 1000 * np.median(d.durations[1:]),
        "the first call's cost is in your samples. Make that call, and wait for it, first.": (
            lambda d: np.median(d.durations[:-1])
        ),
        "the warm-up call is one of your samples. Leave it out.": lambda d: np.median(d.durations),
    },
)

# %% [markdown] tags=["hint"]
# Each sample is three lines: read the clock, call `fn` and wait for its result, read the clock.

# %% [markdown] tags=["hint"]
# The warm-up needs `.block_until_ready()` too, or it is still running during your first sample.
# Summarise with `np.median`.

# %% [markdown] tags=["answer"]
# Warm up, wait, repeat, take the median. Without the wait after the warm-up, the first sample
# would queue behind it.

# %% [markdown]
# The course's `measure` is your timer with three additions. It knows how to wait for each library,
# it times very short calls in batches, and it gives a *95% interval*: a range that holds the true
# median in 19 measurements out of 20, if the machine goes on behaving as it did.

# %%
measure(lambda: a @ a)

# %% [markdown]
# Return the result from the function that you time, as this `lambda` does, so that the timer can
# wait for it. And mind the `lambda` itself. (`fails_with` shows an error that we expect, and lets the
# notebook go on.)

# %% tags=["same"]
with fails_with(TypeError):
    measure(np.ones(3) + 1)

# %% [markdown]
# ## Noise and run order
#
# A published TensorFlow 1 notebook multiplies a 2 × 3 matrix once on a CPU, then once on a GPU, and
# reports a "GPU acceleration" of 1.87x. Here is the same method, with one change: both
# sides are the same function.

# %% tags=["predict"] name="same_call"
predict(
    "We time one call, then the very same call again. What speed-up will the second show?",
    ["Always 1.0x, to within a few percent", "Usually well below 1x", "Usually well above 1x"],
    answer="Usually well above 1x",
    why="One sample of a tiny task is mostly noise, and whoever goes first warms the "
    "processor's caches for the other.",
)

# %%
small = np.arange(6.0).reshape(2, 3)


def once():
    start = time.perf_counter()
    small @ small.T
    return time.perf_counter() - start


for _ in range(5):
    time.sleep(0.1)  # a pause, as between two cells
    print(f"'acceleration': {once() / once():.2f}x")

# %% [markdown]
# This is a *control*: an experiment whose true answer you know, here 1.00x. A method that fails its
# control says nothing about a GPU.
#
# More runs help, but so does their order. A machine has slow spells. If all of A's runs come
# before all of B's, a spell lands on one side. If they *take turns*, it lands on both, and cancels
# in the ratio. The next cell measures one function for two seconds, and deals those same samples to
# "A" and "B" in both ways, many times over.

# %%
z = terrain()
samples = np.array(measure(lambda: np.sort(z), budget=2).samples)


# %% tags=["figure"]
def controls(runs=16):
    runs = min(runs, len(samples) // 2)
    windows = np.lib.stride_tricks.sliding_window_view(samples, 2 * runs)
    in_blocks = np.median(windows[:, :runs], axis=1) / np.median(windows[:, runs:], axis=1)
    rounds = np.random.default_rng(0).permuted(windows.reshape(-1, runs, 2), axis=2)
    in_turns = np.median(rounds[..., 0] / rounds[..., 1], axis=1)
    _, ax = plt.subplots(figsize=(8.5, 2.8))
    bins = np.linspace(0.7, 1.3, 62)
    off = []
    for ratios, label in [(in_turns, "taking turns"), (in_blocks, "all of A, then all of B")]:
        off.append(f"{np.mean(np.abs(ratios - 1) > 0.05):.1%}")
        label += f"\n{off[-1]} off by more than 5%"
        ax.hist(ratios.clip(0.7, 1.3), bins, histtype="step", lw=2, log=True, label=label)
    ax.set(xlabel="apparent speed-up (the truth is 1.0)", ylabel="experiments (log scale)")
    ax.set_title(f"A function against itself. Runs a side: {runs}")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    alt_text(
        f"Two histograms of the apparent speed-up of a function over itself, {runs} runs a "
        f"side. Off by more than 5%: {off[0]} when taking turns, and {off[1]} when not."
    )


explore(controls, runs=[1, 2, 4, 8, 16, 32, 64])

# %% [markdown]
# Move the slider and watch the two heaps narrow. Look at their tails: the busier your machine is,
# the more the turns matter. So `compare` runs its functions in rounds, in a new random order each
# time, and takes the median of the rounds' ratios. Here is its control:

# %%
compare({"A": lambda: np.sort(z), "B": lambda: np.sort(z)})

# %% [markdown]
# The verdict should be "unclear". `compare` says "faster" or "slower" only when the whole interval
# is more than 2% away from 1.
#
# ## Timing the wrong work
#
# A good timer can still be aimed badly. The quickest way to speed code up is to break it, so look
# at the results first. This "faster variance" saves a pass over the data, by a formula that is
# exact on paper. The readings are air pressures, near 100,000 Pa.

# %% tags=["same"]
pressure = np.random.default_rng(0).normal(100_000, 2, 50_000).astype(np.float32)


def quick_variance(x):
    return (x * x).mean() - x.mean() ** 2


print(f"true variance: {pressure.var():.1f}")
assert abs(quick_variance(pressure) - pressure.var()) > 3

# %%
print(f"quick variance: {quick_variance(pressure):.1f}")
with fails_with(ValueError):
    compare({"var": lambda: pressure.var(), "quick": lambda: quick_variance(pressure)})

# %% [markdown]
# The formula subtracts two numbers near 10¹⁰, and float32 keeps only seven digits of each. On
# standard normal test data it would have passed. Check with data like your own.
#
# ### Exercise 2: a diluted benchmark
#
# To find the middle value, `np.partition` has less to do than `np.sort`. This benchmark should
# show by how much. Its author had to pass `check=False`, which stops `compare` from comparing the
# results. That is a clue.


# %%
def middles_broken(draw):
    return {
        "sort": lambda: np.sort(draw())[50_000],
        "partition": lambda: np.partition(draw(), 50_000)[50_000],
    }


def draw():
    return np.random.default_rng().normal(size=100_001)


compare(middles_broken(draw), check=False)

# %% [markdown]
# Repair it. Return the same kind of dict, such that the two results agree and only the work in
# question is timed. When it passes, try `compare(middles(draw))` in a new cell.


# %% tags=["exercise"]
def middles(draw):
    # BEGIN SOLUTION
    x = draw()
    return {
        "sort": lambda: np.sort(x)[50_000],
        "partition": lambda: np.partition(x, 50_000)[50_000],
    }
    # END SOLUTION


# %% tags=["check"]
def _run_middles(middles, x):
    def draw():
        return x.copy()

    with rules.call_log() as before:
        fns = middles(draw)
    sides = rules.sides(fns, "sort", "partition")
    for name, side in sides.items():
        assert not side.calls["draw"], "random numbers are still drawn while the clock runs."
        assert before["draw"], (
            "you never call `draw`. Numbers that you make inside a timed function are timed too, "
            "even with a fixed seed. Take the numbers from `draw`, before the clock starts."
        )
        inputs = side.calls[f"ndarray.{name}"]
        assert inputs, f"the {name!r} side must still {name} the numbers with NumPy, in every call."
        assert np.array_equal(inputs[0], x), (
            f"the {name!r} side gets numbers that are no longer as drawn. Did you sort them "
            "beforehand, or in place? Every call must start from the unsorted numbers."
        )
    assert len(before["draw"]) == 1, (
        "call `draw` once. With different draws, the sides cannot agree."
    )
    return {name: side.result for name, side in sides.items()}


check(
    middles,
    lambda x: dict.fromkeys(["sort", "partition"], np.median(x)),
    lambda rng: [(rng.normal(size=100_001),) for _ in range(2)],
    run=_run_middles,
)

# %% [markdown] tags=["hint"]
# Everything after `lambda:` runs on every timed call. What is there besides the sorting?

# %% [markdown] tags=["hint"]
# Call `draw()` once, before the dict, and use that array in both functions.

# %% [markdown] tags=["answer"]
# Drawing the numbers can take longer than sorting them. A cost that is added to both sides pulls
# the ratio towards 1, and it gave the sides different inputs. Do not use `x.sort()`: it works in
# place, so every call after the first would get sorted data.

# %% [markdown]
# ### Exercise 3: an unequal race
#
# The last trap is two sides that look alike and do different work. A float64 has twice the bytes
# of a float32, and many GPUs are over 30 times slower at it. So watch what a library does to your
# input:

# %% tags=["same"]
h = terrain(300) / 10_000  # a 300 x 300 corner
print(h.dtype, "->", jnp.asarray(h).dtype)


# %%
def products_broken(h):
    return {"NumPy": lambda: h @ h, "JAX": lambda: jnp.asarray(h) @ jnp.asarray(h)}


compare(products_broken(h))

# %% [markdown]
# The question was how fast each library multiplies float32 matrices that it already holds. This
# benchmark is unfair to NumPy in one way, and to JAX in another. Repair both. `h` is float64.


# %% tags=["exercise"]
def products(h):
    # BEGIN SOLUTION
    on_host = h.astype(np.float32)
    on_device = jnp.asarray(on_host)
    return {"NumPy": lambda: on_host @ on_host, "JAX": lambda: on_device @ on_device}
    # END SOLUTION


# %% tags=["check"]
def _run_products(products, h):
    sides = rules.sides(products(h := h.copy()), "NumPy", "JAX")
    for name, side in sides.items():
        assert placement(side.result).library == name.lower(), f"the {name} side must use {name}."
    assert sides["NumPy"].result.dtype == "f4", "NumPy still works in float64, and JAX in float32."
    try:
        with jax.transfer_guard_host_to_device("disallow_explicit"):
            sides["JAX"].fn()
    except RuntimeError:
        raise AssertionError("the JAX side still copies its input while the clock runs.") from None
    h[:] = 0
    assert sides["NumPy"].fn().any(), "the NumPy side converts its input while the clock runs."
    return {name: side.result for name, side in sides.items()}


check(
    products,
    lambda h: {"NumPy": h @ h, "JAX": h @ h},
    lambda rng: [(rng.uniform(1, 2, (n, n)),) for n in (7, 30)],
    run=_run_products,
)

# %% [markdown] tags=["hint"]
# `compare` warns about one fault. For the other, ask again what runs after `lambda:`.

# %% [markdown] tags=["hint"]
# Before the dict, make two arrays: `h` as float32 for NumPy, and that one passed through
# `jnp.asarray` for JAX.

# %% [markdown] tags=["answer"]
# NumPy was given twice the bytes, and JAX was charged for two conversions and uploads on every
# call. If your real program must upload for each product, then time that too, as a third entry
# with an honest name. Lesson 02 does.

# %% [markdown]
# ## What to remember
#
# - Wait for the device before you stop the clock.
# - Report the first call separately, and the median of the rest with an interval.
# - Let rivals take turns, and run a control: a function against itself.
# - Give both sides the same input, in the same dtype, made before the clock starts.
# - Compare the results before the times.
#
# | Message | What it means |
# |:--|:--|
# | `... is a result (ndarray), not a function` | You passed `f(x)`. Pass `lambda: f(x)`. |
# | `'quick' does not agree with 'var'` | The results differ by more than rounding. |
# | `the dtypes differ` | The sides do different work. Fine if you meant it; say so when you report it. |
# | `unclear` | No difference was shown. That is a result, not a failure. |
#
# **Further reading:** JAX's page on
# [asynchronous dispatch](https://docs.jax.dev/en/latest/async_dispatch.html).
#
# **Next:** [02 · CuPy basics](02_cupy_basics.ipynb). On Binder, shut this kernel down first.
