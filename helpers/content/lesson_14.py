"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "14 · Port a real program",
    "notebook": "14_port_a_program.ipynb",
    "exercises": {
        "14/best_seconds": {
            "heading": "Exercise 1: the shortest possible time on a GPU",
            "defines": [
                "best_seconds"
            ]
        },
        "14/fft_seconds": {
            "heading": "Exercise 2: the shortest time for an FFT",
            "defines": [
                "fft_seconds"
            ]
        },
        "14/new_centres": {
            "heading": "Exercise 3: move the centres without a download",
            "defines": [
                "new_centres"
            ]
        },
        "14/lakes": {
            "heading": "Exercise 4: a second program",
            "defines": [
                "lakes"
            ]
        },
        "14/port": {
            "heading": "Exercise 5: port the whole program",
            "defines": [
                "port"
            ]
        }
    },
    "predictions": {
        "14/slowest_part": {},
        "14/count_of_downloads": {}
    },
    "results": {}
}


def check_best_seconds(best_seconds):
    from helpers import check

    def _seconds(n, k, steps, bandwidth, rate, link, size=80, copies=2, combine=max):
        return steps * combine([size * n * k / bandwidth, 6 * n * k / rate]) + copies * 8 * n / link

    return check(
        best_seconds,
        _seconds,
        lambda rng: [
            (138_632, 6, 10, 320e9, 0.25e12, 10e9),
            (int(rng.integers(10**6, 10**7)), 9, 25, 3030e9, 64e12, 7e9),
            (int(rng.integers(10**4, 10**5)), 4, 30, 300e9, 1e10, 10e9),
        ],
        mistakes={
            "each temporary array is written and then read, so its bytes count twice.": (
                lambda *a: _seconds(*a, size=40)
            ),
            "the three arrays do not all have the same shape. What does `sum(axis=2)` remove?": (
                lambda *a: _seconds(*a, size=96)
            ),
            "the differences have the shape `(n, k, 2)`, and so do their squares.": (
                lambda *a: _seconds(*a, size=48)
            ),
            "`argmin` reads the last temporary array. Count those bytes too.": (
                lambda *a: _seconds(*a, size=72)
            ),
            "the program uploads `n` heights, and not the `2 * n` numbers of `x`.": (
                lambda *a: _seconds(*a, copies=3)
            ),
            "take the longer of the two times. Do not add them.": lambda *a: _seconds(*a, combine=sum),
            "the GPU in this test is limited by its arithmetic rate. Take the longer of the two times.": (
                lambda *a: _seconds(*a, combine=lambda times: times[0])
            ),
            "add the time of the upload and the download.": lambda *a: _seconds(*a, copies=0),
            "there are two copies: one upload and one download.": lambda *a: _seconds(*a, copies=1),
            "the copies happen once, and not in every step of the loop.": lambda *a: _seconds(
                *a, copies=2 * a[2]
            ),
        },
    )


def check_fft_seconds(fft_seconds):
    from helpers import check
    import numpy as np

    def _passes(rows, columns, bandwidth, rate, size=32, log=np.log2):
        """A row for each pass, with its time for memory and its time for arithmetic."""
        n = rows * columns
        return np.array([[size * n / bandwidth, 5 * n * log(m) / rate] for m in (columns, rows)])

    return check(
        fft_seconds,
        lambda *a: _passes(*a).max(axis=1).sum(),
        lambda rng: [
            (2048, 4096, 3030e9, 64e12),
            (1024, 8192, 320e9, 0.25e12),
            (4, 2**20, 320e9, 0.25e12),
        ],
        mistakes={
            "either you count 8 bytes for a complex128, which has 16, or you count each number once. "
            "Each of the two passes reads and writes every number.": (
                lambda *a: _passes(*a, size=16).max(axis=1).sum()
            ),
            "the logarithm in the table has base 2.": (
                lambda *a: _passes(*a, log=np.log).max(axis=1).sum()
            ),
            "for each pass, take the longer of the two times. Do not add them.": (
                lambda *a: _passes(*a).sum()
            ),
            "here one pass is limited by memory and the other by arithmetic. Apply the roofline to "
            "each pass separately.": lambda *a: _passes(*a).sum(axis=0).max(),
            "the GPU in this test is limited by its arithmetic rate.": (
                lambda *a: _passes(*a)[:, 0].sum()
            ),
        },
    )


def check_new_centres(new_centres):
    from helpers import check
    from helpers import rules
    import numpy as np
    import cupy as cp

    def _points(rng):
        for n, k in [(40, 3), (61, 7)]:
            labels = rng.permutation(np.r_[np.arange(k), rng.integers(0, k, n - k)])
            yield cp.asarray(rng.normal(size=(n, 2))), cp.asarray(labels), k

    def _sums(x, labels, k):
        return np.stack([x[labels == j].sum(axis=0) for j in range(k)])

    return check(
        new_centres,
        lambda x, labels, k: _sums(x, labels, k) / np.bincount(labels)[:, None],
        _points,
        library="cupy",
        rules=[rules.at_most(downloads=0)],
        mistakes={
            "these are the sums. Divide each by the number of points with that label.": _sums,
            "you divide by the number of all points. Count only the points with each label.": (
                lambda x, labels, k: _sums(x, labels, k) / len(x)
            ),
        },
    )


