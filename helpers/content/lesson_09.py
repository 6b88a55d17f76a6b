"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "09 · TPU pitfalls: ask the compiler",
    "notebook": "09_tpu_compiler.ipynb",
    "exercises": {
        "09/pressure": {
            "heading": "Exercise 1: reduce the padding",
            "defines": [
                "pack",
                "pressure"
            ]
        },
        "09/nearest": {
            "heading": "Exercise 2: make it fit",
            "defines": [
                "nearest"
            ]
        },
        "09/split": {
            "heading": "Exercise 3: choose the split",
            "defines": [
                "split"
            ]
        }
    },
    "predictions": {
        "09/one_larger": {},
        "09/points": {},
        "09/dtypes": {},
        "09/memory": {},
        "09/split": {}
    },
    "results": {}
}


def check_pressure(pack, pressure):
    from helpers import check
    from helpers import rules
    from helpers import tpu
    import itertools
    import math
    import jax
    import numpy as np

    def estimated_bytes(*shape):
        if len(shape) == 1:
            return 4 * math.ceil(shape[0] / 1024) * 1024  # one tile holds 8 * 128 numbers
        choices = []
        for rows, columns in itertools.permutations(shape, 2):
            height = next((n for n in (1, 2, 4) if rows <= n), 8)
            tiles = math.ceil(rows / height) * math.ceil(columns / 128)
            layers = math.prod(shape) // (rows * columns)
            choices.append(4 * layers * tiles * height * 128)
        return min(choices)

    _evidence = []

    def _packed_first(pressure, stress):
        packed = pack(stress)
        assert hasattr(packed, "shape"), "`pack` should return one array."
        assert packed.dtype == np.float32, "`pack` should keep every number in float32."
        assert np.array_equal(np.sort(packed, axis=None), np.sort(stress, axis=None)), (
            "`pack` should keep every number as it is, and only rearrange them."
        )
        return rules.traced(jax.jit(pressure), packed)(packed)

    def _little_padding(trial):
        packed = pack(*trial.args)
        taken = estimated_bytes(*packed.shape)
        evidence = f"By our estimate, shape {packed.shape} takes {taken:,} bytes."
        try:
            # An input's layout depends on its shape alone, so any function gets the same answer.
            report = tpu.compile(lambda x: 2 * x, packed)
        except tpu.NoCompiler:
            pass
        else:
            taken = report.argument_bytes
            evidence += f" The compiler's {report.source} answer is {taken:,} bytes."
        _evidence.append(evidence)
        assert taken <= 2 * packed.nbytes, (
            f"the values are right, but only {2 * packed.nbytes:,} bytes are allowed. {evidence} "
            "Which axis is long enough to fill a tile's 128 columns?"
        )

    _outcome = check(
        pressure,
        lambda stress: -np.trace(stress, axis1=2, axis2=3) / 3,
        lambda rng: [(rng.random((24, 24, 3, 3), dtype=np.float32),) for _ in range(2)],
        run=_packed_first,
        rules=[_little_padding],
        mistakes={
            "the sign is wrong: the pressure is the negative of the mean.": (
                lambda stress: np.trace(stress, axis1=2, axis2=3) / 3
            )
        },
    )

    if _outcome:
        print(_evidence[-1])


def check_nearest(nearest):
    from helpers import check
    from helpers import rules
    from helpers import tpu
    from helpers.graphs.jaxprs import equations
    import jax
    import numpy as np

    def stand_in(*shape, dtype="float32"):
        return jax.ShapeDtypeStruct(shape, dtype)

    FUSED = """abs add and broadcast_in_dim clamp convert_element_type div eq exp ge gt integer_pow
iota le log lt max min mul ne neg not or pow reshape select_n slice sqrt square squeeze sub
transpose jit closed_call custom_jvp_call"""

    def largest_array(fn, *args):
        kept = []
        for step in equations(jax.make_jaxpr(fn)(*args)):
            name = step.primitive.name
            if name == "dot_general":
                kept += step.invars
            elif name.startswith(("reduce_", "argm")):
                kept += step.outvars
            elif name not in FUSED.split():
                kept += [*step.invars, *step.outvars]
        arrays = [*jax.tree.leaves((args, jax.eval_shape(fn, *args))), *(x.aval for x in kept)]
        return max(array.size * array.dtype.itemsize for array in arrays if hasattr(array, "dtype"))

    _evidence = []

    def _clouds(rng):
        for n, m in [(20, 100_000), (150, 150), (2345, 40)]:
            yield rng.random((n, 3), dtype=np.float32), rng.random((m, 3), dtype=np.float32)

    def _distances(p, q):
        return ((p[:, None] - q) ** 2).sum(axis=-1)

    def _not_unrolled(nearest, p, q):
        for n in (50, 2_000, 100_000):  # small first: tracing 100,000 passes would take minutes
            rules.traced(jax.jit(nearest), stand_in(n, 3), stand_in(n, 3), limit=300)
        return jax.jit(nearest)(p, q)

    def _size(n):
        return f"{n / 1e9:.1f} GB" if n >= 1e9 else f"{n / 1e6:.1f} MB"

    def _fits(trial):
        points = stand_in(100_000, 3)
        largest = largest_array(trial.fn, points, points)
        fits = largest < 16.9e9
        evidence = f"By our estimate, its largest array takes {_size(largest)}."
        try:
            report = tpu.compile(trial.fn, points, points)
        except tpu.NoCompiler:
            pass
        else:
            fits = report.fits
            evidence += f" The compiler's {report.source} answer is {_size(report.peak_bytes)}."
        _evidence.append(evidence)
        assert fits, (
            f"the values are right, but the function does not fit in the chip's 16.9 GB. {evidence} "
            "How many distances exist at one time?"
        )

    _outcome = check(
        nearest,
        lambda p, q: _distances(p, q).min(axis=1),
        _clouds,
        run=_not_unrolled,
        rules=[_fits],
        rtol=1e-4,
        atol=1e-5,
        mistakes={
            "return squared distances. Do not take the square root.": (
                lambda p, q: np.sqrt(_distances(p, q).min(axis=1))
            ),
            "that is one value for each point in `q`. We want one for each point in `p`.": (
                lambda p, q: _distances(p, q).min(axis=0)
            ),
            "that looks at only some of the points in `q`. The nearest may be any of them.": (
                lambda p, q: _distances(p, q[:1000]).min(axis=1)
            ),
        },
    )

    if _outcome:
        print(_evidence[-1])


