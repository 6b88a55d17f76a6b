# %% [markdown]
# # 23 · TPU puzzles
#
# **Can you write code that a TPU runs well, without a lesson beside you?**
#
# In these sixteen puzzles you will:
#
# - replace branches, loops and changing shapes with operations that a TPU can run;
# - keep digits, and keep random numbers independent;
# - reduce compilations, memory and waits.
#
# *150 minutes. After [lesson 08](08_tpu_pitfalls.ipynb). No TPU needed. The puzzles get harder, and
# you can do each one without the others.*

# %% tags=["setup"] runtime="cpu"
from helpers import check, rules, setup, tpu
from helpers.graphs.jaxprs import equations

setup("jax")

# %% [markdown]
# Many puzzles have a *par*: a low count, of operations for example, that you can try to reach. A
# right answer also passes with a higher count than par.
#
# ## Inside one graph
#
# In puzzles 1 to 11, the check applies `jax.jit` to your function, and passes JAX arrays. The graph
# must do all the work, in at most 100 operations. `operations(fn, *args)` lists them, including
# those inside loops. It does not count an operation that only changes a shape or a dtype.

# %%
import jax
import jax.numpy as jnp
import numpy as np

# %% tags=["given"]
NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""


def operations(fn, *args):
    names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
    return [name for name in names if name not in NOT_COUNTED.split()]


# %% tags=["same"]
operations(lambda x: jnp.sin(x)[:, None] * 2, jnp.ones(3))


# %% tags=["hidden"]
def _arrays(args):
    return [jnp.asarray(arg) for arg in args]


def _jitted(fn, *args):
    jitted = rules.traced(jax.jit(fn), *_arrays(args))
    size = len(operations(fn, *_arrays(args)))
    assert size <= 100, (
        f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
    )
    return jitted(*_arrays(args))


def _operations_par(count):
    return rules.Par("operation", count, lambda t: len(operations(t.fn, *_arrays(t.args))))


# %% [markdown]
# ### Puzzle 1: the price of electricity
#
# The first 100 units of electricity cost 0.2 each, and every further unit costs 0.5. Return the
# bill for each value in `units`. Par is 4 operations.


# %% tags=["exercise"]
def bill(units):
    # BEGIN SOLUTION
    return jnp.maximum(0.2 * units, 0.5 * units - 30)
    # END SOLUTION


# %% tags=["check"]
def _bills(units):
    return np.array([0.2 * u if u <= 100 else 20 + 0.5 * (u - 100) for u in units])


check(
    bill,
    _bills,
    lambda rng: [([0.0, 99.5, 100.0, 100.5, 300.0],), (rng.uniform(0, 400, 120),)],
    run=_jitted,
    rtol=1e-5,
    par=_operations_par(4),
    mistakes={
        "a large bill still has its first 100 units at the low price.": (
            lambda units: np.where(np.array(units) > 100, 0.5, 0.2) * units
        )
    },
)

# %% [markdown] tags=["hint"]
# `if` cannot test a tracer. Compute both formulas for every value, and then select.

# %% [markdown] tags=["hint"]
# `jnp.where` solves it. For par, sketch both formulas as straight lines. Which line is the bill?

# %% [markdown] tags=["answer"]
# Above 100 units, the bill is `20 + 0.5 * (units - 100)`, or `0.5 * units - 30`. The right formula
# is always the larger one, so one `maximum` replaces the comparison and the selection.

# %% [markdown]
# ### Puzzle 2: the mean price of what was sold
#
# Return the mean of the `prices` for which `sold` is true, or 0 if nothing was sold. An item that
# was not sold may have NaN as its price. The check also runs your function without compiling it.
# Par is 5 operations.


# %% tags=["exercise"]
def mean_price(prices, sold):
    # BEGIN SOLUTION
    return jnp.where(sold, prices, 0).sum() / jnp.maximum(sold.sum(), 1)
    # END SOLUTION


# %% tags=["check"]
def _also_uncompiled(mean_price, *args):
    result = _jitted(mean_price, *args)
    with jax.disable_jit():
        uncompiled = mean_price(*_arrays(args))
    assert np.isnan(result).any() or not np.isnan(uncompiled).any(), (
        "inside `with jax.disable_jit():`, the result is NaN, because 0.0 * NaN is NaN. The "
        "compiler hides this NaN here, but you cannot rely on that."
    )
    return result


