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


# %% says="1 upload for 2 arguments"
def weighted_rise(z, weights):
    both = cp.asarray(np.vstack([z, weights]))
    z, weights = both[:-1], both[-1]
    return ((z - z.min(axis=1, keepdims=True)) * weights).get()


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


# %% says="Use `cp.random`" shortcut=true
def flood_chance(z, level, error, trials, seed):
    errors = np.random.default_rng(seed).normal(0, error, (trials, *z.shape))
    return (z + cp.asarray(errors) < level).mean(axis=0)


# %% says="standard deviation of 1"
def flood_chance(z, level, error, trials, seed):
    errors = cp.random.default_rng(seed).standard_normal((trials, *z.shape))
    return (z + errors < level).mean(axis=0)


# %% says="must be normally distributed"
def flood_chance(z, level, error, trials, seed):
    errors = error * cp.random.default_rng(seed).random((trials, *z.shape))
    return (z + errors < level).mean(axis=0)


# %% says="same seed gave different results"
def flood_chance(z, level, error, trials, seed):
    errors = error * cp.random.default_rng().standard_normal((trials, *z.shape))
    return (z + errors < level).mean(axis=0)


# %% says="another seed gave the same result"
def flood_chance(z, level, error, trials, seed):
    errors = error * cp.random.default_rng(7).standard_normal((trials, *z.shape))
    return (z + errors < level).mean(axis=0)


# %% says="with no loop" shortcut=true
def flood_chance(z, level, error, trials, seed):
    generator = cp.random.default_rng(seed)
    flooded = (z + error * generator.standard_normal(z.shape) < level for _ in range(trials))
    return sum(flooded) / trials


# %%
def flood_chance(z, level, error, trials, seed):
    cp.random.seed(seed)
    errors = cp.random.normal(0, error, (*z.shape, trials))
    return cp.count_nonzero(z[..., None] + errors < level, axis=-1) / trials


# %%
def flood_chance(z, level, error, trials, seed):
    errors = cp.random.default_rng(seed).standard_normal((trials, 1, 1), dtype=cp.float32)
    return cp.where(errors * error < level - z, 1, 0).sum(axis=0) / trials


# %% says="you still make 1 upload" shortcut=true
def relief(z):
    return relief_broken(z)


# %% says="1 download"
def relief(z):
    smooth = (z[:-1] + z[1:]) / 2
    above = cp.maximum(smooth - (smooth[:, 0] + smooth[:, -1]).mean() / 2, 0)
    return above / max(above.max(), 1.0)


# %% says="use `maximum` or `minimum`"
def relief(z):
    smooth = (z[:-1] + z[1:]) / 2
    above = cp.maximum(smooth - (smooth[:, 0] + smooth[:, -1]).mean() / 2, 0)
    return above / cp.max(above.max(), 1.0)


# %% says="almost flat" shortcut=true
def relief(z):
    smooth = (z[:-1] + z[1:]) / 2
    above = cp.maximum(smooth - (smooth[:, 0] + smooth[:, -1]).mean() / 2, 0)
    return above / above.max()


# %% says="selects other columns"
def relief(z):
    smooth = (z[:-1] + z[1:]) / 2
    above = cp.maximum(smooth - smooth[:, 0:-1].mean(), 0)
    return above / cp.maximum(above.max(), 1.0)


# %%
def relief(z):
    smooth = (z[:-1] + z[1:]) / 2
    above = smooth - smooth[:, :: z.shape[1] - 1].mean()
    above = cp.where(above < 0, 0, above)
    return above / cp.where(above.max() > 1, above.max(), 1)


# %%
def relief(z):
    smooth = (z[:-1] + z[1:]) / 2
    above = (smooth - cp.stack([smooth[:, 0], smooth[:, -1]]).mean()).clip(0, None)
    return above / above.max().clip(1, None)


# %% says="you did not report 'copies'" shortcut=true
def faults(cpu, gpu):
    return set()


# %% says="you reported 'copies', which is not a fault here"
def faults(cpu, gpu):
    with transfers() as ledger:
        same = np.allclose(cp.asnumpy(gpu()), cpu(), rtol=1e-3)
    tests = {"copies": ledger.uploads + ledger.downloads, "values": not same}
    return {name for name, failed in tests.items() if failed}


# %% says="you reported 'no GPU', which is not a fault here"
def faults(cpu, gpu):
    with transfers() as ledger:
        result = gpu()
    tests = {"copies": ledger.uploads + ledger.downloads, "no GPU": isinstance(result, np.ndarray)}
    return {name for name, failed in tests.items() if failed}


# %% says="you did not report 'copies'"
def faults(cpu, gpu):
    with transfers() as ledger:
        gpu()
    return {"copies"} if ledger.uploads else set()


# %%
def faults(cpu, gpu):
    with transfers() as ledger:
        result = gpu()
    on_host = isinstance(result, np.ndarray)
    tests = {
        "copies": ledger.bytes_up + ledger.bytes_down > 0,
        "no GPU": on_host and ledger.downloads == 0,
        "dtypes": result.dtype != cpu().dtype,
        "values": not np.allclose(cpu(), result if on_host else result.get(), rtol=1e-3),
    }
    return {name for name, failed in tests.items() if failed}


# %%
def faults(cpu, gpu):
    with transfers() as ledger:
        gpu()
    found = [] if ledger.lines.empty else ["copies"]
    if cp.get_array_module(gpu()) is np and not ledger.downloads:
        found.append("no GPU")
    if cpu().dtype != gpu().dtype:
        found.append("dtypes")
    if not cp.allclose(cp.asarray(cpu()), cp.asarray(gpu()), rtol=1e-3):
        found.append("values")
    return found


# %%
# Equivalent in flood_chance: `terrains = z - error * generator.standard_normal((trials, *z.shape))` The normal distribution is symmetric.
# Equivalent in flood_chance: `return (terrains <= level).mean(axis=0)` A random height does not equal the level.
# Equivalent in faults: `if not np.allclose(result, expected, rtol=1e-3):` NumPy passes this call to CuPy, which uploads `expected`.
