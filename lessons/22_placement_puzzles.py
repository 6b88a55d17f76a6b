# %% [markdown]
# # 22 · Placement puzzles
#
# **Can you put each operation on the right device, and copy as little as possible?**
#
# Each puzzle adds one idea, and you can do them in any order. The first ten use TensorFlow, and the
# last four use JAX. Unless a puzzle says otherwise, return a tensor or a JAX array, and do not let
# NumPy compute on one. All the devices here are parts of your CPU, but the rules for placement are
# those of a GPU.
#
# Some puzzles have a *par*: a count to aim for. A right answer passes even if it is above par.
#
# *120 minutes. After [lesson 07](07_device_placement.ipynb). If you have already run other code
# here, restart the notebook's kernel first. No GPU needed.*

# %% tags=["setup"]
import os

from helpers import alt_text, check, diagrams, placement, rules, setup

# This adds the device XLA_CPU. TensorFlow reads the setting only once, when it starts.
os.environ["TF_XLA_FLAGS"] = "--tf_xla_enable_xla_devices"
setup("tensorflow", "jax")

import jax
import tensorflow as tf

# Devices can be chosen only before a library's first operation, so this cell does it.
cpu = tf.config.list_physical_devices("CPU")[0]
try:
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    jax.config.update("jax_num_cpu_devices", 4)
except RuntimeError:
    raise RuntimeError(
        "A library has already run an operation, so its devices cannot be changed any more. "
        "Restart the notebook's kernel, then run this notebook from the top."
    ) from None

# %%
import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf
from jax.sharding import Mesh, NamedSharding, PartitionSpec

tf.get_logger().setLevel("ERROR")  # the checks trace many functions, and TensorFlow would warn
XLA = "/device:XLA_CPU:0"
print("TensorFlow:", placement(tf.ones(1) + 1), "| JAX:", placement(jnp.ones(1) + 1))

# %% tags=["hidden"]
import re


def on(device, values, dtype=None):
    with tf.device(device):
        return tf.identity(tf.constant(values, dtype))


def home(tensor):
    return "/" + tensor.backing_device.rpartition("device:")[2]


def delivered(trial):
    """The result is on the device that the last argument names."""
    found, wanted = home(trial.result), trial.args[-1]
    assert found == wanted, f"the values are right, but they are on {found}, and not on {wanted}."


def copies(trial):
    """The arguments and the results of operations that are copied. Constants are left out."""
    ops = rules.operations(trial.fn, *trial.args)
    data = {id(x) for x in tf.nest.flatten(trial.args)} | {id(x) for op in ops for x in op.outputs}
    # TensorFlow reuses the copy of a tensor, so it counts once for each device.
    found = {(id(x), op.device): x for op in ops for x in op.copied if id(x) in data}
    return [x for x in found.values() if x.dtype.is_floating]


def bytes_copied(trial):
    return sum(x.numpy().nbytes for x in copies(trial))


def no_download(trial):
    """Each tensor among the arguments reaches the result through TensorFlow."""
    used = {id(x) for op in rules.operations(trial.fn, *trial.args) for x in op.inputs}
    assert all(id(x) in used for x in tf.nest.flatten(trial.args) if tf.is_tensor(x)), (
        "the values are right, but an input goes through NumPy or Python, so it is downloaded."
    )


def require_xla():
    if not tf.config.list_logical_devices("XLA_CPU"):
        raise rules.NotChecked("There is no XLA_CPU device. Restart the notebook's kernel.")


def collectives(compiled):
    """They are counted in the compiled program, which never runs."""
    kinds = "all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter"
    return len(re.findall(rf" (?:{kinds})(?:-start)?\(", compiled.as_text()))


def in_quarters(trial):
    for array in jax.tree.leaves(trial.result):
        sizes = [shard.data.size for shard in array.addressable_shards]
        assert sizes == [array.size // 4] * 4, (
            f"each of the four devices should hold {array.size // 4} elements of the array of shape "
            f"{array.shape}. Your parts have {sizes}."
        )


# %% [markdown]
# ## Where is the data?

# %% [markdown]
# ### Puzzle 1: integers on a device
#
# `labels` is a list of Python integers. Return them as an int32 tensor whose data is on `device`.
# Test your result with `placement`, because TensorFlow treats int32 specially.


