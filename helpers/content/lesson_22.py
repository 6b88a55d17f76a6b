"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "22 · Placement puzzles",
    "notebook": "22_placement_puzzles.ipynb",
    "exercises": {
        "22/labels_on": {
            "heading": "Puzzle 1: integers on a device",
            "defines": [
                "labels_on"
            ]
        },
        "22/doubled_beside": {
            "heading": "Puzzle 2: follow the data",
            "defines": [
                "doubled_beside"
            ]
        },
        "22/moved": {
            "heading": "Puzzle 3: move a whole model",
            "defines": [
                "moved"
            ]
        },
        "22/make_total": {
            "heading": "Puzzle 4: a total that stays",
            "defines": [
                "make_total"
            ]
        },
        "22/batches": {
            "heading": "Puzzle 5: deliver the batches",
            "defines": [
                "batches"
            ]
        },
        "22/column_means": {
            "heading": "Puzzle 6: the means of a table",
            "defines": [
                "column_means"
            ]
        },
        "22/product_on": {
            "heading": "Puzzle 7: before or after?",
            "defines": [
                "product_on"
            ]
        },
        "22/summed": {
            "heading": "Puzzle 8: stop going back and forth",
            "defines": [
                "summed"
            ]
        },
        "22/most_common": {
            "heading": "Puzzle 9: the most common letter",
            "defines": [
                "most_common"
            ]
        },
        "22/digits": {
            "heading": "Puzzle 10: make it compile",
            "defines": [
                "digits"
            ]
        },
        "22/device_of_sum": {
            "heading": "Puzzle 11: predict the device",
            "defines": [
                "device_of_sum"
            ]
        },
        "22/windowed": {
            "heading": "Puzzle 12: no hidden upload",
            "defines": [
                "windowed"
            ]
        },
        "22/split_for_sum": {
            "heading": "Puzzle 13: choose a split",
            "defines": [
                "split_for_sum"
            ]
        },
        "22/split_layers": {
            "heading": "Puzzle 14: split two layers",
            "defines": [
                "split_layers"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_labels_on(labels_on):
    from helpers import check
    import numpy as np

    def home(tensor):
        return "/" + tensor.backing_device.rpartition("device:")[2]

    def delivered(trial):
        """The result is on the device that the last argument names."""
        found, wanted = home(trial.result), trial.args[-1]
        assert found == wanted, f"the values are right, but they are on {found}, and not on {wanted}."

    return check(
        labels_on,
        lambda labels, device: np.int32(labels),
        lambda rng: [([3, 1, 4], "/CPU:1"), ([2, 7], "/CPU:0")],
        library="tensorflow",
        same_dtype=True,
        rules=[delivered],
    )


def check_doubled_beside(doubled_beside):
    from helpers import check
    from helpers import rules
    import tensorflow as tf

    def on(device, values, dtype=None):
        with tf.device(device):
            return tf.identity(tf.constant(values, dtype))

    def home(tensor):
        return "/" + tensor.backing_device.rpartition("device:")[2]

    def no_download(trial):
        """Each tensor among the arguments reaches the result through TensorFlow."""
        used = {id(x) for op in rules.operations(trial.fn, *trial.args) for x in op.inputs}
        assert all(id(x) in used for x in tf.nest.flatten(trial.args) if tf.is_tensor(x)), (
            "the values are right, but an input goes through NumPy or Python, so it is downloaded."
        )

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

    return check(
        doubled_beside,
        lambda x: 2 * x,
        _tensors,
        library="tensorflow",
        rules=[_beside, rules.runs_on(home), no_download],
    )


def check_moved(moved):
    from helpers import check
    import tensorflow as tf

    def on(device, values, dtype=None):
        with tf.device(device):
            return tf.identity(tf.constant(values, dtype))

    def home(tensor):
        return "/" + tensor.backing_device.rpartition("device:")[2]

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

    return check(moved, lambda model, device: model, _models, rules=[_all_moved])


def check_make_total(make_total):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def on(device, values, dtype=None):
        with tf.device(device):
            return tf.identity(tf.constant(values, dtype))

    def home(tensor):
        return "/" + tensor.backing_device.rpartition("device:")[2]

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

    return check(
        make_total,
        lambda amounts, device: list(np.cumsum(amounts, dtype="float32")),
        lambda rng: [([1.5, 2.0, -0.25], device) for device in ("/CPU:1", "/CPU:0")],
        run=_totals,
        mistakes={
            "the total starts again at each call.": lambda amounts, device: list(np.float32(amounts))
        },
    )


def check_batches(batches):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def on(device, values, dtype=None):
        with tf.device(device):
            return tf.identity(tf.constant(values, dtype))

    def home(tensor):
        return "/" + tensor.backing_device.rpartition("device:")[2]

    def _iterated(batches, samples, size, device):
        dataset = rules.returned(batches(samples, size, device), tf.data.Dataset, "a `tf.data.Dataset`")
        found = list(dataset)
        for batch in found:
            assert home(batch) == device, f"a batch arrives on {home(batch)}, and not on {device}."
        assert sum(map(len, found)) == len(samples), "some samples are missing. Keep the last batch."
        return found

    return check(
        batches,
        lambda samples, size, device: np.split(samples, range(size, len(samples), size)),
        lambda rng: [(on("/CPU:0", rng.random((7, 2))), 3, "/CPU:1")],
        run=_iterated,
    )


def check_column_means(column_means):
    from helpers import check
    from helpers import rules
    import tensorflow as tf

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

    def _tables(rng):
        for old, new in [("/CPU:1", "/CPU:0"), ("/CPU:0", "/CPU:1")]:
            yield on(old, rng.random((1000, 4))), new

    return check(
        column_means,
        lambda table, device: table.mean(axis=0),
        _tables,
        library="tensorflow",
        rules=[delivered, no_download],
        par=rules.Par("copied byte", 32, bytes_copied),
    )


def check_product_on(product_on):
    from helpers import check
    from helpers import rules
    import tensorflow as tf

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

    def _matrices(rng):
        for old, new in [("/CPU:1", "/CPU:0"), ("/CPU:0", "/CPU:1")]:
            for n, k, m in [(50, 2, 30), (3, 300, 5), (2, 3, 2), (60, 8, 2), (2, 8, 60)]:
                yield on(old, rng.random((n, k))), on(old, rng.random((k, m))), new

    return check(
        product_on,
        lambda a, b, device: a @ b,
        _matrices,
        library="tensorflow",
        rules=[delivered, no_download],
        par=rules.Par("copied byte", 1280, bytes_copied),
    )


def check_summed(summed):
    from helpers import check
    from helpers import rules
    import tensorflow as tf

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

    def no_download(trial):
        """Each tensor among the arguments reaches the result through TensorFlow."""
        used = {id(x) for op in rules.operations(trial.fn, *trial.args) for x in op.inputs}
        assert all(id(x) in used for x in tf.nest.flatten(trial.args) if tf.is_tensor(x)), (
            "the values are right, but an input goes through NumPy or Python, so it is downloaded."
        )

    def _scattered(rng):
        for homes, device in [("010101", "/CPU:1"), ("110100", "/CPU:0"), ("000", "/CPU:1")]:
            yield [on(f"/CPU:{n}", rng.random((3, 4))) for n in homes], device

    return check(
        summed,
        lambda images, device: sum(images),
        _scattered,
        library="tensorflow",
        rules=[delivered, no_download],
        par=rules.Par("copied tensor", 1, lambda trial: len(copies(trial))),
    )


def check_most_common(most_common):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    XLA = "/device:XLA_CPU:0"

    def on(device, values, dtype=None):
        with tf.device(device):
            return tf.identity(tf.constant(values, dtype))

    def no_download(trial):
        """Each tensor among the arguments reaches the result through TensorFlow."""
        used = {id(x) for op in rules.operations(trial.fn, *trial.args) for x in op.inputs}
        assert all(id(x) in used for x in tf.nest.flatten(trial.args) if tf.is_tensor(x)), (
            "the values are right, but an input goes through NumPy or Python, so it is downloaded."
        )

    def require_xla():
        if not tf.config.list_logical_devices("XLA_CPU"):
            raise rules.NotChecked("There is no XLA_CPU device. Restart the notebook's kernel.")

    def _texts(rng):
        require_xla()
        for text in ("mississippi", "zigzagpizza", "bookkeepers"):
            yield (on(XLA, [ord(letter) - ord("a") for letter in text], tf.int64),)

    return check(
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


def check_digits(digits):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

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

    return check(
        digits,
        lambda numbers: np.array([len(str(number)) for number in numbers]),
        lambda rng: [([7, 9, 10, 99, 4096, 10**18 - 1, 10**18, 0],)],
        run=_compiled,
    )


def check_device_of_sum(device_of_sum):
    from helpers import check
    import jax
    import jax.numpy as jnp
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

    return check(
        device_of_sum,
        _really,
        lambda rng: [(-1, -1), (2, -1), (-1, 3), (1, 1), (1, 2), (0, 2)],
        run=_predicted,
    )


def check_windowed(windowed):
    from helpers import check
    from helpers import rules
    import jax
    import jax.numpy as jnp
    import numpy as np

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

    return check(
        windowed,
        lambda sound, window, gain: sound * window * gain,
        _recordings,
        run=_guarded,
        library="jax",
        rules=[rules.same_place, _sound_stays],
    )


def check_split_for_sum(split_for_sum):
    from helpers import check
    from helpers import rules
    import jax
    import jax.numpy as jnp
    import re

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

    def _volumes(rng):
        for shape, axis in [((4, 8, 3), 0), ((4, 3, 8), -3), ((5, 4, 8), 1), ((3, 8, 4), -1)]:
            yield jnp.asarray(rng.random(shape, "float32")), axis

    def _in_the_sum(trial):
        summing = jax.jit(jnp.sum, static_argnums=1)
        return collectives(summing.lower(trial.result, trial.args[1]).compile())

    return check(
        split_for_sum,
        lambda x, axis: x,
        _volumes,
        library="jax",
        rules=[in_quarters],
        par=rules.Par("collective", 0, _in_the_sum),
    )


def check_split_layers(split_layers):
    from helpers import check
    from helpers import rules
    import jax
    import jax.numpy as jnp
    from jax.sharding import NamedSharding
    from jax.sharding import PartitionSpec
    import re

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

    def _weights(rng):
        return [tuple(jnp.asarray(rng.random(shape, "float32")) for shape in [(8, 16), (16, 12)])]

    def _in_the_network(trial):
        everywhere = NamedSharding(trial.result[0].sharding.mesh, PartitionSpec())
        x = jax.device_put(jnp.ones((5, 8)), everywhere)
        network = jax.jit(
            lambda x, first, second: jnp.tanh(x @ first) @ second, out_shardings=everywhere
        )
        return collectives(network.lower(x, *trial.result).compile())

    return check(
        split_layers,
        lambda first, second: (first, second),
        _weights,
        library="jax",
        rules=[in_quarters],
        par=rules.Par("collective", 1, _in_the_network),
    )
