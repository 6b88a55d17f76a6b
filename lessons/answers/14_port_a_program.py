# %% says="count twice"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * max(40 * n * k / bandwidth, 6 * n * k / rate) + 16 * n / link


# %% says="Do not add them"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * (80 * n * k / bandwidth + 6 * n * k / rate) + 16 * n / link


# %% says="reads the last temporary array"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * max(72 * n * k / bandwidth, 6 * n * k / rate) + 16 * n / link


# %% says="uploads `n` heights"
def best_seconds(n, k, steps, bandwidth, rate, link):
    return steps * max(80 * n * k / bandwidth, 6 * n * k / rate) + 24 * n / link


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


# %% says="has 16"
def fft_seconds(rows, columns, bandwidth, rate):
    n = rows * columns
    return sum(max(16 * n / bandwidth, 5 * n * np.log2(m) / rate) for m in (rows, columns))


# %% says="base 2"
def fft_seconds(rows, columns, bandwidth, rate):
    n = rows * columns
    return sum(max(32 * n / bandwidth, 5 * n * np.log(m) / rate) for m in (rows, columns))


# %% says="each pass separately" shortcut=true
def fft_seconds(rows, columns, bandwidth, rate):
    n = rows * columns
    return max(64 * n / bandwidth, 5 * n * np.log2(n) / rate)


# %%
def fft_seconds(rows, columns, bandwidth, rate):
    def one_fft(m):
        return max(2 * m * 16 / bandwidth, 5 * m * np.log(m) / np.log(2) / rate)

    return rows * one_fft(columns) + columns * one_fft(rows)


# %%
def fft_seconds(rows, columns, bandwidth, rate):
    for_one_number = np.maximum(32 / bandwidth, 5 * np.log2([rows, columns]) / rate)
    return rows * columns * for_one_number.sum()


# %% says="compute the features on the device" shortcut=true
def port(z, k, steps):
    return cluster(features(z), k, steps)


# %% says="compute the features on the device" shortcut=true
def port(z, k, steps):
    return cluster(cp.asarray(features(z)), k, steps).get()


# %% says="downloads (allowed: 1)"
def port(z, k, steps):
    smooth = ndimage.gaussian_filter(cp.asarray(z), 2)
    x = cp.stack([smooth.ravel(), cp.hypot(*cp.gradient(smooth, 90)).ravel()], axis=1)
    return cluster((x - x.mean(axis=0)) / x.std(axis=0), k, steps).get()


# %% says="SciPy smoothed the heights on the host"
def port(z, k, steps):
    smooth = cp.asarray(scipy.ndimage.gaussian_filter(z, 2))
    x = cp.stack([smooth.ravel(), cp.hypot(*cp.gradient(smooth, 90)).ravel()], axis=1)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    labels = nearest_centres(x, x[:: len(x) // k][:k])
    for _ in range(steps - 1):
        labels = nearest_centres(x, new_centres(x, labels, k))
    return labels.get()


# %% says="keep its dtype, float64"
def port(z, k, steps):
    smooth = ndimage.gaussian_filter(cp.asarray(z, dtype=cp.float32), 2)
    x = cp.stack([smooth.ravel(), cp.hypot(*cp.gradient(smooth, 90)).ravel()], axis=1)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    labels = nearest_centres(x, x[:: len(x) // k][:k])
    for _ in range(steps - 1):
        labels = nearest_centres(x, new_centres(x, labels, k))
    return labels.get()


# %% says="once too often"
def port(z, k, steps):
    smooth = ndimage.gaussian_filter(cp.asarray(z), 2)
    x = cp.stack([smooth.ravel(), cp.hypot(*cp.gradient(smooth, 90)).ravel()], axis=1)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    centres = x[:: len(x) // k][:k]
    for _ in range(steps):
        centres = new_centres(x, nearest_centres(x, centres), k)
    return nearest_centres(x, centres).get()


# %%
def port(z, k, steps):
    smooth = ndimage.gaussian_filter(cp.array(z), sigma=2)
    x = np.stack([smooth.ravel(), np.hypot(*np.gradient(smooth, 90)).ravel()], axis=1)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    labels = nearest_centres(x, x[:: len(x) // k][:k])
    for _ in range(steps - 1):
        labels = nearest_centres(x, new_centres(x, labels, k))
    return cp.asnumpy(labels)


# %%
def port(z, k, steps):
    smooth = cupyx.scipy.ndimage.gaussian_filter(cp.asarray(z), 2)
    north, east = cp.gradient(smooth, 90)
    columns = [(c - c.mean()) / c.std() for c in (smooth, cp.sqrt(north**2 + east**2))]
    x = cp.stack(columns, axis=-1).reshape(-1, 2)
    centres = x[:: len(x) // k][:k]
    for _ in range(steps):
        labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        masks = [(labels == j)[:, None] for j in range(k)]
        centres = cp.stack([(x * mask).sum(axis=0) / mask.sum() for mask in masks])
    return labels.get()


# %%
# Equivalent in port: `north, east = cp.gradient(smooth, 91)` The slopes are rescaled afterwards.
# Equivalent in port: `x = (x + x.mean(axis=0)) / x.std(axis=0)` Moving all points together changes no distance.
# Equivalent in port: `x = (x - x.sum(axis=0)) / x.std(axis=0)` Moving all points together changes no distance.