# %% tags=["exercise"]
def labels_on(labels, device):
    # BEGIN SOLUTION
    with tf.device(device):
        return tf.identity(tf.constant(labels, tf.int32))
    # END SOLUTION


# %% tags=["check"]
check(
    labels_on,
    lambda labels, device: np.int32(labels),
    lambda rng: [([3, 1, 4], "/CPU:1"), ([2, 7], "/CPU:0")],
    library="tensorflow",
    same_dtype=True,
    rules=[delivered],
)

# %% [markdown] tags=["hint"]
# An int32 constant stays on `/CPU:0`, whichever device you ask for.

# %% [markdown] tags=["hint"]
# The result of an operation is on the device where that operation ran. Which operation only copies?

# %% [markdown] tags=["answer"]
# TensorFlow uses int32 for shapes, which the host needs. So it keeps int32 constants on the host.
# On a real GPU, many int32 operations also keep their data on the host, so prefer int64 for large
# integer arrays there.

# %% [markdown]
# ### Puzzle 2: follow the data
#
# Return `x * 2`, computed on the device that holds the data of `x`. The tensor `x` may be the
# result of a `tf.function`. Lesson 07 says, under "Going further", why that matters.


# %% tags=["exercise"]
def doubled_beside(x):
    # BEGIN SOLUTION
    with tf.device(x.backing_device):
        return x * 2
    # END SOLUTION


# %% tags=["check"]
def _from_a_function(x, device):
    @tf.function
    def _shifted(x):
        with tf.device(device):
            return x + 1

    with tf.device("/CPU:0"):
        return _shifted(x)


def _tensors(rng):
    yield (on("/CPU:1", rng.random(3)),)
    yield (on("/CPU:0", rng.random(3)),)
    yield (_from_a_function(on("/CPU:0", rng.random(3)), "/CPU:1"),)


def _beside(trial):
    (x,) = trial.args
    assert home(trial.result) == home(x), (
        f"the data of `x` is on {home(x)}, and `x.device` ends in {x.device[-5:]}. Your result is "
        f"on {home(trial.result)}."
    )


check(
    doubled_beside,
    lambda x: 2 * x,
    _tensors,
    library="tensorflow",
    rules=[_beside, rules.runs_on(home), no_download],
)

# %% [markdown] tags=["hint"]
# `tf.device` accepts the full name that a tensor reports.

# %% [markdown] tags=["hint"]
# For the result of a `tf.function`, `.device` names the device of the caller. Another attribute
# names the device of the data.

# %% [markdown] tags=["answer"]
# These two lines give TensorFlow the rule that JAX and PyTorch have: the operation goes to its
# data.

# %% [markdown]
# ### Puzzle 3: move a whole model
#
# `model` is made of dicts and lists, nested to any depth. It holds tensors and Python numbers.
# Return the same structure with every tensor on `device`, and leave the numbers as they are. The
# module `tf.nest` works on such structures.


# %% tags=["exercise"]
def moved(model, device):
    # BEGIN SOLUTION
    with tf.device(device):
        return tf.nest.map_structure(lambda x: tf.identity(x) if tf.is_tensor(x) else x, model)
    # END SOLUTION


# %% tags=["check"]
def _models(rng):
    for old, new in [("/CPU:0", "/CPU:1"), ("/CPU:1", "/CPU:0")]:
        layers = [{"weights": on(old, rng.random((2, 3))), "rate": 0.5}, [on(new, rng.random(2))]]
        yield {"scale": on(old, rng.random(1)), "layers": layers, "steps": 3}, new


def _all_moved(trial):
    model, device = trial.args
    for old, new in zip(tf.nest.flatten(model), tf.nest.flatten(trial.result), strict=True):
        if tf.is_tensor(old):
            assert tf.is_tensor(new), "a tensor was replaced by something that is not a tensor."
            assert home(new) == device, f"the tensor of shape {new.shape} is still on {home(new)}."
        else:
            assert type(new) is type(old), f"the number {old} must stay a Python number."


check(moved, lambda model, device: model, _models, rules=[_all_moved])

# %% [markdown] tags=["hint"]
# `tf.nest.map_structure(fn, model)` calls `fn` on each item that is not a container.

# %% [markdown] tags=["hint"]
# `tf.is_tensor` tells you whether to copy an item. Remember which function really copies.

