# %% [markdown]
# # 07 · Device placement
#
# **You wrote `with tf.device("/GPU:0")`. Did that code run on the GPU?**
#
# In this lesson you will:
#
# - choose the device for an operation, and prove where it ran;
# - find an operation that falls back to the CPU, and make TensorFlow raise an error instead;
# - prepare a fair benchmark of two devices;
# - combine arrays from two devices in JAX, whose rules are different;
# - read a placement log, and remove the copies that it shows.
#
# *70 minutes. After [lesson 05](05_tensorflow_numpy.ipynb). Run this lesson in a new notebook
# kernel. No GPU needed. The setup cell can take over ten seconds.*

# %% tags=["setup"] runtime="gpu"
import os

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
    terrain,
)

# This adds the device XLA_CPU. TensorFlow reads the setting only once, when it starts.
os.environ["TF_XLA_FLAGS"] = "--tf_xla_enable_xla_devices"
setup("tensorflow", "jax")

import jax
import tensorflow as tf

# Devices can be chosen only before a library's first operation, so this cell does it.
cpu = tf.config.list_physical_devices("CPU")[0]
try:
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    jax.config.update("jax_num_cpu_devices", 2)
except RuntimeError:
    raise RuntimeError(
        "A library has already run an operation, so its devices cannot be changed any more. "
        "Restart the notebook's kernel, then run this lesson from the top."
    ) from None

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
# The next cell shows how to split the CPU. TensorFlow accepts a new split only before its first
# operation, so the setup cell has already made the same one.

# %%
#: show code "cpu = " "* 2)"
import numpy as np
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)

# %%
#: show code
#: show output
logical = tf.config.list_logical_devices("CPU") + tf.config.list_logical_devices("GPU")
devices = [found.name.replace("device:", "") for found in logical]
print("physical GPUs:  ", tf.config.list_physical_devices("GPU"))
print("logical devices:", devices)

# %% [markdown]
#: # `with tf.device` chooses the device
#: The *default device* is `/GPU:0` if there is one, and otherwise `/CPU:0`.
# The *default device* is `/GPU:0` if there is one, and otherwise `/CPU:0`. A `with tf.device`
# statement chooses another device. The next cell computes a small matrix product on each device. We
# use TensorFlow's own functions instead of `tnp`. For example, `tf.constant` makes a tensor.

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
#: note: The result does not stay with its inputs. This product is outside the `with` statement, so
#: note: TensorFlow copies `a` and `b` to the default device, and computes there. The values are
#: note: right, and there is no warning.
c = a @ b
placement(c)

# %% tags=["claim"]
assert placement(c) == placement(tf.ones(1) + 1) != placement(a)

# %% [markdown]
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
#: The result is on `device`, but none of the arithmetic ran there. Return the same tensor, and run
#: every operation on `device`. Do not compute with NumPy, and do not use a Python loop.
# ### Exercise 1: keep every operation on the device
#
# This function divides each row of `x` by its length (its Euclidean norm). Its result is on
# `device`, but none of the arithmetic ran there. (`tf.identity` copies a tensor to the *current
# device*: the one that the `with` statement chose.)


# %%
#: show code "def unit_rows_broken" "return"
def unit_rows_broken(x, device):
    with tf.device(device):
        lengths = np.linalg.norm(x, axis=1)
    scaled = x / lengths[:, None]
    with tf.device(device):
        return tf.identity(scaled)


placement(unit_rows_broken(a, "/CPU:1"))

# %% [markdown]
# Write a version that returns the same tensor, and in which every operation runs on `device`. Do
# not compute with NumPy, and do not use a Python loop. TensorFlow's own names for `sum` and `max`
# are `tf.reduce_sum` and `tf.reduce_max`.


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
def _without_numpy(trial):
    assert not rules.stays_in_tensorflow(trial), (
        "the values are right, but NumPy computed a step on the host. `tf.device` has no effect on "
        "NumPy. Which of your calls is not a TensorFlow function?"
    )


