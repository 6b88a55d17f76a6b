# %% says="`exp` overflows"
def softmax(scores):
    return cp.exp(scores) / cp.exp(scores).sum(axis=1, keepdims=True)


# %% says="Shift each row"
def softmax(scores):
    weights = cp.exp(scores - scores.max())
    return weights / weights.sum(axis=1, keepdims=True)


# %% says="should be a CuPy array"
def softmax(scores):
    scores = scores.get()
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


# %% says="changed its input"
def softmax(scores):
    scores -= scores.max(axis=1, keepdims=True)
    return cp.exp(scores) / cp.exp(scores).sum(axis=1, keepdims=True)


# %%
def softmax(scores):
    weights = cp.exp(scores - cp.max(scores, axis=-1)[:, None])
    weights /= cp.sum(weights, axis=-1)[:, None]
    return weights


# %% says="NumPy computed some"
def weighted_rise(z, weights):
    return (cp.asarray(z - z.min(axis=1, keepdims=True)) * cp.asarray(weights)).get()


# %% says="downloads (allowed: 1)"
def weighted_rise(z, weights):
    weights = cp.asarray(weights)
    return np.array([((row - row.min()) * weights).get() for row in cp.asarray(z)])


# %% says="should be a NumPy array"
def weighted_rise(z, weights):
    z = cp.asarray(z)
    return (z - z.min(axis=1, keepdims=True)) * cp.asarray(weights)


# %% says="should be float32"
def tilt(z, rise):
    return z + cp.get_array_module(z).linspace(0, rise, z.shape[1])


# %% says="1 upload (allowed: 0)"
def tilt(z, rise):
    ramp = np.linspace(0, rise, z.shape[1], dtype=z.dtype)
    return z + cp.get_array_module(z).asarray(ramp)


# %% says="Unsupported type"
def tilt(z, rise):
    return z + np.linspace(0, rise, z.shape[1], dtype=z.dtype)
