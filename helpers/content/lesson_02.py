"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "02 · CuPy basics",
    "notebook": "02_cupy_basics.ipynb",
    "exercises": {
        "02/softmax": {
            "heading": "Exercise 1: a stable softmax",
            "defines": [
                "softmax"
            ]
        },
        "02/weighted_rise": {
            "heading": "Exercise 2: finish the move to the GPU",
            "defines": [
                "weighted_rise"
            ]
        },
        "02/flood_chance": {
            "heading": "Exercise 3: the chance of a flood",
            "defines": [
                "flood_chance"
            ]
        },
        "02/tilt": {
            "heading": "Exercise 4: tilt the land",
            "defines": [
                "tilt"
            ]
        },
        "02/relief": {
            "heading": "Exercise 5: find the hidden copies",
            "defines": [
                "relief"
            ]
        },
        "02/faults": {
            "heading": "Exercise 6: test a benchmark",
            "defines": [
                "faults"
            ]
        }
    },
    "predictions": {
        "02/two_places": {},
        "02/tutorial": {}
    },
    "results": {
        "02/cupy_row_by_row": {},
        "02/copies_dominate": {}
    }
}


def check_softmax(softmax):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _scores(rng):
        yield (cp.asarray(rng.normal(size=(4, 7))),)
        yield (cp.asarray(rng.normal(size=(3, 5)) + 2000),)
        yield (cp.asarray((rng.normal(size=(3, 6)) + np.c_[[-900, 0, 900]]).astype("float32")),)
        yield (cp.asarray(rng.normal(size=(2, 9)) * 5000),)

    def _shares(s, axis=1):
        return np.exp(s) / np.exp(s).sum(axis=axis, keepdims=True)

    return check(
        softmax,
        lambda s: _shares(s - s.max(axis=1, keepdims=True)),
        _scores,
        library="cupy",
        same_dtype=True,
        rules=[rules.at_most(downloads=0, hint="Use only CuPy operations."), rules.no_loop_over_rows],
        mistakes={
            "`exp` overflows on large scores. You can subtract a constant from a row without "
            "changing its shares.": _shares,
            "your whole array adds up to 1. Each row should add up to 1.": lambda s: _shares(
                s, axis=None
            ),
            "you divide by the sum of all rows. Each row should add up to 1.": (
                lambda s: _shares(s - s.max(axis=1, keepdims=True), axis=None)
            ),
            "each column adds up to 1. Each row should add up to 1.": lambda s: _shares(s, axis=0),
            "you subtract one number from all rows, so `exp` gives only zeros in a row of low scores. "
            "Choose a number for each row.": (lambda s: _shares(s - s.max())),
            "after subtracting the mean, the largest score can still overflow.": (
                lambda s: _shares(s - s.mean(axis=1, keepdims=True))
            ),
        },
    )


def check_weighted_rise(weighted_rise):
    from helpers import check
    from helpers import rules

    return check(
        weighted_rise,
        lambda z, w: (z - z.min(axis=1, keepdims=True)) * w,
        lambda rng: [(rng.uniform(0, 900, (r, c)), rng.random(c)) for r, c in [(6, 11), (13, 5)]],
        library="numpy",
        rules=[
            rules.computed_on_device,
            rules.at_most(uploads=2, downloads=1, hint="Is a copy inside a loop?"),
            rules.no_loop_over_rows,
        ],
        mistakes={
            "you subtract the lowest point of the whole grid, and not of each row.": (
                lambda z, w: (z - z.min()) * w
            ),
            "you subtract each column's lowest point, and not each row's.": (
                lambda z, w: (z - z.min(axis=0)) * w
            ),
        },
    )


