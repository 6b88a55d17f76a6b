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
            "heading": "Exercise 2: LeakyRelu without a comparison",
            "defines": [
                "with_relu"
            ]
        },
        "10/breaking_input": {
            "heading": "Exercise 3: find an input that fails",
            "defines": [
                "breaking_input"
            ]
        },
        "10/thresholded_nodes": {
            "heading": "Exercise 4: replace every ThresholdedRelu",
            "defines": [
                "thresholded_nodes"
            ]
        },
        "10/same_function": {
            "heading": "Exercise 5: a test that catches wrong decompositions",
            "defines": [
                "same_function"
            ]
        },
        "10/stable_softplus": {
            "heading": "Exercise 6: a Softplus that does not overflow",
            "defines": [
                "stable_softplus"
            ]
        },
        "10/cost": {
            "heading": "Exercise 7: what does your decomposition cost?",
            "defines": [
                "cost"
            ]
        }
    },
    "predictions": {
        "10/max": {},
        "10/offset": {},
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
            "for negative `x`, the slope is `1 - alpha` and should be `alpha`.": (
                lambda x, alpha: np.where(x > 0, x, (1 - alpha) * x)
            ),
            "for negative `x`, your result has the wrong sign. `Relu(-x)` is positive there.": (
                lambda x, alpha: np.where(x > 0, x, -alpha * x)
            ),
            "for positive `x`, the slope is `1 + alpha`. Multiply only the negative part by `alpha`.": (
                lambda x, alpha: np.maximum(x, 0) + alpha * x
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

    def expand(model, operator):
        wanted = [("", operator)]  # "" stands for ONNX's standard set of operators
        return onnx.inliner.inline_selected_functions(model, wanted, inline_schema_functions=True)

    def _try_input(breaking_input):
        x = np.float32(rules.returned(breaking_input(), object, "a number")).reshape(-1)
        assert x.size == 1, "return exactly one number."
        assert np.isfinite(x).all(), "that is not a finite float32. A much smaller number is enough."
        single = model("y = Softplus(x)")
        gap = np.abs(runner(single)(x) - runner(expand(single, "Softplus"))(x)).max()
        assert gap > 1, (
            "the operator and its body agree for that number. Which intermediate value of the body is "
            "the largest?"
        )
        return True

    return check(breaking_input, lambda: True, lambda rng: [()], run=_try_input)


def check_thresholded_nodes(thresholded_nodes):
    from helpers import check
    from helpers import rules
    import copy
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

    def replace(original, operator, new_nodes):
        changed = copy.deepcopy(original)
        del changed.graph.node[:]
        for node in original.graph.node:
            changed.graph.node.extend(new_nodes(node) if node.op_type == operator else [node])
        return changed

    def _replace_and_run(thresholded_nodes, x, nodes):
        def new_nodes(node):
            try:
                made = thresholded_nodes(node)
            except (IndexError, KeyError, ValueError, StopIteration):
                if not node.attribute:
                    return None
                raise
            for one in rules.returned(made, list | tuple, "a list of nodes"):
                rules.returned(one, onnx.NodeProto, "a list of nodes, each made by `make_node`")
            return made

        original = model(nodes)
        for node in original.graph.node:
            if node.op_type == "ThresholdedRelu":
                assert new_nodes(node) is not None, (
                    "your function fails on a node that has no attributes. Use the default `alpha` there."
                )
        changed = replace(original, "ThresholdedRelu", new_nodes)
        allowed = "Greater Less Where Cast Mul"
        return runner(rules.onnx_model(changed, only=allowed))(x)

    def _existing_models(rng):
        x = np.float32([[-3, -0.5, -0.25, 0, 0.5, 1], [1.01, 1.5, 2, 2.5, 2.75, 6]])
        yield x, "y = ThresholdedRelu <alpha = 2.5> (x)"
        yield x, "y = ThresholdedRelu(x)"
        yield x, "square = Mul(x, x)  y = ThresholdedRelu <alpha = 0.0> (square)"
        yield x, "y = ThresholdedRelu <alpha = 0.0> (x)"
        yield x, "a = ThresholdedRelu <alpha = -0.5> (x)  b = ThresholdedRelu(x)  y = Mul(a, b)"

    def _with(nodes, old, new):
        return runner(model(nodes.replace(old, new)))

    return check(
        thresholded_nodes,
        lambda x, nodes: runner(model(nodes))(x),
        _existing_models,
        run=_replace_and_run,
        mistakes={
            "you used the default `alpha`, but this node has its own. Read it from `node.attribute`.": (
                lambda x, nodes: _with(nodes, "2.5", "1.0")(x)
            ),
            "where `x` equals `alpha`, the result must be 0.": (
                lambda x, nodes: _with(nodes, "2.5", "2.4")(x)
            ),
            "this node's `alpha` is 0. Use the default only if the attribute is missing.": (
                lambda x, nodes: _with(nodes, "0.0", "1.0")(x)
            ),
            "you read the model's input `x`. Read the node's own input, `node.input[0]`.": (
                lambda x, nodes: _with(nodes, "(square)", "(x)")(x)
            ),
        },
    )


def check_same_function(same_function):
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

    def _try_test(same_function):
        def verdict(operator, nodes):
            constants = "zero = Constant <value_float = 0.0> ()  one = Constant <value_float = 1.0> ()"
            pair = runner(model(f"{constants} {nodes}")), runner(model(f"y = {operator}(x)"))
            return rules.returned(same_function(*pair), bool | np.bool_, "True or False")

        assert verdict("Neg", "y = Sub(zero, x)"), (
            "your test refuses `0 - x` for `Neg`, which is right. Does NaN agree with NaN in your test?"
        )
        assert verdict("Sigmoid", "m = Neg(x)  e = Exp(m)  s = Add(one, e)  y = Div(one, s)"), (
            "your test refuses `1 / (1 + Exp(-x))` for `Sigmoid`, which differs only by rounding."
        )
        for nodes in [
            "k = Constant <value_float = 0.99995> ()  r = Relu(x)  y = Mul(r, k)",
            "k = Constant <value_float = 0.000005> ()  r = Relu(x)  y = Add(r, k)",
        ]:
            assert verdict("Relu", nodes), (
                "your test refuses a result that is close enough. Use `rtol=1e-4` and `atol=1e-5`."
            )
        wrong = [
            ("Abs", "y = Relu(x)", "is wrong for negative numbers"),
            ("Relu", "y = Clip(x, zero, one)", "is wrong for numbers above 1"),
            ("Softplus", "e = Exp(x)  s = Add(e, one)  y = Log(s)", "overflows for large numbers"),
            (
                "Abs",
                "s = Mul(x, x)  r = Sqrt(s)  p = Greater(x, zero)  a = Abs(x)  y = Where(p, r, a)",
                "squares `x`, and so overflows for finite numbers above 2e19",
            ),
            (
                "Relu",
                "s = Mul(x, x)  r = Sqrt(s)  n = Less(x, zero)  i = IsInf(x)  f = Not(i)  "
                "b = And(n, f)  z = Mul(r, zero)  a = Relu(x)  y = Where(b, z, a)",
                "gives NaN for finite numbers below -2e19",
            ),
            (
                "Abs",
                "a = Abs(x)  s = Div(x, a)  r = Mul(x, s)  i = IsInf(x)  y = Where(i, a, r)",
                "divides 0 by 0 when `x` is exactly 0",
            ),
            ("Relu", "p = Greater(x, zero)  y = Where(p, x, zero)", "turns NaN into 0"),
            (
                "Relu",
                "p = Greater(x, zero)  s = Cast <to = 1> (p)  y = Mul(x, s)",
                "multiplies by 0, and so gives NaN for minus infinity",
            ),
            (
                "Relu",
                "r = Relu(x)  z = Sub(r, r)  y = Add(r, z)",
                "subtracts infinity from infinity when `x` is plus infinity",
            ),
            (
                "Relu",
                "r = Relu(x)  flat = Constant <value_ints = [-1]> ()  y = Reshape(r, flat)",
                "returns a flat array for an input with two or more axes",
            ),
            (
                "Relu",
                "r = Relu(x)  first = Constant <value_ints = [0]> ()  y = Unsqueeze(r, first)",
                "adds an axis of length 1. Broadcasting hides that axis from `np.allclose`",
            ),
        ]
        for operator, nodes, fault in wrong:
            try:
                accepted = verdict(operator, nodes)
            except ValueError as error:
                assert "broadcast" not in str(error), (
                    "your test raises an error when the results have different shapes. Return `False`."
                )
                raise
            assert not accepted, f"your test accepts a decomposition of `{operator}` that {fault}."
        return True

    return check(same_function, lambda: True, lambda rng: [()], run=_try_test)


def check_stable_softplus(stable_softplus):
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

    @np.errstate(all="ignore")
    def _softplus(x):
        return np.logaddexp(0, x.astype(np.float64))

    def _run_softplus(stable_softplus, x):
        allowed = "Exp Log Abs Neg Relu Min Max Add Sub Mul Greater Less Where"
        got = runner(rules.onnx_model(rules.explained(stable_softplus), only=allowed))(x)
        assert got.shape == x.shape, f"the result has the shape {got.shape}, and `x` has {x.shape}."
        for value, ours, right in zip(x.flat, got.flat, _softplus(x).flat, strict=True):
            if not np.isclose(ours, right, rtol=1e-4, atol=1e-5, equal_nan=True):
                advice = ""
                if np.isfinite(value) and not np.isfinite(ours):
                    advice = " An intermediate value overflows."
                raise AssertionError(
                    f"for x = {value:g}, your model gives {ours:.6g}, and Softplus is {right:.6g}.{advice}"
                )
        return True

    return check(
        stable_softplus,
        lambda x: True,
        lambda rng: [
            (np.arange(-30, 30, 0.25, dtype=np.float32).reshape(8, 30),),
            (np.float32([100, -100, 89, 1000, -1000, 3e38, -3e38]),),
            (np.float32([np.inf, -np.inf, np.nan]),),
        ],
        run=_run_softplus,
    )


def check_cost(cost):
    from helpers import check
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes):
        header = '<ir_version: 10, opset_import: ["": 21]>'  # IR: the file format's version
        return onnx.parser.parse_model(f"{header} g (float[] x) => (float[] y) {{ {nodes} }}")

    def one_operator(alpha):
        return model(f"y = LeakyRelu <alpha = {alpha:f}> (x)")

    def with_greater(alpha):
        return model(f"""
        zero = Constant <value_float = 0.0> ()
        rest = Constant <value_float = {1 - alpha:f}> ()
        alpha = Constant <value_float = {alpha:f}> ()
        positive = Greater(x, zero)
        step = Cast <to = {onnx.TensorProto.FLOAT}> (positive)
        scaled = Mul(step, rest)
        slope = Add(scaled, alpha)
        y = Mul(x, slope)
    """)

    def _watch_cost(cost, x):
        from collections import Counter
        from unittest import mock

        single, decomposed = one_operator(0.1), with_greater(0.1)
        single.graph.name, decomposed.graph.name = "single", "decomposed"
        # These hold on to their objects, so that no id is used twice. A few are enough.
        sessions, arrays, runs = {}, {}, Counter()
        real_run = ort.InferenceSession.run

        def run(session, output_names, input_feed, run_options=None):
            runs[session.get_modelmeta().graph_name] += 1
            for seen, value in [(sessions, session), (arrays, input_feed["x"])]:
                if len(seen) < 8:
                    seen[id(value)] = value
            return real_run(session, output_names, input_feed, run_options)

        with mock.patch.object(ort.InferenceSession, "run", run):
            result = cost(single, decomposed, x)
        rules.returned(result, object, "the result of `compare`")
        assert hasattr(result, "table"), "return the result of `compare`."
        assert list(result.table["name"]) == ["single", "decomposed"], (
            'name the two versions "single" and "decomposed", in that order.'
        )
        for name in ["single", "decomposed"]:
            assert runs[name] >= 5, (
                f"the model `{name}` is not timed. Run each model in its own version."
            )
        assert len(sessions) < 8, (
            "each timed call creates a new session. Call `runner` before you call `compare`."
        )
        assert len(arrays) < 8, (
            "each timed call converts `x` to float32. Convert it once, before you call `compare`."
        )
        for array in arrays.values():
            assert np.array_equal(array, x.astype(np.float32)), "time both models on the whole of `x`."
        return True

    return check(cost, lambda x: True, lambda rng: [(rng.normal(size=(30, 100)),)], run=_watch_cost)


def predict_max():
    from helpers import predict

    return predict(
        "`Max(x, alpha * x)` passes the same tests. Is it the same function as LeakyRelu?",
        ["Yes", "Only for some values of alpha", "Only for small x"],
        answer="Only for some values of alpha",
        why="If alpha is above 1, `alpha * x` is larger than `x` for positive `x`, and smaller for "
        "negative `x`. So the two slopes change places. Vary the attributes in your tests too.",
    )


def predict_offset():
    from helpers import predict

    return predict(
        "We add 10,000 to each number of that row. What is the largest result of the official body?",
        ["1.34, as before", "Between 1.3 and 1.4, with a small rounding error", "Several hundred"],
        answer="Several hundred",
        why="The true result is still 1.34. But the body subtracts two numbers near 100,000,000 to "
        "get a variance of 1.25, and float32 keeps only about seven digits.",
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
