# %% says="already moved"
def step_loops(p, out):
    out[1:-1, 1:-1] = step_broken(p)


# %% says="Use `pull32`" shortcut=true
def step_loops(p, out):
    out[1:-1, 1:-1] = p[1:-1, 1:-1] + pulls(p)


# %% says="old values of `out`"
def step_loops(p, out):
    for i in numba.prange(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            out[i, j] += p[i, j]
            for other in (p[i - 1, j], p[i + 1, j], p[i, j - 1], p[i, j + 1]):
                out[i, j] += pull32(other - p[i, j])


# %% says="numba.prange"
def step_loops(p, out):
    for i in range(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            out[i, j] = p[i, j]
            for other in (p[i - 1, j], p[i + 1, j], p[i, j - 1], p[i, j + 1]):
                out[i, j] += pull32(other - p[i, j])


# %%
def step_loops(p, out):
    rows, columns = p.shape
    for i in numba.prange(rows - 2):
        for j in range(columns - 2):
            height = here = p[i + 1, j + 1]
            for other in (p[i, j + 1], p[i + 2, j + 1], p[i + 1, j], p[i + 1, j + 2]):
                height += pull32(other - here)
            out[i + 1, j + 1] = height


# %%
from numba import prange as in_parallel


def step_loops(p, out):
    for i in in_parallel(1, len(p) - 1):
        above, row, below = p[i - 1], p[i], p[i + 1]
        for j in range(1, len(row) - 1):
            out[i, j] = row[j] + pull32(above[j] - row[j]) + pull32(below[j] - row[j])
            out[i, j] += pull32(row[j - 1] - row[j]) + pull32(row[j + 1] - row[j])


# %% says="being unrolled" shortcut=true
def smooth_jax(z, steps=20):
    return smooth(z, steps, jax.numpy)


# %% says="asks NumPy"
def smooth_jax(z, steps=20):
    return jax.lax.fori_loop(0, steps, lambda i, z: smooth(z, 1), z)


# %% says="pulled towards 0"
def smooth_jax(z, steps=20):
    return jax.lax.fori_loop(0, steps, lambda i, z: z + pulls(jax.numpy.pad(z, 1)), z)


# %%
def smooth_jax(z, steps=20):
    return jax.lax.fori_loop(0, steps, lambda i, z: smooth(z, 1, jax.numpy), z)


# %%
def smooth_jax(z, steps=20):
    return jax.lax.scan(lambda z, _: (smooth(z, 1, jax.numpy), None), z, length=steps)[0]


# %% says="being unrolled" shortcut=true
def smooth_tf(z, steps=20):
    for _ in range(steps):
        z = z + pulls(tf.pad(z, [[1, 1], [1, 1]], mode="SYMMETRIC"))
    return z


# %% says="skips the edge point"
def smooth_tf(z, steps=20):
    for _ in tf.range(steps):
        z = z + pulls(tf.pad(z, [[1, 1], [1, 1]], mode="REFLECT"))
    return z


# %%
@tf.function(jit_compile=True)
def smooth_tf(z, steps):
    for _ in tf.range(steps):
        z += pulls(tf.pad(z, [[1, 1], [1, 1]], "SYMMETRIC"))
    return z


# %% says="pulled towards 0"
def smooth_tf(z, steps=20):
    for _ in tf.range(steps):
        z = z + pulls(tf.pad(z, [[1, 1], [1, 1]]))
    return z


# %%
def smooth_tf(z, steps=20):
    def body(k, z):
        p = tf.concat([z[:1], z, z[-1:]], axis=0)
        return k + 1, z + pulls(tf.concat([p[:, :1], p, p[:, -1:]], axis=1))

    return tf.while_loop(lambda k, z: k < steps, body, (0, z))[1]


# %% says="`cols` elements away"
def kernel_body():
    return """float h = z[i];
        out[i] = h + pull(z[col > 0 ? i - 1 : i] - h) + pull(z[col < cols - 1 ? i + 1 : i] - h)
            + pull(z[row > 0 ? i - rows : i] - h) + pull(z[row < rows - 1 ? i + rows : i] - h);"""


# %% says="Out of bounds"
def kernel_body():
    return "out[i] = z[i] + pull(z[i - cols] - z[i]) + pull(z[i + cols] - z[i]);"


# %% says="points at the edge"
def kernel_body():
    return """float h = z[i]; int n = rows * cols;
        out[i] = h + pull(z[max(i - 1, 0)] - h) + pull(z[min(i + 1, n - 1)] - h)
            + pull(z[row > 0 ? i - cols : i] - h) + pull(z[row < rows - 1 ? i + cols : i] - h);"""


# %% says="points at the edge" shortcut=true
def kernel_body():
    return """float h = z[i]; out[i] = h;
        if (row > 0 && col > 0 && row < rows - 1 && col < cols - 1) out[i] += pull(z[i - 1] - h)
            + pull(z[i + 1] - h) + pull(z[i - cols] - h) + pull(z[i + cols] - h);"""


# %%
def kernel_body():
    return """float h = z[i], total = h;
        if (row > 0) total += pull(z[i - cols] - h);
        if (row + 1 < rows) total += pull(z[i + cols] - h);
        if (col > 0) total += pull(z[i - 1] - h);
        if (col + 1 < cols) total += pull(z[i + 1] - h);
        out[i] = total;"""


# %%
def kernel_body():
    def near(r, c):
        return f"pull(z[min(max({r}, 0), rows - 1) * cols + min(max({c}, 0), cols - 1)] - z[i])"

    places = [("row - 1", "col"), ("row + 1", "col"), ("row", "col - 1"), ("row", "col + 1")]
    return f"out[i] = z[i] + ({' + '.join(near(*place) for place in places)});"
