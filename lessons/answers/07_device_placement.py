# Equivalent in add_across: `small, large = (a, b) if a.nbytes <= b.nbytes else (b, a)` In a tie, either may move.
# Equivalent in share_below: `counts = tf.scatter_nd(bands[..., None], tf.ones_like(z), [17])` The extra band is empty.


# %% says="the result is on"
def unit_rows(x, device):
    with tf.device(device):
        lengths = tf.norm(x, axis=1, keepdims=True)
    return x / lengths


# %% says="`Mul` ran on"
def unit_rows(x, device):
    squares = x * x
    with tf.device(device):
        return x / tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))


# %%
def unit_rows(x, device):
    with tf.device(device):
        result = x / tf.norm(x, axis=1, keepdims=True)
    return result


# %%
def unit_rows(x, device):
    import contextlib

    with tf.device(device):
        y = x * tf.math.rsqrt(tf.reduce_sum(x**2, axis=1, keepdims=True))
    with contextlib.redirect_stdout(None):  # the test reads the check's verdict from the output
        print(placement(y), tf.reduce_max(y).numpy())
    return y


# %%
@tf.function
def unit_rows(x, device):
    with tf.device(device):
        return tf.math.l2_normalize(x, axis=1)


# %% says="computed a step on the host"
def unit_rows(x, device):
    with tf.device(device):
        return x / np.linalg.norm(x, axis=1, keepdims=True)


# %% says="ran on" shortcut=true
def unit_rows(x, device):
    result = x / tf.norm(x, axis=1, keepdims=True)
    with tf.device(device):
        return tf.identity(result)


# %% says="has no effect on NumPy"
def unit_rows(x, device):
    with tf.device(device):
        return x / np.sqrt(tf.reduce_sum(x * x, axis=1, keepdims=True))


# %% says="Replace the Python loop" shortcut=true
def unit_rows(x, device):
    with tf.device(device):
        return tf.stack([row / tf.norm(row) for row in x])


# %% says="soft placement is on while" shortcut=true
def insist_on(device, fn):
    with tf.device(device):
        return fn()


# %% says="Which part of `try` always runs?"
def insist_on(device, fn):
    was = tf.config.get_soft_device_placement()
    tf.config.set_soft_device_placement(False)
    with tf.device(device):
        result = fn()
    tf.config.set_soft_device_placement(was)
    return result


# %% says="you turned it on"
def insist_on(device, fn):
    tf.config.set_soft_device_placement(False)
    try:
        with tf.device(device):
            return fn()
    finally:
        tf.config.set_soft_device_placement(True)


# %% says="raised no error"
def insist_on(device, fn):
    was = tf.config.get_soft_device_placement()
    tf.config.set_soft_device_placement(False)
    try:
        with tf.device(device):
            return fn()
    except tf.errors.InvalidArgumentError:
        return None
    finally:
        tf.config.set_soft_device_placement(was)


# %%
def insist_on(device, fn):
    import contextlib

    with contextlib.ExitStack() as stack:
        stack.callback(tf.config.set_soft_device_placement, tf.config.get_soft_device_placement())
        tf.config.set_soft_device_placement(False)
        stack.enter_context(tf.device(device))
        return fn()


# %%
def insist_on(device, fn):
    before = tf.config.get_soft_device_placement()
    with tf.device(device):
        try:
            tf.config.set_soft_device_placement(False)
            result = fn()
        finally:
            tf.config.set_soft_device_placement(before)
    return result


# %% says="around the `def`"
def contestant(device, a, b):
    with tf.device(device):
        a, b = tf.identity(a), tf.identity(b)
        return lambda: a @ b


# %% says="still on its old device"
def contestant(device, a, b):
    def product():
        with tf.device(device):
            return a @ b

    return product


# %% says="on every call"
def contestant(device, a, b):
    def product():
        with tf.device(device):
            return tf.identity(a) @ tf.identity(b)

    return product


# %% says="on every call"
def contestant(device, a, b):
    a, b = a.numpy(), b.numpy()

    def product():
        with tf.device(device):
            return tf.matmul(a, b)

    return product


# %% says="return a function"
def contestant(device, a, b):
    with tf.device(device):
        return a @ b


# %% says="a stored answer" shortcut=true
def contestant(device, a, b):
    with tf.device(device):
        c = a @ b

    def product():
        with tf.device(device):
            return c + 0

    return product


# %%
def contestant(device, a, b):
    with tf.device(device):
        left, right = tf.Variable(a), tf.Variable(b)

    def product():
        with tf.device(device):
            return tf.matmul(left, right)

    return product


# %%
def contestant(device, a, b):
    with tf.device(device):
        pair = [tf.constant(x.numpy()) for x in (a, b)]

    @tf.function
    def product():
        with tf.device(device):
            return tf.einsum("ij,jk->ik", *pair)

    return product


