# %% says="stops before the work is done"
def time_it(fn, repeats, clock=time.perf_counter):
    fn().block_until_ready()
    samples = []
    for _ in range(repeats):
        start = clock()
        fn()
        samples.append(clock() - start)
    return np.median(samples)


# %% says="first call's cost"
def time_it(fn, repeats, clock=time.perf_counter):
    samples = []
    for _ in range(repeats):
        start = clock()
        fn().block_until_ready()
        samples.append(clock() - start)
    return np.median(samples)


# %% says="first call's cost"
def time_it(fn, repeats, clock=time.perf_counter):
    fn()
    samples = []
    for _ in range(repeats):
        start = clock()
        fn().block_until_ready()
        samples.append(clock() - start)
    return np.median(samples)


# %% says="dragged your result up"
def time_it(fn, repeats, clock=time.perf_counter):
    fn().block_until_ready()
    samples = []
    for _ in range(repeats):
        start = clock()
        fn().block_until_ready()
        samples.append(clock() - start)
    return np.mean(samples)


# %% says="times a download too"
def time_it(fn, repeats, clock=time.perf_counter):
    fn().block_until_ready()
    samples = []
    for _ in range(repeats):
        start = clock()
        np.asarray(fn())
        samples.append(clock() - start)
    return np.median(samples)


# %% says="with `clock()`"
def time_it(fn, repeats, clock=time.perf_counter):
    fn().block_until_ready()
    samples = []
    for _ in range(repeats):
        start = time.time()
        fn().block_until_ready()
        samples.append(time.time() - start)
    return np.median(samples)


# %%
def time_it(fn, repeats, clock=time.perf_counter):
    jax.block_until_ready(fn())
    samples = []
    for _ in range(repeats):
        start = clock()
        jax.block_until_ready(fn())
        samples.append(clock() - start)
    return __import__("statistics").median(samples)


# %% says="still drawn while the clock runs"
def middles(draw):
    return middles_broken(draw)


# %% says="different draws"
def middles(draw):
    x, y = draw(), draw()
    return {
        "sort": lambda: np.sort(x)[50_000],
        "partition": lambda: np.partition(y, 50_000)[50_000],
    }


# %% says="should call `np.partition`"
def middles(draw):
    x = draw()
    return {"sort": lambda: np.sort(x)[50_000], "partition": lambda: np.sort(x)[50_000]}


# %% says="NumPy still works in float64"
def products(h):
    d = jnp.asarray(h)
    return {"NumPy": lambda: h @ h, "JAX": lambda: d @ d}


# %% says="still copies its input"
def products(h):
    return products_broken(h.astype(np.float32))


# %% says="converts its input"
def products(h):
    d = jnp.asarray(h)
    return {"NumPy": lambda: h.astype("float32") @ h.astype("float32"), "JAX": lambda: d @ d}


# %%
def products(h):
    d, h = jax.device_put(h), np.float32(h)
    return {"JAX": lambda: jnp.dot(d, d).block_until_ready(), "NumPy": lambda: np.dot(h, h)}
