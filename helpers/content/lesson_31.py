"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "31 · Project: port a source finder",
    "notebook": "31_project_port.ipynb",
    "exercises": {
        "31/find_sources_gpu": {
            "heading": "Part 1: the port",
            "defines": [
                "find_sources_gpu"
            ]
        },
        "31/report": {
            "heading": "Part 2: the report",
            "defines": [
                "report"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_find_sources_gpu(find_sources_gpu):
    from helpers import check
    from helpers import rules
    from helpers import transfers
    import cupy as cp
    import numpy as np
    import scipy.ndimage

    def flatten(image):
        """The camera adds a different offset to each row. Subtract it."""
        flat = image.astype(np.float64)
        for row in flat:
            row -= np.median(row)
        return flat

    def sky_statistics(image):
        """The mean and the standard deviation of the pixels that show only empty sky."""
        values = image.ravel()
        for _ in range(8):
            ordinary = np.abs(values - values.mean()) < 3 * values.std()
            if ordinary.all():
                break
            values = values[ordinary]
        return values.mean(), values.std()

    def describe(light, rows, columns):
        """One row of the table, from the light and the positions of a source's pixels."""
        flux = light.sum()
        row = (light * rows).sum() / flux
        column = (light * columns).sum() / flux
        squares = (rows - row) ** 2 + (columns - column) ** 2
        return [row, column, flux, len(light), np.sqrt((light * squares).sum() / flux)]

    def find_sources(image, threshold=5.0, smallest=12):
        smooth = scipy.ndimage.gaussian_filter(flatten(image), 1.5)
        sky, noise = sky_statistics(smooth)
        light = smooth - sky
        labels, count = scipy.ndimage.label(light > threshold * noise)
        height, width = image.shape
        table = []
        for label in range(1, count + 1):
            rows, columns = np.nonzero(labels == label)
            if len(rows) < smallest:
                continue  # this is noise, or a faulty pixel
            if rows.min() == 0 or rows.max() == height - 1:
                continue  # a part of this source is outside the image
            if columns.min() == 0 or columns.max() == width - 1:
                continue
            table.append(describe(light[rows, columns], rows, columns))
        table.sort(key=lambda source: -source[2])
        return np.array(table).reshape(-1, 5)

    def night_sky(shape=(300, 400), stars=60, seed=0):
        """A simulated camera image: stars, a few faulty pixels, noise, and an offset for each row."""
        rng = np.random.default_rng(seed)
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        image = rng.normal(1000, 10, shape) + rng.normal(0, 30, (shape[0], 1))
        for _ in range(stars):
            row, column = rng.uniform(0, shape)
            bell = np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / rng.uniform(1.5, 5))
            image += rng.uniform(80, 900) * bell
        image.flat[rng.integers(0, image.size, stars // 5)] += 220
        return image.round().astype(np.uint16)

    def _skies(rng):
        # These are fixed, so that rounding cannot move a pixel across the threshold.
        edges = night_sky((60, 70), 0, seed=3)
        # The first four sources reach an edge, and the others stop one pixel before it.
        edges[[2, 57, 20, 35, 3, 56, 45, 15], [12, 20, 2, 67, 50, 55, 3, 66]] += 560
        single = night_sky((40, 40), 0, seed=5)
        single[17, 22] += 900
        mixed = night_sky((64, 48), 8, seed=4)
        typical_area = int(np.sort(find_sources(mixed, 8.0, 1)[:, 3])[2])
        yield (night_sky((48, 64), 5, seed=1),)
        yield (edges,)
        yield (single,)
        yield (night_sky((40, 40), 0, seed=5),)
        yield mixed, 8.0, typical_area
        yield (night_sky((170, 150), 70, seed=2),)

    def _same_sources(port, image, *options):
        table = port(image, *options)
        table = rules.returned(table, np.ndarray, "the table as a NumPy array")
        wanted = find_sources(image, *options)
        unmet = 'the goal "the same sources" is not met.'
        assert table.shape == wanted.shape, (
            f"{unmet} For an image of shape {image.shape}, your table has the shape {table.shape}, and "
            f"the original has the shape {wanted.shape}."
        )
        for name, ours, theirs in zip(
            ["flux", "row", "column", "area", "radius"],
            table.T[[2, 0, 1, 3, 4]],
            wanted.T[[2, 0, 1, 3, 4]],
            strict=True,
        ):
            differ = np.flatnonzero(~np.isclose(ours, theirs, rtol=1e-6, atol=0))
            assert not differ.size, (
                f"{unmet} For an image of shape {image.shape}, source {differ[0]} has the {name} "
                f"{ours[differ[0]]:.8g} in your table, and {theirs[differ[0]]:.8g} in the original."
            )
        return table

    def _on_the_device(trial):
        made, nbytes = trial.transfers, trial.args[0].nbytes
        if made.bytes_up < nbytes or made.bytes_down >= nbytes / 4:
            return (
                f'the goal "the work is on the device" is not met. For an image of {nbytes:,} bytes, '
                f"you made {made}."
            )
        if made.bytes_up >= 2 * nbytes:
            return (
                f'the goal "the work is on the device" is not met. The image has {nbytes:,} bytes, but '
                f"you uploaded {made.bytes_up:,}. Upload it once and unchanged, and then use `.astype`."
            )
        return None

    def _no_growth(trial):
        image = trial.args[0]
        if len(image) < 100:
            return None
        with transfers() as few:
            sources = len(trial.fn(night_sky((48, 64), 5, seed=1)))
        many = trial.transfers
        # A loop with a fixed limit may end earlier on one image, so a small difference is allowed.
        for noun, small, large, spare in [
            ("copies", few.uploads + few.downloads, many.uploads + many.downloads, 12),
            ("allocations", few.arrays, many.arrays, 90),
        ]:
            if large > small + spare:
                return (
                    f'the goal "{noun} do not grow" is not met. You made {small} {noun} for a small '
                    f"image with {sources} sources, and {large} for a larger one with "
                    f"{len(trial.expected)}."
                )
        return None

    return check(
        find_sources_gpu,
        find_sources,
        _skies,
        run=_same_sources,
        rtol=1e-6,
        rules=[
            _on_the_device,
            _no_growth,
            rules.within_memory(
                cp, lambda image, *_: 200 * image.size, 'The goal "it fits in memory" is not met.'
            ),
        ],
    )


def check_report(report):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _reported(report, image, copies):
        import re

        def original(image):
            return image.sum(axis=0)

        def port(image):
            parts = [cp.asarray(part).sum(axis=0) for part in np.array_split(image, copies)]
            return sum(parts).get()

        text = rules.returned(report(original, port, image), str, "the report as one string")
        assert "results agree" in text, "the report does not say whether the results agree."
        rows = [line for line in text.splitlines() if line.startswith("|")]
        assert any("original" in row and "baseline" in row for row in rows), (
            "the text has no table from `.report()` in which `original` is the baseline."
        )
        assert re.search(rf"(?<!\d){copies} uploads", text) and re.search(r"(?<!\d)1 download", text), (
            f"one call of this port makes {copies} uploads and 1 download, but the report does not say so."
            f' Write "{copies} uploads" and "1 download".'
        )
        try:
            report(original, lambda image: port(image) + 1, image)
        except ValueError:
            return True
        raise AssertionError("`report` raised no `ValueError` for a port with wrong results.")

    return check(
        report,
        lambda image, copies: True,
        lambda rng: [(rng.uniform(0, 9, (12, 5)), int(rng.integers(3, 10)))],
        run=_reported,
    )
