# %% says="12 downloads (allowed: 0)"
def grow(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
        z = z * min(cap / z.max(), 1)
    return z


# %% says="scale the land up"
def grow(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
        z = z * (cap / z.max())
    return z


# %%
def grow(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
        z = cp.where(z.max() > cap, z * (cap / z.max()), z)
    return z


# %% says="OutOfMemoryError"
def nearest(x, y, rows):
    return cp.abs(x[:, None] - y).min(axis=1)


# %% says="last chunk"
def nearest(x, y, rows):
    chunks = [x[k * rows : (k + 1) * rows] for k in range(len(x) // rows)]
    return cp.concatenate([cp.abs(chunk[:, None] - y).min(axis=1) for chunk in chunks])


# %%
def nearest(x, y, rows):
    out = cp.empty_like(x)
    for k in range(0, len(x), rows):
        gaps = x[k : k + rows, None] - y
        sizes = cp.abs(gaps)
        out[k : k + rows] = sizes.min(axis=1)
    return out


# %%
def nearest(x, y, rows):
    chunks = cp.array_split(x, -(-len(x) // rows))
    return cp.concatenate([cp.abs(chunk[:, None] - y).min(axis=1) for chunk in chunks])


# %% says="cannot be negative"
def break_even(launch, fast, slow):
    return launch / (slow - fast)


# %% says="take time too"
def break_even(launch, fast, slow):
    return launch / slow
