"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "01 · Timing without fooling yourself",
    "notebook": "01_timing.ipynb",
    "exercises": {
        "01/time_it": {
            "heading": "Exercise 1: a timer that you can trust",
            "defines": [
                "time_it"
            ]
        },
        "01/middles": {
            "heading": "Exercise 2: a benchmark that hides the difference",
            "defines": [
                "middles"
            ]
        },
        "01/products": {
            "heading": "Exercise 3: an unfair comparison",
            "defines": [
                "products"
            ]
        },
        "01/decide": {
            "heading": "Exercise 4: should we switch?",
            "defines": [
                "decide"
            ]
        }
    },
    "predictions": {
        "01/launch": {},
        "01/same_call": {}
    },
    "results": {}
}


def check_time_it(time_it):
    from helpers import check
    from helpers import rules
    import numpy as np

    def _devices(rng):
        for repeats in (5, 9):
            shortest, *others = np.sort(rng.uniform(1, 2, repeats - 1))
            # A slow first call, then `repeats` calls of which one is interrupted.
            yield (rules.ScriptedDevice([300.0, shortest, 50.0, *reversed(others)]),)

    def _on_script(time_it, device):
        repeats = len(device.durations) - 1
        result = time_it(device.launch, repeats, device.clock)
        if result is not None:
            assert device.readings, "read the time with `clock()`, the argument."
            assert device.launches >= repeats, "you made too few calls. Time `repeats` of them."
        return result

    return check(
        time_it,
        lambda d: np.median(d.durations[1:]),
        _devices,
        run=_on_script,
        mistakes={
            "your clock stops before the work is done. What does `fn()` return?": lambda d: 0.0,
            "one interrupted call has made your result too large. Which statistic ignores it?": (
                lambda d: np.mean(d.durations[1:])
            ),
            "that is the shortest time. Return the typical time.": lambda d: min(d.durations[1:]),
            "that is the total time. Return one typical time.": lambda d: sum(d.durations[1:]),
            "that is milliseconds. Return seconds.": lambda d: 1000 * np.median(d.durations[1:]),
            "the first call's cost is in your samples. Make that call, and wait for it, first.": (
                lambda d: np.median(d.durations[:-1])
            ),
            "the warm-up call is one of your samples. Leave it out.": lambda d: np.median(d.durations),
        },
    )


def check_middles(middles):
    from helpers import check
    from helpers import rules
    import numpy as np

    def _run_middles(middles, x):
        def draw():
            return x.copy()

        with rules.call_log() as before:
            fns = middles(draw)
        sides = rules.sides(fns, "sort", "partition")
        for name, side in sides.items():
            assert not side.calls["draw"], "`draw` is still called inside a timed function."
            assert before["draw"], (
                "you never call `draw`. Numbers that you make inside a timed function are timed too, "
                "even with a fixed seed. Take the numbers from `draw`, before the clock starts."
            )
            inputs = side.calls[f"ndarray.{name}"]
            assert inputs, f"the {name!r} side must still {name} the numbers with NumPy, in every call."
            assert np.array_equal(inputs[0], x), (
                f"the {name!r} side gets numbers in a changed order. Did you sort them "
                "beforehand, or in place? Every call must start from the unsorted numbers."
            )
        assert len(before["draw"]) == 1, (
            "call `draw` once. With different numbers, the sides cannot agree."
        )
        return {name: side.result for name, side in sides.items()}

    return check(
        middles,
        lambda x: dict.fromkeys(["sort", "partition"], np.median(x)),
        lambda rng: [(rng.normal(size=100_001),) for _ in range(2)],
        run=_run_middles,
    )


def check_products(products):
    from helpers import check
    from helpers import placement
    from helpers import rules
    import jax

    def _run_products(products, h):
        sides = rules.sides(products(h := h.copy()), "NumPy", "JAX")
        for name, side in sides.items():
            assert placement(side.result).library == name.lower(), f"the {name} side must use {name}."
        assert sides["NumPy"].result.dtype == "f4", "NumPy still works in float64, and JAX in float32."
        try:
            with jax.transfer_guard_host_to_device("disallow_explicit"), rules.guard_left_on():
                sides["JAX"].fn()
        except RuntimeError:
            raise AssertionError("the JAX side still copies its input while the clock runs.") from None
        h[:] = 0
        assert sides["NumPy"].fn().any(), (
            "the NumPy side still reads the float64 `h` while the clock runs. Convert `h` before that."
        )
        return {name: side.result for name, side in sides.items()}

    return check(
        products,
        lambda h: {"NumPy": h @ h, "JAX": h @ h},
        lambda rng: [(rng.uniform(1, 2, (n, n)),) for n in (7, 30)],
        run=_run_products,
    )


