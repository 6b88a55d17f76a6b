# Equivalent in flood: `return tnp.where(z <= level, level, z)` Both sides are equal there.
# Equivalent in layer_inputs: `w = rng.standard_normal((1024, 1024), dtype=np.float32) / 33` Many scales work.
# Equivalent in entropy: `safe = tnp.where(shares > 0, shares, 2.0)` Its logarithm is multiplied by 0.
# Equivalent in find_sun: `for _ in range(31):` One more step is allowed.
# Equivalent in find_sun: `return bearing` A tensor with one number is allowed.


# %% says="should be float32"
def flood(z, west, east):
    return tnp.maximum(z, tnp.linspace(west, east, z.shape[1]))


# %% says="NumPy computed them" shortcut=true
def flood(z, west, east):
    return tnp.asarray(flood_numpy(z.numpy(), west, east))


# %%
def flood(z, west, east):
    return tnp.maximum(z, tnp.linspace(west, east, z.shape[1])).astype(z.dtype)


# %%
def flood(z, west, east):
    level = tf.cast(np.linspace(west, east, z.shape[1]), z.dtype)
    return z + tf.nn.relu(level - z)


# %% says="Replace the Python loop" shortcut=true
def flood(z, west, east):
    levels = np.linspace(west, east, z.shape[1]).tolist()
    return tnp.stack([tnp.maximum(z[:, j], v) for j, v in enumerate(levels)], 1).astype(z.dtype)


# %% says="Raise the land"
def flood(z, west, east):
    level = tnp.linspace(west, east, z.shape[1]).astype(z.dtype)
    return tnp.where(z < level, z, level)


# %%
def flood(z, west, east):
    return tf.maximum(z, tf.cast(tf.linspace(west, east, z.shape[1]), z.dtype))


# %% says="the same everywhere"
def flood(z, west, east):
    return tnp.where(z < west, west, z)


# %% says="part of the gradient is missing" shortcut=true
def cost(heights):
    return cost_broken(heights)


# %% says="NumPy computed them"
def cost(heights):
    climbs = np.diff(heights)
    return tnp.sum(tnp.sqrt(1 + climbs**2) + climbs**2)


# %% says="Replace the Python loop" shortcut=true
def cost(heights):
    climbs = [heights[i + 1] - heights[i] for i in range(len(heights) - 1)]
    return sum(tnp.sqrt(1 + climb**2) + climb**2 for climb in climbs)


# %%
def cost(heights):
    squares = tnp.diff(heights) ** 2
    return tnp.sum((1 + squares) ** 0.5 + squares)


# %%
def cost(heights):
    climbs = heights[1:] - heights[:-1]
    assert np.isfinite(climbs).all()  # NumPy only looks at the values
    return tf.reduce_sum(tf.sqrt(1 + climbs * climbs)) + tf.tensordot(climbs, climbs, 1)


# %% says="How large is `x @ w`?"
def layer_inputs(rng):
    return rng.standard_normal((256, 1024), "float32"), rng.standard_normal((1024, 1024), "float32")


# %% says="all near 0.50"
def layer_inputs(rng):
    return rng.random((256, 1024), "float32") / 1000, rng.random((1024, 1024), "float32") / 1000


# %% says="should be float32"
def layer_inputs(rng):
    return rng.normal(size=(256, 1024)), rng.normal(size=(1024, 1024)) / 32


# %% says="`w` is not random" shortcut=true
def layer_inputs(rng):
    return rng.standard_normal((256, 1024), "float32"), np.eye(1024, dtype="float32")


# %% says="`w` is not random" shortcut=true
def layer_inputs(rng):
    w = np.full((1024, 1024), rng.uniform(0.02, 0.04), "float32")
    return rng.standard_normal((256, 1024), "float32"), w


# %%
def layer_inputs(rng):
    x, w = rng.uniform(-1, 1, (256, 1024)), rng.uniform(-0.1, 0.1, (1024, 1024))
    return x.astype(np.float32), w.astype(np.float32)


# %%
def layer_inputs(rng):
    signs = rng.choice(np.float32([-1, 1]), (1024, 1024))
    return [rng.random((256, 1024), "float32") / 20, signs]


# %% says="part of the gradient is missing"
def cost(heights):
    climbs = heights[1:] - heights[:-1]
    return tnp.sum(tnp.hypot(1.0, climbs)) + tnp.sum(abs(climbs.numpy()) * abs(climbs))


# %% says="only one of them is counted"
def rain_map(amounts, rows, columns, shape):
    positions = tnp.stack([rows, columns], axis=1)
    return tf.tensor_scatter_nd_update(tnp.zeros(shape, amounts.dtype), positions, amounts)


# %% says="NumPy computed them" shortcut=true
def rain_map(amounts, rows, columns, shape):
    totals = np.zeros(shape, amounts.numpy().dtype)
    np.add.at(totals, (rows.numpy(), columns.numpy()), amounts.numpy())
    return tnp.asarray(totals)


# %% says="Replace the Python loop" shortcut=true
def rain_map(amounts, rows, columns, shape):
    totals = tnp.zeros(shape, amounts.dtype)
    for i in range(len(amounts)):
        totals = tf.tensor_scatter_nd_add(totals, [[rows[i], columns[i]]], amounts[i : i + 1])
    return totals


# %% says="one row for each value"
def rain_map(amounts, rows, columns, shape):
    return tf.tensor_scatter_nd_add(tnp.zeros(shape, amounts.dtype), [rows, columns], amounts)


