# %% says="already moved"
def step_loops(p, out):
    out[1:-1, 1:-1] = step_broken(p)


# %% says="numba.prange"
def step_loops(p, out):
    out[1:-1, 1:-1] = p[1:-1, 1:-1] + pulls(p)


# %% says="being unrolled"
def smooth_jax(z, steps=20):
    return smooth(z, steps, jax.numpy)


# %% says="pulled towards 0"
def smooth_jax(z, steps=20):
    return jax.lax.fori_loop(0, steps, lambda i, z: z + pulls(jax.numpy.pad(z, 1)), z)


# %%
def smooth_jax(z, steps=20):
    return jax.lax.fori_loop(0, steps, lambda i, z: smooth(z, 1, jax.numpy), z)


# %% says="`range` is unrolled"
def smooth_tf(z, steps=20):
    for _ in range(steps):
        z = z + pulls(tf.pad(z, [[1, 1], [1, 1]], mode="SYMMETRIC"))
    return z


# %% says="skips the edge cell"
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


# %% says="Out of bounds"
def kernel_body():
    return "out[i] = z[i] + pull(z[i - cols] - z[i]) + pull(z[i + cols] - z[i]);"


# %% says="values differ"
def kernel_body():
    return """float h = z[i]; int n = rows * cols;
        out[i] = h + pull(z[max(i - 1, 0)] - h) + pull(z[min(i + 1, n - 1)] - h)
            + pull(z[row > 0 ? i - cols : i] - h) + pull(z[row < rows - 1 ? i + cols : i] - h);"""
