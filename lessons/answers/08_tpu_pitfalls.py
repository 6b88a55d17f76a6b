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


# %% says="selects with a mask"
def highest(padded, n):
    return padded[jnp.arange(len(padded)) < n].max()


# %% says="may hold NaN"
def highest(padded, n):
    return jnp.where(jnp.arange(len(padded)) < n, padded, padded.min()).max()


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


# %% says="needs a Python value" shortcut=true
def water_left(heights):
    return water_left_broken(heights)


# %% says="being unrolled"
def water_left(heights):
    amounts = [0.0]
    for descent in -jnp.diff(heights):
        amounts.append(jnp.clip(amounts[-1] + descent, 0, 50))
    return jnp.stack(amounts[1:])


# %% says="apply at every step" shortcut=true
def water_left(heights):
    return jnp.clip(jnp.cumsum(-jnp.diff(heights)), 0, 50)


# %% says="before each step"
def water_left(heights):
    return jax.lax.scan(lambda w, up: (jnp.clip(w - up, 0, 50), w), 0.0, jnp.diff(heights))[1]


# %%
def water_left(heights):
    def step(carry, height):
        water = carry[0] + carry[1] - height
        water = jnp.where(water < 0, 0, jnp.where(water > 50, 50, water))
        return (water, height), water

    return jax.lax.scan(step, (0, heights[0]), heights[1:])[1]


# %%
def water_left(heights):
    def step(i, amounts):
        return amounts.at[i].set((amounts[i - 1] + heights[i - 1] - heights[i]).clip(0, 50))

    return jax.lax.fori_loop(1, len(heights), step, jnp.zeros_like(heights))[1:]


# %% says="counts from the end" shortcut=true
def add_rain(depth, places, amounts):
    return depth.at[places].add(amounts)


# %% says="repeated index"
def add_rain(depth, places, amounts):
    return depth.at[places].set(depth[places] + amounts)


# %% says="nearest bucket"
def add_rain(depth, places, amounts):
    return depth.at[places].add(amounts, mode="clip")


# %% says="returns a new array"
def add_rain(depth, places, amounts):
    depth.at[places].add(amounts)
    return depth


# %%
def add_rain(depth, places, amounts):
    return depth.at[jnp.where(places < 0, len(depth), places)].add(amounts)


# %%
def add_rain(depth, places, amounts):
    return depth + (jax.nn.one_hot(places, len(depth)) * amounts[:, None]).sum(axis=0)


# %% says="used the same key" shortcut=true
def leaves(key, starts):
    return jax.vmap(lambda start: drift(key, start))(starts)


# %% says="being unrolled"
def leaves(key, starts):
    keys = jax.random.split(key, len(starts))
    return jnp.stack([drift(keys[i], starts[i]) for i in range(len(starts))])


# %% says="split it first"
def leaves(key, starts):
    return jax.vmap(drift)(key, starts)


# %% says="another key gives the same paths"
def leaves(key, starts):
    return jax.vmap(drift)(jax.vmap(jax.random.key)(jnp.arange(len(starts))), starts)


# %%
def leaves(key, starts):
    return starts[:, None] + jax.random.normal(key, (len(starts), 50)).cumsum(axis=1)


# %%
def leaves(key, starts):
    def one(i, start):
        return drift(jax.random.fold_in(key, i), start)

    return jax.vmap(one)(jnp.arange(len(starts)), starts)


# %% says="waited 12 times" shortcut=true
def totals(step, depth, n):
    return totals_broken(step, depth, n)


# %% says="waited 12 times"
def totals(step, depth, n):
    found = np.zeros(n)
    for i in range(n):
        depth = step(depth)
        found[i] = np.asarray(depth).sum()
    return found


# %% says="result of the step before"
def totals(step, depth, n):
    return np.array([step(depth).sum() for _ in range(n)])


# %%
def totals(step, depth, n):
    def once(depth, _):
        depth = step(depth)
        return depth, depth.sum()

    return np.asarray(jax.lax.scan(once, depth, length=n)[1])


# %%
def totals(step, depth, n):
    sums = []
    while len(sums) < n:
        depth = step(depth)
        sums.append(jnp.sum(depth))
    return np.array([float(value) for value in sums])


# %% says="ignores both"
def works_on_device(fn, x):
    return "callback" not in str(graphs.ops(fn, x)) and not np.allclose(fn(x), fn(2 * x + 1))


# %% says="constant + 0 * x" shortcut=true
def works_on_device(fn, x):
    return len(graphs.ops(fn, x)) > 0


# %% says="pure_callback"
def works_on_device(fn, x):
    return not np.allclose(fn(x), fn(x**2))


# %% says="ignores the scale"
def works_on_device(fn, x):
    return "callback" not in str(graphs.ops(fn, x)) and not np.allclose(fn(x), fn(2 * x))


# %% says="zero as its first element"
def works_on_device(fn, x):
    return "callback" not in str(graphs.ops(fn, x)) and (fn(x) != fn(x**2 + 0.5)).all()


# %% says="io_callback"
def works_on_device(fn, x):
    return "pure_callback" not in graphs.ops(fn, x) and not np.allclose(fn(x), fn(x**2))


# %%
def works_on_device(fn, x):
    return "callback" not in str(jax.make_jaxpr(fn)(x)) and (fn(x) != fn(np.sin(x))).any()


# %%
def works_on_device(fn, x):
    results = [fn(jax.random.uniform(jax.random.key(seed), x.shape)) for seed in range(2)]
    on_host = {"pure_callback", "io_callback"} & set(graphs.ops(fn, x))
    return not (on_host or jnp.allclose(*results))


# %% says="used the same key"
def leaves(key, starts):
    return jax.vmap(lambda start: drift(jax.random.fold_in(key, start.astype(int)), start))(starts)


# %% says="not always the earliest"
def elapsed(stamps):
    return jnp.asarray(stamps - stamps.min())


# %%
# Equivalent in totals: `return np.array(found)` NumPy downloads them after the loop.
# Equivalent in works_on_device: `other = np.random.default_rng(1).normal(size=x.shape).astype(x.dtype)` Any seed.
