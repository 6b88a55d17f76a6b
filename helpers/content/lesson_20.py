"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "20 · CuPy puzzles",
    "notebook": "20_cupy_puzzles.ipynb",
    "exercises": {
        "20/white_balance": {
            "heading": "Puzzle 1: white balance",
            "defines": [
                "white_balance"
            ]
        },
        "20/distances": {
            "heading": "Puzzle 2: every distance",
            "defines": [
                "distances"
            ]
        },
        "20/mean_price": {
            "heading": "Puzzle 3: missing prices",
            "defines": [
                "mean_price"
            ]
        },
        "20/first_loud": {
            "heading": "Puzzle 4: the first loud sample",
            "defines": [
                "first_loud"
            ]
        },
        "20/overdrive": {
            "heading": "Puzzle 5: overdrive",
            "defines": [
                "overdrive"
            ]
        },
        "20/encode": {
            "heading": "Puzzle 6: a secret code",
            "defines": [
                "encode"
            ]
        },
        "20/takings": {
            "heading": "Puzzle 7: takings by shop",
            "defines": [
                "takings"
            ]
        },
        "20/top_words": {
            "heading": "Puzzle 8: the most frequent words",
            "defines": [
                "top_words"
            ]
        },
        "20/pitches": {
            "heading": "Puzzle 9: the pitch of each note",
            "defines": [
                "pitches"
            ]
        },
        "20/moving_average": {
            "heading": "Puzzle 10: a moving average",
            "defines": [
                "moving_average"
            ]
        },
        "20/settle": {
            "heading": "Puzzle 11: a loop that rarely waits",
            "defines": [
                "settle"
            ]
        },
        "20/to_screen": {
            "heading": "Puzzle 12: one kernel",
            "defines": [
                "to_screen"
            ]
        },
        "20/energy": {
            "heading": "Puzzle 13: too many pairs",
            "defines": [
                "energy"
            ]
        },
        "20/soundtrack": {
            "heading": "Puzzle 14: two streams",
            "defines": [
                "soundtrack"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_white_balance(white_balance):
    from helpers import check
    from helpers import rules
    import cupy as cp

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _photos(rng):
        for shape, dtype in [((60, 3, 3), "float64"), ((5, 8, 3), "float32")]:
            yield (cp.asarray((rng.uniform(0.1, 1, shape) * [0.9, 0.6, 0.3]).astype(dtype)),)

    return check(
        white_balance,
        lambda image: image * (image.mean() / image.mean(axis=(0, 1))),
        _photos,
        library="cupy",
        same_dtype=True,
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "you use one number for each column of a channel. Take the mean over both axes.": (
                lambda image: image * image.mean() / image.mean(axis=0)
            ),
            "each channel now has the mean 1. It should have the mean of the whole image.": (
                lambda image: image / image.mean(axis=(0, 1))
            ),
            "you add a number to each channel. Multiply instead, so that black stays black.": (
                lambda image: image + image.mean() - image.mean(axis=(0, 1))
            ),
        },
    )


def check_distances(distances):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    def _allocations(par):
        return rules.Par("allocation", par, lambda trial: trial.transfers.arrays)

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    def _particles(rng):
        return _uploaded(
            (rng.normal(size=(60, 2)), rng.normal(size=(55, 2))),
            tuple(rng.normal(5000, 1, (n, 2)).astype("float32") for n in (6, 9)),
        )

    def _distances(a, b):
        return np.linalg.norm(a[:, None] - b, axis=2)

    return check(
        distances,
        _distances,
        _particles,
        library="cupy",
        rules=_USUAL,
        par=_allocations(2),
        mistakes={
            "these are the squares of the distances.": lambda a, b: _distances(a, b) ** 2,
            "the rows must belong to `a`, and the columns to `b`.": lambda a, b: _distances(b, a),
        },
    )


def check_mean_price(mean_price):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    def _prices(rng):
        gaps = rng.permutation(np.r_[rng.uniform(0.1, 3, 60), 0.5, 0, 0, -1, -9])
        return _uploaded(
            (gaps,),
            (np.r_[gaps, np.nan],),
            (np.array([0, -1, np.nan]),),
            (np.array([0, 4.5, -1]),),
        )

    return check(
        mean_price,
        lambda prices: prices[prices > 0].mean() if (prices > 0).any() else 0.0,
        _prices,
        run=rules.one_number,
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "you divide by the number of all prices. Count only those that are not missing.": (
                lambda prices: np.where(prices > 0, prices, 0).mean()
            ),
            "the result is NaN. A NaN times 0 is still NaN, and so is 0 divided by 0.": (
                lambda prices: np.nan
            ),
        },
    )


def check_first_loud(first_loud):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    def _sounds(rng):
        def with_samples(samples):
            sound = rng.uniform(-0.4, 0.4, 300)
            sound[list(samples)] = list(samples.values())
            return sound, 0.5

        return _uploaded(
            with_samples({140: 0.6, 200: 0.9}),
            with_samples({20: 0.5, 150: -0.7, 160: 0.8}),
            with_samples({}),
            with_samples({0: 0.6, 9: 0.7}),
        )

    def _first(mask):
        return np.append(np.flatnonzero(mask), -1)[0]

    return check(
        first_loud,
        lambda sound, level: _first(np.abs(sound) > level),
        _sounds,
        run=rules.one_number,
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "no sample is loud here, but `argmax` gives 0 when every element is false.": (
                lambda sound, level: (np.abs(sound) > level).argmax()
            ),
            "a negative sample can be loud too.": lambda sound, level: _first(sound > level),
            "that is the loudest sample. Find the first loud one.": (
                lambda sound, level: np.abs(sound).argmax()
            ),
            "a sample that equals `level` is not above it.": (
                lambda sound, level: _first(np.abs(sound) >= level)
            ),
            "the very first sample is loud here, so the answer is 0.": lambda sound, level: -1,
        },
    )


