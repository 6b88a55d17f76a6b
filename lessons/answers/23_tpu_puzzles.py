# %% says="`where`" shortcut=true
def bill(units):
    return 0.2 * units if units <= 100 else 20 + 0.5 * (units - 100)


# %% says="first 100 units at the low price"
def bill(units):
    return jnp.where(units > 100, 0.5, 0.2) * units


# %%
def bill(units):
    return jnp.where(units <= 100, 0.2 * units, 20 + 0.5 * (units - 100))


# %%
def bill(units):
    return 0.2 * units + 0.3 * jax.nn.relu(units - 100)


# %% says="selects with a mask" shortcut=true
def mean_price(prices, sold):
    return prices[sold].mean()


# %% says="0 / 0 is NaN"
def mean_price(prices, sold):
    return prices.mean(where=sold)


# %% says="compiler hides this NaN"
def mean_price(prices, sold):
    return (prices * sold.astype(jnp.float32)).sum() / jnp.maximum(sold.sum(), 1)


# %% says="number of items that were sold"
def mean_price(prices, sold):
    return jnp.where(sold, prices, 0).mean()


# %%
def mean_price(prices, sold):
    return jnp.where(sold.any(), prices.mean(where=sold), 0)


# %%
def mean_price(prices, sold):
    return jnp.nan_to_num(jnp.nanmean(jnp.where(sold, prices, jnp.nan)))


# %% says="the last score" shortcut=true
def best_scores(players, scores):
    return jnp.full(6, -jnp.inf).at[players].set(scores)


# %% says="start with"
def best_scores(players, scores):
    return jnp.zeros(6).at[players].max(scores)


# %% says="cannot be changed"
def best_scores(players, scores):
    best = jnp.full(6, -jnp.inf)
    best[players] = jnp.maximum(best[players], scores)
    return best


# %%
def best_scores(players, scores):
    return jax.ops.segment_max(scores, players, num_segments=6)


# %%
def best_scores(players, scores):
    return jnp.where(players == jnp.arange(6)[:, None], scores, -jnp.inf).max(axis=1)


# %% says="got the last row" shortcut=true
def look_up(table, words):
    return table[words]


# %% says="counts from the end"
def look_up(table, words):
    return table.at[words].get(mode="fill", fill_value=0)


# %%
def look_up(table, words):
    return jnp.matmul(jax.nn.one_hot(words, len(table)), table, precision="highest")


# %%
def look_up(table, words):
    return jnp.pad(table, ((1, 1), (0, 0)))[jnp.clip(words + 1, 0, len(table) + 1)]


# %% says="0 is a real position" shortcut=true
def first_loud(sound, limit):
    return jnp.nonzero(abs(sound) > limit, size=3)[0]


# %% says="negative sample"
def first_loud(sound, limit):
    return jnp.nonzero(sound > limit, size=3, fill_value=-1)[0]


# %%
def first_loud(sound, limit):
    return jnp.where(abs(sound) > limit, size=3, fill_value=-1)[0]


# %%
def first_loud(sound, limit):
    loud = abs(sound) > limit
    first = jnp.argsort(~loud, stable=True)[:3]
    return jnp.where(loud[first], first, -1)


# %% says="the whole clock"
def resample(clock, times, values):
    return jax.vmap(jnp.interp)(clock, times, values)


# %% says="one after another" shortcut=true
def resample(clock, times, values):
    return jax.lax.map(lambda pair: jnp.interp(clock, *pair), (times, values))


# %% says="being unrolled"
def resample(clock, times, values):
    return jnp.stack([jnp.interp(clock, times[i], values[i]) for i in range(len(times))])


# %%
def resample(clock, times, values):
    return jax.vmap(lambda t, v: jnp.interp(clock, t, v))(times, values)


# %%
def resample(clock, times, values):
    return jnp.vectorize(jnp.interp, signature="(m),(n),(n)->(m)")(clock, times, values)


# %% says="remember its state" shortcut=true
def heater(readings):
    return readings < 18


# %% says="needs a Python value"
def heater(readings):
    def step(on, reading):
        on = reading < 18 or (on and reading <= 22)
        return on, on

    return jax.lax.scan(step, False, readings)[1]


# %%
def heater(readings):
    def step(on, reading):
        on = jnp.where(reading < 18, True, jnp.where(reading > 22, False, on))
        return on, on

    return jax.lax.scan(step, jnp.array(False), readings)[1]


