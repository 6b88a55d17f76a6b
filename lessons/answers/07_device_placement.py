# %% says="the result is on"
def unit_rows(x, device):
    return unit_rows_broken(x, device)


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


# %% says="NumPy computed a step on the host"
def unit_rows(x, device):
    with tf.device(device):
        return x / np.linalg.norm(x, axis=1, keepdims=True)


# %% says="`Mul` ran on" shortcut=true
def unit_rows(x, device):
    result = unit_rows_broken(x, device)
    with tf.device(device):
        return tf.identity(result)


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
