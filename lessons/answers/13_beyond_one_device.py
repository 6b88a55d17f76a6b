# %% says="made 12 chunks"
def extremes(z):
    return z.min().compute(), z.max().compute()


# %% says="whole grid in memory" shortcut=true
def extremes(z):
    z = z.compute()
    return z.min(), z.max()


# %% says="whole grid in memory"
def extremes(z):
    z = z.persist()
    return z.min().compute(), z.max().compute()


# %% says="joins the chunks"
def extremes(z):
    z = z.rechunk(-1)
    return dask.compute(z.min(), z.max())


# %% says="still lazy"
def extremes(z):
    return z.min(), z.max()


# %% says="minimum comes first"
def extremes(z):
    return dask.compute(z.max(), z.min())


# %%
def extremes(z):
    return da.stack([z.min(), z.max()]).compute()


# %%
def extremes(z):
    return dask.compute(z.min(), z.max())


# %% says="Compute once"
def extremes(z):
    chunks = (block.compute() for block in z.blocks.ravel())
    lows, highs = zip(*((chunk.min(), chunk.max()) for chunk in chunks), strict=True)
    return min(lows), max(highs)


# %% says="seams between the chunks"
def slope_chunks(z, steps):
    return z.map_overlap(slope, depth=steps, boundary="none", meta=z, steps=steps)


# %% says="seams between the chunks"
def slope_chunks(z, steps):
    return z.map_blocks(slope, meta=z, steps=steps)


# %% says="outer edge is wrong"
def slope_chunks(z, steps):
    return z.map_overlap(slope, depth=steps + 1, boundary="reflect", meta=z, steps=steps)


# %% says="smaller depth"
def slope_chunks(z, steps):
    return z.map_overlap(slope, depth=2 * steps, boundary="none", meta=z, steps=steps)


# %% says="your function computes" shortcut=true
def slope_chunks(z, steps):
    return da.from_array(slope(z.compute(), steps), chunks=z.chunks)


# %%
def slope_chunks(z, steps):
    def steepness(chunk):
        return np.hypot(*np.gradient(chunk))

    return da.map_overlap(steepness, smooth_chunks(z, steps), depth=1, boundary="none", dtype=float)


# %% says="joins the chunks" shortcut=true
def slope_chunks(z, steps):
    return z.rechunk(-1).map_blocks(slope, meta=z, steps=steps)


# %%
def slope_chunks(z, steps):
    reach = {0: steps + 1, 1: steps + 1}
    return da.map_overlap(lambda chunk: slope(chunk, steps), z, depth=reach, dtype=z.dtype)


# %% says="both sides"
def largest_side(memory, threads, depth):
    return int((memory / threads / 40) ** 0.5) - depth


# %% says="Round down"
def largest_side(memory, threads, depth):
    return round((memory / threads / 40) ** 0.5) - 2 * depth


# %% says="threads share"
def largest_side(memory, threads, depth):
    return int((memory / 40) ** 0.5) - 2 * depth


# %%
def largest_side(memory, threads, depth):
    side = 0
    while threads * 10 * 4 * (side + 1 + 2 * depth) ** 2 <= memory:
        side += 1
    return side


# %% says="halo takes memory too" shortcut=true
def largest_side(memory, threads, depth):
    return int((memory / threads / 40) ** 0.5)


# %%
def largest_side(memory, threads, depth):
    import math

    return math.isqrt(memory // (40 * threads)) - depth - depth
