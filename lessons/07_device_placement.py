# %% [markdown]
# # 07 · Device placement
#
# **You wrote `with tf.device("/GPU:0")`. Did that code run on the GPU?**
#
# In this lesson you will:
#
# - choose the device for an operation, and prove where it ran;
# - make TensorFlow raise an error when it cannot do what you asked;
# - benchmark two devices fairly.
#
# *55 minutes. After [lesson 05](05_tensorflow_numpy.ipynb). Run this lesson in a new notebook
# kernel. No GPU needed.*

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
    rules,
    setup,
    sweep,
)

setup("tensorflow")

# %% [markdown]
#: # We split the CPU into two logical devices
#: *Placement* is the choice of a device for a piece of work. Its rules are the same for these two
#: devices as for a CPU and a GPU.
# ## Two devices on any machine
#
# *Placement* is the choice of a device for a piece of work. To study placement, we need two
# devices.
#
# A *physical* device is a piece of hardware, such as a CPU or a GPU. TensorFlow can treat one
# physical device as several *logical* devices, each with its own name. We split the CPU into two
# logical devices, so that you have two even without a GPU. These two devices share the same cores
# and memory, so neither is faster. But TensorFlow's placement rules are the same for them as for a
# CPU and a GPU.
#
# The next cell can take over ten seconds, because it loads TensorFlow.

# %%
#: show code "cpu = " "from None"
import numpy as np
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
try:
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
except RuntimeError:
    raise RuntimeError(
        "TensorFlow has already run an operation, so its devices cannot be changed any more. "
        "Restart the notebook's kernel, then run this lesson from the top."
    ) from None

# %%
#: show code
#: show output
devices = [found.name.replace("device:", "") for found in tf.config.list_logical_devices()]
print("physical:", [found.device_type for found in tf.config.list_physical_devices()])
print("logical: ", devices)

# %% [markdown]
#: # `with tf.device` chooses the device
#: The *default device* is `/GPU:0` if there is one, and otherwise `/CPU:0`.
# The *default device* is `/GPU:0` if there is one, and otherwise `/CPU:0`. A `with tf.device`
# statement chooses another device. The next cell computes a small matrix product on each device. We
# use TensorFlow's own functions instead of `tnp`: `tf.constant` makes a tensor.

# %%
#: show code
#: show output
for device in devices:
    with tf.device(device):
        a = tf.constant([[1.0, 2, 3], [4, 5, 6]])
        b = tf.constant([[1.0, 2], [3, 4], [5, 6]])
        c = a @ b
    assert c.numpy().tolist() == [[22, 28], [49, 64]]
    print(f"asked for {device}, got {placement(c)}:", c.numpy().tolist())

# %% [markdown]
#: # Where does the product run?
# ## Where does an operation run?
#
# Now we create both inputs on the second CPU device, and multiply them later.

# %% tags=["same"]
#: show code "with tf.device" "b = tf.constant"
with tf.device("/CPU:1"):
    a = tf.constant([[1.0, 2, 3], [4, 5, 6]])
    b = tf.constant([[1.0, 2], [3, 4], [5, 6]])

placement(a), placement(b)

# %% tags=["predict"] name="where"
#: show question
predict(
    "Now you compute `c = a @ b`, outside any `with` statement. Where is `c`?",
    ["With its inputs", "On the default device", "It is an error"],
    answer="On the default device",
    why="TensorFlow chooses a device for each operation, not for each array. This operation is "
    "outside the `with`, so it runs on the default device, and its inputs are copied there. "
    "This mistake is easy to make, because the values are right and there is no warning.",
)

# %%
#: # Outside `with`, an operation uses the default device
#: `a` and `b` are on `/CPU:1`. TensorFlow chooses a device for each operation, not for each array.
#: show code
#: show output
c = a @ b
placement(c)

# %% tags=["claim"]
assert placement(c) == placement(tf.ones(1) + 1) != placement(a)

