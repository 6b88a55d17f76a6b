# %% [markdown]
# # 24 · ONNX puzzles
#
# **Your runtime lacks an operator. Can you build it from the few that the runtime has?**
#
# These fifteen puzzles lead from `Relu` to `Attention`. You can do them in any order. In each one,
# the first formula that you think of may be right for ordinary numbers, and wrong for difficult
# ones.
#
# *150 minutes. After [lesson 10](10_onnx_decomposition.ipynb). You need no GPU.*

# %% tags=["setup"]
from helpers import check, graphs, rules, setup

setup("onnx", "onnxruntime")

# %% [markdown]
# ## The rules
#
# - Each function returns a string: the **text of the nodes**, written as in lesson 10.
# - The input is called `x`, unless the puzzle names other inputs. The output is called `y`.
# - A function's arguments, such as `alpha`, are Python numbers. Write them into the text as constants.
# - You may always use `Add`, `Sub`, `Mul`, `Div` and constants. Each puzzle lists its other operators.
# - Three constants are ready to use: `zero`, `one`, and `last`, which is the list of axes `[-1]`.
# - All inputs are float32. They are finite, unless the puzzle says otherwise.
# - Your result must have the right shape, and be close to the true one, with `rtol=1e-4` and `atol=1e-5`.
# - **Par** is the smallest number of nodes that we have found. Constants do not count. A right answer
#   passes with any number of nodes.
#
# The checks use difficult inputs of our own. Where they fit the puzzle, they also use ONNX's
# *conformance cases*, which are the official tests for a runtime.
#
# Use `run` to try your nodes. This example subtracts the mean from each row. It shows how to call a
# reduction such as `ReduceMean`, which keeps the reduced axis with length 1.

# %% tags=["same"]
import numpy as np
import onnx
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


centred = """
    mean = ReduceMean(x, last)
    y = Sub(x, mean)
"""
print(run(centred, x=[[1, 2, 6], [10, 20, 30]]))

# %% [markdown]
# `graphs.draw` shows what you have built. This graph has two nodes and one constant.

# %%
graphs.draw(model(centred))


# %% tags=["hidden"]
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


# %% [markdown]
# ## One element at a time

# %% [markdown]
# ### Puzzle 1: Relu
#
# `Relu` gives `x` where `x` is positive, and 0 elsewhere. `x` may be infinite or NaN. A NaN must
# stay a NaN, so that a fault earlier in a model is not hidden.
#
# Operators: `Less`, `Greater`, `Where`. Par: 2 nodes.


# %% tags=["exercise"]
def relu():
    # BEGIN SOLUTION
    return """
        negative = Less(x, zero)
        y = Where(negative, zero, x)
    """
    # END SOLUTION


# %% tags=["check"]
def _relu(x):
    return np.maximum(x, 0)


def _relu_cases(rng):
    yield _own(_relu, x=[-2, -0.5, 0, 0.5, 3])
    yield from _official("Relu", "x", lambda attributes, arrays: {})
    yield _own(_relu, "Every comparison with NaN is false.", x=[np.nan, 1])
    yield _own(
        _relu, "Infinity times 0 is NaN, and so is infinity minus infinity.", x=[-np.inf, np.inf]
    )


check(relu, **_puzzle("Less Greater Where", 2, _relu_cases))

# %% [markdown] tags=["hint"]
# `Where(condition, a, b)` takes `b` where the condition is false. What is the result of a
# comparison with NaN?

# %% [markdown] tags=["hint"]
# Write the condition so that `x` is the value for a false condition.

# %% [markdown] tags=["answer"]
# `x > 0` and `x < 0` are both false for NaN. So `x` must be the last input of `Where`.

# %% [markdown]
# ### Puzzle 2: HardSwish
#
# Image models for phones use `HardSwish`, which is `x * clip(x + 3, 0, 6) / 6`. Build it for every
# finite `x`. `Clip(a, low, high)` works like `np.clip`.
#
# Operators: `Clip`. Par: 4 nodes.


