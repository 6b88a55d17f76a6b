"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "24 · ONNX puzzles",
    "notebook": "24_onnx_puzzles.ipynb",
    "exercises": {
        "24/relu": {
            "heading": "Puzzle 1: Relu",
            "defines": [
                "relu"
            ]
        },
        "24/hard_swish": {
            "heading": "Puzzle 2: HardSwish",
            "defines": [
                "hard_swish"
            ]
        },
        "24/elu": {
            "heading": "Puzzle 3: Elu",
            "defines": [
                "elu"
            ]
        },
        "24/gelu": {
            "heading": "Puzzle 4: Gelu",
            "defines": [
                "gelu"
            ]
        },
        "24/mish": {
            "heading": "Puzzle 5: Mish",
            "defines": [
                "mish"
            ]
        },
        "24/softmax": {
            "heading": "Puzzle 6: Softmax",
            "defines": [
                "softmax"
            ]
        },
        "24/log_softmax": {
            "heading": "Puzzle 7: LogSoftmax",
            "defines": [
                "log_softmax"
            ]
        },
        "24/rms_norm": {
            "heading": "Puzzle 8: RMSNormalization",
            "defines": [
                "rms_norm"
            ]
        },
        "24/layer_norm": {
            "heading": "Puzzle 9: LayerNormalization",
            "defines": [
                "layer_norm"
            ]
        },
        "24/length": {
            "heading": "Puzzle 10: ReduceL2",
            "defines": [
                "length"
            ]
        },
        "24/gemm": {
            "heading": "Puzzle 11: Gemm",
            "defines": [
                "gemm"
            ]
        },
        "24/scores": {
            "heading": "Puzzle 12: Einsum",
            "defines": [
                "scores"
            ]
        },
        "24/conv": {
            "heading": "Puzzle 13: a 1 × 1 convolution",
            "defines": [
                "conv"
            ]
        },
        "24/depth_to_space": {
            "heading": "Puzzle 14: DepthToSpace",
            "defines": [
                "depth_to_space"
            ]
        },
        "24/attention": {
            "heading": "Puzzle 15: Attention",
            "defines": [
                "attention"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_relu(relu):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _relu(x):
        return np.maximum(x, 0)

    def _relu_cases(rng):
        yield _own(_relu, x=[-2, -0.5, 0, 0.5, 3])
        yield from _official("Relu", "x", lambda attributes, arrays: {})
        yield _own(_relu, "Every comparison with NaN is false.", x=[np.nan, 1])
        yield _own(
            _relu, "Infinity times 0 is NaN, and so is infinity minus infinity.", x=[-np.inf, np.inf]
        )

    return check(relu, **_puzzle("Less Greater Where", 2, _relu_cases))


def check_hard_swish(hard_swish):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _hard_swish(x):
        return x * np.clip(x + 3, 0, 6) / 6

    def _hard_swish_cases(rng):
        yield _own(_hard_swish, x=[-4, -2, -0.5, 0, 1, 2.5, 5])
        yield from _official("HardSwish", "x", lambda attributes, arrays: {})
        yield _own(
            _hard_swish,
            "The result fits in a float32. Do all intermediate values fit?",
            x=[1e38, -3e38],
        )

    return check(hard_swish, **_puzzle("Clip", 4, _hard_swish_cases))


def check_elu(elu):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _elu(x, alpha):
        return np.where(x > 0, x, alpha * np.expm1(x))

    def _elu_cases(rng):
        for alpha in [0.3, 2.5]:
            yield _own(_elu, "", {"alpha": alpha}, x=[-3, -0.5, 0, 0.5, 3])
        yield from _official(
            "Elu", "x", lambda attributes, arrays: {"alpha": attributes.get("alpha", 1.0)}
        )
        note = "`Exp` overflows here, and infinity times 0 is NaN."
        yield _own(_elu, note, {"alpha": 0.3}, x=[100, -100, 3e38])

    return check(elu, **_puzzle("Exp Less Greater Where Cast Min Max", 5, _elu_cases))


def check_gelu(gelu):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _gelu(x):
        return x * ((1 + np.tanh(0.7978846 * (x + 0.044715 * x**3))) / 2)

    def _gelu_cases(rng):
        note = "The short formula `x * sigmoid(1.702 * x)` is not accurate enough."
        yield _own(_gelu, note, x=[2, -2, 0.5, -1, 0, 4])
        yield from _official(
            "Gelu",
            "x",
            lambda attributes, arrays: {} if attributes.get("approximate") == b"tanh" else None,
        )
        yield _own(_gelu, "An intermediate value may overflow here.", x=[1e20, -1e20, 3e38])

    return check(gelu, **_puzzle("Sigmoid", 6, _gelu_cases))


def check_mish(mish):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _mish(x):
        return x * np.tanh(np.logaddexp(0, x))

    def _mish_cases(rng):
        yield _own(_mish, x=[-5, -1, 0, 0.5, 3])
        yield from _official("Mish", "x", lambda attributes, arrays: {})
        yield _own(
            _mish, "`n` overflows here, and infinity divided by infinity is NaN.", x=[50, 100, 3e38]
        )
        yield _own(_mish, "`exp(x)` is 0 here, and `exp(-x)` is infinite.", x=[-50, -200, -3e38])

    return check(mish, **_puzzle("Exp", 6, _mish_cases))


def check_softmax(softmax):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _softmax(x, axis):
        return np.exp(x - np.logaddexp.reduce(x, axis, keepdims=True))

    def _softmax_cases(rng):
        for axis, note in [(-1, ""), (0, "`axis` is not always the last axis.")]:
            yield _own(_softmax, note, {"axis": axis}, x=[[1, 2, 4], [0, -1, 3]])
        note = "`exp(x)` is infinite or 0 here. Each row needs its own shift."
        yield _own(_softmax, note, {"axis": 1}, x=[[1000, 1001, 1002], [-1000, -1001, -1003]])
        yield _own(_softmax, "Which shift makes `Exp` safe?", {"axis": 0}, x=[-500, 0, 500])
        yield from _official(
            "Softmax", "x", lambda attributes, arrays: {"axis": attributes.get("axis", -1)}
        )

    return check(softmax, **_puzzle("Exp ReduceMax ReduceSum", 5, _softmax_cases))


def check_log_softmax(log_softmax):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _log_softmax(x, axis):
        return x - np.logaddexp.reduce(x, axis, keepdims=True)

    def _log_softmax_cases(rng):
        for axis, note in [(-1, ""), (0, "`axis` is not always the last axis.")]:
            yield _own(_log_softmax, note, {"axis": axis}, x=[[1, 2, 4], [0, -1, 3]])
        note = "`exp(x)` is infinite or 0 here. Each row needs its own shift."
        yield _own(_log_softmax, note, {"axis": 1}, x=[[1000, 1001, 1002], [-1000, -1001, -1003]])
        yield _own(
            _log_softmax, "A probability this small is 0 in float32.", {"axis": 0}, x=[0, -200, 1]
        )
        note = "Adding a small number to a large one loses its last digits."
        yield _own(_log_softmax, note, {"axis": 0}, x=[1_000_000, 1_000_001])
        yield from _official(
            "LogSoftmax", "x", lambda attributes, arrays: {"axis": attributes.get("axis", -1)}
        )

    return check(log_softmax, **_puzzle("Exp Log ReduceMax ReduceSum", 6, _log_softmax_cases))


def check_rms_norm(rms_norm):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _rms_norm(x, scale, epsilon):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * scale

    def _rms_norm_cases(rng):
        def fits(attributes, arrays):
            if attributes.get("axis", -1) in (-1, arrays[0].ndim - 1) and len(arrays) == 2:
                return {"epsilon": attributes.get("epsilon", 1e-5)}
            return None

        usual = {"epsilon": 1e-5}
        yield _own(_rms_norm, "", usual, x=[[3, -4, 1], [10, 20, 50]], scale=[1, 2, -0.5])
        note = "In a quiet row, it matters where `epsilon` is added."
        yield _own(_rms_norm, note, usual, x=[[0.003, 0.004], [0, 0]], scale=[1, 1])
        yield _own(_rms_norm, "", {"epsilon": 0.5}, x=[1, 2], scale=[1, 1])
        yield from _official("RMSNormalization", "x scale", fits)

    return check(rms_norm, **_puzzle("ReduceMean Sqrt", 6, _rms_norm_cases))


def check_layer_norm(layer_norm):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _layer_norm(x, scale, bias, epsilon):
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt(x.var(-1, keepdims=True) + epsilon) * scale + bias

    def _layer_norm_cases(rng):
        def fits(attributes, arrays):
            if attributes.get("axis", -1) in (-1, arrays[0].ndim - 1) and len(arrays) == 3:
                return {"epsilon": attributes.get("epsilon", 1e-5)}
            return None

        usual, plain = {"epsilon": 1e-5}, {"scale": np.ones(4), "bias": np.zeros(4)}
        yield _own(
            _layer_norm, "", usual, x=[[3, -4, 2], [1, 2, 6]], scale=[1, 2, -0.5], bias=[0, 5, 1]
        )
        note = "Subtracting two large and almost equal numbers causes cancellation."
        yield _own(_layer_norm, note, usual, x=[10_000, 10_001, 10_002, 10_003], **plain)
        # This mean is rounded. With the large bias, the tolerance allows that rounding error.
        note = "The mean is rounded here. Multiplying by a large number makes that small error large."
        yield _own(_layer_norm, note, usual, x=[10_000, 10_001, 10_003], scale=[1] * 3, bias=[50] * 3)
        yield _own(
            _layer_norm, "Add `epsilon` before the root.", {"epsilon": 0.5}, x=[0, 1, 2, 5], **plain
        )
        yield _own(_layer_norm, "This row has no variance.", usual, x=[2, 2, 2, 2], **plain)
        yield from _official("LayerNormalization", "x scale bias", fits)

    return check(layer_norm, **_puzzle("ReduceMean Sqrt", 9, _layer_norm_cases))


def check_length(length):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _length(x):
        return np.linalg.norm(x, axis=-1, keepdims=True)

    def _length_cases(rng):
        def fits(attributes, arrays):
            on_last = list(arrays[1]) in ([-1], [arrays[0].ndim - 1])
            return {} if on_last and attributes.get("keepdims", 1) else None

        yield _own(_length, x=[[3, 4], [-5, 12]])
        yield from _official("ReduceL2", "x", fits)
        yield _own(_length, "The length fits in a float32, but the squares do not.", x=[3e20, 4e20])
        yield _own(_length, "The number that is furthest from 0 may be negative.", x=[-3e20, 1])
        yield _own(_length, "0 divided by 0 is NaN.", x=[0, 0])
        yield _own(_length, "Each row needs its own scale.", x=[[3e36, 4e36], [0.003, 0.004]])
        note = "No fixed scale suits both huge and tiny rows. Compute the scale from the row."
        yield _own(_length, note, x=[[1e37] * 3, [2e-5] * 3])

    return check(length, **_puzzle("Abs Max ReduceMax ReduceSum Sqrt", 8, _length_cases))


def check_gemm(gemm):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _gemm(a, b, c, alpha, beta):
        return alpha * (a @ b.T) + beta * c

    def _gemm_cases(rng):
        def fits(attributes, arrays):
            if attributes == {"transB": 1} and len(arrays) == 3 and arrays[0].ndim == 2:
                return {"alpha": 1.0, "beta": 1.0}
            return None

        a, b = [[1, 2, 3], [0, -1, 4]], [[2, 0, 1], [1, 1, 1], [0, 3, -2], [5, 0, 0]]
        yield _own(_gemm, "", {"alpha": 1.0, "beta": 1.0}, a=a, b=b, c=[1, 2, 3, 4])
        note = "`alpha` scales only the product, and `beta` scales only the bias."
        yield _own(_gemm, note, {"alpha": 0.25, "beta": 3.0}, a=a, b=b, c=[[1], [2]])
        yield _own(_gemm, "`alpha` may be 0.", {"alpha": 0.0, "beta": -2.0}, a=a, b=b, c=[5])
        yield from _official("Gemm", "a b c", fits)

    return check(gemm, **_puzzle("MatMul Transpose", 5, _gemm_cases))


def check_scores(scores):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _scores(q, k):
        return np.einsum("bqhd,bkhd->bhqk", q, k)

    def _scores_cases(rng):
        note = (
            "Follow each axis through your nodes: the result needs (batch, head, query, key). "
            "`Transpose` moves elements to other places. `Reshape` keeps them in the same order."
        )
        for q, k in [((1, 2, 2, 2), (1, 2, 2, 2)), ((2, 3, 4, 5), (2, 6, 4, 5))]:
            inputs = {
                "q": np.arange(np.prod(q)).reshape(q) % 7,
                "k": np.arange(np.prod(k)).reshape(k) % 11,
            }
            yield _own(_scores, note, **inputs)

    return check(scores, **_puzzle("MatMul Transpose Reshape", 3, _scores_cases))


def check_conv(conv):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _conv(x, w, height, width):
        return np.einsum("mc,nchw->nmhw", w[:, :, 0, 0], x)

    def _conv_cases(rng):
        note = "In `x`, the channels of one pixel are not next to each other."
        for n, c, height, width, m in [(1, 3, 1, 2, 2), (2, 4, 3, 5, 6)]:
            x = np.arange(n * c * height * width).reshape(n, c, height, width) % 13
            w = np.arange(m * c).reshape(m, c, 1, 1) % 5 - 1
            yield _own(_conv, note, {"height": height, "width": width}, x=x, w=w)

    return check(conv, **_puzzle("MatMul Transpose Reshape", 4, _conv_cases))


def check_depth_to_space(depth_to_space):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _depth_to_space(x, height, width, block):
        channels = x.shape[1] // block**2
        y = np.zeros((len(x), channels, height * block, width * block))
        for i, j in np.ndindex(block, block):
            first = (i * block + j) * channels
            y[:, :, i::block, j::block] = x[:, first : first + channels]
        return y

    def _depth_to_space_cases(rng):
        def fits(attributes, arrays):
            if attributes.get("mode", b"DCR") != b"DCR":
                return None
            height, width = arrays[0].shape[2:]
            return {"height": height, "width": width, "block": attributes["blocksize"]}

        for n, channels, height, width, block, note in [
            (1, 1, 1, 2, 2, ""),
            (1, 2, 1, 1, 2, "In the channel axis of `x`, `c` changes fastest, then `j`, and then `i`."),
            (2, 2, 4, 5, 3, ""),
        ]:
            shape = (n, channels * block**2, height, width)
            settings = {"height": height, "width": width, "block": block}
            yield _own(_depth_to_space, note, settings, x=np.arange(np.prod(shape)).reshape(shape))
        yield from _official("DepthToSpace", "x", fits)

    return check(depth_to_space, **_puzzle("Reshape Transpose", 3, _depth_to_space_cases))


def check_attention(attention):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import onnx.parser
    import onnxruntime as ort

    def model(nodes, inputs=("x",)):
        header = '<ir_version: 10, opset_import: ["": 21]>'
        declared = ", ".join(f"float[] {name}" for name in inputs)
        made = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{ {nodes} }}")
        read = {name for node in made.graph.node for name in node.input}
        written = {name for node in made.graph.node for name in node.output}
        ready = {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([-1])}
        for name, value in ready.items():
            if name in read - written:
                made.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return made

    def run(nodes, **inputs):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # The optimiser could fuse your nodes into the operator that they replace.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        content = model(nodes, inputs).SerializeToString()
        session = ort.InferenceSession(content, options, ["CPUExecutionProvider"])
        return session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})[0]

    class _Case:
        """One test. `settings` go to the answer, and `note` says what is difficult about the inputs."""

        def __init__(self, inputs, want, settings, note):
            self.inputs, self.want, self.settings, self.note = inputs, want, settings, note

    def _own(reference, note="", settings=None, **inputs):
        """A test of our own. `reference` computes its result in float64."""
        inputs = {name: np.asarray(x, np.float32) for name, x in inputs.items()}
        with np.errstate(all="ignore"):
            want = reference(*(x.astype(float) for x in inputs.values()), **(settings or {}))
        return _Case(inputs, want, settings or {}, note)

    def _official(operator, names, settings_of):
        """ONNX's conformance cases. `settings_of` gives None for one that does not fit the puzzle."""
        import importlib

        state = np.random.get_state()  # the import seeds NumPy's global generator
        try:
            # The public `collect_testcases` builds the cases of every operator, which is slow.
            importlib.import_module(f"onnx.backend.test.case.node.{operator.lower()}")
            cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
        except (ImportError, AttributeError):
            raise rules.NotChecked(
                f"The conformance cases of onnx {onnx.__version__} cannot be read."
            ) from None
        finally:
            np.random.set_state(state)
        for case in cases:
            if [node.op_type for node in case.model.graph.node] != [operator]:
                continue
            (node,), (arrays, results) = case.model.graph.node, case.data_sets[0]
            if not all(isinstance(x, np.ndarray) and x.size for x in arrays):
                continue
            if arrays[0].dtype != np.float32:
                continue
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            settings = settings_of(attributes, arrays)
            if settings is not None:
                inputs = dict(zip(names.split(), arrays, strict=False))
                yield _Case(inputs, results[0], settings, f"This is ONNX's case `{case.name}`.")

    def _in_words(value):
        if np.size(value) > 12:
            return f"an array of shape {value.shape}"
        return " ".join(
            np.array2string(value, separator=", ", formatter={"all": "{:.7g}".format}).split()
        )

    def _puzzle(operators, par, cases):
        """The arguments of `check`. `cases(rng)` gives the tests, with the ordinary ones first."""

        def attempt(answer, case):
            nodes = rules.returned(answer(**case.settings), str, "the text of the nodes")
            made = rules.explained(model, nodes, case.inputs)
            rules.onnx_model(made, only=f"{operators} Add Sub Mul Div")
            given = [f"{name} = {_in_words(x)}" for name, x in case.inputs.items()]
            given += [f"{name} = {value}" for name, value in case.settings.items()]
            start = f"for {', '.join(given)},"
            try:
                got = run(nodes, **case.inputs)
            except Exception as error:
                reason = str(error).rpartition("was false.")[2].strip()
                raise AssertionError(f"{start} a node cannot run. The runtime says: {reason}") from None
            want = case.want
            assert got.shape == want.shape, (
                f"{start} your result has the shape {got.shape}, and it should have {want.shape}."
            )
            wrong = ~np.isclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            if wrong.any():
                at = tuple(np.argwhere(wrong)[0])
                place = f"y[{', '.join(map(str, at))}]"
                problem = f"{start} your {place} is {got[at]:g}, and it should be {want[at]:g}."
                raise AssertionError(f"{problem} {case.note}".strip())
            return True

        def nodes_of(trial):
            (case,) = trial.args
            return len(graphs.ops(model(trial.fn(**case.settings), case.inputs)))

        return {
            "expected": lambda case: True,
            "inputs": lambda rng: [(case,) for case in cases(rng)],
            "run": attempt,
            "par": rules.Par("node", par, nodes_of),
        }

    def _attention(q, k, v, mask, scale):
        scores = scale * q @ k.swapaxes(-1, -2) + mask
        weights = np.exp(scores - np.logaddexp.reduce(scores, -1, keepdims=True))
        return np.where(np.isneginf(scores), 0, weights) @ v

    def _attention_cases(rng):
        def fits(attributes, arrays):
            q, k, *_ = arrays
            plain = set(attributes) <= {"scale"} and q.ndim == 4 and q.shape[1] == k.shape[1]
            if plain and len(arrays) == 4 and arrays[3].dtype == np.float32:
                return {"scale": attributes.get("scale", q.shape[-1] ** -0.5)}
            return None

        fixed = np.random.default_rng(0)
        q, k, v = (fixed.normal(size=(2, 3, *shape)) for shape in [(2, 4), (3, 4), (3, 5)])
        hidden = -np.inf
        for note, mask in [
            ("", [[0, 0, 0], [0, 0, 0]]),
            ("Add the mask after you scale.", [[0, -1, 2], [3, 0, 0]]),
            ("", [[0, hidden, hidden], [0, 0, hidden]]),
            ("The softmax of a row that is all minus infinity is NaN.", [[0, 0, 0], [hidden] * 3]),
        ]:
            yield _own(_attention, note, {"scale": 0.25}, q=q, k=k, v=v, mask=mask)
        yield from _official("Attention", "q k v mask", fits)

    return check(attention, **_puzzle("MatMul Transpose Softmax IsNaN Where", 8, _attention_cases))
