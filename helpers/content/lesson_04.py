"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "04 · Your own kernels",
    "notebook": "04_kernels.ipynb",
    "exercises": {
        "04/depth_kernel": {
            "heading": "Exercise 1: an elementwise kernel",
            "defines": [
                "depth_kernel"
            ]
        },
        "04/reverse_body": {
            "heading": "Exercise 2: reverse an array",
            "defines": [
                "reverse_body"
            ]
        },
        "04/every_second_body": {
            "heading": "Exercise 3: more threads than elements",
            "defines": [
                "every_second_body"
            ]
        },
        "04/repeat_body": {
            "heading": "Exercise 4: several blocks",
            "defines": [
                "repeat_body"
            ]
        },
        "04/rise_body": {
            "heading": "Exercise 5: a neighbour",
            "defines": [
                "rise_body"
            ]
        },
        "04/mirror_body": {
            "heading": "Exercise 6: mirror a map",
            "defines": [
                "mirror_body"
            ]
        },
        "04/bump_source": {
            "heading": "Exercise 7: a stencil",
            "defines": [
                "bump_source"
            ]
        },
        "04/histogram_source": {
            "heading": "Exercise 8: repair the histogram",
            "defines": [
                "histogram_source"
            ]
        },
        "04/scale": {
            "heading": "Exercise 9: a correct launch",
            "defines": [
                "scale"
            ]
        }
    },
    "predictions": {
        "04/arrays_written": {},
        "04/histogram": {}
    },
    "results": {
        "04/trips": {},
        "04/thread_numbers": {},
        "04/two_threads": {},
        "04/array_code": {}
    }
}


def check_depth_kernel(depth_kernel):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _launch_depth(depth_kernel, z, level):
        kernel = rules.returned(depth_kernel(), cp.ElementwiseKernel, "the kernel itself")
        depth = kernel(z, level)
        assert not cp.isnan(kernel(z, level, cp.full_like(depth, cp.nan))).any(), (
            "for some elements, the output was never set. A new output does not start at 0. "
            "Set it in both cases: below the water level and above it."
        )
        return depth

    return check(
        depth_kernel,
        lambda z, level: np.maximum(level - z, 0),
        lambda rng: [(cp.asarray(rng.uniform(0, 9, (6, 7)), t), rng.uniform(4, 5)) for t in "fd"],
        run=rules.checked_kernels(_launch_depth),
        same_dtype=True,
        mistakes={
            "dry land gets a negative depth.": lambda z, level: level - z,
            "the result is the height above the water, not the depth. Is `z` your first input?": (
                lambda z, level: np.maximum(z - level, 0)
            ),
        },
    )


def check_reverse_body(reverse_body):
    from helpers import check
    from helpers import rules
    import cupy as cp

    VECTOR = r"""extern "C" __global__ void your_kernel(const float* x, float* y, int n) {
BODY
}"""

    def vector_launch(body, x, n, blocks, threads):
        """The kernel and the three parts of its launch. y has n elements, which start as NaN."""
        kernel = cp.RawKernel(VECTOR.replace("BODY", body), "your_kernel")
        return kernel, (blocks,), (threads,), (x, cp.full(n, cp.nan, cp.float32), cp.int32(n))

    def _reversing(body, x):
        return vector_launch(
            rules.returned(body(), str, "the lines of C as a string"), x, len(x), 1, len(x)
        )

    return check(
        reverse_body,
        lambda x: x[::-1],
        lambda rng: [(cp.asarray(rng.normal(size=n), "f"),) for n in (8, 21)],
        run=rules.launch(_reversing, draw="plot_threads"),
        mistakes={"`y` is a plain copy. The two indices must be different.": lambda x: x},
        rules=[rules.one_element_each(_reversing)],
    )


