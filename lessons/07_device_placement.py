# %% [markdown]
# # 07 · Device placement
#
# **You wrote `with tf.device("/GPU:0")`. Did that code run on the GPU?**
#
# In this lesson you will:
#
# - choose the device for an operation, and prove where it ran;
# - turn a silent fallback or a hidden copy into an error;
# - benchmark two devices fairly.
#
# *40 minutes. After [lesson 05](05_tensorflow_numpy.ipynb), but in a fresh kernel. No GPU needed.*

# %% tags=["setup"] runtime="gpu"
from helpers import (
    alt_text,
    check,
    diagrams,
    explore,
    fails_with,
    placement,
    predict,
    recorded,
    setup,
    sweep,
)

setup("tensorflow")

# %% [markdown]
# ## Two devices on any machine
#
# *Physical* devices are the hardware. *Logical* devices are what TensorFlow computes on, and one
# physical device can be split into several. We split the CPU in two. The halves share their cores
# and memory, so neither is faster, but TensorFlow applies the same placement rules to them as to a
# CPU and a GPU.

# %%
import numpy as np
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
try:
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
except RuntimeError:
    raise RuntimeError(
        "TensorFlow fixes its devices at its first operation, and that has already happened. "
        "Restart the kernel, then run this lesson from the top."
    ) from None

# %%
devices = [found.name.replace("device:", "") for found in tf.config.list_logical_devices()]
print("physical:", [found.device_type for found in tf.config.list_physical_devices()])
print("logical: ", devices)

# %% [markdown]
# The *default device* is `/GPU:0` if there is one, and otherwise `/CPU:0`. A `with tf.device` block
# chooses another. Here is one small product on each device in turn. We use TensorFlow's own names,
# not `tnp`: `tf.constant` makes a tensor.

# %%
for device in devices:
    with tf.device(device):
        a = tf.constant([[1.0, 2, 3], [4, 5, 6]])
        b = tf.constant([[1.0, 2], [3, 4], [5, 6]])
        c = a @ b
    assert c.numpy().tolist() == [[22, 28], [49, 64]]
    print(f"asked for {device}, got {placement(c)}:", c.numpy().tolist())

# %% [markdown]
# ## The line that ran somewhere else
#
# Now both inputs are created on the second CPU device, and the product comes one line later.

# %% tags=["same"]
with tf.device("/CPU:1"):
    a = tf.constant([[1.0, 2, 3], [4, 5, 6]])
    b = tf.constant([[1.0, 2], [3, 4], [5, 6]])
c = a @ b

placement(a), placement(b)

# %% tags=["predict"] name="where"
predict(
    "Where is `c`?",
    ["With its inputs", "On the default device"],
    answer="On the default device",
    why="TensorFlow places each operation, not each array, and this operation is outside the "
    "block. Its inputs were copied to it.",
)

# %%
assert placement(c) != placement(a)
placement(c)

# %% [markdown]
# A published TensorFlow 1 tutorial has this very slip. It is easy to make, because the answer is
# right and nothing complains. CuPy refused to mix devices; TensorFlow copies for you.
#
# Try the combinations. Each picture runs the product, and reads the places from the tensors.


# %% tags=["figure"]
def where_it_runs(inputs="/CPU:1", block="no block"):
    with tf.device(inputs):
        x = tf.ones((2, 2))
    with tf.device(None if block == "no block" else block):
        y = x @ x
    lanes = [devices.index(f"/{p.kind.upper()}:{p.indices[0]}") for p in map(placement, (x, y))]
    ax = diagrams.canvas((7, 0.6 + 0.8 * len(devices)), x=(0, 7.5), y=(len(devices) - 0.5, -0.5))
    for lane, name in enumerate(devices):
        diagrams.lane(ax, lane, name, diagrams.DEVICE, height=0.84)
    diagrams.box(ax, (2, lanes[0]), "x", family="monospace")
    diagrams.box(ax, (6, lanes[1]), "y = x @ x", family="monospace")
    copied = lanes[0] != lanes[1]
    verb = "copied" if copied else "not copied"
    diagrams.arrow(ax, (2.25, lanes[0]), (5.3, lanes[1]), color="C1" if copied else "black", lw=2)
    ax.set_title(f"x made on {inputs}, product in {block}: x is {verb}")
    alt_text(
        f"Diagram with a lane for each device. x is on {devices[lanes[0]]} and the product "
        f"runs on {devices[lanes[1]]}, so x is {verb}."
    )


