# %% says="A constant stands where it should be"
def flooded(z, level):
    return tf.reduce_mean(tf.cast(z < sea_level, tf.float32))


# %% says="Cast to float32"
def flooded(z, level):
    return tf.reduce_mean(tf.cast(z < level, tf.int32))


# %%
def flooded(z, level):
    return tf.reduce_mean(tf.where(z < level, 1.0, 0.0))


# %% says="each new Python float"
def make_flood():
    return tf.function(lambda z, level: tf.maximum(z, level))


# %% says="not a plain function"
def make_flood():
    return lambda z, level: tf.maximum(z, level)


# %% says="Cannot convert a symbolic tf.Tensor"
def make_flood():
    signature = [tf.TensorSpec([None, None]), tf.TensorSpec([])]
    return tf.function(lambda z, level: np.maximum(z, level), input_signature=signature)


# %% says="exactly 1"
def shrink(x):
    while tf.reduce_max(x) >= 1:
        x = x / 2
    return x


# %% says="halves only once"
def shrink(x):
    if tf.reduce_max(x) > 1:
        x = x / 2
    return x


# %% says="Cannot convert a symbolic tf.Tensor"
def shrink(x):
    while np.max(x) > 1:
        x = x / 2
    return x
