# %% [markdown]
# # 31 · Project: port a source finder
#
# **An observatory wants to search its images on a GPU. Can you deliver the port, and should they use
# it?**
#
# In a project, you choose the steps yourself. You get a working program, a goal and two checks. You
# deliver a port, a report and a short written decision.
#
# *120 minutes. After [lesson 14](14_port_a_program.ipynb). You need no GPU.*

# %% tags=["setup"] runtime="gpu"
from helpers import alt_text, check, compare, rules, setup, transfers

setup("cupy", "scipy")

# %% [markdown]
# ## The program
#
# A *source* is a small bright area in an image of the sky, such as a star. `find_sources` takes the
# camera's 16-bit image, and returns a table with one row for each source, brightest first. The
# columns are the source's row and column in the image, its total light (*flux*), its area in pixels,
# and its radius. SciPy's `label` finds the groups of bright pixels that touch each other. It numbers
# the groups from 1, and gives all other pixels the number 0.

# %%
import cupy as cp
import matplotlib.pyplot as plt
import numpy as np
import scipy.ndimage
from cupyx.scipy import ndimage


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


# %% [markdown]
# `night_sky` makes simulated images, so that you can test with any size and any number of stars.


# %% tags=["given"]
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


# %% tags=["same"]
image = night_sky()
table = find_sources(image)
print(len(table), "sources. The three brightest:")
print(np.array2string(table[:3], precision=1, suppress_small=True))

# %% tags=["figure"]
_, ax = plt.subplots(figsize=(7, 5.4))
ax.imshow(image, cmap="gray", vmin=900, vmax=1400)
ax.scatter(table[:, 1], table[:, 0], s=170, facecolors="none", edgecolors="gold")
ax.set(title=f"A simulated image, with a circle around each of its {len(table)} sources")
ax.set(xlabel="column", ylabel="row")
ax.grid(False)
alt_text(
    f"A dark image with horizontal stripes and scattered stars. {len(table)} stars have a circle "
    "around them. Stars that touch the edge have none."
)

# %% [markdown]
# ## The goal
#
# The observatory takes 2,000 images in a night. Each has 4096 × 4096 pixels, and up to 20,000
# sources. All of a night's images must be searched within one hour.
#
# ### Part 1: the port
#
# Write `find_sources_gpu`, which takes the same arguments as `find_sources`. You may define other
# functions in its cell. The port is accepted when it meets these goals:
#
# - **The same sources.** It returns the same NumPy table, to six digits, even for an image with no
#   sources.
# - **The work is on the device.** It uploads the image once, as 16-bit integers. Its downloads
#   total less than a quarter of `image.nbytes`.
# - **Copies do not grow.** More sources or a larger image do not need more uploads or downloads.
# - **Allocations do not grow** either. An *allocation* is a new device array, and usually means a
#   kernel launch. A ledger from `transfers()` counts allocations in `.arrays`.
# - **It fits in memory.** It needs at most 200 bytes of device memory for each pixel.


# %% tags=["exercise"]
def find_sources_gpu(image, threshold=5.0, smallest=12):
    # BEGIN SOLUTION
    flat = cp.asarray(image).astype(cp.float64)
    smooth = ndimage.gaussian_filter(flat - cp.median(flat, axis=1, keepdims=True), 1.5)

    def statistics(chosen):
        mean = (smooth * chosen).sum() / chosen.sum()
        return mean, cp.sqrt(((smooth - mean) ** 2 * chosen).sum() / chosen.sum())

    ordinary = cp.ones(smooth.shape, dtype=bool)
    for _ in range(8):
        sky, noise = statistics(ordinary)
        ordinary &= cp.abs(smooth - sky) < 3 * noise
    sky, noise = statistics(ordinary)
    labels, count = ndimage.label(smooth - sky > threshold * noise)
    if count == 0:
        return np.empty((0, 5))

    rows, columns = cp.nonzero(labels)
    source, light = labels[rows, columns] - 1, smooth[rows, columns] - sky

    def total(values):
        sums = cp.zeros(count)
        cp.add.at(sums, source, values)
        return sums

    flux, area = total(light), total(1.0)
    row, column = total(light * rows) / flux, total(light * columns) / flux
    squares = (rows - row[source]) ** 2 + (columns - column[source]) ** 2
    radius = cp.sqrt(total(light * squares) / flux)
    height, width = image.shape
    at_edge = (rows == 0) | (rows == height - 1) | (columns == 0) | (columns == width - 1)
    wanted = (area >= smallest) & (total(at_edge.astype(cp.float64)) == 0)
    table = cp.stack([row, column, flux, area, radius], axis=1)[wanted].get()
    return table[np.argsort(-table[:, 2])]
    # END SOLUTION