def check_decide(decide):
    from helpers import check
    from helpers import compare
    from helpers import rules
    import numpy as np

    def _offers(rng):
        """Each has a true speed-up, and the noise at each budget that a right answer uses."""
        for word, speedup, needed, noise in [
            ("switch", 3.0, 1.2, {1: 0.1}),
            ("keep", 0.5, 1.2, {1: 0.1}),
            ("keep", 1.6, 2.0, {1: 0.02}),
            ("switch", 1.4, 1.2, {1: 0.8, 5: 0.05}),
            ("keep", 1.3, 1.5, {1: 0.8, 5: 0.05}),
            ("unclear", 1.25, 1.2, {1: 0.6, 5: 0.4}),
            ("unclear", 1.15, 1.2, {1: 0.6, 5: 0.4}),
            ("wrong", 9.0, 1.2, {1: 0.1}),
        ]:
            yield ({"word": word, "speedup": speedup, "needed": needed, "noise": noise},)

    def _with_invented_times(decide, offer):
        from dataclasses import replace

        called, budgets, seen = [], [], []

        class WrongBudget(Exception):
            """Stops the answer, which might otherwise measure for ever."""

        def current():
            called.append(current)
            return np.ones(3)

        def candidate():
            called.append(candidate)
            return np.zeros(3) if offer["word"] == "wrong" else np.ones(3)

        def scripted(fns, *, budget=1, **options):
            budgets.append(budget)
            if budgets not in ([1], [1, 5]):
                raise WrongBudget("measure with `budget=1`, and then at most once with 5.")
            if budget not in offer["noise"]:
                raise WrongBudget(
                    f"`needed` is {offer['needed']}, and your first measurement gave a speed-up of "
                    f"{seen[-1]}. That interval does not contain `needed`, so do not measure again."
                    if seen
                    else "the first measurement raised an error. Do not measure again."
                )
            found = compare(fns, budget=0.001, **options)
            gains = offer["speedup"] * (1 + offer["noise"][budget] * np.linspace(-1, 1, 21))
            timings = {}
            for name, fn in fns.items():
                fn()
                samples = 0.01 / gains if called[-1] is candidate else np.full(21, 0.01)
                timings[name] = replace(found[name], samples=tuple(samples))
            found = replace(found, timings=timings)
            seen.append(f"{found.speedup(list(fns)[-1])} for {list(fns)[-1]!r}")
            return found

        try:
            word = rules.returned(decide(current, candidate, offer["needed"], scripted), str, "a word")
        except WrongBudget as fault:
            raise AssertionError(fault) from None
        if offer["word"] == "wrong":
            assert word == "wrong", f"the two results differ, but you returned {word!r}."
            return word
        assert seen, (
            "measure with `compare`, the argument. Give it a dict of the two functions, as in "
            '`{"current": current, ...}`.'
        )
        about = f"`needed` is {offer['needed']}, and your measurement gave a speed-up of {seen[-1]}."
        assert word == offer["word"] or len(budgets) == len(offer["noise"]), (
            f"{about} That interval contains `needed`, so measure once more."
        )
        assert word == offer["word"], f"{about} You returned {word!r}, and not {offer['word']!r}."
        assert len(budgets) == len(offer["noise"]), (
            f"{about} That interval contains `needed`. Measure once more."
        )
        return word

    return check(decide, lambda offer: offer["word"], _offers, run=_with_invented_times)


def predict_launch():
    from helpers import predict

    return predict(
        "`a @ a` needs billions of operations. When the line `b = a @ a` returns, how many are done?",
        ["Possibly none", "About half of them", "All of them"],
        answer="Possibly none",
        why="The call adds the product to the device's list of work, and returns at once. "
        "`b` stands for a result that will be ready later.",
    )


def predict_same_call():
    from helpers import predict

    return predict(
        "We time one call, then the very same call again. What speed-up will the second call show?",
        ["Always 1.0x, to within a few percent", "Usually well below 1x", "Usually well above 1x"],
        answer="Usually well above 1x",
        why="One sample of a tiny task is mostly noise, so any result is possible. But the first call "
        "also loads code and data into the processor's caches (small, fast memories), which helps "
        "the second call.",
    )
