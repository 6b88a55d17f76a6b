"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "11 · ONNX fusion",
    "notebook": "11_onnx_fusion.ipynb",
    "exercises": {
        "11/layer_norm": {
            "heading": "Exercise 1: help the optimiser to fuse",
            "defines": [
                "layer_norm"
            ]
        },
        "11/sign_rules": {
            "heading": "Exercise 2: fuse the Sign graph",
            "defines": [
                "sign_rules"
            ]
        },
        "11/overall_speedup": {
            "heading": "Exercise 3: how much can a rule gain?",
            "defines": [
                "overall_speedup"
            ]
        }
    },
    "predictions": {
        "11/node_times": {},
        "11/spellings": {},
        "11/optimiser": {}
    },
    "results": {}
}


def check_layer_norm(layer_norm):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnxruntime as ort

    def session(model, **settings):
        options = ort.SessionOptions()
        for name, value in {"intra_op_num_threads": 1, "log_severity_level": 4, **settings}.items():
            setattr(options, name, value)
        return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    Level = ort.GraphOptimizationLevel

    def _run_layer_norm(layer_norm, x):
        made = rules.explained(layer_norm)
        rules.onnx_model(made, only="Add Sub Mul Div Pow Sqrt ReduceMean")
        return session(made, graph_optimization_level=Level.ORT_DISABLE_ALL).run(None, {"x": x})

    def _one_node(trial):
        if len(left := graphs.ops(trial.fn(), optimised=True)) > 1:
            return f"the values are right, but {len(left)} operators are left after optimising."

    return check(
        layer_norm,
        lambda x: (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5),
        lambda rng: [(rng.normal(1, 3, (n, 256)).astype(np.float32),) for n in (2, 5)],
        run=_run_layer_norm,
        rules=[_one_node],
        mistakes={
            "that computes `2 ** d`. In `Pow(a, b)`, the exponent comes second.": lambda x: (
                (d := x - x.mean(1, keepdims=True)) / np.sqrt(np.mean(2**d, 1, keepdims=True) + 1e-5)
            )
        },
    )


def check_sign_rules(sign_rules):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        return onnx.parser.parse_model(
            f"{header} g (float[n, 256] x) => (float[n, 256] y) {{ {nodes} }}"
        )

    def constants(**values):
        return "\n".join(f"{name} = Constant <value_float = {v:.8f}> ()" for name, v in values.items())

    def session(model, **settings):
        options = ort.SessionOptions()
        for name, value in {"intra_op_num_threads": 1, "log_severity_level": 4, **settings}.items():
            setattr(options, name, value)
        return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def with_sign(alpha, rest, shift=1, divisor=2):
        return model(f"""{constants(shift=shift, divisor=divisor, rest=rest, alpha=alpha)}
        sign = Sign(x)  shifted = Add(sign, shift)  step = Div(shifted, divisor)
        scaled = Mul(step, rest)  slope = Add(scaled, alpha)  y = Mul(x, slope)""")

    from onnxscript.rewriter import pattern
    from onnxscript.rewriter import rewrite

    def _rewritten(sign_rules, x, alpha):
        made = rules.returned(sign_rules(), pattern.RewriteRuleSet, "a `pattern.RewriteRuleSet`")
        fused = rules.explained(rewrite, with_sign(alpha, 1 - alpha), made)
        assert graphs.ops(fused) == ["LeakyRelu"], (
            "the graph did not become one `LeakyRelu`. Your pattern must follow `with_sign` node by "
            "node. In your condition, compare sums with `np.isclose`, because floats are rounded."
        )
        swapped = with_sign(alpha, 1 - alpha)
        for node in [node for node in swapped.graph.node if node.op_type in ("Add", "Mul")]:
            node.input.reverse()
            assert len(graphs.ops(rewrite(swapped, made))) == 1, (
                f"your rule misses `{node.op_type}({', '.join(node.input)})`. "
                "It must accept the two inputs in either order."
            )
        for words, other in {
            "whose `alpha` and `rest` do not add up to 1": with_sign(alpha, 1.5 - alpha),
            "that adds 2 to the sign": with_sign(alpha, 1 - alpha, shift=2),
            "that divides by 3": with_sign(alpha, 1 - alpha, divisor=3),
        }.items():
            assert "Sign" in graphs.ops(rewrite(other, made)), (
                f"your rule also fuses a graph {words}, and so changes its values."
            )
        # This graph is a LeakyRelu, but not with the slope `alpha`. A rule may fuse it or leave it.
        other = with_sign(alpha, 1 - alpha, shift=2, divisor=3)
        after = rewrite(other, made)
        assert np.allclose(*(session(m).run(None, {"x": x}) for m in (other, after)), atol=1e-5), (
            "with `shift=2` and `divisor=3`, your rule changes the values for negative `x`."
        )
        return session(fused).run(None, {"x": x})

    return check(
        sign_rules,
        lambda x, alpha: np.where(x > 0, x, alpha * x),
        lambda rng: [
            (rng.normal(size=(2, 256)).astype(np.float32), alpha)
            for alpha in (rng.uniform(0.15, 0.4), 0.1)  # the stored 0.1 and 0.9 do not sum to 1
        ],
        run=_rewritten,
    )


