# %% says="12 downloads (allowed: 0)"
def grow(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
        z = z * min(cap / z.max(), 1)
    return z


# %% says="scale the heights up"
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


# %% says="only once, at the end" shortcut=true
def grow(z, cap, steps):
    for _ in range(steps):
        z = z + cp.sqrt(z)
    return z * cp.minimum(cap / z.max(), 1)


# %%
def grow(z, cap, steps):
    z = z.copy()
    for _ in range(steps):
        z += z**0.5
        z *= cap / cp.maximum(z.max(), cap)
    return z


# %% says="more device memory" shortcut=true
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


# %% says="chunks are too small"
def nearest(x, y, rows):
    chunks = cp.array_split(x, rows)
    return cp.concatenate([cp.abs(chunk[:, None] - y).min(axis=1) for chunk in chunks])


# %% says="chunks are too small" shortcut=true
def nearest(x, y, rows):
    return cp.stack([cp.abs(number - y).min() for number in x])


# %% says="more device memory" shortcut=true
def nearest(x, y, rows):
    chunks = [x[start : start + 100] for start in range(0, len(x), 100)]
    return cp.concatenate([cp.abs(chunk[:, None] - y).min(axis=1) for chunk in chunks])


# %% says="ratio of the arithmetic ceilings" shortcut=true
def best_speedup(operations, nbytes, cpu, gpu):
    return gpu[1] / cpu[1]


# %% says="ratio of the bandwidths"
def best_speedup(operations, nbytes, cpu, gpu):
    side = 0 if operations / nbytes < gpu[1] / gpu[0] else 1
    return gpu[side] / cpu[side]


# %% says="do not add"
def best_speedup(operations, nbytes, cpu, gpu):
    return (nbytes / cpu[0] + operations / cpu[1]) / (nbytes / gpu[0] + operations / gpu[1])


# %%
def best_speedup(operations, nbytes, cpu, gpu):
    return max(nbytes / cpu[0], operations / cpu[1]) / max(nbytes / gpu[0], operations / gpu[1])


# %%
def best_speedup(operations, nbytes, cpu, gpu):
    slow, fast = (np.array([cpu, gpu]) * [operations / nbytes, 1]).min(axis=1)
    return fast / slow


# %% says="cannot be negative"
def break_even(launch, fast, slow):
    return launch / (slow - fast)


# %% says="time for each element too" shortcut=true
def break_even(launch, fast, slow):
    return launch / slow


# %% says="ZeroDivisionError"
def break_even(launch, fast, slow):
    return np.inf if fast > slow else launch / (slow - fast)


# %% says="do not round"
def break_even(launch, fast, slow):
    return round(launch / (slow - fast)) if fast < slow else np.inf


# %%
def break_even(launch, fast, slow):
    saving = slow - fast
    if saving <= 0:
        return float("inf")
    return launch / saving


# %%
def break_even(launch, fast, slow):
    with np.errstate(divide="ignore"):
        return np.divide(launch, max(slow - fast, 0))