check(
    mean_price,
    lambda prices, sold: np.mean(np.array(prices)[sold]) if any(sold) else np.float32(0),
    lambda rng: [
        ([4.0, 9.0, 2.0], [True, False, True]),
        ([4.0, np.nan, 7.0], [False, False, True]),
        ([4.0, 9.0], [False, False]),
        (rng.uniform(1, 50, 120), np.arange(120) % 3 > 0),
    ],
    run=_also_uncompiled,
    rtol=1e-5,
    par=_operations_par(5),
    mistakes={
        "divide by the number of items that were sold, and not by the number of all items.": (
            lambda prices, sold: np.where(sold, prices, 0).mean()
        ),
        "the result is NaN. Remember that 0.0 * NaN is NaN, and that 0 / 0 is NaN too.": (
            lambda prices, sold: np.float32(np.nan)
        ),
    },
)

# %% [markdown] tags=["hint"]
# The shape of `prices[sold]` depends on values. Keep every item, and compute a sum and a count.

# %% [markdown] tags=["hint"]
# Replace the unsold prices with `jnp.where`. If the count is 0, which divisor gives the result 0?

# %% [markdown] tags=["answer"]
# `jnp.where` discards a NaN, but multiplying it by 0.0 keeps it. The compiler sometimes hides such
# a NaN, but you cannot rely on that. When nothing was sold, the sum is already 0, so it is enough
# to make the divisor at least 1.

# %% [markdown]
# ### Puzzle 3: each player's best score
#
# Six players have the numbers 0 to 5, and in game `i`, player `players[i]` got `scores[i]`. Return
# each player's highest score, or minus infinity for a player with no game. Scores can be negative.


# %% tags=["exercise"]
def best_scores(players, scores):
    # BEGIN SOLUTION
    return jnp.full(6, -jnp.inf).at[players].max(scores)
    # END SOLUTION


# %% tags=["check"]
def _scored(combine, start):
    def scored(players, scores):
        best = np.full(6, start)
        for player, score in zip(players, scores, strict=True):
            best[player] = combine(best[player], score)
        return best

    return scored


check(
    best_scores,
    _scored(max, -np.inf),
    lambda rng: [
        ([2, 0, 2, 5, 2], [3.0, -4.0, 8.0, 1.0, 5.0]),
        (rng.integers(0, 6, 120), rng.normal(0, 50, 120)),
    ],
    run=_jitted,
    rtol=1e-5,
    mistakes={
        "a player with several games got the last score, and not the highest.": (
            _scored(lambda old, new: new, -np.inf)
        ),
        "no result is below 0. Which value should each player start with?": _scored(max, 0.0),
    },
)

# %% [markdown] tags=["hint"]
# `.at[]` has more methods than `set` and `add`. They include `multiply`, `min` and `max`.

# %% [markdown] tags=["hint"]
# Start from six copies of `-jnp.inf`, and update them at the indices `players`.

# %% [markdown] tags=["answer"]
# `.at[].max` combines all the values for a repeated index. If you read the old scores, compare, and
# then use `.set`, only one game of each player counts.

# %% [markdown]
# ### Puzzle 4: unknown words
#
# Row `i` of `table` is the vector for word number `i`. Return one row for each number in `words`.
# A word whose number is negative or past the end of the table gets a row of zeros.


# %% tags=["exercise"]
def look_up(table, words):
    # BEGIN SOLUTION
    known = (words >= 0) & (words < len(table))
    return jnp.where(known[:, None], table[words], 0)
    # END SOLUTION


# %% tags=["check"]
def _rows(table, words):
    return np.array([table[w] if 0 <= w < len(table) else 0 * table[0] for w in words])


check(
    look_up,
    _rows,
    lambda rng: [
        (rng.uniform(1, 2, (5, 3)), [4, 0, 5, 9]),
        (rng.uniform(1, 2, (5, 3)), [2, -1]),
        (rng.uniform(1, 2, (30, 2)), rng.integers(-40, 40, 120)),
    ],
    run=_jitted,
    rtol=1e-5,
    mistakes={
        "a word past the end got the last row. JAX reads the nearest row, and raises no error.": (
            lambda table, words: table[np.clip(words, 0, len(table) - 1)]
        ),
        "a negative word got a row. A negative index counts from the end.": (
            lambda table, words: _rows(table, [w + len(table) if w < 0 else w for w in words])
        ),
    },
)

# %% [markdown] tags=["hint"]
# `table[words]` never fails in JAX. So read first, and repair the wrong rows afterwards.

# %% [markdown] tags=["hint"]
# Make a mask with one value for each word. It needs a second axis to select whole rows.

# %% [markdown] tags=["answer"]
# A wrong index gives a row that looks valid, so test both ends yourself. The option `mode="fill"`
# of `.at[].get` handles indices past the end, but negative indices still count from the end.