explore(where_it_runs, inputs=devices, block=["no block", *devices])

# %% [markdown]
# ### Exercise 1: the stray operation
#
# This function should scale each row of `x` to length 1, entirely on `device`. It does not.


# %%
def unit_rows_broken(x, device):
    squares = x * x
    with tf.device(device):
        lengths = tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))
    return x / lengths


placement(unit_rows_broken(a, "/CPU:1"))

# %% [markdown]
# Find every operation that runs elsewhere, and write a version in which none does. (`tf.reduce_sum`
# is TensorFlow's own name for `sum`.)


# %% tags=["exercise"]
def unit_rows(x, device):
    # BEGIN SOLUTION
    with tf.device(device):
        squares = x * x
        lengths = tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))
        return x / lengths
    # END SOLUTION


# %% tags=["check"]
def _every_operation_placed(trial):
    x, device = trial.args
    if not trial.result.backing_device.endswith(device[1:]):
        return (
            f"the values are right, but the result is on {placement(trial.result)}, not {device}."
        )
    try:
        traced = tf.function(lambda x: trial.fn(x, device), autograph=False).get_concrete_function(
            x
        )
    except (TypeError, AttributeError):
        return (
            "so far so good. To see each operation's device, the check records your function "
            "without values. Take out any `placement`, `.numpy()` or loop over rows."
        )
    working = [op for op in traced.graph.get_operations() if op.inputs and op.type != "Identity"]
    if strays := [op.type for op in working if not op.device.endswith(device[1:])]:
        return f"the result is in the right place, but a `{strays[0]}` ran outside the block."


check(
    unit_rows,
    lambda x, device: x / np.linalg.norm(x, axis=1, keepdims=True),
    lambda rng: [(tf.constant(rng.normal(size=(3, 5))), d) for d in ("/CPU:1", "/CPU:0")],
    library="tensorflow",
    rules=[_every_operation_placed],
)

# %% [markdown] tags=["hint"]
# `*` and `/` are operations too.

# %% [markdown] tags=["hint"]
# Two lines are outside the block. A `return` can go inside a `with`.

# %% [markdown] tags=["answer"]
# `placement` showed only the last stray. The first left no mark on the result, yet with a GPU it
# would have cost copies across the link. The placement log, under "Going further", shows them all.

# %% [markdown]
# ## The device that is not there

# %% tags=["predict"] name="missing_gpu"
predict(
    'This machine has no eighth GPU. What does a product under `tf.device("/GPU:7")` do?',
    ["Raises an error", "Warns, and runs elsewhere", "Runs elsewhere without a word"],
    answer="Runs elsewhere without a word",
    why="`tf.device` is a request. While soft placement is on, as it is by default, TensorFlow "
    "quietly picks a device that works.",
)

# %%
nowhere = f"/GPU:{max(7, len(devices))}"  # /GPU:7, unless you really have that many
with tf.device(nowhere):
    c = a @ b
placement(c)

# %% [markdown]
# This is *soft placement*. It lets one program run on any machine, and lets an operation that has
# no GPU version fall back on the CPU. It also lets you benchmark a "GPU" that is not there. You can
# turn it off:

# %%
tf.config.set_soft_device_placement(False)
with fails_with(tf.errors.InvalidArgumentError), tf.device(nowhere):
    a @ b
tf.config.set_soft_device_placement(True)

# %% [markdown]
# ### Exercise 2: insist
#
# Write a function that returns `fn()` computed on `device`, and lets TensorFlow's error through if
# that is impossible. The setting is global, so leave it **as you found it**, even after an error.
# `tf.config.get_soft_device_placement()` reads it.


# %% tags=["exercise"]
def insist_on(device, fn):
    # BEGIN SOLUTION
    was = tf.config.get_soft_device_placement()
    tf.config.set_soft_device_placement(False)
    try:
        with tf.device(device):
            return fn()
    finally:
        tf.config.set_soft_device_placement(was)
    # END SOLUTION