# %% tags=["check"]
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


check(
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

# %% [markdown] tags=["hint"]
# First make a port that gives the right table, and verify each function against the original. Then
# use `transfers()` on an image with 5 stars and on an image with 50. Which lines grow?

# %% [markdown] tags=["hint"]
# Every column of the table is made of sums over the pixels of one source. A sum can also count a
# source's pixels on the edge. Puzzle 7 in [notebook 20](20_cupy_puzzles.ipynb) computes such sums
# for all groups at once.

# %% [markdown] tags=["answer"]
# The loop over the rows became an `axis`. The sky's pixels stay in place, and a mask says which of
# them count. The loop over the sources became six sums by label.
#
# A few copies remain, in the filter, in `label` and for the sizes of two results. Their number is
# fixed, so they matter little for a large image. The image is uploaded as 16-bit integers, which is
# a quarter of the bytes of float64. The small table is sorted on the host.
#
# The original reads the whole image once for each source, and the port does not. NumPy would gain
# from that change too, so a fair baseline needs it.

# %% [markdown]
# ### Part 2: the report
#
# The observatory wants to repeat your measurement on its own machines. Write `report`, which tests
# any `port` against any `original` on `image`. Both are functions that take an image. `report`
# returns one string, which is accepted when it contains:
#
# - the `.report()` from `compare`, with `original` as the baseline, under the name `"original"`;
# - the numbers of uploads and downloads in **one** call of `port`. Write them as a ledger prints
#   them, for example "2 uploads" and "1 download".
#
# If the two results differ, `report` must raise a `ValueError`. `compare` tests float64 to nine
# digits. If your port is right to only six, pass `rtol=1e-6`.


# %% tags=["exercise"]
def report(original, port, image):
    # BEGIN SOLUTION
    versions = {"original": lambda: original(image), "port": lambda: port(image)}
    comparison = compare(versions, budget=0.3)
    with transfers() as ledger:
        port(image)
    return f"{comparison.report()}\n\nOne call of the port makes {ledger}."
    # END SOLUTION


# %% tags=["check"]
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


check(
    report,
    lambda image, copies: True,
    lambda rng: [(rng.uniform(0, 9, (12, 5)), int(rng.integers(3, 10)))],
    run=_reported,
)

# %% [markdown] tags=["hint"]
# Lesson 14 shows how a comparison becomes a report. An f-string turns a report or a ledger into text.

# %% [markdown] tags=["hint"]
# `compare` calls each function many times, so a ledger around it counts too much.

# %% [markdown] tags=["answer"]
# The report names the hardware, and says if the port ran on the practice device. So a reader cannot
# mistake a test without a GPU for a measurement.

# %% [markdown]
# ## Your decision
#
# Print your report for a large image, such as `night_sky((1024, 1024), stars=500)`. That can take a
# minute. Then replace the text in the next cell with your advice to the observatory, in at most 200
# words.

# %% [markdown]
# *Write your decision here. Double-click this cell to edit it.*

# %% [markdown]
# No check reads your decision. Judge it with this table, or ask a colleague to. Each row is worth
# up to two points, and a good decision gets at least eight.
#
# | Question | One point | Two points |
# |:--|:--|:--|
# | What should they do? | You recommend one version | You also compare its time with the 1.8 seconds that each image may take |
# | Is it right? | You say that the tables agree | You also name the images and the tolerance that you tested |
# | Is the baseline fair? | You say which gain comes from the rewrite and not from the GPU | You time a NumPy version that has the same rewrites |
# | Where do the numbers come from? | You name the hardware and the size of the image | You also mark each number as measured or estimated, and include the copies |
# | What is still unknown? | You name a limit of your evidence | You also say which measurement would change your advice |
#
# Without a GPU, you can still get every point. Measure the two NumPy versions, and estimate the
# GPU's time as in lesson 14. "Use NumPy" can be the right decision.

# %% [markdown]
# ## What to remember
#
# - A loop over the objects in an image can often become a few sums by label.
# - A fixed number of small copies does little harm. Copies that grow with the data are costly.
# - A port is finished when someone else can repeat your evidence.
#
# **Next:** port a program of your own. The course's page `docs/your-own-code.md` lists the steps.