# %% [markdown]
# ### Puzzle 5: the first three loud samples
#
# Return the positions of the first three samples of `sound` whose absolute value is above `limit`.
# If there are fewer than three, fill the rest of the result with -1. In JAX, a function whose
# result could have any length, such as `jnp.nonzero` or `jnp.unique`, has an option `size`.


# %% tags=["exercise"]
def first_loud(sound, limit):
    # BEGIN SOLUTION
    return jnp.flatnonzero(jnp.abs(sound) > limit, size=3, fill_value=-1)
    # END SOLUTION


# %% tags=["check"]
def _loud(is_loud, filler=-1):
    return np.array([*np.flatnonzero(is_loud), filler, filler, filler][:3])


check(
    first_loud,
    lambda sound, limit: _loud(np.abs(sound) > limit),
    lambda rng: [
        ([0.0, 3.0, 2.0, -4.0, 5.0, 9.0], 2.0),
        ([7.0, 0.0, 1.0, 0.0], 2.0),
        ([1.0, 0.0, 1.0, 0.0], 2.0),
        (rng.integers(-9, 10, 120).astype(float), 7.5),
    ],
    run=_jitted,
    mistakes={
        "a missing position is 0, but 0 is a real position. Fill with -1.": (
            lambda sound, limit: _loud(np.abs(sound) > limit, 0)
        ),
        "a sample that only equals `limit` is not above it.": (
            lambda sound, limit: _loud(np.abs(sound) >= limit)
        ),
        "a large negative sample is loud too.": lambda sound, limit: _loud(np.array(sound) > limit),
    },
)

# %% [markdown] tags=["hint"]
# Run `jnp.nonzero?` in a cell, and read about its options.

# %% [markdown] tags=["hint"]
# You need `size` and `fill_value`. `jnp.nonzero` returns a tuple with one array for each axis.

# %% [markdown] tags=["answer"]
# `size` fixes the shape during the trace. The default `fill_value` is 0, which is also the position
# of a loud first sample.

# %% [markdown]
# ### Puzzle 6: many sensors, one clock
#
# Sensor `i` measured `values[i]` at the increasing times `times[i]`. Use linear interpolation, as
# in `jnp.interp(clock, times[i], values[i])`, to return one row for each sensor. The graph must not
# loop over the sensors.


# %% tags=["exercise"]
def resample(clock, times, values):
    # BEGIN SOLUTION
    return jax.vmap(jnp.interp, in_axes=(None, 0, 0))(clock, times, values)
    # END SOLUTION


# %% tags=["check"]
def _sensors(rng):
    for n in (4, 30):  # first as many sensors as clock times, so a wrong axis raises no error
        yield rng.uniform(1, 5, 4), rng.uniform(0.5, 1, (n, 7)).cumsum(axis=1), rng.random((n, 7))


def _all_at_once(trial):
    # `jnp.interp` searches with a short loop of its own, whose length depends on the times alone.
    def loops(sensors):
        shapes = [jax.ShapeDtypeStruct(s, "float32") for s in [(4,), (sensors, 7), (sensors, 7)]]
        steps = equations(jax.make_jaxpr(trial.fn)(*shapes))
        return [step.params.get("length") for step in steps]

    assert loops(5) == loops(6), (
        "the values are right, but the graph handles the sensors one after another. Which function "
        "turns a loop into an axis?"
    )


check(
    resample,
    lambda clock, times, values: np.array(
        [np.interp(clock, t, v) for t, v in zip(times, values, strict=True)]
    ),
    _sensors,
    run=_jitted,
    rules=[_all_at_once],
    atol=1e-4,
    mistakes={
        "each sensor got only one time from `clock`. Every sensor needs the whole clock.": (
            lambda *args: np.array([np.interp(*row) for row in zip(*args, strict=False)])
        )
    },
)

# %% [markdown] tags=["hint"]
# `jax.vmap` takes its items from every argument, unless you tell it otherwise.

# %% [markdown] tags=["hint"]
# The option `in_axes` has one entry for each argument: the axis that holds the items, or `None`
# for an argument that all items share.

# %% [markdown] tags=["answer"]
# `jnp.interp` accepts only vectors, so broadcasting cannot do this. `vmap` can add an axis to any
# JAX function. `jax.lax.map` gives the same values, but it handles one sensor after another.

# %% [markdown]
# ### Puzzle 7: a thermostat
#
# `readings` holds temperatures. At first, a heater is off. It turns on when a reading is below 18,
# and turns off when a reading is above 22. Otherwise it stays as it was. Return booleans that say
# whether the heater is on after each reading. Par is 5 operations.


