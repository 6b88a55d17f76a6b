# %% [markdown]
# # 33 · Project: fit a model to a phone's operators
#
# **A phone's accelerator supports only some of a real model's operators. Can you rewrite the model
# so that every node is supported, without changing its results too much?**
#
# This project has no step-by-step instructions. You get a working model, a goal and an acceptance
# check. At the end, you write a short decision.
#
# *120 minutes. After [lesson 10](10_onnx_decomposition.ipynb) and
# [lesson 16](16_export_to_onnx.ipynb). The [ONNX puzzles](24_onnx_puzzles.ipynb) are good
# preparation. The notebook downloads 90 MB, once. You need no GPU and no phone.*

# %% tags=["setup"]
from helpers import check, graphs, rules, setup

setup("onnx", "onnxruntime", "onnxscript", "huggingface_hub")

# %% [markdown]
# ## The situation
#
# Your team's app searches the user's notes. It uses MiniLM, a language model that turns each
# *token* of a text into 384 numbers. A token is a word or a part of a word, given as an integer.
#
# On an iPhone, ONNX Runtime can pass nodes to Core ML, which is Apple's library for the phone's
# accelerators. The app must use Core ML's older format, called NeuralNetwork. A node that this
# format does not support runs on the CPU, so the model is split. A *piece* is a group of nodes that
# Core ML runs together. Between two pieces, the data must move from Core ML to the CPU and back.
#
# ONNX Runtime publishes a list of the supported operators, and a tool that counts the pieces.
# **This project follows that list. Nothing here was run on a phone.**

# %%
import copy
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
from onnxruntime.tools.mobile_helpers import usability_checker

LIST_NAME = "coreml_supported_neuralnetwork_ops.md"
published = Path(usability_checker.__file__).with_name(LIST_NAME).read_text(encoding="utf-8")
for operator, note in re.findall(r"^\|ai\.onnx:(\w+)\|(.*)\|", published, re.MULTILINE):
    print(f"{operator:<19}", note.replace("<br/>", " "))

# %% [markdown]
# ## Your tools
#
# | Function | What it does |
# |:--|:--|
# | `prepare(model)` | Sets the shape of each input to (1, 128): one text of 128 tokens. Then it *folds* the constants: it runs each node whose inputs are all known, and stores the result |
# | `shapes(model)` | Returns a dict from the name of each value to its shape |
# | `pieces(model)` | Prepares the model. Returns the number of pieces, and the operators that are left on the CPU |
# | `outputs(model)` | Runs the model on three texts of random tokens. Two of them are short, so zeros, called *padding*, are added to reach 128 tokens |
# | `session(model)` | Loads the model into ONNX Runtime, with one thread and no optimisations |
# | `small_encoder()` | Returns a small model of our own, which has random weights and the same problems as MiniLM |


# %% tags=["given"]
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


def shapes(model):
    graph = with_shapes(model).graph
    found = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    for value in [*graph.input, *graph.value_info, *graph.output]:
        found[value.name] = tuple(axis.dim_value for axis in value.type.tensor_type.shape.dim)
    return found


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


# %% [markdown]
# ## The model
#
# The next cell downloads and prepares MiniLM, which can take a minute. If you are offline, it uses
# the small model instead.

# %%
import functools
import sys
import warnings

import huggingface_hub
from tqdm import tqdm

MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
huggingface_hub.logging.set_verbosity_error()
try:
    with warnings.catch_warnings(action="ignore"):
        bar = functools.partial(tqdm, file=sys.stdout, leave=False)
        path = huggingface_hub.hf_hub_download(*MINILM, tqdm_class=bar)
except Exception as error:
    print(f"The model could not be downloaded ({type(error).__name__}). Are you offline?")
    print("The small model stands in for MiniLM.")
    original = prepare(small_encoder())
else:
    original = prepare(onnx.load(path))

count, on_cpu = pieces(original)
print(f"Opset {original.opset_import[0].version}, {len(graphs.ops(original))} nodes.")
print(f"{count} pieces. Nodes that are left on the CPU: {on_cpu}")
assert count > 1