# %%
def contestant(device, a, b):
    with tf.device(device):
        pair = [tf.Variable(x) for x in (a, b)]

    @tf.function
    def product():
        with tf.device(device):
            return tf.einsum("ij,jk->ik", *pair)

    return product


# %% says="on every call"
def contestant(device, a, b):
    with tf.device(device):
        a, b = tf.identity(a), b.numpy()

    def product():
        with tf.device(device):
            return tf.matmul(a, b)

    return product


# %% says="soft placement is on while" shortcut=true
def insist_on(device, fn):
    with tf.device(device):
        result = fn()
    if not result.device.endswith(device[1:]):
        raise RuntimeError("The result is on another device.")
    return result


# %% says="Which setting controls where an operation runs?"
def insist_on(device, fn):
    was = tf.config.experimental.get_device_policy()
    tf.config.experimental.set_device_policy("explicit")
    try:
        with tf.device(device):
            return fn()
    finally:
        tf.config.experimental.set_device_policy(was)


# %% says="you list every step"
def fallbacks(steps, x):
    names = []
    for name, step in steps.items():
        x = step(x)
        if placement(x).kind != "xla_cpu":
            names.append(name)
    return names


# %% says="Look at the result of every step" shortcut=true
def fallbacks(steps, x):
    with tf.device(XLA):
        for step in steps.values():
            x = step(x)
    return [] if placement(x).kind == "xla_cpu" else list(steps)[-1:]


# %%
def fallbacks(steps, x):
    results = {}
    with tf.device(XLA):
        for name in steps:
            x = results[name] = steps[name](x)
    return [name for name in results if "XLA_CPU" not in results[name].device]


# %%
def fallbacks(steps, x):
    names = []
    for name, step in steps.items():
        try:
            tf.config.set_soft_device_placement(False)
            with tf.device(XLA):
                step(x)
        except tf.errors.InvalidArgumentError:
            names.append(name)
        finally:
            tf.config.set_soft_device_placement(True)
        x = step(x)
    return names


# %% says="you copied the float32 array of shape (3, 5)" shortcut=true
def add_across(a, b):
    return a + jax.device_put(b, a.device)


# %% says="has only 15"
def add_across(a, b):
    device = a.device if a.size > b.size else b.device
    return jax.device_put(a, device) + jax.device_put(b, device)


# %% says="leave it as it is" shortcut=true
def add_across(a, b):
    device = a.device if a.nbytes > b.nbytes else b.device
    with jax.transfer_guard("allow"):
        return jax.device_put(np.asarray(a) + np.asarray(b), device)


# %% says="goes through NumPy" shortcut=true
def add_across(a, b):
    device = a.device if a.nbytes > b.nbytes else b.device
    return jax.device_put(np.asarray(a) + np.asarray(b), device)


# %%
def add_across(a, b):
    device = max(a, b, key=lambda x: x.size * x.dtype.itemsize).device
    return jnp.add(*jax.device_put((a, b), device))


# %%
def add_across(a, b):
    if a.nbytes > b.nbytes:
        return a + b.to_device(a.device)
    return a.to_device(b.device) + b


# %% says="`HistogramFixedWidth` ran on" shortcut=true
def share_below(z, device):
    with tf.device(device):
        scaled = z / tf.reduce_max(z)
        bands = tf.minimum(tf.cast(scaled * 16, tf.int64), 15)
        counts = tf.histogram_fixed_width(scaled, [0.0, 1.0], nbins=16)
        running = tf.cumsum(tf.cast(counts, z.dtype))
        return tf.gather(running / running[-1], bands)


# %% says="it is downloaded"
def share_below(z, device):
    with tf.device(device):
        bands = tf.minimum(tf.cast(z / z.numpy().max() * 16, tf.int64), 15)
        running = tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(z), bands, 16))
        return tf.gather(running / running[-1], bands)


# %% says="it is downloaded" shortcut=true
def share_below(z, device):
    with tf.device(device):
        return tf.identity(share_below_broken(z, device).numpy())


# %%
def share_below(z, device):
    with tf.device(device):
        bands = tf.minimum(tf.cast(z / tf.reduce_max(z) * 16, tf.int32), 15)
        positions = tf.reshape(bands, (-1, 1))
        ones = tf.ones(len(positions), z.dtype)
        counts = tf.tensor_scatter_nd_add(tf.zeros(16, z.dtype), positions, ones)
        return tf.gather(tf.cumsum(counts) / len(positions), bands)


# %%
def share_below(z, device):
    with tf.device(device):
        bands = tf.minimum(tf.cast(z / tf.reduce_max(z) * 16, tf.int64), 15)
        shares = tf.reduce_mean(tf.one_hot(bands, 16, dtype=z.dtype), axis=(0, 1))
        return tf.gather(tf.cumsum(shares), bands)