# %% tags=["exercise"]
def heater(readings):
    # BEGIN SOLUTION
    def step(on, reading):
        on = (reading < 18) | (on & (reading <= 22))
        return on, on

    return jax.lax.scan(step, False, readings)[1]
    # END SOLUTION


# %% tags=["check"]
def _heated(readings, on=False):
    states = []
    for reading in readings:
        if reading < 18:
            on = True
        elif reading > 22:
            on = False
        states.append(on)
    return np.array(states)


check(
    heater,
    _heated,
    lambda rng: [([18.0, 17.5, 20.0, 22.0, 22.5, 20.0],), (rng.integers(32, 49, 120) / 2,)],
    run=_jitted,
    same_dtype=True,
    par=_operations_par(5),
    mistakes={
        "between 18 and 22, the heater must remember its state.": (
            lambda readings: np.array(readings) < 18
        ),
        "the heater should be off at the start.": lambda readings: _heated(readings, on=True),
    },
)

# %% [markdown] tags=["hint"]
# Each state depends on the state before. Make that state the carry of `jax.lax.scan`.

# %% [markdown] tags=["hint"]
# The heater is on if the reading is below 18, or if it was on and the reading is at most 22. Write
# "or" as `|` and "and" as `&`.

# %% [markdown] tags=["answer"]
# A carry can be a boolean. Python's `and`, `or` and `not` need a value, just as `if` does, so use
# `&`, `|` and `~` on tracers.

# %% [markdown]
# ### Puzzle 8: how many steps to reach 1?
#
# In one step, an even number is halved, and an odd number `n` becomes `3 * n + 1`. For each of the
# positive integers in `starts`, return the number of steps until it first equals 1.
# `jax.lax.while_loop(test, step, carry)` repeats `carry = step(carry)` while `test(carry)` is true.
#
# You cannot interrupt an endless loop on the device. So try your answer with the check first: it
# stops the loop after 1,000 steps, if you write the full name `jax.lax.while_loop`.


# %% tags=["exercise"]
def steps_to_one(starts):
    # BEGIN SOLUTION
    def step(carry):
        n, steps = carry
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

    def for_one(start):
        return jax.lax.while_loop(lambda carry: carry[0] != 1, step, (start, 0))[1]

    return jax.vmap(for_one)(starts)
    # END SOLUTION


# %% tags=["check"]
def _steps(starts):
    counts = []
    for n in starts:
        counts.append(0)
        while n != 1:
            n = 3 * n + 1 if n % 2 else n // 2
            counts[-1] += 1
    return np.array(counts)


def _with_bounded_loops(steps_to_one, starts):
    from unittest import mock

    while_loop = jax.lax.while_loop

    def bounded(cond_fun, body_fun, init_val):
        def test(counted):
            return cond_fun(counted[0]) & (counted[1] < 1000)

        carry, steps = while_loop(test, lambda c: (body_fun(c[0]), c[1] + 1), (init_val, 0))
        # A loop that was stopped returns 1000 everywhere, however the answer counts its steps.
        return jax.tree.map(lambda x: jnp.where(steps == 1000, steps.astype(x.dtype), x), carry)

    with mock.patch.object(jax.lax, "while_loop", bounded):
        result = _jitted(steps_to_one, starts)
    assert not np.any(np.asarray(result) == 1000), (
        f"for the starts {starts[:3]}, your loop had not ended after 1,000 steps. A number that has "
        "reached 1 must stay there."
    )
    return result


check(
    steps_to_one,
    _steps,
    lambda rng: [([8, 1, 32],), ([6, 27, 6171],), (rng.integers(1, 1000, 120),)],
    run=_with_bounded_loops,
    mistakes={
        "every number got the same count. A number that has reached 1 must stop counting.": (
            lambda starts: np.full(len(starts), _steps(starts).max())
        ),
        "the counts stop at 100, but some numbers need more steps.": (
            lambda starts: np.minimum(_steps(starts), 100)
        ),
    },
)

# %% [markdown] tags=["hint"]
# Solve it for one number first. The carry can be a tuple: the number, and the steps so far.

# %% [markdown] tags=["hint"]
# `test` must return one boolean. Apply `jax.vmap` to your function for one number.

# %% [markdown] tags=["answer"]
# `scan` needs the number of steps during the trace, and `while_loop` does not. Under `vmap`, the
# loop runs until every item has finished, and the finished items keep their values. So the slowest
# item decides the time.

# %% [markdown]
# ### Puzzle 9: noise inside a loop
#
# A particle starts at 0, and in each step its position `x` becomes `jnp.sin(x) + noise`. The noise
# is a new standard normal number in each step, and all these numbers must come from `key`. Return
# the positions after each of 500 steps.


