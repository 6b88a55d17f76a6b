"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "30 · The clinic",
    "notebook": "30_clinic.ipynb",
    "exercises": {
        "30/peak_load": {
            "heading": "Repair 1: the GPU is idle",
            "defines": [
                "peak_load",
                "cause_1"
            ]
        },
        "30/win_model": {
            "heading": "Repair 2: the exported model gives NaN",
            "defines": [
                "win_model",
                "cause_2"
            ]
        },
        "30/seconds_per_call": {
            "heading": "Repair 3: a time that is hard to believe",
            "defines": [
                "seconds_per_call",
                "cause_3"
            ]
        },
        "30/loss": {
            "heading": "Repair 4: the fit finds a wrong rate",
            "defines": [
                "loss",
                "cause_4"
            ]
        },
        "30/grow_maps": {
            "heading": "Repair 5: the new GPU is no faster",
            "defines": [
                "grow_maps",
                "cause_5"
            ]
        },
        "30/amplifier": {
            "heading": "Repair 6: the volume control does nothing",
            "defines": [
                "amplifier",
                "cause_6"
            ]
        },
        "30/revenue": {
            "heading": "Repair 7: the totals do not match",
            "defines": [
                "revenue",
                "cause_7"
            ]
        },
        "30/project": {
            "heading": "Repair 8: a hundred times faster, but not for me",
            "defines": [
                "project",
                "cause_8"
            ]
        },
        "30/cool": {
            "heading": "Repair 9: compiled, and slower",
            "defines": [
                "cool",
                "cause_9"
            ]
        },
        "30/scorer": {
            "heading": "Repair 10: the second device is never used",
            "defines": [
                "scorer",
                "cause_10"
            ]
        }
    },
    "predictions": {},
    "results": {
        "30/small_launches": {},
        "30/cupy_matmul_float64": {}
    }
}


def check_peak_load(peak_load, cause_1):
    from helpers import check
    import cupy as cp
    import numpy as np

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    def _peaks(load, steps):
        found = [load.max()]
        for _ in range(steps):
            load = 0.6 * load + 0.45 * np.roll(load, 1) * np.cos(load)
            found.append(load.max())
        return found

    def _loads(rng):
        for load, steps in [([6.2, 6.3, 6.1], 8), ([6.2, 6.3, 6.1], 1), ([3.0, 1.0, 2.0], 4)]:
            yield cp.asarray(load + rng.uniform(0, 0.01, 3)), steps

    def _never_waits(trial):
        if made := trial.transfers.downloads:
            return (
                f"the peak is right, but the host still waits for the device (number of waits: {made})."
            )

    return check(
        peak_load,
        lambda load, steps: max(_peaks(load, steps)),
        _loads,
        library="cupy",
        rules=[_never_waits, _named(cause_1, "downloads", inputs=3)],
        mistakes={
            "that is the peak of the last step only.": lambda *a: _peaks(*a)[-1],
            "the load before the first step counts too.": lambda *a: max(_peaks(*a)[1:]),
        },
    )


def check_win_model(win_model, cause_2):
    from helpers import check
    from helpers import rules
    import numpy as np
    import onnxruntime as ort

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    def run(model, a, b):
        session = ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        return session.run(None, {"a": np.float32(a), "b": np.float32(b)})[0]

    def _scores(rng):
        yield np.float32([1, 3, 95, -200, 900, -900]), np.float32([1, 2, 94, -203, -900, 900])
        first = rng.uniform(-990, 990, 200).astype("float32")
        yield first, first + rng.uniform(-9, 9, 200).astype("float32")

    def _run_model(make, a, b):
        return run(rules.onnx_model(make(), only="Add Sub Mul Div Exp Neg Max Constant"), a, b)

    return check(
        win_model,
        lambda a, b: (1 + np.tanh((a.astype(float) - b) / 2)) / 2,
        _scores,
        run=_run_model,
        rules=[_named(cause_2, "overflow", inputs=2)],
        rtol=0,
        atol=1e-5,
    )


def check_seconds_per_call(seconds_per_call, cause_3):
    from helpers import check
    from helpers import rules

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    def _timed(timer, first, later, calls):
        device = rules.ScriptedDevice([first, later])
        seconds = timer(device.launch, calls, device.clock)
        assert device.launches == calls + 1, (
            f"call `fn` once to warm up, and then {calls} more times when `calls` is {calls}."
        )
        return seconds

    return check(
        seconds_per_call,
        lambda first, later, calls: later,
        lambda rng: [(rng.uniform(1, 2), rng.uniform(0.01, 0.1), calls) for calls in (3, 10)],
        run=_timed,
        rules=[_named(cause_3, "no wait", inputs=2)],
        mistakes={
            "your time includes none of the device's work.": lambda first, later, calls: 0.0,
            "your time includes the work of the first call. When does that work finish?": (
                lambda first, later, calls: later + first / calls
            ),
        },
    )