# %% tags=["exercise"]
def hard_swish():
    # BEGIN SOLUTION
    return """
        three = Constant <value_float = 3.0> ()
        six = Constant <value_float = 6.0> ()
        shifted = Add(x, three)
        clipped = Clip(shifted, zero, six)
        gate = Div(clipped, six)
        y = Mul(x, gate)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(hard_swish, **_puzzle("Clip", 4, _hard_swish_cases))

# %% [markdown] tags=["hint"]
# For a large `x`, the result is `x`. How large is `x * clip(x + 3, 0, 6)` there?

# %% [markdown] tags=["hint"]
# Change the order of the multiplication and the division, so that `x` is multiplied by a number
# between 0 and 1.

# %% [markdown] tags=["answer"]
# In mathematics, the order of `*` and `/` does not matter. In float32, `6 * x` overflows above 5.7
# × 10³⁷. In float16, it overflows for an `x` of only 11,000.

# %% [markdown]
# ### Puzzle 3: Elu
#
# `Elu` gives `x` where `x` is positive, and `alpha * (exp(x) - 1)` elsewhere. `alpha` is a
# positive number, which you can write into an f-string as `{alpha:f}`.
#
# Operators: `Exp`, `Less`, `Greater`, `Where`, `Cast`, `Min`, `Max`. Par: 5 nodes.


# %% tags=["exercise"]
def elu(alpha):
    # BEGIN SOLUTION
    return f"""
        alpha = Constant <value_float = {alpha:f}> ()
        grown = Exp(x)
        lowered = Sub(grown, one)
        curve = Mul(lowered, alpha)
        negative = Less(x, zero)
        y = Where(negative, curve, x)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(elu, **_puzzle("Exp Less Greater Where Cast Min Max", 5, _elu_cases))

# %% [markdown] tags=["hint"]
# A graph computes both branches for every element. What is the unused branch for `x = 100`?

# %% [markdown] tags=["hint"]
# Multiplying by a mask of zeros and ones does not remove an infinity. `Where` does.

# %% [markdown] tags=["answer"]
# The graph still computes an infinity for large `x`, but `Where` does not select it. A runtime
# without `Where` can use `Max(x, 0) + alpha * (Exp(Min(x, 0)) - 1)`, which has six nodes.

# %% [markdown]
# ### Puzzle 4: Gelu
#
# Language models use this form of `Gelu`: `x * (1 + tanh(u)) / 2`, where
# `u = 0.7978846 * (x + 0.044715 * x³)`. Your runtime has no `Tanh`, but `tanh(u)` equals
# `2 * sigmoid(2 * u) - 1`, where `sigmoid(a)` is `1 / (1 + exp(-a))`. Build `Gelu` for every finite
# `x`. To reach par, simplify the formula on paper first.
#
# Operators: `Sigmoid`. Par: 6 nodes.


