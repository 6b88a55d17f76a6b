"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "00 · Start here",
    "notebook": "00_start_here.ipynb",
    "exercises": {
        "00/steepest": {
            "heading": "Exercise 1: the steepest slope",
            "defines": [
                "steepest"
            ]
        },
        "00/roughness": {
            "heading": "Exercise 2: fast but wrong",
            "defines": [
                "roughness"
            ]
        },
        "00/peaks": {
            "heading": "Exercise 3: remove the loops",
            "defines": [
                "peaks"
            ]
        }
    },
    "predictions": {
        "00/unchanged_code": {}
    },
    "results": {
        "00/cupy_shade": {}
    }
}


def check_steepest(steepest):
    from helpers import check
    from helpers import rules
    import numpy as np

    CELL = 90.0  # metres from one point to the next, roughly

    def _slopes(z):
        return np.array(np.gradient(z, CELL))[:, 1:-1, 1:-1]

    def _grids(rng):
        for shape in [(9, 14), (31, 7), (20, 20)]:
            z = rng.uniform(200, 1000, shape)
            z[0, 0] = 5000  # a cliff that no inner point touches
            yield (z,)

    def _steepest_with_wrapped_edges(z):
        rises = [np.roll(z, 1, axis) - np.roll(z, -1, axis) for axis in (0, 1)]
        return np.hypot(*rises).max() / (2 * CELL)

    return check(
        steepest,
        lambda z: np.hypot(*_slopes(z)).max(),
        _grids,
        rules=[rules.no_loop_over_cells],
        mistakes={
            "that is every point's steepness. Which one is the largest?": (
                lambda z: np.hypot(*_slopes(z))
            ),
            "those are the slopes of `shade`. Use the neighbours on both sides of each point.": (
                lambda z: np.hypot(np.diff(z[1:], axis=1), np.diff(z[:, :-1], axis=0)).max() / CELL
            ),
            "that is twice the steepness. The two neighbours are `2 * CELL` apart.": (
                lambda z: 2 * np.hypot(*_slopes(z)).max()
            ),
            "`/ 2 * CELL` divides by 2 and then multiplies by `CELL`. Write `/ (2 * CELL)`.": (
                lambda z: CELL**2 * np.hypot(*_slopes(z)).max()
            ),
            "you include the points on the edge of the grid. Use only the inner points.": (
                lambda z: np.hypot(*np.gradient(z, CELL)).max()
            ),
            "you include the points on the edge, with neighbours from the opposite edge. "
            "Use only the inner points.": _steepest_with_wrapped_edges,
            "that is the square of the steepness.": lambda z: np.hypot(*_slopes(z)).max() ** 2,
            "the steepest eastward and northward slopes are at different points. "
            "Find the steepness of each point first.": (
                lambda z: np.hypot(*np.abs(_slopes(z)).max(axis=(1, 2)))
            ),
            "the largest `east` and the largest `north` are at different points. "
            "Find the steepness of each point first.": (
                lambda z: np.hypot(_slopes(z)[0].min(), _slopes(z)[1].max())
            ),
        },
    )


def check_roughness(roughness):
    from helpers import check
    from helpers import rules
    import numpy as np

    def _squares(z):
        return (z[:, 10:] - z[:, :-10]) ** 2

    return check(
        roughness,
        lambda z: _squares(z.astype(float)).mean(),
        lambda rng: [(rng.integers(0, 1000, (12, 40), dtype="int16"),), (rng.uniform(0, 3, (9, 30)),)],
        run=rules.one_number,
        rtol=1e-5,
        mistakes={
            "the numbers still overflow. Which step first gives a result too large for int16?": (
                lambda z: _squares(z).mean()
            ),
            "an absolute value hides the negative squares, but they were already wrong.": (
                lambda z: np.abs(_squares(z)).mean()
            ),
            "that works for int16, but converting to integers turns a height of 2.5 into 2.": (
                lambda z: _squares(z.astype(int)).mean()
            ),
        },
    )


def check_peaks(peaks):
    from helpers import check
    from helpers import rules
    import numpy as np

    def peaks_loops(z):
        found = 0
        for i in range(1, z.shape[0] - 1):
            for j in range(1, z.shape[1] - 1):
                if z[i, j] > max(z[i - 1, j], z[i + 1, j], z[i, j - 1], z[i, j + 1]):
                    found += 1
        return found

    def _peaks_or_level(z):
        around = [z[:-2, 1:-1], z[2:, 1:-1], z[1:-1, :-2], z[1:-1, 2:]]
        return (z[1:-1, 1:-1] >= np.max(around, axis=0)).sum()

    return check(
        peaks,
        peaks_loops,
        lambda rng: [(rng.integers(0, 6, shape).astype(float),) for shape in [(30, 41), (52, 19)]],
        run=rules.one_number,
        mistakes={"you also count points that are only as high as a neighbour.": _peaks_or_level},
        rules=[rules.no_loop_over_cells],
    )


def predict_unchanged_code():
    from helpers import predict

    return predict(
        "You switch to a GPU runtime and run `shade(z)` again, unchanged. Where does it run?",
        ["On the GPU", "On the CPU", "On the GPU if the array is large"],
        answer="On the CPU",
        why="NumPy always computes on the host. A GPU runtime only makes a GPU available. "
        "Your code has to call a library that uses it.",
    )


def show_cupy_shade():
    from helpers import load_cupy
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import numpy as np

    def shading_by_size():
        cp = load_cupy()

        def shade(z, xp):
            north, east = xp.gradient(z, 90)
            return (0.7 + 0.5 * east + 0.5 * north) / xp.sqrt(1 + east**2 + north**2)

        def versions(n):
            z = terrain(n)
            on_device = cp.asarray(z)
            return {
                "NumPy": lambda: shade(z, np),
                "CuPy": lambda: shade(on_device, cp),
                "CuPy with copies": lambda: shade(cp.asarray(z), cp).get(),
            }

        return sweep(versions, [16, 64, 256, 1024, 4096], budget=1.5)

    return recorded("cupy_shade", shading_by_size, size_label="points along each side")
