"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "05 · TensorFlow's NumPy API",
    "notebook": "05_tensorflow_numpy.ipynb",
    "exercises": {
        "05/flood": {
            "heading": "Exercise 1: from NumPy to tnp",
            "defines": [
                "flood"
            ]
        },
        "05/cost": {
            "heading": "Exercise 2: the cost of a road",
            "defines": [
                "cost"
            ]
        },
        "05/layer_inputs": {
            "heading": "Exercise 3: inputs that reveal a wrong result",
            "defines": [
                "layer_inputs"
            ]
        }
    },
    "predictions": {
        "05/promotion": {},
        "05/gradient": {}
    },
    "results": {
        "05/jax_precision": {}
    }
}


def check_flood(flood):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow.experimental.numpy as tnp

    def flood_numpy(z, west, east):
        z = z.copy()
        level = np.broadcast_to(np.linspace(west, east, z.shape[1]), z.shape)
        under = z < level
        z[under] = level[under]
        return z

    def _lands(rng):
        for shape, dtype in [((6, 9), "float64"), ((11, 4), "float32")]:
            land = tnp.asarray(rng.uniform(200, 900, shape).astype(dtype))
            yield land, rng.uniform(300, 400), rng.uniform(600, 700)

    return check(
        flood,
        flood_numpy,
        _lands,
        library="tensorflow",
        same_dtype=True,
        rules=[rules.stays_in_tensorflow, rules.no_loop_over_tensor],
        mistakes={
            "that lowers the land to the water level. Raise the land that is below the level.": (
                lambda z, west, east: np.minimum(z, np.linspace(west, east, z.shape[1]))
            ),
            "that level is the same everywhere. It should rise from `west` to `east`.": (
                lambda z, west, east: np.maximum(z, west)
            ),
        },
    )


def check_cost(cost):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow.experimental.numpy as tnp

    return check(
        cost,
        lambda h: np.sum(np.sqrt(1 + np.diff(h) ** 2) + np.diff(h) ** 2),
        lambda rng: [(tnp.asarray(rng.normal(size=n)),) for n in (4, 15)],
        library="tensorflow",
        rules=[rules.stays_in_tensorflow, rules.no_loop_over_tensor],
    )


def check_layer_inputs(layer_inputs):
    from helpers import check
    from helpers import rules
    import numpy as np

    def layer(xp, x, w):
        return 1 / (1 + xp.exp(-(x @ w)))

    def _spread_out(layer_inputs, rng):
        x, w = rules.returned(layer_inputs(rng), tuple | list, "two arrays: `x, w`")
        shapes = [(256, 1024), (1024, 1024)]
        for name, array, again, shape in zip("xw", (x, w), layer_inputs(rng), shapes, strict=True):
            assert isinstance(array, np.ndarray), f"`{name}` should be a NumPy array."
            assert array.shape == shape, f"`{name}` has shape {array.shape}, and should have {shape}."
            assert array.dtype == np.float32, f"`{name}` is {array.dtype}, and should be float32."
            changes = [array - again, np.diff(array, axis=0), np.diff(array, axis=1)]
            is_random = all(np.abs(change).mean() > array.std() / 5 for change in changes)
            assert is_random, f"`{name}` is not random. Take each of its elements from `rng`."
        out = layer(np, x, w)
        inside = np.mean((out > 0.01) & (out < 0.99))
        assert inside >= 0.9, (
            f"only {inside:.0%} of the outputs are between 0.01 and 0.99. How large is `x @ w`?"
        )
        assert out.std() >= 0.1, (
            f"the outputs are all near {out.mean():.2f}. Their standard deviation must be 0.1 or more."
        )
        return True

    return check(layer_inputs, lambda rng: True, lambda rng: [(rng,), (rng,)], run=_spread_out)


def predict_promotion():
    from helpers import predict

    return predict(
        "`z` is float32. What is the dtype of `z + tnp.ones(403)`?",
        ["float32", "float64", "It is an error"],
        answer="float64",
        why="`tnp` follows NumPy's rules. `tnp.ones` makes float64, and two arrays give a dtype that "
        "can hold the values of both. So one float64 array can slow down everything that is computed "
        "from it. A Python number is different: it takes the dtype of the array.",
    )


def predict_gradient():
    from helpers import predict

    return predict(
        "In the example with the sine, you replace `tnp.sin` with `np.sin`. What is the gradient?",
        ["None", "The same as before", "It is an error"],
        answer="None",
        why="NumPy gets the number, and returns a new number. The value is right, but the tape did "
        "not record that step. So the tape does not know that the result depends on `angle`.",
    )


def show_jax_precision():
    from helpers import recorded
    from helpers import sweep
    import numpy as np

    def precisions():
        import jax
        import jax.numpy as jnp

        def versions(n):
            a, b = jnp.asarray(np.random.default_rng(0).random((2, n, n), dtype=np.float32))
            a16, b16 = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
            exact = jax.jit(lambda a, b: jnp.matmul(a, b, precision="highest"))
            default = jax.jit(jnp.matmul)
            return {
                "float32, highest": lambda: exact(a, b),
                "float32, default": lambda: default(a, b),
                "bfloat16": lambda: default(a16, b16),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=0.6, rtol=0.02, limit=60)

    return recorded("jax_precision", precisions, size_label="n")