def check_overdrive(overdrive):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    def _allocations(par):
        return rules.Par("allocation", par, lambda trial: trial.transfers.arrays)

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    return check(
        overdrive,
        lambda sound, gain: (np.tanh(gain * sound) / np.tanh(gain)).astype(sound.dtype),
        lambda rng: _uploaded(
            (rng.uniform(-1, 1, 200), 0.7),
            (rng.uniform(-1, 1, 90).astype("float32"), 1.5),
            (rng.uniform(-1, 1, 90).astype("float32"), np.float64(2)),
        ),
        library="cupy",
        same_dtype=True,
        rules=_USUAL,
        par=_allocations(1),
        mistakes={"divide by `tanh(gain)` too.": lambda sound, gain: np.tanh(gain * sound)},
    )


def check_encode(encode):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _messages(rng):
        for entries in (128, 100):
            text = np.r_[0, entries - 1, entries, 255, rng.integers(0, 256, 200)].astype("uint8")
            yield cp.asarray(text), cp.asarray(rng.integers(64, 256, entries).astype("uint8"))

    return check(
        encode,
        lambda text, table: np.r_[table, np.full(256, 63, "uint8")][text],
        _messages,
        library="cupy",
        same_dtype=True,
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "an index array that is out of range raises no error in CuPy. The index wraps around to "
            "the start of the table.": lambda text, table: table[text % len(table)],
            "the last entry of the table has the index `len(table) - 1`.": (
                lambda text, table: np.where(text > len(table), 63, table[text % len(table)])
            ),
        },
    )


def check_takings(takings):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    def _every_sale_counts(takings, *sales):
        try:
            return takings(*sales)
        except Exception as refusal:  # The practice device refuses. A GPU would give wrong totals.
            assert "repeated index" not in str(refusal), (
                "a shop can have several sales, but `totals[shops] += amounts` keeps only one of them."
            )
            raise

    return check(
        takings,
        lambda shops, amounts, count: np.bincount(shops, amounts, count),
        lambda rng: _uploaded(
            (rng.permutation(np.r_[:60, :60, :30]), rng.uniform(1, 90, 150), 60),
            (np.array([4, 1, 4, 4, 2]), rng.uniform(-20, 90, 5), 7),
        ),
        run=_every_sale_counts,
        library="cupy",
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "the last shops sold nothing here, but each of them still needs a total of 0.": (
                lambda shops, amounts, count: np.bincount(shops, amounts)
            ),
            "these are the numbers of sales. Add up the amounts.": (
                lambda shops, amounts, count: np.bincount(shops, minlength=count)
            ),
        },
    )


def check_top_words(top_words):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _documents(rng):
        for documents, words, k in [(60, 9, 3), (4, 30, 5), (3, 6, 6)]:
            counts = np.tile(7 * np.arange(words, dtype="uint32"), (documents, 1))
            yield cp.asarray(rng.permuted(counts, axis=1)), k

    return check(
        top_words,
        lambda counts, k: np.argsort(-counts.astype(int))[:, :k],
        _documents,
        library="cupy",
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "a word that never occurs comes first. An unsigned integer cannot be negative, so `-counts` "
            "turns every count but 0 into a huge number.": lambda counts, k: np.argsort(-counts)[:, :k],
            "the most frequent word must come first.": lambda counts, k: np.argsort(counts)[:, -k:],
            "these are the counts. Return the indices of the words.": (
                lambda counts, k: np.sort(counts)[:, ::-1][:, :k]
            ),
        },
    )


