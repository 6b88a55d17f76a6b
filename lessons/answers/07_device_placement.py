# %% says="the result is on"
def unit_rows(x, device):
    return unit_rows_broken(x, device)


# %% says="`Mul` ran outside the block"
def unit_rows(x, device):
    squares = x * x
    with tf.device(device):
        return x / tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))


# %%
def unit_rows(x, device):
    with tf.device(device):
        result = x / tf.norm(x, axis=1, keepdims=True)
    return result


# %% says="raised no error"
def insist_on(device, fn):
    with tf.device(device):
        return fn()


# %% says="Which clause always runs?"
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


# %% says="not at `def`"
def contestant(device, a, b):
    with tf.device(device):
        a, b = tf.identity(a), tf.identity(b)
        return lambda: a @ b


# %% says="still on their old device"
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
