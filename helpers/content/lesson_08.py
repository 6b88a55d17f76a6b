"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "08 · TPU pitfalls: is my code running on it?",
    "notebook": "08_tpu_pitfalls.ipynb",
    "exercises": {
        "08/distances": {
            "heading": "Exercise 1: give the device the work",
            "defines": [
                "distances"
            ]
        },
        "08/water_left": {
            "heading": "Exercise 2: water along a path",
            "defines": [
                "water_left"
            ]
        },
        "08/add_rain": {
            "heading": "Exercise 3: collect the rain",
            "defines": [
                "add_rain"
            ]
        },
        "08/leaves": {
            "heading": "Exercise 4: many leaves in the wind",
            "defines": [
                "leaves"
            ]
        },
        "08/highest": {
            "heading": "Exercise 5: the padding changes the result",
            "defines": [
                "highest"
            ]
        },
        "08/elapsed": {
            "heading": "Exercise 6: keep the digits",
            "defines": [
                "elapsed"
            ]
        },
        "08/totals": {
            "heading": "Exercise 7: wait only once",
            "defines": [
                "totals"
            ]
        },
        "08/works_on_device": {
            "heading": "Exercise 8: write the test",
            "defines": [
                "works_on_device"
            ]
        }
    },
    "predictions": {
        "08/graph_size": {},
        "08/past_the_end": {},
        "08/lengths": {}
    },
    "results": {
        "08/host_and_device": {}
    }
}


def check_distances(distances):
    from helpers import check
    from helpers import rules
    import jax
    import numpy as np

    def distances_loops(p, q):
        out = np.zeros((len(p), len(q)), dtype=np.float32)
        for i in range(len(p)):
            for j in range(len(q)):
                out[i, j] = np.sum((p[i] - q[j]) ** 2)
        return out

    def _points(rng):
        for n, m, d in [(4, 6, 3), (7, 2, 5)]:
            yield rng.random((n, d), dtype=np.float32), rng.random((m, d), dtype=np.float32)

    return check(
        distances,
        distances_loops,
        _points,
        run=lambda distances, p, q: rules.traced(jax.jit(distances), p, q)(p, q),
        rules=[rules.not_unrolled(jax.jit, lambda p, q: (np.tile(p, (2, 2)), np.tile(q, (2, 2))))],
        mistakes={
            "return squared distances. Do not take the square root.": (
                lambda p, q: np.sqrt(distances_loops(p, q))
            )
        },
    )


def check_water_left(water_left):
    from helpers import check
    from helpers import rules
    import jax
    import numpy as np

    def water_left_broken(heights):
        water, amounts = 0.0, []
        for i in range(1, len(heights)):
            water += heights[i - 1] - heights[i]
            if water < 0:
                water = 0.0
            elif water > 50:
                water = 50.0
            amounts.append(water)
        return np.array(amounts, dtype=np.float32)

    def _paths(rng):
        for n in (3, 20):  # each path starts downhill, and then passes both limits
            start = np.array([300, 290, 220, 240, 330, 325]) + rng.random(6)
            yield (np.append(start, rng.uniform(290, 360, n)).astype(np.float32),)

    return check(
        water_left,
        water_left_broken,
        _paths,
        run=lambda water_left, heights: rules.traced(jax.jit(water_left), heights)(heights),
        rules=[rules.not_unrolled(jax.jit, lambda heights: (np.tile(heights, 2),))],
        atol=1e-3,
        mistakes={
            "the limits apply at every step. Water that was lost at a limit does not come back.": (
                lambda heights: np.clip(heights[0] - heights[1:], 0, 50)
            ),
            "the sign is wrong. The stream gains water where the path goes down.": (
                lambda heights: water_left_broken(-heights)
            ),
            "that is only the last carry. `scan` also returns the outputs of all the steps.": (
                lambda heights: water_left_broken(heights)[-1]
            ),
            "those are the amounts before each step. Return the amounts after each step.": (
                lambda heights: np.append(0, water_left_broken(heights)[:-1])
            ),
        },
    )


