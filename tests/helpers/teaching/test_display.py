"""Plots, widgets and tables. The widget tests hold for ipywidgets 7.7 and 8 alike."""

import functools
import sys
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

import practice_gpu as practice
from helpers import check, compare, explore, predict, show, sweep
from helpers.base import words
from helpers.teaching import predictions, widgets

NAMES = ["<b>x</b>", "$a_1$", r"$\nonsense$", "_hidden"]


@pytest.fixture
def displayed(monkeypatch):
    """What a notebook would have been given to show."""
    ipython = pytest.importorskip("IPython.display")
    pytest.importorskip("ipywidgets")
    displayed = []
    for module in (widgets, predictions):
        monkeypatch.setattr(module, "in_notebook", lambda: True)

    def display(thing, **_):
        displayed.append(thing)
        return SimpleNamespace(update=functools.partial(displayed.__setitem__, len(displayed) - 1))

    monkeypatch.setattr(ipython, "display", display)
    monkeypatch.setattr(predictions, "_chosen", {})
    return displayed


def line(slope=2):
    plt.plot([0, slope])
    plt.title(str(1 / slope))
    print("<i>", slope)


def test_names_stay_text_in_tables_and_plots():
    fns = dict.fromkeys(["base", *NAMES], lambda: 1)
    for result in (compare(fns, budget=0.01), sweep(lambda n: fns, [1, 2], budget=0.01)):
        assert all(name in repr(result) for name in NAMES)
        html = result._repr_html_()
        assert "&lt;b&gt;x&lt;/b&gt;" in html
        assert "<b>x</b>" not in html
        assert "mathjax_ignore" in html
        ax = result.plot()
        ax.figure.canvas.draw()  # a formula that is nonsense would raise here
        labels = {t.get_text() for t in [*ax.get_yticklabels(), *ax.get_legend().get_texts()]}
        assert {name.replace("$", r"\$") for name in NAMES} <= labels


def test_a_learners_error_stays_text():
    def shouts():
        raise ValueError("<script>`x`</script>")

    html = check(shouts, lambda: 1, lambda rng: [()]).card().html()
    assert "&lt;script&gt;`x`&lt;/script&gt;" in html
    assert "<script>" not in html


def test_device_arrays_are_drawn(jax, tf):
    grid = np.arange(6.0).reshape(2, 3)
    libraries = [practice.asarray, jax.numpy.asarray, tf.constant]
    show({name: move(grid) for name, move in zip(NAMES, libraries, strict=False)}, unit=NAMES[2])
    plt.gcf().canvas.draw()
    drawn = [image.get_array() for ax in plt.gcf().axes for image in ax.images]
    assert np.array_equal(drawn, [grid] * 3)
    with pytest.raises(ValueError, match="2-D"):
        show(np.ones(3))


def test_a_plot_goes_into_the_given_axes_with_units():
    _, ax = plt.subplots()
    assert compare({"a": list}, budget=0.01).plot(ax) is ax
    ax.figure.canvas.draw()
    assert ax.get_xscale() == "log"
    assert all(label.get_text().endswith("s") for label in ax.get_xticklabels())


def test_a_slider_redraws_and_shows_a_failure(displayed):
    explore(line, slope=(0, 4))
    controls, page = displayed[0].children
    (slider,) = controls.children
    assert slider.label == "2"
    for slider.index, text in [(2, "&lt;i&gt; 2"), (3, "&lt;i&gt; 3"), (0, "ZeroDivisionError")]:
        assert text in page.value
        assert page.value in displayed[1].data, "the copy that the notebook saves"
    assert plt.get_fignums() == []


def ask():
    predict("Which?", ["<b>A</b>", "B"], answer="B", why="Because `b`.")


def test_a_prediction_is_explained_only_after_a_click_and_stays_answered(displayed):
    ask()
    page, row = displayed[0].children
    assert "Because" not in page.value + displayed[1].data
    row.children[0].click()
    assert "No. The answer is: B." in page.value
    row.children[1].click()
    ask()
    for text in (page.value, displayed[1].data, displayed[2].children[0].value, displayed[3].data):
        assert "Yes: B." in text
        assert "<code>b</code>" in text


def test_on_colab_there_is_the_widget_alone(displayed, monkeypatch):
    monkeypatch.setenv("COLAB_RELEASE_TAG", "stand-in")
    ask()
    (box,) = displayed
    page, row = box.children
    row.children[1].click()
    assert "Yes: B." in page.value


def test_without_ipywidgets_there_is_a_static_figure_and_a_folded_answer(displayed, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    explore(line, slope=practice.array([1, 2, 3]))
    assert list(plt.gca().lines[0].get_ydata()) == [0, 2]
    predict("Which?", ["A", "B"], answer="B", why="Because.")
    assert "Because" in displayed[0].data.split("<details>")[1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: explore(line),
        lambda: explore(line, slope=(4, 0)),
        lambda: explore(line, slope=[]),
        lambda: explore(line, slope=3),
        lambda: predict("?", ["A", "B"], answer="C", why=""),
        lambda: predict("?", "AB", answer="A", why=""),
    ],
)
def test_a_wrong_call_is_shown_the_right_one(call):
    with pytest.raises((TypeError, ValueError), match=r"as in (explore|predict)\("):
        call()


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.99996, "1 s"), (0.01234, "12.3 ms"), (2e-10, "0.2 ns"), (1234.0, "1,230 s"), (np.nan, "?")],
)
def test_seconds_have_three_digits_and_a_unit(value, text):
    assert words.seconds(value) == text


@pytest.mark.parametrize("text", ["an int", "an ndarray", "an ONNX Runtime", "a list", "a uint8"])
def test_a_types_name_gets_the_article_that_it_is_spoken_with(text):
    assert words.one(text.partition(" ")[2]) == text
