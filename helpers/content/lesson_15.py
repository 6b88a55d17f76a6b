"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "15 · Make a kernel fast",
    "notebook": "15_fast_kernels.ipynb",
    "exercises": {
        "15/twice_source": {
            "heading": "Exercise 1: a slow kernel that looks right",
            "defines": [
                "twice_source"
            ]
        },
        "15/tiled_source": {
            "heading": "Exercise 2: a tiled transpose",
            "defines": [
                "tiled_source"
            ]
        },
        "15/conflict_free_source": {
            "heading": "Exercise 3: remove the conflicts",
            "defines": [
                "conflict_free_source"
            ]
        },
        "15/private_bins_source": {
            "heading": "Exercise 4: private bins",
            "defines": [
                "private_bins_source"
            ]
        },
        "15/sum_source": {
            "heading": "Exercise 5: a sum",
            "defines": [
                "sum_source"
            ]
        }
    },
    "predictions": {
        "15/stride_four": {},
        "15/bank_strides": {}
    },
    "results": {
        "15/kernel_stride": {},
        "15/kernel_axes": {},
        "15/kernel_transpose": {},
        "15/padded_transpose": {},
        "15/kernel_histogram": {},
        "15/kernel_sum": {},
        "15/last_transpose": {},
        "15/kernel_product": {}
    }
}


