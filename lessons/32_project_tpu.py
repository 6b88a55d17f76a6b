# %% [markdown]
# # 32 · Project: make a training loop fit for a TPU
#
# **This program gives right results on a laptop. On a TPU, it would spend nearly all its time
# compiling and waiting. Can you repair it without changing its results?**
#
# In this project you will:
#
# - find five TPU pitfalls in a program, and remove them;
# - support a decision with evidence that you collect yourself.
#
# *90 minutes. After [lesson 08](08_tpu_pitfalls.ipynb). The [TPU puzzles](23_tpu_puzzles.ipynb) are
# good preparation. No TPU needed.*

# %% tags=["setup"] runtime="cpu"
from helpers import alt_text, check, rules, setup, tpu

setup("jax")

# %% [markdown]
# ## The program
#
# A small neural network reads a short, noisy sound, one *sample* (one number) after another. It
# estimates the *pitch*: how high the sound is.
# Each row of `sounds` is one sound, and `pitches` holds the right answers.

# %%
import functools

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np


def make_sounds(rng, n, length):
    pitches = rng.uniform(0.3, 1.5, n)
    sounds = np.sin(pitches[:, None] * np.arange(length)) + rng.normal(0, 0.1, (n, length))
    return sounds.astype(np.float32), pitches.astype(np.float32)


sounds, pitches = make_sounds(np.random.default_rng(0), 1000, 12)

# %% tags=["figure"]
_, ax = plt.subplots(figsize=(7, 2.6))
for row in (pitches.argmin(), pitches.argmax()):
    ax.plot(sounds[row], marker="o", label=f"pitch {pitches[row]:.1f}")
ax.set(xlabel="sample", ylabel="value", title="The lowest sound and the highest sound")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
alt_text(
    "Line chart of two noisy sounds of 12 samples. The sound with pitch 0.3 makes half a wave, "
    "and the sound with pitch 1.5 makes almost three waves."
)

# %% [markdown]
# You need not know neural networks. The *weights* are the numbers that the network learns, in a
# dict of three arrays. The *loss* says how wrong the estimates are. Each training step takes a
# batch of up to 32 sounds, and changes the weights a little, so that the loss of that batch falls.
# Lesson 08 did not show these parts of JAX:
#
# - `jax.value_and_grad(loss)` returns a function with the same arguments as `loss`. That function
#   returns the loss, and also its *gradient*: a dict that says how the loss changes with each weight.
# - `jax.tree.map(f, a, b)` applies `f` to the matching arrays of two dicts, and returns a new dict.
# - `static_argnames` makes an argument of a jitted function *static*. The function then gets a plain
#   Python value, and not a tracer. The value becomes part of the compiled program.


# %%
def first_weights():
    rng = np.random.default_rng(1)
    shapes = {"input": (8,), "memory": (8, 8), "output": (8,)}
    return {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}


def train_broken(sounds, pitches, steps):
    def loss(weights, rows):
        batch = jnp.asarray(sounds)[rows]
        state = jnp.zeros((len(rows), 8))
        for samples in batch.T:
            state = jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"])
        errors = state @ weights["output"] - jnp.asarray(pitches)[rows]
        return jnp.mean(errors**2)

    @functools.partial(jax.jit, static_argnames="rate")
    def update(weights, rows, rate):
        value, gradient = jax.value_and_grad(loss)(weights, rows)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    batches = np.split(np.arange(len(sounds)), range(32, len(sounds), 32))
    weights, losses = first_weights(), []
    for step in range(steps):
        weights, value = update(weights, batches[step % len(batches)], 0.2 / (1 + step / 50))
        losses.append(float(value))
    return weights, np.array(losses)


# %% tags=["same"]
weights, losses = train_broken(sounds, pitches, steps=3)
print("losses:", losses.round(2))

