"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "21 · TensorFlow NumPy puzzles",
    "notebook": "21_tensorflow_numpy_puzzles.ipynb",
    "exercises": {
        "21/fade_in": {
            "heading": "Puzzle 1: fade in",
            "defines": [
                "fade_in"
            ]
        },
        "21/blend": {
            "heading": "Puzzle 2: blend two images",
            "defines": [
                "blend"
            ]
        },
        "21/mute": {
            "heading": "Puzzle 3: mute a passage",
            "defines": [
                "mute"
            ]
        },
        "21/corrected": {
            "heading": "Puzzle 4: correct some prices",
            "defines": [
                "corrected"
            ]
        },
        "21/warmest": {
            "heading": "Puzzle 5: the warmest reading",
            "defines": [
                "warmest"
            ]
        },
        "21/row_medians": {
            "heading": "Puzzle 6: a missing function",
            "defines": [
                "row_medians"
            ]
        },
        "21/acceleration": {
            "heading": "Puzzle 7: acceleration",
            "defines": [
                "acceleration"
            ]
        },
        "21/softplus": {
            "heading": "Puzzle 8: extreme scores",
            "defines": [
                "softplus"
            ]
        },
        "21/total_distance": {
            "heading": "Puzzle 9: particles that touch",
            "defines": [
                "total_distance"
            ]
        },
        "21/rounded": {
            "heading": "Puzzle 10: a gradient through rounding",
            "defines": [
                "rounded"
            ]
        },
        "21/score_all": {
            "heading": "Puzzle 11: score every candidate",
            "defines": [
                "score_all"
            ]
        },
        "21/amplify_all": {
            "heading": "Puzzle 12: one trace for all gains",
            "defines": [
                "amplify_all"
            ]
        },
        "21/make_noise": {
            "heading": "Puzzle 13: repeatable noise",
            "defines": [
                "make_noise"
            ]
        },
        "21/settle": {
            "heading": "Puzzle 14: a compiled loop with a gradient",
            "defines": [
                "settle"
            ]
        },
        "21/fit_decay": {
            "heading": "Puzzle 15: a whole fit in one graph",
            "defines": [
                "fit_decay"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_fade_in(fade_in):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def no_loop(trial):
        first, *others = trial.args
        larger = [tf.concat([x] * 2, 0) if np.shape(x)[:1] == first.shape[:1] else x for x in others]
        ops = graph_of(trial.fn, tf.concat([first] * 2, 0), *larger)
        grows = len(ops) > len(graph_of(trial.fn, *trial.args))
        assert not grows and not any("While" in op for op in ops), (
            "the values are right, but your function has a loop. Work on whole tensors."
        )

    def _only_float32(trial):
        for op in rules.operations(trial.fn, *trial.args):
            assert all(x.dtype != tf.float64 for x in op.inputs + op.outputs), (
                f"the result is float32, but the operation `{op.type}` uses float64 on the way. Some "
                "functions, such as `tnp.linspace`, compute in float64 even if you ask for float32."
            )

    def _sounds(rng):
        return [(tf.constant(rng.uniform(-1, 1, n).astype("float32")),) for n in (5, 200)]

    return check(
        fade_in,
        lambda sound: sound * np.linspace(0, 1, len(sound), dtype="float32"),
        _sounds,
        run=as_graph,
        same_dtype=True,
        rules=[_only_float32, no_loop],
        mistakes={
            "the volume does not reach 1 at the last sample.": (
                lambda sound: sound * np.arange(len(sound), dtype="float32") / len(sound)
            )
        },
    )


def check_blend(blend):
    from helpers import check
    from helpers import rules
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def _images(rng):
        yield tf.constant([[255, 200, 1, 0]], tf.uint8), tf.constant([[255, 101, 1, 3]], tf.uint8)
        yield tuple(tf.constant(rng.integers(0, 256, (6, 4, 3), "uint8")) for _ in range(2))

    return check(
        blend,
        lambda a, b: ((a.astype(int) + b) // 2).astype("uint8"),
        _images,
        run=as_graph,
        same_dtype=True,
        mistakes={
            "the sum overflows. A uint8 holds at most 255.": lambda a, b: (a + b) // 2,
            "you round down twice, so the mean of 1 and 1 is 0.": lambda a, b: a // 2 + b // 2,
        },
    )


def check_mute(mute):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def graph_size(trial):
        """NumPy behaviour adds casts that change nothing, so casts are not counted."""
        ops = graph_of(trial.fn, *trial.args)
        graph = tf.function(trial.fn).get_concrete_function(*trial.args).graph.as_graph_def()
        for function in graph.library.function:
            if function.signature.name.startswith("cond"):  # a branch of an `if`
                ops += [node.op for node in function.node_def if node.op not in ("Const", "Identity")]
        return len([op for op in ops if op != "Cast"])

    def _passages(rng):
        for start, stop in [(2, 5), (0, 8), (6, 3), (4, 4)]:
            sound = rng.uniform(0.1, 1, 8).astype("float32")
            sound[start:stop][1:2] = np.nan
            yield tf.constant(sound), tf.constant(start), tf.constant(stop)

    def _muted(sound, start, stop):
        sound = sound.copy()
        sound[start:stop] = 0
        return sound

    return check(
        mute,
        _muted,
        _passages,
        run=as_graph,
        same_dtype=True,
        mistakes={
            "NaN times 0 is still NaN. Select values, and do not multiply them.": (
                lambda sound, start, stop: _muted(sound, start, stop) + 0 * sound
            ),
            "the sample at `stop` must stay.": lambda sound, start, stop: _muted(
                sound, start, stop + 1
            ),
        },
        par=rules.Par("operation", 5, graph_size),
    )


def check_corrected(corrected):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def graph_size(trial):
        """NumPy behaviour adds casts that change nothing, so casts are not counted."""
        ops = graph_of(trial.fn, *trial.args)
        graph = tf.function(trial.fn).get_concrete_function(*trial.args).graph.as_graph_def()
        for function in graph.library.function:
            if function.signature.name.startswith("cond"):  # a branch of an `if`
                ops += [node.op for node in function.node_def if node.op not in ("Const", "Identity")]
        return len([op for op in ops if op != "Cast"])

    def _corrections(rng):
        for n, days in [(6, [4, 0]), (7, [-1, 2, -7])]:
            prices, values = rng.uniform(10, 20, n), rng.uniform(30, 40, len(days))
            yield tf.constant(prices), tf.constant(days), tf.constant(values)

    def _assigned(prices, days, values):
        prices = prices.copy()
        prices[days] = values
        return prices

    def _any_day(corrected, prices, days, values):
        try:
            result = as_graph(corrected, prices, days, values)
        except tf.errors.InvalidArgumentError as error:
            assert "does not index into" not in error.message, (
                f"a scatter accepts no index below 0 or past the end. The days are {days.numpy()}."
            )
            raise
        return result

    return check(
        corrected,
        _assigned,
        _corrections,
        run=_any_day,
        mistakes={
            "the new values are added to the old ones. They should replace them.": (
                lambda prices, days, values: _assigned(prices, days, values + prices[days])
            )
        },
        par=rules.Par("operation", 3, graph_size),
    )


def check_warmest(warmest):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def no_loop(trial):
        first, *others = trial.args
        larger = [tf.concat([x] * 2, 0) if np.shape(x)[:1] == first.shape[:1] else x for x in others]
        ops = graph_of(trial.fn, tf.concat([first] * 2, 0), *larger)
        grows = len(ops) > len(graph_of(trial.fn, *trial.args))
        assert not grows and not any("While" in op for op in ops), (
            "the values are right, but your function has a loop. Work on whole tensors."
        )

    def _readings(rng):
        yield tf.constant([3.0, -8.0, 7.0, -2.0, 5.0]), tf.constant([0, 2, 0, 2, 0]), 4
        yield (
            tf.constant(rng.normal(0, 9, 40).astype("float32")),
            tf.constant(rng.integers(0, 6, 40)),
            6,
        )

    def _highest(temperatures, stations, n, start=-np.inf):
        highest = np.full(n, start, "float32")
        np.maximum.at(highest, stations, temperatures)
        return highest

    return check(
        warmest,
        _highest,
        _readings,
        run=as_graph,
        rules=[no_loop],
        mistakes={
            "no station is below 0 in your result. Which value do you start from?": (
                lambda *args: _highest(*args, start=0)
            ),
            "a station with no readings gets the lowest float32, and not minus infinity.": (
                lambda *args: _highest(*args, start=np.finfo("float32").min)
            ),
        },
    )


def check_row_medians(row_medians):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def no_loop(trial):
        first, *others = trial.args
        larger = [tf.concat([x] * 2, 0) if np.shape(x)[:1] == first.shape[:1] else x for x in others]
        ops = graph_of(trial.fn, tf.concat([first] * 2, 0), *larger)
        grows = len(ops) > len(graph_of(trial.fn, *trial.args))
        assert not grows and not any("While" in op for op in ops), (
            "the values are right, but your function has a loop. Work on whole tensors."
        )

    return check(
        row_medians,
        lambda x: np.median(x, axis=1),
        lambda rng: [(tf.constant(rng.normal(size=shape)),) for shape in [(3, 5), (2, 6), (4, 1)]],
        run=as_graph,
        rules=[no_loop],
        mistakes={
            "this row length is even, so there are two middle values.": (
                lambda x: np.sort(x)[:, x.shape[1] // 2]
            )
        },
    )


def check_acceleration(acceleration):
    from helpers import check
    import numpy as np
    import tensorflow as tf

    def _motions():
        """The position and the acceleration. The spring is too fast for a nudge in float32."""
        return {
            "a falling stone": (lambda t: 20 - 4.9 * t * t, lambda t: np.float32(-9.8)),
            "a fast spring": (lambda t: tf.sin(512 * t), lambda t: -(512**2) * np.sin(512 * t)),
            "constant speed": (lambda t: 3 * t + 1, lambda t: np.float32(0)),
        }

    def _accelerating(acceleration, motion, t):
        result = acceleration(_motions()[motion][0], t)
        assert result is not None or motion != "constant speed", (
            "at a constant speed, your result is `None`. The speed does not depend on `t` there."
        )
        assert result is not None, (
            "your result is `None`. Does a tape record the first `gradient` call?"
        )
        expected = _motions()[motion][1](t.numpy())
        assert np.allclose(result, expected, rtol=1e-3), (
            f"for {motion}, you get {np.asarray(result):.5g}, but the acceleration is {expected:.5g}. "
            "Use two tapes, and not nudges."
        )
        return result

    return check(
        acceleration,
        lambda motion, t: _motions()[motion][1](t),
        lambda rng: [(motion, tf.constant(float(rng.integers(1, 9)))) for motion in _motions()],
        run=_accelerating,
        rtol=1e-3,
    )


def check_softplus(softplus):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def gradient_of(fn, x):
        """The gradient of the sum of `fn(x)`, as a NumPy array, or None."""
        with tf.GradientTape() as tape:
            tape.watch(x)
            result = fn(x)
        gradient = tape.gradient(result, x)
        return None if gradient is None else tf.convert_to_tensor(gradient).numpy()

    def gradient_problem(found, expected, x):
        """A message about the first wrong element of a gradient, or None."""
        if found is None:
            return "the values are right, but the gradient is `None`."
        wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-4, atol=1e-6))
        if len(wrong) == 0:
            return None
        at = tuple(wrong[0])
        return (
            f"the values are right, but where the input is {np.asarray(x)[at]:.4g}, the gradient is "
            f"{found[at]:.4g}. It should be {expected[at]:.4g}."
        )

    def _smooth(trial):
        (x,) = trial.args
        return gradient_problem(gradient_of(trial.fn, x), 1 / (1 + np.exp(-np.float64(x))), x)

    def _scores(rng):
        yield (tf.constant([-200.0, -3.0, 0.0, 0.5, 95.0, 200.0]),)
        yield (tf.constant(rng.normal(0, 8, (4, 5)).astype("float32")),)

    return check(
        softplus,
        lambda x: np.logaddexp(x, np.float32(0)),
        _scores,
        run=as_graph,
        rules=[_smooth],
        rtol=1e-4,
        atol=1e-6,
        mistakes={"`exp` overflows to infinity above 88.": lambda x: np.log(1 + np.exp(x))},
    )


def check_total_distance(total_distance):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def no_loop(trial):
        first, *others = trial.args
        larger = [tf.concat([x] * 2, 0) if np.shape(x)[:1] == first.shape[:1] else x for x in others]
        ops = graph_of(trial.fn, tf.concat([first] * 2, 0), *larger)
        grows = len(ops) > len(graph_of(trial.fn, *trial.args))
        assert not grows and not any("While" in op for op in ops), (
            "the values are right, but your function has a loop. Work on whole tensors."
        )

    def gradient_of(fn, x):
        """The gradient of the sum of `fn(x)`, as a NumPy array, or None."""
        with tf.GradientTape() as tape:
            tape.watch(x)
            result = fn(x)
        gradient = tape.gradient(result, x)
        return None if gradient is None else tf.convert_to_tensor(gradient).numpy()

    def gradient_problem(found, expected, x):
        """A message about the first wrong element of a gradient, or None."""
        if found is None:
            return "the values are right, but the gradient is `None`."
        wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-4, atol=1e-6))
        if len(wrong) == 0:
            return None
        at = tuple(wrong[0])
        return (
            f"the values are right, but where the input is {np.asarray(x)[at]:.4g}, the gradient is "
            f"{found[at]:.4g}. It should be {expected[at]:.4g}."
        )

    def _particles(rng):
        yield (tf.constant(rng.normal(size=(4, 2))),)
        points = rng.normal(size=(5, 3))
        points[3], points[4] = points[0], points[1] + 1e-7  # one pair touches, and one almost does
        yield (tf.constant(points),)

    def _distances(points):
        return np.linalg.norm(points[:, None] - points, axis=2)

    def _finite_forces(trial):
        points = trial.args[0].numpy()
        lengths = np.where(_distances(points) > 0, _distances(points), 1)
        expected = ((points[:, None] - points) / lengths[..., None]).sum(axis=1)
        found = gradient_of(trial.fn, *trial.args)
        problem = gradient_problem(found, expected, points)
        if problem and found is not None and np.isfinite(found).all() and lengths.min() < 1e-6:
            return f"{problem} In this test, two particles touch, and two others almost touch."
        return problem

    return check(
        total_distance,
        lambda points: _distances(points).sum() / 2,
        _particles,
        run=as_graph,
        rules=[_finite_forces, no_loop],
        rtol=1e-5,
        mistakes={"each pair is counted twice.": lambda points: _distances(points).sum()},
    )


def check_rounded(rounded):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def gradient_of(fn, x):
        """The gradient of the sum of `fn(x)`, as a NumPy array, or None."""
        with tf.GradientTape() as tape:
            tape.watch(x)
            result = fn(x)
        gradient = tape.gradient(result, x)
        return None if gradient is None else tf.convert_to_tensor(gradient).numpy()

    def gradient_problem(found, expected, x):
        """A message about the first wrong element of a gradient, or None."""
        if found is None:
            return "the values are right, but the gradient is `None`."
        wrong = np.argwhere(~np.isclose(found, expected, rtol=1e-4, atol=1e-6))
        if len(wrong) == 0:
            return None
        at = tuple(wrong[0])
        return (
            f"the values are right, but where the input is {np.asarray(x)[at]:.4g}, the gradient is "
            f"{found[at]:.4g}. It should be {expected[at]:.4g}."
        )

    def _passes_through(trial):
        (x,) = trial.args
        if problem := gradient_problem(gradient_of(trial.fn, x), np.ones(x.shape), x):
            return problem
        if not np.allclose(gradient_of(lambda x: 3 * trial.fn(x), x), 3):
            return (
                "the gradient of `rounded(x)` is 1, but the gradient of `3 * rounded(x)` is not 3. "
                "Pass on the gradient that comes from the later operations."
            )

    return check(
        rounded,
        np.round,
        lambda rng: [(tf.constant([-1.7, -0.2, 0.6, 2.0]),), (tf.constant(rng.normal(0, 9, (3, 4))),)],
        run=as_graph,
        rules=[_passes_through],
        mistakes={"the values are not rounded.": lambda x: x},
    )


def check_score_all(score_all):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def graph_of(fn, *args):
        return graphs.ops(tf.function(fn), *args)

    def _score(row):
        return tf.reduce_sum(tf.square(row - tf.reduce_max(row))) + row[0]

    def _scored(score_all, candidates):
        result = as_graph(lambda table: score_all(table, _score), candidates)
        assert result.shape == candidates.shape[:1], "there should be one score for each row."
        small, large = (
            graph_of(lambda table: score_all(table, _score), table)
            for table in (candidates, tf.concat([candidates] * 2, 0))
        )
        assert not any("While" in op for op in small), (
            "the graph has a `While` operation, so it still scores one row at a time."
        )
        assert len(large) <= len(small), "the graph has a copy of `score` for each row."
        return result

    return check(
        score_all,
        lambda table: ((table - table.max(axis=1, keepdims=True)) ** 2).sum(axis=1) + table[:, 0],
        lambda rng: [(tf.constant(rng.normal(size=(5, 3))),)],
        run=_scored,
    )


def check_amplify_all(amplify_all):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _amplifier():
        return tf.function(
            lambda sound, gain: tf.tanh(sound * tf.cast(gain, sound.dtype)), autograph=False
        )

    def _amplified(amplify_all, sound, gains):
        amplify = _amplifier()
        results = amplify_all(amplify, sound, gains)
        assert amplify.experimental_get_tracing_count(), "you never called `amplify` itself."
        return rules.returned(results, list | tuple, "a list of tensors")

    def _traces(trial):
        amplify = _amplifier()
        trial.fn(amplify, *trial.args)
        return amplify.experimental_get_tracing_count()

    return check(
        amplify_all,
        lambda sound, gains: [np.tanh(sound * np.float32(gain)) for gain in gains],
        lambda rng: [(tf.constant(rng.uniform(-1, 1, 6).astype("float32")), [0.5, 1, 2, 2.5])],
        run=_amplified,
        mistakes={
            "a gain lost its fraction.": lambda sound, gains: [np.tanh(sound * int(g)) for g in gains]
        },
        par=rules.Par("trace", 1, _traces),
    )


def check_make_noise(make_noise):
    from helpers import check
    import numpy as np
    import tensorflow as tf

    def _repeats(make_noise, seed):
        made = [make_noise(number) for number in (seed, seed, seed + 1)]
        assert all(map(callable, made)), "return a function, and not the numbers."
        compiled = [tf.function(fn, jit_compile=True, autograph=False) for fn in made]
        first, twin, other, second, second_twin = (np.asarray(compiled[n]()) for n in (0, 1, 2, 0, 1))
        assert first.shape == (100,), f"the noise has shape {first.shape}, and should have (100,)."
        assert not np.array_equal(first, second), (
            "every call gives the same numbers. What changes between two runs of the graph?"
        )
        assert np.array_equal([first, second], [twin, second_twin]), (
            "two functions from the same seed give different numbers. Each needs a state of its own."
        )
        assert not np.array_equal(first, other), "two different seeds give the same numbers."
        both = np.concatenate([first, second, other])
        assert abs(both.mean()) < 0.3 and 0.75 < both.std() < 1.25, (
            "standard normal numbers have a mean of 0 and a standard deviation of 1."
        )
        return True

    return check(make_noise, lambda seed: True, lambda rng: [(7,)], run=_repeats)


def check_settle(settle):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _settled(x):
        """The result, and its gradient."""
        gradient = np.float32(1)
        while x > 1:
            x, gradient = x / 2 - np.float32(0.1), gradient / 2
        return x, gradient

    def _compiled(settle, starts):
        @tf.function(jit_compile=True)
        def _with_gradient(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                result = tf.reshape(settle(x), ())
            return result, tape.gradient(result, x, unconnected_gradients="zero")

        try:
            found = [rules.explained(_with_gradient, tf.constant(x)) for x in starts]
        except tf.errors.InvalidArgumentError as error:
            assert "maximum_iteration" not in error.message, (
                "XLA cannot compile the gradient, because the loop has no limit on its iterations."
            )
            raise
        for x, (result, _) in zip(starts, found, strict=True):
            assert result <= 1, f"from {x:,}, your loop stops too early, at {result:.4g}."
        return found

    return check(
        settle,
        lambda starts: [_settled(np.float32(x)) for x in starts],
        lambda rng: [([0.5, 1.0, 3.0, 100.0, 999_999.0],)],
        run=_compiled,
    )


def check_fit_decay(fit_decay):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def as_graph(fn, *args):
        """The answer's result, computed by a graph. NumPy cannot compute in a graph."""
        return rules.traced(tf.function(fn), *args).get_concrete_function(*args)(*args)

    def _decays(rng):
        t = np.linspace(0, 2, 12, dtype="float32")
        y = (2 * np.exp(-1.7 * t) + rng.normal(0, 0.02, 12)).astype("float32")
        yield tf.constant(t), tf.constant(y), 6

    def _descended(t, y, steps, reduce=np.mean):
        guess = np.ones(2, "float32")
        for _ in range(steps):
            curve = np.exp(-guess[1] * t)
            slopes = np.stack([curve, -guess[0] * t * curve])
            guess = guess - reduce((guess[0] * curve - y) * slopes, axis=1)
        return guess

    return check(
        fit_decay,
        _descended,
        _decays,
        run=as_graph,
        rtol=1e-4,
        rules=[rules.not_unrolled(tf.function, lambda t, y, steps: (t, y, steps + 1))],
        mistakes={
            "you make one step too few.": lambda t, y, steps: _descended(t, y, steps - 1),
        },
    )