def check_flood_chance(flood_chance):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _shores(rng):
        for shape, level, error in [((2, 5), 300.0, 4.0), ((3, 2), 520.0, 0.25)]:
            distances = np.linspace(-1.6, 2.4, np.prod(shape)).reshape(shape)
            yield cp.asarray(level + error * distances), level, error, 4000, int(rng.integers(1, 999))

    def _chance(z, level, error, *_):
        from statistics import NormalDist

        return np.vectorize(NormalDist(0, error).cdf)(level - z)

    def _simulated_on_device(trial):
        z, level, error, _, seed = trial.args
        if trial.transfers.bytes_up + trial.transfers.bytes_down >= z.nbytes:
            return f"the values are right, but you made {trial.transfers}. Use `cp.random`."
        if not (trial.fn(*trial.args) == trial.result).all():
            return "two calls with the same seed gave different results. Use `seed` in every call."
        if (trial.fn(*trial.args[:-1], seed + 1) == trial.result).all():
            return "another seed gave the same result. Make the random numbers from `seed`."
        if not np.isin(trial.fn(z, level, error, 2, seed).get(), [0, 0.5, 1]).all():
            return "with two trials, a fraction can only be 0, 0.5 or 1. Simulate `trials` terrains."
        return None

    return check(
        flood_chance,
        _chance,
        _shores,
        library="cupy",
        atol=0.06,  # over seven standard deviations of a fraction of 4,000 trials
        rules=[
            rules.few_arrays(lambda *_: 100, "Make the errors of all trials at once, with no loop."),
            _simulated_on_device,
        ],
        mistakes={
            "that is the chance of being above `level`.": lambda *a: 1 - _chance(*a),
            "your errors have a standard deviation of 1. It should be `error`.": (
                lambda z, level, *_: _chance(z, level, 1)
            ),
            "`random` gives numbers between 0 and 1. The errors must be normally distributed.": (
                lambda z, level, error, *_: ((level - z) / error).clip(0, 1)
            ),
            "that is one number for the whole grid. Take the mean over the trials only.": (
                lambda *a: _chance(*a).mean()
            ),
        },
    )


def check_tilt(tilt):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _either_kind(rng):
        for xp, dtype in [(np, "float64"), (cp, "float64"), (cp, "float32"), (np, "float32")]:
            shape = rng.integers(5, 15), rng.integers(20, 60)
            yield xp.asarray(rng.uniform(0, 900, shape).astype(dtype)), rng.uniform(50, 500)

    return check(
        tilt,
        lambda z, rise: z + np.linspace(0, rise, z.shape[1], dtype=z.dtype),
        _either_kind,
        same_dtype=True,
        rules=[
            rules.same_place,
            rules.few_arrays(lambda z, rise: 12, "Add all the amounts at once, with no loop."),
            rules.at_most(uploads=0, downloads=0, hint="Make the amounts with the library of `z`."),
        ],
        mistakes={
            "the last column does not rise enough. It should rise by exactly `rise`.": (
                lambda z, rise: z + np.linspace(0, rise, z.shape[1], endpoint=False)
            ),
            "the land rises from row to row, but it should rise from column to column.": (
                lambda z, rise: z + np.linspace(0, rise, len(z))[:, None]
            ),
        },
    )


def check_relief(relief):
    from helpers import check
    import cupy as cp
    import numpy as np

    def _relief(z, lowest=0, least_divisor=1, columns=(0, -1)):
        smooth = (z[:-1] + z[1:]) / 2
        above = np.maximum(smooth - smooth[:, columns].mean(), lowest)
        return above / max(above.max(), least_divisor)

    def _no_copies(trial):
        if trial.transfers.uploads or trial.transfers.downloads:
            return (
                f"the values are right, but you still make {trial.transfers}. To find the lines, call "
                "your function inside `with transfers() as ledger:`, and look at `ledger`."
            )
        return None

    return check(
        relief,
        _relief,
        lambda rng: [
            (cp.asarray(rng.uniform(200, 900, (7, 12))),),
            (cp.asarray(rng.uniform(200, 200.5, (13, 5))),),
        ],
        library="cupy",
        rules=[_no_copies],
        mistakes={
            "points that are lower than the edges must give 0.": lambda z: _relief(z, lowest=-np.inf),
            "this land is almost flat. Divide by 1 if `highest` is less than 1.": (
                lambda z: _relief(z, least_divisor=0)
            ),
            "`[0, -1]` selects the first and the last column. The slice `0:-1` selects other columns.": (
                lambda z: _relief(z, columns=slice(0, -1))
            ),
        },
    )


