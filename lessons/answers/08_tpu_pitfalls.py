# %% says="being unrolled"
def distances(p, q):
    return jnp.stack([jnp.sum((point - q) ** 2, axis=1) for point in p])


# %% says="no root"
def distances(p, q):
    return jnp.linalg.norm(p[:, None] - q, axis=-1)


# %% says="setting an array element with a sequence"
def distances(p, q):
    return distances_loops(p, q)


# %%
def distances(p, q):
    return (p**2).sum(1)[:, None] + (q**2).sum(1) - 2 * p @ q.T


# %% says="can never win a maximum"
def highest(padded, n):
    return (padded * (jnp.arange(len(padded)) < n)).max()


# %% says="go by position"
def highest(padded, n):
    return jnp.where(padded != 0, padded, -jnp.inf).max()


# %% says="Positions start at 0"
def highest(padded, n):
    return jnp.where(jnp.arange(len(padded)) <= n, padded, -jnp.inf).max()


# %% says="lower than your filler"
def highest(padded, n):
    return jnp.where(jnp.arange(len(padded)) < n, padded, -1e9).max()


# %% says="gone before you subtracted"
def elapsed(stamps):
    stamps = jnp.asarray(stamps)
    return stamps - stamps[0]


# %% says="should be a JAX array"
def elapsed(stamps):
    return (stamps - stamps[0]).astype(np.float32)