# %% [markdown] tags=["answer"]
# A Python number is on no device. If you turn it into a tensor, later code that uses it in `range`
# or `if` must download it.

# %% [markdown]
# ### Puzzle 4: a total that stays
#
# Return a function `add(x)`, which adds `x` to a running total and returns the new total as a
# tensor. The total starts at zero, and each `x` is a float32 tensor with one number, on `device`.
# Every operation of `add` must run on `device`.


# %% tags=["exercise"]
def make_total(device):
    # BEGIN SOLUTION
    with tf.device(device):
        total = tf.Variable(0.0)

    def add(x):
        with tf.device(device):
            return tf.identity(total.assign_add(x))

    return add
    # END SOLUTION


# %% tags=["check"]
def _totals(make_total, amounts, device):
    add, other = make_total(device), make_total(device)
    assert callable(add), "return the function `add`."
    other(on(device, 100.0))
    totals = []

    def _add_and_keep(x):
        totals.append(add(x))
        return totals[-1]

    for amount in amounts:
        ops = rules.operations(_add_and_keep, on(device, amount))
        assert isinstance(totals[-1], tf.Tensor), (
            "`add` must return a tensor. A variable would change again at the next call."
        )
        for where in [home(totals[-1]), *(op.device for op in ops)]:
            assert where == device, f"an operation of `add` ran on {where}, and not on {device}."
    return totals


check(
    make_total,
    lambda amounts, device: list(np.cumsum(amounts, dtype="float32")),
    lambda rng: [([1.5, 2.0, -0.25], device) for device in ("/CPU:1", "/CPU:0")],
    run=_totals,
    mistakes={
        "the total starts again at each call.": lambda amounts, device: list(np.float32(amounts))
    },
)

# %% [markdown] tags=["hint"]
# A `tf.Variable` can hold the total between calls. Where is it made, and which `with` statement is
# active when `add` runs?

# %% [markdown] tags=["hint"]
# `total.assign_add(x)` returns the variable. `tf.identity` gives its present value as a tensor, and
# that is an operation too.

# %% [markdown] tags=["answer"]
# The variable stays on the device, so the host never waits for a value. Keep running totals in this
# way, and download them only when you print them.

# %% [markdown]
# ### Puzzle 5: deliver the batches
#
# `tf.data.Dataset.from_tensor_slices(samples).batch(size)` is a dataset that gives `size` rows at a
# time, on the host. Return a dataset that gives the same batches, but already on `device`. Look in
# `tf.data.experimental` for a step that you can pass to the dataset's method `apply`.


# %% tags=["exercise"]
def batches(samples, size, device):
    # BEGIN SOLUTION
    dataset = tf.data.Dataset.from_tensor_slices(samples).batch(size)
    return dataset.apply(tf.data.experimental.prefetch_to_device(device))
    # END SOLUTION


# %% tags=["check"]
def _iterated(batches, samples, size, device):
    dataset = rules.returned(batches(samples, size, device), tf.data.Dataset, "a `tf.data.Dataset`")
    found = list(dataset)
    for batch in found:
        assert home(batch) == device, f"a batch arrives on {home(batch)}, and not on {device}."
    assert sum(map(len, found)) == len(samples), "some samples are missing. Keep the last batch."
    return found


check(
    batches,
    lambda samples, size, device: np.split(samples, range(size, len(samples), size)),
    lambda rng: [(on("/CPU:0", rng.random((7, 2))), 3, "/CPU:1")],
    run=_iterated,
)

# %% [markdown] tags=["hint"]
# A dataset's own steps run on the host. Search `dir(tf.data.experimental)` for the word `device`.

# %% [markdown] tags=["hint"]
# The step is `prefetch_to_device`. It must be the last step.

# %% [markdown] tags=["answer"]
# To *prefetch* is to prepare the next batch while the device still works on the present one. So the
# copy need not add to the time of a step. Making the whole dataset inside `tf.device` also passes
# here, but only because this device is a CPU.

# %% [markdown]
# ## Copy less
#
# The next checks count the data that goes from one device to another. `rules.operations(fn, *args)`
# lists the operations of one call. Each operation has a `.type` and a `.device`, and its `.copied`
# lists the inputs that were copied to that device.

# %% [markdown]
# ### Puzzle 6: the means of a table
#
# `table` is a float64 tensor on any device. Return the mean of each column, on `device`. The
# check's table has 1,000 rows and 4 columns. Par is 32 bytes copied.