def check_twice_source(twice_source):
    from helpers import check
    from helpers import rules
    import cupy as cp

    def square(source, name, z, side):
        """The kernel and its launch on the square array z, with blocks of side x side threads."""
        grid = ((len(z) + side - 1) // side,) * 2
        arguments = (z, cp.full_like(z, cp.nan), cp.int32(len(z)))
        return cp.RawKernel(source, name), grid, (side, side), arguments

    def _doubling(source, z):
        return square(rules.returned(source(), str, "the source text"), "twice", z, 16)

    return check(
        twice_source,
        lambda z: 2 * z,
        lambda rng: [(cp.asarray(rng.normal(size=(n, n)), "f"),) for n in (32, 56)],
        run=rules.launch(_doubling, draw="plot"),
        mistakes={"the result is transposed. Read and write the same element.": lambda z: 2 * z.T},
        rules=[
            rules.traffic_at_most(
                _doubling,
                lambda z: {"load_sectors": z.size // 8, "store_sectors": z.size // 8},
                "Neighbouring threads should use neighbouring elements.",
            )
        ],
    )


def check_tiled_source(tiled_source):
    from helpers import NotInPractice
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def square(source, name, z, side):
        """The kernel and its launch on the square array z, with blocks of side x side threads."""
        grid = ((len(z) + side - 1) // side,) * 2
        arguments = (z, cp.full_like(z, cp.nan), cp.int32(len(z)))
        return cp.RawKernel(source, name), grid, (side, side), arguments

    def _tiling(source, z):
        return square(rules.returned(source(), str, "the source text"), "transpose", z, 32)

    _launch_tiles = rules.launch(_tiling, draw="plot")

    def _transposed(source, z):
        try:
            out = _launch_tiles(source, z)
        except NotInPractice as report:
            assert len(z) % 32 == 0, (
                f"your kernel works when `n` is 64. It fails when `n` is {len(z)}, where the last tiles "
                "are not full. The read of `z` and the write to `out` each need a bounds guard that "
                "tests their own row and their own column. Keep the barrier outside both guards, and "
                f"do not return before it. The fault was: {str(report).splitlines()[0]}"
            )
            raise
        assert "__shared__" in source() or np.isin(out.get(), z.get()).all(), (
            "`out` has numbers that are not in `z`. Declare the tile with `__shared__`. Without that "
            "word, each thread has a separate tile."
        )
        return out

    return check(
        tiled_source,
        lambda z: z.T,
        lambda rng: [(cp.asarray(rng.normal(size=(n, n)), "f"),) for n in (64, 72)],
        run=_transposed,
        mistakes={
            "`out` is a plain copy of `z`.": lambda z: z,
            "each tile is transposed, but it is still in its old place in the array.": lambda z: (
                z[:64, :64].reshape(2, 32, 2, 32).swapaxes(1, 3).reshape(64, 64)
            ),
            "each tile is in the right place, but it is transposed twice or not at all. Follow one "
            "element from `z`, through the tile, to `out`.": lambda z: (
                z[:64, :64].reshape(2, 32, 2, 32).swapaxes(0, 2).reshape(64, 64)
            ),
        },
        rules=[
            rules.traffic_at_most(
                _tiling,
                lambda z: {"load_sectors": z.size // 8, "store_sectors": z.size // 8},
                "In both `z` and `out`, compute the column from `threadIdx.x`.",
            )
        ],
    )


def check_conflict_free_source(conflict_free_source):
    from helpers import check
    from helpers import rules
    import cupy as cp

    def square(source, name, z, side):
        """The kernel and its launch on the square array z, with blocks of side x side threads."""
        grid = ((len(z) + side - 1) // side,) * 2
        arguments = (z, cp.full_like(z, cp.nan), cp.int32(len(z)))
        return cp.RawKernel(source, name), grid, (side, side), arguments

    def _transposing(source, z):
        return square(rules.returned(source(), str, "the source text"), "transpose", z, 32)

    return check(
        conflict_free_source,
        lambda z: z.T,
        lambda rng: [(cp.asarray(rng.normal(size=(n, n)), "f"),) for n in (64, 96)],
        run=rules.launch(_transposing, draw="plot"),
        rules=[
            rules.traffic_at_most(
                _transposing,
                lambda z: {
                    "bank_conflicts": 0,
                    "load_sectors": z.size // 8,
                    "store_sectors": z.size // 8,
                },
            )
        ],
    )


def check_private_bins_source(private_bins_source):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def flat(source, name, z, out, blocks):
        """The kernel and its launch on all of z, with blocks of 256 threads."""
        return cp.RawKernel(source, name), (blocks,), (256,), (z, out, cp.int32(z.size))

    def _binning(source, z):
        source = rules.returned(source(), str, "the source text")
        return flat(source, "histogram", z, cp.zeros(11, cp.int32), -(-z.size // 256))

    return check(
        private_bins_source,
        lambda z: np.bincount((z // 100).astype(int), minlength=11),
        lambda rng: [(cp.asarray(rng.integers(0, 1100, n) + 0.5, "f"),) for n in (1000, 520)],
        run=rules.launch(_binning),
        rules=[
            rules.traffic_at_most(
                _binning,
                lambda z: {"atomic_updates": 11 * -(-z.size // 256), "load_sectors": z.size // 8},
                "Let each thread count one height in its block's own bins.",
            )
        ],
    )


def check_sum_source(sum_source):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def flat(source, name, z, out, blocks):
        """The kernel and its launch on all of z, with blocks of 256 threads."""
        return cp.RawKernel(source, name), (blocks,), (256,), (z, out, cp.int32(z.size))

    def _summing(source, z):
        return flat(rules.returned(source(), str, "the source text"), "total", z, cp.zeros(1), 2)

    def _sum_of_lanes(z, lanes):
        return z[np.isin(np.arange(z.size) % 32, lanes)].sum(dtype=float, keepdims=True)

    def _in_double(trial):
        assert np.isclose(trial.result.item(), trial.expected.item(), rtol=1e-12, atol=0), (
            "only the first digits of the sum are right. Add the values in a `double`, not a `float`."
        )

    return check(
        sum_source,
        lambda z: z.sum(dtype=float, keepdims=True),
        lambda rng: [(cp.asarray(rng.uniform(1, 9, n), "f"),) for n in (2000, 328)],
        run=rules.launch(_summing),
        rtol=1e-5,
        mistakes={
            f"lane 0 has collected only {32 // step} of its warp's 32 values. It needs more shuffles.": (
                lambda z, step=step: _sum_of_lanes(z, range(0, 32, step))
            )
            for step in (2, 4, 8, 16, 32)
        }
        | {
            "only the first warp of each block adds its sum. Every warp has a lane 0.": (
                lambda z: z[np.arange(z.size) % 256 < 32].sum(dtype=float, keepdims=True)
            )
        },
        rules=[
            _in_double,
            rules.traffic_at_most(
                _summing,
                lambda z: {
                    "atomic_updates": 16,
                    "shared_requests": 0,
                    "load_sectors": z.size // 8,
                    "load_requests": (z.size + 31) // 32,
                },
                "Let all 32 lanes of each warp read, and add up their values with shuffles.",
            ),
        ],
    )


def predict_stride_four():
    from helpers import predict

    return predict(
        "With a stride of 1, one request for `x` moves 4 sectors. How many does it move with a stride of 4?",
        ["4", "8", "16", "32"],
        answer="16",
        why="Each sector now holds only two of the 32 numbers that the warp needs. The other six numbers "
        "in each sector are moved and never used.",
    )


def predict_bank_strides():
    from helpers import predict

    return predict(
        "Which stride causes the fewest bank conflicts?",
        ["2", "3", "8", "32"],
        answer="3",
        why="With any odd stride, the 32 threads reach 32 different banks. With a stride of 2 they use only "
        "the even banks, and with a stride of 32 they all use bank 0.",
    )


def show_kernel_stride():
    from helpers import recorded
    from helpers import sweep
    import cupy as cp

    STRIDED = r"""
extern "C" __global__ void pick(const float* x, float* y, int n, int stride) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i * stride];
}"""

    def kernel_stride():
        """The size is the stride. Both versions read and write 2**24 numbers."""
        n, kernel = 2**24, cp.RawKernel(STRIDED, "pick")
        x, y = cp.random.default_rng(0).random(32 * n, dtype=cp.float32), cp.empty(n, cp.float32)

        def pick(stride):
            kernel((n // 256,), (256,), (x, y, cp.int32(n), cp.int32(stride)))
            return y

        def both(stride):
            return {"neighbours": lambda: pick(1), "strided": lambda: pick(stride)}

        return sweep(both, [1, 2, 4, 8, 16, 32], budget=0.4, check=False)

    return recorded("kernel_stride", kernel_stride, size_label="stride")


def show_kernel_axes():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def square_launch(source, name, block, *inputs, tile=32):
        kernel, n = cp.RawKernel(source, name), len(inputs[0])

        def run():
            out = cp.empty_like(inputs[0])
            kernel(((n + tile - 1) // tile,) * 2, block, (*inputs, out, cp.int32(n)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    DOUBLING = r"""
extern "C" __global__ void twice(const float* z, float* out, int n) {
    int row = blockIdx.ROW * blockDim.ROW + threadIdx.ROW;
    int col = blockIdx.COL * blockDim.COL + threadIdx.COL;
    if (row < n && col < n) out[row * n + col] = 2 * z[row * n + col];
}"""

    def kernel_axes():
        def both(n):
            z = land(n)
            return {
                name: square_launch(
                    DOUBLING.replace("ROW", row).replace("COL", col), "twice", (16, 16), z, tile=16
                )
                for name, row, col in [("x down a column", "x", "y"), ("x along a row", "y", "x")]
            }

        return sweep(both, [256, 1024, 4096, 8192], budget=0.4)

    doublings = recorded("kernel_axes", kernel_axes)
    return bars(doublings, ["x down a column", "x along a row"], shown_as=["slow", "repaired"])


def show_kernel_transpose():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def square_launch(source, name, block, *inputs, tile=32):
        kernel, n = cp.RawKernel(source, name), len(inputs[0])

        def run():
            out = cp.empty_like(inputs[0])
            kernel(((n + tile - 1) // tile,) * 2, block, (*inputs, out, cp.int32(n)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    NAIVE = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    if (row < n && col < n) out[col * n + row] = z[row * n + col];
}"""

    GUARDED = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    __syncthreads();
    if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
}"""

    PADDED = GUARDED.replace("tile[32][32]", "tile[32][33]")

    FOUR_EACH = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    }
    __syncthreads();
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
    }
}"""

    def kernel_transpose():
        """The plain copy is the ceiling. The grid is symmetric so that it can be compared too."""

        def versions(n):
            z = land(n)
            for source, block in [(NAIVE, 32), (GUARDED, 32), (PADDED, 32), (FOUR_EACH, 8)]:
                assert (square_launch(source, "transpose", (32, block), z)() == z.T).all()
            z = z + z.T
            return {
                "naive": square_launch(NAIVE, "transpose", (32, 32), z),
                "tiled": square_launch(GUARDED, "transpose", (32, 32), z),
                "padded": square_launch(PADDED, "transpose", (32, 32), z),
                "four cells a thread": square_launch(FOUR_EACH, "transpose", (32, 8), z),
                "z.T.copy()": lambda: z.T.copy(),
                "plain copy": lambda: z.copy(),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=0.8)

    transposes = recorded("kernel_transpose", kernel_transpose)
    return bars(transposes, ["naive", "tiled"])


def show_padded_transpose():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def square_launch(source, name, block, *inputs, tile=32):
        kernel, n = cp.RawKernel(source, name), len(inputs[0])

        def run():
            out = cp.empty_like(inputs[0])
            kernel(((n + tile - 1) // tile,) * 2, block, (*inputs, out, cp.int32(n)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    NAIVE = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    if (row < n && col < n) out[col * n + row] = z[row * n + col];
}"""

    GUARDED = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    __syncthreads();
    if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
}"""

    PADDED = GUARDED.replace("tile[32][32]", "tile[32][33]")

    FOUR_EACH = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    }
    __syncthreads();
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
    }
}"""

    def kernel_transpose():
        """The plain copy is the ceiling. The grid is symmetric so that it can be compared too."""

        def versions(n):
            z = land(n)
            for source, block in [(NAIVE, 32), (GUARDED, 32), (PADDED, 32), (FOUR_EACH, 8)]:
                assert (square_launch(source, "transpose", (32, block), z)() == z.T).all()
            z = z + z.T
            return {
                "naive": square_launch(NAIVE, "transpose", (32, 32), z),
                "tiled": square_launch(GUARDED, "transpose", (32, 32), z),
                "padded": square_launch(PADDED, "transpose", (32, 32), z),
                "four cells a thread": square_launch(FOUR_EACH, "transpose", (32, 8), z),
                "z.T.copy()": lambda: z.T.copy(),
                "plain copy": lambda: z.copy(),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=0.8)

    transposes = recorded("kernel_transpose", kernel_transpose)
    return bars(transposes, ["naive", "tiled", "padded"], shown_as=["naive", "tiled", "no conflicts"])


def show_kernel_histogram():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def flat_launch(source, name, z, size, dtype, most_blocks=2**30):
        kernel, blocks = cp.RawKernel(source, name), min((z.size + 255) // 256, most_blocks)

        def run():
            out = cp.zeros(size, dtype=dtype)
            kernel((blocks,), (256,), (z, out, cp.int32(z.size)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    HISTOGRAM_GLOBAL = r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int bin = z[i] / 100;
    atomicAdd(&counts[bin], 1);
}"""

    HISTOGRAM_PRIVATE = r"""
extern "C" __global__ void histogram(const float* z, int* counts, int n) {
    __shared__ int own[11];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (t < 11) own[t] = 0;
    __syncthreads();
    if (i < n) atomicAdd(&own[(int)(z[i] / 100)], 1);
    __syncthreads();
    if (t < 11 && own[t]) atomicAdd(&counts[t], own[t]);
}"""

    def kernel_histogram():
        def versions(n):
            z = land(n)
            return {
                "global atomics": flat_launch(HISTOGRAM_GLOBAL, "histogram", z, 11, cp.int32),
                "private bins": flat_launch(HISTOGRAM_PRIVATE, "histogram", z, 11, cp.int32),
                "cp.bincount": lambda: cp.bincount((z.ravel() / 100).astype(cp.int32), minlength=11),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=1)

    return bars(recorded("kernel_histogram", kernel_histogram), ["global atomics", "private bins"])


def show_kernel_sum():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def flat_launch(source, name, z, size, dtype, most_blocks=2**30):
        kernel, blocks = cp.RawKernel(source, name), min((z.size + 255) // 256, most_blocks)

        def run():
            out = cp.zeros(size, dtype=dtype)
            kernel((blocks,), (256,), (z, out, cp.int32(z.size)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    SUM_ATOMIC = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) atomicAdd(sum, (double)z[i]);
}"""

    SUM_SHARED = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    __shared__ double partial[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    partial[t] = i < n ? z[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) atomicAdd(sum, partial[0]);
}"""

    SUM_WARP = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    double mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += z[i];
    for (int half = 16; half > 0; half /= 2) mine += __shfl_down_sync(0xffffffff, mine, half);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, mine);
}"""

    def kernel_sum():
        def versions(n):
            z = land(n)
            return {
                "an atomic for each cell": flat_launch(SUM_ATOMIC, "total", z, (), float),
                "shared memory": flat_launch(SUM_SHARED, "total", z, (), float),
                "warp shuffles": flat_launch(SUM_WARP, "total", z, (), float, most_blocks=1024),
                "z.sum()": lambda: z.sum(),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=1.5, rtol=1e-4)

    sums = recorded("kernel_sum", kernel_sum)

    return bars(
        sums,
        ["an atomic for each cell", "shared memory", "warp shuffles"],
        shown_as=["an atomic for each element", "shared memory", "warp shuffles"],
    )


def show_last_transpose():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def square_launch(source, name, block, *inputs, tile=32):
        kernel, n = cp.RawKernel(source, name), len(inputs[0])

        def run():
            out = cp.empty_like(inputs[0])
            kernel(((n + tile - 1) // tile,) * 2, block, (*inputs, out, cp.int32(n)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    NAIVE = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    if (row < n && col < n) out[col * n + row] = z[row * n + col];
}"""

    GUARDED = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    __syncthreads();
    if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
}"""

    PADDED = GUARDED.replace("tile[32][32]", "tile[32][33]")

    FOUR_EACH = r"""
extern "C" __global__ void transpose(const float* z, float* out, int n) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
    }
    __syncthreads();
    for (int k = 0; k < 32; k += 8) {
        int y = threadIdx.y + k;
        if (left + y < n && top + x < n) out[(left + y) * n + top + x] = tile[x][y];
    }
}"""

    def kernel_transpose():
        """The plain copy is the ceiling. The grid is symmetric so that it can be compared too."""

        def versions(n):
            z = land(n)
            for source, block in [(NAIVE, 32), (GUARDED, 32), (PADDED, 32), (FOUR_EACH, 8)]:
                assert (square_launch(source, "transpose", (32, block), z)() == z.T).all()
            z = z + z.T
            return {
                "naive": square_launch(NAIVE, "transpose", (32, 32), z),
                "tiled": square_launch(GUARDED, "transpose", (32, 32), z),
                "padded": square_launch(PADDED, "transpose", (32, 32), z),
                "four cells a thread": square_launch(FOUR_EACH, "transpose", (32, 8), z),
                "z.T.copy()": lambda: z.T.copy(),
                "plain copy": lambda: z.copy(),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=0.8)

    transposes = recorded("kernel_transpose", kernel_transpose)

    return bars(
        transposes,
        ["naive", "padded", "four cells a thread", "z.T.copy()", "plain copy"],
        shown_as=["naive", "no conflicts", "four elements a thread", "z.T.copy()", "plain copy"],
    )


def show_kernel_product():
    from helpers import alt_text
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp
    import matplotlib.pyplot as plt

    def land(n):
        return cp.asarray(terrain(n), dtype=cp.float32)

    def square_launch(source, name, block, *inputs, tile=32):
        kernel, n = cp.RawKernel(source, name), len(inputs[0])

        def run():
            out = cp.empty_like(inputs[0])
            kernel(((n + tile - 1) // tile,) * 2, block, (*inputs, out, cp.int32(n)))
            return out

        return run

    def flat_launch(source, name, z, size, dtype, most_blocks=2**30):
        kernel, blocks = cp.RawKernel(source, name), min((z.size + 255) // 256, most_blocks)

        def run():
            out = cp.zeros(size, dtype=dtype)
            kernel((blocks,), (256,), (z, out, cp.int32(z.size)))
            return out

        return run

    def bars(timings, names, shown_as=None):
        """Draw some of the timings at the largest size, and compare each with the first."""
        table = timings.table.dropna(subset="seconds")
        size = table["size"].max()
        ms = 1000 * table[table["size"] == size].set_index("name").seconds[names]
        names = shown_as or names
        labels = [f" {t:.3g} ms" + f", {ms.iloc[0] / t:,.1f}x" * (n > 0) for n, t in enumerate(ms)]
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.35 * len(names)))
        ax.bar_label(ax.barh(names, ms), labels)
        where = "Measured on this GPU" if timings.source == "live" else timings.about.split(" and ")[0]
        ax.set(title=f"{size:,} x {size:,} elements\n{where}", xlim=(0, 1.3 * ms.max()))
        ax.set(xlabel="milliseconds (shorter is faster)", ylim=(len(names) - 0.5, -0.5))
        alt_text(f"{where}. " + "; ".join(f"{n} takes{t}" for n, t in zip(names, labels, strict=True)))

    SUM_ATOMIC = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) atomicAdd(sum, (double)z[i]);
}"""

    SUM_SHARED = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    __shared__ double partial[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    partial[t] = i < n ? z[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) atomicAdd(sum, partial[0]);
}"""

    SUM_WARP = r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    double mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += z[i];
    for (int half = 16; half > 0; half /= 2) mine += __shfl_down_sync(0xffffffff, mine, half);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, mine);
}"""

    def kernel_sum():
        def versions(n):
            z = land(n)
            return {
                "an atomic for each cell": flat_launch(SUM_ATOMIC, "total", z, (), float),
                "shared memory": flat_launch(SUM_SHARED, "total", z, (), float),
                "warp shuffles": flat_launch(SUM_WARP, "total", z, (), float, most_blocks=1024),
                "z.sum()": lambda: z.sum(),
            }

        return sweep(versions, [256, 1024, 4096, 8192], budget=1.5, rtol=1e-4)

    sums = recorded("kernel_sum", kernel_sum)

    PRODUCT_NAIVE = r"""
extern "C" __global__ void product(const float* a, const float* b, float* out, int n) {
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    out[row * n + col] = sum;
}"""

    PRODUCT_TILED = r"""
extern "C" __global__ void product(const float* a, const float* b, float* out, int n) {
    __shared__ float p[32][32], q[32][32];
    int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * 32 + x, row = blockIdx.y * 32 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        p[y][x] = a[row * n + start + x];
        q[y][x] = b[(start + y) * n + col];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += p[y][k] * q[k][x];
        __syncthreads();
    }
    out[row * n + col] = sum;
}"""

    def kernel_product():
        def versions(n):
            a, b = cp.random.default_rng(0).random((2, n, n), dtype=cp.float32)
            return {
                "naive": square_launch(PRODUCT_NAIVE, "product", (32, 32), a, b),
                "tiled": square_launch(PRODUCT_TILED, "product", (32, 32), a, b),
                "a @ b": lambda: a @ b,
            }

        return sweep(versions, [256, 1024, 4096], budget=1, rtol=1e-3)

    bars(sums, ["warp shuffles", "z.sum()"])
    return bars(recorded("kernel_product", kernel_product), ["naive", "tiled", "a @ b"])