# %% tags=["exercise"]
def gelu():
    # BEGIN SOLUTION
    return """
        linear = Constant <value_float = 1.5957692> ()
        cubic = Constant <value_float = 0.07135482> ()
        square = Mul(x, x)
        scaled = Mul(square, cubic)
        factor = Add(scaled, linear)
        twice_u = Mul(factor, x)
        gate = Sigmoid(twice_u)
        y = Mul(x, gate)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(gelu, **_puzzle("Sigmoid", 6, _gelu_cases))

# %% [markdown] tags=["hint"]
# Put the formula for `tanh(u)` into `(1 + tanh(u)) / 2`. Almost everything cancels.

# %% [markdown] tags=["hint"]
# The result is `x * sigmoid(2 * u)`. Write `2 * u` as `x * (a + b * x²)`, and compute `a` and `b`
# in Python.

# %% [markdown] tags=["answer"]
# Multiplying the constants together in advance is called *constant folding*. Writing the polynomial
# as `x * (a + b * x²)` saves another node. For a huge `x`, the polynomial overflows, but `Sigmoid`
# turns an infinity into 0 or 1.

# %% [markdown]
# ### Puzzle 5: Mish
#
# Some object detectors use `Mish`, which is `x * tanh(log(1 + exp(x)))`. With `e = exp(x)` and
# `n = e * (e + 2)`, it equals `x * n / (n + 2)`. Build it for every finite `x`, with no comparison.
#
# Operators: `Exp`. Par: 6 nodes.


# %% tags=["exercise"]
def mish():
    # BEGIN SOLUTION
    return """
        two = Constant <value_float = 2.0> ()
        e = Exp(x)
        shifted = Add(e, two)
        n = Mul(e, shifted)
        ratio = Div(two, n)
        bottom = Add(one, ratio)
        y = Div(x, bottom)
    """
    # END SOLUTION


# %% tags=["check"]
def _mish(x):
    return x * np.tanh(np.logaddexp(0, x))


def _mish_cases(rng):
    yield _own(_mish, x=[-5, -1, 0, 0.5, 3])
    yield from _official("Mish", "x", lambda attributes, arrays: {})
    yield _own(
        _mish, "`n` overflows here, and infinity divided by infinity is NaN.", x=[50, 100, 3e38]
    )
    yield _own(_mish, "`exp(x)` is 0 here, and `exp(-x)` is infinite.", x=[-50, -200, -3e38])


check(mish, **_puzzle("Exp", 6, _mish_cases))

# %% [markdown] tags=["hint"]
# You cannot stop `n` from becoming infinite. But a finite number divided by infinity is 0, which
# does no harm.

# %% [markdown] tags=["hint"]
# Divide the top and the bottom of the fraction by `n`, so that `n` appears only once.

# %% [markdown] tags=["answer"]
# In `x / (1 + 2 / n)`, an infinite `n` gives `x`, and an `n` of 0 gives 0. Both are right. An
# overflow is harmless if the infinity never meets a 0 or another infinity.

# %% [markdown]
# ## One row at a time

# %% [markdown]
# ### Puzzle 6: Softmax
#
# `Softmax` turns scores into probabilities: it divides `exp(x)` by the sum of `exp(x)` along
# `axis`. The scores may be large. A list of axes is a constant such as
# `Constant <value_ints = [0]> ()`.
#
# Operators: `Exp`, `ReduceMax`, `ReduceSum`. Par: 5 nodes.


# %% tags=["exercise"]
def softmax(axis):
    # BEGIN SOLUTION
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        y = Div(grown, total)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(softmax, **_puzzle("Exp ReduceMax ReduceSum", 5, _softmax_cases))

# %% [markdown] tags=["hint"]
# If you add the same number to every score of a row, its probabilities do not change.

# %% [markdown] tags=["hint"]
# Subtract the largest score along `axis` before you call `Exp`.

# %% [markdown] tags=["answer"]
# After the shift, the largest input of `Exp` is 0. So nothing overflows, and the sum is at least 1.

# %% [markdown]
# ### Puzzle 7: LogSoftmax
#
# A speech recogniser adds the logarithms of probabilities, and some of those probabilities are
# tiny. Build `LogSoftmax`, which is `log(exp(x) / sum(exp(x)))`, with the sum along `axis`. The
# scores may be large, and far apart.
#
# Operators: `Exp`, `Log`, `ReduceMax`, `ReduceSum`. Par: 6 nodes.


# %% tags=["exercise"]
def log_softmax(axis):
    # BEGIN SOLUTION
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        log_total = Log(total)
        y = Sub(shifted, log_total)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(log_softmax, **_puzzle("Exp Log ReduceMax ReduceSum", 6, _log_softmax_cases))

# %% [markdown] tags=["hint"]
# `exp(-200)` is 0 in float32, and its logarithm is minus infinity. Can you avoid taking the
# logarithm of a single probability?

# %% [markdown] tags=["hint"]
# `log(a / b)` is `log(a) - log(b)`, and `log(exp(s))` is `s`. Use the scores from which you have
# subtracted their maximum.

# %% [markdown] tags=["answer"]
# Only the sum goes through `Log`, and the sum is at least 1. This is why libraries have a separate
# `LogSoftmax`: `Log` after `Softmax` cannot restore a probability that was rounded to 0.

# %% [markdown]
# ### Puzzle 8: RMSNormalization
#
# The *root mean square* of a row of sound samples measures how loud it is. Divide each row of `x`
# (along the last axis) by its root mean square, and multiply by the input `scale`. To avoid a
# division by zero, add `epsilon` to the mean square. No sample is so large that its square
# overflows.
#
# Operators: `ReduceMean`, `Sqrt`. Par: 6 nodes.


# %% tags=["exercise"]
def rms_norm(epsilon):
    # BEGIN SOLUTION
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        square = Mul(x, x)
        power = ReduceMean(square, last)
        safe = Add(power, epsilon)
        loudness = Sqrt(safe)
        unit = Div(x, loudness)
        y = Mul(unit, scale)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(rms_norm, **_puzzle("ReduceMean Sqrt", 6, _rms_norm_cases))

# %% [markdown] tags=["hint"]
# Read the name from right to left: square, then mean, then root.

# %% [markdown] tags=["hint"]
# Add `epsilon` after `ReduceMean` and before `Sqrt`.

# %% [markdown] tags=["answer"]
# With an `epsilon` of 10⁻⁵, the divisor is at least 0.003. If you add `epsilon` after the root, the
# divisor can be as small as 0.00001. Ordinary test data hides this difference, and a quiet row
# shows it.

# %% [markdown]
# ### Puzzle 9: LayerNormalization
#
# Compute `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and the variance of
# each row (along the last axis). The inputs are `x`, `scale` and `bias`. Your nodes must also work
# for a row of prices from 10,000 to 10,003, where ONNX's own function body fails.
#
# Operators: `ReduceMean`, `Sqrt`. Par: 9 nodes.


# %% tags=["exercise"]
def layer_norm(epsilon):
    # BEGIN SOLUTION
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        mean = ReduceMean(x, last)
        centred = Sub(x, mean)
        square = Mul(centred, centred)
        variance = ReduceMean(square, last)
        safe = Add(variance, epsilon)
        spread = Sqrt(safe)
        unit = Div(centred, spread)
        scaled = Mul(unit, scale)
        y = Add(scaled, bias)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(layer_norm, **_puzzle("ReduceMean Sqrt", 9, _layer_norm_cases))

# %% [markdown] tags=["hint"]
# Lesson 10 showed why `mean(x²) - mean(x)²` fails. What is the definition of the variance?

# %% [markdown] tags=["hint"]
# Subtract the mean first. The variance is the mean of the squares of those differences, and you
# need the differences for the result anyway.

# %% [markdown] tags=["answer"]
# The differences from the mean are small, so their squares lose no digits. This form has no more
# nodes than the unsafe one. Its cost is that the second reduction must wait for the first.

# %% [markdown]
# ### Puzzle 10: ReduceL2
#
# Each row of `x` is a position in space. Its numbers can be as large as 10³⁷, or tiny, or all 0.
# Compute the distance from the origin, `sqrt(sum(x²))`, which is called the *length* of the row.
# Sum along the last axis, and keep that axis in the result.
#
# Operators: `Abs`, `Max`, `ReduceMax`, `ReduceSum`, `Sqrt`. Par: 8 nodes.


# %% tags=["exercise"]
def length():
    # BEGIN SOLUTION
    return """
        size = Abs(x)
        largest = ReduceMax(size, last)
        unit = Max(largest, one)
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(length, **_puzzle("Abs Max ReduceMax ReduceSum Sqrt", 8, _length_cases))

