# Equivalent in softplus: `positive = x >= 0` Both formulas are right near 0.
# Equivalent in softplus: `positive = x > 1` Both formulas are right near 0.
# Equivalent in total_distance: `distances = tnp.sqrt(tnp.where(apart, squares, 2.0))` The second `where` removes it.
# Equivalent in amplify_all: `return [amplify(sound, gain) for gain in gains]` Right, but above par.
# Equivalent in settle: `return tf.while_loop(lambda x: x > 1, lambda x: [x / 2 - 0.1], [x], maximum_iterations=21)[0]` Any higher limit works.


# %% says="should be float32"
def fade_in(sound):
    return sound * tnp.linspace(0, 1, len(sound))


# %% says="uses float64 on the way" shortcut=true
def fade_in(sound):
    return (sound * tnp.linspace(0, 1, len(sound))).astype(sound.dtype)


# %% says="does not reach 1"
def fade_in(sound):
    return sound * tf.range(len(sound), dtype=tf.float32) / len(sound)


# %%
def fade_in(sound):
    return sound * (tnp.cumsum(tnp.ones_like(sound)) - 1) / (len(sound) - 1)


# %% says="even if you ask for float32"
def fade_in(sound):
    return sound * tnp.linspace(0, 1, len(sound), dtype=tnp.float32)


# %%
def fade_in(sound):
    return tnp.arange(len(sound)).astype(tnp.float32) * sound / (len(sound) - 1)


# %% says="overflows" shortcut=true
def blend(a, b):
    return (a + b) // 2


# %% says="round down twice"
def blend(a, b):
    return a // 2 + b // 2


# %%
def blend(a, b):
    return tf.cast(tf.floor((tf.cast(a, tf.float32) + tf.cast(b, tf.float32)) / 2), tf.uint8)


# %%
def blend(a, b):
    low, high = tnp.minimum(a, b), tnp.maximum(a, b)
    return low + (high - low) // 2


# %% says="NaN times 0" shortcut=true
def mute(sound, start, stop):
    index = tf.range(len(sound))
    return sound * ((index < start) | (index >= stop)).astype(sound.dtype)


# %% says="must stay"
def mute(sound, start, stop):
    index = tf.range(len(sound))
    return tf.where((index >= start) & (index <= stop), 0.0, sound)


# %%
def mute(sound, start, stop):
    stop = tf.maximum(start, stop)
    return tf.concat([sound[:start], tf.zeros(stop - start), sound[stop:]], 0)


# %%
def mute(sound, start, stop):
    if stop <= start:
        return sound
    return tnp.concatenate([sound[:start], tnp.zeros(stop - start, sound.dtype), sound[stop:]])


# %%
def mute(sound, start, stop):
    index = tnp.arange(len(sound))
    return tnp.where((index < start) | (index >= stop), sound, tnp.zeros_like(sound))


# %% says="no index below 0" shortcut=true
def corrected(prices, days, values):
    return tf.tensor_scatter_nd_update(prices, days[:, None], values)


# %% says="should replace them"
def corrected(prices, days, values):
    return tf.tensor_scatter_nd_add(prices, days[:, None] % len(prices), values)


# %%
def corrected(prices, days, values):
    days = tnp.where(days < 0, days + len(prices), days)
    return tf.tensor_scatter_nd_update(prices, days.reshape(-1, 1), values)


# %%
def corrected(prices, days, values):
    chosen = tf.one_hot(days % len(prices), len(prices), dtype=prices.dtype)
    return prices * (1 - tnp.sum(chosen, axis=0)) + tnp.dot(values, chosen)


# %% says="Which value do you start from"
def warmest(temperatures, stations, n):
    return tf.tensor_scatter_nd_max(tf.zeros(n), stations[:, None], temperatures)


# %% says="the lowest float32" shortcut=true
def warmest(temperatures, stations, n):
    return tf.math.unsorted_segment_max(temperatures, stations, n)


# %%
def warmest(temperatures, stations, n):
    here = stations == tnp.arange(n)[:, None]
    return tnp.max(tf.where(here, temperatures, -np.inf), axis=1)


# %%
def warmest(temperatures, stations, n):
    found = tf.math.unsorted_segment_max(temperatures, stations, n)
    return tf.where(found == tf.float32.min, -np.inf, found)