# %% tags=["exercise"]
def column_means(table, device):
    # BEGIN SOLUTION
    with tf.device(table.backing_device):
        means = tf.reduce_mean(table, axis=0)
    with tf.device(device):
        return tf.identity(means)
    # END SOLUTION


# %% tags=["check"]
def _tables(rng):
    for old, new in [("/CPU:1", "/CPU:0"), ("/CPU:0", "/CPU:1")]:
        yield on(old, rng.random((1000, 4))), new


check(
    column_means,
    lambda table, device: table.mean(axis=0),
    _tables,
    library="tensorflow",
    rules=[delivered, no_download],
    par=rules.Par("copied byte", 32, bytes_copied),
)

# %% [markdown] tags=["hint"]
# The table has 32,000 bytes. How many does the result have?

# %% [markdown] tags=["hint"]
# Use two `with` statements: one for the mean, and one for the copy.

# %% [markdown] tags=["answer"]
# A reduction makes the data smaller, so do it before the copy.

# %% [markdown]
# ### Puzzle 7: before or after?
#
# The float64 matrices `a` and `b` are on the same device. Return `a @ b` on `device`, which is a
# different device. The check tries matrices of several shapes, and counts the bytes that you copy
# for each pair. Par is 1,280 bytes for the largest of these counts.


# %% tags=["exercise"]
def product_on(a, b, device):
    # BEGIN SOLUTION
    inputs = a.shape.num_elements() + b.shape.num_elements()
    result_is_smaller = a.shape[0] * b.shape[1] < inputs
    with tf.device(a.backing_device if result_is_smaller else device):
        product = a @ b
    with tf.device(device):
        return tf.identity(product)
    # END SOLUTION


# %% tags=["check"]
def _matrices(rng):
    for old, new in [("/CPU:1", "/CPU:0"), ("/CPU:0", "/CPU:1")]:
        for n, k, m in [(50, 2, 30), (3, 300, 5), (2, 3, 2), (60, 8, 2), (2, 8, 60)]:
            yield on(old, rng.random((n, k))), on(old, rng.random((k, m))), new


check(
    product_on,
    lambda a, b, device: a @ b,
    _matrices,
    library="tensorflow",
    rules=[delivered, no_download],
    par=rules.Par("copied byte", 1280, bytes_copied),
)

# %% [markdown] tags=["hint"]
# You can copy the two inputs, or the result. Is the result of a product always smaller than its
# inputs?

# %% [markdown] tags=["hint"]
# You know all three sizes from the shapes, before you compute anything.

# %% [markdown] tags=["answer"]
# A 50 × 2 matrix times a 2 × 30 matrix turns 160 numbers into 1,500. Copy the data at the point
# where it is smallest.

# %% [markdown]
# ### Puzzle 8: stop going back and forth
#
# `images` is a list of tensors with the same shape. Some are on `/CPU:0`, and some may be on
# `/CPU:1`. Return their sum on `device`, which is one of those two. Par is 1 tensor copied.


# %% tags=["exercise"]
def summed(images, device):
    # BEGIN SOLUTION
    groups = {}
    for image in images:
        groups.setdefault(image.backing_device, []).append(image)
    sums = []
    for where, group in groups.items():
        with tf.device(where):
            sums.append(tf.add_n(group))
    with tf.device(device):
        return sum(sums)
    # END SOLUTION


# %% tags=["check"]
def _scattered(rng):
    for homes, device in [("010101", "/CPU:1"), ("110100", "/CPU:0"), ("000", "/CPU:1")]:
        yield [on(f"/CPU:{n}", rng.random((3, 4))) for n in homes], device


check(
    summed,
    lambda images, device: sum(images),
    _scattered,
    library="tensorflow",
    rules=[delivered, no_download],
    par=rules.Par("copied tensor", 1, lambda trial: len(copies(trial))),
)

# %% [markdown] tags=["hint"]
# You may add the images in any order.

# %% [markdown] tags=["hint"]
# Group the images by `.backing_device`, and add each group where it is. Note that `tf.add_n` does
# not copy a list of one tensor: it returns that tensor.

# %% [markdown] tags=["answer"]
# Each device adds its own images, and only the partial sums travel. Programs on many GPUs combine
# their gradients in the same way.

# %% [markdown]
# ## Missing kernels

