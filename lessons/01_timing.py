# %% [markdown]
# # 01 · Timing without fooling yourself
#
# **A benchmark says "500 times faster". What did it really measure?**
#
# In this lesson you will:
#
# - write a timer that gives correct times on an accelerator;
# - repair benchmarks that time the wrong work;
# - decide between two versions of a function, in spite of random variation (*noise*).
#
# *75 minutes. After [lesson 00](00_start_here.ipynb). You do not need a GPU: you can see every
# mistake in this lesson on a CPU.*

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
#: # JAX treats even a CPU like an accelerator
#: - `jax.numpy` (`jnp`) has NumPy's functions.
#: - `jnp.asarray` puts an array on JAX's device: a GPU, a TPU or the CPU.
#: - JAX uses float32 by default.
# ## What does a clock measure?
#
# Timing an accelerator is different from timing NumPy. To see the difference on any machine, we use
# JAX, a library that treats even a CPU like an accelerator. For now, you need only three facts
# about JAX:
#
# - `jax.numpy`, which we import as `jnp`, has NumPy's functions.
# - `jnp.asarray` puts an array on JAX's device. That is a GPU or TPU if you have one, and otherwise
#   the CPU.
# - JAX uses float32 by default.

# %% tags=["same"]
#: show code "import jax.numpy" "print"
#: show output
import time

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

a = jnp.ones((1024, 1024))
print(a.dtype, (a @ a)[0, 0])

# %% [markdown]
#: # Predict: one large matrix product
#: `a` is a JAX matrix of at least 1024 × 1024 numbers.
# The product `a @ a` must take long enough to measure easily. So the next cell doubles the size of
# `a` until one product takes 20 ms on your device, or until `a` fills 1 GB.

# %% tags=["given"]
while len(a) < 16_384 and measure(lambda a=a: a @ a, budget=0.1).median < 0.020:
    a = jnp.ones((2 * len(a), 2 * len(a)))
float((a @ a)[0, 0])  # so that the next cell's call is not the first at this size
print(
    f"a is {len(a):,} x {len(a):,}. One product is {2 * len(a) ** 3 / 1e9:,.0f} billion operations."
)

# %% tags=["predict"] name="launch"
#: show question
predict(
    "`a @ a` needs billions of operations. When the line `b = a @ a` returns, how many are done?",
    ["Possibly none", "About half of them", "All of them"],
    answer="Possibly none",
    why="The call adds the product to the device's list of work, and returns at once. "
    "`b` stands for a result that will be ready later.",
)

# %%
#: # The line returns before the work is done
#: We read the clock after the product's line, and again after reading one number.
#: show code
#: show output
#: note: Compare the two times. The first is the time until Python could continue. The second
#: note: includes the product itself, because `float` needs the number and must wait for it. Ask
#: note: which of the two times a simple timer would report.
start = time.perf_counter()
b = a @ a
returned = time.perf_counter()
corner = float(b[0, 0])
read = time.perf_counter()

print(f"b = a @ a returned after {(returned - start) * 1000:7.2f} ms")
print(f"b[0, 0] was read after   {(read - start) * 1000:7.2f} ms")

# %% tags=["figure"]
#: # A simple timer measures only the launch
#: The host only adds the work to the device's *queue*. This is called a *launch*. The device does
#: the work later: it is *asynchronous*.
#: show picture
fig, ax = plt.subplots(figsize=(8, 2.5))
for row, left, width, label, colour in [
    (1, 0, 1.3, "b = a @ a", diagrams.HOST),
    (1, 1.4, 7.6, "the host waits, because it needs b", diagrams.NEUTRAL),
    (0, 1.1, 7.9, "the product is computed", diagrams.DEVICE),
]:
    ax.barh(row, width, 0.6, left, color=colour, edgecolor="0.5")
    ax.text(left + width / 2, row, label, ha="center", va="center")
for x, label, colour in [(1.35, "a simple timer stops", "C1"), (9, "the work is done", "C2")]:
    ax.vlines(x, -0.5, 1.55, colour, linestyle="--")
    ax.text(x, 1.6, label, color=colour, ha="center")