# %% [markdown]
# Compare this output with the devices of `a` and `b`. Other people's programs sometimes make the
# same mistake: only the inputs are inside the `with` statement, and the operation is outside it.
# For example, a published TensorFlow 1 tutorial computes its product in this way.
#
#: # An input on another device is copied for you
#: The sliders choose the device of `x`, and the device in the `with` statement around the product.
# The next figure shows where a product really ran. The slider `made_on` chooses the device on which
# the input `x` is made. The slider `asked_for` chooses the device in the `with` statement around
# the product. When is `x` copied?


# %% tags=["figure"]
#: show picture
def where_it_runs(made_on="/CPU:1", asked_for="/CPU:0"):
    with tf.device(made_on):
        x = tf.ones((2, 2))
    with tf.device(None if asked_for == "no device" else asked_for):
        y = x @ x
    lanes = [devices.index(f"/{p.kind.upper()}:{p.indices[0]}") for p in map(placement, (x, y))]
    ax = diagrams.canvas((6, 0.6 + 0.8 * len(devices)), x=(0, 7.5), y=(len(devices) - 0.5, -0.5))
    for lane, name in enumerate(devices):
        colour = diagrams.HOST if "CPU" in name else diagrams.DEVICE
        diagrams.lane(ax, lane, name, colour, height=0.84)
    diagrams.box(ax, (2, lanes[0]), "x", family="monospace")
    diagrams.box(ax, (6.2, lanes[1]), "y = x @ x", family="monospace")
    copied = lanes[0] != lanes[1]
    verb = "copied" if copied else "not copied"
    diagrams.arrow(ax, (2.2, lanes[0]), (5.6, lanes[1]), color="C1" if copied else "black", lw=2)
    ax.set_title(f"You ask for {asked_for}, and x is {verb}")
    alt_text(
        f"Diagram with a lane for each device. x is on {devices[lanes[0]]} and the product "
        f"runs on {devices[lanes[1]]}, so x is {verb}."
    )


explore(where_it_runs, made_on=devices, asked_for=["no device", *devices])

# %% [markdown]
# In lesson 02, CuPy refused to mix host and device arrays. When you ask TensorFlow for a device, it
# copies the inputs to that device for you.
#
#: # Exercise 1: keep every operation on the device
#: Some of this function's work runs on the wrong device. Return the same tensor, but run every
#: operation on `device`. Do not compute with NumPy, and do not use a Python loop.
# ### Exercise 1: keep every operation on the device
#
# This function divides each row of `x` by its length (its Euclidean norm). All the work should run
# on `device`. But some of it runs on another device.


# %%
#: show code "def unit_rows_broken" "return"
def unit_rows_broken(x, device):
    squares = x * x
    with tf.device(device):
        lengths = tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))
    return x / lengths


placement(unit_rows_broken(a, "/CPU:1"))

# %% [markdown]
# Write a version that returns the same tensor, and in which every operation runs on `device`. Do
# not compute with NumPy, and do not use a Python loop. (`tf.reduce_sum` is TensorFlow's own name
# for `sum`.)


# %% tags=["exercise"]
#: show code
def unit_rows(x, device):
    # BEGIN SOLUTION
    with tf.device(device):
        squares = x * x
        lengths = tf.sqrt(tf.reduce_sum(squares, axis=1, keepdims=True))
        return x / lengths
    # END SOLUTION


# %% tags=["check"]
check(
    unit_rows,
    lambda x, device: x / np.linalg.norm(x, axis=1, keepdims=True),
    lambda rng: [(tf.constant(rng.normal(size=(3, 5))), d) for d in ("/CPU:1", "/CPU:0")],
    library="tensorflow",
    rules=[rules.stays_in_tensorflow, rules.runs_on(lambda x, d: d), rules.no_loop_over_tensor],
)

# %% [markdown] tags=["hint"]
# `*` and `/` are operations too.

# %% [markdown] tags=["hint"]
# Two lines are outside the `with`. A `return` can go inside a `with`.

