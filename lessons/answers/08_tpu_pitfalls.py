# %% says="being unrolled" shortcut=true
def distances(p, q):
    return jnp.stack([jnp.sum((point - q) ** 2, axis=1) for point in p])


# %% says="Do not take the square root"
def distances(p, q):
    return jnp.linalg.norm(p[:, None] - q, axis=-1)


# %% says="asks NumPy to compute on the host"
def distances(p, q):
    return distances_loops(p, q)


# %%
def distances(p, q):
    return (p**2).sum(1)[:, None] + (q**2).sum(1) - 2 * p @ q.T


# %%
def distances(p, q):
    return jax.vmap(lambda point: jnp.square(point - q).sum(axis=1))(p)


# %% says="calls back to Python" shortcut=true
def distances(p, q):
    shape = jax.ShapeDtypeStruct((len(p), len(q)), "float32")
    return jax.pure_callback(lambda *pair: distances_loops(*map(np.asarray, pair)), shape, p, q)


# %% says="can never be the maximum"
def highest(padded, n):
    return (padded * (jnp.arange(len(padded)) < n)).max()


# %% says="select by position" shortcut=true
def highest(padded, n):
    return jnp.where(padded != 0, padded, -jnp.inf).max()


# %% says="Positions start at 0"
def highest(padded, n):
    return jnp.where(jnp.arange(len(padded)) <= n, padded, -jnp.inf).max()


# %% says="lower than your replacement"
def highest(padded, n):
    return jnp.where(jnp.arange(len(padded)) < n, padded, -1e9).max()


# %% says="not sorted" shortcut=true
def highest(padded, n):
    return padded[n - 1]


# %% says="a shape depends on a traced value"
def highest(padded, n):
    return padded[:n].max()


# %% says="needs a Python value"
def highest(padded, n):
    return max(padded[i] for i in range(n))


# %%
def highest(padded, n):
    return jnp.max(padded, where=jnp.arange(padded.size) < n, initial=-jnp.inf)


# %%
def highest(padded, n):
    return jnp.where(jnp.arange(len(padded)) >= n, padded[0], padded).max()


# %% says="lost before you subtracted"
def elapsed(stamps):
    stamps = jnp.asarray(stamps)
    return stamps - stamps[0]


# %% says="should be a JAX array"
def elapsed(stamps):
    return (stamps - stamps[0]).astype(np.float32)


# %% says="a value from the data itself" shortcut=true
def elapsed(stamps):
    seconds = jnp.asarray(stamps - 1_800_000_000)
    return seconds - seconds[0]


# %% says="solve this without it" shortcut=true
def elapsed(stamps):
    jax.config.update("jax_enable_x64", True)
    stamps = jnp.asarray(stamps)
    return (stamps - stamps[0]).astype(jnp.float32)


# %%
def elapsed(stamps):
    return jax.device_put(np.subtract(stamps, stamps[0]).astype(np.float32))


# %%
def elapsed(stamps):
    return jnp.cumsum(jnp.asarray(np.diff(stamps, prepend=stamps[0])))
