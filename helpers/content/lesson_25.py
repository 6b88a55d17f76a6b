"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "25 · Kernel puzzles",
    "notebook": "25_kernel_puzzles.ipynb",
    "exercises": {
        "25/pool": {
            "heading": "Puzzle 1: pooling",
            "defines": [
                "pool"
            ]
        },
        "25/planes": {
            "heading": "Puzzle 2: colour planes",
            "defines": [
                "planes"
            ]
        },
        "25/energy": {
            "heading": "Puzzle 3: four numbers in one read",
            "defines": [
                "energy"
            ]
        },
        "25/fade_in": {
            "heading": "Puzzle 4: too few threads",
            "defines": [
                "fade_in"
            ]
        },
        "25/dot": {
            "heading": "Puzzle 5: a dot product",
            "defines": [
                "dot"
            ]
        },
        "25/warmest": {
            "heading": "Puzzle 6: a warp for each row",
            "defines": [
                "warmest"
            ]
        },
        "25/words": {
            "heading": "Puzzle 7: a vote",
            "defines": [
                "words"
            ]
        },
        "25/convolve": {
            "heading": "Puzzle 8: convolution with a halo",
            "defines": [
                "convolve"
            ]
        },
        "25/worst_fall": {
            "heading": "Puzzle 9: a row for each thread",
            "defines": [
                "worst_fall"
            ]
        },
        "25/prefix_sum": {
            "heading": "Puzzle 10: a prefix sum",
            "defines": [
                "prefix_sum"
            ]
        },
        "25/nearest_car": {
            "heading": "Puzzle 11: all pairs",
            "defines": [
                "nearest_car"
            ]
        },
        "25/softmax": {
            "heading": "Puzzle 12: softmax of a row",
            "defines": [
                "softmax"
            ]
        },
        "25/product": {
            "heading": "Puzzle 13: a tiled matrix product",
            "defines": [
                "product"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_pool(pool):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _different(rng, *shape, start=1):
        """Whole numbers, which are easy to read and give exact sums. No two are the same."""
        return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _pooling(answer, x):
        groups = (len(x) + 3) // 4
        return _plan(answer, _cover(groups, 32), (32,), x, _unset(groups))

    def _pooled(x):
        return np.maximum.reduceat(x, np.arange(0, len(x), 4))

    return check(
        pool,
        _pooled,
        lambda rng: [(_different(rng, n, start=-n + 3),) for n in (22, 1, 8, 1001, 1024)],
        run=rules.launch(_pooling, draw="plot_threads"),
        mistakes={
            "a group of negative numbers gives 0. Start from one of the group's own numbers.": (
                lambda x: np.maximum(_pooled(x), 0)
            )
        },
        par=_sectors(_pooling, 544),
    )


def check_planes(planes):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _different(rng, *shape, start=1):
        """Whole numbers, which are easy to read and give exact sums. No two are the same."""
        return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _separating(answer, x):
        return _plan(answer, _cover(x.size, 32), (32,), x, _unset(3, len(x)))

    return check(
        planes,
        lambda x: x.T,
        lambda rng: [(_different(rng, n, 3),) for n in (5, 320)],
        run=rules.launch(_separating, draw="plot_threads"),
        mistakes={
            "`y` has the numbers in the same order as `x`.": lambda x: x.reshape(3, -1),
            "you treat `x` as three planes, and `y` as pixels. It is the other way round.": (
                lambda x: x.reshape(3, -1).T.reshape(3, -1)
            ),
        },
        par=_sectors(_separating, 300),
    )


def check_energy(energy):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _different(rng, *shape, start=1):
        """Whole numbers, which are easy to read and give exact sums. No two are the same."""
        return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _moving(answer, x):
        return _plan(answer, _cover(len(x), 32), (32,), x, _unset(len(x)))

    return check(
        energy,
        lambda x: x[:, 0] * (x[:, 1:] ** 2).sum(axis=1) / 2,
        lambda rng: [(_different(rng, 3, 4),), (_digits(rng, 200, 4),)],
        run=rules.launch(_moving),
        mistakes={
            "every energy is 0. In C, `1 / 2` divides integers and gives 0.": lambda x: 0 * x[:, 0],
            "you use the last number as the mass. The mass is the first number, which is `.x`.": (
                lambda x: x[:, 3] * (x[:, :3] ** 2).sum(axis=1) / 2
            ),
        },
        par=_sectors(_moving, 125),
    )


def check_fade_in(fade_in):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _fading(answer, x):
        return _plan(answer, (1,), (64,), x, _unset(len(x)))

    return check(
        fade_in,
        lambda x: x * np.arange(len(x)) / len(x),
        lambda rng: [(_digits(rng, n),) for n in (10, 1000)],
        run=rules.launch(_fading),
        mistakes={"the sound is silent. In C, `k / n` divides integers and gives 0.": np.zeros_like},
        par=_sectors(_fading, 250),
    )


def check_dot(dot):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _selling(answer, x, w):
        return _plan(answer, _cover(len(x), 64), (64,), x, cp.zeros(1, "f"), w)

    def _income(x, w, counted=slice(None)):
        return (x * w)[counted].sum(keepdims=True)

    return check(
        dot,
        _income,
        lambda rng: [(_digits(rng, n), _digits(rng, n)) for n in (7, 1000)],
        run=rules.launch(_selling),
        mistakes={
            "only the first warp of each block adds its sum. Every warp has a lane 0.": (
                lambda x, w: _income(x, w, np.arange(len(x)) % 64 < 32)
            )
        },
        par=_sectors(_selling, 282),
    )


def check_warmest(warmest):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _different(rng, *shape, start=1):
        """Whole numbers, which are easy to read and give exact sums. No two are the same."""
        return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _warming(answer, x):
        return _plan(answer, (len(x),), (32,), x, _unset(len(x)))

    def _stations(rng):
        yield (_different(rng, 3, 5, start=-40),)
        # Each column holds the largest number of one row.
        yield (cp.asarray(rng.integers(-900, -100, (72, 72)) + 900 * np.eye(72), "f"),)

    return check(
        warmest,
        lambda x: x.max(axis=1),
        _stations,
        run=rules.launch(_warming),
        mistakes={
            "a row of negative numbers gives 0. Which starting value can never be the largest?": (
                lambda x: np.maximum(x.max(axis=1), 0)
            ),
            "you use only the first 32 numbers of each row.": lambda x: x[:, :32].max(axis=1),
        },
        par=_sectors(_warming, 720),
    )


def check_words(words):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _reading(answer, x):
        return _plan(answer, _cover(len(x), 64), (64,), x, cp.zeros(1, "f"))

    def _texts(rng):
        scrambled = "".join(rng.choice(list("ab! "), 150))
        for text in ["to be  or not", " a b ", scrambled, "a warp has 32 lanes,  and a sector " * 29]:
            yield (cp.asarray([ord(letter) for letter in text], "f"),)

    return check(
        words,
        lambda x: np.float32([len(bytes(x.astype(np.uint8)).split())]),
        _texts,
        run=rules.launch(_reading),
        mistakes={
            "you count the spaces, but several spaces can stand between two words.": (
                lambda x: np.float32([(x == 32).sum() + 1])
            ),
            "one word is missing. The text can start with a word, and can end with one.": (
                lambda x: np.float32([len(bytes(x.astype(np.uint8)).split()) - 1])
            ),
        },
        par=_sectors(_reading, 309),
    )


def check_convolve(convolve):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _filtering(answer, x, w):
        return _plan(answer, _cover(len(x), 64), (64,), x, _unset(len(x)), w)

    def _filtered(x, w):
        return np.correlate(np.pad(x, 2), w)

    return check(
        convolve,
        _filtered,
        lambda rng: [(_digits(rng, n), cp.asarray([1, 2, 4, 8, 16], "f") + n) for n in (9, 128, 1000)],
        run=rules.launch(_filtering),
        mistakes={
            "the weights are in reverse order.": lambda x, w: _filtered(x, w[::-1]),
            "each block treats the numbers of the blocks beside it as 0. Read the halo from `x`.": (
                lambda x, w: np.concatenate([_filtered(x[k : k + 64], w) for k in range(0, len(x), 64)])
            ),
        },
        par=_sectors(_filtering, 327),
    )


def check_worst_fall(worst_fall):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _falling(answer, x):
        return _plan(answer, _cover(len(x), 32), (32,), x, _unset(len(x)))

    def _shares(rng):
        prices = rng.integers(100, 200, (96, 32))
        prices[0] = np.arange(100, 132)  # never falls
        prices[1, [0, 1]] = 300, 50  # falls most at the start
        prices[2, [30, 31]] = 300, 50  # and at the end
        return [(cp.asarray(prices, "f"),)]

    return check(
        worst_fall,
        lambda x: (np.maximum.accumulate(x, axis=1) - x).max(axis=1),
        _shares,
        run=rules.launch(_falling, draw="plot"),
        mistakes={
            "that is the highest price minus the lowest. The high price must come first.": (
                lambda x: np.ptp(x, axis=1)
            ),
            "that is the worst fall from one day to the next. A fall can take many days.": (
                lambda x: np.maximum(-np.diff(x), 0).max(axis=1)
            ),
        },
        rules=[
            rules.traffic_at_most(
                _falling,
                lambda x: {"load_sectors": x.size // 8},
                "Let the whole warp read one row at a time, into shared memory.",
            )
        ],
        par=rules.Par(
            "bank conflict", 0, lambda trial: traffic(*_falling(trial.fn, *trial.args)).bank_conflicts
        ),
    )


def check_prefix_sum(prefix_sum):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _raining(answer, x):
        return _plan(answer, (1,), (256,), x, _unset(len(x)))

    return check(
        prefix_sum,
        np.cumsum,
        lambda rng: [(_digits(rng, n),) for n in (11, 256)],
        run=rules.launch(_raining),
        mistakes={
            "each sum leaves out its own day.": lambda x: np.cumsum(x) - x,
            "the sum starts again in each warp. A shuffle cannot reach another warp.": (
                lambda x: np.concatenate([x[k : k + 32].cumsum() for k in range(0, len(x), 32)])
            ),
        },
        par=_sectors(_raining, 64),
    )


def check_nearest_car(nearest_car):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _different(rng, *shape, start=1):
        """Whole numbers, which are easy to read and give exact sums. No two are the same."""
        return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _driving(answer, x):
        return _plan(answer, _cover(len(x), 64), (64,), x, _unset(len(x)))

    def _gaps(x, skip_equal=False):
        distances = np.abs(x[:, None] - x)
        distances[distances == 0 if skip_equal else np.diag_indices(len(x))] = np.inf
        return distances.min(axis=1)

    def _roads(rng):
        yield (cp.asarray([40, 1, 40, 25, 99_000], "f"),)
        yield (_different(rng, 300) ** 2,)

    return check(
        nearest_car,
        _gaps,
        _roads,
        run=rules.launch(_driving),
        mistakes={
            "each car finds itself, at a distance of 0.": np.zeros_like,
            "two cars can have the same position. Skip a car by its index, and not by its position.": (
                lambda x: _gaps(x, skip_equal=True)
            ),
        },
        par=_sectors(_driving, 266),
    )


def check_softmax(softmax):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _scoring(answer, x):
        return _plan(answer, (len(x),), (32,), x, cp.full_like(x, -1))

    @rules.checked_kernels
    def _scored(answer, x):
        kernel, blocks, threads, arguments = _scoring(answer, x)
        kernel(blocks, threads, arguments)
        return arguments[1].get()

    def _probabilities(answer, x):
        y = _scored(answer, x)
        assert not (y == -1).any(), "some elements of `y` were never set. A row can have 128 scores."
        assert np.isfinite(y).all(), (
            "`y` has NaN or infinity, because `exp` overflowed or a whole row became 0. Subtract the "
            "row's largest score from each score first. That score can be negative."
        )
        return y

    def _softmax(x):
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def _scores(rng):
        yield (_digits(rng, 3, 5) + cp.asarray([[0], [1900], [-1900]], "f"),)
        # Each column holds a score that is far above the rest of its row.
        yield (cp.asarray(rng.integers(0, 9, (40, 40)) + 500 * np.eye(40), "f"),)
        yield (_digits(rng, 16, 128),)

    return check(
        softmax,
        _softmax,
        _scores,
        run=_probabilities,
        rtol=1e-4,
        atol=1e-7,
        par=_sectors(_scoring, 512),
    )


def check_product(product):
    from helpers import check
    from helpers import rules
    from helpers import traffic
    import cupy as cp
    import numpy as np

    FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""

    def launch(body, blocks, threads, x, y, w=None):
        """The kernel with this body, and the three parts of its launch."""
        kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
        n, m = len(x), x.size // len(x)
        return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))

    def _plan(answer, blocks, threads, x, y, w=None):
        body = rules.returned(answer(), str, "the lines of C as a string")
        return launch(body, blocks, threads, x, y, w)

    def _cover(count, size):
        return ((count + size - 1) // size,)

    def _unset(*shape):
        return cp.full(shape, cp.nan, cp.float32)

    def _different(rng, *shape, start=1):
        """Whole numbers, which are easy to read and give exact sums. No two are the same."""
        return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")

    def _digits(rng, *shape):
        return cp.asarray(rng.integers(1, 10, shape), "f")

    def _sectors(plan, par):
        def count(trial):
            found = traffic(*plan(trial.fn, *trial.args))
            return found.load_sectors + found.store_sectors + found.atomic_sectors

        return rules.Par("sector", par, count)

    def _multiplying(answer, x, w):
        n = len(x)
        return _plan(answer, _cover(n, 16) * 2, (16, 16), x, _unset(n, n), w)

    return check(
        product,
        np.matmul,
        lambda rng: [
            (_different(rng, n, m) % 97, _digits(rng, m, n)) for n, m in [(3, 5), (19, 33), (48, 64)]
        ],
        run=rules.launch(_multiplying),
        mistakes={
            "the result is transposed.": lambda x, w: (x @ w).T,
            "only the first 16 columns of `x` are used. Loop over the tiles.": (
                lambda x, w: x[:, :16] @ w[:16]
            ),
        },
        par=_sectors(_multiplying, 2592),
    )
