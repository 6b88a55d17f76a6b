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


# %% says="made your result too large"
def time_it(fn, repeats, clock=time.perf_counter):
    fn().block_until_ready()
    samples = []
    for _ in range(repeats):
        start = clock()
        fn().block_until_ready()
        samples.append(clock() - start)
    return np.mean(samples)


# %% says="the time includes a download"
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


# %% says="too few calls" shortcut=true
def time_it(fn, repeats, clock=time.perf_counter):
    fn().block_until_ready()
    start = clock()
    fn().block_until_ready()
    return clock() - start


# %%
def time_it(fn, repeats, clock=time.perf_counter):
    moments = []
    for _ in range(1 + repeats):
        fn().block_until_ready()
        moments.append(clock())
    return float(np.median(np.diff(moments)))


# %% says="still called inside a timed function"
def middles(draw):
    return middles_broken(draw)


# %% says="different numbers"
def middles(draw):
    x, y = draw(), draw()
    return {
        "sort": lambda: np.sort(x)[50_000],
        "partition": lambda: np.partition(y, 50_000)[50_000],
    }


# %% says="must still partition"
def middles(draw):
    x = draw()
    return {"sort": lambda: np.sort(x)[50_000], "partition": lambda: np.sort(x)[50_000]}


# %% says="even with a fixed seed" shortcut=true
def middles(draw):
    return middles_broken(lambda: np.random.default_rng(0).normal(size=100_001))


# %% says="or in place"
def middles(draw):
    x = draw()

    def by_sorting():
        x.sort()
        return x[50_000]

    return {"sort": by_sorting, "partition": lambda: np.partition(x, 50_000)[50_000]}


# %% says="stored answer" shortcut=true
def middles(draw):
    middle = np.sort(draw())[50_000]
    return {"sort": lambda: middle, "partition": lambda: middle}


# %%
def middles(draw):
    from numpy import partition, sort

    x = draw()
    return {"sort": lambda: sort(x)[50_000], "partition": lambda: partition(x, 50_000)[50_000]}


# %%
def middles(draw):
    x = draw()

    def middle(arrange):
        copy = np.array(x)
        arrange(copy)
        return copy[len(x) // 2]

    return {
        "partition": lambda: middle(lambda copy: copy.partition(len(x) // 2)),
        "sort": lambda: middle(lambda copy: copy.sort()),
    }


# %% says="NumPy still works in float64"
def products(h):
    d = jnp.asarray(h)
    return {"NumPy": lambda: h @ h, "JAX": lambda: d @ d}


# %% says="still copies its input"
def products(h):
    return products_broken(h.astype(np.float32))


# %% says="still reads the float64 `h`"
def products(h):
    d = jnp.asarray(h)
    return {"NumPy": lambda: h.astype("float32") @ h.astype("float32"), "JAX": lambda: d @ d}


# %%
def products(h):
    d, h = jax.device_put(h), np.float32(h)
    return {"JAX": lambda: jnp.dot(d, d).block_until_ready(), "NumPy": lambda: np.dot(h, h)}


# %% says="guard" shortcut=true
def products(h):
    h = h.astype(np.float32)

    def on_device():
        with jax.transfer_guard("allow"):
            return jnp.asarray(h) @ jnp.asarray(h)

    return {"NumPy": lambda: h @ h, "JAX": on_device}


# %% says="stored answer" shortcut=true
def products(h):
    result = np.float32(h @ h)
    on_device = jnp.asarray(result)
    return {"NumPy": lambda: result, "JAX": lambda: on_device}


# %% says="JAX side must use JAX" shortcut=true
def products(h):
    h = h.astype(np.float32)
    return {"NumPy": lambda: h @ h, "JAX": lambda: h @ h}


# %%
def products(h):
    arrays = {"NumPy": np.array(h, dtype="float32"), "JAX": jnp.array(h)}
    return {name: lambda x=x: x @ x for name, x in arrays.items()}


# %% says="measure with `compare`" shortcut=true
def decide(current, candidate, needed, compare=compare):
    return "switch"


# %% says="Measure once more" shortcut=true
def decide(current, candidate, needed, compare=compare):
    gain = compare({"current": current, "candidate": candidate}).speedup("candidate")
    return "switch" if gain.value > needed else "keep"


# %% says="You returned 'switch', and not 'keep'"
def decide(current, candidate, needed, compare=compare):
    gain = compare({"current": current, "candidate": candidate}).speedup("candidate")
    return {"faster": "switch", "slower": "keep"}.get(gain.verdict, "unclear")


# %% says="That interval contains `needed`"
def decide(current, candidate, needed, compare=compare):
    gain = compare({"current": current, "candidate": candidate}).speedup("candidate")
    return "switch" if gain.low > needed else "keep" if gain.high < needed else "unclear"


# %% says="Not yet: measure with `budget=1`"
def decide(current, candidate, needed, compare=compare):
    gain = compare({"a": current, "b": candidate}, budget=5).speedup("b")
    return "switch" if gain.low > needed else "keep" if gain.high < needed else "unclear"


# %% says="does not contain `needed`, so do not measure again"
def decide(current, candidate, needed, compare=compare):
    for budget in (1, 5):
        gain = compare({"a": current, "b": candidate}, budget=budget).speedup("b")
        if gain.low > needed or gain.high < 1:
            return "switch" if gain.value > needed else "keep"
    return "unclear"


# %% says="the two results differ"
def decide(current, candidate, needed, compare=compare):
    for budget in (1, 5):
        gain = compare({"a": current, "b": candidate}, budget=budget, check=False).speedup("b")
        if not gain.low <= needed <= gain.high:
            return "switch" if gain.value > needed else "keep"
    return "unclear"


# %%
def decide(current, candidate, needed, compare=compare):
    def interval(budget):
        row = compare({"old": lambda: current(), "new": candidate}, budget=budget).table.iloc[1]
        return row.speedup_low, row.speedup_high

    try:
        low, high = interval(1.0)
    except ValueError:
        return "wrong"
    if low <= needed <= high:
        low, high = interval(5.0)
    return "switch" if low > needed else "keep" if high < needed else "unclear"


# %%
def decide(current, candidate, needed, compare=compare):
    if not np.allclose(current(), candidate()):
        return "wrong"
    for budget in (1, 5):
        loss = compare({"new": candidate, "old": current}, budget=budget).speedup("old")
        if not loss.low <= 1 / needed <= loss.high:
            return "switch" if loss.value < 1 / needed else "keep"
    return "unclear"


# %%
# Equivalent in decide: `if gain.low >= needed:` They differ only if an end of the interval equals `needed` exactly.
# Equivalent in decide: `if gain.high <= needed:` They differ only if an end of the interval equals `needed` exactly.