# %% [markdown] tags=["answer"]
# `placement` showed only that the division ran on the wrong device. The multiplication also ran on
# the default device, but you cannot see that in the result. With a GPU, this mistake would cause
# copies between the host and the device. The placement log, under "Going further", shows the device
# of every operation.

# %% [markdown]
#: # A device that does not exist
# ## Asking for a device that does not exist

# %% tags=["predict"] name="missing_gpu"
#: show question
predict(
    'There is no device `/GPU:7`. What happens to a product inside `with tf.device("/GPU:7")`?',
    ["Runs elsewhere, with no warning", "Warns, and runs elsewhere", "Raises an error"],
    answer="Runs elsewhere, with no warning",
    why="`tf.device` is only a request. By default, TensorFlow picks a device that works, and "
    "does not tell you.",
)

# %%
#: # `tf.device` is only a request
#: There is no error and no warning. You could time the CPU, and believe that you timed a GPU.
#: show code
#: show output
nowhere = f"/GPU:{max(7, len(devices))}"  # /GPU:7, unless you really have that many
with tf.device(nowhere):
    c = a @ b
placement(c)

# %% tags=["claim"]
assert placement(c) == placement(tf.ones(1) + 1)

# %% [markdown]
#: # Turn soft placement off to get an error
#: With *soft placement* on, TensorFlow may choose another device. It is on by default.
# A setting called *soft placement* decides what happens here. It matters when the device that you
# ask for cannot run an operation. If the setting is off, TensorFlow raises an error. If it is on,
# TensorFlow may choose another device.
#
# With soft placement on, one program can run on any machine, and an operation with no GPU version
# can use the CPU. The risk is that you time the CPU, and believe that you timed a GPU. The next
# cell tries the product with soft placement off, and then with it on.

# %%
#: show code
#: show output
for soft in (False, True):
    tf.config.set_soft_device_placement(soft)
    try:
        with tf.device(nowhere):
            print(f"soft={soft}:", placement(a @ b))
    except tf.errors.InvalidArgumentError as error:
        print(f"soft={soft}: InvalidArgumentError:", error.message.split(". ")[0])

# %% [markdown]
#: # Exercise 2: insist on a device
#: Call `fn()` on `device` with soft placement off, and return the result. If `fn` raises an error,
#: your function must raise that error too.
#:
#: **Restore the earlier setting** at the end, even after an error.
#:
#: - `tf.config.get_soft_device_placement()` reads the setting.
#: - `tf.config.set_soft_device_placement(value)` changes it.
# ### Exercise 2: insist on a device
#
# Write a function that calls `fn()` on `device` with soft placement off, and returns the result. If
# `fn` raises an error, your function must raise that error too. The setting affects the whole
# process, so **restore its earlier value** at the end, even after an error.
# `tf.config.get_soft_device_placement()` reads the setting.


# %% tags=["exercise"]
#: show code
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
def _outcome(insist_on, device, fn, soft=True):
    """The result or the error, and the setting afterwards."""
    tf.config.set_soft_device_placement(soft)
    try:
        return insist_on(device, fn), tf.config.get_soft_device_placement()
    except (tf.errors.InvalidArgumentError, ZeroDivisionError) as error:
        return error, tf.config.get_soft_device_placement()
    finally:
        tf.config.set_soft_device_placement(True)


def _insists(trial):
    (x,), reading = trial.args, tf.config.get_soft_device_placement
    assert "CPU:1" in trial.result.backing_device, "`fn` did not run inside `tf.device(device)`."
    during, after = _outcome(trial.fn, "/CPU:1", reading)
    assert not during, "soft placement is on while `fn` runs, so TensorFlow may use another device."
    assert after, "soft placement is still off after your function returns."
    for device, fn in [(nowhere, lambda: x * x), ("/CPU:1", lambda: 1 / 0)]:
        error, after = _outcome(trial.fn, device, fn)
        assert isinstance(error, Exception), "`fn` failed, but your function raised no error."
        assert after, "after an error, soft placement stays off. Which part of `try` always runs?"
    _, after = _outcome(trial.fn, "/CPU:1", reading, soft=False)
    assert not after, "soft placement was off before the call, and you turned it on."


