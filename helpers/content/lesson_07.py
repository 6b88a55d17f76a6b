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
        "07/insist_on": {
            "heading": "Exercise 2: insist on a device",
            "defines": [
                "insist_on"
            ]
        },
        "07/contestant": {
            "heading": "Exercise 3: prepare a function for timing",
            "defines": [
                "contestant"
            ]
        }
    },
    "predictions": {
        "07/where": {},
        "07/missing_gpu": {}
    },
    "results": {
        "07/control": {}
    }
}


def check_unit_rows(unit_rows):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    return check(
        unit_rows,
        lambda x, device: x / np.linalg.norm(x, axis=1, keepdims=True),
        lambda rng: [(tf.constant(rng.normal(size=(3, 5))), d) for d in ("/CPU:1", "/CPU:0")],
        library="tensorflow",
        rules=[rules.stays_in_tensorflow, rules.runs_on(lambda x, d: d), rules.no_loop_over_tensor],
    )


def check_insist_on(insist_on):
    from helpers import check
    import tensorflow as tf

    devices = [found.name.replace("device:", "") for found in tf.config.list_logical_devices()]
    nowhere = f"/GPU:{max(7, len(devices))}"  # /GPU:7, unless you really have that many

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

    return check(
        insist_on,
        lambda x: x * x,
        lambda rng: [(tf.constant(rng.normal(size=n)),) for n in (3, 8)],
        run=lambda insist_on, x: _outcome(insist_on, "/CPU:1", lambda: x * x)[0],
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

    return check(
        contestant,
        lambda device, a, b: a @ b,
        _pairs,
        run=_called,
        library="tensorflow",
        rules=[_only_the_product],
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