check(
    unit_rows,
    lambda x, device: x / np.linalg.norm(x, axis=1, keepdims=True),
    lambda rng: [(tf.constant(rng.normal(size=(3, 5))), d) for d in ("/CPU:1", "/CPU:0")],
    library="tensorflow",
    rules=[_without_numpy, rules.runs_on(lambda x, d: d), rules.no_loop_over_tensor],
)

# %% [markdown] tags=["hint"]
# Which of the lines does TensorFlow compute? For those lines, which `with` statement is active?

# %% [markdown] tags=["hint"]
# `tf.device` has no effect on NumPy. Compute each length as the `tf.sqrt` of a sum of squares.
# `*` and `/` are operations too, so they belong inside the `with`.

# %% [markdown] tags=["answer"]
# NumPy downloaded `x`, and computed the lengths on the host. The division ran on the default
# device. `placement` showed neither mistake, because it tells you only about the last operation.

# %% [markdown]
#: # A device that does not exist
#: note: Let the class vote before you show the answer. This happens in practice when code that was
#: note: written for a GPU runs on a machine without one.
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
#: note: Compare the device that the code asks for with the device in the output. The name in a
#: note: `with` statement does not tell you where an operation ran. Call `placement` on the result.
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
# With soft placement on, one program can run on any machine. The risk is that you time the CPU, and
# believe that you timed a GPU.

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
#: # An operation with no kernel falls back to another device
#: A *kernel* is the code for one operation on one kind of device. `XLA_CPU` lacks some kernels, as
#: a GPU does.
# ## An operation that falls back
#
# TensorFlow needs separate code, called a *kernel*, for each operation on each kind of device. A
# GPU has no kernel for some operations, such as those on strings. Soft placement then runs the
# operation on another device. This is called a *fallback*. It costs one copy for the inputs, and
# another for the result.
#
# To show a real fallback on any machine, the setup cell turned on a device called `XLA_CPU`. It
# computes on your CPU, but only with kernels from the XLA compiler. So it lacks some operations, as
# a GPU does, although not the same ones. TensorFlow has deprecated this device, so do not use it in
# your own programs.

# %%
#: show code
#: show output
XLA = "/device:XLA_CPU:0"
with tf.device(XLA):
    print("a sum:      ", placement(tf.reduce_sum(a)))
    print("a histogram:", placement(tf.histogram_fixed_width(a, [0.0, 8.0], nbins=4)))

# %% tags=["claim"]
with tf.device(XLA):
    assert placement(tf.reduce_sum(a)).kind == "xla_cpu"
    assert placement(tf.histogram_fixed_width(a, [0.0, 8.0], nbins=4)).kind != "xla_cpu"

# %% [markdown]
#: # Exercise 2: find the fallbacks
#: `steps` maps names to functions of one operation each. Each step takes the result of the step
#: before it, and the first takes `x`. Ask for `XLA`, and return a list of the names of the steps
#: that ran elsewhere, in order.
# ### Exercise 2: find the fallbacks
#
# `steps` is a dict that maps names to functions of one operation each. The first step takes `x`,
# and each later step takes the result of the step before it. Run them on `XLA`, and return a list
# of the names of the steps that fell back, in order. `placement(tensor).kind` is a string such as
# `"cpu"`, `"gpu"` or `"xla_cpu"`.


# %% tags=["exercise"]
#: show code
def fallbacks(steps, x):
    # BEGIN SOLUTION
    names = []
    for name, step in steps.items():
        with tf.device(XLA):
            x = step(x)
        if placement(x).kind != "xla_cpu":
            names.append(name)
    return names
    # END SOLUTION


# %% tags=["check"]
def _pipelines(rng):
    if not tf.config.list_logical_devices("XLA_CPU"):
        raise rules.NotChecked("There is no XLA_CPU device. Restart the notebook's kernel.")
    yield (["square", "to text", "length of text", "running sum"],)
    yield (["square", "running sum"],)
    yield (["running sum", "histogram", "square", "to text"],)