def check_every_second_body(every_second_body):
    from helpers import check
    from helpers import rules
    import cupy as cp

    VECTOR = r"""extern "C" __global__ void your_kernel(const float* x, float* y, int n) {
BODY
}"""

    def vector_launch(body, x, n, blocks, threads):
        """The kernel and the three parts of its launch. y has n elements, which start as NaN."""
        kernel = cp.RawKernel(VECTOR.replace("BODY", body), "your_kernel")
        return kernel, (blocks,), (threads,), (x, cp.full(n, cp.nan, cp.float32), cp.int32(n))

    def _thinning(body, x):
        return vector_launch(
            rules.returned(body(), str, "the lines of C as a string"), x, len(x) // 2, 1, 16
        )

    return check(
        every_second_body,
        lambda x: x[::2],
        lambda rng: [(cp.asarray(rng.normal(size=2 * n), "f"),) for n in (6, 13, 16)],
        run=rules.launch(_thinning, draw="plot_threads"),
        mistakes={
            "`y` is the first half of `x`. Take every second element.": lambda x: x[: len(x) // 2]
        },
        rules=[rules.one_element_each(_thinning)],
    )


def check_repeat_body(repeat_body):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    VECTOR = r"""extern "C" __global__ void your_kernel(const float* x, float* y, int n) {
BODY
}"""

    def vector_launch(body, x, n, blocks, threads):
        """The kernel and the three parts of its launch. y has n elements, which start as NaN."""
        kernel = cp.RawKernel(VECTOR.replace("BODY", body), "your_kernel")
        return kernel, (blocks,), (threads,), (x, cp.full(n, cp.nan, cp.float32), cp.int32(n))

    def _repeating(body, x, size):
        body, n = rules.returned(body(), str, "the lines of C as a string"), 2 * len(x)
        return vector_launch(body, x, n, -(-n // size), size)

    return check(
        repeat_body,
        lambda x, size: np.repeat(x, 2),
        lambda rng: [
            (cp.asarray(rng.normal(size=n), "f"), size) for n, size in [(7, 4), (20, 3), (50, 32)]
        ],
        run=rules.launch(_repeating, draw="plot_threads"),
        mistakes={"`y` holds all of `x`, and then all of `x` again.": lambda x, size: np.tile(x, 2)},
        rules=[rules.one_element_each(_repeating)],
    )


def check_rise_body(rise_body):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    VECTOR = r"""extern "C" __global__ void your_kernel(const float* x, float* y, int n) {
BODY
}"""

    def vector_launch(body, x, n, blocks, threads):
        """The kernel and the three parts of its launch. y has n elements, which start as NaN."""
        kernel = cp.RawKernel(VECTOR.replace("BODY", body), "your_kernel")
        return kernel, (blocks,), (threads,), (x, cp.full(n, cp.nan, cp.float32), cp.int32(n))

    def _rising(body, x, size):
        body = rules.returned(body(), str, "the lines of C as a string")
        return vector_launch(body, x, len(x), -(-len(x) // size), size)

    return check(
        rise_body,
        lambda x, size: np.diff(x, append=x[-1]),
        lambda rng: [(cp.asarray(rng.normal(size=n), "f"), size) for n, size in [(10, 4), (64, 32)]],
        run=rules.launch(_rising, draw="plot_threads"),
        mistakes={"the sign is reversed.": lambda x, size: -np.diff(x, append=x[-1])},
        rules=[rules.one_element_each(_rising)],
    )


def check_mirror_body(mirror_body):
    from helpers import check
    from helpers import rules
    import cupy as cp

    MAP = r"""extern "C" __global__ void your_kernel(const float* z, float* out, int rows, int cols) {
BODY
}"""

    def _mirroring(body, z):
        source = MAP.replace("BODY", rules.returned(body(), str, "the lines of C as a string"))
        (rows, cols), out = z.shape, cp.full_like(z, cp.nan)
        grid = (-(-cols // 4), -(-rows // 2))
        return (
            cp.RawKernel(source, "your_kernel"),
            grid,
            (4, 2),
            (z, out, cp.int32(rows), cp.int32(cols)),
        )

    return check(
        mirror_body,
        lambda z: z[:, ::-1],
        lambda rng: [(cp.asarray(rng.normal(size=shape), "f"),) for shape in [(3, 7), (13, 6)]],
        run=rules.launch(_mirroring, draw="plot_threads"),
        mistakes={
            "the rows are reversed. Reverse the columns.": lambda z: z[::-1],
            "both the rows and the columns are reversed.": lambda z: z[::-1, ::-1],
        },
        rules=[rules.one_element_each(_mirroring)],
    )


def check_bump_source(bump_source):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _bumping(bump_source, z):
        source = rules.returned(bump_source(), str, "the source text")
        (rows, cols), kernel = z.shape, cp.RawKernel(source, "bump")
        grid = ((cols + 7) // 8, (rows + 7) // 8)
        return kernel, grid, (8, 8), (z, cp.zeros_like(z), cp.int32(rows), cp.int32(cols))

    _launch = rules.launch(_bumping, draw="plot_threads")

    def _launch_bump(bump_source, z):
        out = _launch(bump_source, z)
        assert not (out[:, 0].any() or out[:, -1].any()), (
            "the first or last column was written. Skip both: each lacks a left or right neighbour."
        )
        return out

    def _around(z):
        return z[1:-1, :-2] + z[1:-1, 2:] + z[:-2, 1:-1] + z[2:, 1:-1]

    return check(
        bump_source,
        lambda z: np.pad(z[1:-1, 1:-1] - _around(z) / 4, 1),
        lambda rng: [
            (cp.asarray(rng.normal(size=shape), "f"),) for shape in [(4, 7), (11, 21), (18, 5)]
        ],
        run=_launch_bump,
        mistakes={
            "the neighbours have no effect. In C, `1 / 4` divides integers and gives 0. Use `0.25`.": (
                lambda z: np.pad(z[1:-1, 1:-1], 1)
            ),
            "the sign is reversed.": lambda z: np.pad(_around(z) / 4 - z[1:-1, 1:-1], 1),
        },
        rules=[rules.one_element_each(_bumping)],
    )


def check_histogram_source(histogram_source):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _counting(source, z):
        kernel = cp.RawKernel(rules.returned(source(), str, "the source text"), "histogram")
        return kernel, (-(-z.size // 256),), (256,), (z, cp.zeros(11, cp.int32), cp.int32(z.size))

    return check(
        histogram_source,
        lambda z: np.bincount((z // 100).astype(int), minlength=11),
        lambda rng: [(cp.asarray(rng.integers(0, 1100, n) + 0.5, "f"),) for n in (700, 3000)],
        run=rules.launch(_counting),
        rules=[rules.one_element_each(_counting)],
    )


def check_scale(scale, notebook_globals):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _vectors(rng):
        yield cp.asarray(rng.normal(size=257), "f"), rng.uniform(2, 3)
        yield cp.asarray(rng.normal(size=40)), rng.uniform(2, 3)
        yield cp.asarray(rng.normal(size=90), "f")[::3], 4

    return check(
        scale,
        lambda x, factor: (x * factor).astype(np.float32),
        _vectors,
        run=rules.checked_kernels(namespace=notebook_globals),
        library="cupy",
        same_dtype=True,
        rules=[rules.calls("scale_kernel", notebook_globals)],
    )


def predict_arrays_written():
    from helpers import predict

    return predict(
        "You call `snow` once. How many arrays as large as `z` does it write to memory?",
        ["One", "Two", "Five"],
        answer="Five",
        why="Each operation writes one array: subtract, divide, exp, add, divide. Four of the arrays are "
        "temporary. They are written to memory only so that the next kernel can read them.",
    )


def predict_histogram():
    from helpers import predict

    return predict(
        "There are 138,632 heights. On a large GPU, what is the sum of the eleven counts?",
        ["Less than 100", "About 70,000", "About 138,000", "Exactly 138,632"],
        answer="Less than 100",
        why="On an H100 the sum was 9, in each of eight runs, and there was no error. Thousands of "
        "threads read the same count before any of them had written a new one. Another GPU may give "
        "another total.",
    )


def show_trips():
    from helpers import alt_text
    from helpers import diagrams
    import matplotlib.pyplot as plt

    fig, axes = plt.subplots(1, 2, figsize=(9, 2.3), width_ratios=[5, 2])

    plans = {
        "Array code: 10 trips to memory": ["line - z", "/ 40", "exp", "1 +", "1 /"],
        "Fused: 2 trips": ["all five steps"],
    }

    for ax, (title, steps) in zip(axes, plans.items(), strict=True):
        ax.axhspan(-0.25, 0.25, color=diagrams.DEVICE)
        for n, step in enumerate(steps):
            diagrams.box(ax, (n + 0.5, 1.15), step, family="monospace")
            diagrams.arrow(ax, (n + 0.05, 0.2), (n + 0.4, 0.95))
            diagrams.arrow(ax, (n + 0.6, 0.95), (n + 0.95, 0.2))
        for n, name in enumerate(["z", *["temporary"] * (len(steps) - 1), "result"]):
            ax.text(n, 0, name, ha="center", va="center")
        ax.set(xlim=(-0.4, len(steps) + 0.4), ylim=(-0.25, 1.4), title=title)
        ax.set_axis_off()

    return alt_text(
        "Two diagrams. In array code, each of five steps reads an array from memory and writes "
        "one: ten trips and four temporaries. Fused, one step reads z and writes the result: two "
        "trips."
    )


def show_thread_numbers():
    from helpers import alt_text
    from helpers import diagrams
    from helpers import explore
    import matplotlib.pyplot as plt

    def threads(n=10, block=4):
        count = -(-n // block) * block
        _, ax = plt.subplots(figsize=(8, 2.2))
        for i in range(count):
            colour = "0.85" if i >= n else [diagrams.DEVICE, "C5"][i // block % 2]
            for row, label in enumerate([i // block, i % block, i]):
                ax.add_patch(plt.Rectangle((i, row), 1, 0.9, facecolor=colour, edgecolor="white"))
                ax.text(
                    i + 0.5,
                    row + 0.45,
                    label,
                    ha="center",
                    va="center",
                    color="C1" if i >= n else "black",
                )
        ax.set_yticks([0.45, 1.45, 2.45], ["blockIdx.x", "threadIdx.x", "position i"])
        ax.set(xlim=(0, 18), ylim=(3, 0), xticks=[], frame_on=False)
        ax.set_title(
            f"{n} elements, in blocks of {block} threads. Spare threads (grey): {count - n}",
            loc="left",
        )
        alt_text(
            f"A row of {count} threads in blocks of {block}, each with its block, its place in the "
            f"block and its element. The first {n} have an element, and {count - n} are spare."
        )

    return explore(threads, n=(7, 16), block=[2, 3, 4, 8])


def show_two_threads():
    from helpers import alt_text
    from helpers import diagrams

    ax = diagrams.canvas((8, 2.4), (0, 8), (-0.5, 2.5))

    for height, name in [(2, "thread A"), (1, "counts[bin]"), (0, "thread B")]:
        diagrams.lane(ax, height, name, diagrams.DEVICE if height == 1 else diagrams.NEUTRAL, 0.7)

    for height, start in [(2, 2), (0, 2.8)]:
        for step, text in enumerate(["reads 0", "adds 1", "writes 1"]):
            diagrams.box(ax, (start + 1.9 * step, height), text)
        near, far = 1 + 0.15 * (height - 1), 1 + 0.75 * (height - 1)
        diagrams.arrow(ax, (start, near), (start, far))
        diagrams.arrow(ax, (start + 3.8, far), (start + 3.8, near))

    for position, value in [(2, 0), (2.8, 0), (5.8, 1), (6.6, 1)]:
        ax.text(position, 1, value, ha="center", va="center")

    ax.set_title("Two threads add 1, but the count rises by only 1. An H100 counted 9 of 138,632.")

    return alt_text(
        "Time runs from left to right. Threads A and B both read the count 0, both add 1, and both "
        "write 1. One of the two additions is lost."
    )


def show_array_code():
    from helpers import terrain
    from helpers import timeline
    import functools
    import cupy as cp
    import matplotlib.pyplot as plt

    def snow(z, line):
        return 1 / (1 + cp.exp((line - z) / 40))

    snow_kernel = cp.ElementwiseKernel(
        "T z, T line", "T cover", "cover = 1 / (1 + exp((line - z) / 40));", "snow"
    )

    @functools.cache
    def large():
        return cp.asarray(terrain(4096), dtype=cp.float32)

    separate = timeline("array_code", lambda: snow(large(), 800))
    together = timeline("fused", lambda: snow_kernel(large(), 800))
    _, (top, bottom) = plt.subplots(2, figsize=(8.5, 3.8), sharex=True)
    separate.plot(top).set(ylabel="array code", xlabel="")
    together.plot(bottom).set_ylabel("one kernel")
    return plt.show()