# %% tags=["exercise"]
def wander(key):
    # BEGIN SOLUTION
    def step(x, noise):
        x = jnp.sin(x) + noise
        return x, x

    return jax.lax.scan(step, 0.0, jax.random.normal(key, (500,)))[1]
    # END SOLUTION


# %% tags=["check"]
def _noisy(wander):
    key, other = jax.random.key(3), jax.random.key(4)
    jitted = rules.traced(jax.jit(wander), key, limit=100)
    path = rules.returned(jitted(key), jax.Array, "one array")
    assert path.shape == (500,), f"the shape is {path.shape}, and it should be (500,)."
    pull = np.sin(np.append(0, path[:-1]))
    noise = np.asarray(path) - pull
    assert noise.std() > 0.01, "every step got the same noise, so the steps used the same key."
    is_normal = abs(noise.mean()) < 0.2 and 0.85 < noise.std() < 1.15
    assert is_normal and abs(np.corrcoef(noise, pull)[0, 1]) < 0.2, (
        "each position minus the sine of the position before should be standard normal noise."
    )
    assert not np.allclose(path, jitted(other)), "another key gives the same path. Use `key`."
    first = np.array([np.asarray(jitted(jax.random.key(n)))[0] for n in range(100)])
    assert first.std() > 0.01, (
        "the first position is the same for every key. Return the position after each step, and "
        "not the position before it."
    )
    assert abs(first.mean()) < 0.4, (
        f"the first position is {first.mean():.1f} on average. Start the particle at 0."
    )
    return True


check(wander, lambda: True, lambda rng: [()], run=_noisy)

# %% [markdown] tags=["hint"]
# `scan` traces its step once. If the step uses `key` directly, which random number does each step
# get?

# %% [markdown] tags=["hint"]
# The noise does not depend on the position. So draw all 500 numbers first, and scan over them.

# %% [markdown] tags=["answer"]
# One large draw is also faster than 500 small draws. If the noise would take too much memory, scan
# over `jax.random.split(key, 500)`, or keep a key in the carry and split it in each step.

# %% [markdown]
# ### Puzzle 10: a running total in bfloat16
#
# `visitors` is a long bfloat16 array of small whole numbers. Return its exact running total, in
# float32. Par is 1 operation.


# %% tags=["exercise"]
def running_total(visitors):
    # BEGIN SOLUTION
    return jnp.cumsum(visitors, dtype=jnp.float32)
    # END SOLUTION


# %% tags=["check"]
def _in_bfloat16(running_total, visitors):
    result = _jitted(running_total, visitors.astype(jnp.bfloat16))
    if np.shape(result) == visitors.shape:
        found = np.asarray(result, np.float32)
        was_rounded = found[-1] > 0 and (found == found.astype(jnp.bfloat16)).all()
        assert not was_rounded, (
            f"the last total is {found[-1]:.0f}, and it should be {visitors.sum():.0f}. The totals "
            "were rounded to bfloat16, which cannot hold every whole number above 256."
        )
    return result


check(
    running_total,
    np.cumsum,
    lambda rng: [(np.ones(1001, np.float32),), (rng.integers(0, 9, 3000).astype(np.float32),)],
    run=_in_bfloat16,
    same_dtype=True,
    rtol=0,
    atol=0,
    par=_operations_par(1),
)

# %% [markdown] tags=["hint"]
# Try `jnp.bfloat16(256) + jnp.bfloat16(1)`.

# %% [markdown] tags=["hint"]
# A conversion after the sum cannot bring lost digits back. Convert before the sum.

# %% [markdown] tags=["answer"]
# bfloat16 is good for storing values, and bad for adding many of them. A TPU's matrix unit follows
# the same rule: it multiplies bfloat16 numbers, and adds the products in float32.

# %% [markdown]
# ### Puzzle 11: a product that must keep its digits
#
# `moves[i, j]` is the share of people who move from town `i` to town `j` in a year. Return
# `people @ moves @ moves @ moves`, with the full accuracy of float32 on a TPU. A CPU does not show
# the difference, so the check reads your graph. Par is 3 operations.


# %% tags=["exercise"]
def after_three_years(people, moves):
    # BEGIN SOLUTION
    for _ in range(3):
        people = jnp.matmul(people, moves, precision="highest")
    return people
    # END SOLUTION


# %% tags=["check"]
def _keeps_digits(trial):
    steps = equations(jax.make_jaxpr(trial.fn)(*_arrays(trial.args)))
    settings = [str(step.params["precision"]) for step in steps if "precision" in step.params]
    rounded = [text for text in settings if "HIGHEST" not in text and "F32_F32_F32" not in text]
    assert not rounded, (
        f"the values are right here, but a TPU would round the inputs of {len(rounded)} of your "
        f"{len(settings)} products."
    )