# %% [markdown]
# ### Puzzle 9: the most common letter
#
# `letters` is a 1-D int64 tensor of numbers from 0 to 25. Return the most common number, as a
# tensor. If several are equally common, return the smallest of them. Every operation must run on
# the device `XLA`, which has no kernel for `tf.unique_with_counts`.


# %% tags=["exercise"]
def most_common(letters):
    # BEGIN SOLUTION
    with tf.device(XLA):
        counts = tf.reduce_sum(tf.one_hot(letters, 26), axis=0)
        return tf.argmax(counts)
    # END SOLUTION


# %% tags=["check"]
def _texts(rng):
    require_xla()
    for text in ("mississippi", "zigzagpizza", "bookkeepers"):
        yield (on(XLA, [ord(letter) - ord("a") for letter in text], tf.int64),)


check(
    most_common,
    lambda letters: np.bincount(letters).argmax(),
    _texts,
    library="tensorflow",
    rules=[rules.runs_on(lambda letters: XLA), no_download],
    mistakes={
        "that is how often the letter appears. Return the letter.": (
            lambda letters: np.bincount(letters).max()
        )
    },
)

# %% [markdown] tags=["hint"]
# You know that there are 26 possible letters, so you do not need to find out which ones appear.

# %% [markdown] tags=["hint"]
# Make 26 counts, with a scatter or with `tf.one_hot`. Then use `tf.argmax`.

# %% [markdown] tags=["answer"]
# The shape of the result of `unique_with_counts` depends on the values. Accelerators and their
# compilers work best with shapes that are known in advance, so count into a table of fixed size.

# %% [markdown]
# ### Puzzle 10: make it compile
#
# `numbers` is a 1-D int64 tensor, with values from 0 to 10¹⁸. Return how many decimal digits each
# element has. `tf.strings.length(tf.strings.as_string(numbers))` is right, but the check uses
# `jit_compile=True`, and compiled code cannot fall back to another device.


# %% tags=["exercise"]
def digits(numbers):
    # BEGIN SOLUTION
    powers = tf.constant([10**n for n in range(1, 19)], tf.int64)
    return 1 + tf.math.count_nonzero(numbers[:, None] >= powers, axis=1)
    # END SOLUTION


# %% tags=["check"]
def _compiled(digits, numbers):
    try:
        found = rules.explained(
            tf.function(digits, jit_compile=True), tf.constant(numbers, tf.int64)
        )
    except tf.errors.InvalidArgumentError as error:
        assert "unsupported operations" not in error.message, (
            "XLA has no kernel for one of your operations. Use no strings, and no Python callback."
        )
        raise
    assert np.shape(found) == (len(numbers),), "return one count for each number."
    for number, count in zip(numbers, np.asarray(found), strict=True):
        assert count == len(str(number)), (
            f"for {number}, your count is {count}, and it should be {len(str(number))}."
        )
    return found


check(
    digits,
    lambda numbers: np.array([len(str(number)) for number in numbers]),
    lambda rng: [([7, 9, 10, 99, 4096, 10**18 - 1, 10**18, 0],)],
    run=_compiled,
)

# %% [markdown] tags=["hint"]
# A logarithm is almost right. But a float64 has only about 16 digits, so stay with integers.

# %% [markdown] tags=["hint"]
# A number has one digit, and one more for each power of ten that it reaches. Broadcast a
# comparison.

# %% [markdown] tags=["answer"]
# Soft placement works between operations. A compiled function is a single operation for one device,
# so a missing kernel is an error. That makes `jit_compile=True` a useful test for fallbacks.

# %% [markdown]
# ## JAX

# %% [markdown]
# ### Puzzle 11: predict the device
#
# Return the device on which JAX would compute `a + b`, or `"error"` if JAX would refuse. Use only
# the attributes `.device` and `.committed`: the check gives you objects that have nothing else. An
# array that is not committed is on the default device.


# %% tags=["exercise"]
def device_of_sum(a, b):
    # BEGIN SOLUTION
    if a.committed and b.committed and a.device != b.device:
        return "error"
    return b.device if b.committed else a.device
    # END SOLUTION


# %% tags=["check"]
from types import SimpleNamespace


def _array(index):
    return jnp.ones(2) if index < 0 else jax.device_put(jnp.ones(2), jax.devices("cpu")[index])


