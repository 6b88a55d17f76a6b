"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "12 · Capstone: one problem, every library",
    "notebook": "12_capstone.ipynb",
    "exercises": {
        "12/step_loops": {
            "heading": "Exercise 1: Numba",
            "defines": [
                "step_loops"
            ]
        },
        "12/smooth_jax": {
            "heading": "Exercise 2: JAX",
            "defines": [
                "smooth_jax"
            ]
        },
        "12/smooth_tf": {
            "heading": "Exercise 3: TensorFlow with XLA",
            "defines": [
                "smooth_tf"
            ]
        },
        "12/kernel_body": {
            "heading": "Exercise 4: one CUDA kernel",
            "defines": [
                "kernel_body"
            ]
        }
    },
    "predictions": {
        "12/difference": {}
    },
    "results": {}
}


def check_step_loops(step_loops):
    from helpers import check
    from helpers import rules
    import importlib.util
    import numpy as np

    def if_installed(name):
        if importlib.util.find_spec(name.partition(".")[0]):
            return importlib.import_module(name)
        print(f"{name} is not installed, so it is left out.")

    numba, jax, tf, parser, ort = map(
        if_installed, ["numba", "jax", "tensorflow", "onnx.parser", "onnxruntime"]
    )

    def pull(d):
        return 0.2 * d / (1 + (d / 30) ** 2)

    def pulls(p):
        """The change in height of each inner point of a padded grid."""
        z = p[1:-1, 1:-1]
        return (
            pull(p[:-2, 1:-1] - z)
            + pull(p[2:, 1:-1] - z)
            + pull(p[1:-1, :-2] - z)
            + pull(p[1:-1, 2:] - z)
        )

    def smooth(z, steps=20, xp=np):
        for _ in range(steps):
            z = z + pulls(xp.pad(z, 1, mode="edge"))
        return z

    def with_numba(step):
        compiled = numba.njit(step, parallel=True, fastmath=True)

        def run(z, steps=20):
            p = np.pad(z, 1, mode="edge")
            out = np.zeros_like(p)
            for _ in range(steps):
                compiled(p, out)
                out[0], out[-1] = out[1], out[-2]
                out[:, 0], out[:, -1] = out[:, 1], out[:, -2]
                p, out = out, p
            return p[1:-1, 1:-1]

        return run

    def _run_loops(step, z):
        assert not hasattr(step, "py_func"), "remove the decorator: `with_numba` compiles your step."
        p = np.pad(z, 1, mode="edge")
        from_zeros, from_ones = np.zeros_like(p), np.ones_like(p)
        with rules.call_log() as calls:
            step(p, from_zeros)  # as plain Python first, where errors are easy to read
        assert np.array_equal(p[1:-1, 1:-1], z), (
            "your step writes into `p`, so later points read neighbours that have already moved."
        )
        assert not calls["pull"], (
            "Numba cannot call `pull` or `pulls`, which are plain Python. Use `pull32`."
        )
        assert calls["prange.__new__"], "use `numba.prange` for the outer loop."
        step(p, from_ones)
        inner = np.s_[1:-1, 1:-1]
        assert np.allclose(from_zeros[inner], from_ones[inner], rtol=0, atol=1e-3, equal_nan=True), (
            "some old values of `out` affect the result. Do your loops reach every inner point, "
            "and set each point with `=` before any `+=`?"
        )
        return with_numba(step)(z, 3)

    if not numba:
        print("Left out: this needs Numba.")
    else:
        check(
            step_loops,
            lambda z: smooth(z.astype(float), 3),
            lambda rng: [(rng.uniform(300, 400, (9, 14)).astype(np.float32),)],
            run=_run_loops,
            mistakes={
                "that is only the change. The new height is the old one plus the pulls.": (
                    lambda z: [z := pulls(np.pad(z, 1, "edge")) for _ in range(3)][-1]
                )
            },
            rtol=0,
            atol=1e-3,
        )