def check_lakes(lakes):
    from helpers import check
    from helpers import rules
    import numpy as np
    import scipy.ndimage
    import cupy as cp

    def _flooded(ground, levels, lowest=0):
        return np.maximum(levels[:, None, None] - ground, lowest).sum(axis=(1, 2))

    return check(
        lakes,
        lambda z, levels: _flooded(scipy.ndimage.gaussian_filter(z, 1), levels),
        lambda rng: [
            (cp.asarray(rng.uniform(200, 900, shape)), rng.uniform(500, 600, count))
            for shape, count in [((9, 14), 5), ((12, 7), 8)]
        ],
        library="cupy",
        rules=[rules.at_most(uploads=3, downloads=0)],
        mistakes={
            "the ground must still be smoothed, as in `lakes_broken`.": _flooded,
            "where the ground is above the water, the depth must be 0.": (
                lambda z, levels: _flooded(scipy.ndimage.gaussian_filter(z, 1), levels, -np.inf)
            ),
        },
    )


def check_port(port):
    from helpers import check
    from helpers import rules
    import numpy as np
    import scipy.ndimage

    def features(z):
        smooth = scipy.ndimage.gaussian_filter(z, 2)
        north, east = np.gradient(smooth, 90)
        x = np.stack([smooth.ravel(), np.hypot(north, east).ravel()], axis=1)
        return (x - x.mean(axis=0)) / x.std(axis=0)

    def cluster(x, k=6, steps=10):
        centres = x[:: len(x) // k][:k]
        for _ in range(steps):
            labels = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
            moved = np.stack([x[labels == j].mean(axis=0) for j in range(k)])
            if np.abs(moved - centres).max() < 1e-9:
                break
            centres = moved
        return labels

    def _terrains(rng):
        # These are fixed, so that no kind loses all its points, and no point is between two centres.
        for seed, shape, k, steps in [(1, (14, 19), 4, 2), (2, (17, 11), 3, 1), (3, (12, 16), 5, 6)]:
            yield np.random.default_rng(seed).uniform(200, 900, shape), k, steps

    def _uploads_the_heights(trial):
        uploaded, size = trial.transfers.bytes_up, trial.args[0].nbytes
        if size // 2 <= uploaded < size:
            return (
                f"the labels are right, but you uploaded only {uploaded:,} bytes, and "
                f"`z` has {size:,}. Upload `z` itself, and keep its dtype, float64."
            )
        if not size <= uploaded < 2 * size:
            return (
                f"the labels are right, but you made {trial.transfers}, and `z` has "
                f"{size:,} bytes. Upload `z`, and compute the features on the device."
            )
        return None

    def _smooths_on_the_device(trial):
        from unittest import mock

        smooth = mock.Mock(wraps=scipy.ndimage.gaussian_filter)
        with mock.patch.object(scipy.ndimage, "gaussian_filter", smooth):
            trial.fn(*trial.args)
        # The practice device calls SciPy too, but with its own copy of the heights.
        if any(given is trial.args[0] for call in smooth.call_args_list for given in call.args):
            return (
                "the labels are right, but SciPy smoothed the heights on the host. Upload `z` first, "
                "and use the filter of `cupyx.scipy`."
            )
        return None

    return check(
        port,
        lambda z, k, steps: cluster(features(z), k, steps),
        _terrains,
        library="numpy",
        rules=[_uploads_the_heights, _smooths_on_the_device, rules.at_most(uploads=3, downloads=1)],
        mistakes={
            "you compute the labels once too often. Return the labels of the last iteration.": (
                lambda z, k, steps: cluster(features(z), k, steps + 1)
            ),
            "the loop must run `steps` times.": lambda z, k, steps: cluster(features(z), k),
            "return the labels as a 1-D array, as `cluster` does.": (
                lambda z, k, steps: cluster(features(z), k, steps).reshape(z.shape)
            ),
        },
    )


def predict_slowest_part():
    from helpers import predict

    return predict(
        "Which part of the program takes the most time?",
        ["Smoothing the heights", "Finding the nearest centres", "Moving the centres"],
        answer="Finding the nearest centres",
        why="To find the nearest centres, the program compares every point with every centre, in each "
        "of the ten iterations. The smoothing happens only once.",
    )


def predict_count_of_downloads():
    from helpers import predict

    return predict(
        "In `cluster(x_device).get()`, the loop runs 10 times with 6 centres. "
        "How many downloads are there in total?",
        ["1", "11", "61", "71"],
        answer="71",
        why="Each iteration makes one download for each of its 6 boolean masks, `x[labels == j]`, and "
        "one for its `if`. Ten iterations make 70 downloads, and `.get()` makes one more.",
    )