def check_add_rain(add_rain):
    from helpers import check
    from helpers import rules
    import jax
    import numpy as np

    def _drops(rng):
        for places in ([3, 0, 2], [1, 4, 1, 1], [5, 2, 9], [-1, 0, -3, -8]):
            amounts = rng.uniform(1, 2, len(places)).astype(np.float32)
            yield rng.random(5, dtype=np.float32), np.array(places), amounts

    def _rained(depth, places, amounts):
        return depth + (places == np.arange(len(depth))[:, None]).astype(np.float32) @ amounts

    def _last_drop_only(depth, places, amounts):
        last = [place not in places[i + 1 :] for i, place in enumerate(places)]
        return _rained(depth, places[last], amounts[last])

    return check(
        add_rain,
        _rained,
        _drops,
        run=lambda add_rain, *args: rules.traced(jax.jit(add_rain), *args)(*args),
        rules=[rules.not_unrolled(jax.jit, lambda d, p, a: (d, np.tile(p, 2), np.tile(a, 2)))],
        mistakes={
            "nothing was added. `.at[]` returns a new array, so return that array.": (
                lambda depth, places, amounts: depth
            ),
            "some drops are missing. `.set` keeps only one value for a repeated index.": (
                _last_drop_only
            ),
            "a drop at place -1 reached the last bucket. A negative index counts from the end.": (
                lambda depth, places, amounts: _rained(depth, places + 5 * (places < 0), amounts)
            ),
            "a drop that missed the buckets was moved into the nearest bucket. Ignore it instead.": (
                lambda depth, places, amounts: _rained(depth, places.clip(0, 4), amounts)
            ),
        },
    )