ax.set(xlim=(0, 10), ylim=(-0.5, 1.9), xticks=[], xlabel="time (a sketch, not to scale)")
ax.set_yticks([1, 0], ["host", "device"])
alt_text(
    "Timeline. The host launches the product in a moment, and a simple timer stops there. The "
    "device computes for much longer, while the host waits for the result."
)

# %% [markdown]
# ### What the two times mean
#
# The device has a *queue*: a list of work that it does in order. The host only adds the product to
# that queue, and can then prepare the next command. Adding work to the queue is called a *launch*.
# The host does not wait until the work is done, so the work is called *asynchronous*. Asynchronous
# work keeps the device busy, but a simple timer measures only the launch.
#
#: # Wait for the device before you stop the clock
#: To *synchronise* is to wait until the device has finished.
#:
#: | Library | How to wait |
#: |:--|:--|
#: | JAX | `result.block_until_ready()` |
#: | CuPy | `cp.cuda.Device().synchronize()` |
#: | TensorFlow | `tf.test.experimental.sync_devices()` |
#: | NumPy | no need |
# Anything that needs the numbers, such as `float` or `print`, waits for them. So your results are
# never wrong, but your timings can be. To time the work, you must *synchronise*, which means to
# wait until the device has finished. Each library has a way to wait without reading the numbers:
#
# | Library | How to wait |
# |:--|:--|
# | JAX | `result.block_until_ready()` |
# | CuPy | `cp.cuda.Device().synchronize()` |
# | TensorFlow | `tf.test.experimental.sync_devices()` |
# | NumPy | no need |
#
#: # The first call does extra work
#: `jax.jit` compiles a function at its first call. An untimed first call is a *warm-up*.
# ## The first call
#
# The first call of a function often does extra work. For example, `jax.jit` *compiles* a function
# at its first call: it translates the function into the device's own instructions. The next cell
# times five calls, and waits for the result of each one.


# %%
#: show code
#: show output
@jax.jit
def ripple(x):
    return jnp.sin(x) * jnp.exp(-x * x)


x = jnp.linspace(0, 3, 10_000)
for call in range(1, 6):
    start = time.perf_counter()
    ripple(x).block_until_ready()
    print(f"call {call}: {(time.perf_counter() - start) * 1000:8.3f} ms")

# %% [markdown]
# Expect the first call to be far slower than the others. In every library of this course, first
# calls compile code, load libraries or allocate memory. That extra work happens only once, so
# report its time separately. A first call that you do not time is called a *warm-up*.
#
#: # One interruption changes the mean, not the median
#: The measured time of one call is a *sample*. Here are five invented samples. Another program
#: interrupted the last one.
# The times of the later calls also vary, because other programs sometimes interrupt yours. The
# measured time of one call is a *sample*. An interruption can make a sample a hundred times too
# long, but nothing can make it too short. Here are five invented samples, of which one was
# interrupted. Compare their mean with their median:

# %% tags=["same"]
#: show code
#: show output
example = [2.0, 2.1, 1.9, 2.0, 92.0]
print(f"mean {np.mean(example):.1f}, median {np.median(example):.1f}")

# %% [markdown]
#: # Exercise 1: a timer that you can trust
#: `fn()` returns a JAX array. Make one warm-up call, then time `repeats` calls one by one.
#:
#: - Return the typical time of a call in seconds, not the shortest time.
#: - One interrupted call must not change the result much.
#: - The samples must not include any of the warm-up's work.
#: - Time the work itself, without reading the array's numbers. Read the time with `clock()`.
# ### Exercise 1: a timer that you can trust
#
# `fn()` returns a JAX array. Make one warm-up call, then time `repeats` more calls one by one, and
# return the typical time of a call in seconds. The typical time is not the shortest time, and one
# interrupted call must not change it much. The samples must not include any of the warm-up's work.
#
# Time the work itself, without reading the array's numbers. Read the time with `clock()`. The check
# gives your function a special clock, so it does not matter how fast or busy your machine is.


