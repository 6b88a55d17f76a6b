# %% [markdown]
# # 11 · ONNX fusion
#
# **In lesson 10, decomposing an operator made it slower. Can the runtime merge the parts into one
# operator again?**
#
# In this lesson you will:
#
# - find the slow node in a graph;
# - see which nodes the runtime can *fuse* (merge into one operator), and which it cannot;
# - write your own rule that fuses nodes;
# - measure how much faster fusion makes a real model, and explain the result.
#
# *60 minutes. After [lesson 10](10_onnx_decomposition.ipynb). One section downloads 90 MB, once.*

# %% tags=["setup"]

from helpers import alt_text, check, compare, explore, graphs, predict, rules, setup

setup("onnx", "onnxruntime", "onnxscript", "huggingface_hub")

# %% [markdown]
#: # We start from two decompositions of LeakyRelu
#: `model` turns text into a graph, and `constants` writes the `Constant` nodes. `rest` should be
#: `1 - alpha`.
# We start from lesson 10's two decompositions of `LeakyRelu`. The function `with_sign` builds the
# *Sign graph*, and `with_greater` builds the *Greater graph*. Both take the constants `alpha` and
# `rest` as arguments, and `rest` should be `1 - alpha`. `with_sign` also takes `shift` and
# `divisor`.
#
# Our function `constants` writes a `Constant` node for each of its arguments. `session` loads a
# model, and accepts ONNX Runtime's options as keyword arguments. `feed` holds the input for our
# graphs. The node `Cast <to = 1>` converts to float32.

# %%
import json
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
import pandas as pd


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


# %%
#: show code "def with_sign" "y = Mul"
#: show code "def with_greater" "y = Mul"
def with_sign(alpha, rest, shift=1, divisor=2):
    return model(f"""{constants(shift=shift, divisor=divisor, rest=rest, alpha=alpha)}
        sign = Sign(x)  shifted = Add(sign, shift)  step = Div(shifted, divisor)
        scaled = Mul(step, rest)  slope = Add(scaled, alpha)  y = Mul(x, slope)""")


def with_greater(alpha, rest):
    return model(f"""{constants(zero=0, rest=rest, alpha=alpha)}
        positive = Greater(x, zero)  step = Cast <to = 1> (positive)
        scaled = Mul(step, rest)  slope = Add(scaled, alpha)  y = Mul(x, slope)""")


feed = {"x": np.random.default_rng(0).standard_normal((800, 256), dtype=np.float32)}

# %% [markdown]
#: # Which node is slow?
#: Before you make a graph faster, find out which nodes take the most time.
# ## Which node is slow?
#
# Before you make a graph faster, find out which nodes take the most time. When *profiling* is on,
# the runtime records the time of every node that it runs. The result is called a *profile*.

# %% tags=["predict"] name="node_times"
#: show question
predict(
    "The Sign graph has six nodes: Sign, Add, Div, Mul, Add, Mul. "
    "What share of the time does the Sign node take?",
    ["A sixth, like each node", "Less, as it has only one input", "The graph does not tell you"],
    answer="The graph does not tell you",
    why="Each node is one pass over the data, but the runtime has much faster code for some "
    "operators than for others. Only a profile can tell you.",
)


# %%
#: # A profile shows the time of each operator
#: With `enable_profiling=True`, the runtime times every node. The rows `Add` and `Mul` are each the
#: total for two nodes.
#: show code "pd.DataFrame({" "pd.DataFrame({"
#: show output
def profile(model, feed, runs=10, **settings):
    """A dict from each operator to its microseconds in one run, slowest first."""
    with tempfile.TemporaryDirectory() as folder:
        running = session(
            model, enable_profiling=True, profile_file_prefix=f"{folder}/p", **settings
        )
        for _ in range(runs):
            running.run(None, feed)
        events = json.loads(Path(running.end_profiling()).read_text())
    rows = [
        (e["args"]["op_name"], e["name"], e["dur"])
        for e in events
        if e["name"].endswith("_kernel_time")
    ]
    nodes = (
        pd.DataFrame(rows, columns=["operator", "node", "µs"])
        .groupby(["operator", "node"])
        .median()
    )
    return nodes.groupby("operator")["µs"].sum().sort_values(ascending=False).to_dict()


