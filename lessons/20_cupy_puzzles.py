# %% [markdown]
# # 20 · CuPy puzzles
#
# **Can you write array code that stays on the GPU?**
#
# Here are fourteen puzzles, from easy to hard. You can do them in any order.
#
# *150 minutes. After [lesson 02](02_cupy_basics.ipynb). You need no GPU.*

# %% tags=["setup"] runtime="gpu"
from helpers import alt_text, check, diagrams, rules, setup, transfers

setup("cupy")

# %% [markdown]
# ## The rules
#
# These rules hold for every puzzle, unless its text says otherwise:
#
# - Arrays come in as CuPy arrays, and you return a CuPy array. One number can be a 0-d array or a
#   Python number.
# - Do not change the inputs, and do not loop over elements or rows.
# - Compute on the device. You may download single numbers, but no whole array.
#
# Most puzzles have a *par*: a number of transfers or allocations to aim for. A right answer passes
# even if it needs more, and the check shows your number and par. A *transfer* is an upload or a
# download. An *allocation* is a new array on the device. A view, such as a slice, needs no
# allocation. You can count both yourself:

# %% tags=["same"]
import cupy as cp
import numpy as np

x = cp.arange(8.0)
with transfers() as ledger:
    print((2 * x[::2] + 1).get())
print(ledger.uploads + ledger.downloads, "transfer and", ledger.arrays, "allocations")


# %% tags=["hidden"]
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


def _allocations(par):
    return rules.Par("allocation", par, lambda trial: trial.transfers.arrays)


def _uploaded(*cases):
    return [tuple(cp.asarray(x) if isinstance(x, np.ndarray) else x for x in c) for c in cases]


# %% [markdown]
# ## Shapes and masks
#
# ### Puzzle 1: white balance
#
# `image` has the shape `(height, width, 3)`, with one *channel* each for red, green and blue.
# Multiply each channel by one number, so that the channel's mean becomes the mean of the whole
# original image. Keep the dtype. **Par: 0 transfers.**


# %% tags=["exercise"]
def white_balance(image):
    # BEGIN SOLUTION
    return image * (image.mean() / image.mean(axis=(0, 1)))
    # END SOLUTION


# %% tags=["check"]
def _photos(rng):
    for shape, dtype in [((60, 3, 3), "float64"), ((5, 8, 3), "float32")]:
        yield (cp.asarray((rng.uniform(0.1, 1, shape) * [0.9, 0.6, 0.3]).astype(dtype)),)


