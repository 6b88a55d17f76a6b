# %%
def peak_load(load, steps):
    peaks = [load.max()]
    for _ in range(steps):
        load = spread(load)
        peaks.append(load.max())
    return cp.stack(peaks).max()


def cause_1():
    return "downloads"


# %%
def peak_load(load, steps):
    highest = load
    for _ in range(steps):
        load = spread(load)
        highest = cp.where(load > highest, load, highest)
    return highest.max()


def cause_1():
    return "downloads"


# %% says="still waits" shortcut=true
def peak_load(load, steps):
    return users_peak_load(load, steps)


def cause_1():
    return "downloads"


# %% says="last step only"
def peak_load(load, steps):
    for _ in range(steps):
        load = spread(load)
    return load.max()


def cause_1():
    return "downloads"


# %% says="the cause is not"
def peak_load(load, steps):
    peak = load.max()
    for _ in range(steps):
        load = spread(load)
        peak = cp.maximum(peak, load.max())
    return peak


def cause_1():
    return "launches"


# %%
def win_model():
    return model("""top = Max(a, b)  p = Sub(a, top)  q = Sub(b, top)  first = Exp(p)  second = Exp(q)
        both = Add(first, second)  y = Div(first, both)""")


def cause_2():
    return "overflow"


# %%
def win_model():
    return model("""zero = Sub(a, a)  one = Exp(zero)  lead = Sub(a, b)  behind = Neg(lead)
        odds = Exp(behind)  below = Add(odds, one)  y = Div(one, below)""")


def cause_2():
    return "overflow"


# %% says="not one of the allowed" shortcut=true
def win_model():
    return model("lead = Sub(a, b)  y = Sigmoid(lead)")


def cause_2():
    return "overflow"


# %% says="nan"
def win_model():
    return users_model


def cause_2():
    return "overflow"


# %% says="nan"
def win_model():
    return model("""one = Constant <value_float = 1.0> ()  lead = Sub(a, b)  odds = Exp(lead)
        below = Add(one, odds)  y = Div(odds, below)""")


def cause_2():
    return "overflow"


# %%
def seconds_per_call(fn, calls, clock=time.perf_counter):
    jax.block_until_ready(fn())
    total = 0
    for _ in range(calls):
        start = clock()
        jax.block_until_ready(fn())
        total += clock() - start
    return total / calls


def cause_3():
    return "no wait"


# %%
def seconds_per_call(fn, calls, clock=time.perf_counter):
    fn().block_until_ready()
    start = clock()
    results = [fn() for _ in range(calls)]
    for result in results:
        result.block_until_ready()
    return (clock() - start) / len(results)


def cause_3():
    return "no wait"


# %% says="none of the device" shortcut=true
def seconds_per_call(fn, calls, clock=time.perf_counter):
    return users_seconds_per_call(fn, calls, clock)


def cause_3():
    return "no wait"


# %% says="work of the first call"
def seconds_per_call(fn, calls, clock=time.perf_counter):
    fn()
    start = clock()
    for _ in range(calls):
        fn().block_until_ready()
    return (clock() - start) / calls


def cause_3():
    return "no wait"


# %%
def loss(rate, hours, measured):
    left = tf.exp(-rate * hours)
    return tf.reduce_mean(tf.square(left - left**4 - measured))


def cause_4():
    return "numpy"


# %%
def loss(rate, hours, measured):
    tnp = tf.experimental.numpy
    return tnp.mean(((1 - tnp.exp(-3 * rate * hours)) / tnp.exp(rate * hours) - measured) ** 2)


def cause_4():
    return "numpy"


# %% says="true slope" shortcut=true
def loss(rate, hours, measured):
    return users_loss(rate, hours, measured)


def cause_4():
    return "numpy"


# %% says="true slope"
def loss(rate, hours, measured):
    remaining = tf.constant(np.exp(-rate * hours))
    return tf.reduce_mean(((1 - tf.exp(-3 * rate * hours)) * remaining - measured) ** 2)


def cause_4():
    return "numpy"


# %%
def grow_maps(maps):
    z = cp.concatenate(maps)
    for _ in range(50):
        z += cp.sqrt(z)
    return cp.split(z, len(maps))


def cause_5():
    return "launches"


# %%
def grow_maps(maps):
    grown = small_steps(cp.array(maps))
    return [grown[i] for i in range(len(maps))]


def cause_5():
    return "launches"


# %% says="new arrays" shortcut=true
def grow_maps(maps):
    return users_grow_maps(maps)


def cause_5():
    return "launches"


# %% says="left the device"
def grow_maps(maps):
    z = np.stack([m.get() for m in maps])
    for _ in range(50):
        z = z + np.sqrt(z)
    return list(cp.asarray(z))


def cause_5():
    return "launches"


# %%
def amplifier(settings):
    return lambda sound: soften(settings["gain"] * sound)


def cause_6():
    return "frozen"


# %%
def amplifier(settings):
    @jax.jit
    def compiled(settings, sound):
        return jnp.tanh(sound * settings["gain"])

    return functools.partial(compiled, settings)


def cause_6():
    return "frozen"


# %% says="compile your function again" shortcut=true
def amplifier(settings):
    return lambda sound: users_amplifier(settings)(sound)


def cause_6():
    return "frozen"


# %% says="first volume"
def amplifier(settings):
    return users_amplifier(settings)


def cause_6():
    return "frozen"