check(
    after_three_years,
    lambda people, moves: people @ moves @ moves @ moves,
    lambda rng: [(rng.uniform(1e3, 1e6, 5), rng.dirichlet(np.full(5, 0.3), 5))],
    run=_jitted,
    rules=[_keeps_digits],
    rtol=1e-4,
    par=_operations_par(3),
)

# %% [markdown] tags=["hint"]
# The operator `@` has no options. Which function does the same, and has an option for this?

# %% [markdown] tags=["hint"]
# Every one of the three products needs `precision="highest"`.

# %% [markdown] tags=["answer"]
# One rounded product is enough to lose the digits, and a test on a CPU does not show it. The
# statement `with jax.default_matmul_precision("highest"):` sets the option for all the products
# inside it. A Python loop of three steps is fine, because its graph stays small.

# %% [markdown]
# ## Around the graph
#
# In the remaining puzzles, your function runs on the host, and the check does not apply `jax.jit`.
# `with tpu.watch() as seen:` shows you what JAX compiles, and how often the host waits.
#
# ### Puzzle 12: choose the padded lengths
#
# Sentences have 1 to 1,000 words, and each different padded length costs one compilation. Return
# the padded length for `n` words: a Python integer from `n` to `2 * n`. At most 12 compilations are
# allowed, and par is 9.


# %% tags=["exercise"]
def padded_length(n):
    # BEGIN SOLUTION
    lengths = [2**k - 2 for k in range(2, 11)]
    return min(length for length in lengths if length >= n)
    # END SOLUTION


# %% tags=["check"]
def _lengths(padded_length):
    return {n: padded_length(n) for n in range(1, 1001)}


def _few_lengths(padded_length):
    lengths = _lengths(padded_length)
    for n, length in lengths.items():
        assert isinstance(length, int | np.integer), f"return an integer, and not {length!r}."
        assert n <= length <= 2 * n, (
            f"for n = {n} you return {length}, which is not from {n} to {2 * n}."
        )
    compilations = len(set(lengths.values()))
    assert compilations <= 12, f"your lengths need {compilations} compilations (allowed: 12)."
    return True


check(
    padded_length,
    lambda: True,
    lambda rng: [()],
    run=_few_lengths,
    par=rules.Par("compilation", 9, lambda trial: len(set(_lengths(trial.fn).values()))),
)

# %% [markdown] tags=["hint"]
# Multiples of a fixed step waste too much on short sentences, or give too many lengths for long
# ones. Let the gaps between the lengths grow.

# %% [markdown] tags=["hint"]
# Powers of two pass. For par, ask: if one length is 6, what is the shortest sentence that needs the
# next length? How long may that next length be?

# %% [markdown] tags=["answer"]
# The lengths are 2, 6, 14, 30 and so on. Each is twice the shortest sentence that needs it. Real
# programs usually choose powers of two, which need 11 compilations here, and fill a TPU's tiles
# better.

# %% [markdown]
# ### Puzzle 13: an echo with two settings
#
# `jax.jit` passes a *static* argument to your function as a plain Python value, and compiles again
# for each new value. Return a jitted function with the same arguments and results as `echo_broken`,
# for a `delay` from 1 to `len(sound) - 1`. The check calls your function six times, with two
# different delays and three different gains. Two compilations are allowed, and par is 1.


# %%
def echo(sound, delay, gain):
    return sound.at[delay:].add(gain * sound[:-delay])


echo_broken = jax.jit(echo, static_argnames=["delay", "gain"])


# %% tags=["exercise"]
def make_echo():
    # BEGIN SOLUTION
    def with_echo(sound, delay, gain):
        has_echo = jnp.arange(len(sound)) >= delay
        return sound + gain * jnp.where(has_echo, jnp.roll(sound, delay), 0)

    return jax.jit(with_echo)
    # END SOLUTION


# %% tags=["check"]
_SETTINGS = [(delay, gain) for delay in (2, 5) for gain in (0.2, 0.5, 0.7)]


def _played(make_echo, sound):
    fn = rules.returned(make_echo(), jax.stages.Wrapped, "a function made by `jax.jit`")
    on_device = jnp.asarray(sound)
    with tpu.watch() as seen:
        results = [rules.explained(fn, on_device, *setting) for setting in _SETTINGS]
    return np.array(results), len(seen.programs)