# %% tags=["check"]
def _insisting(insist_on, x, device="/CPU:1", soft=True):
    """What came of the call, and the setting afterwards."""
    tf.config.set_soft_device_placement(soft)
    try:
        return insist_on(device, lambda: x * x), tf.config.get_soft_device_placement()
    except tf.errors.InvalidArgumentError:
        return "refused", tf.config.get_soft_device_placement()
    finally:
        tf.config.set_soft_device_placement(True)


def _insists(trial):
    (x,) = trial.args
    if not trial.result.backing_device.endswith("CPU:1"):
        return "`fn` did not run on `device`. Is the call inside the block?"
    outcome, after_error = _insisting(trial.fn, x, nowhere)
    if not isinstance(outcome, str):
        return f"asked for {nowhere}, your function raised no error."
    if not _insisting(trial.fn, x)[1]:
        return "soft placement is still off after your function returns."
    if not after_error:
        return "after an error, soft placement stays off. Which clause always runs?"
    try:
        trial.fn("/CPU:1", lambda: 1 / 0)
    except ZeroDivisionError:
        restored = tf.config.get_soft_device_placement()
        tf.config.set_soft_device_placement(True)
        if not restored:
            return "if `fn` itself raises, soft placement stays off. Which clause always runs?"
    if _insisting(trial.fn, x, soft=False)[1]:
        return "soft placement was off before the call, and you turned it on."


check(
    insist_on,
    lambda x: x * x,
    lambda rng: [(tf.constant(rng.normal(size=n)),) for n in (3, 8)],
    run=lambda insist_on, x: _insisting(insist_on, x)[0],
    library="tensorflow",
    rules=[_insists],
)

# %% [markdown] tags=["hint"]
# Save the setting, turn it off, call `fn` inside a `tf.device` block, and put the setting back.

# %% [markdown] tags=["hint"]
# The code under `finally:` runs whether the `try:` returns or raises.

# %% [markdown] tags=["answer"]
# Without `finally`, the first refusal would leave soft placement off for the rest of the notebook,
# and some unrelated cell would fail much later.

# %% [markdown]
# ## Copies and variables
#
# Hidden copies have a switch too. Under the `"explicit"` policy, an operation refuses inputs that
# are on another device.

# %%
tf.config.experimental.set_device_policy("explicit")
with fails_with(tf.errors.InvalidArgumentError):
    a @ b
tf.config.experimental.set_device_policy("silent")

# %% [markdown]
# The explicit way to copy is `tf.identity`, inside a block for the destination.
# `tf.convert_to_tensor` and `tf.constant` will not do: they put NumPy data on the device, but leave
# a tensor where it is.

# %% tags=["same"]
with tf.device("/CPU:0"):
    print("identity:         ", placement(tf.identity(a)))
    print("convert_to_tensor:", placement(tf.convert_to_tensor(a)))

# %% [markdown]
# A `tf.Variable` is a tensor that can change, such as a model's weights. It stays for life on the
# device where it was made, and updates go to it. Other operations that read it follow the usual rule,
# so a variable on the wrong device is copied at every use.

# %% tags=["same"]
with tf.device("/CPU:1"):
    weights = tf.Variable([1.0, 2.0])
weights.assign_add([10.0, 10.0])

assert placement(weights * 2) != placement(weights)
print(weights.numpy(), placement(weights))

# %% [markdown]
# ## A fair race
#
# ### Exercise 3: a contestant
#
# Return a function with no arguments, ready for `compare`, that computes `a @ b` on `device`. The
# tensors may arrive on any device. No copy may happen while the clock runs: the check calls your
# function under the explicit policy.


# %% tags=["exercise"]
def contestant(device, a, b):
    # BEGIN SOLUTION
    with tf.device(device):
        a, b = tf.identity(a), tf.identity(b)

    def product():
        with tf.device(device):
            return a @ b

    return product
    # END SOLUTION


# %% tags=["check"]
def _pairs(rng):
    for home, device in [("/CPU:0", "/CPU:1"), ("/CPU:1", "/CPU:0")]:
        with tf.device(home):
            pair = tf.constant(rng.normal(size=(3, 4))), tf.constant(rng.normal(size=(4, 2)))
        yield device, *pair


