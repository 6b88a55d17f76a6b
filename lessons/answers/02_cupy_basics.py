# %% says="`exp` overflows"
def softmax(scores):
    return cp.exp(scores) / cp.exp(scores).sum(axis=1, keepdims=True)


# %% says="Choose a number for each row"
def softmax(scores):
    weights = cp.exp(scores - scores.max())
    return weights / weights.sum(axis=1, keepdims=True)


# %% says="should be a CuPy array" shortcut=true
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


# %% says="loop over rows" shortcut=true
def softmax(scores):
    return cp.stack([naive_softmax(row - row.max()) for row in scores])


# %%
def softmax(scores):
    shifted = scores.T - scores.max(axis=1)
    return cp.exp(shifted - cp.log(cp.exp(shifted).sum(axis=0))).T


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


# %% says="loop over rows" shortcut=true
def weighted_rise(z, weights):
    z, w = cp.asarray(z), cp.asarray(weights)
    return cp.stack([(r - r.min()) * w for r in z]).get()


# %%
def weighted_rise(z, weights):
    rise = cp.array(z)
    rise -= cp.amin(rise, axis=1)[:, None]
    rise *= cp.array(weights)
    return cp.asnumpy(rise)


# %%
def weighted_rise(z, weights):
    columns, weights = cp.asarray(z).T, cp.asarray(weights)
    return ((columns - columns.min(axis=0)) * weights[:, None]).T.get()


# %% says="should be float32"
def tilt(z, rise):
    return z + cp.get_array_module(z).linspace(0, rise, z.shape[1])


# %% says="1 upload (allowed: 0)" shortcut=true
def tilt(z, rise):
    ramp = np.linspace(0, rise, z.shape[1], dtype=z.dtype)
    return z + cp.get_array_module(z).asarray(ramp)


# %% says="Unsupported type"
def tilt(z, rise):
    return z + np.linspace(0, rise, z.shape[1], dtype=z.dtype)


# %% says="does not rise enough"
def tilt(z, rise):
    n = z.shape[1]
    return z + cp.get_array_module(z).arange(n, dtype=z.dtype) * (rise / n)


# %% says="with no loop" shortcut=true
def tilt(z, rise):
    n = z.shape[1]
    columns = [z[:, j] + rise * j / (n - 1) for j in range(n)]
    return cp.get_array_module(z).stack(columns, axis=1)


# %%
def tilt(z, rise):
    xp, n = cp.get_array_module(z), z.shape[1]
    return (z + xp.arange(n) * rise / (n - 1)).astype(z.dtype)


# %%
def tilt(z, rise):
    xp = np if isinstance(z, np.ndarray) else cp
    tilted = z.copy()
    tilted += xp.linspace(0, rise, z.shape[-1])[None, :]
    return tilted