# %% [markdown] tags=["hint"]
# If you divide a row by a number, its length is divided by the same number. Which divisor keeps
# every square small?

# %% [markdown] tags=["hint"]
# Divide each row by its largest absolute value, and multiply the length by that value at the end.
# Use `Max` to keep the divisor above 0.

# %% [markdown] tags=["answer"]
# After the division, no square is larger than 1. `np.hypot` avoids overflow too. Dividing by at
# least 1 is enough for our absolute tolerance. To keep tiny lengths such as 10⁻³⁰ accurate as well,
# use a tiny constant in place of `one`.

# %% [markdown]
# ## Matrices and axes
#
# `MatMul` works like `@`: it multiplies the last two axes, and broadcasts the others.
# `Transpose <perm = [0, 2, 1]> (x)` works like `x.transpose(0, 2, 1)`. `Reshape(x, shape)` takes
# its shape from a constant such as `Constant <value_ints = [0, -1, 3]> ()`. In that list, 0 keeps
# the length of the input's axis at that position, and −1 works as in NumPy's `reshape`.

# %% [markdown]
# ### Puzzle 11: Gemm
#
# `Gemm` means "general matrix multiplication". From the matrices `a` and `b` and the bias `c`,
# compute `alpha * (a @ b.T) + beta * c`. The bias may have any shape that broadcasts to the result.
#
# Operators: `MatMul`, `Transpose`. Par: 5 nodes.


