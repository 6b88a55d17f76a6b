# %% [markdown]
# # 50 · A lesson for testing the marking

# %% tags=["setup"]
from helpers import check, rules

FACTOR = 2


def times(x):
    return FACTOR * x


# %% tags=["figure"]
raise RuntimeError("No check needs this picture, so the marking must not draw it.")


# %% tags=["exercise"]
def double(x):
    # BEGIN SOLUTION
    return x + x
    # END SOLUTION


# %% tags=["check"]
check(
    double,
    times,
    lambda rng: [(rng.random(3) + 1,)],
    mistakes={"that is the square.": lambda x: x**2},
)


# %% tags=["exercise"]
def quadruple(x):
    # BEGIN SOLUTION
    return times(times(x))
    # END SOLUTION


# %% tags=["check"]
check(
    quadruple,
    lambda x: 4 * x,
    lambda rng: [(rng.random(3) + 1,)],
    rules=[rules.calls("times", globals())],
)

# %%
numba = None


# %% tags=["exercise"]
def compiled(x):
    # BEGIN SOLUTION
    return x
    # END SOLUTION


# %% tags=["check"]
if not numba:
    print("Left out: this needs Numba.")
else:
    check(compiled, lambda x: x, lambda rng: [(1,)])