def check_faults(faults):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _benchmarks(rng):
        h = rng.uniform(1, 2, (4, 6))
        d, d32 = cp.asarray(h), cp.asarray(h.astype("float32"))
        one_wrong = cp.asarray(np.where(h == h.max(), 1.004 * h, h))
        for code, gpu, wanted in [
            ("d * 2", lambda: d * 2, []),
            ("cp.asarray(h) * 2", lambda: cp.asarray(h) * 2, ["copies"]),
            ("(d * 2).get()", lambda: (d * 2).get(), ["copies"]),
            ("d * 2 if d.min() > 0 else d", lambda: d * 2 if d.min() > 0 else d, ["copies"]),
            ("h + h", lambda: h + h, ["no GPU"]),
            ("d_as_float32 * 2", lambda: d32 * 2, ["dtypes"]),
            ("d * 2.001", lambda: d * 2.001, []),
            ("d_with_one_wrong_value * 2", lambda: one_wrong * 2, ["values"]),
            ("(d_as_float32 * 3).get()", lambda: (d32 * 3).get(), ["copies", "dtypes", "values"]),
        ]:
            yield ({"cpu": lambda: h * 2, "gpu": gpu, "code": code, "faults": wanted},)

    def _judged(faults, case):
        found = faults(case["cpu"], case["gpu"])
        found = set(rules.returned(found, set | frozenset | list | tuple, "a set of strings"))
        about = (
            f"`cpu` is `h * 2`, and `gpu` is `{case['code']}`, where `h` is a float64 NumPy array and "
            "`d` is its copy on the device."
        )
        missed, extra = sorted(set(case["faults"]) - found), sorted(found - set(case["faults"]))
        assert not missed, f"you did not report {missed[0]!r}. In this test, {about}"
        assert not extra, f"you reported {extra[0]!r}, which is not a fault here. In this test, {about}"
        return sorted(found)

    return check(faults, lambda case: case["faults"], _benchmarks, run=_judged)


def predict_two_places():
    from helpers import predict

    return predict(
        "`z` is on the host and `z_device` on the device. What does `z_device - z` do?",
        ["Raises an error", "Uploads z", "Downloads z_device"],
        answer="Raises an error",
        why="An upload and a download are both slow, so CuPy does neither for you. "
        "You must write the copy in your code.",
    )


def predict_tutorial():
    from helpers import predict

    return predict(
        "The tutorial published speed-ups of 6.45x at n = 100, 1.28x at 200 and 9.83x at 500. "
        "Each comes from one sample. Which conclusion is the safest?",
        [
            "GPUs are bad at n = 200",
            "These results are mostly noise",
            "The true speed-up at n = 100 is 6.45x",
        ],
        answer="These results are mostly noise",
        why="A GPU has no reason to be slow at n = 200, and one sample of a short task can give any "
        "result. The results for large sizes are believable.",
    )


def show_cupy_row_by_row():
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import numpy as np

    def rows_or_whole():
        def rise(z, weights):
            return (z - z.min(axis=-1, keepdims=True)) * weights

        def versions(n):
            z, weights = terrain(n), np.linspace(0, 1, n)
            on_device = cp.asarray(weights)
            return {
                "NumPy": lambda: rise(z, weights),
                "CuPy, row by row": lambda: np.array(
                    [rise(cp.asarray(row), on_device).get() for row in z]
                ),
                "CuPy, all at once": lambda: rise(cp.asarray(z), cp.asarray(weights)).get(),
            }

        return sweep(versions, [64, 256, 1024, 4096], budget=1.5)

    return recorded("cupy_row_by_row", rows_or_whole, size_label="rows (and columns)")


def show_copies_dominate():
    from helpers import terrain
    from helpers import timeline
    import cupy as cp

    heights = terrain(2048)
    return timeline("copies_dominate", lambda: cp.sqrt(cp.asarray(heights)).get())