def check_loss(loss, cause_4):
    from helpers import check
    import numpy as np
    import tensorflow as tf

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    def _loss(rate, hours, measured):
        return np.mean(((1 - np.exp(-3 * rate * hours)) * np.exp(-rate * hours) - measured) ** 2)

    def _true_slope(trial):
        rate, *data = (x.numpy() for x in trial.args)
        slope = (_loss(rate + 1e-6, *data) - _loss(rate - 1e-6, *data)) / 2e-6
        with tf.GradientTape() as tape:
            tape.watch(trial.args[0])
            value = trial.fn(*trial.args)
        gradient = tape.gradient(value, trial.args[0])
        if gradient is None or not np.isclose(gradient, slope, rtol=1e-4, atol=1e-8):
            got = "None" if gradient is None else f"{float(gradient):.4f}"
            return f"the loss is right, but the tape's gradient is {got}, and the true slope is {slope:.4f}."

    return check(
        loss,
        _loss,
        lambda rng: [
            tuple(tf.constant(x, tf.float64) for x in (r, rng.uniform(1, 9, 6), rng.random(6)))
            for r in (0.2, 0.7)
        ],
        library="tensorflow",
        same_dtype=True,
        rules=[_true_slope, _named(cause_4, "numpy", inputs=2)],
    )


def check_grow_maps(grow_maps, cause_5):
    from helpers import check
    import cupy as cp
    import numpy as np

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    from unittest import mock

    def _grown(maps):
        for _ in range(50):
            maps = [z + np.sqrt(z) for z in maps]
        return maps

    def _little_work_for_the_host(trial):
        if trial.transfers.downloads:
            return "the maps are right, but the data left the device."
        if trial.transfers.arrays > 400:
            return (
                f"the maps are right, but the host asks the device for {trial.transfers.arrays:,} new "
                f"arrays for {len(trial.args[0])} maps. The user's program asks for 100 for each map."
            )
        with mock.patch.object(cp, "sqrt", wraps=cp.sqrt) as sqrt:  # `out=` makes no new array
            trial.fn(*trial.args)
        if sqrt.call_count > 200:
            return (
                f"the maps are right, but the host calls `cp.sqrt` {sqrt.call_count:,} times for "
                f"{len(trial.args[0])} maps. The user's program calls it 50 times for each map."
            )

    return check(
        grow_maps,
        _grown,
        lambda rng: [([cp.asarray(z) for z in rng.uniform(1, 9, (n, 3, 4))],) for n in (1, 20)],
        library="cupy",
        rules=[_little_work_for_the_host, _named(cause_5, "launches", inputs=2)],
    )


def check_amplifier(amplifier, cause_6):
    from helpers import check
    from helpers import rules
    import jax
    import jax.numpy as jnp
    import numpy as np

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    from collections.abc import Callable

    def _turning_the_control(amplifier, sound, gains):
        settings = {"gain": gains[0]}
        amplify = rules.returned(amplifier(settings), Callable, "a function of `sound`")
        results, compiles = [amplify(sound)], []

        def listen(event, seconds, **_):
            compiles.append("backend_compile" in event)

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            for settings["gain"] in gains[1:]:
                results.append(amplify(sound))
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)
        assert not any(compiles), "each new gain makes JAX compile your function again."
        return results

    return check(
        amplifier,
        lambda sound, gains: [np.tanh(gain * sound) for gain in gains],
        lambda rng: [(jnp.asarray(rng.normal(size=4), "float32"), rng.uniform(0.2, 3, 3).tolist())],
        run=_turning_the_control,
        library="jax",
        rules=[_named(cause_6, "frozen", inputs=1)],
        mistakes={
            "the sound still keeps its first volume.": (
                lambda sound, gains: [np.tanh(gains[0] * sound)] * len(gains)
            )
        },
        rtol=1e-4,
    )


def check_revenue(revenue, cause_7):
    from helpers import check
    import jax
    import jax.numpy as jnp

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    def _jax_computes(trial):
        try:
            jax.eval_shape(trial.fn, *trial.args)
        except jax.errors.JAXTypeError:
            return "the totals are right, but they were computed outside JAX. Is that change needed?"

    return check(
        revenue,
        lambda prices, amounts: (prices.astype(float) * amounts).sum(axis=1).astype("float32"),
        lambda rng: [tuple(jnp.asarray(rng.uniform(1, 90, (2, 3, n)), "float32")) for n in (4, 2000)],
        library="jax",
        same_dtype=True,
        rules=[_jax_computes, _named(cause_7, "nothing", inputs=2)],
        rtol=1e-5,
    )


