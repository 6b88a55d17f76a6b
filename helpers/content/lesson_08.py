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
        "08/highest": {
            "heading": "Exercise 2: the padding changes the result",
            "defines": [
                "highest"
            ]
        },
        "08/elapsed": {
            "heading": "Exercise 3: keep the digits",
            "defines": [
                "elapsed"
            ]
        }
    },
    "predictions": {
        "08/graph_size": {},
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


def check_highest(highest):
    from helpers import check
    from helpers import rules
    import jax
    import numpy as np

    def _padded(rng):
        for n, low, high, filler in [(9, 1, 90, 500), (5, -90, -1, 0), (3, -3e38, -2e38, 0)]:
            values = np.sort(rng.uniform(low, high, n))
            padding = filler * np.arange(1, 17 - n)
            for shift in (0, 1, 2):  # the highest value is last, first, and then second
                yield np.append(np.roll(values, shift), padding).astype(np.float32), n

    def _jitted(highest, padded, n):
        result = rules.traced(jax.jit(highest), padded, n)(padded, n)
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
        lambda rng: [(start + np.sort(rng.uniform(0, 600, 30)),) for start in (1.8e9, 1.7e9)],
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
        },
    )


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
