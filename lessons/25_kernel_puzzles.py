# %% [markdown]
# # 25 · Kernel puzzles
#
# **Can you write these 13 kernels, and make each of them move as little data as ours?**
#
# Each puzzle adds one idea, and you can skip any of them. The first ones take a few minutes each,
# and the last ones are hard.
#
# *180 minutes. Puzzles 1 to 4 need [lesson 04](04_kernels.ipynb). The others, and reaching par,
# need [lesson 15](15_fast_kernels.ipynb). The counting runs on the CPU, and needs Linux and g++
# even if you have a GPU. Colab has both.*

# %% tags=["setup"] runtime="gpu"
from helpers import check, rules, setup, traffic

setup("cupy")

# %% [markdown]
# ## How the puzzles work
#
# Each answer is a Python function that returns lines of C as a string. The check puts your lines in
# the place of `BODY` in the kernel `FRAME` below, and launches that kernel.
#
# | Name | Meaning |
# |:--|:--|
# | `x`, `y` | The input and the output. Write every element of `y` |
# | `w` | A second input, in the puzzles that have one |
# | `n`, `m` | `n` is `len(x)`. If `x` is 2-D, its shape is `(n, m)`, stored row after row |
# | `t`, `i` | The thread's number in its block, and in the grid |
#
# The last line of each puzzle describes the launch. "Blocks cover `y`" means that there is a thread
# for each element of `y`, and that the last block can have spare threads.
#
# You can use the C functions `min`, `max`, `abs` and `exp`. C has no operator for powers, so write a
# square as `v * v`. The name `INFINITY` is not available.

# %%
import cupy as cp
import numpy as np

FRAME = r"""
extern "C" __global__ void puzzle(const float* x, float* y, const float* w, int n, int m) {
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{
BODY
}
}"""


def launch(body, blocks, threads, x, y, w=None):
    """The kernel with this body, and the three parts of its launch."""
    kernel = cp.RawKernel(FRAME.replace("BODY", body), "puzzle")
    n, m = len(x), x.size // len(x)
    return kernel, blocks, threads, (x, y, w, cp.int32(n), cp.int32(m))


# %% [markdown]
# A right answer passes even if it is slow, except in puzzle 9. Most checks also count the *sectors*
# that your answer moves on their largest input. A sector is a piece of 32 bytes that a GPU reads or
# writes as a whole. *Par* is the count for our own answer. Every access in your code counts, so
# `x[i] * x[i]` is two reads.
#
# To see which line of an answer moves the most sectors, give it to `traffic`:
#
# ```python
# x = cp.ones(1000, cp.float32)
# traffic(*launch("if (i < n) y[i] = x[i] * x[i];", (16,), (64,), x, cp.empty_like(x)))
# ```


# %% tags=["hidden"]
def _plan(answer, blocks, threads, x, y, w=None):
    body = rules.returned(answer(), str, "the lines of C as a string")
    return launch(body, blocks, threads, x, y, w)


