"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "10 · ONNX operator decomposition",
    "notebook": "10_onnx_decomposition.ipynb",
    "exercises": {
        "10/softsign": {
            "heading": "Exercise 1: your first decomposition",
            "defines": [
                "softsign"
            ]
        },
        "10/with_relu": {
            "heading": "Exercise 2: a test that missed a mistake",
            "defines": [
                "with_relu"
            ]
        },
        "10/breaking_input": {
            "heading": "Exercise 3: find an input that fails",
            "defines": [
                "breaking_input"
            ]
        }
    },
    "predictions": {
        "10/max": {},
        "10/shapes": {}
    },
    "results": {
        "10/leaky_relu_on_gpu": {}
    }
}


def check_softsign(softsign):
    from helpers import check
    from helpers import rules
    import numpy as np
    import onnxruntime as ort

    def runner(model):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # extra threads stay busy after a call, and disturb timings
        options.log_severity_level = 4  # print no log, because errors also raise exceptions
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return lambda x: session.run(None, {"x": np.asarray(x, dtype=np.float32)})[0]

    return check(
        softsign,
        lambda x: x / (1 + np.abs(x)),
        lambda rng: [(rng.normal(0, 3, shape).astype(np.float32),) for shape in [(20,), (3, 4, 2)]],
        run=lambda fn, x: runner(rules.onnx_model(rules.explained(fn), only="Abs Add Div"))(x),
        mistakes={
            "the inputs of `Div` have changed places: `Div(a, b)` is a / b.": lambda x: (
                (1 + np.abs(x)) / x
            ),
            "that is right only for positive `x`. Where is the `Abs`?": lambda x: x / (1 + x),
        },
    )


def check_with_relu(with_relu):
    from helpers import check
    from helpers import rules
    import numpy as np
    import onnxruntime as ort

    def runner(model):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # extra threads stay busy after a call, and disturb timings
        options.log_severity_level = 4  # print no log, because errors also raise exceptions
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return lambda x: session.run(None, {"x": np.asarray(x, dtype=np.float32)})[0]

    def _slopes(rng):
        for low, high in [(0.05, 0.4), (1.5, 3), (-1, -0.2)]:
            yield rng.normal(0, 3, (6, 5)).astype(np.float32), round(rng.uniform(low, high), 3)
        yield rng.normal(0, 3, 7).astype(np.float32), 2

    def _run_with_relu(with_relu, x, alpha):
        made = rules.explained(with_relu, alpha)
        return runner(rules.onnx_model(made, only="Relu Neg Mul Add Sub Min Max"))(x)

    return check(
        with_relu,
        lambda x, alpha: np.where(x > 0, x, alpha * x),
        _slopes,
        run=_run_with_relu,
        mistakes={
            "for negative `x`, the slope is `1 - alpha` and should be `alpha`. What does `Relu` give there?": (
                lambda x, alpha: np.where(x > 0, x, (1 - alpha) * x)
            ),
            "that is `Max(x, alpha * x)`, which fails when alpha is above 1.": (
                lambda x, alpha: np.maximum(x, alpha * x)
            ),
        },
    )


def check_breaking_input(breaking_input):
    from helpers import check
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes):
        header = '<ir_version: 10, opset_import: ["": 21]>'  # IR: the file format's version
        return onnx.parser.parse_model(f"{header} g (float[] x) => (float[] y) {{ {nodes} }}")

    def runner(model):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # extra threads stay busy after a call, and disturb timings
        options.log_severity_level = 4  # print no log, because errors also raise exceptions
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return lambda x: session.run(None, {"x": np.asarray(x, dtype=np.float32)})[0]

    softplus = runner(model("y = Softplus(x)"))

    decomposed = runner(
        model("""
        one = Constant <value_float = 1.0> ()
        grown = Exp(x)
        shifted = Add(one, grown)
        y = Log(shifted)
    """)
    )

    def _try_input(breaking_input):
        x = np.float32(rules.returned(breaking_input(), object, "a number")).reshape(-1)
        assert x.size == 1, "return exactly one number."
        assert np.isfinite(x).all(), "that is not a finite float32. A much smaller number is enough."
        gap = np.abs(softplus(x) - decomposed(x)).max()
        assert gap > 1, (
            "the two agree for that number. An intermediate value can overflow. Which is the largest?"
        )
        return True

    return check(breaking_input, lambda: True, lambda rng: [()], run=_try_input)


def predict_max():
    from helpers import predict

    return predict(
        "`Max(x, alpha * x)` passes the same tests. Is it the same function as LeakyRelu?",
        ["Yes", "Only for some values of alpha", "Only for small x"],
        answer="Only for some values of alpha",
        why="If alpha is above 1, `alpha * x` is larger than `x` for positive `x`, and smaller for "
        "negative `x`. So the two slopes change places. Vary the attributes in your tests too.",
    )


def predict_shapes():
    from helpers import predict

    return predict(
        "The arrays have shape (100, d) or (d, 100). For which shape does a decomposition lose more "
        "speed, compared with the single operator?",
        ["Long rows: (100, d)", "Long columns: (d, 100)", "It loses the same for both"],
        answer="It loses the same for both",
        why="These operators treat each element separately. They read the array as one flat "
        "sequence of 100 * d numbers, whatever its shape.",
    )


def show_leaky_relu_on_gpu():
    from helpers import load_cupy
    from helpers import recorded
    from helpers import sweep
    import numpy as np

    def leaky_relu_by_size():
        import jax
        import jax.numpy as jnp

        cp = load_cupy()
        one = cp.ElementwiseKernel("T x", "T y", "y = x > 0 ? x : x * T(0.25);", "leaky")

        def leaky(xp):
            return {
                "Where": lambda x: xp.where(x > 0, x, 0.25 * x),
                "Sign": lambda x: x * ((xp.sign(x) + 1) / 2 * 0.75 + 0.25),
                "Greater": lambda x: x * ((x > 0).astype(x.dtype) * 0.75 + 0.25),
            }

        def versions(d):
            host = np.random.default_rng(0).standard_normal((100, d), dtype=np.float32)
            x, j, fused = cp.asarray(host), jnp.asarray(host), jax.jit(leaky(jnp)["Sign"])
            return {
                "one kernel": lambda: one(x),
                "Sign": lambda: leaky(cp)["Sign"](x),
                "Greater": lambda: leaky(cp)["Greater"](x),
                "Sign, fused by XLA": lambda: fused(j),
            }

        return sweep(versions, [10, 1000, 100_000, 1_000_000], budget=0.5)

    return recorded("leaky_relu_on_gpu", leaky_relu_by_size, size_label="d")
