"""The hidden code of a lesson. `run.py build` writes this file, so do not edit it.

Each function stands alone. Its parameters are all that it takes from the learner's notebook.
"""

LESSON = {
    "format": "accelerated-arrays-checks",
    "version": 2,
    "title": "06 · Tracing and XLA",
    "notebook": "06_tracing_and_xla.ipynb",
    "exercises": {
        "06/flooded": {
            "heading": "Exercise 1: a sea level that changes",
            "defines": [
                "flooded"
            ]
        },
        "06/make_flood": {
            "heading": "Exercise 2: only one trace for all calls",
            "defines": [
                "make_flood"
            ]
        },
        "06/shrink": {
            "heading": "Exercise 3: the data decides when to stop",
            "defines": [
                "shrink"
            ]
        }
    },
    "predictions": {
        "06/random_call": {},
        "06/floats": {}
    },
    "results": {}
}


def check_flooded(flooded):
    from helpers import check
    from helpers import graphs
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _traced_flooded(flooded, z, level):
        traced = rules.traced(tf.function(flooded), z, level)
        result = traced(z, level)
        assert result is None or not graphs.unused_inputs(traced, z, level), (
            "the graph does not use one of the arguments. Did you use a global variable instead?"
        )
        return result

    return check(
        flooded,
        lambda z, level: np.mean(z < level),
        lambda rng: [
            (tf.constant(rng.permutation(72).reshape(shape) % 10, "float32"), tf.constant(level))
            for shape, level in [(72, 3.0), ((8, 9), 7.0)]
        ],
        run=_traced_flooded,
        mistakes={
            "TensorFlow's mean of integers is an integer. Cast to float32.": lambda z, level: 0,
            "a point exactly at the level is dry.": lambda z, level: np.mean(z <= level),
            "that is the fraction above the water.": lambda z, level: np.mean(z >= level),
            "that is the fraction strictly above the water. Count the points below `level`.": (
                lambda z, level: np.mean(z > level)
            ),
            "that is a count. Return a fraction from 0 to 1.": lambda z, level: np.sum(z < level),
        },
    )


def check_make_flood(make_flood):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def _flooding(make_flood, z, level):
        wanted = "a `tf.function`, not a plain function"
        flood = rules.returned(make_flood(), tf.types.experimental.PolymorphicFunction, wanted)
        return rules.explained(rules.traced(flood, z, level), z, level)

    _changes = {
        "each new Python float causes a new trace. Give a `TensorSpec` for both arguments.": (
            lambda z, v: (z, v + 1)
        ),
        "each new shape causes a new trace.": lambda z, v: (z[1:, 1:], v),
    }

    return check(
        make_flood,
        np.maximum,
        lambda rng: [(tf.constant(rng.random(s), "float32"), rng.random()) for s in [(4, 6), (9, 3)]],
        run=_flooding,
        rules=[rules.traced_once(_changes)],
    )


def check_shrink(shrink):
    from helpers import check
    from helpers import rules
    import numpy as np
    import tensorflow as tf

    def shrink_numpy(x):
        steps = max(np.ceil(np.log2(x.max())), 0)
        return x / 2**steps

    def _traced_shrink(shrink, x):
        hint = "A fixed number of steps may also be too few, for a value such as 1e20."
        result = rules.traced(tf.function(shrink), x, limit=30, hint=hint)(x)
        assert result is None or np.max(result) <= 1, (
            "the largest element is still above 1. Keep dividing by 2 until it is 1 or less."
        )
        return result

    def _has_loop(trial):
        graph = tf.function(trial.fn).get_concrete_function(tf.ones(7)).graph.as_graph_def()
        if "While" not in str(graph):  # the text includes the graphs of nested functions
            return "the values are right, but the graph has no loop. Divide by 2 in a loop."

    return check(
        shrink,
        shrink_numpy,
        lambda rng: [
            (tf.constant(rng.permutation(np.r_[rng.uniform(0.1, 0.5, 6), 1]) * top, "float32"),)
            for top in (50, 0.9, 1e30, 8)
        ],
        run=_traced_shrink,
        rules=[_has_loop],
        mistakes={
            "stop dividing when the largest element is exactly 1.": lambda x: x / 16,
            "that divides by the largest element. Divide by 2 in each step.": lambda x: x / x.max(),
            "that divides an array that is already small enough. Test it first.": lambda x: x / 2,
        },
    )


def predict_random_call():
    from helpers import predict

    return predict(
        "A `tf.function` adds `np.random.rand()` to its input. You call it twice with the same tensor. "
        "Are the results the same?",
        ["The same", "Different", "The second call is an error"],
        answer="The same",
        why="NumPy made one random number during the trace, and that number became a constant in the "
        "graph. To get a new number at every call, use the TensorFlow operation `tf.random.uniform`.",
    )


def predict_floats():
    from helpers import predict

    return predict(
        "You call a `tf.function` four times, with the Python floats 1.0, 2.0, 3.0 and 4.0. "
        "How many times is it traced?",
        ["One", "Two", "Four"],
        answer="Four",
        why="Tensors with the same shape and dtype share one graph. But a Python number becomes a "
        "constant in the graph, so each new value needs a new trace.",
    )