def _few_compilations(make_echo, sound):
    results, compilations = _played(make_echo, sound)
    assert compilations <= 2, (
        f"two delays and three gains took {compilations} compilations (allowed: 2). Which argument "
        "decides no shape?"
    )
    return results


check(
    make_echo,
    lambda sound: np.array([sound + g * np.pad(sound, (d, 0))[:-d] for d, g in _SETTINGS]),
    lambda rng: [(rng.uniform(-1, 1, 12).astype(np.float32),)],
    run=_few_compilations,
    atol=1e-5,
    par=rules.Par("compilation", 1, lambda trial: _played(trial.fn, *trial.args)[1]),
    mistakes={
        "the end of the sound is heard at the start. The first `delay` samples have no echo.": (
            lambda sound: np.array([sound + g * np.roll(sound, d) for d, g in _SETTINGS])
        )
    },
)

# %% [markdown] tags=["hint"]
# An argument must be static only if it decides a shape.

# %% [markdown] tags=["hint"]
# For par, no argument may be static. `jnp.roll` accepts a tracer, but it moves the end of the sound
# to the start. Remove that part with a mask.

# %% [markdown] tags=["answer"]
# `gain` never needed to be static. A static number that keeps changing, such as a learning rate,
# causes a compilation on every call. `delay` had to be static only because it was used in slices.

# %% [markdown]
# ### Puzzle 14: weights that are not constants
#
# If a jitted function uses an array that is not one of its arguments, that array becomes a constant
# in the program. Many versions of JAX then compile slowly. Return a function whose only argument is
# `x`. It must compute `jnp.tanh(x @ weights)` in one compiled program that has no constant array.
# For several inputs of one shape, it must compile only once.


# %% tags=["exercise"]
def make_layer(weights):
    # BEGIN SOLUTION
    jitted = jax.jit(lambda weights, x: jnp.tanh(x @ weights))
    return lambda x: jitted(weights, x)
    # END SOLUTION


# %% tags=["check"]
def _without_constants(make_layer, weights, batches):
    on_device, inputs = jnp.asarray(weights), [jnp.asarray(x) for x in batches]
    with tpu.watch() as seen:
        layer = make_layer(on_device)
        assert callable(layer), "return a function of `x`."
        results = [layer(x) for x in inputs]
    constants = max((program.constants for program in seen.programs), default=0)
    assert not constants, f"the compiled program holds {constants:,} constant numbers."
    whole = [p for p in seen.programs if {"dot_general", "tanh"} <= set(p.operations)]
    assert whole, "no compiled program has both the product and the `tanh`. Use `jax.jit`."
    assert len(whole) == 1, f"three calls took {len(whole)} compilations. Call `jax.jit` only once."
    return np.array(results)


check(
    make_layer,
    lambda weights, batches: np.tanh(batches @ weights),
    lambda rng: [(rng.normal(0, 0.1, (40, 30)), rng.normal(0, 1, (3, 2, 40)))],
    run=_without_constants,
    atol=1e-2,  # an accelerator may round the inputs of the product
)

# %% [markdown] tags=["hint"]
# The function that you return does not have to be the jitted function.

# %% [markdown] tags=["hint"]
# Apply `jax.jit` to a function of both `weights` and `x`. Return a plain function that calls it.

# %% [markdown] tags=["answer"]
# Only the arguments of the jitted function become tracers. The plain function outside may
# remember the weights, because it is not traced. If you applied `jax.jit` to that function too, the
# weights would become constants again. Newer versions of JAX keep a large constant outside the
# program, but in every version, other weights would need a new trace.

# %% [markdown]
# ### Puzzle 15: reuse the memory
#
# With `jax.jit(f, donate_argnums=...)`, you *donate* the arguments at those positions: JAX may
# write the results into their memory, and you cannot use them again. Return a jitted `move` whose
# two results need no new memory. The caller calls it in a loop, always with the same `force`.


# %%
def move(position, force, velocity):
    velocity = velocity + 0.1 * force
    return position + 0.1 * velocity, velocity


# %% tags=["exercise"]
def make_move():
    # BEGIN SOLUTION
    return jax.jit(move, donate_argnums=(0, 2))
    # END SOLUTION


# %% tags=["check"]
def _donating(make_move, *arrays):
    fn = rules.returned(make_move(), jax.stages.Wrapped, "a function made by `jax.jit`")
    position, force, velocity = (jnp.asarray(array) + 0 for array in arrays)  # JAX's own memory
    (described, _) = fn.lower(position, force, velocity).args_info
    assert not described[1].donated, (
        "`force` is donated, but the caller needs it for the next step."
    )
    results = fn(position, force, velocity)
    reused = position.is_deleted() + velocity.is_deleted()
    assert reused == 2, (
        f"JAX can reuse the memory of {reused} of the arguments, but 2 results need memory."
    )
    return results


