# %% says="the batch axis accepts only the length 1"
def signature(example):
    return signature_broken(example)


# %% says="the height axis accepts only the length 8"
def signature(example):
    return [tf.TensorSpec((None, *example.shape[1:]), tf.float32, name="x")]


# %% says="from the example's last axis"
def signature(example):
    return [tf.TensorSpec((None, None, None, 2), tf.float32, name="x")]


# %% says="return a list with one"
def signature(example):
    return tf.TensorSpec((None, None, None, example.shape[3]))


# %% says="any number of channels" shortcut=true
def signature(example):
    return [tf.TensorSpec([None] * example.ndim, tf.float32, name="x")]


# %% says="needs four axes" shortcut=true
def signature(example):
    return [tf.TensorSpec(None, tf.float32, name="x")]


# %%
def signature(example):
    return (tf.TensorSpec([None] * 3 + [example.shape[3]], example.dtype),)


# %%
def signature(example):
    *_, channels = example.shape
    return [keras.InputSpec(shape=(None, None, None, channels), dtype="float32", name="maps")]


# %% says="which is NaN"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y), lambda op, x, y: op.Mul(x, op.Log(y))
    )


# %% says="changed places"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(y, x), lambda op, x, y: op.Mul(x, op.Log(y))
    )


# %% says="for negative `x` too"
def xlogy_rule():
    def replace(op, x, y):
        zero = op.Constant(value_float=0.0)
        return op.Where(op.Greater(x, zero), op.Mul(x, op.Log(y)), zero)

    return pattern.RewriteRule(lambda op, x, y: op.Xlogy(x, y), replace)


# %% says="still there" shortcut=true
def xlogy_rule():
    return erfc_rule


# %% says="Do not change `y`" shortcut=true
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Mul(x, op.Log(op.Add(y, op.Constant(value_float=1e-12)))),
    )


# %%
def xlogy_rule():
    def replace(op, a, b):
        zero, one = op.Constant(value_float=0.0), op.Constant(value_float=1.0)
        return op.Mul(op.Log(op.Where(op.Equal(a, zero), one, b)), a)

    return pattern.RewriteRule(lambda op, a, b: op.Xlogy(a, b), replace)


# %%
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Where(op.Cast(x, to=onnx.TensorProto.BOOL), op.Mul(x, op.Log(y)), x),
    )


# %% says="in reverse order"
def agrees(candidate, reference, batch):
    return agrees_broken(candidate, reference, batch)


# %% says="1 too low"
def agrees(candidate, reference, batch):
    return (candidate(batch) - reference(batch)).max() < 0.01


# %% says="one wrong value in the last row"
def agrees(candidate, reference, batch):
    return np.abs(candidate(batch) - reference(batch)).mean() < 0.01


# %% says="one NaN"
def agrees(candidate, reference, batch):
    return not any(np.abs(candidate(b) - reference(b)).max() >= 0.01 for b in (batch, batch[:1]))


# %% says="drops the batch axis"
def agrees(candidate, reference, batch):
    return all(np.allclose(candidate(b), reference(b), atol=0.01) for b in (batch, batch[:1]))


# %% says="only for a batch of one row" shortcut=true
def agrees(candidate, reference, batch):
    return np.allclose(candidate(batch), reference(batch), atol=0.01)


# %% says="refuses a model" shortcut=true
def agrees(candidate, reference, batch):
    return False


# %%
def agrees(candidate, reference, batch):
    pairs = [(candidate(b), reference(b)) for b in (batch[:1], batch)]
    return all(a.shape == b.shape and np.abs(a - b).max() < 0.01 for a, b in pairs)


# %%
def agrees(candidate, reference, batch):
    try:
        for rows in (batch, batch[[0]]):
            np.testing.assert_allclose(candidate(rows), reference(rows), 0, 0.01, strict=True)
    except AssertionError:
        return False
    return True


# %% says="may be negative"
def quantise_columns(weights):
    scales = weights.max(axis=0) / 127
    return np.round(weights / scales).astype(np.int8), scales


# %% says="round to the nearest"
def quantise_columns(weights):
    scales = np.abs(weights).max(axis=0) / 127
    return (weights / scales).astype(np.int8), scales


# %% says="there are 3 columns"
def quantise_columns(weights):
    scales = np.abs(weights).max(axis=1, keepdims=True) / 127
    return np.round(weights / scales).astype(np.int8), scales


# %% says="must be int8" shortcut=true
def quantise_columns(weights):
    return weights, np.ones(weights.shape[1])


# %% says="larger than it needs to be" shortcut=true
def quantise_columns(weights):
    scale = np.abs(weights).max() / 127
    return np.round(weights / scale).astype(np.int8), np.full(weights.shape[1], scale)


# %%
def quantise_columns(weights):
    largest = np.maximum(weights.max(0, keepdims=True), -weights.min(0, keepdims=True))
    return np.int8(np.rint(127 * weights / largest)), largest / 127


# %%
def quantise_columns(weights):
    scales = [max(abs(column)) / 127 for column in weights.T]
    columns = [np.round(column / scale) for column, scale in zip(weights.T, scales, strict=True)]
    return [np.stack(columns, axis=1).astype("int8"), scales]


# %% says="plain Python number"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Where(op.Equal(x, 0), x, op.Mul(x, op.Log(y))),
    )


# %% says="same argument names"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y), lambda op, a, b: op.Mul(a, op.Log(b))
    )


# %% says="too small"
def quantise_columns(weights):
    scales = np.abs(weights).mean(axis=0) / 127
    return np.round(weights / scales).clip(-127, 127).astype(np.int8), scales


# %% says="larger than it needs to be"
def quantise_columns(weights):
    scales = np.abs(weights).max(axis=0)
    return np.round(weights / scales).astype(np.int8), scales
