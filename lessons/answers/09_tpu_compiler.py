# %% says="takes 110,592 bytes"
def pack(stress):
    return stress


def pressure(packed):
    cells = packed.reshape(576, 9)
    return -cells[:, ::4].mean(axis=1).reshape(24, 24)


# %% says="Which axis is long enough"
def pack(stress):
    return stress.transpose(2, 3, 0, 1)


def pressure(packed):
    return -jnp.trace(packed) / 3


# %% says="keep every number" shortcut=true
def pack(stress):
    return np.trace(stress, axis1=2, axis2=3).ravel()


def pressure(packed):
    return -packed.reshape(24, 24) / 3


# %% says="sign is wrong"
def pack(stress):
    return stress.reshape(576, 9)


def pressure(packed):
    return packed[:, ::4].mean(axis=1).reshape(24, 24)


# %%
def pack(stress):
    return stress.reshape(576, 9)


def pressure(packed):
    return -packed[:, ::4].mean(axis=1).reshape(24, 24)


# %%
def pack(stress):
    return stress.reshape(576, 9).T


def pressure(packed):
    return -packed[::4].mean(axis=0).reshape(24, 24)


# %%
def pack(stress):
    return stress.ravel()


def pressure(packed):
    return pressure_padded(packed.reshape(24, 24, 3, 3))


# %%
def pack(stress):
    return stress.reshape(2, 2592)


def pressure(packed):
    return -jnp.einsum("ijkk->ij", packed.reshape(24, 24, 3, 3)) / 3


# %%
def pack(stress):
    return stress.reshape(48, 108)


def pressure(packed):
    return pressure_padded(packed.reshape(24, 24, 3, 3))


# %% says="By our estimate, shape (12, 12, 36) takes 98,304 bytes"
def pack(stress):
    return stress.reshape(12, 12, 36)


def pressure(packed):
    return pressure_padded(packed.reshape(24, 24, 3, 3))


# %% says="By our estimate, its largest array takes 40.0 GB"
def nearest(p, q):
    return jnp.sort(jnp.square(q[None] - p[:, None]).sum(-1), axis=1)[:, 0]


# %%
def nearest(p, q):
    return jax.lax.map(lambda point: jnp.square(q - point).sum(1).min(), p, batch_size=800)


# %%
def nearest(p, q):
    def closer(best, point):
        return jnp.minimum(best, ((p - point) ** 2).sum(1)), None

    return jax.lax.scan(closer, jnp.full(len(p), jnp.inf), q)[0]


# %%
def nearest(p, q):
    chunks = jnp.pad(p, ((0, -len(p) % 50), (0, 0))).reshape(-1, 50, 3)
    return jax.lax.map(lambda chunk: nearest_broken(chunk, q), chunks).ravel()[: len(p)]


# %% says="answer is 40.0 GB"
def nearest(p, q):
    return nearest_broken(p, q)


# %% says="How many distances exist"
def nearest(p, q):
    rows = jax.lax.map(lambda point: jnp.sum((point - q) ** 2, axis=-1), p, batch_size=1000)
    return rows.min(axis=1)


# %% says="being unrolled" shortcut=true
def nearest(p, q):
    return jnp.stack([jnp.sum((point - q) ** 2, axis=-1).min() for point in p])


# %% says="Do not take the square root"
def nearest(p, q):
    return jax.lax.map(lambda point: jnp.linalg.norm(point - q, axis=-1).min(), p)


# %% says="one for each point in `p`"
def nearest(p, q):
    return jax.lax.map(lambda point: jnp.sum((point - p) ** 2, axis=-1).min(), q)


# %%
def nearest(p, q):
    return ((p**2).sum(1)[:, None] + (q**2).sum(1) - 2 * p @ q.T).min(1)


# %%
def nearest(p, q):
    return jax.lax.map(lambda row: ((row - q) ** 2).sum(-1).min(), p, batch_size=1000)


# %% says="only some of the points" shortcut=true
def nearest(p, q):
    return nearest_broken(p, q[:1000])


# %% says="too large to copy" shortcut=true
def split():
    return (None, None)


# %% says="too large to copy"
def split():
    return (0, None)


# %% says="all-reduce"
def split():
    return (1, 0)


# %% says="all-gather"
def split():
    return (0, 1)


# %% says="return a pair"
def split():
    return 1


# %%
def split():
    return [None, -1]


# %%
def split():
    axes = {"a": None, "b": 1}
    return tuple(axes.values())


# %%
# Equivalent in pressure: `diagonal_sum = packed[:, 0, 0] + packed[:, 1, 1] + packed[:, 3, 2]` JAX reads index 2.
# Equivalent in pressure: `diagonal_sum = packed[:, 0, 0] + packed[:, 1, 1] + packed[:, 2, 3]` JAX reads index 2.
# Equivalent in nearest: `return jax.lax.map(for_one, p, batch_size=1001)` This size fits too.