check(
    make_move,
    move,
    lambda rng: [tuple(rng.random((3, 50, 2), dtype=np.float32))],
    run=_donating,
    atol=1e-5,
)

# %% [markdown] tags=["hint"]
# Write the caller's loop: `position, velocity = move(position, force, velocity)`. Which old arrays
# does it never use again?

# %% [markdown] tags=["hint"]
# `donate_argnums` takes a tuple of positions, which start at 0. Each result needs its own argument.

# %% [markdown] tags=["answer"]
# Without donation, the old and the new state exist together, so a step needs twice the memory. A
# training step donates its weights for this reason. Using a donated array raises an error that says
# "Array has been deleted".

# %% [markdown]
# ### Puzzle 16: a full log with few waits
#
# `x, error = step(x)` runs one step on the device. The error can fall or rise from step to step.
# Repeat the step until an error is below 0.001. Return the errors as a list of Python floats. The
# list must end with the first error below 0.001, but the device may run up to 25 more steps. For a
# run of about 200 steps, the host may wait at most 20 times, and par is 8.


# %% tags=["exercise"]
def settle(step, x):
    # BEGIN SOLUTION
    log = []
    while True:
        errors = []
        for _ in range(25):
            x, error = step(x)
            errors.append(error)
        for error in jax.device_get(errors):
            log.append(float(error))
            if error < 0.001:
                return log
    # END SOLUTION


# %% tags=["check"]
def _errors(needed):
    """They fall below 0.001 for one step only, so a test of each 25th error alone never ends."""
    errors = 0.0011 + 1 / np.arange(1, 400, dtype=np.float32)
    errors[needed // 2] = 0.001
    errors[needed - 1] = 0.0009
    return errors


def _settled(settle, needed):
    errors, calls = jnp.asarray(_errors(needed)), []
    jitted = jax.jit(lambda errors, x: (x + 1, errors[x]))

    def step(x):
        calls.append(x)
        if len(calls) > needed + 25:
            raise RuntimeError(
                f"The error of step {needed} was below 0.001, and more than 25 steps followed."
            )
        return jitted(errors, x)

    start = jnp.asarray(0)
    with tpu.watch() as seen:
        log = rules.explained(settle, step, start)
    return log, seen.waits


def _steps_on_device(settle, needed):
    """A loop in the graph calls `step` only during the trace, so the device must do the counting."""
    errors, steps = jnp.asarray(_errors(needed)), []

    @jax.jit
    def step(x):
        jax.debug.callback(steps.append, x)
        return x + 1, errors[x]

    settle(step, jnp.asarray(0))
    jax.effects_barrier()
    return len(steps)


def _few_waits(settle, needed):
    log, waits = _settled(settle, needed)
    rules.returned(log, list, "a list")
    assert len(log) == needed, f"the log has {len(log)} errors, and it should have {needed}."
    assert all(isinstance(error, float) for error in log), "the log should hold Python floats."
    assert waits <= 20, f"the host waited {waits} times in {needed} steps (allowed: 20)."
    extra = _steps_on_device(settle, needed) - needed
    assert extra <= 25, (
        f"the error of step {needed} was below 0.001, and the device ran {extra} more steps "
        "(allowed: 25)."
    )
    return log


check(
    settle,
    lambda needed: _errors(needed)[:needed].tolist(),
    lambda rng: [(197,), (1,), (101,)],
    run=_few_waits,
    rtol=1e-5,
    par=rules.Par("wait", 8, lambda trial: _settled(trial.fn, *trial.args)[1]),
)

# %% [markdown] tags=["hint"]
# A test after every step is a wait after every step. Queue a group of steps, and then read all
# their errors together.

# %% [markdown] tags=["hint"]
# Collect 25 errors in a list, and download the list with `jax.device_get`. Then go through the
# downloaded errors one by one: an error can rise again after it was below 0.001.

# %% [markdown] tags=["answer"]
# A few extra steps usually cost much less than a wait after each step. The log loses nothing,
# because every error stays on the device until its group is downloaded.

# %% [markdown]
# ## What to remember
#
# - A shape must not depend on the values in an array. Use masks, `size` and padding.
# - Use `vmap` for independent items, `scan` for a known number of steps, and `while_loop` otherwise.
# - Wrong indices, reused keys and lost digits raise no error. Test for them.
# - Make an argument static only if it decides a shape. Pass large arrays as arguments.
# - Read results in groups.
#
# **Next:** [32 · Project: make a training loop fit for a TPU](32_project_tpu.ipynb).