def check_pitches(pitches):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _notes(rng):
        for rows, n, rate, offset in [(60, 64, 8000, 0), (4, 75, 16_000, 3)]:
            cycles = np.r_[1, rng.integers(2, 30, rows - 1)][:, None]
            wave = -np.cos(2 * np.pi * cycles * np.arange(n) / n + rng.uniform(-1, 1, (rows, 1)))
            yield cp.asarray(offset + wave + rng.normal(0, 0.02, wave.shape)), rate

    def _pitches(notes, rate, first=1, add=1):
        strongest = np.abs(np.fft.rfft(notes))[:, first:].argmax(axis=1)
        return (strongest + add) * rate / notes.shape[1]

    return check(
        pitches,
        _pitches,
        _notes,
        library="cupy",
        rules=_USUAL,
        par=_NO_TRANSFERS,
        mistakes={
            "these sounds have a mean that is not 0, so the frequency 0 is the strongest. Leave it "
            "out.": lambda *a: _pitches(*a, first=0, add=0),
            "each frequency is one step too low. A slice that starts at 1 changes the indices.": (
                lambda *a: _pitches(*a, add=0)
            ),
            "you round the frequencies down. A frequency need not be a whole number.": (
                lambda *a: np.floor(_pitches(*a))
            ),
        },
    )


def check_moving_average(moving_average):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _no_loop(trial):
        made = trial.transfers
        if made.arrays + made.downloads > 50:
            return (
                f"the values are right, but you made {made.arrays:,} allocations and {made.downloads:,} "
                "downloads. Use operations on whole arrays, with no loop."
            )
        return None

    _USUAL = [_single_numbers, _no_loop]

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _series(rng):
        for length, width in [(90, 70), (12, 1), (12, 12), (4000, 3)]:
            yield cp.asarray(rng.uniform(900, 1100, length).astype("float32")), width

    def _averages(prices, width):
        windows = np.lib.stride_tricks.sliding_window_view(prices, width)
        return windows.mean(axis=1, dtype=float).astype("float32")

    def _accurate(trial):
        error = np.abs(trial.result.get() / trial.expected - 1).max()
        if error > 1e-5:
            return (
                f"for {len(trial.args[0]):,} prices near 1,000, your means are wrong by up to "
                f"{1000 * error:.2g}. float32 keeps seven digits. Which of your numbers grow large?"
            )
        return None

    return check(
        moving_average,
        _averages,
        _series,
        library="cupy",
        same_dtype=True,
        rtol=5e-3,
        rules=[_accurate, *_USUAL],
        par=_NO_TRANSFERS,
        mistakes={
            "the first window is missing.": lambda prices, width: _averages(prices, width)[1:],
            "these are the sums. Divide by `width`.": (
                lambda prices, width: width * _averages(prices, width)
            ),
        },
    )


def check_settle(settle):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    def _coolings(rng):
        for needed, hottest in [(200, 80.0), (41, -80.0), (1, 80.0), (118, 80.0)]:
            start = np.r_[rng.uniform(-1, 1, 299), hottest]
            # Step number n changes the last element by 4 * 0.95 ** (n - 1).
            yield cp.asarray(start), 4 * 0.95 ** (needed - 1.5), needed

    def _counted(settle, x, tolerance, needed):
        steps = 0

        def step(x):
            nonlocal steps
            steps += 1
            if steps > 1000:
                raise RuntimeError("The check stopped your loop, because it took over 1,000 steps.")
            return 0.95 * x

        result = settle(step, x, tolerance)
        if result is None:
            return None
        about = f"you took {steps} steps, and this input needs {needed}."
        assert steps >= needed, f"{about} Test the largest absolute change that one step makes."
        assert steps < needed + 20, (
            f"{about} Test the change of a single step, at least every 20 steps."
        )
        return result / 0.95**steps

    return check(
        settle,
        lambda x, *_: x,
        _coolings,
        run=_counted,
        library="cupy",
        rules=[_single_numbers],
        par=rules.Par("download", 10, lambda trial: trial.transfers.downloads),
    )