# %% tags=["exercise"]
#: show code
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
        "one interrupted call has made your result too large. Which statistic ignores it?": (
            lambda d: np.mean(d.durations[1:])
        ),
        "that is the shortest time. Return the typical time.": lambda d: min(d.durations[1:]),
        "that is the total time. Return one typical time.": lambda d: sum(d.durations[1:]),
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
# Return `np.median` of the samples.

# %% [markdown] tags=["answer"]
# Warm up, wait, repeat, and take the median. If you did not wait for the warm-up, it would still be
# in the queue, and the first sample would include its time.

# %% [markdown]
#: # `measure` warms up, waits and repeats
#: Give it a function that returns its result. It reports the median, and a *95% interval*: a range
#: that very probably contains the true median.
# The course's function `measure` works like your timer, with three additions:
#
# - It knows how to wait for each library.
# - If one call is too short to time accurately, it times a group of calls and divides by their
#   number.
# - It gives a *95% interval*: a range that very probably contains the true median. If the machine's
#   speed does not change, 19 out of 20 such intervals contain it. (The *true median* is the median
#   that you would get from a very large number of samples.)

# %%
#: show code
#: show output
measure(lambda: a @ a)

# %% [markdown]
# The function that you time should return its result, as this `lambda` does, so that the timer can
# wait for the result. The next cell shows what happens if you forget the `lambda`. (`fails_with`
# shows an error that we expect, and lets the notebook continue.)

# %% tags=["same"]
with fails_with(TypeError):
    measure(np.ones(3) + 1)

# %% [markdown]
#: # Predict: one function against itself
#: A published notebook times one tiny product on a CPU and one on a GPU. We use its method, but we
#: compare one function with itself.
# ## Testing the method
#
# A published notebook times one tiny product on a CPU and one on a GPU, and reports a "GPU
# acceleration" of 1.87x. A comparison like this has two *sides*: here, the CPU's product and the
# GPU's product. We will time two calls in that way, but with one function on both sides.

# %% tags=["predict"] name="same_call"
#: show question
predict(
    "We time one call, then the very same call again. What speed-up will the second call show?",
    ["Always 1.0x, to within a few percent", "Usually well below 1x", "Usually well above 1x"],
    answer="Usually well above 1x",
    why="One sample of a tiny task is mostly noise, so any result is possible. But the first call "
    "also loads code and data into the processor's caches (small, fast memories), which helps "
    "the second call.",
)

# %%
#: # Test your method with a control
#: A *control* is an experiment whose true answer you know. Here it is 1.0x.
#: show code
#: show output
small = np.arange(6.0).reshape(2, 3)


def once():
    start = time.perf_counter()
    small @ small.T
    return time.perf_counter() - start


for _ in range(5):
    time.sleep(0.1)  # a pause, as between two cells
    print(f"'acceleration': {once() / once():.2f}x")

# %% [markdown]
# An experiment whose true answer you know is called a *control*. This experiment is a control,
# because both sides do the same work, so the true speed-up is 1x. Trust a timing method only if it
# gives the true answer in a control.
#
#: # Let the two functions take turns
#: A slow period then affects both. Here A and B are the same function, so a good method gives
#: speed-ups close to 1.
# ### The order of the runs
#
# More runs make a timing more reliable, but the order of the runs matters too. A computer is
# sometimes slow for a while, for example when another program is busy. If you time all runs of A
# and then all runs of B, a slow period may affect only one of them. If A and B *take turns*, a slow
# period affects both, and the speed-up stays the same.
#
# The next picture tests both methods on real samples of one function, `np.sort(z)`. The upper part
# shows the samples in the order in which they were taken. Look for the slow periods, where the
# lower line of dots rises. The dots at the top are single interrupted calls.
#
# For the lower part, we take groups of neighbouring samples. We pretend that half of the samples in
# a group come from a function A, and half from a function B. In one method, A gets the first half
# of the group. In the other method, A and B take turns. Each group gives one speed-up. A and B are
# really the same function, so a good method gives speed-ups near 1. The slider `runs` sets the
# number of samples that each side gets.