check(
    insist_on,
    lambda x: x * x,
    lambda rng: [(tf.constant(rng.normal(size=n)),) for n in (3, 8)],
    run=lambda insist_on, x: _outcome(insist_on, "/CPU:1", lambda: x * x)[0],
    library="tensorflow",
    rules=[_insists],
)

# %% [markdown] tags=["hint"]
# Save the setting, turn it off, call `fn` under `with tf.device`, and restore the setting.

# %% [markdown] tags=["hint"]
# The code under `finally:` always runs, even if the code under `try:` returns or raises an error.

# %% [markdown] tags=["answer"]
# Without `finally`, the first error would leave soft placement off for the rest of the notebook.
# Then an unrelated cell could fail much later.

# %% [markdown]
#: # The explicit policy turns a copy into an error
#: `a` and `b` are on `/CPU:1`, and the product runs on the default device.
# ## Copies and variables
#
# A copy between devices takes time, so you want to know when one happens. A setting called the
# *device policy* controls these copies. With the default policy, `"silent"`, TensorFlow copies an
# input without telling you. With `"explicit"`, an operation raises an error if an input is on
# another device.

# %%
#: show code
#: show output
tf.config.experimental.set_device_policy("explicit")
with fails_with(tf.errors.InvalidArgumentError):
    a @ b
tf.config.experimental.set_device_policy("silent")

# %% [markdown]
#: # `tf.identity` copies a tensor to a device
#: The tensor `a` is on `/CPU:1`. Note that `tf.convert_to_tensor` and `tf.constant` do not move an
#: existing tensor.
# To copy a tensor to a device yourself, call `tf.identity(tensor)` inside `with tf.device(device)`.
# `tf.convert_to_tensor` and `tf.constant` put NumPy data on that device, but they do not move an
# existing tensor.

# %% tags=["same"]
#: show code
#: show output
with tf.device("/CPU:0"):
    print("identity:         ", placement(tf.identity(a)))
    print("convert_to_tensor:", placement(tf.convert_to_tensor(a)))

# %% [markdown]
#: # A variable stays on the device where it was made
#: A `tf.Variable` is a tensor that can change. Its updates run on its own device. But `weights * 2`
#: runs on the default device, so it needs a copy each time.
# A `tf.Variable` is a tensor that can change, such as a model's weights. It always stays on the
# device where it was made, and its updates run there. But an operation that only reads the
# variable, such as `weights * 2`, follows the usual rule: outside a `with` statement, it runs on
# the default device. If the variable is on another device, it is copied each time that you use it.

# %% tags=["same"]
#: show code
#: show output
with tf.device("/CPU:1"):
    weights = tf.Variable([1.0, 2.0])
weights.assign_add([10.0, 10.0])

assert placement(weights * 2) != placement(weights)
print(weights.numpy(), placement(weights))

# %% [markdown]
#: # Exercise 3: prepare a function for timing
#: A fair benchmark times only the computation. The tensors `a` and `b` may be on any device.
#:
#: Return a function with no arguments. Each call of that function must compute `a @ b` again on
#: `device`, return the product, and copy nothing between devices.
# ## A fair benchmark
#
# To compare two devices, time only the computation. The inputs must be on each device before the
# timing starts.
#
# ### Exercise 3: prepare a function for timing
#
# Write `contestant`, which prepares a function for `compare` to time. `contestant` gets a device
# name and two tensors, `a` and `b`, which may be on any device. It returns a function with no
# arguments. Each call of that function must compute `a @ b` again on `device`, return the product,
# and copy nothing between devices.


# %% tags=["exercise"]
#: show code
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
from collections.abc import Callable


def _pairs(rng):
    for home, device in [("/CPU:0", "/CPU:1"), ("/CPU:1", "/CPU:0")]:
        with tf.device(home):
            pair = tf.constant(rng.normal(size=(3, 4))), tf.constant(rng.normal(size=(4, 2)))
        yield device, *pair


