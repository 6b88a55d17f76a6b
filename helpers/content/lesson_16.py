"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "16 · Export your model to ONNX",
    "notebook": "16_export_to_onnx.ipynb",
    "exercises": {
        "16/signature": {
            "heading": "Exercise 1: a model that accepts only one shape",
            "defines": [
                "signature"
            ]
        },
        "16/xlogy_rule": {
            "heading": "Exercise 2: another missing operator",
            "defines": [
                "xlogy_rule"
            ]
        },
        "16/agrees": {
            "heading": "Exercise 3: a test that accepts wrong models",
            "defines": [
                "agrees"
            ]
        },
        "16/first_difference": {
            "heading": "Exercise 4: the first value that differs",
            "defines": [
                "first_difference"
            ]
        },
        "16/quantise_columns": {
            "heading": "Exercise 5: one scale for each column",
            "defines": [
                "quantise_columns"
            ]
        },
        "16/export_forest": {
            "heading": "Exercise 6: avoid all three traps",
            "defines": [
                "export_forest"
            ]
        }
    },
    "predictions": {
        "16/nodes": {},
        "16/digits": {},
        "16/fusion": {}
    },
    "results": {
        "16/three_scales": {}
    }
}


def check_signature(signature):
    from helpers import check
    from helpers import rules
    import tempfile
    import keras
    import numpy as np
    import onnx.parser
    import onnxruntime as ort
    import tensorflow as tf

    def export(net, **options):
        with tempfile.TemporaryDirectory() as folder:
            net.export(f"{folder}/model.onnx", format="onnx", verbose=False, **options)
            return onnx.load(f"{folder}/model.onnx")

    def runner(model):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        names = [one.name for one in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]

    def _export_and_run(signature, example, maps):
        specs = rules.returned(signature(example), list | tuple, "a list with one `tf.TensorSpec`")
        assert len(specs) == 1, "the model has one input, so the list needs one `tf.TensorSpec`."
        kinds = tf.TensorSpec | keras.InputSpec | keras.KerasTensor
        spec = rules.returned(specs[0], kinds, "a list with one `tf.TensorSpec`")
        assert tf.TensorShape(spec.shape).rank == 4, "the shape needs four axes."
        assert spec.dtype == "float32", "the dtype must be `tf.float32`."
        *free, channels = spec.shape
        for axis, length in zip(["batch", "height", "width"], free, strict=True):
            assert length is None, f"the {axis} axis accepts only the length {length}. Make it dynamic."
        assert channels is not None, (
            "the model would accept any number of channels. Keep that axis fixed."
        )
        assert channels == maps.shape[-1], "take the number of channels from the example's last axis."
        pool = keras.Sequential([keras.layers.AveragePooling2D(3, strides=1)])
        pool(example)
        return runner(export(pool, input_signature=list(specs)))(maps)

    return check(
        signature,
        lambda _, maps: np.lib.stride_tricks.sliding_window_view(maps, (3, 3), (1, 2)).mean((4, 5)),
        lambda rng: [
            (np.ones((1, 8, 9, n), np.float32), rng.random((4, 6, 11, n), np.float32)) for n in (2, 3)
        ],
        run=_export_and_run,
    )