# %% tags=["given"]
z = terrain()
# The first 300 samples of the same call to `measure`, in µs. Recorded 2026-12-26 on a shared
# machine with two cores of a 2.0 GHz Intel Xeon. Of four runs, this had the clearest slow periods.
RECORDED = """
    1233 1195 992 1698 1160 1364 994 969 976 1040 1150 1135 1148 985 901 1689 1169 4790 1227
    5282 1243 1186 5279 1223 1201 5293 1267 1208 5272 1250 1189 5278 1226 1195 5247 1233 1160
    5316 1599 1346 5500 1215 1176 5273 1224 1144 5303 1269 1175 9337 1310 1258 1261 1180 1183
    1258 1117 1223 1249 1126 1186 5313 1201 1167 9394 1295 5268 1263 1171 1183 1279 1168 1167
    5132 1249 1142 5921 1296 4164 1362 1311 1205 5412 1540 5263 1266 1183 808 5124 1139 818 859
    949 813 776 849 4971 850 799 783 4862 853 786 779 779 5152 955 877 821 4932 860 791 785 759
    5007 1029 859 773 5159 1126 1116 5359 1394 1317 1528 1346 5404 1423 1295 5475 1410 9455 1510
    1352 5137 929 807 789 4896 830 777 762 771 4955 904 796 783 1088 820 785 757 770 4953 914
    835 830 4928 916 855 854 4877 937 814 788 833 4975 898 833 793 4936 923 809 787 760 4973 851
    791 780 4940 910 1089 790 4926 880 793 782 760 4993 874 817 793 4904 853 794 783 759 4973
    925 819 786 4905 876 810 801 770 7256 13026 1011 829 812 790 1070 914 814 772 9016 966 908
    873 5036 915 844 850 5022 933 799 963 4988 950 809 949 4967 962 826 840 4941 1025 851 890
    5778 995 843 5048 965 847 795 4942 1038 828 792 798 3636 1371 1193 5011 1194 1024 1298 1090
    1079 11500 4080 1313 1212 1123 9019 1253 1130 1117 5301 1088 1123 9473 1321 6789 978 894
    1720 1187 1105 9352 1205 1135 4991 854 784 857 4807 1280 1153 5351 992 836 823 8946 978 3140
    1263 1148 12091
"""
SAMPLES = {
    "recorded": np.array(RECORDED.split(), dtype=float) / 1e6,
    "this machine": np.array(measure(lambda: np.sort(z), budget=1).samples),
}


# %% tags=["figure"]
#: show picture
def apparent_speedups(times, runs):
    windows = np.lib.stride_tricks.sliding_window_view(times, 2 * runs)
    a, b = np.split(windows, 2, axis=1)
    rounds = np.random.default_rng(0).permuted(windows.reshape(-1, runs, 2), axis=2)
    return {
        "taking turns": np.median(rounds[..., 0] / rounds[..., 1], axis=1),
        "all of A, then all of B": np.median(a, axis=1) / np.median(b, axis=1),
    }


