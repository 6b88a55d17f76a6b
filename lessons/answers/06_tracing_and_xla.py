# %% says="does not use one of the arguments" shortcut=true
def flooded(z, level):
    return tf.reduce_mean(tf.cast(z < sea_level, tf.float32))


# %% says="Cast to float32"
def flooded(z, level):
    return tf.reduce_mean(tf.cast(z < level, tf.int32))


# %%
def flooded(z, level):
    return tf.reduce_mean(tf.where(z < level, 1.0, 0.0))


# %%
def flooded(heights, sea):
    return tf.math.count_nonzero(heights < sea, dtype=tf.int32) / tf.size(heights)


# %% says="asks NumPy to compute on the host"
def flooded(z, level):
    return np.mean(z < level)


# %% says="calls back to Python" shortcut=true
def flooded(z, level):
    return tf.numpy_function(lambda z, level: np.mean(z < level), [z, level], tf.float64)


# %% says="that is a count"
def flooded(z, level):
    return tf.reduce_sum(tf.cast(z < level, tf.float32))


# %% says="each new Python float" shortcut=true
def make_flood():
    return tf.function(lambda z, level: tf.maximum(z, level))


# %% says="not a plain function"
def make_flood():
    return lambda z, level: tf.maximum(z, level)


# %% says="asks NumPy to compute on the host"
def make_flood():
    signature = [tf.TensorSpec([None, None]), tf.TensorSpec([])]
    return tf.function(lambda z, level: np.maximum(z, level), input_signature=signature)


# %% says="does not fit your `input_signature`"
def make_flood():
    signature = [tf.TensorSpec([None]), tf.TensorSpec([])]
    return tf.function(lambda z, level: tf.maximum(z, level), input_signature=signature)


# %%
def make_flood():
    anything = tf.TensorSpec(None, tf.float32)
    return tf.function(lambda z, level: tf.maximum(z, level), input_signature=[anything] * 2)


# %%
def make_flood():
    def flood(z, level):
        return tf.where(z < level, level, z)

    grid, number = tf.TensorSpec((None, None), tf.float32), tf.TensorSpec((), tf.float32)
    return tf.function(flood, input_signature=(grid, number))


# %% says="exactly 1"
def shrink(x):
    while tf.reduce_max(x) >= 1:
        x = x / 2
    return x


# %% says="still above 1"
def shrink(x):
    if tf.reduce_max(x) > 1:
        x = x / 2
    return x


# %% says="asks NumPy to compute on the host"
def shrink(x):
    while np.max(x) > 1:
        x = x / 2
    return x


# %% says="being unrolled" shortcut=true
def shrink(x):
    for _ in range(50):
        if tf.reduce_max(x) > 1:
            x = x / 2
    return x


# %% says="still above 1" shortcut=true
def shrink(x):
    for _ in tf.range(50):
        if tf.reduce_max(x) > 1:
            x = x / 2
    return x


# %% says="Put the condition on the tensor"
def shrink(x):
    while True:
        if tf.reduce_max(x) <= 1:
            break
        x = x / 2
    return x


# %%
def shrink(x):
    return tf.while_loop(lambda x: tf.reduce_any(x > 1), lambda x: [0.5 * x], [x])[0]


# %%
def shrink(x):
    top, factor = tf.reduce_max(x), 1.0
    while top * factor > 1:
        factor /= 2
    return x * factor


# %% says="strictly above the water"
def flooded(z, level):
    return tf.reduce_mean(tf.cast(z > level, tf.float32))


# %% says="the graph has no loop" shortcut=true
def shrink(x):
    steps = tf.math.ceil(tf.math.log(tf.reduce_max(x)) / np.log(2))
    return x / 2 ** tf.maximum(steps, 0)


# %%
@tf.function
def shrink(x):
    while tf.reduce_any(x > 1):
        x *= 0.5
    return x


# %% says="Python's own `max`"
def shrink(x):
    while max(x) > 1:
        x = x / 2
    return x