def _race(contestant, *args):
    product = contestant(*args)
    return product() if callable(product) else None if product is None else "not a function"


def _only_the_product(trial):
    device = trial.args[0]
    if not trial.result.backing_device.endswith(device[1:]):
        return "the product ran elsewhere. A block counts when the operation runs, not at `def`."
    product = trial.fn(*trial.args)
    tf.config.experimental.set_device_policy("explicit")
    try:
        if product() is product():
            return "your function returns a stored answer, so there is nothing left to time."
    except tf.errors.InvalidArgumentError:
        return "the inputs are still on their old device, so each call copies them. What moves a tensor?"
    finally:
        tf.config.experimental.set_device_policy("silent")
    graph = tf.function(product, autograph=False).get_concrete_function().graph
    if sum(op.type == "Identity" for op in graph.get_operations()) > 1:
        return "the copies are explicit now, but they happen on every call. Make them once."


check(
    contestant,
    lambda device, a, b: a @ b,
    _pairs,
    run=_race,
    library="tensorflow",
    rules=[_only_the_product],
    mistakes={"return a function that computes it, not the product.": lambda *_: "not a function"},
)

# %% [markdown] tags=["hint"]
# There are two moments: now, when you copy the inputs, and later, when the inner function runs.

# %% [markdown] tags=["hint"]
# Each moment needs its own `with tf.device(device)`: one around two `tf.identity` calls, and one
# inside the inner function.

# %% [markdown] tags=["answer"]
# A `with` block around a `def` or a `lambda` has ended by the time that the function is called.

# %% [markdown]
# Now the benchmark. As lesson 01 advised, the control comes first: two halves of one CPU.


# %%
def on_device(device, matrix):
    with tf.device(device):
        local = tf.constant(matrix)

    def product():
        with tf.device(device):
            return local @ local

    return product


# %%
def race(first, second, sizes):
    def make(n):
        matrix = np.random.default_rng(0).random((n, n), dtype=np.float32)
        return {device: on_device(device, matrix) for device in (first, second)}

    return sweep(make, sizes, budget=0.6, limit=20)


control = race("/CPU:0", "/CPU:1", [4, 16, 64, 256, 1024])
control.plot()
control

# %% [markdown]
# The line should lie within a few percent of 1x. On a busy machine one size may still be called
# "faster" by about 5%. That is what the control is for: it shows how small a gap you should not
# trust in the real comparison.
#
# Now look at the times in the control's table. The smallest sizes take about the same time, though
# each has 64 times the arithmetic of the last. That time is TensorFlow's fixed cost for a call.
#
# If TensorFlow has a GPU here, the next cell compares it with the CPU. **We have no recording of
# TensorFlow on a GPU**, so otherwise the cell shows the nearest experiment that we have: lesson 02's
# matrix product, with NumPy on the CPU and CuPy on an H100, in float64.

# %%
if "/GPU:0" in devices:
    sizes = [4, 16, 64, 256, 1024, 2048]
    with_gpu = recorded(
        "tensorflow_matmul", lambda: race("/CPU:0", "/GPU:0", sizes), size_label="n"
    )
else:
    with_gpu = recorded("cupy_matmul_float64", size_label="n")
with_gpu

# %% [markdown]
# A GPU has a fixed cost for a call too. In the CuPy recording, its time only doubles from n = 100 to
# n = 1,000, while the arithmetic grows 1,000 times. So its speed-up is 1.39x at n = 100, and reaches
# about 100x only at n = 1,000. The 2 × 3 matrix of the benchmark in lesson 01 could never have shown a
# gain.
#
# We also timed CuPy with its inputs and its result copied on every call. Then the speed-up
# at n = 1,000 falls to 1.09x. That is why this lesson looks for hidden copies: TensorFlow makes them
# without telling you, whenever an input is on another device.
#
# If you measured TensorFlow live, expect the GPU to lose at the small sizes and to win at the large
# ones. Read the line "Results" under the table too. Because of soft placement, a column's label does not prove where it ran.
#
# ## Going further
#
# ### The placement log
#
# TensorFlow can log the device of every operation. The switch works only before the first one, and
# the log is written by C++ code, which a notebook may not show. So we run a script in a second
# Python process. It takes a few seconds.

