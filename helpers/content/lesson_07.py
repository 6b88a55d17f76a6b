"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "07 · Device placement",
    "notebook": "07_device_placement.ipynb",
    "exercises": {
        "07/unit_rows": {
            "heading": "Exercise 1: keep every operation on the device",
            "defines": [
                "unit_rows"
            ]
        },
        "07/fallbacks": {
            "heading": "Exercise 2: find the fallbacks",
            "defines": [
                "fallbacks"
            ]
        },
        "07/insist_on": {
            "heading": "Exercise 3: insist on a device",
            "defines": [
                "insist_on"
            ]
        },
        "07/contestant": {
            "heading": "Exercise 4: prepare a function for timing",
            "defines": [
                "contestant"
            ]
        },
        "07/add_across": {
            "heading": "Exercise 5: copy as little as possible",
            "defines": [
                "add_across"
            ]
        },
        "07/share_below": {
            "heading": "Exercise 6: remove the fallback and the copies",
            "defines": [
                "share_below"
            ]
        }
    },
    "predictions": {
        "07/where": {},
        "07/missing_gpu": {}
    },
    "results": {
        "07/control": {},
        "07/with_gpu": {}
    }
}


def check_unit_rows(unit_rows):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _without_numpy(trial):
        assert not rules.stays_in_tensorflow(trial), (
            "the values are right, but NumPy computed a step on the host. `tf.device` has no effect on "
            "NumPy. Which of your calls is not a TensorFlow function?"
        )

    return check(
        unit_rows,
        lambda x, device: x / np.linalg.norm(x, axis=1, keepdims=True),
        lambda rng: [(tf.constant(rng.normal(size=(3, 5))), d) for d in ("/CPU:1", "/CPU:0")],
        library="tensorflow",
        rules=[_without_numpy, rules.runs_on(lambda x, d: d), rules.no_loop_over_tensor],
    )


def check_fallbacks(fallbacks):
    from helpers import check
    from helpers import rules
    import tensorflow as tf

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

    return check(fallbacks, _without_kernel, _pipelines, run=_found)


def check_insist_on(insist_on):
    from helpers import check
    import tensorflow as tf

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

    return check(
        insist_on,
        lambda x: x * x,
        lambda rng: [(tf.constant(rng.normal(size=n)),) for n in (3, 8)],
        run=_squared,
        library="tensorflow",
        rules=[_insists],
    )


def check_contestant(contestant):
    from helpers import check
    from helpers import rules
    import tensorflow as tf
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

    return check(
        contestant,
        lambda device, a, b: a @ b,
        _pairs,
        run=_called,
        library="tensorflow",
        rules=[_only_the_product],
    )


def check_add_across(add_across):
    from helpers import check
    from helpers import rules
    import jax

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

    return check(add_across, lambda a, b: a + b, _apart, library="jax", rules=[_fewest_bytes])


def check_share_below(share_below):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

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

    return check(
        share_below,
        _share_below,
        _heights,
        library="tensorflow",
        same_dtype=True,
        rules=[rules.runs_on(lambda z, device: device), _nothing_downloaded],
    )


def predict_where():
    from helpers import predict

    return predict(
        "Now you compute `c = a @ b`, outside any `with` statement. Where is `c`?",
        ["With its inputs", "On the default device", "It is an error"],
        answer="On the default device",
        why="TensorFlow chooses a device for each operation, not for each array. This operation is "
        "outside the `with`, so it runs on the default device, and its inputs are copied there. "
        "This mistake is easy to make, because the values are right and there is no warning.",
    )


def predict_missing_gpu():
    from helpers import predict

    return predict(
        'There is no device `/GPU:7`. What happens to a product inside `with tf.device("/GPU:7")`?',
        ["Runs elsewhere, with no warning", "Warns, and runs elsewhere", "Raises an error"],
        answer="Runs elsewhere, with no warning",
        why="`tf.device` is only a request. By default, TensorFlow picks a device that works, and "
        "does not tell you.",
    )


def show_control():
    from helpers import sweep
    import numpy as np
    import tensorflow as tf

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
    return control


def show_with_gpu():
    from helpers import recorded
    from helpers import sweep
    import numpy as np
    import tensorflow as tf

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

    if tf.config.list_logical_devices("GPU"):
        sizes = [4, 16, 64, 256, 1024, 2048]
        with_gpu = recorded(
            "tensorflow_matmul", lambda: benchmark("/CPU:0", "/GPU:0", sizes), size_label="n"
        )
    else:
        with_gpu = recorded("cupy_matmul_float64", size_label="n")

    return with_gpu