# %% [markdown]
# ## Your task
#
# ### Exercise 1: the same training, fit for a TPU
#
# Write `train`, with the same arguments as `train_broken`. It must meet five goals, for any number
# of sounds, any length of sound and any number of steps.
#
# | Goal | It is met when |
# |:--|:--|
# | Same results | `train` returns the same dict of weights and the same array of losses as `train_broken` |
# | One compilation | A call of `train` compiles the network, with its gradient, exactly once. Small programs without the network do not count |
# | Small graph | The number of operations in the network's program does not grow with the length of the sounds, or with `steps` |
# | No captured data | No program holds more than 100 numbers in constant arrays |
# | Few waits | The host waits for the device at most twice |
#
# The check names the goals that are not met, and does not say how to meet them. To collect your own
# evidence, run a few steps inside `with tpu.watch() as seen:`, and then display `seen`.


# %% tags=["exercise"]
def train(sounds, pitches, steps):
    # BEGIN SOLUTION
    def loss(weights, batch, targets, is_data):
        def listen(state, samples):
            return jnp.tanh(samples[:, None] * weights["input"] + state @ weights["memory"]), None

        state, _ = jax.lax.scan(listen, jnp.zeros((len(batch), 8)), batch.T)
        errors = state @ weights["output"] - targets
        return jnp.mean(errors**2, where=is_data)

    @jax.jit
    def update(weights, sounds, pitches, first, rate):
        rows = first + jnp.arange(32)
        is_data = rows < len(sounds)
        value, gradient = jax.value_and_grad(loss)(weights, sounds[rows], pitches[rows], is_data)
        return jax.tree.map(lambda w, g: w - rate * g, weights, gradient), value

    starts = range(0, len(sounds), 32)
    weights, sounds, pitches = jax.device_put((first_weights(), sounds, pitches))
    losses = []
    for step in range(steps):
        first, rate = starts[step % len(starts)], 0.2 / (1 + step / 50)
        weights, value = update(weights, sounds, pitches, first, rate)
        losses.append(value)
    return weights, np.array(jax.device_get(losses))
    # END SOLUTION


# %% tags=["check"]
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


check(
    train,
    lambda short, long: True,
    lambda rng: [((*make_sounds(rng, 40, 2), 2), (*make_sounds(rng, 50, 3), 3))],
    run=_accepted,
)

# %% [markdown] tags=["hint"]
# Start from a copy of `train_broken`, and change one thing at a time. For each line, ask whether it
# runs during the trace, on the device, or on the host in every step.

# %% [markdown] tags=["hint"]
# One goal has two separate causes. Print the arguments of `update` in each step, for 70 sounds.
# Which values change, and which shapes change?

# %% [markdown] tags=["answer"]
# | Pitfall | Repair |
# |:--|:--|
# | `rate` is static, and changes in every step | Let it be a tracer |
# | The last batch is shorter, so it has another shape | Always take 32 rows. Leave the extra rows out of the mean |
# | The loop over the samples is unrolled | Use `scan` |
# | `loss` uses the data from outside its arguments | Upload the data once, and pass it as arguments |
# | `float(value)` waits in every step | Download the losses after the loop |
#
# Dropping the short batch would also give one shape, but it would change the results. You can also
# put the whole training in one `scan`. That removes Python's cost for each step, but then the host
# cannot save the weights until the training ends.

# %% [markdown]
# ## Your decision
#
# A colleague wants to rent a TPU to train this network on a million sounds of 16,000 samples each.
# Is that a good idea? What must change first? Add a text cell, and answer in about 150 words.
#
# | A good answer | Points |
# |:--|:--|
# | Gives the compilations, operations and waits before and after your repair, and says how you counted them | 2 |
# | Calculates the size of the data, compares it with the 16.9 GB of memory of a TPU v5e, and says what this means for your `train` | 2 |
# | Compares the size of this network's matrix products with a TPU's matrix unit, which multiplies 128 × 128 matrices | 2 |
# | Does not present a count as a measured time, and names a measurement that still needs a real TPU | 2 |
# | Ends with a clear recommendation that follows from this evidence | 2 |

# %% [markdown]
# ## What to remember
#
# - Right results do not show that a program suits a TPU. Count its compilations, operations,
#   constants and waits.
# - Keep the original program, and compare the results after every change.
#
# **Next:** [09 · Ask the compiler](09_tpu_compiler.ipynb) shows whether a program fits in a TPU's
# memory.
