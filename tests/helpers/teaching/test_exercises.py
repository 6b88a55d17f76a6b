"""`check` and `fails_with`."""

import numpy as np
import pytest

import practice_gpu as practice
from helpers import check, fails_with


def doubling(fn, xp=np, **options):
    return check(fn, lambda x: 2 * x, lambda rng: [(xp.asarray(rng.random(5, "f")),)], **options)


def stub(x):
    raise NotImplementedError


def stub_with_words(x):
    raise NotImplementedError("to do")


def raises(x):
    y = x + 1
    return y.reshape(7)


def changes(x):
    x *= 2
    return x


def forgets(x):
    2 * x


def test_a_right_answer_passes_and_says_so_once(capsys):
    outcome = doubling(lambda x: x + x, same_dtype=True, library="numpy")
    assert outcome.status == "passed"
    assert capsys.readouterr().out == "Passed. Right on 1 test input.\n"


@pytest.mark.parametrize("fn", [stub, stub_with_words])
def test_a_stub_is_not_attempted(fn):
    assert doubling(fn).status == "not attempted"


def test_tensorflows_not_implemented_error_is_no_stub(tf):
    def traced(fn):
        return check(fn, abs, lambda rng: [(tf.ones(2),)], run=lambda fn, x: tf.function(fn)(x))

    def through_numpy(x):
        return np.maximum(x, 0)

    assert traced(stub).status == "not attempted"
    assert traced(through_numpy).status == "failed"


def test_the_root_cause_of_a_wrapped_error_is_shown():
    def wraps(x):
        raise RuntimeError("step 0 failed") from KeyError("the real reason")

    assert "Caused by KeyError: 'the real reason'" in doubling(wraps).detail


def test_a_librarys_not_implemented_error_is_a_failure():
    assert doubling(practice.maximum.reduce, practice).status == "failed"


@pytest.mark.parametrize(
    ("fn", "words", "line"),
    [
        (raises, "raised ValueError", "return y.reshape(7)"),
        (changes, "changed its input", "x *= 2"),
        (forgets, "returned nothing", "2 * x"),
    ],
)
def test_the_fault_is_named_with_the_learners_line(fn, words, line):
    outcome = doubling(fn)
    assert outcome.status == "failed"
    assert words in outcome.message
    assert outcome.detail.splitlines()[0].startswith("line ")
    assert outcome.detail.splitlines()[0].endswith(line)


def test_inputs_are_fresh_so_a_remembered_answer_fails():
    remembered = []
    assert doubling(lambda x: remembered.append(2 * x) or remembered[0])
    assert not doubling(lambda x: remembered[0])


def test_a_numpy_answer_to_a_cupy_exercise_is_rejected():
    outcome = doubling(lambda x: 2 * x.get(), practice, library="cupy")
    assert "is a NumPy array, and it should be a CuPy array" in outcome.message


def test_dtype_mistakes_and_rules():
    assert "float64" in doubling(lambda x: 2 * x.astype(float), same_dtype=True).message
    assert doubling(lambda x: x * x, mistakes={"squared.": lambda x: x**2}).message == "squared."
    counted = doubling(
        lambda x: x + float(x[0] * 0) + x,
        practice,
        rules=[lambda t: f"{t.transfers.downloads} down"],
    )
    assert counted.message == "1 down"


def test_an_assert_in_run_is_the_message_but_a_learners_assert_is_an_error():
    def run(fn, x):
        fn(x)
        raise AssertionError("try again.")

    def asserts(x):
        raise AssertionError("mine")

    assert doubling(abs, run=run).message == "try again."
    assert doubling(asserts, run=run).message == "your function raised AssertionError."


def test_missing_brackets_and_the_practice_devices_limits_are_named():
    assert "`()` missing" in doubling(lambda x: (2 * x).copy).message
    assert "may work on a GPU" in doubling(lambda x: practice.einsum("i", x), practice).message


def test_something_that_is_not_a_function_fails_calmly():
    assert "asks for a function" in doubling(np.ones(3)).message


@pytest.mark.parametrize("inputs", [lambda rng: [], lambda rng: [np.ones(2)], [(1,)]])
def test_a_check_with_no_usable_inputs_is_an_error(inputs):
    with pytest.raises((TypeError, ValueError), match=r"check\(double"):
        check(abs, abs, inputs)


def test_fails_with_shows_the_error_and_lets_others_through(capsys):
    with fails_with((KeyError, ZeroDivisionError)):
        divmod(1, 0)
    assert "ZeroDivisionError" in capsys.readouterr().out
    with pytest.raises(ZeroDivisionError), fails_with(KeyError):
        divmod(1, 0)
    with pytest.raises(TypeError, match="class of error"), fails_with("KeyError"):
        pass


def test_no_error_only_explains_itself(capsys):
    with fails_with(KeyError):
        pass
    assert "restart the notebook's kernel" in capsys.readouterr().out


def test_the_strict_switch_makes_both_raise(monkeypatch):
    monkeypatch.setenv("ACCELERATED_ARRAYS_STRICT", "1")
    for fn in (stub, forgets):
        with pytest.raises(AssertionError):
            doubling(fn)
    with pytest.raises(AssertionError, match="nothing failed"), fails_with(KeyError):
        pass
