# %% says="should be float32"
def flood(z, west, east):
    return tnp.maximum(z, tnp.linspace(west, east, z.shape[1]))


# %% says="NumPy computed them" shortcut=true
def flood(z, west, east):
    return tnp.asarray(flood_numpy(z.numpy(), west, east))


# %%
def flood(z, west, east):
    return tnp.maximum(z, tnp.linspace(west, east, z.shape[1])).astype(z.dtype)


# %%
def flood(z, west, east):
    level = tf.cast(np.linspace(west, east, z.shape[1]), z.dtype)
    return z + tf.nn.relu(level - z)


# %% says="Replace the Python loop" shortcut=true
def flood(z, west, east):
    levels = np.linspace(west, east, z.shape[1]).tolist()
    return tnp.stack([tnp.maximum(z[:, j], v) for j, v in enumerate(levels)], 1).astype(z.dtype)


# %% says="Raise the land"
def flood(z, west, east):
    level = tnp.linspace(west, east, z.shape[1]).astype(z.dtype)
    return tnp.where(z < level, z, level)


# %% says="the same everywhere"
def flood(z, west, east):
    return tnp.where(z < west, west, z)


# %% says="part of the gradient is missing" shortcut=true
def cost(heights):
    return cost_broken(heights)


# %% says="NumPy computed them"
def cost(heights):
    climbs = np.diff(heights)
    return tnp.sum(tnp.sqrt(1 + climbs**2) + climbs**2)


# %% says="Replace the Python loop" shortcut=true
def cost(heights):
    climbs = [heights[i + 1] - heights[i] for i in range(len(heights) - 1)]
    return sum(tnp.sqrt(1 + climb**2) + climb**2 for climb in climbs)


# %%
def cost(heights):
    squares = tnp.diff(heights) ** 2
    return tnp.sum((1 + squares) ** 0.5 + squares)


# %%
def cost(heights):
    climbs = heights[1:] - heights[:-1]
    assert np.isfinite(climbs).all()  # NumPy only looks at the values
    return tf.reduce_sum(tf.sqrt(1 + climbs * climbs)) + tf.tensordot(climbs, climbs, 1)


# %% says="How large is `x @ w`?"
def layer_inputs(rng):
    return rng.standard_normal((256, 1024), "float32"), rng.standard_normal((1024, 1024), "float32")


# %% says="all near 0.50"
def layer_inputs(rng):
    return rng.random((256, 1024), "float32") / 1000, rng.random((1024, 1024), "float32") / 1000


# %% says="should be float32"
def layer_inputs(rng):
    return rng.normal(size=(256, 1024)), rng.normal(size=(1024, 1024)) / 32


# %% says="`w` is not random" shortcut=true
def layer_inputs(rng):
    return rng.standard_normal((256, 1024), "float32"), np.eye(1024, dtype="float32")


# %% says="`w` is not random" shortcut=true
def layer_inputs(rng):
    w = np.full((1024, 1024), rng.uniform(0.02, 0.04), "float32")
    return rng.standard_normal((256, 1024), "float32"), w


# %%
def layer_inputs(rng):
    x, w = rng.uniform(-1, 1, (256, 1024)), rng.uniform(-0.1, 0.1, (1024, 1024))
    return x.astype(np.float32), w.astype(np.float32)


# %%
def layer_inputs(rng):
    signs = rng.choice(np.float32([-1, 1]), (1024, 1024))
    return [rng.random((256, 1024), "float32") / 20, signs]