def _called(contestant, *args):
    return rules.returned(contestant(*args), Callable, "a function that computes the product")()


def _only_the_product(trial):
    (device, a, _), product = trial.args, trial.fn(*trial.args)
    ops, again = rules.operations(product), rules.operations(product)
    assert any(x.shape == a.shape for op in ops for x in op.inputs), (
        "your function returns a stored answer. It must compute the product at every call."
    )
    assert all(op.device == device for op in ops), (
        "the product ran on another device. A `with` statement must be active when the product "
        "runs. It is not enough to put it around the `def` or the `lambda`."
    )
    assert not any(op.copies and op.type != "Identity" for op in ops), (
        "an input is still on its old device when the product starts. Which function copies it?"
    )
    assert ops[0].inputs[0] is again[0].inputs[0] and not any(op.copies for op in ops), (
        "your function copies its inputs on every call. Copy them once, before you return it."
    )


check(
    contestant,
    lambda device, a, b: a @ b,
    _pairs,
    run=_called,
    library="tensorflow",
    rules=[_only_the_product],
)

# %% [markdown] tags=["hint"]
# Your code runs at two different times. `contestant` runs once, and should copy the inputs. The
# inner function runs later, and should multiply them.

# %% [markdown] tags=["hint"]
# You need `with tf.device(device)` twice: once around two `tf.identity` calls, and once inside the
# inner function.

# %% [markdown] tags=["answer"]
# A `with` statement around a `def` or a `lambda` has already ended when the function is called. So
# the inner function needs its own `with` statement.

# %% [markdown]
#: # Start with a control, where you know the answer
#: We time a matrix product on `/CPU:0` and `/CPU:1`, which use the same cores. Any difference
#: between them is accidental.
# ### First a control, then a GPU
#
# The next cell defines `benchmark(first, second, sizes)`, which times the product of two n × n
# matrices on two devices. As lesson 01 advised, the cell starts with a *control*: an experiment
# whose true answer we know. It compares `/CPU:0` with `/CPU:1`. They use the same cores, so we
# expect no difference.


# %% tags=["result"] name="control"
#: show picture
#: # The smallest sizes show the fixed cost of a call
#: Each size needs 64 times as much arithmetic as the size before it. Compare the times of the first
#: rows.
#: show output
def on_device(device, matrix):
    with tf.device(device):
        local = tf.constant(matrix)

    def product():
        with tf.device(device):
            return local @ local

    return product


def benchmark(first, second, sizes):
    def make(n):
        matrix = np.random.default_rng(0).random((n, n), dtype=np.float32)
        return {device: on_device(device, matrix) for device in (first, second)}

    return sweep(make, sizes, budget=0.6, limit=20)


control = benchmark("/CPU:0", "/CPU:1", [4, 16, 64, 256, 1024])
control.plot()
control

# %% [markdown]
# The speed-up in the figure should be close to 1x. On a busy machine, the table may still say that
# one device is "faster", by 5% or more. The control shows how large such accidental differences
# are. Do not trust a difference of that size in the real comparison.
#
# Now look at the times in the control's table. Each size needs 64 times as much arithmetic as the
# size before it. But the smallest sizes all take about the same time. That time is TensorFlow's
# *fixed cost*: the time that every call needs, even with almost no arithmetic.
#
#: # A GPU needs large inputs, and few copies
#: We have no TensorFlow recording. In **CuPy** on an H100, the speed-up is 1.39x at n = 100, and
#: about 100x at n = 1,000. With copies at every call, 100x falls to 1.09x.
# If TensorFlow has a GPU here, the next cell compares it with the CPU. **We have no recording of
# TensorFlow on a GPU.** So without a GPU, the cell shows the most similar experiment that we have:
# lesson 02's matrix product, with NumPy on the CPU and CuPy on an H100, in float64.

# %%
#: show picture
if "/GPU:0" in devices:
    sizes = [4, 16, 64, 256, 1024, 2048]
    with_gpu = recorded(
        "tensorflow_matmul", lambda: benchmark("/CPU:0", "/GPU:0", sizes), size_label="n"
    )