# %% tags=["exercise"]
def gemm(alpha, beta):
    # BEGIN SOLUTION
    return f"""
        alpha = Constant <value_float = {alpha:f}> ()
        beta = Constant <value_float = {beta:f}> ()
        turned = Transpose(b)
        product = MatMul(a, turned)
        scaled = Mul(product, alpha)
        bias = Mul(c, beta)
        y = Add(scaled, bias)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(gemm, **_puzzle("MatMul Transpose", 5, _gemm_cases))

# %% [markdown] tags=["hint"]
# `MatMul(a, b)` is `a @ b`. With no attribute, `Transpose` reverses the axes, as `.T` does.

# %% [markdown] tags=["hint"]
# Scale the product and the bias separately, and add them last.

# %% [markdown] tags=["answer"]
# Most models have `alpha = beta = 1`, so a mistake with them can stay hidden for a long time. If
# `b` and `c` are stored weights, a runtime computes `alpha * b.T` and `beta * c` once, and only two
# nodes are left.

# %% [markdown]
# ### Puzzle 12: Einsum
#
# A language model compares vectors called *queries* with vectors called *keys*, in several separate
# groups called *heads*. The input `q` has the axes (batch, query, head, feature), and `k` has
# (batch, key, head, feature).
#
# For each batch and each head, compute the dot product of every query with every key. The result
# has the axes (batch, head, query, key), as from `np.einsum("bqhd,bkhd->bhqk", q, k)`.
#
# Operators: `MatMul`, `Transpose`, `Reshape`. Par: 3 nodes.


# %% tags=["exercise"]
def scores():
    # BEGIN SOLUTION
    return """
        queries = Transpose <perm = [0, 2, 1, 3]> (q)
        keys = Transpose <perm = [0, 2, 3, 1]> (k)
        y = MatMul(queries, keys)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(scores, **_puzzle("MatMul Transpose Reshape", 3, _scores_cases))

# %% [markdown] tags=["hint"]
# `MatMul` sums over the last axis of its first input, and over the axis before the last of its
# second input. The batch and the head must come before those axes.

# %% [markdown] tags=["hint"]
# Bring `q` to (batch, head, query, feature), and `k` to (batch, head, feature, key). `perm` lists
# the old axes in their new order.

# %% [markdown] tags=["answer"]
# Any `Einsum` that sums over one shared axis can be built in this way. `Reshape` can give the same
# shapes, but it gives the right values only when there is one head.

# %% [markdown]
# ### Puzzle 13: a 1 × 1 convolution
#
# The images `x` have the axes (batch, channel, height, width), and the weights `w` have the shape
# (new channels, channels, 1, 1). A 1 × 1 `Conv` multiplies the channels of each pixel by that
# matrix of weights, for example to turn red, green and blue into grey. The result has the axes
# (batch, new channel, height, width).
#
# Operators: `MatMul`, `Transpose`, `Reshape`. Par: 4 nodes.


# %% tags=["exercise"]
def conv(height, width):
    # BEGIN SOLUTION
    return f"""
        as_rows = Constant <value_ints = [0, 0, -1]> ()
        as_matrix = Constant <value_ints = [0, -1]> ()
        as_images = Constant <value_ints = [0, 0, {height}, {width}]> ()
        pixels = Reshape(x, as_rows)
        matrix = Reshape(w, as_matrix)
        mixed = MatMul(matrix, pixels)
        y = Reshape(mixed, as_images)
    """
    # END SOLUTION


# %% tags=["check"]
def _conv(x, w, height, width):
    return np.einsum("mc,nchw->nmhw", w[:, :, 0, 0], x)


def _conv_cases(rng):
    note = "In `x`, the channels of one pixel are not next to each other."
    for n, c, height, width, m in [(1, 3, 1, 2, 2), (2, 4, 3, 5, 6)]:
        x = np.arange(n * c * height * width).reshape(n, c, height, width) % 13
        w = np.arange(m * c).reshape(m, c, 1, 1) % 5 - 1
        yield _own(_conv, note, {"height": height, "width": width}, x=x, w=w)


check(conv, **_puzzle("MatMul Transpose Reshape", 4, _conv_cases))

# %% [markdown] tags=["hint"]
# Height and width are next to each other, so `Reshape` can safely merge them into one axis of
# pixels. What is one image then?

# %% [markdown] tags=["hint"]
# One image is a matrix of shape (channels, pixels). Multiply it from the left by `w`, reshaped to a
# matrix. Then restore the height and the width.

