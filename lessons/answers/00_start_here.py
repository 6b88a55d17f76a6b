# %% says="every cell's steepness"
def steepest(z):
    return np.hypot(z[1:-1, 2:] - z[1:-1, :-2], z[:-2, 1:-1] - z[2:, 1:-1]) / (2 * CELL)


# %% says="square of the steepness"
def steepest(z):
    north, east = np.gradient(z, CELL)
    return (east**2 + north**2)[1:-1, 1:-1].max()


# %%
def steepest(z):
    return float(np.max(np.hypot(*np.gradient(z, CELL))[1:-1, 1:-1]))


# %% says="still wrap around"
def roughness(z):
    return ((z[:, 10:] - z[:, :-10]) ** 2).astype(float).mean()


# %% says="absolute value hides"
def roughness(z):
    return np.abs((z[:, 10:] - z[:, :-10]) ** 2).mean()


# %% says="throws away a float's fraction"
def roughness(z):
    return roughness_broken(z.astype(np.int32))


# %%
def roughness(z):
    return roughness_broken(z.astype(np.float32))


# %% says="one by one"
def peaks(z):
    return peaks_loops(z)


# %% says="one by one"
def peaks(z):
    return peaks_loops(np.array(z))


# %% says="only level"
def peaks(z):
    c = z[1:-1, 1:-1]
    return np.sum(
        (c >= z[:-2, 1:-1]) & (c >= z[2:, 1:-1]) & (c >= z[1:-1, :-2]) & (c >= z[1:-1, 2:])
    )


# %%
def peaks(z):
    around = np.stack([z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2], z[1:-1, 2:]])
    return np.count_nonzero(z[1:-1, 1:-1] > around.max(axis=0))