def _really(first, second):
    try:
        return str((_array(first) + _array(second)).device)
    except ValueError:
        return "error"


def _predicted(device_of_sum, first, second):
    arrays = [_array(first), _array(second)]
    said = device_of_sum(*(SimpleNamespace(device=x.device, committed=x.committed) for x in arrays))
    a, b = (f"{'committed to' if x.committed else 'not committed, on'} {x.device}" for x in arrays)
    assert str(said) == _really(first, second), (
        f"`a` is {a}, and `b` is {b}. You say {said}, but JAX gives {_really(first, second)}."
    )
    return str(said)


check(
    device_of_sum,
    _really,
    lambda rng: [(-1, -1), (2, -1), (-1, 3), (1, 1), (1, 2), (0, 2)],
    run=_predicted,
)

# %% [markdown] tags=["hint"]
# There are three cases: none, one or both of the arrays are committed.

# %% [markdown] tags=["hint"]
# Two different devices are an error only if JAX may move neither array.

# %% [markdown] tags=["answer"]
# An array that you put on the default device with `jax.device_put(x, device)` is committed too. It
# has the same `.device` as a new array, but it behaves differently.

# %% [markdown]
# ### Puzzle 12: no hidden upload
#
# `sound` is a JAX array, `window` is a NumPy array, and `gain` is a Python float. Return
# `sound * window * gain` on the device of `sound`. The check runs inside
# `jax.transfer_guard("disallow")`, which turns every copy that you did not ask for into an error.
# Leave that guard on.


# %% tags=["exercise"]
def windowed(sound, window, gain):
    # BEGIN SOLUTION
    window, gain = jax.device_put((window, gain), sound.device)
    return sound * window * gain
    # END SOLUTION


# %% tags=["check"]
def _guarded(windowed, sound, window, gain):
    try:
        with jax.transfer_guard("disallow"), rules.guard_left_on():
            return windowed(sound, window, gain)
    except jax.errors.JaxRuntimeError as error:
        assert "Disallowed" not in str(error), (
            "JAX made a copy that you did not ask for. Only `jax.device_put(x, device)` counts as "
            f"asking for a copy to that device. JAX says: {error}"
        )
        raise


def _sound_stays(trial):
    """On a CPU, the guard misses downloads. NumPy can read bfloat16 only through a method call."""
    sound, window, gain = trial.args
    with rules.call_log() as calls:
        trial.fn(sound.astype(jnp.bfloat16), window, gain)
    assert not {"ArrayImpl.__array__", "ArrayImpl.tolist"} & set(calls), (
        "the values are right, but `sound` goes through NumPy or Python, so it is downloaded."
    )


def _recordings(rng):
    for device in jax.devices("cpu")[1:3]:
        sound = jax.device_put(rng.uniform(-1, 1, 8).astype("float32"), device)
        yield sound, np.hanning(8).astype("float32"), float(rng.uniform(2, 3))


check(
    windowed,
    lambda sound, window, gain: sound * window * gain,
    _recordings,
    run=_guarded,
    library="jax",
    rules=[rules.same_place, _sound_stays],
)

# %% [markdown] tags=["hint"]
# `jax.device_put` is a copy that you ask for, so the guard allows it.

# %% [markdown] tags=["hint"]
# A Python number is on the host too.

# %% [markdown] tags=["answer"]
# Each upload is small, but in a loop it happens at every step. Run one step inside the guard to
# find such uploads, and then move them out of the loop.

# %% [markdown]
# JAX can *shard* an array: split it over several devices. The function `split` below does that
# along one axis. If a device then needs data from another device, the compiler adds a *collective*:
# a step in which the devices exchange data.


# %%
def split(x, axis):
    mesh = Mesh(np.array(jax.devices("cpu")), ["devices"])
    axes = [None] * x.ndim
    axes[axis] = "devices"
    return jax.device_put(x, NamedSharding(mesh, PartitionSpec(*axes)))


# %% tags=["figure"]
ax = diagrams.canvas((6, 2.8), x=(-0.3, 10.3), y=(-0.2, 5))
for axis, left in [(0, 0), (1, 6)]:
    ax.text(left + 2, 4.4, f"split(x, {axis})", ha="center", family="monospace")
    for shard in split(jnp.zeros((4, 4)), axis).addressable_shards:
        (top, bottom), (start, stop) = (part.indices(4)[:2] for part in shard.index)
        diagrams.panel(
            ax, (left + start, 4 - bottom), (stop - start, bottom - top), diagrams.DEVICE
        )
        middle = left + (start + stop) / 2, 4 - (top + bottom) / 2
        ax.text(*middle, f"device {shard.device.id}", ha="center", va="center", rotation=90 * axis)