else:
    with_gpu = recorded("cupy_matmul_float64", size_label="n")
with_gpu

# %% [markdown]
# A GPU has a fixed cost for a call too. In the CuPy recording, the GPU's time only doubles from n =
# 100 to n = 1,000, while the arithmetic grows 1,000 times. So its speed-up is 1.39x at n = 100, and
# reaches about 100x only at n = 1,000. The benchmark in lesson 01 used a 2 × 3 matrix, which is far
# too small for a GPU to be faster.
#
# We also timed CuPy with its inputs and its result copied on every call. Then the speed-up at
# n = 1,000 falls to 1.09x. So it matters that TensorFlow copies inputs without telling you. Each
# new input tensor needs a new copy, which takes time. In eager mode, TensorFlow keeps that copy, so
# using the same tensor again does not repeat it. A `tf.Variable` is different: it is copied each
# time that you use it on another device.
#
# If the cell measured TensorFlow on your own GPU, expect the GPU to be slower at the small sizes
# and faster at the large ones. Also read the line "Results" under the table. Because of soft
# placement, a column's label does not prove where the product ran.
#
# ## Going further
#
# ### The placement log
#
# TensorFlow can log the device of every operation. You must turn the log on before the first
# operation. C++ code writes the log, and a notebook may not show that output. So we run a script in
# a second Python process, which can take over ten seconds.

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
# ### `.device` and `.backing_device`
#
# TensorFlow's own way to find a tensor's device is `tensor.device`. But for the result of a
# `tf.function`, `.device` names the device on which the function was *called*. `.backing_device`
# names the device that holds the data, and `placement` uses it.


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
# By default TensorFlow reserves nearly all of a GPU's memory when it starts, which leaves none for
# a second notebook or for CuPy. This course's `setup` function sets
# `TF_FORCE_GPU_ALLOW_GROWTH=true`, so that TensorFlow takes memory only when it needs it. In your
# own code you can do the same, before the first operation:
#
# ```python
# for gpu in tf.config.list_physical_devices("GPU"):
#     tf.config.experimental.set_memory_growth(gpu, True)
# ```
#
# ### Several devices at once
#
# `MirroredStrategy` keeps a copy of each variable on every device, runs a function on all of them,
# and combines the results. Here, the first device multiplies the variable by 1, and the second by
# 2.

# %% tags=["same"]
tf.get_logger().setLevel("ERROR")  # a strategy prints many messages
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
# | A loop over GPUs, with one "tower" (copy of the model) each | `tf.distribute.MirroredStrategy` |

# %% [markdown]
#: # What to remember
#: - TensorFlow chooses a device for each operation, not for each array.
#: - `tf.device` is only a request. Read the device from the result.
#: - To get an error for a missing device, turn soft placement off.
#: - To get an error for an automatic copy, set the device policy to `"explicit"`.
#: - Configure devices before the first operation.
# ## What to remember
#
# - TensorFlow chooses a device for each operation, not for each array. Outside `with tf.device`, an
#   operation runs on the default device.
# - `tf.device` is only a request. Read the device from the result.
# - To get an error for a missing device, turn soft placement off. To get an error for an automatic
#   copy, set the device policy to `"explicit"`.
# - Configure devices before the first operation.
#
# | Message | What it means |
# |:--|:--|
# | `Could not satisfy device specification` | There is no such device, and soft placement is off. |
# | `Tensors on conflicting devices` | An input is on another device, and the device policy is `"explicit"`. Copy it with `tf.identity`. |
# | `Virtual devices cannot be modified after being initialized` | TensorFlow has started. Restart the notebook's kernel. |
#
# **Further reading:** TensorFlow's guide, [Use a GPU](https://www.tensorflow.org/guide/gpu).
#
# **Next:** [08 · TPU pitfalls](08_tpu_pitfalls.ipynb). On Binder, first shut down this
# notebook's kernel.