def _without_kernel(names):
    return [name for name in names if name not in ("square", "running sum")]


def _found(fallbacks, names):
    operations = {
        "square": tf.square,
        "running sum": tf.cumsum,
        "to text": tf.strings.as_string,
        "length of text": tf.strings.length,
        "histogram": lambda x: tf.histogram_fixed_width(x, [0.0, 8.0], nbins=4),
    }
    with tf.device("/CPU:0"):
        x = tf.constant([1.0, 2.0, 3.0])
    found = fallbacks({name: operations[name] for name in names}, x)
    rules.returned(found, list | tuple, "a list of names")
    assert list(found) != names, "you list every step. Does each step run inside `tf.device(XLA)`?"
    assert list(found) == _without_kernel(names), (
        f"for the steps {names}, you return {found}, but {_without_kernel(names)} fell back. Look "
        "at the result of every step."
    )
    return found


check(fallbacks, _without_kernel, _pipelines, run=_found)

# %% [markdown] tags=["hint"]
# A later step may run on `XLA` again, so the last result tells you nothing about earlier steps.

# %% [markdown] tags=["hint"]
# Loop over `steps.items()`. Replace `x` with each step's result, and then ask where `x` is.

# %% [markdown] tags=["answer"]
# A fallback in the middle of a program leaves no sign in the final result. You must look at every
# step, or make TensorFlow raise an error.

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
# To copy a tensor yourself, use `tf.identity`. `tf.convert_to_tensor` and `tf.constant` put NumPy
# data on the current device, but they do not move an existing tensor.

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
# A `tf.Variable` is a tensor that can change, such as a model's weights. It stays on the device
# where it was made, and its updates run there. But `weights * 2` follows the usual rule, and runs
# on the default device. So the variable may be copied each time that you use it.

# %% tags=["same"]
#: show code
#: show output
with tf.device("/CPU:1"):
    weights = tf.Variable([1.0, 2.0])
weights.assign_add([10.0, 10.0])

assert placement(weights * 2) != placement(weights)
print(weights.numpy(), placement(weights))

# %% [markdown]
#: # Exercise 3: insist on a device
#: Call `fn()` and return its result. Its operations must run on `device`, or raise an error. Its
#: inputs may be on any device. Leave TensorFlow's settings as you found them, even after an error.
#:
#: `tf.config.get_soft_device_placement()` and `tf.config.experimental.get_device_policy()` read the
#: two settings.
# ### Exercise 3: insist on a device
#
# You now know two settings that turn a silent event into an error. Decide which you need here.
#
# Call `fn()` and return its result, a tensor. Each operation of `fn` must run on `device`. If one
# cannot, TensorFlow must raise an error. Do not catch that error. The inputs of `fn` may be on any
# device. Restore any setting that you change, even after an error: use `try` with `finally`.
# `tf.config.get_soft_device_placement()` and `tf.config.experimental.get_device_policy()` return
# the current settings.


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
    """The result or the error, and whether soft placement is on afterwards."""
    tf.config.set_soft_device_placement(soft)
    try:
        return insist_on(device, fn), tf.config.get_soft_device_placement()
    except (tf.errors.InvalidArgumentError, ZeroDivisionError) as error:
        return error, tf.config.get_soft_device_placement()
    finally:
        tf.config.set_soft_device_placement(True)
        tf.config.experimental.set_device_policy("silent")


def _squared(insist_on, x):
    result, _ = _outcome(insist_on, "/CPU:1", lambda: x * x)
    assert "conflicting devices" not in str(result), (
        "an input on another device raised an error, but such inputs are allowed. The device "
        "policy controls copies. Which setting controls where an operation runs?"
    )
    if isinstance(result, Exception):
        raise result
    return result


def _read_setting():
    return tf.identity(tf.config.get_soft_device_placement())