# %% [markdown] tags=["answer"]
# With the weights on the left, the channels are already on the axis that `MatMul` sums over. So no
# `Transpose` is needed, and no element moves: a `Reshape` costs almost nothing.

# %% [markdown]
# ### Puzzle 14: DepthToSpace
#
# A model that enlarges photos ends with `DepthToSpace`, which turns the channels of each pixel into
# a square of `block` × `block` pixels. `x` has the shape (batch, block² × C, height, width), and
# the result has C channels. For `i` and `j` in `range(block)`, the element
# `y[n, c, h * block + i, w * block + j]` is `x[n, (i * block + j) * C + c, h, w]`.
#
# Operators: `Reshape`, `Transpose`. Par: 3 nodes.


# %% tags=["exercise"]
def depth_to_space(height, width, block):
    # BEGIN SOLUTION
    return f"""
        split = Constant <value_ints = [0, {block}, {block}, -1, {height}, {width}]> ()
        joined = Constant <value_ints = [0, -1, {height * block}, {width * block}]> ()
        parts = Reshape(x, split)
        moved = Transpose <perm = [0, 3, 4, 1, 5, 2]> (parts)
        y = Reshape(moved, joined)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(depth_to_space, **_puzzle("Reshape Transpose", 3, _depth_to_space_cases))

# %% [markdown] tags=["hint"]
# An index such as `h * block + i` is what `Reshape` makes from two neighbouring axes `h` and `i`.
# Write the six separate axes of `x`, and then those of `y`.

# %% [markdown] tags=["hint"]
# `x` is (n, i, j, c, h, w), and `y` is (n, c, h, i, w, j). Split, transpose and merge.

# %% [markdown] tags=["answer"]
# Many operators that only move elements use these three steps: split, transpose and merge. ONNX
# calls this order of channels DCR. PyTorch's `pixel_shuffle` uses the other order, CRD. The two
# agree when the result has one channel, so test with more.

# %% [markdown]
# ### Puzzle 15: Attention
#
# The inputs `q`, `k` and `v` have the axes (batch, head, word, feature). Compute
# `softmax(scale * q @ kᵀ + mask) @ v`, where `kᵀ` has its last two axes swapped, and the softmax is
# along the last axis. The input `mask` broadcasts to the shape of `q @ kᵀ`. The mask is minus
# infinity where a query (a row of `q`) must ignore a word, and any finite number elsewhere. If a
# query must ignore every word, its row of the result must be all zeros. `IsNaN` works like
# `np.isnan`.
#
# Operators: `MatMul`, `Transpose`, `Softmax`, `IsNaN`, `Where`. Par: 8 nodes.


# %% tags=["exercise"]
def attention(scale):
    # BEGIN SOLUTION
    return f"""
        scale = Constant <value_float = {scale:f}> ()
        keys = Transpose <perm = [0, 1, 3, 2]> (k)
        products = MatMul(q, keys)
        scaled = Mul(products, scale)
        masked = Add(scaled, mask)
        weights = Softmax(masked)
        undefined = IsNaN(weights)
        safe = Where(undefined, zero, weights)
        y = MatMul(safe, v)
    """
    # END SOLUTION


# %% tags=["check"]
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


check(attention, **_puzzle("MatMul Transpose Softmax IsNaN Where", 8, _attention_cases))

# %% [markdown] tags=["hint"]
# Build the formula first. `Softmax` works along the last axis by default. Then use `run` with a
# mask in which one row is all minus infinity.

# %% [markdown] tags=["hint"]
# For that row, `Softmax` gives NaN. `IsNaN` finds those elements, and `Where` can replace them.

# %% [markdown] tags=["answer"]
# A row with every word masked is common, because short texts are padded to the length of the batch.
# Without the repair, the next layer spreads its NaN to every word. The repair also hides a NaN in
# `q` or `k`, so test a model's inputs separately.

# %% [markdown]
# ## What to remember
#
# - Follow the largest and the smallest input through every node. Look for infinity times 0, infinity
#   divided by infinity, and 0 divided by 0.
# - Before `Exp` or a square, shift or scale the values, and undo that afterwards.
# - `Reshape` keeps the order of the elements, and `Transpose` changes it. Test with axes of different
#   lengths.
# - Passing the conformance cases is not enough. They contain few difficult inputs.
#
# **Next:** [33 · Project: fit a model to a phone's operators](33_project_onnx.ipynb).