pd.DataFrame({"µs": profile(with_sign(0.1, 0.9), feed)})

# %% [markdown]
# The graph has two `Add` nodes and two `Mul` nodes, so each of those rows is the total for two
# nodes. Compare those rows with the row for the single `Sign` node.
#
#: # The optimiser fuses only functions that it knows
#: To *fuse* is to replace a group of nodes with one operator. We save the optimised graph and read
#: it. In the Sign graph, nothing was fused.
# ## What the optimiser does
#
# Before the runtime runs a graph, its *optimiser* rewrites the graph. The optimiser computes
# constant parts in advance, and removes unused nodes. It also *fuses* nodes: it replaces a group of
# nodes with one operator that computes the same result.
#
# The *optimisation level* sets how many kinds of rewrite the optimiser tries. The levels are
# `ORT_DISABLE_ALL`, `ORT_ENABLE_BASIC`, `ORT_ENABLE_EXTENDED` and the default, `ORT_ENABLE_ALL`.
# The runtime can save the rewritten graph, so that you can read it.

# %% tags=["same"]
#: show code
#: show output
Level = ort.GraphOptimizationLevel


def optimised(model, level=Level.ORT_ENABLE_EXTENDED):
    with tempfile.TemporaryDirectory() as folder:
        session(model, graph_optimization_level=level, optimized_model_filepath=f"{folder}/m.onnx")
        return onnx.load(f"{folder}/m.onnx")


graphs.ops(optimised(with_sign(0.1, 0.9)))

# %% [markdown]
#: # Two ways to write GELU
#: The optimiser knows GELU, which is `x * (Erf(x / √2) + 1) * 0.5`. `Erf` is an S-shaped function
#: like `tanh`.
# Nothing was fused. XLA, the compiler of JAX and TensorFlow, can fuse any chain of elementwise
# operations. ONNX Runtime's optimiser fuses only the functions that it knows. One such function is
# GELU, a smooth curve that language models use. (Lesson 06 used an approximation of it.) The exact
# form of GELU is `x * (Erf(x / √2) + 1) * 0.5`, where `Erf` is an S-shaped function like `tanh`.

# %% tags=["predict"] name="spellings"
#: show question
predict(
    "For the first step of GELU, one exporter writes `Div(x, √2)`, and another writes "
    "`Mul(x, 1/√2)`. Which graph does the optimiser fuse into one operator?",
    ["Both", "Only the Div one", "Only the Mul one"],
    answer="Only the Div one",
    why="The optimiser does not know that the two formulas are equal. It looks for exact patterns "
    "of nodes, and its pattern for GELU has a `Div`.",
)


# %% tags=["same"]
#: # The optimiser looks for exact patterns
#: Both graphs compute the same function, but only one becomes a single operator.
#: show code
#: show output
#: note: Compare the two lists of operators. The optimiser does not know that a division by √2
#: note: equals a multiplication by 1/√2. Its pattern for GELU has a `Div`, so it fuses only that
#: note: graph.
def gelu(first_node):
    return model(f"""{constants(root=2**0.5, inverse=2**-0.5, one=1, half=0.5)}
        scaled = {first_node}  curve = Erf(scaled)  shifted = Add(curve, one)
        product = Mul(x, shifted)  y = Mul(product, half)""")


gelus = {"with Mul": gelu("Mul(x, inverse)"), "with Div": gelu("Div(x, root)")}
for name, found in gelus.items():
    print(name, graphs.ops(optimised(found)))

# %% tags=["claim"]
assert [len(graphs.ops(optimised(found))) == 1 for found in gelus.values()] == [False, True]