def _insists(trial):
    (x,) = trial.args
    assert "CPU:1" in trial.result.backing_device, "`fn` did not run inside `tf.device(device)`."
    during, after = _outcome(trial.fn, "/CPU:1", _read_setting)
    assert not during, "soft placement is on while `fn` runs, so TensorFlow may use another device."
    assert after, "soft placement is still off after your function returns."
    for device, fn in [("/GPU:99", lambda: x * x), ("/CPU:1", lambda: 1 / 0)]:
        error, after = _outcome(trial.fn, device, fn)
        assert isinstance(error, Exception), "`fn` failed, but your function raised no error."
        assert after, "after an error, soft placement stays off. Which part of `try` always runs?"
    _, after = _outcome(trial.fn, "/CPU:1", _read_setting, soft=False)
    assert not after, "soft placement was off before the call, and you turned it on."


check(
    insist_on,
    lambda x: x * x,
    lambda rng: [(tf.constant(rng.normal(size=n)),) for n in (3, 8)],
    run=_squared,
    library="tensorflow",
    rules=[_insists],
)

# %% [markdown] tags=["hint"]
# One setting forbids running on another device. The other forbids copying an input, which you must
# allow.

# %% [markdown] tags=["hint"]
# Save the value of soft placement, and turn it off. Call `fn` under `tf.device`. Restore the value
# under `finally:`, which runs even after a `return` or an error.

# %% [markdown] tags=["answer"]
# Soft placement decides where operations may run, and the device policy decides whether inputs may
# move. Try `insist_on(XLA, ...)` with the histogram: the error lists the kinds of device that have
# a kernel.

# %% [markdown]
#: # Exercise 4: prepare a function for timing
#: A fair benchmark times only the computation. The tensors `a` and `b` may be on any device.
#:
#: Return a function with no arguments. Each call of that function must compute `a @ b` again on
#: `device`, return the product, and copy nothing between devices.
# ## A fair benchmark
#
# To compare two devices, time only the computation. If you leave the copying to TensorFlow, it
# happens inside the timed call, and you cannot see how often. So put the inputs on each device
# before the timing starts.
#
# ### Exercise 4: prepare a function for timing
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