def _cover(count, size):
    return ((count + size - 1) // size,)


def _unset(*shape):
    return cp.full(shape, cp.nan, cp.float32)


def _different(rng, *shape, start=1):
    """Whole numbers, which are easy to read and give exact sums. No two are the same."""
    return cp.asarray(start + rng.permutation(np.prod(shape)).reshape(shape), "f")


def _digits(rng, *shape):
    return cp.asarray(rng.integers(1, 10, shape), "f")


def _sectors(plan, par):
    def count(trial):
        found = traffic(*plan(trial.fn, *trial.args))
        return found.load_sectors + found.store_sectors + found.atomic_sectors

    return rules.Par("sector", par, count)


# %% [markdown]
# ## One thread, several elements
#
# ### Puzzle 1: pooling
#
# `x` holds the loudness of a sound in decibels, which can be negative. Set each element of `y` to
# the largest number in one group of four: `y[0]` is for `x[0:4]`, `y[1]` is for `x[4:8]`, and the
# last group may be shorter. In C, the loop `for k in range(a, b)` is written
# `for (int k = a; k < b; k++)`.
#
# *Blocks of 32 threads cover `y`. Par: 544 sectors.*


# %% tags=["exercise"]
def pool():
    # BEGIN SOLUTION
    return """
        if (4 * i >= n) return;
        float best = x[4 * i];
        for (int k = 4 * i + 1; k < min(4 * i + 4, n); k++) best = max(best, x[k]);
        y[i] = best;
    """
    # END SOLUTION


# %% tags=["check"]
def _pooling(answer, x):
    groups = (len(x) + 3) // 4
    return _plan(answer, _cover(groups, 32), (32,), x, _unset(groups))


def _pooled(x):
    return np.maximum.reduceat(x, np.arange(0, len(x), 4))


check(
    pool,
    _pooled,
    lambda rng: [(_different(rng, n, start=-n + 3),) for n in (22, 1, 8, 1001, 1024)],
    run=rules.launch(_pooling, draw="plot_threads"),
    mistakes={
        "a group of negative numbers gives 0. Start from one of the group's own numbers.": (
            lambda x: np.maximum(_pooled(x), 0)
        )
    },
    par=_sectors(_pooling, 544),
)

# %% [markdown] tags=["hint"]
# Thread `i` has the group that starts at `x[4 * i]`. Which threads have no group, and where does
# the last group end?

# %% [markdown] tags=["hint"]
# Keep the largest number so far in a `float` variable, which starts as the group's first number.
# With `best = max(best, x[k])`, you read each number only once.

# %% [markdown] tags=["answer"]
# A local variable is kept in a *register*, which is the thread's own fast storage. Using it moves
# no sector. So read each input once, work in variables, and write the result once.

# %% [markdown]
# ### Puzzle 2: colour planes
#
# `x` is an image of shape `(n, 3)`, with the red, green and blue of each pixel side by side. Make
# `y` equal to `x.T`, which has all the reds first, then the greens, and then the blues. There is
# more than one way to share the elements among the threads, and they differ in cost.
#
# *Blocks of 32 threads cover all `3 * n` elements. Par: 300 sectors.*


# %% tags=["exercise"]
def planes():
    # BEGIN SOLUTION
    return """
        int pixel = i / 3, colour = i % 3;
        if (pixel < n) y[colour * n + pixel] = x[i];
    """
    # END SOLUTION


# %% tags=["check"]
def _separating(answer, x):
    return _plan(answer, _cover(x.size, 32), (32,), x, _unset(3, len(x)))


check(
    planes,
    lambda x: x.T,
    lambda rng: [(_different(rng, n, 3),) for n in (5, 320)],
    run=rules.launch(_separating, draw="plot_threads"),
    mistakes={
        "`y` has the numbers in the same order as `x`.": lambda x: x.reshape(3, -1),
        "you treat `x` as three planes, and `y` as pixels. It is the other way round.": (
            lambda x: x.reshape(3, -1).T.reshape(3, -1)
        ),
    },
    par=_sectors(_separating, 300),
)

# %% [markdown] tags=["hint"]
# Colour `c` of pixel `p` is `x[3 * p + c]`, and belongs in `y[c * n + p]`. In C, `/` and `%` on
# integers give the quotient and the remainder.

# %% [markdown] tags=["hint"]
# Thread `i` can read `x[i]`, or it can write `y[i]`. Try both. The other access is then scattered:
# over how many sectors, for 32 neighbouring threads?

# %% [markdown] tags=["answer"]
# When a warp reads 32 neighbouring numbers, it writes three short runs, which take 6 or 7 sectors.
# When it writes 32 neighbouring numbers, it reads every third number, which takes 12.

# %% [markdown]
# ### Puzzle 3: four numbers in one read
#
# Each row of `x` is a particle: its mass, and the three parts of its velocity. Set `y` to each
# particle's energy, which is `mass * (vx² + vy² + vz²) / 2`. CUDA's type `float4` holds four
# floats, named `.x`, `.y`, `.z` and `.w`, and `(const float4*)x` treats `x` as an array of that type.
#
# *Blocks of 32 threads cover `y`. Par: 125 sectors.*


# %% tags=["exercise"]
def energy():
    # BEGIN SOLUTION
    return """
        if (i >= n) return;
        float4 p = ((const float4*)x)[i];
        y[i] = p.x * (p.y * p.y + p.z * p.z + p.w * p.w) / 2;
    """
    # END SOLUTION


# %% tags=["check"]
def _moving(answer, x):
    return _plan(answer, _cover(len(x), 32), (32,), x, _unset(len(x)))


check(
    energy,
    lambda x: x[:, 0] * (x[:, 1:] ** 2).sum(axis=1) / 2,
    lambda rng: [(_different(rng, 3, 4),), (_digits(rng, 200, 4),)],
    run=rules.launch(_moving),
    mistakes={
        "every energy is 0. In C, `1 / 2` divides integers and gives 0.": lambda x: 0 * x[:, 0],
        "you use the last number as the mass. The mass is the first number, which is `.x`.": (
            lambda x: x[:, 3] * (x[:, :3] ** 2).sum(axis=1) / 2
        ),
    },
    par=_sectors(_moving, 125),
)

# %% [markdown] tags=["hint"]
# Each of the reads `x[4 * i]` to `x[4 * i + 3]` moves all the sectors of the warp's particles. One
# read of a `float4` moves them once.

# %% [markdown] tags=["hint"]
# Copy the whole particle into a variable, with `float4 p = ((const float4*)x)[i];`. The index counts
# particles, and not floats.

# %% [markdown] tags=["answer"]
# This is a *vectorised load*. It works only if the address is a multiple of 16 bytes. A new CuPy
# array always starts at such an address, but a slice of it may not.

# %% [markdown]
# ### Puzzle 4: too few threads
#
# Make the sound `x` fade in: set each `y[k]` to `x[k]` times the fraction `k / n`. The sound can
# have any length, but the launch has only 64 threads.
#
# *One block of 64 threads. Par: 250 sectors.*


# %% tags=["exercise"]
def fade_in():
    # BEGIN SOLUTION
    return "for (int k = t; k < n; k += blockDim.x) y[k] = x[k] * k / n;"
    # END SOLUTION


# %% tags=["check"]
def _fading(answer, x):
    return _plan(answer, (1,), (64,), x, _unset(len(x)))


check(
    fade_in,
    lambda x: x * np.arange(len(x)) / len(x),
    lambda rng: [(_digits(rng, n),) for n in (10, 1000)],
    run=rules.launch(_fading),
    mistakes={"the sound is silent. In C, `k / n` divides integers and gives 0.": np.zeros_like},
    par=_sectors(_fading, 250),
)

# %% [markdown] tags=["hint"]
# Each thread needs a loop. On a CPU, you would give each thread one long piece of the array. How far
# apart would the elements of neighbouring threads then be?

# %% [markdown] tags=["hint"]
# Let the 64 threads take elements 0 to 63 together, then elements 64 to 127, and so on.

# %% [markdown] tags=["answer"]
# This is a *stride loop*. In every pass, neighbouring threads use neighbouring elements, so no
# sector is wasted. With several blocks, the loop starts at `i`, and its step is the number of
# threads in the grid.

# %% [markdown]
# ## Threads that work together
#
# ### Puzzle 5: a dot product
#
# `x` holds the prices of `n` products, and `w` holds how many of each were sold. Put the total
# income, `x @ w`, into `y[0]`, which starts at 0.
#
# *Blocks of 64 threads cover `x`. Par: 282 sectors.*


# %% tags=["exercise"]
def dot():
    # BEGIN SOLUTION
    return """
        float sum = i < n ? x[i] * w[i] : 0;
        for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
        if (t % 32 == 0) atomicAdd(y, sum);
    """
    # END SOLUTION


# %% tags=["check"]
def _selling(answer, x, w):
    return _plan(answer, _cover(len(x), 64), (64,), x, cp.zeros(1, "f"), w)


def _income(x, w, counted=slice(None)):
    return (x * w)[counted].sum(keepdims=True)


check(
    dot,
    _income,
    lambda rng: [(_digits(rng, n), _digits(rng, n)) for n in (7, 1000)],
    run=rules.launch(_selling),
    mistakes={
        "only the first warp of each block adds its sum. Every warp has a lane 0.": (
            lambda x, w: _income(x, w, np.arange(len(x)) % 64 < 32)
        )
    },
    par=_sectors(_selling, 282),
)

# %% [markdown] tags=["hint"]
# An `atomicAdd` in every thread is right, but each of those updates counts as a sector. Add up the
# products of a warp first.

# %% [markdown] tags=["hint"]
# All 32 lanes must take part in a shuffle. So a spare thread must not return. Give it a value that
# does not change the sum.

# %% [markdown] tags=["answer"]
# The bounds guard protects only the reads, and the spare threads add 0. To do better than par, add
# the sums of a block's two warps in shared memory, before the atomic update.

# %% [markdown]
# ### Puzzle 6: a warp for each row
#
# Each row of `x` holds the `m` temperatures that one weather station measured, all between -1000
# and 1000. Make `y` equal to `x.max(axis=1)`. A row can be shorter or longer than a warp.
#
# *One block of 32 threads for each row. Par: 720 sectors.*


# %% tags=["exercise"]
def warmest():
    # BEGIN SOLUTION
    return """
        float best = -1000;
        for (int k = t; k < m; k += 32) best = max(best, x[blockIdx.x * m + k]);
        for (int d = 16; d > 0; d /= 2) best = max(best, __shfl_down_sync(0xffffffff, best, d));
        if (t == 0) y[blockIdx.x] = best;
    """
    # END SOLUTION


# %% tags=["check"]
def _warming(answer, x):
    return _plan(answer, (len(x),), (32,), x, _unset(len(x)))


def _stations(rng):
    yield (_different(rng, 3, 5, start=-40),)
    # Each column holds the largest number of one row.
    yield (cp.asarray(rng.integers(-900, -100, (72, 72)) + 900 * np.eye(72), "f"),)


check(
    warmest,
    lambda x: x.max(axis=1),
    _stations,
    run=rules.launch(_warming),
    mistakes={
        "a row of negative numbers gives 0. Which starting value can never be the largest?": (
            lambda x: np.maximum(x.max(axis=1), 0)
        ),
        "you use only the first 32 numbers of each row.": lambda x: x[:, :32].max(axis=1),
    },
    par=_sectors(_warming, 720),
)

# %% [markdown] tags=["hint"]
# The block's row is `blockIdx.x`. First let each lane find the largest of every 32nd number in that
# row. Then combine the 32 results.

# %% [markdown] tags=["hint"]
# The shuffles that add up a warp's values also work with `max` in place of `+`. A lane that has no
# number needs a value that can never be the largest.

# %% [markdown] tags=["answer"]
# With one thread for each row, neighbouring threads would be a whole row apart. With one warp for
# each row, they read neighbouring numbers. Every reduction has a value that changes nothing, called
# its *identity*: 0 for a sum, and the lowest possible number for a maximum.

# %% [markdown]
# ### Puzzle 7: a vote
#
# `x` holds the character codes of a text, in which one or more spaces (code 32) separate the words.
# Put the number of words into `y[0]`, which starts at 0. `__ballot_sync(0xffffffff, test)` gives
# every lane of a warp the same integer. Its bit `k` is 1 if `test` is true in lane `k`. `__popc(v)`
# counts the bits of `v` that are 1.
#
# *Blocks of 64 threads cover `x`. Par: 309 sectors.*


# %% tags=["exercise"]
def words():
    # BEGIN SOLUTION
    return """
        bool starts = i < n && x[i] != 32 && (i == 0 || x[i - 1] == 32);
        int count = __popc(__ballot_sync(0xffffffff, starts));
        if (t % 32 == 0) atomicAdd(y, (float)count);
    """
    # END SOLUTION


# %% tags=["check"]
def _reading(answer, x):
    return _plan(answer, _cover(len(x), 64), (64,), x, cp.zeros(1, "f"))


def _texts(rng):
    scrambled = "".join(rng.choice(list("ab! "), 150))
    for text in ["to be  or not", " a b ", scrambled, "a warp has 32 lanes,  and a sector " * 29]:
        yield (cp.asarray([ord(letter) for letter in text], "f"),)


check(
    words,
    lambda x: np.float32([len(bytes(x.astype(np.uint8)).split())]),
    _texts,
    run=rules.launch(_reading),
    mistakes={
        "you count the spaces, but several spaces can stand between two words.": (
            lambda x: np.float32([(x == 32).sum() + 1])
        ),
        "one word is missing. The text can start with a word, and can end with one.": (
            lambda x: np.float32([len(bytes(x.astype(np.uint8)).split()) - 1])
        ),
    },
    par=_sectors(_reading, 309),
)

# %% [markdown] tags=["hint"]
# Count the characters at which a word starts. A thread can decide that from its own character and
# the one before it.

# %% [markdown] tags=["hint"]
# All 32 lanes must vote, so a spare thread votes false. Then one lane of each warp adds the count
# to `y[0]`.

# %% [markdown] tags=["answer"]
# One vote does the work of five shuffles, when each lane has only a yes or a no. Counting words
# seems to need a loop from left to right, but each start can be found independently.

# %% [markdown]
# ## Shared memory
#
# ### Puzzle 8: convolution with a halo
#
# Filter the sound `x` with the five weights in `w`: `y[i]` is the sum of `w[k] * x[i + k - 2]`, for
# `k` from 0 to 4. Numbers outside `x` count as 0. A block also needs a few numbers on each side of
# its own part of `x`, which are called its *halo*.
#
# *Blocks of 64 threads cover `y`. Par: 327 sectors.*


# %% tags=["exercise"]
def convolve():
    # BEGIN SOLUTION
    return """
        __shared__ float tile[68], weights[5];
        for (int k = t; k < 68; k += 64) {
            int j = i - t + k - 2;
            tile[k] = j >= 0 && j < n ? x[j] : 0;
        }
        if (t < 5) weights[t] = w[t];
        __syncthreads();
        float sum = 0;
        for (int k = 0; k < 5; k++) sum += weights[k] * tile[t + k];
        if (i < n) y[i] = sum;
    """
    # END SOLUTION


# %% tags=["check"]
def _filtering(answer, x, w):
    return _plan(answer, _cover(len(x), 64), (64,), x, _unset(len(x)), w)


def _filtered(x, w):
    return np.correlate(np.pad(x, 2), w)


check(
    convolve,
    _filtered,
    lambda rng: [(_digits(rng, n), cp.asarray([1, 2, 4, 8, 16], "f") + n) for n in (9, 128, 1000)],
    run=rules.launch(_filtering),
    mistakes={
        "the weights are in reverse order.": lambda x, w: _filtered(x, w[::-1]),
        "each block treats the numbers of the blocks beside it as 0. Read the halo from `x`.": (
            lambda x, w: np.concatenate([_filtered(x[k : k + 64], w) for k in range(0, len(x), 64)])
        ),
    },
    par=_sectors(_filtering, 327),
)

# %% [markdown] tags=["hint"]
# First solve it without shared memory. Each number of `x` is then read five times. How many
# different numbers does one block need?

# %% [markdown] tags=["hint"]
# Copy 68 numbers into shared memory, starting two before the block's first element. Four threads
# must copy a second number. Store 0 for a position outside `x`, and copy the weights too.

# %% [markdown] tags=["answer"]
# The tests for the ends of `x` happen once, while the tile is filled. The loop after the barrier
# needs no test, and reads only shared memory. The gain grows with the number of weights.

# %% [markdown]
# ### Puzzle 9: a row for each thread
#
# Each row of `x` holds 32 daily prices of one product, and `n` is a multiple of 32. Set `y` to each
# row's worst fall: the largest drop from one day's price to the price on any later day, or 0 if the
# price never falls. To pass, you must read each sector of `x` only once.
#
# *Blocks of 32 threads cover `y`. Par: 0 bank conflicts.*


# %% tags=["exercise"]
def worst_fall():
    # BEGIN SOLUTION
    return """
        __shared__ float tile[32][33];
        for (int row = 0; row < 32; row++) tile[row][t] = x[(i - t + row) * 32 + t];
        __syncthreads();
        float high = tile[t][0], fall = 0;
        for (int day = 1; day < 32; day++) {
            high = max(high, tile[t][day]);
            fall = max(fall, high - tile[t][day]);
        }
        y[i] = fall;
    """
    # END SOLUTION


# %% tags=["check"]
def _falling(answer, x):
    return _plan(answer, _cover(len(x), 32), (32,), x, _unset(len(x)))


def _shares(rng):
    prices = rng.integers(100, 200, (96, 32))
    prices[0] = np.arange(100, 132)  # never falls
    prices[1, [0, 1]] = 300, 50  # falls most at the start
    prices[2, [30, 31]] = 300, 50  # and at the end
    return [(cp.asarray(prices, "f"),)]


check(
    worst_fall,
    lambda x: (np.maximum.accumulate(x, axis=1) - x).max(axis=1),
    _shares,
    run=rules.launch(_falling, draw="plot"),
    mistakes={
        "that is the highest price minus the lowest. The high price must come first.": (
            lambda x: np.ptp(x, axis=1)
        ),
        "that is the worst fall from one day to the next. A fall can take many days.": (
            lambda x: np.maximum(-np.diff(x), 0).max(axis=1)
        ),
    },
    rules=[
        rules.traffic_at_most(
            _falling,
            lambda x: {"load_sectors": x.size // 8},
            "Let the whole warp read one row at a time, into shared memory.",
        )
    ],
    par=rules.Par(
        "bank conflict", 0, lambda trial: traffic(*_falling(trial.fn, *trial.args)).bank_conflicts
    ),
)

# %% [markdown] tags=["hint"]
# One thread can go through a row from left to right, and remember the highest price so far. But
# the thread that reads a number from `x` need not be the thread that uses it.

# %% [markdown] tags=["hint"]
# Let the warp copy the block's 32 rows into shared memory, one row in each pass. After a barrier,
# thread `t` works on row `t`. In which banks are the 32 prices of one day?

# %% [markdown] tags=["answer"]
# The threads share the elements in one way for reading, and in another way for computing. Shared
# memory connects the two. With rows of 33 numbers, the prices of one day are in 32 different banks.

# %% [markdown]
# ### Puzzle 10: a prefix sum
#
# `x` holds the rainfall of `n` days, and `n` is at most 256. Make `y` equal to `np.cumsum(x)`, which
# is called the *prefix sum*. Eight steps are enough. In each step, a thread does at most one
# addition.
#
# *One block of 256 threads. Par: 64 sectors.*


# %% tags=["exercise"]
def prefix_sum():
    # BEGIN SOLUTION
    return """
        __shared__ float sums[256];
        float sum = t < n ? x[t] : 0;
        for (int d = 1; d < 256; d *= 2) {
            sums[t] = sum;
            __syncthreads();
            if (t >= d) sum += sums[t - d];
            __syncthreads();
        }
        if (t < n) y[t] = sum;
    """
    # END SOLUTION


# %% tags=["check"]
def _raining(answer, x):
    return _plan(answer, (1,), (256,), x, _unset(len(x)))


check(
    prefix_sum,
    np.cumsum,
    lambda rng: [(_digits(rng, n),) for n in (11, 256)],
    run=rules.launch(_raining),
    mistakes={
        "each sum leaves out its own day.": lambda x: np.cumsum(x) - x,
        "the sum starts again in each warp. A shuffle cannot reach another warp.": (
            lambda x: np.concatenate([x[k : k + 32].cumsum() for k in range(0, len(x), 32)])
        ),
    },
    par=_sectors(_raining, 64),
)

# %% [markdown] tags=["hint"]
# Suppose that each thread holds the sum of the last 4 days, up to its own. From which other thread
# does it need a value to get the sum of the last 8 days?

# %% [markdown] tags=["hint"]
# For `d` = 1, 2, 4 and so on, each thread adds the sum of the thread `d` places before it. Pass the
# sums through shared memory. Each step needs two barriers: one before the reads, and one before the
# next writes.

# %% [markdown] tags=["answer"]
# Each step doubles the number of days in a sum, so 256 days need eight steps. Without the second
# barrier, a fast thread could replace its sum before a slow thread has read it. This method is also
# called a *scan*.

# %% [markdown]
# ## Whole algorithms
#
# ### Puzzle 11: all pairs
#
# `x` holds the positions of two or more cars on a road, which is shorter than 100,000 metres. Set
# each `y[i]` to the distance from car `i` to the nearest other car. Two cars can have the same
# position. `n` has no limit, so `x` can be too large for shared memory.
#
# *Blocks of 64 threads cover `y`. Par: 266 sectors.*


# %% tags=["exercise"]
def nearest_car():
    # BEGIN SOLUTION
    return """
        __shared__ float tile[64];
        float own = i < n ? x[i] : 0, best = 100000;
        for (int start = 0; start < n; start += 64) {
            if (start + t < n) tile[t] = x[start + t];
            __syncthreads();
            for (int k = 0; k < min(64, n - start); k++)
                if (start + k != i) best = min(best, abs(own - tile[k]));
            __syncthreads();
        }
        if (i < n) y[i] = best;
    """
    # END SOLUTION


# %% tags=["check"]
def _driving(answer, x):
    return _plan(answer, _cover(len(x), 64), (64,), x, _unset(len(x)))


def _gaps(x, skip_equal=False):
    distances = np.abs(x[:, None] - x)
    distances[distances == 0 if skip_equal else np.diag_indices(len(x))] = np.inf
    return distances.min(axis=1)


def _roads(rng):
    yield (cp.asarray([40, 1, 40, 25, 99_000], "f"),)
    yield (_different(rng, 300) ** 2,)


check(
    nearest_car,
    _gaps,
    _roads,
    run=rules.launch(_driving),
    mistakes={
        "each car finds itself, at a distance of 0.": np.zeros_like,
        "two cars can have the same position. Skip a car by its index, and not by its position.": (
            lambda x: _gaps(x, skip_equal=True)
        ),
    },
    par=_sectors(_driving, 266),
)

# %% [markdown] tags=["hint"]
# Every thread needs every position. Let the block fetch 64 positions together, and let each thread
# compare its own car with all 64. Then fetch the next 64.

# %% [markdown] tags=["hint"]
# The loop over the tiles needs a barrier after a tile is filled, and another before it is filled
# again. Spare threads must help to fill it, and the last tile may not be full.

# %% [markdown] tags=["answer"]
# Each number that the block reads is used 64 times. All the threads read the same `tile[k]` at the
# same moment. That is no bank conflict, because a bank can send one number to the whole warp.

# %% [markdown]
# ### Puzzle 12: softmax of a row
#
# Each row of `x` holds a model's `m` scores, between -2000 and 2000, and `m` is at most 128. Set the
# same row of `y` to `exp(row) / exp(row).sum()`. Be careful: `exp(89.0f)` is already too large for
# a float.
#
# With `__shfl_xor_sync(0xffffffff, v, d)`, lane `k` gets the `v` of lane `k ^ d`. As in Python, `^`
# is the bitwise XOR. If a reduction uses this shuffle in place of `__shfl_down_sync`, every lane
# gets the result.
#
# *One block of 32 threads for each row. Par: 512 sectors.*


# %% tags=["exercise"]
def softmax():
    # BEGIN SOLUTION
    return """
        float own[4], top = -2000, sum = 0;
        int start = blockIdx.x * m;
        for (int k = t; k < m; k += 32) top = max(top, own[k / 32] = x[start + k]);
        for (int d = 16; d > 0; d /= 2) top = max(top, __shfl_xor_sync(0xffffffff, top, d));
        for (int k = t; k < m; k += 32) sum += exp(own[k / 32] - top);
        for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffff, sum, d);
        for (int k = t; k < m; k += 32) y[start + k] = exp(own[k / 32] - top) / sum;
    """
    # END SOLUTION


# %% tags=["check"]
def _scoring(answer, x):
    return _plan(answer, (len(x),), (32,), x, cp.full_like(x, -1))


@rules.checked_kernels
def _scored(answer, x):
    kernel, blocks, threads, arguments = _scoring(answer, x)
    kernel(blocks, threads, arguments)
    return arguments[1].get()


def _probabilities(answer, x):
    y = _scored(answer, x)
    assert not (y == -1).any(), "some elements of `y` were never set. A row can have 128 scores."
    assert np.isfinite(y).all(), (
        "`y` has NaN or infinity, because `exp` overflowed or a whole row became 0. Subtract the "
        "row's largest score from each score first. That score can be negative."
    )
    return y


def _softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _scores(rng):
    yield (_digits(rng, 3, 5) + cp.asarray([[0], [1900], [-1900]], "f"),)
    # Each column holds a score that is far above the rest of its row.
    yield (cp.asarray(rng.integers(0, 9, (40, 40)) + 500 * np.eye(40), "f"),)
    yield (_digits(rng, 16, 128),)


check(
    softmax,
    _softmax,
    _scores,
    run=_probabilities,
    rtol=1e-4,
    atol=1e-7,
    par=_sectors(_scoring, 512),
)

# %% [markdown] tags=["hint"]
# Subtracting the same number from a whole row does not change the result. So you need two
# reductions: first the row's largest score, and then the sum of `exp(score - largest)`.

# %% [markdown] tags=["hint"]
# A lane has four scores at most. To read each score only once, keep them in a local array,
# `float own[4];`. Reduce with `d` = 16, 8, 4, 2 and 1.

# %% [markdown] tags=["answer"]
# Array code needs five kernels for this, and each of them reads a whole array. The fused kernel
# reads `x` once and writes `y` once.

# %% [markdown]
# ### Puzzle 13: a tiled matrix product
#
# `x` has the shape `(n, m)`, and `w` has the shape `(m, n)`. Make `y` equal to `x @ w`. The sizes
# need not be multiples of 16. `t` and `i` count only along the grid's x direction, so you also need
# `threadIdx.y` and `blockIdx.y`.
#
# *2-D blocks of 16 × 16 threads cover `y`. Par: 2,592 sectors.*


# %% tags=["exercise"]
def product():
    # BEGIN SOLUTION
    return """
        __shared__ float a[16][16], b[16][16];
        int u = threadIdx.y, row = blockIdx.y * 16 + u, col = i;
        float sum = 0;
        for (int start = 0; start < m; start += 16) {
            a[u][t] = row < n && start + t < m ? x[row * m + start + t] : 0;
            b[u][t] = start + u < m && col < n ? w[(start + u) * n + col] : 0;
            __syncthreads();
            for (int k = 0; k < 16; k++) sum += a[u][k] * b[k][t];
            __syncthreads();
        }
        if (row < n && col < n) y[row * n + col] = sum;
    """
    # END SOLUTION


# %% tags=["check"]
def _multiplying(answer, x, w):
    n = len(x)
    return _plan(answer, _cover(n, 16) * 2, (16, 16), x, _unset(n, n), w)


check(
    product,
    np.matmul,
    lambda rng: [
        (_different(rng, n, m) % 97, _digits(rng, m, n)) for n, m in [(3, 5), (19, 33), (48, 64)]
    ],
    run=rules.launch(_multiplying),
    mistakes={
        "the result is transposed.": lambda x, w: (x @ w).T,
        "only the first 16 columns of `x` are used. Loop over the tiles.": (
            lambda x, w: x[:, :16] @ w[:16]
        ),
    },
    par=_sectors(_multiplying, 2592),
)

# %% [markdown] tags=["hint"]
# A block's part of `y` needs 16 rows of `x` and 16 columns of `w`. Cut both into tiles of 16 × 16,
# and add up the products of the pairs of tiles.

# %% [markdown] tags=["hint"]
# For each pair, every thread copies one number of `x` and one of `w` into shared memory, or 0 if
# its position is outside the array. In both copies, take the column from `threadIdx.x`. Put a
# barrier before the 16 multiplications, and another after them.

# %% [markdown] tags=["answer"]
# Each number that the block reads is used by 16 threads. Libraries go further: each of their
# threads computes many elements of `y` in registers. Lesson 15 shows that CuPy's `x @ w` is still
# several times faster than a tiled kernel.

# %% [markdown]
# ## What to remember
#
# - Read each number once, and keep it in a variable or in shared memory.
# - Let neighbouring threads use neighbouring elements, in every pass of a loop.
# - Spare threads must take part in shuffles and barriers. Give them a value that changes nothing.
# - Shared memory that is filled again needs two barriers in each pass.
# - A lower count is not always a shorter time, because a GPU's cache hides some repeated reads.
#   Measure your kernel on a GPU before you tune it further.
#
# **Next:** [12 · Capstone](12_capstone.ipynb) compares a kernel with every other way to speed up a
# program. On Binder, shut this notebook's kernel down first.
