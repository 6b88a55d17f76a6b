"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "03 · When the GPU loses",
    "notebook": "03_when_the_gpu_loses.ipynb",
    "exercises": {
        "03/grow": {
            "heading": "Exercise 1: the loop that keeps stopping",
            "defines": [
                "grow"
            ]
        },
        "03/nearest": {
            "heading": "Exercise 2: in chunks",
            "defines": [
                "nearest"
            ]
        },
        "03/best_speedup": {
            "heading": "Exercise 3: how much could a GPU gain?",
            "defines": [
                "best_speedup"
            ]
        },
        "03/break_even": {
            "heading": "Exercise 4: above what size?",
            "defines": [
                "break_even"
            ]
        }
    },
    "predictions": {
        "03/waiting": {},
        "03/memory_pool": {}
    },
    "results": {
        "03/host_runs_ahead": {},
        "03/with_downloads": {},
        "03/cupy_downloads": {},
        "03/without_downloads": {},
        "03/roofline": {},
        "03/one_stream": {},
        "03/cupy_graph": {},
        "03/one_graph": {}
    }
}


def check_grow(grow):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    def _grown(z, cap, steps, limit=lambda z, cap: z * min(cap / z.max(), 1)):
        for _ in range(steps):
            z = limit(z + np.sqrt(z), cap)
        return z

    return check(
        grow,
        _grown,
        lambda rng: [
            (cp.asarray(rng.uniform(10, 900, (5, 7))), cap, steps)
            for cap, steps in [(1000, 12), (5000, 7)]
        ],
        library="cupy",
        rules=[rules.at_most(downloads=0, hint="`if` and Python's `min` both download.")],
        mistakes={
            "you also scale the heights up when the highest point is below `cap`.": (
                lambda *a: _grown(*a, lambda z, cap: z * cap / z.max())
            ),
            "you lower only the points above `cap`. The original scales every point.": (
                lambda *a: _grown(*a, np.minimum)
            ),
            "you scale only once, at the end. The original tests `cap` and scales inside the loop.": (
                lambda z, cap, steps: (z := _grown(z, np.inf, steps)) * min(cap / z.max(), 1)
            ),
        },
    )