def check_project(project, cause_8):
    from helpers import check

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    def _only_what_is_needed(trial):
        batches, weights = trial.args
        needed = weights.nbytes + sum(batch.nbytes for batch in batches)
        needed += sum(product.nbytes for product in trial.expected)
        crossed = trial.transfers.bytes_up + trial.transfers.bytes_down
        if crossed < needed:
            return "the products are right, but the device did not compute all of them in float64."
        if crossed > needed:
            return (
                f"the products are right, but you copied {crossed:,} bytes, and {needed:,} are enough."
            )

    return check(
        project,
        lambda batches, weights: [batch @ weights for batch in batches],
        lambda rng: [([rng.random((n, 30)) for n in (2, 5, 3, 2)], rng.random((30, 20)))],
        library="numpy",
        rules=[_only_what_is_needed, _named(cause_8, "uploads", inputs=1)],
    )


def check_cool(cool, cause_9):
    from helpers import check
    import numpy as np
    import tensorflow as tf

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    from unittest import mock

    def cool_once(heat, rate):
        return heat - rate * (heat - 20)

    def _with_a_new_step(cool, heat, rates):
        calls = tf.Variable(0.0)  # a Python counter would count only the traces

        @tf.function
        def step(heat, rate):
            calls.assign_add(1.0)
            return cool_once(heat, rate)

        with mock.patch.object(tf.get_logger(), "disabled", True):  # its warning names the cause
            result = cool(step, heat, rates)
        slow = step.experimental_get_tracing_count()
        assert int(calls) == len(rates), "your function must call `step` once for each rate."
        assert slow == 1, f"{slow} of the {len(rates)} calls of `step` are still slow."
        return result

    return check(
        cool,
        lambda heat, rates: 20 + (heat - 20) * np.prod(1 - np.array(rates)),
        lambda rng: [
            (tf.constant(rng.uniform(99, 900, 3), "float32"), rng.uniform(0, 0.4, 4).tolist())
        ],
        run=_with_a_new_step,
        library="tensorflow",
        rules=[_named(cause_9, "retracing", inputs=1)],
    )


def check_scorer(scorer, cause_10):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    _CAUSES = [
        "downloads",
        "dtype",
        "frozen",
        "launches",
        "no wait",
        "nothing",
        "numpy",
        "overflow",
        "retracing",
        "unrolled",
        "uploads",
        "wrong device",
    ]

    def _named(cause, right, inputs):
        """Asks for the cause only after the program has passed on the last of its test inputs."""
        passed = []

        def rule(trial):
            passed.append(trial)
            if len(passed) < inputs:
                return None
            try:
                name = cause()
            except NotImplementedError:
                return f"your program is right. Now name the cause, in `{cause.__name__}`."
            if name not in _CAUSES:
                return f"`{cause.__name__}` must return a name from the table of causes, as a string."
            if name != right:
                return f"your program is right, but the cause is not {name!r}. What did your repair change?"

        return rule

    from collections.abc import Callable

    def _documents(rng):
        for home, device in [("/CPU:0", "/CPU:1"), ("/CPU:1", "/CPU:0")]:
            with tf.device(home):
                counts, weights = tf.constant(rng.random((3, 4))), tf.constant(rng.normal(size=4))
            yield counts, weights, device

    def _scores(scorer, counts, weights, device):
        return rules.returned(scorer(weights, device), Callable, "a function of `counts`")(counts)

    def _on_the_device(trial):
        counts, weights, device = trial.args
        operations = rules.operations(trial.fn(weights, device), counts)
        if not any(
            "MatMul" in op.type or op.type in ("Einsum", "Mul") or "Call" in op.type
            for op in operations
        ):
            return "the scores are right, but TensorFlow did not compute them."
        for op in operations:
            if op.device != device:
                return (
                    f"the scores are right, but the operation `{op.type}` ran on {op.device}, "
                    f"and not on {device}."
                )

    return check(
        scorer,
        lambda counts, weights, device: 1 / (1 + np.exp(-counts @ weights)),
        _documents,
        run=_scores,
        library="tensorflow",
        rules=[_on_the_device, _named(cause_10, "wrong device", inputs=2)],
    )


def show_small_launches():
    from helpers import terrain
    from helpers import timeline
    import functools
    import cupy as cp

    def small_steps(z):
        for _ in range(50):
            z = z + cp.sqrt(z)
        return z

    @functools.cache
    def land(n, dtype):
        return cp.asarray(terrain(n), dtype=dtype)

    return timeline("small_launches", lambda: small_steps(land(64, cp.float32)))


def show_cupy_matmul_float64():
    from helpers import recorded

    return recorded("cupy_matmul_float64")