def _variables_read(product):
    """A variable gives a new tensor at each read, so only a trace shows that it is not an upload."""
    try:
        return tf.function(lambda: product(), autograph=False).get_concrete_function().variables
    except Exception:
        return ()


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
    known = [x for op in ops for x in op.outputs] + [x for op in again for x in op.inputs]
    known = {id(x) for x in known}
    new = [x for op in ops for x in op.inputs if id(x) not in known and x.dtype.is_floating]
    uploads = bool(new) and len(new) > len(_variables_read(product))
    assert not uploads and not any(op.copies for op in ops), (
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
# As lesson 01 advised, we start with a *control*: an experiment whose true answer we know. The next
# cell times the product of two n × n matrices on `/CPU:0` and `/CPU:1`. They use the same cores, so
# we expect no difference.


# %% tags=["hidden"]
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


# %% tags=["result"] name="control"
#: show picture
#: # The smallest sizes show the fixed cost of a call
#: Each size needs 64 times as much arithmetic as the size before it. Compare the times of the first
#: rows.
#: show output
control = benchmark("/CPU:0", "/CPU:1", [4, 16, 64, 256, 1024])
control.plot()
control

# %% [markdown]
# The speed-up should be close to 1x. Any difference here is noise, so do not trust an equally small
# difference in the real comparison. The smallest matrices all take about the same time, although
# each size needs 64 times as much arithmetic as the one before. That time is the *fixed cost* of a
# call.
#
#: # A GPU needs large inputs, and few copies
#: We have no TensorFlow recording. In **CuPy** on an H100, the speed-up is 1.39x at n = 100, and
#: about 100x at n = 1,000. With copies at every call, 100x falls to 1.09x.
# If TensorFlow has a GPU here, the next cell compares it with the CPU. **We have no recording of
# TensorFlow on a GPU.** So without a GPU, the cell shows the most similar experiment that we have:
# lesson 02's matrix product, with NumPy on the CPU and CuPy on an H100, in float64.

# %% tags=["result"] name="with_gpu"
#: show picture
if tf.config.list_logical_devices("GPU"):
    sizes = [4, 16, 64, 256, 1024, 2048]
    with_gpu = recorded(
        "tensorflow_matmul", lambda: benchmark("/CPU:0", "/GPU:0", sizes), size_label="n"
    )
else:
    with_gpu = recorded("cupy_matmul_float64", size_label="n")
with_gpu

# %% [markdown]
# A GPU has a fixed cost too. In the CuPy recording, its speed-up is 1.39x at n = 100, and about
# 100x at n = 1,000. If the inputs and the result are copied on every call, that 100x falls to
# 1.09x. So a hidden copy can cost you the whole gain.
#
#: # In JAX, the inputs choose the device
#: `jax.device_put` *commits* an array to a device. An operation runs where its committed inputs
#: are, and refuses inputs that are committed to different devices.
# ## The rules of JAX and PyTorch
#
# In TensorFlow, the `with` statement chooses the device. In JAX, the library of lesson 08, the
# inputs choose it. `jax.device_put(x, device)` copies an array, and *commits* the copy to that
# device. A new array, such as `jnp.ones(3)`, is not committed, so JAX may move it.

# %% tags=["same"]
#: show code "first, second" "jax.device_put(ones"
#: show output
import jax
import jax.numpy as jnp

jax.config.update("jax_num_cpu_devices", 2)
first, second = jax.devices("cpu")
ones = jax.device_put(jnp.ones(3), second)
print(placement(ones * 2), "|", placement(ones + jnp.ones(3)))

with fails_with(ValueError):
    ones + jax.device_put(ones, first)

# %% [markdown]
# | | An operation runs | If its inputs are on two devices | To copy `x` |
# |:--|:--|:--|:--|
# | TensorFlow | On the requested or default device | They are copied | `tf.identity(x)`, in `tf.device` |
# | JAX | With its committed inputs | An error, if both are committed | `jax.device_put(x, device)` |
# | PyTorch (from its documentation) | With its inputs | An error, except for a single number on the CPU | `x.to(device)` |
#
#: # Exercise 5: copy as little as possible
#: The JAX arrays `a` and `b` are committed to different devices, and their shapes broadcast. Return
#: `a + b`, and copy as few bytes as possible. Do not use NumPy.
# ### Exercise 5: copy as little as possible
#
# The JAX arrays `a` and `b` are committed to different devices, and their shapes broadcast. Return
# `a + b`, on either device. Copy as few bytes as possible, and do not use NumPy. A JAX array has a
# `.device`, and the usual attributes of a NumPy array.


# %% tags=["exercise"]
#: show code
def add_across(a, b):
    # BEGIN SOLUTION
    small, large = (a, b) if a.nbytes < b.nbytes else (b, a)
    return jax.device_put(small, large.device) + large
    # END SOLUTION


# %% tags=["check"]
def _apart(rng):
    table, row = rng.random((3, 5), "float32"), rng.random(5, "float32")
    flags = rng.integers(0, 2, (3, 5), "int8")
    for pair in [(table, row), (row, table), (flags, row)]:
        for homes in (jax.devices("cpu")[:2], jax.devices("cpu")[1::-1]):
            yield tuple(jax.device_put(x, home) for x, home in zip(pair, homes, strict=True))


def _fewest_bytes(trial):
    small, large = sorted(trial.args, key=lambda x: x.nbytes)
    assert trial.result.device == large.device, (
        f"you copied the {large.dtype} array of shape {large.shape}, which has {large.nbytes} "
        f"bytes. The {small.dtype} array of shape {small.shape} has only {small.nbytes}."
    )
    try:
        with jax.transfer_guard_host_to_device("disallow_explicit"), rules.guard_left_on():
            trial.fn(*trial.args)
    except jax.errors.JaxRuntimeError:
        return "the data goes through NumPy on the host. Copy it directly to the other device."


check(add_across, lambda a, b: a + b, _apart, library="jax", rules=[_fewest_bytes])

# %% [markdown] tags=["hint"]
# One of the two arrays must move. Which one is cheaper to move depends on the arguments.

# %% [markdown] tags=["hint"]
# An array with more elements can have fewer bytes. Compare `.nbytes`.

# %% [markdown] tags=["answer"]
# JAX's error makes you decide what to copy. TensorFlow would have copied both arrays to the default
# device, whatever their sizes.

# %% [markdown]
#: # The placement log shows every operation
#: Turn it on with `tf.debugging.set_log_device_placement(True)`. Where the device changes from one
#: line to the next, look for a copy.
# ## The placement log
#
# TensorFlow can log the device of every operation. C++ code writes this log, and a notebook may not
# show it. So we run a script in a second Python process, which can take over ten seconds.

# %% tags=["same"]
#: show code "tf.debugging" "tf.cumsum"
#: show output
import re
import subprocess
import sys

script = """
import tensorflow as tf
tf.debugging.set_log_device_placement(True)
with tf.device("/device:XLA_CPU:0"):
    roots = tf.sqrt([1.0, 4.0, 9.0])
    counts = tf.histogram_fixed_width(roots, [0.0, 4.0], nbins=2)
    tf.cumsum(counts)
"""
settings = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0", "CUDA_VISIBLE_DEVICES": "-1"}  # log; no GPU
done = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
print(*re.findall(r"Executing op [A-Z].*", done.stderr), sep="\n")

# %% [markdown]
# Read the end of each line. The device changes twice, so data was copied twice. The log does not
# show a download by `.numpy()` or `float()`: you must find those in the code.
#
#: # Exercise 6: remove the fallback and the copies
#: Return the same tensor. `z` is already on `device`. Every operation must run there, and no value
#: may go through NumPy or a Python number. Do not loop over the points.
# ### Exercise 6: remove the fallback and the copies
#
# The function `share_below_broken`, below, divides the range from 0 to the greatest height into 16
# equal bands. For each point, it returns the share of all points that are in the same band or a
# lower one. (`tf.cast` is NumPy's `astype`.) `show_log` prints a short placement log in this
# notebook. You can use it on your own function too.


# %% tags=["given"]
def show_log(fn, *args):
    for op in rules.operations(fn, *args):
        sources = {placement(x).kind for x in op.copied if x.shape.num_elements() > 2}
        note = f"copies an input from {' and '.join(sorted(sources))}" if sources else ""
        print(f"{op.type:<21}{op.device:<12}{note}".rstrip())


# %%
#: show code "def share_below_broken" "return"
def share_below_broken(z, device):
    with tf.device(device):
        scaled = z / z.numpy().max()
        bands = tf.minimum(tf.cast(scaled * 16, tf.int64), 15)
        counts = tf.histogram_fixed_width(scaled, [0.0, 1.0], nbins=16)
    running = tf.cumsum(tf.cast(counts, z.dtype))
    with tf.device(device):
        return tf.gather(running / running[-1], bands)  # gather(a, i) is NumPy's a[i]


with tf.device(XLA):
    heights = tf.constant(terrain(12))
show_log(share_below_broken, heights, XLA)

# %% [markdown]
# Write `share_below`, which returns the same tensor. The 2-D tensor `z` holds positive heights, and
# is already on `device`. Every operation must run there, even if `device` is `XLA`. No value may go
# through NumPy or a Python number. Do not loop over the points.


# %% tags=["exercise"]
#: show code
def share_below(z, device):
    # BEGIN SOLUTION
    with tf.device(device):
        scaled = z / tf.reduce_max(z)
        bands = tf.minimum(tf.cast(scaled * 16, tf.int64), 15)
        counts = tf.scatter_nd(bands[..., None], tf.ones_like(z), [16])
        running = tf.cumsum(counts)
        return tf.gather(running / running[-1], bands)
    # END SOLUTION


# %% tags=["check"]
def _heights(rng):
    if not tf.config.list_logical_devices("XLA_CPU"):
        raise rules.NotChecked("There is no XLA_CPU device. Restart the notebook's kernel.")
    for device in ("/device:XLA_CPU:0", "/CPU:1"):
        z = rng.permutation(np.linspace(5, 900, 144) + rng.uniform(0, 4, 144)).reshape(9, 16)
        with tf.device(device):
            z = tf.constant(z)
        yield z, device


def _share_below(z, device):
    bands = np.minimum((z / z.max() * 16).astype(int), 15)
    return (np.cumsum(np.bincount(bands.ravel())) / z.size)[bands]


def _from_python(fn, z, device):
    """The values that enter the operations from outside TensorFlow."""
    ops = rules.operations(fn, z, device)
    known = {id(z)} | {id(x) for op in ops for x in op.outputs}
    return [x.numpy().tolist() for op in ops for x in op.inputs if id(x) not in known], len(ops)


def _nothing_downloaded(trial):
    z, device = trial.args
    with tf.device(device):
        other = z * z
    values, operations = _from_python(trial.fn, z, device)
    assert operations < 144, "there is an operation for each point. Replace the Python loop."
    assert operations and values == _from_python(trial.fn, other, device)[0], (
        "a value that depends on `z` goes through NumPy or Python, so it is downloaded. Compute it "
        "with TensorFlow."
    )


check(
    share_below,
    _share_below,
    _heights,
    library="tensorflow",
    same_dtype=True,
    rules=[rules.runs_on(lambda z, device: device), _nothing_downloaded],
)

# %% [markdown] tags=["hint"]
# There are three faults. The log shows a fallback, and operations that are outside the `with`
# statements. The third fault is not in the log.

# %% [markdown] tags=["hint"]
# To count without the histogram, add 1 to a band for each point. Lesson 05's
# `tf.tensor_scatter_nd_add` can do that: `tf.reshape(bands, (-1, 1))` gives the positions. Use
# `show_log` to see whether it stays on `XLA`.

# %% [markdown] tags=["answer"]
# No setting can supply a missing kernel. You must compute the same values with operations that the
# device has. `tf.scatter_nd` works like `tf.tensor_scatter_nd_add` on a tensor of zeros. If you
# cannot replace an operation, move it to the start or the end of the program, where the data is on
# the host anyway.

# %% [markdown]
# ## Going further
#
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
# By default TensorFlow reserves nearly all of a GPU's memory when it starts. This course's `setup`
# sets `TF_FORCE_GPU_ALLOW_GROWTH=true`, so that TensorFlow takes memory only when it needs it.
#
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
#: - A missing kernel causes a fallback, and two copies. The log shows it.
#: - In JAX and PyTorch, the inputs choose the device.
# ## What to remember
#
# - TensorFlow chooses a device for each operation, not for each array. Outside `with tf.device`, an
#   operation runs on the default device.
# - `tf.device` is only a request. Read the device from the result.
# - To get an error for a missing device, turn soft placement off. To get an error for an automatic
#   copy, set the device policy to `"explicit"`.
# - An operation with no kernel falls back to another device. The placement log shows it.
# - In JAX and PyTorch, the inputs choose the device.
#
# | Message | What it means |
# |:--|:--|
# | `Could not satisfy device specification` | Soft placement is off, and the device does not exist or has no kernel for this operation. |
# | `Tensors on conflicting devices` | An input is on another device, and the device policy is `"explicit"`. Copy it with `tf.identity`. |
# | `Received incompatible devices` | Two JAX arrays are committed to different devices. Copy one with `jax.device_put`. |
# | `Virtual devices cannot be modified after being initialized` | TensorFlow has started. Restart the notebook's kernel. |
#
# **Further reading:** TensorFlow's guide, [Use a GPU](https://www.tensorflow.org/guide/gpu).
#
# **Practise:** [22 · Placement puzzles](22_placement_puzzles.ipynb).
#
# **Next:** [08 · TPU pitfalls](08_tpu_pitfalls.ipynb). On Binder, first shut down this
# notebook's kernel.
