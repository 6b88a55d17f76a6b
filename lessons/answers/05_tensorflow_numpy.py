# %% says="should be float32"
def flood(z, west, east):
    return tnp.maximum(z, tnp.linspace(west, east, z.shape[1]))


# %% says="NumPy computed them"
def flood(z, west, east):
    return tnp.asarray(flood_numpy(z.numpy(), west, east))


# %%
def flood(z, west, east):
    return tnp.maximum(z, tnp.linspace(west, east, z.shape[1])).astype(z.dtype)


# %% says="part of the gradient is missing"
def cost(heights):
    return cost_broken(heights)


# %% says="the gradient is `None`"
def cost(heights):
    climbs = np.diff(heights)
    return tnp.sum(tnp.sqrt(1 + climbs**2) + climbs**2)


# %% says="How large is `x @ w`?"
def layer_inputs(rng):
    return rng.standard_normal((256, 1024), "float32"), rng.standard_normal((1024, 1024), "float32")


# %% says="all near 0.50"
def layer_inputs(rng):
    return rng.random((256, 1024), "float32") / 1000, rng.random((1024, 1024), "float32") / 1000


# %% says="should be float32"
def layer_inputs(rng):
    return rng.normal(size=(256, 1024)), rng.normal(size=(1024, 1024)) / 32