def check_overall_speedup(overall_speedup):
    from helpers import check

    def _profiles(rng):
        for chosen in (["Erf"], ["Add", "Mul"], ["MatMul"]):
            times = {op: rng.uniform(50, 900) for op in ("MatMul", "Add", "Erf", "Mul")}
            yield times, chosen, rng.uniform(2, 9)

    def _share(times, chosen):
        return sum(times[op] for op in chosen) / sum(times.values())

    return check(
        overall_speedup,
        lambda times, chosen, gain: 1 / (1 - _share(times, chosen) * (1 - 1 / gain)),
        _profiles,
        mistakes={
            "speed-ups cannot be averaged. Add up the times, and then divide.": (
                lambda times, chosen, gain: 1 + _share(times, chosen) * (gain - 1)
            ),
            "that is the new time divided by the old time. Divide the old time by the new time.": (
                lambda times, chosen, gain: 1 - _share(times, chosen) * (1 - 1 / gain)
            ),
            "that counts the operators. Use the time that each one takes.": (
                lambda times, chosen, gain: 1 / (1 - len(chosen) / len(times) * (1 - 1 / gain))
            ),
        },
    )


def predict_node_times():
    from helpers import predict

    return predict(
        "The Sign graph has six nodes: Sign, Add, Div, Mul, Add, Mul. "
        "What share of the time does the Sign node take?",
        ["A sixth, like each node", "Less, as it has only one input", "The graph does not tell you"],
        answer="The graph does not tell you",
        why="Each node is one pass over the data, but the runtime has much faster code for some "
        "operators than for others. Only a profile can tell you.",
    )


def predict_spellings():
    from helpers import predict

    return predict(
        "For the first step of GELU, one exporter writes `Div(x, √2)`, and another writes "
        "`Mul(x, 1/√2)`. Which graph does the optimiser fuse into one operator?",
        ["Both", "Only the Div one", "Only the Mul one"],
        answer="Only the Div one",
        why="The optimiser does not know that the two formulas are equal. It looks for exact patterns "
        "of nodes, and its pattern for GELU has a `Div`.",
    )


def predict_optimiser():
    from helpers import predict

    return predict(
        "The optimiser reduces this model from 491 nodes, not counting constants, to fewer than 200. "
        "How much faster does it run?",
        ["Much less than 2x", "About 2x", "About 3x"],
        answer="Much less than 2x",
        why="The removed nodes took little time. The 48 matrix products take most of the time, and "
        "all of them are still there. (Six of them are now called `FusedMatMul`.)",
    )
