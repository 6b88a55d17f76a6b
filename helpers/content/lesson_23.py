"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "23 · TPU puzzles",
    "notebook": "23_tpu_puzzles.ipynb",
    "exercises": {
        "23/bill": {
            "heading": "Puzzle 1: the price of electricity",
            "defines": [
                "bill"
            ]
        },
        "23/mean_price": {
            "heading": "Puzzle 2: the mean price of what was sold",
            "defines": [
                "mean_price"
            ]
        },
        "23/best_scores": {
            "heading": "Puzzle 3: each player's best score",
            "defines": [
                "best_scores"
            ]
        },
        "23/look_up": {
            "heading": "Puzzle 4: unknown words",
            "defines": [
                "look_up"
            ]
        },
        "23/first_loud": {
            "heading": "Puzzle 5: the first three loud samples",
            "defines": [
                "first_loud"
            ]
        },
        "23/resample": {
            "heading": "Puzzle 6: many sensors, one clock",
            "defines": [
                "resample"
            ]
        },
        "23/heater": {
            "heading": "Puzzle 7: a thermostat",
            "defines": [
                "heater"
            ]
        },
        "23/steps_to_one": {
            "heading": "Puzzle 8: how many steps to reach 1?",
            "defines": [
                "steps_to_one"
            ]
        },
        "23/wander": {
            "heading": "Puzzle 9: noise inside a loop",
            "defines": [
                "wander"
            ]
        },
        "23/running_total": {
            "heading": "Puzzle 10: a running total in bfloat16",
            "defines": [
                "running_total"
            ]
        },
        "23/after_three_years": {
            "heading": "Puzzle 11: a product that must keep its digits",
            "defines": [
                "after_three_years"
            ]
        },
        "23/padded_length": {
            "heading": "Puzzle 12: choose the padded lengths",
            "defines": [
                "padded_length"
            ]
        },
        "23/make_echo": {
            "heading": "Puzzle 13: an echo with two settings",
            "defines": [
                "make_echo"
            ]
        },
        "23/make_layer": {
            "heading": "Puzzle 14: weights that are not constants",
            "defines": [
                "make_layer"
            ]
        },
        "23/make_move": {
            "heading": "Puzzle 15: reuse the memory",
            "defines": [
                "make_move"
            ]
        },
        "23/settle": {
            "heading": "Puzzle 16: a full log with few waits",
            "defines": [
                "settle"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_bill(bill):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _operations_par(count):
        return rules.Par("operation", count, lambda t: len(operations(t.fn, *_arrays(t.args))))

    def _bills(units):
        return np.array([0.2 * u if u <= 100 else 20 + 0.5 * (u - 100) for u in units])

    return check(
        bill,
        _bills,
        lambda rng: [([0.0, 99.5, 100.0, 100.5, 300.0],), (rng.uniform(0, 400, 120),)],
        run=_jitted,
        rtol=1e-5,
        par=_operations_par(4),
        mistakes={
            "a large bill still has its first 100 units at the low price.": (
                lambda units: np.where(np.array(units) > 100, 0.5, 0.2) * units
            )
        },
    )


def check_mean_price(mean_price):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _operations_par(count):
        return rules.Par("operation", count, lambda t: len(operations(t.fn, *_arrays(t.args))))

    def _also_uncompiled(mean_price, *args):
        result = _jitted(mean_price, *args)
        with jax.disable_jit():
            uncompiled = mean_price(*_arrays(args))
        assert np.isnan(result).any() or not np.isnan(uncompiled).any(), (
            "inside `with jax.disable_jit():`, the result is NaN, because 0.0 * NaN is NaN. The "
            "compiler hides this NaN here, but you cannot rely on that."
        )
        return result

    return check(
        mean_price,
        lambda prices, sold: np.mean(np.array(prices)[sold]) if any(sold) else np.float32(0),
        lambda rng: [
            ([4.0, 9.0, 2.0], [True, False, True]),
            ([4.0, np.nan, 7.0], [False, False, True]),
            ([4.0, 9.0], [False, False]),
            (rng.uniform(1, 50, 120), np.arange(120) % 3 > 0),
        ],
        run=_also_uncompiled,
        rtol=1e-5,
        par=_operations_par(5),
        mistakes={
            "divide by the number of items that were sold, and not by the number of all items.": (
                lambda prices, sold: np.where(sold, prices, 0).mean()
            ),
            "the result is NaN. Remember that 0.0 * NaN is NaN, and that 0 / 0 is NaN too.": (
                lambda prices, sold: np.float32(np.nan)
            ),
        },
    )


def check_best_scores(best_scores):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _scored(combine, start):
        def scored(players, scores):
            best = np.full(6, start)
            for player, score in zip(players, scores, strict=True):
                best[player] = combine(best[player], score)
            return best

        return scored

    return check(
        best_scores,
        _scored(max, -np.inf),
        lambda rng: [
            ([2, 0, 2, 5, 2], [3.0, -4.0, 8.0, 1.0, 5.0]),
            (rng.integers(0, 6, 120), rng.normal(0, 50, 120)),
        ],
        run=_jitted,
        rtol=1e-5,
        mistakes={
            "a player with several games got the last score, and not the highest.": (
                _scored(lambda old, new: new, -np.inf)
            ),
            "no result is below 0. Which value should each player start with?": _scored(max, 0.0),
        },
    )


def check_look_up(look_up):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _rows(table, words):
        return np.array([table[w] if 0 <= w < len(table) else 0 * table[0] for w in words])

    return check(
        look_up,
        _rows,
        lambda rng: [
            (rng.uniform(1, 2, (5, 3)), [4, 0, 5, 9]),
            (rng.uniform(1, 2, (5, 3)), [2, -1]),
            (rng.uniform(1, 2, (30, 2)), rng.integers(-40, 40, 120)),
        ],
        run=_jitted,
        rtol=1e-5,
        mistakes={
            "a word past the end got the last row. JAX reads the nearest row, and raises no error.": (
                lambda table, words: table[np.clip(words, 0, len(table) - 1)]
            ),
            "a negative word got a row. A negative index counts from the end.": (
                lambda table, words: _rows(table, [w + len(table) if w < 0 else w for w in words])
            ),
        },
    )


def check_first_loud(first_loud):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _loud(is_loud, filler=-1):
        return np.array([*np.flatnonzero(is_loud), filler, filler, filler][:3])

    return check(
        first_loud,
        lambda sound, limit: _loud(np.abs(sound) > limit),
        lambda rng: [
            ([0.0, 3.0, 2.0, -4.0, 5.0, 9.0], 2.0),
            ([7.0, 0.0, 1.0, 0.0], 2.0),
            ([1.0, 0.0, 1.0, 0.0], 2.0),
            (rng.integers(-9, 10, 120).astype(float), 7.5),
        ],
        run=_jitted,
        mistakes={
            "a missing position is 0, but 0 is a real position. Fill with -1.": (
                lambda sound, limit: _loud(np.abs(sound) > limit, 0)
            ),
            "a sample that only equals `limit` is not above it.": (
                lambda sound, limit: _loud(np.abs(sound) >= limit)
            ),
            "a large negative sample is loud too.": lambda sound, limit: _loud(np.array(sound) > limit),
        },
    )


def check_resample(resample):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _sensors(rng):
        for n in (4, 30):  # first as many sensors as clock times, so a wrong axis raises no error
            yield rng.uniform(1, 5, 4), rng.uniform(0.5, 1, (n, 7)).cumsum(axis=1), rng.random((n, 7))

    def _all_at_once(trial):
        # `jnp.interp` searches with a short loop of its own, whose length depends on the times alone.
        def loops(sensors):
            shapes = [jax.ShapeDtypeStruct(s, "float32") for s in [(4,), (sensors, 7), (sensors, 7)]]
            steps = equations(jax.make_jaxpr(trial.fn)(*shapes))
            return [step.params.get("length") for step in steps]

        assert loops(5) == loops(6), (
            "the values are right, but the graph handles the sensors one after another. Which function "
            "turns a loop into an axis?"
        )

    return check(
        resample,
        lambda clock, times, values: np.array(
            [np.interp(clock, t, v) for t, v in zip(times, values, strict=True)]
        ),
        _sensors,
        run=_jitted,
        rules=[_all_at_once],
        atol=1e-4,
        mistakes={
            "each sensor got only one time from `clock`. Every sensor needs the whole clock.": (
                lambda *args: np.array([np.interp(*row) for row in zip(*args, strict=False)])
            )
        },
    )


def check_heater(heater):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _operations_par(count):
        return rules.Par("operation", count, lambda t: len(operations(t.fn, *_arrays(t.args))))

    def _heated(readings, on=False):
        states = []
        for reading in readings:
            if reading < 18:
                on = True
            elif reading > 22:
                on = False
            states.append(on)
        return np.array(states)

    return check(
        heater,
        _heated,
        lambda rng: [([18.0, 17.5, 20.0, 22.0, 22.5, 20.0],), (rng.integers(32, 49, 120) / 2,)],
        run=_jitted,
        same_dtype=True,
        par=_operations_par(5),
        mistakes={
            "between 18 and 22, the heater must remember its state.": (
                lambda readings: np.array(readings) < 18
            ),
            "the heater should be off at the start.": lambda readings: _heated(readings, on=True),
        },
    )


def check_steps_to_one(steps_to_one):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _steps(starts):
        counts = []
        for n in starts:
            counts.append(0)
            while n != 1:
                n = 3 * n + 1 if n % 2 else n // 2
                counts[-1] += 1
        return np.array(counts)

    def _with_bounded_loops(steps_to_one, starts):
        from unittest import mock

        while_loop = jax.lax.while_loop

        def bounded(cond_fun, body_fun, init_val):
            def test(counted):
                return cond_fun(counted[0]) & (counted[1] < 1000)

            carry, steps = while_loop(test, lambda c: (body_fun(c[0]), c[1] + 1), (init_val, 0))
            # A loop that was stopped returns 1000 everywhere, however the answer counts its steps.
            return jax.tree.map(lambda x: jnp.where(steps == 1000, steps.astype(x.dtype), x), carry)

        with mock.patch.object(jax.lax, "while_loop", bounded):
            result = _jitted(steps_to_one, starts)
        assert not np.any(np.asarray(result) == 1000), (
            f"for the starts {starts[:3]}, your loop had not ended after 1,000 steps. A number that has "
            "reached 1 must stay there."
        )
        return result

    return check(
        steps_to_one,
        _steps,
        lambda rng: [([8, 1, 32],), ([6, 27, 6171],), (rng.integers(1, 1000, 120),)],
        run=_with_bounded_loops,
        mistakes={
            "every number got the same count. A number that has reached 1 must stop counting.": (
                lambda starts: np.full(len(starts), _steps(starts).max())
            ),
            "the counts stop at 100, but some numbers need more steps.": (
                lambda starts: np.minimum(_steps(starts), 100)
            ),
        },
    )


def check_wander(wander):
    from helpers import check
    from helpers import rules
    import jax
    import numpy as np

    def _noisy(wander):
        key, other = jax.random.key(3), jax.random.key(4)
        jitted = rules.traced(jax.jit(wander), key, limit=100)
        path = rules.returned(jitted(key), jax.Array, "one array")
        assert path.shape == (500,), f"the shape is {path.shape}, and it should be (500,)."
        pull = np.sin(np.append(0, path[:-1]))
        noise = np.asarray(path) - pull
        assert noise.std() > 0.01, "every step got the same noise, so the steps used the same key."
        is_normal = abs(noise.mean()) < 0.2 and 0.85 < noise.std() < 1.15
        assert is_normal and abs(np.corrcoef(noise, pull)[0, 1]) < 0.2, (
            "each position minus the sine of the position before should be standard normal noise."
        )
        assert not np.allclose(path, jitted(other)), "another key gives the same path. Use `key`."
        first = np.array([np.asarray(jitted(jax.random.key(n)))[0] for n in range(100)])
        assert first.std() > 0.01, (
            "the first position is the same for every key. Return the position after each step, and "
            "not the position before it."
        )
        assert abs(first.mean()) < 0.4, (
            f"the first position is {first.mean():.1f} on average. Start the particle at 0."
        )
        return True

    return check(wander, lambda: True, lambda rng: [()], run=_noisy)


def check_running_total(running_total):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _operations_par(count):
        return rules.Par("operation", count, lambda t: len(operations(t.fn, *_arrays(t.args))))

    def _in_bfloat16(running_total, visitors):
        result = _jitted(running_total, visitors.astype(jnp.bfloat16))
        if np.shape(result) == visitors.shape:
            found = np.asarray(result, np.float32)
            was_rounded = found[-1] > 0 and (found == found.astype(jnp.bfloat16)).all()
            assert not was_rounded, (
                f"the last total is {found[-1]:.0f}, and it should be {visitors.sum():.0f}. The totals "
                "were rounded to bfloat16, which cannot hold every whole number above 256."
            )
        return result

    return check(
        running_total,
        np.cumsum,
        lambda rng: [(np.ones(1001, np.float32),), (rng.integers(0, 9, 3000).astype(np.float32),)],
        run=_in_bfloat16,
        same_dtype=True,
        rtol=0,
        atol=0,
        par=_operations_par(1),
    )


def check_after_three_years(after_three_years):
    from helpers import check
    from helpers import rules
    from helpers.graphs.jaxprs import equations
    import jax
    import jax.numpy as jnp
    import numpy as np

    NOT_COUNTED = """broadcast_in_dim convert_element_type copy reshape squeeze transpose
jit closed_call custom_jvp_call"""

    def operations(fn, *args):
        names = [step.primitive.name for step in equations(jax.make_jaxpr(fn)(*args))]
        return [name for name in names if name not in NOT_COUNTED.split()]

    def _arrays(args):
        return [jnp.asarray(arg) for arg in args]

    def _jitted(fn, *args):
        jitted = rules.traced(jax.jit(fn), *_arrays(args))
        size = len(operations(fn, *_arrays(args)))
        assert size <= 100, (
            f"the graph has {size:,} operations (allowed: 100). Is a Python loop being unrolled?"
        )
        return jitted(*_arrays(args))

    def _operations_par(count):
        return rules.Par("operation", count, lambda t: len(operations(t.fn, *_arrays(t.args))))

    def _keeps_digits(trial):
        steps = equations(jax.make_jaxpr(trial.fn)(*_arrays(trial.args)))
        settings = [str(step.params["precision"]) for step in steps if "precision" in step.params]
        rounded = [text for text in settings if "HIGHEST" not in text and "F32_F32_F32" not in text]
        assert not rounded, (
            f"the values are right here, but a TPU would round the inputs of {len(rounded)} of your "
            f"{len(settings)} products."
        )

    return check(
        after_three_years,
        lambda people, moves: people @ moves @ moves @ moves,
        lambda rng: [(rng.uniform(1e3, 1e6, 5), rng.dirichlet(np.full(5, 0.3), 5))],
        run=_jitted,
        rules=[_keeps_digits],
        rtol=1e-4,
        par=_operations_par(3),
    )


def check_padded_length(padded_length):
    from helpers import check
    from helpers import rules
    import numpy as np

    def _lengths(padded_length):
        return {n: padded_length(n) for n in range(1, 1001)}

    def _few_lengths(padded_length):
        lengths = _lengths(padded_length)
        for n, length in lengths.items():
            assert isinstance(length, int | np.integer), f"return an integer, and not {length!r}."
            assert n <= length <= 2 * n, (
                f"for n = {n} you return {length}, which is not from {n} to {2 * n}."
            )
        compilations = len(set(lengths.values()))
        assert compilations <= 12, f"your lengths need {compilations} compilations (allowed: 12)."
        return True

    return check(
        padded_length,
        lambda: True,
        lambda rng: [()],
        run=_few_lengths,
        par=rules.Par("compilation", 9, lambda trial: len(set(_lengths(trial.fn).values()))),
    )


def check_make_echo(make_echo):
    from helpers import check
    from helpers import rules
    from helpers import tpu
    import jax
    import jax.numpy as jnp
    import numpy as np

    _SETTINGS = [(delay, gain) for delay in (2, 5) for gain in (0.2, 0.5, 0.7)]

    def _played(make_echo, sound):
        fn = rules.returned(make_echo(), jax.stages.Wrapped, "a function made by `jax.jit`")
        on_device = jnp.asarray(sound)
        with tpu.watch() as seen:
            results = [rules.explained(fn, on_device, *setting) for setting in _SETTINGS]
        return np.array(results), len(seen.programs)

    def _few_compilations(make_echo, sound):
        results, compilations = _played(make_echo, sound)
        assert compilations <= 2, (
            f"two delays and three gains took {compilations} compilations (allowed: 2). Which argument "
            "decides no shape?"
        )
        return results

    return check(
        make_echo,
        lambda sound: np.array([sound + g * np.pad(sound, (d, 0))[:-d] for d, g in _SETTINGS]),
        lambda rng: [(rng.uniform(-1, 1, 12).astype(np.float32),)],
        run=_few_compilations,
        atol=1e-5,
        par=rules.Par("compilation", 1, lambda trial: _played(trial.fn, *trial.args)[1]),
        mistakes={
            "the end of the sound is heard at the start. The first `delay` samples have no echo.": (
                lambda sound: np.array([sound + g * np.roll(sound, d) for d, g in _SETTINGS])
            )
        },
    )


def check_make_layer(make_layer):
    from helpers import check
    from helpers import tpu
    import jax.numpy as jnp
    import numpy as np

    def _without_constants(make_layer, weights, batches):
        on_device, inputs = jnp.asarray(weights), [jnp.asarray(x) for x in batches]
        with tpu.watch() as seen:
            layer = make_layer(on_device)
            assert callable(layer), "return a function of `x`."
            results = [layer(x) for x in inputs]
        constants = max((program.constants for program in seen.programs), default=0)
        assert not constants, f"the compiled program holds {constants:,} constant numbers."
        whole = [p for p in seen.programs if {"dot_general", "tanh"} <= set(p.operations)]
        assert whole, "no compiled program has both the product and the `tanh`. Use `jax.jit`."
        assert len(whole) == 1, f"three calls took {len(whole)} compilations. Call `jax.jit` only once."
        return np.array(results)

    return check(
        make_layer,
        lambda weights, batches: np.tanh(batches @ weights),
        lambda rng: [(rng.normal(0, 0.1, (40, 30)), rng.normal(0, 1, (3, 2, 40)))],
        run=_without_constants,
        atol=1e-2,  # an accelerator may round the inputs of the product
    )


def check_make_move(make_move):
    from helpers import check
    from helpers import rules
    import jax
    import jax.numpy as jnp
    import numpy as np

    def move(position, force, velocity):
        velocity = velocity + 0.1 * force
        return position + 0.1 * velocity, velocity

    def _donating(make_move, *arrays):
        fn = rules.returned(make_move(), jax.stages.Wrapped, "a function made by `jax.jit`")
        position, force, velocity = (jnp.asarray(array) + 0 for array in arrays)  # JAX's own memory
        (described, _) = fn.lower(position, force, velocity).args_info
        assert not described[1].donated, (
            "`force` is donated, but the caller needs it for the next step."
        )
        results = fn(position, force, velocity)
        reused = position.is_deleted() + velocity.is_deleted()
        assert reused == 2, (
            f"JAX can reuse the memory of {reused} of the arguments, but 2 results need memory."
        )
        return results

    return check(
        make_move,
        move,
        lambda rng: [tuple(rng.random((3, 50, 2), dtype=np.float32))],
        run=_donating,
        atol=1e-5,
    )


def check_settle(settle):
    from helpers import check
    from helpers import rules
    from helpers import tpu
    import jax
    import jax.numpy as jnp
    import numpy as np

    def _errors(needed):
        """They fall below 0.001 for one step only, so a test of each 25th error alone never ends."""
        errors = 0.0011 + 1 / np.arange(1, 400, dtype=np.float32)
        errors[needed // 2] = 0.001
        errors[needed - 1] = 0.0009
        return errors

    def _settled(settle, needed):
        errors, calls = jnp.asarray(_errors(needed)), []
        jitted = jax.jit(lambda errors, x: (x + 1, errors[x]))

        def step(x):
            calls.append(x)
            if len(calls) > needed + 25:
                raise RuntimeError(
                    f"The error of step {needed} was below 0.001, and more than 25 steps followed."
                )
            return jitted(errors, x)

        start = jnp.asarray(0)
        with tpu.watch() as seen:
            log = rules.explained(settle, step, start)
        return log, seen.waits

    def _steps_on_device(settle, needed):
        """A loop in the graph calls `step` only during the trace, so the device must do the counting."""
        errors, steps = jnp.asarray(_errors(needed)), []

        @jax.jit
        def step(x):
            jax.debug.callback(steps.append, x)
            return x + 1, errors[x]

        settle(step, jnp.asarray(0))
        jax.effects_barrier()
        return len(steps)

    def _few_waits(settle, needed):
        log, waits = _settled(settle, needed)
        rules.returned(log, list, "a list")
        assert len(log) == needed, f"the log has {len(log)} errors, and it should have {needed}."
        assert all(isinstance(error, float) for error in log), "the log should hold Python floats."
        assert waits <= 20, f"the host waited {waits} times in {needed} steps (allowed: 20)."
        extra = _steps_on_device(settle, needed) - needed
        assert extra <= 25, (
            f"the error of step {needed} was below 0.001, and the device ran {extra} more steps "
            "(allowed: 25)."
        )
        return log

    return check(
        settle,
        lambda needed: _errors(needed)[:needed].tolist(),
        lambda rng: [(197,), (1,), (101,)],
        run=_few_waits,
        rtol=1e-5,
        par=rules.Par("wait", 8, lambda trial: _settled(trial.fn, *trial.args)[1]),
    )