check(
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

# %% [markdown] tags=["hint"]
# `axis` can be a tuple. Which axes must disappear, so that three means remain?

# %% [markdown] tags=["hint"]
# An array of shape `(3,)` broadcasts along the last axis of `image`. Do not call `float` on a mean,
# because that downloads it.

# %% [markdown] tags=["answer"]
# Broadcasting compares shapes from the last axis, so three factors fit the three channels. The mean
# of the whole image stays on the device as a 0-d array.

# %% [markdown]
# ### Puzzle 2: every distance
#
# `a` and `b` hold particles in a plane, with the shapes `(n, 2)` and `(m, 2)`. Return the `(n, m)`
# array of the distances from each particle of `a` to each particle of `b`. The particles may be
# close together and far from the origin. **Par: 2 allocations.**


# %% tags=["exercise"]
def distances(a, b):
    # BEGIN SOLUTION
    offsets = a[:, None] - b
    return cp.hypot(offsets[..., 0], offsets[..., 1])
    # END SOLUTION


# %% tags=["check"]
def _particles(rng):
    return _uploaded(
        (rng.normal(size=(60, 2)), rng.normal(size=(55, 2))),
        tuple(rng.normal(5000, 1, (n, 2)).astype("float32") for n in (6, 9)),
    )


def _distances(a, b):
    return np.linalg.norm(a[:, None] - b, axis=2)


check(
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

# %% [markdown] tags=["hint"]
# `a[:, None]` has the shape `(n, 1, 2)`. What is the shape of `a[:, None] - b`?

# %% [markdown] tags=["hint"]
# `cp.hypot(x, y)` computes `sqrt(x**2 + y**2)` in one kernel. Its arguments can be views of one
# array.

# %% [markdown] tags=["answer"]
# Each operation allocates its result, but views are free. The formula `a·a - 2 a·b + b·b` is faster
# for many dimensions. But far from the origin it subtracts large numbers, and float32 then loses
# the distance.

# %% [markdown]
# ### Puzzle 3: missing prices
#
# In the 1-D array `prices`, a missing price is NaN, 0 or negative. Return the mean of the other
# prices, or 0 if all are missing. Indexing with a mask makes a download, because the host needs the
# size of the result. **Par: 0 transfers.**


# %% tags=["exercise"]
def mean_price(prices):
    # BEGIN SOLUTION
    known = prices > 0
    return cp.where(known, prices, 0).sum() / cp.maximum(known.sum(), 1)
    # END SOLUTION


# %% tags=["check"]
def _prices(rng):
    gaps = rng.permutation(np.r_[rng.uniform(0.1, 3, 60), 0.5, 0, 0, -1, -9])
    return _uploaded(
        (gaps,),
        (np.r_[gaps, np.nan],),
        (np.array([0, -1, np.nan]),),
        (np.array([0, 4.5, -1]),),
    )


check(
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

# %% [markdown] tags=["hint"]
# A mean is a sum divided by a count. Every comparison with NaN is false.

# %% [markdown] tags=["hint"]
# `cp.where` can replace the missing prices with 0. `cp.maximum` can keep the count above 0, with no
# `if`.

# %% [markdown] tags=["answer"]
# Keep the shape of the array, and replace the unwanted elements with a value that does not change
# the reduction. Then no size depends on the data, and the host does not have to wait.

# %% [markdown]
# ### Puzzle 4: the first loud sample
#
# `sound` is a 1-D array of positive and negative samples. Return the index of the first sample whose
# absolute value is above `level`, or -1 if there is none. **Par: 0 transfers.**


# %% tags=["exercise"]
def first_loud(sound, level):
    # BEGIN SOLUTION
    loud = cp.abs(sound) > level
    return cp.where(loud.any(), loud.argmax(), -1)
    # END SOLUTION


# %% tags=["check"]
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


check(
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

# %% [markdown] tags=["hint"]
# `argmax` gives the index of the first largest element. What does that mean for a mask?

# %% [markdown] tags=["hint"]
# `cp.where` also works on 0-d arrays, so it can choose between the index and -1.

# %% [markdown] tags=["answer"]
# A CPU would stop at the first loud sample. A GPU tests all the samples at once. `cp.nonzero` and a
# Python `if` would each make a download.

# %% [markdown]
# ### Puzzle 5: overdrive
#
# A guitar effect turns each sample `s` of `sound` into `tanh(gain * s) / tanh(gain)`, where `gain`
# is a positive Python number or NumPy float64. Return the new sound, with the dtype of `sound`. An
# operator such as `*=`, or the keyword `out=`, writes into an array that already exists.
# **Par: 1 allocation.**


# %% tags=["exercise"]
def overdrive(sound, gain):
    # BEGIN SOLUTION
    result = sound * float(gain)
    cp.tanh(result, out=result)
    result /= np.tanh(gain)
    return result
    # END SOLUTION


# %% tags=["check"]
check(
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

# %% [markdown] tags=["hint"]
# Let the first operation make the result. Then change that array in place. Compute `tanh(gain)` on
# the host, because `cp.tanh` of a number allocates a 0-d array.

# %% [markdown] tags=["hint"]
# A float32 array times a NumPy float64 is float64. A Python `float` does not change the dtype, and
# neither does an operation in place.

# %% [markdown] tags=["answer"]
# The plain formula makes three arrays of the size of `sound`. Working in place needs less memory,
# but it still launches three kernels. Puzzle 12 shows how to launch only one.

# %% [markdown]
# ## Indices and groups
#
# ### Puzzle 6: a secret code
#
# `text` is a 1-D array of bytes (`uint8`), and `table` is a shorter `uint8` array. Replace each byte
# `b` with `table[b]`, or with 63 (a question mark) if the table has no such entry. Return a `uint8`
# array. **Par: 0 transfers.**


# %% tags=["exercise"]
def encode(text, table):
    # BEGIN SOLUTION
    return cp.where(text < len(table), table[text], cp.uint8(63))
    # END SOLUTION


# %% tags=["check"]
def _messages(rng):
    for entries in (128, 100):
        text = np.r_[0, entries - 1, entries, 255, rng.integers(0, 256, 200)].astype("uint8")
        yield cp.asarray(text), cp.asarray(rng.integers(64, 256, entries).astype("uint8"))


check(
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

# %% [markdown] tags=["hint"]
# `table[text]` looks up all the bytes at once. Try it with an index that is too large.

# %% [markdown] tags=["hint"]
# Use `cp.where` to choose between the entry and 63.

# %% [markdown] tags=["answer"]
# NumPy raises `IndexError` for an index that is out of range. CuPy would have to wait for the GPU to
# do that, so the index wraps around with no error. You must test the range yourself.

# %% [markdown]
# ### Puzzle 7: takings by shop
#
# The shops have the numbers 0 to `count - 1`. In sale `i`, the shop `shops[i]` received the money
# `amounts[i]`. Return each shop's total (its *takings*), as floats. `cp.add.at(a, indices, values)`
# adds each value to `a` at its index, even where an index repeats. **Par: 0 transfers.**


# %% tags=["exercise"]
def takings(shops, amounts, count):
    # BEGIN SOLUTION
    totals = cp.zeros(count)
    cp.add.at(totals, shops, amounts)
    return totals
    # END SOLUTION


# %% tags=["check"]
def _every_sale_counts(takings, *sales):
    try:
        return takings(*sales)
    except Exception as refusal:  # The practice device refuses. A GPU would give wrong totals.
        assert "repeated index" not in str(refusal), (
            "a shop can have several sales, but `totals[shops] += amounts` keeps only one of them."
        )
        raise


check(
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

# %% [markdown] tags=["hint"]
# `totals[shops] += amounts` does not work, because it adds only one amount at a repeated index.

# %% [markdown] tags=["hint"]
# Start with an array of `count` zeros. `cp.add.at` changes that array, and returns nothing.

# %% [markdown] tags=["answer"]
# This step is called a *scatter-add*. `cp.bincount` with `weights` gives the same totals, but it
# makes two downloads to find the smallest and the largest index.

# %% [markdown]
# ### Puzzle 8: the most frequent words
#
# `counts[d, w]` says how often word `w` occurs in document `d`. The counts are unsigned integers, and
# within one document they are all different. For each document, return the indices of its `k` most
# frequent words, with the most frequent first. **Par: 0 transfers.**


# %% tags=["exercise"]
def top_words(counts, k):
    # BEGIN SOLUTION
    return cp.argsort(counts, axis=1)[:, ::-1][:, :k]
    # END SOLUTION


# %% tags=["check"]
def _documents(rng):
    for documents, words, k in [(60, 9, 3), (4, 30, 5), (3, 6, 6)]:
        counts = np.tile(7 * np.arange(words, dtype="uint32"), (documents, 1))
        yield cp.asarray(rng.permuted(counts, axis=1)), k


check(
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

# %% [markdown] tags=["hint"]
# `cp.argsort` gives the indices that would sort each row, from the smallest count to the largest.

# %% [markdown] tags=["hint"]
# A slice with the step -1 reverses an axis.

# %% [markdown] tags=["answer"]
# This step is called *top-k*. One call sorts all the rows, and the two slices are only views.

# %% [markdown]
# ## Signals
#
# ### Puzzle 9: the pitch of each note
#
# Each row of `notes` is a sound, with `rate` samples per second. `cp.fft.rfft` turns a row of `n`
# samples into an array of complex numbers. The absolute value at index `j` is the strength of the
# frequency `j * rate / n`. For each row, return its strongest frequency other than 0.
# **Par: 0 transfers.**


# %% tags=["exercise"]
def pitches(notes, rate):
    # BEGIN SOLUTION
    strengths = cp.abs(cp.fft.rfft(notes, axis=1))
    strongest = strengths[:, 1:].argmax(axis=1) + 1
    return strongest * rate / notes.shape[1]
    # END SOLUTION


# %% tags=["check"]
def _notes(rng):
    for rows, n, rate, offset in [(60, 64, 8000, 0), (4, 75, 16_000, 3)]:
        cycles = np.r_[1, rng.integers(2, 30, rows - 1)][:, None]
        wave = -np.cos(2 * np.pi * cycles * np.arange(n) / n + rng.uniform(-1, 1, (rows, 1)))
        yield cp.asarray(offset + wave + rng.normal(0, 0.02, wave.shape)), rate


def _pitches(notes, rate, first=1, add=1):
    strongest = np.abs(np.fft.rfft(notes))[:, first:].argmax(axis=1)
    return (strongest + add) * rate / notes.shape[1]


check(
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

# %% [markdown] tags=["hint"]
# One call of `cp.fft.rfft` transforms all the rows. Then you need `cp.abs` and `argmax`.

# %% [markdown] tags=["hint"]
# The result at index 0 is the sum of the row's samples. If you slice it off, add 1 to the index
# that you find.

# %% [markdown] tags=["answer"]
# One short FFT is too little work for a GPU. Most of CuPy's functions take a whole batch of inputs
# along another axis, and then the batch needs only one call.

# %% [markdown]
# ### Puzzle 10: a moving average
#
# `prices` is a long 1-D float32 array. Return the mean of every `width` consecutive prices, as a
# float32 array of length `len(prices) - width + 1`. Each mean must be right to five digits, and you
# may not loop over the width. **Par: 0 transfers.**


# %% tags=["exercise"]
def moving_average(prices, width):
    # BEGIN SOLUTION
    totals = cp.zeros(len(prices) + 1)
    totals[1:] = cp.cumsum(prices, dtype=cp.float64)
    return ((totals[width:] - totals[:-width]) / width).astype(cp.float32)
    # END SOLUTION


# %% tags=["check"]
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


check(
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

# %% [markdown] tags=["hint"]
# `cp.cumsum` gives the running total of an array. The sum of a window is the difference between two
# running totals.

# %% [markdown] tags=["hint"]
# Put a 0 before the running totals, for the first window. Compute the totals in float64, and convert
# only the result.

# %% [markdown] tags=["answer"]
# A running total is also called a *prefix sum*, and a GPU computes it in parallel. With it, the work
# does not depend on the width. But the totals grow large, so they need more digits than the prices.

# %% [markdown]
# ## Loops, memory and launches
#
# ### Puzzle 11: a loop that rarely waits
#
# Repeat `x = step(x)` until the largest absolute change in one step is at most `tolerance`. Return
# the last `x`. Each step changes `x` less than the step before it, and you may take up to 19 steps
# more than necessary. The check's inputs need at most 200 steps. **Par: 10 downloads.**


# %% tags=["exercise"]
def settle(step, x, tolerance):
    # BEGIN SOLUTION
    while True:
        for _ in range(20):
            before, x = x, step(x)
        if cp.abs(x - before).max() <= tolerance:
            return x
    # END SOLUTION


# %% tags=["check"]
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


check(
    settle,
    lambda x, *_: x,
    _coolings,
    run=_counted,
    library="cupy",
    rules=[_single_numbers],
    par=rules.Par("download", 10, lambda trial: trial.transfers.downloads),
)

# %% [markdown] tags=["hint"]
# Each `if` on a device value is a download. How many steps can you take between two tests?

# %% [markdown] tags=["hint"]
# Take 20 steps, and keep the array from just before the last of them. Compare only those last two
# arrays.

# %% [markdown] tags=["answer"]
# Between two tests, the host launches kernels without waiting, so the GPU stays busy. A few
# unnecessary steps usually cost less than a download in every step.

# %% [markdown]
# ### Puzzle 12: one kernel
#
# The decorator `@cp.fuse()` turns a function of elementwise steps into a single kernel, but that
# function cannot use indexing or an `if` on an array. Write it with operators and `cp.` functions,
# because most array methods do not work in a fused function.
#
# Complete the fused function `to_screen`. First limit each value of `light` to the range from 0 to
# 1, and call the result `v`. Return `12.92 * v` where `v < 0.0031`, and elsewhere
# `1.055 * v ** (1 / 2.4) - 0.055`. Keep the dtype.


# %% tags=["exercise"]
@cp.fuse()
def to_screen(light):
    # BEGIN SOLUTION
    v = cp.minimum(cp.maximum(light, 0), 1)
    return cp.where(v < 0.0031, 12.92 * v, 1.055 * v ** (1 / 2.4) - 0.055)
    # END SOLUTION


# %% tags=["check"]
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


check(
    to_screen,
    lambda light: _curve(light.clip(0, 1)),
    _lights,
    library="cupy",
    same_dtype=True,
    rules=[_fused],
    mistakes={"first limit the values to the range from 0 to 1.": _curve},
)

# %% [markdown] tags=["hint"]
# `cp.where` takes the place of the `if`. It computes both formulas for every element, and keeps one.

# %% [markdown] tags=["hint"]
# `cp.maximum` and `cp.minimum` can limit the values.

# %% [markdown] tags=["answer"]
# Without `fuse`, these lines launch eight kernels, and each one reads and writes a whole image. The
# fused kernel reads each value once and writes it once. [Lesson 04](04_kernels.ipynb) says more.

# %% [markdown]
# ### Puzzle 13: too many pairs
#
# `stars` has the shape `(400, 2)`, and holds positions in a plane. No two stars have the same
# position. Return the sum of `1 / distance` over all pairs of stars, with each pair counted once.
# You may use only 600 kB of device memory at a time. So you may split the rows into at most 40
# groups (*chunks*), and loop over the chunks. **Par: 0 transfers.**


# %% tags=["exercise"]
def energy(stars):
    # BEGIN SOLUTION
    total = 0
    for start in range(0, len(stars), 16):
        offsets = stars[start : start + 16, None] - stars
        distance = cp.hypot(offsets[..., 0], offsets[..., 1])
        total += cp.where(distance > 0, 1 / distance, 0).sum()
    return total / 2
    # END SOLUTION


# %% tags=["check"]
def _energy(stars):
    first, second = np.triu_indices(len(stars), 1)
    return (1 / np.linalg.norm(stars[first] - stars[second], axis=1)).sum()


check(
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

# %% [markdown] tags=["hint"]
# All the distances together take 1,280 kB. Compute the distances from a few stars to all the stars,
# add up their part of the sum, and then take the next few stars.

# %% [markdown] tags=["hint"]
# Several arrays of a chunk exist at the same time, so try 16 rows. Leave out the distances of 0 with
# `cp.where`. Keep the total on the device, and halve it at the end.

# %% [markdown] tags=["answer"]
# A chunk should be small enough to fit in memory, and large enough to give each kernel a lot of
# work. On a real GPU, that usually means millions of elements.
# [Lesson 03](03_when_the_gpu_loses.ipynb) says more about memory.

# %% [markdown]
# ### Puzzle 14: two streams
#
# A *stream* is a queue of GPU work. Work in one stream runs in order, but two streams can run at the
# same time. The picture shows the order that you need, and the table shows the tools.
#
# | Code | What it does |
# |:--|:--|
# | `with stream:` | Launches the work inside the statement into that stream |
# | `stream.synchronize()` | The host waits until the stream has finished its work |
# | `event = stream.record()` | Marks the point that the stream's queue has now reached |
# | `stream.wait_event(event)` | The stream's later work waits for that mark, and the host continues |

# %% tags=["figure"]
ax = diagrams.canvas((8, 2.3), x=(0, 10), y=(-0.5, 1.5))
diagrams.lane(ax, 1, "first", diagrams.DEVICE)
diagrams.lane(ax, 0, "second", diagrams.DEVICE)
for at, name in [((3, 1), "a = voice()"), ((4, 0), "b = music()"), ((7.8, 1), "mix(a, b)")]:
    diagrams.box(ax, at, name, family="monospace")
diagrams.arrow(ax, (3.9, 1), (7, 1))
diagrams.arrow(ax, (4.9, 0.05), (7, 0.85))
ax.text(6.1, 0.05, "must finish before mix starts")
alt_text(
    "Two lanes, for the streams first and second. voice runs in the first lane while music runs "
    "in the second. Arrows lead from both to mix, which runs later in the first lane."
)

# %% [markdown]
# Launch `voice()` in the stream `first` and `music()` in the stream `second`, so that neither waits
# for the other. Call their results `a` and `b`, and return `mix(a, b)`. `mix` must run in `first`,
# after both have finished. To wait, use only the tools in the table. **Par: 0 waits** by the host.


# %% tags=["exercise"]
def soundtrack(voice, music, mix, first, second):
    # BEGIN SOLUTION
    with first:
        a = voice()
    with second:
        b = music()
    first.wait_event(second.record())
    with first:
        return mix(a, b)
    # END SOLUTION


# %% tags=["check"]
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


check(
    soundtrack,
    lambda voice, music: voice + 1 + music / 2,
    lambda rng: _uploaded((rng.normal(size=50), rng.normal(size=50))),
    run=_watched,
    library="cupy",
    par=rules.Par("wait", 0, lambda trial: len(_host_waits)),
)

# %% [markdown] tags=["hint"]
# `mix` is in the same stream as `voice`, so those two already run in order. Only `music` needs a
# wait.

# %% [markdown] tags=["hint"]
# Record an event in `second` after you launch `music`. Make `first` wait for that event before you
# launch `mix`.

# %% [markdown] tags=["answer"]
# Without the wait, a GPU raises no error, and the result is only sometimes wrong. The event orders
# the two streams on the GPU, so the host is free to launch more work. In a longer program, also keep
# `b` until `mix` has finished, or CuPy may give its memory to new work in `second`.

# %% [markdown]
# ## What to remember
#
# - Keep shapes independent of the data. `cp.where` can replace both a mask and an `if`.
# - CuPy does not report an index that is out of range, or a division by 0.
# - Each operation allocates its result, unless it works in place or is fused.
# - Let the host wait rarely: test a loop only now and then, and order streams with events.
#
# **Next:** [05 · TensorFlow's NumPy API](05_tensorflow_numpy.ipynb) is the next core lesson. For
# more CuPy, take [lesson 14](14_port_a_program.ipynb) and then [project 31](31_project_port.ipynb).
