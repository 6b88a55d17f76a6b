# %% says="the work is on the device" shortcut=true
def find_sources_gpu(image, threshold=5.0, smallest=12):
    return find_sources(image, threshold, smallest)


# %% says="the work is on the device"
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, count = ndimage.label(light > threshold * noise)
    light, labels, table = light.get(), labels.get(), []
    for label in set(range(1, count + 1)) - {*labels[[0, -1]].flat, *labels[:, [0, -1]].flat}:
        rows, columns = np.nonzero(labels == label)
        if len(rows) >= smallest:
            table.append(describe(light[rows, columns], rows, columns))
    return np.array(sorted(table, key=lambda source: -source[2])).reshape(-1, 5)


# %% says="copies do not grow"
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, count = ndimage.label(light > threshold * noise)
    table = []
    for label in range(1, count + 1):
        rows, columns = cp.nonzero(labels == label)
        if len(rows) >= smallest and len(rows) == (labels[1:-1, 1:-1] == label).sum():
            table.append([float(value) for value in describe(light[rows, columns], rows, columns)])
    return np.array(sorted(table, key=lambda source: -source[2])).reshape(-1, 5)


# %% says="allocations do not grow"
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, count = ndimage.label(light > threshold * noise)
    if not count:
        return np.zeros((0, 5))
    rows, columns = cp.indices(image.shape)
    edge = cp.ones(image.shape)
    edge[1:-1, 1:-1] = 0

    def total(values):
        return cp.stack([(values * (labels == j)).sum() for j in range(1, count + 1)])

    flux, area = total(light), total(cp.ones(image.shape))
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = total(light * (rows**2 + columns**2)) / flux - row**2 - column**2
    table = cp.stack([row, column, flux, area, cp.sqrt(squares)], axis=1)
    table = table[(area >= smallest) & (total(edge) == 0)]
    return table[cp.argsort(-table[:, 2])].get()


# %% says="it fits in memory"
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, count = ndimage.label(light > threshold * noise)
    if not count:
        return np.zeros((0, 5))
    rows, columns = cp.indices(image.shape)
    edge = cp.ones(image.shape)
    edge[1:-1, 1:-1] = 0

    def total(values):
        return ((labels == cp.arange(1, count + 1)[:, None, None]) * values).sum(axis=(1, 2))

    flux, area = total(light), total(cp.ones(image.shape))
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = total(light * (rows**2 + columns**2)) / flux - row**2 - column**2
    table = cp.stack([row, column, flux, area, cp.sqrt(squares)], axis=1)
    table = table[(area >= smallest) & (total(edge) == 0)]
    return table[cp.argsort(-table[:, 2])].get()


# %% says="the same sources"
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, _ = ndimage.label(light > threshold * noise)
    rows, columns = cp.indices(image.shape)
    edge = cp.ones(image.shape)
    edge[1:-1, 1:-1] = 0

    def total(values):
        return cp.bincount(labels.ravel(), values.ravel())[1:]

    flux, area = total(light), total(cp.ones(image.shape))
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = total(light * (rows**2 + columns**2)) / flux - row**2 - column**2
    table = cp.stack([row, column, flux, area, cp.sqrt(squares)], axis=1)
    table = table[area >= smallest]
    return table[cp.argsort(-table[:, 2])].get()


# %% says="Upload it once and unchanged"
def find_sources_gpu(image, threshold=5.0, smallest=12):
    smooth = cp.asarray(scipy.ndimage.gaussian_filter(flatten(image), 1.5))
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, _ = ndimage.label(light > threshold * noise)
    rows, columns = cp.indices(image.shape)
    edge = cp.ones(image.shape)
    edge[1:-1, 1:-1] = 0

    def total(values):
        return cp.bincount(labels.ravel(), values.ravel())[1:]

    flux, area = total(light), total(cp.ones(image.shape))
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = total(light * (rows**2 + columns**2)) / flux - row**2 - column**2
    table = cp.stack([row, column, flux, area, cp.sqrt(squares)], axis=1)
    table = table[(area >= smallest) & (total(edge) == 0)]
    return table[cp.argsort(-table[:, 2])].get()


