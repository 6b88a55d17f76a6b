# %% says="every point's steepness"
def steepest(z):
    return np.hypot(z[1:-1, 2:] - z[1:-1, :-2], z[:-2, 1:-1] - z[2:, 1:-1]) / (2 * CELL)


# %% says="square of the steepness"
def steepest(z):
    north, east = np.gradient(z, CELL)
    return (east**2 + north**2)[1:-1, 1:-1].max()


# %%
def steepest(z):
    return float(np.max(np.hypot(*np.gradient(z, CELL))[1:-1, 1:-1]))


# %% says="at different points"
def steepest(z):
    east = (z[1:-1, 2:] - z[1:-1, :-2]) / (2 * CELL)
    north = (z[:-2, 1:-1] - z[2:, 1:-1]) / (2 * CELL)
    return np.sqrt(east.max() ** 2 + north.max() ** 2)


# %% says="slopes of `shade`" shortcut=true
def steepest(z):
    east = (z[1:, 1:] - z[1:, :-1]) / CELL
    north = (z[:-1, :-1] - z[1:, :-1]) / CELL
    return np.sqrt(east**2 + north**2).max()


# %% says="twice the steepness"
def steepest(z):
    return np.hypot(z[1:-1, 2:] - z[1:-1, :-2], z[:-2, 1:-1] - z[2:, 1:-1]).max() / CELL


# %% says="one by one" shortcut=true
def steepest(z):
    north, east = np.array(np.gradient(z, CELL))[:, 1:-1, 1:-1]
    return max(map(lambda n, e: math.hypot(n, e), north.flat, east.flat))


# %%
def steepest(z):
    rises = np.stack([z[1:-1, 2:] - z[1:-1, :-2], z[:-2, 1:-1] - z[2:, 1:-1]])
    return np.linalg.norm(rises, axis=0).max() / (2 * CELL)


# %% says="Write `/ (2 * CELL)`"
def steepest(z):
    east = (z[1:-1, 2:] - z[1:-1, :-2]) / 2 * CELL
    north = (z[:-2, 1:-1] - z[2:, 1:-1]) / 2 * CELL
    return np.sqrt(east**2 + north**2).max()


# %% says="points on the edge of the grid"
def steepest(z):
    north, east = np.gradient(z, CELL)
    return np.sqrt(east**2 + north**2).max()


# %% says="from the opposite edge"
def steepest(z):
    east = (np.roll(z, -1, axis=1) - np.roll(z, 1, axis=1)) / (2 * CELL)
    north = (np.roll(z, 1, axis=0) - np.roll(z, -1, axis=0)) / (2 * CELL)
    return np.sqrt(east**2 + north**2).max()


# %% says="still overflow"
def roughness(z):
    return ((z[:, 10:] - z[:, :-10]) ** 2).astype(float).mean()


# %% says="absolute value hides" shortcut=true
def roughness(z):
    return np.abs((z[:, 10:] - z[:, :-10]) ** 2).mean()


# %% says="2.5 into 2"
def roughness(z):
    return roughness_broken(z.astype(np.int32))


# %%
def roughness(z):
    return roughness_broken(z.astype(np.float32))


# %% says="Reduce it to one number"
def roughness(z):
    return (z[:, 10:].astype(float) - z[:, :-10]) ** 2


# %%
def roughness(z):
    return np.mean(np.square(z[:, 10:] - z[:, :-10], dtype=float))


# %% says="one by one" shortcut=true
def peaks(z):
    return peaks_loops(z)


# %% says="one by one"
def peaks(z):
    return peaks_loops(np.array(z))


# %% says="only as high"
def peaks(z):
    c = z[1:-1, 1:-1]
    return np.sum(
        (c >= z[:-2, 1:-1]) & (c >= z[2:, 1:-1]) & (c >= z[1:-1, :-2]) & (c >= z[1:-1, 2:])
    )


# %%
def peaks(z):
    around = np.stack([z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2], z[1:-1, 2:]])
    return np.count_nonzero(z[1:-1, 1:-1] > around.max(axis=0))


# %% says="Reduce it to one number"
def peaks(z):
    c = z[1:-1, 1:-1]
    return (c > z[:-2, 1:-1]) & (c > z[2:, 1:-1]) & (c > z[1:-1, :-2]) & (c > z[1:-1, 2:])


# %% says="one by one" shortcut=true
def peaks(z):
    h = z.tolist()
    inner = [(i, j) for i in range(1, len(h) - 1) for j in range(1, len(h[0]) - 1)]
    across = [(i, j) for i, j in inner if h[i][j - 1] < h[i][j] > h[i][j + 1]]
    return len([1 for i, j in across if h[i - 1][j] < h[i][j] > h[i + 1][j]])


# %%
def peaks(z):
    down, across = np.diff(z[:, 1:-1], axis=0), np.diff(z[1:-1], axis=1)
    return int(
        np.sum((down[:-1] > 0) & (down[1:] < 0) & (across[:, :-1] > 0) & (across[:, 1:] < 0))
    )


# %% says="do not work on each element"
def peaks(z):
    return (z[1:-1, 1:-1] > max(z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2], z[1:-1, 2:])).sum()


# %% says="combines only two arrays"
def peaks(z):
    highest = np.maximum(z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2])
    return (z[1:-1, 1:-1] > np.maximum(highest, z[1:-1, 2:])).sum()
