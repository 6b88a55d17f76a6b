# %% [markdown]
# # 50 · A lesson for testing the marking

# %% tags=["setup"]
from pathlib import Path

from helpers import check, rules, setup

setup()

# %%
FACTOR = int(Path("two.txt").read_text())


def times(x):
    return FACTOR * x


# %% tags=["figure"]
drawn = "plt.plot, but without the time that it takes"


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


# %% tags=["exercise"]
def same(x):
    # BEGIN SOLUTION
    return x
    # END SOLUTION


# %% tags=["check"]
check(same, lambda x: x, lambda rng: [(1,)])