# %% [markdown]
#: # Measure what the fusion gains
#: The graph "with Div" runs as one operator. The graph "with Mul" runs as five.
# Both graphs compute the same function. Do they take the same time?


# %%
#: show output
def benchmark(models, feed, budget=0.5):
    sessions = {name: session(found) for name, found in models.items()}
    return compare(
        {name: lambda s=s: s.run(None, feed) for name, s in sessions.items()}, budget=budget
    )


benchmark(gelus, feed)

# %% [markdown]
#: # The optimiser also knows layer normalisation
#: It recognises the graph that an exporter makes from this code:
#:
#: `d = x - mean(x)`
#:
#: `y = d / sqrt(mean(d**2) + tiny) * gain + bias`
#:
#: An exporter turns each Python operation into one node:
#:
#: | `+` | `-` | `*` | `/` | `**` | `sqrt` | `mean` |
#: |:--|:--|:--|:--|:--|:--|:--|
#: | `Add` | `Sub` | `Mul` | `Div` | `Pow` | `Sqrt` | `ReduceMean` |
# ### Exercise 1: help the optimiser to fuse
#
# *Layer normalisation* shifts and scales each row to mean 0 and variance 1. The runtime has one
# fast operator for layer normalisation. The optimiser recognises the graph that an exporter makes
# from this Python code:
#
# ```python
# d = x - mean(x)
# y = d / sqrt(mean(d**2) + tiny) * gain + bias
# ```
#
# Here, `tiny` prevents a division by zero, and `gain` and `bias` are fixed arrays. An exporter
# turns each Python operation into one node, as in this table. (`last` is a constant that selects
# the last axis.)
#
# | Python | `a + b` | `a - b` | `a * b` | `a / b` | `a ** b` | `sqrt(a)` | `mean(a)` |
# |:--|:--|:--|:--|:--|:--|:--|:--|
# | ONNX | `Add(a, b)` | `Sub(a, b)` | `Mul(a, b)` | `Div(a, b)` | `Pow(a, b)` | `Sqrt(a)` | `ReduceMean(a, last)` |
#
#: # Exercise 1: help the optimiser to fuse
#: An exporter's graph for `y = d / sqrt(mean(d**2) + tiny) * gain + bias` differs from this one in
#: one node. Change that node, and return the model. It must give the same values, and fuse into one
#: operator. Use only constants and the operators on the previous slide.
# The next graph was written by hand. It computes the same values, but the optimiser does not
# recognise it. The cell counts the operators that are left after optimising.

# %% tags=["same"]
#: show code "LAYER_NORM = f" "y = Add"
LAYER_NORM = f"""{constants(two=2, tiny=1e-5)}
    last = Constant <value_ints = [-1]> ()
    gain = Constant <value_floats = {[1.0] * 256}> ()
    bias = Constant <value_floats = {[0.0] * 256}> ()
    mean = ReduceMean(x, last)
    d = Sub(x, mean)
    square = Mul(d, d)
    variance = ReduceMean(square, last)
    safe = Add(variance, tiny)
    deviation = Sqrt(safe)
    normal = Div(d, deviation)
    scaled = Mul(normal, gain)
    y = Add(scaled, bias)
"""


def layer_norm_broken():
    return model(LAYER_NORM)


len(graphs.ops(optimised(layer_norm_broken())))

# %% [markdown]
# One node differs from the node that an exporter would write. Find it, change it, and return the
# new model. `LAYER_NORM` is a string, so you can use its `replace` method. The model must compute
# the same values, and use only constants and the operators in the table. The optimiser must fuse it
# into a single operator.


# %% tags=["exercise"]
#: show code
def layer_norm():
    # BEGIN SOLUTION
    return model(LAYER_NORM.replace("Mul(d, d)", "Pow(d, two)"))
    # END SOLUTION


# %% tags=["check"]
def _run_layer_norm(layer_norm, x):
    made = rules.explained(layer_norm)
    rules.onnx_model(made, only="Add Sub Mul Div Pow Sqrt ReduceMean")
    return session(made, graph_optimization_level=Level.ORT_DISABLE_ALL).run(None, {"x": x})