# %% says="compile your function again"
def amplifier(settings):
    compiled = jax.jit(lambda sound, gain: soften(gain * sound), static_argnums=1)
    return lambda sound: compiled(sound, settings["gain"])


def cause_6():
    return "frozen"


# %%
def revenue(prices, amounts):
    return users_revenue(prices, amounts)


def cause_7():
    return "nothing"


# %%
def revenue(prices, amounts):
    return (amounts * prices).sum(-1)


def cause_7():
    return "nothing"


# %% says="JAX array" shortcut=true
def revenue(prices, amounts):
    return np.sum(np.asarray(prices) * np.asarray(amounts), axis=1)


def cause_7():
    return "nothing"


# %% says="the cause is not"
def revenue(prices, amounts):
    return users_revenue(prices, amounts)


def cause_7():
    return "dtype"


# %%
def project(batches, weights):
    products = (cp.asarray(np.concatenate(batches)) @ cp.asarray(weights)).get()
    return np.split(products, np.cumsum([len(batch) for batch in batches])[:-1])


def cause_8():
    return "uploads"


# %%
def project(batches, weights):
    weights, found = cp.array(weights), []
    for batch in batches:
        found.append(cp.asnumpy(cp.dot(cp.array(batch), weights)))
    return found


def cause_8():
    return "uploads"


# %% says="did not compute" shortcut=true
def project(batches, weights):
    return [batch @ weights for batch in batches]


def cause_8():
    return "uploads"


# %% says="in float64"
def project(batches, weights):
    weights = cp.asarray(weights, "float32")
    return [(cp.asarray(batch, "float32") @ weights).get() for batch in batches]


def cause_8():
    return "uploads"


# %% says="are enough"
def project(batches, weights):
    return users_project(batches, weights)


def cause_8():
    return "uploads"


# %%
def cool(step, heat, rates):
    return users_cool(step, heat, tf.constant(rates))


def cause_9():
    return "retracing"


# %%
def cool(step, heat, rates):
    return functools.reduce(step, np.float32(rates), heat)


def cause_9():
    return "retracing"


# %% says="must call" shortcut=true
def cool(step, heat, rates):
    return users_cool(cool_once, heat, rates)


def cause_9():
    return "retracing"


# %% says="still slow"
def cool(step, heat, rates):
    return users_cool(step, heat, rates)


def cause_9():
    return "retracing"


# %%
def scorer(weights, device):
    with tf.device(device):
        local = tf.identity(weights)

    def score(counts):
        with tf.device(device):
            return 1 / (1 + tf.exp(-tf.reduce_sum(counts * local, axis=1)))

    return score


def cause_10():
    return "wrong device"


# %%
def scorer(weights, device):
    plain = users_scorer(weights, device)

    def score(counts):
        with tf.device(device):
            return plain(counts)

    return score


def cause_10():
    return "wrong device"


# %% says="ran on" shortcut=true
def scorer(weights, device):
    def score(counts):
        scores = tf.sigmoid(tf.linalg.matvec(counts, weights))
        with tf.device(device):
            return tf.identity(scores)

    return score


def cause_10():
    return "wrong device"


# %% says="ran on"
def scorer(weights, device):
    return users_scorer(weights, device)


def cause_10():
    return "wrong device"


# %% says="before the first step"
def peak_load(load, steps):
    peak = cp.zeros(())
    for _ in range(steps):
        load = spread(load)
        peak = cp.maximum(peak, load.max())
    return peak


def cause_1():
    return "downloads"


# %% says="new arrays"
def grow_maps(maps):
    return users_grow_maps(maps)


def cause_5():
    raise NotImplementedError


# %% says="calls `cp.sqrt`"
def grow_maps(maps):
    grown, root = [z.copy() for z in maps], cp.empty_like(maps[0])
    for z in grown:
        for _ in range(50):
            z += cp.sqrt(z, out=root)
    return grown


def cause_5():
    return "launches"


# %% says="Now name the cause"
def grow_maps(maps):
    return list(small_steps(cp.stack(maps)))


def cause_5():
    raise NotImplementedError


# %% says="outside JAX"
def revenue(prices, amounts):
    return jnp.asarray((np.asarray(prices, float) * np.asarray(amounts)).sum(axis=1), "float32")


def cause_7():
    return "nothing"


# %% says="once for each rate"
def cool(step, heat, rates):
    return step(heat, 1 - float(np.prod(1 - np.array(rates))))


def cause_9():
    return "retracing"


# %% says="the cause is not"
def win_model():
    return model(
        "one = Constant <value_float = 1.0> ()  d = Sub(b, a)  e = Exp(d)  s = Add(one, e)  y = Div(one, s)"
    )


def cause_2():
    return "dtype"


# %% says="the cause is not"
def seconds_per_call(fn, calls, clock=time.perf_counter):
    return users_seconds_per_call(lambda: fn().block_until_ready(), calls, clock)


def cause_3():
    return "nothing"


# %% says="the cause is not"
def loss(rate, hours, measured):
    left = tf.exp(-rate * hours)
    return tf.reduce_mean((left - left**4 - measured) ** 2)


def cause_4():
    return "frozen"


# %% says="the cause is not"
def scorer(weights, device):
    def score(counts):
        with tf.device(device):
            return users_scorer(weights, device)(counts)

    return score


def cause_10():
    return "frozen"


# Equivalent in amplifier: `compiled = (lambda sound, gain: soften(gain * sound))` The function soften is compiled already, and the product needs no new compilation for a new gain.
