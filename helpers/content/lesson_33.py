"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "33 · Project: fit a model to a phone's operators",
    "notebook": "33_project_onnx.ipynb",
    "exercises": {
        "33/for_core_ml": {
            "heading": "Project: one piece",
            "defines": [
                "for_core_ml"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_for_core_ml(for_core_ml):
    from helpers import check
    from helpers import rules
    import copy
    import tempfile
    from collections import Counter
    import numpy as np
    import onnx.parser
    import onnxruntime as ort
    from onnxruntime.tools.mobile_helpers import usability_checker

    LIST_NAME = "coreml_supported_neuralnetwork_ops.md"

    def session(model, level=ort.GraphOptimizationLevel.ORT_DISABLE_ALL, save_to=""):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = level
        options.optimized_model_filepath = save_to
        if save_to:  # this session never runs, so it need not rearrange its weights for speed
            options.add_session_config_entry("session.disable_prepacking", "1")
        return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def prepare(model):
        fixed = copy.deepcopy(model)
        for value in fixed.graph.input:
            batch, tokens = value.type.tensor_type.shape.dim
            batch.dim_value, tokens.dim_value = 1, 128
        with tempfile.TemporaryDirectory() as folder:
            # The runtime does these basic optimisations before it splits a model into pieces.
            session(fixed, ort.GraphOptimizationLevel.ORT_ENABLE_BASIC, f"{folder}/folded.onnx")
            return onnx.load(f"{folder}/folded.onnx")

    def with_shapes(model):
        """A light copy of the model, with the shape of every value and without the large weights."""
        inputs, small = list(model.graph.input), []
        for tensor in model.graph.initializer:
            if np.prod(tensor.dims) <= 100:
                small.append(tensor)
            else:
                info = onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                inputs.append(info)
        graph = onnx.helper.make_graph(model.graph.node, "light", inputs, model.graph.output, small)
        light = onnx.helper.make_model(graph, opset_imports=model.opset_import)
        return onnx.shape_inference.infer_shapes(light)

    def pieces(model):
        light = with_shapes(prepare(model))
        report = usability_checker.check_coreml_partitions(light, True, LIST_NAME)
        everything = Counter(node.op_type for node in light.graph.node)
        supported = Counter(node.op_type for piece in report.supported_groups for node in piece)
        return report.num_partitions, dict(everything - supported)

    def outputs(model):
        return session_outputs(session(model))

    def session_outputs(running):
        rng, results = np.random.default_rng(0), []
        for length in [128, 40, 7]:
            mask = (np.arange(128) < length).astype(np.int64)[None]  # 0 marks the padding
            tokens = rng.integers(1000, 20_000, (1, 128)) * mask
            text = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * mask}
            feed = {one.name: text[one.name] for one in running.get_inputs()}
            results.append(running.run(None, feed)[0])
        return np.concatenate(results)

    def small_encoder():
        def normalise(x, y):
            return f"""
            {y}_mean = ReduceMean <axes = [-1]> ({x})
            {y}_centred = Sub({x}, {y}_mean)
            {y}_square = Pow({y}_centred, two)
            {y}_variance = ReduceMean <axes = [-1]> ({y}_square)
            {y}_safe = Add({y}_variance, epsilon)
            {y}_spread = Sqrt({y}_safe)
            {y} = Div({y}_centred, {y}_spread)
        """

        made = onnx.parser.parse_model(f"""
        <ir_version: 6, opset_import: ["": 11]>
        g (int64[1, 128] input_ids, int64[1, 128] attention_mask) => (float[1, 128, 24] y)
        <float one = {{1}}, float two = {{2}}, float root_two = {{1.4142135}},
         float epsilon = {{1e-12}}, float ignored = {{-10000}}>
        {{
            embedded = Gather(table, input_ids)
            {normalise("embedded", "words")}
            mask = Unsqueeze <axes = [1]> (attention_mask)
            kept = Cast <to = 1> (mask)
            padding = Sub(one, kept)
            penalty = Mul(padding, ignored)
            queries = MatMul(words, ask)
            keys = Transpose <perm = [0, 2, 1]> (words)
            scores = MatMul(queries, keys)
            masked = Add(scores, penalty)
            weights = Softmax <axis = 2> (masked)
            context = MatMul(weights, words)
            mixed = Add(words, context)
            wide = MatMul(mixed, up)
            scaled = Div(wide, root_two)
            curve = Erf(scaled)
            gate = Add(curve, one)
            active = Mul(wide, gate)
            narrow = MatMul(active, down)
            total = Add(narrow, mixed)
            {normalise("total", "y")}
        }}
    """)
        rng = np.random.default_rng(0)
        sizes = {"table": (20_000, 24), "ask": (24, 24), "up": (24, 48), "down": (48, 24)}
        for name, shape in sizes.items():
            weights = rng.normal(0, 0.2, shape).astype(np.float32)
            made.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
        return made

    MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

    def _models():
        from huggingface_hub import try_to_load_from_cache

        found = {"the small model": small_encoder}
        saved = try_to_load_from_cache(*MINILM)
        if isinstance(saved, str):
            found["MiniLM"] = lambda: onnx.load(saved)
        return found

    def _accept(for_core_ml, name):
        model = prepare(_models()[name]())
        want, inputs = outputs(model), [one.name for one in model.graph.input]
        new = rules.returned(for_core_ml(model), onnx.ModelProto, "an ONNX model")
        del model
        try:
            running = session(new)
        except Exception as error:
            raise AssertionError(
                f"goal 1 is not met for {name}: the new model does not load. The runtime says: {error}"
            ) from None
        new_inputs = [one.name for one in running.get_inputs()]
        assert new_inputs == inputs, f"goal 1 is not met for {name}: the inputs must be {inputs}."
        count, on_cpu = pieces(new)
        assert (count, on_cpu) == (1, {}), (
            f"goal 2 is not met for {name}. Pieces: {count}. Nodes that are left on the CPU: {on_cpu}."
        )
        got = session_outputs(running)
        assert got.shape == want.shape, (
            f"goal 3 is not met for {name}: the outputs have the shape {got.shape}, and not {want.shape}."
        )
        gap = np.abs(got - want).max()
        assert gap <= 0.01, f"goal 3 is not met for {name}: the outputs differ by up to {gap:.3g}."
        return True

    return check(for_core_ml, lambda name: True, lambda rng: [(name,) for name in _models()], run=_accept)