# %%
def heater(readings):
    def latest(happened):
        return jax.lax.cummax(jnp.where(happened, jnp.arange(len(readings)), -1))

    return latest(readings < 18) > latest(readings > 22)


# %% says="had not ended"
def steps_to_one(starts):
    def step(carry):
        n, steps = carry
        return jnp.where(n % 2, 3 * n + 1, n // 2), steps + 1

    return jax.lax.while_loop(lambda c: (c[0] > 1).any(), step, (starts, 0 * starts))[1]


# %% says="must stop counting"
def steps_to_one(starts):
    def step(carry):
        n, steps = carry
        return jnp.where(n == 1, 1, jnp.where(n % 2, 3 * n + 1, n // 2)), steps + 1

    return jax.lax.while_loop(lambda c: (c[0] > 1).any(), step, (starts, 0 * starts))[1]


# %% says="need more steps" shortcut=true
def steps_to_one(starts):
    def step(n, _):
        return jnp.where(n == 1, 1, jnp.where(n % 2, 3 * n + 1, n // 2)), n > 1

    return jax.lax.scan(step, starts, length=100)[1].sum(axis=0)


# %%
def steps_to_one(starts):
    def step(carry):
        n, steps = carry
        return jnp.where(n == 1, 1, jnp.where(n % 2, 3 * n + 1, n // 2)), steps + (n > 1)

    return jax.lax.while_loop(lambda c: (c[0] > 1).any(), step, (starts, 0 * starts))[1]


# %%
def steps_to_one(starts):
    def step(state):
        n = jax.lax.cond(state["n"] & 1, lambda n: 3 * n + 1, lambda n: n >> 1, state["n"])
        return {"n": n, "steps": state["steps"] + 1}

    def count(n):
        return jax.lax.while_loop(lambda s: s["n"] > 1, step, {"n": n, "steps": 0})["steps"]

    return jax.lax.map(count, starts)


# %% says="used the same key"
def wander(key):
    def step(x, _):
        x = jnp.sin(x) + jax.random.normal(key)
        return x, x

    return jax.lax.scan(step, 0.0, length=500)[1]


# %% says="sine of the position before" shortcut=true
def wander(key):
    return jax.random.normal(key, (500,))


# %% says="another key"
def wander(key):
    noise = np.random.default_rng(0).normal(size=500)
    return jax.lax.scan(lambda x, e: (jnp.sin(x) + e,) * 2, 0.0, noise)[1]


# %%
def wander(key):
    def step(carry, _):
        key, own = jax.random.split(carry[1])
        x = jnp.sin(carry[0]) + jax.random.normal(own)
        return (x, key), x

    return jax.lax.scan(step, (0.0, key), length=500)[1]


# %%
def wander(key):
    def step(x, own):
        x = jnp.sin(x) + jax.random.normal(own)
        return x, x

    return jax.lax.scan(step, 0.0, jax.random.split(key, 500))[1]


# %% says="rounded to bfloat16" shortcut=true
def running_total(visitors):
    return jnp.cumsum(visitors)


# %% says="the last total is 256"
def running_total(visitors):
    totals = jax.lax.scan(lambda s, v: (s + v, s + v), jnp.bfloat16(0), visitors)[1]
    return totals.astype(jnp.float32)


# %%
def running_total(visitors):
    return visitors.astype("float32").cumsum()


# %%
def running_total(visitors):
    return jax.lax.scan(lambda s, v: (s + v, s + v), 0, visitors.astype(int))[1].astype("float32")


# %% says="3 of your 3 products" shortcut=true
def after_three_years(people, moves):
    return people @ moves @ moves @ moves


# %% says="2 of your 3 products"
def after_three_years(people, moves):
    return jnp.matmul(people @ moves @ moves, moves, precision="highest")


# %%
def after_three_years(people, moves):
    with jax.default_matmul_precision("highest"):
        return people @ jnp.linalg.matrix_power(moves, 3)


# %%
def after_three_years(people, moves):
    return jax.lax.fori_loop(0, 3, lambda _, p: (p[:, None] * moves).sum(axis=0), people)


# %% says="not from 1 to 2" shortcut=true
def padded_length(n):
    return 1000


# %% says="500 compilations"
def padded_length(n):
    return n + n % 2


# %%
def padded_length(n):
    return 2 ** (n - 1).bit_length()


# %%
def padded_length(n):
    return min(size for size in (1, 3, 7, 15, 31, 62, 125, 250, 500, 1000) if size >= n)


# %% says="took 6 compilations" shortcut=true
def make_echo():
    return echo_broken


# %% says="a shape depends on a traced value"
def make_echo():
    return jax.jit(echo)


# %% says="heard at the start"
def make_echo():
    return jax.jit(lambda sound, delay, gain: sound + gain * jnp.roll(sound, delay))


# %%
def make_echo():
    return jax.jit(echo, static_argnames="delay")


# %%
def make_echo():
    @jax.jit
    def scattered(sound, delay, gain):
        return sound.at[jnp.arange(len(sound)) + delay].add(gain * sound)

    return scattered


# %% says="1,200 constant numbers"
def make_layer(weights):
    return jax.jit(lambda x: jnp.tanh(x @ weights))


# %% says="Use `jax.jit`" shortcut=true
def make_layer(weights):
    return lambda x: jnp.tanh(x @ weights)


# %% says="took 3 compilations"
def make_layer(weights):
    return lambda x: jax.jit(lambda w, x: jnp.tanh(x @ w))(weights, x)


# %%
def make_layer(weights):
    import functools

    return functools.partial(jax.jit(lambda w, x: jnp.tanh(jnp.dot(x, w))), weights)


# %%
def make_layer(weights):
    @jax.jit
    def apply(x, parameters):
        return jnp.tanh(jnp.einsum("bi,io->bo", x, parameters["weights"]))

    def layer(x):
        return apply(x, {"weights": weights})

    return layer


# %% says="`force` is donated" shortcut=true
def make_move():
    return jax.jit(move, donate_argnums=(0, 1, 2))


# %% says="memory of 1 of the arguments"
def make_move():
    return jax.jit(move, donate_argnums=0)


# %%
def make_move():
    return jax.jit(move, donate_argnames=["position", "velocity"])


# %%
def make_move():
    return jax.jit(lambda x, f, v: (x + 0.1 * v + 0.01 * f, v + 0.1 * f), donate_argnums=[2, 0])


# %% says="waited 197 times"
def settle(step, x):
    log = []
    while not log or log[-1] >= 0.001:
        x, error = step(x)
        log.append(float(error))
    return log


# %% says="more than 25 steps followed" shortcut=true
def settle(step, x):
    errors = []
    for _ in range(300):
        x, error = step(x)
        errors.append(error)
    log = np.array(errors)
    return log[: np.argmax(log < 0.001) + 1].tolist()


# %% says="the log has 200 errors"
def settle(step, x):
    log = []
    while min(log, default=1) >= 0.001:
        errors = []
        for _ in range(20):
            x, error = step(x)
            errors.append(error)
        log += np.array(errors).tolist()
    return log


# %%
def settle(step, x):
    errors = []
    while True:
        x, error = step(x)
        errors.append(error)
        if len(errors) % 20 == 0 and (log := np.array(errors)).min() < 0.001:
            return log[: np.argmax(log < 0.001) + 1].tolist()


# %%
def settle(step, x):
    def once(x, _):
        return step(x)

    log = []
    while min(log, default=1) >= 0.001:
        x, errors = jax.lax.scan(once, x, length=16)
        log += errors.tolist()
    return log[: [error < 0.001 for error in log].index(True) + 1]


# %% says="only equals `limit`"
def first_loud(sound, limit):
    return jnp.nonzero(abs(sound) >= limit, size=3, fill_value=-1)[0]


# %% says="had not ended"
def steps_to_one(starts):
    def step(carry):
        n, steps = carry
        return jnp.where(n % 2, 3 * n + 1, n // 2), steps + (n > 1)

    return jax.lax.while_loop(lambda c: (c[0] > 1).any(), step, (starts, 0 * starts))[1]


# %% says="not the position before it"
def wander(key):
    return jax.lax.scan(lambda x, e: (jnp.sin(x) + e, x), 0.0, jax.random.normal(key, (500,)))[1]


# %% says="more steps (allowed: 25)"
def settle(step, x):
    log = np.array(jax.lax.scan(lambda x, _: step(x), x, length=300)[1])
    return log[: np.argmax(log < 0.001) + 1].tolist()


# %%
# Equivalent in wander: `x = jnp.sin(x) - noise` The noise is symmetric.
# Equivalent in padded_length: `lengths = [2**k - 2 for k in range(2, 12)]` No sentence needs it.
# Equivalent in settle: `for _ in range(26):` At most 25 of these steps are extra.