def check_xlogy_rule(xlogy_rule):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def runner(model):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        names = [one.name for one in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]

    def small_model(nodes, inputs="float[n] x"):
        header = '<ir_version: 8, opset_import: ["": 18]>'
        return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[n] result) {{ {nodes} }}")

    from onnxscript.rewriter import pattern
    from onnxscript.rewriter import rewrite

    def _rewrite_and_run(xlogy_rule, x, y):
        rule = rules.returned(xlogy_rule(), pattern.RewriteRule, "a `pattern.RewriteRule`")
        only_xlogy = small_model("result = Xlogy(x, y)", "float[n] x, float[n] y")
        try:
            made = rules.explained(rewrite, only_xlogy, [rule])
        except Exception as error:
            cause = error
            while cause.__cause__:
                cause = cause.__cause__
            # An AttributeError's `obj` is the object that lacked the attribute.
            assert "magic handler" not in str(cause) and type(getattr(cause, "obj", 0)) is not bool, (
                "Python's operators, such as `*` and `==`, do not make nodes in a replacement. "
                "Write calls, such as `op.Mul(a, b)` and `op.Equal(a, b)`."
            )
            assert not isinstance(getattr(cause, "obj", None), int | float | np.number), (
                "an operator cannot take a plain Python number. Make the number with `op.Constant`."
            )
            raise
        assert "Xlogy" not in graphs.ops(made), (
            "the `Xlogy` node is still there. The first function must return `op.Xlogy(x, y)`."
        )
        result = runner(made)(x, y)
        assert np.isinf(result[(x != 0) & (y == 0)]).all(), (
            "where only `y` is 0, the result must be infinite, as `x * log(0)` is. Do not change `y`."
        )
        return result

    def _pairs(rng):
        x, y = rng.uniform(0.5, 3, (2, 6)).astype(np.float32)
        yield x, y
        yield -x, y
        yield np.float32([0, 0, x[0]]), np.float32([0, y[0], y[1]])
        yield x[:3], np.float32([1e-30, 0, 1e30])

    @np.errstate(all="ignore")
    def _xlogy(x, y):
        return np.where(x == 0, 0, x * np.log(y))

    return check(
        xlogy_rule,
        _xlogy,
        _pairs,
        run=_rewrite_and_run,
        mistakes={
            "`x` and `y` have changed places. Take the logarithm of `y`.": lambda x, y: _xlogy(y, x),
            "where `x` and `y` are both 0, you compute 0 times minus infinity, which is NaN.": (
                lambda x, y: x * np.log(y)
            ),
            "your rule gives 0 for negative `x` too. Only `x = 0` is the exception.": (
                lambda x, y: _xlogy(np.maximum(x, 0), y)
            ),
        },
    )


def check_agrees(agrees):
    from helpers import check
    from helpers import rules
    import numpy as np

    def _judge(agrees, batch):
        def last_value_plus(amount):
            return lambda b: b + np.where(b == batch[-1, -1], amount, 0)

        def verdict(candidate):
            found = agrees(lambda b: candidate(b) + 100, lambda b: b + 100, batch)
            return rules.returned(found, bool | np.bool_, "True or False")

        assert verdict(lambda b: b + 0.004), "your test refuses a model that is only 0.004 too high."
        wrong_models = {
            "is 1 too low everywhere": lambda b: b - 1,
            "gives each row's values in reverse order": lambda b: b[:, ::-1],
            "has one wrong value in the last row, 0.03 too high": last_value_plus(0.03),
            "has one NaN in the last row": last_value_plus(np.nan),
            "is wrong only for a batch of one row": lambda b: b + (len(b) == 1),
            "drops the batch axis when the batch has one row": np.squeeze,
        }
        for fault, candidate in wrong_models.items():
            assert not verdict(candidate), f"your test accepts a model that {fault}."
        return True

    return check(agrees, lambda batch: True, lambda rng: [(rng.normal(0, 50, (20, 16)),)], run=_judge)