def check_to_screen(to_screen):
    from helpers import check
    import cupy as cp
    import numpy as np

    def _lights(rng):
        for dtype in ("float64", "float32"):
            values = np.r_[-0.3, 0, 0.001, 0.003, 0.0033, 0.004, 1, 1.7, rng.uniform(0.01, 1, 40)]
            yield (cp.asarray(values.reshape(6, 8).astype(dtype)),)

    def _curve(v):
        return np.where(v < 0.0031, 12.92 * v, 1.055 * np.abs(v) ** (1 / 2.4) - 0.055)

    def _fused(trial):
        if not isinstance(trial.fn, type(cp.fuse(_curve))):
            return (
                "the values are right, but `to_screen` is not fused. Put `@cp.fuse()` above its `def`."
            )
        return None

    return check(
        to_screen,
        lambda light: _curve(light.clip(0, 1)),
        _lights,
        library="cupy",
        same_dtype=True,
        rules=[_fused],
        mistakes={"first limit the values to the range from 0 to 1.": _curve},
    )


def check_energy(energy):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _single_numbers(trial):
        made = trial.transfers
        if made.bytes_down > 32 * made.downloads:
            return f"the values are right, but you made {made}. Compute on the device."
        return None

    _NO_TRANSFERS = rules.Par(
        "transfer", 0, lambda trial: trial.transfers.uploads + trial.transfers.downloads
    )

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    def _energy(stars):
        first, second = np.triu_indices(len(stars), 1)
        return (1 / np.linalg.norm(stars[first] - stars[second], axis=1)).sum()

    return check(
        energy,
        _energy,
        lambda rng: _uploaded((rng.normal(size=(400, 2)),)),
        run=rules.one_number,
        rules=[
            _single_numbers,
            rules.few_arrays(lambda stars: 790, "Use at most 40 chunks."),
            rules.within_memory(cp, lambda stars: 600_000, "Take fewer rows at a time."),
        ],
        par=_NO_TRANSFERS,
        mistakes={
            "you count each pair twice.": lambda stars: 2 * _energy(stars),
            "the distance from a star to itself is 0, and CuPy divides by 0 with no warning.": (
                lambda stars: np.inf
            ),
        },
    )


def check_soundtrack(soundtrack):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _uploaded(*cases):
        return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]

    _host_waits = []

    def _watched(soundtrack, voice, music):
        """Work is done at once on the practice device, so this follows what is known to come first."""
        from unittest import mock

        finished, launched, results = set(), {}, []  # `finished` is what the host has waited for

        def wait_for(work):
            _host_waits.append(work)
            finished.update(work)

        class Event(cp.cuda.Event):
            def record(self, stream=None):
                stream = stream or cp.cuda.get_current_stream()
                self.after = set(getattr(stream, "after", ()))
                super().record(stream)

            def synchronize(self):
                wait_for(self.after)
                super().synchronize()

        class Stream(cp.cuda.Stream):
            def record(self, event=None):
                event = event or Event()
                event.record(self)
                return event

            def wait_event(self, event):
                self.after |= getattr(event, "after", set())
                super().wait_event(event)

            def synchronize(self):
                wait_for(self.after)
                super().synchronize()

        first, second = Stream(non_blocking=True), Stream(non_blocking=True)
        first.after, second.after = set(), set()

        def noted(name, fn):
            def launch(*args):
                stream = cp.cuda.get_current_stream()
                after = getattr(stream, "after", set())
                launched[name] = stream, after | finished
                after.add(name)
                results.append(fn(*args))  # kept until the device has finished
                return results[-1]

            return launch

        _host_waits.clear()
        work = {"voice": lambda: voice + 1, "music": lambda: music * 2, "mix": lambda a, b: a + b / 4}
        cp.cuda.Device().synchronize()
        with mock.patch.object(cp.cuda, "Event", Event):
            result = soundtrack(*(noted(*item) for item in work.items()), first, second)
        cp.cuda.Device().synchronize()
        for name, stream in [("voice", "first"), ("music", "second"), ("mix", "first")]:
            assert name in launched, f"you never call `{name}`."
            wanted = first if stream == "first" else second
            assert launched[name][0] is wanted, f"call `{name}` inside `with {stream}:`."
        assert "voice" not in launched["music"][1] and "music" not in launched["voice"][1], (
            "one of `voice` and `music` waits for the other. Launch both before you wait."
        )
        assert "music" in launched["mix"][1], (
            "on a GPU, `mix` could start before `music` has finished, and read wrong numbers. After you "
            "launch `music`, make `first` wait for `second`."
        )
        return result

    return check(
        soundtrack,
        lambda voice, music: voice + 1 + music / 2,
        lambda rng: _uploaded((rng.normal(size=50), rng.normal(size=50))),
        run=_watched,
        library="cupy",
        par=rules.Par("wait", 0, lambda trial: len(_host_waits)),
    )