def check_smooth_jax(smooth_jax):
    from helpers import check
    from helpers import rules
    import importlib.util
    import numpy as np

    def if_installed(name):
        if importlib.util.find_spec(name.partition(".")[0]):
            return importlib.import_module(name)
        print(f"{name} is not installed, so it is left out.")

    numba, jax, tf, parser, ort = map(
        if_installed, ["numba", "jax", "tensorflow", "onnx.parser", "onnxruntime"]
    )

    def pull(d):
        return 0.2 * d / (1 + (d / 30) ** 2)

    def pulls(p):
        """The change in height of each inner point of a padded grid."""
        z = p[1:-1, 1:-1]
        return (
            pull(p[:-2, 1:-1] - z)
            + pull(p[2:, 1:-1] - z)
            + pull(p[1:-1, :-2] - z)
            + pull(p[1:-1, 2:] - z)
        )

    def smooth(z, steps=20, xp=np):
        for _ in range(steps):
            z = z + pulls(xp.pad(z, 1, mode="edge"))
        return z

    def _run_jitted(fn, z, steps):
        return rules.traced(jax.jit(lambda z: fn(z, steps)), z)(z)

    if not jax:
        print("Left out: this needs JAX.")
    else:
        check(
            smooth_jax,
            lambda z, steps: smooth(z.astype(float), steps),
            lambda rng: [(rng.uniform(300, 400, (n, 14)).astype(np.float32), n // 2) for n in (6, 9)],
            run=_run_jitted,
            rules=[
                rules.not_unrolled(lambda fn: jax.jit(fn, static_argnums=1), lambda z, n: (z, 2 * n))
            ],
            rtol=0,
            atol=1e-3,
            mistakes={
                "the edges are pulled towards 0. Which padding does `smooth` use?": (
                    lambda z, steps: [z := z + pulls(np.pad(z, 1)) for _ in range(steps)][-1]
                )
            },
        )


def check_smooth_tf(smooth_tf):
    from helpers import check
    from helpers import rules
    import importlib.util
    import numpy as np

    def if_installed(name):
        if importlib.util.find_spec(name.partition(".")[0]):
            return importlib.import_module(name)
        print(f"{name} is not installed, so it is left out.")

    numba, jax, tf, parser, ort = map(
        if_installed, ["numba", "jax", "tensorflow", "onnx.parser", "onnxruntime"]
    )

    def pull(d):
        return 0.2 * d / (1 + (d / 30) ** 2)

    def pulls(p):
        """The change in height of each inner point of a padded grid."""
        z = p[1:-1, 1:-1]
        return (
            pull(p[:-2, 1:-1] - z)
            + pull(p[2:, 1:-1] - z)
            + pull(p[1:-1, :-2] - z)
            + pull(p[1:-1, 2:] - z)
        )

    def smooth(z, steps=20, xp=np):
        for _ in range(steps):
            z = z + pulls(xp.pad(z, 1, mode="edge"))
        return z

    def _compiled(fn):
        return tf.function(getattr(fn, "python_function", fn), jit_compile=True)

    if not tf:
        print("Left out: this needs TensorFlow.")
    else:
        check(
            smooth_tf,
            lambda z, steps: smooth(z.astype(float), steps),
            lambda rng: [(rng.uniform(300, 400, (n, 14)).astype(np.float32), n // 2) for n in (6, 9)],
            run=lambda fn, z, steps: _compiled(fn)(tf.constant(z), steps),
            rules=[rules.not_unrolled(_compiled, lambda z, steps: (z, 2 * steps))],
            rtol=0,
            atol=1e-3,
            mistakes={
                "the edges are pulled towards 0. Which mode gives a copy of the edge?": (
                    lambda z, steps: [z := z + pulls(np.pad(z, 1)) for _ in range(steps)][-1]
                ),
                '"REFLECT" skips the edge point, and we want a copy of it.': (
                    lambda z, steps: [z := z + pulls(np.pad(z, 1, "reflect")) for _ in range(steps)][-1]
                ),
            },
        )


def check_kernel_body(kernel_body):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def pull(d):
        return 0.2 * d / (1 + (d / 30) ** 2)

    def pulls(p):
        """The change in height of each inner point of a padded grid."""
        z = p[1:-1, 1:-1]
        return (
            pull(p[:-2, 1:-1] - z)
            + pull(p[2:, 1:-1] - z)
            + pull(p[1:-1, :-2] - z)
            + pull(p[1:-1, 2:] - z)
        )

    def smooth(z, steps=20, xp=np):
        for _ in range(steps):
            z = z + pulls(xp.pad(z, 1, mode="edge"))
        return z

    FRAME = r"""
__device__ float pull(float d) { return 180 * d / (900 + d * d); }

extern "C" __global__ void one_step(const float* z, float* out, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int i = row * cols + col;
    BODY
}"""

    def with_kernel(body):
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "one_step")

        def run(z, steps=20):
            (rows, cols), z = z.shape, cp.ascontiguousarray(z, dtype=cp.float32)
            grid = ((cols + 31) // 32, (rows + 7) // 8)
            for _ in range(steps):
                z, before = cp.empty_like(z), z
                kernel(grid, (32, 8), (before, z, cp.int32(rows), cp.int32(cols)))
            return z

        return run

    def _run_kernel(body, z):
        result = with_kernel(rules.returned(body(), str, "the lines of C as a string"))(z, 1)
        right = np.abs(result.get() - smooth(z.get(), 1)) < 1e-3
        assert right[1:-1, 1:-1].all(), (
            "some inner points are wrong. Set `out[i]`, with `=`, to the old height plus the pulls of "
            "four neighbours. The neighbours above and below are `cols` elements away from `i`."
        )
        assert right.all(), (
            "the inner points are right, but points at the edge are not. Each edge point must "
            "be set, and must use its own height in place of a missing neighbour."
        )
        return result

    return check(
        kernel_body,
        lambda z: smooth(z.astype(float), 1),
        lambda rng: [(cp.asarray(rng.uniform(300, 400, s), "f"),) for s in [(9, 14), (11, 40)]],
        run=rules.checked_kernels(_run_kernel),
        rtol=0,
        atol=1e-3,
    )


def predict_difference():
    from helpers import predict

    return predict(
        "On a CPU, what will make the most difference to the speed of a version?",
        ["Whether the operations are fused", "Whether it is a deep-learning library", "The dtype"],
        answer="Whether the operations are fused",
        why="float32 halves the bytes, which makes the code a few times faster at most. Fusion removes "
        "about 30 passes over memory from every step. Numba, XLA and your own kernel all fuse, but "
        "they do not all gain the same amount.",
    )