def check_split(split):
    from helpers import check
    from helpers import tpu
    import jax

    def stand_in(*shape, dtype="float32"):
        return jax.ShapeDtypeStruct(shape, dtype)

    _evidence = []

    def _judged(split):
        shard = split()
        is_pair = isinstance(shard, tuple | list) and len(shard) == 2
        assert is_pair and all(axis in (None, 0, 1, -1, -2) for axis in shard), (
            "return a pair such as `(0, None)`: an axis or `None` for `a`, then for `b`."
        )
        a, b = stand_in(8192, 65536), stand_in(65536, 65536)
        report = tpu.compile(lambda a, b: a @ b, a, b, shard=shard)
        assert report.fits, (
            f"by the compiler's {report.source} answer, a chip would need "
            f"{report.peak_bytes / 1e9:.1f} GB, and has {report.chip_bytes / 1e9:.1f}. Which argument "
            "is too large to copy to every chip?"
        )
        assert not report.collectives, (
            f"it fits, but the compiler inserts an {report.collectives[0]}. What does a chip need to "
            "finish a part of the result alone?"
        )
        _evidence.append(
            f"By the compiler's {report.source} answer, each chip needs "
            f"{report.peak_bytes / 1e9:.1f} GB of its {report.chip_bytes / 1e9:.1f} GB."
        )
        return True

    _outcome = check(split, lambda: True, lambda rng: [()], run=_judged)

    if _outcome:
        print(_evidence[-1])


def predict_one_larger():
    from helpers import predict

    return predict(
        "A float32 array of shape (128, 128) takes 65,536 bytes. "
        "How much memory does one of shape (129, 129) take?",
        ["About 2% more", "About twice as much", "Four times as much"],
        answer="About twice as much",
        why="A tile has 8 rows and 128 columns. So the 129 rows are padded to 136, and the 129 "
        "columns are padded to 256.",
    )


def predict_points():
    from helpers import predict

    return predict(
        "An array of shape (1000, 3) holds 12,000 bytes of data. How much memory does it take?",
        ["12,000 bytes", "About 16,000", "About 512,000"],
        answer="About 16,000",
        why="The simple rule says 512,000. But the compiler may store the axes in any order. Here it "
        "swaps them, so that the long axis is padded to a multiple of 128. "
        "It also uses a tile with fewer rows.",
    )


def predict_dtypes():
    from helpers import predict

    return predict(
        "For a 2048 × 2048 product with default settings, how many cycles does float32 need, "
        "compared with bfloat16?",
        ["The same number", "Twice as many", "Six times as many"],
        answer="The same number",
        why="The matrix units multiply bfloat16 numbers. By default, float32 inputs are rounded to "
        "bfloat16 first, so it is the same multiplication.",
    )


def predict_memory():
    from helpers import predict

    return predict(
        "Each input is 1.2 MB, and the result is 0.4 MB. How much memory does the compiler ask for?",
        ["About 3 MB", "120 GB or more", "40 GB"],
        answer="40 GB",
        why="The compiler merges the subtraction, the square and the sum into one step. So it never "
        "stores `differences`, which would be 120 GB. But the minimum is a separate step, so the "
        "compiler stores `distances`: 100,000 × 100,000 numbers of 4 bytes.",
    )


def predict_split():
    from helpers import predict

    return predict(
        "For the product `a @ b`, which way of splitting makes the chips exchange data?",
        ["Any split", "The rows of a", "The columns of a, with the rows of b"],
        answer="The columns of a, with the rows of b",
        why="The product sums over the columns of `a` and the rows of `b`. If you split those, each "
        "chip has only a quarter of every sum. But a chip that has some rows of `a` and all of `b` "
        "can compute those rows of the result alone.",
    )