def check_first_difference(first_difference):
    from helpers import check
    from helpers import rules
    import numpy as np
    import onnx.parser

    def small_model(nodes, inputs="float[n] x"):
        header = '<ir_version: 8, opset_import: ["": 18]>'
        return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[n] result) {{ {nodes} }}")

    def _search(first_difference, x):
        def plus(amount):
            return f"k = Constant <value_float = {amount:f}> ()  t = Tanh(w)  b = Add(t, k)"

        def constant(*values):
            return f"b = Constant <value_floats = {list(values)}> ()  result = Add(x, b)"

        chain = "w = Abs(x)  b = Tanh(w)  c = Neg(b)  result = Exp(c)"
        halves = "a, b = Split <num_outputs = 2> (x)  result = Add(a, b)"
        cases = [
            (chain, chain.replace("Tanh", "Sigmoid"), "b", "every value from `b` on differs"),
            (chain, chain.replace("Abs", "Neg"), "w", "the first node already differs"),
            (chain, chain.replace("Exp", "Cos"), "result", "only the last node differs"),
            (chain, chain, "none", "the two models are the same"),
            (chain, "w = Abs(x)  t = Cos(w)  c = Neg(t)  result = Exp(c)", "c", "`changed` has no `b`"),
            (
                chain,
                chain.replace("b = Tanh(w)", plus(0.00005)),
                "none",
                "`b` is only 0.00005 too high",
            ),
            (chain, chain.replace("b = Tanh(w)", plus(0.0005)), "b", "`b` is 0.0005 too high"),
            (chain, chain.replace("w = Abs(x)", "s = Sqrt(x)  w = Mul(s, s)"), "w", "`w` has a NaN"),
            (chain, chain.replace("w = Abs(x)", "w = Relu(x)"), "w", "one element of `w` differs"),
            (
                constant(0.0, 0.0, 0.0, 0.0),
                constant(0.0, 0.0003, 0.0, 0.0),
                "b",
                "one element differs by 0.0003 and the mean difference is smaller",
            ),
            (
                constant(100.0),
                constant(100.0005),
                "b",
                "100 becomes 100.0005 (which `np.allclose` notices only with `rtol=0`)",
            ),
            (halves, "r = Relu(x)  " + halves.replace("(x)", "(r)"), "b", "a second output differs"),
        ]
        for first, second, right, situation in cases:
            models = small_model(first), small_model(second)
            try:
                found = first_difference(*models, x)
            except Exception as error:
                assert "does not exist in the graph" not in str(error), (
                    "you asked a model for a value that it lacks. Skip names that are not in both models."
                )
                raise
            assert models == (small_model(first), small_model(second)), (
                "your function changed a model. Add outputs to a copy."
            )
            rules.returned(found, str, 'the name of a value, or "none"')
            assert found == right, f'when {situation}, you return "{found}", and "{right}" is right.'
        return True

    return check(
        first_difference,
        lambda x: True,
        lambda rng: [(np.float32([0.5, 1, 1.5, -2]),)],
        run=_search,
    )


def check_quantise_columns(quantise_columns):
    from helpers import check
    from helpers import rules
    import numpy as np

    def _restore(quantise_columns, weights):
        pair = rules.returned(quantise_columns(weights), tuple | list, "a pair: `integers, scales`")
        assert len(pair) == 2, "return a pair: `integers, scales`."
        integers, scales = map(np.asarray, pair)
        assert integers.dtype == np.int8, f"the first array is {integers.dtype}, and it must be int8."
        assert integers.shape == weights.shape, "`integers` must have the shape of `weights`."
        assert scales.shape in [weights.shape[1:], weights[:1].shape], (
            f"there are {weights.shape[1]} columns, and `scales` has the shape {scales.shape}."
        )
        best = np.abs(weights).max(axis=0) / 127
        assert (scales > best * 0.9999).all(), (
            "a scale is too small. Each scale must be positive, and `weights / scales` must stay "
            "between -127 and 127. Remember that a weight may be negative."
        )
        assert (scales < best * 1.0001).all(), (
            "a scale is larger than it needs to be, so its column uses only some of the integers from "
            "-127 to 127. Which weight in a column decides how small the scale can be?"
        )
        assert (np.abs(integers - weights / best) < 0.501).all(), (
            "divide by the scales, and round to the nearest integer. `astype` alone rounds toward 0."
        )
        return True

    def _matrices(rng):
        for shape in [(40, 3), (9, 12)]:
            weights = rng.uniform(-1, 1, shape)
            weights[0, 0] = -3
            yield ((weights * np.geomspace(0.01, 100, shape[1])).astype(np.float32),)

    return check(quantise_columns, lambda weights: True, _matrices, run=_restore)