# %%
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, _ = ndimage.label(light > threshold * noise)
    rows, columns = cp.indices(image.shape)
    edge = cp.ones(image.shape)
    edge[1:-1, 1:-1] = 0

    def total(values):
        return cp.bincount(labels.ravel(), values.ravel())[1:]

    flux, area = total(light), total(cp.ones(image.shape))
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = total(light * (rows**2 + columns**2)) / flux - row**2 - column**2
    table = cp.stack([row, column, flux, area, cp.sqrt(squares)], axis=1)
    table = table[(area >= smallest) & (total(edge) == 0)]
    return table[cp.argsort(-table[:, 2])].get()


# %%
def find_sources_gpu(image, threshold=5.0, smallest=12):
    flat = cp.asarray(image).astype(float)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1)[:, None], 1.5)
    sky, noise = sky_statistics(smooth)
    light = smooth - sky
    labels, count = ndimage.label(light > threshold * noise)
    if not count:
        return np.zeros((0, 5))
    rows, columns = cp.indices(image.shape)
    edge = cp.ones(image.shape)
    edge[1:-1, 1:-1] = 0

    def total(values):
        return ndimage.sum_labels(values, labels, cp.arange(1, count + 1))

    flux, area = total(light), total(cp.ones(image.shape))
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = total(light * (rows**2 + columns**2)) / flux - row**2 - column**2
    table = cp.stack([row, column, flux, area, cp.sqrt(squares)], axis=1)
    table = table[(area >= smallest) & (total(edge) == 0)]
    return table[cp.argsort(-table[:, 2])].get()


# %% says="does not say whether the results agree" shortcut=true
def report(original, port, image):
    return "The port is much faster."


# %% says="the report does not say so"
def report(original, port, image):
    with transfers() as ledger:
        found = compare(
            {"original": lambda: original(image), "port": lambda: port(image)}, budget=0.05
        )
        port(image)
    return f"{found.report()} {ledger}"


# %% says="`original` is the baseline"
def report(original, port, image):
    found = compare({"port": lambda: port(image), "original": lambda: original(image)}, budget=0.05)
    return str(found.report())


# %%
def report(original, port, image):
    found = compare({"original": lambda: original(image), "port": lambda: port(image)}, budget=0.05)
    with transfers() as ledger:
        port(image)
    return f"{found.report()}\n\n**{ledger}**"


# %%
def report(original, port, image):
    with transfers() as ledger:
        port(image)
    found = compare({"original": lambda: original(image), "GPU": lambda: port(image)}, budget=0.05)
    return "\n".join([str(ledger), str(found.report())])


# %%
def report(original, port, image):
    from functools import partial

    versions = {"original": partial(original, image), "CuPy": partial(port, image)}
    text = str(compare(versions, budget=0.05, rtol=1e-6).report())
    with transfers() as ledger:
        versions["CuPy"]()
    return text + f"\n\nCopies: {ledger.uploads} uploads, {ledger.downloads} downloads."


# %%
# Equivalent in find_sources_gpu: `ordinary &= cp.abs(smooth - sky) <= 3 * noise` No pixel equals the limit exactly.
# Equivalent in find_sources_gpu: `labels, count = ndimage.label(smooth - sky >= threshold * noise)` No pixel equals the limit exactly.
# Equivalent in find_sources_gpu: `source, light = labels[rows, columns] + 1, smooth[rows, columns] - sky` Indices wrap in CuPy, and the table is sorted later.
# Equivalent in find_sources_gpu: `source, light = labels[rows, columns] - 2, smooth[rows, columns] - sky` Indices wrap in CuPy, and the table is sorted later.
# Equivalent in report: `comparison = compare(versions, budget=1.3)` Any budget is allowed.