def _one_node(trial):
    if len(left := graphs.ops(trial.fn(), optimised=True)) > 1:
        return f"the values are right, but {len(left)} operators are left after optimising."


check(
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

# %% [markdown] tags=["hint"]
# Go through the Python code one operation at a time, and find its node. One of the constants is not
# used yet.

# %% [markdown] tags=["hint"]
# The node to change is `square`. Which operator does an exporter use for `d**2`?

# %% [markdown] tags=["answer"]
# `d * d` and `d**2` give the same values, but with `d * d` the optimised graph has nine nodes, and
# not one. To see how much time that costs, run `benchmark({"Mul": layer_norm_broken(), "Pow":
# layer_norm()}, feed)`.
#
# The optimiser can also fuse a graph that it should leave unchanged. If you write `Pow(two, d)` by
# mistake, the optimiser still fuses the graph, and so changes the graph's result. After any export,
# read the optimised graph, and compare the results with the optimiser on and off.

# %% [markdown]
#: # A rewrite rule is made from three functions
#: The **pattern** describes the nodes to find. The **condition** accepts or refuses a match. The
#: **replacement** builds the new nodes.
# ## A rule of your own
#
# With the library `onnxscript`, you can fuse a group of nodes that the optimiser does not know. You
# write a *rewrite rule*, which is made from three functions:
#
# - The **pattern** describes the nodes to find. A group of nodes that fits it is called a *match*.
# - The **condition** returns `True` if a match may be replaced.
# - The **replacement** builds the new nodes.
#
# In the pattern and the replacement, `op.Name(...)` stands for a node. In the pattern only, `+`,
# `*` and `/` also stand for nodes.
#
# An argument such as `alpha` matches any *value* in the graph: an input, a constant or the output
# of a node. A number such as `0.0` matches only a constant that equals this number. All three
# functions must use the same argument names, which are `x`, `rest` and `alpha` below. The
# condition's first argument, `context`, is required, but we do not use it.

# %%
#: show code "def greater_pattern" "op.LeakyRelu"
from onnxscript.rewriter import pattern, rewrite


def greater_pattern(op, x, rest, alpha):
    return x * (op.Cast(op.Greater(x, 0.0), to=1) * rest + alpha)


def number(value):
    """The number in a matched constant, or NaN for anything else."""
    known = value.const_value
    return known.numpy().item() if known is not None and known.size == 1 else np.nan


def sums_to_one(context, x, rest, alpha):
    return np.isclose(number(rest) + number(alpha), 1)


def leaky_relu(op, x, rest, alpha):
    return op.LeakyRelu(x, alpha=number(alpha))


# %% [markdown]
#: # The condition refuses a wrong match
#: With 0.1 and 0.5, the slope for positive `x` is 0.6, so that graph is not a LeakyRelu. With
#: `commute=True`, the pattern `a * b` also matches `b * a`.
# `RewriteRule` takes the pattern, then the replacement, and the condition last. A `RewriteRuleSet`
# holds a list of rules. With `commute=True`, the pattern `a * b` also matches `b * a`, and `a + b`
# also matches `b + a`.

# %% tags=["same"]
#: show code
#: show output
rule = pattern.RewriteRule(greater_pattern, leaky_relu, sums_to_one)
rule_set = pattern.RewriteRuleSet([rule], commute=True)

print("0.1 and 0.9:", graphs.ops(rewrite(with_greater(0.1, 0.9), rule_set)))
print("0.1 and 0.5:", graphs.ops(rewrite(with_greater(0.1, 0.5), rule_set)))

# %% [markdown]
# The graph with 0.1 and 0.5 has the same nodes, but its slope for positive `x` is 0.6. So it is not
# a LeakyRelu, and the condition stopped the rule from rewriting it. Without the condition, the rule
# would have changed the graph's results.
#
#: # The rule turns five nodes into one
# The next cell draws and times the graph with 0.1 and 0.9, before and after the rewrite.

# %%
#: show picture
#: # One node makes one pass over the data
#: These are the times of the Greater graph, before and after the rewrite.
#: show output
#: note: Before the rewrite, each of the five nodes reads a whole array and writes a new one. After
#: note: the rewrite, one node does that once. `compare` has also tested that the two graphs give
#: note: the same results.
before_and_after = {
    "before": with_greater(0.1, 0.9),
    "after": rewrite(with_greater(0.1, 0.9), rule_set),
}
graphs.draw(before_and_after)
benchmark(before_and_after, feed)

# %% [markdown]
#: # Exercise 2: fuse the Sign graph
#: The nodes of `with_sign` are `sign = Sign(x)`, `shifted = Add(sign, shift)`,
#: `step = Div(shifted, divisor)`, `scaled = Mul(step, rest)`, `slope = Add(scaled, alpha)` and
#: `y = Mul(x, slope)`.
#:
#: - Return a `RewriteRuleSet` that turns this graph into one `LeakyRelu`.
#: - It must work for either order of the inputs of each `Add` and `Mul`.
#: - Some values of the four constants do not give a LeakyRelu. Leave such a graph unchanged.
#: - You can reuse functions from the rule for the Greater graph.
# ### Exercise 2: fuse the Sign graph
#
# Return a `RewriteRuleSet` that turns a `with_sign` graph into one `LeakyRelu`. It must work for
# either order of the inputs of each `Add` and `Mul`. Some values of `alpha`, `rest`, `shift` and
# `divisor` give a graph that is not a LeakyRelu. Your rule must leave such a graph unchanged. You
# can reuse functions from above.


# %% tags=["exercise"]
#: show code
def sign_rules():
    # BEGIN SOLUTION
    def sign_pattern(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / 2.0 * rest + alpha)

    rule = pattern.RewriteRule(sign_pattern, leaky_relu, sums_to_one)
    return pattern.RewriteRuleSet([rule], commute=True)
    # END SOLUTION


# %% tags=["check"]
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


check(
    sign_rules,
    lambda x, alpha: np.where(x > 0, x, alpha * x),
    lambda rng: [
        (rng.normal(size=(2, 256)).astype(np.float32), alpha)
        for alpha in (rng.uniform(0.15, 0.4), 0.1)  # the stored 0.1 and 0.9 do not sum to 1
    ],
    run=_rewritten,
)

# %% [markdown] tags=["hint"]
# Only the pattern is new. `leaky_relu` and `sums_to_one` work with any pattern whose arguments are
# `op`, `x`, `rest` and `alpha`.

# %% [markdown] tags=["hint"]
# The value that `with_sign` calls `step` is `(op.Sign(x) + 1.0) / 2.0` in your pattern. Everything
# else is the same as in `greater_pattern`.

# %% [markdown] tags=["answer"]
# If a constant must have one exact value, write that number in the pattern. If a constant may vary,
# make it an argument. The condition then tests how the varying constants are related.

# %% [markdown]
#: # The optimiser shrinks a real model
#: `all-MiniLM-L6-v2` is a small neural network that turns a sentence into a vector.
# ## A real model
#
# `all-MiniLM-L6-v2` is a small *transformer*, a kind of neural network. It turns a sentence into a
# vector. It gets the sentence as *tokens*, which are integer codes for words or parts of words. We
# download its ONNX file from Hugging Face, a website that stores models. The first download can
# take over ten seconds, and the file stays on your disk for next time. In the output, `BiasGelu` is
# an `Add` fused with a GELU.

# %%
import functools
import sys
import warnings

import huggingface_hub
from tqdm import tqdm

huggingface_hub.logging.set_verbosity_error()
try:
    with warnings.catch_warnings(action="ignore"):
        bar = functools.partial(tqdm, file=sys.stdout, leave=False)
        path = huggingface_hub.hf_hub_download(
            "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", tqdm_class=bar
        )
    real = onnx.load(path)
except Exception as error:
    real = None
    print(f"The model could not be downloaded ({type(error).__name__}). Are you offline?")
    print("The next three cells will do nothing. The rest of the lesson does not need the model.")

# %%
#: show picture
#: # How much faster is the model?
#: show picture
#: note: Let the class vote before you show the answer. If they are unsure, ask which nodes the
#: note: optimiser has removed, and which nodes take the time.
if real:
    fused = optimised(real)
    graphs.draw({"as exported": real, "optimised": fused})
    print("nodes, without constants:", len(graphs.ops(real)), "->", len(graphs.ops(fused)))
    print({op: graphs.ops(fused).count(op) for op in ("LayerNormalization", "BiasGelu")})
    del fused

# %% tags=["predict"] name="optimiser"
#: show question
predict(
    "The optimiser reduces this model from 491 nodes, not counting constants, to fewer than 200. "
    "How much faster does it run?",
    ["Much less than 2x", "About 2x", "About 3x"],
    answer="Much less than 2x",
    why="The removed nodes took little time. The 48 matrix products take most of the time, and "
    "all of them are still there. (Six of them are now called `FusedMatMul`.)",
)

# %%
#: # Far fewer nodes, but only a small gain
#: "plain" runs with the optimiser off, and "optimised" runs with it on.
#: show output
#: note: Compare the speed-up with the class's votes. The removed nodes took little time. The next
#: note: slide shows which nodes take most of the time.
if real:
    tokens = np.random.default_rng(0).integers(
        1000, 20_000, (1, 128)
    )  # codes for 128 parts of words
    text = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
    plain, best = session(real, graph_optimization_level=Level.ORT_DISABLE_ALL), session(real)
    both = {"plain": lambda: plain.run(None, text), "optimised": lambda: best.run(None, text)}
    print(compare(both, atol=1e-4))  # a fused node rounds a little differently

# %% [markdown]
#: # Matrix products take most of the time
#: The optimiser removed many nodes, but no matrix product (`MatMul`).
# To understand that result, look at which operators took the most time before optimising. `MatMul`
# is the matrix product.

# %%
#: show picture
if real:
    times = profile(real, text, runs=5, graph_optimization_level=Level.ORT_DISABLE_ALL)
    shares = 100 * pd.Series(times).head(8) / sum(times.values())
    ax = shares.plot.barh(figsize=(7, 2.8), xlabel="share of the time, before optimising (%)")
    ax.invert_yaxis()
    alt_text(f"Bar chart of percentages: {shares.round(1).to_dict()}")  # for screen readers

# %% [markdown]
#: # You cannot save more time than a part takes
#: This is *Amdahl's law*. One part takes the fraction `share` of the time, and becomes `gain` times
#: faster.
# *Amdahl's law* says that when you speed up one part of a program, you can never save more time
# than that part took. In the next figure, `share` is the fraction of the time that this part takes,
# and `gain` is how many times faster the part becomes.
#
# Fusion does not remove the matrix products, so it mainly speeds up the other operators. In the
# profile above, find the fraction of the time that is not in `MatMul`. Move the `share` slider to
# that fraction, and the `gain` slider to a large value.


# %% tags=["figure"]
#: show picture
def amdahl_bars(share=0.2, gain=4):
    _, ax = plt.subplots(figsize=(7, 2))
    ax.barh(["before", "after"], 1 - share, label="unchanged")
    _, after = ax.barh(
        ["before", "after"], [share, share / gain], left=1 - share, label=f"made {gain}x faster"
    )
    ax.set(xlim=(0, 1), xlabel="time, as a share of the original")
    ax.set_title(f"The whole program is {1 / after.get_bbox().x1:.2f}x faster")
    ax.invert_yaxis()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    alt_text(
        f"Two bars, before and after {share:.0%} of the time is made {gain}x faster. "
        f"{ax.get_title()}."
    )


explore(amdahl_bars, share=(0.05, 0.95, 0.05), gain=[1, 2, 4, 10, 100])

# %% [markdown]
#: # Exercise 3: how much can a rule gain?
#: `times` is a dict from each operator to its time in microseconds. The operators in the list
#: `chosen` become `gain` times faster.
#:
#: Return the speed-up of the whole model. Do not change `times` or `chosen`.
# ### Exercise 3: how much can a rule gain?
#
# `times` is a dict like the one that `profile` returns: it maps each operator to its time in
# microseconds. Suppose that the operators in the list `chosen` become `gain` times faster. Return
# the speed-up of the whole model. Do not change `times` or `chosen`.


# %% tags=["exercise"]
#: show code
def overall_speedup(times, chosen, gain):
    # BEGIN SOLUTION
    after = sum(t / gain if op in chosen else t for op, t in times.items())
    return sum(times.values()) / after
    # END SOLUTION


# %% tags=["check"]
def _profiles(rng):
    for chosen in (["Erf"], ["Add", "Mul"], ["MatMul"]):
        times = {op: rng.uniform(50, 900) for op in ("MatMul", "Add", "Erf", "Mul")}
        yield times, chosen, rng.uniform(2, 9)


def _share(times, chosen):
    return sum(times[op] for op in chosen) / sum(times.values())


check(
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

# %% [markdown] tags=["hint"]
# Compute the total time before the change, and the total time after it.

# %% [markdown] tags=["hint"]
# Afterwards, each chosen operator takes its old time divided by `gain`. The others are unchanged.

# %% [markdown] tags=["answer"]
# Before you write a rule, try this function with a very large `gain`. The result is the largest
# speed-up that the rule could give. For example, run `overall_speedup(profile(with_sign(0.1, 0.9),
# feed), ["Sign"], 1e9)`.

# %% [markdown]
# ## Going further
#
# ### From Python to ONNX
#
# `onnxscript` can also turn a function of yours into a model. It translates the function's source
# code, so the function may use only ONNX operators and arithmetic. When you combine a number with
# an array, as in `800.0 - x`, `onnxscript` adds a `CastLike` node, which converts the number to the
# array's dtype. We leave these nodes out of the printed list.

# %% tags=["same"]
from onnxscript import FLOAT, script
from onnxscript import opset21 as op


@script()
def snow(x: FLOAT[...]) -> FLOAT[...]:
    return 1.0 / (1.0 + op.Exp((800.0 - x) / 40.0))


exported = snow.to_model_proto(ir_version=10)
print([name for name in graphs.ops(exported) if name != "CastLike"])
print(session(exported).run(None, {"x": np.float32([700, 800, 900])})[0].round(2))

# %% [markdown]
#: # What to remember
#: - Profile first. Counting nodes does not tell you which nodes take the time.
#: - The optimiser looks for exact patterns. Read the optimised graph.
#: - A rewrite rule needs a condition. Test the rule on a graph that it must not change.
#: - No fusion can save more than the time of the nodes that it replaces.
# ## What to remember
#
# - Profile first. Counting nodes does not tell you which nodes take the time.
# - The optimiser looks for exact patterns, so it may miss another formula for the same function.
#   Read the optimised graph.
# - A rewrite rule needs a condition. Test the rule on a graph that it must not change.
# - No fusion can save more than the time of the nodes that it replaces.
#
# | Message | What it means |
# |:--|:--|
# | `PassError`, caused by `got an unexpected keyword argument` | A rule's three functions must use the same argument names. |
# | `Got invalid dimensions for input: x` | These models take rows of exactly 256 numbers. |
#
# **Further reading:** ONNX Runtime's page on
# [graph optimisations](https://onnxruntime.ai/docs/performance/model-optimizations/graph-optimizations.html).
#
# **Next:** [12 · Capstone](12_capstone.ipynb). On Binder, first shut down this notebook's kernel.
