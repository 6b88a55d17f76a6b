"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "13 · Beyond one device",
    "notebook": "13_beyond_one_device.ipynb",
    "exercises": {
        "13/extremes": {
            "heading": "Exercise 1: make each chunk only once",
            "defines": [
                "extremes"
            ]
        },
        "13/slope_chunks": {
            "heading": "Exercise 2: two faults",
            "defines": [
                "slope_chunks"
            ]
        },
        "13/largest_side": {
            "heading": "Exercise 3: the largest chunk",
            "defines": [
                "largest_side"
            ]
        }
    },
    "predictions": {
        "13/chunks_built": {},
        "13/halo": {},
        "13/halo_cost": {}
    },
    "results": {
        "13/chunk_sizes": {}
    }
}


def check_extremes(extremes):
    from helpers import check
    from helpers import rules
    import dask
    import dask.array as da
    import numpy as np

    def _in_one_pass(extremes, z):
        def make(chunk):
            return chunk

        with rules.dask_computations() as sizes, rules.call_log() as calls:
            result = extremes(da.from_array(z, chunks=40).map_blocks(make, meta=z))
        if result is None:
            return None
        pair, made = tuple(result) if np.iterable(result) else (result,), len(calls["make"])
        assert not any(map(dask.is_dask_collection, pair)), "your result is still lazy. Compute it."
        assert max(sizes, default=0) < z.nbytes, (
            "your function holds the whole grid in memory. Compute only the two numbers."
        )
        reduced = calls["chunk_min"] + calls["chunk_max"]  # the chunks that Dask's min and max got
        assert all(np.size(chunk) < z.size for chunk in reduced), (
            "your function joins the chunks into one, which holds the whole grid. Keep them separate."
        )
        assert made <= 6, f"your function made {made} chunks, and the grid has only 6."
        assert len(sizes) == 1, "one chunk at a time uses only one core. Compute once, for all chunks."
        return pair

    return check(
        extremes,
        lambda z: (z.min(), z.max()),
        lambda rng: [(rng.uniform(0, 900, (80, 120)),) for _ in range(2)],
        run=_in_one_pass,
        mistakes={"the minimum comes first.": lambda z: (z.max(), z.min())},
    )


def check_slope_chunks(slope_chunks):
    from helpers import check
    from helpers import rules
    import dask.array as da
    import numpy as np

    def smooth(z, steps):
        for _ in range(steps):
            p = np.pad(z, 1, mode="edge")
            gaps = [p[:-2, 1:-1] - z, p[2:, 1:-1] - z, p[1:-1, :-2] - z, p[1:-1, 2:] - z]
            z = z + sum(0.2 * d / (1 + (d / 30) ** 2) for d in gaps)
        return z

    def slope(z, steps):
        return np.hypot(*np.gradient(smooth(z, steps)))

    def _without_seams(slope_chunks, z, steps):
        with rules.dask_computations() as sizes:
            lazy = slope_chunks(da.from_array(z, chunks=20), steps)
        assert not sizes, "your function computes. Return the lazy array, and let the caller compute."
        with rules.call_log() as calls:
            result = rules.returned(lazy, da.Array, "a Dask array").compute(scheduler="synchronous")
        widest = max((max(chunk.shape) for chunk in calls["smooth"] + calls["gradient"]), default=0)
        assert widest < max(z.shape), "your function joins the chunks into one. Keep them separate."
        assert result.shape == z.shape, f"the result has shape {result.shape}. Was the halo removed?"
        wrong = np.abs(result - slope(z, steps)) > 1e-9
        if wrong.mean() < 0.9:  # beyond that the fault is not at the borders
            assert not wrong[8:-8, 8:-8].any(), (
                "there are seams between the chunks. How far away are the points that `slope` uses?"
            )
            assert not wrong.any(), (
                "the seams are gone, but the grid's outer edge is wrong. Look at `boundary`."
            )
            assert widest <= 20 + 2 * (steps + 1), (
                f"the values are right, but the halo widens a chunk from 20 to {widest} points. "
                f"For {steps} step(s), a smaller depth is enough."
            )
        return result

    return check(
        slope_chunks,
        slope,
        lambda rng: [(rng.uniform(400, 440, (60, 70)), steps) for steps in (2, 1, 4)],
        run=_without_seams,
    )


def check_largest_side(largest_side):
    from helpers import check

    def _side(memory, threads, depth, size=4, rims=2, up=0):
        return int((memory / (threads * 10 * size)) ** 0.5) - rims * depth + up

    return check(
        largest_side,
        _side,
        lambda rng: [
            (threads * 40 * (wide * wide + wide + wide // 2), threads, depth)
            for threads, depth in [(3, 20), (8, 5)]
            for wide in [int(rng.integers(500, 3000))]
        ],
        rtol=0,
        atol=0,
        mistakes={
            "the halo takes memory too.": lambda *a: _side(*a, rims=0),
            "the halo is on both sides of the chunk.": lambda *a: _side(*a, rims=1),
            "a float32 takes 4 bytes.": lambda *a: _side(*a, size=1),
            "your side is 1 too large, so the arrays do not fit. Round down.": lambda *a: _side(
                *a, up=1
            ),
            "all the threads share that memory.": lambda memory, _, depth: _side(memory, 1, depth),
        },
    )


def predict_chunks_built():
    from helpers import predict

    return predict(
        "`huge = grid(20_000, 1000)` is 1.6 GB in 400 chunks. "
        "How many of those chunks does the call `huge.max()` make in memory?",
        ["All 400 at once", "All 400, a few at a time", "None"],
        answer="None",
        why="The call only records what must be done. No chunk is made until you ask for the result.",
    )


def predict_halo():
    from helpers import predict

    return predict(
        "We smooth for 4 steps, with a halo of depth 1. How many points wide is each seam?",
        ["2", "6", "8"],
        answer="6",
        why="Each point of the halo lacks one neighbour, so it is wrong after the first step. Each of "
        "the other three steps carries that error one point further into the chunk. So 3 points are "
        "wrong on each side of the border.",
    )


def predict_halo_cost():
    from helpers import predict

    return predict(
        "We smooth for 20 steps, in chunks of 40 x 40 points. For a chunk in the middle of the grid, "
        "how many points are smoothed for each point that is kept?",
        ["4", "2", "1.5"],
        answer="4",
        why="The halo is 20 points deep on all four sides, so the chunk grows to 80 x 80.",
    )


def show_chunk_sizes():
    for side in (40, 200, 1000, 5000):
        wide = side + 2 * 20
        print(
            f"side {side:>4}: {(20_000 // side) ** 2:>7,} chunks of {4 * wide**2 / 1e6:6.2f} MB, "
            f"{wide**2 / side**2:.2f} times the arithmetic"
        )