# %% says="asks NumPy to compute" shortcut=true
def row_medians(x):
    return tnp.asarray(np.median(x, axis=1))


# %% says="two middle values"
def row_medians(x):
    return tnp.sort(x)[:, x.shape[1] // 2]


# %%
def row_medians(x):
    ordered = tf.sort(x)
    middle = (ordered + ordered[:, ::-1]) / 2
    return middle[:, x.shape[1] // 2]


# %%
def row_medians(x):
    n = x.shape[1]
    top = tf.math.top_k(x, n // 2 + 1).values
    return top[:, -1] if n % 2 else tnp.mean(top[:, -2:], axis=1)


# %% says="at a constant speed"
def acceleration(position, t):
    with tf.GradientTape() as outer:
        outer.watch(t)
        with tf.GradientTape() as inner:
            inner.watch(t)
            place = position(t)
        speed = inner.gradient(place, t)
    return outer.gradient(speed, t)


# %% says="record the first"
def acceleration(position, t):
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(t)
        place = position(t)
    return tape.gradient(tape.gradient(place, t), t)


# %% says="and not nudges" shortcut=true
def acceleration(position, t):
    return (position(t + 0.125) - 2 * position(t) + position(t - 0.125)) * 64


# %%
def acceleration(position, t):
    def derivative(fn):
        def slope(t):
            with tf.GradientTape() as tape:
                tape.watch(t)
                value = fn(t)
            found = tape.gradient(value, t)
            return 0 * t if found is None else found

        return slope

    return derivative(derivative(position))(t)


# %%
def acceleration(position, t):
    t = tf.Variable(t)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            place = position(tf.identity(t))
        speed = inner.gradient(place, t)
    found = outer.gradient(speed, t)
    return 0.0 if found is None else found


# %% says="overflows" shortcut=true
def softplus(x):
    return tnp.log(1 + tnp.exp(x))


# %% says="the gradient is nan"
def softplus(x):
    return tnp.where(x > 30, x, tnp.log(1 + tnp.exp(x)))


# %% says="where the input is 0,"
def softplus(x):
    return tf.maximum(x, 0.0) + tnp.log1p(tnp.exp(-abs(x)))


# %%
def softplus(x):
    return tf.nn.softplus(x)


# %%
def softplus(x):
    return tnp.where(x > 30, x, tnp.log1p(tnp.exp(tnp.minimum(x, 30.0))))


# %% says="the gradient is nan"
def total_distance(points):
    return tnp.sum(tnp.sqrt(tnp.sum((points[:, None] - points) ** 2, axis=2))) / 2


# %% says="It should be" shortcut=true
def total_distance(points):
    return tnp.sum(tnp.sqrt(tnp.sum((points[:, None] - points) ** 2, axis=2) + 1e-13)) / 2


# %% says="two others almost touch"
def total_distance(points):
    squares = tnp.sum((points[:, None] - points) ** 2, axis=-1)
    return tnp.sum(tnp.sqrt(squares + 1e-12)) / 2


# %% says="counted twice"
def total_distance(points):
    return tnp.sum(tf.norm(points[:, None] - points, axis=2))


# %%
def total_distance(points):
    squares = tnp.sum(tnp.square(points[:, None] - points), axis=2)
    return tnp.sum(tnp.sqrt(tf.boolean_mask(squares, squares > 0))) / 2


# %%
def total_distance(points):
    squares = tf.reduce_sum(tf.square(points[:, None] - points[None]), -1)
    same = tf.cast(squares == 0, squares.dtype)
    return tf.reduce_sum(tf.sqrt(squares + same) - same) / 2


# %% says="the gradient is `None`" shortcut=true
def rounded(x):
    return tf.round(x)


# %% says="is not 3"
def rounded(x):
    @tf.custom_gradient
    def always_one(x):
        return tf.round(x), lambda gradient: tf.ones_like(gradient)

    return always_one(x)


# %% says="not rounded"
def rounded(x):
    return x + tf.stop_gradient(x - x)


# %%
def rounded(x):
    return tf.stop_gradient(tnp.floor(x + 0.5)) + (x - tf.stop_gradient(x))


# %%
def rounded(x):
    @tf.custom_gradient
    def through(x):
        return tf.round(x), lambda gradient: gradient

    return through(x)


# %% says="`While` operation"
def score_all(candidates, score):
    return tf.map_fn(score, candidates)


# %% says="a copy of `score`" shortcut=true
def score_all(candidates, score):
    return tf.stack([score(row) for row in tf.unstack(candidates)])


# %% says="one score for each row"
def score_all(candidates, score):
    return score(candidates)


# %%
def score_all(candidates, score):
    return tf.vectorized_map(lambda row: score(row), candidates, fallback_to_while_loop=False)


# %%
def score_all(candidates, score):
    return tf.vectorized_map(lambda i: score(tf.gather(candidates, i)), tf.range(len(candidates)))


# %% says="never called" shortcut=true
def amplify_all(amplify, sound, gains):
    return [tnp.tanh(sound * gain) for gain in gains]


# %% says="lost its fraction"
def amplify_all(amplify, sound, gains):
    return [amplify(sound, tf.cast(gain, tf.int32)) for gain in gains]


# %%
def amplify_all(amplify, sound, gains):
    return [amplify(sound, gain) for gain in gains]


# %%
def amplify_all(amplify, sound, gains):
    return [amplify(sound, gain) for gain in tnp.asarray(gains)]


# %% says="every call gives the same" shortcut=true
def make_noise(seed):
    rng = np.random.default_rng(seed)
    return lambda: tf.constant(rng.normal(size=100))


# %% says="a state of its own"
def make_noise(seed):
    tf.random.set_seed(seed)
    return lambda: tf.random.normal([100])


# %% says="two different seeds"
def make_noise(seed):
    generator = tf.random.Generator.from_seed(0)
    return lambda: generator.normal([100])


# %%
def make_noise(seed):
    calls = tf.Variable(0, dtype=tf.int64)

    def noise():
        return tf.random.stateless_normal([100], tf.stack([seed, calls.assign_add(1)]))

    return noise


# %%
def make_noise(seed):
    generator = tf.random.Generator.from_seed(seed)

    @tf.function
    def noise():
        return generator.normal((100,), dtype=tf.float64)

    return noise


# %% says="no limit on its iterations" shortcut=true
def settle(x):
    while x > 1:
        x = x / 2 - 0.1
    return x


# %% says="stops too early"
def settle(x):
    return tf.while_loop(lambda x: x > 1, lambda x: [x / 2 - 0.1], [x], maximum_iterations=10)[0]


# %%
def settle(x):
    for _ in range(20):
        x = tf.where(x > 1, x / 2 - 0.1, x)
    return x


# %%
def settle(x):
    while x > 1:
        tf.autograph.experimental.set_loop_options(maximum_iterations=32)
        x = x / 2 - 0.1
    return x


# %% says="being unrolled" shortcut=true
def fit_decay(t, y, steps):
    guess = tf.ones(2)
    for _ in range(steps):
        with tf.GradientTape() as tape:
            tape.watch(guess)
            error = tf.reduce_mean((guess[0] * tf.exp(-guess[1] * t) - y) ** 2)
        guess -= 0.5 * tape.gradient(error, guess)
    return guess


# %% says="one step too few"
def fit_decay(t, y, steps):
    guess = tf.ones(2)
    for _ in tf.range(1, steps):
        with tf.GradientTape() as tape:
            tape.watch(guess)
            error = tf.reduce_mean((guess[0] * tf.exp(-guess[1] * t) - y) ** 2)
        guess -= 0.5 * tape.gradient(error, guess)
    return guess


# %%
def fit_decay(t, y, steps):
    a, k = tf.constant(1.0), tf.constant(1.0)
    for _ in tf.range(steps):
        curve = tf.exp(-k * t)
        miss = a * curve - y
        a, k = a - tf.reduce_mean(miss * curve), k + tf.reduce_mean(miss * a * t * curve)
    return tf.stack([a, k])


# %%
def fit_decay(t, y, steps):
    def step(guess):
        error = tf.reduce_mean(tf.square(guess[0] * tf.exp(-guess[1] * t) - y))
        return [guess - tf.gradients(error, guess)[0] / 2]

    return tf.while_loop(lambda _: True, step, [tf.ones(2)], maximum_iterations=steps)[0]