def check_nearest(nearest):
    from helpers import check
    from helpers import rules
    import cupy as cp
    import numpy as np

    return check(
        nearest,
        lambda x, y, rows: np.abs(x[:, None] - y).min(axis=1),
        lambda rng: [
            (cp.asarray(rng.random(n)), cp.asarray(rng.random(500)), rows)
            for n, rows in [(333, 100), (1500, 15)]
        ],
        library="cupy",
        rules=[
            rules.at_most(downloads=0, hint="Join the chunks on the device."),
            rules.few_arrays(
                lambda x, y, rows: 12 * (len(x) // rows + 1),
                "Your chunks are too small, and each one costs launches. Put `rows` numbers in each.",
            ),
            rules.within_memory(
                cp,
                lambda x, y, rows: 6 * rows * y.nbytes,
                "Compare only `rows` numbers of `x` with `y` at a time.",
            ),
        ],
        mistakes={
            "the last chunk, which is shorter than the others, is missing.": (
                lambda x, y, rows: np.abs(x[: len(x) // rows * rows, None] - y).min(axis=1)
            )
        },
    )


def check_best_speedup(best_speedup):
    from helpers import check
    import numpy as np

    def _machines(rng):
        for intensity in (12, 0.2, 900):  # at 12, the two processors meet different ceilings
            cpu, gpu = rng.uniform(0.8, 1.2, (2, 2)) * [[3e10, 1e11], [3e11, 8e12]]
            yield intensity * 4e8, 4e8, tuple(cpu.tolist()), tuple(gpu.tolist())

    def _gain(operations, nbytes, cpu, gpu, combine=max):
        return np.divide(*(combine([nbytes / moves, operations / does]) for moves, does in (cpu, gpu)))

    return check(
        best_speedup,
        _gain,
        _machines,
        mistakes={
            "that is the ratio of the bandwidths. Which ceiling limits each processor here?": (
                lambda operations, nbytes, cpu, gpu: gpu[0] / cpu[0]
            ),
            "that is the ratio of the arithmetic ceilings. Which ceiling limits each processor here?": (
                lambda operations, nbytes, cpu, gpu: gpu[1] / cpu[1]
            ),
            "divide the other way: a faster GPU has a speed-up above 1.": lambda *a: 1 / _gain(*a),
            "you use the higher of the two limits. The lower one decides.": lambda *a: _gain(*a, min),
            "do not add the two times. A processor moves bytes and computes at the same time.": (
                lambda *a: _gain(*a, sum)
            ),
        },
    )


def check_break_even(break_even):
    from helpers import check
    import numpy as np

    return check(
        break_even,
        lambda launch, fast, slow: launch / (slow - fast) if fast < slow else np.inf,
        lambda rng: [
            (rng.uniform(5e-6, 5e-5), share * slow, slow)
            for share, slow in zip([0.3, 0.9, 3, 1], rng.uniform(2e-9, 9e-9, 4).tolist(), strict=True)
        ],
        mistakes={
            "a size cannot be negative. What should happen if `fast` is larger than `slow`?": (
                lambda launch, fast, slow: launch / np.subtract(slow, fast)
            ),
            "the device needs time for each element too. How much does it save on one element?": (
                lambda launch, fast, slow: launch / slow
            ),
            "do not round the size.": lambda launch, fast, slow: np.round(
                launch / np.subtract(slow, fast)
            ),
        },
    )


def predict_waiting():
    from helpers import predict

    return predict(
        "Which of these makes the host wait for the device?",
        ["z.max()", "cp.where(z > 900, z, 0)", "z[z > 900]"],
        answer="z[z > 900]",
        why="The host allocates the result, so it must know the result's shape. Here that shape "
        "depends on the data: the host must download the number of heights above 900.",
    )


def predict_memory_pool():
    from helpers import predict

    return predict(
        "You make a 40 MB array and `del` it. Can another program now use those 40 MB of the GPU?",
        ["Yes, at once", "No, CuPy still holds them", "Yes, after Python's garbage collector has run"],
        answer="No, CuPy still holds them",
        why="Your next CuPy array can use them, but other programs cannot.",
    )


def show_host_runs_ahead():
    from helpers import timeline
    import functools
    import cupy as cp

    @functools.cache
    def matrix():
        return cp.random.default_rng(0).random((4096, 4096), dtype=cp.float32)

    def three_products():
        a = matrix()
        return float((a @ a @ a @ a).sum())

    return timeline("host_runs_ahead", three_products)


def show_with_downloads():
    from helpers import terrain
    from helpers import timeline
    import functools
    import cupy as cp

    def grow_broken(z, cap, steps):
        for _ in range(steps):
            z = z + cp.sqrt(z)
            if z.max() > cap:
                z = z * (cap / z.max())
        return z

    @functools.cache
    def land(n, dtype):
        """The terrain on a grid of n x n points, on the device."""
        return cp.asarray(terrain(n), dtype=dtype)

    return timeline("with_downloads", lambda: grow_broken(land(1024, cp.float64), 1500, 5))


def show_cupy_downloads():
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp

    def grow_broken(z, cap, steps):
        for _ in range(steps):
            z = z + cp.sqrt(z)
            if z.max() > cap:
                z = z * (cap / z.max())
        return z

    def repaired(z, cap, steps):
        for _ in range(steps):
            z = z + cp.sqrt(z)
            z = z * cp.minimum(cap / z.max(), 1)
        return z

    def with_and_without():
        def both(n):
            z = cp.asarray(terrain(n))
            return {
                "with downloads": lambda: grow_broken(z, 1500, 50),
                "without": lambda: repaired(z, 1500, 50),
            }

        return sweep(both, [64, 256, 1024, 4096], budget=0.8)

    return recorded("cupy_downloads", with_and_without, size_label="points along each side")


def show_without_downloads():
    from helpers import terrain
    from helpers import timeline
    import functools
    import cupy as cp

    @functools.cache
    def land(n, dtype):
        """The terrain on a grid of n x n points, on the device."""
        return cp.asarray(terrain(n), dtype=dtype)

    def repaired(z, cap, steps):
        for _ in range(steps):
            z = z + cp.sqrt(z)
            z = z * cp.minimum(cap / z.max(), 1)
        return z

    return timeline("without_downloads", lambda: repaired(land(1024, cp.float64), 1500, 5))


def show_roofline(bandwidth, arithmetic):
    from helpers import alt_text
    from helpers import explore
    import matplotlib.pyplot as plt
    import numpy as np

    def roofline(gpu="T4, float32", intensity=1 / 16):
        *ceilings, origin = {  # bytes a second, operations a second
            "T4, float32": (320e9, 8.1e12, "data sheet"),
            "T4, float64": (320e9, 0.25e12, "data sheet"),
            "H100, float32": (3030e9, 52e12, "recorded 2026-12-25"),
            "H100, float64": (3030e9, 64e12, "recorded 2026-12-25"),
        }[gpu]
        machines = {
            "this machine's CPU, float32 (measured)": (bandwidth, arithmetic),
            f"{gpu} ({origin})": ceilings,
        }
        _, ax = plt.subplots(figsize=(7, 3.6))
        xs, tops = np.geomspace(1 / 32, 1024, 200), []
        for (label, (moves, computes)), colour in zip(machines.items(), ["C4", "C0"], strict=True):
            ax.loglog(xs, np.minimum(xs * moves, computes) / 1e9, color=colour, label=label)
            tops.append(min(intensity * moves, computes))
            ax.plot(intensity, tops[-1] / 1e9, "o", color=colour)
        for x, label in [(1 / 12, "x + y"), (1000 / 6, "product, n = 1000")]:
            ax.axvline(x, color="0.8", zorder=0)
            ax.text(x, 1.2e5, label, ha="center", backgroundcolor="white")
        ax.set(xlabel="arithmetic intensity (operations for each byte)", ylabel="billion operations/s")
        ax.set(
            ylim=(0.03, 4e5),
            title=f"Estimated speed-up at the dots: {tops[1] / tops[0]:.3g}x, without copies",
        )
        ax.legend(loc="lower right", frameon=True)
        alt_text(
            f"Rooflines of this CPU and of the {gpu}: each rises with arithmetic intensity, then "
            f"goes flat. At {intensity:g} operations a byte, the estimated speed-up is "
            f"{tops[1] / tops[0]:.3g}x."
        )

    return explore(
        roofline,
        gpu=["T4, float32", "T4, float64", "H100, float32", "H100, float64"],
        intensity=[4.0**k for k in range(-2, 6)],
    )


def show_one_stream():
    from helpers import timeline
    import functools
    import cupy as cp
    import matplotlib.pyplot as plt
    import numpy as np

    busy = cp.ElementwiseKernel(
        "float32 x", "float32 y", "y = x; for (int k = 0; k < 100; k++) y = sinf(y) + x;", "busy"
    )

    def pipelines(n, parts=8):
        import cupyx

        source, target = cupyx.empty_pinned((2, parts, n // parts), dtype=np.float32)
        source[:] = np.random.default_rng(0).random(source.shape)
        x, y = cp.empty((2, *source.shape), dtype=cp.float32)
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(3)]

        def run(streams):
            for k in range(parts):
                with streams[k % len(streams)] as stream:
                    x[k].set(source[k], stream=stream)
                    busy(x[k], y[k])  # a kernel with much arithmetic; lesson 04 explains how it is made
                    y[k].get(stream=stream, out=target[k], blocking=False)
            for stream in streams:
                stream.synchronize()
            return y

        return {"one stream": lambda: run(streams[:1]), "three streams": lambda: run(streams)}

    prepared = functools.cache(pipelines)
    one = timeline("one_stream", lambda: prepared(2**24)["one stream"]())
    three = timeline("three_streams", lambda: prepared(2**24)["three streams"]())
    _, (top, bottom) = plt.subplots(2, figsize=(8.5, 4.6), sharex=True, height_ratios=[1, 2])
    one.plot(top).set(ylabel="one stream", xlabel="")
    three.plot(bottom).set_ylabel("three streams")
    return plt.show()


def show_cupy_graph():
    from helpers import recorded
    from helpers import sweep
    from helpers import terrain
    import cupy as cp

    def small_steps(z):
        for _ in range(50):
            z = z + cp.sqrt(z)
        return z

    def captured(z):
        stream, pool = cp.cuda.Stream(non_blocking=True), cp.cuda.MemoryPool()
        cp.cuda.Device().synchronize()
        with stream, cp.cuda.using_allocator(pool.malloc):  # a pool that no other code uses
            small_steps(z)  # compiles the kernels, and fills the pool
            stream.synchronize()
            stream.begin_capture()
            result = small_steps(z)
            graph = stream.end_capture()

        def replay(keep=pool):  # the pool must live as long as the graph
            graph.launch(stream)
            return result

        return replay

    def launches_or_graph(n):
        z = cp.asarray(terrain(n), dtype=cp.float32)
        return {"100 launches": lambda: small_steps(z), "one graph": captured(z)}

    return recorded(
        "cupy_graph",
        lambda: sweep(launches_or_graph, [64, 256, 1024, 4096], budget=0.4),
        size_label="points along each side",
    )


def show_one_graph():
    from helpers import terrain
    from helpers import timeline
    import functools
    import cupy as cp

    @functools.cache
    def land(n, dtype):
        """The terrain on a grid of n x n points, on the device."""
        return cp.asarray(terrain(n), dtype=dtype)

    def small_steps(z):
        for _ in range(50):
            z = z + cp.sqrt(z)
        return z

    def captured(z):
        stream, pool = cp.cuda.Stream(non_blocking=True), cp.cuda.MemoryPool()
        cp.cuda.Device().synchronize()
        with stream, cp.cuda.using_allocator(pool.malloc):  # a pool that no other code uses
            small_steps(z)  # compiles the kernels, and fills the pool
            stream.synchronize()
            stream.begin_capture()
            result = small_steps(z)
            graph = stream.end_capture()

        def replay(keep=pool):  # the pool must live as long as the graph
            graph.launch(stream)
            return result

        return replay

    @functools.cache
    def small_graph():
        return captured(land(64, cp.float32))

    return timeline("one_graph", lambda: small_graph()())