def check_export_forest(export_forest):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort
    import pandas as pd

    def runner(model):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        names = [one.name for one in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]

    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline

    def _fit_and_compare(export_forest, names):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame(rng.uniform(0, 30, (1200, len(names))).round(1), columns=names)
        truth = rows.sum(axis=1).to_numpy()
        try:
            pair = export_forest(rows[:200].copy(), truth[:200])
        except RuntimeError as error:
            assert "input(s) is(are) supported" not in str(error), (
                "each column became an input, and your first step accepts only one. That is trap 3."
            )
            raise
        assert len(rules.returned(pair, tuple | list, "a pair: `pipeline, model`")) == 2, (
            "return a pair: `pipeline, model`."
        )
        pipeline = rules.returned(pair[0], type(make_pipeline(None)), "a pair: `pipeline, model`")
        model = rules.returned(pair[1], onnx.ModelProto, "a pair: `pipeline, model`")
        assert isinstance(pipeline[-1], RandomForestRegressor), "end the pipeline with the forest."
        assert pipeline[-1].n_estimators == 10, "the forest must have ten trees: `n_estimators=10`."
        assert len(model.graph.input) == len(names), (
            "the model needs one input for each column. Give `to_onnx` a DataFrame as its example."
        )
        for one in model.graph.input:
            assert one.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE, (
                "the model's inputs must be float64. A scaler in float32 leads to trap 2."
            )
        scaled = np.asarray(pipeline[:-1].transform(rows[:200]))
        assert scaled.shape[1] == len(names) and np.allclose(scaled.std(axis=0), 1, atol=0.001), (
            "the pipeline must scale all columns with a `StandardScaler`."
        )
        assert scaled.dtype == np.float32, (
            "the forest gets float64 values, so the model does not load. That is trap 1."
        )
        predicted = pipeline.predict(rows)
        assert np.abs(predicted - truth).mean() < truth.std() / 2, "fit the pipeline to `target`."
        results = runner(model)(*[rows[[name]].to_numpy() for name in names])
        changed = (np.abs(results.ravel() - predicted) > 0.01).sum()
        advice = "Convert to float32 only after scaling."
        if "FeatureVectorizer" in graphs.ops(model):
            advice = "The exporter joined the columns in float32. Start with a column transformer."
        assert changed == 0, f"{changed} of {len(rows):,} predictions changed, as in trap 2. {advice}"
        return True

    return check(
        export_forest,
        lambda names: True,
        lambda rng: [(["west m", "east m"],), (["rain mm", "wind", "air °C"],)],
        run=_fit_and_compare,
    )


def predict_nodes():
    from helpers import predict

    return predict(
        "The model has six layers. How many nodes will its ONNX graph have, not counting constants?",
        ["Exactly 6", "Between 7 and 15", "More than 15"],
        answer="More than 15",
        why="The exporter does not translate whole layers. It translates the small TensorFlow "
        "operations that each layer calls. `LayerNormalization` alone becomes more than ten nodes.",
    )


def predict_digits():
    from helpers import predict

    return predict(
        "For which x does `1 - Erf(x)` have the largest relative error in float32?",
        ["Near x = 5", "Near x = 0", "Near x = -5", "It is the same everywhere"],
        answer="Near x = 5",
        why="Near x = 5, `Erf(x)` is almost 1. float32 keeps only about seven digits, so it rounds "
        "`Erf(x)` to exactly 1. The result is then 0, but the true value is tiny and positive. This "
        "loss of digits in a subtraction is called cancellation.",
    )


def predict_fusion():
    from helpers import predict

    return predict(
        "ONNX Runtime has one fast operator for GELU, and one for layer normalisation. "
        "Which of them will it use for our model?",
        ["Both", "Neither", "Only the one for GELU"],
        answer="Neither",
        why="The runtime recognises only certain arrangements of nodes. Keras 3 and tf2onnx 1.17 "
        "write the same mathematics in other arrangements.",
    )


def show_three_scales():
    import numpy as np

    weights = np.float32([0.5, -1.27, 0.123, 0.004])
    print("original weights", weights)

    for scale in [0.3, 0.03, 0.003]:
        integers = np.round(weights / scale).clip(-127, 127).astype(np.int8)
        print(f"scale {scale:<6} stored {integers!s:<22} restored {(integers * scale).round(3)}")
