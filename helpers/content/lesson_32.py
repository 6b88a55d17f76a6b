"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "32 · Project: make a training loop fit for a TPU",
    "notebook": "32_project_tpu.ipynb",
    "exercises": {
        "32/train": {
            "heading": "Exercise 1: the same training, fit for a TPU",
            "defines": [
                "train"
            ]
        }
    },
    "predictions": {},
    "results": {}
}


def check_train(train):
    from helpers import check
    from helpers import rules
    from helpers import tpu
    import jax
    import numpy as np

    def make_sounds(rng, n, length):
        pitches = rng.uniform(0.3, 1.5, n)
        sounds = np.sin(pitches[:, None] * np.arange(length)) + rng.normal(0, 0.1, (n, length))
        return sounds.astype(np.float32), pitches.astype(np.float32)

    def first_weights():
        rng = np.random.default_rng(1)
        shapes = {"input": (8,), "memory": (8, 8), "output": (8,)}
        return {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}

    def _in_numpy(sounds, pitches, steps):
        """The same training, with the gradient written out, so that nothing has to be compiled."""
        weights, losses = first_weights(), []
        starts = range(0, len(sounds), 32)
        for step in range(steps):
            first = starts[step % len(starts)]
            batch, targets = sounds[first : first + 32], pitches[first : first + 32]
            states = [np.zeros((len(batch), 8))]
            for samples in batch.T:
                total = np.outer(samples, weights["input"]) + states[-1] @ weights["memory"]
                states.append(np.tanh(total))
            errors = states[-1] @ weights["output"] - targets
            losses.append(np.mean(errors**2))
            slopes = 2 * errors / len(batch)
            gradient = {"input": 0, "memory": 0, "output": slopes @ states[-1]}
            back = np.outer(slopes, weights["output"])
            for t in reversed(range(batch.shape[1])):
                back = back * (1 - states[t + 1] ** 2)
                gradient["input"] += batch[:, t] @ back
                gradient["memory"] += states[t].T @ back
                back = back @ weights["memory"].T
            weights = {name: w - 0.2 / (1 + step / 50) * gradient[name] for name, w in weights.items()}
        return weights, np.array(losses)

    def _difference(result, sounds, pitches, steps):
        weights, losses = _in_numpy(sounds, pitches, steps)
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        has_losses = is_pair and getattr(result[1], "shape", None) == (steps,)
        if not (has_losses and isinstance(result[0], dict)):
            return "return a dict of weights, and an array with one loss for each step"
        close = np.isclose(result[1], losses, rtol=1e-4, atol=0)
        if not close.all():
            step = close.argmin()
            return (
                f"with {len(sounds)} sounds, `losses[{step}]` is {result[1][step]:.5f}, and it should "
                f"be {losses[step]:.5f}"
            )
        for name, right in weights.items():
            found = result[0].get(name)
            if np.shape(found) != right.shape or not np.allclose(found, right, rtol=0, atol=1e-5):
                return f"the final weights differ in {name!r}"

    def _accepted(train, short, long):
        unmet, sizes = {}, []
        for sounds, pitches, steps in (short, long):
            with jax.default_matmul_precision("highest"), tpu.watch() as seen:
                result = rules.explained(train, sounds, pitches, steps)
            networks = [p for p in seen.programs if {"tanh", "dot_general"} <= set(p.operations)]
            sizes.append(max((len(p.operations) for p in networks), default=0))
            constants = max((p.constants for p in seen.programs), default=0)
            if problem := _difference(result, sounds, pitches, steps):
                unmet.setdefault("Same results", problem)
            if len(networks) != 1:
                problem = f"the network was compiled {len(networks)} times in {steps} steps"
                unmet.setdefault("One compilation", problem)
            if constants > 100:
                unmet.setdefault("No captured data", f"a program holds {constants:,} constant numbers")
            if seen.waits > 2:
                unmet.setdefault("Few waits", f"the host waited {seen.waits} times in {steps} steps")
        if sizes[1] > sizes[0]:
            unmet["Small graph"] = f"the program grows from {sizes[0]:,} to {sizes[1]:,} operations"
        problems = " ".join(f"{goal}: {problem}." for goal, problem in unmet.items())
        assert not unmet, f"the check found a problem with {len(unmet)} of the 5 goals. {problems}"
        return True

    return check(
        train,
        lambda short, long: True,
        lambda rng: [((*make_sounds(rng, 40, 2), 2), (*make_sounds(rng, 50, 3), 3))],
        run=_accepted,
    )