# %% tags=["same"]
import os
import re
import subprocess
import sys

script = """
import tensorflow as tf
tf.debugging.set_log_device_placement(True)
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
x = tf.constant([[1.0, 2.0]])
squares = x * x
with tf.device("/CPU:1"):
    roots = tf.sqrt(squares)
x / roots
"""
settings = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0", "CUDA_VISIBLE_DEVICES": "-1"}  # log; no GPU
done = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
for op, device in re.findall(r"Executing op (\w+) in device \S+device:(\S+)", done.stderr):
    print(f"{op:<12}{device}")

# %% [markdown]
# ### When `.device` misleads
#
# TensorFlow's own way to ask is `tensor.device`. For the result of a `tf.function`, that names the
# device of the *call*. `.backing_device` names the one that holds the data, and `placement` reads that.


# %% tags=["same"]
@tf.function
def doubled(x):
    with tf.device("/CPU:1"):
        return x * 2


with tf.device("/CPU:0"):
    result = doubled(a)
print(".device:", result.device[-5:], " .backing_device:", result.backing_device[-5:])

# %% [markdown]
# ### Memory growth
#
# By default TensorFlow claims nearly all of a GPU's memory when it starts, which leaves none for a
# second notebook or for CuPy. This course's set-up sets `TF_FORCE_GPU_ALLOW_GROWTH=true`, so that it
# takes memory as needed. In your own code you can do the same, before the first operation:
#
# ```python
# for gpu in tf.config.list_physical_devices("GPU"):
#     tf.config.experimental.set_memory_growth(gpu, True)
# ```
#
# ### Several devices at once
#
# `MirroredStrategy` keeps a copy of each variable on every device, runs a function on all of them,
# and combines the results. Each device here multiplies the variable by its own number, 1 or 2.

# %% tags=["same"]
tf.get_logger().setLevel("ERROR")  # strategies are talkative
strategy = tf.distribute.MirroredStrategy(["/CPU:0", "/CPU:1"])
with strategy.scope():
    scale = tf.Variable(10.0)

shares = strategy.experimental_distribute_values_from_function(
    lambda context: tf.constant(context.replica_id_in_sync_group + 1.0)
)
parts = strategy.run(lambda share: scale * share, args=(shares,))
print(placement(scale), "| sum:", float(strategy.reduce("SUM", parts, axis=None)))

# %% [markdown]
# ### Reading TensorFlow 1 code
#
# | TensorFlow 1 | Today |
# |:--|:--|
# | `with tf.Session() as s: s.run(c)` | Operations run at once: `c.numpy()` |
# | `tf.ConfigProto(log_device_placement=True)` | `tf.debugging.set_log_device_placement(True)` |
# | `tf.ConfigProto(allow_soft_placement=True)` | On by default: `tf.config.set_soft_device_placement` |
# | `config.gpu_options.allow_growth = True` | `tf.config.experimental.set_memory_growth(gpu, True)` |
# | `device_lib.list_local_devices()` | `tf.config.list_physical_devices()` |
# | A loop over GPUs, with one "tower" each | `tf.distribute.MirroredStrategy` |
#
# ## What to remember
#
# - TensorFlow places operations, not arrays. Outside a block, they go to the default device.
# - `tf.device` is a request. Read the place from the result.
# - To expose fallbacks, turn soft placement off. To expose copies, use the explicit policy.
# - Configure devices before the first operation.
#
# | Message | What it means |
# |:--|:--|
# | `Could not satisfy device specification` | There is no such device, and soft placement is off. |
# | `Tensors on conflicting devices` | An input is elsewhere, under the explicit policy. Copy it with `tf.identity`. |
# | `Virtual devices cannot be modified after being initialized` | TensorFlow has started. Restart the kernel. |
#
# **Further reading:** TensorFlow's guide, [Use a GPU](https://www.tensorflow.org/guide/gpu).
#
# **Next:** [08 · TPU pitfalls](08_tpu_pitfalls.ipynb). On Binder, shut this kernel down first.