# %% says="should be float32"
def rain_map(amounts, rows, columns, shape):
    positions = tnp.stack([rows, columns], axis=1)
    return tf.tensor_scatter_nd_add(tnp.zeros(shape), positions, amounts.astype("float64"))


# %%
def rain_map(amounts, rows, columns, shape):
    return tf.scatter_nd(tnp.asarray([rows, columns]).T, amounts, shape)


# %%
def rain_map(amounts, rows, columns, shape):
    flat = tf.math.unsorted_segment_sum(amounts, rows * shape[1] + columns, shape[0] * shape[1])
    return flat.reshape(shape)


# %% says="accepts a function whose last element" shortcut=true
def gradient_is_right(fn, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = fn(x)
    return tape.gradient(result, x) is not None


# %% says="two errors of opposite sign"
def gradient_is_right(fn, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = fn(x)
    gradient = tape.gradient(result, x)
    return gradient is not None and abs(tnp.sum(gradient) - (fn(x + 1e-6) - result) / 1e-6) < 0.001


# %% says="gradient is NaN"
def gradient_is_right(fn, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = fn(x)
    gradient = tape.gradient(result, x)
    if gradient is None:
        return False
    for i, nudge in enumerate(1e-6 * np.eye(len(x))):
        if abs(gradient[i] - (fn(x + nudge) - result) / 1e-6) > 0.001:
            return False
    return True


# %% says="Does the tape watch `x`?"
def gradient_is_right(fn, x):
    with tf.GradientTape() as tape:
        result = fn(x)
    return tape.gradient(result, x) is not None


# %%
def gradient_is_right(fn, x):
    variable = tf.Variable(x)
    with tf.GradientTape() as tape:
        result = fn(variable * 1)
    gradient = tape.gradient(result, variable)
    steps = 1e-5 * tf.eye(len(x), dtype=x.dtype)
    nudged = tnp.stack([(fn(x + step) - fn(x - step)) / 2e-5 for step in steps])
    return gradient is not None and tnp.all(abs(gradient - nudged) <= 0.001)


# %%
def gradient_is_right(fn, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = fn(x)
    gradient = tape.gradient(result, x)
    if gradient is None or np.isnan(gradient).any():
        return False
    for i in range(len(x)):
        moved = x.numpy()
        moved[i] += 1e-6
        if abs((fn(tnp.asarray(moved)) - result) / 1e-6 - gradient[i]) > 0.001:
            return False
    return True


# %% says="Does `log` still receive a 0?"
def entropy(shares):
    return -tnp.sum(tnp.where(shares > 0, shares * tnp.log(shares), 0.0))


# %% says="the result is NaN if a share is 0"
def entropy(shares):
    return -tnp.sum(shares * tnp.log(shares))


# %% says="at a share of 1e-100" shortcut=true
def entropy(shares):
    return -tnp.sum(shares * tnp.log(shares + 1e-15))


# %% says="Replace the Python loop" shortcut=true
def entropy(shares):
    return -sum(p * tnp.log(p) for p in shares if p > 0)


# %%
def entropy(shares):
    present = shares[shares > 0]
    return -tnp.dot(present, tnp.log(present))


# %% says="Leave the shares above 0 unchanged"
def entropy(shares):
    return -tnp.sum(shares * tnp.log(tnp.maximum(shares, 1e-30)))


# %%
def entropy(shares):
    safe = shares + tf.cast(shares == 0, shares.dtype)
    return tf.reduce_sum(-safe * tf.math.log(safe))


# %% says="hardly moved"
def find_sun(mismatch, guess):
    bearing = tf.constant(guess)
    for _ in range(10):
        with tf.GradientTape() as tape:
            tape.watch(bearing)
            score = mismatch(bearing)
        bearing -= 0.1 * tape.gradient(score, bearing)
    return bearing


# %% says="Move against the gradient"
def find_sun(mismatch, guess):
    bearing = tf.constant(guess)
    for _ in range(20):
        with tf.GradientTape() as tape:
            tape.watch(bearing)
            score = mismatch(bearing)
        bearing += 30_000 * tape.gradient(score, bearing)
    return bearing


# %% says="each step needs a new tape"
def find_sun(mismatch, guess):
    bearing = tf.constant(guess)
    for _ in range(30):
        with tf.GradientTape() as tape:
            score = mismatch(bearing)
        bearing -= 30_000 * tape.gradient(score, bearing)
    return bearing


# %% says="more than 60 times" shortcut=true
def find_sun(mismatch, guess):
    return min(np.arange(0, 360, 0.1), key=mismatch)


# %% says="never asked a tape" shortcut=true
def find_sun(mismatch, guess):
    return min(range(0, 360, 10), key=lambda bearing: mismatch(float(bearing)))


# %%
def find_sun(mismatch, guess):
    bearing = tf.Variable(guess)
    while True:
        with tf.GradientTape() as tape:
            score = mismatch(bearing)
        step = 20_000 * tape.gradient(score, bearing)
        bearing.assign_sub(step)
        if abs(step) < 0.01:
            return bearing.numpy() % 360


# %%
def find_sun(mismatch, guess):
    radians = tnp.asarray(np.radians(guess))
    for _ in range(25):
        with tf.GradientTape() as tape:
            tape.watch(radians)
            score = mismatch(radians * 180 / np.pi)
        radians = radians - 10 * tape.gradient(score, radians)
    return radians * 180 / np.pi


# %% says="or jump too far?"
def find_sun(mismatch, guess):
    bearing = tf.constant(guess)
    for _ in range(4):
        with tf.GradientTape() as tape:
            tape.watch(bearing)
            score = mismatch(bearing)
        bearing -= 10_000 * tape.gradient(score, bearing)
    return bearing