def controls(runs=32, samples="recorded"):
    times = SAMPLES[samples]
    runs = min(runs, len(times) // 2)
    _, (top, ax) = plt.subplots(2, figsize=(8.5, 4.4), height_ratios=[2, 3])
    highest = 2.5 * np.median(times)
    top.plot(1000 * times.clip(max=highest), ".", color="0.35", ms=4)
    top.set(xlabel="sample", ylabel="ms", ylim=(0, 1050 * highest))
    where = "recorded 2026-12-26 on a shared Xeon" if samples == "recorded" else "on this machine"
    top.set_title(f"One function, {where}\n(very slow samples are drawn at the top)")
    off = []
    for label, ratios in apparent_speedups(times, runs).items():
        off.append(f"{np.mean(np.abs(ratios - 1) > 0.1):.0%}")
        label += f"\n{off[-1]} are wrong by over 10%"
        ax.hist(ratios.clip(0.5, 1.7), np.arange(0.49, 1.72, 0.02), alpha=0.65, label=label)
    ax.set(xlabel="measured speed-up (the true value is 1.0)", ylabel="experiments")
    ax.set_title(f"The function against itself. Runs for each side: {runs}")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    alt_text(
        f"The times of one function, {where}, and two histograms of its measured speed-up over "
        f"itself, with {runs} runs a side. Wrong by over 10%: {off[0]} when taking turns, and "
        f"{off[1]} when not."
    )


explore(controls, runs=[1, 2, 4, 8, 16, 32, 64], samples=list(SAMPLES))

# %% tags=["claim"]
for runs in (32, 64):
    in_turns, apart = (
        np.mean(np.abs(ratios - 1) > 0.1)
        for ratios in apparent_speedups(SAMPLES["recorded"], runs).values()
    )
    assert in_turns < 0.05 < 0.25 < apart

# %% [markdown]
# In the recorded samples, with 32 runs for each side, taking turns is almost always right. The
# other method is often wrong, even with 64 runs. With only a few runs, both methods are often
# wrong. If you set the slider `samples` to "this machine", and your machine had no slow periods,
# the two methods give similar results.
#
#: # `compare` runs its functions in rounds
#: In each round, the functions take turns in a random order. In this control, the verdict should be
#: "unclear": neither function is clearly faster.
# For this reason, `compare` runs its functions in *rounds*. In each round, the functions take turns
# in a new random order. Each round gives one *ratio*: the first function's time divided by the other
# function's time. The speed-up is the median of those ratios. Here is a control for `compare`:

# %%
#: show code
#: show output
compare({"A": lambda: np.sort(z), "B": lambda: np.sort(z)})

# %% [markdown]
# The word after the speed-up is the *verdict*, and here it should be "unclear". `compare` says
# "faster" or "slower" only when both ends of the interval are on the same side of 1, and more than
# 2% away from it.
#
#: # A quicker formula for the variance
#: This formula is mathematically exact. We try it on float32 air pressures, near 100,000 Pa.
# ## Timing the wrong work
#
# Even a good timer can measure the wrong work. A wrong result is often quicker to compute than the
# right one, so look at the results first. For example, the "quick variance" below does less work
# than the usual method, because it does not subtract the mean from every element. Its formula is
# mathematically exact. The data are air pressures, near 100,000 Pa.

# %% tags=["same"]
#: show code "pressure =" "print"
#: show output
pressure = np.random.default_rng(0).normal(100_000, 2, 50_000).astype(np.float32)


def quick_variance(x):
    return (x * x).mean() - x.mean() ** 2


print(f"true variance: {pressure.var():.1f}")
assert abs(quick_variance(pressure) - pressure.var()) > 3

# %%
#: # Compare the results before the times
#: The formula subtracts two numbers near 10¹⁰, and float32 keeps only seven digits of each.
#: `compare` refuses to time a wrong result.
#: show code
#: show output
#: `fails_with` shows an error that we expect, and lets the notebook continue.
print(f"quick variance: {quick_variance(pressure):.1f}")
with fails_with(ValueError):
    compare({"var": lambda: pressure.var(), "quick": lambda: quick_variance(pressure)})

# %% [markdown]
# The formula subtracts two numbers near 10¹⁰, and float32 keeps only the first seven digits of
# each. The true variance, 4, is lost in the rounding. With test data near 0, such as standard
# normal numbers, the results would have agreed. So test with data like your own.
#
#: # A benchmark that hides the difference
#: `np.partition` finds the middle value without a full sort. It should be much faster.
# ### Exercise 2: a benchmark that hides the difference
#
# The *middle value* of 100,001 numbers is the one at index 50,000 after sorting.
# `np.partition(x, k)` finds the value for index `k` without sorting all of `x`, so it should be
# faster than `np.sort`. This benchmark should show how much faster. Its author had to pass
# `check=False`, because the two functions give different results. (That option stops `compare`
# from testing the results.) Think about why the results differ.


# %%
#: show code
#: show output
#: # Exercise 2: repair the benchmark
#: Write `middles(draw)`, with the same two keys. Both functions must return the middle value of the
#: same numbers. Call `draw` only once, and keep that call out of the timed work. Every call must
#: sort or partition the unsorted numbers with NumPy.
#: show code "def middles_broken" "}"
def middles_broken(draw):
    return {
        "sort": lambda: np.sort(draw())[50_000],
        "partition": lambda: np.partition(draw(), 50_000)[50_000],
    }


def draw():
    return np.random.default_rng().normal(size=100_001)


compare(middles_broken(draw), check=False)

# %% [markdown]
# Repair the benchmark. Return a dict with the same two keys. Both of its functions must return the
# middle value of the same numbers. Call `draw` only once to get those numbers, and keep that call
# out of the timed work. In every call, each function must start from the unsorted numbers, and sort
# or partition them with NumPy. When your answer passes, try `compare(middles(draw))` in a new cell.


# %% tags=["exercise"]
#: show code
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
        assert not side.calls["draw"], "`draw` is still called inside a timed function."
        assert before["draw"], (
            "you never call `draw`. Numbers that you make inside a timed function are timed too, "
            "even with a fixed seed. Take the numbers from `draw`, before the clock starts."
        )
        inputs = side.calls[f"ndarray.{name}"]
        assert inputs, f"the {name!r} side must still {name} the numbers with NumPy, in every call."
        assert np.array_equal(inputs[0], x), (
            f"the {name!r} side gets numbers in a changed order. Did you sort them "
            "beforehand, or in place? Every call must start from the unsorted numbers."
        )
    assert len(before["draw"]) == 1, (
        "call `draw` once. With different numbers, the sides cannot agree."
    )
    return {name: side.result for name, side in sides.items()}


check(
    middles,
    lambda x: dict.fromkeys(["sort", "partition"], np.median(x)),
    lambda rng: [(rng.normal(size=100_001),) for _ in range(2)],
    run=_run_middles,
)

# %% [markdown] tags=["hint"]
# Everything after `lambda:` runs on every timed call. Which other work do the two functions do, in
# addition to sorting?

# %% [markdown] tags=["hint"]
# Call `draw()` once, before the dict, and use that array in both functions.

# %% [markdown] tags=["answer"]
# Making the random numbers can take longer than sorting them. If the same time is added to both
# sides, the speed-up moves towards 1. The separate calls of `draw` also gave the two sides different
# inputs. Do not use `x.sort()` on the shared array. It changes `x` itself, so every call after the
# first would get sorted data.

# %% [markdown]
#: # A library can change your dtype
#: A float64 number has twice the bytes of a float32, and many GPUs are over 30 times slower with
#: float64.
# ### Exercise 3: an unfair comparison
#
# The last mistake is to compare two sides that look alike but do different work. A float64 number
# has twice the bytes of a float32, and many GPUs are over 30 times slower with float64. So look at
# what a library does to the dtype of your input:

# %% tags=["same"]
#: show code
#: show output
h = terrain(300) / 10_000  # a 300 x 300 corner
print(h.dtype, "->", jnp.asarray(h).dtype)


# %%
#: # Exercise 3: an unfair comparison
#: How fast does each library multiply float32 matrices that it already holds? This benchmark is
#: unfair to NumPy in one way, and to JAX in another.
#: show code "def products_broken" "return"
#: Repair both faults, and keep the two keys. Each function must return `h @ h` from its own
#: library, and do no other work. `h` is a float64 NumPy array.
def products_broken(h):
    return {"NumPy": lambda: h @ h, "JAX": lambda: jnp.asarray(h) @ jnp.asarray(h)}


compare(products_broken(h))

# %% [markdown]
# We wanted to know how fast each library multiplies float32 matrices that it already holds. This
# benchmark is unfair to NumPy in one way, and to JAX in another. Repair both faults, and return a
# dict with the same two keys. Each function must return the product `h @ h`, computed with its own
# library, and must do no other work. `h` is a float64 NumPy array.


# %% tags=["exercise"]
#: show code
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
        with jax.transfer_guard_host_to_device("disallow_explicit"), rules.guard_left_on():
            sides["JAX"].fn()
    except RuntimeError:
        raise AssertionError("the JAX side still copies its input while the clock runs.") from None
    h[:] = 0
    assert sides["NumPy"].fn().any(), (
        "the NumPy side still reads the float64 `h` while the clock runs. Convert `h` before that."
    )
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
# Before the dict, make two arrays: a float32 copy of `h` for NumPy, and `jnp.asarray` of that copy
# for JAX.

# %% [markdown] tags=["answer"]
# NumPy had twice as many bytes to work on, and JAX's time included two conversions and two uploads
# in every call. If your real program must upload for each product, add a third function that
# includes the upload, with a name such as "JAX with copies". Lesson 02 shows an example.

# %% [markdown]
#: # Decide from the interval
#: `.speedup(name)` is the speed-up over the first function. `.low` and `.high` are the ends of its
#: interval. A larger `budget` gives more rounds, and usually a narrower interval.
# ## Making a decision
#
# A program can read the result of `compare`. `.speedup(name)` gives that function's speed-up over
# the first function, with the ends of its interval in `.low` and `.high`. A larger `budget` gives
# more rounds, and usually a narrower interval.

# %%
#: show code
#: show output
found = compare({"power": lambda: z**3, "products": lambda: z * z * z}, budget=0.5)
gain = found.speedup("products")
print(f"speed-up {gain.value:.2f}, very probably between {gain.low:.2f} and {gain.high:.2f}")

# %% [markdown]
#: # Exercise 4: should we switch?
#: `candidate` is worth using only if it is `needed` times faster than `current`. Return:
#:
#: - `"wrong"` if the results differ (`compare` raises a `ValueError`);
#: - `"switch"` or `"keep"` if the interval shows that the speed-up is above or below `needed`;
#: - `"unclear"` if the interval does not show that, even in a second measurement.
#:
#: Measure with `budget=1`. Only if the result is unclear, measure once more with `budget=5`.
# ### Exercise 4: should we switch?
#
# A colleague offers `candidate` as a replacement for `current`. Both functions take no arguments.
# The change is worth making only if `candidate` is `needed` times faster, for example 1.2 times.
# Return one of four words:
#
# - `"wrong"` if the results differ. In that case, `compare` raises a `ValueError`.
# - `"switch"` if the interval shows that the speed-up is above `needed`.
# - `"keep"` if the interval shows that the speed-up is below `needed`.
# - `"unclear"` if the interval shows neither, even in a second measurement.
#
# Measure with `budget=1`. Only if the result is unclear, measure once more with `budget=5`. The check
# gives your function a special `compare` with invented times, so a busy machine does not matter.


# %% tags=["exercise"]
#: show code
def decide(current, candidate, needed, compare=compare):
    # BEGIN SOLUTION
    for budget in (1, 5):
        try:
            found = compare({"current": current, "candidate": candidate}, budget=budget)
        except ValueError:
            return "wrong"
        gain = found.speedup("candidate")
        if gain.low > needed:
            return "switch"
        if gain.high < needed:
            return "keep"
    return "unclear"
    # END SOLUTION


# %% tags=["check"]
def _offers(rng):
    """Each has a true speed-up, and the noise at each budget that a right answer uses."""
    for word, speedup, needed, noise in [
        ("switch", 3.0, 1.2, {1: 0.1}),
        ("keep", 0.5, 1.2, {1: 0.1}),
        ("keep", 1.6, 2.0, {1: 0.02}),
        ("switch", 1.4, 1.2, {1: 0.8, 5: 0.05}),
        ("keep", 1.3, 1.5, {1: 0.8, 5: 0.05}),
        ("unclear", 1.25, 1.2, {1: 0.6, 5: 0.4}),
        ("unclear", 1.15, 1.2, {1: 0.6, 5: 0.4}),
        ("wrong", 9.0, 1.2, {1: 0.1}),
    ]:
        yield ({"word": word, "speedup": speedup, "needed": needed, "noise": noise},)


def _with_invented_times(decide, offer):
    from dataclasses import replace

    called, budgets, seen = [], [], []

    class WrongBudget(Exception):
        """Stops the answer, which might otherwise measure for ever."""

    def current():
        called.append(current)
        return np.ones(3)

    def candidate():
        called.append(candidate)
        return np.zeros(3) if offer["word"] == "wrong" else np.ones(3)

    def scripted(fns, *, budget=1, **options):
        budgets.append(budget)
        if budgets not in ([1], [1, 5]):
            raise WrongBudget("measure with `budget=1`, and then at most once with 5.")
        if budget not in offer["noise"]:
            raise WrongBudget(
                f"`needed` is {offer['needed']}, and your first measurement gave a speed-up of "
                f"{seen[-1]}. That interval does not contain `needed`, so do not measure again."
                if seen
                else "the first measurement raised an error. Do not measure again."
            )
        found = compare(fns, budget=0.001, **options)
        gains = offer["speedup"] * (1 + offer["noise"][budget] * np.linspace(-1, 1, 21))
        timings = {}
        for name, fn in fns.items():
            fn()
            samples = 0.01 / gains if called[-1] is candidate else np.full(21, 0.01)
            timings[name] = replace(found[name], samples=tuple(samples))
        found = replace(found, timings=timings)
        seen.append(f"{found.speedup(list(fns)[-1])} for {list(fns)[-1]!r}")
        return found

    try:
        word = rules.returned(decide(current, candidate, offer["needed"], scripted), str, "a word")
    except WrongBudget as fault:
        raise AssertionError(fault) from None
    if offer["word"] == "wrong":
        assert word == "wrong", f"the two results differ, but you returned {word!r}."
        return word
    assert seen, (
        "measure with `compare`, the argument. Give it a dict of the two functions, as in "
        '`{"current": current, ...}`.'
    )
    about = f"`needed` is {offer['needed']}, and your measurement gave a speed-up of {seen[-1]}."
    assert word == offer["word"] or len(budgets) == len(offer["noise"]), (
        f"{about} That interval contains `needed`, so measure once more."
    )
    assert word == offer["word"], f"{about} You returned {word!r}, and not {offer['word']!r}."
    assert len(budgets) == len(offer["noise"]), (
        f"{about} That interval contains `needed`. Measure once more."
    )
    return word


check(decide, lambda offer: offer["word"], _offers, run=_with_invented_times)

# %% [markdown] tags=["hint"]
# Put `current` first in the dict, because speed-ups are measured against the first function. Which
# end of the interval must be above `needed` before you switch?

# %% [markdown] tags=["hint"]
# Loop over the two budgets. Inside the loop, call `compare` within `try`, and return as soon as
# `.low` is above `needed` or `.high` is below it.

# %% [markdown] tags=["answer"]
# The median alone would always give a decision, even when the decision is only noise. "Unclear" is
# a useful result: the speed-up is very close to `needed`, so choose the simpler code. Decide on the
# number of measurements before you start. If you repeat until you like the result, noise will give
# you that result in the end.

# %% [markdown]
#: # What to remember
#: - Wait for the device before you stop the clock.
#: - Report the first call separately. For the other calls, report the median and an interval.
#: - Let the functions take turns, and run a control: a function against itself.
#: - Give both sides the same input, in the same dtype, made before the clock starts.
#: - Compare the results before the times, and decide from the whole interval.
# ## What to remember
#
# - Wait for the device before you stop the clock.
# - Report the first call separately. For the other calls, report the median and an interval.
# - Let the functions take turns, and run a control: a function against itself.
# - Give both sides the same input, in the same dtype, made before the clock starts.
# - Compare the results before the times, and decide from the whole interval.
#
# | Message | What it means |
# |:--|:--|
# | `... is a result (ndarray), not a function` | You passed `f(x)`. Pass `lambda: f(x)`. |
# | `'quick' does not agree with 'var'` | The results differ by more than rounding. |
# | `the dtypes differ` | The sides do different work. If you intended that, say so in your report. |
# | `unclear` | The measurement found no clear difference. This is a valid result. |
#
# **Further reading:** JAX's page on
# [asynchronous dispatch](https://docs.jax.dev/en/latest/async_dispatch.html).
#
# **Next:** [02 · CuPy basics](02_cupy_basics.ipynb). On Binder, first shut down this notebook's
# kernel.
