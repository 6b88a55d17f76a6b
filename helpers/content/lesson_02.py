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
        "02/tilt": {
            "heading": "Exercise 3: tilt the land",
            "defines": [
                "tilt"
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
    from helpers import load_cupy
    from helpers import rules
    import numpy as np

    cp = load_cupy()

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


def check_tilt(tilt):
    from helpers import check
    from helpers import load_cupy
    from helpers import rules
    import numpy as np

    cp = load_cupy()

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
    from helpers import load_cupy
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import numpy as np

    cp = load_cupy()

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
    from helpers import load_cupy
    from helpers import terrain
    from helpers import timeline

    cp = load_cupy()
    heights = terrain(2048)
    return timeline("copies_dominate", lambda: cp.sqrt(cp.asarray(heights)).get())
