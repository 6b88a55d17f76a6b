# %% says="count twice"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * max(40 * n * k / bandwidth, 6 * n * k / rate) + 16 * n / link


# %% says="Do not add them"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * (80 * n * k / bandwidth + 6 * n * k / rate) + 16 * n / link


# %% says="not in every step"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * (max(80 * n * k / bandwidth, 6 * n * k / rate) + 16 * n / link)


# %% says="limited by its arithmetic rate" shortcut=true
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * 80 * n * k / bandwidth + 16 * n / link


# %%
def best_seconds(n, k, steps, bandwidth, rate, link):
    speed = min(rate, 6 / 80 * bandwidth)
    return 6 * n * k * steps / speed + 8 * n / link + 8 * n / link


# %%
def best_seconds(n, k, steps, bandwidth, rate, link):
    moved = sum(16 * np.prod(shape) for shape in [(n, k, 2), (n, k, 2), (n, k)])
    return np.maximum(moved / bandwidth, 6 * n * k / rate) * steps + 16 * n / link


# %% says="these are the sums"
def new_centres(x, labels, k):
    return (labels == cp.arange(k)[:, None]).astype(float) @ x


# %% says="Count only the points with each label"
def new_centres(x, labels, k):
    return cp.stack([(x * (labels == j)[:, None]).mean(axis=0) for j in range(k)])


# %% says="The line `counts = cp.bincount(labels)` made 2"
def new_centres(x, labels, k):
    counts = cp.bincount(labels)
    return (labels == cp.arange(k)[:, None]).astype(float) @ x / counts[:, None]


# %% says="you made 3 downloads" shortcut=true
def new_centres(x, labels, k):
    return cp.stack([x[labels == j].mean(axis=0) for j in range(k)])


# %% says="you made 2 downloads" shortcut=true
def new_centres(x, labels, k):
    x, labels = x.get(), labels.get()
    return cp.asarray([x[labels == j].mean(axis=0) for j in range(k)])


# %%
def new_centres(x, labels, k):
    sums, counts = cp.zeros((k, 2)), cp.zeros(k)
    cp.add.at(sums, labels, x)
    cp.add.at(counts, labels, 1)
    return sums / counts[:, None]


# %%
def new_centres(x, labels, k):
    masks = [(labels == j)[:, None] for j in range(k)]
    return cp.stack([cp.where(mask, x, 0).sum(axis=0) / mask.sum() for mask in masks])


# %% says="you made 10 uploads"
def lakes(z, levels):
    depths = [level - cupyx.scipy.ndimage.gaussian_filter(z, 1) for level in levels]
    return cp.stack([cp.maximum(depth, 0).sum() for depth in depths])


# %% says="The line `depth[depth < 0] = 0` made 1"
def lakes(z, levels):
    depth = cp.asarray(levels)[:, None, None] - cupyx.scipy.ndimage.gaussian_filter(z, 1)
    depth[depth < 0] = 0
    return depth.sum(axis=(1, 2))


# %% says="the depth must be 0"
def lakes(z, levels):
    ground = cupyx.scipy.ndimage.gaussian_filter(z, 1)
    return cp.stack([(level - ground).sum() for level in levels])


# %% says="must still be smoothed" shortcut=true
def lakes(z, levels):
    return cp.stack([cp.maximum(level - z, 0).sum() for level in levels])


# %% says="you made 1 download" shortcut=true
def lakes(z, levels):
    ground = scipy.ndimage.gaussian_filter(z.get(), 1)
    return cp.asarray([np.maximum(level - ground, 0).sum() for level in levels])


# %%
def lakes(z, levels):
    depth = cp.asarray(levels)[:, None, None] - cupyx.scipy.ndimage.gaussian_filter(z, 1)
    return cp.clip(depth, 0, None).sum(axis=(1, 2))


# %%
def lakes(z, levels):
    ground = cupyx.scipy.ndimage.gaussian_filter(z, sigma=1)
    totals = cp.zeros(len(levels))
    for index, level in enumerate(levels):
        totals[index] = cp.where(ground < level, level - ground, 0).sum()
    return totals
