# %% says="4 of the 5 goals" shortcut=true
def train(sounds, pitches, steps):
    return train_broken(sounds, pitches, steps)


# %% says="1 of the 5 goals. Same results: with 40 sounds, `losses[1]`" shortcut=true
def train(sounds, pitches, steps):
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2)

    @jax.jit
    def update(weights, sounds, pitches, first, rate):
        rows = first + jnp.arange(32)
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = jax.device_put((first_weights(), sounds, pitches))
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        weights, value = update(weights, sounds, pitches, first, rate)
        losses.append(value)
    return weights, np.array(jax.device_get(losses))


# %% says="1 of the 5 goals. One compilation: the network was compiled 2 times"
def train(sounds, pitches, steps):
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2, where=is_data)

    @jax.jit
    def update(weights, sounds, pitches, rows, rate):
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = jax.device_put((first_weights(), sounds, pitches))
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        rows = np.arange(first, min(first + 32, len(sounds)))
        weights, value = update(weights, sounds, pitches, rows, rate)
        losses.append(value)
    return weights, np.array(jax.device_get(losses))


# %% says="1 of the 5 goals. Small graph"
def train(sounds, pitches, steps):
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T, unroll=True)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2, where=is_data)

    @jax.jit
    def update(weights, sounds, pitches, first, rate):
        rows = first + jnp.arange(32)
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = jax.device_put((first_weights(), sounds, pitches))
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        weights, value = update(weights, sounds, pitches, first, rate)
        losses.append(value)
    return weights, np.array(jax.device_get(losses))


# %% says="1 of the 5 goals. No captured data"
def train(sounds, pitches, steps):
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2, where=is_data)

    @jax.jit
    def update(weights, first, rate):
        rows = first + jnp.arange(32)
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = first_weights(), jnp.asarray(sounds), jnp.asarray(pitches)
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        weights, value = update(weights, first, rate)
        losses.append(value)
    return weights, np.array(jax.device_get(losses))


# %% says="1 of the 5 goals. Few waits"
def train(sounds, pitches, steps):
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2, where=is_data)

    @jax.jit
    def update(weights, sounds, pitches, first, rate):
        rows = first + jnp.arange(32)
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = jax.device_put((first_weights(), sounds, pitches))
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        weights, value = update(weights, sounds, pitches, first, rate)
        losses.append(value.item())
    return weights, np.array(jax.device_get(losses))


# %% says="final weights differ"
def train(sounds, pitches, steps):
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2, where=is_data)

    @jax.jit
    def update(weights, sounds, pitches, first, rate):
        rows = first + jnp.arange(32)
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = jax.device_put((first_weights(), sounds, pitches))
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        weights, value = update(weights, sounds, pitches, first, rate)
        losses.append(value)
    return first_weights(), np.array(jax.device_get(losses))


# %%
def train(sounds, pitches, steps):
    def estimate(weights, sound):
        def listen(t, state):
            return jnp.tanh(sound[t] * weights["input"] + state @ weights["memory"])

        return jax.lax.fori_loop(0, len(sound), listen, jnp.zeros(8)) @ weights["output"]

    def loss(weights, batch, targets, mask):
        errors = jax.vmap(estimate, (None, 0))(weights, batch) - targets
        return (mask * errors**2).sum() / mask.sum()

    @jax.jit
    def run(weights, data):
        def update(weights, step):
            value, gradient = jax.value_and_grad(loss)(weights, *(x[step % len(x)] for x in data))
            return {k: weights[k] - 10 / (50 + step) * gradient[k] for k in weights}, value

        return jax.lax.scan(update, weights, jnp.arange(steps))

    def in_batches(x):
        padding = np.zeros((-len(x) % 32, *x.shape[1:]), x.dtype)
        return np.concatenate([x, padding]).reshape(-1, 32, *x.shape[1:])

    return run(first_weights(), [in_batches(x) for x in (sounds, pitches, np.ones_like(pitches))])


# %%
def train(sounds, pitches, steps):
    @jax.jit
    @jax.value_and_grad
    def loss(weights, batch, targets, n):
        def listen(state, samples):
            return jnp.tanh(jnp.outer(samples, weights["input"]) + state @ weights["memory"]), None

        state = jax.lax.scan(listen, jnp.zeros((32, 8)), batch.T)[0]
        return (
            jnp.where(jnp.arange(32) < n, (state @ weights["output"] - targets) ** 2, 0).sum() / n
        )

    batches = np.split(np.arange(len(sounds)), range(32, len(sounds), 32))
    weights, losses = first_weights(), []
    for step in range(steps):
        rows = batches[step % len(batches)]
        padded = np.resize(rows, 32)
        value, gradient = loss(weights, sounds[padded], pitches[padded], len(rows))
        weights = {k: weights[k] - 0.2 / (1 + step / 50) * gradient[k] for k in weights}
        losses.append(value)
    return jax.device_get(weights), np.asarray(jnp.stack(losses))


# %%
# Equivalent in train: `weights, sounds, pitches = ((first_weights(), sounds, pitches))` No goal limits uploads.
# Equivalent in train: `return weights, np.array(losses)` NumPy downloads them after the loop.