# %% [markdown]
# ### Project: one piece
#
# Write `for_core_ml(model)`, which gets a prepared model and returns a new one. There are three
# goals:
#
# 1. The new model loads in ONNX Runtime, and has the same inputs.
# 2. `pieces` finds one piece, and no node that is left on the CPU.
# 3. `outputs` gives the same shape as for the original model, and no number differs by more than 0.01.
#
# The check tries `small_encoder()` first. If MiniLM has been downloaded, it then tries MiniLM,
# which can take 20 seconds. Your function must work for both.
#
# Both models use opset 11. In that opset, `axes` is an attribute, and a `Constant` node takes only
# a tensor (a stored array), as in `value=onnx.numpy_helper.from_array(np.float32(2))`. You can also
# append such a tensor, with a name, to `model.graph.initializer`, which is the list of the model's
# stored arrays.


# %% tags=["exercise"]
def for_core_ml(model):
    # BEGIN SOLUTION
    make_node, shape_of, new = onnx.helper.make_node, shapes(model), copy.deepcopy(model)

    def constant(name, array):
        new.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    def replacement(node):
        x, y = node.input[0], node.output[0]
        if node.op_type == "Unsqueeze":
            return [make_node("Reshape", [x, constant(f"{y}_shape", np.int64(shape_of[y]))], [y])]
        if node.op_type == "ReduceMean":  # both models take every mean along the last axis
            width = shape_of[x][-1]
            column = constant(f"{y}_column", np.full((width, 1), 1 / width, np.float32))
            return [make_node("MatMul", [x, column], [y])]
        if node.op_type == "Erf":  # tanh(x * (a + b * x²))
            a, b = constant(f"{y}_a", np.float32(1.12838)), constant(f"{y}_b", np.float32(0.10091))
            return [
                make_node("Mul", [x, x], [f"{y}_square"]),
                make_node("Mul", [f"{y}_square", b], [f"{y}_scaled"]),
                make_node("Add", [f"{y}_scaled", a], [f"{y}_factor"]),
                make_node("Mul", [f"{y}_factor", x], [f"{y}_cubic"]),
                make_node("Tanh", [f"{y}_cubic"], [y]),
            ]
        return [node]

    del new.graph.node[:]
    for node in model.graph.node:
        new.graph.node.extend(replacement(node))
    return new
    # END SOLUTION


# %% tags=["check"]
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


check(for_core_ml, lambda name: True, lambda rng: [(name,) for name in _models()], run=_accept)

# %% [markdown] tags=["hint"]
# Replace one kind of operator at a time, and call `pieces` and `outputs` after each. Work on
# `prepare(small_encoder())` first, because it is quick. Two of the operators have exact
# replacements in the list. The third needs an approximation, which you can test in NumPy against
# `math.erf`.

# %% [markdown] tags=["hint"]
# A mean is a weighted sum, and a matrix product computes weighted sums. All shapes are fixed, so
# you know the shape that each `Unsqueeze` gives. `Tanh` has almost the same curve as `Erf`, but
# `tanh(a * x)` is not accurate enough. Fit `tanh(a * x + b * x³)`, or derive it from the Gelu
# puzzle.

# %% [markdown] tags=["answer"]
# `Unsqueeze` becomes `Reshape`. `ReduceMean` becomes a product with a constant column, in which
# each number is 1 / width. These two are exact, apart from rounding. `Erf` becomes the `Tanh` of a
# cubic polynomial, which is the approximation in the `tanh` form of Gelu. It causes almost all of
# the change in the outputs. A polynomial of degree 5 is more accurate, but you must then check its
# sign for large inputs.

# %% [markdown]
# ## Your decision
#
# Should the team ship your model? Add a text cell, and answer in at most 200 words. Gather the
# evidence that you need with `pieces`, `outputs` and `compare` (import it from `helpers`). Some
# operators in the list have a note with a condition. Read these notes again, because the tool that
# counts pieces ignores them.
#
# Do not time `outputs`, because it loads the model in every call. Make a `session` for each model,
# and time only its `run` method. Each input is an int64 array of shape (1, 128). Pass `atol=0.01`
# to `compare`, because the results of the two models differ a little.
#
# | A good decision | Points |
# |:--|--:|
# | Gives the number of pieces before and after, and names the model that was used | 2 |
# | Says which replacements are exact, and gives the largest change in the outputs, with the inputs that were tried | 2 |
# | Gives the time of both models on this CPU, with the 95% interval from `compare`, and says why that does not predict the time on a phone | 2 |
# | Names a condition in the list that the new model may still not meet, and counts the nodes that it affects | 2 |
# | Recommends one action, and names a test on a real phone, with real texts, that could change the recommendation | 2 |
#
# **Further reading:** ONNX Runtime's page on the
# [Core ML execution provider](https://onnxruntime.ai/docs/execution-providers/CoreML-ExecutionProvider.html).