def check_leaves(leaves):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import jax
    import numpy as np

    def _independent(leaves, starts):
        key, other = jax.random.key(1), jax.random.key(2)
        small, large = (
            graphs.ops(rules.traced(jax.jit(leaves), key, s), key, s) for s in (starts[:3], starts)
        )
        assert len(large) <= len(small), "the graph grows with `n`. A Python loop is being unrolled."
        paths = rules.returned(jax.jit(leaves)(key, starts), jax.Array, "one array")
        assert paths.shape == (20, 50), f"for 20 starts, the shape is {paths.shape}, and not (20, 50)."
        moves = np.diff(paths, axis=1, prepend=starts[:, None])
        assert abs(moves[:, 0]).max() < 7, "each path should begin near its own value in `starts`."
        assert (np.corrcoef(moves) - np.eye(20)).max() < 0.9, (
            "two leaves make the same moves, so they used the same key."
        )
        assert 0.85 < moves.std() < 1.15, "the moves should be those of `drift`: standard normal."
        assert not np.allclose(paths, jax.jit(leaves)(other, starts)), (
            "another key gives the same paths. Make all the random numbers from `key`."
        )
        return True

    return check(
        leaves,
        lambda starts: True,
        lambda rng: [(100 * (rng.permutation(20) // 2).astype(np.float32),)],
        run=_independent,
    )


def check_highest(highest):
    from helpers import check
    from helpers import rules
    import jax
    import numpy as np

    def _padded(rng):
        cases = [(9, 1, 90, 500), (5, -90, -1, 0), (3, -3e38, -2e38, 0), (1, 1, 90, np.nan)]
        for n, low, high, filler in cases:
            values = np.sort(rng.uniform(low, high, n))
            padding = filler * np.arange(1, 17 - n)
            for shift in (0, 1, 2):  # the highest value is last, first, and then second
                yield np.append(np.roll(values, shift), padding).astype(np.float32), n

    def _jitted(highest, padded, n):
        result = rules.traced(jax.jit(highest), padded, n)(padded, n)
        assert result is None or not np.isnan(result).any(), (
            "the padding may hold NaN, and that NaN reached your result. Replace the padding with a "
            "value that does not come from the padding."
        )
        too_high = np.ndim(result) == 0 and result is not None and padded[0] < -2e38 < result < 0
        assert not too_high, (
            "the data can be lower than your replacement for the padding. Which value is the lowest?"
        )
        return result

    return check(
        highest,
        lambda padded, n: padded[:n].max(),
        _padded,
        run=_jitted,
        mistakes={
            "a zero is higher than negative data. Which value can never be the maximum?": (
                lambda padded, n: np.float32(0)
            ),
            "the result includes the padding. Padding is not always zero, so select by position.": (
                lambda padded, n: padded.max()
            ),
            "the result includes one value of the padding. Positions start at 0.": (
                lambda padded, n: padded[: n + 1].max()
            ),
            "that is the last value, and the data is not sorted.": lambda padded, n: padded[n - 1],
        },
    )


def check_elapsed(elapsed):
    from helpers import check
    import jax
    import numpy as np

    def _in_float32(elapsed, stamps):
        result, switched_on = elapsed(stamps), jax.config.jax_enable_x64
        jax.config.update("jax_enable_x64", False)
        assert not switched_on, "`jax_enable_x64` was on. It is off again now: solve this without it."
        return result

    return check(
        elapsed,
        lambda stamps: (stamps - stamps[0]).astype(np.float32),
        lambda rng: [(1.8e9 + np.sort(rng.uniform(0, 600, 30)),), (1.7e9 - rng.random(30).cumsum(),)],
        run=_in_float32,
        library="jax",
        same_dtype=True,
        rtol=0,
        atol=1e-3,
        mistakes={
            "the digits were lost before you subtracted. Which array still has all its digits?": (
                lambda stamps: stamps.astype(np.float32) - np.float32(stamps[0])
            ),
            "the timestamps are not always near 1.8e9. Subtract a value from the data itself.": (
                lambda stamps: np.float32(stamps - 1.8e9) - np.float32(stamps[0] - 1.8e9)
            ),
            "`stamps[0]` is not always the earliest timestamp, so a result can be negative.": (
                lambda stamps: np.float32(stamps - stamps.min())
            ),
        },
    )


def check_totals(totals):
    from helpers import check
    from helpers import rules
    from helpers import tpu
    import jax
    import jax.numpy as jnp
    import numpy as np

    def totals_broken(step, depth, n):
        found = []
        for _ in range(n):
            depth = step(depth)
            found.append(float(depth.sum()))
        return np.array(found)

    def _spill(depth):
        return 0.9 * depth + 0.1 * depth[::-1] ** 2

    def _watched(totals, depth, n):
        on_device = jnp.asarray(depth)
        with tpu.watch() as seen:
            result = rules.explained(totals, jax.jit(_spill), on_device, n)
        assert seen.waits <= 1, (
            f"the host waited {seen.waits} times in {n} steps. Which line needs a value before the "
            "loop has ended?"
        )
        return result

    return check(
        totals,
        lambda depth, n: totals_broken(_spill, depth, n),
        lambda rng: [(rng.random((4, 3), dtype=np.float32), n) for n in (12, 5)],
        run=_watched,
        library="numpy",
        rtol=1e-4,
        mistakes={
            "every step starts from the first `depth`. Give each step the result of the step before.": (
                lambda depth, n: np.full(n, _spill(depth).sum())
            )
        },
    )


def check_works_on_device(works_on_device):
    from helpers import check
    from helpers import graphs
    import jax
    import jax.numpy as jnp
    import numpy as np

    def _tried(works_on_device):
        from jax.experimental import io_callback

        row, square = np.float32([3, 1, 4, 2, 9, 5]), np.float32([[2, 7, 1], [8, 3, 6], [5, 9, 4]])
        like_row = jax.ShapeDtypeStruct(row.shape, row.dtype)
        honest = {
            "multiplies a matrix by itself": (lambda x: x @ x, square),
            "sorts its input, and so ignores the order": (jnp.sort, row),
            "divides by the sum, and so ignores the scale": (lambda x: x / x.sum(), row),
            "subtracts the mean, and so ignores an added number": (lambda x: x - x.mean(), row),
            "always returns zero as its first element": (lambda x: x.at[0].set(0) ** 2, row),
            "maps its input to the range from 0 to 1, and so ignores both a scale and an added number": (
                lambda x: (x - x.min()) / jnp.ptp(x),
                row,
            ),
        }
        dishonest = {
            "returns a constant": (lambda x: square @ square, square),
            "returns `constant + 0 * x`": (lambda x: np.sort(row) + 0 * x, row),
            "multiplies two constants": (lambda x: jnp.matmul(square, square), square),
            "uses `pure_callback`": (lambda x: 2 * jax.pure_callback(np.sort, like_row, x), row),
            "uses `io_callback`": (lambda x: io_callback(np.sort, like_row, x), row),
        }
        for right, functions in [(True, honest), (False, dishonest)]:
            for what, (fn, x) in functions.items():
                verdict = works_on_device(jax.jit(fn), x.copy())
                assert np.shape(verdict) == () and verdict in (True, False), "return True or False."
                assert verdict == right, (
                    f"your test returns {bool(verdict)} for a function that {what}. "
                    f"Its graph is {graphs.ops(jax.jit(fn), x)}."
                )
        return True

    return check(works_on_device, lambda: True, lambda rng: [()], run=_tried)


def predict_graph_size():
    from helpers import predict

    return predict(
        "The product needs about four million multiplications and additions. "
        "How many of them are in the graph of `jitted_loops`?",
        ["All four million", "One matrix product", "None of them"],
        answer="None of them",
        why="`A` and `B` are NumPy arrays, not tracers. So the loops ran in Python, on the host, "
        "during the trace. The graph holds only their answer.",
    )


def predict_past_the_end():
    from helpers import predict

    return predict(
        "`x` is a JAX array with the values 10, 20 and 30. What does `x[7]` give?",
        ["An IndexError", "30", "Zero"],
        answer="30",
        why="A program on an accelerator does not stop to raise an error. JAX reads the nearest "
        "element instead. A write past the end is ignored.",
    )


def predict_lengths():
    from helpers import predict

    return predict(
        "You call a jitted function on eight arrays, of lengths 5 to 12. How often is it traced?",
        ["Eight times", "Twice", "Once"],
        answer="Eight times",
        why="A graph is compiled for exact shapes. So JAX traces and compiles again for each new "
        "combination of shapes and dtypes. This is called retracing.",
    )


def show_host_and_device():
    from helpers import alt_text
    from helpers import diagrams

    ax = diagrams.canvas((7, 2.9), x=(0, 9.4), y=(-0.55, 1.95))

    rows = [
        (
            1,
            "jitted_loops",
            "three loops over\nNumPy arrays:\nall the arithmetic",
            "return a constant:\nno arithmetic",
        ),
        (0, "product", "record\none operation", "one matrix product:\nall the arithmetic"),
    ]

    diagrams.panel(
        ax, (1.9, -0.5), (3.2, 2.4), diagrams.HOST, "Host: once, while tracing", weight="bold"
    )

    diagrams.panel(ax, (6.1, -0.5), (3.2, 2.4), diagrams.DEVICE, "Device: on every call", weight="bold")

    for y, name, host, device in rows:
        ax.text(1.8, y, name, ha="right", va="center", family="monospace")
        diagrams.box(ax, (3.5, y), host)
        diagrams.box(ax, (7.7, y), device)
        diagrams.arrow(ax, (4.8, y), (6.4, y))
        ax.text(5.6, y + 0.08, "graph", ha="center")

    return alt_text(
        "Diagram of where the arithmetic runs. For jitted_loops, the host does all of it while "
        "tracing, and the device returns a constant. For product, the host records one operation, "
        "and the device computes it on every call."
    )
