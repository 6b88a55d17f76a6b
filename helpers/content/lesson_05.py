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
        "05/rain_map": {
            "heading": "Exercise 2: a map of the rain",
            "defines": [
                "rain_map"
            ]
        },
        "05/layer_inputs": {
            "heading": "Exercise 3: inputs that reveal a wrong result",
            "defines": [
                "layer_inputs"
            ]
        },
        "05/gradient_is_right": {
            "heading": "Exercise 4: test a gradient",
            "defines": [
                "gradient_is_right"
            ]
        },
        "05/cost": {
            "heading": "Exercise 5: the cost of a road",
            "defines": [
                "cost"
            ]
        },
        "05/entropy": {
            "heading": "Exercise 6: a finite gradient",
            "defines": [
                "entropy"
            ]
        },
        "05/find_sun": {
            "heading": "Exercise 7: find the sun",
            "defines": [
                "find_sun"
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
        rtol=1e-6,  # `tf.linspace` makes the level in float32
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


def check_rain_map(rain_map):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _showers(rng):
        for shape, dtype in [((4, 7), "float64"), ((9, 5), "float32")]:
            rows, columns = (tf.constant(rng.integers(0, n, 60)) for n in shape)
            yield tf.constant(rng.uniform(1, 9, 60).astype(dtype)), rows, columns, shape

    def _totals(amounts, rows, columns, shape):
        totals = np.zeros(shape, amounts.dtype)
        np.add.at(totals, (rows, columns), amounts)
        return totals

    def _every_shower_counts(rain_map, amounts, rows, columns, shape):
        result = rules.explained(rain_map, amounts, rows, columns, shape)
        if np.shape(result) == shape:
            wet = np.asarray(result)[np.asarray(result) != 0]
            assert not (wet.size and np.isin(wet, amounts).all()), (
                "where several showers fall on the same point, only one of them is counted."
            )
        return result

    def _no_loop_over_showers(trial):
        assert len(rules.operations(trial.fn, *trial.args)) < 60, (
            "there is an operation for each shower. Replace the Python loop with one scatter."
        )

    return check(
        rain_map,
        _totals,
        _showers,
        run=_every_shower_counts,
        library="tensorflow",
        same_dtype=True,
        rules=[rules.stays_in_tensorflow, _no_loop_over_showers],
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


def check_gradient_is_right(gradient_is_right):
    from helpers import check
    import numpy as np
    import tensorflow as tf

    def _suspects():
        """For each description: the function, and whether its gradient is right."""

        def _unrecorded(x):
            return tf.constant(np.asarray(x))

        return {
            "a sum of sines": (lambda x: tf.reduce_sum(tf.sin(x)), True),
            "a function that ignores some elements": (lambda x: 3 * x[1] * x[1] - x[2], True),
            "a function that NumPy computes": (lambda x: tf.reduce_sum(_unrecorded(x)), False),
            "a function whose last element is missing from the tape": (
                lambda x: tf.reduce_sum(x * x) + _unrecorded(x)[-1],
                False,
            ),
            "a function with two errors of opposite sign": (
                lambda x: tf.reduce_sum(x * x) + _unrecorded(x)[1] - _unrecorded(x)[2],
                False,
            ),
            "a function whose gradient is too large by 0.003": (
                lambda x: tf.reduce_sum(5 * x + 0.003 * (x - _unrecorded(x))),
                False,
            ),
            "a function whose gradient is NaN": (
                lambda x: tf.reduce_sum(x + tf.sqrt(x - x)),
                False,
            ),
        }

    def _verdict(gradient_is_right, name, x):
        fn, right = _suspects()[name]
        said = gradient_is_right(fn, x)
        assert said is not None and np.shape(said) == (), "return one value: `True` or `False`."
        assert bool(said) or not right, (
            f"your test rejects {name}, whose gradient is right. Does the tape watch `x`? Do you nudge "
            "one element at a time, by a tiny amount?"
        )
        assert right or not bool(said), f"your test accepts {name}."
        return right

    return check(
        gradient_is_right,
        lambda name, x: _suspects()[name][1],
        lambda rng: [(name, tf.constant(rng.uniform(0.5, 2, 4))) for name in _suspects()],
        run=_verdict,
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


def check_entropy(entropy):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _shares(rng):
        for rare in ([], [0.0, 0.0], [0.0, 1e-100]):
            yield (tf.constant(rng.permutation([*rng.dirichlet([5, 5, 5]), *rare])),)

    def _exact_gradient(trial):
        (shares,) = trial.args
        with tf.GradientTape() as tape:
            tape.watch(shares)
            result = trial.fn(shares)
        gradient = tape.gradient(result, shares)
        assert gradient is not None, (
            "the gradient is `None`. Use TensorFlow's functions for every step."
        )
        gradient, shares = tf.convert_to_tensor(gradient).numpy(), shares.numpy()
        assert np.isfinite(gradient).all(), (
            f"for the shares {shares.round(2)}, the gradient is {gradient.round(2)}. Does `log` still "
            "receive a 0?"
        )
        for share, found in zip(shares[shares > 0], gradient[shares > 0], strict=True):
            assert np.isclose(found, -np.log(share) - 1, atol=1e-4), (
                f"at a share of {share:.2g}, the gradient is {found:.3g}, and it should be "
                f"{-np.log(share) - 1:.3g}. Leave the shares above 0 unchanged, and use no NumPy."
            )

    return check(
        entropy,
        lambda shares: -np.sum(shares[shares > 0] * np.log(shares[shares > 0])),
        _shares,
        library="tensorflow",
        rules=[_exact_gradient, rules.no_loop_over_tensor],
        mistakes={
            "the result is NaN if a share is 0, because 0 times `log(0)` is NaN.": (
                lambda shares: -np.sum(shares * np.log(shares))
            )
        },
    )


def check_find_sun(find_sun):
    from helpers import check
    from helpers import terrain
    import numpy as np
    import tensorflow as tf
    import tensorflow.experimental.numpy as tnp

    land = terrain().astype(np.float32)  # a point's two neighbours are 180 metres apart
    east = tf.constant((land[1:-1:3, 2::3] - land[1:-1:3, :-2:3]) / 180)
    north = tf.constant((land[:-2:3, 1:-1:3] - land[2::3, 1:-1:3]) / 180)

    def lit(bearing):
        radians = tf.cast(bearing, tf.float32) * (np.pi / 180)
        facing = 1 - east * tnp.sin(radians) - north * tnp.cos(radians)
        return facing / tnp.sqrt(1 + east**2 + north**2)

    def mismatch_with(picture):
        return lambda bearing: tnp.mean((lit(bearing) - picture) ** 2)

    def _search(find_sun, sun, guess):
        score, calls, gradients = mismatch_with(lit(sun)), [], []

        @tf.custom_gradient
        def _noted(bearing):
            def _backwards(gradient):
                gradients.append(gradient)
                return gradient

            return tf.identity(bearing), _backwards

        def _counted(bearing):
            bearing = tf.convert_to_tensor(bearing)
            calls.append(bearing)
            if len(calls) > 60:
                raise TimeoutError
            return score(_noted(bearing))

        try:
            found = find_sun(_counted, guess)
        except TimeoutError:
            raise AssertionError(
                "you called `mismatch` more than 60 times. With a good learning rate, 30 steps are "
                "enough."
            ) from None
        except (TypeError, ValueError) as error:
            assert "None" not in str(error) or len(gradients) == len(calls), (
                "a gradient is `None`. Each step makes a new tensor, so each step needs a new tape "
                "that watches this tensor and records `mismatch`."
            )
            raise
        assert found is not None and np.shape(found) == (), "return the bearing, as one number."
        assert gradients, "you never asked a tape for the gradient of `mismatch`."
        found = float(found)
        if abs((found - sun + 180) % 360 - 180) <= 0.1:
            return sun
        path = [float(x) for x in calls if not tf.is_symbolic_tensor(x)] + [found]
        moves = [x - guess for x in path if abs(x - guess) > 10]
        story = f"the sun is at {sun:.1f}°. You started at {guess:.1f}°, and ended at {found:.1f}°."
        assert moves, f"{story} The guess hardly moved. How large is the gradient?"
        assert moves[0] * (sun - guess) > 0, f"{story} You went uphill. Move against the gradient."
        raise AssertionError(f"{story} Print each guess. Does it move too slowly, or jump too far?")

    def _suns(rng):
        for low, offset in [(20, 70), (140, -110), (260, 40)]:
            sun = rng.uniform(low, low + 30)
            yield sun, sun + offset

    return check(find_sun, lambda sun, guess: sun, _suns, run=_search)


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