alt_text(
    "A square array, split in two ways. Along axis 0, each of four devices holds some whole rows. "
    "Along axis 1, each holds some whole columns."
)

# %% [markdown]
# ### Puzzle 13: choose a split
#
# A later step will compute `x.sum(axis)`, where `axis` may be negative. Return the 3-D array `x`,
# split so that each of the four devices holds a quarter. You can split only an axis whose length is
# a multiple of 4. `x` has at least one such axis. Par is 0 collectives in that sum.


# %% tags=["exercise"]
def split_for_sum(x, axis):
    # BEGIN SOLUTION
    possible = [n for n in range(x.ndim) if x.shape[n] % 4 == 0]
    others = [n for n in possible if n != axis % x.ndim]
    return split(x, (others or possible)[0])
    # END SOLUTION


# %% tags=["check"]
def _volumes(rng):
    for shape, axis in [((4, 8, 3), 0), ((4, 3, 8), -3), ((5, 4, 8), 1), ((3, 8, 4), -1)]:
        yield jnp.asarray(rng.random(shape, "float32")), axis


def _in_the_sum(trial):
    summing = jax.jit(jnp.sum, static_argnums=1)
    return collectives(summing.lower(trial.result, trial.args[1]).compile())


check(
    split_for_sum,
    lambda x, axis: x,
    _volumes,
    library="jax",
    rules=[in_quarters],
    par=rules.Par("collective", 0, _in_the_sum),
)

# %% [markdown] tags=["hint"]
# A device can finish a sum alone if it holds all the terms of that sum.

# %% [markdown] tags=["hint"]
# Choose an axis that is not summed, and whose length is a multiple of 4. `axis % x.ndim` converts a
# negative axis.

# %% [markdown] tags=["answer"]
# If you split the summed axis, each device has only partial sums. The collective that adds them up
# is called an *all-reduce*.

# %% [markdown]
# ### Puzzle 14: split two layers
#
# A network computes `jnp.tanh(x @ first) @ second`. Every device holds all of `x`, and needs all of
# the result. Use `split` on both weight matrices, and return them as a pair. You choose the axis
# for each. Par is 1 collective.


# %% tags=["exercise"]
def split_layers(first, second):
    # BEGIN SOLUTION
    return split(first, 1), split(second, 0)
    # END SOLUTION


# %% tags=["check"]
def _weights(rng):
    return [tuple(jnp.asarray(rng.random(shape, "float32")) for shape in [(8, 16), (16, 12)])]


def _in_the_network(trial):
    everywhere = NamedSharding(trial.result[0].sharding.mesh, PartitionSpec())
    x = jax.device_put(jnp.ones((5, 8)), everywhere)
    network = jax.jit(
        lambda x, first, second: jnp.tanh(x @ first) @ second, out_shardings=everywhere
    )
    return collectives(network.lower(x, *trial.result).compile())


check(
    split_layers,
    lambda first, second: (first, second),
    _weights,
    library="jax",
    rules=[in_quarters],
    par=rules.Par("collective", 1, _in_the_network),
)

# %% [markdown] tags=["hint"]
# `tanh` needs finished sums. For which split of `first` can each device finish its part of
# `x @ first` alone?

# %% [markdown] tags=["hint"]
# After the first layer, each device holds some columns of the result. Which part of `second` are
# those columns multiplied with?

# %% [markdown] tags=["answer"]
# Each device computes some columns of the first layer, and multiplies them with the matching rows
# of `second`. One all-reduce adds the four partial results. Large language models are split over
# GPUs in this way, which is called *tensor parallelism*.

# %% [markdown]
# ## What to remember
#
# - Call `placement` on the result. It may not be on the device that you asked for.
# - Compute where the data is, and copy it at the point where it is smallest.
# - Replace an operation that has no kernel with operations of a fixed shape.
# - Split an array along an axis that the next step does not sum over.
#
# **Next:** [08 · TPU pitfalls](08_tpu_pitfalls.ipynb). On Binder, first shut down this notebook's
# kernel.
